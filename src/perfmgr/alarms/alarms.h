/* Findings with a memory: when each was first and last seen, and how often. */
#pragma once

#include "finding/silence.h"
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
	unsigned port;
	char *node, *key, *measurements; /* as for the alarm */
	char *host;			 /* empty unless it is a named host's */
};

struct fs_alarm {
	int64_t id, first_ms, last_ms;
	int64_t since_ms; /* when its fault last began */
	int64_t ended_ms; /* 0 while the fault holds */
	int64_t acked_ms; /* 0 unless a person has acknowledged it */
	uint64_t count;
	enum fs_severity severity;
	enum fs_basis basis;
	enum fs_repair_part part;
	bool is_part_guessed;
	enum fs_kind kind; /* FS_KIND_COUNT if a later release has stored one that we do not know */
	bool is_mass;	   /* it stands for many findings that began together */
	char *kind_name, *key, *summary, *action, *note;
	char *measurements;	/* a JSON object */
	char *evidence, *hosts; /* lines */
	struct fs_alarm_port *ports;
	uint32_t port_count;

	int64_t active_clock_ms; /* the quiet time runs from here */
	int64_t seen_clock_ms;
	bool unsaved, has_unsaved_ports;

	/* Of the update that runs. */
	const char *event; /* to announce at its end, or NULL */
	const char *doubt; /* why it keeps its earlier words, or NULL */
	bool is_claimed;   /* a finding speaks for it */
	bool holds;	   /* some finding has one of its keys */
	bool is_silenced;
	bool is_superseded;  /* it has ended, and a different fault has its key */
	bool is_waited_for;  /* a finding that is still young has one of them */
	int64_t absorbed_by; /* the alarm of a finding that has one of them, if that is another */
};

/* All of an alarm's own texts, as an initializer of pointers to them. */
#define FS_ALARM_TEXTS(a)                                                            \
	{                                                                            \
		&(a)->kind_name, &(a)->key, &(a)->summary, &(a)->action, &(a)->note, \
			&(a)->measurements, &(a)->evidence, &(a)->hosts              \
	}
#define FS_ALARM_PORT_TEXTS(p)                                        \
	{                                                             \
		&(p)->node, &(p)->key, &(p)->measurements, &(p)->host \
	}

/* What one finding of a sweep means for its alarm. */
enum fs_evidence {
	FS_EVIDENCE_NONE,  /* it is no matter for an alarm */
	FS_EVIDENCE_YOUNG, /* it may still pass: it only keeps an alarm from ending */
	FS_EVIDENCE_OLD,   /* the rules still see earlier counts: the quiet time runs */
	FS_EVIDENCE_STATE, /* it still holds: it counts once, until it goes away */
	FS_EVIDENCE_NEW,   /* it has just happened again */
};

/* Zero it, and set `announce`. */
struct fs_alarms {
	struct fs_alarm *items;
	uint32_t count;
	/*
	 * `event` is "raised", "changed" (worse, or on more ports) or "cleared"; or one that is not
	 * for hooks: "ended", "resumed" or "acknowledged".
	 */
	void (*announce)(void *context, const struct fs_alarm *alarm, const char *event);
	void *context;

	struct fs_map by_key, by_port_key;
	int64_t last_id;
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
	/* Whether the alarm can neither end nor be called quiet, since its fault cannot be seen. */
	bool (*is_blind)(void *context, const struct fs_alarm *alarm);
	/*
	 * Why the alarm must keep its severity and words, whatever the finding says; or NULL.
	 * `finding` is NULL if none speaks for it. The member itself may be NULL too.
	 */
	const char *(*doubt)(void *context, const struct fs_alarm *alarm,
			     const struct fs_finding *finding);
	void *context;
	/* If they are new. They close the alarms that have ended too, which no finding names. */
	const struct fs_silence *silences;
	uint32_t silence_count;
};

/* Raises, refreshes and clears. Returns 0 or -ENOMEM. */
int fs_alarms_update(struct fs_alarms *alarms, const struct fs_alarm_update *update);

/* NULL if it is no longer open. */
struct fs_alarm *fs_alarms_find(const struct fs_alarms *alarms, int64_t id);
void fs_alarms_acknowledge(struct fs_alarms *alarms, struct fs_alarm *alarm, const char *note,
			   int64_t time_ms);
void fs_alarms_close(struct fs_alarms *alarms, struct fs_alarm *alarm, const char *note);

static inline bool fs_alarm_event_is_for_hooks(const char *event)
{
	return !strcmp(event, "raised") || !strcmp(event, "changed") || !strcmp(event, "cleared");
}

int fs_alarms_load(struct fs_alarms *alarms, struct fs_store *store, struct fs_error *err);
/* Puts the changes into the open transaction. Once it has committed, call fs_alarms_saved(). */
void fs_alarms_save(const struct fs_alarms *alarms, struct fs_store *store);
void fs_alarms_saved(struct fs_alarms *alarms);
void fs_alarms_free(struct fs_alarms *alarms);

/* One object, as a hook gets it. `fabric`, which is the daemon's name, and `event` may be NULL. */
void fs_alarm_json(struct fs_json *json, const struct fs_alarm *alarm, const char *fabric,
		   const char *event);
void fs_alarm_text(struct fs_out *out, const struct fs_alarm *alarm);
/* Takes a line from `*at`, which starts at an alarm's `evidence` or `hosts`. False after the last.
 */
bool fs_alarm_next_evidence(const char **at, struct fs_span *line);
