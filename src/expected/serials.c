/* Two switch ports that have no link, but whose modules give the same serial number. */
#include <stdlib.h>

#include "expected/private.h"
#include "util/array.h"

/* Twin ports, split; a serial on more is a placeholder. */
enum { MOST_PORTS_OF_A_CABLE = 8 };

static int compare_serials(const void *a, const void *b)
{
	const struct fs_port *x = *(const struct fs_port *const *)a,
			     *y = *(const struct fs_port *const *)b;

	return strcmp(x->cable->serial, y->cable->serial) ?: FS_COMPARE(x, y);
}

static void pair_plugs(struct fs_expected *e, const struct fs_port **ports, uint32_t count)
{
	const uint8_t *tier = e->shape->tiers->of_node;

	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t j = i + 1; j < count; j++) {
			bool is_upper = tier[ports[i]->node] > tier[ports[j]->node];
			struct fs_lost_link link = fs_lost_at(e, ports[is_upper ? j : i]);

			if (ports[i]->node == ports[j]->node || !fs_port_is_vacant(e, ports[i]) ||
			    !fs_port_is_vacant(e, ports[j]))
				continue;
			link.witness = FS_BY_SERIAL;
			link.ends[1] = fs_lost_end_at(e, ports[is_upper ? i : j]);
			fs_expected_add_lost(e, link);
		}
	}
}

void fs_expected_by_serials(struct fs_expected *e)
{
	const struct fs_fabric *f = e->f;
	const struct fs_port **ports = NULL;
	uint32_t count = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!port->cable || !port->cable->serial || !*port->cable->serial ||
		    !fs_port_is_vacant(e, port) || port->phys_state == FS_PHYS_DISABLED ||
		    !fs_port_on_switch(f, port))
			continue;
		if (FS_APPEND(ports, count))
			ports[count - 1] = port;
		else
			e->arena.failed = true;
	}
	FS_SORT(ports, count, compare_serials);
	for (uint32_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && !strcmp(ports[first]->cable->serial,
							     ports[end]->cable->serial);)
			end++;
		if (end - first <= MOST_PORTS_OF_A_CABLE)
			pair_plugs(e, ports + first, end - first);
	}
	free(ports);
}
