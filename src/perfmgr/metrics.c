#include "perfmgr/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"
#include "emit/escape.h"
#include "perfmgr/rails.h"

/* A port that is exported, with its labels written once for all its series. */
struct exported {
	const struct fs_fabric *f; /* the present one; for a missing port, the remembered */
	const struct fs_port *port;
	fs_id slot;
	bool answered; /* else it has no series: an old total would pass for a quiet port */
	uint8_t length;
	char labels[39]; /* {guid="0x...",port="254" */
};

enum { DEVICE_LABEL = sizeof("{guid=\"0x0123456789abcdef\"") - 1 };

/* The switches, or all other nodes. */
struct side {
	struct fs_out *out;
	const struct fs_sweep_view *view;
	const struct fs_fabric *f;
	const char *name;
	bool is_switch;
	struct exported *ports;
	uint32_t count;
	struct fs_counter_set known; /* at any port that answered */
};

static void family(struct fs_out *out, const char *name, const char *type, const char *help)
{
	fs_out_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

struct name {
	char text[128];
	size_t length;
};

static struct name side_family(const struct side *s, const char *suffix, const char *type,
			       const char *help)
{
	struct name name;

	name.length = snprintf(name.text, sizeof(name.text), "infiniband_%s_%s", s->name, suffix);
	family(s->out, name.text, type, help);
	return name;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Prometheus refuses a whole scrape for one byte that is not UTF-8. */
static void put_label(struct fs_out *out, char lead, const char *key, const char *text)
{
	fs_out_char(out, lead);
	fs_out_str(out, key);
	fs_out_str(out, "=\"");
	for (size_t length; *text; text += length ?: 1) {
		for (length = 0; is_plain(text[length]);)
			length++;
		length = length ?: fs_printable_length(text);
		if (*text == '"' || *text == '\\')
			fs_out_char(out, '\\');
		if (length)
			fs_out_bytes(out, text, length);
		else
			fs_out_printf(out, "\\\\x%02x", (unsigned char)*text);
	}
	fs_out_char(out, '"');
}

static void text_label(struct fs_out *out, const char *key, const char *text)
{
	put_label(out, ',', key, text);
}

static void number_label(struct fs_out *out, const char *start, uint64_t value)
{
	fs_out_str(out, start);
	fs_out_decimal(out, value, 0);
	fs_out_char(out, '"');
}

static void finish(struct fs_out *out, uint64_t value)
{
	fs_out_bytes(out, "} ", 2);
	fs_out_decimal(out, value, 0);
	fs_out_char(out, '\n');
}

/* As `ibnetdiscover -p` prints it: an adapter goes by its port's GUID. */
static uint64_t guid_of(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_end(f, port)->guid ?: fs_port_node(f, port)->guid;
}

static void start_port(const struct side *s, const struct name *name, const struct exported *e)
{
	fs_out_bytes(s->out, name->text, name->length);
	fs_out_bytes(s->out, e->labels, e->length);
}

static void start_device(const struct side *s, const struct name *name, const struct exported *e)
{
	fs_out_bytes(s->out, name->text, name->length);
	fs_out_bytes(s->out, e->labels, DEVICE_LABEL);
}

/* The end of the run of ports that have the GUID of `e`. */
static const struct exported *device_end(const struct side *s, const struct exported *e)
{
	const struct exported *first = e;

	while (e < s->ports + s->count && !memcmp(e->labels, first->labels, DEVICE_LABEL))
		e++;
	return e;
}

static void add_port(struct side *s, const struct fs_fabric *f, fs_id id, fs_id slot)
{
	const struct fs_port *port = &f->ports[id];

	if (!port->num || fs_port_on_switch(f, port) != s->is_switch)
		return;
	struct exported *e = &s->ports[s->count++];

	*e = (struct exported){ f, port, slot };
	e->answered = fs_totals_fresh(&s->view->totals, slot);
	e->length = snprintf(e->labels, sizeof(e->labels), "{guid=\"0x%016" PRIx64 "\",port=\"%u\"",
			     guid_of(f, port), port->num);
	if (!e->answered)
		return;
	struct fs_counter_set known = fs_totals_mask(&s->view->totals, FS_COLUMN_KNOWN, slot);

	fs_counter_set_unite(&s->known, &known);
}

static void gather(struct side *s)
{
	const struct fs_watched *w = s->view->watched;

	for (fs_id id = 0; id < w->f.port_count; id++)
		if (w->slots[id] != FS_NONE)
			add_port(s, &w->f, id, w->slots[id]);
	for (fs_id id = 0; w->missing_count && id < w->remembered.port_count; id++) {
		const struct fs_port *port = &w->remembered.ports[id];

		/* Under its node's GUID, a port could double the series of one that is there. */
		if (w->missing[id] &&
		    (port->guid ||
		     fs_fabric_node(&w->f, fs_port_node(&w->remembered, port)->guid) == FS_NONE))
			add_port(s, &w->remembered, id, FS_NONE);
	}
}

/* The elements of a vector are one family, with a label for the lane, priority or bin. */
static struct name counter_family(const struct side *s, enum fs_counter id)
{
	const struct fs_counter_info *info = &fs_counter_info[id];
	bool is_gauge = fs_counter_is_gauge(id);
	char suffix[96];

	snprintf(suffix, sizeof(suffix), "port_%s%s", info->metric ?: info->vector ?: info->key,
		 is_gauge ? "" : "_total");
	return side_family(s, suffix, is_gauge ? "gauge" : "counter", info->many);
}

static void write_counter(const struct side *s, const struct name *name, enum fs_counter id)
{
	const struct fs_counter_info *info = &fs_counter_info[id];
	unsigned unit = fs_counter_unit_bytes(id, s->f->technology) ?: 1;
	uint64_t most = UINT64_MAX / unit;
	char label[32] = "";

	if (info->vector)
		snprintf(label, sizeof(label), ",%s=\"%u\"", info->axis, info->index);
	for (const struct exported *e = s->ports; e < s->ports + s->count; e++) {
		if (!e->answered || !fs_totals_has(&s->view->totals, e->slot, id))
			continue;
		uint64_t total = fs_total(&s->view->totals, e->slot, id);

		start_port(s, name, e);
		if (info->vector)
			fs_out_str(s->out, label);
		if (total > most)
			fs_out_printf(s->out, "} %.17g\n", (double)total * unit);
		else
			finish(s->out, total * unit);
	}
}

static void write_counters(const struct side *s)
{
	enum fs_counter family_first = FS_NO_COUNTER;
	struct name name;

	fs_for_each_counter(id, &s->known) {
		enum fs_counter first = id - fs_counter_info[id].index;

		if (first != family_first)
			name = counter_family(s, id);
		family_first = first;
		write_counter(s, &name, id);
	}
}

static void write_info(const struct side *s)
{
	struct name name = side_family(s, "info", "gauge", "the name and LID of a device");

	for (const struct exported *e = s->ports; e < s->ports + s->count; e = device_end(s, e)) {
		start_device(s, &name, e);
		text_label(s->out, s->name, fs_port_node(e->f, e->port)->name);
		number_label(s->out, ",lid=\"", fs_port_lid(e->f, e->port));
		finish(s->out, 1);
	}
	name = side_family(s, "uplink_info", "gauge", "what a port is cabled to");
	for (const struct exported *e = s->ports; e < s->ports + s->count; e++) {
		const struct fs_port *peer = fs_port_peer(e->f, e->port);

		if (!peer)
			continue;
		start_port(s, &name, e);
		text_label(s->out, s->name, fs_port_node(e->f, e->port)->name);
		text_label(s->out, "uplink", fs_port_node(e->f, peer)->name);
		fs_out_str(s->out, ",uplink_guid=\"");
		fs_out_guid(s->out, guid_of(e->f, peer));
		fs_out_str(s->out, fs_port_on_switch(e->f, peer) ? "\",uplink_type=\"SW\""
								 : "\",uplink_type=\"CA\"");
		number_label(s->out, ",uplink_port=\"", peer->num);
		number_label(s->out, ",uplink_lid=\"", fs_port_lid(e->f, peer));
		finish(s->out, 1);
	}
}

static void write_rate(const struct side *s, const char *port_suffix, const char *help,
		       double (*lane_gbps)(unsigned technology, unsigned speed))
{
	const char *suffix = s->is_switch ? port_suffix : port_suffix + strlen("port_");
	struct name name = side_family(s, suffix, "gauge", help);

	for (const struct exported *e = s->ports; e < s->ports + s->count;
	     e = s->is_switch ? e + 1 : device_end(s, e)) {
		double gbps = fs_width_lanes(e->port->width_active) *
			      lane_gbps(s->f->technology, e->port->speed_active);

		if (e->port->peer == FS_NONE || !gbps)
			continue;
		(s->is_switch ? start_port : start_device)(s, &name, e);
		finish(s->out, gbps * 1e9 / 8);
	}
}

/* Devices are read together, so each has the duration of all. Returns how many failed. */
static uint32_t write_collection(const struct side *s, const char *suffix, const char *help,
				 const char *answered, const char *failed)
{
	struct name name = side_family(s, suffix, "gauge", help);
	uint32_t failures = 0;

	for (const struct exported *e = s->ports, *end; e < s->ports + s->count; e = end) {
		bool whole = true;

		start_device(s, &name, e);
		for (end = device_end(s, e); e < end; e++)
			whole = whole && e->answered;
		failures += !whole;
		text_label(s->out, "collector", s->name);
		fs_out_str(s->out, "} ");
		fs_out_str(s->out, whole ? answered : failed);
		fs_out_char(s->out, '\n');
	}
	return failures;
}

static uint32_t write_side(struct side *s)
{
	char seconds[32];

	gather(s);
	write_counters(s);
	write_info(s);
	write_rate(s, "port_rate_bytes_per_second", "the data rate of a link", fs_lane_data_gbps);
	write_rate(s, "port_raw_rate_bytes_per_second", "the signalling rate of a link",
		   fs_lane_signal_gbps);
	snprintf(seconds, sizeof(seconds), "%.3f", s->view->health.read_seconds);
	write_collection(s, "collect_duration_seconds", "how long reading all devices took",
			 seconds, seconds);
	write_collection(s, "collect_timeout", "1 if a port did not answer", "0", "1");
	return write_collection(s, "collect_error", "1 if a port was not read", "0", "1");
}

static void write_exporter(struct fs_out *out, const char *suffix, const char *help,
			   double switches, double adapters)
{
	char name[64];

	snprintf(name, sizeof(name), "infiniband_exporter_%s", suffix);
	family(out, name, "gauge", help);
	fs_out_printf(out, "%s{collector=\"switch\"} %.13g\n%s{collector=\"hca\"} %.13g\n", name,
		      switches, name, adapters);
}

static void write_stuck(struct fs_out *out, const struct fs_sweep_view *view)
{
	const struct fs_fabric *f = &view->watched->f;

	family(out, "fabscope_port_saturated", "gauge",
	       "1 while a counter is stuck at its maximum, so that its total is a lower bound");
	for (fs_id id = 0; id < f->port_count; id++) {
		struct fs_counter_set stuck =
			fs_totals_mask(&view->totals, FS_COLUMN_STUCK, view->watched->slots[id]);

		fs_for_each_counter(counter, &stuck)
			fs_out_printf(out,
				      "fabscope_port_saturated{guid=\"0x%016" PRIx64
				      "\",port=\"%u\",counter=\"%s\"} 1\n",
				      guid_of(f, &f->ports[id]), f->ports[id].num,
				      fs_counter_info[counter].key);
	}
}

/* One series for each port and figure, and none for lanes or bins: `fabscope link` has those. */
static void write_figures(struct fs_out *out, const struct fs_sweep_view *view)
{
	static const struct {
		const char *name, *help;
		double scale;
	} rows[FS_PHY_FIGURES] = {
		{ "fabscope_port_raw_ber", "the recent bit error rate before FEC", 1 },
		{ "fabscope_port_effective_ber", "the recent bit error rate after FEC", 1 },
		{ "fabscope_port_symbol_ber", "the same after retransmission too", 1 },
		{ "fabscope_port_fec_highest_bin", "the highest bin of the FEC histogram in use",
		  1 },
		{ "fabscope_port_resent_ratio", "codewords sent again, at a suspect port", 0.01 },
		{ "fabscope_port_rx_power_dbm", "the light that the weakest lane receives", 1 },
		{ "fabscope_port_module_temperature_celsius", "the temperature of the module", 1 },
	};
	const struct fs_fabric *f = &view->watched->f;

	for (unsigned figure = 0; figure < FS_PHY_FIGURES; figure++) {
		family(out, rows[figure].name, "gauge", rows[figure].help);
		for (fs_id id = 0; view->figure_count && id < f->port_count; id++) {
			fs_id slot = view->watched->slots[id];

			if (slot >= view->figure_count ||
			    !isfinite(view->figures[slot].values[figure]) ||
			    !fs_totals_fresh(&view->totals, slot))
				continue;
			double value = view->figures[slot].values[figure] * rows[figure].scale;

			fs_out_str(out, rows[figure].name);
			fs_out_str(out, "{guid=\"");
			fs_out_guid(out, guid_of(f, &f->ports[id]));
			number_label(out, "\",port=\"", f->ports[id].num);
			if (value >= 0 && value < UINT16_MAX && value == floor(value))
				finish(out, (uint64_t)value);
			else
				fs_out_printf(out, "} %.3g\n", value);
		}
	}
}

static void write_alarms(struct fs_out *out, const struct fs_sweep_view *view)
{
	static const char *const names[][3] = {
		{ "fabscope_alarm", "gauge", "1 while an alarm is open" },
		{ "fabscope_alarm_occurrences_total", "counter", "how often its fault was seen" },
		{ "fabscope_alarm_first_seen_timestamp_seconds", "gauge", "when it was raised" },
		{ "fabscope_alarm_last_seen_timestamp_seconds", "gauge", "when it was last seen" },
		{ "fabscope_alarm_active", "gauge",
		  "1 while its fault holds; 0 once it has ended" },
		{ "fabscope_alarm_acknowledged", "gauge", "1 after the console's ack" },
	};
	uint32_t open[FS_CRITICAL + 1] = { 0 };

	for (size_t n = 0; n < FS_COUNT(names); n++) {
		family(out, names[n][0], names[n][1], names[n][2]);
		for (const struct fs_alarm *a = view->alarms; a < view->alarms + view->alarm_count;
		     a++) {
			uint64_t values[] = { 1,
					      a->count,
					      a->first_ms / 1000,
					      a->last_ms / 1000,
					      !a->ended_ms,
					      a->acked_ms != 0 };

			fs_out_str(out, names[n][0]);
			number_label(out, "{id=\"", a->id);
			text_label(out, "kind", a->kind_name);
			text_label(out, "key", a->key);
			text_label(out, "severity", fs_severity_name(a->severity));
			for (uint32_t p = 0; p < FS_MIN(a->port_count, a->port_count == 2 ? 2 : 1);
			     p++) {
				text_label(out, p ? "peer" : "node", a->ports[p].node);
				number_label(out, p ? ",peer_port=\"" : ",port=\"",
					     a->ports[p].port);
			}
			finish(out, values[n]);
			open[a->severity] += !n;
		}
	}
	family(out, "fabscope_alarms", "gauge", "open alarms");
	for (enum fs_severity severity = FS_INFO; severity <= FS_CRITICAL; severity++)
		fs_out_printf(out, "fabscope_alarms{severity=\"%s\"} %u\n",
			      fs_severity_name(severity), open[severity]);
}

static void write_rails(struct fs_out *out, const struct fs_host_rails *hosts)
{
	static const char *const names[][2] = {
		{ "fabscope_host_rails", "the host's links that are Active" },
		{ "fabscope_host_rails_expected", "those that it should have" },
	};

	for (size_t n = 0; hosts && n < FS_COUNT(names); n++) {
		family(out, names[n][0], "gauge", names[n][1]);
		for (const struct fs_host_rails *at = hosts; at->host; at++) {
			fs_out_str(out, names[n][0]);
			put_label(out, '{', "host", at->host);
			finish(out, n ? at->expected : at->working);
		}
	}
}

static void write_managers(struct fs_out *out, const struct fs_fabric *f)
{
	static const char *const states[] = { "inactive", "discovering", "standby", "master" };
	unsigned masters = 0;

	family(out, "fabscope_subnet_manager", "gauge", "1 for each subnet manager that answers");
	for (const struct fs_manager *m = f->managers; m < f->managers + f->manager_count; m++) {
		fs_id port = fs_fabric_port_by_guid(f, m->port_guid);

		fs_out_printf(out, "fabscope_subnet_manager{guid=\"0x%016" PRIx64 "\"",
			      m->port_guid);
		text_label(out, "node",
			   port == FS_NONE ? "" : fs_port_node(f, &f->ports[port])->name);
		text_label(out, "state",
			   m->state < FS_COUNT(states) ? states[m->state] : "unknown");
		finish(out, 1);
		masters += m->state == FS_SM_MASTER;
	}
	family(out, "fabscope_subnet_masters", "gauge", "those that are master; it should be 1");
	fs_out_printf(out, "fabscope_subnet_masters %u\n", masters);
}

static void write_health(struct fs_out *out, const struct fs_sweep_view *view,
			 struct fs_collector_pace pace, const struct fs_hook_stats *hooks)
{
	const struct fs_collector_health *h = &view->health;
	const struct {
		const char *name, *help;
		double value;
	} rows[] = {
		{ "fabscope_sweeps_total", "sweeps of the counters", h->sweeps },
		{ "fabscope_sweep_overruns_total", "sweeps longer than the interval", h->overruns },
		{ "fabscope_sweep_failures_total", "sweeps that the local port failed",
		  h->failed_sweeps },
		{ "fabscope_sweep_duration_seconds", "the last sweep, saving included",
		  h->sweep_seconds },
		{ "fabscope_sweep_interval_seconds", "the time between sweeps",
		  pace.interval_ms / 1e3 },
		{ "fabscope_sweep_enabled", "0 after the console's disable", pace.enabled },
		{ "fabscope_sweep_timestamp_seconds", "when the last sweep began",
		  view->sweep.time_ms / 1e3 },
		{ "fabscope_discoveries_total", "readings of the topology", h->discoveries },
		{ "fabscope_discovery_duration_seconds", "the last of them", h->discovery_seconds },
		{ "fabscope_ports_watched", "ports of this collector",
		  view->watched->watched_count },
		{ "fabscope_ports_unread", "those that the last sweep did not read",
		  h->unread_ports },
		{ "fabscope_port_resets_total", "resets of counters in devices", h->resets },
		{ "fabscope_mads_sent_total", "counter queries, retries included", h->mads.sent },
		{ "fabscope_mads_lost_total", "counter queries without an answer", h->mads.lost },
		{ "fabscope_survey_mads_sent_total", "the survey's queries", h->survey_queries },
		{ "fabscope_phy_mads_sent_total", "queries of the physical layer",
		  view->phy_health.queries },
		{ "fabscope_phy_ports_read",
		  "linked ports that gave their bit error rates when last asked",
		  view->phy_health.read_ports },
		{ "fabscope_phy_ports_unread", "those that did not",
		  view->phy_health.unread_ports },
		{ "fabscope_phy_age_seconds", "the longest that one has not been asked",
		  view->phy_health.oldest_seconds },
		{ "fabscope_history_size_bytes", "the history in use", h->store_bytes },
		{ "fabscope_history_sweep", "the number of the last sweep that was saved",
		  h->saved_sweep },
		{ "fabscope_history_failures_total", "sweeps that could not be saved",
		  h->unsaved_sweeps },
		{ "fabscope_hook_runs_total", "runs of the hook", hooks->runs },
		{ "fabscope_hook_failures_total", "runs that failed or timed out",
		  hooks->failures },
		{ "fabscope_hook_timeouts_total", "runs that were killed", hooks->timeouts },
		{ "fabscope_hook_dropped_total",
		  "events that found the queue full, or were given up", hooks->dropped },
		{ "fabscope_hook_events_waiting", "events that the hook has yet to take",
		  hooks->waiting },
		{ "fabscope_shard", "this collector's shard, from 1", view->shard.index + 1 },
		{ "fabscope_shards", "the shards that it expects", view->shard.count },
	};

	for (size_t i = 0; i < FS_COUNT(rows); i++) {
		family(out, rows[i].name, strstr(rows[i].name, "_total") ? "counter" : "gauge",
		       rows[i].help);
		fs_out_printf(out, "%s %.15g\n", rows[i].name, rows[i].value);
	}
	family(out, "fabscope_build_info", "gauge", "the version, and the kind of fabric");
	fs_out_printf(out, "fabscope_build_info{version=\"" FS_VERSION "\",technology=\"%s\"} 1\n",
		      fs_technology(view->watched->f.technology)->key);
}

/* All shards read the whole topology, so this tells which are of one subnet, named or not. */
static void write_subnet(struct fs_out *out, const struct fs_fabric *f)
{
	uint64_t lowest = 0;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->type == FS_SWITCH && (!lowest || node->guid < lowest))
			lowest = node->guid;
	family(out, "fabscope_subnet_info", "gauge", "the lowest GUID of the switches in reach");
	fs_out_printf(out, "fabscope_subnet_info{lowest_switch=\"0x%016" PRIx64 "\"} 1\n", lowest);
}

/* Adds fabric="NAME" to each sample from `start` on, so that no family can forget it. */
static void label_samples(struct fs_out *out, size_t start, const char *name)
{
	char label[sizeof(",fabric=\"\"}") + FS_DAEMON_NAME_MAX];
	size_t length = snprintf(label, sizeof(label), ",fabric=\"%s\"}", name);
	size_t end = out->used;

	/* First make the room, and then move the lines into place, starting with the last. */
	for (size_t at = start; at < end && !out->error;) {
		const char *line = out->data + at, *line_end = memchr(line, '\n', end - at);
		const char *value = memrchr(line, ' ', line_end - line);

		at += line_end - line + 1;
		if (*line != '#')
			fs_out_bytes(out, label, length - (value[-1] == '}'));
	}
	for (size_t to = out->used; !out->error && to > end;) {
		char *before = memrchr(out->data + start, '\n', end - start - 1);
		char *line = before ? before + 1 : out->data + start, *rest = out->data + end;

		if (*line != '#') {
			char *value = memrchr(line, ' ', rest - line);
			bool has_labels = value[-1] == '}';

			to -= rest - value;
			memmove(out->data + to, value, rest - value);
			to -= length;
			*label = has_labels ? ',' : '{';
			memcpy(out->data + to, label, length);
			rest = value - has_labels;
		}
		to -= rest - line;
		memmove(out->data + to, line, rest - line);
		end = line - out->data;
	}
}

void fs_metrics_write(struct fs_out *out, const struct fs_sweep_view *view,
		      struct fs_collector_pace pace, const struct fs_hook_stats *hooks)
{
	const struct fs_fabric *f = &view->watched->f;
	struct exported *ports = calloc(view->watched->watched_count + 1, sizeof(*ports));
	double seconds = view->health.read_seconds, time = view->sweep.time_ms / 1e3;
	size_t start = out->used;

	if (!ports) {
		out->error = -ENOMEM;
		return;
	}
	uint32_t switches = write_side(&(struct side){ out, view, f, "switch", true, ports });
	uint32_t adapters = write_side(&(struct side){ out, view, f, "hca", false, ports });

	free(ports);
	write_exporter(out, "collector_duration_seconds", "how long reading took", seconds,
		       seconds);
	write_exporter(out, "collect_errors", "devices that were not read", switches, adapters);
	write_exporter(out, "collect_timeouts", "devices that did not answer", switches, adapters);
	write_exporter(out, "last_execution", "when the last sweep began", time, time);
	write_stuck(out, view);
	write_figures(out, view);
	write_alarms(out, view);
	write_rails(out, view->watched->rails);
	if (!view->shard.index)
		write_managers(out, f);
	write_health(out, view, pace, hooks);
	write_subnet(out, f);
	if (view->name && *view->name)
		label_samples(out, start, view->name);
}
