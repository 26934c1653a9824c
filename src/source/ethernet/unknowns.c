/* Names what an assembled fabric leaves unknown, and where the ends of a cable disagree. */
#include "source/ethernet/assembly.h"

/* Rates are worked out over one period, so those of the devices must be about equal. */
enum { MOST_UNEQUAL_PERIODS = 2 };

/* So many devices, of which one is named. */
struct some {
	uint32_t count;
	const char *first;
};

struct tally {
	uint32_t switches;
	struct some topless; /* stubs with hosts, and no known link to another switch */
	struct some other_stubs, stub_hosts, read_once, deaf;
	uint32_t without_lldp, ports_without_counters;
	uint64_t shortest_ms;
};

static const char *name_of(const struct fs_device *device)
{
	return device->name ?: device->chassis ?: "a device without a name";
}

static void count(struct some *some, const struct fs_device *device)
{
	if (!some->count++ || strverscmp(name_of(device), some->first) < 0)
		some->first = name_of(device);
}

/* "leaf1", "leaf1 and 3 more switches" */
static const char *words(struct fs_assembly *a, struct some some, const char *one, const char *many)
{
	if (some.count == 1)
		return some.first;
	return fs_arena_printf(&a->arena, "%s and %u more %s", some.first, some.count - 1,
			       some.count == 2 ? one : many)
		       ?: "";
}

static void tally_device(struct fs_assembly *a, const struct fs_device *device, struct tally *all)
{
	bool has_trunk = false, knows_neighbours = false, has_counters = false;
	fs_id group = device->group;

	fs_for_each_end(end, a, device)
	{
		const struct fs_end *far = fs_end_at(a, end->peer);

		if (end->group == FS_NONE)
			continue;
		group = end->group;
		has_trunk |= far && fs_end_device(a, far)->is_switch;
		knows_neighbours |= end->port && end->port->ethernet->known & FS_KNOWS_NEIGHBOURS;
		has_counters |= end->port && fs_counters_any(end->port->counters);
		if (far && !(end->port && fs_counters_any(end->port->counters)) &&
		    !(end->local && fs_counters_any(end->local->own.counters)))
			all[group].ports_without_counters++;
	}
	if (group == FS_NONE)
		return;
	struct tally *t = &all[group];
	uint64_t period = device->sw	 ? device->sw->growth_ms
			  : device->host ? device->host->growth_ms
					 : 0;

	t->switches += device->is_switch;
	t->without_lldp += device->is_switch && !knows_neighbours;
	if (fs_device_is_stub(device))
		count(!device->is_switch ? &t->stub_hosts
		      : has_trunk	 ? &t->other_stubs
					 : &t->topless,
		      device);
	if (device->sw && !knows_neighbours)
		count(&t->deaf, device);
	if (has_counters && !period)
		count(&t->read_once, device);
	if (period && (!t->shortest_ms || period < t->shortest_ms))
		t->shortest_ms = period;
}

static void note_unread_devices(struct fs_assembly *a, struct fs_fabric *f, const struct tally *t)
{
	/* A gap in the topology keeps the rules from taking any unseen link for a missing one. */
	bool is_partial = 2 * t->without_lldp > t->switches;
	enum fs_topic topic = is_partial ? FS_TOPIC_TOPOLOGY : FS_TOPIC_NODES;

	if (t->topless.count)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, topic, 0, 0,
			      "the uplinks of %s, and all that lies above: only hosts tell of %s; "
			      "add SNMP walks or SONiC dumps of the switches",
			      words(a, t->topless, "leaf", "leaves"),
			      t->topless.count == 1 ? "it" : "them");
	if (t->other_stubs.count)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, topic, 0, 0,
			      "the ports of %s, and what lies behind: only neighbours tell of %s",
			      words(a, t->other_stubs, "switch", "switches"),
			      t->other_stubs.count == 1 ? "it" : "them");
	if (t->deaf.count)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, topic, 0, 0,
			      "the neighbours of %s: the input has no LLDP table; walk "
			      "1.0.8802.1.1.2 too, which a walk without an OID skips, or dump "
			      "SONiC's APPL_DB",
			      words(a, t->deaf, "switch", "switches"));
	if (t->stub_hosts.count)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_NODES, 0, 0,
			      "the settings of %s: only neighbours tell of %s; add what `fabscope "
			      "snapshot --host` writes",
			      words(a, t->stub_hosts, "host", "hosts"),
			      t->stub_hosts.count == 1 ? "it" : "them");
}

static void note_counters(struct fs_assembly *a, struct fs_fabric *f, const struct tally *t)
{
	if (t->ports_without_counters && f->content & FS_HAS_COUNTERS)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "the input has none for %u cabled port%s", t->ports_without_counters,
			      fs_plural(t->ports_without_counters));
	if (t->read_once.count && f->growth_ms)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_ERROR_GROWTH, 0, 0,
			      "there is only one reading of %s",
			      words(a, t->read_once, "device", "devices"));
	if (f->growth_ms > MOST_UNEQUAL_PERIODS * t->shortest_ms)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_ERROR_GROWTH, 0, 0,
			      "the devices' two readings are from %.0f to %.0f seconds apart; all "
			      "rates are over the longest period, so some are too low",
			      (double)t->shortest_ms / 1000, (double)f->growth_ms / 1000);
}

static const char *end_words(struct fs_assembly *a, const struct fs_end *end)
{
	return fs_arena_printf(&a->arena, "%s %s", name_of(fs_end_device(a, end)), end->label ?: "")
		       ?: "";
}

static const char *other_story(struct fs_assembly *a, const struct fs_end *rival)
{
	fs_id other = rival->peer != FS_NONE ? rival->peer : rival->heard;

	if (other == FS_NONE)
		return "hears another neighbour";
	return fs_arena_printf(&a->arena, "is cabled to %s", end_words(a, &a->ends[other])) ?: "";
}

static void note_rival(struct fs_assembly *a, struct fs_fabric *subnets, const struct fs_end *end)
{
	const struct fs_end *rival = &a->ends[end->rival];
	const struct fs_end *place = end->node != FS_NONE ? end : rival;

	if (place->node == FS_NONE || rival->is_left_out || end->peer == end->rival)
		return;
	struct fs_fabric *f = &subnets[place->group];

	if (rival == end)
		fs_fabric_conflict(f, "links", f->nodes[place->node].guid, place->num,
				   "%s hears itself in LLDP, so it is looped back",
				   end_words(a, end));
	else
		fs_fabric_conflict(f, "links", f->nodes[place->node].guid, place->num,
				   "%s hears %s in LLDP, but that port %s", end_words(a, end),
				   end_words(a, rival), other_story(a, rival));
}

static void note_unnumbered(struct fs_assembly *a, struct fs_fabric *f,
			    const struct fs_device *device)
{
	fs_for_each_end(end, a, device) if (!end->num && !end->is_left_out) return fs_fabric_gap(
		f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0,
		"%s has more than %d ports; the rest were left out", name_of(device), FS_MAX_PORTS);
}

void fs_assembly_note_gaps(struct fs_assembly *a, struct fs_fabric *subnets)
{
	struct tally *tallies = FS_NEW(&a->arena, struct tally, a->group_count);

	if (!tallies)
		return;
	for (const struct fs_device *device = a->devices; device < a->devices + a->device_count;
	     device++) {
		tally_device(a, device, tallies);
		if (device->is_switch)
			note_unnumbered(a, &subnets[device->group], device);
	}
	for (fs_id group = 0; group < a->group_count; group++) {
		note_unread_devices(a, &subnets[group], &tallies[group]);
		note_counters(a, &subnets[group], &tallies[group]);
	}
	for (const struct fs_end *end = a->ends; end < a->ends + a->end_count; end++)
		if (end->rival != FS_NONE)
			note_rival(a, subnets, end);
}
