/*
 * Ports that are known to lead to different subnets sweep side by side. Each other port waits, and
 * sweeps only if no sweep has reached it by then. So no subnet ever carries two sweeps.
 */
#include "source/all_ports.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/parallel.h"

struct sweeper {
	struct fs_local_port port;
	struct fs_source source; /* for this port alone */
	struct fs_live live;
	enum { WAITING, SWEEPING, COVERED, FAILED } state;
	struct sweeper *same_as; /* that one's sweep covers this port, if it succeeds */
	struct fs_fabric f;
	int status;
	struct fs_error err;
};

struct sweepers {
	struct sweeper *items;
	uint32_t count;
	struct sweeper *sweeping[FS_MAX_THREADS];
	uint32_t sweeping_count;
	struct fs_site *site;
	fs_id first_subnet; /* those before it were read from files */
};

static int read_subnet(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		       struct fs_error *err)
{
	const struct fs_local_port *port = fs_mad_port(live->mad);
	int status = (source->sweep ?: fs_source_sweep)(source, live, f, err);

	if (!status && !source->sweep && source->interval > 0)
		status = fs_live_sample(live, f, source->interval, err);
	if (status)
		return status;
	/* As `rdma link` spells a port. */
	f->name = port->num > 1 ? fs_arena_printf(&f->arena, "%s/%u", port->ca, port->num)
				: fs_arena_strdup(&f->arena, port->ca);
	return f->name ? 0 : fs_fail_memory(err);
}

static int sweep_chosen_port(const struct fs_source *source, struct fs_site *site,
			     struct fs_error *err)
{
	struct fs_fabric *f = FS_APPEND(site->subnets, site->subnet_count);
	struct fs_live live;

	if (!f)
		return fs_fail_memory(err);
	int status = fs_live_open(&live, &source->live, err) ?: read_subnet(source, &live, f, err);

	fs_source_close(source, &live);
	return status;
}

/* A split adapter is two devices with one port GUID, and one of them has a port for each plane. */
static const struct fs_local_port *best_half(const struct fs_local_port *ports, uint32_t count,
					     const struct fs_local_port *port, bool *has_smi)
{
	const struct fs_local_port *best = NULL;

	*has_smi = false;
	for (const struct fs_local_port *at = ports; at < ports + count; at++) {
		if (at != port && (!at->guid || at->guid != port->guid))
			continue;
		*has_smi |= !(at->capability_mask & FS_PORT_CAP_SM_DISABLED);
		if (!best || at->state > best->state)
			best = at;
	}
	return best;
}

/* Many hosts have ports that are meant to be unused, so these are no faults. */
static const char *why_unusable(const struct fs_local_port *port, bool has_smi)
{
	if (port->ethernet)
		return "it is in Ethernet mode";
	if (port->state <= FS_DOWN)
		return "it is down";
	return has_smi ? NULL : "it is a virtual function";
}

static int list_ports(struct sweepers *d, const struct fs_source *source, struct fs_error *err)
{
	struct fs_local_port *ports;
	uint32_t count;
	int status = fs_local_ports(&ports, &count, err);

	for (const struct fs_local_port *port = ports; !status && port < ports + count; port++) {
		bool has_smi;

		if (best_half(ports, count, port, &has_smi) != port ||
		    (source->live.mad.port && source->live.mad.port != port->num))
			continue;
		const char *why = why_unusable(port, has_smi);

		if (why)
			fs_site_gap(d->site, FS_GAP_OTHER_SUBNET, FS_TOPIC_SUBNET,
				    "no subnet was read through %s port %u: %s", port->ca,
				    port->num, why);
		else if (d->count < FS_MAX_SUBNETS && FS_APPEND(d->items, d->count))
			d->items[d->count - 1] = (struct sweeper){ *port, *source };
		else
			status = fs_fail_memory(err);
	}
	free(ports);
	return status;
}

static void open_port(struct sweeper *local)
{
	struct fs_live_options *options = &local->source.live;

	options->mad.ca = local->port.ca;
	options->mad.port = local->port.num;
	local->status = fs_live_open(&local->live, options, &local->err);
	if (local->status)
		local->state = FAILED;
	else
		local->port = *fs_mad_port(local->live.mad);
}

static bool is_set_up(const struct fs_local_port *port)
{
	return port->state == FS_ACTIVE && port->lid && port->sm_lid;
}

/*
 * One manager gives all its ports one prefix and one manager's LID. But two subnets often have the
 * same of both, so one port asks who answers at the other's LID. It asks for the lower LID, which
 * is the likelier to be in use in both: a packet to an unused one is counted as a switch's error.
 */
static enum fs_identity compare_ports(struct sweeper *one, struct sweeper *other)
{
	const struct fs_local_port *a = &one->port, *b = &other->port;

	if (a->omni_path != b->omni_path)
		return FS_IDENTITY_OTHER;
	if (!is_set_up(a) || !is_set_up(b))
		return FS_IDENTITY_UNKNOWN;
	if (a->subnet_prefix != b->subnet_prefix || a->sm_lid != b->sm_lid || a->lid == b->lid)
		return FS_IDENTITY_OTHER;
	struct sweeper *asking = a->lid > b->lid ? one : other;
	const struct fs_local_port *sought = a->lid > b->lid ? b : a;
	struct fs_port end = { .guid = sought->guid, .lid = sought->lid };
	struct fs_live_question question = { &end };
	struct fs_error unused;

	if (fs_live_identify(&asking->live, &(struct fs_fabric){ 0 }, &question, 1, &unused))
		return FS_IDENTITY_UNKNOWN;
	return question.answer;
}

static bool may_sweep_now(struct sweepers *d, struct sweeper *local)
{
	for (uint32_t i = 0; i < d->sweeping_count; i++) {
		enum fs_identity answer = compare_ports(d->sweeping[i], local);

		if (answer == FS_IDENTITY_SAME)
			local->same_as = d->sweeping[i];
		if (answer != FS_IDENTITY_OTHER)
			return false;
	}
	return d->sweeping_count < FS_COUNT(d->sweeping);
}

/* The subnet in which a sweep has met the port, or NULL. */
static const struct fs_fabric *reached_in(const struct sweepers *d, const struct sweeper *local)
{
	for (fs_id id = d->first_subnet; id < d->site->subnet_count; id++)
		if (fs_fabric_port_by_guid(&d->site->subnets[id], local->port.guid) != FS_NONE)
			return &d->site->subnets[id];
	return NULL;
}

/* Ports that are Active go first, since only they can read counters. */
static void choose_round(struct sweepers *d)
{
	d->sweeping_count = 0;
	for (int is_active = 1; is_active >= 0; is_active--) {
		for (struct sweeper *local = d->items; local < d->items + d->count; local++) {
			if (local->state != WAITING || is_set_up(&local->port) != is_active)
				continue;
			if (reached_in(d, local) ||
			    (local->same_as && local->same_as->state == COVERED)) {
				local->state = COVERED;
			} else if (may_sweep_now(d, local)) {
				local->state = SWEEPING;
				/* The terminal has one line for progress. */
				if (d->sweeping_count)
					local->live.options.progress = NULL;
				d->sweeping[d->sweeping_count++] = local;
			}
		}
	}
}

static void sweep_one(void *plan, size_t item, unsigned thread FS_UNUSED)
{
	struct sweeper *local = ((struct sweepers *)plan)->sweeping[item];

	local->status = read_subnet(&local->source, &local->live, &local->f, &local->err);
}

/* A sweep names the local ports that it did not reach, but those get sweeps of their own here. */
static void forget_other_ports(struct fs_fabric *f)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < f->gap_count; i++)
		if (f->gaps[i].kind != FS_GAP_OTHER_SUBNET)
			f->gaps[kept++] = f->gaps[i];
	f->gap_count = kept;
}

static int take_result(struct sweepers *d, struct sweeper *local, struct fs_error *err)
{
	struct fs_site *site = d->site;

	local->state = local->status ? FAILED : COVERED;
	if (local->status == -ENOMEM)
		return fs_fail_memory(err);
	/* A subnet with two master managers can look like two from its ports. */
	if (local->status || reached_in(d, local))
		return 0;
	struct fs_fabric *f = FS_APPEND(site->subnets, site->subnet_count);

	if (!f)
		return fs_fail_memory(err);
	*f = local->f;
	local->f = (struct fs_fabric){ 0 };
	forget_other_ports(f);
	return 0;
}

static int sweep_all(struct sweepers *d, struct fs_error *err)
{
	int status = 0;

	for (uint32_t i = 0; i < d->count; i++)
		open_port(&d->items[i]);
	for (choose_round(d); d->sweeping_count; choose_round(d)) {
		fs_parallel_for(d->sweeping_count, d->sweeping_count, sweep_one, d);
		for (uint32_t i = 0; i < d->sweeping_count && !status; i++)
			status = take_result(d, d->sweeping[i], err);
		if (status)
			break;
	}
	return status;
}

static int name_failures(const struct sweepers *d, struct fs_error *err)
{
	for (const struct sweeper *local = d->items; local < d->items + d->count; local++) {
		if (local->state != FAILED)
			continue;
		const struct fs_fabric *f = reached_in(d, local);

		if (d->site->subnet_count == d->first_subnet || local->status == -ENOMEM)
			return fs_fail(err, local->status, "%s", local->err.text);
		if (f)
			fs_site_gap(d->site, FS_GAP_OTHER_SUBNET, FS_TOPIC_SUBNET,
				    "%s port %u could not be used, but its subnet was read through "
				    "%s: %s",
				    local->port.ca, local->port.num, f->name, local->err.text);
		else
			fs_site_gap(d->site, FS_GAP_UNREAD, FS_TOPIC_SUBNET,
				    "the subnet at %s port %u was not read: %s", local->port.ca,
				    local->port.num, local->err.text);
	}
	return 0;
}

int fs_sweep_ports(const struct fs_source *source, struct fs_site *site, struct fs_error *err)
{
	struct sweepers d = { .site = site, .first_subnet = site->subnet_count };
	struct fs_source any = *source;

	if (!fs_source_is_all_ports(source))
		return sweep_chosen_port(source, site, err);
	int status = list_ports(&d, source, err);

	/* With no usable port, the usual choice says best what is wrong. */
	any.live.mad.ca = NULL;
	if (!status && !d.count)
		return sweep_chosen_port(&any, site, err);
	status = status ?: sweep_all(&d, err) ?: name_failures(&d, err);
	for (struct sweeper *local = d.items; local < d.items + d.count; local++) {
		fs_source_close(&local->source, &local->live);
		fs_fabric_free(&local->f);
	}
	free(d.items);
	return status;
}
