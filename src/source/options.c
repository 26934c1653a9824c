#include "source/options.h"

#include <string.h>
#include <strings.h>

static const struct part {
	const char *name;
	uint32_t content, extras, phy;
} parts[] = {
	{ "counters", FS_HAS_COUNTERS },
	{ "routes", FS_HAS_ROUTES },
	{ "multicast", FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS },
	{ "managers", FS_HAS_MANAGERS },
	{ "pkeys", 0, FS_LIVE_P_KEYS },
	{ "firmware", 0, FS_LIVE_FIRMWARE },
	{ "phy", .phy = FS_PHY_ALL },
	{ "rates", .phy = FS_PHY_RATES },
	{ "histograms", .phy = FS_PHY_HISTOGRAM },
	{ "retransmissions", .phy = FS_PHY_RETRANSMISSIONS },
	{ "status", .phy = FS_PHY_STATUS },
	{ "reasons", .phy = FS_PHY_LINK_DOWN },
	{ "modules", .phy = FS_PHY_MODULE },
	{ "sensors", .phy = FS_PHY_SENSORS },
	{ "all", ~(uint32_t)(FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS), UINT32_MAX, FS_PHY_ALL },
};

static const struct part *find_part(const char *name, size_t length)
{
	for (const struct part *part = parts; part < parts + FS_COUNT(parts); part++)
		if (strlen(part->name) == length && !strncasecmp(part->name, name, length))
			return part;
	return NULL;
}

unsigned fs_phy_readings_named(const char *name, size_t length)
{
	const struct part *part = find_part(name, length);

	return part && !part->content && !part->extras ? part->phy : 0;
}

/* It sets several members, so its row points at the whole struct. */
static int set_skip(const struct fs_option *option, void *member, const char *list,
		    struct fs_error *err)
{
	struct fs_source *source = member;

	do {
		size_t length = strcspn(list, ",");
		const struct part *part = find_part(list, length);

		if (!part)
			return fs_fail(err, -EINVAL,
				       "%s takes counters, routes, multicast, managers, pkeys, "
				       "firmware, phy, rates, histograms, retransmissions, status, "
				       "reasons, modules, sensors or all, not '%.*s'",
				       option->name, (int)length, list);
		source->skip |= part->content;
		source->skip_extras |= part->extras;
		source->live.skip_phy |= part->phy;
		list += length;
	} while (*list++);
	return 0;
}

static int add_store(const struct fs_option *option FS_UNUSED, void *source, const char *directory,
		     struct fs_error *err)
{
	if (!*directory)
		return fs_fail(err, -EINVAL, "state-dir takes a directory");
	return fs_source_add_store(source, (struct fs_named_store){ directory }, err);
}

#define SOURCE(member) FS_OPTION_AT(struct fs_source, member)
#define LIVE(member) SOURCE(live.member)
#define MAD(member) SOURCE(live.mad.member)

static const struct fs_option rows[] = {
	{ "state-dir", "DIR", "perfmgr's counters, and with no FILE its fabric",
	  .group = FS_OPTIONS_HISTORY, .type = add_store },
	{ "begin", "TIME", "where their period begins (an hour before its end)", .letter = 'b',
	  .group = FS_OPTIONS_HISTORY, .type = fs_option_text, SOURCE(begin) },
	{ "end", "TIME", "and where it ends (the latest sweep)", .letter = 'e',
	  .group = FS_OPTIONS_HISTORY, .type = fs_option_text, SOURCE(end) },
	FS_CONNECTION_ROWS(SOURCE, LIVE, MAD),
	{ "interval", "S", "read the live counters twice, S seconds apart",
	  .group = FS_OPTIONS_INTERVAL, .type = fs_option_seconds, SOURCE(interval),
	  .bare_ns = FS_SECOND, .min = FS_MILLISECOND, .max = FS_YEAR },
	{ "subnet", "NAME", .group = FS_OPTIONS_SUBNET, .type = fs_option_text,
	  SOURCE(subnet.name) },
	{ "live", .group = FS_OPTIONS_SITE, .type = fs_option_switch, SOURCE(adds_live) },
	{ "sl-maps", .group = FS_OPTIONS_SWEEP, .type = fs_option_switch, SOURCE(sl_maps) },
	{ "cables", .group = FS_OPTIONS_SWEEP, .type = fs_option_switch, SOURCE(cables) },
	{ "skip", "LIST", .group = FS_OPTIONS_SWEEP, .type = set_skip },
	{ "mad-stats", .group = FS_OPTIONS_SWEEP, .type = fs_option_switch, SOURCE(mad_stats) },
};

const struct fs_option_table fs_source_options = { rows, FS_COUNT(rows) };

int fs_source_set(struct fs_source *source, const char *name, const char *value,
		  struct fs_error *err)
{
	unsigned groups =
		FS_OPTIONS_NAMES | FS_OPTIONS_CONNECTION | FS_OPTIONS_INTERVAL | FS_OPTIONS_SUBNET;
	const struct fs_option *option = fs_option_find(&fs_source_options, groups, name, err);

	return option ? fs_option_set(option, source, value, err) : -EINVAL;
}
