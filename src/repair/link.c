/* Finds the link that a job names, in the fabric or in the record. */
#include <inttypes.h>

#include "model/adapters.h"
#include "repair/private.h"
#include "util/scan.h"

/* A record in another subnet's store would never reach the daemon that watches this one. */
static int check_subnet(struct fs_repair_job *job, struct fs_error *err)
{
	struct fs_recollection limits;
	int status = fs_state_recall(&limits, &job->memory, job->state_dir, 0, err);

	/* Where no daemon has run, there is no memory. */
	if (status)
		return status == -ENOMEM ? status : 0;
	if (!fs_fabric_counts(&job->memory).switches || !fs_fabric_counts(&job->f).switches ||
	    fs_is_same_subnet(&job->f, &job->memory))
		return 0;
	return fs_fail(err, -EINVAL,
		       "the history in %s is of another subnet than %s; choose with --instance and "
		       "--ca",
		       job->state_dir, job->f.subnet ?: "this one");
}

int fs_job_refuse_planes(const struct fs_repair_job *job, struct fs_error *err)
{
	if (!job->f.planes)
		return 0;
	return fs_fail(err, -ENOTSUP,
		       "this fabric has planes, and repair would deal with only one plane of the "
		       "cable; use the switch's own commands");
}

int fs_job_sweep(struct fs_repair_job *job, uint32_t content, struct fs_error *err)
{
	struct fs_live_sweep what = { FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS | content,
				      job->watch_ms ? FS_LIVE_FEC_MODES : 0 };
	int status = job->live.mad ? 0 : fs_source_open(job->source, &job->live, err);

	if (status)
		return status;
	fs_fabric_free(&job->f);
	status = fs_live_sweep(&job->live, &what, &job->f, err);
	status = fs_source_name_nodes(job->source, status, &job->f, err);
	return status ?: job->memory.node_count ? 0 : check_subnet(job, err);
}

static void take_repair(struct fs_repair_job *job, const struct fs_repair *repair)
{
	job->number = repair->number;
	job->ends[0] = repair->ends[0];
	job->ends[1] = repair->ends[1];
}

static const struct fs_repair *open_repair_at(const struct fs_repair_job *job, uint64_t guid,
					      unsigned port)
{
	const struct fs_repair *repair = fs_repairs_at(&job->repairs, guid, port);

	return repair && repair->state != FS_REPAIR_CLOSED ? repair : NULL;
}

/* A fabric of the open repairs' ends, so that they are named as any other port is. */
static int gather_ends(const struct fs_repairs *repairs, struct fs_fabric *f, struct fs_error *err)
{
	fs_for_each_repair(repair, repairs) {
		for (int side = 0; side < 2 && repair->state != FS_REPAIR_CLOSED; side++) {
			const struct fs_event_place *end = &repair->ends[side];

			if (!end->guid || end->port > FS_MAX_PORTS)
				continue;
			fs_id node = fs_fabric_add_node(
				f, end->guid, end->host ? FS_ADAPTER : FS_SWITCH, end->port);

			if (fs_fabric_add_port(f, node, end->port))
				f->nodes[node].name = end->node;
		}
	}
	return fs_fabric_finish(f, err);
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int find_by_number(struct fs_repair_job *job, struct fs_error *err)
{
	uint64_t number = 0;
	const struct fs_repair *repair = fs_parse_number(job->link, UINT64_MAX, &number)
						 ? fs_repairs_find(&job->repairs, number)
						 : NULL;

	if (!fs_may_hold_store(job->state_dir))
		return fs_fail(err, -EINVAL, "%s holds no history, so there is no repair %s",
			       job->state_dir, job->link);
	if (!repair)
		return fs_fail(err, -EINVAL, "%s has no repair %s; name a link as NODE:PORT",
			       job->state_dir, job->link);
	if (repair->state == FS_REPAIR_CLOSED)
		return fs_fail(err, -EINVAL,
			       "repair %s is closed; for a new one, name the link as NODE:PORT",
			       job->link);
	take_repair(job, repair);
	return 0;
}

int fs_job_find_repair(struct fs_repair_job *job, struct fs_error *err)
{
	const struct fs_repair *repair = NULL;
	struct fs_fabric ends = { .technology = FS_INFINIBAND };
	fs_id id;

	if (is_number(job->link))
		return find_by_number(job, err);
	int status = gather_ends(&job->repairs, &ends, err)
			     ?: fs_fabric_find_port(&ends, job->link, &id, err);

	if (!status)
		repair = open_repair_at(job, fs_port_node(&ends, &ends.ports[id])->guid,
					ends.ports[id].num);
	fs_fabric_free(&ends);
	if (status == -ENOMEM)
		return status;
	if (!repair)
		return fs_fail(err, -ENOENT,
			       "'%s' names no one open repair; `fabscope repair list` gives their "
			       "numbers",
			       job->link);
	take_repair(job, repair);
	return 0;
}

static struct fs_event_place place_of(struct fs_repair_job *job, const struct fs_fabric *f,
				      const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);
	struct fs_span host = fs_adapter_host(node);
	struct fs_event_place place = { node->guid, port->num, FS_JOB_TEXT(job, "%s", node->name) };

	if (node->type != FS_SWITCH)
		place.host = FS_JOB_TEXT(job, "%.*s", host.length, host.text ?: "");
	if (f == &job->f && fs_port_cable_serial(port))
		place.cable_serial = FS_JOB_TEXT(job, "%s", port->cable->serial);
	return place;
}

/* A module that gives no number now is taken to be the same one. */
static void take_end(struct fs_repair_job *job, int side, const struct fs_fabric *f,
		     const struct fs_port *port)
{
	struct fs_event_place *end = &job->ends[side], place = place_of(job, f, port);

	if (end->guid == place.guid && end->port == place.port && !place.cable_serial)
		place.cable_serial = end->cable_serial;
	*end = place;
}

void fs_job_take_ends(struct fs_repair_job *job, const struct fs_port *port)
{
	take_end(job, 0, &job->f, port);
	if (port->peer != FS_NONE) {
		take_end(job, 1, &job->f, fs_port_peer(&job->f, port));
		return;
	}
	const struct fs_port *then = fs_repair_port(&job->memory, &job->ends[0]);

	if (!job->ends[1].guid && then && then->peer != FS_NONE)
		take_end(job, 1, &job->memory, fs_port_peer(&job->memory, then));
}

static const struct fs_repair *repair_of_link(const struct fs_repair_job *job,
					      const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(&job->f, port);

	return open_repair_at(job, fs_port_node(&job->f, port)->guid, port->num)
		       ?: far ? open_repair_at(job, fs_port_node(&job->f, far)->guid, far->num)
			      : NULL;
}

/* An isolated link's repair says which end is disabled. Otherwise the end that was named counts. */
static const struct fs_port *take_port(struct fs_repair_job *job, const struct fs_port *port)
{
	const struct fs_repair *repair = repair_of_link(job, port);
	const struct fs_port *far = fs_port_peer(&job->f, port);

	if (far && !fs_port_on_switch(&job->f, port) && fs_port_on_switch(&job->f, far))
		port = far;
	if (!repair) {
		fs_job_take_ends(job, port);
		return port;
	}
	const struct fs_port *first = fs_repair_port(&job->f, &repair->ends[0]);
	bool is_same_link = first == port || first == fs_port_peer(&job->f, port);

	/* Another cable in what was the far end has nothing to do with that repair. */
	if (!is_same_link && port->peer != FS_NONE) {
		fs_job_take_ends(job, port);
		return port;
	}
	take_repair(job, repair);
	if (first == port || port->peer == FS_NONE || fs_repair_is_isolated(repair))
		return first;
	job->ends[0] = repair->ends[1];
	job->ends[1] = repair->ends[0];
	take_end(job, 0, &job->f, port);
	return port;
}

/* The record must name whoever a step cuts off, and the cable may have been moved meanwhile. */
static void follow_cable(struct fs_repair_job *job, const struct fs_port *port)
{
	struct fs_event_place before = job->ends[1];

	fs_job_take_ends(job, port);
	if (before.guid && (before.guid != job->ends[1].guid || before.port != job->ends[1].port))
		FS_JOB_SAY(job, "%s now leads to %s, and no longer to %s.",
			   fs_repair_end_name(&job->arena, &job->ends[0]),
			   fs_repair_end_name(&job->arena, &job->ends[1]),
			   fs_repair_end_name(&job->arena, &before));
}

int fs_job_find_link(struct fs_repair_job *job, const struct fs_port **port, struct fs_error *err)
{
	struct fs_error later;
	fs_id id;
	int status = job->number || is_number(job->link)
			     ? -ENOENT
			     : fs_fabric_find_port(&job->f, job->link, &id, err);

	if (!status) {
		*port = take_port(job, &job->f.ports[id]);
	} else if (status == -ENOENT) {
		status = job->number ? 0 : fs_job_find_repair(job, &later);
		if (status && status != -ENOENT)
			*err = later;
		*port = fs_repair_port(&job->f, &job->ends[0]);
	}
	if (!status && !*port)
		return fs_fail(err, -EHOSTUNREACH,
			       "%s cannot be reached from here; try from a host on its side",
			       fs_repair_end_name(&job->arena, &job->ends[0]));
	if (!status && (!(*port)->num || !(*port)->state))
		return fs_fail(err, -EIO, "the state of %s could not be read",
			       fs_repair_end_name(&job->arena, &job->ends[0]));
	if (!status)
		follow_cable(job, *port);
	return status;
}

/* Newer devices have their module in a register, and older ones in an attribute of their own. */
static int read_module(struct fs_repair_job *job, fs_id id, struct fs_error *err)
{
	const struct fs_port *port = &job->f.ports[id];
	uint32_t gaps = job->f.gap_count;
	int status =
		port->cable ? 0 : fs_live_read_phy(&job->live, &job->f, &id, 1, FS_PHY_MODULE, err);

	if (!status && !port->cable)
		status = job->live.ops->read_ends(&job->live, &job->f, &id, 1, err);
	/* A module that does not answer puts nothing about the fabric in doubt. */
	job->f.gap_count = gaps;
	return status;
}

int fs_job_read_cables(struct fs_repair_job *job, struct fs_error *err)
{
	for (int side = 0; side < 2 && job->f.technology == FS_INFINIBAND; side++) {
		fs_id id = fs_port_at(&job->f, job->ends[side].guid, job->ends[side].port);
		int status = id == FS_NONE ? 0 : read_module(job, id, err);

		if (status)
			return status;
		if (id != FS_NONE)
			take_end(job, side, &job->f, &job->f.ports[id]);
	}
	return 0;
}
