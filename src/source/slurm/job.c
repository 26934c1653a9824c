/* Picks one job from the records, and makes its values plain. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "source/slurm/records.h"
#include "util/hostlist.h"
#include "util/scan.h"
#include "util/when.h"

#define NO_ARRAY_TASK 4294967294u /* what Slurm puts for %a outside an array */

enum {
	WIDEST_NUMBER = 10,   /* Slurm pads a number in a file's name to no more */
	MAX_COMPONENTS = 128, /* of a heterogeneous job, by Slurm's own limit */
};

static bool scan_number(const char **at, uint64_t *number)
{
	return isdigit((unsigned char)**at) && fs_scan_decimal(at, number) && *number <= UINT32_MAX;
}

bool fs_slurm_id_parse(struct fs_slurm_id *id, const char *text)
{
	const char *at = fs_skip_blanks(text);

	*id = (struct fs_slurm_id){ 0 };
	if (!scan_number(&at, &id->job) || !id->job)
		return false;
	if (*at == '_' || *at == '+') {
		id->joint = *at++;
		if (!scan_number(&at, &id->part))
			return false;
	}
	if (*at == '.') {
		size_t length = strspn(++at, "0123456789+abcdefghijklmnopqrstuvwxyz");

		if (!length || length >= sizeof(id->step))
			return false;
		memcpy(id->step, at, length);
		at += length;
	}
	return !*fs_skip_blanks(at);
}

int fs_slurm_id_take(struct fs_slurm_id *id, const char *typed, struct fs_error *err)
{
	if (fs_slurm_id_parse(id, typed))
		return 0;
	return fs_fail(err, -EINVAL,
		       "'%s' is no job ID: give one such as 123, 123_4 for a task of an array, "
		       "123+1 for a component, or 123.0 for a step",
		       typed);
}

struct fs_slurm_id_name fs_slurm_id_name(const struct fs_slurm_id *id)
{
	struct fs_slurm_id_name name;
	char part[16] = "";

	if (id->joint)
		snprintf(part, sizeof(part), "%c%u", id->joint, (unsigned)id->part);
	snprintf(name.text, sizeof(name.text), "%u%s%s%s", (unsigned)id->job, part,
		 *id->step ? "." : "", id->step);
	return name;
}

/* A record with its ID in sacct's form, and the plain number that it also has, or 0. */
struct entry {
	const struct fs_slurm_record *record;
	struct fs_slurm_id id;
	uint64_t raw;
};

static void take_part(struct entry *e, char joint, const char *whole, const char *part)
{
	uint64_t job, number;

	if (whole && part && fs_parse_number(whole, UINT32_MAX, &job) &&
	    fs_parse_number(part, UINT32_MAX, &number))
		e->id = (struct fs_slurm_id){ .job = job, .joint = joint, .part = number };
}

/* False for what is no single job, such as the tasks of an array that still wait: "7_[2-9]". */
static bool entry_of(struct entry *e, const struct fs_slurm_record *record)
{
	const char *const *fields = record->fields;
	const char *id = fields[FS_SLURM_ID] ?: fields[FS_SLURM_RAW_ID];
	struct fs_slurm_id raw;

	*e = (struct entry){ .record = record };
	if (!id || !fs_slurm_id_parse(&e->id, id))
		return false;
	if (fs_slurm_id_parse(&raw, fields[FS_SLURM_RAW_ID] ?: id) && !raw.joint)
		e->raw = raw.job;
	take_part(e, '_', fields[FS_SLURM_ARRAY_ID], fields[FS_SLURM_ARRAY_TASK]);
	take_part(e, '+', fields[FS_SLURM_HET_ID], fields[FS_SLURM_HET_OFFSET]);
	return true;
}

static bool same_part(const struct fs_slurm_id *a, const struct fs_slurm_id *b)
{
	return a->job == b->job && a->joint == b->joint && a->part == b->part;
}

/* Steps aside. */
static bool belongs_to(const struct entry *e, const struct fs_slurm_id *id)
{
	if (!id)
		return true;
	return id->joint ? same_part(&e->id, id) : e->id.job == id->job || e->raw == id->job;
}

struct choice {
	struct entry parts[MAX_COMPONENTS]; /* the job, or its components; or the step of each */
	unsigned count;
	struct entry whole; /* the job's first record that is no step: it names the files */
	const char *step_state;
};

static bool is_state(const char *text, const char *state)
{
	return text && fs_scan_words(&text, state);
}

static bool has_ended(const char *state)
{
	static const char *const states[] = { "RUNNING", "PENDING", "SUSPENDED", "CONFIGURING",
					      "STOPPED" };

	for (size_t i = 0; i < FS_COUNT(states); i++)
		if (is_state(state, states[i]))
			return false;
	return true;
}

/* Of a job that was requeued, the run that was cut short matters until the next has ended. */
static bool replaces(const struct entry *later, const struct entry *earlier)
{
	const char *before = earlier->record->fields[FS_SLURM_STATE];
	const char *const *fields = later->record->fields;

	if (fields[FS_SLURM_HOSTS] && has_ended(fields[FS_SLURM_STATE]))
		return true;
	return !is_state(before, "REQUEUE") && !is_state(before, "NODE_FAIL") &&
	       !is_state(before, "PREEMPTED");
}

static int add_part(struct choice *c, const struct entry *e, const char *source,
		    struct fs_error *err)
{
	const struct fs_slurm_id *first = &c->parts[0].id;

	for (unsigned i = 0; i < c->count; i++) {
		if (same_part(&c->parts[i].id, &e->id)) {
			if (replaces(e, &c->parts[i]))
				c->parts[i] = *e;
			return 0;
		}
	}
	if (c->count && (e->id.joint != '+' || e->id.job != first->job))
		return fs_fail(err, -EINVAL,
			       "%s has several jobs, such as %s and %s: name one with --job",
			       source, fs_slurm_id_name(first).text, fs_slurm_id_name(&e->id).text);
	if (c->count == MAX_COMPONENTS)
		return fs_fail(err, -E2BIG, "%s:%lu: a job has at most %d components", source,
			       e->record->line, MAX_COMPONENTS);
	c->parts[c->count++] = *e;
	return 0;
}

static int choose(struct choice *c, const struct fs_slurm_records *records,
		  const struct fs_slurm_id *id, const char *source, struct fs_error *err)
{
	for (uint32_t i = 0; i < records->count; i++) {
		const char *state = records->list[i].fields[FS_SLURM_STATE];
		struct entry e;

		if (!entry_of(&e, &records->list[i]) || !belongs_to(&e, id))
			continue;
		if (!*e.id.step && (!c->whole.record || same_part(&c->whole.id, &e.id))) {
			c->whole = e;
			c->step_state = NULL;
		}
		if (*e.id.step && (is_state(state, "OUT_OF_ME") || is_state(state, "NODE_FAIL")))
			c->step_state = state;
		int status =
			strcmp(e.id.step, id ? id->step : "") ? 0 : add_part(c, &e, source, err);

		if (status)
			return status;
	}
	if (!c->count)
		return fs_fail(err, -ESRCH, "%s has no job%s%s", source, id ? " " : "",
			       id ? fs_slurm_id_name(id).text : "");
	return 0;
}

/* "CANCELLED by 1000" is CANCELLED. Without -P, sacct cuts a state short and adds a '+'. */
static const char *plain_state(struct fs_arena *arena, const char *text)
{
	if (!text)
		return NULL;
	char *state = fs_arena_strndup(arena, text, strcspn(text, " +"));

	for (char *at = state; at && *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return is_state(state, "OUT_OF_ME") ? "OUT_OF_MEMORY" : state;
}

/* Slurm's own form, or seconds since 1970. A date with slashes could be in either order. */
static int take_time(int64_t *ms, const struct fs_slurm_record *record, enum fs_slurm_field field,
		     const char *source, struct fs_error *err)
{
	const char *text = record->fields[field];
	struct timespec moment;
	uint64_t seconds;

	*ms = 0;
	if (!text)
		return 0;
	if (fs_parse_number(text, UINT32_MAX, &seconds))
		*ms = (int64_t)seconds * 1000;
	else if (strchr(text, ':') && !strchr(text, '/') && fs_moment_parse(text, 0, 0, &moment))
		*ms = (int64_t)moment.tv_sec * 1000;
	else
		return fs_fail(
			err, -EINVAL,
			"%s:%lu: '%s' is no time such as 2026-07-04T14:40:00: save the output "
			"as it is, with SLURM_TIME_FORMAT unset",
			source, record->line, text);
	return 0;
}

static int take_times(struct fs_slurm_job *job, const struct choice *c, const char *source,
		      struct fs_error *err)
{
	bool runs = false;

	for (unsigned i = 0; i < c->count; i++) {
		const struct fs_slurm_record *record = c->parts[i].record;
		int64_t begin_ms, end_ms;

		if (take_time(&begin_ms, record, FS_SLURM_BEGIN, source, err) ||
		    take_time(&end_ms, record, FS_SLURM_END, source, err))
			return -EINVAL;
		if (begin_ms && (!job->begin_ms || begin_ms < job->begin_ms))
			job->begin_ms = begin_ms;
		job->end_ms = FS_MAX(job->end_ms, end_ms);
		runs |= !has_ended(record->fields[FS_SLURM_STATE]);
	}
	if (runs) /* scontrol gives its time limit as its end */
		job->end_ms = 0;
	return 0;
}

static int take_hosts(struct fs_slurm_job *job, const struct choice *c, const char *source,
		      struct fs_error *err)
{
	struct fs_hostlist names = { 0 };
	int status = 0;

	for (unsigned i = 0; !status && i < c->count; i++) {
		const struct fs_slurm_record *record = c->parts[i].record;
		const char *hosts = record->fields[FS_SLURM_HOSTS];

		if (!hosts)
			status = fs_fail(err, -ENODATA, "job %s has no hosts: it has not started",
					 fs_slurm_id_name(&c->parts[i].id).text);
		else if (hosts[strlen(hosts) - 1] == '+')
			status = fs_fail(err, -EINVAL,
					 "the list of hosts is cut short: run sacct with -P");
		else
			status = fs_hostlist_expand(&names, hosts, err);
		if (status)
			fs_fail_context(err, status, "%s:%lu", source, record->line);
		else
			job->hosts = fs_arena_printf(&job->arena, "%s%s%s", job->hosts ?: "",
						     job->hosts ? "," : "", hosts);
	}
	if (!status && !names.count)
		status = fs_fail(err, -EINVAL, "%s: the list of hosts is empty", source);
	fs_hostlist_free(&names);
	return status;
}

/* What "%<letter>" stands for in a batch job's file name (see sbatch(1)); NULL if unknown. */
static const char *pattern_value(struct fs_arena *arena, const struct entry *e, char letter,
				 int width)
{
	const char *const *fields = e->record->fields;
	const char *user = fields[FS_SLURM_USER], *hosts = fields[FS_SLURM_HOSTS];
	const char *host = fields[FS_SLURM_BATCH_HOST];
	bool in_array = e->id.joint == '_';
	struct fs_hostlist names = { 0 };
	struct fs_error ignored;

	switch (letter) {
	case '%':
		return "%";
	case 'A':
		return fs_arena_printf(arena, "%0*" PRIu64, width, e->id.job);
	case 'a':
		return fs_arena_printf(arena, "%0*" PRIu64, width,
				       in_array ? e->id.part : NO_ARRAY_TASK);
	case 'J':
	case 'j':
		return e->raw ? fs_arena_printf(arena, "%0*" PRIu64, width, e->raw) : NULL;
	case 'n':
	case 't':
		return fs_arena_printf(arena, "%0*d", width, 0);
	case 's':
		return "batch";
	case 'u': /* scontrol prints "name(1000)" */
		return user ? fs_arena_strndup(arena, user, strcspn(user, "(")) : NULL;
	case 'x':
		return fields[FS_SLURM_NAME];
	case 'N':
		if (!host && hosts && !fs_hostlist_expand(&names, hosts, &ignored) && names.count)
			host = fs_arena_strdup(arena, names.names[0]);
		fs_hostlist_free(&names);
		return host;
	default:
		return NULL;
	}
}

/* NULL if the job has no such file, or if its name cannot be told. */
static const char *output_path(struct fs_arena *arena, const struct entry *e, const char *pattern)
{
	const char *folder = e->record->fields[FS_SLURM_FOLDER];
	char path[PATH_MAX];
	size_t used = 0;

	if (!pattern || !strcmp(pattern, "/dev/null") || (*pattern != '/' && !folder))
		return NULL;
	if (*pattern != '/')
		used = snprintf(path, sizeof(path), "%s/", folder);
	bool is_literal = strchr(pattern, '\\'); /* a backslash turns all patterns off */

	for (const char *at = pattern; *at && used < sizeof(path); at++) {
		const char *piece = (char[]){ *at, '\0' };
		uint64_t width = 0;

		if (*at == '\\')
			continue;
		if (*at == '%' && at[1] && !is_literal) {
			at++;
			scan_number(&at, &width);
			piece = pattern_value(arena, e, *at, (int)FS_MIN(width, WIDEST_NUMBER));
		}
		if (!piece)
			return NULL;
		used += snprintf(path + used, sizeof(path) - used, "%s", piece);
	}
	return used < sizeof(path) ? fs_arena_strndup(arena, path, used) : NULL;
}

static bool is_regular_file(const char *path)
{
	struct stat about;

	return !stat(path, &about) && S_ISREG(about.st_mode);
}

static void take_outputs(struct fs_slurm_job *job, const struct entry *e, bool look)
{
	const char *const *fields = e->record->fields;
	const char *out = output_path(&job->arena, e, fields[FS_SLURM_STDOUT]);
	const char *errors = output_path(&job->arena, e, fields[FS_SLURM_STDERR]);

	if (!fields[FS_SLURM_STDOUT] && look) {
		out = output_path(&job->arena, e,
				  e->id.joint == '_' ? "slurm-%A_%a.out" : "slurm-%j.out");
		if (out && !is_regular_file(out))
			out = NULL;
	}
	job->outputs[0] = out ?: errors;
	job->outputs[1] = out && errors && strcmp(out, errors) != 0 ? errors : NULL;
}

static const char *copy_of(struct fs_slurm_job *job, const char *text)
{
	return text ? fs_arena_strdup(&job->arena, text) : NULL;
}

/* A job is only FAILED when its script fails; its steps know whether memory or a host was why. */
static const char *state_of(const struct choice *c)
{
	const char *state = c->parts[0].record->fields[FS_SLURM_STATE];

	for (unsigned i = 1; i < c->count && is_state(state, "COMPLETED"); i++)
		state = c->parts[i].record->fields[FS_SLURM_STATE];
	return is_state(state, "FAILED") && c->step_state && !*c->parts[0].id.step ? c->step_state
										   : state;
}

int fs_slurm_job_fill(struct fs_slurm_job *job, const struct fs_slurm_records *records,
		      const struct fs_slurm_id *id, const char *source, bool look,
		      struct fs_error *err)
{
	struct choice c = { 0 };
	int status = choose(&c, records, id, source, err);

	if (status)
		return status;
	if (!job->hosts) {
		struct fs_slurm_id whole = c.parts[0].id;

		if (c.count > 1)
			whole.joint = 0;
		job->id = copy_of(job, fs_slurm_id_name(&whole).text);
		job->state = plain_state(&job->arena, state_of(&c));
		status = take_hosts(job, &c, source, err) ?: take_times(job, &c, source, err);
	}
	const struct entry *named = c.whole.record ? &c.whole : &c.parts[0];

	if (!job->name)
		job->name = copy_of(job, named->record->fields[FS_SLURM_NAME]);
	for (unsigned i = 0; i < c.count && !job->failed_node; i++)
		job->failed_node = copy_of(job, c.parts[i].record->fields[FS_SLURM_FAILED_NODE]);
	if (!job->outputs[0])
		take_outputs(job, named, look);
	return job->arena.failed ? fs_fail_memory(err) : status;
}

bool fs_slurm_is_saved_output(const char *path)
{
	struct fs_slurm_records records = { 0 };
	struct fs_error ignored;
	struct fs_input in;

	if (!is_regular_file(path) || fs_input_open(&in, path, &ignored))
		return false;
	fs_slurm_records_read(&records, &in, &ignored);
	bool is_saved = records.recognised && !records.in_log;

	fs_slurm_records_free(&records);
	fs_input_close(&in);
	return is_saved;
}

int fs_slurm_job_read_input(struct fs_slurm_job *job, struct fs_input *in, const char *id,
			    struct fs_error *err)
{
	struct fs_slurm_records records = { 0 };
	struct fs_slurm_id wanted;

	*job = (struct fs_slurm_job){ 0 };
	int status = id ? fs_slurm_id_take(&wanted, id, err) : 0;

	status = status ?: fs_slurm_records_read(&records, in, err);
	if (!status && (!records.recognised || records.in_log))
		status = fs_fail_at(err, in, -EINVAL,
				    "this is not the output of sacct with its header, nor of "
				    "scontrol show job");
	if (!status && records.lacks_hosts)
		status = fs_fail(err, -EINVAL,
				 "%s has no column NodeList: save the output of "
				 "sacct -P -j JOB -o JobID,JobName,State,Start,End,NodeList",
				 in->name);
	if (!status)
		status =
			fs_slurm_job_fill(job, &records, id ? &wanted : NULL, in->name, false, err);
	fs_slurm_records_free(&records);
	return status;
}

int fs_slurm_job_read(struct fs_slurm_job *job, const char *path, const char *id,
		      struct fs_error *err)
{
	struct fs_input in;

	*job = (struct fs_slurm_job){ 0 };
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	status = fs_slurm_job_read_input(job, &in, id, err);
	fs_input_close(&in);
	return status;
}

void fs_slurm_job_free(struct fs_slurm_job *job)
{
	fs_arena_free(&job->arena);
	*job = (struct fs_slurm_job){ 0 };
}
