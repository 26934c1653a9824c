/* Findings with a memory: when each was first and last seen, and how often. */
#pragma once

#include "finding/findings.h"
#include "history/store.h"
#include "model/find.h"

enum {
	FS_MAX_ALARMS = 4096, /* past it, new findings join one alarm of their kind */
	/* So many new findings of one kind in one sweep are one alarm. */
	FS_MASS_AT_SWITCH = 4,
	FS_MASS_ANYWHERE = 16,
};

struct fs_alarm_port {
	uint64_t guid;
	char *node;
	unsigned port;
	bool is_host;
	char *measurements; /* as for the alarm */
};

struct fs_alarm {
	int64_t id, first_ms, last_ms;
	uint64_t count;
	enum fs_severity severity;
	enum fs_kind kind; /* FS_KIND_COUNT if a later release has stored one that we do not know */
	char *kind_name, *summary, *action;
	char *measurements; /* a JSON object; NULL until the fault is seen, since they are not
			       stored */
	char *evidence;	    /* lines */
	struct fs_alarm_port *ports;
	uint32_t port_count;

	int64_t active_clock_ms; /* the quiet time runs from here */
	int64_t seen_clock_ms;
	uint32_t saved_ports;
	bool unsaved;
	const char *event; /* to announce at the end of this update, or NULL */
};

/* What one finding of a sweep means for its alarm. */
enum fs_evidence {
	FS_EVIDENCE_OLD,   /* the rules still see an earlier fault: nothing */
	FS_EVIDENCE_STATE, /* it still holds: it counts once, until it goes away */
	FS_EVIDENCE_NEW,   /* it has just happened again */
};

/* Zero it, and set `announce`. */
struct fs_alarms {
	struct fs_alarm *items;
	uint32_t count;
	/* `event` is "raised", "changed" (worse, or on more ports) or "cleared". */
	void (*announce)(void *context, const struct fs_alarm *alarm, const char *event);
	void *context;

	struct fs_map by_place, port_by_place; /* the alarm, and the index among its ports */
	int64_t last_id, previous_clock_ms;
	int64_t *dropped; /* since the last save */
	uint32_t dropped_count;
	bool failed; /* memory ran out during this update */
};

struct fs_alarm_update {
	const struct fs_findings *findings; /* ranked */
	const struct fs_fabric *remembered; /* tells switches from hosts */
	struct fs_sweep sweep;
	uint64_t quiet_ms;
	enum fs_evidence (*weigh)(void *context, const struct fs_finding *finding);
	/* Whether the alarm cannot be called quiet, since its ports cannot be seen. */
	bool (*is_blind)(void *context, const struct fs_alarm *alarm);
	void *context;
};

/* Raises, refreshes and clears. Returns 0 or -ENOMEM. */
int fs_alarms_update(struct fs_alarms *alarms, const struct fs_alarm_update *update);

int fs_alarms_load(struct fs_alarms *alarms, struct fs_store *store, struct fs_error *err);
/* Puts the changes into the open transaction. Once it has committed, call fs_alarms_saved(). */
void fs_alarms_save(const struct fs_alarms *alarms, struct fs_store *store);
void fs_alarms_saved(struct fs_alarms *alarms);
void fs_alarms_free(struct fs_alarms *alarms);

/* One object, as a hook gets it. `fabric`, which is the daemon's name, and `event` may be NULL. */
void fs_alarm_json(struct fs_json *json, const struct fs_alarm *alarm, const char *fabric,
		   const char *event);
void fs_alarm_text(struct fs_out *out, const struct fs_alarm *alarm);
/* Takes a line from `*at`, which starts at an alarm's `evidence`. False after the last. */
bool fs_alarm_next_evidence(const char **at, struct fs_span *line);
