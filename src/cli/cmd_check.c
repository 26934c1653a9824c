#include <stdlib.h>
#include <unistd.h>

#include "analysis/plan.h"
#include "analysis/shape.h"
#include "analysis/verdict.h"
#include "cli/check_live.h"
#include "cli/cli.h"
#include "util/array.h"

static const char help[] =
	"Usage: fabscope check [OPTION...] [FILE...]\n"
	"Tells what is wrong with the live fabric or with dumps of one, worst first.\n"
	"FILE is a snapshot (ours or opareport's), the output of ibnetdiscover, ibdiagnet,\n"
	"ibroute, iblinkinfo, ibqueryerrors or perfquery, an OpenSM dump or a name map;\n"
	"or a folder, an archive or -. Exit: 0 sound, 1 warning, 2 critical, 3 not checked.\n\n"
	"  -v, --verbose             show every finding with all its evidence\n"
	"      --json                print JSON\n"
	"  -c, --config FILE         limits, and findings to silence\n"
	"      --plan FILE           compare with a cabling plan; may be repeated\n"
	"      --plan-columns LIST   its columns: NAME,PORT,NAME,PORT\n"
	"      --host                check this machine's adapters only; needs no "
	"root\n" FS_HISTORY_HELP FS_SOURCE_HELP;

enum { OPTION_JSON = 0x100, OPTION_PLAN, OPTION_PLAN_COLUMNS, OPTION_HOST };

struct request {
	struct fs_source source;
	struct fs_findings_style style;
	bool json, host, help;
	const char *config, *plan_columns, **plans;
	uint32_t plan_count;
};

/* All that one run holds. */
struct job {
	struct fs_settings settings;
	struct fs_plan plan;
	struct fs_fabric fabric;
	struct fs_check check;
	struct fs_shape shape;
	struct fs_plan_result compared;
};

static bool parse(struct request *r, int argc, char **argv)
{
	static const struct option options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "config", required_argument, NULL, 'c' },
		{ "plan", required_argument, NULL, OPTION_PLAN },
		{ "plan-columns", required_argument, NULL, OPTION_PLAN_COLUMNS },
		{ "host", no_argument, NULL, OPTION_HOST },
		{ "help", no_argument, NULL, 'h' },
		FS_HISTORY_OPTIONS,
		FS_SOURCE_OPTIONS,
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, ":vc:hb:e:", options, NULL)) != -1;) {
		switch (option) {
		case 'v':
			r->style.all = true;
			break;
		case OPTION_JSON:
			r->json = true;
			break;
		case 'c':
			r->config = optarg;
			break;
		case OPTION_PLAN:
			if (!FS_APPEND(r->plans, r->plan_count))
				return !fs_cli_error("out of memory");
			r->plans[r->plan_count - 1] = optarg;
			break;
		case OPTION_PLAN_COLUMNS:
			r->plan_columns = optarg;
			break;
		case OPTION_HOST:
			r->host = true;
			break;
		case 'h':
			return r->help = true;
		default:
			if (!fs_source_option(&r->source, option, argv))
				return false;
		}
	}
	if (r->host && (optind < argc || r->plan_count || r->source.state_dir))
		return !fs_cli_error(
			"--host checks this machine alone: it takes no file, plan or history");
	return true;
}

static int examine(const struct request *r, struct job *job, char **files, size_t count,
		   struct fs_error *err)
{
	int status = 0;

	/* A bad plan should not wait for a sweep. */
	for (uint32_t i = 0; i < r->plan_count && !status; i++)
		status = fs_plan_load(&job->plan, r->plans[i], r->plan_columns, err);
	job->check = (struct fs_check){ &job->fabric, &job->settings };
	if (!status && (count || r->source.state_dir || r->source.begin || r->source.end))
		status = fs_source_load(&r->source, files, count, &job->fabric, err)
				 ?: fs_check_run(&job->check, err);
	else if (!status)
		status = fs_check_live(&r->source, &job->fabric, &job->check, err);
	if (status)
		return status;
	if (!(job->fabric.content & FS_HAS_TOPOLOGY) && !fs_check_has_readings(&job->fabric))
		return fs_fail(err, -ENODATA,
			       "%s: there is nothing to check without a topology; add one, such as "
			       "ibnetdiscover's",
			       count ? files[0] : "the input");
	if (fs_shape_find(&job->shape, &job->fabric, &job->check.tiers))
		return fs_fail_memory(err);
	if (!r->plan_count)
		return 0;
	status = fs_plan_compare(&job->compared, &job->plan, &job->fabric, err);
	if (!status)
		fs_plan_findings(&job->compared, &job->check);
	return status ?: fs_check_conclude(&job->check, err);
}

static int print(const struct request *r, const struct job *job)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_json json = { &out, 2 };
	bool has_shape = job->fabric.link_count;

	if (r->json) {
		fs_json_object(&json, NULL);
		fs_check_json(&json, &job->check);
		if (has_shape)
			fs_shape_json(&json, &job->shape);
		if (r->plan_count)
			fs_plan_json(&json, &job->compared);
		fs_json_end(&json);
	} else {
		fs_check_heading(&out, &job->check, r->style);
		if (has_shape)
			fs_shape_text(&out, &job->shape);
		if (r->plan_count)
			fs_plan_text(&out, &job->compared);
		fs_findings_text(&out, &job->check.findings, r->style);
	}
	return fs_cli_finish(&out, fs_findings_worst(&job->check.findings));
}

static int serve(const struct request *r, char **files, size_t count)
{
	struct job job = { 0 };
	struct fs_error err;
	int status;

	fs_settings_init(&job.settings);
	if (r->config && fs_settings_load(&job.settings, r->config, &err))
		status = fs_cli_fail(&err);
	else if (r->host)
		status = fs_check_this_host(&r->source, &job.settings, r->json, r->style);
	else
		status = examine(r, &job, files, count, &err) ? fs_cli_fail(&err) : print(r, &job);
	fs_plan_result_free(&job.compared);
	fs_shape_free(&job.shape);
	fs_check_free(&job.check);
	fs_fabric_free(&job.fabric);
	fs_plan_free(&job.plan);
	fs_settings_free(&job.settings);
	return status;
}

static int run(int argc, char **argv)
{
	struct request r = { .style.colour = fs_cli_colour() };
	int status = FS_EXIT_UNKNOWN;

	if (parse(&r, argc, argv))
		status = r.help ? fs_cli_help(help) : serve(&r, argv + optind, argc - optind);
	free(r.plans);
	return status;
}

const struct fs_command fs_command_check = { "check", NULL,
					     "Tell what is wrong, worst first, and what to do", 10,
					     run };
