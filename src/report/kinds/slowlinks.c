/* Links that run, are configured or are connected below what their ends could do. */
#include "report/records.h"

enum test { SLOW = 1, MISCONFIGURED = 2, MISCONNECTED = 4 };

/* One of speed, width and downgraded width, at one end. */
struct masks {
	unsigned active, enabled, supported;
};

enum { SPEED, WIDTH, TX_WIDTH, RX_WIDTH, KIND_COUNT };

static void masks_of(const struct fs_port *port, struct masks masks[KIND_COUNT])
{
	const struct fs_port_detail *d = fs_detail_or_zeros(port);

	masks[SPEED] =
		(struct masks){ port->speed_active, port->speed_enabled, port->speed_supported };
	masks[WIDTH] =
		(struct masks){ port->width_active, port->width_enabled, port->width_supported };
	masks[TX_WIDTH] =
		(struct masks){ d->downgrade_tx, d->downgrade_enabled, d->downgrade_supported };
	masks[RX_WIDTH] =
		(struct masks){ d->downgrade_rx, d->downgrade_enabled, d->downgrade_supported };
}

static unsigned opa_failures(const struct masks *a, const struct masks *b)
{
	unsigned enabled = fs_top_bit(a->enabled & b->enabled);
	unsigned supported = fs_top_bit(a->supported & b->supported);

	return (a->active != enabled || b->active != enabled ? SLOW : 0) |
	       (fs_top_bit(a->enabled) != supported || fs_top_bit(b->enabled) != supported
			? MISCONFIGURED
			: 0) |
	       (fs_top_bit(a->supported) != fs_top_bit(b->supported) ? MISCONNECTED : 0);
}

/* FDR10 is in no standard mask, so on InfiniBand only "below" counts. */
static unsigned ib_failures(const struct masks *a, const struct masks *b)
{
	unsigned enabled = fs_top_bit(a->enabled & b->enabled);
	unsigned supported = fs_top_bit(a->supported & b->supported);

	unsigned active =
		a->active && b->active ? FS_MIN(a->active, b->active) : a->active | b->active;

	return (active < (enabled ? enabled : supported) ? SLOW : 0) |
	       (enabled && enabled < supported ? MISCONFIGURED : 0) |
	       (fs_top_bit(a->supported) != fs_top_bit(b->supported) ? MISCONNECTED : 0);
}

/* The tests for which the source gave the masks. */
static unsigned ib_testable(const struct masks *a, const struct masks *b)
{
	bool enabled = a->enabled && b->enabled, supported = a->supported && b->supported;

	return ((a->active || b->active) && (enabled || supported) ? SLOW : 0) |
	       (enabled && supported ? MISCONFIGURED : 0) | (supported ? MISCONNECTED : 0);
}

static unsigned failures(const struct fs_fabric *f, const struct fs_port *port, unsigned *testable)
{
	struct masks a[KIND_COUNT], b[KIND_COUNT];
	unsigned failed = 0;

	masks_of(port, a);
	masks_of(fs_port_peer(f, port), b);
	if (f->technology != FS_OMNI_PATH) {
		*testable = ib_testable(&a[SPEED], &b[SPEED]) & ib_testable(&a[WIDTH], &b[WIDTH]);
		return (ib_failures(&a[SPEED], &b[SPEED]) | ib_failures(&a[WIDTH], &b[WIDTH])) &
		       *testable;
	}
	*testable = SLOW | MISCONFIGURED | MISCONNECTED;
	for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
		failed |= opa_failures(&a[kind], &b[kind]);
		if (kind >= TX_WIDTH &&
		    (a[kind].active != a[WIDTH].active || b[kind].active != b[WIDTH].active))
			failed |= SLOW;
	}
	return failed;
}

/* An active value must be one bit. A link with any other fails every test. */
static bool garbled(const struct fs_port *port)
{
	struct masks masks[KIND_COUNT];

	masks_of(port, masks);
	for (unsigned kind = 0; kind < KIND_COUNT; kind++)
		if (masks[kind].active != fs_top_bit(masks[kind].active) ||
		    (kind != SPEED && masks[kind].active > FS_4X))
			return true;
	return false;
}

#define DOWNGRADE(name, mask) FS_WIDTHS(name, f, d->mask, .absent = f->technology != FS_OMNI_PATH)

static void end_masks(struct fs_report *r, fs_id id, const void *context)
{
	const struct fs_fabric *f = r->f;
	const struct fs_port *port = &f->ports[id];
	const struct fs_port_detail *d = fs_detail_or_zeros(port);
	enum test test = *(const enum test *)context;

	if (test == SLOW)
		FS_EMIT(r->e,
			"     {LinkWidthActive:-6} {LinkWidthDnGradeTxActive:-9} "
			"{LinkWidthDnGradeRxActive:-9} {LinkSpeedActive:-8} ",
			FS_WIDTHS("LinkWidthActive", f, port->width_active),
			DOWNGRADE("LinkWidthDnGradeTxActive", downgrade_tx),
			DOWNGRADE("LinkWidthDnGradeRxActive", downgrade_rx),
			FS_SPEEDS("LinkSpeedActive", f, port->speed_active));
	if (test != MISCONNECTED)
		FS_EMIT(r->e,
			test == SLOW ? "{LinkWidthEnabled:-9} {LinkWidthDnGradeEnabled:-8} "
				       "{LinkSpeedEnabled:-12}\n"
				     : "     {LinkWidthEnabled:-8} {LinkWidthDnGradeEnabled:-7} "
				       "{LinkSpeedEnabled:-13} ",
			FS_WIDTHS("LinkWidthEnabled", f, port->width_enabled),
			DOWNGRADE("LinkWidthDnGradeEnabled", downgrade_enabled),
			FS_SPEEDS("LinkSpeedEnabled", f, port->speed_enabled));
	if (test != SLOW)
		FS_EMIT(r->e,
			test == MISCONFIGURED
				? "{LinkWidthSupported:-9} {LinkWidthDnGradeSupported:-8} "
				  "{LinkSpeedSupported:-12}\n"
				: "     {LinkWidthSupported:-12} {LinkWidthDnGradeSupported:-12} "
				  "{LinkSpeedSupported:-12}\n",
			FS_WIDTHS("LinkWidthSupported", f, port->width_supported),
			DOWNGRADE("LinkWidthDnGradeSupported", downgrade_supported),
			FS_SPEEDS("LinkSpeedSupported", f, port->speed_supported));
}

static const struct wording {
	const char *lead, *columns;
} wordings[] = {
	[SLOW] = { "Links running slower than expected:\n",
		   "     Active                              Enabled\n"
		   "     Lanes, Used(Tx), Used(Rx), Rate,    Lanes,    DownTo,  Rates\n" },
	[MISCONFIGURED] = { "Links configured to run slower than supported:\n",
			    "     Enabled                        Supported\n"
			    "     Lanes,   Used,   Rate,         Lanes,    DownTo,  Rates\n" },
	[MISCONNECTED] = { "Links connected with mismatched speed potential:\n",
			   "     Supported\n     Lanes,       DownTo,      Rate\n" },
};

/* By the tests that a report runs. */
static const struct title {
	const char *group, *text;
} titles[] = {
	[SLOW] = { "LinksExpected=slow", "Links running slower than expected Summary" },
	[SLOW | MISCONFIGURED] = { "LinksRunningSupported=slow",
				   "Links running slower than supported Summary" },
	[SLOW | MISCONFIGURED | MISCONNECTED] = { "LinksRunningSlower=slow",
						  "Links running slower than faster port Summary" },
	[MISCONFIGURED] = { "LinksConfig=misconfigured",
			    "Links configured slower than supported Summary" },
	[MISCONNECTED] = { "LinksMismatched=misconnected",
			   "Links connected with mismatched supported speeds Summary" },
};

/* Lists the links that fail `test`, unless they fail one of the report's earlier `tests`. */
static void run_test(struct fs_report *r, enum test test, unsigned tests)
{
	const struct fs_fabric *f = r->f;
	uint32_t checked = 0, found = 0, unknown = 0;

	fs_emit_text(r->e, wordings[test].lead);
	if (test == MISCONFIGURED && fs_emit_hides(r->e, FS_CONFIGURED)) {
		r->e->xml_indent = 0;
		fs_report_say_skipped(r, "-H option specified");
		return;
	}
	for (uint32_t i = 0; i < f->link_count; i++) {
		if (!fs_point_has_link(&r->focus, f, f->links[i]))
			continue;
		const struct fs_port *port = &f->ports[f->links[i]];
		unsigned testable, failed = failures(f, port, &testable) & tests;

		*(testable & test ? &checked : &unknown) += 1;
		if (f->technology == FS_OMNI_PATH &&
		    (garbled(port) || garbled(fs_port_peer(f, port)))) {
			/* opareport puts this line into its XML too, as it is. */
			if (fs_emit_in(r->e, FS_TEXT | FS_XML))
				fs_out_str(r->e->out, " The speed, width, or widthdowngrade value "
						      "retrieved is not valid. \n");
		} else if ((failed & -failed) != test) {
			continue;
		}
		if (!found++ && r->detail) {
			fs_report_link_heading(r, r->detail);
			if (r->detail >= 2) {
				fs_emit_text(r->e, wordings[test].columns);
				fs_report_rule(r);
			}
		}
		if (r->detail) {
			fs_report_open_link(r, f->links[i], r->detail, end_masks, &test);
			fs_emit_close(r->e);
		}
	}
	FS_EMIT(r->e,
		"{LinksChecked} of {TotalLinks} Links Checked, {LinksWithErrors} Errors found\n"
		"{[{LinksUnknown} Links Not Checked: the input lacks their enabled or supported "
		"rates\n]}",
		FS_UINT("LinksChecked", checked), FS_UINT("TotalLinks", f->link_count),
		FS_UINT("LinksWithErrors", found),
		FS_UINT("LinksUnknown", unknown, .absent = !unknown));
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	unsigned tests = kind->variant;

	fs_emit_group(r->e, "=tests", NULL);
	for (enum test test = SLOW; test <= MISCONNECTED; test <<= 1) {
		bool first = test == (tests & -tests);
		const struct title *title = &titles[first ? tests : test];

		if (!(tests & test))
			continue;
		FS_OPEN(r->e, title->group, first ? "{Comment}\n" : NULL,
			FS_COMMENT(title->text, .place = FS_ATTRIBUTE));

		if (first)
			fs_report_focus(r);
		run_test(r, test, tests);
		fs_emit_close(r->e);
	}
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_slowlinks[] = {
	{ "slowlinks", run, SLOW },
	{ "slowconfiglinks", run, SLOW | MISCONFIGURED },
	{ "slowconnlinks", run, SLOW | MISCONFIGURED | MISCONNECTED },
	{ "misconfiglinks", run, MISCONFIGURED },
	{ "misconnlinks", run, MISCONNECTED },
	{ 0 },
};
