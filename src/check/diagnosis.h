/* Which part of a bad link to lay hands on, by what its modules and its firmware say. */
#pragma once

#include "check/rule.h"
#include "model/phy_codes.h"

/* Whether the port's module is above the settings' limit, or close to its own alarm. */
bool fs_module_is_warm(const struct fs_check *c, const struct fs_port *port);
double fs_module_temperature_limit(const struct fs_check *c, const struct fs_cable *cable);

/*
 * For a link on which `receiver` gets a bad signal: gives the finding its part, its action and the
 * evidence for them. Returns false, and changes nothing, if no module of the link tells anything.
 * The finding's two places may change order.
 */
bool fs_check_diagnose(struct fs_check *c, struct fs_finding *finding,
		       const struct fs_port *receiver);

/* The action where no part is known. `symptom` follows "If": "the errors go on". */
void fs_check_advise_reseating(struct fs_check *c, struct fs_finding *finding,
			       const struct fs_port *port, const char *symptom);

/* Why a link last went down, from both ends' records. */
struct fs_link_fall {
	enum fs_down_cause cause;
	const char *words;	  /* NULL if neither end tells */
	const struct fs_port *at; /* where the cause was; NULL for a far end that is not known */
};

/* `far` may be NULL. */
struct fs_link_fall fs_link_fall(const struct fs_port *near, const struct fs_port *far);
/* "the plug was pulled out, at leaf07 port 3". */
const char *fs_link_fall_words(struct fs_check *c, struct fs_link_fall fall);

/* What the firmware and the cage tell of a link that is down. */
struct fs_dark_link {
	const char *words;  /* NULL if nothing was read */
	const char *action; /* NULL if the cause is still open */
	enum fs_repair_part part;
	const struct fs_port *at; /* as in struct fs_link_fall */
	bool is_guess;
	bool may_be_unused; /* the cage is empty, and nothing shows that it ever had a link */
};

struct fs_dark_link fs_check_dark_link(struct fs_check *c, const struct fs_port *near,
				       const struct fs_port *far);
/* The same for a link that is down or narrow, by the lanes that have no light. */
struct fs_dark_link fs_check_dark_lanes(struct fs_check *c, const struct fs_port *near,
					const struct fs_port *far);
