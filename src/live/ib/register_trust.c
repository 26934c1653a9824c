#include "live/ib/register_trust.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/clock.h"

enum {
	MOST_STRIKES = 2,	 /* one silent device may just have been switched off */
	MOST_SLOW_IN_A_ROW = 3,	 /* one slow answer may be a lost packet, or a stall of our own */
	FIRST_STOP_MINUTES = 10, /* each further stop of a model lasts twice as long */
	MOST_DOUBLINGS = 7,
	MOST_REFUSALS = 3, /* after so many devices, the rest are expected to refuse too */
};

fs_id fs_register_model_of(struct fs_register_trust *trust, const struct fs_node *node)
{
	uint64_t key = fs_hash_string(node->firmware ?: "") + node->device_id;
	fs_id id = fs_map_get(&trust->by_kind, key);

	if (id != FS_NONE) {
		struct fs_register_model *model = &trust->models[id];

		if (model->stopped && fs_clock_ns() >= model->resumes_ns)
			model->stopped = model->strikes = model->slow_in_a_row = 0;
		return id;
	}
	struct fs_register_model *model = FS_APPEND(trust->models, trust->count);

	if (!model || fs_map_put(&trust->by_kind, key, trust->count - 1))
		return FS_NONE;
	*model = (struct fs_register_model){ .device_id = node->device_id };
	snprintf(model->firmware, sizeof(model->firmware), "%s", node->firmware ?: "");
	return trust->count - 1;
}

void fs_register_trust_free(struct fs_register_trust *trust)
{
	free(trust->models);
	fs_map_free(&trust->by_kind);
}

static void stop(struct fs_register_model *model, unsigned why)
{
	model->stopped = why;
	model->resumes_ns =
		fs_clock_ns() + (UINT64_C(60000000000) * FIRST_STOP_MINUTES << model->stops);
	model->stops = FS_MIN(model->stops + 1, MOST_DOUBLINGS);
}

void fs_model_note_answer(struct fs_register_model *model, unsigned query, bool is_slow,
			  bool on_trial)
{
	bool was_trusted = fs_model_is_trusted(model, query);

	model->answered |= 1U << query;
	/* What was sent before the trial began does not count in it. */
	if (!on_trial && !was_trusted)
		return;
	model->slow_in_a_row = is_slow ? model->slow_in_a_row + 1 : 0;
	if (model->slow_in_a_row < MOST_SLOW_IN_A_ROW)
		return;
	model->slow_in_a_row = 0;
	model->is_doubted = true;
	if (on_trial)
		stop(model, FS_MODEL_SLOW);
}

void fs_model_note_refusal(struct fs_register_model *model, unsigned query)
{
	if (!(model->answered >> query & 1) && ++model->refusals[query] >= MOST_REFUSALS)
		model->answered |= 1U << query;
}

void fs_model_note_silence(struct fs_register_model *model, unsigned query, bool on_trial)
{
	model->is_doubted = true;
	if (!on_trial)
		return;
	/* If no such device has ever answered this query, the query is the likeliest cause. */
	if (!(model->answered >> query & 1) || ++model->strikes >= MOST_STRIKES)
		stop(model, FS_MODEL_SILENT);
}

void fs_model_end_trial(struct fs_register_model *model)
{
	if (model->stopped || model->slow_in_a_row)
		return;
	model->proven = model->answered;
	model->is_doubted = false;
	model->strikes = 0;
}
