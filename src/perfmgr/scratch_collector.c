#include "perfmgr/scratch_collector.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "history/store.h"

enum {
	HISTORY_BYTES = 200 * 1000 * 1000,
	PHY_INTERVAL_MS = 60 * 1000,
	MODULE_INTERVAL_MS = 5 * 60 * 1000
};

/* A reader sees only what was saved, so its screen would stand still without a word. */
static void stop_unless_saved(void *context)
{
	struct fs_scratch_collector *scratch = context;

	if (!scratch->collector)
		return;
	struct fs_sweep_view *view = fs_collector_view(scratch->collector);

	if (*view->health.store_error.text) {
		scratch->unsaved = view->health.store_error;
		*scratch->stopping = true;
	}
	fs_sweep_view_release(view);
}

int fs_scratch_collector_start(struct fs_scratch_collector *scratch,
			       struct fs_perfmgr_options *options, struct fs_error *err)
{
	struct fs_collector_listener listener = { .published = stop_unless_saved,
						  .context = scratch,
						  .wants_only_counters = true };

	snprintf(options->state_dir, sizeof(options->state_dir), "%s/fabscope-top.XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	scratch->directory = mkdtemp(options->state_dir);
	if (!scratch->directory)
		return fs_fail_errno(err, "cannot make %s", options->state_dir);
	options->max_size = HISTORY_BYTES;
	options->skip_phy = FS_PHY_ALL;
	scratch->options = options;
	return fs_collector_open(&scratch->collector, options, &listener, err)
		       ?: fs_collector_start(scratch->collector, err);
}

int fs_scratch_collector_read_phy(void *context, struct fs_error *err)
{
	struct fs_scratch_collector *scratch = context;

	scratch->options->skip_phy = 0;
	scratch->options->phy_interval_ms = PHY_INTERVAL_MS;
	scratch->options->module_interval_ms = MODULE_INTERVAL_MS;
	return fs_collector_reload(scratch->collector, scratch->options, err);
}

int fs_scratch_collector_close(struct fs_scratch_collector *scratch, int status,
			       struct fs_error *err)
{
	static const char *const files[] = { FS_STORE_FILE, FS_STORE_FILE "-wal",
					     FS_STORE_FILE "-shm", FS_STORE_LOCK };
	char path[PATH_MAX + NAME_MAX];

	if (!scratch->directory)
		return status;
	fs_collector_close(scratch->collector);
	for (size_t i = 0; i < FS_COUNT(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", scratch->directory, files[i]);
		unlink(path);
	}
	rmdir(scratch->directory);
	if (!status && *scratch->unsaved.text)
		return fs_fail(err, -EIO, "cannot keep the sweeps: %s; set TMPDIR",
			       scratch->unsaved.text);
	return status;
}
