#include "perfmgr/doubts.h"

#include "util/array.h"

static void add(struct fs_doubts *doubts, struct fs_doubt doubt)
{
	if (FS_APPEND(doubts->items, doubts->count))
		doubts->items[doubts->count - 1] = doubt;
}

static bool grew(const struct fs_totals *now, const struct fs_totals *before, fs_id slot,
		 enum fs_counter id)
{
	return fs_totals_counted(now, slot, id) != fs_totals_counted(before, slot, id);
}

/* A link that recovers may do so at a lower rate. */
static bool link_has_changed(const struct fs_totals *now, const struct fs_totals *before,
			     const struct fs_port *port, fs_id slot)
{
	return grew(now, before, slot, FS_LINK_DOWNED) ||
	       grew(now, before, slot, FS_LINK_ERROR_RECOVERY) ||
	       (port->num && port->state == FS_DOWN && grew(now, before, slot, FS_RCV_PKTS));
}

void fs_doubts_find(struct fs_doubts *doubts, const struct fs_read_round *round,
		    const struct fs_totals *before, const struct fs_port_health *health)
{
	const struct fs_watched *w = round->watched;
	const struct fs_port *doubted = NULL;

	if (round->lids_stale)
		add(doubts, (struct fs_doubt){ FS_DOUBT_LIDS });
	for (const struct fs_port *port = w->f.ports; port < w->f.ports + w->f.port_count; port++) {
		fs_id slot = w->slots[fs_port_id(&w->f, port)];

		if (slot == FS_NONE)
			continue;
		if (link_has_changed(round->totals, before, port, slot))
			add(doubts, fs_doubt_at(&w->f, port, FS_DOUBT_LINK));
		bool falls_silent = !fs_totals_fresh(round->totals, slot) &&
				    (fs_totals_fresh(before, slot) ||
				     (round->links_changed && health[slot].misses == 2));

		if (falls_silent && fs_port_end(&w->f, port) != doubted) {
			doubted = fs_port_end(&w->f, port);
			add(doubts, fs_doubt_at(&w->f, doubted, FS_DOUBT_NODE));
		}
	}
}
