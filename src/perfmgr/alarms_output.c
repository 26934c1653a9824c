/* An alarm as JSON and as text. */
#include <inttypes.h>
#include <stdlib.h>

#include "emit/escape.h"
#include "finding/key.h"
#include "model/adapters.h"
#include "perfmgr/alarms.h"

bool fs_alarm_next_evidence(const char **at, struct fs_span *line)
{
	const char *end = strchrnul(*at, '\n');

	*line = (struct fs_span){ *at, end - *at };
	*at = end + !!*end;
	return *line->text;
}

static void json_span(struct fs_json *json, const char *key, struct fs_span span)
{
	char *copy = strndup(span.text, span.length);

	fs_json_string(json, key, copy);
	free(copy);
}

/* The rules that raise alarms measure what they find, and have no aspects, so neither is stored. */
static struct fs_key port_key(const struct fs_alarm *alarm, const struct fs_alarm_port *port)
{
	return fs_place_key(
		alarm->kind_name, NULL,
		&(struct fs_place){ .node = port->node, .guid = port->guid, .port = port->port });
}

static struct fs_key key_of(const struct fs_alarm *alarm)
{
	for (uint32_t i = 0; i < alarm->port_count; i++)
		if (fs_place_gives_key(alarm->ports[i].guid, alarm->ports[i].port))
			return port_key(alarm, &alarm->ports[i]);
	return port_key(alarm, alarm->port_count ? alarm->ports : &(struct fs_alarm_port){ 0 });
}

static struct fs_span host_of(const struct fs_alarm_port *port)
{
	struct fs_node node = { .name = port->node,
				.type = port->is_host ? FS_ADAPTER : FS_SWITCH };
	struct fs_span host = fs_adapter_host(&node);

	return host.length && !fs_host_name_fault(host) ? host : (struct fs_span){ 0 };
}

static void hosts_json(struct fs_json *json, const struct fs_alarm *alarm)
{
	struct fs_map listed = { 0 };

	fs_json_array(json, "hosts");
	for (uint32_t i = 0; i < alarm->port_count; i++) {
		struct fs_span host = host_of(&alarm->ports[i]);

		if (!host.length || fs_map_get(&listed, fs_hash(host.text, host.length)) != FS_NONE)
			continue;
		json_span(json, NULL, host);
		if (fs_map_put(&listed, fs_hash(host.text, host.length), 0))
			json->out->error = -ENOMEM;
	}
	fs_json_end(json);
	fs_map_free(&listed);
}

static void measurements_json(struct fs_json *json, const char *object)
{
	if (!object)
		return;
	fs_json_key(json, "measurements");
	fs_out_str(json->out, object);
}

void fs_alarm_json(struct fs_json *json, const struct fs_alarm *alarm, const char *fabric,
		   const char *event)
{
	struct fs_span line;

	fs_json_object(json, NULL);
	fs_json_uint(json, "schema", 1);
	if (event)
		fs_json_string(json, "event", event);
	if (fabric && *fabric)
		fs_json_string(json, "fabric", fabric);
	fs_json_int(json, "id", alarm->id);
	fs_json_string(json, "kind", alarm->kind_name);
	fs_json_string(json, "key", key_of(alarm).text);
	fs_json_string(json, "severity", fs_severity_name(alarm->severity));
	fs_json_string(json, "basis", fs_basis_name(FS_MEASURED));
	fs_json_string(json, "summary", alarm->summary);
	fs_json_array(json, "evidence");
	for (const char *at = alarm->evidence; fs_alarm_next_evidence(&at, &line);)
		json_span(json, NULL, line);
	fs_json_end(json);
	fs_json_string(json, "action", alarm->action);
	fs_json_string(json, "first_seen", fs_time_utc(alarm->first_ms).text);
	fs_json_string(json, "last_seen", fs_time_utc(alarm->last_ms).text);
	fs_json_uint(json, "count", alarm->count);
	hosts_json(json, alarm);
	measurements_json(json, alarm->measurements ?: "{}");
	fs_json_array(json, "ports");
	for (const struct fs_alarm_port *p = alarm->ports; p < alarm->ports + alarm->port_count;
	     p++) {
		struct fs_span host =
			fs_node_host(&(struct fs_node){ .name = p->node, .type = FS_ADAPTER });

		fs_json_object(json, NULL);
		fs_json_string(json, "node", p->node);
		fs_json_guid(json, "guid", p->guid);
		fs_json_uint(json, "port", p->port);
		if (p->is_host && host.length)
			json_span(json, "host", host);
		fs_json_string(json, "key", port_key(alarm, p).text);
		measurements_json(json, p->measurements);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

void fs_alarm_text(struct fs_out *out, const struct fs_alarm *alarm)
{
	struct fs_span line;

	fs_out_textf(out, "%-8s %s: ", fs_severity_name(alarm->severity), alarm->kind_name);
	fs_out_text(out, alarm->summary);
	fs_out_printf(out, "\n         first seen %s, last seen %s, count %" PRIu64 "\n",
		      fs_time_local(alarm->first_ms).text, fs_time_local(alarm->last_ms).text,
		      alarm->count);
	for (const char *at = alarm->evidence; fs_alarm_next_evidence(&at, &line);) {
		fs_out_textf(out, "         %.*s", line.length, line.text);
		fs_out_char(out, '\n');
	}
	if (*alarm->action) {
		fs_out_textf(out, "         %s", alarm->action);
		fs_out_char(out, '\n');
	}
}
