/* One MAD out or in through libibumad. The engine decides what to send, and when. */
#pragma once

#include "mad/adapter.h"

struct fs_mad_address {
	uint32_t lid, qp, q_key;
	uint16_t p_key; /* 0 is the default partition */
	uint8_t sl;
	bool has_gid;
	uint8_t traffic_class, gid[16];
	uint32_t flow_label;
};

struct fs_transport {
	struct fs_local_port smi, gsi;
	int smi_id, gsi_id; /* equal, unless the adapter is two devices */
	struct fs_mad_agent *agents;
	uint32_t agent_count;
	void *out, *in; /* libibumad's buffers */
	size_t in_capacity;
	bool gsi_first;
};

struct fs_received {
	uint8_t *mad; /* lasts until the next call; zeros follow it up to FS_MAD_SIZE */
	size_t size;
	bool undelivered; /* it is our own request, which the kernel has given up on */
};

int fs_transport_open(struct fs_transport *t, const char *ca, unsigned port, struct fs_error *err);
void fs_transport_close(struct fs_transport *t);

/* FS_MAD_MAX_SIZE bytes in which to build the next MAD. */
uint8_t *fs_transport_buffer(struct fs_transport *t);

/*
 * After each timeout the kernel sends the MAD again, `retries` times. It accepts a reply until the
 * last timeout, and drops one that comes later.
 */
struct fs_send_timing {
	unsigned timeout_ms, retries;
};

/*
 * Returns 0; -EAGAIN or -EHOSTUNREACH, which concern this MAD alone; or a failure of the port,
 * described in `err`.
 */
int fs_transport_send(struct fs_transport *t, size_t size, const struct fs_mad_address *to,
		      uint32_t oui, struct fs_send_timing timing, struct fs_error *err);

/* Returns 1, 0 if nothing came in `wait_ms` (which is at least 1), or a failure of the port. */
int fs_transport_receive(struct fs_transport *t, struct fs_received *received, int wait_ms,
			 struct fs_error *err);
