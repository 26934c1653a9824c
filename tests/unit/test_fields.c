/* Every field of the model has a row, and merging and anonymizing do what the row says. */
#include <stdlib.h>

#include "model/fields.h"
#include "model/merge.h"
#include "snapshot/anonymize.h"
#include "snapshot/snapshot.h"
#include "source/load.h"
#include "unit.h"
#include "util/array.h"

enum { NODE_GUID = 0x100, PATTERN = 0x41 };

/* Members that are in no snapshot, because they are made from the others or have sections. */
#define DERIVED(name, type, member)                                                      \
	{                                                                                \
		&fs_##name##_schema, offsetof(type, member), sizeof(((type *)0)->member) \
	}
static const struct derived {
	const struct fs_schema *schema;
	size_t offset, size;
} derived[] = {
	DERIVED(fabric, struct fs_fabric, nodes),
	DERIVED(fabric, struct fs_fabric, ports),
	DERIVED(fabric, struct fs_fabric, node_count),
	DERIVED(fabric, struct fs_fabric, port_count),
	DERIVED(fabric, struct fs_fabric, links),
	DERIVED(fabric, struct fs_fabric, link_count),
	DERIVED(fabric, struct fs_fabric, planes),
	DERIVED(fabric, struct fs_fabric, arena),
	DERIVED(fabric, struct fs_fabric, node_by_guid),
	DERIVED(fabric, struct fs_fabric, port_by_guid),
	DERIVED(fabric, struct fs_fabric, port_by_lid),
	DERIVED(fabric, struct fs_fabric, table_set),
	DERIVED(fabric, struct fs_fabric, next_sequence),
	DERIVED(fabric, struct fs_fabric, newest_counters),
	DERIVED(node, struct fs_node, first_port),
	DERIVED(node, struct fs_node, sw),
	DERIVED(switch, struct fs_switch, mft),
	DERIVED(switch, struct fs_switch, mft_count),
	DERIVED(port, struct fs_port, node),
	DERIVED(port, struct fs_port, num),
	DERIVED(gap, struct fs_gap, topic),
};

/* `bytes` is a record whose members are all ones, and whose padding is zero. */
FS_UNUSED static void assert_described(const struct fs_schema *schema, void *record)
{
	uint8_t *bytes = record;

	fs_for_each_field(field, schema)
		memset(bytes + field->offset, 0, field->size);
	for (size_t i = 0; i < FS_COUNT(derived); i++)
		if (derived[i].schema == schema)
			memset(bytes + derived[i].offset, 0, derived[i].size);
	for (size_t i = 0; schema == &fs_port_schema && i < fs_port_part_count; i++)
		*fs_port_part(record, &fs_port_parts[i]) = NULL;
	for (size_t i = 0; schema == &fs_fabric_schema && i < fs_list_count; i++) {
		*fs_list_items(record, &fs_lists[i]) = NULL;
		*fs_list_length(record, &fs_lists[i]) = 0;
	}
	for (size_t i = 0; i < schema->size; i++)
		if (bytes[i])
			fail_msg("byte %zu of a %s has no row in model/fields.c", i, schema->name);
}

#ifndef __has_builtin
#define __has_builtin(name) 0
#endif

#define ASSERT_DESCRIBED(name, type)                            \
	do {                                                    \
		type record;                                    \
		memset(&record, 0xff, sizeof(record));          \
		__builtin_clear_padding(&record);               \
		assert_described(&fs_##name##_schema, &record); \
	} while (0)

static void every_member_has_a_row(FS_UNUSED void **state)
{
#if __has_builtin(__builtin_clear_padding)
	ASSERT_DESCRIBED(fabric, struct fs_fabric);
	ASSERT_DESCRIBED(node, struct fs_node);
	ASSERT_DESCRIBED(switch, struct fs_switch);
	ASSERT_DESCRIBED(mft, struct fs_mft_row);
	ASSERT_DESCRIBED(port, struct fs_port);
	ASSERT_DESCRIBED(detail, struct fs_port_detail);
	ASSERT_DESCRIBED(cable, struct fs_cable);
	ASSERT_DESCRIBED(bit_errors, struct fs_bit_errors);
	ASSERT_DESCRIBED(bit_counts, struct fs_bit_counts);
	ASSERT_DESCRIBED(phy, struct fs_phy);
	ASSERT_DESCRIBED(phy_trend, struct fs_phy_trend);
	ASSERT_DESCRIBED(ethernet, struct fs_ethernet);
	ASSERT_DESCRIBED(manager, struct fs_manager);
	ASSERT_DESCRIBED(multicast_group, struct fs_multicast_group);
	ASSERT_DESCRIBED(multicast_member, struct fs_multicast_member);
	ASSERT_DESCRIBED(virtual_fabric, struct fs_virtual_fabric);
	ASSERT_DESCRIBED(io_unit, struct fs_io_unit);
	ASSERT_DESCRIBED(io_controller, struct fs_io_controller);
	ASSERT_DESCRIBED(io_service, struct fs_io_service);
	ASSERT_DESCRIBED(quarantined, struct fs_quarantined);
	ASSERT_DESCRIBED(device_group_member, struct fs_device_group_member);
	ASSERT_DESCRIBED(gap, struct fs_gap);
#else
	skip(); /* this compiler cannot tell padding from members */
#endif
}

typedef void field_visitor(struct fs_fabric *f, const struct fs_schema *schema,
			   const struct fs_field *field, void *record);

static void each_in(struct fs_fabric *f, const struct fs_schema *schema, void *record,
		    field_visitor *visit)
{
	fs_for_each_field(field, schema)
		if (field->meaning != FS_MEANS_STRUCTURE)
			visit(f, schema, field, record);
}

/* Those of a fabric from one_of_each(), but for its counters and what holds it together. */
static void each_field(struct fs_fabric *f, field_visitor *visit)
{
	struct fs_port *port = &f->ports[0];

	each_in(f, &fs_fabric_schema, f, visit);
	each_in(f, &fs_node_schema, f->nodes, visit);
	each_in(f, &fs_switch_schema, f->nodes->sw, visit);
	each_in(f, &fs_port_schema, port, visit);
	for (const struct fs_port_part *part = fs_port_parts;
	     part < fs_port_parts + fs_port_part_count; part++)
		if (part->schema != &fs_counters_schema)
			each_in(f, part->schema, *fs_port_part(port, part), visit);
	for (const struct fs_list *list = fs_lists; list < fs_lists + fs_list_count; list++)
		if (*fs_list_length(f, list))
			each_in(f, list->schema, *fs_list_items(f, list), visit);
}

/* A switch whose port 0 has every part, all empty. */
static void one_of_each(struct fs_fabric *f, bool with_lists)
{
	struct fs_error err;

	*f = (struct fs_fabric){ .technology = FS_OMNI_PATH, .content = FS_HAS_TOPOLOGY };
	struct fs_port *port =
		fs_fabric_add_port(f, fs_fabric_add_node(f, NODE_GUID, FS_SWITCH, 1), 0);

	for (size_t i = 0; i < fs_port_part_count; i++)
		*fs_port_part(port, &fs_port_parts[i]) =
			fs_arena_alloc(&f->arena, fs_port_parts[i].schema->size);
	for (const struct fs_list *list = fs_lists; with_lists && list < fs_lists + fs_list_count;
	     list++)
		assert_non_null(fs_array_extend(fs_list_items(f, list), fs_list_length(f, list),
						list->schema->size, 1));
	assert_int_equal(fs_fabric_finish(f, &err), 0);
}

/* These must stay as they are, or the fabric would be another one, or none. */
static bool is_fixed(const struct fs_field *field)
{
	return field == FS_FIELD_OF(fs_node_schema, struct fs_node, guid) ||
	       field == FS_FIELD_OF(fs_node_schema, struct fs_node, type) ||
	       field == FS_FIELD_OF(fs_port_schema, struct fs_port, lmc);
}

static void fill(struct fs_fabric *f, FS_UNUSED const struct fs_schema *schema,
		 const struct fs_field *field, void *record)
{
	if (field->type == FS_FIELD_STRING)
		fs_field_set_pointer(field, record, "original");
	else if (field->type == FS_FIELD_TABLE)
		fs_field_set_pointer(field, record, fs_table_new(f, 128, PATTERN));
	else if (field->meaning == FS_MEANS_GROUP)
		fs_field_set(field, record, UINT64_C(0x1ff414141));
	else if (!is_fixed(field))
		memset(fs_field_at(field, record), PATTERN, field->size);
}

static void filled(struct fs_fabric *f)
{
	one_of_each(f, true);
	each_field(f, fill);
	f->gaps->subject = "input";
	f->nodes->flags |= FS_NODE_HAS_TEMPERATURE;
	f->ports->cable->known = f->ports->cable->rx_known = f->ports->cable->tx_known = UINT8_MAX;
}

static bool is_as_filled(struct fs_fabric *f, const struct fs_schema *schema,
			 const struct fs_field *field, const void *record)
{
	void *expected = fs_arena_alloc(&f->arena, schema->size);

	fill(f, schema, field, expected);
	return fs_field_equal(field, record, expected);
}

static void assert_arrived(struct fs_fabric *f, const struct fs_schema *schema,
			   const struct fs_field *field, void *record)
{
	if (!is_fixed(field) && !is_as_filled(f, schema, field, record))
		fail_msg("merging drops %s.%s", schema->name, field->name);
}

static void what_only_a_later_file_gives_is_merged(FS_UNUSED void **state)
{
	struct fs_part parts[] = { { .source = strdup("a") }, { .source = strdup("b") } };
	struct fs_fabric f;
	struct fs_error err;

	one_of_each(&parts[0].fabric, false);
	filled(&parts[1].fabric);
	assert_int_equal(fs_fabric_merge(&f, parts, FS_COUNT(parts), &err), 0);
	for (size_t i = 0; i < fs_list_count; i++)
		assert_int_equal(*fs_list_length(&f, &fs_lists[i]), 1);
	each_field(&f, assert_arrived);
	fs_fabric_free(&f);
}

static bool is_of_physical_layer(const struct fs_schema *schema)
{
	return schema == &fs_bit_errors_schema || schema == &fs_bit_counts_schema ||
	       schema == &fs_phy_schema || schema == &fs_cable_schema;
}

static void fill_physical_layer(struct fs_fabric *f, const struct fs_schema *schema,
				const struct fs_field *field, void *record)
{
	if (is_of_physical_layer(schema))
		fill(f, schema, field, record);
}

static void assert_saved(struct fs_fabric *f, const struct fs_schema *schema,
			 const struct fs_field *field, void *record)
{
	if (is_of_physical_layer(schema) && !is_fixed(field) &&
	    !is_as_filled(f, schema, field, record))
		fail_msg("a snapshot drops %s.%s", schema->name, field->name);
}

static void a_snapshot_keeps_the_physical_layer(FS_UNUSED void **state)
{
	struct fs_out file = fs_out_open(FS_OUT_MEMORY);
	struct fs_fabric f, loaded;
	struct fs_error err;

	one_of_each(&f, false);
	each_field(&f, fill_physical_layer);
	assert_int_equal(fs_snapshot_encode(&f, &file, &err), 0);
	assert_int_equal(fs_load_memory(&loaded, "saved", file.data, file.used, &err), 0);
	assert_true(loaded.ports->bit_errors && loaded.ports->bit_counts &&
		    loaded.ports->bit_growth && loaded.ports->phy && loaded.ports->cable);
	each_field(&loaded, assert_saved);
	fs_fabric_free(&loaded);
	fs_fabric_free(&f);
	fs_out_close(&file);
}

static void assert_hidden(struct fs_fabric *f, const struct fs_schema *schema,
			  const struct fs_field *field, void *record)
{
	/* A second opinion, for a row whose meaning is mistaken. */
	static const char *const telling[] = { "guid", "name", "desc",	 "serial", "ipv",
					       "mac",  "host", "prefix", "addr" };
	static const enum fs_meaning private[] = {
		FS_MEANS_IDENTITY, FS_MEANS_NODE_NAME,	 FS_MEANS_NAME,	   FS_MEANS_MESSAGE,
		FS_MEANS_SERIAL,   FS_MEANS_MODULE_PAGE, FS_MEANS_ADDRESS, FS_MEANS_PREFIX,
		FS_MEANS_GROUP,	   FS_MEANS_SECRET,
	};
	bool hide = false;

	for (size_t i = 0; i < FS_COUNT(telling); i++)
		hide |= strstr(field->name, telling[i]) != NULL;
	for (size_t i = 0; i < FS_COUNT(private); i++)
		hide |= field->meaning == private[i];
	if (!is_fixed(field) && is_as_filled(f, schema, field, record) == hide)
		fail_msg("--anonymize %s %s.%s", hide ? "leaks" : "changes", schema->name,
			 field->name);
}

static void anonymizing_hides_what_tells_the_site_and_no_more(FS_UNUSED void **state)
{
	struct fs_fabric f;
	struct fs_error err;

	filled(&f);
	assert_int_equal(fs_fabric_anonymize(&f, &err), 0);
	assert_int_not_equal(f.nodes->guid, NODE_GUID);
	each_field(&f, assert_hidden);
	fs_fabric_free(&f);
}

static void numbers_are_merged_and_shown_by_their_type(FS_UNUSED void **state)
{
	struct fs_field temperature = *FS_FIELD_OF(fs_node_schema, struct fs_node, temperature);
	struct fs_field power = *FS_FIELD_OF(fs_cable_schema, struct fs_cable, rx_power);
	struct fs_node cold = { .temperature = -5 }, warm = { .temperature = 3 };
	struct fs_cable one = { .rx_power = { 0.5, -1 } }, other = { .rx_power = { 0.25, 1.5 } };
	struct fs_bit_errors unknown = { .raw = -1 }, none = { .raw = 0 };

	temperature.merge = power.merge = FS_MERGE_GREATER;
	assert_string_equal(fs_field_text(&temperature, &cold, 0).text, "-5");
	assert_true(fs_field_merge(&temperature, &cold, &warm));
	assert_int_equal(cold.temperature, 3);
	assert_true(fs_field_merge(&power, &one, &other));
	assert_string_equal(fs_field_text(&power, &one, 0).text, "0.5,1.5,0,0,0,0,0,0");
	assert_true(fs_field_merge(FS_FIELD_OF(fs_bit_errors_schema, struct fs_bit_errors, raw),
				   &unknown, &none));
	assert_true(unknown.raw == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_member_has_a_row),
		cmocka_unit_test(what_only_a_later_file_gives_is_merged),
		cmocka_unit_test(a_snapshot_keeps_the_physical_layer),
		cmocka_unit_test(anonymizing_hides_what_tells_the_site_and_no_more),
		cmocka_unit_test(numbers_are_merged_and_shown_by_their_type),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
