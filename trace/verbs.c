#include "verbs.h"

#include <stdlib.h>

#include "completion.h"
#include "conns/conn.h"
#include "creation.h"
#include "data_path.h"
#include "dump_verbs.h"

struct fs_note *fs_verbs_begin_failure(const struct ibv_context *context, const char *call,
				       int error)
{
	const struct fs_device *device = fs_object_get(context);
	struct fs_note *note = fs_log_begin(FABSCOPE_MASK_ERRORS, "call-failed");

	fs_count(device, FS_FAILED_CALLS);
	if (note) {
		fs_note_text(note, "call", call);
		fs_dump_errno(note, error);
		fs_note_device(note, device);
	}
	return note;
}

void fs_verbs_call_failed(const struct ibv_context *context, const char *call, int error)
{
	FS_LOCKED;
	struct fs_note *note = fs_verbs_begin_failure(context, call, error);

	if (!note)
		return;
	fs_creation_explain_other((struct fs_refusal){ .note = note, .error = error });
	fs_log_end(note);
}

void fs_verbs_cq_refused(struct ibv_context *context, const char *call, int error, int64_t entries,
			 int64_t vector)
{
	FS_LOCKED;
	struct fs_note *note = fs_verbs_begin_failure(context, call, error);

	if (!note)
		return;
	fs_note_number(note, "cqe", entries);
	fs_creation_explain_cq((struct fs_refusal){ note, context, error }, entries, vector);
	fs_log_end(note);
}

void fs_verbs_pd_refused(struct ibv_context *context)
{
	FS_LOCKED;
	struct fs_note *note = fs_verbs_begin_failure(context, "ibv_alloc_pd", lock.saved_errno);

	if (!note)
		return;
	fs_creation_explain_pd((struct fs_refusal){ note, context, lock.saved_errno });
	fs_log_end(note);
}

void fs_verbs_ah_refused(const struct ibv_context *context, const struct fs_transition *path)
{
	FS_LOCKED;
	struct fs_note *note = fs_verbs_begin_failure(context, "ibv_create_ah", path->error);

	if (!note)
		return;
	fs_transition_note_source(note, path);
	fs_dump_qp_attr(note, path->attr, path->mask);
	fs_transition_explain_ah(note, path);
	fs_log_end(note);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	const struct fs_device *device = fs_object_get(context);
	struct ibv_qp *qp = device->create_qp_ex(context, attr);

	/* The extended attributes start with the plain ones. */
	fs_verbs_qp_created(context, qp, (const struct ibv_qp_init_attr *)attr,
			    attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
	return qp;
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	const struct fs_device *device = fs_object_get(context);
	struct ibv_srq *srq = device->create_srq_ex(context, attr);

	fs_verbs_srq_created(context, srq, &attr->attr);
	return srq;
}

/* An extended CQ gives only the fields asked for, so ask for those that are counted too. */
static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct fs_device *device = fs_object_get(context);
	struct ibv_cq_init_attr_ex wider = { 0 };
	int before = errno;
	struct ibv_cq_ex *cq = NULL;
	uint64_t fields;

	/* A program built with other headers has a shorter or a longer struct. */
	if (!(attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD))) {
		memcpy(&wider, attr,
		       attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD
			       ? sizeof(wider)
			       : offsetof(struct ibv_cq_init_attr_ex, parent_domain));
		wider.wc_flags |= FS_COUNTED_WC_FIELDS;
		cq = device->create_cq_ex(context, &wider);
	}
	fields = cq ? wider.wc_flags : attr->wc_flags;
	if (!cq) {
		errno = before;
		cq = device->create_cq_ex(context, attr);
	}
	if (cq) {
		FS_LOCKED;
		fs_data_path_patch_cq(cq, device, fields);
	} else {
		fs_verbs_cq_refused(context, "ibv_create_cq_ex", errno, attr->cqe,
				    attr->comp_vector);
	}
	return cq;
}

void fs_verbs_opened(struct ibv_context *context, const char *call)
{
	FS_LOCKED;
	struct fs_device *device =
		context && !fs_object_get(context) ? fs_device_add(context) : NULL;
	struct fs_note *note;

	if (!context)
		fs_verbs_call_failed(NULL, call, lock.saved_errno);
	if (!device)
		return;
	fs_data_path_patch_context(context, device);
	if (device->create_qp_ex)
		verbs_get_ctx(context)->create_qp_ex = create_qp_ex;
	if (device->create_cq_ex)
		verbs_get_ctx(context)->create_cq_ex = create_cq_ex;
	if (device->create_srq_ex)
		verbs_get_ctx(context)->create_srq_ex = create_srq_ex;
	note = fs_log_begin(FABSCOPE_MASK_MEMORY, "device-opened");
	if (note) {
		fs_note_device(note, device);
		fs_log_end(note);
	}
}

void fs_verbs_closed(const struct ibv_context *context, const struct fs_device *device)
{
	FS_LOCKED;
	fs_object_remove(context, device);
	/* The kernel has destroyed whatever the program left open in the context. */
	for (uint32_t i = 0; device && i < fs_state->queue_count; i++) {
		struct fs_queue *queue = &fs_state->queues[i];

		if (queue->use == FS_QUEUE_LIVE && queue->detail->context == context)
			fs_queue_remove(queue);
	}
}

static struct fs_queue *add_qp(struct ibv_qp *qp, const struct ibv_qp_cap *cap)
{
	struct fs_device *device = fs_object_get(qp->context);
	struct fs_queue *queue;

	if (!device)
		return NULL;
	queue = fs_queue_add(device, qp, qp->qp_type, qp->qp_num, cap);
	if (queue)
		queue->detail->context = qp->context;
	return queue;
}

void fs_verbs_qp_created(struct ibv_context *context, struct ibv_qp *qp,
			 const struct ibv_qp_init_attr *attr, bool has_wr_calls)
{
	FS_LOCKED;
	struct fs_queue *queue = qp ? add_qp(qp, &attr->cap) : NULL;
	struct fs_note *note;

	if (qp)
		fs_count(fs_object_get(context), FS_QPS_CREATED);
	if (queue) {
		queue->detail->srq = fs_object_get(attr->srq);
		queue->detail->signals_all = attr->sq_sig_all;
		queue->detail->has_wr_calls = has_wr_calls;
		if (has_wr_calls)
			fs_data_path_patch_qp((struct ibv_qp_ex *)qp, queue);
	}
	if (!qp && (note = fs_verbs_begin_failure(context, "ibv_create_qp", lock.saved_errno))) {
		fs_dump_qp_init_attr(note, attr);
		fs_creation_explain_qp((struct fs_refusal){ note, context, lock.saved_errno },
				       attr);
		fs_log_end(note);
	} else if (qp && (note = fs_log_begin(FABSCOPE_MASK_QP, "qp-created"))) {
		fs_note_number(note, "qp", qp->qp_num);
		fs_note_device(note, fs_object_get(context));
		fs_dump_qp_init_attr(note, attr);
		fs_log_end(note);
	}
}

static void keep_attributes(struct fs_queue *queue, const struct fs_transition *transition)
{
	const struct ibv_qp_attr *attr = transition->attr;
	struct fs_queue_detail *detail = queue->detail;
	int mask = transition->mask;

	if (mask & IBV_QP_AV) {
		detail->has_gid = transition->source_gid;
		detail->gid_index = attr->ah_attr.grh.sgid_index;
		if (transition->source_gid)
			detail->gid = *transition->source_gid;
	}
	if (mask & IBV_QP_PATH_MTU)
		detail->path_mtu = attr->path_mtu;
	if ((mask & IBV_QP_AV) && (queue->cm == FS_NONE || !queue->peer[0]))
		fs_path_text(queue->peer, &attr->ah_attr);
	if (mask & IBV_QP_DEST_QPN)
		queue->peer_number = attr->dest_qp_num;
	if (mask & IBV_QP_PORT)
		detail->port = attr->port_num;
	if (mask & IBV_QP_TIMEOUT)
		detail->timeout = attr->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		detail->retry_count = attr->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		detail->rnr_retry = attr->rnr_retry;
	if (!(mask & IBV_QP_STATE))
		return;
	fs_queue_set_state(queue, attr->qp_state);
	queue->inherited = false;
	if (attr->qp_state == IBV_QPS_RESET) {
		fs_completion_forget(queue);
		queue->peer[0] = '\0';
		queue->peer_number = 0;
		detail->has_gid = false;
		detail->path_mtu = 0;
	}
}

void fs_verbs_qp_closing(const struct ibv_qp *qp)
{
	FS_LOCKED;
	struct fs_queue *queue = fs_object_get(qp);

	if (queue)
		queue->detail->expects_flushes = true;
}

void fs_verbs_qp_modified(struct ibv_qp *qp, const struct fs_transition *transition)
{
	/* For a QP that a vendor's own call made, which shows up here first. */
	static const struct ibv_qp_cap guess = { 255, 255, 32, 32 };
	FS_LOCKED;
	struct fs_queue *queue = fs_object_get(qp);
	struct fs_note *note;

	if (!queue && !transition->error && transition->from == IBV_QPS_RESET)
		queue = add_qp(qp, &guess);
	if (queue && !transition->error)
		keep_attributes(queue, transition);
	if (queue && queue->detail->has_wr_calls)
		fs_data_path_patch_qp((struct ibv_qp_ex *)qp, queue);

	if (transition->error)
		note = fs_verbs_begin_failure(qp->context, "ibv_modify_qp", transition->error);
	else if ((note = fs_log_begin(FABSCOPE_MASK_QP, "qp-modified")))
		fs_note_device(note, fs_object_get(qp->context));
	if (!note)
		return;
	fs_note_number(note, "qp", qp->qp_num);
	fs_note_code(note, "type", fs_qp_type_name(qp->qp_type), qp->qp_type);
	fs_note_code(note, "from", fs_qp_state_name(transition->from), transition->from);
	fs_transition_note_source(note, transition);
	fs_dump_qp_attr(note, transition->attr, transition->mask);
	if (transition->error)
		fs_transition_explain(note, transition);
	fs_log_end(note);
}

void fs_verbs_srq_created(struct ibv_context *context, struct ibv_srq *srq,
			  const struct ibv_srq_attr *attr)
{
	FS_LOCKED;
	struct ibv_qp_cap cap = { .max_recv_wr = attr->max_wr, .max_recv_sge = attr->max_sge };
	struct fs_device *device = fs_object_get(context);
	struct fs_queue *queue = NULL;
	struct fs_note *note;

	if (srq && device)
		queue = fs_queue_add(device, srq, FS_QP_SRQ, srq->handle, &cap);
	if (queue)
		queue->detail->context = context;
	note = srq ? fs_log_begin(FABSCOPE_MASK_SRQ, "srq-created")
		   : fs_verbs_begin_failure(context, "ibv_create_srq", lock.saved_errno);
	if (!note)
		return;
	if (srq) {
		fs_note_number(note, "srq", srq->handle);
		fs_note_device(note, device);
	}
	fs_note_number(note, "max_wr", attr->max_wr);
	fs_note_number(note, "max_sge", attr->max_sge);
	if (!srq)
		fs_creation_explain_srq((struct fs_refusal){ note, context, lock.saved_errno },
					attr);
	fs_log_end(note);
}

void *fs_verbs_destroying(const void *object)
{
	FS_LOCKED;
	void *record = fs_object_get(object);

	if (record)
		fs_object_retire(object);
	return record;
}

void fs_verbs_queue_destroyed(struct fs_queue *queue, int error)
{
	FS_LOCKED;
	struct fs_note *note;
	bool is_srq;

	if (!queue)
		return;
	fs_object_settle(queue->detail->object, queue, error);
	if (error) {
		fs_verbs_call_failed(
			queue->detail->context,
			queue->type == FS_QP_SRQ ? "ibv_destroy_srq" : "ibv_destroy_qp", error);
		return;
	}
	is_srq = queue->type == FS_QP_SRQ;
	note = is_srq ? fs_log_begin(FABSCOPE_MASK_SRQ, "srq-destroyed")
		      : fs_log_begin(FABSCOPE_MASK_QP, "qp-destroyed");
	if (note) {
		fs_note_number(note, is_srq ? "srq" : "qp", queue->number);
		fs_note_queue(note, queue);
		fs_log_end(note);
	}
	fs_queue_remove(queue);
}

void fs_verbs_cq_destroyed(const void *cq, void *record, int error)
{
	FS_LOCKED;
	if (record)
		fs_object_settle(cq, record, error);
	if (error)
		fs_verbs_call_failed(NULL, "ibv_destroy_cq", error);
	else
		free(record);
}

static void note_region(struct fs_note *note, const struct ibv_mr *mr)
{
	fs_note_device(note, fs_object_get(mr->context));
	fs_note_hex(note, "lkey", mr->lkey);
	fs_note_hex(note, "rkey", mr->rkey);
}

void fs_verbs_mr_registered(const char *call, const struct ibv_pd *pd, const struct ibv_mr *mr,
			    uint64_t address, size_t length, unsigned access)
{
	FS_LOCKED;
	struct fs_note *note = mr ? fs_log_begin(FABSCOPE_MASK_MEMORY, "mr-registered")
				  : fs_verbs_begin_failure(pd->context, call, lock.saved_errno);

	if (mr)
		fs_count(fs_object_get(pd->context), FS_MRS_REGISTERED);
	if (!note)
		return;
	if (mr)
		note_region(note, mr);
	fs_note_hex(note, "addr", address);
	fs_note_number(note, "length", length);
	fs_dump_access(note, "access", access);
	if (!mr)
		fs_creation_explain_mr((struct fs_refusal){ note, pd->context, lock.saved_errno },
				       length, access);
	fs_log_end(note);
}

void fs_verbs_mr_deregistered(const struct ibv_mr *copy)
{
	FS_LOCKED;
	struct fs_note *note = fs_log_begin(FABSCOPE_MASK_MEMORY, "mr-deregistered");

	if (note) {
		note_region(note, copy);
		fs_note_hex(note, "addr", (uintptr_t)copy->addr);
		fs_note_number(note, "length", copy->length);
		fs_log_end(note);
	}
}

enum element { NO_ELEMENT, PORT, QP, FAILED_QP, OTHER_OBJECT };

static const struct async_kind {
	enum element element;
	uint32_t bits;
	const char *cause;
} async_kinds[] = {
	[IBV_EVENT_CQ_ERR] = { OTHER_OBJECT, FABSCOPE_MASK_ERRORS,
			       "the CQ overran: make it larger, or poll it sooner" },
	[IBV_EVENT_QP_FATAL] = { FAILED_QP, FABSCOPE_MASK_ERRORS,
				 "the QP failed without a completion to say so, often because its "
				 "CQ overran" },
	[IBV_EVENT_QP_REQ_ERR] = { FAILED_QP, FABSCOPE_MASK_ERRORS,
				   "the peer sent a request that this QP does not allow, or too "
				   "many reads at once" },
	[IBV_EVENT_QP_ACCESS_ERR] = { FAILED_QP, FABSCOPE_MASK_ERRORS,
				      "the peer used a wrong rkey, a range outside the region, or "
				      "a right that it lacks" },
	[IBV_EVENT_COMM_EST] = { QP },
	[IBV_EVENT_SQ_DRAINED] = { QP },
	[IBV_EVENT_PATH_MIG] = { QP, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_PATH_MIG_ERR] = { QP, FABSCOPE_MASK_ERRORS, "the alternate path is not valid" },
	[IBV_EVENT_DEVICE_FATAL] = { NO_ELEMENT, FABSCOPE_MASK_ERRORS,
				     "the adapter failed or was removed; see dmesg" },
	[IBV_EVENT_PORT_ACTIVE] = { PORT, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_PORT_ERR] = { PORT, FABSCOPE_MASK_ERRORS, "the link went down" },
	[IBV_EVENT_LID_CHANGE] = { PORT, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_PKEY_CHANGE] = { PORT, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_SM_CHANGE] = { PORT, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_SRQ_ERR] = { OTHER_OBJECT, FABSCOPE_MASK_ERRORS, "the SRQ failed; see dmesg" },
	[IBV_EVENT_SRQ_LIMIT_REACHED] = { OTHER_OBJECT,
					  FABSCOPE_MASK_WARNINGS | FABSCOPE_MASK_SRQ },
	[IBV_EVENT_QP_LAST_WQE_REACHED] = { QP },
	[IBV_EVENT_CLIENT_REREGISTER] = { PORT, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_GID_CHANGE] = { PORT, FABSCOPE_MASK_WARNINGS },
	[IBV_EVENT_WQ_FATAL] = { OTHER_OBJECT, FABSCOPE_MASK_ERRORS, "the WQ failed; see dmesg" },
};

void fs_verbs_async_event(struct ibv_context *context, const struct ibv_async_event *event)
{
	FS_LOCKED;
	struct async_kind kind = { NO_ELEMENT, FABSCOPE_MASK_WARNINGS };
	struct fs_device *device = fs_object_get(context);
	struct fs_queue *queue = NULL;
	struct fs_note *note;

	if (event->event_type < FS_COUNT(async_kinds))
		kind = async_kinds[event->event_type];
	if (kind.element == QP || kind.element == FAILED_QP)
		queue = fs_object_get(event->element.qp);
	if (queue && kind.element == FAILED_QP)
		fs_queue_set_state(queue, FS_QP_ERR);
	fs_count(device, FS_ASYNC_EVENTS);
	note = fs_log_begin(kind.bits | FABSCOPE_MASK_ASYNC, "async-event");
	if (!note)
		return;
	fs_note_code(note, "kind", fs_async_event_name(event->event_type), event->event_type);
	if (queue) {
		fs_note_number(note, "qp", queue->number);
		fs_note_queue(note, queue);
		fs_note_local_gid(note, queue);
	} else {
		fs_note_device(note, device);
		if (kind.element == PORT)
			fs_note_number(note, "port", event->element.port_num);
		else if (kind.element != NO_ELEMENT)
			fs_note_hex(note, "object", (uintptr_t)event->element.cq);
	}
	fs_note_list(note, "causes");
	if (kind.cause)
		fs_note_sentence(note, "cause", "%s", kind.cause);
	fs_note_end_list(note);
	fs_log_end(note);
}
