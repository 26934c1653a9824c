/* Builds Omni-Path's requests and reads its replies, for the other opa_*.c of the live source. */
#pragma once

#include "live/opa/opa.h"
#include "wire/opa_mad.h"

/* How the general services of a node are reached. */
struct fs_opa_address {
	uint32_t lid;
	uint16_t p_key;
	uint8_t sl;
};

enum { FS_OPA_IMAGE_ID_SIZE = 16 };

/* fs_live.state. */
struct fs_opa {
	struct fs_opa_address pa; /* its LID is 0 while the devices are asked */
	uint8_t images[2][FS_OPA_IMAGE_ID_SIZE];
	unsigned image_count;	 /* 0 for the running totals */
	struct fs_map addresses; /* by port GUID: the SL and P_Key of the path there */
};

typedef void fs_opa_done(void *context, const struct fs_mad_reply *reply);

/* Who gets the reply. */
struct fs_opa_callback {
	fs_opa_done *done;
	void *context;
	uint64_t tag;
};

struct fs_opa_sa_query {
	uint16_t attribute, size;
	uint64_t mask;
	const uint8_t *record; /* `size` bytes; NULL for zeros */
	size_t expected_bytes; /* of the answer: a long one is given more time */
};

void fs_opa_ask_sa(struct fs_live *live, const struct fs_opa_sa_query *query,
		   struct fs_opa_callback callback);
void fs_opa_ask_pa(struct fs_live *live, unsigned method, unsigned attribute, const uint8_t *data,
		   size_t size, struct fs_opa_callback callback);
/* A Get, routed by LID, whose answer takes `size` bytes. */
void fs_opa_ask_sma(struct fs_live *live, uint32_t lid, unsigned attribute, uint32_t modifier,
		    size_t size, struct fs_opa_callback callback);

/* fs_mad_run(), for requests to devices: it waits for options.device_turn. */
int fs_opa_run_at_devices(struct fs_live *live, uint64_t deadline_ns, struct fs_error *err);

/* The records in an answer of the SA. */
struct fs_opa_records {
	const uint8_t *first;
	size_t stride, count;
};

/* Returns 0, the reply's error, or -EBADMSG if the records are shorter than `size`. */
int fs_opa_records(const struct fs_mad_reply *reply, size_t size, struct fs_opa_records *records);

/* The reply's error, or -EBADMSG if it has fewer than `size` bytes, headers included. */
static inline int fs_opa_reply_error(const struct fs_mad_reply *reply, size_t size)
{
	return reply->error ? reply->error : reply->size < size ? -EBADMSG : 0;
}

/* The outcome of one request. */
struct fs_opa_answer {
	int error;
	uint16_t status;
	uint8_t data[256]; /* the start of what follows the SA's or PA's header */
	size_t size;
};

/* A `done` whose context is a struct fs_opa_answer. */
void fs_opa_keep_answer(void *context, const struct fs_mad_reply *reply);

/* Why a request failed, such as "no answer came". */
struct fs_opa_reason {
	char text[64];
};
struct fs_opa_reason fs_opa_reason(int error, unsigned status);

/* Fails, in one line for the user, unless the SA answers. `capabilities` gets its second mask. */
int fs_opa_probe_sa(struct fs_live *live, uint32_t *capabilities, struct fs_error *err);

/* Queues a query for the path to an end port's general services, unless it is known. */
void fs_opa_seek_address(struct fs_live *live, const struct fs_port *end);
/* What the SA gave; if nothing, the SL and P_Key that reach the manager. */
struct fs_opa_address fs_opa_address(const struct fs_live *live, const struct fs_port *end);

/* Returns 1 and sets `address`, 0 if no PA is registered with the SA, or -errno. */
int fs_opa_find_pa(struct fs_live *live, struct fs_opa_address *address, struct fs_error *err);

int fs_opa_read_counters(struct fs_live *live, const struct fs_fabric *f,
			 struct fs_live_batch *batch, struct fs_error *err);
int fs_opa_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			  struct fs_live_batch *batch, struct fs_error *err);
