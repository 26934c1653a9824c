#include <signal.h>
#include <unistd.h>

#include "check/examination.h"
#include "check/filter.h"
#include "check/since.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "emit/save.h"
#include "page/page.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope check [OPTION...] [FILE...]\n"
	"Tells what is wrong with the live fabric (--ca all: with each subnet), or with\n"
	"the files of a site. Exit: 0 sound, 1 warning, 2 critical, 3 not checked.\n\n"
	"  -v, --verbose             show every finding with all its evidence\n"
	"      --json, --html OUT    print JSON; also write a web page\n"
	"      --since OLD           mark findings new, open or fixed since that reading\n"
	"      --severity LEVEL, --kind LIST, --on NODE[:PORT],...     list only these\n"
	"  -c, --config FILE         limits and silences (default: the site's check.conf)\n"
	"      --plan FILE           compare with a cabling plan, or a good host's file\n"
	"      --memory DIR|FILE|off what the subnet had before (default: perfmgr's)\n"
	"      --instance NAME       as --state-dir, for fabscope-perfmgr@NAME\n"
	"      --host                check this machine's adapters only; needs no root\n";

enum {
	OPTION_JSON = 0x100,
	OPTION_PLAN,
	OPTION_PLAN_COLUMNS,
	OPTION_MEMORY,
	OPTION_HOST,
	OPTION_HTML,
	OPTION_SINCE,
	OPTION_SEVERITY,
	OPTION_KIND,
	OPTION_ON,
	OPTION_INSTANCE,
};

struct request {
	struct fs_source source;
	struct fs_findings_style style;
	bool json, help;
	const char *html, *since;

	struct fs_examination x;
	struct fs_earlier earlier;
	struct fs_filter filter;
	struct fs_triage triage;
};

static bool page_is_stdout(const struct request *r)
{
	return r->html && !strcmp(r->html, "-");
}

static const struct option options[] = {
	{ "verbose", no_argument, NULL, 'v' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "html", required_argument, NULL, OPTION_HTML },
	{ "since", required_argument, NULL, OPTION_SINCE },
	{ "severity", required_argument, NULL, OPTION_SEVERITY },
	{ "kind", required_argument, NULL, OPTION_KIND },
	{ "on", required_argument, NULL, OPTION_ON },
	{ "config", required_argument, NULL, 'c' },
	{ "plan", required_argument, NULL, OPTION_PLAN },
	{ "plan-columns", required_argument, NULL, OPTION_PLAN_COLUMNS },
	{ "memory", required_argument, NULL, OPTION_MEMORY },
	{ "instance", required_argument, NULL, OPTION_INSTANCE },
	{ "host", no_argument, NULL, OPTION_HOST },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":vc:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_HISTORY |
						     FS_OPTIONS_SITE };

static bool parse(struct request *r, int argc, char **argv)
{
	struct fs_error err;

	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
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
		case OPTION_SEVERITY:
			if (!fs_cli_passed(fs_filter_severity(&r->filter, optarg, &err), &err))
				return false;
			break;
		case OPTION_KIND:
			if (!fs_cli_passed(fs_filter_kinds(&r->filter, optarg, &err), &err))
				return false;
			break;
		case OPTION_ON:
			if (!fs_cli_passed(fs_filter_on(&r->filter, optarg, &err), &err))
				return false;
			break;
		case 'c':
			r->x.config = optarg;
			break;
		case OPTION_PLAN:
			if (!fs_cli_passed(fs_examination_add_plan(&r->x, optarg, &err), &err))
				return false;
			break;
		case OPTION_PLAN_COLUMNS:
			r->x.expectation.plan_columns = fs_plain_spaces(optarg);
			break;
		case OPTION_MEMORY:
			r->x.expectation.memory = optarg;
			break;
		case OPTION_INSTANCE:
			if (!fs_source_instance(&r->source, optarg))
				return false;
			break;
		case OPTION_HOST:
			r->x.this_host = true;
			break;
		case 'h':
			return r->help = true;
		default:
			if (!fs_source_option(&r->source, option, argv))
				return false;
		}
	}
	if (r->x.this_host && (optind < argc || r->x.expectation.memory || r->source.state_dir))
		return fs_cli_refuse(
			"--host checks this machine alone: it takes no file or history");
	if (r->x.this_host && (r->source.subnet.name || r->source.adds_live))
		return fs_cli_refuse(
			"--subnet and --live are for a fabric, which --host does not read");
	if (r->x.this_host && r->html)
		return fs_cli_refuse("--html draws a fabric, which --host does not read");
	if (r->x.this_host && (r->since || r->filter.on.count))
		return fs_cli_refuse(
			"--since and --on are for a fabric, which --host does not read");
	if (r->json && page_is_stdout(r))
		return fs_cli_refuse("--json and --html - cannot share standard output");
	return true;
}

static int compare_with_earlier(struct request *r, struct fs_error *err)
{
	r->triage.earlier_name = r->since;
	int status = fs_examination_judge_earlier(&r->x, &r->earlier, err);

	if (!status && fs_since_mark(&r->triage, &r->x.verdict, &r->earlier.verdict))
		return fs_fail_memory(err);
	return status;
}

static int examine(struct request *r, char **files, size_t count, struct fs_error *err)
{
	r->earlier.name = r->since;
	int status =
		r->since ? fs_examination_load_earlier(&r->x, &r->source, &r->earlier, err) : 0;

	status = status ?: fs_examination_run(&r->x, &r->source, files, count, err);
	if (!status && r->since)
		status = compare_with_earlier(r, err);
	return status
		       ?: fs_filter_apply(&r->filter, &r->triage, &r->x.verdict,
					  r->since ? &r->earlier.verdict : NULL, err);
}

static int print(const struct request *r)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_json json = { &out, 2 };
	struct fs_verdict_notes notes = r->x.notes;

	notes.triage = &r->triage;
	if (r->json) {
		fs_json_object(&json, NULL);
		fs_verdict_json(&json, &r->x.verdict, &notes);
		fs_json_end(&json);
	} else {
		fs_verdict_text(&out, &r->x.verdict, &notes, r->style);
	}
	return fs_cli_finish(&out, fs_findings_worst(&r->x.verdict.findings));
}

static int write_page(struct fs_out *out, void *page, struct fs_error *err)
{
	return fs_page_write(out, page, err);
}

static int draw(const struct request *r, struct fs_error *err)
{
	struct fs_site_diff diff = { 0 };
	struct fs_page page = { .verdict = &r->x.verdict,
				.notes = r->x.notes,
				.diff = r->since ? &diff : NULL,
				.origins = r->x.origins };
	int status =
		fs_period_parse(&page.period, r->source.begin, r->source.end, fs_wall_ms(), err);

	if (!status && r->since)
		status = fs_site_diff_find(&diff, &r->earlier.site, &r->x.site, false, err);
	status = status ?: fs_out_save(r->html, write_page, &page, err);
	fs_site_diff_free(&diff);
	return status;
}

/* The verdict comes first, so that a page that cannot be written does not waste the sweep. */
static int deliver(const struct request *r)
{
	struct fs_error err;

	if (r->html && !page_is_stdout(r)) /* nor may `| head` lose the page */
		signal(SIGPIPE, SIG_IGN);
	int status = page_is_stdout(r) ? (int)fs_findings_worst(&r->x.verdict.findings) : print(r);

	return r->html && draw(r, &err) ? fs_cli_fail(&err) : status;
}

static int spare_files(const struct request *r, char **files, size_t count, struct fs_error *err)
{
	struct fs_output_file page = { r->html, .opening = "<!DOCTYPE html>" };
	int status = fs_output_spare_input(&page, r->since, err);

	status = status ?: fs_examination_spare(&r->x, &page, err);
	return status ?: fs_output_spare_source(&page, &r->source, files, count, err);
}

static int serve(struct request *r, char **files, size_t count)
{
	struct fs_error err;

	if (fs_examination_prepare(&r->x, &err) || (r->html && spare_files(r, files, count, &err)))
		return fs_cli_fail(&err);
	return examine(r, files, count, &err) ? fs_cli_fail(&err) : deliver(r);
}

static int run(int argc, char **argv)
{
	struct request r = { .source = FS_CLI_SOURCE,
			     .style = { fs_cli_colour(), .columns = fs_cli_columns() } };
	int status = FS_EXIT_UNKNOWN;

	if (parse(&r, argc, argv))
		status = r.help ? fs_source_help(help, &syntax)
				: serve(&r, argv + optind, argc - optind);
	fs_arena_free(&r.triage.arena);
	fs_filter_free(&r.filter);
	fs_earlier_free(&r.earlier);
	fs_examination_free(&r.x);
	return status;
}

const struct fs_command fs_command_check = { "check", NULL,
					     "Tell what is wrong, worst first, and what to do", 10,
					     run };
