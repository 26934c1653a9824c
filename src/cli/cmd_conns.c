#include <dirent.h>
#include <getopt.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "conns/kernel.h"
#include "conns/process.h"
#include "conns/tally.h"
#include "emit/escape.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/map.h"

static const char help[] =
	"Usage: fabscope conns [OPTION...] [PID]\n"
	"Lists the RDMA listeners and connections of this host, or of one process. Those of a\n"
	"process under `fabscope trace` come with their exact state and the time spent in it.\n\n"
	"  -c, --counters      also show the counters of traced processes\n"
	"      --reset         show the counters of PID, then start them from zero\n"
	"  -w, --watch         repeat until interrupted, or until PID ends\n"
	"  -n, --interval S    seconds between repeats (default 1); implies --watch\n"
	"      --json          write JSON; with --watch, one line each time\n";

struct request {
	uint32_t pid; /* 0 for all */
	bool counters, reset, watch, json;
	double interval;
};

struct traced {
	uint32_t pid;
	char name[FS_NAME_SIZE];
	struct fs_state *state;
};

struct view {
	struct traced *traced;
	uint32_t traced_count;
	struct fs_conns conns;
	struct fs_error unread; /* why the list is incomplete, or "" */
};

static int attach(struct view *view, uint32_t pid, bool writable, struct fs_error *err)
{
	struct fs_state *state;
	struct traced *traced;
	int rc = fs_process_attach(pid, writable, &state, err);

	if (rc)
		return rc;
	traced = FS_APPEND(view->traced, view->traced_count);
	if (!traced) {
		fs_process_detach(state);
		return fs_fail_memory(err);
	}
	traced->pid = fs_process_of_thread(pid, traced->name);
	traced->state = state;
	return 0;
}

static int attach_all(struct view *view, struct fs_error *err)
{
	DIR *proc = opendir("/proc");

	if (!proc)
		return fs_fail_errno(err, "/proc");
	for (struct dirent *entry; (entry = readdir(proc));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);
		int rc = pid ? attach(view, pid, false, err) : 0;

		/* In these cases the kernel's list speaks for the process. */
		if (rc && rc != -ENOENT && rc != -ESRCH && rc != -EACCES)
			view->unread = *err;
	}
	closedir(proc);
	return 0;
}

static int add_traced(struct fs_conns *conns, const struct traced *traced)
{
	struct fs_conn conn;

	for (uint32_t position = 0; fs_conn_next(traced->state, &position, &conn);) {
		struct fs_conn *row = FS_APPEND(conns->rows, conns->count);

		if (!row)
			return -ENOMEM;
		*row = conn;
		row->pid = traced->pid;
		memcpy(row->owner, traced->name, sizeof(row->owner));
	}
	return 0;
}

static bool is_traced(const struct view *view, uint32_t pid)
{
	for (uint32_t i = 0; i < view->traced_count; i++)
		if (view->traced[i].pid == pid)
			return true;
	return false;
}

/* A hung process has not polled, so it does not know that its QP has failed. The kernel does. */
static void correct(struct fs_conn *traced, const struct fs_conn *kernel)
{
	traced->qp_state = kernel->qp_state;
	if (kernel->qp_state == FS_QP_ERR &&
	    (traced->state == FS_CONN_ESTABLISHED || traced->state == FS_CONN_READY)) {
		traced->state = kernel->state;
		traced->since_ns = 0;
	}
}

static int add_kernel(struct view *view, uint32_t pid)
{
	struct fs_conns kernel = { 0 }, *conns = &view->conns;
	struct fs_map qps = { 0 };
	int rc = 0;

	fs_kernel_conns(&kernel, &view->unread);
	for (uint32_t i = 0; i < conns->count && !rc; i++)
		if (conns->rows[i].has_qp)
			rc = fs_map_put(&qps, fs_conn_qp_key(&conns->rows[i]), i);
	for (uint32_t i = 0; i < kernel.count && !rc; i++) {
		const struct fs_conn *conn = &kernel.rows[i];
		fs_id same = conn->has_qp ? fs_map_get(&qps, fs_conn_qp_key(conn)) : FS_NONE;
		struct fs_conn *row;

		if (same != FS_NONE) {
			correct(&conns->rows[same], conn);
			continue;
		}
		if ((pid && conn->pid != pid) || (!conn->has_qp && is_traced(view, conn->pid)))
			continue;
		row = FS_APPEND(conns->rows, conns->count);
		if (row)
			*row = *conn;
		else
			rc = -ENOMEM;
	}
	fs_map_free(&qps);
	free(kernel.rows);
	return rc;
}

static int gather(struct view *view, const struct request *request, struct fs_error *err)
{
	int rc = request->pid ? attach(view, request->pid, request->reset, err)
			      : attach_all(view, err);

	if (rc && (request->counters || (rc != -ENOENT && rc != -EACCES)))
		return rc;
	for (uint32_t i = 0; i < view->traced_count; i++)
		if (add_traced(&view->conns, &view->traced[i]))
			return fs_fail_memory(err);
	return add_kernel(view, request->pid) ? fs_fail_memory(err) : 0;
}

static void print_json(struct fs_out *out, const struct view *view, const struct request *request,
		       unsigned tally_options)
{
	struct fs_json json = { out, request->watch ? 0 : 2 };
	uint64_t now = fs_clock_ns();

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_int(&json, "time", time(NULL));
	fs_json_string(&json, "incomplete", view->unread.text[0] ? view->unread.text : NULL);
	fs_json_array(&json, "connections");
	for (uint32_t i = 0; i < view->conns.count; i++)
		fs_conn_json(&json, &view->conns.rows[i], now);
	fs_json_end(&json);
	if (request->counters) {
		fs_json_array(&json, "counters");
		for (uint32_t i = 0; i < view->traced_count; i++) {
			fs_json_object(&json, NULL);
			fs_json_uint(&json, "pid", view->traced[i].pid);
			fs_tally_print(out, &json, view->traced[i].state, tally_options);
			fs_json_end(&json);
		}
		fs_json_end(&json);
	}
	fs_json_end(&json);
}

static void print_text(struct fs_out *out, const struct view *view, const struct request *request,
		       unsigned tally_options)
{
	uint64_t now = fs_clock_ns();

	if (request->watch) {
		time_t seconds = time(NULL);
		struct tm local;
		char clock[32];

		strftime(clock, sizeof(clock), "%F %T", localtime_r(&seconds, &local));
		fs_out_printf(out, "%s%s\n", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "", clock);
	}
	for (uint32_t i = 0; i < view->conns.count; i++)
		fs_conn_print(out, i, &view->conns.rows[i], now);
	if (!view->conns.count && !view->unread.text[0])
		fs_out_str(out, "No RDMA listeners or connections.\n");
	for (uint32_t i = 0; request->counters && i < view->traced_count; i++) {
		fs_out_textf(out, "Counters of pid %u (%s):", view->traced[i].pid,
			     view->traced[i].name);
		fs_out_char(out, '\n');
		fs_tally_print(out, NULL, view->traced[i].state, tally_options);
	}
}

/* Returns 0, -EAGAIN after an incomplete list, or why there is none. */
static int show(struct fs_out *out, const struct request *request, struct fs_error *err)
{
	struct view view = { 0 };
	int rc = gather(&view, request, err);

	if (!rc) {
		(request->json ? print_json : print_text)(
			out, &view, request,
			FS_TALLY_DETAIL | (request->reset ? FS_TALLY_RESET : 0));
		fs_out_flush(out);
		if (view.unread.text[0])
			rc = fs_fail(err, -EAGAIN, "%s", view.unread.text);
	}
	for (uint32_t i = 0; i < view.traced_count; i++)
		fs_process_detach(view.traced[i].state);
	free(view.traced);
	free(view.conns.rows);
	return rc;
}

static int repeat(const struct request *request)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	time_t seconds = (time_t)request->interval;
	struct timespec pause = { seconds, (long)((request->interval - seconds) * 1e9) };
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
	struct request request = { .interval = 1 };
	uint64_t pid = 0;

	for (int option; (option = getopt_long(argc, argv, ":cwn:h", options, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == '?' || option == ':')
			return fs_cli_bad_option(option, argv);
		if (option == 'n' && !fs_cli_seconds("--interval", optarg, &request.interval))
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
	if (request.interval < 0.05)
		return fs_cli_error("--interval must be at least 0.05 seconds");
	request.pid = pid;
	return repeat(&request);
}

const struct fs_command fs_command_conns = {
	"conns", NULL, "List RDMA listeners and connections, also of hung jobs", 92, run
};
