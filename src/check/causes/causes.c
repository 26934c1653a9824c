#include <math.h>

#include "check/causes/private.h"
#include "check/host_findings.h"
#include "finding/key.h"
#include "util/scan.h"

struct fs_finding *fs_cause_begin(struct fs_check *c, const struct fs_finding *symptom)
{
	struct fs_finding *cause = fs_check_find(c, symptom->fault);

	if (!cause)
		return NULL;
	cause->fault = NULL;
	cause->sequence = symptom->sequence;
	cause->harm = 0;
	cause->part = FS_NO_PART;
	cause->severity = symptom->severity;
	cause->basis = symptom->basis;
	cause->silenced = symptom->silenced;
	cause->hosts_given = symptom->hosts_given;
	return cause;
}

void fs_cause_take(struct fs_finding *cause, struct fs_finding *symptom)
{
	if (symptom->place_count && !symptom->places->symptom)
		symptom->places->symptom = symptom;
	for (uint32_t p = 0; p < symptom->place_count; p++)
		fs_finding_place(cause, &symptom->places[p]);
	for (uint32_t h = 0; h < symptom->host_count; h++)
		fs_finding_host(cause, symptom->hosts[h]);
	if (symptom->basis == FS_INFERRED)
		cause->basis = FS_INFERRED;
	cause->severity = FS_MAX(cause->severity, symptom->severity);
	symptom->withdrawn = true;
}

void fs_cause_keep_keys(struct fs_finding *symptom)
{
	for (struct fs_place *place = symptom->places;
	     place < symptom->places + symptom->place_count; place++)
		if (!place->key)
			place->key = fs_arena_strdup(
				&symptom->list->arena,
				fs_place_key(fs_kinds[symptom->kind].name, symptom->aspect, place)
					.text);
}

/* A symptom that names a part knows better what to do than a cause that only guesses one. */
static void adopt_part(struct fs_finding *cause, const struct fs_finding *symptom)
{
	if (!symptom->part)
		return;
	if (cause->part && (!cause->is_part_guessed || symptom->is_part_guessed)) {
		bool is_another = symptom->part != cause->part ||
				  (symptom->part == FS_PART_MODULE &&
				   symptom->places->port_id != cause->places->port_id);

		if (is_another && !symptom->is_part_guessed && symptom->kind == FS_KIND_CABLE &&
		    !strstr(cause->action, symptom->action))
			fs_finding_action(cause, "%s Also, for %s: %s", cause->action,
					  symptom->places->node, symptom->action);
		return;
	}
	fs_finding_set_part(cause, symptom->part, symptom->places->port_id);
	cause->is_part_guessed = symptom->is_part_guessed;
	cause->action = symptom->action;
}

static bool has_evidence(const struct fs_finding *finding, const char *line)
{
	for (uint32_t i = 0; i < finding->evidence_count; i++)
		if (!strcmp(finding->evidence[i], line))
			return true;
	return false;
}

void fs_cause_absorb(struct fs_finding *cause, struct fs_finding *symptom)
{
	enum fs_basis basis = cause->basis;
	bool is_physical = symptom->part || symptom->kind == FS_KIND_LINK_SIGNAL;

	fs_cause_keep_keys(symptom);
	fs_finding_evidence(cause, "also: %s", symptom->summary);
	for (uint32_t i = 0; is_physical && i < symptom->evidence_count; i++)
		if (!has_evidence(cause, symptom->evidence[i]))
			fs_finding_evidence(cause, "%s", symptom->evidence[i]);
	adopt_part(cause, symptom);
	fs_cause_take(cause, symptom);
	cause->harm = fmax(cause->harm, symptom->harm);
	cause->basis = basis;
	cause->fault = NULL;
}

/* A plan or memory knows better than a pattern does. */
static void prefer_witnesses(struct fs_check *c)
{
	const uint8_t *covered = c->facts->expected.covered;

	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (!fs_is_symptom(c, finding) || !finding->fault->yields_to_plan)
			continue;
		finding->withdrawn = finding->place_count;
		for (uint32_t p = 0; p < finding->place_count; p++) {
			fs_id node = fs_fabric_node(c->f, finding->places[p].guid);

			finding->withdrawn &=
				node != FS_NONE && (covered[node] & FS_COVERS_CABLING ||
						    c->facts->expected.has_changed);
		}
	}
}

static uint64_t kind_at(const struct fs_finding *finding, uint32_t place)
{
	return (uint64_t)finding->kind << 32 | finding->places[place].port_id;
}

/* The port of the plan's comparison, which is of cables; FS_NONE for a plane slower than its cable.
 */
static fs_id planned_port(const struct fs_check *c, fs_id id)
{
	if (!c->of_cables || id == FS_NONE)
		return id;
	const struct fs_port *port = &c->f->ports[id];
	const struct fs_fabric *cables = c->of_cables->f;

	id = fs_cabling_port(&c->facts->shape.cables->cabling, port);
	if (id == FS_NONE ||
	    fs_link_rate(c->f, port).speed < fs_link_rate(cables, &cables->ports[id]).speed)
		return FS_NONE;
	return id;
}

/* A link that runs as fast as the plan says is not slow, whatever similar links run at. */
static void accept_planned_rates(struct fs_check *c)
{
	const struct fs_plan_result *compared = &c->facts->compared;
	bool *as_planned = FS_NEW(c->arena, bool, c->f->port_count + 1);

	for (uint32_t row = 0; as_planned && row < compared->plan->row_count; row++) {
		const struct fs_plan_row *planned = &compared->plan->rows[row];

		for (int side = 0; side < 2 && compared->links[row].state == FS_PLAN_MATCHED;
		     side++)
			as_planned[compared->links[row].ends[side].port] =
				planned->gbps > 0 || planned->lane_gbps > 0;
	}
	for (int basis = FS_MEASURED; as_planned && basis <= FS_INFERRED; basis++) {
		for (uint32_t i = 0; i < c->findings->count; i++) {
			struct fs_finding *finding = c->findings->items[i];
			fs_id port = planned_port(c, finding->place_count ? finding->places->port_id
									  : FS_NONE);

			if (!fs_is_symptom(c, finding) || finding->kind != FS_KIND_LINK_SLOW ||
			    (int)finding->basis != basis || port == FS_NONE)
				continue;
			if (basis == FS_MEASURED)
				as_planned[port] = false;
			else
				finding->withdrawn = as_planned[port];
		}
	}
}

static void drop_repeats(struct fs_check *c)
{
	struct fs_map said = { 0 };

	for (uint32_t i = 0; i < c->findings->count; i++) {
		const struct fs_finding *finding = c->findings->items[i];

		if (!fs_is_symptom(c, finding) || finding->fault->yields_to_kind ||
		    finding->severity == FS_INFO)
			continue;
		for (uint32_t p = 0; p < finding->place_count; p++)
			c->arena->failed |= fs_map_put(&said, kind_at(finding, p), 0) != 0;
	}
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (fs_is_symptom(c, finding) && finding->fault->yields_to_kind &&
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
	struct fs_finding *finding = fs_cause_begin(c, first);

	if (!finding)
		return NULL;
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
		fs_finding_evidence(finding, "%s%s%s", symptom->summary,
				    symptom->fault->lists_actions ? ". " : "",
				    symptom->fault->lists_actions ? symptom->action : "");
	fs_cause_take(finding, symptom);
	/* Ten times as many faults weigh as much as one step of badness. */
	finding->harm = fmax(finding->harm, symptom->harm + log10(fold->count));
	if (fold->taken == fold->count)
		fs_check_and_more(finding, fold->count, FS_MANY);
}

static void name_hosts(struct fs_check *c, struct fs_finding *finding)
{
	const char **names = FS_NEW(c->arena, const char *, finding->place_count + 1);
	uint32_t count = 0;

	for (uint32_t i = 0; names && i < finding->place_count; i++)
		if (finding->places[i].host)
			names[count++] = finding->places[i].host;
	if (count && !c->facts->site->is_this_host)
		fs_finding_summary(finding, "%s: %s", finding->summary,
				   fs_name_hosts(c, names, count));
}

static bool is_of_hosts(const struct fs_check *c, const struct fs_finding *symptom)
{
	/* The RoCE rules put the odd end first, and name its host themselves if it is the only one.
	 */
	if (c->roce && fs_starts_with(symptom->fault->many, "ports ") && symptom->fault->group &&
	    symptom->place_count && symptom->places->host)
		return !strstr(symptom->fault->many,
			       fs_naming_text(c->names, "ports of %s ", symptom->places->host));
	return c->facts->scope & (FS_SCOPE_HOST | FS_SCOPE_SITE) ||
	       (c->facts->host_ports && symptom->kind == FS_KIND_INPUT_CONFLICT);
}

/* What is silenced is never folded with what is not. */
static uint64_t fold_key(const struct fs_finding *symptom)
{
	return (uintptr_t)symptom->fault + symptom->silenced;
}

static void fold_by_kind(struct fs_check *c)
{
	uint32_t count = c->findings->count;
	/* A fault's fold has the index of its first symptom. */
	struct fold *folds = FS_NEW(c->arena, struct fold, count + 1);
	struct fs_map by_fault = { 0 };

	for (uint32_t i = 0; folds && i < count; i++) {
		const struct fs_finding *symptom = c->findings->items[i];

		if (!fs_is_symptom(c, symptom) || !symptom->fault->many)
			continue;
		fs_id first = fs_map_get(&by_fault, fold_key(symptom));

		if (first == FS_NONE)
			c->arena->failed |= fs_map_put(&by_fault, fold_key(symptom), i) != 0;
		folds[first == FS_NONE ? i : first].count++;
	}
	for (uint32_t i = 0; !c->arena->failed && i < count; i++) {
		struct fs_finding *symptom = c->findings->items[i];

		if (!fs_is_symptom(c, symptom) || !symptom->fault->many)
			continue;
		struct fold *fold = &folds[fs_map_get(&by_fault, fold_key(symptom))];

		if (fold->count < (uint32_t)(symptom->fault->folds_from ?: FS_MANY))
			continue;
		if (!fold->taken)
			fold->finding = start_fold(c, symptom, fold->count);
		if (!fold->finding)
			continue;
		take_symptom(fold, symptom);
		if (fold->taken == fold->count && is_of_hosts(c, symptom))
			name_hosts(c, fold->finding);
	}
	fs_map_free(&by_fault);
}

void fs_causes_find(struct fs_check *c)
{
	bool is_subnet = c->facts->scope == FS_SCOPE_SUBNET;

	if (is_subnet && (c->facts->plan || c->facts->remembered)) {
		prefer_witnesses(c);
		if (c->facts->plan)
			accept_planned_rates(c);
		drop_repeats(c);
	}
	if (c->facts->repairs)
		fs_withdraw_under_repair(c);
	fs_findings_prune(c->findings);
	fs_findings_silence(c->findings, c->settings->silences, c->settings->silence_count);
	/* A monitor joins the alarms that come at one time itself. */
	if (is_subnet) {
		fs_fold_missing(c->of_cables ?: c);
		fs_fold_planes(c);
		fs_fold_shared(c);
	}
	fs_fold_effects(c);
	if (c->facts->scope == FS_SCOPE_SITE)
		fs_fold_hosts(c);
	fold_by_kind(c);
	fs_fold_switch_settings(c);
	fs_findings_prune(c->findings);
}
