/* Omni-Path's snapshot XML, as `opareport -o snapshot` writes it. Unknown elements are ignored. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/fields.h"
#include "source/opaxml/elements.h"
#include "source/opaxml/parser.h"
#include "source/reader.h"
#include "util/array.h"
#include "util/scan.h"

struct level {
	struct meaning is;
	void *records[2];	/* the structs that its FIELD children fill */
	const char *last_child; /* most elements repeat their elder sibling */
	struct meaning last_meaning;
};

enum { BUFFER_BYTES = 2 + FS_LANES * 4, NAME_BYTES = 64, FREE_TABLE_BYTES = 64 << 20 };

struct reader {
	struct fs_opa_xml base;
	struct level levels[FS_XML_MAX_DEPTH + 1];
	struct fs_map known; /* the parent's kind and the address of a name, to `meanings` */
	struct meaning *meanings;
	uint32_t meaning_count;
	struct fs_port ports[FS_MAX_MAD_PORTS + 1];
	unsigned port_count;
	bool has_port_num;
	uint8_t log[FS_LINK_DOWN_ENTRIES * FS_LINK_DOWN_ENTRY];
	struct link_end {
		uint64_t guid, port;
	} ends[2];
	uint64_t table_bytes;
};

static struct meaning meaning_of(struct reader *r, const struct meaning *parent, const char *name)
{
	if (parent->kind == TABLE)
		return (struct meaning){ fs_opa_xml_is_cell(parent->table, name) ? CELL : IGNORED };
	if (parent->kind == IGNORED || parent->kind >= CELL)
		return (struct meaning){ IGNORED };
	uint64_t key = (uintptr_t)name ^ (uint64_t)parent->kind << 56;
	fs_id id = fs_map_get(&r->known, key);

	if (id != FS_NONE)
		return r->meanings[id];
	struct meaning meaning = fs_opa_xml_look_up(parent->kind, name);

	if (FS_APPEND(r->meanings, r->meaning_count)) {
		r->meanings[r->meaning_count - 1] = meaning;
		r->base.f->arena.failed |= fs_map_put(&r->known, key, r->meaning_count - 1) != 0;
	}
	return meaning;
}

static int start_snapshot(struct fs_opa_xml *r)
{
	static const struct {
		const char *name;
		uint32_t content;
	} flags[] = {
		{ "stats", FS_HAS_COUNTERS },
		{ "routes", FS_HAS_ROUTES | FS_HAS_MULTICAST_TABLES },
		{ "qosdata", FS_HAS_QOS },
		{ "bfrctrl", FS_HAS_BUFFER_CONTROL },
		{ "downports", FS_HAS_DOWN_PORTS },
	};
	uint32_t value = 0;
	int status = fs_opa_xml_key(r, "unixtime", UINT32_MAX, &value);

	r->f->technology = FS_OMNI_PATH;
	r->f->content = FS_HAS_TOPOLOGY;
	r->f->time = value;
	for (size_t i = 0; i < FS_COUNT(flags) && !status; i++) {
		if (i && !fs_xml_attribute(&r->xml, flags[i].name))
			continue;
		status = fs_opa_xml_key(r, flags[i].name, UINT32_MAX, &value);
		r->f->content |= value ? flags[i].content : 0;
	}
	return status;
}

/* The struct that an element fills, made ready. Only elements that have one may ask. */
static void *start_record(struct reader *r, enum kind kind)
{
	struct fs_opa_xml *b = &r->base;
	struct fs_fabric *f = b->f;

	switch (kind) {
	case NODE:
		b->node = (struct fs_node){ .name = "" };
		r->port_count = 0;
		return &b->node;
	case IN_NODE:
		return &b->node;
	case PORT:
		b->port = (struct fs_port){ 0 };
		r->has_port_num = false;
		memset(r->log, 0, sizeof(r->log));
		return fs_port_detail(f, &b->port) ? &b->port : NULL;
	case IN_PORT:
		return &b->port;
	case PORT_STATUS:
		return fs_port_counters(f, &b->port);
	case SWITCH_INFO:
	case SWITCH_DATA:
		return b->sw = fs_node_switch(f, &b->node);
	case IO_UNIT:
		return FS_APPEND(f->io_units, f->io_unit_count);
	case CONTROLLER:
		return FS_APPEND(f->io_controllers, f->io_controller_count);
	case SERVICE:
		return FS_APPEND(f->io_services, f->io_service_count);
	case MANAGER:
		return FS_APPEND(f->managers, f->manager_count);
	case GROUP:
		return FS_APPEND(f->multicast_groups, f->multicast_group_count);
	case MEMBER:
		return FS_APPEND(f->multicast_members, f->multicast_member_count);
	default:
		return FS_APPEND(f->virtual_fabrics, f->virtual_fabric_count);
	}
}

static int start(struct fs_xml *xml, const char *name)
{
	struct reader *r = xml->context;
	struct fs_opa_xml *b = &r->base;
	struct level *parent = &r->levels[xml->depth - 1], *level = parent + 1;

	if (parent->last_child != name) {
		parent->last_meaning = meaning_of(r, &parent->is, name);
		parent->last_child = name;
	}
	level->is = parent->last_meaning;
	level->last_child = NULL;
	switch (level->is.kind) {
	case CELL:
		return fs_opa_xml_start_cell(b);
	case IGNORED:
		if (xml->depth > 1)
			return 0;
		fs_xml_fail(xml, "the root element is %.40s, so this is no Omni-Path snapshot",
			    name);
		return -ENOMSG;
	case SNAPSHOT:
		return start_snapshot(b);
	case TABLE:
		return fs_opa_xml_start_table(b, level->is.table);
	case LANE_MAP:
		b->lane_map_rows = b->node.num_ports + 1;
		memset(b->lane_map, FS_LANE_UNREAD, sizeof(b->lane_map));
		memset(b->lane_map_entries, 0, sizeof(b->lane_map_entries));
		b->lane_map_entry_count = 0;
		return 0;
	case BUFFERS:
		memset(b->cells, 0, BUFFER_BYTES);
		return 0;
	case VL_LIMIT:
		return fs_opa_xml_key(b, "VL", FS_LANES - 1, &b->index);
	case MTU_PAIR:
		return fs_opa_xml_key(b, "VL", FS_LANES / 2 - 1, &b->index);
	case DOWN_LOG:
		return fs_opa_xml_key(b, "idx", FS_LINK_DOWN_ENTRIES - 1, &b->index);
	case LINK:
		memset(r->ends, 0, sizeof(r->ends));
		return 0;
	case NODE:
	case IN_NODE:
	case PORT:
	case IN_PORT:
	case PORT_STATUS:
	case SWITCH_INFO:
	case SWITCH_DATA:
	case IO_UNIT:
	case CONTROLLER:
	case SERVICE:
	case MANAGER:
	case GROUP:
	case MEMBER:
	case VIRTUAL_FABRIC:
		level->records[0] = start_record(r, level->is.kind);
		level->records[1] = b->port.detail;
		return level->records[0] ? 0 : fs_fail_memory(xml->err);
	default:
		return 0;
	}
}

static int end_field(struct fs_opa_xml *r, const struct fs_field *field, void *record, char *text)
{
	uint64_t value = 0;
	int status = 0;

	if (field->type == FS_FIELD_NUMBER) {
		status = fs_opa_xml_number(r, field->xml, text, fs_field_max(field), &value);
		fs_field_set(field, record, value);
	} else if (field->type == FS_FIELD_STRING) {
		/* Blanks at the ends are part of a name, as the devices and opareport have it. */
		fs_field_set_pointer(field, record,
				     fs_arena_strndup(&r->f->arena, text, NAME_BYTES) ?: "");
	} else {
		text = fs_trim(text);
		for (size_t i = 0; i < field->size && text[0] && text[1] && !status;
		     i++, text += 2) {
			status = fs_opa_xml_number(r, field->xml,
						   (char[]){ '0', 'x', text[0], text[1], 0 }, 255,
						   &value);
			((uint8_t *)fs_field_at(field, record))[i] = value;
		}
	}
	return status;
}

static int end_gid(struct fs_opa_xml *r, const struct level *parent, const char *text)
{
	struct fs_multicast_group *group = parent->records[0];
	struct fs_multicast_member *member = parent->records[0];
	bool of_group = parent->is.kind == GROUP;
	const char *at = text;

	if (fs_scan_hex(&at, of_group ? &group->mgid_high : &member->prefix) &&
	    fs_scan_words(&at, ":") &&
	    fs_scan_hex(&at, of_group ? &group->mgid_low : &member->port_guid))
		return 0;
	return fs_xml_fail(&r->xml, "'%.60s' is no GID", text);
}

static int allocate_table(struct reader *r, struct fs_table **table, size_t size, uint8_t fill)
{
	/* An entry takes some 30 bytes of XML, so real tables never come near this. */
	r->table_bytes += size;
	if (r->table_bytes > FREE_TABLE_BYTES + 16 * (uint64_t)r->base.xml.in->unpacked)
		return fs_xml_fail(&r->base.xml,
				   "the sizes of the tables far exceed their content");
	*table = size ? fs_table_new(r->base.f, size, fill) : NULL;
	return 0;
}

static int end_number(struct reader *r, const struct level *level, uint64_t value)
{
	struct fs_opa_xml *b = &r->base;
	struct fs_port_detail *detail = b->port.detail;
	struct fs_virtual_fabric *vf = level[-1].records[0];
	unsigned argument = level->is.argument;

	switch (level->is.kind) {
	case COUNTER:
		fs_counters_set(&b->f->arena, b->port.counters, argument, value,
				fs_counter_bits(argument, FS_OMNI_PATH));
		return 0;
	case PORT_NUM:
		b->port.num = value;
		r->has_port_num = true;
		return 0;
	case PORT_STATES:
		detail->port_states = value;
		b->port.state = value & 15;
		b->port.phys_state = value >> 4 & 15;
		return 0;
	case MTU_PAIR:
		detail->vl_mtu[2 * b->index] = value >> 4;
		detail->vl_mtu[2 * b->index + 1] = value & 15;
		return 0;
	case HIGH_BYTE:
		*(argument ? &detail->replay_depth_wire : &detail->replay_depth_buffer) |= value
											   << 8;
		return 0;
	case SHARED_LIMIT:
	case LIMIT:
		fs_put_le(&b->cells[argument ? b->index * 4 + argument : 0], value, 2);
		return 0;
	case LOG_VALUE:
		fs_put_le(&r->log[b->index * FS_LINK_DOWN_ENTRY + argument], value,
			  argument < 2 ? 1 : 8);
		return 0;
	case LFT_SIZE:
		return allocate_table(r, &b->sw->lft, value, FS_NO_PORT);
	case PGFT_SIZE:
		return allocate_table(r, &b->sw->pgft, value, FS_NO_PORT);
	case GROUPS_SIZE:
		return allocate_table(r, &b->sw->groups, value * 8, 0);
	case MFT_SIZE:
		b->sw->flags |= FS_SWITCH_HAS_MFT;
		return value ? fs_opa_xml_mlid(b, value, &b->sw->mft_size) : 0;
	case END_GUID:
		r->ends[level[-1].is.argument].guid = value;
		return 0;
	case END_PORT:
		r->ends[level[-1].is.argument].port = value;
		return 0;
	default:
		*(argument ? &vf->multicast_sl : &vf->response_sl) = value;
		*(argument ? &vf->multicast_sl_specified : &vf->response_sl_specified) = 1;
		return 0;
	}
}

static int end_port(struct reader *r)
{
	struct fs_port *port = &r->base.port;

	if (!r->has_port_num || port->lmc > 7)
		return fs_xml_fail(&r->base.xml,
				   r->has_port_num ? "LMC is above 7" : "a port has no PortNum");
	for (unsigned i = 0; i < r->port_count; i++)
		if (r->ports[i].num == port->num)
			return fs_xml_fail(&r->base.xml, "%s has port %u twice", r->base.node.name,
					   port->num);
	port->mtu_active = fs_mtu_bytes(port->detail->vl_mtu[0]);
	port->detail->port_states = (port->detail->port_states & ~0xffU) |
				    (port->phys_state & 15) << 4 | (port->state & 15);
	r->base.f->subnet_prefix = r->base.f->subnet_prefix ?: port->detail->subnet_prefix;
	fs_cable_decode(r->base.f, port);
	r->ports[r->port_count++] = *port;
	return 0;
}

static int end_node(struct reader *r)
{
	struct fs_fabric *f = r->base.f;
	struct fs_node *node = &r->base.node;

	if (!node->guid || node->type < FS_ADAPTER || node->type > FS_ROUTER)
		return fs_xml_fail(&r->base.xml,
				   "a node lacks its NodeGUID or a valid NodeType_Int");
	if (fs_fabric_node(f, node->guid) != FS_NONE)
		return fs_xml_fail(&r->base.xml, "two nodes have the GUID 0x%016" PRIx64,
				   node->guid);
	for (unsigned i = 0; i < r->port_count; i++)
		node->num_ports = FS_MAX(node->num_ports, r->ports[i].num);
	fs_id id = fs_fabric_add_node(f, node->guid, node->type, node->num_ports);

	if (id == FS_NONE)
		return fs_fabric_finish(f, r->base.xml.err);
	node->first_port = f->nodes[id].first_port;
	node->num_ports = f->nodes[id].num_ports;
	node->sw = node->type == FS_SWITCH ? node->sw : NULL;
	f->nodes[id] = *node;
	for (unsigned i = 0; i < r->port_count; i++) {
		struct fs_port *port = &f->ports[node->first_port + r->ports[i].num];

		*port = r->ports[i];
		port->node = id;
		port->peer = FS_NONE;
		port->sequence = f->next_sequence++;
		port->flags = FS_PORT_PRESENT;
		port->flags |= fs_port_is_end(f, port) ? FS_PORT_HAS_LID : 0;
	}
	return 0;
}

static int end_link(struct reader *r)
{
	struct fs_fabric *f = r->base.f;
	fs_id ids[2];

	for (unsigned i = 0; i < 2; i++) {
		ids[i] = fs_fabric_port(f, fs_fabric_node(f, r->ends[i].guid), r->ends[i].port);
		if (ids[i] == FS_NONE || !r->ends[i].port)
			return fs_xml_fail(&r->base.xml,
					   "a link ends at port %" PRIu64 " of 0x%016" PRIx64
					   ", which the nodes above do not have",
					   r->ends[i].port, r->ends[i].guid);
	}
	if (fs_fabric_connect(f, ids[0], ids[1]))
		return 0;
	return fs_xml_fail(&r->base.xml, "a link ends at a port that another link has taken");
}

static void end_record(struct reader *r, const struct level *level)
{
	struct fs_opa_xml *b = &r->base;
	struct fs_fabric *f = b->f;

	switch (level->is.kind) {
	case LANE_MAP:
		b->port.tables[FS_LANE_MAP] = fs_table_share(
			f, b->lane_map, FS_MIN(b->lane_map_rows * FS_LANES, sizeof(b->lane_map)));
		if (b->lane_map_entry_count > 1)
			b->port.detail->lane_map_entries = fs_table_share(
				f, b->lane_map_entries,
				FS_MIN(b->lane_map_rows, sizeof(b->lane_map_entries)));
		break;
	case BUFFERS:
		b->port.tables[FS_BUFFER_CONTROL] = fs_table_share(f, b->cells, BUFFER_BYTES);
		break;
	case DOWN_LOG:
		b->port.tables[FS_LINK_DOWN_LOG] = fs_table_share(f, r->log, sizeof(r->log));
		break;
	case SWITCH_INFO:
		b->sw->flags |= fs_switch_opa_flags(b->sw);
		break;
	case IO_UNIT:
		f->io_units[f->io_unit_count - 1].node_guid = b->node.guid;
		break;
	case CONTROLLER:
		f->io_controllers[f->io_controller_count - 1].node_guid = b->node.guid;
		break;
	case SERVICE:
		f->io_services[f->io_service_count - 1].controller_guid =
			f->io_controllers[f->io_controller_count - 1].guid;
		break;
	case MEMBER:
		f->multicast_members[f->multicast_member_count - 1].group =
			f->multicast_group_count - 1;
		break;
	case MANAGERS:
		f->content |= FS_HAS_MANAGERS;
		break;
	case GROUPS:
		f->content |= FS_HAS_MULTICAST_GROUPS;
		break;
	default:
		break;
	}
}

static int end(struct fs_xml *xml, const char *name, char *text)
{
	struct reader *r = xml->context;
	const struct level *level = &r->levels[xml->depth];
	uint64_t value;

	switch (level->is.kind) {
	case CELL:
		return fs_opa_xml_end_cell(&r->base, text);
	case FIELD:
		return end_field(&r->base, level->is.field, level[-1].records[level->is.argument],
				 text);
	case GID:
		return end_gid(&r->base, level - 1, text);
	case TABLE:
		fs_opa_xml_end_table(&r->base);
		return 0;
	case PORT:
		return end_port(r);
	case NODE:
		return end_node(r);
	case LINK:
		return end_link(r);
	default:
		if (level->is.kind > CELL)
			return fs_opa_xml_number(&r->base, name, text,
						 fs_opa_xml_greatest(&level->is), &value)
				       ?: end_number(r, level, value);
		end_record(r, level);
		return 0;
	}
}

/* The links come last in the file, but each port names its neighbour too. */
static void salvage(struct reader *r)
{
	struct fs_fabric *f = r->base.f;

	if (r->levels[2].is.kind == GROUPS && r->base.xml.depth >= 2)
		f->multicast_group_count = f->multicast_member_count = 0;
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (!port->detail || !port->num || port->state < FS_INIT || port->peer != FS_NONE)
			continue;
		fs_id peer = fs_fabric_port(f, fs_fabric_node(f, port->detail->neighbor_guid),
					    port->detail->neighbor_port);

		if (peer != FS_NONE && f->ports[peer].num)
			fs_fabric_connect(f, id, peer);
	}
	fs_fabric_gap(f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0, "%s is cut short at line %lu",
		      r->base.xml.in->name, r->base.xml.in->line);
}

/* A picture or a web page in a folder of dumps is passed over, not refused for its DOCTYPE. */
static bool is_other_document(struct fs_parse *parse)
{
	const char *head;
	ssize_t size = parse->in->member ? fs_input_peek(parse->in, &head, parse->err) : 0;

	return size > 0 && memmem(head, size, "<!DOCTYPE", 9) &&
	       !memmem(head, size, "<Snapshot", 9);
}

static int read_document(struct fs_parse *parse)
{
	if (is_other_document(parse))
		return -ENOMSG;
	struct reader *r = calloc(1, sizeof(*r));

	if (!r)
		return fs_fail_memory(parse->err);
	r->base.f = parse->f;
	r->base.xml = (struct fs_xml){ start, end, r, parse->in, parse->err };
	r->levels[0].is.kind = DOCUMENT;
	int status = fs_xml_parse(&r->base.xml);

	if (!status && r->base.xml.cut_short)
		salvage(r);
	if (!status && r->base.xml.more_follows)
		fs_fabric_gap(parse->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s goes on after its snapshot, and the rest was not read; give each "
			      "dump as a file of its own",
			      parse->in->name);
	fs_map_free(&r->known);
	free(r->meanings);
	free(r);
	return status;
}

static bool claims(const char *line)
{
	return fs_starts_with(line, "<?xml") || fs_starts_with(line, "<Snapshot") ||
	       fs_starts_with(line, "<!DOCTYPE Snapshot");
}

const struct fs_reader fs_reader_opa_xml = { "opareport", FS_RANK_DATABASE, claims,
					     .read = read_document };
