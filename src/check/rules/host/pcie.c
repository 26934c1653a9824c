/* An adapter's PCIe link: below its best or that of similar hosts, too slow, or broken once. */
#include <math.h>
#include <stdlib.h>

#include "check/host_traits.h"
#include "util/array.h"

/* The share of the signal that is data: 8b/10b coding, and 128b/130b from PCIe 3 on. */
#define OLD_CODING 0.8
#define NEW_CODING (128.0 / 130)
enum { PCIE_3_SPEED = 8, QDR_LANE_GBPS = 10 };

#define NARROW                                               \
	.kind = FS_KIND_PCIE, .badness = 7, .folds_from = 2, \
	.action = "Reseat the adapter, and check that its slot and the BIOS allow more."

static const struct fs_fault too_slow = {
	NARROW, .severity = FS_WARNING, .group = "slow",
	.many = "adapters have a PCIe link that is too slow for their port"
};
static const struct fs_fault below_similar = {
	NARROW, .severity = FS_WARNING, .group = "similar",
	.many = "adapters have a slower PCIe link than on similar hosts"
};
static const struct fs_fault below_best = {
	NARROW, .severity = FS_INFO, .group = "enough",
	.many = "adapters have a PCIe link below their best, but enough for their port"
};
static const struct fs_fault at_best = {
	.kind = FS_KIND_PCIE,
	.severity = FS_INFO,
	.badness = 7,
	.action = "No action is needed. The adapter needs a second PCIe link to fill its port.",
	.many = "adapters have ports that are faster than their best PCIe link",
	.group = "best",
	.folds_from = 2,
};
static const struct fs_fault fatal = {
	.kind = FS_KIND_PCIE,
	.aspect = "fatal",
	.severity = FS_CRITICAL,
	.badness = 8,
	.action =
		"Each one resets the adapter, and ends its jobs. Reseat the adapter and its riser; "
		"if it happens again, replace them.",
	.many = "adapters have had fatal PCIe errors",
	.folds_from = 2,
};
static const struct fs_fault fatal_of_gpu = {
	.kind = FS_KIND_PCIE,
	.aspect = "gpu-fatal",
	.severity = FS_CRITICAL,
	.badness = 8,
	.action = "Each one ends the GPU's jobs. Reseat the GPU and its riser; if it happens "
		  "again, replace them.",
	.many = "GPUs have had fatal PCIe errors",
	.folds_from = 2,
};

static double pcie_gbps(struct fs_pcie_link link)
{
	return link.speed * link.width * (link.speed < PCIE_3_SPEED ? OLD_CODING : NEW_CODING);
}

/* Up to QDR the kernel gives the signalling rate, which includes the coding. */
static double port_gbps(const struct fs_host_port *port)
{
	bool coded = fs_technology(port->technology)->has_manager && port->lanes &&
		     port->gbps / port->lanes <= QDR_LANE_GBPS;

	return coded ? port->gbps * OLD_CODING : port->gbps;
}

struct bottleneck {
	struct fs_pcie_link link, best;
	const char *bridge; /* NULL if it is the adapter's own link */
};

/*
 * The link above a PCIe switch may be slower by design, where the adapter's data goes to a GPU
 * below that switch. So it counts only if it is below its own best.
 */
static struct bottleneck bottleneck_of(const struct fs_pci_function *function)
{
	double upper = pcie_gbps(function->bridge_link);

	if (function->bridge && upper && upper < pcie_gbps(function->link) &&
	    upper < pcie_gbps(function->bridge_best_link))
		return (struct bottleneck){ function->bridge_link, function->bridge_best_link,
					    function->bridge };
	return (struct bottleneck){ function->link, function->best_link };
}

static bool is_degraded(struct bottleneck slowest)
{
	return pcie_gbps(slowest.link) < pcie_gbps(slowest.best);
}

static bool is_too_slow(const struct fs_host_part *part, struct bottleneck slowest)
{
	return pcie_gbps(slowest.link) < port_gbps(part->local);
}

/* An idle link may be slowed down to save power. */
static bool read_link(const struct fs_host_part *part, struct fs_trait_value *value)
{
	if (!part->function || part->local->own.state <= FS_DOWN)
		return false;
	value->number = pcie_gbps(bottleneck_of(part->function).link);
	return value->number > 0;
}

/* What is usual for the ports that may have a finding. */
struct norms {
	struct fs_map by_port;
	const struct fs_norm **items;
	uint32_t count;
};

static void note_norm(struct fs_check *c, const struct fs_comparison *comparison, void *context)
{
	struct bottleneck slowest = bottleneck_of(comparison->part.function);
	struct norms *norms = context;

	if (!comparison->norm->is_firm || !(comparison->is_worse || is_degraded(slowest) ||
					    is_too_slow(&comparison->part, slowest)))
		return;
	if (FS_APPEND(norms->items, norms->count) &&
	    !fs_map_put(&norms->by_port, (uintptr_t)comparison->part.local, norms->count - 1))
		norms->items[norms->count - 1] = comparison->norm;
	else
		c->arena->failed = true;
}

/* What similar hosts have too is their design, but still a fault if it costs bandwidth. */
static const struct fs_fault *fault_of(const struct fs_host_part *part, struct bottleneck slowest,
				       const struct fs_norm *norm)
{
	bool is_below_norm = norm && pcie_gbps(slowest.link) < norm->value.number;

	if (norm && norm->is_planned && !is_below_norm)
		return NULL;
	if (is_degraded(slowest) && is_too_slow(part, slowest))
		return &too_slow;
	if (norm)
		return is_below_norm ? &below_similar : NULL;
	if (is_degraded(slowest))
		return &below_best;
	return is_too_slow(part, slowest) ? &at_best : NULL;
}

static void report_link(struct fs_check *c, const struct fs_host_part *part,
			const struct fs_fault *fault, const struct fs_norm *norm)
{
	struct bottleneck slowest = bottleneck_of(part->function);
	struct fs_finding *finding = fs_check_find_at_part(c, fault, part);
	const char *verdict = is_too_slow(part, slowest) ? "too slow for its port"
			      : is_degraded(slowest)	 ? "below its best but enough for its port"
							 : "enough for its port";

	FS_MEASURE_EXPECTED(finding, "pcie_width", slowest.link.width, slowest.best.width);
	FS_MEASURE_EXPECTED(finding, "pcie_speed", slowest.link.speed, slowest.best.speed);
	FS_MEASURE_EXPECTED(finding, "pcie_gbps", floor(pcie_gbps(slowest.link)),
			    port_gbps(part->local));
	FS_MEASURE(finding, "rate", part->local->rate ?: "");
	fs_finding_summary(finding,
			   "%s has a PCIe link of x{pcie_width} at {pcie_speed} GT/s%s%s, %s",
			   fs_name_part(c, part), slowest.bridge ? " above the bridge " : "",
			   slowest.bridge ?: "", verdict);
	if (norm && pcie_gbps(slowest.link) < norm->value.number) {
		struct fs_pcie_link usual = bottleneck_of(norm->example.function).link;

		fs_finding_evidence(finding, "%s x%u at %g GT/s", fs_norm_holders(norm->is_planned),
				    usual.width, usual.speed);
	}
	fs_finding_evidence(
		finding,
		"the link carries at most {pcie_gbps:.0f} Gb/s, and port %u runs at {rate}",
		part->local->own.num);
	if (is_degraded(slowest))
		fs_finding_evidence(
			finding,
			"the %s can do x{pcie_width.expected} at {pcie_speed.expected} GT/s",
			slowest.bridge ? "bridge" : "adapter");
	if (slowest.bridge)
		fs_finding_action(finding, "Reseat the board or riser that holds the bridge, and "
					   "check that the BIOS allows more.");
	if (fault == &below_similar && !norm->is_planned)
		fs_finding_set_basis(finding, FS_INFERRED);
}

/* The ports and functions of one card share its link, so the first with a fault stands for all. */
static void judge_links(struct fs_check *c, const struct fs_site_host *host,
			const struct norms *norms)
{
	const struct fs_pci_function *reported = NULL;
	const struct fs_fault *reported_fault = NULL;

	fs_for_each_host_port(local, host) {
		struct fs_host_part part = fs_part_of_port(host, local);
		struct fs_trait_value value;

		if (!read_link(&part, &value) || fs_part_is_virtual(&part))
			continue;
		fs_id id = fs_map_get(&norms->by_port, (uintptr_t)local);
		const struct fs_norm *norm = id < norms->count ? norms->items[id] : NULL;
		const struct fs_fault *fault = fault_of(&part, bottleneck_of(part.function), norm);

		if (!fault ||
		    (fault == reported_fault &&
		     (part.function == reported ||
		      fs_functions_share_card(reported->address, part.function->address))))
			continue;
		report_link(c, &part, fault, norm);
		reported = part.function;
		reported_fault = fault;
	}
}

static void judge_fatal_errors(struct fs_check *c, const struct fs_site_host *host,
			       const struct fs_pci_function *function)
{
	struct fs_host_part part = { host, function };

	if (!function->fatal_errors)
		return;
	fs_for_each_host_port(local, host)
		if (!part.local && fs_host_port_function(host, local) == function)
			part = fs_part_of_port(host, local);
	bool is_gpu = function->flags & FS_FUNCTION_IS_GPU;
	struct fs_finding *finding =
		fs_check_find_at_part(c, is_gpu ? &fatal_of_gpu : &fatal, &part);

	FS_MEASURE(finding, "pcie_fatal_errors", function->fatal_errors);
	fs_finding_summary(finding,
			   "%s%s has had {this} fatal PCIe error{s} since the host started",
			   is_gpu ? "the GPU at " : "", fs_name_part(c, &part));
}

static void run(struct fs_check *c)
{
	static const struct fs_trait link = { .form = FS_TRAIT_AMOUNT,
					      .of_ports = true,
					      .read = read_link };
	struct norms norms = { 0 };

	fs_check_find_norms(c, &link, note_norm, &norms);
	fs_for_each_host(host, c) {
		judge_links(c, host, &norms);
		for (uint32_t i = 0; i < host->function_count; i++)
			judge_fatal_errors(c, host, &host->functions[i]);
	}
	fs_map_free(&norms.by_port);
	free(norms.items);
}

const struct fs_rule fs_rule_pcie = { .run = run, .scopes = FS_SCOPE_SITE };
