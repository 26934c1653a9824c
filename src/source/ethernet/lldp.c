#include "source/ethernet/lldp.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "util/cursor.h"
#include "util/scan.h"

enum {
	MAC_SIZE = 6,
	MAX_ID_SIZE = 255,
	ROCE_V2_UDP_PORT = 4791,
	PEER_FACTS = FS_KNOWS_PEER_PFC | FS_KNOWS_PEER_ROCE_PRIORITY | FS_KNOWS_PEER_DSCP_MAP,
};

static const char hex_digits[] = "0123456789abcdef";

/* Takes 3 characters for each byte. */
static void spell_bytes(char *text, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*text++ = hex_digits[bytes[i] >> 4];
		*text++ = hex_digits[bytes[i] & 15];
		*text++ = i + 1 < size ? ':' : '\0';
	}
}

struct fs_mac_name fs_mac_name(uint64_t mac)
{
	struct fs_mac_name name;
	uint8_t bytes[MAC_SIZE];

	for (unsigned i = MAC_SIZE; i--; mac >>= 8)
		bytes[i] = (uint8_t)mac;
	spell_bytes(name.text, bytes, MAC_SIZE);
	return name;
}

bool fs_mac_parse(const char *text, uint64_t *mac)
{
	uint64_t groups[MAC_SIZE], value = 0;
	unsigned count = 0, widest = 0, narrowest = UINT8_MAX;

	for (const char *at = text;; at++) {
		uint64_t group = 0;
		unsigned digits = 0;

		for (; isxdigit((unsigned char)*at); at++, digits++)
			group = group << 4 | (*at <= '9' ? *at - '0' : (*at | 32) - 'a' + 10);
		if (!digits || count == MAC_SIZE)
			return false;
		groups[count++] = group;
		widest = FS_MAX(widest, digits);
		narrowest = FS_MIN(narrowest, digits);
		if (!*at)
			break;
		if (!strchr(":-. ", *at))
			return false;
	}
	/* Only single bytes may lack their leading zeros. */
	if (count == MAC_SIZE ? widest > 2 : widest != narrowest || widest * count != 2 * MAC_SIZE)
		return false;
	for (unsigned i = 0; i < count; i++)
		value = value << (8 * MAC_SIZE / count) | groups[i];
	*mac = value;
	return true;
}

static size_t unpadded_size(const char *text, size_t size)
{
	while (size && (!text[size - 1] || fs_is_blank(text[size - 1])))
		size--;
	return size;
}

const char *fs_lldp_text(struct fs_arena *arena, const void *bytes, size_t size)
{
	size = size ? unpadded_size(bytes, strnlen(bytes, size)) : 0;
	return size ? fs_arena_strndup(arena, bytes, size) : NULL;
}

static bool is_printable(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' || bytes[i] > '~')
			return false;
	return true;
}

/* The first byte of a network address is IANA's number of its family. */
static bool spell_address(char text[INET6_ADDRSTRLEN], const uint8_t *bytes, size_t size)
{
	if (size == 5 && bytes[0] == 1)
		return inet_ntop(AF_INET, bytes + 1, text, INET6_ADDRSTRLEN);
	return size == 17 && bytes[0] == 2 &&
	       inet_ntop(AF_INET6, bytes + 1, text, INET6_ADDRSTRLEN);
}

static const char *spell_id(struct fs_arena *arena, const uint8_t *bytes, size_t size, bool is_mac,
			    bool is_address)
{
	char text[3 * MAX_ID_SIZE];
	uint64_t mac;

	size = FS_MIN(size, MAX_ID_SIZE);
	size_t length = unpadded_size((const char *)bytes, size);

	if (is_address && spell_address(text, bytes, size))
		return fs_arena_strdup(arena, text);
	/* Some switches pad every ID with zeros to one size. */
	if (is_mac && size >= MAC_SIZE && length <= MAC_SIZE) {
		spell_bytes(text, bytes, MAC_SIZE);
		return fs_arena_strdup(arena, text);
	}
	if (!length)
		return NULL;
	if (!is_printable(bytes, length)) {
		spell_bytes(text, bytes, size);
		return fs_arena_strdup(arena, text);
	}
	memcpy(text, bytes, length);
	text[length] = '\0';
	return fs_arena_strdup(arena,
			       is_mac && fs_mac_parse(text, &mac) ? fs_mac_name(mac).text : text);
}

const char *fs_lldp_chassis_id(struct fs_arena *arena, unsigned type, const void *bytes,
			       size_t size)
{
	return spell_id(arena, bytes, size, type == FS_LLDP_CHASSIS_MAC,
			type == FS_LLDP_CHASSIS_ADDRESS);
}

const char *fs_lldp_port_id(struct fs_arena *arena, unsigned type, const void *bytes, size_t size)
{
	return spell_id(arena, bytes, size, type == FS_LLDP_MAC, type == FS_LLDP_ADDRESS);
}

void fs_lldp_take_application(struct fs_ethernet *port, unsigned selector, unsigned protocol,
			      unsigned priority)
{
	if (priority >= FS_PRIORITIES)
		return;
	if ((selector == FS_DCBX_UDP || selector == FS_DCBX_TCP_OR_UDP) &&
	    protocol == ROCE_V2_UDP_PORT) {
		port->known |= FS_KNOWS_PEER_ROCE_PRIORITY;
		port->peer_roce_priority = priority;
	}
	if (selector != FS_DCBX_DSCP || protocol >= FS_DSCPS)
		return;
	if (!(port->known & FS_KNOWS_PEER_DSCP_MAP))
		memset(port->peer_dscp_priority, FS_NO_PRIORITY, FS_DSCPS);
	port->known |= FS_KNOWS_PEER_DSCP_MAP;
	port->peer_dscp_priority[protocol] = priority;
}

/* IEEE 802.1Q, D.2.11: flags and a count of classes, then a bit for each priority. */
static bool take_pfc(struct fs_ethernet *port, struct fs_cursor c)
{
	uint8_t priorities = (uint8_t)fs_take_be(&c, 2);

	if (c.overrun)
		return false;
	port->known |= FS_KNOWS_PEER_PFC;
	port->peer_pfc = priorities;
	return true;
}

/* IEEE 802.1Q, D.2.12: a spare byte, then three bytes for each row. */
static bool take_applications(struct fs_ethernet *port, struct fs_cursor c)
{
	if (c.left % 3 != 1)
		return false;
	for (fs_take(&c, 1); c.left;) {
		unsigned first = fs_take_be(&c, 1), protocol = fs_take_be(&c, 2);

		fs_lldp_take_application(port, first & 7, protocol, first >> 5);
	}
	return true;
}

/*
 * DCBX 1.01, from before the standard, nests a TLV for each feature. A switch may send both forms,
 * and then the standard's counts.
 */
static bool take_cee(struct fs_ethernet *port, struct fs_cursor c)
{
	enum { CEE_PFC = 3, CEE_ENABLED = 0x80 };

	while (c.left) {
		unsigned header = fs_take_be(&c, 2);
		struct fs_cursor feature = fs_take_cursor(&c, header & 0x1ff);

		if (c.overrun)
			return false;
		if (header >> 9 != CEE_PFC || port->known & FS_KNOWS_PEER_PFC)
			continue;
		fs_take(&feature, 2); /* versions */
		unsigned flags = fs_take_be(&feature, 1);
		uint8_t priorities = (uint8_t)fs_take_be(&feature, 2);

		if (feature.overrun)
			return false;
		port->known |= FS_KNOWS_PEER_PFC;
		port->peer_pfc = flags & CEE_ENABLED ? priorities : 0;
	}
	return true;
}

bool fs_lldp_take_tlv(struct fs_ethernet *port, uint32_t oui, unsigned subtype, const void *bytes,
		      size_t size)
{
	enum { PFC = 11, APPLICATIONS = 12, LARGEST_FRAME = 4, CEE_1_01 = 2 };
	struct fs_cursor c = { .at = bytes, .left = size };

	if (oui == FS_OUI_IEEE_802_1 && subtype == PFC)
		return take_pfc(port, c);
	if (oui == FS_OUI_IEEE_802_1 && subtype == APPLICATIONS)
		return take_applications(port, c);
	if (oui == FS_OUI_CEE && subtype == CEE_1_01)
		return take_cee(port, c);
	if (oui == FS_OUI_IEEE_802_3 && subtype == LARGEST_FRAME)
		port->peer_frame = fs_take_be(&c, 2);
	return !c.overrun;
}

/*
 * A port also hears virtual machines, and the firmware of the adapter at either end, which gives
 * no name. A switch goes before those.
 */
static unsigned likelihood(const struct fs_ethernet *heard)
{
	bool is_switch = heard->peer_capabilities & (FS_LLDP_BRIDGE | FS_LLDP_ROUTER) &&
			 !(heard->peer_capabilities & FS_LLDP_STATION);
	bool names_port = heard->peer_port && heard->peer_port_type != FS_LLDP_MAC;

	return 8 * is_switch + 4 * names_port + 2 * !!heard->peer_name + !!heard->peer_port;
}

static bool goes_before(const struct fs_ethernet *a, const struct fs_ethernet *b)
{
	if (likelihood(a) != likelihood(b))
		return likelihood(a) > likelihood(b);
	return (strcmp(a->peer_chassis ?: "", b->peer_chassis ?: "")
			?: strcmp(a->peer_port ?: "", b->peer_port ?: "")) < 0;
}

void fs_lldp_add_neighbour(struct fs_ethernet *port, const struct fs_ethernet *heard)
{
	bool is_first = !port->neighbour_count;

	port->known |= FS_KNOWS_NEIGHBOURS;
	port->neighbour_count += port->neighbour_count < UINT8_MAX;
	if (!is_first && !goes_before(heard, port))
		return;
	port->known = (port->known & ~PEER_FACTS) | (heard->known & PEER_FACTS);
	port->peer_chassis = heard->peer_chassis;
	port->peer_name = heard->peer_name;
	port->peer_model = heard->peer_model;
	port->peer_port = heard->peer_port;
	port->peer_port_description = heard->peer_port_description;
	port->peer_port_type = heard->peer_port_type;
	port->peer_capabilities = heard->peer_capabilities;
	port->peer_frame = heard->peer_frame;
	port->peer_pfc = heard->peer_pfc;
	port->peer_roce_priority = heard->peer_roce_priority;
	memcpy(port->peer_dscp_priority, heard->peer_dscp_priority, FS_DSCPS);
}
