/* Counters in the layouts of OpenSM's performance manager. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "emit/escape.h"
#include "model/find.h"
#include "perfmgr/console.h"
#include "util/array.h"
#include "util/scan.h"

enum { ALL_PORTS = -1, FIRST_DATA_ROW = 13 };

/* OpenSM's rows, in its order and spelling. */
static const struct row {
	const char *name;
	enum fs_counter id;
	const char *column; /* where `mach` spells it otherwise */
} rows[] = {
	{ "symbol_err_cnt", FS_SYMBOL_ERRORS },
	{ "link_err_recover", FS_LINK_ERROR_RECOVERY },
	{ "link_downed", FS_LINK_DOWNED },
	{ "rcv_err", FS_RCV_ERRORS },
	{ "rcv_rem_phys_err", FS_RCV_REMOTE_PHYSICAL_ERRORS },
	{ "rcv_switch_relay_err", FS_RCV_SWITCH_RELAY_ERRORS },
	{ "xmit_discards", FS_XMIT_DISCARDS },
	{ "xmit_constraint_err", FS_XMIT_CONSTRAINT_ERRORS },
	{ "rcv_constraint_err", FS_RCV_CONSTRAINT_ERRORS },
	{ "link_integrity_err", FS_LOCAL_LINK_INTEGRITY_ERRORS, "link_int_err" },
	{ "buf_overrun_err", FS_EXCESSIVE_BUFFER_OVERRUNS },
	{ "vl15_dropped", FS_VL15_DROPPED },
	{ "xmit_wait", FS_XMIT_WAIT },
	[FIRST_DATA_ROW] = { "xmit_data", FS_XMIT_DATA },
	{ "rcv_data", FS_RCV_DATA },
	{ "xmit_pkts", FS_XMIT_PKTS },
	{ "rcv_pkts", FS_RCV_PKTS },
	{ "unicast_xmit_pkts", FS_UNICAST_XMIT_PKTS },
	{ "unicast_rcv_pkts", FS_UNICAST_RCV_PKTS },
	{ "multicast_xmit_pkts", FS_MULTICAST_XMIT_PKTS },
	{ "multicast_rcv_pkts", FS_MULTICAST_RCV_PKTS },
};

/* One port, as it is printed. */
struct shown {
	const struct fs_node *node;
	unsigned num, technology;
	const char *active;
	char reset[32], updated[32];
	const struct fs_counters *counters; /* since the console last cleared them */
};

static void format_time(char text[32], time_t seconds)
{
	struct tm tm;

	if (!localtime_r(&seconds, &tm) || !strftime(text, 32, "%a %b %e %T %Y", &tm))
		*text = '\0';
}

static void read_port(struct shown *p, const struct fs_sweep_view *view, fs_id slot,
		      struct fs_counter_buffer *buffer)
{
	const struct fs_totals *t = &view->totals;
	int64_t reset = fs_totals_get(t, FS_COLUMN_CLEARED_AT, slot);
	int64_t read =
		fs_totals_get(t, FS_COLUMN_LAST_READ, slot) ?: (uint64_t)view->sweep.time_ms / 1000;

	format_time(p->reset, reset);
	format_time(p->updated, FS_MAX(read, reset));
	p->counters = fs_totals_since_cleared(t, slot, buffer);
}

/* OpenSM works in floats, and scales the words before it turns them into bytes. */
static void print_scaled(struct fs_out *out, uint64_t value, unsigned data_unit)
{
	static const char *const prefixes[] = { "", "K", "M", "G", "T", "P", "E", "Z" };
	float scaled = value;
	unsigned power = 0;

	for (; value >= 1024; value /= 1024, power++)
		scaled /= 1024;
	scaled *= data_unit ?: 1;
	if (data_unit && scaled > 1024) {
		scaled /= 1024;
		power++;
	}
	fs_out_printf(out, " (%5.3f%s%s)", scaled, prefixes[power], data_unit ? "B" : "");
}

static void print_row(struct fs_out *out, const struct shown *p, const char *name,
		      enum fs_counter id)
{
	fs_out_printf(out, "     %-20s : ", name);
	if (!fs_counter_is_known(p->counters, id)) {
		fs_out_str(out, "n/a\n");
		return;
	}
	fs_out_decimal(out, fs_counter_raw(p->counters, id), 0);
	if (fs_counter_kind(id, p->technology) == FS_TRAFFIC)
		print_scaled(out, fs_counter_raw(p->counters, id),
			     fs_counter_unit_bytes(id, p->technology));
	fs_out_str(out, fs_counter_is_saturated(p->counters, id) ? " (at least)\n" : "\n");
}

static void print_head(struct fs_out *out, const struct shown *p)
{
	fs_out_char(out, '"');
	fs_out_text(out, p->node->name);
	fs_out_printf(out,
		      "\" 0x%" PRIx64 " active %s port %u\n     Last Reset           : %s\n"
		      "     Last Error Update    : %s\n",
		      p->node->guid, p->active, p->num, p->reset, p->updated);
}

static void print_full(struct fs_out *out, const struct shown *p)
{
	print_head(out, p);
	for (size_t i = 0; i < FS_COUNT(rows); i++) {
		if (i == FIRST_DATA_ROW)
			fs_out_printf(out, "     Last Data Update     : %s\n", p->updated);
		print_row(out, p, rows[i].name, rows[i].id);
	}
}

/* After OpenSM's rows come the error counters that it does not know. */
static void print_errors(struct fs_out *out, const struct shown *p)
{
	struct fs_counter_set errors = { 0 };

	fs_for_each_count(count, p->counters)
		if ((fs_counter_is_error(count.id) || count.id == FS_XMIT_WAIT) &&
		    (count.value || count.saturated))
			fs_counter_set_put(&errors, count.id, true);
	if (!fs_counter_set_is_empty(&errors))
		print_head(out, p);
	for (size_t i = 0; i < FIRST_DATA_ROW; i++) {
		if (fs_counter_set_has(&errors, rows[i].id))
			print_row(out, p, rows[i].name, rows[i].id);
		fs_counter_set_put(&errors, rows[i].id, false);
	}
	fs_for_each_counter(id, &errors)
		print_row(out, p, fs_counter_info[id].key, id);
}

static void print_heading(struct fs_out *out)
{
	fs_out_str(out,
		   "\nName\tGUID\tActive\tPort\tLast Reset\tLast Error Update\tLast Data Update");
	for (size_t i = 0; i < FS_COUNT(rows); i++)
		fs_out_printf(out, "\t%s", rows[i].column ?: rows[i].name);
	fs_out_char(out, '\n');
}

static void print_tabs(struct fs_out *out, const struct shown *p)
{
	fs_out_text(out, p->node->name);
	fs_out_printf(out, "\t0x%" PRIx64 "\t%s\t%u\t%s\t%s\t%s", p->node->guid, p->active, p->num,
		      p->reset, p->updated, p->updated);
	for (size_t i = 0; i < FS_COUNT(rows); i++) {
		fs_out_char(out, '\t');
		if (fs_counter_is_known(p->counters, rows[i].id))
			fs_out_decimal(out, fs_counter_raw(p->counters, rows[i].id), 0);
		else
			fs_out_str(out, "n/a");
		if (fs_counter_is_saturated(p->counters, rows[i].id))
			fs_out_char(out, '+');
	}
	fs_out_char(out, '\n');
}

/* Returns how many ports had counters. */
static unsigned print_node(struct fs_console *c, fs_id id, int only, enum fs_counter_layout layout)
{
	static void (*const printers[])(struct fs_out *, const struct shown *) = {
		[FS_LAYOUT_FULL] = print_full,
		[FS_LAYOUT_ERRORS] = print_errors,
		[FS_LAYOUT_TABS] = print_tabs,
	};
	const struct fs_watched *w = c->view->watched;
	struct shown shown = { .node = &w->remembered.nodes[id], .technology = w->f.technology };
	struct fs_counter_buffer buffer;
	unsigned count = 0;

	if (fs_node_is_forgotten(w, shown.node))
		return 0;
	if (only != ALL_PORTS && fs_fabric_port(&w->remembered, id, only) == FS_NONE) {
		fs_out_printf(c->out, "Warning: \"%d\" is not a valid port\n", only);
		only = ALL_PORTS;
	}
	shown.active = fs_fabric_node(&w->f, shown.node->guid) == FS_NONE ? "FALSE" : "TRUE";
	fs_for_each_port(port, &w->remembered, shown.node) {
		fs_id slot = w->remembered_slots[fs_port_id(&w->remembered, port)];

		if ((only != ALL_PORTS && port->num != only) ||
		    !fs_totals_known(&c->view->totals, slot))
			continue;
		if (!count++ && layout == FS_LAYOUT_TABS)
			print_heading(c->out);
		shown.num = port->num;
		read_port(&shown, c->view, slot, &buffer);
		printers[layout](c->out, &shown);
	}
	return count;
}

static char *unquoted(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* The forms of NODE:PORT that name an adapter or a label. `matches` is empty. */
static int find_port(const struct fs_watched *w, const char *text, int *port,
		     struct fs_matches *matches)
{
	struct fs_error unused;
	fs_id id;
	int status = fs_fabric_find_port(&w->f, text, &id, &unused);
	fs_id node =
		status ? FS_NONE
		       : fs_fabric_node(&w->remembered, fs_port_node(&w->f, &w->f.ports[id])->guid);

	if (node == FS_NONE)
		return status == -ENOMEM ? status : 0;
	if (!FS_APPEND(matches->nodes, matches->count))
		return -ENOMEM;
	*matches->nodes = node;
	*port = w->f.ports[id].num;
	return 0;
}

/* A name may hold a colon itself, so it is tried whole first. */
static int find(const struct fs_watched *w, char **name, int *port, struct fs_matches *matches)
{
	int status = fs_port_list_match(&w->remembered, &w->f, *name = unquoted(*name), matches);
	char *colon = strrchr(*name, ':');
	uint64_t number;

	if (!status && !matches->count && colon)
		status = find_port(w, *name, port, matches);
	if (status || matches->count || !colon || !fs_parse_number(colon + 1, INT_MAX, &number))
		return status;
	*colon = '\0';
	*port = number;
	free(matches->nodes);
	return fs_port_list_match(&w->remembered, &w->f, *name = unquoted(fs_trim(*name)), matches);
}

int fs_console_counters(struct fs_console *c, char *node, enum fs_counter_layout layout)
{
	const struct fs_watched *w = c->view->watched;
	struct fs_matches matches;
	unsigned printed = 0;
	int port = ALL_PORTS;

	if (!node) {
		for (fs_id id = 0; id < w->remembered.node_count; id++)
			print_node(c, id, ALL_PORTS, layout);
		return 0;
	}
	if (find(w, &node, &port, &matches))
		c->out->error = -ENOMEM;
	bool known = false;

	for (uint32_t i = 0; i < matches.count; i++) {
		printed += print_node(c, matches.nodes[i], port, layout);
		known |= !fs_node_is_forgotten(w, &w->remembered.nodes[matches.nodes[i]]);
	}
	free(matches.nodes);
	if (printed)
		return 0;
	fs_out_textf(c->out,
		     known ? "Node %s has given this collector no counters"
			   : "Node %s not found...",
		     node);
	fs_out_char(c->out, '\n');
	return FS_CONSOLE_FAILED;
}
