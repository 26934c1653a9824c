#include "live/ib/port_state.h"

#include <inttypes.h>

#include "live/ib/ib.h"
#include "util/clock.h"
#include "util/when.h"

/* In PortInfo's modifier: the sender knows the extended speeds (IBA vol. 1, 14.2.5.6). */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)

enum {
	SETS = 2, /* a lost Set is sent again only after a new look at the port */
	SET_TIMEOUT_MS = 1000,
	READ_BACK_PAUSE_MS = 50,
	READ_BACKS = 100,     /* for a switch that has accepted the Set */
	READ_BACKS_LOST = 20, /* for one that has not answered it */
};

struct exchange {
	struct fs_live *live;
	const struct fs_port_way *way;
	int error; /* of the reply */
	uint16_t status;
	uint8_t data[FS_SMP_DATA]; /* the reply's; a Set sends it */
};

static void on_reply(void *context, const struct fs_mad_reply *reply)
{
	struct exchange *x = context;

	x->error = reply->error;
	x->status = reply->status;
	if (!reply->error)
		memcpy(x->data, fs_smp_data(reply), sizeof(x->data));
}

/* Fails only if the local port does. `request` needs its method, attribute and modifier. */
static int exchange(struct exchange *x, struct fs_mad_request request, struct fs_error *err)
{
	const struct fs_port_way *way = x->way;
	const struct fs_ib *ib = x->live->state;
	uint8_t mad[FS_MAD_SIZE] = { 0 };

	request.target = fs_port_end(way->f, way->port)->guid;
	FS_IB_PUT(mad, DirectedSmp, M_Key, fs_ib_key(&ib->keys, request.target));
	FS_IB_PUT(mad, DirectedSmp, DrSLID, FS_PERMISSIVE_LID);
	FS_IB_PUT(mad, DirectedSmp, DrDLID, FS_PERMISSIVE_LID);
	memcpy(FS_IB_AT(mad, DirectedSmp, InitialPath) + 1, way->exits, way->hops);
	if (request.method == FS_SET)
		memcpy(mad + FS_SMP_DATA, x->data, sizeof(x->data));
	request.mgmt_class = FS_CLASS_DIRECTED_SMP;
	request.class_version = 1;
	request.class_specific = way->hops;
	request.lid = FS_PERMISSIVE_LID;
	request.body = mad + FS_MAD_HEADER;
	request.body_size = sizeof(mad) - FS_MAD_HEADER;
	request.done = on_reply;
	request.context = x;
	x->error = -ECANCELED;
	fs_mad_submit(x->live->mad, &request);
	return fs_mad_run(x->live->mad, 0, err);
}

static int get(struct exchange *x, struct fs_mad_request request, struct fs_error *err)
{
	request.method = FS_GET;
	int status = exchange(x, request, err);

	if (status || !x->error)
		return status;
	return fs_fail(err, x->error, "the switch %s",
		       x->error == -ETIMEDOUT ? "does not answer" : "refuses a query");
}

static int check_guid(struct fs_live *live, const struct fs_port_way *way, struct fs_error *err)
{
	struct exchange x = { live, way };
	uint64_t wanted = fs_port_node(way->f, way->port)->guid;
	int status = get(&x,
			 (struct fs_mad_request){ .attribute = FS_SMP_NODE_INFO,
						  .plausible = fs_ib_node_info_plausible },
			 err);
	uint64_t guid = FS_IB_GET(x.data, NodeInfo, NodeGUID);

	if (status || guid == wanted)
		return status;
	return fs_fail(err, -ESTALE,
		       "the route to the switch 0x%016" PRIx64 " now leads to 0x%016" PRIx64
		       ": a cable was moved",
		       wanted, guid);
}

/* Leaves the port's PortInfo in `x`. */
static int look(struct exchange *x, struct fs_port_states *states, struct fs_error *err)
{
	int status =
		check_guid(x->live, x->way, err)
			?: get(x,
			       (struct fs_mad_request){ .attribute = FS_SMP_PORT_INFO,
							.modifier = x->way->port->num,
							.plausible = fs_ib_port_info_plausible },
			       err);

	*states = (struct fs_port_states){ fs_ib_port_state(x->data),
					   FS_IB_GET(x->data, PortInfo, PortPhysicalState) };
	return status;
}

int fs_ib_read_port_states(struct fs_live *live, const struct fs_port_way *way,
			   struct fs_port_states *states, struct fs_error *err)
{
	return look(&(struct exchange){ live, way }, states, err);
}

/* A Set carries the whole attribute. Zero means "no change" in the fields that would act. */
static int send_set(struct exchange *x, enum fs_phys_state wanted, struct fs_error *err)
{
	const struct fs_port *port = x->way->port;

	FS_IB_PUT(x->data, PortInfo, PortPhysicalState, wanted);
	FS_IB_PUT(x->data, PortInfo, PortState, 0);
	FS_IB_PUT(x->data, PortInfo, LinkWidthEnabled, 0);
	FS_IB_PUT(x->data, PortInfo, LinkSpeedEnabled, 0);
	FS_IB_PUT(x->data, PortInfo, LinkSpeedExtEnabled, 0);
	bool is_extended = fs_ib_capabilities(x->way->f, port) & FS_PORT_CAP_EXTENDED_SPEEDS;

	return exchange(x,
			(struct fs_mad_request){
				.method = FS_SET,
				.attribute = FS_SMP_PORT_INFO,
				.modifier = port->num | (is_extended ? KNOWS_EXTENDED_SPEEDS : 0),
				.timeout_ms = SET_TIMEOUT_MS,
				.attempts = 1 },
			err);
}

static bool has_reached(struct fs_port_states states, enum fs_phys_state wanted)
{
	if (wanted == FS_PHYS_DISABLED)
		return states.phys_state == FS_PHYS_DISABLED && states.state == FS_DOWN;
	return states.phys_state != FS_PHYS_DISABLED;
}

/* Returns 1 once the port has the state, 0 if it never has, or -errno. */
static int read_back(struct fs_live *live, const struct fs_port_way *way, enum fs_phys_state wanted,
		     unsigned times, struct fs_error *err)
{
	struct fs_port_states states;

	for (unsigned i = 0; i < times; i++) {
		int status = fs_ib_read_port_states(live, way, &states, err);

		if (!status && has_reached(states, wanted))
			return 1;
		status =
			status
				?: fs_mad_pause(live->mad,
						fs_clock_ns() + READ_BACK_PAUSE_MS * FS_MILLISECOND,
						err);
		if (status)
			return fs_fail_context(err, status, "reading the port's state back");
	}
	return 0;
}

/* What was decided rests on the sweep, so the port must still be as that saw it. */
static int look_before_set(struct exchange *x, struct fs_error *err)
{
	const struct fs_port *port = x->way->port;
	struct fs_port_states now;
	int status = look(x, &now, err);

	if (!status &&
	    ((now.state > FS_DOWN) != (port->state > FS_DOWN) ||
	     (now.phys_state == FS_PHYS_DISABLED) != (port->phys_state == FS_PHYS_DISABLED)))
		return fs_fail(err, -ESTALE, "the port's state has just changed; try again");
	return status ?: check_guid(x->live, x->way, err);
}

int fs_ib_set_port_state(struct fs_live *live, const struct fs_port_way *way,
			 enum fs_phys_state wanted, bool *may_be_done, struct fs_error *err)
{
	struct exchange x = { live, way };

	*may_be_done = false;
	for (unsigned sets = 0; sets < SETS; sets++) {
		int status = look_before_set(&x, err);

		if (status)
			return status;
		*may_be_done = true;
		status = send_set(&x, wanted, err)
				 ?: read_back(live, way, wanted,
					      x.error ? READ_BACKS_LOST : READ_BACKS, err);
		if (status)
			return FS_MIN(status, 0);
		if (!x.error)
			return fs_fail(err, -EIO,
				       "the switch accepted the change, but does not show it");
		if (x.error != -ETIMEDOUT)
			break;
	}
	*may_be_done = false;
	if (x.error == -ETIMEDOUT)
		return fs_fail(err, x.error,
			       "the switch answers queries, but ignores the change; if the subnet "
			       "has M_Keys, give --m-key-file");
	return fs_fail(err, x.error, "the switch refused the change with status 0x%04x (%s)",
		       x.status, fs_ib_status_name(x.status));
}
