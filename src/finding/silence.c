#include "finding/silence.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/name_index.h"
#include "util/port_names.h"
#include "util/scan.h"
#include "util/when.h"

struct silences {
	const struct fs_silence *items;
	uint32_t count;
	int64_t now_ms;
	/* Of those that name the finding at hand: the first to end, and the last that has ended. */
	const struct fs_silence *running, *ended;
};

static bool kind_matches(const char *pattern, enum fs_kind kind)
{
	return !fnmatch(pattern, fs_kinds[kind].name, FNM_CASEFOLD);
}

const char *fs_silence_misspelt(const char *kind)
{
	const char *names[FS_KIND_COUNT];
	size_t count = 0;

	for (enum fs_kind id = 0; id < FS_KIND_COUNT; id++) {
		if (fs_kinds[id].of_captures)
			continue;
		if (kind_matches(kind, id))
			return NULL;
		names[count++] = fs_kinds[id].name;
	}
	return fs_nearest_word(kind, names, count, sizeof(*names));
}

static bool lists_name(const struct fs_silenced_hosts *hosts, struct fs_span name, bool *no_memory)
{
	uint64_t key = fs_name_key(name.text, name.length);

	for (uint32_t i = 0; i < hosts->pattern_count; i++)
		if (fs_span_matches(
			    name,
			    (struct fs_span){ hosts->patterns[i], strlen(hosts->patterns[i]) },
			    no_memory))
			return true;
	return bsearch(&key, hosts->keys, hosts->key_count, sizeof(key), fs_silence_compare_keys);
}

static bool lists_node(const struct fs_silenced_hosts *hosts, const struct fs_node *node,
		       bool *no_memory)
{
	struct fs_span host = fs_node_host(node), bare = { host.text, fs_host_short_length(host) };

	if (!host.length ||
	    (!lists_name(hosts, host, no_memory) && !lists_name(hosts, bare, no_memory)))
		return false;
	return !hosts->device ||
	       fs_span_matches(fs_node_device(node),
			       (struct fs_span){ hosts->device, strlen(hosts->device) }, no_memory);
}

static bool names_node(const struct fs_silence *silence, const struct fs_place *place,
		       const char *name, bool *no_memory)
{
	struct fs_node node = { .name = name, .type = FS_ADAPTER };
	struct fs_span pattern = { silence->node, strlen(silence->node) };
	uint64_t guid;

	if (silence->label && !(place->label && fs_port_names_agree(silence->label, place->label)))
		return false;
	if (silence->port >= 0 && (unsigned)silence->port != place->port)
		return false;
	if (silence->hosts)
		return lists_node(silence->hosts, &node, no_memory);
	if (fs_parse_number(silence->node, UINT64_MAX, &guid) && guid == place->guid)
		return true;
	struct fs_span host = fs_node_host(&node), bare = { host.text, fs_host_short_length(host) };

	return fs_span_matches((struct fs_span){ node.name, strlen(node.name) }, pattern,
			       no_memory) ||
	       fs_span_matches(host, pattern, no_memory) ||
	       (bare.length < host.length && fs_span_matches(bare, pattern, no_memory));
}

/* `check --host` calls an adapter just "mlx5_3", and a fabric may have another name for its host.
 */
static bool names_place(const struct fs_silence *silence, const struct fs_place *place,
			bool *no_memory)
{
	const char *name = place->node ?: "", *device = strchr(name, ' ');
	char of_host[FS_MAX_JOINED_NAME];

	if (names_node(silence, place, name, no_memory))
		return true;
	if (!place->host || !*place->host || fs_starts_with(name, place->host))
		return false;
	snprintf(of_host, sizeof(of_host), "%s %s", place->host, device ? device + 1 : name);
	return names_node(silence, place, of_host, no_memory);
}

static void note_silence(struct silences *all, const struct fs_silence *silence)
{
	const struct fs_silence *running = all->running;

	if (fs_silence_has_ended(silence, all->now_ms)) {
		if (!all->ended || silence->end_ms > all->ended->end_ms)
			all->ended = silence;
	} else if (!running ||
		   (silence->end_ms && (!running->end_ms || silence->end_ms < running->end_ms))) {
		all->running = silence;
	}
}

/* Marks as used each silence that names the place. */
static bool place_is_silenced(struct silences *all, const struct fs_finding *finding,
			      const struct fs_place *place)
{
	struct fs_findings *list = finding->list;
	bool silenced = false, *used = list->silences_used;

	for (uint32_t i = 0; i < all->count; i++) {
		const struct fs_silence *silence = &all->items[i];

		if ((silenced && used[i]) || !kind_matches(silence->kind, finding->kind))
			continue;
		if (silence->node && !(place && names_place(silence, place, &list->arena.failed)))
			continue;
		used[i] = true;
		silenced |= !fs_silence_has_ended(silence, all->now_ms);
		note_silence(all, silence);
	}
	return silenced;
}

/* Naming one link of many must not hide the rest: every link needs one of its two ends named. */
static void silence_finding(struct silences all, struct fs_finding *finding)
{
	bool all_named = finding->place_count || place_is_silenced(&all, finding, NULL);

	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place = &finding->places[i];
		bool named = place_is_silenced(&all, finding, place);

		if (i + 1 < finding->place_count && place[1].far_end)
			named |= place_is_silenced(&all, finding, &finding->places[++i]);
		all_named &= named;
	}
	const struct fs_silence *shown = all_named ? all.running : all.ended;

	finding->silenced = all_named;
	finding->silence_end_ms = shown ? shown->end_ms : 0;
	finding->silence_reason = shown && shown->reason
					  ? fs_arena_strdup(&finding->list->arena, shown->reason)
					  : NULL;
}

void fs_findings_silence(struct fs_findings *list, const struct fs_silence *silences,
			 uint32_t count)
{
	struct silences all = { .items = silences, .count = count, .now_ms = fs_wall_ms() };

	if (count && !list->silences_used)
		list->silences_used = FS_NEW(&list->arena, bool, count);
	for (uint32_t i = 0; list->silences_used && i < list->count; i++)
		silence_finding(all, list->items[i]);
}

/* One finding for those that have ended, or else for the others that are unused. */
static void report(struct fs_findings *list, struct silences all, bool ended)
{
	static const struct fs_fault unused = {
		.kind = FS_KIND_SILENCE_UNUSED,
		.severity = FS_INFO,
		.action = "Correct the node and port. If the fault is gone, remove the line, or it "
			  "will hide the next one.",
	};
	static const struct fs_fault over = {
		.kind = FS_KIND_SILENCE_UNUSED,
		.aspect = "ended",
		.severity = FS_INFO,
		.action = "Remove the line, or give it a later end.",
	};
	struct fs_finding *finding = NULL;

	for (uint32_t i = 0; i < all.count; i++) {
		if (fs_silence_has_ended(&all.items[i], all.now_ms) != ended ||
		    (!ended && list->silences_used[i]))
			continue;
		finding = finding ?: fs_finding_add(list, ended ? &over : &unused);
		fs_finding_evidence(finding, "%s", all.items[i].origin);
	}
	if (!finding || !finding->evidence_count)
		return;
	const char *more = finding->evidence_count == 1 ? "" : ", and more";

	FS_MEASURE(finding, "silences", finding->evidence_count);
	if (ended)
		fs_finding_summary(finding, "{silences} {silence has|silences have} ended: %s%s",
				   finding->evidence[0], more);
	else
		fs_finding_summary(finding,
				   "{silences} {silence matches|silences match} no finding: %s%s",
				   finding->evidence[0], more);
}

void fs_findings_report_unused(struct fs_findings *list, const struct fs_silence *silences,
			       uint32_t count)
{
	struct silences all = { .items = silences, .count = count, .now_ms = fs_wall_ms() };

	if (!list->silences_used)
		return;
	report(list, all, false);
	report(list, all, true);
}
