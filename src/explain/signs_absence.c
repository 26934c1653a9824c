/*
 * What a snapshot lacks. It was taken after the failure, so the part at fault may be gone from it,
 * and its tables may lead around that part. The pairs then vote for the place where it was.
 */
#include <strings.h>

#include "explain/inquiry.h"

static struct fs_fit better(struct fs_fit a, struct fs_fit b)
{
	return b.vote > a.vote ? b : a;
}

/* A lost link between switches would have had the vote of the uplinks beside it. */
static struct fs_fit fit_beside(const struct fs_inquiry *q, fs_id lower, fs_id upper)
{
	const struct fs_moment *m = q->moments;
	struct fs_fit fit = FS_NO_FIT;

	if (lower == FS_NONE ||
	    (upper != FS_NONE && m->tiers.of_node[upper] < m->tiers.of_node[lower]))
		return upper == FS_NONE ? fit : fit_beside(q, upper, FS_NONE);
	fs_for_each_port(port, m->f, &m->f->nodes[lower])
		if (port->num && fs_tiers_leads_on(&m->tiers, m->f, port))
			fit = better(fit, fs_fit_laid(q, m, fs_port_id(m->f, port), FS_BY_TREE));
	return isinf(fit.vote) ? fs_fit_laid(q, m, m->f->nodes[lower].first_port, FS_BY_TREE) : fit;
}

/* The pairs with an end that the fabric lacks, or on this host. `host` may be NULL. */
static uint32_t count_cut_pairs(const struct fs_inquiry *q, const char *host)
{
	uint32_t count = 0;

	for (const struct fs_failed_pair *pair = q->pairs; pair < q->pairs + q->x->pair_count;
	     pair++) {
		bool is_cut = false;

		for (const struct fs_pair_end *end = pair->ends; end < pair->ends + 2; end++) {
			const struct fs_party *party =
				end->party == FS_NONE ? NULL : &q->parties[end->party];

			if (party && host && party->is_host_name)
				is_cut |= end->port == FS_NONE && !strcasecmp(party->name, host);
			else
				is_cut |= end->is_missing;
		}
		count += is_cut;
	}
	return count;
}

/* The party that the fabric lacks wholly, and that is in most pairs; or FS_NONE. */
static fs_id find_absent_party(const struct fs_inquiry *q)
{
	fs_id best = FS_NONE;

	for (uint32_t i = 0; i < 2 * q->x->pair_count; i++) {
		struct fs_pair_end end = q->pairs[i / 2].ends[i % 2];

		if (end.is_missing && end.party != FS_NONE &&
		    q->parties[end.party].host == FS_NONE &&
		    (best == FS_NONE || q->parties[end.party].pairs > q->parties[best].pairs))
			best = end.party;
	}
	return best;
}

static bool has_gone_down(const struct fs_fabric *f, fs_id port)
{
	return port != FS_NONE && fs_counter_value(f->ports[port].counters, FS_LINK_DOWNED);
}

/* Whether the host, which may be NULL, gave a snapshot in which such a port is down. */
static bool tells_of_down_port(const struct fs_site *site, const char *name, unsigned technology)
{
	for (uint32_t h = 0; name && h < site->host_count; h++) {
		const struct fs_site_host *host = &site->hosts[h];

		for (uint32_t i = 0; !strcasecmp(host->name, name) && i < host->port_count; i++)
			if (host->ports[i].technology == technology &&
			    host->ports[i].own.state == FS_DOWN)
				return true;
	}
	return false;
}

static void accuse_host_link(struct fs_inquiry *q, fs_id port, const char *host, bool has_others)
{
	struct fs_suspect link = fs_suspect_at(q, q->moments, port);
	uint32_t pairs = count_cut_pairs(q, host);
	fs_id party = find_absent_party(q);
	double weight = FS_WEIGHT_LASTING - !host - !has_gone_down(q->now, port);

	if (port == FS_NONE || !pairs)
		return;
	link.fit = fs_fit_count(q, pairs, fs_host_share(q));
	link.host = host;
	if (tells_of_down_port(&q->x->examination.site, host, q->now->technology))
		fs_accuse(q, link, FS_SIGN_LASTING, FS_WEIGHT_LASTING,
			  "is down now, though its host is running");
	else if (has_others || party == FS_NONE)
		fs_accuse(q, link, FS_SIGN_UNDATED, weight, "is down now");
	else
		fs_accuse_host_or_link(q, party, link, FS_SIGN_UNDATED, weight,
				       "is gone from the fabric");
}

static void accuse_trunk(struct fs_inquiry *q, fs_id near, fs_id far, struct fs_fit fit)
{
	const struct fs_fabric *f = q->now;
	struct fs_suspect link = fs_suspect_at(q, q->moments, near);

	if (near == FS_NONE)
		return;
	if (far != FS_NONE) {
		struct fs_suspect other = fs_suspect_at(q, q->moments, far);

		link.ports[link.port_count++] = other.ports[0];
		link.name = FS_TEXT(q, "%s to %s", link.name, other.name);
	}
	link.fit = fit;
	q->moments->is_rerouted |= 2 * fit.pairs > q->x->pair_count;
	fs_accuse(q, link, FS_SIGN_UNDATED, FS_WEIGHT_LASTING - !has_gone_down(f, near),
		  "is down now; since when is not known");
}

static struct fs_fit fit_of_absent_switch(const struct fs_inquiry *q,
					  const struct fs_absent *absent)
{
	const struct fs_moment *m = q->moments;
	uint32_t cut = count_cut_pairs(q, NULL);
	struct fs_fit fit = FS_NO_FIT;

	if (absent->tier <= 1)
		return cut ? fs_fit_count(q, cut, FS_MAX(absent->usual_hosts, 1) * fs_host_share(q))
			   : fit;
	for (fs_id node = 0; node < m->f->node_count; node++)
		if (m->tiers.of_node[node] == absent->tier)
			fit = better(fit,
				     fs_fit_laid(q, m, m->f->nodes[node].first_port, FS_BY_TREE));
	return fit;
}

static void weigh_absent_switches(struct fs_inquiry *q, const struct fs_expected *e)
{
	for (const struct fs_absent *absent = e->absent; absent < e->absent + e->absent_count;
	     absent++) {
		if (!absent->is_switch)
			continue;
		struct fs_suspect suspect = { .kind = FS_SUSPECT_SWITCH,
					      .name = absent->name
							      ?: absent->tier > 1 ? "a spine"
										  : "a leaf",
					      .fit = fit_of_absent_switch(q, absent) };

		q->moments->is_rerouted |= 2 * suspect.fit.pairs > q->x->pair_count;
		fs_accuse(q, suspect, FS_SIGN_UNDATED, FS_WEIGHT_LASTING,
			  "seems to be absent now; since when is not known");
	}
}

static bool ends_at_absent_switch(const struct fs_expected *e, const struct fs_lost_link *link)
{
	for (const struct fs_lost_end *end = link->ends; end < link->ends + 2; end++)
		if (end->absent != FS_NONE && e->absent[end->absent].is_switch)
			return true;
	return false;
}

/* A port that is down, and has counted a link-down, had a link, whatever the patterns say. */
static void weigh_dead_ports(struct fs_inquiry *q, const struct fs_expected *e)
{
	const struct fs_fabric *f = q->now;

	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (port->peer != FS_NONE || !port->num || !fs_port_on_switch(f, port) ||
		    !has_gone_down(f, id) || (e->claimed && e->claimed[id]))
			continue;
		if (q->moments->tiers.of_node[port->node] == 1 && count_cut_pairs(q, NULL))
			accuse_host_link(q, id, NULL, false);
		else
			accuse_trunk(q, id, FS_NONE, fit_beside(q, port->node, FS_NONE));
	}
}

void fs_signs_of_absence(struct fs_inquiry *q)
{
	const struct fs_expected *e = &q->facts->expected;
	fs_id party = find_absent_party(q);

	weigh_absent_switches(q, e);
	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
		const struct fs_lost_end *ends = link->ends;
		bool has_first = ends[0].port != FS_NONE;

		if (ends_at_absent_switch(e, link))
			continue;
		if (link->to_host)
			accuse_host_link(q, ends[0].port, link->host, link->has);
		else
			accuse_trunk(q, ends[!has_first].port, has_first ? ends[1].port : FS_NONE,
				     fit_beside(q, ends[0].node, ends[1].node));
	}
	weigh_dead_ports(q, e);
	if (party == FS_NONE)
		return;
	struct fs_suspect link = fs_suspect_party(q, FS_SUSPECT_LINK, party);

	link.fit.vote -= 1; /* so that the port comes first, if the fabric shows which it is */
	fs_accuse_host_or_link(q, party, link, FS_SIGN_UNDATED, FS_WEIGHT_LASTING - 2,
			       "is gone from the fabric");
}
