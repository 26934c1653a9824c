#include "check/open_alarms.h"

#include <stdlib.h>

#include "finding/triage.h"
#include "history/store.h"
#include "util/array.h"

enum { ALARM_BADNESS = 5 }; /* alarms keep no rank, so they get a middling one */

struct fs_open_alarm {
	struct fs_alarm_row row; /* with its own texts */
	struct fs_place *places;
	uint32_t place_count;
};

static void add_alarm(struct fs_open_alarms *all, const struct fs_alarm_row *row)
{
	struct fs_open_alarm *alarm = FS_APPEND(all->items, all->count);

	all->arena.failed |= !alarm;
	if (!alarm)
		return;
	const char **texts[] = { &alarm->row.kind,     &alarm->row.key,	   &alarm->row.summary,
				 &alarm->row.evidence, &alarm->row.action, &alarm->row.hosts,
				 &alarm->row.note };

	alarm->row = *row;
	for (size_t i = 0; i < FS_COUNT(texts); i++)
		*texts[i] = fs_arena_strdup(&all->arena, *texts[i]);
}

static int take_row(void *context, const struct fs_alarm_row *row)
{
	struct fs_open_alarms *all = context;

	/* In history format 1, which has no keys, nothing tells whether an alarm still holds. */
	if (row->ended_ms || !*row->key)
		return 0;
	if (!all->count || all->items[all->count - 1].row.id != row->id)
		add_alarm(all, row);
	if (all->arena.failed || !row->node)
		return all->arena.failed ? -ENOMEM : 0;
	struct fs_open_alarm *alarm = &all->items[all->count - 1];
	struct fs_place *place = FS_APPEND(alarm->places, alarm->place_count);

	if (!place)
		return -ENOMEM;
	*place = (struct fs_place){
		.node = fs_arena_strdup(&all->arena, row->node),
		.guid = row->guid,
		.port = row->port,
		.host = *row->port_host ? fs_arena_strdup(&all->arena, row->port_host) : NULL,
		.key = fs_arena_strdup(&all->arena, row->port_key),
	};
	return all->arena.failed ? -ENOMEM : 0;
}

int fs_open_alarms_load(struct fs_open_alarms *alarms, const char *directory, struct fs_error *err)
{
	struct fs_store *store;
	int status = fs_store_open(&store, directory, err);

	status = status ?: fs_store_alarms(store, take_row, alarms, err);
	fs_store_close(store);
	return status;
}

/* The rules cannot find these in a store, whatever their limits. */
static bool needs_the_daemon(const struct fs_check *c, enum fs_kind kind)
{
	return kind == FS_KIND_CONGESTION || kind == FS_KIND_INCOMPLETE_INPUT ||
	       (fs_kind_needs_tables(kind) && c->facts->has_unsettled_tables);
}

static void add_lines(struct fs_finding *finding, const char *lines, bool are_hosts)
{
	while (*lines) {
		int length = strcspn(lines, "\n");

		if (are_hosts)
			fs_finding_host(
				finding,
				(struct fs_affected_host){
					fs_finding_text(finding, "%.*s", length, lines), FS_NONE });
		else
			fs_finding_evidence(finding, "%.*s", length, lines);
		lines += length + !!lines[length];
	}
}

static struct fs_finding *add_finding(struct fs_check *c, const struct fs_open_alarm *alarm,
				      enum fs_kind kind)
{
	const struct fs_alarm_row *row = &alarm->row;
	struct fs_fault fault = { .kind = kind,
				  .severity = FS_MIN(row->severity, FS_CRITICAL),
				  .basis = row->basis ? FS_INFERRED : FS_MEASURED,
				  .part = row->is_mass ? FS_NO_PART : fs_part_of_number(row->part),
				  .badness = ALARM_BADNESS };
	struct fs_finding *finding = fs_check_find(c, fs_check_own_fault(c, &fault));
	size_t kind_length = strcspn(row->key, ".:"), head_length = strcspn(row->key, ":");

	if (!finding)
		return NULL;
	if (kind_length < head_length)
		finding->aspect =
			fs_finding_text(finding, "%.*s", (int)(head_length - kind_length - 1),
					row->key + kind_length + 1);
	fs_finding_set_subject(finding, "%s", row->key + head_length + !!row->key[head_length]);
	fs_finding_summary(finding, "%s", row->summary);
	fs_finding_action(finding, "%s", row->action);
	add_lines(finding, row->evidence, false);
	add_lines(finding, row->hosts, true);
	finding->hosts_given = true;
	finding->is_part_guessed = row->is_part_guessed;
	for (uint32_t i = 0; i < alarm->place_count; i++) {
		struct fs_place place = alarm->places[i];

		place.port_id = fs_port_at(c->f, place.guid, place.port);
		place.far_end = i && alarm->place_count == 2;
		fs_finding_place(finding, &place);
	}
	return finding;
}

static void index_findings(struct fs_check *c, struct fs_map *by_key)
{
	fs_findings_make_keys(c->findings);
	for (uint32_t i = 0; i < c->findings->count && !c->findings->arena.failed; i++) {
		const struct fs_finding *finding = c->findings->items[i];

		c->arena->failed |= fs_map_put(by_key, fs_hash_string(finding->key), i) != 0;
		for (uint32_t p = 0; p < finding->place_count; p++) {
			struct fs_key key = fs_finding_place_key(finding, &finding->places[p]);

			c->arena->failed |= fs_map_put(by_key, fs_hash_string(key.text), i) != 0;
		}
	}
}

static struct fs_finding *finding_of(const struct fs_check *c, const struct fs_map *by_key,
				     const struct fs_open_alarm *alarm)
{
	fs_id id = fs_map_get(by_key, fs_hash_string(alarm->row.key));

	for (uint32_t p = 0; id == FS_NONE && p < alarm->place_count; p++)
		id = fs_map_get(by_key, fs_hash_string(alarm->places[p].key));
	return id == FS_NONE ? NULL : c->findings->items[id];
}

void fs_open_alarms_amend(struct fs_check *c, void *alarms)
{
	const struct fs_open_alarms *all = alarms;
	struct fs_map by_key = { 0 };

	if (all->count)
		index_findings(c, &by_key);
	for (const struct fs_open_alarm *a = all->items; a < all->items + all->count; a++) {
		struct fs_finding *finding = finding_of(c, &by_key, a);
		enum fs_kind kind = fs_kind_find(a->row.kind);

		/* A kind of a later release must not pass for nothing. */
		kind = kind == FS_KIND_COUNT ? FS_KIND_INCOMPLETE_INPUT : kind;
		if (all->has_own_rules && !finding && !needs_the_daemon(c, kind))
			continue;
		/* The store has only the latest readings, and the alarm knows more. */
		if (finding && !all->has_own_rules && !a->row.is_mass &&
		    strstr(a->row.summary, FS_ALARM_DOUBT))
			finding->withdrawn = true;
		if (!finding || finding->withdrawn)
			finding = add_finding(c, a, kind);
		else if (!all->has_own_rules && fs_kinds[kind].source == FS_FROM_COUNTERS)
			finding->severity =
				FS_MAX(finding->severity, FS_MIN(a->row.severity, FS_CRITICAL));
		fs_finding_evidence(finding, "an alarm has been open since %s%s%s%s",
				    fs_time_local(a->row.first_ms).text,
				    a->row.acked_ms ? ", and is acknowledged" : "",
				    *a->row.note ? ": " : "", a->row.note);
	}
	fs_map_free(&by_key);
	fs_findings_prune(c->findings);
}

void fs_open_alarms_free(struct fs_open_alarms *alarms)
{
	for (uint32_t i = 0; i < alarms->count; i++)
		free(alarms->items[i].places);
	free(alarms->items);
	fs_arena_free(&alarms->arena);
}
