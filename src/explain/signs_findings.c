/*
 * What the judge holds against the job's part of the fabric. A finding counts by the damage of its
 * kind, so a new rule needs nothing here.
 */
#include <strings.h>

#include "explain/inquiry.h"

static enum fs_suspect_kind kind_of(const struct fs_finding *finding, enum fs_suspect_kind part)
{
	switch (finding->kind) {
	case FS_KIND_DEFAULT_P_KEY:
	case FS_KIND_P_KEY_INDEX:
	case FS_KIND_PARTITION:
	case FS_KIND_ROCE_GID:
	case FS_KIND_SOURCE_ROUTING:
		return FS_SUSPECT_CONFIGURATION;
	default:
		return fs_kinds[finding->kind].source == FS_FROM_ROUTES ? FS_SUSPECT_ROUTES : part;
	}
}

/* A switch drops what these tell of, again and again, so a connection can run out of retries. */
static bool loses_packets(const struct fs_finding *finding)
{
	return finding->kind == FS_KIND_PFC_WATCHDOG || finding->kind == FS_KIND_LOSSLESS_DROPS ||
	       finding->kind == FS_KIND_PAUSE_SOURCE || finding->kind == FS_KIND_PFC_MISMATCH ||
	       finding->kind == FS_KIND_ROCE_CLASS;
}

/* Whether only hosts tell of its places, which are in no subnet. */
static bool is_of_hosts(const struct fs_inquiry *q, const struct fs_finding *finding)
{
	return finding->subnet >= fs_site_real_subnets(&q->x->examination.site);
}

/* Counters, absences and the pairs' own routes are weighed elsewhere, in more detail. */
static bool is_weighed_here(const struct fs_inquiry *q, const struct fs_finding *finding)
{
	enum fs_kind_source source = fs_kinds[finding->kind].source;

	return finding->severity > FS_INFO &&
	       (source != FS_FROM_COUNTERS || loses_packets(finding)) &&
	       (source != FS_FROM_ABSENCE || finding->kind == FS_KIND_NODE_UNRESPONSIVE ||
		is_of_hosts(q, finding)) &&
	       finding->kind != FS_KIND_ROUTE_BROKEN && finding->kind != FS_KIND_INCOMPLETE_INPUT &&
	       finding->kind != FS_KIND_FABRIC_CHANGING;
}

static fs_id party_of(const struct fs_inquiry *q, const struct fs_place *place)
{
	for (fs_id party = 0; place->host && party < q->party_count; party++)
		if (q->parties[party].is_host_name &&
		    !strcasecmp(q->parties[party].name, place->host))
			return party;
	return FS_NONE;
}

static void accuse_hosts(struct fs_inquiry *q, const struct fs_finding *finding, const char *reason)
{
	enum fs_suspect_kind kind =
		finding->kind == FS_KIND_LINK_MISSING ? FS_SUSPECT_LINK : FS_SUSPECT_HOST;

	for (uint32_t i = 0; i < finding->place_count; i++) {
		fs_id party = party_of(q, &finding->places[i]);

		if (party == FS_NONE || !q->parties[party].pairs)
			continue;
		struct fs_suspect suspect = fs_suspect_party(q, kind, party);

		suspect.action = finding->action;
		fs_accuse(q, suspect, FS_SIGN_LASTING, FS_WEIGHT_LASTING, reason);
	}
}

/* A subnet manager gives each path an MTU that it can take. Without one, nothing does. */
static bool drops_large_packets(const struct fs_inquiry *q, const struct fs_finding *finding)
{
	return finding->kind == FS_KIND_LINK_MTU && !fs_technology(q->now->technology)->has_manager;
}

static void weigh_finding(struct fs_inquiry *q, const struct fs_finding *finding)
{
	bool stops_traffic = fs_kinds[finding->kind].damage == FS_CUTS_HOSTS_OFF ||
			     finding->severity == FS_CRITICAL || drops_large_packets(q, finding);
	const char *reason = FS_TEXT(q, "has a finding: %s", finding->summary);
	double weight = stops_traffic		 ? FS_WEIGHT_LASTING
			: loses_packets(finding) ? FS_WEIGHT_ERRORS
						 : FS_WEIGHT_CLEAN / 2.0;

	if (!finding->place_count || finding->kind == FS_KIND_SUBNET_MANAGER ||
	    finding->kind == FS_KIND_CREDIT_LOOP) {
		if (finding->severity == FS_CRITICAL)
			fs_accuse(q,
				  (struct fs_suspect){ .kind = kind_of(finding, FS_SUSPECT_SUBNET),
						       .name = "the subnet" },
				  FS_SIGN_UNDATED, FS_WEIGHT_SILENCE, reason);
		return;
	}
	if (stops_traffic && is_of_hosts(q, finding))
		return accuse_hosts(q, finding, reason);
	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		fs_id port = fs_port_at(q->moments->f, place->guid, place->port);

		/* The other places of a pause source are its victims. */
		if (finding->kind == FS_KIND_PAUSE_SOURCE && place > finding->places)
			break;
		if (place->far_end || isinf(fs_fit_port(q, q->moments, port).vote) ||
		    fs_map_get(&q->told, fs_port_key(place->guid, place->port)) != FS_NONE)
			continue;
		struct fs_suspect suspect = fs_suspect_at(q, q->moments, port);

		suspect.kind = kind_of(finding, suspect.kind);
		if (!fs_technology(q->now->technology)->has_manager) {
			suspect.action = finding->action;
			if (suspect.kind == FS_SUSPECT_CONFIGURATION)
				suspect.name = place->node;
		}
		fs_accuse(q, suspect, stops_traffic ? FS_SIGN_LASTING : FS_SIGN_UNDATED, weight,
			  reason);
	}
}

static bool concerns_job(const struct fs_inquiry *q, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (fs_job_touches(q, finding->places[i].guid, finding->places[i].port) ||
		    (is_of_hosts(q, finding) && party_of(q, &finding->places[i]) != FS_NONE))
			return true;
	return finding->severity > FS_INFO &&
	       (!finding->place_count || finding->kind == FS_KIND_SUBNET_MANAGER);
}

void fs_signs_of_findings(struct fs_inquiry *q)
{
	for (uint32_t i = 0; i < q->findings->count; i++) {
		struct fs_finding *finding = q->findings->items[i];

		finding->withdrawn = !concerns_job(q, finding);
		if (!finding->withdrawn && is_weighed_here(q, finding))
			weigh_finding(q, finding);
	}
	fs_findings_prune(q->findings);
}
