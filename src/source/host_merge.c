#include "source/host_merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "model/host_fields.h"
#include "snapshot/host_lines.h"
#include "util/array.h"

/* Times are whole seconds, so readings that are closer than this may be of one moment. */
enum { LEAST_PERIOD = 2 };

#define LIST(member) list_at(offsetof(struct fs_site_host, member))

static const struct fs_list *list_at(size_t offset)
{
	const struct fs_list *list = fs_host_lists;

	while (list->items != offset)
		list++;
	return list;
}

static bool same_text(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

/* By its GUID and name, or else by one of them: a file may lack either, and GUIDs can be shared. */
static fs_id find_adapter(const struct fs_site_host *host, const struct fs_host_adapter *wanted)
{
	fs_id by_guid = FS_NONE;

	for (fs_id id = 0; id < host->adapter_count; id++) {
		const struct fs_host_adapter *adapter = &host->adapters[id];
		bool same_guid = wanted->guid && adapter->guid == wanted->guid;

		if (same_text(adapter->name, wanted->name) &&
		    (same_guid || !adapter->guid || !wanted->guid))
			return id;
		if (same_guid && by_guid == FS_NONE)
			by_guid = id;
	}
	return by_guid;
}

static struct fs_host_port *find_port(const struct fs_site_host *host, fs_id adapter, unsigned num)
{
	for (uint32_t i = 0; i < host->port_count; i++)
		if (host->ports[i].adapter == adapter && host->ports[i].own.num == num)
			return &host->ports[i];
	return NULL;
}

static struct fs_host_port *find_same_port(const struct fs_site_host *host,
					   const struct fs_site_host *other,
					   const struct fs_host_port *local)
{
	return find_port(host, find_adapter(host, fs_host_port_adapter(other, local)),
			 local->own.num);
}

static struct fs_port *find_interface(const struct fs_site_host *host, const char *name)
{
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (same_text(host->interfaces[i].label, name))
			return &host->interfaces[i];
	return NULL;
}

static bool find_port_growth(struct fs_arena *arena, struct fs_port *port,
			     const struct fs_port *before)
{
	struct fs_fabric memory = { 0 };
	struct fs_counter_buffer buffer;

	if (!before || !port->counters || !before->counters)
		return false;
	const struct fs_counters *growth =
		fs_counters_subtract(port->counters, before->counters, &buffer);

	if (!growth->count || !(port->growth = FS_NEW(arena, struct fs_counters, 1)))
		return false;
	fs_counters_copy(arena, port->growth, growth);
	fs_phy_find_growth(&memory, port, before->bit_counts, before->phy);
	fs_arena_adopt(arena, &memory.arena);
	return true;
}

void fs_host_find_growth(struct fs_arena *arena, struct fs_site_host *host,
			 const struct fs_site_host *before, uint64_t ms)
{
	bool has_growth = false;

	for (uint32_t i = 0; i < host->port_count; i++) {
		const struct fs_host_port *then = find_same_port(before, host, &host->ports[i]);

		has_growth |=
			find_port_growth(arena, &host->ports[i].own, then ? &then->own : NULL);
	}
	for (uint32_t i = 0; i < host->interface_count; i++)
		has_growth |= find_port_growth(arena, &host->interfaces[i],
					       find_interface(before, host->interfaces[i].label));
	if (has_growth)
		host->growth_ms = ms;
}

/* One host while its records are added, the newest first. */
struct merging {
	struct fs_site *site;
	struct fs_site_host *host;
	int64_t counted_at; /* the time of the record that gave its counters; -1 if none has */
};

/* Where `into` has a state, a zero in such a field is a fact: a port that is down has no LID. */
static void fill_fields(const struct fs_schema *schema, void *into, const void *from,
			bool has_state)
{
	fs_for_each_field(field, schema) {
		bool follows_state =
			field->meaning == FS_MEANS_STATE ||
			(field->meaning == FS_MEANS_ROUTING && field->type == FS_FIELD_NUMBER);

		if (field->meaning != FS_MEANS_STRUCTURE && !(has_state && follows_state) &&
		    !fs_field_is_set(field, into))
			memcpy(fs_field_at(field, into), fs_field_at(field, from), field->size);
	}
}

/* A setting that is known to be zero stays so. */
static void fill_ethernet(struct fs_ethernet *into, const struct fs_ethernet *from)
{
	struct fs_ethernet kept = *into;
	size_t peer = offsetof(struct fs_ethernet, neighbour_count);

	fill_fields(&fs_ethernet_schema, into, from, false);
	into->known |= from->known;
	if (kept.known & FS_KNOWS_PFC)
		into->pfc = kept.pfc;
	if (kept.known & FS_KNOWS_ECN)
		into->ecn = kept.ecn;
	if (kept.known & FS_KNOWS_PAUSE)
		into->pause = kept.pause;
	if (kept.known & FS_KNOWS_DSCP_MAP)
		memcpy(into->dscp_priority, kept.dscp_priority, sizeof(kept.dscp_priority));
	if (kept.known & FS_KNOWS_NEIGHBOURS) {
		enum {
			OF_PEER = FS_KNOWS_PEER_PFC | FS_KNOWS_PEER_ROCE_PRIORITY |
				  FS_KNOWS_PEER_DSCP_MAP
		};

		memcpy((char *)into + peer, (char *)&kept + peer,
		       offsetof(struct fs_ethernet, planned_name) - peer);
		into->known = (into->known & ~OF_PEER) | (kept.known & OF_PEER);
	}
}

static void fill_parts(struct merging *m, struct fs_port *into, const struct fs_port *from)
{
	if (into->ethernet && from->ethernet)
		fill_ethernet(into->ethernet, from->ethernet);
	if (into->counters && from->counters)
		fs_for_each_count(count, from->counters)
			if (!fs_counter_is_known(into->counters, count.id))
				fs_counters_put(&m->site->arena, into->counters, count.id,
						count.value, count.saturated);
	for (size_t i = 0; i < fs_port_part_count; i++) {
		void **part = fs_port_part(into, &fs_port_parts[i]);

		*part = *part ?: *fs_port_part(from, &fs_port_parts[i]);
	}
}

static void *noting_failure(struct merging *m, void *item)
{
	m->site->arena.failed |= !item;
	return item;
}

/* Keeps the adapters in the order of their names. FS_NONE without memory. */
static fs_id insert_adapter(struct merging *m, const struct fs_host_adapter *adapter)
{
	struct fs_site_host *host = m->host;

	if (!noting_failure(m, FS_APPEND(host->adapters, host->adapter_count)))
		return FS_NONE;
	fs_id id = host->adapter_count - 1;

	for (; id && strverscmp(host->adapters[id - 1].name, adapter->name) > 0; id--)
		host->adapters[id] = host->adapters[id - 1];
	host->adapters[id] = *adapter;
	for (uint32_t i = 0; i < host->port_count; i++)
		host->ports[i].adapter += host->ports[i].adapter >= id;
	return id;
}

static void insert_port(struct merging *m, const struct fs_host_port *local, fs_id adapter)
{
	struct fs_site_host *host = m->host;

	if (!noting_failure(m, FS_APPEND(host->ports, host->port_count)))
		return;
	fs_id id = host->port_count - 1;

	for (; id && (FS_COMPARE(host->ports[id - 1].adapter, adapter)
			      ?: FS_COMPARE(host->ports[id - 1].own.num, local->own.num)) > 0;
	     id--)
		host->ports[id] = host->ports[id - 1];
	host->ports[id] = *local;
	host->ports[id].adapter = adapter;
	for (uint32_t i = 0; i < host->gid_count; i++)
		host->gids[i].port += host->gids[i].port >= id;
}

/* An adapter that a newer or fuller list lacks is gone, and must not come back. */
static void add_adapters(struct merging *m, const struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;
	bool is_closed = host->known & FS_HOST_KNOWS_ADAPTERS && !host->ports_chosen &&
			 host->time - from->time >= LEAST_PERIOD;

	for (uint32_t i = 0; i < from->adapter_count; i++) {
		fs_id id = find_adapter(host, &from->adapters[i]);

		if (id != FS_NONE)
			fill_fields(LIST(adapters)->schema, &host->adapters[id], &from->adapters[i],
				    host->adapters[id].verbs_node);
		else if (!is_closed)
			insert_adapter(m, &from->adapters[i]);
	}
	for (const struct fs_host_port *local = from->ports; local < from->ports + from->port_count;
	     local++) {
		fs_id adapter = find_adapter(host, fs_host_port_adapter(from, local));
		struct fs_host_port *same = find_port(host, adapter, local->own.num);

		if (same) {
			fill_fields(&fs_host_port_schema, same, local, same->own.state);
			fill_parts(m, &same->own, &local->own);
		} else if (adapter != FS_NONE && !host->adapters[adapter].is_hung) {
			insert_port(m, local, adapter);
		}
	}
}

static void add_gids(struct merging *m, const struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;

	for (uint32_t i = 0; i < from->gid_count; i++) {
		struct fs_host_gid gid = from->gids[i];
		const struct fs_host_port *same =
			find_same_port(host, from, &from->ports[gid.port]);
		bool is_new = same;

		gid.port = same ? same - host->ports : 0;
		for (uint32_t n = 0; is_new && n < host->gid_count; n++)
			is_new = host->gids[n].port != gid.port || host->gids[n].index != gid.index;
		if (is_new && noting_failure(m, FS_APPEND(host->gids, host->gid_count)))
			host->gids[host->gid_count - 1] = gid;
	}
}

static void add_interfaces(struct merging *m, const struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;

	for (const struct fs_port *port = from->interfaces;
	     port < from->interfaces + from->interface_count; port++) {
		struct fs_port *same = find_interface(host, port->label);

		/* Saved output has no time, so of two readings the greater is taken. */
		if (same && same->counters && port->counters && !host->time && !from->time)
			fs_counters_merge(&m->site->arena, same->counters, port->counters);
		if (same) {
			fill_fields(&fs_interface_schema, same, port, same->state);
			fill_parts(m, same, port);
		} else if (noting_failure(m, FS_APPEND(host->interfaces, host->interface_count))) {
			host->interfaces[host->interface_count - 1] = *port;
		}
	}
}

/* A list whose items refer to no others comes whole from the first record that has any. */
static void take_list(struct fs_site_host *host, struct fs_site_host *from,
		      const struct fs_list *list, enum fs_host_fact fact)
{
	if (*fs_host_list_length(host, list) || host->known & fact)
		return;
	free(*fs_host_list_items(host, list));
	*fs_host_list_items(host, list) = *fs_host_list_items(from, list);
	*fs_host_list_length(host, list) = *fs_host_list_length(from, list);
	*fs_host_list_items(from, list) = NULL;
	*fs_host_list_length(from, list) = 0;
}

static int compare_functions(const void *a, const void *b)
{
	return strcmp(((const struct fs_pci_function *)a)->address,
		      ((const struct fs_pci_function *)b)->address);
}

/* A record of one chosen adapter lacks the other adapters' functions. */
static void add_functions(struct merging *m, const struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;

	if (host->known & FS_HOST_KNOWS_FUNCTIONS && !host->ports_chosen)
		return;
	for (uint32_t i = 0; i < from->function_count; i++)
		if (!fs_host_function(host, from->functions[i].address) &&
		    noting_failure(m, FS_APPEND(host->functions, host->function_count)))
			host->functions[host->function_count - 1] = from->functions[i];
	FS_SORT(host->functions, host->function_count, compare_functions);
}

static bool has_gap(const struct fs_site_host *host, const struct fs_gap *gap)
{
	for (uint32_t i = 0; i < host->gap_count; i++)
		if (same_text(host->gaps[i].text, gap->text))
			return true;
	return false;
}

static void add_gaps(struct merging *m, const struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;

	for (uint32_t i = 0; i < from->gap_count; i++)
		if (!has_gap(host, &from->gaps[i]) &&
		    noting_failure(m, FS_APPEND(host->gaps, host->gap_count)))
			host->gaps[host->gap_count - 1] = from->gaps[i];
}

/* Saved lldpctl output makes up for a snapshot that could not ask lldpd. */
static void drop_gaps_made_up_for(struct fs_site_host *host)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < host->interface_count; i++)
		if (!(host->interfaces[i].ethernet->known & FS_KNOWS_NEIGHBOURS))
			return;
	for (uint32_t i = 0; i < host->gap_count; i++)
		if (!host->interface_count || host->gaps[i].kind != FS_GAP_NOT_OFFERED ||
		    host->gaps[i].topic != FS_TOPIC_NEIGHBOURS)
			host->gaps[kept++] = host->gaps[i];
	host->gap_count = kept;
}

static void add_other_kind(struct merging *m, struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;
	bool has_all_ports = (host->port_count && !host->ports_chosen) ||
			     (from->port_count && !from->ports_chosen);

	add_adapters(m, from);
	if (!(host->known & FS_HOST_KNOWS_GIDS) || host->time - from->time < LEAST_PERIOD)
		add_gids(m, from);
	add_interfaces(m, from);
	add_functions(m, from);
	take_list(host, from, LIST(addresses), FS_HOST_KNOWS_ADDRESSES);
	take_list(host, from, LIST(routing_rules), FS_HOST_KNOWS_ROUTING_RULES);
	take_list(host, from, LIST(settings), FS_HOST_KNOWS_MODULES);
	add_gaps(m, from);
	drop_gaps_made_up_for(host);
	fill_fields(&fs_host_schema, host, from, false);
	host->known |= from->known;
	host->ports_chosen = !has_all_ports && (host->ports_chosen || from->ports_chosen);
}

static bool has_counters(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->port_count; i++)
		if (fs_counters_any(host->ports[i].own.counters))
			return true;
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (fs_counters_any(host->interfaces[i].counters))
			return true;
	return false;
}

/* Only a snapshot of the whole host has both adapters and counters. */
static bool is_whole(const struct fs_site_host *host)
{
	return host->time && host->known & FS_HOST_KNOWS_ADAPTERS && !host->ports_chosen &&
	       (has_counters(host) || host->known & FS_HOST_KNOWS_FUNCTIONS);
}

static bool would_overflow(const struct fs_site_host *host, const struct fs_site_host *from)
{
	for (const struct fs_list *list = fs_host_lists; list < fs_host_lists + fs_host_list_count;
	     list++)
		if (*fs_host_list_length(host, list) + *fs_host_list_length(from, list) >
		    FS_HOST_MAX_ITEMS)
			return true;
	return false;
}

static void note_once(struct merging *m, enum fs_gap_kind kind, const char *text)
{
	if (!has_gap(m->host, &(struct fs_gap){ .text = text }))
		fs_site_host_gap(m->site, m->host, kind, FS_TOPIC_FILES, "%s", text);
}

static void add_record(struct merging *m, struct fs_site_host *from)
{
	struct fs_site_host *host = m->host;
	int64_t period = from->time ? m->counted_at - from->time : 0;

	if (from->time && host->time - from->time > FS_FAR_APART) {
		note_once(m, FS_GAP_NOT_OFFERED,
			  "an earlier reading was not used, since it is more than 2 days older");
		return;
	}
	if (!host->growth_ms && period >= LEAST_PERIOD)
		fs_host_find_growth(&m->site->arena, host, from, period * 1000);
	if (m->counted_at < 0 && has_counters(from))
		m->counted_at = from->time;
	if (is_whole(host) && is_whole(from)) {
		if (llabs(host->time - from->time) < LEAST_PERIOD)
			note_once(m, FS_GAP_NOT_OFFERED,
				  "its snapshot was given more than once, and used once");
	} else if (would_overflow(host, from)) {
		note_once(m, FS_GAP_UNREAD,
			  "its records list too much together; some were not used");
	} else {
		add_other_kind(m, from);
	}
}

/* The result must not depend on the order of the files. */
static int compare_records(const void *left, const void *right)
{
	const struct fs_site_host *a = left, *b = right;

	return a->is_name_guessed - b->is_name_guessed ?: strcasecmp(a->name, b->name)
	       ?: FS_COMPARE(b->time, a->time) ?: FS_COMPARE(b->known, a->known)
	       ?: strcmp(a->file ?: "", b->file ?: "");
}

/* The hosts that are kept so far. They are the first of the site's. */
struct kept_hosts {
	struct fs_site *site;
	struct merging *items;
	uint32_t count;
	struct fs_map by_name; /* the first of each name */
	struct fs_map by_guid; /* of an adapter; the last that has it */
};

static uint64_t hash_name(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = fs_mix(hash ^ (uint8_t)(*name >= 'A' && *name <= 'Z' ? *name | ' ' : *name));
	return hash;
}

/* An adapter of the record's that has the name of one of the host's, but another GUID; or NULL. */
static const struct fs_host_adapter *contradiction(const struct fs_site_host *host,
						   const struct fs_site_host *record)
{
	const struct fs_host_adapter *found = NULL;

	for (uint32_t i = 0; i < record->adapter_count; i++) {
		const struct fs_host_adapter *adapter = &record->adapters[i];

		for (uint32_t n = 0; adapter->guid && n < host->adapter_count; n++) {
			if (host->adapters[n].guid == adapter->guid)
				return NULL;
			if (!found && host->adapters[n].guid &&
			    same_text(host->adapters[n].name, adapter->name))
				found = adapter;
		}
	}
	return found;
}

static fs_id find_host(struct kept_hosts *kept, const struct fs_site_host *record)
{
	const struct fs_site_host *hosts = kept->site->hosts;
	fs_id id = fs_map_get(&kept->by_name, hash_name(record->name));
	bool has_namesake = id != FS_NONE && !strcasecmp(hosts[id].name, record->name);

	for (uint32_t i = 0; (has_namesake || record->is_name_guessed) && i < record->adapter_count;
	     i++) {
		fs_id owner = fs_map_get(&kept->by_guid, record->adapters[i].guid);

		if (owner != FS_NONE &&
		    (record->is_name_guessed || !strcasecmp(hosts[owner].name, record->name)))
			return owner;
	}
	if (!has_namesake)
		return FS_NONE;
	const struct fs_host_adapter *other = contradiction(&hosts[id], record);

	if (!other)
		return id;
	if (!record->is_name_guessed)
		fs_site_gap(kept->site, FS_GAP_CONFLICT, FS_TOPIC_HOSTS,
			    "two hosts are called %s, and both were checked: one in %s, and one "
			    "whose %s has the GUID 0x%016" PRIx64 " in %s",
			    record->name, hosts[id].file ?: "this run", other->name, other->guid,
			    record->file ?: "this run");
	return FS_NONE;
}

static int index_host(struct kept_hosts *kept, fs_id id)
{
	const struct fs_site_host *host = &kept->site->hosts[id];
	uint64_t name = hash_name(host->name);
	int status = fs_map_get(&kept->by_name, name) == FS_NONE
			     ? fs_map_put(&kept->by_name, name, id)
			     : 0;

	for (uint32_t i = 0; i < host->adapter_count && !status; i++)
		if (host->adapters[i].guid)
			status = fs_map_put(&kept->by_guid, host->adapters[i].guid, id);
	return status;
}

static void take_record(struct kept_hosts *kept, struct fs_site_host record, bool may_get_more)
{
	struct fs_site *site = kept->site;
	fs_id id = find_host(kept, &record);

	if (id == FS_NONE) {
		id = kept->count++;
		site->hosts[id] = record;
		kept->items[id] = (struct merging){ site, &site->hosts[id],
						    has_counters(&record) ? record.time : -1 };
	} else {
		add_record(&kept->items[id], &record);
		fs_site_host_free(&record);
	}
	site->arena.failed |= may_get_more && index_host(kept, id);
}

int fs_site_merge_hosts(struct fs_site *site, struct fs_error *err)
{
	if (site->host_count < 2)
		return 0;
	struct kept_hosts kept = { site, calloc(site->host_count, sizeof(*kept.items)) };

	if (!kept.items)
		return fs_fail_memory(err);
	FS_SORT(site->hosts, site->host_count, compare_records);
	const struct fs_site_host *last = &site->hosts[site->host_count - 1];

	/* Records of one name are now adjacent, and those whose names are guessed come last. */
	for (const struct fs_site_host *record = site->hosts; record <= last; record++)
		take_record(&kept, *record,
			    record < last && (last->is_name_guessed ||
					      !strcasecmp(record->name, record[1].name)));
	site->host_count = kept.count;
	free(kept.items);
	fs_map_free(&kept.by_name);
	fs_map_free(&kept.by_guid);
	return site->arena.failed ? fs_fail_memory(err) : 0;
}
