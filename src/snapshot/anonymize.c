/* Goes by the meaning in each field's row, so that a field added to the model is hidden too. */
#include "snapshot/anonymize.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/adapters.h"
#include "model/fields.h"
#include "util/array.h"
#include "util/scan.h"

#define FIRST_GUID UINT64_C(0x02fab50000000000) /* locally administered */
#define DEFAULT_PREFIX UINT64_C(0xfe80000000000000)

struct anonymizer {
	struct fs_fabric *f;
	uint64_t *guids, *substitutes;
	uint32_t guid_count;
	struct fs_map guid_rank, hosts, families, switches, texts, serials, prefixes, groups;
	bool failed;
};

/* The same number for the same key, counting from 1. */
static unsigned number_of(struct anonymizer *a, struct fs_map *map, uint64_t key)
{
	fs_id number = fs_map_get(map, key);

	if (number == FS_NONE) {
		number = map->count + 1;
		a->failed |= fs_map_put(map, key, number) != 0;
	}
	return number;
}

static unsigned text_number(struct anonymizer *a, const char *text)
{
	return number_of(a, &a->texts, fs_hash_string(text));
}

/* "MCS8500/L16/U2": a model, and a place in the chassis. */
static bool is_model(const char *text)
{
	size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	if (length < 2 || length > 4 || !strchr("MSQC", *text) || !isdigit((uint8_t)text[length]))
		return false;
	text += length + strspn(text + length, "0123456789");
	return *text == '/' && !text[strspn(text, "/LSU0123456789")];
}

/* The " L101A" that ends the name of a chip in an Omni-Path director, or "". */
static const char *director_chip(const char *name)
{
	const char *last = strrchr(name, ' ');

	return last && strlen(last) == 6 && strchr("LS", last[1]) &&
			       strspn(last + 2, "0123456789") == 3 && strchr("AB", last[5])
		       ? last
		       : "";
}

static const char *switch_name(struct anonymizer *a, const char *name, struct fs_span host)
{
	const char *rest = host.text + host.length, *chip = director_chip(name);
	struct fs_arena *arena = &a->f->arena;

	if (!fs_starts_with(fs_skip_blanks(name), "MF0;")) {
		uint64_t key = fs_hash(name, strlen(name) - strlen(chip));

		return fs_arena_printf(arena, "anons%04u%s", number_of(a, &a->switches, key), chip);
	}
	unsigned number = number_of(a, &a->switches, fs_hash(host.text, host.length));

	if (*rest && is_model(rest + 1))
		return fs_arena_printf(arena, "MF0;anons%04u%s", number, rest);
	return fs_arena_printf(arena, "MF0;anons%04u:anon%u", number, text_number(a, rest));
}

static const char *node_name(struct anonymizer *a, const char *name, unsigned type)
{
	struct fs_node node = { .name = name, .type = type };
	struct fs_arena *arena = &a->f->arena;

	if (!name || !*name)
		return name;
	struct fs_span host = fs_node_host(&node), device = fs_node_device(&node);

	/* These stay recognisable as names that the factory gave. */
	if (strcasestr(name, "Aggregation Node"))
		return fs_arena_printf(arena, "anon%u Aggregation Node", text_number(a, name));
	if (!host.length)
		return fs_arena_printf(arena, "(none) anon%u", text_number(a, name));
	if (type == FS_SWITCH)
		return switch_name(a, name, host);
	unsigned number = number_of(a, &a->hosts, fs_hash(host.text, host.length));
	char family[8] = "";

	/* Rules compare hosts whose names differ only in their numbers, so each kind gets letters.
	 */
	for (unsigned rest = number_of(a, &a->families, fs_name_family(host)) - 1, i = 0; rest;
	     rest /= 26)
		family[i++] = (char)('a' + rest % 26);
	if (!device.length || fs_is_device_name(device.text, device.length))
		return fs_arena_printf(arena, "anonh%s%05u%s", family, number,
				       host.text + host.length);
	return fs_arena_printf(arena, "anonh%s%05u anon%u", family, number,
			       text_number(a, device.text));
}

static const char *serial_number(struct anonymizer *a, const char *serial, size_t length)
{
	while (length && (serial[length - 1] == ' ' || !serial[length - 1]))
		length--;
	if (!length)
		return "";
	return fs_arena_printf(&a->f->arena, "ANON%08u",
			       number_of(a, &a->serials, fs_hash(serial, length)));
}

/* A module's own page holds its serial number, and whatever its vendor keeps at the end. */
static const struct fs_table *other_module_page(struct anonymizer *a, const struct fs_table *table)
{
	enum { PAGE = FS_CABLE_PAGE, SERIAL_LENGTH = FS_CABLE_TEXT_SIZE };
	uint8_t page[PAGE] = { 0 };
	char padded[SERIAL_LENGTH + 1];
	size_t size = FS_MIN(table->size, PAGE);

	memcpy(page, table->data, size);
	/* A module newer than any that we know is most likely to follow CMIS. */
	const struct fs_cable_layout *layout = page[0] > FS_CABLE_ID_QSFP_DD
						       ? &fs_cable_layouts[FS_CMIS]
						       : fs_cable_layout_of(page[0]);
	uint8_t *serial = page + (layout->serial - PAGE), sum = 0;
	const char *substitute = serial_number(a, (char *)serial, SERIAL_LENGTH);
	unsigned checksum = layout->checksum - PAGE;

	if (substitute && *substitute) {
		snprintf(padded, sizeof(padded), "%-16s", substitute);
		memcpy(serial, padded, SERIAL_LENGTH);
	}
	for (unsigned i = layout->checked_from - PAGE; i < checksum; i++)
		sum += page[i];
	page[checksum] = sum;
	memset(page + checksum + 1, 0, PAGE - checksum - 1);
	return fs_table_share(a->f, page, size);
}

static bool is_64_bits(const struct fs_field *field)
{
	return field->type == FS_FIELD_NUMBER && field->size == sizeof(uint64_t);
}

static bool is_real_guid(uint64_t guid)
{
	return guid && guid < FS_LID_GUID(0);
}

static void collect_guids(struct anonymizer *a, const struct fs_schema *schema, void *record)
{
	fs_for_each_field(field, schema) {
		if (field->meaning != FS_MEANS_IDENTITY || !is_64_bits(field) ||
		    !is_real_guid(fs_field_get(field, record)))
			continue;
		uint64_t *guid = FS_APPEND(a->guids, a->guid_count);

		a->failed |= !guid;
		if (guid)
			*guid = fs_field_get(field, record);
	}
}

static uint64_t other_guid(struct anonymizer *a, uint64_t value)
{
	return is_real_guid(value) ? a->substitutes[fs_map_get(&a->guid_rank, value)] : value;
}

static uint64_t other_prefix(struct anonymizer *a, uint64_t value)
{
	return value == DEFAULT_PREFIX ? value : DEFAULT_PREFIX + number_of(a, &a->prefixes, value);
}

/* IPv6's solicited-node groups end in 01ff and the last three bytes of a port's GUID. */
static uint64_t other_group(struct anonymizer *a, uint64_t value)
{
	if ((value >> 24 & 0xffff) != 0x01ff)
		return value;
	return UINT64_C(0x1ff000000) | (number_of(a, &a->groups, value) & 0xffffff);
}

static const char *other_name(struct anonymizer *a, const char *text)
{
	return fs_arena_printf(&a->f->arena, "anon%u", text_number(a, text));
}

static const char *other_message(struct anonymizer *a, const char *text)
{
	return fs_arena_printf(&a->f->arena, "withheld text %u", text_number(a, text));
}

static const char *other_serial(struct anonymizer *a, const char *text)
{
	return serial_number(a, text, strlen(text));
}

/* What stands in for a value of each type. A field of a type that has nothing here is erased. */
struct substitute {
	bool keeps;
	uint64_t (*number)(struct anonymizer *a, uint64_t value);
	const char *(*string)(struct anonymizer *a, const char *text);
	const struct fs_table *(*table)(struct anonymizer *a, const struct fs_table *table);
};

/* It has no default, so the compiler asks for a decision on each new meaning. */
static struct substitute substitute_for(enum fs_meaning meaning)
{
	switch (meaning) {
	case FS_MEANS_IDENTITY:
		return (struct substitute){ .number = other_guid };
	case FS_MEANS_NODE_NAME:
	case FS_MEANS_NAME:
		return (struct substitute){ .string = other_name };
	case FS_MEANS_MESSAGE:
		return (struct substitute){ .string = other_message };
	case FS_MEANS_SERIAL:
		return (struct substitute){ .string = other_serial };
	case FS_MEANS_MODULE_PAGE:
		return (struct substitute){ .table = other_module_page };
	case FS_MEANS_PREFIX:
		return (struct substitute){ .number = other_prefix };
	case FS_MEANS_GROUP:
		return (struct substitute){ .number = other_group };
	case FS_MEANS_ADDRESS:
	case FS_MEANS_SECRET:
		break;
	case FS_MEANS_FIRMWARE:
	case FS_MEANS_MTU:
	case FS_MEANS_SETTING:
	case FS_MEANS_MODEL:
	case FS_MEANS_ROUTING:
	case FS_MEANS_STATE:
	case FS_MEANS_READING:
	case FS_MEANS_STRUCTURE:
		return (struct substitute){ .keeps = true };
	}
	return (struct substitute){ 0 };
}

/* hide_node_names() replaces these, since it knows the node's type and keeps their order. */
static bool is_name_of_node(const struct fs_schema *schema, const struct fs_field *field)
{
	return schema == &fs_node_schema && field->meaning == FS_MEANS_NODE_NAME &&
	       field->type == FS_FIELD_STRING;
}

static void hide_fields(struct anonymizer *a, const struct fs_schema *schema, void *record)
{
	fs_for_each_field(field, schema) {
		struct substitute by = substitute_for(field->meaning);

		if (by.keeps || !fs_field_is_set(field, record) || is_name_of_node(schema, field))
			continue;
		if (by.number && is_64_bits(field))
			fs_field_set(field, record, by.number(a, fs_field_get(field, record)));
		else if (by.string && field->type == FS_FIELD_STRING)
			fs_field_set_pointer(field, record,
					     by.string(a, fs_field_pointer(field, record)));
		else if (by.table && field->type == FS_FIELD_TABLE)
			fs_field_set_pointer(field, record,
					     by.table(a, fs_field_pointer(field, record)));
		else
			memset(fs_field_at(field, record), 0, field->size);
	}
}

static void each_record(struct anonymizer *a,
			void (*visit)(struct anonymizer *, const struct fs_schema *, void *))
{
	struct fs_fabric *f = a->f;

	visit(a, &fs_fabric_schema, f);
	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		visit(a, &fs_node_schema, node);
		if (node->sw)
			visit(a, &fs_switch_schema, node->sw);
		fs_for_each_port(port, f, node) {
			visit(a, &fs_port_schema, port);
			for (size_t i = 0; i < fs_port_part_count; i++)
				if (*fs_port_part(port, &fs_port_parts[i]) &&
				    fs_port_parts[i].schema != &fs_counters_schema)
					visit(a, fs_port_parts[i].schema,
					      *fs_port_part(port, &fs_port_parts[i]));
		}
	}
	for (const struct fs_list *list = fs_lists; list < fs_lists + fs_list_count; list++)
		for (uint32_t i = 0; i < *fs_list_length(f, list); i++)
			visit(a, list->schema, *fs_list_items(f, list) + i * list->schema->size);
}

static int compare_guids(const void *a, const void *b)
{
	return FS_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Small steps stay, since a port's GUID is often its node's plus one. */
static void choose_guids(struct anonymizer *a)
{
	FS_SORT(a->guids, a->guid_count, compare_guids);
	a->substitutes = calloc(a->guid_count + 1, sizeof(*a->substitutes));
	a->failed |= !a->substitutes;
	for (uint32_t i = 0; i < a->guid_count && !a->failed; i++) {
		uint64_t step = i ? a->guids[i] - a->guids[i - 1] : UINT64_MAX;
		uint64_t last = i ? a->substitutes[i - 1] : FIRST_GUID;

		a->substitutes[i] = step <= 2 ? last + step : (last | 0xf) + 0x11;
		a->failed |= fs_map_put(&a->guid_rank, a->guids[i], i) != 0;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp((*(struct fs_node *const *)a)->name, (*(struct fs_node *const *)b)->name);
}

/* In the order of the old names, so that neighbours stay neighbours in a host list. */
static void hide_node_names(struct anonymizer *a)
{
	struct fs_fabric *f = a->f;
	struct fs_node **nodes = calloc(f->node_count + 1, sizeof(*nodes));

	a->failed |= !nodes;
	if (!nodes)
		return;
	for (fs_id id = 0; id < f->node_count; id++)
		nodes[id] = &f->nodes[id];
	FS_SORT(nodes, f->node_count, compare_names);
	for (uint32_t i = 0; i < f->node_count; i++) {
		fs_for_each_field(field, &fs_node_schema)
			if (is_name_of_node(&fs_node_schema, field))
				fs_field_set_pointer(field, nodes[i],
						     node_name(a, fs_field_pointer(field, nodes[i]),
							       nodes[i]->type));
		nodes[i]->name = nodes[i]->name ?: "";
	}
	free(nodes);
}

int fs_fabric_anonymize(struct fs_fabric *f, struct fs_error *err)
{
	struct anonymizer a = { f };
	struct fs_map *maps[] = { &a.guid_rank, &a.hosts,   &a.families, &a.switches,
				  &a.texts,	&a.serials, &a.prefixes, &a.groups };

	each_record(&a, collect_guids);
	choose_guids(&a);
	if (!a.failed) {
		each_record(&a, hide_fields);
		hide_node_names(&a);
	}
	fs_map_free(&f->node_by_guid);
	for (fs_id id = 0; id < f->node_count; id++)
		a.failed |= fs_map_put(&f->node_by_guid, f->nodes[id].guid, id) != 0;
	for (size_t i = 0; i < FS_COUNT(maps); i++)
		fs_map_free(maps[i]);
	free(a.guids);
	free(a.substitutes);
	return a.failed || f->arena.failed ? fs_fail_memory(err) : fs_fabric_finish(f, err);
}
