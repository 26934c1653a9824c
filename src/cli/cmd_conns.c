#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "conns/host.h"
#include "conns/tally.h"
#include "emit/escape.h"
#include "util/clock.h"

static const char help[] =
	"Usage: fabscope conns [OPTION...] [PID]\n"
	"Lists the RDMA listeners and connections of this host, or of one process. Under\n"
	"`fabscope trace`, each has its exact state and the time spent in it.\n\n"
	"  -c, --counters      also show the counters of traced processes\n"
	"      --reset         show the counters of PID, then start them from zero\n"
	"  -w, --watch         repeat until interrupted, or until PID ends\n"
	"  -n, --interval S    seconds between repeats (default 1); implies --watch\n"
	"      --json          write JSON; with --watch, one line each time\n";

#define LEAST_INTERVAL (50 * FS_MILLISECOND)

struct request {
	uint32_t pid; /* 0 for all */
	bool counters, reset, watch, json;
	uint64_t interval_ms;
};

static void print_json(struct fs_out *out, const struct fs_host_conns *host,
		       const struct request *request, unsigned tally_options)
{
	struct fs_json json = { out, request->watch ? 0 : 2 };
	uint64_t now = fs_clock_ns();

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_int(&json, "time", time(NULL));
	fs_json_string(&json, "incomplete", host->unread.text[0] ? host->unread.text : NULL);
	fs_json_array(&json, "connections");
	for (uint32_t i = 0; i < host->conns.count; i++)
		fs_conn_json(&json, &host->conns.rows[i], now);
	fs_json_end(&json);
	if (request->counters) {
		fs_json_array(&json, "counters");
		for (uint32_t i = 0; i < host->traced_count; i++) {
			fs_json_object(&json, NULL);
			fs_json_uint(&json, "pid", host->traced[i].pid);
			fs_tally_print(out, &json, host->traced[i].state, tally_options);
			fs_json_end(&json);
		}
		fs_json_end(&json);
	}
	fs_json_end(&json);
}

static void print_text(struct fs_out *out, const struct fs_host_conns *host,
		       const struct request *request, unsigned tally_options)
{
	uint64_t now = fs_clock_ns();

	if (request->watch)
		fs_out_printf(out, "%s%s\n", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "",
			      fs_time_local(fs_wall_ms()).text);
	for (uint32_t i = 0; i < host->conns.count; i++)
		fs_conn_print(out, i, &host->conns.rows[i], now);
	if (!host->conns.count && !host->unread.text[0])
		fs_out_str(out, "No RDMA listeners or connections.\n");
	for (uint32_t i = 0; request->counters && i < host->traced_count; i++) {
		fs_out_textf(out, "Counters of pid %u (%s):", host->traced[i].pid,
			     host->traced[i].name);
		fs_out_char(out, '\n');
		fs_tally_print(out, NULL, host->traced[i].state, tally_options);
	}
}

/* A reset stands only if the counts before it were written. */
static int print(struct fs_out *out, const struct fs_host_conns *host,
		 const struct request *request)
{
	struct fs_tally_bases *before = request->reset ? calloc(1, sizeof(*before)) : NULL;

	if (request->reset && !before)
		return -ENOMEM;
	if (before)
		fs_tally_save_bases(before, host->traced->state);
	(request->json ? print_json : print_text)(out, host, request,
						  FS_TALLY_DETAIL | (before ? FS_TALLY_RESET : 0));
	if (fs_out_flush(out) && before)
		fs_tally_undo_reset(host->traced->state, before);
	free(before);
	return 0;
}

/* Returns 0, -EAGAIN after an incomplete list, or why there is none. */
static int show(struct fs_out *out, const struct request *request, struct fs_error *err)
{
	enum fs_state_need need = request->counters ? FS_STATE_READ : FS_STATE_IF_ANY;
	struct fs_host_conns host = { 0 };
	int rc = fs_host_conns_read(&host, request->pid, request->reset ? FS_STATE_WRITE : need,
				    err);

	if (!rc && print(out, &host, request))
		rc = fs_fail_memory(err);
	if (!rc && host.unread.text[0])
		rc = fs_fail(err, -EAGAIN, "%s", host.unread.text);
	fs_host_conns_free(&host);
	return rc;
}

static int repeat(const struct request *request)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct timespec pause = { request->interval_ms / 1000,
				  request->interval_ms % 1000 * FS_MILLISECOND };
	struct fs_error err;
	int rc = show(&out, request, &err);

	while (request->watch && (!rc || rc == -EAGAIN) && !out.error) {
		if (rc)
			fs_cli_fail(&err);
		nanosleep(&pause, NULL);
		rc = show(&out, request, &err);
		if (rc == -ESRCH || rc == -ENOENT)
			return fs_cli_finish(&out, 0);
	}
	return fs_cli_finish(&out, rc ? fs_cli_fail(&err) : 0);
}

static int run(int argc, char **argv)
{
	enum { RESET = 256, JSON };
	static const struct option options[] = {
		{ "counters", no_argument, NULL, 'c' },
		{ "reset", no_argument, NULL, RESET },
		{ "watch", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, JSON },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct request request = { .interval_ms = 1000 };
	uint64_t pid = 0;

	for (int option; (option = fs_cli_option(argc, argv, ":cwn:h", options, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == '?' || option == ':')
			return fs_cli_bad_option(option, argv);
		if (option == 'n' && !fs_cli_duration("--interval", optarg, FS_SECOND,
						      LEAST_INTERVAL, &request.interval_ms))
			return FS_EXIT_UNKNOWN;
		request.counters |= option == 'c' || option == RESET;
		request.reset |= option == RESET;
		request.watch |= option == 'w' || option == 'n';
		request.json |= option == JSON;
	}
	if (argc - optind > 1)
		return fs_cli_error("conns takes one PID at most");
	if (optind < argc && !fs_cli_number("PID", argv[optind], 1, INT32_MAX, &pid))
		return FS_EXIT_UNKNOWN;
	if (request.reset && !pid)
		return fs_cli_error("--reset needs a PID");
	if (request.reset)
		signal(SIGPIPE, SIG_IGN); /* to live and undo it */
	request.pid = pid;
	return repeat(&request);
}

const struct fs_command fs_command_conns = {
	"conns", NULL, "List RDMA listeners and connections, also of hung jobs", 92, run
};
