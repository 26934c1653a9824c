/* The members of `check --json`. */
#include "check/overview.h"

static void counts_json(struct fs_json *json, const char *technology,
			struct fs_fabric_counts counts)
{
	fs_json_string(json, "technology", technology);
	fs_json_uint(json, "switches", counts.switches);
	fs_json_uint(json, "adapters", counts.adapters);
	fs_json_uint(json, "routers", counts.routers);
	fs_json_uint(json, "links", counts.links);
}

static void fabric_json(struct fs_json *json, const struct fs_fabric *f)
{
	fs_json_object(json, "fabric");
	counts_json(json, fs_technology(f->technology)->key, fs_fabric_counts(f));
	if (f->planes)
		fs_json_uint(json, "planes", f->planes->count);
	if (f->subnet)
		fs_json_string(json, "subnet", f->subnet);
	if (f->subnet_prefix)
		fs_json_guid(json, "subnet_prefix", f->subnet_prefix);
	if (f->time)
		fs_json_int(json, "time", f->time);
	fs_json_end(json);
}

/* The sums over these subnets. Only if all have tables can they show that there is no credit loop.
 */
static void routes_json(struct fs_json *json, const struct fs_judged_subnet *subnets,
			uint32_t count)
{
	uint64_t pairs = 0, routed = 0, broken = 0, unknown = 0;
	bool has_any = false, lacks_any = false, credit_loop = false;

	for (const struct fs_judged_subnet *subnet = subnets; subnet < subnets + count; subnet++) {
		const struct fs_facts *facts = &subnet->facts;

		lacks_any |= !facts->has_routes && facts->technology->max_unicast_lid;
		if (!facts->has_routes)
			continue;
		has_any = true;
		pairs += facts->routes.pairs;
		routed += facts->routes.routed;
		broken += facts->routes.broken;
		unknown += facts->routes.unknown;
		credit_loop |= subnet->routing.credit_loop;
	}
	if (!has_any)
		return fs_json_null(json, "routes");
	fs_json_object(json, "routes");
	fs_json_uint(json, "pairs", pairs);
	fs_json_uint(json, "routed", routed);
	fs_json_uint(json, "broken", broken);
	fs_json_uint(json, "unknown", unknown);
	if (credit_loop || !(unknown || lacks_any))
		fs_json_bool(json, "credit_loop", credit_loop);
	else
		fs_json_null(json, "credit_loop");
	fs_json_end(json);
}

/* The weakest witness among these subnets. */
static const char *expected_from(const struct fs_judged_subnet *subnets, uint32_t count)
{
	const char *witness = count ? "plan" : "similar";

	for (const struct fs_judged_subnet *subnet = subnets; subnet < subnets + count; subnet++) {
		if (subnet->facts.compared.plan)
			continue;
		if (!subnet->facts.remembered)
			return "similar";
		witness = "memory";
	}
	return witness;
}

static void subnet_json(struct fs_json *json, const struct fs_verdict *verdict, fs_id index,
			const struct fs_verdict_notes *notes)
{
	const struct fs_judged_subnet *subnet = &verdict->subnets[index];
	const struct fs_fabric *remembered = subnet->facts.remembered;

	fabric_json(json, subnet->facts.f);
	routes_json(json, subnet, 1);
	fs_json_string(json, "expected_from", expected_from(subnet, 1));
	if (remembered) {
		fs_json_object(json, "memory");
		fs_json_string(json, "path", fs_notes_on(notes, index).memory);
		if (remembered->time)
			fs_json_int(json, "time", remembered->time);
		fs_json_uint(json, "nodes", remembered->node_count);
		fs_json_uint(json, "links", remembered->link_count);
		fs_json_end(json);
	}
	if (fs_notes_on(notes, index).is_of_store && notes->is_of_present)
		fs_json_uint(json, "age_seconds", fs_age_of(subnet->facts.f->time));
}

static void cabling_json(struct fs_json *json, const struct fs_facts *facts)
{
	if (facts->f->link_count)
		fs_shape_json(json, &facts->shape);
	if (facts->compared.plan)
		fs_plan_json(json, &facts->compared);
}

/* The times are those of the oldest subnet. */
static void sums_json(struct fs_json *json, const struct fs_verdict *verdict,
		      const struct fs_overview *o, const struct fs_verdict_notes *notes)
{
	int64_t oldest = INT64_MAX, oldest_store = INT64_MAX;

	for (fs_id id = 0; id < o->subnet_count; id++) {
		int64_t time = verdict->subnets[id].facts.f->time;

		oldest = FS_MIN(oldest, time);
		if (fs_notes_on(notes, id).is_of_store && notes->is_of_present)
			oldest_store = FS_MIN(oldest_store, time);
	}
	fs_json_object(json, "fabric");
	counts_json(json, o->technology, o->counts);
	if (o->subnet_count && oldest)
		fs_json_int(json, "time", oldest);
	fs_json_end(json);
	routes_json(json, verdict->subnets, o->subnet_count);
	fs_json_string(json, "expected_from", expected_from(verdict->subnets, o->subnet_count));
	if (oldest_store != INT64_MAX)
		fs_json_uint(json, "age_seconds", fs_age_of(oldest_store));
}

static void subnets_json(struct fs_json *json, const struct fs_verdict *verdict, uint32_t count,
			 const struct fs_verdict_notes *notes)
{
	fs_json_array(json, "subnets");
	for (fs_id id = 0; id < count; id++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "name", verdict->subnets[id].facts.f->name);
		subnet_json(json, verdict, id, notes);
		cabling_json(json, &verdict->subnets[id].facts);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void hosts_json(struct fs_json *json, const struct fs_overview *o)
{
	fs_json_object(json, "hosts");
	fs_json_uint(json, "count", o->host_count);
	fs_json_uint(json, "ports", o->port_count);
	fs_json_uint(json, "ports_in_no_subnet", o->ports_outside);
	fs_json_uint(json, "undated", o->undated_hosts);
	if (o->oldest) {
		fs_json_int(json, "oldest_time", o->oldest);
		fs_json_int(json, "newest_time", o->newest);
	}
	fs_json_end(json);
}

static void host_port_json(struct fs_json *json, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	fs_json_object(json, NULL);
	fs_json_string(json, "node", adapter->name);
	fs_json_guid(json, "guid", adapter->guid);
	fs_json_uint(json, "port", local->own.num);
	fs_json_string(json, "technology", fs_technology(local->technology)->key);
	fs_json_string(json, "state", fs_port_state_name(local->own.state));
	fs_json_string(json, "rate", fs_host_port_rate(local));
	fs_json_string(json, "firmware", adapter->firmware);
	if (function && function->physical)
		fs_json_string(json, "virtual_function_of", fs_host_physical_name(host, function));
	if (local->plane_count)
		fs_json_uint(json, "planes", local->plane_count);
	fs_json_end(json);
}

static void this_host_json(struct fs_json *json, const struct fs_site_host *host)
{
	fs_json_array(json, "ports");
	for (uint32_t i = 0; i < host->port_count; i++)
		host_port_json(json, host, &host->ports[i]);
	fs_json_end(json);
}

void fs_verdict_json(struct fs_json *json, const struct fs_verdict *verdict,
		     const struct fs_verdict_notes *notes)
{
	struct fs_overview o = fs_verdict_overview(verdict);
	bool is_one_subnet = !o.this_host && o.subnet_count == 1;

	fs_json_uint(json, "schema", FS_CHECK_SCHEMA);
	fs_json_string(json, "status", fs_findings_status(&verdict->findings));
	if (o.this_host)
		this_host_json(json, o.this_host);
	else if (is_one_subnet)
		subnet_json(json, verdict, 0, notes);
	else
		sums_json(json, verdict, &o, notes);
	if (!o.this_host && (o.subnet_count > 1 || o.host_count))
		subnets_json(json, verdict, o.subnet_count, notes);
	if (!o.this_host && o.host_count)
		hosts_json(json, &o);
	if (notes->settings_file)
		fs_json_string(json, "settings_file", notes->settings_file);
	fs_findings_triage_json(json, &verdict->findings, notes->triage);
	if (is_one_subnet)
		cabling_json(json, &verdict->subnets->facts);
}
