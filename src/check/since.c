#include "check/since.h"

#include <stdio.h>
#include <stdlib.h>

#include "check/needs.h"
#include "check/stale.h"
#include "model/name_index.h"

/* What a reading must have for the absence of a finding to mean that the fault is gone. */
enum proof {
	PROOF_COUNTERS = 1, /* each counter that the port had before */
	PROOF_CABLE = 2,
	PROOF_RATE = 4,
	PROOF_PORT_INFO = 8, /* state, MTU and lanes */
	PROOF_FIRMWARE = 16,
	PROOF_TEMPERATURE = 32,
	PROOF_NO_LINK = 64, /* pulling the cable is a fix, so the port needs no link */
	PROOF_BIT_ERRORS = 128,
	PROOF_FANS = 256,
};

/*
 * For a kind without a row, nothing may be unchecked now that was checked before. `topic` narrows
 * that to one topic.
 */
static const struct recheck {
	enum fs_topic topic;
	unsigned needs; /* enum fs_need */
	unsigned proofs;
	bool needs_only_proofs; /* what other ports lack does not matter */
} rechecks[FS_KIND_COUNT] = {
	[FS_KIND_CABLE] = { FS_TOPIC_CABLES, .proofs = PROOF_CABLE },
	[FS_KIND_CONGESTION] = { FS_TOPIC_CONGESTION, FS_NEEDS_GROWTH, PROOF_COUNTERS },
	[FS_KIND_CREDIT_LOOP] = { .needs = FS_NEEDS_ROUTES },
	[FS_KIND_DUPLICATE_NAME] = { FS_TOPIC_TOPOLOGY, FS_NEEDS_TOPOLOGY },
	[FS_KIND_FAN] = { .proofs = PROOF_FANS, .needs_only_proofs = true },
	[FS_KIND_FIRMWARE] = { FS_TOPIC_FIRMWARE, .proofs = PROOF_FIRMWARE },
	[FS_KIND_HOST_REBOOTS] = { FS_TOPIC_ERROR_GROWTH, .proofs = PROOF_COUNTERS },
	[FS_KIND_LANE_DISCARDS] = { .needs = FS_NEEDS_ROUTES },
	[FS_KIND_LINK_ERRORS] = { .proofs = PROOF_COUNTERS | PROOF_BIT_ERRORS,
				  .needs_only_proofs = true },
	[FS_KIND_LINK_FLAPPING] = { FS_TOPIC_ERROR_GROWTH, .proofs = PROOF_COUNTERS },
	[FS_KIND_LINK_INACTIVE] = { FS_TOPIC_PORT_STATES, .proofs = PROOF_PORT_INFO },
	[FS_KIND_LINK_MISSING] = { FS_TOPIC_MISSING_LINKS, FS_NEEDS_TOPOLOGY },
	[FS_KIND_LINK_MTU] = { FS_TOPIC_PORT_STATES, .proofs = PROOF_PORT_INFO },
	[FS_KIND_LINK_SIGNAL] = { .proofs = PROOF_BIT_ERRORS, .needs_only_proofs = true },
	[FS_KIND_LINK_SLOW] = { FS_TOPIC_LINK_RATES, .proofs = PROOF_RATE },
	[FS_KIND_LINK_UNPLANNED] = { FS_TOPIC_TOPOLOGY, FS_NEEDS_PLAN | FS_NEEDS_WHOLE_TOPOLOGY,
				     PROOF_NO_LINK },
	[FS_KIND_LINK_VL] = { FS_TOPIC_PORT_STATES, .proofs = PROOF_PORT_INFO },
	[FS_KIND_MISWIRED] = { FS_TOPIC_TOPOLOGY, FS_NEEDS_WHOLE_TOPOLOGY, PROOF_NO_LINK },
	[FS_KIND_MULTICAST] = { FS_TOPIC_MULTICAST, FS_NEEDS_MULTICAST_TABLES, PROOF_NO_LINK },
	[FS_KIND_PACKETS_DROPPED] = { FS_TOPIC_ERROR_GROWTH, .proofs = PROOF_COUNTERS },
	[FS_KIND_PLANE_LOST] = { FS_TOPIC_TOPOLOGY, FS_NEEDS_TOPOLOGY | FS_NEEDS_WHOLE_TOPOLOGY },
	[FS_KIND_PORT_GROUP] = { .needs = FS_NEEDS_ROUTES, .proofs = PROOF_NO_LINK },
	[FS_KIND_QUARANTINED] = { FS_TOPIC_QUARANTINE, FS_NEEDS_QUARANTINE_LIST },
	[FS_KIND_ROUTE_BROKEN] = { FS_TOPIC_ROUTES, FS_NEEDS_ROUTES, PROOF_NO_LINK },
	[FS_KIND_ROUTE_IMBALANCE] = { FS_TOPIC_ROUTES, FS_NEEDS_ROUTES },
	[FS_KIND_TEMPERATURE] = { FS_TOPIC_CABLES, .proofs = PROOF_TEMPERATURE | PROOF_CABLE },
};

/* What both verdicts say, and how each earlier subnet compares with the present one. */
struct readings {
	const struct fs_verdict *now, *earlier;
	struct fs_map keys_now, keys_before;
	struct fs_map hosts_now;    /* by name: those that were read anew from the inside */
	struct comparison *subnets; /* by subnet of the earlier verdict */
	struct fs_arena *arena;
};

struct comparison {
	const struct readings *all;
	fs_id now, earlier;			      /* the first is FS_NONE if it was not read */
	const struct fs_facts *facts, *earlier_facts; /* and the first is then NULL */
	struct fs_counterparts same_ports;
	bool can_recheck[FS_KIND_COUNT];
	bool is_all_read; /* if not, a fault that has no place could hide in what is missing */
};

/* A finding without a place has the same key in each subnet. `subnet` is of the present verdict. */
static uint64_t finding_hash(const struct fs_finding *finding, fs_id subnet)
{
	return fs_hash_string(finding->key) +
	       (finding->kind == FS_KIND_SILENCE_UNUSED ? 0 : subnet);
}

/* A finding about a host can have places in several subnets. */
static const struct comparison *comparison_at(const struct readings *r,
					      const struct fs_finding *finding,
					      const struct fs_place *place)
{
	for (uint32_t i = 0; place->subnet_name && i < r->earlier->subnet_count; i++)
		if (!strcmp(r->subnets[i].earlier_facts->f->name ?: "", place->subnet_name))
			return &r->subnets[i];
	return &r->subnets[finding->subnet];
}

/* The port of an earlier place, if it is known to be this one now; else NULL. */
static const struct fs_port *counterpart(const struct comparison *c, const struct fs_place *place)
{
	fs_id old = c->same_ports.after ? fs_port_at(c->earlier_facts->f, place->guid, place->port)
					: FS_NONE;

	if (old == FS_NONE || c->same_ports.after[old] == FS_NONE)
		return NULL;
	return &c->facts->f->ports[c->same_ports.after[old]];
}

/* A key ends in a GUID and a number, which depend on the files. `c` is NULL for a present key. */
static uint64_t hash_as_now(const struct comparison *c, const struct fs_place *place,
			    struct fs_key key)
{
	const struct fs_port *now = c ? counterpart(c, place) : NULL;
	char *where = strrchr(key.text, ':');

	if (now && where &&
	    !strcmp(where,
		    fs_place_key("", NULL,
				 &(struct fs_place){ .guid = place->guid, .port = place->port })
			    .text)) {
		struct fs_place same = { .guid = fs_port_node(c->facts->f, now)->guid,
					 .port = now->num };

		snprintf(where, key.text + sizeof(key.text) - where, "%.32s",
			 fs_place_key("", NULL, &same).text);
	}
	return fs_hash_string(key.text);
}

static uint64_t place_hash(const struct comparison *c, const struct fs_finding *finding,
			   uint32_t index)
{
	const struct fs_place *place = &finding->places[index];

	return hash_as_now(c, place, fs_finding_place_key(finding, place));
}

/* The same for any aspect: errors that have stopped growing, for example, are still there. */
static uint64_t kind_hash(const struct comparison *c, const struct fs_finding *finding,
			  uint32_t index)
{
	const struct fs_place *place = &finding->places[index];

	return hash_as_now(c, place, fs_place_key(fs_kinds[finding->kind].name, "*", place));
}

static void list_keys(struct readings *r, struct fs_map *keys, const struct fs_verdict *verdict)
{
	for (uint32_t i = 0; i < verdict->findings.count; i++) {
		const struct fs_finding *finding = verdict->findings.items[i];
		fs_id subnet =
			verdict == r->now ? finding->subnet : r->subnets[finding->subnet].now;

		r->arena->failed |= fs_map_put(keys, finding_hash(finding, subnet), 0) != 0;
		for (uint32_t p = 0; p < finding->place_count; p++) {
			const struct comparison *c =
				verdict == r->now ? NULL
						  : comparison_at(r, finding, &finding->places[p]);

			r->arena->failed |= fs_map_put(keys, place_hash(c, finding, p), 0) != 0;
			r->arena->failed |= fs_map_put(keys, kind_hash(c, finding, p), 0) != 0;
		}
	}
}

static bool has_key(const struct fs_map *keys, uint64_t hash)
{
	return fs_map_get(keys, hash) != FS_NONE;
}

static bool was_unchecked(const struct comparison *c, const struct fs_not_checked *item)
{
	const struct fs_findings *list = &c->all->earlier->findings;

	for (const struct fs_not_checked *old = list->not_checked;
	     old < list->not_checked + list->not_checked_count; old++)
		if (old->topic == item->topic && (old->subnet == c->earlier || !old->subnet_name) &&
		    !strcmp(old->reason, item->reason))
			return true;
	return false;
}

static void find_what_can_be_rechecked(struct comparison *c)
{
	const struct fs_findings *list = &c->all->now->findings;

	for (enum fs_kind kind = 0; kind < FS_KIND_COUNT; kind++)
		c->can_recheck[kind] =
			!fs_needs_unmet(rechecks[kind].needs, c->facts) &&
			!(rechecks[kind].needs & FS_NEEDS_ROUTES &&
			  c->facts->routes.unknown > c->earlier_facts->routes.unknown);
	for (const struct fs_not_checked *item = list->not_checked;
	     item < list->not_checked + list->not_checked_count; item++) {
		if (item->subnet != c->now || was_unchecked(c, item))
			continue;
		for (enum fs_kind kind = 0; kind < FS_KIND_COUNT; kind++)
			if (!rechecks[kind].needs_only_proofs &&
			    (!rechecks[kind].topic || rechecks[kind].topic == item->topic))
				c->can_recheck[kind] = false;
	}
}

/* Traffic counters are left out, since a sweep reads them only when a rule needs them. */
static bool has_same_counters(const struct fs_counters *now, const struct fs_counters *before,
			      unsigned technology)
{
	if (!before)
		return true;
	fs_for_each_count(count, before)
		if (fs_counter_default_limit(count.id, technology) >= 0 &&
		    !(now && fs_counter_set_has(&now->known, count.id)))
			return false;
	return true;
}

/* The proofs that this port has, of those that a single flag can tell. */
static unsigned proofs_at(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);
	const struct fs_cable *cable = port->cable;
	unsigned proofs = 0;

	if (cable && (cable->known & FS_CABLE_TEMPERATURE || cable->rx_known))
		proofs |= PROOF_CABLE;
	if (fs_link_gbps(f, port) > 0)
		proofs |= PROOF_RATE;
	if (port->state && port->mtu_active)
		proofs |= PROOF_PORT_INFO;
	if (port->bit_errors)
		proofs |= PROOF_BIT_ERRORS;
	if (node->has_fans)
		proofs |= PROOF_FANS;
	if (node->firmware)
		proofs |= PROOF_FIRMWARE;
	if (node->flags & FS_NODE_HAS_TEMPERATURE)
		proofs |= PROOF_TEMPERATURE;
	return proofs;
}

static const struct fs_port *find_port(const struct fs_fabric *f, uint64_t guid, unsigned num)
{
	fs_id node = fs_fabric_node(f, guid);

	return node == FS_NONE ? NULL : fs_node_port(f, node, num);
}

/* The same port; or if its device has been replaced, the port that now has its cable. */
static const struct fs_port *port_now(const struct comparison *c, const struct fs_place *place,
				      const struct fs_port *before)
{
	const struct fs_fabric *f = c->facts->f, *old = c->earlier_facts->f;
	const struct fs_port *port =
		counterpart(c, place) ?: find_port(f, place->guid, place->port);
	const struct fs_port *far = before ? fs_port_peer(old, before) : NULL;

	if (port || !far)
		return port;
	far = find_port(f, fs_port_node(old, far)->guid, far->num);
	return far ? fs_port_peer(f, far) : NULL;
}

static bool is_all_read(const struct fs_facts *facts)
{
	const struct fs_fabric *f = facts->f;

	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_UNRESPONSIVE || f->gaps[i].kind == FS_GAP_CUT_SHORT ||
		    f->gaps[i].kind == FS_GAP_UNREAD || f->gaps[i].kind == FS_GAP_STALE)
			return false;
	return !facts->partial;
}

static bool was_host_read(const struct comparison *c, const char *name)
{
	return has_key(&c->all->hosts_now, fs_name_key(name, strlen(name)));
}

/* What only a host could tell is not gone because the host has sent no file. */
static bool lacks_its_host(const struct comparison *c, enum fs_kind kind,
			   const struct fs_place *place)
{
	bool needs_host = c->earlier_facts->scope != FS_SCOPE_SUBNET ||
			  (fs_facts_host_port(c->earlier_facts, place->port_id) &&
			   !rechecks[kind].proofs && !rechecks[kind].needs);

	return needs_host && place->host && !was_host_read(c, place->host);
}

static bool has_only_old_file(const struct comparison *c, const char *name)
{
	return name && !was_host_read(c, name) &&
	       fs_similar_host_named(&c->all->now->similar, name, strlen(name));
}

/* A reading from before the fault does not show it either. `port` may be NULL. */
static bool is_seen_only_stale(const struct comparison *c, enum fs_kind kind,
			       const struct fs_place *place, const struct fs_port *port)
{
	const struct fs_fabric *f = c->facts->f;

	if (c->facts->technology->is_read_by_device)
		return has_only_old_file(c, place->host) || fs_switch_stale_by(f, place->guid);
	const struct fs_host_port *local =
		port ? fs_facts_host_port(c->facts, fs_port_id(f, port)) : NULL;

	return local && fs_kinds[kind].source == FS_FROM_COUNTERS &&
	       port->counters == local->own.counters && has_only_old_file(c, place->host);
}

static bool can_recheck_place(const struct comparison *c, enum fs_kind kind,
			      const struct fs_place *place)
{
	const struct fs_fabric *f = c->facts->f, *old = c->earlier_facts->f;
	const struct fs_port *before = find_port(old, place->guid, place->port);
	const struct fs_port *port = port_now(c, place, before);
	unsigned proofs = rechecks[kind].proofs;

	if (lacks_its_host(c, kind, place) || is_seen_only_stale(c, kind, place, port))
		return false;
	if (!place->guid)
		return c->is_all_read;
	if (c->facts->scope != FS_SCOPE_SUBNET)
		return place->host &&
		       (!port || !before ||
			has_same_counters(port->counters, before->counters, f->technology));
	if (!port)
		return kind == FS_KIND_LINK_UNPLANNED && c->is_all_read;
	const struct fs_node *node = fs_port_node(f, port);

	if (node->flags & FS_NODE_STUB || c->facts->silent[node->first_port] ||
	    c->facts->silent[fs_port_id(f, port)])
		return false;
	/* A bad link that has gone down altogether is not fixed. */
	if (port->num && port->peer == FS_NONE && !(proofs & PROOF_NO_LINK) &&
	    old->content & FS_HAS_TOPOLOGY)
		return false;
	if (!before)
		return true;
	if (proofs & PROOF_COUNTERS &&
	    !has_same_counters(port->counters, before->counters, f->technology))
		return false;
	return !(proofs & proofs_at(old, before) & ~proofs_at(f, port));
}

static bool was_cabled(const struct comparison *c, const struct fs_place *place)
{
	const struct fs_port *port = find_port(c->earlier_facts->f, place->guid, place->port);

	return port && port->peer != FS_NONE;
}

static int compare_with_host(const void *name, const void *item)
{
	const struct fs_host *host = item;

	return host->named ? strverscmp(name, host->name) : -1;
}

/* A host that lacked a subnet is now on it. Being off, or on no subnet at all, is no fix. */
static bool has_joined(const struct comparison *c, const char *host)
{
	const struct fs_hosts *hosts = c->facts ? &c->facts->shape.hosts : NULL;

	return hosts && hosts->count &&
	       bsearch(host, hosts->items, hosts->count, sizeof(*hosts->items), compare_with_host);
}

static enum fs_triage_state earlier_place_state(const struct readings *r,
						const struct fs_finding *finding, uint32_t index,
						const uint8_t *states)
{
	const struct fs_place *place = &finding->places[index];
	const struct comparison *c = comparison_at(r, finding, place);

	if (has_key(&r->keys_now, place_hash(c, finding, index)) ||
	    has_key(&r->keys_now, kind_hash(c, finding, index)))
		return FS_STATE_OPEN;
	if (place->subnet_name && place->host && !finding->hosts_are_off)
		return has_joined(&r->subnets[finding->subnet], place->host) ? FS_STATE_FIXED
									     : FS_STATE_UNKNOWN;
	/* The far end of a missing cable may be only a guess, so its near end decides. */
	if (index && place->far_end && !was_cabled(c, place))
		return states[index - 1];
	if (c->can_recheck[finding->kind] && can_recheck_place(c, finding->kind, place))
		return FS_STATE_FIXED;
	return FS_STATE_UNKNOWN;
}

/* A cable is fixed only if both of its ends are. */
static void join_cable_ends(const struct fs_finding *finding, uint8_t *states)
{
	for (uint32_t p = 1; p < finding->place_count; p++) {
		if (!finding->places[p].far_end)
			continue;
		if (states[p] == FS_STATE_FIXED)
			states[p] = states[p - 1];
		else if (states[p - 1] == FS_STATE_FIXED)
			states[p - 1] = states[p];
	}
}

static enum fs_triage_state mark_earlier(const struct readings *r, const struct fs_finding *finding,
					 uint8_t *states)
{
	uint32_t counts[FS_STATE_UNKNOWN + 1] = { 0 };
	const struct comparison *c = &r->subnets[finding->subnet];
	bool is_found = has_key(&r->keys_now, finding_hash(finding, c->now));

	if (!finding->place_count && is_found)
		return FS_STATE_OPEN;
	for (uint32_t i = 0; !finding->place_count && i < finding->host_count; i++)
		if (c->earlier_facts->scope != FS_SCOPE_SUBNET &&
		    !was_host_read(c, finding->hosts[i].name))
			return FS_STATE_UNKNOWN;
	if (!finding->place_count)
		return c->can_recheck[finding->kind] && c->is_all_read ? FS_STATE_FIXED
								       : FS_STATE_UNKNOWN;
	for (uint32_t p = 0; p < finding->place_count; p++)
		states[p] = earlier_place_state(r, finding, p, states);
	join_cable_ends(finding, states);
	for (uint32_t p = 0; p < finding->place_count; p++)
		counts[states[p]]++;
	if (counts[FS_STATE_FIXED] == finding->place_count)
		return FS_STATE_FIXED;
	if (counts[FS_STATE_FIXED])
		return FS_STATE_PARTLY_FIXED;
	return counts[FS_STATE_OPEN] ? FS_STATE_OPEN : FS_STATE_UNKNOWN;
}

/* Folding can change a finding's own key, so it counts only where there are no places. */
static enum fs_triage_state mark_present(const struct readings *r, const struct fs_finding *finding,
					 uint8_t *states)
{
	bool is_new = !finding->place_count &&
		      !has_key(&r->keys_before, finding_hash(finding, finding->subnet));

	for (uint32_t p = 0; p < finding->place_count; p++) {
		bool is_known = has_key(&r->keys_before, place_hash(NULL, finding, p));

		states[p] = is_known ? FS_STATE_OPEN : FS_STATE_NEW;
		is_new |= !is_known;
	}
	return is_new ? FS_STATE_NEW : FS_STATE_OPEN;
}

static struct fs_triaged *mark_all(const struct readings *r, const struct fs_findings *list,
				   enum fs_triage_state (*mark)(const struct readings *r,
								const struct fs_finding *finding,
								uint8_t *states))
{
	struct fs_triaged *marks = FS_NEW(r->arena, struct fs_triaged, list->count + 1);

	for (uint32_t i = 0; marks && i < list->count; i++) {
		marks[i].places = FS_NEW(r->arena, uint8_t, list->items[i]->place_count + 1);
		if (marks[i].places)
			marks[i].state = mark(r, list->items[i], marks[i].places);
	}
	return marks;
}

fs_id fs_since_find_subnet(const struct fs_fabric *subnets, uint32_t count,
			   const struct fs_fabric *f, bool is_alone)
{
	for (fs_id id = 0; id < count; id++)
		if (fs_is_same_subnet(&subnets[id], f))
			return id;
	for (fs_id id = 0; id < count; id++) {
		const struct fs_fabric *other = &subnets[id];

		if (fs_fabric_counts(f).switches && fs_fabric_counts(other).switches)
			continue;
		if ((is_alone && count == 1) ||
		    (f->name && other->name && !strcmp(f->name, other->name)))
			return id;
	}
	return FS_NONE;
}

static uint32_t count_real(const struct fs_verdict *verdict)
{
	uint32_t count = 0;

	while (count < verdict->subnet_count &&
	       verdict->subnets[count].facts.scope == FS_SCOPE_SUBNET)
		count++;
	return count;
}

fs_id fs_since_counterpart(const struct fs_verdict *other, const struct fs_verdict *verdict,
			   fs_id index)
{
	const struct fs_facts *facts = &verdict->subnets[index].facts;

	if (facts->scope == FS_SCOPE_SUBNET)
		return fs_since_find_subnet(other->subnets->facts.f, count_real(other), facts->f,
					    count_real(verdict) == 1);
	for (fs_id id = count_real(other); id < other->subnet_count; id++)
		if (other->subnets[id].facts.f->technology == facts->f->technology)
			return id;
	/* A view is gone once the fabric knows all its ports, so the hosts' own view stands in. */
	return count_real(other) < other->subnet_count ? other->subnet_count - 1 : FS_NONE;
}

static void compare_subnet(struct readings *r, fs_id index)
{
	struct comparison *c = &r->subnets[index];

	*c = (struct comparison){ .all = r,
				  .now = fs_since_counterpart(r->now, r->earlier, index),
				  .earlier = index,
				  .earlier_facts = &r->earlier->subnets[index].facts };
	if (c->now == FS_NONE)
		return;
	c->facts = &r->now->subnets[c->now].facts;
	c->same_ports = fs_counterparts_find(c->earlier_facts->f, c->facts->f, r->arena);
	c->is_all_read = is_all_read(c->facts);
	find_what_can_be_rechecked(c);
}

static void list_hosts(struct readings *r, const struct fs_site *site)
{
	for (uint32_t i = 0; site && i < site->host_count; i++) {
		const char *name = site->hosts[i].name;
		const struct fs_site_host *before =
			fs_similar_host_named(&r->earlier->similar, name, strlen(name));

		if (site->hosts[i].stale_by ||
		    (before && site->hosts[i].time && site->hosts[i].time < before->time))
			continue;
		r->arena->failed |=
			fs_map_put(&r->hosts_now, fs_name_key(name, strlen(name)), 0) != 0;
	}
}

int fs_since_mark(struct fs_triage *triage, const struct fs_verdict *now,
		  const struct fs_verdict *earlier)
{
	struct readings r = { .now = now,
			      .earlier = earlier,
			      .subnets = FS_NEW(&triage->arena, struct comparison,
						earlier->subnet_count),
			      .arena = &triage->arena };

	if (!r.subnets)
		return -ENOMEM;
	for (fs_id id = 0; id < earlier->subnet_count; id++)
		compare_subnet(&r, id);
	list_hosts(&r, now->subnets->facts.site);
	list_keys(&r, &r.keys_now, now);
	list_keys(&r, &r.keys_before, earlier);
	triage->earlier = &earlier->findings;
	triage->earlier_time = earlier->subnets->facts.f->time;
	triage->now = mark_all(&r, &now->findings, mark_present);
	triage->before = mark_all(&r, &earlier->findings, mark_earlier);
	fs_map_free(&r.keys_now);
	fs_map_free(&r.keys_before);
	fs_map_free(&r.hosts_now);
	return triage->arena.failed ? -ENOMEM : 0;
}
