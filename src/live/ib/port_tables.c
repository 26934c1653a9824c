/* Reads the tables that ports hold: P_Keys, SL-to-VL maps and VL arbitration. */
#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"

enum { BLOCK_ENTRIES = 32, MAX_P_KEYS = 1024, SLS = 16 };

/* Each port's table is read block after block into a draft, and then shared with its like. */
struct reading {
	struct fs_ib_stage stage;
	const struct table_kind *kind;
	uint8_t **drafts; /* by port */
	bool *failed;	  /* by node */
};

struct table_kind {
	enum fs_port_table table;
	uint16_t attribute;
	uint8_t fill;
	enum fs_topic topic;
	const char *words;
	size_t (*size)(const struct fs_fabric *f, const struct fs_port *port); /* 0 for none */
	/* Moves `step` to the first block from there on, and gives its modifier; or FS_NONE. */
	uint32_t (*next)(const struct fs_fabric *f, const struct fs_port *port, uint32_t *step);
	void (*take)(uint8_t *table, size_t size, uint32_t step, const uint8_t *data);
};

static bool is_up(const struct fs_port *port)
{
	return port->flags & FS_PORT_PRESENT && port->detail && port->state != FS_DOWN;
}

static size_t p_keys_size(const struct fs_fabric *f, const struct fs_port *port)
{
	if (fs_port_on_switch(f, port))
		return 0;
	return (size_t)2 * FS_MIN(fs_port_node(f, port)->partition_cap, MAX_P_KEYS);
}

static uint32_t p_keys_next(const struct fs_fabric *f, const struct fs_port *port, uint32_t *step)
{
	return (size_t)*step * FS_SMP_DATA < p_keys_size(f, port) ? *step : FS_NONE;
}

static void p_keys_take(uint8_t *table, size_t size, uint32_t step, const uint8_t *data)
{
	for (size_t i = 0, first = (size_t)step * FS_SMP_DATA; i < FS_SMP_DATA && first + i < size;
	     i++)
		table[first + i] = data[i ^ 1];
}

static size_t lane_map_size(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!(fs_ib_capabilities(f, port) & FS_PORT_CAP_SL_MAPPING))
		return 0;
	return (size_t)FS_LANES *
	       (fs_port_on_switch(f, port) ? fs_port_node(f, port)->num_ports + 1 : 1);
}

static uint32_t lane_map_next(const struct fs_fabric *f, const struct fs_port *port, uint32_t *exit)
{
	if (!fs_port_on_switch(f, port))
		return *exit ? FS_NONE : 0;
	for (const struct fs_port *end = fs_port_end(f, port);
	     *exit <= fs_port_node(f, port)->num_ports; ++*exit)
		if (end[*exit].peer != FS_NONE)
			return port->num << 8 | *exit;
	return FS_NONE;
}

static void lane_map_take(uint8_t *table, FS_UNUSED size_t size, uint32_t exit, const uint8_t *data)
{
	for (unsigned sl = 0; sl < SLS; sl++)
		table[exit * FS_LANES + sl] = fs_bits_get(data, (struct fs_bits){ sl * 4, 4 });
}

static size_t arbitration_size(unsigned entries)
{
	return (size_t)2 * FS_MIN(entries, 2 * BLOCK_ENTRIES);
}

static size_t low_size(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port)
{
	return port->num ? arbitration_size(port->detail->vl_low_cap) : 0;
}

static size_t high_size(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port)
{
	return port->num ? arbitration_size(port->detail->vl_high_cap) : 0;
}

/* Blocks 1 and 2 are the low table, 3 and 4 the high one. */
static uint32_t low_next(const struct fs_fabric *f, const struct fs_port *port, uint32_t *step)
{
	return (size_t)*step * FS_SMP_DATA < low_size(f, port) ? (*step + 1) << 16 | port->num
							       : FS_NONE;
}

static uint32_t high_next(const struct fs_fabric *f, const struct fs_port *port, uint32_t *step)
{
	return (size_t)*step * FS_SMP_DATA < high_size(f, port) ? (*step + 3) << 16 | port->num
								: FS_NONE;
}

static void arbitration_take(uint8_t *table, size_t size, uint32_t step, const uint8_t *data)
{
	size_t first = (size_t)step * FS_SMP_DATA;

	memcpy(table + first, data, FS_MIN(FS_SMP_DATA, size - first));
}

static const struct table_kind p_keys = { FS_P_KEYS,	       FS_SMP_P_KEY_TABLE, 0,
					  FS_TOPIC_PARTITIONS, "P_Key table",	   p_keys_size,
					  p_keys_next,	       p_keys_take };
static const struct table_kind lane_maps = { FS_LANE_MAP,    FS_SMP_SL_TO_VL, FS_LANE_UNREAD,
					     FS_TOPIC_LANES, "SL-to-VL maps", lane_map_size,
					     lane_map_next,  lane_map_take };
static const struct table_kind low = { FS_VL_ARB_LOW,
				       FS_SMP_VL_ARBITRATION,
				       0,
				       FS_TOPIC_LANES,
				       "low-priority VL arbitration",
				       low_size,
				       low_next,
				       arbitration_take };
static const struct table_kind high = { FS_VL_ARB_HIGH,
					FS_SMP_VL_ARBITRATION,
					0,
					FS_TOPIC_LANES,
					"high-priority VL arbitration",
					high_size,
					high_next,
					arbitration_take };

static void on_block(void *context, const struct fs_mad_reply *reply);

static void advance(struct reading *r, struct fs_port *port, uint32_t step)
{
	struct fs_fabric *f = r->stage.f;
	uint32_t modifier = r->kind->next(f, port, &step);
	uint8_t **draft = &r->drafts[fs_port_id(f, port)];

	if (modifier != FS_NONE) {
		fs_ib_get_at(&r->stage, port,
			     (struct fs_mad_request){ .attribute = r->kind->attribute,
						      .modifier = modifier,
						      .done = on_block,
						      .tag = (uint64_t)step << 32 });
	} else if (*draft) {
		port->tables[r->kind->table] = fs_table_share(f, *draft, r->kind->size(f, port));
		free(*draft);
		*draft = NULL;
	}
}

static void on_block(void *context, const struct fs_mad_reply *reply)
{
	struct reading *r = context;
	struct fs_port *port = fs_ib_asked(&r->stage, reply);
	size_t size = r->kind->size(r->stage.f, port);
	uint8_t **draft = &r->drafts[(fs_id)reply->tag];
	uint32_t step = reply->tag >> 32;

	if (!*draft && (*draft = malloc(size)))
		memset(*draft, r->kind->fill, size);
	r->stage.f->arena.failed |= !*draft;
	if (reply->error || !*draft) {
		r->failed[port->node] = true;
		return;
	}
	r->kind->take(*draft, size, step, fs_smp_data(reply));
	fs_live_progress(r->stage.ib->live, "Reading the %s", r->kind->words);
	advance(r, port, step + 1);
}

static int read_tables(struct fs_ib_stage *stage, const struct table_kind *kind,
		       struct fs_error *err)
{
	struct fs_fabric *f = stage->f;
	struct reading r = { *stage, kind, calloc(f->port_count, sizeof(*r.drafts)),
			     calloc(f->node_count, 1) };
	int status = -ENOMEM;

	if (r.drafts && r.failed) {
		for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
			if (is_up(port) && kind->size(f, port))
				advance(&r, port, 0);
		status = fs_mad_run(stage->ib->live->mad, 0, err);
		for (fs_id id = 0; id < f->port_count; id++)
			free(r.drafts[id]);
		for (fs_id id = 0; id < f->node_count; id++)
			if (r.failed[id])
				fs_fabric_gap(f, FS_GAP_UNREAD, kind->topic, f->nodes[id].guid, 0,
					      "%s did not give its %s", f->nodes[id].name,
					      kind->words);
	}
	free(r.drafts);
	free(r.failed);
	return status == -ENOMEM ? fs_fail_memory(err) : status;
}

int fs_ib_read_p_keys(struct fs_ib_stage *stage, struct fs_error *err)
{
	return read_tables(stage, &p_keys, err);
}

int fs_ib_read_lane_maps(struct fs_ib_stage *stage, struct fs_error *err)
{
	stage->f->content |= FS_HAS_QOS;
	return read_tables(stage, &lane_maps, err);
}

int fs_ib_read_arbitration(struct fs_ib_stage *stage, struct fs_error *err)
{
	return read_tables(stage, &low, err) ?: read_tables(stage, &high, err);
}
