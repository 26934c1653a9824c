/* The part of `link`'s screen that only Ethernet has: settings, and the counts of each priority. */
#include "link/ethernet.h"
#include "link/screen.h"
#include "query/host_facts.h"

static const char *port_name(struct fs_link_screen *s, const struct fs_port *port,
			     FS_UNUSED unsigned which)
{
	const char *alias = port->ethernet ? port->ethernet->alias : NULL;

	if (!port->label || !alias || !strcmp(alias, port->label))
		return port->label;
	return FS_CELL(s, "%s (%s)", port->label, alias);
}

static const char *lag(FS_UNUSED struct fs_link_screen *s, const struct fs_port *port,
		       FS_UNUSED unsigned which)
{
	return port->ethernet ? port->ethernet->lag : NULL;
}

static const char *bgp(FS_UNUSED struct fs_link_screen *s, const struct fs_port *port,
		       FS_UNUSED unsigned which)
{
	return port->ethernet ? fs_link_bgp_name(port->ethernet) : NULL;
}

static const char *mtu(struct fs_link_screen *s, const struct fs_port *port,
		       FS_UNUSED unsigned which)
{
	unsigned bytes = fs_link_ethernet(s->view, port).mtu;

	return bytes ? FS_CELL(s, "%u", bytes) : NULL;
}

/* In the words of `diff`. */
static const char *setting_of(struct fs_link_screen *s, const struct fs_ethernet *e,
			      unsigned offset)
{
	fs_for_each_field(field, &fs_ethernet_schema)
		if (e && field->offset == offset && *fs_ethernet_setting(field, e).text)
			return FS_CELL(s, "%s", fs_ethernet_setting(field, e).text);
	return NULL;
}

#define MEMBER(name) offsetof(struct fs_ethernet, name)

static const char *setting(struct fs_link_screen *s, const struct fs_port *port, unsigned offset)
{
	return setting_of(s, port->ethernet, offset);
}

static const char *priorities(struct fs_link_screen *s, unsigned mask)
{
	return setting_of(s, &(struct fs_ethernet){ .known = FS_KNOWS_PFC, .pfc = mask },
			  MEMBER(pfc));
}

static const char *pfc(struct fs_link_screen *s, const struct fs_port *port,
		       FS_UNUSED unsigned which)
{
	struct fs_link_ethernet e = fs_link_ethernet(s->view, port);

	if (e.pfc < 0)
		return NULL;
	return FS_CELL(s, "%s%s", priorities(s, e.pfc), e.is_pfc_heard ? ", by LLDP" : "");
}

static const char *watchdog(struct fs_link_screen *s, const struct fs_port *port,
			    FS_UNUSED unsigned which)
{
	if (port->ethernet && port->ethernet->stormed)
		return FS_CELL(s, "has shut %s", priorities(s, port->ethernet->stormed));
	return setting(s, port, MEMBER(watchdog));
}

static const char *roce_class(struct fs_link_screen *s, const struct fs_port *port,
			      FS_UNUSED unsigned which)
{
	struct fs_link_ethernet e = fs_link_ethernet(s->view, port);

	if (e.dscp >= 0 && e.own->trust == FS_TRUST_PCP)
		return FS_CELL(s, "DSCP %d, not trusted", e.dscp);
	if (e.dscp >= 0 && e.priority < FS_PRIORITIES)
		return FS_CELL(s, "DSCP %d, priority %u", e.dscp, e.priority);
	return e.dscp >= 0 && !fs_port_on_switch(s->f, port) ? FS_CELL(s, "DSCP %d", e.dscp) : NULL;
}

static const char *fec(FS_UNUSED struct fs_link_screen *s, const struct fs_port *port,
		       FS_UNUSED unsigned which)
{
	return port->ethernet && port->ethernet->is_fec_off ? "off" : NULL;
}

static const char *neighbour(struct fs_link_screen *s, const struct fs_port *port,
			     FS_UNUSED unsigned which)
{
	const struct fs_ethernet *e = port->ethernet;

	if (e && (e->peer_name || e->peer_chassis))
		return FS_CELL(s, "%s %s", e->peer_name ?: e->peer_chassis, e->peer_port ?: "");
	return e && e->known & FS_KNOWS_NEIGHBOURS ? "nothing" : NULL;
}

/* A setting that decides whether RoCE works has its row even if it is unknown. */
static void vital_row(struct fs_link_screen *s, const char *label, fs_link_cell *cell,
		      unsigned which)
{
	if (!fs_link_row(s, label, cell, which))
		fs_sheet_row(&s->sheet, label, "-", s->view->ends[1] ? "-" : NULL);
}

void fs_link_show_ethernet(struct fs_link_screen *s)
{
	fs_link_row(s, "FEC setting", fec, 0);
	fs_link_row(s, "Port", port_name, 0);
	fs_link_row(s, "LAG or bond", lag, 0);
	fs_link_row(s, "BGP", bgp, 0);
	vital_row(s, "MTU", mtu, 0);
	vital_row(s, "Trust", setting, MEMBER(trust));
	vital_row(s, "RoCE class", roce_class, 0);
	vital_row(s, "PFC", pfc, 0);
	vital_row(s, "ECN", setting, MEMBER(ecn));
	fs_link_row(s, "PFC watchdog", watchdog, 0);
	fs_link_row(s, "Whole-link pause", setting, MEMBER(pause));
	if (!s->all)
		return;
	fs_link_row(s, "DSCP map", setting, MEMBER(dscp_priority));
	fs_link_row(s, "Hears in LLDP", neighbour, 0);
}

static const struct {
	enum fs_counter first;
	const char *label;
} by_priority[] = {
	{ FS_XMIT_PFC_0, "  pauses sent" },	     { FS_RCV_PFC_0, "  pauses received" },
	{ FS_XMIT_PFC_US_0, "  pausing, us" },	     { FS_RCV_PFC_US_0, "  paused, us" },
	{ FS_RCV_DROPS_0, "  receive drops" },	     { FS_XMIT_DROPS_0, "  queue drops" },
	{ FS_WATCHDOG_FIRED_0, "  watchdog fired" },
};

bool fs_link_counts_by_priority(enum fs_counter id)
{
	for (size_t i = 0; i < FS_COUNT(by_priority); i++)
		if (id >= by_priority[i].first && id < by_priority[i].first + FS_PRIORITIES)
			return true;
	return false;
}

static unsigned lossless_priorities(const struct fs_link_screen *s)
{
	unsigned mask = 0;

	for (unsigned end = 0; end < 2 && s->view->ends[end]; end++) {
		struct fs_link_ethernet e = fs_link_ethernet(s->view, s->view->ends[end]);

		mask |= e.pfc > 0 ? e.pfc : 0;
		mask |= e.priority < FS_PRIORITIES ? 1U << e.priority : 0;
	}
	return mask;
}

static bool is_counted(const struct fs_link_screen *s, enum fs_counter id, bool zero_too)
{
	for (unsigned end = 0; end < 2 && s->view->ends[end]; end++) {
		const struct fs_counters *counters = s->view->ends[end]->counters;

		if (zero_too ? fs_counter_is_known(counters, id) : fs_counter_raw(counters, id) > 0)
			return true;
	}
	return false;
}

/* With -v, also the zeros of the priorities that RoCE may use. */
void fs_link_show_priorities(struct fs_link_screen *s)
{
	unsigned in_full = s->all ? lossless_priorities(s) : 0;

	for (unsigned priority = 0; priority < FS_PRIORITIES; priority++) {
		unsigned rows = 0;

		for (size_t i = 0; i < FS_COUNT(by_priority); i++) {
			enum fs_counter id = by_priority[i].first + priority;

			if (!is_counted(s, id, in_full >> priority & 1))
				continue;
			if (!rows++)
				fs_out_printf(s->sheet.out, "Priority %u\n", priority);
			fs_link_row(s, by_priority[i].label, fs_link_counter_cell, id);
		}
	}
}
