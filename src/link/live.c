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

int fs_link_read_live(const struct fs_source *source, struct fs_live *live, const char *port,
		      struct fs_fabric *f, struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	return fs_source_open(source, live, err) ?: read_link(source, live, port, f, err);
}

/* More ports in one finding have lost their switch, which their registers would not explain. */
enum { MOST_DARK_PORTS = 16 };

struct dark_ports {
	fs_id ids[MOST_DARK_PORTS];
	size_t count;
};

static void add_dark(struct dark_ports *dark, const struct fs_fabric *f, fs_id id, fs_id named)
{
	if (id != FS_NONE && id != named && dark->count < MOST_DARK_PORTS && f->ports[id].num &&
	    f->ports[id].peer == FS_NONE && f->ports[id].flags & FS_PORT_PRESENT)
		dark->ids[dark->count++] = id;
}

static bool names_port(const struct fs_finding *finding, fs_id port)
{
	for (uint32_t i = 0; i < finding->place_count; i++)
		if (finding->places[i].port_id == port)
			return true;
	return false;
}

int fs_link_read_far_end(const struct fs_source *source, struct fs_live *live, const char *port,
			 struct fs_fabric *f, const struct fs_verdict *verdict,
			 struct fs_error *err)
{
	const struct fs_expected *e = &verdict->subnets->facts.expected;
	struct dark_ports dark = { .count = 0 };
	fs_id id = FS_NONE;
	int status = fs_fabric_find_port(f, port, &id, err);

	if (status || f->ports[id].peer != FS_NONE || !fs_source_reads_phy(source))
		return status;
	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++)
		if (link->ends[0].port == id || link->ends[1].port == id)
			add_dark(&dark, f, link->ends[link->ends[0].port == id].port, id);
	/* Where several links are lost, which port led to which may be only a guess. */
	for (uint32_t i = 0; i < verdict->findings.count; i++) {
		const struct fs_finding *finding = verdict->findings.items[i];

		if (finding->place_count > MOST_DARK_PORTS || !names_port(finding, id))
			continue;
		for (uint32_t p = 0; p < finding->place_count; p++)
			add_dark(&dark, f, finding->places[p].port_id, id);
	}
	if (!dark.count)
		return 0;
	status = fs_live_read_phy(live, f, dark.ids, dark.count,
				  FS_PHY_STATUS | FS_PHY_LINK_DOWN | FS_PHY_MODULE, err);
	return status ?: f->arena.failed ? fs_fail_memory(err) : 1;
}
