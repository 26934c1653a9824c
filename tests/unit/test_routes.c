/* The route engine against a plain walk of every pair, on random fabrics with spoilt tables. */
#include <stdlib.h>
#include <string.h>

#include "route/routes.h"
#include "unit.h"

struct recipe {
	unsigned switches, radix, hosts, lmc, spoilt_entries;
};

static void cable(struct fs_fabric *f, fs_id a, unsigned a_port, fs_id b, unsigned b_port)
{
	fs_id from = fs_port_id(f, fs_fabric_add_port(f, a, a_port));

	assert_true(fs_fabric_connect(f, from, fs_port_id(f, fs_fabric_add_port(f, b, b_port))));
}

static unsigned free_port(const struct fs_fabric *f, fs_id node, uint64_t *seed)
{
	unsigned count = f->nodes[node].num_ports, start = test_random(seed) % count;

	for (unsigned i = 0; i < count; i++)
		if (fs_fabric_port(f, node, 1 + (start + i) % count) == FS_NONE)
			return 1 + (start + i) % count;
	return 0;
}

/* Shortest paths, found backwards from the destination. */
static void route_to(struct fs_fabric *f, const struct fs_port *destination, uint32_t lid,
		     uint64_t *seed)
{
	const struct fs_port *last = destination->num ? fs_port_peer(f, destination) : destination;
	fs_id queue[256] = { last->node };
	unsigned count = 1;

	fs_port_node(f, last)->sw->lft->data[lid] = last->num;
	for (unsigned i = 0; i < count; i++) {
		const struct fs_node *node = &f->nodes[queue[i]];
		unsigned start = test_random(seed);

		for (unsigned n = 0; n <= node->num_ports; n++) {
			const struct fs_port *far = fs_port_peer(
				f, &f->ports[node->first_port +
					     (start % 256 + n) % (node->num_ports + 1)]);
			const struct fs_switch *sw = far ? fs_port_node(f, far)->sw : NULL;

			if (sw && sw->lft->data[lid] == FS_NO_PORT) {
				sw->lft->data[lid] = far->num;
				queue[count++] = far->node;
			}
		}
	}
}

static void build(struct fs_fabric *f, struct recipe r, uint64_t seed)
{
	uint32_t lid = ((r.switches >> r.lmc) + 1) << r.lmc, lids = lid + (r.hosts << r.lmc);
	struct fs_error err;

	*f = (struct fs_fabric){ .technology = FS_INFINIBAND };
	for (fs_id id = 0; id < r.switches; id++) {
		fs_fabric_add_node(f, 1 + id, FS_SWITCH, r.radix);
		fs_fabric_add_port(f, id, 0)->lid = 1 + id;
		fs_node_switch(f, &f->nodes[id])->lft = fs_table_new(f, lids, FS_NO_PORT);
		if (id)
			cable(f, id - 1, free_port(f, id - 1, &seed), id, free_port(f, id, &seed));
	}
	for (unsigned i = 0; i < r.hosts + r.switches; i++) {
		fs_id a = test_random(&seed) % r.switches, b = test_random(&seed) % r.switches;
		unsigned a_port = free_port(f, a, &seed), b_port = free_port(f, b, &seed);

		if (a_port && i < r.hosts) {
			b = fs_fabric_add_node(f, 1000 + i, FS_ADAPTER, 1);
			cable(f, a, a_port, b, 1);
			f->ports[f->nodes[b].first_port + 1].lid = lid + (i << r.lmc);
			f->ports[f->nodes[b].first_port + 1].lmc = r.lmc;
		} else if (a_port && b_port && a != b && seed & 1) {
			cable(f, a, a_port, b, b_port);
		}
	}
	assert_int_equal(fs_fabric_finish(f, &err), 0);
	for (lid = 1; lid < lids; lid++)
		if (fs_fabric_port_by_lid(f, lid) != FS_NONE)
			route_to(f, &f->ports[fs_fabric_port_by_lid(f, lid)], lid, &seed);
	for (unsigned i = 0; i < r.spoilt_entries; i++) {
		struct fs_switch *sw = f->nodes[test_random(&seed) % r.switches].sw;

		lid = test_random(&seed) % lids;
		sw->lft->data[lid] = i % 4 ? test_random(&seed) % (r.radix + 2) : FS_NO_PORT;
		if (i % 8 == 4) {
			sw->lft_unread = sw->lft_unread ?: fs_table_new(f, lids, 0);
			sw->lft_unread->data[lid] = 1;
		}
	}
}

static void walk_pair(const struct fs_fabric *f, fs_id source, const struct fs_port *to,
		      struct fs_routes *sum, uint64_t *ends)
{
	enum fs_route_end worst = FS_ROUTE_DELIVERED;
	static struct fs_route route;

	for (uint32_t lid = to->lid; lid < to->lid + (1U << to->lmc); lid++) {
		fs_route_walk(f, source, lid, FS_ANY_SL, &route);
		worst = FS_MAX(worst, route.end);
		ends[route.end]++;
		for (unsigned i = 0; route.end == FS_ROUTE_DELIVERED && i < route.hop_count; i++) {
			unsigned exit = route.hops[i].exit_num;

			sum->paths[route.hops[i].exit]++;
			if (i)
				sum->turns[route.hops[i - 1].exit * sum->turn_words + exit / 64] |=
					FS_BIT(exit % 64);
		}
	}
	sum->pairs++;
	*(worst == FS_ROUTE_DELIVERED ? &sum->routed
	  : worst == FS_ROUTE_UNKNOWN ? &sum->unknown
				      : &sum->broken) += 1;
}

static void compare_with_walks(const struct fs_route_graph *g, uint64_t *all_ends)
{
	size_t ports = g->f->port_count, words = g->switches[0].num_ports / 64 + 1;
	struct fs_routes want = { .paths = calloc(ports, 8),
				  .turns = calloc(ports * words, 8),
				  .turn_words = words };
	uint64_t ends[FS_ROUTE_DROPPED] = { 0 };

	for (uint32_t i = 0; i < g->host_count; i++)
		for (uint32_t j = 0; j < g->host_count; j++)
			if (i != j)
				walk_pair(g->f, g->hosts[i], &g->f->ports[g->hosts[j]], &want,
					  ends);
	for (enum fs_route_method method = FS_ROUTES_TUNED; method <= FS_ROUTES_SCALAR; method++) {
		uint64_t faults[FS_ROUTE_DROPPED] = { ends[FS_ROUTE_DELIVERED] };
		struct fs_routes got;

		assert_int_equal(fs_routes_analyse(&got, g, method), 0);
		assert_int_equal(got.pairs, want.pairs);
		assert_int_equal(got.broken, want.broken);
		assert_int_equal(got.unknown, want.unknown);
		assert_int_equal(got.routed, want.routed);
		assert_memory_equal(got.paths, want.paths, ports * 8);
		assert_memory_equal(got.turns, want.turns, ports * words * 8);
		for (uint32_t i = 0; i < got.fault_count; i++)
			faults[got.faults[i].end] +=
				got.faults[i].to_hosts ? got.faults[i].paths : 0;
		assert_memory_equal(faults, ends, sizeof(ends));
		fs_routes_free(&got);
	}
	for (size_t i = 0; i < FS_COUNT(ends); i++)
		all_ends[i] += ends[i];
	fs_routes_free(&want);
}

static void every_method_equals_the_walks(void **state FS_UNUSED)
{
	static const struct recipe recipes[] = {
		{ 1, 8, 5, 0, 2 },    { 6, 8, 20, 0, 0 },      { 6, 8, 20, 2, 30 },
		{ 30, 6, 70, 0, 60 }, { 60, 4, 40, 1, 20 },    { 4, 200, 130, 0, 9 },
		{ 3, 254, 1, 0, 1 },  { 200, 12, 24, 6, 300 }, /* enough entries for several threads
								*/
	};
	uint64_t ends[FS_ROUTE_DROPPED] = { 0 };

	for (uint64_t seed = 1; seed <= 4 * FS_COUNT(recipes); seed++) {
		struct fs_route_graph graph;
		struct fs_fabric f;

		build(&f, recipes[seed % FS_COUNT(recipes)], seed);
		assert_int_equal(fs_route_graph_init(&graph, &f), 0);
		compare_with_walks(&graph, ends);
		fs_route_graph_free(&graph);
		fs_fabric_free(&f);
	}
	for (size_t i = 0; i < FS_COUNT(ends); i++)
		assert_true(ends[i] > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_method_equals_the_walks) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
