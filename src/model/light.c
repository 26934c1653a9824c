#include "model/light.h"

#include <math.h>

#include "model/ports.h"

/* 3.5 dB. A sound laser is further above its low alarm. */
#define ABOVE_ALARM 2.24

static unsigned lanes_sent(const struct fs_port *port)
{
	return port && port->cable ? port->cable->tx_known & fs_port_lane_mask(port) : 0;
}

/* No link runs in the dark, yet real modules show no light on any lane of a working link. */
static unsigned lanes_received(const struct fs_port *port)
{
	unsigned lanes = port && port->cable ? port->cable->rx_known & fs_port_lane_mask(port) : 0;

	fs_for_each_bit(lane, lanes)
		if (port->cable->rx_power[lane] >= FS_LANE_DARK)
			return lanes;
	return 0;
}

/* The second strongest lane, so that one strong laser does not make the others look weak. */
static double usual_light(const struct fs_port *port)
{
	double best = 0, second = 0;

	fs_for_each_bit(lane, lanes_sent(port)) {
		second = fmax(second, fmin(best, port->cable->tx_power[lane]));
		best = fmax(best, port->cable->tx_power[lane]);
	}
	return __builtin_popcount(lanes_sent(port)) > 2 ? second : best;
}

struct fs_light_fault fs_weakest_laser(const struct fs_port *sender, const struct fs_port *far)
{
	struct fs_light_fault worst = { 0 };
	double usual = usual_light(sender);

	/* A module that shows no light on a working link does not measure it. */
	if (usual < FS_LANE_DARK)
		return worst;
	usual = fmax(usual, usual_light(far));
	/* Lasers that are all weak show it only by being close to their own alarm. */
	if (sender->cable->known & FS_CABLE_TX_LIMITS)
		usual = fmax(usual, ABOVE_ALARM * sender->cable->tx_low);
	fs_for_each_bit(lane, lanes_sent(sender)) {
		double deficit = fs_dbm(usual) - fs_dbm(sender->cable->tx_power[lane]);

		if (deficit > worst.deficit)
			worst = (struct fs_light_fault){ deficit, lane };
	}
	return worst;
}

double fs_light_loss(const struct fs_port *sender, const struct fs_port *receiver, unsigned lane)
{
	if (!((lanes_sent(sender) & lanes_received(receiver)) >> lane & 1) ||
	    sender->cable->tx_power[lane] < FS_LANE_DARK)
		return NAN;
	/* Unmapped lanes of a twin-port module may be those of its other port. */
	if (sender->cable->is_mapped != receiver->cable->is_mapped ||
	    (!sender->cable->is_mapped &&
	     (sender->cable->tx_known | receiver->cable->rx_known) > 0xf))
		return NAN;
	return fs_dbm(sender->cable->tx_power[lane]) - fs_dbm(receiver->cable->rx_power[lane]);
}

struct fs_light_fault fs_worst_loss(const struct fs_port *sender, const struct fs_port *receiver)
{
	/* The modules that RDMA clusters use are built for at most this much. */
	const double most_by_distance = 4;
	struct fs_light_fault worst = { 0 };
	double least = most_by_distance;

	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++)
		least = fmin(least, fmin(fs_light_loss(sender, receiver, lane),
					 fs_light_loss(receiver, sender, lane)));
	for (unsigned lane = 0; lane < FS_CABLE_LANES; lane++) {
		/* A gain is an error of measurement. */
		double deficit = fs_light_loss(sender, receiver, lane) - fmax(least, 0);

		if (deficit > worst.deficit)
			worst = (struct fs_light_fault){ deficit, lane };
	}
	return worst;
}
