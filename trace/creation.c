#include "creation.h"

#include <inttypes.h>
#include <sys/resource.h>

struct explanation {
	struct fs_note *note;
	int error, found;
	bool has_limits;
	struct ibv_device_attr limits;
};

#define CAUSE(e, ...) (fs_note_sentence((e)->note, "cause", __VA_ARGS__), (e)->found++)
/* `limit` is a member of struct ibv_device_attr, which `ibv_devinfo -v` prints by that name. */
#define CHECK_SIZE(e, name, value, limit) check_size(e, name, value, #limit, (e)->limits.limit)

/* Asks the provider itself, since the tracer is not linked with libibverbs. */
static struct explanation read_limits(struct fs_refusal refusal)
{
	struct verbs_context *verbs =
		refusal.context ? verbs_get_ctx_op(refusal.context, query_device_ex) : NULL;
	struct explanation e = { .note = refusal.note, .error = refusal.error };
	struct ibv_device_attr_ex device = { 0 };

	e.has_limits =
		verbs && !verbs->query_device_ex(refusal.context, NULL, &device, sizeof(device));
	e.limits = device.orig_attr;
	return e;
}

static struct explanation begin(struct fs_refusal refusal)
{
	fs_note_list(refusal.note, "causes");
	return read_limits(refusal);
}

/* Whatever errno is: for a size that is too large, some drivers give EINVAL and others ENOMEM. */
static void check_size(struct explanation *e, const char *name, uint64_t value,
		       const char *limit_name, uint64_t limit)
{
	if (e->has_limits && value > limit)
		CAUSE(e, "too large: %s is %" PRIu64 ", and the device's limit (%s) is %" PRIu64,
		      name, value, limit_name, limit);
}

static void blame_locked_memory(struct explanation *e)
{
	struct rlimit locked;

	if (e->error == ENOMEM && !getrlimit(RLIMIT_MEMLOCK, &locked) &&
	    locked.rlim_cur != RLIM_INFINITY)
		CAUSE(e, "locked memory is limited to %llu KiB (ulimit -l)",
		      (unsigned long long)locked.rlim_cur / 1024);
}

/* Where no argument is at fault, the host or the device may have run out of something. */
static void end(struct explanation *e, const char *objects, int most)
{
	if (!e->found) {
		blame_locked_memory(e);
		if (e->has_limits && (e->error == ENOMEM || e->error == ENOSPC))
			CAUSE(e,
			      "memory ran out, or all %d %s of the device are in use; `rdma "
			      "resource` counts them",
			      most, objects);
	}
	if (!e->found && e->has_limits)
		CAUSE(e, "no size is above the limits that the device reports; see dmesg");
	else if (!e->found)
		CAUSE(e, "the device's limits could not be read; compare the sizes with "
			 "`ibv_devinfo -v`");
	fs_note_end_list(e->note);
}

void fs_creation_explain_qp(struct fs_refusal refusal, const struct ibv_qp_init_attr *attr)
{
	struct explanation e = begin(refusal);
	bool sends = attr->qp_type != IBV_QPT_XRC_RECV;
	bool receives = sends && attr->qp_type != IBV_QPT_XRC_SEND;

	if (sends) {
		CHECK_SIZE(&e, "max_send_wr", attr->cap.max_send_wr, max_qp_wr);
		CHECK_SIZE(&e, "max_send_sge", attr->cap.max_send_sge, max_sge);
	}
	if (receives && !attr->srq) {
		CHECK_SIZE(&e, "max_recv_wr", attr->cap.max_recv_wr, max_qp_wr);
		CHECK_SIZE(&e, "max_recv_sge", attr->cap.max_recv_sge, max_sge);
	}
	if (sends && !attr->send_cq)
		CAUSE(&e, "invalid: send_cq is NULL");
	if (receives && !attr->recv_cq)
		CAUSE(&e, "invalid: recv_cq is NULL");
	if (e.error == EPERM && attr->qp_type == IBV_QPT_RAW_PACKET)
		CAUSE(&e, "a RAW_PACKET QP needs the capability CAP_NET_RAW");
	if (e.error == EOPNOTSUPP)
		CAUSE(&e, "the device does not support this qp_type, or a feature asked for");
	if (!e.found && e.error == EINVAL && attr->cap.max_inline_data)
		CAUSE(&e,
		      "max_inline_data is %u, which may be too large: devices do not report that "
		      "limit, so try less",
		      attr->cap.max_inline_data);
	end(&e, "QPs", e.limits.max_qp);
}

void fs_creation_explain_cq(struct fs_refusal refusal, int64_t entries, int64_t vector)
{
	struct explanation e = begin(refusal);

	if (entries < 1)
		CAUSE(&e, "invalid: cqe is %" PRId64 ", and must be at least 1", entries);
	else
		CHECK_SIZE(&e, "cqe", entries, max_cqe);
	if (vector && (vector < 0 || vector >= refusal.context->num_comp_vectors))
		CAUSE(&e, "invalid: comp_vector is %" PRId64 ", and must be from 0 to %d here",
		      vector, refusal.context->num_comp_vectors - 1);
	if (e.error == EOPNOTSUPP)
		CAUSE(&e, "the device does not support this call, or a flag or field asked for");
	end(&e, "CQs", e.limits.max_cq);
}

void fs_creation_explain_srq(struct fs_refusal refusal, const struct ibv_srq_attr *attr)
{
	struct explanation e = begin(refusal);

	if (e.error == EOPNOTSUPP || (e.has_limits && !e.limits.max_srq)) {
		CAUSE(&e, "the device does not support SRQs, or not this type");
	} else {
		if (!attr->max_wr)
			CAUSE(&e, "invalid: max_wr is 0, and must be at least 1");
		CHECK_SIZE(&e, "max_wr", attr->max_wr, max_srq_wr);
		CHECK_SIZE(&e, "max_sge", attr->max_sge, max_srq_sge);
	}
	end(&e, "SRQs", e.limits.max_srq);
}

void fs_creation_explain_mr(struct fs_refusal refusal, size_t length, unsigned access)
{
	struct explanation e = begin(refusal);

	if ((access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		CAUSE(&e, "REMOTE_WRITE and REMOTE_ATOMIC need LOCAL_WRITE too");
	/* A length of SIZE_MAX asks for the whole address space, on demand. */
	if (length != SIZE_MAX || !(access & IBV_ACCESS_ON_DEMAND))
		CHECK_SIZE(&e, "length", length, max_mr_size);
	if (e.error == EOPNOTSUPP)
		CAUSE(&e, "the device does not support this kind of region, or an access flag");
	if (!e.found && (e.error == EINVAL || e.error == EFAULT))
		CAUSE(&e, "the range is empty, unmapped, read-only or a device's memory");
	end(&e, "memory regions", e.limits.max_mr);
}

void fs_creation_explain_pd(struct fs_refusal refusal)
{
	struct explanation e = begin(refusal);

	end(&e, "protection domains", e.limits.max_pd);
}

void fs_creation_explain_other(struct fs_refusal refusal)
{
	struct explanation e = { .note = refusal.note, .error = refusal.error };

	fs_note_list(e.note, "causes");
	blame_locked_memory(&e);
	fs_note_end_list(e.note);
}

int fs_creation_explain_depths(struct fs_refusal refusal, unsigned responder_resources,
			       unsigned initiator_depth)
{
	enum { AS_MANY_AS_POSSIBLE = 0xff }; /* RDMA_MAX_RESP_RES and RDMA_MAX_INIT_DEPTH */
	struct explanation e = read_limits(refusal);

	if (responder_resources != AS_MANY_AS_POSSIBLE)
		CHECK_SIZE(&e, "responder_resources", responder_resources, max_qp_rd_atom);
	if (initiator_depth != AS_MANY_AS_POSSIBLE)
		CHECK_SIZE(&e, "initiator_depth", initiator_depth, max_qp_init_rd_atom);
	return e.found;
}
