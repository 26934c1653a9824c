/* The small tables of a port: its link-down log, lane maps, VL arbitration and P_Keys. */
#include <stdio.h>

#include "report/parts.h"

enum { LOG_ENTRIES = 8 };

static uint64_t log_time(const struct fs_table *log, size_t index)
{
	return fs_table_get(log, index * FS_LINK_DOWN_ENTRY + 2, 8);
}

/* The log is a ring: it is read backwards from its latest entry. */
static void link_down_log(struct fs_emit *e, const struct fs_table *log)
{
	size_t index = 0;

	for (size_t i = 1; i < LOG_ENTRIES; i++)
		if (log_time(log, i) > log_time(log, index))
			index = i;
	for (size_t left = LOG_ENTRIES; left && log_time(log, index); left--) {
		unsigned own = fs_table_get(log, index * FS_LINK_DOWN_ENTRY, 1);
		unsigned neighbors = fs_table_get(log, index * FS_LINK_DOWN_ENTRY + 1, 1);

		FS_ITEM(e, "LinkDownReasonLog[link_downs]",
			"{Start}{[LinkDownReasonLog: {Own} ]}{[NeighborLinkDownReasonLog: "
			"{Neighbors}]}\n"
			"    Timestamp: {Date}\n",
			FS_UINT("idx", index, FS_XML_ID), FS_LAYOUT("Start", ""),
			FS_UINT("LinkDownReason", own),
			FS_UINT("NeighborLinkDownReason", neighbors),
			FS_UINT("Timestamp", log_time(log, index)),
			FS_LAYOUT("Own", fs_down_reason_word(own)),
			FS_LAYOUT("Neighbors", fs_down_reason_word(neighbors)),
			FS_LAYOUT("Date", fs_date_words((int64_t)log_time(log, index)).text));
		index = (index + LOG_ENTRIES - 1) % LOG_ENTRIES;
	}
}

struct lane_map {
	const char *item, *key, *value; /* for the emitter */
	const char *from, *to;		/* the text's labels */
};

static void lane_rows(struct fs_emit *e, const struct lane_map *map, const uint8_t *entries,
		      unsigned count)
{
	for (unsigned lane = 0; lane < count; lane++) {
		if (lane % 16 == 0)
			FS_EMIT(e,
				lane ? "{From}: 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 "
				       "31\n{To}: "
				     : "{From}: 00 01 02 03 04 05 06 07 08 09 10 11 12 13 14 "
				       "15\n{To}: ",
				FS_LAYOUT("From", map->from), FS_LAYOUT("To", map->to));
		FS_ITEM(e, map->item, lane % 16 == 15 ? "{Value:02} \n" : "{Value:02} ",
			FS_UINT(map->key, lane, .place = FS_ATTRIBUTE),
			FS_UINT("Value", entries[lane], .place = FS_CONTENT, .key = map->value));
	}
}

static void service_levels(struct fs_emit *e, const struct fs_port *port)
{
	static const struct lane_map sl_to_sc = { "SC[sl_to_sc]", "SL", "sc", "SL", "SC" };
	static const struct lane_map sc_to_sl = { "SL[sc_to_sl]", "SC", "sl", "SC", "SL" };
	const struct fs_table *forward = port->tables[FS_SL_TO_SC],
			      *back = port->tables[FS_SC_TO_SL];

	if (forward && forward->size >= FS_LANES) {
		fs_emit_group(e, "SLtoSCMap=", "SLtoSC:\n");
		lane_rows(e, &sl_to_sc, forward->data, FS_LANES);
		fs_emit_close(e);
	}
	if (back && back->size >= FS_LANES) {
		fs_emit_group(e, "SCtoSLMap=", "SCtoSL:\n");
		lane_rows(e, &sc_to_sl, back->data, FS_LANES);
		fs_emit_close(e);
	}
}

/* Whether two exits have the same row, from the same entry of the source. */
static bool same_row(const struct fs_table *map, const struct fs_table *entries, size_t a, size_t b)
{
	const uint8_t *rows = map->data;

	return fs_table_byte(entries, a, 0) == fs_table_byte(entries, b, 0) &&
	       !memcmp(&rows[a * FS_LANES], &rows[b * FS_LANES], FS_LANES);
}

const uint8_t *fs_lane_map_next(const struct fs_port *port, struct fs_lane_map_walk *walk)
{
	const struct fs_table *map = port->tables[walk->second ? FS_LANE_MAP_2 : FS_LANE_MAP];
	const struct fs_table *entries =
		walk->second ? NULL : fs_detail_or_zeros(port)->lane_map_entries;
	size_t rows = map ? FS_MIN(map->size / FS_LANES, FS_MAX_MAD_PORTS + 1) : 0, first = rows;
	char *to = walk->exits;

	for (size_t exit = rows; exit--;)
		if (!walk->done[exit] && map->data[exit * FS_LANES] != FS_LANE_UNREAD &&
		    (first == rows ||
		     fs_table_byte(entries, exit, 0) <= fs_table_byte(entries, first, 0)))
			first = exit;
	for (size_t exit = first; exit < rows; exit++) {
		size_t start = exit;

		for (; exit < rows && same_row(map, entries, exit, first); exit++)
			walk->done[exit] = true;
		if (exit > start)
			to += snprintf(to, walk->exits + sizeof(walk->exits) - to,
				       exit - start > 1 ? "%s%zu-%zu" : "%s%zu",
				       to > walk->exits ? "," : "", start, exit - 1);
	}
	return first < rows ? &map->data[first * FS_LANES] : NULL;
}

static void lane_map(struct fs_emit *e, const struct fs_port *port, bool opa, bool second)
{
	static const struct lane_map sc_to_sc = { "SC[lanes]", "SC", "exit_sc", "        SC",
						  "       SC'" };
	static const struct lane_map sl_to_vl = { "VL[lanes]", "SL", "vl", "        SL",
						  "        VL" };
	struct fs_lane_map_walk walk = { .second = second };

	if (second)
		fs_emit_group(e, "SCtoSCExtMap=second_lane_map", "SCtoSCExt:\n");
	else
		fs_emit_group(e,
			      opa ? "SCtoSCMap=" : "SLtoVLMap=", opa ? "SCtoSC:\n" : "SLtoVL:\n");
	for (const uint8_t *row; (row = fs_lane_map_next(port, &walk));) {
		FS_OPEN(e, "OutputPorts[lane_maps]", "ports: {ports}\n",
			FS_STRING("ports", walk.exits, .place = FS_ATTRIBUTE));
		lane_rows(e, opa ? &sc_to_sc : &sl_to_vl, row, opa ? FS_LANES : 16);
		fs_emit_close(e);
	}
	fs_emit_close(e);
}

static void arbitration(struct fs_emit *e, const struct fs_table *table, const char *group,
			const char *item, const char *title)
{
	unsigned count = 0;

	FS_OPEN(e, group, "VL Arbitration {Title}:\n    ", FS_LAYOUT("Title", title));
	for (size_t at = 0; table && at + 1 < table->size; at += 2)
		if (table->data[at + 1])
			FS_ITEM(e, item,
				count++ % 5 == 4 ? "{VL:02}/{Weight:03} \n    "
						 : "{VL:02}/{Weight:03} ",
				FS_UINT("VL", table->data[at], .place = FS_ATTRIBUTE),
				FS_UINT("Weight", table->data[at + 1], .place = FS_CONTENT));
	fs_emit_text(e, "\n");
	fs_emit_close(e);
}

static void preemption_matrix(struct fs_emit *e, const struct fs_table *table)
{
	fs_emit_group(e, "VLPreemptionMatrix=", "VL Preemption Matrix:\n");
	e->indent += 4;
	for (size_t vl = 0; vl < FS_LANES; vl++)
		FS_ITEM(e, "Element[preemption]",
			vl % 4 == 3 ? "{VL:02}:{Mask:08x} \n" : "{VL:02}:{Mask:08x} ",
			FS_UINT("VL", vl, .place = FS_ATTRIBUTE),
			FS_UINT("Mask", fs_table_get(table, vl * 4, 4), .place = FS_CONTENT));
	fs_emit_close(e);
}

static void p_keys(struct fs_emit *e, const struct fs_table *table)
{
	size_t count = FS_MAX(table->size / 2, 1);

	while (count > 1 && !(fs_table_get(table, 2 * (count - 1), 2) & 0x7fff))
		count--;
	fs_emit_group(e, "PKeyTable=", "P_Key Table:");
	for (size_t i = 0; i < count; i++)
		FS_ITEM(e, "PKey[]",
			i && i % 6 == 0 ? "\n            0x{PKey:04X} " : "0x{PKey:04X} ",
			FS_HEX("PKey", 4, fs_table_get(table, 2 * i, 2), .place = FS_CONTENT));
	fs_emit_text(e, "\n");
	fs_emit_close(e);
}

void fs_report_port_tables(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_table *const *tables = port->tables;
	bool opa = r->f->technology == FS_OMNI_PATH;
	struct fs_emit *e = r->e;

	link_down_log(e, tables[FS_LINK_DOWN_LOG]);
	if (fs_emit_hides(e, FS_TRANSIENT))
		return;
	e->xml_indent += 4;
	service_levels(e, port);
	if (tables[FS_LANE_MAP])
		lane_map(e, port, opa, false);
	if (tables[FS_LANE_MAP_2])
		lane_map(e, port, opa, true);
	if (fs_port_arbitrates(fs_port_end(r->f, port)) &&
	    (tables[FS_VL_ARB_LOW] || tables[FS_VL_ARB_HIGH] || tables[FS_SC_TO_VLT])) {
		arbitration(e, tables[FS_VL_ARB_LOW], "VLArbitrationLow=", "Weight[vl_arb_low]",
			    "Low");
		arbitration(e, tables[FS_VL_ARB_HIGH], "VLArbitrationHigh=", "Weight[vl_arb_high]",
			    "High");
		if (opa) {
			arbitration(e, tables[FS_VL_ARB_PREEMPT],
				    "VLArbitrationPreempt=", "Weight[vl_arb_preempt]", "Preempt");
			preemption_matrix(e, tables[FS_PREEMPT_MATRIX]);
		}
	}
	if (tables[FS_P_KEYS])
		p_keys(e, tables[FS_P_KEYS]);
	e->xml_indent -= 4;
}
