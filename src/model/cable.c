/* Decodes a module's memory (SFF-8636 for QSFP, CMIS for QSFP-DD and OSFP), and merges readings. */
#include "model/fabric.h"

#include <math.h>

#include "util/scan.h"

enum {
	ID_QSFP_DD = 0x18,
	ID_OSFP = 0x19,
	ID_QSFP_CMIS = 0x1e,

	/* SFF-8636. */
	STATUS = 2,
	DATA_NOT_READY = 1,
	RX_POWER = 34,
	TX_POWER = 50,
	LANES = 4,
	CONNECTOR = 130,
	NOT_SEPARABLE = 0x23,
	LENGTH = 146,
	TECHNOLOGY = 147,
	FIRST_COPPER = 0xa,
	MAX_CASE_TEMPERATURE = 190,

	CMIS_LENGTH = 202,
};

static const struct fs_cable_layout sff8636 = { 148, 168, 184, 196, 212, 22, 26 };
static const struct fs_cable_layout cmis = { 129, 148, 164, 166, 182, 14, 16 };

unsigned fs_cable_byte(const struct fs_port *port, unsigned address)
{
	return fs_table_byte(
		port->tables[address < FS_CABLE_PAGE ? FS_CABLE_LOWER : FS_CABLE_UPPER],
		address % FS_CABLE_PAGE, 0);
}

unsigned fs_cable_word(const struct fs_port *port, unsigned address)
{
	return fs_cable_byte(port, address) << 8 | fs_cable_byte(port, address + 1);
}

bool fs_cable_is_cmis(const struct fs_port *port)
{
	unsigned id = fs_cable_byte(port, FS_CABLE_PAGE);

	return id == ID_QSFP_DD || id == ID_OSFP || id == ID_QSFP_CMIS;
}

const struct fs_cable_layout *fs_cable_layout(const struct fs_port *port)
{
	return fs_cable_is_cmis(port) ? &cmis : &sff8636;
}

uint32_t fs_cable_length_cm(const struct fs_port *port)
{
	static const unsigned cmis_units[] = { 10, 100, 1000, 10000 };

	if (fs_cable_is_cmis(port))
		return (fs_cable_byte(port, CMIS_LENGTH) & 63) *
		       cmis_units[fs_cable_byte(port, CMIS_LENGTH) >> 6];
	/* A transceiver gives its reach on OM4 fibre, in units of 2 m. */
	bool transceiver = fs_cable_byte(port, TECHNOLOGY) >> 4 < FIRST_COPPER &&
			   fs_cable_byte(port, CONNECTOR) != NOT_SEPARABLE;

	return fs_cable_byte(port, LENGTH) * (transceiver ? 200 : 100);
}

double fs_cable_power(const struct fs_port *port, bool transmit, unsigned lane)
{
	return fs_cable_word(port, (transmit ? TX_POWER : RX_POWER) + 2 * lane) / 10000.0;
}

double fs_cable_temperature(const struct fs_port *port)
{
	return (int16_t)fs_cable_word(port, fs_cable_layout(port)->temperature) / 256.0;
}

double fs_cable_voltage(const struct fs_port *port)
{
	return fs_cable_word(port, fs_cable_layout(port)->voltage) / 10000.0;
}

static const char *text_at(struct fs_fabric *f, const uint8_t *upper, unsigned offset, size_t size)
{
	char *text =
		fs_arena_strndup(&f->arena, (const char *)upper + offset - FS_CABLE_PAGE, size);

	text = text ? fs_trim(text) : NULL;
	return text && *text ? text : NULL;
}

/* Returns the lanes that are known. A module that cannot measure leaves all of them at 0. */
static uint8_t read_powers(const struct fs_port *port, bool transmit, double *milliwatts)
{
	bool any = false;

	for (unsigned lane = 0; lane < LANES; lane++) {
		milliwatts[lane] = fs_cable_power(port, transmit, lane);
		any |= milliwatts[lane] > 0;
	}
	return any ? (1 << LANES) - 1 : 0;
}

static void decode_readings(const struct fs_port *port, struct fs_cable *cable)
{
	bool is_cmis = fs_cable_is_cmis(port);

	if (!is_cmis && fs_cable_byte(port, STATUS) & DATA_NOT_READY)
		return;
	cable->temperature = fs_cable_temperature(port);
	cable->voltage = fs_cable_voltage(port);
	cable->known |= (cable->temperature != 0 ? FS_CABLE_TEMPERATURE : 0) |
			(cable->voltage != 0 ? FS_CABLE_VOLTAGE : 0);
	if (is_cmis) /* which has its lanes on another page */
		return;
	if (fs_cable_byte(port, MAX_CASE_TEMPERATURE) && cable->known & FS_CABLE_TEMPERATURE &&
	    !(cable->known & FS_CABLE_TEMPERATURE_LIMITS)) {
		cable->temperature_high = fs_cable_byte(port, MAX_CASE_TEMPERATURE);
		cable->known |= FS_CABLE_TEMPERATURE_LIMITS;
	}
	if (fs_cable_byte(port, TECHNOLOGY) >> 4 < FIRST_COPPER) {
		cable->rx_known = read_powers(port, false, cable->rx_power);
		cable->tx_known = read_powers(port, true, cable->tx_power);
		/* A module that measures what it sends also measures what it receives. */
		cable->rx_known |= cable->tx_known;
	}
}

void fs_cable_decode(struct fs_fabric *f, struct fs_port *port)
{
	const struct fs_table *upper = port->tables[FS_CABLE_UPPER];

	if (!upper || upper->size < FS_CABLE_PAGE || !upper->data[0] || !fs_port_cable(f, port))
		return;
	const struct fs_cable_layout *layout = fs_cable_layout(port);

	port->cable->vendor = text_at(f, upper->data, layout->vendor, 16);
	port->cable->part = text_at(f, upper->data, layout->part, 16);
	port->cable->revision = text_at(f, upper->data, layout->revision, 2);
	port->cable->serial = text_at(f, upper->data, layout->serial, 16);
	port->cable->length_cm = fs_cable_length_cm(port);
	if (port->tables[FS_CABLE_LOWER])
		decode_readings(port, port->cable);
}

bool fs_cable_is_too_cold(const struct fs_cable *cable)
{
	return cable->known & FS_CABLE_TEMPERATURE &&
	       cable->known & FS_CABLE_TEMPERATURE_LOW_LIMIT &&
	       cable->temperature < cable->temperature_low;
}

static bool is_past_alarm(const struct fs_cable *cable)
{
	return cable->known & FS_CABLE_TEMPERATURE && cable->known & FS_CABLE_TEMPERATURE_LIMITS &&
	       cable->temperature >= cable->temperature_high;
}

/* A temperature keeps its own alarm, since the two readings may be of different modules. */
static void merge_temperature(struct fs_cable *into, const struct fs_cable *from)
{
	bool is_worse =
		from->known & FS_CABLE_TEMPERATURE &&
		(!(into->known & FS_CABLE_TEMPERATURE) || from->temperature > into->temperature);

	if (fs_cable_is_too_cold(from) != fs_cable_is_too_cold(into))
		is_worse = fs_cable_is_too_cold(from);
	if (is_past_alarm(from) != is_past_alarm(into))
		is_worse = is_past_alarm(from);
	if (is_worse)
		into->temperature = from->temperature;
	if (from->known & FS_CABLE_TEMPERATURE_LIMITS &&
	    (is_worse || !(into->known & FS_CABLE_TEMPERATURE_LIMITS)))
		into->temperature_high = from->temperature_high;
	if (from->known & FS_CABLE_TEMPERATURE_LOW_LIMIT &&
	    (is_worse || !(into->known & FS_CABLE_TEMPERATURE_LOW_LIMIT)))
		into->temperature_low = from->temperature_low;
}

/* The lower of two values, unless the higher is past its limit. */
static double worse_of(double a, double b, double high)
{
	return fmax(a, b) > high ? fmax(a, b) : fmin(a, b);
}

static void merge_lanes(double *into, uint8_t *known, const double *from, uint8_t from_known,
			double high)
{
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		if (from_known >> lane & 1)
			into[lane] = *known >> lane & 1 ? worse_of(into[lane], from[lane], high)
							: from[lane];
	*known |= from_known;
}

void fs_cable_merge(struct fs_cable *into, const struct fs_cable *from)
{
	unsigned added = from->known & ~into->known, known = from->known | into->known;

	into->vendor = into->vendor ?: from->vendor;
	into->part = into->part ?: from->part;
	into->serial = into->serial ?: from->serial;
	into->revision = into->revision ?: from->revision;
	into->length_cm = into->length_cm ?: from->length_cm;
	if (added & FS_CABLE_VOLTAGE_LIMITS) {
		into->voltage_low = from->voltage_low;
		into->voltage_high = from->voltage_high;
	}
	if (added & FS_CABLE_RX_LIMITS) {
		into->rx_low = from->rx_low;
		into->rx_high = from->rx_high;
	}
	if (added & FS_CABLE_TX_LIMITS) {
		into->tx_low = from->tx_low;
		into->tx_high = from->tx_high;
	}
	merge_temperature(into, from);
	if (added & FS_CABLE_VOLTAGE)
		into->voltage = from->voltage;
	else if (from->known & FS_CABLE_VOLTAGE)
		into->voltage =
			worse_of(into->voltage, from->voltage,
				 known & FS_CABLE_VOLTAGE_LIMITS ? into->voltage_high : INFINITY);
	merge_lanes(into->rx_power, &into->rx_known, from->rx_power, from->rx_known,
		    known & FS_CABLE_RX_LIMITS ? into->rx_high : INFINITY);
	merge_lanes(into->tx_power, &into->tx_known, from->tx_power, from->tx_known,
		    known & FS_CABLE_TX_LIMITS ? into->tx_high : INFINITY);
	into->known = known;
}
