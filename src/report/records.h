/* The records that many reports share. */
#pragma once

#include "report/report.h"

/* "FI", "SW" or, on InfiniBand, "RT". */
const char *fs_node_type_word(unsigned type);

/* Values for any record. */
#define FS_NODE_TYPE(node) FS_ENUM("NodeType", fs_node_type_word((node)->type), (node)->type)
#define FS_NODE_DESC(node) FS_NAME("NodeDesc", (node)->name)
#define FS_LID(name, ...) FS_HEX(name, 4, __VA_ARGS__)

/* The line of dashes that ends a report's text. */
void fs_report_rule(struct fs_report *r);
/* Closes the report's outermost group and rules it off. Returns 0. */
int fs_report_end(struct fs_report *r);
/* Says "Report skipped: <why>", then does as fs_report_end(). `why` is our own words. */
int fs_report_skip(struct fs_report *r, const char *why);

/* "Focused on:" and the point, unless there is no -F, or there is -Q. */
void fs_report_focus(struct fs_report *r);
/* The members of a point as that header lists them, at the current indentation. */
void fs_report_point(struct fs_report *r, const struct fs_point *point);

/*
 * Opens `group`, such as "Node[]", with the id, GUID, type, name and details of a node. The text
 * is "<GUID> <type> <name>", and then the details.
 */
void fs_report_open_node(struct fs_report *r, const char *group, fs_id node);

/*
 * Opens `group`, such as "Port[2]", for a link's end. The text is "<lead> <node GUID> <port>
 * <type> <name>", then the details if `detail` is not 0, and the counters from 2 on.
 */
void fs_report_open_port(struct fs_report *r, const char *group, fs_id port, const char *lead,
			 int detail);
