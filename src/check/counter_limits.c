#include "check/counter_limits.h"

#include <math.h>

struct fs_counter_set fs_check_counting(const struct fs_check *c, const struct fs_port *port,
					unsigned kinds)
{
	const struct fs_counters *readings[] = { port->counters, port->growth };
	struct fs_counter_set counting = { 0 };

	for (size_t i = 0; i < FS_COUNT(readings); i++)
		fs_for_each_count(count, readings[i])
			if ((count.value || count.saturated) && fs_check_limit(c, count.id) >= 0 &&
			    fs_check_counter_is(c, count.id, kinds))
				fs_counter_set_put(&counting, count.id, true);
	return counting;
}

bool fs_check_has_link_errors_read(const struct fs_check *c, const struct fs_counters *counters)
{
	return fs_counters_have_kind(counters, c->f->technology, FS_LINK_FAULT_KINDS);
}

/* The errors that the accepted bit error rate explains during the period. */
static double allowance(const struct fs_check *c, const struct fs_port *port, enum fs_counter id)
{
	double gbps = fs_width_lanes(port->width_active) *
		      fs_lane_signal_gbps(c->f->technology, port->speed_active);
	double bits = gbps * 1e6 * c->f->growth_ms;

	return id == FS_SYMBOL_ERRORS ? floor(bits * c->settings->bit_error_rate) : 0;
}

/* Receive errors include the frames that were above the MTU (RFC 3635), which are no link's fault.
 */
static uint64_t own_count(const struct fs_counters *counters, enum fs_counter id)
{
	uint64_t count = fs_counter_value(counters, id);

	if (id != FS_RCV_ERRORS)
		return count;
	uint64_t too_long = fs_counter_value(counters, FS_RCV_TOO_LONG);

	/* Some devices count every jumbo frame as too long, but not as an error. */
	return too_long > 2 * count ? count : count - FS_MIN(too_long, count);
}

bool fs_check_counter_grows(const struct fs_check *c, const struct fs_port *port,
			    enum fs_counter id)
{
	return own_count(port->growth, id) > allowance(c, port, id);
}

bool fs_check_counter_is_stuck(const struct fs_port *port, enum fs_counter id)
{
	return fs_counter_reading(port->counters, id) == FS_AT_LEAST ||
	       fs_counter_reading(port->growth, id) == FS_AT_LEAST;
}

bool fs_check_counter_at_fault(const struct fs_check *c, const struct fs_port *port,
			       enum fs_counter id)
{
	const struct fs_counters *totals = port->counters;
	double limit = fs_check_limit(c, id);

	if (limit < 0)
		return false;
	if (own_count(totals, id) > limit || fs_check_counter_is_stuck(port, id) ||
	    fs_counter_reading(totals, id) == FS_IMPLAUSIBLE)
		return true;
	/* All but faults of the link come and go on a sound fabric, so a little growth is no fault.
	 */
	if (!fs_check_counter_is(c, id, FS_LINK_FAULT_KINDS))
		return fs_counter_value(port->growth, id) > limit;
	return fs_check_counter_grows(c, port, id);
}

bool fs_check_stands_for_link(const struct fs_check *c, const struct fs_port *port)
{
	if (port->peer != FS_NONE)
		return port->flags & FS_PORT_FROM;
	/* The rule on a host's ports speaks for these. Saved `ethtool -S` just gives no state. */
	if (c->facts->scope == FS_SCOPE_HOST &&
	    (port->state == FS_DOWN || (!port->state && !port->ethernet)))
		return false;
	/* The worst links are the likeliest to be down while the topology is read. */
	return port->num && (port->counters || port->growth);
}

const char *fs_check_measure_counter(const struct fs_check *c, struct fs_finding *finding,
				     const struct fs_port *port, enum fs_counter id)
{
	const struct fs_counters *counters = port->counters ?: port->growth;
	enum fs_reading reading = fs_counter_reading(counters, id);
	uint64_t count = fs_counter_raw(counters, id);
	struct fs_measurement counted = { .name = fs_counter_info[id].key,
					  .value = FS_AMOUNT(count),
					  .at_least = reading == FS_AT_LEAST,
					  .implausible = reading == FS_IMPLAUSIBLE };
	struct fs_counter_text words = fs_counter_words(id, count);
	const char *text;

	if (fs_check_limit(c, id) >= 0)
		counted.limit = FS_AMOUNT(fs_check_limit(c, id));
	if (fs_counter_reading(port->growth, id))
		counted.growth = FS_AMOUNT(fs_counter_raw(port->growth, id));
	fs_finding_measure(finding, &counted);
	if (counted.implausible)
		text = fs_finding_text(finding, "an implausible count of %s ({this})", words.text);
	else if (counted.at_least && !count)
		text = fs_finding_text(finding, "%s stuck at the maximum", words.text);
	else if (counted.at_least)
		text = fs_finding_text(finding, "at least {this} %s (saturated)", words.text);
	else
		text = fs_finding_text(finding, "{this} %s", words.text);
	if (counters == port->growth || !fs_counter_value(port->growth, id))
		return text;
	return fs_finding_text(finding, "%s ({this.growth} of them new)", text);
}
