/* The formats of `fabscope export` that are made from a verdict. */
#include "cli/cli.h"
#include "cli/export.h"
#include "emit/escape.h"
#include "export/resume.h"
#include "export/work_order.h"
#include "query/describe.h"
#include "util/when.h"

void fs_export_note_count(uint32_t count, const char *what, const char *why)
{
	if (count)
		fs_cli_error("left out %u %s%s %s", count, what, fs_plural(count), why);
}

void fs_export_note_names(const struct fs_left_out *left_out, const char *what)
{
	uint32_t shown = FS_MIN(left_out->count, (uint32_t)FS_COUNT(left_out->first));

	for (uint32_t i = 0; i < shown; i++)
		fs_cli_error("left out '%s': %s", left_out->first[i].name, left_out->first[i].why);
	fs_export_note_count(left_out->count - shown, "more name",
			     "that Slurm cannot take for one host");
	fs_export_note_count(left_out->nameless, what, "with no host's name");
}

static struct fs_drain_rule rule_of(const struct fs_export_request *request)
{
	return (struct fs_drain_rule){ request->severity,
				       request->filter.by_kind ? request->filter.kinds : NULL };
}

static void drain_json(struct fs_out *out, const struct fs_drain *drain, bool is_read_whole)
{
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "hostlist", drain->list);
	fs_json_bool(&json, "complete", is_read_whole && !drain->unknown);
	fs_json_array(&json, "hosts");
	for (const struct fs_drain_host *host = drain->hosts; host < drain->hosts + drain->count;
	     host++) {
		fs_json_object(&json, NULL);
		fs_json_string(&json, "host", host->name);
		fs_json_string(&json, "kind", fs_kinds[host->finding->kind].name);
		fs_json_string(&json, "severity", fs_severity_name(host->finding->severity));
		fs_json_string(&json, "summary", host->finding->summary);
		if (host->finding->subnet_name)
			fs_json_string(&json, "subnet", host->finding->subnet_name);
		fs_json_end(&json);
	}
	fs_json_end(&json);
	fs_json_end(&json);
}

static void drain_lines(struct fs_out *out, const struct fs_drain *drain)
{
	for (uint32_t i = 0; i < drain->count; i++) {
		const struct fs_finding *finding = drain->hosts[i].finding;

		fs_out_textf(out, "%s %s: %s", drain->hosts[i].name, fs_kinds[finding->kind].name,
			     finding->summary);
		fs_out_char(out, '\n');
	}
}

/* A silence that is mistyped, or has ended, drains a host that it was meant to spare. */
static void note_idle_silences(const struct fs_examination *x)
{
	for (uint32_t i = 0; i < x->settings.silence_count; i++) {
		const struct fs_silence *silence = &x->settings.silences[i];

		if (fs_silence_has_ended(silence, fs_wall_ms()))
			fs_cli_error("%s has ended", silence->origin);
		else if (!x->verdict.findings.silences_used[i])
			fs_cli_error("%s matches no finding", silence->origin);
	}
}

int fs_export_drain(struct fs_out *out, void *context, struct fs_error *err)
{
	struct fs_export_request *request = context;
	struct fs_examination *x = &request->x;
	struct fs_drain drain = { 0 };
	int status = 0;

	if (fs_drain_find(&drain,
			  request->by_alarms ? &request->alarms.active : &x->verdict.findings,
			  &x->site, rule_of(request)))
		status = fs_fail_memory(err);
	else if (request->json)
		drain_json(out, &drain, fs_site_is_whole(&x->site));
	else if (request->with_reasons)
		drain_lines(out, &drain);
	else if (drain.count)
		fs_out_printf(out, "%s\n", drain.list);
	request->hosts_unknown = drain.unknown;
	fs_export_note_names(&drain.left_out, "affected adapter");
	if (!request->by_alarms)
		note_idle_silences(x);
	fs_drain_free(&drain);
	return status;
}

static void resume_json(struct fs_out *out, const struct fs_resume *resume)
{
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "hostlist", resume->list);
	fs_json_array(&json, "hosts");
	for (uint32_t i = 0; i < resume->count; i++)
		if (!resume->hosts[i].held)
			fs_json_string(&json, NULL, resume->hosts[i].name);
	fs_json_end(&json);
	fs_json_array(&json, "held");
	for (uint32_t i = 0; i < resume->count; i++) {
		if (!resume->hosts[i].held)
			continue;
		fs_json_object(&json, NULL);
		fs_json_string(&json, "host", resume->hosts[i].name);
		fs_json_string(&json, "reason", resume->hosts[i].held);
		fs_json_end(&json);
	}
	fs_json_end(&json);
	fs_json_end(&json);
}

static void resume_text(struct fs_out *out, const struct fs_resume *resume)
{
	enum { MOST_NOTES = 16 };
	uint32_t held = 0;

	for (uint32_t i = 0; i < resume->count; i++)
		if (resume->hosts[i].held && held++ < MOST_NOTES)
			fs_cli_error("%s stays drained: %s", resume->hosts[i].name,
				     resume->hosts[i].held);
	if (held > MOST_NOTES)
		fs_cli_error("and %u more; --json says why", held - MOST_NOTES);
	if (held < resume->count)
		fs_out_printf(out, "%s\n", resume->list);
}

int fs_export_resume(struct fs_out *out, void *context, struct fs_error *err)
{
	const struct fs_export_request *request = context;
	struct fs_resume resume = { .site = &request->x.site,
				    .findings = &request->x.verdict.findings,
				    .alarms = &request->alarms,
				    .rule = rule_of(request),
				    .by_alarms = request->by_alarms };
	int status = 0;

	if (fs_resume_find(&resume, &request->drained))
		status = fs_fail_memory(err);
	else if (request->json)
		resume_json(out, &resume);
	else
		resume_text(out, &resume);
	fs_resume_free(&resume);
	return status;
}

static void repairs_json(struct fs_out *out, const struct fs_work_order *order, bool is_read_whole)
{
	struct fs_json json = { out, 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_bool(&json, "complete", is_read_whole);
	fs_json_uint(&json, "left_out", order->left_out);
	fs_work_order_json(&json, "rows", order);
	fs_json_end(&json);
}

int fs_export_repairs(struct fs_out *out, void *context, struct fs_error *err)
{
	const struct fs_export_request *request = context;
	struct fs_work_order order;
	int status = 0;

	if (fs_work_order_make(&order, &request->x.verdict))
		status = fs_fail_memory(err);
	else if (request->json)
		repairs_json(out, &order, fs_site_is_whole(&request->x.site));
	else
		fs_work_order_csv(out, &order);
	if (!status && !request->json)
		fs_export_note_count(order.left_out, "finding",
				     "for which nobody need go to a rack; see check");
	fs_work_order_free(&order);
	return status;
}

int fs_export_aliases(struct fs_out *out, void *context, struct fs_error *err)
{
	const struct fs_export_request *request = context;
	const struct fs_facts *facts = &request->x.verdict.subnets->facts;
	const struct fs_alias_lines *lines = &facts->compared.guessed.lines;

	if (!facts->plan)
		return fs_fail(err, -EINVAL, "aliases are for the names of a plan: give --plan");
	for (uint32_t i = 0; i < lines->count; i++) {
		fs_out_text(out, lines->items[i]);
		fs_out_char(out, '\n');
	}
	return 0;
}
