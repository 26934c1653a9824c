/*
 * The criteria of the acceptance report. They add no rule: each gathers some kinds of finding, and
 * some topics of "Not checked". A criterion passes only if all that it rests on was read.
 */
#include <math.h>

#include "model/bit_rates.h"
#include "page/page.h"

/* The vendor measures bit error rates for 5 to 10 minutes. A shorter watch can only fail. */
enum { MIN_BURN_IN_MINUTES = 10 };
enum { MOST_KINDS = 8, MOST_TOPICS = 5 };

struct report {
	const struct fs_verdict *verdict;
	const struct fs_facts *facts;
	const struct fs_findings *findings;
	fs_id subnet;
	struct fs_arena arena;
	bool is_partly_read;
};

struct criterion {
	const char *key, *words;
	const char *kinds[MOST_KINDS]; /* by name, which some kinds share */
	enum fs_topic topics[MOST_TOPICS];
	bool counts_info;   /* what is only worth knowing in service is a defect in a new cluster */
	bool needs_manager; /* so other technologies have no such criterion */
	/* These two may be NULL. The first narrows the kinds; the second says what was not read. */
	bool (*concerns)(const struct report *r, const struct fs_finding *finding,
			 enum fs_kind kind);
	const char *(*lacks)(struct report *r);
};

/* NULL if every cabled port has it. */
static const char *ports_without(struct report *r, const char *what,
				 bool (*has)(const struct fs_facts *facts,
					     const struct fs_port *port))
{
	const struct fs_fabric *f = r->facts->f;
	uint32_t cabled = 0, without = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (port->peer == FS_NONE ||
		    (fs_port_node(f, port)->flags | fs_port_node(f, fs_port_peer(f, port))->flags) &
			    FS_NODE_AGGREGATION)
			continue;
		cabled++;
		without += !has(r->facts, port);
	}
	if (!without)
		return NULL;
	return fs_arena_printf(&r->arena, "%s of %s cabled ports have no %s",
			       fs_grouped(without).text, fs_grouped(cabled).text, what);
}

static const char *lacks_plan(struct report *r)
{
	const uint32_t *counts = r->facts->compared.counts;
	uint32_t unverified =
		counts[FS_PLAN_UNCLEAR] + counts[FS_PLAN_UNNAMED] + counts[FS_PLAN_UNKNOWN];

	if (!r->facts->compared.plan)
		return "no plan was given; see --plan";
	if (unverified)
		return fs_arena_printf(&r->arena, "%s planned link%s could not be verified",
				       fs_grouped(unverified).text, fs_plural(unverified));
	return r->facts->expected.plan_has_hosts ? NULL : "the plan lists no hosts";
}

/* Without a plan, a missing cable fails only the criterion for that. */
static bool is_of_cabling(const struct report *r, FS_UNUSED const struct fs_finding *finding,
			  enum fs_kind kind)
{
	return r->facts->compared.plan || kind != FS_KIND_LINK_MISSING;
}

static bool has_errors(const struct fs_facts *facts, const struct fs_port *port)
{
	const struct fs_fabric *f = facts->f;

	return fs_page_errors(f, port->counters) >= 0;
}

static const char *lacks_counters(struct report *r)
{
	return ports_without(r, "error counts", has_errors);
}

static bool has_growth(const struct fs_facts *facts, const struct fs_port *port)
{
	const struct fs_fabric *f = facts->f;

	return fs_page_errors(f, port->growth) >= 0;
}

static const char *lacks_burn_in(struct report *r)
{
	if (!r->facts->f->growth_ms)
		return "there was no burn-in; see --interval, or --state-dir with -b";
	/* Sweeps are not timed to the millisecond, so the length is rounded to seconds. */
	if ((r->facts->f->growth_ms + 500) / 1000 < MIN_BURN_IN_MINUTES * 60ULL)
		return fs_arena_printf(&r->arena, "the burn-in was shorter than %d minutes",
				       MIN_BURN_IN_MINUTES);
	return ports_without(r, "error counts for that time", has_growth);
}

static bool grew(const struct report *r, const struct fs_finding *finding,
		 FS_UNUSED enum fs_kind kind)
{
	const struct fs_fabric *f = r->verdict->subnets[finding->subnet].facts.f;

	for (uint32_t i = 0; i < finding->place_count; i++) {
		fs_id port = finding->places[i].port_id;
		const struct fs_counters *growth = port == FS_NONE ? NULL : f->ports[port].growth;

		if (fs_page_errors(f, growth) > 0 || fs_counter_value(growth, FS_LINK_DOWNED))
			return true;
	}
	return false;
}

static bool has_bit_error_rate(const struct fs_facts *facts, const struct fs_port *port)
{
	const struct fs_fabric *f = facts->f;

	return !isnan(fs_phy_figure(f, port, FS_FIGURE_EFFECTIVE_BER)) ||
	       !isnan(fs_phy_figure(f, port, FS_FIGURE_SYMBOL_BER));
}

static const char *lacks_bit_error_rates(struct report *r)
{
	return ports_without(r, "bit error rate", has_bit_error_rate);
}

/* Most findings of link errors rest on the counters alone. */
static bool is_of_signal(FS_UNUSED const struct report *r, const struct fs_finding *finding,
			 enum fs_kind kind)
{
	static const char name[] = "bit_error_rate";

	for (uint32_t i = 0; i < finding->place_count; i++)
		if (fs_measurement_find(finding->places[i].measurements, name, strlen(name)))
			return true;
	return kind != FS_KIND_LINK_ERRORS;
}

/* Copper has no light and often no sensor, and a link inside a chassis has no module. */
static bool has_module_reading(const struct fs_facts *facts, const struct fs_port *port)
{
	const struct fs_fabric *f = facts->f;
	fs_id chassis = facts->shape.chassis[port->node];

	return fs_link_medium(f, port) == FS_COPPER ||
	       (chassis != FS_NONE &&
		chassis == facts->shape.chassis[fs_port_peer(f, port)->node]) ||
	       !isnan(fs_phy_figure(f, port, FS_FIGURE_RX_POWER)) ||
	       !isnan(fs_phy_figure(f, port, FS_FIGURE_MODULE_TEMPERATURE));
}

static const char *lacks_modules(struct report *r)
{
	return ports_without(r, "reading of light or temperature", has_module_reading);
}

static bool has_lid(const struct fs_facts *facts, const struct fs_port *port)
{
	const struct fs_fabric *f = facts->f;
	const struct fs_node *node = fs_port_node(f, port);

	return (node->type == FS_SWITCH ? &f->ports[node->first_port] : port)->flags &
	       FS_PORT_HAS_LID;
}

static const char *lacks_lids(struct report *r)
{
	if (r->facts->unmanaged)
		return "no subnet manager has given out LIDs";
	return ports_without(r, "LID in the input", has_lid);
}

static const char *lacks_manager(struct report *r)
{
	return r->facts->unmanaged ? "no subnet manager has set the fabric up" : NULL;
}

static const char *lacks_routes(struct report *r)
{
	uint64_t unknown = r->facts->has_routes ? r->facts->routes.unknown : 0;

	if (!unknown)
		return NULL;
	return fs_arena_printf(&r->arena, "the routes of %s pair%s are unknown",
			       fs_grouped(unknown).text, fs_plural(unknown));
}

static const char *lacks_firmware(struct report *r)
{
	const struct fs_fabric *f = r->facts->f;
	uint32_t without = 0;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		without += !node->firmware && !(node->flags & FS_NODE_AGGREGATION);
	if (!without)
		return NULL;
	return fs_arena_printf(&r->arena, "the firmware of %s device%s is unknown",
			       fs_grouped(without).text, fs_plural(without));
}

/* The first qualifies all the others. */
static const struct criterion criteria[] = {
	{ "read", "Every device answered, and the whole fabric was read",
	  .kinds = { "incomplete-input", "input-conflict", "node-unresponsive", "fabric-changing" },
	  .topics = { FS_TOPIC_TOPOLOGY, FS_TOPIC_NODES, FS_TOPIC_LINKS } },
	{ "complete", "No switch, host or cable is missing",
	  .kinds = { "link-missing", "plane-lost", "link-under-repair", "isolation-lost",
		     "fabric-split", "quarantined" },
	  .topics = { FS_TOPIC_EXPECTED, FS_TOPIC_MISSING_LINKS, FS_TOPIC_QUARANTINE },
	  .counts_info = true },
	{ "cabling", "Every cable is where the plan has it",
	  .kinds = { "miswired", "link-unplanned", "link-missing", "plan-contradiction" },
	  .topics = { FS_TOPIC_ROWS }, .counts_info = true, .concerns = is_of_cabling,
	  .lacks = lacks_plan },
	{ "rates", "Every link is active, at its full width and speed",
	  .kinds = { "link-slow", "link-inactive", "link-mtu", "link-vl" },
	  .topics = { FS_TOPIC_LINK_RATES, FS_TOPIC_PLANNED_RATES, FS_TOPIC_PORT_STATES },
	  .counts_info = true },
	{ "errors", "Error counters are within their limits",
	  .kinds = { "link-errors", "link-flapping" }, .topics = { FS_TOPIC_COUNTERS },
	  .lacks = lacks_counters },
	{ "burn-in", "No link went down or gained errors during the burn-in",
	  .kinds = { "link-errors", "link-flapping", "host-reboots" },
	  .topics = { FS_TOPIC_ERROR_GROWTH, FS_TOPIC_HISTORY }, .counts_info = true,
	  .concerns = grew, .lacks = lacks_burn_in },
	{ "bit-error-rates", "Bit error rates are within their limits",
	  .kinds = { "link-errors", "link-signal", "link-worsening" },
	  .topics = { FS_TOPIC_BIT_ERROR_RATES, FS_TOPIC_FEC }, .concerns = is_of_signal,
	  .lacks = lacks_bit_error_rates },
	{ "modules", "Modules' light and temperature are within their limits", .kinds = { "cable" },
	  .topics = { FS_TOPIC_CABLES }, .lacks = lacks_modules },
	{ "addresses", "Every port has its own valid LID, and no name was given twice",
	  .kinds = { "duplicate-lid", "invalid-lid", "duplicate-name" }, .lacks = lacks_lids,
	  .needs_manager = true },
	{ "manager", "One subnet manager is master, and its settings agree",
	  .kinds = { "subnet-manager", "subnet-setting", "default-p-key", "partition" },
	  .topics = { FS_TOPIC_SUBNET_MANAGERS, FS_TOPIC_MANAGERS, FS_TOPIC_SILENT_MANAGER,
		      FS_TOPIC_SUBNET_SETTINGS, FS_TOPIC_PARTITIONS },
	  .lacks = lacks_manager, .needs_manager = true },
	{ "routes", "Static routes join all hosts, in balance and without a credit loop",
	  .kinds = { "route-broken", "credit-loop", "route-imbalance", "port-group" },
	  .topics = { FS_TOPIC_ROUTES, FS_TOPIC_CREDIT_LOOPS, FS_TOPIC_PORT_GROUPS },
	  .lacks = lacks_routes, .needs_manager = true },
	{ "multicast", "Multicast trees are sound", .kinds = { "multicast" },
	  .topics = { FS_TOPIC_MULTICAST }, .needs_manager = true },
	{ "firmware", "Devices of one model run one firmware", .kinds = { "firmware" },
	  .topics = { FS_TOPIC_FIRMWARE }, .counts_info = true, .lacks = lacks_firmware },
};

/* It takes the kinds and topics that no criterion above has, so that a new one is never lost. */
static const struct criterion the_rest = { "other", "No other check found a fault" };

/* These say how far a check goes, not that it was left out. The report lists them all the same. */
static const enum fs_topic remarks[] = { FS_TOPIC_ADAPTIVE_ROUTING, FS_TOPIC_FILES,
					 FS_TOPIC_MULTICAST_MEMBERS, FS_TOPIC_SERVICE_LEVELS };

static bool applies(const struct report *r, const struct criterion *criterion)
{
	return !criterion->needs_manager || r->facts->technology->has_manager;
}

/* What concerns whole hosts and files counts in the report of each subnet. */
static bool is_of_report(const struct report *r, fs_id subnet)
{
	const struct fs_site *site = r->facts->site;

	return subnet == r->subnet || (site && subnet >= fs_site_real_subnets(site));
}

static bool is_in_report(const struct report *r, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (finding->places[i].subnet_name && r->facts->f->name &&
		    !strcmp(finding->places[i].subnet_name, r->facts->f->name))
			return true;
	return is_of_report(r, finding->subnet);
}

static bool lists_kind(const struct criterion *criterion, enum fs_kind kind)
{
	for (size_t i = 0; i < MOST_KINDS && criterion->kinds[i]; i++)
		if (!strcmp(criterion->kinds[i], fs_kinds[kind].name))
			return true;
	return false;
}

static bool takes_kind(const struct report *r, const struct criterion *criterion, enum fs_kind kind)
{
	if (criterion != &the_rest)
		return lists_kind(criterion, kind);
	for (size_t i = 0; i < FS_COUNT(criteria); i++)
		if (applies(r, &criteria[i]) && lists_kind(&criteria[i], kind))
			return false;
	return true;
}

static bool lists_topic(const enum fs_topic *topics, size_t count, enum fs_topic topic)
{
	for (size_t i = 0; i < count; i++)
		if (topics[i] && topics[i] == topic)
			return true;
	return false;
}

static bool takes_topic(const struct criterion *criterion, enum fs_topic topic)
{
	if (criterion != &the_rest)
		return lists_topic(criterion->topics, MOST_TOPICS, topic);
	for (size_t i = 0; i < FS_COUNT(criteria); i++)
		if (lists_topic(criteria[i].topics, MOST_TOPICS, topic))
			return false;
	return !lists_topic(remarks, FS_COUNT(remarks), topic);
}

static bool counts_as(const struct report *r, const struct criterion *criterion,
		      const struct fs_finding *finding, enum fs_kind kind)
{
	return takes_kind(r, criterion, kind) &&
	       (!criterion->concerns || criterion->concerns(r, finding, kind));
}

static bool counts_against(const struct report *r, const struct criterion *criterion,
			   const struct fs_finding *finding)
{
	if ((finding->severity == FS_INFO && !criterion->counts_info) || !is_in_report(r, finding))
		return false;
	if (counts_as(r, criterion, finding, finding->kind))
		return true;
	/* A cable that has errors and is slow has one finding, and fails two criteria. */
	for (uint32_t place = 0; place < finding->place_count; place++) {
		enum fs_kind kind = fs_page_kind_at(finding, &finding->places[place]);

		if (kind != finding->kind && counts_as(r, criterion, finding, kind))
			return true;
	}
	return false;
}

/* Lists the findings by their index in the page's "findings", or in its "silenced". */
static uint32_t findings_json(struct fs_json *json, const struct report *r,
			      const struct criterion *criterion, bool silenced)
{
	uint32_t index = 0, count = 0;

	fs_json_array(json, silenced ? "silenced" : "findings");
	for (uint32_t i = 0; i < r->findings->count; i++) {
		if (r->findings->items[i]->silenced != silenced)
			continue;
		if (counts_against(r, criterion, r->findings->items[i])) {
			fs_json_uint(json, NULL, index);
			count++;
		}
		index++;
	}
	fs_json_end(json);
	return count;
}

/* The first reason why the criterion was not checked in full; NULL if it was. */
static const char *unchecked(struct report *r, const struct criterion *criterion)
{
	const struct fs_fabric *f = r->facts->f;

	if (!(f->content & FS_HAS_TOPOLOGY) || !f->link_count)
		return "the input has no links";
	const char *lacking = criterion->lacks ? criterion->lacks(r) : NULL;

	for (uint32_t i = 0; !lacking && i < r->findings->not_checked_count; i++) {
		const struct fs_not_checked *item = &r->findings->not_checked[i];

		if (is_of_report(r, item->subnet) && takes_topic(criterion, item->topic))
			lacking = fs_arena_printf(&r->arena, "%s: %s", fs_topic_name(item->topic),
						  item->reason);
	}
	if (!lacking && r->is_partly_read)
		return "the fabric was not read whole";
	return lacking;
}

static void criterion_json(struct fs_json *json, struct report *r,
			   const struct criterion *criterion)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "key", criterion->key);
	fs_json_string(json, "words", criterion->words);
	uint32_t open = findings_json(json, r, criterion, false),
		 silenced = findings_json(json, r, criterion, true);
	const char *reason = unchecked(r, criterion), *result = "pass";

	if (open)
		result = "fail";
	else if (reason)
		result = "unchecked";
	else if (silenced)
		result = "waived";
	fs_json_string(json, "result", result);
	fs_json_string(json, "unchecked", reason);
	fs_json_end(json);
	if (criterion == criteria)
		r->is_partly_read |= open || silenced || reason;
}

int fs_page_acceptance(struct fs_json *json, const struct fs_verdict *verdict, fs_id subnet)
{
	const struct fs_facts *facts = &verdict->subnets[subnet].facts;
	struct report r = { verdict, facts, &verdict->findings, subnet,
			    .is_partly_read = facts->partial };

	fs_json_array(json, "criteria");
	for (size_t i = 0; i < FS_COUNT(criteria); i++)
		if (applies(&r, &criteria[i]))
			criterion_json(json, &r, &criteria[i]);
	criterion_json(json, &r, &the_rest);
	fs_json_end(json);
	int status = r.arena.failed ? -ENOMEM : 0;

	fs_arena_free(&r.arena);
	return status;
}
