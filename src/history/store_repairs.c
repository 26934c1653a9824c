/* Reads the repairs, and adds their steps beside a running daemon. */
#include "history/repairs.h"
#include "history/store_private.h"

enum { MAX_RECORDS = 50000, STOP = 1 };

struct reader {
	struct fs_repairs *repairs;
	int64_t until_ms;
	bool no_memory;
};

static int take(void *context, const struct fs_event *record)
{
	struct reader *r = context;

	if (r->until_ms && record->time_ms > r->until_ms)
		return STOP;
	r->no_memory = fs_repairs_take(r->repairs, record);
	return r->no_memory ? STOP : 0;
}

int fs_store_repairs(struct fs_store *store, struct fs_repairs *repairs, int64_t until_ms,
		     struct fs_error *err)
{
	struct reader r = { repairs, until_ms };
	int status = fs_store_records(store, (struct fs_period){ 0 }, repairs->last_record, take,
				      &r, err);

	return r.no_memory ? fs_fail_memory(err) : FS_MIN(status, 0);
}

int fs_repairs_load(struct fs_repairs *repairs, const char *directory, int64_t until_ms,
		    struct fs_error *err)
{
	struct fs_store *store;
	int status = fs_store_open(&store, directory, err);

	if (status)
		return status == -ENOENT || status == -ENODATA ? 0 : status;
	/* Each store counts its records and repairs from 1. */
	repairs->last_record = 0;
	fs_map_free(&repairs->by_number);
	status = fs_store_repairs(store, repairs, until_ms, err);
	fs_store_close(store);
	return status;
}

int fs_store_add_record(struct fs_store *store, const struct fs_event *step, int64_t keep_from,
			struct fs_error *err)
{
	const struct fs_extent *records = &store->next.parts[FS_PART_RECORDS];
	struct fs_event record = *step, event;
	struct fs_sweep latest;
	int64_t age_ms = 0;
	int status =
		fs_store_latest(store, &latest, err) ?: fs_store_age(store, &latest, &age_ms, err);

	if (status)
		return status;
	record.time_ms = fs_wall_ms();
	record.clock_ms = latest.clock_ms + age_ms;
	event = record;
	event.key = NULL;
	fs_store_begin(store);
	fs_store_put_record(store, &record);
	fs_store_put_event(store, &event);
	int64_t too_old = FS_MIN(records->last - MAX_RECORDS, keep_from - 1);

	if (too_old >= records->first)
		fs_journal_trim(store, FS_PART_RECORDS, too_old);
	return fs_store_conclude(store, err);
}
