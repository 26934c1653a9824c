/* Temperatures, supply voltages and optical power. */
#include <math.h>

#include "check/diagnosis.h"
#include "model/bit_rates.h"
#include "model/light.h"
#include "model/ports.h"

/* Decibels. A lane with half the light of its neighbours has little margin left. */
#define LOSS_LIMIT 3.0
#define WEAK_LASER_LIMIT 4.0
/* The lanes of a port that is neither split nor narrowed. */
enum { QUAD = 4 };

#define CHECK_AIRFLOW "Check the airflow, the fans and the blanking panels there."

static const struct fs_fault overheated = {
	.kind = FS_KIND_CABLE,
	.aspect = "temperature",
	.severity = FS_CRITICAL,
	.badness = 6,
	.action = CHECK_AIRFLOW,
	.part = FS_PART_MODULE,
	.many = "cable modules are past their temperature alarm",
	.group = "alarm",
};
static const struct fs_fault warm = {
	.kind = FS_KIND_CABLE,
	.aspect = "temperature",
	.severity = FS_WARNING,
	.badness = 3,
	.action = CHECK_AIRFLOW,
	.part = FS_PART_MODULE,
	.many = "cable modules are too warm",
};
static const struct fs_fault cold = {
	.kind = FS_KIND_CABLE,
	.aspect = "cold",
	.severity = FS_WARNING,
	.badness = 3,
	.action = "If the air there is not that cold, replace the module.",
	.part = FS_PART_MODULE,
	.many = "cable modules are too cold",
};
static const struct fs_fault bad_supply = {
	.kind = FS_KIND_CABLE,
	.aspect = "voltage",
	.severity = FS_WARNING,
	.badness = 3,
	.action = "Reseat the module. If that does not help, try another module or another port.",
	.part = FS_PART_MODULE,
	.many = "cable modules have a supply voltage outside their limits",
};
static const struct fs_fault too_dim = {
	.kind = FS_KIND_CABLE,
	.aspect = "dim",
	.severity = FS_WARNING,
	.badness = 4,
	.action = "Clean both connectors, and look for a tight bend. Then replace the module or "
		  "the fibre.",
	.many = "cable modules have too little light",
};
static const struct fs_fault uneven = {
	.kind = FS_KIND_CABLE,
	.aspect = "loss",
	.severity = FS_WARNING,
	.badness = 3,
};
static const struct fs_fault too_bright = {
	.kind = FS_KIND_CABLE,
	.aspect = "bright",
	.severity = FS_WARNING,
	.badness = 3,
	.action = "Check that the modules at both ends are of one type.",
	.many = "cable modules have too much light",
};

/* Such as "cable SN1234 at leaf07 port 27". */
static const char *module_name(struct fs_check *c, const struct fs_port *port)
{
	return fs_naming_text(c->names, "%s at %s", fs_name_cable(c->names, port),
			      fs_name_port(c->names, port));
}

static void judge_temperature(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;
	double alarm =
		cable->known & FS_CABLE_TEMPERATURE_LIMITS ? cable->temperature_high : INFINITY;
	double limit = fs_module_temperature_limit(c, cable);
	bool past_alarm = cable->temperature >= alarm;

	if (!fs_module_is_warm(c, port))
		return;
	struct fs_finding *finding =
		fs_check_find_at_port(c, past_alarm ? &overheated : &warm, port);

	FS_MEASURE_LIMIT(finding, "cable_temperature", cable->temperature,
			 past_alarm ? alarm : limit);
	fs_finding_summary(finding,
			   past_alarm
				   ? "%s is at {this:.0f} C, past its alarm at {this.limit:.0f} C"
				   : "%s is at {this:.0f} C",
			   module_name(c, port));
}

static void judge_cold(struct fs_check *c, const struct fs_port *port)
{
	if (!fs_cable_is_too_cold(port->cable))
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &cold, port);

	FS_MEASURE_LIMIT(finding, "cable_temperature", port->cable->temperature,
			 port->cable->temperature_low);
	fs_finding_summary(finding, "%s is at {this:.0f} C, below its alarm at {this.limit:.0f} C",
			   module_name(c, port));
}

static void judge_voltage(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;
	bool low = cable->voltage < cable->voltage_low;
	bool high = cable->voltage > cable->voltage_high;

	if (!(cable->known & FS_CABLE_VOLTAGE) || !(cable->known & FS_CABLE_VOLTAGE_LIMITS) ||
	    !(low || high))
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &bad_supply, port);

	FS_MEASURE_LIMIT(finding, "voltage", cable->voltage,
			 low ? cable->voltage_low : cable->voltage_high);
	fs_finding_summary(finding,
			   "%s has a supply of {this:.2f} V, %s its limit of {this.limit:.2f} V",
			   module_name(c, port), low ? "below" : "above");
}

/* One direction of a module. The masks have a bit for each lane. */
struct light {
	const char *key, *verb;
	const double *power; /* milliwatts */
	double low, high;
	unsigned dark, dim, bright; /* dark lanes are dim too */
};

static struct light measure(struct light light, unsigned known)
{
	fs_for_each_bit(lane, known) {
		light.dark |= (light.power[lane] < FS_LANE_DARK) << lane;
		light.dim |= (light.power[lane] < light.low) << lane;
		light.bright |= (light.power[lane] > light.high) << lane;
	}
	return light;
}

/* Whether the other lanes of the first four are just those that a 1x or 2x link would use. */
static bool fits_narrow_link(unsigned dark)
{
	unsigned lit = ~dark & 0xf;

	return lit == 0x3 || lit == 0xc || __builtin_popcount(lit) == 1;
}

/* The dim lanes that the link uses. A split or narrowed link leaves the others dark. */
static unsigned dim_in_use(const struct light *light, unsigned lanes)
{
	if (!lanes)
		return light->dim & ~(light->dark & (fits_narrow_link(light->dark) ? 0xff : 0xf0));
	if (lanes >= QUAD)
		return light->dim & ((1U << lanes) - 1);
	/* Which lanes it has is unknown, so it is at fault only if too few good ones remain. */
	unsigned dim = light->dim & 0xf;

	return __builtin_popcount(dim) + lanes > QUAD ? (dim & ~light->dark) ?: dim : 0;
}

/* Modules whose light cannot be judged. */
struct doubts {
	unsigned unlit;	      /* they show no light at all */
	unsigned maybe_split; /* their dark lanes may be unused ones */
};

static struct light light_sent(const struct fs_cable *cable)
{
	bool has_limits = cable->known & FS_CABLE_TX_LIMITS;

	return measure((struct light){ .key = "tx_power",
				       .verb = "sends",
				       .power = cable->tx_power,
				       .low = has_limits ? cable->tx_low : FS_LANE_DARK,
				       .high = has_limits ? cable->tx_high : INFINITY },
		       cable->tx_known);
}

static struct light light_received(const struct fs_check *c, const struct fs_cable *cable)
{
	bool has_limits = cable->known & FS_CABLE_RX_LIMITS;

	return measure((struct light){ .key = "rx_power",
				       .verb = "receives",
				       .power = cable->rx_power,
				       .low = fmax(has_limits ? cable->rx_low : 0,
						   c->settings->rx_power_low),
				       .high = has_limits ? cable->rx_high : INFINITY },
		       cable->rx_known);
}

/* Which half of an eight-lane module is the port's is unknown, but one with light is in use. */
static unsigned lit_halves(const struct fs_cable *cable)
{
	unsigned lanes = 0;

	fs_for_each_bit(lane, cable->rx_known)
		if (cable->rx_power[lane] >= FS_LANE_DARK)
			lanes |= lane < QUAD ? 0x0f : 0xf0;
	return lanes;
}

static unsigned dim_lanes(const struct fs_port *port, const struct light *light)
{
	/* A module may carry the port's electrical lanes on fewer optical ones. */
	if (port->ethernet) {
		unsigned lanes = port->cable->is_mapped ? fs_port_lane_mask(port) : 0xff;

		return dim_in_use(light, 0) & lanes;
	}
	if (!port->cable->is_mapped && port->width_active == FS_4X && lit_halves(port->cable) > 0xf)
		return light->dim & lit_halves(port->cable);
	return port->cable->is_mapped ? light->dim & fs_port_lane_mask(port)
				      : dim_in_use(light, fs_width_lanes(port->width_active));
}

static bool sends_too_little(const struct fs_port *port)
{
	if (!port || !port->cable)
		return false;
	struct light tx = light_sent(port->cable);

	return dim_lanes(port, &tx);
}

static void report_light(struct fs_check *c, const struct fs_port *port, const struct light *light,
			 bool is_sent)
{
	unsigned dim = dim_lanes(port, light), lane = __builtin_ctz(dim ?: light->bright);

	fs_for_each_bit(other, dim)
		lane = light->power[other] < light->power[lane] ? other : lane;
	struct fs_finding *finding = fs_check_find_at_port(c, dim ? &too_dim : &too_bright, port);
	bool is_cable = fs_link_medium(c->f, port) == FS_OPTICAL_CABLE;

	FS_MEASURE(finding, "lane", lane + 1);
	FS_MEASURE_LIMIT(finding, light->key, light->power[lane], dim ? light->low : light->high);
	fs_finding_summary(finding, "%s %s {this:.3f} mW on lane {lane}, which is too %s",
			   module_name(c, port), light->verb, dim ? "little" : "much");
	if (is_cable || is_sent) {
		fs_finding_set_part(finding, is_cable ? FS_PART_CABLE : FS_PART_MODULE, FS_NONE);
		fs_finding_action(finding, "Replace the %s in %s.", is_cable ? "cable" : "module",
				  fs_name_port(c->names, port));
	} else if (dim && port->peer != FS_NONE &&
		   !isnan(fs_light_loss(fs_port_peer(c->f, port), port, lane))) {
		fs_check_diagnose(c, finding, port);
	} else if (dim && finding) {
		finding->part = FS_PART_FIBRE;
		finding->is_part_guessed = true;
	}
}

/* Light that is within the modules' limits may still be far less than the link's other lanes get.
 */
static void judge_evenness(struct fs_check *c, const struct fs_port *port)
{
	const struct fs_port *sender = fs_port_peer(c->f, port);

	if (!sender || fs_link_medium(c->f, port) != FS_TRANSCEIVER || sends_too_little(sender))
		return;
	struct fs_light_fault loss = fs_worst_loss(sender, port),
			      weak = fs_weakest_laser(sender, NULL);

	if (loss.deficit < LOSS_LIMIT && weak.deficit < WEAK_LASER_LIMIT)
		return;
	struct fs_finding *finding = fs_check_find_at_port(c, &uneven, port);
	bool is_loss = loss.deficit >= weak.deficit;

	FS_MEASURE(finding, "lane", (is_loss ? loss : weak).lane + 1);
	FS_MEASURE_LIMIT(finding, "light_deficit_db", (is_loss ? loss : weak).deficit,
			 is_loss ? LOSS_LIMIT : WEAK_LASER_LIMIT);
	fs_finding_summary(finding, "%s receives {this:.1f} dB too little light on lane {lane}",
			   fs_name_port(c->names, port));
	fs_check_diagnose(c, finding, port);
}

static void judge_power(struct fs_check *c, const struct fs_port *port, struct doubts *doubts)
{
	const struct light rx = light_received(c, port->cable), tx = light_sent(port->cable);

	/* No link runs in the dark, yet real modules show this on working links. */
	if (rx.dark == port->cable->rx_known && rx.dark & 0xe) {
		doubts->unlit++;
		return;
	}
	/* A weak laser at the far end is the cause of little light here, and has its own finding.
	 */
	bool follows = sends_too_little(fs_port_peer(c->f, port));

	if ((dim_lanes(port, &rx) && !follows) || rx.bright)
		report_light(c, port, &rx, false);
	else if (dim_lanes(port, &tx) || tx.bright)
		report_light(c, port, &tx, true);
	else
		judge_evenness(c, port);
	doubts->maybe_split += !fs_width_lanes(port->width_active) && !port->cable->is_mapped &&
			       !dim_lanes(port, &rx) && !dim_lanes(port, &tx) &&
			       (rx.dark || tx.dark);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct doubts doubts = { 0 };

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!port->cable)
			continue;
		judge_temperature(c, port);
		judge_cold(c, port);
		judge_voltage(c, port);
		if (port->state != FS_DOWN &&
		    (port->peer != FS_NONE || !(f->content & FS_HAS_TOPOLOGY) ||
		     (port->state == FS_ACTIVE &&
		      (port->cable->is_mapped || c->facts->technology->is_read_by_device))))
			judge_power(c, port, &doubts);
	}
	if (doubts.unlit)
		fs_findings_not_checked(c->findings, FS_TOPIC_CABLES,
					"%u module%s no light on any lane: the link is down, or "
					"the reading is wrong",
					doubts.unlit, doubts.unlit == 1 ? " shows" : "s show");
	if (doubts.maybe_split)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_CABLES,
			"dark lanes on %u port%s may be unused ones: the input gives no link width",
			doubts.maybe_split, fs_plural(doubts.maybe_split));
}

const struct fs_rule fs_rule_cables = { .run = run,
					.scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST,
					.needs = FS_NEEDS_CABLE_READINGS,
					.topic = FS_TOPIC_CABLES };
