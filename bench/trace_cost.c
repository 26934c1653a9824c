/* Usage: trace_cost CASE TRACED COUNT. Repeats one verbs call on a provider that does nothing. */
#include <stdlib.h>

#include "../tests/trace/fake_provider.h"

enum { BATCH = 16 };

static struct fake fake;
static struct ibv_qp_ex qp_ex, other;
static struct ibv_cq_ex *cq_ex;
static struct ibv_sge sge = { 0x1000, 64, 1 };
static struct ibv_send_wr sends[BATCH], *refused_send;
static struct ibv_recv_wr receive = { 1, NULL, &sge, 1 }, *refused_receive;
static struct ibv_wc wcs[BATCH];

static void post_send(void)
{
	ibv_post_send(&qp_ex.qp_base, &sends[BATCH - 1], &refused_send);
}

static void post_gather(void)
{
	static struct ibv_sge two[2];
	static struct ibv_send_wr wr = { 1, NULL, two, 2 };

	ibv_post_send(&qp_ex.qp_base, &wr, &refused_send);
}

static void post_list(void)
{
	ibv_post_send(&qp_ex.qp_base, sends, &refused_send);
}

static void post_recv(void)
{
	ibv_post_recv(&qp_ex.qp_base, &receive, &refused_receive);
}

static void post_srq(void)
{
	ibv_post_srq_recv(&fake.srq, &receive, &refused_receive);
}

static void poll_cq(void)
{
	ibv_poll_cq(&fake.cq, BATCH, wcs);
}

static void wr_write(void)
{
	ibv_wr_rdma_write(&qp_ex, 1, 0x2000);
}

static void wr_set_sge(void)
{
	ibv_wr_set_sge(&qp_ex, 1, 0x1000, 64);
}

static void wr_complete(void)
{
	ibv_wr_complete(&qp_ex);
}

static void poll_extended(void)
{
	ibv_next_poll(cq_ex);
}

static void make_and_use_qp(void)
{
	static uint32_t number;
	struct ibv_qp *qp = fake_qp(&other, &fake.verbs.context, 100 + number++ % 0xffff00);

	fake_trace_qp(qp, NULL);
	ibv_post_send(qp, sends, &refused_send);
	fs_verbs_queue_destroyed(fs_verbs_destroying(qp), 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
		int completions;
		enum ibv_wc_opcode opcode;
	} cases[] = {
		{ "post-send", post_send },
		{ "post-gather", post_gather },
		{ "post-list", post_list },
		{ "post-recv", post_recv },
		{ "post-srq", post_srq },
		{ "poll-empty", poll_cq },
		{ "poll-send", poll_cq, 1, IBV_WC_SEND },
		{ "poll-recv", poll_cq, 1, IBV_WC_RECV },
		{ "poll-batch", poll_cq, BATCH, IBV_WC_RECV },
		{ "wr-write", wr_write },
		{ "wr-set-sge", wr_set_sge },
		{ "wr-complete", wr_complete },
		{ "poll-ex-empty", poll_extended },
		{ "poll-ex-recv", poll_extended, 1, IBV_WC_RECV },
		{ "churn", make_and_use_qp },
	};
	struct ibv_context *context = fake_open(&fake, "fake0");
	struct ibv_qp *qp = fake_qp(&qp_ex, context, 17);

	if (argc != 4)
		return 2;
	if (!strcmp(argv[2], "1")) {
		fs_verbs_opened(context, "open");
		fake_trace_qp(qp, NULL);
		fs_verbs_srq_created(context, &fake.srq, &(struct ibv_srq_attr){ 32, 1 });
	}
	cq_ex = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ 0 });
	for (int i = 0; i < BATCH; i++)
		sends[i] = (struct ibv_send_wr){ i, i + 1 < BATCH ? &sends[i + 1] : NULL, &sge, 1 };
	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		fake_does.completions = cases[i].completions;
		fake_does.wc = (struct ibv_wc){ .opcode = cases[i].opcode, .qp_num = 17 };
		for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
			cases[i].run();
		return 0;
	}
	return 2;
}
