/* What mlxlink's values mean. They are known from its real outputs. */
#include "source/mlxlink/output.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "model/phy_codes.h"
#include "util/array.h"
#include "util/scan.h"

#define MOST_MINUTES 1e9
#define MOST_METRES 1e6

/* One value on its way into an output. */
struct value {
	struct fs_fabric *f;
	struct fs_mlxlink_output *output;
	struct fs_port *port;
	const char *name, *text;
};

/* Releases differ in blanks, underscores and letter case. `key` has only small letters. */
static const char *after_key(const char *name, const char *key)
{
	for (;; name++, key++) {
		name += strspn(name, " \t_-");
		if (!*key)
			return name;
		if (tolower((unsigned char)*name) != *key)
			return NULL;
	}
}

enum fs_mlxlink_section fs_mlxlink_section(const char *title)
{
	static const char *const keys[] = {
		[FS_MLXLINK_OPERATION] = "operationalinfo",
		[FS_MLXLINK_SUPPORTED] = "supportedinfo",
		[FS_MLXLINK_STATUS] = "troubleshootinginfo",
		[FS_MLXLINK_COUNTS] = "physicalcountersandberinfo",
		[FS_MLXLINK_MODULE] = "moduleinfo",
		[FS_MLXLINK_HISTOGRAM] = "histogramoffecerrors",
		[FS_MLXLINK_LINK_DOWN] = "linkdowninfo",
	};

	for (size_t i = FS_MLXLINK_OPERATION; i < FS_COUNT(keys); i++) {
		const char *rest = after_key(title, keys[i]);

		if (rest && !*rest)
			return i;
	}
	return FS_MLXLINK_OTHER;
}

static bool scan_real(const char **at, double *value)
{
	/* The limits read "[-5..75]", where strtod() would take the first dot. */
	const char *start = fs_skip_blanks(*at), *dots = strstr(start, "..");
	size_t length = strspn(start, "+-0123456789.eE");
	char number[40], *end;

	if (dots && dots < start + length)
		length = dots - start;
	if (!length || length >= sizeof(number))
		return false;
	*(char *)mempcpy(number, start, length) = '\0';
	*value = strtod(number, &end);
	*at = start + length;
	return !*end && isfinite(*value);
}

static bool parse_real(const char *text, double most, double *value)
{
	return scan_real(&text, value) && !*text && *value >= 0 && *value <= most;
}

static struct fs_phy *phy_with(const struct value *v, enum fs_phy_reading reading)
{
	struct fs_phy *phy = fs_port_phy(v->f, v->port);

	if (phy)
		phy->known |= reading;
	return phy;
}

/* This is the state of the physical link. Whether a subnet manager has made it Active is not said.
 */
static bool take_state(const struct value *v)
{
	if (!strcasecmp(v->text, "Active") || strcasestr(v->text, "LinkUp")) {
		v->port->phys_state = FS_PHYS_LINK_UP;
		return true;
	}
	v->output->is_disabled = after_key(v->text, "disable");
	if (after_key(v->text, "polling"))
		v->port->phys_state = FS_PHYS_POLLING;
	else if (!v->output->is_disabled && !strcasestr(v->text, "down") &&
		 !after_key(v->text, "closeport"))
		return false;
	v->port->state = FS_DOWN;
	return true;
}

static bool take_speed(const struct value *v)
{
	const char *at = v->text;
	uint64_t gbps;

	if (fs_scan_words(&at, "IB-")) {
		v->port->speed_active = fs_speed_of_name(at, strlen(at));
		return v->port->speed_active;
	}
	v->output->loose.is_ethernet = fs_scan_decimal(&at, &gbps) && strpbrk(at, "GM");
	return v->output->loose.is_ethernet;
}

/* "0x00000075 (HDR,EDR,SDR)"; JSON has only the names. Ethernet's leave the speeds unknown. */
static bool take_speeds(const struct value *v)
{
	uint16_t speeds = 0;

	for (const char *at = strchr(v->text, '(') ?: v->text; *(at += strspn(at, "(), "));) {
		size_t length = strcspn(at, "(), ");
		uint16_t speed = fs_speed_of_name(at, length);

		if (!speed)
			return true;
		speeds |= speed;
		at += length;
	}
	*(after_key(v->name, "enabled") ? &v->output->port_speeds : &v->output->cable_speeds) =
		speeds;
	return true;
}

static bool take_width(const struct value *v)
{
	const char *at = v->text;
	uint64_t lanes;

	if (!fs_scan_decimal(&at, &lanes) || lanes > UINT8_MAX || !fs_scan_words(&at, "x") || *at)
		return false;
	v->port->width_active = fs_width_of_lanes(lanes);
	return v->port->width_active || !lanes;
}

static bool take_fec(const struct value *v)
{
	bool resends = strstr(v->text, "PLR");
	enum fs_fec_mode mode;

	if (strstr(v->text, "544"))
		mode = resends ? FS_FEC_RS_544_PLR : FS_FEC_RS_544;
	else if (strstr(v->text, "257") || strstr(v->text, "258"))
		mode = resends ? FS_FEC_LOW_LATENCY_PLR : FS_FEC_LOW_LATENCY;
	else if (strstr(v->text, "528"))
		mode = FS_FEC_RS_528;
	else if (after_key(v->text, "firecode"))
		mode = FS_FEC_FIRE_CODE;
	else if (after_key(v->text, "nofec"))
		mode = FS_FEC_NONE;
	else
		return false;
	if (phy_with(v, FS_PHY_FEC_MODE))
		v->port->phy->fec_mode = mode;
	return true;
}

static bool take_status_code(const struct value *v)
{
	uint64_t code;

	if (!fs_parse_number(v->text, UINT16_MAX, &code))
		return false;
	if (phy_with(v, FS_PHY_STATUS)) {
		v->port->phy->status_code = code;
		v->port->phy->is_cage_empty = fs_port_status(code).kind == FS_STATUS_NO_CABLE;
	}
	return true;
}

static bool take_status_text(const struct value *v)
{
	if (phy_with(v, 0))
		v->port->phy->status_text = fs_arena_strdup(&v->f->arena, v->text);
	return true;
}

static bool take_minutes(const struct value *v)
{
	double minutes;

	if (!parse_real(v->text, MOST_MINUTES, &minutes))
		return false;
	if (fs_port_bit_counts(v->f, v->port))
		v->port->bit_counts->ms = llround(minutes * 60 * 1000);
	return true;
}

static bool take_rate(const struct value *v)
{
	double rate;

	if (!parse_real(v->text, 1, &rate))
		return false;
	struct fs_bit_errors *rates = fs_port_bit_errors(v->f, v->port);

	/* "15E-255" stands for no errors. */
	if (rate < 1e-200)
		rate = 0;
	if (rates && after_key(v->name, "raw"))
		rates->raw = rate;
	else if (rates && after_key(v->name, "symbol"))
		rates->symbol = rate;
	else if (rates)
		rates->effective = rate;
	return true;
}

static bool take_errors(const struct value *v)
{
	uint64_t count;

	if (!fs_parse_number(v->text, UINT64_MAX, &count))
		return false;
	struct fs_bit_counts *counts = fs_port_bit_counts(v->f, v->port);

	if (counts)
		*(after_key(v->name, "symbol") ? &counts->symbol : &counts->effective) = count;
	return true;
}

static bool take_lane_errors(const struct value *v)
{
	uint64_t lanes[FS_PHY_LANES] = { 0 }, sum = 0;
	const char *at = v->text;
	unsigned count = 0;

	do {
		if (count == FS_PHY_LANES || !fs_scan_decimal(&at, &lanes[count]) ||
		    __builtin_add_overflow(sum, lanes[count++], &sum))
			return false;
	} while (fs_scan_words(&at, ","));
	if (!*at && fs_port_bit_counts(v->f, v->port)) {
		memcpy(v->port->bit_counts->lanes, lanes, sizeof(lanes));
		v->port->bit_counts->raw = sum;
	}
	return !*at;
}

static bool take_counter(const struct value *v)
{
	uint64_t count;

	if (!fs_parse_number(v->text, UINT64_MAX, &count))
		return false;
	if (fs_port_counters(v->f, v->port))
		fs_counters_put(&v->f->arena, v->port->counters,
				after_key(v->name, "linkdown") ? FS_LINK_DOWNED
							       : FS_LINK_ERROR_RECOVERY,
				count, false);
	return true;
}

/* "Bin 3" has "[3] 177", or "[3:4] 177" if it covers a range. */
static bool take_bin(const struct value *v)
{
	const char *at = v->text;
	uint64_t bin, top, count;

	if (!fs_parse_number(after_key(v->name, "bin"), FS_PHY_BINS - 1, &bin) ||
	    !fs_scan_words(&at, "[") || !fs_scan_decimal(&at, &top))
		return false;
	at += strspn(at, ":-.");
	fs_scan_decimal(&at, &top);
	if (!fs_scan_words(&at, "]") || top > UINT8_MAX ||
	    !fs_parse_number(at + strspn(at, ", \t"), UINT64_MAX, &count))
		return false;
	if (phy_with(v, 0)) {
		v->port->phy->bins[bin] = count;
		v->port->phy->bin_top[bin] = top;
		v->output->bins_given |= 1U << bin;
	}
	return true;
}

static bool take_reason(const struct value *v)
{
	const char *at = v->text;
	uint64_t code;

	if (!fs_scan_number(&at, &code) || code > UINT8_MAX || isalnum((unsigned char)*at))
		return false;
	struct fs_phy *phy = phy_with(v, FS_PHY_LINK_DOWN);

	if (phy)
		*(after_key(v->name, "local") ? &phy->local_reason : &phy->remote_reason) = code;
	return true;
}

static bool take_blame(const struct value *v)
{
	enum fs_link_dropper dropper = FS_DROPPER_UNKNOWN;

	if (*v->text == '1' || strcasestr(v->text, "local"))
		dropper = FS_DROPPED_HERE;
	else if (*v->text == '2' || strcasestr(v->text, "remote"))
		dropper = FS_DROPPED_THERE;
	else if (*v->text != '0' && !strcasestr(v->text, "unknown"))
		return false;
	if (phy_with(v, 0))
		v->port->phy->dropper = dropper;
	return true;
}

static bool take_cable_text(const struct value *v)
{
	struct fs_cable *cable = fs_port_cable(v->f, v->port);
	const char *text = fs_arena_strdup(&v->f->arena, v->text);

	if (cable && after_key(v->name, "vendorname"))
		cable->vendor = text;
	else if (cable && after_key(v->name, "vendorpart"))
		cable->part = text;
	else if (cable && after_key(v->name, "vendorserial"))
		cable->serial = text;
	else if (cable)
		cable->revision = text;
	return true;
}

static bool take_cable_type(const struct value *v)
{
	v->output->is_active_cable = after_key(v->text, "activecable");
	if (after_key(v->text, "opticalmodule") && fs_port_cable(v->f, v->port))
		v->port->cable->medium = FS_TRANSCEIVER;
	else if (after_key(v->text, "passivecopper") && fs_port_cable(v->f, v->port))
		v->port->cable->medium = FS_COPPER;
	else if (strcasestr(v->text, "unplugged") && phy_with(v, 0))
		v->port->phy->is_cage_empty = true;
	return true;
}

static bool take_technology(const struct value *v)
{
	v->output->has_copper = strcasestr(v->text, "copper");
	v->output->has_laser = strstr(v->text, "nm");
	return true;
}

/* Nothing is judged by a length, so one that is not understood is no gap. */
static bool take_length(const struct value *v)
{
	double metres;

	if (parse_real(v->text, MOST_METRES, &metres) && metres > 0 && fs_port_cable(v->f, v->port))
		v->port->cable->length_cm = lround(metres * 100);
	return true;
}

/* "3.6,3.2,3.2,2.6 [-9.9..6.9]". The limits may be absent. */
static bool take_levels(const struct value *v)
{
	struct fs_mlxlink_output *output = v->output;
	struct fs_mlxlink_levels levels = { 0 };
	const char *at = v->text;
	bool is_of_module = after_key(v->name, "temperature") || after_key(v->name, "voltage");

	do {
		if (levels.count == (is_of_module ? 1 : FS_CABLE_LANES) ||
		    !scan_real(&at, &levels.values[levels.count++]))
			return false;
	} while (fs_scan_words(&at, ","));
	if (fs_scan_words(&at, "[") && !(scan_real(&at, &levels.low) && fs_scan_words(&at, "..") &&
					 scan_real(&at, &levels.high) && fs_scan_words(&at, "]")))
		return false;
	if (*at)
		return false;
	if (is_of_module)
		*(after_key(v->name, "voltage") ? &output->voltage : &output->temperature) = levels;
	else if (after_key(v->name, "bias"))
		output->bias = levels;
	else
		*(after_key(v->name, "rx") ? &output->rx_power : &output->tx_power) = levels;
	return true;
}

/* The unit is part of the key, so a value in another unit is not taken for one in this. */
static const struct row {
	enum fs_mlxlink_section section;
	const char *key;
	bool (*take)(const struct value *v); /* false if it is not understood */
} rows[] = {
	{ FS_MLXLINK_OPERATION, "state", take_state },
	{ FS_MLXLINK_OPERATION, "speed", take_speed },
	{ FS_MLXLINK_OPERATION, "width", take_width },
	{ FS_MLXLINK_OPERATION, "fec", take_fec },
	{ FS_MLXLINK_SUPPORTED, "enabledlinkspeed", take_speeds },
	{ FS_MLXLINK_SUPPORTED, "supportedcablespeed", take_speeds },
	{ FS_MLXLINK_STATUS, "statusopcode", take_status_code },
	{ FS_MLXLINK_STATUS, "recommendation", take_status_text },
	{ FS_MLXLINK_COUNTS, "timesincelastclear[min]", take_minutes },
	{ FS_MLXLINK_COUNTS, "rawphysicalber", take_rate },
	{ FS_MLXLINK_COUNTS, "effectivephysicalber", take_rate },
	{ FS_MLXLINK_COUNTS, "symbolber", take_rate },
	{ FS_MLXLINK_COUNTS, "effectivephysicalerrors", take_errors },
	{ FS_MLXLINK_COUNTS, "symbolerrors", take_errors },
	{ FS_MLXLINK_COUNTS, "rawphysicalerrorsperlane", take_lane_errors },
	{ FS_MLXLINK_COUNTS, "linkdowncounter", take_counter },
	{ FS_MLXLINK_COUNTS, "linkerrorrecoverycounter", take_counter },
	{ FS_MLXLINK_HISTOGRAM, "bin", take_bin },
	{ FS_MLXLINK_LINK_DOWN, "localreasonopcode", take_reason },
	{ FS_MLXLINK_LINK_DOWN, "remotereasonopcode", take_reason },
	{ FS_MLXLINK_LINK_DOWN, "downblame", take_blame },
	{ FS_MLXLINK_LINK_DOWN, "linkdownblame", take_blame },
	{ FS_MLXLINK_MODULE, "vendorname", take_cable_text },
	{ FS_MLXLINK_MODULE, "vendorpartnumber", take_cable_text },
	{ FS_MLXLINK_MODULE, "vendorserialnumber", take_cable_text },
	{ FS_MLXLINK_MODULE, "rev", take_cable_text },
	{ FS_MLXLINK_MODULE, "cabletype", take_cable_type },
	{ FS_MLXLINK_MODULE, "cabletechnology", take_technology },
	{ FS_MLXLINK_MODULE, "transferdistance[m]", take_length },
	{ FS_MLXLINK_MODULE, "temperature[c]", take_levels },
	{ FS_MLXLINK_MODULE, "voltage[mv]", take_levels },
	{ FS_MLXLINK_MODULE, "biascurrent[ma]", take_levels },
	{ FS_MLXLINK_MODULE, "rxpowercurrent[dbm]", take_levels },
	{ FS_MLXLINK_MODULE, "txpowercurrent[dbm]", take_levels },
};

static const struct row *find_row(enum fs_mlxlink_section section, const char *name)
{
	for (const struct row *row = rows; row < rows + FS_COUNT(rows); row++) {
		const char *rest = after_key(name, row->key);

		/* No real output has shown the title above the link-down reasons. */
		if (rest && (!*rest || row->take == take_bin) &&
		    (row->section == section || row->section == FS_MLXLINK_LINK_DOWN))
			return row;
	}
	return NULL;
}

bool fs_mlxlink_add(struct fs_parse *p, struct fs_mlxlink_output *output,
		    enum fs_mlxlink_section section, const char *name, const char *value)
{
	const struct row *row = find_row(section, name);
	struct value v = { p->f, output, &output->loose.port, name, value };

	if (!row || (value && (!*value || fs_starts_with(value, "N/A"))))
		return row;
	/* One gap for each name is enough: the outputs of one file are likely to be alike. */
	uint64_t key = fs_hash_string(row->key);

	if ((value && row->take(&v)) || fs_map_get(&p->seen, key) != FS_NONE)
		return true;
	p->f->arena.failed |= fs_map_put(&p->seen, key, 0) != 0;
	if (value)
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: %.60s is \"%.80s\", which is not understood", p->in->name,
			      p->in->line, name, value);
	else
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the line of %.60s is cut short", p->in->name, p->in->line,
			      name);
	return true;
}

static bool has_limits(const struct fs_mlxlink_levels *levels)
{
	return levels->low < levels->high;
}

static double milliwatts(double dbm)
{
	enum { MOST_DBM = 30 };

	return pow(10, fmin(dbm, MOST_DBM) / 10);
}

/* Returns the lanes that are known. A module that cannot measure prints 0 or -40 for every lane. */
static uint8_t put_light(const struct fs_mlxlink_levels *levels, double *power)
{
	bool all_zero = true, all_dark = true;

	for (unsigned lane = 0; lane < levels->count; lane++) {
		all_zero &= levels->values[lane] == 0;
		all_dark &= milliwatts(levels->values[lane]) < FS_LANE_DARK;
	}
	if ((all_zero || all_dark) && !has_limits(levels))
		return 0;
	for (unsigned lane = 0; lane < levels->count; lane++)
		power[lane] = milliwatts(levels->values[lane]);
	return (1U << levels->count) - 1;
}

static bool sends_no_light(const struct fs_cable *cable)
{
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		if (cable->tx_power[lane] >= FS_LANE_DARK)
			return false;
	return cable->tx_known;
}

static void end_module(struct fs_fabric *f, const struct fs_mlxlink_output *output,
		       struct fs_port *port)
{
	struct fs_cable read = { .is_mapped = true };

	if (output->is_active_cable && output->has_copper != output->has_laser)
		read.medium = output->has_copper ? FS_COPPER : FS_OPTICAL_CABLE;
	read.temperature = output->temperature.values[0];
	read.voltage = output->voltage.values[0] / 1000;
	read.known = (read.temperature != 0 ? FS_CABLE_TEMPERATURE : 0) |
		     (read.voltage != 0 ? FS_CABLE_VOLTAGE : 0);
	if (has_limits(&output->temperature)) {
		read.temperature_low = output->temperature.low;
		read.temperature_high = output->temperature.high;
		read.known |= FS_CABLE_TEMPERATURE_LIMITS | FS_CABLE_TEMPERATURE_LOW_LIMIT;
	}
	if (has_limits(&output->voltage)) {
		read.voltage_low = output->voltage.low / 1000;
		read.voltage_high = output->voltage.high / 1000;
		read.known |= FS_CABLE_VOLTAGE_LIMITS;
	}
	if (has_limits(&output->rx_power)) {
		read.rx_low = milliwatts(output->rx_power.low);
		read.rx_high = milliwatts(output->rx_power.high);
		read.known |= FS_CABLE_RX_LIMITS;
	}
	if (has_limits(&output->tx_power)) {
		read.tx_low = milliwatts(output->tx_power.low);
		read.tx_high = milliwatts(output->tx_power.high);
		read.known |= FS_CABLE_TX_LIMITS;
	}
	read.rx_known = put_light(&output->rx_power, read.rx_power);
	read.tx_known = put_light(&output->tx_power, read.tx_power);
	if (port->phys_state == FS_PHYS_LINK_UP && sends_no_light(&read)) {
		read.tx_known = 0;
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PHYSICAL_LAYER, 0, 0,
			      "%s:%lu: the link is up, so the reading that no lane sends light was "
			      "not trusted",
			      output->loose.file, output->loose.line);
	}
	if (!(port->cable || read.known || read.rx_known || read.tx_known) ||
	    !fs_port_cable(f, port))
		return;
	fs_cable_merge(port->cable, &read);
	port->cable->medium = port->cable->medium ?: read.medium;
	memcpy(port->cable->bias, output->bias.values, sizeof(port->cable->bias));
}

static void end_histogram(struct fs_parse *p, const struct fs_mlxlink_output *output,
			  struct fs_phy *phy)
{
	static const uint8_t correctable[] = {
		[FS_FEC_RS_528] = 7,	  [FS_FEC_LOW_LATENCY] = 7,	[FS_FEC_RS_544] = 15,
		[FS_FEC_RS_544_PLR] = 15, [FS_FEC_LOW_LATENCY_PLR] = 7,
	};

	/* The bins from 0 on, with none left out, give a run of low bits. */
	if (output->bins_given & (output->bins_given + 1)) {
		memset(phy->bins, 0, sizeof(phy->bins));
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the histogram of this output lacks bins, and was not used",
			      p->in->name, output->loose.line);
		return;
	}
	phy->known |= FS_PHY_HISTOGRAM;
	phy->bin_count = __builtin_popcount(output->bins_given);
	phy->correctable = correctable[phy->fec_mode];
}

int fs_mlxlink_end(struct fs_parse *p, struct fs_mlxlink_output *output)
{
	struct fs_port *port = &output->loose.port;
	struct fs_phy *phy = port->phy;

	if (output->sections & 1U << FS_MLXLINK_MODULE && !(phy && phy->is_cage_empty))
		end_module(p->f, output, port);
	else
		port->cable = NULL;
	if (phy && output->bins_given)
		end_histogram(p, output, phy);
	if (phy && phy->known & FS_PHY_LINK_DOWN) {
		phy->link_downs =
			FS_MIN(fs_counter_value(port->counters, FS_LINK_DOWNED), UINT32_MAX);
		phy->recoveries = FS_MIN(fs_counter_value(port->counters, FS_LINK_ERROR_RECOVERY),
					 UINT32_MAX);
	}
	/* A port without a cable is called "Disable" too. */
	if (output->is_disabled && phy &&
	    fs_port_status(phy->status_code).kind == FS_STATUS_ORDERED)
		port->phys_state = FS_PHYS_DISABLED;
	/* Without the cable's speeds, only a port at its own top speed is known to be fast enough.
	 */
	if (output->cable_speeds)
		port->speed_enabled = output->port_speeds & output->cable_speeds;
	else if (fs_top_bit(output->port_speeds) == port->speed_active)
		port->speed_enabled = output->port_speeds;
	if (port->state == FS_DOWN)
		port->width_active = port->speed_active = 0;
	if (!port->bit_errors)
		port->bit_counts = NULL;
	if (port->state || port->phys_state || port->bit_errors || port->cable || port->counters ||
	    (phy && phy->known)) {
		if (p->loose->count == FS_MAX_NODES)
			return fs_fail_at(p->err, p->in, -EFBIG,
					  "the input holds more than %d outputs of mlxlink",
					  FS_MAX_NODES);
		if (!FS_APPEND(p->loose->items, p->loose->count))
			return fs_fail_memory(p->err);
		p->loose->items[p->loose->count - 1] = output->loose;
	}
	*output = (struct fs_mlxlink_output){ 0 };
	return 0;
}
