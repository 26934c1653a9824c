/*
 * The live page: what `check --state-dir --html` writes, with the open alarms among its findings.
 * A thread of low priority makes it from the store, on request and at most once for each sweep, so
 * that it holds up neither sweeps nor scrapes.
 */
#include <event2/buffer.h>
#include <event2/http.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "page/page.h"
#include "perfmgr/daemon/daemon.h"
#include "perfmgr/discovery.h"
#include "source/state_dir.h"

enum { MAX_WAITING = 32, MAX_KEPT = 8, NICENESS = 10, LEAST_RELOAD_S = 30, MOST_RELOAD_S = 600 };
enum { ALARM_BADNESS = 5 }; /* alarms keep no rank, so on the page they get a middling one */

/* All of it belongs to the thread while that runs. */
struct drawing {
	struct fs_perfmgr_options options;
	struct fs_sweep_view *view;
	unsigned reload_seconds;
	int done_fd;
	struct fs_out text;
	int status;
	struct fs_error err;
};

struct fs_live_page {
	struct fs_daemon *d;
	struct event *done;
	pthread_t thread;
	struct drawing drawing;
	struct evhttp_request *waiting[MAX_WAITING]; /* the thread runs while there are any */
	unsigned waiting_count;
	struct evbuffer *latest; /* replies share its memory */
	unsigned kept;	 /* drawings in memory: that one, and those that are still being sent */
	uint64_t sweeps; /* of the view that `latest` shows */
};

/* The finding of the same kind at the alarm's first place, or NULL. */
static struct fs_finding *twin_of(const struct fs_check *c, uint32_t count,
				  const struct fs_alarm *alarm)
{
	for (uint32_t i = 0; i < count && alarm->port_count; i++) {
		struct fs_finding *finding = c->findings->items[i];

		if (finding->kind != alarm->kind)
			continue;
		for (uint32_t at = 0; at < finding->place_count; at++)
			if (finding->places[at].guid == alarm->ports->guid &&
			    finding->places[at].port == alarm->ports->port)
				return finding;
	}
	return NULL;
}

static struct fs_finding *add_alarm(struct fs_check *c, const struct fs_alarm *alarm,
				    const struct fs_fabric *remembered)
{
	struct fs_fault fault = { .kind = alarm->kind < FS_KIND_COUNT ? alarm->kind
								      : FS_KIND_INCOMPLETE_INPUT,
				  .severity = alarm->severity,
				  .badness = ALARM_BADNESS };
	struct fs_finding *finding = fs_check_find(c, fs_check_own_fault(c, &fault));
	struct fs_span line;

	fs_finding_summary(finding, "%s", alarm->summary);
	for (const char *at = alarm->evidence; fs_alarm_next_evidence(&at, &line);)
		fs_finding_evidence(finding, "%.*s", line.length, line.text);
	fs_finding_action(finding, "%s", alarm->action);
	for (uint32_t i = 0; i < alarm->port_count; i++) {
		const struct fs_alarm_port *at = &alarm->ports[i];
		fs_id port = fs_port_at(c->f, at->guid, at->port);
		fs_id earlier = fs_port_at(remembered, at->guid, at->port);

		if (port != FS_NONE)
			fs_check_at_port(c, finding, &c->f->ports[port]);
		else if (earlier != FS_NONE)
			fs_check_at_earlier_port(c, finding, remembered,
						 &remembered->ports[earlier]);
		else
			fs_finding_place(finding, &(struct fs_place){ .node = at->node,
								      .guid = at->guid,
								      .port = at->port,
								      .port_id = FS_NONE });
	}
	return finding;
}

/* Alarms know what one reading cannot: links and switches that are gone, and older faults. */
static void add_alarms(struct fs_check *c, void *context)
{
	const struct fs_sweep_view *view = context;
	uint32_t checked = c->findings->count;

	for (uint32_t i = 0; i < view->alarm_count; i++) {
		const struct fs_alarm *alarm = &view->alarms[i];
		struct fs_finding *finding = twin_of(c, checked, alarm);

		if (!finding || finding->severity < alarm->severity ||
		    finding->place_count < alarm->port_count)
			finding = add_alarm(c, alarm, &view->watched->remembered);
		fs_finding_evidence(finding, "an alarm has been open since %s",
				    fs_time_utc(alarm->first_ms).text);
	}
}

static int draw(struct drawing *job, struct fs_error *err)
{
	const struct fs_perfmgr_options *options = &job->options;
	const struct fs_error *unsaved = &job->view->health.store_error;
	struct fs_settings settings;
	struct fs_fabric f = { 0 };
	struct fs_question question = { .settings = &settings,
					.amend = add_alarms,
					.context = job->view };
	struct fs_verdict verdict = { 0 };
	struct fs_page page = { .verdict = &verdict,
				.state_dir = options->state_dir,
				.reload_seconds = job->reload_seconds };

	if (*unsaved->text)
		return fs_fail(err, -EIO, "the page would be out of date: %s", unsaved->text);
	fs_settings_init(&settings);
	int status = fs_settings_load_site(&settings, *options->settings ? options->settings : NULL,
					   err);

	status = status ?: fs_state_load(&f, options->state_dir, page.period, err);
	status = status ?: fs_judge_subnet(&verdict, &f, &question, err);
	status = status ?: fs_page_write(&job->text, &page, err);
	fs_verdict_free(&verdict);
	fs_fabric_free(&f);
	fs_settings_free(&settings);
	return status ?: job->text.error ? fs_fail_memory(err) : 0;
}

static void *run_drawing(void *context)
{
	struct drawing *job = context;

	setpriority(PRIO_PROCESS, 0, NICENESS); /* on Linux, of this thread alone */
	job->status = draw(job, &job->err);
	eventfd_write(job->done_fd, 1);
	return NULL;
}

static void send_latest(struct fs_live_page *page, struct evhttp_request *request)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	if (evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request),
					  page->latest)) {
		evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
		return;
	}
	evhttp_add_header(headers, "Content-Type", "text/html; charset=utf-8");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

/* The browser tries again by itself, so that a wall display recovers. */
static void send_failure(struct evhttp_request *request, const char *why)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "No page: %s\n", why);
	evhttp_add_header(headers, "Content-Type", "text/plain; charset=utf-8");
	evhttp_add_header(headers, "Refresh", "10");
	evhttp_send_reply(request, HTTP_SERVUNAVAIL, "Service Unavailable", NULL);
}

static void release_drawing(const void *data, FS_UNUSED size_t size, void *page)
{
	((struct fs_live_page *)page)->kept--;
	free((void *)data);
}

static void finish_drawing(int fd, FS_UNUSED short what, void *context)
{
	struct fs_live_page *page = context;
	struct drawing *job = &page->drawing;
	eventfd_t count;

	pthread_join(page->thread, NULL);
	eventfd_read(fd, &count);
	if (!job->status && evbuffer_add_reference(page->latest, job->text.data, job->text.used,
						   release_drawing, page))
		job->status = fs_fail_memory(&job->err);
	if (job->status)
		fs_out_close(&job->text);
	else
		page->kept++;
	fs_sweep_view_release(job->view);
	for (unsigned i = 0; i < page->waiting_count; i++) {
		if (job->status)
			send_failure(page->waiting[i], job->err.text);
		else
			send_latest(page, page->waiting[i]);
	}
	page->waiting_count = 0;
}

static bool start_drawing(struct fs_live_page *page, struct fs_sweep_view *view)
{
	struct drawing *job = &page->drawing;
	uint64_t interval_s = fs_collector_pace(page->d->collector).interval_ms / 1000;

	evbuffer_drain(page->latest, evbuffer_get_length(page->latest));
	if (page->kept >= MAX_KEPT)
		return false;
	job->options = page->d->options;
	job->view = fs_sweep_view_hold(view);
	job->reload_seconds = FS_MIN(FS_MAX(interval_s, LEAST_RELOAD_S), MOST_RELOAD_S);
	job->text = fs_out_open(FS_OUT_MEMORY);
	if (fs_thread_start(&page->thread, run_drawing, job)) {
		fs_sweep_view_release(view);
		return false;
	}
	page->sweeps = view->health.sweeps;
	return true;
}

void fs_live_page_answer(struct fs_live_page *page, struct evhttp_request *request)
{
	struct fs_sweep_view *view = fs_collector_view(page->d->collector);
	bool drawing = page->waiting_count;

	evhttp_add_header(evhttp_request_get_output_headers(request), "X-Content-Type-Options",
			  "nosniff");
	if (!drawing && evbuffer_get_length(page->latest) && page->sweeps == view->health.sweeps)
		send_latest(page, request);
	else if (drawing ? page->waiting_count < MAX_WAITING : start_drawing(page, view))
		page->waiting[page->waiting_count++] = request;
	else
		send_failure(request, "too many requests at once");
	fs_sweep_view_release(view);
}

struct fs_live_page *fs_live_page_new(struct fs_daemon *d)
{
	struct fs_live_page *page = calloc(1, sizeof(*page));

	if (!page)
		return NULL;
	int fd = page->drawing.done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	page->d = d;
	page->latest = evbuffer_new();
	page->done = event_new(d->base, fd, EV_READ | EV_PERSIST, finish_drawing, page);
	if (fd >= 0 && page->latest && page->done && !event_add(page->done, NULL))
		return page;
	fs_live_page_close(page);
	free(page);
	return NULL;
}

void fs_live_page_close(struct fs_live_page *page)
{
	if (!page)
		return;
	if (page->waiting_count)
		finish_drawing(page->drawing.done_fd, 0, page);
	if (page->done)
		event_free(page->done);
	if (page->latest)
		evbuffer_free(page->latest);
	if (page->drawing.done_fd >= 0)
		close(page->drawing.done_fd);
}
