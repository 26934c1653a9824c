/* Folds the symptoms of one kind that several planes of one cable show. */
#include "check/causes/private.h"

/* 0 unless the symptom is about one plane's link. */
static uint64_t cable_key(const struct fs_check *c, const struct fs_finding *finding)
{
	const struct fs_cabling *cabling = &c->facts->shape.cables->cabling;

	if (!fs_is_symptom(c, finding) || finding->silenced || finding->place_count != 2 ||
	    !finding->places[1].far_end || finding->places[0].port_id == FS_NONE)
		return 0;
	const struct fs_port *port = &c->f->ports[finding->places[0].port_id];

	if (fs_link_planes(c->f, port) == 1)
		return 0;
	fs_id end = FS_MIN(fs_cabling_port(cabling, port),
			   fs_cabling_port(cabling, fs_port_peer(c->f, port)));

	return end == FS_NONE ? 0 : (uint64_t)(finding->kind + 1) << 32 | end;
}

/* The worst plane stands for the cable. */
static bool is_worse(const struct fs_finding *a, const struct fs_finding *b)
{
	return a->severity != b->severity ? a->severity > b->severity : a->harm > b->harm;
}

void fs_fold_planes(struct fs_check *c)
{
	struct fs_finding **items = c->findings->items;
	uint32_t count = c->findings->count, cables[FS_KIND_COUNT] = { 0 };
	struct fs_map worst = { 0 };

	if (!c->of_cables || c->facts->shape.cables->cabling.left_out)
		return;
	uint64_t *keys = FS_NEW(c->arena, uint64_t, count + 1);

	for (uint32_t i = 0; keys && i < count; i++) {
		if (!(keys[i] = cable_key(c, items[i])))
			continue;
		fs_id known = fs_map_get(&worst, keys[i]);

		cables[items[i]->kind] += known == FS_NONE;
		if (known == FS_NONE || is_worse(items[i], items[known]))
			c->arena->failed |= fs_map_put(&worst, keys[i], i) != 0;
	}
	for (uint32_t i = 0; keys && !c->arena->failed && i < count; i++) {
		struct fs_finding *cause = keys[i] ? items[fs_map_get(&worst, keys[i])] : items[i];

		/* Many cables with one fault are folded into one finding anyway. */
		if (cause == items[i] || (items[i]->fault->many && cables[cause->kind] >= FS_MANY))
			continue;
		fs_finding_evidence(cause, "also: %s", items[i]->summary);
		fs_cause_take(cause, items[i]);
		cause->fault = NULL;
	}
	fs_map_free(&worst);
}

void fs_name_planes_with_errors(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->subnet != c->subnet ||
		    fs_kinds[finding->kind].source != FS_FROM_COUNTERS || !finding->place_count)
			continue;
		const struct fs_host_port *local =
			fs_facts_host_port(c->facts, finding->places->port_id);

		for (unsigned plane = 0; local && plane < local->plane_count; plane++)
			if (local->planes[plane].errors)
				fs_finding_evidence(finding, "plane %u counts %s", plane + 1,
						    local->planes[plane].errors);
	}
}
