#include "perfmgr/outages.h"

#include <stdlib.h>

#include "model/adapters.h"
#include "model/ports.h"
#include "util/array.h"

enum {
	MOST_FAULT_COUNTERS = 24,
	REBOOT_DOWNS = 3,   /* a host's link goes down at shutdown, at reset and with the driver */
	PATIENT_SWEEPS = 3, /* for the topology, before the counts are judged without it */
	PATIENT_MS = 2000,  /* and at least this long, however short the sweeps are */
	SWITCH_DOWNS = 10,  /* a switch that is starting may train its ports several times */
	MIN_WITNESSES = 2,  /* one link that is down does not show that a switch has died */
	/*
	 * What one link-down may explain, of each counter at each end. A receiver counts noise
	 * from the loss of the signal until it gives the link up, and tries to recover a few times.
	 * More errors than this are critical at the default limits, so a person should see them.
	 */
	ERRORS_PER_DOWN = 1000,
	RECOVERIES_PER_DOWN = 10,
};

#define TOO_MANY UINT32_MAX

struct fs_outage {
	struct fs_outage_end {
		fs_id slot;
		/* By place among the fault counters. */
		uint32_t counted[MOST_FAULT_COUNTERS], excused[MOST_FAULT_COUNTERS];
		uint32_t downs;
		bool was_gone, was_reset, is_switch; /* of its device */
	} ends[2];
	struct fs_beat began;
	bool is_repeated; /* the link had another not long before */
};

struct update {
	struct fs_outages *outages;
	const struct fs_outage_sweep *sweep;
	enum fs_counter counters[MOST_FAULT_COUNTERS];
	unsigned counter_count;
	bool failed;
};

static bool counts_faults(enum fs_counter id, unsigned technology)
{
	return fs_counter_kind(id, technology) & FS_LINK_FAULT_KINDS && !fs_counter_is_gauge(id);
}

void fs_excuse_port(struct fs_totals *totals, fs_id slot, unsigned technology)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (counts_faults(id, technology) ||
		    fs_counter_kind(id, technology) & FS_SIDE_EFFECT)
			fs_totals_set(totals, fs_column_of(FS_COLUMN_EXCUSED, id), slot,
				      fs_total(totals, slot, id));
}

static uint64_t growth(const struct fs_outage_sweep *sweep, fs_id slot, enum fs_counter id)
{
	return fs_totals_counted(sweep->totals, slot, id) -
	       fs_totals_counted(sweep->before, slot, id);
}

/* Does nothing if the port has never had a link, or has an outage already. */
static void begin(struct update *u, fs_id slot)
{
	struct fs_outages *all = u->outages;
	fs_id peer = fs_totals_get(u->sweep->totals, FS_COLUMN_PEER, slot) - 1;

	if (peer >= all->link_count || all->links[slot].is_out || all->links[peer].is_out)
		return;
	struct fs_outage *outage = FS_APPEND(all->items, all->count);
	int64_t last_outage_ms = all->links[slot].last_outage_ms;

	u->failed |= !outage;
	if (!outage)
		return;
	*outage = (struct fs_outage){
		.ends = { { .slot = slot }, { .slot = peer } },
		.began = u->sweep->now,
		.is_repeated = last_outage_ms &&
			       u->sweep->now.clock_ms - last_outage_ms < u->sweep->window_ms,
	};
	all->links[slot].is_out = all->links[peer].is_out = true;
}

static uint64_t host_key(const char *name)
{
	struct fs_span host =
		fs_adapter_host(&(struct fs_node){ .name = name, .type = FS_ADAPTER });

	return host.length ? fs_hash(host.text, host.length) : 0;
}

static const struct fs_port *port_of(const struct update *u, fs_id slot)
{
	const struct fs_listed_port *listed = &u->sweep->port_list->ports[slot];
	const struct fs_fabric *f = &u->sweep->watched->f;
	fs_id id = fs_port_at(f, listed->guid, listed->num);

	return id == FS_NONE ? NULL : &f->ports[id];
}

static uint32_t rate_of(const struct fs_port *port)
{
	bool is_up = port && (port->state > FS_DOWN || port->peer != FS_NONE);

	return is_up ? FS_BIT(31) | port->width_active << 16 | port->speed_active : 0;
}

/* Its device says so, which one that cannot be reached does not. */
static bool is_seen_down(const struct update *u, fs_id slot)
{
	const struct fs_listed_port *listed = &u->sweep->port_list->ports[slot];
	const struct fs_fabric *f = &u->sweep->watched->f;
	const struct fs_port *port = port_of(u, slot);

	if (port)
		return port->state == FS_DOWN;
	/* Omni-Path's manager may leave out a port that is down. */
	return listed->type == FS_SWITCH && !(f->content & FS_HAS_DOWN_PORTS) &&
	       fs_fabric_node(f, listed->guid) != FS_NONE;
}

static void note_lost_link(struct update *u, fs_id slot)
{
	fs_id peer = fs_totals_get(u->sweep->totals, FS_COLUMN_PEER, slot) - 1;

	if (peer >= u->outages->link_count || u->sweep->port_list->ports[peer].type != FS_SWITCH)
		return;
	uint64_t guid = u->sweep->port_list->ports[peer].guid;
	fs_id count = fs_map_get(&u->outages->lost_links, guid);

	u->failed |=
		fs_map_put(&u->outages->lost_links, guid, count == FS_NONE ? 1 : count + 1) != 0;
}

/* So that a link that changed while no daemon ran is seen to have changed. */
static void recall_links(struct update *u)
{
	struct fs_outages *all = u->outages;
	const struct fs_fabric *f = &all->earlier;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		fs_id slot = fs_port_list_find(u->sweep->port_list, fs_port_node(f, port)->guid,
					       port->num);

		if (slot == FS_NONE || port->peer == FS_NONE)
			continue;
		all->links[slot].last_rate = rate_of(port);
		all->links[slot].gbps = fs_link_gbps(f, port);
		all->links[slot].peer = fs_totals_get(u->sweep->before, FS_COLUMN_PEER, slot);
	}
	fs_fabric_free(&all->earlier);
}

static void note_repair(struct update *u, fs_id slot, float gbps)
{
	struct fs_link_past *link = &u->outages->links[slot];
	uint32_t peer = fs_totals_get(u->sweep->totals, FS_COLUMN_PEER, slot);

	if (link->peer && (peer != link->peer || (link->gbps > 0 && gbps > link->gbps))) {
		begin(u, slot);
		link->was_mended = link->is_out;
	}
	link->peer = peer;
	link->gbps = gbps;
}

static void take_topology(struct update *u)
{
	struct fs_outages *all = u->outages;
	const struct fs_fabric *f = &u->sweep->watched->f;

	if (all->earlier.port_count)
		recall_links(u);
	fs_map_free(&all->hosts);
	fs_map_free(&all->lost_links);
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->type != FS_SWITCH && host_key(node->name))
			u->failed |= fs_map_put(&all->hosts, host_key(node->name), 0) != 0;
	for (fs_id slot = 0; slot < all->link_count; slot++) {
		const struct fs_port *port = port_of(u, slot);
		struct fs_link_past *link = &all->links[slot];
		uint32_t rate = rate_of(port);
		bool is_down = !rate && is_seen_down(u, slot);
		bool has_retrained = rate && link->last_rate && rate != link->last_rate;

		if (rate && rate != link->rate && all->has_begun)
			link->came_up = u->sweep->now;
		if (!rate || has_retrained)
			begin(u, slot);
		if (is_down || has_retrained)
			link->was_seen = link->is_out;
		if (has_retrained)
			link->has_retrained = link->is_out;
		if (is_down)
			note_lost_link(u, slot);
		link->rate = rate;
		link->last_rate = rate ?: link->last_rate;
		if (port && port->peer != FS_NONE)
			note_repair(u, slot, fs_link_gbps(f, port));
	}
	all->has_begun = true;
}

/* A device that is absent may be only silent or cut off. It is gone if its links are down. */
static bool is_gone(const struct update *u, fs_id slot, fs_id far)
{
	const struct fs_listed_port *listed = &u->sweep->port_list->ports[slot];

	if (fs_fabric_node(&u->sweep->watched->f, listed->guid) != FS_NONE)
		return false;
	if (listed->type != FS_SWITCH)
		return is_seen_down(u, far) &&
		       fs_map_get(&u->outages->hosts, host_key(listed->name)) == FS_NONE;
	fs_id witnesses = fs_map_get(&u->outages->lost_links, listed->guid);

	return witnesses != FS_NONE && witnesses >= MIN_WITNESSES;
}

/* Its count of packets has fallen. */
static bool is_reset(const struct fs_outage_sweep *sweep, fs_id slot)
{
	unsigned offset = fs_column_of(FS_COLUMN_OFFSET, FS_RCV_PKTS);

	return fs_totals_has(sweep->before, slot, FS_RCV_PKTS) &&
	       fs_totals_get(sweep->totals, offset, slot) !=
		       fs_totals_get(sweep->before, offset, slot);
}

static void observe(const struct update *u, struct fs_outage_end *end, fs_id far)
{
	struct fs_counter_set stuck = fs_totals_mask(u->sweep->totals, FS_COLUMN_STUCK, end->slot);

	for (unsigned i = 0; i < u->counter_count; i++) {
		uint64_t more = FS_MIN(growth(u->sweep, end->slot, u->counters[i]), TOO_MANY);

		/* A counter that has filled up may have missed any number. */
		if (more && fs_counter_set_has(&stuck, u->counters[i]))
			more = TOO_MANY;
		end->counted[i] = FS_MIN(end->counted[i] + more, TOO_MANY);
	}
	end->downs += growth(u->sweep, end->slot, FS_LINK_DOWNED);
	end->is_switch = u->sweep->port_list->ports[end->slot].type == FS_SWITCH;
	end->was_gone |= is_gone(u, end->slot, far);
	end->was_reset |= is_reset(u->sweep, end->slot);
}

/* A host with one cable is gone also when that is pulled; but then it counts the link-down too. */
static bool has_restarted(const struct fs_outage_end *end, const struct fs_outage_end *far)
{
	if (end->is_switch)
		return (end->was_gone && far->downs <= SWITCH_DOWNS) ||
		       (end->was_reset && far->downs <= REBOOT_DOWNS);
	return far->downs <= REBOOT_DOWNS && (end->was_reset || (end->was_gone && !end->downs));
}

static void add_excused(const struct update *u, fs_id slot, enum fs_counter id, int64_t more)
{
	unsigned column = fs_column_of(FS_COLUMN_EXCUSED, id);
	int64_t excused = fs_totals_get(u->sweep->totals, column, slot);

	if (more)
		fs_totals_set(u->sweep->totals, column, slot, FS_MAX(excused + more, 0));
}

enum excuse { NO_EXCUSE, LONE_DOWN, RESTART };

static uint32_t most_excused(enum fs_counter id, enum excuse reason, uint32_t downs)
{
	if (id == FS_LINK_DOWNED)
		return reason == NO_EXCUSE ? 0 : SWITCH_DOWNS;
	if (reason != RESTART)
		return 0;
	/* A device that restarts forgets its link-downs, so there may be none to count. */
	return FS_MIN(FS_MAX(downs, 1), REBOOT_DOWNS) *
	       (id == FS_LINK_ERROR_RECOVERY ? RECOVERIES_PER_DOWN : ERRORS_PER_DOWN);
}

/* A count beyond the bound has another cause, so all of it is judged. */
static void excuse(const struct update *u, struct fs_outage_end *end, enum excuse reason,
		   uint32_t downs)
{
	for (unsigned i = 0; i < u->counter_count; i++) {
		bool is_excused = end->counted[i] <= most_excused(u->counters[i], reason, downs);
		uint32_t amount = is_excused ? end->counted[i] : 0;

		add_excused(u, end->slot, u->counters[i], (int64_t)amount - end->excused[i]);
		end->excused[i] = amount;
	}
}

static bool is_read_again(const struct update *u, fs_id slot)
{
	const struct fs_port *port = port_of(u, slot);
	const struct fs_watched *w = u->sweep->watched;

	return port && port->peer != FS_NONE &&
	       (w->slots[fs_port_id(&w->f, port)] == FS_NONE ||
		fs_totals_fresh(u->sweep->totals, slot) ||
		!fs_totals_known(u->sweep->totals, slot));
}

/* The link-down that was excused before this one was no lone event after all. */
static void recall_excuse(const struct update *u, const struct fs_outage *outage)
{
	for (int side = 0; side < 2; side++) {
		struct fs_link_past *link = &u->outages->links[outage->ends[side].slot];

		add_excused(u, outage->ends[side].slot, FS_LINK_DOWNED, -link->excused_downs);
		link->excused_downs = 0;
	}
}

/* Returns whether it is over. */
static bool follow(const struct update *u, struct fs_outage *outage)
{
	struct fs_outage_end *a = &outage->ends[0], *b = &outage->ends[1];
	struct fs_link_past *links = u->outages->links;
	bool is_young = u->sweep->now.sweep - outage->began.sweep < PATIENT_SWEEPS ||
			u->sweep->now.clock_ms - outage->began.clock_ms < PATIENT_MS;
	bool is_unclear = u->sweep->awaits_topology && is_young;
	enum excuse reason = NO_EXCUSE;

	observe(u, a, b->slot);
	observe(u, b, a->slot);
	uint32_t downs = FS_MAX(a->downs, b->downs);
	bool was_seen = links[a->slot].was_seen || links[b->slot].was_seen;
	bool was_mended = links[a->slot].was_mended || links[b->slot].was_mended;
	bool went_down = downs || was_seen || was_mended || a->was_reset || b->was_reset;

	/* One link-down that was seen is told by the alarm on the missing or slow link. */
	if (went_down && (is_unclear || has_restarted(a, b) || has_restarted(b, a) ||
			  (was_mended && downs <= REBOOT_DOWNS)))
		reason = RESTART;
	else if (was_seen && downs <= 1 && !outage->is_repeated)
		reason = LONE_DOWN;
	else if (outage->is_repeated && downs)
		recall_excuse(u, outage);
	excuse(u, a, reason, downs);
	excuse(u, b, reason, downs);
	bool is_forgotten = fs_totals_get(u->sweep->totals, FS_COLUMN_PEER, a->slot) != b->slot + 1;
	/* The rate and each end's counters are read apart, so a link-down may be still to come. */
	bool awaits_down = is_young && !(a->downs && b->downs) &&
			   (links[a->slot].has_retrained || links[b->slot].has_retrained);

	if (!is_forgotten &&
	    (is_unclear || awaits_down || !is_read_again(u, a->slot) || !is_read_again(u, b->slot)))
		return false;
	for (const struct fs_outage_end *end = a; end <= b; end++) {
		links[end->slot].is_out = links[end->slot].was_seen = false;
		links[end->slot].was_mended = links[end->slot].has_retrained = false;
		if (reason == RESTART || !downs)
			continue;
		links[end->slot].last_outage_ms = u->sweep->now.clock_ms;
		links[end->slot].excused_downs = reason == LONE_DOWN ? end->downs : 0;
	}
	return true;
}

int fs_outages_update(struct fs_outages *outages, const struct fs_outage_sweep *sweep)
{
	struct update u = { outages, sweep };
	uint32_t slots = sweep->port_list->count, kept = 0;

	if (slots > outages->link_count &&
	    !FS_EXTEND(outages->links, outages->link_count, slots - outages->link_count))
		return -ENOMEM;
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (counts_faults(id, sweep->watched->f.technology) &&
		    u.counter_count < MOST_FAULT_COUNTERS)
			u.counters[u.counter_count++] = id;
	if (sweep->is_new_topology)
		take_topology(&u);
	for (fs_id slot = 0; slot < slots; slot++) {
		if (!growth(sweep, slot, FS_LINK_DOWNED))
			continue;
		outages->links[slot].came_up = sweep->now;
		begin(&u, slot);
	}
	for (uint32_t i = 0; i < outages->count; i++)
		if (!follow(&u, &outages->items[i]))
			outages->items[kept++] = outages->items[i];
	outages->count = kept;
	return u.failed ? -ENOMEM : 0;
}

void fs_outages_free(struct fs_outages *outages)
{
	free(outages->links);
	free(outages->items);
	fs_map_free(&outages->hosts);
	fs_map_free(&outages->lost_links);
	fs_fabric_free(&outages->earlier);
}
