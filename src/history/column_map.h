/*
 * The columns of a store have numbers of their own, and names. This ties them to the columns of
 * struct fs_totals, whose numbers may change with each release.
 */
#pragma once

#include "history/totals.h"

/* Limits of the format. */
enum { FS_MAX_STORED_COLUMNS = 2048, FS_MASK_BITS = 64, FS_NO_COLUMN = UINT16_MAX };

/* A mask as the store has it. In the totals it takes a spare column. */
struct fs_stored_mask {
	enum fs_column role;
	uint16_t counter[FS_MASK_BITS]; /* of each bit; FS_NO_COUNTER if unknown or unused */
};

struct fs_stored_column {
	const char *name, *role; /* NULL if the number is unused */
	struct fs_stored_mask *mask;
	uint16_t own;	 /* its column in the totals; FS_NO_COLUMN if it is skipped */
	uint16_t offset; /* for a first reading: `own` of the same counter's offset */
	bool unsaved;
};

/* A zeroed struct is empty. */
struct fs_column_map {
	struct fs_stored_column columns[FS_MAX_STORED_COLUMNS];
	unsigned end; /* the highest number, plus one */
	unsigned spares;
	bool taken[FS_COLUMN_COUNT];
	struct fs_arena arena;
};

/*
 * Names a column; numbers must rise. A name or role that this release does not know is no failure:
 * the column is carried along in a spare one, or skipped if none is left. Returns 0, -ENOMEM, or
 * -EBADMSG if the number is out of order or range, or the series has a column already.
 */
int fs_column_map_add(struct fs_column_map *map, int64_t number, const char *name,
		      const char *role_name);
/* Fills an empty map with the columns that history format 1 has without naming them. */
int fs_column_map_format_1(struct fs_column_map *map);
/* For a writer: gives all that the totals can hold a column. -E2BIG if numbers run out. */
int fs_column_map_complete(struct fs_column_map *map);
void fs_column_map_free(struct fs_column_map *map);

/* One block of a stored mask, made from the totals; and the totals' masks, made from it. */
void fs_mask_gather(const struct fs_stored_column *column, const struct fs_totals *totals,
		    uint32_t block, uint64_t stored[FS_BLOCK_SLOTS]);
void fs_mask_scatter(const struct fs_stored_column *column, struct fs_totals *totals,
		     uint32_t block);
