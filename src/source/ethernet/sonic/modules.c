/* STATE_DB's tables of transceivers. Each row tells of a whole module, which ports may share. */
#include <math.h>

#include "source/ethernet/sonic/tables.h"

/* No module's scale goes further. */
#define MOST_DBM 30.0
#define MOST_DEGREES 128.0
#define MOST_VOLTS 7.0
#define MOST_MILLIAMPERES 1000.0
#define MOST_METRES 1e6

/* NAN if it is unknown or beyond `most`. */
static double reading(struct fs_sonic_tables *t, json_t *row, const char *field, double most)
{
	double value = fs_sonic_real(t, row, field);

	return fabs(value) <= most ? value : NAN;
}

static double milliwatts(struct fs_sonic_tables *t, json_t *row, const char *field)
{
	double dbm = fs_sonic_real(t, row, field);

	return dbm <= MOST_DBM ? pow(10, dbm / 10) : NAN;
}

/* Returns whether the module measures light. A copper cable gives none on every lane. */
static bool read_light(struct fs_sonic_tables *t, json_t *sensors, struct fs_cable *cable)
{
	bool has_laser = false, has_tx_power = false, has_rx_power = false;

	for (unsigned lane = 0; sensors && lane < FS_CABLE_LANES; lane++) {
		char rx_field[] = "rx1power", tx_field[] = "tx1power", bias_field[] = "tx1bias";

		rx_field[2] = tx_field[2] = bias_field[2] = (char)('1' + lane);
		double rx = milliwatts(t, sensors, rx_field), tx = milliwatts(t, sensors, tx_field);

		cable->rx_known |= !isnan(rx) << lane;
		cable->tx_known |= !isnan(tx) << lane;
		cable->rx_power[lane] = fmax(rx, 0);
		cable->tx_power[lane] = fmax(tx, 0);
		cable->bias[lane] = fmax(reading(t, sensors, bias_field, MOST_MILLIAMPERES), 0);
		has_laser |= cable->bias[lane] > 0;
		has_tx_power |= tx >= FS_LANE_DARK;
		has_rx_power |= rx >= FS_LANE_DARK;
	}
	if (!has_tx_power)
		cable->tx_known = 0;
	if (has_laser || has_tx_power || has_rx_power)
		return true;
	cable->rx_known = 0;
	return false;
}

/* A module without alarms gives zeros for both. */
static void set_limits(struct fs_cable *cable, unsigned known, double low, double high,
		       double *to_low, double *to_high)
{
	if (!(low < high))
		return;
	cable->known |= known;
	*to_low = low;
	*to_high = high;
}

static void read_limits(struct fs_sonic_tables *t, json_t *row, struct fs_cable *cable)
{
	set_limits(cable, FS_CABLE_TEMPERATURE_LIMITS | FS_CABLE_TEMPERATURE_LOW_LIMIT,
		   reading(t, row, "templowalarm", MOST_DEGREES),
		   reading(t, row, "temphighalarm", MOST_DEGREES), &cable->temperature_low,
		   &cable->temperature_high);
	set_limits(cable, FS_CABLE_VOLTAGE_LIMITS, reading(t, row, "vcclowalarm", MOST_VOLTS),
		   reading(t, row, "vcchighalarm", MOST_VOLTS), &cable->voltage_low,
		   &cable->voltage_high);
	set_limits(cable, FS_CABLE_RX_LIMITS, milliwatts(t, row, "rxpowerlowalarm"),
		   milliwatts(t, row, "rxpowerhighalarm"), &cable->rx_low, &cable->rx_high);
	set_limits(cable, FS_CABLE_TX_LIMITS, milliwatts(t, row, "txpowerlowalarm"),
		   milliwatts(t, row, "txpowerhighalarm"), &cable->tx_low, &cable->tx_high);
}

static bool mentions(json_t *row, const char *field, const char *word)
{
	return strcasestr(fs_sonic_text(row, field) ?: "", word);
}

static enum fs_medium medium_of(json_t *info, bool has_light)
{
	bool is_one_piece = mentions(info, "connector", "No separable") ||
			    mentions(info, "connector", "pigtail");

	if (has_light && is_one_piece)
		return FS_OPTICAL_CABLE;
	if (has_light)
		return mentions(info, "connector", "unknown") || !fs_sonic_text(info, "connector")
			       ? FS_MEDIUM_UNKNOWN
			       : FS_TRANSCEIVER;
	if (mentions(info, "specification_compliance", "copper") ||
	    mentions(info, "specification_compliance", "BASE-CR") ||
	    mentions(info, "media_interface_technology", "copper") ||
	    mentions(info, "connector", "copper"))
		return FS_COPPER;
	return FS_MEDIUM_UNKNOWN;
}

static void read_module(struct fs_sonic_tables *t, const char *name, struct fs_sonic_module *module)
{
	json_t *info = json_object_get(FS_ROWS(t, TRANSCEIVER_INFO), name);
	json_t *sensors = json_object_get(FS_ROWS(t, TRANSCEIVER_DOM_SENSOR), name);
	struct fs_cable *cable = &module->cable;
	double temperature = reading(t, sensors, "temperature", MOST_DEGREES);
	double voltage = reading(t, sensors, "voltage", MOST_VOLTS);
	uint64_t lanes;

	module->has_readings = sensors;
	cable->vendor = fs_sonic_kept_text(t, info, "manufacturer");
	cable->part = fs_sonic_kept_text(t, info, "model");
	cable->serial = fs_sonic_kept_text(t, info, "serial");
	cable->revision = fs_sonic_kept_text(t, info, "vendor_rev");
	cable->medium = medium_of(info, read_light(t, sensors, cable));
	/* Of a transceiver, the other kinds of length tell how far it could reach. */
	if (mentions(info, "cable_type", "Cable Assembly") && cable->medium != FS_TRANSCEIVER)
		cable->length_cm =
			lround(fmax(reading(t, info, "cable_length", MOST_METRES), 0) * 100);
	if (fs_sonic_number(t, info, "media_lane_count", UINT8_MAX, &lanes))
		module->media_lanes = FS_MIN(lanes, FS_CABLE_LANES);
	/* A module without sensors gives zeros. */
	if (fabs(temperature) > 0) {
		cable->known |= FS_CABLE_TEMPERATURE;
		cable->temperature = temperature;
	}
	if (voltage > 0) {
		cable->known |= FS_CABLE_VOLTAGE;
		cable->voltage = voltage;
	}
	/* Older releases keep the limits beside the readings. */
	read_limits(t, json_object_get(FS_ROWS(t, TRANSCEIVER_DOM_THRESHOLD), name) ?: sensors,
		    cable);
}

static void add_modules(struct fs_sonic_tables *t, json_t *rows, bool tells_absence)
{
	const char *name;
	json_t *row;

	json_object_foreach(rows, name, row)
	{
		if (tells_absence && strcmp(fs_sonic_text(row, "status") ?: "", "0") != 0)
			continue;
		struct fs_sonic_port *port = fs_sonic_add_port(t, name, strlen(name));

		if (!port || port->module)
			continue;
		t->dump->parts |= FS_BIT(FS_SONIC_MODULES);
		port->module = FS_NEW(t->arena, struct fs_sonic_module, 1);
		if (port->module && tells_absence)
			port->module->is_absent = true;
		else if (port->module)
			read_module(t, name, port->module);
	}
}

void fs_sonic_read_modules(struct fs_sonic_tables *t)
{
	add_modules(t, FS_ROWS(t, TRANSCEIVER_INFO), false);
	add_modules(t, FS_ROWS(t, TRANSCEIVER_DOM_SENSOR), false);
	add_modules(t, FS_ROWS(t, TRANSCEIVER_STATUS), true);
	add_modules(t, FS_ROWS(t, TRANSCEIVER_STATUS_SW), true);
}

/* How many optical lanes serve `host_lanes` electrical ones: as many, or a half or a quarter. */
static unsigned media_lanes_of(const struct fs_sonic_module *module, unsigned host_lanes,
			       unsigned port_count)
{
	const struct fs_cable *cable = &module->cable;
	unsigned least = FS_MAX(module->media_lanes, port_count), lanes = host_lanes;

	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		if (cable->bias[lane] > 0 ||
		    fmax(cable->tx_power[lane], cable->rx_power[lane]) >= FS_LANE_DARK)
			least = FS_MAX(least, lane + 1);
	while (lanes % 2 == 0 && lanes / 2 >= least)
		lanes /= 2;
	return lanes;
}

static void keep_lanes(struct fs_cable *cable, unsigned first, unsigned count, bool is_up)
{
	const struct fs_cable all = *cable;

	cable->is_mapped = true;
	cable->rx_known = cable->tx_known = 0;
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++) {
		unsigned from = first + lane;
		/* An Ethernet link needs every lane, so a dark one is not in use if it is up. */
		bool is_used =
			lane < count && from < FS_CABLE_LANES &&
			!(is_up && all.rx_known >> from & 1 && all.rx_power[from] < FS_LANE_DARK);

		cable->rx_known |= (is_used && all.rx_known >> from & 1) << lane;
		cable->tx_known |= (is_used && all.tx_known >> from & 1) << lane;
		cable->rx_power[lane] = is_used ? all.rx_power[from] : 0;
		cable->tx_power[lane] = is_used ? all.tx_power[from] : 0;
		cable->bias[lane] = is_used ? all.bias[from] : 0;
	}
}

/* The ports of one cage take its lanes in their order. Only the first may have its readings. */
static void place_in_cage(struct fs_site *site, struct fs_port *ports, unsigned count,
			  const struct fs_sonic_dump *modules)
{
	const struct fs_sonic_module *first = fs_sonic_port(modules, ports->label)->module;
	unsigned host_lanes = 0, before = 0;

	for (unsigned i = 0; i < count; i++)
		host_lanes += ports[i].ethernet->lanes;
	for (struct fs_port *port = ports; port < ports + count;
	     before += port++->ethernet->lanes) {
		const struct fs_sonic_module *module = fs_sonic_port(modules, port->label)->module;

		module = module && (module->has_readings || !first) ? module : first;
		if (module && module->is_absent)
			port->phy->is_cage_empty = port->state != FS_ACTIVE;
		if (!module || module->is_absent)
			continue;
		port->phy->has_twin = count > 1;
		port->cable = fs_arena_copy(&site->arena, &module->cable, sizeof(*port->cable));
		if (!port->cable)
			return;
		unsigned lanes = media_lanes_of(module, host_lanes ?: FS_CABLE_LANES, count);
		bool is_up = port->state != FS_DOWN;

		/* The laser of a port that is down may be off, and then lanes were miscounted. */
		if (count == 1)
			keep_lanes(port->cable, 0, lanes, is_up);
		else if (!host_lanes || (!is_up && lanes < host_lanes))
			keep_lanes(port->cable, 0, 0, is_up);
		else
			keep_lanes(port->cable, before * lanes / host_lanes,
				   port->ethernet->lanes * lanes / host_lanes, is_up);
	}
}

void fs_sonic_place_modules(struct fs_site *site, struct fs_ethernet_switch *sw,
			    const struct fs_sonic_dump *modules)
{
	for (uint32_t first = 0, last; modules && first < sw->port_count; first = last) {
		unsigned cage = sw->ports[first].phy->cage;

		for (last = first + 1;
		     cage && last < sw->port_count && sw->ports[last].phy->cage == cage;)
			last++;
		place_in_cage(site, sw->ports + first, last - first, modules);
	}
}
