/* What the files of `explain` share. Running out of memory is left in the explanation's arena. */
#pragma once

#include <math.h>
#include <stdlib.h>

#include "explain/explain.h"
#include "query/describe.h"

#define FS_SECONDS_MS(n) ((int64_t)(n)*1000)
#define FS_MINUTES_MS(n) ((int64_t)(n)*60 * 1000)

#define FS_WIDEST_ZONE_GAP_MS FS_MINUTES_MS(26 * 60)

/* More pairs tell little more, and each costs a walk of the fabric. */
enum { FS_MOST_PAIRS = 64, FS_MOST_MOMENTS = 8 };

/* Who is at an end of a failed pair, or wrote a line: a host, or all that is known of one. */
struct fs_party {
	const char *name;
	fs_id host;	   /* in the inquiry's `hosts`, or FS_NONE */
	bool is_host_name; /* else `name` is a LID, an address or a rank */
	bool is_alive;	   /* it wrote of the failure */
	uint32_t pairs;
	const struct fs_failure *complaint; /* its first line about a peer that did not answer */
};

struct fs_pair_end {
	fs_id party;	 /* FS_NONE if the log does not say */
	fs_id port;	 /* in the first moment; FS_NONE if only the host is known */
	bool is_missing; /* the log names a host, adapter or LID that the fabric lacks */
	fs_id bond;	 /* 1 plus the adapter, any of whose ports it may have used; else 0 */
};

struct fs_failed_pair {
	struct fs_pair_end ends[2]; /* the first got no answer from the second */
};

/* Two ways of laying a pair on the fabric. */
enum fs_laying { FS_BY_TABLES, FS_BY_TREE, FS_LAYINGS };

struct fs_tally {
	float gain[FS_LAYINGS]; /* over a part that no pair crosses */
	uint8_t pairs[FS_LAYINGS];
};

/* The fabric at one time, and the pairs' votes on it. A link counts at its lower port id. */
struct fs_moment {
	int64_t topology; /* in the store, or 0 */
	const struct fs_fabric *f;
	struct fs_fabric own;
	struct fs_tiers tiers;
	struct fs_naming names;
	struct fs_tally *tallies; /* by port; at port 0, for a switch */
	float *shares;		  /* the same: the part of the job's pairs that would cross it */
	uint32_t job_ports;
	uint32_t whole_pairs; /* of which both ends are in this fabric */
	enum fs_adaptive adaptive;
	bool has_guessed; /* the tables did not tell of some pair, so it was laid by the tree */
	bool is_rerouted; /* it lacks a link that the pairs may have used, and its tables with it */
};

struct fs_inquiry {
	struct fs_explanation *x;
	struct fs_arena *arena;
	const struct fs_fabric *now;  /* that was examined; empty if there is none */
	const struct fs_facts *facts; /* of that; NULL if there is none */
	struct fs_findings *findings;

	/* The first is before the failure, as far as that can be had. LIDs mean what they did then.
	 */
	struct fs_moment moments[FS_MOST_MOMENTS];
	uint32_t moment_count;
	struct fs_hosts hosts; /* of the first moment */
	struct fs_map host_by_name;
	bool *in_job; /* by host */
	uint32_t job_host_count;

	struct fs_party *parties;
	uint32_t party_count;
	struct fs_map party_by_name;
	struct fs_failed_pair pairs[FS_MOST_PAIRS];

	struct fs_store *store; /* NULL unless the fabric is the daemon's */
	int64_t examined_topology;
	struct fs_event_list events;
	struct fs_map told; /* the ports, by fs_port_key(), of which the time line tells */
	bool saw_failure;   /* the counters cover the time of the failure */
	bool is_watched;    /* and so nothing can have happened unseen on the pairs' links */

	struct fs_map trapped; /* the switches that told the manager of a link at that time */
	struct fs_map suspect_by_key;
};

#define FS_TEXT(q, ...) (fs_arena_printf((q)->arena, __VA_ARGS__) ?: "")
#define FS_NO_FIT ((struct fs_fit){ .vote = -INFINITY })
#define fs_for_each_failure(failure, x)                     \
	for (struct fs_failure * (failure) = (x)->failures; \
	     (failure) < (x)->failures + (x)->log->count; (failure)++)

/* failures.c */

/* Finds the first failure, those that came with it, and when that was. */
void fs_failures_find(struct fs_explanation *x);
/* "gpu12 mlx5_3 got no answer from gpu40". */
const char *fs_failure_words(struct fs_explanation *x, const struct fs_failure *failure);
bool fs_failure_precedes(const struct fs_failure *one, const struct fs_failure *other);
/* 0 for something that happened just before the failure, and ever less for other times. */
double fs_timeliness(const struct fs_explanation *x, int64_t time_ms);
#define FS_TIMELY (-3.0) /* from here up, it happened at the time of the failure */
/* "8 s before the failure", or the time itself. */
const char *fs_when_words(struct fs_explanation *x, int64_t time_ms);

/* addresses.c */

/* Gives the ends in the log the hosts and adapters that have their addresses. */
void fs_addresses_complete(struct fs_inquiry *q);

/* pairs.c */

int fs_pairs_find(struct fs_inquiry *q, struct fs_error *err);
/* Where a log's end is in the first moment. */
struct fs_pair_end fs_end_find(struct fs_inquiry *q, const struct fs_log_end *named);
/* The one peer that most failed pairs got no answer from, and that reported none; or FS_NONE. */
fs_id fs_silent_peer(const struct fs_inquiry *q);
/* "gpu12 mlx5_3 (rank 91)", or as much of that as is known; NULL if nothing is. */
const char *fs_end_words(struct fs_arena *arena, const struct fs_log_end *end);

/* votes.c */

/* Lays the pairs on a moment whose `f` is set. */
void fs_moment_vote(struct fs_inquiry *q, struct fs_moment *m);
/* For the link of a port; at port 0, for a switch. `port` may be FS_NONE. */
struct fs_fit fs_fit_port(const struct fs_inquiry *q, const struct fs_moment *m, fs_id port);
/* The same by one laying alone. */
struct fs_fit fs_fit_laid(const struct fs_inquiry *q, const struct fs_moment *m, fs_id port,
			  enum fs_laying laying);
/* For a suspect that explains `pairs` of them, and would touch `share` of all the job's. */
struct fs_fit fs_fit_count(const struct fs_inquiry *q, uint32_t pairs, double share);
/* The part of the job's pairs that any one of its hosts is in. */
double fs_host_share(const struct fs_inquiry *q);
struct fs_fit fs_fit_party(const struct fs_inquiry *q, fs_id party);
/* Whether the job's traffic may cross the port's link, or at port 0 the node. */
bool fs_job_touches(const struct fs_inquiry *q, uint64_t guid, unsigned port);

/* suspects.c */

/* These give all but the sign and the weight. */
struct fs_suspect fs_suspect_at(struct fs_inquiry *q, struct fs_moment *m, fs_id id);
struct fs_suspect fs_suspect_party(struct fs_inquiry *q, enum fs_suspect_kind kind, fs_id party);
/* Adds a sign to the suspect, and the suspect if it is new. One that fits no pair is left out. */
void fs_accuse(struct fs_inquiry *q, struct fs_suspect suspect, enum fs_sign sign, double weight,
	       const char *reason);
/* A host whose only link went down, or all of whose links did: is it the host, or the cable? */
void fs_accuse_host_or_link(struct fs_inquiry *q, fs_id party, struct fs_suspect link,
			    enum fs_sign sign, double weight, const char *reason);
void fs_suspects_rank(struct fs_inquiry *q);

/* The weights of signs, as logarithms of odds: each step of 2.3 is ten times as likely. */
enum fs_weight {
	FS_WEIGHT_CLEAN = -7,	   /* its counters show that it stayed up */
	FS_WEIGHT_OLD = 1,	   /* errors that may be old, and faults that only slow a job */
	FS_WEIGHT_SILENCE = 3,	   /* a peer wrote nothing; a link has gone down at some time */
	FS_WEIGHT_ERRORS = 4,	   /* at most, since a packet must be lost eight times in a row */
	FS_WEIGHT_LASTING = 6,	   /* a fault that stops traffic is there, since whenever */
	FS_WEIGHT_EVENT = 8,	   /* a link went down at that time */
	FS_WEIGHT_NODE_EVENT = 9,  /* a whole node did, which is rarer by chance */
	FS_WEIGHT_CONFESSION = 12, /* the job's log says so */
};

/* signs_*.c: each accuses by one kind of evidence. */

void fs_signs_of_logs(struct fs_inquiry *q);
void fs_signs_of_counters(struct fs_inquiry *q);
/* Whether the time line has an event at a port of the first moment. */
bool fs_port_is_told(const struct fs_inquiry *q, const struct fs_port *port);
/* Whether the counters show that of a cabled port in the first moment. */
bool fs_link_stayed_up(const struct fs_inquiry *q, const struct fs_port *port);
void fs_signs_of_findings(struct fs_inquiry *q);
void fs_signs_of_absence(struct fs_inquiry *q);
int fs_signs_of_tables(struct fs_inquiry *q, struct fs_error *err);
bool fs_event_is_alarm_of_tables(const struct fs_event *event);
bool fs_event_stops_traffic(enum fs_event_kind kind);
int fs_signs_of_events(struct fs_inquiry *q, struct fs_error *err);

/* past.c */

#if FS_WITH_HISTORY

/* Reads the time line, and loads the first moment. */
int fs_past_open(struct fs_inquiry *q, struct fs_period examined, struct fs_error *err);
/* The moment just before that time, with its votes; the first if no other can be had. */
int fs_past_moment(struct fs_inquiry *q, int64_t time_ms, struct fs_moment **moment,
		   struct fs_error *err);
void fs_past_close(struct fs_inquiry *q);
/*
 * The steps between time zones that would put the failure just after an event that stops traffic.
 * Returns how many, or a negative errno. Of more than `most` it gives the smallest.
 */
int fs_past_zone_shifts(const struct fs_explanation *x, int64_t *shifts, int most,
			struct fs_error *err);

#else

#define fs_past_open(q, examined, err) fs_state_missing(err)
#define fs_past_moment(q, time_ms, moment, err) \
	(*(moment) = NULL, fs_state_missing(err) ?: -ENOTSUP)
#define fs_past_zone_shifts(x, shifts, most, err) ((void)(x), (void)(err), 0)
#define fs_past_close(q) ((void)(q))

#endif

/* verdict.c, timeline.c */

void fs_verdict_reach(struct fs_inquiry *q);
void fs_timeline_merge(struct fs_inquiry *q);
