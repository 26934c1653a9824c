#include "perfmgr/query.h"

#include <inttypes.h>
#include <stdlib.h>

#include "emit/escape.h"
#include "emit/json.h"
#include "history/store.h"
#include "model/find_port.h"
#include "model/load.h"
#include "perfmgr/figures.h"
#include "perfmgr/query_phy.h"
#include "route/spread.h"
#include "shape/tiers.h"
#include "source/state_dir.h"
#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

enum { MAX_NAME_WIDTH = 64 };

struct answer {
	const struct fs_history_query *query;
	struct fs_out *out;
	struct fs_json json;
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_sweep first, last;
	struct fs_replay replay;
	struct fs_fabric current;
	struct fs_fabric f;		  /* with the nodes that were gone by then */
	struct fs_port_finder finders[2]; /* of these two */

	bool *chosen; /* by port */
	fs_id *ports;
	uint32_t port_count;
	struct fs_counter_set known; /* the counters that any of them has */
	int name_width;
};

static int load(struct answer *a, struct fs_error *err)
{
	/* Readings of the physical layer may outlast the sweeps of their period. */
	struct fs_period period = a->query->of_phy ? (struct fs_period){ 0 } : a->query->period;
	int status = fs_store_open(&a->store, a->query->directory, err);

	status = status ?: fs_store_period(a->store, period, &a->first, &a->last, err);
	status = status ?: fs_replay_seek_near(a->store, &a->replay, &a->last, err);
	status = status ?: fs_store_port_list(a->store, &a->port_list, err);
	status = status ?: fs_store_fabric(a->store, a->last.topology, &a->current, err);
	status = status ?: fs_store_check_ports(a->store, &a->port_list, &a->current, err);
	status = status ?: fs_port_list_fabric(&a->port_list, &a->replay.totals, &a->f, err);
	if (status)
		return status;
	a->f.technology = a->current.technology;
	for (struct fs_port *port = a->f.ports; port < a->f.ports + a->f.port_count; port++) {
		fs_id now = fs_port_at(&a->current, fs_port_node(&a->f, port)->guid, port->num);

		if (now != FS_NONE) {
			port->width_active = a->current.ports[now].width_active;
			port->speed_active = a->current.ports[now].speed_active;
		}
	}
	a->chosen = FS_NEW(&a->f.arena, bool, a->f.port_count + 1);
	a->ports = FS_NEW(&a->f.arena, fs_id, a->f.port_count + 1);
	return a->chosen && a->ports ? 0 : fs_fail_memory(err);
}

static fs_id slot_of(const struct answer *a, fs_id port)
{
	return fs_port_list_find(&a->port_list, fs_port_node(&a->f, &a->f.ports[port])->guid,
				 a->f.ports[port].num);
}

static void choose_end(struct answer *a, const struct fs_port *port)
{
	fs_id id = fs_port_id(&a->f, port);

	if (!a->chosen[id])
		a->ports[a->port_count++] = id;
	a->chosen[id] = true;
}

/* Keeps the chosen ports that had been read by the end of the period. */
static int keep_known(struct answer *a, struct fs_error *err)
{
	uint32_t *blocks = FS_NEW(&a->f.arena, uint32_t, a->port_list.count / FS_BLOCK_SLOTS + 1);
	uint32_t kept = 0;

	if (!blocks)
		return fs_fail_memory(err);
	for (uint32_t i = 0; i < a->port_count; i++)
		blocks[slot_of(a, a->ports[i]) / FS_BLOCK_SLOTS] = true;
	fs_replay_choose(&a->replay, blocks, a->port_list.count / FS_BLOCK_SLOTS + 1);
	int status = fs_replay_seek(a->store, &a->replay, a->last.id, err);

	for (uint32_t i = 0; !status && i < a->port_count; i++) {
		fs_id id = a->ports[i];
		const char *name = fs_port_node(&a->f, &a->f.ports[id])->name;
		struct fs_counter_set known =
			fs_totals_mask(&a->replay.totals, FS_COLUMN_KNOWN, slot_of(a, id));

		fs_counter_set_unite(&a->known, &known);
		a->name_width = FS_MAX(a->name_width, (int)strnlen(name, MAX_NAME_WIDTH));
		if (!fs_counter_set_is_empty(&known))
			a->ports[kept++] = id;
	}
	a->port_count = kept;
	return status;
}

/* `only` is a port's number, or -1 for all but a switch's port 0. Returns whether there was one. */
static bool choose_node(struct answer *a, fs_id node, int only)
{
	bool found = false;

	fs_for_each_port(port, &a->f, &a->f.nodes[node]) {
		if (only < 0 ? !port->num : port->num != only)
			continue;
		found = true;
		choose_end(a, port);
		if (port->peer != FS_NONE)
			choose_end(a, fs_port_peer(&a->f, port));
	}
	return found;
}

/* With an index it is quick, but knows no GUIDs or LIDs. */
static int match(const struct answer *a, const struct fs_name_index *index, const char *name,
		 struct fs_matches *matches)
{
	if (!index)
		return fs_port_list_match(&a->f, &a->current, name, matches);
	*matches = (struct fs_matches){ 0 };
	for (const struct fs_name_entry *entry = fs_name_index_find(index, name); entry;
	     entry = fs_name_index_next(index, entry)) {
		if (!FS_APPEND(matches->nodes, matches->count)) {
			free(matches->nodes);
			return -ENOMEM;
		}
		matches->nodes[matches->count - 1] = entry->node;
	}
	return 0;
}

/* Returns 1 if the name is known. */
static int choose_named(struct answer *a, const struct fs_name_index *index, const char *name,
			int only, struct fs_error *err)
{
	struct fs_matches matches;
	bool found = false;

	if (match(a, index, name, &matches))
		return fs_fail_memory(err);
	for (uint32_t i = 0; i < matches.count; i++)
		found |= choose_node(a, matches.nodes[i], only);
	free(matches.nodes);
	if (matches.count && !found)
		return fs_fail(err, -ENOENT, "%s has no port %d in this history", name, only);
	return found;
}

/* The forms of NODE:PORT that name an adapter or a label. Returns 1 if it is one. */
static int choose_one_port(struct answer *a, const char *text, struct fs_error *err)
{
	const struct fs_fabric *const fabrics[] = { &a->current, &a->f };
	int status = -ENOENT;

	for (size_t i = 0; i < FS_COUNT(fabrics) && status == -ENOENT; i++) {
		const struct fs_fabric *f = fabrics[i];
		fs_id id;

		if ((status = fs_port_finder_find(&a->finders[i], f, text, &id, err)))
			continue;
		fs_id node = fs_fabric_node(&a->f, fs_port_node(f, &f->ports[id])->guid);

		if (node != FS_NONE && choose_node(a, node, f->ports[id].num))
			return 1;
		return fs_fail(err, -ENOENT, "this history has not read the port %s", text);
	}
	return status == -ENOENT ? 0 : status;
}

static int choose_with_port(struct answer *a, const struct fs_name_index *index, const char *text,
			    struct fs_error *err)
{
	const char *colon = strrchr(text, ':');
	int found = choose_named(a, index, text, -1, err);
	uint64_t port;

	if (found || !colon)
		return found;
	char *name = fs_arena_strndup(&a->f.arena, text, colon - text);

	if (!name)
		return fs_fail_memory(err);
	if (fs_parse_number(colon + 1, INT32_MAX, &port))
		found = choose_named(a, index, name, port, err);
	return found ?: choose_one_port(a, text, err);
}

/* A description may hold what a host list would split at, so it is tried whole first. */
static int choose(struct answer *a, const char *text, struct fs_error *err)
{
	struct fs_hostlist hosts = { 0 };
	struct fs_name_index index = { 0 };
	int status = choose_with_port(a, NULL, text, err);

	if (status)
		return FS_MIN(status, 0);
	status = fs_hostlist_expand(&hosts, text, err);
	if (!status && !hosts.count)
		status = fs_fail(err, -EINVAL, "'%s' names no node", text);
	if (!status && fs_name_index_build(&index, &a->f))
		status = fs_fail_memory(err);
	for (uint32_t i = 0; status >= 0 && i < hosts.count; i++)
		status = choose_with_port(a, &index, hosts.names[i], err) ?: choose_with_port(a, NULL, hosts.names[i], err)
				 ?: fs_fail(err, -ENOENT, "the history knows no node %s",
					    hosts.names[i]);
	fs_name_index_free(&index);
	fs_hostlist_free(&hosts);
	return FS_MIN(status, 0);
}

/* The switches that the chosen ports of adapters are cabled to. Returns how many. */
static uint32_t find_leaves(const struct answer *a, struct fs_spread_source *leaves, bool *is_leaf)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < a->port_count; i++) {
		const struct fs_port *port = &a->f.ports[a->ports[i]];
		fs_id leaf = fs_port_far_switch(&a->f, port);

		if (leaf == FS_NONE || is_leaf[leaf] || fs_port_on_switch(&a->f, port))
			continue;
		is_leaf[leaf] = true;
		leaves[count++] = (struct fs_spread_source){ .node = leaf, .flows = 1 };
	}
	return count;
}

/* Routes change, and lost links matter most, so this takes all paths over all links ever seen. */
static int choose_between(struct answer *a, struct fs_error *err)
{
	struct fs_spread_source *leaves =
		FS_NEW(&a->f.arena, struct fs_spread_source, a->f.node_count + 1);
	bool *is_leaf = FS_NEW(&a->f.arena, bool, a->f.node_count + 1);
	double *loads = FS_NEW(&a->f.arena, double, a->f.port_count + 1);
	struct fs_tiers tiers = { 0 };
	int status = a->f.arena.failed ? -ENOMEM : fs_tiers_find(&tiers, &a->f);
	struct fs_spread spread = { .f = &a->f, .tiers = tiers.is_tree ? tiers.of_node : NULL };
	uint32_t count = status ? 0 : find_leaves(a, leaves, is_leaf);

	for (uint32_t i = 0; !status && i < count; i++)
		status = fs_spread_gather(&spread, leaves, count, leaves[i].node, loads);
	for (fs_id id = 0; !status && id < a->f.port_count; id++) {
		if (!loads[id])
			continue;
		choose_end(a, &a->f.ports[id]);
		choose_end(a, fs_port_peer(&a->f, &a->f.ports[id]));
	}
	fs_spread_free(&spread);
	fs_tiers_free(&tiers);
	return status ? fs_fail_memory(err) : 0;
}

static int choose_nodes(struct answer *a, struct fs_error *err)
{
	int status = 0;

	for (size_t i = 0; !status && i < a->query->node_count; i++)
		status = choose(a, a->query->nodes[i], err);
	for (size_t i = 0; i < FS_COUNT(a->finders); i++)
		fs_port_finder_free(&a->finders[i]);
	return status;
}

static bool has_steps(const struct answer *a)
{
	return a->query->step_ms != FS_QUERY_WHOLE_PERIOD;
}

static void table_head(struct answer *a)
{
	a->name_width = FS_MAX(a->name_width, 4);
	fs_out_printf(a->out, "From %s to %s (%s)\n", fs_time_local(a->first.time_ms).text,
		      fs_time_local(a->last.time_ms).text,
		      fs_figure_span(a->last.clock_ms - a->first.clock_ms).text);
	if (has_steps(a))
		fs_out_printf(a->out, "%-19s  ", "UNTIL");
	fs_out_printf(a->out, "%-*s PORT  %-*s PORT %10s %10s  WAIT  ERRORS\n", a->name_width,
		      "NODE", a->name_width, "PEER", "SENT", "RECEIVED");
}

static void table_row(struct answer *a, const struct fs_port *port, const struct fs_sample *s)
{
	const struct fs_port *peer = fs_port_peer(&a->f, port);
	unsigned technology = a->f.technology;

	if (has_steps(a))
		fs_out_printf(a->out, "%s  ", fs_time_local(s->time_ms).text);
	fs_out_name(a->out, fs_port_node(&a->f, port)->name, a->name_width);
	fs_out_printf(a->out, " %4u  ", port->num);
	fs_out_name(a->out, peer ? fs_port_node(&a->f, peer)->name : "-", a->name_width);
	if (peer)
		fs_out_decimal(a->out, peer->num, 5);
	else
		fs_out_str(a->out, "    -");
	fs_out_printf(
		a->out, " %10s %10s %5s  ",
		fs_figure_rate(
			fs_bytes_per_second(technology, &s->growth, FS_XMIT_DATA, s->span_ms))
			.text,
		fs_figure_rate(fs_bytes_per_second(technology, &s->growth, FS_RCV_DATA, s->span_ms))
			.text,
		fs_figure_share(fs_wait_share(technology, port, &s->growth, s->span_ms)).text);
	fs_out_errors(a->out, &s->growth);
	if (!fs_is_troubled(&s->growth))
		fs_out_str(a->out, fs_counters_any(&s->growth) ? "none" : "not read");
	fs_out_char(a->out, '\n');
}

/* Data is given in bytes, which mean the same on every technology. */
static const char *column_name(enum fs_counter id)
{
	return fs_counter_info[id].key_in_bytes ?: fs_counter_info[id].key;
}

static uint64_t column_value(const struct answer *a, enum fs_counter id, uint64_t count)
{
	if (fs_counter_info[id].unit == FS_EVENTS)
		return count;
	uint64_t unit = fs_counter_unit_bytes(id, a->f.technology) ?: 1;

	return FS_MIN(count, UINT64_MAX / unit) * unit;
}

static void csv_head(struct answer *a)
{
	fs_out_str(a->out, "time,seconds,node,guid,port,peer,peer_guid,peer_port");
	fs_for_each_counter(id, &a->known)
		fs_out_printf(a->out, ",%s", column_name(id));
	fs_out_str(a->out, ",at_least\n");
}

static void csv_end(struct fs_out *out, const struct fs_fabric *f, const struct fs_port *port)
{
	fs_out_char(out, ',');
	fs_out_csv_cell(out, fs_port_node(f, port)->name);
	fs_out_char(out, ',');
	fs_out_guid(out, fs_port_node(f, port)->guid);
	fs_out_char(out, ',');
	fs_out_decimal(out, port->num, 0);
}

void fs_history_csv_ends(struct fs_out *out, const struct fs_fabric *f, const struct fs_port *port)
{
	csv_end(out, f, port);
	if (port->peer == FS_NONE)
		fs_out_str(out, ",,,");
	else
		csv_end(out, f, fs_port_peer(f, port));
}

static void csv_counters(struct answer *a, const struct fs_counters *growth)
{
	/* As a rule a port has a value for every column, so none need be looked up. */
	bool has_all = !memcmp(&growth->known, &a->known, sizeof(a->known));
	uint32_t place = 0;

	fs_for_each_counter(id, &a->known) {
		fs_out_char(a->out, ',');
		if (has_all)
			fs_out_decimal(a->out, column_value(a, id, growth->values[place++]), 0);
		else if (fs_counter_is_known(growth, id))
			fs_out_decimal(a->out, column_value(a, id, fs_counter_raw(growth, id)), 0);
	}
}

static void csv_row(struct answer *a, const struct fs_port *port, const struct fs_sample *s)
{
	const char *separator = "";

	fs_out_printf(a->out, "%s,%.3f", fs_time_utc(s->time_ms).text, s->span_ms / 1e3);
	fs_history_csv_ends(a->out, &a->f, port);
	csv_counters(a, &s->growth);
	fs_out_char(a->out, ',');
	fs_for_each_counter(id, &s->growth.saturated) {
		fs_out_str(a->out, separator);
		fs_out_str(a->out, column_name(id));
		separator = " ";
	}
	fs_out_char(a->out, '\n');
}

static void json_head(struct answer *a)
{
	fs_json_object(&a->json, NULL);
	fs_json_uint(&a->json, "schema", 1);
	fs_json_string(&a->json, "begin", fs_time_utc(a->first.time_ms).text);
	fs_json_string(&a->json, "end", fs_time_utc(a->last.time_ms).text);
	fs_json_array(&a->json, "samples");
}

static void json_end(struct fs_json *json, const struct fs_fabric *f, const struct fs_port *port)
{
	fs_json_string(json, "node", fs_port_node(f, port)->name);
	fs_json_guid(json, "guid", fs_port_node(f, port)->guid);
	fs_json_uint(json, "port", port->num);
}

void fs_history_json_ends(struct fs_json *json, const struct fs_fabric *f,
			  const struct fs_port *port)
{
	json_end(json, f, port);
	if (port->peer == FS_NONE) {
		fs_json_null(json, "peer");
	} else {
		fs_json_object(json, "peer");
		json_end(json, f, fs_port_peer(f, port));
		fs_json_end(json);
	}
}

static void json_row(struct answer *a, const struct fs_port *port, const struct fs_sample *s)
{
	struct fs_json *json = &a->json;

	fs_json_object(json, NULL);
	fs_json_string(json, "time", fs_time_utc(s->time_ms).text);
	fs_json_double(json, "seconds", s->span_ms / 1e3);
	fs_history_json_ends(json, &a->f, port);
	if (fs_counters_any(&s->growth)) {
		fs_json_object(json, "counters");
		fs_for_each_count(count, &s->growth)
			fs_json_uint(json, column_name(count.id),
				     column_value(a, count.id, count.value));
		fs_json_end(json);
	} else {
		fs_json_null(json, "counters");
	}
	fs_json_array(json, "at_least");
	fs_for_each_counter(id, &s->growth.saturated)
		fs_json_string(json, NULL, column_name(id));
	fs_json_end(json);
	fs_json_end(json);
}

static const struct {
	void (*head)(struct answer *a);
	void (*row)(struct answer *a, const struct fs_port *port, const struct fs_sample *sample);
} formats[] = {
	[FS_QUERY_TABLE] = { table_head, table_row },
	[FS_QUERY_CSV] = { csv_head, csv_row },
	[FS_QUERY_JSON] = { json_head, json_row },
};

static int visit(void *context, const struct fs_sample *sample)
{
	struct answer *a = context;

	if (!a->query->only_errors || !fs_counters_any(&sample->growth) ||
	    fs_is_troubled(&sample->growth))
		formats[a->query->format].row(a, &a->f.ports[a->ports[sample->index]], sample);
	return a->out->error != 0; /* the caller reports that */
}

static int reply_of_phy(struct answer *a, struct fs_error *err)
{
	fs_id *port_by_slot = FS_NEW(&a->f.arena, fs_id, a->port_list.count + 1);
	fs_id *slots = FS_NEW(&a->f.arena, fs_id, a->port_count + 1);
	struct fs_phy_query query = { a->query, a->store,     a->last.time_ms,
				      &a->f,	port_by_slot, slots };

	if (!port_by_slot || !slots)
		return fs_fail_memory(err);
	memset(port_by_slot, 0xff, a->port_list.count * sizeof(*port_by_slot));
	for (uint32_t i = 0; i < a->port_count; i++)
		port_by_slot[slot_of(a, a->ports[i])] = a->ports[i];
	for (fs_id slot = 0; slot < a->port_list.count; slot++)
		if (port_by_slot[slot] != FS_NONE)
			slots[query.slot_count++] = slot;
	return fs_phy_query_run(&query, a->out, err);
}

static int reply(struct answer *a, struct fs_error *err)
{
	const struct fs_history_query *q = a->query;
	int status = choose_nodes(a, err);

	if (!status && q->between)
		status = choose_between(a, err);
	for (fs_id node = 0; !q->node_count && node < a->f.node_count; node++)
		choose_node(a, node, -1);
	if (!status && q->of_phy)
		return reply_of_phy(a, err);
	status = status ?: keep_known(a, err);
	if (status)
		return status;
	if (!a->port_count)
		return fs_fail(err, -ENODATA, "this perfmgr had read none of those ports by %s",
			       fs_time_local(a->last.time_ms).text);
	/* No rows would pass for no errors. */
	if (a->first.id == a->last.id)
		return fs_fail(err, -ENODATA,
			       "it takes two sweeps to count; the period has only that of %s",
			       fs_time_local(a->last.time_ms).text);
	formats[q->format].head(a);
	struct fs_series series = { &a->f, a->ports, a->port_count, q->period, q->step_ms,
				    visit, a,	     &a->first,	    &a->last };

	status = fs_store_series(a->store, &a->port_list, &series, err);
	while (!status && a->json.depth)
		fs_json_end(&a->json);
	return FS_MIN(status, 0);
}

static void release(struct answer *a)
{
	fs_fabric_free(&a->f);
	fs_fabric_free(&a->current);
	fs_totals_free(&a->replay.totals);
	fs_port_list_free(&a->port_list);
	fs_store_close(a->store);
}

int fs_history_query_run(const struct fs_history_query *query, struct fs_out *out,
			 struct fs_error *err)
{
	struct answer a = { query, out, { out, 2 } };
	int status = load(&a, err) ?: reply(&a, err);

	release(&a);
	return status;
}

int fs_history_links_between(const struct fs_history_query *query, struct fs_hostlist *ends,
			     struct fs_error *err)
{
	/* Events outlast the sweeps of their period, so the links are those of the latest sweep. */
	struct fs_history_query latest = *query;
	struct answer a = { .query = &latest };

	latest.period = (struct fs_period){ 0 };
	int status = load(&a, err) ?: choose_nodes(&a, err);
	uint32_t named = a.port_count;

	status = status ?: choose_between(&a, err);
	for (uint32_t i = named; !status && i < a.port_count; i++) {
		const struct fs_port *port = &a.f.ports[a.ports[i]];
		const char *end = fs_arena_printf(&ends->arena, "0x%016" PRIx64 ":%u",
						  fs_port_node(&a.f, port)->guid, port->num);

		if (end && FS_APPEND(ends->names, ends->count))
			ends->names[ends->count - 1] = end;
		else
			status = fs_fail_memory(err);
	}
	release(&a);
	return status;
}
