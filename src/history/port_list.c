#include "history/port_list.h"

#include <stdlib.h>
#include <string.h>

#include "model/find.h"
#include "util/array.h"

fs_id fs_port_list_add(struct fs_port_list *port_list, uint64_t guid, unsigned num, unsigned type,
		       const char *name)
{
	fs_id slot = fs_port_list_find(port_list, guid, num);

	if (slot != FS_NONE && !strcmp(port_list->ports[slot].name, name))
		return slot;
	char *copy = strdup(name);

	if (copy && slot == FS_NONE && port_list->count < FS_MAX_PORT_SLOTS &&
	    FS_APPEND(port_list->ports, port_list->count)) {
		if (fs_map_put(&port_list->by_key, fs_port_key(guid, num), port_list->count - 1))
			port_list->count--;
		else
			slot = port_list->count - 1;
	}
	if (!copy || slot == FS_NONE) {
		free(copy);
		return FS_NONE;
	}
	free(port_list->ports[slot].name);
	port_list->ports[slot] = (struct fs_listed_port){ guid, copy, num, type, true };
	return slot;
}

void fs_port_list_free(struct fs_port_list *port_list)
{
	for (fs_id slot = 0; slot < port_list->count; slot++)
		free(port_list->ports[slot].name);
	free(port_list->ports);
	fs_map_free(&port_list->by_key);
	*port_list = (struct fs_port_list){ 0 };
}

int fs_port_list_fabric(const struct fs_port_list *port_list, const struct fs_totals *totals,
			struct fs_fabric *f, struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	for (fs_id slot = 0; slot < port_list->count; slot++) {
		const struct fs_listed_port *port = &port_list->ports[slot];
		fs_id node = fs_fabric_add_node(f, port->guid, port->type, port->num);

		if (node == FS_NONE || !fs_fabric_add_port(f, node, port->num))
			break;
		if (strcmp(f->nodes[node].name, port->name) != 0)
			f->nodes[node].name = fs_arena_strdup(&f->arena, port->name) ?: "";
	}
	for (fs_id slot = 0; slot < port_list->count; slot++) {
		uint64_t peer = fs_totals_get(totals, FS_COLUMN_PEER, slot) - 1;

		if (peer >= port_list->count || peer <= slot ||
		    fs_totals_get(totals, FS_COLUMN_PEER, peer) - 1 != slot)
			continue;
		fs_id from = fs_port_at(f, port_list->ports[slot].guid, port_list->ports[slot].num);
		fs_id to = fs_port_at(f, port_list->ports[peer].guid, port_list->ports[peer].num);

		if (from != FS_NONE && to != FS_NONE)
			fs_fabric_connect(f, from, to);
	}
	int status = fs_fabric_finish(f, err);

	if (status)
		fs_fabric_free(f);
	return status;
}

int fs_port_list_match(const struct fs_fabric *remembered, const struct fs_fabric *current,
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
