/* `link --json`: see schemas/link.schema.json. What was not read is null. */
#include <math.h>

#include "link/ethernet.h"
#include "link/link.h"
#include "model/bit_rates.h"
#include "model/phy_codes.h"

/* Opens an object, or writes null. */
static bool open_if(struct fs_json *json, const char *key, bool is_known)
{
	(is_known ? fs_json_object : fs_json_null)(json, key);
	return is_known;
}

static void number_if(struct fs_json *json, const char *key, bool is_known, double value)
{
	fs_json_double(json, key, is_known ? value : NAN);
}

static double rounded_dbm(double milliwatts)
{
	return round(100 * fs_dbm(milliwatts)) / 100;
}

static void counters_json(struct fs_json *json, const struct fs_port *port)
{
	if (!open_if(json, "counters", fs_counters_any(port->counters)))
		return;
	fs_for_each_count(count, port->counters) {
		fs_json_object(json, fs_counter_info[count.id].key);
		fs_json_uint(json, "value", count.value);
		if (fs_counter_is_known(port->growth, count.id))
			fs_json_uint(json, "growth", fs_counter_raw(port->growth, count.id));
		if (count.saturated)
			fs_json_bool(json, "at_least", true);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void rate_json(struct fs_json *json, const struct fs_fabric *f, const struct fs_port *port,
		      enum fs_ber kind)
{
	static const char *const keys[] = { "raw", "effective", "symbol" };
	const struct fs_bit_counts *counts = port->bit_counts;
	struct fs_ber_limits limits = fs_ber_limits(f, port);
	struct fs_bit_rate rate = fs_bit_rate(f, port, kind, limits.mildest[kind]);

	if (!open_if(json, keys[kind], !isnan(rate.value)))
		return;
	fs_json_double(json, "rate", rate.value);
	fs_json_bool(json, "recent", rate.is_recent);
	fs_json_double(json, "lifetime_rate", rate.lifetime);
	fs_json_double(json, "limit", limits.mildest[kind]);
	fs_json_double(json, "strictest_limit", limits.strictest[kind]);
	if (counts)
		fs_json_uint(json, "errors",
			     kind == FS_RAW_BER		? counts->raw
			     : kind == FS_EFFECTIVE_BER ? counts->effective
							: counts->symbol);
	fs_json_end(json);
}

static void bit_errors_json(struct fs_json *json, const struct fs_fabric *f,
			    const struct fs_port *port)
{
	if (!open_if(json, "bit_errors", port->bit_errors))
		return;
	for (enum fs_ber kind = 0; kind < FS_BER_KINDS; kind++)
		rate_json(json, f, port, kind);
	number_if(json, "seconds", port->bit_counts,
		  port->bit_counts ? port->bit_counts->ms / 1e3 : 0);
	number_if(json, "recent_seconds", port->bit_growth,
		  port->bit_growth ? port->bit_growth->ms / 1e3 : 0);
	fs_json_array(json, "lanes");
	for (unsigned lane = 0; !isnan(fs_link_lane_rate(f, port, lane)); lane++) {
		fs_json_object(json, NULL);
		fs_json_uint(json, "lane", lane + 1);
		fs_json_uint(json, "errors", port->bit_counts ? port->bit_counts->lanes[lane] : 0);
		fs_json_double(json, "rate", fs_link_lane_rate(f, port, lane));
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void histogram_json(struct fs_json *json, const struct fs_phy *phy)
{
	if (!open_if(json, "histogram", phy->known & FS_PHY_HISTOGRAM))
		return;
	number_if(json, "correctable", phy->correctable, phy->correctable);
	fs_json_array(json, "bins");
	for (unsigned bin = 0; bin < FS_MIN(phy->bin_count, FS_PHY_BINS); bin++) {
		fs_json_object(json, NULL);
		fs_json_uint(json, "up_to", phy->bin_top[bin]);
		fs_json_uint(json, "codewords", phy->bins[bin]);
		if (phy->grown & FS_PHY_HISTOGRAM)
			fs_json_uint(json, "growth", phy->new_bins[bin]);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void reason_json(struct fs_json *json, const char *key, unsigned code)
{
	fs_json_object(json, key);
	fs_json_uint(json, "code", code);
	fs_json_string(json, "meaning", fs_down_reason(code).words);
	fs_json_end(json);
}

static void phy_json(struct fs_json *json, const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_phy *phy = port->phy ?: &(const struct fs_phy){ 0 };

	histogram_json(json, phy);
	if (open_if(json, "retransmission", phy->known & FS_PHY_RETRANSMISSIONS)) {
		fs_json_uint(json, "sent", phy->sent);
		fs_json_uint(json, "resent", phy->resent);
		fs_json_double(json, "percent", fs_phy_figure(f, port, FS_FIGURE_RESENT));
		fs_json_end(json);
	}
	if (open_if(json, "status", phy->known & FS_PHY_STATUS)) {
		fs_json_uint(json, "code", phy->status_code);
		fs_json_string(json, "meaning", fs_port_status(phy->status_code).words);
		fs_json_string(json, "text", phy->status_text);
		fs_json_end(json);
	}
	if (open_if(json, "link_down", phy->known & FS_PHY_LINK_DOWN)) {
		fs_json_string(json, "dropped_by",
			       phy->dropper == FS_DROPPED_HERE	  ? "this-end"
			       : phy->dropper == FS_DROPPED_THERE ? "other-end"
								  : NULL);
		reason_json(json, "local_reason", phy->local_reason);
		reason_json(json, "remote_reason", phy->remote_reason);
		fs_json_end(json);
	}
	fs_json_bool(json, "cage_is_empty", phy->is_cage_empty);
}

static void limits_json(struct fs_json *json, const char *key, bool is_known, double low,
			double high)
{
	if (!open_if(json, key, is_known))
		return;
	fs_json_double(json, "low", low);
	fs_json_double(json, "high", high);
	fs_json_end(json);
}

static void module_json(struct fs_json *json, const struct fs_cable *cable)
{
	if (!open_if(json, "module", cable))
		return;
	fs_json_string(json, "kind", fs_medium_name(cable->medium));
	fs_json_string(json, "vendor", cable->vendor);
	fs_json_string(json, "part", cable->part);
	fs_json_string(json, "revision", cable->revision);
	fs_json_string(json, "serial", cable->serial);
	number_if(json, "metres", cable->length_cm, cable->length_cm / 100.0);
	number_if(json, "temperature", cable->known & FS_CABLE_TEMPERATURE, cable->temperature);
	limits_json(json, "temperature_limits", cable->known & FS_CABLE_TEMPERATURE_LIMITS,
		    cable->known & FS_CABLE_TEMPERATURE_LOW_LIMIT ? cable->temperature_low : NAN,
		    cable->temperature_high);
	number_if(json, "voltage", cable->known & FS_CABLE_VOLTAGE, cable->voltage);
	limits_json(json, "voltage_limits", cable->known & FS_CABLE_VOLTAGE_LIMITS,
		    cable->voltage_low, cable->voltage_high);
	limits_json(json, "tx_limits_dbm", cable->known & FS_CABLE_TX_LIMITS,
		    rounded_dbm(cable->tx_low), rounded_dbm(cable->tx_high));
	limits_json(json, "rx_limits_dbm", cable->known & FS_CABLE_RX_LIMITS,
		    rounded_dbm(cable->rx_low), rounded_dbm(cable->rx_high));
	fs_json_bool(json, "lanes_are_of_port", cable->is_mapped);
	fs_json_array(json, "lanes");
	fs_for_each_bit(lane, cable->rx_known | cable->tx_known) {
		fs_json_object(json, NULL);
		fs_json_uint(json, "lane", lane + 1);
		number_if(json, "tx_dbm", cable->tx_known >> lane & 1,
			  rounded_dbm(cable->tx_power[lane]));
		number_if(json, "rx_dbm", cable->rx_known >> lane & 1,
			  rounded_dbm(cable->rx_power[lane]));
		number_if(json, "bias_ma", cable->bias[lane] > 0, cable->bias[lane]);
		fs_json_end(json);
	}
	fs_json_end(json);
	fs_json_end(json);
}

static void trend_json(struct fs_json *json, const struct fs_link_trend *trend, unsigned end)
{
	if (!open_if(json, "trend", trend->end_ms))
		return;
	fs_json_int(json, "begin", trend->begin_ms / 1000);
	fs_json_int(json, "end", trend->end_ms / 1000);
	for (unsigned series = 0; series < FS_LINK_SERIES; series++) {
		fs_json_array(json, fs_link_series(series)->key);
		for (unsigned step = 0; step < FS_LINK_STEPS; step++)
			fs_json_double(json, NULL, trend->values[end][series][step]);
		fs_json_end(json);
	}
	fs_json_end(json);
}

static void end_json(struct fs_json *json, const struct fs_link_view *view, unsigned end)
{
	const struct fs_fabric *f = view->f;
	const struct fs_port *port = view->ends[end];
	const struct fs_node *node = fs_port_node(f, port);
	double gbps = port->state == FS_DOWN ? 0 : fs_link_gbps(f, port);

	fs_json_object(json, NULL);
	fs_json_string(json, "name", view->names[end]);
	fs_json_string(json, "node", node->name);
	fs_json_guid(json, "guid", node->guid);
	fs_json_uint(json, "port", port->num);
	fs_json_string(json, "label", port->label);
	number_if(json, "lid", fs_port_lid(f, port), fs_port_lid(f, port));
	fs_json_string(json, "state", port->state ? fs_port_state_name(port->state) : NULL);
	fs_json_string(json, "physical_state", fs_link_phys_state_name(port->phys_state));
	fs_json_string(json, "rate", gbps > 0 ? fs_link_rate_name(f, port).text : NULL);
	number_if(json, "gbps", gbps > 0, gbps);
	fs_json_string(json, "fec", fs_fec_mode_name(fs_link_fec_mode(f, port)));
	number_if(json, "chip_temperature", node->flags & FS_NODE_HAS_TEMPERATURE,
		  node->temperature);
	if (f->technology == FS_ETHERNET)
		fs_link_ethernet_json(json, view, port);
	counters_json(json, port);
	bit_errors_json(json, f, port);
	phy_json(json, f, port);
	module_json(json, port->cable);
	trend_json(json, &view->trend, end);
	fs_json_array(json, "not_read");
	for (unsigned i = 0; i < FS_LINK_READINGS; i++)
		if (fs_link_lacks(f, port, &fs_link_readings[i]))
			fs_json_string(json, NULL, fs_link_readings[i].key);
	fs_json_end(json);
	fs_json_end(json);
}

void fs_link_json(struct fs_out *out, const struct fs_link_view *view)
{
	struct fs_json json = { out, 3 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", FS_LINK_SCHEMA);
	fs_json_string(&json, "status", fs_findings_status(view->findings));
	fs_json_string(&json, "technology", fs_technology(view->f->technology)->key);
	number_if(&json, "time", view->f->time, view->f->time);
	number_if(&json, "growth_seconds", view->f->growth_ms, view->f->growth_ms / 1e3);
	fs_json_array(&json, "ends");
	for (unsigned end = 0; end < 2 && view->ends[end]; end++)
		end_json(&json, view, end);
	fs_json_end(&json);
	fs_json_string(&json, "expected_end", view->expected);
	fs_findings_json(&json, view->findings);
	fs_json_end(&json);
}
