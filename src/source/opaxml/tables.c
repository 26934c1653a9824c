/* The tables in Omni-Path's snapshot XML. */
#include <inttypes.h>

#include "source/opaxml/parser.h"
#include "util/scan.h"

enum layout {
	LFT,
	PGFT,
	GROUPS,
	MFT,
	/* Those from here on are a port's. */
	KEYED,	  /* `bytes` at the place that the key gives */
	LISTED,	  /* `bytes` each, in order */
	WEIGHTS,  /* the key and the value, in order */
	CABLE,	  /* big-endian words */
	LANE_ROW, /* as KEYED, for the exit ports that the element lists */
	MTUS,
	STALLS,
	HOQ_LIVES,
};

struct fs_opa_xml_table {
	const char *name, *cell, *key;
	enum layout layout;
	uint64_t max; /* of a value */
	uint32_t count;
	uint8_t bytes, fill;
	enum fs_port_table slot;
};

static const struct fs_opa_xml_table tables[] = {
	{ "LinearFDB", "Value", "LID", LFT, 255 },
	{ "PortGroupFDB", "Value", "LID", PGFT, 255 },
	{ "PortGroupElements", "Value", "PortGroupNumber", GROUPS, UINT64_MAX },
	{ "MulticastFDB", "Value", "LID", MFT, UINT64_MAX },
	{ "SLtoSCMap", "SC", "SL", KEYED, 31, 32, 1, 31, FS_SL_TO_SC },
	{ "SCtoSLMap", "SL", "SC", KEYED, 31, 32, 1, 0, FS_SC_TO_SL },
	{ "SCtoVLtMap", "VLt", "SC", KEYED, 31, 32, 1, 0, FS_SC_TO_VLT },
	{ "SCtoVLntMap", "VLnt", "SC", KEYED, 31, 32, 1, 0, FS_SC_TO_VLNT },
	{ "SCtoVLrMap", "VLr", "SC", KEYED, 31, 32, 1, 0, FS_SC_TO_VLR },
	{ "VLArbitrationPreemptMatrix", "MatrixEntry", "VL", KEYED, UINT32_MAX, 32, 4, 0,
	  FS_PREEMPT_MATRIX },
	{ "VLArbitrationLow", "Weight", "VL", WEIGHTS, 255, 128, 2, 0, FS_VL_ARB_LOW },
	{ "VLArbitrationHigh", "Weight", "VL", WEIGHTS, 255, 128, 2, 0, FS_VL_ARB_HIGH },
	{ "VLArbitrationPreemptElements", "Weight", "VL", WEIGHTS, 255, 128, 2, 0,
	  FS_VL_ARB_PREEMPT },
	{ "PKeyTable", "PKey", NULL, LISTED, UINT16_MAX, 1 << 15, 2, 0, FS_P_KEYS },
	{ "CableInfo", "Value", "Seg", CABLE, UINT64_MAX, 16, 8, 0, FS_CABLE_UPPER },
	{ "OutputPort", "SC", "SC", LANE_ROW, 31, 32, 1, FS_LANE_DROP },
	{ "MTUs", "MTUActive", "VL", MTUS, UINT16_MAX, 32 },
	{ "VLStalls", "VLStall", "VL", STALLS, 7, 32 },
	{ "HoQLifes", "HoQLife_Int", "VL", HOQ_LIVES, 31, 32 },
};

int fs_opa_xml_number(struct fs_opa_xml *r, const char *what, const char *text, uint64_t max,
		      uint64_t *value)
{
	if (fs_parse_number(text, max, value))
		return 0;
	return fs_xml_fail(&r->xml, "%s is '%.40s', not a number from 0 to %" PRIu64, what, text,
			   max);
}

int fs_opa_xml_key(struct fs_opa_xml *r, const char *key, uint64_t max, uint32_t *value)
{
	const char *text = fs_xml_attribute(&r->xml, key);
	uint64_t number = 0;
	int status = text ? fs_opa_xml_number(r, key, text, max, &number)
			  : fs_xml_fail(&r->xml, "the attribute %s is missing", key);

	*value = number;
	return status;
}

int fs_opa_xml_mlid(struct fs_opa_xml *r, uint64_t mlid, uint32_t *index)
{
	*index = mlid - (mlid >= FS_MLID_OPA ? FS_MLID_OPA : FS_MLID_IB);
	if (mlid >= FS_MLID_IB && *index <= FS_MAX_MLIDS)
		return 0;
	return fs_xml_fail(&r->xml, "0x%" PRIx64 " is no multicast LID", mlid);
}

const struct fs_opa_xml_table *fs_opa_xml_find_table(const char *name, bool in_port)
{
	for (size_t i = 0; i < FS_COUNT(tables); i++)
		if ((tables[i].layout >= KEYED) == in_port && !strcmp(tables[i].name, name))
			return &tables[i];
	return NULL;
}

bool fs_opa_xml_is_cell(const struct fs_opa_xml_table *table, const char *name)
{
	return !strcmp(table->cell, name);
}

/* A list such as "1-4,7". */
static int read_exits(struct fs_opa_xml *r)
{
	const char *list = fs_xml_attribute(&r->xml, "ports") ?: fs_xml_attribute(&r->xml, "port");
	const char *at = list ?: "";
	uint64_t first, last;

	memset(r->exits, 0, sizeof(r->exits));
	while (fs_scan_decimal(&at, &first)) {
		last = first;
		if ((fs_scan_words(&at, "-") && !fs_scan_decimal(&at, &last)) ||
		    last > FS_MAX_MAD_PORTS)
			break;
		for (; first <= last; first++)
			r->exits[first] = true;
		r->lane_map_rows = FS_MAX(r->lane_map_rows, last + 1);
		if (!*fs_skip_blanks(at))
			return 0;
		fs_scan_words(&at, ",");
	}
	return fs_xml_fail(&r->xml, "'%.40s' is no list of ports", list ?: "");
}

int fs_opa_xml_start_table(struct fs_opa_xml *r, const struct fs_opa_xml_table *table)
{
	r->table = table;
	r->cell_count = 0;
	if (table->layout != LISTED)
		memset(r->cells, table->fill, table->count * table->bytes);
	return table->layout == LANE_ROW ? read_exits(r) : 0;
}

static struct fs_table *switch_table(const struct fs_opa_xml *r)
{
	if (r->table->layout == LFT)
		return r->sw->lft;
	return r->table->layout == PGFT ? r->sw->pgft : r->sw->groups;
}

int fs_opa_xml_start_cell(struct fs_opa_xml *r)
{
	const struct fs_opa_xml_table *table = r->table;
	uint32_t count = table->layout == WEIGHTS ? FS_LANES : table->count;

	if (table->layout == MFT)
		return fs_opa_xml_key(r, "pos", 3, &r->position)
		       ?: fs_opa_xml_key(r, "LID", UINT32_MAX, &r->index)
		       ?: fs_opa_xml_mlid(r, r->index, &r->index);
	if (table->layout < MFT) {
		count = switch_table(r) ? switch_table(r)->size / (table->layout == GROUPS ? 8 : 1)
					: 0;
		if (!count)
			return fs_xml_fail(&r->xml, "%s comes before its size", table->name);
	} else if ((table->layout == LISTED || table->layout == WEIGHTS) &&
		   r->cell_count == table->count) {
		return fs_xml_fail(&r->xml, "%s has over %u entries", table->name, table->count);
	}
	return table->key ? fs_opa_xml_key(r, table->key, count - 1, &r->index) : 0;
}

int fs_opa_xml_end_cell(struct fs_opa_xml *r, const char *text)
{
	const struct fs_opa_xml_table *table = r->table;
	struct fs_mft_row *row;
	uint64_t value;
	int status = fs_opa_xml_number(r, table->name, text, table->max, &value);

	if (status)
		return status;
	switch (table->layout) {
	case LFT:
		r->sw->lft->data[r->index] = value;
		break;
	case PGFT:
		r->sw->pgft->data[r->index] = value;
		break;
	case GROUPS:
		fs_put_le(&r->sw->groups->data[r->index * 8], value, 8);
		break;
	case MFT:
		row = value ? fs_switch_mft_row(r->f, r->sw, r->index) : NULL;
		if (row)
			row->ports[r->position] = value;
		break;
	case KEYED:
	case LANE_ROW:
		fs_put_le(&r->cells[r->index * table->bytes], value, table->bytes);
		break;
	case LISTED:
		fs_put_le(&r->cells[r->cell_count * table->bytes], value, table->bytes);
		break;
	case WEIGHTS:
		fs_put_le(&r->cells[r->cell_count * 2], r->index | value << 8, 2);
		break;
	case CABLE:
		fs_put_le(&r->cells[r->index * 8], __builtin_bswap64(value), 8);
		break;
	case MTUS:
		r->port.detail->vl_mtu[r->index] = fs_mtu_code(value);
		break;
	case STALLS:
		r->port.detail->vl_stall[r->index] = value;
		break;
	case HOQ_LIVES:
		r->port.detail->hoq_life[r->index] = value;
		break;
	}
	r->cell_count++;
	return 0;
}

void fs_opa_xml_end_table(struct fs_opa_xml *r)
{
	const struct fs_opa_xml_table *table = r->table;
	bool in_order = table->layout == LISTED || table->layout == WEIGHTS;

	if (table->layout == LANE_ROW) {
		for (unsigned exit = 0; exit < r->lane_map_rows; exit++)
			if (r->exits[exit]) {
				memcpy(&r->lane_map[exit * FS_LANES], r->cells, FS_LANES);
				r->lane_map_entries[exit] = r->lane_map_entry_count;
			}
		r->lane_map_entry_count++;
	} else if (table->bytes) {
		r->port.tables[table->slot] = fs_table_share(
			r->f, r->cells, (in_order ? r->cell_count : table->count) * table->bytes);
	}
}
