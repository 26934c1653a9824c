/* Compares a fabric with its cabling plan: see docs/plans.md. */
#pragma once

#include "emit/json.h"
#include "model/ports.h"
#include "plan/aliases.h"
#include "plan/plan.h"

enum fs_plan_state {
	FS_PLAN_MATCHED,
	FS_PLAN_UNCLEAR, /* it reaches the planned host, but a cell does not tell at which port */
	FS_PLAN_UNNAMED, /* the planned port leads to an adapter that has no name yet */
	FS_PLAN_MISWIRED,
	FS_PLAN_MISSING,
	FS_PLAN_UNKNOWN, /* it lies behind a silent device, or past the end of a cut topology */
	FS_PLAN_REPEAT,	 /* of an earlier row */
	FS_PLAN_STATES,
};

struct fs_planned_end {
	fs_id node;	 /* FS_NONE if the fabric has none, or several, that fit */
	fs_id port;	 /* also one that is not FS_PORT_PRESENT; FS_NONE if that is not settled */
	uint16_t number; /* of the port; 0 if unknown */
	bool absent;	 /* no node fits */
};

/* What became of the plan's row with the same index. */
struct fs_planned_link {
	struct fs_planned_end ends[2];
	/* Of a cable that joins the planned devices: each end's cell that could not be compared. */
	const char *unread[2];
	uint8_t state;
	bool is_down_at_host; /* only that makes it missing: see check/host_witness.h */
	uint8_t naming;	      /* enum fs_alias_basis: the least sure of its names */
	uint8_t stays;	      /* if miswired: the end whose plug is where it belongs */
	/*
	 * If miswired: the first of the rows that are mixed up with each other. If unknown: an end,
	 * as 2 * row + side, at the silent device; FS_NONE if the topology is cut short.
	 */
	fs_id group;
	/* An earlier row with another cable in an absent device's port, or FS_NONE. */
	fs_id contradicts;
};

/* The names that were taken for others of the fabric, without an alias that says so. */
struct fs_guessed_names {
	uint32_t count;
	struct fs_alias example;
	struct fs_alias_lines lines;
	bool reorders_adapters;
};

/* It points into the fabric and the plan. */
struct fs_plan_result {
	const struct fs_fabric *f;
	const struct fs_plan *plan; /* with the fabric's names in place of their aliases */
	struct fs_planned_link *links;
	uint32_t counts[FS_PLAN_STATES];
	/* The first end of each link that no row accounts for, those inside a chassis aside. */
	fs_id *unplanned;
	uint32_t unplanned_count;
	const struct fs_plan *written; /* the same rows, as their files have them */
	struct fs_guessed_names guessed;
	struct fs_arena arena;
};

/* Fails if the plan contradicts itself or cannot be understood. Release the result either way. */
int fs_plan_compare(struct fs_plan_result *result, const struct fs_plan *plan,
		    const struct fs_fabric *f, struct fs_error *err);
void fs_plan_result_free(struct fs_plan_result *result);

/* An end's name as the plan spells it, with its adapter, such as "gpu12 mlx5_3". */
const char *fs_plan_end_name(const struct fs_plan_end *end, struct fs_arena *arena);
/* The same with its port, such as "leaf07 port 27". */
const char *fs_plan_end_words(const struct fs_plan_end *end, struct fs_arena *arena);
/* Where a row stands, such as "plan.csv:12, label C0042". */
const char *fs_plan_row_origin(const struct fs_plan *plan, uint32_t row, struct fs_arena *arena);
/* The length of such a name without its adapter. */
size_t fs_plan_owner_length(const char *name);
/* An NDT gives an adapter's whole description as the port. */
bool fs_plan_port_is_description(const struct fs_plan_end *end);

/* One line, with its line end; and the member "plan". */
void fs_plan_text(struct fs_out *out, const struct fs_plan_result *result);
void fs_plan_json(struct fs_json *json, const struct fs_plan_result *result);
/* The columns that were used, a line for each table. Returns the count of lines. */
unsigned fs_plan_columns_text(struct fs_out *out, const struct fs_plan *plan, bool all);
