/* The objects that are taken from a walk. All others, and so all secrets, are passed over. */
#include <math.h>
#include <stdlib.h>

#include "source/ethernet/lldp.h"
#include "source/ethernet/snmp/walk.h"
#include "util/array.h"

/* Each of these takes the value of one column. */
#define TAKER(name)                                                                        \
	static void name(struct fs_snmp_walk *w, const struct fs_snmp_column *c FS_UNUSED, \
			 const struct fs_snmp_value *v FS_UNUSED)

static void *find_row(const struct fs_snmp_table *table, size_t size, uint64_t index)
{
	fs_id id = fs_map_get(&table->by_index, index);

	return id == FS_NONE ? NULL : (char *)table->rows + id * size;
}

static void *add_row(struct fs_snmp_walk *w, struct fs_snmp_table *table, size_t size,
		     uint64_t index)
{
	void *row = find_row(table, size, index);

	if (row)
		return row;
	if (table->count == FS_SNMP_MAX_ROWS) {
		w->is_too_big = true;
		return NULL;
	}
	row = fs_array_extend(&table->rows, &table->count, size, 1);
	if (row && !fs_map_put(&table->by_index, index, table->count - 1))
		return row;
	w->arena.failed = true;
	return NULL;
}

struct fs_snmp_interface *fs_snmp_interface(const struct fs_snmp_walk *w, uint32_t index)
{
	return find_row(&w->interfaces, sizeof(struct fs_snmp_interface), index);
}

struct fs_snmp_interface *fs_snmp_add_interface(struct fs_snmp_walk *w, uint32_t index)
{
	struct fs_snmp_interface *rows = w->interfaces.rows, *row;
	fs_id next = w->next_interface;

	if (next && rows[next - 1].index == index)
		return &rows[next - 1];
	if (next < w->interfaces.count && rows[next].index == index)
		return &rows[w->next_interface++];
	row = add_row(w, &w->interfaces, sizeof(*row), index);
	if (row) {
		row->index = index;
		w->next_interface = row + 1 - (struct fs_snmp_interface *)w->interfaces.rows;
	}
	return row;
}

struct fs_snmp_address *fs_snmp_address(const struct fs_snmp_walk *w, uint32_t address)
{
	return find_row(&w->addresses, sizeof(struct fs_snmp_address), address);
}

void fs_snmp_walk_free(struct fs_snmp_walk *w)
{
	struct fs_snmp_table *tables[] = { &w->interfaces, &w->lldp_ports, &w->neighbours,
					   &w->sensors, &w->addresses };

	for (size_t i = 0; i < FS_COUNT(tables); i++) {
		free(tables[i]->rows);
		fs_map_free(&tables[i]->by_index);
	}
	fs_arena_free(&w->arena);
	*w = (struct fs_snmp_walk){ .site = w->site };
}

/* Members, by their offset in the column's `argument`. */

static void put_number(void *row, const struct fs_snmp_column *c, const struct fs_snmp_value *v)
{
	uint32_t number = FS_MIN(v->number, UINT32_MAX);

	number = v->is_negative ? -number : number;
	if (row)
		memcpy((char *)row + c->argument, &number, sizeof(number));
}

/* Only its first line. */
static void put_text(struct fs_arena *arena, void *row, const struct fs_snmp_column *c,
		     const struct fs_snmp_value *v)
{
	const char *text =
		row ? fs_lldp_text(arena, v->bytes, strcspn((const char *)v->bytes, "\r\n")) : NULL;

	if (text)
		memcpy((char *)row + c->argument, &text, sizeof(text));
}

static void put_id(struct fs_snmp_walk *w, void *row, const struct fs_snmp_column *c,
		   const struct fs_snmp_value *v)
{
	if (!row)
		return;
	struct fs_snmp_id *id = (struct fs_snmp_id *)((char *)row + c->argument);

	id->bytes = fs_arena_copy(&w->arena, v->bytes, v->size + 1);
	id->size = id->bytes ? v->size : 0;
}

/* The switch. */

TAKER(own_text)
{
	put_text(&w->site->arena, w, c, v);
}

TAKER(own_number)
{
	put_number(w, c, v);
}

TAKER(own_chassis)
{
	w->has_lldp = true;
	put_id(w, w, c, v);
}

TAKER(uptime)
{
	w->has_ticks = true;
	w->ticks = (uint32_t)v->number;
}

/* Interfaces. */

TAKER(if_text)
{
	put_text(&w->site->arena, fs_snmp_add_interface(w, v->index[0]), c, v);
}

TAKER(if_number)
{
	put_number(fs_snmp_add_interface(w, v->index[0]), c, v);
}

TAKER(if_address)
{
	struct fs_snmp_interface *row = fs_snmp_add_interface(w, v->index[0]);

	if (!row || (v->size != 6 && fs_mac_parse((const char *)v->bytes, &row->mac)))
		return;
	row->mac = 0;
	for (size_t i = 0; v->size == 6 && i < 6; i++)
		row->mac = row->mac << 8 | v->bytes[i];
}

/* The index is an interface, then one that lies below it. */
TAKER(if_stack)
{
	enum { LAG = 161, VIRTUAL = 53 };
	const struct fs_snmp_interface *upper = fs_snmp_interface(w, v->index[0]);
	struct fs_snmp_interface *lower = fs_snmp_interface(w, v->index[1]);
	const char *name = upper ? upper->name ?: upper->description : NULL;

	/* NX-OS gives a LAG the type of a VLAN or a subinterface. */
	if (lower && !lower->lag && name &&
	    (upper->type == LAG || (upper->type == VIRTUAL && (*name | ' ') == 'p')))
		lower->lag = upper->index;
}

/* Of a narrow and a wide counter the greater is kept, since some agents leave one at 0. */
static void count(struct fs_snmp_walk *w, uint32_t index, enum fs_counter id, uint64_t value)
{
	enum { ETHERNET = 6, GIGABIT = 117 };
	struct fs_snmp_interface *row = fs_snmp_add_interface(w, index);

	if (!row || (row->type && row->type != ETHERNET && row->type != GIGABIT))
		return;
	if (!row->counts && ++w->counted_rows > FS_SNMP_MAX_COUNTED_ROWS) {
		w->is_too_big = true;
		return;
	}
	row->counts = row->counts ?: FS_NEW(&w->arena, struct fs_snmp_counts, 1);
	if (!row->counts)
		return;
	fs_counter_set_put(&row->counts->known, id, true);
	row->counts->values[id] = FS_MAX(row->counts->values[id], value);
}

static void count_for(struct fs_snmp_walk *w, uint32_t index, enum fs_counter first,
		      uint32_t priority, uint64_t value)
{
	if (priority < FS_PRIORITIES)
		count(w, index, first + priority, value);
}

TAKER(counter)
{
	count(w, v->index[0], c->argument, v->number);
}

TAKER(octets)
{
	count(w, v->index[0], c->argument,
	      v->number / fs_counter_unit_bytes(c->argument, FS_ETHERNET));
}

TAKER(by_priority)
{
	count_for(w, v->index[0], c->argument, v->index[1], v->number);
}

TAKER(milliseconds)
{
	count_for(w, v->index[0], c->argument, v->index[1], v->number * 1000);
}

/* Cisco's MIBs count queues from 1, but an agent may not. Queue n is taken to carry priority n. */
static uint32_t queue_of(uint32_t index, bool *counts_from_0)
{
	*counts_from_0 |= !index;
	return index - !*counts_from_0;
}

TAKER(cisco_watchdog_state)
{
	enum { ACTIVE = 1, SHUT = 2 };
	struct fs_snmp_interface *row = fs_snmp_add_interface(w, v->index[0]);
	uint32_t queue = queue_of(v->index[1], &w->counts_watchdogs_from_0);

	if (!row || queue >= FS_PRIORITIES)
		return;
	row->known |= FS_KNOWS_WATCHDOG;
	row->watchdog |= (v->number == ACTIVE || v->number == SHUT) << queue;
	row->stormed |= (v->number == SHUT) << queue;
}

TAKER(cisco_watchdog)
{
	count_for(w, v->index[0], c->argument, queue_of(v->index[1], &w->counts_watchdogs_from_0),
		  v->number);
}

/* The index is an interface, a direction, a queue and what is counted. */
TAKER(cisco_queue)
{
	enum { EGRESS = 2, UNICAST_BYTES = 2, UNICAST_DROPS = 5 };
	uint32_t queue = queue_of(v->index[2], &w->counts_queues_from_0), kind = v->index[3];

	if (v->index[1] == EGRESS && (kind == UNICAST_BYTES || kind == UNICAST_DROPS))
		count_for(w, v->index[0],
			  kind == UNICAST_DROPS ? FS_XMIT_DROPS_0 : FS_XMIT_PRIORITY_BYTES_0, queue,
			  v->number);
}

enum { ARISTA_MULTICAST = 1 };

TAKER(arista_watchdog)
{
	if (v->index[1] != ARISTA_MULTICAST)
		count_for(w, v->index[0], c->argument, v->index[2], v->number);
}

TAKER(arista_queue)
{
	if (v->index[2] != ARISTA_MULTICAST)
		count_for(w, v->index[0], c->argument, v->index[1], v->number);
}

/* Cumulus has a column for each priority, so here the index starts with the column's number. */
TAKER(cumulus_pauses)
{
	enum { RECEIVED = 2, SENT = 3, FIRST_PFC = 4 };
	uint32_t column = v->index[0];

	if (column == RECEIVED || column == SENT)
		count(w, v->index[1], column == SENT ? FS_XMIT_PAUSES : FS_RCV_PAUSES, v->number);
	else if (column >= FIRST_PFC)
		count_for(w, v->index[1], column % 2 ? FS_XMIT_PFC_0 : FS_RCV_PFC_0,
			  (column - FIRST_PFC) / 2, v->number);
}

/* Each class has three columns: packets, drops for lack of a buffer, and drops by WRED. */
TAKER(cumulus_classes)
{
	if (v->index[0] && v->index[0] % 3 == 0)
		count_for(w, v->index[1], FS_XMIT_DROPS_0, v->index[0] / 3 - 1, v->number);
}

enum { TRUTH = 1 };

TAKER(own_pfc)
{
	struct fs_snmp_interface *row = fs_snmp_add_interface(w, v->index[0]);

	if (!row || v->index[1] >= FS_PRIORITIES)
		return;
	/* The last priority shows that the walk got through all. */
	row->known |= v->index[1] == FS_PRIORITIES - 1 ? FS_KNOWS_PFC : 0;
	row->pfc |= (v->number == TRUTH) << v->index[1];
}

/* The index is a time, an interface, two numbers for the neighbour, and a priority. */
TAKER(peer_pfc)
{
	struct fs_snmp_interface *row = fs_snmp_add_interface(w, v->index[1]);

	if (!row || v->index[4] >= FS_PRIORITIES)
		return;
	row->known |= v->index[4] == FS_PRIORITIES - 1 ? FS_KNOWS_PEER_PFC : 0;
	row->peer_pfc |= (v->number == TRUTH) << v->index[4];
}

/* In hundredths of a dBm. */
TAKER(juniper_light)
{
	struct fs_snmp_interface *row = fs_snmp_add_interface(w, v->index[0]);
	double dbm = (v->is_negative ? -0.01 : 0.01) * (double)v->number;

	if (!row || v->index[1] >= FS_CABLE_LANES || fabs(dbm) > 100)
		return;
	row->cable = row->cable ?: FS_NEW(&w->site->arena, struct fs_cable, 1);
	if (!row->cable)
		return;
	row->cable->rx_known |= 1 << v->index[1];
	row->cable->rx_power[v->index[1]] = pow(10, dbm / 10);
}

/* LLDP. */

static struct fs_snmp_lldp_port *lldp_port(struct fs_snmp_walk *w, uint32_t index)
{
	struct fs_snmp_lldp_port *row = add_row(w, &w->lldp_ports, sizeof(*row), index);

	if (row)
		row->index = index;
	return row;
}

TAKER(port_number)
{
	put_number(lldp_port(w, v->index[0]), c, v);
}

TAKER(port_id)
{
	w->has_lldp = true;
	put_id(w, lldp_port(w, v->index[0]), c, v);
}

TAKER(port_text)
{
	put_text(&w->site->arena, lldp_port(w, v->index[0]), c, v);
}

/* The index is a time, a port and a count. The time may move on while the table is walked. */
static struct fs_snmp_neighbour *neighbour(struct fs_snmp_walk *w, const struct fs_snmp_value *v)
{
	struct fs_snmp_neighbour *row =
		add_row(w, &w->neighbours, sizeof(*row), (uint64_t)v->index[1] << 32 | v->index[2]);

	w->has_lldp = true;
	if (!row || !lldp_port(w, v->index[1]))
		return NULL;
	row->lldp_port = v->index[1];
	return row;
}

TAKER(peer_number)
{
	put_number(neighbour(w, v), c, v);
}

TAKER(peer_id)
{
	put_id(w, neighbour(w, v), c, v);
}

TAKER(peer_text)
{
	put_text(&w->site->arena, neighbour(w, v), c, v);
}

/* SNMP counts bits from the top of a byte, and LLDP from the bottom. */
TAKER(peer_capabilities)
{
	struct fs_snmp_neighbour *row = neighbour(w, v);

	for (unsigned bit = 0; row && bit < 8; bit++)
		row->heard.peer_capabilities |= (v->bytes[0] >> (7 - bit) & 1) << bit;
}

TAKER(peer_frame)
{
	struct fs_snmp_neighbour *row = neighbour(w, v);

	if (row && v->number <= UINT16_MAX)
		row->heard.peer_frame = v->number;
}

/* An old Nexus has the OUI as one number, and gives only the start of each TLV; those are left. */
TAKER(peer_tlv)
{
	struct fs_snmp_neighbour *row = v->index_count == 8 ? neighbour(w, v) : NULL;

	if (row && (v->index[3] | v->index[4] | v->index[5]) <= UINT8_MAX)
		fs_lldp_take_tlv(&row->heard, v->index[3] << 16 | v->index[4] << 8 | v->index[5],
				 v->index[6], v->bytes, v->size);
}

/* Sensors. */

static struct fs_snmp_sensor *sensor(struct fs_snmp_walk *w, const struct fs_snmp_value *v)
{
	return add_row(w, &w->sensors, sizeof(struct fs_snmp_sensor), v->index[0]);
}

TAKER(sensor_text)
{
	put_text(&w->arena, sensor(w, v), c, v);
}

TAKER(sensor_number)
{
	put_number(sensor(w, v), c, v);
}

TAKER(sensor_value)
{
	struct fs_snmp_sensor *row = sensor(w, v);

	put_number(row, c, v);
	if (row)
		row->has_value = true;
}

/* Of its warnings and alarms, the outermost are the alarms. */
TAKER(sensor_limit)
{
	struct fs_snmp_sensor *row = sensor(w, v);
	int32_t limit = (int32_t)FS_MIN(v->number, INT32_MAX) * (v->is_negative ? -1 : 1);

	if (!row)
		return;
	row->lowest_limit = row->has_limits ? FS_MIN(row->lowest_limit, limit) : limit;
	row->highest_limit = row->has_limits ? FS_MAX(row->highest_limit, limit) : limit;
	row->has_limits = true;
}

/* Addresses, which tie BGP's peers to ports. */

static struct fs_snmp_address *address(struct fs_snmp_walk *w, const struct fs_snmp_value *v)
{
	uint32_t number = 0;

	for (unsigned i = v->index_count - 4; i < v->index_count; i++)
		number = number << 8 | (uint8_t)v->index[i];
	struct fs_snmp_address *row = add_row(w, &w->addresses, sizeof(*row), number);

	if (row)
		row->address = number;
	return row;
}

TAKER(address_number)
{
	put_number(address(w, v), c, v);
}

/* The vendors' indexes end in the address too, but it may be of IPv6. */
TAKER(bgp_state)
{
	enum { ESTABLISHED = 6, MOST_BEFORE_ADDRESS = 3 };

	if (v->index_count >= 4 && v->index_count <= 4 + MOST_BEFORE_ADDRESS)
		put_number(address(w, v), c, v);
	else
		w->other_bgp_down += v->number != ESTABLISHED;
}

#define OWN(member) offsetof(struct fs_snmp_walk, member)
#define INTERFACE(member) offsetof(struct fs_snmp_interface, member)
#define PORT(member) offsetof(struct fs_snmp_lldp_port, member)
#define PEER(member) offsetof(struct fs_snmp_neighbour, member)
#define SENSOR(member) offsetof(struct fs_snmp_sensor, member)
#define ADDRESS(member) offsetof(struct fs_snmp_address, member)

#define MIB2 "3.6.1.2.1."
#define LLDP "0.8802.1.1.2.1."
#define IEEE "3.111.2.802.1.1."
#define CISCO "3.6.1.4.1.9.9."
#define JUNIPER "3.6.1.4.1.2636."
#define ARISTA "3.6.1.4.1.30065."
#define ONYX "3.6.1.4.1.33049.15.1."
#define CUMULUS "3.6.1.4.1.40310."

/* Its OID and name, how many numbers its index has, its taker, and the argument for that. */
#define NUMBER(oid_, name_, count, taker, ...)                                             \
	{                                                                                  \
		.oid = oid_ ".", .name = (name_), .index_count = (count), .take = (taker), \
		.argument = __VA_ARGS__                                                    \
	}
#define STRING(...) NUMBER(__VA_ARGS__, .is_string = true)

/* clang-format off */
const struct fs_snmp_column fs_snmp_columns[] = {
	STRING(MIB2 "1.1", "sysDescr", 1, own_text, OWN(description), .is_identity = true),
	NUMBER(MIB2 "1.3", "sysUpTime", 1, uptime, 0),
	STRING(MIB2 "1.5", "sysName", 1, own_text, OWN(name), .is_identity = true),

	STRING(MIB2 "2.2.1.2", "ifDescr", 1, if_text, INTERFACE(description)),
	NUMBER(MIB2 "2.2.1.3", "ifType", 1, if_number, INTERFACE(type)),
	NUMBER(MIB2 "2.2.1.4", "ifMtu", 1, if_number, INTERFACE(mtu)),
	NUMBER(MIB2 "2.2.1.5", "ifSpeed", 1, if_number, INTERFACE(bps)),
	STRING(MIB2 "2.2.1.6", "ifPhysAddress", 1, if_address, 0),
	NUMBER(MIB2 "2.2.1.7", "ifAdminStatus", 1, if_number, INTERFACE(admin)),
	NUMBER(MIB2 "2.2.1.8", "ifOperStatus", 1, if_number, INTERFACE(oper)),
	NUMBER(MIB2 "2.2.1.13", "ifInDiscards", 1, counter, FS_RCV_DISCARDS),
	NUMBER(MIB2 "2.2.1.14", "ifInErrors", 1, counter, FS_RCV_ERRORS),
	NUMBER(MIB2 "2.2.1.19", "ifOutDiscards", 1, counter, FS_XMIT_DISCARDS),
	STRING(MIB2 "31.1.1.1.1", "ifName", 1, if_text, INTERFACE(name)),
	NUMBER(MIB2 "31.1.1.1.6", "ifHCInOctets", 1, octets, FS_RCV_DATA),
	NUMBER(MIB2 "31.1.1.1.7", "ifHCInUcastPkts", 1, counter, FS_UNICAST_RCV_PKTS),
	NUMBER(MIB2 "31.1.1.1.10", "ifHCOutOctets", 1, octets, FS_XMIT_DATA),
	NUMBER(MIB2 "31.1.1.1.11", "ifHCOutUcastPkts", 1, counter, FS_UNICAST_XMIT_PKTS),
	NUMBER(MIB2 "31.1.1.1.15", "ifHighSpeed", 1, if_number, INTERFACE(mbps)),
	STRING(MIB2 "31.1.1.1.18", "ifAlias", 1, if_text, INTERFACE(alias)),
	NUMBER(MIB2 "31.1.1.1.19", "ifCounterDiscontinuityTime", 1, if_number, INTERFACE(counter_break)),
	NUMBER(MIB2 "31.1.2.1.3", "ifStackStatus", 2, if_stack, 0),
	NUMBER("2.840.10006.300.43.1.2.1.1.13", "dot3adAggPortAttachedAggID", 1, if_number, INTERFACE(lag)),

	NUMBER(MIB2 "10.7.2.1.3", "dot3StatsFCSErrors", 1, counter, FS_CRC_ERRORS),
	NUMBER(MIB2 "10.7.2.1.13", "dot3StatsFrameTooLongs", 1, counter, FS_RCV_TOO_LONG),
	NUMBER(MIB2 "10.7.2.1.18", "dot3StatsSymbolErrors", 1, counter, FS_SYMBOL_ERRORS),
	NUMBER(MIB2 "10.7.10.1.2", "dot3PauseOperMode", 1, if_number, INTERFACE(pause_mode)),
	NUMBER(MIB2 "10.7.10.1.3", "dot3InPauseFrames", 1, counter, FS_RCV_PAUSES),
	NUMBER(MIB2 "10.7.10.1.4", "dot3OutPauseFrames", 1, counter, FS_XMIT_PAUSES),
	NUMBER(MIB2 "10.7.10.1.5", "dot3HCInPauseFrames", 1, counter, FS_RCV_PAUSES),
	NUMBER(MIB2 "10.7.10.1.6", "dot3HCOutPauseFrames", 1, counter, FS_XMIT_PAUSES),
	NUMBER(MIB2 "10.7.11.1.2", "dot3HCStatsFCSErrors", 1, counter, FS_CRC_ERRORS),
	NUMBER(MIB2 "10.7.11.1.4", "dot3HCStatsFrameTooLongs", 1, counter, FS_RCV_TOO_LONG),
	NUMBER(MIB2 "10.7.11.1.6", "dot3HCStatsSymbolErrors", 1, counter, FS_SYMBOL_ERRORS),

	NUMBER(LLDP "3.1", "lldpLocChassisIdSubtype", 1, own_number, OWN(chassis.type), .is_identity = true),
	STRING(LLDP "3.2", "lldpLocChassisId", 1, own_chassis, OWN(chassis), .is_identity = true),
	STRING(LLDP "3.3", "lldpLocSysName", 1, own_text, OWN(lldp_name)),
	NUMBER(LLDP "3.7.1.2", "lldpLocPortIdSubtype", 1, port_number, PORT(id.type)),
	STRING(LLDP "3.7.1.3", "lldpLocPortId", 1, port_id, PORT(id)),
	STRING(LLDP "3.7.1.4", "lldpLocPortDesc", 1, port_text, PORT(description)),
	NUMBER(MIB2 "17.1.4.1.2", "dot1dBasePortIfIndex", 1, port_number, PORT(bridged_interface)),
	NUMBER(LLDP "4.1.1.4", "lldpRemChassisIdSubtype", 3, peer_number, PEER(chassis.type)),
	STRING(LLDP "4.1.1.5", "lldpRemChassisId", 3, peer_id, PEER(chassis)),
	NUMBER(LLDP "4.1.1.6", "lldpRemPortIdSubtype", 3, peer_number, PEER(port.type)),
	STRING(LLDP "4.1.1.7", "lldpRemPortId", 3, peer_id, PEER(port)),
	STRING(LLDP "4.1.1.8", "lldpRemPortDesc", 3, peer_text, PEER(heard.peer_port_description)),
	STRING(LLDP "4.1.1.9", "lldpRemSysName", 3, peer_text, PEER(heard.peer_name)),
	STRING(LLDP "4.1.1.10", "lldpRemSysDesc", 3, peer_text, PEER(heard.peer_model)),
	STRING(LLDP "4.1.1.12", "lldpRemSysCapEnabled", 3, peer_capabilities, 0),
	STRING(LLDP "4.4.1.4", "lldpRemOrgDefInfo", 0, peer_tlv, 0),
	NUMBER(LLDP "5.4623.1.3.4.1.1", "lldpXdot3RemMaxFrameSize", 3, peer_frame, 0),
	NUMBER(IEEE "13.1.5.32962.5.1.2.3.2.1.2", "lldpXdot1dcbxLocPFCEnableEnabled", 2, own_pfc, 0),
	NUMBER(IEEE "13.1.5.32962.5.1.3.3.2.1.2", "lldpXdot1dcbxRemPFCEnableEnabled", 5, peer_pfc, 0),

	NUMBER(IEEE "21.1.1.1.2", "ieee8021PfcRequests", 1, counter, FS_XMIT_PFC_PAUSES),
	NUMBER(IEEE "21.1.1.1.3", "ieee8021PfcIndications", 1, counter, FS_RCV_PFC_PAUSES),
	/* Not the totals of a port in 813.1.1: SONiC has only priority 3 there. */
	NUMBER(CISCO "813.1.2.1.2", "cpfcIfPriorityRequests", 2, by_priority, FS_XMIT_PFC_0),
	NUMBER(CISCO "813.1.2.1.3", "cpfcIfPriorityIndications", 2, by_priority, FS_RCV_PFC_0),
	NUMBER(CISCO "813.1.3.1.2", "cpfcWatchdogIfQueueState", 2, cisco_watchdog_state, 0),
	NUMBER(CISCO "813.1.3.1.3", "cpfcWatchdogIfQueueShutdowns", 2, cisco_watchdog, FS_WATCHDOG_FIRED_0),
	NUMBER(CISCO "813.1.4.1.2", NULL, 2, by_priority, FS_RCV_PFC_US_0),
	NUMBER(CISCO "813.1.4.1.3", NULL, 2, by_priority, FS_XMIT_PFC_US_0),
	NUMBER(CISCO "580.1.5.5.1.4", NULL, 4, cisco_queue, 0),
	NUMBER(ARISTA "3.11.1.1.1.3", "aristaPfcPriorityRequests", 2, by_priority, FS_XMIT_PFC_0),
	NUMBER(ARISTA "3.11.1.1.1.4", "aristaPfcPriorityIndications", 2, by_priority, FS_RCV_PFC_0),
	NUMBER(ARISTA "3.11.1.2.1.4", NULL, 3, arista_watchdog, FS_WATCHDOG_FIRED_0),
	NUMBER(ARISTA "3.6.1.2.1.6", NULL, 3, arista_queue, FS_XMIT_DROPS_0),
	NUMBER(CUMULUS "2.2.3.1", NULL, 2, cumulus_pauses, 0),
	NUMBER(CUMULUS "2.2.4.1", NULL, 2, cumulus_classes, 0),
	NUMBER(CUMULUS "2.2.5.1.2", NULL, 1, if_number, INTERFACE(link_ups)),
	NUMBER(ONYX "1.1.7", "mellanoxQoSPrioRxBytes", 2, by_priority, FS_RCV_PRIORITY_BYTES_0),
	NUMBER(ONYX "1.1.14", "mellanoxQoSPrioTxBytes", 2, by_priority, FS_XMIT_PRIORITY_BYTES_0),
	NUMBER(ONYX "2.1.3", "mellanoxQoSPFCRxPausePkts", 2, by_priority, FS_RCV_PFC_0),
	NUMBER(ONYX "2.1.4", "mellanoxQoSPFCRxPauseDuration", 2, milliseconds, FS_RCV_PFC_US_0),
	NUMBER(ONYX "2.1.5", "mellanoxQoSPFCTxPausePkts", 2, by_priority, FS_XMIT_PFC_0),
	NUMBER(ONYX "2.1.6", "mellanoxQoSPFCTxPauseDuration", 2, milliseconds, FS_XMIT_PFC_US_0),
	NUMBER(ONYX "4.1.8", "mellanoxQoSTCUnicastNoBufferDiscard", 2, by_priority, FS_XMIT_DROPS_0),

	STRING(MIB2 "47.1.1.1.1.2", "entPhysicalDescr", 1, sensor_text, SENSOR(description)),
	STRING(MIB2 "47.1.1.1.1.7", "entPhysicalName", 1, sensor_text, SENSOR(name)),
	NUMBER(MIB2 "99.1.1.1.1", "entPhySensorType", 1, sensor_number, SENSOR(type)),
	NUMBER(MIB2 "99.1.1.1.2", "entPhySensorScale", 1, sensor_number, SENSOR(scale)),
	NUMBER(MIB2 "99.1.1.1.3", "entPhySensorPrecision", 1, sensor_number, SENSOR(precision)),
	NUMBER(MIB2 "99.1.1.1.4", "entPhySensorValue", 1, sensor_value, SENSOR(value)),
	NUMBER(MIB2 "99.1.1.1.5", "entPhySensorOperStatus", 1, sensor_number, SENSOR(status)),
	NUMBER(CISCO "91.1.1.1.1.1", "entSensorType", 1, sensor_number, SENSOR(type)),
	NUMBER(CISCO "91.1.1.1.1.2", "entSensorScale", 1, sensor_number, SENSOR(scale)),
	NUMBER(CISCO "91.1.1.1.1.3", "entSensorPrecision", 1, sensor_number, SENSOR(precision)),
	NUMBER(CISCO "91.1.1.1.1.4", "entSensorValue", 1, sensor_value, SENSOR(value)),
	NUMBER(CISCO "91.1.1.1.1.5", "entSensorStatus", 1, sensor_number, SENSOR(status)),
	NUMBER(CISCO "91.1.2.1.1.4", "entSensorThresholdValue", 2, sensor_limit, 0),
	NUMBER(JUNIPER "3.60.1.2.1.1.6", NULL, 2, juniper_light, 0),

	NUMBER(MIB2 "4.20.1.2", "ipAdEntIfIndex", 4, address_number, ADDRESS(interface)),
	NUMBER(MIB2 "4.20.1.3", "ipAdEntNetMask", 4, address_number, ADDRESS(mask)),
	NUMBER(MIB2 "15.3.1.2", "bgpPeerState", 4, bgp_state, ADDRESS(bgp_state)),
	NUMBER(MIB2 "15.3.1.3", "bgpPeerAdminStatus", 4, address_number, ADDRESS(bgp_admin)),
	NUMBER(CISCO "187.1.2.5.1.3", NULL, 0, bgp_state, ADDRESS(bgp_state)),
	NUMBER(ARISTA "4.1.1.2.1.13", NULL, 0, bgp_state, ADDRESS(bgp_state)),
	NUMBER(CUMULUS "4.3.1.1.2", NULL, 0, bgp_state, ADDRESS(bgp_state)),
};
/* clang-format on */

const size_t fs_snmp_column_count = FS_COUNT(fs_snmp_columns);
_Static_assert(FS_COUNT(fs_snmp_columns) <= FS_SNMP_MAX_COLUMNS, "raise FS_SNMP_MAX_COLUMNS");
