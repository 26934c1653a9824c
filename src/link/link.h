/* One cable, with all that is known of both its ends: what `fabscope link` shows. */
#pragma once

#include "check/examination.h"
#include "link/trend.h"

struct fs_link_view {
	/* Set these, and zero the rest. */
	const char *port; /* NODE:PORT; NULL for the only port of the files */
	struct fs_examination x;

	struct fs_live live; /* open only while the link is read */
	const struct fs_fabric *f;
	fs_id subnet; /* which of the site's that is: the first, or a view of hosts' ports */
	const struct fs_port *ends[2]; /* the one that was named, and its peer or NULL */
	const char *names[2];
	const char *expected;	      /* what a port without a link should lead to; or NULL */
	struct fs_findings *findings; /* only those about this link */
	struct fs_link_trend trend;
};

/* Reads the files, the store or the live link, and judges it. Release the view either way. */
int fs_link_examine(struct fs_link_view *view, const struct fs_source *source, char *const *files,
		    size_t count, struct fs_error *err);
void fs_link_view_free(struct fs_link_view *view);

/* Whether this is one of its ends; with `num` 0, the node of one. */
bool fs_link_has_end(const struct fs_link_view *view, uint64_t guid, unsigned num);
/* Replaces the findings' list of what was not checked by that of this link. */
void fs_link_list_not_checked(struct fs_link_view *view);

/*
 * Opens `live`, finds the topology, and reads all else of this one link only. Close `live` and
 * release `f` either way.
 */
int fs_link_read_live(const struct fs_source *source, struct fs_live *live, const char *port,
		      struct fs_fabric *f, struct fs_error *err);
/* If the port has no link, reads where the verdict says that it should lead. Returns 1 if it did.
 */
int fs_link_read_far_end(const struct fs_source *source, struct fs_live *live, const char *port,
			 struct fs_fabric *f, const struct fs_verdict *verdict,
			 struct fs_error *err);

/* What can be read of one end: an enum fs_phy_reading, or the counters for 0. */
struct fs_link_reading {
	unsigned bit;
	const char *key, *words;
};
enum { FS_LINK_READINGS = 7 };
extern const struct fs_link_reading fs_link_readings[FS_LINK_READINGS];

/* Whether the port is known to have no link. Else it has one, whose other end may be unknown. */
bool fs_link_is_absent(const struct fs_fabric *f, const struct fs_port *port);

/* Whether such a port has this reading, but it was not obtained. */
bool fs_link_lacks(const struct fs_fabric *f, const struct fs_port *port,
		   const struct fs_link_reading *reading);

/* "LinkUp", "Polling" and so on; NULL if unknown. */
const char *fs_link_phys_state_name(unsigned state);

/* The raw bit error rate of one lane, over the same time as the port's; NAN if unknown. */
double fs_link_lane_rate(const struct fs_fabric *f, const struct fs_port *port, unsigned lane);

enum { FS_LINK_SCHEMA = 1 };

void fs_link_json(struct fs_out *out, const struct fs_link_view *view);
void fs_link_text(struct fs_out *out, const struct fs_link_view *view,
		  struct fs_findings_style style);
