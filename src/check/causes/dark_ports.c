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

	if (account.is_one_place)
		fs_finding_action(finding, "%s", account.first.action);
	else if (account.first.part == FS_PART_PLUG)
		fs_finding_action(finding, "Plug these cables in again.");
	else
		return;
	fs_finding_set_part(finding, account.first.part, at ? fs_port_id(c->f, at) : FS_NONE);
	finding->is_part_guessed = account.first.is_guess;
	if (!at && account.links == 1)
		fs_finding_swap_ends(finding);
}

void fs_explain_dark_ports(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->subnet == c->subnet &&
		    (finding->kind == FS_KIND_LINK_MISSING || finding->kind == FS_KIND_HOST_ABSENT))
			explain(c, finding);
	}
}
