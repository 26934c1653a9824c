/* Why a call that creates or resizes an object was refused. Each function writes "causes". */
#pragma once

#include <infiniband/verbs.h>

#include "note.h"

struct fs_refusal {
	struct fs_note *note;
	struct ibv_context *context; /* or NULL */
	int error;
};

void fs_creation_explain_qp(struct fs_refusal refusal, const struct ibv_qp_init_attr *attr);
void fs_creation_explain_cq(struct fs_refusal refusal, int64_t entries, int64_t vector);
void fs_creation_explain_srq(struct fs_refusal refusal, const struct ibv_srq_attr *attr);
void fs_creation_explain_mr(struct fs_refusal refusal, size_t length, unsigned access);
void fs_creation_explain_pd(struct fs_refusal refusal);
void fs_creation_explain_other(struct fs_refusal refusal);

/* Adds to an open list of causes the depths that are above the limits. Returns how many. */
int fs_creation_explain_depths(struct fs_refusal refusal, unsigned responder_resources,
			       unsigned initiator_depth);
