#include "shape/roles.h"

#include "model/adapters.h"
#include "util/array.h"

/* A switch with less than this share of another's uplinks may be built for another purpose. */
#define FAR_FEWER 0.75
/* A port number is part of the design if this share of the members use it. */
#define COMMON_PORT_SHARE 0.5
/* A count of uplinks is the design if this share of the members have it: in a tree; elsewhere. */
#define TREE_NORM_SHARE (1.0 / 3)
#define MESH_NORM_SHARE 0.5
/* So many switches that end their uplinks at the same port, and need no more, are a design. */
enum { MIN_PATTERN = 3 };
/* A board inside a director has more uplinks than this, all to its own chassis. */
enum { MIN_BOARD_LINKS = 8 };

struct member {
	uint64_t model, purpose; /* equal within a role */
	uint64_t family;	 /* of the names of most of its hosts; 0 if they have none */
	uint64_t ports;		 /* a hash of the numbers of its uplinks' ports */
	fs_id node;
	unsigned uplinks, downlinks;
	unsigned first_port, last_port; /* of its uplinks */
	bool is_inside;			/* all its uplinks stay in its chassis */
	bool has_hole;			/* a free port between two uplinks */
};

struct casting {
	struct fs_roles *roles;
	const struct fs_fabric *f;
	const struct fs_tiers *tiers;
	struct fs_arena *arena;
	struct member *members;
	uint32_t count;
};

static struct member describe(const struct casting *c, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];
	struct member m = { .node = id };
	unsigned internal = 0, lead = 0;

	fs_for_each_port(port, c->f, node) {
		const struct fs_port *far = fs_port_peer(c->f, port);

		if (!far || fs_port_node(c->f, far)->flags & FS_NODE_AGGREGATION)
			continue;
		if (fs_tiers_leads_on(c->tiers, c->f, port)) {
			m.uplinks++;
			m.ports += fs_mix(port->num);
			m.has_hole |= m.last_port && port[-1].peer == FS_NONE;
			m.first_port = m.first_port ?: port->num;
			m.last_port = port->num;
			internal += fs_link_internal(c->f, port);
			continue;
		}
		m.downlinks++;
		uint64_t family = fs_name_family(fs_adapter_host(fs_port_node(c->f, far)));

		/* Boyer and Moore's vote. */
		m.family = lead || !family ? m.family : family;
		if (family)
			lead += family == m.family ? 1 : -1;
	}
	/* A manager on a spine says nothing about what the spine is for. */
	if (c->tiers->of_node[id] > 1)
		m.family = 0;
	m.is_inside = internal && internal == m.uplinks;
	m.model = (uint64_t)(c->tiers->is_tree ? c->tiers->of_node[id] : 0) << 32 |
		  (uint64_t)node->device_id << 16 |
		  (node->flags & FS_NODE_PORTS_GUESSED ? 0 : node->num_ports) << 1;
	return m;
}

/* One board with many uplinks shows a director, so that another may lose some and stay a board. */
static void mark_boards(struct casting *c)
{
	struct fs_map directors = { 0 };

	for (const struct member *m = c->members; m < c->members + c->count; m++)
		if (m->is_inside && m->uplinks > MIN_BOARD_LINKS)
			c->arena->failed |=
				fs_map_put(&directors, c->f->nodes[m->node].system_guid, 0) != 0;
	for (struct member *m = c->members; m < c->members + c->count; m++)
		m->model |= m->is_inside &&
			    fs_map_get(&directors, c->f->nodes[m->node].system_guid) != FS_NONE;
	fs_map_free(&directors);
}

static int compare_members(const void *a, const void *b)
{
	const struct member *x = a, *y = b;

	return FS_COMPARE(x->model, y->model) ?: FS_COMPARE(x->purpose, y->purpose) ?:
						 FS_COMPARE(x->uplinks, y->uplinks) ?:
						 FS_COMPARE(x->ports, y->ports) ?:
						 FS_COMPARE(x->node, y->node);
}

/* The first of the longest run with one count of uplinks; of equally long ones, the last. */
static const struct member *commonest(const struct member *first, const struct member *end,
				      uint32_t *having)
{
	const struct member *best = first;

	*having = 0;
	for (const struct member *run = first, *next; run < end; run = next) {
		for (next = run; next < end && next->uplinks == run->uplinks;)
			next++;
		if (next - run >= *having) {
			*having = next - run;
			best = run;
		}
	}
	return best;
}

/* The same, but by the links below them, so that many small service leaves are not the norm. */
static const struct member *busiest(const struct member *first, const struct member *end,
				    uint32_t *having)
{
	const struct member *best = first;
	uint64_t most = 0;

	*having = 0;
	for (const struct member *run = first, *next; run < end; run = next) {
		uint64_t weight = 0;

		for (next = run; next < end && next->uplinks == run->uplinks; next++)
			weight += 1 + next->downlinks;
		if (weight >= most) {
			most = weight;
			*having = next - run;
			best = run;
		}
	}
	return best;
}

/* A hash of the name of the host at the other end; 0 if there is none. */
static uint64_t host_at(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(f, port);
	struct fs_span name = far ? fs_adapter_host(fs_port_node(f, far)) : (struct fs_span){ 0 };

	return name.length ? fs_hash(name.text, name.length) : 0;
}

static void note_hosts(const struct casting *c, const struct member *m, struct fs_map *hosts)
{
	fs_for_each_port(port, c->f, &c->f->nodes[m->node])
		if (host_at(c->f, port))
			c->arena->failed |= fs_map_put(hosts, host_at(c->f, port), 0) != 0;
}

/* Leaves that serve the same hosts are built alike. Returns whether most of its hosts are noted. */
static bool serves(const struct casting *c, const struct member *m, const struct fs_map *hosts)
{
	unsigned named = 0, noted = 0;

	fs_for_each_port(port, c->f, &c->f->nodes[m->node]) {
		uint64_t host = host_at(c->f, port);

		named += host != 0;
		noted += host && fs_map_get(hosts, host) != FS_NONE;
	}
	/* One alone may have taken another's name. */
	return noted > 1 && 2 * noted > named;
}

/* What the switches with the usual count of uplinks are like. */
struct norm {
	unsigned uplinks, downlinks;
	struct fs_map families;
	const struct member *first, *end; /* all of the role */
	struct fs_map hosts; /* of those with about the usual count; filled when first needed */
};

static bool serves_usual_hosts(const struct casting *c, const struct member *m, struct norm *norm)
{
	bool is_filled = norm->hosts.count;

	for (const struct member *other = norm->first; !is_filled && other < norm->end; other++)
		if (other->uplinks + 1 >= norm->uplinks)
			note_hosts(c, other, &norm->hosts);
	return serves(c, m, &norm->hosts);
}

/* Whether enough of these have hosts of that family to be a design. */
static bool is_pattern(const struct member *first, const struct member *end, uint64_t family)
{
	uint32_t count = 0;

	for (const struct member *m = first; m < end && count < MIN_PATTERN; m++)
		count += m->family == family;
	return count == MIN_PATTERN;
}

/* A switch with a hole in its uplinks has lost a cable, if others fill just the same ports. */
static void join_pattern(struct member *first, struct member *end, const struct member *pattern,
			 uint64_t common)
{
	for (struct member *m = first; m < end; m++)
		if (m->purpose == common && m->has_hole && m->family == pattern->family &&
		    m->first_port == pattern->first_port && m->last_port == pattern->last_port &&
		    m->uplinks < pattern->uplinks && m->downlinks <= pattern->downlinks)
			m->purpose = pattern->purpose;
}

/* `alike` is how many have their uplinks in just the same ports. */
static bool is_built_otherwise(const struct member *m, const struct norm *norm, uint32_t alike)
{
	unsigned fewer = FS_MIN(m->uplinks, norm->uplinks),
		 more = FS_MAX(m->uplinks, norm->uplinks);
	bool is_far = fs_share(fewer, more) < FAR_FEWER;
	/* Uplinks are rounded to whole cables, and such a switch may have lost one too. */
	bool needs_no_more = m->downlinks * norm->uplinks <= (m->uplinks + 1) * norm->downlinks;
	bool looks_damaged = m->has_hole && m->downlinks >= norm->downlinks;

	if (is_far && m->family && norm->families.count && !looks_damaged &&
	    fs_map_get(&norm->families, m->family) == FS_NONE)
		return true;
	/* One cable more or less is never a sign of another purpose by itself. */
	if (more - fewer < 2)
		return false;
	if (m->uplinks > norm->uplinks)
		return is_far;
	return needs_no_more && (is_far || (alike >= MIN_PATTERN && !m->has_hole));
}

static void set_apart(struct casting *c, struct member *first, struct member *end, bool finally)
{
	uint32_t having;
	const struct member *usual = busiest(first, end, &having);
	struct norm norm = { .uplinks = usual->uplinks, .first = first, .end = end };
	uint64_t common = first->purpose;

	for (const struct member *m = usual; m < usual + having; m++) {
		norm.downlinks = FS_MAX(norm.downlinks, m->downlinks);
		if (m->family)
			c->arena->failed |= fs_map_put(&norm.families, m->family, 0) != 0;
	}
	for (struct member *run = first, *next; run < end; run = next) {
		for (next = run; next < end && next->ports == run->ports;)
			next++;
		const struct member *apart = NULL;

		for (struct member *m = run; m < next; m++) {
			uint64_t size = finally ? m->uplinks : m->uplinks > norm.uplinks;

			if (!is_built_otherwise(m, &norm, next - run))
				continue;
			if (m->family && m->uplinks + 1 < norm.uplinks &&
			    !is_pattern(run, next, m->family) && serves_usual_hosts(c, m, &norm))
				continue;
			m->purpose = fs_mix(m->purpose + m->family + size + 1);
			apart = m->family ? m : apart;
		}
		/* A leaf with no named host goes with those that are cabled just like it. */
		for (struct member *m = run; apart && m < next; m++)
			if (!m->family && m->purpose == common)
				m->purpose = apart->purpose;
		if (next - run >= MIN_PATTERN && run->purpose != common && !run->has_hole &&
		    run->last_port - run->first_port + 1 < norm.uplinks)
			join_pattern(first, run, run, common);
	}
	fs_map_free(&norm.hosts);
	fs_map_free(&norm.families);
}

static struct member *end_of_role(const struct casting *c, struct member *first)
{
	struct member *end = first;

	while (end < c->members + c->count && end->model == first->model &&
	       end->purpose == first->purpose)
		end++;
	return end;
}

/*
 * Whether the best of a few small leaves shows what the others should have: they use only ports
 * that it uses, and each serves the same hosts as it does, or has a hole where it has none.
 */
static bool best_is_model(const struct casting *c, const struct fs_role *role,
			  const struct member *first)
{
	const struct member *best = first + role->count - 1;
	struct fs_map hosts = { 0 };
	unsigned ports = 0;

	for (unsigned num = 1; num <= role->last_port; num++)
		ports += role->uplinks_at[num] > 0;
	bool is_model = role->count > 1 && ports == best->uplinks;

	note_hosts(c, best, &hosts);
	for (const struct member *m = first; is_model && m->uplinks < best->uplinks; m++)
		is_model = serves(c, m, &hosts) || (m->has_hole && !best->has_hole);
	fs_map_free(&hosts);
	return is_model;
}

static unsigned usual_uplinks(const struct casting *c, const struct fs_role *role,
			      const struct member *first)
{
	uint32_t having;
	unsigned mode = commonest(first, first + role->count, &having)->uplinks;
	unsigned most = first[role->count - 1].uplinks, common_ports = 0;
	double share = fs_share(having, role->count);

	/* Such switches are often each built in their own way. */
	if (role->is_small && having > 1 && share > COMMON_PORT_SHARE)
		return mode;
	if (role->is_small)
		return best_is_model(c, role, first) ? most : 0;
	for (unsigned num = 1; num <= role->last_port; num++)
		common_ports += fs_role_uplink_share(role, num) >= COMMON_PORT_SHARE;
	/* If all use the same ports, those show the design even when most have lost a link. */
	if (common_ports > mode && common_ports <= most + c->tiers->is_tree)
		return common_ports;
	return share >= (c->tiers->is_tree ? TREE_NORM_SHARE : MESH_NORM_SHARE) ? mode : 0;
}

static void add_role(struct casting *c, const struct member *first, uint32_t count, bool is_small)
{
	struct fs_role *role = &c->roles->items[c->roles->count];
	fs_id *nodes = FS_NEW(c->arena, fs_id, count);

	*role = (struct fs_role){ .members = nodes, .count = count, .is_small = is_small };
	for (const struct member *m = first; m < first + count; m++)
		role->last_port = FS_MAX(role->last_port, c->f->nodes[m->node].num_ports);
	role->uplinks_at = FS_NEW(c->arena, uint32_t, role->last_port + 1);
	role->hosts_at = FS_NEW(c->arena, uint32_t, role->last_port + 1);
	if (c->arena->failed)
		return;
	for (const struct member *m = first; m < first + count; m++) {
		nodes[m - first] = m->node;
		c->roles->of_node[m->node] = c->roles->count;
		c->roles->uplinks[m->node] = m->uplinks;
		fs_for_each_port(port, c->f, &c->f->nodes[m->node]) {
			const struct fs_port *far = fs_port_peer(c->f, port);

			role->uplinks_at[port->num] += fs_tiers_leads_on(c->tiers, c->f, port);
			role->hosts_at[port->num] +=
				far && fs_node_is_host(fs_port_node(c->f, far));
		}
	}
	role->uplinks = usual_uplinks(c, role, first);
	c->roles->count++;
}

/* Whether inside a director or not. */
static bool is_same_model(const struct member *a, const struct member *b)
{
	return a->model >> 1 == b->model >> 1;
}

/* The uplinks of the role, among those of one model, that has most links below it. */
static unsigned main_uplinks(const struct casting *c, struct member *first)
{
	uint64_t most = 0;
	unsigned uplinks = 0;
	uint32_t having;

	for (struct member *role = first, *end;
	     role < c->members + c->count && is_same_model(role, first); role = end) {
		uint64_t below = 1;

		end = end_of_role(c, role);
		for (const struct member *m = role; m < end; m++)
			below += (uint64_t)m->downlinks * m->uplinks;
		if (below > most)
			uplinks = commonest(role, end, &having)->uplinks;
		most = FS_MAX(most, below);
	}
	return uplinks;
}

int fs_roles_find(struct fs_roles *roles, const struct fs_fabric *f, const struct fs_tiers *tiers,
		  struct fs_arena *arena)
{
	uint32_t switches = fs_fabric_counts(f).switches, having;
	struct casting c = { roles, f, tiers, arena, FS_NEW(arena, struct member, switches + 1) };
	unsigned full = 0;

	*roles = (struct fs_roles){ .items = FS_NEW(arena, struct fs_role, switches + 1),
				    .of_node = FS_NEW(arena, fs_id, f->node_count + 1),
				    .uplinks = FS_NEW(arena, uint16_t, f->node_count + 1) };
	if (arena->failed)
		return -ENOMEM;
	memset(roles->of_node, 0xff, f->node_count * sizeof(fs_id));
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].type == FS_SWITCH && !(f->nodes[id].flags & FS_NODE_STUB))
			c.members[c.count++] = describe(&c, id);
	mark_boards(&c);
	FS_SORT(c.members, c.count, compare_members);
	/* Those that are set apart may differ among themselves, so it is done twice. */
	for (int round = 0; tiers->is_tree && round < 2; round++) {
		for (struct member *first = c.members, *end; first < c.members + c.count;
		     first = end)
			set_apart(&c, first, end = end_of_role(&c, first), round);
		FS_SORT(c.members, c.count, compare_members);
	}
	for (struct member *first = c.members, *end; first < c.members + c.count; first = end) {
		end = end_of_role(&c, first);
		if (first == c.members || !is_same_model(first - 1, first))
			full = main_uplinks(&c, first);
		unsigned uplinks = commonest(first, end, &having)->uplinks;

		add_role(&c, first, end - first,
			 first->purpose ? uplinks < full
					: fs_share(uplinks, full) < FAR_FEWER && tiers->is_tree);
	}
	return arena->failed ? -ENOMEM : 0;
}
