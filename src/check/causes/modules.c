/* Folds the physical faults of links that share a twin-port module, a switch, or its cooling. */
#include <math.h>

#include "check/causes/private.h"
#include "check/diagnosis.h"
#include "util/array.h"

/* So many modules of one switch do not fail at once by themselves. */
enum { MIN_MODULES_OF_SWITCH = 4 };

/* One end of a link that has a physical fault. */
struct end {
	const struct fs_port *port;
	struct fs_finding *finding;
	bool is_blamed; /* the finding's part is here */
};

static bool is_physical(const struct fs_check *c, const struct fs_finding *finding)
{
	return finding->subnet == c->subnet && !finding->withdrawn && !finding->silenced &&
	       finding->severity > FS_INFO && finding->place_count && !finding->subject &&
	       !finding->spans_links &&
	       (finding->kind == FS_KIND_LINK_SIGNAL || finding->kind == FS_KIND_CABLE ||
		(finding->kind == FS_KIND_LINK_ERRORS && finding->part));
}

static int compare_ends(const void *a, const void *b)
{
	const struct end *x = a, *y = b;

	return FS_COMPARE(x->port, y->port)
		       ?: FS_COMPARE(x->finding->sequence, y->finding->sequence);
}

/* By port, so that a node's ends are together. */
static struct end *list_ends(struct fs_check *c, uint32_t *count)
{
	struct end *ends = NULL;

	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		for (uint32_t p = 0; is_physical(c, finding) && p < FS_MIN(finding->place_count, 2);
		     p++) {
			if (finding->places[p].port_id == FS_NONE ||
			    (!ends &&
			     !(ends = FS_NEW(c->arena, struct end, 2UL * c->findings->count))))
				continue;
			ends[(*count)++] = (struct end){ &c->f->ports[finding->places[p].port_id],
							 finding, !p && finding->part };
		}
	}
	FS_SORT(ends, *count, compare_ends);
	return ends;
}

static struct fs_finding *begin(struct fs_check *c, const struct fs_finding *symptom,
				enum fs_repair_part part)
{
	struct fs_fault *fault = fs_check_own_fault(
		c, &(struct fs_fault){ symptom->kind, symptom->aspect, FS_WARNING, .part = part });
	struct fs_finding *cause = fs_check_find(c, fault);

	if (cause) {
		cause->fault = NULL;
		cause->sequence = symptom->sequence;
		cause->harm = 0;
		cause->spans_links = true;
	}
	return cause;
}

static void take(struct fs_check *c, struct fs_finding *cause, const struct end *end,
		 uint32_t links)
{
	struct fs_finding *symptom = end->finding;

	/* Its places come with the shared end first, and keep the keys that they have alone. */
	fs_cause_keep_keys(symptom);
	fs_finding_set_part(symptom, symptom->part, fs_port_id(c->f, end->port));
	fs_finding_evidence(cause, "%s", symptom->summary);
	for (uint32_t i = 0; links <= 2 && i < symptom->evidence_count; i++)
		fs_finding_evidence(cause, "  %s", symptom->evidence[i]);
	cause->harm = fmax(cause->harm, symptom->harm + log10(links));
	fs_cause_take(cause, symptom);
}

/* Whether the link's own evidence is firm that the fault is in something else than this module. */
static bool points_elsewhere(const struct end *end)
{
	const struct fs_finding *finding = end->finding;

	return finding->part == FS_PART_MODULE && !end->is_blamed && !finding->is_part_guessed;
}

static bool can_be_twins(const struct end *one, const struct end *other)
{
	return one->finding != other->finding && !one->finding->withdrawn &&
	       !other->finding->withdrawn && fs_ports_share_module(one->port, other->port) &&
	       !points_elsewhere(one) && !points_elsewhere(other);
}

static void fold_twins(struct fs_check *c, const struct end *one, const struct end *other)
{
	const struct fs_finding *firm =
		one->finding->is_part_guessed ? other->finding : one->finding;
	bool is_cable = firm->part == FS_PART_CABLE;
	bool is_known = is_cable || (firm->part == FS_PART_MODULE && !firm->is_part_guessed);
	bool is_dirt = one->finding->part == FS_PART_FIBRE && !one->finding->is_part_guessed &&
		       other->finding->part == FS_PART_FIBRE && !other->finding->is_part_guessed;
	struct fs_finding *cause = begin(c, firm,
					 is_cable  ? FS_PART_CABLE
					 : is_dirt ? FS_PART_FIBRE
						   : FS_PART_MODULE);
	const char *name = fs_naming_text(
		c->names, "%s ports %s and %s", fs_name_node(c->names, one->port->node),
		fs_name_on_device(c->names, one->port), fs_name_on_device(c->names, other->port));

	if (!cause)
		return;
	cause->is_part_guessed = !is_known && !is_dirt;
	take(c, cause, one, 2);
	take(c, cause, other, 2);
	fs_finding_summary(cause, "both links of the twin-port %s in %s are at fault",
			   is_cable ? "cable" : "module", name);
	if (is_dirt)
		fs_finding_action(cause,
				  "Clean both fibres of %s, at both ends. If the light stays low, "
				  "replace the module there.",
				  name);
	else if (fs_module_is_warm(c, one->port) && !is_cable)
		fs_finding_action(cause,
				  "Check the airflow at %s. If its neighbours are cooler, replace "
				  "the module there.",
				  name);
	else if (is_known)
		fs_finding_action(cause, "Replace the %s in %s. Both links go down meanwhile.",
				  is_cable ? "cable" : "module", name);
	else
		fs_finding_action(
			cause,
			"Clean and reseat the module in %s, or else replace it. Both links "
			"go down meanwhile.",
			name);
}

/* Two links between two twin-port modules share both, so the blamed ends are tried first. */
static void fold_by_module(struct fs_check *c, const struct end *ends, uint32_t count)
{
	for (int blamed = 2; blamed >= 0; blamed--)
		for (const struct end *one = ends; one < ends + count; one++)
			for (const struct end *other = one + 1;
			     other < ends + count && other->port->node == one->port->node; other++)
				if (one->is_blamed + other->is_blamed == blamed &&
				    can_be_twins(one, other))
					fold_twins(c, one, other);
}

/* Dirt on one fibre, or a weak laser, is that link's own fault however many there are. */
static bool may_be_of_switch(const struct fs_check *c, const struct end *end, bool by_heat)
{
	const struct fs_finding *finding = end->finding;

	if (finding->withdrawn || by_heat)
		return !finding->withdrawn && end->is_blamed && fs_module_is_warm(c, end->port);
	return finding->kind != FS_KIND_CABLE &&
	       (finding->part == FS_PART_MODULE ? finding->is_part_guessed && end->is_blamed
						: finding->part != FS_PART_FIBRE);
}

static struct fs_finding *fan_finding_of(const struct fs_check *c, const struct fs_node *node)
{
	for (uint32_t i = 0; node->slow_fans && i < c->findings->count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->kind == FS_KIND_FAN && finding->subnet == c->subnet &&
		    !finding->silenced && finding->places->guid == node->guid)
			return finding;
	}
	return NULL;
}

static struct fs_finding *begin_switch(struct fs_check *c, const struct end *first, uint32_t links,
				       bool by_heat)
{
	struct fs_finding *cause = begin(c, first->finding, FS_PART_SWITCH);

	FS_MEASURE(cause, "count", links);
	fs_finding_summary(cause, "{count} %s of %s %s", by_heat ? "ports" : "links",
			   fs_name_node(c->names, first->port->node),
			   by_heat ? "have a module that is too warm" : "have a poor signal");
	fs_finding_action(cause, by_heat ? "Check that switch's airflow, fans and blanking panels."
					 : "Look at the switch before any cable: check its "
					   "temperature, its power and its firmware.");
	return cause;
}

/* `ends` are those of one switch. */
static void fold_switch(struct fs_check *c, const struct end *ends, uint32_t count, bool by_heat)
{
	struct fs_finding *cause =
		by_heat ? fan_finding_of(c, fs_port_node(c->f, ends->port)) : NULL;
	const struct fs_port *last = NULL;
	uint32_t links = 0, modules = 0;

	for (const struct end *end = ends; end < ends + count; end++) {
		if (!may_be_of_switch(c, end, by_heat))
			continue;
		links++;
		modules += !last || (last != end->port && !fs_ports_share_module(last, end->port));
		last = end->port;
	}
	if (!cause && modules < MIN_MODULES_OF_SWITCH)
		return;
	for (const struct end *end = ends; end < ends + count; end++)
		if (may_be_of_switch(c, end, by_heat) &&
		    (cause || (cause = begin_switch(c, end, links, by_heat))))
			take(c, cause, end, links);
}

static void fold_hot_chips(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->findings->count; i++) {
		struct fs_finding *hot = c->findings->items[i], *fan = NULL;

		if (fs_is_symptom(c, hot) && hot->kind == FS_KIND_TEMPERATURE && !hot->silenced)
			fan = fan_finding_of(
				c, fs_port_node(c->f, &c->f->ports[hot->places->port_id]));
		if (fan)
			fs_cause_absorb(fan, hot);
	}
}

void fs_fold_modules(struct fs_check *c)
{
	uint32_t count = 0;
	const struct end *ends = list_ends(c, &count);

	fold_hot_chips(c);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first; last < count && ends[last].port->node == ends[first].port->node;)
			last++;
		if (!fs_port_on_switch(c->f, ends[first].port))
			continue;
		fold_switch(c, ends + first, last - first, true);
		/* With one switch, every link is one of its links. */
		if (c->facts->shape.kind != FS_SHAPE_ONE_SWITCH)
			fold_switch(c, ends + first, last - first, false);
	}
	fold_by_module(c, ends, count);
}
