#include "conns/tally.h"

#include <inttypes.h>

#include "conns/conn.h"
#include "emit/escape.h"

static const char *const names[FS_TALLIES] = {
	[FS_SENDS] = "sends",
	[FS_SEND_BYTES] = "send_bytes",
	[FS_RECEIVES] = "receives",
	[FS_SEND_COMPLETIONS] = "send_completions",
	[FS_WRITE_COMPLETIONS] = "write_completions",
	[FS_READ_COMPLETIONS] = "read_completions",
	[FS_OTHER_COMPLETIONS] = "other_completions",
	[FS_RECEIVE_COMPLETIONS] = "receive_completions",
	[FS_RECEIVE_BYTES] = "receive_bytes",
	[FS_FAILED_COMPLETIONS] = "failed_completions",
	[FS_FLUSHED_COMPLETIONS] = "flushed_completions",
	[FS_REFUSED_POSTS] = "refused_posts",
	[FS_QPS_CREATED] = "qps_created",
	[FS_MRS_REGISTERED] = "mrs_registered",
	[FS_CONNECTIONS] = "cm_connections",
	[FS_CM_EVENTS] = "cm_events",
	[FS_ASYNC_EVENTS] = "async_events",
	[FS_FAILED_CALLS] = "failed_calls",
	[FS_UNTRACKED] = "untracked_objects",
};

static void add_growth(uint64_t *sums, const uint64_t *values, uint64_t *base, int count,
		       bool reset)
{
	for (int i = 0; i < count; i++) {
		uint64_t value = FS_PEEK(values[i]), before = FS_PEEK(base[i]);

		/* A post is counted first and taken back if refused, so a value can dip. */
		sums[i] += value > before ? value - before : 0;
		if (reset)
			base[i] = value;
	}
}

void fs_tally_queue(struct fs_queue *queue, uint64_t sums[FS_QUEUE_TALLIES], bool reset)
{
	uint64_t values[FS_QUEUE_TALLIES] = {
		[FS_SENDS] = FS_PEEK(queue->send.cursor) / FS_REQUEST_SIZE,
		[FS_SEND_BYTES] = FS_PEEK(queue->send_bytes),
		[FS_RECEIVES] = FS_PEEK(queue->receive.cursor) / FS_REQUEST_SIZE,
		[FS_RECEIVE_COMPLETIONS] = FS_PEEK(queue->received),
		[FS_RECEIVE_BYTES] = FS_PEEK(queue->receive_bytes),
		[FS_FAILED_COMPLETIONS] = FS_PEEK(queue->failed),
		[FS_FLUSHED_COMPLETIONS] = FS_PEEK(queue->flushed),
		[FS_REFUSED_POSTS] = FS_PEEK(queue->refused),
	};

	/* Send, write and read are the first three opcodes. */
	for (size_t i = 0; i < FS_COUNT(queue->completed); i++)
		values[FS_SEND_COMPLETIONS + FS_MIN(i, 3)] += FS_PEEK(queue->completed[i]);
	add_growth(sums, values, queue->base, FS_QUEUE_TALLIES, reset);
}

static void add(uint64_t *sums, const uint64_t *values, int count)
{
	for (int i = 0; i < count; i++)
		sums[i] += values[i];
}

/* Ends the object or the line. A line leaves out the zeros. */
static void print_values(struct fs_out *out, struct fs_json *json, const uint64_t *values,
			 int count)
{
	bool any = false;

	for (int i = 0; i < count; i++) {
		if (json)
			fs_json_uint(json, names[i], values[i]);
		else if (values[i])
			fs_out_printf(out, " %s=%" PRIu64, names[i], values[i]);
		any |= values[i] != 0;
	}
	if (json)
		fs_json_end(json);
	else
		fs_out_str(out, any ? "\n" : " all zero\n");
}

static void copy_device_name(char name[FS_NAME_SIZE], const struct fs_state *state, fs_id device)
{
	memcpy(name, state->devices[device].name, FS_NAME_SIZE - 1);
	name[FS_NAME_SIZE - 1] = '\0';
}

static void print_queue(struct fs_out *out, struct fs_json *json, const struct fs_queue *queue,
			const char *device, const uint64_t *values)
{
	const char *type = fs_qp_type_name(queue->type);
	bool destroyed = queue->use == FS_QUEUE_DESTROYED;

	if (json) {
		fs_json_object(json, NULL);
		fs_json_string(json, "device", device);
		fs_json_string(json, "type", type);
		fs_json_uint(json, "number", queue->number);
		fs_json_bool(json, "destroyed", destroyed);
	} else {
		fs_out_textf(out, "  %s %s%s %u%s:", device, type ? type : "other",
			     queue->type == FS_QP_SRQ ? "" : " QP", queue->number,
			     destroyed ? " (destroyed)" : "");
	}
	print_values(out, json, values, FS_QUEUE_TALLIES);
}

static bool all_zero(const uint64_t *values, int count)
{
	while (count && !values[count - 1])
		count--;
	return !count;
}

void fs_tally_print(struct fs_out *out, struct fs_json *json, struct fs_state *state,
		    unsigned options)
{
	uint32_t devices = fs_peek_count(&state->device_count, FS_MAX_DEVICES);
	uint32_t queues = fs_peek_count(&state->queue_count, FS_MAX_QUEUES);
	uint64_t by_device[FS_MAX_DEVICES][FS_TALLIES] = { 0 }, total[FS_TALLIES] = { 0 };
	bool detail = options & FS_TALLY_DETAIL, reset = options & FS_TALLY_RESET;
	char name[FS_NAME_SIZE];

	if (json && detail)
		fs_json_array(json, "queues");
	for (uint32_t i = 0; i < queues; i++) {
		struct fs_queue *queue = &state->queues[i];
		uint64_t values[FS_QUEUE_TALLIES] = { 0 };
		fs_id device = FS_PEEK(queue->device);

		if (queue->use == FS_QUEUE_FREE || device >= devices)
			continue;
		fs_tally_queue(queue, values, reset);
		add(by_device[device], values, FS_QUEUE_TALLIES);
		if (!detail || queue->use == FS_QUEUE_CATCH_ALL ||
		    (queue->inherited && all_zero(values, FS_QUEUE_TALLIES)))
			continue;
		copy_device_name(name, state, device);
		print_queue(out, json, queue, name, values);
	}
	if (json && detail) {
		fs_json_end(json);
		fs_json_array(json, "devices");
	}
	for (uint32_t i = 0; i < devices; i++) {
		struct fs_tallies *own = &state->devices[i].tallies;

		add_growth(by_device[i], own->value, own->base, FS_TALLIES, reset);
		add(total, by_device[i], FS_TALLIES);
		if (!detail)
			continue;
		copy_device_name(name, state, i);
		if (json) {
			fs_json_object(json, NULL);
			fs_json_string(json, "device", name);
		} else {
			fs_out_textf(out, "  %s:", name);
		}
		print_values(out, json, by_device[i], FS_TALLIES);
	}
	if (json && detail)
		fs_json_end(json);
	add_growth(total, state->tallies.value, state->tallies.base, FS_TALLIES, reset);
	if (json)
		fs_json_object(json, "process");
	else
		fs_out_str(out, "  process:");
	print_values(out, json, total, FS_TALLIES);
}

void fs_tally_save_bases(struct fs_tally_bases *saved, const struct fs_state *state)
{
	memcpy(saved->process, state->tallies.base, sizeof(saved->process));
	for (uint32_t i = 0; i < FS_MAX_DEVICES; i++)
		memcpy(saved->devices[i], state->devices[i].tallies.base,
		       sizeof(saved->devices[i]));
	for (uint32_t i = 0; i < fs_peek_count(&state->queue_count, FS_MAX_QUEUES); i++)
		memcpy(saved->queues[i], state->queues[i].base, sizeof(saved->queues[i]));
}

/* Never raises one: a queue's record may have gone to a new queue meanwhile. */
static void lower(uint64_t *base, const uint64_t *saved, int count)
{
	for (int i = 0; i < count; i++)
		if (base[i] > saved[i])
			base[i] = saved[i];
}

void fs_tally_undo_reset(struct fs_state *state, const struct fs_tally_bases *saved)
{
	lower(state->tallies.base, saved->process, FS_TALLIES);
	for (uint32_t i = 0; i < FS_MAX_DEVICES; i++)
		lower(state->devices[i].tallies.base, saved->devices[i], FS_TALLIES);
	for (uint32_t i = 0; i < fs_peek_count(&state->queue_count, FS_MAX_QUEUES); i++)
		lower(state->queues[i].base, saved->queues[i], FS_QUEUE_TALLIES);
}
