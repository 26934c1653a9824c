/* Makes the record of a switch from the tables of its walk. */
#include <stdlib.h>
#include <strings.h>

#include "source/ethernet/lldp.h"
#include "source/ethernet/snmp/walk.h"
#include "util/array.h"
#include "util/port_names.h"
#include "util/scan.h"

/* IANAifType; and ifAdminStatus and ifOperStatus of RFC 2863. */
enum { TYPE_ETHERNET = 6, TYPE_GIGABIT = 117 };
enum { UP = 1, DOWN = 2, NOT_PRESENT = 6, LOWER_LAYER_DOWN = 7 };

#define SEVERAL (FS_NONE - 1)

static const char *label_of(const struct fs_snmp_interface *row)
{
	return row->name ?: row->description;
}

static bool is_made_by(const struct fs_snmp_walk *walk, const char *vendor)
{
	return walk->description && strstr(walk->description, vendor);
}

/* Linux gives the type of Ethernet to bonds, bridges and VLANs too, and Junos to inner ports. */
static bool has_virtual_name(const char *label)
{
	static const char *const stems[] = { "bond",	 "br",	   "vlan", "vni",   "vxlan",
					     "peerlink", "docker", "veth", "dummy", "lo",
					     "port-ch",	 "portch", "team", "virbr", "tap",
					     "sxe-",	 "pfe-",   "pfh-" };

	for (size_t i = 0; i < FS_COUNT(stems); i++)
		if ((*label | ' ') == *stems[i] && !strncasecmp(label, stems[i], strlen(stems[i])))
			return true;
	return strchr(label, '.');
}

/* EOS lists each lane of a cage, also those that belong to a wider port. */
static bool is_spare_lane(const struct fs_snmp_walk *walk, const struct fs_snmp_interface *row)
{
	struct fs_port_name name = fs_port_name_parse(label_of(row));

	return row->oper == NOT_PRESENT && name.count > 1 && name.numbers[name.count - 1] > 1 &&
	       is_made_by(walk, "Arista");
}

static bool may_be_port(const struct fs_snmp_walk *walk, const struct fs_snmp_interface *row)
{
	return (!row->type || row->type == TYPE_ETHERNET || row->type == TYPE_GIGABIT) &&
	       label_of(row) && !has_virtual_name(label_of(row)) && !is_spare_lane(walk, row);
}

static const char *spell(struct fs_arena *arena, const struct fs_snmp_id *id, bool is_chassis)
{
	if (!id->size)
		return NULL;
	return (is_chassis ? fs_lldp_chassis_id : fs_lldp_port_id)(arena, id->type, id->bytes,
								   id->size);
}

/* Finding interfaces by name. */

static uint64_t text_key(const char *text)
{
	return fs_caseless_key(text, strlen(text));
}

static void put_once(struct fs_snmp_names *names, uint64_t key, fs_id id)
{
	fs_id held = fs_map_get(&names->rows, key);

	if (held != id && fs_map_put(&names->rows, key, held == FS_NONE ? id : SEVERAL))
		names->walk->arena.failed = true;
}

static struct fs_snmp_interface *get_only(const struct fs_snmp_names *names, uint64_t key)
{
	fs_id id = fs_map_get(&names->rows, key);

	return id >= SEVERAL ? NULL : (struct fs_snmp_interface *)names->walk->interfaces.rows + id;
}

static void index_names(struct fs_snmp_names *names)
{
	const struct fs_snmp_interface *first = names->walk->interfaces.rows;

	fs_for_each_row(fs_snmp_interface, row, &names->walk->interfaces)
	{
		if (row->port == FS_NONE)
			continue;
		struct fs_port_name name = fs_port_name_parse(label_of(row));

		put_once(names, text_key(label_of(row)), row - first);
		if (row->description)
			put_once(names, text_key(row->description), row - first);
		if (name.count)
			put_once(names, fs_port_name_key(&name), row - first);
		if (row->mac)
			put_once(names, row->mac, row - first);
	}
}

struct fs_snmp_interface *fs_snmp_interface_named(const struct fs_snmp_names *names,
						  const char *text)
{
	struct fs_snmp_interface *row = get_only(names, text_key(text));

	if (row)
		return row;
	struct fs_port_name name = fs_port_name_parse(text);

	row = name.count ? get_only(names, fs_port_name_key(&name)) : NULL;
	return row && fs_port_names_agree(text, label_of(row)) ? row : NULL;
}

/* Ports. */

/* Without ifTable, LLDP's own list of ports serves. */
static void add_ports_of_lldp(struct fs_snmp_walk *walk)
{
	fs_for_each_row(fs_snmp_interface, row, &walk->interfaces) if (label_of(row)) return;
	fs_for_each_row(fs_snmp_lldp_port, port, &walk->lldp_ports)
	{
		const char *id = spell(&walk->site->arena, &port->id, false);
		bool is_name = id && port->id.type != FS_LLDP_MAC && id[strspn(id, "0123456789")];
		struct fs_snmp_interface *row =
			id ? fs_snmp_add_interface(walk, port->index) : NULL;

		if (!row)
			continue;
		row->name = is_name ? id : port->description;
		if (port->id.type == FS_LLDP_MAC)
			fs_mac_parse(id, &row->mac);
	}
}

/* Where some interfaces are named like a switch's ports, those with other names are no ports. */
static uint32_t choose_ports(struct fs_snmp_walk *walk, bool *has_usual)
{
	bool has_usual_names = false;
	uint32_t count = 0;

	fs_for_each_row(fs_snmp_interface, row, &walk->interfaces) has_usual_names |=
		may_be_port(walk, row) && fs_port_name_is_of_switch(label_of(row)) &&
		!fs_port_name_is_management(label_of(row));
	fs_for_each_row(fs_snmp_interface, row, &walk->interfaces)
	{
		const char *label = label_of(row);
		bool is_port =
			may_be_port(walk, row) &&
			(!has_usual_names || fs_port_name_is_of_switch(label) ||
			 fs_port_name_is_management(label) || fs_port_name_is_of_host(label));

		row->port = is_port ? count++ : FS_NONE;
	}
	*has_usual = has_usual_names;
	return count;
}

static struct fs_counters *counters_of(struct fs_arena *arena, const struct fs_snmp_interface *row)
{
	struct fs_snmp_counts *counts = row->counts;
	struct fs_counters *counters = counts ? FS_NEW(arena, struct fs_counters, 1) : NULL;

	if (!counters)
		return NULL;
	/* ifInErrors includes frames above the MTU (RFC 3635), which are no fault of the cable. */
	if (counts->values[FS_RCV_TOO_LONG] && fs_counter_set_has(&counts->known, FS_CRC_ERRORS))
		fs_counter_set_put(&counts->known, FS_RCV_ERRORS, false);
	if (row->link_ups) {
		fs_counter_set_put(&counts->known, FS_LINK_DOWNED, true);
		counts->values[FS_LINK_DOWNED] = row->link_ups - (row->oper == UP);
	}
	if (!fs_counters_shape(arena, counters, &counts->known))
		return NULL;
	uint64_t *value = counters->values;

	fs_for_each_counter(id, &counts->known)
		*value++ = counts->values[id];
	return counters;
}

static void fill_state(struct fs_port *port, const struct fs_snmp_interface *row)
{
	uint32_t mbps = row->mbps ?: row->bps < UINT32_MAX ? row->bps / 1000000 : 0;

	if (row->oper == UP) {
		port->state = FS_ACTIVE;
		port->phys_state = FS_PHYS_LINK_UP;
		port->speed_active = fs_speed_of_mbps(FS_ETHERNET, mbps);
	} else if (row->oper == DOWN || row->oper == NOT_PRESENT || row->oper == LOWER_LAYER_DOWN) {
		port->state = FS_DOWN;
		port->phys_state = row->admin == DOWN ? FS_PHYS_DISABLED : 0;
	}
	port->mtu_active = row->mtu <= UINT16_MAX ? row->mtu : 0;
}

/* A lane that is dark on a working link belongs to another port of the cage, or to none. */
static void keep_own_lanes(struct fs_cable *cable, struct fs_ethernet *ethernet)
{
	unsigned lit = 0;

	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		lit |= (cable->rx_known >> lane & 1 && cable->rx_power[lane] >= FS_LANE_DARK)
		       << lane;
	if (!lit)
		return;
	cable->rx_known = lit;
	cable->tx_known &= lit;
	cable->is_mapped = true;
	ethernet->lanes = lit & (lit + 1) ? 0 : __builtin_popcount(lit);
}

static void fill_port(struct fs_snmp_walk *walk, struct fs_port *port,
		      const struct fs_snmp_interface *row, bool has_usual_names)
{
	/* By dot3PauseOperMode. */
	static const uint8_t pauses[] = {
		[2] = FS_PAUSE_SENT, [3] = FS_PAUSE_OBEYED, [4] = FS_PAUSE_SENT | FS_PAUSE_OBEYED
	};
	const struct fs_snmp_interface *lag =
		row->lag && row->lag != row->index ? fs_snmp_interface(walk, row->lag) : NULL;
	struct fs_ethernet *ethernet = port->ethernet;

	port->label = label_of(row);
	port->counters = counters_of(&walk->site->arena, row);
	port->cable = row->cable;
	fill_state(port, row);
	*ethernet = (struct fs_ethernet){
		.mac = row->mac,
		.description = row->alias,
		.lag = lag ? label_of(lag) : NULL,
		.known = row->known & ~FS_KNOWS_PEER_PFC,
		.is_management = fs_port_name_is_management(port->label) ||
				 (has_usual_names && !fs_port_name_is_of_switch(port->label)),
		.pfc = row->pfc,
		.watchdog = row->watchdog,
		.stormed = row->stormed,
	};
	if (row->description && !strchr(row->description, ' ') &&
	    strcmp(row->description, port->label) != 0)
		ethernet->alias = row->description;
	if (row->oper == UP && row->pause_mode && row->pause_mode < FS_COUNT(pauses)) {
		ethernet->known |= FS_KNOWS_PAUSE;
		ethernet->pause = pauses[row->pause_mode];
	}
	if (row->cable)
		keep_own_lanes(row->cable, ethernet);
}

/* Neighbours. */

static struct fs_snmp_interface *port_at(const struct fs_snmp_walk *walk, uint64_t index)
{
	struct fs_snmp_interface *row = index <= UINT32_MAX ? fs_snmp_interface(walk, index) : NULL;

	return row && row->port != FS_NONE ? row : NULL;
}

/* LLDP's number of a port may be its ifIndex, its number in the bridge, or neither. */
static struct fs_snmp_interface *interface_of(const struct fs_snmp_names *names,
					      const struct fs_snmp_lldp_port *port, const char *id)
{
	const struct fs_snmp_walk *walk = names->walk;
	struct fs_snmp_interface *row = id ? fs_snmp_interface_named(names, id) : NULL;
	struct fs_snmp_interface *numbered = port_at(walk, port->index);
	uint64_t number;

	if (!row && id && port->id.type == FS_LLDP_MAC && fs_mac_parse(id, &number))
		row = get_only(names, number);
	if (!row && id && fs_parse_number(id, UINT32_MAX, &number))
		row = port_at(walk, number); /* Junos sends the ifIndex */
	if (row)
		return row;
	/* An administrator may describe a port with the name of the one at the other end. */
	if (numbered && port->description && numbered->alias &&
	    !strcmp(numbered->alias, port->description))
		return numbered;
	row = port->description ? fs_snmp_interface_named(names, port->description) : NULL;
	if (row || (id && port->id.type == FS_LLDP_NAME))
		return row;
	return port_at(walk, port->bridged_interface) ?: numbered;
}

static void place_lldp_ports(const struct fs_snmp_names *names, struct fs_ethernet_switch *sw)
{
	struct fs_snmp_walk *walk = names->walk;

	fs_for_each_row(fs_snmp_lldp_port, port, &walk->lldp_ports)
	{
		const char *id = spell(&walk->arena, &port->id, false);
		const struct fs_snmp_interface *row = interface_of(names, port, id);

		port->port = row ? row->port : FS_NONE;
		if (!row || !id)
			continue;
		struct fs_ethernet *ethernet = sw->ports[row->port].ethernet;

		if (port->id.type == FS_LLDP_MAC)
			fs_mac_parse(id, &ethernet->mac);
		else if (strcmp(id, label_of(row)) != 0)
			ethernet->alias = fs_arena_strdup(&walk->site->arena, id);
	}
}

/* Returns how many are on no known port. */
static uint32_t add_neighbours(struct fs_snmp_walk *walk, struct fs_ethernet_switch *sw)
{
	const struct fs_snmp_lldp_port *ports = walk->lldp_ports.rows;
	uint32_t lost = 0;

	fs_for_each_row(fs_snmp_neighbour, row, &walk->neighbours)
	{
		fs_id at = fs_map_get(&walk->lldp_ports.by_index, row->lldp_port);
		fs_id port = at == FS_NONE ? FS_NONE : ports[at].port;

		if (!row->port.size)
			continue;
		lost += port == FS_NONE;
		if (port == FS_NONE)
			continue;
		row->heard.peer_chassis = spell(&walk->site->arena, &row->chassis, true);
		row->heard.peer_port = spell(&walk->site->arena, &row->port, false);
		row->heard.peer_port_type = (uint8_t)row->port.type;
		fs_lldp_add_neighbour(sw->ports[port].ethernet, &row->heard);
	}
	fs_for_each_row(fs_snmp_interface, row, &walk->interfaces)
	{
		struct fs_ethernet *ethernet =
			row->port == FS_NONE ? NULL : sw->ports[row->port].ethernet;

		if (ethernet && walk->has_lldp && !walk->is_lldp_cut && !lost)
			ethernet->known |= FS_KNOWS_NEIGHBOURS;
		if (ethernet && row->known & FS_KNOWS_PEER_PFC && ethernet->neighbour_count == 1) {
			ethernet->known |= FS_KNOWS_PEER_PFC;
			ethernet->peer_pfc = row->peer_pfc;
		}
	}
	return lost;
}

/* BGP. */

/* The interface whose /31 or /30 the peer is in. */
static struct fs_snmp_interface *interface_towards(const struct fs_snmp_walk *walk, uint32_t peer)
{
	for (uint32_t host_bits = 1; host_bits <= 3; host_bits += 2) {
		const struct fs_snmp_address *own = fs_snmp_address(walk, peer ^ host_bits);

		if (own && own->mask == ~host_bits)
			return fs_snmp_interface(walk, own->interface);
	}
	return NULL;
}

/* Returns how many sessions are down, and on no known interface. */
static uint32_t add_sessions(struct fs_snmp_walk *walk, struct fs_ethernet_switch *sw)
{
	enum { ESTABLISHED = 6, STOPPED = 1 };
	uint32_t lost = walk->other_bgp_down;

	fs_for_each_row(fs_snmp_address, peer, &walk->addresses)
	{
		if (!peer->bgp_state || peer->bgp_admin == STOPPED)
			continue;
		struct fs_snmp_interface *row = interface_towards(walk, peer->address);

		if (row)
			row->bgp =
				peer->bgp_state == ESTABLISHED ? FS_BGP_ESTABLISHED : FS_BGP_DOWN;
		else
			lost += peer->bgp_state != ESTABLISHED;
	}
	fs_for_each_row(fs_snmp_interface, row, &walk->interfaces)
	{
		const struct fs_snmp_interface *lag = fs_snmp_interface(walk, row->lag) ?: row;

		if (row->port != FS_NONE)
			sw->ports[row->port].ethernet->bgp = row->bgp ?: lag->bgp;
	}
	return lost;
}

/* The switch. */

/* The words after the first mark that the text has, up to one of `ends`. */
static const char *words_after(struct fs_arena *arena, const char *text, const char *const *marks,
			       const char *ends)
{
	for (; text && *marks; marks++) {
		const char *at = strstr(text, *marks);

		if (at)
			return fs_lldp_text(arena, at + strlen(*marks),
					    strcspn(at + strlen(*marks), ends));
	}
	return NULL;
}

/* sysDescr is free text, but each system keeps to one form. */
static void describe(struct fs_snmp_walk *walk, struct fs_ethernet_switch *sw)
{
	static const char *const models[] = {
		"HwSku: ",    "running on an Arista Networks ", "Onyx,",
		"NX-OS(tm) ", "Juniper Networks, Inc. ",	NULL
	};
	static const char *const versions[] = { "Version: SONiC.", "EOS version ", "SWv",
						"Version ",	   "JUNOS ",	   NULL };

	sw->model = words_after(&walk->site->arena, walk->description, models, " ,");
	if (sw->model)
		sw->firmware = words_after(&walk->site->arena, walk->description, versions, " ,");
}

static void add_ports(struct fs_snmp_walk *walk, struct fs_ethernet_switch *sw, uint32_t count,
		      bool has_usual_names)
{
	struct fs_ethernet *ethernets = FS_NEW(&walk->site->arena, struct fs_ethernet, count);
	uint32_t *breaks = FS_NEW(&walk->site->arena, uint32_t, count);

	if (!ethernets || !breaks || !FS_EXTEND(sw->ports, sw->port_count, count)) {
		walk->arena.failed = true;
		return;
	}
	sw->counter_breaks = breaks;
	fs_for_each_row(fs_snmp_interface, row, &walk->interfaces)
	{
		if (row->port == FS_NONE)
			continue;
		sw->ports[row->port].ethernet = &ethernets[row->port];
		breaks[row->port] = row->counter_break;
		fill_port(walk, &sw->ports[row->port], row, has_usual_names);
	}
}

static void name_gaps(struct fs_parse *p, const struct fs_ethernet_switch *sw,
		      uint32_t lost_neighbours, uint32_t lost_sessions)
{
	if (lost_neighbours)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_NEIGHBOURS, 0, 0,
			      "%s has %u LLDP neighbour%s on no physical port that its walk lists",
			      sw->name, lost_neighbours, fs_plural(lost_neighbours));
	if (lost_sessions)
		fs_fabric_gap(
			p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_BGP, 0, 0,
			"%s has %u BGP session%s down, but its walk does not tell on which port",
			sw->name, lost_sessions, fs_plural(lost_sessions));
}

void fs_snmp_add_switch(struct fs_snmp_walk *walk, struct fs_parse *p, const char *name)
{
	struct fs_site *site = walk->site;
	struct fs_snmp_names names = { .walk = walk };
	struct fs_ethernet_switch *sw = name ? FS_APPEND(site->switches, site->switch_count) : NULL;
	bool has_usual_names;

	if (!sw) {
		walk->arena.failed = true;
		return;
	}
	*sw = (struct fs_ethernet_switch){
		.name = name,
		.chassis = spell(&site->arena, &walk->chassis, true),
		.file = fs_arena_strdup(&site->arena, p->in->name),
		.time = walk->time,
		.uptime = walk->has_ticks ? FS_MAX((walk->ticks + UINT64_C(50)) / 100, 1) : 0,
	};
	describe(walk, sw);
	add_ports_of_lldp(walk);
	uint32_t count = choose_ports(walk, &has_usual_names);

	if (!count && !walk->is_cut)
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s: the walk of %s has no Ethernet port; it needs 1.3.6.1.2.1.2 and "
			      "1.3.6.1.2.1.31, in the same file",
			      p->in->name, name);
	if (!count)
		return;
	index_names(&names);
	fs_snmp_place_sensors(&names);
	add_ports(walk, sw, count, has_usual_names);
	if (!walk->arena.failed) {
		place_lldp_ports(&names, sw);
		name_gaps(p, sw, add_neighbours(walk, sw), add_sessions(walk, sw));
	}
	fs_map_free(&names.rows);
}
