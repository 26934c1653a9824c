/* Omni-Path's lists: managers, virtual fabrics, quarantine, groups and I/O units. */
#include "live/opa/fields.h"
#include "live/opa/sweep.h"

#define RECORD struct fs_manager
static const struct fs_opa_field manager_fields[] = {
	FS_OPA_WHOLE(lid, 0),	    FS_OPA_WHOLE(port_guid, 8),	     FS_OPA_WHOLE(sm_key, 16),
	FS_OPA_WHOLE(activity, 24), FS_OPA_BITS(priority, 32, 0, 4), FS_OPA_BITS(state, 33, 4, 4),
};
#undef RECORD

#define RECORD struct fs_virtual_fabric
static const struct fs_opa_field virtual_fabric_fields[] = {
	FS_OPA_WHOLE(index, 0),
	FS_OPA_WHOLE(p_key, 2),
	FS_OPA_WHOLE(service_id, 72),
	FS_OPA_WHOLE(mgid_high, 80),
	FS_OPA_WHOLE(mgid_low, 88),
	FS_OPA_BITS(select_flags, 96, 0, 2),
	FS_OPA_BITS(sl, 96, 3, 5),
	FS_OPA_BITS(mtu_specified, 97, 0, 1),
	FS_OPA_BITS(mtu, 97, 2, 6),
	FS_OPA_BITS(rate_specified, 98, 0, 1),
	FS_OPA_BITS(rate, 98, 2, 6),
	FS_OPA_BITS(packet_life_specified, 99, 0, 1),
	FS_OPA_BITS(packet_life, 99, 5, 3),
	FS_OPA_WHOLE(option_flags, 100),
	FS_OPA_WHOLE(bandwidth_percent, 101),
	FS_OPA_BITS(priority, 102, 7, 1),
	FS_OPA_WHOLE(routing_sls, 103),
	FS_OPA_BITS(preemption_rank, 104, 1, 7),
	FS_OPA_BITS(hoq_life, 105, 3, 5),
	FS_OPA_BITS(response_sl_specified, 106, 0, 1),
	FS_OPA_BITS(response_sl, 106, 3, 5),
	FS_OPA_BITS(multicast_sl_specified, 107, 0, 1),
	FS_OPA_BITS(multicast_sl, 107, 3, 5),
};
#undef RECORD

#define RECORD struct fs_quarantined
static const struct fs_opa_field quarantined_fields[] = {
	FS_OPA_WHOLE(trusted_lid, 0),
	FS_OPA_WHOLE(trusted_port, 4),
	FS_OPA_WHOLE(trusted_guid, 8),
	FS_OPA_WHOLE(trusted_neighbor_guid, 16),
	FS_OPA_WHOLE(base_version, 88),
	FS_OPA_WHOLE(class_version, 89),
	FS_OPA_WHOLE(type, 90),
	FS_OPA_WHOLE(num_ports, 91),
	FS_OPA_WHOLE(system_guid, 96),
	FS_OPA_WHOLE(guid, 104),
	FS_OPA_WHOLE(port_guid, 112),
	FS_OPA_WHOLE(partition_cap, 120),
	FS_OPA_WHOLE(device_id, 122),
	FS_OPA_WHOLE(revision, 124),
	FS_OPA_WHOLE(local_port, 128),
	FS_OPA_BITS(vendor_id, 129, 0, 24),
	FS_OPA_WHOLE(reasons, 132),
	FS_OPA_WHOLE(expected_guid, 200),
	FS_OPA_WHOLE(expected_port_guid, 208),
};
#undef RECORD

/* IOControllerProfile (IBA vol. 1, 16.3.3.4). */
#define RECORD struct fs_io_controller
static const struct fs_opa_field controller_fields[] = {
	FS_OPA_WHOLE(guid, 0),
	FS_OPA_BITS(vendor_id, 8, 0, 24),
	FS_OPA_WHOLE(device_id, 12),
	FS_OPA_WHOLE(device_version, 16),
	FS_OPA_BITS(subsystem_vendor_id, 20, 0, 24),
	FS_OPA_WHOLE(subsystem_id, 24),
	FS_OPA_WHOLE(io_class, 28),
	FS_OPA_WHOLE(io_subclass, 30),
	FS_OPA_WHOLE(protocol, 32),
	FS_OPA_WHOLE(protocol_version, 34),
	FS_OPA_WHOLE(send_depth, 40),
	FS_OPA_WHOLE(rdma_read_depth, 43),
	FS_OPA_WHOLE(send_size, 44),
	FS_OPA_WHOLE(rdma_size, 48),
	FS_OPA_WHOLE(capability_mask, 52),
	FS_OPA_WHOLE(service_count, 54),
};
#undef RECORD

static void store_manager(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_manager *manager = FS_OPA_APPEND(s, managers, manager_count);

	if (manager)
		FS_OPA_DECODE(manager_fields, manager, piece->data);
}

const struct fs_opa_table fs_opa_managers = {
	"subnet managers",	FS_TOPIC_MANAGERS,	FS_OPA_FABRIC,	      FS_OPA_SA_SM_INFO,
	FS_OPA_SA_SM_INFO_SIZE, .store = store_manager, .always_there = true,
};

static void store_virtual_fabric(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_virtual_fabric *vf = FS_OPA_APPEND(s, virtual_fabrics, virtual_fabric_count);

	if (!vf)
		return;
	FS_OPA_DECODE(virtual_fabric_fields, vf, piece->data);
	vf->name = fs_opa_text(s->f, piece->data + 8, 64);
}

const struct fs_opa_table fs_opa_virtual_fabrics = {
	"virtual fabrics",	  FS_TOPIC_VIRTUAL_FABRICS,	 FS_OPA_FABRIC,
	FS_OPA_SA_VIRTUAL_FABRIC, FS_OPA_SA_VIRTUAL_FABRIC_SIZE, .store = store_virtual_fabric,
};

static void store_quarantined(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_quarantined *node = FS_OPA_APPEND(s, quarantined, quarantined_count);

	if (!node)
		return;
	FS_OPA_DECODE(quarantined_fields, node, piece->data);
	node->name = fs_opa_text(s->f, piece->data + 24, 64);
	node->expected_name = fs_opa_text(s->f, piece->data + 136, 64);
}

const struct fs_opa_table fs_opa_quarantined = {
	"quarantined nodes",   FS_TOPIC_QUARANTINE,	   FS_OPA_FABRIC,
	FS_OPA_SA_QUARANTINED, FS_OPA_SA_QUARANTINED_SIZE, .store = store_quarantined,
};

static void store_group_member(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_device_group_member *member =
		FS_OPA_APPEND(s, device_group_members, device_group_member_count);

	if (member)
		*member = (struct fs_device_group_member){
			.lid = fs_opa_get(piece->data, 0, 4),
			.port = piece->data[4],
			.group = fs_opa_text(s->f, piece->data + 8, 64),
			.guid = fs_opa_get(piece->data, 72, 8),
			.name = fs_opa_text(s->f, piece->data + 80, 64),
		};
}

const struct fs_opa_table fs_opa_device_groups = {
	"device groups",	FS_TOPIC_DEVICE_GROUPS,	     FS_OPA_FABRIC,
	FS_OPA_SA_GROUP_MEMBER, FS_OPA_SA_GROUP_MEMBER_SIZE, .store = store_group_member,
	.optional = true,
};

/* I/O units, which are few, and so are asked one question at a time. */

enum { SERVICE_SIZE = 48, SERVICES_PER_MAD = 4, SLOT_FILLED = 1 };

struct io_query {
	struct fs_opa_sweep *s;
	const struct fs_port *end;
	struct fs_error *err;
	int status; /* of the engine */
	struct fs_opa_answer answer;
};

/* The attribute, or NULL. It lasts until the next call. */
static const uint8_t *ask_io_unit(struct io_query *q, unsigned attribute, uint32_t modifier)
{
	struct fs_opa_address to = fs_opa_address(q->s->live, q->end);
	const struct fs_node *node = fs_port_node(q->s->f, q->end);

	if (q->status || q->answer.error)
		return NULL;
	fs_mad_submit(q->s->live->mad, &(struct fs_mad_request){ .mgmt_class = FS_OPA_CLASS_DEVICE,
								 .class_version = 1,
								 .method = FS_GET,
								 .attribute = attribute,
								 .modifier = modifier,
								 .lid = to.lid,
								 .p_key = to.p_key,
								 .attempts = 3,
								 .done = fs_opa_keep_answer,
								 .context = &q->answer });
	q->status = fs_mad_run(q->s->live->mad, 0, q->err);
	if (q->answer.error)
		fs_fabric_gap(q->s->f, FS_GAP_NOT_OFFERED, FS_TOPIC_IO_UNITS, node->guid, 0,
			      "the I/O unit of %s could not be read: %s", node->name,
			      fs_opa_reason(q->answer.error, q->answer.status).text);
	return q->status || q->answer.error ? NULL
					    : q->answer.data + FS_OPA_DEVICE_DATA - FS_SA_DATA;
}

static void read_controller(struct io_query *q, unsigned slot)
{
	const uint8_t *data = ask_io_unit(q, FS_OPA_IO_CONTROLLER, slot);
	struct fs_io_controller *controller =
		data ? FS_OPA_APPEND(q->s, io_controllers, io_controller_count) : NULL;

	if (!controller)
		return;
	FS_OPA_DECODE(controller_fields, controller, data);
	controller->node_guid = fs_port_node(q->s->f, q->end)->guid;
	controller->slot = slot;
	controller->id_string = fs_opa_text(q->s->f, data + 64, 64);
	for (unsigned first = 0; data && first < controller->service_count;
	     first += SERVICES_PER_MAD) {
		unsigned count = FS_MIN(controller->service_count - first, SERVICES_PER_MAD);

		data = ask_io_unit(q, FS_OPA_IO_SERVICES,
				   slot << 16 | (first + count - 1) << 8 | first);
		for (size_t at = 0; data && at < (size_t)count * SERVICE_SIZE; at += SERVICE_SIZE) {
			struct fs_io_service *service =
				FS_OPA_APPEND(q->s, io_services, io_service_count);

			if (service)
				*service = (struct fs_io_service){
					controller->guid, fs_opa_get(data, at + 40, 8),
					fs_opa_text(q->s->f, data + at, 40)
				};
		}
	}
}

static int read_io_unit(struct fs_opa_sweep *s, const struct fs_port *end, struct fs_error *err)
{
	struct io_query q = { s, end, err };
	uint8_t slots[128];

	fs_opa_seek_address(s->live, end);
	q.status = fs_mad_run(s->live->mad, 0, err);
	const uint8_t *data = ask_io_unit(&q, FS_OPA_IO_UNIT, 0);
	struct fs_io_unit *unit = data ? FS_OPA_APPEND(s, io_units, io_unit_count) : NULL;

	if (!unit)
		return q.status;
	*unit = (struct fs_io_unit){ fs_port_node(s->f, end)->guid, fs_opa_get(data, 0, 2), data[2],
				     data[3] >> 1 & 1, data[3] & 1 };
	memcpy(slots, data + 4, sizeof(slots));
	for (unsigned i = 0; i < unit->max_controllers; i++)
		if ((slots[i / 2] >> (i % 2 ? 0 : 4) & 15) == SLOT_FILLED)
			read_controller(&q, i + 1);
	return q.status;
}

int fs_opa_read_io_units(struct fs_opa_sweep *s, struct fs_error *err)
{
	const struct fs_fabric *f = s->f;
	fs_id asked = FS_NONE;
	int status = 0;

	for (const struct fs_port *port = f->ports; !status && port < f->ports + f->port_count;
	     port++)
		if (port->node != asked && fs_port_is_end(f, port) && port->detail &&
		    port->detail->capability_mask & FS_OPA_PORT_CAP_DEVICE_MANAGEMENT) {
			asked = port->node;
			status = read_io_unit(s, port, err);
		}
	return status;
}
