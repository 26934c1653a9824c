/* /check: what `check --json --state-dir` prints, given the daemon's settings. */
#include "check/examination.h"
#include "perfmgr/daemon/documents.h"

int fs_document_check(struct fs_document_job *job, struct fs_error *err)
{
	const struct fs_perfmgr_options *options = &job->options;
	struct fs_examination x = { .config = *options->settings ? options->settings : NULL };
	struct fs_source source = { .state_dir = options->state_dir };
	struct fs_json json = { &job->text, 2 };
	int status = fs_examination_prepare(&x, err);

	status = status ?: fs_examination_run(&x, &source, NULL, 0, err);
	if (!status) {
		fs_json_object(&json, NULL);
		fs_verdict_json(&json, &x.verdict, &x.notes);
		fs_json_end(&json);
	}
	fs_examination_free(&x);
	return status;
}
