#include "check/lone_rate.h"

#include "source/loose.h"

static const struct fs_fault slow = {
	.kind = FS_KIND_LINK_SLOW,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 4,
	.action = "Check that the other end may run faster. Then reseat the cable and reset the "
		  "port. If it stays slow, replace the cable.",
	.many = "ports run slower than they could",
	.group = "lone",
};

void fs_check_doubt_rate(struct fs_check *c, const struct fs_port *port)
{
	const char *doubt = NULL;

	if (!fs_link_gbps(c->f, port))
		doubt = "the input gives no width or speed that is known to us";
	else if (port->peer != FS_NONE)
		return;
	else if (port->width_active == FS_2X)
		doubt = "a width of 2x is right only for a split cable or a port of two lanes, and "
			"the input does not tell which width to expect";
	else if (!port->speed_enabled)
		doubt = "the input does not tell which speeds the port and its cable allow";
	if (doubt)
		fs_findings_not_checked(c->findings, FS_TOPIC_LINK_RATES, "%s", doubt);
}

static void judge(struct fs_check *c, const struct fs_port *port)
{
	struct fs_link_rate rate = fs_link_rate(c->f, port), expected = rate;
	bool is_slow = fs_top_bit(port->speed_enabled) > rate.speed;
	/* From XDR on, one lane may be a plane. */
	bool is_narrow = rate.width == FS_1X && rate.speed <= FS_NDR &&
			 !c->facts->technology->rates_whole_links;

	if (!is_slow && !is_narrow)
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &slow, port);

	expected.speed = is_slow ? fs_top_bit(port->speed_enabled) : rate.speed;
	expected.width = is_narrow ? FS_4X : rate.width;
	fs_check_measure_rate(c, finding, rate, expected);
	fs_finding_summary(finding,
			   is_narrow ? "%s runs at {rate}, on only one lane"
				     : "%s runs at {rate}; the port and its cable allow "
				       "{rate.expected}",
			   fs_name_port(c->names, port));
}

void fs_check_lone_rates(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		if (!fs_node_is_loose(node))
			continue;
		fs_for_each_port(port, f, node) {
			if (!port->num || !(port->flags & FS_PORT_PRESENT) ||
			    port->peer != FS_NONE || port->state == FS_DOWN)
				continue;
			fs_check_doubt_rate(c, port);
			if (fs_link_gbps(f, port))
				judge(c, port);
		}
	}
}
