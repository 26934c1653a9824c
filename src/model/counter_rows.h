/*
 * Every counter, described once. All else that knows of a counter is made from its row: a file
 * defines FS_COUNTER(number, NAME, "key", ...) and includes this one. struct fs_counter_info in
 * model/counter_info.h explains the members.
 *
 * Snapshots hold the number and the key, and history the key, so neither changes. Rows may stand in
 * any order. A new row takes the lowest free number; one that is taken or skipped does not compile.
 *
 * InfiniBand's limits are those that infiniband-diags suggests, and Omni-Path's are those of its
 * opamon.conf. RoCE drivers show some of InfiniBand's counters, so Ethernet shares their limits.
 */

/* clang-format off */

/* Traffic. */
FS_COUNTER(0, XMIT_DATA, "xmit_data", .many = "data sent",
	   .kind = FS_TRAFFIC, .unit = FS_DATA_UNITS,
	   .key_in_bytes = "xmit_bytes", .metric = "transmit_data_bytes",
	   .ib = { .name = "PortXmitData", .bits = 32 },
	   .opa = { .name = "XmitData" })
FS_COUNTER(1, RCV_DATA, "rcv_data", .many = "data received",
	   .kind = FS_TRAFFIC, .unit = FS_DATA_UNITS,
	   .key_in_bytes = "rcv_bytes", .metric = "receive_data_bytes",
	   .ib = { .name = "PortRcvData", .bits = 32 },
	   .opa = { .name = "RcvData" })
FS_COUNTER(2, XMIT_PKTS, "xmit_pkts", .one = "packet sent", .many = "packets sent",
	   .kind = FS_TRAFFIC, .metric = "transmit_packets",
	   .ib = { .name = "PortXmitPkts", .bits = 32 },
	   .opa = { .name = "XmitPkts" })
FS_COUNTER(3, RCV_PKTS, "rcv_pkts", .one = "packet received", .many = "packets received",
	   .kind = FS_TRAFFIC, .metric = "receive_packets",
	   .ib = { .name = "PortRcvPkts", .bits = 32 },
	   .opa = { .name = "RcvPkts" })
FS_COUNTER(4, UNICAST_XMIT_PKTS, "unicast_xmit_pkts",
	   .one = "unicast packet sent", .many = "unicast packets sent",
	   .kind = FS_TRAFFIC, .metric = "unicast_transmit_packets",
	   .ib = { .name = "PortUnicastXmitPkts" })
FS_COUNTER(5, UNICAST_RCV_PKTS, "unicast_rcv_pkts",
	   .one = "unicast packet received", .many = "unicast packets received",
	   .kind = FS_TRAFFIC, .metric = "unicast_receive_packets",
	   .ib = { .name = "PortUnicastRcvPkts" })
FS_COUNTER(6, MULTICAST_XMIT_PKTS, "multicast_xmit_pkts",
	   .one = "multicast packet sent", .many = "multicast packets sent",
	   .kind = FS_TRAFFIC, .metric = "multicast_transmit_packets",
	   .ib = { .name = "PortMulticastXmitPkts" },
	   .opa = { .name = "MulticastXmitPkts" })
FS_COUNTER(7, MULTICAST_RCV_PKTS, "multicast_rcv_pkts",
	   .one = "multicast packet received", .many = "multicast packets received",
	   .kind = FS_TRAFFIC, .metric = "multicast_receive_packets",
	   .ib = { .name = "PortMulticastRcvPkts" },
	   .opa = { .name = "MulticastRcvPkts" })

/* Congestion. */
FS_COUNTER(8, XMIT_WAIT, "xmit_wait",
	   .one = "tick waiting to send", .many = "ticks waiting to send",
	   .kind = FS_CONGESTION, .metric = "transmit_wait",
	   .ib = { .name = "PortXmitWait", .bits = 32 },
	   .opa = { .name = "XmitWait" })
FS_COUNTER(37, CONG_DISCARDS, "cong_discards",
	   .one = "congestion discard", .many = "congestion discards",
	   .kind = FS_CONGESTION, .opa = { .name = "CongDiscards" })
FS_COUNTER(38, RCV_FECN, "rcv_fecn", .one = "FECN received", .many = "FECNs received",
	   .kind = FS_CONGESTION, .opa = { .name = "RcvFECN" })
FS_COUNTER(39, RCV_BECN, "rcv_becn", .one = "BECN received", .many = "BECNs received",
	   .kind = FS_CONGESTION, .opa = { .name = "RcvBECN" })
FS_COUNTER(40, XMIT_TIME_CONG, "xmit_time_cong",
	   .one = "flit time congested", .many = "flit times congested",
	   .kind = FS_CONGESTION, .opa = { .name = "XmitTimeCong" })
FS_COUNTER(41, XMIT_WASTED_BW, "xmit_wasted_bw",
	   .one = "flit time wasted", .many = "flit times wasted",
	   .kind = FS_CONGESTION, .opa = { .name = "XmitWastedBW" })
FS_COUNTER(42, XMIT_WAIT_DATA, "xmit_wait_data",
	   .one = "flit time waiting for data", .many = "flit times waiting for data",
	   .kind = FS_CONGESTION, .opa = { .name = "XmitWaitData" })
FS_COUNTER(43, RCV_BUBBLE, "rcv_bubble", .one = "bubble received", .many = "bubbles received",
	   .kind = FS_CONGESTION, .opa = { .name = "RcvBubble" })
FS_COUNTER(44, MARK_FECN, "mark_fecn", .one = "FECN marked", .many = "FECNs marked",
	   .kind = FS_CONGESTION, .opa = { .name = "MarkFECN" })

/* Faults of the link. */
FS_COUNTER(9, SYMBOL_ERRORS, "symbol_errors", .one = "symbol error", .many = "symbol errors",
	   .kind = FS_LINK_ERROR, .metric = "symbol_error", .sysfs = { "counters/symbol_error" },
	   .ib = { .name = "SymbolErrorCounter", .bits = 16, .limit = 10 },
	   .ethernet = { .limit = 10 })
FS_COUNTER(10, LINK_ERROR_RECOVERY, "link_error_recovery",
	   .one = "link recovery", .many = "link recoveries",
	   .kind = FS_LINK_ERROR, .sysfs = { "counters/link_error_recovery" },
	   .ib = { .name = "LinkErrorRecoveryCounter", .bits = 8, .limit = 10 },
	   .opa = { .name = "LinkErrorRecovery", .bits = 32 },
	   .ethernet = { .limit = 10 })
FS_COUNTER(11, LINK_DOWNED, "link_downed", .one = "link-down", .many = "link-downs",
	   .kind = FS_LINK_DOWN, .sysfs = { "counters/link_downed" }, .dumps = { "link_down" },
	   .ib = { .name = "LinkDownedCounter", .bits = 8, .limit = 10 },
	   .opa = { .name = "LinkDowned", .bits = 32, .limit = 3 },
	   .ethernet = { .limit = 10 })
FS_COUNTER(12, RCV_ERRORS, "rcv_errors", .one = "receive error", .many = "receive errors",
	   .kind = FS_LINK_ERROR, .metric = "receive_errors",
	   .sysfs = { "counters/port_rcv_errors" },
	   .ib = { .name = "PortRcvErrors", .bits = 16, .limit = 10 },
	   .opa = { .name = "RcvErrors", .limit = 1 },
	   .ethernet = { .limit = 10 })
FS_COUNTER(22, LOCAL_PHYSICAL_ERRORS, "local_physical_errors",
	   .one = "local physical error", .many = "local physical errors",
	   .kind = FS_LINK_ERROR, .part_of = FS_ROW_OF(RCV_ERRORS),
	   .ib = { .name = "PortLocalPhysicalErrors", .bits = 16 })
FS_COUNTER(23, MALFORMED_PACKET_ERRORS, "malformed_packet_errors",
	   .one = "malformed packet", .many = "malformed packets",
	   .kind = FS_LINK_ERROR, .part_of = FS_ROW_OF(RCV_ERRORS),
	   .dumps = { "PortMalformedPktErrors" },
	   .ib = { .name = "PortMalformedPacketErrors", .bits = 16 })
FS_COUNTER(24, BUFFER_OVERRUN_ERRORS, "buffer_overrun_errors",
	   .one = "buffer overrun", .many = "buffer overruns",
	   .kind = FS_LINK_ERROR, .part_of = FS_ROW_OF(RCV_ERRORS),
	   .ib = { .name = "PortBufferOverrunErrors", .bits = 16 })
FS_COUNTER(18, LOCAL_LINK_INTEGRITY_ERRORS, "local_link_integrity_errors",
	   .one = "link integrity error", .many = "link integrity errors",
	   .kind = FS_LINK_ERROR, .sysfs = { "counters/local_link_integrity_errors" },
	   .ib = { .name = "LocalLinkIntegrityErrors", .bits = 4, .limit = 10 },
	   .opa = { .name = "LocalLinkIntegrityErrors" },
	   .ethernet = { .limit = 10 })
FS_COUNTER(19, EXCESSIVE_BUFFER_OVERRUNS, "excessive_buffer_overruns",
	   .one = "excessive buffer overrun", .many = "excessive buffer overruns",
	   .kind = FS_LINK_ERROR, .metric = "excessive_buffer_overrun_errors",
	   .sysfs = { "counters/excessive_buffer_overrun_errors" },
	   .dumps = { "excessive_buffer_errors" },
	   .ib = { .name = "ExcessiveBufferOverrunErrors", .bits = 4, .limit = 10 },
	   .opa = { .name = "ExcessiveBufferOverruns", .limit = 1 },
	   .ethernet = { .limit = 10 })
FS_COUNTER(32, SYNC_HEADER_ERRORS, "sync_header_errors",
	   .one = "sync header error", .many = "sync header errors",
	   .kind = FS_LINK_ERROR, .ib = { .name = "SyncHeaderErrorCounter", .bits = 16 })
FS_COUNTER(33, UNKNOWN_BLOCKS, "unknown_blocks", .one = "unknown block", .many = "unknown blocks",
	   .kind = FS_LINK_ERROR, .ib = { .name = "UnknownBlockCounter", .bits = 16 })
FS_COUNTER(45, FM_CONFIG_ERRORS, "fm_config_errors",
	   .one = "FM configuration error", .many = "FM configuration errors",
	   .kind = FS_LINK_ERROR, .opa = { .name = "FMConfigErrors", .limit = 1 })
FS_COUNTER(46, UNCORRECTABLE_ERRORS, "uncorrectable_errors",
	   .one = "uncorrectable error", .many = "uncorrectable errors",
	   .kind = FS_LINK_ERROR, .opa = { .name = "UncorrectableErrors", .bits = 8, .limit = 1 })
FS_COUNTER(47, LINK_QUALITY, "link_quality", .many = "link quality",
	   .kind = FS_GAUGE, .lower_is_worse = true, .top_of_scale = 5,
	   .opa = { .name = "LinkQualityIndicator", .limit = 4 })

/* Forward error correction. No vendor gives a limit, so we take that of symbol errors. */
FS_COUNTER(34, FEC_CORRECTED_BLOCKS, "fec_corrected_blocks",
	   .one = "block corrected by FEC", .many = "blocks corrected by FEC",
	   .kind = FS_CORRECTION, .ib = { .name = "PortFECCorrectableBlockCounter", .bits = 32 })
FS_COUNTER(35, FEC_UNCORRECTABLE_BLOCKS, "fec_uncorrectable_blocks",
	   .one = "block that FEC could not correct", .many = "blocks that FEC could not correct",
	   .kind = FS_LINK_ERROR,
	   .ib = { .name = "PortFECUncorrectableBlockCounter", .bits = 32, .limit = 10 },
	   /* Ethernet ports count these while a link trains too, and are rarely cleared. */
	   .ethernet = { .limit = 100 })
FS_COUNTER(36, FEC_CORRECTED_SYMBOLS, "fec_corrected_symbols",
	   .one = "symbol corrected by FEC", .many = "symbols corrected by FEC",
	   .kind = FS_CORRECTION, .ib = { .name = "PortFECCorrectedSymbolCounter", .bits = 32 })
FS_COUNTER_BY_LANE(62, LANE_FEC_CORRECTED_BLOCKS, "lane_fec_corrected_blocks",
	   .one = "block corrected by FEC", .many = "blocks corrected by FEC",
	   .kind = FS_CORRECTION, .part_of = FS_ROW_OF(FEC_CORRECTED_BLOCKS),
	   .dumps = { "FECCorrectableBlockCtrLane#" }, .ib = { .bits = 32 })
FS_COUNTER_BY_LANE(74, LANE_FEC_UNCORRECTABLE_BLOCKS, "lane_fec_uncorrectable_blocks",
	   .one = "block that FEC could not correct", .many = "blocks that FEC could not correct",
	   .kind = FS_LINK_ERROR, .part_of = FS_ROW_OF(FEC_UNCORRECTABLE_BLOCKS),
	   .dumps = { "FECUncorrectableBlockCtrLane#" }, .ib = { .bits = 32 })

/* Packets that were dropped for a cause other than this link. */
FS_COUNTER(13, RCV_REMOTE_PHYSICAL_ERRORS, "rcv_remote_physical_errors",
	   .one = "packet marked as bad by an earlier link",
	   .many = "packets marked as bad by an earlier link",
	   .kind = FS_SIDE_EFFECT, .metric = "receive_remote_physical_errors",
	   .sysfs = { "counters/port_rcv_remote_physical_errors" },
	   .ib = { .name = "PortRcvRemotePhysicalErrors", .bits = 16, .limit = 100 },
	   .opa = { .name = "RcvRemotePhysicalErrors" },
	   .ethernet = { .limit = 100 })
FS_COUNTER(14, RCV_SWITCH_RELAY_ERRORS, "rcv_switch_relay_errors",
	   .one = "switch relay error", .many = "switch relay errors",
	   .kind = FS_SIDE_EFFECT, .metric = "receive_switch_relay_errors",
	   .ib = { .name = "PortRcvSwitchRelayErrors", .bits = 16, .limit = 100 },
	   .opa = { .name = "RcvSwitchRelayErrors" })
FS_COUNTER(25, DLID_MAPPING_ERRORS, "dlid_mapping_errors",
	   .one = "DLID mapping error", .many = "DLID mapping errors",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(RCV_SWITCH_RELAY_ERRORS),
	   .metric = "dli_mapping_errors",
	   .ib = { .name = "PortDLIDMappingErrors", .bits = 16 })
FS_COUNTER(26, VL_MAPPING_ERRORS, "vl_mapping_errors",
	   .one = "VL mapping error", .many = "VL mapping errors",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(RCV_SWITCH_RELAY_ERRORS),
	   .ib = { .name = "PortVLMappingErrors", .bits = 16 })
FS_COUNTER(27, LOOPING_ERRORS, "looping_errors", .one = "looping packet", .many = "looping packets",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(RCV_SWITCH_RELAY_ERRORS),
	   .ib = { .name = "PortLoopingErrors", .bits = 16 })
FS_COUNTER(15, XMIT_DISCARDS, "xmit_discards",
	   .one = "transmit discard", .many = "transmit discards",
	   .kind = FS_SIDE_EFFECT, .metric = "transmit_discards",
	   .sysfs = { "counters/port_xmit_discards" },
	   .ib = { .name = "PortXmitDiscards", .bits = 16, .limit = 100 },
	   .opa = { .name = "XmitDiscards" },
	   .ethernet = { .limit = 100 })
FS_COUNTER(28, INACTIVE_DISCARDS, "inactive_discards",
	   .one = "discard while inactive", .many = "discards while inactive",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(XMIT_DISCARDS),
	   .ib = { .name = "PortInactiveDiscards", .bits = 16 })
FS_COUNTER(29, NEIGHBOR_MTU_DISCARDS, "neighbor_mtu_discards",
	   .one = "discard above the MTU", .many = "discards above the MTU",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(XMIT_DISCARDS),
	   .ib = { .name = "PortNeighborMTUDiscards", .bits = 16 })
FS_COUNTER(30, SW_LIFETIME_DISCARDS, "sw_lifetime_discards",
	   .one = "switch lifetime discard", .many = "switch lifetime discards",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(XMIT_DISCARDS),
	   .ib = { .name = "PortSwLifetimeLimitDiscards", .bits = 16 })
FS_COUNTER(31, SW_HOQ_DISCARDS, "sw_hoq_discards",
	   .one = "head-of-queue discard", .many = "head-of-queue discards",
	   .kind = FS_SIDE_EFFECT, .part_of = FS_ROW_OF(XMIT_DISCARDS),
	   .ib = { .name = "PortSwHOQLifetimeLimitDiscards", .bits = 16 })
FS_COUNTER(16, XMIT_CONSTRAINT_ERRORS, "xmit_constraint_errors",
	   .one = "transmit constraint error", .many = "transmit constraint errors",
	   .kind = FS_SIDE_EFFECT, .metric = "transmit_constraint_errors",
	   .sysfs = { "counters/port_xmit_constraint_errors" },
	   .ib = { .name = "PortXmitConstraintErrors", .bits = 8, .limit = 100 },
	   .opa = { .name = "XmitConstraintErrors", .limit = 10, .kind = FS_VIOLATION },
	   .ethernet = { .limit = 100 })
FS_COUNTER(17, RCV_CONSTRAINT_ERRORS, "rcv_constraint_errors",
	   .one = "receive constraint error", .many = "receive constraint errors",
	   .kind = FS_SIDE_EFFECT, .metric = "receive_constraint_errors",
	   .sysfs = { "counters/port_rcv_constraint_errors" },
	   .ib = { .name = "PortRcvConstraintErrors", .bits = 8, .limit = 100 },
	   .opa = { .name = "RcvConstraintErrors", .limit = 10, .kind = FS_VIOLATION },
	   .ethernet = { .limit = 100 })
FS_COUNTER(20, VL15_DROPPED, "vl15_dropped",
	   .one = "dropped VL15 packet", .many = "dropped VL15 packets",
	   .kind = FS_SIDE_EFFECT, .ib = { .name = "VL15Dropped", .bits = 16, .limit = 100 })
FS_COUNTER(21, QP1_DROPPED, "qp1_dropped",
	   .one = "dropped QP1 packet", .many = "dropped QP1 packets",
	   .kind = FS_SIDE_EFFECT, .ib = { .name = "QP1Dropped", .bits = 16 })

/*
 * What a host's RDMA driver counts. The files are those of mlx5, older bnxt_re, irdma, ionic, hfi1
 * and Soft-RoCE, in this order and as far as each has one. Newer bnxt_re has the names of mlx5.
 */
FS_COUNTER(48, RX_ICRC_ENCAPSULATED, "rx_icrc_encapsulated",
	   .one = "RoCE packet with a bad checksum", .many = "RoCE packets with a bad checksum",
	   .kind = FS_CORRUPTION,
	   .sysfs = { "hw_counters/rx_icrc_encapsulated", "hw_counters/CRC errors" })
FS_COUNTER(49, REQ_TRANSPORT_RETRIES_EXCEEDED, "req_transport_retries_exceeded",
	   .one = "send that ran out of retries", .many = "sends that ran out of retries",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/req_transport_retries_exceeded",
		      "hw_counters/max_retry_exceeded", "hw_counters/req_tx_retry_excd_err",
		      "hw_counters/retry_exceeded_err" })
FS_COUNTER(50, REQ_RNR_RETRIES_EXCEEDED, "req_rnr_retries_exceeded",
	   .one = "send that never found a receive buffer",
	   .many = "sends that never found a receive buffer",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/req_rnr_retries_exceeded",
		      "hw_counters/retry_rnr_exceeded_err" })
FS_COUNTER(51, LOCAL_ACK_TIMEOUT_ERR, "local_ack_timeout_err",
	   .one = "acknowledgement timeout", .many = "acknowledgement timeouts",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/local_ack_timeout_err", "hw_counters/to_retransmits",
		      "hw_counters/RTO", "hw_counters/tx_rdma_ack_timeout",
		      "hw_counters/RcTimeOut" })
FS_COUNTER(52, PACKET_SEQ_ERR, "packet_seq_err",
	   .one = "sequence error reported by a peer", .many = "sequence errors reported by peers",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/packet_seq_err", "hw_counters/seq_err_naks_rcvd",
		      "hw_counters/Nak Sequence Error", "hw_counters/req_rx_pkt_seq_err",
		      "hw_counters/SeqNak", "hw_counters/rcvd_seq_err" })
FS_COUNTER(53, OUT_OF_SEQUENCE, "out_of_sequence",
	   .one = "packet out of sequence", .many = "packets out of sequence",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/out_of_sequence", "hw_counters/oos_drop_count",
		      "hw_counters/Rcvd Out of order packets", "hw_counters/resp_rx_outouf_seq",
		      "hw_counters/RcSeqNak", "hw_counters/out_of_seq_request" })
FS_COUNTER(54, IMPLIED_NAK_SEQ_ERR, "implied_nak_seq_err",
	   .one = "read response out of sequence", .many = "read responses out of sequence",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/implied_nak_seq_err", "hw_counters/missing_resp",
		      "hw_counters/Nak Sequence Error Implied",
		      "hw_counters/req_rx_impl_nak_seq_err", "hw_counters/RdmaSeq" })
FS_COUNTER(55, DUPLICATE_REQUEST, "duplicate_request",
	   .one = "duplicate request", .many = "duplicate requests",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/duplicate_request", "hw_counters/dup_req",
		      "hw_counters/resp_rx_dup_request", "hw_counters/RcDupRew" })
FS_COUNTER(56, OUT_OF_BUFFER, "out_of_buffer",
	   .one = "packet dropped for lack of a receive buffer",
	   .many = "packets dropped for lack of a receive buffer",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/out_of_buffer", "hw_counters/rx_out_of_buffer",
		      "hw_counters/RNR sent", "hw_counters/resp_rx_outof_buf",
		      "hw_counters/send_rnr_err" })
FS_COUNTER(57, RNR_NAK_RETRY_ERR, "rnr_nak_retry_err",
	   .one = "receiver-not-ready reply", .many = "receiver-not-ready replies",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/rnr_nak_retry_err", "hw_counters/rnr_naks_rcvd",
		      "hw_counters/RNR received", "hw_counters/req_rx_rnr_retry_err",
		      "hw_counters/RnrNak", "hw_counters/rcvd_rnr_err" })
FS_COUNTER(58, ROCE_ADP_RETRANS, "roce_adp_retrans",
	   .one = "adaptive retransmission", .many = "adaptive retransmissions",
	   .kind = FS_TRANSPORT, .sysfs = { "hw_counters/roce_adp_retrans" })
FS_COUNTER(166, RETRANSMITTED_PACKETS, "retransmitted_packets",
	   .one = "packet sent again", .many = "packets sent again",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/RetransSegs", "hw_counters/tcpRetransSegs",
		      "hw_counters/tx_rdma_retx_pkts", "hw_counters/RcResend" })
FS_COUNTER(59, NP_ECN_MARKED_ROCE_PACKETS, "np_ecn_marked_roce_packets",
	   .one = "packet that arrived marked as congested",
	   .many = "packets that arrived marked as congested",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/np_ecn_marked_roce_packets", "hw_counters/rx_ecn_marked_pkts",
		      "hw_counters/RxECNMrkd", "hw_counters/rx_rdma_ecn_pkts" })
FS_COUNTER(60, RP_CNP_HANDLED, "rp_cnp_handled",
	   .one = "congestion notification obeyed", .many = "congestion notifications obeyed",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/rp_cnp_handled", "hw_counters/rx_cnp_pkts",
		      "hw_counters/cnpHandled", "hw_counters/rx_rdma_cnp_pkts" })
FS_COUNTER(61, RP_CNP_IGNORED, "rp_cnp_ignored",
	   .one = "congestion notification ignored", .many = "congestion notifications ignored",
	   .kind = FS_TRANSPORT,
	   .sysfs = { "hw_counters/rp_cnp_ignored", "hw_counters/cnpIgnored" })

/* Ethernet's. A pause that a port sends asks its peer to stop. */
FS_COUNTER(86, CRC_ERRORS, "crc_errors",
	   .one = "CRC error", .many = "CRC errors",
	   .kind = FS_LINK_ERROR, .ethernet = { .limit = 10 })
FS_COUNTER(87, RCV_TOO_LONG, "rcv_too_long",
	   .one = "frame above the MTU", .many = "frames above the MTU",
	   .kind = FS_SIDE_EFFECT)
FS_COUNTER(88, RCV_DISCARDS, "rcv_discards",
	   .one = "receive discard", .many = "receive discards",
	   .kind = FS_SIDE_EFFECT)
FS_COUNTER(89, RCV_PAUSES, "rcv_pauses",
	   .one = "whole-link pause received", .many = "whole-link pauses received",
	   .kind = FS_CONGESTION)
FS_COUNTER(90, XMIT_PAUSES, "xmit_pauses",
	   .one = "whole-link pause sent", .many = "whole-link pauses sent",
	   .kind = FS_CONGESTION)
FS_COUNTER(91, RCV_PFC_PAUSES, "rcv_pfc_pauses",
	   .one = "PFC pause received", .many = "PFC pauses received",
	   .kind = FS_CONGESTION)
FS_COUNTER(92, XMIT_PFC_PAUSES, "xmit_pfc_pauses",
	   .one = "PFC pause sent", .many = "PFC pauses sent",
	   .kind = FS_CONGESTION)
FS_COUNTER(93, PAUSE_STORMS, "pause_storms",
	   .one = "pause storm that the adapter ended", .many = "pause storms that the adapter ended",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(94, RCV_PFC, "rcv_pfc",
	   .one = "PFC pause received", .many = "PFC pauses received",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(102, XMIT_PFC, "xmit_pfc",
	   .one = "PFC pause sent", .many = "PFC pauses sent",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(110, RCV_PFC_US, "rcv_pfc_us",
	   .one = "microsecond paused", .many = "microseconds paused",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(118, XMIT_PFC_US, "xmit_pfc_us",
	   .one = "microsecond pausing its peer", .many = "microseconds pausing its peer",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(126, RCV_DROPS, "rcv_drops",
	   .one = "packet dropped on receipt", .many = "packets dropped on receipt",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(134, XMIT_DROPS, "xmit_drops",
	   .one = "packet dropped from its queue", .many = "packets dropped from their queue",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(142, WATCHDOG_FIRED, "watchdog_fired",
	   .one = "firing of the PFC watchdog", .many = "firings of the PFC watchdog",
	   .kind = FS_CONGESTION)
FS_COUNTER_BY_PRIORITY(150, RCV_PRIORITY_BYTES, "rcv_priority_bytes",
	   .one = "byte received", .many = "bytes received",
	   .kind = FS_TRAFFIC, .unit = FS_BYTES)
FS_COUNTER_BY_PRIORITY(158, XMIT_PRIORITY_BYTES, "xmit_priority_bytes",
	   .one = "byte sent", .many = "bytes sent",
	   .kind = FS_TRAFFIC, .unit = FS_BYTES)
FS_COUNTER(167, XMIT_RDMA_BYTES, "xmit_rdma_bytes",
	   .one = "byte sent by RDMA", .many = "bytes sent by RDMA",
	   .kind = FS_TRAFFIC, .unit = FS_BYTES)

/* clang-format on */
