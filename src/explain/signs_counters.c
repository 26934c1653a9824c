/*
 * What the counters say for and against each link and switch that the pairs may have crossed. With
 * a store they are what was counted around the failure; in a snapshot they are of any age.
 */
#include "explain/inquiry.h"
#include "model/link_errors.h"

/* Both ends of a link together. */
struct counts {
	uint64_t downs, errors;
	bool knows_downs, at_both_ends;
	bool has_new_downs, has_new_errors; /* between two readings in files */
};

/*
 * An Ethernet port counts from its switch's start, which itself takes each link down a few times.
 * So a count of unknown age is no sign there.
 */
static bool are_old_downs_routine(const struct fs_inquiry *q)
{
	return fs_technology(q->now->technology)->is_read_by_device;
}

static struct counts counts_of(const struct fs_inquiry *q, const struct fs_port *port)
{
	const struct fs_fabric *f = q->moments->f;
	const struct fs_port *ends[] = { port, fs_port_peer(f, port) };
	struct counts counts = { .at_both_ends = true };

	for (size_t i = 0; i < FS_COUNT(ends); i++) {
		fs_id id = fs_port_at(q->now, fs_port_node(f, ends[i])->guid, ends[i]->num);
		const struct fs_counters *read = id == FS_NONE ? NULL
						 : q->store    ? q->now->ports[id].growth
							       : q->now->ports[id].counters;
		uint64_t downs = fs_counter_value(read, FS_LINK_DOWNED);
		int64_t errors = fs_link_errors(read, f->technology);

		/* It had a link before the failure, and has none after it. */
		if (id != FS_NONE && q->now->ports[id].peer == FS_NONE)
			downs = FS_MAX(downs, 1);
		counts.downs = FS_MAX(counts.downs, downs);
		counts.errors += FS_MAX(errors, 0);
		counts.at_both_ends &= downs > 0;
		if (id != FS_NONE && !q->store) {
			const struct fs_counters *growth = q->now->ports[id].growth;

			counts.has_new_downs |= fs_counter_value(growth, FS_LINK_DOWNED) > 0;
			counts.has_new_errors |= fs_link_errors(growth, f->technology) > 0;
		}
		/* An adapter that restarts forgets its count, so only a switch's zero is proof. */
		counts.knows_downs |=
			fs_port_on_switch(f, ends[i]) &&
			fs_counter_reading(read, FS_LINK_DOWNED) == FS_EXACT &&
			!(q->store &&
			  fs_counter_is_saturated(q->now->ports[id].counters, FS_LINK_DOWNED));
	}
	return counts;
}

bool fs_port_is_told(const struct fs_inquiry *q, const struct fs_port *port)
{
	return fs_map_get(&q->told, fs_port_key(fs_port_node(q->moments->f, port)->guid,
						port->num)) != FS_NONE;
}

bool fs_link_stayed_up(const struct fs_inquiry *q, const struct fs_port *port)
{
	struct counts counts = counts_of(q, port);

	return q->saw_failure && counts.knows_downs && !counts.downs && !fs_port_is_told(q, port);
}

/* A switch that restarts takes all its links down. */
static bool weigh_switch(struct fs_inquiry *q, const struct fs_node *node)
{
	const struct fs_fabric *f = q->moments->f;
	unsigned links = 0, downed = 0, clean = 0, told = 0;

	fs_for_each_port(port, f, node) {
		if (!port->num || port->peer == FS_NONE)
			continue;
		struct counts counts = counts_of(q, port);

		links += fs_port_far_switch(f, port) != FS_NONE;
		downed += fs_port_far_switch(f, port) != FS_NONE && counts.downs;
		clean += fs_port_far_switch(f, port) != FS_NONE && counts.knows_downs &&
			 !counts.downs;
		told += fs_port_is_told(q, port);
	}
	struct fs_suspect suspect = fs_suspect_at(q, q->moments, node->first_port);
	bool has_restarted = links > 1 && downed == links && !are_old_downs_routine(q);
	int64_t started_ms = (q->now->time - node->uptime) * 1000;

	if (!q->store && node->uptime && q->now->time &&
	    fs_timeliness(q->x, started_ms - FS_MINUTES_MS(1)) >= FS_TIMELY)
		fs_accuse(q, suspect, FS_SIGN_TIMELY, FS_WEIGHT_NODE_EVENT,
			  FS_TEXT(q, "started at %s", fs_time_local(started_ms).text));
	else if (has_restarted && q->store && told < links)
		fs_accuse(q, suspect, FS_SIGN_TIMELY, FS_WEIGHT_EVENT,
			  "had all its links go down around the failure");
	else if (has_restarted && !q->store)
		fs_accuse(q, suspect, FS_SIGN_UNDATED, FS_WEIGHT_LASTING,
			  "has had all its links go down, at a time that is not known");
	else if (clean && q->saw_failure)
		fs_accuse(q, suspect, FS_SIGN_NONE, FS_WEIGHT_CLEAN, "stayed up");
	else if (!q->store || !told)
		fs_accuse(q, suspect, FS_SIGN_NONE, 0, "was not watched at that time");
	return has_restarted;
}

/* A host that restarts forgets its own count of link-downs, and its switches keep theirs. */
static void weigh_host(struct fs_inquiry *q, fs_id party, bool *restarted)
{
	const struct fs_fabric *f = q->moments->f;
	const struct fs_host *host = &q->hosts.items[q->parties[party].host];
	unsigned links = 0, downed = 0;

	for (uint32_t i = 0; i < host->adapter_count; i++) {
		fs_for_each_port(port, f, &f->nodes[host->adapters[i]]) {
			if (port->peer == FS_NONE)
				continue;
			links++;
			downed += counts_of(q, port).downs >
				  fs_counter_value(port->counters, FS_LINK_DOWNED);
		}
	}
	if (!links || downed < links || are_old_downs_routine(q) || q->parties[party].is_alive)
		return;
	for (uint32_t i = 0; i < host->adapter_count; i++)
		restarted[host->adapters[i]] = true;
	fs_accuse(q, fs_suspect_party(q, FS_SUSPECT_HOST, party), FS_SIGN_UNDATED,
		  FS_WEIGHT_SILENCE + 1, "has restarted, at a time that is not known");
}

static void weigh_errors(struct fs_inquiry *q, struct fs_suspect link, struct counts counts)
{
	const char *count =
		FS_TEXT(q, "%s error%s", fs_grouped(counts.errors).text, fs_plural(counts.errors));

	if (q->store)
		fs_accuse(q, link, FS_SIGN_TIMELY, fmin(log10(counts.errors) - 1, FS_WEIGHT_ERRORS),
			  FS_TEXT(q, "counted %s around the failure", count));
	else if (counts.has_new_errors)
		fs_accuse(q, link, FS_SIGN_LASTING,
			  fmin(log10(counts.errors) - 1, FS_WEIGHT_ERRORS),
			  FS_TEXT(q, "has %s, and they are increasing", count));
	else
		fs_accuse(q, link, FS_SIGN_UNDATED,
			  counts.knows_downs && q->saw_failure ? -FS_WEIGHT_OLD : FS_WEIGHT_OLD,
			  FS_TEXT(q, "has %s, which may be old", count));
}

/* Returns whether anything could have happened to it unseen. */
static bool weigh_link(struct fs_inquiry *q, const struct fs_port *port, bool has_restarted)
{
	struct fs_suspect link = fs_suspect_at(q, q->moments, fs_port_id(q->moments->f, port));
	struct counts counts = counts_of(q, port);
	const char *times =
		FS_TEXT(q, "%s time%s", fs_grouped(counts.downs).text, fs_plural(counts.downs));

	/* The time line knows when it went down, and whether that was its switch's doing. */
	if (fs_port_is_told(q, port))
		return false;
	if (counts.errors)
		weigh_errors(q, link, counts);
	if (counts.downs && q->store)
		fs_accuse(q, link, FS_SIGN_TIMELY,
			  has_restarted ? FS_WEIGHT_OLD : FS_WEIGHT_LASTING,
			  FS_TEXT(q, "went down %s around the failure", times));
	else if (counts.has_new_downs)
		fs_accuse(q, link, FS_SIGN_LASTING, FS_WEIGHT_LASTING,
			  "went down between the two readings");
	else if (counts.downs && are_old_downs_routine(q))
		fs_accuse(q, link, FS_SIGN_NONE, 0,
			  "has gone down, as links do when a device starts; when is not known");
	else if (counts.downs)
		fs_accuse(q, link, FS_SIGN_UNDATED,
			  has_restarted && !counts.at_both_ends
				  ? -FS_WEIGHT_OLD
				  : FS_WEIGHT_SILENCE + counts.at_both_ends,
			  FS_TEXT(q, "has gone down %s; when is not known", times));
	else if (counts.knows_downs && q->saw_failure)
		fs_accuse(q, link, FS_SIGN_NONE, FS_WEIGHT_CLEAN, "stayed up");
	else
		fs_accuse(q, link, FS_SIGN_NONE, 0, "was not watched at that time");
	return !counts.knows_downs || (counts.downs && are_old_downs_routine(q));
}

static bool is_candidate(const struct fs_inquiry *q, fs_id port)
{
	return !isinf(fs_fit_port(q, q->moments, port).vote);
}

void fs_signs_of_counters(struct fs_inquiry *q)
{
	const struct fs_fabric *f = q->moments->f;
	bool *restarted = FS_NEW(q->arena, bool, f->node_count + 1);
	uint32_t unseen = 0, links = 0;

	for (fs_id node = 0; restarted && node < f->node_count; node++)
		if (f->nodes[node].type == FS_SWITCH && is_candidate(q, f->nodes[node].first_port))
			restarted[node] = weigh_switch(q, &f->nodes[node]);
	for (fs_id party = 0; restarted && !q->store && party < q->party_count; party++)
		if (q->parties[party].pairs && q->parties[party].host != FS_NONE)
			weigh_host(q, party, restarted);
	for (uint32_t i = 0; !q->arena->failed && i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];

		if (!is_candidate(q, f->links[i]))
			continue;
		links++;
		unseen += weigh_link(
			q, port, restarted[port->node] || restarted[fs_port_peer(f, port)->node]);
	}
	q->is_watched = q->saw_failure && links && !unseen;
	if (unseen)
		fs_findings_not_checked(
			q->findings, FS_TOPIC_COUNTERS,
			"the link-downs of %u link%s that the job may have used are not known",
			unseen, fs_plural(unseen));
}
