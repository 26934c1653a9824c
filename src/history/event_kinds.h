/* What the events of the time line mean. fabscope-history(1) explains each kind. */
#pragma once

#include "util/error.h"

/* How to read an event's places. */
enum fs_event_shape {
	FS_OF_PORTS, /* each stands alone; port 0 is a node as a whole */
	/*
	 * Pairs, which are the two ends of a link. In an event of a node, its own end comes first.
	 * After the pairs come places with port 0: nodes that were cut off, or were replaced.
	 */
	FS_OF_LINKS,
	FS_OF_SUBNET, /* as FS_OF_PORTS, but it bears on every node */
};

/* The history holds these names. */
#define FS_EVENT_KINDS(KIND)                                        \
	KIND(LINK_DOWN, "link-down", FS_OF_LINKS)                   \
	KIND(LINK_UP, "link-up", FS_OF_LINKS)                       \
	KIND(LINK_FLAPPED, "link-flapped", FS_OF_LINKS)             \
	KIND(LINK_RETRAINED, "link-retrained", FS_OF_LINKS)         \
	KIND(NODE_GONE, "node-gone", FS_OF_LINKS)                   \
	KIND(NODE_SILENT, "node-silent", FS_OF_LINKS)               \
	KIND(NODE_BACK, "node-back", FS_OF_LINKS)                   \
	KIND(NODE_RESTARTED, "node-restarted", FS_OF_LINKS)         \
	KIND(NODE_NEW, "node-new", FS_OF_LINKS)                     \
	KIND(NODE_REPLACED, "node-replaced", FS_OF_LINKS)           \
	KIND(MANAGER_GONE, "manager-gone", FS_OF_SUBNET)            \
	KIND(MANAGER_BACK, "manager-back", FS_OF_SUBNET)            \
	KIND(MANAGER_MOVED, "manager-moved", FS_OF_SUBNET)          \
	KIND(LIDS_CHANGED, "lids-changed", FS_OF_PORTS)             \
	KIND(ROUTES_CHANGED, "routes-changed", FS_OF_PORTS)         \
	KIND(ERRORS_BEGAN, "errors-began", FS_OF_LINKS)             \
	KIND(ERRORS_ENDED, "errors-ended", FS_OF_LINKS)             \
	KIND(ALARM_RAISED, "alarm-raised", FS_OF_PORTS)             \
	KIND(ALARM_CHANGED, "alarm-changed", FS_OF_PORTS)           \
	KIND(ALARM_ENDED, "alarm-ended", FS_OF_PORTS)               \
	KIND(ALARM_RESUMED, "alarm-resumed", FS_OF_PORTS)           \
	KIND(ALARM_ACKNOWLEDGED, "alarm-acknowledged", FS_OF_PORTS) \
	KIND(ALARM_CLEARED, "alarm-cleared", FS_OF_PORTS)           \
	KIND(REPAIR_ISOLATING, "repair-isolating", FS_OF_PORTS)     \
	KIND(REPAIR_ISOLATED, "repair-isolated", FS_OF_PORTS)       \
	KIND(REPAIR_RESTORING, "repair-restoring", FS_OF_PORTS)     \
	KIND(REPAIR_RESTORED, "repair-restored", FS_OF_PORTS)       \
	KIND(REPAIR_NOT_DONE, "repair-not-done", FS_OF_PORTS)       \
	KIND(REPAIR_FAILED, "repair-failed", FS_OF_PORTS)           \
	KIND(REPAIR_VERIFIED, "repair-verified", FS_OF_PORTS)       \
	KIND(REPAIR_CLOSED, "repair-closed", FS_OF_PORTS)           \
	KIND(DAEMON_STARTED, "daemon-started", FS_OF_SUBNET)        \
	KIND(DAEMON_STOPPED, "daemon-stopped", FS_OF_SUBNET)        \
	KIND(UNWATCHED, "unwatched", FS_OF_SUBNET)                  \
	KIND(EVENTS_LOST, "events-lost", FS_OF_SUBNET)

enum fs_event_kind {
#define FS_EVENT_KIND(id, ...) FS_EVENT_##id,
	FS_EVENT_KINDS(FS_EVENT_KIND)
#undef FS_EVENT_KIND
		FS_EVENT_KIND_COUNT
};

struct fs_event_kind_info {
	const char *name;
	enum fs_event_shape shape;
};
extern const struct fs_event_kind_info fs_event_kinds[FS_EVENT_KIND_COUNT];

/* `fabscope repair` writes these, whether or not a daemon is watching. */
static inline bool fs_event_is_of_repair(enum fs_event_kind kind)
{
	return kind >= FS_EVENT_REPAIR_ISOLATING && kind <= FS_EVENT_REPAIR_CLOSED;
}

/* FS_EVENT_KIND_COUNT if a later release has stored a kind that we do not know. */
enum fs_event_kind fs_event_kind_find(const char *name);

/*
 * Adds to `mask`, which has a bit for each kind, those in a list with commas. A first word, such as
 * "link" or "link-*", stands for all kinds that begin with it.
 */
int fs_event_kinds_parse(uint64_t *mask, const char *list, struct fs_error *err);

/*
 * Where the value of the first member with this key begins, in details as the daemon writes them;
 * else NULL. `details` may be NULL.
 */
const char *fs_event_detail(const char *details, const char *key);
/* The same for a count; 0 if there is none. */
uint64_t fs_event_count(const char *details, const char *key);
