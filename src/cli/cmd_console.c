#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "config.h"
#include "perfmgr/console.h"
#include "perfmgr/console_client.h"
#include "tui/prompt.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope console [--state-dir DIR | --instance NAME] [COMMAND...]\n"
	"Talks to a running perfmgr. With no COMMAND it reads commands from stdin.\n\n"
	"      --state-dir DIR  the daemon's (/var/lib/fabscope)\n"
	"      --instance NAME  talk to fabscope-perfmgr@NAME\n\n"
	"Commands, with or without OpenSM's leading `perfmgr`:\n"
	"  print_counters|pc NAME|GUID[:PORT]    print_errors|pe [NAME|GUID]\n"
	"  dump_counters [mach]    clear_counters    clear_inactive\n"
	"  alarms [json]    ack ID|KEY [NOTE]    close ID|KEY [NOTE]\n"
	"  sweep   rediscover   sweep_time S   enable   disable   status   nodes   help\n";

struct session {
	const char *directory;
	int status; /* the worst so far */
};

static bool run_line(void *context, char *line)
{
	struct session *session = context;
	struct fs_out reply = fs_out_open(FS_OUT_MEMORY), out = fs_out_open(STDOUT_FILENO);
	struct fs_error err;
	int status;

	line = fs_trim(line);
	if (!strcasecmp(line, "quit") || !strcasecmp(line, "exit"))
		return false;
	if (!*line)
		return true;
	if (fs_console_ask(session->directory, line, &reply, &err)) {
		status = fs_cli_fail(&err);
	} else {
		fs_out_bytes(&out, reply.data + 1, reply.used - 2);
		status = fs_cli_finish(&out, reply.data[0] - '0');
	}
	session->status = FS_MAX(session->status, status);
	fs_out_close(&reply);
	return true;
}

#if FS_WITH_CONSOLE
static char *node_names(void *context)
{
	struct fs_out reply = fs_out_open(FS_OUT_MEMORY);
	struct fs_error err;
	char *names = NULL;

	if (!fs_console_ask(((struct session *)context)->directory, "nodes", &reply, &err))
		names = strdup(reply.data + 1);
	fs_out_close(&reply);
	return names;
}
#endif

static int converse(struct session *session)
{
	struct fs_error err;
	char *line = NULL;
	size_t capacity = 0;

	if (fs_console_probe(session->directory, &err))
		return fs_cli_fail(&err);
#if FS_WITH_CONSOLE
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) {
		if (asprintf(&line, "%s/console.history", session->directory) < 0)
			line = NULL;
		fs_prompt_loop(&(struct fs_prompt){ line, node_names, run_line, session });
		free(line);
		return 0;
	}
#endif
	while (getline(&line, &capacity, stdin) > 0)
		if (!run_line(session, line))
			break;
	if (ferror(stdin))
		session->status = fs_cli_error("cannot read the commands: %s", strerror(errno));
	free(line);
	return session->status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "state-dir", required_argument, NULL, 'd' },
		{ "instance", required_argument, NULL, 'I' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct session session = { 0 };
	struct fs_daemon_files files;
	const char *instance = NULL;
	struct fs_out line = fs_out_open(FS_OUT_MEMORY);

	for (int option; (option = fs_cli_option(argc, argv, ":h", options, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == 'd')
			session.directory = optarg;
		else if (option == 'I')
			instance = optarg;
		else
			return fs_cli_bad_option(option, argv);
	}
	session.directory = fs_cli_state_dir(&files, session.directory, instance);
	if (!session.directory)
		return FS_EXIT_UNKNOWN;
	if (optind == argc)
		return converse(&session);
	for (int i = optind; i < argc; i++)
		fs_out_printf(&line, "%s ", argv[i]);
	fs_out_char(&line, '\0');
	if (line.error)
		session.status = fs_cli_error("out of memory");
	else
		run_line(&session, line.data);
	fs_out_close(&line);
	return session.status;
}

const struct fs_command fs_command_console = {
	.name = "console",
	.summary = "Query and steer a running perfmgr, as in OpenSM",
	.order = 51,
	.run = run,
	.word = fs_console_command_name,
};
