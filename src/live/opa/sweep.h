/* One sweep of a live Omni-Path fabric, and the tables that it is made of. */
#pragma once

#include "live/opa/query.h"
#include "util/array.h"

struct fs_opa_sweep {
	struct fs_live *live;
	struct fs_fabric *f;
	struct fs_map end_by_lid; /* the adapter port or switch port 0 of each base LID */
	struct fs_arena drafts;	  /* the ports' tables, until they are whole and can be shared */
	bool from_sa;		  /* of the table that is being read */
	bool failed;		  /* memory ran out */
	const fs_id *only;	  /* the ports that devices are asked about; NULL for all */
	size_t only_count;
};

static inline void *fs_opa_kept(struct fs_opa_sweep *s, void *added)
{
	s->failed |= !added;
	return added;
}

/* Adds to one of the fabric's lists. NULL fails the sweep. */
#define FS_OPA_APPEND(s, list, count) \
	((__typeof__((s)->f->list))fs_opa_kept(s, FS_APPEND((s)->f->list, (s)->f->count)))

/* Part of a table, in the SA's record or a device's answer, which hold the same `data`. */
struct fs_opa_piece {
	const struct fs_opa_table *table;
	struct fs_port *port; /* a node's own tables come with its end port */
	uint32_t block;	      /* which part it is, as the SA's record has it */
	const uint8_t *data;
};

/* A Get that reads `count` pieces, whose blocks follow each other, from a device. */
struct fs_opa_smp {
	uint32_t modifier, block, count;
};

enum fs_opa_scope {
	FS_OPA_FABRIC,
	FS_OPA_ENDS,
	FS_OPA_SWITCHES,
	FS_OPA_PORTS,
	FS_OPA_SWITCH_PORTS
};

struct fs_opa_table {
	const char *name; /* for a gap */
	enum fs_topic topic;
	enum fs_opa_scope scope;
	uint16_t attribute, size; /* at the SA */
	uint16_t smp, smp_size;
	void (*store)(struct fs_opa_sweep *s, const struct fs_opa_piece *piece);
	/* Gives a port's `n`th Get, or false after its last. NULL if only the SA has the table. */
	bool (*nth_smp)(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
			struct fs_opa_smp *smp);
	/* Where a record names its port and its block. Without `data_at` it is passed whole. */
	uint8_t port_at, data_at;
	struct fs_bits block;
	enum fs_port_table slot;
	bool optional;	   /* so a refusal means that it is not offered */
	bool always_there; /* so an empty answer is a failure */
	/* Of one node's records, to tell whether the SA should be asked for all at once. */
	size_t (*node_bytes)(const struct fs_node *node);
	uint64_t mask;
	const uint8_t *query; /* the record that goes with `mask` */
};

extern const struct fs_opa_table fs_opa_nodes, fs_opa_ports, fs_opa_switches, fs_opa_congestion,
	fs_opa_links, fs_opa_managers, fs_opa_virtual_fabrics, fs_opa_quarantined,
	fs_opa_device_groups, fs_opa_multicast_groups;
extern const struct fs_opa_table fs_opa_cables, fs_opa_cable_readings, fs_opa_lfts, fs_opa_mfts,
	fs_opa_pgfts, fs_opa_port_groups, fs_opa_sl_to_sc, fs_opa_sc_to_sl, fs_opa_sc_to_vlt,
	fs_opa_sc_to_vlnt, fs_opa_sc_to_vlr, fs_opa_sc_to_sc, fs_opa_vl_arbitration, fs_opa_p_keys,
	fs_opa_buffer_control;

/*
 * Reads a table from the SA, or from the devices. What cannot be read becomes a gap; an error
 * means that the sweep cannot go on. `read` may be NULL; it tells whether there was no gap.
 */
int fs_opa_read_from_sa(struct fs_opa_sweep *s, const struct fs_opa_table *table, bool *read,
			struct fs_error *err);
/* `wanted` may be NULL for all ports in the table's scope that are present. */
int fs_opa_read_from_devices(struct fs_opa_sweep *s, const struct fs_opa_table *table,
			     bool (*wanted)(const struct fs_port *port), struct fs_error *err);

/* The port that the SA means by a LID and a number, present or not; or NULL. */
struct fs_port *fs_opa_port_at(const struct fs_opa_sweep *s, uint32_t lid, unsigned num);

/* The `nth_smp` of a table that one Get, with no modifier, reads whole. */
bool fs_opa_single_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		       struct fs_opa_smp *smp);

/* Of a Get of CableInfo. `size` is at most 64, and the bytes lie within one page. */
static inline uint32_t fs_opa_cable_modifier(const struct fs_port *port, uint32_t address,
					     uint32_t size)
{
	return address << 19 | (size - 1) << 13 | port->num;
}

/* What the modules measure. Their upper pages must have been read. */
int fs_opa_read_modules(struct fs_opa_sweep *s, struct fs_error *err);
int fs_opa_read_ends(struct fs_live *live, struct fs_fabric *f, const fs_id *ports, size_t count,
		     struct fs_error *err);

/* A string of `size` bytes that need not end in NUL. */
const char *fs_opa_text(struct fs_fabric *f, const uint8_t *data, size_t size);

/* Moves the ports' tables into the fabric, and settles what is known of the LFTs. */
void fs_opa_finish_tables(struct fs_opa_sweep *s);

int fs_opa_read_multicast_members(struct fs_opa_sweep *s, struct fs_error *err);
int fs_opa_read_io_units(struct fs_opa_sweep *s, struct fs_error *err);
