/* What the source could not read or settle, and fabrics that are in pieces. */
#include "check/check.h"
#include "util/array.h"

static const struct fs_port *place_of(const struct fs_fabric *f, const struct fs_gap *gap)
{
	fs_id node = gap->guid ? fs_fabric_node(f, gap->guid) : FS_NONE;

	if (node == FS_NONE)
		return NULL;
	return fs_node_port(f, node, gap->port) ?: fs_node_port(f, node, 0);
}

static const char *gap_text(struct fs_check *c, const struct fs_gap *gap)
{
	const struct fs_port *port = place_of(c->f, gap);
	const char *text = gap->text;

	if (gap->kind == FS_GAP_CONFLICT)
		text = fs_check_text(c, "%s: %s", gap->subject, text);
	return port && !(*fs_port_node(c->f, port)->name &&
			 strstr(gap->text, fs_port_node(c->f, port)->name))
		       ? fs_check_text(c, "%s: %s", fs_check_port_name(c, port), text)
		       : text;
}

/* The finding for a run of like gaps. */
static struct fs_finding *report(struct fs_check *c, const struct fs_gap *gap, uint32_t count)
{
	static const struct {
		const char *kind, *many, *action;
	} words[] = {
		[FS_GAP_UNRESPONSIVE] = { "node-unresponsive", "nodes leave queries unanswered",
					  "See whether the device is hung, or protected by an "
					  "M_Key. Power-cycle it if it is hung." },
		[FS_GAP_CUT_SHORT] = { "incomplete-input", "parts of the input are missing",
				       "Collect it again; what is missing was not checked." },
		[FS_GAP_CONFLICT] = { "input-conflict", "values differ between the sources",
				      "The first value was used. Give files that were collected at "
				      "one time." },
		[FS_GAP_UNREAD] = { "incomplete-input", "readings are missing",
				    "Collect it again; what is missing was not checked." },
		[FS_GAP_CHANGING] = { "fabric-changing", "things changed while the fabric was read",
				      "Check again once it has settled; if it does not, look for a "
				      "flapping link." },
	};
	enum fs_severity severity = gap->kind == FS_GAP_UNRESPONSIVE ? FS_CRITICAL : FS_WARNING;
	struct fs_finding *finding =
		count > 1 ? fs_finding_add(&c->findings, words[gap->kind].kind, severity,
					   "%s %s (%s)", fs_grouped(count).text,
					   words[gap->kind].many, gap->subject)
			  : fs_finding_add(&c->findings, words[gap->kind].kind, severity, "%s",
					   gap_text(c, gap));

	fs_finding_action(&c->findings, finding, "%s", words[gap->kind].action);
	/* What was not read qualifies every other finding, so it leads its severity. */
	fs_finding_set_harm(finding, gap->kind == FS_GAP_CONFLICT ? 1
				     : gap->kind == FS_GAP_UNRESPONSIVE
					     ? fs_check_harm(c, 9, place_of(c->f, gap))
					     : 16);
	return finding;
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
		return exit != FS_NONE && c->silent[exit];
	return route.end != FS_ROUTE_DELIVERED && c->routes.broken;
}

static bool is_finding(const struct fs_check *c, const struct fs_gap *gap)
{
	const struct fs_port *port = place_of(c->f, gap);
	fs_id origin = fs_fabric_port_by_guid(c->f, c->f->origin_guid);

	if (gap->kind < FS_GAP_UNRESPONSIVE || gap->kind == FS_GAP_NOT_OFFERED ||
	    gap->kind > FS_GAP_CHANGING)
		return false;
	/* A topology that is known to lack nodes does not contradict the files that have them. */
	if (gap->kind == FS_GAP_CONFLICT && c->partial && gap->topic == FS_TOPIC_NODES)
		return false;
	if (gap->kind != FS_GAP_UNREAD || gap->topic != FS_TOPIC_COUNTERS || !c->has_routes ||
	    !port || origin == FS_NONE)
		return true;
	/* Counters are asked for by LID, so they need a route there and back. */
	port = fs_port_end(c->f, port);
	return !fs_port_is_addressed(c->f, port) || !(is_cut_off(c, &c->f->ports[origin], port) ||
						      is_cut_off(c, port, &c->f->ports[origin]));
}

static void list_not_checked(struct fs_check *c, const struct entry *run, uint32_t count)
{
	for (uint32_t i = 0; i < count && i < FS_CHECK_CLASS; i++)
		fs_findings_not_checked(&c->findings, run->gap->topic, "%s",
					gap_text(c, run[i].gap));
	if (count > FS_CHECK_CLASS)
		fs_findings_not_checked(&c->findings, run->gap->topic, "and %u more like these",
					count - FS_CHECK_CLASS);
}

static void report_run(struct fs_check *c, const struct entry *run, uint32_t count)
{
	bool together = count >= FS_CHECK_CLASS;
	struct fs_finding *finding = NULL;

	for (uint32_t i = 0; i < count; i++) {
		const struct fs_port *port = place_of(c->f, run[i].gap);

		if (!together || !i)
			finding = report(c, run[i].gap, together ? count : 1);
		if (together && i < FS_CHECK_CLASS)
			fs_finding_evidence(&c->findings, finding, "%s", gap_text(c, run[i].gap));
		if (port && port->num)
			fs_check_at_link(c, finding, port);
		else if (port)
			fs_check_at_node(c, finding, port->node);
	}
}

static void check_gaps(struct fs_check *c)
{
	struct entry *entries = FS_NEW(&c->arena, struct entry, c->f->gap_count);
	uint32_t count = 0;

	for (uint32_t i = 0; entries && i < c->f->gap_count; i++) {
		const struct fs_gap *gap = &c->f->gaps[i];

		/* Silent ports and silent managers have rules of their own. */
		if (!fs_gap_silent_port(c->f, gap) && !fs_gap_is_silent_manager(gap))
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

/* Marks what a node's links lead to, and returns the count. */
static uint32_t flood(const struct fs_fabric *f, fs_id start, fs_id *piece_of, fs_id *queue)
{
	uint32_t count = 1;

	queue[0] = start;
	piece_of[start] = start + 1;
	for (uint32_t i = 0; i < count; i++) {
		fs_for_each_port(port, f, &f->nodes[queue[i]]) {
			if (port->peer != FS_NONE && !piece_of[f->ports[port->peer].node]) {
				queue[count++] = f->ports[port->peer].node;
				piece_of[queue[count - 1]] = start + 1;
			}
		}
	}
	return count;
}

static void check_pieces(struct fs_check *c)
{
	struct fs_check_class apart = { "fabric-split",
					FS_WARNING,
					6,
					"parts of the fabric have no link to the rest",
					"If the input is whole, restore the links between them.",
					true };
	const struct fs_fabric *f = c->f;
	fs_id *piece_of = FS_NEW(&c->arena, fs_id, f->node_count),
	      *queue = FS_NEW(&c->arena, fs_id, f->node_count);
	uint32_t *sizes = FS_NEW(&c->arena, uint32_t, f->node_count);
	fs_id largest = 0;

	if (c->arena.failed)
		return;
	for (fs_id id = 0; id < f->node_count; id++) {
		sizes[id] = piece_of[id] ? 0 : flood(f, id, piece_of, queue);
		largest = sizes[id] > sizes[largest] ? id : largest;
	}
	for (fs_id id = 0; id < f->node_count; id++)
		if (sizes[id] && id != largest)
			fs_check_class_add(c, &apart, &f->ports[f->nodes[id].first_port],
					   "%s and the %u nodes around it have no link to the rest",
					   fs_check_node_name(c, id), sizes[id] - 1);
	fs_check_class_end(c, &apart);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	bool partial = false;

	check_gaps(c);
	for (uint32_t i = 0; i < f->gap_count; i++)
		partial |= f->gaps[i].kind == FS_GAP_CUT_SHORT ||
			   f->gaps[i].kind == FS_GAP_UNRESPONSIVE;
	if (!(f->content & FS_HAS_TOPOLOGY)) {
		fs_findings_not_checked(&c->findings, FS_TOPIC_LINKS, "the input has no topology");
	} else if (!f->link_count && !partial) {
		struct fs_finding *finding = fs_finding_add(
			&c->findings, "link-missing", FS_CRITICAL,
			"there is no fabric here: %s has no link", fs_check_node_name(c, 0));

		fs_finding_action(&c->findings, finding,
				  "Check that port's cable and the switch behind it, or collect "
				  "from another port.");
		fs_finding_set_harm(finding, fs_check_harm(c, 10, NULL));
		fs_check_at_node(c, finding, 0);
	} else if (!partial) {
		check_pieces(c);
	}
}

const struct fs_check_rule fs_check_input = { run };
