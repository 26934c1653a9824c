#include "report/module.h"

#include <stdio.h>

#include "report/records.h"

enum {
	QSFP_DD = 0x18,
	OSFP = 0x19,
	NO_SEPARABLE_CONNECTOR = 0x23,
	TECHNOLOGY_OTHER = 8,
	TECHNOLOGY_COPPER = 10,
	TECHNOLOGY_ACTIVE_COPPER = 12,
	PORT_TYPE_STANDARD = 4,
};

/* Offsets in the upper page. */
static const struct layout {
	uint8_t vendor, oui, part, revision, serial, date, connector;
} sff_8636 = { 20, 37, 40, 56, 68, 84, 2 }, cmis = { 1, 17, 20, 36, 38, 54, 75 };

bool fs_port_has_module(const struct fs_fabric *f, const struct fs_port *port)
{
	return f->technology != FS_OMNI_PATH ||
	       fs_detail_or_zeros(port)->port_type == PORT_TYPE_STANDARD;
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

	if (m->identifier == QSFP_DD)
		form = "QSFP-DD";
	else if (m->is_cmis && m->identifier == OSFP)
		form = "OSFP";
	else if (m->is_cmis || m->identifier == 0x0c || m->identifier == 0x0d ||
		 m->identifier == 0x11)
		form = "QSFP";
	if (technology >= TECHNOLOGY_ACTIVE_COPPER) {
		m->kind =
			technology < FS_COUNT(words) ? FS_MODULE_ACTIVE_COPPER : FS_MODULE_RESERVED;
		kind = " ActCu";
	} else if (technology >= TECHNOLOGY_COPPER) {
		m->kind = FS_MODULE_PASSIVE_COPPER;
		kind = " Copper";
	} else if (technology != TECHNOLOGY_OTHER) {
		m->kind = FS_MODULE_OPTICAL;
		kind = separable ? " Xcvr" : " AOC";
		prefix = separable ? "Optical transceiver, " : "AOC, ";
	}
	stpcpy(stpcpy(m->type, form), kind);
	stpcpy(stpcpy(m->technology, prefix), FS_WORD(words, technology, "Undefined"));
}

static void describe_sff_8636(struct fs_module *m, const uint8_t *page, bool is_assembly)
{
	static const char *const watts[] = { "1.5", "2.0", "2.5", "3.5", "4.0", "4.5", "5.0" };
	unsigned class = page[1] & 3 ? 3 + (page[1] & 3) : page[1] >> 6;

	snprintf(m->power, sizeof(m->power), "Power Class %u, %sW max", class + 1, watts[class]);
	/* A transceiver gives the reach of OM4 fibre, in units of 2 m. */
	snprintf(m->length, sizeof(m->length), "%um", page[18] * (is_assembly ? 1U : 2U));
}

static void describe_cmis(struct fs_module *m, const uint8_t *page, bool is_assembly)
{
	static const unsigned tenths_per_unit[] = { 1, 10, 100, 1000 };
	unsigned tenths = (page[74] & 63) * tenths_per_unit[page[74] >> 6];

	snprintf(m->power, sizeof(m->power), "%u.%02u W max", page[73] / 4U, page[73] % 4U * 25);
	if (is_assembly && tenths >= 63)
		snprintf(m->length, sizeof(m->length), "%um", tenths / 10);
	else if (is_assembly)
		snprintf(m->length, sizeof(m->length), "%u.%um", tenths / 10, tenths % 10);
}

static void describe_page(struct fs_module *m, const uint8_t *page, bool is_cmis)
{
	static const char *const connectors[] = {
		[0x0c] = "MPO 1x12",
		[0x0d] = "MPO 2x16",
		[NO_SEPARABLE_CONNECTOR] = "No separable connector",
		[0x24] = "MXC 2x16",
	};
	const struct layout *at = is_cmis ? &cmis : &sff_8636;
	const uint8_t *date = page + at->date;
	bool separable = page[at->connector] != NO_SEPARABLE_CONNECTOR;

	m->has_page = true;
	m->identifier = page[0];
	m->is_cmis = is_cmis;
	m->connector = FS_WORD(connectors, page[at->connector], "Unknown");
	m->oui = page[at->oui] << 16 | page[at->oui + 1] << 8 | page[at->oui + 2];
	m->vendor = copy_field(m->copies.vendor, page + at->vendor, 16);
	m->part = copy_field(m->copies.part, page + at->part, 16);
	m->revision = copy_field(m->copies.revision, page + at->revision, 2);
	m->serial = copy_field(m->copies.serial, page + at->serial, 16);
	memcpy(m->date, "20yy/mm/dd-ll", sizeof("20yy/mm/dd-ll"));
	for (size_t i = 0; i < 4; i++)
		memcpy(m->date + 2 + 3 * i, date + 2 * i, 2);
	unsigned technology = is_cmis ? page[84] : page[19] >> 4;

	describe_technology(m, technology, separable);
	bool is_assembly =
		m->kind == FS_MODULE_OPTICAL ? !separable : technology != TECHNOLOGY_OTHER;

	(is_cmis ? describe_cmis : describe_sff_8636)(m, page, is_assembly);
}

bool fs_module_describe(const struct fs_fabric *f, const struct fs_port *port, struct fs_module *m)
{
	const struct fs_table *page = port->tables[FS_CABLE_UPPER];
	const struct fs_cable *cable = port->cable;

	*m = (struct fs_module){ .vendor = "", .part = "", .revision = "", .serial = "" };
	if (page && page->size >= FS_CABLE_PAGE) {
		/* Of the modules that follow CMIS, opareport knows only QSFP-DD. */
		describe_page(m, page->data,
			      f->technology == FS_OMNI_PATH ? page->data[0] == QSFP_DD
							    : fs_cable_is_cmis(port));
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
