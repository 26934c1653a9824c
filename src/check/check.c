#include "check/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/scan.h"

static const struct fs_check_rule *const rules[] = {
#define FS_ROW(name) &fs_check_##name,
#include "checks.inc"
#undef FS_ROW
};

/* Links are up, but none is Active. */
static bool is_unmanaged(const struct fs_fabric *f)
{
	bool any_waiting = false;

	for (uint32_t i = 0; i < f->link_count; i++) {
		if (f->ports[f->links[i]].state == FS_ACTIVE)
			return false;
		any_waiting |= f->ports[f->links[i]].state == FS_INIT;
	}
	return any_waiting;
}

bool fs_check_has_readings(const struct fs_fabric *f)
{
	uint64_t errors = 0;

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		errors |= fs_counter_info[id].is_error ? FS_BIT(id) : 0;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const struct fs_cable *cable = port->cable;

		if ((port->counters && port->counters->known & errors) || port->bit_errors ||
		    (cable && (cable->known & FS_CABLE_TEMPERATURE || cable->rx_known)))
			return true;
	}
	return false;
}

static bool has_table(const struct fs_switch *sw)
{
	for (uint32_t lid = 1; sw && sw->lft && lid < FS_MAX(sw->lft->size, 2); lid++)
		if (fs_lft_known(sw, lid))
			return true;
	return false;
}

static int analyse(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	int status = fs_tiers_find(&c->tiers, f);
	bool any_table = false;

	c->unmanaged = is_unmanaged(f);
	c->partial = fs_topology_is_partial(f);
	c->silent = fs_silent_ports(f, &c->arena);
	if (!c->silent)
		return -ENOMEM;
	for (fs_id id = 0; id < f->node_count; id++)
		any_table = any_table || has_table(f->nodes[id].sw);
	if (status || !any_table || !(f->content & FS_HAS_TOPOLOGY) || c->unmanaged)
		return status;
	status = fs_route_graph_init(&c->graph, f)
			 ?: fs_routes_analyse(&c->routes, &c->graph, FS_ROUTES_TUNED);
	c->has_routes = !status;
	return status;
}

int fs_check_run(struct fs_check *c, struct fs_error *err)
{
	for (fs_id id = 0; id < c->f->node_count; id++)
		c->host_count += fs_node_is_host(&c->f->nodes[id]);
	if (!c->growth_only && analyse(c))
		return fs_fail_memory(err);
	for (size_t i = 0; i < FS_COUNT(rules); i++)
		if (!c->growth_only || rules[i]->judges_growth)
			rules[i]->run(c);
	return fs_check_conclude(c, err);
}

int fs_check_conclude(struct fs_check *c, struct fs_error *err)
{
	fs_settings_silence(c->settings, &c->findings);
	return fs_findings_rank(&c->findings) || c->arena.failed ? fs_fail_memory(err) : 0;
}

void fs_check_free(struct fs_check *c)
{
	fs_findings_free(&c->findings);
	fs_tiers_free(&c->tiers);
	fs_route_graph_free(&c->graph);
	fs_routes_free(&c->routes);
	fs_map_free(&c->name_counts);
	fs_arena_free(&c->arena);
	*c = (struct fs_check){ c->f, c->settings, c->growth_only };
}

const char *fs_check_text(struct fs_check *c, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = fs_arena_vprintf(&c->arena, format, args);

	va_end(args);
	return text ?: "";
}

static bool name_is_shared(struct fs_check *c, const char *name)
{
	for (fs_id id = c->name_counts.count ? c->f->node_count : 0; id < c->f->node_count; id++) {
		uint64_t key = fs_hash_string(c->f->nodes[id].name);
		fs_id count = fs_map_get(&c->name_counts, key);

		c->arena.failed |=
			fs_map_put(&c->name_counts, key, count == FS_NONE ? 1 : count + 1) != 0;
	}
	return fs_map_get(&c->name_counts, fs_hash_string(name)) > 1;
}

const char *fs_check_node_name(struct fs_check *c, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];
	const char *name = fs_skip_blanks(node->name);
	int length = strlen(name);

	while (length && fs_is_blank(name[length - 1]))
		length--;
	if (length && !name_is_shared(c, node->name))
		return fs_arena_strndup(&c->arena, name, length) ?: "";
	return fs_check_text(c, "%.*s%s0x%016" PRIx64, length, name, length ? " " : "", node->guid);
}

const char *fs_check_port_name(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(c->f, port);
	const char *name = fs_check_node_name(c, port->node);

	if (!port->num ||
	    (node->type != FS_SWITCH && node->num_ports == 1 && c->f->content & FS_HAS_TOPOLOGY))
		return name;
	if (port->label)
		return fs_check_text(c, "%s port %u (%s)", name, port->num, port->label);
	return fs_check_text(c, "%s port %u", name, port->num);
}

/* The end to name first: a host's, or else the one in the lower tier. */
static const struct fs_port *lower_end(const struct fs_check *c, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(c->f, port);

	if (!far || !fs_port_on_switch(c->f, port))
		return port;
	if (!fs_port_on_switch(c->f, far))
		return far;
	return c->tiers.of_node && c->tiers.of_node[far->node] < c->tiers.of_node[port->node]
		       ? far
		       : port;
}

const char *fs_check_link_name(struct fs_check *c, const struct fs_port *port)
{
	port = lower_end(c, port);
	if (port->peer == FS_NONE)
		return fs_check_port_name(c, port);
	const char *near = fs_check_port_name(c, port);

	return fs_check_text(c, "%s to %s", near, fs_check_port_name(c, fs_port_peer(c->f, port)));
}

static const char *serial_at(const struct fs_port *port)
{
	return port && port->cable ? port->cable->serial : NULL;
}

const char *fs_check_cable_name(struct fs_check *c, const struct fs_port *port)
{
	const char *serial = serial_at(port) ?: serial_at(fs_port_peer(c->f, port));

	return serial ? fs_check_text(c, "cable %s", serial) : "the cable";
}

void fs_check_at_port(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(c->f, port);

	fs_finding_place(&c->findings, finding,
			 &(struct fs_place){ node->name, node->guid, port->num,
					     fs_port_id(c->f, port), port->label,
					     serial_at(port) });
}

void fs_check_at_far_end(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	fs_check_at_port(c, finding, port);
	if (finding && finding->place_count)
		finding->places[finding->place_count - 1].far_end = true;
}

void fs_check_at_link(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	port = lower_end(c, port);
	fs_check_at_port(c, finding, port);
	if (port->peer != FS_NONE)
		fs_check_at_far_end(c, finding, fs_port_peer(c->f, port));
}

void fs_check_at_node(struct fs_check *c, struct fs_finding *finding, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];

	if (node->type != FS_SWITCH) {
		fs_for_each_port(port, c->f, node)
			return fs_check_at_port(c, finding, port);
	}
	fs_check_at_port(c, finding, &c->f->ports[node->first_port]);
}

/*
 * The evidence decides; the share of host pairs, on a scale of its logarithm, adds up to a half.
 * Without tables a link between switches is taken to carry as many pairs as a few hosts' links.
 */
double fs_check_harm(const struct fs_check *c, double badness, const struct fs_port *port)
{
	double hosts = FS_MAX(c->host_count, 2), all = hosts * (hosts - 1), pairs = all;
	const struct fs_port *far = port ? fs_port_peer(c->f, port) : NULL;

	if (far && fs_port_on_switch(c->f, port) && fs_port_on_switch(c->f, far))
		pairs = c->has_routes ? c->routes.paths[far->peer] + c->routes.paths[port->peer]
				      : 4 * (hosts - 1);
	else if (port)
		pairs = 2 * (hosts - 1) * (port->num ? 1 : 16);
	return badness * (1 + log1p(fmin(pairs, all)) / log1p(all) / 2);
}

void fs_check_class_add(struct fs_check *c, struct fs_check_class *class,
			const struct fs_port *port, const char *format, ...)
{
	struct fs_check_case *added = FS_APPEND(class->cases, class->count);
	va_list args;

	c->arena.failed |= !added;
	va_start(args, format);
	if (added)
		*added = (struct fs_check_case){ port,
						 fs_arena_vprintf(&c->arena, format, args) ?: "" };
	va_end(args);
}

void fs_check_class_end(struct fs_check *c, struct fs_check_class *class)
{
	bool together = class->count >= (class->always_together ? 2 : FS_CHECK_CLASS);
	struct fs_findings *list = &c->findings;
	struct fs_finding *finding = NULL;
	double harm = 0;

	for (uint32_t i = 0; i < class->count; i++) {
		const struct fs_check_case *one = &class->cases[i];

		if (!together || !i) {
			finding = together ? fs_finding_add(list, class->kind, class->severity,
							    "%s %s", fs_grouped(class->count).text,
							    class->many)
					   : fs_finding_add(list, class->kind, class->severity,
							    "%s", one->text);
			fs_finding_action(list, finding, "%s", class->action);
			harm = 0;
		}
		if (together && i < FS_CHECK_CLASS)
			fs_finding_evidence(list, finding, "%s", one->text);
		if (i == FS_CHECK_CLASS)
			fs_finding_evidence(list, finding, "and %u more, which --json lists",
					    class->count - i);
		harm = fmax(harm, fs_check_harm(c, class->badness, one->port));
		fs_finding_set_harm(finding, harm + (together ? log10(class->count) : 0));
		fs_check_at_link(c, finding, one->port);
	}
	free(class->cases);
	class->cases = NULL;
	class->count = 0;
}
