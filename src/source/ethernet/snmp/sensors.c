/*
 * Light and temperature from ENTITY-SENSOR-MIB, or Cisco's twin of it. A sensor's description tells
 * its port: "Eth1/9 Port Module Sensor, Rx Power, Channel 1", "DOM RX Power Sensor for
 * Ethernet3/1".
 */
#include <math.h>
#include <stdio.h>

#include "source/ethernet/snmp/walk.h"
#include "util/scan.h"

/* RFC 3433; dBm is Cisco's. */
enum { WATTS = 6, CELSIUS = 8, DBM = 14 };
enum { SCALE_OF_UNITS = 9, MOST_SCALE = 17, MOST_PRECISION = 9, STATUS_OK = 1 };

struct place {
	struct fs_snmp_interface *row;
	uint64_t lane; /* from 1 */
};

/* SONiC and EOS put the lane after the cage, where EOS has the cage's first port as lane 1. */
static struct place place_of_word(const struct fs_snmp_names *names, char *word)
{
	struct place place = { fs_snmp_interface_named(names, word), 1 };
	char *slash = strrchr(word, '/');

	if (place.row || !slash || !fs_parse_number(slash + 1, FS_CABLE_LANES, &place.lane))
		return place;
	*slash = '\0';
	place.row = fs_snmp_interface_named(names, word);
	memcpy(slash, "/1", sizeof("/1"));
	if (!place.row && strstr(names->walk->description ?: "", "Arista"))
		place.row = fs_snmp_interface_named(names, word);
	return place;
}

static struct place place_of(const struct fs_snmp_names *names, const char *text)
{
	struct place place = { 0 };
	char word[64];

	for (const char *at = text; !place.row && *(at += strspn(at, " ,()"));
	     at += strcspn(at, " ,()")) {
		snprintf(word, sizeof(word), "%.*s", (int)strcspn(at, " ,()"), at);
		if (strpbrk(word, "0123456789") && *word > '9')
			place = place_of_word(names, word);
	}
	const char *lane = strcasestr(text, "lane ") ?: strcasestr(text, "channel ");

	if (lane) {
		lane = strchr(lane, ' ');
		fs_scan_decimal(&lane, &place.lane);
	}
	return place;
}

/* In degrees or milliwatts. */
static double reading(const struct fs_snmp_sensor *sensor, int32_t raw)
{
	double value = raw * pow(10, 3 * ((int)sensor->scale - SCALE_OF_UNITS) - sensor->precision);

	if (sensor->type == DBM)
		return pow(10, fmin(value, 100) / 10);
	return sensor->type == WATTS ? 1000 * value : value;
}

static void take(struct fs_cable *cable, const struct fs_snmp_sensor *sensor, const char *text,
		 unsigned lane)
{
	double value = reading(sensor, sensor->value), low = reading(sensor, sensor->lowest_limit),
	       high = reading(sensor, sensor->highest_limit);
	bool has_limits = sensor->lowest_limit < sensor->highest_limit;

	if (sensor->type == CELSIUS) {
		cable->known |=
			FS_CABLE_TEMPERATURE | (has_limits ? FS_CABLE_TEMPERATURE_LIMITS : 0);
		cable->temperature = value;
		cable->temperature_high = has_limits ? high : 0;
	} else if (strcasestr(text, "rx ") || strcasestr(text, "receive")) {
		cable->rx_known |= 1 << lane;
		cable->rx_power[lane] = value;
		cable->known |= has_limits ? FS_CABLE_RX_LIMITS : 0;
		cable->rx_low = has_limits ? low : cable->rx_low;
		cable->rx_high = has_limits ? high : cable->rx_high;
	} else if (strcasestr(text, "tx ") || strcasestr(text, "transmit")) {
		cable->tx_known |= 1 << lane;
		cable->tx_power[lane] = value;
		cable->known |= has_limits ? FS_CABLE_TX_LIMITS : 0;
		cable->tx_low = has_limits ? low : cable->tx_low;
		cable->tx_high = has_limits ? high : cable->tx_high;
	}
}

static bool is_usable(const struct fs_snmp_sensor *sensor)
{
	return sensor->has_value && sensor->status == STATUS_OK && sensor->scale &&
	       sensor->scale <= MOST_SCALE && sensor->precision >= -MOST_PRECISION &&
	       sensor->precision <= MOST_PRECISION &&
	       (sensor->type == WATTS || sensor->type == DBM || sensor->type == CELSIUS);
}

void fs_snmp_place_sensors(const struct fs_snmp_names *names)
{
	struct fs_snmp_walk *walk = names->walk;

	fs_for_each_row(fs_snmp_sensor, sensor, &walk->sensors)
	{
		if (!is_usable(sensor))
			continue;
		const char *text = sensor->description ?: "";
		struct place place = place_of(names, text);

		if (!place.row && sensor->name)
			place = place_of(names, text = sensor->name);
		if (!place.row || !place.lane || place.lane > FS_CABLE_LANES)
			continue;
		if (!place.row->cable)
			place.row->cable = FS_NEW(&walk->site->arena, struct fs_cable, 1);
		if (place.row->cable)
			take(place.row->cable, sensor, text, place.lane - 1);
	}
}
