/* Reads the switches' unicast and multicast forwarding tables. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"

enum { CHAINS = 2, MFT_BLOCK = 32, MFT_PORTS = 16, MFT_POSITION = 28 };

struct reading {
	struct fs_ib_stage stage;
	uint64_t done, total; /* blocks */
	bool *failed;	      /* by node */
	bool any_member;      /* in the multicast blocks of this round */
};

static void on_unicast(void *context, const struct fs_mad_reply *reply);

/* A switch has CHAINS requests out, each followed by its next, so the queue stays short. */
static void ask_unicast(struct reading *r, const struct fs_port *end, uint32_t block)
{
	if (block * FS_LFT_BLOCK < fs_port_node(r->stage.f, end)->sw->lft->size)
		fs_ib_get_at(&r->stage, end,
			     (struct fs_mad_request){ .attribute = FS_SMP_LFT,
						      .modifier = block,
						      .done = on_unicast });
}

static void mark_unread(struct fs_fabric *f, struct fs_switch *sw, uint32_t block)
{
	uint32_t first = block * FS_LFT_BLOCK, size = sw->lft->size;

	if (!sw->lft_unread)
		sw->lft_unread = fs_table_new(f, size, 0);
	if (sw->lft_unread)
		memset(sw->lft_unread->data + first, 1, FS_MIN(FS_LFT_BLOCK, size - first));
}

static void on_unicast(void *context, const struct fs_mad_reply *reply)
{
	struct reading *r = context;
	const struct fs_port *end = fs_ib_asked(&r->stage, reply);
	struct fs_switch *sw = fs_port_node(r->stage.f, end)->sw;
	uint32_t block = reply->modifier, first = block * FS_LFT_BLOCK;

	if (reply->error && !reply->mad) {
		for (; block * FS_LFT_BLOCK < sw->lft->size; block += CHAINS)
			mark_unread(r->stage.f, sw, block);
		return;
	}
	if (reply->error)
		mark_unread(r->stage.f, sw, block);
	else
		memcpy(sw->lft->data + first, fs_smp_data(reply),
		       FS_MIN(FS_LFT_BLOCK, sw->lft->size - first));
	if (++r->done % 256 == 0)
		fs_live_progress(r->stage.ib->live, "Reading forwarding tables: %" PRIu64 "%%",
				 100 * r->done / r->total);
	ask_unicast(r, end, block + CHAINS);
}

static bool has_info(const struct fs_node *node)
{
	return node->sw && node->sw->flags & FS_SWITCH_HAS_INFO;
}

static bool any_routed(const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->node_count; id++)
		if (has_info(&f->nodes[id]) && f->nodes[id].sw->lft_top)
			return true;
	return false;
}

int fs_ib_read_unicast(struct fs_ib_stage *stage, struct fs_error *err)
{
	struct reading r = { *stage };
	struct fs_fabric *f = stage->f;

	if (!any_routed(f))
		return 0;
	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		if (!has_info(node) || !node->sw->lft_cap)
			continue;
		struct fs_switch *sw = node->sw;
		uint32_t size =
			FS_MIN(FS_MIN(sw->lft_top + 1, sw->lft_cap), FS_MAX_UNICAST_LID + 1);

		if (!(sw->lft = fs_table_new(f, size, FS_NO_PORT)))
			return fs_fail_memory(err);
		r.total += (size + FS_LFT_BLOCK - 1) / FS_LFT_BLOCK;
		for (unsigned chain = 0; chain < CHAINS; chain++)
			ask_unicast(&r, &f->ports[node->first_port], chain);
	}
	int status = fs_mad_run(stage->ib->live->mad, 0, err);

	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->sw && node->sw->lft_unread)
			fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_ROUTES, node->guid, 0,
				      "%s did not give all of its forwarding table", node->name);
	f->content |= FS_HAS_ROUTES;
	return status;
}

/* Multicast. */

/* The MLIDs that a switch forwards, if it says where its table ends; else FS_NONE. */
static uint32_t declared_size(const struct fs_fabric *f, const struct fs_node *node)
{
	const struct fs_switch *sw = node->sw;

	if (!(fs_ib_capabilities(f, &f->ports[node->first_port]) & FS_PORT_CAP_MFT_TOP) ||
	    sw->mft_top < FS_MLID_IB - 1)
		return FS_NONE;
	return FS_MIN(sw->mft_top + 1 - FS_MLID_IB, sw->mft_cap);
}

static void on_multicast(void *context, const struct fs_mad_reply *reply);

static void ask_multicast(struct reading *r, const struct fs_port *end, uint32_t block,
			  uint32_t position)
{
	if (block * MFT_BLOCK < fs_port_node(r->stage.f, end)->sw->mft_size)
		fs_ib_get_at(&r->stage, end,
			     (struct fs_mad_request){ .attribute = FS_SMP_MFT,
						      .modifier = position << MFT_POSITION | block,
						      .done = on_multicast });
}

static void on_multicast(void *context, const struct fs_mad_reply *reply)
{
	struct reading *r = context;
	const struct fs_port *end = fs_ib_asked(&r->stage, reply);
	struct fs_switch *sw = fs_port_node(r->stage.f, end)->sw;
	uint32_t position = reply->modifier >> MFT_POSITION, block = reply->modifier & 0x1ff;
	unsigned first_port = position * MFT_PORTS;

	if (reply->error) {
		r->failed[end->node] = true;
		return;
	}
	for (unsigned i = 0; i < MFT_BLOCK && block * MFT_BLOCK + i < sw->mft_size; i++) {
		uint64_t ports = fs_bits_get(fs_smp_data(reply), (struct fs_bits){ i * 16, 16 });
		struct fs_mft_row *row =
			ports ? fs_switch_mft_row(r->stage.f, sw, block * MFT_BLOCK + i) : NULL;

		if (row)
			row->ports[first_port / 64] |= ports << first_port % 64;
		r->any_member |= ports != 0;
	}
	ask_multicast(r, end, block + 1, position);
}

/*
 * A switch that does not say where its table ends could cost 512 blocks for every 16 ports.
 * Managers hand out MLIDs from the bottom, so such tables are read in rounds of growing size, until
 * one finds no member on any switch.
 */
static int read_multicast_round(struct reading *r, uint32_t from, uint32_t to, struct fs_error *err)
{
	struct fs_fabric *f = r->stage.f;

	r->any_member = false;
	for (fs_id id = 0; id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];

		if (!has_info(node) || r->failed[id])
			continue;
		uint32_t declared = declared_size(f, node);

		if (declared != FS_NONE && from)
			continue;
		node->sw->mft_size = declared != FS_NONE ? declared : FS_MIN(to, node->sw->mft_cap);
		node->sw->flags |= FS_SWITCH_HAS_MFT;
		for (unsigned position = 0; position <= node->num_ports / MFT_PORTS; position++)
			ask_multicast(r, &f->ports[node->first_port], from / MFT_BLOCK, position);
	}
	return fs_mad_run(r->stage.ib->live->mad, 0, err);
}

int fs_ib_read_multicast(struct fs_ib_stage *stage, struct fs_error *err)
{
	struct fs_fabric *f = stage->f;
	int status = 0;

	if (!any_routed(f))
		return 0;
	struct reading r = { *stage, .failed = calloc(f->node_count, 1), .any_member = true };

	if (!r.failed)
		return fs_fail_memory(err);
	for (uint32_t from = 0, to = MFT_BLOCK; !status && r.any_member && to <= 0x4000;
	     from = to, to *= 2)
		status = read_multicast_round(&r, from, to, err);
	for (fs_id id = 0; id < f->node_count; id++) {
		const struct fs_node *node = &f->nodes[id];

		if (!r.failed[id])
			continue;
		node->sw->flags &= ~FS_SWITCH_HAS_MFT;
		node->sw->mft_count = node->sw->mft_size = 0;
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_MULTICAST, node->guid, 0,
			      "%s did not give all of its multicast table", node->name);
	}
	f->content |= FS_HAS_MULTICAST_TABLES;
	free(r.failed);
	return status;
}
