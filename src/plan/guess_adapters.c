/*
 * Guesses what the fabric calls the plan's adapters. Hosts whose names differ only in their numbers
 * are taken to be built alike, so the cables of such a family vote together, and a few that are
 * swapped lose the vote and stay faults.
 */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "plan/guess.h"
#include "util/array.h"

enum {
	MAX_ADAPTERS = 64, /* names in one family */
	MAX_FAMILIES = 256,
	MIN_HOSTS = 3, /* fewer cannot outvote a swap */
};

/* An adapter's name in the plan. */
struct planned {
	const char *name;
	const char *actual; /* the guess; NULL for none */
	struct fs_name_poll poll;
	bool is_foreign;    /* no host of the family has such an adapter */
	bool is_lacking;    /* some row finds no adapter by it */
	bool awaits_switch; /* its cables cannot vote, as their switch has no name yet */
};

struct family {
	struct planned planned[MAX_ADAPTERS];
	const char *actual[MAX_ADAPTERS]; /* the names in the fabric */
	bool is_reached[MAX_ADAPTERS];	  /* by a planned cable */
	uint32_t planned_count, actual_count;
	bool is_renamed, has_votes, is_first_time;
};

struct finder {
	struct fs_guesser *g;
	struct family *families;
	uint32_t family_count;
	fs_id *family_of; /* by owner; FS_NONE if no row gives it an adapter */
	struct fs_map by_key;
};

static bool is_called(const char *name, struct fs_span text)
{
	return !strncasecmp(name, text.text, text.length) && !name[text.length];
}

static struct fs_span host_of(const struct fs_plan_owner *owner)
{
	struct fs_span name = { owner->actual, strlen(owner->actual) };

	return (struct fs_span){ name.text, fs_host_short_length(name) };
}

static fs_id host_at(const struct fs_guesser *g, const struct fs_plan_owner *owner)
{
	return owner->node == FS_NONE ? FS_NONE : g->hosts.of_node[owner->node];
}

/* These give MAX_ADAPTERS if the family is full. */
static uint32_t actual_index(struct finder *d, struct family *family, struct fs_span name)
{
	uint32_t i = 0;

	while (i < family->actual_count && !is_called(family->actual[i], name))
		i++;
	if (i == family->actual_count && i < MAX_ADAPTERS)
		family->actual[family->actual_count++] =
			fs_arena_strndup(d->g->arena, name.text, name.length) ?: "";
	return i;
}

static uint32_t planned_index(struct finder *d, struct family *family, struct fs_span name)
{
	uint32_t i = 0;

	while (i < family->planned_count && !is_called(family->planned[i].name, name))
		i++;
	if (i == family->planned_count && i < MAX_ADAPTERS)
		family->planned[family->planned_count++].name =
			fs_arena_strndup(d->g->arena, name.text, name.length) ?: "";
	return i;
}

static struct family *join_family(struct finder *d, fs_id owner)
{
	struct fs_guesser *g = d->g;

	if (d->family_of[owner] != FS_NONE)
		return &d->families[d->family_of[owner]];
	uint64_t key = fs_name_family(host_of(&g->owners[owner]));
	fs_id id = fs_map_get(&d->by_key, key), host = host_at(g, &g->owners[owner]);

	if (id == FS_NONE && d->family_count == MAX_FAMILIES)
		return NULL;
	if (id == FS_NONE) {
		id = d->family_count;
		g->arena->failed |=
			!FS_APPEND(d->families, d->family_count) || fs_map_put(&d->by_key, key, id);
	}
	if (g->arena->failed)
		return NULL;
	d->family_of[owner] = id;
	for (uint32_t i = 0; host != FS_NONE && i < g->hosts.items[host].adapter_count; i++) {
		struct fs_span name =
			fs_node_device(&g->f->nodes[g->hosts.items[host].adapters[i]]);

		if (fs_alias_can_be_written(name.text, name.length) &&
		    !memchr(name.text, ' ', name.length))
			actual_index(d, &d->families[id], name);
	}
	return &d->families[id];
}

/* Returns whether the end has a vote. Its key is the index of the adapter's name, from 1. */
static bool take_end(struct finder *d, fs_id end, struct fs_name_vote *vote)
{
	struct fs_guesser *g = d->g;
	fs_id owner = g->owner_of[end];

	if (owner == FS_NONE ||
	    (g->owners[owner].node != FS_NONE && host_at(g, &g->owners[owner]) == FS_NONE))
		return false;
	struct fs_end_names names = fs_renamer_read(g->r, fs_guess_cells(g, end));
	bool is_guessable = !names.of_adapter &&
			    fs_alias_can_be_written(names.adapter.text, names.adapter.length) &&
			    !isdigit((uint8_t)*names.adapter.text);
	struct family *family = is_guessable ? join_family(d, owner) : NULL;
	uint32_t index = family ? planned_index(d, family, names.adapter) : MAX_ADAPTERS;
	fs_id host = host_at(g, &g->owners[owner]);

	if (index == MAX_ADAPTERS || host == FS_NONE)
		return false;
	const struct fs_port *port = fs_guess_reached(g, end);

	family->planned[index].is_lacking |= g->ends[end].absent;
	if (g->owner_of[end ^ 1] != FS_NONE) {
		const struct fs_plan_owner *far = &g->owners[g->owner_of[end ^ 1]];

		family->planned[index].awaits_switch |= far->is_open && far->seems_present;
	}
	if (!port || g->hosts.of_node[port->node] != host)
		return false;
	struct fs_span name = fs_node_device(fs_port_node(g->f, port));

	*vote = (struct fs_name_vote){ .subject = d->family_of[owner] * MAX_ADAPTERS + index };
	for (uint32_t i = 0; i < family->actual_count; i++) {
		if (!is_called(family->actual[i], name))
			continue;
		vote->key = i + 1;
		family->is_reached[i] = family->has_votes = true;
	}
	return true;
}

static int compare_planned(const void *left, const void *right)
{
	const struct planned *a = left, *b = right;

	return strverscmp(a->name, b->name);
}

static int compare_names(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static const char *winner(const struct family *family, const struct planned *p, uint32_t least)
{
	return fs_name_poll_is_won(&p->poll, least) ? family->actual[p->poll.best.key - 1] : NULL;
}

static bool is_taken(const struct family *family, const char *actual)
{
	for (uint32_t i = 0; i < family->planned_count; i++)
		if (family->planned[i].actual == actual)
			return true;
	return false;
}

/* "ib0" and "mlx5_0" are of two schemes. A lone "mlx5_1" for "mlx5_2" may well be a wrong plug. */
static bool is_of_another_scheme(const struct family *family, const struct planned *p)
{
	for (uint32_t i = 0; i < family->actual_count; i++)
		if (!strncasecmp(family->actual[i], p->name, 2))
			return false;
	return true;
}

/* Where too few hosts vote, the names that are left go together in their order. */
static void pair_the_rest(struct family *family, bool with_unreached)
{
	struct planned *left[MAX_ADAPTERS];
	const char *unused[MAX_ADAPTERS];
	uint32_t left_count = 0, unused_count = 0;

	for (struct planned *p = family->planned; p < family->planned + family->planned_count; p++)
		if (!p->actual && is_of_another_scheme(family, p) &&
		    (p->poll.in_favour || !family->has_votes ||
		     (with_unreached && p->awaits_switch)))
			left[left_count++] = p;
	for (uint32_t i = 0; i < family->actual_count; i++)
		if (!is_taken(family, family->actual[i]) &&
		    (family->is_reached[i] || !family->has_votes || with_unreached))
			unused[unused_count++] = family->actual[i];
	FS_SORT(unused, unused_count, compare_names);
	for (uint32_t i = 0; i < left_count; i++) {
		const char *actual = left_count == unused_count ? unused[i]
				     : with_unreached		? NULL
								: winner(family, left[i], 1);

		if (actual && !is_taken(family, actual))
			left[i]->actual = actual;
	}
}

static bool keeps_order(const struct family *family)
{
	const char *last = "";

	for (const struct planned *p = family->planned; p < family->planned + family->planned_count;
	     p++) {
		if (p->actual && strverscmp(last, p->actual) > 0)
			return false;
		last = p->actual ?: last;
	}
	return true;
}

/* With `may_shift`, a name that the fabric has too may stand for another, as mlx5_3 for mlx5_5. */
static void elect(struct family *family, bool may_shift)
{
	struct planned *all = family->planned, *end = all + family->planned_count;

	for (struct planned *p = all; p < end; p++) {
		p->actual = NULL;
		p->is_foreign = true;
		for (uint32_t i = 0; i < family->actual_count; i++) {
			if (strcasecmp(family->actual[i], p->name) != 0)
				continue;
			p->is_foreign = false;
			p->actual = may_shift && winner(family, p, MIN_HOSTS) ? NULL
									      : family->actual[i];
		}
	}
	for (struct planned *p = all; p < end; p++)
		if (!p->actual && !is_taken(family, winner(family, p, MIN_HOSTS)))
			p->actual = winner(family, p, MIN_HOSTS);
	pair_the_rest(family, false);
	if (family->has_votes && family->is_first_time)
		pair_the_rest(family, true);
	family->is_renamed = false;
	for (const struct planned *p = all; p < end; p++)
		family->is_renamed |=
			p->actual && p->is_foreign && (p->is_lacking || family->planned_count > 1);
}

/* Two names that every host has the other way round are swapped cables, not another naming. */
static void decide(struct family *family)
{
	FS_SORT(family->planned, family->planned_count, compare_planned);
	elect(family, true);
	if (!family->is_renamed || !keeps_order(family))
		elect(family, false);
}

/* The first family with this name that needs an alias, if every family means the same by it. */
static const struct family *shared_by_all(const struct finder *d, const struct planned *wanted)
{
	const struct family *first = NULL;

	for (const struct family *family = d->families; family < d->families + d->family_count;
	     family++) {
		for (const struct planned *p = family->planned;
		     p < family->planned + family->planned_count; p++) {
			if (!p->actual || strcasecmp(p->name, wanted->name) != 0)
				continue;
			if (strcasecmp(p->actual, wanted->actual) != 0)
				return NULL;
			first = first ?: family->is_renamed ? family : NULL;
		}
	}
	return first;
}

static void add_for_hosts(struct finder *d, fs_id family, struct fs_alias alias)
{
	struct fs_guesser *g = d->g;
	struct fs_alias *each = NULL;
	uint32_t count = 0;

	for (fs_id id = 0; id < g->owner_count && !g->arena->failed; id++) {
		struct fs_span host = host_of(&g->owners[id]);

		if (d->family_of[id] != family || !fs_alias_can_be_written(host.text, host.length))
			continue;
		g->arena->failed = !FS_APPEND(each, count);
		if (g->arena->failed)
			break;
		each[count - 1] = alias;
		each[count - 1].planned =
			fs_arena_printf(g->arena, "%.*s %s", host.length, host.text, alias.planned);
		fs_renamer_add(g->r, each[count - 1]);
	}
	fs_alias_lines_add(&g->guessed->lines, each, count, g->arena);
	free(each);
}

static void add_aliases(struct finder *d, fs_id id)
{
	const struct family *family = &d->families[id];
	struct fs_guessed_names *guessed = d->g->guessed;

	for (const struct planned *p = family->planned; p < family->planned + family->planned_count;
	     p++) {
		if (!p->actual || !strcasecmp(p->name, p->actual))
			continue;
		struct fs_alias alias = { .planned = p->name,
					  .actual = p->actual,
					  .basis = is_of_another_scheme(family, p)
							   ? FS_NAME_BY_SPELLING
							   : FS_NAME_BY_CABLING };
		const struct family *first = shared_by_all(d, p);

		if (first && first != family)
			continue;
		if (!guessed->count++)
			guessed->example = alias;
		if (first) {
			fs_renamer_add(d->g->r, alias);
			fs_alias_lines_add(&guessed->lines, &alias, 1, d->g->arena);
		} else {
			add_for_hosts(d, id, alias);
		}
	}
	guessed->reorders_adapters |= !keeps_order(family);
}

void fs_guess_adapters(struct fs_guesser *g, bool is_first_time)
{
	struct finder d = { .g = g, .family_of = FS_NEW(g->arena, fs_id, g->owner_count + 1) };
	struct fs_name_vote *votes = calloc(2 * (size_t)g->plan->row_count + 1, sizeof(*votes));
	uint32_t count = 0;

	g->arena->failed |= !votes;
	if (d.family_of)
		memset(d.family_of, 0xff, g->owner_count * sizeof(*d.family_of));
	for (fs_id end = 0; votes && end < 2 * g->plan->row_count && !g->arena->failed; end++)
		count += take_end(&d, end, &votes[count]);
	const struct fs_name_poll *polls =
		fs_guess_count(g, votes, count, d.family_count * MAX_ADAPTERS);

	for (fs_id id = 0; id < d.family_count && !g->arena->failed; id++) {
		for (uint32_t i = 0; i < d.families[id].planned_count; i++)
			d.families[id].planned[i].poll = polls[id * MAX_ADAPTERS + i];
		d.families[id].is_first_time = is_first_time;
		d.families[id].has_votes |= !is_first_time;
		decide(&d.families[id]);
	}
	for (fs_id id = 0; id < d.family_count && !g->arena->failed; id++)
		if (d.families[id].is_renamed)
			add_aliases(&d, id);
	free(votes);
	free(d.families);
	fs_map_free(&d.by_key);
}
