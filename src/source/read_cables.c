/* ibdiagnet's .cables. "0C", "-999.999 mW" and "inf" stand for readings that it did not get. */
#include <math.h>
#include <stdlib.h>

#include "source/dump.h"

struct state {
	struct fs_cable *cable;
};

static bool claims(const char *line)
{
	struct fs_dump_end end;

	return fs_dump_scan_entry(line, &end) && !strstr(line, " Device=");
}

static void read_power(struct fs_cable *cable, const char *key, double milliwatts)
{
	bool is_rx = fs_scan_words(&key, "RX");
	uint64_t lane;

	if ((!is_rx && !fs_scan_words(&key, "TX")) || !fs_scan_decimal(&key, &lane) ||
	    !fs_scan_words(&key, "Power") || lane < 1 || lane > FS_CABLE_LANES ||
	    !isfinite(milliwatts) || milliwatts <= 0)
		return;
	(is_rx ? cable->rx_power : cable->tx_power)[lane - 1] = milliwatts;
	*(is_rx ? &cable->rx_known : &cable->tx_known) |= 1U << (lane - 1);
}

static void read_value(struct fs_parse *p, struct fs_cable *cable, const char *key,
		       const char *text)
{
	const char **string = !strcmp(key, "Vendor") ? &cable->vendor
			      : !strcmp(key, "PN")   ? &cable->part
			      : !strcmp(key, "SN")   ? &cable->serial
			      : !strcmp(key, "Rev")  ? &cable->revision
						     : NULL;
	double value = strtod(text, NULL);

	if (!*text || !strcmp(text, "NA") || fs_starts_with(text, "N/A"))
		return;
	if (string) {
		*string = fs_arena_strdup(&p->f->arena, text);
	} else if (!strcmp(key, "Length") && value > 0 && value < 1e6) {
		cable->length_cm = value * 100;
	} else if (!strcmp(key, "Temperature") && isnormal(value)) {
		cable->temperature = value;
		cable->known |= FS_CABLE_TEMPERATURE;
	} else if (!strcmp(key, "AlarmTemperatureHighThresh") && isnormal(value)) {
		cable->temperature_high = value;
		cable->known |= FS_CABLE_TEMPERATURE_LIMITS;
	} else if (!strcmp(key, "Supply Voltage Reporting") && isnormal(value)) {
		cable->voltage = value / 1e6;
		cable->known |= FS_CABLE_VOLTAGE;
	} else {
		read_power(cable, key, value);
	}
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	char *colon = strchr(line, ':');
	struct fs_dump_end end;
	struct fs_port *port;

	if (claims(line) && fs_dump_scan_entry(line, &end)) {
		int status = fs_dump_port(p, &end, &port);

		s->cable = status ? NULL : fs_port_cable(p->f, port);
		return status ?: FS_LINE_TAKEN;
	}
	if (fs_starts_with(line, "-----"))
		return FS_LINE_TAKEN;
	if (!colon || *line == '#' || !s->cable)
		return FS_LINE_FOREIGN;
	/* The first line of a dump that was joined to this one can hold a colon too. */
	if (fs_dump_is_new(p, fs_hash(line, colon - line)) && fs_reader_claiming(line))
		return FS_LINE_FOREIGN;
	if (p->in->unterminated)
		return fs_parse_fail(p, "the line ends early");
	*colon = '\0';
	read_value(p, s->cable, line, fs_skip_blanks(colon + 1));
	return FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	fs_dump_guess_switches(p->f);
	return 0;
}

const struct fs_reader fs_reader_cables = { "ibdiagnet .cables",  FS_RANK_TABLES, claims,
					    sizeof(struct state), read_line,	  end };
