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

/* Sorted by name. A constant has its value as the offset, and no width. */
static struct row {
	char name[NAME_SIZE];
	struct fs_bits bits;
} rows[MAX_ROWS];
static size_t row_count;

void model_fails(const char *what, const char *name)
{
	fprintf(stderr, "hardware model: %s %s\n", what, name);
	_exit(125);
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
		snprintf(rows[row_count].name, NAME_SIZE, "%s", strsep(&rest, " "));
		rows[row_count].bits.offset = strtoul(rest, &rest, 10);
		rows[row_count].bits.width = strtoul(rest, &rest, 10);
	}
	fclose(file);
}

static int compare_name(const void *name, const void *row)
{
	return strcmp(name, ((const struct row *)row)->name);
}

static const struct row *find(const struct register_data *r, const char *name, const char *suffix)
{
	const char *pieces[] = { r->kind, "/", r->path, "/", name, suffix };
	char whole[NAME_SIZE], *end = whole;

	/* The model's time counts as the program's in benchmarks, and snprintf() is slow. */
	for (size_t i = 0; i < FS_COUNT(pieces); i++) {
		if (strlen(pieces[i]) >= (size_t)(whole + sizeof(whole) - end))
			return NULL;
		end = stpcpy(end, pieces[i]);
	}
	return bsearch(whole, rows, row_count, sizeof(*rows), compare_name);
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
