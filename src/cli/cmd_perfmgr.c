#include <stdlib.h>

#include "cli/cli.h"
#include "perfmgr/daemon/daemon.h"

static const char help[] =
	"Usage: fabscope perfmgr [OPTION...]\n"
	"Reads every port's counters, keeps their history, raises alarms and serves\n"
	"/metrics. It stays in the foreground, and reads its options again on SIGHUP.\n\n"
	"  -c, --config FILE         lines of `option = value`; the command line wins\n"
	"      --instance NAME       run as fabscope-perfmgr@NAME, from perfmgr-NAME.conf\n";

struct command_line {
	const char *config, *instance;
	char *values[FS_PERFMGR_MOST_OPTIONS]; /* copies, by row; they apply again at each reload */
};

static int read_config(struct fs_perfmgr_options *options, const char *path, struct fs_error *err)
{
	struct fs_input in;
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	status = fs_perfmgr_options_read(options, &in, err);
	fs_input_close(&in);
	return status;
}

/* The usual adapter and address would be another instance's, so an instance has no default. */
static int init_instance(struct fs_perfmgr_options *options, struct fs_daemon_files *files,
			 const char *instance, struct fs_error *err)
{
	int status = fs_daemon_default_files(files, instance, err);

	memset(options->listen, 0, sizeof(options->listen));
	status = status ?: fs_perfmgr_option_set(options, "name", instance, err);
	return status ?: fs_perfmgr_option_set(options, "state-dir", files->state_dir, err);
}

static int configure(void *context, struct fs_perfmgr_options *options, struct fs_error *err)
{
	const struct command_line *line = context;
	const struct fs_option_table *table = &fs_perfmgr_option_table;
	const char *config = line->config;
	struct fs_daemon_files files;
	int status = 0;

	fs_perfmgr_options_init(options);
	if (line->instance) {
		status = init_instance(options, &files, line->instance, err);
		config = config ?: files.config;
	}
	if (!status && config)
		status = read_config(options, config, err);
	for (size_t i = 0; !status && i < table->count; i++)
		if (line->values[i])
			status = fs_option_set(&table->rows[i], options, line->values[i], err);
	if (!status && line->instance && (!*options->ca || !*options->listen))
		return fs_fail(err, -EINVAL, "%s: an instance needs a line '%s'", config,
			       *options->ca ? "listen = ADDRESS:PORT" : "ca = ADAPTER");
	return status;
}

static void log_line(FS_UNUSED void *context, const char *text)
{
	fs_cli_error("%s", text);
}

static bool keep_value(struct command_line *line, const struct fs_option *row)
{
	char **value = &line->values[row - fs_perfmgr_option_table.rows];

	free(*value);
	*value = strdup(optarg ?: "yes");
	if (row->secret && optarg)
		fs_cli_wipe(optarg);
	return *value;
}

static int run_daemon(struct command_line *line, int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "instance", required_argument, NULL, 'I' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	static const struct fs_cli_syntax syntax = { ":c:h", options, &fs_perfmgr_option_table,
						     ~0U };
	struct fs_error err;

	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		const struct fs_option *row = fs_cli_row(syntax.table, option);

		if (option == 'h')
			return fs_cli_help_rows(help, &syntax, "fabscope-perfmgr(1)");
		if (option == 'c')
			line->config = optarg;
		else if (option == 'I')
			line->instance = optarg;
		else if (!row)
			return fs_cli_bad_option(option, argv);
		else if (!keep_value(line, row))
			return fs_cli_error("out of memory");
	}
	if (optind < argc)
		return fs_cli_error(
			"perfmgr reads a live InfiniBand or Omni-Path fabric, and takes no '%s'",
			argv[optind]);
	return fs_daemon_run(&(struct fs_daemon_owner){ configure, log_line, line }, &err)
		       ? fs_cli_fail(&err)
		       : 0;
}

static int run(int argc, char **argv)
{
	struct command_line line = { 0 };
	int status = run_daemon(&line, argc, argv);

	for (size_t i = 0; i < FS_COUNT(line.values); i++)
		free(line.values[i]);
	return status;
}

/* For the completion of --instance. */
static const char *instance_name(size_t index)
{
	static struct fs_instances instances;
	struct fs_error ignored;

	if (!index)
		fs_instances_list(&instances, &ignored);
	return index < instances.count ? instances.names[index] : NULL;
}

const struct fs_command fs_command_perfmgr = {
	.name = "perfmgr",
	.summary = "Watch every port: history, alarms and /metrics",
	.order = 50,
	.run = run,
	.word = instance_name,
};
