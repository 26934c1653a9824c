/*
 * Why a job failed. Each part that might be at fault is a suspect, which gets a vote from the pairs
 * of hosts that failed, and a weight from what was seen of it. docs/explain.md gives the method.
 */
#pragma once

#include "check/examination.h"
#include "query/events.h"
#include "query/paths_output.h"
#include "source/log/log.h"
#include "source/slurm/job.h"

enum fs_suspect_kind {
	FS_SUSPECT_LINK,
	FS_SUSPECT_SWITCH,
	FS_SUSPECT_ROUTES,
	FS_SUSPECT_SUBNET,
	/* Those from here on are not the fabric. */
	FS_SUSPECT_HOST,
	FS_SUSPECT_PROCESS,
	FS_SUSPECT_ADAPTER,
	FS_SUSPECT_CONFIGURATION,
	FS_SUSPECT_LAUNCHER,
};

/* What was seen of a suspect itself. */
enum fs_sign {
	FS_SIGN_NONE,
	FS_SIGN_UNDATED, /* such as a count, which may be years old */
	FS_SIGN_LASTING, /* a state that stops traffic */
	FS_SIGN_TIMELY,	 /* it happened when the job failed */
};

/* How well a suspect explains the failed pairs. */
struct fs_fit {
	double vote;	 /* the logarithm of a likelihood ratio; -INFINITY if it explains none */
	uint32_t pairs;	 /* whose traffic crossed it */
	bool is_by_tree; /* only may have crossed it: the tables of that moment do not say so */
};

struct fs_suspect_port {
	const char *node;
	uint64_t guid;
	unsigned port;
	const char *label; /* may be NULL */
};

enum { FS_MOST_REASONS = 4 };

struct fs_suspect {
	enum fs_suspect_kind kind;
	const char *name;
	const char *host;   /* may be NULL */
	const char *action; /* of a finding, if that says more than the kind does; else NULL */
	struct fs_suspect_port ports[2];
	unsigned port_count;
	struct fs_fit fit;
	enum fs_sign sign;
	bool has_event; /* the daemon saw something happen to it at that time */
	double weight;	/* of its strongest sign, on the scale of the vote */

	double support;			      /* from its other signs */
	const char *reasons[FS_MOST_REASONS]; /* the strongest first */
	unsigned reason_count;
};

enum fs_cause { FS_CAUSE_NO_FAILURE, FS_CAUSE_NOT_FABRIC, FS_CAUSE_UNDECIDED, FS_CAUSE_FABRIC };
enum fs_confidence { FS_POSSIBLE, FS_LIKELY, FS_CERTAIN };

/* A line of a log that tells of something. */
struct fs_failure {
	const struct fs_log_entry *entry;
	int64_t time_ms; /* by this machine's clock; 0 if unknown */
	bool is_first;	 /* the first failure, or one of the pairs that failed with it */
	bool is_beside;	 /* of another period than the job's */
};

struct fs_timeline_row {
	int64_t time_ms; /* 0 if unknown */
	int64_t order_ms;
	uint32_t sequence;
	bool of_fabric;
	bool is_key; /* it has a place on the first screen */
	const char *kind, *text;
};

/* Set the first part, and zero the rest. */
struct fs_explanation {
	struct fs_log *log; /* hosts' snapshots complete the ends of its entries */
	uint32_t log_count, unknown_log_count;
	const char *unknown_log; /* the first in which no line was known */
	struct fs_slurm_job job; /* borrowed; its hosts and times may be the user's */
	int64_t written_ms;	 /* when the job's log was last written to, or 0 */
	struct fs_source source; /* `state_dir` and `name_map` */
	char *const *files;	 /* of the fabric */
	size_t file_count;
	struct fs_examination examination; /* `config` */

	struct fs_failure *failures;	/* one for each entry of the log */
	const struct fs_failure *first; /* may be NULL */
	const struct fs_failure *wave; /* the first about a peer that did not answer; may be NULL */
	bool is_over_ethernet;	       /* that peer was reached by RoCE */
	int64_t failed_ms;	       /* 0 if nothing tells */
	bool is_timed;		       /* else that is only the latest that it can have been */
	int64_t zone_shift_ms;	       /* that was added to the times of the job's log */
	bool zone_is_open;	/* the log has no time zone, and nothing else shows which it is */
	int64_t tried_shift_ms; /* to be taken as that shift, if the zone is open */
	uint32_t pair_count;	/* that voted */

	struct fs_suspect *suspects; /* ranked */
	uint32_t suspect_count;
	enum fs_cause cause;
	enum fs_confidence confidence;
	const char *summary, *settle;

	/* Of a job that did not fail, if its hosts are known; else `traffic.job` is NULL. */
	struct fs_paths_view traffic;
	struct fs_job placed;
	struct fs_paths paths;
	struct fs_ring_order order;

	struct fs_timeline_row *timeline;
	uint32_t timeline_count;
	struct fs_arena arena;
};

/* The logarithm of its odds. Only the gap to another suspect's has a meaning. */
double fs_suspect_score(const struct fs_suspect *suspect);
/* Whether the kernel or the subnet manager wrote it, whose logs outlast any job. */
bool fs_entry_is_of_system(const struct fs_log_entry *entry);

/* Release the explanation whatever this returns. The findings are in its examination. */
int fs_explain(struct fs_explanation *x, struct fs_error *err);
void fs_explanation_free(struct fs_explanation *x);

void fs_explanation_text(struct fs_out *out, const struct fs_explanation *x,
			 struct fs_findings_style style);
void fs_explanation_json(struct fs_out *out, const struct fs_explanation *x);
