/* Finds the plan and the memory that tell what a subnet should have: see fabscope-check(1). */
#pragma once

#include "check/daemons.h"
#include "check/judge.h"
#include "source/state_dir.h"

/* The state directory of each instance, that which perfmgr.conf names, and the default one. */
enum { FS_MOST_MEMORIES = FS_MOST_INSTANCES + 2 };

struct fs_expectation {
	/* Set these from the command line, and zero the rest. */
	const char **plans; /* grown with FS_APPEND() */
	uint32_t plan_count;
	const char *plan_columns;
	const char *memory;	       /* a state directory, a saved reading, or "off" */
	const struct fs_site *earlier; /* the reading of --since, or NULL */
	const char *earlier_name;
	bool is_of_present; /* the reading is a store's latest, so all steps of repairs count */

	const struct fs_settings *settings;
	struct fs_plan plan;
	struct fs_plan *site_plans; /* one for each that the settings name */
	uint32_t site_plan_count;
	const struct fs_plan *chosen_plan;
	struct fs_plan *shares; /* with several subnets, in place of that: the cables of each */
	uint32_t share_count;

	struct fs_fabric remembered[FS_MOST_MEMORIES];
	struct fs_memory_source {
		const char *path;
		bool is_store;
		struct fs_recollection store;
	} sources[FS_MOST_MEMORIES];
	uint32_t memory_count;
	struct fs_repairs repairs; /* of all those stores: GUIDs tell which are this subnet's */

	struct fs_findings unused; /* its `not_checked` says what could not be used */
};

/* Reads the plans. `settings` must outlast the expectation. */
int fs_expectation_prepare(struct fs_expectation *e, const struct fs_settings *settings,
			   struct fs_error *err);

/*
 * Reads the memory and the repairs as they were at `time`, in seconds since 1970; 0 for the latest.
 * `state_dir` is the command line's, or NULL. Only a memory that the command line names fails by
 * being unreadable.
 */
int fs_expectation_recall(struct fs_expectation *e, const char *state_dir, int64_t time,
			  struct fs_error *err);

/* Chooses those of the settings' plans that are of this subnet. */
int fs_expectation_choose_plans(struct fs_expectation *e, const struct fs_fabric *f,
				struct fs_error *err);

/* The same for a finished site, which may have several subnets. Give it the subnets' questions. */
int fs_expectation_share_plans(struct fs_expectation *e, const struct fs_site *site,
			       struct fs_subnet_question *questions, struct fs_error *err);

/* For fs_source.before_narrowing: takes the other subnets' cables out of the plans. */
int fs_expectation_narrow(const struct fs_site *site, fs_id kept, void *expectation,
			  struct fs_error *err);

/* Reads a subnet's memory again, if it was read for a later time than this one. */
int fs_expectation_go_back(struct fs_expectation *e, const struct fs_fabric *f, int64_t time,
			   struct fs_error *err);

/* Puts the plan, the memory and the repairs that are known so far into the question. */
void fs_expectation_ask(const struct fs_expectation *e, struct fs_question *question);

/*
 * Lists what could not be used under "Not checked". Fails if the command line's memory is of
 * another subnet.
 */
int fs_expectation_account(struct fs_expectation *e, struct fs_verdict *verdict,
			   struct fs_error *err);

/* Where a subnet's memory came from; NULL if it used none. */
const struct fs_memory_source *fs_expectation_source(const struct fs_expectation *e,
						     const struct fs_facts *facts);
void fs_expectation_free(struct fs_expectation *e);
