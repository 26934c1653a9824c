/*
 * What the judge holds against the job's part of the fabric. A finding counts by the damage of its
 * kind, so a new rule needs nothing here.
 */
#include "explain/inquiry.h"
#include "query/paths.h"

static enum fs_suspect_kind kind_of(const struct fs_finding *finding, enum fs_suspect_kind part)
{
	switch (finding->kind) {
	case FS_KIND_DEFAULT_P_KEY:
	case FS_KIND_P_KEY_INDEX:
	case FS_KIND_PARTITION:
		return FS_SUSPECT_CONFIGURATION;
	default:
		return fs_kinds[finding->kind].source == FS_FROM_ROUTES ? FS_SUSPECT_ROUTES : part;
	}
}

/* Counters, absences and the pairs' own routes are weighed elsewhere, in more detail. */
static bool is_weighed_here(const struct fs_finding *finding)
{
	enum fs_kind_source source = fs_kinds[finding->kind].source;

	return finding->severity > FS_INFO && source != FS_FROM_COUNTERS &&
	       (source != FS_FROM_ABSENCE || finding->kind == FS_KIND_NODE_UNRESPONSIVE) &&
	       finding->kind != FS_KIND_ROUTE_BROKEN && finding->kind != FS_KIND_INCOMPLETE_INPUT &&
	       finding->kind != FS_KIND_FABRIC_CHANGING;
}

static void weigh_finding(struct fs_inquiry *q, const struct fs_finding *finding)
{
	bool stops_traffic = fs_kinds[finding->kind].damage == FS_CUTS_HOSTS_OFF ||
			     finding->severity == FS_CRITICAL;
	const char *reason = FS_TEXT(q, "has a finding: %s", finding->summary);

	if (!finding->place_count || finding->kind == FS_KIND_SUBNET_MANAGER ||
	    finding->kind == FS_KIND_CREDIT_LOOP) {
		if (finding->severity == FS_CRITICAL)
			fs_accuse(q,
				  (struct fs_suspect){ .kind = kind_of(finding, FS_SUSPECT_SUBNET),
						       .name = "the subnet" },
				  FS_SIGN_UNDATED, FS_WEIGHT_SILENCE, reason);
		return;
	}
	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		fs_id port = fs_port_at(q->moments->f, place->guid, place->port);

		if (place->far_end || isinf(fs_fit_port(q, q->moments, port).vote) ||
		    fs_map_get(&q->told, fs_port_key(place->guid, place->port)) != FS_NONE)
			continue;
		struct fs_suspect suspect = fs_suspect_at(q, q->moments, port);

		suspect.kind = kind_of(finding, suspect.kind);
		fs_accuse(q, suspect, stops_traffic ? FS_SIGN_LASTING : FS_SIGN_UNDATED,
			  stops_traffic ? FS_WEIGHT_LASTING : FS_WEIGHT_CLEAN / 2.0, reason);
	}
}

/* The only port that the end can have used, as it is in the examined fabric; or FS_NONE. */
static fs_id sure_port(const struct fs_inquiry *q, struct fs_pair_end end)
{
	const struct fs_fabric *first = q->moments->f;
	fs_id host = end.party == FS_NONE ? FS_NONE : q->parties[end.party].host, port = end.port;

	if (port == FS_NONE && host != FS_NONE && !end.is_missing &&
	    q->hosts.items[host].adapter_count == 1)
		port = fs_fabric_port(first, q->hosts.items[host].adapters[0], 1);
	if (port != FS_NONE)
		port = fs_port_at(q->now, fs_port_node(first, &first->ports[port])->guid,
				  first->ports[port].num);
	return port != FS_NONE && fs_link_works(q->now, &q->now->ports[port]) &&
			       fs_port_lid_valid(q->now, &q->now->ports[port])
		       ? port
		       : FS_NONE;
}

static void weigh_route(struct fs_inquiry *q, fs_id from, fs_id to)
{
	struct fs_route route;

	fs_route_walk(q->now, from, q->now->ports[to].lid, FS_ANY_SL, &route);
	if (route.end <= FS_ROUTE_UNKNOWN || !route.hop_count)
		return;
	const struct fs_node *last =
		fs_port_node(q->now, &q->now->ports[route.hops[route.hop_count - 1].entry]);
	struct fs_suspect suspect =
		fs_suspect_at(q, q->moments, fs_port_at(q->moments->f, last->guid, 0));

	suspect.kind = FS_SUSPECT_ROUTES;
	/* A route into a dead port follows from that port's fault, until the manager reroutes. */
	fs_accuse(q, suspect, FS_SIGN_LASTING,
		  route.end == FS_ROUTE_DEAD_PORT ? FS_WEIGHT_OLD : FS_WEIGHT_LASTING,
		  FS_TEXT(q, "breaks the route of a failed pair: the switch %s",
			  fs_route_end_words(route.end)));
}

/* Two ports can talk if both hold a key, and one of them is a full member. */
static bool lack_common_p_key(const struct fs_inquiry *q, const fs_id ports[2])
{
	enum { FULL_MEMBER = 0x8000, KEY_BITS = 0x7fff };
	const struct fs_table *one = q->now->ports[ports[0]].tables[FS_P_KEYS];
	const struct fs_table *other = q->now->ports[ports[1]].tables[FS_P_KEYS];

	for (uint32_t i = 0; one && other && i + 2 <= one->size; i += 2) {
		unsigned key = fs_table_get(one, i, 2);

		if (!(key & KEY_BITS) || (key & KEY_BITS) == q->facts->technology->management_p_key)
			continue;
		for (uint32_t j = 0; j + 2 <= other->size; j += 2) {
			unsigned held = fs_table_get(other, j, 2);

			if (!((key ^ held) & KEY_BITS) && (key | held) & FULL_MEMBER)
				return false;
		}
	}
	return one && other;
}

static void weigh_pair(struct fs_inquiry *q, const struct fs_failed_pair *pair)
{
	fs_id ports[] = { sure_port(q, pair->ends[0]), sure_port(q, pair->ends[1]) };

	if (ports[0] == FS_NONE || ports[1] == FS_NONE)
		return;
	if (!fs_tables_are_unsettled(q->now)) {
		weigh_route(q, ports[0], ports[1]);
		weigh_route(q, ports[1], ports[0]);
	}
	if (!lack_common_p_key(q, ports))
		return;
	for (int side = 0; side < 2; side++) {
		struct fs_suspect suspect =
			fs_suspect_party(q, FS_SUSPECT_CONFIGURATION, pair->ends[side].party);

		suspect.fit.vote = fmax(suspect.fit.vote, 0);
		fs_accuse(q, suspect, FS_SIGN_LASTING, FS_WEIGHT_CONFESSION,
			  FS_TEXT(q, "shares no usable P_Key with %s",
				  fs_suspect_party(q, FS_SUSPECT_HOST, pair->ends[!side].party)
					  .name));
	}
}

static bool concerns_job(const struct fs_inquiry *q, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (fs_job_touches(q, finding->places[i].guid, finding->places[i].port))
			return true;
	return finding->severity > FS_INFO &&
	       (!finding->place_count || finding->kind == FS_KIND_SUBNET_MANAGER);
}

void fs_signs_of_findings(struct fs_inquiry *q)
{
	for (uint32_t i = 0; i < q->findings->count; i++) {
		struct fs_finding *finding = q->findings->items[i];

		finding->withdrawn = !concerns_job(q, finding);
		if (!finding->withdrawn && is_weighed_here(finding))
			weigh_finding(q, finding);
	}
	fs_findings_prune(q->findings);
	for (uint32_t i = 0; i < q->x->pair_count; i++)
		weigh_pair(q, &q->pairs[i]);
}
