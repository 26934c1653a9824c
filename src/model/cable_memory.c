/* Decodes a module's memory: SFF-8636 for QSFP, and CMIS for QSFP-DD, OSFP and newer QSFP. */
#include "model/cable_memory.h"

#include "model/cable_steps.h"
#include "model/fabric.h"
#include "util/scan.h"

static bool is_optical(const struct fs_cable_layout *layout, const struct fs_port *port)
{
	return fs_cable_bits(port, layout->technology) < FS_CABLE_FIRST_COPPER;
}

static enum fs_medium medium_of(const struct fs_cable_layout *layout, const struct fs_port *port)
{
	if (!is_optical(layout, port))
		return FS_COPPER;
	return fs_cable_byte(port, layout->connector) == FS_CABLE_NOT_SEPARABLE ? FS_OPTICAL_CABLE
										: FS_TRANSCEIVER;
}

/* A cable gives metres. A transceiver gives its reach on OM4 fibre, in units of 2 m. */
static uint32_t sff_8636_length(const struct fs_cable_layout *layout, const struct fs_port *port)
{
	bool is_transceiver = medium_of(layout, port) == FS_TRANSCEIVER;

	return fs_cable_byte(port, layout->length) * (is_transceiver ? 200 : 100);
}

/* The top two bits choose the unit of the other six. */
static uint32_t cmis_length(const struct fs_cable_layout *layout, const struct fs_port *port)
{
	static const unsigned units_cm[] = { 10, 100, 1000, 10000 };
	unsigned length = fs_cable_byte(port, layout->length);

	return (length & 0x3f) * units_cm[length >> 6];
}

const struct fs_cable_layout fs_cable_layouts[FS_CABLE_STANDARDS] = {
	[FS_SFF_8636] = {
		.identifiers = { FS_CABLE_ID_QSFP, FS_CABLE_ID_QSFP_PLUS, FS_CABLE_ID_QSFP28 },
		.vendor = 148, .oui = 165, .part = 168, .revision = 184, .serial = 196, .date = 212,
		.checked_from = 192, .checksum = 223,
		.connector = 130, .power_need = 129, .technology = { 147, 0xf0 },
		.length = 146, .length_cm = sff_8636_length,
		.not_ready = { 2, 0x01 },
		.temperature = 22, .voltage = 26, .max_case_temperature = 190,
		.lanes = 4, .rx_power = 34, .tx_power = 50,
	},
	/* Its lanes are on page 11h: see model/cable_cmis.h. */
	[FS_CMIS] = {
		.identifiers = { FS_CABLE_ID_QSFP_DD, FS_CABLE_ID_OSFP, FS_CABLE_ID_QSFP_CMIS },
		.vendor = 129, .oui = 145, .part = 148, .revision = 164, .serial = 166, .date = 182,
		.checked_from = 128, .checksum = 222,
		.connector = 203, .power_need = 201, .technology = { 212, 0xff },
		.length = 202, .length_cm = cmis_length,
		.temperature = 14, .voltage = 16,
	},
};

unsigned fs_cable_byte(const struct fs_port *port, unsigned address)
{
	return fs_table_byte(
		port->tables[address < FS_CABLE_PAGE ? FS_CABLE_LOWER : FS_CABLE_UPPER],
		address % FS_CABLE_PAGE, 0);
}

unsigned fs_cable_bits(const struct fs_port *port, struct fs_cable_bits bits)
{
	if (!bits.mask)
		return 0;
	return (fs_cable_byte(port, bits.address) & bits.mask) >> __builtin_ctz(bits.mask);
}

static unsigned word_at(const struct fs_port *port, unsigned address)
{
	return fs_cable_byte(port, address) << 8 | fs_cable_byte(port, address + 1);
}

/* Both pages start with it, but often only the upper one is collected. */
unsigned fs_cable_identifier(const struct fs_port *port)
{
	return fs_cable_byte(port, FS_CABLE_PAGE);
}

const struct fs_cable_layout *fs_cable_layout_of(unsigned identifier)
{
	for (size_t i = 0; identifier && i < FS_CABLE_STANDARDS; i++) {
		const struct fs_cable_layout *layout = &fs_cable_layouts[i];

		if (memchr(layout->identifiers, identifier, sizeof(layout->identifiers)))
			return layout;
	}
	return &fs_cable_layouts[FS_SFF_8636];
}

const struct fs_cable_layout *fs_cable_layout(const struct fs_port *port)
{
	return fs_cable_layout_of(fs_cable_identifier(port));
}

double fs_cable_power(const struct fs_port *port, bool transmit, unsigned lane)
{
	const struct fs_cable_layout *layout = fs_cable_layout(port);
	unsigned first = transmit ? layout->tx_power : layout->rx_power;

	return word_at(port, first + 2 * lane) / FS_STEPS_PER_MILLIWATT;
}

double fs_cable_temperature(const struct fs_port *port)
{
	return (int16_t)word_at(port, fs_cable_layout(port)->temperature) / FS_STEPS_PER_DEGREE;
}

double fs_cable_voltage(const struct fs_port *port)
{
	return word_at(port, fs_cable_layout(port)->voltage) / FS_STEPS_PER_VOLT;
}

static const char *text_at(struct fs_fabric *f, const uint8_t *upper, unsigned address, size_t size)
{
	char *text =
		fs_arena_strndup(&f->arena, (const char *)upper + (address - FS_CABLE_PAGE), size);

	text = text ? fs_trim(text) : NULL;
	return text && *text ? text : NULL;
}

/* Returns the lanes that are known. A module that cannot measure leaves all of them at 0. */
static uint8_t read_powers(const struct fs_port *port, bool transmit, double *milliwatts)
{
	unsigned lanes = fs_cable_layout(port)->lanes;
	bool any = false;

	for (unsigned lane = 0; lane < lanes; lane++) {
		milliwatts[lane] = fs_cable_power(port, transmit, lane);
		any |= milliwatts[lane] > 0;
	}
	return any ? (1 << lanes) - 1 : 0;
}

static void decode_readings(const struct fs_cable_layout *layout, const struct fs_port *port,
			    struct fs_cable *cable)
{
	if (fs_cable_bits(port, layout->not_ready))
		return;
	unsigned max_case_temperature = layout->max_case_temperature
						? fs_cable_byte(port, layout->max_case_temperature)
						: 0;

	cable->temperature = fs_cable_temperature(port);
	cable->voltage = fs_cable_voltage(port);
	cable->known |= (cable->temperature != 0 ? FS_CABLE_TEMPERATURE : 0) |
			(cable->voltage != 0 ? FS_CABLE_VOLTAGE : 0);
	if (max_case_temperature && cable->known & FS_CABLE_TEMPERATURE &&
	    !(cable->known & FS_CABLE_TEMPERATURE_LIMITS)) {
		cable->temperature_high = max_case_temperature;
		cable->known |= FS_CABLE_TEMPERATURE_LIMITS;
	}
	if (layout->lanes && is_optical(layout, port)) {
		cable->rx_known = read_powers(port, false, cable->rx_power);
		cable->tx_known = read_powers(port, true, cable->tx_power);
		/* A module that measures what it sends also measures what it receives. */
		cable->rx_known |= cable->tx_known;
	}
}

void fs_cable_decode(struct fs_fabric *f, struct fs_port *port)
{
	const struct fs_table *upper = port->tables[FS_CABLE_UPPER];

	if (!upper || upper->size < FS_CABLE_PAGE || !fs_cable_identifier(port) ||
	    !fs_port_cable(f, port))
		return;
	const struct fs_cable_layout *layout = fs_cable_layout(port);

	port->cable->vendor = text_at(f, upper->data, layout->vendor, FS_CABLE_TEXT_SIZE);
	port->cable->part = text_at(f, upper->data, layout->part, FS_CABLE_TEXT_SIZE);
	port->cable->revision = text_at(f, upper->data, layout->revision, FS_CABLE_REVISION_SIZE);
	port->cable->serial = text_at(f, upper->data, layout->serial, FS_CABLE_TEXT_SIZE);
	port->cable->medium = medium_of(layout, port);
	port->cable->length_cm = layout->length_cm(layout, port);
	if (port->tables[FS_CABLE_LOWER])
		decode_readings(layout, port, port->cable);
}
