/* Lists what the modules at both ends of each cable measure. It judges nothing: `check` does. */
#include <stdio.h>

#include "report/live_needs.h"
#include "report/module.h"
#include "report/records.h"

enum { LANES = 4 }; /* opareport's columns */

#define HEADINGS(end)                                                                             \
	end " Node Name;" end " Node Type;" end " Node GUID;" end " LID;" end " PortNum;" end     \
	    " Temperature;" end " Voltage;" end " RX_1;" end " RX_2;" end " RX_3;" end            \
	    " RX_4;" end " TX_1;" end " TX_2;" end " TX_3;" end " TX_4;" end " Cable Length;" end \
	    " Vendor Name;" end " Vendor PartNumber;" end " Vendor SerialNumber;" end             \
	    " Vendor Manufacture Date;"

/* `measured` is false for the 0 of a module that has no such sensor, which only the text shows. */
static void emit_reading(struct fs_emit *e, const char *name, double value, bool shown,
			 bool measured)
{
	char text[32] = "NA";

	if (shown) /* rounded from a float, as in opareport */
		snprintf(text, sizeof(text), "%.2f", (float)value);
	FS_EMIT(e, "{Text};", FS_LAYOUT("Text", text));
	FS_EMIT(e, NULL, FS_REAL(name, 4, value, .absent = !measured));
}

static void emit_readings(struct fs_emit *e, const struct fs_port *port)
{
	static const char *const names[2][LANES] = { { "Rx1", "Rx2", "Rx3", "Rx4" },
						     { "Tx1", "Tx2", "Tx3", "Tx4" } };
	const struct fs_cable *cable = port->cable;
	bool raw = port->tables[FS_CABLE_LOWER];
	bool has_temperature = cable->known & FS_CABLE_TEMPERATURE;
	bool has_voltage = cable->known & FS_CABLE_VOLTAGE;

	emit_reading(e, "Temperature", raw ? fs_cable_temperature(port) : cable->temperature,
		     raw || has_temperature, has_temperature);
	emit_reading(e, "Voltage", raw ? fs_cable_voltage(port) : cable->voltage,
		     raw || has_voltage, has_voltage);
	raw &= fs_cable_layout(port)->lanes >= LANES;
	for (unsigned transmit = 0; transmit < 2; transmit++)
		for (unsigned lane = 0; lane < LANES; lane++) {
			bool known = (transmit ? cable->tx_known : cable->rx_known) >> lane & 1;
			double power = (transmit ? cable->tx_power : cable->rx_power)[lane];

			emit_reading(e, names[transmit][lane],
				     raw ? fs_cable_power(port, transmit, lane) : power,
				     raw || known, known);
		}
}

static void emit_identity(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_cable *cable = port->cable;
	struct fs_module module;

	fs_module_describe(r->f, port, &module);
	FS_EMIT(r->e, "{Text};{Vendor};{PartNumber};{SerialNumber};{Date};",
		FS_LAYOUT("Text", module.length),
		FS_REAL("Length", 1, cable->length_cm / 100.0, .absent = !cable->length_cm),
		FS_STRING("Vendor", cable->vendor), FS_STRING("PartNumber", cable->part),
		FS_STRING("SerialNumber", cable->serial), FS_STRING("Date", module.date));
}

static void emit_end(struct fs_report *r, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(r->f, port);
	bool unread = r->f->technology == FS_OMNI_PATH && !port->tables[FS_CABLE_LOWER];

	FS_OPEN(r->e, "Port[2]", "{NodeDesc};{NodeType:d};{NodeGUID};{LID:|xxxxxxxx};{PortNum:3};",
		FS_NODE_DESC(node), FS_NODE_TYPE(node), FS_GUID("NodeGUID", node->guid),
		FS_HEX("LID", 1, fs_port_lid(r->f, port), .class = FS_TRANSIENT),
		FS_UINT("PortNum", port->num));
	if (port->cable && !unread) {
		emit_readings(r->e, port);
		emit_identity(r, port);
	} else {
		fs_emit_text(r->e, "NA;NA;NA;NA;NA;NA;NA;NA;NA;NA;NA;NA;NA;NA;NA;");
	}
	fs_emit_close(r->e);
}

static bool has_readings(const struct fs_fabric *f)
{
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->tables[FS_CABLE_LOWER] || (port->cable && f->technology != FS_OMNI_PATH))
			return true;
	return false;
}

static bool is_external(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->node != fs_port_peer(f, port)->node && !fs_link_internal(f, port);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	size_t rows = 0;

	if (!r->live && !has_readings(f))
		return fs_report_not_saved(r, kind, "cable readings");
	fs_emit_group(r->e, "CableHealth", NULL);
	fs_report_focus(r);
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];

		if (!is_external(f, port) || !fs_point_has_link(&r->focus, f, f->links[i]))
			continue;
		if (!rows++)
			fs_emit_text(r->e,
				     "Cable Health Report\n" HEADINGS("Pri") HEADINGS("Sec") "\n");
		fs_emit_group(r->e, "Link[]", NULL);
		emit_end(r, port);
		emit_end(r, fs_port_peer(f, port));
		fs_emit_text(r->e, "\n");
		fs_emit_close(r->e);
	}
	fs_emit_close(r->e);
	if (!rows)
		r->warn("No Cable Health Records Returned");
	return 0;
}

const struct fs_report_kind fs_reports_cablehealth[] = {
	{ "cablehealth", run, .flags = FS_REPORT_ALONE | FS_REPORT_NO_XML,
	  .needs = FS_NEEDS_CABLE_READINGS },
	{ 0 },
};
