#include "live/ib/register_queries.h"

#include "live/live.h"
#include "model/ports.h"

enum query {
	RATES,
	FEC_MODE,
	STATUS,
	LINK_DOWN,
	LINK_COUNTS,
	BIN_RANGES,
	HISTOGRAM,
	RETRANSMISSIONS,
	LOCAL_PORT,
	LANES,
	MODULE,
	TEMPERATURE,
	FAN_ALARMS,
	FANS_PRESENT,
	QUERY_COUNT,
};

static const struct row {
	unsigned readings; /* that need it */
	enum fs_register_id id;
	uint8_t part; /* the group of PPCNT, or the page of PDDR */
} rows[QUERY_COUNT] = {
	[RATES] = { FS_PHY_RATES, FS_PPCNT, FS_PPCNT_STATISTICS },
	[FEC_MODE] = { FS_PHY_FEC_MODE, FS_PDDR, FS_PDDR_OPERATION },
	[STATUS] = { FS_PHY_STATUS, FS_PDDR, FS_PDDR_STATUS },
	[LINK_DOWN] = { FS_PHY_LINK_DOWN, FS_PDDR, FS_PDDR_LINK_DOWN },
	[LINK_COUNTS] = { FS_PHY_LINK_DOWN, FS_PPCNT, FS_PPCNT_PHYSICAL },
	[BIN_RANGES] = { FS_PHY_HISTOGRAM, FS_PPHCR },
	[HISTOGRAM] = { FS_PHY_HISTOGRAM, FS_PPCNT, FS_PPCNT_HISTOGRAM },
	[RETRANSMISSIONS] = { FS_PHY_RETRANSMISSIONS, FS_PPCNT, FS_PPCNT_PLR },
	[LOCAL_PORT] = { FS_PHY_MODULE, FS_PLIB },
	[LANES] = { FS_PHY_MODULE, FS_PMLP },
	[MODULE] = { FS_PHY_MODULE | FS_LIVE_MEDIUM, FS_PDDR, FS_PDDR_MODULE },
	[TEMPERATURE] = { FS_PHY_SENSORS, FS_MTMP },
	[FAN_ALARMS] = { FS_PHY_SENSORS, FS_FORE },
	[FANS_PRESENT] = { FS_PHY_SENSORS, FS_MFCR },
};

/* A port can be split in up to four, and each part has a local number whether it is used or not. */
enum { LOCAL_PORTS_PER_PORT = 4, MOST_LOCAL_PORTS = 1023 };

static struct fs_node *node_of(const struct fs_port_reading *r)
{
	return fs_port_node(r->f, r->port);
}

void fs_port_reading_begin(struct fs_port_reading *r)
{
	const struct fs_port *port = r->port;

	if (!port->num)
		r->wanted &= FS_PHY_SENSORS;
	if (port->state == FS_DOWN)
		r->wanted &= ~(FS_PHY_RATES | FS_PHY_FEC_MODE | FS_PHY_HISTOGRAM |
			       FS_PHY_RETRANSMISSIONS);
	if (fs_link_internal(r->f, port))
		r->wanted &= ~(FS_PHY_MODULE | FS_LIVE_MEDIUM);
	if (node_of(r)->type != FS_SWITCH)
		r->local_port = port->num;
	r->search_start = r->model->last_searched;
	r->had_counts = port->bit_counts;
	if (port->bit_counts)
		r->counts_before = *port->bit_counts;
	if (port->phy)
		r->before = *port->phy;
}

/*
 * Switches of one model mostly agree, so they share one search, and each only confirms what another
 * has found. One that differs then searches alone, from where its last port was.
 */
static bool next_candidate(struct fs_port_reading *r)
{
	struct fs_register_model *model = r->model;
	unsigned most = FS_MIN(LOCAL_PORTS_PER_PORT * node_of(r)->num_ports, MOST_LOCAL_PORTS);
	unsigned hint = model->local_ports[r->port->num];

	if (hint && hint != r->tried_hint)
		r->candidate = r->tried_hint = hint;
	else if (model->searched_by_all < most / 2) /* most models split a port in two */
		r->candidate = ++model->searched_by_all;
	else if (r->searched < most)
		r->candidate = (r->search_start + r->searched++) % most + 1;
	return r->candidate;
}

static bool is_needed(struct fs_port_reading *r)
{
	const struct fs_node *node = node_of(r);
	enum fs_fec_mode code = fs_link_fec_mode(r->f, r->port);

	switch (r->query) {
	case HISTOGRAM:
		return r->port->phy && r->port->phy->bin_count;
	case RETRANSMISSIONS:
		if (code == FS_FEC_UNKNOWN || fs_fec_retransmits(code))
			return true;
		r->wanted &= ~FS_PHY_RETRANSMISSIONS;
		return false;
	case LOCAL_PORT:
		return !r->local_port && (r->candidate || next_candidate(r));
	case LANES:
		return r->local_port;
	case FAN_ALARMS:
		return node->type == FS_SWITCH;
	case FANS_PRESENT:
		return node->slow_fans | node->fast_fans;
	default:
		return true;
	}
}

static void put_port(uint8_t *index, unsigned number, bool is_local)
{
	fs_bits_put(index, FS_REG_PORT_LOW, number);
	fs_bits_put(index, FS_REG_PORT_HIGH, number >> 8);
	fs_bits_put(index, FS_REG_PORT_IS_INFINIBAND, !is_local);
}

bool fs_port_reading_next(struct fs_port_reading *r, struct fs_register_query *query)
{
	while (r->query < QUERY_COUNT && (!(rows[r->query].readings & r->wanted) ||
					  r->refused >> r->query & 1 || !is_needed(r)))
		r->query++;
	if (r->query == QUERY_COUNT)
		return false;
	const struct row *row = &rows[r->query];

	/* All else stays zero, and so does each bit that would clear something. */
	*query = (struct fs_register_query){ row->id, .is_of_module = r->query == MODULE };
	if (r->query == LOCAL_PORT || r->query == LANES)
		put_port(query->index, r->query == LANES ? r->local_port : r->candidate, true);
	else if (row->readings != FS_PHY_SENSORS)
		put_port(query->index, r->port->num, false);
	if (row->id == FS_PPCNT)
		fs_bits_put(query->index, FS_PPCNT_GROUP, row->part);
	if (row->id == FS_PDDR)
		fs_bits_put(query->index, FS_PDDR_PAGE, row->part);
	if (r->query == MODULE)
		fs_bits_put(query->index, FS_PDDR_IN_MICROWATTS, 1);
	return true;
}

/* Only the device knows which local port an InfiniBand port is, and only the other way round. */
static void take_local_port(struct fs_port_reading *r, const uint8_t *data)
{
	unsigned found = data ? fs_bits_get(data, FS_PLIB_INFINIBAND_PORT) : 0;

	if (found <= FS_MAX_PORTS)
		r->model->local_ports[found] = r->candidate;
	if (r->searched)
		r->model->last_searched = r->candidate;
	if (found == r->port->num)
		r->local_port = r->candidate;
	r->candidate = 0;
}

/* Returns the reading that the register completes, or 0. */
static unsigned take_of_phy(struct fs_port_reading *r, struct fs_phy *phy, const uint8_t *data)
{
	switch (r->query) {
	case FEC_MODE:
		fs_register_take_fec_mode(phy, data);
		break;
	case STATUS:
		fs_register_take_status(r->f, phy, data);
		break;
	case LINK_DOWN:
		fs_register_take_link_down(phy, data);
		break;
	case HISTOGRAM:
		fs_register_take_histogram(phy, data);
		break;
	case RETRANSMISSIONS:
		fs_register_take_retransmissions(phy, data);
		break;
	case LINK_COUNTS:
		fs_register_take_link_counts(phy, data);
		return 0;
	case BIN_RANGES:
		fs_register_take_bin_ranges(phy, data);
		return phy->bin_count ? 0 : FS_PHY_HISTOGRAM;
	default:
		r->lanes = fs_register_take_lanes(phy, data);
		return 0;
	}
	return rows[r->query].readings;
}

static unsigned take_module(struct fs_port_reading *r, const uint8_t *data)
{
	bool wants_light = r->wanted & FS_PHY_MODULE;

	if (!fs_register_take_module(r->f, r->port, wants_light ? &r->lanes : NULL, data))
		return 0;
	const struct fs_cable *cable = r->port->cable;

	/* A link that is down may have no lanes. */
	if (wants_light && cable && cable->rx_known && !cable->is_mapped &&
	    r->port->state != FS_DOWN)
		r->wanted |= FS_LIVE_LANES;
	return rows[MODULE].readings;
}

static unsigned take(struct fs_port_reading *r, const uint8_t *data)
{
	switch (r->query) {
	case RATES:
		return fs_register_take_rates(r->f, r->port, data) ? FS_PHY_RATES : 0;
	case MODULE:
		return take_module(r, data);
	case TEMPERATURE:
		fs_register_take_temperature(node_of(r), data);
		return node_of(r)->type == FS_SWITCH ? 0 : FS_PHY_SENSORS;
	case FAN_ALARMS:
		fs_register_take_fan_alarms(node_of(r), data);
		return node_of(r)->flags & FS_NODE_HAS_TEMPERATURE ? FS_PHY_SENSORS : 0;
	case FANS_PRESENT:
		fs_register_take_fans_present(node_of(r), data);
		return 0;
	default:
		return fs_port_phy(r->f, r->port) ? take_of_phy(r, r->port->phy, data) : 0;
	}
}

void fs_port_reading_take(struct fs_port_reading *r, const uint8_t *data)
{
	if (r->query == LOCAL_PORT) {
		take_local_port(r, data);
		return;
	}
	if (data)
		r->got |= take(r, data);
	r->query++;
}

void fs_port_reading_end(struct fs_port_reading *r)
{
	r->before.known &= r->got;
	fs_phy_find_growth(
		r->f, r->port, r->had_counts && r->got & FS_PHY_RATES ? &r->counts_before : NULL,
		r->before.known & (FS_PHY_HISTOGRAM | FS_PHY_RETRANSMISSIONS) ? &r->before : NULL);
}
