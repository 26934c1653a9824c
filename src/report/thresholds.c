#include "report/thresholds.h"

void fs_thresholds_default(struct fs_thresholds *thresholds, FS_UNUSED unsigned technology)
{
	*thresholds = (struct fs_thresholds){ 0 };
}

int fs_thresholds_read(FS_UNUSED struct fs_thresholds *thresholds, struct fs_input *in,
		       FS_UNUSED int (*warn)(const char *format, ...), struct fs_error *err)
{
	return fs_fail_at(err, in, -ENOTSUP, "threshold files cannot be read yet");
}
