#include "model/adapters.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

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

/* Numbers with dots between them are no domain. */
int fs_host_short_length(struct fs_span host)
{
	const char *dot = memchr(host.text, '.', host.length);

	return dot && dot > host.text && isalpha((uint8_t)dot[1]) ? dot - host.text : host.length;
}

static bool is_called(struct fs_span name, const char *word)
{
	return strlen(word) == (size_t)name.length && !strncasecmp(name.text, word, name.length);
}

const char *fs_host_name_fault(struct fs_span name)
{
	static const char *const placeholders[] = { "localhost",     "localhost4",   "localhost6",
						    "ip6-localhost", "ip6-loopback", "127.0.0.1",
						    "0.0.0.0",	     "none" };

	/* See NodeName in slurm.conf(5). To scontrol, ALL is every node of the cluster. */
	if (is_called(name, "ALL") || is_called(name, "DEFAULT"))
		return "Slurm reads that name as a keyword";
	for (size_t i = 0; i < FS_COUNT(placeholders); i++)
		if (is_called(name, placeholders[i]))
			return "any host may have that name";
	/* " mlx5_0" is set before the host has a name. "ib1" could be a host. */
	if (fs_is_device_name(name.text, name.length) &&
	    (memchr(name.text, '_', name.length) || memchr(name.text, '-', name.length)))
		return "that is an adapter's name, not a host's";
	return NULL;
}

bool fs_is_host_name(const char *name)
{
	return name && *name && !fs_host_name_fault((struct fs_span){ name, strlen(name) });
}

struct fs_span fs_adapter_host(const struct fs_node *node)
{
	struct fs_span host = fs_node_host(node);

	host.length = fs_node_is_host(node) ? fs_host_short_length(host) : 0;
	return host;
}

uint64_t fs_name_family(struct fs_span name)
{
	uint64_t family = name.length > 0;

	for (int i = 0; i < name.length; i++)
		if (!isdigit((uint8_t)name.text[i]))
			family = fs_mix(family + tolower((uint8_t)name.text[i]));
	return family;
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
		host.length = fs_host_short_length(host);
		if (host.length && !fs_host_name_fault(host))
			all[count].host = fs_arena_strndup(&hosts->arena, host.text, host.length);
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

bool fs_host_repeats_name(const struct fs_fabric *f, const struct fs_host *host, uint32_t index)
{
	const struct fs_node *node = &f->nodes[host->adapters[index]];
	bool as_previous = index && !strcmp(node->name, f->nodes[host->adapters[index - 1]].name);
	bool as_next = index + 1 < host->adapter_count &&
		       !strcmp(node->name, f->nodes[host->adapters[index + 1]].name);

	return (as_previous || as_next) && fs_node_device(node).length;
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
	arena->failed |= !names;
	free(names);
	return list;
}

bool fs_span_matches(struct fs_span text, struct fs_span pattern, bool *no_memory)
{
	char *whole = strndup(text.text, text.length),
	     *wanted = strndup(pattern.text, pattern.length);
	bool matches = whole && wanted && !fnmatch(wanted, fs_trim(whole), FNM_CASEFOLD);

	*no_memory |= !whole || !wanted;
	free(whole);
	free(wanted);
	return matches;
}

static bool name_matches(const char *name, struct fs_span pattern, bool *no_memory)
{
	return name && fs_span_matches((struct fs_span){ name, strlen(name) }, pattern, no_memory);
}

static bool has_interface(const struct fs_fabric *f, const struct fs_node *node,
			  struct fs_span pattern, bool *no_memory)
{
	if (!fs_technology(f->technology)->names_ports)
		return false;
	fs_for_each_port(port, f, node)
		if (name_matches(port->label, pattern, no_memory) ||
		    (port->ethernet && name_matches(port->ethernet->lag, pattern, no_memory)))
			return true;
	return false;
}

bool fs_device_chosen(const struct fs_fabric *f, const struct fs_node *node, const char *devices,
		      bool *no_memory)
{
	for (const char *at = devices; *(at += strspn(at, ", "));) {
		struct fs_span pattern = { at, strcspn(at, ", ") };

		if (fs_span_matches(fs_node_device(node), pattern, no_memory) ||
		    has_interface(f, node, pattern, no_memory))
			return true;
		at += pattern.length;
	}
	return false;
}
