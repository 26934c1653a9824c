/*
 * Omni-Path's adaptive routing: every port of a LID's group must lead there in as many hops as the
 * table's own choice. Neighbouring LIDs behind one switch with the same groups share one tree.
 */
#include <inttypes.h>

#include "check/rule.h"
#include "util/parallel.h"

enum trouble { SOUND, OWN_LID, LOCAL_LID, NO_SUCH_GROUP, DEAD_PORT, TO_HOST, DETOUR };

static const struct fs_fault bad_group = {
	.kind = FS_KIND_PORT_GROUP,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Adaptive routing may misdirect packets here. Have the fabric manager reprogram "
		  "the switch.",
	.many = "faults are in the switches' port groups",
};

/* A broken route hides the lengths of paths, so up to this many LIDs of a run are tried. */
enum { LIDS_TRIED = 3 };

/* The first fault of each kind at one switch. */
struct fault {
	uint32_t lid, count;
	uint8_t group, port;
};

struct groups {
	struct fs_check *c;
	const struct fs_route_graph *g;
	fs_id *owners;	/* by LID */
	uint32_t *runs; /* their first LIDs, and one past the last */
	uint32_t lid_count, run_count;
	struct worker {
		struct fs_route_tree tree;
		struct fault (*faults)[DETOUR + 1];
		uint16_t *hops;
	} workers[FS_MAX_THREADS];
};

static bool is_adaptive(const struct fs_switch *sw)
{
	return sw->flags & FS_SWITCH_ADAPTIVE && sw->pgft && sw->groups;
}

static void note(struct fault *fault, struct fault found)
{
	found.count += fault->count;
	if (!fault->count || found.lid < fault->lid)
		*fault = found;
	fault->count = found.count;
}

static enum trouble judge_port(const struct groups *k, const struct worker *w, uint32_t at,
			       unsigned port)
{
	uint32_t next = fs_route_next(k->g, &k->g->switches[at], port);

	if (!(next & FS_NEXT_END))
		return !w->hops[at] || !w->hops[next] || w->hops[next] + 1 == w->hops[at] ? SOUND
											  : DETOUR;
	return next == FS_NEXT_UNKNOWN ? SOUND : next == FS_NEXT_DEAD ? DEAD_PORT : TO_HOST;
}

static void judge_entry(const struct groups *k, struct worker *w, uint32_t at, uint32_t lid)
{
	const struct fs_switch *sw = k->g->switches[at].sw;
	unsigned group = fs_switch_group(sw, lid);

	if (group == FS_NO_PORT || !is_adaptive(sw))
		return;
	uint64_t ports = fs_group_ports(sw, group);
	const struct fs_port *owner = &k->c->f->ports[k->owners[lid]];
	const struct fs_port *home = owner->num ? fs_port_peer(k->c->f, owner) : owner;
	enum trouble trouble = ports ? SOUND : NO_SUCH_GROUP;

	if (home && home->node == k->g->switches[at].node)
		trouble = owner->num ? LOCAL_LID : OWN_LID;
	unsigned port = 0;

	const uint32_t *next = &k->g->next[k->g->switches[at].first_port];
	unsigned num_ports = k->g->switches[at].num_ports, hops = w->hops[at] - 1;

	for (; ports && !trouble; ports &= ports - 1) {
		port = __builtin_ctzll(ports) + 1;
		if (port > num_ports || next[port] & FS_NEXT_END || w->hops[next[port]] != hops)
			trouble = judge_port(k, w, at, port);
	}
	if (trouble)
		note(&w->faults[at][trouble], (struct fault){ lid, 1, group, port });
}

static void judge_run(void *context, size_t item, unsigned thread)
{
	struct groups *k = context;
	struct worker *w = &k->workers[thread];
	bool any_broken = true;

	for (uint32_t lid = k->runs[item];
	     any_broken && lid < k->runs[item + 1] && lid < k->runs[item] + LIDS_TRIED &&
	     k->owners[lid] != FS_NONE;
	     lid++) {
		fs_route_tree_build(&w->tree, k->g, k->owners[lid], lid);
		any_broken = false;
		for (uint32_t i = 0; i < k->g->switch_count; i++) {
			w->hops[i] = w->tree.steps[i].end == FS_ROUTE_DELIVERED
					     ? w->tree.steps[i].hops
					     : 0;
			any_broken |= !w->hops[i];
		}
		for (uint32_t i = 0; i < k->g->switch_count; i++)
			judge_entry(k, w, i, lid);
	}
}

static fs_id home_of(const struct fs_fabric *f, fs_id owner)
{
	if (owner == FS_NONE || !f->ports[owner].num)
		return owner;
	return f->ports[owner].peer == FS_NONE ? FS_NONE
					       : f->ports[f->ports[owner].peer].node | FS_NEXT_END;
}

static void find_runs(struct groups *k)
{
	const struct fs_fabric *f = k->c->f;
	uint8_t *changes = FS_NEW(k->c->arena, uint8_t, k->lid_count);

	k->owners = FS_NEW(k->c->arena, fs_id, k->lid_count);
	k->runs = FS_NEW(k->c->arena, uint32_t, k->lid_count + 1);
	if (k->c->arena->failed)
		return;
	for (uint32_t i = 0; i < k->g->switch_count; i++) {
		const struct fs_table *pgft = k->g->switches[i].sw->pgft;

		for (uint32_t lid = 1, size = pgft ? pgft->size : 0; lid < size; lid += 8) {
			uint32_t count = FS_MIN(8, size - lid);

			if (count < 8 || memcmp(&pgft->data[lid], &pgft->data[lid - 1], 8) != 0)
				for (uint32_t at = lid; at < lid + count; at++)
					changes[at] |= pgft->data[at] ^ pgft->data[at - 1];
		}
	}
	for (uint32_t lid = 0; lid < k->lid_count; lid++) {
		k->owners[lid] = fs_fabric_port_by_lid(f, lid);
		if (lid &&
		    (changes[lid] || home_of(f, k->owners[lid]) != home_of(f, k->owners[lid - 1])))
			k->runs[k->run_count++] = lid;
	}
	k->runs[k->run_count] = k->lid_count;
}

static void report(struct groups *k, uint32_t at, enum trouble trouble, const struct fault *fault)
{
	static const struct {
		const char *words;
		bool names_port;
	} causes[] = {
		[OWN_LID] = { "that LID is the switch's own" },
		[LOCAL_LID] = { "that LID is cabled to this switch" },
		[NO_SUCH_GROUP] = { "that group has no port" },
		[DEAD_PORT] = { "has no working link", true },
		[TO_HOST] = { "leads to an adapter", true },
		[DETOUR] = { "gives a path of another length", true },
	};
	struct fs_check *c = k->c;
	const struct fs_route_switch *s = &k->g->switches[at];
	struct fs_finding *finding =
		fs_check_find_at_port(c, &bad_group, &c->f->ports[s->first_port]);

	fs_finding_set_subject(finding, "0x%016" PRIx64 "/%u", c->f->nodes[s->node].guid, trouble);
	FS_MEASURE(finding, "port_group", fault->group);
	FS_MEASURE(finding, "lid", fault->lid);
	fs_finding_summary(finding, "%s routes LID {lid:d} by port group {port_group}, but %s%s",
			   fs_name_node(c->names, s->node),
			   causes[trouble].names_port
				   ? fs_naming_text(c->names, "its port %u ", fault->port)
				   : "",
			   causes[trouble].words);
}

static void check_duplicates(struct fs_check *c, const struct fs_route_switch *s)
{
	unsigned count = FS_MIN(s->sw->groups->size / 8, FS_NO_PORT);

	count = s->sw->flags & FS_SWITCH_HAS_INFO ? FS_MIN(count, s->sw->group_top) : count;
	for (unsigned second = 1; second < count; second++) {
		for (unsigned first = 0; first < second; first++) {
			uint64_t ports = fs_group_ports(s->sw, first);

			if (!ports || ports != fs_group_ports(s->sw, second))
				continue;
			struct fs_finding *finding =
				fs_check_find_at_port(c, &bad_group, &c->f->ports[s->first_port]);

			fs_finding_set_subject(finding, "0x%016" PRIx64 "/equal",
					       c->f->nodes[s->node].guid);
			FS_MEASURE(finding, "port_group", first);
			FS_MEASURE(finding, "equal_group", second);
			fs_finding_summary(finding,
					   "%s has the same ports in port groups {port_group} and "
					   "{equal_group}",
					   fs_name_node(c->names, s->node));
			return;
		}
	}
}

static void run(struct fs_check *c)
{
	struct groups k = { c, &c->facts->graph };
	unsigned threads = fs_thread_count();

	for (uint32_t i = 0; i < k.g->switch_count; i++) {
		const struct fs_switch *sw = k.g->switches[i].sw;

		k.lid_count = FS_MAX(k.lid_count, sw->pgft ? sw->pgft->size : 0);
		if (is_adaptive(sw))
			check_duplicates(c, &k.g->switches[i]);
	}
	if (k.lid_count)
		find_runs(&k);
	threads = FS_MIN(threads, k.run_count);
	for (unsigned i = 0; i < threads; i++) {
		k.workers[i].faults =
			fs_arena_array(c->arena, k.g->switch_count, sizeof(*k.workers[i].faults));
		k.workers[i].hops = FS_NEW(c->arena, uint16_t, k.g->switch_count);
		c->arena->failed |= fs_route_tree_init(&k.workers[i].tree, k.g) != 0;
	}
	if (!c->arena->failed)
		fs_parallel_for(k.run_count, threads, judge_run, &k);
	for (uint32_t at = 0; threads && !c->arena->failed && at < k.g->switch_count; at++) {
		for (enum trouble trouble = OWN_LID; trouble <= DETOUR; trouble++) {
			struct fault first = { 0 };

			for (unsigned i = 0; i < threads; i++)
				if (k.workers[i].faults[at][trouble].count)
					note(&first, k.workers[i].faults[at][trouble]);
			if (first.count)
				report(&k, at, trouble, &first);
		}
	}
	for (unsigned i = 0; i < threads; i++)
		fs_route_tree_free(&k.workers[i].tree);
}

const struct fs_rule fs_rule_port_groups = { .run = run, .needs = FS_NEEDS_ROUTES };
