/* Makes a host of a listing that has ended. */
#include <stdlib.h>

#include "mad/adapter.h"
#include "model/adapters.h"
#include "source/host/listing_private.h"
#include "source/host_names.h"
#include "source/origins.h"
#include "util/array.h"
#include "util/hostlist.h"
#include "util/scan.h"

enum { MELLANOX = 0x02c9, MAX_COPIES = 1 << 20 };

/* Older tools do not print the link layer. On InfiniBand, no port is active without a LID. */
static unsigned technology_of(const char *adapter, const struct fs_listed_port *listed)
{
	static const char *const ethernet_only[] = { "roce", "rxe",   "bnxt_re", "irdma",
						     "siw",  "iw",    "cxgb",	 "mlx5_bond",
						     "qedr", "i40iw", "ionic",	 "ocrdma" };
	const struct fs_port *own = &listed->port.own;

	if (fs_adapter_is_omni_path(adapter))
		return FS_OMNI_PATH;
	if (fs_is_listed(listed->given, FS_LISTED_LINK_LAYER))
		return listed->is_ethernet ? FS_ETHERNET : FS_INFINIBAND;
	for (size_t i = 0; i < FS_COUNT(ethernet_only); i++)
		if (fs_starts_with(adapter, ethernet_only[i]))
			return FS_ETHERNET;
	return own->state == FS_ACTIVE && fs_is_listed(listed->given, FS_LISTED_LID) && !own->lid
		       ? FS_ETHERNET
		       : FS_INFINIBAND;
}

/* In the kernel's words. Its codes for speeds, enum ib_port_speed, are those of enum fs_speed. */
static void compose_rate(struct fs_arena *arena, struct fs_listed_port *listed)
{
	static const double lane_gbps[] = { 2.5, 5, 10, 10, 14, 25, 50, 100, 200 };
	const char *speed = fs_speed_name(FS_INFINIBAND, listed->speed);
	struct fs_host_port *port = &listed->port;

	if (!speed || !port->lanes || listed->speed >> FS_COUNT(lane_gbps))
		return;
	port->gbps = port->lanes * lane_gbps[__builtin_ctz(listed->speed)];
	port->rate = fs_arena_printf(arena, "%g Gb/sec (%uX %s)", port->gbps, port->lanes, speed);
}

/*
 * Every port has the same lines, whether or not a filter took some away. So one with fewer than
 * another is cut short, and so is a sole one that lacks the tool's last line but has its first.
 */
static bool is_whole(const struct fs_listing *l, const struct fs_listed_port *listed,
		     uint32_t usual, enum fs_listed closing)
{
	/* ibv_devinfo gives iWARP no physical state. Only the last port can have lost it. */
	if (listed->gid_count || listed != &l->ports[l->port_count - 1])
		usual &= ~FS_BIT(FS_LISTED_PHYS_STATE);
	if (!fs_is_listed(listed->given, FS_LISTED_STATE) || usual & ~listed->given)
		return false;
	return fs_is_listed(listed->given, closing) || l->port_count > 1 || l->is_partial ||
	       !listed->has_title;
}

/* A port that is not whole gets the number 0. */
static void settle_ports(struct fs_parse *p, enum fs_listed closing)
{
	struct fs_listing *l = p->state;
	uint32_t usual = 0;

	for (uint32_t i = 0; i < l->port_count; i++)
		usual |= l->ports[i].given;
	for (struct fs_listed_adapter *a = l->adapters; a < l->adapters + l->adapter_count; a++) {
		if (!a->port_count || (a->port_count < a->told_port_count && !l->is_partial))
			fs_listing_trouble(p, "a port of %s is missing", a->adapter.name);
		if (a->vendor == MELLANOX && a->part)
			a->adapter.model = fs_arena_printf(&p->site->arena, "MT%u", a->part);
		for (uint32_t i = a->first_port; i < a->first_port + a->port_count; i++) {
			struct fs_listed_port *listed = &l->ports[i];

			listed->port.technology = technology_of(a->adapter.name, listed);
			compose_rate(&p->site->arena, listed);
			if (is_whole(l, listed, usual, closing))
				continue;
			fs_listing_trouble(p, "lines of %s port %u are missing", a->adapter.name,
					   listed->port.own.num);
			listed->port.own.num = 0;
		}
	}
}

/* Such a device is no adapter: its ports are the planes of the adapter that has its GUID. */
static bool is_for_management(const struct fs_listed_adapter *a)
{
	return fs_starts_with(a->adapter.name, "smi");
}

static bool take_planes(struct fs_parse *p, const struct fs_listed_adapter *smi,
			const struct fs_listed_adapter *owner)
{
	struct fs_listing *l = p->state;
	unsigned planes = owner->port_count ? smi->port_count / owner->port_count : 0;

	if (!planes || planes > FS_MAX_PLANES || smi->port_count != smi->told_port_count)
		return false;
	for (unsigned i = 0; planes > 1 && i < planes * owner->port_count; i++) {
		struct fs_host_port *port = &l->ports[owner->first_port + i / planes].port;
		const struct fs_host_port *plane = &l->ports[smi->first_port + i].port;

		port->planes =
			port->planes
				?: FS_NEW(&p->site->arena, struct fs_host_plane, FS_MAX_PLANES);
		port->plane_count = port->planes ? planes : 0;
		if (port->planes)
			port->planes[i % planes] = (struct fs_host_plane){
				.state = plane->own.state, .rate = plane->rate, .gbps = plane->gbps
			};
	}
	return true;
}

static void settle_planes(struct fs_parse *p)
{
	struct fs_listing *l = p->state;
	const struct fs_listed_adapter *end = l->adapters + l->adapter_count;

	for (const struct fs_listed_adapter *smi = l->adapters; smi < end; smi++) {
		bool is_settled = !is_for_management(smi);

		for (const struct fs_listed_adapter *a = l->adapters; a < end && !is_settled; a++)
			if (!is_for_management(a) && a->adapter.guid &&
			    a->adapter.guid == smi->adapter.guid)
				is_settled = take_planes(p, smi, a);
		if (!is_settled)
			fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_PLANES, 0, 0,
				      "%s: %s does not tell whose planes the ports of %s are",
				      p->in->name, l->tool, smi->adapter.name);
	}
}

static bool add_adapter(struct fs_site_host *host, const struct fs_listing *l,
			const struct fs_listed_adapter *a)
{
	if (!FS_APPEND(host->adapters, host->adapter_count))
		return false;
	host->adapters[host->adapter_count - 1] = a->adapter;
	host->adapters[host->adapter_count - 1].is_in_verbs = l->is_of_verbs;
	for (uint32_t i = a->first_port; i < a->first_port + a->port_count; i++) {
		const struct fs_listed_port *listed = &l->ports[i];

		if (!listed->port.own.num)
			continue;
		if (!FS_APPEND(host->ports, host->port_count))
			return false;
		host->ports[host->port_count - 1] = listed->port;
		host->ports[host->port_count - 1].adapter = host->adapter_count - 1;
		if (fs_is_listed(listed->given, FS_LISTED_GID_TABLE) && !l->trouble)
			host->known |= FS_HOST_KNOWS_GIDS;
		for (uint32_t n = 0; n < listed->gid_count; n++) {
			struct fs_host_gid *gid = FS_APPEND(host->gids, host->gid_count);

			if (!gid)
				return false;
			*gid = l->gids[listed->first_gid + n];
			gid->port = host->port_count - 1;
		}
	}
	return true;
}

static int add_host(struct fs_parse *p, const char *name)
{
	const struct fs_listing *l = p->state;
	struct fs_site *site = p->site;
	struct fs_site_host *host = FS_APPEND(site->hosts, site->host_count);
	struct fs_span whole = { name, strlen(name) };

	if (!host)
		return fs_fail_memory(p->err);
	host->name = fs_arena_strndup(&site->arena, name, fs_host_short_length(whole)) ?: "";
	host->file = fs_arena_strdup(&site->arena, p->in->name);
	host->is_name_guessed = l->is_guess || !fs_is_host_name(host->name);
	if (!l->trouble && (!l->is_partial || l->is_empty))
		host->known = FS_HOST_KNOWS_ADAPTERS;
	if (l->verbs_have_none || (l->is_of_verbs && host->known))
		host->known |= FS_HOST_KNOWS_VERBS_DEVICES;
	for (uint32_t i = 0; i < l->adapter_count; i++)
		if (!is_for_management(&l->adapters[i]) && !add_adapter(host, l, &l->adapters[i]))
			return fs_fail_memory(p->err);
	if (!fs_is_host_name(host->name))
		host->name = fs_host_name_by_guid(&site->arena, host, l->line) ?: "";
	if (l->trouble)
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, 0,
			      "%s:%lu: the %s output of %s is incomplete: %s", p->in->name, l->line,
			      l->tool, host->name, l->trouble);
	return site->arena.failed ? fs_fail_memory(p->err) : 0;
}

/* dshbak and clush print once what several hosts said alike. */
static int add_group(struct fs_parse *p)
{
	const struct fs_listing *l = p->state;
	struct fs_hostlist list = { 0 };
	struct fs_error why;
	int status = fs_hostlist_expand(&list, l->hosts, &why);
	uint64_t copies =
		(uint64_t)list.count * (FS_MAX(l->adapter_count, 1) + l->port_count + l->gid_count);

	if (status == -ENOMEM)
		status = fs_fail_memory(p->err);
	else if (status)
		status = fs_parse_fail(p, "%s", why.text);
	else if (p->origins->copies + copies > MAX_COPIES)
		status = fs_fail_at(p->err, p->in, -EFBIG,
				    "hosts that share their output have over %d adapters, ports "
				    "and GIDs",
				    MAX_COPIES);
	p->origins->copies += status ? 0 : copies;
	for (uint32_t i = 0; i < list.count && !status; i++)
		status = add_host(p, list.names[i]);
	fs_hostlist_free(&list);
	return status;
}

static int compare_adapters(const void *a, const void *b)
{
	return strverscmp(((const struct fs_listed_adapter *)a)->adapter.name,
			  ((const struct fs_listed_adapter *)b)->adapter.name);
}

/* No GUID can name such a host later. srun names a task's host only once the task has failed. */
static int add_empty_host(struct fs_parse *p)
{
	struct fs_listing *l = p->state;
	struct fs_guessed_name of_file = fs_host_name_of_file(p->in->name);

	if (p->host) {
		struct fs_whose origin = fs_origins_find(p->origins, p->host);

		l->hosts = origin.hosts;
		l->is_guess = origin.is_guess;
	}
	if (l->hosts || fs_is_host_name(of_file.text))
		return add_host(p, l->hosts ?: of_file.text);
	fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_HOSTS, 0, 0,
		      "%s:%lu: %s finds no adapter, but nothing tells on which host", p->in->name,
		      l->line, l->tool);
	return 0;
}

int fs_listing_end(struct fs_parse *p, enum fs_listed closing)
{
	struct fs_listing *l = p->state;
	int status = 0;

	if (p->in->cut_short)
		l->is_partial = true;
	settle_ports(p, closing);
	settle_planes(p);
	FS_SORT(l->adapters, l->adapter_count, compare_adapters);
	if ((l->adapter_count || l->is_empty) && l->hosts && strpbrk(l->hosts, "[,"))
		status = add_group(p);
	else if (l->adapter_count)
		status = add_host(p, l->hosts ?: fs_host_name_of_file(p->in->name).text);
	else if (l->is_empty)
		status = add_empty_host(p);
	free(l->adapters);
	free(l->ports);
	free(l->gids);
	return status;
}
