/*
 * Jansson allocates several times for each value, and a site's dumps have millions of values. They
 * die together with their file's tree, so they are cut from blocks, each freed with its last piece.
 *
 * Its lexer goes on after a failed allocation, and may then overrun its buffer. So we exit first.
 */
#include "cli/json_memory.h"

#include "config.h"

#if FS_WITH_JSON || FS_WITH_ROCE
#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"

/* Under ASan each piece gets a block, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 32 << 10 };
#endif

struct block {
	atomic_long pieces; /* in use; OPEN more while a thread still cuts from it */
};
enum { OPEN = 1 << 30 };

/* Stands before each piece. */
struct header {
	struct block *block;
};

static _Thread_local struct {
	struct block *block;
	char *at;
	size_t left;
	long pieces;
} current;

static void subtract(struct block *block, long pieces)
{
	if (block && atomic_fetch_sub(&block->pieces, pieces) == pieces)
		free(block);
}

static struct block *new_block(size_t size, long pieces)
{
	struct block *block = size < SIZE_MAX / 2 ? malloc(sizeof(*block) + size) : NULL;

	if (!block)
		_exit(fs_cli_error("out of memory"));
	atomic_init(&block->pieces, pieces);
	return block;
}

static void *piece_at(void *place, struct block *block)
{
	struct header *header = place;

	header->block = block;
	return header + 1;
}

static void *allocate(size_t size)
{
	if (size > BLOCK_SIZE / 8 || !size) {
		struct block *own =
			new_block(FS_MIN(size, SIZE_MAX / 2) + sizeof(struct header), 1);

		return piece_at(own + 1, own);
	}
	size = sizeof(struct header) + (size + 7) / 8 * 8;
	if (size > current.left) {
		subtract(current.block, OPEN - current.pieces);
		current.block = new_block(BLOCK_SIZE, OPEN);
		current.at = (char *)(current.block + 1);
		current.left = BLOCK_SIZE;
		current.pieces = 0;
	}
	current.pieces++;
	current.left -= size;
	current.at += size;
	return piece_at(current.at - size, current.block);
}

static void release(void *piece)
{
	struct block *block = piece ? ((struct header *)piece - 1)->block : NULL;

	if (block && block == current.block)
		current.pieces--;
	else
		subtract(block, 1);
}
#endif

void fs_cli_set_json_memory(void)
{
#if FS_WITH_JSON || FS_WITH_ROCE
	json_set_alloc_funcs(allocate, release);
#endif
}
