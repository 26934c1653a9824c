/* The offsets are those of SFF-8472 for SFP, SFF-8636 for QSFP, and CMIS. */
#include "source/ethernet/host/module.h"

#include "model/cable_steps.h"
#include "util/scan.h"

enum { MAIN = 0x50, SFP_DIAGNOSTICS = 0x51, ID_SFP = 3 };

/* Bytes 3 to 21 of a QSFP module, and 8 to 13 of a CMIS module, are flags. */
static const struct fs_module_range identity = { MAIN, 0, 0, 3 };
static const struct fs_module_range upper_page = { MAIN, 0, FS_CABLE_PAGE, 96 };
static const struct fs_module_range qsfp_readings = { MAIN, 0, 22, 36 };
static const struct fs_module_range qsfp_limits = { MAIN, 3, FS_CABLE_PAGE, 72 };
static const struct fs_module_range cmis_readings = { MAIN, 0, 14, 4 };
static const struct fs_module_range sfp_identity = { MAIN, 0, 0, 96 };
static const struct fs_module_range sfp_diagnostics = { SFP_DIAGNOSTICS, 0, 0, 106 };

enum { QSFP_STATUS = 2, QSFP_IS_FLAT = 0x04, CMIS_IS_FLAT = 0x80 };
enum { SFP_CONNECTOR = 2, SFP_CABLE = 8, SFP_PASSIVE = 0x04, SFP_ACTIVE = 0x08 };
enum { SFP_LENGTH = 18, SFP_VENDOR = 20, SFP_PART = 40, SFP_REVISION = 56, SFP_SERIAL = 68 };
/* Those that the host would have to calibrate, or whose bus address must be switched, are left. */
enum { SFP_MONITORS = 92, SFP_MONITOR_KIND = 0x74, SFP_CALIBRATED_INSIDE = 0x60 };
enum { SFP_TEMPERATURE = 96, SFP_VOLTAGE = 98, SFP_TX_POWER = 102, SFP_RX_POWER = 104 };
enum { COPPER_PIGTAIL = 0x21, RJ45 = 0x22 };

/* Where each pair of alarm limits is, the high one first. */
struct limits {
	uint8_t temperature, voltage, rx, tx;
};
static const struct limits qsfp_limits_at = { .temperature = 0, .voltage = 16, .rx = 48, .tx = 64 };
static const struct limits sfp_limits_at = { .temperature = 0, .voltage = 8, .rx = 32, .tx = 24 };

/* NULL for SFP, and for kinds that are not known. */
static const struct fs_cable_layout *layout_of(const struct fs_module_memory *memory)
{
	const struct fs_cable_layout *layout = fs_cable_layout_of(memory->first[0]);
	bool is_listed = memchr(layout->identifiers, memory->first[0], sizeof(layout->identifiers));

	return memory->first[0] && is_listed ? layout : NULL;
}

struct reading {
	struct fs_module_memory *memory;
	fs_module_reader *reader;
	void *context;
};

static int read_first(const struct reading *r, struct fs_module_range range)
{
	return r->reader(r->context, range, r->memory->first + range.address);
}

/* Older drivers serve only the first pages, so a failure here loses no more than the piece. */
static bool read_more(const struct reading *r, unsigned piece, struct fs_module_range range)
{
	if (r->reader(r->context, range, r->memory->more[piece]))
		return false;
	r->memory->more_known |= 1U << piece;
	return true;
}

static int read_sfp(const struct reading *r)
{
	int status = read_first(r, sfp_identity);

	if (!status && (r->memory->first[SFP_MONITORS] & SFP_MONITOR_KIND) == SFP_CALIBRATED_INSIDE)
		read_more(r, 0, sfp_diagnostics);
	return status;
}

int fs_module_read(struct fs_module_memory *memory, fs_module_reader *reader, void *context)
{
	struct reading r = { memory, reader, context };
	int status = read_first(&r, identity);
	const struct fs_cable_layout *layout = layout_of(memory);

	if (status || !layout)
		return status || memory->first[0] != ID_SFP ? status : read_sfp(&r);
	bool is_cmis = layout == &fs_cable_layouts[FS_CMIS];

	status = read_first(&r, upper_page);
	if (status)
		return status;
	struct fs_cable_bits bits = layout->technology;
	unsigned technology = (memory->first[bits.address] & bits.mask) >> __builtin_ctz(bits.mask);

	status = read_first(&r, is_cmis ? cmis_readings : qsfp_readings);
	if (status || technology >= FS_CABLE_FIRST_COPPER ||
	    memory->first[QSFP_STATUS] & (is_cmis ? CMIS_IS_FLAT : QSFP_IS_FLAT))
		return status;
	if (!is_cmis)
		read_more(&r, 0, qsfp_limits);
	for (unsigned piece = 0; is_cmis && piece < FS_CMIS_PIECES; piece++) {
		const struct fs_cmis_range *at = &fs_cmis_ranges[piece];

		if (!read_more(&r, piece,
			       (struct fs_module_range){ MAIN, at->page, at->address, at->size }))
			break;
	}
	return 0;
}

static unsigned word_at(const uint8_t *bytes, unsigned address)
{
	return bytes[address] << 8 | bytes[address + 1];
}

/* Whether the module has such limits. */
static bool decode_pair(const uint8_t *pair, double steps, double *low, double *high)
{
	if (word_at(pair, 2) >= word_at(pair, 0))
		return false;
	*high = word_at(pair, 0) / steps;
	*low = word_at(pair, 2) / steps;
	return true;
}

static void decode_limits(struct fs_cable *cable, const uint8_t *bytes, const struct limits *at)
{
	int16_t hottest = (int16_t)word_at(bytes, at->temperature);
	int16_t coldest = (int16_t)word_at(bytes, at->temperature + 2);

	if (coldest < hottest) {
		cable->temperature_high = hottest / FS_STEPS_PER_DEGREE;
		cable->temperature_low = coldest / FS_STEPS_PER_DEGREE;
		cable->known |= FS_CABLE_TEMPERATURE_LIMITS | FS_CABLE_TEMPERATURE_LOW_LIMIT;
	}
	if (decode_pair(bytes + at->voltage, FS_STEPS_PER_VOLT, &cable->voltage_low,
			&cable->voltage_high))
		cable->known |= FS_CABLE_VOLTAGE_LIMITS;
	if (decode_pair(bytes + at->rx, FS_STEPS_PER_MILLIWATT, &cable->rx_low, &cable->rx_high))
		cable->known |= FS_CABLE_RX_LIMITS;
	if (decode_pair(bytes + at->tx, FS_STEPS_PER_MILLIWATT, &cable->tx_low, &cable->tx_high))
		cable->known |= FS_CABLE_TX_LIMITS;
}

static const char *text_at(struct fs_arena *arena, const uint8_t *bytes, size_t size)
{
	char *text = fs_arena_strndup(arena, (const char *)bytes, size);

	return text && *fs_trim(text) ? fs_trim(text) : NULL;
}

static enum fs_medium sfp_medium(const uint8_t *bytes, bool has_light)
{
	if (bytes[SFP_CABLE] & SFP_PASSIVE || bytes[SFP_CONNECTOR] == RJ45)
		return FS_COPPER;
	if (bytes[SFP_CABLE] & SFP_ACTIVE)
		return has_light ? FS_OPTICAL_CABLE : FS_MEDIUM_UNKNOWN;
	return bytes[SFP_CONNECTOR] == COPPER_PIGTAIL ? FS_COPPER : FS_TRANSCEIVER;
}

static void decode_sfp(const struct fs_module_memory *memory, struct fs_arena *arena,
		       struct fs_cable *cable)
{
	const uint8_t *bytes = memory->first, *readings = memory->more[0];
	bool has_light = word_at(readings, SFP_TX_POWER) || word_at(readings, SFP_RX_POWER);

	cable->vendor = text_at(arena, bytes + SFP_VENDOR, FS_CABLE_TEXT_SIZE);
	cable->part = text_at(arena, bytes + SFP_PART, FS_CABLE_TEXT_SIZE);
	cable->revision = text_at(arena, bytes + SFP_REVISION, 4);
	cable->serial = text_at(arena, bytes + SFP_SERIAL, FS_CABLE_TEXT_SIZE);
	cable->medium = sfp_medium(bytes, has_light);
	if (bytes[SFP_CABLE] & (SFP_PASSIVE | SFP_ACTIVE))
		cable->length_cm = 100 * bytes[SFP_LENGTH];
	cable->temperature = (int16_t)word_at(readings, SFP_TEMPERATURE) / FS_STEPS_PER_DEGREE;
	cable->voltage = word_at(readings, SFP_VOLTAGE) / FS_STEPS_PER_VOLT;
	cable->known = (cable->temperature != 0 ? FS_CABLE_TEMPERATURE : 0) |
		       (cable->voltage != 0 ? FS_CABLE_VOLTAGE : 0);
	decode_limits(cable, readings, &sfp_limits_at);
	if (!has_light || cable->medium == FS_COPPER)
		return;
	cable->tx_power[0] = word_at(readings, SFP_TX_POWER) / FS_STEPS_PER_MILLIWATT;
	cable->rx_power[0] = word_at(readings, SFP_RX_POWER) / FS_STEPS_PER_MILLIWATT;
	cable->rx_known = cable->tx_known = cable->is_mapped = 1;
}

static struct fs_cable *decode_first_pages(const struct fs_module_memory *memory,
					   struct fs_arena *arena)
{
	struct fs_fabric f = { .arena = *arena };
	struct fs_port port = { 0 };

	port.tables[FS_CABLE_LOWER] = fs_table_share(&f, memory->first, FS_CABLE_PAGE);
	port.tables[FS_CABLE_UPPER] =
		fs_table_share(&f, memory->first + FS_CABLE_PAGE, FS_CABLE_PAGE);
	fs_cable_decode(&f, &port);
	*arena = f.arena;
	f.arena = (struct fs_arena){ 0 };
	fs_fabric_free(&f);
	return port.cable;
}

bool fs_module_decode(const struct fs_module_memory *memory, struct fs_arena *arena,
		      struct fs_port *port)
{
	const struct fs_cable_layout *layout = layout_of(memory);

	if (memory->first[0] == ID_SFP) {
		port->cable = FS_NEW(arena, struct fs_cable, 1);
		if (port->cable)
			decode_sfp(memory, arena, port->cable);
		return port->cable;
	}
	port->cable = layout ? decode_first_pages(memory, arena) : NULL;
	for (unsigned piece = 0; port->cable && memory->more_known >> piece & 1; piece++) {
		if (layout == &fs_cable_layouts[FS_CMIS])
			fs_cmis_decode(port->cable, piece, memory->more[piece]);
		else
			decode_limits(port->cable, memory->more[piece], &qsfp_limits_at);
	}
	return port->cable;
}
