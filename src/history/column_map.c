#include "history/column_map.h"

enum kind { OF_COUNTER, MASK, OF_PORT };

/* The format holds these words. `format_1` is the role's first column there. */
static const struct role {
	const char *word;
	enum kind kind;
	enum fs_column column;
	unsigned format_1;
} roles[] = {
	{ "counted", OF_COUNTER, FS_COLUMN_COUNTED, 0 },
	{ "offset", OF_COUNTER, FS_COLUMN_OFFSET, 64 },
	{ "initial", OF_COUNTER, FS_COLUMN_INITIAL, 128 },
	{ "cleared", OF_COUNTER, FS_COLUMN_CLEARED, 192 },
	{ "known", MASK, FS_COLUMN_KNOWN, 256 },
	{ "stuck", MASK, FS_COLUMN_STUCK, 257 },
	{ "inexact", MASK, FS_COLUMN_INEXACT, 258 },
	{ "times_stuck", OF_PORT, FS_COLUMN_TIMES_STUCK, 259 },
	{ "cleared_at", OF_PORT, FS_COLUMN_CLEARED_AT, 260 },
	{ "last_read", OF_PORT, FS_COLUMN_LAST_READ, 261 },
	{ "peer", OF_PORT, FS_COLUMN_PEER, 262 },
	{ "inexact_since_cleared", MASK, FS_COLUMN_INEXACT_SINCE_CLEARED, 263 },
	{ "excused", OF_COUNTER, FS_COLUMN_EXCUSED, FS_NO_COLUMN },
};

/* In the order of their numbers there. */
static const char format_1_counters[] =
	"xmit_data rcv_data xmit_pkts rcv_pkts unicast_xmit_pkts unicast_rcv_pkts "
	"multicast_xmit_pkts multicast_rcv_pkts xmit_wait symbol_errors link_error_recovery "
	"link_downed rcv_errors rcv_remote_physical_errors rcv_switch_relay_errors xmit_discards "
	"xmit_constraint_errors rcv_constraint_errors local_link_integrity_errors "
	"excessive_buffer_overruns vl15_dropped qp1_dropped local_physical_errors "
	"malformed_packet_errors buffer_overrun_errors dlid_mapping_errors vl_mapping_errors "
	"looping_errors inactive_discards neighbor_mtu_discards sw_lifetime_discards "
	"sw_hoq_discards sync_header_errors unknown_blocks fec_corrected_blocks "
	"fec_uncorrectable_blocks fec_corrected_symbols cong_discards rcv_fecn rcv_becn "
	"xmit_time_cong xmit_wasted_bw xmit_wait_data rcv_bubble mark_fecn fm_config_errors "
	"uncorrectable_errors link_quality";

static const struct role *find_role(const char *word)
{
	for (const struct role *role = roles; role < roles + FS_COUNT(roles); role++)
		if (!strcmp(role->word, word))
			return role;
	return NULL;
}

/* By its key alone: fs_counter_find() would take a specification's name for another's key. */
static enum fs_counter find_counter(const char *key, size_t length)
{
	enum fs_counter id = 0;

	while (id < FS_COUNTER_COUNT && (strncmp(fs_counter_info[id].key, key, length) != 0 ||
					 fs_counter_info[id].key[length]))
		id++;
	return id;
}

/* Gives the length of the first of some words, and moves past it. */
static size_t take_word(const char **words)
{
	size_t length = strcspn(*words, " ");

	*words += length + ((*words)[length] == ' ');
	return length;
}

static struct fs_stored_mask *read_mask(struct fs_arena *arena, enum fs_column role,
					const char *keys)
{
	struct fs_stored_mask *mask = FS_NEW(arena, struct fs_stored_mask, 1);

	if (!mask)
		return NULL;
	mask->role = role;
	for (unsigned bit = 0; bit < FS_MASK_BITS; bit++) {
		const char *key = keys;

		mask->counter[bit] = find_counter(key, take_word(&keys));
	}
	return mask;
}

static unsigned own_column(struct fs_column_map *map, const struct role *role, const char *name)
{
	enum fs_counter id = find_counter(name, strlen(name));

	if (role && role->kind == OF_COUNTER && id != FS_NO_COUNTER)
		return fs_column_of(role->column, id);
	if (role && role->kind == OF_PORT && !*name)
		return role->column;
	/* The last spare columns are kept for masks, without which no counter is known. */
	if (map->spares <
	    (role && role->kind == MASK ? FS_SPARE_COLUMNS : FS_SPARE_COLUMNS / 4 * 3))
		return FS_COLUMN_SPARE + map->spares++;
	return FS_NO_COLUMN;
}

static unsigned offset_column(const struct fs_column_map *map, const char *name)
{
	for (const struct fs_stored_column *c = map->columns + map->end; c-- != map->columns;)
		if (c->name && !strcmp(c->name, name) && !strcmp(c->role, "offset"))
			return c->own;
	return FS_NO_COLUMN;
}

int fs_column_map_add(struct fs_column_map *map, int64_t number, const char *name,
		      const char *role_name)
{
	if (number < map->end || number >= FS_MAX_STORED_COLUMNS)
		return -EBADMSG;
	const struct role *role = find_role(role_name);
	struct fs_stored_column column = {
		.name = fs_arena_strdup(&map->arena, name),
		.role = role ? role->word : fs_arena_strdup(&map->arena, role_name),
		.own = own_column(map, role, name),
		.offset = FS_NO_COLUMN,
	};

	if (role && role->kind == MASK)
		column.mask = read_mask(&map->arena, role->column, name);
	if (role && role->column == FS_COLUMN_INITIAL)
		column.offset = offset_column(map, name);
	if (map->arena.failed)
		return -ENOMEM;
	if (column.own != FS_NO_COLUMN) {
		if (map->taken[column.own])
			return -EBADMSG;
		map->taken[column.own] = true;
	}
	map->columns[number] = column;
	map->end = number + 1;
	return 0;
}

static int add_unsaved(struct fs_column_map *map, unsigned number, const char *name,
		       const struct role *role)
{
	if (!name)
		return -ENOMEM;
	if (number >= FS_MAX_STORED_COLUMNS)
		return -E2BIG;
	int status = fs_column_map_add(map, number, name, role->word);

	map->columns[number].unsaved = !status;
	return status;
}

int fs_column_map_format_1(struct fs_column_map *map)
{
	int status = 0;

	for (const struct role *role = roles; !status && role->format_1 != FS_NO_COLUMN; role++) {
		unsigned number = role->format_1;

		if (role->kind != OF_COUNTER) {
			status = add_unsaved(map, number,
					     role->kind == MASK ? format_1_counters : "", role);
			continue;
		}
		for (const char *keys = format_1_counters; !status && *keys; number++) {
			const char *key = keys;
			size_t length = take_word(&keys);

			status = add_unsaved(map, number,
					     fs_arena_strndup(&map->arena, key, length), role);
		}
	}
	return status;
}

static struct fs_counter_set counters_in_masks(const struct fs_column_map *map, enum fs_column role)
{
	struct fs_counter_set set = { 0 };

	for (const struct fs_stored_column *c = map->columns; c < map->columns + map->end; c++) {
		if (!c->mask || c->mask->role != role || c->own == FS_NO_COLUMN)
			continue;
		for (unsigned bit = 0; bit < FS_MASK_BITS; bit++)
			if (c->mask->counter[bit] != FS_NO_COUNTER)
				fs_counter_set_put(&set, c->mask->counter[bit], true);
	}
	return set;
}

/* A column's name never changes, so new counters get new masks. */
static int complete_masks(struct fs_column_map *map, const struct role *role)
{
	struct fs_counter_set named = counters_in_masks(map, role->column);
	int status = 0;

	for (enum fs_counter id = 0; !status && id < FS_COUNTER_COUNT;) {
		const char *keys = "";

		for (unsigned bits = 0; keys && bits < FS_MASK_BITS && id < FS_COUNTER_COUNT; id++)
			if (!fs_counter_set_has(&named, id))
				keys = fs_arena_printf(&map->arena, "%s%s%s", keys,
						       bits++ ? " " : "", fs_counter_info[id].key);
		if (keys && !*keys)
			break;
		status = add_unsaved(map, map->end, keys, role);
		if (!status && map->columns[map->end - 1].own == FS_NO_COLUMN)
			status = -E2BIG;
	}
	return status;
}

int fs_column_map_complete(struct fs_column_map *map)
{
	int status = 0;

	for (const struct role *role = roles; !status && role < roles + FS_COUNT(roles); role++) {
		if (role->kind == MASK)
			status = complete_masks(map, role);
		if (role->kind == OF_PORT && !map->taken[role->column])
			status = add_unsaved(map, map->end, "", role);
		if (role->kind != OF_COUNTER)
			continue;
		for (enum fs_counter id = 0; !status && id < FS_COUNTER_COUNT; id++)
			if (!map->taken[fs_column_of(role->column, id)])
				status = add_unsaved(map, map->end, fs_counter_info[id].key, role);
	}
	return status;
}

void fs_column_map_free(struct fs_column_map *map)
{
	fs_arena_free(&map->arena);
	memset(map, 0, sizeof(*map));
}

/* Neighbours nearly always have the same mask, so both of these translate only where it changes. */

void fs_mask_gather(const struct fs_stored_column *column, const struct fs_totals *totals,
		    uint32_t block, uint64_t stored[FS_BLOCK_SLOTS])
{
	const struct fs_stored_mask *mask = column->mask;
	struct fs_counter_set previous = { 0 };
	uint64_t bits = 0, foreign = 0;

	for (unsigned bit = 0; bit < FS_MASK_BITS; bit++)
		foreign |= (uint64_t)(mask->counter[bit] == FS_NO_COUNTER) << bit;
	for (unsigned i = 0; i < FS_BLOCK_SLOTS; i++) {
		fs_id slot = block * FS_BLOCK_SLOTS + i;
		struct fs_counter_set set = fs_totals_mask(totals, mask->role, slot);

		if (memcmp(&set, &previous, sizeof(set)) != 0) {
			previous = set;
			bits = 0;
			for (unsigned bit = 0; bit < FS_MASK_BITS; bit++)
				if (!(foreign >> bit & 1) &&
				    fs_counter_set_has(&set, mask->counter[bit]))
					bits |= FS_BIT(bit);
		}
		stored[i] = bits | (fs_totals_get(totals, column->own, slot) & foreign);
	}
}

static struct fs_counter_set counters_of(const struct fs_stored_mask *mask, uint64_t bits)
{
	struct fs_counter_set set = { 0 };

	for (; bits; bits &= bits - 1)
		if (mask->counter[__builtin_ctzll(bits)] != FS_NO_COUNTER)
			fs_counter_set_put(&set, mask->counter[__builtin_ctzll(bits)], true);
	return set;
}

void fs_mask_scatter(const struct fs_stored_column *column, struct fs_totals *totals,
		     uint32_t block)
{
	const struct fs_stored_mask *mask = column->mask;
	struct fs_counter_set all = counters_of(mask, UINT64_MAX), members = { 0 };
	uint64_t previous = 0;

	for (fs_id slot = block * FS_BLOCK_SLOTS; slot < (block + 1) * FS_BLOCK_SLOTS; slot++) {
		struct fs_counter_set set = fs_totals_mask(totals, mask->role, slot);
		uint64_t bits = fs_totals_get(totals, column->own, slot);

		if (bits != previous)
			members = counters_of(mask, bits);
		previous = bits;
		fs_counter_set_subtract(&set, &all);
		fs_counter_set_unite(&set, &members);
		fs_totals_set_mask(totals, mask->role, slot, &set);
	}
}
