/* Makes the site's subnets of the parts, once these are sorted. */
#include <stdlib.h>
#include <strings.h>

#include "source/loader.h"
#include "source/loose_locate.h"
#include "source/paths.h"
#include "util/array.h"

/*
 * ibroute's heading does not tell whether a table ends there, or only the range that was asked for,
 * and only the merged fabric can.
 * A table is whole if it reaches the highest LID in use. One that starts at 0, as without a range,
 * is also whole if it is empty or other switches' tables go further: then it lacks routes.
 */
static void settle_tables(struct fs_fabric *f)
{
	uint32_t highest = 0, longest = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_end(f, port) && fs_port_lid_valid(f, port))
			highest = FS_MAX(highest, port->lid + (1U << (port->lmc & 7)) - 1);
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->sw && node->sw->lft)
			longest = FS_MAX(longest, node->sw->lft->size);
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		if (!node->sw || !(node->sw->flags & FS_SWITCH_LFT_MAY_GO_ON))
			continue;
		const struct fs_table *unread = node->sw->lft_unread;

		node->sw->flags &= ~FS_SWITCH_LFT_MAY_GO_ON;
		if (!unread || !unread->size || memchr(unread->data + 1, 1, unread->size - 1))
			continue;
		if (unread->size > highest ||
		    (!unread->data[0] && (unread->size == 1 || unread->size < longest)))
			node->sw->lft_unread = NULL;
	}
}

/* Where a subnet's name comes from. */
struct origin {
	const char *path; /* of its best file, in the site's arena; NULL if it has a name already */
	unsigned word;	  /* see fs_path_word() */
};

struct builder {
	struct fs_grouping g;
	struct fs_loader *loader;
	struct fs_site *site;
	struct origin origins[FS_MAX_SUBNETS + 1];
	fs_id *gap_subnets; /* by gap of the loader's `unused` */
};

static bool same_word(struct fs_span a, struct fs_span b)
{
	return a.length == b.length && !strncasecmp(a.text, b.text, a.length);
}

static int compare_origins(const struct fs_part *a, const struct fs_part *b)
{
	return FS_COMPARE(fs_part_is_topology(b), fs_part_is_topology(a))
		       ?: FS_COMPARE(a->rank, b->rank) ?: strcmp(a->source, b->source);
}

/* If the pieces of a topology are each called after a switch, their folder tells more. */
static struct origin origin_of(struct fs_site *site, const struct fs_part *parts, uint32_t count)
{
	const struct fs_part *best = parts;
	bool differ = false;

	for (const struct fs_part *part = parts; part < parts + count; part++)
		best = compare_origins(part, best) < 0 ? part : best;
	for (const struct fs_part *part = parts; part < parts + count; part++)
		differ |= part->rank == best->rank &&
			  !same_word(fs_path_word(part->source, 0), fs_path_word(best->source, 0));
	return (struct origin){ fs_arena_strdup(&site->arena, best->source), differ };
}

/* Moves the subnet's parts out of the loader, and merges them. */
static int merge_subnet(struct builder *b, fs_id subnet, struct fs_part *own, struct fs_error *err)
{
	struct fs_loader *loader = b->loader;
	struct fs_fabric *f = &b->site->subnets[subnet];
	uint32_t count = 0;

	for (struct fs_part *part = loader->parts; part < loader->parts + loader->count; part++) {
		if (part->subnet != subnet)
			continue;
		own[count++] = *part;
		*part = (struct fs_part){ .subnet = FS_NONE };
	}
	b->origins[subnet] = origin_of(b->site, own, count);
	int status = fs_fabric_merge(f, own, count, err);
	bool is_renamed = false;

	for (uint32_t i = 0; i < loader->count && !status; i++) {
		if (loader->parts[i].only_names)
			fs_fabric_rename(f, &loader->parts[i].fabric);
		is_renamed |= loader->parts[i].only_names;
	}
	return is_renamed ? fs_fabric_finish(f, err) : status;
}

static int merge_subnets(struct builder *b, struct fs_error *err)
{
	struct fs_loader *loader = b->loader;

	/* A loose reading may go to another subnet than its part, or to none. */
	for (uint32_t i = 0; i < loader->count && !b->g.is_whole; i++)
		if (loader->parts[i].rank == FS_RANK_LOOSE)
			fs_arena_adopt(&b->site->arena, &loader->parts[i].fabric.arena);
	for (uint32_t i = 0; i < loader->count && !b->g.count; i++)
		if (loader->parts[i].only_names)
			fs_site_gap(b->site, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES,
				    "%s was not used: a node name map needs a topology",
				    loader->parts[i].source);
	if (!b->g.count)
		return 0;
	struct fs_part *own = calloc(loader->count, sizeof(*own));
	int status = own && FS_EXTEND(b->site->subnets, b->site->subnet_count, b->g.count)
			     ? 0
			     : fs_fail_memory(err);

	for (fs_id subnet = 0; own && subnet < b->g.count && !status; subnet++)
		status = merge_subnet(b, subnet, own, err);
	free(own);
	return status;
}

/* By reading: the subnet that has its port, FS_NONE or FS_SEVERAL. */
static int locate_loose(const struct builder *b, fs_id *homes)
{
	const struct fs_loose_ports *loose = &b->loader->loose;
	struct fs_error unused;
	int status = 0;

	for (uint32_t i = 0; i < loose->count; i++)
		homes[i] = FS_NONE;
	for (fs_id subnet = 0; subnet < b->g.count && !status; subnet++) {
		struct fs_locator locator;
		fs_id port;

		status = fs_locator_build(&locator, &b->site->subnets[subnet]);
		for (uint32_t i = 0; i < loose->count && !status; i++)
			if (!fs_locate(&locator, &loose->items[i], &port, &unused))
				homes[i] = homes[i] == FS_NONE ? subnet : FS_SEVERAL;
		fs_locator_free(&locator);
	}
	return status;
}

/* Those without a subnet go to one of their own, after the others. */
static fs_id settle_loose(const struct builder *b, const struct fs_loose_port *loose, fs_id found)
{
	fs_id near = fs_paths_nearest(&b->g.places, loose->file, FS_INFINIBAND);
	bool is_by_lid = fs_lid_of_device(loose->device ?: fs_loose_clues(loose).device);

	if (near != FS_NONE && (is_by_lid || found >= FS_SEVERAL))
		return near;
	if (found < FS_SEVERAL)
		return found;
	fs_site_gap(b->site, FS_GAP_NOT_OFFERED, FS_TOPIC_FILES,
		    "%s:%lu: this output was judged as a port of its own: %s", loose->file,
		    loose->line,
		    found == FS_SEVERAL ? "several subnets have such a port; put the file in a "
					  "folder with its subnet's topology"
					: "no subnet has its port; name the file NODE:PORT.txt");
	return b->g.count;
}

static struct fs_fabric *subnet_for_loose(struct fs_site *site, fs_id subnet)
{
	if (subnet < site->subnet_count)
		return &site->subnets[subnet];
	struct fs_fabric *f = FS_APPEND(site->subnets, site->subnet_count);

	if (f)
		*f = (struct fs_fabric){ .technology = FS_INFINIBAND, .name = "mlxlink" };
	return f;
}

static int place_loose(struct builder *b, struct fs_error *err)
{
	struct fs_loose_ports *all = &b->loader->loose;

	if (!all->count)
		return 0;
	if (b->g.is_whole)
		return fs_loose_ports_place(b->site->subnets, all, err);
	fs_id *homes = FS_NEW(&b->loader->unused.arena, fs_id, all->count);
	struct fs_loose_ports own = { FS_NEW(&b->loader->unused.arena, struct fs_loose_port,
					     all->count) };
	int status = 0;

	if (!homes || !own.items || locate_loose(b, homes))
		return fs_fail_memory(err);
	for (uint32_t i = 0; i < all->count; i++)
		homes[i] = settle_loose(b, &all->items[i], homes[i]);
	for (fs_id subnet = 0; subnet <= b->g.count && !status; subnet++) {
		own.count = 0;
		for (uint32_t i = 0; i < all->count; i++)
			if (homes[i] == subnet)
				own.items[own.count++] = all->items[i];
		if (!own.count)
			continue;
		struct fs_fabric *f = subnet_for_loose(b->site, subnet);

		status = f ? fs_loose_ports_place(f, &own, err) : fs_fail_memory(err);
	}
	return status;
}

/* What went wrong in a file is of that file's subnet. A file that gave nothing is the site's. */
static bool find_gap_subnets(struct builder *b)
{
	struct fs_loader *loader = b->loader;
	bool is_all = b->g.is_whole && !b->site->host_count && !b->site->switch_count;

	b->gap_subnets = FS_NEW(&loader->unused.arena, fs_id, loader->unused.gap_count + 1);
	if (!b->gap_subnets)
		return false;
	for (uint32_t i = 0; i < loader->unused.gap_count; i++)
		b->gap_subnets[i] = is_all ? 0 : FS_NONE;
	for (const struct fs_file_gaps *file = loader->file_gaps;
	     file < loader->file_gaps + loader->file_gaps_count; file++)
		for (uint32_t i = file->first; i < file->end; i++)
			b->gap_subnets[i] = loader->parts[file->part].subnet;
	return true;
}

static int add_gaps(const struct builder *b, struct fs_error *err)
{
	const struct fs_fabric *unused = &b->loader->unused;
	bool failed = unused->arena.failed;

	for (uint32_t i = 0; i < unused->gap_count; i++) {
		const struct fs_gap *gap = &unused->gaps[i];

		if (b->gap_subnets[i] == FS_NONE)
			fs_site_gap(b->site, gap->kind, gap->topic, "%s", gap->text);
		else
			fs_fabric_add_gap(&b->site->subnets[b->gap_subnets[i]], *gap);
	}
	for (fs_id subnet = 0; subnet < b->site->subnet_count; subnet++)
		failed |= b->site->subnets[subnet].arena.failed;
	return failed || b->site->arena.failed ? fs_fail_memory(err) : 0;
}

static int refuse_empty(const struct fs_fabric *f, const char *path, struct fs_error *err)
{
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind != FS_GAP_NOT_OFFERED || f->gaps[i].topic != FS_TOPIC_FILES)
			return fs_fail(err, -ENODATA, "%s", f->gaps[i].text);
	return fs_fail(err, -ENODATA, "%s describes no node", path);
}

static struct fs_span word_of(const struct origin *origin)
{
	return fs_path_word(origin->path ?: "", origin->word);
}

/* Subnets whose files have one name are called after their folders. */
static bool widen_namesakes(struct origin *origins, uint32_t count)
{
	struct fs_span words[FS_MAX_SUBNETS + 1];
	bool any = false;

	for (uint32_t i = 0; i < count; i++)
		words[i] = word_of(&origins[i]);
	for (uint32_t i = 0; i < count; i++) {
		bool is_shared = false;

		for (uint32_t other = 0; other < count && words[i].length; other++)
			is_shared |= other != i && same_word(words[i], words[other]);
		origins[i].word += is_shared;
		any |= is_shared;
	}
	return any;
}

/* The order must not depend on the command line, nor must the numbers that namesakes get. */
static int compare_subnets(const void *left, const void *right)
{
	const struct fs_fabric *a = left, *b = right;
	bool is_ethernet = a->technology == FS_ETHERNET;

	/* Those that are assembled later come last, and so must they when a snapshot brings them.
	 */
	if (is_ethernet != (b->technology == FS_ETHERNET))
		return is_ethernet ? 1 : -1;
	return strverscmp(a->name ?: fs_technology(a->technology)->key,
			  b->name ?: fs_technology(b->technology)->key)
		       ?: FS_COMPARE(a->nodes->guid, b->nodes->guid);
}

static int name_subnets(struct builder *b, struct fs_error *err)
{
	struct fs_site *site = b->site;

	for (fs_id subnet = 0; subnet < site->subnet_count; subnet++)
		if (site->subnets[subnet].name)
			b->origins[subnet].path = NULL;
	while (widen_namesakes(b->origins, site->subnet_count))
		;
	for (fs_id subnet = 0; subnet < site->subnet_count; subnet++) {
		struct fs_fabric *f = &site->subnets[subnet];
		struct fs_span word = word_of(&b->origins[subnet]);

		if (word.length && !(f->name = fs_arena_strndup(&f->arena, word.text, word.length)))
			return fs_fail_memory(err);
	}
	FS_SORT(site->subnets, site->subnet_count, compare_subnets);
	return 0;
}

static int build(struct builder *b, struct fs_error *err)
{
	int status = b->loader->count ? fs_group_parts(&b->g, err) : 0;

	if (!status && !find_gap_subnets(b))
		return fs_fail_memory(err);
	status = status ?: merge_subnets(b, err) ?: place_loose(b, err) ?: add_gaps(b, err);
	for (fs_id subnet = 0; subnet < b->site->subnet_count && !status; subnet++) {
		if (!b->site->subnets[subnet].node_count)
			return refuse_empty(&b->site->subnets[subnet], b->origins[subnet].path,
					    err);
		settle_tables(&b->site->subnets[subnet]);
	}
	return status ?: name_subnets(b, err);
}

int fs_loader_make_subnets(struct fs_loader *loader, struct fs_error *err)
{
	struct builder b = { .g.loader = loader, .loader = loader, .site = &loader->site };
	int status = build(&b, err);

	fs_map_free(&b.g.places);
	return status;
}
