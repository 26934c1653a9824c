#include <stdlib.h>

#include "analysis/describe.h"
#include "analysis/drain.h"
#include "analysis/export.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "util/atomic_file.h"

static const char help[] =
	"Usage: fabscope export FORMAT [OPTION...] [FILE...]\n"
	"FORMAT is slurm (topology.conf), dot, graphml, ibnetdiscover, plan (CSV) or drain\n"
	"(a host list of the hosts that findings affect).\n\n"
	"  -o, --output OUT          write to OUT, whole or not at all\n"
	"      --adapters LIST       slurm: place hosts by these adapters, not by their first\n"
	"      --block               slurm: write blocks, not a tree\n"
	"      --block-sizes LIST    slurm: and these BlockSizes\n"
	"      --severity LEVEL      drain: warning (the default) or critical\n"
	"      --plan FILE, --plan-columns LIST, --config FILE   drain: as for check\n"
	"      --json                drain: say why each host is listed\n" FS_SOURCE_HELP;

struct request {
	struct fs_source source;
	const char *output, *config, *plan_columns;
	struct fs_slurm_export slurm;
	const char **plans;
	size_t plan_count;
	enum fs_severity severity;
	bool json;
	const char *slurm_option, *drain_option; /* one that was given */
};

struct format {
	const char *name;
	int (*run)(const struct format *format, struct request *request, const struct fs_fabric *f,
		   struct fs_out *out, struct fs_error *err);
	void (*write)(struct fs_out *out, const struct fs_shape *shape); /* NULL for Slurm's */
};

static void note_left_out(uint32_t count, const char *what, const char *why)
{
	if (count)
		fs_cli_error("left out %u %s%s %s", count, what, fs_plural(count), why);
}

static int export_shape(const struct format *format, struct request *request,
			const struct fs_fabric *f, struct fs_out *out, struct fs_error *err)
{
	struct fs_shape shape = { 0 };
	struct fs_tiers tiers;
	int status = 0;

	if (fs_tiers_find(&tiers, f) || fs_shape_find(&shape, f, &tiers))
		status = fs_fail_memory(err);
	else if (format->write)
		format->write(out, &shape);
	else
		status = fs_export_slurm(out, &shape, &request->slurm, err);
	if (!status) {
		note_left_out(request->slurm.nameless, "adapter", "with no host's name");
		note_left_out(request->slurm.unchosen, "host",
			      "with no chosen adapter on a switch");
	}
	fs_shape_free(&shape);
	fs_tiers_free(&tiers);
	return status;
}

static void drain_json(struct fs_out *out, const struct fs_drain *drain)
{
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "hostlist", drain->list);
	fs_json_array(&json, "hosts");
	for (const struct fs_drain_host *host = drain->hosts; host < drain->hosts + drain->count;
	     host++) {
		fs_json_object(&json, NULL);
		fs_json_string(&json, "host", host->name);
		fs_json_string(&json, "kind", host->finding->kind);
		fs_json_string(&json, "severity", fs_severity_name(host->finding->severity));
		fs_json_string(&json, "summary", host->finding->summary);
		fs_json_end(&json);
	}
	fs_json_end(&json);
	fs_json_end(&json);
}

static int export_drain(FS_UNUSED const struct format *format, struct request *request,
			const struct fs_fabric *f, struct fs_out *out, struct fs_error *err)
{
	struct fs_settings settings;
	struct fs_check check = { f, &settings };
	struct fs_plan plan = { 0 };
	struct fs_plan_result result = { 0 };
	struct fs_drain drain = { 0 };

	fs_settings_init(&settings);
	int status = request->config ? fs_settings_load(&settings, request->config, err) : 0;

	for (size_t i = 0; !status && i < request->plan_count; i++)
		status = fs_plan_load(&plan, request->plans[i], request->plan_columns, err);
	if (!status)
		status = fs_check_run(&check, err);
	if (!status && plan.row_count && !(status = fs_plan_compare(&result, &plan, f, err))) {
		fs_plan_findings(&result, &check);
		status = fs_check_conclude(&check, err);
	}
	if (!status &&
	    fs_drain_find(&drain, &check, plan.row_count ? &result : NULL, request->severity))
		status = fs_fail_memory(err);
	if (!status && request->json)
		drain_json(out, &drain);
	else if (!status && drain.count)
		fs_out_printf(out, "%s\n", drain.list);
	note_left_out(drain.nameless, "affected adapter", "with no host's name");
	fs_drain_free(&drain);
	fs_plan_result_free(&result);
	fs_plan_free(&plan);
	fs_check_free(&check);
	fs_settings_free(&settings);
	return status;
}

static int write_export(const struct format *format, struct request *request,
			const struct fs_fabric *f, struct fs_error *err)
{
	struct fs_atomic_file file;

	if (!(f->content & FS_HAS_TOPOLOGY) && format->run != export_drain)
		return fs_fail(err, -EINVAL, "the input has no topology");
	int status = fs_atomic_file_open(&file, request->output, err);

	if (status)
		return status;
	struct fs_out out = fs_out_open(file.fd);

	status = format->run(format, request, f, &out, err);
	int written = fs_out_close(&out);

	if (!status && written)
		status = fs_fail(err, written, "writing %s: %s", request->output,
				 strerror(-written));
	if (!status)
		return fs_atomic_file_commit(&file, err);
	fs_atomic_file_abort(&file);
	return status;
}

static int export(struct request *request, const char *name, char **files, size_t count)
{
	static const struct format formats[] = {
		{ "slurm", export_shape },
		{ "dot", export_shape, fs_export_dot },
		{ "graphml", export_shape, fs_export_graphml },
		{ "ibnetdiscover", export_shape, fs_export_ibnetdiscover },
		{ "plan", export_shape, fs_export_plan },
		{ "drain", export_drain },
	};
	const struct format *format = formats;
	struct fs_fabric fabric;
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
	if (format->run != export_drain)
		request->source.skip |= FS_HAS_COUNTERS | FS_HAS_ROUTES | FS_HAS_QOS |
					FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS;
	if (fs_source_load(&request->source, files, count, &fabric, &err))
		return fs_cli_fail(&err);
	int status = write_export(format, request, &fabric, &err) ? fs_cli_fail(&err) : 0;

	if (!status && !fs_fabric_is_whole(&fabric)) {
		fs_cli_error(
			"the fabric was not read whole, so the export may lack parts; see check");
		/* A dead node is just when a script must go on to drain. */
		status = format->run == export_drain ? 0 : FS_WARNING;
	}
	fs_fabric_free(&fabric);
	return status;
}

/* Upper-case letters are Slurm's options, and digits drain's. Returns false, having said why. */
static bool take_option(struct request *request, int option, char **argv)
{
	switch (option) {
	case 'o':
		request->output = optarg;
		return true;
	case 'A':
		request->slurm.devices = optarg;
		return true;
	case 'S':
		if (!*optarg || optarg[strspn(optarg, "0123456789,")])
			return !fs_cli_error("--block-sizes takes numbers, such as 18,36");
		request->slurm.block_sizes = optarg;
		/* fallthrough */
	case 'B':
		request->slurm.blocks = true;
		return true;
	case '1':
		request->severity = !strcmp(optarg, "critical") ? FS_CRITICAL : FS_WARNING;
		return !strcmp(optarg, fs_severity_name(request->severity)) ||
		       !fs_cli_error("--severity takes warning or critical");
	case '2':
		request->plans[request->plan_count++] = optarg;
		return true;
	case '3':
		request->plan_columns = optarg;
		return true;
	case '4':
		request->config = optarg;
		return true;
	case '5':
		request->json = true;
		return true;
	default:
		return fs_source_option(&request->source, option, argv);
	}
}

static int parse_and_export(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "adapters", required_argument, NULL, 'A' },
		{ "block", no_argument, NULL, 'B' },
		{ "block-sizes", required_argument, NULL, 'S' },
		{ "severity", required_argument, NULL, '1' },
		{ "plan", required_argument, NULL, '2' },
		{ "plan-columns", required_argument, NULL, '3' },
		{ "config", required_argument, NULL, '4' },
		{ "json", no_argument, NULL, '5' },
		{ "help", no_argument, NULL, 'h' },
		FS_SOURCE_OPTIONS,
		{ 0 },
	};

	for (int option, index;
	     (option = getopt_long(argc, argv, ":o:h", options, &index)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (!take_option(request, option, argv))
			return FS_EXIT_UNKNOWN;
		if (option >= 'A' && option <= 'Z')
			request->slurm_option = options[index].name;
		if (option >= '0' && option <= '9')
			request->drain_option = options[index].name;
	}
	return export(request, optind < argc ? argv[optind] : "", argv + optind + 1,
		      argc - optind - 1);
}

static int run(int argc, char **argv)
{
	struct request request = { .output = "-",
				   .plans = calloc(argc, sizeof(char *)),
				   .severity = FS_WARNING };
	int status = request.plans ? parse_and_export(&request, argc, argv)
				   : fs_cli_error("out of memory");

	free(request.plans);
	return status;
}

const struct fs_command fs_command_export = {
	"export", NULL, "Write Slurm's topology.conf, graphs, plans and drain lists", 73, run
};
