/* The part of PortInfo that few checks need, in wire values. InfiniBand fills what it has. */
#pragma once

#include "util/base.h"

struct fs_port_detail {
	uint64_t m_key; /* only as Omni-Path's XML gives it; never saved in a snapshot */
	uint64_t subnet_prefix, neighbor_guid;
	uint32_t sm_lid, capability_mask;
	uint16_t capability_mask2, capability_mask3, diag_code, m_key_lease;
	uint16_t m_key_violations, p_key_violations, q_key_violations;
	uint8_t m_key_protect, sm_sl, local_port_num, subnet_timeout, resp_timeout;
	uint16_t vl_high_limit, vl_preempt_limit;
	uint8_t vl_high_cap, vl_low_cap;
	uint8_t enforce_inbound, enforce_outbound, client_reregister, trap_suppression;
	uint8_t vl_mtu[32];		    /* codes: see fs_mtu_bytes() */
	uint8_t vl_stall[32], hoq_life[32]; /* InfiniBand has one value, at [0] */
	uint16_t fec_mode;		    /* InfiniBand's FECModeActive */

	/* Omni-Path's alone. */
	uint32_t port_states; /* the whole word; fs_port has the state and the physical state */
	uint32_t max_lid;     /* not in the XML */
	uint32_t sm_trap_qp, sa_qp, flow_control_disabled, buffer_units, error_action;
	uint16_t downgrade_enabled, downgrade_supported, downgrade_tx, downgrade_rx; /* widths */
	uint16_t formats_supported, formats_enabled, link_mode, ltp_crc_mode, port_mode;
	uint16_t overall_buffer_space, replay_depth_buffer, replay_depth_wire;
	uint16_t p_key_8b, p_key_10b, flit_interleave, min_initial, min_tail;
	uint8_t large_packet_limit, small_packet_limit, max_small_packet_limit, preemption_limit;
	uint8_t port_type, init_reason, link_down_reason, neighbor_link_down_reason;
	uint8_t neighbor_port, neighbor_mode, multicast_mask, collective_mask;
	uint8_t vl_preempt_cap, bundle_next_port, bundle_lane;
	uint8_t pass_through_egress, pass_through_dr;
	uint8_t ipv6[16], ipv4[4];
	/* By exit port, which entry of the source gave its row of FS_LANE_MAP; NULL if just one. */
	const struct fs_table *lane_map_entries;
};

enum { FS_CAPABILITY_IS_SM = 2, FS_PORT_STATES_LED = 1 << 22 };
