/* Links with a counter beyond its limit. */
#include "report/records.h"

/* opareport checks these in another order than it lists them in. */
enum { FIRST_REORDERED = 7 };
static const uint16_t opa_reordered[] = {
	FS_LINK_DOWNED, FS_UNCORRECTABLE_ERRORS,      FS_FM_CONFIG_ERRORS,
	FS_RCV_ERRORS,	FS_EXCESSIVE_BUFFER_OVERRUNS,
};

struct limit {
	unsigned id;
	uint64_t value;
	const char *name, *key, *unit; /* " MB" or "" */
	bool lower_is_worse;
	const char *value_name, *limit_name; /* XML repeats both under these */
};

struct limits {
	struct limit rows[FS_THRESHOLD_COUNT];
	unsigned count;
};

static int add_limit(struct fs_report *r, struct limits *limits, unsigned id)
{
	const char *name = fs_threshold_name(id, r->f->technology);
	const char *unit = id == FS_XMIT_DATA || id == FS_RCV_DATA ? " MB" : "";
	struct fs_arena *arena = &r->e->arena;

	if (name && r->thresholds.limit[id])
		limits->rows[limits->count++] = (struct limit){
			id,
			r->thresholds.limit[id],
			name,
			id == FS_LANES_DOWN ? "lanes_down" : fs_counter_info[id].key,
			unit,
			id != FS_LANES_DOWN && fs_counter_info[id].lower_is_worse,
			fs_arena_printf(arena, "%sValue%s", name, *unit ? "MB" : ""),
			fs_arena_printf(arena, "%sThreshold%s", name, *unit ? "MB" : ""),
		};
	return arena->failed ? fs_fail_memory(r->err) : 0;
}

static int gather_limits(struct fs_report *r, struct limits *limits, bool for_checking)
{
	bool opa = r->f->technology == FS_OMNI_PATH;
	int status = 0;

	limits->count = 0;
	for (unsigned i = 0; !status && i < (opa ? FS_LISTING_COUNT : FS_THRESHOLD_COUNT); i++) {
		unsigned id = opa ? fs_listing_order[i] : i;

		if (opa && for_checking && i - FIRST_REORDERED < FS_COUNT(opa_reordered))
			id = opa_reordered[i - FIRST_REORDERED];
		status = add_limit(r, limits, id);
	}
	return status;
}

static bool has_counters(const struct fs_port *port)
{
	return fs_counters_any(port->counters);
}

static bool reading(const struct fs_fabric *f, const struct fs_port *port,
		    const struct limit *limit, uint64_t *value)
{
	if (limit->id == FS_LANES_DOWN) {
		unsigned active = fs_width_lanes(port->width_active);
		unsigned used = fs_width_lanes(fs_detail_or_zeros(port)->downgrade_rx);

		*value = used < active ? active - FS_MAX(used, 1) : 0;
		return true;
	}
	*value = fs_counter_raw(port->counters, limit->id);
	if (*limit->unit)
		*value /= 1000000 / fs_counter_unit_bytes(limit->id, f->technology);
	return fs_counter_is_known(port->counters, limit->id);
}

static bool is_judged(const struct fs_report *r, fs_id port)
{
	return !r->limit || fs_point_has_port(&r->focus, port);
}

/* Such as a port of which only the traffic was read. */
static bool lacks_readings(const struct fs_report *r, fs_id id, const struct limits *limits)
{
	const struct fs_port *port = &r->f->ports[id];
	uint64_t value;

	for (unsigned i = 0; has_counters(port) && i < limits->count; i++)
		if (reading(r->f, port, &limits->rows[i], &value))
			return false;
	return is_judged(r, id);
}

static bool fails(const struct fs_report *r, fs_id id, const struct limit *limit, uint64_t *value)
{
	const struct fs_port *port = &r->f->ports[id];

	if (!has_counters(port) || !is_judged(r, id) || !reading(r->f, port, limit, value))
		return false;
	if (limit->lower_is_worse)
		return *value < limit->value;
	/* A narrow counter sticks at its maximum, which may be below the limit. */
	if ((r->f->technology != FS_OMNI_PATH || r->over_interval) && limit->id != FS_LANES_DOWN &&
	    fs_counter_is_error(limit->id) && fs_counter_is_saturated(port->counters, limit->id))
		return true;
	return *value > limit->value || (r->thresholds.equal && *value == limit->value);
}

static bool port_fails(const struct fs_report *r, fs_id port, const struct limits *limits)
{
	uint64_t value;

	for (unsigned i = 0; i < limits->count; i++)
		if (fails(r, port, &limits->rows[i], &value))
			return true;
	return false;
}

static void end_errors(struct fs_report *r, fs_id port, const void *context)
{
	const struct limits *limits = context;

	for (const struct limit *l = limits->rows; l < limits->rows + limits->count; l++) {
		bool lower = l->lower_is_worse;
		const char *verb = lower ? "Below" : "Exceeds";
		const char *threshold = lower ? "LowerThreshold" : "Threshold";
		uint64_t value;

		if (!fails(r, port, l, &value))
			continue;
		if (!lower && value < l->value)
			verb = "Saturated, May Exceed";
		FS_ITEM(r->e, l->name,
			"    {Name}: {Count}{Unit} {Verb} Threshold: {Limit}{Unit}\n",
			FS_LAYOUT("Name", l->name), FS_LAYOUT("Unit", l->unit),
			FS_LAYOUT("Verb", verb),
			FS_UINT("Count", value, .omit = FS_XML, .key = "value"),
			FS_UINT("Limit", l->value, .omit = FS_XML, .key = "threshold"),
			FS_UINT(*l->unit ? "ValueMB" : "Value", value, .omit = FS_DATA),
			FS_UINT(*l->unit ? "ThresholdMB" : threshold, l->value, .omit = FS_DATA));
		FS_EMIT(r->e, NULL, FS_UINT(l->value_name, value, .omit = FS_DATA),
			FS_UINT(l->limit_name, l->value, .omit = FS_DATA));
	}
}

static void list_limits(struct fs_report *r, const struct limits *limits)
{
	fs_emit_group(r->e, "ConfiguredThresholds=thresholds",
		      limits->count ? "Configured Thresholds:\n"
				    : "Configured Thresholds:\n    None\n");
	for (const struct limit *l = limits->rows; l < limits->rows + limits->count; l++) {
		const char *megabytes = l->id == FS_XMIT_DATA ? "XmitDataMB" : "RcvDataMB";

		FS_EMIT(r->e, "    {Name:-30} {Limit}{Unit}\n", FS_LAYOUT("Name", l->name),
			FS_LAYOUT("Unit", l->unit), FS_UINT("Limit", l->value, .omit = FS_MARKUP),
			FS_UINT(*l->unit ? megabytes : l->name, l->value, .key = l->key));
	}
	fs_emit_close(r->e);
}

static void check_links(struct fs_report *r, const struct limits *limits)
{
	const struct fs_fabric *f = r->f;
	uint32_t checked = 0, found = 0, unread = 0;

	for (uint32_t i = 0; i < f->link_count; i++) {
		fs_id from = f->links[i], to = f->ports[from].peer;

		if (!fs_point_has_link(&r->focus, f, from))
			continue;
		checked++;
		unread += lacks_readings(r, from, limits) || lacks_readings(r, to, limits);
		if (!port_fails(r, from, limits) && !port_fails(r, to, limits))
			continue;
		if (r->detail && found)
			fs_emit_text(r->e, "\n");
		else if (r->detail)
			fs_report_link_heading(r, r->detail);
		found++;
		if (r->detail) {
			fs_report_open_link(r, from, r->detail, end_errors, limits);
			fs_emit_close(r->e);
		}
	}
	FS_EMIT(r->e,
		"{LinksChecked} of {TotalLinks} Links Checked, {LinksWithErrors} Errors found\n",
		FS_UINT("LinksChecked", checked), FS_UINT("TotalLinks", f->link_count),
		FS_UINT("LinksWithErrors", found), FS_UINT("LinksUnread", unread, .omit = FS_XML));
	if (unread)
		r->warn("errors: %u of the links lack the counters of one or both ends", unread);
}

/* InfiniBand's lists of errors give the counters of only some ports. */
static bool any_counters(const struct fs_fabric *f)
{
	for (fs_id id = 0; f->technology != FS_OMNI_PATH && id < f->port_count; id++)
		if (has_counters(&f->ports[id]))
			return true;
	return f->content & FS_HAS_COUNTERS;
}

/* The report is of links, so it would hide these. */
static void warn_of_unlinked(struct fs_report *r, const struct limits *limits)
{
	const struct fs_fabric *f = r->f;
	uint32_t count = 0;

	for (fs_id id = 0; id < f->port_count; id++)
		count += f->ports[id].num && f->ports[id].peer == FS_NONE &&
			 f->ports[id].state != FS_DOWN && fs_point_has_port(&r->focus, id) &&
			 port_fails(r, id, limits);
	if (count)
		r->warn("errors: not listed, as the input gives them no link: %u port%s beyond a "
			"limit; see `fabscope check`",
			count, fs_plural(count));
}

static int run(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	struct limits listed, checked;

	FS_OPEN(r->e, "LinkErrors", "{Comment}\n",
		FS_COMMENT(r->thresholds.equal ? "Links with errors >= threshold Summary"
					       : "Links with errors > threshold Summary",
			   .place = FS_ATTRIBUTE));
	if (fs_emit_hides(r->e, FS_TRANSIENT))
		return fs_report_skip(r, "-H or -P option specified");
	if (!any_counters(r->f))
		return fs_report_skip(r, r->f->technology == FS_OMNI_PATH
						 ? "provided snapshot was created without -s option"
						 : "the input has no port counters");

	if (gather_limits(r, &listed, false) || gather_limits(r, &checked, true))
		return -ENOMEM;
	fs_report_focus(r);
	if (r->limit)
		fs_report_remark(r, "Check limited, will not check neighbor ports");
	list_limits(r, &listed);
	if (!listed.count)
		return fs_report_skip(r, "no thresholds configured");
	check_links(r, &checked);
	warn_of_unlinked(r, &checked);
	return fs_report_end(r);
}

const struct fs_report_kind fs_reports_errors[] = {
	{ "errors", run, .flags = FS_REPORT_THRESHOLDS, .needs = FS_HAS_COUNTERS },
	{ 0 },
};
