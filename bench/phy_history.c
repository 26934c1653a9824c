/*
 * Fills a store with a month of the physical layer of 2,560 NDR ports, and prints what that takes.
 * Usage: phy-history DIRECTORY. Only the last two days are read at perfmgr's default pace.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "history/phy_log.h"
#include "history/phy_series.h"
#include "history/store_private.h"
#include "util/clock.h"

enum {
	PORTS = 10 * FS_BLOCK_SLOTS,
	PACE_MS = 300 * 1000,
	IN_HOUR = 12,
	HOURS = 34 * 24,
	SAVED = 48
};
#define BITS_PER_MS 425e6

static double draw(uint64_t seed)
{
	return (fs_mix(seed * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

static struct fs_bit_counts counts[PORTS];

static void read_port(struct fs_phy_log *log, fs_id slot, const struct fs_sweep *now, uint64_t ms)
{
	uint64_t seed = (uint64_t)now->clock_ms * PORTS + slot;
	struct fs_bit_counts *c = &counts[slot], growth;
	double bits = ms * BITS_PER_MS, raw = pow(10, -10 + 3 * draw(slot) + 0.3 * draw(seed));
	char serial[16];

	c->ms += ms;
	c->bits += (uint64_t)bits;
	c->effective += draw(~seed) < raw * bits * 1e-8 ? 16 : 0;
	c->bins_in_use = 4 + slot % 5;
	snprintf(serial, sizeof(serial), "MT%08u", (unsigned)(draw(slot) * 1e8));
	struct fs_cable cable = {
		"NVIDIA",	"MMA4Z00-NS",
		serial,		.known = FS_CABLE_TEMPERATURE,
		.rx_known = 15, .temperature = 45 + 9 * draw(slot) + 3 * draw(seed)
	};

	for (unsigned lane = 0; lane < 4; lane++) {
		uint64_t errors = (uint64_t)(raw * bits * draw(seed + lane) / 2);

		c->lanes[lane] += errors;
		c->raw += errors;
		cable.rx_power[lane] = round(1e4 * (1 + draw(slot + lane) + draw(seed) / 20)) / 1e4;
		cable.tx_power[lane] = round(1e4 * (2 + draw(~slot + lane))) / 1e4;
	}
	struct fs_bit_errors rates = { 1e-9, c->effective ? 1e-16 : 0 };
	bool with_module = ms > PACE_MS || (now->clock_ms / PACE_MS + slot / 2) % IN_HOUR == 0;
	struct fs_port port = { .width_active = FS_4X,
				.speed_active = FS_NDR,
				.bit_errors = &rates,
				.bit_counts = c,
				.bit_growth = &growth,
				.cable = with_module ? &cable : NULL };
	struct fs_node node = { 0 };
	struct fs_fabric f = { FS_INFINIBAND, .nodes = &node, .ports = &port };

	fs_phy_log_take(log,
			&(struct fs_phy_news){ slot, &f, &port, &node,
					       FS_PHY_RATES | (with_module ? FS_PHY_MODULE : 0),
					       NULL, now->time_ms, now->clock_ms, 3600000 });
}

static int fill(struct fs_store *store, struct fs_phy_log *log, struct fs_error *err)
{
	struct fs_sweep now = { .time_ms = 1 };
	struct fs_port_list ports = { 0 };
	struct fs_totals totals = { 0 };
	int status = 0;

	while (!status && now.clock_ms < (int64_t)HOURS * IN_HOUR * PACE_MS) {
		bool is_saved = now.clock_ms >= (int64_t)(HOURS - SAVED) * IN_HOUR * PACE_MS;
		int64_t ms = is_saved ? PACE_MS : IN_HOUR * PACE_MS;

		now.time_ms += ms;
		now.clock_ms += ms;
		for (fs_id slot = 0; slot < PORTS; slot++)
			read_port(log, slot, &now, ms);
		if (is_saved) {
			fs_store_begin(store);
			fs_store_put_phy(store, log);
			status = fs_store_commit(store, &now, &ports, &totals, UINT32_MAX, err);
		}
		fs_phy_log_saved(log);
	}
	return status;
}

static int measure(struct fs_store *store, struct fs_phy_log *log, struct fs_error *err)
{
	const struct fs_extent *parts = store->ledger.parts;
	struct fs_out packed = fs_out_open(FS_OUT_MEMORY);
	struct fs_phy_series series = { 0 };
	struct fs_phy_log loaded = { 0 };
	uint64_t start = fs_clock_ns();
	int status = fs_phy_block_pack(log->blocks[0], &packed) ? fs_fail_memory(err) : 0;
	uint64_t saved = fs_clock_ns();

	status = status ?: fs_store_load_phy(store, &loaded, err);
	uint64_t read = fs_clock_ns();

	status = status
			 ?: fs_store_phy_series(store, &(fs_id){ 0 }, 1, (struct fs_period){ 0 },
						&series, err);
	printf("bytes for a port: %.1f a reading, %.1f an hour, %zu for the latest\n"
	       "ms for 256 ports: %.1f to pack, %.1f to load; %.1f for %u points of one port\n",
	       (double)parts[FS_PART_READINGS].bytes / PORTS / SAVED / IN_HOUR,
	       (double)parts[FS_PART_LASTING_READINGS].bytes / PORTS / SAVED,
	       packed.used / FS_BLOCK_SLOTS, (saved - start) / 1e6,
	       (read - saved) / 1e6 / log->block_count, (fs_clock_ns() - read) / 1e6, series.count);
	free(series.points);
	fs_phy_log_free(&loaded);
	fs_out_close(&packed);
	return status;
}

int main(int argc, char **argv)
{
	struct fs_error err = { "usage: phy-history DIRECTORY" };
	struct fs_phy_log log = { 0 };
	struct fs_store *store = NULL;
	bool failed = argc != 2 || fs_store_create(&store, argv[1], &err) ||
		      fill(store, &log, &err) || measure(store, &log, &err);

	if (failed)
		fprintf(stderr, "%s\n", err.text);
	fs_phy_log_free(&log);
	fs_store_close(store);
	return failed;
}
