/* Omni-Path's records of nodes, ports, switches and links. */
#include <inttypes.h>

#include "live/opa/fields.h"
#include "live/opa/sweep.h"

enum { LOG_ENTRY_SIZE = 16, ONE_PORT = 1 << 24 };

#define RECORD struct fs_node
static const struct fs_opa_field node_fields[] = {
	FS_OPA_WHOLE(base_version, 0),	   FS_OPA_WHOLE(class_version, 1),
	FS_OPA_WHOLE(system_guid, 8),	   FS_OPA_WHOLE(partition_cap, 32),
	FS_OPA_WHOLE(device_id, 34),	   FS_OPA_WHOLE(revision, 36),
	FS_OPA_BITS(vendor_id, 41, 0, 24),
};
static const struct fs_opa_field congestion_fields[] = {
	FS_OPA_WHOLE(congestion_info, 0),
	FS_OPA_WHOLE(congestion_table_cap, 2),
	FS_OPA_WHOLE(congestion_log_length, 3),
};
#undef RECORD

#define RECORD struct fs_port
static const struct fs_opa_field port_fields[] = {
	FS_OPA_BITS(vls_supported, 9, 3, 5), FS_OPA_BITS(phys_state, 19, 0, 4),
	FS_OPA_BITS(state, 19, 4, 4),	     FS_OPA_BITS(lmc, 22, 5, 3),
	FS_OPA_BITS(vls_active, 25, 3, 5),   FS_OPA_WHOLE(speed_supported, 48),
	FS_OPA_WHOLE(speed_enabled, 50),     FS_OPA_WHOLE(speed_active, 52),
	FS_OPA_WHOLE(width_supported, 54),   FS_OPA_WHOLE(width_enabled, 56),
	FS_OPA_WHOLE(width_active, 58),
};
#undef RECORD

#define RECORD struct fs_port_detail
static const struct fs_opa_field detail_fields[] = {
	FS_OPA_WHOLE(flow_control_disabled, 4),
	FS_OPA_WHOLE(vl_preempt_cap, 8),
	FS_OPA_BITS(vl_high_limit, 10, 0, 16),
	FS_OPA_BITS(vl_preempt_limit, 12, 0, 16),
	FS_OPA_WHOLE(vl_high_cap, 14),
	FS_OPA_WHOLE(vl_low_cap, 15),
	FS_OPA_WHOLE(port_states, 16),
	FS_OPA_BITS(port_type, 20, 4, 4),
	FS_OPA_BITS(collective_mask, 21, 2, 3),
	FS_OPA_BITS(multicast_mask, 21, 5, 3),
	FS_OPA_BITS(m_key_protect, 22, 0, 2),
	FS_OPA_BITS(sm_sl, 23, 3, 5),
	FS_OPA_BITS(init_reason, 24, 0, 4),
	FS_OPA_BITS(enforce_inbound, 24, 4, 1),
	FS_OPA_BITS(enforce_outbound, 24, 5, 1),
	FS_OPA_WHOLE(p_key_8b, 26),
	FS_OPA_WHOLE(p_key_10b, 28),
	FS_OPA_WHOLE(m_key_violations, 30),
	FS_OPA_WHOLE(p_key_violations, 32),
	FS_OPA_WHOLE(q_key_violations, 34),
	FS_OPA_WHOLE(sm_trap_qp, 36),
	FS_OPA_WHOLE(sa_qp, 40),
	FS_OPA_WHOLE(neighbor_port, 44),
	FS_OPA_WHOLE(link_down_reason, 45),
	FS_OPA_WHOLE(neighbor_link_down_reason, 46),
	FS_OPA_BITS(client_reregister, 47, 0, 1),
	FS_OPA_BITS(trap_suppression, 47, 1, 2),
	FS_OPA_BITS(subnet_timeout, 47, 3, 5),
	FS_OPA_WHOLE(downgrade_supported, 60),
	FS_OPA_WHOLE(downgrade_enabled, 62),
	FS_OPA_WHOLE(downgrade_tx, 64),
	FS_OPA_WHOLE(downgrade_rx, 66),
	FS_OPA_WHOLE(link_mode, 68),
	FS_OPA_WHOLE(ltp_crc_mode, 70),
	FS_OPA_WHOLE(port_mode, 72),
	FS_OPA_WHOLE(formats_supported, 74),
	FS_OPA_WHOLE(formats_enabled, 76),
	FS_OPA_WHOLE(flit_interleave, 78),
	FS_OPA_WHOLE(min_initial, 80),
	FS_OPA_WHOLE(min_tail, 82),
	FS_OPA_WHOLE(large_packet_limit, 84),
	FS_OPA_WHOLE(small_packet_limit, 85),
	FS_OPA_WHOLE(max_small_packet_limit, 86),
	FS_OPA_WHOLE(preemption_limit, 87),
	FS_OPA_WHOLE(max_lid, 88),
	FS_OPA_WHOLE(error_action, 92),
	FS_OPA_WHOLE(pass_through_egress, 96),
	FS_OPA_BITS(pass_through_dr, 97, 7, 1),
	FS_OPA_WHOLE(m_key_lease, 98),
	FS_OPA_WHOLE(buffer_units, 100),
	FS_OPA_WHOLE(bundle_next_port, 106),
	FS_OPA_WHOLE(bundle_lane, 107),
	FS_OPA_WHOLE(sm_lid, 108),
	FS_OPA_WHOLE(m_key, 112),
	FS_OPA_WHOLE(subnet_prefix, 120),
	FS_OPA_WHOLE(neighbor_guid, 208),
	FS_OPA_WHOLE(capability_mask, 216),
	FS_OPA_WHOLE(capability_mask3, 222),
	FS_OPA_WHOLE(overall_buffer_space, 228),
	FS_OPA_WHOLE(diag_code, 232),
	FS_OPA_WHOLE(neighbor_mode, 236),
	FS_OPA_BITS(resp_timeout, 238, 3, 5),
	FS_OPA_WHOLE(local_port_num, 239),
};
#undef RECORD

#define RECORD struct fs_switch
static const struct fs_opa_field switch_fields[] = {
	FS_OPA_WHOLE(lft_cap, 0),
	FS_OPA_WHOLE(pgft_cap, 4),
	FS_OPA_WHOLE(mft_cap, 8),
	FS_OPA_WHOLE(lft_top, 12),
	FS_OPA_WHOLE(mft_top, 16),
	FS_OPA_BITS(life_time, 67, 0, 5),
	FS_OPA_BITS(port_state_change, 67, 5, 1),
	FS_OPA_WHOLE(partition_enforcement_cap, 70),
	FS_OPA_WHOLE(group_cap, 72),
	FS_OPA_WHOLE(group_top, 73),
	FS_OPA_WHOLE(routing_supported, 74),
	FS_OPA_WHOLE(routing_enabled, 75),
	FS_OPA_WHOLE(u2, 76),
	FS_OPA_BITS(collective_mask, 77, 2, 3),
	FS_OPA_BITS(multicast_mask, 77, 5, 3),
	FS_OPA_WHOLE(adaptive_routing, 78),
	FS_OPA_WHOLE(capability_mask, 80),
};
#undef RECORD

/* The SA has a record for each end port. */
static void store_node(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	const uint8_t *info = piece->data + 8;
	uint64_t guid = fs_opa_get(info, 16, 8);
	unsigned type = info[2], num_ports = info[3], num = type == FS_SWITCH ? 0 : info[40];
	fs_id id = fs_fabric_node(s->f, guid);

	if (!guid || type < FS_ADAPTER || type > FS_ROUTER || num_ports > FS_MAX_MAD_PORTS ||
	    num > num_ports || (type != FS_SWITCH && !num) ||
	    (id != FS_NONE && s->f->nodes[id].type != type)) {
		fs_fabric_gap(s->f, FS_GAP_UNREAD, FS_TOPIC_TOPOLOGY, 0, 0,
			      "the fabric manager's record of node 0x%016" PRIx64 " makes no sense",
			      guid);
		return;
	}
	id = fs_fabric_add_node(s->f, guid, type, num_ports);
	struct fs_port *port = id == FS_NONE ? NULL : fs_fabric_add_port(s->f, id, num);

	if (!port)
		return;
	port->guid = fs_opa_get(info, 24, 8);
	port->lid = fs_opa_get(piece->data, 0, 4);
	port->flags |= FS_PORT_HAS_LID;
	FS_OPA_DECODE(node_fields, &s->f->nodes[id], info);
	s->f->nodes[id].name = fs_opa_text(s->f, info + FS_OPA_SMP_NODE_INFO_SIZE, 64);
}

const struct fs_opa_table fs_opa_nodes = {
	"nodes",
	FS_TOPIC_TOPOLOGY,
	FS_OPA_FABRIC,
	FS_OPA_SA_NODE,
	FS_OPA_SA_NODE_SIZE,
	.store = store_node,
	.always_there = true,
};

static void store_down_log(struct fs_fabric *f, struct fs_port *port, const uint8_t *entries)
{
	uint8_t log[FS_LINK_DOWN_ENTRIES * FS_LINK_DOWN_ENTRY];
	uint64_t any = 0;

	for (size_t i = 0; i < FS_LINK_DOWN_ENTRIES; i++) {
		const uint8_t *from = entries + i * LOG_ENTRY_SIZE;
		uint8_t *to = log + i * FS_LINK_DOWN_ENTRY;

		to[0] = from[7];
		to[1] = from[6];
		fs_put_le(to + 2, fs_opa_get(from, 8, 8), 8);
		any |= fs_opa_get(from, 8, 8);
	}
	if (any)
		port->tables[FS_LINK_DOWN_LOG] = fs_table_share(f, log, sizeof(log));
}

static void store_port(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_port *port = fs_fabric_add_port(s->f, piece->port->node, piece->port->num);
	struct fs_port_detail *detail = port ? fs_port_detail(s->f, port) : NULL;
	const uint8_t *data = piece->data;

	if (!detail)
		return;
	FS_OPA_DECODE(port_fields, port, data);
	FS_OPA_DECODE(detail_fields, detail, data);
	for (unsigned vl = 0; vl < FS_LANES; vl++) {
		detail->vl_mtu[vl] = data[128 + vl / 2] >> (vl % 2 ? 0 : 4) & 15;
		detail->vl_stall[vl] = data[144 + vl] >> 5;
		detail->hoq_life[vl] = data[144 + vl] & 31;
	}
	memcpy(detail->ipv6, data + 176, sizeof(detail->ipv6));
	memcpy(detail->ipv4, data + 192, sizeof(detail->ipv4));
	detail->replay_depth_buffer = data[230] << 8 | data[234];
	detail->replay_depth_wire = data[231] << 8 | data[235];
	port->mtu_supported = fs_mtu_bytes(data[237] & 15);
	port->mtu_active = fs_mtu_bytes(detail->vl_mtu[0]);
	if (s->from_sa)
		store_down_log(s->f, port, data + FS_OPA_SMP_PORT_INFO_SIZE);
}

static bool port_smp(const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		     struct fs_opa_smp *smp)
{
	/* An adapter takes 0 for the port that was addressed. */
	*smp = (struct fs_opa_smp){ ONE_PORT | (fs_port_on_switch(f, port) ? port->num : 0), 0, 1 };
	return !n;
}

const struct fs_opa_table fs_opa_ports = {
	"ports",
	FS_TOPIC_TOPOLOGY,
	FS_OPA_PORTS,
	FS_OPA_SA_PORT_INFO,
	FS_OPA_SA_PORT_INFO_SIZE,
	FS_OPA_SMP_PORT_INFO,
	FS_OPA_SMP_PORT_INFO_SIZE,
	store_port,
	port_smp,
	.port_at = 4,
	.data_at = 8,
	.always_there = true,
};

static void store_switch(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_switch *sw = fs_port_node(s->f, piece->port)->sw;

	FS_OPA_DECODE(switch_fields, sw, piece->data);
	memcpy(sw->ipv6, piece->data + 32, sizeof(sw->ipv6));
	memcpy(sw->ipv4, piece->data + 48, sizeof(sw->ipv4));
	sw->flags |= fs_switch_opa_flags(sw);
}

const struct fs_opa_table fs_opa_switches = {
	"switch settings",
	FS_TOPIC_TOPOLOGY,
	FS_OPA_SWITCHES,
	FS_OPA_SA_SWITCH_INFO,
	FS_OPA_SA_SWITCH_INFO_SIZE,
	FS_OPA_SMP_SWITCH_INFO,
	FS_OPA_SMP_SWITCH_INFO_SIZE,
	store_switch,
	fs_opa_single_smp,
	.data_at = 8,
	.always_there = true,
};

static void store_congestion(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	FS_OPA_DECODE(congestion_fields, fs_port_node(s->f, piece->port), piece->data);
}

const struct fs_opa_table fs_opa_congestion = {
	"congestion settings",
	FS_TOPIC_CONGESTION,
	FS_OPA_ENDS,
	FS_OPA_SA_CONGESTION,
	FS_OPA_SA_CONGESTION_SIZE,
	FS_OPA_SMP_CONGESTION,
	FS_OPA_SMP_CONGESTION_SIZE,
	store_congestion,
	fs_opa_single_smp,
	.data_at = 8,
	.optional = true,
};

/* The SA lists a link once from each end. The end with the lower GUID is printed first. */
static void store_link(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_fabric *f = s->f;
	const uint8_t *record = piece->data;
	struct fs_port *ends[] = { fs_opa_port_at(s, fs_opa_get(record, 0, 4), record[4]),
				   fs_opa_port_at(s, fs_opa_get(record, 8, 4), record[5]) };

	if (ends[0] && ends[1] && ends[0]->num && ends[1]->num && ends[0] != ends[1]) {
		/* A port whose PortInfo could not be read still has its link. */
		fs_fabric_add_port(f, ends[0]->node, ends[0]->num);
		fs_fabric_add_port(f, ends[1]->node, ends[1]->num);
		if (fs_fabric_connect(f, fs_port_id(f, FS_MIN(ends[0], ends[1])),
				      fs_port_id(f, FS_MAX(ends[0], ends[1]))))
			return;
	}
	if (!f->gap_count || f->gaps[f->gap_count - 1].kind != FS_GAP_CHANGING)
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, 0, 0,
			      "the fabric manager lists a link that its nodes do not have, so the "
			      "fabric changed while it was read");
}

static size_t link_bytes(const struct fs_node *node)
{
	return (size_t)node->num_ports * 16;
}

const struct fs_opa_table fs_opa_links = {
	"links",
	FS_TOPIC_TOPOLOGY,
	FS_OPA_ENDS,
	FS_OPA_SA_LINK,
	FS_OPA_SA_LINK_SIZE,
	.store = store_link,
	.always_there = true,
	.node_bytes = link_bytes,
};
