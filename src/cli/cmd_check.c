#include <stdlib.h>
#include <unistd.h>

#include "analysis/page.h"
#include "analysis/verdict.h"
#include "cli/check_live.h"
#include "cli/cli.h"
#include "source/load.h"
#include "util/array.h"
#include "util/atomic_file.h"

static const char help[] =
	"Usage: fabscope check [OPTION...] [FILE...]\n"
	"Tells what is wrong with the live fabric or with dumps of one, worst first.\n"
	"FILE is a snapshot (ours or opareport's), the output of ibnetdiscover, ibdiagnet,\n"
	"ibroute, iblinkinfo, ibqueryerrors or perfquery, an OpenSM dump or a name map;\n"
	"or a folder, an archive or -. Exit: 0 sound, 1 warning, 2 critical, 3 not checked.\n\n"
	"  -v, --verbose             show every finding with all its evidence\n"
	"      --json                print JSON\n"
	"      --html OUT            also write a web page; --since FILE adds what changed\n"
	"  -c, --config FILE         limits, and findings to silence\n"
	"      --plan FILE           compare with a cabling plan; may be repeated\n"
	"      --plan-columns LIST   its columns: NAME,PORT,NAME,PORT\n"
	"      --host                check this machine's adapters only; needs no "
	"root\n" FS_HISTORY_HELP FS_SOURCE_HELP;

enum {
	OPTION_JSON = 0x100,
	OPTION_PLAN,
	OPTION_PLAN_COLUMNS,
	OPTION_HOST,
	OPTION_HTML,
	OPTION_SINCE
};

struct request {
	struct fs_source source;
	struct fs_findings_style style;
	bool json, host, help;
	const char *config, *html, *since, *plan_columns, **plans;
	uint32_t plan_count;
};

/* All that one run holds. */
struct job {
	struct fs_settings settings;
	struct fs_plan plan;
	struct fs_fabric fabric, earlier;
	struct fs_check check;
	struct fs_shape shape;
	struct fs_plan_result compared;
};

static bool page_is_stdout(const struct request *r)
{
	return r->html && !strcmp(r->html, "-");
}

static bool parse(struct request *r, int argc, char **argv)
{
	static const struct option options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "html", required_argument, NULL, OPTION_HTML },
		{ "since", required_argument, NULL, OPTION_SINCE },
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
		case OPTION_HTML:
			r->html = optarg;
			break;
		case OPTION_SINCE:
			r->since = optarg;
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
	if (r->host && r->html)
		return !fs_cli_error("--html draws a fabric, which --host does not read");
	if (r->since && !r->html)
		return !fs_cli_error("--since needs --html; for text, use fabscope diff");
	if (r->json && page_is_stdout(r))
		return !fs_cli_error("--json and --html - cannot share standard output");
	return true;
}

static int load_earlier(const struct request *r, struct fs_fabric *f, struct fs_error *err)
{
	return fs_load_files(f, &r->since, 1, err)
		       ?: r->source.name_map ? fs_load_names(f, r->source.name_map, err)
					     : 0;
}

static int examine(const struct request *r, struct job *job, char **files, size_t count,
		   struct fs_error *err)
{
	int status = 0;

	/* A bad plan should not wait for a sweep. */
	for (uint32_t i = 0; i < r->plan_count && !status; i++)
		status = fs_plan_load(&job->plan, r->plans[i], r->plan_columns, err);
	if (!status && r->since)
		status = load_earlier(r, &job->earlier, err);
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

static int save_page(const char *path, const struct fs_page *page, struct fs_error *err)
{
	struct fs_atomic_file file;
	int status = fs_atomic_file_open(&file, path, err);

	if (status)
		return status;
	struct fs_out out = fs_out_open(file.fd);

	status = fs_page_write(&out, page, err);
	int written = fs_out_close(&out);

	if (!status && !written)
		return fs_atomic_file_commit(&file, err);
	fs_atomic_file_abort(&file);
	return status ?: fs_fail(err, written, "cannot write %s: %s", path, strerror(-written));
}

static int draw(const struct request *r, const struct job *job, struct fs_error *err)
{
	struct fs_diff diff = { 0 };
	struct fs_page page = { &job->check, &job->shape, r->plan_count ? &job->compared : NULL,
				r->since ? &diff : NULL, r->source.state_dir };
	int status =
		fs_period_parse(&page.period, r->source.begin, r->source.end, fs_wall_ms(), err);

	if (!status && r->since)
		status = fs_diff_find(&diff, &job->earlier, &job->fabric, false, err);
	status = status ?: save_page(r->html, &page, err);
	fs_diff_free(&diff);
	return status;
}

/* The verdict comes first, so that a page that cannot be written does not waste the sweep. */
static int deliver(const struct request *r, const struct job *job)
{
	int status =
		page_is_stdout(r) ? (int)fs_findings_worst(&job->check.findings) : print(r, job);
	struct fs_error err;

	return r->html && draw(r, job, &err) ? fs_cli_fail(&err) : status;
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
		status =
			examine(r, &job, files, count, &err) ? fs_cli_fail(&err) : deliver(r, &job);
	fs_plan_result_free(&job.compared);
	fs_shape_free(&job.shape);
	fs_check_free(&job.check);
	fs_fabric_free(&job.fabric);
	fs_fabric_free(&job.earlier);
	fs_plan_free(&job.plan);
	fs_settings_free(&job.settings);
	return status;
}

static int run(int argc, char **argv)
{
	struct request r = { .style = { fs_cli_colour(), .columns = fs_cli_columns() } };
	int status = FS_EXIT_UNKNOWN;

	if (parse(&r, argc, argv))
		status = r.help ? fs_cli_help(help) : serve(&r, argv + optind, argc - optind);
	free(r.plans);
	return status;
}

const struct fs_command fs_command_check = { "check", NULL,
					     "Tell what is wrong, worst first, and what to do", 10,
					     run };
