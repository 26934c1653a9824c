#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "perfmgr/query.h"
#include "query/events_output.h"
#include "util/array.h"

static const char help[] =
	"Usage: fabscope history [OPTION...] [NODE[:PORT]...]\n"
	"       fabscope history --events [OPTION...] [NODE[:PORT]|SERIAL...]\n"
	"Shows what both ends of these nodes' links did, from perfmgr's history. A NODE\n"
	"is a description, host name, GUID, LID or Slurm host list. None means all.\n\n"
	"      --events         what happened, and when: links that went down, hosts that\n"
	"                       rebooted, errors and alarms. SERIAL is a cable's\n"
	"      --kind LIST      only these kinds of event, such as link-down,node,alarm\n"
	"      --phy            bit error rates, light and module temperatures\n"
	"      --between        also the links between these hosts' switches\n"
	"      --state-dir DIR  perfmgr's (/var/lib/fabscope)\n"
	"      --instance NAME  that of fabscope-perfmgr@NAME\n"
	"  -b, --begin TIME     such as 02:00, \"2026-07-04 14:40\" or \"3 hours ago\"\n"
	"                       (an hour before the end; with --events or --phy, a day)\n"
	"  -e, --end TIME       (the latest sweep)\n"
	"      --step S         a row for every S seconds, or with 0 for every sweep\n"
	"                       (one row for the whole period)\n"
	"      --errors         only the rows with errors, or that were not read\n"
	"      --csv, --json    every counter or field, in this format\n";

static int list_subjects(struct fs_hostlist *subjects, const struct fs_history_query *asked,
			 struct fs_error *err)
{
	for (size_t i = 0; i < asked->node_count; i++) {
		if (!FS_APPEND(subjects->names, subjects->count))
			return fs_fail_memory(err);
		subjects->names[i] = asked->nodes[i];
	}
	return asked->between ? fs_history_links_between(asked, subjects, err) : 0;
}

static int show_events(const struct fs_history_query *asked, uint64_t kinds, struct fs_out *out,
		       struct fs_error *err)
{
	static void (*const formats[])(struct fs_out *, const struct fs_event_list *) = {
		[FS_QUERY_TABLE] = fs_events_text,
		[FS_QUERY_CSV] = fs_events_csv,
		[FS_QUERY_JSON] = fs_events_json,
	};
	struct fs_hostlist subjects = { 0 };
	struct fs_event_list list = { 0 };

	if (asked->only_errors || asked->step_ms != FS_QUERY_WHOLE_PERIOD)
		return fs_fail(
			err, -EINVAL,
			"--errors and --step are for counters; to choose among events, use --kind");
	int status = list_subjects(&subjects, asked, err);
	struct fs_event_query query = { .subjects = subjects.names,
					.subject_count = subjects.count,
					.kinds = kinds,
					.period = asked->period };

	status = status ?: fs_events_load(&list, asked->directory, &query, err);
	if (!status)
		formats[asked->format](out, &list);
	fs_event_list_free(&list);
	fs_hostlist_free(&subjects);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "state-dir", required_argument, NULL, 'd' },
		{ "instance", required_argument, NULL, 'I' },
		{ "begin", required_argument, NULL, 'b' },
		{ "end", required_argument, NULL, 'e' },
		{ "step", required_argument, NULL, 's' },
		{ "errors", no_argument, NULL, 'E' },
		{ "phy", no_argument, NULL, 'P' },
		{ "between", no_argument, NULL, 'B' },
		{ "events", no_argument, NULL, 'v' },
		{ "kind", required_argument, NULL, 'k' },
		{ "csv", no_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct fs_history_query query = { .step_ms = FS_QUERY_WHOLE_PERIOD };
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	const char *begin = NULL, *end = NULL, *instance = NULL;
	bool wants_events = false;
	uint64_t kinds = 0;
	struct fs_daemon_files files;
	struct fs_error err;

	for (int option; (option = fs_cli_option(argc, argv, ":b:e:h", options, NULL)) != -1;) {
		switch (option) {
		case 'd':
			query.directory = optarg;
			break;
		case 'I':
			instance = optarg;
			break;
		case 'b':
			begin = optarg;
			break;
		case 'e':
			end = optarg;
			break;
		case 's':
			if (!fs_cli_duration("--step", optarg, FS_SECOND, 0, &query.step_ms))
				return FS_EXIT_UNKNOWN;
			break;
		case 'E':
			query.only_errors = true;
			break;
		case 'P':
			query.of_phy = true;
			break;
		case 'B':
			query.between = true;
			break;
		case 'v':
			wants_events = true;
			break;
		case 'k':
			wants_events = true;
			if (fs_event_kinds_parse(&kinds, optarg, &err))
				return fs_cli_fail(&err);
			break;
		case 'c':
		case 'j':
			query.format = option == 'c' ? FS_QUERY_CSV : FS_QUERY_JSON;
			break;
		case 'h':
			return fs_cli_help(help);
		default:
			return fs_cli_bad_option(option, argv);
		}
	}
	if (query.of_phy && (wants_events || query.only_errors))
		return fs_cli_error("--phy cannot be used with --events, --kind or --errors");
	query.directory = fs_cli_state_dir(&files, query.directory, instance);
	if (!query.directory)
		return FS_EXIT_UNKNOWN;
	query.nodes = argv + optind;
	query.node_count = argc - optind;
	bool failed = fs_period_parse(&query.period, begin, end, fs_wall_ms(), &err) ||
		      (wants_events ? show_events(&query, kinds, &out, &err)
				    : fs_history_query_run(&query, &out, &err));
	int status = fs_cli_finish(&out, 0);

	return failed ? fs_cli_fail(&err) : status;
}

static const char *kind_name(size_t index)
{
	return index < FS_EVENT_KIND_COUNT ? fs_event_kinds[index].name : NULL;
}

const struct fs_command fs_command_history = {
	"history", NULL, "Show what links did during a period, and what happened",
	53,	   run,	 kind_name
};
