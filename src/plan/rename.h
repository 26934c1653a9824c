/* Gives the ends of a plan the names that the fabric has for them. */
#pragma once

#include "plan/locate.h"

/* Running out of memory is sticky in the arena. */
struct fs_renamer {
	const struct fs_plan_locator *l;
	struct fs_arena *arena;
	struct fs_aliases aliases; /* it borrows their texts */
	struct fs_map by_name;
};

/* The names in an end's cells. */
struct fs_end_names {
	struct fs_span owner;	/* the host or switch */
	struct fs_span adapter; /* empty if no cell names one */
	const struct fs_alias *of_owner,
		*of_adapter; /* NULL for none; they last until the next is added */
};

/* Fails if two aliases contradict each other. `given` may be NULL. Release the renamer either way.
 */
int fs_renamer_init(struct fs_renamer *r, const struct fs_aliases *given, struct fs_error *err);
void fs_renamer_free(struct fs_renamer *r);
/* Does nothing if the name has an alias already. */
void fs_renamer_add(struct fs_renamer *r, struct fs_alias alias);

struct fs_end_names fs_renamer_read(const struct fs_renamer *r, const struct fs_plan_end *end);
/* Returns the basis of the least sure alias that it used. */
enum fs_alias_basis fs_renamer_apply(const struct fs_renamer *r, struct fs_plan_end *end);

/* The entry of the nodes that answer to the name, or NULL. */
const struct fs_name_entry *fs_renamer_find(const struct fs_renamer *r, struct fs_span name);

/* Adds the aliases that spelling and cabling suggest, and describes them. */
void fs_plan_guess_names(struct fs_renamer *r, const struct fs_plan *plan,
			 struct fs_guessed_names *guessed);
