#include "hardware_layout.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAME_SIZE = 160, MAX_ROWS = 4096 };

/* As devices write a rate without errors, and no light. */
enum { NO_ERRORS_COEFFICIENT = 15, NO_ERRORS_MAGNITUDE = 255, DARK_DBM = -40 };

/* A constant has its value as the offset, and no width. */
static struct row {
	uint64_t hash; /* of its name */
	struct fs_bits bits;
} rows[MAX_ROWS];
static size_t row_count;

void model_fails(const char *what, const char *name)
{
	fprintf(stderr, "hardware model: %s %s\n", what, name);
	_exit(125);
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = hash * 1000003 + (uint8_t)*text;
	return hash;
}

/* The slot of the row with this hash, or else a free one. */
static const struct row **slot_of(uint64_t hash)
{
	static const struct row *slots[4 * MAX_ROWS];
	size_t at = fs_mix(hash) % FS_COUNT(slots);

	while (slots[at] && slots[at]->hash != hash)
		at = (at + 1) % FS_COUNT(slots);
	return &slots[at];
}

void layout_load(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[NAME_SIZE];

	if (!file)
		model_fails("`lab phy init` has not written", path);
	for (; fgets(line, sizeof(line), file); row_count++) {
		char *rest = line;

		if (row_count == MAX_ROWS || !strchr(line, '\n'))
			model_fails("too much is in", path);
		rows[row_count].hash = hash_more(0, strsep(&rest, " "));
		if (*slot_of(rows[row_count].hash))
			model_fails("two fields have one hash in", path);
		*slot_of(rows[row_count].hash) = &rows[row_count];
		rows[row_count].bits.offset = strtoul(rest, &rest, 10);
		rows[row_count].bits.width = strtoul(rest, &rest, 10);
	}
	fclose(file);
}

/* The model's time counts as the program's in benchmarks, and a reply takes some 70 lookups. */
static const struct row *find(const struct register_data *r, const char *name, const char *suffix)
{
	const char *pieces[] = { r->kind, "/", r->path, "/", name, suffix };
	uint64_t hash = 0;

	for (size_t i = 0; i < FS_COUNT(pieces); i++)
		hash = hash_more(hash, pieces[i]);
	return *slot_of(hash);
}

static struct fs_bits field(const struct register_data *r, const char *name, const char *suffix)
{
	const struct row *row = find(r, name, suffix);

	if (!row)
		model_fails("the database has no field", name);
	return row->bits;
}

unsigned layout_constant(const struct register_data *r, const char *name)
{
	const struct row *row = find(r, name, "");

	return row ? row->bits.offset : 0;
}

unsigned layout_get(const struct register_data *r, const char *name)
{
	const struct row *row = find(r, name, "");

	return row ? fs_bits_get(r->bytes, row->bits) : 0;
}

void layout_copy(struct register_data *to, const struct register_data *from, const char *name)
{
	const struct row *row = find(from, name, "");

	if (row)
		fs_bits_put(to->bytes, row->bits, fs_bits_get(from->bytes, row->bits));
}

size_t bytes_from_hex(uint8_t *bytes, size_t size, const char *hex)
{
	size_t count = 0;

	for (; count < size && isxdigit(hex[0]) && isxdigit(hex[1]); hex += 2)
		bytes[count++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return count;
}

static double count_after(const char *text, double seconds)
{
	char *rest;
	double start = strtod(text, &rest);

	return floor(fmax(start + strtod(rest, NULL) * seconds, 0));
}

/* The database names a count's halves in two ways. */
static void put_count(struct register_data *r, const char *name, double value)
{
	uint64_t count = (uint64_t)fmod(value, 0x1p64);
	bool nested = find(r, name, "/hi");

	fs_bits_put(r->bytes, field(r, name, nested ? "/hi" : "_high"), count >> 32);
	fs_bits_put(r->bytes, field(r, name, nested ? "/lo" : "_low"), (uint32_t)count);
}

/* Real devices give one digit. */
static void put_rate(struct register_data *r, char *names, double errors, double bits)
{
	long coefficient = NO_ERRORS_COEFFICIENT, magnitude = NO_ERRORS_MAGNITUDE;

	if (errors > 0 && bits > 0) {
		magnitude = lround(-floor(log10(errors / bits / 0.95)));
		coefficient = lround(errors / bits * pow(10, (double)magnitude));
	}
	fs_bits_put(r->bytes, field(r, strsep(&names, ","), ""), coefficient);
	fs_bits_put(r->bytes, field(r, names ? names : "", ""), magnitude);
}

static void put_number(struct register_data *r, const char *name, const char *text, bool microwatts)
{
	char *unit;
	uint64_t number = strtoull(text, &unit, 0);

	if (!strcmp(unit, "uW") && !microwatts)
		number = (uint16_t)(number ? lround(10 * log10((double)number / 1000)) : DARK_DBM);
	fs_bits_put(r->bytes, field(r, name, ""), number);
}

void layout_fill(struct register_data *r, char *words, double seconds, bool microwatts)
{
	for (char *value; (value = strsep(&words, " "));) {
		char *name = strsep(&value, "=");

		if (!value)
			model_fails("no value is given for", name);
		const char *divisor = strchr(value, '/');

		if (*value == '\'') {
			struct fs_bits bits = field(r, name, "");

			memset(r->bytes + bits.offset / 8, 0, bits.width / 8);
			bytes_from_hex(r->bytes + bits.offset / 8, bits.width / 8, value + 1);
		} else if (divisor) {
			put_rate(r, name, count_after(value, seconds),
				 count_after(divisor + 1, seconds));
		} else if (strchr(value, '+')) {
			put_count(r, name, count_after(value, seconds));
		} else {
			put_number(r, name, value, microwatts);
		}
	}
}
