/* What the two files of `fabscope export` share. */
#pragma once

#include "check/examination.h"
#include "check/filter.h"
#include "export/alarm_hosts.h"
#include "export/export.h"

struct fs_export_request {
	struct fs_source source;
	struct fs_examination x; /* formats that are not judged use only its fabric */
	void (*write)(struct fs_out *out, const struct fs_shape *shape); /* NULL for Slurm's */
	struct fs_slurm_export slurm;

	enum fs_severity severity;
	struct fs_filter filter; /* only its kinds */
	bool json, by_alarms, with_reasons;
	struct fs_alarm_hosts alarms;
	struct fs_hostlist drained;
	const struct fs_finding *hosts_unknown; /* a result: see struct fs_drain */
};

void fs_export_note_count(uint32_t count, const char *what, const char *why);
void fs_export_note_names(const struct fs_left_out *left_out, const char *what);

/* The formats that are made from a verdict. Each is an fs_out_writer of the request. */
int fs_export_drain(struct fs_out *out, void *context, struct fs_error *err);
int fs_export_resume(struct fs_out *out, void *context, struct fs_error *err);
int fs_export_aliases(struct fs_out *out, void *context, struct fs_error *err);
int fs_export_repairs(struct fs_out *out, void *context, struct fs_error *err);
