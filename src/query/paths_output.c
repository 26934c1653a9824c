#include "query/paths_output.h"

#include <stdlib.h>

#include "emit/escape.h"
#include "query/describe.h"
#include "query/paths_private.h"
#include "util/array.h"

enum { SCREEN_ROUTES = 2 };

struct load {
	fs_id port;
	double fullness;
};

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	return FS_COMPARE(b->fullness, a->fullness) ?: FS_COMPARE(a->port, b->port);
}

/* The links between switches that are shared or overloaded, the fullest for its rate first. */
static uint32_t busy_links(const struct fs_paths_view *view, const struct fs_traffic *traffic,
			   struct load **loads)
{
	const struct fs_fabric *f = view->job->f;
	uint32_t count = 0;

	*loads = FS_NEW(&view->names->arena, struct load, traffic->links + 1);
	for (fs_id id = 0; *loads && id < f->port_count; id++) {
		if (!traffic->loads[id] || !fs_joins_switches(f, id))
			continue;
		double fullness = fs_fullness(traffic, view->paths, f, id);

		if (traffic->flows[id] > 1 || fs_is_overload(fullness))
			(*loads)[count++] = (struct load){ id, fullness };
	}
	FS_SORT(*loads, count, compare_loads);
	return count;
}

static void link_text(struct fs_out *out, struct fs_naming *names, fs_id id)
{
	const struct fs_port *port = &names->f->ports[id];

	fs_out_textf(out, "%s -> %s", fs_name_port(names, port),
		     fs_name_port(names, fs_port_peer(names->f, port)));
}

static void links_text(struct fs_out *out, const struct fs_paths_view *view,
		       const struct fs_traffic *traffic)
{
	struct load *loads;
	uint32_t count = busy_links(view, traffic, &loads), shared = 0;

	if (!traffic->links) {
		fs_out_str(out, "crosses no link between switches\n");
		return;
	}
	for (uint32_t i = 0; i < count; i++)
		shared += traffic->flows[loads[i].port] > 1;
	fs_out_printf(out, "crosses %s link%s between switches; %s shared, %s overloaded",
		      fs_grouped(traffic->links).text, fs_plural(traffic->links),
		      fs_grouped(shared).text, fs_grouped(traffic->collisions).text);
	if (traffic->collisions)
		fs_out_printf(out, ", at worst %.3g-fold", traffic->fullest);
	fs_out_char(out, '\n');
	for (uint32_t i = 0; view->all && i < count; i++) {
		fs_out_printf(out, "  %7s flows  ", fs_grouped(traffic->flows[loads[i].port]).text);
		link_text(out, view->names, loads[i].port);
		fs_out_char(out, '\n');
	}
}

/* Rounded down, so that a loss never reads as 100%. */
static int percent(double share)
{
	return (int)(100 * share + 1e-4);
}

static const char *advice_of(const struct fs_paths_view *view, const struct fs_traffic *traffic)
{
	if (traffic == &view->paths->ring && view->order->hostlist &&
	    traffic->left.limit != FS_LIMIT_WAITS &&
	    fs_is_overload(view->order->share / traffic->left.by_design))
		return "Run the job with its hosts in the better order.";
	return fs_traffic_advice(traffic, view->paths, view->job->f);
}

static void bandwidth_text(struct fs_out *out, const struct fs_paths_view *view,
			   const struct fs_traffic *traffic)
{
	const struct fs_bandwidth *left = &traffic->left;
	const struct fs_fabric *f = view->job->f;
	double best = view->paths->best_gbps;

	if (!left->is_known && traffic->collisions)
		fs_out_str(
			out,
			"  Repair the routes first: the bandwidth cannot be told without them.\n");
	if (left->limit == FS_LIMIT_NONE)
		return;
	fs_out_printf(out, "  Bandwidth: at most %d%% of the best case", percent(left->share));
	if (best)
		fs_out_printf(out, ", %.4g of %.4g Gb/s for each port", left->share * best, best);
	fs_out_str(out, "\n  Bottleneck: ");
	link_text(out, view->names, left->bottleneck);
	fs_out_printf(out, ", %s", fs_link_rate_name(f, &f->ports[left->bottleneck]).text);
	if (traffic->flows[left->bottleneck] > 1)
		fs_out_printf(out, ", %s flows", fs_grouped(traffic->flows[left->bottleneck]).text);
	if (percent(left->wait) > 0)
		fs_out_printf(out, ", waited %d%% of the time", percent(left->wait));
	fs_out_printf(out, "\n  %s\n", advice_of(view, traffic));
}

static void order_text(struct fs_out *out, const struct fs_paths_view *view)
{
	const struct fs_ring_order *order = view->order;

	if (!order->hostlist)
		return;
	fs_out_printf(out,
		      "  A better order, with %s overloaded and up to %d%% of the best case:\n    ",
		      fs_grouped(order->collisions).text, percent(order->share));
	fs_out_hostlist(out, order->hostlist, view->all);
	fs_out_char(out, '\n');
}

void fs_paths_traffic_text(struct fs_out *out, const struct fs_paths_view *view)
{
	fs_out_str(out, "Ring: ");
	links_text(out, view, &view->paths->ring);
	bandwidth_text(out, view, &view->paths->ring);
	order_text(out, view);
	fs_out_str(out, "All-to-all: ");
	links_text(out, view, &view->paths->all_to_all);
	bandwidth_text(out, view, &view->paths->all_to_all);
}

void fs_paths_slowness_text(struct fs_out *out, const struct fs_paths_view *view)
{
	const struct fs_bandwidth *ring = &view->paths->ring.left;
	const struct fs_bandwidth *all_to_all = &view->paths->all_to_all.left;

	if (ring->limit != FS_LIMIT_NONE)
		fs_out_printf(out, ", but %s gets at most %d%% (see above)",
			      view->job->host_count > 2 ? "a ring" : "the pair",
			      percent(ring->share));
	else if (all_to_all->limit != FS_LIMIT_NONE)
		fs_out_printf(out, ", but all-to-all gets at most %d%% (see above)",
			      percent(all_to_all->share));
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

static void routes_text(struct fs_out *out, const struct fs_job *job, struct fs_naming *names,
			bool all)
{
	uint32_t count = 2 * job->rail_count, shown = all ? count : SCREEN_ROUTES;

	for (uint32_t i = 0; i < shown; i++)
		route_text(out, names, job->ends[i], job->ends[i ^ 1]);
	if (shown < count)
		fs_out_printf(out, "... and %u more on other rails (-v shows all)\n",
			      count - shown);
}

/* Without tables: the links that a pair may cross. */
static void possible_links_text(struct fs_out *out, const struct fs_paths_view *view)
{
	const struct fs_traffic *traffic = &view->paths->ring;
	const struct fs_fabric *f = view->job->f;

	fs_out_printf(out, "The pair may cross %s link%s between switches%s\n",
		      fs_grouped(traffic->links).text, fs_plural(traffic->links),
		      view->all || !traffic->links ? "" : " (-v shows them)");
	for (fs_id id = 0; view->all && id < f->port_count; id++)
		if (traffic->loads[id] && fs_joins_switches(f, id))
			hop_text(out, view->names, &f->ports[id]);
}

static bool has_first_routes(const struct fs_past_paths *past)
{
	return past->left_links && past->first_job.host_count == 2 &&
	       past->first.content & FS_HAS_ROUTES;
}

static void past_text(struct fs_out *out, const struct fs_paths_view *view)
{
	const struct fs_past_paths *past = view->past;

	if (!past->left_links)
		return;
	fs_out_printf(out,
		      "The routes changed in this period. The findings also cover %s link%s that "
		      "the job crossed earlier.\n",
		      fs_grouped(past->left_links).text, fs_plural(past->left_links));
	if (!has_first_routes(past))
		return;
	struct fs_naming names = { .f = &past->first };

	fs_out_str(out, "As the period began:\n");
	routes_text(out, &past->first_job, &names, view->all);
	view->names->arena.failed |= fs_naming_free(&names) != 0;
}

void fs_paths_text(struct fs_out *out, const struct fs_paths_view *view)
{
	const struct fs_paths *paths = view->paths;
	const struct fs_job *job = view->job;

	fs_out_printf(out, "Job: %s hosts", fs_grouped(job->host_count).text);
	if (job->rail_count > 1)
		fs_out_printf(out, " on %u rails%s", job->rail_count,
			      job->f->planes ? ", one for each plane of a port" : "");
	if (paths->has_tables)
		fs_out_printf(out, "; %s of %s routes arrive", fs_grouped(paths->routed).text,
			      fs_grouped(paths->pairs).text);
	fs_out_char(out, '\n');
	if (!fs_technology(job->f->technology)->max_unicast_lid)
		fs_out_str(out, "The routes were not read: traffic is taken to spread over all "
				"shortest paths.\n");
	else if (!paths->has_tables)
		fs_out_str(out,
			   "No forwarding tables: traffic is taken to spread over all shortest "
			   "paths.\n");
	else if (paths->is_spread)
		fs_out_str(out, "Adaptive routing is on: traffic is taken to spread over all "
				"shortest paths.\n");
	else if (fs_fabric_adaptive(job->f) == FS_ADAPTIVE_UNKNOWN)
		fs_out_str(out, "Adaptive routing may be on: these are the static paths only.\n");
	if (!paths->has_tables && paths->severed.count && !paths->broken) {
		fs_out_str(out, "Some of the links between these hosts are not known, so no "
				"bandwidth can be told.\n");
	} else if (job->host_count > 2) {
		fs_paths_traffic_text(out, view);
	} else {
		if (paths->has_tables)
			routes_text(out, job, view->names, view->all);
		if (paths->is_spread)
			possible_links_text(out, view);
		bandwidth_text(out, view, &paths->ring);
	}
	past_text(out, view);
}

static void known_json(struct fs_json *json, const char *key, double value, bool is_known)
{
	if (is_known)
		fs_json_double(json, key, value);
	else
		fs_json_null(json, key);
}

static void link_json(struct fs_json *json, const struct fs_fabric *f, fs_id port)
{
	double gbps = fs_link_gbps(f, &f->ports[port]);

	fs_json_port(json, "from", f, port);
	fs_json_port(json, "to", f, f->ports[port].peer);
	known_json(json, "gbps", gbps, gbps > 0);
}

static void bandwidth_json(struct fs_json *json, const struct fs_paths_view *view,
			   const struct fs_traffic *traffic)
{
	const struct fs_bandwidth *left = &traffic->left;
	double best = view->paths->best_gbps;

	if (!left->is_known) {
		fs_json_null(json, "bandwidth");
		return;
	}
	fs_json_object(json, "bandwidth");
	fs_json_double(json, "share", left->share);
	fs_json_double(json, "share_without_waits", left->by_design);
	known_json(json, "gbps", left->share * best, best > 0);
	known_json(json, "best_gbps", best, best > 0);
	fs_json_uint(json, "ports", left->ports);
	fs_json_uint(json, "ports_of_unknown_rate", left->unrated_ports);
	fs_json_uint(json, "ports_of_unknown_wait", left->unmeasured_ports);
	if (left->limit == FS_LIMIT_NONE) {
		fs_json_null(json, "bottleneck");
	} else {
		fs_json_object(json, "bottleneck");
		fs_json_string(json, "cause", fs_limit_name(left->limit));
		link_json(json, view->job->f, left->bottleneck);
		fs_json_double(json, "flows", traffic->loads[left->bottleneck]);
		known_json(json, "wait", left->wait, left->wait >= 0);
		fs_json_string(json, "advice", advice_of(view, traffic));
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void traffic_json(struct fs_json *json, const char *key, const struct fs_paths_view *view,
			 const struct fs_traffic *traffic)
{
	struct load *loads;
	uint32_t count = view->all ? busy_links(view, traffic, &loads) : 0;

	fs_json_object(json, key);
	fs_json_uint(json, "links", traffic->links);
	fs_json_uint(json, "collisions", traffic->collisions);
	fs_json_uint(json, "most_flows", traffic->most);
	fs_json_uint(json, "host_link_flows", traffic->fair);
	bandwidth_json(json, view, traffic);
	if (view->all) {
		fs_json_array(json, "shared");
		for (uint32_t i = 0; i < count; i++) {
			if (traffic->flows[loads[i].port] < 2)
				continue;
			fs_json_object(json, NULL);
			link_json(json, view->job->f, loads[i].port);
			fs_json_uint(json, "flows", traffic->flows[loads[i].port]);
			fs_json_end(json);
		}
		fs_json_end(json);
	}
	fs_json_end(json);
}

void fs_paths_traffic_json(struct fs_json *json, const struct fs_paths_view *view)
{
	traffic_json(json, "ring", view, &view->paths->ring);
	traffic_json(json, "all_to_all", view, &view->paths->all_to_all);
	if (!view->order->hostlist) {
		fs_json_null(json, "better_order");
		return;
	}
	fs_json_object(json, "better_order");
	fs_json_string(json, "hosts", view->order->hostlist);
	fs_json_uint(json, "collisions", view->order->collisions);
	fs_json_double(json, "share", view->order->share);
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

static void routes_json(struct fs_json *json, const struct fs_job *job, bool has_routes)
{
	fs_json_array(json, "paths");
	for (uint32_t i = 0; has_routes && job->host_count == 2 && i < 2 * job->rail_count; i++)
		route_json(json, job->f, job->ends[i], job->ends[i ^ 1]);
	fs_json_end(json);
}

void fs_paths_json(struct fs_json *json, const struct fs_paths_view *view)
{
	const struct fs_paths *paths = view->paths;
	const struct fs_job *job = view->job;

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
	fs_json_string(json, "flows_by", paths->is_spread ? "shortest-paths" : "tables");
	routes_json(json, job, paths->has_tables);
	if (view->past->left_links) {
		fs_json_object(json, "earlier");
		fs_json_uint(json, "links", view->past->left_links);
		routes_json(json, &view->past->first_job, has_first_routes(view->past));
		fs_json_end(json);
	} else {
		fs_json_null(json, "earlier");
	}
	fs_paths_traffic_json(json, view);
}
