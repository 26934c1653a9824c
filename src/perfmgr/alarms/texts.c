/* An alarm outlives the verdict of its sweep, so it holds copies of its finding's words and places.
 */
#include <stdlib.h>

#include "finding/triage.h"
#include "model/adapters.h"
#include "perfmgr/alarms/private.h"
#include "util/array.h"

void fs_alarm_set_text(struct fs_alarms *alarms, char **member, const char *text)
{
	if (*member && !strcmp(*member, text ?: ""))
		return;
	char *copy = strdup(text ?: "");

	if (copy) {
		free(*member);
		*member = copy;
	}
	alarms->failed |= !copy;
}

static void release_port(struct fs_alarm_port *port)
{
	char **texts[] = FS_ALARM_PORT_TEXTS(port);

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		free(*texts[i]);
}

static void release_ports(struct fs_alarm *alarm)
{
	for (uint32_t p = 0; p < alarm->port_count; p++)
		release_port(&alarm->ports[p]);
	free(alarm->ports);
	alarm->ports = NULL;
	alarm->port_count = 0;
}

void fs_alarm_release(struct fs_alarm *alarm)
{
	char **texts[] = FS_ALARM_TEXTS(alarm);

	release_ports(alarm);
	for (size_t i = 0; i < FS_COUNT(texts); i++)
		free(*texts[i]);
}

struct fs_alarm *fs_alarm_add(struct fs_alarms *alarms)
{
	struct fs_alarm fresh = { 0 };
	char **texts[] = FS_ALARM_TEXTS(&fresh);
	bool fits = true;

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		fits &= (*texts[i] = strdup("")) != NULL;
	if (fits && FS_APPEND(alarms->items, alarms->count)) {
		alarms->items[alarms->count - 1] = fresh;
		return &alarms->items[alarms->count - 1];
	}
	fs_alarm_release(&fresh);
	alarms->failed = true;
	return NULL;
}

void fs_alarm_add_port(struct fs_alarms *alarms, struct fs_alarm *alarm,
		       const struct fs_alarm_port *port)
{
	struct fs_alarm_port copy = *port;
	char **texts[] = FS_ALARM_PORT_TEXTS(&copy);
	bool fits = true;

	for (size_t i = 0; i < FS_COUNT(texts); i++)
		fits &= (*texts[i] = strdup(*texts[i] ?: "")) != NULL;
	if (fits && FS_APPEND(alarm->ports, alarm->port_count)) {
		alarm->ports[alarm->port_count - 1] = copy;
		alarm->has_unsaved_ports = true;
		return;
	}
	release_port(&copy);
	alarms->failed = true;
}

void fs_alarm_add_line(struct fs_out *lines, const char *text)
{
	if (lines->used)
		fs_out_char(lines, '\n');
	for (; *text; text++)
		fs_out_char(lines, *text == '\n' ? ' ' : *text);
}

static void set_measurements(struct fs_alarms *alarms, char **member,
			     const struct fs_measurement *list)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	fs_measurements_json(&(struct fs_json){ .out = &text }, NULL, list);
	if (!text.error) {
		text.used--; /* the line end */
		fs_alarm_set_text(alarms, member, fs_out_string(&text));
	}
	alarms->failed |= fs_out_close(&text) != 0;
}

static void add_hosts(struct fs_alarms *alarms, struct fs_alarm *alarm,
		      const struct fs_finding *finding)
{
	struct fs_out lines = fs_out_open(FS_OUT_MEMORY);
	struct fs_map listed = { 0 };
	struct fs_span line;

	if (alarm->is_mass)
		fs_out_str(&lines, alarm->hosts);
	for (const char *at = alarm->hosts; alarm->is_mass && fs_alarm_next_evidence(&at, &line);)
		alarms->failed |= fs_map_put(&listed, fs_hash(line.text, line.length), 0) != 0;
	for (uint32_t i = 0; i < finding->host_count; i++) {
		const char *name = finding->hosts[i].name;

		if (fs_is_host_name(name) &&
		    fs_map_get(&listed, fs_hash(name, strlen(name))) == FS_NONE)
			fs_alarm_add_line(&lines, name);
	}
	fs_alarm_set_text(alarms, &alarm->hosts, fs_out_string(&lines));
	alarms->failed |= fs_out_close(&lines) != 0;
	fs_map_free(&listed);
}

void fs_alarm_describe(struct fs_alarms *alarms, struct fs_alarm *alarm,
		       const struct fs_finding *finding)
{
	struct fs_out lines = fs_out_open(FS_OUT_MEMORY);

	for (uint32_t i = 0; i < finding->evidence_count; i++)
		fs_alarm_add_line(&lines, finding->evidence[i]);
	alarm->kind = finding->kind;
	alarm->basis = finding->basis;
	alarm->part = finding->part;
	alarm->is_part_guessed = finding->is_part_guessed;
	fs_alarm_set_text(alarms, &alarm->kind_name, fs_kinds[finding->kind].name);
	fs_alarm_set_text(alarms, &alarm->key, finding->key);
	fs_alarm_set_text(alarms, &alarm->summary, finding->summary);
	fs_alarm_set_text(alarms, &alarm->evidence, fs_out_string(&lines));
	fs_alarm_set_text(alarms, &alarm->action, finding->action);
	set_measurements(alarms, &alarm->measurements, finding->measurements);
	add_hosts(alarms, alarm, finding);
	alarms->failed |= fs_out_close(&lines) != 0;
}

static void add_place(struct fs_alarms *alarms, struct fs_alarm *alarm,
		      const struct fs_finding *finding, const struct fs_place *place)
{
	struct fs_key key = fs_finding_place_key(finding, place);
	uint32_t count = alarm->port_count;

	fs_alarm_add_port(alarms, alarm,
			  &(struct fs_alarm_port){ .guid = place->guid,
						   .port = place->port,
						   .node = (char *)place->node,
						   .key = key.text,
						   .host = (char *)place->host });
	if (place->measurements && alarm->port_count > count)
		set_measurements(alarms, &alarm->ports[count].measurements, place->measurements);
}

static uint64_t place_hash(const struct fs_finding *finding, uint32_t index)
{
	return fs_hash_string(fs_finding_place_key(finding, &finding->places[index]).text);
}

static bool join_mass(struct fs_alarms *alarms, struct fs_alarm *alarm,
		      const struct fs_finding *finding)
{
	bool any = false;

	for (uint32_t p = 0; p < finding->place_count; p++) {
		if (fs_map_get(&alarms->by_port_key, place_hash(finding, p)) != FS_NONE)
			continue;
		add_place(alarms, alarm, finding, &finding->places[p]);
		alarms->failed |= fs_map_put(&alarms->by_port_key, place_hash(finding, p),
					     alarm - alarms->items) != 0;
		any = true;
	}
	if (any && finding->host_count)
		add_hosts(alarms, alarm, finding);
	return any;
}

/* As a rule it has the places that it had, and only their counts may have changed. */
static bool refresh_places(struct fs_alarms *alarms, struct fs_alarm *alarm,
			   const struct fs_finding *finding)
{
	if (alarm->port_count != finding->place_count)
		return false;
	for (uint32_t p = 0; p < finding->place_count; p++)
		if (fs_hash_string(alarm->ports[p].key) != place_hash(finding, p) ||
		    strcmp(alarm->ports[p].node, finding->places[p].node ?: "") != 0)
			return false;
	for (uint32_t p = 0; p < finding->place_count; p++) {
		if (!finding->places[p].measurements)
			continue;
		uint64_t before = fs_hash_string(alarm->ports[p].measurements);

		set_measurements(alarms, &alarm->ports[p].measurements,
				 finding->places[p].measurements);
		alarm->has_unsaved_ports |= before != fs_hash_string(alarm->ports[p].measurements);
	}
	return true;
}

bool fs_alarm_take_places(struct fs_alarms *alarms, struct fs_alarm *alarm,
			  const struct fs_finding *finding)
{
	struct fs_map had = { 0 };
	bool any = false;

	if (alarm->is_mass)
		return join_mass(alarms, alarm, finding);
	if (refresh_places(alarms, alarm, finding))
		return false;
	for (uint32_t p = 0; p < alarm->port_count; p++)
		alarms->failed |= fs_map_put(&had, fs_hash_string(alarm->ports[p].key), 0) != 0;
	release_ports(alarm);
	alarm->has_unsaved_ports = true;
	for (uint32_t p = 0; p < finding->place_count; p++) {
		any |= fs_map_get(&had, place_hash(finding, p)) == FS_NONE;
		add_place(alarms, alarm, finding, &finding->places[p]);
	}
	fs_map_free(&had);
	return any;
}
