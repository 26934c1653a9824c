#include "live/live.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/clock.h"

enum { MAX_RESTARTS = 2, SETTLE_NS = 1000000000 };

int fs_live_open(struct fs_live *live, const struct fs_live_options *options, struct fs_error *err)
{
	*live = (struct fs_live){ .options = *options };
	int status = fs_mad_open(&live->mad, &options->mad, err);

	if (status)
		return status;
	live->ops = fs_mad_port(live->mad)->omni_path ? &fs_live_omni_path : &fs_live_infiniband;
	if (live->ops->open)
		status = live->ops->open(live, err);
	if (status)
		fs_live_close(live);
	return status;
}

void fs_live_close(struct fs_live *live)
{
	if (live->state && live->ops->close)
		live->ops->close(live);
	fs_mad_close(live->mad);
	*live = (struct fs_live){ 0 };
}

void fs_live_progress(struct fs_live *live, const char *format, ...)
{
	uint64_t now = live->options.progress ? fs_clock_ns() : 0;
	char text[128];
	va_list args;

	if (!now || now < live->next_progress_ns)
		return;
	live->next_progress_ns = now + 200000000;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	live->options.progress(text);
}

/* A host with a port in each of two planes sees only one of them from the port chosen. */
static int list_other_subnets(struct fs_fabric *f, struct fs_error *err)
{
	struct fs_local_port *ports;
	uint32_t count;
	int status = fs_local_ports(&ports, &count, err);

	for (uint32_t i = 0; i < count; i++) {
		const struct fs_local_port *port = &ports[i];

		if (!port->ethernet && port->state > FS_DOWN && port->guid != f->origin_guid &&
		    fs_fabric_port_by_guid(f, port->guid) == FS_NONE)
			fs_fabric_gap(f, FS_GAP_OTHER_SUBNET, FS_TOPIC_SUBNET, 0, 0,
				      "%s port %u was not reached, so it may lead to another "
				      "subnet; check it with --ca %s --port %u",
				      port->ca, port->num, port->ca, port->num);
	}
	free(ports);
	return status;
}

static int sweep_once(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		      struct fs_error *err)
{
	const struct fs_local_port *port = fs_mad_port(live->mad);
	char host[256] = "";

	*f = (struct fs_fabric){ .technology = live->ops->technology, .time = time(NULL) };
	live->outdated = false;
	int status = fs_mad_refresh(live->mad, err);

	gethostname(host, sizeof(host) - 1);
	f->origin_guid = port->guid;
	f->subnet_prefix = port->subnet_prefix;
	f->subnet = fs_arena_printf(&f->arena, "%s port %u of %s", port->ca, port->num, host);
	if (!status)
		status = live->ops->sweep(live, what, f, err);
	if (!status)
		status = fs_fabric_finish(f, err);
	if (!status && !f->node_count)
		status =
			fs_fail(err, -ENODATA, "the sweep from %s found no node, not even this one",
				f->subnet ?: "");
	if (!status)
		status = list_other_subnets(f, err);
	if (status)
		fs_fabric_free(f);
	return status;
}

static void note_change(struct fs_fabric *f, struct fs_live_change change)
{
	fs_id id = fs_fabric_port_by_guid(f, change.port_guid);
	const struct fs_node *node = id == FS_NONE ? NULL : fs_port_node(f, &f->ports[id]);

	if (node && change.port)
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, change.port,
			      "the link of %s port %u went down during the sweep, so the fabric "
			      "was read again",
			      node->name, change.port);
	else
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node ? node->guid : 0, 0,
			      "the switch with port GUID 0x%016" PRIx64
			      " stopped answering during the sweep, so the fabric was read again",
			      change.port_guid);
}

int fs_live_sweep(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		  struct fs_error *err)
{
	struct fs_live_change changes[MAX_RESTARTS];
	unsigned count = 0;
	int status;

	for (live->may_restart = true;
	     (status = sweep_once(live, what, f, err)) == -ESTALE && live->may_restart;) {
		changes[count++] = live->change;
		live->may_restart = count < MAX_RESTARTS;
		if (!live->restarts_at_once && (status = fs_live_settle(live, err)))
			break;
	}
	for (unsigned i = 0; !status && !live->restarts_at_once && i < count; i++)
		if (!i || changes[i].port_guid != changes[i - 1].port_guid ||
		    changes[i].port != changes[i - 1].port)
			note_change(f, changes[i]);
	return status;
}

int fs_live_settle(struct fs_live *live, struct fs_error *err)
{
	return fs_mad_pause(live->mad, fs_clock_ns() + SETTLE_NS, err);
}

int fs_live_identify(struct fs_live *live, const struct fs_fabric *f,
		     struct fs_live_question *questions, size_t count, struct fs_error *err)
{
	for (struct fs_live_question *q = questions; q < questions + count; q++)
		q->answer = FS_IDENTITY_UNKNOWN;
	return live->ops->identify(live, f, questions, count, err);
}

void fs_live_forget_agent(struct fs_live *live, const struct fs_port *end)
{
	if (live->ops->forget_agent)
		live->ops->forget_agent(live, end);
}
