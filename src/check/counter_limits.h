/* What one port's counters say, by the limits of the settings. The rules on counters share it. */
#pragma once

#include "check/rule.h"

/* A counter is at fault above its limit. A negative limit turns it off. */
static inline double fs_check_limit(const struct fs_check *c, enum fs_counter id)
{
	return fs_settings_limit(c->settings, c->f->technology, id);
}

/* Whether it is of one of these kinds, on the subnet's technology. */
static inline bool fs_check_counter_is(const struct fs_check *c, enum fs_counter id, unsigned kinds)
{
	return fs_counter_kind(id, c->f->technology) & kinds;
}

/* Those of these kinds that have a limit, and are not plainly 0. Most ports have none. */
struct fs_counter_set fs_check_counting(const struct fs_check *c, const struct fs_port *port,
					unsigned kinds);
/* Whether any counter of errors on the link itself was read. `counters` may be NULL. */
bool fs_check_has_link_errors_read(const struct fs_check *c, const struct fs_counters *counters);

bool fs_check_counter_grows(const struct fs_check *c, const struct fs_port *port,
			    enum fs_counter id);
bool fs_check_counter_is_stuck(const struct fs_port *port, enum fs_counter id);
bool fs_check_counter_at_fault(const struct fs_check *c, const struct fs_port *port,
			       enum fs_counter id);

/* Whether the rules on counters look at this port, for itself and for the far end of its link. */
bool fs_check_stands_for_link(const struct fs_check *c, const struct fs_port *port);

/* Measures a counter at the finding's current place. Returns it in words: "7 symbol errors". */
const char *fs_check_measure_counter(const struct fs_check *c, struct fs_finding *finding,
				     const struct fs_port *port, enum fs_counter id);
