/* What the parts of the live InfiniBand source share. Others use live/live.h. */
#pragma once

#include "live/ib/keys.h"
#include "live/ib/pma.h"
#include "live/ib/register_trust.h"
#include "live/live.h"

enum { FS_VENDOR_MELLANOX = 0x02c9, FS_LFT_BLOCK = 64 };

/* How a directed route reaches an end port: out of `exit` of the node that `parent` reaches. */
struct fs_ib_directed_route {
	uint64_t port_guid;
	fs_id parent; /* FS_NONE for our own port */
	uint8_t exit, exit_state;
	uint8_t end_num; /* of the end port; the planes of one port differ only in this */
	bool to_switch, in_audit, in_roll_call;
	bool broken; /* its last link has gone down; in a sweep, set only for a host */
	bool silent; /* its node did not answer a review */
};

struct fs_ib {
	struct fs_live *live;
	struct fs_ib_keys keys;
	struct fs_mirror *mirror; /* may be NULL */

	/* Of the latest sweep. */
	struct fs_ib_directed_route *routes;
	uint32_t route_count;
	struct fs_map route_by_end;
	bool sweeping, reads_cables;
	unsigned audits;    /* in flight */
	fs_id silent_route; /* the shortest on which an audit got no answer, or FS_NONE */
	struct fs_live_change last_break; /* not of a host; its GUID is 0 if there was none */

	/* The performance agents met so far, by port GUID. Only their capabilities are kept. */
	struct fs_pma_agent *agents;
	uint32_t agent_count;
	struct fs_map agent_by_guid;

	struct fs_register_trust registers;
	bool lids_carry_smps; /* another node has answered one that was routed by LID */

	/* The SL from our port to each LID. */
	_Atomic uint8_t sls[FS_MAX_UNICAST_LID + 1];
	bool has_several_sls;
	uint64_t sls_read_ns;
};

/* One stage of a sweep: the context of its callbacks. A stage's own struct may start with it. */
struct fs_ib_stage {
	struct fs_ib *ib;
	struct fs_fabric *f;
	const fs_id *only; /* a few ports, if the FEC modes and cables of no others are wanted */
	size_t only_count;
};

/* Routes and SMPs: smp.c. */

fs_id fs_ib_find_route(const struct fs_ib *ib, const struct fs_fabric *f,
		       const struct fs_port *port);
/* Returns FS_NONE, and marks the fabric as failed, if memory runs out. */
fs_id fs_ib_add_route(struct fs_ib *ib, struct fs_fabric *f, const struct fs_port *port,
		      struct fs_ib_directed_route route);
unsigned fs_ib_route_hops(const struct fs_ib *ib, fs_id route);

/*
 * Sends a Get along a route, which need not be a stored one. `request` needs only its attribute,
 * modifier and callbacks; its body, if any, is the attribute's data.
 */
void fs_ib_get(struct fs_ib *ib, struct fs_ib_directed_route route, struct fs_mad_request request);
/* The same, but always on the wire, even if a mirror knows the answer. */
void fs_ib_send(struct fs_ib *ib, struct fs_ib_directed_route route, struct fs_mad_request request);
/* The same out of these ports, one for each hop. The request needs its `target` too. */
void fs_ib_send_along(const struct fs_ib *ib, const uint8_t *exits, unsigned hops, uint64_t key,
		      struct fs_mad_request request);
/* The same to the agent of a port, whose id becomes the low half of the tag. */
void fs_ib_get_at(struct fs_ib_stage *stage, const struct fs_port *port,
		  struct fs_mad_request request);
/*
 * A Get to `request.lid`. The GUID, which may be 0, only chooses the M_Key. From XDR on, devices
 * need not pass such an SMP on, so a caller must be ready to use a directed route.
 */
void fs_ib_get_by_lid(const struct fs_ib *ib, uint64_t port_guid, struct fs_mad_request request);

static inline const uint8_t *fs_smp_data(const struct fs_mad_reply *reply)
{
	return reply->mad + FS_SMP_DATA;
}

static inline struct fs_port *fs_ib_asked(const struct fs_ib_stage *stage,
					  const struct fs_mad_reply *reply)
{
	return &stage->f->ports[(fs_id)reply->tag];
}

/* Changes: changes.c. */

/*
 * A request's `unanswered`, where the low half of the tag is a port. If the route to its node has
 * broken since it was found, the sweep ends with -ESTALE and `live->change` says where; but not for
 * a host's own link, nor in the last sweep.
 */
void fs_ib_audit_route(void *stage, uint64_t tag);
/*
 * After a sweep: names the routes that broke, and takes the silence behind them for no fault. The
 * first `sound_gaps` of the fabric's gaps were found before any switch was cut off.
 */
void fs_ib_note_broken_routes(const struct fs_ib_stage *stage, uint32_t sound_gaps);

/* After the counters: review.c. */

/* Counters are asked for by LID. If LIDs have moved meanwhile, this drops them and adds a gap. */
int fs_ib_review_lids(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_review_sweep(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);
int fs_ib_review_interval(struct fs_live *live, struct fs_fabric *f, struct fs_error *err);

/* Attributes into the model: decode.c. */

bool fs_ib_node_info_plausible(void *stage, const struct fs_mad_reply *reply);
bool fs_ib_port_info_plausible(void *stage, const struct fs_mad_reply *reply);
void fs_ib_take_node_info(struct fs_node *node, const uint8_t *data);
void fs_ib_take_switch_info(struct fs_switch *sw, const uint8_t *data);
/* A switch's port 0 must come before its other ports. The M_Key is left out. */
void fs_ib_take_port_info(struct fs_fabric *f, struct fs_port *port, const uint8_t *data);
void fs_ib_take_fdr10(struct fs_port *port, const uint8_t *data);
unsigned fs_ib_port_state(const uint8_t *data);

/* Of the port, or of its switch; 0 if they were not read. */
uint32_t fs_ib_capabilities(const struct fs_fabric *f, const struct fs_port *port);
uint32_t fs_ib_capabilities2(const struct fs_fabric *f, const struct fs_port *port);

/* The stages. All but the first need a finished fabric. */

int fs_ib_discover(struct fs_ib_stage *stage, bool keep_down_ports, struct fs_error *err);
int fs_ib_read_managers(struct fs_ib_stage *stage, struct fs_error *err);
/* Queues the query for SMInfo. */
void fs_ib_ask_manager(struct fs_ib_stage *stage, const struct fs_port *port,
		       void (*done)(void *context, const struct fs_mad_reply *reply));
int fs_ib_read_unicast(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_multicast(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_p_keys(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_lane_maps(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_arbitration(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_path_sls(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_fec_modes(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_firmware(struct fs_ib_stage *stage, struct fs_error *err);
/* The same for the nodes that have a port with something in `wanted`, unless all were asked. */
int fs_ib_read_firmware_at(struct fs_ib_stage *stage, const uint16_t *wanted, struct fs_error *err);
/* Leaves out the ports whose registers have told of their module. */
int fs_ib_read_cables(struct fs_ib_stage *stage, struct fs_error *err);
int fs_ib_read_ends(struct fs_live *live, struct fs_fabric *f, const fs_id *ports, size_t count,
		    struct fs_error *err);

/* A Get of NVIDIA's class, by LID. `mad` starts with room for the header, and gets the VS_Key. */
void fs_ib_get_of_vendor(const struct fs_ib *ib, const struct fs_fabric *f,
			 const struct fs_port *port, uint8_t *mad, size_t size,
			 struct fs_mad_request request);

/* Registers that could not be read: register_gaps.c. */

struct fs_unread_cause {
	enum {
		FS_UNREAD_NO_LID,
		FS_UNREAD_NO_INFORMATION, /* on whether it has registers */
		FS_UNREAD_NOT_OFFERED,
		FS_UNREAD_SILENT,
		FS_UNREAD_REFUSED,
		FS_UNREAD_MODEL_SILENT,
		FS_UNREAD_MODEL_SLOW,
	} kind;
	const struct fs_register_model *model; /* for the last two */
};

/* `unread` has each port's enum fs_phy_reading. */
void fs_ib_note_unread_registers(struct fs_fabric *f, const uint16_t *unread,
				 struct fs_unread_cause (*cause_at)(void *, const struct fs_port *),
				 void *context);

/* Whether packets with a LID can go from our port to this one's agent. */
bool fs_ib_lid_routed(const struct fs_ib *ib, const struct fs_fabric *f,
		      const struct fs_port *port);
static inline uint8_t fs_ib_sl(const struct fs_ib *ib, uint32_t lid)
{
	const struct fs_ib *source = ib->live->teacher ? ib->live->teacher->state : ib;

	return atomic_load_explicit(&source->sls[lid], memory_order_relaxed);
}

/* Fills ib->sls, unless they are fresh or the teacher's. */
int fs_ib_learn_sls(struct fs_ib *ib, const struct fs_fabric *f, uint64_t deadline_ns,
		    struct fs_error *err);

/* See struct fs_live_ops. */
int fs_ib_read_counters(struct fs_live *live, const struct fs_fabric *f,
			struct fs_live_batch *batch, struct fs_error *err);
int fs_ib_read_phy(struct fs_live *live, struct fs_fabric *f, uint16_t *wanted,
		   struct fs_error *err);
int fs_ib_identify(struct fs_live *live, const struct fs_fabric *f,
		   struct fs_live_question *questions, size_t count, struct fs_error *err);
void fs_ib_widen_clear(struct fs_counter_set *counters);
int fs_ib_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			 struct fs_live_batch *batch, struct fs_error *err);
int fs_ib_confirm(struct fs_live *live, const struct fs_fabric *f,
		  const struct fs_live_suspect *suspects, size_t count, struct fs_error *err);
