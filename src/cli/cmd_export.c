#include "check/examination.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "emit/save.h"
#include "export/drain.h"
#include "export/export.h"
#include "query/describe.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope export FORMAT [OPTION...] [FILE...]\n"
	"FORMAT is slurm (topology.conf), dot, graphml, ibnetdiscover, plan (CSV) or\n"
	"drain (a host list of the hosts that findings affect).\n\n"
	"  -o, --output OUT          write to OUT, whole or not at all\n"
	"      --adapters LIST       slurm: place hosts by these, not by their first\n"
	"      --block               slurm: write blocks, not a tree\n"
	"      --block-sizes LIST    slurm: and these BlockSizes\n"
	"      --severity LEVEL      drain: warning (the default) or critical\n"
	"      --plan FILE, --plan-columns LIST, --memory DIR|FILE|off, --config FILE\n"
	"                            drain: as for check\n"
	"      --json                drain: say why each host is listed\n";

/* In order: those for Slurm, then those for drain. */
enum {
	OPTION_ADAPTERS = 0x100,
	OPTION_BLOCK,
	OPTION_BLOCK_SIZES,
	OPTION_SEVERITY,
	OPTION_PLAN,
	OPTION_PLAN_COLUMNS,
	OPTION_MEMORY,
	OPTION_CONFIG,
	OPTION_JSON,
};

struct format {
	const char *name;
	fs_out_writer *run;						 /* of a struct request */
	void (*write)(struct fs_out *out, const struct fs_shape *shape); /* NULL for Slurm's */
	const char *opening; /* this and `reader` as in struct fs_output_file */
	const struct fs_reader *reader;
};

struct request {
	const struct format *format;
	struct fs_source source;
	const char *output;
	struct fs_slurm_export slurm;
	struct fs_examination x; /* only drain uses more than its fabric */
	enum fs_severity severity;
	bool json;
	const struct fs_finding *hosts_unknown;	 /* see struct fs_drain */
	const char *slurm_option, *drain_option; /* one that was given */
};

static void note_left_out(uint32_t count, const char *what, const char *why)
{
	if (count)
		fs_cli_error("left out %u %s%s %s", count, what, fs_plural(count), why);
}

static void note_no_hosts(const struct fs_left_out *left_out, const char *what)
{
	uint32_t shown = FS_MIN(left_out->count, (uint32_t)FS_COUNT(left_out->first));

	for (uint32_t i = 0; i < shown; i++)
		fs_cli_error("left out '%s': %s", left_out->first[i].name, left_out->first[i].why);
	note_left_out(left_out->count - shown, "more name", "that Slurm cannot take for one host");
	note_left_out(left_out->nameless, what, "with no host's name");
}

static int export_shape(struct fs_out *out, void *context, struct fs_error *err)
{
	struct request *request = context;
	const struct fs_fabric *f = &request->x.fabric;
	struct fs_shape shape = { 0 };
	struct fs_tiers tiers;
	int status = 0;

	if (fs_tiers_find(&tiers, f) || fs_shape_find(&shape, f, &tiers))
		status = fs_fail_memory(err);
	else if (request->format->write)
		request->format->write(out, &shape);
	else
		status = fs_export_slurm(out, &shape, &request->slurm, err);
	note_no_hosts(&request->slurm.left_out, "adapter");
	if (!status)
		note_left_out(request->slurm.unchosen, "host",
			      "with no chosen adapter on a switch");
	fs_shape_free(&shape);
	fs_tiers_free(&tiers);
	return status;
}

static void drain_json(struct fs_out *out, const struct fs_drain *drain, bool is_read_whole)
{
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "hostlist", drain->list);
	fs_json_bool(&json, "complete", is_read_whole && !drain->unknown);
	fs_json_array(&json, "hosts");
	for (const struct fs_drain_host *host = drain->hosts; host < drain->hosts + drain->count;
	     host++) {
		fs_json_object(&json, NULL);
		fs_json_string(&json, "host", host->name);
		fs_json_string(&json, "kind", fs_kinds[host->finding->kind].name);
		fs_json_string(&json, "severity", fs_severity_name(host->finding->severity));
		fs_json_string(&json, "summary", host->finding->summary);
		fs_json_end(&json);
	}
	fs_json_end(&json);
	fs_json_end(&json);
}

/* A mistyped silence drains a host that it was meant to spare. */
static void note_unused_silences(const struct fs_examination *x)
{
	for (uint32_t i = 0; i < x->settings.silence_count; i++)
		if (!x->verdict.findings.silences_used[i])
			fs_cli_error("%s matches no finding", x->settings.silences[i].origin);
}

static int export_drain(struct fs_out *out, void *context, struct fs_error *err)
{
	struct request *request = context;
	struct fs_examination *x = &request->x;
	struct fs_drain drain = { 0 };
	int status = 0;

	if (fs_drain_find(&drain, &x->verdict.findings, &x->fabric, request->severity))
		status = fs_fail_memory(err);
	else if (request->json)
		drain_json(out, &drain, fs_fabric_is_whole(&x->fabric));
	else if (drain.count)
		fs_out_printf(out, "%s\n", drain.list);
	request->hosts_unknown = drain.unknown;
	note_no_hosts(&drain.left_out, "affected adapter");
	note_unused_silences(x);
	fs_drain_free(&drain);
	return status;
}

static int load(struct request *request, char **files, size_t count, struct fs_error *err)
{
	struct fs_examination *x = &request->x;

	if (request->format->run == export_drain)
		return fs_examination_run(x, &request->source, files, count, err);
	request->source.skip |= FS_HAS_COUNTERS | FS_HAS_ROUTES | FS_HAS_QOS |
				FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS;
	int status = fs_source_load(&request->source, files, count, &x->fabric, err);

	if (!status && !(x->fabric.content & FS_HAS_TOPOLOGY))
		return fs_fail(err, -EINVAL, "the input has no topology");
	return status;
}

static const struct format formats[] = {
	{ "slurm", export_shape, .opening = FS_SLURM_OPENING },
	{ "dot", export_shape, fs_export_dot, "graph fabric {" },
	{ "graphml", export_shape, fs_export_graphml,
	  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml" },
	{ "ibnetdiscover", export_shape, fs_export_ibnetdiscover,
	  .reader = &fs_reader_ibnetdiscover },
	{ "plan", export_shape, fs_export_plan, "a_name,a_port,a_guid," },
	{ "drain", export_drain },
};

static const char *format_name(size_t index)
{
	return index < FS_COUNT(formats) ? formats[index].name : NULL;
}

static int export(struct request *request, const char *name, char **files, size_t count)
{
	const struct format *format = formats;
	struct fs_error err;

	while (format < formats + FS_COUNT(formats) && strcmp(format->name, name) != 0)
		format++;
	if (format == formats + FS_COUNT(formats))
		return fs_cli_error("export needs a format first: slurm, dot, graphml, "
				    "ibnetdiscover, plan or drain");
	if (request->slurm_option && strcmp(name, "slurm") != 0)
		return fs_cli_error("--%s is only for the format slurm", request->slurm_option);
	if (request->drain_option && strcmp(name, "drain") != 0)
		return fs_cli_error("--%s is only for the format drain", request->drain_option);
	request->format = format;
	struct fs_output_file output = { request->output, format->reader, format->opening };

	if ((format->run == export_drain && fs_examination_prepare(&request->x, &err)) ||
	    fs_examination_spare(&request->x, &output, &err) ||
	    fs_output_spare_source(&output, &request->source, files, count, &err) ||
	    load(request, files, count, &err))
		return fs_cli_fail(&err);
	bool whole = fs_fabric_is_whole(&request->x.fabric);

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
	return format->run == export_drain ? 0 : FS_WARNING;
}

/* Returns false, having said why. */
static bool take_option(struct request *request, int option, char **argv)
{
	struct fs_error err;

	switch (option) {
	case 'o':
		request->output = optarg;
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
	default:
		return fs_source_option(&request->source, option, argv);
	}
}

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "adapters", required_argument, NULL, OPTION_ADAPTERS },
	{ "block", no_argument, NULL, OPTION_BLOCK },
	{ "block-sizes", required_argument, NULL, OPTION_BLOCK_SIZES },
	{ "severity", required_argument, NULL, OPTION_SEVERITY },
	{ "plan", required_argument, NULL, OPTION_PLAN },
	{ "plan-columns", required_argument, NULL, OPTION_PLAN_COLUMNS },
	{ "memory", required_argument, NULL, OPTION_MEMORY },
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":o:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC };

static int parse_and_export(struct request *request, int argc, char **argv)
{
	for (int option, index; (option = fs_cli_next(argc, argv, &syntax, &index)) != -1;) {
		if (option == 'h')
			return fs_source_help(help, &syntax);
		if (!take_option(request, option, argv))
			return FS_EXIT_UNKNOWN;
		if (option >= OPTION_ADAPTERS && option <= OPTION_BLOCK_SIZES)
			request->slurm_option = options[index].name;
		if (option >= OPTION_SEVERITY && option <= OPTION_JSON)
			request->drain_option = options[index].name;
	}
	return export(request, optind < argc ? argv[optind] : "", argv + optind + 1,
		      argc - optind - 1);
}

static int run(int argc, char **argv)
{
	struct request request = { .source = FS_CLI_SOURCE, .output = "-", .severity = FS_WARNING };
	int status = parse_and_export(&request, argc, argv);

	fs_examination_free(&request.x);
	return status;
}

const struct fs_command fs_command_export = {
	.name = "export",
	.summary = "Write Slurm's topology.conf, graphs, plans and drain lists",
	.order = 73,
	.run = run,
	.word = format_name,
};
