/* What the logs and the launcher say against hosts, processes and links. */
#include "explain/inquiry.h"

static const struct {
	enum fs_suspect_kind kind;
	enum fs_weight weight;
	const char *words;
	bool of_peer;
} signs[FS_LOG_MEANING_COUNT] = {
	[FS_LOG_RECEIVER_NOT_READY] = { .kind = FS_SUSPECT_PROCESS,
					.weight = FS_WEIGHT_EVENT,
					.words = "answered, but had no buffer ready",
					.of_peer = true },
	[FS_LOG_REMOTE_ERROR] = { .kind = FS_SUSPECT_PROCESS,
				  .weight = FS_WEIGHT_EVENT,
				  .words = "answered, but refused the request",
				  .of_peer = true },
	[FS_LOG_LOCAL_ERROR] = { .kind = FS_SUSPECT_PROCESS,
				 .weight = FS_WEIGHT_EVENT,
				 .words = "gave its own adapter a bad request" },
	[FS_LOG_BAD_GID] = { .kind = FS_SUSPECT_CONFIGURATION,
			     .weight = FS_WEIGHT_CONFESSION,
			     .words = "uses a wrong GID" },
	[FS_LOG_BAD_P_KEY] = { .kind = FS_SUSPECT_CONFIGURATION,
			       .weight = FS_WEIGHT_CONFESSION,
			       .words = "uses a wrong P_Key" },
	[FS_LOG_SETUP_FAILED] = { .kind = FS_SUSPECT_CONFIGURATION,
				  .weight = FS_WEIGHT_SILENCE,
				  .words = "could not set a connection up" },
	[FS_LOG_PORT_DOWN] = { .kind = FS_SUSPECT_LINK,
			       .weight = FS_WEIGHT_EVENT,
			       .words = "went down" },
	[FS_LOG_LINK_ERRORS] = { .kind = FS_SUSPECT_LINK,
				 .weight = FS_WEIGHT_ERRORS,
				 .words = "reported errors" },
	[FS_LOG_CABLE_FAULT] = { .kind = FS_SUSPECT_LINK,
				 .weight = FS_WEIGHT_LASTING,
				 .words = "reported a fault of its module" },
	[FS_LOG_ADAPTER_FAULT] = { .kind = FS_SUSPECT_ADAPTER,
				   .weight = FS_WEIGHT_CONFESSION,
				   .words = "reported a fault of its own" },
	[FS_LOG_OUT_OF_MEMORY] = { .kind = FS_SUSPECT_PROCESS,
				   .weight = FS_WEIGHT_CONFESSION,
				   .words = "ran out of memory" },
	[FS_LOG_CRASH] = { .kind = FS_SUSPECT_PROCESS,
			   .weight = FS_WEIGHT_CONFESSION,
			   .words = "crashed" },
	[FS_LOG_NODE_FAILED] = { .kind = FS_SUSPECT_HOST,
				 .weight = FS_WEIGHT_CONFESSION,
				 .words = "was lost to the launcher" },
	[FS_LOG_CANCELLED] = { .kind = FS_SUSPECT_LAUNCHER,
			       .weight = FS_WEIGHT_LASTING,
			       .words = "ended the job" },
};

struct line {
	const struct fs_failure *failure;
	enum fs_sign sign;
	double weight;
	const char *reason;
};

/* A trap names a switch, and not which of its links. Both ends' traps together name one. */
static void accuse_links_of_switch(struct fs_inquiry *q, fs_id node, struct line line)
{
	const struct fs_fabric *f = q->moments->f;
	const struct fs_log_entry *entry = line.failure->entry;

	if (line.sign == FS_SIGN_TIMELY)
		q->arena->failed |= fs_map_put(&q->trapped, node, 0) != 0;
	fs_for_each_port(port, f, &f->nodes[node]) {
		if (port->peer == FS_NONE || fs_link_stayed_up(q, port) ||
		    isinf(fs_fit_port(q, q->moments, fs_port_id(f, port)).vote))
			continue;
		bool at_both = line.sign == FS_SIGN_TIMELY &&
			       fs_map_get(&q->trapped, f->ports[port->peer].node) != FS_NONE;

		fs_accuse(q, fs_suspect_at(q, q->moments, fs_port_id(f, port)),
			  at_both ? FS_SIGN_TIMELY : FS_SIGN_UNDATED,
			  line.weight - (at_both ? 2 : FS_WEIGHT_EVENT - FS_WEIGHT_OLD),
			  FS_TEXT(q, "%s that some link changed its state (%s:%llu)",
				  at_both ? "joins two switches that both reported"
					  : "is on a switch that reported",
				  entry->file, (unsigned long long)entry->line));
	}
}

/* Where the daemon saw it too, it knows whether the link failed, or the whole switch. */
static void accuse_own_link(struct fs_inquiry *q, const struct fs_port *port, struct line line)
{
	fs_accuse(q, fs_suspect_at(q, q->moments, fs_port_id(q->moments->f, port)), line.sign,
		  fs_port_is_told(q, port) ? fmin(line.weight, FS_WEIGHT_SILENCE) : line.weight,
		  line.reason);
}

/* Older libraries do not say which adapter's port went down. Returns whether any may be it. */
static bool accuse_links_of_host(struct fs_inquiry *q, const struct fs_host *host, struct line line)
{
	const struct fs_fabric *f = q->moments->f;
	bool has_any = false;

	if (host->adapter_count > 1) {
		line.weight -= 2;
		line.reason = FS_TEXT(q, "or another link of its host %s", line.reason);
	}
	for (uint32_t i = 0; i < host->adapter_count; i++) {
		fs_for_each_port(port, f, &f->nodes[host->adapters[i]]) {
			if (port->peer == FS_NONE || fs_link_stayed_up(q, port))
				continue;
			accuse_own_link(q, port, line);
			has_any = true;
		}
	}
	return has_any;
}

static void accuse_link(struct fs_inquiry *q, struct fs_pair_end end, struct line line)
{
	const struct fs_log_entry *entry = line.failure->entry;
	const struct fs_fabric *f = q->moments->f;

	if (end.port != FS_NONE && fs_port_on_switch(f, &f->ports[end.port])) {
		fs_id node = f->ports[end.port].node;

		if (!entry->self.port)
			accuse_links_of_switch(q, node, line);
		else
			fs_accuse(q,
				  fs_suspect_at(q, q->moments,
						fs_fabric_port(f, node, entry->self.port)),
				  line.sign, line.weight, line.reason);
		return;
	}
	fs_id host = end.party == FS_NONE ? FS_NONE : q->parties[end.party].host;

	if (end.port == FS_NONE && !end.is_missing && host != FS_NONE &&
	    accuse_links_of_host(q, &q->hosts.items[host], line))
		return;
	struct fs_suspect link = fs_suspect_party(q, FS_SUSPECT_LINK, end.party);

	link.name = fs_end_words(q->arena, &(struct fs_log_end){ .host = link.name,
								 .device = entry->self.device,
								 .rank = -1 })
			    ?: "";
	if (end.port != FS_NONE && !end.is_missing)
		link = fs_suspect_at(q, q->moments, end.port);
	/* The manager sees a port vanish, whether its cable or its host has failed. */
	if (!strcmp(entry->program, "opensm") && entry->meaning == FS_LOG_PORT_DOWN)
		fs_accuse_host_or_link(q, end.party, link, line.sign, line.weight, line.reason);
	else if (link.port_count)
		accuse_own_link(q, &f->ports[end.port], line);
	else
		fs_accuse(q, link, line.sign, line.weight, line.reason);
}

/* Whether it may be only what a process does after its connection has failed. */
static bool follows_network_error(const struct fs_inquiry *q, const struct fs_failure *failure,
				  fs_id party)
{
	const struct fs_failure *first = q->x->first;

	if (signs[failure->entry->meaning].kind == FS_SUSPECT_ADAPTER || !first ||
	    first->entry->meaning != FS_LOG_RETRY_EXCEEDED)
		return false;
	if (party == FS_NONE || signs[failure->entry->meaning].weight < FS_WEIGHT_CONFESSION)
		return true;
	const struct fs_failure *complaint = q->parties[party].complaint;
	int rank = failure->entry->self.rank;

	return complaint && fs_failure_precedes(complaint, failure) &&
	       (rank < 0 || complaint->entry->self.rank < 0 || rank == complaint->entry->self.rank);
}

/* A traceback often does not say whose it is. */
static struct fs_suspect suspect_of(struct fs_inquiry *q, enum fs_suspect_kind kind, fs_id party,
				    const char **reason)
{
	if (party == FS_NONE && (party = fs_silent_peer(q)) != FS_NONE)
		*reason = FS_TEXT(q, "%s; that names no host, but this one stopped answering",
				  *reason);
	return fs_suspect_party(q, kind, party);
}

/* Whether a link of the host had an event. With `by_switch`, only if its switch had. */
static bool was_cut_off(const struct fs_inquiry *q, fs_id host, bool by_switch)
{
	const struct fs_fabric *f = q->moments->f;

	for (const struct fs_suspect *s = q->x->suspects; s < q->x->suspects + q->x->suspect_count;
	     s++) {
		fs_id node =
			s->port_count && s->sign == FS_SIGN_TIMELY && s->weight > FS_WEIGHT_ERRORS
				? fs_fabric_node(f, s->ports->guid)
				: FS_NONE;

		if (node != FS_NONE && s->kind == FS_SUSPECT_LINK && !by_switch &&
		    host != FS_NONE && q->hosts.of_node[node] == host)
			return true;
		if (node == FS_NONE || s->kind != FS_SUSPECT_SWITCH)
			continue;
		fs_for_each_port(port, f, &f->nodes[node]) {
			fs_id below = port->peer == FS_NONE
					      ? FS_NONE
					      : q->hosts.of_node[f->ports[port->peer].node];

			if (below != FS_NONE &&
			    (host == FS_NONE ? q->in_job[below] : below == host))
				return true;
		}
	}
	return false;
}

/* A launcher that runs over the fabric loses the hosts of a dead switch. No port, no GID. */
static bool follows_fabric_event(const struct fs_inquiry *q, enum fs_suspect_kind kind, fs_id party)
{
	fs_id host = party == FS_NONE ? FS_NONE : q->parties[party].host;

	return (kind == FS_SUSPECT_HOST || kind == FS_SUSPECT_CONFIGURATION) &&
	       was_cut_off(q, host, kind == FS_SUSPECT_HOST);
}

static bool is_of_launcher(const struct fs_log_entry *entry)
{
	return !strcmp(entry->program, "slurm") || !strcmp(entry->program, "open-mpi");
}

/* How much of its weight a line about a process keeps. */
static double weight_of_ending(const struct fs_inquiry *q, struct line line,
			       const struct fs_suspect *suspect)
{
	const struct fs_log_entry *entry = line.failure->entry;

	/* Any error ends in an exit code or an abort, also one of the network that we do not know.
	 */
	if (entry->is_bare && !suspect->fit.pairs)
		return FS_WEIGHT_OLD;
	/* The launcher writes late. A process's own line after the network's error is its wake. */
	if (q->x->wave && fs_failure_precedes(q->x->wave, line.failure) && !is_of_launcher(entry))
		return fmin(line.weight, FS_WEIGHT_SILENCE + 1);
	/* The kernel's victim may be no process of the job. */
	if (fs_entry_is_of_system(entry))
		return line.weight - (FS_WEIGHT_CONFESSION - FS_WEIGHT_LASTING);
	return line.weight - (entry->is_bare ? FS_WEIGHT_SILENCE : 0);
}

static void accuse_party(struct fs_inquiry *q, fs_id party, struct line line)
{
	/* When one rank dies, the others fall like dominoes, and any pair may report it. */
	enum { IN_NO_PAIR = -5 };
	enum fs_suspect_kind kind = signs[line.failure->entry->meaning].kind;
	struct fs_suspect suspect = suspect_of(q, kind, party, &line.reason);

	if (line.failure == q->x->first || kind == FS_SUSPECT_HOST)
		suspect.fit.vote = fmax(suspect.fit.vote, kind == FS_SUSPECT_HOST ? 0 : IN_NO_PAIR);
	if (kind == FS_SUSPECT_PROCESS)
		line.weight = weight_of_ending(q, line, &suspect);
	/* Of two lines that say the same, the one that names the host goes first. */
	line.weight -= suspect.host ? 0 : 0.5;
	if (follows_network_error(q, line.failure, party) || follows_fabric_event(q, kind, party) ||
	    line.failure->entry->meaning == FS_LOG_SETUP_FAILED || line.weight <= FS_WEIGHT_OLD)
		fs_accuse(q, suspect, FS_SIGN_UNDATED, fmin(line.weight, FS_WEIGHT_OLD),
			  line.reason);
	else
		fs_accuse(q, suspect, line.sign, line.weight, line.reason);
}

static void accuse_launcher(struct fs_inquiry *q, const char *reason)
{
	const struct fs_failure *first = q->x->first;

	if (!first || first->entry->meaning == FS_LOG_CANCELLED)
		fs_accuse(
			q,
			(struct fs_suspect){ .kind = FS_SUSPECT_LAUNCHER, .name = "the launcher" },
			FS_SIGN_TIMELY, FS_WEIGHT_LASTING, reason);
}

static void weigh_line(struct fs_inquiry *q, const struct fs_failure *failure)
{
	const struct fs_log_entry *entry = failure->entry;
	bool of_system = fs_entry_is_of_system(entry);
	enum fs_suspect_kind kind = signs[entry->meaning].kind;
	double timeliness = 0;

	/* The job's own log tells only of the job, however late a launcher may write. */
	if (failure->time_ms && (of_system || kind == FS_SUSPECT_LINK))
		timeliness = fs_timeliness(q->x, failure->time_ms);
	else if (of_system)
		timeliness = FS_TIMELY - 1;
	struct line line = {
		.failure = failure,
		.sign = timeliness >= FS_TIMELY ? FS_SIGN_TIMELY : FS_SIGN_UNDATED,
		.weight = signs[entry->meaning].weight + timeliness,
		.reason = FS_TEXT(q, "%s (%s:%llu)", signs[entry->meaning].words, entry->file,
				  (unsigned long long)entry->line),
	};
	struct fs_pair_end end =
		fs_end_find(q, signs[entry->meaning].of_peer ? &entry->peer : &entry->self);

	if (kind == FS_SUSPECT_LINK)
		accuse_link(q, end, line);
	else if (kind == FS_SUSPECT_LAUNCHER)
		accuse_launcher(q, line.reason);
	else
		accuse_party(q, end.party, line);
}

static bool state_is(const struct fs_slurm_job *job, const char *state)
{
	return job->state && !strncmp(job->state, state, strlen(state));
}

static void weigh_state(struct fs_inquiry *q)
{
	const struct fs_slurm_job *job = &q->x->job;
	struct fs_log_end failed = { .host = job->failed_node, .rank = -1 };
	fs_id party = fs_end_find(q, &failed).party;
	bool lost_node = state_is(job, "NODE_FAIL") &&
			 (party == FS_NONE || !q->parties[party].complaint) &&
			 !follows_fabric_event(q, FS_SUSPECT_HOST, party);

	if (lost_node || state_is(job, "OUT_OF_ME")) {
		const char *reason =
			FS_TEXT(q, "%s (Slurm's state is %s)",
				lost_node ? "failed" : "ran out of memory", job->state);
		struct fs_suspect suspect = suspect_of(
			q, lost_node ? FS_SUSPECT_HOST : FS_SUSPECT_PROCESS, party, &reason);

		suspect.fit.vote = fmax(suspect.fit.vote, 0);
		fs_accuse(q, suspect, FS_SIGN_TIMELY, FS_WEIGHT_CONFESSION, reason);
	} else if (state_is(job, "CANCELLED") || state_is(job, "TIMEOUT") ||
		   state_is(job, "PREEMPTED") || state_is(job, "DEADLINE")) {
		accuse_launcher(q, FS_TEXT(q, "ended the job (Slurm's state is %s)", job->state));
	}
}

/* A process that is killed leaves no line, and its peers get the same error as from a bad cable. */
static void weigh_silence(struct fs_inquiry *q)
{
	for (fs_id party = 0; party < q->party_count; party++)
		if (q->parties[party].pairs && !q->parties[party].complaint)
			fs_accuse(q, fs_suspect_party(q, FS_SUSPECT_PROCESS, party), FS_SIGN_NONE,
				  FS_WEIGHT_SILENCE,
				  "stopped answering, and reported no failed peer of its own");
}

void fs_signs_of_logs(struct fs_inquiry *q)
{
	fs_for_each_failure(failure, q->x)
		if (signs[failure->entry->meaning].words && !failure->is_beside &&
		    !q->arena->failed)
			weigh_line(q, failure);
	weigh_state(q);
	weigh_silence(q);
}
