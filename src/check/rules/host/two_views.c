/* A port on which its host and the fabric disagree. Both are given, since either may be stale. */
#include <ctype.h>
#include <strings.h>

#include "check/host_findings.h"
#include "check/host_witness.h"
#include "model/ports.h"

#define DISAGREES(what, level, words, advice)                                              \
	{                                                                                  \
		.kind = FS_KIND_INPUT_CONFLICT, .aspect = (what), .severity = (level),     \
		.badness = 4, .many = "ports " words, .group = #level, .action = (advice), \
		.folds_from = 2                                                            \
	}
#define AGAIN "Read the host and the fabric again, at one time."
#define RENAME "Restart rdma-ndd on the host, or correct the node name map."

/* By whether the host shows a fault that may be there now. */
static const struct fs_fault other_state[] = {
	DISAGREES("state", FS_INFO, "have had another state by their host than by the fabric",
		  AGAIN),
	DISAGREES("state", FS_WARNING, "are not Active by their host, but are by the fabric",
		  AGAIN " If the host is right, check the cable."),
};
static const struct fs_fault other_rate[] = {
	DISAGREES("rate", FS_INFO, "have had another rate by their host than by the fabric", AGAIN),
	DISAGREES("rate", FS_WARNING, "are slower by their host than by the fabric",
		  AGAIN " If the host is right, check the cable."),
};
/* By whether that is the name of another host, which might be drained in its place. */
static const struct fs_fault other_name[] = {
	DISAGREES("name", FS_INFO, "have another name in the fabric than their host", RENAME),
	DISAGREES("name", FS_WARNING, "have the name of another host in the fabric", RENAME),
};
static const struct fs_fault other_lid =
	DISAGREES("lid", FS_INFO, "have another LID by their host than by the fabric", AGAIN);
/* By whether the host has other ports in the subnet. */
static const struct fs_fault unlisted_link[] = {
	DISAGREES("link", FS_INFO, "have a link, but not in the subnet of similar hosts", AGAIN),
	DISAGREES("link", FS_WARNING, "have a link by their host, but none by the fabric",
		  AGAIN " If both are right, the cable leads to another fabric."),
};
static const struct fs_fault unlisted_adapter =
	DISAGREES("adapter", FS_WARNING, "are in the fabric, but their host does not have them",
		  AGAIN " If both are right, another host has the same name.");

static bool is_host_earlier(const struct fs_site_host *host, const struct fs_fabric *f)
{
	return host->stale_by || (host->time && host->time < f->time);
}

static struct fs_finding *find(struct fs_check *c, const struct fs_fault *fault,
			       const struct fs_host_port *local)
{
	struct fs_finding *finding = fs_check_find_at_port(c, fault, &c->f->ports[local->port]);

	if (fault->severity == FS_INFO || fault == &other_name[true])
		fs_finding_spare_hosts(finding);
	return finding;
}

/* The latest measurement has the host's view as its value, and the fabric's as expected. */
static void summarize(struct fs_check *c, struct fs_finding *finding,
		      const struct fs_site_host *host, const struct fs_host_port *local,
		      const char *verb)
{
	struct fs_host_part part = fs_part_of_port(host, local);
	const char *views = fs_finding_text(
		finding, "{this:d} by its host, but {this.expected:d} by the fabric");

	fs_finding_summary(finding, "%s %s %s; %s", fs_name_part(c, &part), verb, views,
			   fs_check_reading_times(finding, host, c->f));
}

/* A dump that gives no states lists every link that is up, Active or not. */
static bool judge_state(struct fs_check *c, const struct fs_site_host *host,
			const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];
	int own = local->own.state;

	if (!own || own == port->state || (!port->state && own > FS_DOWN) ||
	    (own > FS_DOWN && local->plane_count))
		return false;
	bool is_fault = own < (port->state ?: FS_ACTIVE) && !is_host_earlier(host, c->f);
	struct fs_finding *finding = find(c, &other_state[is_fault], local);

	FS_MEASURE_EXPECTED(finding, "state", fs_port_state_name(own),
			    port->state ? fs_port_state_name(port->state) : "up");
	summarize(c, finding, host, local, "is");
	return true;
}

/* The kernel gives the signalling rate of old links, and rounds the data rate of new ones. */
static void judge_rate(struct fs_check *c, const struct fs_site_host *host,
		       const struct fs_host_port *local)
{
	static const double rounding = 1.05;
	const struct fs_port *port = &c->f->ports[local->port];
	struct fs_link_rate rate = fs_link_rate(c->f, port);
	double data = fs_link_gbps(c->f, port);
	double signal =
		fs_width_lanes(rate.width) * fs_lane_signal_gbps(c->f->technology, rate.speed);
	bool is_slower = local->gbps * rounding < data;

	if (!local->gbps || !data || local->plane_count || fs_port_plane(c->f, port) ||
	    (!is_slower && local->gbps <= signal * rounding))
		return;
	struct fs_finding *finding =
		find(c, &other_rate[is_slower && !is_host_earlier(host, c->f)], local);

	FS_MEASURE_EXPECTED(finding, "gbps", local->gbps, data);
	FS_MEASURE_EXPECTED(finding, "rate",
			    local->rate ?: fs_finding_text(finding, "{gbps} Gb/sec"),
			    fs_naming_text(c->names, "%s", fs_link_rate_name(c->f, port).text));
	summarize(c, finding, host, local, "runs at");
}

static void judge_lid(struct fs_check *c, const struct fs_site_host *host,
		      const struct fs_host_port *local)
{
	const struct fs_port *port = &c->f->ports[local->port];

	if (local->own.state != FS_ACTIVE || !local->own.lid || local->own.lid == port->lid ||
	    local->own.lid > c->facts->technology->max_unicast_lid ||
	    !fs_port_lid_valid(c->f, port))
		return;
	struct fs_finding *finding = find(c, &other_lid, local);

	FS_MEASURE_EXPECTED(finding, "lid", local->own.lid, port->lid);
	summarize(c, finding, host, local, "has LID");
}

/* "gpu12-ib" is a name of gpu12, but "gpu123" is not. */
static bool is_name_of(struct fs_span name, const char *host)
{
	size_t length = strlen(host), common = FS_MIN(length, (size_t)name.length);

	if (strncasecmp(name.text, host, common) != 0)
		return false;
	return length == (size_t)name.length ||
	       !isalnum((uint8_t)(length > common ? host : name.text)[common]);
}

static void judge_name(struct fs_check *c, const struct fs_site_host *host,
		       const struct fs_host_port *local)
{
	struct fs_span name = fs_adapter_host(fs_port_node(c->f, &c->f->ports[local->port]));

	if (!name.length || host->is_name_guessed || !fs_is_host_name(host->name) ||
	    is_name_of(name, host->name))
		return;
	bool is_taken = fs_similar_host_named(c->facts->similar, name.text, name.length);
	struct fs_finding *finding = find(c, &other_name[is_taken], local);

	FS_MEASURE_EXPECTED(finding, "host", host->name,
			    fs_naming_text(c->names, "%.*s", name.length, name.text));
	summarize(c, finding, host, local, "belongs to");
}

static void report_unlisted_link(struct fs_check *c, const struct fs_fault *fault,
				 const struct fs_site_host *host, const struct fs_host_port *local)
{
	struct fs_host_part part = fs_part_of_port(host, local);
	struct fs_finding *finding = fs_check_find_at_part(c, fault, &part);

	FS_MEASURE_EXPECTED(finding, "state", fs_port_state_name(local->own.state), "absent");
	summarize(c, finding, host, local, "is");
	fs_finding_set_basis(finding, FS_INFERRED);
	fs_finding_spare_hosts(finding);
}

static void judge_disputed_links(struct fs_check *c)
{
	const struct fs_expected *e = &c->facts->expected;

	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (link->is_disputed)
			report_unlisted_link(c, &unlisted_link[true], link->teller, link->told);
}

static void judge_unlisted_link(struct fs_check *c, const struct fs_site_host *host,
				const struct fs_host_port *local)
{
	const struct fs_slot *slot = fs_slot_of(c->facts->similar, host, local);
	bool has_others = false;

	/* One whose GUID another host has taken has a finding for that. */
	if (!slot || slot->subnet != c->subnet || host->stale_by || local->own.state <= FS_DOWN ||
	    c->facts->partial || local->subnet < fs_site_real_subnets(c->facts->site) ||
	    local->technology == FS_ETHERNET || fs_port_is_told(c->facts->similar, host, local) ||
	    fs_fabric_port_by_guid(c->f, local->own.guid) != FS_NONE ||
	    fs_fabric_has_gap(c->f, FS_GAP_UNRESPONSIVE, FS_TOPIC_NODES))
		return;
	fs_for_each_host_port(other, host)
		has_others |= other->subnet == c->subnet;
	report_unlisted_link(c, &unlisted_link[has_others], host, local);
}

static void judge_unlisted_adapter(struct fs_check *c, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];
	struct fs_span name =
		fs_facts_host_of_node(c->facts, id) ? (struct fs_span){ 0 } : fs_adapter_host(node);
	const struct fs_site_host *host =
		name.length ? fs_similar_host_named(c->facts->similar, name.text, name.length)
			    : NULL;
	bool has_others = false;

	if (!host || host->stale_by || host->ports_chosen ||
	    !(host->known & FS_HOST_KNOWS_ADAPTERS))
		return;
	/* A container or a virtual machine sees other adapters than the fabric does. */
	fs_for_each_host_port(local, host)
		has_others |= local->subnet == c->subnet;
	if (!has_others)
		return;
	struct fs_finding *finding = fs_check_find(c, &unlisted_adapter);

	fs_check_at_node(c, finding, id);
	fs_finding_summary(finding, "the fabric has %s, but %s has no adapter with its GUID; %s",
			   fs_name_node(c->names, id), host->name,
			   fs_check_reading_times(finding, host, c->f));
	fs_finding_set_harm(finding, unlisted_adapter.badness);
}

static void run(struct fs_check *c)
{
	judge_disputed_links(c);
	/* There the fabric's adapters are made from what the hosts tell. */
	if (!c->facts->host_ports || c->facts->technology->is_read_by_device)
		return;
	fs_for_each_host(host, c) {
		fs_for_each_host_port(local, host) {
			if (local->subnet != c->subnet) {
				judge_unlisted_link(c, host, local);
				continue;
			}
			judge_name(c, host, local);
			if (c->f->ports[local->port].peer == FS_NONE || judge_state(c, host, local))
				continue;
			judge_rate(c, host, local);
			judge_lid(c, host, local);
		}
	}
	for (fs_id id = 0; id < c->f->node_count; id++)
		judge_unlisted_adapter(c, id);
}

const struct fs_rule fs_rule_two_views = { .run = run, .needs = FS_NEEDS_TOPOLOGY };
