/* Finds the agent that `counters` is to ask, reads its ports, and resets them if told to. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/counters.h"
#include "model/find.h"
#include "source/ib_live.h"
#include "source/ib_sa.h"
#include "util/scan.h"

enum { FEC_REED_SOLOMON = 2 };

struct answer {
	int error;
	uint16_t status;
	struct fs_pma_block block;
};

struct query {
	const struct fs_counters_job *job;
	struct fs_error *err;
	struct fs_live live;
	struct fs_pma_agent agent;
	uint64_t port_guid;   /* 0 if it is not known */
	unsigned own_port;    /* the port that is meant if none is given */
	char name[128];	      /* if it was found by name */
	struct answer *ports; /* room for all */
	unsigned count;
	bool summed;
};

static void on_answer(void *context, const struct fs_mad_reply *reply)
{
	struct answer *answer = context;

	answer->error = reply->error;
	answer->status = reply->status;
	if (!reply->error)
		memcpy(answer->block.data,
		       reply->mad + fs_ib_data_offset(FS_IB_GET(reply->mad, Header, MgmtClass)),
		       FS_PMA_DATA_SIZE);
}

static const char *explain(const struct answer *answer)
{
	if (answer->error == -ETIMEDOUT)
		return "no answer";
	if (answer->error != -EREMOTEIO)
		return answer->error == -EBUSY ? "it stays busy" : "it cannot be reached";
	return fs_ib_status_name(answer->status) ?: "refused";
}

static int run(struct query *q)
{
	return fs_mad_run(q->live.mad, 0, q->err);
}

/* A Get, or with a mask a Set that resets. */
static void ask_agent(struct query *q, uint16_t attribute, uint64_t mask, struct answer *answer)
{
	uint8_t mad[FS_MAD_SIZE] = { 0 };

	FS_IB_PUT(mad + FS_PMA_DATA, PortCounters, PortSelect, answer->block.port);
	if (mask)
		fs_pma_select((struct fs_pma_view){ q->job->attribute, &q->agent }, mask,
			      mad + FS_PMA_DATA);
	fs_mad_submit(q->live.mad,
		      &(struct fs_mad_request){ .mgmt_class = FS_CLASS_PMA,
						.class_version = 1,
						.method = mask ? FS_SET : FS_GET,
						.attribute = attribute,
						.body = mad + FS_MAD_HEADER,
						.body_size = FS_MAD_SIZE - FS_MAD_HEADER,
						.lid = q->agent.lid,
						.sl = q->agent.sl,
						.optional = true, /* one port may be mute */
						.done = on_answer,
						.context = answer });
}

static int ask_node(struct query *q, uint16_t attribute, unsigned modifier, struct answer *answer)
{
	const struct fs_ib *ib = q->live.state;
	uint8_t mad[FS_SMP_DATA] = { 0 };

	FS_IB_PUT(mad, Smp, M_Key, fs_ib_key(&ib->keys, q->port_guid));
	fs_mad_submit(q->live.mad,
		      &(struct fs_mad_request){ .mgmt_class = FS_CLASS_SMP,
						.class_version = 1,
						.method = FS_GET,
						.attribute = attribute,
						.modifier = modifier,
						.body = mad + FS_MAD_HEADER,
						.body_size = sizeof(mad) - FS_MAD_HEADER,
						.lid = q->agent.lid,
						.done = on_answer,
						.context = answer });
	int status = run(q);

	if (status || !answer->error)
		return status;
	return fs_fail(
		q->err, -EIO, "cannot read the %s of LID %u: %s%s",
		fs_ib_attribute(FS_CLASS_SMP, attribute)->name, q->agent.lid, explain(answer),
		answer->error == -ETIMEDOUT ? "; if the subnet has M_Keys, give one with -y" : "");
}

/* Finding the agent. */

/* Learns the path's SL, and the LID if only the GUID is known. The manager may be gone. */
static int ask_path(struct query *q)
{
	const struct fs_local_port *local = fs_mad_port(q->live.mad);
	struct answer answer = { .error = -ETIMEDOUT };
	struct fs_ib_path_query path = { .source_guid = local->guid,
					 .destination_lid = q->agent.lid,
					 .destination_guid = q->agent.lid ? 0 : q->port_guid,
					 .sm_lid = q->job->sm_lid };

	if (q->agent.lid != local->lid && (path.sm_lid || local->sm_lid))
		fs_ib_ask_path(q->live.mad, path,
			       (struct fs_mad_request){ .attempts = q->agent.lid ? 1 : 3,
							.done = on_answer,
							.context = &answer });
	int status = run(q);

	if (!answer.error) {
		q->agent.lid = q->agent.lid ?: FS_IB_GET(answer.block.data, PathRecord, DLID);
		q->agent.sl = FS_IB_GET(answer.block.data, PathRecord, SL);
		q->port_guid = fs_bits_get(FS_IB_AT(answer.block.data, PathRecord, DGID),
					   (struct fs_bits){ 64, 64 });
	}
	return status;
}

static int choose_match(struct query *q, const struct fs_fabric *f,
			const struct fs_matches *matches)
{
	const char *text = q->job->destination;

	if (!matches->count)
		return fs_fail(q->err, -ENOENT, "no node on the fabric goes by '%s'", text);
	const struct fs_node *node = &f->nodes[matches->nodes[0]];
	const struct fs_port *end = matches->port == FS_NONE ? NULL : &f->ports[matches->port];

	if (matches->count > 1)
		return fs_fail(q->err, -EINVAL,
			       "'%s' fits %u nodes, such as '%s' (0x%016" PRIx64
			       ") and '%s' (0x%016" PRIx64 "); give a full name or a GUID",
			       text, matches->count, node->name, node->guid,
			       f->nodes[matches->nodes[1]].name, f->nodes[matches->nodes[1]].guid);
	/* Each port of an adapter answers at its own LID. */
	fs_for_each_port(port, f, node)
		if (matches->port == FS_NONE && fs_port_is_end(f, port) &&
		    (!end || (q->job->port_count && port->num == q->job->ports[0])))
			end = port;
	if (!end || !fs_port_lid_valid(f, end))
		return fs_fail(q->err, -ENETUNREACH, "%s has no LID; is a subnet manager running?",
			       node->name);
	q->agent.lid = end->lid;
	q->port_guid = end->guid;
	q->own_port = q->job->by_guid ? 0 : end->num;
	snprintf(q->name, sizeof(q->name), "%s", node->name);
	return 0;
}

static int find_by_sweep(struct query *q)
{
	struct fs_source source = q->job->source;
	struct fs_matches matches = { 0 };
	struct fs_fabric f;

	source.skip = source.skip_extras = UINT32_MAX;
	int status = fs_source_sweep(&source, &q->live, &f, q->err);

	fs_cli_progress(NULL);
	if (!status)
		status = fs_fabric_find(&f, q->job->destination, &matches)
				 ? fs_fail_memory(q->err)
				 : choose_match(q, &f, &matches);
	free(matches.nodes);
	fs_fabric_free(&f);
	return status;
}

static int find_agent(struct query *q)
{
	const struct fs_counters_job *job = q->job;
	const struct fs_local_port *local = fs_mad_port(q->live.mad);
	char *end = NULL;

	if (!job->destination) {
		q->agent.lid = local->lid;
		q->port_guid = local->guid;
		q->own_port = local->num;
		return 0;
	}
	uint64_t number = strtoull(job->destination, &end, 0);
	bool numeric = end != job->destination && !*end;

	if (numeric && job->by_guid) {
		q->port_guid = number;
		int status = number ? ask_path(q) : 0;

		return status || q->agent.lid ? status : find_by_sweep(q);
	}
	if ((job->by_guid || job->by_lid) && (!numeric || number > UINT32_MAX))
		return fs_fail(q->err, -EINVAL, "'%s' is no %s", job->destination,
			       job->by_guid ? "GUID" : "LID");
	if (!numeric || number > UINT32_MAX)
		return find_by_sweep(q) ?: ask_path(q);
	if (!number || number > FS_MAX_UNICAST_LID)
		return fs_fail(q->err, -EINVAL, "a LID runs from 1 to %u, so %s is none",
			       FS_MAX_UNICAST_LID, job->destination);
	q->agent.lid = number;
	return ask_path(q);
}

static int read_capabilities(struct query *q)
{
	struct answer answer = { 0 };

	ask_agent(q, FS_ATTR_CLASS_PORT_INFO, 0, &answer);
	int status = run(q);

	if (!status && answer.error)
		return fs_fail(q->err, -EIO, "cannot query the performance agent at LID %u: %s",
			       q->agent.lid, explain(&answer));
	q->agent.capabilities = FS_IB_GET(answer.block.data, ClassPortInfo, CapabilityMask);
	q->agent.capabilities2 = FS_IB_GET(answer.block.data, ClassPortInfo, CapabilityMask2);
	if (!status && q->job->attribute->style == FS_PMA_EXTENDED &&
	    !(q->agent.capabilities & (FS_PMA_CAP_EXTENDED | FS_PMA_CAP_EXTENDED_NO_IETF)))
		fs_cli_error("LID %u does not advertise extended counters (CapMask 0x%02X); asking "
			     "anyway",
			     q->agent.lid, q->agent.capabilities);
	return status;
}

/* Choosing the ports. */

static void add_port(struct query *q, unsigned port)
{
	q->ports[q->count++] = (struct answer){ .block.port = port };
}

static int add_every_port(struct query *q)
{
	struct answer node = { 0 }, sw = { 0 };
	int status = ask_node(q, FS_SMP_NODE_INFO, 0, &node);

	if (!status && FS_IB_GET(node.block.data, NodeInfo, NodeType) == FS_SWITCH)
		status = ask_node(q, FS_SMP_SWITCH_INFO, 0, &sw);
	unsigned last = FS_MIN(FS_IB_GET(node.block.data, NodeInfo, NumPorts), FS_MAX_PORTS);

	for (unsigned port = !FS_IB_GET(sw.block.data, SwitchInfo, EnhancedPort0); port <= last;
	     port++)
		add_port(q, port);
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
			add_port(q, q->own_port);
		q->summed = job->is_list && job->sum && !job->each;
		return 0;
	}
	if (job->each)
		return add_every_port(q);
	if (q->agent.capabilities & FS_PMA_CAP_ALL_PORTS) {
		add_port(q, FS_ALL_PORTS);
		return 0;
	}
	if (!job->sum)
		return fs_fail(
			q->err, -EOPNOTSUPP,
			"LID %u has no AllPortSelect, and so no port 255; -a adds its ports up",
			q->agent.lid);
	fs_cli_error("LID %u has no AllPortSelect, so its ports are asked one by one",
		     q->agent.lid);
	q->summed = true;
	return add_every_port(q);
}

/* Reading and resetting. */

/* Asks each port that has not failed; a reset is thus never sent for what could not be read. */
static int ask_ports(struct query *q, uint64_t mask)
{
	for (unsigned i = 0; i < q->count; i++)
		if (!q->ports[i].error)
			ask_agent(q, q->job->attribute->id, mask, &q->ports[i]);
	int status = run(q);

	/* Some adapters take port 0 for the port with the LID, and some want its number. */
	if (status || q->job->port_count || q->count != 1 || q->ports[0].block.port ||
	    q->ports[0].error != -EREMOTEIO)
		return status;
	struct answer node = { 0 };

	if ((status = ask_node(q, FS_SMP_NODE_INFO, 0, &node)) ||
	    FS_IB_GET(node.block.data, NodeInfo, NodeType) == FS_SWITCH)
		return status;
	q->ports[0].block.port = FS_IB_GET(node.block.data, NodeInfo, LocalPortNum);
	ask_agent(q, q->job->attribute->id, mask, &q->ports[0]);
	return run(q);
}

/* The FEC mode decides what the fields of PortExtendedSpeedsCounters mean. */
static int read_fec_mode(struct query *q, struct fs_pma_block *block)
{
	struct answer info = { 0 };

	if (q->job->attribute->style != FS_PMA_SPEEDS ||
	    !(q->agent.capabilities & FS_PMA_CAP_RS_FEC))
		return 0;
	int status = ask_node(q, FS_SMP_PORT_INFO_EXTENDED,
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

		if (q->job->attribute->style == FS_PMA_PLAIN &&
		    !(q->agent.capabilities & FS_PMA_CAP_XMIT_WAIT))
			FS_IB_PUT(block->data, PortCounters, PortXmitWait,
				  0); /* it is reserved there */
		if (!q->ports[i].error)
			status = read_fec_mode(q, block);
	}
	return status;
}

/* Returns how many ports are in the sum. */
static unsigned add_up(struct query *q, struct fs_pma_view view, struct fs_pma_block *sum)
{
	const char *saturated[FS_PMA_MAX_FIELDS];
	unsigned count = 0;

	*sum = (struct fs_pma_block){ .port = FS_ALL_PORTS };
	FS_IB_PUT(sum->data, PortCounters, PortSelect, FS_ALL_PORTS);
	for (struct answer *port = q->ports; port < q->ports + q->count; port++) {
		if (!port->error && count && port->block.rs_fec != sum->rs_fec)
			fs_cli_error("port %u has another kind of FEC, and is left out of the sum",
				     port->block.port);
		if (port->error || (count && port->block.rs_fec != sum->rs_fec))
			continue;
		sum->rs_fec = port->block.rs_fec;
		fs_pma_add(view, sum, &port->block);
		count++;
	}
	for (size_t i = 0, n = q->job->json ? 0 : fs_pma_saturated(view, sum, saturated); i < n;
	     i++)
		fs_cli_error("the sum of %s is at its maximum, so it means \"at least\"",
			     saturated[i]);
	if (q->job->is_list && !q->job->json && count)
		fs_cli_error("port 255 is the sum of %u of the ports listed, not of all ports",
			     count);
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
	struct fs_pma_view view = { q->job->attribute, &q->agent };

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

static void print(struct query *q, struct fs_out *out)
{
	struct fs_json json = { out, .indented_depth = 2 };
	struct fs_pma_block sum;

	if (q->job->json) {
		fs_json_object(&json, NULL);
		fs_json_uint(&json, "schema", 1);
		fs_json_uint(&json, "lid", q->agent.lid);
		fs_json_string(&json, "node", *q->name ? q->name : NULL);
		fs_json_string(&json, "attribute", q->job->attribute->name);
		fs_json_uint(&json, "capability_mask", q->agent.capabilities);
		fs_json_uint(&json, "capability_mask2", q->agent.capabilities2);
		list_ports(&json, "unread", q, true);
		fs_json_array(&json, "ports");
	}
	if (q->summed && add_up(q, (struct fs_pma_view){ q->job->attribute, &q->agent }, &sum))
		print_block(q, &json, &sum);
	for (unsigned i = 0; !q->summed && i < q->count; i++)
		if (!q->ports[i].error)
			print_block(q, &json, &q->ports[i].block);
	if (q->job->json) {
		fs_json_end(&json);
		fs_json_end(&json);
	}
}

static int report_failures(struct query *q)
{
	const struct answer *first = NULL;
	unsigned failed = 0;

	for (const struct answer *port = q->ports; port < q->ports + q->count; port++)
		if (port->error && !failed++)
			first = port;
	if (!first)
		return 0;
	char others[40] = "";

	if (failed > 1)
		snprintf(others, sizeof(others), ", nor of %u more", failed - 1);
	return fs_fail(q->err, -EIO, "cannot %s %s of LID %u port %u (%s)%s",
		       !q->job->reset ? "read"
		       : q->job->read ? "read and reset"
				      : "reset",
		       q->job->attribute->name, q->agent.lid, first->block.port, explain(first),
		       others);
}

static int work(struct query *q, struct fs_out *out)
{
	const struct fs_counters_job *job = q->job;
	const struct fs_local_port *local = fs_mad_port(q->live.mad);

	if (q->live.ops->technology != FS_INFINIBAND)
		return fs_counters_run_omni_path(job, &q->live, out, q->err);
	if (local->state != FS_ACTIVE)
		return fs_fail(
			q->err, -ENETDOWN,
			"%s port %u is not Active, so no counter can be reached; start a subnet "
			"manager",
			local->ca, local->num);
	int status = find_agent(q) ?: read_capabilities(q) ?: choose_ports(q);

	if (!status && job->read && !(status = read_ports(q)))
		print(q, out);
	uint64_t mask =
		job->has_mask
			? job->mask
			: fs_pma_whole_mask((struct fs_pma_view){ job->attribute, &q->agent });

	if (!status && job->reset && !mask)
		fs_cli_error("the mask 0 selects no counter, so none is reset");
	/* What could not be written must not be lost. */
	if (!status && job->reset && mask && !fs_out_flush(out))
		status = ask_ports(q, mask);
	return status ?: report_failures(q);
}

int fs_counters_run(const struct fs_counters_job *job, struct fs_out *out, struct fs_error *err)
{
	struct answer ports[FS_ALL_PORTS + 1];
	struct query q = { job, err, .ports = ports };
	int status = fs_source_open(&job->source, &q.live, err) ?: work(&q, out);

	fs_source_close(&job->source, &q.live);
	return status;
}
