#include "query/paths_output.h"

#include <stdlib.h>

#include "emit/escape.h"
#include "query/describe.h"
#include "util/array.h"

enum { SCREEN_LINKS = 3, SCREEN_ROUTES = 2 };

struct load {
	fs_id port;
	uint32_t flows;
};

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	return FS_COMPARE(b->flows, a->flows) ?: FS_COMPARE(a->port, b->port);
}

/* The links between switches that carry more than one flow, busiest first. */
static uint32_t shared_links(const struct fs_traffic *traffic, struct fs_naming *names,
			     struct load **loads)
{
	const struct fs_fabric *f = names->f;
	uint32_t count = 0;

	*loads = FS_NEW(&names->arena, struct load, traffic->links + 1);
	for (fs_id id = 0; *loads && id < f->port_count; id++)
		if (traffic->flows[id] > 1 && fs_port_on_switch(f, fs_port_peer(f, &f->ports[id])))
			(*loads)[count++] = (struct load){ id, traffic->flows[id] };
	FS_SORT(*loads, count, compare_loads);
	return count;
}

static void traffic_text(struct fs_out *out, const char *title, const struct fs_traffic *traffic,
			 struct fs_naming *names, bool all)
{
	struct load *loads;
	uint32_t count = shared_links(traffic, names, &loads);

	if (!traffic->links) {
		fs_out_printf(out, "%s: crosses no link between switches\n", title);
		return;
	}
	fs_out_printf(out, "%s: crosses %s link%s between switches; %s shared, %s overloaded",
		      title, fs_grouped(traffic->links).text, fs_plural(traffic->links),
		      fs_grouped(count).text, fs_grouped(traffic->collisions).text);
	if (traffic->collisions)
		fs_out_printf(out, ", at worst %.3g-fold", (double)traffic->most / traffic->fair);
	fs_out_char(out, '\n');
	for (uint32_t i = 0; i < (all ? count : FS_MIN(traffic->collisions, SCREEN_LINKS)); i++) {
		const struct fs_port *port = &names->f->ports[loads[i].port];

		fs_out_textf(out, "  %7s flows  %s -> %s", fs_grouped(loads[i].flows).text,
			     fs_name_port(names, port),
			     fs_name_port(names, fs_port_peer(names->f, port)));
		fs_out_char(out, '\n');
	}
}

static void hop_text(struct fs_out *out, struct fs_naming *names, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(names->f, port);

	fs_out_textf(out, "  %-26s -> ", fs_name_port(names, port));
	if (far)
		fs_out_textf(out, "%-26s %s", fs_name_port(names, far),
			     fs_link_rate_name(names->f, port).text);
	else
		fs_out_str(out, "nothing");
	fs_out_char(out, '\n');
}

static void route_text(struct fs_out *out, struct fs_naming *names, fs_id from, fs_id to)
{
	const struct fs_port *ports = names->f->ports;
	struct fs_route route;

	fs_route_walk(names->f, from, ports[to].lid, FS_ANY_SL, &route);
	fs_out_textf(out, "From %s (LID %u) to %s (LID %u):", fs_name_port(names, &ports[from]),
		     ports[from].lid, fs_name_port(names, &ports[to]), ports[to].lid);
	fs_out_char(out, '\n');
	hop_text(out, names, &ports[from]);
	for (unsigned i = 0; i < route.hop_count; i++)
		if (route.hops[i].exit != FS_NONE && route.hops[i].exit_num)
			hop_text(out, names, &ports[route.hops[i].exit]);
	if (route.end == FS_ROUTE_DELIVERED)
		return;
	fs_id last = route.hop_count ? route.hops[route.hop_count - 1].entry : from;

	fs_out_textf(out, "  %s: %s %s", route.end == FS_ROUTE_UNKNOWN ? "Unknown" : "Broken",
		     fs_name_node(names, ports[last].node), fs_route_end_words(route.end));
	fs_out_char(out, '\n');
}

void fs_paths_text(struct fs_out *out, const struct fs_paths *paths, const struct fs_job *job,
		   struct fs_naming *names, bool all)
{
	enum fs_adaptive adaptive = fs_fabric_adaptive(job->f);

	fs_out_printf(out, "Job: %s hosts", fs_grouped(job->host_count).text);
	if (job->rail_count > 1)
		fs_out_printf(out, " on %u rails", job->rail_count);
	fs_out_printf(out, "; %s of %s routes arrive\n", fs_grouped(paths->routed).text,
		      fs_grouped(paths->pairs).text);
	if (adaptive != FS_ADAPTIVE_OFF)
		fs_out_printf(out, "Adaptive routing %s: these are the static paths only.\n",
			      adaptive == FS_ADAPTIVE_ON ? "is on" : "may be on");
	if (job->host_count > 2) {
		traffic_text(out, "Ring", &paths->ring, names, all);
		traffic_text(out, "All-to-all", &paths->all_to_all, names, all);
		return;
	}
	uint32_t count = 2 * job->rail_count, shown = all ? count : SCREEN_ROUTES;

	for (uint32_t i = 0; i < shown; i++)
		route_text(out, names, job->ends[i], job->ends[i ^ 1]);
	if (shown < count)
		fs_out_printf(out, "... and %u more on other rails (-v shows all)\n",
			      count - shown);
}

static void traffic_json(struct fs_json *json, const char *key, const struct fs_traffic *traffic,
			 struct fs_naming *names)
{
	struct load *loads;
	uint32_t count = shared_links(traffic, names, &loads);

	fs_json_object(json, key);
	fs_json_uint(json, "links", traffic->links);
	fs_json_uint(json, "collisions", traffic->collisions);
	fs_json_uint(json, "most_flows", traffic->most);
	fs_json_uint(json, "host_link_flows", traffic->fair);
	fs_json_array(json, "shared");
	for (uint32_t i = 0; i < count; i++) {
		fs_json_object(json, NULL);
		fs_json_port(json, "from", names->f, loads[i].port);
		fs_json_port(json, "to", names->f, names->f->ports[loads[i].port].peer);
		fs_json_uint(json, "flows", loads[i].flows);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void route_json(struct fs_json *json, const struct fs_fabric *f, fs_id from, fs_id to)
{
	struct fs_route route;

	fs_route_walk(f, from, f->ports[to].lid, FS_ANY_SL, &route);
	fs_json_object(json, NULL);
	fs_json_port(json, "from", f, from);
	fs_json_port(json, "to", f, to);
	fs_json_uint(json, "from_lid", f->ports[from].lid);
	fs_json_uint(json, "to_lid", f->ports[to].lid);
	fs_json_string(json, "end", fs_route_end_name(route.end));
	fs_json_array(json, "hops");
	for (const struct fs_route_hop *hop = route.hops; hop < route.hops + route.hop_count;
	     hop++) {
		const struct fs_node *node = fs_port_node(f, &f->ports[hop->entry]);

		fs_json_object(json, NULL);
		fs_json_string(json, "node", node->name);
		fs_json_guid(json, "guid", node->guid);
		fs_json_uint(json, "in_port", f->ports[hop->entry].num);
		if (hop->exit_num == FS_NO_PORT)
			fs_json_null(json, "out_port");
		else
			fs_json_uint(json, "out_port", hop->exit_num);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

void fs_paths_json(struct fs_json *json, const struct fs_paths *paths, const struct fs_job *job,
		   struct fs_naming *names)
{
	fs_json_uint(json, "hosts", job->host_count);
	fs_json_uint(json, "rails", job->rail_count);
	fs_json_array(json, "absent");
	for (uint32_t i = 0; i < job->absent_count; i++)
		fs_json_string(json, NULL, job->absent[i]);
	fs_json_end(json);
	fs_json_string(json, "adaptive_routing", fs_adaptive_name(fs_fabric_adaptive(job->f)));
	fs_json_object(json, "routes");
	fs_json_uint(json, "pairs", paths->pairs);
	fs_json_uint(json, "routed", paths->routed);
	fs_json_uint(json, "broken", paths->broken);
	fs_json_uint(json, "unknown", paths->unknown);
	fs_json_end(json);
	fs_json_array(json, "paths");
	for (uint32_t i = 0; job->host_count == 2 && i < 2 * job->rail_count; i++)
		route_json(json, job->f, job->ends[i], job->ends[i ^ 1]);
	fs_json_end(json);
	traffic_json(json, "ring", &paths->ring, names);
	traffic_json(json, "all_to_all", &paths->all_to_all, names);
}
