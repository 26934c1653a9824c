/*
 * Tells what has happened to links: as one event of a switch or a host where that explains them,
 * and else one by one. While a node is told to be gone, nothing is told of its links; once it is
 * back, those that are not as they were before get events of their own.
 */
#include "perfmgr/timeline_private.h"

/* One link that is down does not show that a switch has died, nor one that flapped a restart. */
enum { MIN_WITNESSES = 2 };

#define for_each_member(node, t, device)                                  \
	for (struct fs_known_node * (node) = &(t)->nodes[device]; (node); \
	     (node) = (node)->next_in_device == FS_NONE ? NULL            \
							: &(t)->nodes[(node)->next_in_device])

static bool is_lost(const struct fs_known_node *node)
{
	return node->told == FS_TOLD_GONE || node->told == FS_TOLD_SILENT;
}

static uint64_t downs_of(const struct fs_known_link *link)
{
	uint64_t counted = FS_MAX(link->ends[0].downs, link->ends[1].downs);

	return FS_MAX(counted, link->falls);
}

static bool is_overdue(const struct fs_timeline *t, const struct fs_known_link *link)
{
	return t->turn - link->first_turn >= FS_MAX_WAIT_SWEEPS;
}

static bool is_due(const struct fs_timeline *t, fs_id id)
{
	const struct fs_known_link *link = &t->links[id];

	if (!link->is_pending || is_overdue(t, link))
		return link->is_pending;
	/* Only the counters say that it went down, so it may still be down. */
	if (link->seen == FS_LINK_IS_UP && downs_of(link) > link->falls &&
	    (!link->was_looked_at || fs_end_is_unread(t, 2 * id) ||
	     fs_end_is_unread(t, 2 * id + 1)))
		return false;
	return t->is_hurried ||
	       (t->turn - link->last_turn >= FS_SETTLE_SWEEPS && !fs_reason_is_awaited(t, id));
}

/* An event has told why the link went down, and so explains all that it counted meanwhile. */
static void explain(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];

	for (unsigned side = 0; side < 2; side++) {
		link->ends[side].downs = 0;
		link->ends[side].stale |= fs_end_is_unread(t, 2 * id + side);
	}
	link->falls = 0;
	fs_errors_excuse(link);
	fs_ledger_activate(t, id);
}

/* How the links of a device stand. */
struct tally {
	uint32_t links; /* that were told to be up, and that no other node's event explains */
	uint32_t fallen, missing, steady;
	uint32_t bounced, returned; /* both are up now; the second were out of sight */
	uint32_t unread;	    /* up, but the far end has not said whether it went down */
	bool is_changing, is_overdue;
	struct fs_moment since;
};

static void count_link(const struct fs_timeline *t, fs_id end, struct tally *tally)
{
	const struct fs_known_link *link = &t->links[end / 2];

	if (fs_end_node(t, end ^ 1)->told != FS_TOLD_THERE &&
	    fs_end_node(t, end)->told != FS_TOLD_NOTHING)
		return;
	if (link->is_pending) {
		tally->is_changing |= !link->is_due;
		tally->is_overdue |= is_overdue(t, link);
	}
	if (link->is_pending && (link->was_away || downs_of(link)) &&
	    link->since.clock_ms < tally->since.clock_ms)
		tally->since = link->since;
	if (!link->told_up)
		return;
	tally->links++;
	tally->fallen += link->seen == FS_LINK_IS_DOWN;
	if (link->seen != FS_LINK_IS_UP)
		tally->missing++;
	else if (downs_of(link))
		tally->bounced++;
	else if (fs_end_is_unread(t, end ^ 1))
		tally->unread++;
	else if (link->was_away)
		tally->returned++;
	else
		tally->steady += fs_end_was_read(t, end ^ 1);
}

static struct tally tally_of(const struct fs_timeline *t, fs_id device)
{
	struct tally tally = { .since = t->now, .is_overdue = t->is_hurried };

	for_each_member(node, t, device) if (node->told != FS_TOLD_REPLACED)
		fs_for_each_end(end, t, node) count_link(t, end, &tally);
	return tally;
}

/* Marks the nodes of the device that the next event is about, and returns how many they are. */
static uint32_t choose(struct fs_timeline *t, fs_id device,
		       bool (*fits)(const struct fs_timeline *t, const struct fs_known_node *node))
{
	uint32_t count = 0;

	for_each_member(node, t, device)
	{
		node->is_subject = node->told != FS_TOLD_REPLACED && fits(t, node);
		count += node->is_subject;
	}
	return count;
}

static bool is_any(const struct fs_timeline *t FS_UNUSED, const struct fs_known_node *node)
{
	return node->told != FS_TOLD_NOTHING;
}

static bool is_new(const struct fs_timeline *t FS_UNUSED, const struct fs_known_node *node)
{
	return node->told == FS_TOLD_NOTHING && node->seen != FS_NODE_ABSENT;
}

static bool was_lost(const struct fs_timeline *t FS_UNUSED, const struct fs_known_node *node)
{
	return is_lost(node);
}

static bool has_returned(const struct fs_timeline *t FS_UNUSED, const struct fs_known_node *node)
{
	return is_lost(node) && node->seen == FS_NODE_ANSWERS;
}

static bool has_silent_link(const struct fs_timeline *t, const struct fs_known_node *node)
{
	fs_for_each_end(end, t,
			node) if (t->links[end / 2].seen == FS_LINK_IS_SILENT &&
				  fs_end_node(t, end ^ 1)->seen == FS_NODE_ANSWERS) return true;
	return false;
}

static bool has_fallen_silent(const struct fs_timeline *t, const struct fs_known_node *node)
{
	return node->told == FS_TOLD_THERE && node->seen != FS_NODE_ANSWERS &&
	       has_silent_link(t, node);
}

static bool was_briefly_silent(const struct fs_timeline *t FS_UNUSED,
			       const struct fs_known_node *node)
{
	return node->told == FS_TOLD_THERE && node->answered_again.time_ms;
}

/* A silence may be over before its links have been still for long enough to be told of. */
static void note_silence(struct fs_timeline *t, fs_id end)
{
	const struct fs_known_link *link = &t->links[end / 2];
	struct fs_known_node *node = fs_end_node(t, end);

	if (node->seen == FS_NODE_ANSWERS) {
		if (node->fell_silent.time_ms && !node->answered_again.time_ms)
			node->answered_again = t->now;
		return;
	}
	node->answered_again = (struct fs_moment){ 0 };
	if (link->is_pending && link->seen == FS_LINK_IS_SILENT && node->told == FS_TOLD_THERE &&
	    fs_end_node(t, end ^ 1)->seen == FS_NODE_ANSWERS && !node->fell_silent.time_ms)
		node->fell_silent = t->now;
}

/* It is there, or is known to be gone already. */
static bool is_accounted_for(const struct fs_timeline *t, const struct fs_known_node *node)
{
	return node->seen != FS_NODE_ABSENT || node->told == FS_TOLD_GONE ||
	       has_silent_link(t, node);
}

/* Gives the draft, as places of port 0, the nodes that are out of sight behind its places. */
static void add_cut_off(struct fs_timeline *t)
{
	struct fs_event_draft *d = &t->draft;
	uint32_t count = 0;

	for (uint32_t i = 0; i < d->place_count; i++) {
		const struct fs_known_node *node =
			&t->nodes[fs_map_get(&t->node_by_guid, d->places[i].guid)];

		/* Search from each node once: a switch is the place of all its ports. */
		if (node->seen == FS_NODE_ANSWERS ||
		    (i >= 2 && d->places[i].port && d->places[i - 2].guid == node->guid))
			continue;
		fs_for_each_end(end, t, node)
		{
			struct fs_known_node *far = fs_end_node(t, end ^ 1);

			if (t->links[end / 2].seen != FS_LINK_IS_HIDDEN || far->is_subject ||
			    far->seen != FS_NODE_ABSENT || far->told != FS_TOLD_THERE ||
			    far->listed_turn == t->turn)
				continue;
			far->listed_turn = t->turn;
			fs_event_add_port(t, far - t->nodes, 0);
			count++;
		}
	}
	fs_json_uint(&d->details, "cut_off", count);
	if (count)
		fs_event_say(t, "; %s node%s behind it cannot be reached", fs_grouped(count).text,
			     fs_plural(count));
}

/* Begins an event of the chosen nodes, with their name and links. Returns how many are up. */
static uint32_t begin_node_event(struct fs_timeline *t, enum fs_event_kind kind, fs_id device,
				 struct fs_moment at)
{
	uint32_t members = 0, subjects = 0, up = 0;
	fs_id subject = device;

	fs_event_begin(t, kind, at);
	for_each_member(node, t, device)
	{
		members += node->told != FS_TOLD_REPLACED;
		if (!node->is_subject)
			continue;
		subjects++;
		subject = node - t->nodes;
		fs_for_each_end(end, t, node)
		{
			if (!fs_ledger_is_current(t, end / 2))
				continue;
			fs_event_add_link(t, end);
			explain(t, end / 2);
			t->links[end / 2].was_away = true;
			up += t->links[end / 2].seen == FS_LINK_IS_UP;
		}
	}
	const struct fs_known_node *node = &t->nodes[subject];

	if (subjects == members && node->host)
		fs_event_say(t, "host %s", node->host);
	else if (subjects > 1)
		fs_event_say(t, "a group of %u adapters of %s", subjects, node->host);
	else
		fs_event_say(t, "%s", fs_known_node_name(t, subject));
	fs_json_string(&t->draft.details, "device", node->is_switch ? "switch" : "host");
	fs_json_uint(&t->draft.details, "links", t->draft.place_count / 2);
	return up;
}

/* Else a link that still waits for its far end would date the node's return to its loss. */
static void stop_waiting(struct fs_timeline *t, const struct fs_known_node *node)
{
	fs_for_each_end(end, t, node)
	{
		if (fs_ledger_is_current(t, end / 2))
			t->links[end / 2].is_pending = t->links[end / 2].was_away = false;
	}
}

static void finish_node_event(struct fs_timeline *t, fs_id device, enum fs_node_story told)
{
	fs_event_finish(t);
	for_each_member(node, t, device)
	{
		if (node->is_subject)
			node->told = told;
		if (node->is_subject && is_lost(node))
			stop_waiting(t, node);
		node->is_subject = false;
	}
}

static void tell_new(struct fs_timeline *t, fs_id device, struct fs_moment at)
{
	const char *verb = " has replaced";
	bool replaces = false;

	for_each_member(node, t, device)
	{
		if (!node->is_subject || node->replaces == FS_NONE)
			continue;
		if (t->nodes[node->replaces].seen == FS_NODE_ABSENT) {
			t->nodes[node->replaces].told = FS_TOLD_REPLACED;
			replaces = true;
		} else {
			node->replaces = FS_NONE;
		}
	}
	uint32_t up = begin_node_event(t, replaces ? FS_EVENT_NODE_REPLACED : FS_EVENT_NODE_NEW,
				       device, at);

	if (!replaces)
		fs_event_say(t, " is new, with %u link%s", up, fs_plural(up));
	for_each_member(node, t, device)
	{
		if (!node->is_subject)
			continue;
		fs_for_each_end(end, t, node) t->links[end / 2].told_up =
			fs_ledger_is_current(t, end / 2);
		if (node->replaces == FS_NONE)
			continue;
		fs_event_add_port(t, node->replaces, 0);
		fs_event_say(t, "%s 0x%016llx", verb,
			     (unsigned long long)t->nodes[node->replaces].guid);
		verb = ",";
		node->replaces = FS_NONE;
	}
	finish_node_event(t, device, FS_TOLD_THERE);
}

static void tell_back(struct fs_timeline *t, fs_id device, struct fs_moment at)
{
	uint32_t up = begin_node_event(t, FS_EVENT_NODE_BACK, device, at);
	uint32_t links = t->draft.place_count / 2;

	fs_event_say(t, " is back");
	if (up < links)
		fs_event_say(t, ", with %u of its %u links", up, links);
	fs_json_uint(&t->draft.details, "links_up", up);
	for_each_member(node, t, device)
	{
		fs_for_each_end(end, t, node)
		{
			struct fs_known_link *link = &t->links[end / 2];

			if (!node->is_subject || link->is_pending)
				continue;
			fs_ledger_touch(t, end / 2);
			link->since = at;
			link->is_due = true;
		}
	}
	finish_node_event(t, device, FS_TOLD_THERE);
}

static void tell_gone(struct fs_timeline *t, fs_id device, const struct tally *tally)
{
	begin_node_event(t, FS_EVENT_NODE_GONE, device, tally->since);
	fs_event_say(t, " is gone: %u link%s went down", tally->fallen, fs_plural(tally->fallen));
	/* A host with one link looks the same when its cable is pulled, and only the reason tells.
	 */
	if (t->draft.place_count == 2)
		fs_reason_include(
			t, fs_ledger_end_at(t, t->draft.places->guid, t->draft.places->port) / 2);
	add_cut_off(t);
	finish_node_event(t, device, FS_TOLD_GONE);
}

static void tell_silent(struct fs_timeline *t, fs_id device, struct fs_moment at)
{
	begin_node_event(t, FS_EVENT_NODE_SILENT, device, at);
	fs_event_say(t, " has a link, but does not answer");
	add_cut_off(t);
	finish_node_event(t, device, FS_TOLD_SILENT);
}

static void tell_brief_silence(struct fs_timeline *t, fs_id device)
{
	struct fs_moment began = t->now, ended = { 0 };

	for_each_member(node, t, device)
	{
		if (node->is_subject && node->fell_silent.clock_ms < began.clock_ms)
			began = node->fell_silent;
		if (node->is_subject && node->answered_again.clock_ms >= ended.clock_ms)
			ended = node->answered_again;
	}
	begin_node_event(t, FS_EVENT_NODE_SILENT, device, began);
	fs_event_say(t, " has a link, but does not answer");
	fs_event_finish(t);
	tell_back(t, device, ended);
}

static void tell_restarted(struct fs_timeline *t, fs_id device, struct fs_moment at)
{
	uint32_t up = begin_node_event(t, FS_EVENT_NODE_RESTARTED, device, at);

	fs_event_say(t, " seems to have restarted: its %u links went down and came back", up);
	finish_node_event(t, device, FS_TOLD_THERE);
}

static bool has_restarted(const struct tally *tally)
{
	return tally->bounced >= MIN_WITNESSES && !tally->steady && !tally->missing &&
	       2 * (tally->bounced + tally->returned + tally->unread) > tally->links;
}

/* Returns false if its links must wait, since they may yet turn out to be one event. */
static bool tell_of_device(struct fs_timeline *t, fs_id device)
{
	struct tally tally = tally_of(t, device);
	bool is_switch = t->nodes[device].is_switch;

	for_each_member(node, t, device) if (t->now.clock_ms <= node->told_until_ms) return true;
	if (tally.is_changing && !tally.is_overdue && !(is_switch && tally.steady))
		return false;
	if (choose(t, device, is_new)) {
		tell_new(t, device, tally.since);
		tally = tally_of(t, device);
	}
	if (choose(t, device, has_returned)) {
		if (tally.missing && !tally.is_overdue)
			return false;
		choose(t, device, was_lost);
		tell_back(t, device, tally.since);
	} else if (tally.fallen >= (is_switch ? MIN_WITNESSES : 1) &&
		   !choose(t, device, is_accounted_for)) {
		if (choose(t, device, is_any))
			tell_gone(t, device, &tally);
	} else if (choose(t, device, has_fallen_silent)) {
		tell_silent(t, device, tally.since);
	} else if ((tally.bounced || tally.fallen) && tally.unread && !tally.steady &&
		   !tally.is_overdue) {
		return false; /* the ends that cannot be read yet decide whether it was one event */
	} else if (has_restarted(&tally) && !choose(t, device, was_lost)) {
		choose(t, device, is_any);
		tell_restarted(t, device, tally.since);
	} else if (!tally.bounced && choose(t, device, was_briefly_silent)) {
		tell_brief_silence(t, device);
	}
	return true;
}

static void tell_of_devices(struct fs_timeline *t, bool switches)
{
	/* The list may grow meanwhile. */
	for (uint32_t i = 0; i < t->active_count; i++) {
		fs_id link = t->active[i];

		for (unsigned side = 0; side < 2 && t->links[link].is_due; side++) {
			fs_id id = fs_end_node(t, 2 * link + side)->device;
			struct fs_known_node *device = &t->nodes[id];

			if (device->is_switch != switches || device->judged_turn == t->turn)
				continue;
			device->judged_turn = t->turn;
			if (!tell_of_device(t, id))
				device->held_turn = t->turn;
			for_each_member(node, t, id)
			{
				node->is_subject = false;
				if (device->held_turn != t->turn)
					node->fell_silent = node->answered_again =
						(struct fs_moment){ 0 };
			}
		}
	}
}

static struct fs_rate_name rate_name(const struct fs_timeline *t, struct fs_link_rate rate)
{
	return fs_rate_name(t->technology, rate.width, rate.speed);
}

static void begin_link_event(struct fs_timeline *t, enum fs_event_kind kind, fs_id id)
{
	fs_event_begin(t, kind, t->links[id].since);
	fs_event_add_link(t, 2 * id);
	fs_event_say(t, "%s", fs_known_link_name(t, id));
}

static void finish_link_event(struct fs_timeline *t, fs_id id)
{
	const struct fs_known_link *link = &t->links[id];

	fs_json_uint(&t->draft.details, "link_downs", downs_of(link));
	if (link->told_rate.width)
		fs_json_string(&t->draft.details, "rate", rate_name(t, link->told_rate).text);
	if (t->draft.kind == FS_EVENT_LINK_DOWN || t->draft.kind == FS_EVENT_LINK_FLAPPED)
		fs_reason_include(t, id);
	fs_errors_include(t, id);
	if (t->draft.kind == FS_EVENT_LINK_DOWN)
		add_cut_off(t);
	fs_event_finish(t);
	explain(t, id);
}

static void tell_flaps(struct fs_timeline *t, fs_id id)
{
	uint64_t downs = downs_of(&t->links[id]);

	begin_link_event(t, FS_EVENT_LINK_FLAPPED, id);
	fs_event_say(t, t->links[id].told_up ? " went down and came back"
					     : " came up and went down again");
	if (downs > 1)
		fs_event_say(t, " %s times", fs_grouped(downs).text);
	finish_link_event(t, id);
}

static void tell_of_link(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];
	bool is_up = link->seen == FS_LINK_IS_UP, is_down = link->seen == FS_LINK_IS_DOWN;
	struct fs_link_rate old = link->told_rate, rate = link->seen_rate;
	bool retrained =
		is_up && rate.width && (rate.width != old.width || rate.speed != old.speed);

	if (retrained)
		link->told_rate = rate;
	if (link->told_up ? is_down : is_up) {
		begin_link_event(t, is_up ? FS_EVENT_LINK_UP : FS_EVENT_LINK_DOWN, id);
		fs_event_say(t, is_up ? " came up" : " went down");
		finish_link_event(t, id);
		link->told_up = is_up;
	} else if ((is_up || is_down) && downs_of(link) > (retrained ? 1 : 0)) {
		tell_flaps(t, id); /* retraining takes one link-down itself */
	}
	if (retrained) {
		begin_link_event(t, FS_EVENT_LINK_RETRAINED, id);
		fs_event_say(t, " now runs at %s; it ran at %s", rate_name(t, rate).text,
			     rate_name(t, old).text);
		fs_json_string(&t->draft.details, "old_rate", rate_name(t, old).text);
		finish_link_event(t, id);
	}
}

/* Whether the cable that was in this port before is still to be told down. */
static bool awaits_predecessor(const struct fs_timeline *t, fs_id end)
{
	fs_for_each_end(old, t, fs_end_node(t, end))
	{
		const struct fs_known_link *link = &t->links[old / 2];

		if (link->told_up && link->is_pending &&
		    fs_known_end(t, old)->port == fs_known_end(t, end)->port)
			return true;
	}
	return false;
}

static void settle(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];
	const struct fs_known_node *one = fs_end_node(t, 2 * id),
				   *other = fs_end_node(t, 2 * id + 1);

	if (!is_overdue(t, link) && (t->nodes[one->device].held_turn == t->turn ||
				     t->nodes[other->device].held_turn == t->turn))
		return;
	if (!link->told_up && link->seen == FS_LINK_IS_UP && !is_overdue(t, link) &&
	    (awaits_predecessor(t, 2 * id) || awaits_predecessor(t, 2 * id + 1)))
		return;
	if (one->told == FS_TOLD_THERE && other->told == FS_TOLD_THERE)
		tell_of_link(t, id);
	if (link->was_away || downs_of(link))
		explain(t, id);
	fs_errors_tell_begin(t, id);
	link->is_pending = link->was_away = false;
}

/* Returns whether later sweeps must still visit the link. */
static bool follow_up(struct fs_timeline *t, fs_id id)
{
	struct fs_known_link *link = &t->links[id];
	/* In a replay, a stored event stands in for explain(). */
	bool is_covered = t->now.clock_ms <= link->told_until_ms, awaits_reading = false;

	for (unsigned side = 0; side < 2; side++) {
		link->ends[side].stale |= is_covered;
		link->ends[side].stale &= fs_end_is_unread(t, 2 * id + side);
		awaits_reading |= link->ends[side].stale && link->seen == FS_LINK_IS_UP;
	}
	fs_errors_tell_end(t, id);
	return link->is_pending || link->errors_told || awaits_reading || is_covered;
}

void fs_timeline_decide(struct fs_timeline *t)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < t->active_count; i++) {
		t->links[t->active[i]].was_looked_at |= !t->is_looking;
		t->links[t->active[i]].is_due = is_due(t, t->active[i]);
		note_silence(t, 2 * t->active[i]);
		note_silence(t, 2 * t->active[i] + 1);
	}
	/* A switch's death explains what its hosts' links did, so it goes first. */
	tell_of_devices(t, true);
	tell_of_devices(t, false);
	/* A cable that was moved went down before it came up elsewhere. */
	for (uint32_t i = 0; i < t->active_count; i++) {
		struct fs_known_link *link = &t->links[t->active[i]];

		if (link->is_due && link->seen != FS_LINK_IS_UP) {
			settle(t, t->active[i]);
			link->is_due = false;
		}
	}
	for (uint32_t i = 0; i < t->active_count; i++) {
		fs_id id = t->active[i];

		if (t->links[id].is_due)
			settle(t, id);
		t->links[id].is_due = false;
		t->links[id].is_active = follow_up(t, id);
		if (t->links[id].is_active)
			t->active[kept++] = id;
	}
	t->active_count = kept;
}
