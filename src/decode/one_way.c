#include "decode/one_way.h"

#include "decode/decoder.h"

/*
 * At either end of a capture, any connection may show a burst without its answer. No sender goes on
 * unanswered for this many packets, or for a second.
 */
enum { LONGEST_BURST = 1024 };

void fs_one_way_note_flow(struct fs_decoder *d, const struct fs_flow *flow)
{
	if (fs_map_put(&d->flow_by_route, flow->route, flow->index))
		d->budget.out_of_memory = true;
}

static bool has_route(const struct fs_decoder *d, uint64_t route)
{
	return fs_map_get(&d->flow_by_route, route) != FS_NONE;
}

/* A flow without packets stands for the route, until a real one takes its place. */
void fs_one_way_note_stray(struct fs_decoder *d, const struct fs_packet *packet)
{
	struct fs_flow *flow;

	if (has_route(d, fs_route_hash(&packet->source, &packet->destination)))
		return;
	flow = fs_flow_add(d, packet, false);
	if (flow)
		fs_one_way_note_flow(d, flow);
}

void fs_one_way_note_answer(struct fs_decoder *d, struct fs_flow *flow)
{
	if (!flow->has_answered && fs_map_put(&d->answering_routes, flow->route, flow->index))
		d->budget.out_of_memory = true;
	flow->has_answered = true;
}

bool fs_flow_hears_more(const struct fs_decoder *d, const struct fs_flow *flow)
{
	if (has_route(d, flow->route_back))
		return fs_flow_is_unanswered(flow) && flow->furthest[1];
	return fs_map_get(&d->answering_routes, flow->route) != FS_NONE;
}

static bool is_reliable(const struct fs_flow *flow)
{
	return flow->protocol == FS_IWARP || flow->service == FS_RC || flow->service == FS_XRC;
}

bool fs_flow_is_unanswered(const struct fs_flow *flow)
{
	/* CM messages go between other QPs than the data, and so may take another link. */
	if (is_reliable(flow) && fs_flow_has_data(flow))
		return !flow->peer || !fs_flow_has_data(flow->peer);
	return flow->packets && flow->role && flow->peer && !flow->peer->packets;
}

bool fs_flow_is_one_way(const struct fs_decoder *d, const struct fs_flow *flow)
{
	if (!fs_flow_is_unanswered(flow) || flow->stalled || flow->state == FS_TIMED_OUT)
		return false;
	if (!has_route(d, flow->route_back))
		return true;
	return fs_flow_has_data(flow) &&
	       (flow->packets >= LONGEST_BURST || flow->last_data - flow->first_data >= FS_SECOND);
}

void fs_one_way_judge(struct fs_decoder *d, const struct fs_flow *flow)
{
	struct fs_incident_report report = { FS_ONE_WAY, flow, .at = flow->first };
	struct fs_address_text silent = fs_address_text(&flow->destination);

	if (!flow->packets) {
		if (fs_map_get(&d->flow_by_route, flow->route) == flow->index &&
		    !has_route(d, flow->route_back))
			fs_incident(d, report, "a CM message, but no packet from %s", silent.text);
		return;
	}
	report.whole_flow = true;
	if (!fs_flow_is_one_way(d, flow))
		return;
	fs_incident(d, report, "%s packet%s, and no answer from %s", fs_grouped(flow->packets).text,
		    fs_plural(flow->packets), silent.text);
	/* TCP resends only what was lost, but RC also what found no receive posted. */
	if (flow->retransmitted && flow->protocol != FS_IWARP)
		fs_incidents_doubt_loss(d, flow);
}
