#include "query/whatif_output.h"

#include "emit/escape.h"
#include "query/describe.h"
#include "shape/naming.h"

enum { SCREEN_ROWS = 5 };

enum fs_severity fs_whatif_severity(const struct fs_whatif *w)
{
	if (w->fates[FS_FATE_CUT_OFF] || w->planes_parted || (w->manager_lost && !w->standby_left))
		return FS_CRITICAL;
	if (!fs_fabric_is_whole(w->f) || (w->has_routes && w->routes_partial))
		return FS_WARNING;
	return w->broken || w->fates[FS_FATE_WEAKENED] || w->manager_lost ? FS_WARNING : FS_INFO;
}

static const char *marked_hosts(const struct fs_whatif *w, struct fs_naming *names,
				const uint8_t *marks, uint8_t mark)
{
	uint8_t *chosen = FS_NEW(&names->arena, uint8_t, w->hosts.count + 1);

	for (uint32_t i = 0; chosen && marks && i < w->hosts.count; i++)
		chosen[i] = marks[i] == mark;
	return (chosen ? fs_hosts_list(&w->hosts, chosen, &names->arena) : NULL) ?: "";
}

static void list_line(struct fs_out *out, const char *lead, const char *list, bool all)
{
	fs_out_str(out, lead);
	fs_out_hostlist(out, list, all);
	fs_out_char(out, '\n');
}

static void more_line(struct fs_out *out, uint32_t count, uint32_t shown)
{
	if (shown < count)
		fs_out_printf(out, "  ... and %s more (-v shows all)\n",
			      fs_grouped(count - shown).text);
}

static double share_left(const struct fs_capacity *capacity)
{
	if (capacity->gbps > 0)
		return capacity->gbps_left / capacity->gbps;
	return capacity->links ? (double)capacity->links_left / capacity->links : 1;
}

static void capacity_line(struct fs_out *out, const struct fs_whatif *w, const char *name,
			  const struct fs_capacity *capacity)
{
	fs_out_textf(out, "  %s: %.4g%%, %s of %s %s", name, 100 * share_left(capacity),
		     fs_grouped(capacity->links_left).text, fs_grouped(capacity->links).text,
		     w->tiers.is_tree ? "uplinks" : "links between switches");
	if (capacity->gbps > 0)
		fs_out_printf(out, ", %s of %s Gb/s", fs_grouped(capacity->gbps_left).text,
			      fs_grouped(capacity->gbps).text);
	fs_out_char(out, '\n');
}

static void routes_text(struct fs_out *out, const struct fs_whatif *w, struct fs_naming *names,
			bool all)
{
	enum fs_adaptive adaptive = fs_fabric_adaptive(w->f);

	if (!w->has_routes) {
		fs_out_str(out,
			   fs_technology(w->f->technology)->max_unicast_lid
				   ? "Routes: not checked; the input has no forwarding tables\n"
				   : "Routes: not read; traffic is taken to use the shortest paths "
				     "that are left\n");
		return;
	}
	fs_out_printf(
		out,
		"Routes: %s%s of %s between the other hosts break until the manager reroutes\n",
		w->routes_partial ? "at least " : "", fs_grouped(w->broken).text,
		fs_grouped(w->pairs).text);
	if (w->broken) {
		list_line(out, "  from ", marked_hosts(w, names, w->sends, true), all);
		list_line(out, "  to   ", marked_hosts(w, names, w->receives, true), all);
	}
	if (adaptive != FS_ADAPTIVE_OFF)
		fs_out_printf(out, "  Adaptive routing %s: these are the static paths only.\n",
			      adaptive == FS_ADAPTIVE_ON ? "is on" : "may be on");
}

static void effects_text(struct fs_out *out, const struct fs_whatif *w, struct fs_naming *names,
			 bool all)
{
	uint32_t cut = w->fates[FS_FATE_CUT_OFF], weakened = w->fates[FS_FATE_WEAKENED];
	uint32_t shown = all ? w->weakened_switches : FS_MIN(w->weakened_switches, SCREEN_ROWS);

	fs_out_printf(out, "Without %u cable%s and %u switch%s: ", w->cable_count,
		      fs_plural(w->cable_count), w->switch_count, w->switch_count == 1 ? "" : "es");
	fs_out_printf(out, "%s host%s cut off%s\n", cut ? fs_grouped(cut).text : "no",
		      cut > 1 ? "s are" : " is", w->planes_parted ? " in all planes" : "");
	if (w->planes_parted) {
		fs_out_printf(out, "Cut off in plane%s",
			      fs_plural(__builtin_popcount(w->planes_parted)));
		for (unsigned i = 0; i < FS_MAX_PLANES; i++)
			if (w->planes_parted >> i & 1)
				fs_out_printf(out, " %u,", i + 1);
		list_line(out, " where no other way is left: ",
			  marked_hosts(w, names, w->loses_plane, true), all);
	}
	if (cut)
		list_line(out, "Cut off: ", marked_hosts(w, names, w->fate, FS_FATE_CUT_OFF), all);
	if (weakened)
		list_line(out, "Left with fewer ports: ",
			  marked_hosts(w, names, w->fate, FS_FATE_WEAKENED), all);
	if (w->manager_lost)
		fs_out_printf(out, "The master subnet manager is cut off; %s\n",
			      w->standby_left ? "a standby can take over"
					      : "none is left to reroute");
	routes_text(out, w, names, all);
	fs_out_str(out, "Bandwidth left:\n");
	for (uint32_t i = 0; i < w->tier_count; i++)
		capacity_line(out, w,
			      w->tiers.is_tree ? fs_naming_text(names, "tier %u", i + 1) : "in all",
			      &w->tier_capacity[i]);
	for (uint32_t i = 0; i < shown; i++)
		capacity_line(out, w, fs_name_node(names, w->switches[i].node), &w->switches[i]);
	more_line(out, w->weakened_switches, shown);
}

static void weak_points_text(struct fs_out *out, const struct fs_whatif *w, struct fs_naming *names,
			     bool all)
{
	bool removal = w->cable_count || w->switch_count;
	uint32_t dividing = 0;

	while (dividing < w->weak_point_count && !w->weak_points[dividing].own_hosts_only)
		dividing++;
	uint32_t count = removal && !all ? dividing : w->weak_point_count;
	uint32_t shown = all ? count : FS_MIN(count, removal ? SCREEN_ROWS : 3U * SCREEN_ROWS);

	if (removal && !count && w->only_manager == FS_NONE)
		return;
	fs_out_printf(out, "Single points of failure%s: %s that would divide the fabric; ",
		      removal ? " then" : "", dividing ? fs_grouped(dividing).text : "none");
	fs_out_printf(out, "%s switch%s with hosts that have no other; %s host%s on one cable\n",
		      fs_grouped(w->weak_point_count - dividing).text,
		      w->weak_point_count - dividing == 1 ? "" : "es",
		      fs_grouped(w->single_cabled).text, fs_plural(w->single_cabled));
	if (w->only_manager != FS_NONE) {
		fs_out_textf(out, "  %s", fs_name_port(names, &w->f->ports[w->only_manager]));
		fs_out_str(out, " runs the only subnet manager\n");
	}
	for (const struct fs_weak_point *point = w->weak_points; point < w->weak_points + shown;
	     point++) {
		const struct fs_port *port = &w->f->ports[point->port];

		if (!point->host_count) {
			fs_out_textf(out, "  switch %s parts %s host port%s from the rest",
				     fs_name_node(names, port->node),
				     fs_grouped(point->parted_ports).text,
				     fs_plural(point->parted_ports));
			fs_out_char(out, '\n');
			continue;
		}
		fs_out_textf(out, "  %s %s cuts off %s host%s: ", port->num ? "cable" : "switch",
			     port->num ? fs_name_link(names, port)
				       : fs_name_node(names, port->node),
			     fs_grouped(point->host_count).text, fs_plural(point->host_count));
		list_line(out, "", point->hosts ?: "(not listed)", all);
	}
	more_line(out, count, shown);
	if (!(w->f->content & FS_HAS_MANAGERS) && !w->f->manager_count &&
	    fs_technology(w->f->technology)->has_manager)
		fs_out_str(out, "Subnet managers: not checked; the input does not list them\n");
}

static int finish(struct fs_naming *names)
{
	bool failed = names->arena.failed;

	fs_naming_free(names);
	return failed ? -ENOMEM : 0;
}

static bool has_lost_planes(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		struct fs_cable_planes cable = fs_planes_of_cable(f, port);
		unsigned ends = 0;

		for (unsigned p = 0; p < cable.count; p++)
			ends += f->ports[cable.ports[p]].peer != FS_NONE;
		if (cable.count && ends < 2 * fs_link_planes(f, port))
			return true;
	}
	return false;
}

int fs_whatif_text(struct fs_out *out, const struct fs_whatif *w, bool all)
{
	struct fs_naming names = { .f = w->f, .tiers = &w->tiers };

	if (w->cable_count || w->switch_count)
		effects_text(out, w, &names, all);
	weak_points_text(out, w, &names, all);
	if (w->cabling.original->planes)
		fs_out_printf(out,
			      "Planes: a cable or switch goes with all its planes. Routes are "
			      "those of one plane.%s\n",
			      has_lost_planes(w->cabling.original)
				      ? " Some planes are lost already; bandwidth and single "
					"points of failure count them as working."
				      : "");
	uint32_t unread = fs_count_unread_switches(w->f);

	if (unread)
		fs_out_printf(
			out, "Only neighbours tell of %s switch%s, which may have further links.\n",
			fs_grouped(unread).text, unread == 1 ? "" : "es");
	if (!fs_fabric_is_whole(w->f))
		fs_out_str(out,
			   "The fabric was not read whole, so this may be wrong; see check.\n");
	return finish(&names);
}

static void hosts_json(struct fs_json *json, const char *key, const struct fs_whatif *w,
		       const uint8_t *marks, uint8_t mark)
{
	fs_json_array(json, key);
	for (uint32_t i = 0; i < w->hosts.count; i++)
		if (marks[i] == mark)
			fs_json_string(json, NULL, w->hosts.items[i].name);
	fs_json_end(json);
}

static void capacities_json(struct fs_json *json, const char *key, const struct fs_whatif *w,
			    const struct fs_capacity *all, uint32_t count)
{
	fs_json_array(json, key);
	for (uint32_t i = 0; i < count; i++) {
		fs_json_object(json, NULL);
		if (all[i].node != FS_NONE)
			fs_json_node(json, "switch", w->f, all[i].node);
		else if (w->tiers.is_tree)
			fs_json_uint(json, "tier", i + 1);
		fs_json_uint(json, "links", all[i].links);
		fs_json_uint(json, "links_left", all[i].links_left);
		fs_json_double(json, "gbps", all[i].gbps);
		fs_json_double(json, "gbps_left", all[i].gbps_left);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void routes_json(struct fs_json *json, const struct fs_whatif *w)
{
	if (!w->has_routes) {
		fs_json_null(json, "routes");
		return;
	}
	fs_json_object(json, "routes");
	fs_json_uint(json, "pairs", w->pairs);
	fs_json_uint(json, "broken", w->broken);
	fs_json_bool(json, "at_least", w->routes_partial);
	fs_json_string(json, "adaptive_routing", fs_adaptive_name(fs_fabric_adaptive(w->f)));
	hosts_json(json, "sources", w, w->sends, true);
	fs_json_array(json, "destinations");
	for (fs_id id = 0; id < w->f->port_count; id++) {
		if (!w->broken_to[id])
			continue;
		fs_json_object(json, NULL);
		fs_json_port(json, "to", w->f, id);
		fs_json_uint(json, "broken", w->broken_to[id]);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void point_json(struct fs_json *json, const struct fs_whatif *w,
		       const struct fs_weak_point *point, bool is_manager)
{
	const struct fs_port *port = &w->f->ports[point->port];
	bool is_cable = port->num && !is_manager;
	const char *part = is_cable ? "cable" : "switch";

	fs_json_object(json, NULL);
	fs_json_string(json, "kind", is_manager ? "manager" : part);
	fs_json_bool(json, "divides", !point->own_hosts_only);
	fs_json_array(json, "ports");
	fs_json_port(json, NULL, w->f, point->port);
	if (is_cable)
		fs_json_port(json, NULL, w->f, port->peer);
	fs_json_end(json);
	fs_json_uint(json, "host_count", point->host_count);
	fs_json_string(json, "hosts", point->hosts);
	fs_json_end(json);
}

void fs_whatif_json(struct fs_json *json, const struct fs_whatif *w)
{
	enum fs_severity severity = fs_whatif_severity(w);

	fs_json_string(json, "status", severity ? fs_severity_name(severity) : "ok");
	fs_json_bool(json, "input_complete", fs_fabric_is_whole(w->f));
	if (w->cabling.original->planes)
		fs_json_uint(json, "planes", w->cabling.original->planes->count);
	fs_json_uint(json, "cables_removed", w->cable_count);
	fs_json_uint(json, "switches_removed", w->switch_count);
	hosts_json(json, "cut_off", w, w->fate, FS_FATE_CUT_OFF);
	if (w->loses_plane)
		hosts_json(json, "cut_off_in_a_plane", w, w->loses_plane, true);
	hosts_json(json, "weakened", w, w->fate, FS_FATE_WEAKENED);
	fs_json_bool(json, "manager_cut_off", w->manager_lost);
	routes_json(json, w);
	fs_json_object(json, "bandwidth");
	capacities_json(json, "tiers", w, w->tier_capacity, w->tier_count);
	capacities_json(json, "switches", w, w->switches, w->weakened_switches);
	fs_json_end(json);
	fs_json_uint(json, "hosts_on_one_cable", w->single_cabled);
	fs_json_array(json, "single_points");
	for (uint32_t i = 0; i < w->weak_point_count; i++)
		point_json(json, w, &w->weak_points[i], false);
	if (w->only_manager != FS_NONE)
		point_json(json, w,
			   &(struct fs_weak_point){
				   .port = w->only_manager, .own_hosts_only = true, .hosts = "" },
			   true);
	fs_json_end(json);
}
