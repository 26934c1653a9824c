/* Retries, congestion and corrupt packets, as a host's RDMA driver counts them. */
#include "check/counter_limits.h"

static const struct fs_fault corrupt = {
	.kind = FS_KIND_TRANSPORT,
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Look for a device on the path that alters packets.",
	.many = "ports have seen corrupt packets",
	.group = "corrupt",
};
static const struct fs_fault retries = {
	.kind = FS_KIND_TRANSPORT,
	.severity = FS_INFO,
	.badness = 4,
	.action = "If they grow under load, check the fabric, and on RoCE its flow control.",
	.many = "ports have seen retries or congestion",
	.folds_from = 3,
};

enum { FEW_HOSTS = 2 };

static void run(struct fs_check *c, const struct fs_site_host *host,
		const struct fs_host_port *local)
{
	if (local->own.state <= FS_DOWN)
		return;
	const struct fs_port *port = &c->f->ports[local->port];
	const struct fs_counters *counters = local->own.growth ?: local->own.counters;
	bool is_roce = !c->facts->technology->has_manager, any_fault = false, has_limit = false;
	bool are_only_marks = true;
	struct fs_counter_set above = { 0 };

	fs_for_each_count(count, counters) {
		double limit = count.value ? fs_check_limit(c, count.id) : -1;

		if (limit < 0 || !fs_check_counter_is(c, count.id, FS_TRANSPORT_KINDS) ||
		    count.value <= limit)
			continue;
		fs_counter_set_put(&above, count.id, true);
		has_limit |= limit > 0;
		are_only_marks &=
			count.id == FS_NP_ECN_MARKED_ROCE_PACKETS || count.id == FS_RP_CNP_HANDLED;
		any_fault |= fs_check_counter_is(c, count.id, FS_CORRUPTION);
	}
	/* Every host in use has some, and ECN is meant to mark. Among many, only outliers are news.
	 */
	bool is_routine = c->facts->site->host_count > FEW_HOSTS &&
			  (!local->own.growth || are_only_marks) && !has_limit;

	if (fs_counter_set_is_empty(&above) || (is_routine && !any_fault))
		return;
	struct fs_finding *finding =
		fs_check_find_at_port(c, any_fault ? &corrupt : &retries, port);

	fs_finding_summary(finding, "%s has seen %s %s", fs_name_port(c->names, port),
			   any_fault ? "corrupt packets" : "retries or congestion",
			   host->growth_ms ? "during the interval" : "since its driver was loaded");
	fs_for_each_counter(id, &above) {
		uint64_t count = fs_counter_raw(counters, id);

		FS_MEASURE(finding, fs_counter_info[id].key, count);
		fs_finding_evidence(finding, "{this} %s (%s)", fs_counter_words(id, count).text,
				    fs_counter_info[id].key);
	}
	if (!any_fault)
		fs_finding_action(
			finding,
			is_roce ? "If they grow under load, check flow control (PFC) and ECN on "
				  "the path."
				: "If they grow under load, run `fabscope check` on the fabric.");
}

const struct fs_rule fs_rule_transport = { .run_at_host_port = run,
					   .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };
