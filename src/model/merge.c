#include "model/merge.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/fields.h"
#include "util/array.h"
#include "util/scan.h"

enum { PROVISIONAL = FS_NODE_BY_LID | FS_NODE_BY_PORT_GUID };

/* For each GUID, some of the parts, in the order of their adding. */
struct part_lists {
	struct fs_map first, last;
	struct part_link {
		uint32_t part;
		fs_id next;
	} * links;
	uint32_t count;
};

struct merge {
	struct fs_fabric *f;
	struct fs_part *parts; /* the first has become `f` */
	size_t current;
	fs_id *targets; /* for each node of the current part, its id in `f`, or FS_NONE */
	bool has_switch;
	uint32_t tidy_port_count;   /* of `f`, when it was last finished */
	struct part_lists mentions; /* the merged parts that speak of each node of `f` */

	/* Pieces of a topology may touch only through a third, and wait until that is merged. */
	struct part_lists waiting; /* by their switches */
	uint32_t *ready, ready_count;
};

static void list_part(struct merge *m, struct part_lists *lists, uint64_t guid, uint32_t part)
{
	fs_id last = fs_map_get(&lists->last, guid), id = lists->count;
	struct part_link *link = FS_APPEND(lists->links, lists->count);

	if (!link || fs_map_put(&lists->last, guid, id) ||
	    (last == FS_NONE && fs_map_put(&lists->first, guid, id)))
		m->f->arena.failed = true;
	if (!link)
		return;
	*link = (struct part_link){ .part = part, .next = FS_NONE };
	if (last != FS_NONE)
		lists->links[last].next = id;
}

static void free_lists(struct part_lists *lists)
{
	fs_map_free(&lists->first);
	fs_map_free(&lists->last);
	free(lists->links);
}

#define for_each_listed(id, lists, guid)                                    \
	for (fs_id id = fs_map_get(&(lists)->first, guid); (id) != FS_NONE; \
	     (id) = (lists)->links[id].next)

/* A node is named by its own dumps and its neighbours'. Beyond that, they are only repeats. */
enum { MAX_MENTIONS_SEARCHED = 4 * FS_MAX_PORTS };

/* The node of `f` that a node of another fabric stands for. */
static fs_id resolve(const struct fs_fabric *f, const struct fs_fabric *part,
		     const struct fs_node *node)
{
	fs_id id = fs_fabric_node(f, node->guid), port = FS_NONE;

	if (id != FS_NONE)
		return id;
	if (node->flags & FS_NODE_BY_LID)
		port = fs_fabric_port_by_lid(f, (uint32_t)node->guid);
	else if (node->flags & FS_NODE_BY_PORT_GUID)
		port = fs_fabric_port_by_guid(f, node->guid);
	if (port != FS_NONE)
		return f->ports[port].node;
	fs_for_each_port(own, part, node) {
		id = own->guid ? fs_fabric_node(f, own->guid) : FS_NONE;
		if (id == FS_NONE && own->lid)
			id = fs_fabric_node(f, FS_LID_GUID(own->lid));
		if (id != FS_NONE && f->nodes[id].flags & PROVISIONAL)
			return id;
	}
	return FS_NONE;
}

/* Where a record lies in any one fabric. */
struct place {
	fs_id node; /* in the merged fabric */
	unsigned port;
	const struct fs_schema *schema;
};

static const void *record_in(const struct merge *m, const struct fs_fabric *part, struct place at)
{
	fs_id node = resolve(part, m->f, &m->f->nodes[at.node]);
	fs_id port = fs_fabric_port(part, node, at.port);

	if (at.schema == &fs_port_schema)
		return port == FS_NONE ? NULL : &part->ports[port];
	if (at.schema == &fs_cable_schema)
		return port == FS_NONE ? NULL : part->ports[port].cable;
	if (node == FS_NONE)
		return NULL;
	return at.schema == &fs_node_schema ? (void *)&part->nodes[node] : part->nodes[node].sw;
}

/* The file that gave the merged fabric a field. */
static const char *earlier_source(const struct merge *m, struct place at,
				  const struct fs_field *field, const void *merged)
{
	unsigned searched = 0;

	for_each_listed(id, &m->mentions, m->f->nodes[at.node].guid) {
		const struct fs_part *part = &m->parts[m->mentions.links[id].part];
		const void *record = record_in(m, &part->fabric, at);

		if (record && fs_field_equal(field, record, merged))
			return part->source;
		if (++searched == MAX_MENTIONS_SEARCHED)
			break;
	}
	return m->parts[0].source;
}

static void conflict(struct merge *m, struct place at, const char *what, const char *kept,
		     const char *kept_source, const char *other)
{
	fs_fabric_conflict(m->f, what, m->f->nodes[at.node].guid, at.port, "%s in %s, but %s in %s",
			   kept, kept_source, other, m->parts[m->current].source);
}

struct value_text {
	char text[112];
};

static struct value_text describe(const struct merge *m, const struct fs_field *field,
				  const void *record)
{
	struct value_text value = { "one table" };
	uint64_t number = field->type == FS_FIELD_NUMBER ? fs_field_get(field, record) : 0;
	const char *word = NULL;

	if (field->type == FS_FIELD_TABLE)
		return value;
	if (field->type == FS_FIELD_STRING)
		word = fs_field_pointer(field, record);
	else if (!strcmp(field->name, "speed_active"))
		word = fs_speed_name(m->f->technology, number);
	else if (!strcmp(field->name, "state"))
		word = fs_port_state_name(number);
	if (word)
		snprintf(value.text, sizeof(value.text), "\"%s\"", word);
	else if (!strcmp(field->name, "width_active"))
		snprintf(value.text, sizeof(value.text), "%ux", fs_width_lanes(number));
	else
		snprintf(value.text, sizeof(value.text),
			 field->flags & FS_FIELD_HEX ? "0x%" PRIx64 : "%" PRIu64, number);
	return value;
}

static void field_conflict(struct merge *m, struct place at, const struct fs_field *field,
			   const void *into, const void *from)
{
	conflict(m, at, field->name, describe(m, field, into).text,
		 earlier_source(m, at, field, into),
		 field->type == FS_FIELD_TABLE ? "another" : describe(m, field, from).text);
}

static void merge_fields(struct merge *m, struct place at, void *into, const void *from)
{
	for (size_t i = 0; i < at.schema->count; i++) {
		const struct fs_field *field = &at.schema->fields[i];

		if (field->flags & FS_FIELD_OWN || !fs_field_is_set(field, from))
			continue;
		if (!fs_field_is_set(field, into))
			memcpy(fs_field_at(field, into), fs_field_at(field, from), field->size);
		else if (field->flags & FS_FIELD_AGREES && !fs_field_equal(field, into, from))
			field_conflict(m, at, field, into, from);
	}
}

static const struct fs_field *field_named(const struct fs_schema *schema, const char *name)
{
	const struct fs_field *field = schema->fields;

	while (strcmp(field->name, name) != 0)
		field++;
	return field;
}

/* Tools pad names, and replace blanks and marks that their own format cannot hold. */
static bool same_name(const char *a, const char *b)
{
	static const char ignored[] = " \t_\"'{}(),;:";

	for (;; a++, b++) {
		a += strspn(a, ignored);
		b += strspn(b, ignored);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static void merge_name(struct merge *m, fs_id id, const struct fs_node *from)
{
	struct fs_node *into = &m->f->nodes[id];

	if (!*into->name || (from->description && !into->description)) {
		into->name = from->name;
		into->description = from->description;
	} else if (*from->name && !(from->flags & FS_NODE_STUB) &&
		   !same_name(into->description ?: into->name, from->description ?: from->name)) {
		field_conflict(m, (struct place){ id, 0, &fs_node_schema },
			       field_named(&fs_node_schema, "name"), into, from);
	}
}

static void merge_lft(struct merge *m, fs_id id, const struct fs_switch *from)
{
	struct fs_switch *into = m->f->nodes[id].sw;
	struct place at = { id, 0, &fs_switch_schema };
	uint32_t size = into->lft && from->lft ? FS_MAX(into->lft->size, from->lft->size) : 0;

	for (uint32_t lid = 1; lid < size; lid++) {
		unsigned kept = fs_table_byte(into->lft, lid, FS_NO_PORT);
		unsigned other = fs_table_byte(from->lft, lid, FS_NO_PORT);
		char kept_text[48], other_text[16];

		if (kept == other || !fs_lft_known(into, lid) || !fs_lft_known(from, lid))
			continue;
		snprintf(kept_text, sizeof(kept_text), "LID %u goes to port %u", lid, kept);
		snprintf(other_text, sizeof(other_text), "to port %u", other);
		conflict(m, at, "routes", kept_text,
			 earlier_source(m, at, field_named(at.schema, "lft"), into), other_text);
		return;
	}
	if (!from->lft || (into->lft && !into->lft_unread))
		return;
	struct fs_switch old = *into;

	into->lft = from->lft;
	into->lft_unread = from->lft_unread;
	if (!old.lft || !from->lft_unread)
		return;
	/* Two ranges of one table. */
	into->lft = fs_table_new(m->f, size, FS_NO_PORT);
	into->lft_unread = fs_table_new(m->f, size, 1);
	for (uint32_t lid = 0; into->lft && into->lft_unread && lid < size; lid++) {
		const struct fs_switch *holder = fs_lft_known(&old, lid) ? &old : from;

		into->lft->data[lid] = fs_table_byte(holder->lft, lid, FS_NO_PORT);
		into->lft_unread->data[lid] = !fs_lft_known(holder, lid);
	}
}

/* Rows add up, since a dump may hold only a range of MLIDs. */
static void merge_mft(struct merge *m, fs_id id, const struct fs_switch *from)
{
	struct fs_switch *into = m->f->nodes[id].sw;
	bool differs = false;

	for (uint32_t i = 0; i < from->mft_count; i++) {
		const struct fs_mft_row *row = &from->mft[i],
					*kept = fs_switch_mft(into, row->index);
		struct fs_mft_row *added = kept ? NULL : fs_switch_mft_row(m->f, into, row->index);

		if (added)
			*added = *row;
		differs |= kept && memcmp(kept->ports, row->ports, sizeof(row->ports)) != 0;
	}
	into->mft_size = FS_MAX(into->mft_size, from->mft_size);
	if (differs)
		fs_fabric_conflict(m->f, "multicast", m->f->nodes[id].guid, 0,
				   "one table in an earlier file, but another in %s",
				   m->parts[m->current].source);
}

static void merge_switch(struct merge *m, fs_id id, const struct fs_switch *from)
{
	struct fs_switch *into = fs_node_switch(m->f, &m->f->nodes[id]);

	if (!into)
		return;
	merge_fields(m, (struct place){ id, 0, &fs_switch_schema }, into, from);
	merge_lft(m, id, from);
	if (!(into->flags & FS_SWITCH_HAS_MFT)) {
		into->mft = from->mft;
		into->mft_count = from->mft_count;
	} else {
		merge_mft(m, id, from);
	}
	into->flags |= from->flags;
}

static void merge_cable(struct merge *m, struct place at, struct fs_cable *into,
			const struct fs_cable *from)
{
	if (into->serial && from->serial && strcmp(into->serial, from->serial) != 0)
		field_conflict(m, at, field_named(at.schema, "serial"), into, from);
	fs_cable_merge(into, from);
}

static void merge_port(struct merge *m, fs_id id, const struct fs_port *from)
{
	struct fs_port *into = fs_fabric_add_port(m->f, id, from->num);

	if (!into)
		return;
	merge_fields(m, (struct place){ id, from->num, &fs_port_schema }, into, from);
	into->flags |= from->flags & (FS_PORT_HAS_LID | FS_PORT_LID_GARBLED);
	for (size_t i = 0; i < fs_port_part_count; i++) {
		const struct fs_port_part *part = &fs_port_parts[i];
		void **kept = fs_port_part(into, part), *other = *fs_port_part(from, part);

		if (!*kept)
			*kept = other;
		else if (other && part->schema == &fs_counters_schema)
			fs_counters_merge(&m->f->arena, *kept, other);
		else if (other && part->schema == &fs_bit_errors_schema)
			fs_bit_errors_merge(*kept, other);
		else if (other && part->schema == &fs_cable_schema)
			merge_cable(m, (struct place){ id, from->num, part->schema }, *kept, other);
		else if (other)
			merge_fields(m, (struct place){ id, from->num, part->schema }, *kept,
				     other);
	}
}

static void merge_node(struct merge *m, const struct fs_fabric *part, const struct fs_node *from,
		       fs_id id)
{
	enum { DOUBTS = FS_NODE_STUB | FS_NODE_PORTS_GUESSED };
	struct fs_node guessless = *from, *into = &m->f->nodes[id];

	if (from->flags & (FS_NODE_BY_LID | FS_NODE_STUB))
		guessless.type = 0;
	merge_fields(m, (struct place){ id, 0, &fs_node_schema }, into, &guessless);
	merge_name(m, id, from);
	if (from->flags & FS_NODE_HAS_TEMPERATURE)
		into->temperature = FS_MAX(into->temperature, from->temperature);
	into->flags =
		(into->flags & (from->flags | ~DOUBTS)) | (from->flags & ~(DOUBTS | PROVISIONAL));
	if (from->sw && into->type == FS_SWITCH)
		merge_switch(m, id, from->sw);
	fs_fabric_add_node(m->f, into->guid, into->type, from->num_ports);
	fs_for_each_port(port, part, from) {
		struct fs_port copy = *port;

		fs_id named = fs_fabric_port_by_guid(m->f, from->guid);

		/* Known by LID alone, a switch looks like an adapter with that LID on each port. */
		if (m->f->nodes[id].type == FS_SWITCH && port->num)
			copy.lid = copy.guid = copy.flags = 0;
		/* Port 0 of an adapter stands for the port that has the GUID. */
		if (m->f->nodes[id].type != FS_SWITCH && !port->num)
			copy.num = named == FS_NONE ? 1 : m->f->ports[named].num;
		merge_port(m, id, &copy);
	}
}

static struct value_text far_end(const struct fs_fabric *f, fs_id peer)
{
	const struct fs_node *node = fs_port_node(f, &f->ports[peer]);
	struct value_text value;

	snprintf(value.text, sizeof(value.text), "to %.64s (0x%016" PRIx64 ") port %u", node->name,
		 node->guid, f->ports[peer].num);
	return value;
}

static const char *link_source(const struct merge *m, struct place at)
{
	const struct fs_port *merged = &m->f->ports[m->f->nodes[at.node].first_port + at.port];
	unsigned searched = 0;

	for_each_listed(id, &m->mentions, m->f->nodes[at.node].guid) {
		const struct fs_part *part = &m->parts[m->mentions.links[id].part];
		const struct fs_port *port = record_in(m, &part->fabric, at);
		const struct fs_port *far = port ? fs_port_peer(&part->fabric, port) : NULL;

		if (far && resolve(m->f, &part->fabric, fs_port_node(&part->fabric, far)) ==
				   m->f->ports[merged->peer].node)
			return part->source;
		if (++searched == MAX_MENTIONS_SEARCHED)
			break;
	}
	return m->parts[0].source;
}

static void merge_links(struct merge *m, const struct fs_fabric *part)
{
	struct fs_fabric *f = m->f;

	for (uint32_t i = 0; i < part->link_count; i++) {
		const struct fs_port *near = &part->ports[part->links[i]];
		const struct fs_port *far = fs_port_peer(part, near);
		fs_id from = fs_fabric_port(f, m->targets[near->node], near->num);
		fs_id to = fs_fabric_port(f, m->targets[far->node], far->num);

		if (from == FS_NONE || to == FS_NONE || from == to ||
		    fs_fabric_connect(f, from, to))
			continue;
		fs_id taken = f->ports[from].peer != FS_NONE ? from : to;
		struct place at = { f->ports[taken].node, f->ports[taken].num, &fs_port_schema };

		conflict(m, at, "cabling", far_end(f, f->ports[taken].peer).text,
			 link_source(m, at), far_end(f, taken == from ? to : from).text);
	}
}

/* Stands for the managers and their states, in any order. */
static uint64_t managers_digest(const struct fs_fabric *f)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < f->manager_count; i++)
		sum += fs_mix(fs_mix(f->managers[i].port_guid) + f->managers[i].state);
	return sum;
}

static uint64_t groups_digest(const struct fs_fabric *f)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < f->multicast_group_count; i++)
		sum += fs_mix(fs_mix(f->multicast_groups[i].mgid_high) +
			      f->multicast_groups[i].mgid_low);
	return sum;
}

static void list_conflict(struct merge *m, const char *what)
{
	fs_fabric_conflict(m->f, what, 0, 0, "one list in an earlier file, but another in %s",
			   m->parts[m->current].source);
}

/* These lists are whole, so two that differ cannot be added up: a failover would give two masters.
 */
static void compare_lists(struct merge *m, struct fs_fabric *part)
{
	unsigned both = m->f->content & part->content;

	if (both & FS_HAS_MANAGERS && managers_digest(m->f) != managers_digest(part)) {
		list_conflict(m, "subnet managers");
		part->manager_count = 0;
	}
	if (m->f->multicast_group_count && part->multicast_group_count &&
	    groups_digest(m->f) != groups_digest(part))
		list_conflict(m, "multicast groups");
}

static uint64_t quarantine_key(const struct fs_quarantined *record)
{
	return fs_mix(record->trusted_neighbor_guid) + fs_mix(~record->trusted_guid) +
	       record->trusted_port;
}

static void merge_quarantined(struct fs_fabric *f, const struct fs_fabric *part)
{
	struct fs_map listed = { 0 };

	for (uint32_t i = 0; i < f->quarantined_count; i++)
		f->arena.failed |= fs_map_put(&listed, quarantine_key(&f->quarantined[i]), i) != 0;
	for (uint32_t i = 0; i < part->quarantined_count; i++) {
		if (fs_map_get(&listed, quarantine_key(&part->quarantined[i])) != FS_NONE)
			continue;
		if (FS_APPEND(f->quarantined, f->quarantined_count))
			f->quarantined[f->quarantined_count - 1] = part->quarantined[i];
		else
			f->arena.failed = true;
	}
	fs_map_free(&listed);
}

/* Gaps and quarantined nodes add up; any other list comes whole from the first part that has one.
 */
static void merge_lists(struct merge *m, struct fs_fabric *part)
{
	for (uint32_t i = 0; i < part->gap_count; i++) {
		struct fs_gap gap = part->gaps[i];
		fs_id node = fs_fabric_node(part, gap.guid);

		if (node != FS_NONE && m->targets[node] != FS_NONE)
			gap.guid = m->f->nodes[m->targets[node]].guid;
		fs_fabric_add_gap(m->f, gap);
	}
	if (part->quarantined_count)
		merge_quarantined(m->f, part);
	compare_lists(m, part);
	if (m->f->multicast_group_count)
		part->multicast_member_count = 0;
	for (const struct fs_list *list = fs_lists; list < fs_lists + fs_list_count; list++) {
		if (*fs_list_length(m->f, list))
			continue;
		free(*fs_list_items(m->f, list));
		*fs_list_items(m->f, list) = *fs_list_items(part, list);
		*fs_list_length(m->f, list) = *fs_list_length(part, list);
		*fs_list_items(part, list) = NULL;
		*fs_list_length(part, list) = 0;
	}
}

static bool has_switch(const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].type == FS_SWITCH)
			return true;
	return false;
}

/* Whether they share a switch; or, if either has none, any node. */
static bool overlaps(const struct merge *m, const struct fs_fabric *part)
{
	const struct fs_fabric *f = m->f;
	bool by_switch = part->content & (FS_HAS_TOPOLOGY | FS_HAS_ROUTES) && has_switch(part) &&
			 m->has_switch;

	if (!(f->content & FS_HAS_TOPOLOGY) || !part->node_count)
		return true;
	for (fs_id i = 0; i < part->node_count; i++) {
		const struct fs_node *node = &part->nodes[i];

		/* Every fabric has the low LIDs, so they prove nothing of a topology. */
		if (node->flags & FS_NODE_BY_LID && part->content & FS_HAS_TOPOLOGY)
			continue;
		if ((!by_switch || node->type == FS_SWITCH) && resolve(f, part, node) != FS_NONE)
			return true;
	}
	return false;
}

/*
 * Keeps what resolve() needs up to date, since finishing the fabric for each of thousands of parts
 * would take quadratic time. If a node grows later, its old slots still tell node and number.
 */
static void index_node(struct merge *m, const struct fs_fabric *part, const struct fs_node *from,
		       fs_id id)
{
	struct fs_fabric *f = m->f;
	const struct fs_node *node = &f->nodes[id];

	list_part(m, &m->mentions, node->guid, m->current);
	m->has_switch |= node->type == FS_SWITCH;
	fs_for_each_port(given, part, from) {
		fs_id port = fs_fabric_port(f, id, node->type == FS_SWITCH ? 0 : given->num ?: 1);
		const struct fs_port *end = port == FS_NONE ? NULL : &f->ports[port];

		if (end && end->guid && fs_map_get(&f->port_by_guid, end->guid) == FS_NONE)
			f->arena.failed |= fs_map_put(&f->port_by_guid, end->guid, port) != 0;
		if (end && end->lid && fs_map_get(&f->port_by_lid, end->lid) == FS_NONE)
			f->arena.failed |= fs_map_put(&f->port_by_lid, end->lid, port) != 0;
	}
	for_each_listed(link, &m->waiting, node->guid) {
		if (FS_APPEND(m->ready, m->ready_count))
			m->ready[m->ready_count - 1] = m->waiting.links[link].part;
		else
			f->arena.failed = true;
	}
	fs_map_remove(&m->waiting.first, node->guid);
	fs_map_remove(&m->waiting.last, node->guid);
}

static int tidy(struct merge *m, struct fs_error *err)
{
	int status = fs_fabric_finish(m->f, err);

	m->tidy_port_count = m->f->port_count;
	return status;
}

static int merge_part(struct merge *m, size_t index, struct fs_error *err)
{
	struct fs_fabric *f = m->f, *part = &m->parts[index].fabric;
	bool adds_nodes = part->content & FS_HAS_TOPOLOGY || !(f->content & FS_HAS_TOPOLOGY);

	m->current = index;
	m->parts[index].merged = true;
	if (part->technology != f->technology)
		return fs_fail(
			err, -EINVAL, "%s and %s are different fabrics: one is %s, the other %s",
			m->parts[0].source, m->parts[m->current].source,
			fs_technology(f->technology)->name, fs_technology(part->technology)->name);
	m->targets = FS_NEW(&part->arena, fs_id, part->node_count);
	if (!m->targets)
		return fs_fail_memory(err);
	for (fs_id i = 0; i < part->node_count; i++)
		m->targets[i] = resolve(f, part, &part->nodes[i]);
	for (fs_id i = 0; i < part->node_count; i++) {
		const struct fs_node *node = &part->nodes[i];

		if (m->targets[i] == FS_NONE && adds_nodes) {
			m->targets[i] = fs_fabric_add_node(f, node->guid, node->type, 0);
			if (m->targets[i] != FS_NONE)
				f->nodes[m->targets[i]].flags = node->flags;
		}
		if (m->targets[i] != FS_NONE)
			merge_node(m, part, node, m->targets[i]);
		else if (!adds_nodes)
			fs_fabric_conflict(f, "nodes", 0, 0,
					   node->flags & FS_NODE_BY_LID
						   ? "LID %" PRIu64 " is in %s, but not in %s"
						   : "0x%016" PRIx64 " is in %s, but not in %s",
					   node->flags & FS_NODE_BY_LID ? (uint32_t)node->guid
									: node->guid,
					   m->parts[m->current].source, m->parts[0].source);
	}
	merge_links(m, part);
	merge_lists(m, part);
	merge_fields(m, (struct place){ .schema = &fs_fabric_schema }, f, part);
	f->content |= part->content;
	for (fs_id i = 0; i < part->node_count; i++)
		if (m->targets[i] != FS_NONE)
			index_node(m, part, &part->nodes[i], m->targets[i]);
	/* Nodes that grow leave slots behind, which count towards the limit until they are swept.
	 */
	uint32_t room = FS_MAX_PORT_SLOTS - m->tidy_port_count;

	if (f->arena.failed || f->port_count - m->tidy_port_count > room / 4)
		return tidy(m, err);
	return 0;
}

void fs_fabric_rename(struct fs_fabric *f, const struct fs_fabric *names)
{
	for (fs_id i = 0; i < names->node_count; i++) {
		fs_id id = resolve(f, names, &names->nodes[i]);
		const char *name =
			id == FS_NONE ? NULL : fs_arena_strdup(&f->arena, names->nodes[i].name);

		if (!name)
			continue;
		f->nodes[id].description = f->nodes[id].description ?: f->nodes[id].name;
		f->nodes[id].name = name;
	}
}

static int compare_parts(const void *a, const void *b)
{
	const struct fs_part *x = a, *y = b;

	return FS_COMPARE(x->only_names, y->only_names)
	       ?: FS_COMPARE(y->fabric.content & FS_HAS_TOPOLOGY, x->fabric.content & FS_HAS_TOPOLOGY)
	       ?: FS_COMPARE(x->rank, y->rank)
	       ?: FS_COMPARE(y->fabric.link_count, x->fabric.link_count)
	       ?: strcmp(x->source, y->source);
}

static int refuse_stranger(const struct merge *m, size_t index, struct fs_error *err)
{
	return fs_fail(err, -EINVAL, "%s and %s are different fabrics: they share no switch",
		       m->parts[0].source, m->parts[index].source);
}

/* Merges a piece of the topology, and then those that were waiting for it. */
static int merge_piece(struct merge *m, size_t index, struct fs_error *err)
{
	int status = merge_part(m, index, err);

	for (uint32_t i = 0; i < m->ready_count && !status; i++)
		if (!m->parts[m->ready[i]].merged)
			status = merge_part(m, m->ready[i], err);
	m->ready_count = 0;
	return status;
}

static void put_on_hold(struct merge *m, size_t index)
{
	const struct fs_fabric *part = &m->parts[index].fabric;

	for (fs_id id = 0; id < part->node_count; id++)
		if (part->nodes[id].type == FS_SWITCH && !(part->nodes[id].flags & FS_NODE_BY_LID))
			list_part(m, &m->waiting, part->nodes[id].guid, index);
}

/* Pieces that touch only by a port's GUID or a LID are not woken, and need a further round. */
static int merge_topologies(struct merge *m, size_t end, struct fs_error *err)
{
	for (bool first_round = true, progress = true; progress; first_round = false) {
		progress = false;
		for (size_t i = 1; i < end; i++) {
			if (m->parts[i].merged)
				continue;
			if (overlaps(m, &m->parts[i].fabric)) {
				int status = merge_piece(m, i, err);

				if (status)
					return status;
				progress = true;
			} else if (first_round) {
				put_on_hold(m, i);
			}
		}
	}
	for (size_t i = 1; i < end; i++)
		if (!m->parts[i].merged)
			return refuse_stranger(m, i, err);
	return tidy(m, err);
}

/* Tables or counters of a few nodes that the topology lacks are a conflict, no more. */
static int merge_readings(struct merge *m, size_t first, size_t end, struct fs_error *err)
{
	bool any_belongs = first == end;
	int status = 0;

	for (size_t i = first; i < end && !any_belongs; i++)
		any_belongs = overlaps(m, &m->parts[i].fabric);
	if (!any_belongs)
		return refuse_stranger(m, first, err);
	for (size_t i = first; i < end && !status; i++)
		status = merge_part(m, i, err);
	return status;
}

static int merge_all(struct merge *m, size_t count, struct fs_error *err)
{
	size_t readings = 1, names;

	if (m->parts[0].only_names)
		return fs_fail(err, -EINVAL, "%s is a node name map; give a topology with it",
			       m->parts[0].source);
	while (readings < count && m->parts[readings].fabric.content & FS_HAS_TOPOLOGY)
		readings++;
	for (names = readings; names < count && !m->parts[names].only_names;)
		names++;
	m->has_switch = has_switch(m->f);
	m->tidy_port_count = m->f->port_count;
	int status = readings > 1 ? merge_topologies(m, readings, err) : 0;

	status = status ?: merge_readings(m, readings, names, err);
	for (size_t i = names; i < count && !status; i++)
		fs_fabric_rename(m->f, &m->parts[i].fabric);
	return status;
}

int fs_fabric_merge(struct fs_fabric *f, struct fs_part *parts, size_t count, struct fs_error *err)
{
	struct merge m = { .f = f, .parts = parts };

	FS_SORT(parts, count, compare_parts);
	*f = parts[0].fabric;
	parts[0].fabric = (struct fs_fabric){ 0 };
	int status = merge_all(&m, count, err);

	free_lists(&m.mentions);
	free_lists(&m.waiting);
	free(m.ready);
	for (size_t i = 0; i < count; i++) {
		fs_arena_adopt(&f->arena, &parts[i].fabric.arena);
		fs_fabric_free(&parts[i].fabric);
		free(parts[i].source);
	}
	if (!status && count > 1)
		status = fs_fabric_finish(f, err);
	if (status)
		fs_fabric_free(f);
	return status;
}
