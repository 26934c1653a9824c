/* Decides which findings are work at a rack, makes their rows, and puts all rows in order. */
#include <stdlib.h>

#include "export/work_private.h"
#include "model/phy.h"
#include "util/array.h"
#include "util/scan.h"

/* These are put right at a keyboard. A kind that is not listed gets a row, so that none is lost. */
static bool is_desk_work(enum fs_kind kind)
{
	switch (kind) {
	case FS_KIND_ADAPTER_ORDER:
	case FS_KIND_ADAPTER_UNUSABLE:
	case FS_KIND_BGP_DOWN:
	case FS_KIND_CONGESTION:
	case FS_KIND_DEFAULT_P_KEY:
	case FS_KIND_DUPLICATE_GUID:
	case FS_KIND_DUPLICATE_LID:
	case FS_KIND_DUPLICATE_NAME:
	case FS_KIND_ECN:
	case FS_KIND_FABRIC_CHANGING:
	case FS_KIND_FIRMWARE:
	case FS_KIND_GPUDIRECT:
	case FS_KIND_HOST_REBOOTS:
	case FS_KIND_HOST_SETTING:
	case FS_KIND_HOST_SOFTWARE:
	case FS_KIND_HOST_UNREAD:
	case FS_KIND_INCOMPLETE_INPUT:
	case FS_KIND_INPUT_CONFLICT:
	case FS_KIND_INVALID_LID:
	case FS_KIND_ISOLATION_LOST:
	case FS_KIND_LINK_MTU:
	case FS_KIND_LINK_VL:
	case FS_KIND_LOSSLESS_DROPS:
	case FS_KIND_MEMLOCK:
	case FS_KIND_NCCL_CONF:
	case FS_KIND_P_KEY_INDEX:
	case FS_KIND_PACKETS_DROPPED:
	case FS_KIND_PARTITION:
	case FS_KIND_PAUSE_SOURCE:
	case FS_KIND_PFC_MISMATCH:
	case FS_KIND_PFC_WATCHDOG:
	case FS_KIND_PLAN_CONTRADICTION:
	case FS_KIND_PLAN_NAME:
	case FS_KIND_PLAN_UNVERIFIED:
	case FS_KIND_PORT_STATE:
	case FS_KIND_QUARANTINED:
	case FS_KIND_ROCE_CLASS:
	case FS_KIND_ROCE_GID:
	case FS_KIND_SILENCE_UNUSED:
	case FS_KIND_SOURCE_ROUTING:
	case FS_KIND_SUBNET_MANAGER:
	case FS_KIND_SUBNET_SETTING:
	case FS_KIND_TRANSPORT:
		return true;
	default:
		return fs_kinds[kind].source == FS_FROM_ROUTES || fs_kinds[kind].of_captures;
	}
}

void fs_work_add(struct fs_work *w, struct fs_work_row row)
{
	struct fs_work_order *order = w->order;
	struct fs_work_end *ends[] = { &row.at, &row.far, &row.from };
	const char **texts[] = { &row.instruction, &row.now, &row.planned, &row.bring, &row.notes };

	for (size_t i = 0; i < FS_COUNT(ends); i++)
		if (!ends[i]->device)
			*ends[i] = fs_work_no_end();
	for (size_t i = 0; i < FS_COUNT(texts); i++)
		*texts[i] = *texts[i] ? fs_work_text(w, "%s", *texts[i]) : "";
	row.job = order->job_count;
	row.is_guess |= row.finding->basis == FS_INFERRED;
	if (FS_APPEND(order->rows, order->count))
		order->rows[order->count - 1] = row;
	else
		order->arena.failed = true;
}

/* One place of a finding, with the other end of its cable if the finding has that. */
struct spot {
	const struct fs_finding *finding;
	const struct fs_finding *own; /* what was found there, before folding; else `finding` */
	const struct fs_place *near, *far; /* either may be NULL */
	enum fs_repair_part part;
};

static struct spot spot_at(const struct fs_finding *finding, uint32_t index)
{
	const struct fs_place *place = &finding->places[index];
	struct spot spot = { .finding = finding, .own = place->symptom ?: finding, .near = place };

	if (index + 1 < finding->place_count && place[1].far_end)
		spot.far = place + 1;
	if (finding->part)
		spot.own = finding;
	if (!index || place->symptom || finding->part)
		spot.part = spot.own->part;
	return spot;
}

static const struct fs_measurement *measured(const struct spot *spot, const char *name)
{
	const struct fs_measurement *lists[] = { spot->near ? spot->near->measurements : NULL,
						 spot->far ? spot->far->measurements : NULL,
						 spot->own->measurements };
	const struct fs_measurement *found = NULL;

	for (size_t i = 0; i < FS_COUNT(lists) && !found; i++)
		found = fs_measurement_find(lists[i], name, strlen(name));
	return found;
}

static const char *words_of(struct fs_amount amount)
{
	return amount.type == FS_WORDS ? amount.words : "";
}

static bool has_aspect(const struct fs_finding *finding, const char *aspect)
{
	return finding->aspect && !strcmp(finding->aspect, aspect);
}

static bool has_factory_name(const struct fs_place *place)
{
	return place && place->host && fs_name_is_factory(place->node);
}

/* Some kinds are work at a rack only for some of their causes. */
static bool needs_hands(const struct spot *spot)
{
	const struct fs_measurement *trend = measured(spot, "trend");

	if (spot->part)
		return true;
	switch (spot->own->kind) {
	case FS_KIND_LINK_ERRORS:
	case FS_KIND_LINK_FLAPPING:
		return !trend || strcmp(words_of(trend->value), "old") != 0;
	case FS_KIND_LINK_SLOW:
		return !measured(spot, "enabled") && !measured(spot, "supported");
	case FS_KIND_LINK_INACTIVE: /* without an aspect, it waits for the subnet manager */
		return spot->own->aspect && !has_aspect(spot->own, "disabled");
	case FS_KIND_LINK_UNPLANNED: /* the plan may have that host, once it has a name */
		return !has_factory_name(spot->near) && !has_factory_name(spot->far);
	default:
		return !is_desk_work(spot->own->kind);
	}
}

/* The first thing to try, and the spare part for when that does not help. */
struct remedy {
	enum fs_task task;
	const char *part; /* may be NULL */
};

/* The rule that names a part also knows what to try first: a hot module needs air, not a spare. */
static enum fs_task first_task_in(const char *action)
{
	if (fs_scan_words(&action, "plug"))
		return FS_TASK_RESEAT;
	for (enum fs_task task = FS_TASK_RESEAT; task < FS_TASK_INSPECT; task++)
		if (fs_scan_words(&action, fs_task_name(task)))
			return task;
	return FS_TASK_INSPECT;
}

static struct remedy remedy_for(const struct spot *spot)
{
	static const char *const spares[] = {
		[FS_PART_FIBRE] = "fibre", [FS_PART_MODULE] = "module", [FS_PART_CABLE] = "cable",
		[FS_PART_PLUG] = "cable",  [FS_PART_FAN] = "fan",	[FS_PART_SWITCH] = NULL,
	};
	const struct fs_finding *finding = spot->own;

	if (spot->part)
		return (struct remedy){ first_task_in(finding->action ?: ""), spares[spot->part] };
	switch (finding->kind) {
	case FS_KIND_LINK_ERRORS:
	case FS_KIND_LINK_FLAPPING:
	case FS_KIND_LINK_SLOW:
		return (struct remedy){ FS_TASK_RESEAT, "cable" };
	case FS_KIND_LINK_INACTIVE:
		if (has_aspect(finding, "training"))
			return (struct remedy){ FS_TASK_RESEAT, "cable" };
		return (struct remedy){ FS_TASK_INSPECT };
	case FS_KIND_CABLE:
		return (struct remedy){ FS_TASK_INSPECT, "module" };
	case FS_KIND_PCIE:
		return (struct remedy){ first_task_in(finding->action ?: "") };
	default:
		return (struct remedy){ FS_TASK_INSPECT };
	}
}

static struct fs_work_row row_at(struct fs_work *w, const struct spot *spot)
{
	return (struct fs_work_row){
		.task = FS_TASK_INSPECT,
		.at = spot->near ? fs_work_end_at_place(w, spot->near) : fs_work_no_end(),
		.far = spot->far ? fs_work_end_at_place(w, spot->far) : fs_work_no_end(),
		.instruction = spot->own->action,
		.now = spot->own->summary,
		.finding = spot->finding,
	};
}

static void add_alone(struct fs_work *w, struct fs_work_row row)
{
	fs_work_begin_job(w);
	fs_work_add(w, row);
}

/* For work on a device as a whole. */
static void forget_port(struct fs_work_row *row)
{
	row->at.port = 0;
	row->at.port_id = FS_NONE;
	row->at.cage = row->at.label = row->at.serial = "";
	row->far = fs_work_no_end();
}

static void add_repair(struct fs_work *w, const struct spot *spot)
{
	struct fs_work_row row = row_at(w, spot);
	struct remedy remedy = remedy_for(spot);
	const struct fs_plan_row *planned = fs_work_planned_cable(w, row.at.port_id);
	const struct fs_measurement *rate = measured(spot, "rate");
	bool is_in_chassis = row.at.port_id != FS_NONE && row.far.port_id != FS_NONE &&
			     row.at.guid != row.far.guid &&
			     fs_link_internal(w->f, &w->f->ports[row.at.port_id]);

	row.task = remedy.task;
	row.is_guess = spot->part && spot->own->is_part_guessed;
	if (spot->part == FS_PART_FAN || spot->part == FS_PART_SWITCH)
		forget_port(&row);
	if (remedy.part && (spot->part || !is_in_chassis))
		row.bring = fs_work_spare(w, remedy.part, planned, row.at.port_id);
	if (row.bring && remedy.task == FS_TASK_CLEAN)
		row.bring = fs_work_text(w, "connector cleaner; spare %s", row.bring);
	if (spot->own->kind == FS_KIND_LINK_SLOW && rate) {
		row.now = words_of(rate->value);
		row.planned = words_of(rate->expected);
	} else if (spot->finding->kind == FS_KIND_LINK_UNPLANNED) {
		row.now = fs_work_text(w, "%s to %s", fs_work_end_words(w, &row.at),
				       fs_work_end_words(w, &row.far));
		row.planned = "no such link";
		row.is_guess |= w->facts->compared.guessed.count > 0;
		row.task =
			fs_work_leads_to_host(w, row.at.port_id) ? FS_TASK_INSPECT : FS_TASK_REMOVE;
		row.instruction = fs_work_text(
			w,
			row.task == FS_TASK_REMOVE
				? "Remove the cable from %s, unless it should be added to the plan."
				: "The plan lacks the cable from %s, which may be in use. Note its "
				  "label, and add it to the plan.",
			row.now);
	}
	row.notes = planned && row.at.port ? planned->notes : NULL;
	add_alone(w, row);
}

/* What a subnet's findings have given rows for so far. */
struct progress {
	struct fs_map lost; /* the index of a lost link, by the place of its first end */
	bool *absent_listed;
};

static uint64_t place_key(fs_id port, const char *name, unsigned number)
{
	return port != FS_NONE ? fs_mix(port + 1) : fs_mix(fs_hash_string(name ?: "") + number);
}

static void index_lost_links(struct fs_work *w, struct progress *p)
{
	const struct fs_expected *e = &w->facts->expected;

	p->absent_listed = FS_NEW(&w->arena, bool, e->absent_count + 1);
	for (uint32_t i = 0; i < e->lost_count; i++)
		for (int side = 0; side < 2; side++) {
			const struct fs_lost_end *end = &e->lost[i].ends[side];

			if (end->port != FS_NONE || end->name)
				w->arena.failed |=
					fs_map_put(&p->lost,
						   place_key(end->port, end->name, end->number),
						   i) != 0;
		}
}

/* The side of a lost link at which a whole device is gone, a switch before a host; or -1. */
static int absent_side(const struct fs_expected *e, const struct fs_lost_link *link)
{
	int found = -1;

	for (int side = 0; side < 2; side++)
		if (link->ends[side].absent != FS_NONE &&
		    (found < 0 || !e->absent[link->ends[found].absent].is_switch))
			found = side;
	return found;
}

/* One end of a lost link, with the cells of its row if a plan has it. */
static struct fs_work_end lost_end(struct fs_work *w, const struct fs_lost_link *link, int side)
{
	const struct fs_lost_end *end = &link->ends[side];
	struct fs_place place = {
		.node = end->name, .guid = end->guid, .port = end->number, .port_id = end->port
	};

	for (int i = 0; link->witness == FS_BY_PLAN && end->port == FS_NONE && i < 2; i++) {
		const struct fs_planned_end *at = &w->facts->compared.links[link->row].ends[i];
		const struct fs_plan_end *cells = &w->facts->compared.plan->rows[link->row].ends[i];

		if (at->port == FS_NONE && at->node == end->node && at->number == end->number &&
		    (at->node != FS_NONE || !strcmp(fs_plan_end_name(cells, &w->arena), end->name)))
			return fs_work_end_of_plan(w, 2 * link->row + i);
	}
	if (end->port == FS_NONE && end->node != FS_NONE)
		place.guid = w->f->nodes[end->node].guid;
	if (!place.node && end->absent != FS_NONE)
		place.node = w->facts->expected.absent[end->absent].name;
	if (!place.node && side && link->host)
		place.node = fs_work_text(w, "%s%s%s", link->host, link->rail ? " " : "",
					  link->rail ?: "");
	return fs_work_end_at_place(w, &place);
}

/* A device that is gone as a whole is one row, however many cables it had. */
static void add_absent(struct fs_work *w, struct progress *p, const struct spot *spot,
		       const struct fs_lost_link *link, int side)
{
	const struct fs_absent *absent = &w->facts->expected.absent[link->ends[side].absent];
	struct fs_work_row row = { .task = FS_TASK_INSPECT,
				   .at = lost_end(w, link, side),
				   .far = lost_end(w, link, !side),
				   .finding = spot->finding };
	const char *name = absent->name ?: absent->is_switch ? "the switch" : "the host";

	if (p->absent_listed[link->ends[side].absent])
		return;
	p->absent_listed[link->ends[side].absent] = true;
	row.now = fs_work_text(w, "%s has no link", name);
	row.instruction = fs_work_text(
		w, "Check that %s has power and is running. Then check its cables.", name);
	if (*row.far.device && *row.at.device)
		row.planned = fs_work_text(w, "%s to %s", fs_work_end_words(w, &row.at),
					   fs_work_end_words(w, &row.far));
	if (!*row.at.device) {
		row.at = row.far;
		row.far = fs_work_no_end();
		row.instruction =
			fs_work_text(w, "Follow the cable in %s, and check that %s has power.",
				     fs_work_end_words(w, &row.at), name);
	}
	if (link->witness == FS_BY_PLAN) {
		row.notes = w->facts->compared.plan->rows[link->row].notes;
		/* Where other names differ, this device may be there under one that was not found.
		 */
		row.is_guess = w->facts->compared.guessed.count;
	}
	add_alone(w, row);
}

/* Similar switches may have a cable that the plan does not: see fs_work_plan_overrules(). */
static bool is_overruled(const struct fs_work *w, const struct spot *spot,
			 const struct fs_lost_link *link)
{
	const struct fs_lost_link *lost = link ?: spot->own->lost;
	fs_id node = fs_fabric_node(w->f, spot->near->guid);

	if (!lost || lost->witness == FS_BY_PLAN)
		return false;
	return fs_work_plan_covers(w, spot->near->port_id, lost->to_host) ||
	       (!lost->to_host && node != FS_NONE && w->has_planned_trunk[node]);
}

static void add_missing(struct fs_work *w, struct progress *p, const struct spot *spot)
{
	const struct fs_expected *e = &w->facts->expected;
	fs_id index = fs_map_get(
		&p->lost, place_key(spot->near->port_id, spot->near->node, spot->near->port));
	const struct fs_lost_link *link = index == FS_NONE ? NULL : &e->lost[index];

	if (is_overruled(w, spot, link))
		return;
	if (link && absent_side(e, link) >= 0 && !(link->told && absent_side(e, link)))
		return add_absent(w, p, spot, link, absent_side(e, link));
	const struct fs_plan_row *planned = link && link->witness == FS_BY_PLAN
						    ? &w->facts->compared.plan->rows[link->row]
						    : NULL;
	struct fs_work_row row = row_at(w, spot);

	if (link) {
		row.at = lost_end(w, link, 0);
		row.far = lost_end(w, link, 1);
	}
	if (!*row.at.device) {
		row.at = row.far;
		row.far = fs_work_no_end();
	}
	row.task = FS_TASK_CONNECT;
	row.now = "no link";
	if (*row.far.device) {
		row.planned = fs_work_text(w, "%s to %s", fs_work_end_words(w, &row.at),
					   fs_work_end_words(w, &row.far));
		row.instruction =
			fs_work_text(w,
				     "Connect %s. If the cable is there, reseat it at both ends; "
				     "if the link stays down, replace it.",
				     row.planned);
	} else {
		row.task = FS_TASK_INSPECT;
		row.now = spot->own->summary;
		row.instruction = fs_work_text(
			w,
			"Look for a cable without a link at %s. Reseat it at both ends; "
			"if the link stays down, replace it.",
			fs_work_end_words(w, &row.at));
	}
	row.bring = fs_work_spare(w, "cable", planned, row.at.port_id);
	row.notes = planned ? planned->notes : NULL;
	add_alone(w, row);
}

/* Most findings are one fault, whatever number of places show it. These list several. */
static bool has_fault_at_each_place(const struct fs_finding *finding)
{
	return (finding->subject && fs_starts_with(finding->subject, "many")) ||
	       finding->kind == FS_KIND_LINK_MISSING || finding->kind == FS_KIND_LINK_UNPLANNED;
}

/* Several links of one device are that device's fault: see check/causes/shared.c. */
static void add_device(struct fs_work *w, const struct fs_finding *finding)
{
	const struct fs_place *places = finding->places, *last = &places[finding->place_count - 1];
	struct spot spot = { .finding = finding,
			     .own = finding,
			     .near = &places[places[1].guid == last->guid] };
	struct fs_work_row row = row_at(w, &spot);

	forget_port(&row);
	add_alone(w, row);
}

static bool is_recabled(const struct fs_work *w, const struct spot *spot)
{
	enum fs_kind kind = spot->finding->kind;

	return (kind == FS_KIND_MISWIRED || kind == FS_KIND_LINK_MISSING ||
		kind == FS_KIND_LINK_UNPLANNED) &&
	       ((spot->near->port_id != FS_NONE && w->recabled[spot->near->port_id]) ||
		(spot->far && spot->far->port_id != FS_NONE && w->recabled[spot->far->port_id]));
}

static bool is_of_one_device(const struct fs_finding *finding)
{
	struct spot whole = { .finding = finding, .own = finding };

	return !has_fault_at_each_place(finding) && finding->place_count > 2 && !finding->part &&
	       finding->places->symptom && measured(&whole, "count") &&
	       remedy_for(&whole).task == FS_TASK_RESEAT;
}

static bool names_a_part(const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (spot_at(finding, i).part)
			return true;
	return finding->part;
}

/* A twin-port module has two links. `one` may be NULL. */
static bool is_same_plug(const struct fs_work *w, const struct fs_place *one,
			 const struct fs_place *other)
{
	return one && one->port_id != FS_NONE && other->port_id != FS_NONE &&
	       fs_ports_share_module(&w->f->ports[one->port_id], &w->f->ports[other->port_id]);
}

/* An isolated link shows no fault, so its task is that of the finding that its repair has kept. */
static bool add_isolated(struct fs_work *w, const struct fs_finding *finding)
{
	const struct fs_place *places = finding->places;
	const struct fs_repair *repair =
		fs_repairs_at(w->facts->repairs, places->guid, places->port);

	if (!repair || !repair->task.summary || fs_repair_lost_isolation(w->f, repair))
		return false;
	struct fs_finding own = *finding;
	bool has_far = finding->place_count > 1;
	bool is_at_far = has_far && places[0].guid != repair->task.guid &&
			 places[1].guid == repair->task.guid;

	own.kind = fs_kind_find(repair->task.kind);
	own.summary = fs_work_text(w, "%s. Before: %s", finding->summary, repair->task.summary);
	own.is_part_guessed = repair->task.is_part_guessed;
	own.part = fs_part_of_number(repair->task.part);
	add_repair(w, &(struct spot){ .finding = finding,
				      .own = &own,
				      .near = &places[is_at_far],
				      .far = has_far ? &places[!is_at_far] : NULL,
				      .part = own.part });
	return true;
}

/* Returns whether the finding is work at a rack. */
static bool add_finding(struct fs_work *w, struct progress *p, const struct fs_finding *finding)
{
	/* One part stands for all that was folded into its finding. Each loose plug is its own. */
	bool is_of_each = has_fault_at_each_place(finding) &&
			  (!finding->part || finding->part == FS_PART_PLUG);
	const struct fs_place *listed = NULL;

	if (!names_a_part(finding) && is_desk_work(finding->kind))
		return false;
	if (!finding->place_count) {
		add_repair(w, &(struct spot){
				      .finding = finding, .own = finding, .part = finding->part });
		return true;
	}
	if (fs_finding_awaits_hands(finding) && add_isolated(w, finding))
		return true;
	if (is_of_one_device(finding)) {
		add_device(w, finding);
		return true;
	}
	for (uint32_t i = 0; i < finding->place_count && (is_of_each || !listed); i++) {
		struct spot spot = spot_at(finding, i);

		i += spot.far != NULL;
		/* A host that is off in several subnets is one visit. */
		if (spot.near->subnet_name)
			continue;
		if (!needs_hands(&spot) || (finding->part && is_same_plug(w, listed, spot.near)))
			continue;
		listed = spot.near;
		if (is_recabled(w, &spot) || fs_work_plan_overrules(w, finding, spot.near))
			continue;
		if (finding->kind == FS_KIND_LINK_MISSING && !finding->part)
			add_missing(w, p, &spot);
		else
			add_repair(w, &spot);
	}
	return listed;
}

/* The plan's ports are those of cables, which only an adapter's first port shares with its planes.
 */
static bool has_second_port_of_planes(const struct fs_fabric *f)
{
	for (fs_id id = 0; f->planes && id < f->node_count; id++)
		if (fs_planes_per_port(f, id) > 1 &&
		    f->nodes[id].num_ports > fs_planes_per_port(f, id))
			return true;
	return false;
}

static void add_subnet(struct fs_work_order *order, const struct fs_verdict *verdict, fs_id subnet)
{
	const struct fs_facts *facts = &verdict->subnets[subnet].facts;
	struct fs_work w = {
		.order = order,
		.findings = &verdict->findings,
		.subnet = subnet,
		.facts = facts,
		.f = facts->f,
		.names = { .f = facts->f, .tiers = facts->tiers.of_node ? &facts->tiers : NULL },
	};
	struct progress p = { 0 };
	uint32_t first_row = order->count;

	fs_work_index_plan(&w);
	index_lost_links(&w, &p);
	if (!w.arena.failed && !has_second_port_of_planes(w.f))
		fs_work_add_moves(&w);
	for (uint32_t i = 0; i < w.findings->count && !w.arena.failed; i++)
		if (fs_work_counts(&w, w.findings->items[i]))
			order->left_out += !add_finding(&w, &p, w.findings->items[i]);
	if (!w.arena.failed && order->count > first_row)
		fs_work_warn_of_cuts(&w, first_row);
	order->arena.failed |= w.arena.failed;
	order->arena.failed |= fs_naming_free(&w.names) != 0;
	fs_map_free(&p.lost);
	fs_arena_free(&w.arena);
}

struct job {
	const struct fs_work_row *first;
	uint32_t count, rank; /* the latter of its finding */
	bool cuts_off;
};

/* What is unknown comes last. */
static int compare_cells(const char *a, const char *b)
{
	return !*a != !*b ? !*a - !*b : strverscmp(a, b);
}

static int compare_jobs(const void *left, const void *right)
{
	const struct job *a = left, *b = right;
	const struct fs_work_end *x = &a->first->at, *y = &b->first->at;

	/* The other jobs may bring back the links that make these harmless. */
	return FS_COMPARE(a->cuts_off, b->cuts_off) ?: compare_cells(x->rack, y->rack) ?: compare_cells(x->height, y->height) ?:
	       FS_COMPARE(a->rank, b->rank) ?: compare_cells(x->device, y->device) ?:
	       FS_COMPARE(x->port, y->port) ?: FS_COMPARE(a->first, b->first);
}

static int sort_jobs(struct fs_work_order *order, const struct fs_findings *findings)
{
	struct job *jobs = calloc(order->job_count + 1, sizeof(*jobs));
	struct fs_work_row *sorted = calloc(order->count + 1, sizeof(*sorted)), *next = sorted;
	struct fs_map ranks = { 0 };
	int status = jobs && sorted ? 0 : -ENOMEM;

	for (uint32_t i = 0; i < findings->count && !status; i++)
		status = fs_map_put(&ranks, (uintptr_t)findings->items[i], i);
	for (uint32_t i = 0; i < order->count && !status; i++) {
		const struct fs_work_row *row = &order->rows[i];
		struct job *job = &jobs[row->job - 1];

		if (!job->count)
			*job = (struct job){ .first = row,
					     .rank = fs_map_get(&ranks, (uintptr_t)row->finding) };
		job->count++;
		job->cuts_off |= row->cuts_off;
	}
	if (!status)
		FS_SORT(jobs, order->job_count, compare_jobs);
	for (uint32_t j = 0; j < order->job_count && !status; j++)
		for (uint32_t i = 0; i < jobs[j].count; i++, next++) {
			*next = jobs[j].first[i];
			next->job = j + 1;
		}
	if (!status && order->count)
		memcpy(order->rows, sorted, order->count * sizeof(*sorted));
	fs_map_free(&ranks);
	free(sorted);
	free(jobs);
	return status;
}

int fs_work_order_make(struct fs_work_order *order, const struct fs_verdict *verdict)
{
	*order = (struct fs_work_order){ 0 };
	for (fs_id subnet = 0; subnet < verdict->subnet_count; subnet++)
		add_subnet(order, verdict, subnet);
	return order->arena.failed ? -ENOMEM : sort_jobs(order, &verdict->findings);
}

void fs_work_order_free(struct fs_work_order *order)
{
	free(order->rows);
	fs_arena_free(&order->arena);
	*order = (struct fs_work_order){ 0 };
}
