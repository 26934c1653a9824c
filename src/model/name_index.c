#include "model/name_index.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/scan.h"

/* FNV-1a, which needs no copy of the name. */
uint64_t fs_name_key(const char *text, size_t length)
{
	const uint64_t prime = 0x100000001b3;
	uint64_t key = 0xcbf29ce484222325;
	bool begun = false, blank = false;

	for (size_t i = 0; i < length; i++) {
		uint8_t c = text[i];

		if (!fs_is_blank(c)) {
			key = begun && blank ? (key ^ ' ') * prime : key;
			key = (key ^ (c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c)) * prime;
			begun = true;
		}
		blank = fs_is_blank(c);
	}
	return fs_mix(key) | 1;
}

static int add_entry(struct fs_name_index *index, struct fs_map *map, fs_id node, const char *text,
		     size_t length)
{
	if (!length)
		return 0;
	uint64_t key = fs_name_key(text, length);
	fs_id next = fs_map_get(map, key);

	if (next != FS_NONE && index->entries[next].node == node)
		return 0;
	struct fs_name_entry *entry = FS_APPEND(index->entries, index->count);

	if (!entry)
		return -ENOMEM;
	*entry = (struct fs_name_entry){ node, next,
					 next == FS_NONE ? 1 : index->entries[next].count + 1 };
	return fs_map_put(map, key, index->count - 1);
}

static int add_names(struct fs_name_index *index, fs_id id, const struct fs_node *node)
{
	struct fs_span host = fs_node_host(node);
	int bare = node->type == FS_SWITCH ? host.length : fs_host_short_length(host), length = 0;
	const char *chip = node->type == FS_SWITCH ? strchr(host.text + host.length, '/') : NULL;
	char joined[FS_MAX_JOINED_NAME];

	if (chip && host.length)
		length = snprintf(joined, sizeof(joined), "%.*s%s", host.length, host.text, chip);
	else if (bare < host.length)
		length = snprintf(joined, sizeof(joined), "%.*s%s", bare, host.text,
				  host.text + host.length);
	return add_entry(index, &index->whole, id, node->name, strlen(node->name)) ?:
	       add_entry(index, &index->partial, id, host.text, host.length) ?:
	       add_entry(index, &index->partial, id, host.text, bare < host.length ? bare : 0) ?:
	       add_entry(index, &index->partial, id, joined, length < FS_MAX_JOINED_NAME ? length : 0);
}

int fs_name_index_build(struct fs_name_index *index, const struct fs_fabric *f)
{
	int status = 0;

	*index = (struct fs_name_index){ 0 };
	for (fs_id id = f->node_count; id-- && !status;) {
		struct fs_node node = f->nodes[id];

		status = add_names(index, id, &node);
		if (!status && node.key)
			status = add_entry(index, &index->whole, id, node.key, strlen(node.key));
		node.name = node.description;
		if (!status && node.name)
			status = add_names(index, id, &node);
	}
	return status;
}

void fs_name_index_free(struct fs_name_index *index)
{
	fs_map_free(&index->whole);
	fs_map_free(&index->partial);
	free(index->entries);
}

static fs_id find_exactly(const struct fs_name_index *index, const char *text, size_t length)
{
	uint64_t key = fs_name_key(text, length);
	fs_id id = fs_map_get(&index->whole, key);

	return id != FS_NONE ? id : fs_map_get(&index->partial, key);
}

bool fs_name_index_has(const struct fs_name_index *index, const char *text)
{
	return find_exactly(index, text, strlen(text)) != FS_NONE;
}

const struct fs_name_entry *fs_name_index_find(const struct fs_name_index *index, const char *text)
{
	fs_id id = find_exactly(index, text, strlen(text));

	if (id == FS_NONE) { /* the text may say more than the fabric does */
		struct fs_node named = { .name = text, .type = FS_ADAPTER };
		struct fs_span host = fs_node_host(&named);
		const char *rest = host.text + host.length;
		char joined[FS_MAX_JOINED_NAME];
		bool of_switch = host.length && host.text > text && *rest == ':';

		/* What follows a domain or a chip may be a port, which must not be dropped. */
		if (of_switch ? strchr(rest + 1, ':') : memchr(host.text, ':', host.length))
			return NULL;
		if (of_switch)
			rest = strstr(rest, "/L") ?: strstr(rest, "/S") ?: "";
		int length = snprintf(joined, sizeof(joined), "%.*s%s",
				      of_switch ? host.length : fs_host_short_length(host),
				      host.text, rest);

		if (length < FS_MAX_JOINED_NAME)
			id = find_exactly(index, joined, length);
	}
	return id == FS_NONE ? NULL : &index->entries[id];
}
