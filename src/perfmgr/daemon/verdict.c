/* /check and /fabric: what `check --state-dir` gives as JSON and as a page, by the daemon's
 * settings. */
#include "check/examination.h"
#include "page/page.h"
#include "perfmgr/daemon/documents.h"

enum { LEAST_RELOAD_S = 30, MOST_RELOAD_S = 600 };

static int examine(struct fs_examination *x, const struct fs_perfmgr_options *options,
		   struct fs_error *err)
{
	struct fs_source source = { .state_dir = options->state_dir };

	*x = (struct fs_examination){ .config = *options->settings ? options->settings : NULL,
				      .has_daemons_config = true };
	return fs_examination_prepare(x, err) ?: fs_examination_run(x, &source, NULL, 0, err);
}

int fs_document_fabric(struct fs_document_job *job, struct fs_error *err)
{
	uint64_t reload_s = FS_MAX(job->interval_ms / 1000, LEAST_RELOAD_S);
	struct fs_examination x;
	int status = examine(&x, &job->options, err);
	struct fs_page page = { .verdict = &x.verdict,
				.notes = x.notes,
				.origins = x.origins,
				.reload_seconds = FS_MIN(reload_s, MOST_RELOAD_S) };

	status = status ?: fs_page_write(&job->text, &page, err);
	fs_examination_free(&x);
	return status;
}

int fs_document_check(struct fs_document_job *job, struct fs_error *err)
{
	struct fs_json json = { &job->text, 2 };
	struct fs_examination x;
	int status = examine(&x, &job->options, err);

	if (!status) {
		fs_json_object(&json, NULL);
		fs_verdict_json(&json, &x.verdict, &x.notes);
		fs_json_end(&json);
	}
	fs_examination_free(&x);
	return status;
}
