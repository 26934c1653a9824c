#include "decode/flow.h"

#include <stdio.h>
#include <stdlib.h>

#include "decode/decoder.h"
#include "decode/iwarp.h"
#include "decode/one_way.h"
#include "decode/rc.h"
#include "util/array.h"

/* No requester resends this soon unless a NAK asks it to. */
enum { COPY_WINDOW_NS = 100000 };

static uint64_t key_of(uint64_t route, uint32_t id, bool tcp)
{
	return route + ((uint64_t)id << 1 | tcp);
}

struct fs_flow *fs_flow_find(struct fs_decoder *d, const struct fs_address *from,
			     const struct fs_address *to, uint32_t id, bool tcp)
{
	fs_id index = fs_map_get(&d->flow_by_key, key_of(fs_route_hash(from, to), id, tcp));
	struct fs_flow *flow = index == FS_NONE ? NULL : d->flows[index];

	if (flow && flow->id == id && fs_address_equal(&flow->source, from) &&
	    fs_address_equal(&flow->destination, to))
		return flow;
	return NULL;
}

struct fs_flow *fs_flow_add(struct fs_decoder *d, const struct fs_packet *packet, bool backwards)
{
	struct fs_flow *flow;

	if (d->flow_count == FS_MAX_FLOWS) {
		d->budget.exceeded = true;
		return NULL;
	}
	flow = calloc(1, sizeof(*flow));
	if (!flow || !FS_APPEND(d->flows, d->flow_count)) {
		d->budget.out_of_memory = true;
		free(flow);
		return NULL;
	}
	flow->index = d->flow_count - 1;
	d->flows[flow->index] = flow;
	flow->source = backwards ? packet->destination : packet->source;
	flow->destination = backwards ? packet->source : packet->destination;
	flow->route = fs_route_hash(&flow->source, &flow->destination);
	flow->route_back = fs_route_hash(&flow->destination, &flow->source);
	flow->id = flow->credits = FS_NONE;
	flow->protocol = packet->protocol == FS_TCP ? FS_IWARP : packet->protocol;
	flow->service = packet->ib.opcode >> 5;
	flow->first = d->at;
	TAILQ_INIT(&flow->held);
	TAILQ_INIT(&flow->calls);
	return flow;
}

void fs_flow_name(struct fs_decoder *d, struct fs_flow *flow, uint32_t id)
{
	bool tcp = flow->protocol == FS_IWARP;
	struct fs_flow *old = fs_flow_find(d, &flow->source, &flow->destination, id, tcp);

	if (old && old != flow && old != flow->peer) {
		fs_flow_set_state(d, old, FS_CLOSED);
		if (old->peer)
			fs_flow_forget(d, old->peer);
	}
	flow->id = id;
	if (fs_map_put(&d->flow_by_key, key_of(flow->route, id, tcp), flow->index))
		d->budget.out_of_memory = true;
}

void fs_flow_forget(struct fs_decoder *d, struct fs_flow *flow)
{
	uint64_t key = key_of(flow->route, flow->id, flow->protocol == FS_IWARP);

	if (fs_map_get(&d->flow_by_key, key) == flow->index)
		fs_map_remove(&d->flow_by_key, key);
}

void fs_flow_pair(struct fs_flow *a, struct fs_flow *b)
{
	a->peer = b;
	b->peer = a;
	a->state = b->state = FS_MAX(a->state, b->state);
	a->mtu = b->mtu = FS_MAX(a->mtu, b->mtu);
	a->carries_rpc = b->carries_rpc = a->carries_rpc || b->carries_rpc;
}

static void drop_buffers(struct fs_decoder *d, struct fs_flow *flow)
{
	fs_sparse_free(&flow->arriving.bytes, &d->budget);
	fs_budget_free(&d->budget, flow->reads, FS_MAX_READS * sizeof(*flow->reads));
	flow->reads = NULL;
	flow->read_count = 0;
}

void fs_flow_settle(struct fs_decoder *d, struct fs_flow *flow)
{
	struct fs_flow *both[] = { flow, flow->peer };

	for (int i = 0; i < 2 && both[i]; i++) {
		fs_flow_release(d, both[i], true);
		if (both[i]->protocol == FS_IWARP)
			fs_iwarp_settle(d, both[i]);
		else
			fs_rc_settle(d, both[i]);
		fs_flow_end_send(d, both[i], false);
	}
	for (int i = 0; i < 2 && both[i]; i++) {
		fs_rpc_abandon(d, both[i]);
		drop_buffers(d, both[i]);
	}
}

void fs_flow_set_state(struct fs_decoder *d, struct fs_flow *flow, enum fs_connection_state state)
{
	if (flow->state >= FS_CLOSED)
		return;
	flow->state = state;
	if (flow->peer)
		flow->peer->state = state;
	/* After an error, the other direction may still deliver what is in flight. */
	if (state >= FS_CLOSED && state != FS_FAILED)
		fs_flow_settle(d, flow);
}

static void unhold(struct fs_flow *flow, struct fs_held *held)
{
	TAILQ_REMOVE(&flow->held, held, link);
	flow->held_count--;
}

static void free_held(struct fs_decoder *d, struct fs_held *held)
{
	fs_budget_free(&d->budget, held, sizeof(*held) + held->payload.captured);
}

void fs_flow_free(struct fs_decoder *d, struct fs_flow *flow)
{
	for (struct fs_held *held; (held = TAILQ_FIRST(&flow->held));) {
		unhold(flow, held);
		free_held(d, held);
	}
	drop_buffers(d, flow);
	free(flow->mpa);
	free(flow);
}

/* Whether the packet takes its flow further than any before it, and so cannot be a copy. */
static bool advances(struct fs_flow *flow, const struct fs_packet *packet)
{
	uint32_t *furthest = &flow->furthest[!!(packet->ib.traits & FS_OP_RESPONSE)];
	uint32_t reach = packet->protocol == FS_IWARP
				 ? packet->tcp.sequence + packet->payload.length + packet->tcp.ack
				 : packet->ib.psn << 8;

	if (packet->ib.traits & FS_OP_DETH || (*furthest && (int32_t)(reach - *furthest) <= 0))
		return false;
	*furthest = reach | !reach;
	return true;
}

/*
 * A mirror port or `tcpdump -i any` records a packet twice. A true retransmission has a new IPv4 ID
 * if the sender counts those, or as a CM message a new PSN; otherwise it follows a NAK or a
 * timeout.
 */
static bool is_copy(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	struct fs_recent_packet this = {
		.numbers = packet->protocol == FS_IWARP
				   ? (uint64_t)packet->tcp.ack << 32 | packet->tcp.sequence
				   : (uint64_t)packet->ib.syndrome << 32 | packet->ib.psn,
		.kind = (uint64_t)flow->index << 44 ^ (uint64_t)packet->payload.length << 24 ^
			packet->ip_id << 8 ^ (packet->ib.opcode | packet->tcp.flags),
		.naks = flow->peer && !fs_packet_is_nak(packet) ? flow->peer->naks : 0,
		.time = d->at.time,
	};
	bool resend_differs = flow->ip_id_varies || packet->ib.traits & FS_OP_DETH;
	size_t count = advances(flow, packet) ? 0 : FS_MIN(d->recent_count, FS_COUNT(d->recent));

	for (size_t age = 1; age <= count; age++) {
		const struct fs_recent_packet *old =
			&d->recent[(d->recent_count - age) % FS_COUNT(d->recent)];

		if (old->numbers != this.numbers || old->kind != this.kind)
			continue;
		if (resend_differs ? llabs(this.time - old->time) < FS_SECOND
				   : llabs(this.time - old->time) < COPY_WINDOW_NS &&
					     old->naks == this.naks)
			return true;
	}
	d->recent[d->recent_count++ % FS_COUNT(d->recent)] = this;
	return false;
}

bool fs_flow_receive(struct fs_decoder *d, struct fs_flow *flow, const struct fs_packet *packet)
{
	d->flow = flow;
	/* CM messages come from another QP, which may number its packets differently. */
	if (!(packet->ib.traits & FS_OP_DETH)) {
		if (fs_flow_has_data(flow))
			flow->ip_id_varies |= packet->ip_id != flow->ip_id;
		else
			flow->first_data = d->at.time;
		flow->last_data = d->at.time;
		flow->ip_id = packet->ip_id;
	}
	if (is_copy(d, flow, packet)) {
		d->marks |= FS_MARK_COPY;
		return true;
	}
	if (!flow->packets++)
		fs_one_way_note_flow(d, flow);
	flow->bytes += packet->payload.length;
	return false;
}

bool fs_flow_hold(struct fs_decoder *d, struct fs_flow *flow, uint32_t sequence,
		  const struct fs_packet *packet)
{
	struct fs_held *before = TAILQ_LAST(&flow->held, fs_held_list), *held;
	int32_t ahead = fs_flow_ahead(flow, sequence);

	while (before && fs_flow_ahead(flow, before->sequence) > ahead)
		before = TAILQ_PREV(before, fs_held_list, link);
	if (before && before->sequence == sequence &&
	    before->payload.length >= packet->payload.length)
		return false;
	held = fs_budget_alloc(&d->budget, sizeof(*held) + packet->payload.captured);
	if (!held)
		return true;
	held->sequence = sequence;
	held->at = d->at;
	held->ib = packet->ib;
	held->payload = packet->payload;
	held->payload.data = memcpy(held->bytes, packet->payload.data, packet->payload.captured);
	if (before)
		TAILQ_INSERT_AFTER(&flow->held, before, held, link);
	else
		TAILQ_INSERT_HEAD(&flow->held, held, link);
	flow->held_count++;
	return true;
}

static bool may_pass_gap(const struct fs_flow *flow, int32_t gap)
{
	return flow->held_count > FS_MAX_HELD ||
	       (flow->has_acknowledged && fs_flow_ahead(flow, flow->acknowledged) >= gap);
}

void fs_flow_release(struct fs_decoder *d, struct fs_flow *flow, bool force)
{
	struct fs_moment now = d->at;
	bool passed_gap = false;

	if (flow->releasing)
		return;
	flow->releasing = true;
	for (struct fs_held *held; (held = TAILQ_FIRST(&flow->held));) {
		int32_t gap = flow->protocol == FS_IWARP ? fs_flow_ahead(flow, held->sequence)
							 : fs_rc_ahead(flow, held->sequence);

		if (gap > 0 && !force && !may_pass_gap(flow, gap))
			break;
		/* What follows a gap in the capture alone arrived when we saw it. */
		passed_gap |= gap > 0;
		if (passed_gap)
			d->at = held->at;
		unhold(flow, held);
		if (flow->protocol == FS_IWARP)
			fs_iwarp_deliver(d, flow, held->sequence, held->payload);
		else if (gap >= 0)
			fs_rc_deliver(d, flow, &held->ib, held->payload);
		else
			fs_rc_discard(d, flow, held);
		free_held(d, held);
	}
	flow->releasing = false;
	d->at = now;
}

void fs_flow_acknowledge(struct fs_decoder *d, struct fs_flow *flow, uint32_t next)
{
	if (!flow->started)
		return;
	if (!flow->has_acknowledged ||
	    fs_flow_ahead(flow, next) > fs_flow_ahead(flow, flow->acknowledged))
		flow->acknowledged = next;
	flow->has_acknowledged = true;
	fs_resend_note_arrival(d, flow);
	if (flow->held_count)
		fs_flow_release(d, flow, false);
}

void fs_flow_note_gap(struct fs_flow *flow)
{
	flow->gaps++;
	/* The gap may hold replies, so the count of calls in flight starts again. */
	if (flow->peer)
		flow->peer->outstanding = 0;
}

void fs_flow_add_read(struct fs_decoder *d, struct fs_flow *flow, struct fs_read read)
{
	if (!flow->reads) {
		flow->reads = fs_budget_alloc(&d->budget, FS_MAX_READS * sizeof(read));
		if (!flow->reads)
			return;
	}
	flow->reads[flow->read_count++ % FS_MAX_READS] = read;
}

const struct fs_read *fs_flow_read(const struct fs_flow *flow, uint32_t age)
{
	if (age >= FS_MIN(flow->read_count, FS_MAX_READS))
		return NULL;
	return &flow->reads[(flow->read_count - 1 - age) % FS_MAX_READS];
}

void fs_flow_end_send(struct fs_decoder *d, struct fs_flow *flow, bool whole)
{
	struct fs_arriving *arriving = &flow->arriving;
	bool is_send = arriving->kind == FS_OP_SEND;

	arriving->kind = 0;
	if (is_send)
		fs_rpc_send(d, flow, &arriving->bytes, arriving->length, whole);
	arriving->bytes.have.count = 0;
}

uint32_t fs_flow_source_id(const struct fs_flow *flow)
{
	if (flow->protocol == FS_IWARP)
		return flow->id >> 16;
	return flow->peer ? flow->peer->id : FS_NONE;
}

uint32_t fs_flow_destination_id(const struct fs_flow *flow)
{
	return flow->protocol == FS_IWARP ? flow->id & 0xffff : flow->id;
}

const char *fs_connection_state_name(enum fs_connection_state state)
{
	static const char *const names[] = { "under way",   "requested",     "accepted",
					     "established", "disconnecting", "closed",
					     "rejected",    "timed out",     "failed" };

	return names[state];
}

struct fs_flow_text fs_flow_text(const struct fs_flow *flow)
{
	uint32_t ids[] = { fs_flow_source_id(flow), fs_flow_destination_id(flow) };
	char words[2][16] = { "", "" };
	struct fs_flow_text result;

	for (int i = 0; i < 2; i++)
		if (ids[i] != FS_NONE)
			snprintf(words[i], sizeof(words[i]),
				 flow->protocol == FS_IWARP ? " port %u" : " qp 0x%x", ids[i]);
	snprintf(result.text, sizeof(result.text), "%s%s > %s%s",
		 fs_address_text(&flow->source).text, words[0],
		 fs_address_text(&flow->destination).text, words[1]);
	return result;
}
