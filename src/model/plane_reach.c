#include "model/plane_reach.h"

#include "model/adapters.h"
#include "model/ports.h"

/* Switches that links of one plane join. */
struct part {
	uint32_t switches, hosts;
	bool may_lead_on;
};

struct search {
	const struct fs_fabric *f;
	const bool *removed, *silent;
	fs_id *part_of, *queue; /* a part goes by its first switch */
	struct part *parts;
};

static void flood(struct search *s, fs_id start)
{
	const struct fs_fabric *f = s->f;
	struct part *part = &s->parts[start];

	s->queue[part->switches++] = s->part_of[start] = start;
	for (uint32_t i = 0; i < part->switches; i++) {
		const struct fs_node *node = &f->nodes[s->queue[i]];

		for (fs_id id = node->first_port; id <= node->first_port + node->num_ports; id++) {
			const struct fs_port *port = &f->ports[id], *far = fs_port_peer(f, port);

			part->may_lead_on |= s->silent && s->silent[id];
			if (!far || (s->removed && s->removed[id]) ||
			    fs_link_is_management(f, port))
				continue;
			part->hosts += fs_node_is_host(fs_port_node(f, far));
			if (fs_port_on_switch(f, far) && s->part_of[far->node] == FS_NONE) {
				s->part_of[far->node] = start;
				s->queue[part->switches++] = far->node;
			}
		}
	}
}

/* `main` is by plane. */
static bool is_joined_in_a_plane(const struct search *s, const fs_id *main, fs_id id)
{
	fs_for_each_chip(chip, s->f, id)
	{
		if (s->part_of[chip] != FS_NONE &&
		    s->part_of[chip] == main[s->f->planes->nodes[chip].plane])
			return true;
	}
	return false;
}

fs_id *fs_chips_cut_off(const struct fs_fabric *f, const bool *removed, const bool *silent,
			struct fs_arena *arena)
{
	struct search s = { f,
			    removed,
			    silent,
			    FS_NEW(arena, fs_id, f->node_count),
			    FS_NEW(arena, fs_id, f->node_count),
			    FS_NEW(arena, struct part, f->node_count) };
	fs_id *cut = FS_NEW(arena, fs_id, f->node_count), main[FS_MAX_PLANES + 1];

	if (arena->failed)
		return NULL;
	memset(main, 0xff, sizeof(main));
	for (fs_id id = 0; id < f->node_count; id++)
		cut[id] = s.part_of[id] = FS_NONE;
	for (fs_id id = 0; id < f->node_count && !f->planes->are_joined; id++) {
		unsigned plane = f->planes->nodes[id].plane;

		if (!plane || s.part_of[id] != FS_NONE)
			continue;
		flood(&s, id);
		if (s.parts[id].switches > 1 &&
		    (main[plane] == FS_NONE || s.parts[id].hosts > s.parts[main[plane]].hosts))
			main[plane] = id;
	}
	for (fs_id id = 0; id < f->node_count; id++) {
		fs_id part = s.part_of[id];

		if (part != FS_NONE && part != main[f->planes->nodes[id].plane] &&
		    s.parts[part].hosts && !s.parts[part].may_lead_on &&
		    is_joined_in_a_plane(&s, main, id))
			cut[id] = part;
	}
	return cut;
}

unsigned fs_planes_left(const struct fs_fabric *f, const struct fs_port *port)
{
	unsigned set = 0;

	if (fs_port_plane(f, port) != 1 || !fs_node_is_host(fs_port_node(f, port)))
		return 0;
	fs_for_each_plane(plane, f, port)
	{
		if (plane->peer != FS_NONE && fs_plane_at(f, plane))
			set |= 1U << (fs_plane_at(f, plane) - 1);
	}
	return set;
}

void fs_plane_sets_count(struct fs_plane_sets *sets, const struct fs_fabric *f)
{
	*sets = (struct fs_plane_sets){ 0 };
	for (fs_id id = 0; id < f->port_count && !f->planes->are_joined; id++)
		sets->ports[fs_planes_left(f, &f->ports[id])]++;
	for (unsigned set = 1; set < FS_PLANE_SETS; set++) {
		for (unsigned other = 1; sets->ports[set] && other < FS_PLANE_SETS; other++)
			sets->apart[set] += set & other ? 0 : sets->ports[other];
		sets->pairs_apart += (uint64_t)sets->ports[set] * sets->apart[set];
	}
}

/* 0 unless the switch lacks the chip of just one plane. */
static unsigned only_missing_plane(const struct fs_fabric *f, fs_id node)
{
	unsigned missing = 0, count = 0;

	for (unsigned plane = 1; plane <= f->planes->count; plane++) {
		if (fs_chip_of_plane(f, node, plane) == FS_NONE) {
			missing = plane;
			count++;
		}
	}
	return count == 1 ? missing : 0;
}

struct fs_hidden_chip fs_chip_behind(const struct fs_fabric *f, const struct fs_port *port)
{
	for (unsigned plane = 1; f->planes && port->num && plane <= f->planes->count; plane++) {
		const struct fs_port *twin = fs_port_in_plane(f, port, plane);
		fs_id far = twin && twin->peer != FS_NONE ? f->ports[twin->peer].node : FS_NONE;

		if (far == FS_NONE || fs_first_chip(f, far) == FS_NONE)
			continue;
		unsigned lacking = fs_link_is_management(f, twin) ? only_missing_plane(f, far)
								  : fs_own_plane(f, port);

		if (lacking && fs_chip_of_plane(f, far, lacking) == FS_NONE)
			return (struct fs_hidden_chip){ fs_first_chip(f, far), lacking };
	}
	return (struct fs_hidden_chip){ FS_NONE, 0 };
}

uint64_t fs_pairs_on_hidden_chips(const struct fs_fabric *f, const bool *silent,
				  struct fs_arena *arena)
{
	uint8_t *hidden_planes = FS_NEW(arena, uint8_t, f->node_count); /* by first chip */
	uint64_t seen[FS_MAX_PLANES] = { 0 }, hidden[FS_MAX_PLANES] = { 0 }, pairs = 0;

	for (fs_id id = 0; hidden_planes && id < f->port_count; id++) {
		if (!silent[id])
			continue;
		struct fs_hidden_chip chip = fs_chip_behind(f, &f->ports[id]);

		if (chip.plane)
			hidden_planes[chip.first_chip] |= 1U << (chip.plane - 1);
	}
	for (fs_id id = 0; hidden_planes && id < f->port_count; id++) {
		unsigned left = fs_planes_left(f, &f->ports[id]), lacking = 0;

		for (unsigned i = 0; left && i < fs_planes_per_port(f, f->ports[id].node); i++) {
			const struct fs_port *far = fs_port_peer(f, &f->ports[id + i]);

			if (far && fs_first_chip(f, far->node) != FS_NONE)
				lacking |= hidden_planes[fs_first_chip(f, far->node)] & ~left;
		}
		for (unsigned i = 0; left && i < FS_MAX_PLANES; i++) {
			seen[i] += left >> i & 1;
			hidden[i] += lacking >> i & 1;
		}
	}
	for (unsigned i = 0; i < FS_MAX_PLANES; i++)
		pairs += hidden[i] * (2 * seen[i] + hidden[i] - 1);
	return pairs;
}
