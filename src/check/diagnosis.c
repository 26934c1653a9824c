#include "check/diagnosis.h"

#include <math.h>

#include "model/bit_rates.h"
#include "model/light.h"

/* Within this many degrees of its own alarm, a module is too warm. */
enum { TEMPERATURE_MARGIN = 5 };
/* Decibels. Sound lanes differ by about 1, and modules measure to about 1. */
#define TELLING_DEFICIT 2.0
/* So much is a fault of its own, whatever else is wrong. */
#define PLAIN_DEFICIT 4.0

double fs_module_temperature_limit(const struct fs_check *c, const struct fs_cable *cable)
{
	double alarm =
		cable->known & FS_CABLE_TEMPERATURE_LIMITS ? cable->temperature_high : INFINITY;

	return fmin(c->settings->cable_temperature, alarm - TEMPERATURE_MARGIN);
}

bool fs_module_is_warm(const struct fs_check *c, const struct fs_port *port)
{
	return port && port->cable && port->cable->known & FS_CABLE_TEMPERATURE &&
	       port->cable->temperature > fs_module_temperature_limit(c, port->cable);
}

static void blame(struct fs_check *c, struct fs_finding *finding, enum fs_repair_part part,
		  const struct fs_port *port)
{
	fs_finding_set_part(finding, part, fs_port_id(c->f, port));
	fs_finding_measure_at(finding, FS_NONE);
}

static void blame_heat(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port)
{
	const char *name = fs_name_port(c->names, port);

	blame(c, finding, FS_PART_MODULE, port);
	FS_MEASURE_LIMIT(finding, "cable_temperature", port->cable->temperature,
			 fs_module_temperature_limit(c, port->cable));
	fs_finding_evidence(finding, "the module in %s is at {this:.0f} C", name);
	fs_finding_action(
		finding,
		"Check the airflow at %s. If its neighbours are cooler, replace the module "
		"there.",
		name);
}

static void blame_laser(struct fs_check *c, struct fs_finding *finding,
			const struct fs_port *sender, struct fs_light_fault weak)
{
	const char *name = fs_name_port(c->names, sender);

	blame(c, finding, FS_PART_MODULE, sender);
	FS_MEASURE(finding, "weak_lane", weak.lane + 1);
	FS_MEASURE(finding, "tx_power_dbm", fs_dbm(sender->cable->tx_power[weak.lane]));
	FS_MEASURE(finding, "tx_deficit_db", weak.deficit);
	if (sender->cable->tx_power[weak.lane] < FS_LANE_DARK)
		fs_finding_evidence(finding, "%s sends no light on lane {weak_lane}", name);
	else
		fs_finding_evidence(finding,
				    "%s sends {tx_power_dbm:.1f} dBm on lane {weak_lane}, "
				    "{tx_deficit_db:.1f} dB too little",
				    name);
	fs_finding_action(finding, "Replace the module in %s.", name);
}

static void blame_fibre(struct fs_check *c, struct fs_finding *finding,
			const struct fs_port *receiver, struct fs_light_fault loss)
{
	const struct fs_port *sender = fs_port_peer(c->f, receiver);
	const char *name = fs_name_port(c->names, receiver);
	bool is_dark = receiver->cable->rx_power[loss.lane] < FS_LANE_DARK;

	blame(c, finding, FS_PART_FIBRE, receiver);
	FS_MEASURE(finding, "dim_lane", loss.lane + 1);
	FS_MEASURE(finding, "tx_power_dbm", fs_dbm(sender->cable->tx_power[loss.lane]));
	FS_MEASURE(finding, "rx_power_dbm", fs_dbm(receiver->cable->rx_power[loss.lane]));
	fs_finding_evidence(
		finding, "lane {dim_lane} leaves %s at {tx_power_dbm:.1f} dBm, and %s",
		fs_name_port(c->names, sender),
		is_dark ? "no light arrives"
			: fs_finding_text(finding, "arrives at {rx_power_dbm:.1f} dBm"));
	fs_finding_action(
		finding,
		"Clean the fibre's connectors at both ends, and look for a tight bend. If "
		"the light stays low, replace the fibre, and then the module in %s.",
		name);
	finding->is_part_guessed = is_dark;
}

static void guess_receiver(struct fs_check *c, struct fs_finding *finding,
			   const struct fs_port *receiver)
{
	const struct fs_port *sender = fs_port_peer(c->f, receiver);
	const char *name = fs_name_port(c->names, receiver);

	finding->is_part_guessed = true;
	if (!sender || isnan(fs_light_loss(sender, receiver, 0))) {
		blame(c, finding, FS_PART_FIBRE, receiver);
		fs_finding_evidence(finding, "the light of the two ends could not be compared");
		fs_finding_action(finding,
				  "Clean the fibre's connectors at both ends. If the errors go on, "
				  "replace the module in %s, and then the other.",
				  name);
		return;
	}
	blame(c, finding, FS_PART_MODULE, receiver);
	fs_finding_evidence(finding, "the light is sent and received well, so the fibre is sound");
	fs_finding_action(
		finding,
		"Reseat the module in %s, or else replace it. If the errors go on, replace "
		"the module in %s.",
		name, fs_name_port(c->names, sender));
}

bool fs_check_diagnose(struct fs_check *c, struct fs_finding *finding,
		       const struct fs_port *receiver)
{
	const struct fs_port *sender = fs_port_peer(c->f, receiver);
	enum fs_medium medium = fs_link_medium(c->f, receiver);

	if (!finding || !medium || fs_link_internal(c->f, receiver))
		return false;
	struct fs_light_fault weak = fs_weakest_laser(sender, receiver);
	struct fs_light_fault loss = fs_worst_loss(sender, receiver);

	const struct fs_port *warm = fs_module_is_warm(c, receiver) ? receiver
				     : fs_module_is_warm(c, sender) ? sender
								    : NULL;
	/* Heat dims a module's own lasers, but does not take light out of a fibre. */
	bool is_by_light =
		medium == FS_TRANSCEIVER && (loss.deficit >= PLAIN_DEFICIT ||
					     (weak.deficit >= PLAIN_DEFICIT && warm != sender));

	if (warm && !is_by_light) {
		blame_heat(c, finding, warm);
	} else if (medium != FS_TRANSCEIVER) {
		fs_finding_set_part(finding, FS_PART_CABLE, FS_NONE);
		fs_finding_action(finding,
				  "Reseat %s at both ends. If the errors go on, replace it: it is "
				  "%s %s, with no fibre to clean.",
				  fs_name_cable(c->names, receiver->cable ? receiver : sender),
				  medium == FS_COPPER ? "a" : "an", fs_medium_name(medium));
	} else if (sender && weak.deficit >= fmax(loss.deficit, TELLING_DEFICIT)) {
		blame_laser(c, finding, sender, weak);
		if (loss.deficit >= PLAIN_DEFICIT)
			fs_finding_action(finding, "%s Clean the fibre too: lane %u loses light.",
					  finding->action, loss.lane + 1);
	} else if (loss.deficit >= TELLING_DEFICIT) {
		blame_fibre(c, finding, receiver, loss);
		if (weak.deficit >= PLAIN_DEFICIT)
			fs_finding_action(finding,
					  "%s The module in %s needs replacing too: its lane %u "
					  "sends little light.",
					  finding->action, fs_name_port(c->names, sender),
					  weak.lane + 1);
	} else {
		guess_receiver(c, finding, receiver);
	}
	return true;
}

void fs_check_advise_reseating(struct fs_check *c, struct fs_finding *finding,
			       const struct fs_port *port, const char *symptom)
{
	if (fs_link_internal(c->f, port))
		fs_finding_action(finding, "The link is inside one chassis. Reseat both boards. If "
					   "the fault returns, replace one.");
	else
		fs_finding_action(finding, "Clean and reseat %s at both ends. If %s, replace it.",
				  fs_name_cable(c->names, port), symptom);
}
