/*
 * Ethernet ports have names, but keys and the rules that compare similar switches need numbers. A
 * number must be the same in every run, and for the same cage of similar switches; and neighbouring
 * ports must have neighbouring numbers.
 *
 * So the names on a switch make a *layout*, which numbers them in their order. A switch that
 * differs from a commoner layout in a few cages, such as one that is split, takes that layout's
 * numbers. A stub takes a layout that has all its ports, or else one made of the ports of all such
 * stubs.
 */
#include <stdlib.h>
#include <strings.h>

#include "source/ethernet/assembly.h"
#include "util/array.h"
#include "util/port_names.h"

/* A layout stands in for another if it has this share of that one's ports, and no more besides. */
#define SIMILAR_SHARE 0.75
/* A site has only a few designs, so no more than the commonest are tried. */
enum { MOST_LAYOUTS_TRIED = 16 };

struct slot {
	struct fs_port_name name;
	const char *label;
	unsigned num;
};

struct layout {
	struct slot *slots;
	uint32_t count, users;
	uint64_t hash;
	unsigned highest;      /* of its own numbers */
	unsigned highest_used; /* with the ports that only some of its switches have */
	fs_id model;	       /* the layout whose numbers it takes; often itself */
};

struct numbering {
	struct fs_assembly *a;
	struct layout *layouts;
	uint32_t count;
	struct fs_map by_hash;
	struct fs_map numbers; /* by layout and name: see number_key() */
	fs_id *layout_of;      /* by device */
	fs_id commonest[MOST_LAYOUTS_TRIED];
	unsigned commonest_count;
};

enum match { BY_LABEL, BY_NUMBERS, BY_CAGE };

static uint64_t label_key(const char *label)
{
	return fs_caseless_key(label, strlen(label));
}

static uint64_t number_key(fs_id layout, enum match match, uint64_t key)
{
	return fs_mix(key) + ((uint64_t)layout << 2 | match);
}

/* That of the cage, if the last number is of a part of it. */
static uint64_t cage_key(struct fs_port_name name)
{
	name.count--;
	return fs_port_name_key(&name);
}

static int compare_numbers(const struct fs_port_name *x, const struct fs_port_name *y)
{
	for (unsigned i = 0; i < FS_MIN(x->count, y->count); i++)
		if (x->numbers[i] != y->numbers[i])
			return FS_COMPARE(x->numbers[i], y->numbers[i]);
	return x->count && y->count ? FS_COMPARE(x->count, y->count) : !x->count - !y->count;
}

static int compare_by_numbers(const void *a, const void *b)
{
	const struct slot *x = a, *y = b;

	return compare_numbers(&x->name, &y->name) ?: strverscmp(x->label, y->label);
}

static int compare_by_labels(const void *a, const void *b)
{
	return strverscmp(((const struct slot *)a)->label, ((const struct slot *)b)->label);
}

/* The values that one of the numbers of the names takes. */
struct range {
	uint32_t lowest, highest, step;
};

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
	while (b) {
		uint32_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static struct range range_at(const struct layout *layout, unsigned place)
{
	struct range range = { .lowest = UINT32_MAX };

	for (const struct slot *slot = layout->slots; slot < layout->slots + layout->count;
	     slot++) {
		if (place >= slot->name.count)
			continue;
		range.lowest = FS_MIN(range.lowest, slot->name.numbers[place]);
		range.highest = FS_MAX(range.highest, slot->name.numbers[place]);
		range.step = common_divisor(range.step, slot->name.numbers[place]);
	}
	return range;
}

/*
 * Takes the names' numbers as the digits of one, so that a port keeps its number while others are
 * absent. Where all ports are known, only one digit may vary, or split cages would leave holes.
 */
static bool number_by_names(struct layout *layout, bool is_whole)
{
	unsigned places = 0, varying = 0;
	uint64_t highest = 1;

	for (uint32_t i = 0; i < layout->count; i++) {
		if (!layout->slots[i].name.count)
			return false;
		places = FS_MAX(places, layout->slots[i].name.count);
		layout->slots[i].num = 0;
	}
	for (unsigned place = 0; place < places; place++) {
		struct range range = range_at(layout, place);
		bool is_fixed = range.lowest == range.highest;
		/* SONiC names a port after its first lane: Ethernet0, Ethernet8, and so on. */
		bool counts_lanes = places == 1 && !range.lowest;
		uint32_t first = is_fixed && is_whole && layout->count > 1
					 ? range.lowest
					 : FS_MIN(range.lowest, 1);
		uint32_t step = counts_lanes ? range.step ?: 1 : 1;
		uint32_t radix = (range.highest - first) / step + 1;

		varying += !is_fixed;
		highest *= radix;
		if (highest > FS_MAX_PORTS ||
		    (is_whole && (varying > 1 || (counts_lanes && radix != layout->count))))
			return false;
		for (struct slot *slot = layout->slots; slot < layout->slots + layout->count;
		     slot++)
			slot->num = slot->num * radix +
				    (place < slot->name.count
					     ? (slot->name.numbers[place] - first) / step
					     : 0);
	}
	for (uint32_t i = 0; i < layout->count; i++)
		if (++layout->slots[i].num <= (i ? layout->slots[i - 1].num : 0))
			return false;
	return true;
}

static void put_first(struct numbering *n, uint64_t key, unsigned num)
{
	if (fs_map_get(&n->numbers, key) == FS_NONE)
		fs_assembly_put(n->a, &n->numbers, key, num);
}

static void number_layout(struct numbering *n, fs_id id, bool is_whole)
{
	struct layout *layout = &n->layouts[id];
	bool repeats = false;

	FS_SORT(layout->slots, layout->count, compare_by_numbers);
	for (uint32_t i = 1; i < layout->count; i++)
		repeats |= layout->slots[i].name.count &&
			   !compare_numbers(&layout->slots[i - 1].name, &layout->slots[i].name);
	/* Some switches count the ports of each speed from 1. */
	if (repeats)
		FS_SORT(layout->slots, layout->count, compare_by_labels);
	bool is_numbered = !repeats && number_by_names(layout, is_whole);

	for (uint32_t i = 0; i < layout->count; i++) {
		struct slot *slot = &layout->slots[i];

		slot->num = is_numbered ? slot->num : i + 1;
		layout->highest = layout->highest_used = slot->num;
		put_first(n, number_key(id, BY_LABEL, label_key(slot->label)), slot->num);
		if (slot->name.count && !repeats)
			put_first(n, number_key(id, BY_NUMBERS, fs_port_name_key(&slot->name)),
				  slot->num);
		if (slot->name.count > 1)
			put_first(n, number_key(id, BY_CAGE, cage_key(slot->name)), slot->num);
	}
}

/* FS_NONE if the layout has no such port. */
static fs_id number_in(const struct numbering *n, fs_id layout, const char *label)
{
	fs_id num = fs_map_get(&n->numbers, number_key(layout, BY_LABEL, label_key(label)));

	if (num != FS_NONE)
		return num;
	struct fs_port_name name = fs_port_name_parse(label);

	return name.count ? fs_map_get(&n->numbers,
				       number_key(layout, BY_NUMBERS, fs_port_name_key(&name)))
			  : FS_NONE;
}

/* The number of the first port of the same cage, which is split in only one of the two. */
static fs_id cage_in(const struct numbering *n, fs_id layout, const char *label)
{
	struct fs_port_name name = fs_port_name_parse(label);
	fs_id num = fs_map_get(&n->numbers, number_key(layout, BY_CAGE, fs_port_name_key(&name)));

	if (!name.count)
		return FS_NONE;
	if (num != FS_NONE || name.count == 1)
		return num;
	return fs_map_get(&n->numbers, number_key(layout, BY_NUMBERS, cage_key(name)));
}

static fs_id find_layout(struct numbering *n, uint64_t hash)
{
	fs_id id = fs_map_get(&n->by_hash, hash);

	if (id != FS_NONE)
		return id;
	if (!FS_APPEND(n->layouts, n->count)) {
		n->a->arena.failed = true;
		return FS_NONE;
	}
	id = n->count - 1;
	n->layouts[id] = (struct layout){ .hash = hash, .model = id };
	fs_assembly_put(n->a, &n->by_hash, hash, id);
	return id;
}

static void add_slot(struct numbering *n, struct layout *layout, const char *label)
{
	struct slot *slot = FS_APPEND(layout->slots, layout->count);

	n->a->arena.failed |= !slot;
	if (slot)
		*slot = (struct slot){ .name = fs_port_name_parse(label), .label = label };
}

/* A port that leads to another's management port keeps its number. */
static bool is_in_layout(const struct fs_end *end)
{
	return end->port && !end->port->ethernet->is_management;
}

static void lay_out_switch(struct numbering *n, fs_id device)
{
	uint64_t hash = 0;

	fs_for_each_end(end, n->a, &n->a->devices[device]) hash +=
		is_in_layout(end) ? label_key(end->label) : 0;
	fs_id id = hash ? find_layout(n, hash) : FS_NONE;

	n->layout_of[device] = id;
	if (id == FS_NONE || n->layouts[id].users++)
		return;
	fs_for_each_end(end, n->a, &n->a->devices[device]) if (is_in_layout(end))
		add_slot(n, &n->layouts[id], end->label);
	number_layout(n, id, true);
}

static bool is_commoner(const struct layout *x, const struct layout *y)
{
	return (FS_COMPARE(x->users, y->users) ?: FS_COMPARE(y->count, x->count) ?: FS_COMPARE(x->hash, y->hash)) > 0;
}

static void rank_layouts(struct numbering *n)
{
	for (fs_id id = 0; id < n->count; id++) {
		unsigned place = n->commonest_count;

		n->commonest_count += n->commonest_count < MOST_LAYOUTS_TRIED;
		for (; place && is_commoner(&n->layouts[id], &n->layouts[n->commonest[place - 1]]);
		     place--)
			if (place < MOST_LAYOUTS_TRIED)
				n->commonest[place] = n->commonest[place - 1];
		if (place < MOST_LAYOUTS_TRIED)
			n->commonest[place] = id;
	}
}

static bool is_similar(const struct numbering *n, const struct layout *layout, fs_id model)
{
	uint32_t shared = 0, new_cages = 0;

	for (const struct slot *slot = layout->slots; slot < layout->slots + layout->count;
	     slot++) {
		bool is_shared = number_in(n, model, slot->label) != FS_NONE;

		shared += is_shared;
		new_cages += !is_shared && cage_in(n, model, slot->label) == FS_NONE;
	}
	return fs_share(shared, n->layouts[model].count) >= SIMILAR_SHARE &&
	       fs_share(shared, shared + new_cages) >= SIMILAR_SHARE;
}

/* Cages that differ from the model's, and so can shift the numbers after them. */
static bool would_shift(const struct numbering *n, const struct layout *layout, fs_id model)
{
	for (const struct slot *slot = layout->slots; slot < layout->slots + layout->count;
	     slot++) {
		fs_id num = number_in(n, model, slot->label);

		if (num == FS_NONE ? cage_in(n, model, slot->label) != FS_NONE : num != slot->num)
			return true;
	}
	return false;
}

static void find_model(struct numbering *n, fs_id id)
{
	struct layout *layout = &n->layouts[id];

	for (unsigned i = 0; i < n->commonest_count && n->commonest[i] != id; i++) {
		fs_id model = n->commonest[i];

		if (n->layouts[model].model == model && is_similar(n, layout, model) &&
		    would_shift(n, layout, model)) {
			layout->model = model;
			return;
		}
	}
}

static bool has_all_ports(const struct numbering *n, fs_id layout, const struct fs_device *stub)
{
	fs_for_each_end(end, n->a, stub) if (!end->label || number_in(n, layout, end->label) ==
								    FS_NONE) return false;
	return true;
}

static void lay_out_stub(struct numbering *n, fs_id device)
{
	const struct fs_device *stub = &n->a->devices[device];
	const char *first = NULL;

	for (unsigned i = 0; i < n->commonest_count; i++)
		if (has_all_ports(n, n->layouts[n->commonest[i]].model, stub)) {
			n->layout_of[device] = n->commonest[i];
			return;
		}
	fs_for_each_end(end, n->a, stub) if (end->label && fs_port_name_parse(end->label).count &&
					     (!first || strverscmp(end->label, first) < 0)) first =
		end->label;
	if (!first)
		return;
	fs_id id =
		find_layout(n, fs_caseless_key(first, fs_port_name_parse(first).stem_length) + 1);

	n->layout_of[device] = id;
	fs_for_each_end(end, n->a, stub)
	{
		if (id == FS_NONE || !end->label || !fs_port_name_parse(end->label).count)
			continue;
		uint64_t key = fs_mix(label_key(end->label)) + id;

		if (fs_map_get(&n->by_hash, key) == FS_NONE) {
			fs_assembly_put(n->a, &n->by_hash, key, id);
			add_slot(n, &n->layouts[id], end->label);
		}
	}
}

static int compare_ends(const void *a, const void *b)
{
	const struct fs_end *x = *(const struct fs_end *const *)a,
			    *y = *(const struct fs_end *const *)b;

	return strverscmp(x->label ?: "", y->label ?: "") ?: FS_COMPARE(x, y);
}

static bool take(bool *is_taken, struct fs_end *end, fs_id num)
{
	if (num > FS_MAX_PORTS || is_taken[num])
		return false;
	is_taken[num] = true;
	end->num = num;
	return true;
}

/* Ports that the layout lacks go after its last. Those for which no number is left keep 0. */
static void number_switch(struct numbering *n, struct fs_device *device, fs_id model)
{
	bool is_taken[FS_MAX_PORTS + 1] = { true };
	struct fs_end **others = NULL;
	uint32_t other_count = 0;
	unsigned next = model == FS_NONE ? 0 : n->layouts[model].highest;

	fs_for_each_end(end, n->a, device)
	{
		if ((end->port && !is_in_layout(end)) ||
		    (model != FS_NONE && end->label &&
		     take(is_taken, end, number_in(n, model, end->label))))
			continue;
		if (FS_APPEND(others, other_count))
			others[other_count - 1] = end;
		else
			n->a->arena.failed = true;
	}
	FS_SORT(others, other_count, compare_ends);
	for (uint32_t i = 0; i < other_count; i++) {
		struct fs_end *end = others[i];

		if (model != FS_NONE && end->port &&
		    take(is_taken, end, cage_in(n, model, end->label)))
			continue;
		next = next < FS_MAX_PORTS ? next : 0;
		while (next < FS_MAX_PORTS && !take(is_taken, end, ++next))
			continue;
		if (model != FS_NONE && end->port)
			n->layouts[model].highest_used =
				FS_MAX(n->layouts[model].highest_used, end->num);
		if (!end->num)
			break;
	}
	free(others);
}

static fs_id model_of(const struct numbering *n, fs_id device)
{
	return n->layout_of[device] == FS_NONE ? FS_NONE : n->layouts[n->layout_of[device]].model;
}

static void find_layouts(struct numbering *n)
{
	struct fs_assembly *a = n->a;

	for (fs_id id = 0; id < a->device_count && !a->arena.failed; id++) {
		n->layout_of[id] = FS_NONE;
		if (a->devices[id].sw)
			lay_out_switch(n, id);
	}
	uint32_t described = n->count;

	rank_layouts(n);
	for (unsigned i = 0; i < n->commonest_count; i++)
		find_model(n, n->commonest[i]);
	for (fs_id id = 0; id < described; id++)
		if (n->commonest_count == MOST_LAYOUTS_TRIED &&
		    is_commoner(&n->layouts[n->commonest[MOST_LAYOUTS_TRIED - 1]], &n->layouts[id]))
			find_model(n, id);
	for (fs_id id = 0; id < a->device_count && !a->arena.failed; id++)
		if (a->devices[id].is_switch && n->layout_of[id] == FS_NONE)
			lay_out_stub(n, id);
	for (fs_id id = described; id < n->count && !a->arena.failed; id++)
		number_layout(n, id, false);
}

void fs_assembly_number(struct fs_assembly *a)
{
	struct numbering n = { .a = a, .layout_of = FS_NEW(&a->arena, fs_id, a->device_count + 1) };

	if (!a->arena.failed)
		find_layouts(&n);
	for (fs_id id = 0; id < a->device_count && !a->arena.failed; id++)
		if (a->devices[id].is_switch)
			number_switch(&n, &a->devices[id], model_of(&n, id));
	/* Switches with other counts of ports are taken for other models. */
	for (fs_id id = 0; id < a->device_count && !a->arena.failed; id++)
		if (a->devices[id].sw && model_of(&n, id) != FS_NONE)
			a->devices[id].port_count =
				FS_MIN(n.layouts[model_of(&n, id)].highest_used, FS_MAX_PORTS);
	for (fs_id id = 0; id < n.count; id++)
		free(n.layouts[id].slots);
	free(n.layouts);
	fs_map_free(&n.by_hash);
	fs_map_free(&n.numbers);
}
