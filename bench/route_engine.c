/* Times the route engine's methods on a saved fabric: prints "METHOD SECONDS ENTRIES" for each. */
#include <stdio.h>

#include "route/routes.h"
#include "source/load.h"
#include "util/clock.h"

enum { LEAST_RUNS = 3, LEAST_NS = 500000000 };

static double fastest_run(const struct fs_route_graph *graph, enum fs_route_method method)
{
	uint64_t best = UINT64_MAX, begin = fs_clock_ns();

	for (unsigned run = 0; run < LEAST_RUNS || fs_clock_ns() - begin < LEAST_NS; run++) {
		uint64_t start = fs_clock_ns();
		struct fs_routes routes;

		if (fs_routes_analyse(&routes, graph, method) || routes.routed != routes.pairs)
			return -1;
		uint64_t took = fs_clock_ns() - start;

		best = FS_MIN(best, took);
		fs_routes_free(&routes);
	}
	return best / 1e9;
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "tuned", "portable", "scalar" };
	struct fs_route_graph graph;
	struct fs_fabric fabric;
	struct fs_error err = { "out of memory" };
	uint64_t entries = 0;

	if (fs_load_files(&fabric, (const char *const *)argv + 1, argc - 1, &err) ||
	    fs_route_graph_init(&graph, &fabric)) {
		fprintf(stderr, "%s\n", err.text);
		return 1;
	}
	for (uint32_t i = 0; i < graph.switch_count; i++)
		entries += graph.switches[i].sw->lft ? graph.switches[i].sw->lft->size : 0;
	for (enum fs_route_method method = FS_ROUTES_TUNED; method <= FS_ROUTES_SCALAR; method++)
		printf("%s %.6f %llu\n", names[method], fastest_run(&graph, method),
		       (unsigned long long)entries);
	fs_route_graph_free(&graph);
	fs_fabric_free(&fabric);
	return 0;
}
