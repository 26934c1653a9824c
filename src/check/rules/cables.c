/* Temperatures, supply voltages and optical power. */
#include <math.h>

#include "check/check.h"

/* Within this many degrees of its own alarm, a module is too warm. */
enum { TEMPERATURE_MARGIN = 5 };
/* The lanes of a port that is neither split nor narrowed. */
enum { QUAD = 4 };

struct cables {
	struct fs_check *c;
	struct fs_check_class overheated, hot, cold, supply, dim, bright;
	unsigned unlit;	      /* modules that show no light at all */
	unsigned maybe_split; /* modules whose dark lanes may be unused ones */
};

static void judge_temperature(struct cables *k, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;
	bool has_alarm = cable->known & FS_CABLE_TEMPERATURE_LIMITS;
	double limit = k->c->settings->cable_temperature;

	if (has_alarm && cable->temperature >= cable->temperature_high)
		fs_check_class_add(k->c, &k->overheated, port,
				   "%s at %s is at %.0f C, past its alarm at %.0f C",
				   fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
				   cable->temperature, cable->temperature_high);
	else if (fs_cable_is_too_cold(cable))
		fs_check_class_add(k->c, &k->cold, port,
				   "%s at %s is at %.0f C, below its alarm at %.0f C",
				   fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
				   cable->temperature, cable->temperature_low);
	else if (cable->temperature > limit ||
		 (has_alarm && cable->temperature > cable->temperature_high - TEMPERATURE_MARGIN))
		fs_check_class_add(k->c, &k->hot, port, "%s at %s is at %.0f C",
				   fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
				   cable->temperature);
}

static void judge_voltage(struct cables *k, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;

	if (cable->known & FS_CABLE_VOLTAGE && cable->known & FS_CABLE_VOLTAGE_LIMITS &&
	    (cable->voltage < cable->voltage_low || cable->voltage > cable->voltage_high))
		fs_check_class_add(
			k->c, &k->supply, port,
			"%s at %s has a supply of %.2f V, outside its limits of %.2f to %.2f V",
			fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
			cable->voltage, cable->voltage_low, cable->voltage_high);
}

/* One direction of a module. The masks have a bit for each lane. */
struct light {
	const char *verb;
	const double *power;
	unsigned dark, dim, bright; /* dark lanes are dim too */
};

static struct light measure(const char *verb, const double *power, unsigned known, double low,
			    double high)
{
	struct light light = { .verb = verb, .power = power };

	fs_for_each_bit(lane, known) {
		light.dark |= (power[lane] < FS_LANE_DARK) << lane;
		light.dim |= (power[lane] < low) << lane;
		light.bright |= (power[lane] > high) << lane;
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

static void judge_power(struct cables *k, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;
	bool rx_limits = cable->known & FS_CABLE_RX_LIMITS,
	     tx_limits = cable->known & FS_CABLE_TX_LIMITS;
	const struct light lights[] = {
		measure("receives", cable->rx_power, cable->rx_known,
			fmax(rx_limits ? cable->rx_low : 0, k->c->settings->rx_power_low),
			rx_limits ? cable->rx_high : INFINITY),
		measure("sends", cable->tx_power, cable->tx_known,
			tx_limits ? cable->tx_low : FS_LANE_DARK,
			tx_limits ? cable->tx_high : INFINITY),
	};
	unsigned lanes = fs_width_lanes(port->width_active);

	/* No link runs in the dark, yet real modules show this on working links. */
	if (lights[0].dark && lights[0].dark == cable->rx_known && lights[0].dark & 0xe) {
		k->unlit++;
		return;
	}
	for (const struct light *light = lights; light < lights + FS_COUNT(lights); light++) {
		unsigned dim = dim_in_use(light, lanes);

		if (!dim && !light->bright)
			continue;
		unsigned lane = __builtin_ctz(dim ?: light->bright);

		fs_check_class_add(k->c, dim ? &k->dim : &k->bright, port,
				   "%s at %s %s %.3f mW on lane %u, which is too %s",
				   fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
				   light->verb, light->power[lane], lane + 1,
				   dim ? "little" : "much");
		return;
	}
	k->maybe_split += !lanes && (lights[0].dark || lights[1].dark);
}

static void run(struct fs_check *c)
{
	static const char airflow[] = "Check the airflow, the fans and the blanking panels there.";
	struct fs_check_class chips = { "temperature", FS_WARNING, 5, "chips are too hot",
					airflow };
	struct cables k = {
		c,
		{ "cable", FS_CRITICAL, 6, "cable modules are past their temperature alarm",
		  airflow },
		{ "cable", FS_WARNING, 3, "cable modules are too warm", airflow },
		{ "cable", FS_WARNING, 3, "cable modules are too cold",
		  "If the air there is not that cold, replace the module." },
		{ "cable", FS_WARNING, 3,
		  "cable modules have a supply voltage outside their limits",
		  "Reseat the module; if that does not help, try another module or another port." },
		{ "cable", FS_WARNING, 4, "cable modules have too little light",
		  "Clean both connectors and look for a tight bend; then replace the module or the "
		  "fibre." },
		{ "cable", FS_WARNING, 3, "cable modules have too much light",
		  "Check that the modules at both ends are of one type." },
	};
	const struct fs_fabric *f = c->f;
	bool any_reading = false;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!port->cable)
			continue;
		any_reading |= port->cable->known & FS_CABLE_TEMPERATURE || port->cable->rx_known;
		if (port->cable->known & FS_CABLE_TEMPERATURE)
			judge_temperature(&k, port);
		judge_voltage(&k, port);
		if (port->state != FS_DOWN &&
		    (port->peer != FS_NONE || !(f->content & FS_HAS_TOPOLOGY)))
			judge_power(&k, port);
	}
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->flags & FS_NODE_HAS_TEMPERATURE &&
		    node->temperature > c->settings->chip_temperature)
			fs_check_class_add(c, &chips, &f->ports[node->first_port], "%s is at %d C",
					   fs_check_node_name(c, node - f->nodes),
					   node->temperature);
	fs_check_class_end(c, &k.overheated);
	fs_check_class_end(c, &k.hot);
	fs_check_class_end(c, &k.cold);
	fs_check_class_end(c, &k.supply);
	fs_check_class_end(c, &k.dim);
	fs_check_class_end(c, &k.bright);
	fs_check_class_end(c, &chips);
	if (k.unlit)
		fs_findings_not_checked(&c->findings, "cables",
					"%u module%s no light on any lane: the link is down, or "
					"the reading is wrong",
					k.unlit, k.unlit == 1 ? " shows" : "s show");
	if (k.maybe_split)
		fs_findings_not_checked(
			&c->findings, FS_TOPIC_CABLES,
			"dark lanes on %u port%s may be unused ones: the input gives no link width",
			k.maybe_split, fs_plural(k.maybe_split));
	if (!any_reading)
		fs_findings_not_checked(&c->findings, FS_TOPIC_CABLES,
					"the input has no temperatures or optical power");
}

const struct fs_check_rule fs_check_cables = { run };
