/* A symptom for each cable that should be there and is not. check/causes/missing.c folds them. */
#include "check/host_findings.h"
#include "check/host_witness.h"

static const struct fs_fault lost = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.badness = 2,
	.action = "Reseat the cable at both ends. If the link stays down, replace it.",
};

/* NULL if nothing is known of it. */
static const char *end_words(struct fs_check *c, const struct fs_lost_end *end)
{
	if (end->port != FS_NONE)
		return fs_name_port(c->names, &c->f->ports[end->port]);
	if (end->words)
		return end->words;
	if (end->node != FS_NONE)
		return fs_name_node(c->names, end->node);
	return end->absent == FS_NONE ? NULL : c->facts->expected.absent[end->absent].name;
}

static bool place_end(struct fs_check *c, struct fs_finding *finding, const struct fs_lost_end *end,
		      const char *host)
{
	struct fs_place place = { .node = end->name,
				  .guid = end->guid,
				  .port = end->number,
				  .port_id = FS_NONE,
				  .host = host };

	if (end->port != FS_NONE)
		fs_check_at_port(c, finding, &c->f->ports[end->port]);
	else if (end->name)
		fs_finding_place(finding, &place);
	else if (end->node != FS_NONE)
		fs_check_at_node(c, finding, end->node);
	return end->port != FS_NONE || end->name || end->node != FS_NONE;
}

/* As a line of evidence. */
static const char *describe(struct fs_check *c, const struct fs_lost_link *link)
{
	const char *near = end_words(c, &link->ends[0]), *far = end_words(c, &link->ends[1]);
	const char *host = link->host ?: "a host without a name";

	if (link->witness == FS_BY_PLAN)
		return fs_naming_text(c->names, "planned: %s to %s (%s)", near, far,
				      fs_plan_row_origin(c->facts->plan, link->row, c->arena));
	if (link->witness == FS_BY_MEMORY)
		return fs_naming_text(c->names, "%s led to %s", near, far);
	if (link->witness == FS_BY_SERIAL)
		return fs_naming_text(c->names, "%s and %s both hold %s, but have no link", near,
				      far,
				      fs_name_cable(c->names, &c->f->ports[link->ends[0].port]));
	if (link->adapter != FS_NONE && link->ends[0].node == FS_NONE)
		return fs_naming_text(c->names, "%s has no link on rail %s", host, link->rail);
	if (link->adapter != FS_NONE)
		return fs_naming_text(c->names, "%s lacks %s, which should be in %s", host,
				      link->rail ?: "a link", near);
	if (link->ends[0].port == FS_NONE)
		near = fs_naming_text(c->names, "one more port of %s", near);
	if (!far)
		return fs_naming_text(c->names, "%s has no link", near);
	return fs_naming_text(c->names, "%s has no link; it probably leads to %s", near, far);
}

/* The host may know better, or may have been read at another time. */
static void quote_host(struct fs_check *c, struct fs_finding *finding,
		       const struct fs_lost_link *link)
{
	const struct fs_host_port *local = link->told;
	const char *adapter = fs_host_port_adapter(link->teller, local)->name;

	FS_MEASURE(finding, "state", fs_port_state_name(local->own.state));
	if (local->own.state > FS_DOWN)
		fs_finding_summary(finding, "%s; but %s is {state} by its host, and %s",
				   finding->summary, adapter,
				   fs_check_reading_times(finding, link->teller, c->f));
	else
		fs_finding_summary(finding, "%s; the host has %s, which is %s", finding->summary,
				   adapter,
				   local->own.phys_state == FS_PHYS_DISABLED &&
						   local->technology != FS_ETHERNET
					   ? "disabled"
					   : "down");
}

static void report(struct fs_check *c, const struct fs_lost_link *link)
{
	struct fs_finding *finding = fs_check_find(c, &lost);

	if (!finding)
		return;
	finding->lost = link;
	finding->basis = link->witness == FS_BY_SIMILAR ? FS_INFERRED : FS_MEASURED;
	finding->hosts_given = true;
	bool has_near = place_end(c, finding, &link->ends[0], NULL);
	bool is_far_guessed = link->ends[1].port == FS_NONE && !link->ends[1].name;

	/* As one link, so that either end can silence it. */
	if (!is_far_guessed && place_end(c, finding, &link->ends[1], link->host) && has_near)
		fs_check_join_ends(finding);
	if (is_far_guessed && (link->told || link->is_hosts_fault)) {
		struct fs_host_part part = { .host = link->teller };

		if (link->told)
			part = fs_part_of_port(link->teller, link->told);
		fs_check_at_part(c, finding, &part);
		if (has_near)
			fs_check_join_ends(finding);
	}
	fs_finding_summary(finding, "%s", describe(c, link));
	if (link->told)
		quote_host(c, finding, link);
	fs_check_host_of_link_suffers(c, finding, link);
}

/* Switches with few uplinks that follow no pattern may be built so, or may have lost the rest. */
static void note_unlike_switches(struct fs_check *c)
{
	const struct fs_roles *roles = &c->facts->shape.roles;
	fs_id fewest = FS_NONE;
	uint32_t count = 0;

	for (fs_id id = 0; id < c->f->node_count; id++) {
		const struct fs_role *role = fs_role_of(roles, id);

		if (!role || !role->is_small || role->uplinks || !roles->uplinks[id] ||
		    c->facts->expected.covered[id] & FS_COVERS_UPLINKS)
			continue;
		count++;
		if (fewest == FS_NONE || roles->uplinks[id] < roles->uplinks[fewest])
			fewest = id;
	}
	if (!count)
		return;
	const char *more = count > 1 ? fs_naming_text(c->names, " (and %u more)", count - 1) : "";

	fs_findings_not_checked(c->findings, FS_TOPIC_MISSING_LINKS,
				"%s%s has only %u uplink%s, and no similar switch tells whether it "
				"is built so; a plan would tell",
				fs_name_node(c->names, fewest), more, roles->uplinks[fewest],
				fs_plural(roles->uplinks[fewest]));
}

static void note_limits(struct fs_check *c)
{
	const struct fs_facts *facts = c->facts;

	if (facts->expected.is_uneven && !facts->plan && !facts->remembered)
		fs_findings_not_checked(c->findings, FS_TOPIC_MISSING_LINKS,
					"many switches have one link fewer than the rest, "
					"seemingly by design; a plan would tell");
	if (!facts->remembered && !facts->partial)
		note_unlike_switches(c);
	if (facts->expected.small_host && !facts->remembered)
		fs_findings_not_checked(c->findings, FS_TOPIC_MISSING_LINKS,
					"%u hosts, such as %s, have far fewer links than others of "
					"such a name, seemingly by design; a plan would tell",
					facts->expected.small_host_count,
					facts->expected.small_host);
	if (facts->expected.has_changed)
		fs_findings_not_checked(c->findings, FS_TOPIC_MISSING_LINKS,
					"cables that memory never had are not looked for until "
					"those that it has are back");
	if (facts->partial)
		fs_findings_not_checked(c->findings, FS_TOPIC_MISSING_LINKS, "the topology is %s",
					facts->technology->is_read_by_device ? "known only in part"
									     : "cut short");
	if (!facts->plan && !facts->remembered && c->f->link_count)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_EXPECTED,
			"with no plan and no memory, what leaves no gap cannot be missed, such as "
			"the last switch or host of a row: give --plan or --memory, or run "
			"perfmgr");
}

/* The host's word outweighs a guess. The conflict of the two readings is then the finding. */
static bool is_refuted(const struct fs_lost_link *link)
{
	return link->is_disputed && link->witness == FS_BY_SIMILAR &&
	       link->ends[0].absent == FS_NONE;
}

static void run(struct fs_check *c)
{
	const struct fs_expected *e = &c->facts->expected;

	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (!link->is_hidden && !is_refuted(link))
			report(c, link);
	fs_report_repairs(c);
	note_limits(c);
}

const struct fs_rule fs_rule_missing = {
	.run = run, .needs = FS_NEEDS_TOPOLOGY, .topic = FS_TOPIC_MISSING_LINKS, .sees_cables = true
};
