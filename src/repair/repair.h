/* The steps of a link's repair: see docs/repairs.md. */
#pragma once

#include "check/expectation.h"
#include "source/request.h"

enum { FS_MAX_REPAIR_NOTE = 200 };

/* Why a change is refused, unless the operator allows it. */
enum fs_risk {
	FS_RISK_HOSTS,
	FS_RISK_MANAGER,
	FS_RISK_WAY_BACK,
	FS_RISK_UNSURE,
	FS_RISK_UNRECORDED, /* a disabled port would have no repair, or has none */
	FS_RISKS,
};
extern const char *const fs_risk_names[FS_RISKS];

enum fs_repair_outcome {
	FS_OUTCOME_DONE,
	FS_OUTCOME_UNCHANGED, /* it was so already */
	FS_OUTCOME_DRY_RUN,
	FS_OUTCOME_REFUSED,
	FS_OUTCOME_NO_LINK, /* the port is enabled, but its link has not become Active */
	FS_OUTCOME_PASSED,
	FS_OUTCOME_FAILED,
};

extern const char *const fs_criterion_names[FS_CRITERIA];
enum fs_mark_of_link { FS_LINK_PASSED, FS_LINK_NOT_CHECKED, FS_LINK_FAILED };

/* A remark of the step. Its text has foreign bytes. */
struct fs_remark {
	enum { FS_REMARK_PLAIN, FS_REMARK_RISK, FS_REMARK_CRITERION } type;
	enum fs_risk risk;
	enum fs_criterion criterion;
	enum fs_mark_of_link mark;
	const char *text;
};

/* One run of one step. */
struct fs_repair_job {
	/* Set these, and zero the rest. */
	const struct fs_source *source;
	const char *state_dir;
	const char *link; /* NODE:PORT, or a repair's number */
	const char *note, *user;
	bool is_confirmed; /* without it, no Set is sent and no record is written for one */
	unsigned allowed;  /* a bit for each enum fs_risk */
	uint64_t wait_ms;  /* of restore, for the link */
	uint64_t watch_ms; /* of verify, which the next two are for as well */
	const char *config;
	struct fs_expectation expectation; /* its plans */

	/* The result. */
	enum fs_repair_outcome outcome;
	struct fs_event_place ends[2];
	uint64_t number; /* of the repair; 0 if there is none */
	struct fs_remark *remarks;
	uint32_t remark_count;
	bool knows_traffic, was_idle;
	uint64_t traffic_bytes;

	struct fs_repair_task task;
	bool was_at_fault[FS_KIND_COUNT];
	struct fs_repairs repairs;
	struct fs_store *recorder;
	bool is_locked;
	int lock_fd;
	struct fs_live live;
	struct fs_fabric f, memory;
	struct fs_settings settings;
	struct fs_arena arena;
};

/* A refusal is an outcome. These fail only if they could not tell, or could not do it. */
int fs_repair_isolate(struct fs_repair_job *job, struct fs_error *err);
int fs_repair_restore(struct fs_repair_job *job, struct fs_error *err);
int fs_repair_verify(struct fs_repair_job *job, struct fs_error *err);
int fs_repair_close(struct fs_repair_job *job, struct fs_error *err);
void fs_repair_job_free(struct fs_repair_job *job);

/* Output: both return 0 or -ENOMEM. `step` is the command's word. */
int fs_repair_job_write(struct fs_out *out, const struct fs_repair_job *job, const char *step,
			bool as_json);

struct fs_repair_listing {
	bool closed_too, with_steps, as_json;
};
int fs_repairs_write(struct fs_out *out, const struct fs_repairs *repairs,
		     struct fs_repair_listing how);
