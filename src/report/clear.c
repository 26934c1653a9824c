#include "report/clear.h"

#include <stdlib.h>

#include "report/records.h"

/* The order in which opareport lists them. InfiniBand's own counters follow. */
static const enum fs_counter listed[] = {
	FS_XMIT_DATA,
	FS_RCV_DATA,
	FS_XMIT_PKTS,
	FS_RCV_PKTS,
	FS_MULTICAST_XMIT_PKTS,
	FS_MULTICAST_RCV_PKTS,
	FS_UNCORRECTABLE_ERRORS,
	FS_LINK_DOWNED,
	FS_RCV_ERRORS,
	FS_EXCESSIVE_BUFFER_OVERRUNS,
	FS_FM_CONFIG_ERRORS,
	FS_LINK_ERROR_RECOVERY,
	FS_LOCAL_LINK_INTEGRITY_ERRORS,
	FS_RCV_REMOTE_PHYSICAL_ERRORS,
	FS_XMIT_CONSTRAINT_ERRORS,
	FS_RCV_CONSTRAINT_ERRORS,
	FS_RCV_SWITCH_RELAY_ERRORS,
	FS_XMIT_DISCARDS,
	FS_CONG_DISCARDS,
	FS_RCV_FECN,
	FS_RCV_BECN,
	FS_MARK_FECN,
	FS_XMIT_TIME_CONG,
	FS_XMIT_WAIT,
	FS_XMIT_WASTED_BW,
	FS_XMIT_WAIT_DATA,
	FS_RCV_BUBBLE,
};

struct tally {
	uint32_t ports, nodes;
};

static bool is_chosen(const struct fs_report *r, fs_id id)
{
	const struct fs_port *port = &r->f->ports[id];

	if (!(port->flags & FS_PORT_PRESENT) ||
	    (r->f->technology != FS_OMNI_PATH && port->peer == FS_NONE))
		return false;
	return r->limit ? fs_point_has_port(&r->focus, id) : fs_point_has_link(&r->focus, r->f, id);
}

static int choose_ports(struct fs_report *r, bool whole_switches, struct fs_live_batch *batch)
{
	const struct fs_fabric *f = r->f;
	size_t most = 0;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		most += node->num_ports + (node->type == FS_SWITCH);
	*batch = (struct fs_live_batch){ calloc(most + 1, sizeof(*batch->ports)),
					 .which = FS_LIVE_ALL_COUNTERS };
	if (!batch->ports)
		return fs_fail_memory(r->err);
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		fs_id first = node->first_port + (node->type != FS_SWITCH);
		fs_id last = node->first_port + node->num_ports;
		bool whole = false;

		for (fs_id id = first; whole_switches && node->type == FS_SWITCH && id <= last;
		     id++)
			whole |= is_chosen(r, id);
		for (fs_id id = first; id <= last; id++)
			if (whole || is_chosen(r, id))
				batch->ports[batch->count++].port = id;
	}
	return 0;
}

static struct tally count_ports(const struct fs_fabric *f, const struct fs_live_batch *batch,
				bool failed)
{
	struct tally tally = { 0 };
	fs_id last = FS_NONE;

	for (size_t i = 0; i < batch->count; i++) {
		const struct fs_port *port = &f->ports[batch->ports[i].port];

		if (!(port->flags & FS_PORT_PRESENT) || (batch->ports[i].error != 0) != failed)
			continue;
		tally.ports++;
		tally.nodes += port->node != last;
		last = port->node;
	}
	return tally;
}

int fs_report_read_counters(struct fs_report *r, struct fs_live *live, struct fs_fabric *f)
{
	struct fs_live_batch batch;
	int status =
		choose_ports(r, false, &batch) ?: fs_live_read_counters(live, f, &batch, r->err);

	for (size_t i = 0; !status && i < batch.count; i++) {
		const struct fs_live_port *read = &batch.ports[i];
		struct fs_port *port = &f->ports[read->port];

		if (read->counters.known && fs_port_counters(f, port)) {
			*port->counters = read->counters;
			f->content |= FS_HAS_COUNTERS;
		}
	}
	struct tally unread = count_ports(f, &batch, true);

	r->progress(NULL);
	if (!status && unread.ports)
		r->warn("Unable to get the counters of %u Ports on %u Nodes", unread.ports,
			unread.nodes);
	if (unread.ports && !(f->content & FS_HAS_COUNTERS))
		r->exit_status = FS_MAX(r->exit_status, 1);
	free(batch.ports);
	return !status && f->arena.failed ? fs_fail_memory(r->err) : status;
}

static const char *name_of(const struct fs_report *r, enum fs_counter id)
{
	return r->f->technology == FS_OMNI_PATH ? fs_counter_info[id].opa : fs_counter_info[id].ib;
}

static uint64_t choose_counters(const struct fs_report *r, bool all)
{
	uint64_t chosen = 0;

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (id != FS_LINK_QUALITY && name_of(r, id) && (all || r->thresholds.limit[id]))
			chosen |= FS_BIT(id);
	return chosen;
}

static void emit_counter(struct fs_report *r, enum fs_counter id, uint64_t *left)
{
	if (!(*left & FS_BIT(id)))
		return;
	*left &= ~FS_BIT(id);
	FS_EMIT(r->e, "    {Name:-30}\n", FS_LAYOUT("Name", name_of(r, id)));
	FS_EMIT(r->e, NULL, FS_STRING(name_of(r, id), "", .omit = FS_DATA),
		FS_BOOL(fs_counter_info[id].key, true, .omit = FS_XML));
}

static void emit_remark(struct fs_emit *e, const char *words)
{
	e->xml_indent -= 4;
	FS_EMIT(e, "{Comment}\n", FS_COMMENT(words));
	e->xml_indent += 4;
}

static void emit_outcome(struct fs_report *r, const struct fs_live_batch *batch)
{
	struct tally cleared = count_ports(r->f, batch, false),
		     left = count_ports(r->f, batch, true);
	uint64_t counters = batch->clear;
	struct fs_emit *e = r->e;

	fs_emit_group(e, "ClearCounters", "Clearing Port Counters\n");
	fs_report_focus(r);
	if (r->limit)
		emit_remark(e, "Clear limited, will not clear neighbor ports");
	fs_emit_group(e, "ClearedCounters", "Configured Counters to Clear:\n");
	for (size_t i = 0; i < FS_COUNT(listed); i++)
		emit_counter(r, listed[i], &counters);
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		emit_counter(r, id, &counters);
	fs_emit_close(e);
	if (batch->clear) {
		FS_EMIT(e,
			"Cleared {ClearedPorts} Ports on {ClearedNodes} Nodes\n"
			"{[Unable to clear {NoRespPorts} Ports on {NoRespNodes} Nodes\n]}",
			FS_UINT("ClearedPorts", cleared.ports),
			FS_UINT("ClearedNodes", cleared.nodes),
			FS_UINT("NoRespPorts", left.ports, .absent = !left.ports),
			FS_UINT("NoRespNodes", left.nodes, .absent = !left.ports));
	} else {
		fs_emit_text(e, "    None\n");
		emit_remark(e, "Clear skipped: no thresholds configured");
	}
	fs_emit_close(e);
}

int fs_report_clear(struct fs_report *r, struct fs_live *live, bool all, bool quiet)
{
	/* At the devices, opareport clears a whole switch for the sake of any one port. */
	bool whole_switches = r->f->technology == FS_OMNI_PATH && live->options.direct_counters;
	struct fs_live_batch batch;
	int status = choose_ports(r, whole_switches, &batch);

	batch.clear = choose_counters(r, all);
	if (!status && batch.clear)
		status = fs_live_clear_counters(live, r->f, &batch, r->err);
	struct tally left = count_ports(r->f, &batch, true);

	r->progress(NULL);
	if (!status && !quiet)
		emit_outcome(r, &batch);
	else if (!status && left.ports)
		r->warn("Unable to clear %u Ports on %u Nodes", left.ports, left.nodes);
	free(batch.ports);
	return status;
}
