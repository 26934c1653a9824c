/* The fabric for the page, as columns: they compress and parse far better than rows. */
#include <math.h>

#include "model/link_errors.h"
#include "model/phy.h"
#include "page/page.h"

enum { UNKNOWN = -1 };
enum crossing { CROSSES, DEAD, NOT_READ };

struct sheet {
	const struct fs_facts *facts;
	const struct fs_fabric *f;
};

#define COLUMN(json, key, count, put, value)           \
	do {                                           \
		fs_json_array(json, key);              \
		for (fs_id id = 0; id < (count); id++) \
			put(json, NULL, value);        \
		fs_json_end(json);                     \
	} while (0)

static int64_t index_or_none(fs_id id)
{
	return id == FS_NONE ? UNKNOWN : (int64_t)id;
}

int64_t fs_page_errors(const struct fs_fabric *f, const struct fs_counters *counters)
{
	int64_t sum = fs_link_errors(counters, f->technology);

	/* A counter that is stuck at its maximum does not grow, but is not quiet. */
	return !sum && fs_link_errors_stuck(counters, f->technology) ? UNKNOWN : sum;
}

/* What the map is coloured by: the growth where a period was measured, else the totals. */
static const struct fs_counters *shown_counters(const struct fs_fabric *f, fs_id port)
{
	return f->growth_ms ? f->ports[port].growth : f->ports[port].counters;
}

/* To three digits, since the others would be most of the page's size. */
static int64_t bytes_sent(const struct fs_fabric *f, fs_id port)
{
	const struct fs_counters *counters = shown_counters(f, port);

	if (fs_counter_reading(counters, FS_XMIT_DATA) != FS_EXACT)
		return UNKNOWN;
	int64_t bytes = FS_MIN(fs_counter_raw(counters, FS_XMIT_DATA), FS_BIT(59)) *
			fs_counter_unit_bytes(FS_XMIT_DATA, f->technology);
	int64_t unit = 1;

	while (bytes / unit >= 1000)
		unit *= 10;
	return (bytes + unit / 2) / unit * unit;
}

static uint32_t rate_key(const struct fs_fabric *f, fs_id id)
{
	struct fs_link_rate rate = fs_link_rate(f, &f->ports[id]);

	return f->ports[id].peer != FS_NONE && rate.speed ? (uint32_t)rate.width << 16 | rate.speed
							  : 0;
}

static enum crossing crossing(const struct sheet *s, fs_id port)
{
	uint32_t next =
		fs_port_on_switch(s->f, &s->f->ports[port]) ? s->facts->graph.next[port] : 0;

	return next == FS_NEXT_DEAD ? DEAD : next == FS_NEXT_UNKNOWN ? NOT_READ : CROSSES;
}

static int rates_json(struct fs_json *json, const struct fs_fabric *f)
{
	struct fs_map seen = { 0 };
	int status = 0;

	fs_json_array(json, "rates");
	for (fs_id id = 0; id < f->port_count && !status; id++) {
		uint32_t key = rate_key(f, id), width = key >> 16, speed = key & UINT16_MAX;

		if (!key || fs_map_get(&seen, key) != FS_NONE)
			continue;
		status = fs_map_put(&seen, key, id);
		fs_json_object(json, NULL);
		fs_json_uint(json, "key", key);
		fs_json_string(json, "name", fs_rate_name(f->technology, width, speed).text);
		fs_json_double(json, "gbps", fs_link_data_gbps(f->technology, width, speed));
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_map_free(&seen);
	return status;
}

/* What the findings call a node; "" if that is its description. */
static const char *title(struct fs_naming *names, fs_id id)
{
	const char *name = fs_name_node(names, id);

	return strcmp(name, names->f->nodes[id].name) ? name : "";
}

/* The host that has told of this adapter. */
static fs_id host_of(const struct fs_facts *facts, const struct fs_node *node)
{
	for (fs_id id = node->first_port; id <= node->first_port + node->num_ports; id++)
		if (fs_facts_host_port(facts, id))
			return fs_facts_host_port(facts, id)->host;
	return FS_NONE;
}

static void nodes_json(struct fs_json *json, const struct fs_facts *facts, struct fs_naming *names)
{
	const struct fs_shape *shape = &facts->shape;
	const struct fs_node *nodes = facts->f->nodes;
	uint32_t count = facts->f->node_count;

	fs_json_object(json, "nodes");
	COLUMN(json, "name", count, fs_json_string, nodes[id].name);
	COLUMN(json, "title", count, fs_json_string, title(names, id));
	COLUMN(json, "guid", count, fs_json_guid, nodes[id].guid);
	COLUMN(json, "guid_is_ours", count, fs_json_uint, nodes[id].key != NULL);
	COLUMN(json, "host", count, fs_json_int, index_or_none(host_of(facts, &nodes[id])));
	COLUMN(json, "type", count, fs_json_uint, nodes[id].type);
	COLUMN(json, "built_in", count, fs_json_uint, !!(nodes[id].flags & FS_NODE_AGGREGATION));
	COLUMN(json, "first_port", count, fs_json_uint, nodes[id].first_port);
	COLUMN(json, "num_ports", count, fs_json_uint, nodes[id].num_ports);
	COLUMN(json, "firmware", count, fs_json_string, nodes[id].firmware ?: "");
	COLUMN(json, "psid", count, fs_json_string, nodes[id].psid ?: "");
	COLUMN(json, "device_id", count, fs_json_uint, nodes[id].device_id);
	COLUMN(json, "tier", count, fs_json_uint, shape->tiers->of_node[id]);
	COLUMN(json, "pod", count, fs_json_int, index_or_none(shape->pod[id]));
	COLUMN(json, "chassis", count, fs_json_int, index_or_none(shape->chassis[id]));
	COLUMN(json, "rail", count, fs_json_int, index_or_none(shape->rail[id]));
	fs_json_end(json);
}

static const char *serial(const struct fs_port *port)
{
	return port->cable && port->cable->serial ? port->cable->serial : "";
}

/* Most adapters' ports have their node's GUID, which is not repeated. */
static void put_port_guid(struct fs_json *json, const char *key, uint64_t guid)
{
	if (guid)
		fs_json_guid(json, key, guid);
	else
		fs_json_string(json, key, "");
}

static uint64_t own_guid(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->guid && port->guid != fs_port_node(f, port)->guid ? port->guid : 0;
}

/* Columns that would say nothing are left empty. */
static void ports_json(struct fs_json *json, const struct sheet *s)
{
	const struct fs_fabric *f = s->f;
	const struct fs_port *ports = f->ports;
	uint32_t count = f->port_count, routed = s->facts->has_routes ? count : 0;

	fs_json_object(json, "ports");
	COLUMN(json, "peer", count, fs_json_int, index_or_none(ports[id].peer));
	COLUMN(json, "state", count, fs_json_uint, ports[id].state);
	COLUMN(json, "rate", count, fs_json_uint, rate_key(f, id));
	COLUMN(json, "lid", count, fs_json_uint, ports[id].lid);
	COLUMN(json, "lmc", count, fs_json_uint, ports[id].lmc);
	COLUMN(json, "guid", count, put_port_guid, own_guid(f, &ports[id]));
	COLUMN(json, "label", count, fs_json_string, ports[id].label ?: "");
	COLUMN(json, "serial", count, fs_json_string, serial(&ports[id]));
	COLUMN(json, "errors", count, fs_json_int, fs_page_errors(f, shown_counters(s->f, id)));
	COLUMN(json, "sent", count, fs_json_int, bytes_sent(f, id));
	COLUMN(json, "paths", routed, fs_json_uint, s->facts->routes.paths[id]);
	COLUMN(json, "crossing", routed, fs_json_uint, crossing(s, id));
	fs_json_end(json);
}

static bool same_text(const char *a, const char *b)
{
	return !strcmp(a ?: "", b ?: "");
}

/* A row holds for its port, and for those with a serial up to the next row. */
static void cables_json(struct fs_json *json, const struct fs_fabric *f)
{
	const struct fs_cable *last = NULL;

	fs_json_array(json, "cables");
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_cable *cable = f->ports[id].cable;

		if (!*serial(&f->ports[id]) ||
		    (last && same_text(last->vendor, cable->vendor) &&
		     same_text(last->part, cable->part) && last->length_cm == cable->length_cm))
			continue;
		last = cable;
		fs_json_array(json, NULL);
		fs_json_uint(json, NULL, id);
		fs_json_string(json, NULL, cable->vendor ?: "");
		fs_json_string(json, NULL, cable->part ?: "");
		fs_json_uint(json, NULL, cable->length_cm);
		fs_json_end(json);
	}
	fs_json_end(json);
}

/* The ports whose link errors are a lower bound. */
static void stuck_json(struct fs_json *json, const struct fs_fabric *f)
{
	fs_json_array(json, "errors_at_least");
	for (fs_id port = 0; port < f->port_count; port++)
		if (fs_link_errors_stuck(shown_counters(f, port), f->technology))
			fs_json_uint(json, NULL, port);
	fs_json_end(json);
}

/* The error counters that are not zero. */
static void readings_json(struct fs_json *json, const char *key, const struct fs_fabric *f,
			  bool growth)
{
	fs_json_array(json, key);
	for (fs_id port = 0; port < f->port_count; port++) {
		const struct fs_counters *c =
			growth ? f->ports[port].growth : f->ports[port].counters;

		fs_for_each_count(count, c) {
			if (!(count.value || count.saturated) || !fs_counter_is_error(count.id))
				continue;
			fs_json_array(json, NULL);
			fs_json_uint(json, NULL, port);
			fs_json_uint(json, NULL, count.id);
			fs_json_uint(json, NULL, count.value);
			fs_json_uint(json, NULL, fs_counter_reading(c, count.id));
			fs_json_end(json);
		}
	}
	fs_json_end(json);
}

/* Most ports have few of these figures, so each lists a port and its value in turn. */
static void figures_json(struct fs_json *json, const struct fs_fabric *f)
{
	fs_json_array(json, "figures");
	for (enum fs_phy_figure figure = 0; figure < FS_PHY_FIGURES; figure++) {
		const struct fs_phy_figure_info *info = &fs_phy_figures[figure];

		fs_json_object(json, NULL);
		fs_json_string(json, "key", info->key);
		fs_json_string(json, "words", info->words);
		fs_json_string(json, "unit", info->unit);
		fs_json_bool(json, "lower_is_worse", info->lower_is_worse);
		fs_json_array(json, "readings");
		for (fs_id id = 0; id < f->port_count; id++) {
			double value = fs_phy_figure(f, &f->ports[id], figure);

			if (!isfinite(value))
				continue;
			fs_json_uint(json, NULL, id);
			fs_json_key(json, NULL);
			fs_out_printf(json->out, "%.3g", value);
		}
		fs_json_end(json);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void lost_end_json(struct fs_json *json, const struct fs_fabric *f,
			  const struct fs_lost_end *end)
{
	fs_id port = end->port;

	if (port == FS_NONE && end->node != FS_NONE)
		port = f->nodes[end->node].first_port;
	fs_json_object(json, NULL);
	fs_json_int(json, "port", index_or_none(port));
	fs_json_int(json, "absent", index_or_none(end->absent));
	fs_json_string(json, "name", end->name);
	fs_json_end(json);
}

/* What should be there, and is not. */
static void missing_json(struct fs_json *json, const struct fs_fabric *f,
			 const struct fs_expected *e)
{
	fs_json_array(json, "absent");
	for (uint32_t i = 0; i < e->absent_count; i++) {
		const struct fs_absent *at = &e->absent[i];

		fs_json_object(json, NULL);
		fs_json_string(json, "name", at->name);
		fs_json_string(json, "rail", at->rail);
		fs_json_bool(json, "is_switch", at->is_switch);
		fs_json_uint(json, "tier", at->tier);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_array(json, "lost");
	for (uint32_t i = 0; i < e->lost_count; i++) {
		const struct fs_lost_link *link = &e->lost[i];

		if (link->is_hidden)
			continue;
		fs_json_object(json, NULL);
		fs_json_array(json, "ends");
		lost_end_json(json, f, &link->ends[0]);
		lost_end_json(json, f, &link->ends[1]);
		fs_json_end(json);
		fs_json_bool(json, "to_host", link->to_host);
		fs_json_string(json, "host", link->host);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void technology_json(struct fs_json *json, const struct fs_technology_info *technology)
{
	fs_json_bool(json, "names_ports", technology->names_ports);
	fs_json_bool(json, "has_lids", technology->max_unicast_lid);
}

int fs_page_fabric(struct fs_json *json, const struct fs_facts *facts)
{
	const struct fs_fabric *f = facts->f;
	struct fs_naming names = fs_page_naming(facts);

	technology_json(json, fs_technology(f->technology));
	fs_json_uint(json, "growth_ms", f->growth_ms);
	nodes_json(json, facts, &names);
	ports_json(json, &(struct sheet){ facts, f });
	cables_json(json, f);
	COLUMN(json, "counter_names", FS_COUNTER_COUNT, fs_json_string,
	       fs_counter_words(id, 0).text);
	stuck_json(json, f);
	figures_json(json, f);
	missing_json(json, f, &facts->expected);
	readings_json(json, "totals", f, false);
	readings_json(json, "growth", f, true);
	return fs_naming_free(&names) ?: rates_json(json, f);
}
