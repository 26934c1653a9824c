/* The kinds of point: what report/point_syntax.c reads, and report/point_rules.c matches. */
#pragma once

#include "report/expected.h"

enum fs_point_value {
	FS_TAKES_NOTHING,
	FS_TAKES_NUMBER,
	FS_TAKES_OPTIONAL_NUMBER,
	FS_TAKES_GID,
	FS_TAKES_TEXT,
	FS_TAKES_WORD, /* one of the rule's `words` */
	FS_TAKES_RATE,
	FS_TAKES_NODE_FILE,
	FS_TAKES_PAIR_FILE,
	FS_TAKES_POINTS,
};

struct fs_point_query {
	struct fs_report *r;
	const struct fs_point_rule *rule;
	const char *text;
	uint64_t number, prefix;
	bool has_number, whole_node, has_port;
	unsigned port;
};

struct fs_point_rule {
	const char *keyword;
	const char *form; /* for messages */
	enum fs_point_value takes;
	bool takes_port;
	/* Exactly one of these three, unless the rule takes a file or points. */
	bool (*node)(const struct fs_point_query *q, const struct fs_node *node);
	bool (*port)(const struct fs_point_query *q, const struct fs_port *port);
	bool (*controller)(const struct fs_point_query *q,
			   const struct fs_io_controller *controller);
	/* For the entries of a topology file; `expected` is tried on the kinds in `entries`. */
	bool (*expected)(const struct fs_point_query *q, const struct fs_expected_topology *e);
	unsigned entries; /* FS_REPORT_EXPECTED_... */
	bool (*expected_link)(const struct fs_point_query *q, const struct fs_expected_link *link);
	const struct fs_bit_word *words; /* and their numbers */
	uint64_t least, most;
};

extern const struct fs_point_rule fs_point_rules[];
extern const size_t fs_point_rule_count;
