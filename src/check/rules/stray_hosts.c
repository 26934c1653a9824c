/* Hosts that are running on another subnet, and lack this one, which similar hosts have. */
#include <inttypes.h>

#include "check/rule.h"

static const struct fs_fault stray = {
	.kind = FS_KIND_LINK_MISSING,
	.aspect = "subnet",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 6,
	.action = "Check that each host sees its adapter for this subnet. Then check its cable.",
	.many = "hosts are running, but lack the link to this subnet that similar hosts have",
	.folds_from = 3,
};

static void report(struct fs_check *c, const struct fs_stray_host *host)
{
	const struct fs_node *adapter = &host->seen_on->nodes[host->host->adapters[0]];
	const char *name = host->host->name;
	struct fs_finding *finding = fs_check_find(c, &stray);

	if (!finding)
		return;
	finding->damage = FS_CUTS_HOSTS_OFF;
	FS_MEASURE(finding, "similar_hosts", host->similar);
	FS_MEASURE(finding, "similar_hosts_here", host->similar_here);
	fs_finding_summary(finding, "%s is running on %s, but has no link to %s", name,
			   host->seen_on->name, c->f->name);
	fs_finding_evidence(finding,
			    "{similar_hosts_here} of the {similar_hosts} hosts with such a name on "
			    "%s are on %s too",
			    host->seen_on->name, c->f->name);
	fs_finding_action(finding,
			  "Check that %s sees its adapter for %s. Then check its cable. If this is "
			  "by design, put `silence link-missing 0x%016" PRIx64
			  " 0` in the settings.",
			  name, c->f->name, adapter->guid);
	/* Nothing tells at which port its cable should be, so the host itself is the place. */
	fs_finding_place(finding, &(struct fs_place){ .node = adapter->name,
						      .guid = adapter->guid,
						      .port_id = FS_NONE,
						      .host = name,
						      .subnet_name = host->seen_on->name });
}

static void run(struct fs_check *c)
{
	const struct fs_facts *facts = c->facts;
	uint32_t nameless = 0;

	for (uint32_t i = 0; facts->stray_count && i < facts->shape.hosts.count; i++)
		nameless += !facts->shape.hosts.items[i].named;
	if (facts->stray_count && nameless >= facts->stray_count) {
		fs_findings_not_checked(
			c->findings, FS_TOPIC_MISSING_LINKS,
			"%s%s no adapter of its name here, but may own one of the %u "
			"that have no host's name",
			facts->strays->host->name,
			facts->stray_count > 1 ? ", like other hosts, has" : " has", nameless);
		return;
	}
	for (uint32_t i = 0; i < facts->stray_count; i++)
		report(c, &facts->strays[i]);
}

const struct fs_rule fs_rule_stray_hosts = { .run = run };
