/*
 * Lost cables that show even where most switches have lost one, or there are too few to compare.
 * A bundle is the links between two switches, and a layer is the bundles between two tiers.
 */
#include "expected/private.h"

/* Two links may as well use every other port, so a gap counts only in a bundle of this many. */
enum { MIN_GAPPED_LINKS = 3 };
/* A whole bundle has the most links that this share of a layer's bundles have. */
#define WHOLE_SHARE 0.2
/* More thinner bundles than both this count and this share are a design. */
enum { FEW_BUNDLES = 8 };
#define DESIGN_SHARE 0.25

/* As one of its two switches sees it. */
struct bundle {
	fs_id node, far;
	uint16_t links, first, last; /* the latter two are port numbers */
	bool up;
};

struct layer {
	uint32_t having[FS_MAX_PORTS + 1]; /* bundles, by their links */
	bool used[2][FS_MAX_PORTS + 1];	   /* by `up` and number: the ports of any switch */
	unsigned usual;			   /* links in a whole bundle; 0 if there is no pattern */
};

struct finder {
	struct fs_expected *e;
	const struct fs_fabric *f;
	const struct fs_tiers *tiers;
	struct bundle *bundles; /* by switch, then by first port */
	uint32_t bundle_count;
	struct layer *layers; /* by the lower tier; outside a tree there is one */
	uint16_t *thickest;   /* by node: of its bundles that lead up */
	fs_id *beside;	      /* by port: the bundle that it would complete, or FS_NONE */
	bool *is_explained;   /* by node: its role has shown which uplinks it lacks */
	struct fs_arena arena;
};

static bool is_dark(const struct fs_port *port)
{
	return port && port->num && port->peer == FS_NONE && port->state < FS_INIT &&
	       port->phys_state != FS_PHYS_DISABLED;
}

static struct layer *layer_of(const struct finder *d, const struct bundle *b)
{
	return &d->layers[d->tiers->is_tree ? d->tiers->of_node[b->up ? b->node : b->far] : 0];
}

/* `slots` holds, by far switch, 1 + the latest bundle that leads there. */
static void add_bundles(struct finder *d, fs_id node, uint32_t *slots)
{
	const uint8_t *tier = d->tiers->of_node;
	uint32_t first = d->bundle_count;

	fs_for_each_port(port, d->f, &d->f->nodes[node]) {
		fs_id far = fs_next_switch(d->f, port);

		if (far == FS_NONE || (d->tiers->is_tree && tier[far] == tier[node]))
			continue;
		if (fs_role_is_small(&d->e->shape->roles, tier[far] < tier[node] ? far : node))
			continue;
		if (slots[far] <= first) {
			d->bundles[d->bundle_count++] =
				(struct bundle){ node, far, .first = port->num,
						 .up = d->tiers->is_tree &&
						       tier[far] > tier[node] };
			slots[far] = d->bundle_count;
		}
		struct bundle *b = &d->bundles[slots[far] - 1];

		b->links++;
		b->last = port->num;
		layer_of(d, b)->used[b->up][port->num] = true;
		if (b->up)
			d->thickest[node] = FS_MAX(d->thickest[node], b->links);
	}
	for (uint32_t i = first; i < d->bundle_count; i++)
		layer_of(d, &d->bundles[i])->having[d->bundles[i].links]++;
}

static unsigned usual_links(const struct layer *layer)
{
	uint32_t all = 0, thinner = 0;
	unsigned usual = 0;

	for (unsigned links = 1; links <= FS_MAX_PORTS; links++)
		all += layer->having[links];
	for (unsigned links = 1; all && links <= FS_MAX_PORTS; links++)
		usual = fs_share(layer->having[links], all) >= WHOLE_SHARE ? links : usual;
	for (unsigned links = 1; links < usual; links++)
		thinner += layer->having[links];
	/* Each bundle was counted from both ends. */
	return thinner <= 2 * FEW_BUNDLES || fs_share(thinner, all) <= DESIGN_SHARE ? usual : 0;
}

/* A small leaf may have thinner bundles throughout, so in a tree it must have one that is whole. */
static unsigned lacking(const struct finder *d, const struct bundle *b)
{
	unsigned usual = layer_of(d, b)->usual;

	if (b->links >= usual ||
	    (d->tiers->is_tree && d->thickest[b->up ? b->node : b->far] < usual))
		return 0;
	return usual - b->links;
}

/* Takes a dark port for the bundle, if it lies within `span` or other switches use it so. */
static bool take(struct finder *d, const struct bundle *b, const struct bundle *span, unsigned num)
{
	const struct fs_port *port = fs_node_port(d->f, b->node, num);

	if (!is_dark(port) || d->beside[fs_port_id(d->f, port)] != FS_NONE ||
	    !((num > span->first && num < span->last) || layer_of(d, b)->used[b->up][num]))
		return false;
	d->beside[fs_port_id(d->f, port)] = b - d->bundles;
	return true;
}

/* Returns whether there is a port for each link that it lacks: among its own, before or after. */
static bool complete(struct finder *d, const struct bundle *b, const struct bundle *span)
{
	unsigned wanted = lacking(d, b);

	for (unsigned num = b->first + 1; wanted && num < b->last; num++)
		wanted -= take(d, b, span, num);
	for (unsigned num = b->first - 1; wanted && take(d, b, span, num); num--)
		wanted--;
	for (unsigned num = b->last + 1; wanted && take(d, b, span, num); num++)
		wanted--;
	return !wanted;
}

/*
 * Completes one switch's bundles that lead one way: all of them or none. Uplinks that do not
 * divide evenly among the spines make thin bundles too, but leave no port free beside each.
 */
static void complete_all(struct finder *d, const struct bundle *first, const struct bundle *end,
			 bool up)
{
	const struct fs_node *node = &d->f->nodes[first->node];
	struct bundle span = { .first = FS_MAX_PORTS };
	bool fits = true;

	for (const struct bundle *b = first; b < end; b++) {
		span.first = b->up == up ? FS_MIN(span.first, b->first) : span.first;
		span.last = b->up == up ? FS_MAX(span.last, b->last) : span.last;
	}
	for (const struct bundle *b = first; b < end && fits; b++)
		fits = b->up != up || complete(d, b, &span);
	for (fs_id id = node->first_port; !fits && id <= node->first_port + node->num_ports; id++)
		if (d->beside[id] != FS_NONE && d->bundles[d->beside[id]].up == up)
			d->beside[id] = FS_NONE;
}

static void take_gap(struct finder *d, const struct bundle *b)
{
	if (b->links >= MIN_GAPPED_LINKS && b->last - b->first == b->links && !lacking(d, b))
		for (unsigned num = b->first + 1; num < b->last; num++)
			take(d, b, b, num);
}

/* The port at the far switch that would complete the same bundle, or FS_NONE. */
static fs_id counterpart(const struct finder *d, const struct bundle *b)
{
	const struct fs_node *far = &d->f->nodes[b->far];

	for (fs_id id = far->first_port; id <= far->first_port + far->num_ports; id++)
		if (d->beside[id] != FS_NONE && d->bundles[d->beside[id]].far == b->node &&
		    !d->e->claimed[id])
			return id;
	return FS_NONE;
}

static void find_by_bundle(struct finder *d)
{
	const struct bundle *all_end = d->bundles + d->bundle_count;

	for (unsigned tier = 0; tier <= d->tiers->count; tier++)
		d->layers[tier].usual = usual_links(&d->layers[tier]);
	for (const struct bundle *first = d->bundles, *end; first < all_end; first = end) {
		for (end = first; end < all_end && end->node == first->node; end++)
			take_gap(d, end);
		complete_all(d, first, end, false);
		complete_all(d, first, end, true);
	}
	for (fs_id id = 0; id < d->f->port_count; id++) {
		if (d->beside[id] == FS_NONE || d->e->claimed[id])
			continue;
		const struct bundle *b = &d->bundles[d->beside[id]];
		fs_id far = counterpart(d, b);
		const struct fs_port *ends[2] = { &d->f->ports[id],
						  far == FS_NONE ? fs_node_port(d->f, b->far, 0)
								 : &d->f->ports[far] };
		bool is_upper = d->tiers->is_tree && !b->up;
		struct fs_lost_link link = fs_lost_at(d->e, ends[is_upper]);

		if (d->is_explained[ends[is_upper]->node] ||
		    (!d->tiers->is_tree && d->is_explained[b->far]) ||
		    (!lacking(d, b) && far == FS_NONE))
			continue;
		link.ends[1] = fs_lost_end_at(d->e, ends[!is_upper]);
		fs_expected_add_lost(d->e, link);
	}
}

void fs_expected_by_bundles(struct fs_expected *e)
{
	const struct fs_fabric *f = e->f;
	struct finder d = { .e = e, .f = f, .tiers = e->shape->tiers };
	uint32_t *slots = FS_NEW(&d.arena, uint32_t, f->node_count);

	d.bundles = FS_NEW(&d.arena, struct bundle, 2 * f->link_count);
	d.layers = FS_NEW(&d.arena, struct layer, d.tiers->count + 1);
	d.thickest = FS_NEW(&d.arena, uint16_t, f->node_count);
	d.beside = FS_NEW(&d.arena, fs_id, f->port_count);
	d.is_explained = FS_NEW(&d.arena, bool, f->node_count);
	if (!d.arena.failed) {
		memset(d.beside, 0xff, f->port_count * sizeof(*d.beside));
		for (fs_id id = 0; id < f->node_count; id++) {
			d.is_explained[id] = e->lost_uplinks[id];
			if (f->nodes[id].type == FS_SWITCH)
				add_bundles(&d, id, slots);
		}
		find_by_bundle(&d);
	}
	e->arena.failed |= d.arena.failed;
	fs_arena_free(&d.arena);
}
