#include "source/readings.h"

#include "model/planes.h"
#include "util/when.h"

static uint64_t excused(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	return fs_totals_get(t, fs_column_of(FS_COLUMN_EXCUSED, id), slot);
}

static uint64_t unexcused(const struct fs_totals *t, fs_id slot, enum fs_counter id)
{
	uint64_t total = fs_total(t, slot, id);

	return total - FS_MIN(excused(t, slot, id), total);
}

const struct fs_counters *fs_totals_unexcused(const struct fs_totals *t, fs_id slot,
					      struct fs_counter_buffer *result)
{
	uint64_t *value = result->values;

	fs_totals_counters(t, slot, result);
	result->counters.saturated = fs_totals_mask(t, FS_COLUMN_STUCK, slot);
	fs_for_each_counter(id, &result->counters.known) {
		*value -= FS_MIN(excused(t, slot, id), *value);
		value++;
	}
	return &result->counters;
}

const struct fs_counters *fs_totals_unexcused_growth(const struct fs_totals *t,
						     const struct fs_totals *before, fs_id slot,
						     struct fs_counter_buffer *result)
{
	uint64_t *value = result->values;

	fs_totals_growth(t, before, slot, result);
	fs_for_each_counter(id, &result->counters.known) {
		uint64_t now = excused(t, slot, id), then = excused(before, slot, id);

		/* Why a port discards is first read when it does, so that first count is new too.
		 */
		if (fs_counter_kind(id, FS_INFINIBAND) & FS_SIDE_EFFECT &&
		    !fs_totals_has(before, slot, id) &&
		    fs_totals_has(before, slot, FS_XMIT_DISCARDS))
			*value = FS_MIN(fs_total(t, slot, id),
					fs_totals_counted(t, slot, FS_XMIT_DISCARDS) -
						fs_totals_counted(before, slot, FS_XMIT_DISCARDS));
		/* More than the growth is excused when a person has closed the port's alarm. */
		if (now > then && now - then > *value)
			*value = FS_MIN(*value, unexcused(t, slot, id));
		else
			*value = *value + then - now;
		value++;
	}
	return &result->counters;
}

void fs_readings_put(struct fs_fabric *f, const fs_id *slots, const struct fs_totals *now,
		     const struct fs_totals *before, bool waiting)
{
	struct fs_counter_set unwanted = { 0 };
	struct fs_counter_buffer buffer;

	fs_counter_set_put(&unwanted, FS_XMIT_WAIT, !waiting);
	for (fs_id id = 0; id < f->port_count; id++) {
		struct fs_port *port = &f->ports[id];
		fs_id slot = slots[id];

		if (slot == FS_NONE || !fs_totals_known(now, slot)) {
			port->counters = port->growth = NULL;
			continue;
		}
		if (!fs_port_counters(f, port) || !fs_port_growth(f, port))
			return;
		fs_counters_copy(&f->arena, port->counters,
				 fs_totals_unexcused(now, slot, &buffer));
		fs_counters_copy(&f->arena, port->growth,
				 fs_totals_unexcused_growth(now, before, slot, &buffer));
		fs_counters_forget(port->growth, &unwanted);
		uint64_t last_read = fs_totals_get(now, FS_COLUMN_LAST_READ, slot);

		/* It has not answered in the whole period, so its counts did not stand still. */
		if (last_read && last_read == fs_totals_get(before, FS_COLUMN_LAST_READ, slot))
			fs_counters_forget_all(port->growth);
	}
}

/* If it cannot, its state or LID is the finding. */
static bool can_be_asked(const struct fs_fabric *f, const struct fs_port *port,
			 const struct fs_map *shared_lids)
{
	const struct fs_port *end = fs_port_end(f, port);

	return fs_port_lid_valid(f, end) && fs_map_get(shared_lids, end->lid) == FS_NONE &&
	       (fs_port_on_switch(f, end) || end->state == FS_ACTIVE);
}

/* Returns how many of its cabled ports perfmgr knows nothing of. */
static unsigned note_node(struct fs_fabric *f, const struct fs_node *node, const fs_id *slots,
			  const struct fs_totals *now, const bool *is_mute,
			  const struct fs_map *shared_lids)
{
	const struct fs_port *silent = NULL;
	unsigned unknown = 0;

	fs_for_each_port(port, f, node) {
		fs_id slot = slots[fs_port_id(f, port)];

		if (port->peer == FS_NONE || (slot != FS_NONE && fs_totals_fresh(now, slot)))
			continue;
		if (slot != FS_NONE && (fs_totals_known(now, slot) || (is_mute && is_mute[slot])))
			silent = silent ?: port;
		else
			unknown++;
	}
	if (!silent)
		return unknown;
	int64_t since = fs_totals_get(now, FS_COLUMN_LAST_READ, slots[fs_port_id(f, silent)]);

	fs_fabric_gap(f, can_be_asked(f, silent, shared_lids) ? FS_GAP_UNREAD : FS_GAP_NOT_OFFERED,
		      FS_TOPIC_COUNTERS, node->guid, node->type == FS_SWITCH ? 0 : silent->num,
		      "%s has not given perfmgr its counters%s%s", node->name,
		      since ? " since " : "", since ? fs_time_local(since * 1000).text : "");
	return unknown;
}

void fs_readings_note_gaps(struct fs_fabric *f, const fs_id *slots, const struct fs_totals *now,
			   const bool *is_mute)
{
	struct fs_map shared_lids = { 0 };
	unsigned unknown = 0;

	f->content |= FS_HAS_COUNTERS;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->lid && fs_port_is_end(f, port) &&
		    !fs_is_one_port(f, port, &f->ports[fs_fabric_port_by_lid(f, port->lid)]))
			f->arena.failed |= fs_map_put(&shared_lids, port->lid, 0) != 0;
	for (fs_id node = 0; node < f->node_count; node++)
		unknown += note_node(f, &f->nodes[node], slots, now, is_mute, &shared_lids);
	fs_map_free(&shared_lids);
	if (unknown)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "this perfmgr has never read %u cabled port%s", unknown,
			      fs_plural(unknown));
}
