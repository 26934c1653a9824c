/* Why ibv_modify_qp() or ibv_create_ah() was refused. */
#pragma once

#include <infiniband/verbs.h>

#include "note.h"

struct fs_transition {
	enum ibv_qp_type type;
	enum ibv_qp_state from;
	const struct ibv_qp_attr *attr;
	int mask, error;
	/* Each is NULL if it could not be read. */
	const struct ibv_device_attr *device;
	const struct ibv_port_attr *port;
	const union ibv_gid *source_gid;
};

/* The local GID and its index, if the path has one. */
void fs_transition_note_source(struct fs_note *note, const struct fs_transition *t);

/* These write the list "causes". For an address handle, the mask is IBV_QP_AV alone. */
void fs_transition_explain(struct fs_note *note, const struct fs_transition *t);
void fs_transition_explain_ah(struct fs_note *note, const struct fs_transition *t);
