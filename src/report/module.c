#include "report/module.h"

#include <stdio.h>

#include "report/records.h"

enum { PORT_TYPE_STANDARD = 4 };

bool fs_port_has_module(const struct fs_fabric *f, const struct fs_port *port)
{
	return f->technology != FS_OMNI_PATH ||
	       fs_detail_or_zeros(port)->port_type == PORT_TYPE_STANDARD;
}

/* The upper page must be whole. */
static const uint8_t *bytes_at(const struct fs_port *port, unsigned address)
{
	return port->tables[FS_CABLE_UPPER]->data + (address - FS_CABLE_PAGE);
}

/* Without its trailing blanks, but never cut to nothing. */
static const char *copy_field(char *to, const uint8_t *from, size_t length)
{
	while (length > 1 && from[length - 1] == ' ')
		length--;
	memcpy(to, from, length);
	to[length] = 0;
	return to;
}

static void describe_technology(struct fs_module *m, unsigned technology, bool separable)
{
	static const char *const words[] = {
		"850nm VCSEL",
		"1310nm VCSEL",
		"1550nm VCSEL",
		"1310nm FP",
		"1310nm DFB",
		"1550nm DFB",
		"1310nm EML",
		"1550nm EML",
		"Other/Undefined",
		"1490nm DFB",
		"Passive copper cable",
		"Equalized passive copper cable",
		"Active copper cable, TX and RX repeaters",
		"Active copper cable, RX repeaters",
		"Active copper cable, TX repeaters",
		"Linear active copper cable",
	};
	const char *form = "Unknown", *kind = "", *prefix = "";

	if (m->identifier == FS_CABLE_ID_QSFP_DD)
		form = "QSFP-DD";
	else if (m->is_cmis && m->identifier == FS_CABLE_ID_OSFP)
		form = "OSFP";
	else if (m->is_cmis || m->identifier == FS_CABLE_ID_QSFP ||
		 m->identifier == FS_CABLE_ID_QSFP_PLUS || m->identifier == FS_CABLE_ID_QSFP28)
		form = "QSFP";
	if (technology >= FS_CABLE_FIRST_ACTIVE_COPPER) {
		m->kind =
			technology < FS_COUNT(words) ? FS_MODULE_ACTIVE_COPPER : FS_MODULE_RESERVED;
		kind = " ActCu";
	} else if (technology >= FS_CABLE_FIRST_COPPER) {
		m->kind = FS_MODULE_PASSIVE_COPPER;
		kind = " Copper";
	} else if (technology != FS_CABLE_TECHNOLOGY_OTHER) {
		m->kind = FS_MODULE_OPTICAL;
		kind = separable ? " Xcvr" : " AOC";
		prefix = separable ? "Optical transceiver, " : "AOC, ";
	}
	stpcpy(stpcpy(m->type, form), kind);
	stpcpy(stpcpy(m->technology, prefix), FS_WORD(words, technology, "Undefined"));
}

static void describe_sff_8636(struct fs_module *m, const struct fs_port *port, bool is_assembly)
{
	static const char *const watts[] = { "1.5", "2.0", "2.5", "3.5", "4.0", "4.5", "5.0" };
	const struct fs_cable_layout *layout = &fs_cable_layouts[FS_SFF_8636];
	unsigned need = fs_cable_byte(port, layout->power_need);
	/* The top two bits give classes 1 to 4, unless the lowest two give 5 to 7. */
	unsigned class = need & 3 ? 3 + (need & 3) : need >> 6;

	snprintf(m->power, sizeof(m->power), "Power Class %u, %sW max", class + 1, watts[class]);
	/* Unlike the model, opareport takes a module of "other" technology for a transceiver. */
	snprintf(m->length, sizeof(m->length), "%um",
		 fs_cable_byte(port, layout->length) * (is_assembly ? 1 : 2));
}

static void describe_cmis(struct fs_module *m, const struct fs_port *port, bool is_assembly)
{
	enum { WHOLE_METRES_FROM = 63 }; /* tenths of a metre */
	const struct fs_cable_layout *layout = &fs_cable_layouts[FS_CMIS];
	unsigned tenths = layout->length_cm(layout, port) / 10;
	unsigned quarter_watts = fs_cable_byte(port, layout->power_need);

	snprintf(m->power, sizeof(m->power), "%u.%02u W max", quarter_watts / 4,
		 quarter_watts % 4 * 25);
	if (is_assembly && tenths >= WHOLE_METRES_FROM)
		snprintf(m->length, sizeof(m->length), "%um", tenths / 10);
	else if (is_assembly)
		snprintf(m->length, sizeof(m->length), "%u.%um", tenths / 10, tenths % 10);
}

static void describe_page(struct fs_module *m, const struct fs_port *port,
			  const struct fs_cable_layout *layout)
{
	static const char *const connectors[] = {
		[0x0c] = "MPO 1x12",
		[0x0d] = "MPO 2x16",
		[FS_CABLE_NOT_SEPARABLE] = "No separable connector",
		[0x24] = "MXC 2x16",
	};
	const uint8_t *date = bytes_at(port, layout->date), *oui = bytes_at(port, layout->oui);
	unsigned connector = fs_cable_byte(port, layout->connector);
	bool separable = connector != FS_CABLE_NOT_SEPARABLE;

	m->has_page = true;
	m->identifier = fs_cable_identifier(port);
	m->is_cmis = layout == &fs_cable_layouts[FS_CMIS];
	m->connector = FS_WORD(connectors, connector, "Unknown");
	m->oui = oui[0] << 16 | oui[1] << 8 | oui[2];
	m->vendor =
		copy_field(m->copies.vendor, bytes_at(port, layout->vendor), FS_CABLE_TEXT_SIZE);
	m->part = copy_field(m->copies.part, bytes_at(port, layout->part), FS_CABLE_TEXT_SIZE);
	m->revision = copy_field(m->copies.revision, bytes_at(port, layout->revision),
				 FS_CABLE_REVISION_SIZE);
	m->serial =
		copy_field(m->copies.serial, bytes_at(port, layout->serial), FS_CABLE_TEXT_SIZE);
	memcpy(m->date, "20yy/mm/dd-ll", sizeof("20yy/mm/dd-ll"));
	for (size_t i = 0; i < 4; i++)
		memcpy(m->date + 2 + 3 * i, date + 2 * i, 2);
	unsigned technology = fs_cable_bits(port, layout->technology);

	describe_technology(m, technology, separable);
	bool is_assembly =
		m->kind == FS_MODULE_OPTICAL ? !separable : technology != FS_CABLE_TECHNOLOGY_OTHER;

	(m->is_cmis ? describe_cmis : describe_sff_8636)(m, port, is_assembly);
}

/* Of the modules that follow CMIS, opareport knows only QSFP-DD. */
static const struct fs_cable_layout *layout_of(const struct fs_fabric *f,
					       const struct fs_port *port)
{
	if (f->technology == FS_OMNI_PATH && fs_cable_identifier(port) != FS_CABLE_ID_QSFP_DD)
		return &fs_cable_layouts[FS_SFF_8636];
	return fs_cable_layout(port);
}

bool fs_module_describe(const struct fs_fabric *f, const struct fs_port *port, struct fs_module *m)
{
	const struct fs_table *page = port->tables[FS_CABLE_UPPER];
	const struct fs_cable *cable = port->cable;

	*m = (struct fs_module){ .vendor = "", .part = "", .revision = "", .serial = "" };
	if (page && page->size >= FS_CABLE_PAGE) {
		describe_page(m, port, layout_of(f, port));
		return true;
	}
	if (!cable || !(cable->vendor || cable->part || cable->serial))
		return false;
	m->vendor = cable->vendor ?: "";
	m->part = cable->part ?: "";
	m->revision = cable->revision ?: "";
	m->serial = cable->serial ?: "";
	if (cable->length_cm)
		snprintf(m->length, sizeof(m->length), "%gm", cable->length_cm / 100.0);
	return true;
}

static const char *cable_text(const struct fs_module *m, int detail)
{
#define BRIEF "{Type:-24} {Length:-4.4}{Vendor:-17} P/N {[{Part:-17} Rev {Revision}]}\n"
	if (!m->has_page)
		return "Cable: {Length} {VendorName} P/N {VendorPN} Rev {VendorRev} S/N "
		       "{VendorSN}\n";
	if (detail == 3)
		return BRIEF;
	if (detail < 9)
		return BRIEF
			"{Power:-35} S/N {[{Serial:-16} Mfg {DateCode}]}\nOUI 0x{VendorOUI:06X}\n";
	return "QSFP Interpreted CableInfo:\n"
	       "    Identifier: {Identifier}\n"
	       "{[    PowerMax: {PowerMax}\n]}"
	       "    Connector: {Connector}\n"
	       "    DeviceTech: {DeviceTech}\n"
	       "{[    CableLength: {CableLength}\n]}{[    OM4Length: {OM4Length}\n]}"
	       "    VendorName: {VendorName}\n"
	       "    VendorOUI: 0x{VendorOUI:06X}\n"
	       "    VendorPN: {VendorPN}\n"
	       "    VendorRev: {VendorRev}\n"
	       "{[    PowerClass: {PowerClass}\n]}"
	       "    VendorSN: {VendorSN}\n"
	       "    DateCode: {DateCode}\n";
#undef BRIEF
}

void fs_report_cable(struct fs_report *r, const struct fs_port *port, int detail)
{
	struct fs_module m;
	char type[sizeof(m.type) + 1];

	if (detail < 3 || !fs_module_describe(r->f, port, &m))
		return;
	bool full = detail >= 9, brief = m.has_page && !full, dd = m.is_cmis;

	full &= m.has_page;
	stpcpy(stpcpy(type, m.type), ",");
	/* CMIS has some of the same elements, in other places. */
	FS_ITEM(r->e, "CableInfo", cable_text(&m, detail), FS_LAYOUT("Type", type),
		FS_LAYOUT("Vendor", m.vendor), FS_LAYOUT("Part", *m.part ? m.part : NULL),
		FS_LAYOUT("Revision", m.revision), FS_LAYOUT("Power", m.power),
		FS_LAYOUT("Serial", *m.serial ? m.serial : NULL),
		FS_STRING("DeviceTechShort", m.type, .absent = !brief),
		FS_HEX("Identifier", 1, m.identifier, .absent = !full),
		FS_STRING("PowerMax", m.power, .absent = !full || !dd),
		FS_STRING("Connector", m.connector, .absent = !full),
		FS_STRING("DeviceTech", m.technology, .absent = !full),
		FS_STRING("CableLength", m.length, .absent = !dd, .omit = FS_DATA),
		FS_STRING("OM4Length", m.length, .absent = dd || !m.has_page, .omit = FS_DATA),
		FS_STRING("Length", m.length), FS_STRING("VendorName", m.vendor),
		FS_HEX("VendorOUI", 1, m.oui, .omit = full && dd ? 0 : FS_MARKUP),
		FS_STRING("VendorPN", m.part), FS_STRING("VendorRev", m.revision),
		FS_STRING("PowerMax", m.power, .absent = full || !dd),
		FS_STRING("PowerClass", m.power, .absent = !full || dd),
		FS_STRING("VendorSN", m.serial),
		FS_STRING("DateCode", m.date, .absent = !m.has_page),
		FS_HEX("VendorOUI", 1, m.oui, .absent = (full && dd) || !m.has_page));
}
