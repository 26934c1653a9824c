/* Cabling plans as their files spell them: see docs/plans.md. No fabric is needed to read one. */
#pragma once

#include "model/fabric.h"

enum { FS_PLAN_MAX_BYTES = 256 << 20, FS_PLAN_MAX_ROWS = 1 << 20 };

/* Strings are never NULL, but any may be empty. */
struct fs_plan_end {
	const char *name;
	const char *part;	    /* an adapter of that host, or a leaf of that director */
	const char *port;	    /* "21", "Port 21", "Blade 16_Port 2/20", "gpu1 mlx5_0" */
	uint64_t guid;		    /* of the node or the port; 0 if not given */
	bool port_numbers_adapters; /* NVIDIA's "HCA/Port": 1 is mlx5_0 */
	const char *rack, *height;
	const char *label; /* on the cable, if its two ends have different ones */
};

/* One cable. Numbers that were not given are 0. */
struct fs_plan_row {
	struct fs_plan_end ends[2];
	const char *file, *label;
	const char *length, *type; /* of the cable, as written */
	const char *notes;	   /* the cells under all other headings: "Tray: 4; Crew: B" */
	uint32_t line;		   /* 0 if the file has no lines */
	uint8_t lanes;
	float lane_gbps, gbps;
};

struct fs_plan_file {
	const char *name, *format;
	uint32_t rows;
};

struct fs_plan_column {
	unsigned number;     /* from 1 */
	const char *heading; /* may be empty */
	const char *role;    /* "a_name", "b_port", "speed" and so on; NULL if it is not used */
};

/* The rows under one row of headings, in a CSV file or a worksheet. */
struct fs_plan_table {
	const char *name;
	uint32_t line; /* of its first cable */
	uint32_t column_count;
	struct fs_plan_column *columns; /* those with a heading or a role */
};

/* A zeroed struct is an empty plan. */
struct fs_plan {
	const struct fs_aliases *aliases; /* may be set; they must outlast the plan's use */
	struct fs_arena arena;
	struct fs_plan_row *rows;
	struct fs_plan_file *files;
	struct fs_plan_table *tables;
	uint32_t row_count, file_count, table_count;
};

/*
 * Adds a file's cables. `columns` is NULL, or "NAME,PORT,NAME,PORT" as headings or column numbers.
 * Release the plan after a failure too.
 */
int fs_plan_load(struct fs_plan *plan, const char *path, const char *columns, struct fs_error *err);
int fs_plan_load_memory(struct fs_plan *plan, const char *name, const char *data, size_t size,
			const char *columns, struct fs_error *err);
void fs_plan_free(struct fs_plan *plan);
