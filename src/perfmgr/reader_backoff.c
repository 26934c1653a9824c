/* When a port that does not answer is tried again. */
#include "model/ports.h"
#include "perfmgr/reader.h"

enum { MAX_DOUBLINGS = 5, MAX_BACKOFF_MS = 60 * 1000 };

/* Mixes into `hash` the exits by which the tables lead from one port to the LID of another. */
static uint64_t hash_route(const struct fs_fabric *f, const struct fs_port *from,
			   const struct fs_port *to, uint64_t hash)
{
	const struct fs_port *at = fs_port_on_switch(f, from) ? from : fs_port_peer(f, from);

	for (unsigned hops = 0; at && fs_port_on_switch(f, at) && hops < FS_SMP_MAX_HOPS; hops++) {
		const struct fs_node *node = fs_port_node(f, at);
		unsigned exit = fs_table_byte(node->sw->lft, fs_port_lid(f, to), FS_NO_PORT);
		const struct fs_port *out =
			exit && exit <= node->num_ports ? &f->ports[node->first_port + exit] : NULL;

		hash = fs_mix(hash + node->guid) + exit;
		at = out && fs_port_usable(out) ? fs_port_peer(f, out) : NULL;
	}
	return hash;
}

uint64_t fs_port_circumstances(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *end = fs_port_end(f, port), *peer = fs_port_peer(f, port);
	uint64_t guid = fs_port_node(f, port)->guid,
		 far_guid = peer ? fs_port_node(f, peer)->guid : 0;
	uint64_t facts[] = { end->guid, end->lid, end->state, port->state, far_guid };
	uint64_t hash = fs_hash(facts, sizeof(facts));
	fs_id origin = fs_fabric_port_by_guid(f, f->origin_guid);

	for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++)
		hash += gap->kind == FS_GAP_UNRESPONSIVE && gap->guid == guid;
	if (origin == FS_NONE)
		return hash;
	/* Nothing answers while our own port is not Active or lacks a LID. */
	hash = fs_mix(fs_mix(hash) + f->ports[origin].state) + fs_port_lid(f, &f->ports[origin]);
	return hash_route(f, end, &f->ports[origin], hash_route(f, &f->ports[origin], end, hash));
}

void fs_port_back_off(struct fs_port_health *health, uint64_t guid, uint64_t interval_ms,
		      uint64_t now)
{
	health->misses += health->misses < UINT8_MAX;
	if (health->misses < FS_PROMPT_TRIES)
		return;
	uint64_t wait_ms = interval_ms << FS_MIN(health->misses, MAX_DOUBLINGS);

	wait_ms = FS_MIN(wait_ms, MAX_BACKOFF_MS);
	/* Spread by node, so that many dead ones do not all fall on one sweep. */
	health->retry_ns = now + (wait_ms - fs_mix(guid) % (wait_ms / 2)) * 1000000;
}
