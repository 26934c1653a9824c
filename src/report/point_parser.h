/* What the files behind fs_point_parse() share. */
#pragma once

#include "report/point_rules.h"

struct fs_point_parser {
	struct fs_report *r;
	const char *whole, *at;
	bool in_route; /* another point follows this one */
	struct fs_arena arena;
	int status; /* sticky; r->err tells more */
};

/* Reads one keyword and its value. Of "route:", the two points are left to be read. */
bool fs_point_take_query(struct fs_point_parser *p, struct fs_point_query *q);
void fs_point_parse_route(struct fs_point_parser *p, struct fs_point *point);

/* These append to `point`. An `id` of FS_NONE is passed over. */
void fs_point_add(struct fs_point_parser *p, struct fs_point *point, enum fs_point_kind kind,
		  fs_id id);
void fs_point_select(struct fs_point_parser *p, struct fs_point_query *q, struct fs_point *point);
void fs_point_select_from_file(struct fs_point_parser *p, struct fs_point_query *q,
			       struct fs_point *point);
/* Only the entries of the topology file. */
void fs_point_select_entries(struct fs_point_parser *p, const struct fs_point_query *q,
			     struct fs_point *point);

/* Fills by_port, by_node and by_entry. */
void fs_point_mark_members(struct fs_point_parser *p, struct fs_point *point);
