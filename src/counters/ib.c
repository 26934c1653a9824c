/* `counters` on InfiniBand: reads an agent's ports, prints them, and resets them if told to. */
#include <stdio.h>

#include "counters/agent.h"

enum { FEC_REED_SOLOMON = 2 };

struct query {
	const struct fs_counters_job *job;
	struct fs_pma_client client;
	struct fs_pma_answer *ports; /* room for all */
	unsigned count;
	bool summed;
};

/* Choosing the ports. */

static void add_port(struct query *q, unsigned port)
{
	q->ports[q->count++] = (struct fs_pma_answer){ .block.port = port };
}

/*
 * Each port of an adapter has its own LID, at which alone some agents speak of it. If the port is
 * on another subnet, that LID is a stranger's here.
 */
static int find_own_lid(struct query *q, uint64_t node_guid, struct fs_pma_answer *port)
{
	struct fs_pma_answer info = { 0 }, owner = { 0 };
	int status = fs_pma_ask_node(&q->client, FS_SMP_PORT_INFO, port->block.port, &info);

	owner.lid = FS_IB_GET(info.block.data, PortInfo, LID);
	if (FS_IB_GET(info.block.data, PortInfo, PortState) == FS_ACTIVE &&
	    owner.lid != q->client.agent.lid)
		status = fs_pma_ask_node(&q->client, FS_SMP_NODE_INFO, 0, &owner);
	if (FS_IB_GET(owner.block.data, NodeInfo, NodeGUID) == node_guid)
		port->lid = owner.lid;
	return info.error || owner.error ? 0 : status;
}

static int add_every_port(struct query *q)
{
	struct fs_pma_answer node = { 0 }, sw = { 0 };
	int status = fs_pma_ask_node(&q->client, FS_SMP_NODE_INFO, 0, &node);
	bool is_switch = FS_IB_GET(node.block.data, NodeInfo, NodeType) == FS_SWITCH;

	if (!status && is_switch)
		status = fs_pma_ask_node(&q->client, FS_SMP_SWITCH_INFO, 0, &sw);
	unsigned last = FS_MIN(FS_IB_GET(node.block.data, NodeInfo, NumPorts), FS_MAX_MAD_PORTS);

	for (unsigned port = !FS_IB_GET(sw.block.data, SwitchInfo, EnhancedPort0); port <= last;
	     port++)
		add_port(q, port);
	for (unsigned i = 0; !status && !is_switch && last > 1 && i < q->count; i++)
		status = find_own_lid(q, FS_IB_GET(node.block.data, NodeInfo, NodeGUID),
				      &q->ports[i]);
	return status;
}

static int choose_ports(struct query *q)
{
	const struct fs_counters_job *job = q->job;
	bool all = job->port_count ? job->ports[0] == FS_ALL_PORTS : job->sum && job->destination;

	if (!all) {
		for (unsigned i = 0; i < job->port_count; i++)
			add_port(q, job->ports[i]);
		if (!q->count)
			add_port(q, q->client.own_port);
		q->summed = job->is_list && job->sum && !job->each;
		return 0;
	}
	if (job->each)
		return add_every_port(q);
	if (q->client.agent.capabilities & FS_PMA_CAP_ALL_PORTS) {
		add_port(q, FS_ALL_PORTS);
		return 0;
	}
	if (!job->sum)
		return fs_fail(
			q->client.err, -EOPNOTSUPP,
			"LID %u has no AllPortSelect, and so no port 255; -a adds its ports up",
			q->client.agent.lid);
	q->job->source.warn("LID %u has no AllPortSelect, so its ports are asked one by one",
			    q->client.agent.lid);
	q->summed = true;
	return add_every_port(q);
}

/* Reading and resetting. */

/* Asks each port that has not failed; a reset is thus never sent for what could not be read. */
static int ask_ports(struct query *q, uint64_t mask)
{
	for (unsigned i = 0; i < q->count; i++)
		if (!q->ports[i].error)
			fs_pma_ask(&q->client, q->job->attribute->id, mask, &q->ports[i]);
	int status = fs_pma_run(&q->client);

	/* Some adapters take port 0 for the port with the LID, and some want its number. */
	if (status || q->job->port_count || q->count != 1 || q->ports[0].block.port ||
	    q->ports[0].error != -EREMOTEIO)
		return status;
	struct fs_pma_answer node = { 0 };

	if ((status = fs_pma_ask_node(&q->client, FS_SMP_NODE_INFO, 0, &node)) ||
	    FS_IB_GET(node.block.data, NodeInfo, NodeType) == FS_SWITCH)
		return status;
	q->ports[0].block.port = FS_IB_GET(node.block.data, NodeInfo, LocalPortNum);
	fs_pma_ask(&q->client, q->job->attribute->id, mask, &q->ports[0]);
	return fs_pma_run(&q->client);
}

/* The FEC mode decides what the fields of PortExtendedSpeedsCounters mean. */
static int read_fec_mode(struct query *q, struct fs_pma_block *block)
{
	struct fs_pma_answer info = { 0 };

	if (q->job->attribute->style != FS_PMA_SPEEDS ||
	    !(q->client.agent.capabilities & FS_PMA_CAP_RS_FEC))
		return 0;
	int status = fs_pma_ask_node(&q->client, FS_SMP_PORT_INFO_EXTENDED,
				     block->port == FS_ALL_PORTS ? 1 : block->port, &info);

	block->rs_fec =
		FS_IB_GET(info.block.data, PortInfoExtended, CapabilityMask) & 1 &&
		FS_IB_GET(info.block.data, PortInfoExtended, FECModeActive) >= FEC_REED_SOLOMON;
	return info.error == -EREMOTEIO ? 0 : status;
}

static int read_ports(struct query *q)
{
	int status = ask_ports(q, 0);

	for (unsigned i = 0; !status && i < q->count; i++) {
		struct fs_pma_block *block = &q->ports[i].block;

		fs_pma_zero_reserved((struct fs_pma_view){ q->job->attribute, &q->client.agent },
				     block);
		if (!q->ports[i].error)
			status = read_fec_mode(q, block);
	}
	return status;
}

/* Fields that mean different things cannot be added. What is left out is not reset either. */
static void leave_out_other_fec(struct query *q)
{
	const struct fs_pma_answer *first = NULL;

	for (struct fs_pma_answer *port = q->ports; port < q->ports + q->count; port++) {
		if (port->error)
			continue;
		first = first ?: port;
		if (port->block.rs_fec != first->block.rs_fec)
			port->error = FS_PMA_OTHER_FEC;
	}
}

/* Returns how many ports are in the sum. */
static unsigned add_up(struct query *q, struct fs_pma_view view, struct fs_pma_block *sum)
{
	const char *saturated[FS_PMA_MAX_FIELDS];
	unsigned count = 0;

	*sum = (struct fs_pma_block){ .port = FS_ALL_PORTS };
	FS_IB_PUT(sum->data, PortCounters, PortSelect, FS_ALL_PORTS);
	for (struct fs_pma_answer *port = q->ports; port < q->ports + q->count; port++) {
		if (port->error)
			continue;
		sum->rs_fec = port->block.rs_fec;
		fs_pma_add(view, sum, &port->block);
		count++;
	}
	for (size_t i = 0, n = q->job->json ? 0 : fs_pma_saturated(view, sum, saturated); i < n;
	     i++)
		q->job->source.warn("the sum of %s is at its maximum, so it means \"at least\"",
				    saturated[i]);
	if (q->job->is_list && !q->job->json && count)
		q->job->source.warn(
			"port 255 is the sum of %u of the ports listed, not of all ports", count);
	return count;
}

static void list_ports(struct fs_json *json, const char *key, const struct query *q, bool failed)
{
	fs_json_array(json, key);
	for (unsigned i = 0; i < q->count; i++)
		if (!!q->ports[i].error == failed)
			fs_json_uint(json, NULL, q->ports[i].block.port);
	fs_json_end(json);
}

static void print_block(struct query *q, struct fs_json *json, struct fs_pma_block *block)
{
	struct fs_pma_view view = { q->job->attribute, &q->client.agent };

	if (!q->job->json) {
		fs_pma_print(json->out, view, block);
		return;
	}
	fs_json_object(json, NULL);
	fs_pma_json(json, view, block);
	if (q->summed)
		list_ports(json, "sum_of", q, false);
	fs_json_end(json);
}

/* Leaves the JSON object open. */
static void print(struct query *q, struct fs_json *json)
{
	struct fs_pma_block sum;

	if (q->summed)
		leave_out_other_fec(q);
	if (q->job->json) {
		fs_counters_json_begin(json, q->client.agent.lid,
				       *q->client.name ? q->client.name : NULL,
				       q->job->attribute->name);
		fs_json_uint(json, "capability_mask", q->client.agent.capabilities);
		fs_json_uint(json, "capability_mask2", q->client.agent.capabilities2);
		list_ports(json, "unread", q, true);
		fs_json_array(json, "ports");
	}
	if (q->job->read && q->summed &&
	    add_up(q, (struct fs_pma_view){ q->job->attribute, &q->client.agent }, &sum))
		print_block(q, json, &sum);
	for (unsigned i = 0; q->job->read && !q->summed && i < q->count; i++)
		if (!q->ports[i].error)
			print_block(q, json, &q->ports[i].block);
	if (q->job->json)
		fs_json_end(json);
}

static int report_failures(struct query *q)
{
	const struct fs_pma_answer *first = NULL;
	unsigned failed = 0;

	for (const struct fs_pma_answer *port = q->ports; port < q->ports + q->count; port++)
		if (port->error && !failed++)
			first = port;
	if (!first)
		return 0;
	char others[40] = "";

	if (failed > 1)
		snprintf(others, sizeof(others), ", nor of %u more", failed - 1);
	return fs_fail(q->client.err, -EIO, "cannot %s %s of LID %u port %u (%s)%s",
		       !q->job->reset ? "read"
		       : q->job->read ? "read and reset"
				      : "reset",
		       q->job->attribute->name, q->client.agent.lid, first->block.port,
		       fs_pma_explain(first), others);
}

static int reset_ports(struct query *q, struct fs_out *out, struct fs_counters_reset *reset)
{
	struct fs_pma_view view = { q->job->attribute, &q->client.agent };
	uint64_t mask = q->job->has_mask ? q->job->mask : fs_pma_whole_mask(view);

	if (!mask) {
		q->job->source.warn("the mask 0 selects no counter, so none is reset");
		return 0;
	}
	int status = fs_counters_secure_output(out, q->client.err);

	if (status)
		return status;
	status = ask_ports(q, mask);
	for (unsigned i = 0; i < q->count; i++)
		if (!q->ports[i].error)
			reset->ports[reset->count++] = q->ports[i].block.port;
	return status;
}

static int work(struct query *q, struct fs_out *out)
{
	const struct fs_counters_job *job = q->job;
	struct fs_json json = { out, .indented_depth = 2 };
	struct fs_counters_reset reset = { .count = 0 };
	int status = fs_pma_connect(&q->client) ?: choose_ports(q);

	if (!status && job->read)
		status = read_ports(q);
	if (status)
		return status;
	print(q, &json);
	if (job->reset)
		status = reset_ports(q, out, &reset);
	fs_counters_conclude(job, &json, q->client.agent.lid, job->attribute->name, &reset);
	return status ?: report_failures(q);
}

int fs_counters_run_infiniband(const struct fs_counters_job *job, struct fs_live *live,
			       struct fs_out *out, struct fs_error *err)
{
	struct fs_pma_answer ports[FS_ALL_PORTS + 1];
	struct query q = { job, { job, live, err }, ports };
	int status = work(&q, out);

	fs_fabric_free(&q.client.swept);
	return status;
}
