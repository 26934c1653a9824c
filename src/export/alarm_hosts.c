#include "export/alarm_hosts.h"

#include "history/store.h"

struct reader {
	struct fs_alarm_hosts *alarms;
	int64_t latest_id; /* an alarm has a row for each of its ports */
	bool has_read;
};

static int take_row(void *context, const struct fs_alarm_row *row)
{
	/* A kind of a later release must not pass for nothing. */
	static const struct fs_fault unknown = { .kind = FS_KIND_INCOMPLETE_INPUT, .action = "" };
	struct reader *r = context;

	if (r->has_read && r->latest_id == row->id)
		return 0;
	r->has_read = true;
	r->latest_id = row->id;
	struct fs_findings *list = row->ended_ms ? &r->alarms->over : &r->alarms->active;
	struct fs_finding *finding = fs_finding_add(list, &unknown);

	if (!finding)
		return -ENOMEM;
	if (fs_kind_find(row->kind) != FS_KIND_COUNT)
		finding->kind = fs_kind_find(row->kind);
	finding->severity = FS_MIN(row->severity, FS_CRITICAL);
	finding->basis = row->basis ? FS_INFERRED : FS_MEASURED;
	fs_finding_set_subject(finding, "%lld", (long long)row->id);
	fs_finding_summary(finding, "%s", row->summary);
	if (strstr(row->measurements, "\"basis_of_hosts\""))
		FS_MEASURE(finding, "basis_of_hosts", fs_basis_name(FS_INFERRED));
	for (const char *at = row->hosts; *at;) {
		int length = strcspn(at, "\n");

		fs_finding_host(finding,
				(struct fs_affected_host){
					fs_finding_text(finding, "%.*s", length, at), FS_NONE });
		at += length + !!at[length];
	}
	return list->arena.failed ? -ENOMEM : 0;
}

int fs_alarm_hosts_load(struct fs_alarm_hosts *alarms, const char *directory, struct fs_error *err)
{
	struct fs_store *store;
	int status = fs_store_open(&store, directory, err);

	status = status
			 ?: fs_store_alarms(store, take_row, &(struct reader){ .alarms = alarms },
					    err);
	fs_store_close(store);
	if (!status && (fs_findings_rank(&alarms->active) || fs_findings_rank(&alarms->over)))
		return fs_fail_memory(err);
	return status;
}
