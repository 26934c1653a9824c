#include "finding/output.h"

#include "emit/escape.h"
#include "finding/key.h"
#include "model/adapters.h"

/* What fits a screen of 24 lines beside the verdict and the list of what was not checked. */
enum { SCREEN_LINES = 16, SCREEN_EVIDENCE = 2, SCREEN_DETAILED = 3 };

static void place_json(struct fs_json *json, const struct fs_finding *finding,
		       const struct fs_place *place)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "node", place->node);
	fs_json_guid(json, "guid", place->guid);
	fs_json_uint(json, "port", place->port);
	if (place->label)
		fs_json_string(json, "label", place->label);
	if (place->cable_serial)
		fs_json_string(json, "cable_serial", place->cable_serial);
	if (fs_is_host_name(place->host))
		fs_json_string(json, "host", place->host);
	fs_json_string(json, "key",
		       fs_place_key(fs_kinds[finding->kind].name, finding->aspect, place).text);
	if (place->measurements)
		fs_measurements_json(json, "measurements", place->measurements);
	fs_json_end(json);
}

static void finding_json(struct fs_json *json, const struct fs_finding *finding)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "kind", fs_kinds[finding->kind].name);
	fs_json_string(json, "key", finding->key);
	fs_json_string(json, "severity", fs_severity_name(finding->severity));
	fs_json_string(json, "basis", fs_basis_name(finding->basis));
	fs_json_string(json, "summary", finding->summary);
	fs_json_array(json, "evidence");
	for (uint32_t i = 0; i < finding->evidence_count; i++)
		fs_json_string(json, NULL, finding->evidence[i]);
	fs_json_end(json);
	fs_json_string(json, "action", finding->action);
	fs_json_array(json, "hosts");
	for (uint32_t i = 0; i < finding->host_count; i++)
		if (fs_is_host_name(finding->hosts[i].name))
			fs_json_string(json, NULL, finding->hosts[i].name);
	fs_json_end(json);
	fs_measurements_json(json, "measurements", finding->measurements);
	fs_json_array(json, "ports");
	for (uint32_t i = 0; i < finding->place_count; i++)
		place_json(json, finding, &finding->places[i]);
	fs_json_end(json);
	fs_json_end(json);
}

static void json_list(struct fs_json *json, const char *key, const struct fs_findings *list,
		      bool silenced)
{
	fs_json_array(json, key);
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i]->silenced == silenced)
			finding_json(json, list->items[i]);
	fs_json_end(json);
}

void fs_findings_json(struct fs_json *json, const struct fs_findings *list)
{
	json_list(json, "findings", list, false);
	json_list(json, "silenced", list, true);
	fs_json_array(json, "not_checked");
	for (uint32_t i = 0; i < list->not_checked_count; i++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "check", fs_topic_name(list->not_checked[i].topic));
		fs_json_string(json, "reason", list->not_checked[i].reason);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void coloured(struct fs_out *out, bool colour, enum fs_severity severity, const char *word)
{
	static const char *const codes[] = { "\033[32m", "\033[1;33m", "\033[1;31m" };

	fs_out_printf(out, "%s%s%s", colour ? codes[severity] : "", word, colour ? "\033[0m" : "");
}

void fs_findings_verdict(struct fs_out *out, const struct fs_findings *list,
			 struct fs_findings_style style)
{
	static const char *const verdicts[] = { "OK", "WARNING", "CRITICAL" };
	enum fs_severity worst = fs_findings_worst(list);
	unsigned counts[FS_CRITICAL + 1] = { 0 }, silenced = 0;

	for (uint32_t i = 0; i < list->count; i++) {
		if (list->items[i]->silenced)
			silenced++;
		else
			counts[list->items[i]->severity]++;
	}
	coloured(out, style.colour, worst, verdicts[worst]);
	fs_out_printf(out, ": %u critical, %u warning%s, %u info", counts[FS_CRITICAL],
		      counts[FS_WARNING], fs_plural(counts[FS_WARNING]), counts[FS_INFO]);
	if (silenced)
		fs_out_printf(out, ", %u silenced", silenced);
}

static void detail_line(struct fs_out *out, const char *lead, const char *text)
{
	fs_out_str(out, lead);
	fs_out_text(out, text);
	fs_out_char(out, '\n');
}

static void finding_text(struct fs_out *out, const struct fs_finding *finding, uint32_t rank,
			 struct fs_findings_style style)
{
	uint32_t shown = style.all ? finding->evidence_count
				   : FS_MIN(finding->evidence_count, SCREEN_EVIDENCE);

	fs_out_printf(out, "%2u. ", rank + 1);
	coloured(out, style.colour, finding->severity, fs_severity_name(finding->severity));
	fs_out_printf(out, " %s%s", fs_kinds[finding->kind].name,
		      finding->silenced ? " (silenced)" : "");
	detail_line(out, ": ", finding->summary);
	if (!style.all && (rank >= SCREEN_DETAILED || finding->severity == FS_INFO))
		return;
	for (uint32_t i = 0; i < shown; i++)
		detail_line(out, "      ", finding->evidence[i]);
	if (*finding->action)
		detail_line(out, "      Do: ", finding->action);
}

static bool named_before(const struct fs_findings *list, uint32_t index)
{
	for (uint32_t i = index; i--;)
		if (list->not_checked[i].topic == list->not_checked[index].topic)
			return true;
	return false;
}

static void not_checked_text(struct fs_out *out, const struct fs_findings *list, bool all)
{
	if (!list->not_checked_count)
		return;
	fs_out_str(out, all ? "\nNot checked:\n" : "\nNot checked");
	for (uint32_t i = 0; i < list->not_checked_count; i++) {
		const struct fs_not_checked *item = &list->not_checked[i];

		if (all) {
			fs_out_textf(out, "    %s", fs_topic_name(item->topic));
			detail_line(out, ": ", item->reason);
		} else if (!named_before(list, i)) {
			fs_out_textf(out, "%s %s", i ? "," : ":", fs_topic_name(item->topic));
		}
	}
	if (!all)
		fs_out_str(out, " (-v says why)\n");
}

/* The rows that a finding takes on the screen. Without memory to count them, `out` fails. */
static unsigned rows_taken(struct fs_out *out, const struct fs_finding *finding, uint32_t rank,
			   struct fs_findings_style style)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	unsigned rows = 0;

	style.colour = false;
	finding_text(&text, finding, rank, style);
	for (const char *line = fs_out_string(&text); *line; line += strcspn(line, "\n") + 1)
		rows += style.columns ? (strcspn(line, "\n") + style.columns - 1) / style.columns
				      : 1;
	if (fs_out_close(&text) && !out->error)
		out->error = -ENOMEM;
	return rows;
}

void fs_findings_text(struct fs_out *out, const struct fs_findings *list,
		      struct fs_findings_style style)
{
	uint32_t shown = 0, lines = style.lines_used;

	if (list->count)
		fs_out_char(out, '\n');
	for (; shown < list->count; shown++) {
		lines += style.all ? 0 : rows_taken(out, list->items[shown], shown, style);
		if (!style.all && ((shown && lines > SCREEN_LINES - (style.columns ? 3 : 0)) ||
				   list->items[shown]->silenced))
			break;
		finding_text(out, list->items[shown], shown, style);
	}
	if (shown < list->count)
		fs_out_printf(out, "    ... and %u more (-v shows all)\n", list->count - shown);
	not_checked_text(out, list, style.all);
}
