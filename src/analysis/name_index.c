#include "analysis/name_index.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

enum { MAX_NAME = 256 };

uint64_t fs_name_key(const char *text, size_t length)
{
	char plain[MAX_NAME];
	size_t used = 0;

	for (size_t i = 0; i < length && used < sizeof(plain); i++) {
		char c = text[i];

		if (!fs_is_blank(c))
			plain[used++] = c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
		else if (used && plain[used - 1] != ' ')
			plain[used++] = ' ';
	}
	return fs_hash(plain, used - (used && plain[used - 1] == ' ')) | 1;
}

struct fs_span fs_node_device(const struct fs_node *node)
{
	struct fs_span host = fs_node_host(node);
	const char *rest = fs_skip_blanks(host.text + host.length);
	int length = host.length ? strlen(rest) : 0;

	while (length && fs_is_blank(rest[length - 1]))
		length--;
	return (struct fs_span){ rest, length };
}

bool fs_is_device_name(const char *text, size_t length)
{
	static const char *const stems[] = { "mlx4_", "mlx5_", "mlx5_ib", "mlx5_bond_", "hca-",
					     "hca",   "hfi1_", "hfi",	  "qib",	"mthca",
					     "ib",    "ibp",   "ibs",	  "ibo",	"ibd" };

	for (size_t i = 0; i < FS_COUNT(stems); i++) {
		size_t at = strlen(stems[i]);

		if (at >= length || strncasecmp(text, stems[i], at) != 0 ||
		    !isdigit((uint8_t)text[at]))
			continue;
		while (at < length && text[at] && strchr("0123456789psfdvPSFDV", text[at]))
			at++;
		if (at == length)
			return true;
	}
	return false;
}

/* A host's name without its domain. Numbers with dots between them are no domain. */
static int short_length(struct fs_span host)
{
	const char *dot = memchr(host.text, '.', host.length);

	return dot && dot > host.text && isalpha((uint8_t)dot[1]) ? dot - host.text : host.length;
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
	int bare = node->type == FS_SWITCH ? host.length : short_length(host), length = 0;
	const char *chip = node->type == FS_SWITCH ? strchr(host.text + host.length, '/') : NULL;
	char joined[MAX_NAME];

	if (chip && host.length)
		length = snprintf(joined, sizeof(joined), "%.*s%s", host.length, host.text, chip);
	else if (bare < host.length)
		length = snprintf(joined, sizeof(joined), "%.*s%s", bare, host.text,
				  host.text + host.length);
	return add_entry(index, &index->whole, id, node->name, strlen(node->name)) ?:
	       add_entry(index, &index->partial, id, host.text, host.length) ?:
	       add_entry(index, &index->partial, id, host.text, bare < host.length ? bare : 0) ?:
	       add_entry(index, &index->partial, id, joined, FS_MIN(length, MAX_NAME - 1));
}

int fs_name_index_build(struct fs_name_index *index, const struct fs_fabric *f)
{
	int status = 0;

	*index = (struct fs_name_index){ 0 };
	for (fs_id id = f->node_count; id-- && !status;) {
		struct fs_node node = f->nodes[id];

		status = add_names(index, id, &node);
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

const struct fs_name_entry *fs_name_index_find(const struct fs_name_index *index, const char *text)
{
	fs_id id = find_exactly(index, text, strlen(text));

	if (id == FS_NONE) { /* the text may say more than the fabric does */
		struct fs_node named = { .name = text, .type = FS_ADAPTER };
		struct fs_span host = fs_node_host(&named);
		const char *rest = host.text + host.length;
		char joined[MAX_NAME];

		if (host.length && host.text > text && *rest == ':') {
			snprintf(joined, sizeof(joined), "%.*s%s", host.length, host.text,
				 strstr(rest, "/L") ?: strstr(rest, "/S") ?: "");
		} else {
			snprintf(joined, sizeof(joined), "%.*s%s", short_length(host), host.text,
				 rest);
		}
		id = find_exactly(index, joined, strlen(joined));
	}
	return id == FS_NONE ? NULL : &index->entries[id];
}

struct adapter {
	const char *host; /* NULL if it has no name */
	const char *device;
	fs_id node;
};

static int compare_adapters(const void *left, const void *right)
{
	const struct adapter *a = left, *b = right;

	if (!a->host || !b->host)
		return a->host || b->host ? !a->host - !b->host : FS_COMPARE(a->node, b->node);
	return strverscmp(a->host, b->host) ?: strverscmp(a->device, b->device) ?:
					       FS_COMPARE(a->node, b->node);
}

int fs_hosts_build(struct fs_hosts *hosts, const struct fs_fabric *f)
{
	*hosts = (struct fs_hosts){ 0 };
	struct adapter *all = FS_NEW(&hosts->arena, struct adapter, f->node_count + 1);
	fs_id *nodes = FS_NEW(&hosts->arena, fs_id, f->node_count + 1);
	uint32_t count = 0;

	hosts->items = FS_NEW(&hosts->arena, struct fs_host, f->node_count + 1);
	hosts->of_node = FS_NEW(&hosts->arena, fs_id, f->node_count + 1);
	for (fs_id id = 0; id < f->node_count && !hosts->arena.failed; id++) {
		hosts->of_node[id] = FS_NONE;
		if (!fs_node_is_host(&f->nodes[id]))
			continue;
		struct fs_span host = fs_node_host(&f->nodes[id]);

		all[count] = (struct adapter){ NULL, host.text + host.length, id };
		if (host.length)
			all[count].host =
				fs_arena_strndup(&hosts->arena, host.text, short_length(host));
		count++;
	}
	if (hosts->arena.failed)
		return -ENOMEM;
	FS_SORT(all, count, compare_adapters);
	for (uint32_t i = 0; i < count; i++) {
		const char *name = all[i].host;

		if (!i || !name || strcmp(name, all[i - 1].host) != 0)
			hosts->items[hosts->count++] = (struct fs_host){
				name
					?: fs_arena_printf(&hosts->arena, "0x%016" PRIx64,
							   f->nodes[all[i].node].guid),
				name, 0, &nodes[i]
			};
		hosts->items[hosts->count - 1].adapter_count++;
		nodes[i] = all[i].node;
		hosts->of_node[all[i].node] = hosts->count - 1;
	}
	return hosts->arena.failed ? -ENOMEM : 0;
}

void fs_hosts_free(struct fs_hosts *hosts)
{
	fs_arena_free(&hosts->arena);
}

const char *fs_hosts_list(const struct fs_hosts *hosts, const uint8_t *chosen,
			  struct fs_arena *arena)
{
	const char **names = calloc(hosts->count + 1, sizeof(*names));
	const char *list = NULL;
	size_t count = 0;

	for (uint32_t i = 0; names && i < hosts->count; i++)
		if (chosen[i])
			names[count++] = hosts->items[i].name;
	if (names)
		list = fs_hostlist_compress(arena, names, count);
	free(names);
	return list;
}

bool fs_device_chosen(const struct fs_node *node, const char *devices)
{
	struct fs_span span = fs_node_device(node);
	char device[MAX_NAME], pattern[MAX_NAME];

	snprintf(device, sizeof(device), "%.*s", span.length, span.text);
	for (const char *at = devices; *(at += strspn(at, ", "));) {
		int length = strcspn(at, ", ");

		snprintf(pattern, sizeof(pattern), "%.*s", length, at);
		if (!fnmatch(pattern, device, FNM_CASEFOLD))
			return true;
		at += length;
	}
	return false;
}
