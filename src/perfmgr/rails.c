#include "perfmgr/rails.h"

struct count {
	struct fs_arena *arena;
	struct fs_host_rails *hosts;
	uint32_t count;
	struct fs_map by_name;
};

static void add_link(struct count *c, const char *host, bool works)
{
	fs_id id = fs_map_get(&c->by_name, fs_hash_string(host));

	if (id == FS_NONE) {
		id = c->count++;
		c->hosts[id].host = fs_arena_strdup(c->arena, host);
		c->arena->failed |= fs_map_put(&c->by_name, fs_hash_string(host), id) != 0;
	}
	c->hosts[id].working += works;
	c->hosts[id].expected++;
}

int fs_rails_count(struct fs_watched *watched, const struct fs_facts *facts)
{
	const struct fs_fabric *f = fs_shape_of_cables(&facts->shape)->f;
	const struct fs_hosts *hosts = &facts->shape.hosts;
	const struct fs_expected *e = &facts->expected;
	struct count c = { .arena = &watched->remembered.arena };

	c.hosts = FS_NEW(c.arena, struct fs_host_rails, hosts->count + e->lost_count + 1);
	for (fs_id id = 0; !c.arena->failed && id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];
		fs_id host = port->peer == FS_NONE ? FS_NONE : hosts->of_node[port->node];

		if (host != FS_NONE && hosts->items[host].named)
			add_link(&c, hosts->items[host].name, port->state == FS_ACTIVE);
	}
	for (uint32_t i = 0; !c.arena->failed && i < e->lost_count; i++)
		if (e->lost[i].to_host && fs_is_host_name(e->lost[i].host))
			add_link(&c, e->lost[i].host, false);
	fs_map_free(&c.by_name);
	if (c.arena->failed)
		return -ENOMEM;
	watched->rails = c.hosts;
	return 0;
}
