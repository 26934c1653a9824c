/* Why a link went down, as its ports' firmware tells. */
#include "check/diagnosis.h"
#include "perfmgr/timeline_private.h"
#include "util/scan.h"

static fs_id slot_of(const struct fs_timeline *t, fs_id end)
{
	return fs_port_list_find(t->port_list, fs_end_node(t, end)->guid,
				 fs_known_end(t, end)->port);
}

bool fs_reason_is_awaited(const struct fs_timeline *t, fs_id link)
{
	return t->phy && t->phy->reader &&
	       (fs_phy_watch_awaits(t->phy, slot_of(t, 2 * link)) ||
		fs_phy_watch_awaits(t->phy, slot_of(t, 2 * link + 1)));
}

void fs_reason_include(struct fs_timeline *t, fs_id link)
{
	static const char *const causes[] = {
		[FS_DOWN_LOST_SIGNAL] = "lost-signal", [FS_DOWN_BAD_SIGNAL] = "bad-signal",
		[FS_DOWN_ORDERED] = "ordered",	       [FS_DOWN_PULLED] = "pulled",
		[FS_DOWN_TOO_HOT] = "too-hot",	       [FS_DOWN_MODULE] = "module",
	};
	struct fs_port ends[2] = { 0 };

	for (unsigned side = 0; t->phy && link < t->link_count && side < 2; side++) {
		const struct fs_phy_record *r =
			fs_phy_log_find(&t->phy->log, slot_of(t, 2 * link + side));

		ends[side].phy = r ? r->phy : NULL;
	}
	struct fs_link_fall fall = fs_link_fall(&ends[0], &ends[1]);

	if (!fall.words)
		return;
	const char *name = fs_known_end_name(t, 2 * link + (fall.at != ends));
	const char *subject = "the other end ";

	if (fs_starts_with(fall.words, subject))
		fs_event_say(t, " (%s %s)", name, fall.words + strlen(subject));
	else
		fs_event_say(t, " (%s, at %s)", fall.words, name);
	fs_json_string(&t->draft.details, "cause", causes[fall.cause]);
}
