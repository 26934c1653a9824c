#include <unistd.h>

#include "check/examination.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "query/paths_output.h"
#include "source/state_dir.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope paths [OPTION...] HOSTLIST [FILE...]\n"
	"Shows the route between two hosts, or the links that a job's hosts share, the\n"
	"bandwidth that this leaves, and what is wrong on them. HOSTLIST is in Slurm's\n"
	"syntax: 'gpu[001-064],login1'.\n"
	"With --state-dir, give the job's start and end as -b and -e.\n\n"
	"      --adapters LIST       use only these, such as mlx5_0,mlx5_3\n"
	"      --instance NAME       as --state-dir, for fabscope-perfmgr@NAME\n"
	"  -v, --verbose             list everything\n"
	"      --json                print JSON\n"
	"  -c, --config FILE         limits, and findings to silence, as for check\n";

struct request {
	struct fs_source source;
	const char *hostlist, *adapters, *config;
	bool has_files;
	bool verbose, json;
};

struct answer {
	struct fs_site site; /* its first subnet is the job's */
	struct fs_settings settings;
	struct fs_job job;
	struct fs_paths paths;
	struct fs_ring_order order;
	struct fs_past_paths past;
	struct fs_fabric remembered;
	struct fs_expectation expectation;
	struct fs_verdict verdict;
	uint32_t elsewhere;
};

static void keep_to_job(struct fs_check *c, void *answer)
{
	struct answer *a = answer;

	if (c->facts->scope != FS_SCOPE_SUBNET) {
		a->elsewhere += fs_job_findings_at_hosts(&a->job, c);
		return;
	}
	a->elsewhere += fs_paths_findings(&a->paths, &a->job, c);
	if (a->past.examined < a->past.topologies)
		fs_findings_not_checked(c->findings, FS_TOPIC_ROUTES,
					"the fabric changed %u times in this period; the routes "
					"before only %u of these changes were followed",
					a->past.topologies, a->past.examined);
}

/* The routes of the whole period, and the links that were lost, which the fabric no longer shows.
 */
static int recall(struct answer *a, const struct request *request, struct fs_question *question,
		  struct fs_error *err)
{
	const struct fs_source *source = &request->source;
	struct fs_past_question past = { .directory = source->state_dir,
					 .hostlist = request->hostlist,
					 .devices = request->adapters,
					 .name_map = source->name_map };
	struct fs_recollection memory = { 0 };
	int status = fs_period_parse(&past.period, source->begin, source->end, fs_wall_ms(), err);

	status = status ?: fs_past_paths_add(&a->past, &a->paths, a->site.subnets, &past, err);
	status = status
			 ?: fs_state_recall(&memory, &a->remembered, source->state_dir,
					    a->site.subnets->time, err);
	question->remembered = &a->remembered;
	question->remembered_count = !memory.begins_later;
	return fs_source_name_nodes(source, status, &a->remembered, err);
}

/* From the stores that `check` would use, so that both leave out the same old counts. */
static int recall_repairs(struct answer *a, const struct request *request,
			  struct fs_question *question, struct fs_error *err)
{
	const struct fs_source *source = &request->source;
	struct fs_expectation *e = &a->expectation;
	bool is_live = !request->has_files && !source->state_dir;

	e->settings = &a->settings;
	e->is_of_present = !request->has_files && !source->end;
	int status = fs_expectation_recall(e, source->state_dir, a->site.subnets->time, err);

	fs_repairs_settle(&e->repairs,
			  is_live ? INT64_MAX
				  : fs_reading_ms(a->site.subnets->time) -
					    (source->state_dir ? FS_SURVEY_LAG_MS : 0));
	question->repairs = &e->repairs;
	question->has_totals = source->state_dir;
	return status;
}

static int find_answer(struct answer *a, const struct request *request, struct fs_error *err)
{
	int status =
		fs_job_init(&a->job, a->site.subnets, request->hostlist, request->adapters, err);

	if (status)
		return status;
	if (fs_paths_find(&a->paths, &a->job) || fs_ring_order_find(&a->order, &a->paths, &a->job))
		return fs_fail_memory(err);
	struct fs_question question = { .settings = &a->settings,
					.amend = keep_to_job,
					.context = a };

	if (request->source.state_dir && !request->has_files && !request->source.live_options)
		status = recall(a, request, &question, err);
	status = status ?: recall_repairs(a, request, &question, err);
	return status ?: fs_judge(&a->verdict, &a->site, &question, err);
}

static struct fs_paths_view view_of(struct answer *a, bool all)
{
	return (struct fs_paths_view){ .job = &a->job,
				       .paths = &a->paths,
				       .order = &a->order,
				       .past = &a->past,
				       .names = &a->verdict.subnets->names,
				       .all = all };
}

static void print_text(struct fs_out *out, struct answer *a, bool verbose)
{
	struct fs_findings_style style = { fs_cli_colour(), verbose, fs_cli_columns() };
	struct fs_paths_view view = view_of(a, verbose);

	fs_paths_text(out, &view);
	fs_out_char(out, '\n');
	fs_findings_verdict(out, &a->verdict.findings, style);
	fs_out_str(out, " on these paths");
	if (fs_findings_worst(&a->verdict.findings) == FS_INFO)
		fs_paths_slowness_text(out, &view);
	if (a->elsewhere)
		fs_out_printf(out, "; check lists %u more elsewhere", a->elsewhere);
	fs_out_char(out, '\n');
	style.lines_used = fs_site_settings_text(out, a->settings.site_file);
	fs_findings_text(out, &a->verdict.findings, style);
}

static void print_json(struct fs_out *out, struct answer *a)
{
	struct fs_json json = { out, 2 };
	struct fs_paths_view view = view_of(a, true);

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "status", fs_findings_status(&a->verdict.findings));
	fs_paths_json(&json, &view);
	fs_json_uint(&json, "findings_elsewhere", a->elsewhere);
	if (a->settings.site_file)
		fs_json_string(&json, "settings_file", a->settings.site_file);
	fs_findings_json(&json, &a->verdict.findings);
	fs_json_end(&json);
}

static int print_answer(struct answer *a, const struct request *request)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);

	if (request->json)
		print_json(&out, a);
	else
		print_text(&out, a, request->verbose);
	return fs_cli_finish(&out, a->verdict.subnets->names.arena.failed
					   ? fs_cli_error("out of memory")
					   : (int)fs_findings_worst(&a->verdict.findings));
}

static const struct option options[] = {
	{ "adapters", required_argument, NULL, 'a' },
	{ "config", required_argument, NULL, 'c' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "json", no_argument, NULL, 'j' },
	{ "instance", required_argument, NULL, 'I' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":vc:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_HISTORY };

static int run(int argc, char **argv)
{
	struct request request = { .source = FS_CLI_SOURCE };
	struct answer a = { 0 };
	struct fs_error err;

	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (option == 'h')
			return fs_source_help(help, &syntax);
		if (option == 'a')
			request.adapters = fs_plain_spaces(optarg);
		else if (option == 'c')
			request.config = optarg;
		else if (option == 'v')
			request.verbose = true;
		else if (option == 'j')
			request.json = true;
		else if (option == 'I' ? !fs_source_instance(&request.source, optarg)
				       : !fs_source_option(&request.source, option, argv))
			return FS_EXIT_UNKNOWN;
	}
	if (optind == argc)
		return fs_cli_error("paths needs a host list, such as 'gpu[001-064]'");
	request.hostlist = fs_plain_spaces(argv[optind++]);
	request.has_files = optind < argc;
	request.source.subnet.subject = request.hostlist;
	request.source.subnet.devices = request.adapters;
	request.source.settings = &a.settings;
	fs_settings_init(&a.settings);
	int status = fs_settings_load_site(&a.settings, request.config, &err);

	status = status
			 ?: fs_source_choose_store(&request.source, argv + optind, argc - optind,
						   &err);
	if (!status)
		status = fs_source_load_routed(&request.source, argv + optind, argc - optind,
					       &a.site, &err);
	if (!status)
		status = find_answer(&a, &request, &err);
	status = status ? fs_cli_fail(&err) : print_answer(&a, &request);
	fs_verdict_free(&a.verdict);
	fs_expectation_free(&a.expectation);
	fs_fabric_free(&a.remembered);
	fs_past_paths_free(&a.past);
	fs_ring_order_free(&a.order);
	fs_paths_free(&a.paths);
	fs_job_free(&a.job);
	fs_settings_free(&a.settings);
	fs_site_free(&a.site);
	return status;
}

const struct fs_command fs_command_paths = { "paths", NULL, "Show what a job's traffic crosses", 71,
					     run };
