#include "history/event_kinds.h"

#include <stdio.h>
#include <strings.h>

#include "util/scan.h"

_Static_assert(FS_EVENT_KIND_COUNT < 64, "a mask has a bit for each kind");

const struct fs_event_kind_info fs_event_kinds[FS_EVENT_KIND_COUNT] = {
#define FS_EVENT_KIND(id, text, places) [FS_EVENT_##id] = { .name = (text), .shape = (places) },
	FS_EVENT_KINDS(FS_EVENT_KIND)
#undef FS_EVENT_KIND
};

enum fs_event_kind fs_event_kind_find(const char *name)
{
	enum fs_event_kind kind = 0;

	while (kind < FS_EVENT_KIND_COUNT && strcmp(fs_event_kinds[kind].name, name) != 0)
		kind++;
	return kind;
}

static uint64_t kinds_called(const char *word, size_t length)
{
	bool is_open = length && word[length - 1] == '*';
	uint64_t mask = 0;

	length -= is_open;
	for (enum fs_event_kind kind = 0; kind < FS_EVENT_KIND_COUNT; kind++) {
		const char *name = fs_event_kinds[kind].name;

		if (!strncasecmp(name, word, length) &&
		    (is_open || !name[length] || name[length] == '-'))
			mask |= FS_BIT(kind);
	}
	return mask;
}

int fs_event_kinds_parse(uint64_t *mask, const char *list, struct fs_error *err)
{
	const char *at = list + strspn(list, ", ");

	do {
		size_t length = strcspn(at, ", ");
		uint64_t kinds = kinds_called(at, length);
		char word[64];

		*mask |= kinds;
		snprintf(word, sizeof(word), "%.*s", (int)FS_MIN(length, sizeof(word) - 1), at);
		if (!kinds)
			return fs_fail_unknown(err, "kind of event", word,
					       fs_nearest_word(word, &fs_event_kinds[0].name,
							       FS_EVENT_KIND_COUNT,
							       sizeof(fs_event_kinds[0])));
		at += length;
		at += strspn(at, ", ");
	} while (*at);
	return 0;
}

/* Inside a string every quote follows a backslash, so no name can pass for a key. */
const char *fs_event_detail(const char *details, const char *key)
{
	char quoted[80];
	int length = snprintf(quoted, sizeof(quoted), "\"%s\":", key);
	const char *at = details ? strstr(details, quoted) : NULL;

	return at ? fs_skip_blanks(at + length) : NULL;
}

uint64_t fs_event_count(const char *details, const char *key)
{
	const char *at = fs_event_detail(details, key);
	uint64_t count;

	return at && fs_scan_decimal(&at, &count) ? count : 0;
}
