/* Reads one link of the live fabric. Other ports are asked only what the topology needs. */
#include "link/link.h"
#include "model/find.h"

static int read_ends(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		     fs_id port, struct fs_error *err)
{
	struct fs_cable_planes cable = fs_planes_of_cable(f, &f->ports[port]);
	fs_id ends[2 + FS_COUNT(cable.ports)] = { port, f->ports[port].peer };
	size_t count = ends[1] == FS_NONE ? 1 : 2;
	int status = 0;

	if (!(f->ports[port].flags & FS_PORT_PRESENT))
		return 0;
	for (const fs_id *id = cable.ports; id < cable.ports + cable.count; id++)
		if (*id != port && *id != f->ports[port].peer && f->ports[*id].peer != FS_NONE)
			ends[count++] = *id;
	if (fs_source_reads_phy(source))
		status = fs_live_read_phy(live, f, ends, count, FS_PHY_ALL, err);
	if (!status && live->ops->read_ends)
		status = live->ops->read_ends(live, f, ends, count, err);
	if (!status && !(source->skip & FS_HAS_COUNTERS))
		status = fs_live_fill_counters_of(live, f, ends, count, err);
	if (!status && source->interval > 0)
		status = fs_live_sample(live, f, source->interval, err);
	return !status && f->arena.failed ? fs_fail_memory(err) : status;
}

static int find(const struct fs_source *source, struct fs_live *live, uint32_t content,
		const char *port, struct fs_fabric *f, fs_id *id, struct fs_error *err)
{
	fs_fabric_free(f);
	int status = fs_live_sweep(live, &(struct fs_live_sweep){ content }, f, err);

	return fs_source_name_nodes(source, status, f, err)
		       ?: fs_fabric_find_port(f, port, id, err);
}

static int read_link(const struct fs_source *source, struct fs_live *live, const char *port,
		     struct fs_fabric *f, struct fs_error *err)
{
	/* A manager lists only the ports that are up, and each of the others costs queries. */
	bool are_costly = fs_technology(live->ops->technology)->manager_keeps_inventory;
	fs_id id = FS_NONE;
	int status = find(source, live, FS_HAS_TOPOLOGY | (are_costly ? 0 : FS_HAS_DOWN_PORTS),
			  port, f, &id, err);

	if (!status && are_costly && !(f->ports[id].flags & FS_PORT_PRESENT))
		status = find(source, live, FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS, port, f, &id, err);
	return status ?: read_ends(source, live, f, id, err);
}

int fs_link_read_live(const struct fs_source *source, const char *port, struct fs_fabric *f,
		      struct fs_error *err)
{
	struct fs_live live;

	*f = (struct fs_fabric){ 0 };
	int status = fs_source_open(source, &live, err) ?: read_link(source, &live, port, f, err);

	fs_source_close(source, &live);
	return status;
}
