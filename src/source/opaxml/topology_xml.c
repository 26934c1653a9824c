#include "source/opaxml/topology_xml.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "model/fabric.h"
#include "source/xml.h"
#include "util/array.h"
#include "util/scan.h"

enum kind {
	IGNORED,
	DOCUMENT,
	ROOT,
	NODES,
	NODE_LIST,
	MANAGERS,
	LINKS,
	LINK,
	CABLE,
	NODE,
	MANAGER,
	END,
	ANY_PLACE, /* as a parent: NODE, MANAGER or END */
	ANY_PORT,  /* as a parent: MANAGER or END */
	/* Those from here on hold a value. */
	NODE_GUID,
	PORT_GUID,
	PORT_NUM,
	NAME,
	DETAILS,
	TYPE,
	TYPE_CODE,
	RATE,
	RATE_CODE,
	MTU,
	INTERNAL,
	LINK_TEXT,
};

static const struct fs_xml_rule rules[] = {
	{ ANY_PLACE, "NodeGUID", NODE_GUID },
	{ ANY_PLACE, "NodeDesc", NAME },
	{ ANY_PORT, "PortGUID", PORT_GUID },
	{ ANY_PORT, "PortNum", PORT_NUM },
	{ ANY_PORT, "NodeType", TYPE },
	{ ANY_PORT, "NodeType_Int", TYPE_CODE },
	{ END, "PortDetails", DETAILS },
	{ NODE, "NodeDetails", DETAILS },
	{ MANAGER, "SMDetails", DETAILS },
	{ LINK, "Port", END },
	{ LINK, "Rate", RATE },
	{ LINK, "Rate_Int", RATE_CODE },
	{ LINK, "MTU", MTU },
	{ LINK, "Internal", INTERNAL },
	{ LINK, "Cable", CABLE },
	{ LINK, "LinkDetails", LINK_TEXT, offsetof(struct fs_expected_link, details) },
	{ CABLE, "CableLabel", LINK_TEXT, offsetof(struct fs_expected_link, cable_label) },
	{ CABLE, "CableLength", LINK_TEXT, offsetof(struct fs_expected_link, cable_length) },
	{ CABLE, "CableDetails", LINK_TEXT, offsetof(struct fs_expected_link, cable_details) },
	{ LINKS, "Link", LINK },
	{ NODE_LIST, "Node", NODE },
	{ MANAGERS, "SM", MANAGER },
	{ NODES, "FIs", NODE_LIST, FS_ADAPTER },
	{ NODES, "Switches", NODE_LIST, FS_SWITCH },
	{ NODES, "Routers", NODE_LIST, FS_ROUTER },
	{ NODES, "SMs", MANAGERS },
	{ ROOT, "Nodes", NODES },
	{ ROOT, "LinkSummary", LINKS, FS_TOPOLOGY_LINKS },
	{ ROOT, "ExternalLinkSummary", LINKS, FS_TOPOLOGY_EXTERNAL_LINKS },
	{ DOCUMENT, "Topology", ROOT },
	{ DOCUMENT, "Report", ROOT },
};

enum { MAX_ENTRIES = FS_MAX_PORT_SLOTS, MAX_GBPS = 100000 };

struct reader {
	struct fs_xml xml;
	struct fs_topology *topology;
	struct fs_xml_rule levels[FS_XML_MAX_DEPTH + 1];
	struct fs_expected_topology *place; /* those being read */
	struct fs_expected_link *link;
};

static struct fs_xml_rule look_up(enum kind parent, const char *name)
{
	bool is_port = parent == MANAGER || parent == END;

	for (const struct fs_xml_rule *rule = rules; rule < rules + FS_COUNT(rules); rule++)
		if ((rule->parent == parent || (rule->parent == ANY_PORT && is_port) ||
		     (rule->parent == ANY_PLACE && (is_port || parent == NODE))) &&
		    !strcasecmp(rule->name, name))
			return *rule;
	return (struct fs_xml_rule){ .kind = IGNORED };
}

static int start_place(struct reader *r, struct fs_expected_topology *place, unsigned type)
{
	if (!place)
		return fs_fail_memory(r->xml.err);
	*place = (struct fs_expected_topology){ .type = type, .line = fs_xml_line(&r->xml) };
	r->place = place;
	return 0;
}

static int start(struct fs_xml *xml, const char *name)
{
	struct reader *r = xml->context;
	struct fs_topology *t = r->topology;
	struct fs_xml_rule *level = &r->levels[xml->depth];

	*level = look_up(level[-1].kind, name);
	if ((level->kind == LINK || level->kind == NODE || level->kind == MANAGER) &&
	    t->node_count + t->manager_count + t->link_count == MAX_ENTRIES)
		return fs_xml_fail(xml, "the topology has more than %d entries", MAX_ENTRIES);
	switch (level->kind) {
	case IGNORED:
		if (xml->depth > 1)
			return 0;
		fs_xml_fail(xml, "the root element is %.40s; a topology's is Topology or Report",
			    name);
		return -ENOMSG;
	case NODES:
		t->sections |= FS_TOPOLOGY_NODES;
		return 0;
	case LINKS:
		if (t->sections & ~(FS_TOPOLOGY_NODES | level->argument))
			return fs_xml_fail(xml,
					   "give LinkSummary or ExternalLinkSummary, not both");
		t->sections |= level->argument;
		return 0;
	case LINK:
		r->link = FS_APPEND(t->links, t->link_count);
		if (!r->link)
			return fs_fail_memory(xml->err);
		r->link->line = fs_xml_line(xml);
		return 0;
	case END:
		if (r->link->end_count == 2)
			return fs_xml_fail(xml, "a Link has a third Port; it takes two");
		return start_place(r, &r->link->ends[r->link->end_count++], 0);
	case NODE:
		return start_place(r, FS_APPEND(t->nodes, t->node_count), level[-1].argument);
	case MANAGER:
		return start_place(r, FS_APPEND(t->managers, t->manager_count), 0);
	default:
		return 0;
	}
}

static int keep(struct reader *r, const char **field, const char *text)
{
	*field = fs_arena_strdup(&r->topology->arena, text);
	return *field ? 0 : fs_fail_memory(r->xml.err);
}

static int end_type(struct reader *r, const char *text)
{
	static const char *const names[] = {
		[FS_ADAPTER] = "FI", [FS_SWITCH] = "SW", [FS_ROUTER] = "RT"
	};

	for (unsigned type = FS_ADAPTER; type <= FS_ROUTER; type++)
		if (!strcasecmp(text, names[type])) {
			r->place->type = type;
			return 0;
		}
	return fs_xml_fail(&r->xml, "NodeType '%.40s' is neither FI nor SW; did you mean %s?", text,
			   strchr("sS", text[0]) ? "SW" : "FI");
}

static int end_rate(struct reader *r, const char *text)
{
	static const char *const usual[] = {
		"100g", "75g", "50g", "37.5g", "25g", "12.5g", "200g"
	};
	char *unit;
	double gbps = strtod(text, &unit);
	const char *at = unit;

	if (gbps >= 1 && gbps <= MAX_GBPS && fs_scan_words(&at, "g") &&
	    (!*at || !strcasecmp(at, "b") || !strcasecmp(at, "b/s") || !strcasecmp(at, "bps"))) {
		r->link->rate_mbps = (uint32_t)(gbps * 10 + 0.5) * 100;
		return 0;
	}
	return fs_xml_fail(&r->xml, "Rate '%.40s' is no rate; did you mean %s?", text,
			   fs_nearest_word(text, usual, FS_COUNT(usual), sizeof(*usual)));
}

/* Omni-Path reuses InfiniBand's rate codes for its own, nearest rates. */
static int end_rate_code(struct reader *r, uint64_t code)
{
	static const uint32_t mbps[] = {
		[7] = 37500, [9] = 75000, [11] = 12500, [12] = 50000, [15] = 25000, [16] = 100000
	};

	/* On InfiniBand, Rate has said it already. */
	if (code >= FS_COUNT(mbps) || !mbps[code])
		return r->link->rate_mbps || !code
			       ? 0
			       : fs_xml_fail(&r->xml,
					     "Rate_Int %" PRIu64 " is none of 11, 15, 7, 12, 9 and "
					     "16 (12.5g to 100g)",
					     code);
	r->link->rate_mbps = mbps[code];
	return 0;
}

static int end_mtu(struct reader *r, uint64_t bytes)
{
	unsigned code = 1;

	while (fs_mtu_bytes(code + 1) && bytes > (fs_mtu_bytes(code) + fs_mtu_bytes(code + 1)) / 2)
		code++;
	r->link->mtu = fs_mtu_bytes(code);
	if (r->link->mtu == bytes)
		return 0;
	return fs_xml_fail(&r->xml, "MTU %" PRIu64 " is no valid size; did you mean %u?", bytes,
			   r->link->mtu);
}

static int end_number(struct reader *r, const struct fs_xml_rule *level, const char *text)
{
	bool is_guid = level->kind == NODE_GUID || level->kind == PORT_GUID;
	uint64_t value, max = is_guid			 ? UINT64_MAX
			      : level->kind == PORT_NUM	 ? FS_MAX_MAD_PORTS
			      : level->kind == TYPE_CODE ? FS_ROUTER
							 : UINT16_MAX;

	if (!fs_parse_number(text, max, &value))
		return is_guid ? fs_xml_fail(&r->xml, "%s '%.40s' is not 0x and 16 hex digits",
					     level->name, text)
			       : fs_xml_fail(&r->xml, "%s '%.40s' is no number from 0 to %" PRIu64,
					     level->name, text, max);
	switch (level->kind) {
	case NODE_GUID:
		r->place->node_guid = value;
		return 0;
	case PORT_GUID:
		r->place->port_guid = value;
		return 0;
	case PORT_NUM:
		r->place->port = value;
		r->place->has_port = true;
		return 0;
	case TYPE_CODE:
		r->place->type = value;
		return 0;
	case RATE_CODE:
		return end_rate_code(r, value);
	case MTU:
		return end_mtu(r, value);
	default:
		r->link->internal = value;
		return 0;
	}
}

static int end(struct fs_xml *xml, const char *name FS_UNUSED, char *text)
{
	struct reader *r = xml->context;
	const struct fs_xml_rule *level = &r->levels[xml->depth];

	switch (level->kind) {
	case LINK:
		return r->link->end_count ? 0
					  : fs_xml_fail(xml, "a Link has no Port; it takes two");
	case NAME:
		return keep(r, &r->place->name, fs_trim(text));
	case DETAILS:
		return keep(r, &r->place->details, text);
	case LINK_TEXT:
		return keep(r, (const char **)((char *)r->link + level->argument), text);
	case TYPE:
		return end_type(r, fs_trim(text));
	case RATE:
		return end_rate(r, fs_trim(text));
	default:
		return level->kind >= NODE_GUID ? end_number(r, level, fs_trim(text)) : 0;
	}
}

int fs_topology_read(struct fs_topology *topology, struct fs_input *in, struct fs_error *err)
{
	struct reader r = { .topology = topology, .levels[0].kind = DOCUMENT };

	*topology = (struct fs_topology){ 0 };
	r.xml = (struct fs_xml){ start, end, &r, in, err };
	int status = fs_xml_parse(&r.xml);

	if (!status && r.xml.cut_short)
		status = fs_fail_at(err, in, -EINVAL, "the topology is cut short");
	if (!status && r.xml.more_follows)
		status = fs_fail_at(err, in, -EINVAL,
				    "more follows the topology; give each as a file of its own");
	if (status)
		fs_topology_free(topology);
	return status;
}

int fs_topology_load(struct fs_topology *topology, const char *path, struct fs_error *err)
{
	struct fs_input in;
	int status = fs_input_open(&in, path, err);

	*topology = (struct fs_topology){ 0 };
	if (status)
		return status;
	status = fs_topology_read(topology, &in, err);
	fs_input_close(&in);
	return status;
}

/* The strings are the arena's own, so they may be changed. */
static unsigned cut(const char *text, size_t most)
{
	if (!text || strlen(text) <= most)
		return 0;
	((char *)text)[most] = '\0';
	return 1;
}

enum { MAX_TEXT = 64, MAX_LABEL = 57, MAX_LENGTH = 10 };

static unsigned cut_places(const struct fs_expected_topology *places, size_t count)
{
	unsigned cuts = 0;

	for (size_t i = 0; i < count; i++)
		cuts += cut(places[i].name, MAX_TEXT) + cut(places[i].details, MAX_TEXT);
	return cuts;
}

unsigned fs_topology_truncate(struct fs_topology *t)
{
	unsigned cuts =
		cut_places(t->nodes, t->node_count) + cut_places(t->managers, t->manager_count);

	for (uint32_t i = 0; i < t->link_count; i++) {
		const struct fs_expected_link *link = &t->links[i];

		cuts += cut_places(link->ends, link->end_count) + cut(link->details, MAX_TEXT) +
			cut(link->cable_details, MAX_TEXT) + cut(link->cable_label, MAX_LABEL) +
			cut(link->cable_length, MAX_LENGTH);
	}
	return cuts;
}

void fs_topology_free(struct fs_topology *topology)
{
	free(topology->nodes);
	free(topology->managers);
	free(topology->links);
	fs_arena_free(&topology->arena);
	*topology = (struct fs_topology){ 0 };
}
