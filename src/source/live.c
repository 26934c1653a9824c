#include "source/live.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/array.h"
#include "util/clock.h"

int fs_live_open(struct fs_live *live, const struct fs_live_options *options, struct fs_error *err)
{
	*live = (struct fs_live){ .options = *options };
	int status = fs_mad_open(&live->mad, &options->mad, err);

	if (status)
		return status;
	live->ops = fs_mad_port(live->mad)->omni_path ? &fs_live_omni_path : &fs_live_infiniband;
	if (live->ops->open)
		status = live->ops->open(live, err);
	if (status)
		fs_live_close(live);
	return status;
}

void fs_live_close(struct fs_live *live)
{
	if (live->state && live->ops->close)
		live->ops->close(live);
	fs_mad_close(live->mad);
	*live = (struct fs_live){ 0 };
}

void fs_live_progress(struct fs_live *live, const char *format, ...)
{
	uint64_t now = live->options.progress ? fs_clock_ns() : 0;
	char text[128];
	va_list args;

	if (!now || now < live->next_progress_ns)
		return;
	live->next_progress_ns = now + 200000000;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	live->options.progress(text);
}

/* A host with a port in each of two planes sees only one of them from the port chosen. */
static int list_other_subnets(struct fs_fabric *f, struct fs_error *err)
{
	struct fs_local_port *ports;
	uint32_t count;
	int status = fs_local_ports(&ports, &count, err);

	for (uint32_t i = 0; i < count; i++) {
		const struct fs_local_port *port = &ports[i];

		if (!port->ethernet && port->state > FS_DOWN && port->guid != f->origin_guid &&
		    fs_fabric_port_by_guid(f, port->guid) == FS_NONE)
			fs_fabric_gap(f, FS_GAP_OTHER_SUBNET, "subnet", 0, 0,
				      "%s port %u was not reached, so it may lead to another "
				      "subnet; check it with --ca %s --port %u",
				      port->ca, port->num, port->ca, port->num);
	}
	free(ports);
	return status;
}

int fs_live_sweep(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		  struct fs_error *err)
{
	const struct fs_local_port *port = fs_mad_port(live->mad);
	char host[256] = "";

	*f = (struct fs_fabric){ .technology = live->ops->technology, .time = time(NULL) };
	int status = fs_mad_refresh(live->mad, err);

	gethostname(host, sizeof(host) - 1);
	f->origin_guid = port->guid;
	f->subnet_prefix = port->subnet_prefix;
	f->subnet = fs_arena_printf(&f->arena, "%s port %u of %s", port->ca, port->num, host);
	if (!status)
		status = live->ops->sweep(live, what, f, err);
	if (!status)
		status = fs_fabric_finish(f, err);
	if (!status && !f->node_count)
		status =
			fs_fail(err, -ENODATA, "the sweep from %s found no node, not even this one",
				f->subnet ?: "");
	if (!status)
		status = list_other_subnets(f, err);
	if (status)
		fs_fabric_free(f);
	return status;
}

static void reset_results(struct fs_live_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		batch->ports[i].error = 0;
		batch->ports[i].wide = batch->ports[i].counters.known = 0;
		batch->ports[i].counters.saturated = 0;
	}
}

int fs_live_read_counters(struct fs_live *live, const struct fs_fabric *f,
			  struct fs_live_batch *batch, struct fs_error *err)
{
	reset_results(batch);
	return live->ops->read_counters(live, f, batch, err);
}

int fs_live_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			   struct fs_live_batch *batch, struct fs_error *err)
{
	reset_results(batch);
	return live->ops->clear_counters(live, f, batch, err);
}

static int make_batch(const struct fs_fabric *f, bool (*wanted)(const struct fs_port *),
		      struct fs_live_batch *batch, struct fs_error *err)
{
	size_t count = 0;

	for (fs_id id = 0; id < f->port_count; id++)
		count += wanted(&f->ports[id]);
	*batch = (struct fs_live_batch){ calloc(count + 1, sizeof(*batch->ports)),
					 .which = FS_LIVE_ALL_COUNTERS };
	if (!batch->ports)
		return fs_fail_memory(err);
	for (fs_id id = 0; id < f->port_count; id++)
		if (wanted(&f->ports[id]))
			batch->ports[batch->count++].port = id;
	return 0;
}

static bool is_linked(const struct fs_port *port)
{
	return port->peer != FS_NONE;
}

static bool has_counters(const struct fs_port *port)
{
	return port->counters;
}

int fs_live_batch_linked(const struct fs_fabric *f, struct fs_live_batch *batch,
			 struct fs_error *err)
{
	return make_batch(f, is_linked, batch, err);
}

static const char *explain(int error)
{
	switch (error) {
	case -ETIMEDOUT:
		return "no answer came to its LID";
	case -ENETUNREACH:
		return "it has no LID, or no active route leads there";
	case -EBUSY:
		return "its agent stayed busy";
	case -ELOOP:
	case -EHOSTUNREACH:
		return "its agent redirects to no usable address";
	default:
		return "its agent refused the query";
	}
}

/* One gap for each node, or one for all if not a single port could be read. */
static void note_unread(struct fs_fabric *f, const struct fs_live_batch *batch, const char *what)
{
	size_t failed = 0, unreachable = 0;
	fs_id noted = FS_NONE;

	for (size_t i = 0; i < batch->count; i++) {
		failed += batch->ports[i].error != 0;
		unreachable += batch->ports[i].error == -ENETUNREACH;
	}
	if (failed && failed == batch->count) {
		bool unrouted = unreachable == failed;

		fs_fabric_gap(f, unrouted ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD, "counters", 0, 0,
			      "no counters could be read%s: %s", what,
			      unrouted ? "they need LIDs and routes from a subnet manager"
				       : "no performance agent answered");
		return;
	}
	for (size_t i = 0; i < batch->count; i++) {
		const struct fs_port *port = &f->ports[batch->ports[i].port];
		const struct fs_node *node = fs_port_node(f, port);
		int error = batch->ports[i].error;
		/* The port's state or LID is the finding; that it cannot be asked only follows. */
		bool follows = error == -EOPNOTSUPP || error == -ENETUNREACH;

		if (!error || port->node == noted)
			continue;
		noted = port->node;
		fs_fabric_gap(f, follows ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD, "counters",
			      node->guid, node->type == FS_SWITCH ? 0 : port->num,
			      "the counters of %s could not be read%s: %s", node->name, what,
			      explain(error));
	}
}

int fs_live_fill_counters(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_live_batch batch;
	int status = fs_live_batch_linked(f, &batch, err);

	batch.which &= ~live->options.skip_counters;
	if (!status)
		status = fs_live_read_counters(live, f, &batch, err);
	for (size_t i = 0; !status && i < batch.count; i++) {
		const struct fs_live_port *read = &batch.ports[i];

		if (!read->counters.known)
			continue;
		struct fs_counters *counters = fs_port_counters(f, &f->ports[read->port]);

		if (counters)
			*counters = read->counters;
		else
			status = fs_fail_memory(err);
		f->content |= FS_HAS_COUNTERS;
	}
	if (!status)
		note_unread(f, &batch, "");
	live->counters_read_ns = fs_clock_ns();
	free(batch.ports);
	return status;
}

int fs_live_sample(struct fs_live *live, struct fs_fabric *f, double seconds, struct fs_error *err)
{
	uint64_t start = live->counters_read_ns ? live->counters_read_ns : fs_clock_ns();
	struct fs_live_batch batch;
	int status = make_batch(f, has_counters, &batch, err);

	if (status || !batch.count) {
		free(batch.ports);
		return status;
	}
	live->next_progress_ns = 0;
	fs_live_progress(live, "Waiting %g s to read the counters again", seconds);
	status = fs_mad_pause(live->mad, start + (uint64_t)(seconds * 1e9), err);
	batch.which &= ~live->options.skip_counters;
	if (!status)
		status = fs_live_read_counters(live, f, &batch, err);
	for (size_t i = 0; !status && i < batch.count; i++) {
		const struct fs_counters *now = &batch.ports[i].counters;
		struct fs_port *port = &f->ports[batch.ports[i].port];

		if (now->known && fs_port_growth(f, port))
			fs_counters_subtract(port->growth, now, port->counters);
		if (!batch.ports[i].error)
			*port->counters = *now;
	}
	if (!status) {
		note_unread(f, &batch, " a second time");
		live->counters_read_ns = fs_clock_ns();
		f->growth_ms = FS_MAX((live->counters_read_ns - start) / 1000000, 1);
	}
	free(batch.ports);
	return !status && f->arena.failed ? fs_fail_memory(err) : status;
}
