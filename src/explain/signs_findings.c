/*
 * What the judge holds against the job's part of the fabric. A finding counts by the damage of its
 * kind, so a new rule needs nothing here.
 */
#include "explain/inquiry.h"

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
}
