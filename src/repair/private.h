/* What the steps share. Running out of memory is left in the job's arena. */
#pragma once

#include "live/ib/port_state.h"
#include "repair/repair.h"

/* The record: record.c. */

/*
 * Reads the repairs. With `to_write` it first waits for any other command that writes. It makes no
 * store, so that a step which comes to nothing leaves nothing.
 */
int fs_job_open_record(struct fs_repair_job *job, bool to_write, struct fs_error *err);
/* Makes and locks the store, if there was none to open. */
int fs_job_make_record(struct fs_repair_job *job, struct fs_error *err);
void fs_job_unlock(struct fs_repair_job *job);
/* The job's repair, or NULL. Each new record may move it. */
static inline const struct fs_repair *fs_job_repair(const struct fs_repair_job *job)
{
	return fs_repairs_find(&job->repairs, job->number);
}

/*
 * Records a step at the job's ends, and opens a repair if the job has none. `what` follows the
 * link's name. `old` is NULL, or the counts of both ends.
 */
int fs_job_record(struct fs_repair_job *job, enum fs_event_kind kind, const char *what,
		  const struct fs_old_counts *old, struct fs_error *err);

#define FS_JOB_TEXT(job, ...) (fs_arena_printf(&(job)->arena, __VA_ARGS__) ?: "")
void fs_job_remark(struct fs_repair_job *job, struct fs_remark remark);
#define FS_JOB_SAY(job, ...) \
	fs_job_remark(job, (struct fs_remark){ .text = FS_JOB_TEXT(job, __VA_ARGS__) })
#define FS_JOB_RISK(job, which, ...)                                            \
	fs_job_remark(job, (struct fs_remark){ FS_REMARK_RISK, .risk = (which), \
					       .text = FS_JOB_TEXT(job, __VA_ARGS__) })
/* Whether there is a risk that was not allowed. That is then the outcome. */
bool fs_job_refuses(struct fs_repair_job *job);
/* Says so, if the link or its cable has been repaired before. */
void fs_job_tell_repeat(struct fs_repair_job *job);

/* The link: link.c. */

/* Opens the connection if need be, and replaces the fabric. Fails if the store is another's. */
int fs_job_sweep(struct fs_repair_job *job, uint32_t content, struct fs_error *err);
int fs_job_refuse_planes(const struct fs_repair_job *job, struct fs_error *err);
/* By the record alone, since an isolated host is not in the fabric. -ENOENT if none is named. */
int fs_job_find_repair(struct fs_repair_job *job, struct fs_error *err);
/*
 * Sets the ends, of which the first is a switch's if either is, and the number of any repair that
 * is not closed. `port` is the first end. The far end is today's, whatever the repair has.
 */
int fs_job_find_link(struct fs_repair_job *job, const struct fs_port **port, struct fs_error *err);
/* Takes the ends from the fabric as it is now. A far end that it lacks stays as it was. */
void fs_job_take_ends(struct fs_repair_job *job, const struct fs_port *port);
/* Reads the modules at the ends that the fabric has, for their serial numbers. */
int fs_job_read_cables(struct fs_repair_job *job, struct fs_error *err);

/* What is wrong with the link: faults.c. */

/* The site's settings and plans. */
int fs_job_load_rules(struct fs_repair_job *job, struct fs_error *err);
/* FS_KIND_COUNT unless the place is an end of the job's link. */
enum fs_kind fs_job_kind_at(struct fs_repair_job *job, const struct fs_finding *finding,
			    const struct fs_place *place);
/* Adds the faults of the verdict and of the record to the job's, and makes the worst its task. */
void fs_job_take_faults(struct fs_repair_job *job, const struct fs_verdict *verdict);
/* Does so for all that the ends have counted since their last pass. It also chooses the plan. */
int fs_job_judge_lifetime(struct fs_repair_job *job, struct fs_error *err);
/* Reads the link, and does that. A failure is only a remark. */
void fs_job_find_faults(struct fs_repair_job *job, const struct fs_port *port);
/* Members of a record's details. */
void fs_job_faults_json(struct fs_json *json, struct fs_repair_job *job);

/* What isolating would do: risks.c. */

/*
 * The shortest directed route to the port's switch. Returns 1 if it keeps off the port's own link,
 * 0 if there is no such route, or -errno if there is none at all.
 */
int fs_job_find_way(struct fs_repair_job *job, const struct fs_port *port, struct fs_port_way *way,
		    struct fs_error *err);
int fs_job_weigh_risks(struct fs_repair_job *job, const struct fs_port *port, bool has_way_back,
		       struct fs_error *err);
