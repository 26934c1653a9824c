/* Says which ports' errors are unknown, since the other rules on counters are silent there. */
#include "check/counter_limits.h"

static const struct fs_fault unread = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "no-counters",
	.severity = FS_WARNING,
	.badness = 1,
	.action = "Collect the counters again.",
	.many = "ports have no counters, so their errors are unknown",
	.folds_from = 2,
};

/* Whether the source meant to read every port, and gives no reason for any that it lacks. */
static bool expects_all(const struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind == FS_GAP_UNRESPONSIVE || f->gaps[i].topic == FS_TOPIC_COUNTERS)
			return false;
	return f->content & FS_HAS_COUNTERS && !c->facts->unmanaged;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	bool any_errors = false, any_others = false, any_rates = false, expected = expects_all(c);
	bool explained = fs_fabric_has_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS);

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		bool read = fs_check_has_link_errors_read(c, port->counters);
		bool has_others = !read && fs_counters_any(port->counters);

		any_errors |= read;
		any_others |= has_others;
		any_rates |= port->bit_errors != NULL;
		if (!read && expected && port->peer != FS_NONE && fs_port_usable(port))
			fs_finding_summary(fs_check_find_at_port(c, &unread, port),
					   "%s has no %scounters, so its errors are unknown",
					   fs_name_port(c->names, port),
					   has_others ? "error " : "");
	}
	if (!any_errors && !explained)
		fs_findings_not_checked(c->findings, FS_TOPIC_COUNTERS, "the input has no %s",
					any_others ? "counters of link errors" : "port counters");
	else if (!explained && !(f->content & FS_HAS_COUNTERS))
		fs_findings_not_checked(c->findings, FS_TOPIC_COUNTERS,
					"the input has the counters of some ports only");
	if (any_errors && !f->growth_ms)
		fs_findings_not_checked(c->findings, FS_TOPIC_ERROR_GROWTH,
					"one reading cannot tell old errors from new; %s",
					c->facts->technology->is_read_by_device
						? "collect each device twice"
						: "see --interval");
	if (!any_rates && !fs_fabric_has_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_BIT_ERROR_RATES))
		fs_findings_not_checked(c->findings, FS_TOPIC_BIT_ERROR_RATES,
					"the input has none");
}

const struct fs_rule fs_rule_counters_unread = { .run = run };
