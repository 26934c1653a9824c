#include "counters/agent.h"

#include <stdio.h>
#include <stdlib.h>

#include "live/ib/ib.h"
#include "live/ib/sa.h"

static void on_answer(void *context, const struct fs_mad_reply *reply)
{
	struct fs_pma_answer *answer = context;

	answer->error = reply->error;
	answer->status = reply->status;
	if (!reply->error)
		memcpy(answer->block.data,
		       reply->mad + fs_ib_data_offset(FS_IB_GET(reply->mad, Header, MgmtClass)),
		       FS_PMA_DATA_SIZE);
}

const char *fs_pma_explain(const struct fs_pma_answer *answer)
{
	if (answer->error == -ETIMEDOUT)
		return "no answer";
	if (answer->error == FS_PMA_OTHER_FEC)
		return "its kind of FEC differs from that of the sum; -l prints each port";
	if (answer->error != -EREMOTEIO)
		return answer->error == -EBUSY ? "it stays busy" : "it cannot be reached";
	return fs_ib_status_name(answer->status) ?: "refused";
}

int fs_pma_run(struct fs_pma_client *c)
{
	return fs_mad_run(c->live->mad, 0, c->err);
}

void fs_pma_ask(struct fs_pma_client *c, uint16_t attribute, uint64_t mask,
		struct fs_pma_answer *answer)
{
	const struct fs_ib *ib = c->live->state;

	answer->error = -ECANCELED;
	fs_pma_submit(c->live->mad,
		      (struct fs_mad_request){ .attribute = attribute,
					       .lid = answer->lid ?: c->agent.lid,
					       .sl = c->agent.sl,
					       .optional = true, /* one port may be mute */
					       .done = on_answer,
					       .context = answer },
		      fs_ib_class_key(&ib->keys, FS_PM_KEY, c->port_guid, 0), answer->block.port,
		      mask);
}

/* FS_NONE unless the sweep has found the LID. */
static fs_id route_to(const struct fs_pma_client *c, uint32_t lid)
{
	fs_id port = fs_fabric_port_by_lid(&c->swept, lid);

	return port == FS_NONE ? FS_NONE
			       : fs_ib_find_route(c->live->state, &c->swept, &c->swept.ports[port]);
}

static int ask_by_route(struct fs_pma_client *c, struct fs_mad_request request)
{
	struct fs_ib *ib = c->live->state;
	int status =
		c->swept.node_count ? 0 : fs_counters_sweep(c->job, c->live, &c->swept, c->err);

	/* With a wrong M_Key the sweep gets no answer either, and the first error says more. */
	if (status)
		return status == -ETIMEDOUT ? 0 : status;
	if (route_to(c, request.lid) != FS_NONE)
		fs_ib_send(ib, ib->routes[route_to(c, request.lid)], request);
	return fs_pma_run(c);
}

int fs_pma_ask_node(struct fs_pma_client *c, uint16_t attribute, unsigned modifier,
		    struct fs_pma_answer *answer)
{
	struct fs_mad_request request = { .attribute = attribute,
					  .modifier = modifier,
					  .lid = answer->lid ?: c->agent.lid,
					  .done = on_answer,
					  .context = answer };

	answer->error = -ETIMEDOUT;
	if (!c->swept.node_count)
		fs_ib_get_by_lid(c->live->state, c->port_guid, request);
	int status = fs_pma_run(c);

	if (!status && answer->error == -ETIMEDOUT)
		status = ask_by_route(c, request);
	if (status || !answer->error)
		return status;
	return fs_fail(c->err, -EIO, "cannot read the %s of LID %u: %s%s",
		       fs_ib_attribute(FS_CLASS_SMP, attribute)->name, c->agent.lid,
		       fs_pma_explain(answer),
		       answer->error == -ETIMEDOUT ? "; if the subnet has M_Keys, give one with -y"
						   : "");
}

/* Learns the path's SL, and the LID if only the GUID is known. The manager may be gone. */
static int ask_path(struct fs_pma_client *c)
{
	const struct fs_local_port *local = fs_mad_port(c->live->mad);
	struct fs_pma_answer answer = { .error = -ETIMEDOUT };
	struct fs_ib_path_query path = { .source_guid = local->guid,
					 .destination_lid = c->agent.lid,
					 .destination_guid = c->agent.lid ? 0 : c->port_guid,
					 .sm_lid = c->job->sm_lid };

	if (c->agent.lid != local->lid && (path.sm_lid || local->sm_lid))
		fs_ib_ask_path(c->live->mad, path,
			       (struct fs_mad_request){ .attempts = c->agent.lid ? 1 : 3,
							.done = on_answer,
							.context = &answer });
	int status = fs_pma_run(c);

	if (!answer.error) {
		c->agent.lid = c->agent.lid ?: FS_IB_GET(answer.block.data, PathRecord, DLID);
		c->agent.sl = FS_IB_GET(answer.block.data, PathRecord, SL);
		c->port_guid = fs_bits_get(FS_IB_AT(answer.block.data, PathRecord, DGID),
					   (struct fs_bits){ 64, 64 });
	}
	return status;
}

static int find_by_sweep(struct fs_pma_client *c)
{
	const struct fs_port *end = NULL;
	struct fs_fabric f;
	int status = fs_counters_sweep(c->job, c->live, &f, c->err)
			     ?: fs_counters_find_end(c->job, &f, &end, c->err);

	if (end && !fs_port_lid_valid(&f, fs_port_end(&f, end))) {
		status =
			fs_fail(c->err, -ENETUNREACH, "%s has no LID; is a subnet manager running?",
				fs_port_node(&f, end)->name);
	} else if (end) {
		c->agent.lid = fs_port_lid(&f, end);
		c->port_guid = fs_port_end(&f, end)->guid;
		c->own_port = c->job->by_guid ? 0 : end->num;
		snprintf(c->name, sizeof(c->name), "%s", fs_port_node(&f, end)->name);
	}
	fs_fabric_free(&f);
	return status;
}

static int find_agent(struct fs_pma_client *c)
{
	const struct fs_counters_job *job = c->job;
	const struct fs_local_port *local = fs_mad_port(c->live->mad);
	char *end = NULL;

	if (!job->destination) {
		c->agent.lid = local->lid;
		c->port_guid = local->guid;
		c->own_port = local->num;
		return 0;
	}
	uint64_t number = strtoull(job->destination, &end, 0);
	bool numeric = end != job->destination && !*end;

	if (numeric && job->by_guid) {
		c->port_guid = number;
		int status = number ? ask_path(c) : 0;

		return status || c->agent.lid ? status : find_by_sweep(c);
	}
	if ((job->by_guid || job->by_lid) && (!numeric || number > UINT32_MAX))
		return fs_fail(c->err, -EINVAL, "'%s' is no %s", job->destination,
			       job->by_guid ? "GUID" : "LID");
	if (!numeric || number > UINT32_MAX)
		return find_by_sweep(c) ?: ask_path(c);
	if (!number || number > FS_MAX_UNICAST_LID)
		return fs_fail(c->err, -EINVAL, "a LID runs from 1 to %u, so %s is none",
			       FS_MAX_UNICAST_LID, job->destination);
	c->agent.lid = number;
	return ask_path(c);
}

static int read_capabilities(struct fs_pma_client *c)
{
	struct fs_pma_answer answer = { 0 };

	fs_pma_ask(c, FS_ATTR_CLASS_PORT_INFO, 0, &answer);
	int status = fs_pma_run(c);

	if (!status && answer.error)
		return fs_fail(c->err, -EIO, "cannot query the performance agent at LID %u: %s",
			       c->agent.lid, fs_pma_explain(&answer));
	fs_pma_take_capabilities(&c->agent, answer.block.data);
	if (!status && c->job->attribute->style == FS_PMA_EXTENDED &&
	    !(c->agent.capabilities & (FS_PMA_CAP_EXTENDED | FS_PMA_CAP_EXTENDED_NO_IETF)))
		c->job->source.warn(
			"LID %u does not advertise extended counters (CapMask 0x%02X); asking "
			"anyway",
			c->agent.lid, c->agent.capabilities);
	return status;
}

int fs_pma_connect(struct fs_pma_client *c)
{
	const struct fs_local_port *local = fs_mad_port(c->live->mad);

	if (local->state != FS_ACTIVE)
		return fs_fail(c->err, -ENETDOWN,
			       "%s port %u is not Active, so no counter can be reached; start a "
			       "subnet manager",
			       local->ca, local->num);
	return find_agent(c) ?: read_capabilities(c);
}
