#include "check/causes.h"

#include <math.h>
#include <stdlib.h>

#include "model/adapters.h"
#include "util/array.h"

static bool is_symptom(const struct fs_check *c, const struct fs_finding *finding)
{
	return finding->subnet == c->subnet && finding->fault && !finding->withdrawn;
}

/* By node: the plan speaks of it, and has all of its links to other switches. */
static const bool *find_planned_nodes(struct fs_check *c)
{
	const struct fs_plan_result *plan = &c->facts->compared;
	bool *planned = FS_NEW(c->arena, bool, c->f->node_count + 1);

	for (uint32_t row = 0; planned && row < plan->plan->row_count; row++)
		for (int side = 0; side < 2; side++)
			if (plan->links[row].ends[side].node != FS_NONE)
				planned[plan->links[row].ends[side].node] = true;
	for (uint32_t i = 0; planned && i < plan->unplanned_count; i++) {
		const struct fs_port *port = &c->f->ports[plan->unplanned[i]];
		const struct fs_port *far = fs_port_peer(c->f, port);

		if (fs_port_on_switch(c->f, port) && fs_port_on_switch(c->f, far))
			planned[port->node] = planned[far->node] = false;
	}
	return planned;
}

static void prefer_plan(struct fs_check *c)
{
	const bool *planned = find_planned_nodes(c);

	for (uint32_t i = 0; planned && i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (!is_symptom(c, finding) || !finding->fault->yields_to_plan)
			continue;
		finding->withdrawn = finding->place_count;
		for (uint32_t p = 0; p < finding->place_count; p++) {
			fs_id node = fs_fabric_node(c->f, finding->places[p].guid);

			finding->withdrawn &= node != FS_NONE && planned[node];
		}
	}
}

static uint64_t kind_at(const struct fs_finding *finding, uint32_t place)
{
	return (uint64_t)finding->kind << 32 | finding->places[place].port_id;
}

static void drop_repeats(struct fs_check *c)
{
	struct fs_map said = { 0 };

	for (uint32_t i = 0; i < c->findings->count; i++) {
		const struct fs_finding *finding = c->findings->items[i];

		if (!is_symptom(c, finding) || finding->fault->yields_to_kind ||
		    finding->severity == FS_INFO)
			continue;
		for (uint32_t p = 0; p < finding->place_count; p++)
			c->arena->failed |= fs_map_put(&said, kind_at(finding, p), 0) != 0;
	}
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (is_symptom(c, finding) && finding->fault->yields_to_kind &&
		    finding->place_count)
			finding->withdrawn = fs_map_get(&said, kind_at(finding, 0)) != FS_NONE;
	}
	fs_map_free(&said);
}

/* The symptoms of one fault. */
struct fold {
	uint32_t count, taken;
	struct fs_finding *finding;
};

static struct fs_finding *start_fold(struct fs_check *c, const struct fs_finding *first,
				     uint32_t count)
{
	struct fs_finding *finding = fs_check_find(c, first->fault);

	if (!finding)
		return NULL;
	finding->fault = NULL;
	finding->sequence = first->sequence;
	finding->harm = 0;
	finding->basis = first->basis;
	finding->action = first->fault->action ?: first->action;
	fs_finding_set_subject(finding, "many%s%s", first->fault->group ? "/" : "",
			       first->fault->group ?: "");
	FS_MEASURE(finding, "count", count);
	fs_finding_summary(finding, "{count} %s", first->fault->many);
	return finding;
}

static void take_symptom(struct fold *fold, struct fs_finding *symptom)
{
	struct fs_finding *finding = fold->finding;

	if (fold->taken++ < FS_MANY)
		fs_finding_evidence(finding, "%s", symptom->summary);
	for (uint32_t p = 0; p < symptom->place_count; p++)
		fs_finding_place(finding, &symptom->places[p]);
	if (symptom->basis == FS_INFERRED)
		finding->basis = FS_INFERRED;
	/* Ten times as many faults weigh as much as one step of badness. */
	finding->harm = fmax(finding->harm, symptom->harm + log10(fold->count));
	symptom->withdrawn = true;
	if (fold->taken == fold->count)
		fs_check_and_more(finding, fold->count, FS_MANY);
}

static void fold_symptoms(struct fs_check *c)
{
	uint32_t count = c->findings->count;
	/* A fault's fold has the index of its first symptom. */
	struct fold *folds = FS_NEW(c->arena, struct fold, count + 1);
	struct fs_map by_fault = { 0 };

	for (uint32_t i = 0; folds && i < count; i++) {
		const struct fs_finding *symptom = c->findings->items[i];

		if (!is_symptom(c, symptom) || !symptom->fault->many)
			continue;
		fs_id first = fs_map_get(&by_fault, (uintptr_t)symptom->fault);

		if (first == FS_NONE)
			c->arena->failed |=
				fs_map_put(&by_fault, (uintptr_t)symptom->fault, i) != 0;
		folds[first == FS_NONE ? i : first].count++;
	}
	for (uint32_t i = 0; !c->arena->failed && i < count; i++) {
		struct fs_finding *symptom = c->findings->items[i];

		if (!is_symptom(c, symptom) || !symptom->fault->many)
			continue;
		struct fold *fold = &folds[fs_map_get(&by_fault, (uintptr_t)symptom->fault)];

		if (fold->count < (symptom->fault->always_folds ? 2 : FS_MANY))
			continue;
		if (!fold->taken)
			fold->finding = start_fold(c, symptom, fold->count);
		if (fold->finding)
			take_symptom(fold, symptom);
	}
	fs_map_free(&by_fault);
}

void fs_causes_find(struct fs_check *c)
{
	if (c->facts->compared.plan) {
		prefer_plan(c);
		drop_repeats(c);
	}
	fold_symptoms(c);
	fs_findings_prune(c->findings);
}

/* `listed` holds the hosts that the finding has already. */
static void add_host(struct fs_finding *finding, struct fs_map *listed,
		     struct fs_affected_host host)
{
	uint64_t key = fs_is_host_name(host.name) || host.node == FS_NONE
			       ? fs_hash_string(host.name)
			       : host.node;

	if (fs_map_get(listed, key) != FS_NONE)
		return;
	if (!fs_map_put(listed, key, 0) && FS_APPEND(finding->hosts, finding->host_count))
		finding->hosts[finding->host_count - 1] = host;
	else
		finding->list->arena.failed = true;
}

static void add_hosts_below(struct fs_check *c, struct fs_finding *finding, struct fs_map *listed,
			    const struct fs_node *node, unsigned num)
{
	fs_for_each_port(port, c->f, node) {
		const struct fs_port *far = fs_port_peer(c->f, port);

		if (!far || !fs_node_is_host(fs_port_node(c->f, far)))
			continue;
		/* A switch as a whole takes its hosts along only if it has failed. */
		if (num ? port->num != num : !fs_kinds[finding->kind].of_dead_nodes)
			continue;
		struct fs_span span = fs_adapter_host(fs_port_node(c->f, far));
		const char *name = fs_arena_strndup(&c->findings->arena, span.text, span.length);

		add_host(finding, listed, (struct fs_affected_host){ name ?: "", far->node });
	}
}

static void list_hosts(struct fs_check *c, struct fs_finding *finding)
{
	struct fs_map listed = { 0 };
	struct fs_affected_host *given = finding->hosts;
	uint32_t given_count = finding->host_count;

	/* A rule may have listed a host once for each of its adapters. */
	finding->hosts = NULL;
	finding->host_count = 0;
	for (uint32_t i = 0; i < given_count; i++)
		add_host(finding, &listed, given[i]);
	free(given);
	for (uint32_t p = 0; !finding->hosts_given && p < finding->place_count; p++) {
		const struct fs_place *place = &finding->places[p];
		fs_id node = fs_fabric_node(c->f, place->guid);

		if (place->host)
			add_host(finding, &listed, (struct fs_affected_host){ place->host, node });
		else if (node != FS_NONE && c->f->nodes[node].type == FS_SWITCH)
			add_hosts_below(c, finding, &listed, &c->f->nodes[node], place->port);
	}
	fs_map_free(&listed);
}

void fs_causes_list_hosts(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->subnet == c->subnet && !fs_kinds[finding->kind].spares_hosts)
			list_hosts(c, finding);
	}
}
