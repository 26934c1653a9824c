#include "check/output.h"

#include <inttypes.h>

#include "check/overview.h"
#include "emit/escape.h"
#include "util/when.h"

/* Without -v, the heading lists so many. */
enum { SCREEN_SUBNETS = 8 };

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

static void counts_text(struct fs_out *out, struct fs_fabric_counts counts,
			const struct fs_planes *planes)
{
	fs_out_printf(out, "%s switch%s, %s adapter%s, ", fs_grouped(counts.switches).text,
		      counts.switches == 1 ? ""
		      : planes		   ? " chips"
					   : "es",
		      fs_grouped(counts.adapters).text, fs_plural(counts.adapters));
	if (counts.routers)
		fs_out_printf(out, "%u router%s, ", counts.routers, fs_plural(counts.routers));
	fs_out_printf(out, "%s link%s", fs_grouped(counts.links).text, fs_plural(counts.links));
	if (planes)
		fs_out_printf(out, " in %u planes", planes->count);
}

static void subnet_text(struct fs_out *out, const struct fs_judged_subnet *subnet)
{
	const struct fs_facts *facts = &subnet->facts;
	const struct fs_routes *routes = &facts->routes;

	name_subnet(out, facts->f);
	fs_out_str(out, ": ");
	counts_text(out, fs_fabric_counts(facts->f), facts->f->planes);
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

static void host_port_text(struct fs_out *out, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	fs_out_textf(out, "%s port %u: %s, %s", fs_host_port_adapter(host, local)->name,
		     local->own.num, fs_technology(local->technology)->key,
		     fs_port_state_name(local->own.state));
	if (fs_host_port_rate(local))
		fs_out_textf(out, ", %s", fs_host_port_rate(local));
	if (local->plane_count)
		fs_out_printf(out, ", %u planes", local->plane_count);
	if (function && function->physical)
		fs_out_textf(out, ", a virtual function of %s",
			     fs_host_physical_name(host, function));
	if (function && function->link.speed > 0)
		fs_out_printf(out, ", PCIe x%u at %g GT/s", function->link.width,
			      function->link.speed);
	fs_out_char(out, '\n');
}

static void expected_text(struct fs_out *out, const struct fs_facts *facts,
			  struct fs_subnet_notes notes)
{
	const struct fs_plan *plan = facts->compared.plan;

	fs_out_str(out, "Expected: from ");
	if (plan) {
		fs_out_printf(out, "the plan%s", fs_plural(plan->file_count));
		for (uint32_t i = 0; i < plan->file_count; i++)
			fs_out_textf(out, "%s %s", i ? "," : "", plan->files[i].name);
	} else if (!facts->remembered) {
		fs_out_str(out, "similar devices");
	} else if (notes.memory_is_store) {
		fs_out_printf(out, "perfmgr's memory of %s",
			      fs_time_local(facts->remembered->time * 1000).text);
	} else {
		fs_out_textf(out, "the saved reading %s", notes.memory ?: "of this subnet");
	}
	fs_out_char(out, '\n');
}

static void age_text(struct fs_out *out, const struct fs_fabric *f, bool is_of_present)
{
	fs_out_printf(out, "Data: perfmgr's sweep of %s", fs_time_local(f->time * 1000).text);
	if (is_of_present)
		fs_out_printf(out, ", %s s old", fs_grouped(fs_age_of(f->time)).text);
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

/* "40 s", "12 minutes", "5 hours" or "3 days". */
static void duration_text(struct fs_out *out, uint64_t seconds)
{
	static const struct {
		uint64_t seconds;
		const char *name;
	} units[] = { { 86400, "days" }, { 3600, "hours" }, { 60, "minutes" }, { 1, "s" } };
	size_t unit = 0;

	while (unit + 1 < FS_COUNT(units) && seconds < 2 * units[unit].seconds)
		unit++;
	fs_out_printf(out, "%s %s", fs_grouped(seconds / units[unit].seconds).text,
		      units[unit].name);
}

static void hosts_text(struct fs_out *out, const struct fs_overview *o)
{
	/* One round of pdsh or srun takes no longer. */
	enum { ONE_ROUND_SECONDS = 120 };

	fs_out_printf(out, "Hosts: %s read, with %s port%s", fs_grouped(o->host_count).text,
		      fs_grouped(o->port_count).text, fs_plural(o->port_count));
	if (!o->subnet_count)
		fs_out_str(out, ", and no fabric");
	else if (o->ports_outside)
		fs_out_printf(out, ", %s of them in no subnet here",
			      fs_grouped(o->ports_outside).text);
	fs_out_str(out, o->oldest ? "; data " : "; data of unknown age\n");
	if (!o->oldest)
		return;
	if (o->newest - o->oldest > ONE_ROUND_SECONDS) {
		duration_text(out, fs_age_of(o->newest));
		fs_out_str(out, " to ");
	}
	duration_text(out, fs_age_of(o->oldest));
	fs_out_str(out, " old");
	if (o->undated_hosts)
		fs_out_printf(out, ", and of unknown age for %s",
			      fs_grouped(o->undated_hosts).text);
	fs_out_char(out, '\n');
}

/* Returns how many lines there are beyond the usual ones. `settings_file` may be NULL. */
static unsigned describe_subnet(struct fs_out *out, const struct fs_verdict *verdict, fs_id index,
				const struct fs_verdict_notes *notes, const char *settings_file,
				bool all)
{
	const struct fs_facts *facts = &verdict->subnets[index].facts;
	struct fs_subnet_notes own = fs_notes_on(notes, index);

	subnet_text(out, &verdict->subnets[index]);
	if (facts->f->link_count)
		fs_shape_text(out, &facts->shape);
	unsigned lines = fs_site_settings_text(out, settings_file) + 1 + own.is_of_store;

	if (own.is_of_store)
		age_text(out, facts->f, notes->is_of_present);
	expected_text(out, facts, own);
	if (!facts->compared.plan)
		return lines;
	fs_plan_text(out, &facts->compared);
	return lines + fs_plan_columns_text(out, facts->plan, all);
}

static void subnet_line(struct fs_out *out, const struct fs_facts *facts, bool has_age)
{
	const struct fs_fabric *f = facts->f;

	fs_out_textf(out, "  %s: %s, ", f->name, fs_technology(f->technology)->name);
	counts_text(out, fs_fabric_counts(f), f->planes);
	fs_out_printf(out, "; expected from %s",
		      facts->compared.plan ? "the plan"
		      : facts->remembered  ? "memory"
					   : "similar devices");
	if (has_age) {
		fs_out_str(out, "; ");
		duration_text(out, fs_age_of(f->time));
		fs_out_str(out, " old");
	}
	fs_out_char(out, '\n');
}

/* Returns the count of lines, which matters only without `all`. */
static unsigned describe_subnets(struct fs_out *out, const struct fs_verdict *verdict,
				 const struct fs_overview *o, const struct fs_verdict_notes *notes,
				 bool all)
{
	uint32_t shown = all ? o->subnet_count : FS_MIN(o->subnet_count, (uint32_t)SCREEN_SUBNETS);

	fs_out_printf(out, "Site: %u subnets, ", o->subnet_count);
	counts_text(out, o->counts, NULL);
	fs_out_char(out, '\n');
	for (fs_id id = 0; id < shown; id++) {
		const struct fs_facts *facts = &verdict->subnets[id].facts;

		if (!all) {
			subnet_line(out, facts,
				    fs_notes_on(notes, id).is_of_store && notes->is_of_present);
			continue;
		}
		fs_out_char(out, '\n');
		fs_out_textf(out, "%s: ", facts->f->name);
		describe_subnet(out, verdict, id, notes, NULL, true);
	}
	if (shown < o->subnet_count)
		fs_out_printf(out, "  and %u more (-v shows all)\n", o->subnet_count - shown);
	return 1 + shown + (shown < o->subnet_count);
}

/* Returns the count of lines. */
static unsigned host_plan_text(struct fs_out *out, const struct fs_verdict *verdict)
{
	const struct fs_similar_hosts *similar = &verdict->similar;
	const struct fs_site_host *first = NULL;
	uint32_t compared = 0;
	bool has_others = false;

	for (const struct fs_host_class *class = similar->classes;
	     class < similar->classes + similar->class_count; class ++) {
		if (!class->is_planned)
			continue;
		first = first ?: class->pattern;
		has_others |= class->pattern != first;
		compared += class->count;
	}
	if (!first)
		return 0;
	fs_out_textf(out, "Model: the snapshot of %s%s", first->name,
		     has_others ? " and others" : "");
	if (!similar->site->is_this_host)
		fs_out_printf(out, ", for %s host%s", fs_grouped(compared).text,
			      fs_plural(compared));
	fs_out_char(out, '\n');
	return 1;
}

/* The heading from its second line on. */
static unsigned describe(struct fs_out *out, const struct fs_verdict *verdict,
			 const struct fs_verdict_notes *notes, struct fs_findings_style style)
{
	/* The screen has room for a subnet's counts, routes, manager and shape. */
	enum { USUAL_LINES = 4 };
	struct fs_overview o = fs_verdict_overview(verdict);
	unsigned lines = 0;

	for (uint32_t i = 0; o.this_host && i < o.this_host->port_count; i++)
		host_port_text(out, o.this_host, &o.this_host->ports[i]);
	if (o.this_host)
		return fs_site_settings_text(out, notes->settings_file) +
		       host_plan_text(out, verdict);
	if (o.subnet_count == 1) {
		lines = describe_subnet(out, verdict, 0, notes, notes->settings_file, style.all);
	} else if (o.subnet_count) {
		lines = describe_subnets(out, verdict, &o, notes, style.all);
		lines -= FS_MIN(lines, (unsigned)USUAL_LINES);
		fs_out_str(out, style.all && (o.host_count || notes->settings_file) ? "\n" : "");
	}
	if (o.host_count)
		hosts_text(out, &o);
	lines += host_plan_text(out, verdict);
	if (o.subnet_count != 1)
		lines += fs_site_settings_text(out, notes->settings_file);
	return lines + (o.host_count && o.subnet_count);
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
	struct fs_overview o = fs_verdict_overview(verdict);
	uint32_t counts[FS_CRITICAL + 1] = { 0 };

	for (uint32_t i = 0; i < list->count; i++)
		counts[list->items[i]->severity] += !list->items[i]->silenced;
	fs_out_printf(out, " | critical=%u warning=%u info=%u", counts[FS_CRITICAL],
		      counts[FS_WARNING], counts[FS_INFO]);
	if (o.this_host)
		return;
	if (o.has_topology)
		fs_out_printf(out, " switches=%u adapters=%u links=%u", o.counts.switches,
			      o.counts.adapters, o.counts.links);
	if (o.subnet_count > 1)
		fs_out_printf(out, " subnets=%u", o.subnet_count);
	if (o.host_count)
		fs_out_printf(out, " hosts=%u", o.host_count);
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
