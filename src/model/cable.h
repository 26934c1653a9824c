/* The cable or module plugged into a port. */
#pragma once

#include "model/cable_memory.h"

enum fs_cable_reading {
	FS_CABLE_TEMPERATURE = 1,
	FS_CABLE_VOLTAGE = 2,
	FS_CABLE_TEMPERATURE_LIMITS = 4,
	FS_CABLE_RX_LIMITS = 8,
	FS_CABLE_TX_LIMITS = 16,
	FS_CABLE_VOLTAGE_LIMITS = 32,
	FS_CABLE_TEMPERATURE_LOW_LIMIT = 64,
};

enum { FS_CABLE_LANES = 8 };

/* Only a transceiver has a fibre that can be taken off and cleaned. Snapshots hold these numbers.
 */
enum fs_medium { FS_MEDIUM_UNKNOWN, FS_COPPER, FS_OPTICAL_CABLE, FS_TRANSCEIVER };

/* Below this many milliwatts a lane is dark: modules give no light as 0, or as -40 dBm. */
#define FS_LANE_DARK 0.0005

struct fs_cable {
	const char *vendor, *part, *serial, *revision; /* foreign bytes; NULL if unknown */
	uint32_t length_cm;
	uint8_t known;		    /* enum fs_cable_reading */
	uint8_t rx_known, tx_known; /* a bit for each lane that has a power reading */
	uint8_t medium;		    /* enum fs_medium */
	/* The lanes are the port's own, in its order. Else they are all of the module's. */
	uint8_t is_mapped;
	double temperature, voltage; /* degrees Celsius, volts */
	double temperature_high;     /* the module's own alarm limits */
	double temperature_low;
	double voltage_low, voltage_high;
	double rx_low, rx_high, tx_low, tx_high;
	double rx_power[FS_CABLE_LANES], tx_power[FS_CABLE_LANES]; /* milliwatts, as are limits */
	double bias[FS_CABLE_LANES]; /* of the lasers, in milliamperes; 0 if unknown */
};

/* No light is -40 dBm. */
double fs_dbm(double milliwatts);
/* "copper cable", "active optical cable" or "transceiver"; NULL if unknown. */
const char *fs_medium_name(enum fs_medium medium);

/* Whether the module is colder than its own alarm allows. */
bool fs_cable_is_too_cold(const struct fs_cable *cable);

/* Adds a second reading of a port's cable. Of two values the worse is kept: it hides no fault. */
void fs_cable_merge(struct fs_cable *into, const struct fs_cable *from);
