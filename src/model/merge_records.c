/* Adds what one file says of nodes, ports, links and lists to the merged fabric. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/fields.h"
#include "model/merge_private.h"
#include "util/array.h"

/* A node is named by its own dumps and its neighbours'. Beyond that, they are only repeats. */
enum { MAX_MENTIONS_SEARCHED = 4 * FS_MAX_PORTS };

fs_id fs_merge_resolve(const struct fs_fabric *f, const struct fs_fabric *part,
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
	fs_id node; /* in the merged fabric; FS_NONE for the fabric's own fields */
	unsigned port;
	const struct fs_schema *schema;
};

static const void *record_in(const struct merge *m, const struct fs_fabric *part, struct place at)
{
	fs_id node = fs_merge_resolve(part, m->f, &m->f->nodes[at.node]);
	fs_id port = fs_fabric_port(part, node, at.port);

	if (node == FS_NONE)
		return NULL;
	if (at.schema == &fs_node_schema)
		return &part->nodes[node];
	if (at.schema == &fs_switch_schema)
		return part->nodes[node].sw;
	if (port == FS_NONE)
		return NULL;
	for (size_t i = 0; i < fs_port_part_count; i++)
		if (at.schema == fs_port_parts[i].schema)
			return *fs_port_part(&part->ports[port], &fs_port_parts[i]);
	return &part->ports[port];
}

static uint64_t guid_at(const struct merge *m, struct place at)
{
	return at.node == FS_NONE ? 0 : m->f->nodes[at.node].guid;
}

/* The file that gave the merged fabric a field. */
static const char *earlier_source(const struct merge *m, struct place at,
				  const struct fs_field *field, const void *merged)
{
	unsigned searched = 0;

	if (at.node == FS_NONE)
		return m->parts[0].source;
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
	fs_fabric_conflict(m->f, what, guid_at(m, at), at.port, "%s in %s, but %s in %s", kept,
			   kept_source, other, m->parts[m->current].source);
}

struct value_text {
	char text[sizeof(struct fs_field_text) + 2];
};

static struct value_text describe(const struct merge *m, const struct fs_field *field,
				  const void *record)
{
	struct value_text value;

	snprintf(value.text, sizeof(value.text), field->type == FS_FIELD_STRING ? "\"%s\"" : "%s",
		 fs_field_text(field, record, m->f->technology).text);
	return value;
}

static void field_conflict(struct merge *m, struct place at, const struct fs_field *field,
			   const void *into, const void *from)
{
	bool is_table = field->type == FS_FIELD_TABLE;

	conflict(m, at, field->name, is_table ? "one table" : describe(m, field, into).text,
		 earlier_source(m, at, field, into),
		 is_table ? "another" : describe(m, field, from).text);
}

static void merge_fields(struct merge *m, struct place at, void *into, const void *from)
{
	fs_for_each_field(field, at.schema)
		if (!fs_field_merge(field, into, from))
			field_conflict(m, at, field, into, from);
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
			       FS_FIELD_OF(fs_node_schema, struct fs_node, name), into, from);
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
			 earlier_source(m, at, FS_FIELD_OF(fs_switch_schema, struct fs_switch, lft),
					into),
			 other_text);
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

		if (!*kept || !other) {
			*kept = *kept ?: other;
		} else if (part->schema == &fs_counters_schema) {
			fs_counters_merge(&m->f->arena, *kept, other);
		} else {
			merge_fields(m, (struct place){ id, from->num, part->schema }, *kept,
				     other);
			if (part->schema == &fs_cable_schema)
				fs_cable_merge(*kept, other);
		}
	}
}

void fs_merge_node(struct merge *m, const struct fs_fabric *part, const struct fs_node *from,
		   fs_id id)
{
	enum { DOUBTS = FS_NODE_STUB | FS_NODE_PORTS_GUESSED };
	struct fs_node guessless = *from, *into = &m->f->nodes[id];
	/* A node that has just been added has its source's flags, but no values yet. */
	bool had_temperature = into->flags & FS_NODE_HAS_TEMPERATURE && into->temperature;
	/* A list of counters takes several ports under one GUID for a switch's; they may be planes.
	 */
	bool may_be_planes = from->flags & FS_NODE_BY_PORT_GUID && into->type == FS_ADAPTER &&
			     into->num_ports > 1 && from->num_ports <= into->num_ports;

	if (from->flags & (FS_NODE_BY_LID | FS_NODE_STUB) || may_be_planes)
		guessless.type = 0;
	merge_fields(m, (struct place){ id, 0, &fs_node_schema }, into, &guessless);
	merge_name(m, id, from);
	if (from->flags & FS_NODE_HAS_TEMPERATURE &&
	    (!had_temperature || from->temperature > into->temperature))
		into->temperature = from->temperature;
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

		if (far &&
		    fs_merge_resolve(m->f, &part->fabric, fs_port_node(&part->fabric, far)) ==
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

void fs_merge_rest(struct merge *m, struct fs_fabric *part)
{
	merge_links(m, part);
	merge_lists(m, part);
	merge_fields(m, (struct place){ .node = FS_NONE, .schema = &fs_fabric_schema }, m->f, part);
}
