#include "source/ibdump/cable_text.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "source/ibdump/dump.h"

enum key {
	VENDOR = 1,
	PART,
	SERIAL,
	REVISION,
	LENGTH,
	TEMPERATURE,
	TEMPERATURE_LOW,
	TEMPERATURE_HIGH,
	VOLTAGE,
	VOLTAGE_LOW,
	VOLTAGE_HIGH,
	RX_LOW,
	RX_HIGH,
	TX_LOW,
	TX_HIGH,
	RX_POWER, /* of lane 1; the other lanes follow */
	TX_POWER = RX_POWER + FS_CABLE_LANES,
};

/* The range, in dBm, of what a module can measure. */
enum { LEAST_DBM = -40, MOST_DBM = 15 };

static const char *const names[] = {
	[VENDOR] = "Vendor",
	[PART] = "PN",
	[SERIAL] = "SN",
	[REVISION] = "Rev",
	[LENGTH] = "Length",
	[TEMPERATURE] = "Temperature",
	[TEMPERATURE_LOW] = "AlarmTemperatureLowThresh",
	[TEMPERATURE_HIGH] = "AlarmTemperatureHighThresh",
	[VOLTAGE] = "SupplyVoltageReporting",
	[VOLTAGE_LOW] = "AlarmVoltageLowThresh",
	[VOLTAGE_HIGH] = "AlarmVoltageHighThresh",
	[RX_LOW] = "RXPowerLowThresh",
	[RX_HIGH] = "RXPowerHighThresh",
	[TX_LOW] = "TXPowerLowThresh",
	[TX_HIGH] = "TXPowerHighThresh",
};

/* .cables has blanks in some names, and db_csv has none. */
static bool is_named(const char *text, const char *name)
{
	for (;; text++, name++) {
		text = fs_skip_blanks(text);
		if (*text != *name || !*text)
			return *text == *name;
	}
}

unsigned fs_cable_text_key(const char *name)
{
	bool is_rx = fs_starts_with(name, "RX");

	if ((is_rx || fs_starts_with(name, "TX")) && name[2] >= '1' &&
	    name[2] < '1' + FS_CABLE_LANES)
		return is_named(name + 3, "Power") ? (is_rx ? RX_POWER : TX_POWER) + name[2] - '1'
						   : 0;
	for (unsigned key = VENDOR; key < FS_COUNT(names); key++)
		if (is_named(name, names[key]))
			return key;
	return 0;
}

/* Names the first such value of a dump only: every module is likely to have the same. */
static void leave_out(struct fs_parse *p, enum fs_gap_kind kind, const char *what, const char *why)
{
	if (fs_dump_is_new(p, fs_mix(fs_hash(what, strlen(what)) + kind)))
		fs_fabric_gap(p->f, kind, FS_TOPIC_CABLES, 0, 0,
			      "%s:%lu: %s %s; no such value was used", p->in->name, p->in->line,
			      what, why);
}

/* ibdiagnet prints whole dBm as unsigned 16 bits, so -6 reads 65530. */
static double signed_dbm(double value)
{
	return value > INT16_MAX ? value - (UINT16_MAX + 1) : value;
}

static bool is_dbm(double value)
{
	return signed_dbm(value) >= LEAST_DBM && signed_dbm(value) <= MOST_DBM;
}

/* Rounded as ibdiagnet rounds its milliwatts, so that a reading at a limit is not past it. */
static double milliwatts(double dbm)
{
	return round(1000 * pow(10, signed_dbm(dbm) / 10)) / 1000;
}

/* "1.585 mW, 2.000 dBm". Below 0 dBm the first reads "inf"; with no reading, "-999.999". */
static void add_power(struct fs_parse *p, struct fs_cable *cable, unsigned key, double value,
		      const char *unit)
{
	bool is_rx = key < TX_POWER;
	unsigned lane = key - (is_rx ? RX_POWER : TX_POWER);

	if (fs_scan_words(&unit, "mW")) {
		char *end = NULL;
		double dbm = isinf(value) && *unit == ',' ? strtod(unit + 1, &end) : NAN;

		if (end != unit + 1 && is_dbm(dbm))
			value = milliwatts(dbm);
	} else if (fs_scan_words(&unit, "dBm")) {
		value = is_dbm(value) ? milliwatts(value) : NAN;
	} else {
		leave_out(p, FS_GAP_NOT_OFFERED, "optical power", "has no unit");
		return;
	}
	if (!isfinite(value) || value < 0)
		return;
	(is_rx ? cable->rx_power : cable->tx_power)[lane] = value;
	*(is_rx ? &cable->rx_known : &cable->tx_known) |= 1U << lane;
}

/* A module that cannot measure, such as a copper cable, gives 0 for these. */
static void add_measure(struct fs_cable *cable, unsigned key, double value)
{
	enum { MICROVOLTS = 1000000, LONGEST_METRES = 1000000 };

	if (!isnormal(value))
		return;
	if (key == LENGTH && value > 0 && value < LONGEST_METRES) {
		cable->length_cm = value * 100;
	} else if (key == TEMPERATURE) {
		cable->temperature = value;
		cable->known |= FS_CABLE_TEMPERATURE;
	} else if (key == TEMPERATURE_HIGH) {
		cable->temperature_high = value;
		cable->known |= FS_CABLE_TEMPERATURE_LIMITS;
	} else if (key == VOLTAGE) {
		cable->voltage = value / MICROVOLTS;
		cable->known |= FS_CABLE_VOLTAGE;
	} else if (key == VOLTAGE_LOW) {
		cable->voltage_low = value / MICROVOLTS;
	} else if (key == VOLTAGE_HIGH) {
		cable->voltage_high = value / MICROVOLTS;
	}
}

/* Whether more than its unit follows a number, as in "8x5C". Other values need their unit. */
static bool is_garbled(unsigned key, double value, const char *unit)
{
	bool is_temperature = key >= TEMPERATURE && key <= TEMPERATURE_HIGH;

	if (!is_temperature && (key < RX_LOW || key > TX_HIGH))
		return false;
	fs_scan_words(&unit, is_temperature ? "C" : "dBm");
	return *fs_skip_blanks(unit) || (is_temperature && !isfinite(value));
}

void fs_cable_text_add(struct fs_parse *p, struct fs_cable_text *entry, unsigned key,
		       const char *text)
{
	struct fs_cable *cable = &entry->cable;
	const char **strings[] = { [VENDOR] = &cable->vendor,
				   [PART] = &cable->part,
				   [SERIAL] = &cable->serial,
				   [REVISION] = &cable->revision };

	if (!key || !*text || !strcmp(text, "NA") || fs_starts_with(text, "N/A"))
		return;
	if (key < FS_COUNT(strings)) {
		*strings[key] = fs_arena_strdup(&p->f->arena, text);
		return;
	}
	char *unit;
	double value = strtod(text, &unit);

	if (unit == text || is_garbled(key, value, unit)) {
		/* Nothing is judged by a length, which some modules give in words. */
		if (key != LENGTH)
			leave_out(p, FS_GAP_UNREAD, key < RX_POWER ? names[key] : "optical power",
				  "is not a number");
	} else if (key >= RX_POWER) {
		add_power(p, cable, key, value, unit);
	} else if (key >= RX_LOW) {
		entry->limits[key - RX_LOW] = value;
		entry->limits_given |= 1U << (key - RX_LOW);
	} else if (key == TEMPERATURE_LOW) {
		cable->temperature_low = value;
		entry->has_temperature_low = true;
	} else if (key >= VOLTAGE && value != 0 && !fs_starts_with(fs_skip_blanks(unit), "uV")) {
		leave_out(p, FS_GAP_NOT_OFFERED, "a voltage", "is not in uV");
	} else {
		add_measure(cable, key, value);
	}
}

/* The limits carry no unit. Only dBm has been seen, so numbers that cannot be dBm are left out. */
static bool take_limits(struct fs_parse *p, const struct fs_cable_text *entry, unsigned low_key,
			double *low, double *high)
{
	const double *given = &entry->limits[low_key - RX_LOW];

	if ((entry->limits_given >> (low_key - RX_LOW) & 3) != 3 ||
	    (given[0] == 0 && given[1] == 0))
		return false;
	if (!is_dbm(given[0]) || !is_dbm(given[1]) || signed_dbm(given[0]) >= 0 ||
	    signed_dbm(given[0]) >= signed_dbm(given[1])) {
		leave_out(p, FS_GAP_NOT_OFFERED, "a limit of optical power",
			  "above this line is not in dBm");
		return false;
	}
	*low = milliwatts(given[0]);
	*high = milliwatts(given[1]);
	return true;
}

/* A module that cannot measure, such as a copper cable, shows all four lanes as dark. */
static uint8_t lanes_measured(const double *power, uint8_t known)
{
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		if (known >> lane & 1 && power[lane] >= FS_LANE_DARK)
			return known;
	return (known & 0xf) == 0xf ? 0 : known;
}

void fs_cable_text_end(struct fs_parse *p, struct fs_cable_text *entry, struct fs_cable *cable)
{
	struct fs_cable *read = &entry->cable;

	read->tx_known = lanes_measured(read->tx_power, read->tx_known);
	if (take_limits(p, entry, RX_LOW, &read->rx_low, &read->rx_high))
		read->known |= FS_CABLE_RX_LIMITS;
	if (take_limits(p, entry, TX_LOW, &read->tx_low, &read->tx_high))
		read->known |= FS_CABLE_TX_LIMITS;
	/* One that has limits for the light it receives, or measures what it sends, can measure. */
	if (!(read->known & FS_CABLE_RX_LIMITS) && !read->tx_known)
		read->rx_known = lanes_measured(read->rx_power, read->rx_known);
	/* 0 C is a real limit, unless the upper one is 0 too. */
	if (entry->has_temperature_low && read->temperature_low < read->temperature_high)
		read->known |= FS_CABLE_TEMPERATURE_LOW_LIMIT;
	if (read->voltage_low < read->voltage_high)
		read->known |= FS_CABLE_VOLTAGE_LIMITS;
	if (cable)
		fs_cable_merge(cable, read);
	*entry = (struct fs_cable_text){ 0 };
}
