#include "report/threshold_file.h"

#include <unistd.h>

#define SITE_THRESHOLDS "/etc/opa/opamon.conf"

int fs_report_load_thresholds(struct fs_report *r, const char *path)
{
	struct fs_input in;

	if (!path && r->f->technology == FS_OMNI_PATH && !access(SITE_THRESHOLDS, F_OK))
		path = SITE_THRESHOLDS;
	if (!path) {
		fs_thresholds_default(&r->thresholds, r->f->technology);
		return 0;
	}
	int status = fs_input_open(&in, path, r->err);

	if (status)
		return status;
	status = fs_thresholds_read(&r->thresholds, &in, r->warn, r->err);
	fs_input_close(&in);
	return status;
}
