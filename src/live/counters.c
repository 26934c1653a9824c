/* The counters of a live fabric: batches of ports, and what their failures mean. */
#include <stdlib.h>

#include "live/live.h"
#include "util/clock.h"

static void reset_results(struct fs_live_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		batch->ports[i].error = batch->ports[i].fec_error = 0;
		batch->ports[i].wide = (struct fs_counter_set){ 0 };
		batch->ports[i].counters = (struct fs_counters){ 0 };
	}
	fs_arena_free(&batch->arena);
}

void fs_live_batch_free(struct fs_live_batch *batch)
{
	free(batch->ports);
	fs_arena_free(&batch->arena);
	*batch = (struct fs_live_batch){ 0 };
}

int fs_live_read_counters(struct fs_live *live, const struct fs_fabric *f,
			  struct fs_live_batch *batch, struct fs_error *err)
{
	reset_results(batch);
	int status = live->ops->read_counters(live, f, batch, err);

	return !status && batch->arena.failed ? fs_fail_memory(err) : status;
}

int fs_live_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			   struct fs_live_batch *batch, struct fs_error *err)
{
	reset_results(batch);
	return live->ops->clear_counters(live, f, batch, err);
}

static int make_batch(const struct fs_fabric *f,
		      bool (*wanted)(const struct fs_fabric *, const struct fs_port *),
		      struct fs_live_batch *batch, struct fs_error *err)
{
	size_t count = 0;

	for (fs_id id = 0; id < f->port_count; id++)
		count += wanted(f, &f->ports[id]);
	*batch = (struct fs_live_batch){ calloc(count + 1, sizeof(*batch->ports)),
					 .which = FS_LIVE_ALL_COUNTERS };
	if (!batch->ports)
		return fs_fail_memory(err);
	for (fs_id id = 0; id < f->port_count; id++)
		if (wanted(f, &f->ports[id]))
			batch->ports[batch->count++].port = id;
	return 0;
}

static bool is_linked(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port)
{
	return port->peer != FS_NONE;
}

static bool is_linked_or_of_switch(const struct fs_fabric *f, const struct fs_port *port)
{
	return is_linked(f, port) ||
	       (port->flags & FS_PORT_PRESENT && port->num && fs_port_on_switch(f, port));
}

static bool has_counters(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port)
{
	return port->counters;
}

int fs_live_batch_linked(const struct fs_fabric *f, struct fs_live_batch *batch,
			 struct fs_error *err)
{
	return make_batch(f, is_linked, batch, err);
}

#define KEY_ADVICE "; a PM key is a likely cause (guid2pmkey is read beside --m-key-file)"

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

/* A refusal means that the port has none; silence from a port that claims them is a failure. */
static void note_unread_fec(struct fs_fabric *f, const struct fs_live_batch *batch,
			    const char *what)
{
	size_t refused = 0;
	fs_id noted = FS_NONE;

	for (const struct fs_live_port *read = batch->ports; read < batch->ports + batch->count;
	     read++) {
		const struct fs_port *port = &f->ports[read->port];
		const struct fs_node *node = fs_port_node(f, port);

		refused += read->fec_error == -EREMOTEIO;
		if (read->error || !read->fec_error || read->fec_error == -EREMOTEIO ||
		    port->node == noted)
			continue;
		noted = port->node;
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_FEC, node->guid, port->num,
			      "the FEC counters of %s could not be read%s: %s", node->name, what,
			      explain(read->fec_error));
	}
	if (refused && !*what)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_FEC, 0, 0,
			      "the FEC counters of %zu port%s were refused", refused,
			      fs_plural(refused));
}

/* One gap for each node, or one for all if not a single port could be read. */
static void note_unread(struct fs_fabric *f, const struct fs_live_batch *batch, const char *what)
{
	size_t failed = 0, unreachable = 0, silent = 0;
	fs_id noted = FS_NONE;

	for (size_t i = 0; i < batch->count; i++) {
		failed += batch->ports[i].error != 0;
		unreachable += batch->ports[i].error == -ENETUNREACH;
		silent += batch->ports[i].error == -ETIMEDOUT;
	}
	/* A key guards the whole subnet, and was there at the first reading too. */
	const char *advice = f->technology == FS_INFINIBAND && !*what && silent > batch->count / 2
				     ? KEY_ADVICE
				     : "";

	if (failed && failed == batch->count) {
		bool unrouted = unreachable == failed;

		fs_fabric_gap(f, unrouted ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD, FS_TOPIC_COUNTERS,
			      0, 0, "no counters could be read%s: %s%s", what,
			      unrouted ? "they need LIDs and routes from a subnet manager"
				       : "no performance agent answered",
			      unrouted ? "" : advice);
		return;
	}
	for (size_t i = 0; i < batch->count; i++) {
		const struct fs_port *port = &f->ports[batch->ports[i].port];
		const struct fs_node *node = fs_port_node(f, port);
		int error = batch->ports[i].error;
		/* The port's state or LID is the finding; that it cannot be asked only follows. */
		bool follows = error == -EOPNOTSUPP || error == -ENETUNREACH;

		/* A port without a link may be one that splitting has taken away. */
		if (!error || port->node == noted || (error == -EREMOTEIO && port->peer == FS_NONE))
			continue;
		noted = port->node;
		fs_fabric_gap(f, follows ? FS_GAP_NOT_OFFERED : FS_GAP_UNREAD, FS_TOPIC_COUNTERS,
			      node->guid, node->type == FS_SWITCH ? 0 : port->num,
			      "the counters of %s could not be read%s: %s%s", node->name, what,
			      explain(error), error == -ETIMEDOUT ? advice : "");
	}
	note_unread_fec(f, batch, what);
}

static unsigned counters_to_judge(const struct fs_live *live)
{
	return (FS_LIVE_ALL_COUNTERS | FS_LIVE_DISCARD_DETAILS) & ~live->options.skip_counters;
}

/* Releases the batch. Returns how many ports gave counters, or -errno. */
static int fill(struct fs_live *live, struct fs_fabric *f, struct fs_live_batch *batch,
		struct fs_error *err)
{
	int filled = 0;

	batch->which = counters_to_judge(live);
	int status = fs_live_read_counters(live, f, batch, err);

	for (size_t i = 0; !status && i < batch->count; i++) {
		const struct fs_live_port *read = &batch->ports[i];

		if (!fs_counters_any(&read->counters))
			continue;
		struct fs_counters *counters = fs_port_counters(f, &f->ports[read->port]);

		if (!counters || !fs_counters_copy(&f->arena, counters, &read->counters))
			status = fs_fail_memory(err);
		filled++;
	}
	if (!status)
		note_unread(f, batch, "");
	live->counters_read_ns = fs_clock_ns();
	fs_live_batch_free(batch);
	return status ?: filled;
}

static bool is_counting(const struct fs_live *live, const struct fs_fabric *f,
			const struct fs_port *port)
{
	return (live->ops->counts_without_link ? is_linked_or_of_switch : is_linked)(f, port);
}

int fs_live_fill_counters(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_live_batch batch;
	int filled =
		make_batch(f, live->ops->counts_without_link ? is_linked_or_of_switch : is_linked,
			   &batch, err)
			?: fill(live, f, &batch, err);

	if (filled > 0)
		f->content |= FS_HAS_COUNTERS;
	return FS_MIN(filled, 0);
}

int fs_live_fill_counters_of(struct fs_live *live, struct fs_fabric *f, const fs_id *ports,
			     size_t count, struct fs_error *err)
{
	struct fs_live_batch batch = { calloc(count + 1, sizeof(*batch.ports)) };

	if (!batch.ports)
		return fs_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		if (is_counting(live, f, &f->ports[ports[i]]))
			batch.ports[batch.count++].port = ports[i];
	int filled = fill(live, f, &batch, err);

	return FS_MIN(filled, 0);
}

/* OpenSM's perfmgr resets counters that near their limit, which must not clear a bad link. */
static void advance_totals(struct fs_fabric *f, struct fs_counters *totals,
			   const struct fs_counters *now)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *sum = fs_counter_buffer_start(&buffer);

	fs_for_each_count(count, now) {
		uint64_t before = fs_counter_value(totals, count.id);

		if (fs_counter_is_error(count.id) && count.value < before)
			fs_counters_put(NULL, sum, count.id, count.value + before,
					count.saturated ||
						fs_counter_is_saturated(totals, count.id));
		else
			fs_counters_put(NULL, sum, count.id, count.value, count.saturated);
	}
	fs_counters_copy(&f->arena, totals, sum);
}

int fs_live_sample(struct fs_live *live, struct fs_fabric *f, double seconds, struct fs_error *err)
{
	uint64_t start = live->counters_read_ns ? live->counters_read_ns : fs_clock_ns();
	struct fs_live_batch batch;
	int status = make_batch(f, has_counters, &batch, err);

	if (status || !(batch.count || live->ops->review_interval)) {
		fs_live_batch_free(&batch);
		return status;
	}
	live->next_progress_ns = 0;
	fs_live_progress(live, "Waiting %g s to read the counters again", seconds);
	status = fs_mad_pause(live->mad, start + (uint64_t)(seconds * 1e9), err);
	batch.which = counters_to_judge(live);
	if (!status && batch.count)
		status = fs_live_read_counters(live, f, &batch, err);
	for (size_t i = 0; !status && i < batch.count; i++) {
		const struct fs_counters *now = &batch.ports[i].counters;
		struct fs_port *port = &f->ports[batch.ports[i].port];
		struct fs_counter_buffer buffer;

		if (fs_counters_any(now) && fs_port_growth(f, port))
			fs_counters_copy(&f->arena, port->growth,
					 fs_counters_subtract(now, port->counters, &buffer));
		if (!batch.ports[i].error)
			advance_totals(f, port->counters, now);
	}
	if (!status && batch.count) {
		note_unread(f, &batch, " a second time");
		live->counters_read_ns = fs_clock_ns();
		f->growth_ms = FS_MAX((live->counters_read_ns - start) / 1000000, 1);
	}
	fs_live_batch_free(&batch);
	status = status ?: fs_live_sample_phy(live, f, err);
	if (!status && live->ops->review_interval)
		status = live->ops->review_interval(live, f, err);
	return !status && f->arena.failed ? fs_fail_memory(err) : status;
}
