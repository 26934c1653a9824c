/*
 * Makes one record of all that were read of a switch: two readings, a walk in several files, or a
 * walk and a dump. The newest tells the state, and the others fill in what it lacks.
 */
#include <stdlib.h>
#include <strings.h>

#include "model/fields.h"
#include "source/ethernet/assembly.h"
#include "source/ethernet/lldp.h"
#include "util/array.h"
#include "util/port_names.h"

enum { MOST_NAMESAKES_TRIED = 64 };
/* Of more records of one switch, the older ones only serve for growth. */
enum { MOST_RECORDS_MERGED = 64 };

/* Which ports are the same. */

struct pairing {
	fs_id *of_port; /* by port of the one record: that of the other, or FS_NONE */
	bool by_alias;	/* the other's labels are this one's aliases */
};

static uint64_t text_key(const char *text)
{
	return fs_caseless_key(text, strlen(text));
}

static uint64_t numbers_key(const char *label)
{
	struct fs_port_name name = fs_port_name_parse(label);

	return name.count ? fs_port_name_key(&name) : text_key(label);
}

static const char *name_of(const struct fs_port *port, bool by_alias)
{
	return by_alias ? port->ethernet->alias ?: port->label : port->label;
}

/* Returns how many were paired. Without memory that is 0, and the arena notes it. */
static uint32_t pair_by(struct fs_arena *arena, const struct fs_ethernet_switch *one,
			bool one_by_alias, const struct fs_ethernet_switch *other,
			bool other_by_alias, fs_id *of_port)
{
	struct fs_map ports = { 0 };
	uint32_t paired = 0;

	for (fs_id id = 0; id < other->port_count; id++) {
		const char *name = name_of(&other->ports[id], other_by_alias);

		if (fs_map_put(&ports, numbers_key(name), id) ||
		    fs_map_put(&ports, text_key(name), id))
			arena->failed = true;
	}
	for (fs_id id = 0; id < one->port_count; id++) {
		const char *name = name_of(&one->ports[id], one_by_alias);
		fs_id found = fs_map_get(&ports, text_key(name));

		if (found == FS_NONE)
			found = fs_map_get(&ports, numbers_key(name));
		if (found != FS_NONE &&
		    !fs_port_names_agree(name, name_of(&other->ports[found], other_by_alias)))
			found = FS_NONE;
		of_port[id] = found;
		paired += found != FS_NONE;
	}
	fs_map_free(&ports);
	return paired;
}

/* SONiC's SNMP agent calls a port by what its database has as the alias. Free `of_port`. */
static struct pairing pair_ports(struct fs_arena *arena, const struct fs_ethernet_switch *one,
				 const struct fs_ethernet_switch *other)
{
	struct pairing pairing = { .of_port = calloc(one->port_count + 1, sizeof(fs_id)) };

	arena->failed |= !pairing.of_port;
	if (!pairing.of_port)
		return pairing;
	uint32_t plain = pair_by(arena, one, false, other, false, pairing.of_port);

	if (plain == FS_MIN(one->port_count, other->port_count))
		return pairing;
	uint32_t own = pair_by(arena, one, true, other, false, pairing.of_port);
	uint32_t others = pair_by(arena, one, false, other, true, pairing.of_port);

	pairing.by_alias = own > FS_MAX(plain, others);
	pair_by(arena, one, pairing.by_alias, other, others > FS_MAX(plain, own), pairing.of_port);
	return pairing;
}

/* Which records are of one switch. */

static bool have_one_neighbour(const struct fs_ethernet *x, const struct fs_ethernet *y)
{
	return x->peer_port && y->peer_port && x->peer_chassis && y->peer_chassis &&
	       !strcmp(x->peer_port, y->peer_port) && !strcmp(x->peer_chassis, y->peer_chassis);
}

/* Above 0 if their ports have the same addresses or neighbours; below 0 if they have others. */
static int likeness(struct fs_arena *arena, const struct fs_ethernet_switch *one,
		    const struct fs_ethernet_switch *other)
{
	struct pairing pairing = pair_ports(arena, one, other);
	int addresses = 0, neighbours = 0;

	for (fs_id id = 0; pairing.of_port && id < one->port_count; id++) {
		if (pairing.of_port[id] == FS_NONE)
			continue;
		const struct fs_ethernet *x = one->ports[id].ethernet,
					 *y = other->ports[pairing.of_port[id]].ethernet;

		if (x->mac && y->mac)
			addresses += x->mac == y->mac ? 1 : -1;
		if (x->peer_port && y->peer_port && x->peer_chassis && y->peer_chassis)
			neighbours += have_one_neighbour(x, y) ? 1 : -1;
	}
	free(pairing.of_port);
	return addresses ?: neighbours;
}

static bool is_same_switch(struct fs_arena *arena, const struct fs_ethernet_switch *one,
			   const struct fs_ethernet_switch *other)
{
	bool has_names = one->name && other->name, has_chassis = one->chassis && other->chassis;
	bool same_name = has_names && fs_device_names_agree(one->name, other->name);
	bool same_chassis = has_chassis && !strcasecmp(one->chassis, other->chassis);

	if (same_chassis && (same_name || !has_names))
		return true;
	if (!same_name && !same_chassis)
		return false;
	if (!has_chassis)
		return likeness(arena, one, other) >= 0;
	/* Records of one kind give the same chassis ID, but a dump may not give that of LLDP. */
	return (same_chassis || !one->uptime != !other->uptime) && likeness(arena, one, other) > 0;
}

struct entry {
	struct fs_ethernet_switch *sw;
	fs_id first;	/* the first record of the same switch */
	fs_id namesake; /* among the first records, the one before it with the same name */
	int64_t clock;	/* greater for a later record of one switch */
};

static void find_switches(struct fs_arena *arena, struct entry *entries, uint32_t count)
{
	struct fs_map by_chassis = { 0 }, by_name = { 0 };

	for (fs_id id = 0; id < count && !arena->failed; id++) {
		const struct fs_ethernet_switch *sw = entries[id].sw;
		fs_id same = sw->chassis ? fs_map_get(&by_chassis, text_key(sw->chassis)) : FS_NONE;
		fs_id latest =
			sw->name ? fs_map_get(&by_name, fs_device_name_key(sw->name)) : FS_NONE;

		if (same != FS_NONE && !is_same_switch(arena, sw, entries[same].sw))
			same = FS_NONE;
		for (fs_id other = latest, tried = 0;
		     same == FS_NONE && other != FS_NONE && tried < MOST_NAMESAKES_TRIED;
		     other = entries[other].namesake, tried++)
			same = is_same_switch(arena, sw, entries[other].sw) ? other : FS_NONE;
		entries[id].first = same == FS_NONE ? id : entries[same].first;
		entries[id].namesake = latest;
		if (sw->chassis && fs_map_put(&by_chassis, text_key(sw->chassis), id))
			arena->failed = true;
		if (sw->name && (same == FS_NONE || latest == FS_NONE) &&
		    fs_map_put(&by_name, fs_device_name_key(sw->name), id))
			arena->failed = true;
	}
	fs_map_free(&by_chassis);
	fs_map_free(&by_name);
}

/* Growth. */

static bool has_counters(const struct fs_ethernet_switch *sw)
{
	for (uint32_t i = 0; i < sw->port_count; i++)
		if (fs_counters_any(sw->ports[i].counters))
			return true;
	return false;
}

/* SNMP's counters of errors have 32 bits. One that was in its upper half has probably wrapped. */
static bool may_have_wrapped(uint64_t before)
{
	return before >> 31 == 1;
}

static bool has_started_anew(const struct fs_port *now, const struct fs_port *before, bool wraps)
{
	fs_for_each_count(count, now->counters) {
		uint64_t earlier = fs_counter_raw(before->counters, count.id);
		bool is_wide = !wraps || fs_counter_info[count.id].kind & FS_TRAFFIC;

		if (count.value < earlier && !fs_counter_is_gauge(count.id) &&
		    (is_wide || !may_have_wrapped(earlier)))
			return true;
	}
	return false;
}

static bool has_lost_traffic(const struct fs_port *now, const struct fs_port *before)
{
	return fs_counter_is_known(now->counters, FS_RCV_DATA) &&
	       fs_counter_raw(now->counters, FS_RCV_DATA) <
		       fs_counter_raw(before->counters, FS_RCV_DATA);
}

/* A counter that has fallen by itself was cleared by itself. */
static void grow_port(struct fs_fabric *store, struct fs_port *now, const struct fs_port *before,
		      bool is_reset, bool wraps)
{
	fs_phy_find_growth(store, now, before->bit_counts, before->phy);
	if (!fs_counters_any(now->counters) || !fs_counters_any(before->counters))
		return;
	now->growth = FS_NEW(&store->arena, struct fs_counters, 1);
	if (!now->growth || !fs_counters_reserve(&store->arena, now->growth, now->counters->count))
		return;
	fs_for_each_count(count, now->counters) {
		uint64_t earlier = fs_counter_raw(before->counters, count.id), growth = count.value;

		if (!fs_counter_is_known(before->counters, count.id))
			continue;
		if (!is_reset && !fs_counter_is_gauge(count.id) && count.value >= earlier)
			growth -= earlier;
		else if (!is_reset && wraps && may_have_wrapped(earlier))
			growth += FS_BIT(32) - earlier;
		fs_counters_put(&store->arena, now->growth, count.id, growth, count.saturated);
	}
}

/* The uptime is that of the SNMP agent, which may restart alone; and it wraps after 497 days. */
static bool has_rebooted(const struct fs_ethernet_switch *now,
			 const struct fs_ethernet_switch *before, const fs_id *of_port,
			 int64_t seconds)
{
	if (!now->uptime || (now->uptime >= before->uptime && now->uptime >= seconds))
		return false;
	for (fs_id id = 0; id < now->port_count; id++)
		if (of_port[id] != FS_NONE &&
		    has_started_anew(&now->ports[id], &before->ports[of_port[id]], true))
			return true;
	return false;
}

static void grow_switch(struct fs_site *site, struct fs_ethernet_switch *now,
			const struct fs_ethernet_switch *before, int64_t seconds)
{
	struct pairing pairing = pair_ports(&site->arena, now, before);
	struct fs_fabric store = { 0 };

	if (!pairing.of_port)
		return;
	bool is_rebooted = has_rebooted(now, before, pairing.of_port, seconds);

	store.arena = site->arena;
	for (fs_id id = 0; id < now->port_count; id++) {
		fs_id old = pairing.of_port[id];

		if (old == FS_NONE)
			continue;
		bool has_break = now->counter_breaks && before->counter_breaks &&
				 now->counter_breaks[id] > before->counter_breaks[old];

		grow_port(&store, &now->ports[id], &before->ports[old],
			  is_rebooted || has_break ||
				  has_lost_traffic(&now->ports[id], &before->ports[old]),
			  now->uptime);
	}
	site->arena = store.arena;
	now->growth_ms = 1000 * (uint64_t)(is_rebooted ? FS_MIN(seconds, now->uptime) : seconds);
	free(pairing.of_port);
}

static uint64_t traffic_of(const struct fs_ethernet_switch *sw)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < sw->port_count; i++)
		sum += fs_counter_raw(sw->ports[i].counters, FS_RCV_DATA) >> 12;
	return sum;
}

enum clock { BY_TIME, BY_UPTIME, BY_NOTHING };

/*
 * If the lower uptime is less than the difference, that record may as well be the later one, from
 * after a reboot. The order in which they were given then decides.
 */
static enum clock set_clocks(struct entry *entries, uint32_t count)
{
	bool has_times = true, has_uptimes = true;
	uint32_t lowest = UINT32_MAX, highest = 0;

	for (const struct entry *e = entries; e < entries + count; e++) {
		if (!has_counters(e->sw))
			continue;
		has_times &= e->sw->time != 0;
		has_uptimes &= e->sw->uptime != 0;
		lowest = FS_MIN(lowest, e->sw->uptime);
		highest = FS_MAX(highest, e->sw->uptime);
	}
	enum clock clock = has_times				       ? BY_TIME
			   : has_uptimes && lowest >= highest - lowest ? BY_UPTIME
								       : BY_NOTHING;

	for (struct entry *e = entries; e < entries + count; e++)
		e->clock = clock == BY_TIME	? e->sw->time
			   : clock == BY_UPTIME ? e->sw->uptime
			   : highest		? e - entries
						: (int64_t)(traffic_of(e->sw) >> 1);
	return clock;
}

/* The uptime is read just before the counters, so it gives the period better than a time does. */
static int64_t period_of(const struct entry *now, const struct entry *before)
{
	enum { MOST_DELAY = 60 }; /* from the start of a collection to the walk of one switch */
	int64_t by_clock = now->clock - before->clock;
	int64_t by_uptime = (int64_t)now->sw->uptime - before->sw->uptime;

	return by_uptime > 0 && llabs(by_uptime - by_clock) < MOST_DELAY ? by_uptime : by_clock;
}

/* Only a walk has an uptime. Its counters lag behind a dump's, so the two are not compared. */
static void find_growth(struct fs_site *site, const struct entry *entries, uint32_t count,
			enum clock clock, bool of_walks)
{
	const struct entry *newest = NULL, *oldest = NULL;

	for (const struct entry *e = entries; e < entries + count; e++)
		if ((e->sw->uptime != 0) == of_walks && has_counters(e->sw)) {
			newest = newest ?: e;
			oldest = e;
		}
	if (newest == oldest || newest->sw->growth_ms)
		return;
	if (clock != BY_NOTHING && period_of(newest, oldest) > 0)
		grow_switch(site, newest->sw, oldest->sw, period_of(newest, oldest));
	else if (newest->clock != oldest->clock)
		fs_site_gap(site, FS_GAP_NOT_OFFERED, FS_TOPIC_ERROR_GROWTH,
			    "%s and %s do not tell which is the later, or by how much; only the "
			    "first was used",
			    newest->sw->file ?: "one reading", oldest->sw->file ?: "another");
}

/* Filling in. */

static void fill_ethernet(struct fs_ethernet *into, const struct fs_ethernet *from)
{
	struct fs_ethernet own = *into, given = *from;

	/* A neighbour without any facts takes the place of the other record's. */
	if (own.known & FS_KNOWS_NEIGHBOURS && !have_one_neighbour(&own, &given)) {
		given.neighbour_count = 0;
		fs_lldp_add_neighbour(&given, &(struct fs_ethernet){ 0 });
		given.neighbour_count = 0;
	}
	fs_for_each_field(field, &fs_ethernet_schema)
		fs_field_merge(field, into, &given);
	/* Where zero is a setting, it stays. */
	if (own.known & FS_KNOWS_PFC)
		into->pfc = own.pfc;
	if (own.known & FS_KNOWS_ECN)
		into->ecn = own.ecn;
	if (own.known & FS_KNOWS_PAUSE)
		into->pause = own.pause;
	if (own.known & FS_KNOWS_WATCHDOG) {
		into->watchdog = own.watchdog;
		into->stormed = own.stormed;
	}
	if (own.known & FS_KNOWS_DSCP_MAP)
		memcpy(into->dscp_priority, own.dscp_priority, FS_DSCPS);
	if (own.known & FS_KNOWS_PEER_PFC)
		into->peer_pfc = own.peer_pfc;
}

static void fill_counters(struct fs_arena *arena, struct fs_counters **into,
			  struct fs_counters *from)
{
	if (!*into)
		*into = from;
	fs_for_each_count(count, *into == from ? NULL : from)
		if (!fs_counter_is_known(*into, count.id))
			fs_counters_put(arena, *into, count.id, count.value, count.saturated);
}

static void fill_port(struct fs_arena *arena, struct fs_port *into, const struct fs_port *from,
		      bool takes_growth)
{
	if (!into->state) {
		into->state = from->state;
		into->phys_state = from->phys_state;
	}
	if (!into->speed_active && into->state == from->state)
		into->speed_active = from->speed_active;
	into->mtu_active = into->mtu_active ?: from->mtu_active;
	into->cable = into->cable ?: from->cable;
	into->phy = into->phy ?: from->phy;
	into->bit_errors = into->bit_errors ?: from->bit_errors;
	into->bit_counts = into->bit_counts ?: from->bit_counts;
	into->bit_growth = into->bit_growth ?: from->bit_growth;
	fill_counters(arena, &into->counters, from->counters);
	if (takes_growth)
		fill_counters(arena, &into->growth, from->growth);
	fill_ethernet(into->ethernet, from->ethernet);
}

static void fill_switch(struct fs_arena *arena, struct fs_ethernet_switch *into,
			const struct fs_ethernet_switch *from)
{
	struct pairing pairing = pair_ports(arena, from, into);
	/* A port that only an earlier reading has is gone, as after its cage was split. */
	bool is_complete =
		has_counters(into) && has_counters(from) && !into->uptime == !from->uptime;
	bool takes_growth = !into->growth_ms || into->growth_ms == from->growth_ms;

	for (fs_id id = 0; pairing.of_port && id < from->port_count; id++) {
		const struct fs_port *port = &from->ports[id];

		if (pairing.of_port[id] != FS_NONE) {
			struct fs_port *same = &into->ports[pairing.of_port[id]];

			if (pairing.by_alias) {
				same->ethernet->alias = same->label;
				same->label = port->label;
			}
			fill_port(arena, same, port, takes_growth);
		} else if (!is_complete && FS_APPEND(into->ports, into->port_count)) {
			into->ports[into->port_count - 1] = *port;
		} else if (!is_complete) {
			arena->failed = true;
		}
	}
	free(pairing.of_port);
	into->counter_breaks = NULL;
	into->name = into->name ?: from->name;
	/* A walk has the chassis ID that LLDP sends. */
	into->chassis = from->uptime && !into->uptime ? from->chassis ?: into->chassis
						      : into->chassis ?: from->chassis;
	into->model = into->model ?: from->model;
	into->firmware = into->firmware ?: from->firmware;
	into->time = into->time ?: from->time;
	into->growth_ms = into->growth_ms ?: from->growth_ms;
}

static int compare_switches(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return FS_COMPARE(x->first, y->first) ?: FS_COMPARE(x->sw, y->sw);
}

static int compare_newest_first(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return FS_COMPARE(y->clock, x->clock) ?: FS_COMPARE(y->sw->uptime, x->sw->uptime) ?: FS_COMPARE(y->sw, x->sw);
}

static bool is_far_older(const struct entry *e, const struct entry *newest, enum clock clock)
{
	if (e->sw->time && newest->sw->time)
		return newest->sw->time - e->sw->time > FS_FAR_APART;
	return clock == BY_UPTIME && e->sw->uptime && newest->clock - e->clock > FS_FAR_APART;
}

/* They give neither growth nor what the newest lacks. Returns how many entries are left. */
static uint32_t drop_far_older(struct fs_site *site, struct entry *entries, uint32_t count,
			       enum clock clock)
{
	uint32_t kept = 1;

	for (const struct entry *e = entries + 1; e < entries + count; e++) {
		if (!is_far_older(e, entries, clock)) {
			entries[kept++] = *e;
			continue;
		}
		fs_site_gap(site, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES,
			    "%s: an earlier reading was not used, since it is more than 2 days older",
			    entries->sw->name ?: entries->sw->file ?: "a switch");
		free(e->sw->ports);
		*e->sw = (struct fs_ethernet_switch){ 0 };
	}
	return kept;
}

/* Leaves the result in the first entry's record, and empties the others. */
static void merge_records(struct fs_site *site, struct entry *entries, uint32_t count)
{
	enum clock clock = set_clocks(entries, count);
	uint32_t uptime = 0;

	FS_SORT(entries, count, compare_newest_first);
	count = drop_far_older(site, entries, count, clock);
	find_growth(site, entries, count, clock, true);
	find_growth(site, entries, count, clock, false);
	for (uint32_t i = 1; i < count; i++) {
		uptime = uptime ?: entries[i].sw->uptime;
		if (i < MOST_RECORDS_MERGED)
			fill_switch(&site->arena, entries->sw, entries[i].sw);
		free(entries[i].sw->ports);
		*entries[i].sw = (struct fs_ethernet_switch){ 0 };
	}
	entries->sw->uptime = entries->sw->uptime ?: uptime;
}

void fs_switches_merge(struct fs_site *site)
{
	uint32_t count = site->switch_count, kept = 0;
	struct entry *entries = calloc(count + 1, sizeof(*entries));

	site->arena.failed |= !entries;
	for (fs_id id = 0; entries && id < count; id++)
		entries[id].sw = &site->switches[id];
	if (entries)
		find_switches(&site->arena, entries, count);
	if (!site->arena.failed)
		FS_SORT(entries, count, compare_switches);
	for (uint32_t first = 0, end; first < count && !site->arena.failed; first = end) {
		for (end = first; end < count && entries[end].first == entries[first].first;)
			end++;
		if (end - first > 1)
			merge_records(site, entries + first, end - first);
	}
	for (fs_id id = 0; id < count; id++)
		if (site->switches[id].name || site->switches[id].chassis ||
		    site->switches[id].ports)
			site->switches[kept++] = site->switches[id];
	site->switch_count = kept;
	free(entries);
}
