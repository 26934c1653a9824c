/* The open alarms, into the store and out of it. */
#include "finding/key.h"
#include "perfmgr/alarms/private.h"

static void load_alarm(struct fs_alarms *alarms, struct fs_alarm *alarm,
		       const struct fs_alarm_row *row)
{
	alarm->id = alarms->last_id = row->id;
	alarm->first_ms = row->first_ms;
	alarm->last_ms = row->last_ms;
	alarm->since_ms = row->since_ms ?: row->first_ms;
	alarm->ended_ms = row->ended_ms;
	alarm->acked_ms = row->acked_ms;
	alarm->count = row->count;
	alarm->severity = FS_MIN(row->severity, FS_CRITICAL);
	alarm->basis = row->basis ? FS_INFERRED : FS_MEASURED;
	alarm->part = fs_part_of_number(row->part);
	alarm->is_part_guessed = row->is_part_guessed;
	alarm->kind = fs_kind_find(row->kind);
	alarm->is_mass = row->is_mass;
	fs_alarm_set_text(alarms, &alarm->kind_name, row->kind);
	fs_alarm_set_text(alarms, &alarm->key, row->key);
	fs_alarm_set_text(alarms, &alarm->summary, row->summary);
	fs_alarm_set_text(alarms, &alarm->evidence, row->evidence);
	fs_alarm_set_text(alarms, &alarm->action, row->action);
	fs_alarm_set_text(alarms, &alarm->hosts, row->hosts);
	fs_alarm_set_text(alarms, &alarm->note, row->note);
	fs_alarm_set_text(alarms, &alarm->measurements, row->measurements);
}

static int load_row(void *context, const struct fs_alarm_row *row)
{
	struct fs_alarms *alarms = context;

	if ((!alarms->count || alarms->last_id != row->id) && fs_alarm_add(alarms))
		load_alarm(alarms, &alarms->items[alarms->count - 1], row);
	if (alarms->failed || !row->node)
		return alarms->failed ? -ENOMEM : 0;
	struct fs_alarm *alarm = &alarms->items[alarms->count - 1];
	/* History format 1 has no keys. */
	struct fs_key key =
		fs_place_key(row->kind, NULL,
			     &(struct fs_place){ .node = row->node,
						 .guid = row->guid,
						 .port = row->port,
						 .key = *row->port_key ? row->port_key : NULL });

	if (!*alarm->key && fs_place_gives_key(row->guid, row->port))
		fs_alarm_set_text(alarms, &alarm->key, key.text);
	fs_alarm_add_port(alarms, alarm,
			  &(struct fs_alarm_port){ .guid = row->guid,
						   .port = row->port,
						   .node = (char *)row->node,
						   .key = key.text,
						   .measurements = (char *)row->port_measurements,
						   .host = (char *)row->port_host });
	return alarms->failed ? -ENOMEM : 0;
}

int fs_alarms_load(struct fs_alarms *alarms, struct fs_store *store, struct fs_error *err)
{
	const struct fs_sweep *last = &fs_store_saved(store)->sweep;
	int status = fs_store_alarms(store, load_row, alarms, err);

	for (struct fs_alarm *alarm = alarms->items; alarm < alarms->items + alarms->count; alarm++)
		alarm->active_clock_ms = alarm->seen_clock_ms =
			last->clock_ms - FS_MAX(last->time_ms - alarm->last_ms, 0);
	fs_alarms_saved(alarms);
	return status ?: alarms->failed ? fs_fail_memory(err) : 0;
}

static void save_ports(const struct fs_alarm *alarm, struct fs_store *store)
{
	fs_store_drop_alarm_ports(store, alarm->id);
	for (const struct fs_alarm_port *p = alarm->ports; p < alarm->ports + alarm->port_count;
	     p++)
		fs_store_put_alarm_port(
			store, &(struct fs_alarm_row){ .id = alarm->id,
						       .node = p->node,
						       .guid = p->guid,
						       .port = p->port,
						       .port_key = p->key,
						       .port_host = p->host,
						       .port_measurements = p->measurements });
}

void fs_alarms_save(const struct fs_alarms *alarms, struct fs_store *store)
{
	for (uint32_t i = 0; i < alarms->dropped_count; i++)
		fs_store_drop_alarm(store, alarms->dropped[i]);
	for (const struct fs_alarm *a = alarms->items; a < alarms->items + alarms->count; a++) {
		struct fs_alarm_row row = { .id = a->id,
					    .first_ms = a->first_ms,
					    .last_ms = a->last_ms,
					    .since_ms = a->since_ms,
					    .ended_ms = a->ended_ms,
					    .acked_ms = a->acked_ms,
					    .count = a->count,
					    .severity = a->severity,
					    .basis = a->basis,
					    .part = a->part,
					    .is_part_guessed = a->is_part_guessed,
					    .is_mass = a->is_mass,
					    .kind = a->kind_name,
					    .key = a->key,
					    .summary = a->summary,
					    .evidence = a->evidence,
					    .action = a->action,
					    .hosts = a->hosts,
					    .note = a->note,
					    .measurements = a->measurements };

		if (a->unsaved)
			fs_store_put_alarm(store, &row);
		if (a->has_unsaved_ports)
			save_ports(a, store);
	}
}

void fs_alarms_saved(struct fs_alarms *alarms)
{
	alarms->dropped_count = 0;
	for (uint32_t i = 0; i < alarms->count; i++)
		alarms->items[i].unsaved = alarms->items[i].has_unsaved_ports = false;
}
