/* Which ports' physical layer is read. Each reading costs a query, so most give only their rates.
 */
#include <stdlib.h>

#include "live/live.h"
#include "model/bit_rates.h"
#include "model/ports.h"

typedef unsigned readings_fn(const struct fs_fabric *f, const struct fs_port *port);

int fs_live_read_wanted(struct fs_live *live, struct fs_fabric *f, uint16_t *wanted,
			struct fs_error *err)
{
	unsigned skipped = live->options.skip_phy, any = 0;

	if (skipped & FS_PHY_MODULE)
		skipped |= FS_LIVE_MEDIUM;
	for (fs_id id = 0; id < f->port_count; id++) {
		wanted[id] &= ~skipped;
		any |= wanted[id];
	}
	return any && live->ops->read_phy ? live->ops->read_phy(live, f, wanted, err) : 0;
}

/* `wanted` is NULL if memory ran out. */
static int read_and_free(struct fs_live *live, struct fs_fabric *f, uint16_t *wanted,
			 struct fs_error *err)
{
	int status = wanted ? fs_live_read_wanted(live, f, wanted, err) : fs_fail_memory(err);

	free(wanted);
	return status;
}

int fs_live_read_phy(struct fs_live *live, struct fs_fabric *f, const fs_id *ports, size_t count,
		     unsigned readings, struct fs_error *err)
{
	uint16_t *wanted = calloc(f->port_count + 1, sizeof(*wanted));

	for (size_t i = 0; wanted && i < count; i++) {
		const struct fs_port *port = &f->ports[ports[i]];

		wanted[ports[i]] |= readings & ~FS_PHY_SENSORS;
		/* A switch's sensors are read once, however many of its ports are named. */
		wanted[fs_port_id(f, fs_port_end(f, port))] |= readings & FS_PHY_SENSORS;
	}
	return read_and_free(live, f, wanted, err);
}

static int read_each(struct fs_live *live, struct fs_fabric *f, readings_fn *readings_of,
		     struct fs_error *err)
{
	uint16_t *wanted = calloc(f->port_count + 1, sizeof(*wanted));

	for (fs_id id = 0; wanted && id < f->port_count; id++)
		if (f->ports[id].flags & FS_PORT_PRESENT)
			wanted[id] = readings_of(f, &f->ports[id]);
	return read_and_free(live, f, wanted, err);
}

static unsigned basic_readings(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!port->num)
		return FS_PHY_SENSORS;
	return port->peer != FS_NONE && fs_port_is_physical(f, port) ? FS_PHY_RATES : 0;
}

static unsigned basic_readings_and_module(const struct fs_fabric *f, const struct fs_port *port)
{
	return basic_readings(f, port) |
	       (port->num && fs_port_is_physical(f, port) ? FS_PHY_MODULE : 0);
}

/* Copper has a stricter limit than fibre, so a rate between the two needs the kind of cable. */
static unsigned medium_if_in_doubt(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!port->bit_errors || port->peer == FS_NONE || fs_link_medium(f, port))
		return 0;
	struct fs_ber_limits limits = fs_ber_limits(f, port);
	const struct fs_port *far = fs_port_peer(f, port);
	double rate = port->bit_errors->raw, far_rate = far->bit_errors ? far->bit_errors->raw : 0;

	/* One end tells for both. */
	if (far_rate > rate || (far_rate == rate && far < port))
		return 0;
	return rate > limits.strictest[FS_RAW_BER] && rate <= limits.mildest[FS_RAW_BER]
		       ? FS_LIVE_MEDIUM
		       : 0;
}

static bool has_registers(const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].has_registers)
			return true;
	return false;
}

static void note_left_out(struct fs_fabric *f, unsigned skipped, bool with_modules)
{
	static const struct {
		unsigned reading;
		const char *words;
	} parts[] = {
		{ FS_PHY_HISTOGRAM, "FEC histograms" },
		{ FS_PHY_RETRANSMISSIONS, "retransmissions" },
		{ FS_PHY_STATUS, "status codes" },
		{ FS_PHY_LINK_DOWN, "link-down reasons" },
		{ FS_PHY_SENSORS, "chips' temperatures and fans" },
	};

	for (size_t i = 0; i < FS_COUNT(parts); i++)
		if (skipped & parts[i].reading)
			fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PHYSICAL_LAYER, 0, 0,
				      "%s were skipped", parts[i].words);
	fs_fabric_gap(
		f, FS_GAP_NOT_OFFERED, FS_TOPIC_PHYSICAL_LAYER, 0, 0,
		"histograms, retransmissions, status codes and adapters' temperatures are read "
		"only at suspect ports; `link` reads them for any one");
	if (skipped & FS_PHY_MODULE)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_CABLES, 0, 0, "modules were skipped");
	else if (!with_modules)
		fs_fabric_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_CABLES, 0, 0,
			      "only the modules of suspect links were read; --cables reads all");
}

int fs_live_fill_phy(struct fs_live *live, struct fs_fabric *f, bool with_modules,
		     struct fs_error *err)
{
	int status =
		read_each(live, f, with_modules ? basic_readings_and_module : basic_readings, err);

	if (!status && !with_modules)
		status = read_each(live, f, medium_if_in_doubt, err);
	if (!status && has_registers(f))
		note_left_out(f, live->options.skip_phy, with_modules);
	return status;
}

static unsigned readings_that_grow(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port)
{
	return (port->bit_counts ? FS_PHY_RATES : 0) |
	       (port->phy ? port->phy->known & (FS_PHY_HISTOGRAM | FS_PHY_RETRANSMISSIONS) : 0);
}

int fs_live_sample_phy(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	return read_each(live, f, readings_that_grow, err);
}
