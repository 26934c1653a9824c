#include "perfmgr/view.h"

#include <stdlib.h>

#include "util/array.h"

static int worst_first(const void *left, const void *right)
{
	const struct fs_alarm *a = left, *b = right;

	return FS_COMPARE(!!a->ended_ms, !!b->ended_ms) ?: FS_COMPARE(b->severity, a->severity) ?: FS_COMPARE(a->id, b->id);
}

static void copy_texts(struct fs_arena *arena, char **texts[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		*texts[i] = fs_arena_strdup(arena, *texts[i]);
}

static void copy_alarm(struct fs_arena *arena, struct fs_alarm *to, const struct fs_alarm *from)
{
	*to = *from;
	char **texts[] = FS_ALARM_TEXTS(to);

	copy_texts(arena, texts, FS_COUNT(texts));
	to->ports = FS_NEW(arena, struct fs_alarm_port, from->port_count + 1);
	for (uint32_t i = 0; to->ports && i < from->port_count; i++) {
		char **port_texts[] = FS_ALARM_PORT_TEXTS(&to->ports[i]);

		to->ports[i] = from->ports[i];
		copy_texts(arena, port_texts, FS_COUNT(port_texts));
	}
}

struct fs_sweep_view *fs_sweep_view_new(struct fs_watched *watched, const struct fs_totals *totals,
					const struct fs_alarms *alarms)
{
	struct fs_sweep_view *view = calloc(1, sizeof(*view));

	if (!view)
		return NULL;
	view->references = 1;
	view->watched = fs_watched_hold(watched);
	view->alarm_count = alarms->count;
	view->alarms = FS_NEW(&view->arena, struct fs_alarm, alarms->count + 1);
	for (uint32_t i = 0; view->alarms && i < alarms->count; i++)
		copy_alarm(&view->arena, &view->alarms[i], &alarms->items[i]);
	if (view->arena.failed || fs_totals_copy(&view->totals, totals)) {
		fs_sweep_view_release(view);
		return NULL;
	}
	FS_SORT(view->alarms, view->alarm_count, worst_first);
	return view;
}

struct fs_sweep_view *fs_sweep_view_hold(struct fs_sweep_view *view)
{
	view->references++;
	return view;
}

void fs_sweep_view_release(struct fs_sweep_view *view)
{
	if (!view || --view->references)
		return;
	fs_watched_release(view->watched);
	fs_totals_free(&view->totals);
	fs_arena_free(&view->arena);
	free(view);
}
