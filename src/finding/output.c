#include "finding/output.h"

#include "emit/escape.h"
#include "model/adapters.h"
#include "model/find.h"
#include "util/deadline.h"

/* What fits a screen of 24 lines beside the verdict and the list of what was not checked. */
enum { SCREEN_LINES = 16, SCREEN_EVIDENCE = 2, SCREEN_DETAILED = 3, SCREEN_LINES_TO_PASTE = 12 };

/* Without -v: the lines for earlier findings and for "Not checked"; the places in one line. */
enum { SCREEN_EARLIER = 3, SCREEN_UNCHECKED = 3, SCREEN_PLACES = 3 };

static const struct {
	const char *key, *words;
} states[] = {
	[FS_STATE_NEW] = { "new", "new" },
	[FS_STATE_OPEN] = { "open", "open" },
	[FS_STATE_FIXED] = { "fixed", "fixed" },
	[FS_STATE_PARTLY_FIXED] = { "partly_fixed", "partly fixed" },
	[FS_STATE_UNKNOWN] = { "not_rechecked", "not rechecked" },
};

static struct fs_triaged mark_of(const struct fs_triage *triage, uint32_t index)
{
	return triage && triage->now ? triage->now[index] : (struct fs_triaged){ 0 };
}

/* Whether the earlier finding is listed under this state. */
static bool is_listed(const struct fs_triage *triage, uint32_t index, enum fs_triage_state state)
{
	return triage->before[index].state == state && !triage->before[index].hidden &&
	       !triage->earlier->items[index]->silenced;
}

static uint32_t count_earlier(const struct fs_triage *triage, enum fs_triage_state state)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < triage->earlier->count; i++)
		count += is_listed(triage, i, state);
	return count;
}

static uint32_t count_hidden(const struct fs_findings *list, const struct fs_triage *triage)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < list->count; i++)
		count += mark_of(triage, i).hidden;
	return count;
}

static void place_json(struct fs_json *json, const struct fs_finding *finding,
		       const struct fs_place *place, enum fs_triage_state state)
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
	if (place->subnet_name)
		fs_json_string(json, "subnet", place->subnet_name);
	fs_json_string(json, "key", fs_finding_place_key(finding, place).text);
	if (state)
		fs_json_string(json, "state", states[state].key);
	if (place->measurements)
		fs_measurements_json(json, "measurements", place->measurements);
	fs_json_end(json);
}

static void silence_json(struct fs_json *json, const struct fs_finding *finding)
{
	fs_json_object(json, "silence");
	if (finding->silence_reason)
		fs_json_string(json, "reason", finding->silence_reason);
	if (finding->silence_end_ms)
		fs_json_string(json, "until", fs_time_utc(finding->silence_end_ms).text);
	fs_json_bool(json, "ended", !finding->silenced);
	fs_json_end(json);
}

static void finding_json(struct fs_json *json, const struct fs_finding *finding,
			 struct fs_triaged mark)
{
	fs_json_object(json, NULL);
	fs_json_string(json, "kind", fs_kinds[finding->kind].name);
	fs_json_string(json, "key", finding->key);
	fs_json_string(json, "severity", fs_severity_name(finding->severity));
	fs_json_string(json, "basis", fs_basis_name(finding->basis));
	if (finding->subnet_name)
		fs_json_string(json, "subnet", finding->subnet_name);
	if (mark.state)
		fs_json_string(json, "state", states[mark.state].key);
	fs_json_string(json, "summary", finding->summary);
	fs_json_array(json, "evidence");
	for (uint32_t i = 0; i < finding->evidence_count; i++)
		fs_json_string(json, NULL, finding->evidence[i]);
	fs_json_end(json);
	fs_json_string(json, "action", finding->action);
	fs_part_json(json, finding->part, finding->is_part_guessed);
	if (finding->silence_reason || finding->silence_end_ms)
		silence_json(json, finding);
	fs_json_array(json, "hosts");
	for (uint32_t i = 0; i < finding->host_count; i++)
		if (fs_is_host_name(finding->hosts[i].name))
			fs_json_string(json, NULL, finding->hosts[i].name);
	fs_json_end(json);
	fs_measurements_json(json, "measurements", finding->measurements);
	fs_json_array(json, "ports");
	for (uint32_t i = 0; i < finding->place_count; i++)
		place_json(json, finding, &finding->places[i],
			   mark.places ? mark.places[i] : FS_STATE_NONE);
	fs_json_end(json);
	fs_json_end(json);
}

static void json_list(struct fs_json *json, const char *key, const struct fs_findings *list,
		      const struct fs_triage *triage, bool silenced)
{
	fs_json_array(json, key);
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i]->silenced == silenced && !mark_of(triage, i).hidden)
			finding_json(json, list->items[i], mark_of(triage, i));
	fs_json_end(json);
}

static void earlier_json(struct fs_json *json, const struct fs_triage *triage)
{
	fs_json_object(json, "since");
	fs_json_string(json, "path", triage->earlier_name);
	if (triage->earlier_time)
		fs_json_int(json, "time", triage->earlier_time);
	fs_json_end(json);
	for (enum fs_triage_state state = FS_STATE_FIXED; state <= FS_STATE_UNKNOWN; state++) {
		fs_json_array(json, states[state].key);
		for (uint32_t i = 0; i < triage->earlier->count; i++)
			if (is_listed(triage, i, state))
				finding_json(json, triage->earlier->items[i], triage->before[i]);
		fs_json_end(json);
	}
}

void fs_findings_json(struct fs_json *json, const struct fs_findings *list)
{
	fs_findings_triage_json(json, list, NULL);
}

void fs_findings_triage_json(struct fs_json *json, const struct fs_findings *list,
			     const struct fs_triage *triage)
{
	json_list(json, "findings", list, triage, false);
	json_list(json, "silenced", list, triage, true);
	if (triage && triage->filtered)
		fs_json_uint(json, "hidden", count_hidden(list, triage));
	if (triage && triage->earlier)
		earlier_json(json, triage);
	fs_json_array(json, "not_checked");
	for (uint32_t i = 0; i < list->not_checked_count; i++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "check", fs_topic_name(list->not_checked[i].topic));
		fs_json_string(json, "reason", list->not_checked[i].reason);
		if (list->not_checked[i].subnet_name)
			fs_json_string(json, "subnet", list->not_checked[i].subnet_name);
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

static uint32_t count_places(const struct fs_finding *finding, struct fs_triaged mark,
			     enum fs_triage_state state)
{
	uint32_t count = 0;

	for (uint32_t i = 0; mark.places && i < finding->place_count; i++)
		count += mark.places[i] == state;
	return count;
}

/* An interface whose adapter is unknown has given its name to the node already. */
static void port_text(struct fs_out *out, const struct fs_place *place)
{
	const char *last_word = strrchr(place->node ?: "", ' ');

	if (!place->goes_by_label && place->port)
		fs_out_printf(out, " port %u", place->port);
	else if (place->goes_by_label && !(last_word && !strcmp(last_word + 1, place->label)))
		fs_out_textf(out, " %s", place->label);
}

/* Ends a line with the finding's places that are in this state. */
static void places_text(struct fs_out *out, const struct fs_finding *finding,
			struct fs_triaged mark, enum fs_triage_state state, bool all)
{
	uint32_t count = count_places(finding, mark, state), shown = 0;

	for (uint32_t i = 0; i < finding->place_count && (all || shown < SCREEN_PLACES); i++) {
		if (mark.places[i] != state)
			continue;
		struct fs_printed_name printed = fs_printed_name(finding->places[i].node ?: "");

		fs_out_textf(out, "%s%.*s%.*s", shown ? ", " : "", printed.name.length,
			     printed.name.text, printed.chip.length, printed.chip.text);
		port_text(out, &finding->places[i]);
		shown++;
	}
	if (shown < count)
		fs_out_printf(out, " and %u more", count - shown);
	fs_out_char(out, '\n');
}

static void silence_text(struct fs_out *out, const struct fs_finding *finding)
{
	const char *end =
		finding->silenced ? "Silenced until" : "No longer silenced; that was until";

	if (finding->silence_end_ms)
		fs_out_printf(out, "      %s %s", end,
			      fs_deadline_name(finding->silence_end_ms).text);
	else
		fs_out_str(out, "      Silenced");
	detail_line(out, finding->silence_reason ? ": " : "", finding->silence_reason ?: "");
}

/* " on compute", and for hosts that are off, their other subnets too. */
static void subnets_text(struct fs_out *out, const struct fs_finding *finding)
{
	const char *last = finding->subnet_name;
	uint32_t count = 1;

	if (!last || !finding->list->has_several_subnets)
		return;
	fs_out_textf(out, " on %s", last);
	for (uint32_t i = 0; finding->hosts_are_off && i < finding->place_count; i++) {
		const char *name = finding->places[i].subnet_name;

		if (!name || !strcmp(name, last))
			continue;
		if (++count <= SCREEN_PLACES)
			fs_out_textf(out, ", %s", name);
		last = name;
	}
	if (count > SCREEN_PLACES)
		fs_out_printf(out, " and %u more", count - SCREEN_PLACES);
}

static void finding_text(struct fs_out *out, const struct fs_finding *finding,
			 struct fs_triaged mark, uint32_t rank, struct fs_findings_style style)
{
	bool is_to_paste = finding->kind == FS_KIND_PLAN_NAME;
	uint32_t most = is_to_paste ? SCREEN_LINES_TO_PASTE : SCREEN_EVIDENCE;
	uint32_t shown =
		style.all ? finding->evidence_count : FS_MIN(finding->evidence_count, most);

	fs_out_printf(out, "%2u. ", rank + 1);
	coloured(out, style.colour, finding->severity, fs_severity_name(finding->severity));
	fs_out_printf(out, " %s", fs_kinds[finding->kind].name);
	subnets_text(out, finding);
	fs_out_str(out, finding->silenced ? " (silenced)" : "");
	if (mark.state)
		fs_out_printf(out, " (%s)", states[mark.state].words);
	detail_line(out, ": ", finding->summary);
	if (finding->silence_reason || finding->silence_end_ms)
		silence_text(out, finding);
	if (mark.state == FS_STATE_NEW && count_places(finding, mark, FS_STATE_OPEN)) {
		fs_out_str(out, "      New at: ");
		places_text(out, finding, mark, FS_STATE_NEW, style.all);
	}
	if (!style.all && (rank >= SCREEN_DETAILED || finding->severity == FS_INFO))
		return;
	for (uint32_t i = 0; i < shown; i++)
		detail_line(out, "      ", finding->evidence[i]);
	if (is_to_paste && shown < finding->evidence_count)
		fs_out_printf(out, "      # and %u more (-v shows all)\n",
			      finding->evidence_count - shown);
	if (*finding->action)
		detail_line(out, "      Do: ", finding->action);
}

/* The entries under "Not checked" that are of one subnet, or of none. */
struct unchecked {
	const struct fs_not_checked *first, *end;
	const char *subnet; /* NULL if it goes unsaid */
};

static const char *subnet_to_name(const struct fs_findings *list, const struct fs_not_checked *item)
{
	return list->has_several_subnets ? item->subnet_name : NULL;
}

/* It is empty at the end of the list. */
static struct unchecked unchecked_from(const struct fs_findings *list,
				       const struct fs_not_checked *first)
{
	const struct fs_not_checked *end = list->not_checked + list->not_checked_count;
	struct unchecked run = { first, first, first < end ? subnet_to_name(list, first) : NULL };

	while (run.end < end && subnet_to_name(list, run.end) == run.subnet)
		run.end++;
	return run;
}

static bool has_topic(struct unchecked run, const struct fs_not_checked *end, enum fs_topic topic)
{
	while (run.first < end && run.first->topic != topic)
		run.first++;
	return run.first < end;
}

static bool covers(struct unchecked run, struct unchecked other)
{
	while (other.first < other.end && has_topic(run, run.end, other.first->topic))
		other.first++;
	return other.first == other.end;
}

/* Subnets with the same topics share a line. Returns the count of lines. `out` may be NULL. */
static unsigned topics_text(struct fs_out *out, const struct fs_findings *list)
{
	unsigned lines = 0;

	for (struct unchecked run = unchecked_from(list, list->not_checked), next;
	     run.first < run.end; run = next, lines++) {
		if (out)
			fs_out_textf(out, "Not checked%s%s", run.subnet ? " on " : "",
				     run.subnet ?: "");
		for (next = unchecked_from(list, run.end);
		     run.subnet && next.subnet && covers(run, next) && covers(next, run);
		     next = unchecked_from(list, next.end))
			if (out)
				fs_out_textf(out, ", %s", next.subnet);
		if (!out)
			continue;
		for (const struct fs_not_checked *item = run.first; item < run.end; item++)
			if (!has_topic(run, item, item->topic))
				fs_out_textf(out, "%s %s", item == run.first ? ":" : ",",
					     fs_topic_name(item->topic));
		fs_out_str(out, next.first < next.end ? "\n" : " (-v says why)\n");
	}
	return lines;
}

/* A line for each of many subnets would leave the findings no room. */
static void pooled_topics_text(struct fs_out *out, const struct fs_findings *list)
{
	struct unchecked all = { list->not_checked, list->not_checked + list->not_checked_count };

	fs_out_str(out, "Not checked on all or some subnets");
	for (const struct fs_not_checked *item = all.first; item < all.end; item++)
		if (!has_topic(all, item, item->topic))
			fs_out_textf(out, "%s %s", item == all.first ? ":" : ",",
				     fs_topic_name(item->topic));
	fs_out_str(out, " (-v says where and why)\n");
}

static void not_checked_text(struct fs_out *out, const struct fs_findings *list, bool all)
{
	if (!list->not_checked_count)
		return;
	fs_out_str(out, all ? "\nNot checked:\n" : "\n");
	if (!all && topics_text(NULL, list) > SCREEN_UNCHECKED)
		return pooled_topics_text(out, list);
	if (!all) {
		topics_text(out, list);
		return;
	}
	for (const struct fs_not_checked *item = list->not_checked;
	     item < list->not_checked + list->not_checked_count; item++) {
		fs_out_textf(out, "    %s", fs_topic_name(item->topic));
		if (subnet_to_name(list, item))
			fs_out_textf(out, " on %s", item->subnet_name);
		detail_line(out, ": ", item->reason);
	}
}

/* The rows that a finding takes on the screen. Without memory to count them, `out` fails. */
static unsigned rows_taken(struct fs_out *out, const struct fs_finding *finding,
			   struct fs_triaged mark, uint32_t rank, struct fs_findings_style style)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	unsigned rows = 0;

	style.colour = false;
	finding_text(&text, finding, mark, rank, style);
	for (const char *line = fs_out_string(&text); *line; line += strcspn(line, "\n") + 1)
		rows += style.columns ? (strcspn(line, "\n") + style.columns - 1) / style.columns
				      : 1;
	if (fs_out_close(&text) && !out->error)
		out->error = -ENOMEM;
	return rows;
}

unsigned fs_findings_triage_text(struct fs_out *out, const struct fs_findings *list,
				 const struct fs_triage *triage)
{
	uint32_t counts[FS_STATE_OPEN + 1] = { 0 }, hidden = count_hidden(list, triage);

	if (triage->filtered)
		fs_out_printf(out, "Filter: %u of %u finding%s hidden; the verdict covers all\n",
			      hidden, list->count, fs_plural(list->count));
	if (!triage->earlier)
		return triage->filtered;
	for (uint32_t i = 0; i < list->count; i++)
		counts[triage->now[i].state] += !list->items[i]->silenced && !triage->now[i].hidden;
	fs_out_textf(out, "Since %s", triage->earlier_name);
	if (triage->earlier_time)
		fs_out_printf(out, " of %s", fs_time_local(triage->earlier_time * 1000).text);
	fs_out_printf(out, ": %u new, %u open", counts[FS_STATE_NEW], counts[FS_STATE_OPEN]);
	for (enum fs_triage_state state = FS_STATE_FIXED; state <= FS_STATE_UNKNOWN; state++) {
		uint32_t count = count_earlier(triage, state);

		if (count || state == FS_STATE_FIXED)
			fs_out_printf(out, ", %u %s", count, states[state].words);
	}
	fs_out_char(out, '\n');
	return triage->filtered + 1;
}

/* The earlier findings that are no longer simply open. */
static uint32_t count_changed(const struct fs_triage *triage)
{
	uint32_t count = 0;

	for (enum fs_triage_state state = FS_STATE_FIXED;
	     triage && triage->earlier && state <= FS_STATE_UNKNOWN; state++)
		count += count_earlier(triage, state);
	return count;
}

static void earlier_finding_text(struct fs_out *out, const struct fs_finding *finding,
				 struct fs_triaged mark, bool all)
{
	fs_out_printf(out, "    %s %s", states[mark.state].words, fs_kinds[finding->kind].name);
	subnets_text(out, finding);
	if (mark.state == FS_STATE_PARTLY_FIXED) {
		fs_out_str(out, ": gone at ");
		places_text(out, finding, mark, FS_STATE_FIXED, all);
	} else {
		detail_line(out, ": ", finding->summary);
	}
}

static void earlier_text(struct fs_out *out, const struct fs_triage *triage, bool all)
{
	uint32_t count = count_changed(triage), shown = 0;

	if (!count)
		return;
	fs_out_str(out, all || count <= SCREEN_EARLIER ? "Earlier findings:\n"
						       : "Earlier findings (-v shows all):\n");
	for (enum fs_triage_state state = FS_STATE_FIXED; state <= FS_STATE_UNKNOWN; state++) {
		for (uint32_t i = 0; i < triage->earlier->count; i++) {
			if (!is_listed(triage, i, state) || (!all && shown == SCREEN_EARLIER))
				continue;
			earlier_finding_text(out, triage->earlier->items[i], triage->before[i],
					     all);
			shown++;
		}
	}
}

/* The findings that have been printed so far. */
struct screen {
	struct fs_out *out;
	struct fs_findings_style style;
	uint32_t shown, lines, left_out;
};

static void show(struct screen *s, const struct fs_finding *finding, struct fs_triaged mark)
{
	uint32_t most = SCREEN_LINES - (s->style.columns ? 3 : 0);

	if (mark.hidden)
		return;
	if (!s->shown && !s->left_out)
		fs_out_char(s->out, '\n');
	if (!s->style.all && !s->left_out)
		s->lines += rows_taken(s->out, finding, mark, s->shown, s->style);
	if (!s->style.all && (s->left_out || (s->shown && s->lines > most) || finding->silenced))
		s->left_out++;
	else
		finding_text(s->out, finding, mark, s->shown++, s->style);
}

static bool rank_alike(const struct fs_finding *a, const struct fs_finding *b)
{
	return a->severity == b->severity && a->silenced == b->silenced;
}

void fs_findings_text(struct fs_out *out, const struct fs_findings *list,
		      struct fs_findings_style style)
{
	uint32_t changed = count_changed(style.triage);
	struct screen screen = { .out = out, .style = style, .lines = style.lines_used };

	unsigned unchecked = topics_text(NULL, list);

	if (unchecked && unchecked <= SCREEN_UNCHECKED)
		screen.lines += unchecked - 1;
	if (changed)
		screen.lines += 1 + FS_MIN(changed, (uint32_t)SCREEN_EARLIER);
	/* Within one severity the new findings come first, or old ones would fill the screen. */
	for (uint32_t first = 0, end = 0; first < list->count; first = end) {
		while (end < list->count && rank_alike(list->items[first], list->items[end]))
			end++;
		for (uint32_t i = first; i < end; i++)
			if (mark_of(style.triage, i).state == FS_STATE_NEW)
				show(&screen, list->items[i], mark_of(style.triage, i));
		for (uint32_t i = first; i < end; i++)
			if (mark_of(style.triage, i).state != FS_STATE_NEW)
				show(&screen, list->items[i], mark_of(style.triage, i));
	}
	if (screen.left_out)
		fs_out_printf(out, "    ... and %u more (-v shows all)\n", screen.left_out);
	earlier_text(out, style.triage, style.all);
	not_checked_text(out, list, style.all);
}
