#include "plan/divide.h"

#include <stdio.h>

#include "model/cabling.h"
#include "model/name_index.h"
#include "plan/compare.h"
#include "util/array.h"
#include "util/scan.h"

/* What it tells that a subnet has an end's device. A host is often on several, a switch on one. */
enum { WEIGHT_OF_HOST = 1, WEIGHT_OF_ADAPTER = 2, WEIGHT_OF_SWITCH = 3, WEIGHT_OF_GUID = 6 };

/* A file covers a further subnet if it has a row for at least one in so many of its links. */
enum { LINKS_PER_ROW = 4 };

struct division {
	const struct fs_site *site;
	struct fs_name_index *names; /* by subnet */
	uint32_t subnet_count;
	struct fs_arena arena;
};

static unsigned weigh_end(const struct fs_fabric *f, const struct fs_name_index *names,
			  const struct fs_plan_end *end)
{
	char adapter[FS_MAX_JOINED_NAME];

	if (end->guid && (fs_fabric_node(f, end->guid) != FS_NONE ||
			  fs_fabric_port_by_guid(f, end->guid) != FS_NONE))
		return WEIGHT_OF_GUID;
	const struct fs_name_entry *entry =
		*end->name ? fs_name_index_find(names, end->name) : NULL;

	if (!entry)
		return 0;
	if (f->nodes[entry->node].type == FS_SWITCH)
		return WEIGHT_OF_SWITCH;
	snprintf(adapter, sizeof(adapter), "%s %s", end->name, *end->part ? end->part : end->port);
	return fs_name_index_has(names, adapter) ? WEIGHT_OF_ADAPTER : WEIGHT_OF_HOST;
}

/* The subnet that has most of the row, or FS_NONE. Adds to each subnet's `weights`. */
static fs_id weigh_row(const struct division *d, const struct fs_plan_row *row, uint64_t *weights)
{
	fs_id best = FS_NONE;
	unsigned most = 0;

	for (fs_id id = 0; id < d->subnet_count; id++) {
		const struct fs_fabric *f = &d->site->subnets[id];
		unsigned weight = 0;

		for (int side = 0; side < 2 && f->content & FS_HAS_TOPOLOGY; side++)
			weight += weigh_end(f, &d->names[id], &row->ends[side]);
		weights[id] += weight;
		if (weight >= most)
			best = weight > most ? id : FS_NONE;
		most = FS_MAX(most, weight);
	}
	return best;
}

static uint32_t count_matches(struct division *d, const struct fs_plan *file, fs_id subnet)
{
	struct fs_plan_result result = { 0 };
	struct fs_cabling cabling;
	struct fs_error unused;
	int status = fs_cabling_init(&cabling, &d->site->subnets[subnet], NULL)
			     ?: fs_plan_compare(&result, file, cabling.f, &unused);
	uint32_t matches = status ? 0 : result.counts[FS_PLAN_MATCHED];

	d->arena.failed |= status == -ENOMEM;
	fs_plan_result_free(&result);
	fs_cabling_free(&cabling);
	return matches;
}

/* Where two subnets have much the same names, or none has the plan's, the cables decide. */
static fs_id main_subnet(struct division *d, const struct fs_plan *file, const uint64_t *weights)
{
	uint64_t heaviest = 0, most = 0;
	uint32_t rivals = 0;
	fs_id best = FS_NONE;

	for (fs_id id = 0; id < d->subnet_count; id++)
		heaviest = FS_MAX(heaviest, weights[id]);
	for (fs_id id = 0; id < d->subnet_count; id++)
		rivals += 2 * weights[id] >= heaviest;
	for (fs_id id = 0; id < d->subnet_count; id++) {
		if (2 * weights[id] < heaviest)
			continue;
		uint64_t fit = (rivals > 1 ? count_matches(d, file, id) : 0) * (heaviest + 1) +
			       weights[id];

		if (fit >= most)
			best = fit > most ? id : FS_NONE;
		most = FS_MAX(most, fit);
	}
	return best;
}

static uint64_t name_key(const struct fs_plan_end *end)
{
	return fs_name_key(end->name, strlen(end->name));
}

/* A row whose switch is absent goes with that switch's other rows. Hosts' names lead both ways. */
static void follow_names(struct division *d, const struct fs_plan *file, fs_id *homes)
{
	struct fs_map home_by_name = { 0 };

	for (uint32_t row = 0; row < file->row_count; row++) {
		for (int side = 0; side < 2 && homes[row] != FS_NONE; side++) {
			const struct fs_plan_end *end = &file->rows[row].ends[side];

			if (!fs_name_index_find(&d->names[homes[row]], end->name))
				d->arena.failed |=
					fs_map_put(&home_by_name, name_key(end), homes[row]) != 0;
		}
	}
	for (uint32_t row = 0; row < file->row_count; row++)
		for (int side = 0; side < 2 && homes[row] == FS_NONE; side++)
			homes[row] =
				fs_map_get(&home_by_name, name_key(&file->rows[row].ends[side]));
	fs_map_free(&home_by_name);
}

static void divide_file(struct division *d, const struct fs_plan *file, fs_id *homes)
{
	uint64_t weights[FS_MAX_SUBNETS] = { 0 };
	uint32_t rows[FS_MAX_SUBNETS] = { 0 };
	fs_id most = 0;

	for (uint32_t row = 0; row < file->row_count; row++) {
		homes[row] = weigh_row(d, &file->rows[row], weights);
		if (homes[row] != FS_NONE && ++rows[homes[row]] > rows[most])
			most = homes[row];
	}
	fs_id chief = main_subnet(d, file, weights);

	if (chief == FS_NONE && rows[most])
		chief = most;
	for (uint32_t row = 0; row < file->row_count; row++) {
		fs_id home = homes[row];

		if (home != FS_NONE && home != chief &&
		    rows[home] * LINKS_PER_ROW < d->site->subnets[home].link_count)
			homes[row] = FS_NONE;
	}
	follow_names(d, file, homes);
	for (uint32_t row = 0; row < file->row_count; row++)
		if (homes[row] == FS_NONE)
			homes[row] = chief;
}

int fs_plan_divide(const struct fs_plan *plan, const struct fs_site *site, fs_id *homes)
{
	struct division d = { site, .subnet_count = fs_site_real_subnets(site) };
	uint32_t first = 0;

	d.names = FS_NEW(&d.arena, struct fs_name_index, d.subnet_count);
	for (fs_id id = 0; d.names && id < d.subnet_count; id++)
		d.arena.failed |= fs_name_index_build(&d.names[id], &site->subnets[id]) != 0;
	for (uint32_t i = 0; i < plan->file_count && !d.arena.failed;
	     first += plan->files[i++].rows)
		divide_file(&d,
			    &(struct fs_plan){ .aliases = plan->aliases,
					       .rows = plan->rows + first,
					       .row_count = plan->files[i].rows,
					       .files = &plan->files[i],
					       .file_count = 1 },
			    homes + first);
	int status = d.arena.failed ? -ENOMEM : 0;

	for (fs_id id = 0; d.names && id < d.subnet_count; id++)
		fs_name_index_free(&d.names[id]);
	fs_arena_free(&d.arena);
	return status;
}

static bool is_table_of(const struct fs_plan_table *table, const struct fs_plan_file *file)
{
	return fs_starts_with(table->name, file->name);
}

static void drop_tables_without_file(struct fs_plan *plan)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < plan->table_count; i++) {
		bool has_file = false;

		for (uint32_t file = 0; file < plan->file_count; file++)
			has_file |= is_table_of(&plan->tables[i], &plan->files[file]);
		if (has_file)
			plan->tables[kept++] = plan->tables[i];
	}
	plan->table_count = kept;
}

void fs_plan_drop_others(struct fs_plan *plan, const fs_id *homes, fs_id subnet)
{
	uint32_t rows = 0, files = 0;

	for (uint32_t i = 0, row = 0; i < plan->file_count; i++) {
		struct fs_plan_file file = plan->files[i];
		uint32_t before = rows;

		for (uint32_t end = row + file.rows; row < end; row++)
			if (homes[row] == subnet || homes[row] == FS_NONE)
				plan->rows[rows++] = plan->rows[row];
		file.rows = rows - before;
		if (file.rows)
			plan->files[files++] = file;
	}
	plan->row_count = rows;
	plan->file_count = files;
	drop_tables_without_file(plan);
}

static int add_file(struct fs_plan *share, const struct fs_plan *plan, struct fs_plan_file file)
{
	if (!FS_APPEND(share->files, share->file_count))
		return -ENOMEM;
	share->files[share->file_count - 1] = file;
	for (uint32_t i = 0; i < plan->table_count; i++) {
		if (!is_table_of(&plan->tables[i], &file))
			continue;
		if (!FS_APPEND(share->tables, share->table_count))
			return -ENOMEM;
		share->tables[share->table_count - 1] = plan->tables[i];
	}
	return 0;
}

int fs_plan_add_share(struct fs_plan *share, const struct fs_plan *plan, const fs_id *homes,
		      fs_id subnet)
{
	share->aliases = plan->aliases;
	for (uint32_t i = 0, row = 0; i < plan->file_count; i++) {
		struct fs_plan_file file = plan->files[i];
		uint32_t before = share->row_count;

		for (uint32_t end = row + file.rows; row < end; row++) {
			if (homes && homes[row] != subnet)
				continue;
			if (!FS_APPEND(share->rows, share->row_count))
				return -ENOMEM;
			share->rows[share->row_count - 1] = plan->rows[row];
		}
		file.rows = share->row_count - before;
		if (file.rows && add_file(share, plan, file))
			return -ENOMEM;
	}
	return 0;
}
