/* /events: what `history --events --json` prints, a page at a time. */
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>

#include "perfmgr/daemon/documents.h"
#include "query/events_output.h"
#include "util/array.h"
#include "util/scan.h"

enum { DEFAULT_EVENTS = 1000, MAX_EVENTS = 10000, MAX_PLACES = 50000 /* about 6 MB */ };

struct request {
	struct fs_event_query query;
	const char **subjects;
	uint32_t subject_count;
	const char *begin, *end;
};

static int take_parameter(struct request *r, const char *key, const char *value,
			  struct fs_error *err)
{
	static const char *const keys[] = { "begin", "end", "after", "limit", "kind", "what" };
	uint64_t number;

	if (!strcmp(key, "begin")) {
		r->begin = value;
	} else if (!strcmp(key, "end")) {
		r->end = value;
	} else if (!strcmp(key, "after")) {
		if (!fs_parse_number(value, INT64_MAX, &number))
			return fs_fail(err, -EINVAL, "after takes the id of an event, not '%s'",
				       value);
		r->query.has_after = true;
		r->query.after_id = number;
	} else if (!strcmp(key, "limit")) {
		if (!fs_parse_number(value, MAX_EVENTS, &number) || !number)
			return fs_fail(err, -EINVAL, "limit takes a number from 1 to %d, not '%s'",
				       MAX_EVENTS, value);
		r->query.most_events = number;
	} else if (!strcmp(key, "kind")) {
		return fs_event_kinds_parse(&r->query.kinds, value, err);
	} else if (!strcmp(key, "what")) {
		if (!FS_APPEND(r->subjects, r->subject_count))
			return fs_fail_memory(err);
		r->subjects[r->subject_count - 1] = value;
	} else {
		return fs_fail_unknown(err, "parameter", key,
				       fs_nearest_word(key, keys, FS_COUNT(keys), sizeof(*keys)));
	}
	return 0;
}

int fs_document_events(struct fs_document_job *job, struct fs_error *err)
{
	struct request r = { .query = { .most_events = DEFAULT_EVENTS,
					.most_places = MAX_PLACES } };
	struct fs_event_list list = { 0 };
	struct evkeyvalq parameters;
	int status = 0;

	if (evhttp_parse_query_str(job->query, &parameters))
		status = fs_fail(err, -EINVAL, "the query must be KEY=VALUE, with & between two");
	for (const struct evkeyval *p = parameters.tqh_first; !status && p; p = p->next.tqe_next)
		status = take_parameter(&r, p->key, p->value, err);
	status = status ?: fs_period_parse(&r.query.period, r.begin, r.end, fs_wall_ms(), err);
	job->bad_request = status && status != -ENOMEM;
	r.query.subjects = r.subjects;
	r.query.subject_count = r.subject_count;
	status = status ?: fs_events_load(&list, job->options.state_dir, &r.query, err);
	job->bad_request |= list.has_bad_subject;
	if (!status)
		fs_events_json(&job->text, &list);
	fs_event_list_free(&list);
	evhttp_clear_headers(&parameters);
	free(r.subjects);
	return status;
}
