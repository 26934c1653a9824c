/* An NDR link with retransmission, whose first end is read into a log as perfmgr would. */
#pragma once

#include <math.h>

#include "history/phy_log.h"
#include "model/bit_rates.h"
#include "model/ports.h"
#include "unit.h"

enum { MINUTE_MS = 60 * 1000, HOUR_MS = 60 * MINUTE_MS, DAY_MS = 24 * HOUR_MS };
#define BITS_PER_MS 425e6

/* What the device holds. */
struct device {
	struct fs_bit_counts counts;
	double light_dbm; /* NAN if the module is not read */
	const char *serial;
	uint16_t speed;
};

struct world {
	struct fs_fabric f;
	struct fs_port *port;
	struct fs_phy_log *log;
	int64_t start_ms; /* of the wall clock */
};

static inline void world_open(struct world *w, struct fs_phy_log *log, int64_t start_ms)
{
	struct fs_error err;

	*w = (struct world){ .f.technology = FS_INFINIBAND, .log = log, .start_ms = start_ms };
	for (uint64_t guid = 1; guid <= 2; guid++) {
		fs_id node = fs_fabric_add_node(&w->f, guid, FS_SWITCH, 1);
		struct fs_port *port = fs_fabric_add_port(&w->f, node, 1);

		w->f.nodes[node].name = guid == 1 ? "leaf" : "spine";
		port->state = FS_ACTIVE;
		port->width_active = FS_4X;
		port->speed_active = FS_NDR;
		fs_port_detail(&w->f, port)->fec_mode = FS_FEC_RS_544_PLR;
	}
	assert_true(fs_fabric_connect(&w->f, fs_port_at(&w->f, 1, 1), fs_port_at(&w->f, 2, 1)));
	w->f.content = FS_HAS_TOPOLOGY;
	assert_int_equal(fs_fabric_finish(&w->f, &err), 0);
	w->port = &w->f.ports[fs_port_at(&w->f, 1, 1)];
}

/* Lets it count for a while at these rates. */
static inline void device_run(struct device *d, uint64_t ms, double raw, double effective,
			      double symbol)
{
	double bits = ms * BITS_PER_MS;

	d->counts.ms += ms;
	d->counts.bits += (uint64_t)bits;
	d->counts.raw += llround(raw * bits);
	d->counts.effective += llround(effective * bits);
	d->counts.symbol += llround(symbol * bits);
}

/* With `d` NULL, the device does not answer. */
static inline void world_read(struct world *w, fs_id slot, const struct device *d, int64_t clock_ms)
{
	struct fs_bit_counts counts = d ? d->counts : (struct fs_bit_counts){ 0 }, growth = { 0 };
	double bits = FS_MAX(counts.bits, 1);
	struct fs_bit_errors rates = { counts.raw / bits, counts.effective / bits,
				       counts.symbol / bits };
	struct fs_cable cable = { .serial = d ? d->serial : NULL,
				  .medium = FS_TRANSCEIVER,
				  .rx_known = 1,
				  .rx_power = { d ? pow(10, d->light_dbm / 10) : 0 } };
	bool has_module = d && !isnan(d->light_dbm);
	const struct fs_phy_record *r = fs_phy_log_find(w->log, slot);

	w->port->speed_active = d && d->speed ? d->speed : FS_NDR;
	w->port->bit_errors = d ? &rates : NULL;
	w->port->bit_counts = d ? &counts : NULL;
	w->port->bit_growth = d && r && r->counts ? &growth : NULL; /* spares the arena */
	w->port->cable = has_module ? &cable : NULL;
	w->port->phy = NULL;
	fs_phy_log_take(w->log,
			&(struct fs_phy_news){ slot, &w->f, w->port, w->f.nodes,
					       FS_PHY_RATES | (has_module ? FS_PHY_MODULE : 0),
					       NULL, w->start_ms + clock_ms, clock_ms, HOUR_MS });
	assert_false(w->log->arena.failed);
	w->port->bit_errors = NULL;
	w->port->bit_counts = w->port->bit_growth = NULL;
	w->port->cable = NULL;
}

/* Gives the port that slot's readings, as the judge would get them. */
static inline const struct fs_port *world_show(struct world *w, fs_id slot)
{
	fs_id slots[4] = { FS_NONE, FS_NONE, FS_NONE, FS_NONE };

	slots[fs_port_id(&w->f, w->port)] = slot;
	fs_phy_log_put(w->log, &w->f, slots);
	return w->port;
}
