#include "util/map.h"

#include <stdlib.h>
#include <string.h>

struct fs_map_slot {
	uint64_t key;
	fs_id value_plus_one; /* 0 in a free slot */
};

static struct fs_map_slot *find_slot(const struct fs_map *map, uint64_t key)
{
	uint32_t mask = map->capacity - 1, i = fs_mix(key) & mask;

	while (map->slots[i].value_plus_one && map->slots[i].key != key)
		i = (i + 1) & mask;
	return &map->slots[i];
}

fs_id fs_map_get(const struct fs_map *map, uint64_t key)
{
	return map->count ? find_slot(map, key)->value_plus_one - 1 : FS_NONE;
}

static int grow(struct fs_map *map)
{
	struct fs_map old = *map;
	uint32_t capacity = old.capacity ? old.capacity * 2 : 64;
	struct fs_map_slot *slots = capacity ? calloc(capacity, sizeof(*slots)) : NULL;

	if (!slots)
		return -ENOMEM;
	map->slots = slots;
	map->capacity = capacity;
	for (uint32_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value_plus_one)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
	return 0;
}

int fs_map_put(struct fs_map *map, uint64_t key, fs_id value)
{
	struct fs_map_slot *slot;

	if (map->count >= map->capacity / 2 && grow(map))
		return -ENOMEM;
	slot = find_slot(map, key);
	map->count += !slot->value_plus_one;
	*slot = (struct fs_map_slot){ key, value + 1 };
	return 0;
}

void fs_map_remove(struct fs_map *map, uint64_t key)
{
	struct fs_map_slot *slot = map->count ? find_slot(map, key) : NULL;
	uint32_t mask = map->capacity - 1;

	if (!slot || !slot->value_plus_one)
		return;
	slot->value_plus_one = 0;
	map->count--;
	/* The entries that probed past this slot must be placed again. */
	for (uint32_t i = (slot - map->slots + 1) & mask; map->slots[i].value_plus_one;
	     i = (i + 1) & mask) {
		struct fs_map_slot moved = map->slots[i];

		map->slots[i].value_plus_one = 0;
		*find_slot(map, moved.key) = moved;
	}
}

void fs_map_free(struct fs_map *map)
{
	free(map->slots);
	*map = (struct fs_map){ 0 };
}

uint64_t fs_hash(const void *data, size_t size)
{
	const uint8_t *at = data;
	uint64_t hash = size, word;

	for (; size >= 8; at += 8, size -= 8) {
		memcpy(&word, at, 8);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	for (word = 0; size; size--)
		word = word << 8 | *at++;
	return fs_mix(hash ^ word);
}

uint64_t fs_hash_string(const char *text)
{
	return fs_hash(text, strlen(text));
}
