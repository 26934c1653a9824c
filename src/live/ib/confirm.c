/* Reads again what a route fault rests on, to tell a real one from a reroute in mid-sweep. */
#include <string.h>

#include "live/ib/ib.h"

struct review {
	struct fs_ib_stage stage;
	struct fs_map asked;
	bool differs;
};

static void on_again(void *context, const struct fs_mad_reply *reply);

static bool no_difference_yet(void *context, FS_UNUSED uint64_t tag)
{
	return !((struct review *)context)->differs;
}

/* With `onward`, the reply to a block of a table asks for the next. */
static void ask(struct review *r, const struct fs_port *port, uint16_t attribute, uint16_t modifier,
		bool onward)
{
	uint64_t key =
		(uint64_t)fs_port_id(r->stage.f, port) << 32 | attribute << 17 | modifier << 1;

	if (fs_map_get(&r->asked, key | onward) != FS_NONE)
		return;
	/* If this fails, it is merely asked twice. */
	if (!onward || !modifier)
		fs_map_put(&r->asked, key | onward, 0);
	fs_ib_get_at(&r->stage, port,
		     (struct fs_mad_request){ .attribute = attribute,
					      .modifier = modifier,
					      .wanted = no_difference_yet,
					      .done = on_again,
					      .tag = (uint64_t)onward << 32 });
}

static bool has_block(const struct fs_switch *sw, uint32_t block)
{
	return sw && sw->lft && block * FS_LFT_BLOCK < sw->lft->size;
}

static bool block_differs(const struct fs_switch *sw, uint32_t block, const uint8_t *data)
{
	uint32_t first = block * FS_LFT_BLOCK;

	return fs_lft_known(sw, first) && memcmp(sw->lft->data + first, data,
						 FS_MIN(FS_LFT_BLOCK, sw->lft->size - first)) != 0;
}

static bool port_differs(const struct fs_port *port, const uint8_t *data)
{
	if (port->flags & FS_PORT_HAS_LID && FS_IB_GET(data, PortInfo, LID) != port->lid)
		return true;
	return port->detail && fs_ib_port_state(data) != port->state;
}

static void on_again(void *context, const struct fs_mad_reply *reply)
{
	struct review *r = context;
	const struct fs_port *port = fs_ib_asked(&r->stage, reply);
	const struct fs_switch *sw = fs_port_node(r->stage.f, port)->sw;

	if (reply->error) {
		/* It answered a moment ago, so it or the route to it has gone. */
		r->differs |= reply->error == -ETIMEDOUT && port->detail && !(sw && sw->lft_unread);
	} else if (reply->attribute == FS_SMP_PORT_INFO) {
		r->differs |= port_differs(port, fs_smp_data(reply));
	} else if (reply->attribute == FS_SMP_SWITCH_INFO) {
		r->differs |=
			FS_IB_GET(fs_smp_data(reply), SwitchInfo, LinearFDBTop) != sw->lft_top;
	} else {
		r->differs |= block_differs(sw, reply->modifier, fs_smp_data(reply));
		if (reply->tag >> 32 && has_block(sw, reply->modifier + 1))
			ask(r, port, FS_SMP_LFT, reply->modifier + 1, true);
	}
}

static void ask_table(struct review *r, const struct fs_node *node)
{
	const struct fs_port *end = &r->stage.f->ports[node->first_port];

	if (!has_block(node->sw, 0))
		return;
	ask(r, end, FS_SMP_SWITCH_INFO, 0, false);
	ask(r, end, FS_SMP_LFT, 0, true);
}

static void ask_port(struct review *r, const struct fs_port *port)
{
	ask(r, port, FS_SMP_PORT_INFO, port->num, false);
}

static void ask_route(struct review *r, const struct fs_live_suspect *suspect)
{
	const struct fs_fabric *f = r->stage.f;

	ask_table(r, &f->nodes[suspect->node]);
	if (suspect->destination != FS_NONE)
		ask_port(r, &f->ports[suspect->destination]);
	for (unsigned i = 0; i < suspect->exit_count; i++) {
		const struct fs_port *exit = &f->ports[suspect->exits[i]];

		ask_port(r, exit);
		if (has_block(fs_port_node(f, exit)->sw, suspect->lid / FS_LFT_BLOCK))
			ask(r, fs_port_end(f, exit), FS_SMP_LFT, suspect->lid / FS_LFT_BLOCK,
			    false);
	}
}

int fs_ib_confirm(struct fs_live *live, const struct fs_fabric *f,
		  const struct fs_live_suspect *suspects, size_t count, struct fs_error *err)
{
	/* Nothing here writes to the fabric. */
	struct review r = { { live->state, (struct fs_fabric *)f } };

	for (fs_id id = 0; !suspects && id < f->node_count; id++)
		ask_table(&r, &f->nodes[id]);
	for (size_t i = 0; suspects && i < count; i++)
		ask_route(&r, &suspects[i]);
	int status = fs_mad_run(live->mad, 0, err);

	fs_map_free(&r.asked);
	if (r.differs)
		r.stage.ib->sls_read_ns = 0;
	return status ? status : r.differs;
}
