/* What lies behind ports that do not answer, as far as the plan, memory or the hosts' rails tell.
 */
#include "check/causes/private.h"

struct search {
	struct fs_check *c;
	const struct fs_expected *e;
	struct fs_finding *finding;
	struct fs_map ports; /* the finding's silent ones */
	bool *behind;	     /* by absent device */
	bool may_have_hosts, knows_hosts, has_guessed;
	uint32_t switches;		   /* that the plan or memory has at those ports */
	const struct fs_lost_link *to_one; /* of those; from the finding's last place, if any is */
};

static void find_silent_ports(struct search *s)
{
	const struct fs_finding *finding = s->finding;
	const struct fs_fabric *f = s->c->f;

	/* Outside a tree, one silent port alone is a host's. */
	s->may_have_hosts = finding->place_count > (s->c->facts->tiers.is_tree ? 0 : 1);
	for (uint32_t p = 0; p < finding->place_count; p++) {
		fs_id port = finding->places[p].port_id;
		bool is_silent =
			port != FS_NONE && f->ports[port].num && f->ports[port].peer == FS_NONE;

		s->may_have_hosts &= is_silent && fs_may_lead_to_hosts(s->c, &f->ports[port]);
		s->c->arena->failed |= is_silent && fs_map_put(&s->ports, port, 0);
	}
}

static void add_host(struct search *s, const struct fs_lost_link *link)
{
	s->has_guessed |= link->to_host && link->witness == FS_BY_SIMILAR;
	fs_check_host_of_link_suffers(s->c, s->finding, link);
}

static void look_behind(struct search *s, const struct fs_lost_link *link)
{
	fs_id far = link->ends[1].absent;

	s->knows_hosts |= fs_expected_knows_hosts(s->e, link);
	add_host(s, link);
	if (far == FS_NONE)
		return;
	if (s->e->absent[far].is_switch && link->ends[1].name) {
		s->switches += !s->behind[far];
		if (!s->to_one ||
		    link->ends[0].port == s->finding->places[s->finding->place_count - 1].port_id)
			s->to_one = link;
	}
	s->behind[far] = true;
}

static void add_hosts(struct search *s)
{
	const struct fs_expected *e = s->e;

	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
		fs_id near = link->ends[0].port, absent = link->ends[0].absent;

		if (near != FS_NONE && fs_map_get(&s->ports, near) != FS_NONE)
			look_behind(s, link);
		else if (absent != FS_NONE && s->may_have_hosts && link->is_hidden &&
			 !e->absent[absent].has_switch_links)
			s->knows_hosts = s->behind[absent] = true;
	}
	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (link->ends[0].absent != FS_NONE && s->behind[link->ends[0].absent])
			add_host(s, link);
}

/* A screen shows only the first lines. */
static void put_last_evidence_first(struct fs_finding *finding)
{
	if (!finding->evidence_count)
		return;
	const char *last = finding->evidence[finding->evidence_count - 1];

	memmove(finding->evidence + 1, finding->evidence,
		(finding->evidence_count - 1) * sizeof(*finding->evidence));
	finding->evidence[0] = last;
}

/* The switch is the far end of the last place, so the key and the silences of the ports hold. */
static void name_switch(struct search *s, bool has_hosts)
{
	struct fs_finding *finding = s->finding;
	const struct fs_lost_end *end = &s->to_one->ends[1];
	const char *name = s->e->absent[end->absent].name;
	const char *effect =
		has_hosts ? fs_finding_text(finding, ", which affects {hosts} host{s}") : "";
	const char *first = fs_name_port(s->c->names, &s->c->f->ports[s->to_one->ends[0].port]);

	if (s->switches > 1)
		name = fs_naming_text(s->c->names, "%u switches, such as %s, do", s->switches,
				      name);
	else
		name = fs_naming_text(s->c->names, "%s does", name);
	/* The summary of many folded findings counts other devices too. */
	if (finding->fault)
		fs_finding_summary(finding, "%s not answer behind %s%s%s", name, first,
				   s->ports.count > 1 ? " and other ports" : "", effect);
	fs_finding_place(finding, &(struct fs_place){ .node = end->name,
						      .guid = end->guid,
						      .port = end->number,
						      .port_id = FS_NONE,
						      .far_end = true });
}

void fs_causes_add_hidden(struct fs_check *c, struct fs_finding *finding)
{
	struct search s = { .c = c, .e = &c->facts->expected, .finding = finding };

	s.behind = FS_NEW(c->arena, bool, s.e->absent_count + 1);
	find_silent_ports(&s);
	if (s.behind)
		add_hosts(&s);
	finding->hosts_unknown = s.may_have_hosts && !s.knows_hosts;
	if (s.has_guessed)
		fs_causes_hosts_are_inferred(finding);
	const char *hosts = s.to_one || s.has_guessed ? fs_causes_host_list(c, finding) : "";

	if (*hosts) {
		fs_finding_evidence(finding, "its hosts%s: %s",
				    s.has_guessed ? ", as similar hosts suggest" : "", hosts);
		put_last_evidence_first(finding);
	}
	if (s.to_one)
		name_switch(&s, *hosts);
	fs_map_free(&s.ports);
}
