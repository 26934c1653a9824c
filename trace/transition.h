/* Why ibv_modify_qp() was refused. */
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

/* Writes the list "causes". */
void fs_transition_explain(struct fs_note *note, const struct fs_transition *t);
