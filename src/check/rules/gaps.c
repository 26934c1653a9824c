/* What the source could not read or settle. */
#include <inttypes.h>

#include "check/rule.h"
#include "util/array.h"

#define COLLECT_AGAIN "Collect it again; what is missing was not checked."

/* By kind of gap. The kinds without an action are listed under "Not checked". */
static const struct fs_fault faults[] = {
	[FS_GAP_UNRESPONSIVE] = {
	.kind = FS_KIND_NODE_UNRESPONSIVE,
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = "Check whether the device is hung, or protected by an M_Key. If it is hung, power-cycle it.",
	.many = "nodes leave queries unanswered",
},
	[FS_GAP_CUT_SHORT] = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "cut",
	.severity = FS_WARNING,
	.action = COLLECT_AGAIN,
	.many = "parts of the input are cut short",
},
	[FS_GAP_CONFLICT] = {
	.kind = FS_KIND_INPUT_CONFLICT,
	.severity = FS_WARNING,
	.badness = 1,
	.action = "The first value was used. Give files that were collected at one time.",
	.many = "values differ between the sources",
},
	[FS_GAP_UNREAD] = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "unread",
	.severity = FS_WARNING,
	.action = COLLECT_AGAIN,
	.many = "readings are missing",
},
	[FS_GAP_STALE] = {
	.kind = FS_KIND_INCOMPLETE_INPUT,
	.aspect = "stale",
	.severity = FS_WARNING,
	.action = "See whether the switch answers, and read it again. Its present state was not checked.",
	.many = "switches have only a far older reading",
},
	[FS_GAP_CHANGING] = {
	.kind = FS_KIND_FABRIC_CHANGING,
	.severity = FS_WARNING,
	.action = "Check again once it has settled. If it does not settle, look for a flapping link.",
	.many = "things changed while the fabric was read",
},
};

/* What was not read qualifies every other finding, so it ranks above all that a rule can give. */
enum { HARM_OF_UNREAD = 16 };

static const struct fs_port *place_of(const struct fs_fabric *f, const struct fs_gap *gap)
{
	fs_id node = gap->guid ? fs_fabric_node(f, gap->guid) : FS_NONE;

	if (node == FS_NONE)
		return NULL;
	return fs_node_port(f, node, gap->kind == FS_GAP_STALE ? 0 : gap->port)
		       ?: fs_node_port(f, node, 0);
}

static const char *gap_text(struct fs_check *c, const struct fs_gap *gap)
{
	const struct fs_port *port = place_of(c->f, gap);
	const char *text = port ? fs_name_within(c->names, gap->text, port->node) : gap->text;
	const char *description = port ? fs_port_node(c->f, port)->name : "";

	if (gap->kind == FS_GAP_CONFLICT)
		text = fs_naming_text(c->names, "%s: %s", gap->subject, text);
	if (!port || (*description && strstr(gap->text, description)))
		return text;
	return fs_naming_text(c->names, "%s: %s", fs_name_port(c->names, port), text);
}

/* A gap, and how it is reported. */
struct entry {
	const struct fs_gap *gap;
	bool is_finding; /* else it is listed as not checked */
};

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return x->is_finding - y->is_finding ?: x->gap->kind - y->gap->kind ?: strcmp(x->gap->subject, y->gap->subject);
}

static int compare_in_order(const void *a, const void *b)
{
	return compare_entries(a, b)
		       ?: FS_COMPARE(((const struct entry *)a)->gap,
				     ((const struct entry *)b)->gap);
}

/* Whether a critical finding tells already why packets do not get through. */
static bool is_cut_off(const struct fs_check *c, const struct fs_port *from,
		       const struct fs_port *to)
{
	struct fs_route route;

	fs_route_walk(c->f, fs_port_id(c->f, from), to->lid, FS_ANY_SL, &route);
	fs_id exit = route.hop_count ? route.hops[route.hop_count - 1].exit : FS_NONE;

	if (route.end == FS_ROUTE_UNKNOWN)
		return exit != FS_NONE && c->facts->silent[exit];
	return route.end != FS_ROUTE_DELIVERED && c->facts->routes.broken;
}

static bool is_finding(const struct fs_check *c, const struct fs_gap *gap)
{
	const struct fs_port *port = place_of(c->f, gap);
	fs_id origin = fs_fabric_port_by_guid(c->f, c->f->origin_guid);

	if (gap->kind >= FS_COUNT(faults) || !faults[gap->kind].action)
		return false;
	/* A topology that is known to lack nodes does not contradict the files that have them. */
	if (gap->kind == FS_GAP_CONFLICT && c->facts->partial && gap->topic == FS_TOPIC_NODES)
		return false;
	if (gap->kind != FS_GAP_UNREAD || gap->topic != FS_TOPIC_COUNTERS ||
	    !c->facts->has_routes || !port || origin == FS_NONE)
		return true;
	/* Counters are asked for by LID, so they need a route there and back. */
	port = fs_port_end(c->f, port);
	return !fs_port_is_addressed(c->f, port) || !(is_cut_off(c, &c->f->ports[origin], port) ||
						      is_cut_off(c, port, &c->f->ports[origin]));
}

static void list_not_checked(struct fs_check *c, const struct entry *run, uint32_t count)
{
	for (uint32_t i = 0; i < count && i < FS_MANY; i++)
		fs_findings_not_checked(c->findings, run->gap->topic, "%s",
					gap_text(c, run[i].gap));
	if (count > FS_MANY)
		fs_findings_not_checked(c->findings, run->gap->topic, "and %u more like these",
					count - FS_MANY);
}

/* Gaps of one kind and subject have a fault of their own, so that only they are folded together. */
static void report_run(struct fs_check *c, const struct entry *run, uint32_t count)
{
	struct fs_fault *fault = fs_check_own_fault(c, &faults[run->gap->kind]);

	if (!fault)
		return;
	fault->many = fs_naming_text(c->names, "%s (%s)", fault->many, run->gap->subject);
	fault->group = fs_naming_text(c->names, "%016" PRIx64, fs_hash_string(run->gap->subject));
	/* Files can disagree on several fields of one port, and each needs a key of its own. */
	if (run->gap->kind == FS_GAP_CONFLICT)
		fault->aspect = fault->group;
	for (const struct entry *entry = run; entry < run + count; entry++) {
		const struct fs_port *port = place_of(c->f, entry->gap);
		struct fs_finding *finding = port && port->num
						     ? fs_check_find_at_port(c, fault, port)
						     : fs_check_find(c, fault);

		if (!port)
			fs_finding_set_subject(finding, "%s", fault->group);
		else if (!port->num)
			fs_check_at_node(c, finding, port->node);
		fs_finding_summary(finding, "%s", gap_text(c, entry->gap));
		fs_finding_set_harm(finding, fault->badness ? fs_check_harm(c, fault->badness, port)
							    : HARM_OF_UNREAD);
	}
}

/* Modules can be read in two ways, and what one does not give the other may. */
static bool is_made_up_for(const struct fs_fabric *f, const struct fs_gap *gap)
{
	bool any_mapped = false;

	if (gap->kind != FS_GAP_NOT_OFFERED || gap->topic != FS_TOPIC_CABLES || gap->guid)
		return false;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (port->peer != FS_NONE && !port->cable && !fs_link_internal(f, port))
			return false;
		any_mapped |= port->cable && port->cable->is_mapped;
	}
	return any_mapped;
}

static void run(struct fs_check *c)
{
	struct entry *entries = FS_NEW(c->arena, struct entry, c->f->gap_count);
	uint32_t count = 0;

	for (uint32_t i = 0; entries && i < c->f->gap_count; i++) {
		const struct fs_gap *gap = &c->f->gaps[i];

		/* Other rules speak of these. */
		if (!fs_gap_silent_port(c->f, gap) && !fs_gap_is_silent_manager(gap) &&
		    !fs_gap_is_unsettled_tables(gap) && !is_made_up_for(c->f, gap))
			entries[count++] = (struct entry){ gap, is_finding(c, gap) };
	}
	FS_SORT(entries, count, compare_in_order);
	for (uint32_t first = 0, last; first < count; first = last) {
		for (last = first + 1;
		     last < count && !compare_entries(&entries[first], &entries[last]);)
			last++;
		(entries[first].is_finding ? report_run : list_not_checked)(c, entries + first,
									    last - first);
	}
}

const struct fs_rule fs_rule_gaps = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_SITE };
