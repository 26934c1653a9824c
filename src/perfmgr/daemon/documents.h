/*
 * What HTTP serves from the store. A thread of low priority makes each document on request, so that
 * it holds up neither sweeps nor scrapes. A new document is a function here and a row in the table
 * of documents.c.
 */
#pragma once

#include "perfmgr/daemon/daemon.h"

enum { FS_DOCUMENT_MAX_QUERY = 4096 };

/* All of it belongs to the thread while that runs. */
struct fs_document_job {
	struct fs_perfmgr_options options;
	struct fs_sweep_view *view;
	uint64_t interval_ms;
	char query[FS_DOCUMENT_MAX_QUERY + 1]; /* the URL after its '?', not decoded */
	struct fs_out text;		       /* the document goes here */
	bool bad_request; /* set it with a failure that is the query's fault: 400, not 503 */
};

typedef int fs_document_maker(struct fs_document_job *job, struct fs_error *err);
fs_document_maker fs_document_fabric, fs_document_check, fs_document_events;

/* The rest is for the HTTP server. */

struct evhttp_request;

/* NULL past the last. */
const char *fs_document_path(size_t index);

/* NULL if memory or descriptors ran out. */
struct fs_documents *fs_documents_new(struct fs_daemon *d);
/* NULL if the path is no document's. */
struct fs_document *fs_documents_find(struct fs_documents *documents, const char *path);
/* Answers at once, or when the document has been made. */
void fs_document_answer(struct fs_document *document, struct evhttp_request *request);
/* Replies refer to them until the event loop is freed; then free() them. NULL is fine. */
void fs_documents_close(struct fs_documents *documents);
