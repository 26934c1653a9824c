/* The register queries that make up the readings of one port, in their order. */
#pragma once

#include "live/ib/register_decode.h"
#include "live/ib/register_trust.h"
#include "wire/registers.h"

/* One port while it is read. */
struct fs_port_reading {
	struct fs_fabric *f;
	struct fs_port *port;
	struct fs_register_model *model;
	unsigned wanted;  /* enum fs_phy_reading, or FS_LIVE_MEDIUM */
	uint32_t refused; /* a bit for each kind of query that this device does not know */
	unsigned got;
	unsigned query; /* the kind that is next, or in flight */

	/* The search for the device's own number of the port. */
	unsigned local_port, candidate, tried_hint, search_start, searched;
	struct fs_lane_map lanes;
	struct fs_bit_counts counts_before;
	struct fs_phy before;
	bool had_counts;
};

struct fs_register_query {
	enum fs_register_id id;
	uint8_t index[FS_REG_HEADER]; /* the start of the register: what is asked for */
	bool is_of_module;	      /* the device may have to use the module's slow bus */
};

/* Set `f`, `port`, `model` and `wanted`, and zero the rest. */
void fs_port_reading_begin(struct fs_port_reading *r);
/* False if nothing is left. It gives the same query until that is answered or refused. */
bool fs_port_reading_next(struct fs_port_reading *r, struct fs_register_query *query);
/* `data` is the register, or NULL if the query was refused. */
void fs_port_reading_take(struct fs_port_reading *r, const uint8_t *data);
/* Works out what has grown since the port was last read. */
void fs_port_reading_end(struct fs_port_reading *r);
