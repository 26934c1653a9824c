#include "check/roce_ends.h"

#include <inttypes.h>

#include "util/scan.h"

/* Fewer ports than this have no norm of their own, so the wider class is asked. */
enum { FEWEST_SIMILAR = 3 };
/* That class may hold ports with other jobs, so more of it must agree. */
#define KINDRED_SHARE 0.75
/* A fault on more devices than this is the fabric's, and not theirs. */
enum { FEW_DEVICES = 3 };

enum class_sort { OF_SLOT, OF_HOSTS, OF_ADAPTER_NAME, OF_FAMILY, OF_TRUNKS, OF_UNLINKED };

static const struct fs_ethernet unknown_ethernet;

int fs_roce_dscp(const struct fs_roce_end *end)
{
	if (!end->local)
		return -1;
	if (end->local->has_forced_tos)
		return end->local->forced_tos >> 2;
	int tos = fs_nccl_number(end->host, "NCCL_IB_TC");

	return tos >= 0 && tos <= UINT8_MAX && fs_nccl_may_use(end->host, end->local) ? tos >> 2
										      : -1;
}

unsigned fs_roce_priority(const struct fs_roce_end *end)
{
	if (end->is_switch && end->far)
		end = end->far;
	int dscp = fs_roce_dscp(end);

	if (dscp < 0 || !end->dscp_priority || end->ethernet->trust == FS_TRUST_PCP ||
	    end->dscp_priority[dscp] >= FS_PRIORITIES)
		return FS_NO_PRIORITY;
	return end->dscp_priority[dscp];
}

/* A walk has no PFC settings, but only a lossless priority has ever been paused. */
unsigned fs_roce_lossless_priorities(const struct fs_roce_end *end)
{
	unsigned paused = 0;

	if (end->knows_pfc)
		return end->pfc;
	for (unsigned p = 0; p < FS_PRIORITIES; p++)
		paused |= (fs_counter_value(end->own->counters, FS_XMIT_PFC_0 + p) > 0) << p;
	return paused | (end->far ? end->far->pfc : 0);
}

struct survey {
	struct fs_roce *r;
	struct fs_map classes;
	struct fs_roce_end **of_port;
};

static fs_id class_of(struct survey *s, enum class_sort sort, uint64_t a, uint64_t b)
{
	uint64_t key = fs_mix(fs_mix(fs_mix(sort + 1) + a) + b);
	fs_id id = fs_map_get(&s->classes, key);

	if (id != FS_NONE)
		return id;
	s->r->c->arena->failed |= fs_map_put(&s->classes, key, s->r->class_count) != 0;
	return s->r->class_count++;
}

static struct fs_roce_end *add_end(struct survey *s, const struct fs_port *port,
				   const struct fs_port *own)
{
	struct fs_roce_end *end = &s->r->ends[s->r->count++];
	const struct fs_ethernet *ethernet = own->ethernet ?: &unknown_ethernet;

	*end = (struct fs_roce_end){ .port = port,
				     .own = own,
				     .ethernet = ethernet,
				     .is_up = own->state != FS_DOWN,
				     .knows_pfc = ethernet->known & FS_KNOWS_PFC,
				     .pfc = ethernet->known & FS_KNOWS_PFC ? ethernet->pfc : 0,
				     .mtu = own->ethernet ? own->mtu_active : 0,
				     .similar = FS_NONE,
				     .kindred = FS_NONE };
	if (ethernet->known & FS_KNOWS_DSCP_MAP)
		end->dscp_priority = ethernet->dscp_priority;
	if (port && port == own)
		s->of_port[fs_port_id(s->r->c->f, port)] = end;
	return end;
}

/* An interface's own RDMA port goes before those of its virtual functions. */
static const struct fs_host_port *user_of(const struct fs_site_host *host,
					  const struct fs_port *interface)
{
	const struct fs_host_port *user = NULL;

	fs_for_each_host_port(local, host)
		if (local->technology == FS_ETHERNET && fs_host_port_uses(local, interface) &&
		    (!user || (user->lower_netdev && !local->lower_netdev)))
			user = local;
	return user;
}

static const struct fs_port *port_of_interface(const struct fs_fabric *f,
					       const struct fs_host_port *local,
					       const struct fs_port *interface)
{
	fs_for_each_port(port, f, fs_port_node(f, &f->ports[local->port]))
		if (port->ethernet && port->label && !strcmp(port->label, interface->label))
			return port;
	return NULL;
}

/* `interface` is NULL if none was read. Ends of other subnets than this one only have a vote. */
static struct fs_roce_end *add_host_end(struct survey *s, const struct fs_site_host *host,
					const struct fs_host_port *local,
					const struct fs_port *interface, bool is_here)
{
	const struct fs_fabric *f = s->r->c->f;
	const struct fs_port *port =
		is_here && interface ? port_of_interface(f, local, interface) : NULL;
	bool is_view = s->r->c->facts->scope != FS_SCOPE_SUBNET;
	const struct fs_port *own = port && !is_view ? port : interface ?: &local->own;
	struct fs_roce_end *end = add_end(s, port ?: is_here ? &f->ports[local->port] : NULL, own);

	end->host = host;
	end->local = local;
	if (!end->own->state)
		end->is_up = local->own.state > FS_DOWN;
	/* A VLAN may have less than the port under it. */
	if (local->netdev_mtu && (!end->mtu || local->netdev_mtu < end->mtu))
		end->mtu = local->netdev_mtu;
	return end;
}

static void classify_host_end(struct survey *s, struct fs_roce_end *end,
			      const struct fs_host_class *class, const struct fs_slot *slot)
{
	const char *model = fs_host_port_adapter(end->host, end->local)->psid;

	if (slot)
		end->similar = class_of(s, OF_SLOT, (uintptr_t)slot, 0);
	end->kindred = class_of(s, OF_HOSTS, (uintptr_t) class,
				fs_hash_string(model ?: "") + !end->ethernet->lag +
					2 * (uint64_t)fs_nccl_may_use(end->host, end->local));
}

static bool has_interface(const struct fs_site_host *host, const struct fs_host_port *local)
{
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (fs_host_port_uses(local, &host->interfaces[i]))
			return true;
	return false;
}

static void add_host(struct survey *s, const struct fs_site_host *host, bool is_here)
{
	const struct fs_check *c = s->r->c;
	const struct fs_host_class *class = fs_class_of(c->facts->similar, host);

	for (uint32_t i = 0; i < host->interface_count; i++) {
		const struct fs_host_port *local = user_of(host, &host->interfaces[i]);

		if (local && (local->subnet == c->subnet) == is_here)
			classify_host_end(
				s, add_host_end(s, host, local, &host->interfaces[i], is_here),
				class, fs_slot_of(c->facts->similar, host, local));
	}
	fs_for_each_host_port(local, host)
		if (local->technology == FS_ETHERNET && (local->subnet == c->subnet) == is_here &&
		    !has_interface(host, local))
			classify_host_end(s, add_host_end(s, host, local, NULL, is_here), class,
					  fs_slot_of(c->facts->similar, host, local));
}

static void add_planned_ends(struct survey *s, const struct fs_host_class *class)
{
	const struct fs_site_host *host = class->pattern;

	for (const struct fs_slot *slot = class->slots; slot < class->slots + class->slot_count;
	     slot++) {
		const struct fs_host_port *local = slot->pattern.local;
		const struct fs_port *interface = NULL;

		if (!local || local->technology != FS_ETHERNET || slot->pattern.host != host)
			continue;
		for (uint32_t i = 0; i < host->interface_count && !interface; i++)
			if (fs_host_port_uses(local, &host->interfaces[i]))
				interface = &host->interfaces[i];
		struct fs_roce_end *end = add_host_end(s, host, local, interface, false);

		end->is_planned = true;
		end->similar = class_of(s, OF_SLOT, (uintptr_t)slot, 0);
	}
}

/* The ports that are cabled to one adapter of one family of hosts are alike, at either end. */
static void classify_by_adapter(struct survey *s, struct fs_roce_end *end,
				const struct fs_port *adapter)
{
	const struct fs_fabric *f = s->r->c->f;
	const struct fs_node *node = fs_port_node(f, adapter);
	uint64_t family = fs_mix(fs_name_family(fs_adapter_host(node))) + end->is_switch;
	struct fs_span device = fs_node_device(node);
	unsigned speed = fs_link_rate(f, adapter).speed;

	if (device.length)
		end->similar =
			class_of(s, OF_ADAPTER_NAME, family, fs_hash(device.text, device.length));
	end->kindred = class_of(s, OF_FAMILY, family, speed);
}

static uint64_t rank_of(const struct fs_facts *facts, fs_id node)
{
	return 2 * facts->tiers.of_node[node] + fs_role_is_small(&facts->shape.roles, node);
}

static void classify(struct survey *s, struct fs_roce_end *end)
{
	const struct fs_facts *facts = s->r->c->facts;
	const struct fs_port *port = end->port;

	if (!end->is_switch)
		classify_by_adapter(s, end, port);
	else if (!end->far)
		end->kindred =
			class_of(s, OF_UNLINKED, rank_of(facts, port->node), port->speed_active);
	else if (!end->far->is_switch)
		classify_by_adapter(s, end, end->far->port);
	else
		end->similar = class_of(s, OF_TRUNKS, rank_of(facts, port->node),
					rank_of(facts, end->far->port->node));
}

static void hear_far_end(struct fs_roce_end *end, const struct fs_roce_end *far)
{
	end->far = far;
	end->is_up = end->own->state != FS_DOWN && far->own->state != FS_DOWN;
	if (!end->knows_pfc && fs_roce_knows(far, FS_KNOWS_PEER_PFC)) {
		end->knows_pfc = true;
		end->pfc = far->ethernet->peer_pfc;
	}
	if (!end->dscp_priority && fs_roce_knows(far, FS_KNOWS_PEER_DSCP_MAP))
		end->dscp_priority = far->ethernet->peer_dscp_priority;
}

/* Adapters go first, so that they stand for their links. */
static void add_fabric(struct survey *s)
{
	const struct fs_fabric *f = s->r->c->f;

	for (int switches = 0; switches < 2; switches++)
		for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
			if (port->flags & FS_PORT_PRESENT && port->num &&
			    !s->of_port[fs_port_id(f, port)] &&
			    fs_port_on_switch(f, port) == switches)
				add_end(s, port, port)->is_switch = switches;
	for (fs_id id = 0; id < f->port_count; id++)
		if (s->of_port[id] && f->ports[id].peer != FS_NONE && s->of_port[f->ports[id].peer])
			hear_far_end(s->of_port[id], s->of_port[f->ports[id].peer]);
	for (struct fs_roce_end *end = s->r->ends; end < s->r->ends + s->r->count; end++)
		if (!end->host)
			classify(s, end);
}

/* In a view, an interface of which only the counters are known is a node of its own name. */
static void add_loose_interfaces(struct survey *s)
{
	const struct fs_fabric *f = s->r->c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const char *last_word = strrchr(fs_port_node(f, port)->name, ' ');

		if (port->ethernet && !port->state && last_word &&
		    !strcmp(last_word + 1, port->label))
			classify_by_adapter(s, add_end(s, port, port), port);
	}
}

static size_t most_ends(const struct fs_check *c)
{
	const struct fs_similar_hosts *similar = c->facts->similar;
	size_t count = c->f->port_count + 1;

	fs_for_each_host(host, c)
		count += host->interface_count + host->port_count;
	for (uint32_t i = 0; similar && i < similar->class_count; i++)
		count += similar->classes[i].slot_count;
	return count;
}

struct fs_roce *fs_roce_of(struct fs_check *c)
{
	if (c->roce || c->f->technology != FS_ETHERNET)
		return c->roce;
	const struct fs_similar_hosts *similar = c->facts->similar;
	struct fs_roce *r = FS_NEW(c->arena, struct fs_roce, 1);
	struct fs_roce_end *ends = FS_NEW(c->arena, struct fs_roce_end, most_ends(c));
	struct survey s = { .r = r,
			    .of_port =
				    FS_NEW(c->arena, struct fs_roce_end *, c->f->port_count + 1) };

	if (c->arena->failed)
		return NULL;
	*r = (struct fs_roce){ .c = c, .ends = ends };
	fs_for_each_host(host, c)
		add_host(&s, host, true);
	if (c->facts->scope == FS_SCOPE_SUBNET && c->f->content & FS_HAS_TOPOLOGY)
		add_fabric(&s);
	else if (c->facts->scope == FS_SCOPE_HOST)
		add_loose_interfaces(&s);
	r->judged = r->count;
	fs_for_each_host(host, c)
		add_host(&s, host, false);
	for (uint32_t i = 0; similar && i < similar->class_count; i++)
		if (similar->classes[i].is_planned)
			add_planned_ends(&s, &similar->classes[i]);
	fs_map_free(&s.classes);
	return c->roce = r;
}

/* Boyer and Moore's vote finds the candidate in the first round, and the second counts it. */
static void cast(struct fs_roce_norm *norm, uint64_t value, bool is_counting)
{
	if (is_counting) {
		norm->voters++;
		norm->agreeing += norm->value == value;
	} else if (!norm->is_planned) {
		norm->value = norm->agreeing ? norm->value : value;
		norm->agreeing += norm->value == value ? 1 : -1;
	}
}

static void hold_round(const struct fs_roce *r, fs_roce_read_fn *read, struct fs_roce_vote *vote,
		       bool is_counting)
{
	for (const struct fs_roce_end *end = r->ends; end < r->ends + r->count; end++) {
		uint64_t value;

		if (!end->is_up || !read(end, &value))
			continue;
		if (end->is_planned) {
			vote->of_class[end->similar].value = value;
			vote->of_class[end->similar].is_planned = true;
			continue;
		}
		if (end->port)
			cast(&vote->overall, value, is_counting);
		if (end->similar != FS_NONE)
			cast(&vote->of_class[end->similar], value, is_counting);
		if (end->kindred != FS_NONE)
			cast(&vote->of_class[end->kindred], value, is_counting);
	}
}

struct fs_roce_vote fs_roce_vote(const struct fs_roce *r, fs_roce_read_fn *read)
{
	struct fs_roce_vote vote = { FS_NEW(r->c->arena, struct fs_roce_norm, r->class_count + 1) };

	if (!vote.of_class)
		return vote;
	hold_round(r, read, &vote, false);
	vote.overall.agreeing = 0;
	for (uint32_t i = 0; i < r->class_count; i++)
		vote.of_class[i].agreeing = 0;
	hold_round(r, read, &vote, true);
	return vote;
}

static const struct fs_roce_norm *if_usual(const struct fs_roce_norm *norm)
{
	return norm->is_planned || fs_is_usual(norm->agreeing, norm->voters) ? norm : NULL;
}

const struct fs_roce_norm *fs_roce_usual(const struct fs_roce_vote *vote,
					 const struct fs_roce_end *end)
{
	if (!vote->of_class)
		return NULL;
	const struct fs_roce_norm *similar =
		end->similar == FS_NONE ? NULL : &vote->of_class[end->similar];

	if (similar && (similar->is_planned || similar->voters >= FEWEST_SIMILAR ||
			end->kindred == FS_NONE || if_usual(similar)))
		return if_usual(similar);
	if (end->kindred == FS_NONE)
		return NULL;
	const struct fs_roce_norm *kindred = &vote->of_class[end->kindred];

	return fs_share(kindred->agreeing, kindred->voters) >= KINDRED_SHARE ? if_usual(kindred)
									     : NULL;
}

const struct fs_roce_norm *fs_roce_usual_overall(const struct fs_roce_vote *vote)
{
	const struct fs_roce_norm *norm = &vote->overall;

	return 2 * norm->agreeing > norm->voters ? norm : NULL;
}

const char *fs_roce_name(const struct fs_roce *r, const struct fs_roce_end *end)
{
	struct fs_naming *names = r->c->names;

	if (!end->local)
		return fs_name_port(names, end->port);
	struct fs_host_part part = fs_part_of_port(end->host, end->local);
	const char *netdev = end->own->label ?: end->local->netdev;

	if (!netdev)
		return fs_name_part(r->c, &part);
	return fs_naming_text(names, "%s (%s)", fs_name_part(r->c, &part), netdev);
}

const char *fs_roce_priorities(const struct fs_roce *r, unsigned mask)
{
	const char *text = mask & (mask - 1) ? "priorities " : mask ? "priority " : "no priority";

	fs_for_each_bit(priority, mask) {
		unsigned later = __builtin_popcount(mask >> priority >> 1);

		text = fs_naming_text(r->c->names, "%s%u%s", text, (unsigned)priority,
				      later > 1 ? ", "
				      : later	? " and "
						: "");
	}
	return text;
}

struct fs_roce_symptom {
	struct fs_finding *finding;
	const char *alike, *device;
	uint64_t sort;		     /* equal for those that are alike */
	const char *action, *tables; /* may be NULL */
	bool is_sonic;
	struct fs_roce_symptom *next;
};

const char *fs_roce_device(const struct fs_roce *r, const struct fs_roce_end *end)
{
	if (end->host)
		return fs_name_host(r->c, end->host);
	struct fs_span host = fs_adapter_host(fs_port_node(r->c->f, end->port));

	if (host.length)
		return fs_naming_text(r->c->names, "%.*s", host.length, host.text);
	return fs_name_node(r->c->names, end->port->node);
}

struct fs_finding *fs_roce_find(struct fs_roce *r, const struct fs_fault *fault,
				const struct fs_roce_end *odd, const char *alike)
{
	struct fs_finding *finding = fs_check_find_at_port(r->c, fault, odd->port);
	struct fs_roce_symptom *symptom = FS_NEW(r->c->arena, struct fs_roce_symptom, 1);

	if (!finding || !symptom)
		return finding;
	*symptom = (struct fs_roce_symptom){ finding, alike, fs_roce_device(r, odd),
					     fs_hash_string(alike) + (uintptr_t)fault };
	/* No other switch's input tells of ECN. */
	symptom->is_sonic = odd->is_switch && fs_roce_knows(odd, FS_KNOWS_ECN | FS_KNOWS_DSCP_MAP);
	*(r->latest ? &r->latest->next : &r->symptoms) = symptom;
	r->latest = symptom;
	return finding;
}

void fs_roce_advise_all(struct fs_roce *r, const char *format, ...)
{
	va_list args;

	if (!r->latest)
		return;
	va_start(args, format);
	r->latest->action = fs_arena_vprintf(&r->c->findings->arena, format, args);
	va_end(args);
}

void fs_roce_name_tables(struct fs_roce *r, const char *tables)
{
	if (r->latest && r->latest->is_sonic)
		r->latest->tables = tables;
}

static void add_tables(struct fs_check *c, struct fs_roce_symptom *s)
{
	const char *advice = fs_naming_text(
		c->names, "On SONiC the cause can be in %s: compare with a sound switch.",
		s->tables);

	fs_finding_action(s->finding, "%s %s", s->finding->action, advice);
	s->action = fs_arena_printf(&c->findings->arena, "%s %s",
				    s->action ?: s->finding->fault->action, advice);
}

/* `device` is NULL for a fault that all devices share. */
static struct fs_fault *fault_of_group(struct fs_check *c, const struct fs_roce_symptom *first,
				       const char *device)
{
	struct fs_fault *fault = fs_check_own_fault(c, first->finding->fault);
	struct fs_arena *arena = &c->findings->arena;

	if (!fault)
		return NULL;
	fault->action = first->action ?: fault->action;
	fault->many = fault->many
			      ?: fs_arena_printf(arena, "ports%s%s %s", device ? " of " : "",
						 device ?: "", first->alike);
	fault->group = fs_arena_printf(arena, "%016" PRIx64, fs_hash_string(fault->many ?: ""));
	fault->folds_from = 2;
	return fault;
}

void fs_roce_group(struct fs_roce *r)
{
	struct fs_check *c = r->c;
	struct fs_map seen = { 0 }, devices = { 0 }, groups = { 0 };
	uint32_t count = 0;

	for (struct fs_roce_symptom *s = r->symptoms; s; s = s->next, count++) {
		uint64_t key = fs_mix(s->sort) + fs_hash_string(s->device);
		fs_id before = fs_map_get(&devices, s->sort);

		if (s->tables)
			add_tables(c, s);
		if (fs_map_get(&seen, key) == FS_NONE)
			c->arena->failed |=
				fs_map_put(&seen, key, 0) ||
				fs_map_put(&devices, s->sort, before == FS_NONE ? 1 : before + 1);
	}
	struct fs_fault **faults = FS_NEW(c->arena, struct fs_fault *, count + 1);

	for (const struct fs_roce_symptom *s = r->symptoms; s && faults; s = s->next) {
		const char *device =
			fs_map_get(&devices, s->sort) <= FEW_DEVICES ? s->device : NULL;
		uint64_t key = fs_mix(s->sort) + fs_hash_string(device ?: "");
		fs_id group = fs_map_get(&groups, key);

		if (group == FS_NONE) {
			group = groups.count;
			faults[group] = fault_of_group(c, s, device);
			c->arena->failed |= fs_map_put(&groups, key, group) != 0;
		}
		if (!faults[group])
			continue;
		if (strcmp(faults[group]->action, s->action ?: "") != 0)
			faults[group]->action = s->finding->fault->action;
		s->finding->fault = faults[group];
	}
	fs_map_free(&seen);
	fs_map_free(&devices);
	fs_map_free(&groups);
	r->symptoms = r->latest = NULL;
}

void fs_roce_not_checked(const struct fs_roce *r, struct fs_roce_unknown unknown,
			 enum fs_topic topic, const char *reason)
{
	if (unknown.count == 1)
		fs_findings_not_checked(r->c->findings, topic, "%s: %s",
					fs_roce_name(r, unknown.first), reason);
	else if (unknown.count)
		fs_findings_not_checked(r->c->findings, topic, "%s and %s more port%s: %s",
					fs_roce_name(r, unknown.first),
					fs_grouped(unknown.count - 1).text,
					fs_plural(unknown.count - 1), reason);
}
