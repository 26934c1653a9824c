/*
 * How far each model of device is trusted with register queries. A query that upsets one firmware
 * would upset every switch that runs it. So a model is on trial, with one device asked at a time,
 * until that device has answered well; and again whenever one of its devices is silent or slow.
 */
#pragma once

#include "model/fabric.h"

/* One device ID with one firmware. The masks have a bit for each kind of query. */
struct fs_register_model {
	uint16_t device_id;
	char firmware[32];
	uint32_t answered;
	uint8_t refusals[32]; /* by kind of query, while none was answered */
	uint64_t last_tried;  /* the GUID of the device that was last on trial */
	uint32_t proven;      /* answered all through a trial */
	bool is_doubted;
	uint8_t strikes, slow_in_a_row, stops;
	enum { FS_MODEL_ASKED, FS_MODEL_SILENT, FS_MODEL_SLOW } stopped;
	uint64_t resumes_ns;
	uint16_t local_ports[FS_MAX_PORTS + 1]; /* where each port was last found; 0 if never */
	uint16_t searched_by_all, last_searched;
};

/* A zeroed struct knows no model. */
struct fs_register_trust {
	struct fs_register_model *models;
	uint32_t count;
	struct fs_map by_kind;
};

/* The node's model, added if new; FS_NONE without memory. A stop that has run out is lifted. */
fs_id fs_register_model_of(struct fs_register_trust *trust, const struct fs_node *node);
void fs_register_trust_free(struct fs_register_trust *trust);

/* Whether many devices may be asked this at once. */
static inline bool fs_model_is_trusted(const struct fs_register_model *model, unsigned query)
{
	return !model->is_doubted && model->proven >> query & 1;
}

/* `on_trial` says that this device is the only one being asked. */
void fs_model_note_answer(struct fs_register_model *model, unsigned query, bool is_slow,
			  bool on_trial);
/* A refusal does no harm, but does not show how a device that knows the query takes it. */
void fs_model_note_refusal(struct fs_register_model *model, unsigned query);
void fs_model_note_silence(struct fs_register_model *model, unsigned query, bool on_trial);
/* The device on trial has answered its last query. */
void fs_model_end_trial(struct fs_register_model *model);
