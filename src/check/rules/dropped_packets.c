/* Counters that follow from trouble elsewhere, and so do not point to the port's own cable. */
#include "check/counter_limits.h"

/* Of these, only side effects have limits unless the settings give more. */
enum { KINDS = FS_SIDE_EFFECT | FS_TRAFFIC | FS_CONGESTION | FS_CORRECTION };

static const struct fs_fault dropped = {
	.kind = FS_KIND_PACKETS_DROPPED,
	.severity = FS_INFO,
	.badness = 2,
	.action = "Fix the fabric's other findings first. If these counts still grow, look for "
		  "congestion or a wrong P_Key.",
	.many = "ports dropped packets, as happens around faults, reboots and congestion",
	.always_folds = true,
};

static void judge_port(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_counters *counters = port->counters ?: port->growth;
	struct fs_counter_set counting = fs_check_counting(c, port, KINDS);
	struct fs_finding *finding = NULL;
	const char *text = "";

	fs_for_each_counter(id, &counting) {
		if (!fs_counter_reading(counters, id) || !fs_check_counter_at_fault(c, port, id))
			continue;
		finding = finding ?: fs_check_find_at_port(c, &dropped, port);
		text = fs_finding_join(finding, text,
				       fs_check_measure_counter(c, finding, port, id));
	}
	if (finding)
		fs_finding_summary(finding, "%s: %s", fs_name_port(c->names, port), text);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->peer != FS_NONE || fs_check_stands_for_link(c, port))
			judge_port(c, port);
}

const struct fs_rule fs_rule_dropped_packets = { .run = run,
						 .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };
