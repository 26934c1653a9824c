/* A job's life, its remarks, and the records that it writes. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "repair/private.h"
#include "util/array.h"

enum { LOCK_WAIT_S = 120, LOCK_POLL_US = 100 * 1000, LOCK_MODE = 0600 };

const char *const fs_risk_names[FS_RISKS] = {
	[FS_RISK_HOSTS] = "hosts",	     [FS_RISK_MANAGER] = "manager",
	[FS_RISK_WAY_BACK] = "way-back",     [FS_RISK_UNSURE] = "unsure",
	[FS_RISK_UNRECORDED] = "unrecorded",
};

/*
 * Two links may each be safe to take out, and not both. So the lock is held from before the sweep
 * until the Set is confirmed. The kernel drops it when the process ends, however it ends.
 */
static int lock(struct fs_repair_job *job, struct fs_error *err)
{
	const char *path = FS_JOB_TEXT(job, "%s/" FS_REPAIR_LOCK, job->state_dir);

	if (job->arena.failed)
		return fs_fail_memory(err);
	job->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, LOCK_MODE);
	if (job->lock_fd < 0)
		return fs_fail_errno(err, "cannot open %s", path);
	job->is_locked = true;
	for (unsigned polls = 0; flock(job->lock_fd, LOCK_EX | LOCK_NB); polls++) {
		if (errno != EWOULDBLOCK)
			return fs_fail_errno(err, "cannot lock %s", path);
		if (polls == LOCK_WAIT_S * 1000000 / LOCK_POLL_US)
			return fs_fail(
				err, -EBUSY,
				"another `fabscope repair` has held %s for %d s; nothing was "
				"changed",
				path, LOCK_WAIT_S);
		if (!polls && job->source->warn)
			job->source->warn("waiting for another `fabscope repair` to finish");
		usleep(LOCK_POLL_US);
	}
	return 0;
}

void fs_job_unlock(struct fs_repair_job *job)
{
	if (job->is_locked)
		close(job->lock_fd);
	job->is_locked = false;
}

static int open_to_write(struct fs_repair_job *job, struct fs_error *err)
{
	int status =
		job->recorder ? 0 : fs_store_open_recorder(&job->recorder, job->state_dir, err);

	status = status ?: lock(job, err);
	return status ?: fs_store_repairs(job->recorder, &job->repairs, 0, err);
}

int fs_job_open_record(struct fs_repair_job *job, bool to_write, struct fs_error *err)
{
	if (!fs_may_hold_store(job->state_dir))
		return 0;
	return to_write ? open_to_write(job, err)
			: fs_repairs_load(&job->repairs, job->state_dir, 0, err);
}

int fs_job_make_record(struct fs_repair_job *job, struct fs_error *err)
{
	if (job->recorder)
		return 0;
	int status = open_to_write(job, err);

	/* The sweep was made without the lock, so it does not show what another has done. */
	if (!status && job->repairs.count)
		return fs_fail(err, -EBUSY,
			       "another `fabscope repair` began meanwhile; nothing was changed, so "
			       "run this again");
	if (!status)
		FS_JOB_SAY(job, "%s held no history, so a new store was made there.",
			   job->state_dir);
	return status;
}

static int64_t oldest_needed_record(const struct fs_repairs *repairs)
{
	fs_for_each_repair(repair, repairs)
		if (fs_repair_is_active(repair))
			return repair->first_record;
	return INT64_MAX;
}

static struct fs_repeat repeat_of(const struct fs_repair_job *job)
{
	const struct fs_repair *repair = fs_job_repair(job);
	struct fs_repair link = repair ? *repair : (struct fs_repair){ 0 };

	for (int side = 0; side < 2; side++) {
		link.ends[side] = job->ends[side];
		fs_repair_add_serial(&link, job->ends[side].cable_serial);
	}
	return fs_repairs_repeat(&job->repairs, &link);
}

void fs_job_tell_repeat(struct fs_repair_job *job)
{
	struct fs_repeat repeat = repeat_of(job);

	if (repeat.last)
		FS_JOB_SAY(job, "This is %s.", fs_repeat_words(&job->arena, &repeat));
}

static void write_details(struct fs_out *out, struct fs_repair_job *job,
			  const struct fs_repeat *repeat, const struct fs_old_counts *old)
{
	struct fs_json json = { .out = out };
	unsigned taken = 0;

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "repair", job->number);
	fs_json_string(&json, "user", job->user);
	if (*job->note)
		fs_json_string(&json, "note", job->note);
	fs_json_uint(&json, "port_repairs", repeat->at_port);
	fs_json_uint(&json, "cable_repairs", repeat->of_cable);
	for (uint32_t i = 0; i < job->remark_count; i++)
		if (job->remarks[i].type == FS_REMARK_RISK)
			taken |= FS_BIT(job->remarks[i].risk);
	fs_json_array(&json, "allowed");
	for (enum fs_risk risk = 0; risk < FS_RISKS; risk++)
		if (taken & FS_BIT(risk))
			fs_json_string(&json, NULL, fs_risk_names[risk]);
	fs_json_end(&json);
	if (!old)
		fs_job_faults_json(&json, job);
	for (int side = 0; old && side < 2; side++)
		fs_old_counts_json(&json, side, &old[side], job->f.technology);
	fs_json_end(&json);
	if (!out->error)
		out->used--; /* the line end */
}

int fs_job_record(struct fs_repair_job *job, enum fs_event_kind kind, const char *what,
		  const struct fs_old_counts *old, struct fs_error *err)
{
	struct fs_out details = fs_out_open(FS_OUT_MEMORY);
	struct fs_repeat repeat = repeat_of(job);

	job->number = job->number ?: job->repairs.last_number + 1;
	write_details(&details, job, &repeat, old);
	struct fs_event step = {
		.kind = fs_event_kinds[kind].name,
		.summary = FS_JOB_TEXT(job, "%s %s (repair %" PRIu64 "%s, by %s%s%s)",
				       fs_repair_link_name(&job->arena, job->ends), what,
				       job->number, repeat.last ? ", a repeat" : "", job->user,
				       *job->note ? ": " : "", job->note),
		.key = job->note,
		.details = fs_out_string(&details),
		.places = job->ends,
		.place_count = job->ends[1].guid ? 2 : 1,
	};
	int status = job->arena.failed || details.error
			     ? fs_fail_memory(err)
			     : fs_store_add_record(job->recorder, &step,
						   oldest_needed_record(&job->repairs), err);

	fs_out_close(&details);
	return status ?: fs_store_repairs(job->recorder, &job->repairs, 0, err);
}

void fs_job_remark(struct fs_repair_job *job, struct fs_remark remark)
{
	struct fs_remark *added = FS_APPEND(job->remarks, job->remark_count);

	if (added)
		*added = remark;
	job->arena.failed |= !added;
}

bool fs_job_refuses(struct fs_repair_job *job)
{
	for (uint32_t i = 0; i < job->remark_count; i++)
		if (job->remarks[i].type == FS_REMARK_RISK &&
		    !(job->allowed & FS_BIT(job->remarks[i].risk)))
			job->outcome = FS_OUTCOME_REFUSED;
	return job->outcome == FS_OUTCOME_REFUSED;
}

void fs_repair_job_free(struct fs_repair_job *job)
{
	fs_job_unlock(job);
	fs_store_close(job->recorder);
	if (job->live.mad)
		fs_source_close(job->source, &job->live);
	fs_fabric_free(&job->f);
	fs_fabric_free(&job->memory);
	fs_expectation_free(&job->expectation);
	fs_settings_free(&job->settings);
	fs_repairs_free(&job->repairs);
	free(job->remarks);
	fs_arena_free(&job->arena);
}
