/*
 * What the tracer does after each set-up call of libibverbs. Each function takes the lock, and
 * where the call failed it reads errno.
 */
#pragma once

#include "objects.h"
#include "transition.h"

void fs_verbs_opened(struct ibv_context *context, const char *call);
void fs_verbs_closed(const struct ibv_context *context, const struct fs_device *device);

/* `qp` is NULL after a failure. */
void fs_verbs_qp_created(struct ibv_context *context, struct ibv_qp *qp,
			 const struct ibv_qp_init_attr *attr, bool has_wr_calls);
/* Called before the QP is moved to ERR, since another thread may see the flushes at once. */
void fs_verbs_qp_closing(const struct ibv_qp *qp);
void fs_verbs_qp_modified(struct ibv_qp *qp, const struct fs_transition *transition);
void fs_verbs_srq_created(struct ibv_context *context, struct ibv_srq *srq,
			  const struct ibv_srq_attr *attr);

/*
 * Returns the record of a QP, SRQ or CQ, or NULL, and forgets its address, which any new object may
 * have once this one is freed. The other two take the record and the result of the destroy call.
 */
void *fs_verbs_destroying(const void *object);
void fs_verbs_queue_destroyed(struct fs_queue *queue, int error);
void fs_verbs_cq_destroyed(const void *cq, void *record, int error);

void fs_verbs_mr_registered(const char *call, const struct ibv_pd *pd, const struct ibv_mr *mr,
			    uint64_t address, size_t length, unsigned access);
void fs_verbs_mr_deregistered(const struct ibv_mr *copy);
void fs_verbs_async_event(struct ibv_context *context, const struct ibv_async_event *event);
void fs_verbs_cq_refused(struct ibv_context *context, const char *call, int error, int64_t entries,
			 int64_t vector);
void fs_verbs_pd_refused(struct ibv_context *context);
/* The address handle's attributes are given as those of a QP's path. */
void fs_verbs_ah_refused(const struct ibv_context *context, const struct fs_transition *path);
void fs_verbs_call_failed(const struct ibv_context *context, const char *call, int error);

/* Under the lock: counts a failed call and starts its note, or returns NULL. */
struct fs_note *fs_verbs_begin_failure(const struct ibv_context *context, const char *call,
				       int error);
