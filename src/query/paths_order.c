/*
 * An order of the job's hosts in which the ring collides less. Hosts of one switch, and then
 * switches that are near each other, are put together: the ring then enters each part of a tree
 * only once. Where tables still put two flows on one link, hosts trade places for as long as that
 * helps.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "query/paths_private.h"
#include "route/spread.h"
#include "shape/tiers.h"
#include "util/array.h"

enum {
	/* Bounds on the search, in trades tried on one rail. They keep it to about 0.1 s. */
	MOST_TRIES = 200000,
	TRIES_PER_HOST = 400,
	NEARBY = 16,	  /* half of the trades are with a host at most so many places away */
	MOST_DIGITS = 18, /* of the number in a name that still goes into a range */
};

struct placed {
	const char *name;
	uint32_t host, rank; /* the rank is that of its switch */
};

static int compare_placed(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	return FS_COMPARE(a->rank, b->rank) ?: strverscmp(a->name, b->name);
}

static fs_id first_switch(const struct fs_job *job, uint32_t host)
{
	return fs_port_far_switch(job->f, &job->f->ports[job->ends[host]]);
}

/* Sorts the switches so that each is followed by the nearest of those that are left. */
static int chain_switches(const struct fs_fabric *f, fs_id *switches, uint32_t count)
{
	struct fs_tiers tiers = { 0 };
	int status = fs_tiers_find(&tiers, f);
	struct fs_spread spread = { .f = f, .tiers = tiers.is_tree ? tiers.of_node : NULL };

	for (uint32_t done = 1; !status && done < count; done++) {
		uint32_t nearest = done;
		int least = FS_SPREAD_FAR;

		for (uint32_t i = done; !status && i < count; i++) {
			int distance = fs_spread_distance(&spread, switches[i], switches[done - 1]);

			status = FS_MIN(distance, 0);
			if (distance < least) {
				least = distance;
				nearest = i;
			}
		}
		fs_id next = switches[nearest];

		memmove(switches + done + 1, switches + done, (nearest - done) * sizeof(*switches));
		switches[done] = next;
	}
	fs_spread_free(&spread);
	fs_tiers_free(&tiers);
	return status;
}

/* By the switches of the first rail. */
static int group_hosts(const struct fs_job *job, uint32_t *hosts, struct fs_arena *arena)
{
	struct placed *placed = FS_NEW(arena, struct placed, job->host_count);
	uint32_t *ranks = FS_NEW(arena, uint32_t, job->f->node_count), count = 0;
	fs_id *switches = FS_NEW(arena, fs_id, job->host_count);

	if (arena->failed)
		return -ENOMEM;
	for (uint32_t i = 0; i < job->host_count; i++)
		placed[i] = (struct placed){ .name = job->hosts[i].name, .host = i };
	FS_SORT(placed, job->host_count, compare_placed);
	for (uint32_t i = 0; i < job->host_count; i++) {
		fs_id node = first_switch(job, placed[i].host);

		if (node != FS_NONE && !ranks[node]) {
			switches[count++] = node;
			ranks[node] = count;
		}
	}
	if (chain_switches(job->f, switches, count))
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		ranks[switches[i]] = i + 1;
	for (uint32_t i = 0; i < job->host_count; i++) {
		fs_id node = first_switch(job, placed[i].host);

		placed[i].rank = node == FS_NONE ? 0 : ranks[node];
	}
	FS_SORT(placed, job->host_count, compare_placed);
	for (uint32_t i = 0; i < job->host_count; i++)
		hosts[i] = placed[i].host;
	return 0;
}

struct search {
	const struct fs_job *job;
	struct fs_route_graph graph;
	uint32_t *hosts;
	uint32_t *flows; /* by port */
	double *room;	 /* by port; 0 unless it joins switches */
	uint32_t overloaded;
	uint64_t random;
};

/* Squared, so that one link with three flows is worse than two with two. */
static double cost_of(const struct search *s, fs_id port)
{
	double fullness = fs_share(s->flows[port], s->room[port]);

	return fs_is_overload(fullness) ? fullness * fullness : 0;
}

/*
 * Adds (1), removes (-1) or looks at (0) the flows from the host at `place` to the next. Returns
 * how the cost changes; or, for a look, what it is on their links.
 */
static double send_from(struct search *s, uint32_t place, int change)
{
	const struct fs_job *job = s->job;
	uint32_t from = s->hosts[place], to = s->hosts[(place + 1) % job->host_count];
	fs_id exits[FS_ROUTE_MAX_HOPS];
	double sum = 0;

	for (uint32_t rail = 0; rail < job->rail_count; rail++) {
		const fs_id *ends = job->ends + (size_t)rail * job->host_count;
		unsigned hops = fs_follow_tables(
			&s->graph, fs_route_first_switch(&s->graph, ends[from]), ends[to], exits);

		for (unsigned i = 0; i < hops; i++) {
			double before = cost_of(s, exits[i]);

			s->flows[exits[i]] += change;
			double after = cost_of(s, exits[i]);

			s->overloaded += (after > 0) - (before > 0);
			sum += change ? after - before : before;
		}
	}
	return sum;
}

/* Returns how the cost changes. Doing it again undoes it. */
static double trade(struct search *s, uint32_t a, uint32_t b)
{
	uint32_t hosts = s->job->host_count, senders[4] = { a, b }, count = 2, host = s->hosts[a];
	double change = 0;

	if ((b + 1) % hosts != a)
		senders[count++] = (a + hosts - 1) % hosts;
	if ((a + 1) % hosts != b)
		senders[count++] = (b + hosts - 1) % hosts;
	for (uint32_t i = 0; i < count; i++)
		change += send_from(s, senders[i], -1);
	s->hosts[a] = s->hosts[b];
	s->hosts[b] = host;
	for (uint32_t i = 0; i < count; i++)
		change += send_from(s, senders[i], 1);
	return change;
}

/* The same job always gets the same order. */
static uint32_t draw(struct search *s, uint32_t below)
{
	return fs_mix(++s->random) % below;
}

/* A trade that changes nothing is kept too: it may open the way for one that helps. */
static void trade_places(struct search *s)
{
	uint32_t hosts = s->job->host_count;
	uint64_t tries = FS_MIN((uint64_t)TRIES_PER_HOST * hosts, MOST_TRIES / s->job->rail_count);

	for (uint32_t place = 0; place < hosts; place++)
		send_from(s, place, 1);
	for (uint32_t place = 0; s->overloaded && tries; place = (place + 1) % hosts) {
		tries--;
		if (!send_from(s, place, 0))
			continue;
		uint32_t a = (place + draw(s, 2)) % hosts;
		uint32_t step = 1 + draw(s, draw(s, 2) ? FS_MIN(NEARBY, hosts - 1) : hosts - 1);
		uint32_t b = (a + (draw(s, 2) ? step : hosts - step)) % hosts;

		if (fs_is_overload(1 + trade(s, a, b)))
			trade(s, a, b);
	}
}

static int refine(const struct fs_paths *paths, const struct fs_job *job, uint32_t *hosts,
		  struct fs_arena *arena)
{
	const struct fs_fabric *f = job->f;
	struct search s = { .job = job,
			    .hosts = hosts,
			    .flows = FS_NEW(arena, uint32_t, f->port_count),
			    .room = FS_NEW(arena, double, f->port_count) };

	if (arena->failed || fs_route_graph_init(&s.graph, f))
		return -ENOMEM;
	for (fs_id id = 0; id < f->port_count; id++)
		if (fs_joins_switches(f, id))
			s.room[id] = fs_link_room(paths, f, id);
	trade_places(&s);
	fs_route_graph_free(&s.graph);
	return 0;
}

/* Lays the ring anew, as it would be for a job that was given in this order. */
static int measure(struct fs_ring_order *order, const struct fs_job *job, struct fs_arena *arena)
{
	struct fs_job reordered = *job;
	struct fs_paths paths;

	reordered.ends = FS_NEW(arena, fs_id, (size_t)job->rail_count * job->host_count);
	if (!reordered.ends)
		return -ENOMEM;
	for (uint32_t i = 0; i < job->rail_count * job->host_count; i++) {
		uint32_t place = i % job->host_count;

		reordered.ends[i] = job->ends[i - place + order->hosts[place]];
	}
	int status = fs_paths_find_ring(&paths, &reordered);

	order->collisions = paths.ring.collisions;
	order->share = paths.ring.left.by_design;
	fs_paths_free(&paths);
	return status;
}

static bool is_better(const struct fs_ring_order *order, const struct fs_traffic *ring)
{
	if (fs_is_overload(ring->left.by_design / order->share))
		return false;
	return order->collisions < ring->collisions ||
	       (order->collisions == ring->collisions &&
		fs_is_overload(order->share / ring->left.by_design));
}

/* Where the number at the end of a name starts; the name's length if it has none for a range. */
static size_t stem_length(const char *name)
{
	size_t length = strlen(name), stem = length;

	while (stem && isdigit((unsigned char)name[stem - 1]))
		stem--;
	return !stem || length - stem > MOST_DIGITS || strchr(name, ' ') ? length : stem;
}

static bool follows(const char *name, const char *previous)
{
	size_t stem = stem_length(name);

	return name[stem] && strlen(name) == strlen(previous) && stem == stem_length(previous) &&
	       !memcmp(name, previous, stem) &&
	       strtoull(name + stem, NULL, 10) == strtoull(previous + stem, NULL, 10) + 1;
}

/* Unlike fs_hostlist_compress(), this keeps the order. */
static const char *write_hostlist(struct fs_ring_order *order, const struct fs_job *job)
{
	size_t room = 1;

	for (uint32_t i = 0; i < job->host_count; i++)
		room += strlen(job->hosts[i].name) + strlen("[],");
	char *list = fs_arena_alloc(&order->arena, room), *at = list;

	for (uint32_t i = 0; list && i < job->host_count; i++) {
		const char *first = job->hosts[order->hosts[i]].name, *last = first;
		size_t stem = stem_length(first);

		while (i + 1 < job->host_count &&
		       follows(job->hosts[order->hosts[i + 1]].name, last))
			last = job->hosts[order->hosts[++i]].name;
		at = stpcpy(at, at == list ? "" : ",");
		if (last == first)
			at = stpcpy(at, first);
		else
			at += snprintf(at, list + room - at, "%.*s[%s-%s]", (int)stem, first,
				       first + stem, last + stem);
	}
	return list;
}

/* Grouping suits trees. Elsewhere the order that was given may be the better start. */
static int try_order(struct fs_ring_order *order, const struct fs_paths *paths,
		     const struct fs_job *job, bool grouped)
{
	struct fs_arena scratch = { 0 };

	for (uint32_t i = 0; i < job->host_count; i++)
		order->hosts[i] = i;
	int status = grouped ? group_hosts(job, order->hosts, &scratch) : 0;

	if (!status && !paths->is_spread)
		status = refine(paths, job, order->hosts, &scratch);
	status = status ?: measure(order, job, &scratch);
	fs_arena_free(&scratch);
	return status;
}

int fs_ring_order_find(struct fs_ring_order *order, const struct fs_paths *paths,
		       const struct fs_job *job)
{
	const struct fs_traffic *ring = &paths->ring;

	*order = (struct fs_ring_order){ 0 };
	/* A list without some of the job's hosts would drop them when it is used. */
	if (!ring->collisions || !ring->left.is_known || job->absent_count ||
	    job->has_host_without_lid)
		return 0;
	order->hosts = FS_NEW(&order->arena, uint32_t, job->host_count);
	int status = order->hosts ? try_order(order, paths, job, true) : -ENOMEM;

	if (!status && !is_better(order, ring) && !paths->is_spread)
		status = try_order(order, paths, job, false);
	if (!status && is_better(order, ring))
		order->hostlist = write_hostlist(order, job);
	return order->arena.failed ? -ENOMEM : status;
}

void fs_ring_order_free(struct fs_ring_order *order)
{
	fs_arena_free(&order->arena);
	*order = (struct fs_ring_order){ 0 };
}
