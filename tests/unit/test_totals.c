#include <stdlib.h>
#include <zlib.h>

#include "history/frame.h"
#include "model/link.h"
#include "model/tables.h"
#include "unit.h"

static void read_counter(struct fs_totals *t, enum fs_counter id, uint64_t value, unsigned bits)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *reading = fs_counter_buffer_start(&buffer);

	fs_counters_set(NULL, reading, id, value, bits);
	fs_totals_update(t, 3, reading, 1);
}

static void read_symbols(struct fs_totals *t, uint64_t value, unsigned bits)
{
	read_counter(t, FS_SYMBOL_ERRORS, value, bits);
}

static void totals_survive_what_devices_do(FS_UNUSED void **state)
{
	static const struct {
		const char *why;
		uint64_t reading, bits, total, growth;
		bool at_least, nearly_full;
	} steps[] = {
		{ "the first reading is no growth", 100, 16, 100, 0 },
		{ "it counts", 150, 16, 150, 50 },
		{ "a reset", 20, 16, 170, 20 },
		{ "a reset to zero", 0, 16, 170, 0 },
		{ "three quarters", 49152, 16, 49322, 49152, false, true },
		{ "it sticks", 65535, 16, 65705, 16383, true, true },
		{ "it stays stuck", 65535, 16, 65705, 0, true, true },
		{ "what it missed is lost", 5, 16, 65710, 5, true },
		{ "exact again", 6, 16, 65711, 1 },
		{ "a wide counter", 70006, 64, 135711, 70000 },
		{ "the narrow one in its place", 65535, 16, 135711, 0 },
		{ "an implausible reading", UINT64_MAX - 1, 64, 135711, 0 },
		{ "the wide one again", 70007, 64, 135712, 1 },
	};
	struct fs_totals t = { 0 }, before = { 0 };
	struct fs_counter_buffer buffer;
	const struct fs_counters *growth;

	for (size_t i = 0; i < FS_COUNT(steps); i++) {
		read_symbols(&t, steps[i].reading, steps[i].bits);
		growth = fs_totals_growth(&t, &before, 3, &buffer);
		struct fs_counter_set full = fs_totals_nearly_full(&t, 3, FS_INFINIBAND);

		if (fs_total(&t, 3, FS_SYMBOL_ERRORS) != steps[i].total ||
		    fs_counter_raw(growth, FS_SYMBOL_ERRORS) != steps[i].growth ||
		    fs_counter_is_saturated(growth, FS_SYMBOL_ERRORS) != steps[i].at_least ||
		    fs_counter_set_has(&full, FS_SYMBOL_ERRORS) != steps[i].nearly_full)
			fail_msg("%s", steps[i].why);
		assert_int_equal(fs_totals_copy(&before, &t), 0);
	}
	read_symbols(&t, 0, 16);
	read_symbols(&t, 65535, 16);
	read_symbols(&t, 1, 16);
	growth = fs_totals_growth(&t, &before, 3, &buffer);
	assert_int_equal(fs_counter_reading(growth, FS_SYMBOL_ERRORS), FS_AT_LEAST);
	fs_totals_free(&t);
	fs_totals_free(&before);
}

/* Each counter has columns of its own, in whichever group it lies. */
static struct fs_column_map columns;

static void every_counter_is_kept_apart(FS_UNUSED void **state)
{
	struct fs_totals t = { 0 }, before = { 0 }, copy = { 0 };
	struct fs_counter_buffer buffer;
	struct fs_codec codec = { &columns };
	const void *frame;
	size_t size;

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		read_counter(&t, id, 1000 + id, 16);
	assert_int_equal(fs_totals_copy(&before, &t), 0);
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		read_counter(&t, id, id % 3 ? 2000 + 2 * id : UINT16_MAX, 16);
	assert_int_equal(fs_frame_encode(&codec, &t, NULL, 0, &frame, &size), 0);
	assert_int_equal(fs_frame_apply(&codec, &copy, 0, frame, size), 0);
	const struct fs_counters *growth = fs_totals_growth(&copy, &before, 3, &buffer);

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		uint64_t latest = id % 3 ? 2000 + 2 * id : UINT16_MAX;

		assert_int_equal(fs_total(&copy, 3, id), latest);
		assert_int_equal(fs_counter_raw(growth, id),
				 fs_counter_is_gauge(id) ? latest : latest - 1000 - id);
		assert_int_equal(fs_counter_reading(growth, id), id % 3 ? FS_EXACT : FS_AT_LEAST);
	}
	fs_totals_free(&t);
	fs_totals_free(&before);
	fs_totals_free(&copy);
	fs_codec_free(&codec);
}

static void scramble(struct fs_totals *t, uint64_t *seed)
{
	for (unsigned n = test_random(seed) % 20 + 1; n; n--) {
		unsigned number = test_random(seed) % (n % 2 ? 8 : columns.end);
		const struct fs_stored_column *column = &columns.columns[number];
		unsigned shift = test_random(seed) % 64, sparse = test_random(seed) % 4 + 1;

		for (fs_id slot = 0; slot < 2 * FS_BLOCK_SLOTS; slot += sparse)
			fs_totals_set(t, column->own, slot, test_random(seed) >> shift);
		for (uint32_t block = 0; column->mask && block < 2; block++)
			fs_mask_scatter(column, t, block);
	}
}

static void frames_give_back_any_totals(FS_UNUSED void **state)
{
	struct fs_totals now = { 0 }, before = { 0 }, copy = { 0 };
	struct fs_codec writer = { &columns }, reader = { &columns };
	uint64_t seed = 1;

	for (unsigned round = 0; round < 40; round++) {
		scramble(&now, &seed);
		for (uint32_t block = 0; block < 2; block++) {
			const void *frame;
			size_t size;

			assert_int_equal(
				fs_frame_encode(&writer, &now, &before, block, &frame, &size), 0);
			assert_int_equal(fs_frame_apply(&reader, &copy, block, frame, size), 0);
		}
		for (unsigned column = 0; column < FS_COLUMN_COUNT; column++)
			for (fs_id slot = 0; slot < now.size; slot++)
				if (fs_totals_get(&now, column, slot) !=
				    fs_totals_get(&copy, column, slot))
					fail_msg("round %u, column %u, slot %u", round, column,
						 slot);
		assert_int_equal(fs_totals_copy(&before, &now), 0);
	}
	fs_totals_free(&now);
	fs_totals_free(&before);
	fs_totals_free(&copy);
	fs_codec_free(&writer);
	fs_codec_free(&reader);
}

static void one_slot_can_be_decoded_alone(FS_UNUSED void **state)
{
	struct fs_totals now = { 0 };
	struct fs_codec codec = { &columns };
	uint64_t seed = 4;

	for (fs_id slot = 0; slot < FS_BLOCK_SLOTS; slot += 5) {
		struct fs_totals copy = { 0 };
		const void *frame;
		size_t size;

		scramble(&now, &seed);
		for (fs_id i = 0; i < FS_BLOCK_SLOTS; i++) {
			fs_totals_set(&now, FS_RCV_DATA, i,
				      fs_totals_get(&now, FS_XMIT_DATA, i ^ 1) + 1);
			fs_totals_set(&now, FS_COLUMN_PEER, i, 1000 + i);
		}
		codec.skip_first = slot;
		codec.skip_last = FS_BLOCK_SLOTS - 1 - slot;
		assert_int_equal(fs_frame_encode(&codec, &now, NULL, 0, &frame, &size), 0);
		assert_int_equal(fs_frame_apply(&codec, &copy, 0, frame, size), 0);
		for (unsigned column = 0; column < FS_COLUMN_COUNT; column++)
			assert_int_equal(fs_totals_get(&copy, column, slot),
					 fs_totals_get(&now, column, slot));
		fs_totals_free(&copy);
	}
	fs_totals_free(&now);
	fs_codec_free(&codec);
}

static void damaged_frames_are_refused(FS_UNUSED void **state)
{
	struct fs_totals now = { 0 }, copy = { 0 };
	struct fs_codec codec = { &columns };
	uint64_t seed = 2;
	const void *frame;
	size_t size;

	scramble(&now, &seed);
	assert_int_equal(fs_frame_encode(&codec, &now, NULL, 0, &frame, &size), 0);
	uint8_t *bytes = test_malloc(size);

	for (unsigned round = 0; round < 500; round++) {
		size_t cut = 8 + test_random(&seed) % (size - 8);

		memcpy(bytes, frame, size);
		bytes[test_random(&seed) % size] ^= 1 << round % 8;
		assert_int_equal(fs_frame_apply(&codec, &copy, 0, bytes, size), -EBADMSG);
		/* Also with a checksum that fits. */
		memcpy(bytes, frame, size);
		fs_put_le(bytes, crc32_z(0, bytes + 4, cut - 4), 4);
		assert_int_equal(fs_frame_apply(&codec, &copy, 0, bytes, cut), -EBADMSG);
	}
	test_free(bytes);
	fs_totals_free(&now);
	fs_totals_free(&copy);
	fs_codec_free(&codec);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_survive_what_devices_do),
		cmocka_unit_test(every_counter_is_kept_apart),
		cmocka_unit_test(frames_give_back_any_totals),
		cmocka_unit_test(one_slot_can_be_decoded_alone),
		cmocka_unit_test(damaged_frames_are_refused),
	};

	int failed = fs_column_map_complete(&columns) ?: cmocka_run_group_tests(tests, NULL, NULL);

	fs_column_map_free(&columns);
	return failed;
}
