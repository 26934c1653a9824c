/* Reads and clears Omni-Path's counters, at each device's PMA or at the fabric manager's PA. */
#include <stdlib.h>
#include <string.h>

#include "live/opa/query.h"
#include "util/when.h"

enum {
	ONE_BLOCK = 1 << 24, /* the attribute modifier that goes with a single port or mask */
	LANES_0_AND_15 = 0x8001,
	AT_PA_FLAGS = 8,
	AT_PA_IMAGE = 24,
	AT_PMA_QUALITY = 209,
	AT_PA_QUALITY = 241,
	MOST_UNANSWERED = 4, /* queries in a row, before the PA counts as gone */
	PA_WINDOW = 16,
};

/* In the order of CounterSelectMask, from its highest bit, with their offsets in both answers. */
static const struct {
	enum fs_counter id;
	uint8_t pma, pa;
} layout[] = {
	{ FS_XMIT_DATA, 8, 40 },
	{ FS_RCV_DATA, 16, 48 },
	{ FS_XMIT_PKTS, 24, 56 },
	{ FS_RCV_PKTS, 32, 64 },
	{ FS_MULTICAST_XMIT_PKTS, 40, 72 },
	{ FS_MULTICAST_RCV_PKTS, 48, 80 },
	{ FS_XMIT_WAIT, 56, 168 },
	{ FS_CONG_DISCARDS, 64, 160 },
	{ FS_RCV_FECN, 72, 176 },
	{ FS_RCV_BECN, 80, 184 },
	{ FS_XMIT_TIME_CONG, 88, 192 },
	{ FS_XMIT_WASTED_BW, 96, 200 },
	{ FS_XMIT_WAIT_DATA, 104, 208 },
	{ FS_RCV_BUBBLE, 112, 216 },
	{ FS_MARK_FECN, 120, 224 },
	{ FS_RCV_CONSTRAINT_ERRORS, 128, 120 },
	{ FS_RCV_SWITCH_RELAY_ERRORS, 136, 128 },
	{ FS_XMIT_DISCARDS, 144, 136 },
	{ FS_XMIT_CONSTRAINT_ERRORS, 152, 144 },
	{ FS_RCV_REMOTE_PHYSICAL_ERRORS, 160, 152 },
	{ FS_LOCAL_LINK_INTEGRITY_ERRORS, 168, 88 },
	{ FS_RCV_ERRORS, 176, 104 },
	{ FS_EXCESSIVE_BUFFER_OVERRUNS, 184, 112 },
	{ FS_FM_CONFIG_ERRORS, 192, 96 },
	{ FS_LINK_ERROR_RECOVERY, 200, 232 },
	{ FS_LINK_DOWNED, 204, 236 },
	{ FS_UNCORRECTABLE_ERRORS, 208, 240 },
};

#define ALL_COUNTERS (UINT32_MAX << (32 - FS_COUNT(layout)))

struct job {
	struct fs_live *live;
	const struct fs_fabric *f;
	struct fs_live_batch *batch;
	size_t done;
	/* At the PA. */
	bool clearing;
	unsigned image, unanswered;
	size_t next;
	/* At the PMAs: for each port, the next that the same Set clears, or 0. */
	size_t *chain;
};

static void decode(const struct job *job, struct fs_live_port *to, const uint8_t *data,
		   bool from_pa)
{
	struct fs_arena *arena = &job->batch->arena;

	if (!fs_counters_reserve(arena, &to->counters, FS_COUNT(layout) + 1))
		return;
	for (size_t i = 0; i < FS_COUNT(layout); i++) {
		enum fs_counter id = layout[i].id;
		unsigned bits = fs_counter_bits(id, FS_OMNI_PATH);

		fs_counters_set(arena, &to->counters, id,
				fs_opa_get(data, from_pa ? layout[i].pa : layout[i].pma, bits / 8),
				bits);
		fs_counter_set_put(&to->wide, id, bits == 64);
	}
	fs_counters_put(arena, &to->counters, FS_LINK_QUALITY,
			data[from_pa ? AT_PA_QUALITY : AT_PMA_QUALITY] & 7, false);
}

static uint32_t select_mask(const struct fs_live_batch *batch, const struct fs_live_port *port)
{
	const struct fs_counter_set *named = fs_live_to_clear(batch, port);
	uint32_t mask = 0;

	for (size_t i = 0; i < FS_COUNT(layout); i++) {
		enum fs_counter id = layout[i].id;

		if (named ? fs_counter_set_has(named, id) : batch->which & fs_live_group(id))
			mask |= UINT32_C(1) << (31 - i);
	}
	return mask;
}

static const struct fs_port *port_of(const struct job *job, size_t index)
{
	return &job->f->ports[job->batch->ports[index].port];
}

static struct fs_live_port *conclude(struct job *job, size_t index, int error)
{
	job->batch->ports[index].error = error;
	fs_live_progress(job->live, "Counters of %zu of %zu ports", ++job->done, job->batch->count);
	return &job->batch->ports[index];
}

static int run(struct job *job, struct fs_error *err)
{
	int status = fs_mad_run(job->live->mad, job->batch->deadline_ns, err);

	return status == -ETIME ? 0 : status;
}

static int run_at_devices(struct job *job, struct fs_error *err)
{
	int status = fs_opa_run_at_devices(job->live, job->batch->deadline_ns, err);

	return status == -ETIME ? 0 : status;
}

/* The PA. Its requests are made as it answers, so that none waits for a PA that has gone. */

static void ask_pa_next(struct job *job);

/* Of two images, the port is left with what it counted between them. */
static void take_image(const struct job *job, struct fs_live_port *port, const uint8_t *data)
{
	struct fs_counter_buffer first, growth;
	struct fs_counters *before = fs_counter_buffer_start(&first);

	fs_counters_copy(NULL, before, &port->counters);
	decode(job, port, data, true);
	if (job->image)
		fs_counters_copy(&job->batch->arena, &port->counters,
				 fs_counters_subtract(&port->counters, before, &growth));
}

static void on_pa_answer(void *context, const struct fs_mad_reply *reply)
{
	struct job *job = context;
	int error = fs_opa_reply_error(reply, job->clearing ? 0 : FS_SA_DATA + AT_PA_QUALITY + 1);
	struct fs_live_port *port = conclude(job, reply->tag, error);

	if (error)
		fs_counters_forget_all(&port->counters);
	else if (!job->clearing)
		take_image(job, port, reply->mad + FS_SA_DATA);
	job->unanswered = error == -ETIMEDOUT || error == -EBUSY ? job->unanswered + 1 : 0;
	if (error != -ECANCELED && job->unanswered < MOST_UNANSWERED)
		ask_pa_next(job);
}

static void ask_pa_next(struct job *job)
{
	const struct fs_opa *opa = job->live->state;
	uint8_t data[FS_OPA_PA_COUNTERS_SIZE] = { 0 };

	while (job->next < job->batch->count && job->batch->ports[job->next].error)
		job->next++;
	if (job->next == job->batch->count)
		return;
	size_t index = job->next++;
	struct fs_opa_callback callback = { on_pa_answer, job, index };

	job->batch->ports[index].error = -ECANCELED;
	fs_opa_put(data, 0, 4, fs_port_lid(job->f, port_of(job, index)));
	data[4] = port_of(job, index)->num;
	if (job->clearing) {
		fs_opa_put(data, 16, 4, select_mask(job->batch, &job->batch->ports[index]));
		fs_opa_ask_pa(job->live, FS_SET, FS_OPA_PA_CLEAR, data, FS_OPA_PA_CLEAR_SIZE,
			      callback);
		return;
	}
	if (opa->image_count)
		memcpy(data + AT_PA_IMAGE, opa->images[job->image], FS_OPA_IMAGE_ID_SIZE);
	else
		fs_opa_put(data, AT_PA_FLAGS, 4, FS_OPA_PA_USER_COUNTERS);
	fs_opa_ask_pa(job->live, FS_GET, FS_OPA_PA_COUNTERS, data, sizeof(data), callback);
}

static int run_at_pa(struct job *job, struct fs_error *err)
{
	job->next = job->done = 0;
	for (unsigned i = 0; i < PA_WINDOW; i++)
		ask_pa_next(job);
	int status = run(job, err);

	for (; job->next < job->batch->count; job->next++) {
		struct fs_live_port *port = &job->batch->ports[job->next];

		fs_counters_forget_all(&port->counters);
		if (!port->error)
			port->error = job->unanswered ? -ETIMEDOUT : -ECANCELED;
	}
	return status;
}

static int find_image(struct fs_live *live, int64_t time, struct fs_error *err)
{
	struct fs_opa *opa = live->state;
	uint8_t query[FS_OPA_PA_IMAGE_INFO_SIZE] = { 0 };
	struct fs_opa_answer answer = { 0 };

	fs_opa_put(query, 0, 8, UINT64_MAX); /* "by time" */
	fs_opa_put(query, 12, 4, time);
	fs_opa_ask_pa(live, FS_GET_TABLE, FS_OPA_PA_IMAGE_INFO, query, sizeof(query),
		      (struct fs_opa_callback){ fs_opa_keep_answer, &answer });
	int status = fs_mad_run(live->mad, 0, err);

	if (!answer.error && answer.size < FS_OPA_IMAGE_ID_SIZE)
		answer.error = -ENODATA;
	if (!status && answer.error)
		return fs_fail(err, answer.error, "the performance manager gave no image of %s: %s",
			       fs_time_local(time * 1000).text,
			       answer.status == FS_OPA_PA_NO_IMAGE
				       ? "its history does not cover that time"
				       : fs_opa_reason(answer.error, answer.status).text);
	memcpy(opa->images[opa->image_count++], answer.data, FS_OPA_IMAGE_ID_SIZE);
	return status;
}

int fs_opa_use_pa(struct fs_live *live, int64_t begin, int64_t end, struct fs_error *err)
{
	struct fs_opa *opa = live->state;
	struct fs_opa_answer answer = { 0 };
	int status = fs_opa_find_pa(live, &opa->pa, err);

	if (status <= 0)
		return status ? status
			      : fs_fail(err, -ENOENT,
					"no performance manager is running; -M reads the counters "
					"from the devices");
	fs_opa_ask_pa(live, FS_GET, FS_OPA_CLASS_PORT_INFO, NULL, 0,
		      (struct fs_opa_callback){ fs_opa_keep_answer, &answer });
	status = fs_mad_run(live->mad, 0, err);
	if (!status && answer.error)
		return fs_fail(err, answer.error,
			       "cannot use the performance manager at LID 0x%x: %s; -M reads the "
			       "counters from the devices",
			       opa->pa.lid, fs_opa_reason(answer.error, answer.status).text);
	if (!status && (begin || end) &&
	    !(fs_opa_get(answer.data, 2, 2) & FS_OPA_PA_CAP_TIME_QUERIES))
		return fs_fail(err, -EOPNOTSUPP, "this performance manager cannot look up a time");
	opa->image_count = 0;
	if (!status && begin)
		status = find_image(live, begin, err);
	if (!status && end)
		status = find_image(live, end, err);
	return status;
}

/* The PMAs. */

static void ask_pma(struct job *job, size_t index, unsigned method, const uint8_t *data,
		    fs_opa_done *done)
{
	struct fs_opa_address to =
		fs_opa_address(job->live, fs_port_end(job->f, port_of(job, index)));

	fs_mad_submit(job->live->mad, &(struct fs_mad_request){
					      .base_version = FS_OPA_VERSION,
					      .mgmt_class = FS_CLASS_PMA,
					      .class_version = FS_OPA_VERSION,
					      .method = method,
					      .attribute = method == FS_GET ? FS_OPA_PMA_PORT_STATUS
									    : FS_OPA_PMA_CLEAR,
					      .modifier = ONE_BLOCK,
					      .body = data,
					      .body_size = FS_MAD_MAX_SIZE - FS_OPA_PMA_DATA,
					      .lid = to.lid,
					      .p_key = to.p_key,
					      .sl = to.sl,
					      .attempts = job->batch->ports[index].brief,
					      .done = done,
					      .context = job,
					      .tag = index,
				      });
}

static void on_port_status(void *context, const struct fs_mad_reply *reply)
{
	struct job *job = context;
	int error = fs_opa_reply_error(reply, FS_OPA_PMA_DATA + AT_PMA_QUALITY + 1);

	/* An adapter that is asked for port 1 answers for it; any other port is a mix-up. */
	if (!error && reply->mad[FS_OPA_PMA_DATA] != port_of(job, reply->tag)->num)
		error = -EBADMSG;
	struct fs_live_port *port = conclude(job, reply->tag, error);

	if (!error)
		decode(job, port, reply->mad + FS_OPA_PMA_DATA, false);
}

static int find_addresses(struct job *job, struct fs_error *err)
{
	for (size_t i = 0; i < job->batch->count; i++)
		fs_opa_seek_address(job->live, fs_port_end(job->f, port_of(job, i)));
	return run(job, err);
}

static int read_at_pmas(struct job *job, struct fs_error *err)
{
	uint8_t data[FS_MAD_MAX_SIZE] = { 0 };
	int status = find_addresses(job, err);

	fs_opa_put(data, 4, 4, LANES_0_AND_15);
	for (size_t i = 0; !status && i < job->batch->count; i++) {
		data[0] = port_of(job, i)->num;
		if (!job->batch->ports[i].error)
			ask_pma(job, i, FS_GET, data, on_port_status);
	}
	return status ? status : run_at_devices(job, err);
}

static void on_cleared(void *context, const struct fs_mad_reply *reply)
{
	struct job *job = context;

	conclude(job, reply->tag, reply->error);
	for (size_t i = job->chain[reply->tag]; i; i = job->chain[i])
		conclude(job, i, reply->error);
}

/* One Set serves a run of ports that have the same LID and lose the same counters. */
static int clear_at_pmas(struct job *job, struct fs_error *err)
{
	const struct fs_live_batch *batch = job->batch;
	int status = find_addresses(job, err);

	job->chain = calloc(batch->count + 1, sizeof(*job->chain));
	if (!job->chain)
		return fs_fail_memory(err);
	for (size_t first = 0, next; !status && first < batch->count; first = next) {
		const struct fs_port *end = fs_port_end(job->f, port_of(job, first));
		uint32_t mask = select_mask(batch, &batch->ports[first]);
		uint8_t data[FS_MAD_MAX_SIZE] = { 0 };

		for (next = first; next < batch->count; next++) {
			const struct fs_port *port = port_of(job, next);

			if (fs_port_end(job->f, port) != end ||
			    select_mask(batch, &batch->ports[next]) != mask)
				break;
			data[31 - port->num / 8] |= 1 << port->num % 8;
			if (next > first)
				job->chain[next - 1] = next;
		}
		/* For all counters opareport sets the reserved bits too. */
		fs_opa_put(data, 32, 4, mask == ALL_COUNTERS ? UINT32_MAX : mask);
		if (mask && !batch->ports[first].error)
			ask_pma(job, first, FS_SET, data, on_cleared);
	}
	status = status ? status : run_at_devices(job, err);
	free(job->chain);
	return status;
}

static struct job start_job(struct fs_live *live, const struct fs_fabric *f,
			    struct fs_live_batch *batch)
{
	struct job job = { live, f, batch };

	for (size_t i = 0; i < batch->count; i++)
		if (!fs_port_lid(f, port_of(&job, i)))
			batch->ports[i].error = -ENETUNREACH;
	return job;
}

int fs_opa_read_counters(struct fs_live *live, const struct fs_fabric *f,
			 struct fs_live_batch *batch, struct fs_error *err)
{
	const struct fs_opa *opa = live->state;
	struct job job = start_job(live, f, batch);

	if (!opa->pa.lid)
		return read_at_pmas(&job, err);
	int status = run_at_pa(&job, err);

	job.image = 1;
	return !status && opa->image_count == 2 ? run_at_pa(&job, err) : status;
}

int fs_opa_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			  struct fs_live_batch *batch, struct fs_error *err)
{
	const struct fs_opa *opa = live->state;
	struct job job = start_job(live, f, batch);

	job.clearing = true;
	return opa->pa.lid ? run_at_pa(&job, err) : clear_at_pmas(&job, err);
}
