/* Whether a store tells of the present. */
#include "history/presence.h"
#include "history/store.h"
#include "source/state_dir.h"

enum { GRACE_MS = 10 * 1000 };

int fs_state_check_present(const char *directory, int64_t end_ms, struct fs_error *err)
{
	struct fs_sweep latest = { 0 };
	struct fs_store *store;
	int64_t age_ms = 0;
	int status = fs_store_open(&store, directory, err);

	status = status ?: fs_store_latest(store, &latest, err);
	status = status ?: fs_store_age(store, &latest, &age_ms, err);
	fs_store_close(store);
	if (status || !latest.id || (end_ms && end_ms <= latest.time_ms + GRACE_MS))
		return status;
	int64_t promised_ms = FS_MAX(fs_presence_promised_ms(directory) - latest.time_ms, 0);
	bool is_dead = fs_presence_is_known_dead(directory);

	if (!is_dead && age_ms <= promised_ms + GRACE_MS)
		return 0;
	struct fs_time_name end = fs_time_local(latest.time_ms + 1000);

	return fs_fail(err, -ESTALE,
		       "%s, so the present is unknown: the last sweep in %s was at %s. Check the "
		       "live fabric, or give -e '%s' for that moment",
		       is_dead ? "perfmgr is not running" : "perfmgr has stopped saving sweeps",
		       directory, fs_time_local(latest.time_ms).text, end.text);
}
