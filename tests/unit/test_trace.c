/* The tracer's logic on a provider that does nothing. The real stack is in test_trace_guest.py. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../trace/fake_provider.h"
#include "cm.h"
#include "conns/conn.h"
#include "conns/process.h"
#include "conns/tally.h"
#include "request.h"
#include "state_file.h"
#include "unit.h"

static struct fake fake;
static struct ibv_context *context;
static struct ibv_qp_ex qp_ex;
static struct ibv_qp *qp;
static struct ibv_sge sges[2] = { { 0x1000, 100, 0x11 }, { 0x2000, 20, 0x22 } };
static int log_fd;

/* What the tracer wrote since the last call. */
static const char *said(void)
{
	static char text[16384];
	ssize_t size = read(log_fd, text, sizeof(text) - 1);

	text[FS_MAX(size, 0)] = '\0';
	return text;
}

static void expect_in(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

static uint64_t tally(enum fs_tally which)
{
	uint64_t sums[FS_QUEUE_TALLIES] = { 0 };

	fs_tally_queue(fs_object_get(qp), sums, false);
	return sums[which];
}

static void move_to(enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state, .dest_qp_num = 99, .ah_attr.dlid = 5 };
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN;

	fs_verbs_qp_modified(qp, &(struct fs_transition){ IBV_QPT_RC, qp->state, &attr, mask });
	qp->state = state;
}

static int post(uint64_t wr_id, uint32_t rkey, int sge_count)
{
	struct ibv_send_wr wr = { wr_id, NULL, sges, sge_count, .wr.rdma.rkey = rkey }, *refused;

	return ibv_post_send(qp, &wr, &refused);
}

static void complete(uint64_t wr_id, enum ibv_wc_status status, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc;

	fake_does.completions = 1;
	fake_does.wc =
		(struct ibv_wc){ wr_id, status, opcode, .byte_len = 8, .qp_num = qp->qp_num };
	assert_int_equal(ibv_poll_cq(&fake.cq, 1, &wc), 1);
}

static int make_qp(FS_UNUSED void **state)
{
	memset(&fake_does, 0, sizeof(fake_does));
	qp = fake_qp(&qp_ex, context, 17);
	fake_trace_qp(qp, NULL);
	move_to(IBV_QPS_RTS);
	said();
	return 0;
}

static int destroy_qp(FS_UNUSED void **state)
{
	fs_verbs_queue_destroyed(fs_verbs_destroying(qp), 0);
	return 0;
}

static void each_status_gets_its_verdict(FS_UNUSED void **state)
{
	static const struct {
		int status, successes;
		const char *name, *verdict;
	} cases[] = {
		{ IBV_WC_RETRY_EXC_ERR, 0, "status=RETRY_EXC_ERR", "never reached the peer" },
		{ IBV_WC_RETRY_EXC_ERR, 1000, "acknowledged=1000", "failed later" },
		{ IBV_WC_REM_ACCESS_ERR, 3, "REM_ACCESS_ERR", "reached the peer, which refused" },
		{ IBV_WC_LOC_PROT_ERR, 0, "LOC_PROT_ERR", "in this host's adapter" },
		{ IBV_WC_WR_FLUSH_ERR, 0, "WR_FLUSH_ERR", "not tried" },
		{ IBV_WC_GENERAL_ERR, 0, "GENERAL_ERR", "is not known" },
		{ 77, 0, "status=77", "is not known" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		const char *text;

		move_to(IBV_QPS_RESET);
		move_to(IBV_QPS_RTS);
		for (int n = 0; n < cases[i].successes; n++) {
			post(0x42, 1, 1);
			complete(0x42, IBV_WC_SUCCESS, IBV_WC_RDMA_WRITE);
		}
		post(0x42, 0xbad, 2);
		post(0x43, 2, 1);
		complete(0x42, cases[i].status, 0);
		text = said();
		expect_in(text, cases[i].name);
		expect_in(text, cases[i].verdict);
		expect_in(text, "peer=\"LID 5\" peer_qp=99");
		expect_in(text, "rkey=0xbad length=120 num_sge=2");
		assert_null(strstr(text, "caveat"));
		complete(0x43, IBV_WC_WR_FLUSH_ERR, 0);
		assert_string_equal(said(), "");
	}
}

static void unsignalled_requests_count_as_acknowledged(FS_UNUSED void **state)
{
	for (int i = 1; i <= 5; i++)
		post(i, i, 1);
	complete(4, IBV_WC_RETRY_EXC_ERR, 0);
	expect_in(said(), "acknowledged=3");
}

static void a_shared_or_lost_wr_id_is_admitted(FS_UNUSED void **state)
{
	post(0, 1, 1);
	post(0, 2, 1);
	complete(0, IBV_WC_REM_ACCESS_ERR, 0);
	expect_in(said(), "2 recent requests have this wr_id");
	complete(9, IBV_WC_REM_ACCESS_ERR, 0);
	expect_in(said(), "was not seen");
}

static void refused_posts_are_not_counted_and_are_said_once(FS_UNUSED void **state)
{
	struct ibv_send_wr list[3] = { { 1, &list[1], sges, 1 }, { 2, &list[2], sges, 2 }, { 3 } };
	struct ibv_send_wr *refused;

	fake_does.error = ENOMEM;
	fake_does.accepted = 1;
	errno = EXDEV;
	assert_int_equal(ibv_post_send(qp, list, &refused), ENOMEM);
	assert_int_equal(errno, EXDEV);
	expect_in(said(), "request: wr_id=0x2");
	fake_does.accepted = 0;
	assert_int_equal(post(4, 0, 1), ENOMEM);
	assert_int_equal(post(5, 0, 1000), ENOMEM);
	assert_string_equal(said(), "");
	assert_int_equal(tally(FS_SENDS), 1);
	assert_int_equal(tally(FS_SEND_BYTES), 100);
	assert_int_equal(tally(FS_REFUSED_POSTS), 3);
}

static void build_write(uint64_t wr_id)
{
	ibv_wr_start(&qp_ex);
	qp_ex.wr_id = wr_id;
	ibv_wr_rdma_write(&qp_ex, 0xbad, 0x5000);
	ibv_wr_set_sge(&qp_ex, 1, 0x1000, 30);
}

static void extended_calls_are_followed(FS_UNUSED void **state)
{
	struct ibv_cq_ex *cq = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ 0 });

	build_write(1);
	ibv_wr_abort(&qp_ex);
	build_write(2);
	fake_does.error = EINVAL;
	assert_int_equal(ibv_wr_complete(&qp_ex), EINVAL);
	fake_does.error = 0;
	qp_ex.wr_complete = fake_wr_complete; /* as mlx5 does when the state changes */
	move_to(IBV_QPS_RTS);
	assert_ptr_not_equal(qp_ex.wr_complete, fake_wr_complete);
	build_write(3);
	assert_int_equal(ibv_wr_complete(&qp_ex), 0);
	assert_int_equal(tally(FS_SENDS), 1);
	assert_int_equal(tally(FS_SEND_BYTES), 30);

	assert_int_equal(ibv_start_poll(cq, NULL), ENOENT);
	fake_does.completions = 1;
	fake_does.wc = (struct ibv_wc){ .opcode = IBV_WC_RECV, .byte_len = 9, .qp_num = 17 };
	assert_int_equal(ibv_start_poll(cq, NULL), 0);
	assert_int_equal(tally(FS_RECEIVE_BYTES), 9);
	fake_does.wc = (struct ibv_wc){ 3, IBV_WC_REM_ACCESS_ERR, .qp_num = 17 };
	assert_int_equal(ibv_next_poll(cq), 0);
	expect_in(said(), "wr_id=0x3 opcode=RDMA_WRITE remote_addr=0x5000 rkey=0xbad length=30");
	fs_verbs_cq_destroyed(cq, fs_verbs_destroying(cq), 0);
}

static void *post_many(FS_UNUSED void *unused)
{
	for (int i = 0; i < 100000; i++)
		post(i, 0, 1);
	return NULL;
}

static void threads_lose_no_count(FS_UNUSED void **state)
{
	pthread_t threads[4];

	for (size_t i = 0; i < FS_COUNT(threads); i++)
		pthread_create(&threads[i], NULL, post_many, NULL);
	for (size_t i = 0; i < FS_COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(tally(FS_SENDS), 400000);
	assert_int_equal(tally(FS_SEND_BYTES), 40000000);
}

/* Unlike the provider's own, this poll shares nothing between threads: it gives what `wc` holds. */
static int poll_in_place(FS_UNUSED struct ibv_cq *cq, int most, FS_UNUSED struct ibv_wc *wc)
{
	return most;
}

enum { WORKERS = 4, QPS_EACH = 200 };
static struct fake busy;
static struct ibv_qp_ex busy_qps[WORKERS][QPS_EACH];

static void *live_and_fail(void *row)
{
	for (struct ibv_qp_ex *place = row; place < (struct ibv_qp_ex *)row + QPS_EACH; place++) {
		/* These numbers share their homes in the index. */
		uint32_t index = place - busy_qps[0];
		uint32_t number = 1 + index % QPS_EACH + index / QPS_EACH * FS_QP_NUMBER_SLOTS;
		struct ibv_qp *own = fake_qp(place, &busy.verbs.context, number);
		struct rdma_cm_id id = { .verbs = own->context, .qp = own };
		struct fs_cm_call call = { "rdma_connect", &id, FS_CONN_CONNECTING };
		struct ibv_send_wr wr = { 1, NULL, sges, 1 }, *refused;
		struct ibv_wc wc = { 1, .qp_num = number };

		fake_trace_qp(own, NULL);
		fs_cm_before(&call);
		fs_cm_after(&call, 0);
		ibv_post_send(own, &wr, &refused);
		ibv_wr_send(place);
		ibv_wr_complete(place);
		ibv_poll_cq(&busy.cq, 1, &wc);
		wc.status = IBV_WC_RETRY_EXC_ERR;
		ibv_poll_cq(&busy.cq, 1, &wc);
		if (index % 50 == 0)
			fabscope_dump_counters("meanwhile", false);
		fs_cm_destroyed(fs_cm_destroying(&id));
		fs_verbs_queue_destroyed(fs_verbs_destroying(own), 0);
	}
	return NULL;
}

static void threads_make_use_and_destroy_their_own_qps(FS_UNUSED void **state)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	pthread_t threads[WORKERS];

	fake_open(&busy, "busy")->ops.poll_cq = poll_in_place;
	fs_verbs_opened(&busy.verbs.context, "open");
	for (size_t i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, live_and_fail, busy_qps[i]);
	for (size_t i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	fs_tally_print(&out, NULL, fs_state, FS_TALLY_DETAIL);
	expect_in(fs_out_string(&out), "busy: sends=1600 send_bytes=80000 send_completions=800 "
				       "failed_completions=800 qps_created=800\n");
	fs_out_close(&out);
	lseek(log_fd, 0, SEEK_END);
}

static void a_child_counts_apart(FS_UNUSED void **state)
{
	int status;

	post(1, 0, 1);
	if (!fork()) {
		post_many(NULL);
		_exit(tally(FS_SENDS) != 100000);
	}
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
	assert_int_equal(tally(FS_SENDS), 1);
}

/* As `conns --reset` does it, from outside. */
static const char *take_totals(struct fs_out *out)
{
	struct fs_state *state;
	struct fs_error err;

	assert_int_equal(fs_process_attach(getpid(), true, &state, &err), 0);
	out->used = 0;
	fs_tally_print(out, NULL, state, FS_TALLY_RESET);
	fs_process_detach(state);
	return fs_out_string(out);
}

static void totals_outlive_records_and_limits(FS_UNUSED void **state)
{
	enum { COUNT = FS_MAX_QUEUES + 16 };
	struct ibv_qp_ex *many = calloc(COUNT, sizeof(*many));
	struct ibv_qp *first = qp;
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	take_totals(&out);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < COUNT; i++) {
			qp = fake_qp(&many[i], context, 100 + i);
			fs_verbs_qp_created(context, qp, &(struct ibv_qp_init_attr){ 0 }, false);
			post(1, 0, 1);
			complete(1, IBV_WC_SUCCESS, IBV_WC_SEND);
		}
		for (int i = 0; i < COUNT; i++)
			fs_verbs_queue_destroyed(fs_verbs_destroying(&many[i]), 0);
	}
	qp = first;
	expect_in(said(), "not followed one by one");
	expect_in(take_totals(&out), "sends=32800 send_bytes=3280000 send_completions=32800");
	assert_string_equal(take_totals(&out), "  process: all zero\n");
	fs_out_close(&out);
	free(many);
}

/* Whether the first of `count` requests is still known when it fails. */
static bool remembers(struct ibv_qp_ex *deep, int count)
{
	qp = &deep->qp_base;
	move_to(IBV_QPS_RESET);
	for (int i = 0; i < count; i++)
		post(i, 0, 1);
	complete(0, IBV_WC_REM_ACCESS_ERR, 0);
	return strstr(said(), "request: wr_id=0x0 ");
}

static void the_history_of_requests_has_its_limits(FS_UNUSED void **state)
{
	/* With a history of 1 MiB for each queue, the last QP is past the 64 MiB. */
	struct ibv_qp_init_attr attr = { .cap = { 20000, 20000 } };
	static struct ibv_qp_ex deep[33];

	for (size_t i = 0; i < FS_COUNT(deep); i++)
		fs_verbs_qp_created(context, fake_qp(&deep[i], context, 100 + i), &attr, false);
	assert_true(remembers(&deep[30], 16383));
	assert_false(remembers(&deep[30], 16384));
	assert_true(remembers(&deep[32], 63));
	assert_false(remembers(&deep[32], 64));
	for (size_t i = 0; i < FS_COUNT(deep); i++)
		fs_verbs_queue_destroyed(fs_verbs_destroying(&deep[i]), 0);
}

static void sixteen_failures_are_shown_and_all_counted(FS_UNUSED void **state)
{
	for (int i = 1; i <= 17; i++) {
		complete(i, IBV_WC_REM_ACCESS_ERR, 0);
		assert_int_equal(said()[0] != '\0', i <= 16);
	}
	assert_int_equal(tally(FS_FAILED_COMPLETIONS), 17);
}

static void a_payload_is_shown_up_to_256_bytes(FS_UNUSED void **state)
{
	char data[257] = { [255] = 'Y', [256] = 'Z' };
	struct ibv_sge sge = { (uintptr_t)data, sizeof(data) };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };
	uint32_t mask = fs_trace_mask;
	const char *text;

	fs_trace_mask = FABSCOPE_MASK_PAYLOAD;
	fs_request_dump_send(fs_object_get(qp), &wr, 1);
	fs_trace_mask = mask;
	text = said();
	expect_in(text, "Y|");
	assert_null(strstr(text, "|Z"));
}

static void the_last_destroyed_queues_keep_their_counters(FS_UNUSED void **state)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	for (uint32_t number = 5000; number < 5300; number++) {
		fake_trace_qp(fake_qp(&qp_ex, context, number), NULL);
		fs_verbs_queue_destroyed(fs_verbs_destroying(&qp_ex), 0);
	}
	fake_trace_qp(fake_qp(&qp_ex, context, 17), NULL);
	fs_tally_print(&out, NULL, fs_state, FS_TALLY_DETAIL);
	expect_in(fs_out_string(&out), "QP 5044 (destroyed)");
	assert_null(strstr(fs_out_string(&out), "QP 5043 "));
	fs_verbs_queue_destroyed(fs_verbs_destroying(&qp_ex), 0);
	fs_out_close(&out);
}

static void a_qp_survives_a_failed_destroy(FS_UNUSED void **state)
{
	fs_verbs_queue_destroyed(fs_verbs_destroying(qp), EBUSY);
	expect_in(said(), "call=ibv_destroy_qp errno=16");
	build_write(1);
	assert_int_equal(tally(FS_SENDS), 1);
}

static struct fs_conn only_conn(void)
{
	struct fs_conn conn, other;
	uint32_t position = 0;

	assert_true(fs_conn_next(fs_state, &position, &conn));
	assert_false(fs_conn_next(fs_state, &position, &other));
	return conn;
}

static void a_cm_identifier_and_its_qp_are_one_connection(FS_UNUSED void **state)
{
	struct rdma_cm_id id = { .verbs = context, .qp_type = IBV_QPT_RC };
	struct rdma_conn_param param = { .qp_num = 17 };
	struct fs_cm_call connect = { "rdma_connect", &id, FS_CONN_CONNECTING, .param = &param };

	id.route.addr.dst_sin6 =
		(struct sockaddr_in6){ AF_INET6, htobe16(7174), 0, in6addr_loopback };
	assert_string_equal(only_conn().peer, "LID 5");
	fs_cm_before(&connect);
	assert_int_equal(only_conn().state, FS_CONN_CONNECTING);
	assert_string_equal(only_conn().peer, "[::1]:7174");
	errno = EINVAL;
	fs_cm_after(&connect, -1);
	expect_in(said(), "call=rdma_connect errno=22");
	assert_int_equal(only_conn().state, FS_CONN_IDLE);

	/* A synchronous call whose event was fetched unseen. */
	fs_cm_before(&connect);
	id.event = &(struct rdma_cm_event){ &id, NULL, RDMA_CM_EVENT_ESTABLISHED };
	fs_cm_after(&connect, 0);
	assert_int_equal(only_conn().state, FS_CONN_ESTABLISHED);
	post(1, 0, 1);
	complete(1, IBV_WC_RETRY_EXC_ERR, 0);
	expect_in(said(), "answered while connecting");
	assert_int_equal(only_conn().state, FS_CONN_FAILED);
	fs_cm_event(&(struct rdma_cm_event){ &id, NULL, 44 });
	fs_cm_event(&(struct rdma_cm_event){ &id, NULL, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT });
	expect_in(said(), "kind=UNREACHABLE status=-110 errno=110");
	fs_cm_destroyed(fs_cm_destroying(&id));
	assert_false(only_conn().has_cm);
}

static void asynchronous_errors_name_the_qp(FS_UNUSED void **state)
{
	fs_verbs_async_event(context,
			     &(struct ibv_async_event){ { .qp = qp }, IBV_EVENT_COMM_EST });
	assert_string_equal(said(), "");
	fs_verbs_async_event(context,
			     &(struct ibv_async_event){ { .qp = qp }, IBV_EVENT_QP_ACCESS_ERR });
	expect_in(said(), "kind=QP_ACCESS_ERR qp=17 device=fake0");
	assert_int_equal(only_conn().qp_state, FS_QP_ERR);
}

static void masks_are_names_or_numbers(FS_UNUSED void **state)
{
	static const struct {
		const char *text;
		int64_t mask; /* -1 if it is refused */
	} cases[] = {
		{ "errors,cm", 0x9 },
		{ " Counters | CONNS ", 0x3000 },
		{ "0x2008+1", 0x2009 },
		{ "010", 10 },
		{ "0XFFFFFFFF", 0xffffffff },
		{ "0x100000000", -1 },
		{ "error", -1 },
		{ "8cm", -1 },
		{ "-1", -1 },
		{ ",", -1 },
		{ "none", 0 },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		uint32_t mask;

		if ((fs_mask_parse(cases[i].text, &mask) ? -1 : (int64_t)mask) != cases[i].mask)
			fail_msg("%s", cases[i].text);
	}
}

/*
 * The data path takes no lock, and races on purpose in two ways. It compares the key at an object's
 * home in the index, which may be another's and changing, with a plain load, since an atomic one
 * costs an instruction. And threads that share a QP can lap each other in its history of requests.
 */
FS_EXPORT const char *tolerated_races(void) __asm__("__tsan_default_suppressions");
const char *tolerated_races(void)
{
	return "race_top:^post_send$\nrace_top:^remember_send$\nrace_top:^count_usual_completion$\n"
	       "race_top:^record_of$\nrace_top:^count_current$\n";
}

#define WITH_QP(test) cmocka_unit_test_setup_teardown(test, make_qp, destroy_qp)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		WITH_QP(each_status_gets_its_verdict),
		WITH_QP(unsignalled_requests_count_as_acknowledged),
		WITH_QP(a_shared_or_lost_wr_id_is_admitted),
		WITH_QP(refused_posts_are_not_counted_and_are_said_once),
		WITH_QP(extended_calls_are_followed),
		WITH_QP(threads_lose_no_count),
		WITH_QP(a_child_counts_apart),
		WITH_QP(a_qp_survives_a_failed_destroy),
		WITH_QP(a_cm_identifier_and_its_qp_are_one_connection),
		WITH_QP(asynchronous_errors_name_the_qp),
		WITH_QP(sixteen_failures_are_shown_and_all_counted),
		WITH_QP(a_payload_is_shown_up_to_256_bytes),
		cmocka_unit_test(the_history_of_requests_has_its_limits),
		cmocka_unit_test(the_last_destroyed_queues_keep_their_counters),
		cmocka_unit_test(threads_make_use_and_destroy_their_own_qps),
		WITH_QP(totals_outlive_records_and_limits),
		cmocka_unit_test(masks_are_names_or_numbers),
	};
	char path[32];

	log_fd = memfd_create("log", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", log_fd);
	setenv(FS_ENV_OUTPUT, path, true);
	unsetenv(FS_ENV_MASK);
	unsetenv(FS_ENV_JSON);
	fs_state_file_watch_forks();
	context = fake_open(&fake, "fake0");
	fs_verbs_opened(context, "open");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
