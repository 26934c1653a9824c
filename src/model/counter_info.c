#include "model/counter_info.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* This makes a number that two rows take an error in every build. */
#pragma GCC diagnostic error "-Woverride-init"

const struct fs_counter_info fs_counter_info[FS_COUNTER_COUNT] = {
#define FS_COUNTER(number, id, name, ...) [FS_##id] = { .key = name, __VA_ARGS__ },
#include "model/counter_rows.h"
#undef FS_COUNTER
};

#define IS_PLACE_OF(member, technology)              \
	(offsetof(struct fs_counter_info, member) == \
	 offsetof(struct fs_counter_info, on[technology]))
_Static_assert(IS_PLACE_OF(ib, FS_INFINIBAND) && IS_PLACE_OF(opa, FS_OMNI_PATH) &&
		       IS_PLACE_OF(ethernet, FS_ETHERNET),
	       "the rows' members for the technologies follow enum fs_technology");

double fs_counter_default_limit(enum fs_counter id, unsigned technology)
{
	uint32_t limit = fs_counter_on(id, technology)->limit;

	if (limit)
		return limit;
	/* No vendor gives limits for a driver's counters, so any count is shown. */
	return fs_counter_kind(id, technology) & FS_TRANSPORT_KINDS ? 0 : -1;
}

unsigned fs_counter_unit_bytes(enum fs_counter id, unsigned technology)
{
	if (fs_counter_info[id].unit == FS_DATA_UNITS)
		return fs_technology(technology)->data_unit_bytes;
	return fs_counter_info[id].unit == FS_BYTES ? 1 : 0;
}

const char *fs_counter_name(enum fs_counter id, unsigned technology)
{
	const char *name = fs_counter_on(id, technology)->name;

	return name && fs_counter_info[id].vector ? fs_counter_info[id].key : name;
}

static bool is_named(enum fs_counter id, const char *pattern, const char *name, size_t length)
{
	struct fs_counter_text spelt;

	if (pattern && fs_counter_info[id].vector) {
		spelt = fs_counter_spell(id, pattern);
		pattern = spelt.text;
	}
	return pattern && !strncasecmp(pattern, name, length) && !pattern[length];
}

enum fs_counter fs_counter_find(const char *name, size_t length)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		if (is_named(id, fs_counter_info[id].key, name, length))
			return id;
		for (unsigned technology = 0; technology < FS_TECHNOLOGY_END; technology++)
			if (is_named(id, fs_counter_on(id, technology)->name, name, length))
				return id;
	}
	return FS_NO_COUNTER;
}

struct fs_counter_text fs_counter_words(enum fs_counter id, uint64_t count)
{
	const struct fs_counter_info *info = &fs_counter_info[id];
	const char *words = count == 1 && info->one ? info->one : info->many;
	struct fs_counter_text result;

	if (info->vector)
		snprintf(result.text, sizeof(result.text), "%s (%s %u)", words, info->axis,
			 info->index);
	else
		snprintf(result.text, sizeof(result.text), "%s", words);
	return result;
}

struct fs_counter_text fs_counter_spell(enum fs_counter id, const char *pattern)
{
	const char *mark = strchr(pattern, '#');
	struct fs_counter_text result;

	if (mark)
		snprintf(result.text, sizeof(result.text), "%.*s%u%s", (int)(mark - pattern),
			 pattern, fs_counter_info[id].index, mark + 1);
	else
		snprintf(result.text, sizeof(result.text), "%s", pattern);
	return result;
}
