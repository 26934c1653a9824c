/* Seeded mutations of real captures and of hex dumps, and the sparse buffers against a bitmap. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/decode.h"
#include "unit.h"
#include "util/cursor.h"

enum { FILE_HEADER = 24, RECORD_HEADER = 16, MAX_RECORDS = 512, MAX_FILE = 1 << 18 };

enum { HANG_SECONDS = 120 };

struct sample {
	uint8_t bytes[MAX_FILE];
	size_t size, count, records[MAX_RECORDS + 1];
};

/* FS_MUTATIONS raises the number of rounds for each capture. */
static unsigned long rounds(void)
{
	const char *text = getenv("FS_MUTATIONS");

	return text ? strtoul(text, NULL, 10) : 120;
}

static void load(struct sample *sample, const char *name)
{
	struct fs_error err;
	struct fs_input in;
	char path[128];
	ssize_t got;

	snprintf(path, sizeof(path), "tests/lab/captures/%s.pcap.xz", name);
	assert_int_equal(fs_input_open(&in, path, &err), 0);
	for (sample->size = sample->count = 0;
	     (got = fs_input_read(&in, sample->bytes + sample->size, MAX_FILE - sample->size,
				  &err)) > 0;)
		sample->size += got;
	fs_input_close(&in);
	for (size_t at = FILE_HEADER; at < sample->size; sample->count++) {
		sample->records[sample->count] = at;
		at += RECORD_HEADER +
		      fs_take_le(&(struct fs_cursor){ sample->bytes + at + 8, 4 }, 4);
	}
	sample->records[sample->count] = sample->size;
}

/* Drops, repeats, moves and cuts packets, and changes bytes, mostly in their headers. */
static void mutate(struct fs_out *out, const struct sample *sample, uint64_t *seed)
{
	static const uint8_t extremes[] = { 0, 1, 2, 4, 0x40, 0x7f, 0x80, 0xff };
	uint64_t rarity = 4 << test_random(seed) % 6;

	fs_out_bytes(out, sample->bytes, FILE_HEADER);
	for (size_t i = 0; i < sample->count; i++) {
		size_t pick =
			test_random(seed) % (rarity * 3) ? i : test_random(seed) % sample->count;
		size_t size = sample->records[pick + 1] - sample->records[pick] - RECORD_HEADER;
		uint8_t *packet;

		fs_out_bytes(out, sample->bytes + sample->records[pick], RECORD_HEADER + size);
		packet = (uint8_t *)out->data + out->used - size;
		for (int n = test_random(seed) % rarity ? 0 : 3; n; n--) {
			uint64_t r = test_random(seed);

			packet[r % FS_MIN(size, 240)] =
				r >> 32 & 1 ? r >> 40 : extremes[r >> 40 & 7];
		}
		if (test_random(seed) % (rarity * 3) == 0) {
			size_t kept = test_random(seed) % FS_MIN(size, 256);

			packet[-8] = kept;
			packet[-7] = 0;
			out->used -= size - kept;
		}
	}
	if (test_random(seed) % 8 == 0)
		out->data[FILE_HEADER + test_random(seed) % (out->used - FILE_HEADER)] ^= 0x55;
}

static void mutated_captures_are_survived(void **state FS_UNUSED)
{
	static const char *const names[] = { "nfs3-roce-loss",
					     "nfs41-roce",
					     "nfs42-roce-ipv6",
					     "nfs41-iwarp",
					     "rping-iwarp",
					     "nfs3-roce-long-call",
					     "rc-opcodes",
					     "rc-rnr",
					     "cm-reject",
					     "ud",
					     "uc" };
	struct fs_out sink = fs_out_open(open("/dev/null", O_WRONLY));
	struct sample *sample = malloc(sizeof(*sample));
	uint64_t seed = 7, warned = 0;

	for (size_t n = 0; n < FS_COUNT(names); n++) {
		load(sample, names[n]);
		for (unsigned long round = 0; round < rounds(); round++) {
			struct fs_decode_options options = { .view = round % 3,
							     .json = round & 1,
							     .verbose = round & 4,
							     .show_bytes = round & 8,
							     .check_icrc = round % 11 == 0,
							     .page_bytes = 64 };
			struct fs_out capture = fs_out_open(FS_OUT_MEMORY);
			struct fs_decode_result result;
			struct fs_error err;
			struct fs_input in;

			mutate(&capture, sample, &seed);
			alarm(HANG_SECONDS);
			assert_int_equal(fs_input_open_memory(&in, "mutant", capture.data,
							      capture.used, &err),
					 0);
			if (fs_decode_capture(&in, &options, &sink, &result, &err))
				fail_msg("%s, round %lu: %s", names[n], round, err.text);
			warned += result.worst > FS_INFO;
			fs_input_close(&in);
			fs_out_close(&capture);
		}
	}
	alarm(0);
	assert_true(warned > rounds());
	assert_int_equal(fs_out_close(&sink), 0);
	close(sink.fd);
	free(sample);
}

static void mutated_hex_is_decoded_or_refused(void **state FS_UNUSED)
{
	static const char dump[] = "[ 1.5] x: 0000: 68f29414 00000001 00000080 00000000  h...\n"
				   "[ 1.5] x: 0010: 00000000 00000001 00000001 000009de\n"
				   "[ 1.5] x: 0020: 00007533 68f29414 06d33000 00000000 00000000\n";
	static const char alphabet[] = "0011f:x \n.\\|<*";
	uint64_t seed = 9, decoded = 0;

	for (unsigned long round = 0; round < rounds() * 4; round++) {
		struct fs_decode_options options = { .order = round % 3, .json = round & 1 };
		struct fs_out out = fs_out_open(FS_OUT_MEMORY);
		struct fs_decode_result result;
		char text[sizeof(dump)];
		struct fs_error err;
		struct fs_input in;
		int rc;

		memcpy(text, dump, sizeof(dump));
		for (uint64_t n = test_random(&seed) % 12; n; n--)
			text[test_random(&seed) % (sizeof(dump) - 1)] =
				alphabet[test_random(&seed) % (sizeof(alphabet) - 1)];
		assert_int_equal(fs_input_open_memory(&in, "mutant", text, sizeof(dump) - 1, &err),
				 0);
		rc = fs_decode_hex(&in, &options, &out, &result, &err);
		assert_true(rc ? rc == -EINVAL && !out.used : out.used > 0);
		decoded += !rc;
		fs_input_close(&in);
		fs_out_close(&out);
	}
	assert_true(decoded > 0);
}

static void a_sparse_buffer_matches_a_bitmap(void **state FS_UNUSED)
{
	enum { SIZE = 300 };
	uint64_t seed = 11;
	uint8_t source[SIZE];

	for (size_t i = 0; i < SIZE; i++)
		source[i] = i | 1;
	for (int round = 0; round < 200; round++) {
		uint8_t want[SIZE] = { 0 }, data[SIZE] = { 0 }, present[SIZE] = { 0 };
		struct fs_budget budget = { 0 };
		struct fs_sparse buffer = { 0 };
		uint32_t covered = 0, runs = 0;

		for (int n = 0; n < round / 4; n++) {
			size_t start = test_random(&seed) % (SIZE - 20),
			       length = test_random(&seed) % 20;

			fs_sparse_put(&buffer, &budget, start, source + start, length);
			memset(want + start, 1, length);
		}
		fs_sparse_get(&buffer, 0, SIZE, data, present);
		assert_memory_equal(present, want, SIZE);
		for (size_t i = 0; i < SIZE; i++) {
			assert_int_equal(data[i], want[i] ? source[i] : 0);
			covered += want[i];
			runs += want[i] && (!i || !want[i - 1]);
		}
		assert_int_equal(fs_ranges_covered(&buffer.have, SIZE), covered);
		assert_int_equal(buffer.have.count, runs);
		fs_sparse_free(&buffer, &budget);
		assert_int_equal(budget.used, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mutated_captures_are_survived),
		cmocka_unit_test(mutated_hex_is_decoded_or_refused),
		cmocka_unit_test(a_sparse_buffer_matches_a_bitmap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
