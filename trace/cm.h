/* What the tracer does around the calls of librdmacm. Each function takes the lock. */
#pragma once

#include <rdma/rdma_cma.h>

#include "objects.h"

/* A call that moves an identifier to a new state. */
struct fs_cm_call {
	const char *name;
	struct rdma_cm_id *id;
	enum fs_conn_state state;
	const struct sockaddr *address;	     /* the peer's, or for a bind our own; may be NULL */
	const struct rdma_conn_param *param; /* may be NULL */

	uint32_t state_before, events_before;
	uint64_t since_before;
};

/* The state is set before the call, since on a synchronous identifier the call blocks. */
void fs_cm_before(struct fs_cm_call *call);
/* Returns `rc`. */
int fs_cm_after(const struct fs_cm_call *call, int rc);

void fs_cm_event(const struct rdma_cm_event *event);
/* Notices a new QP, or a request that reached a synchronous listener. */
void fs_cm_update(struct rdma_cm_id *id);
/*
 * Around the call that frees an identifier. While it runs, another thread may still fetch one of
 * its events, which must not bring the record back.
 */
struct fs_cm *fs_cm_destroying(const struct rdma_cm_id *id);
void fs_cm_destroyed(struct fs_cm *cm);
