#include "perfmgr/patience.h"

#include <stdlib.h>

#include "model/ports.h"
#include "util/array.h"

/* In sweeps, or in seconds if those pass sooner. */
enum {
	SECOND_LOOK = 1,
	UNREAD_WAIT = 3,  /* counters are asked for by LID, so they fail until routes are mended */
	REROUTE_WAIT = 4, /* for the subnet manager to route around a change */
	SET_UP_WAIT = 10, /* OpenSM sweeps every 10 s, should a trap get lost */
	RETURN_WAIT = 30, /* for the remaining links of a host or switch that is coming back */
};

static bool has_just_come_up(const struct fs_patience_sweep *s, uint64_t guid, unsigned num)
{
	fs_id slot = fs_port_list_find(s->port_list, guid, num);
	const struct fs_link_past *link =
		slot < s->outages->link_count ? &s->outages->links[slot] : NULL;

	return link && link->rate && link->came_up.sweep &&
	       !fs_beat_is_past(link->came_up, s->now, SET_UP_WAIT);
}

static bool is_new_place(const struct fs_patience_sweep *s, const struct fs_place *place)
{
	fs_id node = fs_fabric_node(s->f, place->guid);

	if (place->port || node == FS_NONE)
		return has_just_come_up(s, place->guid, place->port);
	fs_for_each_port(port, s->f, &s->f->nodes[node])
		if (port->peer != FS_NONE && !has_just_come_up(s, place->guid, port->num))
			return false;
	return true;
}

static bool is_on_new_links(const struct fs_patience_sweep *s, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (!is_new_place(s, &finding->places[i]))
			return false;
	return finding->place_count;
}

/* The counters showed it in an earlier sweep, so this is the second look already. */
static bool fell_earlier(const struct fs_patience_sweep *s, const struct fs_finding *finding)
{
	fs_id slot = finding->place_count ? fs_port_list_find(s->port_list, finding->places->guid,
							      finding->places->port)
					  : FS_NONE;
	const struct fs_link_past *link =
		slot < s->outages->link_count ? &s->outages->links[slot] : NULL;

	return link && !link->rate && link->came_up.sweep == s->now.sweep - SECOND_LOOK;
}

static unsigned wait_for(const struct fs_patience_sweep *s, const struct fs_finding *finding)
{
	const struct fs_kind_info *kind = &fs_kinds[finding->kind];

	if (kind->source == FS_FROM_COUNTERS || finding->kind == FS_KIND_LINK_SLOW ||
	    finding->kind == FS_KIND_LINK_UNDER_REPAIR || finding->kind == FS_KIND_ISOLATION_LOST)
		return 0;
	if (is_on_new_links(s, finding))
		return SET_UP_WAIT;
	if (kind->source == FS_FROM_ROUTES)
		return REROUTE_WAIT;
	if (finding->kind == FS_KIND_INCOMPLETE_INPUT)
		return UNREAD_WAIT;
	if (kind->source == FS_FROM_ABSENCE &&
	    (finding->severity != FS_WARNING || !finding->host_count || fell_earlier(s, finding)))
		return 0;
	return SECOND_LOOK;
}

static bool is_unread(const struct fs_finding *finding)
{
	return finding->kind == FS_KIND_INCOMPLETE_INPUT;
}

/* What was lost or unread comes back piece by piece. */
static bool ends_in_steps(const struct fs_finding *finding)
{
	return fs_kinds[finding->kind].source == FS_FROM_ABSENCE || is_unread(finding);
}

/*
 * The same for all kinds of absence, since a switch that is starting is first silent and then short
 * of links. But a lost node is news even if it was unread before.
 */
static uint64_t place_hash(const struct fs_finding *finding, uint32_t index)
{
	const struct fs_place *place = &finding->places[index];
	uint64_t key = fs_port_key(place->guid ?: fs_hash_string(place->node ?: ""), place->port);

	return is_unread(finding) ? ~key : key;
}

/* The earlier finding of which this one is what is left, or NULL. */
static const struct fs_sighting *whole_of(const struct fs_patience *before,
					  const struct fs_finding *finding)
{
	fs_id id = FS_NONE;

	if (!ends_in_steps(finding) || finding->severity == FS_INFO)
		return NULL;
	for (uint32_t i = 0; i < finding->place_count; i++)
		if ((id = fs_map_get(&before->by_place, place_hash(finding, i))) == FS_NONE)
			return NULL;
	if (id == FS_NONE)
		return NULL;
	const struct fs_sighting *whole = &before->sightings[id];

	/* No alarm stands for the whole yet, so its remains must not wait any longer than it. */
	if (is_unread(finding) && whole->wait && whole->wait != RETURN_WAIT)
		return NULL;
	return whole->place_count > finding->place_count ? whole : NULL;
}

static struct fs_sighting sight(const struct fs_patience *before, const struct fs_patience_sweep *s,
				const struct fs_finding *finding)
{
	struct fs_sighting seen = { .key = fs_hash_string(finding->key),
				    .first = s->now,
				    .place_count = finding->place_count,
				    .severity = finding->severity,
				    .is_of_tables = fs_kind_needs_tables(finding->kind) };
	fs_id id = fs_map_get(&before->by_key, seen.key);
	const struct fs_sighting *whole = whole_of(before, finding);

	/* What is left may have the key of the whole, and then matters only if it is worse. */
	if (whole && (id == FS_NONE || finding->severity > whole->severity)) {
		seen.first = whole->wait == RETURN_WAIT ? whole->first : s->now;
		seen.wait = RETURN_WAIT;
	} else if (id != FS_NONE) {
		seen.first = before->sightings[id].first;
		seen.wait = finding->severity == FS_INFO ? 0 : before->sightings[id].wait;
	} else {
		seen.wait = wait_for(s, finding);
	}
	if (fs_beat_is_past(seen.first, s->now, seen.wait))
		seen.wait = 0;
	return seen;
}

static bool add(struct fs_patience *patience, struct fs_sighting seen)
{
	if (!FS_APPEND(patience->sightings, patience->count))
		return false;
	patience->sightings[patience->count - 1] = seen;
	return !fs_map_put(&patience->by_key, seen.key, patience->count - 1);
}

int fs_patience_update(struct fs_patience *patience, const struct fs_patience_sweep *sweep)
{
	struct fs_patience next = { 0 };
	bool fits = true;

	/* Tables that are being read again tell nothing, for or against. */
	for (uint32_t i = 0; fits && i < patience->count; i++)
		if (patience->sightings[i].is_of_tables && fs_tables_are_unsettled(sweep->f))
			fits = add(&next, patience->sightings[i]);
	for (uint32_t i = 0; fits && i < sweep->findings->count; i++) {
		const struct fs_finding *finding = sweep->findings->items[i];

		if (fs_kinds[finding->kind].source == FS_FROM_COUNTERS)
			continue;
		fits = add(&next, sight(patience, sweep, finding));
		for (uint32_t p = 0; fits && p < finding->place_count && ends_in_steps(finding);
		     p++)
			fits = !fs_map_put(&next.by_place, place_hash(finding, p), next.count - 1);
	}
	fs_patience_free(fits ? patience : &next);
	if (fits)
		*patience = next;
	return fits ? 0 : -ENOMEM;
}

bool fs_patience_holds_back(const struct fs_patience *patience, const struct fs_finding *finding)
{
	fs_id id = fs_map_get(&patience->by_key, fs_hash_string(finding->key));

	return id != FS_NONE && patience->sightings[id].wait;
}

void fs_patience_free(struct fs_patience *patience)
{
	free(patience->sightings);
	fs_map_free(&patience->by_key);
	fs_map_free(&patience->by_place);
	*patience = (struct fs_patience){ 0 };
}
