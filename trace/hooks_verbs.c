#include "hooks.h"
#include "verbs.h"

#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

FS_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context = FS_REAL(ibv_open_device)(device);

	fs_verbs_opened(context, __func__);
	return context;
}

FS_EXPORT struct ibv_context *ibv_import_device(int cmd_fd)
{
	struct ibv_context *context = FS_REAL(ibv_import_device)(cmd_fd);

	fs_verbs_opened(context, __func__);
	return context;
}

FS_EXPORT int ibv_close_device(struct ibv_context *context)
{
	/* First, while no new context can have this address. */
	fs_verbs_closed(context, fs_object_get(context));
	return FS_REAL(ibv_close_device)(context);
}

FS_EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				       struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq *cq = FS_REAL(ibv_create_cq)(context, cqe, cq_context, channel, comp_vector);

	/* A context from a vendor's own call, such as mlx5dv_open_device(), shows up here first. */
	if (!fs_object_get(context))
		fs_verbs_opened(context, __func__);
	if (!cq)
		fs_verbs_call_failed(context, __func__, errno);
	return cq;
}

FS_EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	void *record = fs_verbs_destroying(cq);
	int rc = FS_REAL(ibv_destroy_cq)(cq);

	fs_verbs_cq_destroyed(cq, record, rc);
	return rc;
}

FS_EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp *qp = FS_REAL(ibv_create_qp)(pd, qp_init_attr);

	fs_verbs_qp_created(pd->context, qp, qp_init_attr, false);
	return qp;
}

/* Reads the limits that the attributes may have broken. */
static void explain_refusal(struct ibv_qp *qp, struct fs_transition t, uint8_t port_number)
{
	int saved_errno = errno;
	struct ibv_device_attr device;
	struct ibv_port_attr port = { 0 };
	union ibv_gid gid;

	if (t.mask & IBV_QP_PORT)
		port_number = t.attr->port_num;
	if (!FS_QUERY(ibv_query_device)(qp->context, &device))
		t.device = &device;
	if (!FS_QUERY(ibv_query_port)(qp->context, port_number, (void *)&port))
		t.port = &port;
	if (t.port && (t.mask & IBV_QP_AV) && t.attr->ah_attr.is_global &&
	    !FS_QUERY(ibv_query_gid)(qp->context, port_number, t.attr->ah_attr.grh.sgid_index,
				     &gid))
		t.source_gid = &gid;
	fs_verbs_qp_modified(qp, &t);
	errno = saved_errno;
}

FS_EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	const struct fs_queue *queue = fs_object_get(qp);
	struct fs_transition t = { qp->qp_type, qp->state, attr, attr_mask };
	int rc;

	if (queue && queue->state == FS_QP_ERR)
		t.from = IBV_QPS_ERR; /* libibverbs does not learn of failures */
	if ((attr_mask & IBV_QP_STATE) && attr->qp_state == IBV_QPS_ERR)
		fs_verbs_qp_closing(qp);
	rc = FS_REAL(ibv_modify_qp)(qp, attr, attr_mask);
	t.error = rc < 0 ? errno : rc;
	if (rc)
		explain_refusal(qp, t, queue ? queue->detail->port : 0);
	else
		fs_verbs_qp_modified(qp, &t);
	return rc;
}

FS_EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct fs_queue *queue = fs_verbs_destroying(qp);
	int rc = FS_REAL(ibv_destroy_qp)(qp);

	fs_verbs_queue_destroyed(queue, rc);
	return rc;
}

FS_EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
	struct ibv_srq *srq = FS_REAL(ibv_create_srq)(pd, srq_init_attr);

	fs_verbs_srq_created(pd->context, srq, &srq_init_attr->attr);
	return srq;
}

FS_EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	struct fs_queue *queue = fs_verbs_destroying(srq);
	int rc = FS_REAL(ibv_destroy_srq)(srq);

	fs_verbs_queue_destroyed(queue, rc);
	return rc;
}

/* In some builds of libibverbs these call each other through us; only the outermost counts. */
static _Thread_local __attribute__((tls_model("initial-exec"))) unsigned registering;

static struct ibv_mr *registered(const char *call, struct ibv_pd *pd, struct ibv_mr *mr,
				 uint64_t address, size_t length, unsigned access)
{
	if (!--registering)
		fs_verbs_mr_registered(call, pd, mr, address, length, access);
	return mr;
}

FS_EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	registering++;
	return registered(__func__, pd, FS_REAL(ibv_reg_mr)(pd, addr, length, access),
			  (uintptr_t)addr, length, access);
}

FS_EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length,
					 uint64_t iova, int access)
{
	registering++;
	return registered(__func__, pd, FS_REAL(ibv_reg_mr_iova)(pd, addr, length, iova, access),
			  (uintptr_t)addr, length, access);
}

FS_EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length,
					  uint64_t iova, unsigned int access)
{
	registering++;
	return registered(__func__, pd, FS_REAL(ibv_reg_mr_iova2)(pd, addr, length, iova, access),
			  (uintptr_t)addr, length, access);
}

FS_EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					   uint64_t iova, int fd, int access)
{
	registering++;
	return registered(__func__, pd,
			  FS_REAL(ibv_reg_dmabuf_mr)(pd, offset, length, iova, fd, access), iova,
			  length, access);
}

FS_EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	struct ibv_mr copy = *mr;
	int rc = FS_REAL(ibv_dereg_mr)(mr);

	if (rc)
		fs_verbs_call_failed(copy.context, __func__, rc);
	else
		fs_verbs_mr_deregistered(&copy);
	return rc;
}

FS_EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	int rc = FS_REAL(ibv_get_async_event)(context, event);

	if (!rc)
		fs_verbs_async_event(context, event);
	return rc;
}
