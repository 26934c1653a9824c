#include "check/follow_up.h"

#include <stdlib.h>

#include "model/bit_rates.h"
#include "model/ports.h"

/* At about ten queries each. The findings are ranked, so the worst links come first. */
enum { MOST_PORTS = 4096 };

struct choice {
	const struct fs_fabric *f;
	bool *is_chosen; /* by port */
	fs_id *ports;
	uint32_t count, left_out;
};

static void choose_port(struct choice *choice, const struct fs_port *port)
{
	enum { DEEP = FS_PHY_STATUS | FS_PHY_LINK_DOWN | FS_PHY_HISTOGRAM | FS_PHY_FEC_MODE };

	if (!port || !port->num || !fs_port_node(choice->f, port)->has_registers ||
	    (port->phy && port->phy->known & DEEP) ||
	    choice->is_chosen[fs_port_id(choice->f, port)])
		return;
	choice->is_chosen[fs_port_id(choice->f, port)] = true;
	if (choice->count < MOST_PORTS)
		choice->ports[choice->count++] = fs_port_id(choice->f, port);
	else
		choice->left_out++;
}

static void choose_link(struct choice *choice, fs_id id)
{
	if (id == FS_NONE)
		return;
	choose_port(choice, &choice->f->ports[id]);
	choose_port(choice, fs_port_peer(choice->f, &choice->f->ports[id]));
}

static bool may_be_physical(enum fs_kind kind)
{
	return kind == FS_KIND_LINK_ERRORS || kind == FS_KIND_LINK_SIGNAL ||
	       kind == FS_KIND_LINK_FLAPPING || kind == FS_KIND_HOST_REBOOTS ||
	       kind == FS_KIND_LINK_SLOW || kind == FS_KIND_CABLE || kind == FS_KIND_LINK_MISSING ||
	       kind == FS_KIND_HOST_ABSENT;
}

static void choose(struct choice *choice, const struct fs_verdict *verdict)
{
	const struct fs_findings *list = &verdict->findings;
	const struct fs_expected *e = &verdict->subnets->facts.expected;

	for (uint32_t i = 0; i < list->count; i++) {
		const struct fs_finding *finding = list->items[i];

		for (uint32_t p = 0; may_be_physical(finding->kind) && p < finding->place_count;
		     p++)
			choose_link(choice, finding->places[p].port_id);
	}
	/* Those to a switch that is gone are no place of their finding. */
	for (uint32_t i = 0; i < e->lost_count; i++)
		for (int side = 0; side < 2; side++)
			choose_link(choice, e->lost[i].ends[side].port);
	for (fs_id id = 0; id < choice->f->port_count; id++)
		if (fs_phy_is_suspect(choice->f, &choice->f->ports[id]))
			choose_link(choice, id);
}

int fs_follow_up(struct fs_live *live, struct fs_fabric *f, const struct fs_verdict *verdict,
		 struct fs_error *err)
{
	struct choice choice = { f, calloc(f->port_count + 1, sizeof(bool)),
				 calloc(MOST_PORTS, sizeof(fs_id)) };
	int status = choice.is_chosen && choice.ports ? 0 : fs_fail_memory(err);

	if (choice.is_chosen && choice.ports)
		choose(&choice, verdict);
	if (choice.count)
		status = fs_live_read_phy(live, f, choice.ports, choice.count,
					  FS_PHY_ALL & ~FS_PHY_RATES, err);
	if (choice.left_out)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PHYSICAL_LAYER, 0, 0,
			      "only the %u worst of %u suspect ports were read in full", MOST_PORTS,
			      MOST_PORTS + choice.left_out);
	free(choice.is_chosen);
	free(choice.ports);
	return status ?: choice.count > 0;
}
