/* `link`'s screen: the state, counters and modules of both ends, and the verdict on them. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "link/screen.h"
#include "model/load.h"
#include "model/phy_codes.h"
#include "util/scan.h"

/* Without -v. */
enum { SCREEN_COUNTERS = 4, SCREEN_FINDINGS = 3, SCREEN_EVIDENCE = 2, SCREEN_REASONS = 2 };

bool fs_link_row(struct fs_link_screen *s, const char *label, fs_link_cell *cell, unsigned which)
{
	const struct fs_port *const *ends = s->view->ends;
	const char *left = cell(s, ends[0], which),
		   *right = ends[1] ? cell(s, ends[1], which) : NULL;

	if (!left && !right)
		return false;
	/* What both ends agree on need not be said twice, if that would take a second line. */
	if (!ends[1] || (left && right && !strcmp(left, right) && strlen(left) > FS_SHEET_CELL))
		fs_sheet_row(&s->sheet, label, left, NULL);
	else
		fs_sheet_row(&s->sheet, label, left ?: "-", right ?: "-");
	return true;
}

const char *fs_link_short_number(struct fs_link_screen *s, double value)
{
	char text[32];

	if (!isnormal(value))
		return value == 0 ? "0" : "-";
	snprintf(text, sizeof(text), "%.1e", value);
	const char *mark = strchr(text, 'e');
	int length = mark - text - (mark[-1] == '0' ? 2 : 0);

	return FS_CELL(s, "%.*se%ld", length, text, strtol(mark + 1, NULL, 10));
}

/* Puts a comma between two texts, of which either may be NULL. */
static const char *join(struct fs_link_screen *s, const char *one, const char *other)
{
	return one && other ? FS_CELL(s, "%s, %s", one, other) : one ?: other;
}

static const char *address(struct fs_link_screen *s, const struct fs_port *port,
			   FS_UNUSED unsigned which)
{
	const struct fs_node *node = fs_port_node(s->f, port);
	bool has_guid = !node->key && !(node->flags & FS_NODE_BY_LID);
	uint32_t lid = fs_port_lid(s->f, port);

	return join(s, has_guid ? FS_CELL(s, "0x%016" PRIx64, node->guid) : NULL,
		    lid ? FS_CELL(s, "LID %u", lid) : NULL);
}

static const char *state(struct fs_link_screen *s, const struct fs_port *port,
			 FS_UNUSED unsigned which)
{
	bool is_plain = port->state > FS_DOWN && port->phys_state == FS_PHYS_LINK_UP;

	if (!port->state && fs_link_is_absent(s->f, port))
		return "no link";
	return join(s, port->state ? fs_port_state_name(port->state) : NULL,
		    is_plain ? NULL : fs_link_phys_state_name(port->phys_state));
}

static const char *rate(struct fs_link_screen *s, const struct fs_port *port,
			FS_UNUSED unsigned which)
{
	double gbps = fs_link_gbps(s->f, port);
	unsigned lanes = fs_width_lanes(port->width_active);
	const char *text = lanes ? FS_CELL(s, "%ux", lanes) : NULL;

	if (port->state == FS_DOWN)
		return NULL;
	if (gbps > 0)
		text = FS_CELL(s, "%s, %.4g Gb/s", fs_link_rate_name(s->f, port).text, gbps);
	return join(s, text, fs_fec_mode_name(fs_link_fec_mode(s->f, port)));
}

static const char *status(struct fs_link_screen *s, const struct fs_port *port,
			  FS_UNUSED unsigned which)
{
	const struct fs_phy *phy = port->phy;

	if (!phy || !(phy->known & FS_PHY_STATUS))
		return NULL;
	const char *words = fs_port_status(phy->status_code).words;

	if (!words || (s->all && phy->status_text))
		words = phy->status_text ?: "unknown";
	return phy->status_code ? FS_CELL(s, "%s (%u)", words, phy->status_code) : words;
}

static const char *reason(struct fs_link_screen *s, const char *lead, unsigned code)
{
	return code ? FS_CELL(s, "%s%s (%u)", lead, fs_down_reason(code).words ?: "reason", code)
		    : NULL;
}

/* What an end heard from its peer is shown only if the peer does not say so itself. */
static const char *last_link_down(struct fs_link_screen *s, const struct fs_port *port,
				  FS_UNUSED unsigned which)
{
	const struct fs_phy *phy = port->phy;
	const struct fs_port *far = fs_port_peer(s->f, port);

	if (port->detail && port->detail->link_down_reason)
		return FS_CELL(s, "reason %u", port->detail->link_down_reason);
	if (!phy || !(phy->known & FS_PHY_LINK_DOWN))
		return NULL;
	const char *text = reason(s, "", phy->local_reason);

	if (s->all || !far || !far->phy || far->phy->local_reason != phy->remote_reason)
		text = join(s, text, reason(s, "other end: ", phy->remote_reason));
	if (s->all && phy->dropper)
		text = join(s, text,
			    phy->dropper == FS_DROPPED_HERE ? "dropped here" : "dropped there");
	return text ?: "no record";
}

const char *fs_link_counter_cell(struct fs_link_screen *s, const struct fs_port *port, unsigned id)
{
	enum fs_reading reading = fs_counter_reading(port->counters, id);
	const char *value = FS_CELL(s, "%s", fs_grouped(fs_counter_raw(port->counters, id)).text);

	if (reading == FS_UNKNOWN)
		return NULL;
	if (reading == FS_IMPLAUSIBLE)
		return "implausible";
	if (reading == FS_AT_LEAST)
		return FS_CELL(s, "%s, stuck at its maximum", value);
	if (!fs_counter_is_known(port->growth, id) ||
	    fs_counter_kind(id, s->f->technology) & FS_GAUGE)
		return value;
	return FS_CELL(s, "%s (+%s)", value, fs_grouped(fs_counter_raw(port->growth, id)).text);
}

static bool has_counted(const struct fs_link_screen *s, enum fs_counter id)
{
	const struct fs_port *far = s->view->ends[1];

	return fs_counter_raw(s->view->ends[0]->counters, id) ||
	       (far && fs_counter_raw(far->counters, id));
}

static const char *error_summary(struct fs_link_screen *s, const struct fs_port *port,
				 FS_UNUSED unsigned which)
{
	unsigned known = 0, counting = 0;

	fs_for_each_count(count, port->counters) {
		bool is_error = fs_counter_kind(count.id, s->f->technology) & FS_ERROR_KINDS;

		known += is_error;
		counting += is_error && count.value;
	}
	if (!known)
		return NULL;
	return counting ? FS_CELL(s, "%u of %u above 0", counting, known)
			: FS_CELL(s, "%u read, none above 0", known);
}

static const char *traffic(struct fs_link_screen *s, const struct fs_port *port,
			   FS_UNUSED unsigned which)
{
	const struct fs_fabric *f = s->f;
	double bytes = fs_bytes_per_second(f->technology, port->growth, FS_XMIT_DATA, f->growth_ms);
	double waiting = fs_wait_share(f->technology, port, port->growth, f->growth_ms);

	return join(s, bytes < 0 ? NULL : FS_CELL(s, "%.1f Gb/s", bytes * 8 / 1e9),
		    waiting < 0 ? NULL : FS_CELL(s, "waiting %.0f%%", 100 * waiting));
}

/* The link's own faults come first, in case the screen has no room for all. */
static void show_counters(struct fs_link_screen *s)
{
	static const unsigned order[] = { FS_LINK_DOWN, FS_LINK_ERROR, FS_VIOLATION | FS_GAUGE,
					  FS_SIDE_EFFECT, FS_CORRECTION | FS_CONGESTION };
	unsigned shown = 0;

	fs_link_row(s, "Sending", traffic, 0);
	fs_link_row(s, "Error counters", error_summary, 0);
	for (size_t i = 0; i < FS_COUNT(order) - !s->all; i++)
		for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
			if (fs_counter_kind(id, s->f->technology) & order[i] &&
			    has_counted(s, id) && !fs_link_counts_by_priority(id) &&
			    (shown++ < SCREEN_COUNTERS || s->all))
				fs_link_row(s, FS_CELL(s, "  %s", fs_counter_words(id, 2).text),
					    fs_link_counter_cell, id);
	if (shown > SCREEN_COUNTERS && !s->all)
		fs_out_printf(s->sheet.out, "  ... and %u more (-v shows all)\n",
			      shown - SCREEN_COUNTERS);
}

static const char *module(struct fs_link_screen *s, const struct fs_port *port,
			  FS_UNUSED unsigned which)
{
	const struct fs_cable *cable = port->cable;

	if (!cable)
		return port->phy && port->phy->is_cage_empty ? "none: the cage is empty" : NULL;
	if (cable->vendor && cable->part)
		return FS_CELL(s, "%s %s", cable->vendor, cable->part);
	return cable->vendor ?: cable->part ?: "present";
}

static const char *kind_of_module(struct fs_link_screen *s, const struct fs_port *port,
				  FS_UNUSED unsigned which)
{
	const struct fs_cable *cable = port->cable;

	if (!cable)
		return NULL;
	return join(s, fs_medium_name(cable->medium),
		    cable->length_cm ? FS_CELL(s, "%g m", cable->length_cm / 100.0) : NULL);
}

static const char *serial(FS_UNUSED struct fs_link_screen *s, const struct fs_port *port,
			  FS_UNUSED unsigned which)
{
	return fs_port_cable_serial(port);
}

static const char *heat_and_supply(struct fs_link_screen *s, const struct fs_port *port,
				   FS_UNUSED unsigned which)
{
	const struct fs_cable *cable = port->cable;
	const char *heat = NULL;

	if (!cable)
		return NULL;
	if (cable->known & FS_CABLE_TEMPERATURE)
		heat = FS_CELL(s, "%.0f C", cable->temperature);
	if (heat && cable->known & FS_CABLE_TEMPERATURE_LIMITS)
		heat = FS_CELL(s, "%s (alarm at %.0f)", heat, cable->temperature_high);
	return join(s, heat,
		    cable->known & FS_CABLE_VOLTAGE ? FS_CELL(s, "%.2f V", cable->voltage) : NULL);
}

static const char *chip(struct fs_link_screen *s, const struct fs_port *port,
			FS_UNUSED unsigned which)
{
	const struct fs_node *node = fs_port_node(s->f, port);

	return join(s,
		    node->flags & FS_NODE_HAS_TEMPERATURE ? FS_CELL(s, "%d C", node->temperature)
							  : NULL,
		    node->firmware ? FS_CELL(s, "firmware %s", node->firmware) : NULL);
}

static void show_heading(struct fs_link_screen *s, struct fs_findings_style style)
{
	const struct fs_link_view *view = s->view;
	struct fs_out *out = s->sheet.out;

	fs_findings_verdict(out, view->findings, style);
	if (s->f->time)
		fs_out_printf(out, "; read at %s", fs_time_local(s->f->time * 1000).text);
	fs_out_char(out, '\n');
	if (s->f->growth_ms)
		fs_out_printf(out, "A count after + is the growth in %.*f s\n",
			      s->f->growth_ms < 10000, s->f->growth_ms / 1e3);
	if (s->all)
		fs_site_settings_text(out, view->x.notes.settings_file);
	fs_out_char(out, '\n');
	fs_sheet_row(&s->sheet, "", view->names[0], view->ends[1] ? view->names[1] : NULL);
	if (view->expected)
		fs_sheet_row(&s->sheet, "Should lead to", view->expected, NULL);
}

static void show_finding(struct fs_link_screen *s, const struct fs_finding *finding, bool in_full)
{
	uint32_t evidence = s->all ? finding->evidence_count : in_full ? SCREEN_EVIDENCE : 0;

	fs_sheet_paragraph(&s->sheet, 4,
			   FS_CELL(s, "%s %s%s: %s", fs_severity_name(finding->severity),
				   fs_kinds[finding->kind].name,
				   finding->silenced ? " (silenced)" : "", finding->summary));
	for (uint32_t i = 0; i < FS_MIN(evidence, finding->evidence_count); i++)
		fs_sheet_paragraph(&s->sheet, 4, FS_CELL(s, "    %s", finding->evidence[i]));
	if (*finding->action && (s->all || in_full))
		fs_sheet_paragraph(&s->sheet, 4, FS_CELL(s, "    Do: %s", finding->action));
}

static void show_findings(struct fs_link_screen *s)
{
	const struct fs_findings *list = s->view->findings;
	uint32_t shown = 0;

	for (; shown < list->count; shown++) {
		if (!s->all && (shown == SCREEN_FINDINGS || list->items[shown]->silenced))
			break;
		show_finding(s, list->items[shown], !shown);
	}
	if (shown < list->count)
		fs_out_printf(s->sheet.out, "... and %u more (-v shows all)\n",
			      list->count - shown);
}

/* `ends` has a bit for each end: the readings are those that just these lack. */
static const char *lacking_at(struct fs_link_screen *s, unsigned ends)
{
	const char *list = NULL;

	for (unsigned i = 0; i < FS_LINK_READINGS; i++) {
		unsigned lacking = 0;

		for (unsigned end = 0; end < 2 && s->view->ends[end]; end++)
			lacking |= fs_link_lacks(s->f, s->view->ends[end], &fs_link_readings[i])
				   << end;
		if (lacking == ends)
			list = join(s, list,
				    !fs_link_readings[i].bit && s->view->ends[ends == 2]->counters
					    ? "most counters"
					    : fs_link_readings[i].words);
	}
	return list;
}

static void show_unread(struct fs_link_screen *s)
{
	const struct fs_link_view *view = s->view;
	const struct fs_findings *list = view->findings;
	const char *everywhere = lacking_at(s, view->ends[1] ? 3 : 1);
	uint32_t reasons = s->all ? list->not_checked_count : SCREEN_REASONS;

	if (!view->ends[1] && !fs_link_is_absent(s->f, view->ends[0]))
		everywhere = join(s, "the other end", everywhere);
	if (everywhere)
		fs_sheet_paragraph(&s->sheet, 4, FS_CELL(s, "Not read: %s", everywhere));
	for (unsigned end = 0; end < 2 && view->ends[1]; end++)
		if (lacking_at(s, 1U << end))
			fs_sheet_paragraph(&s->sheet, 4,
					   FS_CELL(s, "Not read at %s: %s", view->names[end],
						   lacking_at(s, 1U << end)));
	for (uint32_t i = 0; i < FS_MIN(reasons, list->not_checked_count); i++)
		fs_sheet_paragraph(&s->sheet, 4,
				   FS_CELL(s, "Not checked: %s", list->not_checked[i].reason));
	if (reasons < list->not_checked_count)
		fs_out_printf(s->sheet.out, "... and %u more (-v shows all)\n",
			      list->not_checked_count - reasons);
}

void fs_link_text(struct fs_out *out, const struct fs_link_view *view,
		  struct fs_findings_style style)
{
	struct fs_link_screen *s = &(struct fs_link_screen){ { out }, view, view->f, style.all };

	show_heading(s, style);
	fs_link_row(s, "Node", address, 0);
	if (s->all)
		fs_link_row(s, "Chip", chip, 0);
	fs_link_row(s, "State", state, 0);
	fs_link_row(s, "Rate", rate, 0);
	fs_link_row(s, "Status", status, 0);
	fs_link_row(s, "Last link-down", last_link_down, 0);
	if (s->f->technology == FS_ETHERNET)
		fs_link_show_ethernet(s);
	show_counters(s);
	fs_link_show_priorities(s);
	fs_link_show_bit_errors(s);
	fs_link_show_histogram(s);
	fs_link_show_light(s);
	fs_link_row(s, "Module", module, 0);
	fs_link_row(s, "  kind", kind_of_module, 0);
	fs_link_row(s, "  serial number", serial, 0);
	fs_link_row(s, "  heat, supply", heat_and_supply, 0);
	fs_link_show_trend(s);
	fs_out_char(out, '\n');
	show_findings(s);
	show_unread(s);
	fs_sheet_close(&s->sheet);
}
