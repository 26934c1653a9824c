/* Buffers that fill in any order, and know which of their bytes were captured. */
#pragma once

#include "util/base.h"

enum {
	FS_MAX_MESSAGE = 16 << 20,   /* bytes kept of one Send or chunk segment */
	FS_MAX_BUFFERED = 256 << 20, /* bytes kept at one time, for all connections */
	FS_MAX_RANGES = 4096,	     /* separate pieces of one of those */
};

/* The memory that a capture's content can make us hold. */
struct fs_budget {
	size_t used;
	bool exceeded;	    /* something was not kept because of one of our limits */
	bool out_of_memory; /* an allocation failed, so no result can be trusted */
};

/* Zeroed; or NULL, with one of those flags set. */
void *fs_budget_alloc(struct fs_budget *budget, size_t size);
void fs_budget_free(struct fs_budget *budget, void *block, size_t size);

struct fs_range {
	uint32_t start, end;
};

/* Sorted, and neither overlapping nor touching. */
struct fs_ranges {
	struct fs_range *items;
	uint32_t count, capacity;
};

void fs_ranges_add(struct fs_ranges *ranges, struct fs_budget *budget, uint32_t start,
		   uint32_t length);
/* How many of the bytes below `end` they cover. */
uint32_t fs_ranges_covered(const struct fs_ranges *ranges, uint32_t end);
/* How many bytes they cover from 0 without a hole. */
uint32_t fs_ranges_prefix(const struct fs_ranges *ranges);
void fs_ranges_free(struct fs_ranges *ranges, struct fs_budget *budget);

/* A zeroed struct is empty. */
struct fs_sparse {
	uint8_t *data;
	uint32_t capacity;
	struct fs_ranges have;
};

void fs_sparse_put(struct fs_sparse *buffer, struct fs_budget *budget, uint64_t offset,
		   const uint8_t *data, uint32_t length);
/* Copies what it has of [start, start + length), and sets those bytes of `present` to 1. */
void fs_sparse_get(const struct fs_sparse *buffer, uint64_t start, uint64_t length, uint8_t *data,
		   uint8_t *present);
void fs_sparse_free(struct fs_sparse *buffer, struct fs_budget *budget);
