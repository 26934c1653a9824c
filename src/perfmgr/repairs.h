/*
 * The daemon follows the steps that `fabscope repair` records in its store. It only reads them, and
 * never changes a port's state.
 */
#pragma once

#include "history/repairs.h"
#include "perfmgr/monitor.h"
#include "perfmgr/surveyor.h"

/* At a start: notes which passes the saved totals have taken into account. */
void fs_repairs_resume(struct fs_repairs *repairs, const struct fs_port_list *port_list,
		       const struct fs_replay *saved);
/* Has the survey look at the links whose last step the topology may not show. Returns a ticket. */
uint64_t fs_repairs_doubt(const struct fs_repairs *repairs, const struct fs_fabric *f,
			  struct fs_surveyor *surveyor);

/* Before the judge: excuses what the ports had counted when their link passed. */
void fs_repairs_excuse(const struct fs_monitored_sweep *c);
/* Whether the alarm is about counts on a link whose repair is not over, and so must stay open. */
bool fs_repairs_hold_alarm(const struct fs_repairs *repairs, const struct fs_alarm *alarm);
/* After the alarms' update: closes those that a finished repair has dealt with. */
void fs_repairs_wind_up(const struct fs_monitored_sweep *c, struct fs_alarms *alarms);
