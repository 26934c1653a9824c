/* BGP sessions, from STATE_DB or FRR's summary, and the ports that they run over. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "source/ethernet/sonic/tables.h"
#include "util/array.h"
#include "util/scan.h"

enum { DEEPEST_PEERS = 3 }; /* below a VRF and an address family */

static struct fs_sonic_address parse_address(const char *text, size_t length)
{
	struct fs_sonic_address address = { 0 };
	char copy[INET6_ADDRSTRLEN];

	if (length >= sizeof(copy))
		return address;
	*(char *)mempcpy(copy, text, length) = '\0';
	if (inet_pton(AF_INET, copy, address.bytes) > 0)
		address.size = 4;
	else if (inet_pton(AF_INET6, copy, address.bytes) > 0)
		address.size = 16;
	return address;
}

/* Keys are "Ethernet0|10.0.0.0/31". */
static void read_subnets(struct fs_sonic_tables *t, json_t *rows)
{
	struct fs_sonic_dump *dump = t->dump;
	const char *key;
	json_t *row;

	json_object_foreach(rows, key, row)
	{
		const char *bar = strchr(key, '|'), *slash = bar ? strchr(bar, '/') : NULL;
		struct fs_sonic_address address = { 0 };
		uint64_t length;

		if (slash)
			address = parse_address(bar + 1, slash - bar - 1);
		if (!address.size || !fs_parse_number(slash + 1, 8UL * address.size, &length))
			continue;
		if (dump->subnet_count == FS_SONIC_MAX_SESSIONS) {
			t->excess = "8,192 addresses of interfaces";
			return;
		}
		struct fs_sonic_subnet *subnet = FS_APPEND(dump->subnets, dump->subnet_count);

		t->arena->failed |= !subnet;
		if (subnet)
			*subnet = (struct fs_sonic_subnet){
				address, length, fs_arena_strndup(t->arena, key, bar - key)
			};
	}
}

static void read_peers(struct fs_sonic_tables *t, json_t *peers, enum fs_sonic_part part)
{
	struct fs_sonic_dump *dump = t->dump;
	const char *key;
	json_t *row;

	json_object_foreach(peers, key, row)
	{
		const char *state = fs_sonic_text(row, "state"), *bar = strrchr(key, '|');
		const char *peer = bar ? bar + 1 : key; /* behind its VRF */

		dump->parts |= FS_BIT(part);
		/* "Idle (Admin)": someone has shut it down. */
		if (!state || strstr(state, "(Admin)"))
			continue;
		if (dump->session_count == FS_SONIC_MAX_SESSIONS) {
			t->excess = "8,192 BGP sessions";
			return;
		}
		struct fs_sonic_session *session = FS_APPEND(dump->sessions, dump->session_count);

		t->arena->failed |= !session;
		if (session)
			*session = (struct fs_sonic_session){ fs_arena_strdup(t->arena, peer),
							      parse_address(peer, strlen(peer)),
							      !strcmp(state, "Established") };
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_PEERS deep */
static void find_peers(struct fs_sonic_tables *t, json_t *object, unsigned depth)
{
	const char *key;
	json_t *inner;

	json_object_foreach(object, key, inner)
	{
		if (!strcmp(key, "peers"))
			read_peers(t, inner, FS_SONIC_FRR);
		else if (depth < DEEPEST_PEERS)
			find_peers(t, inner, depth + 1);
	}
}

void fs_sonic_read_sessions(struct fs_sonic_tables *t)
{
	read_subnets(t, FS_ROWS(t, INTERFACE));
	read_subnets(t, FS_ROWS(t, PORTCHANNEL_INTERFACE));
	read_subnets(t, FS_ROWS(t, VLAN_SUB_INTERFACE));
	read_peers(t, FS_ROWS(t, NEIGH_STATE_TABLE), FS_SONIC_SESSIONS);
	find_peers(t, FS_ROWS(t, FRR), 1);
}

static bool lies_in(const struct fs_sonic_address *address, const struct fs_sonic_subnet *subnet)
{
	unsigned whole = subnet->prefix_length / 8, rest = subnet->prefix_length % 8;

	return address->size == subnet->address.size &&
	       !memcmp(address->bytes, subnet->address.bytes, whole) &&
	       (!rest || !((address->bytes[whole] ^ subnet->address.bytes[whole]) >> (8 - rest)));
}

/* NULL if the peer is in the subnet of no interface, or of several. */
static const char *interface_of(const struct fs_sonic_session *session,
				const struct fs_sonic_dump *settings)
{
	const char *found = NULL;

	if (!session->address.size)
		return session->peer;
	for (uint32_t i = 0; settings && i < settings->subnet_count; i++) {
		const struct fs_sonic_subnet *subnet = &settings->subnets[i];

		if (!lies_in(&session->address, subnet))
			continue;
		if (found && strcmp(found, subnet->interface) != 0)
			return NULL;
		found = subnet->interface;
	}
	return found;
}

/* A bit for each family of peers' addresses. */
static unsigned family_of(const struct fs_sonic_session *session)
{
	return session->address.size ?: 1;
}

struct placing {
	struct fs_ethernet_switch *sw;
	struct fs_map ports; /* by the name of a port, or of a LAG for its first member */
	struct {
		uint8_t established, down; /* families */
	} * sessions;			   /* by port */
	unsigned families_in_use;
	const char *first_stray; /* of the sessions that are down, and on no port */
	uint32_t stray_count;
};

static void place(struct placing *p, const struct fs_sonic_dump *dump,
		  const struct fs_sonic_dump *settings)
{
	for (uint32_t i = 0; i < dump->session_count; i++) {
		const struct fs_sonic_session *session = &dump->sessions[i];
		const char *name = interface_of(session, settings) ?: "";
		/* "Ethernet0.10" is a VLAN on Ethernet0. */
		fs_id port = fs_map_get(&p->ports, fs_hash(name, strcspn(name, ".")));

		if (session->is_established)
			p->families_in_use |= family_of(session);
		if (port != FS_NONE && session->is_established)
			p->sessions[port].established |= family_of(session);
		else if (port != FS_NONE)
			p->sessions[port].down |= family_of(session);
		else if (!session->is_established && !p->stray_count++)
			p->first_stray = session->peer;
	}
}

static uint64_t key_of(const struct fs_port *port)
{
	const char *name = port->ethernet->lag ?: port->label;

	return fs_hash(name, strlen(name));
}

static void place_all(struct placing *p, const struct fs_sonic_reading *reading)
{
	const struct fs_sonic_dump *state = reading->of[FS_SONIC_SESSIONS];
	const struct fs_sonic_dump *latest = reading->of[FS_SONIC_FRR];

	if (state)
		place(p, state, reading->of[FS_SONIC_SETTINGS]);
	/* FRR may have been asked once for each address family. */
	for (uint32_t i = 0; latest && i < reading->count; i++)
		if (reading->all[i].parts & FS_BIT(FS_SONIC_FRR) &&
		    reading->all[i].time >= latest->time)
			place(p, &reading->all[i], reading->of[FS_SONIC_SETTINGS]);
	for (struct fs_port *port = p->sw->ports; port < p->sw->ports + p->sw->port_count; port++) {
		fs_id id = fs_map_get(&p->ports, key_of(port));
		unsigned established = p->sessions[id].established, down = p->sessions[id].down;

		/* Sessions of a family that is up nowhere on the switch are left from a template.
		 */
		if (established ? down & p->families_in_use : down)
			port->ethernet->bgp = FS_BGP_DOWN;
		else if (established)
			port->ethernet->bgp = FS_BGP_ESTABLISHED;
	}
}

void fs_sonic_place_sessions(struct fs_site *site, struct fs_ethernet_switch *sw,
			     const struct fs_sonic_reading *reading)
{
	struct placing p = { sw, .sessions = calloc(sw->port_count, sizeof(*p.sessions)) };
	bool failed = !p.sessions;

	for (uint32_t i = sw->port_count; !failed && i--;)
		failed = fs_map_put(&p.ports, key_of(&sw->ports[i]), i);
	if (!failed)
		place_all(&p, reading);
	site->arena.failed |= failed;
	if (p.stray_count)
		fs_site_gap(site, FS_GAP_NOT_OFFERED, FS_TOPIC_ROCE,
			    "%s: BGP sessions that are down, but on no one port: %.64s%s", sw->name,
			    p.first_stray, p.stray_count > 1 ? " and more" : "");
	fs_map_free(&p.ports);
	free(p.sessions);
}
