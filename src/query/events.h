/* Picks events from a store's time line, by period, kind and place. */
#pragma once

#include "history/event_kinds.h"
#include "history/events.h"

struct fs_event_query {
	/*
	 * Nodes or hosts, each with ":PORT" or without; Slurm host lists; cables' serial numbers.
	 * With none, every place counts. Events of the whole subnet always do.
	 */
	const char *const *subjects;
	size_t subject_count;
	uint64_t kinds; /* a bit for each enum fs_event_kind; 0 for all */
	/* Without an end it is open. Without a begin it lasts a day, unless `has_after`. */
	struct fs_period period;
	bool has_after;
	int64_t after_id;
	/* 0 for no limit. The events with the lowest ids are taken, and at least one. */
	uint32_t most_events, most_places;
};

struct fs_event_list {
	struct fs_event *items; /* in order of time */
	uint32_t count;
	struct fs_period period; /* that was searched */
	/* The times of the store's oldest event, and of its latest sweep. */
	int64_t watched_since_ms, watched_until_ms;
	int64_t last_id;      /* the `after_id` with which to go on */
	bool has_more;	      /* a limit cut it short */
	bool has_bad_subject; /* after a failure: the query is at fault, not the store */
	struct fs_arena arena;
};

/* Release the list after a failure too. */
int fs_events_find(struct fs_event_list *list, struct fs_store *store,
		   const struct fs_event_query *query, struct fs_error *err);
/* The same, for a state directory. */
int fs_events_load(struct fs_event_list *list, const char *directory,
		   const struct fs_event_query *query, struct fs_error *err);
void fs_event_list_free(struct fs_event_list *list);
