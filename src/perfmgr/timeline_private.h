/*
 * The time line keeps a ledger of every node and link that it has known: what it last told of
 * each, and what it has seen since. A difference waits a few sweeps, so that the links of one host
 * or switch make one event, and is then told.
 */
#pragma once

#include "history/event_kinds.h"
#include "history/events.h"
#include "model/ports.h"
#include "perfmgr/timeline.h"

enum {
	FS_SETTLE_SWEEPS = 5,	 /* a link is told of once it has not changed for so long */
	FS_MAX_WAIT_SWEEPS = 30, /* and at the latest after so many */
};

struct fs_moment {
	int64_t time_ms, clock_ms;
};

enum fs_node_sight { FS_NODE_ABSENT, FS_NODE_MUTE, FS_NODE_ANSWERS };
enum fs_node_story {
	FS_TOLD_THERE, /* it may be absent all the same, behind a dead switch */
	FS_TOLD_GONE,
	FS_TOLD_SILENT,
	FS_TOLD_REPLACED,
	FS_TOLD_NOTHING, /* it is new */
};

struct fs_known_node {
	uint64_t guid;
	char *name;
	char *host; /* NULL unless it is an adapter that names one */
	bool is_switch;
	bool links_unknown; /* an event named it, but not its links */
	bool is_subject;    /* of the event that is being made */
	enum fs_node_sight seen;
	enum fs_node_story told;
	int64_t told_until_ms; /* as for a link */
	/* Of a silence that has not been told; zero if it has not begun, or not ended. */
	struct fs_moment fell_silent, answered_again;
	fs_id replaces;
	fs_id first_end; /* of its links: see fs_known_end() */

	/* A device is a switch, or all adapters of a host. Its first node stands for it. */
	fs_id device, next_in_device;
	uint64_t judged_turn, held_turn; /* of the device */
	uint64_t listed_turn;		 /* when it was last named as cut off */

	uint8_t *routes; /* a switch's exit for each LID, when the tables were last whole */
	uint32_t route_count;
};

enum fs_link_sight {
	FS_LINK_UNSEEN, /* in any topology so far */
	FS_LINK_IS_UP,
	FS_LINK_IS_DOWN,
	FS_LINK_IS_SILENT, /* it is up, but the node at one end does not answer */
	FS_LINK_IS_HIDDEN, /* neither end can be reached */
};

struct fs_known_end {
	fs_id node, next; /* the node's next end */
	unsigned port;
	uint64_t downs; /* that LinkDowned has counted, and no event has told */
	/* The link-downs of its next reading are of an outage that is told by other means. */
	bool stale;
};

struct fs_known_link {
	struct fs_known_end ends[2];
	char *serial;
	enum fs_link_sight seen;
	bool told_up;
	struct fs_link_rate seen_rate, told_rate;
	uint64_t seen_turn;
	/* After a restart: stored events tell all that happened up to these, by the steady clock.
	 */
	int64_t told_until_ms, errors_told_until_ms;
	bool is_active; /* it is in the list of links that each sweep visits */

	/* What is waiting to be told. */
	bool is_pending, is_due;
	bool was_looked_at; /* in the topology, since its counters last showed it go down */
	bool was_away;	    /* it was not up all the time */
	uint32_t falls;	    /* that the topology showed */
	struct fs_moment since;
	uint64_t first_turn, last_turn;

	/* By counter, the sum of both ends before the errors began. NULL if there are none. */
	uint64_t *before_errors;
	uint64_t before_excused; /* how many of those were excused, of all counters */
	bool errors_told;
	bool errors_may_be_excused; /* by the event that is being made */
	struct fs_moment first_error;
	int64_t last_error_ms; /* by the steady clock */
};

/* An event that is being made. */
struct fs_event_draft {
	enum fs_event_kind kind;
	struct fs_moment at;
	const char *key;
	struct fs_out summary, details_text;
	struct fs_json details; /* its object is open */
	struct fs_event_place *places;
	uint32_t place_count;
	struct fs_arena names;
};

struct fs_timeline {
	struct fs_store *store;
	const struct fs_port_list *port_list;
	bool only_counters; /* another shard tells the rest */
	bool is_muted;	    /* it is learning how things stand */
	bool is_replaying;  /* stored sweeps, whose managers, LIDs and routes have been told */
	bool is_hurried;    /* nothing waits */
	bool has_started, has_baseline;
	bool failed; /* memory ran out since the last save */

	/* The present sweep. */
	uint64_t turn;
	struct fs_moment now;
	const struct fs_totals *totals;
	const struct fs_repairs *repairs;
	const struct fs_phy_watch *phy; /* NULL in a replay */
	uint64_t interval_ms, quiet_ms;
	bool is_looking;
	struct fs_watched *watched;
	unsigned technology;

	struct fs_known_node *nodes;
	struct fs_known_link *links;
	fs_id *active; /* links */
	uint32_t node_count, link_count, active_count;
	struct fs_map node_by_guid, link_by_ends, link_by_port; /* a port's latest */
	bool hosts_changed;

	struct fs_totals counted; /* the columns of errors and link-downs, as of the last sweep */
	struct fs_map lid_by_port;
	struct fs_map routed_lids; /* those in use when the tables were last whole */
	struct fs_known_manager {
		fs_id node; /* the last master; FS_NONE if none was seen */
		unsigned port;
		bool is_gone;
	} manager;

	struct fs_event_draft draft;
	struct fs_event *unsaved;
	uint32_t unsaved_count;
	struct fs_arena unsaved_arena;
	uint64_t unsaved_bytes, lost;
};

/* Link `n` has the ends 2n and 2n + 1. */
static inline struct fs_known_end *fs_known_end(const struct fs_timeline *t, fs_id end)
{
	return &t->links[end / 2].ends[end % 2];
}

static inline struct fs_known_node *fs_end_node(const struct fs_timeline *t, fs_id end)
{
	return &t->nodes[fs_known_end(t, end)->node];
}

#define fs_for_each_end(end, t, node) \
	for (fs_id end = (node)->first_end; (end) != FS_NONE; (end) = fs_known_end(t, end)->next)

/* timeline.c: the events. */

void fs_event_begin(struct fs_timeline *t, enum fs_event_kind kind, struct fs_moment at);
/* Port 0 is the node as a whole. */
void fs_event_add_port(struct fs_timeline *t, fs_id node, unsigned port);
/* This end, and then the other. */
void fs_event_add_link(struct fs_timeline *t, fs_id end);
FS_PRINTF(2, 3) void fs_event_say(struct fs_timeline *t, const char *format, ...);
void fs_event_finish(struct fs_timeline *t);

/* Names for a summary, which last until the event is finished. */
const char *fs_known_node_name(struct fs_timeline *t, fs_id id);
const char *fs_known_end_name(struct fs_timeline *t, fs_id end);
const char *fs_known_link_name(struct fs_timeline *t, fs_id link);

/* One sweep, live or stored. `f` is NULL if the topology is the same as before. */
void fs_timeline_step(struct fs_timeline *t, const struct fs_fabric *f);

/* timeline_ledger.c. Those that add give FS_NONE if memory ran out. */

fs_id fs_ledger_node(struct fs_timeline *t, uint64_t guid, bool is_switch, const char *name);
/* Returns the end at `node`. A link that is new is told to be down. */
fs_id fs_ledger_link(struct fs_timeline *t, fs_id node, unsigned port, fs_id peer,
		     unsigned peer_port);
/* The end of the port's latest link, or FS_NONE. */
fs_id fs_ledger_end_at(const struct fs_timeline *t, uint64_t guid, unsigned port);
/* Whether no other cable has since been plugged into one of its ports. */
bool fs_ledger_is_current(const struct fs_timeline *t, fs_id link);
void fs_ledger_set_serial(struct fs_timeline *t, fs_id link, const char *serial);
void fs_ledger_activate(struct fs_timeline *t, fs_id link);
/* Notes that something has just happened to the link. */
void fs_ledger_touch(struct fs_timeline *t, fs_id id);
void fs_ledger_compare(struct fs_timeline *t, const struct fs_fabric *f);
void fs_ledger_free(struct fs_timeline *t);

/* timeline_counters.c */

void fs_timeline_count(struct fs_timeline *t);
bool fs_end_was_read(const struct fs_timeline *t, fs_id end);
/* It has been read before, but not in this sweep. */
bool fs_end_is_unread(const struct fs_timeline *t, fs_id end);
/* Gives the draft the errors that came with an outage, which are then no event of their own. */
void fs_errors_include(struct fs_timeline *t, fs_id link);
/* An event tells of the link's outage. It is to take the errors too, if they are all excused. */
void fs_errors_excuse(struct fs_known_link *link);
/* Gives the draft those errors, summed over its links. */
void fs_errors_include_excused(struct fs_timeline *t);
void fs_errors_tell_begin(struct fs_timeline *t, fs_id id);
void fs_errors_tell_end(struct fs_timeline *t, fs_id id); /* if they have ended */

/* timeline_reasons.c */

/* Whether a port of the link is being asked why it fell. */
bool fs_reason_is_awaited(const struct fs_timeline *t, fs_id link);
/* Gives the draft the reason, if a port has told one. */
void fs_reason_include(struct fs_timeline *t, fs_id link);

/* timeline_links.c: tells what is due. */
void fs_timeline_decide(struct fs_timeline *t);

/* timeline_subnet.c: the manager, LIDs and routes. */
void fs_timeline_compare_subnet(struct fs_timeline *t, const struct fs_fabric *f);
bool fs_routes_are_whole(const struct fs_fabric *f);

/* timeline_resume.c */
int fs_timeline_resume(struct fs_timeline *t, struct fs_error *err);
