/*
 * Keeps all but the counters current, on a thread and a connection of its own, so that no sweep
 * waits for it. docs/monitoring.md gives its paces and its budget.
 */
#pragma once

#include <pthread.h>

#include "emit/out.h"
#include "live/mirror.h"
#include "perfmgr/options.h"

struct fs_survey_orders {
	char name_map[PATH_MAX];
	struct fs_mirror_pace pace; /* if it `is_leisurely`, only the topology is read */
	bool with_lanes;
};

/* A zeroed struct holds no news. */
struct fs_survey_news {
	bool has_fabric; /* it differs from the one before */
	struct fs_fabric f;
	struct fs_out snapshot;

	int status; /* of the latest reading */
	struct fs_error err, names_err;
	uint64_t ticket; /* the doubts up to this one have been looked into */
	uint64_t readings, duration_ns, queries;
};

/* Zero it, call fs_surveyor_init(), and open `live`. */
struct fs_surveyor {
	struct fs_live live;
	void (*finished)(void *context); /* there is news; called on the survey's thread */
	void *context;

	pthread_mutex_t lock; /* guards the group below */
	pthread_cond_t changed;
	struct fs_survey_orders orders;
	struct fs_doubt *doubts;
	uint32_t doubt_count;
	uint64_t tickets;
	bool must_report; /* a fabric, even if it is the same */
	struct fs_survey_news news;
	atomic_bool is_wanted, has_fabric;
	_Atomic uint64_t answered;

	/* The thread's own. */
	pthread_t thread;
	bool started;
	struct fs_mirror *mirror;
	uint64_t fingerprint;
	struct fs_manager_turns {
		uint64_t rested_ns, whole_due_ns;
		bool is_whole;
	} manager;
};

void fs_surveyor_init(struct fs_surveyor *s);
void fs_surveyor_order(struct fs_surveyor *s, const struct fs_survey_orders *orders);
/* Reads all but the tables, on the caller's thread. The result is its first news. */
int fs_surveyor_begin(struct fs_surveyor *s, struct fs_error *err);
int fs_surveyor_start(struct fs_surveyor *s, struct fs_error *err);
/* Set the connection's `cancel` first. */
void fs_surveyor_close(struct fs_surveyor *s);

/* Returns a ticket. With no doubts, or a doubt of everything, a fabric follows even if it is the
 * same. */
uint64_t fs_surveyor_ask(struct fs_surveyor *s, const struct fs_doubt *doubts, uint32_t count);
/* Waits until the ticket is answered, or until that time of fs_clock_ns(). */
void fs_surveyor_await(struct fs_surveyor *s, uint64_t ticket, uint64_t until_ns);
/* The caller releases the fabric and the snapshot, if it `has_fabric`. */
struct fs_survey_news fs_surveyor_collect(struct fs_surveyor *s);

/* pthread_create() for a thread that takes no signals. Returns 0 or a negative errno. */
int fs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
/* A condition whose waits go by fs_clock_ns(). */
void fs_condition_init(pthread_cond_t *condition);
void fs_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t until_ns);
