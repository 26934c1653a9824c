/* From the names, LIDs and GUIDs in a log to the hosts and ports of the fabric. */
#include <inttypes.h>

#include "explain/inquiry.h"
#include "model/name_index.h"
#include "util/array.h"
#include "util/hostlist.h"

static uint64_t host_key(const char *name)
{
	return fs_name_key(name, fs_host_short_length((struct fs_span){ name, (int)strlen(name) }));
}

const char *fs_end_words(struct fs_arena *arena, const struct fs_log_end *end)
{
	const char *who = end->host;

	if (!who && end->lid)
		who = fs_arena_printf(arena, "LID %u", end->lid);
	if (!who && end->port_guid)
		who = fs_arena_printf(arena, "port GUID 0x%016" PRIx64, end->port_guid);
	who = who ?: end->address;
	if (end->device)
		who = who ? fs_arena_printf(arena, "%s %s", who, end->device) : end->device;
	if (end->rank < 0)
		return who;
	return who ? fs_arena_printf(arena, "%s (rank %d)", who, end->rank)
		   : fs_arena_printf(arena, "rank %d", end->rank);
}

static fs_id find_party(struct fs_inquiry *q, const char *name, fs_id host, bool is_host_name)
{
	uint64_t key = is_host_name ? host_key(name) : fs_hash_string(name);
	fs_id id = fs_map_get(&q->party_by_name, key);

	if (id != FS_NONE)
		return id;
	if (!FS_APPEND(q->parties, q->party_count) ||
	    fs_map_put(&q->party_by_name, key, q->party_count - 1)) {
		q->arena->failed = true;
		return FS_NONE;
	}
	q->parties[q->party_count - 1] =
		(struct fs_party){ .name = name, .host = host, .is_host_name = is_host_name };
	return q->party_count - 1;
}

/* Where each device is read by itself, a port may be up without a known neighbour. */
static bool has_no_link(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_technology(f->technology)->is_read_by_device ? port->state == FS_DOWN
							       : port->peer == FS_NONE;
}

/* An adapter may call itself HCA-1 and be mlx5_0 to its host. Then its name tells nothing. */
static void find_device(const struct fs_inquiry *q, const struct fs_host *host,
			const struct fs_log_end *named, struct fs_pair_end *end)
{
	const struct fs_fabric *f = q->moments->f;
	struct fs_span wanted = { named->device, (int)strlen(named->device) };

	for (uint32_t i = 0; i < host->adapter_count; i++) {
		struct fs_span device = fs_node_device(&f->nodes[host->adapters[i]]);

		if (fs_name_family(device) != fs_name_family(wanted))
			continue;
		if (device.length == wanted.length &&
		    !memcmp(device.text, wanted.text, device.length)) {
			end->port = fs_fabric_port(f, host->adapters[i], named->port ?: 1);
			end->is_missing =
				end->port != FS_NONE && has_no_link(f, &f->ports[end->port]);
			/* Any member of a bond may have carried the connection. */
			if (end->port != FS_NONE && f->ports[end->port].ethernet &&
			    f->ports[end->port].ethernet->lag)
				*end = (struct fs_pair_end){ .party = end->party,
							     .port = FS_NONE,
							     .bond = host->adapters[i] + 1 };
			return;
		}
		end->is_missing = !fs_technology(f->technology)->is_read_by_device;
	}
}

static fs_id find_guid(const struct fs_fabric *f, uint64_t guid)
{
	fs_id port = fs_fabric_port_by_guid(f, guid);

	return port != FS_NONE ? port : fs_fabric_port_by_guid(f, guid ^ FS_LOG_GUID_LOCAL_BIT);
}

struct fs_pair_end fs_end_find(struct fs_inquiry *q, const struct fs_log_end *named)
{
	const struct fs_fabric *f = q->moments->f;
	struct fs_pair_end end = { .party = FS_NONE, .port = FS_NONE };
	fs_id host = named->host ? fs_map_get(&q->host_by_name, host_key(named->host)) : FS_NONE;

	if (named->lid)
		end.port = fs_fabric_port_by_lid(f, named->lid);
	else if (named->port_guid)
		end.port = find_guid(f, named->port_guid);
	/* A socket's port tells the host, but the job may have used another of its adapters. */
	if (named->by_socket && !named->lid && end.port != FS_NONE) {
		host = q->hosts.of_node[f->ports[end.port].node];
		end.port = FS_NONE;
	}
	if (end.port != FS_NONE)
		host = q->hosts.of_node[f->ports[end.port].node];
	else if (host != FS_NONE && named->device)
		find_device(q, &q->hosts.items[host], named, &end);
	else if (host == FS_NONE || named->lid)
		end.is_missing =
			f->node_count && !fs_technology(f->technology)->is_read_by_device &&
			(named->lid || named->port_guid || (named->host && q->host_by_name.count));
	if (host != FS_NONE && (q->hosts.items[host].named || !named->host)) {
		end.party = find_party(q, q->hosts.items[host].name, host, true);
		return end;
	}
	struct fs_log_end whole = { .lid = named->lid,
				    .port_guid = named->port_guid,
				    .address = named->address,
				    .rank = named->lid || named->address ? -1 : named->rank };
	const char *name = named->host ?: fs_end_words(q->arena, &whole);

	if (name)
		end.party = find_party(q, name, host, named->host);
	return end;
}

static bool same_end(struct fs_pair_end a, struct fs_pair_end b)
{
	return a.party == b.party && (a.port == b.port || a.port == FS_NONE || b.port == FS_NONE);
}

static void learn_end(struct fs_pair_end *known, struct fs_pair_end end)
{
	if (end.port != FS_NONE || end.is_missing || end.bond)
		*known = end;
}

/* Both ends of a connection may report it, and each may know one of the two adapters. */
static bool join_known_pair(struct fs_inquiry *q, const struct fs_failed_pair *pair)
{
	for (struct fs_failed_pair *known = q->pairs; known < q->pairs + q->x->pair_count;
	     known++) {
		for (int side = 0; side < 2; side++) {
			if (!same_end(known->ends[side], pair->ends[0]) ||
			    !same_end(known->ends[!side], pair->ends[1]))
				continue;
			learn_end(&known->ends[side], pair->ends[0]);
			learn_end(&known->ends[!side], pair->ends[1]);
			return true;
		}
	}
	return false;
}

static void add_pair(struct fs_inquiry *q, struct fs_failed_pair pair)
{
	if ((pair.ends[0].party == FS_NONE && pair.ends[1].party == FS_NONE) ||
	    join_known_pair(q, &pair) || q->x->pair_count == FS_MOST_PAIRS)
		return;
	q->pairs[q->x->pair_count++] = pair;
	for (int side = 0; side < 2; side++)
		if (pair.ends[side].party != FS_NONE &&
		    (!side || pair.ends[1].party != pair.ends[0].party))
			q->parties[pair.ends[side].party].pairs++;
}

static bool is_sign_of_life(const struct fs_log_entry *entry)
{
	return !fs_entry_is_of_system(entry) && strcmp(entry->program, "slurm") != 0 &&
	       (entry->meaning <= FS_LOG_SETUP_FAILED || entry->meaning == FS_LOG_PORT_DOWN);
}

static void read_failures(struct fs_inquiry *q)
{
	fs_for_each_failure(failure, q->x) {
		const struct fs_log_entry *entry = failure->entry;

		if (failure->is_beside || !is_sign_of_life(entry))
			continue;
		struct fs_pair_end self = fs_end_find(q, &entry->self);
		bool is_retry = entry->meaning == FS_LOG_RETRY_EXCEEDED;

		if (self.party != FS_NONE) {
			struct fs_party *party = &q->parties[self.party];

			party->is_alive = true;
			if (is_retry && failure->is_first && !party->complaint)
				party->complaint = failure;
		}
		if (is_retry && failure->is_first)
			add_pair(q,
				 (struct fs_failed_pair){ { self, fs_end_find(q, &entry->peer) } });
	}
}

static void put_in_job(struct fs_inquiry *q, fs_id host)
{
	if (host == FS_NONE || q->in_job[host])
		return;
	q->in_job[host] = true;
	q->job_host_count++;
}

static void note_unknown_hosts(struct fs_inquiry *q, const char *const *names, uint32_t count)
{
	const char **unknown = FS_NEW(q->arena, const char *, count + 1);
	uint32_t unknown_count = 0;

	for (uint32_t i = 0; unknown && i < count; i++) {
		fs_id host = fs_map_get(&q->host_by_name, host_key(names[i]));

		put_in_job(q, host);
		if (host == FS_NONE)
			unknown[unknown_count++] = names[i];
	}
	if (unknown_count && q->moments->f->node_count)
		fs_findings_not_checked(
			q->findings, FS_TOPIC_JOB, "no adapter in this fabric has the name of %s",
			fs_hostlist_compress(q->arena, unknown, unknown_count) ?: "");
}

/* Where nothing lists the job's hosts, any host may be one. */
static int choose_hosts(struct fs_inquiry *q, struct fs_error *err)
{
	struct fs_hostlist list = { 0 };
	const struct fs_log *log = q->x->log;
	int status = q->x->job.hosts ? fs_hostlist_expand(&list, q->x->job.hosts, err) : 0;

	if (list.count)
		note_unknown_hosts(q, list.names, list.count);
	else if (log->host_count)
		note_unknown_hosts(q, log->hosts, log->host_count);
	if (!q->x->job.hosts && log->host_count)
		q->x->job.hosts = fs_hostlist_compress(q->arena, log->hosts, log->host_count);
	fs_hostlist_free(&list);
	for (fs_id host = q->job_host_count ? q->hosts.count : 0; host < q->hosts.count; host++)
		put_in_job(q, host);
	return status;
}

static bool has_unknown_peer(const struct fs_inquiry *q)
{
	for (uint32_t i = 0; i < q->x->pair_count; i++) {
		struct fs_pair_end peer = q->pairs[i].ends[1];

		if (!peer.is_missing &&
		    (peer.party == FS_NONE || (q->parties[peer.party].host == FS_NONE &&
					       !q->parties[peer.party].is_host_name)))
			return true;
	}
	return false;
}

int fs_pairs_find(struct fs_inquiry *q, struct fs_error *err)
{
	const struct fs_fabric *f = q->moments->f;

	if (fs_hosts_build(&q->hosts, f) ||
	    !(q->in_job = FS_NEW(q->arena, bool, q->hosts.count + 1)))
		return fs_fail_memory(err);
	for (fs_id host = 0; host < q->hosts.count; host++)
		if (q->hosts.items[host].named &&
		    fs_map_put(&q->host_by_name, host_key(q->hosts.items[host].name), host))
			return fs_fail_memory(err);
	bool is_listed = q->x->job.hosts;
	int status = choose_hosts(q, err);
	bool knows_names = q->job_host_count < q->hosts.count;

	read_failures(q);
	/* A log that cannot name a peer does not name all of the job's hosts either. */
	if (!is_listed && has_unknown_peer(q)) {
		q->x->job.hosts = NULL;
		for (fs_id host = 0; host < q->hosts.count; host++)
			put_in_job(q, host);
	}
	for (fs_id party = 0; party < q->party_count; party++)
		if (knows_names && q->parties[party].pairs)
			put_in_job(q, q->parties[party].host);
	return status;
}

fs_id fs_silent_peer(const struct fs_inquiry *q)
{
	for (fs_id party = 0; party < q->party_count; party++)
		if (!q->parties[party].complaint && 2 * q->parties[party].pairs > q->x->pair_count)
			return party;
	return FS_NONE;
}
