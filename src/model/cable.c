#include "model/cable.h"

#include <math.h>

double fs_dbm(double milliwatts)
{
	return 10 * log10(fmax(milliwatts, 1e-4));
}

const char *fs_medium_name(enum fs_medium medium)
{
	static const char *const names[] = { [FS_COPPER] = "copper cable",
					     [FS_OPTICAL_CABLE] = "active optical cable",
					     [FS_TRANSCEIVER] = "transceiver" };

	return medium < FS_COUNT(names) ? names[medium] : NULL;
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
	into->known = known;
	/* The port's lanes and the module's are numbered differently, and the port's tell more. */
	if (into->is_mapped && !from->is_mapped)
		return;
	if (from->is_mapped && !into->is_mapped)
		into->rx_known = into->tx_known = 0;
	into->is_mapped = from->is_mapped;
	merge_lanes(into->rx_power, &into->rx_known, from->rx_power, from->rx_known,
		    known & FS_CABLE_RX_LIMITS ? into->rx_high : INFINITY);
	merge_lanes(into->tx_power, &into->tx_known, from->tx_power, from->tx_known,
		    known & FS_CABLE_TX_LIMITS ? into->tx_high : INFINITY);
}
