/* The lines are written from each program's source. tests/cmd/test_logs.py has real logs. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "source/log/private.h"
#include "unit.h"
#include "util/when.h"

#define WARN "gpu1:70:71 [2] transport/net_ib.cc:1 NCCL WARN "
#define FROM WARN "NET/IB : Got completion from peer "
#define ERROR_12 FROM "192.0.2.2<9> with error 12, opcode 0, len 0, vendor err 129\n"
#define LOST "retry-exceeded 12 gpu1"
#define INFO_1 "gpu1:70:70 [2] NCCL INFO "
#define INFO_2 "gpu2.example:80:80 [0] NCCL INFO "
#define MLX5 "[n1:7    :0:7] ib_mlx5_log.c:139  "
#define SYNDROME "Transport retry count exceeded on mlx5_1:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)\n"
#define SM "Jul 04 12:40:00 250000 [41A486C0] 0x02 -> "
#define CORE "Jul  4 12:40:00 gpu1 kernel: [ 9.5] mlx5_core 0000:1a:00.0"
#define BLOCK(rank, code)                                                                          \
	"[0]:\n  time      : 2026-07-04_12:40:00\n  host      : gpu2.example\n  rank      : " rank \
	" (local_rank: 0)\n  exitcode  : " code " (pid: 80)\n"
#define ROOT_CAUSE "Root Cause (first observed failure):\n"

static void add(struct fs_log *log, const char *text, size_t size)
{
	struct fs_error err;
	struct fs_input in;

	assert_int_equal(fs_input_open_memory(&in, "log", text, size, &err), 0);
	assert_int_equal(fs_log_read_input(log, &in, &err), 0);
	fs_input_close(&in);
}

static void finish(struct fs_log *log)
{
	struct fs_error err;

	assert_int_equal(fs_log_finish(log, false, &err), 0);
}

static void read_text(struct fs_log *log, const char *text)
{
	*log = (struct fs_log){ 0 };
	add(log, text, strlen(text));
	finish(log);
}

static void print_end(FILE *to, const struct fs_log_end *end)
{
	const char *names[] = { end->host, end->device, end->address };

	for (size_t i = 0; i < FS_COUNT(names); i++)
		if (names[i])
			fprintf(to, " %s", names[i]);
	if (end->port)
		fprintf(to, " port=%u", end->port);
	if (end->rank >= 0)
		fprintf(to, " rank=%d", end->rank);
	if (end->lid)
		fprintf(to, " lid=%u", end->lid);
	if (end->port_guid)
		fprintf(to, " guid=%llx", (unsigned long long)end->port_guid);
}

/* "meaning status self > peer" for each entry but the notes, with "; " between them. */
static void expect(const char *text, const char *want)
{
	const char *separator = "";
	struct fs_log log;
	size_t size;
	char *got;
	FILE *to = open_memstream(&got, &size);

	read_text(&log, text);
	for (uint32_t i = 0; i < log.count; i++) {
		const struct fs_log_entry *entry = &log.entries[i];
		const struct fs_log_end *peer = &entry->peer;

		if (entry->meaning == FS_LOG_NOTE)
			continue;
		fprintf(to, "%s%s", separator, fs_log_meaning_name(entry->meaning));
		if (entry->status >= 0)
			fprintf(to, " %d", entry->status);
		print_end(to, &entry->self);
		if (peer->host || peer->address || peer->lid || peer->rank >= 0)
			fputs(" >", to);
		print_end(to, peer);
		separator = "; ";
	}
	fclose(to);
	if (strcmp(got, want) != 0)
		fail_msg("%s\n got: %s\nwant: %s", text, got, want);
	free(got);
	fs_log_free(&log);
}

static const struct {
	const char *text, *want;
} cases[] = {
	/* NCCL, from old to new. */
	{ WARN "NET/IB : Got completion with error 12, opcode 0, len 0", LOST },
	{ ERROR_12, LOST " > 192.0.2.2" },
	{ FROM "gpu2.example<9> with status=5 opcode=0 len=0 vendor err 249 (Recv) hca mlx5_3",
	  "flush 5 gpu1 mlx5_3 > gpu2" },
	{ FROM "192.0.2.2<9> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) "
	       "vendor_err=129  localGid ::ffff:10.0.0.1 remoteGids::ffff:10.0.0.2 hca mlx5_3\n"
	       "gpu2:8:8 [0] x.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.1<9> with "
	       "status=13 localGid ::ffff:10.0.0.2 remoteGid ::ffff:10.0.0.1 hca mlx5_4",
	  LOST " mlx5_3 10.0.0.1 > gpu2 mlx5_4 10.0.0.2; receiver-not-ready 13 gpu2 mlx5_4 "
	       "10.0.0.2 > gpu1 mlx5_3 10.0.0.1" },
	{ FROM "fe80::ba59:9f03:1a:2b%ib0<9> with error 10,",
	  "remote-error 10 gpu1 > fe80::ba59:9f03:1a:2b guid=b8599f03001a002b" },
	{ FROM "fe80::ba59:9fff:fe1a:2b%bond0<9> with error 4,",
	  "local-error 4 gpu1 > fe80::ba59:9fff:fe1a:2b" },
	{ ERROR_12 INFO_2
	  "Bootstrap : Using ib0:192.0.2.2<0>\n" INFO_1
	  "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_4:2/IB [RO]; OOB ib0:192.0.2.1<0>\n" INFO_1
	  "Channel 00/0 : 2[2] -> 8[0] [send] via NET/IB/1/GDRDMA\n" INFO_1
	  "Channel 01/0 : 2[2] -> 8[0] [send] via NET/IB/0(0)/GDRDMA\n" INFO_1
	  "comm 0x1 rank 2 nranks 16 cudaDev 2 busId 1 - Init COMPLETE\n" INFO_1
	  "comm 0x2 rank 0 nranks 2 cudaDev 2 busId 1 - Init COMPLETE\n",
	  LOST " mlx5_4 port=2 rank=2 > gpu2 192.0.2.2" },
	{ ERROR_12 INFO_2 "Bootstrap: Using docker0:192.0.2.2<0>\n" INFO_1
			  "Bootstrap: Using docker0:192.0.2.2<0>\n",
	  LOST " > 192.0.2.2" },
	{ WARN "NET/IB : Got async event : port error", "port-down gpu1" },
	{ WARN "NET/IB : mlx5_3:1 Got non-fatal async event: port active(9)",
	  "port-up gpu1 mlx5_3 port=1" },
	{ WARN "NET/IB : mlx5_3:1 async fatal event: local catastrophic error",
	  "adapter-fault gpu1 mlx5_3 port=1" },
	{ WARN "NET/IB : Got async event : client reregistration", "" },
	{ WARN
	  "Call to ibv_modify_qp failed with 61 No data available, on dev mlx5_0:1, curr state "
	  "INIT, next state RTR, local GID index 3, local GID ::, remote GID ::ffff:10.0.0.2",
	  "bad-gid gpu1 mlx5_0 port=1 > 10.0.0.2" },
	{ WARN "Call to ibv_modify_qp failed with error Connection timed out",
	  "setup-failed gpu1" },
	{ WARN "socketProgress: Connection closed by remote peer gpu2.example<9>",
	  "peer-closed gpu1 > gpu2" },
	{ WARN "socketStartConnect: Connect to 192.0.2.2<9> failed : Connection refused",
	  "peer-closed gpu1 > 192.0.2.2" },
	{ WARN "Cuda failure 2 'out of memory'", "out-of-memory gpu1" },

	/* Labels and colours. */
	{ WARN "NET/IB : Got\u00a0completion with\u00a0error 12", LOST },
	{ " 3: " ERROR_12, LOST " rank=3 > 192.0.2.2" },
	{ "[1,3]<stderr>:" ERROR_12, LOST " rank=3 > 192.0.2.2" },
	{ "[1,0]<stdout>:no newline[1,3]<stderr>:" ERROR_12, LOST " rank=3 > 192.0.2.2" },
	{ "[prterun-n1-7@1,3]<stderr>: " ERROR_12, LOST " rank=3 > 192.0.2.2" },
	{ "0: [rank3]:" ERROR_12, LOST " rank=3 > 192.0.2.2" },
	{ " 10%|#  |\r" ERROR_12, LOST " > 192.0.2.2" },
	{ "\033[31mgpu1:7:7 [2] NCCL WARN NET/IB : Got \033[1;4mcompletion\033[m\033[K with error "
	  "12",
	  LOST },
	{ "gpu7: [rank5]:[E704 12:40:00.1 ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog caught "
	  "collective operation timeout: WorkNCCL",
	  "timeout gpu7 rank=5" },

	/* Crashes, and what only looks like one. */
	{ "[rank8]: Traceback (most recent call last):\n[rank8]:   File \"t.py\"\n[rank8]: "
	  "KeyError: 1\n",
	  "crash rank=8" },
	{ "[rank8]: RuntimeError: CUDA out of memory.", "out-of-memory rank=8" },
	{ "[rank8]: RuntimeError: NCCL communicator was aborted", "peer-closed rank=8" },
	{ "[rank2]: ValueError: caught\n[rank2]:" ERROR_12, LOST " rank=2 > 192.0.2.2" },
	{ ERROR_12 "Failures:\n" BLOCK("9", "-9") ROOT_CAUSE BLOCK("8", "-9"),
	  LOST " > 192.0.2.2; crash gpu2 rank=8" },
	{ ERROR_12 ROOT_CAUSE BLOCK("8", "1"), LOST " > 192.0.2.2" },
	{ ROOT_CAUSE BLOCK("8", "1"), "crash gpu2 rank=8" },
	{ ERROR_12 "srun: error: gpu1: task 0: Aborted (core dumped)", LOST " > 192.0.2.2" },
	{ ERROR_12 "srun: error: gpu2: task 8: Segmentation fault",
	  LOST " > 192.0.2.2; crash gpu2 rank=8" },
	{ "srun: Terminating StepId=7.0\nslurmstepd: error: *** STEP 7.0 ON gpu1 CANCELLED AT "
	  "2026-07-04T12:40:00 ***\nsrun: error: gpu2: tasks 8-15: Killed\n",
	  "" },
	{ "slurmstepd: error: *** JOB 7 ON gpu1 CANCELLED AT 2026-07-04T12:40:00 DUE TO TIME LIMIT "
	  "***",
	  "cancelled" },
	{ "srun: error: Node failure on gpu[2-3]", "node-failed gpu2; node-failed gpu3" },
	{ "srun: error: gpu2: task 8: Out Of Memory", "out-of-memory gpu2 rank=8" },
	{ "slurmstepd-gpu2: error: Detected 1 oom_kill event in StepId=7.0.",
	  "out-of-memory gpu2" },

	/* UCX and Open MPI. */
	{ MLX5 SYNDROME "[n2:8:0:8] ib_mlx5_log.c:139  " SYNDROME MLX5
			"DCI QP 0xa9f wqe[0]: SEND s-e [rqpn 0xa66 rlid 703] [inl len 18]\n"
			"[n2:8:0:8] ib_mlx5_log.c:139  RC QP 0x1 wqe[0]: SEND [rqpn 0x2 dlid=9 "
			"sl=0 port=1 dgid=fe80::2:c903:0:7 sgid_index=0]",
	  "retry-exceeded 12 n1 mlx5_1 port=1 > lid=703; retry-exceeded 12 n2 mlx5_1 port=1 > "
	  "fe80::2:c903:0:7 lid=9 guid=2c90300000007" },
	{ MLX5 SYNDROME MLX5
	  "RC QP 0x1 wqe[0]: SEND [rqpn 0x2 dlid=49152 sl=0 port=1 dgid=::ffff:10.0.0.2 x]",
	  "retry-exceeded 12 n1 mlx5_1 port=1 > 10.0.0.2" },
	{ MLX5 "FATAL: Error on mlx5_3:1 QP 0xe6d7 wqe[7]: Remote access (synd 0x13 vend 0x88)",
	  "remote-error 10 n1 mlx5_3 port=1" },
	{ MLX5 "UCX  WARN  IB Async event on mlx5_0: port error on port 1",
	  "port-down n1 mlx5_0 port=1" },
	{ MLX5 "UCX  ERROR unable to find specified pkey 0x7 on mlx5_0:1/IB",
	  "bad-p-key n1 mlx5_0 port=1" },
	{ "[n1:7:0:7] Caught signal 11 (Segmentation fault: address not mapped)", "crash n1" },
	{ "[[51,1],2][btl_openib_component.c:3:handle_wc] from n1.example to: n2 error polling LP "
	  "CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 1",
	  "retry-exceeded 12 n1 rank=2 > n2" },
	{ "mpirun noticed that process rank 3 with PID 7 on node n2 exited on signal 9 (Killed).",
	  "crash n2 rank=3" },
	{ "  Remote daemon: [[51,0],1] on node n2", "node-failed n2" },

	/* trace. */
	{ "fabscope[n1:3:3] 14:49:30.228847Z completion-failed: qp=4 status=RETRY_EXC_ERR "
	  "status_code=12 device=mlx5_0 type=RC peer=\"LID 5\" peer_qp=46",
	  "retry-exceeded 12 n1 mlx5_0 > lid=5" },
	{ "{\"schema\":1,\"event\":\"async-event\",\"time_us\":1783168800250000,\"host\":\"n1\","
	  "\"pid\":3,\"kind\":\"PORT_ERR\",\"device\":\"mlx5_0\",\"port\":1}",
	  "port-down n1 mlx5_0 port=1" },

	/* The kernel. */
	{ CORE ": firmware version: 28.39.1002\n" CORE
	       ": Port module event: module 0, Cable unplugged\n" CORE " eth0: Link down\n",
	  "" },
	{ CORE ": firmware version: 28.39.1002\n" CORE " eth0: Link up\n" CORE
	       " eth0: Link down\n" CORE " eth0: Link up\n" CORE " eth0: Link down\n",
	  "port-down gpu1 0000:1a:00.0; port-up gpu1 0000:1a:00.0; port-down gpu1 0000:1a:00.0" },
	{ CORE ": Port module event[error]: module 0, Cable error, High Temperature",
	  "cable-fault gpu1 0000:1a:00.0" },
	{ CORE ": poll_health:801:(pid 0): device's health compromised",
	  "adapter-fault gpu1 0000:1a:00.0" },
	{ CORE " mlx5_2: Port: 1 Link DOWN", "port-down gpu1 mlx5_2 port=1" },
	{ "[ 2.5] hfi1 0000:05:00.0: hfi1_0: logical state changed to PORT_DOWN (0x1)",
	  "port-down hfi1_0" },
	{ "gpu2: [ 2.5] Memory cgroup out of memory: Killed process 80 (python)",
	  "out-of-memory gpu2" },
	{ "gpu2: NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.", "crash gpu2" },

	/* OpenSM. */
	{ SM "log_trap_info: Received Generic Notice type:1 num:129 (Local Link integrity "
	     "threshold reached) Producer:2 (Switch) from LID:4 Port 7 TID:0x1\n" SM
	     "log_notice: Reporting Urgent Notice \"Local Link integrity threshold reached\" from "
	     "LID 4, GUID 0x0000000000000010, port 7\n",
	  "link-errors port=7 lid=4 guid=10" },
	{ SM "log_notice: Reporting Security Notice \"Bad P_Key\" from LID 4, GUID 0x10 : LID1 9, "
	     "LID2 4, PKey 0x7",
	  "bad-p-key lid=4 guid=10 > lid=9" },
	{ SM "osm_spst_rcv_process: Switch 0x10 MF0;a:b/U1 port 61 (sw7) changed state from ACTIVE "
	     "to DOWN",
	  "port-down port=61 guid=10" },

	{ "Got async result; trying to Connect to the store; Got completion from the model\n", "" },
};

static void lines_are_read(void **state FS_UNUSED)
{
	for (size_t i = 0; i < FS_COUNT(cases); i++)
		expect(cases[i].text, cases[i].want);
}

static void stamps_are_read(void **state FS_UNUSED)
{
	static const struct {
		const char *stamp;
		int ms; /* after 12:40:00 UTC */
		bool has_zone;
	} stamps[] = {
		{ "[2026-07-04 14:40:00] ", 0 },
		{ "2026-07-04 14:40:00,250 - INFO - ", 250 },
		{ "2026-07-04T12:40:00.25Z stdout F ", 250, true },
		{ "kern  :info  : 2026-07-04T07:10:00,250000-05:30 ", 250, true },
		{ "2026-07-04T14:40:00+0200 n1 kernel: ", 0, true },
		{ "2026/07/04 14:40 ", 0 },
		{ "07/04/2026 02:40:00 PM ", 0 },
		{ "04.07.2026 14:40:00 ", 0 },
		{ "Sat Jul  4 14:40:00 2026[1,0]<stderr>:", 0 },
		{ "Sat Jul  4 12:40:00 UTC 2026 ", 0, true },
		{ "[Sat Jul  4 14:40:01 2026] ", 1000 },
		{ "Jul  4 14:40:00 ", 0 },
		{ "Jul 04 14:40:00 250000 [41A4] ", 250 },
		{ "[1783168800.250000] ", 250, true },
		{ "[rank1]:[E704 14:40:00.25 x.cpp:6] ", 250 },
		{ "W0704 14:40:00.250000 7 x.py:1] ", 250 },
		{ "3: INFO 2026-07-04 14:40:00 ", 0 },
		{ "12:40:00.250000Z ", 250, true },
		{ "14:40:00 ", 0 },
	};
	struct fs_log log;
	char text[512];

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	for (size_t i = 0; i < FS_COUNT(stamps); i++) {
		snprintf(text, sizeof(text), "2026-07-04T10:00:00Z start\n%s" ERROR_12,
			 stamps[i].stamp);
		read_text(&log, text);
		assert_int_equal(log.count, 1);
		if (log.entries[0].time_ms != INT64_C(1783168800000) + stamps[i].ms ||
		    log.entries[0].has_zone != stamps[i].has_zone)
			fail_msg("%s: %s", stamps[i].stamp,
				 fs_time_utc(log.entries[0].time_ms).text);
		assert_int_equal(log.first_ms, INT64_C(1783159200000));
		assert_int_equal(log.last_ms, log.entries[0].time_ms);
		fs_log_free(&log);
	}
}

static void dates_agree_with_the_c_library(void **state FS_UNUSED)
{
	for (time_t second = 400 * 86400; second < INT64_C(4102444800); second += 86400 + 61) {
		struct fs_log_calendar calendar = { 0 };
		struct fs_log_time time;

		assert_non_null(
			fs_log_scan_stamp(&calendar, fs_time_utc(second * 1000).text, &time));
		assert_int_equal(time.ms, second * 1000);
	}
}

/* The stream is read in blocks of 64 KB, and searched in steps of a few bytes. */
static void a_line_is_found_wherever_it_lies(void **state FS_UNUSED)
{
	enum { BLOCK_SIZE = 1 << 16, LONG_LINE = 3 << 20 };
	char *text = malloc(LONG_LINE + sizeof(ERROR_12));

	assert_non_null(text);
	for (size_t before = BLOCK_SIZE - sizeof(ERROR_12); before <= BLOCK_SIZE + 1; before++) {
		struct fs_log log;

		memset(text, '\n', before);
		memcpy(text + before, ERROR_12, sizeof(ERROR_12));
		read_text(&log, text);
		assert_int_equal(log.count, 1);
		assert_int_equal(log.entries[0].line, before + 1);
		assert_int_equal(log.lines, before + 1);
		fs_log_free(&log);
	}
	struct fs_log log = { 0 };

	memset(text, 'x', LONG_LINE);
	memset(text + LONG_LINE - 100, '\0', 100);
	memcpy(text + LONG_LINE, ERROR_12, sizeof(ERROR_12));
	add(&log, text, LONG_LINE + strlen(ERROR_12));
	finish(&log);
	assert_int_equal(log.count, 1);
	assert_string_equal(log.entries[0].self.host, "gpu1");
	fs_log_free(&log);
	free(text);
}

static void floods_are_counted_and_hide_nothing(void **state FS_UNUSED)
{
	enum { LINES = 12000 };
	struct fs_log log;
	size_t size;
	char *text;
	FILE *to = open_memstream(&text, &size);

	for (int i = 0; i < LINES; i++)
		fprintf(to, FROM "n%d<9> with status=5\n" ERROR_12, i);
	fputs("2026-07-04 12:00:00 srun: error: gpu2: task 8: Out Of Memory\n"
	      "2026-07-04 13:00:00 srun: error: gpu2: task 8: Out Of Memory\n",
	      to);
	fclose(to);
	read_text(&log, text);
	assert_int_equal(log.entries[1].repeats, LINES - 1);
	assert_true(log.dropped_entries > 0);
	assert_int_equal(log.count + log.dropped_entries, LINES + 3);
	assert_int_equal(log.entries[log.count - 2].meaning, FS_LOG_OUT_OF_MEMORY);
	fs_log_free(&log);
	free(text);
}

static void hosts_are_in_the_order_of_their_ranks(void **state FS_UNUSED)
{
	struct fs_log log;

	read_text(&log, INFO_1 "comm 0x1 rank 1 nranks 2 cudaDev 2\n" INFO_2
			       "comm 0x1 rank 0 nranks 2 cudaDev 0\n");
	assert_int_equal(log.known_lines, 2);
	assert_int_equal(log.host_count, 2);
	assert_string_equal(log.hosts[0], "gpu2");
	assert_string_equal(log.hosts[1], "gpu1");
	fs_log_free(&log);
}

static bool stand_in_resolver(const char *address, char name[FS_LOG_HOST_SIZE])
{
	if (!strcmp(address, "192.0.2.4"))
		pause();
	snprintf(name, FS_LOG_HOST_SIZE, "gpu2.example");
	return !strcmp(address, "192.0.2.2");
}

static void a_silent_resolver_is_left_behind(void **state FS_UNUSED)
{
	const char *text =
		FROM "192.0.2.4<9> with error 12\n" FROM "192.0.2.3<9> with error 12\n" ERROR_12;
	struct fs_log log = { 0 };

	add(&log, text, strlen(text));
	fs_log_resolve(log.reader, stand_in_resolver, 1000);
	finish(&log);
	assert_null(log.entries[0].peer.host);
	assert_null(log.entries[1].peer.host);
	assert_string_equal(log.entries[2].peer.host, "gpu2");
	assert_int_equal(log.unresolved, 2);
	fs_log_free(&log);
}

static void loopback_has_a_name(void **state FS_UNUSED)
{
	char name[FS_LOG_HOST_SIZE] = "";

	assert_true(fs_log_system_resolver("127.0.0.1", name));
	assert_true(fs_is_letter(name[0]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_read),
		cmocka_unit_test(stamps_are_read),
		cmocka_unit_test(dates_agree_with_the_c_library),
		cmocka_unit_test(a_line_is_found_wherever_it_lies),
		cmocka_unit_test(floods_are_counted_and_hide_nothing),
		cmocka_unit_test(hosts_are_in_the_order_of_their_ranks),
		cmocka_unit_test(a_silent_resolver_is_left_behind),
		cmocka_unit_test(loopback_has_a_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
