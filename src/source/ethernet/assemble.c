#include "source/ethernet/assemble.h"

#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "source/ethernet/assembly.h"
#include "util/array.h"
#include "util/port_names.h"

int fs_device_name_length(const char *name)
{
	/* NX-OS may add its serial number in brackets. */
	return fs_host_short_length((struct fs_span){ name, strcspn(name, "(") ?: strlen(name) });
}

uint64_t fs_device_name_key(const char *name)
{
	return fs_caseless_key(name, fs_device_name_length(name));
}

bool fs_device_names_agree(const char *one, const char *other)
{
	size_t a = strcspn(one, "("), b = strcspn(other, "("), shared = FS_MIN(a, b);

	return !strncasecmp(one, other, shared) && (a == b || (a > b ? one : other)[shared] == '.');
}

fs_id fs_assembly_add_device(struct fs_assembly *a, struct fs_device device)
{
	if (!FS_APPEND(a->devices, a->device_count)) {
		a->arena.failed = true;
		return FS_NONE;
	}
	device.namesake = device.first_end = device.last_end = FS_NONE;
	device.group = device.node = FS_NONE;
	a->devices[a->device_count - 1] = device;
	return a->device_count - 1;
}

fs_id fs_assembly_add_end(struct fs_assembly *a, fs_id device, const struct fs_port *port,
			  const char *label)
{
	fs_id id = a->end_count;

	if (device == FS_NONE || !FS_APPEND(a->ends, a->end_count)) {
		a->arena.failed = true;
		return FS_NONE;
	}
	struct fs_device *owner = &a->devices[device];

	a->ends[id] = (struct fs_end){ .device = device,
				       .next = FS_NONE,
				       .port = port,
				       .label = label,
				       .heard_device = FS_NONE,
				       .heard = FS_NONE,
				       .peer = FS_NONE,
				       .rival = FS_NONE,
				       .group = FS_NONE,
				       .node = FS_NONE };
	*(owner->last_end == FS_NONE ? &owner->first_end : &a->ends[owner->last_end].next) = id;
	owner->last_end = id;
	return id;
}

static void add_switch(struct fs_assembly *a, const struct fs_ethernet_switch *sw)
{
	fs_id device = fs_assembly_add_device(a, (struct fs_device){ .sw = sw,
								     .name = sw->name,
								     .chassis = sw->chassis,
								     .model = sw->model,
								     .is_switch = true });

	for (const struct fs_port *port = sw->ports; port < sw->ports + sw->port_count; port++) {
		struct fs_end *end =
			fs_end_at(a, fs_assembly_add_end(a, device, port, port->label));

		if (end)
			end->is_left_out = port->ethernet->is_management;
	}
}

/* The interface's own RDMA port goes before those of its virtual functions. */
static const struct fs_host_port *user_of(const struct fs_site_host *host,
					  const struct fs_port *interface)
{
	const struct fs_host_port *user = NULL;

	for (const struct fs_host_port *local = host->ports; local < host->ports + host->port_count;
	     local++)
		if (local->technology == FS_ETHERNET && fs_host_port_uses(local, interface) &&
		    (!user || (user->lower_netdev && !local->lower_netdev)))
			user = local;
	return user;
}

/* Whether an interface that no RDMA port is known to use may yet carry RDMA. */
static bool may_hide_roce(const struct fs_site_host *host)
{
	for (const struct fs_host_port *local = host->ports; local < host->ports + host->port_count;
	     local++)
		if (local->technology == FS_ETHERNET && !local->netdev)
			return true;
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (user_of(host, &host->interfaces[i]))
			return false;
	for (uint32_t i = 0; i < host->port_count; i++)
		if (host->ports[i].technology == FS_ETHERNET)
			return true;
	return !host->port_count;
}

static void add_host(struct fs_assembly *a, const struct fs_site_host *host)
{
	fs_id device =
		fs_assembly_add_device(a, (struct fs_device){ .host = host, .name = host->name });
	bool hides_roce = may_hide_roce(host);

	for (uint32_t i = 0; i < host->interface_count; i++) {
		const struct fs_port *port = &host->interfaces[i];
		struct fs_end *end =
			fs_end_at(a, fs_assembly_add_end(a, device, port, port->label));

		if (!end)
			return;
		end->local = user_of(host, port);
		end->carries_no_rdma =
			port->ethernet->is_management || (!end->local && !hides_roce);
	}
}

/* A snapshot holds both its hosts and the subnets that were made of them. */
static void note_assembled(struct fs_assembly *a, struct fs_map *hosts)
{
	const struct fs_site *site = a->site;

	for (const struct fs_fabric *f = site->subnets; f < site->subnets + site->subnet_count; f++)
		for (fs_id id = 0; f->technology == FS_ETHERNET && id < f->node_count; id++) {
			struct fs_span host = fs_adapter_host(&f->nodes[id]);

			if (host.length && !(f->nodes[id].flags & FS_NODE_STUB))
				fs_assembly_put(a, hosts, fs_caseless_key(host.text, host.length),
						0);
		}
}

static void add_hosts(struct fs_assembly *a)
{
	const struct fs_site *site = a->site;
	struct fs_map assembled = { 0 };

	note_assembled(a, &assembled);
	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++)
		if (host->interface_count &&
		    fs_map_get(&assembled, fs_device_name_key(host->name)) == FS_NONE)
			add_host(a, host);
	fs_map_free(&assembled);
}

int fs_ethernet_assemble(struct fs_site *site, struct fs_error *err)
{
	static void (*const steps[])(struct fs_assembly *) = { add_hosts, fs_assembly_link,
							       fs_assembly_number,
							       fs_assembly_separate };
	struct fs_assembly a = { .site = site };

	fs_switches_merge(site);
	fs_site_find_stale(site);
	a.arena.failed = site->arena.failed;
	for (uint32_t i = 0; i < site->switch_count && !a.arena.failed; i++)
		add_switch(&a, &site->switches[i]);
	for (size_t i = 0; i < FS_COUNT(steps) && !a.arena.failed; i++)
		steps[i](&a);
	int status = a.arena.failed ? fs_fail_memory(err) : fs_assembly_build(&a, err);

	free(a.devices);
	free(a.ends);
	fs_arena_free(&a.arena);
	return status;
}
