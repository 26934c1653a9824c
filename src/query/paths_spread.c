/*
 * A job's traffic where no table tells its way. All that goes to the hosts of one switch takes the
 * same paths, so the cost is one pass over the links for each of the job's switches.
 */
#include "query/paths_private.h"
#include "route/spread.h"
#include "shape/tiers.h"

/* The job's ports of one rail on one switch. */
struct leaf {
	fs_id node;
	uint32_t count, first; /* hosts, chained through `next` */
};

struct spreader {
	struct fs_paths *paths;
	const struct fs_job *job;
	struct fs_spread spread;
	const fs_id *ends; /* of the rail */
	struct leaf *leaves;
	uint32_t leaf_count, *leaf_of_node, *next;
	struct fs_spread_source *sources;
};

static fs_id switch_of(const struct spreader *s, uint32_t host)
{
	return fs_port_far_switch(s->job->f, &s->job->f->ports[s->ends[host]]);
}

static void sort_into_leaves(struct spreader *s)
{
	for (uint32_t i = 0; i < s->leaf_count; i++)
		s->leaf_of_node[s->leaves[i].node] = FS_NONE;
	s->leaf_count = 0;
	for (uint32_t host = s->job->host_count; host--;) {
		fs_id node = switch_of(s, host);

		if (node == FS_NONE)
			continue;
		if (s->leaf_of_node[node] == FS_NONE) {
			s->leaf_of_node[node] = s->leaf_count;
			s->leaves[s->leaf_count++] =
				(struct leaf){ .node = node, .first = FS_NONE };
		}
		struct leaf *leaf = &s->leaves[s->leaf_of_node[node]];

		s->next[host] = leaf->first;
		leaf->first = host;
		leaf->count++;
	}
}

static int gather_ring(struct spreader *s, const struct leaf *to)
{
	uint32_t count = 0, hosts = s->job->host_count;

	for (uint32_t host = to->first; host != FS_NONE; host = s->next[host]) {
		fs_id from = switch_of(s, (host + hosts - 1) % hosts);

		if (from != FS_NONE)
			s->sources[count++] = (struct fs_spread_source){ .node = from, .flows = 1 };
	}
	return fs_spread_gather(&s->spread, s->sources, count, to->node, s->paths->ring.loads);
}

static void note_severed(struct spreader *s, uint32_t from, uint32_t to, uint64_t pairs)
{
	struct fs_severed_pairs *severed = &s->paths->severed;

	if (!severed->count)
		*severed = (struct fs_severed_pairs){ .source = s->ends[from],
						      .destination = s->ends[to] };
	severed->count += pairs;
}

static int gather_all(struct spreader *s, const struct leaf *to)
{
	for (uint32_t i = 0; i < s->leaf_count; i++)
		s->sources[i] = (struct fs_spread_source){
			.node = s->leaves[i].node, .flows = (double)s->leaves[i].count * to->count
		};
	int status = fs_spread_gather(&s->spread, s->sources, s->leaf_count, to->node,
				      s->paths->all_to_all.loads);

	for (uint32_t i = 0; !status && i < s->leaf_count; i++)
		if (!s->sources[i].arrives)
			note_severed(s, s->leaves[i].first, to->first,
				     (uint64_t)s->leaves[i].count * to->count);
	return status;
}

/* An adapter that is cabled to another adapter reaches only that one. */
static void note_switchless(struct spreader *s)
{
	uint32_t hosts = s->job->host_count;

	for (uint32_t a = 0; a < hosts; a++) {
		if (switch_of(s, a) != FS_NONE)
			continue;
		for (uint32_t b = 0; b < hosts; b++)
			if (b != a && s->job->f->ports[s->ends[a]].peer != s->ends[b])
				note_severed(s, a, b, switch_of(s, b) == FS_NONE ? 1 : 2);
	}
}

static int spread_rail(struct spreader *s, bool only_ring)
{
	int status = 0;

	sort_into_leaves(s);
	for (const struct leaf *to = s->leaves; !status && to < s->leaves + s->leaf_count; to++)
		status = gather_ring(s, to) ?: only_ring ? 0 : gather_all(s, to);
	if (!only_ring)
		note_switchless(s);
	return status;
}

int fs_paths_spread(struct fs_paths *paths, const struct fs_job *job, bool only_ring)
{
	struct fs_arena arena = { 0 };
	struct fs_tiers tiers = { 0 };
	struct spreader s = {
		.paths = paths,
		.job = job,
		.spread.f = job->f,
		.leaves = FS_NEW(&arena, struct leaf, job->host_count),
		.leaf_of_node = FS_NEW(&arena, uint32_t, job->f->node_count),
		.next = FS_NEW(&arena, uint32_t, job->host_count),
		.sources = FS_NEW(&arena, struct fs_spread_source, job->host_count),
	};
	int status = arena.failed ? -ENOMEM : fs_tiers_find(&tiers, job->f);

	if (!status)
		memset(s.leaf_of_node, 0xff, job->f->node_count * sizeof(*s.leaf_of_node));
	s.spread.tiers = tiers.is_tree ? tiers.of_node : NULL;
	for (uint32_t rail = 0; !status && rail < job->rail_count; rail++) {
		s.ends = job->ends + (size_t)rail * job->host_count;
		status = spread_rail(&s, only_ring);
	}
	fs_spread_free(&s.spread);
	fs_tiers_free(&tiers);
	fs_arena_free(&arena);
	return status;
}
