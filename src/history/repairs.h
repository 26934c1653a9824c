/*
 * The repairs of links, as the store's records tell them: see docs/repairs.md. Each record is one
 * step. Only the functions at the end need SQLite.
 */
#pragma once

#include "config.h"
#include "history/event_kinds.h"
#include "history/events.h"
#include "history/old_counts.h"

/* A Set is recorded before it is sent and again when it is confirmed, so a crash hides none. */
enum fs_repair_state {
	FS_REPAIR_ISOLATING,
	FS_REPAIR_ISOLATED,
	FS_REPAIR_RESTORING,
	FS_REPAIR_RESTORED,
	FS_REPAIR_FAILED, /* its latest verification did */
	FS_REPAIR_VERIFIED,
	FS_REPAIR_CLOSED,
};

enum { FS_REPAIR_SERIALS = 8 };

struct fs_repair_step {
	enum fs_event_kind kind;
	int64_t time_ms;
	const char *summary;
	struct fs_repair_step *next;
};

/* The finding that a repair is for. */
struct fs_repair_task {
	const char *kind, *summary, *action; /* NULL if none is known */
	unsigned part;			     /* enum fs_repair_part */
	bool is_part_guessed;
	uint64_t guid; /* of the node where the work is */
};

struct fs_repair {
	uint64_t number;
	int64_t first_record;
	enum fs_repair_state state, state_before;
	/* The first is the port that is disabled. A `guid` is 0 if unknown; a switch has no `host`.
	 */
	struct fs_event_place ends[2];
	struct fs_event_place first_ends[2]; /* as it began: the cable may have been moved since */
	struct fs_repair_task task;
	const char *faults; /* the kinds of all that was found, with commas between; or NULL */
	const char *serials[FS_REPAIR_SERIALS]; /* of all cables that it has had, in order */
	unsigned serial_count;
	const char *note; /* the latest; "" for none */
	struct fs_repair_step *steps, *last_step;
	int64_t finished_ms; /* when it passed or was closed; else 0 */
	int64_t passed_ms;
	struct fs_old_counts old[2]; /* of the ends, when it passed */
	bool is_void;		     /* its first Set failed, so nothing was done */
	bool is_settled;	     /* the fabric was read after its last step */

	/* A daemon's own. */
	bool is_excused[2], is_wound_up;
};

/* A zeroed struct is empty. The strings are foreign bytes. */
struct fs_repairs {
	struct fs_repair *items; /* oldest first */
	uint32_t count;
	int64_t last_record;
	uint64_t last_number;
	struct fs_map by_number, by_port, by_serial, passed_by_port; /* each gives the latest */
	struct fs_arena arena;
};

/* A reading's time in seconds, as milliseconds. A file may give any number. */
static inline int64_t fs_reading_ms(int64_t time)
{
	return FS_MIN(FS_MAX(time, 0), INT64_MAX / 2000) * 1000;
}

/* Takes the next record. Those that are no step of a repair are ignored. Returns 0 or -ENOMEM. */
int fs_repairs_take(struct fs_repairs *repairs, const struct fs_event *record);
/* Says that the fabric's reading shows all steps up to this time. */
void fs_repairs_settle(struct fs_repairs *repairs, int64_t until_ms);
void fs_repairs_free(struct fs_repairs *repairs);

/* These take NULL for no repairs, and give NULL for none. */
const struct fs_repair *fs_repairs_find(const struct fs_repairs *repairs, uint64_t number);
/* The latest repair that has an end at this port. */
const struct fs_repair *fs_repairs_at(const struct fs_repairs *repairs, uint64_t guid,
				      unsigned port);
/* What that end had counted at its port's latest pass; NULL unless this repair was that pass. */
const struct fs_old_counts *fs_repair_old_counts(const struct fs_repairs *repairs,
						 const struct fs_repair *repair, int side);

#define fs_for_each_repair(repair, repairs)                                     \
	for (struct fs_repair * (repair) = (repairs) ? (repairs)->items : NULL; \
	     (repair) && (repair) < (repairs)->items + (repairs)->count; (repair)++)

static inline bool fs_repair_is_active(const struct fs_repair *repair)
{
	return repair && repair->state < FS_REPAIR_VERIFIED;
}

/* Whether its port is disabled, or may be. */
static inline bool fs_repair_is_isolated(const struct fs_repair *repair)
{
	return repair && repair->state <= FS_REPAIR_RESTORING;
}

static inline bool fs_repair_has_end(const struct fs_repair *repair, uint64_t guid, unsigned port)
{
	return guid && ((repair->ends[0].guid == guid && repair->ends[0].port == port) ||
			(repair->ends[1].guid == guid && repair->ends[1].port == port));
}

/* The port of an end, present or not; NULL if the fabric lacks its node. */
const struct fs_port *fs_repair_port(const struct fs_fabric *f, const struct fs_event_place *end);
/* Whether its link is up in the fabric, by the first of its ends that is there. */
bool fs_repair_has_link(const struct fs_fabric *f, const struct fs_repair *repair);
/* Whether the record calls it isolated, but a later reading shows its link up or port enabled. */
bool fs_repair_lost_isolation(const struct fs_fabric *f, const struct fs_repair *repair);
/* Whether the fabric has an end of it, and the repair explains why that has no link. */
bool fs_repair_explains_loss(const struct fs_fabric *f, const struct fs_repair *repair);

/* The repairs that a link's ports and cable have been through before. */
struct fs_repeat {
	uint32_t at_port, of_cable;
	const struct fs_repair *last; /* NULL if there was none */
	const char *serial;	      /* one that came back, or NULL */
};
/* `link` needs only ends and serials. If it has steps, only what was finished before them counts.
 */
struct fs_repeat fs_repairs_repeat(const struct fs_repairs *repairs, const struct fs_repair *link);
void fs_repair_add_serial(struct fs_repair *repair, const char *serial);

/* These give "" without memory. */
const char *fs_repeat_words(struct fs_arena *arena, const struct fs_repeat *repeat);
const char *fs_repair_end_name(struct fs_arena *arena, const struct fs_event_place *end);
const char *fs_repair_link_name(struct fs_arena *arena, const struct fs_event_place ends[2]);
const char *fs_repair_state_name(enum fs_repair_state state);

#if FS_WITH_HISTORY

/* Takes the records that are new since the last call, up to a time; 0 for all. */
int fs_store_repairs(struct fs_store *store, struct fs_repairs *repairs, int64_t until_ms,
		     struct fs_error *err);
/* Adds all of a state directory's, to those of any others. One without a store has none. */
int fs_repairs_load(struct fs_repairs *repairs, const char *directory, int64_t until_ms,
		    struct fs_error *err);

#else

#define fs_repairs_load(repairs, directory, until_ms, err) \
	((void)(repairs), (void)(directory), (void)(until_ms), (void)(err), 0)

#endif
