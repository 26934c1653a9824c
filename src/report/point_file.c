/* The points nodepatfile: and nodepairpatfile:, whose patterns are the lines of a file. */
#include <fnmatch.h>
#include <stdlib.h>

#include "report/point_parser.h"
#include "util/array.h"
#include "util/scan.h"

struct patterns {
	struct fs_point_parser *p;
	struct fs_input in;
	/* By name, so that a line for each host need not be tried on every host. */
	const struct fs_node **sorted;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct fs_node *const *)a)->name,
		      (*(const struct fs_node *const *)b)->name);
}

static int compare_ids(const void *a, const void *b)
{
	return FS_COMPARE(*(const fs_id *)a, *(const fs_id *)b);
}

/* Appends the nodes that match, in the fabric's order. */
static void select_nodes(struct patterns *file, const char *pattern, struct fs_point *point)
{
	const struct fs_fabric *f = file->p->r->f;
	size_t fixed = strcspn(pattern, "*?[\\");
	uint32_t at = 0, before = point->count;

	for (uint32_t end = f->node_count; at < end;) {
		uint32_t middle = at + (end - at) / 2;

		if (strncmp(file->sorted[middle]->name, pattern, fixed) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (; at < f->node_count && !strncmp(file->sorted[at]->name, pattern, fixed); at++)
		if (!fnmatch(pattern, file->sorted[at]->name, 0))
			fs_point_add(file->p, point, FS_POINT_NODES, file->sorted[at] - f->nodes);
	if (point->count > before)
		FS_SORT(point->ids + before, point->count - before, compare_ids);
}

static void warn_unmatched(const struct patterns *file, const char *pattern)
{
	file->p->r->warn("%s:%lu: no node matches '%s'", file->in.name, file->in.line, pattern);
}

static void select_line(struct patterns *file, struct fs_point_query *q, struct fs_point *point)
{
	uint32_t before = point->count + point->entry_count;

	select_nodes(file, q->text, point);
	fs_point_select_entries(file->p, q, point);
	if (!file->p->status && point->count + point->entry_count == before)
		warn_unmatched(file, q->text);
}

static void select_pairs(struct patterns *file, char *line, struct fs_point *point)
{
	struct fs_point_parser *p = file->p;
	struct fs_point ends[2] = { 0 };
	char *colon = strchr(line, ':');

	if (!colon) {
		p->status = fs_fail_at(p->r->err, &file->in, -EINVAL,
				       "'%.80s' is not FROM_PATTERN:TO_PATTERN", line);
		return;
	}
	*colon = 0;
	for (unsigned end = 0; end < 2; end++) {
		const char *pattern = fs_trim(end ? colon + 1 : line);

		select_nodes(file, pattern, &ends[end]);
		if (!ends[end].count)
			warn_unmatched(file, pattern);
	}
	for (uint32_t i = 0; i < ends[0].count && !p->status; i++) {
		for (uint32_t j = 0; j < ends[1].count; j++) {
			fs_point_add(p, point, FS_POINT_NODE_PAIRS, ends[0].ids[i]);
			fs_point_add(p, point, FS_POINT_NODE_PAIRS, ends[1].ids[j]);
		}
	}
	fs_point_free(&ends[0]);
	fs_point_free(&ends[1]);
}

void fs_point_select_from_file(struct fs_point_parser *p, struct fs_point_query *q,
			       struct fs_point *point)
{
	const struct fs_fabric *f = p->r->f;
	struct patterns file = { p, .sorted = FS_NEW(&p->arena, const struct fs_node *,
						     f->node_count + 1) };
	char *line;
	int got = 0;

	if (!file.sorted) {
		p->status = fs_fail_memory(p->r->err);
		return;
	}
	if (fs_input_open(&file.in, q->text, p->r->err)) {
		p->status = -EINVAL;
		return;
	}
	for (fs_id id = 0; id < f->node_count; id++)
		file.sorted[id] = &f->nodes[id];
	FS_SORT(file.sorted, f->node_count, compare_names);
	while (!p->status && (got = fs_input_line(&file.in, &line, p->r->err)) > 0) {
		q->text = line = fs_trim(line);
		if (!*line || *line == '#')
			continue;
		else if (q->rule->takes == FS_TAKES_PAIR_FILE)
			select_pairs(&file, line, point);
		else
			select_line(&file, q, point);
	}
	if (got < 0)
		p->status = got;
	fs_input_close(&file.in);
}
