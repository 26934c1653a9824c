/* An alarm as JSON and as text. */
#include <inttypes.h>
#include <stdlib.h>

#include "emit/escape.h"
#include "perfmgr/alarms/alarms.h"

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

static void lines_json(struct fs_json *json, const char *key, const char *lines)
{
	struct fs_span line;

	fs_json_array(json, key);
	while (fs_alarm_next_evidence(&lines, &line))
		json_span(json, NULL, line);
	fs_json_end(json);
}

static void measurements_json(struct fs_json *json, const char *object)
{
	if (!*object)
		return;
	fs_json_key(json, "measurements");
	fs_out_str(json->out, object);
}

void fs_alarm_json(struct fs_json *json, const struct fs_alarm *alarm, const char *fabric,
		   const char *event)
{
	fs_json_object(json, NULL);
	fs_json_uint(json, "schema", 1);
	if (event)
		fs_json_string(json, "event", event);
	if (fabric && *fabric)
		fs_json_string(json, "fabric", fabric);
	fs_json_int(json, "id", alarm->id);
	fs_json_string(json, "kind", alarm->kind_name);
	fs_json_string(json, "key", alarm->key);
	fs_json_string(json, "severity", fs_severity_name(alarm->severity));
	fs_json_string(json, "basis", fs_basis_name(alarm->basis));
	fs_json_string(json, "summary", alarm->summary);
	lines_json(json, "evidence", alarm->evidence);
	fs_json_string(json, "action", alarm->action);
	fs_part_json(json, alarm->is_mass ? FS_NO_PART : alarm->part, alarm->is_part_guessed);
	fs_json_string(json, "first_seen", fs_time_utc(alarm->first_ms).text);
	fs_json_string(json, "last_seen", fs_time_utc(alarm->last_ms).text);
	fs_json_uint(json, "count", alarm->count);
	fs_json_bool(json, "active", !alarm->ended_ms);
	fs_json_string(json, "since", fs_time_utc(alarm->since_ms).text);
	if (alarm->ended_ms)
		fs_json_string(json, "ended", fs_time_utc(alarm->ended_ms).text);
	if (alarm->acked_ms)
		fs_json_string(json, "acknowledged", fs_time_utc(alarm->acked_ms).text);
	if (*alarm->note)
		fs_json_string(json, "note", alarm->note);
	lines_json(json, "hosts", alarm->hosts);
	measurements_json(json, *alarm->measurements ? alarm->measurements : "{}");
	fs_json_array(json, "ports");
	for (const struct fs_alarm_port *p = alarm->ports; p < alarm->ports + alarm->port_count;
	     p++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "node", p->node);
		fs_json_guid(json, "guid", p->guid);
		fs_json_uint(json, "port", p->port);
		if (*p->host)
			fs_json_string(json, "host", p->host);
		fs_json_string(json, "key", p->key);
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
	fs_out_printf(out, "         id %" PRId64, alarm->id);
	if (alarm->acked_ms)
		fs_out_textf(out, ", acknowledged %s%s%s", fs_time_local(alarm->acked_ms).text,
			     *alarm->note ? ": " : "", alarm->note);
	fs_out_char(out, '\n');
	for (const char *at = alarm->evidence; fs_alarm_next_evidence(&at, &line);) {
		fs_out_textf(out, "         %.*s", line.length, line.text);
		fs_out_char(out, '\n');
	}
	if (*alarm->action && !alarm->ended_ms) {
		fs_out_textf(out, "         %s", alarm->action);
		fs_out_char(out, '\n');
	}
}
