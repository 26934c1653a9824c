#include <stdio.h>

#include "cli/cli.h"
#include "cli/export.h"
#include "cli/source.h"
#include "emit/save.h"
#include "export/work_order.h"
#include "query/describe.h"
#include "source/slurm/drained.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope export FORMAT [OPTION...] [FILE...]\n"
	"FORMAT is slurm (topology.conf), dot, graphml, ibnetdiscover, plan (CSV),\n"
	"aliases (for a plan's names), repairs (a work order, as CSV), drain (the hosts\n"
	"that findings affect) or resume (the drained hosts whose faults are over).\n\n"
	"  -o, --output OUT          write to OUT, whole or not at all\n"
	"slurm:  --adapters LIST     place hosts by these, not by their first\n"
	"      --block, --block-sizes LIST   write blocks, not a tree\n"
	"The last four, as for check: --plan FILE, --plan-columns LIST,\n"
	"      --memory DIR|FILE|off, --config FILE, --state-dir DIR, --json\n"
	"drain and resume: --severity LEVEL, --kind LIST   only these findings count\n"
	"      --alarms              go by perfmgr's alarms\n"
	"      --reasons             drain: a line for each host, with its worst finding\n"
	"      --drained HOSTS       resume: of these (default: ask sinfo)\n";

enum {
	OPTION_ADAPTERS = 0x100,
	OPTION_BLOCK,
	OPTION_BLOCK_SIZES,
	OPTION_PLAN,
	OPTION_PLAN_COLUMNS,
	OPTION_MEMORY,
	OPTION_CONFIG,
	OPTION_STATE_DIR,
	OPTION_INSTANCE,
	OPTION_BEGIN,
	OPTION_END,
	OPTION_JSON,
	OPTION_SEVERITY,
	OPTION_KIND,
	OPTION_ALARMS,
	OPTION_REASONS,
	OPTION_DRAINED,
	OPTION_DRAINED_FOR,
	OPTION_PAST_LAST,
};

/* Sets of the options above, as bits. */
#define OPTIONS(first, last) ((2U << ((last)-OPTION_ADAPTERS)) - (1U << ((first)-OPTION_ADAPTERS)))
#define OPTION(option) OPTIONS(option, option)

struct format {
	const char *name;
	fs_out_writer *run; /* of a struct fs_export_request */
	void (*write)(struct fs_out *out, const struct fs_shape *shape);
	const char *opening; /* this and `reader` as in struct fs_output_file */
	const struct fs_reader *reader;
	unsigned options;
	bool lists_hosts;
};

struct command_line {
	struct fs_export_request request;
	const char *output, *drained_for;
	unsigned given; /* options */
	struct fs_daemon_files daemon;
};

static int export_shape(struct fs_out *out, void *context, struct fs_error *err)
{
	struct fs_export_request *request = context;
	const struct fs_fabric *f = request->x.site.subnets;
	struct fs_shape shape = { 0 };
	struct fs_tiers tiers;
	int status = 0;

	if (request->write == fs_export_ibnetdiscover &&
	    !fs_technology(f->technology)->max_unicast_lid)
		return fs_fail(err, -EINVAL,
			       "the format ibnetdiscover is for InfiniBand and Omni-Path, and this "
			       "fabric is %s; use plan, dot or graphml",
			       fs_technology(f->technology)->name);
	if (fs_tiers_find(&tiers, f) || fs_shape_find(&shape, f, &tiers))
		status = fs_fail_memory(err);
	else if (request->write && request->write != fs_export_plan)
		request->write(out, &shape);
	else if (shape.cables && shape.cables->cabling.left_out)
		status = fs_fail(err, -EINVAL, FS_CABLING_UNKNOWN);
	else if (request->write)
		request->write(out, fs_shape_of_cables(&shape));
	else
		status = fs_export_slurm(out, fs_shape_of_cables(&shape), &request->slurm, err);
	fs_export_note_names(&request->slurm.left_out, "adapter");
	if (!status)
		fs_export_note_count(request->slurm.unchosen, "host",
				     "with no chosen adapter on a switch");
	fs_shape_free(&shape);
	fs_tiers_free(&tiers);
	return status;
}

static const struct format formats[] = {
	{ "slurm", export_shape, .opening = FS_SLURM_OPENING,
	  .options = OPTIONS(OPTION_ADAPTERS, OPTION_BLOCK_SIZES) },
	{ "dot", export_shape, fs_export_dot, "graph fabric {" },
	{ "graphml", export_shape, fs_export_graphml,
	  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml" },
	{ "ibnetdiscover", export_shape, fs_export_ibnetdiscover,
	  .reader = &fs_reader_ibnetdiscover },
	{ "plan", export_shape, fs_export_plan, "a_name,a_port,a_guid," },
	{ "aliases", fs_export_aliases, .opening = "alias ",
	  .options = OPTIONS(OPTION_PLAN, OPTION_END) },
	{ "repairs", fs_export_repairs, .opening = FS_WORK_ORDER_OPENING,
	  .options = OPTIONS(OPTION_PLAN, OPTION_JSON) },
	{ "drain", fs_export_drain, .options = OPTIONS(OPTION_PLAN, OPTION_REASONS),
	  .lists_hosts = true },
	{ "resume", fs_export_resume,
	  .options =
		  OPTIONS(OPTION_PLAN, OPTION_ALARMS) | OPTIONS(OPTION_DRAINED, OPTION_DRAINED_FOR),
	  .lists_hosts = true },
};

static const char *format_name(size_t index)
{
	return index < FS_COUNT(formats) ? formats[index].name : NULL;
}

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "adapters", required_argument, NULL, OPTION_ADAPTERS },
	{ "block", no_argument, NULL, OPTION_BLOCK },
	{ "block-sizes", required_argument, NULL, OPTION_BLOCK_SIZES },
	{ "plan", required_argument, NULL, OPTION_PLAN },
	{ "plan-columns", required_argument, NULL, OPTION_PLAN_COLUMNS },
	{ "memory", required_argument, NULL, OPTION_MEMORY },
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "state-dir", required_argument, NULL, OPTION_STATE_DIR },
	{ "instance", required_argument, NULL, OPTION_INSTANCE },
	{ "begin", required_argument, NULL, OPTION_BEGIN },
	{ "end", required_argument, NULL, OPTION_END },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "severity", required_argument, NULL, OPTION_SEVERITY },
	{ "kind", required_argument, NULL, OPTION_KIND },
	{ "alarms", no_argument, NULL, OPTION_ALARMS },
	{ "reasons", no_argument, NULL, OPTION_REASONS },
	{ "drained", required_argument, NULL, OPTION_DRAINED },
	{ "drained-for", required_argument, NULL, OPTION_DRAINED_FOR },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":o:b:e:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_SITE };

static bool is_own(int option)
{
	return option >= OPTION_ADAPTERS && option < OPTION_PAST_LAST;
}

static bool refuse_option(const struct option *option)
{
	char names[64] = "";
	unsigned count = 0;

	for (size_t i = 0, used = 0; i < FS_COUNT(formats); i++)
		if (formats[i].options & OPTION(option->val))
			used += snprintf(names + used, sizeof(names) - used, "%s%s",
					 count++ ? ", " : "", formats[i].name);
	fs_cli_error("--%s is only for the format%s %s", option->name, fs_plural(count), names);
	return false;
}

/* Checks the options against each other, and finds the store. Returns false, having said why. */
static bool settle_options(struct command_line *line, const struct format *format,
			   size_t file_count)
{
	struct fs_export_request *request = &line->request;
	struct fs_source *source = &request->source;

	for (const struct option *option = options; option->name; option++)
		if (is_own(option->val) && line->given & ~format->options & OPTION(option->val))
			return refuse_option(option);
	if (line->given & OPTION(OPTION_DRAINED) && line->given & OPTION(OPTION_DRAINED_FOR))
		return fs_cli_refuse(
			"--drained and --drained-for each choose the hosts; give only one");
	if (request->by_alarms && (file_count || source->live_options || source->end))
		return fs_cli_refuse("--alarms goes by the present in perfmgr's store: it takes no "
				     "file, live fabric or --end");
	if (!request->by_alarms)
		return true;
	source->state_dir = fs_cli_state_dir(&line->daemon, source->state_dir, NULL);
	return source->state_dir;
}

/* Slurm is asked first, so that a host that is drained meanwhile is not judged by older data. */
static int load_verdict(struct command_line *line, const struct format *format, char **files,
			size_t count, struct fs_error *err)
{
	struct fs_export_request *request = &line->request;
	bool is_resume = format->run == fs_export_resume;
	int status = 0;

	if (is_resume && !(line->given & OPTION(OPTION_DRAINED)))
		status = fs_slurm_drained_ask(&request->drained, line->drained_for, err);
	if (status)
		return fs_fail_context(
			err, status, "without --drained, Slurm must tell which hosts are drained");
	status = fs_examination_run(&request->x, &request->source, files, count, err);
	for (fs_id id = 0; !status && id < fs_site_real_subnets(&request->x.site); id++)
		if (request->x.origins[id].state_dir && (is_resume || request->by_alarms))
			status = fs_alarm_hosts_load(&request->alarms,
						     request->x.origins[id].state_dir, err);
	return status;
}

static int load_topology(struct fs_export_request *request, char **files, size_t count,
			 struct fs_error *err)
{
	request->source.skip |= FS_HAS_COUNTERS | FS_HAS_ROUTES | FS_HAS_QOS |
				FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS;
	int status = fs_source_load_site(&request->source, files, count, &request->x.site, err);

	if (!status && !(request->x.site.subnets->content & FS_HAS_TOPOLOGY))
		return fs_fail(err, -EINVAL, "the input has no topology");
	return status;
}

static int export(struct command_line *line, const char *name, char **files, size_t count)
{
	struct fs_export_request *request = &line->request;
	const struct format *format = formats;
	struct fs_error err;

	while (format < formats + FS_COUNT(formats) && strcmp(format->name, name) != 0)
		format++;
	if (format == formats + FS_COUNT(formats))
		return fs_cli_error("export needs a format first: slurm, dot, graphml, "
				    "ibnetdiscover, plan, aliases, repairs, drain or resume");
	if (!settle_options(line, format, count))
		return FS_EXIT_UNKNOWN;
	struct fs_output_file output = { line->output, format->reader, format->opening };
	bool is_judged = format->run != export_shape;

	request->write = format->write;
	request->source.one_subnet = !is_judged || format->run == fs_export_aliases;
	request->source.subnet.devices = request->slurm.devices;
	if ((is_judged && fs_examination_prepare(&request->x, &err)) ||
	    fs_examination_spare(&request->x, &output, &err) ||
	    fs_output_spare_source(&output, &request->source, files, count, &err) ||
	    (is_judged ? load_verdict(line, format, files, count, &err)
		       : load_topology(request, files, count, &err)))
		return fs_cli_fail(&err);
	bool whole = fs_site_is_whole(&request->x.site);

	if (!whole && fs_output_replaces(output.path))
		return fs_cli_error("will not replace %s: the fabric was not read whole, so the "
				    "export may lack parts; see check, or write to a new file",
				    output.path);
	if (fs_out_save(output.path, format->run, request, &err))
		return fs_cli_fail(&err);
	if (request->hosts_unknown)
		return fs_cli_error(
			"the list lacks hosts, since nothing %stells which were on this "
			"switch; give --plan or --memory: %s",
			request->severity == FS_CRITICAL ? "measured " : "",
			request->hosts_unknown->summary);
	if (whole)
		return 0;
	fs_cli_error("the fabric was not read whole, so the export may lack parts; see check");
	/* A dead node is just when a script must go on to drain. */
	return format->lists_hosts ? 0 : FS_WARNING;
}

/* Returns false, having said why. */
static bool take_option(struct command_line *line, int option, char **argv)
{
	struct fs_export_request *request = &line->request;
	struct fs_error err;

	switch (option) {
	case 'o':
		line->output = optarg;
		return true;
	case OPTION_ADAPTERS:
		request->slurm.devices = fs_plain_spaces(optarg);
		return true;
	case OPTION_BLOCK_SIZES:
		if (!fs_slurm_block_sizes_are_valid(optarg)) {
			fs_cli_error(
				"--block-sizes takes a size from 1 to 65535, then that size times "
				"powers of two up to 32768, such as 18,36,72; not '%s'",
				optarg);
			return false;
		}
		request->slurm.block_sizes = optarg;
		/* fallthrough */
	case OPTION_BLOCK:
		request->slurm.blocks = true;
		return true;
	case OPTION_SEVERITY:
		request->severity = !strcmp(optarg, "critical") ? FS_CRITICAL : FS_WARNING;
		return !strcmp(optarg, fs_severity_name(request->severity)) ||
		       fs_cli_refuse("--severity takes warning or critical");
	case OPTION_PLAN:
		return fs_cli_passed(fs_examination_add_plan(&request->x, optarg, &err), &err);
	case OPTION_PLAN_COLUMNS:
		request->x.expectation.plan_columns = fs_plain_spaces(optarg);
		return true;
	case OPTION_MEMORY:
		request->x.expectation.memory = optarg;
		return true;
	case OPTION_CONFIG:
		request->x.config = optarg;
		return true;
	case OPTION_JSON:
		request->json = true;
		return true;
	case OPTION_STATE_DIR:
		return fs_source_letter(&request->source, "state-dir");
	case OPTION_BEGIN:
		return fs_source_letter(&request->source, "begin");
	case OPTION_END:
		return fs_source_letter(&request->source, "end");
	case OPTION_INSTANCE:
		return fs_source_instance(&request->source, optarg);
	case OPTION_KIND:
		return fs_cli_passed(fs_filter_kinds(&request->filter, optarg, &err), &err);
	case OPTION_ALARMS:
		request->by_alarms = true;
		return true;
	case OPTION_REASONS:
		request->with_reasons = true;
		return true;
	case OPTION_DRAINED:
		return fs_cli_passed(fs_hostlist_expand(&request->drained, optarg, &err), &err);
	case OPTION_DRAINED_FOR:
		line->drained_for = optarg;
		return true;
	default:
		return fs_source_option(&request->source, option, argv);
	}
}

static int parse_and_export(struct command_line *line, int argc, char **argv)
{
	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (option == 'h')
			return fs_source_help(help, &syntax);
		option = option == 'b' ? OPTION_BEGIN : option == 'e' ? OPTION_END : option;
		if (!take_option(line, option, argv))
			return FS_EXIT_UNKNOWN;
		if (is_own(option))
			line->given |= OPTION(option);
	}
	return export(line, optind < argc ? argv[optind] : "", argv + optind + 1,
		      argc - optind - 1);
}

static int run(int argc, char **argv)
{
	struct command_line line = { .request = { .source = FS_CLI_SOURCE, .severity = FS_WARNING },
				     .output = "-",
				     .drained_for = "fabscope" };
	int status = parse_and_export(&line, argc, argv);

	fs_examination_free(&line.request.x);
	fs_filter_free(&line.request.filter);
	fs_alarm_hosts_free(&line.request.alarms);
	fs_hostlist_free(&line.request.drained);
	return status;
}

const struct fs_command fs_command_export = {
	.name = "export",
	.summary = "Write Slurm's topology.conf, plans, work orders and drain lists",
	.order = 73,
	.run = run,
	.word = format_name,
};
