/* Finds the hosts of an absent leaf, where neither a plan nor memory nor the rails tell them. */
#include "check/host_findings.h"
#include "check/host_witness.h"
#include "util/array.h"

struct search {
	struct fs_verdict *verdict;
	const struct fs_site *site;
	bool lacks_leaf[FS_MAX_SUBNETS];
	uint32_t subnet_count;
	bool no_memory;
};

/* The absent leaf at the far end of a spine's dark port, if its hosts are unknown; or NULL. */
static struct fs_absent *leaf_of(const struct fs_expected *e, const struct fs_lost_link *link)
{
	const struct fs_lost_end *near = &link->ends[0];

	if (link->to_host || link->is_hidden || link->ends[1].absent == FS_NONE ||
	    near->port == FS_NONE || fs_expected_knows_hosts(e, link))
		return NULL;
	struct fs_absent *absent = &e->absent[link->ends[1].absent];
	const struct fs_role *role = fs_role_of(&e->shape->roles, near->node);

	if (!absent->is_switch || absent->is_doubtful || absent->has_host_links)
		return NULL;
	if (absent->tier)
		return absent->tier == 1 ? absent : NULL;
	bool leads_down = e->shape->tiers->of_node[near->node] == 2 &&
			  !(role && fs_role_uplink_share(role, e->f->ports[near->port].num));

	return leads_down ? absent : NULL;
}

static bool lacks_leaf(const struct fs_expected *e)
{
	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (leaf_of(e, link))
			return true;
	return false;
}

static void mark_leaves(struct fs_expected *e)
{
	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (e->orphan_count && leaf_of(e, link))
			leaf_of(e, link)->has_orphans = true;
}

static bool is_unexplained(const struct search *s, const struct fs_host_part *part)
{
	const struct fs_similar_hosts *similar = &s->verdict->similar;

	return part->local && part->local->own.state == FS_DOWN &&
	       part->local->own.phys_state != FS_PHYS_DISABLED && !part->host->stale_by &&
	       part->local->subnet >= s->subnet_count &&
	       !fs_port_is_told(similar, part->host, part->local) &&
	       !fs_port_is_idle_virtual(part->host, part->local) &&
	       !fs_port_is_usually_spare(similar, part->host, part->local);
}

static bool is_on_rails(const struct search *s, const struct fs_host_class *class, fs_id subnet)
{
	for (uint32_t i = 0; i < class->slot_count; i++)
		if (class->slots[i].subnet == subnet)
			return s->verdict->subnets[subnet].facts.shape.rail_count;
	return false;
}

/* That of the hosts whose port is up. If none is, and it is no spare: the one that has lost a leaf.
 */
static fs_id subnet_of(const struct search *s, const struct fs_host_class *class,
		       const struct fs_slot *slot)
{
	fs_id found = FS_NONE, on_rails = FS_NONE;
	uint32_t count = 0, rail_count = 0;

	if (slot->subnet != FS_NONE)
		return slot->subnet;
	for (uint32_t i = 0; i < class->count; i++)
		if (slot->ports[i].local && slot->ports[i].local->own.state > FS_DOWN &&
		    !slot->ports[i].host->stale_by)
			return slot->ports[i].local->subnet;
	for (uint32_t i = 0; i < class->count; i++)
		if (slot->ports[i].local &&
		    fs_port_seems_spare(slot->ports[i].host, slot->ports[i].local))
			return FS_NONE;
	for (fs_id subnet = 0; subnet < s->subnet_count; subnet++) {
		if (!s->lacks_leaf[subnet] ||
		    (slot->pattern.local->technology == FS_ETHERNET) !=
			    (s->site->subnets[subnet].technology == FS_ETHERNET))
			continue;
		found = subnet;
		count++;
		if (is_on_rails(s, class, subnet)) {
			on_rails = subnet;
			rail_count++;
		}
	}
	return count == 1 ? found : rail_count == 1 ? on_rails : FS_NONE;
}

static bool is_in_row(const bool *is_down, uint32_t count, uint32_t i)
{
	return is_down[i] && ((i && is_down[i - 1]) || (i + 1 < count && is_down[i + 1]));
}

/* A leaf's hosts mostly follow each other. Beside such a row, a lone port has a fault of its own.
 */
static void hear_slot(struct search *s, const struct fs_host_class *class,
		      const struct fs_slot *slot, bool *is_down)
{
	fs_id subnet = subnet_of(s, class, slot);
	uint32_t down = 0;
	bool has_row = false;

	if (subnet >= s->subnet_count || !s->lacks_leaf[subnet])
		return;
	struct fs_expected *e = &s->verdict->subnets[subnet].facts.expected;

	for (uint32_t i = 0; i < class->count; i++) {
		is_down[i] = is_unexplained(s, &slot->ports[i]);
		down += is_down[i];
		has_row |= i && is_down[i] && is_down[i - 1];
	}
	for (uint32_t i = 0; down > 1 && i < class->count; i++) {
		const struct fs_host_part *part = &slot->ports[i];

		if (has_row ? !is_in_row(is_down, class->count, i) : !is_down[i])
			continue;
		if (!FS_APPEND(e->orphans, e->orphan_count)) {
			s->no_memory = true;
			return;
		}
		e->orphans[e->orphan_count - 1] = part->local;
		fs_similar_host(&s->verdict->similar, part->host)
			->is_told[part->local - part->host->ports] = true;
	}
}

int fs_hear_of_absent_leaves(struct fs_verdict *verdict, const struct fs_site *site)
{
	const struct fs_similar_hosts *similar = &verdict->similar;
	struct search s = { verdict, site, .subnet_count = fs_site_real_subnets(site) };
	bool has_any = false;

	for (fs_id subnet = 0; subnet < s.subnet_count; subnet++) {
		s.lacks_leaf[subnet] = lacks_leaf(&verdict->subnets[subnet].facts.expected);
		has_any |= s.lacks_leaf[subnet];
	}
	if (!has_any)
		return 0;
	bool *is_down = FS_NEW(&verdict->similar.arena, bool, site->host_count);

	if (!is_down)
		return -ENOMEM;
	for (const struct fs_host_class *class = similar->classes;
	     class < similar->classes + similar->class_count; class ++)
		for (uint32_t i = 0; i < class->slot_count; i++)
			hear_slot(&s, class, &class->slots[i], is_down);
	for (fs_id subnet = 0; subnet < s.subnet_count; subnet++)
		mark_leaves(&verdict->subnets[subnet].facts.expected);
	return s.no_memory ? -ENOMEM : 0;
}
