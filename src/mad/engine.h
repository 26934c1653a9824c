/*
 * Sends management datagrams (MADs), many at a time, on InfiniBand and Omni-Path. Queue requests
 * with fs_mad_submit(), then call fs_mad_run(), which calls each one's `done` exactly once;
 * `done` may submit more. The engine retries, waits out busy replies, follows redirects, drops
 * late, duplicate and garbled replies, and bounds the load. One thread uses it at a time.
 */
#pragma once

#include <stdatomic.h>

#include "mad/adapter.h"
#include "wire/ib_mad.h"

enum {
	FS_MAD_SMP_WINDOW = 16, /* VL15 has no flow control, so SMPs get the smaller windows */
	FS_MAD_GMP_WINDOW = 64,
	FS_MAD_MAX_WINDOW = 256,
	FS_MAD_TIMEOUT_MS = 1000,
	FS_MAD_MAX_TIMEOUT_MS = 600000,
	FS_MAD_MAX_REPLY = 1 << 30,
};

/* A zeroed struct holds the defaults. */
struct fs_mad_options {
	const char *ca;
	unsigned port;
	unsigned window;	   /* the most requests in flight, of SMPs and of other MADs each */
	unsigned max_rate;	   /* MADs a second; 0 leaves the pace to the windows */
	unsigned timeout_ms;	   /* the longest that a reply may take */
	const atomic_bool *cancel; /* once it is set, fs_mad_run() ends within 0.1 s */
};

struct fs_mad;

struct fs_mad_reply {
	/*
	 * 0; -EREMOTEIO if the reply has an error `status`; -ETIMEDOUT if none came; -EBUSY,
	 * -ELOOP or -EHOSTUNREACH if it stayed busy, or was redirected for ever or to nowhere;
	 * -ECANCELED if the run ended early.
	 */
	int error;
	uint16_t status; /* without the direction bit of a directed route */
	/*
	 * The whole reply from its common header on, valid during the call; NULL if none came. An
	 * RMPP reply is one header and then all its data. FS_MAD_SIZE bytes can always be read.
	 */
	const uint8_t *mad;
	size_t size;
	/* The request's own. */
	uint16_t attribute;
	uint32_t modifier;
	uint64_t tag;
};

struct fs_mad_request {
	uint8_t base_version; /* 0 is InfiniBand's, 1 */
	uint8_t mgmt_class, class_version, method;
	uint16_t class_specific; /* for a directed route, the hop count */
	uint16_t attribute;
	uint32_t modifier;
	/* What follows the 24-byte common header. It is copied, and on InfiniBand padded. */
	const void *body;
	size_t body_size;
	uint32_t oui; /* of a vendor class from 0x30 to 0x4f; the body holds it too */

	uint32_t lid;	/* FS_PERMISSIVE_LID for a directed route */
	uint16_t p_key; /* 0 is the default partition */
	uint8_t sl;
	uint32_t qp, q_key; /* 0 for the class's own */

	/*
	 * Requests with one `target` share a small window, and when one gets no answer at all the
	 * others that wait fail with it. 0 stands for the LID. A node's GUID will do.
	 */
	uint64_t target;
	unsigned timeout_ms; /* for slow queries: wait this long before any retry */
	uint8_t attempts;    /* 0 adapts to the loss; else so many, each waited for briefly */
	/* A manager's process answers: repeats keep the ID, and a reply counts until the end. */
	bool to_manager;
	/* It goes before all that wait, and fails unsent only after another urgent one has. */
	bool urgent;
	bool optional; /* a device may ignore it, so silence says nothing of the device */

	/* May be NULL. If it says no when the request's turn comes, the error is -ECANCELED. */
	bool (*wanted)(void *context, uint64_t tag);
	/* May be NULL. A reply without an error status that fails this is garbled: ask again. */
	bool (*plausible)(void *context, const struct fs_mad_reply *reply);
	/* May be NULL. Comes before `done` if the request, not being `optional`, got no answer. */
	void (*unanswered)(void *context, uint64_t tag);
	void (*done)(void *context, const struct fs_mad_reply *reply);
	void *context;
	uint64_t tag;
};

struct fs_mad_stats {
	uint64_t sent, received; /* MADs, retries included */
	uint64_t lost, busy, redirected, garbled;
	uint64_t failed; /* requests given up */
};

/* Each error is one line that says what to do. */
int fs_mad_open(struct fs_mad **opened, const struct fs_mad_options *options, struct fs_error *err);
void fs_mad_close(struct fs_mad *mad);

/* The port that was opened, as it was then or at the last fs_mad_refresh(). */
const struct fs_local_port *fs_mad_port(const struct fs_mad *mad);
/* The port that directed routes start at: the same, or one of its planes. */
const struct fs_local_port *fs_mad_smp_port(const struct fs_mad *mad);
/* Reads the port's LID, manager and P_Keys again. Fails if its link has gone. */
int fs_mad_refresh(struct fs_mad *mad, struct fs_error *err);
const struct fs_mad_stats *fs_mad_stats(const struct fs_mad *mad);

/* Gives the LID of a port GUID, or 0, for redirects that name only a GID. */
typedef uint32_t fs_mad_resolver(void *context, uint64_t guid);
void fs_mad_set_resolver(struct fs_mad *mad, fs_mad_resolver *resolve, void *context);

/*
 * Has each run call `chore`, which may submit requests, at its start and between its replies: at
 * least every 50 ms. NULL for none.
 */
void fs_mad_set_chore(struct fs_mad *mad, void (*chore)(void *context), void *context);

/*
 * Queues a request; an agent for its class and version is registered on first use, with RMPP for
 * the SA and for vendor classes that have it. A failure is sticky, and fs_mad_run() reports it.
 * A request that comes after a failure, or while a run is ending early, is dropped unanswered.
 */
void fs_mad_submit(struct fs_mad *mad, const struct fs_mad_request *request);

/*
 * Works until no request is left. Returns 0; -ETIME after `deadline_ns` (of fs_clock_ns(); 0 for
 * none); -ECANCELED; or the port's own failure. The engine can be used again after any of them.
 */
int fs_mad_run(struct fs_mad *mad, uint64_t deadline_ns, struct fs_error *err);

/* For a callback: ends the run, which returns `status` with this reason. */
void fs_mad_stop(struct fs_mad *mad, int status, const char *reason);

/* Waits, but heeds `cancel`. Returns 0 or -ECANCELED. */
int fs_mad_pause(struct fs_mad *mad, uint64_t until_ns, struct fs_error *err);
