#include "finding/findings.h"

#include <stdlib.h>

#include "util/array.h"

static void *appended(struct fs_findings *list, void *element)
{
	list->arena.failed |= !element;
	return element;
}

static const char *keep_formatted(struct fs_findings *list, const char *format, va_list args)
{
	const char *text = fs_arena_vprintf(&list->arena, format, args);

	return text ? text : "";
}

static const char *keep(struct fs_findings *list, const char *text)
{
	return text ? fs_arena_strdup(&list->arena, text) : NULL;
}

struct fs_finding *fs_finding_add(struct fs_findings *list, const char *kind,
				  enum fs_severity severity, const char *summary, ...)
{
	struct fs_finding *finding = FS_NEW(&list->arena, struct fs_finding, 1), **slot;
	va_list args;

	if (!finding || !(slot = appended(list, FS_APPEND(list->items, list->count))))
		return NULL;
	*slot = finding;
	*finding = (struct fs_finding){ kind, severity, .action = "", .sequence = list->count };
	va_start(args, summary);
	finding->summary = keep_formatted(list, summary, args);
	va_end(args);
	return finding;
}

void fs_finding_evidence(struct fs_findings *list, struct fs_finding *finding, const char *format,
			 ...)
{
	const char **slot;
	va_list args;

	if (!finding ||
	    !(slot = appended(list, FS_APPEND(finding->evidence, finding->evidence_count))))
		return;
	va_start(args, format);
	*slot = keep_formatted(list, format, args);
	va_end(args);
}

void fs_finding_action(struct fs_findings *list, struct fs_finding *finding, const char *format,
		       ...)
{
	va_list args;

	if (!finding)
		return;
	va_start(args, format);
	finding->action = keep_formatted(list, format, args);
	va_end(args);
}

void fs_finding_place(struct fs_findings *list, struct fs_finding *finding,
		      const struct fs_place *place)
{
	struct fs_place *slot;

	if (!finding || !(slot = appended(list, FS_APPEND(finding->places, finding->place_count))))
		return;
	*slot = *place;
	slot->node = keep(list, place->node);
	slot->label = keep(list, place->label);
	slot->cable_serial = keep(list, place->cable_serial);
}

void fs_finding_set_harm(struct fs_finding *finding, double harm)
{
	if (finding)
		finding->harm = harm;
}

void fs_findings_not_checked(struct fs_findings *list, enum fs_topic topic, const char *reason, ...)
{
	struct fs_not_checked *slot =
		appended(list, FS_APPEND(list->not_checked, list->not_checked_count));
	va_list args;

	if (!slot)
		return;
	slot->check = fs_topic_name(topic);
	va_start(args, reason);
	slot->reason = keep_formatted(list, reason, args);
	va_end(args);
}

static int compare_rank(const void *left, const void *right)
{
	const struct fs_finding *a = *(struct fs_finding *const *)left;
	const struct fs_finding *b = *(struct fs_finding *const *)right;

	if (a->silenced != b->silenced)
		return a->silenced - b->silenced;
	if (a->severity != b->severity)
		return FS_COMPARE(b->severity, a->severity);
	if (a->harm != b->harm)
		return FS_COMPARE(b->harm, a->harm);
	return FS_COMPARE(a->sequence, b->sequence);
}

int fs_findings_rank(struct fs_findings *list)
{
	FS_SORT(list->items, list->count, compare_rank);
	return list->arena.failed ? -ENOMEM : 0;
}

enum fs_severity fs_findings_worst(const struct fs_findings *list)
{
	enum fs_severity worst = FS_INFO;

	for (uint32_t i = 0; i < list->count; i++)
		if (!list->items[i]->silenced)
			worst = FS_MAX(worst, list->items[i]->severity);
	return worst;
}

void fs_findings_free(struct fs_findings *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		free(list->items[i]->evidence);
		free(list->items[i]->places);
	}
	free(list->items);
	free(list->not_checked);
	fs_arena_free(&list->arena);
	*list = (struct fs_findings){ 0 };
}

const char *fs_severity_name(enum fs_severity severity)
{
	static const char *const names[] = { "info", "warning", "critical" };

	return names[severity];
}

const char *fs_findings_status(const struct fs_findings *list)
{
	enum fs_severity worst = fs_findings_worst(list);

	return worst == FS_INFO ? "ok" : fs_severity_name(worst);
}
