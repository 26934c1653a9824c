/* The elements of Omni-Path's snapshot XML. The names are short, since only its reader sees them.
 */
#pragma once

#include "model/fields.h"

enum kind {
	IGNORED,
	DOCUMENT,
	SNAPSHOT,
	NODES,
	NODE,
	IN_NODE,
	PORT,
	IN_PORT,
	PORT_STATUS,
	LANE_MAP,
	BUFFERS,
	VL_LIMIT,
	DOWN_LOG,
	SWITCH_INFO,
	SWITCH_DATA,
	IO_UNIT,
	CONTROLLER,
	SERVICES,
	SERVICE,
	MANAGERS,
	MANAGER,
	LINKS,
	LINK,
	LINK_END,
	GROUPS,
	GROUP,
	MEMBER,
	VIRTUAL_FABRICS,
	VIRTUAL_FABRIC,
	TABLE,
	/* Those from here on hold a value. */
	CELL,
	FIELD,
	COUNTER,
	PORT_NUM,
	PORT_STATES,
	MTU_PAIR,
	HIGH_BYTE,
	SHARED_LIMIT,
	LIMIT,
	LOG_VALUE,
	LFT_SIZE,
	PGFT_SIZE,
	MFT_SIZE,
	GROUPS_SIZE,
	END_GUID,
	END_PORT,
	GID,
	OPTIONAL_SL,
	KIND_COUNT
};

/* What an element means where it stands. */
struct meaning {
	enum kind kind;
	unsigned argument; /* for a FIELD, which of its parent's two records holds it */
	const struct fs_field *field;
	const struct fs_opa_xml_table *table;
};

/* It searches, so keep the answer. */
struct meaning fs_opa_xml_look_up(enum kind parent, const char *name);

/* The greatest number that an element may hold. */
uint64_t fs_opa_xml_greatest(const struct meaning *is);
