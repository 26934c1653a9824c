#include "report/point_rules.h"

#include <fnmatch.h>

#include "report/module.h"
#include "report/parts.h"

static bool glob(const struct fs_point_query *q, const char *text)
{
	return text && !fnmatch(q->text, text, 0);
}

static const struct fs_port_labels *labels(const struct fs_point_query *q,
					   const struct fs_port *port)
{
	return fs_report_labels(q->r, fs_port_id(q->r->f, port));
}

#define ON_NODE(name, test)                                                          \
	static bool name(const struct fs_point_query *q, const struct fs_node *node) \
	{                                                                            \
		return test;                                                         \
	}
#define ON_PORT(name, test)                                                          \
	static bool name(const struct fs_point_query *q, const struct fs_port *port) \
	{                                                                            \
		return test;                                                         \
	}
#define ON_CONTROLLER(name, test)                                                          \
	static bool name(const struct fs_point_query *q, const struct fs_io_controller *c) \
	{                                                                                  \
		return test;                                                               \
	}
#define ON_ENTRY(name, test)                                                                   \
	static bool name(const struct fs_point_query *q, const struct fs_expected_topology *e) \
	{                                                                                      \
		return test;                                                                   \
	}
#define ON_LINK_ENTRY(name, test)                                                             \
	static bool name(const struct fs_point_query *q, const struct fs_expected_link *link) \
	{                                                                                     \
		return test;                                                                  \
	}
#define ON_MODULE(name, test)                                                        \
	static bool name(const struct fs_point_query *q, const struct fs_port *port) \
	{                                                                            \
		struct fs_module m;                                                  \
                                                                                     \
		return fs_module_describe(q->r->f, port, &m) && (test);              \
	}

static bool is_srp(const struct fs_io_controller *c)
{
	return (c->io_class == 0xff00 || c->io_class == 0x0100) && c->io_subclass == 0x609e &&
	       c->protocol == 0x0108;
}

static bool has_quality(const struct fs_port *port)
{
	return fs_counter_is_known(port->counters, FS_LINK_QUALITY);
}

/* InfiniBand's topology files give no state, and list only the ports that are up. */
static unsigned state_of(const struct fs_fabric *f, const struct fs_port *port)
{
	return !port->state && fs_port_connected(f, port) ? FS_ACTIVE : port->state;
}

static bool length_matches(const struct fs_point_query *q, char *length)
{
	if (glob(q, length))
		return true;
	length[strcspn(length, "m")] = 0;
	return glob(q, length);
}

static bool is_reason(const struct fs_point_query *q, unsigned own, unsigned neighbors)
{
	return q->has_number ? own == q->number || neighbors == q->number : own || neighbors;
}

static bool went_down(const struct fs_point_query *q, const struct fs_port *port)
{
	const struct fs_table *log = port->tables[FS_LINK_DOWN_LOG];
	const struct fs_port_detail *d = fs_detail_or_zeros(port);

	/* Only the subnet manager keeps the log; a port itself knows its last reason. */
	if (!log)
		return q->r->live &&
		       is_reason(q, d->link_down_reason, d->neighbor_link_down_reason);
	for (size_t at = 0; at + FS_LINK_DOWN_ENTRY <= log->size; at += FS_LINK_DOWN_ENTRY)
		if (fs_table_get(log, at + 2, 8) && is_reason(q, log->data[at], log->data[at + 1]))
			return true;
	return false;
}

static bool is_master(const struct fs_point_query *q, const struct fs_port *port)
{
	const struct fs_fabric *f = q->r->f;

	for (uint32_t i = 0; port->guid && i < f->manager_count; i++)
		if (f->managers[i].port_guid == port->guid && f->managers[i].state == FS_SM_MASTER)
			return true;
	return false;
}

static bool has_gid(const struct fs_point_query *q, const struct fs_port *port)
{
	uint64_t prefix = fs_detail_or_zeros(port)->subnet_prefix;

	if (!prefix)
		prefix = q->r->f->subnet_prefix ? q->r->f->subnet_prefix : 0xfe80000000000000;
	return port->guid == q->number && prefix == q->prefix;
}

#define QUALITY fs_counter_raw(port->counters, FS_LINK_QUALITY)
#define ACTIVE_CRC (fs_detail_or_zeros(port)->ltp_crc_mode & 15U)

/* clang-format off */
ON_NODE(node_guid, node->guid == q->number)
ON_NODE(system_guid, fs_system_key(node) == q->number)
ON_NODE(node_name, !strcmp(node->name, q->text))
ON_NODE(node_pattern, glob(q, node->name))
ON_NODE(node_details, glob(q, fs_report_node_details(q->r, node - q->r->f->nodes)))
ON_NODE(node_type, node->type == q->number)
ON_CONTROLLER(ioc_guid, c->guid == q->number)
ON_CONTROLLER(ioc_name, c->id_string && !strcmp(c->id_string, q->text))
ON_CONTROLLER(ioc_pattern, glob(q, c->id_string))
ON_CONTROLLER(ioc_type, is_srp(c) == q->number)
ON_PORT(lid, fs_port_is_end(q->r->f, port) && port->lid && q->number - port->lid < 1U << port->lmc)
ON_PORT(port_guid, port->guid == q->number)
ON_PORT(rate, port->num && fs_port_rate(q->r->f, port)->mbps == q->number)
ON_PORT(state, q->number >> (state_of(q->r->f, port) & 15) & 1)
ON_PORT(phys_state, port->phys_state == q->number ||
		    (q->number == 11 && port->phys_state == FS_PHYS_TEST))
ON_PORT(mtu, port->peer != FS_NONE && fs_link_mtu(q->r->f, port) == q->number)
ON_PORT(label, glob(q, labels(q, port)->cable_label))
ON_PORT(length, glob(q, labels(q, port)->cable_length))
ON_PORT(cable_details, glob(q, labels(q, port)->cable_details))
ON_PORT(link_details, glob(q, labels(q, port)->link_details))
ON_PORT(port_details, glob(q, labels(q, port)->port_details))
ON_PORT(sm_details, glob(q, labels(q, port)->sm_details))
ON_PORT(led, port->detail && !!(port->detail->port_states & FS_PORT_STATES_LED) == q->number)
ON_PORT(crc, port->num && ACTIVE_CRC == q->number)
ON_PORT(other_crc, port->num && q->r->f->technology == FS_OMNI_PATH && ACTIVE_CRC != q->number)
ON_PORT(quality, has_quality(port) && QUALITY == q->number)
ON_PORT(quality_at_most, has_quality(port) && QUALITY <= q->number)
ON_PORT(quality_at_least, has_quality(port) && QUALITY >= q->number)
ON_MODULE(module_length, length_matches(q, m.length))
ON_MODULE(module_vendor, glob(q, m.vendor))
ON_MODULE(module_part, glob(q, m.part))
ON_MODULE(module_revision, glob(q, m.revision))
ON_MODULE(module_serial, glob(q, m.serial))
ON_MODULE(module_kind, m.kind == q->number)
ON_ENTRY(entry_guid, e->node_guid == q->number)
ON_ENTRY(entry_port_guid, e->port_guid == q->number)
ON_ENTRY(entry_name, e->name && !strcmp(e->name, q->text))
ON_ENTRY(entry_pattern, glob(q, e->name))
ON_ENTRY(entry_details, glob(q, e->details))
ON_ENTRY(entry_type, e->type == q->number)
ON_LINK_ENTRY(entry_rate, link->rate_mbps == q->number)
ON_LINK_ENTRY(entry_mtu, link->mtu == q->number)
ON_LINK_ENTRY(entry_label, glob(q, link->cable_label))
ON_LINK_ENTRY(entry_length, glob(q, link->cable_length))
ON_LINK_ENTRY(entry_cable_details, glob(q, link->cable_details))
ON_LINK_ENTRY(entry_link_details, glob(q, link->details))

static const struct fs_bit_word node_types[] = {
	{ FS_ADAPTER, "FI" }, { FS_SWITCH, "SW" }, { FS_ROUTER, "RT" }, { FS_ADAPTER, "CA" }, { 0 },
};
static const struct fs_bit_word ioc_types[] = { { true, "SRP" }, { false, "OTHER" }, { 0 } };
static const struct fs_bit_word states[] = {
	{ 1 << FS_DOWN, "down" }, { 1 << FS_INIT, "init" }, { 1 << FS_ARMED, "armed" },
	{ 1 << FS_ACTIVE, "active" }, { ~(1U << FS_ACTIVE), "notactive" },
	{ 1 << FS_INIT | 1 << FS_ARMED, "initarmed" }, { 0 },
};
static const struct fs_bit_word phys_states[] = {
	{ FS_PHYS_POLLING, "polling" }, { FS_PHYS_DISABLED, "disabled" },
	{ FS_PHYS_TRAINING, "training" }, { FS_PHYS_LINK_UP, "linkup" },
	{ FS_PHYS_RECOVERY, "recovery" }, { FS_PHYS_OFFLINE, "offline" }, { 11, "test" },
	{ FS_PHYS_SLEEP, "sleep" }, { 0 },
};
static const struct fs_bit_word mtus[] = {
	{ 256, "256" }, { 512, "512" }, { 1024, "1024" }, { 2048, "2048" }, { 4096, "4096" },
	{ 8192, "8192" }, { 10240, "10240" }, { 0 },
};
static const struct fs_bit_word module_kinds[] = {
	{ FS_MODULE_OPTICAL, "optical" }, { FS_MODULE_PASSIVE_COPPER, "passive_copper" },
	{ FS_MODULE_ACTIVE_COPPER, "active_copper" }, { FS_MODULE_UNKNOWN, "unknown" }, { 0 },
};
static const struct fs_bit_word on_off[] = { { true, "on" }, { false, "off" }, { 0 } };
static const struct fs_bit_word crcs[] = {
	{ 1, "14-bit" }, { 2, "16-bit" }, { 4, "48-bit" }, { 8, "12-16/lane" },
	{ 1, "14b" }, { 2, "16b" }, { 4, "48b" }, { 8, "per_lane" }, { 0 },
};

#define NODES FS_REPORT_EXPECTED_NODES
#define MANAGERS FS_REPORT_EXPECTED_MANAGERS
#define LINKS FS_REPORT_EXPECTED_LINKS
#define ALL (NODES | MANAGERS | LINKS)
#define GUID(keyword, port) keyword, "GUID", FS_TAKES_NUMBER, port, .least = 1, .most = UINT64_MAX
#define GLOB(keyword, port) keyword, "PATTERN", FS_TAKES_TEXT, port
#define WORD(keyword, port, list) keyword, "WORD", FS_TAKES_WORD, port, .words = list

const struct fs_point_rule fs_point_rules[] = {
	{ "gid", "PREFIX:GUID", FS_TAKES_GID, .port = has_gid, .expected = entry_port_guid, ALL,
	  .most = UINT64_MAX },
	{ "lid", "LID", FS_TAKES_NUMBER, true, .port = lid, .least = 1, .most = UINT32_MAX },
	{ GUID("portguid", false), .port = port_guid, .expected = entry_port_guid, ALL },
	{ GUID("nodeguid", true), .node = node_guid, .expected = entry_guid, ALL },
	{ GUID("systemguid", true), .node = system_guid },
	{ GUID("iocguid", true), .controller = ioc_guid },
	{ "ioc", "NAME", FS_TAKES_TEXT, true, .controller = ioc_name },
	{ GLOB("iocpat", true), .controller = ioc_pattern },
	{ WORD("ioctype", true, ioc_types), .controller = ioc_type },
	{ "node", "NAME", FS_TAKES_TEXT, true, node_name, .expected = entry_name, ALL },
	{ GLOB("nodepat", true), node_pattern, .expected = entry_pattern, ALL },
	{ GLOB("nodedetpat", true), node_details, .expected = entry_details, NODES },
	{ WORD("nodetype", true, node_types), .node = node_type, .expected = entry_type, ALL },
	{ "nodepatfile", "FILE", FS_TAKES_NODE_FILE, .expected = entry_pattern, ALL },
	{ "nodepairpatfile", "FILE", FS_TAKES_PAIR_FILE },
	{ "rate", "RATE", FS_TAKES_RATE, .port = rate, .expected_link = entry_rate },
	{ WORD("portstate", false, states), .port = state },
	{ WORD("portphysstate", false, phys_states), .port = phys_state },
	{ WORD("mtucap", false, mtus), .port = mtu, .expected_link = entry_mtu },
	{ GLOB("labelpat", false), .port = label, .expected_link = entry_label },
	{ GLOB("lengthpat", false), .port = length, .expected_link = entry_length },
	{ GLOB("cabledetpat", false), .port = cable_details, .expected_link = entry_cable_details },
	{ GLOB("linkdetpat", false), .port = link_details, .expected_link = entry_link_details },
	{ GLOB("portdetpat", false), .port = port_details, .expected = entry_details, LINKS },
	{ GLOB("smdetpat", false), .port = sm_details, .expected = entry_details, MANAGERS },
	{ GLOB("cabinflenpat", false), .port = module_length },
	{ GLOB("cabinfvendnamepat", false), .port = module_vendor },
	{ GLOB("cabinfvendpnpat", false), .port = module_part },
	{ GLOB("cabinfvendrevpat", false), .port = module_revision },
	{ GLOB("cabinfvendsnpat", false), .port = module_serial },
	{ WORD("cabinftype", false, module_kinds), .port = module_kind },
	{ "sm", NULL, FS_TAKES_NOTHING, .port = is_master },
	{ "route", "POINT:POINT", FS_TAKES_POINTS },
	{ WORD("led", false, on_off), .port = led },
	{ WORD("linkcrc", false, crcs), .port = crc },
	{ WORD("linkcrcNE", false, crcs), .port = other_crc },
	{ "linkqual", "0..5", FS_TAKES_NUMBER, .port = quality, .most = 5 },
	{ "linkqualLE", "0..5", FS_TAKES_NUMBER, .port = quality_at_most, .most = 5 },
	{ "linkqualGE", "0..5", FS_TAKES_NUMBER, .port = quality_at_least, .most = 5 },
	{ "ldr", "REASON", FS_TAKES_OPTIONAL_NUMBER, .port = went_down, .most = UINT8_MAX },
};
/* clang-format on */
const size_t fs_point_rule_count = FS_COUNT(fs_point_rules);
