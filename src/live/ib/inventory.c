/* Reads what not every device offers: SMInfo, FEC modes, firmware versions and cables. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "live/ib/ib.h"
#include "model/firmware.h"
#include "model/ports.h"
#include "util/array.h"
#include "util/scan.h"

static void on_manager(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	const struct fs_port *port = fs_ib_asked(s, reply);
	const struct fs_node *node = fs_port_node(s->f, port);

	if (reply->error) {
		fs_fabric_gap(s->f, FS_GAP_UNREAD, FS_TOPIC_SILENT_MANAGER, node->guid, port->num,
			      "%s claims to run a subnet manager, which does not answer",
			      node->name);
		return;
	}
	const uint8_t *data = fs_smp_data(reply);
	struct fs_manager *manager = FS_APPEND(s->f->managers, s->f->manager_count);

	if (manager)
		*manager = (struct fs_manager){ .port_guid = port->guid,
						.lid = port->lid,
						.activity = FS_IB_GET(data, SMInfo, ActCount),
						.state = FS_IB_GET(data, SMInfo, SMState),
						.priority = FS_IB_GET(data, SMInfo, Priority) };
	s->f->arena.failed |= !manager;
}

static int compare_managers(const void *a, const void *b)
{
	return FS_COMPARE(((const struct fs_manager *)a)->port_guid,
			  ((const struct fs_manager *)b)->port_guid);
}

/* The manager's own process answers, not the adapter, and routing a large fabric keeps it busy. */
enum { MANAGER_TIMEOUT_MS = 1000 };

void fs_ib_ask_manager(struct fs_ib_stage *s, const struct fs_port *port,
		       void (*done)(void *context, const struct fs_mad_reply *reply))
{
	fs_ib_get_at(s, port,
		     (struct fs_mad_request){ .attribute = FS_SMP_SM_INFO,
					      .timeout_ms = MANAGER_TIMEOUT_MS,
					      .done = done });
}

int fs_ib_read_managers(struct fs_ib_stage *s, struct fs_error *err)
{
	struct fs_fabric *f = s->f;
	const struct fs_port *last = NULL;
	uint32_t claimed = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!fs_port_is_end(f, port) ||
		    !(fs_ib_capabilities(f, port) & FS_CAPABILITY_IS_SM))
			continue;
		if (last && fs_is_one_port(f, last, port))
			continue;
		last = port;
		claimed++;
		fs_ib_ask_manager(s, port, on_manager);
	}
	int status = fs_mad_run(s->ib->live->mad, 0, err);

	FS_SORT(f->managers, f->manager_count, compare_managers);
	if (f->manager_count || !claimed)
		f->content |= FS_HAS_MANAGERS;
	return status;
}

static void on_fec_mode(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib_stage *s = context;
	struct fs_port *port = fs_ib_asked(s, reply);
	const struct fs_node *node = fs_port_node(s->f, port);

	if (!reply->mad)
		fs_fabric_gap(
			s->f, FS_GAP_UNREAD, FS_TOPIC_FEC, node->guid, port->num,
			"%s port %u did not tell its FEC mode, so its FEC counters were not read",
			node->name, port->num);
	else if (!reply->error &&
		 FS_IB_GET(fs_smp_data(reply), PortInfoExtended, CapabilityMask) & 1)
		port->detail->fec_mode =
			FS_IB_GET(fs_smp_data(reply), PortInfoExtended, FECModeActive);
}

static bool is_listed(const struct fs_ib_stage *s, const struct fs_port *port)
{
	for (size_t i = 0; i < s->only_count; i++)
		if (s->only[i] == fs_port_id(s->f, port))
			return true;
	return !s->only;
}

int fs_ib_read_fec_modes(struct fs_ib_stage *s, struct fs_error *err)
{
	const struct fs_fabric *f = s->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->peer != FS_NONE && port->speed_active >= FS_FDR && is_listed(s, port) &&
		    fs_ib_capabilities2(f, port) & FS_PORT_CAP2_INFO_EXTENDED)
			fs_ib_get_at(
				s, port,
				(struct fs_mad_request){ .attribute = FS_SMP_PORT_INFO_EXTENDED,
							 .modifier = port->num,
							 .done = on_fec_mode });
	return fs_mad_run(s->ib->live->mad, 0, err);
}

/*
 * No capability bit announces a vendor's attributes, and a device without one may stay silent.
 * So a few ports of each model are asked first, and the others only if one of those answered.
 */
enum { TRIAL_PORTS = 4, TRIAL_ATTEMPTS = 2 };

struct inventory {
	struct fs_ib_stage stage;
	struct model {
		uint8_t ports_tried;
		bool answers;
		bool needs_stand_in; /* a manager's node is chosen, so another must go first */
	} * models;		     /* by device ID */
	uint32_t wanted, got;
	const uint16_t *chosen; /* by port; if not NULL, only nodes with one that is not 0 count */
};

struct inquiry {
	enum fs_topic topic;
	const char *words;
	bool (*concerns)(const struct fs_fabric *f, const struct fs_port *port);
	/* Does nothing if the port has its answer already. */
	void (*ask)(struct inventory *c, const struct fs_port *port, uint8_t attempts);
};

static struct model *model_of(struct inventory *c, const struct fs_port *port)
{
	return &c->models[fs_port_node(c->stage.f, port)->device_id];
}

static bool is_chosen(const struct inventory *c, const struct fs_node *node)
{
	for (unsigned num = 0; c->chosen && !node->firmware && num <= node->num_ports; num++)
		if (c->chosen[node->first_port + num])
			return true;
	return !c->chosen;
}

/* What a port's firmware does not know it hands to its host, so a manager is never tried first. */
static bool runs_manager(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_ib_capabilities(f, port) & FS_CAPABILITY_IS_SM;
}

static int ask_all(struct inventory *c, const struct inquiry *inquiry, bool is_trial,
		   struct fs_error *err)
{
	const struct fs_fabric *f = c->stage.f;
	fs_id last = FS_NONE;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const struct fs_node *node = fs_port_node(f, port);
		struct model *model = model_of(c, port);
		bool may_try = model->ports_tried < TRIAL_PORTS && port->node != last &&
			       !runs_manager(f, port);
		bool stands_in = is_trial && may_try && model->needs_stand_in;

		if (!inquiry->concerns(f, port) || !is_listed(&c->stage, port))
			continue;
		model->answers |= stands_in && node->firmware;
		if (!is_chosen(c, node) && (!stands_in || node->firmware))
			continue;
		c->wanted += is_trial;
		if (node->vendor_id != FS_VENDOR_MELLANOX || !(is_trial ? may_try : model->answers))
			continue;
		model->ports_tried += is_trial;
		last = port->node;
		inquiry->ask(c, port, is_trial ? TRIAL_ATTEMPTS : 0);
	}
	return fs_mad_run(c->stage.ib->live->mad, 0, err);
}

static int inquire(struct fs_ib_stage *stage, const struct inquiry *inquiry, const uint16_t *chosen,
		   struct fs_error *err)
{
	struct inventory c = { *stage, calloc(UINT16_MAX + 1, sizeof(*c.models)),
			       .chosen = chosen };

	if (!c.models)
		return fs_fail_memory(err);
	const struct fs_fabric *f = stage->f;

	for (const struct fs_port *port = f->ports; chosen && port < f->ports + f->port_count;
	     port++)
		model_of(&c, port)->needs_stand_in |=
			runs_manager(f, port) && is_chosen(&c, fs_port_node(f, port));
	int status = ask_all(&c, inquiry, true, err) ?: ask_all(&c, inquiry, false, err);

	if (c.got < c.wanted)
		fs_fabric_gap(stage->f, FS_GAP_NOT_OFFERED, inquiry->topic, 0, 0,
			      "%" PRIu32 " of %" PRIu32 " %s", c.wanted - c.got, c.wanted,
			      inquiry->words);
	free(c.models);
	return status;
}

static void on_firmware(void *context, const struct fs_mad_reply *reply)
{
	struct inventory *c = context;
	struct fs_arena *arena = &c->stage.f->arena;
	const struct fs_port *port = fs_ib_asked(&c->stage, reply);
	struct fs_node *node = fs_port_node(c->stage.f, port);

	if (reply->error)
		return;
	const uint8_t *data = reply->mad + FS_MAD_HEADER;
	const char *psid = (const char *)FS_IB_AT(data, MlnxGeneralInfo, PSID);
	/* Older devices have their software's version there, as three bytes of one word. */
	uint32_t extended_major = FS_IB_GET(data, MlnxGeneralInfo, ExtendedMajor);
	bool extended = extended_major && extended_major <= UINT8_MAX;

#define VERSION(part)                                                          \
	(unsigned)(extended ? FS_IB_GET(data, MlnxGeneralInfo, Extended##part) \
			    : FS_IB_GET(data, MlnxGeneralInfo, part))
	if (!VERSION(Major))
		return;
	node->firmware = fs_firmware_text(arena, VERSION(Major), VERSION(Minor), VERSION(SubMinor));
	node->psid = *psid ? fs_arena_strndup(arena, psid, strnlen(psid, 16)) : NULL;
	node->uptime = FS_IB_GET(data, MlnxGeneralInfo, UpTime);
	node->has_registers = FS_IB_GET(data, MlnxGeneralInfo, HasBlockAccess);
	model_of(c, port)->answers = true;
	c->got++;
}

static bool is_first_end(const struct fs_fabric *f, const struct fs_port *port)
{
	fs_for_each_port(first, f, fs_port_node(f, port))
		return first == port;
	return false;
}

void fs_ib_get_of_vendor(const struct fs_ib *ib, const struct fs_fabric *f,
			 const struct fs_port *port, uint8_t *mad, size_t size,
			 struct fs_mad_request request)
{
	const struct fs_port *end = fs_port_end(f, port);

	fs_bits_put(mad, FS_CLASS_KEY,
		    fs_ib_class_key(&ib->keys, FS_VS_KEY, end->guid, fs_port_node(f, end)->guid));
	request.mgmt_class = FS_CLASS_MELLANOX;
	request.class_version = 1;
	request.method = FS_GET;
	request.body = mad + FS_MAD_HEADER;
	request.body_size = size - FS_MAD_HEADER;
	request.lid = end->lid;
	request.sl = fs_ib_sl(ib, end->lid);
	request.optional = true;
	fs_mad_submit(ib->live->mad, &request);
}

static void ask_firmware(struct inventory *c, const struct fs_port *port, uint8_t attempts)
{
	const struct fs_fabric *f = c->stage.f;
	uint8_t mad[FS_MAD_HEADER + sizeof(uint64_t)] = { 0 };

	if (fs_port_node(f, port)->firmware || !fs_ib_lid_routed(c->stage.ib, f, port))
		return;
	fs_ib_get_of_vendor(c->stage.ib, f, port, mad, sizeof(mad),
			    (struct fs_mad_request){ .attribute = FS_MLNX_GENERAL_INFO,
						     .attempts = attempts,
						     .done = on_firmware,
						     .context = c,
						     .tag = fs_port_id(f, port) });
}

int fs_ib_read_firmware_at(struct fs_ib_stage *stage, const uint16_t *wanted, struct fs_error *err)
{
	static const struct inquiry inquiry = { FS_TOPIC_FIRMWARE,
						"nodes did not give a firmware version",
						is_first_end, ask_firmware };

	if (wanted && fs_fabric_has_gap(stage->f, FS_GAP_NOT_OFFERED, FS_TOPIC_FIRMWARE))
		return 0;
	return fs_ib_learn_sls(stage->ib, stage->f, 0, err)
		       ?: inquire(stage, &inquiry, wanted, err);
}

int fs_ib_read_firmware(struct fs_ib_stage *stage, struct fs_error *err)
{
	return fs_ib_read_firmware_at(stage, NULL, err);
}

enum { MODULE_I2C = 0x50, MODULE_HALF = 128, MODULE_PIECE = 48, MODULE_TIMEOUT_MS = 1000 };

static unsigned piece_size(unsigned address)
{
	return FS_MIN(MODULE_PIECE, MODULE_HALF - address % MODULE_HALF);
}

static void on_module(void *context, const struct fs_mad_reply *reply);

static void ask_module(struct inventory *c, const struct fs_port *port, unsigned address,
		       uint8_t attempts)
{
	uint8_t data[FS_SMP_DATA] = { 0 };

	FS_IB_PUT(data, MlnxCableInfo, I2CAddress, MODULE_I2C);
	FS_IB_PUT(data, MlnxCableInfo, Address, address);
	FS_IB_PUT(data, MlnxCableInfo, Size, piece_size(address));
	fs_ib_get_at(&c->stage, port,
		     (struct fs_mad_request){ .attribute = FS_SMP_MLNX_CABLE_INFO,
					      .modifier = port->num,
					      .body = data,
					      .body_size = sizeof(data),
					      .timeout_ms = MODULE_TIMEOUT_MS, /* I2C is slow */
					      .attempts = attempts,
					      .optional = true,
					      .done = on_module,
					      .tag = (uint64_t)address << 32 });
}

static void on_module(void *context, const struct fs_mad_reply *reply)
{
	struct inventory *c = context;
	struct fs_port *port = fs_ib_asked(&c->stage, reply);
	unsigned address = reply->tag >> 32, next = address + piece_size(address);
	const struct fs_table **half =
		&port->tables[address < MODULE_HALF ? FS_CABLE_LOWER : FS_CABLE_UPPER];

	/* The vendor's own status bits tell of this port alone: no module, or one that is mute. */
	model_of(c, port)->answers |= !reply->error || reply->status > UINT8_MAX;
	if (!reply->error && !*half)
		*half = fs_table_new(c->stage.f, MODULE_HALF, 0);
	if (reply->error || !*half) {
		port->tables[FS_CABLE_LOWER] = port->tables[FS_CABLE_UPPER] = NULL;
		return;
	}
	memcpy((uint8_t *)(*half)->data + address % MODULE_HALF,
	       FS_IB_AT(fs_smp_data(reply), MlnxCableInfo, Data), next - address);
	if (next < 2 * MODULE_HALF) {
		ask_module(c, port, next, 0);
		return;
	}
	fs_cable_decode(c->stage.f, port);
	fs_live_progress(c->stage.ib->live, "Read %" PRIu32 " cable ends", ++c->got);
}

static bool has_cable(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->peer != FS_NONE && !fs_link_internal(f, port) &&
	       (!port->cable || port->tables[FS_CABLE_UPPER]);
}

static void ask_cable(struct inventory *c, const struct fs_port *port, uint8_t attempts)
{
	if (!port->tables[FS_CABLE_UPPER])
		ask_module(c, port, 0, attempts);
}

int fs_ib_read_cables(struct fs_ib_stage *stage, struct fs_error *err)
{
	static const struct inquiry inquiry = { FS_TOPIC_CABLES,
						"cable ends did not describe themselves", has_cable,
						ask_cable };

	return inquire(stage, &inquiry, NULL, err);
}

int fs_ib_read_ends(struct fs_live *live, struct fs_fabric *f, const fs_id *ports, size_t count,
		    struct fs_error *err)
{
	struct fs_ib_stage stage = { live->state, f, .only = ports, .only_count = count };
	int status = fs_ib_read_fec_modes(&stage, err);

	return status || live->options.skip_phy & FS_PHY_MODULE ? status
								: fs_ib_read_cables(&stage, err);
}
