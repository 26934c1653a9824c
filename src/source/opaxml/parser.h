/* The state of the reader of Omni-Path's snapshot XML, and its part that reads tables. */
#pragma once

#include "model/fabric.h"
#include "source/xml.h"

enum { FS_OPA_XML_CELL_BYTES = 1 << 16 };

/* An element that holds a table, one child for each entry. */
struct fs_opa_xml_table;

/* The node and port being read. They join the fabric when their element ends. */
struct fs_opa_xml {
	struct fs_xml xml;
	struct fs_fabric *f;
	struct fs_node node;
	struct fs_port port;
	struct fs_switch *sw;

	const struct fs_opa_xml_table *table;
	uint32_t index, position, cell_count; /* of the entry being read; entries so far */
	uint8_t cells[FS_OPA_XML_CELL_BYTES];
	bool exits[FS_MAX_MAD_PORTS + 1]; /* of the SC-to-SC map being read */
	uint8_t lane_map[(FS_MAX_MAD_PORTS + 1) * FS_LANES];
	uint8_t lane_map_entries[FS_MAX_MAD_PORTS + 1];
	unsigned lane_map_rows, lane_map_entry_count;
};

/* Reads all of `text` as a number no greater than `max`. `what` names it in the message. */
int fs_opa_xml_number(struct fs_opa_xml *r, const char *what, const char *text, uint64_t max,
		      uint64_t *value);
/* The same for an attribute, which must be there. */
int fs_opa_xml_key(struct fs_opa_xml *r, const char *key, uint64_t max, uint32_t *value);

/* The table that an element of this name holds, in a port or else in a switch; or NULL. */
const struct fs_opa_xml_table *fs_opa_xml_find_table(const char *name, bool in_port);
bool fs_opa_xml_is_cell(const struct fs_opa_xml_table *table, const char *name);

int fs_opa_xml_start_table(struct fs_opa_xml *r, const struct fs_opa_xml_table *table);
int fs_opa_xml_start_cell(struct fs_opa_xml *r);
int fs_opa_xml_end_cell(struct fs_opa_xml *r, const char *text);
void fs_opa_xml_end_table(struct fs_opa_xml *r);

/* An MLID in either fabric's numbering, as an index. */
int fs_opa_xml_mlid(struct fs_opa_xml *r, uint64_t mlid, uint32_t *index);
