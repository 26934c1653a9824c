#include "cli/check_live.h"

#include "check/live.h"

int fs_check_live(const struct fs_source *source, struct fs_fabric *f, struct fs_verdict *verdict,
		  const struct fs_question *question, struct fs_error *err)
{
	struct fs_live live;

	*f = (struct fs_fabric){ 0 };
	int status = fs_source_open(source, &live, err)
			     ?: fs_live_check(source, &live, f, verdict, question, err);

	fs_source_close(source, &live);
	return status;
}
