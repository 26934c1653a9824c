#include "check/follow_up.h"

#include <stdlib.h>

#include "model/bit_rates.h"
#include "model/ports.h"

/* At about ten queries each. The findings are ranked, so the worst links come first. */
enum { MOST_PORTS = 4096 };

enum {
	/* A port that has one of these was followed up already. */
	MARKS = FS_PHY_STATUS | FS_PHY_LINK_DOWN | FS_PHY_HISTOGRAM | FS_PHY_FEC_MODE,
	IN_FULL = FS_PHY_ALL & ~FS_PHY_RATES,
};

struct choice {
	const struct fs_fabric *f;
	uint16_t *wanted; /* by port */
	uint32_t count;
	bool left_out;
};

static void choose_port(struct choice *choice, const struct fs_port *port, unsigned readings)
{
	const struct fs_node *node = port ? fs_port_node(choice->f, port) : NULL;

	if (!node || !port->num || !node->has_registers ||
	    (port->phy && port->phy->known & (readings & MARKS ?: readings)))
		return;
	uint16_t *wanted = &choice->wanted[fs_port_id(choice->f, port)];

	if (!*wanted && choice->count == MOST_PORTS) {
		choice->left_out = true;
		return;
	}
	choice->count += !*wanted;
	/* Every switch's sensors were read in the sweep. */
	*wanted |= readings & ~(node->type == FS_SWITCH ? FS_PHY_SENSORS : 0);
}

static void choose_link(struct choice *choice, fs_id id, unsigned readings)
{
	if (id == FS_NONE)
		return;
	choose_port(choice, &choice->f->ports[id], readings);
	choose_port(choice, fs_port_peer(choice->f, &choice->f->ports[id]), readings);
}

bool fs_may_be_physical(enum fs_kind kind)
{
	return kind == FS_KIND_LINK_ERRORS || kind == FS_KIND_LINK_SIGNAL ||
	       kind == FS_KIND_LINK_FLAPPING || kind == FS_KIND_HOST_REBOOTS ||
	       kind == FS_KIND_LINK_SLOW || kind == FS_KIND_CABLE || kind == FS_KIND_LINK_MISSING ||
	       kind == FS_KIND_HOST_ABSENT || kind == FS_KIND_PLANE_LOST;
}

static void choose(struct choice *choice, const struct fs_verdict *verdict)
{
	const struct fs_findings *list = &verdict->findings;
	const struct fs_expected *e = &verdict->subnets->facts.expected;

	for (uint32_t i = 0; i < list->count; i++) {
		const struct fs_finding *finding = list->items[i];
		/* Every large fabric has such links. Their light tells whether there is more to it.
		 */
		bool is_slight =
			finding->kind == FS_KIND_LINK_SIGNAL && finding->severity == FS_INFO;

		for (uint32_t p = 0; fs_may_be_physical(finding->kind) && p < finding->place_count;
		     p++)
			choose_link(choice, finding->places[p].port_id,
				    is_slight ? FS_PHY_MODULE : IN_FULL);
	}
	/* Those to a switch that is gone are no place of their finding. */
	for (uint32_t i = 0; i < e->lost_count; i++)
		for (int side = 0; side < 2; side++)
			choose_link(choice, e->lost[i].ends[side].port, IN_FULL);
	for (fs_id id = 0; id < choice->f->port_count; id++)
		if (fs_phy_is_suspect(choice->f, &choice->f->ports[id]))
			choose_link(choice, id, IN_FULL);
}

int fs_follow_up(struct fs_live *live, struct fs_fabric *f, const struct fs_verdict *verdict,
		 struct fs_error *err)
{
	struct choice choice = { f, calloc(f->port_count + 1, sizeof(*choice.wanted)) };

	if (!choice.wanted)
		return fs_fail_memory(err);
	choose(&choice, verdict);
	int status = fs_live_read_wanted(live, f, choice.wanted, err);

	if (choice.left_out)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PHYSICAL_LAYER, 0, 0,
			      "only the %u worst of the suspect ports were read in full",
			      MOST_PORTS);
	free(choice.wanted);
	return status ?: choice.count > 0;
}
