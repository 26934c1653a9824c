#include "check/across.h"

#include <stdlib.h>

#include "check/host_witness.h"
#include "model/name_index.h"
#include "util/array.h"

/* Similar hosts have a subnet if so many have it, and at most one in so many lacks it. */
enum { MIN_SIMILAR = 4, ONE_LACKS_IN = 5 };
/* Hosts are switched on and off, so readings further apart say nothing of each other's hosts. */
enum { MOST_SECONDS_APART = 3600 };

/* A host on one subnet. */
struct presence {
	fs_id subnet, host;
	fs_id next; /* the same host on an earlier subnet, or FS_NONE */
};

struct site_hosts {
	struct fs_verdict *verdict;
	const struct fs_site *site;
	uint32_t subnet_count;
	struct presence *presences; /* by subnet */
	uint32_t count, first_of[FS_MAX_SUBNETS + 1];
	bool share_hosts[FS_MAX_SUBNETS][FS_MAX_SUBNETS];
	struct fs_map last_by_name;
	struct fs_map similar;	 /* by similar_key(): a count of hosts */
	struct fs_map explained; /* by host_key(): something else tells why the subnet lacks it */
	bool no_memory;
};

static struct fs_facts *facts_of(const struct site_hosts *s, fs_id subnet)
{
	return &s->verdict->subnets[subnet].facts;
}

static const struct fs_host *host_of(const struct site_hosts *s, const struct presence *presence)
{
	return &facts_of(s, presence->subnet)->shape.hosts.items[presence->host];
}

static uint64_t name_key(const char *name)
{
	return fs_name_key(name, strlen(name));
}

static uint64_t host_key(const char *name, fs_id subnet)
{
	return fs_mix(name_key(name)) + subnet;
}

/* Of the hosts with such a name that are on one subnet, and on the other too. */
static uint64_t similar_key(const char *name, fs_id one, fs_id other)
{
	return fs_mix(fs_name_family((struct fs_span){ name, strlen(name) })) +
	       (uint64_t)one * FS_MAX_SUBNETS + other;
}

static uint32_t count_of(const struct fs_map *counts, uint64_t key)
{
	fs_id count = fs_map_get(counts, key);

	return count == FS_NONE ? 0 : count;
}

static void count_similar(struct site_hosts *s, const char *name, fs_id one, fs_id other)
{
	uint64_t key = similar_key(name, one, other);

	s->share_hosts[one][other] = true;
	s->no_memory |= fs_map_put(&s->similar, key, count_of(&s->similar, key) + 1) != 0;
}

static void add_presence(struct site_hosts *s, fs_id subnet, fs_id host, const char *name)
{
	fs_id next = fs_map_get(&s->last_by_name, name_key(name));

	if (next != FS_NONE && s->presences[next].subnet == subnet)
		return;
	if (!FS_APPEND(s->presences, s->count)) {
		s->no_memory = true;
		return;
	}
	s->presences[s->count - 1] = (struct presence){ subnet, host, next };
	s->no_memory |= fs_map_put(&s->last_by_name, name_key(name), s->count - 1) != 0;
	count_similar(s, name, subnet, subnet);
	for (; next != FS_NONE; next = s->presences[next].next) {
		count_similar(s, name, subnet, s->presences[next].subnet);
		count_similar(s, name, s->presences[next].subnet, subnet);
	}
}

static bool has_link(const struct fs_fabric *f, const struct fs_host *host)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		fs_for_each_port(port, f, &f->nodes[host->adapters[i]])
			if (port->peer != FS_NONE)
				return true;
	return false;
}

static void list_presences(struct site_hosts *s)
{
	for (fs_id subnet = 0; subnet < s->subnet_count; subnet++) {
		const struct fs_facts *facts = facts_of(s, subnet);
		const struct fs_hosts *hosts = &facts->shape.hosts;

		for (fs_id host = 0; host < hosts->count; host++) {
			const char *name = hosts->items[host].name;

			if (!hosts->items[host].named)
				continue;
			if (has_link(facts->f, &hosts->items[host]))
				add_presence(s, subnet, host, name);
			s->no_memory |= fs_map_put(&s->explained, host_key(name, subnet), 0) != 0;
		}
		s->first_of[subnet + 1] = s->count;
	}
}

static bool are_of_one_time(const struct site_hosts *s, fs_id one, fs_id other)
{
	int64_t a = s->site->subnets[one].time, b = s->site->subnets[other].time;

	return !a || !b || llabs(a - b) <= MOST_SECONDS_APART;
}

/* The first other subnet on which the host was running at that time; or FS_NONE. */
static fs_id find_elsewhere(const struct site_hosts *s, const char *name, fs_id subnet)
{
	fs_id found = FS_NONE;

	for (fs_id id = fs_map_get(&s->last_by_name, name_key(name)); id != FS_NONE;
	     id = s->presences[id].next)
		if (s->presences[id].subnet != subnet &&
		    are_of_one_time(s, subnet, s->presences[id].subnet))
			found = s->presences[id].subnet;
	return found;
}

static void mark_lost_hosts(struct site_hosts *s, fs_id subnet)
{
	struct fs_expected *e = &facts_of(s, subnet)->expected;

	for (struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
		if (!link->to_host || !link->host)
			continue;
		fs_id other = link->has || link->adapter != FS_NONE
				      ? FS_NONE
				      : find_elsewhere(s, link->host, subnet);

		s->no_memory |= fs_map_put(&s->explained, host_key(link->host, subnet), 0) != 0;
		if (other != FS_NONE)
			link->seen_on = s->site->subnets[other].name;
	}
}

/* Whether a host that the subnet does not show can only be one without a link to it. */
static bool shows_all_hosts(const struct fs_facts *facts)
{
	const struct fs_expected *e = &facts->expected;

	/* LLDP tells of a host only where somebody runs it, and a plan knows better than a guess.
	 */
	if (!facts->technology->has_manager || !(facts->f->content & FS_HAS_TOPOLOGY) ||
	    facts->partial || e->plan_has_hosts)
		return false;
	for (uint32_t i = 0; i < facts->f->gap_count; i++)
		if (facts->f->gaps[i].kind == FS_GAP_UNRESPONSIVE)
			return false;
	for (const struct fs_absent *absent = e->absent; absent < e->absent + e->absent_count;
	     absent++)
		if (absent->is_switch && absent->tier <= 1 && !absent->is_doubtful)
			return false;
	return true;
}

struct strays {
	struct fs_stray_host *items;
	uint32_t count;
};

static void add_strays_of(struct site_hosts *s, fs_id other, fs_id subnet, struct strays *strays)
{
	for (uint32_t i = s->first_of[other]; i < s->first_of[other + 1]; i++) {
		const struct presence *p = &s->presences[i];
		const struct fs_host *host = host_of(s, p);

		if (fs_map_get(&s->explained, host_key(host->name, subnet)) != FS_NONE)
			continue;
		uint32_t similar =
			count_of(&s->similar, similar_key(host->name, p->subnet, p->subnet));
		uint32_t here = count_of(&s->similar, similar_key(host->name, p->subnet, subnet));

		if (fs_host_explains_absence(&s->verdict->similar, host->name, subnet))
			continue;
		if (here < MIN_SIMILAR || (similar - here) * ONE_LACKS_IN > similar)
			continue;
		if (FS_APPEND(strays->items, strays->count))
			strays->items[strays->count - 1] =
				(struct fs_stray_host){ &s->site->subnets[p->subnet], host, similar,
							here };
		else
			s->no_memory = true;
		s->no_memory |= fs_map_put(&s->explained, host_key(host->name, subnet), 0) != 0;
	}
}

static void find_strays(struct site_hosts *s, fs_id subnet)
{
	struct fs_facts *facts = facts_of(s, subnet);
	struct strays strays = { 0 };

	for (fs_id other = 0; other < s->subnet_count; other++)
		if (other != subnet && s->share_hosts[subnet][other] &&
		    are_of_one_time(s, subnet, other))
			add_strays_of(s, other, subnet, &strays);
	if (strays.count)
		facts->strays = fs_arena_copy(&facts->arena, strays.items,
					      strays.count * sizeof(*strays.items));
	facts->stray_count = facts->strays ? strays.count : 0;
	s->no_memory |= facts->arena.failed;
	free(strays.items);
}

int fs_across_find_hosts(struct fs_verdict *verdict, const struct fs_site *site)
{
	struct site_hosts s = { verdict, site, fs_site_real_subnets(site) };

	list_presences(&s);
	for (fs_id subnet = 0; subnet < s.subnet_count && !s.no_memory; subnet++) {
		mark_lost_hosts(&s, subnet);
		if (shows_all_hosts(facts_of(&s, subnet)))
			find_strays(&s, subnet);
	}
	free(s.presences);
	fs_map_free(&s.last_by_name);
	fs_map_free(&s.similar);
	fs_map_free(&s.explained);
	return s.no_memory ? -ENOMEM : 0;
}
