/* Who a switch is, the state of its ports, and whom they hear. */
#include <stdlib.h>
#include <strings.h>

#include "source/ethernet/lldp.h"
#include "source/ethernet/sonic/tables.h"
#include "util/scan.h"

/* The place of the field's value among the words, from 1. "auto" and "unknown" give 0. */
static unsigned choice(struct fs_sonic_tables *t, json_t *row, const char *field,
		       const char *const *words)
{
	const char *text = fs_sonic_text(row, field);

	for (unsigned i = 0; text && words[i]; i++)
		if (!strcasecmp(text, words[i]))
			return i + 1;
	if (text && strcasecmp(text, "auto") != 0 && strcasecmp(text, "unknown") != 0)
		fs_sonic_note_odd(t, field);
	return 0;
}

static unsigned count_items(const char *list)
{
	unsigned count = list != NULL;

	while (list && (list = strchr(list + 1, ',')))
		count++;
	return FS_MIN(count, UINT8_MAX);
}

static unsigned speeds_in(const char *list)
{
	unsigned speeds = 0;

	for (uint64_t mbps; list && fs_scan_decimal(&list, &mbps); fs_scan_words(&list, ","))
		speeds |= fs_speed_of_mbps(FS_ETHERNET, mbps);
	return speeds;
}

static struct fs_sonic_link *read_link(struct fs_sonic_tables *t, json_t *row)
{
	static const char *const states[] = { "down", "up", NULL };
	static const char *const codes[] = { "none", "fc", "rs", NULL };
	struct fs_sonic_link *link = FS_NEW(t->arena, struct fs_sonic_link, 1);
	const char *autoneg = fs_sonic_text(row, "autoneg");
	uint64_t value;

	if (!link)
		return NULL;
	link->alias = fs_sonic_kept_text(t, row, "alias");
	link->description = fs_sonic_kept_text(t, row, "description");
	link->admin = choice(t, row, "admin_status", states);
	link->oper = choice(t, row, "oper_status", states);
	link->fec = choice(t, row, "fec", codes);
	link->autoneg = autoneg && strcmp(autoneg, "off") != 0 && strcmp(autoneg, "0") != 0;
	link->lanes = count_items(fs_sonic_text(row, "lanes"));
	link->speeds_supported = speeds_in(fs_sonic_text(row, "supported_speeds"));
	if (fs_sonic_number(t, row, "speed", UINT32_MAX, &value))
		link->mbps = value;
	if (link->mbps && !fs_speed_of_mbps(FS_ETHERNET, link->mbps))
		fs_sonic_note_odd(t, "speed");
	if (fs_sonic_number(t, row, "mtu", UINT16_MAX, &value))
		link->mtu = value;
	/* Older port lists give the index once for each lane: "1,1,1,1". */
	const char *index = fs_sonic_text(row, "index");

	if (index && fs_scan_decimal(&index, &value) && value < UINT16_MAX)
		link->cage = value + 1;
	fs_sonic_number(t, row, "flap_count", UINT64_MAX, &link->changes);
	return link;
}

static void read_ports(struct fs_sonic_tables *t, json_t *rows, enum fs_sonic_part part)
{
	bool has_state = false;
	const char *name;
	json_t *row;

	json_object_foreach(rows, name, row)
	{
		struct fs_sonic_port *port = fs_sonic_add_port(t, name, strlen(name));
		struct fs_sonic_link *link = port ? read_link(t, row) : NULL;

		if (!link)
			continue;
		t->dump->parts |= FS_BIT(part);
		has_state |= link->oper != 0;
		if (part == FS_SONIC_LINKS) {
			port->applied = link;
		} else if (part == FS_SONIC_SETTINGS) {
			port->configured = link;
			link->admin = link->admin ?: FS_SONIC_DOWN; /* SONiC's default */
		} else {
			port->negotiated = link;
		}
	}
	/* APPL_STATE_DB has such a table too, and must not displace the real one. */
	if (part == FS_SONIC_LINKS && !has_state)
		t->dump->flawed |= t->dump->parts & FS_BIT(part);
}

/* "28 00" is a bridge and router: SNMP's BITS, which count from the top of the first byte. */
static unsigned capabilities_in(const char *text)
{
	unsigned capabilities = 0;
	uint64_t bits;

	if (!text || !fs_scan_hex(&text, &bits))
		return 0;
	for (unsigned bit = 0; bit < 8; bit++)
		capabilities |= (bits >> (7 - bit) & 1) << bit;
	return capabilities;
}

static const char *chassis_id(struct fs_sonic_tables *t, json_t *row, const char *type_field,
			      const char *field)
{
	const char *id = fs_sonic_text(row, field);
	uint64_t type = 0;

	fs_sonic_number(t, row, type_field, UINT8_MAX, &type);
	return id ? fs_lldp_chassis_id(t->strings, type, id, strlen(id)) : NULL;
}

static struct fs_ethernet *read_neighbour(struct fs_sonic_tables *t, json_t *row)
{
	struct fs_ethernet *heard = FS_NEW(t->arena, struct fs_ethernet, 1);
	const char *port = fs_sonic_text(row, "lldp_rem_port_id");
	uint64_t type = 0;

	if (!heard)
		return NULL;
	fs_sonic_number(t, row, "lldp_rem_port_id_subtype", FS_LLDP_LOCAL, &type);
	heard->peer_port_type = type;
	heard->peer_port = port ? fs_lldp_port_id(t->strings, type, port, strlen(port)) : NULL;
	heard->peer_chassis =
		chassis_id(t, row, "lldp_rem_chassis_id_subtype", "lldp_rem_chassis_id");
	heard->peer_name = fs_sonic_kept_text(t, row, "lldp_rem_sys_name");
	heard->peer_model = fs_sonic_kept_text(t, row, "lldp_rem_sys_desc");
	heard->peer_port_description = fs_sonic_kept_text(t, row, "lldp_rem_port_desc");
	heard->peer_capabilities = capabilities_in(fs_sonic_text(row, "lldp_rem_sys_cap_enabled"));
	return heard;
}

static void read_neighbours(struct fs_sonic_tables *t)
{
	const char *name;
	json_t *row;

	/* The switch's own entry shows that LLDP runs, also where no port hears anything. */
	if (FS_ROWS(t, LLDP_ENTRY_TABLE) || FS_ROWS(t, LLDP_LOC_CHASSIS))
		t->dump->parts |= FS_BIT(FS_SONIC_NEIGHBOURS);
	json_object_foreach(FS_ROWS(t, LLDP_ENTRY_TABLE), name, row)
	{
		struct fs_sonic_port *port = fs_sonic_add_port(t, name, strlen(name));

		if (port)
			port->heard = read_neighbour(t, row);
	}
}

static void read_identity(struct fs_sonic_tables *t)
{
	json_t *metadata = json_object_get(FS_ROWS(t, DEVICE_METADATA), "localhost");
	json_t *own = FS_ROWS(t, LLDP_LOC_CHASSIS);
	const char *description = fs_sonic_text(own, "lldp_loc_sys_desc");
	struct fs_sonic_dump *dump = t->dump;

	dump->model = fs_sonic_kept_text(t, metadata, "hwsku");
	dump->is_of_one_chip = fs_sonic_text(metadata, "asic_name");
	dump->chassis = chassis_id(t, own, "lldp_loc_chassis_id_subtype", "lldp_loc_chassis_id");
	const char *mac = fs_sonic_text(metadata, "mac") ?: dump->chassis;

	if (mac && !fs_mac_parse(mac, &dump->mac))
		dump->mac = 0;
	dump->name = fs_sonic_kept_text(t, metadata, "hostname");
	dump->is_named_by_lldp = !dump->name;
	dump->name = dump->name ?: fs_sonic_kept_text(t, own, "lldp_loc_sys_name");
	/* "SONiC Software Version: SONiC.202311.1 - HwSku: ..." */
	if (description && fs_scan_words(&description, "SONiC Software Version:")) {
		description = fs_skip_blanks(description);
		dump->firmware =
			fs_arena_strndup(t->strings, description, strcspn(description, " "));
	}
}

void fs_sonic_read_links(struct fs_sonic_tables *t)
{
	read_identity(t);
	read_ports(t, FS_ROWS(t, PORT), FS_SONIC_SETTINGS);
	read_ports(t, FS_ROWS(t, PORT_TABLE), FS_SONIC_LINKS);
	read_ports(t, FS_ROWS(t, STATE_PORT_TABLE), FS_SONIC_NEGOTIATED);
	read_neighbours(t);
}
