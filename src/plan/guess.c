/*
 * Finds out what the fabric calls the devices that a plan names otherwise. A name that is known at
 * one end of a cable tells what is at the other, so each step may let the next find more.
 */
#include "plan/guess.h"

#include <stdlib.h>
#include <strings.h>

#include "util/array.h"

/* Each round reaches one tier further. */
enum { MAX_ROUNDS = 10, LAST_ROUND_WITHOUT_ADAPTERS = 3 };

static void find_node(struct fs_guesser *g, struct fs_plan_owner *owner)
{
	const struct fs_name_entry *entry = fs_name_index_find(&g->r->l->names, owner->actual);
	uint64_t guid =
		strncasecmp(owner->actual, "0x", 2) != 0 ? 0 : strtoull(owner->actual, NULL, 16);

	owner->node = entry ? entry->node : guid ? fs_fabric_node(g->f, guid) : FS_NONE;
	for (; entry && !g->is_named[entry->node];
	     entry = fs_name_index_next(&g->r->l->names, entry))
		g->is_named[entry->node] = true;
	if (owner->node != FS_NONE)
		g->is_named[owner->node] = true;
}

bool fs_guess_owner(struct fs_guesser *g, struct fs_plan_owner *owner, struct fs_span actual,
		    enum fs_alias_basis basis)
{
	if (!fs_alias_can_be_written(owner->name, strlen(owner->name)) ||
	    !fs_alias_can_be_written(actual.text, actual.length) ||
	    fs_is_device_name(actual.text, actual.length))
		return false;
	owner->actual = fs_arena_strndup(g->arena, actual.text, actual.length) ?: "";
	owner->is_open = false;
	find_node(g, owner);
	fs_renamer_add(g->r, (struct fs_alias){ .planned = owner->name,
						.actual = owner->actual,
						.basis = basis });
	return true;
}

static int compare_votes(const void *left, const void *right)
{
	const struct fs_name_vote *a = left, *b = right;

	return FS_COMPARE(a->subject, b->subject) ?: FS_COMPARE(a->key, b->key) ?: FS_COMPARE(a->node, b->node);
}

struct fs_name_poll *fs_guess_count(struct fs_guesser *g, struct fs_name_vote *votes,
				    uint32_t count, uint32_t subjects)
{
	struct fs_name_poll *polls = FS_NEW(g->arena, struct fs_name_poll, subjects + 1);

	FS_SORT(votes, count, compare_votes);
	for (uint32_t first = 0, end = 0; polls && first < count; first = end) {
		struct fs_name_poll *poll = &polls[votes[first].subject];

		while (end < count && votes[end].subject == votes[first].subject &&
		       votes[end].key == votes[first].key)
			end++;
		poll->total += end - first;
		poll->blank += votes[first].key ? 0 : end - first;
		if (votes[first].key && end - first > poll->in_favour) {
			poll->best = votes[first];
			poll->in_favour = end - first;
		}
	}
	return polls;
}

static fs_id add_owner(struct fs_guesser *g, struct fs_map *by_name, const struct fs_plan_end *end)
{
	struct fs_end_names names = fs_renamer_read(g->r, end);
	uint64_t key = fs_name_key(names.owner.text, names.owner.length);
	fs_id id = fs_map_get(by_name, key);

	if (id != FS_NONE)
		return id;
	const char *name = fs_arena_strndup(g->arena, names.owner.text, names.owner.length);
	struct fs_plan_owner *owner = name ? FS_APPEND(g->owners, g->owner_count) : NULL;

	if (!owner) {
		g->arena->failed = true;
		return FS_NONE;
	}
	*owner = (struct fs_plan_owner){ .name = name,
					 .actual = names.of_owner ? names.of_owner->actual : name };
	g->arena->failed |= fs_map_put(by_name, key, g->owner_count - 1) != 0;
	find_node(g, owner);
	/* Many devices share a factory name, so no alias of it could mean one. */
	owner->is_open = owner->node == FS_NONE && !names.of_owner && !fs_name_is_factory(name) &&
			 strncasecmp(name, "0x", 2) != 0;
	return g->owner_count - 1;
}

static void index_owners(struct fs_guesser *g)
{
	struct fs_map by_name = { 0 };

	for (fs_id end = 0; end < 2 * g->plan->row_count && !g->arena->failed; end++) {
		const struct fs_plan_end *cells = fs_guess_cells(g, end);
		bool is_known =
			cells->guid && (fs_fabric_node(g->f, cells->guid) != FS_NONE ||
					fs_fabric_port_by_guid(g->f, cells->guid) != FS_NONE);

		g->owner_of[end] =
			is_known || !*cells->name ? FS_NONE : add_owner(g, &by_name, cells);
		g->ends[end].port = FS_NONE;
	}
	fs_map_free(&by_name);
}

/* What is wrong with an end is left to the comparison. */
static void locate_ends(struct fs_guesser *g)
{
	struct fs_plan_location at;
	struct fs_error ignored;

	for (fs_id end = 0; end < 2 * g->plan->row_count && !g->arena->failed; end++) {
		struct fs_plan_end cells = *fs_guess_cells(g, end);

		fs_renamer_apply(g->r, &cells);
		fs_plan_locate(g->r->l, &cells, &at, &ignored);
		g->ends[end] = at.end;
		if (at.end.node != FS_NONE)
			g->is_named[at.end.node] = true;
	}
}

static void describe_devices(struct fs_guesser *g, uint32_t given)
{
	struct fs_alias *aliases = FS_NEW(g->arena, struct fs_alias, g->owner_count + 1);
	uint32_t count = 0;

	for (uint32_t i = 0; aliases && i < g->owner_count; i++) {
		const struct fs_plan_owner *owner = &g->owners[i];
		fs_id index =
			fs_map_get(&g->r->by_name, fs_name_key(owner->name, strlen(owner->name)));

		if (index != FS_NONE && index >= given && owner->actual != owner->name)
			aliases[count++] = g->r->aliases.items[index];
	}
	fs_alias_lines_add(&g->guessed->lines, aliases, count, g->arena);
	if (count && !g->guessed->count)
		g->guessed->example = aliases[0];
	g->guessed->count += count;
}

void fs_plan_guess_names(struct fs_renamer *r, const struct fs_plan *plan,
			 struct fs_guessed_names *guessed)
{
	struct fs_guesser g = {
		.r = r,
		.f = r->l->f,
		.plan = plan,
		.arena = r->arena,
		.owner_of = FS_NEW(r->arena, fs_id, 2 * plan->row_count + 1),
		.ends = FS_NEW(r->arena, struct fs_planned_end, 2 * plan->row_count + 1),
		.is_named = FS_NEW(r->arena, bool, r->l->f->node_count + 1),
		.guessed = guessed,
	};
	uint32_t given = r->aliases.count;
	bool has_adapters = false, has_had_adapters = false;

	r->arena->failed |= fs_hosts_build(&g.hosts, g.f) != 0;
	index_owners(&g);
	if (!r->arena->failed)
		fs_guess_devices(&g, FS_BY_SPELLING);
	for (unsigned round = 0; round < MAX_ROUNDS && !r->arena->failed; round++) {
		uint32_t before = r->aliases.count;

		locate_ends(&g);
		fs_guess_devices(&g, FS_BY_MOST_CABLES);
		/* Adapters come when as many hosts and switches as possible are known. */
		if (!has_adapters &&
		    (r->aliases.count == before || round >= LAST_ROUND_WITHOUT_ADAPTERS)) {
			fs_guess_adapters(&g, !has_had_adapters);
			has_adapters = has_had_adapters = true;
		}
		/* A switch that is found this late may be all that tells of an adapter. */
		if (r->aliases.count == before) {
			fs_guess_devices(&g, FS_BY_CABLES_LEFT);
			has_adapters = false;
		}
		if (r->aliases.count == before)
			break;
	}
	if (!r->arena->failed)
		describe_devices(&g, given);
	free(g.owners);
	fs_hosts_free(&g.hosts);
}
