/* What the files that keep the alarms share. Running out of memory sets `alarms->failed`. */
#pragma once

#include "perfmgr/alarms/alarms.h"

/* texts.c */

/* NULL without memory. It may move the other alarms. */
struct fs_alarm *fs_alarm_add(struct fs_alarms *alarms);
void fs_alarm_release(struct fs_alarm *alarm);
/* On failure the old text stays. */
void fs_alarm_set_text(struct fs_alarms *alarms, char **member, const char *text);
void fs_alarm_add_port(struct fs_alarms *alarms, struct fs_alarm *alarm,
		       const struct fs_alarm_port *port);
void fs_alarm_add_line(struct fs_out *lines, const char *text);
/* Gives the alarm the finding's kind, key, words and hosts. */
void fs_alarm_describe(struct fs_alarms *alarms, struct fs_alarm *alarm,
		       const struct fs_finding *finding);
/* A mass alarm gains the places; any other has just these. Returns whether any is new to it. */
bool fs_alarm_take_places(struct fs_alarms *alarms, struct fs_alarm *alarm,
			  const struct fs_finding *finding);

/* groups.c */

/* A finding that no alarm covers yet. */
struct fs_newcomer {
	const struct fs_finding *finding; /* NULL once it has an alarm */
	const struct fs_place *hub;	  /* the switch that it shares with most others */
	uint64_t group;
};

/* Gives one `group` to the faults of links that probably have one cause. */
void fs_newcomers_group(struct fs_alarms *alarms, struct fs_newcomer *all, uint32_t count,
			const struct fs_fabric *f);
