#include "decode/resend.h"

#include "decode/decoder.h"

/* With its headers, a payload up to this size fits the usual Ethernet MTU of 1,500 bytes. */
enum { ALWAYS_FITS = 1400 };
enum { LARGEST_MTU = 4096 };

static size_t slot_of(const struct fs_decoder *d, const struct fs_flow *flow, uint32_t psn)
{
	return (fs_mix(flow->index) + psn) % FS_COUNT(d->history.slots);
}

/* Never 0, which is an empty slot. */
static uint32_t key_of(const struct fs_flow *flow, uint32_t psn)
{
	return fs_mix((uint64_t)flow->index << 32 | psn) | 1;
}

/*
 * A Read is resent for only what is still missing, so its address and length may differ. Programs
 * do change a Write's buffer while it is in flight, so only a Send's data counts: its two ends.
 */
static uint32_t fingerprint(const struct fs_packet *request)
{
	const struct fs_ib_headers *ib = &request->ib;
	struct fs_payload payload = request->payload;
	uint64_t sum = (uint64_t)ib->rkey << 32 | payload.length << 8 | ib->opcode;
	uint64_t head = 0, tail = 0;

	if (ib->traits & FS_OP_READ)
		return fs_mix(sum);
	if (!(ib->traits & FS_OP_SEND)) {
		head = ib->address;
		tail = ib->dma_length + ib->swap_or_add;
	} else if (payload.captured >= sizeof(head)) {
		memcpy(&head, payload.data, sizeof(head));
		memcpy(&tail, payload.data + payload.captured - sizeof(tail), sizeof(tail));
	} else if (payload.captured) {
		memcpy(&head, payload.data, payload.captured);
	}
	return fs_mix(fs_mix(fs_mix(sum) + head) + tail) + ib->immediate;
}

void fs_resend_remember(struct fs_decoder *d, const struct fs_flow *flow,
			const struct fs_packet *request)
{
	d->history.slots[slot_of(d, flow, request->ib.psn)] =
		(struct fs_past_request){ key_of(flow, request->ib.psn), fingerprint(request) };
}

/* A Read takes a PSN for each packet of its response. */
bool fs_resend_is_in_read(const struct fs_flow *flow, const struct fs_ib_headers *ib)
{
	uint32_t mtu = flow->mtu ? flow->mtu : LARGEST_MTU;
	const struct fs_read *read;

	if (ib->traits & FS_OP_READ)
		return false;
	for (uint32_t age = 0; (read = fs_flow_read(flow, age)); age++)
		if ((uint64_t)((ib->psn - read->key) & FS_PSN_MASK) * mtu < read->length)
			return true;
	return false;
}

enum fs_repeat fs_resend_compare(const struct fs_decoder *d, const struct fs_flow *flow,
				 const struct fs_packet *request)
{
	struct fs_past_request past = d->history.slots[slot_of(d, flow, request->ib.psn)];
	bool known = past.key == key_of(flow, request->ib.psn);

	if (known && past.fingerprint == fingerprint(request))
		return FS_REPEAT_SAME;
	if (fs_resend_is_in_read(flow, &request->ib))
		return FS_REPEAT_IN_READ;
	return known ? FS_REPEAT_OTHER : FS_REPEAT_UNKNOWN;
}

/* On any connection that takes the flow's route. */
static uint32_t largest_arrived(const struct fs_decoder *d, const struct fs_flow *flow)
{
	fs_id size = fs_map_get(&d->largest_by_route, flow->route);

	return size == FS_NONE ? 0 : size;
}

void fs_resend_note_arrival(struct fs_decoder *d, struct fs_flow *flow)
{
	if (flow->largest.arrived == flow->largest.sent ||
	    fs_flow_ahead(flow, flow->acknowledged) <= fs_flow_ahead(flow, flow->largest.sequence))
		return;
	flow->largest.arrived = flow->largest.sent;
	if (flow->largest.arrived > largest_arrived(d, flow) &&
	    fs_map_put(&d->largest_by_route, flow->route, flow->largest.arrived))
		d->budget.out_of_memory = true;
}

bool fs_resend_blame_mtu(struct fs_decoder *d, struct fs_flow *flow, uint32_t size,
			 uint32_t resends)
{
	bool peer_was_alive = flow->peer && flow->peer->packets;

	if (size <= FS_MAX(ALWAYS_FITS, largest_arrived(d, flow)) || !peer_was_alive)
		return false;
	fs_incident(
		d, FS_REPORT(FS_LARGE_PACKET_LOST, flow),
		"a packet for %u bytes was resent %u times and never acknowledged; only smaller "
		"ones got through",
		size, resends);
	return true;
}
