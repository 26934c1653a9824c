#include "finding/silence.h"

#include <fnmatch.h>

#include "model/adapters.h"
#include "util/scan.h"

struct silences {
	const struct fs_silence *items;
	uint32_t count;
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

static bool names_place(const struct fs_silence *silence, const struct fs_place *place,
			bool *no_memory)
{
	struct fs_node node = { .name = place->node ?: "", .type = FS_ADAPTER };
	struct fs_span pattern = { silence->node, strlen(silence->node) };
	uint64_t guid;

	if (silence->port >= 0 && (unsigned)silence->port != place->port)
		return false;
	if (fs_parse_number(silence->node, UINT64_MAX, &guid) && guid == place->guid)
		return true;
	return fs_span_matches((struct fs_span){ node.name, strlen(node.name) }, pattern,
			       no_memory) ||
	       fs_span_matches(fs_node_host(&node), pattern, no_memory);
}

/* Marks as used each silence that names the place. */
static bool place_is_silenced(struct silences all, const struct fs_finding *finding,
			      const struct fs_place *place)
{
	struct fs_findings *list = finding->list;
	bool silenced = false, *used = list->silences_used;

	for (uint32_t i = 0; i < all.count; i++) {
		const struct fs_silence *silence = &all.items[i];

		if ((silenced && used[i]) || !kind_matches(silence->kind, finding->kind))
			continue;
		if (!silence->node || (place && names_place(silence, place, &list->arena.failed)))
			silenced = used[i] = true;
	}
	return silenced;
}

/* Naming one link of many must not hide the rest: every link needs one of its two ends named. */
static bool is_silenced(struct silences all, const struct fs_finding *finding)
{
	bool all_named = finding->place_count || place_is_silenced(all, finding, NULL);

	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place = &finding->places[i];
		bool named = place_is_silenced(all, finding, place);

		if (i + 1 < finding->place_count && place[1].far_end)
			named |= place_is_silenced(all, finding, &finding->places[++i]);
		all_named &= named;
	}
	return all_named;
}

void fs_findings_silence(struct fs_findings *list, const struct fs_silence *silences,
			 uint32_t count)
{
	if (count && !list->silences_used)
		list->silences_used = FS_NEW(&list->arena, bool, count);
	for (uint32_t i = 0; list->silences_used && i < list->count; i++)
		list->items[i]->silenced =
			is_silenced((struct silences){ silences, count }, list->items[i]);
}

void fs_findings_report_unused(struct fs_findings *list, const struct fs_silence *silences,
			       uint32_t count)
{
	static const struct fs_fault fault = {
		.kind = FS_KIND_SILENCE_UNUSED,
		.severity = FS_INFO,
		.action = "Correct the node and port. If the fault is gone, remove the line, or it "
			  "will hide the next one.",
	};
	const bool *used = list->silences_used;
	uint32_t unused = 0, first = 0;

	for (uint32_t i = 0; used && i < count; i++) {
		first = unused ? first : i;
		unused += !used[i];
	}
	if (!unused)
		return;
	struct fs_finding *finding = fs_finding_add(list, &fault);

	FS_MEASURE(finding, "silences", unused);
	fs_finding_summary(finding, "{silences} {silence matches|silences match} no finding: %s%s",
			   silences[first].origin, unused == 1 ? "" : ", and more");
	for (uint32_t i = 0; i < count; i++)
		if (!used[i])
			fs_finding_evidence(finding, "%s", silences[i].origin);
}
