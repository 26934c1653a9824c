#include "decode/filter.h"

void fs_filter_set_origin(struct fs_filter *filter, int64_t first_timestamp)
{
	if (filter->from_is_date)
		filter->from -= first_timestamp;
	if (filter->to_is_date)
		filter->to -= first_timestamp;
}

static bool passes_hosts(const struct fs_filter *filter, const struct fs_address *a,
			 const struct fs_address *b)
{
	for (unsigned i = 0; i < filter->host_count; i++)
		if (!fs_address_equal(&filter->hosts[i], a) &&
		    !fs_address_equal(&filter->hosts[i], b))
			return false;
	return true;
}

static bool has_qp(const struct fs_flow *flow, uint32_t qp)
{
	return fs_flow_source_id(flow) == qp || fs_flow_destination_id(flow) == qp;
}

bool fs_filter_flow(const struct fs_filter *filter, const struct fs_flow *flow)
{
	return passes_hosts(filter, &flow->source, &flow->destination) &&
	       (!filter->has_qp || has_qp(flow, filter->qp));
}

bool fs_filter_packet(const struct fs_filter *filter, const struct fs_packet *packet,
		      const struct fs_flow *flow)
{
	if (!passes_hosts(filter, &packet->source, &packet->destination))
		return false;
	if (!filter->has_qp || (flow && has_qp(flow, filter->qp)))
		return true;
	return packet->bth && (packet->ib.qp == filter->qp || (packet->ib.traits & FS_OP_DETH &&
							       packet->ib.source_qp == filter->qp));
}

bool fs_filter_rpc(const struct fs_filter *filter, const struct fs_rpc *rpc)
{
	const struct fs_rpc_message *first = rpc->call.seen ? &rpc->call : &rpc->reply;

	if (filter->has_xid && rpc->xid != filter->xid)
		return false;
	if (filter->has_to && first->at.time > filter->to)
		return false;
	if (filter->has_from && rpc->reply.seen && rpc->reply.at.time < filter->from)
		return false;
	return fs_filter_flow(filter, rpc->flow);
}
