/* A verbs provider that does nothing, for the tracer's unit tests and its benchmark. */
#pragma once

#include <stdio.h>

#include "verbs.h"

struct fake {
	struct ibv_device device;
	struct verbs_context verbs;
	struct ibv_cq cq;
	struct ibv_cq_ex cq_ex;
	struct ibv_srq srq;
};

static struct {
	int error;	  /* what a post returns */
	int accepted;	  /* of a list, before that error */
	struct ibv_wc wc; /* what a poll gives... */
	int completions;  /* ...this many times */
} fake_does;

static int fake_post_send(FS_UNUSED struct ibv_qp *qp, struct ibv_send_wr *wr,
			  struct ibv_send_wr **refused)
{
	for (int i = 0; fake_does.error && i < fake_does.accepted; i++)
		wr = wr->next;
	*refused = wr;
	return fake_does.error;
}

static int fake_post_recv(FS_UNUSED struct ibv_qp *qp, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **refused)
{
	*refused = wr;
	return fake_does.error;
}

static int fake_post_srq(FS_UNUSED struct ibv_srq *srq, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **refused)
{
	return fake_post_recv(NULL, wr, refused);
}

static int fake_poll(FS_UNUSED struct ibv_cq *cq, FS_UNUSED int most, struct ibv_wc *wc)
{
	for (int i = 0; i < fake_does.completions; i++)
		wc[i] = fake_does.wc;
	return fake_does.completions;
}

static void fake_wr_nothing(FS_UNUSED struct ibv_qp_ex *qp)
{
}

static void fake_wr_write(FS_UNUSED struct ibv_qp_ex *qp, FS_UNUSED uint32_t rkey,
			  FS_UNUSED uint64_t address)
{
}

static void fake_wr_set_sge(FS_UNUSED struct ibv_qp_ex *qp, FS_UNUSED uint32_t lkey,
			    FS_UNUSED uint64_t address, FS_UNUSED uint32_t length)
{
}

static int fake_wr_complete(FS_UNUSED struct ibv_qp_ex *qp)
{
	return fake_does.error;
}

static int fake_next_poll(struct ibv_cq_ex *cq)
{
	cq->wr_id = fake_does.wc.wr_id;
	cq->status = fake_does.wc.status;
	return fake_does.completions ? 0 : ENOENT;
}

static int fake_start_poll(struct ibv_cq_ex *cq, FS_UNUSED struct ibv_poll_cq_attr *attr)
{
	return fake_next_poll(cq);
}

#define FAKE_READER(type, field)                                      \
	static type fake_read_##field(FS_UNUSED struct ibv_cq_ex *cq) \
	{                                                             \
		return fake_does.wc.field;                            \
	}
FAKE_READER(enum ibv_wc_opcode, opcode)
FAKE_READER(uint32_t, qp_num)
FAKE_READER(uint32_t, byte_len)
FAKE_READER(uint32_t, vendor_err)
FAKE_READER(unsigned, wc_flags)

static struct ibv_cq_ex *fake_create_cq_ex(struct ibv_context *context,
					   struct ibv_cq_init_attr_ex *attr)
{
	struct fake *fake = (struct fake *)context->device;

	fake->cq_ex = (struct ibv_cq_ex){
		.context = context,
		.start_poll = fake_start_poll,
		.next_poll = fake_next_poll,
		.read_opcode = fake_read_opcode,
		.read_vendor_err = fake_read_vendor_err,
		.read_wc_flags = fake_read_wc_flags,
		.read_qp_num = attr->wc_flags & IBV_WC_EX_WITH_QP_NUM ? fake_read_qp_num : NULL,
		.read_byte_len =
			attr->wc_flags & IBV_WC_EX_WITH_BYTE_LEN ? fake_read_byte_len : NULL,
	};
	return &fake->cq_ex;
}

static inline struct ibv_context *fake_open(struct fake *fake, const char *name)
{
	struct ibv_context *context = &fake->verbs.context;

	*fake = (struct fake){ .verbs = { .sz = sizeof(fake->verbs),
					  .create_cq_ex = fake_create_cq_ex },
			       .cq.context = context,
			       .srq.context = context };
	snprintf(fake->device.name, sizeof(fake->device.name), "%s", name);
	context->device = &fake->device;
	context->abi_compat = __VERBS_ABI_IS_EXTENDED;
	context->ops = (struct ibv_context_ops){ .post_send = fake_post_send,
						 .post_recv = fake_post_recv,
						 .post_srq_recv = fake_post_srq,
						 .poll_cq = fake_poll };
	return context;
}

static inline struct ibv_qp *fake_qp(struct ibv_qp_ex *qp, struct ibv_context *context,
				     uint32_t number)
{
	*qp = (struct ibv_qp_ex){
		.qp_base = { .context = context, .qp_num = number, .qp_type = IBV_QPT_RC },
		.wr_start = fake_wr_nothing,
		.wr_send = fake_wr_nothing,
		.wr_abort = fake_wr_nothing,
		.wr_rdma_write = fake_wr_write,
		.wr_set_sge = fake_wr_set_sge,
		.wr_complete = fake_wr_complete,
	};
	return &qp->qp_base;
}

static inline void fake_trace_qp(struct ibv_qp *qp, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = { .srq = srq,
					 .cap = { 32, 32, 4, 4 },
					 .qp_type = IBV_QPT_RC };

	fs_verbs_qp_created(qp->context, qp, &attr, true);
}
