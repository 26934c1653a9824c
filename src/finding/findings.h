/*
 * What is wrong, where, and what to do: the result of `check`, and of every command that judges.
 * A zeroed struct is an empty list. Running out of memory is sticky: the functions that fill a
 * finding accept NULL, and fs_findings_rank() reports the failure.
 */
#pragma once

#include "finding/kinds.h"
#include "finding/measurement.h"
#include "model/topics.h"
#include "util/arena.h"

/* The values are the exit statuses of a monitoring plugin. */
enum fs_severity { FS_INFO, FS_WARNING, FS_CRITICAL };

/* Whether the fault was seen, or only concluded from a comparison with similar devices. */
enum fs_basis { FS_MEASURED, FS_INFERRED };

/* What someone must lay hands on. It is at the finding's first place. Stores hold the numbers. */
enum fs_repair_part {
	FS_NO_PART,
	FS_PART_FIBRE,	/* clean it */
	FS_PART_MODULE, /* replace or cool it */
	FS_PART_CABLE,	/* replace it, with both its plugs */
	FS_PART_PLUG,	/* plug it in again */
	FS_PART_FAN,
	FS_PART_SWITCH,
};

/* One thing that can be wrong. Each finding starts as a copy of one, and may then differ. */
struct fs_fault {
	enum fs_kind kind;
	/* Part of the key: it tells apart faults of one kind that can be at the same place. */
	const char *aspect;
	enum fs_severity severity;
	enum fs_basis basis;
	double badness; /* from 0 to 10 */
	const char *action;
	enum fs_repair_part part;

	/* The judge goes by the rest: see check/causes. */
	const char *many; /* follows their count, as in "links are not Active"; NULL never folds */
	const char
		*group; /* for the key of a folded finding, if its kind and aspect are not enough */
	bool lists_actions;  /* a folded finding gives each symptom's own action too */
	uint8_t folds_from;  /* so many are folded; 0 for FS_MANY */
	bool yields_to_plan; /* a cabling plan that covers its nodes knows better */
	bool yields_to_kind; /* another finding of its kind at its port says enough */
};

struct fs_place {
	const char *node;
	uint64_t guid;			  /* of the node; 0 if only a plan knows the device */
	unsigned port;			  /* 0 for a switch as a whole */
	fs_id port_id;			  /* in the fabric that was checked, or FS_NONE */
	const char *label, *cable_serial; /* NULL if unknown */
	const char *host;		  /* whose adapter it is; NULL if no host's, or unknown */
	const char *key;		  /* if it is not of the finding's own kind; else NULL */
	const char *subnet_name; /* if it is in another subnet than the finding; else NULL */
	uint32_t stale_by;  /* seconds, if only a stale reading tells of it: see check/stale.h */
	bool goes_by_label; /* its number is only ours */
	bool far_end;	    /* of the same cable as the place before it */
	struct fs_measurement *measurements;
	/* The finding that began at this place, if it was folded. Its lists are gone. */
	const struct fs_finding *symptom;
};

struct fs_affected_host {
	const char *name; /* as given: it may be empty, or no real host's */
	fs_id node;	  /* one of its adapters, or FS_NONE if the fabric has none */
};

struct fs_finding {
	struct fs_findings *list;
	const struct fs_fault *fault; /* NULL if several were folded into this one */
	enum fs_kind kind;
	enum fs_severity severity;
	enum fs_basis basis;
	const char *aspect;
	/* Stands in the key in place of a port, for a fault that is not at one. May be NULL. */
	const char *subject;
	const char *key;		 /* made by fs_findings_rank() */
	enum fs_damage damage;		 /* ranks findings of one severity, highest first */
	double harm;			 /* ranks those of one damage */
	const struct fs_lost_link *lost; /* of a symptom that is one missing cable */
	const char *summary, *action;
	enum fs_repair_part part;
	bool is_part_guessed; /* the fault is measured, but the part is only the likeliest */
	bool spans_links;     /* it stands for several links that share the part */
	bool ends_swapped;    /* to put the part first; the key stays that of the second place */
	const char **evidence;
	struct fs_place *places;
	struct fs_affected_host *hosts; /* whose jobs suffer */
	uint32_t evidence_count, place_count, host_count;
	struct fs_measurement *measurements; /* of the finding as a whole */
	const struct fs_measurement *latest;
	fs_id measuring;	 /* the place that takes measurements now, or FS_NONE */
	fs_id subnet;		 /* in the site */
	const char *subnet_name; /* NULL if the subnet has none, or is a view */
	bool hosts_are_off; /* it says no more than that its hosts are absent from the subnet */
	uint32_t sequence;  /* the order of adding, which breaks ties */
	bool hosts_given;   /* its rule has listed them, so they do not follow from its places */
	bool hosts_unknown; /* hosts are cut off, but nothing tells which */
	bool silenced;	    /* counted, but left out of the verdict */
	bool withdrawn;	    /* see fs_findings_prune() */
	/* Of its silence, or if it is not silenced, of one that has ended. NULL and 0 for none. */
	const char *silence_reason;
	int64_t silence_end_ms;
};

struct fs_not_checked {
	enum fs_topic topic;
	const char *reason;
	fs_id subnet; /* these two as in a finding */
	const char *subnet_name;
};

struct fs_findings {
	struct fs_arena arena; /* holds the findings, their measurements and their strings */
	struct fs_finding **items;
	struct fs_not_checked *not_checked;
	uint32_t count, not_checked_count, added;
	bool has_several_subnets; /* so text names them */
	bool *silences_used; /* by silence of the settings: it has matched a finding; may be NULL */
};

/* The finding lasts as long as the list. `fault` must too. */
struct fs_finding *fs_finding_add(struct fs_findings *list, const struct fs_fault *fault);
void fs_finding_set_severity(struct fs_finding *finding, enum fs_severity severity);
void fs_finding_set_basis(struct fs_finding *finding, enum fs_basis basis);
void fs_finding_set_harm(struct fs_finding *finding, double harm);
/* Names the part, and moves the end that has this port, if it is the second place, to the front. */
void fs_finding_set_part(struct fs_finding *finding, enum fs_repair_part part, fs_id port);
/* Puts the second place first, if the two are the ends of one cable. The key stays. */
void fs_finding_swap_ends(struct fs_finding *finding);
/* Give it nothing that differs between two readings of one fault, nor a stranger's text. */
FS_PRINTF(2, 3) void fs_finding_set_subject(struct fs_finding *finding, const char *format, ...);

/* Copies the place and its strings. The measurements that follow are of this place. */
void fs_finding_place(struct fs_finding *finding, const struct fs_place *place);
/* Lists a host whose jobs suffer. Its name must last as long as the list. */
void fs_finding_host(struct fs_finding *finding, struct fs_affected_host host);
/* The measurements that follow are of the place with this index; with FS_NONE, of the whole. */
void fs_finding_measure_at(struct fs_finding *finding, fs_id place);
/* Copies the measurement. It replaces an earlier one of that name at the same place. */
void fs_finding_measure(struct fs_finding *finding, const struct fs_measurement *measurement);

#define FS_MEASURE_WITH(finding, key, amount, ...)                                        \
	fs_finding_measure(finding, &(struct fs_measurement){ .name = (key),              \
							      .value = FS_AMOUNT(amount), \
							      __VA_ARGS__ })
#define FS_MEASURE(finding, key, amount) FS_MEASURE_WITH(finding, key, amount, .next = NULL)
#define FS_MEASURE_LIMIT(finding, key, amount, most) \
	FS_MEASURE_WITH(finding, key, amount, .limit = FS_AMOUNT(most))
#define FS_MEASURE_EXPECTED(finding, key, amount, wanted) \
	FS_MEASURE_WITH(finding, key, amount, .expected = FS_AMOUNT(wanted))

/*
 * Makes a sentence, which lasts as long as the list; "" if memory ran out. Names come in through
 * %s. Numbers come from the measurements of the current place, or else of the whole finding:
 *
 *	{uplinks}  {uplinks.expected}  {symbol_errors.limit}  {symbol_errors.growth}
 *	{this}  {this.growth}			the one that was measured last
 *	{lid:d}  {mlid:x}  {temperature:.0f}	not grouped; in hexadecimal; as printf does it
 *	{s}  {is|are}				singular if the number before it is 1
 */
FS_PRINTF(2, 3) const char *fs_finding_text(struct fs_finding *finding, const char *format, ...);
/* These make one in the same way. */
FS_PRINTF(2, 3) void fs_finding_summary(struct fs_finding *finding, const char *format, ...);
FS_PRINTF(2, 3) void fs_finding_evidence(struct fs_finding *finding, const char *format, ...);
FS_PRINTF(2, 3) void fs_finding_action(struct fs_finding *finding, const char *format, ...);

/* `reason` is a printf format. The same entry is listed only once. */
FS_PRINTF(3, 4)
void fs_findings_not_checked(struct fs_findings *list, enum fs_topic topic, const char *reason,
			     ...);

/* What a list held before one more subnet was judged. */
struct fs_findings_aside {
	struct fs_finding **items;
	struct fs_not_checked *not_checked;
	uint32_t count, not_checked_count;
};

/* Leaves the list empty until fs_findings_put_back(). */
struct fs_findings_aside fs_findings_set_aside(struct fs_findings *list);
/* What was added meanwhile follows the rest, and is marked as this subnet's. `name` may be NULL. */
void fs_findings_put_back(struct fs_findings *list, struct fs_findings_aside aside, fs_id subnet,
			  const char *name);

/* Takes the findings that are marked as withdrawn out of the list. */
void fs_findings_prune(struct fs_findings *list);
/* Moves the findings of `from` into `list`, and leaves `from` empty. */
void fs_findings_adopt(struct fs_findings *list, struct fs_findings *from);
/* Sorts worst first, silenced ones last, and makes the keys. -ENOMEM if anything was lost. */
int fs_findings_rank(struct fs_findings *list);
enum fs_severity fs_findings_worst(const struct fs_findings *list);
void fs_findings_free(struct fs_findings *list);

const char *fs_severity_name(enum fs_severity severity);
/* "fibre", "module", "cable", "plug", "fan" or "switch"; NULL for none. */
const char *fs_part_name(enum fs_repair_part part);
/* Writes nothing if there is no part. */
void fs_part_json(struct fs_json *json, enum fs_repair_part part, bool is_guessed);

/* A part that a later release has stored is none. */
static inline enum fs_repair_part fs_part_of_number(unsigned number)
{
	return number <= FS_PART_SWITCH ? number : FS_NO_PART;
}

const char *fs_basis_name(enum fs_basis basis);
/* "ok", "warning" or "critical". */
const char *fs_findings_status(const struct fs_findings *list);
