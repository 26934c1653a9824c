#include "history/roster.h"

#include <stdlib.h>
#include <string.h>

#include "model/find.h"
#include "util/array.h"

fs_id fs_roster_add(struct fs_roster *roster, uint64_t guid, unsigned num, unsigned type,
		    const char *name)
{
	fs_id slot = fs_roster_find(roster, guid, num);

	if (slot != FS_NONE && !strcmp(roster->ports[slot].name, name))
		return slot;
	char *copy = strdup(name);

	if (copy && slot == FS_NONE && roster->count < FS_MAX_PORT_SLOTS &&
	    FS_APPEND(roster->ports, roster->count)) {
		if (fs_map_put(&roster->by_key, fs_port_key(guid, num), roster->count - 1))
			roster->count--;
		else
			slot = roster->count - 1;
	}
	if (!copy || slot == FS_NONE) {
		free(copy);
		return FS_NONE;
	}
	free(roster->ports[slot].name);
	roster->ports[slot] = (struct fs_roster_port){ guid, copy, num, type, true };
	return slot;
}

void fs_roster_free(struct fs_roster *roster)
{
	for (fs_id slot = 0; slot < roster->count; slot++)
		free(roster->ports[slot].name);
	free(roster->ports);
	fs_map_free(&roster->by_key);
	*roster = (struct fs_roster){ 0 };
}

int fs_roster_fabric(const struct fs_roster *roster, const struct fs_totals *totals,
		     struct fs_fabric *f, struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	for (fs_id slot = 0; slot < roster->count; slot++) {
		const struct fs_roster_port *port = &roster->ports[slot];
		fs_id node = fs_fabric_add_node(f, port->guid, port->type, port->num);

		if (node == FS_NONE || !fs_fabric_add_port(f, node, port->num))
			break;
		if (strcmp(f->nodes[node].name, port->name) != 0)
			f->nodes[node].name = fs_arena_strdup(&f->arena, port->name) ?: "";
	}
	for (fs_id slot = 0; slot < roster->count; slot++) {
		uint64_t peer = fs_totals_get(totals, FS_COLUMN_PEER, slot) - 1;

		if (peer >= roster->count || peer <= slot ||
		    fs_totals_get(totals, FS_COLUMN_PEER, peer) - 1 != slot)
			continue;
		fs_id from = fs_port_at(f, roster->ports[slot].guid, roster->ports[slot].num);
		fs_id to = fs_port_at(f, roster->ports[peer].guid, roster->ports[peer].num);

		if (from != FS_NONE && to != FS_NONE)
			fs_fabric_connect(f, from, to);
	}
	int status = fs_fabric_finish(f, err);

	if (status)
		fs_fabric_free(f);
	return status;
}

int fs_roster_match(const struct fs_fabric *remembered, const struct fs_fabric *current,
		    const char *text, struct fs_matches *matches)
{
	int status = fs_fabric_find(remembered, text, matches);
	uint32_t kept = 0;

	if (status || matches->count)
		return status;
	status = fs_fabric_find(current, text, matches);
	for (uint32_t i = 0; i < matches->count; i++) {
		fs_id node = fs_fabric_node(remembered, current->nodes[matches->nodes[i]].guid);

		if (node != FS_NONE)
			matches->nodes[kept++] = node;
	}
	matches->count = kept;
	matches->port = FS_NONE;
	return status;
}
