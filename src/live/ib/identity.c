/*
 * Who has a LID? An SMP to that LID tells. But from XDR on, devices need not pass on SMPs that are
 * routed by LID (rdma-core, commit 77f7355ce). Then the port that should have the LID is asked for
 * its GUID and its LID, by a directed route.
 */
#include "live/ib/ib.h"
#include "model/ports.h"

struct inquiry {
	struct fs_ib *ib;
	const struct fs_fabric *f;
	struct fs_live_question *questions;
	const struct fs_port *origin;
	fs_id *entry; /* by node: 1 + the port through which a switch is reached; 0 if it is not */
};

/* As in discovery, a port without a GUID goes by its node's. */
static uint64_t guid_in(const struct fs_mad_reply *reply)
{
	return FS_IB_GET(fs_smp_data(reply), NodeInfo, PortGUID)
		       ?: FS_IB_GET(fs_smp_data(reply), NodeInfo, NodeGUID);
}

static void on_owner(void *context, const struct fs_mad_reply *reply)
{
	struct inquiry *q = context;

	if (reply->error)
		return;
	fs_live_answer(&q->questions[reply->tag], guid_in(reply));
	q->ib->lids_carry_smps |= guid_in(reply) != fs_mad_port(q->ib->live->mad)->guid;
}

static const struct fs_port *find_origin(const struct inquiry *q)
{
	const struct fs_local_port *local = fs_mad_smp_port(q->ib->live->mad);
	fs_id id = fs_fabric_port_by_guid(q->f, local->guid);

	if (id == FS_NONE)
		return NULL;
	const struct fs_port *port = &q->f->ports[id];

	return fs_port_plane(q->f, port) ? fs_node_port(q->f, port->node, local->num) : port;
}

/* A breadth-first search through the switches. */
static void find_routes(struct inquiry *q, fs_id *queue)
{
	const struct fs_fabric *f = q->f;
	const struct fs_port *start = q->origin->num ? fs_port_peer(f, q->origin) : q->origin;
	uint32_t count = 0;

	if (!start || !fs_port_on_switch(f, start))
		return;
	q->entry[start->node] = 1 + fs_port_id(f, start);
	queue[count++] = start->node;
	for (uint32_t i = 0; i < count; i++)
		fs_for_each_port(port, f, &f->nodes[queue[i]]) {
			const struct fs_port *far = fs_port_peer(f, port);

			if (!far || !fs_port_on_switch(f, far) || q->entry[far->node])
				continue;
			q->entry[far->node] = 1 + port->peer;
			queue[count++] = far->node;
		}
}

/* Sends nothing if no route is known. */
static void ask_by_route(struct inquiry *q, uint64_t index, struct fs_mad_request request)
{
	const struct fs_port *end = q->questions[index].end, *at = end;
	uint8_t exits[FS_SMP_MAX_HOPS], *first = exits + sizeof(exits);

	while (at != q->origin) {
		if (fs_port_on_switch(q->f, at)) {
			if (!q->entry[at->node])
				return;
			at = &q->f->ports[q->entry[at->node] - 1];
		}
		if (at == q->origin)
			break;
		/* Only switches pass SMPs on. */
		at = fs_port_peer(q->f, at);
		if (!at || first == exits || (at != q->origin && !fs_port_on_switch(q->f, at)))
			return;
		*--first = at->num;
	}
	request.target = end->guid;
	request.context = q;
	request.tag = index;
	fs_ib_send_along(q->ib, first, exits + sizeof(exits) - first,
			 fs_ib_key(&q->ib->keys, end->guid), request);
}

static void on_lid(void *context, const struct fs_mad_reply *reply)
{
	struct fs_live_question *question = &((struct inquiry *)context)->questions[reply->tag];

	if (!reply->error)
		question->answer =
			FS_IB_GET(fs_smp_data(reply), PortInfo, LID) == question->end->lid
				? FS_IDENTITY_SAME
				: FS_IDENTITY_OTHER;
}

static void on_guid(void *context, const struct fs_mad_reply *reply)
{
	struct inquiry *q = context;
	struct fs_live_question *question = &q->questions[reply->tag];

	if (reply->error)
		return;
	if (guid_in(reply) != question->end->guid)
		question->answer = FS_IDENTITY_OTHER;
	else
		ask_by_route(q, reply->tag,
			     (struct fs_mad_request){ .attribute = FS_SMP_PORT_INFO,
						      .modifier = question->end->num,
						      .done = on_lid });
}

static int ask_rest_by_route(struct inquiry *q, size_t count, struct fs_error *err)
{
	struct fs_arena arena = { 0 };
	fs_id *queue = FS_NEW(&arena, fs_id, q->f->node_count);

	q->entry = FS_NEW(&arena, fs_id, q->f->node_count);
	q->origin = arena.failed ? NULL : find_origin(q);
	if (q->origin)
		find_routes(q, queue);
	for (size_t i = 0; q->origin && i < count; i++)
		if (q->questions[i].answer == FS_IDENTITY_UNKNOWN)
			ask_by_route(q, i,
				     (struct fs_mad_request){ .attribute = FS_SMP_NODE_INFO,
							      .done = on_guid });
	int status = arena.failed ? fs_fail_memory(err) : fs_mad_run(q->ib->live->mad, 0, err);

	fs_arena_free(&arena);
	return status;
}

static bool has_xdr(const struct fs_fabric *f)
{
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->speed_supported >= FS_XDR)
			return true;
	return false;
}

int fs_ib_identify(struct fs_live *live, const struct fs_fabric *f,
		   struct fs_live_question *questions, size_t count, struct fs_error *err)
{
	struct inquiry q = { .ib = live->state, .f = f, .questions = questions };

	/* With planes, waiting for thousands of answers that may never come would stall a sweep. */
	for (size_t i = 0; !f->planes && i < count; i++)
		fs_ib_get_by_lid(q.ib, questions[i].end->guid,
				 (struct fs_mad_request){ .attribute = FS_SMP_NODE_INFO,
							  .lid = questions[i].end->lid,
							  .done = on_owner,
							  .context = &q,
							  .tag = i });
	int status = fs_mad_run(live->mad, 0, err);

	/* Where such SMPs do arrive, silence means that the LID leads nowhere. */
	if (status || !count || !(f->planes || (!q.ib->lids_carry_smps && has_xdr(f))))
		return status;
	return ask_rest_by_route(&q, count, err);
}
