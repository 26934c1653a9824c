/* Links whose signal has been getting worse. Only perfmgr's history tells: see phy_trend.c. */
#include "check/diagnosis.h"
#include "model/ports.h"

static const struct fs_fault worsening = {
	.kind = FS_KIND_LINK_WORSENING,
	.severity = FS_WARNING,
	.badness = 2,
	.action = "Clean and reseat these cables at the next maintenance, and have spares ready.",
	.many = "links are getting worse",
};

/* Measures the change, and returns it in words. */
static const char *describe(struct fs_finding *finding, const struct fs_phy_trend *trend,
			    enum fs_phy_figure id)
{
	static const char *const spans[FS_PHY_FIGURES] = {
		[FS_FIGURE_RAW_BER] = "raw_ber_hours",
		[FS_FIGURE_EFFECTIVE_BER] = "effective_ber_hours",
		[FS_FIGURE_HIGHEST_BIN] = "highest_bin_hours",
		[FS_FIGURE_RX_POWER] = "rx_power_dbm_hours",
	};
	const struct fs_phy_figure_info *info = &fs_phy_figures[id];
	unsigned hours = trend->hours[id], span = hours < 48 ? hours : (hours + 12) / 24;

	FS_MEASURE_EXPECTED(finding, info->key, trend->to[id], trend->from[id]);
	FS_MEASURE(finding, spans[id] ?: "hours", hours);
	return fs_finding_text(finding, "%s %s from %s to %s in %u %s%s", info->words,
			       info->lower_is_worse ? "fell" : "rose",
			       fs_phy_figure_text(id, trend->from[id]).text,
			       fs_phy_figure_text(id, trend->to[id]).text, span,
			       hours < 48 ? "hour" : "day", fs_plural(span));
}

/* Adds an end's evidence, and returns the words for its first figure. */
static const char *describe_end(struct fs_check *c, struct fs_finding *finding,
				const struct fs_port *port)
{
	const char *first = NULL;

	fs_finding_measure_at(finding, finding->places[0].port_id != fs_port_id(c->f, port));
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++) {
		if (!port->phy_trend->hours[id])
			continue;
		const char *words = describe(finding, port->phy_trend, id);

		fs_finding_evidence(finding, "%s: the %s", fs_name_port(c->names, port), words);
		first = first ?: words;
	}
	return first;
}

static void report(struct fs_check *c, const struct fs_port *port, const struct fs_port *far)
{
	struct fs_finding *finding = fs_check_find_at_link(c, &worsening, port);

	if (!finding || !finding->place_count)
		return;
	const char *words = describe_end(c, finding, port);

	if (fs_phy_is_worsening(far->phy_trend))
		describe_end(c, finding, far);
	fs_finding_summary(finding, "%s is getting worse: the %s", fs_name_link(c->names, port),
			   words);
	if (fs_check_diagnose(c, finding, port))
		return;
	if (fs_link_internal(c->f, port))
		fs_finding_action(finding, "The link is inside one chassis. Reseat both boards at "
					   "the next maintenance.");
	else
		fs_finding_action(finding,
				  "Clean and reseat %s at both ends at the next maintenance, and "
				  "have a spare ready.",
				  fs_name_cable(c->names, port));
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const struct fs_port *far = port->phy_trend ? fs_port_peer(f, port) : NULL;

		if (far && fs_phy_is_worsening(port->phy_trend) &&
		    (!fs_phy_is_worsening(far->phy_trend) ||
		     fs_naming_lower(c->names, port, far) == port))
			report(c, port, far);
	}
}

const struct fs_rule fs_rule_link_worsening = { .run = run };
