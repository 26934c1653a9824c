/*
 * Follows the physical layer for a collector: it decides what is read when, takes the results into
 * the log, and shows them to the judge. It belongs to the sweeping thread, and never waits.
 * docs/monitoring.md gives its paces.
 */
#pragma once

#include "history/phy_log.h"
#include "perfmgr/alarms/alarms.h"
#include "perfmgr/phy_reader.h"

/* What is read only where there is a reason. */
enum {
	FS_PHY_DETAILS =
		FS_PHY_HISTOGRAM | FS_PHY_RETRANSMISSIONS | FS_PHY_STATUS | FS_PHY_LINK_DOWN,
};

struct fs_phy_slot {
	fs_id port;	       /* in the present topology, or FS_NONE */
	uint8_t wanted;	       /* enum fs_phy_reading, to be read out of turn */
	bool is_awaited;       /* that is under way, so a verdict on the port may yet change */
	bool was_read;	       /* in this sweep */
	uint64_t link;	       /* a hash of its peer, rate and state; 0 if it has no link */
	uint64_t changed_turn; /* when its link last went down or changed */
	struct fs_cable *surveyed_cable;
};

/* The latest, as fs_phy_figure() gives them. NAN where the last try failed. */
struct fs_port_figures {
	float values[FS_PHY_FIGURES];
};

struct fs_phy_health {
	uint64_t queries;
	uint32_t read_ports, unread_ports; /* linked ones, by their rates */
	double oldest_seconds;		   /* since the block that has waited longest was read */
};

/* Zero it, load `log`, and set the two that follow. */
struct fs_phy_watch {
	struct fs_phy_log log;
	const struct fs_live_options *connection;
	const struct fs_live *teacher;

	struct fs_phy_reader *reader; /* NULL until a device has registers */
	struct fs_phy_job *done, *unsent;
	struct fs_watched *watched;
	bool is_new_topology;
	bool has_sources; /* some port has registers, or a module that the survey reads */
	bool has_urgent_job;
	unsigned skipped;
	uint64_t turn;
	int64_t began_ms, next_start_ms; /* by the steady clock */
	int64_t *starts_ms;		 /* by block: of its job; 0 if it has none */
	struct fs_phy_slot *slots;
	struct fs_port_figures *figures; /* by slot */
	uint32_t start_count, slot_count, figure_count;
	fs_id next_urgent;
	struct fs_phy_health health;
};

struct fs_phy_sweep {
	struct fs_watched *watched;
	const struct fs_totals *totals;
	uint32_t slot_count;
	const struct fs_perfmgr_options *options;
	const struct fs_alarms *alarms;
	struct fs_sweep sweep;
	int64_t clock_offset_ms; /* from fs_clock_ns() to the sweeps' clock */
	uint64_t interval_ms;
	bool lids_are_stale, surveys_firmware;
};

/*
 * A sweep calls these three in turn. Readings are collected before the counters are read, and taken
 * afterwards, so that any link-down which they have counted is known by then. The last gives the
 * topology's ports their readings, and orders the next. Failures only delay readings.
 */
void fs_phy_watch_collect(struct fs_phy_watch *w);
int fs_phy_watch_take(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err);
int fs_phy_watch_show(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err);
/* Set the connection's `cancel` first. */
void fs_phy_watch_close(struct fs_phy_watch *w);

/* `slot` may be FS_NONE. */
static inline bool fs_phy_watch_awaits(const struct fs_phy_watch *w, fs_id slot)
{
	return slot < w->slot_count && w->slots[slot].is_awaited;
}

/* phy_plan.c, for phy_watch.c. */

/* Whether the port's device has registers, or may have. */
bool fs_phy_can_ask(const struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot);
/* Has the port read in full at once, if it is not suspect yet, and then in each round for a while.
 */
void fs_phy_suspect(struct fs_phy_watch *w, const struct fs_phy_sweep *s, fs_id slot);
int fs_phy_plan(struct fs_phy_watch *w, const struct fs_phy_sweep *s, struct fs_error *err);
