#include "perfmgr/daemon/documents.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "perfmgr/surveyor.h"
#include "util/clock.h"

static const struct row {
	const char *path, *type;
	fs_document_maker *make;
	bool takes_query; /* else the query is ignored, and cannot get around the cache */
} rows[] = {
	{ "/fabric", "text/html; charset=utf-8", fs_document_fabric },
	{ "/check", "application/json", fs_document_check },
	{ "/events", "application/json", fs_document_events, .takes_query = true },
};

enum { MAX_WAITING = 32, MAX_KEPT = 8, NICENESS = 10 };
/* A document may tell the age of its data, which grows when no sweep comes. */
#define MAX_CACHED_NS (10 * FS_SECOND)

/* A document is served again while none of these has changed. */
struct edition {
	uint64_t sweeps, ticket, reloads;
};

struct fs_document {
	const struct row *row;
	struct fs_daemon *d;
	struct evhttp_request *waiting[MAX_WAITING]; /* the thread runs while there are any */
	unsigned waiting_count;

	pthread_t thread;
	int done_fd;
	struct event *done;
	struct fs_document_job job; /* the running one, or that which made `latest` */
	int status;
	struct fs_error err;

	struct evbuffer *latest; /* replies share its memory */
	struct edition edition;
	uint64_t made_ns;
	unsigned kept; /* texts in memory: the latest, and those that are still being sent */
};

struct fs_documents {
	struct fs_document items[FS_COUNT(rows)];
};

const char *fs_document_path(size_t index)
{
	return index < FS_COUNT(rows) ? rows[index].path : NULL;
}

static void *make(void *context)
{
	struct fs_document *doc = context;
	const char *unsaved = doc->job.view->health.store_error.text;

	setpriority(PRIO_PROCESS, 0, NICENESS); /* on Linux, of this thread alone */
	if (*unsaved)
		doc->status =
			fs_fail(&doc->err, -EIO, "the page would be out of date: %s", unsaved);
	else
		doc->status = doc->row->make(&doc->job, &doc->err);
	if (!doc->status && doc->job.text.error)
		doc->status = fs_fail_memory(&doc->err);
	eventfd_write(doc->done_fd, 1);
	return NULL;
}

static void send_latest(struct fs_document *doc, struct evhttp_request *request)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	if (evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request), doc->latest)) {
		evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
		return;
	}
	evhttp_add_header(headers, "Content-Type", doc->row->type);
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void send_failure(struct evhttp_request *request, int code, const char *why)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "No page: %s\n", why);
	evhttp_add_header(headers, "Content-Type", "text/plain; charset=utf-8");
	/* A browser tries again by itself, so that a wall display recovers. */
	if (code == HTTP_SERVUNAVAIL)
		evhttp_add_header(headers, "Refresh", "10");
	evhttp_send_reply(request, code, NULL, NULL);
}

static const char *query_of(const struct fs_document *doc, struct evhttp_request *request)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));

	return doc->row->takes_query && query ? query : "";
}

static struct edition edition_of(const struct fs_daemon *d, const struct fs_sweep_view *view)
{
	return (struct edition){ view->health.sweeps, view->ticket, d->reloads };
}

static bool is_cached(const struct fs_document *doc, const char *query)
{
	struct fs_sweep_view *view = fs_collector_view(doc->d->collector);
	struct edition now = edition_of(doc->d, view);

	fs_sweep_view_release(view);
	return evbuffer_get_length(doc->latest) && !strcmp(query, doc->job.query) &&
	       !memcmp(&now, &doc->edition, sizeof(now)) &&
	       fs_clock_ns() - doc->made_ns < MAX_CACHED_NS;
}

static bool start(struct fs_document *doc, const char *query)
{
	struct fs_document_job *job = &doc->job;

	evbuffer_drain(doc->latest, evbuffer_get_length(doc->latest));
	if (doc->kept >= MAX_KEPT)
		return false;
	*job = (struct fs_document_job){
		.options = doc->d->options,
		.view = fs_collector_view(doc->d->collector),
		.interval_ms = fs_collector_pace(doc->d->collector).interval_ms,
		.text = fs_out_open(FS_OUT_MEMORY),
	};
	snprintf(job->query, sizeof(job->query), "%s", query);
	doc->edition = edition_of(doc->d, job->view);
	if (!fs_thread_start(&doc->thread, make, doc))
		return true;
	fs_sweep_view_release(job->view);
	return false;
}

static void release_text(const void *data, FS_UNUSED size_t size, void *doc)
{
	((struct fs_document *)doc)->kept--;
	free((void *)data);
}

/* Waits for the thread, and answers those who asked for what it made. */
static void finish(struct fs_document *doc)
{
	struct fs_document_job *job = &doc->job;
	unsigned others = 0;
	eventfd_t count;

	pthread_join(doc->thread, NULL);
	eventfd_read(doc->done_fd, &count);
	fs_sweep_view_release(job->view);
	doc->made_ns = fs_clock_ns();
	if (!doc->status && job->text.used &&
	    evbuffer_add_reference(doc->latest, job->text.data, job->text.used, release_text, doc))
		doc->status = fs_fail_memory(&doc->err);
	if (doc->status || !job->text.used)
		fs_out_close(&job->text);
	else
		doc->kept++;
	for (unsigned i = 0; i < doc->waiting_count; i++) {
		struct evhttp_request *request = doc->waiting[i];

		if (strcmp(query_of(doc, request), job->query) != 0)
			doc->waiting[others++] = request;
		else if (doc->status)
			send_failure(request, job->bad_request ? HTTP_BADREQUEST : HTTP_SERVUNAVAIL,
				     doc->err.text);
		else
			send_latest(doc, request);
	}
	doc->waiting_count = others;
}

static void turn_away(struct fs_document *doc, const char *why)
{
	for (unsigned i = 0; i < doc->waiting_count; i++)
		send_failure(doc->waiting[i], HTTP_SERVUNAVAIL, why);
	doc->waiting_count = 0;
}

static void on_done(FS_UNUSED int fd, FS_UNUSED short what, void *context)
{
	struct fs_document *doc = context;

	finish(doc);
	if (doc->waiting_count && !start(doc, query_of(doc, *doc->waiting)))
		turn_away(doc, "too many requests at once");
}

void fs_document_answer(struct fs_document *doc, struct evhttp_request *request)
{
	const char *query = query_of(doc, request);
	bool is_busy = doc->waiting_count;

	evhttp_add_header(evhttp_request_get_output_headers(request), "X-Content-Type-Options",
			  "nosniff");
	if (strlen(query) > FS_DOCUMENT_MAX_QUERY)
		send_failure(request, HTTP_BADREQUEST, "the query is too long");
	else if (!is_busy && is_cached(doc, query))
		send_latest(doc, request);
	else if (is_busy ? doc->waiting_count < MAX_WAITING : start(doc, query))
		doc->waiting[doc->waiting_count++] = request;
	else
		send_failure(request, HTTP_SERVUNAVAIL, "too many requests at once");
}

struct fs_document *fs_documents_find(struct fs_documents *documents, const char *path)
{
	for (size_t i = 0; i < FS_COUNT(rows); i++)
		if (!strcmp(path, rows[i].path))
			return &documents->items[i];
	return NULL;
}

struct fs_documents *fs_documents_new(struct fs_daemon *d)
{
	struct fs_documents *documents = calloc(1, sizeof(*documents));
	bool whole = true;

	if (!documents)
		return NULL;
	for (size_t i = 0; i < FS_COUNT(rows); i++) {
		struct fs_document *doc = &documents->items[i];

		doc->row = &rows[i];
		doc->d = d;
		doc->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		doc->latest = evbuffer_new();
		doc->done = event_new(d->base, doc->done_fd, EV_READ | EV_PERSIST, on_done, doc);
		if (doc->done_fd < 0 || !doc->latest || !doc->done || event_add(doc->done, NULL))
			whole = false;
	}
	if (whole)
		return documents;
	fs_documents_close(documents);
	free(documents);
	return NULL;
}

void fs_documents_close(struct fs_documents *documents)
{
	for (size_t i = 0; documents && i < FS_COUNT(rows); i++) {
		struct fs_document *doc = &documents->items[i];

		if (doc->waiting_count)
			finish(doc);
		turn_away(doc, "perfmgr is stopping");
		if (doc->done)
			event_free(doc->done);
		if (doc->latest)
			evbuffer_free(doc->latest);
		if (doc->done_fd >= 0)
			close(doc->done_fd);
	}
}
