#include "link/ethernet.h"

#include <math.h>

#include "check/roce_ends.h"
#include "config.h"

static const struct fs_ethernet unread;

static const struct fs_host_port *host_port(const struct fs_link_view *view,
					    const struct fs_port *port)
{
	const struct fs_site_host *host =
		fs_facts_host_of_node(&view->x.verdict.subnets[view->subnet].facts, port->node);

	for (uint32_t i = 0; host && port->ethernet && i < host->port_count; i++)
		if (host->ports[i].subnet == view->subnet &&
		    view->f->ports[host->ports[i].port].node == port->node &&
		    fs_host_port_uses(&host->ports[i], port))
			return &host->ports[i];
	return NULL;
}

static int dscp_sent_by(FS_UNUSED const struct fs_link_view *view,
			FS_UNUSED const struct fs_port *port)
{
#if FS_WITH_ROCE
	const struct fs_host_port *local = host_port(view, port);

	if (local)
		return fs_roce_dscp(&(struct fs_roce_end){ .host = &view->x.site.hosts[local->host],
							   .local = local });
#endif
	return -1;
}

/* That of the link's host. A link between switches carries that of most hosts. */
static int roce_dscp(const struct fs_link_view *view)
{
	const struct fs_fabric *f = view->f;
	uint32_t senders[FS_DSCPS] = { 0 };
	int usual = -1;

	for (unsigned end = 0; end < 2 && view->ends[end]; end++)
		if (!fs_port_on_switch(f, view->ends[end]))
			return dscp_sent_by(view, view->ends[end]);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		int dscp = port->ethernet && !fs_port_on_switch(f, port) ? dscp_sent_by(view, port)
									 : -1;

		if (dscp < 0)
			continue;
		senders[dscp]++;
		if (usual < 0 || senders[dscp] > senders[usual])
			usual = dscp;
	}
	return usual;
}

struct fs_link_ethernet fs_link_ethernet(const struct fs_link_view *view,
					 const struct fs_port *port)
{
	const struct fs_port *far = fs_port_peer(view->f, port);
	const struct fs_ethernet *own = port->ethernet ?: &unread;
	const struct fs_ethernet *heard = far && far->ethernet ? far->ethernet : &unread;
	const struct fs_host_port *local = host_port(view, port);
	struct fs_link_ethernet e = { .own = own,
				      .mtu = port->ethernet ? port->mtu_active : 0,
				      .pfc = own->known & FS_KNOWS_PFC ? own->pfc : -1,
				      .dscp = roce_dscp(view),
				      .priority = FS_NO_PRIORITY };

	/* A VLAN may have less than the port under it. */
	if (local && local->netdev_mtu && (!e.mtu || local->netdev_mtu < e.mtu))
		e.mtu = local->netdev_mtu;
	e.is_pfc_heard = e.pfc < 0 && heard->known & FS_KNOWS_PEER_PFC;
	if (e.is_pfc_heard)
		e.pfc = heard->peer_pfc;
	if (e.dscp < 0 || own->trust == FS_TRUST_PCP)
		return e;
	if (own->known & FS_KNOWS_DSCP_MAP)
		e.priority = own->dscp_priority[e.dscp];
	else if (heard->known & FS_KNOWS_PEER_DSCP_MAP)
		e.priority = heard->peer_dscp_priority[e.dscp];
	return e;
}

const char *fs_link_bgp_name(const struct fs_ethernet *e)
{
	return e->bgp == FS_BGP_ESTABLISHED ? "established" : e->bgp == FS_BGP_DOWN ? "down" : NULL;
}

const char *fs_link_trust_name(const struct fs_ethernet *e)
{
	return e->trust == FS_TRUST_DSCP ? "dscp" : e->trust == FS_TRUST_PCP ? "pcp" : NULL;
}

static void priorities_json(struct fs_json *json, const char *key, bool is_known, unsigned mask)
{
	if (!is_known)
		return fs_json_null(json, key);
	fs_json_array(json, key);
	fs_for_each_bit(priority, mask)
		fs_json_uint(json, NULL, priority);
	fs_json_end(json);
}

void fs_link_ethernet_json(struct fs_json *json, const struct fs_link_view *view,
			   const struct fs_port *port)
{
	static const char *const pauses[] = { "off", "obeyed", "sent", "both" };
	struct fs_link_ethernet e = fs_link_ethernet(view, port);
	const struct fs_ethernet *own = e.own;

	fs_json_object(json, "ethernet");
	fs_json_string(json, "alias", own->alias);
	fs_json_string(json, "lag", own->lag);
	fs_json_double(json, "mtu", e.mtu ? (double)e.mtu : NAN);
	priorities_json(json, "pfc", e.pfc >= 0, e.pfc);
	fs_json_bool(json, "pfc_is_announced", e.is_pfc_heard);
	priorities_json(json, "ecn", own->known & FS_KNOWS_ECN, own->ecn);
	priorities_json(json, "watchdog", own->known & FS_KNOWS_WATCHDOG, own->watchdog);
	priorities_json(json, "shut_by_watchdog", own->known & FS_KNOWS_WATCHDOG || own->stormed,
			own->stormed);
	fs_json_string(json, "link_pause",
		       own->known & FS_KNOWS_PAUSE ? pauses[own->pause & 3] : NULL);
	fs_json_string(json, "trust", fs_link_trust_name(own));
	fs_json_double(json, "roce_dscp", e.dscp >= 0 ? (double)e.dscp : NAN);
	fs_json_double(json, "roce_priority",
		       e.priority < FS_PRIORITIES ? (double)e.priority : NAN);
	fs_json_string(json, "bgp", fs_link_bgp_name(own));
	fs_json_end(json);
}
