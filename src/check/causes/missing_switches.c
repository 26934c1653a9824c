/* Folds the cables of absent switches, and names the hosts that went with them. */
#include "check/causes/missing.h"
#include "check/host_findings.h"

static fs_id absent_switch(const struct fs_losses *d, const struct fs_lost_link *link)
{
	/* One host's port does not speak for a switch that may just not have been read. */
	if (link->is_down_at_host && fs_loss_absent(d, link, 0) &&
	    fs_loss_absent(d, link, 0)->links_down_at_hosts == 1)
		return FS_NONE;
	for (int side = 0; side < 2; side++)
		if (fs_loss_absent(d, link, side) && fs_loss_absent(d, link, side)->is_switch)
			return link->ends[side].absent;
	return FS_NONE;
}

static fs_id root_of(const struct fs_losses *d, fs_id id)
{
	while (d->root[id] != id)
		id = d->root[id] = d->root[d->root[id]];
	return id;
}

/* Absent switches that were cabled to each other went together. So did many of one tier. */
static void join_absent_switches(struct fs_losses *d)
{
	fs_id first[FS_MOST_TIERS + 1][2] = { 0 };
	uint32_t guessed[FS_MOST_TIERS + 1][2] = { 0 };

	for (fs_id id = 0; id < d->e->absent_count; id++) {
		const struct fs_absent *absent = &d->e->absent[id];

		d->root[id] = id;
		if (absent->is_switch && absent->tier &&
		    !guessed[absent->tier][absent->is_doubtful]++)
			first[absent->tier][absent->is_doubtful] = id;
	}
	for (fs_id id = 0; id < d->e->absent_count; id++) {
		const struct fs_absent *absent = &d->e->absent[id];

		if (absent->is_switch && absent->tier &&
		    (absent->is_doubtful || guessed[absent->tier][0] >= FS_MIN_TABLE))
			d->root[id] = first[absent->tier][absent->is_doubtful];
	}
	for (const struct fs_loss *s = d->all; s < d->all + d->count; s++)
		if (!s->link->to_host && fs_loss_absent(d, s->link, 0) &&
		    fs_loss_absent(d, s->link, 1))
			d->root[root_of(d, s->link->ends[1].absent)] =
				root_of(d, s->link->ends[0].absent);
}

/* So did the leaves that served the same hosts: they mostly share a rack. */
static void join_leaves_of_hosts(struct fs_losses *d)
{
	struct fs_map leaf_by_host = { 0 };

	for (const struct fs_loss *s = d->all; s < d->all + d->count; s++) {
		fs_id leaf = s->link->host ? absent_switch(d, s->link) : FS_NONE;

		if (leaf == FS_NONE)
			continue;
		uint64_t host = fs_hash_string(s->link->host);
		fs_id first = fs_map_get(&leaf_by_host, host);

		if (first == FS_NONE)
			d->c->arena->failed |= fs_map_put(&leaf_by_host, host, leaf) != 0;
		else
			d->root[root_of(d, leaf)] = root_of(d, first);
	}
	fs_map_free(&leaf_by_host);
}

/* Nothing tells which of them had which of the ports that are down. */
static void join_leaves_of_orphans(struct fs_losses *d)
{
	fs_id first = FS_NONE;

	for (fs_id id = 0; id < d->e->absent_count; id++) {
		if (!d->e->absent[id].has_orphans)
			continue;
		first = first == FS_NONE ? id : first;
		d->root[root_of(d, id)] = root_of(d, first);
	}
}

static uint64_t by_absent_switch(const struct fs_losses *d, const struct fs_lost_link *link)
{
	return absent_switch(d, link) == FS_NONE ? FS_NO_KEY : root_of(d, absent_switch(d, link));
}

static const char *absent_words(struct fs_losses *d, const struct fs_absent *absent)
{
	const char *what = absent->tier == 1 ? "leaf" : absent->tier == 2 ? "spine" : "core switch";

	if (!absent->tier)
		return absent->name;
	return fs_naming_text(d->c->names, "a %s%s%s%s%s%s", what, absent->rail ? " of rail " : "",
			      absent->rail ?: "", absent->name ? " (probably " : "",
			      absent->name ?: "", absent->name ? ")" : "");
}

static uint64_t family_of(const struct fs_node *adapter)
{
	return fs_name_family(fs_adapter_host(adapter));
}

/*
 * Where one set of leaves carries all rails, each host has lost one with an absent leaf. Many hosts
 * with such names on other leaves are a second set, which has lost too much to show its rails.
 */
static bool all_hosts_lose_a_rail(const struct fs_shape *shape)
{
	enum { ON_RAILS_FOR_ONE_OFF = 8 };
	const struct fs_fabric *f = shape->f;
	uint32_t leaves = 0, on_rails = 0, off_rails = 0;
	uint64_t family = 0;

	if (!shape->rail_count)
		return false;
	for (fs_id id = 0; id < f->node_count; id++) {
		leaves += shape->tiers->of_node[id] == 1 && shape->rail[id] != FS_NONE;
		if (fs_node_is_host(&f->nodes[id]) && shape->rail[id] != FS_NONE) {
			family = family_of(&f->nodes[id]);
			on_rails++;
		}
	}
	for (fs_id id = 0; family && id < f->node_count; id++) {
		fs_id host = shape->hosts.of_node[id];

		if (host == FS_NONE || family_of(&f->nodes[id]) != family)
			continue;
		bool has_rail = false;

		for (uint32_t i = 0; i < shape->hosts.items[host].adapter_count; i++)
			has_rail |= shape->rail[shape->hosts.items[host].adapters[i]] != FS_NONE;
		off_rails += !has_rail;
	}
	return leaves == shape->rail_count && off_rails * ON_RAILS_FOR_ONE_OFF <= on_rails;
}

static bool has_orphans(const struct fs_losses *d, struct fs_loss_run run)
{
	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++)
		if (d->e->absent[absent_switch(d, s->link)].has_orphans)
			return true;
	return false;
}

static void list_hosts_of_leaf(struct fs_losses *d, struct fs_finding *finding,
			       struct fs_loss_run run)
{
	const struct fs_shape *shape = &d->c->facts->shape;
	bool may_have_hosts = false;

	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++) {
		const struct fs_absent *absent = &d->e->absent[absent_switch(d, s->link)];
		fs_id port = s->link->ends[0].port;

		may_have_hosts |=
			!absent->has_host_links && port != FS_NONE &&
			!fs_expected_knows_hosts(d->e, s->link) &&
			(absent->tier ? absent->tier == 1
				      : fs_may_lead_to_hosts(d->c, &d->c->f->ports[port]));
	}
	if (!may_have_hosts || finding->severity == FS_INFO)
		return;
	finding->damage = FS_CUTS_HOSTS_OFF;
	finding->hosts_unknown = !all_hosts_lose_a_rail(shape);
	for (fs_id id = 0; !finding->hosts_unknown && id < d->c->f->node_count; id++)
		if (fs_node_is_host(&d->c->f->nodes[id]) && shape->rail[id] != FS_NONE)
			fs_check_host_suffers(d->c, finding, id);
	if (!finding->hosts_unknown && !has_orphans(d, run))
		fs_causes_hosts_are_inferred(finding);
}

static uint32_t fewest_hosts_of_a_leaf(const struct fs_shape *shape)
{
	uint32_t fewest = UINT32_MAX;

	for (fs_id id = 0; id < shape->f->node_count; id++)
		if (shape->tiers->of_node[id] == 1 && shape->tiers->hosts[id])
			fewest = FS_MIN(fewest, shape->tiers->hosts[id]);
	return fewest;
}

/* The hosts confirm the guess. Those that have no other link are added to `cut_off`. */
static void take_orphans(struct fs_losses *d, struct fs_finding *finding, struct fs_map *cut_off)
{
	for (uint32_t i = 0; i < d->e->orphan_count; i++) {
		const struct fs_host_port *local = d->e->orphans[i];
		const struct fs_site_host *host = &d->c->facts->site->hosts[local->host];
		struct fs_host_part part = fs_part_of_port(host, local);
		bool is_on_subnet = false;

		fs_check_at_part(d->c, finding, &part);
		FS_MEASURE(finding, "state", fs_port_state_name(local->own.state));
		fs_finding_host(finding, (struct fs_affected_host){ host->name, FS_NONE });
		fs_for_each_host_port(other, host)
			is_on_subnet |= other->subnet == d->c->subnet;
		if (!is_on_subnet)
			d->c->arena->failed |=
				fs_map_put(cut_off, fs_hash_string(host->name), 0) != 0;
		if (!fs_host_has_active_port(host))
			finding->severity = FS_CRITICAL;
	}
	finding->basis = FS_MEASURED;
	/* If they are few, others may have sent no file. */
	finding->hosts_unknown &= d->e->orphan_count < fewest_hosts_of_a_leaf(&d->c->facts->shape);
}

static bool is_lost_member(const struct fs_check *c, const struct fs_finding *finding)
{
	return fs_is_symptom(c, finding) && !finding->silenced &&
	       finding->kind == FS_KIND_LINK_MISSING && finding->aspect &&
	       !strcmp(finding->aspect, FS_ASPECT_MEMBER) && finding->place_count &&
	       finding->places->host;
}

/* A bond stays up without one leaf of its pair, so only its members tell who was on that leaf. */
static void take_lost_members(struct fs_losses *d, struct fs_finding *finding)
{
	const struct fs_findings *list = d->c->findings;
	uint32_t count = 0;

	for (uint32_t i = 0; i < list->count; i++)
		count += is_lost_member(d->c, list->items[i]);
	if (count < 2)
		return;
	for (uint32_t i = 0; i < list->count; i++) {
		struct fs_finding *member = list->items[i];

		if (!is_lost_member(d->c, member))
			continue;
		fs_finding_host(finding,
				(struct fs_affected_host){ member->places->host, FS_NONE });
		fs_cause_keep_keys(member);
		fs_cause_take(finding, member);
	}
	finding->damage = FS_SLOWS_HOSTS;
	finding->hosts_unknown = count < fewest_hosts_of_a_leaf(&d->c->facts->shape);
}

static void quote_orphans(struct fs_losses *d, struct fs_finding *finding)
{
	const struct fs_host_port *local = d->e->orphans[0];
	struct fs_host_part part = fs_part_of_port(&d->c->facts->site->hosts[local->host], local);

	FS_MEASURE(finding, "host_ports_down", d->e->orphan_count);
	fs_finding_evidence(finding, "{this} ports are down by their hosts, such as %s",
			    fs_name_part(d->c, &part));
}

/* What becomes of the finding's hosts, of which `cut_off` have no link left. */
static const char *effect_words(struct fs_finding *finding, uint32_t cut_off, size_t switches)
{
	const struct fs_measurement *hosts =
		fs_measurement_find(finding->measurements, "hosts", strlen("hosts"));

	if (!hosts || !hosts->value.whole)
		return "";
	if (cut_off >= hosts->value.whole)
		return fs_finding_text(finding, ", which cuts off {hosts} host{s}");
	const char *rails = switches > 1 ? "rails" : "a rail";

	if (!cut_off)
		return fs_finding_text(finding, ", so {hosts} {host lacks|hosts lack} %s", rails);
	FS_MEASURE(finding, "hosts_cut_off", cut_off);
	return fs_finding_text(
		finding, ", which cuts off {hosts_cut_off} of its {hosts} hosts; the rest lack %s",
		rails);
}

/* Whether the link was its host's last. A switch's own aggregation node is no host. */
static bool cuts_host_off(const struct fs_lost_link *link)
{
	return link->to_host && link->adapter == FS_NONE && !link->has &&
	       !strstr(link->ends[1].name ?: "", "Aggregation Node");
}

static void advise(struct fs_finding *finding, const struct fs_absent *absent,
		   enum fs_witness witness, const char *name, bool shows_cables)
{
	if (absent->is_doubtful)
		fs_finding_action(finding,
				  "If the fabric is built this way, no action is needed. "
				  "Otherwise follow one of these cables, and check that the "
				  "switch has power.");
	else if (witness == FS_BY_PLAN)
		fs_finding_action(finding,
				  "Check that %s has power, and that the plan gives its name "
				  "correctly.",
				  name);
	else if (witness == FS_BY_MEMORY)
		fs_finding_action(
			finding,
			"Check that %s has power. If it was taken out for good, renew the "
			"memory: save a new snapshot or, for perfmgr's, run `fabscope "
			"console clear_inactive`.",
			name);
	else if (shows_cables)
		fs_finding_action(finding,
				  "Follow one of these cables, and check that the switch has "
				  "power.");
	else
		fs_finding_action(finding,
				  "On one of these hosts, follow the cable of the adapter that has "
				  "no link, and check that its switch has power.");
}

static void fold_absent_switch(struct fs_losses *d, struct fs_loss_run run)
{
	const struct fs_absent *absent = &d->e->absent[run.at->key];
	struct fs_finding *finding = fs_losses_fold(d, run, false, 9);
	struct fs_map devices = { 0 }, cut_off = { 0 };
	bool has_neighbours = false, cuts_off = false;

	if (!finding)
		return;
	for (const struct fs_loss *s = run.at; s < run.at + run.count; s++) {
		for (int side = 0; side < 2; side++)
			if (fs_loss_absent(d, s->link, side) &&
			    fs_loss_absent(d, s->link, side)->is_switch)
				d->c->arena->failed |=
					fs_map_put(&devices, s->link->ends[side].absent, 0) != 0;
		has_neighbours |= s->link->ends[0].port != FS_NONE;
		cuts_off |= cuts_host_off(s->link);
		if (cuts_host_off(s->link) && s->link->host)
			d->c->arena->failed |=
				fs_map_put(&cut_off, fs_hash_string(s->link->host), 0) != 0;
	}
	if (absent->is_doubtful)
		finding->severity = FS_INFO;
	/* A plan whose names fit nothing here has many absent switches, but no neighbours of
	 * theirs. */
	else if (finding->basis == FS_MEASURED && has_neighbours)
		finding->severity = FS_CRITICAL;
	finding->damage = cuts_off ? FS_CUTS_HOSTS_OFF : finding->damage;
	list_hosts_of_leaf(d, finding, run);
	if (has_orphans(d, run))
		take_orphans(d, finding, &cut_off);
	else if (finding->hosts_unknown)
		take_lost_members(d, finding);
	const char *hosts = fs_causes_host_list(d->c, finding), *name = absent_words(d, absent);
	size_t switches = devices.count;
	const char *effect = effect_words(finding, cut_off.count, switches);

	fs_map_free(&devices);
	fs_map_free(&cut_off);
	FS_MEASURE(finding, "switches", switches);
	if (absent->is_doubtful)
		fs_finding_summary(finding,
				   "the cabling has room for {switches} more {switch|switches}, "
				   "such as %s",
				   name);
	else if (switches > 1)
		fs_finding_summary(finding, "{switches} switches, such as %s, %s absent%s", name,
				   absent->tier ? "seem to be" : "are", effect);
	else
		fs_finding_summary(finding, "%s %s absent%s", name,
				   absent->tier ? "seems to be" : "is", effect);
	if (*hosts && absent->usual_hosts) {
		FS_MEASURE(finding, "hosts_of_similar_leaves", absent->usual_hosts);
		fs_finding_evidence(
			finding,
			"its hosts with a name: %s; the leaves beside it have {this} host{s}",
			hosts);
	} else if (*hosts) {
		fs_finding_evidence(finding, "its hosts: %s", hosts);
	} else if (finding->hosts_unknown) {
		fs_finding_evidence(finding, "nothing tells which hosts %s had",
				    switches > 1 ? "they" : "it");
	}
	if (has_orphans(d, run))
		quote_orphans(d, finding);
	/* The ports that can be looked at come first. */
	for (int seen = 1; seen >= 0; seen--)
		for (const struct fs_loss *s = run.at; s < run.at + run.count; s++)
			if ((s->link->ends[0].port != FS_NONE) == seen)
				fs_finding_evidence(finding, "%s", s->finding->summary);
	advise(finding, absent, run.at->link->witness, switches > 1 ? "each switch" : name,
	       has_neighbours);
}

void fs_fold_absent_switches(struct fs_losses *d)
{
	join_absent_switches(d);
	join_leaves_of_hosts(d);
	join_leaves_of_orphans(d);
	struct fs_loss_run all = fs_losses_take(d, by_absent_switch);

	fs_for_each_run(run, all)
		fold_absent_switch(d, run);
}
