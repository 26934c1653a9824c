#include "report/thresholds.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "model/link.h"
#include "util/scan.h"

enum { MOST_LANES = 4, FLITS_PER_MB = 125000, MAX_WARNINGS = 20 };

const uint16_t fs_listing_order[FS_LISTING_COUNT] = {
	FS_XMIT_DATA,
	FS_RCV_DATA,
	FS_XMIT_PKTS,
	FS_RCV_PKTS,
	FS_MULTICAST_XMIT_PKTS,
	FS_MULTICAST_RCV_PKTS,
	FS_LINK_QUALITY,
	FS_UNCORRECTABLE_ERRORS,
	FS_LINK_DOWNED,
	FS_RCV_ERRORS,
	FS_EXCESSIVE_BUFFER_OVERRUNS,
	FS_FM_CONFIG_ERRORS,
	FS_LINK_ERROR_RECOVERY,
	FS_LOCAL_LINK_INTEGRITY_ERRORS,
	FS_RCV_REMOTE_PHYSICAL_ERRORS,
	FS_LANES_DOWN,
	FS_XMIT_CONSTRAINT_ERRORS,
	FS_RCV_CONSTRAINT_ERRORS,
	FS_RCV_SWITCH_RELAY_ERRORS,
	FS_XMIT_DISCARDS,
	FS_CONG_DISCARDS,
	FS_RCV_FECN,
	FS_RCV_BECN,
	FS_MARK_FECN,
	FS_XMIT_TIME_CONG,
	FS_XMIT_WAIT,
	FS_XMIT_WASTED_BW,
	FS_XMIT_WAIT_DATA,
	FS_RCV_BUBBLE,
};

const char *fs_threshold_name(unsigned id, unsigned technology)
{
	if (id == FS_LANES_DOWN)
		return technology == FS_OMNI_PATH ? "NumLanesDown" : NULL;
	return fs_counter_name(id, technology);
}

void fs_thresholds_default(struct fs_thresholds *thresholds, unsigned technology)
{
	*thresholds = (struct fs_thresholds){ 0 };
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		thresholds->limit[id] = fs_counter_on(id, technology)->limit;
}

static const char *nearest_name(const char *word)
{
	const char *names[2 * FS_THRESHOLD_COUNT + 1] = { "Threshold" };
	size_t count = 1;

	for (unsigned id = 0; id < FS_THRESHOLD_COUNT; id++)
		for (unsigned technology = FS_OMNI_PATH; technology; technology--)
			if (fs_threshold_name(id, technology))
				names[count++] = fs_threshold_name(id, technology);
	return fs_nearest_word(word, names, count, sizeof(*names));
}

/* As opareport has them. */
static uint64_t greatest_limit(unsigned id)
{
	if (id == FS_LANES_DOWN)
		return MOST_LANES;
	if (fs_counter_info[id].top_of_scale)
		return fs_counter_info[id].top_of_scale;
	if (fs_counter_info[id].unit == FS_DATA_UNITS)
		return UINT64_MAX / FLITS_PER_MB;
	return UINT64_MAX >> (64 - fs_counter_bits(id, FS_OMNI_PATH));
}

static int read_line(struct fs_thresholds *thresholds, char *line, struct fs_error *why)
{
	char *value = line + strcspn(line, " \t=:,;");
	uint64_t limit;

	if (*value)
		*value++ = 0;
	value += strspn(value, " \t=:,;");
	char *rest = value + strcspn(value, " \t;");

	/* A unit or a remark may follow, but not more digits. */
	if (!isdigit((unsigned char)*fs_skip_blanks(rest)))
		*rest = 0;
	if (!strcasecmp(line, "Threshold")) {
		if (strcasecmp(value, "Equal") != 0 && strcasecmp(value, "Greater") != 0)
			return fs_fail(why, -EINVAL, "Threshold is '%.40s', not Greater or Equal",
				       value);
		thresholds->equal = !strcasecmp(value, "Equal");
		return 0;
	}
	unsigned id = fs_counter_find(line, strlen(line));
	const char *at = value;

	if (!strcasecmp(line, "NumLanesDown"))
		id = FS_LANES_DOWN;
	else if (id == FS_NO_COUNTER)
		return fs_fail(why, -EINVAL, "there is no counter '%.40s'; the nearest is '%s'",
			       line, nearest_name(line));
	if (!fs_scan_decimal(&at, &limit) || *at)
		return fs_fail(why, -EINVAL, "the limit '%.40s' is no whole number, as in '%s 10'",
			       value, line);
	if (limit > greatest_limit(id))
		return fs_fail(why, -EINVAL, "%s is %s, but goes from 0 to %" PRIu64, line, value,
			       greatest_limit(id));
	thresholds->limit[id] = limit;
	return 0;
}

int fs_thresholds_read(struct fs_thresholds *thresholds, struct fs_input *in,
		       int (*warn)(const char *format, ...), struct fs_error *err)
{
	unsigned bad = 0;
	char *line;
	int status;

	*thresholds = (struct fs_thresholds){ 0 };
	while ((status = fs_input_line(in, &line, err)) > 0) {
		struct fs_error why;

		line[strcspn(line, "#")] = 0;
		line = fs_trim(line);
		if (!*line || !read_line(thresholds, line, &why))
			continue;
		if (++bad > MAX_WARNINGS)
			return fs_fail_at(err, in, -EINVAL,
					  "over %d bad lines: this is no file of limits",
					  MAX_WARNINGS);
		warn("%s:%lu: %s; the line is ignored", in->name, in->line, why.text);
	}
	return status;
}
