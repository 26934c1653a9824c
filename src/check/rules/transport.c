/* Retries, congestion and corrupt packets, as a host's RDMA driver counts them. */
#include "check/rule.h"

static const struct fs_fault corrupt = {
	.kind = FS_KIND_TRANSPORT,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Look for a device on the path that alters packets.",
};
static const struct fs_fault retries = { .kind = FS_KIND_TRANSPORT,
					 .severity = FS_INFO,
					 .badness = 4 };

static void run(struct fs_check *c)
{
	const struct fs_host_port *local = c->facts->host_port;
	const struct fs_port *port = &c->f->ports[local->port];
	const char *name = fs_name_port(c->names, port);
	bool is_roce = !c->facts->technology->has_manager, any = false, any_fault = false;

	if (!local->transport_known && is_roce)
		fs_findings_not_checked(c->findings, FS_TOPIC_ROCE,
					"%s shows no RoCE counters that we know", name);
	for (unsigned i = 0; i < FS_TRANSPORT_COUNTERS; i++) {
		any |= local->transport[i] != 0;
		any_fault |= local->transport[i] && fs_transport_counters[i].is_fault;
	}
	if (!any)
		return;
	struct fs_finding *finding =
		fs_check_find_at_port(c, any_fault ? &corrupt : &retries, port);

	fs_finding_summary(finding, "%s has seen %s %s", name,
			   any_fault ? "corrupt packets" : "retries or congestion",
			   c->f->growth_ms ? "during the interval" : "since its driver was loaded");
	for (unsigned i = 0; i < FS_TRANSPORT_COUNTERS; i++) {
		if (!local->transport[i])
			continue;
		FS_MEASURE(finding, fs_transport_counters[i].file, local->transport[i]);
		fs_finding_evidence(finding, "{this} %s (%s)", fs_transport_counters[i].words,
				    fs_transport_counters[i].file);
	}
	if (!any_fault)
		fs_finding_action(
			finding,
			is_roce ? "If they grow under load, check flow control (PFC) and ECN on "
				  "the path."
				: "If they grow under load, run `fabscope check` on the fabric.");
}

const struct fs_rule fs_rule_transport = { .run = run,
					   .scopes = FS_SCOPE_HOST,
					   .needs = FS_NEEDS_HOST_LINK };
