/* An adapter's PCIe link that is below its best, or too slow for its port. */
#include <math.h>

#include "check/rule.h"

/* The share of the signal that is data: 8b/10b coding, and 128b/130b from PCIe 3 on. */
#define OLD_CODING 0.8
#define NEW_CODING (128.0 / 130)
enum { PCIE_3_SPEED = 8, QDR_LANE_GBPS = 10 };

static const struct fs_fault narrow = {
	.kind = FS_KIND_PCIE,
	.severity = FS_INFO,
	.badness = 7,
	.action = "Reseat the adapter, and check that its slot and the BIOS allow more.",
};

static double pcie_gbps(struct fs_pcie_link link)
{
	return link.speed * link.width * (link.speed < PCIE_3_SPEED ? OLD_CODING : NEW_CODING);
}

/* Up to QDR the kernel gives the signalling rate, which includes the coding. */
static double port_gbps(const struct fs_check *c, const struct fs_host_port *port)
{
	bool coded = c->facts->technology->has_manager && port->lanes &&
		     port->gbps / port->lanes <= QDR_LANE_GBPS;

	return coded ? port->gbps * OLD_CODING : port->gbps;
}

static void run(struct fs_check *c, const struct fs_site_host *host,
		const struct fs_host_port *local)
{
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	if (local->own.state <= FS_DOWN || !function)
		return;
	const struct fs_port *port = &c->f->ports[local->port];
	const char *adapter = fs_name_node(c->names, port->node);
	double gbps = pcie_gbps(function->link);
	bool degraded = gbps < pcie_gbps(function->best_link),
	     too_slow = gbps < port_gbps(c, local);

	if (!gbps)
		return fs_findings_not_checked(c->findings, FS_TOPIC_PCIE,
					       "%s shows no PCIe link: it may be virtual", adapter);
	if (!degraded && !too_slow)
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &narrow, port);

	FS_MEASURE_EXPECTED(finding, "pcie_width", function->link.width, function->best_link.width);
	FS_MEASURE_EXPECTED(finding, "pcie_speed", function->link.speed, function->best_link.speed);
	FS_MEASURE_EXPECTED(finding, "pcie_gbps", floor(gbps), port_gbps(c, local));
	FS_MEASURE(finding, "rate", local->rate ?: "");
	fs_finding_summary(
		finding, "%s has a PCIe link of x{pcie_width} at {pcie_speed} GT/s, %s", adapter,
		too_slow ? "too slow for its port" : "below its best but enough for its port");
	fs_finding_evidence(
		finding,
		"the link carries at most {pcie_gbps:.0f} Gb/s, and port %u runs at {rate}",
		port->num);
	if (degraded)
		fs_finding_evidence(
			finding,
			"the adapter can do x{pcie_width.expected} at {pcie_speed.expected} GT/s");
	else
		fs_finding_action(finding, "No action is needed. The adapter needs a second PCIe "
					   "link to fill its port.");
	if (degraded && too_slow)
		fs_finding_set_severity(finding, FS_WARNING);
}

const struct fs_rule fs_rule_pcie = { .run_at_host_port = run,
				      .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };
