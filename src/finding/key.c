#include "finding/key.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/map.h"

static struct fs_key key_of(const char *kind, const char *aspect, const char *subject)
{
	struct fs_key key;

	snprintf(key.text, sizeof(key.text), "%s%s%s:%s", kind, aspect ? "." : "", aspect ?: "",
		 subject);
	return key;
}

struct fs_key fs_place_key(const char *kind, const char *aspect, const struct fs_place *place)
{
	struct fs_key own;
	char where[32];

	if (place->key) {
		snprintf(own.text, sizeof(own.text), "%s", place->key);
		return own;
	}
	/* A planned device that is absent has no GUID, so its name stands in for one. */
	snprintf(where, sizeof(where), "0x%016" PRIx64 "/%u",
		 place->guid ?: fs_hash_string(place->node ?: ""), place->port);
	return key_of(kind, aspect, where);
}

static struct fs_key finding_key(const struct fs_finding *finding)
{
	const char *kind = fs_kinds[finding->kind].name;

	if (finding->subject || !finding->place_count)
		return key_of(kind, finding->aspect, finding->subject ?: "all");
	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place =
			&finding->places[i < 2 ? i ^ finding->ends_swapped : i];

		if (fs_place_gives_key(place->guid, place->port))
			return fs_place_key(kind, finding->aspect, place);
	}
	return fs_place_key(kind, finding->aspect, finding->places);
}

void fs_findings_make_keys(struct fs_findings *list)
{
	struct fs_map uses = { 0 };

	for (uint32_t i = 0; i < list->count; i++) {
		struct fs_finding *finding = list->items[i];
		struct fs_key key = finding_key(finding);
		/* A key is that of the subnet's own run, so another subnet may have it too. */
		uint64_t hash =
			fs_hash_string(key.text) + fs_hash_string(finding->subnet_name ?: "");
		fs_id before = fs_map_get(&uses, hash);

		if (before == FS_NONE)
			finding->key = fs_arena_strdup(&list->arena, key.text);
		else
			finding->key = fs_arena_printf(&list->arena, "%s#%u", key.text, before + 1);
		list->arena.failed |=
			fs_map_put(&uses, hash, before == FS_NONE ? 1 : before + 1) != 0;
	}
	fs_map_free(&uses);
}
