/* What was not judged of one link. The judge's own list counts the ports of the whole fabric. */
#include "check/lone_rate.h"
#include "link/link.h"

static void hide_other_readings(const struct fs_link_view *view, struct fs_fabric *f)
{
	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (port == view->ends[0] || port == view->ends[1])
			continue;
		port->bit_errors = NULL;
		port->phy = NULL;
		port->cable = NULL;
	}
}

/* Runs the rules of the physical layer again, with the readings of this link alone. */
static void ask_rules(struct fs_link_view *view, struct fs_findings *answers)
{
	static const struct fs_rule *const rules[] = { &fs_rule_cables, &fs_rule_link_signal,
						       &fs_rule_port_status };
	struct fs_judged_subnet *subnet = &view->x.verdict.subnets[view->subnet];
	struct fs_fabric *f = &view->x.site.subnets[view->subnet];
	size_t size = f->port_count * sizeof(*f->ports);
	const struct fs_port *whole = fs_arena_copy(&answers->arena, f->ports, size);
	struct fs_check c = { .f = f,
			      .facts = &subnet->facts,
			      .settings = &view->x.settings,
			      .names = &subnet->names,
			      .findings = answers,
			      .routing = &subnet->routing,
			      .arena = &answers->arena };

	if (!whole)
		return;
	hide_other_readings(view, f);
	for (size_t i = 0; i < FS_COUNT(rules); i++)
		rules[i]->run(&c);
	if (!fs_link_is_absent(f, view->ends[0]))
		fs_check_doubt_rate(&c, view->ends[0]);
	memcpy(f->ports, whole, size);
}

static bool is_of_links(enum fs_topic topic)
{
	return topic == FS_TOPIC_COUNTERS || topic == FS_TOPIC_BIT_ERROR_RATES ||
	       topic == FS_TOPIC_PHYSICAL_LAYER || topic == FS_TOPIC_CABLES ||
	       topic == FS_TOPIC_FEC || topic == FS_TOPIC_FILES || topic == FS_TOPIC_INPUT;
}

/* A gap of the whole fabric is not this link's if both its ends gave what the gap is about. */
static bool may_concern(const struct fs_link_view *view, const struct fs_gap *gap)
{
	if (gap->guid)
		return fs_link_has_end(view, gap->guid, gap->kind == FS_GAP_STALE ? 0 : gap->port);
	for (unsigned end = 0; end < 2 && view->ends[end]; end++) {
		const struct fs_port *port = view->ends[end];
		bool has_module =
			port->cable && (port->cable->rx_known || port->cable->medium == FS_COPPER);

		if (!(gap->topic == FS_TOPIC_CABLES && has_module) &&
		    !(gap->topic == FS_TOPIC_BIT_ERROR_RATES && port->bit_errors))
			return true;
	}
	return false;
}

void fs_link_list_not_checked(struct fs_link_view *view)
{
	const struct fs_fabric *f = view->f;
	struct fs_findings answers = { 0 };
	unsigned listed = 0;

	view->findings->not_checked_count = 0;
	ask_rules(view, &answers);
	for (uint32_t i = 0; i < answers.not_checked_count; i++)
		fs_findings_not_checked(view->findings, answers.not_checked[i].topic, "%s",
					answers.not_checked[i].reason);
	view->findings->arena.failed |= answers.arena.failed;
	fs_findings_free(&answers);
	for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++)
		if (gap->kind == FS_GAP_NOT_OFFERED && is_of_links(gap->topic) &&
		    may_concern(view, gap) && listed++ < FS_MANY)
			fs_findings_not_checked(view->findings, gap->topic, "%s", gap->text);
	if (listed > FS_MANY)
		fs_findings_not_checked(view->findings, FS_TOPIC_INPUT, "and %u more like these",
					listed - FS_MANY);
}
