/*
 * What the steps of fs_ethernet_assemble() share. They work on devices and the ends of cables, and
 * only the last makes fabrics. Running out of memory is left in `arena.failed`.
 */
#pragma once

#include "model/site.h"

/* In a map of an assembly: several have this key. */
#define FS_SEVERAL (FS_NONE - 1)

/* A switch or a host. It is a stub if it has neither record: only its neighbours tell of it. */
struct fs_device {
	const struct fs_ethernet_switch *sw;
	const struct fs_site_host *host;
	const char *name, *chassis, *model; /* any may be NULL */
	bool is_switch;
	bool shares_name;
	bool has_one_chassis; /* a stub that gave the same chassis ID on two ports */
	fs_id namesake;	      /* the device before it whose name is the same, without the domain */
	fs_id first_end, last_end;
	unsigned port_count; /* of a switch: its highest port number, or that of similar ones */
	fs_id group, node;
};

/* A physical port. */
struct fs_end {
	fs_id device, next;
	const struct fs_port *port;	  /* NULL if only its neighbour tells of it */
	const struct fs_host_port *local; /* the RDMA port that uses it, if one is known to */
	const char *label;		  /* NULL if its neighbour does not know it */
	fs_id heard_device, heard;	  /* its LLDP neighbour, as far as that has a record */
	fs_id peer;
	fs_id rival;	      /* the end that it hears, if that has another neighbour */
	bool is_left_out;     /* it is for management, leads to a port that is, or is outdated */
	bool carries_no_rdma; /* so it belongs to the fabric only if a switch there hears it */
	uint16_t num;
	fs_id group, node;
};

struct fs_assembly {
	struct fs_site *site;
	struct fs_arena arena; /* for what the fabrics do not keep */
	struct fs_device *devices;
	struct fs_end *ends;
	uint32_t device_count, end_count;
	uint32_t group_count;
};

#define fs_for_each_end(end, a, device)                                        \
	for (struct fs_end * (end) = fs_end_at(a, (device)->first_end); (end); \
	     (end) = fs_end_at(a, (end)->next))

static inline struct fs_end *fs_end_at(const struct fs_assembly *a, fs_id id)
{
	return id == FS_NONE ? NULL : &a->ends[id];
}

static inline struct fs_device *fs_end_device(const struct fs_assembly *a, const struct fs_end *end)
{
	return &a->devices[end->device];
}

static inline bool fs_device_is_stub(const struct fs_device *device)
{
	return !device->sw && !device->host;
}

static inline void fs_assembly_put(struct fs_assembly *a, struct fs_map *map, uint64_t key,
				   fs_id value)
{
	a->arena.failed |= fs_map_put(map, key, value) != 0;
}

/* These may move the arrays. They give FS_NONE without memory. */
fs_id fs_assembly_add_device(struct fs_assembly *a, struct fs_device device);
fs_id fs_assembly_add_end(struct fs_assembly *a, fs_id device, const struct fs_port *port,
			  const char *label);

/* The length of a device's name without its domain, and a key for that in any letter case. */
int fs_device_name_length(const char *name);
uint64_t fs_device_name_key(const char *name);
/* Whether they are one name, of which either may lack its domain. */
bool fs_device_names_agree(const char *one, const char *other);

/* The steps, in their order. */

/* Leaves one record of each switch in the site, with growth if it was read twice. */
void fs_switches_merge(struct fs_site *site);
/* Gives the ends their peers, and adds the neighbours that have no record. */
void fs_assembly_link(struct fs_assembly *a);
/* Numbers the ends of the switches. */
void fs_assembly_number(struct fs_assembly *a);
/* Gives a group to each switch, and to each end that belongs in a subnet. */
void fs_assembly_separate(struct fs_assembly *a);
/* Adds a subnet for each group. */
int fs_assembly_build(struct fs_assembly *a, struct fs_error *err);
/* Records what the group's devices leave unknown, or disagree on. */
void fs_assembly_note_gaps(struct fs_assembly *a, struct fs_fabric *subnets);
