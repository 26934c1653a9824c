#include "decode/decode.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decode/view.h"

struct session {
	struct fs_capture capture;
	struct fs_decoder decoder;
	struct fs_view view;
};

static void flush(void *out)
{
	fs_out_flush(out);
}

static void start(struct session *s, const struct fs_decode_options *options, struct fs_out *out)
{
	struct fs_decoder *d = &s->decoder;
	struct fs_view *view = &s->view;

	view->options = options;
	view->decoder = d;
	view->out = out;
	view->scratch = view->brief = fs_out_open(FS_OUT_MEMORY);
	view->frame_details = view->message_details = fs_out_open(FS_OUT_MEMORY);
	d->filter = options->filter;
	d->check_icrc = options->check_icrc;
	d->judge = options->view == FS_VIEW_SUMMARY;
	d->keep_payloads =
		!d->judge && (options->verbose || (options->json && options->view == FS_VIEW_RPCS));
	if (options->view == FS_VIEW_PACKETS)
		d->observer = fs_packet_view(view);
	else
		d->observer = d->judge ? fs_summary_view(view) : fs_rpc_view(view);
	fs_decoder_init(d);
}

/* Returns false if memory ran out. */
static bool read_frames(struct session *s, struct fs_decode_result *result)
{
	const struct fs_budget *budget = &s->decoder.budget;
	struct fs_frame frame;
	struct fs_error cause;
	int rc = 0;

	while (!s->view.out->error && !budget->out_of_memory &&
	       (rc = fs_capture_next(&s->capture, &frame, &cause)) > 0)
		fs_decoder_frame(&s->decoder, &frame);
	if (rc == -ENOMEM || budget->out_of_memory)
		return false;
	fs_decoder_finish(&s->decoder);
	result->incomplete = rc < 0 || budget->exceeded;
	if (rc < 0)
		fs_fail(&result->why, rc, "%s; decoded the %" PRIu64 " packet%s before that",
			cause.text, s->decoder.at.frame, fs_plural(s->decoder.at.frame));
	else if (result->incomplete)
		fs_fail_at(&result->why, s->capture.in, -E2BIG,
			   "more was in flight than decode can hold (see LIMITS in its manual), so "
			   "some of it is shown as missing");
	return !budget->out_of_memory && !s->view.scratch.error;
}

int fs_decode_capture(struct fs_input *in, const struct fs_decode_options *options,
		      struct fs_out *out, struct fs_decode_result *result, struct fs_error *err)
{
	struct session *s = calloc(1, sizeof(*s));
	int rc;

	*result = (struct fs_decode_result){ 0 };
	if (!s)
		return fs_fail_memory(err);
	s->capture.in = in;
	s->capture.before_read = flush;
	s->capture.context = out;
	start(s, options, out);
	rc = s->decoder.judge && !s->view.summary ? fs_fail_memory(err)
						  : fs_capture_open(&s->capture, err);
	if (!rc && !read_frames(s, result))
		rc = fs_fail_memory(err);
	if (!rc && s->view.summary &&
	    fs_summary_print(&s->view, result->incomplete ? result->why.text : NULL,
			     &result->worst))
		rc = fs_fail_memory(err);
	if (fs_out_close(&s->view.scratch) | fs_out_close(&s->view.brief) |
	    fs_out_close(&s->view.frame_details) | fs_out_close(&s->view.message_details))
		rc = fs_fail_memory(err);
	fs_summary_free(s->view.summary);
	fs_capture_close(&s->capture);
	fs_decoder_free(&s->decoder);
	free(s);
	return rc;
}
