/* What the daemon's time line says against links, switches and hosts. */
#include "explain/inquiry.h"

/* An event whose time is known no better than this is not called timely. */
#define VAGUE_MS FS_MINUTES_MS(1)

struct occasion {
	const struct fs_event *event;
	struct fs_moment *before;
	enum fs_sign sign;
	double timeliness;
	const char *when;
};

static fs_id port_of(const struct fs_moment *m, const struct fs_event_place *place)
{
	return fs_port_at(m->f, place->guid, place->port);
}

static void accuse_link(struct fs_inquiry *q, const struct occasion *o, const char *what,
			double weight)
{
	fs_accuse(q, fs_suspect_at(q, o->before, port_of(o->before, o->event->places)), o->sign,
		  weight + o->timeliness, FS_TEXT(q, "%s %s", what, o->when));
}

/* A peer that the log knows only by its address is probably the one of the job's hosts that left.
 */
static void take_for_silent_peer(struct fs_inquiry *q, fs_id party)
{
	fs_id silent = fs_silent_peer(q);
	struct fs_party *gone = &q->parties[party];

	if (silent == FS_NONE || q->parties[silent].host != FS_NONE ||
	    q->parties[silent].is_host_name || gone->pairs || gone->is_alive ||
	    q->job_host_count == q->hosts.count)
		return;
	gone->pairs = q->parties[silent].pairs;
	q->parties[silent] = *gone;
}

static void accuse_node(struct fs_inquiry *q, const struct occasion *o, const char *what)
{
	const struct fs_fabric *f = o->before->f;
	const struct fs_event_place *own = o->event->places;
	fs_id node = fs_fabric_node(f, own->guid), port = port_of(o->before, own);
	double weight = FS_WEIGHT_NODE_EVENT + o->timeliness;

	if (node == FS_NONE || port == FS_NONE)
		return;
	if (f->nodes[node].type == FS_SWITCH) {
		fs_accuse(q, fs_suspect_at(q, o->before, f->nodes[node].first_port), o->sign,
			  weight, FS_TEXT(q, "%s %s", what, o->when));
		return;
	}
	struct fs_log_end end = { .port_guid = f->ports[port].guid, .rank = -1 };
	fs_id party = fs_end_find(q, &end).party;

	if (party == FS_NONE || !fs_job_touches(q, own->guid, own->port))
		return;
	if (o->sign == FS_SIGN_TIMELY)
		take_for_silent_peer(q, party);
	if (fs_event_count(o->event->details, "links") <= 1)
		fs_accuse_host_or_link(q, party, fs_suspect_at(q, o->before, port), o->sign, weight,
				       FS_TEXT(q, "%s %s", what, o->when));
	else /* A host that reported a failed peer was still running then, and restarted later. */
		fs_accuse(q, fs_suspect_party(q, FS_SUSPECT_HOST, party), o->sign,
			  weight - (q->parties[party].complaint ? FS_WEIGHT_LASTING : 0),
			  FS_TEXT(q, "%s with all its links %s", what, o->when));
}

static bool lists_port(const struct fs_inquiry *q, const struct fs_map *hosts,
		       struct fs_pair_end end)
{
	return end.party != FS_NONE && q->parties[end.party].host != FS_NONE &&
	       fs_map_get(hosts, q->parties[end.party].host) != FS_NONE;
}

/* A connection goes on sending to the LID that its peer had when it was made. */
static void accuse_new_lids(struct fs_inquiry *q, const struct occasion *o)
{
	struct fs_map hosts = { 0 };
	uint32_t pairs = 0;

	for (uint32_t i = 0; i < o->event->place_count; i++) {
		fs_id node = fs_fabric_node(q->moments->f, o->event->places[i].guid);
		fs_id host = node == FS_NONE ? FS_NONE : q->hosts.of_node[node];

		if (host != FS_NONE && q->in_job[host])
			q->arena->failed |= fs_map_put(&hosts, host, 0) != 0;
	}
	for (uint32_t i = 0; i < q->x->pair_count; i++)
		pairs += lists_port(q, &hosts, q->pairs[i].ends[0]) ||
			 lists_port(q, &hosts, q->pairs[i].ends[1]);
	if (hosts.count)
		fs_accuse(q,
			  (struct fs_suspect){
				  .kind = FS_SUSPECT_SUBNET,
				  .name = "the subnet manager",
				  .fit = fs_fit_count(q, pairs, hosts.count * fs_host_share(q)) },
			  o->sign, FS_WEIGHT_LASTING + o->timeliness,
			  FS_TEXT(q, "gave %u of the job's hosts a new LID %s", hosts.count,
				  o->when));
	fs_map_free(&hosts);
}

static void weigh(struct fs_inquiry *q, enum fs_event_kind kind, const struct occasion *o)
{
	switch (kind) {
	case FS_EVENT_LINK_DOWN:
		return accuse_link(q, o, "went down", FS_WEIGHT_EVENT);
	case FS_EVENT_LINK_FLAPPED:
		return accuse_link(q, o, "went down and came back", FS_WEIGHT_EVENT);
	case FS_EVENT_LINK_RETRAINED:
		return accuse_link(q, o, "changed its rate", FS_WEIGHT_LASTING);
	case FS_EVENT_NODE_GONE:
		return accuse_node(q, o, "left the fabric");
	case FS_EVENT_NODE_SILENT:
		return accuse_node(q, o, "fell silent");
	case FS_EVENT_NODE_RESTARTED:
		return accuse_node(q, o, "restarted");
	default:
		return accuse_new_lids(q, o);
	}
}

bool fs_event_stops_traffic(enum fs_event_kind kind)
{
	return kind == FS_EVENT_LINK_DOWN || kind == FS_EVENT_LINK_FLAPPED ||
	       kind == FS_EVENT_LINK_RETRAINED || kind == FS_EVENT_NODE_GONE ||
	       kind == FS_EVENT_NODE_SILENT || kind == FS_EVENT_NODE_RESTARTED ||
	       kind == FS_EVENT_LIDS_CHANGED;
}

/* Loading a moment is costly, so it is done only for a part that a failed pair may have crossed. */
static bool needs_own_moment(const struct fs_inquiry *q, const struct fs_event *event,
			     enum fs_event_kind kind)
{
	const struct fs_moment *first = q->moments;
	bool of_link = kind <= FS_EVENT_LINK_RETRAINED;
	fs_id port = fs_port_at(first->f, event->places->guid, of_link ? event->places->port : 0);

	if (kind == FS_EVENT_LIDS_CHANGED || !q->x->pair_count)
		return false;
	if (port == FS_NONE || (of_link && first->f->ports[port].peer == FS_NONE))
		return of_link || fs_fabric_node(first->f, event->places->guid) == FS_NONE;
	return fs_fit_laid(q, first, port, FS_BY_TREE).pairs ||
	       fs_fit_laid(q, first, port, FS_BY_TABLES).pairs;
}

struct ranked_event {
	const struct fs_event *event;
	int64_t since_ms; /* it happened between then and its own time */
	double timeliness;
};

/* What happened while the daemon was stopped bears the time of its first sweep afterwards. */
static void date_events(const struct fs_inquiry *q, struct ranked_event *ranked)
{
	int64_t since_ms = 0, until_ms = 0;

	for (uint32_t i = 0; i < q->events.count; i++) {
		const struct fs_event *event = &q->events.items[i];

		if (fs_event_kind_find(event->kind) == FS_EVENT_UNWATCHED) {
			until_ms = event->time_ms + FS_SECONDS_MS(2);
			since_ms =
				event->time_ms - (int64_t)fs_event_count(event->details, "span_ms");
		}
		ranked[i] = (struct ranked_event){ .event = event,
						   .since_ms = event->time_ms <= until_ms
								       ? since_ms
								       : event->time_ms };
		int64_t nearest_ms =
			FS_MAX(FS_MIN(q->x->failed_ms, event->time_ms), ranked[i].since_ms);

		ranked[i].timeliness =
			fs_timeliness(q->x, nearest_ms) -
			log1p((double)(event->time_ms - ranked[i].since_ms) / VAGUE_MS);
	}
}

static int compare_timeliness(const void *left, const void *right)
{
	const struct ranked_event *a = left, *b = right;

	return FS_COMPARE(b->timeliness, a->timeliness) ?: FS_COMPARE(a->event, b->event);
}

int fs_signs_of_events(struct fs_inquiry *q, struct fs_error *err)
{
	struct ranked_event *ranked = FS_NEW(q->arena, struct ranked_event, q->events.count + 1);
	int status = 0;

	if (!ranked)
		return 0;
	date_events(q, ranked);
	qsort(ranked, q->events.count, sizeof(*ranked), compare_timeliness);
	for (uint32_t i = 0; !status && !q->arena->failed && i < q->events.count; i++) {
		const struct fs_event *event = ranked[i].event;
		enum fs_event_kind kind = fs_event_kind_find(event->kind);

		if (!fs_event_stops_traffic(kind) || !event->place_count)
			continue;
		struct occasion o = {
			.event = event,
			.before = q->moments,
			.sign = ranked[i].timeliness >= FS_TIMELY ? FS_SIGN_TIMELY
								  : FS_SIGN_UNDATED,
			.timeliness = ranked[i].timeliness,
			.when = fs_when_words(q->x, event->time_ms),
		};
		bool is_near = o.sign == FS_SIGN_TIMELY;

		if (ranked[i].since_ms < event->time_ms)
			o.when = FS_TEXT(q, "between %s and %s, while perfmgr was not watching",
					 fs_time_local(ranked[i].since_ms).text,
					 fs_time_local(event->time_ms).text);
		if (ranked[i].since_ms < event->time_ms - VAGUE_MS)
			o.sign = FS_SIGN_UNDATED;
		for (uint32_t p = 0; kind != FS_EVENT_LIDS_CHANGED && p < event->place_count; p++)
			q->arena->failed |= fs_map_put(&q->told,
						       fs_port_key(event->places[p].guid,
								   event->places[p].port),
						       0) != 0;
		if (is_near && needs_own_moment(q, event, kind))
			status = fs_past_moment(q, event->time_ms, &o.before, err);
		if (!status && !q->arena->failed)
			weigh(q, kind, &o);
	}
	for (uint32_t i = 0; i < q->x->suspect_count; i++)
		q->x->suspects[i].has_event = q->x->suspects[i].sign == FS_SIGN_TIMELY;
	return status;
}
