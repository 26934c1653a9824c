/* The live InfiniBand source: which stages a sweep runs, and in what order. */
#include "live/ib/ib.h"

#include <stdlib.h>

#include "live/ib/mirror_private.h"

static int open_ib(struct fs_live *live, struct fs_error *err)
{
	struct fs_ib *ib = calloc(1, sizeof(*ib));
	const char *key_file = live->options.m_key_file;

	if (!ib)
		return fs_fail_memory(err);
	live->state = ib;
	ib->live = live;
	ib->keys.fallback = live->options.m_key;
	return key_file ? fs_ib_keys_load(&ib->keys, key_file, err) : 0;
}

static void close_ib(struct fs_live *live)
{
	struct fs_ib *ib = live->state;

	fs_ib_keys_free(&ib->keys);
	fs_map_free(&ib->route_by_end);
	fs_map_free(&ib->agent_by_guid);
	fs_register_trust_free(&ib->registers);
	free(ib->routes);
	free(ib->agents);
	free(ib);
}

static int read_counters(struct fs_ib_stage *stage, struct fs_error *err)
{
	return fs_live_fill_counters(stage->ib->live, stage->f, err)
		       ?: fs_ib_review_lids(stage, err);
}

static int read_phy(struct fs_ib_stage *stage, struct fs_error *err)
{
	return fs_live_fill_phy(stage->ib->live, stage->f, stage->ib->reads_cables, err);
}

/* The tables come right after the topology, so that both describe one moment. */
static const struct {
	uint32_t content, extras; /* either asks for it */
	int (*run)(struct fs_ib_stage *stage, struct fs_error *err);
} stages[] = {
	{ FS_HAS_ROUTES, 0, fs_ib_read_unicast },
	{ FS_HAS_MULTICAST_TABLES, 0, fs_ib_read_multicast },
	{ FS_HAS_MANAGERS, 0, fs_ib_read_managers },
	{ 0, FS_LIVE_P_KEYS, fs_ib_read_p_keys },
	{ FS_HAS_QOS, 0, fs_ib_read_lane_maps },
	{ FS_HAS_QOS, 0, fs_ib_read_arbitration },
	{ FS_HAS_PATH_SLS, 0, fs_ib_read_path_sls },
	{ 0, FS_LIVE_FIRMWARE, fs_ib_read_firmware },
	{ FS_HAS_COUNTERS, FS_LIVE_FEC_MODES | FS_LIVE_PHY, fs_ib_read_fec_modes },
	{ 0, FS_LIVE_PHY, read_phy },
	{ 0, FS_LIVE_CABLES, fs_ib_read_cables },
	{ FS_HAS_COUNTERS, 0, read_counters },
};

static int sweep(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		 struct fs_error *err)
{
	struct fs_ib_stage stage = { live->state, f };

	if (stage.ib->mirror)
		fs_mirror_begin(stage.ib->mirror);
	stage.ib->sweeping = true;
	stage.ib->reads_cables = what->extras & FS_LIVE_CABLES;
	stage.ib->audits = 0;
	stage.ib->last_break.port_guid = 0;
	stage.ib->silent_route = FS_NONE;
	int status = fs_ib_discover(&stage, what->content & FS_HAS_DOWN_PORTS, err);
	uint32_t sound_gaps = 0;

	for (size_t i = 0; !status && i < FS_COUNT(stages); i++) {
		if (!stage.ib->last_break.port_guid)
			sound_gaps = f->gap_count;
		if (what->content & stages[i].content || what->extras & stages[i].extras)
			status = stages[i].run(&stage, err);
	}
	stage.ib->sweeping = false;
	if (!status)
		fs_ib_note_broken_routes(&stage, sound_gaps);
	return status;
}

static int read_lanes(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_ib_stage stage = { live->state, f };
	int status = f->content & FS_HAS_PATH_SLS ? 0 : fs_ib_read_path_sls(&stage, err);

	if (!status && !(f->content & FS_HAS_QOS))
		status = fs_ib_read_lane_maps(&stage, err);
	return status ?: fs_fabric_finish(f, err);
}

static void forget_agent(struct fs_live *live, const struct fs_port *end)
{
	struct fs_ib *ib = live->state;

	fs_map_remove(&ib->agent_by_guid, end->guid);
}

const struct fs_live_ops fs_live_infiniband = {
	.technology = FS_INFINIBAND,
	.monitor_interval_ms = 1000,
	.identify = fs_ib_identify,
	.forget_agent = forget_agent,
	.counts_without_link = true,
	.can_be_mirrored = true,
	.open = open_ib,
	.close = close_ib,
	.sweep = sweep,
	.read_counters = fs_ib_read_counters,
	.clear_counters = fs_ib_clear_counters,
	.read_phy = fs_ib_read_phy,
	.widen_clear = fs_ib_widen_clear,
	.confirm = fs_ib_confirm,
	.read_ends = fs_ib_read_ends,
	.read_lanes = read_lanes,
	.review_sweep = fs_ib_review_sweep,
	.review_interval = fs_ib_review_interval,
};
