#include "decode/filter.h"

#include "util/scan.h"
#include "util/when.h"

static bool parse_time(const char *text, int64_t *nanoseconds, bool *is_date)
{
	/* No capture lasts 31 years: such a number counts from 1970, as tcpdump -tt prints it. */
	const uint64_t longest_capture = 1000000000 * FS_SECOND;
	struct timespec moment;
	uint64_t ns;

	if (fs_duration_parse(text, FS_SECOND, &ns)) {
		*is_date = ns >= longest_capture;
		*nanoseconds = ns;
		return true;
	}
	/* A capture lies in the past, so a time without a date would tell nothing. */
	if (!fs_moment_parse(text, 0, 0, &moment) || moment.tv_sec < 0 ||
	    moment.tv_sec > UINT32_MAX)
		return false;
	*is_date = true;
	*nanoseconds = moment.tv_sec * FS_SECOND + moment.tv_nsec;
	return true;
}

static bool add(struct fs_filter *filter, enum fs_filter_key key, const char *text)
{
	uint64_t number = 0;

	switch (key) {
	case FS_FILTER_HOST:
		return fs_address_parse(&filter->hosts[filter->host_count++], text);
	case FS_FILTER_QP:
		filter->has_qp = fs_parse_number(text, 0xffffff, &number);
		filter->qp = number;
		return filter->has_qp;
	case FS_FILTER_XID:
		filter->has_xid = fs_scan_hex(&text, &number) && !*text && number <= UINT32_MAX;
		filter->xid = number;
		return filter->has_xid;
	case FS_FILTER_FROM:
		filter->has_from = parse_time(text, &filter->from, &filter->from_is_date);
		return filter->has_from;
	default:
		filter->has_to = parse_time(text, &filter->to, &filter->to_is_date);
		return filter->has_to;
	}
}

int fs_filter_add(struct fs_filter *filter, enum fs_filter_key key, const char *text,
		  struct fs_error *err)
{
	static const char *const wanted[] = {
		"--host takes an IP address, a GID or a LID",
		"--qp takes a number from 0 to 16777215",
		"--xid takes up to eight hex digits",
		"--from takes seconds into the capture, or 'YYYY-MM-DD HH:MM:SS'",
		"--to takes seconds into the capture, or 'YYYY-MM-DD HH:MM:SS'",
	};

	if (key == FS_FILTER_HOST && filter->host_count == FS_COUNT(filter->hosts))
		return fs_fail(err, -EINVAL, "--host can be given twice at most");
	return add(filter, key, text) ? 0
				      : fs_fail(err, -EINVAL, "%s, not '%s'", wanted[key], text);
}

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
