#include "perfmgr/view.h"

#include <stdlib.h>

#include "util/array.h"

static int worst_first(const void *left, const void *right)
{
	const struct fs_alarm *a = left, *b = right;

	return FS_COMPARE(b->severity, a->severity) ?: FS_COMPARE(a->id, b->id);
}

static void copy_alarm(struct fs_arena *arena, struct fs_alarm *to, const struct fs_alarm *from)
{
	*to = *from;
	to->kind_name = fs_arena_strdup(arena, from->kind_name);
	to->measurements = from->measurements ? fs_arena_strdup(arena, from->measurements) : NULL;
	to->summary = fs_arena_strdup(arena, from->summary);
	to->evidence = fs_arena_strdup(arena, from->evidence);
	to->action = fs_arena_strdup(arena, from->action);
	to->ports = FS_NEW(arena, struct fs_alarm_port, from->port_count + 1);
	for (uint32_t i = 0; to->ports && i < from->port_count; i++) {
		to->ports[i] = from->ports[i];
		to->ports[i].node = fs_arena_strdup(arena, from->ports[i].node);
		if (from->ports[i].measurements)
			to->ports[i].measurements =
				fs_arena_strdup(arena, from->ports[i].measurements);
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
