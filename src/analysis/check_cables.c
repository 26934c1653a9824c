/* Temperatures and optical power. */
#include "analysis/check.h"

/* Within this many degrees of its own alarm, a module is too warm. */
enum { TEMPERATURE_MARGIN = 5 };

struct cables {
	struct fs_check *c;
	struct fs_check_class overheated, hot, dim, bright;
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
	else if (cable->temperature > limit ||
		 (has_alarm && cable->temperature > cable->temperature_high - TEMPERATURE_MARGIN))
		fs_check_class_add(k->c, &k->hot, port, "%s at %s is at %.0f C",
				   fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
				   cable->temperature);
}

static void judge_power(struct cables *k, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;
	bool rx_limits = cable->known & FS_CABLE_RX_LIMITS,
	     tx_limits = cable->known & FS_CABLE_TX_LIMITS;
	double rx_low = rx_limits ? cable->rx_low : k->c->settings->rx_power_low;
	unsigned lanes = fs_width_lanes(port->width_active) ?: FS_CABLE_LANES;

	/* A split or narrowed link leaves lanes dark; the check of rates reports that. */
	for (unsigned lane = 0; lanes >= 4 && lane < FS_MIN(lanes, FS_CABLE_LANES); lane++) {
		bool rx = cable->rx_known >> lane & 1,
		     tx = cable->tx_known >> lane & 1 && tx_limits;
		bool rx_dim = rx && cable->rx_power[lane] < rx_low,
		     rx_bright = rx && rx_limits && cable->rx_power[lane] > cable->rx_high;
		bool tx_dim = tx && cable->tx_power[lane] < cable->tx_low,
		     tx_bright = tx && cable->tx_power[lane] > cable->tx_high;

		if (!rx_dim && !rx_bright && !tx_dim && !tx_bright)
			continue;
		bool received = rx_dim || rx_bright, dim = received ? rx_dim : tx_dim;

		fs_check_class_add(k->c, dim ? &k->dim : &k->bright, port,
				   "%s at %s %s %.3f mW on lane %u, which is too %s",
				   fs_check_cable_name(k->c, port), fs_check_port_name(k->c, port),
				   received ? "receives" : "sends",
				   (received ? cable->rx_power : cable->tx_power)[lane], lane + 1,
				   dim ? "little" : "much");
		return;
	}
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
	fs_check_class_end(c, &k.dim);
	fs_check_class_end(c, &k.bright);
	fs_check_class_end(c, &chips);
	if (!any_reading)
		fs_findings_not_checked(&c->findings, "cables",
					"the input has no temperatures or optical power");
}

const struct fs_check_rule fs_check_cables = { run };
