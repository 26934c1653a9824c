#include "report/clear.h"

#include <stdlib.h>
#include <unistd.h>

#include "report/records.h"
#include "util/clock.h"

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

static int keep_counters(struct fs_report *r, struct fs_fabric *f,
			 const struct fs_live_batch *batch)
{
	struct tally unread = count_ports(f, batch, true);

	if (!r->unread && !(r->unread = calloc(f->port_count + 1, sizeof(*r->unread))))
		return fs_fail_memory(r->err);
	for (size_t i = 0; i < batch->count; i++) {
		const struct fs_live_port *read = &batch->ports[i];
		struct fs_port *port = &f->ports[read->port];

		r->unread[read->port] = read->error;
		if (fs_counters_any(&read->counters) && fs_port_counters(f, port))
			f->content |= FS_HAS_COUNTERS;
		if (port->counters)
			fs_counters_copy(&f->arena, port->counters, &read->counters);
	}
	if (unread.ports)
		r->warn("Unable to get the counters of %u Ports on %u Nodes", unread.ports,
			unread.nodes);
	if (unread.ports && !(f->content & FS_HAS_COUNTERS))
		r->exit_status = FS_MAX(r->exit_status, 1);
	return f->arena.failed ? fs_fail_memory(r->err) : 0;
}

static int read_focus(struct fs_report *r, struct fs_live *live, struct fs_live_batch *batch)
{
	int status =
		choose_ports(r, false, batch) ?: fs_live_read_counters(live, r->f, batch, r->err);

	r->progress(NULL);
	return status;
}

int fs_report_read_counters(struct fs_report *r, struct fs_live *live, struct fs_fabric *f)
{
	struct fs_live_batch batch;
	int status = read_focus(r, live, &batch) ?: keep_counters(r, f, &batch);

	fs_live_batch_free(&batch);
	return status;
}

/* Counters are asked for by LID. If one has changed hands, what came is another port's. */
static int forget_moved(struct fs_report *r, const struct fs_live *live,
			struct fs_live_batch *batch)
{
	struct fs_live second; /* a connection remembers only its latest sweep */
	struct fs_fabric now = { 0 };
	uint32_t moved = 0;
	int status = fs_live_open(&second, &live->options, r->err)
			     ?: fs_live_sweep(&second, &(struct fs_live_sweep){ 0 }, &now, r->err);

	for (size_t i = 0; !status && i < batch->count; i++) {
		struct fs_live_port *read = &batch->ports[i];
		const struct fs_port *end = fs_port_end(r->f, &r->f->ports[read->port]);
		fs_id owner = fs_fabric_port_by_lid(&now, end->lid);
		fs_id same = fs_fabric_port_by_guid(&now, end->guid);

		if (read->error || owner == FS_NONE || now.ports[owner].guid == end->guid ||
		    (same != FS_NONE && now.ports[same].lid == end->lid))
			continue;
		*read = (struct fs_live_port){ read->port, .error = -ESTALE };
		moved++;
	}
	r->progress(NULL);
	if (moved)
		r->warn("-i: the LID of %u port%s went to another meanwhile", moved,
			fs_plural(moved));
	fs_fabric_free(&now);
	fs_live_close(&second);
	return status;
}

static void subtract(struct fs_report *r, struct fs_live_batch *now,
		     const struct fs_live_batch *before)
{
	uint32_t stuck = 0;

	for (size_t i = 0; i < now->count; i++) {
		struct fs_live_port *port = &now->ports[i];
		struct fs_counter_buffer buffer;

		/* The growth has no more counters than the reading, so it needs no more room. */
		fs_counters_copy(
			NULL, &port->counters,
			fs_counters_subtract(&port->counters, &before->ports[i].counters, &buffer));
		port->error = port->error ?: before->ports[i].error;
		stuck += !fs_counter_set_is_empty(&port->counters.saturated);
	}
	if (stuck)
		r->warn("-i: on %u port%s a counter is at its maximum, and counts no more until it "
			"is cleared",
			stuck, fs_plural(stuck));
}

int fs_report_read_growth(struct fs_report *r, struct fs_live *live, struct fs_fabric *f,
			  uint64_t seconds)
{
	struct fs_live_batch before, now = { 0 };
	int status = read_focus(r, live, &before)
		     ?: fs_mad_pause(live->mad, fs_clock_ns() + seconds * 1000000000, r->err)
		     ?: read_focus(r, live, &now) ?: forget_moved(r, live, &now);

	if (!status) {
		subtract(r, &now, &before);
		status = keep_counters(r, f, &now);
	}
	fs_live_batch_free(&before);
	fs_live_batch_free(&now);
	return status;
}

static struct fs_counter_set choose_counters(const struct fs_report *r, const struct fs_live *live,
					     bool all)
{
	struct fs_counter_set chosen = { 0 };

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (!fs_counter_is_gauge(id) && fs_threshold_name(id, r->f->technology) &&
		    (all || r->thresholds.limit[id]))
			fs_counter_set_put(&chosen, id, true);
	if (live->ops->widen_clear)
		live->ops->widen_clear(&chosen);
	return chosen;
}

static void emit_counter(struct fs_report *r, unsigned id, struct fs_counter_set *left)
{
	const char *name = fs_threshold_name(id, r->f->technology);

	if (id == FS_LANES_DOWN || !fs_counter_set_has(left, id))
		return;
	fs_counter_set_put(left, id, false);
	FS_EMIT(r->e, "    {Name:-30}\n", FS_LAYOUT("Name", name));
	FS_EMIT(r->e, NULL, FS_STRING(name, "", .omit = FS_DATA),
		FS_BOOL(fs_counter_info[id].key, true, .omit = FS_XML));
}

static void open_announcement(struct fs_report *r, struct fs_counter_set counters)
{
	fs_emit_group(r->e, "ClearCounters", "Clearing Port Counters\n");
	fs_report_focus(r);
	if (r->limit)
		fs_report_remark(r, "Clear limited, will not clear neighbor ports");
	fs_emit_group(r->e, "ClearedCounters", "Configured Counters to Clear:\n");
	for (size_t i = 0; i < FS_LISTING_COUNT; i++)
		emit_counter(r, fs_listing_order[i], &counters);
	for (unsigned id = 0; id < FS_COUNTER_COUNT; id++) /* InfiniBand's own */
		emit_counter(r, id, &counters);
	fs_emit_close(r->e);
}

#define OUTCOME(cleared, left)                                                   \
	FS_VALUES(FS_UINT("ClearedPorts", (cleared).ports),                      \
		  FS_UINT("ClearedNodes", (cleared).nodes),                      \
		  FS_UINT("NoRespPorts", (left).ports, .absent = !(left).ports), \
		  FS_UINT("NoRespNodes", (left).nodes, .absent = !(left).ports))

/* If the reports cannot be written, the counters are the only record that is left. */
static int secure_output(struct fs_report *r, bool quiet)
{
	const struct tally none = { 0 };
	struct fs_out *out = r->e->out;

	if (r->e->arena.failed)
		return fs_fail_memory(r->err);
	if (quiet)
		fs_emit_flush(r->e, NULL, 0);
	else
		fs_emit_flush(r->e, OUTCOME(none, none));
	/* NFS tells of a full disk only now. A pipe or terminal has nothing to sync. */
	if (!out->error && fsync(out->fd) && errno != EINVAL && errno != EROFS)
		out->error = -errno;
	return out->error ? fs_fail(r->err, out->error, "no counter was cleared") : 0;
}

/* What those ports hold is in no report, so a clear would lose it. */
static void spare_unread(struct fs_report *r, struct fs_live_batch *batch)
{
	size_t kept = 0;

	for (size_t i = 0; i < batch->count; i++)
		if (!r->unread || !r->unread[batch->ports[i].port])
			batch->ports[kept++] = batch->ports[i];
	if (kept < batch->count)
		r->warn("not clearing %zu port%s whose counters could not be read",
			batch->count - kept, fs_plural(batch->count - kept));
	batch->count = kept;
}

static int clear_batch(struct fs_report *r, struct fs_live *live, struct fs_live_batch *batch,
		       bool quiet)
{
	int status = secure_output(r, quiet);

	if (status)
		return status;
	spare_unread(r, batch);
	status = fs_live_clear_counters(live, r->f, batch, r->err);
	struct tally cleared = count_ports(r->f, batch, false),
		     left = count_ports(r->f, batch, true);

	r->progress(NULL);
	if (status) {
		r->warn("the clear was cut short: some counters may have been cleared");
		return status;
	}
	if (!quiet)
		fs_emit_values(r->e,
			       "Cleared {ClearedPorts} Ports on {ClearedNodes} Nodes\n"
			       "{[Unable to clear {NoRespPorts} Ports on {NoRespNodes} Nodes\n]}",
			       OUTCOME(cleared, left));
	/* The other formats go to a program, which may never show what they say of the clear. */
	if (!quiet && r->e->format == FS_TEXT && !fs_out_flush(r->e->out))
		return 0;
	r->warn("Cleared %u Ports on %u Nodes", cleared.ports, cleared.nodes);
	if (left.ports)
		r->warn("Unable to clear %u Ports on %u Nodes", left.ports, left.nodes);
	return 0;
}

int fs_report_clear(struct fs_report *r, struct fs_live *live, bool all, bool quiet)
{
	/* Omni-Path's devices can also clear the ports that the manager does not list. */
	bool whole_switches = r->f->technology == FS_OMNI_PATH && live->options.direct_counters &&
			      !r->focus.given;
	struct fs_live_batch batch;
	int status = choose_ports(r, whole_switches, &batch);

	if (status)
		return status;
	batch.clear = choose_counters(r, live, all);
	if (!quiet)
		open_announcement(r, batch.clear);
	if (!fs_counter_set_is_empty(&batch.clear)) {
		status = clear_batch(r, live, &batch, quiet);
	} else if (!quiet) {
		fs_emit_text(r->e, "    None\n");
		fs_report_remark(r, "Clear skipped: no thresholds configured");
	}
	if (!quiet)
		fs_emit_close(r->e);
	fs_live_batch_free(&batch);
	return status;
}
