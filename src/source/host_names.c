#include "source/host_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "model/host_name.h"
#include "util/scan.h"

#define SEPARATORS "-_. "
#define DIGITS "0123456789"

/* The length of the word at `at` if it says what a file holds, and not whose it is; or 0. */
static size_t filler_length(const char *at)
{
	static const char *const fillers[] = {
		"ibstatus", "ibstat", "ibv_devinfo",   "ibv-devinfo", "devinfo", "output",
		"out",	    "stdout", "txt",	       "log",	      "logs",	 "gz",
		"xz",	    "bz2",    "zst",	       "v",	      "-v",	 "verbose",
		"before",   "after",  "all",	       "hosts",	      "nodes",	 "stdin",
		"dump",	    "info",   "standard input"
	};

	for (size_t i = 0; i < FS_COUNT(fillers); i++) {
		size_t length = strlen(fillers[i]);

		if (!strncasecmp(at, fillers[i], length) && strchr(SEPARATORS, at[length]))
			return length;
	}
	return 0;
}

/* One part of a path, without the fillers at its ends and without a domain. */
static struct fs_guessed_name name_in(const char *part, size_t length)
{
	struct fs_guessed_name none = { "" }, name = none;
	char copy[256], *start = copy;

	if (length >= sizeof(copy))
		return none;
	*(char *)mempcpy(copy, part, length) = '\0';
	for (size_t step; (step = strspn(start, SEPARATORS) ?: filler_length(start));)
		start += step;
	for (char *at = start; *at; at++)
		if (*at == '.' || (strchr(SEPARATORS, *at) && filler_length(at + 1)))
			at[0] = at[1] = '\0';
	length = strlen(start);
	for (const char *at = start; *at; at++)
		if (!isalnum((uint8_t)*at) && *at != '-' && *at != '_')
			return none;
	/* sbatch calls its output "slurm-JOB.out". */
	if (length >= sizeof(name.text) || !isalpha((uint8_t)*start) || !fs_is_host_name(start) ||
	    fs_starts_with(start, "slurm-"))
		return none;
	memcpy(name.text, start, length);
	return name;
}

struct fs_guessed_name fs_host_name_of_file(const char *path)
{
	/* An archive's member is called "ARCHIVE: PATH". */
	for (const char *colon; (colon = strstr(path, ": "));)
		path = colon + 2;
	const char *base = basename(path), *end = base - (base > path);
	const char *slash = memrchr(path, '/', end - path), *folder = slash ? slash + 1 : path;
	struct fs_guessed_name of_file = name_in(base, strlen(base));
	struct fs_guessed_name of_folder = name_in(folder, end - folder);

	/* Most folders are named after something else, but few of those have a number. */
	return !*of_file.text && strpbrk(of_folder.text, DIGITS) ? of_folder : of_file;
}

const char *fs_host_name_by_guid(struct fs_arena *arena, const struct fs_site_host *host,
				 unsigned long line)
{
	uint64_t guid = host->adapter_count ? host->adapters->guid : 0;

	if (!guid && host->port_count)
		guid = host->ports->own.guid;
	return guid ? fs_arena_printf(arena, "0x%016" PRIx64, guid)
		    : fs_arena_printf(arena, FS_LINE_NAME "%lu", line);
}

struct naming {
	struct fs_site *site;
	struct fs_map by_guid; /* the hosts whose names are certain */
	const char **proposed; /* by host; NULL if it keeps its name */
	bool failed;
};

static void put(struct naming *n, struct fs_map *map, uint64_t key, fs_id value)
{
	n->failed |= fs_map_put(map, key, value) != 0;
}

static void index_host(struct naming *n, fs_id id)
{
	const struct fs_site_host *host = &n->site->hosts[id];

	for (const struct fs_host_port *p = host->ports; p < host->ports + host->port_count; p++) {
		if (p->own.guid)
			put(n, &n->by_guid, p->own.guid, id);
		if (fs_host_port_adapter(host, p)->guid)
			put(n, &n->by_guid, fs_host_port_adapter(host, p)->guid, id);
	}
}

static const char *name_by_guid(struct naming *n, uint64_t guid)
{
	struct fs_site *site = n->site;
	fs_id id = guid ? fs_map_get(&n->by_guid, guid) : FS_NONE;

	if (id != FS_NONE)
		return site->hosts[id].name;
	for (uint32_t i = 0; guid && i < site->subnet_count; i++) {
		const struct fs_fabric *f = &site->subnets[i];

		id = fs_fabric_port_by_guid(f, guid);
		id = id == FS_NONE ? fs_fabric_node(f, guid) : f->ports[id].node;
		struct fs_span name =
			id == FS_NONE ? (struct fs_span){ "", 0 } : fs_adapter_host(&f->nodes[id]);

		if (name.length)
			return fs_arena_strndup(&site->arena, name.text, name.length);
	}
	return NULL;
}

static const char *known_name(struct naming *n, const struct fs_site_host *host)
{
	for (const struct fs_host_port *p = host->ports; p < host->ports + host->port_count; p++) {
		const char *name = name_by_guid(n, p->own.guid)
					   ?: name_by_guid(n, fs_host_port_adapter(host, p)->guid);

		/* An adapter may still carry the name of the image that its host booted from. */
		if (name && (strpbrk(name, DIGITS) || !strpbrk(host->name, DIGITS) ||
			     fs_host_is_nameless(host)))
			return name;
	}
	return NULL;
}

static const char *name_of(const struct naming *n, fs_id id)
{
	return n->proposed[id] ?: n->site->hosts[id].name;
}

/* Finds the names under which one adapter has two GUIDs. */
static void find_clashes(struct naming *n, struct fs_map *clashes)
{
	struct fs_map guids = { 0 };

	for (fs_id id = 0; id < n->site->host_count; id++) {
		const struct fs_site_host *host = &n->site->hosts[id];
		uint64_t name = fs_hash_string(name_of(n, id));

		for (uint32_t i = 0; i < host->port_count * 2; i++) {
			const struct fs_host_port *port = &host->ports[i / 2];
			const struct fs_host_adapter *adapter = fs_host_port_adapter(host, port);
			uint64_t guid = i % 2 ? port->own.guid : adapter->guid;
			uint64_t key = fs_mix(name + (i % 2 ? port->own.num : 0)) +
				       fs_hash_string(adapter->name);
			fs_id mark = fs_mix(guid) % FS_NONE, earlier = fs_map_get(&guids, key);

			if (guid && earlier == FS_NONE)
				put(n, &guids, key, mark);
			else if (guid && earlier != mark)
				put(n, clashes, name, 0);
		}
	}
	fs_map_free(&guids);
}

/* Each host whose name clashes steps back: from the proposed name to its guess, or to its GUID. */
static void step_back(struct naming *n)
{
	struct fs_map clashes = { 0 };

	find_clashes(n, &clashes);
	for (fs_id id = 0; id < n->site->host_count; id++) {
		struct fs_site_host *host = &n->site->hosts[id];

		if (!host->is_name_guessed ||
		    fs_map_get(&clashes, fs_hash_string(name_of(n, id))) == FS_NONE)
			continue;
		if (!n->proposed[id])
			host->name = fs_host_name_by_guid(&n->site->arena, host, id) ?: "";
		n->proposed[id] = NULL;
	}
	fs_map_free(&clashes);
}

int fs_site_name_hosts(struct fs_site *site, struct fs_error *err)
{
	struct naming n = { site };
	bool has_guesses = false;

	for (fs_id id = 0; id < site->host_count; id++)
		has_guesses |= site->hosts[id].is_name_guessed;
	if (!has_guesses)
		return 0;
	n.proposed = calloc(site->host_count, sizeof(*n.proposed));
	if (!n.proposed)
		return fs_fail_memory(err);
	for (fs_id id = 0; id < site->host_count; id++)
		if (!site->hosts[id].is_name_guessed)
			index_host(&n, id);
	for (fs_id id = 0; id < site->host_count; id++)
		if (site->hosts[id].is_name_guessed)
			n.proposed[id] = known_name(&n, &site->hosts[id]);
	step_back(&n);
	step_back(&n);
	for (fs_id id = 0; id < site->host_count; id++)
		if (n.proposed[id]) {
			site->hosts[id].name = n.proposed[id];
			site->hosts[id].is_name_guessed = false;
		}
	free(n.proposed);
	fs_map_free(&n.by_guid);
	return n.failed || site->arena.failed ? fs_fail_memory(err) : 0;
}
