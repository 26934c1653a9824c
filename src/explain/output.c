/* An explanation as text for one screen, and as JSON. */
#include <stdlib.h>

#include "emit/escape.h"
#include "explain/explain.h"
#include "query/describe.h"

enum { SCREEN_SUSPECTS = 3, SCREEN_ROWS = 8 };

static const struct {
	const char *key, *words;
} causes[] = {
	[FS_CAUSE_NO_FAILURE] = { "no-failure", "NO FAILURE" },
	[FS_CAUSE_NOT_FABRIC] = { "not-fabric", "NOT THE FABRIC" },
	[FS_CAUSE_UNDECIDED] = { "undecided", "UNDECIDED" },
	[FS_CAUSE_FABRIC] = { "fabric", "THE FABRIC" },
};
static const char *const confidences[] = {
	[FS_POSSIBLE] = "possible", [FS_LIKELY] = "likely", [FS_CERTAIN] = "certain"
};
static const char *const kinds[] = {
	[FS_SUSPECT_LINK] = "link",	    [FS_SUSPECT_SWITCH] = "switch",
	[FS_SUSPECT_ROUTES] = "routes",	    [FS_SUSPECT_SUBNET] = "subnet",
	[FS_SUSPECT_HOST] = "host",	    [FS_SUSPECT_PROCESS] = "process",
	[FS_SUSPECT_ADAPTER] = "adapter",   [FS_SUSPECT_CONFIGURATION] = "configuration",
	[FS_SUSPECT_LAUNCHER] = "launcher",
};

static void line(struct fs_out *out, const char *lead, const char *text)
{
	fs_out_str(out, lead);
	fs_out_text(out, text);
	fs_out_char(out, '\n');
}

static void job_text(struct fs_out *out, const struct fs_explanation *x, bool all)
{
	const struct fs_slurm_job *job = &x->job;

	if (job->id || job->hosts) {
		fs_out_textf(out, "Job%s%s%s", job->id ? " " : "", job->id ?: "",
			     job->hosts ? " on " : "");
		fs_out_hostlist(out, job->hosts ?: "", all);
		fs_out_char(out, '\n');
	}
	if (x->first) {
		fs_out_textf(out, "First failure, %s:%llu", x->first->entry->file,
			     (unsigned long long)x->first->entry->line);
		line(out, ": ", x->first->entry->text);
	}
	if (x->zone_shift_ms)
		fs_out_printf(
			out,
			"The log seems to be of another time zone: its times are moved by %s%s.\n",
			x->zone_shift_ms < 0 ? "-" : "+",
			fs_duration_name(llabs(x->zone_shift_ms) * FS_MILLISECOND).text);
	if (x->first && !x->is_timed && x->failed_ms)
		fs_out_printf(out, "The fault may have come at any time before %s.\n",
			      fs_time_local(x->failed_ms).text);
}

static void suspects_text(struct fs_out *out, const struct fs_explanation *x, bool all)
{
	uint32_t shown = all ? x->suspect_count : FS_MIN(x->suspect_count, SCREEN_SUSPECTS);

	if (shown)
		fs_out_str(out, "\nSuspects:\n");
	for (const struct fs_suspect *s = x->suspects; s < x->suspects + shown; s++) {
		fs_out_textf(out, "%2d. [%s] %s", (int)(s - x->suspects) + 1, kinds[s->kind],
			     s->name);
		if (s->fit.pairs)
			fs_out_printf(out, " (%s %u of %u failed pair%s)",
				      s->kind >= FS_SUSPECT_SUBNET ? "in"
				      : s->fit.is_by_tree	   ? "may carry"
								   : "carries",
				      s->fit.pairs, x->pair_count, fs_plural(x->pair_count));
		line(out, ": ", s->reasons[0]);
		for (unsigned i = 1; i < s->reason_count && (all || s == x->suspects); i++)
			line(out, "      ", s->reasons[i]);
	}
}

/* Whether fewer than a screenful of rows matter more: the key rows, then those nearest in time. */
static bool is_on_screen(const struct fs_explanation *x, const struct fs_timeline_row *row)
{
	unsigned ahead = 0;

	for (const struct fs_timeline_row *other = x->timeline;
	     other < x->timeline + x->timeline_count && ahead < SCREEN_ROWS; other++)
		ahead += (FS_COMPARE(other->is_key, row->is_key)
				  ?: FS_COMPARE(llabs(row->order_ms - x->failed_ms), llabs(other->order_ms - x->failed_ms))
				  ?: FS_COMPARE(row, other)) > 0;
	return ahead < SCREEN_ROWS;
}

static void timeline_text(struct fs_out *out, const struct fs_explanation *x, bool all)
{
	if (!x->timeline_count)
		return;
	if (all || x->timeline_count <= SCREEN_ROWS)
		fs_out_str(out, "\nTime line:\n");
	else
		fs_out_printf(out, "\nTime line (%d of %u lines; -v shows all):\n", SCREEN_ROWS,
			      x->timeline_count);
	for (const struct fs_timeline_row *row = x->timeline; row < x->timeline + x->timeline_count;
	     row++) {
		if (!all && !is_on_screen(x, row))
			continue;
		fs_out_printf(out, "%-19s  %-6s  ",
			      row->time_ms ? fs_time_local(row->time_ms).text : "(no time)",
			      row->of_fabric ? "fabric" : "job");
		line(out, "", row->text);
	}
}

void fs_explanation_text(struct fs_out *out, const struct fs_explanation *x,
			 struct fs_findings_style style)
{
	struct fs_findings findings = x->examination.verdict.findings;

	fs_out_str(out, causes[x->cause].words);
	if (x->cause == FS_CAUSE_FABRIC || x->cause == FS_CAUSE_NOT_FABRIC)
		fs_out_printf(out, " (%s)", confidences[x->confidence]);
	line(out, ": ", x->summary);
	line(out, "Do: ", x->settle);
	job_text(out, x, style.all);
	if (x->traffic.job) {
		struct fs_paths_view traffic = x->traffic;

		traffic.all = style.all;
		fs_out_char(out, '\n');
		fs_paths_traffic_text(out, &traffic);
	}
	suspects_text(out, x, style.all);
	timeline_text(out, x, style.all);
	if (findings.count) {
		fs_out_str(out, "\nThe job's part of the fabric is ");
		fs_findings_verdict(out, &findings, style);
		fs_out_str(out, style.all ? "\n" : " (-v lists them)\n");
	}
	findings.count = style.all ? findings.count : 0;
	fs_findings_text(out, &findings, style);
}

static void json_time(struct fs_json *json, const char *key, int64_t ms)
{
	fs_json_string(json, key, ms ? fs_time_utc(ms).text : NULL);
}

static void suspect_json(struct fs_json *json, const struct fs_suspect *s)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "kind", kinds[s->kind]);
	fs_json_string(json, "name", s->name);
	fs_json_array(json, "hosts");
	if (fs_is_host_name(s->host))
		fs_json_string(json, NULL, s->host);
	fs_json_end(json);
	fs_json_uint(json, "pairs", s->fit.pairs);
	fs_json_double(json, "score", fs_suspect_score(s));
	fs_json_array(json, "reasons");
	for (unsigned i = 0; i < s->reason_count; i++)
		fs_json_string(json, NULL, s->reasons[i]);
	fs_json_end(json);
	fs_json_array(json, "ports");
	for (unsigned i = 0; i < s->port_count; i++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "node", s->ports[i].node);
		fs_json_guid(json, "guid", s->ports[i].guid);
		fs_json_uint(json, "port", s->ports[i].port);
		if (s->ports[i].label)
			fs_json_string(json, "label", s->ports[i].label);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void end_json(struct fs_json *json, const char *key, const struct fs_log_end *end)
{
	fs_json_object(json, key);
	if (end->host)
		fs_json_string(json, "host", end->host);
	if (end->rank >= 0)
		fs_json_int(json, "rank", end->rank);
	if (end->device)
		fs_json_string(json, "device", end->device);
	if (end->port)
		fs_json_uint(json, "port", end->port);
	if (end->address)
		fs_json_string(json, "address", end->address);
	if (end->lid)
		fs_json_uint(json, "lid", end->lid);
	if (end->port_guid)
		fs_json_guid(json, "port_guid", end->port_guid);
	fs_json_end(json);
}

static void failure_json(struct fs_json *json, const struct fs_failure *failure)
{
	const struct fs_log_entry *entry = failure->entry;

	fs_json_object(json, NULL);
	fs_json_string(json, "file", entry->file);
	fs_json_uint(json, "line", entry->line);
	json_time(json, "time", failure->time_ms);
	fs_json_string(json, "program", entry->program);
	fs_json_string(json, "meaning", fs_log_meaning_name(entry->meaning));
	if (entry->status >= 0)
		fs_json_int(json, "status", entry->status);
	fs_json_bool(json, "first", failure->is_first);
	fs_json_uint(json, "repeats", entry->repeats);
	end_json(json, "self", &entry->self);
	end_json(json, "peer", &entry->peer);
	fs_json_string(json, "text", entry->text);
	fs_json_end(json);
}

static void job_json(struct fs_json *json, const struct fs_explanation *x)
{
	fs_json_object(json, "job");
	fs_json_string(json, "id", x->job.id);
	fs_json_string(json, "state", x->job.state);
	fs_json_string(json, "hosts", x->job.hosts);
	json_time(json, "begin", x->job.begin_ms);
	json_time(json, "end", x->job.end_ms);
	json_time(json, "failed", x->is_timed ? x->failed_ms : 0);
	fs_json_uint(json, "failed_pairs", x->pair_count);
	fs_json_int(json, "zone_shift_s", x->zone_shift_ms / 1000);
	fs_json_end(json);
}

void fs_explanation_json(struct fs_out *out, const struct fs_explanation *x)
{
	struct fs_json json = { .out = out, .indented_depth = 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_object(&json, "verdict");
	fs_json_string(&json, "cause", causes[x->cause].key);
	fs_json_string(&json, "confidence", confidences[x->confidence]);
	fs_json_string(&json, "summary", x->summary);
	fs_json_string(&json, "settle", x->settle);
	fs_json_end(&json);
	fs_json_array(&json, "suspects");
	for (uint32_t i = 0; i < x->suspect_count; i++)
		suspect_json(&json, &x->suspects[i]);
	fs_json_end(&json);
	job_json(&json, x);
	if (x->traffic.job) {
		fs_json_object(&json, "traffic");
		fs_paths_traffic_json(&json, &x->traffic);
		fs_json_end(&json);
	}
	fs_json_array(&json, "failures");
	for (uint32_t i = 0; i < x->log->count; i++)
		if (x->failures[i].entry->meaning != FS_LOG_NOTE)
			failure_json(&json, &x->failures[i]);
	fs_json_end(&json);
	fs_json_array(&json, "timeline");
	for (const struct fs_timeline_row *row = x->timeline; row < x->timeline + x->timeline_count;
	     row++) {
		fs_json_object(&json, NULL);
		json_time(&json, "time", row->time_ms);
		fs_json_string(&json, "source", row->of_fabric ? "fabric" : "job");
		fs_json_string(&json, "kind", row->kind);
		fs_json_string(&json, "text", row->text);
		fs_json_end(&json);
	}
	fs_json_end(&json);
	fs_findings_json(&json, &x->examination.verdict.findings);
	fs_json_end(&json);
}
