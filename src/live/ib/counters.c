/* Reads and clears port counters through each node's performance management agent (PMA). */
#include <stdlib.h>

#include "live/ib/ib.h"
#include "util/array.h"

#define NARROW(name) FS_IB_PortCounters_##name
#define WIDE(name) FS_IB_PortCountersExtended_##name
#define BOTH(name) NARROW(name), WIDE(name)
#define END(table) ((table) + FS_COUNT(table))

enum { FEC_FIRE_CODE = 1, FEC_LANES = 12, FEC_LANE_BITS = 32 };

/* Where each counter lies in the two attributes, and the bits that select it for clearing. */
static const struct column {
	enum fs_counter id;
	uint32_t narrow, wide;		    /* positions; 0 if the attribute lacks it */
	uint8_t narrow_select, wide_select; /* as for fs_pma_submit() */
	uint16_t capability;		    /* that the narrow one needs */
} columns[] = {
	{ FS_SYMBOL_ERRORS, BOTH(SymbolErrorCounter), 0, 16 },
	{ FS_LINK_ERROR_RECOVERY, BOTH(LinkErrorRecoveryCounter), 1, 17 },
	{ FS_LINK_DOWNED, BOTH(LinkDownedCounter), 2, 18 },
	{ FS_RCV_ERRORS, BOTH(PortRcvErrors), 3, 19 },
	{ FS_RCV_REMOTE_PHYSICAL_ERRORS, BOTH(PortRcvRemotePhysicalErrors), 4, 20 },
	{ FS_RCV_SWITCH_RELAY_ERRORS, BOTH(PortRcvSwitchRelayErrors), 5, 21 },
	{ FS_XMIT_DISCARDS, BOTH(PortXmitDiscards), 6, 22 },
	{ FS_XMIT_CONSTRAINT_ERRORS, BOTH(PortXmitConstraintErrors), 7, 23 },
	{ FS_RCV_CONSTRAINT_ERRORS, BOTH(PortRcvConstraintErrors), 8, 24 },
	{ FS_LOCAL_LINK_INTEGRITY_ERRORS, BOTH(LocalLinkIntegrityErrors), 9, 25 },
	{ FS_EXCESSIVE_BUFFER_OVERRUNS, BOTH(ExcessiveBufferOverrunErrors), 10, 26 },
	{ FS_VL15_DROPPED, BOTH(VL15Dropped), 11, 27 },
	{ FS_XMIT_WAIT, BOTH(PortXmitWait), 16, 28, FS_PMA_CAP_XMIT_WAIT },
	{ FS_QP1_DROPPED, BOTH(QP1Dropped), 17, 29, FS_PMA_CAP_QP1_DROPPED },
	{ FS_XMIT_DATA, BOTH(PortXmitData), 12, 0 },
	{ FS_RCV_DATA, BOTH(PortRcvData), 13, 1 },
	{ FS_XMIT_PKTS, BOTH(PortXmitPkts), 14, 2 },
	{ FS_RCV_PKTS, BOTH(PortRcvPkts), 15, 3 },
	{ FS_UNICAST_XMIT_PKTS, 0, WIDE(PortUnicastXmitPkts), 0, 4 },
	{ FS_UNICAST_RCV_PKTS, 0, WIDE(PortUnicastRcvPkts), 0, 5 },
	{ FS_MULTICAST_XMIT_PKTS, 0, WIDE(PortMulticastXmitPkts), 0, 6 },
	{ FS_MULTICAST_RCV_PKTS, 0, WIDE(PortMulticastRcvPkts), 0, 7 },
};

/* PortExtendedSpeedsCounters. With Fire-Code FEC, the port's count is the sum of its lanes'. */
#define FEC(name) FS_IB_PortExtendedSpeedsCounters_##name
static const struct fec_column {
	enum fs_counter id;
	uint32_t position;
	uint32_t lanes; /* their position */
	bool needs_reed_solomon;
} fec_columns[] = {
	{ FS_SYNC_HEADER_ERRORS, FEC(SyncHeaderErrorCounter) },
	{ FS_UNKNOWN_BLOCKS, FEC(UnknownBlockCounter) },
	{ FS_FEC_CORRECTED_BLOCKS, FEC(PortFECCorrectableBlockCounter),
	  FEC(FECCorrectableCounters) },
	{ FS_FEC_UNCORRECTABLE_BLOCKS, FEC(PortFECUncorrectableBlockCounter),
	  FEC(FECUncorrectableCounters) },
	{ FS_FEC_CORRECTED_SYMBOLS, FEC(PortFECCorrectedSymbolCounter),
	  .needs_reed_solomon = true },
};

#define DETAIL(name) FS_IB_PortXmitDiscardDetails_##name
static const struct detail_column {
	enum fs_counter id;
	uint32_t position;
} detail_columns[] = {
	{ FS_INACTIVE_DISCARDS, DETAIL(PortInactiveDiscards) },
	{ FS_NEIGHBOR_MTU_DISCARDS, DETAIL(PortNeighborMTUDiscards) },
	{ FS_SW_LIFETIME_DISCARDS, DETAIL(PortSwLifetimeLimitDiscards) },
	{ FS_SW_HOQ_DISCARDS, DETAIL(PortSwHOQLifetimeLimitDiscards) },
};

struct round {
	struct fs_ib *ib;
	const struct fs_fabric *f;
	struct fs_live_batch *batch;
	bool clearing;
	/* Ports wait for their agent's capabilities in a list for each end port. */
	struct fs_map first_waiting;
	fs_id *next_waiting;
	bool out_of_memory;
	size_t replies;
};

bool fs_ib_lid_routed(const struct fs_ib *ib, const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *end = fs_port_end(f, port);

	return fs_mad_port(ib->live->mad)->state == FS_ACTIVE && fs_port_lid_valid(f, end) &&
	       (fs_port_on_switch(f, end) || fs_port_usable(end));
}

static const struct fs_port *port_of(const struct round *r, const struct fs_live_port *entry)
{
	return &r->f->ports[entry->port];
}

static struct fs_pma_agent *agent_of(const struct round *r, const struct fs_live_port *entry)
{
	fs_id id = fs_map_get(&r->ib->agent_by_guid, fs_port_end(r->f, port_of(r, entry))->guid);

	return id == FS_NONE ? NULL : &r->ib->agents[id];
}

static bool has_wide(const struct fs_pma_agent *agent, const struct column *column)
{
	if (!column->wide)
		return false;
	if (fs_live_group(column->id) != FS_LIVE_TRAFFIC)
		return agent->capabilities2 & FS_PMA_CAP2_WIDE_ERRORS;
	/* The IETF's counters are those that PortCounters lacks. */
	return agent->capabilities & FS_PMA_CAP_EXTENDED ||
	       (column->narrow && agent->capabilities & FS_PMA_CAP_EXTENDED_NO_IETF);
}

static bool offers(const struct fs_pma_agent *agent, const struct column *column)
{
	return (agent->capabilities & column->capability) == column->capability;
}

static bool is_chosen(const struct round *r, const struct fs_live_port *entry, enum fs_counter id,
		      unsigned group)
{
	const struct fs_counter_set *named = r->clearing ? fs_live_to_clear(r->batch, entry) : NULL;

	return named ? fs_counter_set_has(named, id) : r->batch->which & group;
}

/* Whether this round reads or clears the counter in the wide attribute, or in the narrow one. */
static bool is_wanted(const struct round *r, const struct fs_live_port *entry,
		      const struct fs_pma_agent *agent, const struct column *column, bool wide)
{
	unsigned group = fs_live_group(column->id);

	if (!is_chosen(r, entry, column->id, group))
		return false;
	if (wide)
		return has_wide(agent, column);
	/* A narrow traffic counter is full within seconds, so it is read only if there is no other.
	 */
	return column->narrow &&
	       (r->clearing || group != FS_LIVE_TRAFFIC || !has_wide(agent, column));
}

static void take_counters(struct round *r, struct fs_live_port *entry, bool wide,
			  const uint8_t *data)
{
	const struct fs_pma_agent *agent = agent_of(r, entry);

	for (const struct column *column = columns; column < END(columns); column++) {
		if (!is_wanted(r, entry, agent, column, wide) || !offers(agent, column))
			continue;
		struct fs_bits bits = fs_ib_bits(wide ? column->wide : column->narrow);
		uint64_t value = fs_bits_get(data, bits),
			 other = fs_counter_raw(&entry->counters, column->id);

		/* Some devices leave the wide counter at 0 while the narrow one counts. */
		if (fs_counter_is_known(&entry->counters, column->id) &&
		    (wide ? value < other : value <= other))
			continue;
		fs_counters_set(&r->batch->arena, &entry->counters, column->id, value, bits.width);
		fs_counter_set_put(&entry->wide, column->id, wide);
	}
}

static void sum_lanes(struct round *r, struct fs_live_port *entry, const struct fec_column *column,
		      const uint8_t *data)
{
	struct fs_bits lane = { fs_ib_bits(column->lanes).offset, FEC_LANE_BITS };
	uint64_t sum = 0;
	bool stuck = false;

	for (unsigned i = 0; i < FEC_LANES; i++, lane.offset += FEC_LANE_BITS) {
		uint64_t value = fs_bits_get(data, lane);

		sum += value;
		stuck |= value == UINT32_MAX;
	}
	fs_counters_put(&r->batch->arena, &entry->counters, column->id, sum, stuck);
}

static void take_fec(struct round *r, struct fs_live_port *entry, const uint8_t *data)
{
	bool fire_code = port_of(r, entry)->detail->fec_mode == FEC_FIRE_CODE;

	for (const struct fec_column *column = fec_columns; column < END(fec_columns); column++) {
		struct fs_bits bits = fs_ib_bits(column->position);

		if (fire_code && column->lanes)
			sum_lanes(r, entry, column, data);
		else if (!fire_code || !column->needs_reed_solomon)
			fs_counters_set(&r->batch->arena, &entry->counters, column->id,
					fs_bits_get(data, bits), bits.width);
	}
}

/* We clear PortExtendedSpeedsCounters only as a whole. */
void fs_ib_widen_clear(struct fs_counter_set *counters)
{
	struct fs_counter_set fec = { 0 };

	for (const struct fec_column *column = fec_columns; column < END(fec_columns); column++)
		fs_counter_set_put(&fec, column->id, true);
	if (fs_counter_sets_overlap(fec, counters))
		fs_counter_set_unite(counters, &fec);
}

static void on_counters(void *context, const struct fs_mad_reply *reply)
{
	struct round *r = context;
	struct fs_live_port *entry = &r->batch->ports[reply->tag];
	bool fec = reply->attribute == FS_PMA_EXTENDED_SPEEDS;

	if (fec && reply->error != -ECANCELED)
		entry->fec_error = reply->error;
	else if (!entry->error)
		entry->error = reply->error;
	if (++r->replies % 256 == 0)
		fs_live_progress(r->ib->live, "Counters: %zu replies", r->replies);
	if (reply->error || r->clearing ||
	    !fs_counters_reserve(&r->batch->arena, &entry->counters,
				 FS_COUNT(columns) + FS_COUNT(fec_columns)))
		return;
	if (fec)
		take_fec(r, entry, reply->mad + FS_PMA_DATA);
	else
		take_counters(r, entry, reply->attribute == FS_PMA_PORT_COUNTERS_EXTENDED,
			      reply->mad + FS_PMA_DATA);
}

static bool is_for_port(void *context, const struct fs_mad_reply *reply)
{
	struct round *r = context;
	unsigned port = FS_IB_GET(reply->mad + FS_PMA_DATA, PortCounters, PortSelect);

	/* An agent that lives in a driver may build its reply from zeros. */
	return !port || port == port_of(r, &r->batch->ports[reply->tag])->num;
}

static void on_unanswered(void *context, uint64_t tag)
{
	const struct round *r = context;
	/* An audit writes nothing to the fabric. */
	struct fs_ib_stage stage = { r->ib, (struct fs_fabric *)r->f };

	fs_ib_audit_route(&stage, r->batch->ports[tag].port);
}

static struct fs_mad_request request_for(struct round *r, struct fs_live_port *entry,
					 uint16_t attribute)
{
	uint32_t lid = fs_port_lid(r->f, port_of(r, entry));

	return (struct fs_mad_request){ .attribute = attribute,
					.lid = lid,
					.sl = fs_ib_sl(r->ib, lid),
					.attempts = entry->brief,
					.unanswered = on_unanswered,
					.context = r,
					.tag = entry - r->batch->ports };
}

static void submit(const struct round *r, struct fs_mad_request request, unsigned num,
		   uint64_t reset)
{
	const struct fs_port *end = fs_port_end(r->f, port_of(r, &r->batch->ports[request.tag]));

	fs_pma_submit(
		r->ib->live->mad, request,
		fs_ib_class_key(&r->ib->keys, FS_PM_KEY, end->guid, fs_port_node(r->f, end)->guid),
		num, reset);
}

static uint64_t reset_mask(const struct round *r, const struct fs_live_port *entry,
			   uint16_t attribute)
{
	const struct fs_pma_agent *agent = agent_of(r, entry);
	bool wide = attribute == FS_PMA_PORT_COUNTERS_EXTENDED;
	uint64_t mask = 0;

	if (attribute == FS_PMA_EXTENDED_SPEEDS)
		return UINT64_MAX;
	for (const struct column *column = columns; column < END(columns); column++)
		if (is_wanted(r, entry, agent, column, wide) && offers(agent, column))
			mask |= FS_BIT(wide ? column->wide_select : column->narrow_select);
	return mask;
}

static void ask(struct round *r, struct fs_live_port *entry, uint16_t attribute)
{
	struct fs_mad_request request = request_for(r, entry, attribute);

	request.optional = attribute == FS_PMA_EXTENDED_SPEEDS;
	request.plausible = is_for_port;
	request.done = on_counters;
	submit(r, request, port_of(r, entry)->num,
	       r->clearing ? reset_mask(r, entry, attribute) : 0);
}

static void ask_port(struct round *r, struct fs_live_port *entry, const struct fs_pma_agent *agent)
{
	const struct fs_port_detail *detail = port_of(r, entry)->detail;
	unsigned fec_mode = detail ? detail->fec_mode : 0;
	bool has_fec =
		fec_mode == FEC_FIRE_CODE || (fec_mode && agent->capabilities & FS_PMA_CAP_RS_FEC);
	bool narrow = false, wide = false, fec = false;

	for (const struct column *column = columns; column < END(columns); column++) {
		narrow = narrow || is_wanted(r, entry, agent, column, false);
		wide = wide || is_wanted(r, entry, agent, column, true);
	}
	for (const struct fec_column *column = fec_columns; column < END(fec_columns); column++)
		fec = fec || is_chosen(r, entry, column->id, FS_LIVE_FEC);
	if (narrow)
		ask(r, entry, FS_PMA_PORT_COUNTERS);
	if (wide)
		ask(r, entry, FS_PMA_PORT_COUNTERS_EXTENDED);
	if (fec && has_fec)
		ask(r, entry, FS_PMA_EXTENDED_SPEEDS);
}

static void on_capabilities(void *context, const struct fs_mad_reply *reply)
{
	struct round *r = context;
	struct fs_ib *ib = r->ib;
	const struct fs_port *end = fs_port_end(r->f, port_of(r, &r->batch->ports[reply->tag]));
	/* ClassPortInfo is mandatory; an agent that refuses it still has PortCounters. */
	struct fs_pma_agent agent = { 0 };
	int error = reply->mad ? 0 : reply->error;

	if (!reply->error)
		fs_pma_take_capabilities(&agent, reply->mad + FS_PMA_DATA);
	if (!error && (!FS_APPEND(ib->agents, ib->agent_count) ||
		       fs_map_put(&ib->agent_by_guid, end->guid, ib->agent_count - 1))) {
		r->out_of_memory = true;
		return;
	}
	if (!error)
		ib->agents[ib->agent_count - 1] = agent;
	for (fs_id i = fs_map_get(&r->first_waiting, fs_port_id(r->f, end)); i != FS_NONE;
	     i = r->next_waiting[i])
		if (!(r->batch->ports[i].error = error))
			ask_port(r, &r->batch->ports[i], &agent);
}

static void start_port(struct round *r, fs_id index)
{
	struct fs_live_port *entry = &r->batch->ports[index];
	const struct fs_port *port = port_of(r, entry);
	const struct fs_switch *sw = fs_port_node(r->f, port)->sw;
	const struct fs_pma_agent *agent = agent_of(r, entry);
	fs_id end = fs_port_id(r->f, fs_port_end(r->f, port));

	if (!fs_ib_lid_routed(r->ib, r->f, port)) {
		entry->error = -ENETUNREACH;
	} else if (!port->num && !(sw && sw->flags & FS_SWITCH_ENHANCED_PORT0)) {
		entry->error = -EOPNOTSUPP;
	} else if (agent) {
		ask_port(r, entry, agent);
	} else {
		struct fs_mad_request request = request_for(r, entry, FS_ATTR_CLASS_PORT_INFO);

		request.done = on_capabilities;
		r->next_waiting[index] = fs_map_get(&r->first_waiting, end);
		r->out_of_memory |= fs_map_put(&r->first_waiting, end, index) != 0;
		if (r->next_waiting[index] == FS_NONE)
			submit(r, request, 0, 0);
	}
}

/* The details are optional, so a failure here takes nothing from the port's other counters. */
static void on_details(void *context, const struct fs_mad_reply *reply)
{
	struct round *r = context;
	struct fs_live_port *entry = &r->batch->ports[reply->tag];

	if (reply->error)
		return;
	agent_of(r, entry)->discard_details = FS_DETAILS_OFFERED;
	for (const struct detail_column *column = detail_columns; column < END(detail_columns);
	     column++) {
		struct fs_bits bits = fs_ib_bits(column->position);

		fs_counters_set(&r->batch->arena, &entry->counters, column->id,
				fs_bits_get(reply->mad + FS_PMA_DATA, bits), bits.width);
	}
}

/* A few discards are normal, and not worth a query. */
static bool lacks_details(const struct round *r, const struct fs_live_port *entry)
{
	return !entry->error &&
	       fs_counter_value(&entry->counters, FS_XMIT_DISCARDS) != entry->explained_discards &&
	       fs_counter_value(&entry->counters, FS_XMIT_DISCARDS) >
		       fs_counter_default_limit(FS_XMIT_DISCARDS, r->f->technology) &&
	       !fs_counter_is_known(&entry->counters, detail_columns->id);
}

/* Asks each agent that is untried about one port, or each that has answered about the rest. */
static int read_details(struct round *r, bool untried, struct fs_error *err)
{
	bool asked = false;

	for (struct fs_live_port *entry = r->batch->ports;
	     entry < r->batch->ports + r->batch->count; entry++) {
		struct fs_pma_agent *agent = lacks_details(r, entry) ? agent_of(r, entry) : NULL;

		if (!agent ||
		    agent->discard_details != (untried ? FS_DETAILS_UNTRIED : FS_DETAILS_OFFERED))
			continue;
		struct fs_mad_request request = request_for(r, entry, FS_PMA_XMIT_DISCARD_DETAILS);

		if (untried)
			agent->discard_details = FS_DETAILS_TRIED;
		request.optional = true;
		request.plausible = is_for_port;
		request.done = on_details;
		submit(r, request, port_of(r, entry)->num, 0);
		asked = true;
	}
	return asked ? fs_mad_run(r->ib->live->mad, r->batch->deadline_ns, err) : 0;
}

static uint32_t lid_of_guid(void *fabric, uint64_t guid)
{
	const struct fs_fabric *f = fabric;
	fs_id id = fs_fabric_port_by_guid(f, guid);

	return id == FS_NONE ? 0 : f->ports[id].lid;
}

static int run_round(struct round r, struct fs_error *err)
{
	struct fs_mad *mad = r.ib->live->mad;
	int status = fs_ib_learn_sls(r.ib, r.f, r.batch->deadline_ns, err);

	if (status && status != -ETIME)
		return status;
	if (!(r.next_waiting = calloc(r.batch->count + 1, sizeof(*r.next_waiting))))
		return fs_fail_memory(err);
	for (fs_id i = 0; i < r.batch->count; i++)
		start_port(&r, i);
	fs_mad_set_resolver(mad, lid_of_guid, (void *)r.f);
	status = fs_mad_run(mad, r.batch->deadline_ns, err);
	if (!status && !r.clearing && r.batch->which & FS_LIVE_DISCARD_DETAILS)
		status = read_details(&r, true, err) ?: read_details(&r, false, err);
	fs_mad_set_resolver(mad, NULL, NULL);
	fs_map_free(&r.first_waiting);
	free(r.next_waiting);
	if (r.out_of_memory)
		return fs_fail_memory(err);
	return status == -ETIME ? 0 : status;
}

int fs_ib_read_counters(struct fs_live *live, const struct fs_fabric *f,
			struct fs_live_batch *batch, struct fs_error *err)
{
	return run_round((struct round){ live->state, f, batch }, err);
}

int fs_ib_clear_counters(struct fs_live *live, const struct fs_fabric *f,
			 struct fs_live_batch *batch, struct fs_error *err)
{
	return run_round((struct round){ live->state, f, batch, .clearing = true }, err);
}
