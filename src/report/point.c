#include "report/point.h"

#include <stdlib.h>

#include "report/report.h"

int fs_point_parse(struct fs_report *r, const char *text, FS_UNUSED struct fs_point *point)
{
	return fs_fail(r->err, -EINVAL, "'%s' is no point", text);
}

void fs_point_free(struct fs_point *point)
{
	free(point->ids);
	free(point->by_port);
	free(point->by_node);
}
