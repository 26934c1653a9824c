/* What a subnet should have: perfmgr's topology, and the links that it has seen go. */
#include "history/store.h"
#include "source/state_dir.h"

/* The slot at the other end, or FS_NONE. */
static fs_id peer_slot(const struct fs_totals *totals, fs_id slot)
{
	uint64_t peer = fs_totals_get(totals, FS_COLUMN_PEER, slot);

	return peer && peer <= totals->size ? peer - 1 : FS_NONE;
}

static void add_lost_port(struct fs_fabric *f, const struct fs_listed_port *listed)
{
	bool is_lost = fs_fabric_node(f, listed->guid) == FS_NONE;
	fs_id node = fs_fabric_add_node(f, listed->guid, listed->type, listed->num);
	struct fs_port *port = fs_fabric_add_port(f, node, listed->num);

	if (!port)
		return;
	if (is_lost)
		f->nodes[node].flags |= FS_NODE_PORTS_GUESSED;
	if (!*f->nodes[node].name)
		f->nodes[node].name = fs_arena_strdup(&f->arena, listed->name) ?: "";
	/* The store does not say how the link ran when it was last up. */
	port->state = port->phys_state = 0;
	port->width_active = port->speed_active = 0;
}

static bool is_cabled(const struct fs_fabric *f, const struct fs_listed_port *listed)
{
	fs_id port = fs_port_at(f, listed->guid, listed->num);

	return port != FS_NONE && f->ports[port].peer != FS_NONE;
}

static void add_lost_links(struct fs_fabric *f, const struct fs_port_list *port_list,
			   const struct fs_totals *then, const struct fs_totals *latest)
{
	for (fs_id slot = 0; slot < port_list->count; slot++) {
		fs_id peer = peer_slot(then, slot);

		if (peer >= port_list->count || peer <= slot || peer_slot(then, peer) != slot)
			continue;
		/* The console's clear_inactive has since said that the link is not wanted. */
		if (peer_slot(latest, slot) == FS_NONE && peer_slot(latest, peer) == FS_NONE)
			continue;
		const struct fs_listed_port *a = &port_list->ports[slot],
					    *b = &port_list->ports[peer];

		if (is_cabled(f, a) || is_cabled(f, b))
			continue;
		add_lost_port(f, a);
		add_lost_port(f, b);
		if (!f->arena.failed)
			fs_fabric_connect(f, fs_port_at(f, a->guid, a->num),
					  fs_port_at(f, b->guid, b->num));
	}
}

/* Each shard stores the whole topology, but lists only the links that end at its own switches. */
static bool is_shard(const struct fs_fabric *f, const struct fs_port_list *port_list)
{
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		const struct fs_node *node = fs_port_node(f, port);

		if (!(node->flags & FS_NODE_STUB) &&
		    fs_port_list_find(port_list, node->guid, port->num) == FS_NONE)
			return true;
	}
	return false;
}

/* The last sweep at or before `time`; failing that, the latest. */
static int find_sweeps(struct fs_store *store, int64_t time, struct fs_sweep *then,
		       struct fs_sweep *latest, struct fs_recollection *memory,
		       struct fs_error *err)
{
	struct fs_sweep first;
	int status = fs_store_period(store, (struct fs_period){ 0 }, &first, latest, err);

	*then = *latest;
	if (status || !time || time >= latest->time_ms / 1000)
		return status;
	status =
		fs_store_period(store, (struct fs_period){ .end_ms = FS_MAX(time, 0) * 1000 + 999 },
				&first, then, err);
	if (status != -ENODATA)
		return status;
	memory->begins_later = true;
	*then = *latest;
	return 0;
}

int fs_state_recall(struct fs_recollection *memory, struct fs_fabric *f, const char *directory,
		    int64_t time, struct fs_error *err)
{
	struct fs_replay then = { .only_peers = true }, now = { .only_peers = true };
	struct fs_port_list port_list = { 0 };
	struct fs_sweep sweep = { 0 }, latest = { 0 };
	struct fs_store *store;
	int status = fs_store_open(&store, directory, err);

	*memory = (struct fs_recollection){ 0 };
	*f = (struct fs_fabric){ 0 };
	status = status ?: find_sweeps(store, time, &sweep, &latest, memory, err);
	bool has_changed = sweep.topology != latest.topology;

	status = status ?: fs_replay_seek_near(store, &then, &sweep, err);
	if (!status && has_changed)
		status = fs_replay_seek_near(store, &now, &latest, err);
	status = status ?: fs_store_port_list(store, &port_list, err);
	status = status ?: fs_store_fabric(store, sweep.topology, f, err);
	if (!status) {
		memory->is_shard = is_shard(f, &port_list);
		f->time = sweep.time_ms / 1000;
		f->gap_count = 0;
		add_lost_links(f, &port_list, &then.totals,
			       has_changed ? &now.totals : &then.totals);
		status = fs_fabric_finish(f, err);
	}
	if (status)
		fs_fabric_free(f);
	fs_totals_free(&then.totals);
	fs_totals_free(&now.totals);
	fs_port_list_free(&port_list);
	fs_store_close(store);
	return status;
}
