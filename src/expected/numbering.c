#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "expected/private.h"
#include "util/scan.h"

/* A node description has 64 bytes. */
enum { NAME_SIZE = 80, MOST_DIGITS = 9 };
/* Numbers that go on only after a longer gap than this belong to another series. */
enum { LONGEST_GAP = 64 };

static struct fs_span name_of(const struct fs_expected *e, fs_id id)
{
	if (id == FS_NONE)
		return (struct fs_span){ 0 };
	const struct fs_node *node = &e->f->nodes[id];

	/* The boards of a director all have its name. */
	if (e->shape->chassis[id] != FS_NONE && fs_starts_with(node->name, "MF0;"))
		return (struct fs_span){ 0 };
	return node->type == FS_SWITCH ? fs_node_host(node) : fs_adapter_host(node);
}

static void learn_names(struct fs_expected *e)
{
	for (fs_id id = 0; id < e->f->node_count; id++) {
		struct fs_span name = name_of(e, id);

		if (name.length)
			e->arena.failed |=
				fs_map_put(&e->names, fs_hash(name.text, name.length), id) != 0;
	}
}

/* Reads the digits that begin at `at`. Returns their count. */
static int scan_number(struct fs_span name, int at, long *number)
{
	int digits = 0;

	*number = 0;
	while (at + digits < name.length && digits < MOST_DIGITS &&
	       isdigit((uint8_t)name.text[at + digits]))
		*number = *number * 10 + (name.text[at + digits++] - '0');
	return digits;
}

/* Writes the name with `delta` added to its number at `field`. Returns false if there is none. */
static bool renumber(struct fs_span name, int field, long delta, char *text)
{
	long number;
	int digits = scan_number(name, field, &number);

	return number + delta >= 0 &&
	       snprintf(text, NAME_SIZE, "%.*s%0*ld%.*s", field, name.text,
			name.text[field] == '0' ? digits : 1, number + delta,
			name.length - field - digits, name.text + field + digits) < NAME_SIZE;
}

/* The node with the name so many steps on, or FS_NONE. */
static fs_id named(const struct fs_expected *e, const struct fs_numbering *gap, long steps)
{
	char text[NAME_SIZE];
	long number;
	int digits = scan_number(gap->name, gap->field, &number);

	if (!renumber(gap->name, gap->field, steps * gap->step, text))
		return FS_NONE;
	fs_id found = fs_map_get(&e->names, fs_hash(text, strlen(text)));

	if (found != FS_NONE)
		return found;
	/* node100 does not tell whether node099 or node99 comes before it. */
	int length =
		snprintf(text, sizeof(text), "%.*s%0*ld%.*s", gap->field, gap->name.text, digits,
			 number + steps * gap->step, gap->name.length - gap->field - digits,
			 gap->name.text + gap->field + digits);

	return length < NAME_SIZE ? fs_map_get(&e->names, fs_hash(text, length)) : FS_NONE;
}

/* Where the last number in the name begins, or -1. */
static int last_field(struct fs_span name)
{
	int at = name.length;

	while (at && !isdigit((uint8_t)name.text[at - 1]))
		at--;
	if (!at)
		return -1;
	while (at && isdigit((uint8_t)name.text[at - 1]))
		at--;
	return at;
}

/* Two names that differ in one number only. */
static struct fs_numbering between(const struct fs_expected *e, struct fs_span a, struct fs_span b)
{
	struct fs_numbering gap = { .name = a };
	long first, last;

	while (gap.field < FS_MIN(a.length, b.length) && a.text[gap.field] == b.text[gap.field])
		gap.field++;
	while (gap.field && isdigit((uint8_t)a.text[gap.field - 1]))
		gap.field--;
	int a_rest = gap.field + scan_number(a, gap.field, &first);
	int b_rest = gap.field + scan_number(b, gap.field, &last);

	if (a_rest == gap.field || b_rest == gap.field || first == last ||
	    a.length - a_rest != b.length - b_rest ||
	    memcmp(a.text + a_rest, b.text + b_rest, a.length - a_rest) != 0)
		return gap;
	gap.step = last > first ? 1 : -1;
	gap.skipped = labs(last - first) - 1;
	if (!gap.skipped)
		gap.verdict = FS_NUMBERS_RUN_ON;
	else if (named(e, &gap, 1) == FS_NONE)
		gap.verdict = FS_NUMBERS_SKIP;
	return gap;
}

/* From one name onwards, in the direction of `step`. */
static struct fs_numbering beyond(const struct fs_expected *e, fs_id from, int step)
{
	struct fs_span name = name_of(e, from);
	struct fs_numbering gap = { .name = name, .field = last_field(name), .step = step };
	long number;

	if (gap.field < 0)
		return gap;
	scan_number(name, gap.field, &number);
	while (gap.skipped < LONGEST_GAP && named(e, &gap, gap.skipped + 1) == FS_NONE)
		gap.skipped++;
	fs_id next = named(e, &gap, gap.skipped + 1);

	/* Leaves and spines may be numbered in one series. */
	if (next != FS_NONE && e->shape->tiers->of_node[next] != e->shape->tiers->of_node[from])
		return (struct fs_numbering){ .verdict = FS_NUMBERS_END };
	/* A series is taken to begin at 1. */
	if (gap.skipped == LONGEST_GAP && step < 0 && number > 1 && number <= LONGEST_GAP)
		gap.skipped = number - 1;
	if (gap.skipped == LONGEST_GAP)
		gap.verdict = FS_NUMBERS_END;
	else
		gap.verdict = gap.skipped ? FS_NUMBERS_SKIP : FS_NUMBERS_RUN_ON;
	return gap;
}

struct fs_numbering fs_numbering_between(struct fs_expected *e, fs_id before, fs_id after)
{
	struct fs_span a = name_of(e, before), b = name_of(e, after);

	if (!e->names.count)
		learn_names(e);
	if (a.length && b.length)
		return between(e, a, b);
	if (a.length)
		return beyond(e, before, 1);
	return b.length ? beyond(e, after, -1) : (struct fs_numbering){ 0 };
}

static bool is_cabled_to(const struct fs_expected *e, fs_id adapter, fs_id leaf)
{
	const struct fs_hosts *hosts = &e->shape->hosts;

	if (adapter == FS_NONE || hosts->of_node[adapter] == FS_NONE)
		return false;
	const struct fs_host *host = &hosts->items[hosts->of_node[adapter]];

	for (uint32_t i = 0; i < host->adapter_count; i++)
		fs_for_each_port(port, e->f, &e->f->nodes[host->adapters[i]])
			if (fs_next_switch(e->f, port) == leaf)
				return true;
	return false;
}

bool fs_numbering_is_all_on(const struct fs_expected *e, const struct fs_numbering *gap, fs_id leaf)
{
	for (unsigned steps = 1; steps <= gap->skipped; steps++)
		if (!is_cabled_to(e, named(e, gap, steps), leaf))
			return false;
	return gap->skipped;
}

const char *fs_numbering_name(struct fs_expected *e, const struct fs_numbering *gap, unsigned index)
{
	char text[NAME_SIZE];

	if (gap->verdict != FS_NUMBERS_SKIP || index >= gap->skipped ||
	    !renumber(gap->name, gap->field, (index + 1L) * gap->step, text))
		return NULL;
	return fs_arena_strdup(&e->arena, text);
}
