#include "perfmgr/outages.h"

#include <stdlib.h>

#include "model/adapters.h"
#include "model/ports.h"
#include "util/array.h"

enum {
	MOST_FAULT_COUNTERS = 24,
	REBOOT_DOWNS = 3,   /* a host's link goes down at shutdown, at reset and with the driver */
	PATIENT_SWEEPS = 3, /* for the topology, before the counts are judged without it */
};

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

	fs_map_free(&all->hosts);
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->type != FS_SWITCH && host_key(node->name))
			u->failed |= fs_map_put(&all->hosts, host_key(node->name), 0) != 0;
	for (fs_id slot = 0; slot < all->link_count; slot++) {
		const struct fs_port *port = port_of(u, slot);
		struct fs_link_past *link = &all->links[slot];
		bool is_up = port && (port->state > FS_DOWN || port->peer != FS_NONE);
		uint32_t rate =
			is_up ? FS_BIT(31) | port->width_active << 16 | port->speed_active : 0;

		if (rate && rate != link->rate && all->has_begun)
			link->came_up = u->sweep->now;
		if (!rate || (link->rate && rate != link->rate)) {
			begin(u, slot);
			link->was_seen = link->is_out;
		}
		link->rate = rate;
		if (port && port->peer != FS_NONE)
			note_repair(u, slot, fs_link_gbps(f, port));
	}
	all->has_begun = true;
}

static bool is_gone(const struct update *u, fs_id slot)
{
	const struct fs_listed_port *listed = &u->sweep->port_list->ports[slot];

	return fs_fabric_node(&u->sweep->watched->f, listed->guid) == FS_NONE &&
	       (listed->type == FS_SWITCH ||
		fs_map_get(&u->outages->hosts, host_key(listed->name)) == FS_NONE);
}

/* Its count of packets has fallen. */
static bool is_reset(const struct fs_outage_sweep *sweep, fs_id slot)
{
	unsigned offset = fs_column_of(FS_COLUMN_OFFSET, FS_RCV_PKTS);

	return fs_totals_has(sweep->before, slot, FS_RCV_PKTS) &&
	       fs_totals_get(sweep->totals, offset, slot) !=
		       fs_totals_get(sweep->before, offset, slot);
}

static void observe(const struct update *u, struct fs_outage_end *end)
{
	for (unsigned i = 0; i < u->counter_count; i++)
		end->counted[i] = FS_MIN(
			end->counted[i] + growth(u->sweep, end->slot, u->counters[i]), UINT32_MAX);
	end->downs += growth(u->sweep, end->slot, FS_LINK_DOWNED);
	end->is_switch = u->sweep->port_list->ports[end->slot].type == FS_SWITCH;
	end->was_gone |= is_gone(u, end->slot);
	end->was_reset |= is_reset(u->sweep, end->slot);
}

/* A host with one cable is gone also when that is pulled; but then it counts the link-down too. */
static bool has_restarted(const struct fs_outage_end *end, const struct fs_outage_end *far)
{
	if (end->is_switch)
		return end->was_gone || (end->was_reset && far->downs <= REBOOT_DOWNS);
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

static void excuse(const struct update *u, struct fs_outage_end *end, enum excuse reason)
{
	for (unsigned i = 0; i < u->counter_count; i++) {
		bool is_excused = reason == RESTART ||
				  (reason == LONE_DOWN && u->counters[i] == FS_LINK_DOWNED);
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
	bool is_unclear = u->sweep->awaits_topology &&
			  u->sweep->now.sweep - outage->began.sweep < PATIENT_SWEEPS;
	enum excuse reason = NO_EXCUSE;

	observe(u, a);
	observe(u, b);
	uint32_t downs = FS_MAX(a->downs, b->downs);

	/* One link-down that was seen is told by the alarm on the missing or slow link. */
	if (is_unclear || has_restarted(a, b) || has_restarted(b, a) ||
	    ((links[a->slot].was_mended || links[b->slot].was_mended) && downs <= REBOOT_DOWNS))
		reason = RESTART;
	else if ((links[a->slot].was_seen || links[b->slot].was_seen) && downs <= 1 &&
		 !outage->is_repeated)
		reason = LONE_DOWN;
	else if (outage->is_repeated && downs)
		recall_excuse(u, outage);
	excuse(u, a, reason);
	excuse(u, b, reason);
	bool is_forgotten = fs_totals_get(u->sweep->totals, FS_COLUMN_PEER, a->slot) != b->slot + 1;

	if (!is_forgotten &&
	    (is_unclear || !is_read_again(u, a->slot) || !is_read_again(u, b->slot)))
		return false;
	for (const struct fs_outage_end *end = a; end <= b; end++) {
		links[end->slot].is_out = links[end->slot].was_seen = false;
		links[end->slot].was_mended = false;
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
}
