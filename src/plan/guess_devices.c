/* Guesses what the fabric calls the plan's hosts and switches. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "plan/guess.h"
#include "util/array.h"

enum {
	MAX_NUMBERS = 8, /* in one name */
	/* One cable is all that a host may have, so a wrong host looks just like another name. */
	MIN_CABLES_OF_SWITCH = 2,
	CABLES_PER_RIGHT_ONE = 3, /* at most, of a switch that is known by the cables left */
	MIN_HOSTS_NUMBERED_ALIKE = 3,
	MIN_HOSTS_NUMBERED_OTHERWISE = 8,
};

struct numbers {
	unsigned count; /* above MAX_NUMBERS if there are too many */
	struct fs_span digits[MAX_NUMBERS];
};

static struct fs_span owner_span(const struct fs_plan_owner *owner)
{
	struct fs_span name = { owner->name, strlen(owner->name) };

	return (struct fs_span){ name.text, fs_host_short_length(name) };
}

static struct numbers numbers_in(struct fs_span name)
{
	struct numbers n = { 0 };

	for (int i = 0; i < name.length; i++) {
		if (!isdigit((uint8_t)name.text[i]))
			continue;
		if ((!i || !isdigit((uint8_t)name.text[i - 1])) && n.count++ < MAX_NUMBERS)
			n.digits[n.count - 1].text = name.text + i;
		if (n.count <= MAX_NUMBERS)
			n.digits[n.count - 1].length++;
	}
	return n;
}

static struct fs_span without_zeros(struct fs_span digits)
{
	while (digits.length > 1 && *digits.text == '0')
		digits = (struct fs_span){ digits.text + 1, digits.length - 1 };
	return digits;
}

/* Equal for names with the same numbers, however they are padded. */
static uint64_t numbers_key(struct fs_span name)
{
	struct numbers n = numbers_in(name);
	uint64_t key = n.count > MAX_NUMBERS ? fs_hash(name.text, name.length) : 1;

	for (unsigned i = 0; i < FS_MIN(n.count, MAX_NUMBERS); i++) {
		struct fs_span digits = without_zeros(n.digits[i]);

		key = fs_mix(key + fs_hash(digits.text, digits.length));
	}
	return key;
}

/* Equal for "Leaf-05" and "leaf005". */
static uint64_t spelling_key(struct fs_span name)
{
	uint64_t key = numbers_key(name);

	for (int i = 0; i < name.length; i++)
		if (!isdigit((uint8_t)name.text[i]) && !strchr("-_. ", name.text[i]))
			key = fs_mix(key + tolower((uint8_t)name.text[i]));
	return key;
}

/* Empty if the node has no name of its own. */
static struct fs_span name_of(const struct fs_guesser *g, fs_id node)
{
	fs_id host = g->hosts.of_node[node];

	if (g->f->nodes[node].type == FS_SWITCH)
		return fs_node_host(&g->f->nodes[node]);
	if (host == FS_NONE || !g->hosts.items[host].named)
		return (struct fs_span){ "", 0 };
	return (struct fs_span){ g->hosts.items[host].name, strlen(g->hosts.items[host].name) };
}

/* One vote for each open name that is spelt like just one of the fabric's. */
static uint32_t vote_by_spelling(struct fs_guesser *g, struct fs_name_vote *votes)
{
	enum { SEVERAL = FS_NONE - 1 };
	struct fs_map spelt = { 0 };
	uint32_t count = 0;

	for (fs_id node = 0; node < g->f->node_count; node++) {
		struct fs_span name = name_of(g, node);
		fs_id other = name.length ? fs_map_get(&spelt, spelling_key(name)) : SEVERAL;

		if (other == SEVERAL)
			continue;
		struct fs_span first = other == FS_NONE ? name : name_of(g, other);
		bool is_same = fs_name_key(name.text, name.length) ==
			       fs_name_key(first.text, first.length);

		g->arena->failed |=
			fs_map_put(&spelt, spelling_key(name), is_same ? node : SEVERAL) != 0;
	}
	for (fs_id id = 0; id < g->owner_count; id++) {
		fs_id node = g->owners[id].is_open
				     ? fs_map_get(&spelt, spelling_key(owner_span(&g->owners[id])))
				     : FS_NONE;

		if (node != FS_NONE && node != SEVERAL)
			votes[count++] = (struct fs_name_vote){ id, 1, name_of(g, node), node };
	}
	fs_map_free(&spelt);
	return count;
}

/* A name that means this switch alone; or its chassis, if the port's cell says which chip. */
static struct fs_span switch_name(struct fs_guesser *g, fs_id id, const struct fs_plan_end *end)
{
	const struct fs_node *node = &g->f->nodes[id];
	struct fs_printed_name printed = fs_printed_name(node->name);

	if (printed.chip.length && strchr(end->port, '/') && !strchr(end->name, '/'))
		return printed.name;
	const char *text = fs_printed_text(g->arena, node->name) ?: "";
	const struct fs_name_entry *entry = fs_name_index_find(&g->r->l->names, text);

	if (!entry || entry->count > 1 || fs_name_is_factory(node->name) ||
	    !fs_alias_can_be_written(text, strlen(text)))
		text = fs_arena_printf(g->arena, "0x%016" PRIx64, node->guid) ?: "";
	return (struct fs_span){ text, strlen(text) };
}

static uint32_t vote_by_cabling(struct fs_guesser *g, struct fs_name_vote *votes)
{
	uint32_t count = 0;

	for (fs_id end = 0; end < 2 * g->plan->row_count; end++) {
		fs_id id = g->owner_of[end];
		const struct fs_port *port =
			id != FS_NONE && g->owners[id].is_open ? fs_guess_reached(g, end) : NULL;

		if (!port)
			continue;
		struct fs_name_vote *vote = &votes[count++];
		const struct fs_plan_end *cells = fs_guess_cells(g, end);

		*vote = (struct fs_name_vote){ .subject = id, .node = port->node };
		if (g->is_named[port->node])
			continue;
		g->owners[id].seems_present |= fs_port_on_switch(g->f, port);
		if (!fs_port_on_switch(g->f, port))
			vote->name = name_of(g, port->node);
		else if (!fs_renamer_read(g->r, cells).adapter.length &&
			 (!g->ends[end].number || g->ends[end].number == port->num ||
			  strchr(cells->port, '/')))
			vote->name = switch_name(g, port->node, cells);
		vote->key = vote->name.length ? fs_name_key(vote->name.text, vote->name.length) : 0;
	}
	return count;
}

/* The plan's names that differ only in their numbers, and how the fabric spells them. */
struct family {
	uint32_t known, matched; /* as they are; by a vote */
	uint32_t alike; /* of the matched: with their own numbers, in names like `example` */
	struct fs_span example;
	uint8_t widths[MAX_NUMBERS];
	bool has_switch;
};

static void note_match(struct family *family, struct fs_span planned, struct fs_span actual)
{
	struct numbers n = numbers_in(actual);

	family->matched++;
	if (!n.count || n.count > MAX_NUMBERS || numbers_key(planned) != numbers_key(actual) ||
	    (family->alike && (fs_name_family(actual) != fs_name_family(family->example) ||
			       n.count != numbers_in(family->example).count)))
		return;
	for (unsigned i = 0; i < n.count; i++)
		family->widths[i] =
			FS_MIN(n.digits[i].length, family->alike ? family->widths[i] : UINT8_MAX);
	if (!family->alike++)
		family->example = actual;
}

/* The example, with the numbers of `planned`. Empty if they do not fit. */
static struct fs_span respell(const struct family *family, struct fs_span planned,
			      char text[FS_MAX_JOINED_NAME])
{
	struct numbers old = numbers_in(family->example), own = numbers_in(planned);
	const char *from = family->example.text;
	int used = 0;

	if (own.count != old.count || family->example.length + planned.length >= FS_MAX_JOINED_NAME)
		return (struct fs_span){ text, 0 };
	for (unsigned i = 0; i < old.count; i++) {
		struct fs_span digits = without_zeros(own.digits[i]);

		while (from < old.digits[i].text)
			text[used++] = *from++;
		for (int width = digits.length; width < family->widths[i]; width++)
			text[used++] = '0';
		memcpy(text + used, digits.text, digits.length);
		used += digits.length;
		from += old.digits[i].length;
	}
	while (from < family->example.text + family->example.length)
		text[used++] = *from++;
	return (struct fs_span){ text, used };
}

/* So a device that is absent, or whose cable is swapped, gets the name that it should have. */
static void name_by_family(struct fs_guesser *g, struct fs_plan_owner *owner,
			   const struct family *family, enum fs_alias_basis basis)
{
	char text[FS_MAX_JOINED_NAME];
	struct fs_span planned = owner_span(owner), actual = respell(family, planned, text);
	const struct fs_name_entry *entry = fs_renamer_find(g->r, actual);

	if (fs_name_key(actual.text, actual.length) != fs_name_key(planned.text, planned.length) &&
	    !(entry && g->is_named[entry->node]))
		fs_guess_owner(g, owner, actual, basis);
}

struct election {
	struct fs_name_poll *polls;
	struct family *families; /* each at the index of its first owner */
	fs_id *family_of;
	bool by_cabling, by_cables_left;
};

static bool is_switch(const struct fs_guesser *g, const struct fs_name_poll *poll)
{
	return g->f->nodes[poll->best.node].type == FS_SWITCH;
}

static bool is_won(const struct fs_guesser *g, const struct election *e, fs_id id)
{
	const struct fs_name_poll *poll = &e->polls[id];

	if (e->by_cables_left)
		return poll->best.key && is_switch(g, poll) &&
		       poll->in_favour >= MIN_CABLES_OF_SWITCH &&
		       2 * poll->in_favour > poll->total - poll->blank &&
		       CABLES_PER_RIGHT_ONE * poll->in_favour >= poll->total;
	return poll->best.key &&
	       fs_name_poll_is_won(poll,
				   e->by_cabling && is_switch(g, poll) ? MIN_CABLES_OF_SWITCH : 1);
}

static void find_families(struct fs_guesser *g, struct election *e)
{
	struct fs_map by_key = { 0 };

	for (fs_id id = 0; id < g->owner_count; id++) {
		uint64_t key = fs_name_family(owner_span(&g->owners[id]));
		fs_id first = fs_map_get(&by_key, key);

		if (first == FS_NONE)
			g->arena->failed |= fs_map_put(&by_key, key, id) != 0;
		e->family_of[id] = first == FS_NONE ? id : first;
		struct family *family = &e->families[e->family_of[id]];

		family->known += g->owners[id].node != FS_NONE;
		if (!is_won(g, e, id))
			continue;
		note_match(family, owner_span(&g->owners[id]), e->polls[id].best.name);
		family->has_switch |= is_switch(g, &e->polls[id]);
	}
	fs_map_free(&by_key);
}

static bool keeps_numbers(const struct election *e, const struct family *family)
{
	return 2 * family->alike > family->matched &&
	       (!e->by_cabling || (!family->known && (family->has_switch ||
						      family->alike >= MIN_HOSTS_NUMBERED_ALIKE)));
}

static void decide(struct fs_guesser *g, const struct election *e)
{
	enum fs_alias_basis basis = e->by_cabling ? FS_NAME_BY_CABLING : FS_NAME_BY_SPELLING;

	for (fs_id id = 0; id < g->owner_count; id++) {
		const struct family *family = &e->families[e->family_of[id]];
		const struct fs_name_poll *poll = &e->polls[id];
		bool are_hosts_renamed = !family->known && !keeps_numbers(e, family) &&
					 family->matched >= MIN_HOSTS_NUMBERED_OTHERWISE;

		if (is_won(g, e, id) &&
		    (!e->by_cabling ||
		     ((is_switch(g, poll) || are_hosts_renamed) && !g->is_named[poll->best.node])))
			fs_guess_owner(g, &g->owners[id], poll->best.name, basis);
	}
	for (fs_id id = 0; id < g->owner_count; id++)
		if (g->owners[id].is_open && keeps_numbers(e, &e->families[e->family_of[id]]))
			name_by_family(g, &g->owners[id], &e->families[e->family_of[id]], basis);
}

static bool has_open_owner(const struct fs_guesser *g)
{
	for (fs_id id = 0; id < g->owner_count; id++)
		if (g->owners[id].is_open)
			return true;
	return false;
}

void fs_guess_devices(struct fs_guesser *g, enum fs_name_evidence evidence)
{
	bool by_cabling = evidence != FS_BY_SPELLING;

	if (g->arena->failed || !has_open_owner(g))
		return;
	struct fs_name_vote *votes = calloc(2 * (size_t)g->plan->row_count + 1, sizeof(*votes));
	struct election e = { .families = calloc(g->owner_count + 1, sizeof(*e.families)),
			      .family_of = calloc(g->owner_count + 1, sizeof(*e.family_of)),
			      .by_cabling = by_cabling,
			      .by_cables_left = evidence == FS_BY_CABLES_LEFT };

	if (votes && e.families && e.family_of)
		e.polls = fs_guess_count(g, votes,
					 by_cabling ? vote_by_cabling(g, votes)
						    : vote_by_spelling(g, votes),
					 g->owner_count);
	if (e.polls) {
		find_families(g, &e);
		decide(g, &e);
	}
	g->arena->failed |= !e.polls;
	free(votes);
	free(e.families);
	free(e.family_of);
}
