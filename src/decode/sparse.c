#include "decode/sparse.h"

#include <stdlib.h>
#include <string.h>

/* On failure the block stays as it is. */
static void *resize(struct fs_budget *budget, void *block, size_t size, size_t new_size)
{
	if (budget->used + new_size - size > FS_MAX_BUFFERED) {
		budget->exceeded = true;
		return NULL;
	}
	block = realloc(block, new_size);
	if (block)
		budget->used += new_size - size;
	else
		budget->out_of_memory = true;
	return block;
}

void *fs_budget_alloc(struct fs_budget *budget, size_t size)
{
	void *block = resize(budget, NULL, 0, size);

	return block ? memset(block, 0, size) : NULL;
}

void fs_budget_free(struct fs_budget *budget, void *block, size_t size)
{
	if (block)
		budget->used -= size;
	free(block);
}

static bool make_room(struct fs_ranges *ranges, struct fs_budget *budget)
{
	uint32_t capacity = FS_MAX(ranges->capacity * 2, 2);
	struct fs_range *items;

	if (ranges->count < ranges->capacity)
		return true;
	if (capacity > FS_MAX_RANGES) {
		budget->exceeded = true;
		return false;
	}
	items = resize(budget, ranges->items, ranges->capacity * sizeof(*items),
		       capacity * sizeof(*items));
	if (items)
		*ranges = (struct fs_ranges){ items, ranges->count, capacity };
	return items;
}

void fs_ranges_add(struct fs_ranges *ranges, struct fs_budget *budget, uint32_t start,
		   uint32_t length)
{
	struct fs_range merged = { start, start + length };
	uint32_t after = ranges->count, first;

	if (!length)
		return;
	while (after && ranges->items[after - 1].start > merged.end)
		after--;
	for (first = after; first && ranges->items[first - 1].end >= merged.start; first--) {
		merged.start = FS_MIN(merged.start, ranges->items[first - 1].start);
		merged.end = FS_MAX(merged.end, ranges->items[first - 1].end);
	}
	if (first == after && !make_room(ranges, budget))
		return;
	if (after < ranges->count)
		memmove(ranges->items + first + 1, ranges->items + after,
			(ranges->count - after) * sizeof(merged));
	ranges->items[first] = merged;
	ranges->count += first + 1 - after;
}

uint32_t fs_ranges_covered(const struct fs_ranges *ranges, uint32_t end)
{
	uint32_t covered = 0;

	for (uint32_t i = 0; i < ranges->count && ranges->items[i].start < end; i++)
		covered += FS_MIN(ranges->items[i].end, end) - ranges->items[i].start;
	return covered;
}

uint32_t fs_ranges_prefix(const struct fs_ranges *ranges)
{
	return ranges->count && !ranges->items[0].start ? ranges->items[0].end : 0;
}

void fs_ranges_free(struct fs_ranges *ranges, struct fs_budget *budget)
{
	fs_budget_free(budget, ranges->items, ranges->capacity * sizeof(*ranges->items));
	*ranges = (struct fs_ranges){ 0 };
}

void fs_sparse_put(struct fs_sparse *buffer, struct fs_budget *budget, uint64_t offset,
		   const uint8_t *data, uint32_t length)
{
	if (!length)
		return;
	if (offset + length > FS_MAX_MESSAGE) {
		budget->exceeded = true;
		return;
	}
	if (offset + length > buffer->capacity) {
		uint32_t capacity =
			FS_MAX(offset + length, FS_MIN(buffer->capacity * 2, FS_MAX_MESSAGE));
		uint8_t *grown = resize(budget, buffer->data, buffer->capacity, capacity);

		if (!grown)
			return;
		buffer->data = grown;
		buffer->capacity = capacity;
	}
	memcpy(buffer->data + offset, data, length);
	fs_ranges_add(&buffer->have, budget, offset, length);
}

void fs_sparse_get(const struct fs_sparse *buffer, uint64_t start, uint64_t length, uint8_t *data,
		   uint8_t *present)
{
	for (uint32_t i = 0; i < buffer->have.count; i++) {
		uint64_t from = FS_MAX(buffer->have.items[i].start, start);
		uint64_t to = FS_MIN(buffer->have.items[i].end, start + length);

		if (from >= to)
			continue;
		memcpy(data + (from - start), buffer->data + from, to - from);
		memset(present + (from - start), 1, to - from);
	}
}

void fs_sparse_free(struct fs_sparse *buffer, struct fs_budget *budget)
{
	fs_budget_free(budget, buffer->data, buffer->capacity);
	fs_ranges_free(&buffer->have, budget);
	*buffer = (struct fs_sparse){ 0 };
}
