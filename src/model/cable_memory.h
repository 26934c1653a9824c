/*
 * The memory of a cable's module, as port->tables keeps it: the lower page, and upper page 0.
 * Addresses run from 0 to 255 across the two, as in the specifications.
 */
#pragma once

#include "util/base.h"

struct fs_fabric;
struct fs_port;

enum {
	FS_CABLE_PAGE = 128,
	FS_CABLE_TEXT_SIZE = 16, /* of the vendor, the part and the serial number */
	FS_CABLE_REVISION_SIZE = 2,
};

/* Values that all layouts share. The first two kinds are SFF-8024's. */
enum {
	FS_CABLE_ID_QSFP = 0x0c,
	FS_CABLE_ID_QSFP_PLUS = 0x0d,
	FS_CABLE_ID_QSFP28 = 0x11,
	FS_CABLE_ID_QSFP_DD = 0x18,
	FS_CABLE_ID_OSFP = 0x19,
	FS_CABLE_ID_QSFP_CMIS = 0x1e,

	FS_CABLE_NOT_SEPARABLE = 0x23, /* a connector: the fibre is fixed to the module */

	FS_CABLE_TECHNOLOGY_OTHER = 8,
	FS_CABLE_FIRST_COPPER = 10, /* the technologies below are kinds of laser */
	FS_CABLE_FIRST_ACTIVE_COPPER = 12,
};

/* The bits of `mask` in one byte. */
struct fs_cable_bits {
	uint8_t address, mask;
};

/* Where one specification keeps each value. An address of 0 means that these pages lack it. */
struct fs_cable_layout {
	uint8_t identifiers[4]; /* of the modules that follow it; the rest are 0 */

	uint8_t vendor, oui, part, revision, serial, date;
	uint8_t checked_from, checksum; /* the sum of the bytes that the serial number is among */
	uint8_t connector, length, power_need;
	struct fs_cable_bits technology;
	uint32_t (*length_cm)(const struct fs_cable_layout *layout, const struct fs_port *port);

	struct fs_cable_bits not_ready; /* set while the readings are not yet valid */
	uint8_t temperature, voltage, max_case_temperature;
	uint8_t lanes, rx_power, tx_power; /* a word for each lane */
};

enum fs_cable_standard { FS_SFF_8636, FS_CMIS, FS_CABLE_STANDARDS };
extern const struct fs_cable_layout fs_cable_layouts[FS_CABLE_STANDARDS];

/* By the module's identifier. One that no row lists is taken to follow SFF-8636. */
const struct fs_cable_layout *fs_cable_layout(const struct fs_port *port);
const struct fs_cable_layout *fs_cable_layout_of(unsigned identifier);

/* What was not collected reads as 0. */
unsigned fs_cable_byte(const struct fs_port *port, unsigned address);
unsigned fs_cable_bits(const struct fs_port *port, struct fs_cable_bits bits);
unsigned fs_cable_identifier(const struct fs_port *port);

/* In degrees Celsius, volts and milliwatts. `lane` is below the layout's `lanes`. */
double fs_cable_temperature(const struct fs_port *port);
double fs_cable_voltage(const struct fs_port *port);
double fs_cable_power(const struct fs_port *port, bool transmit, unsigned lane);

/* Fills port->cable from the module's pages, if there are any. */
void fs_cable_decode(struct fs_fabric *f, struct fs_port *port);
