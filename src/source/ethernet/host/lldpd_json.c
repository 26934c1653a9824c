/*
 * The format json0 wraps every element in a list, and keeps its text under "value". The format json
 * drops the list around a single element, and makes an element's name the key of an object around
 * it.
 */
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "source/ethernet/host/lldpd.h"
#include "source/ethernet/lldp.h"
#include "util/array.h"
#include "util/scan.h"

struct parser {
	struct fs_lldpd_ports *ports;
	struct fs_arena *arena;
};

static size_t count_of(json_t *elements)
{
	return json_is_array(elements) ? json_array_size(elements) : elements != NULL;
}

static json_t *element(json_t *elements, size_t index)
{
	return json_is_array(elements) ? json_array_get(elements, index) : elements;
}

static json_t *child(json_t *parent, const char *key)
{
	return element(json_object_get(parent, key), 0);
}

/* "" if there is none. */
static const char *text_of(json_t *parent, const char *key)
{
	json_t *found = child(parent, key);

	return json_string_value(json_object_get(found, "value") ?: found) ?: "";
}

/* lldpcli fills some gaps with words of its own. */
static const char *keep(struct parser *p, const char *text)
{
	return strcmp(text, "Not received") ? fs_lldp_text(p->arena, text, strlen(text)) : NULL;
}

/* "00,80,C2". Returns the count, or -1. */
static int parse_bytes(const char *text, uint8_t *bytes, int room)
{
	int count = 0;

	for (uint64_t value; *text; text += *text == ',') {
		if (count == room || !fs_scan_hex(&text, &value) || value > UINT8_MAX)
			return -1;
		bytes[count++] = value;
	}
	return count;
}

static bool take_tlv(struct fs_ethernet *heard, json_t *tlv)
{
	uint8_t oui[3], bytes[512];
	int size = parse_bytes(text_of(tlv, "value"), bytes, sizeof(bytes));
	uint64_t subtype;

	return size >= 0 && parse_bytes(text_of(tlv, "oui"), oui, sizeof(oui)) == sizeof(oui) &&
	       fs_parse_number(text_of(tlv, "subtype"), UINT8_MAX, &subtype) &&
	       fs_lldp_take_tlv(heard, oui[0] << 16 | oui[1] << 8 | oui[2], subtype, bytes, size);
}

static void take_tlvs(struct parser *p, struct fs_ethernet *heard, json_t *groups)
{
	for (size_t group = 0; group < count_of(groups); group++) {
		json_t *tlvs = json_object_get(element(groups, group), "unknown-tlv");

		for (size_t i = 0; i < count_of(tlvs); i++)
			p->ports->malformed_tlvs += !take_tlv(heard, element(tlvs, i));
	}
}

static unsigned enabled_capabilities(json_t *all)
{
	unsigned enabled = 0;

	for (size_t i = 0; i < count_of(all); i++) {
		const char *type = text_of(element(all, i), "type");

		if (!json_is_true(json_object_get(element(all, i), "enabled")))
			continue;
		enabled |= !strcmp(type, "Bridge")    ? FS_LLDP_BRIDGE
			   : !strcmp(type, "Router")  ? FS_LLDP_ROUTER
			   : !strcmp(type, "Station") ? FS_LLDP_STATION
						      : 0;
	}
	return enabled;
}

static void take_chassis(struct parser *p, struct fs_ethernet *heard, json_t *chassis)
{
	const char *name = text_of(chassis, "name");
	void *only = json_object_size(chassis) == 1 ? json_object_iter(chassis) : NULL;

	if (only && json_object_get(json_object_iter_value(only), "id")) {
		name = json_object_iter_key(only);
		chassis = json_object_iter_value(only);
	}
	const char *id = text_of(chassis, "id");
	bool is_mac = !strcmp(text_of(child(chassis, "id"), "type"), "mac");

	heard->peer_chassis = fs_lldp_chassis_id(
		p->arena, is_mac ? FS_LLDP_CHASSIS_MAC : FS_LLDP_CHASSIS_LOCAL, id, strlen(id));
	heard->peer_name = keep(p, name);
	heard->peer_model = keep(p, text_of(chassis, "descr"));
	heard->peer_capabilities = enabled_capabilities(json_object_get(chassis, "capability"));
}

static unsigned port_id_type(const char *word)
{
	static const char *const words[] = {
		[FS_LLDP_ALIAS] = "ifalias", [FS_LLDP_MAC] = "mac",	[FS_LLDP_ADDRESS] = "ip",
		[FS_LLDP_NAME] = "ifname",   [FS_LLDP_LOCAL] = "local",
	};

	for (size_t i = 0; i < FS_COUNT(words); i++)
		if (words[i] && !strcmp(words[i], word))
			return i;
	return 0;
}

static void take_port(struct parser *p, struct fs_ethernet *heard, json_t *port)
{
	const char *id = text_of(port, "id");
	uint64_t frame;

	heard->peer_port_type = port_id_type(text_of(child(port, "id"), "type"));
	heard->peer_port = fs_lldp_port_id(p->arena, heard->peer_port_type, id, strlen(id));
	heard->peer_port_description = keep(p, text_of(port, "descr"));
	if (fs_parse_number(text_of(port, "mfs"), UINT16_MAX, &frame))
		heard->peer_frame = frame;
}

/* No adapter does RoCE at 1 Gb/s or less. */
static bool is_management(json_t *port)
{
	const char *mode = text_of(child(port, "auto-negotiation"), "current");
	uint64_t mbps;

	return fs_scan_decimal(&mode, &mbps) && mbps <= 1000 && !strncasecmp(mode, "Base", 4);
}

const struct fs_lldpd_port *fs_lldpd_port(const struct fs_lldpd_ports *ports, const char *name)
{
	fs_id id = fs_map_get(&ports->by_name, fs_hash_string(name));

	return id != FS_NONE && !strcmp(ports->items[id].name, name) ? &ports->items[id] : NULL;
}

static int add_port(struct parser *p, const char *name, struct fs_ethernet **heard)
{
	struct fs_lldpd_ports *ports = p->ports;
	struct fs_lldpd_port *port = (struct fs_lldpd_port *)fs_lldpd_port(ports, name);

	if (!port) {
		if (ports->count == FS_MAX_LLDPD_PORTS)
			return -E2BIG;
		const char *kept = fs_arena_strdup(p->arena, name);

		port = kept ? FS_APPEND(ports->items, ports->count) : NULL;
		if (!port)
			return -ENOMEM;
		*port = (struct fs_lldpd_port){ kept, { .known = FS_KNOWS_NEIGHBOURS } };
	}
	*heard = &port->heard;
	return fs_map_put(&ports->by_name, fs_hash_string(name), port - ports->items);
}

static int take_interface(struct parser *p, const char *name, json_t *entry)
{
	const char *status = text_of(entry, "status");
	struct fs_ethernet neighbour = { 0 }, *heard;

	if (!*name || !json_object_get(entry, "port"))
		return -ENOMSG;
	bool is_own = *status || !strcmp(text_of(entry, "via"), "unknown");

	p->ports->own_count += is_own;
	if (is_own)
		return !*status || strstr(status, "RX") ? add_port(p, name, &heard) : 0;
	int result = add_port(p, name, &heard);

	if (result)
		return result;
	take_chassis(p, &neighbour, child(entry, "chassis"));
	take_port(p, &neighbour, child(entry, "port"));
	take_tlvs(p, &neighbour, json_object_get(entry, "unknown-tlvs"));
	heard->is_management |= is_management(child(entry, "port"));
	fs_lldp_add_neighbour(heard, &neighbour);
	return 0;
}

static int take_entry(struct parser *p, json_t *entry)
{
	const char *name;
	json_t *named;
	int status = json_is_object(entry) ? 0 : -ENOMSG;

	if (json_is_string(json_object_get(entry, "name")))
		return take_interface(p, text_of(entry, "name"), entry);
	json_object_foreach(entry, name, named)
	{
		status = status ?: take_interface(p, name, named);
	}
	return status;
}

static int take_document(struct parser *p, json_t *root)
{
	json_t *lldp = child(root, "lldp"), *entries = json_object_get(lldp, "interface");
	int status = 0;

	if (!json_is_object(lldp) || (!entries && json_object_size(lldp)))
		return -ENOMSG;
	for (size_t i = 0; i < count_of(entries) && !status; i++)
		status = take_entry(p, element(entries, i));
	return status;
}

int fs_lldpd_parse(struct fs_lldpd_ports *ports, struct fs_arena *arena, const char *text,
		   size_t size, unsigned *line, struct fs_error *err)
{
	struct parser p = { ports, arena };
	json_error_t error;

	errno = 0;
	json_t *root = json_loadb(text, size, 0, &error);
	/* Jansson reports some failed allocations as bad syntax, and others not at all. */
	int status = errno == ENOMEM ? -ENOMEM : root ? take_document(&p, root) : -EINVAL;

	json_decref(root);
	*line = status == -EINVAL ? FS_MAX(error.line, 1) : 1;
	if (status == -ENOMEM || arena->failed)
		return fs_fail_memory(err);
	if (status == -EINVAL)
		return fs_fail(err, status, "%s", error.text);
	if (status == -E2BIG)
		return fs_fail(err, status, "it lists over %d interfaces", FS_MAX_LLDPD_PORTS);
	return status ? fs_fail(err, status, "it is no list of lldpd's neighbours") : 0;
}

void fs_lldpd_ports_free(struct fs_lldpd_ports *ports)
{
	free(ports->items);
	fs_map_free(&ports->by_name);
	*ports = (struct fs_lldpd_ports){ 0 };
}

void fs_lldpd_give(const struct fs_lldpd_ports *ports, struct fs_port *interface)
{
	const struct fs_lldpd_port *port = fs_lldpd_port(ports, interface->label);
	struct fs_ethernet *to = interface->ethernet;

	if (!port)
		return;
	struct fs_ethernet heard = port->heard;
	unsigned only_adapters = to->known & ~heard.known;

	if (only_adapters & FS_KNOWS_PEER_PFC)
		heard.peer_pfc = to->peer_pfc;
	if (only_adapters & FS_KNOWS_PEER_ROCE_PRIORITY)
		heard.peer_roce_priority = to->peer_roce_priority;
	if (only_adapters & FS_KNOWS_PEER_DSCP_MAP)
		memcpy(heard.peer_dscp_priority, to->peer_dscp_priority, FS_DSCPS);
	heard.known |= only_adapters;
	fs_lldp_add_neighbour(to, &heard);
	to->neighbour_count = heard.neighbour_count;
}
