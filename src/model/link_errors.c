#include "model/link_errors.h"

/* JSON readers hold whole numbers exactly up to here. */
#define MAX_TERM FS_BIT(53)
#define MAX_SUM FS_BIT(62)

/* A counter that is part of another only stands in for it, if that other was not read. */
static bool is_term(const struct fs_counters *counters, enum fs_counter id, unsigned technology)
{
	enum fs_counter whole = fs_counter_whole(id);

	return fs_counter_kind(id, technology) == FS_LINK_ERROR &&
	       (whole == FS_NO_COUNTER || !fs_counter_is_known(counters, whole));
}

int64_t fs_link_errors(const struct fs_counters *counters, unsigned technology)
{
	uint64_t sum = 0;
	bool any = false;

	fs_for_each_count(count, counters) {
		if (!is_term(counters, count.id, technology))
			continue;
		any = true;
		if (count.value && fs_count_is_plausible(count.id, count.value))
			sum = FS_MIN(sum + FS_MIN(count.value, MAX_TERM), MAX_SUM);
	}
	return any ? (int64_t)sum : -1;
}

bool fs_link_errors_stuck(const struct fs_counters *counters, unsigned technology)
{
	if (!counters)
		return false;
	fs_for_each_counter(id, &counters->saturated)
		if (is_term(counters, id, technology))
			return true;
	return false;
}
