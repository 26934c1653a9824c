#include "check/output.h"

#include <inttypes.h>

#include "emit/escape.h"
#include "util/when.h"

static void subnet_json(struct fs_json *json, const struct fs_judged_subnet *subnet)
{
	const struct fs_facts *facts = &subnet->facts;
	struct fs_fabric_counts counts = fs_fabric_counts(facts->f);

	fs_json_object(json, "fabric");
	fs_json_string(json, "technology", fs_technology(facts->f->technology)->key);
	fs_json_uint(json, "switches", counts.switches);
	fs_json_uint(json, "adapters", counts.adapters);
	fs_json_uint(json, "routers", counts.routers);
	fs_json_uint(json, "links", counts.links);
	if (facts->f->planes)
		fs_json_uint(json, "planes", facts->f->planes->count);
	if (facts->f->subnet)
		fs_json_string(json, "subnet", facts->f->subnet);
	if (facts->f->subnet_prefix)
		fs_json_guid(json, "subnet_prefix", facts->f->subnet_prefix);
	if (facts->f->time)
		fs_json_int(json, "time", facts->f->time);
	fs_json_end(json);
	if (facts->has_routes) {
		fs_json_object(json, "routes");
		fs_json_uint(json, "pairs", facts->routes.pairs);
		fs_json_uint(json, "routed", facts->routes.routed);
		fs_json_uint(json, "broken", facts->routes.broken);
		fs_json_uint(json, "unknown", facts->routes.unknown);
		if (subnet->routing.credit_loop || !facts->routes.unknown)
			fs_json_bool(json, "credit_loop", subnet->routing.credit_loop);
		else
			fs_json_null(json, "credit_loop");
		fs_json_end(json);
	} else {
		fs_json_null(json, "routes");
	}
}

static void name_subnet(struct fs_out *out, const struct fs_fabric *f)
{
	fs_id origin = fs_fabric_port_by_guid(f, f->origin_guid);

	fs_out_printf(out, "%s subnet", fs_technology(f->technology)->name);
	if (f->subnet)
		fs_out_textf(out, " at %s", f->subnet);
	else if (origin != FS_NONE)
		fs_out_textf(out, " of %s", fs_port_node(f, &f->ports[origin])->name);
	else if (f->subnet_prefix)
		fs_out_printf(out, " 0x%016" PRIx64, f->subnet_prefix);
}

static void subnet_text(struct fs_out *out, const struct fs_judged_subnet *subnet)
{
	const struct fs_facts *facts = &subnet->facts;
	struct fs_fabric_counts counts = fs_fabric_counts(facts->f);
	const struct fs_routes *routes = &facts->routes;
	const struct fs_planes *planes = facts->f->planes;

	name_subnet(out, facts->f);
	fs_out_printf(out, ": %s switch%s, %s adapter%s, ", fs_grouped(counts.switches).text,
		      counts.switches == 1 ? ""
		      : planes		   ? " chips"
					   : "es",
		      fs_grouped(counts.adapters).text, fs_plural(counts.adapters));
	if (counts.routers)
		fs_out_printf(out, "%u router%s, ", counts.routers, fs_plural(counts.routers));
	fs_out_printf(out, "%s link%s", fs_grouped(counts.links).text, fs_plural(counts.links));
	if (planes)
		fs_out_printf(out, " in %u planes", planes->count);
	fs_out_char(out, '\n');
	if (facts->has_routes)
		fs_out_printf(out, "Routes: %s of %s pairs routed, %s broken, %s unknown%s\n",
			      fs_grouped(routes->routed).text, fs_grouped(routes->pairs).text,
			      fs_grouped(routes->broken).text, fs_grouped(routes->unknown).text,
			      subnet->routing.credit_loop ? "; a credit loop"
			      : routes->unknown		  ? ""
							  : "; no credit loop");
	const struct fs_port *master = fs_master_port(facts->f);

	if (master) {
		struct fs_span name = fs_node_host(fs_port_node(facts->f, master));

		if (!name.length)
			fs_out_printf(out, "Master subnet manager: LID %u", master->lid);
		else
			fs_out_textf(out, "Master subnet manager: %.*s", name.length, name.text);
		fs_out_char(out, '\n');
	}
}

/* NULL if the port has no link, or does not tell. */
static const char *rate_of(const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN ? local->rate : NULL;
}

static void host_port_json(struct fs_json *json, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);

	fs_json_object(json, NULL);
	fs_json_string(json, "node", adapter->name);
	fs_json_guid(json, "guid", adapter->guid);
	fs_json_uint(json, "port", local->own.num);
	fs_json_string(json, "technology", fs_technology(local->technology)->key);
	fs_json_string(json, "state", fs_port_state_name(local->own.state));
	fs_json_string(json, "rate", rate_of(local));
	fs_json_string(json, "firmware", adapter->firmware);
	if (local->plane_count)
		fs_json_uint(json, "planes", local->plane_count);
	fs_json_end(json);
}

static void host_port_text(struct fs_out *out, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	fs_out_textf(out, "%s port %u: %s, %s", fs_host_port_adapter(host, local)->name,
		     local->own.num, fs_technology(local->technology)->key,
		     fs_port_state_name(local->own.state));
	if (rate_of(local))
		fs_out_textf(out, ", %s", rate_of(local));
	if (local->plane_count)
		fs_out_printf(out, ", %u planes", local->plane_count);
	if (function && function->link.speed > 0)
		fs_out_printf(out, ", PCIe x%u at %g GT/s", function->link.width,
			      function->link.speed);
	fs_out_char(out, '\n');
}

/* The machine that `check --host` has read; NULL for any other verdict. */
static const struct fs_site_host *this_host(const struct fs_verdict *verdict)
{
	const struct fs_site *site = verdict->subnets->facts.site;

	return site && site->is_this_host ? site->hosts : NULL;
}

static const char *expected_from(const struct fs_facts *facts)
{
	if (facts->compared.plan)
		return "plan";
	return facts->remembered ? "memory" : "similar";
}

static void expected_json(struct fs_json *json, const struct fs_facts *facts,
			  const struct fs_verdict_notes *notes)
{
	fs_json_string(json, "expected_from", expected_from(facts));
	if (!facts->remembered)
		return;
	fs_json_object(json, "memory");
	fs_json_string(json, "path", notes->memory);
	if (facts->remembered->time)
		fs_json_int(json, "time", facts->remembered->time);
	fs_json_uint(json, "nodes", facts->remembered->node_count);
	fs_json_uint(json, "links", facts->remembered->link_count);
	fs_json_end(json);
}

static void expected_text(struct fs_out *out, const struct fs_facts *facts,
			  const struct fs_verdict_notes *notes)
{
	const struct fs_plan *plan = facts->compared.plan;

	fs_out_str(out, "Expected: from ");
	if (plan) {
		fs_out_printf(out, "the plan%s", fs_plural(plan->file_count));
		for (uint32_t i = 0; i < plan->file_count; i++)
			fs_out_textf(out, "%s %s", i ? "," : "", plan->files[i].name);
	} else if (!facts->remembered) {
		fs_out_str(out, "similar devices");
	} else if (notes->memory_is_store) {
		fs_out_printf(out, "perfmgr's memory of %s",
			      fs_time_local(facts->remembered->time * 1000).text);
	} else {
		fs_out_textf(out, "the saved reading %s", notes->memory ?: "of this subnet");
	}
	fs_out_char(out, '\n');
}

static uint64_t age_of(const struct fs_fabric *f)
{
	return FS_MAX(fs_wall_ms() / 1000 - f->time, 0);
}

static void age_text(struct fs_out *out, const struct fs_fabric *f, bool is_of_present)
{
	fs_out_printf(out, "Data: perfmgr's sweep of %s", fs_time_local(f->time * 1000).text);
	if (is_of_present)
		fs_out_printf(out, ", %s s old", fs_grouped(age_of(f)).text);
	fs_out_printf(out, "; growth over %s s\n", fs_grouped(f->growth_ms / 1000).text);
}

unsigned fs_site_settings_text(struct fs_out *out, const char *path)
{
	if (!path)
		return 0;
	fs_out_textf(out, "Settings: %s", path);
	fs_out_char(out, '\n');
	return 1;
}

void fs_verdict_json(struct fs_json *json, const struct fs_verdict *verdict,
		     const struct fs_verdict_notes *notes)
{
	const struct fs_facts *facts = &verdict->subnets->facts;
	const struct fs_site_host *host = this_host(verdict);

	fs_json_uint(json, "schema", FS_CHECK_SCHEMA);
	fs_json_string(json, "status", fs_findings_status(&verdict->findings));
	if (host) {
		fs_json_array(json, "ports");
		for (uint32_t i = 0; i < host->port_count; i++)
			host_port_json(json, host, &host->ports[i]);
		fs_json_end(json);
	} else {
		subnet_json(json, verdict->subnets);
		expected_json(json, facts, notes);
	}
	if (notes->is_of_store && notes->is_of_present)
		fs_json_uint(json, "age_seconds", age_of(facts->f));
	if (notes->settings_file)
		fs_json_string(json, "settings_file", notes->settings_file);
	fs_findings_triage_json(json, &verdict->findings, notes->triage);
	if (facts->f->link_count)
		fs_shape_json(json, &facts->shape);
	if (facts->compared.plan)
		fs_plan_json(json, &facts->compared);
}

/* The heading from its second line on. */
static unsigned describe(struct fs_out *out, const struct fs_verdict *verdict,
			 const struct fs_verdict_notes *notes, struct fs_findings_style style)
{
	const struct fs_facts *facts = &verdict->subnets->facts;
	const struct fs_site_host *host = this_host(verdict);

	for (uint32_t i = 0; host && i < host->port_count; i++)
		host_port_text(out, host, &host->ports[i]);
	for (uint32_t i = 0; !host && i < verdict->subnet_count; i++)
		if (verdict->subnets[i].facts.scope == FS_SCOPE_SUBNET)
			subnet_text(out, &verdict->subnets[i]);
	if (facts->f->link_count)
		fs_shape_text(out, &facts->shape);
	unsigned lines = fs_site_settings_text(out, notes->settings_file);

	if (host)
		return lines;
	if (notes->is_of_store)
		age_text(out, facts->f, notes->is_of_present);
	expected_text(out, facts, notes);
	lines += 1 + notes->is_of_store;
	if (!facts->compared.plan)
		return lines;
	fs_plan_text(out, &facts->compared);
	return lines + fs_plan_columns_text(out, facts->plan, style.all);
}

unsigned fs_verdict_heading(struct fs_out *out, const struct fs_verdict *verdict,
			    const struct fs_verdict_notes *notes, struct fs_findings_style style)
{
	fs_findings_verdict(out, &verdict->findings, style);
	fs_out_char(out, '\n');
	return describe(out, verdict, notes, style);
}

/* A monitoring system takes what follows a '|', on any line, for performance data. */
static void put_without_bars(struct fs_out *out, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "|");

		fs_out_bytes(out, text, length);
		text += length;
		if (*text) {
			fs_out_str(out, "\\x7c");
			text++;
		}
	}
}

static void name_worst(struct fs_out *out, const struct fs_findings *list)
{
	/* Monitoring systems cut long output, and would lose the performance data at its end. */
	enum { MOST_BYTES = 120 };

	if (!list->count || list->items[0]->silenced)
		return;
	const char *summary = list->items[0]->summary;
	size_t length = strnlen(summary, MOST_BYTES);
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	/* The cut must not fall inside a UTF-8 character. */
	while (length && (summary[length] & 0xc0) == 0x80)
		length--;
	fs_out_textf(&text, "; worst: %.*s%s", (int)length, summary, summary[length] ? "..." : "");
	put_without_bars(out, fs_out_string(&text));
	if (fs_out_close(&text) && !out->error)
		out->error = -ENOMEM;
}

/* As the Monitoring Plugins' development guidelines have it: label=value, with blanks between. */
static void performance_data(struct fs_out *out, const struct fs_verdict *verdict)
{
	const struct fs_findings *list = &verdict->findings;
	const struct fs_facts *facts = &verdict->subnets->facts;
	struct fs_fabric_counts parts = fs_fabric_counts(facts->f);
	uint32_t counts[FS_CRITICAL + 1] = { 0 };

	for (uint32_t i = 0; i < list->count; i++)
		counts[list->items[i]->severity] += !list->items[i]->silenced;
	fs_out_printf(out, " | critical=%u warning=%u info=%u", counts[FS_CRITICAL],
		      counts[FS_WARNING], counts[FS_INFO]);
	if (!this_host(verdict) && facts->f->content & FS_HAS_TOPOLOGY)
		fs_out_printf(out, " switches=%u adapters=%u links=%u", parts.switches,
			      parts.adapters, parts.links);
}

void fs_verdict_text(struct fs_out *out, const struct fs_verdict *verdict,
		     const struct fs_verdict_notes *notes, struct fs_findings_style style)
{
	struct fs_out first = fs_out_open(FS_OUT_MEMORY), rest = fs_out_open(FS_OUT_MEMORY);

	fs_findings_verdict(&first, &verdict->findings, style);
	name_worst(&first, &verdict->findings);
	performance_data(&first, verdict);
	style.triage = notes->triage;
	style.lines_used = describe(&rest, verdict, notes, style);
	if (style.columns)
		style.lines_used += first.used / style.columns;
	if (style.triage)
		style.lines_used +=
			fs_findings_triage_text(&rest, &verdict->findings, style.triage);
	fs_findings_text(&rest, &verdict->findings, style);
	fs_out_str(out, fs_out_string(&first));
	fs_out_char(out, '\n');
	put_without_bars(out, fs_out_string(&rest));
	int first_status = fs_out_close(&first), rest_status = fs_out_close(&rest);

	if ((first_status || rest_status) && !out->error)
		out->error = -ENOMEM;
}
