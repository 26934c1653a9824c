/* The counters' rows, and the sparse readings that are made of them. */
#include <stdlib.h>

#include "check/settings.h"
#include "model/link_errors.h"
#include "report/thresholds.h"
#include "snapshot/snapshot.h"
#include "source/ibdump/dump.h"
#include "source/load.h"
#include "unit.h"

static enum fs_counter find(const char *name)
{
	return fs_counter_find(name, strlen(name));
}

static enum fs_counter find_in_dump(enum fs_counter id, const char *pattern)
{
	struct fs_counter_text name = fs_counter_spell(id, pattern);

	return fs_dump_counter_name(name.text, strlen(name.text)).id;
}

static void rows_are_whole(FS_UNUSED void **state)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		const struct fs_counter_info *info = &fs_counter_info[id];

		if (!info->many || __builtin_popcount(info->kind) != 1)
			fail_msg("%s needs words and one kind", info->key);
		if ((info->unit == FS_DATA_UNITS) != (info->key_in_bytes != NULL))
			fail_msg("%s: data in a technology's unit needs a key in bytes", info->key);
		for (unsigned technology = 0; technology < FS_TECHNOLOGY_END; technology++) {
			unsigned kind = fs_counter_kind(id, technology);

			if (kind != info->kind &&
			    !(kind & FS_ERROR_KINDS && fs_counter_is_error(id)))
				fail_msg("%s: only kinds of error may differ", info->key);
		}
	}
}

static void no_name_means_two_counters(FS_UNUSED void **state)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		const struct fs_counter_info *info = &fs_counter_info[id];

		assert_int_equal(find(info->key), id);
		for (unsigned technology = 0; technology < FS_TECHNOLOGY_END; technology++)
			if (info->on[technology].name)
				assert_int_equal(
					find(fs_counter_spell(id, info->on[technology].name).text),
					id);
		if (info->ib.name)
			assert_int_equal(find_in_dump(id, info->ib.name), id);
		for (unsigned i = 0; i < FS_COUNTER_SPELLINGS && info->dumps[i]; i++)
			assert_int_equal(find_in_dump(id, info->dumps[i]), id);
	}
	assert_int_equal(find("lane_fec_corrected_blocks"), FS_NO_COUNTER);
}

static void words_fit_the_count(FS_UNUSED void **state)
{
	assert_string_equal(fs_counter_words(FS_LINK_DOWNED, 1).text, "link-down");
	assert_string_equal(fs_counter_words(FS_LINK_DOWNED, 0).text, "link-downs");
	assert_string_equal(fs_counter_words(FS_XMIT_DATA, 1).text, "data sent");
	assert_string_equal(fs_counter_words(FS_LANE_FEC_CORRECTED_BLOCKS_0 + 3, 2).text,
			    "blocks corrected by FEC (lane 3)");
}

static void check_and_report_share_their_limits(FS_UNUSED void **state)
{
	struct fs_settings settings;
	struct fs_thresholds thresholds;

	fs_settings_init(&settings);
	for (unsigned technology = FS_INFINIBAND; technology <= FS_OMNI_PATH; technology++) {
		fs_thresholds_default(&thresholds, technology);
		for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
			if (fs_counter_name(id, technology))
				assert_true(
					fs_settings_limit(&settings, technology, id) ==
					(thresholds.limit[id] ? (double)thresholds.limit[id] : -1));
	}
}

static void a_part_stands_in_for_its_whole(FS_UNUSED void **state)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *c = fs_counter_buffer_start(&buffer);

	fs_counters_set(NULL, c, FS_XMIT_DISCARDS, 1000, 16);
	assert_int_equal(fs_link_errors(c, FS_INFINIBAND), -1);
	fs_counters_set(NULL, c, FS_LOCAL_PHYSICAL_ERRORS, 5, 16);
	assert_int_equal(fs_link_errors(c, FS_INFINIBAND), 5);
	fs_counters_set(NULL, c, FS_RCV_ERRORS, 7, 16);
	assert_int_equal(fs_link_errors(c, FS_INFINIBAND), 7);
}

/* A slot for every counter, to compare with. */
struct plain {
	bool known[FS_COUNTER_COUNT], saturated[FS_COUNTER_COUNT];
	uint64_t value[FS_COUNTER_COUNT];
};

static void change(struct fs_arena *arena, struct fs_counters *c, struct plain *plain,
		   uint64_t *seed)
{
	enum fs_counter id = test_random(seed) % FS_COUNTER_COUNT;
	struct fs_counter_set one = { 0 };

	plain->known[id] = test_random(seed) % 4;
	plain->saturated[id] = plain->known[id] && test_random(seed) % 2;
	plain->value[id] = plain->known[id] && test_random(seed) % 3 ? test_random(seed) : 0;
	fs_counter_set_put(&one, id, true);
	if (plain->known[id])
		fs_counters_put(arena, c, id, plain->value[id], plain->saturated[id]);
	else
		fs_counters_forget(c, &one);
}

static void assert_same(const struct fs_counters *c, const struct plain *plain)
{
	uint32_t known = 0;

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		assert_int_equal(fs_counter_is_known(c, id), plain->known[id]);
		assert_int_equal(fs_counter_is_saturated(c, id), plain->saturated[id]);
		assert_int_equal(fs_counter_raw(c, id), plain->value[id]);
		known += plain->known[id];
	}
	fs_for_each_count(count, c) {
		assert_int_equal(count.value, plain->value[count.id]);
		known--;
	}
	assert_int_equal(known, 0);
}

static void any_counters_are_held_saved_and_read(FS_UNUSED void **state)
{
	enum { PORTS = 40 };
	struct fs_fabric f = { .technology = FS_INFINIBAND }, again = { 0 };
	struct plain *plain = test_calloc(PORTS, sizeof(*plain));
	struct fs_out file = fs_out_open(FS_OUT_MEMORY);
	fs_id node = fs_fabric_add_node(&f, 1, FS_SWITCH, PORTS - 1);
	struct fs_error err;
	uint64_t seed = 1;

	for (unsigned num = 0; num < PORTS; num++) {
		struct fs_counters *c = fs_port_counters(&f, fs_fabric_add_port(&f, node, num));

		for (unsigned i = 0; i < num * num / 4; i++)
			change(&f.arena, c, &plain[num], &seed);
		assert_same(c, &plain[num]);
	}
	assert_int_equal(fs_fabric_finish(&f, &err), 0);
	assert_int_equal(fs_snapshot_encode(&f, &file, &err), 0);
	assert_int_equal(fs_load_memory(&again, "saved", file.data, file.used, &err), 0);
	for (unsigned num = 0; num < PORTS; num++) {
		assert_same(again.ports[num].counters, &plain[num]);
		assert_int_equal(again.ports[num].counters->room, again.ports[num].counters->count);
	}
	fs_out_close(&file);
	fs_fabric_free(&f);
	fs_fabric_free(&again);
	test_free(plain);
}

static void a_gauge_is_a_level(FS_UNUSED void **state)
{
	struct fs_counter_buffer first, second, third;
	struct fs_counters *before = fs_counter_buffer_start(&first);
	struct fs_counters *now = fs_counter_buffer_start(&second);

	fs_counters_set(NULL, before, FS_LINK_QUALITY, 3, 64);
	fs_counters_set(NULL, now, FS_LINK_QUALITY, 5, 64);
	assert_int_equal(
		fs_counter_value(fs_counters_subtract(now, before, &third), FS_LINK_QUALITY), 5);
	fs_counters_add(NULL, before, now);
	assert_int_equal(fs_counter_value(before, FS_LINK_QUALITY), 3);
	fs_counters_merge(NULL, now, before);
	assert_int_equal(fs_counter_value(now, FS_LINK_QUALITY), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_are_whole),
		cmocka_unit_test(no_name_means_two_counters),
		cmocka_unit_test(words_fit_the_count),
		cmocka_unit_test(check_and_report_share_their_limits),
		cmocka_unit_test(a_part_stands_in_for_its_whole),
		cmocka_unit_test(any_counters_are_held_saved_and_read),
		cmocka_unit_test(a_gauge_is_a_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
