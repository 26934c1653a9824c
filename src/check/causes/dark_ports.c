/* Adds to the findings about lost links what their ports know: why they fell, and what is in them.
 */
#include "check/causes/private.h"
#include "check/diagnosis.h"

static const struct fs_port *dark_port_at(const struct fs_check *c,
					  const struct fs_finding *finding, uint32_t place)
{
	fs_id id = place < finding->place_count ? finding->places[place].port_id : FS_NONE;

	return id != FS_NONE && c->f->ports[id].num && c->f->ports[id].peer == FS_NONE
		       ? &c->f->ports[id]
		       : NULL;
}

struct account {
	struct fs_dark_link first;
	uint32_t links, told, alike;
	bool is_one_place;
};

static void take_link(struct account *account, struct fs_finding *finding, struct fs_dark_link link)
{
	if (!account->links++)
		*account = (struct account){ link, 1, .is_one_place = true };
	if (link.words && account->told++ < FS_MANY)
		fs_finding_evidence(finding, "%s", link.words);
	account->alike += link.part && link.part == account->first.part;
	if (account->links > 1)
		account->is_one_place &= link.at && account->first.at &&
					 fs_ports_share_module(link.at, account->first.at);
}

static void blame(const struct fs_check *c, struct fs_finding *finding, struct fs_dark_link link)
{
	fs_finding_set_part(finding, link.part, link.at ? fs_port_id(c->f, link.at) : FS_NONE);
	finding->is_part_guessed = link.is_guess;
}

static void explain(struct fs_check *c, struct fs_finding *finding)
{
	struct account account = { 0 };

	for (uint32_t p = 0; p < finding->place_count; p++) {
		bool is_pair = p + 1 < finding->place_count && finding->places[p + 1].far_end;
		const struct fs_port *near = dark_port_at(c, finding, p);
		const struct fs_port *far = is_pair ? dark_port_at(c, finding, ++p) : NULL;

		if (near || far)
			take_link(&account, finding,
				  fs_check_dark_link(c, near ?: far, near ? far : NULL));
	}
	if (!account.links || account.alike < account.links)
		return;
	const struct fs_port *at = account.first.at;

	if (!account.is_one_place && account.first.part != FS_PART_PLUG)
		return;
	blame(c, finding, account.first);
	if (!at && account.links == 1)
		fs_finding_swap_ends(finding);
	/* Only similar devices expect a link there, and the action says how to silence that. */
	if (account.first.may_be_unused && finding->basis == FS_INFERRED) {
		finding->is_part_guessed = true;
		return;
	}
	fs_finding_action(finding, "%s",
			  account.is_one_place ? account.first.action
					       : "Plug these cables in again.");
	/* No host that is switched off on purpose looks like this. */
	finding->severity = FS_MAX(finding->severity, FS_WARNING);
}

/* A link that has lost a lane trains with fewer, and its error rates are then sound. */
static void explain_narrow(struct fs_check *c, struct fs_finding *finding)
{
	fs_id id = finding->place_count == 2 ? finding->places->port_id : FS_NONE;

	if (id == FS_NONE || finding->part || c->f->ports[id].peer == FS_NONE)
		return;
	const struct fs_port *port = &c->f->ports[id];
	struct fs_dark_link lanes = fs_check_dark_lanes(c, port, fs_port_peer(c->f, port));

	if (!lanes.part)
		return;
	fs_finding_evidence(finding, "%s", lanes.words);
	fs_finding_action(finding, "%s", lanes.action);
	blame(c, finding, lanes);
}

uint64_t fs_lost_link_cause(struct fs_check *c, const struct fs_lost_link *lost)
{
	const struct fs_port *ends[2];

	for (int side = 0; side < 2; side++)
		ends[side] = lost->ends[side].port == FS_NONE ? NULL
							      : &c->f->ports[lost->ends[side].port];
	/* The view of cables does not follow the latest readings. */
	if (c->of_planes) {
		c = c->of_planes;
		for (int side = 0; side < 2; side++)
			if (ends[side])
				ends[side] = fs_cabling_origin(&c->facts->shape.cables->cabling,
							       ends[side]);
	}
	const struct fs_port *near = ends[0] ?: ends[1], *far = ends[0] ? ends[1] : NULL;

	if (!near || !(near->phy || (far && far->phy)))
		return 0;
	struct fs_dark_link link = fs_check_dark_link(c, near, far);
	const struct fs_port *at = link.at ?: near;

	if (!link.part || link.may_be_unused)
		return 0;
	if (link.at && at->phy && at->phy->cage)
		return (at->node + UINT64_C(1)) << 32 | at->phy->cage;
	return fs_port_id(c->f, at) + 1;
}

void fs_explain_dark_ports(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->subnet != c->subnet)
			continue;
		if (finding->kind == FS_KIND_LINK_MISSING || finding->kind == FS_KIND_HOST_ABSENT)
			explain(c, finding);
		else if (finding->kind == FS_KIND_LINK_SLOW)
			explain_narrow(c, finding);
	}
}
