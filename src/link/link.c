/* Has the whole judge look at the fabric, and keeps what it says of one link. */
#include "link/link.h"

#include <math.h>

#include "model/bit_rates.h"
#include "model/find.h"
#include "source/loose.h"

const struct fs_link_reading fs_link_readings[FS_LINK_READINGS] = {
	{ 0, "counters", "counters" },
	{ FS_PHY_RATES, "bit_errors", "bit error rates" },
	{ FS_PHY_HISTOGRAM, "histogram", "histogram" },
	{ FS_PHY_RETRANSMISSIONS, "retransmission", "retransmissions" },
	{ FS_PHY_STATUS, "status", "status" },
	{ FS_PHY_LINK_DOWN, "link_down", "last link-down" },
	{ FS_PHY_MODULE, "module", "module" },
};

static bool has_link(const struct fs_port *port)
{
	return port->peer != FS_NONE || port->state > FS_DOWN ||
	       port->phys_state == FS_PHYS_LINK_UP;
}

bool fs_link_is_absent(const struct fs_fabric *f, const struct fs_port *port)
{
	return !has_link(port) && (port->state || (f->content & FS_HAS_TOPOLOGY &&
						   !fs_node_is_loose(fs_port_node(f, port))));
}

bool fs_link_lacks(const struct fs_fabric *f, const struct fs_port *port,
		   const struct fs_link_reading *reading)
{
	enum { OF_TRAFFIC = FS_PHY_RATES | FS_PHY_HISTOGRAM | FS_PHY_RETRANSMISSIONS };
	enum fs_fec_mode fec = fs_link_fec_mode(f, port);
	unsigned speed = fs_link_rate(f, port).speed;

	if (!reading->bit && f->technology == FS_ETHERNET)
		return !fs_counters_have_kind(port->counters, f->technology, FS_LINK_ERROR);
	if (!reading->bit)
		return !fs_counters_have_kind(port->counters, f->technology, FS_LINK_ERROR) ||
		       !fs_counter_is_known(port->counters, FS_RCV_ERRORS);
	if (fs_phy_known(f, port) & reading->bit)
		return false;
	if (reading->bit == FS_PHY_MODULE)
		return !port->phy || !port->phy->is_cage_empty;
	if (f->technology == FS_ETHERNET)
		return !fs_link_is_absent(f, port) &&
		       (reading->bit == FS_PHY_RATES ||
			(reading->bit == FS_PHY_HISTOGRAM && fec > FS_FEC_FIRE_CODE));
	/* The rest are NVIDIA's, from EDR on. */
	if (f->technology == FS_OMNI_PATH || (has_link(port) && speed && speed < FS_EDR) ||
	    (reading->bit & OF_TRAFFIC && fs_link_is_absent(f, port)))
		return false;
	if (reading->bit == FS_PHY_RETRANSMISSIONS)
		return fec == FS_FEC_UNKNOWN || fs_fec_retransmits(fec);
	return reading->bit != FS_PHY_HISTOGRAM || fec > FS_FEC_FIRE_CODE;
}

const char *fs_link_phys_state_name(unsigned state)
{
	static const char *const names[] = {
		[FS_PHYS_SLEEP] = "Sleep",	 [FS_PHYS_POLLING] = "Polling",
		[FS_PHYS_DISABLED] = "Disabled", [FS_PHYS_TRAINING] = "Training",
		[FS_PHYS_LINK_UP] = "LinkUp",	 [FS_PHYS_RECOVERY] = "Recovery",
		[FS_PHYS_TEST] = "Test",	 [FS_PHYS_OFFLINE] = "Offline",
	};

	return state < FS_COUNT(names) ? names[state] : NULL;
}

double fs_link_lane_rate(const struct fs_fabric *f, const struct fs_port *port, unsigned lane)
{
	struct fs_bit_rate whole = fs_bit_rate(f, port, FS_RAW_BER, NAN);
	const struct fs_bit_counts *counts = whole.is_recent ? port->bit_growth : port->bit_counts;
	unsigned lanes = fs_width_lanes(fs_link_rate(f, port).width);
	double sum = 0;

	if (!counts || lane >= FS_MIN(lanes, FS_PHY_LANES))
		return NAN;
	for (unsigned each = 0; each < FS_PHY_LANES; each++)
		sum += counts->lanes[each];
	if (!sum)
		return whole.value == 0 ? 0 : NAN;
	/* Without the count of bits, each lane has its share of the port's rate. */
	return (double)counts->lanes[lane] * lanes *
	       (whole.bits ? 1 / whole.bits : whole.value / sum);
}

bool fs_link_has_end(const struct fs_link_view *view, uint64_t guid, unsigned num)
{
	for (unsigned end = 0; end < 2 && view->ends[end]; end++)
		if (fs_port_node(view->f, view->ends[end])->guid == guid &&
		    (!num || view->ends[end]->num == num))
			return true;
	return false;
}

/* Whether a finding of a whole node, or of the whole input, bears on each of its links. */
static bool bears_on_all(const struct fs_finding *finding)
{
	return finding->kind == FS_KIND_NODE_UNRESPONSIVE || finding->kind == FS_KIND_TEMPERATURE ||
	       finding->kind == FS_KIND_INCOMPLETE_INPUT ||
	       finding->kind == FS_KIND_FABRIC_CHANGING;
}

static bool is_about_link(const struct fs_link_view *view, const struct fs_finding *finding)
{
	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place = &finding->places[i];

		if (fs_link_has_end(view, place->guid, place->port) &&
		    (place->port || bears_on_all(finding)))
			return true;
	}
	return !finding->place_count && bears_on_all(finding);
}

/* `check` passes over an unused port, but who asks about this one expects a link. */
static void report_no_link(struct fs_link_view *view)
{
	static const struct fs_fault no_link = {
		.kind = FS_KIND_LINK_INACTIVE,
		.aspect = "no-link",
		.severity = FS_WARNING,
		.action = "If it should have one, check its cable and the device at the other end.",
	};
	const struct fs_port *port = view->ends[0];
	const struct fs_node *node = fs_port_node(view->f, port);
	const struct fs_settings *settings = &view->x.settings;

	if (!fs_link_is_absent(view->f, port))
		return;
	for (uint32_t i = 0; i < view->findings->count; i++) {
		const struct fs_finding *other = view->findings->items[i];

		if (other->severity > FS_INFO && !bears_on_all(other))
			return;
	}
	struct fs_finding *finding = fs_finding_add(view->findings, &no_link);

	fs_finding_place(finding, &(struct fs_place){ node->name, node->guid, port->num,
						      fs_port_id(view->f, port), port->label });
	fs_finding_summary(finding, "%s has no link", view->names[0]);
	fs_findings_silence(view->findings, settings->silences, settings->silence_count);
}

static const char *expected_end(struct fs_link_view *view, struct fs_judged_subnet *subnet)
{
	const struct fs_expected *e = &subnet->facts.expected;
	fs_id port = fs_port_id(view->f, view->ends[0]);

	for (const struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
		if (link->ends[0].port != port && link->ends[1].port != port)
			continue;
		const struct fs_lost_end *far = &link->ends[link->ends[0].port == port];

		if (far->port != FS_NONE)
			return fs_name_port(&subnet->names, &view->f->ports[far->port]);
		return far->words ?: far->name ?: link->host;
	}
	return NULL;
}

/* One cable carries all planes, so it is not sound if another of them is not. */
static bool is_about_other_plane(const struct fs_link_view *view, const struct fs_finding *finding)
{
	struct fs_cable_planes cable = fs_planes_of_cable(view->f, view->ends[0]);

	for (unsigned i = 0; i < cable.count; i++)
		for (uint32_t p = 0; p < finding->place_count; p++)
			if (finding->places[p].port_id == cable.ports[i])
				return true;
	return false;
}

static int find_only_port(const struct fs_fabric *f, fs_id *found, struct fs_error *err)
{
	const struct fs_node *first = f->nodes;
	unsigned count = 0;

	for (fs_id id = 0; id < f->port_count; id++) {
		if (f->ports[id].flags & FS_PORT_PRESENT && f->ports[id].num) {
			*found = id;
			count++;
		}
	}
	if (count == 1)
		return 0;
	return fs_fail(err, -EINVAL,
		       "the input has %u ports; name one before the file, such as '%s:1'", count,
		       *first->name || !first->key ? first->name : first->key);
}

/* A host's Ethernet port that is down has no neighbour, and so is in a view. */
static int find_port(struct fs_link_view *view, fs_id *found, struct fs_error *err)
{
	const struct fs_site *site = &view->x.site;
	int status = fs_fabric_find_port(view->f, view->port, found, err);
	struct fs_error unused;

	for (fs_id id = fs_site_real_subnets(site); status && id < site->subnet_count; id++) {
		if (site->subnets[id].technology != FS_ETHERNET ||
		    fs_fabric_find_port(&site->subnets[id], view->port, found, &unused))
			continue;
		view->subnet = id;
		view->f = &site->subnets[id];
		return 0;
	}
	return status;
}

/* For a port in a view: the port of the subnet that it should lead to, or NULL. */
static const struct fs_port *expected_switch_port(const struct fs_link_view *view)
{
	const struct fs_expected *e = &view->x.verdict.subnets->facts.expected;

	for (uint32_t i = 0; view->subnet && i < e->lost_count; i++) {
		const struct fs_lost_link *link = &e->lost[i];

		if (link->told && link->told->subnet == view->subnet &&
		    link->told->port == fs_port_id(view->f, view->ends[0]) &&
		    link->ends[0].port != FS_NONE)
			return &view->x.site.subnets->ports[link->ends[0].port];
	}
	return NULL;
}

static bool is_about_port(const struct fs_fabric *f, const struct fs_port *port,
			  const struct fs_finding *finding)
{
	for (uint32_t i = 0; port && i < finding->place_count; i++)
		if (finding->places[i].guid == fs_port_node(f, port)->guid &&
		    finding->places[i].port == port->num)
			return true;
	return false;
}

static int read_live(const struct fs_source *source, struct fs_fabric *f, void *context,
		     struct fs_error *err)
{
	struct fs_link_view *view = context;

	return fs_link_read_live(source, &view->live, view->port, f, err);
}

static int follow_up(const struct fs_source *source, struct fs_fabric *f, void *context,
		     struct fs_error *err)
{
	struct fs_link_view *view = context;

	return fs_link_read_far_end(source, &view->live, view->port, f, &view->x.verdict, err);
}

/* Without --state-dir, the store is that of the perfmgr which remembers this subnet. */
static int read_trend(struct fs_link_view *view, const struct fs_source *source, bool is_live,
		      struct fs_error *err)
{
	const char *store = source->state_dir;
	struct fs_period period;

	if (!store && is_live && view->x.subnet_notes->memory_is_store)
		store = view->x.subnet_notes->memory;
	if (!store)
		return 0;
	int status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err)
			     ?: fs_link_trend_read(&view->trend, store, view->f, view->ends, period,
						   err);

	if (!status || status == -ENOMEM)
		return status;
	view->trend = (struct fs_link_trend){ 0 };
	fs_findings_not_checked(view->findings, FS_TOPIC_HISTORY, "%s", err->text);
	return 0;
}

int fs_link_examine(struct fs_link_view *view, const struct fs_source *source, char *const *files,
		    size_t count, struct fs_error *err)
{
	struct fs_examination *x = &view->x;
	fs_id id = FS_NONE;

	x->read_live = read_live;
	x->follow_up = follow_up;
	x->context = view;
	int status =
		fs_examination_prepare(x, err) ?: fs_examination_run(x, source, files, count, err);

	view->f = x->site.subnets;
	fs_source_close(source, &view->live);
	status = status
			 ?: view->port ? find_port(view, &id, err)
				       : find_only_port(view->f, &id, err);
	if (status)
		return status;
	const struct fs_fabric *f = view->f;
	struct fs_judged_subnet *subnet = &x->verdict.subnets[view->subnet];

	view->ends[0] = &f->ports[id];
	view->ends[1] = fs_port_peer(f, view->ends[0]);
	for (unsigned end = 0; end < 2 && view->ends[end]; end++)
		view->names[end] = fs_name_port(&subnet->names, view->ends[end]);
	if (!view->ends[1] && !(view->ends[0]->flags & FS_PORT_PRESENT) &&
	    (!(f->content & FS_HAS_TOPOLOGY) || fs_absent_ports_are_unknown(f)))
		return fs_fail(err, -ENODATA, "the input says nothing of %s", view->names[0]);
	const struct fs_port *lost = expected_switch_port(view);

	if (lost)
		view->expected = fs_name_port(&x->verdict.subnets->names, lost);
	else if (!view->ends[1])
		view->expected = expected_end(view, subnet);
	view->findings = &x->verdict.findings;
	for (uint32_t i = 0; i < view->findings->count; i++)
		view->findings->items[i]->withdrawn =
			!is_about_link(view, view->findings->items[i]) &&
			!is_about_port(x->site.subnets, lost, view->findings->items[i]) &&
			!is_about_other_plane(view, view->findings->items[i]);
	fs_findings_prune(view->findings);
	report_no_link(view);
	fs_link_list_not_checked(view);
	if ((status = read_trend(view, source, !count, err)))
		return status;
	return fs_findings_rank(view->findings) || subnet->names.arena.failed ? fs_fail_memory(err)
									      : 0;
}

void fs_link_view_free(struct fs_link_view *view)
{
	fs_examination_free(&view->x);
}
