#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "explain/explain.h"
#include "source/load.h"
#include "util/array.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope explain [OPTION...] [LOG...]\n"
	"Tells why a job failed, from its logs and perfmgr's history. A LOG may also be\n"
	"a kernel's or OpenSM's, or saved output of sacct -P.\n"
	"Exit: 0 not the fabric, 1 undecided, 2 the fabric, 3 nothing to go by.\n\n"
	"      --job ID              ask Slurm for the job's hosts, times and log\n"
	"      --hosts LIST          the job's hosts, such as 'gpu[001-064]'\n"
	"      --fabric FILE         a snapshot or dump, where there is no perfmgr\n"
	"      --instance NAME       as --state-dir, for fabscope-perfmgr@NAME\n"
	"      --resolve             look up the names of the addresses in a log\n"
	"  -v, --verbose             show all suspects, events and findings\n"
	"      --json                print JSON\n"
	"  -c, --config FILE         limits and silences, as for check\n";

enum {
	OPTION_JOB = 0x100,
	OPTION_HOSTS,
	OPTION_FABRIC,
	OPTION_INSTANCE,
	OPTION_RESOLVE,
	OPTION_JSON,
};

static const struct option options[] = {
	{ "job", required_argument, NULL, OPTION_JOB },
	{ "hosts", required_argument, NULL, OPTION_HOSTS },
	{ "fabric", required_argument, NULL, OPTION_FABRIC },
	{ "instance", required_argument, NULL, OPTION_INSTANCE },
	{ "resolve", no_argument, NULL, OPTION_RESOLVE },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "config", required_argument, NULL, 'c' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":vc:h", options, &fs_source_options,
					     FS_OPTIONS_NAMES | FS_OPTIONS_HISTORY |
						     FS_OPTIONS_SUBNET };

struct request {
	const char *job_id, *hosts;
	char **files;
	uint32_t file_count;
	bool resolve, json, help;
	struct fs_findings_style style;
	struct fs_daemon_files daemon;

	struct fs_slurm_job job;
	struct fs_log log;
	struct fs_explanation x;
};

static bool take_option(struct request *r, int option, char **argv)
{
	switch (option) {
	case OPTION_JOB:
		r->job_id = optarg;
		return true;
	case OPTION_HOSTS:
		r->hosts = fs_plain_spaces(optarg);
		return true;
	case OPTION_FABRIC:
		if (!FS_APPEND(r->files, r->file_count))
			return fs_cli_refuse("out of memory");
		r->files[r->file_count - 1] = optarg;
		return true;
	case OPTION_INSTANCE:
		return fs_source_instance(&r->x.source, optarg);
	case OPTION_RESOLVE:
		return r->resolve = true;
	case OPTION_JSON:
		return r->json = true;
	case 'c':
		r->x.examination.config = optarg;
		return true;
	case 'v':
		return r->style.all = true;
	case 'h':
		return r->help = true;
	default:
		return fs_source_option(&r->x.source, option, argv);
	}
}

/* A daemon's store is used without being named, if there is one. The live fabric never is. */
static bool choose_fabric(struct request *r)
{
	struct fs_source *source = &r->x.source;
	bool is_named = source->state_dir;

	if (r->file_count)
		return !is_named || fs_cli_refuse("--fabric is for a site without perfmgr's "
						  "history; give only one of them");
	source->state_dir = fs_cli_state_dir(&r->daemon, source->state_dir, NULL);
	if (!source->state_dir)
		return false;
	if (!is_named && !fs_may_hold_store(source->state_dir))
		source->state_dir = NULL;
	return true;
}

/* Returns 1 if it is a fabric's file, as the later ones of `--fabric FILE...` are. */
static int take_as_fabric(struct request *r, const char *path, struct fs_error *err)
{
	struct fs_site site = { 0 };
	int status = r->file_count && strcmp(path, "-") != 0 ? fs_load_site(&site, &path, 1, err)
							     : -EINVAL;

	fs_site_free(&site);
	if (status)
		return status == -ENOMEM ? status : 0;
	if (!FS_APPEND(r->files, r->file_count))
		return fs_fail_memory(err);
	r->files[r->file_count - 1] = (char *)path;
	return 1;
}

static int read_log(struct request *r, const char *path, struct fs_error *err)
{
	struct fs_explanation *x = &r->x;
	uint64_t known_lines = r->log.known_lines;
	uint32_t first = r->log.count;
	int status = fs_log_read(&r->log, path, err);
	struct stat file;

	if (!status && r->log.known_lines == known_lines) {
		status = take_as_fabric(r, path, err);
		if (status)
			return FS_MIN(status, 0);
		x->unknown_log = x->unknown_log ?: path;
		x->unknown_log_count++;
	}
	if (status)
		return status;
	x->log_count++;
	while (first < r->log.count && fs_entry_is_of_system(&r->log.entries[first]))
		first++;
	if (first < r->log.count && !stat(path, &file) && S_ISREG(file.st_mode))
		x->written_ms =
			FS_MAX(x->written_ms, (file.st_mtim.tv_sec + 1) * INT64_C(1000) - 1);
	return 0;
}

/* The job's owner chose the path. A pipe would hang us, and a device would never end. */
static int read_owners_file(struct request *r, const char *path, struct fs_error *err)
{
	struct stat file;

	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return fs_fail(err, -EINVAL, "%s is not a regular file", path);
	return read_log(r, path, err);
}

static int read_job_output(struct request *r, struct fs_error *err)
{
	int status = 0;

	if (!r->job.outputs[0] && r->job.state && !strcmp(r->job.state, "COMPLETED"))
		return 0;
	if (!r->job.outputs[0])
		return fs_fail(
			err, -ENOENT,
			"Slurm does not say where job %s wrote its output: give that file as LOG",
			r->job.id);
	for (size_t i = 0; !status && i < FS_COUNT(r->job.outputs) && r->job.outputs[i]; i++)
		status = read_owners_file(r, r->job.outputs[i], err);
	return status ? fs_fail_context(err, status, "the output of job %s (give another as LOG)",
					r->job.id)
		      : 0;
}

static int read_inputs(struct request *r, char **paths, int count, struct fs_error *err)
{
	int status = 0;

	for (int i = 0; !status && i < count; i++) {
		if (!fs_slurm_is_saved_output(paths[i]))
			status = read_log(r, paths[i], err);
		else if (r->job.id)
			status = fs_fail(err, -EINVAL,
					 "%s is a second record of a job; give only one", paths[i]);
		else
			status = fs_slurm_job_read(&r->job, paths[i], r->job_id, err);
	}
	if (!status && r->job_id && !r->job.id)
		status = fs_slurm_job_ask(&r->job, r->job_id, err);
	if (!status && r->job.id && !r->x.log_count)
		status = read_job_output(r, err);
	status = status ?: fs_log_finish(&r->log, r->resolve, err);
	if (!status && r->x.log_count && !r->log.known_lines && !r->job.state)
		return fs_fail(err, -ENODATA,
			       "%s has no line that fabscope knows%s; fabscope-explain(1) lists "
			       "what it reads",
			       r->x.unknown_log,
			       r->x.log_count > 1 ? ", nor have the other logs" : "");
	if (!status && !r->x.log_count && !r->job.id && !r->hosts)
		return fs_fail(err, -EINVAL,
			       "explain needs a log, --job, or --hosts with -b and -e");
	return status;
}

/* What the user says of the job goes before what Slurm does. */
static int describe_job(struct request *r, struct fs_error *err)
{
	struct fs_explanation *x = &r->x;
	struct fs_period period;
	int status = fs_period_parse(&period, x->source.begin, x->source.end, fs_wall_ms(), err);

	if (status)
		return status;
	x->source.begin = x->source.end = NULL;
	x->files = r->files;
	x->file_count = r->file_count;
	x->log = &r->log;
	x->job = r->job;
	x->job.hosts = r->hosts ?: x->job.hosts;
	x->job.begin_ms = period.begin_ms ?: x->job.begin_ms;
	x->job.end_ms = period.end_ms ?: x->job.end_ms;
	x->source.subnet.subject = x->job.hosts;
	return fs_source_choose_store(&x->source, x->files, x->file_count, err);
}

static int print(const struct request *r)
{
	static const int exits[] = {
		[FS_CAUSE_UNDECIDED] = FS_WARNING, [FS_CAUSE_FABRIC] = FS_CRITICAL
	};
	struct fs_out out = fs_out_open(STDOUT_FILENO);

	if (r->json)
		fs_explanation_json(&out, &r->x);
	else
		fs_explanation_text(&out, &r->x, r->style);
	if (r->x.traffic.job && r->x.traffic.names->arena.failed)
		return fs_cli_finish(&out, fs_cli_error("out of memory"));
	return fs_cli_finish(&out, exits[r->x.cause]);
}

static int serve(struct request *r, int argc, char **argv)
{
	struct fs_error err;

	for (int option; !r->help && (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;)
		if (!take_option(r, option, argv))
			return FS_EXIT_UNKNOWN;
	if (r->help)
		return fs_source_help(help, &syntax);
	if (!choose_fabric(r))
		return FS_EXIT_UNKNOWN;
	if (read_inputs(r, argv + optind, argc - optind, &err) || describe_job(r, &err) ||
	    fs_explain(&r->x, &err))
		return fs_cli_fail(&err);
	return print(r);
}

static int run(int argc, char **argv)
{
	struct request r = { .x.source = FS_CLI_SOURCE,
			     .style = { fs_cli_colour(), .columns = fs_cli_columns() } };
	int status = serve(&r, argc, argv);

	fs_explanation_free(&r.x);
	fs_log_free(&r.log);
	fs_slurm_job_free(&r.job);
	free(r.files);
	return status;
}

const struct fs_command fs_command_explain = { "explain", NULL, "Tell why a job failed", 69, run };
