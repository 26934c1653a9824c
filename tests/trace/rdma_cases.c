/*
 * An ordinary verbs program for the guest of tests/lab/vm. Each case makes one known mistake, or a
 * known number of requests. With LOAD_AT_RUN_TIME it finds libibverbs as NCCL does.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base.h"

#undef ibv_reg_mr
#ifdef LOAD_AT_RUN_TIME
static void *library;
#define VERB(name) ((__typeof__(name) *)dlvsym(library, #name, "IBVERBS_1.1"))
#else
#define VERB(name) (name)
#endif

#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))

enum { IPV4_GID = 1, DEPTH = 64, THREADS = 4, PER_THREAD = 15 };
enum { ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	union ibv_gid gid;
	char data[256];
};

static struct end client, server;

static _Noreturn void give_up(const char *what)
{
	perror(what);
	exit(1);
}

static struct ibv_qp *make_qp(const struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = { .send_cq = end->cq,
					 .recv_cq = end->cq,
					 .cap = { DEPTH, DEPTH, 2, 2 },
					 .qp_type = type };
	struct ibv_qp *qp = VERB(ibv_create_qp)(end->pd, &attr);

	MUST(qp);
	return qp;
}

static void open_end(struct end *end, const char *name)
{
	struct ibv_device **device = VERB(ibv_get_device_list)(NULL);

	while (device && *device && strcmp((*device)->name, name) != 0)
		device++;
	MUST(device && *device);
	MUST(end->context = VERB(ibv_open_device)(*device));
	MUST(end->pd = VERB(ibv_alloc_pd)(end->context));
	MUST(end->cq = VERB(ibv_create_cq)(end->context, 2 * DEPTH, NULL, NULL, 0));
	MUST(end->mr = VERB(ibv_reg_mr)(end->pd, end->data, sizeof(end->data), ACCESS));
	MUST(!VERB(ibv_query_gid)(end->context, 1, IPV4_GID, &end->gid));
	end->qp = make_qp(end, IBV_QPT_RC);
}

static struct ibv_qp_attr good_attributes(const struct end *peer, enum ibv_qp_state state)
{
	struct ibv_ah_attr path = {
		.grh = { .dgid = peer->gid, .sgid_index = IPV4_GID, .hop_limit = 4 },
		.is_global = 1,
		.port_num = 1
	};

	return (struct ibv_qp_attr){ .qp_state = state,
				     .cur_qp_state = state - 1,
				     .port_num = 1,
				     .qp_access_flags = ACCESS,
				     .path_mtu = IBV_MTU_1024,
				     .dest_qp_num = peer->qp->qp_num,
				     .ah_attr = path,
				     .alt_ah_attr = path,
				     .alt_port_num = 1,
				     .max_rd_atomic = 1,
				     .max_dest_rd_atomic = 1,
				     .min_rnr_timer = 1,
				     .timeout = 15,
				     .retry_cnt = 6,
				     .rnr_retry = 2 };
}

/* From the manual of ibv_modify_qp(). */
static int good_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && type == IBV_QPT_RC)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && type == IBV_QPT_RC)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

static void bring_to(struct ibv_qp *qp, const struct end *peer, enum ibv_qp_state last)
{
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= last; state++) {
		struct ibv_qp_attr attr = good_attributes(peer, state);

		MUST(!VERB(ibv_modify_qp)(qp, &attr, good_mask(qp->qp_type, state)));
	}
}

static void pair(void)
{
	open_end(&client, "rxe0");
	open_end(&server, "rxe1");
	bring_to(client.qp, &server, IBV_QPS_RTS);
	bring_to(server.qp, &client, IBV_QPS_RTS);
}

static void post(enum ibv_wr_opcode opcode, uint64_t wr_id, uint32_t lkey, uint32_t rkey)
{
	struct ibv_sge sge = { (uintptr_t)client.data, 100, lkey };
	struct ibv_send_wr wr = { .wr_id = wr_id,
				  .sg_list = &sge,
				  .num_sge = 1,
				  .opcode = opcode,
				  .send_flags = IBV_SEND_SIGNALED,
				  .wr.rdma = { (uintptr_t)server.data, rkey } },
			   *refused;

	MUST(!ibv_post_send(client.qp, &wr, &refused));
}

static void post_receive(uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)server.data, length, server.mr->lkey };
	struct ibv_recv_wr wr = { 0x77, NULL, &sge, 1 }, *refused;

	MUST(!ibv_post_recv(server.qp, &wr, &refused));
}

static enum ibv_wc_status await(const struct end *end)
{
	struct ibv_wc wc;

	for (;; usleep(2000)) {
		errno = EXDEV;
		int count = ibv_poll_cq(end->cq, 1, &wc);

		MUST(count >= 0 && errno == EXDEV);
		if (count)
			return wc.status;
	}
}

static void write_well(int count)
{
	for (int i = 0; i < count; i++)
		post(IBV_WR_RDMA_WRITE, i, client.mr->lkey, server.mr->rkey);
	for (int i = 0; i < count; i++)
		MUST(await(&client) == IBV_WC_SUCCESS);
}

static void wrong_rkey(void)
{
	pair();
	write_well(2);
	post(IBV_WR_RDMA_WRITE, 0x42, client.mr->lkey, 0xbad00);
	MUST(await(&client) == IBV_WC_REM_ACCESS_ERR);
}

static void wrong_lkey(void)
{
	pair();
	post(IBV_WR_RDMA_WRITE, 0x42, 0xbad00, server.mr->rkey);
	MUST(await(&client) != IBV_WC_SUCCESS);
}

static void no_receive(void)
{
	pair();
	post(IBV_WR_SEND, 0x42, client.mr->lkey, 0);
	MUST(await(&client) == IBV_WC_RNR_RETRY_EXC_ERR);
}

static void short_receive(void)
{
	pair();
	post_receive(10);
	post(IBV_WR_SEND, 0x42, client.mr->lkey, 0);
	MUST(await(&server) != IBV_WC_SUCCESS);
}

static void lose_peer(int writes_before)
{
	pair();
	write_well(writes_before);
	MUST(!VERB(ibv_destroy_qp)(server.qp));
	post(IBV_WR_RDMA_WRITE, 0x42, client.mr->lkey, server.mr->rkey);
	MUST(await(&client) == IBV_WC_RETRY_EXC_ERR);
}

static void dead_peer(void)
{
	lose_peer(3);
}

static void absent_peer(void)
{
	lose_peer(0);
}

static void rpc_call(void)
{
	/* An inline RPC-over-RDMA message, with an NFS version 3 NULL call. */
	static const uint32_t words[] = { 0xabcd, 1, 32, 0, 0, 0, 0, 0xabcd, 0, 2, 100003, 3 };

	pair();
	for (size_t i = 0; i < FS_COUNT(words); i++)
		memcpy(client.data + 4 * i, &(uint32_t){ htonl(words[i]) }, 4);
	post_receive(sizeof(server.data));
	post(IBV_WR_SEND, 1, client.mr->lkey, 0);
	MUST(await(&client) == IBV_WC_SUCCESS && await(&server) == IBV_WC_SUCCESS);
}

static void report_refusal(struct ibv_qp *qp, struct ibv_qp_attr attr, int mask, const char *fault)
{
	if (VERB(ibv_modify_qp)(qp, &attr, mask))
		printf("%s\n", fault);
}

/* Prints a line for each change that the kernel refuses: what the tracer must blame it on. */
static void transitions(void)
{
	struct ibv_qp_attr attr;
	char fault[32];

	pair();
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		struct ibv_qp *qp = make_qp(&client, type);

		for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
			for (int bit = IBV_QP_EN_SQD_ASYNC_NOTIFY; bit <= IBV_QP_DEST_QPN;
			     bit *= 2) {
				int mask = good_mask(type, to);

				if (qp->state != to - 1)
					bring_to(qp, &server, to - 1);
				snprintf(fault, sizeof(fault), "%s %d",
					 mask & bit ? "missing" : "extra", __builtin_ctz(bit));
				report_refusal(qp, good_attributes(&server, to), mask ^ bit, fault);
			}
		}
	}
	bring_to(client.qp, &server, IBV_QPS_INIT);
	report_refusal(client.qp, good_attributes(&server, IBV_QPS_RTS),
		       good_mask(IBV_QPT_RC, IBV_QPS_RTS), "text cannot go from INIT to RTS");
#define SPOIL(field, value, text)                     \
	bring_to(client.qp, &server, IBV_QPS_INIT);   \
	attr = good_attributes(&server, IBV_QPS_RTR); \
	attr.field = value;                           \
	report_refusal(client.qp, attr, good_mask(IBV_QPT_RC, IBV_QPS_RTR), "text " text)
	SPOIL(ah_attr.is_global, 0, "is_global is 0");
	SPOIL(ah_attr.grh.sgid_index, 9, "sgid_index is 9");
	SPOIL(ah_attr.grh.sgid_index, 0, "the local GID, fe80::");
	SPOIL(ah_attr.grh.dgid.raw[15], 77, "for 192.0.2.77 from ::ffff:192.0.2.1 at GID index 1");
	SPOIL(ah_attr.port_num, 2, "ah_attr.port_num is 2");
	SPOIL(path_mtu, IBV_MTU_4096, "path_mtu");
	SPOIL(max_dest_rd_atomic, 200, "max_dest_rd_atomic is 200");
}

/* Prints what the tracer must say of a call that was refused. */
FS_PRINTF(2, 3)
static void must_refuse(bool refused, const char *cause, ...)
{
	va_list args;

	MUST(refused);
	va_start(args, cause);
	vprintf(cause, args);
	va_end(args);
	putchar('\n');
}

static void too_large(bool refused, const char *name, int value, const char *limit_name, int limit)
{
	must_refuse(refused, "too large: %s is %d, and the device's limit (%s) is %d", name, value,
		    limit_name, limit);
}

static bool refuses_qp(struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = client.cq, .recv_cq = client.cq, .cap = cap, .qp_type = IBV_QPT_RC
	};

	return !VERB(ibv_create_qp)(client.pd, &attr);
}

static bool refuses_srq(uint32_t max_wr, uint32_t max_sge)
{
	struct ibv_srq_init_attr attr = { .attr = { max_wr, max_sge } };

	return !VERB(ibv_create_srq)(client.pd, &attr);
}

static void sizes(void)
{
	enum { HUGE = 90000000 };
	struct ibv_cq_init_attr_ex extended = { .cqe = HUGE };
	struct ibv_device_attr most;
	struct ibv_ah_attr path;

	pair();
	MUST(!VERB(ibv_query_device)(client.context, &most));
	too_large(refuses_qp((struct ibv_qp_cap){ HUGE, 1, 1, 1 }), "max_send_wr", HUGE,
		  "max_qp_wr", most.max_qp_wr);
	too_large(refuses_qp((struct ibv_qp_cap){ 1, HUGE, 1, 1 }), "max_recv_wr", HUGE,
		  "max_qp_wr", most.max_qp_wr);
	too_large(refuses_qp((struct ibv_qp_cap){ 1, 1, 999, 1 }), "max_send_sge", 999, "max_sge",
		  most.max_sge);
	too_large(refuses_qp((struct ibv_qp_cap){ most.max_qp_wr, 1, 1, 999 }), "max_recv_sge", 999,
		  "max_sge", most.max_sge);
	too_large(!VERB(ibv_create_cq)(client.context, HUGE, NULL, NULL, 0), "cqe", HUGE, "max_cqe",
		  most.max_cqe);
	too_large(!ibv_create_cq_ex(client.context, &extended), "cqe", HUGE, "max_cqe",
		  most.max_cqe);
	too_large(VERB(ibv_resize_cq)(client.cq, HUGE), "cqe", HUGE, "max_cqe", most.max_cqe);
	must_refuse(!VERB(ibv_create_cq)(client.context, 0, NULL, NULL, 0), "cqe is 0");
	must_refuse(!VERB(ibv_create_cq)(client.context, 1, NULL, NULL, 999),
		    "comp_vector is 999, and must be from 0 to %d",
		    client.context->num_comp_vectors - 1);
	too_large(refuses_srq(HUGE, 1), "max_wr", HUGE, "max_srq_wr", most.max_srq_wr);
	too_large(refuses_srq(1, 999), "max_sge", 999, "max_srq_sge", most.max_srq_sge);
	must_refuse(!VERB(ibv_reg_mr)(client.pd, client.data, 1, IBV_ACCESS_REMOTE_WRITE),
		    "need LOCAL_WRITE");
	must_refuse(!VERB(ibv_reg_mr)(client.pd, NULL, 4096, ACCESS), "unmapped");
	path = good_attributes(&server, IBV_QPS_RTR).ah_attr;
	path.grh.sgid_index = 9;
	must_refuse(!VERB(ibv_create_ah)(client.pd, &path), "sgid_index is 9");
}

static void *write_from_thread(FS_UNUSED void *unused)
{
	write_well(PER_THREAD);
	return NULL;
}

static void threads(void)
{
	pthread_t all[THREADS];

	pair();
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_create(&all[i], NULL, write_from_thread, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

static void five_writes(void)
{
	pair();
	write_well(5);
}

/* Three writes, an idle child, a child with two writes, and a new image with five. */
static void family(void)
{
	static char *const again[] = { "again", "five-writes", NULL };
	int status;

	pair();
	write_well(3);
	for (int writes = 0; writes <= 2; writes += 2) {
		if (!fork()) {
			if (writes)
				pair();
			write_well(writes);
			exit(0);
		}
		MUST(wait(&status) > 0 && !status);
	}
	execv("/proc/self/exe", again);
	give_up("execv");
}

/* Four writes, and two more at each SIGUSR1. */
static void linger(void)
{
	sigset_t wake;
	int signal;

	sigemptyset(&wake);
	sigaddset(&wake, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wake, NULL);
	pair();
	for (int writes = 4;; writes = 2) {
		write_well(writes);
		puts("ready");
		fflush(stdout);
		sigwait(&wake, &signal);
	}
}

#ifndef LOAD_AT_RUN_TIME
static struct rdma_cm_id *await_request(int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { inet_addr("192.0.2.2") } };
	struct rdma_cm_id *listener, *request;

	MUST(!rdma_create_id(NULL, &listener, NULL, RDMA_PS_TCP));
	MUST(!rdma_bind_addr(listener, (struct sockaddr *)&address) && !rdma_listen(listener, 1));
	puts("listening");
	fflush(stdout);
	MUST(!rdma_get_request(listener, &request));
	return request;
}

static void never_accept(void)
{
	await_request(7200);
	puts("requested");
	fflush(stdout);
	pause();
}

static void too_deep(void)
{
	struct sockaddr_in address = { AF_INET, htons(7203), { inet_addr("192.0.2.2") } };
	struct rdma_conn_param param = { .initiator_depth = 200 };
	struct ibv_device_attr most;
	struct rdma_cm_id *id;

	MUST(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	MUST(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, 20000));
	MUST(!rdma_resolve_route(id, 20000) && !ibv_query_device(id->verbs, &most));
	too_large(rdma_connect(id, &param), "initiator_depth", 200, "max_qp_init_rd_atom",
		  most.max_qp_init_rd_atom);
}

static void reject(void)
{
	MUST(!rdma_reject(await_request(7201), NULL, 0));
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "wrong-rkey", wrong_rkey },
		{ "wrong-lkey", wrong_lkey },
		{ "no-receive", no_receive },
		{ "short-receive", short_receive },
		{ "dead-peer", dead_peer },
		{ "absent-peer", absent_peer },
		{ "rpc-call", rpc_call },
		{ "transitions", transitions },
		{ "sizes", sizes },
		{ "threads", threads },
		{ "five-writes", five_writes },
		{ "family", family },
		{ "linger", linger },
#ifndef LOAD_AT_RUN_TIME
		{ "never-accept", never_accept },
		{ "reject", reject },
		{ "too-deep", too_deep },
#endif
	};

#ifdef LOAD_AT_RUN_TIME
	MUST(library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL));
#endif
	for (size_t i = 0; argc == 2 && i < FS_COUNT(cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
