#include "util/hostlist.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/scan.h"

enum { MAX_DIGITS = 18 };

struct expansion {
	struct fs_hostlist *list;
	struct fs_error *err;
	const char *item, *end;
	char name[FS_HOSTLIST_MAX_NAME + MAX_DIGITS + 1];
};

static int refuse(struct expansion *e, const char *why)
{
	return fs_fail(e->err, -EINVAL, "host list '%.*s': %s", (int)FS_MIN(e->end - e->item, 100),
		       e->item, why);
}

static int add_name(struct expansion *e, size_t length)
{
	if (e->list->count == FS_HOSTLIST_MAX_NAMES)
		return refuse(e, "more than 262,144 names");
	const char *name = fs_arena_strndup(&e->list->arena, e->name, length);

	if (!name || !FS_APPEND(e->list->names, e->list->count))
		return fs_fail_memory(e->err);
	e->list->names[e->list->count - 1] = name;
	return 0;
}

/* Returns the count of digits read, or 0. */
static int take_number(const char **at, uint64_t *value)
{
	const char *start = fs_skip_blanks(*at);
	int digits = strspn(start, "0123456789");

	if (!digits || digits > MAX_DIGITS || !fs_scan_decimal(at, value))
		return 0;
	*at = fs_skip_blanks(*at);
	return digits;
}

/* Each level adds to `length`, so the limit on a name bounds the recursion. */
static int expand_from(struct expansion *e, const char *at, size_t length)
{
	for (; at < e->end && *at != '[' && length <= FS_HOSTLIST_MAX_NAME; at++) {
		if (*at == ']')
			return refuse(e, "a ']' has no '['");
		e->name[length++] = *at;
	}
	if (length > FS_HOSTLIST_MAX_NAME)
		return refuse(e, "a name is longer than 255 bytes");
	if (at == e->end)
		return add_name(e, length);
	const char *close = memchr(at, ']', e->end - at);

	if (!close)
		return refuse(e, "a '[' has no ']'");
	while (at < close) {
		uint64_t first, last;

		at++;
		int digits = take_number(&at, &first);

		last = digits ? first : 0;
		if (digits && *at == '-') {
			at++;
			digits = take_number(&at, &last) ? digits : 0;
		}
		if (!digits || (*at != ',' && *at != ']'))
			return refuse(e, "brackets hold numbers and ranges, as in [01-16,20]");
		if (last < first)
			return refuse(e, "a range runs backwards");
		for (uint64_t n = first; n <= last; n++) {
			int added = sprintf(e->name + length, "%0*" PRIu64, digits, n);
			int status = expand_from(e, close + 1, length + added);

			if (status)
				return status;
		}
	}
	return 0;
}

int fs_hostlist_expand(struct fs_hostlist *list, const char *typed, struct fs_error *err)
{
	struct expansion e = { list, err };
	char *copy = fs_arena_strdup(&list->arena, typed);

	if (!copy)
		return fs_fail_memory(err);
	const char *text = fs_plain_spaces(copy);

	while (*(text += strspn(text, ", \t\r\n"))) {
		bool inside = false;

		for (e.item = text; *text && (inside || !strchr(", \t\r\n", *text)); text++)
			inside = *text == '[' || (inside && *text != ']');
		e.end = text;
		int status = expand_from(&e, e.item, 0);

		if (status)
			return status;
	}
	return 0;
}

void fs_hostlist_free(struct fs_hostlist *list)
{
	fs_arena_free(&list->arena);
	free(list->names);
	*list = (struct fs_hostlist){ 0 };
}

/* Slurm reads text after a bracket only in recent versions, so only a final number counts. */
struct numbered {
	const char *name;
	int stem, digits; /* lengths */
	uint64_t number;
};

static struct numbered split_name(const char *name)
{
	struct numbered n = { name, strlen(name) };

	if (fs_starts_with(name, "0x")) /* a GUID that stands in for a name */
		return n;
	for (; n.stem && n.digits < MAX_DIGITS && isdigit((uint8_t)name[n.stem - 1]); n.stem--)
		n.digits++;
	n.number = strtoull(name + n.stem, NULL, 10);
	return n;
}

static int compare_stems(const struct numbered *a, const struct numbered *b)
{
	int order = memcmp(a->name, b->name, FS_MIN(a->stem, b->stem));

	if (order)
		return order;
	return a->stem != b->stem ? FS_COMPARE(a->stem, b->stem) : !!a->digits - !!b->digits;
}

static int compare_numbered(const void *left, const void *right)
{
	const struct numbered *a = left, *b = right;
	int order = compare_stems(a, b);

	if (order)
		return order;
	return a->digits != b->digits ? a->digits - b->digits : FS_COMPARE(a->number, b->number);
}

/* Whether a range that has reached `last` would spell its next name as `next` does. */
static bool continues(const struct numbered *last, const struct numbered *next)
{
	return next->number == last->number + 1 &&
	       (next->digits == last->digits || next->name[next->stem] != '0');
}

static char *put_group(char *to, const struct numbered *group, size_t count)
{
	if (count == 1)
		return stpcpy(to, group->name);
	to = mempcpy(to, group->name, group->stem);
	for (size_t first = 0, last; first < count; first = last + 1) {
		for (last = first; last + 1 < count && continues(&group[last], &group[last + 1]);)
			last++;
		*to++ = first ? ',' : '[';
		to = stpcpy(to, group[first].name + group->stem);
		if (last > first)
			to = stpcpy(stpcpy(to, "-"), group[last].name + group->stem);
	}
	return stpcpy(to, "]");
}

char *fs_hostlist_compress(struct fs_arena *arena, const char *const *names, size_t count)
{
	struct numbered *all = calloc(count + 1, sizeof(*all));
	size_t size = 1, unique = 0;

	for (size_t i = 0; all && i < count; i++) {
		all[i] = split_name(names[i]);
		size += all[i].stem + all[i].digits + 3;
	}
	char *text = all ? fs_arena_alloc(arena, size) : NULL, *to = text;

	arena->failed |= !text;
	if (text) {
		FS_SORT(all, count, compare_numbered);
		for (size_t i = 0; i < count; i++)
			if (!unique || compare_numbered(&all[unique - 1], &all[i]))
				all[unique++] = all[i];
	}
	for (size_t first = 0, end; first < unique; first = end) {
		for (end = first + 1; end < unique && !compare_stems(&all[first], &all[end]);)
			end++;
		if (first)
			*to++ = ',';
		to = put_group(to, all + first, end - first);
	}
	free(all);
	return text;
}
