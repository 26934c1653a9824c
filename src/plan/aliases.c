/* The lines `alias PLANNED ACTUAL`, read and written. */
#include "plan/aliases.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

enum { LONGEST_LIST = 200 }; /* bytes of a host list in a line that we write */

/* "gpu[1-2] ib0" is "gpu1 ib0" and "gpu2 ib0". A text that begins with no host list is one name. */
static int expand(struct fs_hostlist *names, const char *text, struct fs_error *err)
{
	size_t length = strcspn(text, " \t"), plain = strcspn(text, "[,");

	if (plain + 1 >= length) {
		const char **name = FS_APPEND(names->names, names->count);

		if (!name)
			return fs_fail_memory(err);
		*name = text;
		return 0;
	}
	const char *list = fs_arena_strndup(&names->arena, text, length);
	int status = list ? fs_hostlist_expand(names, list, err) : fs_fail_memory(err);

	for (uint32_t i = 0; !status && text[length] && i < names->count; i++)
		names->names[i] =
			fs_arena_printf(&names->arena, "%s%s", names->names[i], text + length);
	return !status && names->arena.failed ? fs_fail_memory(err) : status;
}

static int add_pairs(struct fs_aliases *aliases, struct fs_alias line,
		     const struct fs_hostlist *planned, const struct fs_hostlist *actual,
		     struct fs_arena *arena, struct fs_error *err)
{
	bool is_one_adapter = actual->count == 1 && strpbrk(line.planned, " \t");

	if (!planned->count || (planned->count != actual->count && !is_one_adapter))
		return fs_fail(err, -EINVAL, "'%s' is %u name%s, but '%s' is %u", line.planned,
			       planned->count, planned->count == 1 ? "" : "s", line.actual,
			       actual->count);
	if (aliases->count + planned->count > FS_MAX_ALIASES)
		return fs_fail(err, -E2BIG, "the aliases are for more than %d names",
			       FS_MAX_ALIASES);
	struct fs_alias *added = FS_EXTEND(aliases->items, aliases->count, planned->count);

	for (uint32_t i = 0; added && i < planned->count; i++) {
		added[i] = line;
		added[i].planned = fs_arena_strdup(arena, planned->names[i]);
		added[i].actual = fs_arena_strdup(arena, actual->names[is_one_adapter ? 0 : i]);
	}
	return added && !arena->failed ? 0 : fs_fail_memory(err);
}

int fs_aliases_add(struct fs_aliases *aliases, struct fs_alias line, struct fs_arena *arena,
		   struct fs_error *err)
{
	struct fs_hostlist planned = { 0 }, actual = { 0 };
	int status = expand(&planned, line.planned, err);

	status = status ?: expand(&actual, line.actual, err);
	status = status ?: add_pairs(aliases, line, &planned, &actual, arena, err);
	fs_hostlist_free(&planned);
	fs_hostlist_free(&actual);
	return status;
}

bool fs_alias_can_be_written(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((uint8_t)name[i] < ' ' || strchr("\"[],\\\x7f", name[i]))
			return false;
	return length && length <= FS_HOSTLIST_MAX_NAME;
}

/* The names as one word of a line, in their order; NULL if no host list says them so. */
static const char *as_list(const char *const *names, uint32_t count, struct fs_arena *arena)
{
	if (count == 1)
		return names[0];
	const char *adapter = strchrnul(names[0], ' '), *text = NULL;
	struct fs_hostlist again = { 0 };
	const char **hosts = FS_NEW(&again.arena, const char *, count);
	struct fs_error err;

	for (uint32_t i = 0; hosts && i < count; i++)
		hosts[i] = fs_arena_strndup(&again.arena, names[i], strcspn(names[i], " "));
	const char *list =
		again.arena.failed ? NULL : fs_hostlist_compress(&again.arena, hosts, count);

	if (list && strlen(list) <= LONGEST_LIST && !fs_starts_with(list, "0x"))
		text = fs_arena_printf(arena, "%s%s", list, adapter);
	int status = text ? expand(&again, text, &err) : 0;

	arena->failed |= again.arena.failed || status == -ENOMEM;
	for (uint32_t i = 0; text && i < count; i++)
		if (status || again.count != count || strcmp(again.names[i], names[i]) != 0)
			text = NULL;
	fs_hostlist_free(&again);
	return text;
}

static const char *quote_for(const char *word)
{
	return strpbrk(word, " =:;#'") ? "\"" : "";
}

/* Returns false if they do not fit into one line. */
static bool add_line(struct fs_alias_lines *lines, const char *const *planned,
		     const char *const *actual, uint32_t count, struct fs_arena *arena)
{
	bool is_one_adapter = strchr(planned[0], ' ');

	for (uint32_t i = 1; i < count; i++)
		is_one_adapter &= !strcmp(actual[i], actual[0]);
	const char *left = as_list(planned, count, arena);
	const char *right = left ? as_list(actual, is_one_adapter ? 1 : count, arena) : NULL;

	if (!right)
		return false;
	if (FS_APPEND(lines->items, lines->count))
		lines->items[lines->count - 1] =
			fs_arena_printf(arena, "alias %s%s%s %s%s%s", quote_for(left), left,
					quote_for(left), quote_for(right), right, quote_for(right));
	else
		arena->failed = true;
	return true;
}

/* Whether they differ only in their digits. */
static bool are_alike(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "0123456789");
		b += strspn(b, "0123456789");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static int compare_aliases(const void *left, const void *right)
{
	const struct fs_alias *a = left, *b = right;

	return strverscmp(a->planned, b->planned);
}

void fs_alias_lines_add(struct fs_alias_lines *lines, struct fs_alias *aliases, uint32_t count,
			struct fs_arena *arena)
{
	const char **planned = FS_NEW(arena, const char *, count + 1);
	const char **actual = FS_NEW(arena, const char *, count + 1);

	if (!arena->failed)
		FS_SORT(aliases, count, compare_aliases);
	for (uint32_t i = 0; i < count && !arena->failed; i++) {
		planned[i] = aliases[i].planned;
		actual[i] = aliases[i].actual;
	}
	for (uint32_t first = 0, taken; first < count && !arena->failed; first += taken) {
		/* A host list is in order, so a line ends where the actual names go back. */
		for (taken = 1; first + taken < count; taken++) {
			uint32_t next = first + taken;

			if (!are_alike(planned[first], planned[next]) ||
			    !are_alike(actual[first], actual[next]) ||
			    strverscmp(actual[next - 1], actual[next]) > 0 ||
			    fs_starts_with(actual[next], "0x") || taken == FS_HOSTLIST_MAX_NAMES)
				break;
		}
		while (!add_line(lines, planned + first, actual + first, taken, arena))
			taken /= 2;
	}
}
