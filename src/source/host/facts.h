/* The parts of one reading of this machine, in the order in which sysfs.c calls them. */
#pragma once

#include "source/host/files.h"

/* system.c: the model, kernel, locked-memory limit, modules and nccl.conf. */
void fs_host_read_system(struct fs_host_reading *r);

/* pci.c: the functions that are GPUs or can do RDMA. */
struct fs_pci_bus {
	struct fs_pci_place *places; /* one for each of the host's functions */
	uint32_t count;
};
void fs_host_read_pci(struct fs_host_reading *r, struct fs_pci_bus *bus);
/* The address of an RDMA device's function, which is added if the bus did not show it; or NULL. */
const char *fs_host_find_function(struct fs_host_reading *r, struct fs_pci_bus *bus,
				  const char *adapter, int device);

/* adapters.c: the RDMA devices and their ports. It fails if they cannot be listed. */
int fs_host_read_adapters(struct fs_host_reading *r, struct fs_pci_bus *bus, struct fs_error *err);

/* pci.c: what lies above each adapter and beside it. This releases `bus`. */
void fs_host_finish_pci(struct fs_host_reading *r, struct fs_pci_bus *bus);

/* One port of an RDMA device, with the folders of both open. */
struct fs_port_place {
	const char *adapter;
	unsigned num;
	int device, folder;
	int smi;	 /* the folder of the device whose ports are this adapter's planes, or -1 */
	unsigned planes; /* of each port */
};

/* ports.c: appends the port to the latest adapter, with its GIDs. */
void fs_host_read_port(struct fs_host_reading *r, const struct fs_port_place *at);
