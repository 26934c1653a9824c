/* Sorts hosts into classes: by the machine's model, by their names, and by what is fitted. */
#include "check/similar_hosts.h"

#include <stdlib.h>

#include "model/name_index.h"
#include "util/array.h"

/* Fewer hosts than this whose names differ only in their numbers are no family. */
enum { MIN_FAMILY = 3 };

/* What a host is, apart from its faults. */
struct build {
	const struct fs_site_host *host;
	uint64_t model, family;
	uint64_t cards; /* two bits for each model of adapter */
	uint32_t adapters;
	uint64_t layout; /* where its ports are */
	uint64_t group;	 /* equal for those that may be one class */
};

struct builds {
	struct build *at;
	uint32_t count;
};

bool fs_host_has_gpu(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->function_count; i++)
		if (host->functions[i].flags & FS_FUNCTION_IS_GPU)
			return true;
	return false;
}

bool fs_host_has_active_port(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->port_count; i++)
		if (host->ports[i].own.state == FS_ACTIVE)
			return true;
	return false;
}

bool fs_host_has_adapter(const struct fs_site_host *host, const char *name)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (!strcmp(host->adapters[i].name, name))
			return true;
	return false;
}

static void add_card(struct build *build, uint64_t model)
{
	uint64_t bits = fs_mix(model + 1);

	build->cards |= FS_BIT(bits % 64) | FS_BIT(bits / 64 % 64);
	build->adapters++;
}

/* A function without its driver is still fitted, so PCI tells better than the RDMA devices. */
static void add_cards(struct build *build, const struct fs_site_host *host)
{
	for (uint32_t i = 0; host->known & FS_HOST_KNOWS_FUNCTIONS && i < host->function_count;
	     i++) {
		const struct fs_pci_function *function = &host->functions[i];

		if (function->flags & FS_FUNCTION_HAS_RDMA && !function->physical)
			add_card(build, (uint32_t)function->vendor_id << 16 | function->device_id);
	}
	if (build->adapters)
		return;
	for (uint32_t i = 0; i < host->adapter_count; i++) {
		const struct fs_host_adapter *adapter = &host->adapters[i];
		const struct fs_pci_function *function = adapter->found_function;

		if (!function || !function->physical)
			add_card(build, fs_hash_string(adapter->model ?: adapter->psid ?: ""));
	}
}

static struct build build_of(const struct fs_site_host *host)
{
	struct build build = {
		.host = host,
		.model = fs_hash_string(host->model ?: ""),
		.family = fs_name_family((struct fs_span){ host->name, strlen(host->name) }),
	};

	add_cards(&build, host);
	for (uint32_t i = 0; i < host->port_count; i++) {
		const struct fs_host_adapter *adapter = fs_host_port_adapter(host, &host->ports[i]);

		build.layout += fs_mix(fs_hash_string(adapter->function ?: adapter->name) +
				       host->ports[i].own.num);
	}
	return build;
}

static int compare_fittings(const struct build *a, const struct build *b)
{
	return FS_COMPARE(b->adapters, a->adapters) ?: FS_COMPARE(a->cards, b->cards);
}

static int compare_groups(const struct build *a, const struct build *b)
{
	return FS_COMPARE(a->group, b->group);
}

static int compare_layouts(const struct build *a, const struct build *b)
{
	return compare_fittings(a, b) ?: FS_COMPARE(b->host->port_count, a->host->port_count) ?:
					 FS_COMPARE(a->layout, b->layout);
}

static int compare_builds(const void *left, const void *right)
{
	const struct build *a = left, *b = right;

	return compare_groups(a, b) ?: compare_layouts(a, b) ?: FS_COMPARE(a->host, b->host);
}

typedef int compare_fn(const struct build *a, const struct build *b);

static struct builds next_run(struct builds all, struct builds last, compare_fn *compare)
{
	struct builds run = { .at = last.at ? last.at + last.count : all.at };

	while (run.at + run.count < all.at + all.count && !compare(run.at, run.at + run.count))
		run.count++;
	return run;
}

#define for_each_run(one, all, compare)                                                     \
	for (struct builds one = next_run(all, (struct builds){ 0 }, compare); (one).count; \
	     (one) = next_run(all, one, compare))

/* Of two equal ones the first, which has more adapters. */
static struct builds longest_run(struct builds all, compare_fn *compare)
{
	struct builds longest = { 0 };

	for_each_run(run, all, compare)
		if (run.count > longest.count)
			longest = run;
	return longest;
}

static uint32_t tally(const struct fs_map *map, uint64_t key)
{
	fs_id count = fs_map_get(map, key);

	return count == FS_NONE ? 0 : count;
}

static void count_one(struct fs_arena *arena, struct fs_map *map, uint64_t key)
{
	arena->failed |= fs_map_put(map, key, tally(map, key) + 1) != 0;
}

static uint64_t fitting_key(const struct build *build)
{
	return fs_mix(fs_mix(build->model + build->adapters) + build->cards) +
	       fs_host_has_gpu(build->host);
}

static uint64_t family_key(const struct build *build)
{
	return fs_mix(fs_mix(build->model) + build->family);
}

/* Such a host is often of the compute hosts' model, and is set up differently on purpose. */
static bool is_named_for_service(const struct fs_site_host *host)
{
	static const char *const words[] = { "login", "head", "master",	 "admin", "mgmt",
					     "mgt",   "gw",   "gateway", "ufm",	  "stor",
					     "nfs",   "mds",  "oss",	 "dtn",	  "viz" };

	for (size_t i = 0; i < FS_COUNT(words); i++)
		if (strcasestr(host->name, words[i]))
			return true;
	return false;
}

/*
 * One model of server can be a login, storage or compute host, and its name tells which. A host
 * whose name is in no family goes with those that are fitted just as it is. Where names tell
 * nothing, as in a cloud, the model alone decides.
 */
static void find_groups(struct builds all, struct fs_arena *arena)
{
	struct fs_map families = { 0 }, of_model = { 0 }, strays = { 0 }, by_fitting = { 0 };

	for (struct build *b = all.at; b < all.at + all.count; b++) {
		count_one(arena, &families, family_key(b));
		count_one(arena, &of_model, b->model);
	}
	for (struct build *b = all.at; b < all.at + all.count; b++) {
		if (tally(&families, family_key(b)) < MIN_FAMILY) {
			count_one(arena, &strays, b->model);
			continue;
		}
		b->group = family_key(b);
		if (b->host->model && fs_map_get(&by_fitting, fitting_key(b)) == FS_NONE)
			arena->failed |= fs_map_put(&by_fitting, fitting_key(b), b - all.at) != 0;
	}
	for (struct build *b = all.at; b < all.at + all.count; b++) {
		if (b->group)
			continue;
		fs_id twin = fs_map_get(&by_fitting, fitting_key(b));
		uint32_t stray_count = tally(&strays, b->model);

		if (is_named_for_service(b->host))
			b->group = family_key(b);
		else if (twin != FS_NONE)
			b->group = all.at[twin].group;
		else if (stray_count > 2 * MIN_FAMILY &&
			 2 * stray_count > tally(&of_model, b->model))
			b->group = b->model;
		else
			b->group = tally(&families, family_key(b)) > 1 ? family_key(b)
								       : fitting_key(b);
	}
	fs_map_free(&families);
	fs_map_free(&of_model);
	fs_map_free(&strays);
	fs_map_free(&by_fitting);
}

static bool has_fewer_of_the_same(const struct build *build, const struct build *usual)
{
	return build->adapters < usual->adapters && !(build->cards & ~usual->cards);
}

/* Hosts that lack adapters may have lost them, unless they are many, or lack half of them. */
static bool is_built_so(struct builds run, const struct build *usual, uint32_t all)
{
	if (!has_fewer_of_the_same(run.at, usual))
		return run.count > 1 || !(run.at->cards & usual->cards);
	return run.count >= MIN_FAMILY &&
	       (3 * run.count >= all ||
		(run.at->adapters && 2 * run.at->adapters <= usual->adapters));
}

/* How well a host of the plan stands for hosts of this build; 0 if it does not. */
static unsigned likeness(const struct build *planned, const struct build *build, bool is_only_kind)
{
	bool both_tell = planned->host->model && build->host->model;
	unsigned score = is_only_kind;

	if (both_tell && planned->model != build->model)
		return 0;
	score += 2 * !compare_fittings(planned, build);
	score += 4 * (planned->family == build->family);
	return score + 8 * !strcmp(planned->host->name, build->host->name);
}

struct finder {
	struct fs_similar_hosts *similar;
	struct builds plan;
	bool is_one_group;
};

static const struct fs_site_host *planned_for(const struct finder *d, const struct build *build)
{
	const struct fs_site_host *best = NULL;
	unsigned best_score = 0;

	for (const struct build *planned = d->plan.at; planned < d->plan.at + d->plan.count;
	     planned++) {
		unsigned score = likeness(planned, build, d->is_one_group);

		if (score > best_score) {
			best = planned->host;
			best_score = score;
		}
	}
	return best;
}

/* `run` is fitted alike. The class has room for `most` members. */
static struct fs_host_class *add_class(const struct finder *d, struct builds run, uint32_t most)
{
	struct fs_similar_hosts *similar = d->similar;
	struct fs_host_class *class = &similar->classes[similar->class_count++];
	const struct build *usual = longest_run(run, compare_layouts).at;
	const struct fs_site_host *planned = planned_for(d, usual);

	class->members = FS_NEW(&similar->arena, const struct fs_site_host *, most);
	class->pattern = planned ?: usual->host;
	class->is_planned = planned;
	return class;
}

static void divide_group(const struct finder *d, struct builds group)
{
	struct fs_similar_hosts *similar = d->similar;
	struct builds usual = longest_run(group, compare_fittings);
	struct fs_host_class *most = add_class(d, usual, group.count);

	for_each_run(run, group, compare_fittings) {
		struct fs_host_class *class = most;

		if (run.at != usual.at && is_built_so(run, usual.at, group.count)) {
			class = add_class(d, run, run.count);
			class->is_built_small = has_fewer_of_the_same(run.at, usual.at);
		}
		for (const struct build *b = run.at; b < run.at + run.count; b++)
			similar->hosts[b->host - similar->site->hosts].class = class;
	}
}

static struct builds builds_of(const struct fs_site *site, struct fs_arena *arena)
{
	struct builds all = { FS_NEW(arena, struct build, site->host_count + 1), 0 };

	for (; all.at && all.count < site->host_count; all.count++)
		all.at[all.count] = build_of(&site->hosts[all.count]);
	return all;
}

static void enrol(struct fs_similar_hosts *similar, fs_id id)
{
	const struct fs_site_host *host = &similar->site->hosts[id];
	struct fs_similar_host *entry = &similar->hosts[id];
	struct fs_host_class *class = &similar->classes[entry->class - similar->classes];

	entry->member = class->count;
	class->members[class->count++] = host;
	entry->slots = FS_NEW(&similar->arena, const struct fs_slot *, host->port_count + 1);
	entry->is_told = FS_NEW(&similar->arena, bool, host->port_count + 1);
	similar->arena.failed |=
		fs_map_put(&similar->by_name, fs_name_key(host->name, strlen(host->name)), id) != 0;
}

int fs_similar_hosts_find(struct fs_similar_hosts *similar, const struct fs_site *site,
			  const struct fs_site *plan)
{
	struct fs_arena *arena = &similar->arena;

	*similar = (struct fs_similar_hosts){ .site = site, .plan = plan };
	if (!site->host_count)
		return 0;
	struct finder d = { similar, plan ? builds_of(plan, arena) : (struct builds){ 0 } };
	struct builds all = builds_of(site, arena);

	similar->hosts = FS_NEW(arena, struct fs_similar_host, site->host_count);
	similar->classes = FS_NEW(arena, struct fs_host_class, site->host_count);
	find_groups(all, arena);
	if (arena->failed)
		return -ENOMEM;
	FS_SORT(all.at, all.count, compare_builds);
	d.is_one_group = all.at->group == all.at[all.count - 1].group;
	for_each_run(group, all, compare_groups)
		divide_group(&d, group);
	for (fs_id id = 0; id < site->host_count && !arena->failed; id++)
		enrol(similar, id);
	for (uint32_t i = 0; i < similar->class_count && !arena->failed; i++)
		fs_class_find_slots(similar, &similar->classes[i]);
	for (fs_id id = 0; id < site->host_count && !arena->failed; id++)
		fs_host_find_losses(similar, &site->hosts[id]);
	return arena->failed ? -ENOMEM : 0;
}

void fs_similar_hosts_free(struct fs_similar_hosts *similar)
{
	fs_map_free(&similar->by_name);
	fs_arena_free(&similar->arena);
	*similar = (struct fs_similar_hosts){ 0 };
}

const struct fs_site_host *fs_similar_host_named(const struct fs_similar_hosts *similar,
						 const char *name, size_t length)
{
	fs_id id = fs_map_get(&similar->by_name, fs_name_key(name, length));

	return id == FS_NONE ? NULL : &similar->site->hosts[id];
}
