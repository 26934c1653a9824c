/* Omni-Path's tables of a port or a switch: cables, forwarding, lanes, partitions and buffers. */
#include <string.h>

#include "live/opa/sweep.h"

enum {
	BLOCK = 64,
	MOST_BLOCKS = FS_OPA_SMP_MOST / BLOCK, /* in one SMP */
	COUNT_SHIFT = 24,		       /* of the ports or blocks, in a modifier */
	ONE = 1 << COUNT_SHIFT,
	MASKS_PER_BLOCK = 8,
	MOST_GROUPS = 256,
	USUAL_PGFT_CAP = 8192, /* of the switches that give none */
	MOST_P_KEYS = 1 << 15,
};

static uint32_t blocks_for(uint32_t entries, uint32_t per_block)
{
	return (entries + per_block - 1) / per_block;
}

/* A port's table while it is filled. It keeps the size of its first use. NULL without memory. */
static struct fs_table *draft(struct fs_opa_sweep *s, struct fs_port *port, enum fs_port_table slot,
			      size_t size, uint8_t fill)
{
	struct fs_table *table = (struct fs_table *)port->tables[slot];

	if (!table && (table = fs_arena_alloc(&s->drafts, sizeof(*table) + size))) {
		table->size = size;
		memset(table->data, fill, size);
	}
	port->tables[slot] = table;
	return table;
}

/* Copies what fits, turning big-endian numbers of `width` bytes into the model's order. */
static void put(struct fs_table *table, size_t at, const uint8_t *data, size_t size, unsigned width)
{
	if (!table || at >= table->size)
		return;
	size = FS_MIN(size, table->size - at);
	if (width == 1)
		memcpy(table->data + at, data, size);
	for (size_t i = 0; width > 1 && i < size; i++)
		table->data[at + i] = data[i ^ (width - 1)];
}

/* The `n`th run of a table of `blocks` blocks. */
static bool nth_run(uint32_t blocks, uint32_t n, struct fs_opa_smp *smp)
{
	if (n >= blocks_for(blocks, MOST_BLOCKS))
		return false;
	smp->block = n * MOST_BLOCKS;
	smp->count = FS_MIN(blocks - smp->block, MOST_BLOCKS);
	smp->modifier = smp->count << COUNT_SHIFT | smp->block;
	return true;
}

/* Cables. Their block is the address in the module. */

static void store_cable(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	if (piece->block >= FS_CABLE_PAGE)
		put(draft(s, piece->port, FS_CABLE_UPPER, FS_CABLE_PAGE, 0),
		    piece->block - FS_CABLE_PAGE, piece->data, BLOCK, 1);
	else if (!s->from_sa)
		put(draft(s, piece->port, FS_CABLE_LOWER, BLOCK, 0), 0, piece->data, BLOCK, 1);
}

static bool cable_smp(const struct fs_port *port, uint32_t address, struct fs_opa_smp *smp)
{
	*smp = (struct fs_opa_smp){ fs_opa_cable_modifier(port, address, BLOCK), address, 1 };
	return port->num && port->detail && port->detail->port_type == FS_OPA_PORT_TYPE_STANDARD;
}

static bool upper_page_smp(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port,
			   uint32_t n, struct fs_opa_smp *smp)
{
	return n < 2 && cable_smp(port, FS_CABLE_PAGE + n * BLOCK, smp);
}

/* All readings lie in the first 64 bytes. */
static bool readings_smp(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port,
			 uint32_t n, struct fs_opa_smp *smp)
{
	return !n && fs_table_byte(port->tables[FS_CABLE_UPPER], 0, 0) && cable_smp(port, 0, smp);
}

static size_t cable_bytes(const struct fs_node *node)
{
	return (size_t)node->num_ports * 2 * FS_OPA_SA_CABLE_SIZE;
}

/* A length of 128 bytes, less one, from address 128. */
static const uint8_t upper_page_query[FS_OPA_SA_CABLE_SIZE] = { [5] = 127 << 1, [6] = 128 >> 4 };

const struct fs_opa_table fs_opa_cables = {
	"cables",
	FS_TOPIC_CABLES,
	FS_OPA_PORTS,
	FS_OPA_SA_CABLE,
	FS_OPA_SA_CABLE_SIZE,
	FS_OPA_SMP_CABLE,
	FS_OPA_SMP_CABLE_SIZE,
	store_cable,
	upper_page_smp,
	.port_at = 4,
	.data_at = 8,
	.block = { 48, 12 },
	.node_bytes = cable_bytes,
	.mask = 0x14,
	.query = upper_page_query,
	.optional = true,
};

const struct fs_opa_table fs_opa_cable_readings = {
	"cable readings",
	FS_TOPIC_CABLES,
	FS_OPA_PORTS,
	.smp = FS_OPA_SMP_CABLE,
	.smp_size = FS_OPA_SMP_CABLE_SIZE,
	.store = store_cable,
	.nth_smp = readings_smp,
	.node_bytes = cable_bytes,
	.optional = true,
};

/* Forwarding. A switch whose SwitchInfo is lacking has tables of unknown size, and so none. */

static uint32_t lft_size(const struct fs_switch *sw)
{
	return sw->flags & FS_SWITCH_HAS_INFO ? FS_MIN(sw->lft_top, FS_MAX_TABLE_LID) + 1 : 0;
}

static uint32_t pgft_size(const struct fs_switch *sw)
{
	return sw->group_cap ? FS_MIN(lft_size(sw), sw->pgft_cap ? sw->pgft_cap : USUAL_PGFT_CAP)
			     : 0;
}

static uint32_t mft_size(const struct fs_switch *sw)
{
	uint32_t first = sw->mft_top >= FS_MLID_OPA ? FS_MLID_OPA : FS_MLID_IB;

	return sw->mft_top >= first ? FS_MIN(sw->mft_top - first, FS_MAX_MLIDS - 1) + 1 : 0;
}

static void store_lft(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	static const uint8_t read[BLOCK];
	struct fs_switch *sw = fs_port_node(s->f, piece->port)->sw;

	if (!sw->lft && lft_size(sw)) {
		sw->lft = fs_table_new(s->f, lft_size(sw), FS_NO_PORT);
		sw->lft_unread = fs_arena_alloc(&s->drafts, sizeof(struct fs_table) + lft_size(sw));
		if (sw->lft_unread)
			memset(sw->lft_unread->data, 1, sw->lft_unread->size = lft_size(sw));
	}
	put(sw->lft, (size_t)piece->block * BLOCK, piece->data, BLOCK, 1);
	put(sw->lft_unread, (size_t)piece->block * BLOCK, read, BLOCK, 1);
}

static bool lft_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		    struct fs_opa_smp *smp)
{
	return nth_run(blocks_for(lft_size(fs_port_node(f, port)->sw), BLOCK), n, smp);
}

static size_t lft_bytes(const struct fs_node *node)
{
	return (size_t)blocks_for(lft_size(node->sw), BLOCK) * FS_OPA_SA_LFT_SIZE;
}

const struct fs_opa_table fs_opa_lfts = {
	"forwarding table",
	FS_TOPIC_ROUTES,
	FS_OPA_SWITCHES,
	FS_OPA_SA_LFT,
	FS_OPA_SA_LFT_SIZE,
	FS_OPA_SMP_LFT,
	FS_OPA_SMP_LFT_SIZE,
	store_lft,
	lft_smp,
	.data_at = 8,
	.block = { 46, 18 },
	.always_there = true,
	.node_bytes = lft_bytes,
};

static void store_pgft(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_switch *sw = fs_port_node(s->f, piece->port)->sw;

	if (!sw->pgft && pgft_size(sw))
		sw->pgft = fs_table_new(s->f, pgft_size(sw), FS_NO_PORT);
	put(sw->pgft, (size_t)piece->block * BLOCK, piece->data, BLOCK, 1);
}

static bool pgft_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		     struct fs_opa_smp *smp)
{
	return nth_run(blocks_for(pgft_size(fs_port_node(f, port)->sw), BLOCK), n, smp);
}

static size_t pgft_bytes(const struct fs_node *node)
{
	return (size_t)blocks_for(pgft_size(node->sw), BLOCK) * FS_OPA_SA_PGFT_SIZE;
}

const struct fs_opa_table fs_opa_pgfts = {
	"port group forwarding table",
	FS_TOPIC_PORT_GROUPS,
	FS_OPA_SWITCHES,
	FS_OPA_SA_PGFT,
	FS_OPA_SA_PGFT_SIZE,
	FS_OPA_SMP_PGFT,
	FS_OPA_SMP_PGFT_SIZE,
	store_pgft,
	pgft_smp,
	.data_at = 8,
	.block = { 46, 18 },
	.node_bytes = pgft_bytes,
};

/* The block has the position above it. The model holds the first: ports 1 to 64. */
static void store_groups(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_switch *sw = fs_port_node(s->f, piece->port)->sw;

	if (!sw->groups)
		sw->groups = fs_table_new(s->f, (size_t)MOST_GROUPS * 8, 0);
	put(sw->groups, (size_t)piece->block * BLOCK, piece->data, BLOCK, 8);
}

static bool groups_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		       struct fs_opa_smp *smp)
{
	return nth_run(blocks_for(fs_port_node(f, port)->sw->group_top, MASKS_PER_BLOCK), n, smp);
}

static size_t groups_bytes(const struct fs_node *node)
{
	return (size_t)blocks_for(node->sw->group_top, MASKS_PER_BLOCK) *
	       FS_OPA_SA_PORT_GROUPS_SIZE;
}

const struct fs_opa_table fs_opa_port_groups = {
	"port groups",
	FS_TOPIC_PORT_GROUPS,
	FS_OPA_SWITCHES,
	FS_OPA_SA_PORT_GROUPS,
	FS_OPA_SA_PORT_GROUPS_SIZE,
	FS_OPA_SMP_PORT_GROUPS,
	FS_OPA_SMP_PORT_GROUPS_SIZE,
	store_groups,
	groups_smp,
	.data_at = 8,
	.block = { 32, 16 },
	.node_bytes = groups_bytes,
};

/* The top two bits of the block tell which 64 ports the masks are of. */
static void store_mft(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_switch *sw = fs_port_node(s->f, piece->port)->sw;

	sw->flags |= FS_SWITCH_HAS_MFT;
	sw->mft_size = mft_size(sw);
	for (uint32_t i = 0; i < MASKS_PER_BLOCK; i++) {
		uint32_t index = (piece->block & 0x1fffff) * MASKS_PER_BLOCK + i;
		uint64_t ports = fs_opa_get(piece->data, (size_t)i * 8, 8);
		struct fs_mft_row *row =
			ports && index < sw->mft_size ? fs_switch_mft_row(s->f, sw, index) : NULL;

		if (row)
			row->ports[piece->block >> 30] = ports;
	}
}

static bool mft_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		    struct fs_opa_smp *smp)
{
	const struct fs_node *node = fs_port_node(f, port);
	uint32_t positions = node->num_ports / 64 + 1, position = n % positions;

	if (!nth_run(blocks_for(mft_size(node->sw), MASKS_PER_BLOCK), n / positions, smp))
		return false;
	smp->modifier |= position << 22;
	smp->block |= position << 30;
	return true;
}

static size_t mft_bytes(const struct fs_node *node)
{
	return (size_t)blocks_for(mft_size(node->sw), MASKS_PER_BLOCK) * FS_OPA_SA_MFT_SIZE *
	       (node->num_ports / 64 + 1);
}

const struct fs_opa_table fs_opa_mfts = {
	"multicast table",   FS_TOPIC_MULTICAST,  FS_OPA_SWITCHES,
	FS_OPA_SA_MFT,	     FS_OPA_SA_MFT_SIZE,  FS_OPA_SMP_MFT,
	FS_OPA_SMP_MFT_SIZE, store_mft,		  mft_smp,
	.data_at = 8,	     .block = { 32, 32 }, .node_bytes = mft_bytes,
};

/* Lanes. */

static void store_lanes(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	uint8_t lanes[FS_LANES];

	for (unsigned i = 0; i < FS_LANES; i++)
		lanes[i] = piece->data[i] & 31;
	if (piece->port->num || piece->table->slot != FS_SC_TO_VLNT)
		put(draft(s, piece->port, piece->table->slot, FS_LANES, 0), 0, lanes, FS_LANES, 1);
}

static bool port_smp(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		     struct fs_opa_smp *smp)
{
	*smp = (struct fs_opa_smp){ ONE | port->num, 0, 1 };
	return !n;
}

static bool outer_port_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
			   struct fs_opa_smp *smp)
{
	return port->num && port_smp(f, port, n, smp);
}

static bool vlr_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		    struct fs_opa_smp *smp)
{
	const struct fs_port_detail *detail = fs_port_end(f, port)->detail;

	return detail && detail->capability_mask3 & FS_OPA_PORT_CAP3_VLR &&
	       port_smp(f, port, n, smp);
}

#define LANE_TABLE(words, name, reach, port, nth, always)                                \
	{                                                                                \
		words, FS_TOPIC_LANES, reach, FS_OPA_SA_##name, FS_OPA_SA_##name##_SIZE, \
			FS_OPA_SMP_##name, FS_OPA_SMP_##name##_SIZE, store_lanes, nth,   \
			.port_at = (port), .data_at = 8, .slot = FS_##name,              \
			.always_there = (always)                                         \
	}

const struct fs_opa_table fs_opa_sl_to_sc = LANE_TABLE("SL-to-SC map", SL_TO_SC, FS_OPA_ENDS, 0,
						       fs_opa_single_smp, true),
			  fs_opa_sc_to_sl = LANE_TABLE("SC-to-SL map", SC_TO_SL, FS_OPA_ENDS, 0,
						       fs_opa_single_smp, true),
			  fs_opa_sc_to_vlt = LANE_TABLE("SC-to-VLt maps", SC_TO_VLT, FS_OPA_PORTS,
							4, port_smp, true),
			  fs_opa_sc_to_vlnt = LANE_TABLE("SC-to-VLnt maps", SC_TO_VLNT,
							 FS_OPA_PORTS, 4, outer_port_smp, false),
			  fs_opa_sc_to_vlr = LANE_TABLE("SC-to-VLr maps", SC_TO_VLR, FS_OPA_PORTS,
							4, vlr_smp, false);

/* The block is the exit port. The SA's record has the bit for the second table after that. */
static void store_sc_to_sc(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	const struct fs_node *node = fs_port_node(s->f, piece->port);
	bool second = s->from_sa && piece->block & 1;
	unsigned leave = s->from_sa ? piece->block >> 1 : piece->block;
	uint8_t lanes[FS_LANES];

	if (!s->from_sa && fs_fabric_port(s->f, piece->port->node, leave) == FS_NONE)
		return;
	for (unsigned i = 0; i < FS_LANES; i++)
		lanes[i] = piece->data[i] & 31;
	put(draft(s, piece->port, second ? FS_LANE_MAP_2 : FS_LANE_MAP,
		  (size_t)(node->num_ports + 1) * FS_LANES, FS_LANE_UNREAD),
	    (size_t)leave * FS_LANES, lanes, FS_LANES, 1);
}

static bool sc_to_sc_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
			 struct fs_opa_smp *smp)
{
	uint32_t most = FS_OPA_SMP_MOST / FS_LANES, ports = fs_port_node(f, port)->num_ports;

	smp->block = 1 + n * most;
	smp->count = FS_MIN(ports + 1 - smp->block, most);
	smp->modifier = smp->count << COUNT_SHIFT | port->num << 8 | smp->block;
	return smp->block <= ports;
}

static size_t sc_to_sc_bytes(const struct fs_node *node)
{
	return (size_t)node->num_ports * node->num_ports * FS_OPA_SA_SC_TO_SC_SIZE;
}

const struct fs_opa_table fs_opa_sc_to_sc = {
	"SC-to-SC maps",
	FS_TOPIC_LANES,
	FS_OPA_SWITCH_PORTS,
	FS_OPA_SA_SC_TO_SC,
	FS_OPA_SA_SC_TO_SC_SIZE,
	FS_OPA_SMP_SC_TO_SC,
	FS_OPA_SMP_SC_TO_SC_SIZE,
	store_sc_to_sc,
	sc_to_sc_smp,
	.port_at = 4,
	.data_at = 8,
	.block = { 40, 9 },
	.node_bytes = sc_to_sc_bytes,
};

/* The blocks are the low, high and preempting lists, and the preemption matrix. */
static void store_arbitration(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	const struct fs_port_detail *detail = piece->port->detail;

	if (!detail || piece->block > 3)
		return;
	size_t entries[] = { detail->vl_low_cap, detail->vl_high_cap, FS_LANES };
	size_t size = piece->block == 3 ? FS_LANES * 4 : 2 * FS_MIN(entries[piece->block], 128);
	struct fs_table *to = draft(s, piece->port, FS_VL_ARB_LOW + piece->block, size, 0);

	put(to, 0, piece->data, size, piece->block == 3 ? 4 : 1);
	for (size_t i = 0; to && piece->block < 3 && i < to->size; i += 2)
		to->data[i] &= 31;
}

static bool arbitration_smp(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port,
			    uint32_t n, struct fs_opa_smp *smp)
{
	*smp = (struct fs_opa_smp){ ONE | n << 16 | port->num, n, 1 };
	return n < 4 && port->num && port->vls_supported > 1;
}

static size_t arbitration_bytes(const struct fs_node *node)
{
	return (size_t)node->num_ports * 4 * FS_OPA_SA_VL_ARBITRATION_SIZE;
}

const struct fs_opa_table fs_opa_vl_arbitration = {
	"VL arbitration",
	FS_TOPIC_LANES,
	FS_OPA_PORTS,
	FS_OPA_SA_VL_ARBITRATION,
	FS_OPA_SA_VL_ARBITRATION_SIZE,
	FS_OPA_SMP_VL_ARBITRATION,
	FS_OPA_SMP_VL_ARBITRATION_SIZE,
	store_arbitration,
	arbitration_smp,
	.port_at = 4,
	.data_at = 8,
	.block = { 40, 8 },
	.node_bytes = arbitration_bytes,
};

/* Partitions and buffers. */

static uint32_t p_key_count(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);

	return FS_MIN(fs_port_is_end(f, port) ? node->partition_cap
					      : node->sw->partition_enforcement_cap,
		      MOST_P_KEYS);
}

static void store_p_keys(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	put(draft(s, piece->port, FS_P_KEYS, (size_t)2 * p_key_count(s->f, piece->port), 0),
	    (size_t)piece->block * BLOCK, piece->data, BLOCK, 2);
}

static bool p_keys_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		       struct fs_opa_smp *smp)
{
	if (!nth_run(blocks_for(p_key_count(f, port), BLOCK / 2), n, smp))
		return false;
	smp->modifier |= fs_port_on_switch(f, port) ? port->num << 16 : 0;
	return true;
}

const struct fs_opa_table fs_opa_p_keys = {
	"P_Keys",
	FS_TOPIC_PARTITIONS,
	FS_OPA_PORTS,
	FS_OPA_SA_P_KEYS,
	FS_OPA_SA_P_KEYS_SIZE,
	FS_OPA_SMP_P_KEYS,
	FS_OPA_SMP_P_KEYS_SIZE,
	store_p_keys,
	p_keys_smp,
	.port_at = 6,
	.data_at = 8,
	.block = { 32, 16 },
	.always_there = true,
};

static void store_buffers(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	size_t size = FS_OPA_SMP_BUFFER_CONTROL_SIZE - 2; /* the first word is reserved */

	put(draft(s, piece->port, FS_BUFFER_CONTROL, size, 0), 0, piece->data + 2, size, 2);
}

const struct fs_opa_table fs_opa_buffer_control = {
	"buffer control tables",
	FS_TOPIC_BUFFERS,
	FS_OPA_PORTS,
	FS_OPA_SA_BUFFER_CONTROL,
	FS_OPA_SA_BUFFER_CONTROL_SIZE,
	FS_OPA_SMP_BUFFER_CONTROL,
	FS_OPA_SMP_BUFFER_CONTROL_SIZE,
	store_buffers,
	outer_port_smp,
	.port_at = 4,
	.data_at = 8,
};

static void finish_switch(struct fs_fabric *f, struct fs_switch *sw)
{
	const struct fs_table *unread = sw->lft_unread;

	sw->lft_unread = NULL;
	if (unread && memchr(unread->data, 1, unread->size))
		sw->lft_unread = fs_arena_copy(&f->arena, unread, sizeof(*unread) + unread->size);
	/* A switch without port groups or multicast groups has no record to show for it. */
	if (f->content & FS_HAS_ROUTES && sw->lft && !sw->groups && !sw->group_top)
		sw->groups = fs_table_new(f, (size_t)MOST_GROUPS * 8, 0);
	if (f->content & FS_HAS_MULTICAST_TABLES && sw->flags & FS_SWITCH_HAS_INFO && !mft_size(sw))
		sw->flags |= FS_SWITCH_HAS_MFT;
}

void fs_opa_finish_tables(struct fs_opa_sweep *s)
{
	struct fs_fabric *f = s->f;

	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		for (unsigned slot = 0; slot < FS_PORT_TABLE_COUNT; slot++) {
			const struct fs_table *table = port->tables[slot];

			if (table)
				port->tables[slot] = fs_table_share(f, table->data, table->size);
		}
		fs_cable_decode(f, port);
	}
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].sw)
			finish_switch(f, f->nodes[id].sw);
}
