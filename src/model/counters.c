#include "model/counters.h"

#include <string.h>
#include <strings.h>

#include "model/link.h"

/* At 800 Gb/s, an error in every byte would take more than a year to count this far. */
#define IMPLAUSIBLE_COUNT FS_BIT(62)

const struct fs_counter_info fs_counter_info[FS_COUNTER_COUNT] = {
	[FS_XMIT_DATA] = { "xmit_data", "data sent", "PortXmitData", "XmitData", 32, 64, false },
	[FS_RCV_DATA] = { "rcv_data", "data received", "PortRcvData", "RcvData", 32, 64, false },
	[FS_XMIT_PKTS] = { "xmit_pkts", "packets sent", "PortXmitPkts", "XmitPkts", 32, 64, false },
	[FS_RCV_PKTS] = { "rcv_pkts", "packets received", "PortRcvPkts", "RcvPkts", 32, 64, false },
	[FS_UNICAST_XMIT_PKTS] = { "unicast_xmit_pkts", "unicast packets sent",
				   "PortUnicastXmitPkts", NULL, 64, 0, false },
	[FS_UNICAST_RCV_PKTS] = { "unicast_rcv_pkts", "unicast packets received",
				  "PortUnicastRcvPkts", NULL, 64, 0, false },
	[FS_MULTICAST_XMIT_PKTS] = { "multicast_xmit_pkts", "multicast packets sent",
				     "PortMulticastXmitPkts", "MulticastXmitPkts", 64, 64, false },
	[FS_MULTICAST_RCV_PKTS] = { "multicast_rcv_pkts", "multicast packets received",
				    "PortMulticastRcvPkts", "MulticastRcvPkts", 64, 64, false },
	[FS_XMIT_WAIT] = { "xmit_wait", "ticks waiting to send", "PortXmitWait", "XmitWait", 32, 64,
			   false },
	[FS_SYMBOL_ERRORS] = { "symbol_errors", "symbol errors", "SymbolErrorCounter", NULL, 16, 0,
			       true },
	[FS_LINK_ERROR_RECOVERY] = { "link_error_recovery", "link recoveries",
				     "LinkErrorRecoveryCounter", "LinkErrorRecovery", 8, 32, true },
	[FS_LINK_DOWNED] = { "link_downed", "link-downs", "LinkDownedCounter", "LinkDowned", 8, 32,
			     true },
	[FS_RCV_ERRORS] = { "rcv_errors", "receive errors", "PortRcvErrors", "RcvErrors", 16, 64,
			    true },
	[FS_RCV_REMOTE_PHYSICAL_ERRORS] = { "rcv_remote_physical_errors",
					    "packets damaged upstream",
					    "PortRcvRemotePhysicalErrors",
					    "RcvRemotePhysicalErrors", 16, 64, true },
	[FS_RCV_SWITCH_RELAY_ERRORS] = { "rcv_switch_relay_errors", "switch relay errors",
					 "PortRcvSwitchRelayErrors", "RcvSwitchRelayErrors", 16, 64,
					 true },
	[FS_XMIT_DISCARDS] = { "xmit_discards", "transmit discards", "PortXmitDiscards",
			       "XmitDiscards", 16, 64, true },
	[FS_XMIT_CONSTRAINT_ERRORS] = { "xmit_constraint_errors", "transmit constraint errors",
					"PortXmitConstraintErrors", "XmitConstraintErrors", 8, 64,
					true },
	[FS_RCV_CONSTRAINT_ERRORS] = { "rcv_constraint_errors", "receive constraint errors",
				       "PortRcvConstraintErrors", "RcvConstraintErrors", 8, 64,
				       true },
	[FS_LOCAL_LINK_INTEGRITY_ERRORS] = { "local_link_integrity_errors", "link integrity errors",
					     "LocalLinkIntegrityErrors", "LocalLinkIntegrityErrors",
					     4, 64, true },
	[FS_EXCESSIVE_BUFFER_OVERRUNS] = { "excessive_buffer_overruns", "excessive buffer overruns",
					   "ExcessiveBufferOverrunErrors",
					   "ExcessiveBufferOverruns", 4, 64, true },
	[FS_VL15_DROPPED] = { "vl15_dropped", "dropped VL15 packets", "VL15Dropped", NULL, 16, 0,
			      true },
	[FS_QP1_DROPPED] = { "qp1_dropped", "dropped QP1 packets", "QP1Dropped", NULL, 16, 0,
			     true },
	[FS_LOCAL_PHYSICAL_ERRORS] = { "local_physical_errors", "local physical errors",
				       "PortLocalPhysicalErrors", NULL, 16, 0, true },
	[FS_MALFORMED_PACKET_ERRORS] = { "malformed_packet_errors", "malformed packets",
					 "PortMalformedPacketErrors", NULL, 16, 0, true },
	[FS_BUFFER_OVERRUN_ERRORS] = { "buffer_overrun_errors", "buffer overruns",
				       "PortBufferOverrunErrors", NULL, 16, 0, true },
	[FS_DLID_MAPPING_ERRORS] = { "dlid_mapping_errors", "DLID mapping errors",
				     "PortDLIDMappingErrors", NULL, 16, 0, true },
	[FS_VL_MAPPING_ERRORS] = { "vl_mapping_errors", "VL mapping errors", "PortVLMappingErrors",
				   NULL, 16, 0, true },
	[FS_LOOPING_ERRORS] = { "looping_errors", "looping packets", "PortLoopingErrors", NULL, 16,
				0, true },
	[FS_INACTIVE_DISCARDS] = { "inactive_discards", "discards while inactive",
				   "PortInactiveDiscards", NULL, 16, 0, true },
	[FS_NEIGHBOR_MTU_DISCARDS] = { "neighbor_mtu_discards", "discards above the MTU",
				       "PortNeighborMTUDiscards", NULL, 16, 0, true },
	[FS_SW_LIFETIME_DISCARDS] = { "sw_lifetime_discards", "switch lifetime discards",
				      "PortSwLifetimeLimitDiscards", NULL, 16, 0, true },
	[FS_SW_HOQ_DISCARDS] = { "sw_hoq_discards", "head-of-queue discards",
				 "PortSwHOQLifetimeLimitDiscards", NULL, 16, 0, true },
	[FS_SYNC_HEADER_ERRORS] = { "sync_header_errors", "sync header errors",
				    "SyncHeaderErrorCounter", NULL, 16, 0, true },
	[FS_UNKNOWN_BLOCKS] = { "unknown_blocks", "unknown blocks", "UnknownBlockCounter", NULL, 16,
				0, true },
	[FS_FEC_CORRECTED_BLOCKS] = { "fec_corrected_blocks", "blocks corrected by FEC",
				      "PortFECCorrectableBlockCounter", NULL, 32, 0, false },
	[FS_FEC_UNCORRECTABLE_BLOCKS] = { "fec_uncorrectable_blocks",
					  "blocks that FEC could not correct",
					  "PortFECUncorrectableBlockCounter", NULL, 32, 0, true },
	[FS_FEC_CORRECTED_SYMBOLS] = { "fec_corrected_symbols", "symbols corrected by FEC",
				       "PortFECCorrectedSymbolCounter", NULL, 32, 0, false },
	[FS_CONG_DISCARDS] = { "cong_discards", "congestion discards", NULL, "CongDiscards", 0, 64,
			       false },
	[FS_RCV_FECN] = { "rcv_fecn", "FECNs received", NULL, "RcvFECN", 0, 64, false },
	[FS_RCV_BECN] = { "rcv_becn", "BECNs received", NULL, "RcvBECN", 0, 64, false },
	[FS_XMIT_TIME_CONG] = { "xmit_time_cong", "flit times congested", NULL, "XmitTimeCong", 0,
				64, false },
	[FS_XMIT_WASTED_BW] = { "xmit_wasted_bw", "flit times wasted", NULL, "XmitWastedBW", 0, 64,
				false },
	[FS_XMIT_WAIT_DATA] = { "xmit_wait_data", "flit times waiting for data", NULL,
				"XmitWaitData", 0, 64, false },
	[FS_RCV_BUBBLE] = { "rcv_bubble", "bubbles received", NULL, "RcvBubble", 0, 64, false },
	[FS_MARK_FECN] = { "mark_fecn", "FECNs marked", NULL, "MarkFECN", 0, 64, false },
	[FS_FM_CONFIG_ERRORS] = { "fm_config_errors", "FM configuration errors", NULL,
				  "FMConfigErrors", 0, 64, true },
	[FS_UNCORRECTABLE_ERRORS] = { "uncorrectable_errors", "uncorrectable errors", NULL,
				      "UncorrectableErrors", 0, 8, true },
	[FS_LINK_QUALITY] = { "link_quality", "link quality", NULL, "LinkQualityIndicator", 0, 64,
			      false },
};

static bool is_named(const char *known, const char *name, size_t length)
{
	return known && !strncasecmp(known, name, length) && !known[length];
}

enum fs_counter fs_counter_find(const char *name, size_t length)
{
	enum fs_counter id = 0;

	for (; id < FS_COUNTER_COUNT; id++) {
		const struct fs_counter_info *info = &fs_counter_info[id];

		if (is_named(info->key, name, length) || is_named(info->ib, name, length) ||
		    is_named(info->opa, name, length))
			break;
	}
	return id;
}

void fs_counters_improve(struct fs_counters *c, enum fs_counter id, uint64_t value, unsigned bits)
{
	bool exact = value != UINT64_MAX >> (64 - bits);

	if (!(c->known & FS_BIT(id)) || value > c->value[id] || (value == c->value[id] && exact))
		fs_counters_set(c, id, value, bits);
}

enum fs_reading fs_counter_reading(const struct fs_counters *c, enum fs_counter id)
{
	if (!c || !(c->known & FS_BIT(id)))
		return FS_UNKNOWN;
	if (c->value[id] >= IMPLAUSIBLE_COUNT && fs_counter_info[id].is_error)
		return FS_IMPLAUSIBLE;
	return c->saturated & FS_BIT(id) ? FS_AT_LEAST : FS_EXACT;
}

uint64_t fs_counter_value(const struct fs_counters *c, enum fs_counter id)
{
	enum fs_reading reading = fs_counter_reading(c, id);

	return reading == FS_EXACT || reading == FS_AT_LEAST ? c->value[id] : 0;
}

void fs_counters_subtract(struct fs_counters *growth, const struct fs_counters *now,
			  const struct fs_counters *before)
{
	struct fs_counters result = { .known = now->known & before->known };

	result.saturated = now->saturated & result.known;
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		bool reset = now->value[id] < before->value[id] || id == FS_LINK_QUALITY;

		if (result.known & FS_BIT(id))
			result.value[id] = now->value[id] - (reset ? 0 : before->value[id]);
	}
	*growth = result;
}

unsigned fs_data_unit_bytes(unsigned technology)
{
	return technology == FS_OMNI_PATH ? 8 : 4;
}

void fs_bit_errors_merge(struct fs_bit_errors *into, const struct fs_bit_errors *from)
{
	into->raw = FS_MAX(into->raw, from->raw);
	into->effective = FS_MAX(into->effective, from->effective);
	into->symbol = FS_MAX(into->symbol, from->symbol);
}
