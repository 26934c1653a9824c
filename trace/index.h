/*
 * A fixed-size table that the data path reads without a lock. Entries never move, so whoever owns
 * an object always finds it. Writers hold the tracer's lock. No key is 0.
 */
#pragma once

#include "util/base.h"

struct fs_entry {
	uintptr_t key;
	void *value;
};

enum { FS_INDEX_PROBES = 64 };

/* `home` is the first of FS_INDEX_PROBES entries that may hold the key. */
static inline struct fs_entry *fs_index_probe(struct fs_entry *home, uintptr_t key)
{
	for (int i = 0; i < FS_INDEX_PROBES; i++)
		if (__atomic_load_n(&home[i].key, __ATOMIC_RELAXED) == key)
			return &home[i];
	return NULL;
}

static inline void *fs_index_get(struct fs_entry *home, uintptr_t key)
{
	const struct fs_entry *entry = fs_index_probe(home, key);

	return entry ? entry->value : NULL;
}

/* Adds or replaces. False if there is no room. */
static inline bool fs_index_put(struct fs_entry *home, uintptr_t key, void *value)
{
	struct fs_entry *entry = fs_index_probe(home, key);

	if (!entry && !(entry = fs_index_probe(home, 0)))
		return false;
	entry->value = value;
	__atomic_store_n(&entry->key, key, __ATOMIC_RELEASE);
	return true;
}

/* Only if the key still has this value: once an object is freed, a new one may take its key. */
static inline void fs_index_remove(struct fs_entry *home, uintptr_t key, const void *value)
{
	struct fs_entry *entry = fs_index_probe(home, key);

	if (entry && entry->value == value)
		__atomic_store_n(&entry->key, 0, __ATOMIC_RELEASE);
}
