/* What sacct and scontrol print, as one record for each job or step. Private to this folder. */
#pragma once

#include "source/slurm/job.h"

enum fs_slurm_field {
	FS_SLURM_ID,
	FS_SLURM_RAW_ID, /* a task of an array, or a component, also has a plain number */
	FS_SLURM_ARRAY_ID,
	FS_SLURM_ARRAY_TASK,
	FS_SLURM_HET_ID,
	FS_SLURM_HET_OFFSET,
	FS_SLURM_NAME,
	FS_SLURM_USER,
	FS_SLURM_STATE,
	FS_SLURM_HOSTS,
	FS_SLURM_BATCH_HOST,
	FS_SLURM_FAILED_NODE,
	FS_SLURM_BEGIN,
	FS_SLURM_END,
	FS_SLURM_FOLDER,
	FS_SLURM_STDOUT,
	FS_SLURM_STDERR,
	FS_SLURM_FIELD_COUNT,
};

enum { FS_SLURM_MAX_RECORDS = 1 << 20 };

struct fs_slurm_record {
	const char *fields[FS_SLURM_FIELD_COUNT]; /* NULL if absent, or "None" and the like */
	unsigned long line;
};

/* A zeroed struct is empty. */
struct fs_slurm_records {
	struct fs_slurm_record *list;
	uint32_t count;
	bool recognised;  /* it has sacct's header, or a job of scontrol's */
	bool in_log;	  /* other text follows that, as when a job prints its own description */
	bool lacks_hosts; /* sacct was not asked for them */
	struct fs_arena arena;
};

int fs_slurm_records_read(struct fs_slurm_records *records, struct fs_input *in,
			  struct fs_error *err);
void fs_slurm_records_free(struct fs_slurm_records *records);

struct fs_slurm_id {
	uint64_t job, part;
	char joint;    /* '_' before the task of an array, '+' before a component, or 0 */
	char step[16]; /* "0", "batch"; or empty */
};

struct fs_slurm_id_name {
	char text[48];
};
struct fs_slurm_id_name fs_slurm_id_name(const struct fs_slurm_id *id);

bool fs_slurm_id_parse(struct fs_slurm_id *id, const char *text);
/* The same for what a user typed. */
int fs_slurm_id_take(struct fs_slurm_id *id, const char *typed, struct fs_error *err);

/*
 * Fills what `job` still lacks from the records of `id`, which may be NULL if they are of one job.
 * `source` is for messages. Returns -ESRCH if there is no such record. With `look`, a job without
 * a known output file gets Slurm's default one, if that exists on this host.
 */
int fs_slurm_job_fill(struct fs_slurm_job *job, const struct fs_slurm_records *records,
		      const struct fs_slurm_id *id, const char *source, bool look,
		      struct fs_error *err);
