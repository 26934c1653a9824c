#include "source/request.h"

#include <stdlib.h>
#include <string.h>

#include "source/load.h"
#include "util/scan.h"
#include "util/when.h"

int fs_source_name_nodes(const struct fs_source *source, int status, struct fs_fabric *f,
			 struct fs_error *err)
{
	if (!status && source->name_map)
		status = fs_load_names(f, source->name_map, err);
	if (status)
		fs_fabric_free(f);
	return status;
}

int fs_source_sweep(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		    struct fs_error *err)
{
	uint32_t costly = FS_HAS_QOS | FS_HAS_BUFFER_CONTROL | FS_HAS_PATH_SLS;
	struct fs_live_sweep what = { ~(source->skip | costly),
				      (FS_LIVE_P_KEYS | FS_LIVE_FIRMWARE) & ~source->skip_extras };

	/* On Omni-Path these take a few queries of the manager, and one for each cable. */
	bool cheap = live->ops->technology == FS_OMNI_PATH && !source->skip;

	what.content |= source->sl_maps || cheap ? costly : 0;
	what.extras |= source->cables || cheap ? FS_LIVE_CABLES : 0;
	return fs_source_name_nodes(source, fs_live_sweep(live, &what, f, err), f, err);
}

static int set_number(const char *name, const char *value, unsigned max, unsigned *number,
		      struct fs_error *err)
{
	uint64_t parsed;

	if (!fs_parse_number(value, max, &parsed) || !parsed)
		return fs_fail(err, -EINVAL, "--%s takes a number from 1 to %u, not '%s'", name,
			       max, value);
	*number = parsed;
	return 0;
}

static int set_interval(const char *value, double *interval, struct fs_error *err)
{
	uint64_t ns;

	if (fs_duration_parse(value, FS_SECOND, &ns) && ns && ns <= FS_YEAR) {
		*interval = (double)ns / FS_SECOND;
		return 0;
	}
	return fs_fail(err, -EINVAL, "--interval takes a positive number of seconds, not '%s'",
		       value);
}

int fs_source_set(struct fs_source *source, const char *name, const char *value,
		  struct fs_error *err)
{
	struct fs_mad_options *mad = &source->live.mad;

	if (!strcmp(name, "node-name-map"))
		source->name_map = value;
	else if (!strcmp(name, "ca"))
		mad->ca = value;
	else if (!strcmp(name, "m-key-file"))
		source->live.m_key_file = value;
	else if (!strcmp(name, "port"))
		return set_number(name, value, FS_MAX_PORTS, &mad->port, err);
	else if (!strcmp(name, "window"))
		return set_number(name, value, FS_MAD_MAX_WINDOW, &mad->window, err);
	else if (!strcmp(name, "max-rate"))
		return set_number(name, value, 10000000, &mad->max_rate, err);
	else if (!strcmp(name, "timeout"))
		return set_number(name, value, FS_MAD_MAX_TIMEOUT_MS, &mad->timeout_ms, err);
	else if (!strcmp(name, "interval"))
		return set_interval(value, &source->interval, err);
	else if (strcmp(name, "m-key") != 0)
		return fs_fail(err, -EINVAL, "there is no option '%s'", name);
	else if (!fs_parse_number(value, UINT64_MAX, &source->live.m_key))
		return fs_fail(err, -EINVAL, "--m-key takes a 64-bit number, such as 0x1f");
	return 0;
}
