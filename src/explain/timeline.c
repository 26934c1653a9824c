/* The job's lines and the fabric's events, in one order of time. */
#include "explain/inquiry.h"
#include "util/array.h"

static void add_row(struct fs_inquiry *q, struct fs_timeline_row row)
{
	struct fs_explanation *x = q->x;

	row.sequence = row.sequence ?: x->timeline_count;
	row.order_ms = row.order_ms ?: row.time_ms;
	if (FS_APPEND(x->timeline, x->timeline_count))
		x->timeline[x->timeline_count - 1] = row;
	else
		q->arena->failed = true;
}

/* A line without a time stands just before the next one that has a time. */
static int64_t order_of(const struct fs_explanation *x, const struct fs_failure *failure)
{
	for (; failure < x->failures + x->log->count; failure++)
		if (failure->time_ms && !fs_entry_is_of_system(failure->entry))
			return failure->time_ms;
	return FS_MAX(x->failed_ms, x->log->last_ms + x->zone_shift_ms);
}

/* The ranks of a job all say the same, so each kind of line is given once, with its count. */
static void add_lines(struct fs_inquiry *q, enum fs_log_meaning meaning, bool is_first)
{
	const struct fs_failure *earliest = NULL;
	uint64_t more = 0;

	fs_for_each_failure(failure, q->x) {
		if (failure->entry->meaning != meaning || failure->is_first != is_first ||
		    failure->is_beside || fs_entry_is_of_system(failure->entry))
			continue;
		more += failure->entry->repeats + (earliest != NULL);
		if (!earliest || fs_failure_precedes(failure, earliest))
			earliest = failure;
	}
	if (!earliest)
		return;
	const char *text = fs_failure_words(q->x, earliest);

	add_row(q, (struct fs_timeline_row){ .time_ms = earliest->time_ms,
					     .order_ms = order_of(q->x, earliest),
					     .sequence = q->events.count + q->x->log->count + 1 +
							 (uint32_t)(earliest - q->x->failures),
					     .is_key = true,
					     .kind = fs_log_meaning_name(meaning),
					     .text = more ? FS_TEXT(q, "%s; %s more like it", text,
								    fs_grouped(more).text)
							  : text });
}

static void add_system_lines(struct fs_inquiry *q)
{
	fs_for_each_failure(failure, q->x) {
		const struct fs_log_entry *entry = failure->entry;

		if (!fs_entry_is_of_system(entry) || failure->is_beside ||
		    entry->meaning == FS_LOG_NOTE)
			continue;
		add_row(q, (struct fs_timeline_row){
				   .time_ms = failure->time_ms,
				   .of_fabric = !strcmp(entry->program, "opensm"),
				   .is_key = failure->time_ms &&
					     fs_timeliness(q->x, failure->time_ms) >= FS_TIMELY,
				   .kind = fs_log_meaning_name(entry->meaning),
				   .text = fs_failure_words(q->x, failure) });
	}
}

static bool is_at_suspect(const struct fs_suspect *suspect, const struct fs_event_place *place)
{
	for (unsigned i = 0; i < suspect->port_count; i++)
		if (suspect->ports[i].guid == place->guid &&
		    (!suspect->ports[i].port || suspect->ports[i].port == place->port))
			return true;
	return !suspect->port_count && suspect->host && place->host &&
	       !strcmp(suspect->host, place->host);
}

static void add_event(struct fs_inquiry *q, const struct fs_event *event)
{
	const struct fs_explanation *x = q->x;
	enum fs_event_kind kind = fs_event_kind_find(event->kind);
	bool concerns_job =
		kind == FS_EVENT_KIND_COUNT || fs_event_kinds[kind].shape == FS_OF_SUBNET;
	bool is_key = false;

	/* Most alarms only repeat the event that raised them. */
	if (kind >= FS_EVENT_ALARM_RAISED && kind <= FS_EVENT_ALARM_CLEARED &&
	    !fs_event_is_alarm_of_tables(event))
		return;
	for (uint32_t i = 0; i < event->place_count; i++) {
		concerns_job |= fs_job_touches(q, event->places[i].guid, event->places[i].port);
		is_key |= x->suspect_count && is_at_suspect(x->suspects, &event->places[i]);
	}
	if (concerns_job || is_key)
		add_row(q, (struct fs_timeline_row){
				   .time_ms = event->time_ms,
				   .of_fabric = true,
				   .is_key = is_key && fs_event_kinds[kind].shape == FS_OF_LINKS,
				   .kind = FS_TEXT(q, "%s", event->kind),
				   .text = FS_TEXT(q, "%s", event->summary) });
}

static int compare_rows(const void *left, const void *right)
{
	const struct fs_timeline_row *a = left, *b = right;

	return FS_COMPARE(a->order_ms, b->order_ms) ?: FS_COMPARE(a->sequence, b->sequence);
}

void fs_timeline_merge(struct fs_inquiry *q)
{
	const struct fs_slurm_job *job = &q->x->job;

	if (job->id && job->begin_ms)
		add_row(q, (struct fs_timeline_row){ .time_ms = job->begin_ms,
						     .kind = "job-began",
						     .text = "the job began" });
	for (uint32_t i = 0; i < q->events.count; i++)
		add_event(q, &q->events.items[i]);
	add_system_lines(q);
	for (int is_first = 1; is_first >= 0; is_first--)
		for (enum fs_log_meaning meaning = 0; meaning < FS_LOG_MEANING_COUNT; meaning++)
			if (meaning != FS_LOG_NOTE)
				add_lines(q, meaning, is_first);
	if (job->id && job->end_ms)
		add_row(q, (struct fs_timeline_row){
				   .time_ms = job->end_ms,
				   .order_ms = job->end_ms + 999, /* Slurm drops the fraction */
				   .kind = "job-ended",
				   .text = FS_TEXT(q, "the job ended: %s",
						   job->state ?: "state unknown") });
	FS_SORT(q->x->timeline, q->x->timeline_count, compare_rows);
}
