#include "route/blocks.h"

#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A tree needs one sweep up and one down, a torus a few. What still moves after these may loop. */
enum { MAX_SWEEPS = 12 };
enum { CACHE_LINE = 64, LOOKAHEAD = 2 };

/* For each LID of the block, the sources whose packets wait at one switch, and have passed it. */
struct fs_route_flow {
	uint16_t waiting[FS_ROUTE_BLOCK], passed[FS_ROUTE_BLOCK];
};

/* Moves `waiting` to `moving`, adding it to `passed`. Returns a bit for each count above 0. */
static inline uint64_t release_portable(struct fs_route_flow *flow, uint16_t *moving)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < FS_ROUTE_BLOCK; i++) {
		moving[i] = flow->waiting[i];
		flow->passed[i] += moving[i];
		flow->waiting[i] = 0;
	}
	for (unsigned i = 0; i < FS_ROUTE_BLOCK; i++)
		mask |= (uint64_t)(moving[i] != 0) << i;
	return mask;
}

#ifdef __x86_64__
#define VECTORS __attribute__((target("avx2,bmi,bmi2")))

VECTORS static inline uint64_t release_avx2(struct fs_route_flow *flow, uint16_t *moving)
{
	const __m256i zero = _mm256_setzero_si256();
	uint64_t idle = 0;

	for (unsigned i = 0; i < FS_ROUTE_BLOCK; i += 32) {
		__m256i is_zero[2];

		for (unsigned half = 0; half < 2; half++) {
			__m256i *waiting = (__m256i *)&flow->waiting[i + 16 * half];
			__m256i *passed = (__m256i *)&flow->passed[i + 16 * half];
			__m256i counts = _mm256_loadu_si256(waiting);

			_mm256_storeu_si256((__m256i *)&moving[i + 16 * half], counts);
			_mm256_storeu_si256(passed,
					    _mm256_add_epi16(_mm256_loadu_si256(passed), counts));
			_mm256_storeu_si256(waiting, zero);
			is_zero[half] = _mm256_cmpeq_epi16(counts, zero);
		}
		/* Packing interleaves the two halves; the permutation undoes that. */
		__m256i bytes =
			_mm256_permute4x64_epi64(_mm256_packs_epi16(is_zero[0], is_zero[1]), 0xd8);

		idle |= (uint64_t)(uint32_t)_mm256_movemask_epi8(bytes) << i;
	}
	return ~idle;
}
#endif

typedef uint64_t release_function(struct fs_route_flow *flow, uint16_t *moving);

struct pass {
	const struct fs_route_blocks *blocks;
	struct fs_route_flows *flows;
	const fs_id *owners; /* of this block */
	uint64_t sound;
};

/* The switches' arrays lie in the order of their GUIDs, which the hardware cannot foresee. */
static inline void prefetch_ports(const struct fs_route_switch *s, const void *by_port, size_t size)
{
	const char *first = (const char *)by_port + s->first_port * size;

	for (size_t offset = 0; offset < (s->num_ports + 1) * size + CACHE_LINE;
	     offset += CACHE_LINE)
		__builtin_prefetch(first + offset);
}

static void start_flows(struct pass *p, uint32_t first)
{
	const struct fs_route_graph *g = p->blocks->g;
	struct fs_route_flows *flows = p->flows;

	for (uint32_t i = 0; i < g->switch_count; i++) {
		const struct fs_route_switch *s = &g->switches[i];
		uint8_t *padded = &flows->padded_rows[i * FS_ROUTE_BLOCK];

		struct fs_route_flow *flow = &flows->flows[i];
		uint16_t hosts = s->hosts;

		flows->waiting[i] = hosts != 0;
		for (unsigned lane = 0; lane < FS_ROUTE_BLOCK; lane++) {
			flow->waiting[lane] = hosts;
			flow->passed[lane] = 0;
		}
		if (first + FS_ROUTE_BLOCK <= s->lft_size) {
			flows->rows[i] = &s->lft[first];
			__builtin_prefetch(&s->lft[first + FS_ROUTE_BLOCK - 1]);
			continue;
		}
		for (unsigned lane = 0; lane < FS_ROUTE_BLOCK; lane++)
			padded[lane] = fs_route_exit(s, first + lane);
		flows->rows[i] = padded;
	}
	for (unsigned lane = 0; lane < FS_ROUTE_BLOCK; lane++) {
		p->sound |= (uint64_t)(p->owners[lane] != FS_NONE) << lane;
		if (p->blocks->of_host[first + lane])
			flows->flows[fs_route_first_switch(g, p->owners[lane])].waiting[lane]--;
	}
}

/* Forwards what waits at one switch. Returns the LIDs that were among it. */
__attribute__((always_inline)) static inline uint64_t
forward(struct pass *p, uint32_t at, uint64_t *used, release_function *release)
{
	const struct fs_route_graph *g = p->blocks->g;
	const struct fs_route_switch s = g->switches[at];
	const uint32_t *next_by_exit = &g->next[s.first_port];
	struct fs_route_flow *flows = p->flows->flows;
	const uint8_t *row = p->flows->rows[at];
	uint8_t *waiting = p->flows->waiting;
	uint16_t moving[FS_ROUTE_BLOCK];
	uint64_t lanes = release(&flows[at], moving) & p->sound;

	waiting[at] = 0;
	used[at] |= lanes;
	fs_for_each_bit(lane, lanes) {
		uint32_t next = row[lane] <= s.num_ports ? next_by_exit[row[lane]] : FS_NEXT_HOLE;

		if (!(next & FS_NEXT_END)) {
			flows[next].waiting[lane] += moving[lane];
			waiting[next] = 1;
		} else if (next != (FS_NEXT_END | p->owners[lane])) {
			p->sound &= ~FS_BIT(lane);
		}
	}
	return lanes;
}

__attribute__((always_inline)) static inline void
account(const struct pass *p, uint32_t at, uint64_t lanes, uint64_t *paths, uint64_t *turns)
{
	const struct fs_route_graph *g = p->blocks->g;
	const uint8_t *const *rows = p->flows->rows, *row = rows[at];
	const uint16_t *passed = p->flows->flows[at].passed;
	fs_id first_port = g->switches[at].first_port;
	const uint32_t *next_by_port = g->next;
	size_t words = p->blocks->turn_words;

	fs_for_each_bit(lane, lanes) {
		fs_id port = first_port + row[lane];
		uint32_t next = next_by_port[port];

		paths[port] += passed[lane];
		if (!(next & FS_NEXT_END))
			turns[port * words + rows[next][lane] / 64] |=
				FS_BIT(rows[next][lane] % 64);
	}
}

__attribute__((always_inline)) static inline uint64_t run_pass(struct pass *p, uint32_t first,
							       uint64_t *paths, uint64_t *turns,
							       release_function *release)
{
	const struct fs_route_graph *g = p->blocks->g;
	uint32_t count = g->switch_count;
	uint64_t *used = p->flows->used, moved = 1, of_hosts = 0;

	start_flows(p, first);
	memset(used, 0, count * sizeof(*used));
	for (unsigned sweep = 0; sweep < MAX_SWEEPS && moved; sweep++) {
		moved = 0;
		for (uint32_t i = 0; i < count; i++) {
			uint32_t at = p->blocks->sweep[sweep & 1 ? count - 1 - i : i];

			if (!p->flows->waiting[at])
				continue;
			if (!sweep && i + LOOKAHEAD < count) {
				uint32_t soon = p->blocks->sweep[i + LOOKAHEAD];

				prefetch_ports(&g->switches[soon], g->next, sizeof(*g->next));
				__builtin_prefetch(p->flows->rows[soon]);
				__builtin_prefetch(p->flows->rows[soon] + FS_ROUTE_BLOCK - 1);
			}
			moved |= forward(p, at, used, release);
		}
	}
	p->sound &= ~moved;
	for (unsigned lane = 0; lane < FS_ROUTE_BLOCK; lane++)
		of_hosts |= (uint64_t)p->blocks->of_host[first + lane] << lane;
	for (uint32_t i = 0; i < count && of_hosts; i++) {
		uint32_t at = p->blocks->sweep[i],
			 soon = p->blocks->sweep[FS_MIN(i + LOOKAHEAD, count - 1)];

		if (g->switches[soon].hosts) {
			prefetch_ports(&g->switches[soon], paths, sizeof(*paths));
			prefetch_ports(&g->switches[soon], turns,
				       p->blocks->turn_words * sizeof(*turns));
			prefetch_ports(&g->switches[soon], g->next, sizeof(*g->next));
		}
		account(p, at, used[at] & p->sound & of_hosts, paths, turns);
	}
	return p->sound;
}

#ifdef __x86_64__
VECTORS static uint64_t run_pass_avx2(struct pass *p, uint32_t first, uint64_t *paths,
				      uint64_t *turns)
{
	return run_pass(p, first, paths, turns, release_avx2);
}
#endif

uint64_t fs_route_block_pass(const struct fs_route_blocks *blocks, struct fs_route_flows *flows,
			     uint32_t first, uint64_t *paths, uint64_t *turns)
{
	struct pass p = { blocks, flows, &blocks->owners[first] };

#ifdef __x86_64__
	if (blocks->vectors && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return run_pass_avx2(&p, first, paths, turns);
#endif
	return run_pass(&p, first, paths, turns, release_portable);
}

/* Leaves under the same switches come together, so that those stay in the cache. */
static uint32_t lowest_neighbour(const struct fs_route_graph *g, uint32_t at)
{
	uint32_t lowest = FS_NEXT_END;

	for (unsigned exit = 1; exit <= g->switches[at].num_ports; exit++)
		lowest = FS_MIN(lowest, g->next[g->switches[at].first_port + exit]);
	return lowest;
}

static int compare_leaves(const void *a, const void *b, void *keys)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return FS_COMPARE(((uint32_t *)keys)[x], ((uint32_t *)keys)[y]) ?: FS_COMPARE(x, y);
}

int fs_route_blocks_init(struct fs_route_blocks *blocks, struct fs_arena *arena)
{
	const struct fs_route_graph *g = blocks->g;
	uint32_t *sweep = blocks->sweep = FS_NEW(arena, uint32_t, g->switch_count), count = 0;
	bool *placed = FS_NEW(arena, bool, g->switch_count);
	uint32_t *keys = FS_NEW(arena, uint32_t, g->switch_count);

	if (arena->failed)
		return -ENOMEM;
	for (uint32_t i = 0; i < g->switch_count; i++) {
		placed[i] = g->switches[i].hosts;
		keys[i] = lowest_neighbour(g, i);
		if (placed[i])
			sweep[count++] = i;
	}
	qsort_r(sweep, count, sizeof(*sweep), compare_leaves, keys);
	for (uint32_t i = 0; i < count; i++) {
		const struct fs_route_switch *s = &g->switches[sweep[i]];

		for (unsigned exit = 1; exit <= s->num_ports; exit++) {
			uint32_t next = g->next[s->first_port + exit];

			if (!(next & FS_NEXT_END) && !placed[next]) {
				placed[next] = true;
				sweep[count++] = next;
			}
		}
	}
	for (uint32_t i = 0; i < g->switch_count; i++)
		if (!placed[i])
			sweep[count++] = i;
	return 0;
}

int fs_route_flows_init(struct fs_route_flows *flows, const struct fs_route_graph *g,
			struct fs_arena *arena)
{
	flows->flows = FS_NEW(arena, struct fs_route_flow, g->switch_count);
	flows->rows = FS_NEW(arena, const uint8_t *, g->switch_count);
	flows->padded_rows = fs_arena_array(arena, g->switch_count, FS_ROUTE_BLOCK);
	flows->used = FS_NEW(arena, uint64_t, g->switch_count);
	flows->waiting = FS_NEW(arena, uint8_t, g->switch_count);
	return arena->failed ? -ENOMEM : 0;
}
