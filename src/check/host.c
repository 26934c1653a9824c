#include "check/host.h"

#include <math.h>

#include "check/check.h"

struct judge {
	const struct fs_host *host;
	const struct fs_settings *settings;
	struct fs_findings *list;
	const struct fs_host_port *port, *before;
	const char *name;
};

static struct fs_finding *place(struct judge *j, struct fs_finding *finding, double harm)
{
	fs_finding_place(j->list, finding,
			 &(struct fs_place){ j->port->ca, j->port->guid, j->port->num, FS_NONE });
	fs_finding_set_harm(finding, harm);
	return finding;
}

#define FIND(j, kind, severity, harm, ...) \
	place(j, fs_finding_add((j)->list, kind, severity, __VA_ARGS__), harm)

static void judge_down(struct judge *j)
{
	const struct fs_host_port *port = j->port;
	uint64_t losses = fs_counter_value(&port->counters, FS_LINK_DOWNED);
	bool any_active = false, card_in_use = false;

	for (uint32_t n = 0; n < j->host->count; n++) {
		const struct fs_host_port *other = &j->host->ports[n];

		any_active |= other->state == FS_ACTIVE;
		card_in_use |= other->state == FS_ACTIVE && other->system_guid == port->system_guid;
	}
	/* A card's second port is often spare, and so is an onboard Ethernet chip that can do RDMA.
	 */
	bool disabled = port->phys_state == FS_PHYS_DISABLED;
	bool spare = !losses && (card_in_use || disabled || port->ethernet);
	enum fs_severity severity = j->host->chosen || !any_active ? FS_CRITICAL
				    : spare			   ? FS_INFO
								   : FS_WARNING;
	struct fs_finding *finding =
		FIND(j, "link-missing", severity, 9, "%s has no link", j->name);

	if (losses)
		fs_finding_evidence(j->list, finding, "it had one, and lost it %s time%s",
				    fs_grouped(losses).text, fs_plural(losses));
	fs_finding_action(j->list, finding, "%s",
			  severity == FS_INFO ? "Nothing, if the port is spare."
			  : disabled
				  ? "The port is disabled: enable it, and check its cable."
				  : "Reseat the cable at both ends, and check the switch's port.");
}

static void judge_rate(struct judge *j)
{
	const struct fs_host_port *port = j->port, *best = port;

	for (uint32_t n = 0; n < j->host->count; n++) {
		const struct fs_host_port *other = &j->host->ports[n];

		if (other->state == FS_ACTIVE && other->ethernet == port->ethernet &&
		    *port->board && !strcmp(other->board, port->board) && other->gbps > best->gbps)
			best = other;
	}
	/* Two lanes may be a split cable. One lane is not, nor a speed far older than the adapter.
	 */
	double too_old = port->pcie_max.speed >= 16 ? 10 : port->pcie_max.speed >= 8 ? 5 : 0;
	bool fell_back = !port->ethernet && port->lanes &&
			 (port->lanes == 1 || port->gbps / port->lanes <= too_old);

	if (!port->gbps)
		fs_findings_not_checked(j->list, FS_TOPIC_HOST_RATE, "%s does not tell its rate",
					j->name);
	if (!port->gbps || (best == port && !fell_back))
		return;
	struct fs_finding *finding =
		FIND(j, "link-slow", FS_WARNING, 6, "%s runs at only %s", j->name, port->rate);

	if (best != port)
		fs_finding_evidence(j->list, finding, "%s, of the same model, runs at %s", best->ca,
				    best->rate);
	fs_finding_action(
		j->list, finding,
		"Reseat or replace the cable, and check the rates that the switch's port allows.");
}

static double pcie_gbps(struct fs_pcie_link link)
{
	return link.speed * link.width * (link.speed < 8 ? 8.0 / 10 : 128.0 / 130);
}

static void judge_pcie(struct judge *j)
{
	const struct fs_host_port *port = j->port;
	double has = pcie_gbps(port->pcie), could = pcie_gbps(port->pcie_max);
	/* Up to QDR the kernel gives the signalling rate, a fifth of which is coding. */
	bool coded = !port->ethernet && port->lanes && port->gbps / port->lanes <= 10;
	double needs = coded ? port->gbps * 0.8 : port->gbps;

	if (!has) {
		fs_findings_not_checked(j->list, FS_TOPIC_PCIE,
					"%s shows no PCIe link: it may be virtual", port->ca);
		return;
	}
	bool degraded = has < could, too_slow = has < needs;

	if (!degraded && !too_slow)
		return;
	struct fs_finding *finding =
		FIND(j, "pcie", degraded && too_slow ? FS_WARNING : FS_INFO, 7,
		     "%s has a PCIe link of x%u at %g GT/s, %s", port->ca, port->pcie.width,
		     port->pcie.speed,
		     too_slow ? "too slow for its port" : "below its best but enough for its port");

	fs_finding_evidence(j->list, finding,
			    "the link carries at most %.0f Gb/s, and port %u runs at %s",
			    floor(has), port->num, port->rate);
	if (degraded)
		fs_finding_evidence(j->list, finding, "the adapter can do x%u at %g GT/s",
				    port->pcie_max.width, port->pcie_max.speed);
	fs_finding_action(
		j->list, finding, "%s",
		degraded ? "Reseat the adapter, and check that its slot and the BIOS allow more."
			 : "Nothing: the adapter needs a second PCIe link to fill its port.");
}

static void describe_counters(struct judge *j, struct fs_finding *finding, uint64_t ids,
			      const struct fs_counters *growth)
{
	const struct fs_counters *now = &j->port->counters;

	fs_for_each_bit(id, ids) {
		if (fs_counter_value(growth, id))
			fs_finding_evidence(j->list, finding, "%s %s, %s of them new",
					    fs_grouped(now->value[id]).text,
					    fs_counter_info[id].words,
					    fs_grouped(growth->value[id]).text);
		else
			fs_finding_evidence(j->list, finding, "%s%s %s",
					    now->saturated & FS_BIT(id) ? "at least " : "",
					    fs_grouped(now->value[id]).text,
					    fs_counter_info[id].words);
	}
}

static void report_drops(struct judge *j, uint64_t ids, const struct fs_counters *growth)
{
	struct fs_finding *finding = FIND(
		j, "packets-dropped", FS_INFO, 2,
		"%s dropped packets, as happens around faults, reboots and congestion", j->name);

	describe_counters(j, finding, ids, growth);
	fs_finding_action(j->list, finding,
			  "These counts do not point to this cable. If they grow, run `fabscope "
			  "check` on the fabric, and look for congestion or a wrong P_Key.");
}

static void judge_counters(struct judge *j)
{
	const struct fs_counters *now = &j->port->counters;
	const double *limits = j->settings->counter_limits[j->port->omni_path];
	struct fs_counters growth = { 0 };
	const struct fs_fabric kind = { .technology =
						j->port->omni_path ? FS_OMNI_PATH : FS_INFINIBAND };
	uint64_t over = 0, growing = 0, drops = 0;

	if (!now->known && !j->port->ethernet)
		fs_findings_not_checked(j->list, FS_TOPIC_COUNTERS, "%s shows no error counters",
					j->name);
	if (j->before)
		fs_counters_subtract(&growth, now, &j->before->counters);
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		bool stuck = fs_counter_reading(now, id) == FS_AT_LEAST;

		if (limits[id] < 0)
			continue;
		uint64_t if_over =
			stuck || (double)fs_counter_value(now, id) > limits[id] ? FS_BIT(id) : 0;

		if (fs_check_is_side_effect(&kind, id)) {
			drops |= if_over;
			continue;
		}
		growing |= fs_counter_value(&growth, id) ? FS_BIT(id) : 0;
		over |= if_over;
	}
	if (drops)
		report_drops(j, drops, &growth);
	if (!(over | growing))
		return;
	/* A stuck counter cannot show that it has stopped. */
	bool old = j->before && !growing && !(over & now->saturated);
	struct fs_finding *finding = FIND(
		j, (over | growing) == FS_BIT(FS_LINK_DOWNED) ? "link-flapping" : "link-errors",
		old		 ? FS_INFO
		: growing & over ? FS_CRITICAL
				 : FS_WARNING,
		8, "%s has %serrors", j->name,
		growing ? "growing "
		: old	? "old "
			: "");

	describe_counters(j, finding, over | growing, &growth);
	fs_finding_action(
		j->list, finding, "%s",
		old ? "Nothing, unless they return."
		    : "Clean and reseat the cable at both ends; replace it if they go on.");
}

static uint64_t transport_count(const struct judge *j, unsigned i)
{
	uint64_t now = j->port->transport[i], before = j->before ? j->before->transport[i] : 0;

	return now >= before ? now - before : now;
}

static void judge_transport(struct judge *j)
{
	bool any = false, fault = false;

	if (!j->port->transport_known && j->port->ethernet)
		fs_findings_not_checked(j->list, FS_TOPIC_ROCE,
					"%s shows no RoCE counters that we know", j->name);
	for (unsigned i = 0; i < FS_HOST_TRANSPORT_COUNTERS; i++) {
		any |= transport_count(j, i) != 0;
		fault |= transport_count(j, i) && fs_transport_counters[i].is_fault;
	}
	if (!any)
		return;
	struct fs_finding *finding =
		FIND(j, "transport", fault ? FS_WARNING : FS_INFO, 4, "%s has seen %s %s", j->name,
		     fault ? "corrupt packets" : "retries or congestion",
		     j->before ? "during the interval" : "since its driver was loaded");

	for (unsigned i = 0; i < FS_HOST_TRANSPORT_COUNTERS; i++)
		if (transport_count(j, i))
			fs_finding_evidence(j->list, finding, "%s %s (%s)",
					    fs_grouped(transport_count(j, i)).text,
					    fs_transport_counters[i].words,
					    fs_transport_counters[i].file);
	fs_finding_action(
		j->list, finding, "%s",
		fault ? "Look for a device on the path that alters packets."
		: j->port->ethernet
			? "If they grow under load, check flow control (PFC) and ECN on the path."
			: "If they grow under load, run `fabscope check` on the fabric.");
}

static void judge_port(struct judge *j)
{
	const struct fs_host_port *port = j->port;

	if (!port->state) {
		fs_finding_action(j->list,
				  FIND(j, "incomplete-input", FS_WARNING, 9,
				       "the state of %s cannot be read", j->name),
				  "Look in the kernel's log for a fault of the adapter.");
		return;
	}
	if (port->state == FS_DOWN) {
		judge_down(j);
		return;
	}
	if (port->state < FS_ACTIVE)
		fs_finding_action(j->list,
				  FIND(j, "link-inactive", FS_CRITICAL, 9,
				       "%s has a link, but is only in state %s", j->name,
				       fs_port_state_name(port->state)),
				  "See that a subnet manager is running and can reach this port.");
	judge_rate(j);
	judge_pcie(j);
	judge_counters(j);
	judge_transport(j);
}

void fs_host_judge(const struct fs_host *host, const struct fs_host *before,
		   const struct fs_settings *settings, struct fs_findings *findings)
{
	for (uint32_t n = 0; n < host->count; n++) {
		const struct fs_host_port *port = &host->ports[n];
		struct judge j = { host, settings, findings, port };

		j.name = fs_arena_printf(&findings->arena, "%s port %u", port->ca, port->num) ?: "";
		for (uint32_t i = 0; before && i < before->count; i++)
			if (before->ports[i].num == port->num &&
			    !strcmp(before->ports[i].ca, port->ca))
				j.before = &before->ports[i];
		judge_port(&j);
	}
}
