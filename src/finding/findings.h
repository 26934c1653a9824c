/*
 * What is wrong, where, and what to do: the result of `check`, and of every command that judges.
 * A zeroed struct is an empty list. Running out of memory is sticky: the functions that fill a
 * finding accept NULL, and fs_findings_rank() reports the failure.
 */
#pragma once

#include "emit/json.h"
#include "model/topics.h"
#include "util/arena.h"

/* The values are the exit statuses of a monitoring plugin. */
enum fs_severity { FS_INFO, FS_WARNING, FS_CRITICAL };

struct fs_place {
	const char *node;
	uint64_t guid;			  /* of the node */
	unsigned port;			  /* 0 for a switch as a whole */
	fs_id port_id;			  /* in the fabric that was checked, or FS_NONE */
	const char *label, *cable_serial; /* NULL if unknown */
	bool far_end;			  /* of the same cable as the place before it */
};

struct fs_finding {
	const char *kind; /* a string constant, such as "link-errors" */
	enum fs_severity severity;
	double harm; /* ranks findings of one severity, highest first */
	const char *summary, *action;
	const char **evidence;
	struct fs_place *places;
	uint32_t evidence_count, place_count;
	uint32_t sequence; /* the order of adding, which breaks ties */
	bool silenced;	   /* counted, but left out of the verdict */
};

struct fs_not_checked {
	const char *check, *reason;
};

struct fs_findings {
	struct fs_arena arena; /* holds every string but `kind` */
	struct fs_finding **items;
	struct fs_not_checked *not_checked;
	uint32_t count, not_checked_count;
	bool *silences_used; /* by silence of the settings: it has matched a finding; may be NULL */
};

/* The kinds that settings can silence. A new kind needs a row there. */
extern const char *const fs_finding_kinds[];
extern const size_t fs_finding_kind_count;

/* The finding lasts as long as the list. */
FS_PRINTF(4, 5)
struct fs_finding *fs_finding_add(struct fs_findings *list, const char *kind,
				  enum fs_severity severity, const char *summary, ...);
FS_PRINTF(3, 4)
void fs_finding_evidence(struct fs_findings *list, struct fs_finding *finding, const char *format,
			 ...);
FS_PRINTF(3, 4)
void fs_finding_action(struct fs_findings *list, struct fs_finding *finding, const char *format,
		       ...);
/* Copies the place and its strings. */
void fs_finding_place(struct fs_findings *list, struct fs_finding *finding,
		      const struct fs_place *place);
void fs_finding_set_harm(struct fs_finding *finding, double harm);
FS_PRINTF(3, 4)
void fs_findings_not_checked(struct fs_findings *list, enum fs_topic topic, const char *reason,
			     ...);

/* Sorts worst first, silenced ones last. Returns 0, or -ENOMEM if anything was lost. */
int fs_findings_rank(struct fs_findings *list);
enum fs_severity fs_findings_worst(const struct fs_findings *list);
void fs_findings_free(struct fs_findings *list);

const char *fs_severity_name(enum fs_severity severity);
/* "ok", "warning" or "critical". */
const char *fs_findings_status(const struct fs_findings *list);

/* One finding's members, inside an object that the caller opens and ends. */
void fs_finding_json_members(struct fs_json *json, const struct fs_finding *finding);
/* The members "findings", "silenced" and "not_checked". */
void fs_findings_json(struct fs_json *json, const struct fs_findings *list);

struct fs_findings_style {
	bool colour;
	bool all;	     /* otherwise the worst, cut to fit a screen */
	unsigned columns;    /* of the terminal, which wraps longer lines; 0 if there is none */
	unsigned lines_used; /* by the caller, beyond the usual heading */
};
/* "CRITICAL: 1 critical, 2 warnings", with no line end. */
void fs_findings_verdict(struct fs_out *out, const struct fs_findings *list,
			 struct fs_findings_style style);
void fs_findings_text(struct fs_out *out, const struct fs_findings *list,
		      struct fs_findings_style style);
