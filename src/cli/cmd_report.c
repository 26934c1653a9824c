/* `fabscope report`, which is opareport when started under that name. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report_options.h"
#include "report/expected.h"
#include "report/threshold_file.h"
#include "util/array.h"

enum { OPTION_JSON = 0x100, OPTION_CSV, OPTION_HELP };

static const char help[] =
	"Usage: fabscope report [-o REPORT]... [OPTION...] [-X FILE]... [FILE...]\n"
	"Prints opareport's reports for Omni-Path or InfiniBand. Without -o, brnodes.\n"
	"  parts   [br]comps [br]nodes ious lids otherports quarantinednodes all none\n"
	"  links   [ext|fi|is|extis]links slow[config|conn]links mis{config,conn}links\n"
	"          linkinfo errors cablehealth\n"
	"  tables  linear mcast mcgroups portgroups bfrctrl vfinfo vfmember dgmember\n"
	"  routes  route {port,path,treepath,lid}usage\n"
	"          validate{routes,vlroutes,pgs,creditloops,vlcreditloops,mcroutes}\n"
	"  plans   verify{all,nodes,fis,sws,sms,links,extlinks,filinks,islinks,...}\n"
	"  saving  snapshot topology\n"
	"-d LEVEL  detail, from 0 to 10 (2)       -x, --json, --csv  instead of text\n"
	"-X FILE   a saved fabric                 -T FILE  the plan, for verify\n"
	"-F POINT  only this part of the fabric   -Q       without listing that part\n"
	"-S POINT, -D POINT  the ends of a route  -c FILE  the limits for errors\n"
	"-N        hide names                     -L       errors: not -F's neighbours\n"
	"-P        hide what a reboot changes     -H       and what is configured\n"
	"-q, -v    say less, or more              --node-name-map FILE, --state-dir DIR\n"
	"Live: -h ADAPTER, -p PORT, --timeout MS; -m, -M ask the devices; also read\n"
	"  -s counters, -r routes, -V VL tables, -A down ports; -b TIME, -e TIME: the\n"
	"  counters of a period; -i SECONDS: what is counted in that time.\n"
	"  These RESET counters after the reports: -C those with limits, -a all.\n"
	"POINT: node:NAME, nodepat:GLOB, lid:N:port:N and more: see fabscope-report(1).\n";

struct request {
	struct fs_report report;
	struct fs_emit emit;
	struct fs_report_live live;
	uint32_t needs;
	char **files;
	uint32_t file_count;
	const char *topology, *thresholds;
	bool quiet, help, no_memory;
	bool as_opareport;  /* the program was started under that name */
	bool stray_adapter; /* what follows -C is no file */
};

static int fail_memory(struct request *q)
{
	q->no_memory = true;
	return fs_cli_error("out of memory");
}

static bool choose_format(struct request *q, enum fs_format format)
{
	if (q->emit.format != FS_TEXT && q->emit.format != format)
		return fs_cli_refuse("give only one of -x, --json and --csv");
	q->emit.format = format;
	return true;
}

static bool add_file(struct request *q, char *path)
{
	char **file = FS_APPEND(q->files, q->file_count);

	if (!file) {
		fail_memory(q);
		return false;
	}
	*file = path;
	return true;
}

static bool take_option(struct request *q, int option, char **argv)
{
	struct fs_report *r = &q->report;
	uint64_t number;

	switch (option) {
	case 'o':
		number = fs_report_find(optarg);
		r->chosen |= number;
		return number || fs_cli_refuse("there is no report '%s'; the nearest is '%s'",
					       optarg, fs_report_nearest(optarg));
	case 'd':
		if (!fs_cli_number("-d", optarg, 0, UINT32_MAX, &number))
			return false;
		r->detail = (int)FS_MIN(number, 255);
		return true;
	case 'F':
		if (r->focus_text)
			return fs_cli_refuse("-F option may only be specified once");
		r->focus_text = optarg;
		return true;
	case 'x':
		return choose_format(q, FS_XML);
	case OPTION_JSON:
		return choose_format(q, FS_JSON);
	case OPTION_CSV:
		return choose_format(q, FS_CSV);
	case 'X':
		return add_file(q, optarg);
	case 'N':
		return q->emit.hidden |= FS_NAMED;
	case 'P':
		return q->emit.hidden |= FS_TRANSIENT;
	case 'H':
		return q->emit.hidden |= FS_TRANSIENT | FS_CONFIGURED;
	case 'T':
		return (q->topology = optarg);
	case 'c':
		return (q->thresholds = optarg);
	case 'S':
		return (r->source_text = optarg);
	case 'D':
		return (r->destination_text = optarg);
	case 'v':
		return ++r->verbose;
	case 'q':
		return q->quiet = true;
	case 'Q':
		return r->quiet_focus = true;
	case 'L':
		return r->limit = true;
	case OPTION_HELP:
		return q->help = true;
	default:
		return fs_report_live_option(&q->live, option, argv);
	}
}

static bool parse_options(struct request *q, int argc, char **argv)
{
	static const struct option options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "output", required_argument, NULL, 'o' },
		{ "detail", required_argument, NULL, 'd' },
		{ "persist", no_argument, NULL, 'P' },
		{ "hard", no_argument, NULL, 'H' },
		{ "noname", no_argument, NULL, 'N' },
		{ "xml", no_argument, NULL, 'x' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "csv", no_argument, NULL, OPTION_CSV },
		{ "infile", required_argument, NULL, 'X' },
		{ "topology", required_argument, NULL, 'T' },
		{ "config", required_argument, NULL, 'c' },
		{ "limit", no_argument, NULL, 'L' },
		{ "focus", required_argument, NULL, 'F' },
		{ "src", required_argument, NULL, 'S' },
		{ "dest", required_argument, NULL, 'D' },
		{ "quietfocus", no_argument, NULL, 'Q' },
		{ "help", no_argument, NULL, OPTION_HELP },
		FS_REPORT_LIVE_OPTIONS,
		{ 0 },
	};
	static const struct fs_cli_syntax syntax = {
		":vqo:d:PHNxX:T:c:LF:S:D:Q" FS_REPORT_LIVE_LETTERS, options, &fs_source_options,
		FS_OPTIONS_FABRIC | FS_OPTIONS_HISTORY
	};
	int option;

	while ((option = fs_cli_next(argc, argv, &syntax, NULL)) != -1)
		if (!take_option(q, option, argv))
			return false;
	/* In InfiniBand's own tools, -C takes the adapter. */
	q->stray_adapter = optind < argc && q->live.clear && strcmp(argv[optind], "-") != 0 &&
			   access(argv[optind], F_OK);
	if (q->stray_adapter)
		fs_cli_error("-C clears counters and takes no value; --ca chooses the adapter");
	if (optind < argc && q->as_opareport)
		return fs_cli_refuse("unexpected '%s'; a saved fabric follows -X", argv[optind]);
	while (optind < argc)
		if (!add_file(q, argv[optind++]))
			return false;
	if (q->live.source.state_dir) {
		q->live.source.begin = q->live.begin;
		q->live.source.end = q->live.end;
		q->live.begin = q->live.end = NULL;
	}
	q->report.live = !q->file_count && !q->live.source.state_dir;
	return true;
}

static bool clears(const struct request *q)
{
	return q->report.live && (q->live.clear || q->live.clear_all);
}

/* opareport goes on without the focus, and so clears the whole fabric. */
static bool cancel_focus(struct request *q, const char *report)
{
	if (q->report.focus_text && clears(q)) {
		fs_cli_error("-o %s does not support -F, so %s would clear every port; nothing was "
			     "cleared. To clear only the focus, use -o errors",
			     report, q->live.clear_all ? "-a" : "-C");
		return false;
	}
	if (q->report.focus_text)
		fs_cli_error("%s does not support -F option.", report);
	q->report.focus_text = NULL;
	return true;
}

static bool admit_report(struct request *q, const struct fs_report_kind *kind)
{
	if (kind->flags & FS_REPORT_ALONE && __builtin_popcountll(q->report.chosen) > 1)
		return fs_cli_refuse("-o %s cannot be run with other reports", kind->name);
	if (kind->flags & FS_REPORT_NO_XML && q->emit.format == FS_XML)
		return fs_cli_refuse("-o %s option does not support XML output", kind->name);
	if (kind->flags & FS_REPORT_NO_FOCUS && !cancel_focus(q, kind->name))
		return false;
	if (kind->flags & FS_REPORT_IMPLIES_XML && q->emit.format == FS_TEXT)
		q->emit.format = FS_XML;
	if (kind->flags & FS_REPORT_OWN_ROOT && q->emit.hidden) {
		fs_cli_error("-N, -H and -P ignored for -o %s", kind->name);
		q->emit.hidden = 0;
	}
	q->report.flags |= kind->flags;
	q->needs |= kind->needs;
	return true;
}

/* Refuses the options that contradict each other, and warns of those that have no effect. */
static bool reconcile(struct request *q)
{
	struct fs_report *r = &q->report;
	bool counts = clears(q) || (r->live && q->live.interval);

	if (!r->chosen)
		r->chosen = fs_report_find("brnodes");
	for (unsigned bit = 0; bit < FS_REPORT_BITS; bit++)
		if (r->chosen >> bit & 1 && fs_report_kind(bit) &&
		    !admit_report(q, fs_report_kind(bit)))
			return false;
	if (fs_report_has_chosen(r, "none") && !cancel_focus(q, "none"))
		return false;
	if (clears(q) && fs_report_has_chosen(r, "errors") &&
	    (q->emit.hidden & FS_TRANSIENT || q->live.source.skip & FS_HAS_COUNTERS)) {
		fs_cli_error(
			"-P, -H and --skip counters leave out -o errors, so the counters would "
			"be cleared unseen; nothing was cleared");
		return false;
	}
	if (fs_report_has_chosen(r, "route")) {
		if (!r->destination_text)
			return fs_cli_refuse("-o route needs -D POINT");
	} else if (r->source_text || r->destination_text) {
		fs_cli_error("-S or -D option given without -o route, ignoring -S and -D");
	}
	if (r->limit && !r->focus_text) {
		fs_cli_error("-L ignored when -F not specified");
		r->limit = false;
	} else if (r->limit && !counts && !fs_report_has_chosen(r, "errors")) {
		fs_cli_error("-L ignored without -C, -a, -i, -o errors nor -o snapshot");
	}
	if (counts)
		r->flags |= FS_REPORT_THRESHOLDS;
	if (!r->live)
		fs_report_live_ignore(&q->live);
	return true;
}

/* A report lists what is there, so it would pass over in silence what could not be read. */
static void warn_of_gaps(struct fs_report *r)
{
	enum { MAX_LISTED = 10 };
	uint32_t count = 0;

	for (uint32_t i = 0; i < r->f->gap_count; i++) {
		const struct fs_gap *gap = &r->f->gaps[i];

		if (gap->kind == FS_GAP_NOT_OFFERED || gap->kind == FS_GAP_OTHER_SUBNET)
			continue;
		if (count++ < MAX_LISTED)
			fs_cli_error("warning: %s",
				     gap->text ? gap->text : "the input is incomplete");
		if (gap->kind == FS_GAP_CUT_SHORT)
			r->exit_status = EXIT_FAILURE;
	}
	if (count > MAX_LISTED)
		fs_cli_error("warning: %u more like these; `fabscope check` lists them",
			     count - MAX_LISTED);
	if (r->f->planes)
		fs_cli_error("warning: reports take each plane for a port of its own, so those on "
			     "routes and rates mislead here; use `fabscope check`");
}

static void no_progress(FS_UNUSED const char *text)
{
}

/* The name or GUID in a point such as "node:leaf07:port:3"; else empty. */
static void subject_of(const char *point, char *subject, size_t size)
{
	static const char *const kinds[] = { "node:", "nodeguid:", "portguid:" };

	*subject = '\0';
	for (size_t i = 0; point && i < FS_COUNT(kinds); i++) {
		if (strncmp(point, kinds[i], strlen(kinds[i])) != 0)
			continue;
		const char *name = point + strlen(kinds[i]);
		const char *end = strstr(name, ":port:") ?: name + strlen(name);

		snprintf(subject, size, "%.*s", (int)(end - name), name);
	}
}

static int load_saved(const struct request *q, struct fs_fabric *f)
{
	struct fs_source source = q->live.source;
	char subject[256];

	subject_of(q->report.focus_text ?: q->report.destination_text, subject, sizeof(subject));
	source.subnet.subject = *subject ? subject : NULL;
	return fs_source_load(&source, q->files, q->file_count, f, q->report.err);
}

static int load_and_report(struct request *q, struct fs_fabric *f)
{
	struct fs_report *r = &q->report;
	int status = r->live ? fs_report_live_load(&q->live, r, q->needs, f) : load_saved(q, f);

	if (status)
		return status;
	if (!fs_technology(f->technology)->max_unicast_lid)
		return fs_fail(r->err, -EINVAL,
			       "report is for Omni-Path and InfiniBand, and this fabric is %s; use "
			       "`fabscope check`",
			       fs_technology(f->technology)->name);
	r->f = f;
	if (q->live.source.begin)
		fs_report_only_growth(f);
	warn_of_gaps(r);
	r->time = f->time || !r->live ? f->time : time(NULL);
	if (q->topology)
		status = fs_expectations_load(r, q->topology);
	if (!status && r->flags & FS_REPORT_THRESHOLDS)
		status = fs_report_load_thresholds(r, q->thresholds);
	if (!status && r->focus_text) {
		status = fs_point_parse(r, r->focus_text, &r->focus);
		if (status == -EINVAL)
			r->exit_status = FS_REPORT_EXIT_USAGE;
	}
	if (!status && r->live)
		status = fs_report_live_before(&q->live, r, f);
	if (!status)
		status = fs_report_run(r);
	return status;
}

static int run_request(struct request *q, const char *options)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_report *r = &q->report;
	struct fs_fabric f = { 0 };
	struct fs_error err;

	q->emit.out = &out;
	r->e = &q->emit;
	r->err = &err;
	r->options = options;
	r->warn = fs_cli_error;
	r->progress = q->quiet ? no_progress : fs_cli_progress;
	int status = load_and_report(q, &f);

	if (status) {
		fs_out_flush(&out);
		fs_cli_fail(&err);
		r->exit_status = FS_MAX(r->exit_status, EXIT_FAILURE);
	}
	fs_report_live_close(&q->live);
	fs_point_free(&r->focus);
	free(r->unread);
	fs_expectations_free(r->topology);
	fs_fabric_free(&f);
	q->no_memory = status == -ENOMEM || out.error == -ENOMEM;
	return fs_cli_finish(&out, 0) ? EXIT_FAILURE : r->exit_status;
}

/* Joins `words` only now, since parsing has blanked any management key among them. */
static int run_with_words(struct request *q, char *const *words, int count)
{
	struct fs_out options = fs_out_open(FS_OUT_MEMORY);

	for (int i = 1; i < count; i++) {
		fs_out_repeat(&options, ' ', i > 1);
		fs_out_str(&options, words[i]);
	}
	const char *joined = fs_out_string(&options);
	int status = options.error ? fail_memory(q) : run_request(q, joined);

	fs_out_close(&options);
	return status;
}

static int run(int argc, char **argv)
{
	struct request q = { .report.detail = 2,
			     .emit.format = FS_TEXT,
			     .live.source = FS_CLI_SOURCE };
	char **words = calloc(argc, sizeof(*words)); /* getopt_long() reorders argv */
	int status = FS_REPORT_EXIT_USAGE;

	q.as_opareport = strcmp(argv[0], fs_command_report.name) != 0;
	q.live.unreachable_status = q.as_opareport ? EXIT_FAILURE : FS_EXIT_UNKNOWN;
	if (words)
		memcpy(words, argv, argc * sizeof(*words));
	else
		fail_memory(&q);
	if (words && parse_options(&q, argc, argv)) {
		if (q.help)
			status = fs_cli_help(help);
		else if (q.stray_adapter)
			status = EXIT_FAILURE;
		else if (reconcile(&q))
			status = run_with_words(&q, words, argc);
	}
	free(words);
	free(q.files);
	if (q.no_memory)
		return q.as_opareport ? EXIT_FAILURE : FS_EXIT_UNKNOWN;
	return status;
}

const struct fs_command fs_command_report = {
	.name = "report",
	.alias = "opareport",
	.summary = "Print opareport's reports, on either fabric",
	.order = 30,
	.run = run,
	.word = fs_report_name,
};
