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

FS_EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = FS_REAL(ibv_alloc_pd)(context);

	if (!pd)
		fs_verbs_pd_refused(context);
	return pd;
}

FS_EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				       struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq *cq = FS_REAL(ibv_create_cq)(context, cqe, cq_context, channel, comp_vector);

	/* A context from a vendor's own call, such as mlx5dv_open_device(), shows up here first. */
	if (!fs_object_get(context))
		fs_verbs_opened(context, __func__);
	if (!cq)
		fs_verbs_cq_refused(context, __func__, errno, cqe, comp_vector);
	return cq;
}

FS_EXPORT int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	int rc = FS_REAL(ibv_resize_cq)(cq, cqe);

	if (rc)
		fs_verbs_cq_refused(cq->context, __func__, rc < 0 ? errno : rc, cqe, 0);
	return rc;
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

/* What a struct fs_transition points to. */
struct port_facts {
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	union ibv_gid gid;
};

/* Reads the path's local GID, and after a refusal the limits that may have been broken. */
static void read_facts(struct ibv_context *context, uint8_t port, struct fs_transition *t,
		       struct port_facts *facts)
{
	const struct ibv_ah_attr *path = &t->attr->ah_attr;
	int saved_errno = errno;

	if (t->mask & IBV_QP_PORT)
		port = t->attr->port_num;
	if (t->error && !FS_QUERY(ibv_query_device)(context, &facts->device))
		t->device = &facts->device;
	if (t->error && !FS_QUERY(ibv_query_port)(context, port, (void *)&facts->port))
		t->port = &facts->port;
	if ((t->mask & IBV_QP_AV) && path->is_global &&
	    !FS_QUERY(ibv_query_gid)(context, port ? port : path->port_num, path->grh.sgid_index,
				     &facts->gid))
		t->source_gid = &facts->gid;
	errno = saved_errno;
}

FS_EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = FS_REAL(ibv_create_ah)(pd, attr);

	if (!ah) {
		struct ibv_qp_attr path = { .ah_attr = *attr };
		struct fs_transition t = { .attr = &path, .mask = IBV_QP_AV, .error = errno };
		struct port_facts facts = { 0 };

		read_facts(pd->context, attr->port_num, &t, &facts);
		fs_verbs_ah_refused(pd->context, &t);
	}
	return ah;
}

FS_EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	const struct fs_queue *queue = fs_object_get(qp);
	struct fs_transition t = { qp->qp_type, qp->state, attr, attr_mask };
	struct port_facts facts = { 0 };
	int rc;

	if (queue && queue->state == FS_QP_ERR)
		t.from = IBV_QPS_ERR; /* libibverbs does not learn of failures */
	if ((attr_mask & IBV_QP_STATE) && attr->qp_state == IBV_QPS_ERR)
		fs_verbs_qp_closing(qp);
	rc = FS_REAL(ibv_modify_qp)(qp, attr, attr_mask);
	t.error = rc < 0 ? errno : rc;
	read_facts(qp->context, queue ? queue->detail->port : 0, &t, &facts);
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
