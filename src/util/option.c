#include "util/option.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "util/scan.h"

static void store(const struct fs_option *option, void *member, uint64_t value)
{
	if (option->size == sizeof(uint32_t))
		*(uint32_t *)member = value;
	else
		*(uint64_t *)member = value;
}

static bool is_in_range(const struct fs_option *option, uint64_t value)
{
	return value >= option->min && value <= option->max;
}

int fs_option_text(const struct fs_option *option, void *member, const char *text,
		   struct fs_error *err)
{
	if (option->size == sizeof(text))
		*(const char **)member = text;
	else if (strlen(text) < option->size)
		strncpy(member, text, option->size);
	else
		return fs_fail(err, -EINVAL, "%s takes at most %zu bytes", option->name,
			       option->size - 1);
	return 0;
}

int fs_option_number(const struct fs_option *option, void *member, const char *text,
		     struct fs_error *err)
{
	uint64_t number;

	if (fs_parse_number(text, UINT64_MAX, &number) && is_in_range(option, number)) {
		store(option, member, number);
		return 0;
	}
	if (option->secret)
		return fs_fail(err, -EINVAL, "%s takes a %zu-bit number, such as 0x1f",
			       option->name, 8 * option->size);
	return fs_fail(err, -EINVAL, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		       option->name, option->min, option->max, text);
}

int fs_option_size(const struct fs_option *option, void *member, const char *text,
		   struct fs_error *err)
{
	static const struct fs_unit units[] = {
		{ "b", 1 },	   { "k kb", 1e3 },   { "m mb", 1e6 },	 { "g gb", 1e9 },
		{ "t tb", 1e12 },  { "kib", 0x1p10 }, { "mib", 0x1p20 }, { "gib", 0x1p30 },
		{ "tib", 0x1p40 }, { NULL },
	};
	const char *at = text;
	uint64_t bytes;

	if (!fs_scan_quantity(&at, units, 1, &bytes) || *fs_skip_blanks(at) ||
	    !is_in_range(option, bytes))
		return fs_fail(err, -EINVAL, "%s takes a size from %gMB to %gTB, not '%s'",
			       option->name, option->min / 1e6, option->max / 1e12, text);
	store(option, member, bytes);
	return 0;
}

static int parse_time(const struct fs_option *option, const char *text, uint64_t *ns,
		      struct fs_error *err)
{
	if (fs_duration_parse(text, option->bare_ns, ns) && is_in_range(option, *ns))
		return 0;
	return fs_fail(err, -EINVAL, "%s takes a time from %s to %s, not '%s'", option->name,
		       fs_duration_name(option->min).text, fs_duration_name(option->max).text,
		       text);
}

int fs_option_milliseconds(const struct fs_option *option, void *member, const char *text,
			   struct fs_error *err)
{
	uint64_t ns;
	int status = parse_time(option, text, &ns, err);

	/* Rounded up, since 0 has a meaning of its own for most options. */
	if (!status)
		store(option, member, (ns + FS_MILLISECOND - 1) / FS_MILLISECOND);
	return status;
}

int fs_option_seconds(const struct fs_option *option, void *member, const char *text,
		      struct fs_error *err)
{
	uint64_t ns;
	int status = parse_time(option, text, &ns, err);

	if (!status)
		*(double *)member = (double)ns / FS_SECOND;
	return status;
}

int fs_option_switch(const struct fs_option *option, void *member, const char *text,
		     struct fs_error *err)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < FS_COUNT(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*(bool *)member = i % 2;
			return 0;
		}
	}
	return fs_fail(err, -EINVAL, "%s takes yes or no, not '%s'", option->name, text);
}

static int folded(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

static bool is_named(const char *name, const char *typed)
{
	for (; folded(*name) == folded(*typed); name++, typed++)
		if (!*name)
			return true;
	return false;
}

const struct fs_option *fs_option_find(const struct fs_option_table *table, unsigned groups,
				       const char *name, struct fs_error *err)
{
	const char *nearest[] = { NULL, NULL }; /* so far, and the next to compare with it */

	for (const struct fs_option *row = table->rows; row < table->rows + table->count; row++) {
		if (!(row->group & groups))
			continue;
		if (is_named(row->name, name))
			return row;
		nearest[1] = row->name;
		nearest[0] = fs_nearest_word(name, nearest, FS_COUNT(nearest), sizeof(*nearest));
	}
	fs_fail_unknown(err, "option", name, nearest[0]);
	return NULL;
}
