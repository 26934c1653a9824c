#include "cli/source.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "source/load.h"
#include "source/state_dir.h"
#include "util/scan.h"

static const struct part {
	const char *name;
	uint32_t content, extras;
} parts[] = {
	{ "counters", FS_HAS_COUNTERS },
	{ "routes", FS_HAS_ROUTES },
	{ "multicast", FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS },
	{ "managers", FS_HAS_MANAGERS },
	{ "pkeys", 0, FS_LIVE_P_KEYS },
	{ "firmware", 0, FS_LIVE_FIRMWARE },
	{ "all", ~(uint32_t)(FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS), UINT32_MAX },
};

static bool take_skip(struct fs_source *source, const char *list)
{
	do {
		size_t length = strcspn(list, ",");
		const struct part *part = parts;

		while (part < parts + FS_COUNT(parts) &&
		       (strlen(part->name) != length || strncasecmp(part->name, list, length) != 0))
			part++;
		if (part == parts + FS_COUNT(parts))
			return !fs_cli_error("--skip takes counters, routes, multicast, managers, "
					     "pkeys, firmware or all, not '%.*s'",
					     (int)length, list);
		source->skip |= part->content;
		source->skip_extras |= part->extras;
		list += length;
	} while (*list++);
	return true;
}

static bool take(struct fs_source *source, const char *name)
{
	struct fs_error err;

	return !fs_source_set(source, name, optarg, &err) || !fs_cli_fail(&err);
}

static bool take_key(struct fs_source *source)
{
	bool good = take(source, "m-key");

	memset(optarg, 'x', strlen(optarg)); /* out of sight of ps(1) */
	return good;
}

bool fs_source_option(struct fs_source *source, int option, char **argv)
{
	source->live_options |= option >= FS_OPTION_LIVE_CA && option <= FS_OPTION_LIVE_MAD_STATS;
	switch (option) {
	case FS_OPTION_NODE_NAME_MAP:
		return (source->name_map = optarg);
	case FS_OPTION_STATE_DIR:
		return (source->state_dir = optarg);
	case 'b':
		return (source->begin = fs_plain_spaces(optarg));
	case 'e':
		return (source->end = fs_plain_spaces(optarg));
	case FS_OPTION_LIVE_CA:
		return take(source, "ca");
	case FS_OPTION_LIVE_PORT:
		return take(source, "port");
	case FS_OPTION_LIVE_WINDOW:
		return take(source, "window");
	case FS_OPTION_LIVE_MAX_RATE:
		return take(source, "max-rate");
	case FS_OPTION_LIVE_TIMEOUT:
		return take(source, "timeout");
	case FS_OPTION_LIVE_M_KEY:
		return take_key(source);
	case FS_OPTION_LIVE_M_KEY_FILE:
		return (source->live.m_key_file = optarg);
	case FS_OPTION_LIVE_INTERVAL:
		return take(source, "interval");
	case FS_OPTION_LIVE_SL_MAPS:
		return source->sl_maps = true;
	case FS_OPTION_LIVE_CABLES:
		return source->cables = true;
	case FS_OPTION_LIVE_SKIP:
		return take_skip(source, optarg);
	case FS_OPTION_LIVE_MAD_STATS:
		return source->mad_stats = true;
	default:
		return !fs_cli_bad_option(option, argv);
	}
}

int fs_source_open(const struct fs_source *source, struct fs_live *live, struct fs_error *err)
{
	struct fs_live_options options = source->live;

	options.progress = fs_cli_progress;
	return fs_live_open(live, &options, err);
}

void fs_source_close(const struct fs_source *source, struct fs_live *live)
{
	fs_cli_progress(NULL);
	if (source->mad_stats && live->mad) {
		const struct fs_mad_stats *stats = fs_mad_stats(live->mad);

		fs_cli_error("%" PRIu64 " MADs sent, %" PRIu64 " lost, %" PRIu64 " busy, %" PRIu64
			     " redirected, %" PRIu64 " garbled; %" PRIu64 " queries given up",
			     stats->sent, stats->lost, stats->busy, stats->redirected,
			     stats->garbled, stats->failed);
	}
	fs_live_close(live);
}

static int load_live(const struct fs_source *source, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_live live;
	int status = fs_source_open(source, &live, err) ?: fs_source_sweep(source, &live, f, err);

	if (!status && source->interval > 0 &&
	    (status = fs_live_sample(&live, f, source->interval, err)))
		fs_fabric_free(f);
	fs_source_close(source, &live);
	return status;
}

static int load_history(const struct fs_source *source, char *const *files, size_t count,
			struct fs_fabric *f, struct fs_error *err)
{
	struct fs_period period;

	if (!source->state_dir)
		return fs_fail(err, -EINVAL,
			       "-b and -e need --state-dir, where perfmgr keeps its history");
	if (source->live_options)
		return fs_fail(err, -EINVAL,
			       "--state-dir reads no live fabric; leave out the options for one");
	return fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err)
	       ?: (count ? fs_load_files(f, (const char *const *)files, count, err) : 0)
	       ?: fs_state_load(f, source->state_dir, period, err);
}

int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	if (source->state_dir || source->begin || source->end)
		return fs_source_name_nodes(source, load_history(source, files, count, f, err), f,
					    err);
	if (!count)
		return load_live(source, f, err);
	if (source->live_options)
		return fs_fail(err, -EINVAL,
			       "an option for the live fabric was given together with the file %s; "
			       "leave out one of them",
			       files[0]);
	return fs_source_name_nodes(
		source, fs_load_files(f, (const char *const *)files, count, err), f, err);
}
