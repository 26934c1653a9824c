/* Flips bits in a store's file: in rows, in their ids, and in SQLite's own structures. */
#include "sample_store.h"
#include "unit.h"

enum { QUESTIONS = FS_COUNT(sample_questions), PAGE = 4096, MAX_FILE = 1 << 20 };

static struct sample sample;
static struct fs_out right[QUESTIONS];
static uint8_t sound_file[MAX_FILE];
static size_t file_size;

static int set_up(FS_UNUSED void **state)
{
	assert_int_equal(sample_open(&sample), 0);
	assert_int_equal(sample_fill(&sample), 0);
	for (size_t i = 0; i < QUESTIONS; i++) {
		right[i] = fs_out_open(FS_OUT_MEMORY);
		assert_int_equal(sample_questions[i](sample.store, &right[i], &sample.err), 0);
		assert_true(right[i].used > 100);
	}
	sample_stop(&sample);
	FILE *file = fopen(sample.path, "rb");

	assert_non_null(file);
	file_size = fread(sound_file, 1, MAX_FILE, file);
	assert_in_range(file_size, PAGE, MAX_FILE - 1);
	return fclose(file);
}

static int tear_down(FS_UNUSED void **state)
{
	for (size_t i = 0; i < QUESTIONS; i++)
		fs_out_close(&right[i]);
	sample_close(&sample);
	return 0;
}

/* Every third is in a page's header or its first pointers. The others are where there is data. */
static size_t flip_a_bit(uint64_t *seed)
{
	size_t at = test_random(seed) % file_size;
	uint8_t bit = 1 << test_random(seed) % 8;

	if (test_random(seed) % 3 == 0)
		at = at / PAGE * PAGE + (at < PAGE ? at % 128 : at % 20);
	else
		while (!sound_file[at] && !sound_file[(at + 1) % file_size])
			at = test_random(seed) % file_size;
	sample_remove_files(&sample);
	FILE *file = fopen(sample.path, "wb");

	assert_non_null(file);
	sound_file[at] ^= bit;
	assert_int_equal(fwrite(sound_file, 1, file_size, file), file_size);
	sound_file[at] ^= bit;
	assert_int_equal(fclose(file), 0);
	return at;
}

static void check_refusal(int status, const struct fs_error *err, size_t at)
{
	/* There a flip makes it another program's file, or a newer one. */
	bool is_in_header = at < 100;

	if (!strstr(err->text, FS_STORE_FILE) ||
	    (!is_in_header && (status != -EBADMSG || !strstr(err->text, " is damaged"))))
		fail_msg("byte %zu: %d, %s", at, status, err->text);
}

static unsigned rounds(unsigned usual)
{
	return getenv("FS_FLIPS") ? strtoul(getenv("FS_FLIPS"), NULL, 10) : usual;
}

static void a_flipped_bit_gives_the_same_answer_or_a_refusal(FS_UNUSED void **state)
{
	unsigned refusals[QUESTIONS] = { 0 };
	uint64_t seed = 1;

	for (unsigned round = rounds(500); round; round--) {
		size_t at = flip_a_bit(&seed);
		struct fs_store *store;
		struct fs_error err;
		int status = fs_store_open(&store, sample.directory, &err);

		if (status)
			check_refusal(status, &err, at);
		for (size_t i = 0; store && i < QUESTIONS; i++) {
			struct fs_out answer = fs_out_open(FS_OUT_MEMORY);

			status = sample_questions[i](store, &answer, &err);
			refusals[i] += status != 0;
			if (status)
				check_refusal(status, &err, at);
			else if (answer.used != right[i].used ||
				 memcmp(answer.data, right[i].data, answer.used) != 0)
				fail_msg("byte %zu: another answer to question %zu", at, i);
			fs_out_close(&answer);
		}
		fs_store_close(store);
	}
	for (size_t i = 0; i < QUESTIONS; i++)
		assert_true(refusals[i] > 0);
}

/* Under a limit that it cannot meet, so that it tries to drop everything that is old. */
static bool go_on_writing(size_t at)
{
	struct fs_replay replay = { 0 };
	int status = 0;

	sample.max_size = 1000;
	sample.sweep = fs_store_saved(sample.store)->sweep;
	for (unsigned i = 0; i < 6; i++) {
		fs_totals_set(&sample.totals, FS_XMIT_DATA, 0, at + i);
		sample_begin(&sample);
		sample_put_event(&sample);
		sample_put_topology(&sample, i, SAMPLE_PAYLOAD);
		status = sample_commit(&sample);
	}
	status = status ?: fs_replay_seek(sample.store, &replay, INT64_MAX, &sample.err);
	if (status)
		check_refusal(status, &sample.err, at);
	else
		assert_int_equal(fs_totals_counted(&replay.totals, 0, FS_XMIT_DATA), at + 5);
	fs_totals_free(&replay.totals);
	return !status;
}

static void a_writer_goes_on_after_damage_or_names_it(FS_UNUSED void **state)
{
	unsigned count = rounds(200), refused = 0, stuck = 0, told = 0;
	uint64_t seed = 2;

	for (unsigned round = 0; round < count; round++) {
		size_t at = flip_a_bit(&seed);
		int status = fs_store_create(&sample.store, sample.directory, &sample.err);

		if (status) {
			check_refusal(status, &sample.err, at);
			refused++;
			continue;
		}
		told += fs_store_take_notice(sample.store) != NULL;
		stuck += !go_on_writing(at);
		sample_stop(&sample);
	}
	/* In so small a store, the names of the series and of the tables are a good part. */
	assert_in_range(refused, 1, count / 2);
	/* Only damage to the very pages where new rows go can stop it later. */
	assert_in_range(stuck, 0, count / 10);
	assert_true(told > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flipped_bit_gives_the_same_answer_or_a_refusal),
		cmocka_unit_test(a_writer_goes_on_after_damage_or_names_it),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
