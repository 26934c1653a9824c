/*
 * Tells separate fabrics apart, such as those for compute and for storage. Switches without a link
 * between them may still be of one fabric: its rails, leaves whose spines were not read, or a part
 * that is cut off. So pieces are separate only if nothing speaks against it.
 */
#include "model/adapters.h"
#include "source/ethernet/assembly.h"

/* Rails are alike: the lesser has this share of the other's host ports. */
#define ALIKE_SHARE 0.75

/* Switches that belong together. Only the entry of the set's root is in use. */
struct piece {
	fs_id parent;
	uint32_t host_ports, links;
	uint16_t host_speed; /* the highest */
	bool is_known;	     /* one of its switches has told its neighbours */
	fs_id group;
};

struct pieces {
	struct fs_assembly *a;
	struct piece *items; /* by device */
};

static fs_id root_of(struct pieces *p, fs_id id)
{
	while (p->items[id].parent != id) {
		p->items[id].parent = p->items[p->items[id].parent].parent;
		id = p->items[id].parent;
	}
	return id;
}

static void unite(struct pieces *p, fs_id one, fs_id other)
{
	struct piece *kept = &p->items[root_of(p, one)], *joined = &p->items[root_of(p, other)];

	if (kept == joined)
		return;
	joined->parent = kept->parent;
	kept->host_ports += joined->host_ports;
	kept->links += joined->links;
	kept->host_speed = FS_MAX(kept->host_speed, joined->host_speed);
	kept->is_known |= joined->is_known;
}

/* FS_NONE unless it is cabled to a switch. */
static fs_id switch_at(const struct fs_assembly *a, const struct fs_end *end)
{
	const struct fs_end *far = fs_end_at(a, end->peer);

	return far && fs_end_device(a, far)->is_switch ? far->device : FS_NONE;
}

static uint16_t speed_of(const struct fs_end *end)
{
	return end->port ? end->port->speed_active : 0;
}

static void survey(struct pieces *p, fs_id id)
{
	struct fs_assembly *a = p->a;
	struct piece *piece = &p->items[id];

	*piece = (struct piece){ .parent = id, .group = FS_NONE };
	fs_for_each_end(end, a, &a->devices[id])
	{
		piece->is_known |= end->port && end->port->ethernet->known & FS_KNOWS_NEIGHBOURS;
		piece->links += end->peer != FS_NONE;
		if (end->peer == FS_NONE || switch_at(a, end) != FS_NONE)
			continue;
		uint16_t speed = speed_of(end) ?: speed_of(&a->ends[end->peer]);

		piece->host_ports++;
		piece->host_speed = FS_MAX(piece->host_speed, speed);
	}
}

static bool share_adapter(const struct fs_end *one, const struct fs_end *other)
{
	return one->local && other->local && one->local->adapter == other->local->adapter;
}

/* The ports of one adapter make one node, so they must be in one subnet. */
static void unite_cabled(struct pieces *p, fs_id id)
{
	struct fs_assembly *a = p->a;

	fs_for_each_end(end, a, &a->devices[id])
	{
		if (switch_at(a, end) == FS_NONE)
			continue;
		if (a->devices[id].is_switch)
			unite(p, id, switch_at(a, end));
		for (struct fs_end *other = fs_end_at(a, end->next); other && end->local;
		     other = fs_end_at(a, other->next))
			if (share_adapter(end, other) && switch_at(a, other) != FS_NONE)
				unite(p, switch_at(a, end), switch_at(a, other));
	}
}

static bool are_alike(const struct piece *one, const struct piece *other)
{
	return one->host_speed == other->host_speed &&
	       fs_share(FS_MIN(one->host_ports, other->host_ports),
			FS_MAX(one->host_ports, other->host_ports)) >= ALIKE_SHARE;
}

/* Pieces that are alike, and serve the same host, are rails. `before` has them as cabled. */
static void unite_rails(struct pieces *p, struct pieces *before, const struct fs_device *host)
{
	enum { MOST_RAILS = 32 };
	fs_id met[MOST_RAILS];
	unsigned count = 0;

	fs_for_each_end(end, p->a, host)
	{
		if (switch_at(p->a, end) == FS_NONE || count == MOST_RAILS)
			continue;
		met[count] = root_of(before, switch_at(p->a, end));
		for (unsigned i = 0; i < count; i++)
			if (are_alike(&before->items[met[i]], &before->items[met[count]]))
				unite(p, met[i], met[count]);
		count++;
	}
}

/* Names that differ only in their numbers are of one design. */
static void unite_families(struct pieces *p)
{
	struct fs_assembly *a = p->a;
	struct fs_map families = { 0 };

	for (fs_id id = 0; id < a->device_count; id++) {
		const char *name = a->devices[id].name;

		if (!a->devices[id].is_switch || !name)
			continue;
		uint64_t family =
			fs_name_family((struct fs_span){ name, fs_device_name_length(name) });
		fs_id other = fs_map_get(&families, family);

		if (other == FS_NONE)
			fs_assembly_put(a, &families, family, id);
		else
			unite(p, other, id);
	}
	fs_map_free(&families);
}

static bool outweighs(const struct piece *one, const struct piece *other)
{
	return one->is_known != other->is_known ? one->is_known : one->links > other->links;
}

/* Of a piece that no switch of its own describes, nothing shows where it ends. */
static void unite_unknown(struct pieces *p)
{
	struct fs_assembly *a = p->a;
	fs_id largest = FS_NONE;

	for (fs_id id = 0; id < a->device_count; id++)
		if (a->devices[id].is_switch && p->items[id].parent == id &&
		    (largest == FS_NONE || outweighs(&p->items[id], &p->items[largest])))
			largest = id;
	for (fs_id id = 0; id < a->device_count; id++)
		if (a->devices[id].is_switch && p->items[id].parent == id &&
		    (!p->items[id].is_known || !p->items[id].links))
			unite(p, largest, id);
}

static void give_groups(struct pieces *p)
{
	struct fs_assembly *a = p->a;

	for (fs_id id = 0; id < a->device_count; id++) {
		struct piece *root = &p->items[root_of(p, id)];

		if (!a->devices[id].is_switch)
			continue;
		if (root->group == FS_NONE)
			root->group = a->group_count++;
		a->devices[id].group = root->group;
	}
	for (struct fs_end *end = a->ends; end < a->ends + a->end_count; end++) {
		if (fs_end_device(a, end)->is_switch) {
			end->group = end->is_left_out ? FS_NONE : fs_end_device(a, end)->group;
		} else if (switch_at(a, end) != FS_NONE) {
			end->group = a->devices[switch_at(a, end)].group;
		} else if (end->peer != FS_NONE) {
			end->group = 0; /* two hosts, back to back */
			a->group_count = FS_MAX(a->group_count, 1);
		}
	}
}

/* An adapter that has a link brings its other ports along, such as a bond's member that is down. */
static void add_other_ports(struct fs_assembly *a, const struct fs_device *host)
{
	fs_for_each_end(end, a, host)
	{
		if (end->peer != FS_NONE || end->is_left_out || !end->local)
			continue;
		fs_for_each_end(other, a,
				host) if (share_adapter(end, other) && other->peer != FS_NONE)
			end->group = other->group;
	}
}

void fs_assembly_separate(struct fs_assembly *a)
{
	size_t size = (a->device_count + 1) * sizeof(struct piece);
	struct pieces p = { a, fs_arena_alloc(&a->arena, size) };
	struct pieces before = { a, fs_arena_alloc(&a->arena, size) };

	if (a->arena.failed)
		return;
	for (fs_id id = 0; id < a->device_count; id++)
		survey(&p, id);
	for (fs_id id = 0; id < a->device_count; id++)
		unite_cabled(&p, id);
	memcpy(before.items, p.items, size);
	for (fs_id id = 0; id < a->device_count; id++)
		if (!a->devices[id].is_switch)
			unite_rails(&p, &before, &a->devices[id]);
	unite_families(&p);
	unite_unknown(&p);
	give_groups(&p);
	for (fs_id id = 0; id < a->device_count; id++)
		if (a->devices[id].host)
			add_other_ports(a, &a->devices[id]);
}
