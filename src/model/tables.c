#include <string.h>

#include "model/fabric.h"
#include "util/array.h"

struct fs_table *fs_table_new(struct fs_fabric *f, size_t size, uint8_t fill)
{
	struct fs_table *table = fs_arena_alloc(&f->arena, sizeof(*table) + size);

	if (!table)
		return NULL;
	table->size = size;
	if (fill)
		memset(table->data, fill, size);
	return table;
}

const struct fs_table *fs_table_share(struct fs_fabric *f, const void *data, size_t size)
{
	struct fs_table_set *set = &f->table_set;
	uint64_t hash = fs_hash(data, size);
	fs_id id = fs_map_get(&set->by_hash, hash);

	if (id != FS_NONE && set->tables[id]->size == size &&
	    (!size || !memcmp(set->tables[id]->data, data, size)))
		return set->tables[id];
	struct fs_table *table = fs_table_new(f, size, 0);
	const struct fs_table **slot = table ? FS_APPEND(set->tables, set->count) : NULL;

	if (!slot || fs_map_put(&set->by_hash, hash, set->count - 1)) {
		f->arena.failed = true;
		return NULL;
	}
	if (size)
		memcpy(table->data, data, size);
	*slot = table;
	return table;
}

/* Where the row is, or would be. */
static uint32_t mft_position(const struct fs_switch *sw, uint32_t index)
{
	uint32_t low = 0, high = sw->mft_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (sw->mft[middle].index < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct fs_mft_row *fs_switch_mft(const struct fs_switch *sw, uint32_t index)
{
	uint32_t at = mft_position(sw, index);

	return at < sw->mft_count && sw->mft[at].index == index ? &sw->mft[at] : NULL;
}

struct fs_mft_row *fs_switch_mft_row(struct fs_fabric *f, struct fs_switch *sw, uint32_t index)
{
	uint32_t at = mft_position(sw, index), count = sw->mft_count;

	if (at < count && sw->mft[at].index == index)
		return &sw->mft[at];
	if (!(count & (count - 1))) {
		struct fs_mft_row *rows =
			FS_NEW(&f->arena, struct fs_mft_row, FS_MAX(count * 2, 1));

		if (!rows)
			return NULL;
		if (count)
			memcpy(rows, sw->mft, count * sizeof(*rows));
		sw->mft = rows;
	}
	memmove(&sw->mft[at + 1], &sw->mft[at], (count - at) * sizeof(*sw->mft));
	sw->mft[at] = (struct fs_mft_row){ .index = index };
	sw->mft_count++;
	sw->mft_size = FS_MAX(sw->mft_size, index + 1);
	sw->flags |= FS_SWITCH_HAS_MFT;
	return &sw->mft[at];
}
