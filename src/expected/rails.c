/*
 * Hosts that have fewer working adapters than similar hosts: those whose names differ only in their
 * numbers. A whole host that shares a switch with the short one shows where the cable should be.
 */
#include <stdlib.h>

#include "expected/private.h"
#include "util/array.h"

/* No host has more links; a name with more is one that several hosts share. */
enum { MOST_LINKS = 32 };
/* A count of links is a family's design if this share of its hosts have it, and two at least. */
#define FAMILY_SHARE (1.0 / 3)
/* One link for each rail needs a lesser share, since each absent leaf takes a whole unit from it.
 */
#define ALL_RAILS_SHARE 0.2
/* So many hosts with half the links or less, and such a share on a switch, are built so. */
enum { MIN_PATTERN = 3 };
#define DESIGN_SHARE 0.5
/* So many whole hosts are tried as a model, since one may be miswired itself. */
enum { MOST_MODELS = 4 };

struct family {
	uint32_t hosts, having[MOST_LINKS + 1];
	unsigned usual;
	fs_id model; /* a host with the usual links */
};

/* The switch ports that a host is cabled to. */
struct cables {
	const struct fs_port *ports[MOST_LINKS];
	unsigned count;
};

struct search {
	struct fs_expected *e;
	const struct fs_fabric *f;
	const struct fs_shape *shape;
	struct family *families;
	uint32_t family_count;
	fs_id *family_of; /* by host; FS_NONE for one that is not compared */
	uint8_t *links;	  /* by host */
	struct fs_owners owners;
	uint64_t *unit_rails; /* by unit: a bit for each rail that has a leaf there */
	fs_id *odd_leaves;    /* those with no rail, or with one that their unit has twice */
	uint32_t odd_count;
	struct fs_map leaves, absent_leaves; /* by unit and rail */
};

static struct cables cables_of(const struct search *s, fs_id index)
{
	struct cables cables = { .count = 0 };

	for (fs_id id = s->owners.first[index]; id != FS_NONE; id = s->owners.next[id])
		fs_for_each_port(port, s->f, &s->f->nodes[id])
			if (fs_port_far_switch(s->f, port) != FS_NONE && cables.count < MOST_LINKS)
				cables.ports[cables.count++] = fs_port_peer(s->f, port);
	return cables;
}

/* One of two adapters of one name may be another host's, so such a host is no model. */
static bool is_unsure(const struct search *s, fs_id host)
{
	for (fs_id id = s->owners.first[host]; id != FS_NONE; id = s->owners.next[id])
		if (s->owners.is_spare[id])
			return true;
	return false;
}

static void settle_family(struct family *family, unsigned rails)
{
	for (unsigned links = 2; links < MOST_LINKS; links++)
		if (family->having[links] >= 2 &&
		    fs_share(family->having[links], family->hosts) >=
			    (links == rails ? ALL_RAILS_SHARE : FAMILY_SHARE))
			family->usual = links;
	/* Of two hosts, the lesser is short if it has all the other's links but one. */
	for (unsigned links = 3; family->hosts == 2 && links < MOST_LINKS; links++)
		if (family->having[links] && family->having[links - 1])
			family->usual = links;
}

static void find_families(struct search *s)
{
	const struct fs_hosts *hosts = &s->shape->hosts;
	struct fs_map by_name = { 0 };

	for (fs_id id = 0; id < hosts->count && !s->e->arena.failed; id++) {
		const struct fs_host *host = &hosts->items[id];
		uint64_t key = fs_name_family((struct fs_span){ host->name, strlen(host->name) });

		s->links[id] = cables_of(s, id).count;
		s->family_of[id] =
			host->named && s->links[id] ? fs_map_get(&by_name, key) : FS_NONE;
		if (!host->named || !s->links[id])
			continue;
		if (s->family_of[id] == FS_NONE) {
			s->family_of[id] = s->family_count;
			if (!FS_APPEND(s->families, s->family_count) ||
			    fs_map_put(&by_name, key, s->family_of[id])) {
				s->e->arena.failed = true;
				break;
			}
		}
		s->families[s->family_of[id]].hosts++;
		s->families[s->family_of[id]].having[s->links[id]] += !is_unsure(s, id);
	}
	fs_map_free(&by_name);
	for (uint32_t i = 0; i < s->family_count; i++)
		settle_family(&s->families[i], s->shape->rail_count);
	for (fs_id id = 0; id < hosts->count && !s->e->arena.failed; id++)
		if (s->family_of[id] != FS_NONE &&
		    s->links[id] == s->families[s->family_of[id]].usual)
			s->families[s->family_of[id]].model = id;
}

static fs_id host_at(const struct search *s, const struct fs_port *port)
{
	return fs_port_has_host(s->f, port) ? s->owners.host[s->f->ports[port->peer].node]
					    : FS_NONE;
}

static bool has_spare(const struct search *s, const struct fs_port *port)
{
	return fs_port_has_host(s->f, port) && s->owners.is_spare[s->f->ports[port->peer].node];
}

static bool is_open(const struct search *s, const struct fs_port *port)
{
	return fs_port_is_vacant(s->e, port) || fs_port_is_silent(s->e, port) || has_spare(s, port);
}

/* A model host's cables, moved along their switches by `shift` ports to lie on the short host's. */
struct overlay {
	struct cables model;
	int shift, score;
	uint32_t matched; /* a bit for each of the model's cables that the short host has too */
};

static const struct fs_port *shifted(const struct search *s, const struct overlay *o,
				     unsigned index)
{
	int num = o->model.ports[index]->num + o->shift;

	return num > 0 ? fs_node_port(s->f, o->model.ports[index]->node, num) : NULL;
}

static struct fs_span device_at(const struct search *s, const struct fs_port *port)
{
	return fs_node_device(fs_port_node(s->f, fs_port_peer(s->f, port)));
}

static void lay_over(const struct search *s, const struct cables *own, struct overlay *o)
{
	uint32_t taken = 0;

	o->matched = 0;
	o->score = 0;
	/* First the cables that lie just where the model's do, then those on the same switch. */
	for (int exact = 1; exact >= 0; exact--) {
		for (unsigned m = 0; m < o->model.count; m++) {
			for (unsigned i = 0; i < own->count && !(o->matched >> m & 1); i++) {
				if (taken >> i & 1 ||
				    own->ports[i]->node != o->model.ports[m]->node ||
				    (exact && own->ports[i] != shifted(s, o, m)))
					continue;
				struct fs_span a = device_at(s, own->ports[i]),
					       b = device_at(s, o->model.ports[m]);

				taken |= 1U << i;
				o->matched |= 1U << m;
				o->score += exact ? 4 : 2;
				o->score += exact && a.length == b.length &&
					    !memcmp(a.text, b.text, a.length);
			}
		}
	}
	for (unsigned m = 0; m < o->model.count; m++)
		o->score += !(o->matched >> m & 1) && is_open(s, shifted(s, o, m)) ? 3 : 0;
}

static void try_model(const struct search *s, const struct cables *own, fs_id model,
		      struct overlay *best)
{
	struct overlay o = { .model = cables_of(s, model) };
	int last_shift = INT16_MAX;

	for (unsigned i = 0; i < own->count; i++) {
		for (unsigned m = 0; m < o.model.count; m++) {
			o.shift = own->ports[i]->num - o.model.ports[m]->num;
			if (own->ports[i]->node != o.model.ports[m]->node || o.shift == last_shift)
				continue;
			last_shift = o.shift;
			lay_over(s, own, &o);
			if (o.score > best->score)
				*best = o;
		}
	}
}

/* A host of another family is similar too, if the short one has more than half of its links. */
static struct overlay find_model(const struct search *s, fs_id host, const struct cables *own,
				 unsigned wanted)
{
	struct overlay best = { .score = 0 };
	unsigned tried = 0;

	for (unsigned i = 0; i < own->count && tried < MOST_MODELS; i++) {
		fs_id last = FS_NONE;

		fs_for_each_port(port, s->f, fs_port_node(s->f, own->ports[i])) {
			fs_id other = host_at(s, port);

			if (other == FS_NONE || other == last || s->links[other] != wanted ||
			    s->family_of[other] == FS_NONE || is_unsure(s, other) ||
			    tried == MOST_MODELS ||
			    (s->family_of[other] != s->family_of[host] && 2 * own->count <= wanted))
				continue;
			try_model(s, own, last = other, &best);
			tried++;
		}
	}
	return best;
}

static bool take_spare(struct search *s, const struct fs_port *port)
{
	if (!has_spare(s, port))
		return false;
	s->owners.is_spare[s->f->ports[port->peer].node] = false;
	return true;
}

static bool take_any_spare(struct search *s, fs_id node)
{
	fs_for_each_port(port, s->f, &s->f->nodes[node])
		if (take_spare(s, port))
			return true;
	return false;
}

static void add_link(struct search *s, fs_id host, struct fs_lost_link link, const char *rail)
{
	link.to_host = true;
	link.rail = rail;
	fs_expected_note_host(s->e, &link, host);
	link.has = s->links[host];
	link.ends[1].words = link.ends[1].name =
		fs_arena_printf(&s->e->arena, "%s %s", link.host ?: "", rail ?: "");
	fs_expected_add_lost(s->e, link);
}

static void add_lost_cables(struct search *s, fs_id host, const struct overlay *o, unsigned lacking)
{
	uint32_t settled = o->matched;

	/* The likely ports that are open go first, in case a cable of either host is misplaced. */
	for (int need_open = 1; need_open >= 0; need_open--) {
		/* Memory has found moved cables, which explain a port that another host has. */
		if (!need_open && s->e->has_changed)
			return;
		for (unsigned m = 0; lacking && m < o->model.count; m++) {
			const struct fs_port *port = shifted(s, o, m);
			fs_id leaf = o->model.ports[m]->node, rail = s->shape->rail[leaf];
			struct fs_span device = device_at(s, o->model.ports[m]);

			if (settled >> m & 1 || (need_open && !is_open(s, port)))
				continue;
			settled |= 1U << m;
			lacking--;
			if (need_open ? take_spare(s, port) : take_any_spare(s, leaf))
				continue;
			add_link(s, host,
				 fs_lost_at(s->e, need_open ? port : fs_node_port(s->f, leaf, 0)),
				 rail != FS_NONE ? s->shape->rail_names[rail]
				 : device.length ? fs_arena_strndup(&s->e->arena, device.text,
								    device.length)
						 : NULL);
		}
	}
}

static uint64_t rails_of(const struct search *s, const struct cables *cables)
{
	uint64_t rails = 0;

	for (unsigned i = 0; i < cables->count; i++)
		if (s->shape->rail[cables->ports[i]->node] < 64)
			rails |= FS_BIT(s->shape->rail[cables->ports[i]->node]);
	return rails;
}

/* A leaf whose adapters are silent, or have no names or wrong ones, may seem absent. */
static bool has_unnamed_leaf(const struct search *s, unsigned num)
{
	bool may_be_unheard = fs_technology(s->f->technology)->is_read_by_device;

	for (uint32_t i = 0; i < s->odd_count; i++) {
		const struct fs_port *port = fs_node_port(s->f, s->odd_leaves[i], num);

		if (has_spare(s, port) || (may_be_unheard && fs_port_is_silent(s->e, port)))
			return true;
	}
	return false;
}

static bool has_mostly_named_hosts(const struct search *s, fs_id leaf)
{
	unsigned spares = 0;

	fs_for_each_port(port, s->f, &s->f->nodes[leaf])
		spares += has_spare(s, port);
	return s->shape->tiers->hosts[leaf] > 2 * spares;
}

/*
 * A leaf that has lost the cables of all its named hosts has no rail, and seems absent too. It is
 * the one that stands nearest to the unit's others. Leaves that wait for a unit come a whole set at
 * a time.
 */
static fs_id emptied_leaf(const struct search *s, fs_id beside)
{
	fs_id nearest = FS_NONE;
	uint32_t empty = 0;

	for (uint32_t i = 0; i < s->odd_count; i++) {
		fs_id id = s->odd_leaves[i];

		if (s->shape->rail[id] != FS_NONE || has_mostly_named_hosts(s, id) ||
		    fs_role_of(&s->shape->roles, id) != fs_role_of(&s->shape->roles, beside))
			continue;
		empty++;
		if (nearest == FS_NONE || labs((long)id - beside) < labs((long)nearest - beside))
			nearest = id;
	}
	return empty % s->shape->rail_count ? nearest : FS_NONE;
}

/* The rails of the host's family for which its unit has no leaf. Returns their count. */
static unsigned add_absent_leaves(struct search *s, fs_id host, const struct cables *own)
{
	const struct family *family = &s->families[s->family_of[host]];
	fs_id unit = s->shape->unit[s->shape->hosts.items[host].adapters[0]];

	if (unit == FS_NONE || !family->usual)
		return 0;
	struct cables model = cables_of(s, family->model);
	uint64_t lacking = rails_of(s, &model) & ~s->unit_rails[unit] & ~rails_of(s, own);

	/* A host with a misplaced cable may be taken for a unit of its own. */
	if (s->shape->unit[own->ports[0]->node] != unit &&
	    s->shape->unit[own->ports[own->count - 1]->node] != unit)
		return 0;
	unsigned count = __builtin_popcountll(lacking);

	/* Hosts with less than half the rails are taken to be built so. */
	if (!count || 2 * count > family->usual || has_unnamed_leaf(s, own->ports[0]->num))
		return 0;
	fs_id emptied = count == 1 ? emptied_leaf(s, own->ports[0]->node) : FS_NONE;
	const struct fs_port *port =
		emptied == FS_NONE ? NULL : fs_node_port(s->f, emptied, own->ports[0]->num);

	if (fs_port_is_vacant(s->e, port)) {
		add_link(s, host, fs_lost_at(s->e, port),
			 s->shape->rail_names[__builtin_ctzll(lacking)]);
		return 1;
	}
	fs_for_each_bit(rail, lacking) {
		struct fs_lost_link link = fs_lost_at(s->e, NULL);
		uint64_t key = (uint64_t)unit << 32 | rail;

		link.ends[0].absent = fs_map_get(&s->absent_leaves, key);
		if (link.ends[0].absent == FS_NONE) {
			link.ends[0].absent = fs_expected_add_absent(
				s->e,
				(struct fs_absent){
					.rail = s->shape->rail_names[rail],
					.is_switch = true,
					.tier = 1,
					.usual_hosts =
						s->shape->tiers->hosts[own->ports[0]->node] });
			s->e->arena.failed |=
				fs_map_put(&s->absent_leaves, key, link.ends[0].absent) != 0;
		}
		add_link(s, host, link, s->shape->rail_names[rail]);
	}
	return count;
}

/* On rails, a host whose name is like no other's is compared with the hosts beside it. */
static unsigned usual_links(const struct search *s, fs_id host, const struct cables *own)
{
	const struct family *family = &s->families[s->family_of[host]];
	unsigned rails = s->shape->rail_count;

	if (family->usual || family->hosts >= MIN_PATTERN)
		return family->usual;
	if (s->shape->hosts.items[host].adapter_count < 2)
		return 0;
	return (unsigned)__builtin_popcountll(rails_of(s, own)) > rails / 2 ? rails : 0;
}

static bool is_built_small(const struct search *s, fs_id host, const struct cables *own,
			   unsigned wanted)
{
	unsigned all = 0, small = 0;

	fs_for_each_port(port, s->f, fs_port_node(s->f, own->ports[0])) {
		fs_id other = host_at(s, port);

		if (other == FS_NONE || s->family_of[other] != s->family_of[host])
			continue;
		all++;
		small += s->links[other] == own->count;
	}
	return 2 * own->count <= wanted && small >= MIN_PATTERN &&
	       fs_share(small, all) >= DESIGN_SHARE;
}

/* With no whole host beside it: the host's own port, on each leaf of its unit that it is not on. */
static void add_vacant_rails(struct search *s, fs_id host, const struct cables *own)
{
	fs_id unit = s->shape->unit[own->ports[0]->node];

	if (unit == FS_NONE)
		return;
	uint64_t lacking = s->unit_rails[unit] & ~rails_of(s, own);

	fs_for_each_bit(rail, lacking) {
		fs_id leaf = fs_map_get(&s->leaves, (uint64_t)unit << 32 | rail);
		const struct fs_port *port =
			leaf == FS_NONE ? NULL : fs_node_port(s->f, leaf, own->ports[0]->num);

		if (fs_port_is_vacant(s->e, port))
			add_link(s, host, fs_lost_at(s->e, port), s->shape->rail_names[rail]);
	}
}

static void judge_host(struct search *s, fs_id host)
{
	const struct family *family = &s->families[s->family_of[host]];

	if (s->links[host] >= FS_MAX(family->usual, s->shape->rail_count))
		return;
	struct cables own = cables_of(s, host);
	unsigned wanted = usual_links(s, host, &own);

	/* If memory has the host whole, it has said all that there is to say. */
	if (own.count >= wanted || s->e->had_links[s->f->ports[own.ports[0]->peer].node] >= wanted)
		return;
	wanted -= add_absent_leaves(s, host, &own);
	if (own.count >= wanted)
		return;
	if (is_built_small(s, host, &own, wanted)) {
		s->e->small_host = s->e->small_host ?: s->shape->hosts.items[host].name;
		s->e->small_host_count++;
		return;
	}
	struct overlay overlay = find_model(s, host, &own, wanted);

	if (overlay.score)
		add_lost_cables(s, host, &overlay, wanted - own.count);
	else if (wanted == s->shape->rail_count)
		add_vacant_rails(s, host, &own);
}

static void survey_leaves(struct search *s)
{
	const struct fs_shape *shape = s->shape;
	struct fs_arena *arena = &s->e->arena;

	s->odd_leaves = FS_NEW(arena, fs_id, 2 * shape->tier[1].switches + 1);
	for (fs_id id = 0; id < s->f->node_count && !arena->failed; id++) {
		if (shape->tiers->of_node[id] != 1)
			continue;
		if (shape->unit[id] == FS_NONE || shape->rail[id] >= 64) {
			s->odd_leaves[s->odd_count++] = id;
			continue;
		}
		uint64_t key = (uint64_t)shape->unit[id] << 32 | shape->rail[id];
		fs_id other = fs_map_get(&s->leaves, key);

		if (other != FS_NONE) {
			s->odd_leaves[s->odd_count++] = other;
			s->odd_leaves[s->odd_count++] = id;
		}
		s->unit_rails[shape->unit[id]] |= FS_BIT(shape->rail[id]);
		arena->failed |= fs_map_put(&s->leaves, key, id) != 0;
	}
}

void fs_expected_of_rails(struct fs_expected *e)
{
	const struct fs_shape *shape = e->shape;
	struct search s = { .e = e,
			    .f = e->f,
			    .shape = shape,
			    .owners = *e->owners,
			    .family_of = FS_NEW(&e->arena, fs_id, shape->hosts.count + 1),
			    .links = FS_NEW(&e->arena, uint8_t, shape->hosts.count + 1),
			    .unit_rails = FS_NEW(&e->arena, uint64_t, e->f->node_count + 1) };

	if (!e->arena.failed)
		find_families(&s);
	if (shape->rail_count)
		survey_leaves(&s);
	for (fs_id id = 0; id < shape->hosts.count && !e->arena.failed; id++)
		if (s.family_of[id] != FS_NONE &&
		    !(e->covered[shape->hosts.items[id].adapters[0]] & FS_COVERS_HOSTS))
			judge_host(&s, id);
	fs_map_free(&s.leaves);
	fs_map_free(&s.absent_leaves);
	free(s.families);
}
