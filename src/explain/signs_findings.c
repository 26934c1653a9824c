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

/* Counters, absences and the pairs' own routes are weighed elsewhere, in more detail. */
static bool is_weighed_here(const struct fs_finding *finding)
{
	enum fs_kind_source source = fs_kinds[finding->kind].source;

	return finding->severity > FS_INFO &&
	       (source != FS_FROM_COUNTERS || loses_packets(finding)) &&
	       (source != FS_FROM_ABSENCE || finding->kind == FS_KIND_NODE_UNRESPONSIVE) &&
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

/* What a host tells of itself may be at no link: an adapter that it lacks, or a port with no known
 * cable. */
static void accuse_hosts(struct fs_inquiry *q, const struct fs_finding *finding, const char *reason)
{
	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		fs_id party = party_of(q, place),
		      port = fs_port_at(q->moments->f, place->guid, place->port);

		if (party != FS_NONE && q->parties[party].pairs &&
		    q->x->examination.verdict.subnets[finding->subnet].facts.scope !=
			    FS_SCOPE_SUBNET &&
		    (port == FS_NONE || q->moments->f->ports[port].peer == FS_NONE))
			fs_accuse(q, fs_suspect_party(q, FS_SUSPECT_HOST, party), FS_SIGN_LASTING,
				  FS_WEIGHT_LASTING, reason);
	}
}

static void weigh_finding(struct fs_inquiry *q, const struct fs_finding *finding)
{
	bool stops_traffic = fs_kinds[finding->kind].damage == FS_CUTS_HOSTS_OFF ||
			     finding->severity == FS_CRITICAL;
	const char *reason = FS_TEXT(q, "has a finding: %s", finding->summary);
	double weight = stops_traffic		 ? FS_WEIGHT_LASTING
			: loses_packets(finding) ? FS_WEIGHT_SILENCE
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
	if (stops_traffic)
		accuse_hosts(q, finding, reason);
	for (const struct fs_place *place = finding->places;
	     place < finding->places + finding->place_count; place++) {
		fs_id port = fs_port_at(q->moments->f, place->guid, place->port);

		if (place->far_end || isinf(fs_fit_port(q, q->moments, port).vote) ||
		    fs_map_get(&q->told, fs_port_key(place->guid, place->port)) != FS_NONE)
			continue;
		struct fs_suspect suspect = fs_suspect_at(q, q->moments, port);

		suspect.kind = kind_of(finding, suspect.kind);
		fs_accuse(q, suspect, stops_traffic ? FS_SIGN_LASTING : FS_SIGN_UNDATED, weight,
			  reason);
	}
}

static bool concerns_job(const struct fs_inquiry *q, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (fs_job_touches(q, finding->places[i].guid, finding->places[i].port) ||
		    (finding->places[i].port_id == FS_NONE &&
		     party_of(q, &finding->places[i]) != FS_NONE))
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
}
