/* Puts together what the databases tell of each port. */
#include <math.h>

#include "source/ethernet/lldp.h"
#include "source/ethernet/sonic/dump.h"

enum {
	PAM4_LANE_MBPS = 50000, /* lanes this fast use RS(544,514), and slower ones RS(528,514) */
	RS_528_MENDS = 7,
	RS_544_MENDS = 15,
};
/* Bits on the wire for each bit of data. */
#define RS_544_OVERHEAD (544.0 / 514 * 257 / 256)
#define OTHER_OVERHEAD (66.0 / 64)
/* Counters are polled each second, so a shorter period gives too rough a rate. */
#define SHORTEST_PERIOD 10.0

/* APPL_DB holds what was applied. Only STATE_DB knows what a link has negotiated. */
static struct fs_sonic_link link_of(const struct fs_sonic_reading *reading, const char *name)
{
	static const struct fs_sonic_link none;
	const struct fs_sonic_link *configured =
		fs_sonic_port(reading->of[FS_SONIC_SETTINGS], name)->configured ?: &none;
	const struct fs_sonic_link *negotiated =
		fs_sonic_port(reading->of[FS_SONIC_NEGOTIATED], name)->negotiated ?: &none;
	struct fs_sonic_link link =
		*(fs_sonic_port(reading->of[FS_SONIC_LINKS], name)->applied ?: &none);

	link.alias = link.alias ?: configured->alias;
	link.description = link.description ?: configured->description;
	link.mtu = link.mtu ?: configured->mtu;
	link.cage = link.cage ?: configured->cage;
	link.lanes = link.lanes ?: configured->lanes;
	link.autoneg = link.autoneg ?: configured->autoneg;
	link.admin = link.admin ?: configured->admin;
	link.mbps = link.mbps ?: configured->mbps;
	link.fec = link.fec ?: configured->fec;
	link.speeds_supported = negotiated->speeds_supported;
	if (link.oper != FS_SONIC_DOWN && (link.autoneg || !link.mbps))
		link.mbps = negotiated->mbps ?: link.mbps;
	if (link.oper != FS_SONIC_DOWN)
		link.fec = negotiated->fec ?: link.fec;
	return link;
}

static void set_link(struct fs_port *port, const struct fs_sonic_link *link)
{
	unsigned speed = fs_speed_of_mbps(FS_ETHERNET, link->mbps);

	if (link->oper == FS_SONIC_UP) {
		port->state = FS_ACTIVE;
		port->phys_state = FS_PHYS_LINK_UP;
	} else if (link->oper == FS_SONIC_DOWN || link->admin == FS_SONIC_DOWN) {
		port->state = FS_DOWN;
		port->phys_state =
			link->admin == FS_SONIC_DOWN ? FS_PHYS_DISABLED : FS_PHYS_POLLING;
	}
	port->speed_active = port->state == FS_DOWN ? 0 : speed;
	port->speed_enabled = link->autoneg ? 0 : speed;
	port->speed_supported = link->speeds_supported;
	port->mtu_active = link->mtu;
	port->ethernet->alias = link->alias;
	port->ethernet->description = link->description;
	port->ethernet->lanes = link->lanes;
	port->ethernet->is_fec_off = link->fec == FS_SONIC_NO_FEC;
	port->phy->cage = link->cage;
}

/* SONiC says "rs" for both Reed-Solomon codes. */
static enum fs_fec_mode fec_mode_of(const struct fs_sonic_link *link,
				    const struct fs_sonic_counts *counts)
{
	/* Only the stronger code can have mended so many symbols. */
	for (unsigned bin = RS_528_MENDS + 1; counts && bin < counts->bin_count; bin++)
		if (counts->bins[bin])
			return FS_FEC_RS_544;
	if (link->lanes && link->mbps / link->lanes >= PAM4_LANE_MBPS)
		return link->fec == FS_SONIC_NO_FEC ? FS_FEC_UNKNOWN : FS_FEC_RS_544;
	if (link->fec == FS_SONIC_REED_SOLOMON)
		return link->lanes && link->mbps ? FS_FEC_RS_528 : FS_FEC_UNKNOWN;
	if (link->fec == FS_SONIC_FIRE_CODE)
		return FS_FEC_FIRE_CODE;
	return link->fec == FS_SONIC_NO_FEC ? FS_FEC_NONE : FS_FEC_UNKNOWN;
}

static void set_fec(struct fs_phy *phy, enum fs_fec_mode mode, const struct fs_sonic_counts *counts)
{
	if (mode != FS_FEC_UNKNOWN) {
		phy->known |= FS_PHY_FEC_MODE;
		phy->fec_mode = mode;
	}
	if (!counts || !counts->bin_count)
		return;
	phy->known |= FS_PHY_HISTOGRAM;
	phy->correctable = mode == FS_FEC_RS_544 ? RS_544_MENDS : 0;
	phy->correctable = mode == FS_FEC_RS_528 ? RS_528_MENDS : phy->correctable;
	phy->bin_count = counts->bin_count;
	for (unsigned bin = 0; bin < counts->bin_count; bin++) {
		phy->bin_top[bin] = bin;
		phy->bins[bin] = counts->bins[bin];
	}
}

/* The rate between two readings; negative if they do not tell it. */
static double raw_ber_between(const struct fs_sonic_reading *reading, const struct fs_port *port,
			      const struct fs_sonic_counts *now, uint32_t mbps)
{
	const struct fs_sonic_counts *before =
		fs_sonic_port(reading->earlier_counts, port->label)->counts;

	if (!before || !before->has_corrected_bits || !now->has_corrected_bits || !mbps ||
	    now->corrected_bits < before->corrected_bits)
		return -1;
	double seconds = reading->of[FS_SONIC_COUNTS]->time - reading->earlier_counts->time;
	double bits = seconds * mbps * 1e6 *
		      (port->phy->fec_mode == FS_FEC_RS_544 ? RS_544_OVERHEAD : OTHER_OVERHEAD);

	return seconds < SHORTEST_PERIOD
		       ? -1
		       : fmin((now->corrected_bits - before->corrected_bits) / bits, 1);
}

static void set_rate(struct fs_site *site, struct fs_port *port, double raw)
{
	/* A link that is down has no rate, though SONiC gives it 0. */
	if (raw >= 0 && port->state != FS_DOWN)
		port->bit_errors =
			fs_arena_copy(&site->arena, &(struct fs_bit_errors){ raw, -1, -1 },
				      sizeof(*port->bit_errors));
}

static void put_by_priority(struct fs_counters *counters, enum fs_counter first,
			    const struct fs_sonic_vector *vector, const uint8_t *priorities)
{
	for (unsigned place = 0; place < FS_SONIC_QUEUES; place++)
		if (vector->known >> place & 1 && priorities[place] != FS_NO_PRIORITY)
			fs_counters_put(NULL, counters, first + priorities[place],
					vector->values[place], false);
}

static void add_counts(struct fs_port *port, struct fs_counters *counters,
		       const struct fs_sonic_counts *counts,
		       const struct fs_sonic_settings *settings)
{
	static const uint8_t identity[FS_SONIC_QUEUES] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	const uint8_t *queues = settings ? settings->queue_priority : identity;

	fs_counters_copy(NULL, counters, &counts->counters);
	put_by_priority(counters, FS_RCV_DROPS_0, &counts->group_drops,
			settings ? settings->group_priority : identity);
	put_by_priority(counters, FS_XMIT_DROPS_0, &counts->queue_drops, queues);
	put_by_priority(counters, FS_WATCHDOG_FIRED_0, &counts->storms, queues);
	put_by_priority(counters, FS_XMIT_PRIORITY_BYTES_0, &counts->bytes, queues);
	for (unsigned queue = 0; queue < FS_SONIC_QUEUES; queue++)
		if (counts->stormed >> queue & 1 && queues[queue] != FS_NO_PRIORITY)
			port->ethernet->stormed |= 1U << queues[queue];
}

static void set_counters(struct fs_site *site, struct fs_port *port,
			 const struct fs_sonic_link *link, const struct fs_sonic_counts *counts,
			 const struct fs_sonic_settings *settings)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *counters = fs_counter_buffer_start(&buffer);

	if (counts)
		add_counts(port, counters, counts, settings);
	/* A port starts down, and "flap_count" counts its changes in both directions. */
	if (link->changes)
		fs_counters_put(NULL, counters, FS_LINK_DOWNED, link->changes / 2, false);
	port->counters = counters->count ? FS_NEW(&site->arena, struct fs_counters, 1) : NULL;
	if (port->counters)
		fs_counters_copy(&site->arena, port->counters, counters);
}

static void set_neighbour(struct fs_port *port, const struct fs_sonic_dump *dump)
{
	const struct fs_ethernet *heard = fs_sonic_port(dump, port->label)->heard;

	if (heard)
		fs_lldp_add_neighbour(port->ethernet, heard);
	if (heard || (dump && !(dump->flawed & FS_BIT(FS_SONIC_NEIGHBOURS))))
		port->ethernet->known |= FS_KNOWS_NEIGHBOURS;
}

static void fill_port(struct fs_site *site, struct fs_port *port,
		      const struct fs_sonic_reading *reading)
{
	const struct fs_sonic_settings *settings =
		fs_sonic_port(reading->of[FS_SONIC_SETTINGS], port->label)->settings;
	const struct fs_sonic_counts *counts =
		fs_sonic_port(reading->of[FS_SONIC_COUNTS], port->label)->counts;
	struct fs_sonic_link link = link_of(reading, port->label);

	port->ethernet = FS_NEW(&site->arena, struct fs_ethernet, 1);
	port->phy = FS_NEW(&site->arena, struct fs_phy, 1);
	if (!port->ethernet || !port->phy)
		return;
	if (settings)
		*port->ethernet = settings->ethernet;
	set_link(port, &link);
	set_neighbour(port, reading->of[FS_SONIC_NEIGHBOURS]);
	set_counters(site, port, &link, counts, settings);
	set_fec(port->phy, fec_mode_of(&link, counts), counts);
	if (link.fec == FS_SONIC_NO_FEC)
		port->ethernet->known |= FS_KNOWS_FEC_SET_OFF;
	if (counts)
		set_rate(site, port,
			 fmax(counts->raw_ber, raw_ber_between(reading, port, counts, link.mbps)));
}

void fs_sonic_fill_ports(struct fs_site *site, struct fs_ethernet_switch *sw,
			 const struct fs_sonic_reading *reading)
{
	for (uint32_t i = 0; i < sw->port_count; i++)
		fill_port(site, &sw->ports[i], reading);
}
