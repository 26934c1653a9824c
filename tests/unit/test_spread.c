/* The shares of fs_spread against a plain enumeration of every path, on random damaged fabrics. */
#include <math.h>
#include <string.h>

#include "model/ports.h"
#include "route/spread.h"
#include "unit.h"

enum { TIERS = 3, WIDTH = 4, SWITCHES = TIERS * WIDTH, RADIX = 24, MAX_PATHS = 4096, SEEDS = 150 };
enum { MAX_PORTS = (RADIX + 1) * SWITCHES + 2 * WIDTH };

struct world {
	struct fs_fabric f;
	uint8_t tiers[SWITCHES + WIDTH];
	fs_id hosts[WIDTH]; /* the port of the host on each leaf */
};

static fs_id add_port(struct fs_fabric *f, fs_id node, unsigned *used)
{
	return fs_port_id(f, fs_fabric_add_port(f, node, ++used[node]));
}

/* Neighbouring tiers are joined by none, one or two cables; some are slow, and some not up. */
static void build(struct world *w, uint64_t seed)
{
	unsigned used[SWITCHES + WIDTH] = { 0 }, sparseness = 2 + seed % 3;
	struct fs_fabric *f = &w->f;
	struct fs_error err;

	*w = (struct world){ .f.technology = FS_INFINIBAND };
	for (fs_id id = 0; id < SWITCHES + WIDTH; id++) {
		fs_fabric_add_node(f, 1 + id, id < SWITCHES ? FS_SWITCH : FS_ADAPTER,
				   id < SWITCHES ? RADIX : 1);
		w->tiers[id] = id < SWITCHES ? 1 + id / WIDTH : 0;
	}
	for (fs_id leaf = 0; leaf < WIDTH; leaf++) {
		w->hosts[leaf] = add_port(f, SWITCHES + leaf, used);
		assert_true(fs_fabric_connect(f, w->hosts[leaf], add_port(f, leaf, used)));
	}
	for (unsigned i = 0; i < 2 * (SWITCHES - WIDTH) * WIDTH; i++) {
		fs_id low = i / 2 / WIDTH, high = (low / WIDTH + 1) * WIDTH + i / 2 % WIDTH;

		if (test_random(&seed) % sparseness)
			continue;
		fs_id a = add_port(f, low, used), b = add_port(f, high, used);

		assert_true(fs_fabric_connect(f, a, b));
		f->ports[a].width_active = test_random(&seed) % 4 ? FS_4X : FS_1X;
		f->ports[a].speed_active = FS_HDR;
		if (!(test_random(&seed) % 8))
			f->ports[test_random(&seed) % 2 ? a : b].state = FS_INIT;
	}
	assert_int_equal(fs_fabric_finish(f, &err), 0);
}

struct paths {
	const struct world *w;
	bool is_up_down;
	unsigned length, count;
	fs_id exits[MAX_PATHS][SWITCHES], trail[SWITCHES];
};

/* Every path of exactly `length` links. */
static void enumerate(struct paths *p, fs_id at, fs_id target, unsigned depth, bool went_down)
{
	const struct fs_fabric *f = &p->w->f;

	if (depth == p->length) {
		assert_true(p->count < MAX_PATHS);
		if (at == target)
			memcpy(p->exits[p->count++], p->trail, sizeof(p->trail));
		return;
	}
	fs_for_each_port(port, f, &f->nodes[at]) {
		fs_id far = fs_port_far_switch(f, port);
		bool is_new = far != FS_NONE && fs_link_works(f, port);

		for (unsigned i = 0; is_new && i < depth; i++)
			is_new = f->ports[p->trail[i]].node != far;
		if (!is_new || (p->is_up_down && went_down && p->w->tiers[far] > p->w->tiers[at]))
			continue;
		p->trail[depth] = fs_port_id(f, port);
		enumerate(p, far, target, depth + 1, p->w->tiers[far] < p->w->tiers[at]);
	}
}

static bool find_shortest(struct paths *p, fs_id from, fs_id to, bool is_up_down)
{
	p->is_up_down = is_up_down;
	p->count = 0;
	for (p->length = 0; p->length < SWITCHES; p->length++) {
		enumerate(p, from, to, 0, false);
		if (p->count)
			return true;
	}
	return false;
}

/* A path's share is the product of its choices; each is among the links that any path takes. */
static void add_shares(const struct paths *p, double *shares)
{
	const struct fs_fabric *f = &p->w->f;
	bool taken[MAX_PORTS] = { false };
	double rates[SWITCHES] = { 0 };

	for (unsigned i = 0; i < p->count * p->length; i++)
		taken[p->exits[i / p->length][i % p->length]] = true;
	for (fs_id id = 0; id < f->port_count; id++)
		if (taken[id])
			rates[f->ports[id].node] += fs_link_gbps(f, &f->ports[id]);
	for (unsigned i = 0; i < p->count; i++) {
		double share = 1;

		for (const fs_id *id = p->exits[i]; id < p->exits[i] + p->length; id++)
			share *= fs_link_gbps(f, &f->ports[*id]) / rates[f->ports[*id].node];
		for (const fs_id *id = p->exits[i]; id < p->exits[i] + p->length; id++)
			shares[*id] += share;
	}
}

static void add_share(void *shares, fs_id exit, double share)
{
	((double *)shares)[exit] += share;
}

static void assert_same(const double *got, const double *want, uint64_t seed)
{
	for (fs_id id = 0; id < MAX_PORTS; id++)
		if (fabs(got[id] - want[id]) > 1e-9 || !got[id] != !want[id])
			fail_msg("seed %d, port %u: %g, not %g", (int)seed, id, got[id], want[id]);
}

struct tally {
	unsigned direct, detours, cut_off;
};

static void compare_target(struct world *w, struct fs_spread *spread, fs_id to, uint64_t seed,
			   struct tally *tally)
{
	static struct paths p;
	double gathered[MAX_PORTS] = { 0 }, sum[MAX_PORTS] = { 0 };
	struct fs_spread_source sources[WIDTH];

	p.w = w;
	for (fs_id from = 0; from < WIDTH; from++)
		sources[from] = (struct fs_spread_source){ .node = from, .flows = 1 + from };
	assert_int_equal(fs_spread_gather(spread, sources, WIDTH, to, gathered), 0);
	for (fs_id from = 0; from < WIDTH; from++) {
		double got[MAX_PORTS] = { 0 }, want[MAX_PORTS] = { 0 };
		bool is_direct = find_shortest(&p, from, to, spread->tiers);

		assert_int_equal(fs_spread_distance(spread, from, to),
				 is_direct ? p.length : FS_SPREAD_FAR);
		bool arrives = is_direct || find_shortest(&p, from, to, false);

		tally->direct += is_direct && from != to;
		tally->detours += arrives && !is_direct;
		tally->cut_off += !arrives;
		add_shares(&p, want);
		for (fs_id id = 0; id < MAX_PORTS; id++)
			sum[id] += want[id] * sources[from].flows;
		want[w->hosts[from]] = want[w->f.ports[w->hosts[to]].peer] = arrives;
		assert_int_equal(sources[from].arrives, arrives);
		assert_int_equal(
			fs_spread_walk(spread, w->hosts[from], w->hosts[to], add_share, got),
			arrives);
		assert_same(got, want, seed);
	}
	assert_same(gathered, sum, seed);
}

static struct tally compare_all(bool as_tree)
{
	struct tally tally = { 0 };

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct world w;

		build(&w, seed);
		struct fs_spread spread = { .f = &w.f, .tiers = as_tree ? w.tiers : NULL };

		for (fs_id to = 0; to < WIDTH; to++)
			compare_target(&w, &spread, to, seed, &tally);
		fs_spread_free(&spread);
		fs_fabric_free(&w.f);
	}
	return tally;
}

static void a_tree_is_crossed_up_and_then_down(FS_UNUSED void **state)
{
	struct tally tally = compare_all(true);

	assert_true(tally.direct && tally.detours && tally.cut_off);
}

static void elsewhere_all_shortest_paths_count(FS_UNUSED void **state)
{
	struct tally tally = compare_all(false);

	assert_true(tally.direct && tally.cut_off);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_is_crossed_up_and_then_down),
		cmocka_unit_test(elsewhere_all_shortest_paths_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
