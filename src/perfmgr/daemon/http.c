/* The HTTP server. It makes its own pages from the latest view, and leaves the store to
 * documents.c. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>
#include <strings.h>

#include "perfmgr/daemon/access.h"
#include "perfmgr/daemon/documents.h"

/* A page stays in memory until its client has taken it, or has timed out. */
enum { MAX_PAGES = 8, MAX_PAGE_BYTES = 256 << 20, MAX_HEADERS = 16 << 10, WRITE_CHUNK = 4 << 20 };

enum { FORBIDDEN = 403, RETRY_BIND_S = 1 };

struct fs_http {
	struct evhttp *server;
	struct fs_listen listen;
	struct addrinfo *address;
	struct event *retry; /* of binding to that address */
	struct fs_documents *documents;
	unsigned pages;
	size_t page_bytes;
	/* A fresh buffer would cost a scrape more in page faults than in work. */
	struct fs_out spare;
};

struct page {
	struct fs_http *http;
	struct fs_out text;
};

static void write_metrics(struct fs_daemon *d, const struct fs_sweep_view *view, struct fs_out *out)
{
	fs_metrics_write(out, view, fs_collector_pace(d->collector), &d->hook_stats);
}

static void write_alarms(FS_UNUSED struct fs_daemon *d, const struct fs_sweep_view *view,
			 struct fs_out *out)
{
	struct fs_json json = { out, 1 };

	fs_json_array(&json, NULL);
	for (uint32_t i = 0; i < view->alarm_count; i++)
		fs_alarm_json(&json, &view->alarms[i], view->name, NULL);
	fs_json_end(&json);
}

static void write_index(struct fs_daemon *d, const struct fs_sweep_view *view, struct fs_out *out);

static const struct route {
	const char *path, *type;
	void (*write)(struct fs_daemon *d, const struct fs_sweep_view *view, struct fs_out *out);
} routes[] = {
	{ "/", "text/plain; charset=utf-8", write_index },
	{ "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics },
	{ "/alarms", "application/json", write_alarms },
};

static void write_index(FS_UNUSED struct fs_daemon *d, FS_UNUSED const struct fs_sweep_view *view,
			struct fs_out *out)
{
	fs_out_str(out, "fabscope perfmgr serves:\n");
	for (size_t i = 0; fs_document_path(i); i++)
		fs_out_printf(out, "%s\n", fs_document_path(i));
	for (size_t i = 1; i < FS_COUNT(routes); i++)
		fs_out_printf(out, "%s\n", routes[i].path);
}

static void release_page(FS_UNUSED const void *data, FS_UNUSED size_t size, void *context)
{
	struct page *page = context;
	struct fs_http *http = page->http;

	http->pages--;
	http->page_bytes -= page->text.used;
	if (page->text.error || page->text.capacity <= http->spare.capacity) {
		fs_out_close(&page->text);
	} else {
		fs_out_close(&http->spare);
		http->spare = page->text;
		http->spare.used = 0;
	}
	free(page);
}

static bool add_page(struct fs_daemon *d, const struct route *route, struct evbuffer *body)
{
	struct fs_http *http = d->http;
	bool crowded = http->pages >= MAX_PAGES && http->page_bytes >= MAX_PAGE_BYTES;
	struct page *page = crowded ? NULL : malloc(sizeof(*page));

	if (!page)
		return false;
	struct fs_sweep_view *view = fs_collector_view(d->collector);

	*page = (struct page){ http, http->spare };
	http->spare = fs_out_open(FS_OUT_MEMORY);
	route->write(d, view, &page->text);
	fs_sweep_view_release(view);
	http->pages++;
	http->page_bytes += page->text.used;
	if (!page->text.error &&
	    !evbuffer_add_reference(body, page->text.data, page->text.used, release_page, page))
		return true;
	release_page(NULL, 0, page);
	return false;
}

/*
 * A web site can point its own name at 127.0.0.1, and so have a visitor's browser fetch our pages
 * for it. The browser then sends that name. Only programs send none.
 */
static bool has_foreign_host(const struct fs_http *http, struct evhttp_request *request)
{
	const char *header = evhttp_find_header(evhttp_request_get_input_headers(request), "Host");
	const char *in_uri = evhttp_uri_get_host(evhttp_request_get_evhttp_uri(request));

	return fs_address_is_loopback(http->address->ai_addr) &&
	       ((header && !fs_host_is_own(header, http->listen.host)) ||
		(in_uri && !fs_host_is_own(in_uri, http->listen.host)));
}

static void forbid(struct evhttp_request *request, const char *why)
{
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", why);
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/plain; charset=utf-8");
	evhttp_send_reply(request, FORBIDDEN, "Forbidden", NULL);
}

static void answer(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct bufferevent *client =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
	const struct route *route = routes;
	struct fs_daemon *d = context;
	struct fs_document *document = fs_documents_find(d->http->documents, path);
	bool shows_store = document || !strcmp(path, "/alarms");

	while (route < routes + FS_COUNT(routes) && strcmp(path, route->path) != 0)
		route++;
	/* Input that nobody parses while the reply is sent would pile up otherwise. */
	bufferevent_setwatermark(client, EV_READ, 0, 2 * MAX_HEADERS);
	if (has_foreign_host(d->http, request)) {
		forbid(request, "This server answers only to localhost, or a loopback address.");
	} else if (shows_store &&
		   !fs_client_may_read_store(bufferevent_getfd(client), d->options.state_dir)) {
		forbid(request, "Only the owner and the group of perfmgr's history may see this.");
	} else if (document) {
		fs_document_answer(document, request);
	} else if (route == routes + FS_COUNT(routes)) {
		evhttp_send_error(request, HTTP_NOTFOUND, NULL);
	} else if (!add_page(d, route, evhttp_request_get_output_buffer(request))) {
		evhttp_send_error(request, HTTP_SERVUNAVAIL, "Too many unread pages");
	} else {
		bufferevent_set_max_single_write(client, WRITE_CHUNK);
		evhttp_add_header(headers, "Content-Type", route->type);
		evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
		evhttp_send_reply(request, HTTP_OK, "OK", NULL);
	}
}

/*
 * Left to itself, libevent closes a client's descriptor first and takes it out of epoll afterwards,
 * when another thread may have been given that number.
 */
static struct bufferevent *new_client(struct event_base *base, FS_UNUSED void *unused)
{
	return bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
}

static int resolve(struct fs_http *http, const char *text, struct fs_error *err)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	int result =
		fs_parse_listen(text, &http->listen)
			? getaddrinfo(http->listen.host, http->listen.port, &hints, &http->address)
			: EAI_NONAME;

	return result ? fs_fail(err, -EINVAL, "cannot listen on %s: %s", text, gai_strerror(result))
		      : 0;
}

static void log_address(const struct fs_daemon *d, int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (!getsockname(fd, (struct sockaddr *)&address, &size) &&
	    !getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			 NI_NUMERICHOST | NI_NUMERICSERV))
		fs_daemon_log(d,
			      address.ss_family == AF_INET6 ? "serving http://[%s]:%s/metrics"
							    : "serving http://%s:%s/metrics",
			      host, port);
}

static int start_listening(struct fs_daemon *d, struct fs_error *err)
{
	const struct addrinfo *address = d->http->address;
	struct evconnlistener *listener = evconnlistener_new_bind(
		d->base, NULL, NULL,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
		address->ai_addr, address->ai_addrlen);

	if (!listener)
		return fs_fail_errno(err, "cannot listen on %s", d->options.listen);
	if (!evhttp_bind_listener(d->http->server, listener)) {
		evconnlistener_free(listener);
		return fs_fail_memory(err);
	}
	evconnlistener_set_error_cb(listener, fs_daemon_rest_listener);
	log_address(d, evconnlistener_get_fd(listener));
	return 0;
}

static void retry_listening(FS_UNUSED int fd, FS_UNUSED short what, void *context)
{
	struct fs_daemon *d = context;
	struct fs_error ignored;

	if (!start_listening(d, &ignored))
		event_del(d->http->retry);
}

int fs_http_open(struct fs_daemon *d, struct fs_error *err)
{
	if (!strcasecmp(d->options.listen, "none"))
		return 0;
	struct fs_http *http = d->http = calloc(1, sizeof(*http));

	if (!http)
		return fs_fail_memory(err);
	http->spare = fs_out_open(FS_OUT_MEMORY);
	http->server = evhttp_new(d->base);
	http->documents = fs_documents_new(d);
	http->retry = event_new(d->base, -1, EV_PERSIST, retry_listening, d);
	if (!http->server || !http->documents || !http->retry)
		return fs_fail_memory(err);
	evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(http->server, MAX_HEADERS);
	evhttp_set_max_body_size(http->server, 0);
	evhttp_set_timeout(http->server, FS_CLIENT_TIMEOUT_S);
	evhttp_set_bevcb(http->server, new_client, NULL);
	evhttp_set_gencb(http->server, answer, d);
	int status = resolve(http, d->options.listen, err) ?: start_listening(d, err);

	/* Any user can take the port first, which must not stop the sweeps, alarms and history. */
	if (status != -EADDRINUSE || fs_address_is_held_by_us(http->address->ai_addr))
		return status;
	fs_daemon_log(d, "%s; sweeping without HTTP until it is free", err->text);
	return event_add(http->retry, &(struct timeval){ RETRY_BIND_S, 0 }) ? fs_fail_memory(err)
									    : 0;
}

void fs_http_close(struct fs_daemon *d)
{
	if (!d->http)
		return;
	fs_documents_close(d->http->documents);
	if (d->http->retry)
		event_free(d->http->retry);
	if (d->http->address)
		freeaddrinfo(d->http->address);
	if (d->http->server)
		evhttp_free(d->http->server);
}

void fs_http_free(struct fs_daemon *d)
{
	if (!d->http)
		return;
	fs_out_close(&d->http->spare);
	free(d->http->documents);
	free(d->http);
}
