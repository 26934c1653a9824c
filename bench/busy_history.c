/*
 * Writes the history of a fabric whose counters are busy, which the simulator's never are. In each
 * second, each direction of each link draws anew its load, its packet size and its waiting.
 */
#include <stdio.h>
#include <stdlib.h>

#include "history/store.h"
#include "perfmgr/watched.h"
#include "snapshot/snapshot.h"
#include "source/load.h"

#define LINE_RATE 25e9 /* HDR, in bytes a second */
#define MOST_WAIT 0.1  /* of the time */
#define MOST_SKEW                                                                      \
	0.005 /* between the readings of a link's two ends, as a share of the interval \
	       */

static double draw(uint64_t *seed)
{
	return (fs_mix(*seed += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

/* The traffic counters of one end of a link. */
struct end {
	enum fs_counter words, packets, unicast, multicast;
};
static const struct end sending = { FS_XMIT_DATA, FS_XMIT_PKTS, FS_UNICAST_XMIT_PKTS,
				    FS_MULTICAST_XMIT_PKTS };
static const struct end receiving = { FS_RCV_DATA, FS_RCV_PKTS, FS_UNICAST_RCV_PKTS,
				      FS_MULTICAST_RCV_PKTS };

/* All that PortCounters and its extension give. The errors stay at 0. */
static bool start_counting(struct fs_fabric *f, struct fs_port *port)
{
	for (enum fs_counter id = 0; fs_port_counters(f, port) && id < FS_COUNTER_COUNT; id++)
		if (fs_counter_info[id].kind == FS_TRAFFIC || id == FS_XMIT_WAIT ||
		    (fs_counter_info[id].ib.limit && id != FS_FEC_UNCORRECTABLE_BLOCKS))
			fs_counters_put(&f->arena, port->counters, id, 0, false);
	return !f->arena.failed;
}

static void add(struct fs_counters *c, enum fs_counter id, uint64_t more)
{
	fs_counters_put(NULL, c, id, fs_counter_raw(c, id) + more, false);
}

static void count(struct fs_counters *c, const struct end *end, uint64_t words, uint64_t packets,
		  uint64_t multicast)
{
	add(c, end->words, words);
	add(c, end->packets, packets + multicast);
	add(c, end->unicast, packets);
	add(c, end->multicast, multicast);
}

static void send_for_a_second(struct fs_port *from, struct fs_port *to, uint64_t *seed)
{
	double bytes = LINE_RATE * draw(seed), packets = bytes / (1024 + 3072 * draw(seed));
	double skew = 1 + MOST_SKEW * (2 * draw(seed) - 1);
	uint64_t multicast = 4 * draw(seed);

	count(from->counters, &sending, bytes / 4, packets, multicast);
	count(to->counters, &receiving, bytes * skew / 4, packets * skew, multicast);
	add(from->counters, FS_XMIT_WAIT, LINE_RATE / 8 * MOST_WAIT * draw(seed));
}

static int write_history(struct fs_store *store, struct fs_fabric *f, long sweeps,
			 struct fs_error *err)
{
	struct fs_out snapshot = fs_out_open(FS_OUT_MEMORY);
	struct fs_sweep sweep = { .time_ms = fs_wall_ms() - sweeps * 1000 };
	struct fs_port_list port_list = { 0 };
	struct fs_totals totals = { 0 };
	struct fs_watched *w = NULL;
	uint64_t seed = 1;
	int status = fs_snapshot_encode(f, &snapshot, err)
			     ?: fs_watched_new(&w, f, (struct fs_shard){ 0, 1 }, &port_list,
					       &totals, err);

	for (fs_id id = 0; !status && id < w->f.port_count; id++)
		status = start_counting(&w->f, &w->f.ports[id]) ? 0 : fs_fail_memory(err);
	while (!status && sweep.id < sweeps) {
		struct fs_port *ports = w->f.ports;

		sweep.time_ms += 1000;
		sweep.clock_ms += 1000;
		for (fs_id id = 0; id < w->f.port_count; id++)
			if (ports[id].peer != FS_NONE)
				send_for_a_second(&ports[id], &ports[ports[id].peer], &seed);
		for (fs_id id = 0; id < w->f.port_count; id++)
			if (ports[id].peer != FS_NONE)
				fs_totals_update(&totals, w->slots[id], ports[id].counters,
						 sweep.time_ms / 1000);
		fs_store_begin(store);
		if (!sweep.id)
			fs_store_put_topology(store, snapshot.data, snapshot.used);
		status = fs_store_commit(store, &sweep, &port_list, &totals, INT64_MAX, err);
	}
	if (!status)
		printf("%u\n", 2 * w->f.link_count);
	fs_watched_release(w);
	fs_totals_free(&totals);
	fs_port_list_free(&port_list);
	fs_out_close(&snapshot);
	return status;
}

int main(int argc, char **argv)
{
	struct fs_error err = {
		"usage: busy-history FABRIC STATE-DIR SWEEPS; prints the busy ports"
	};
	struct fs_fabric f = { 0 };
	struct fs_store *store = NULL;
	bool failed = argc != 4 || fs_load_files(&f, (const char *const *)argv + 1, 1, &err) ||
		      fs_store_create(&store, argv[2], &err) ||
		      write_history(store, &f, strtol(argv[3], NULL, 10), &err);

	if (failed)
		fprintf(stderr, "%s\n", err.text);
	fs_store_close(store);
	fs_fabric_free(&f);
	return failed;
}
