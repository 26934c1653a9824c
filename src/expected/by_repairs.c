/* A link that is out for repair is known exactly, so similar devices need not guess where it was.
 */
#include "expected/private.h"

static struct fs_lost_end end_of(struct fs_expected *e, const struct fs_event_place *place)
{
	const struct fs_port *port = fs_repair_port(e->f, place);
	struct fs_lost_end end = port ? fs_lost_end_at(e, port) : FS_UNKNOWN_END;

	end.name = end.words = place->node;
	end.guid = place->guid;
	end.number = place->port;
	return end;
}

static void add_lost(struct fs_expected *e, const struct fs_repair *repair)
{
	const char *host_name = repair->ends[1].host;
	fs_id host = host_name ? fs_expected_host(e, host_name, strlen(host_name)) : FS_NONE;
	struct fs_lost_link link = { .ends = { end_of(e, &repair->ends[0]),
					       end_of(e, &repair->ends[1]) },
				     .witness = FS_BY_MEMORY,
				     .row = FS_NONE,
				     .to_host = host_name,
				     .adapter = FS_NONE };

	if (host != FS_NONE)
		fs_expected_note_host(e, &link, host);
	fs_expected_add_lost(e, link);
}

void fs_expected_by_repairs(struct fs_expected *e)
{
	fs_for_each_repair(repair, e->repairs)
		if (repair->ends[1].guid && fs_repair_explains_loss(e->f, repair) &&
		    fs_port_is_vacant(e, fs_repair_port(e->f, &repair->ends[0])))
			add_lost(e, repair);
}
