/* The performance attributes as perfquery lays them out, field by field through libibmad. */
#include <infiniband/mad.h>

#include "counters/counters.h"

#define DETAIL(option, letter, id, name, first, end)                                 \
	{                                                                            \
		option, letter, IB_GSI_##id, name, FS_PMA_DETAIL, IB_PC_##first##_F, \
			IB_PC_##end##_F                                              \
	}
#define RANGE(option, letter, id, name, fields) \
	DETAIL(option, letter, id, name, fields##_FIRST, fields##_LAST)

const struct fs_pma_attribute fs_pma_attributes[FS_PMA_ATTRIBUTE_COUNT] = {
	RANGE("xmtsl", 'X', PORT_XMIT_DATA_SL, "PortXmitDataSL", XMT_DATA_SL),
	RANGE("rcvsl", 'S', PORT_RCV_DATA_SL, "PortRcvDataSL", RCV_DATA_SL),
	DETAIL("xmtdisc", 'D', PORT_XMIT_DISCARD_DETAILS, "PortXmitDiscardDetails", XMT_INACT_DISC,
	       XMT_DISC_LAST),
	DETAIL("rcverr", 'E', PORT_RCV_ERROR_DETAILS, "PortRcvErrorDetails", RCV_LOCAL_PHY_ERR,
	       RCV_ERR_LAST),
	{ "extended_speeds", 'T', FS_PMA_EXTENDED_SPEEDS, "PortExtendedSpeedsCounters",
	  FS_PMA_SPEEDS },
	RANGE("oprcvcounters", 0, PORT_PORT_OP_RCV_COUNTERS, "PortOpRcvCounters",
	      PORT_OP_RCV_COUNTERS),
	RANGE("flowctlcounters", 0, PORT_PORT_FLOW_CTL_COUNTERS, "PortFlowCtlCounters",
	      PORT_FLOW_CTL_COUNTERS),
	RANGE("vloppackets", 0, PORT_PORT_VL_OP_PACKETS, "PortVLOpPackets", PORT_VL_OP_PACKETS),
	RANGE("vlopdata", 0, PORT_PORT_VL_OP_DATA, "PortVLOpData", PORT_VL_OP_DATA),
	RANGE("vlxmitflowctlerrors", 0, PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS,
	      "PortVLXmitFlowCtlUpdateErrors", PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS),
	RANGE("vlxmitcounters", 0, PORT_PORT_VL_XMIT_WAIT_COUNTERS, "PortVLXmitWaitCounters",
	      PORT_VL_XMIT_WAIT_COUNTERS),
	RANGE("swportvlcong", 0, SW_PORT_VL_CONGESTION, "SwPortVLCongestion",
	      SW_PORT_VL_CONGESTION),
	RANGE("rcvcc", 0, PORT_RCV_CON_CTRL, "PortRcvConCtrl", RCV_CON_CTRL),
	RANGE("slrcvfecn", 0, PORT_SL_RCV_FECN, "PortSLRcvFECN", SL_RCV_FECN),
	RANGE("slrcvbecn", 0, PORT_SL_RCV_BECN, "PortSLRcvBECN", SL_RCV_BECN),
	RANGE("xmitcc", 0, PORT_XMIT_CON_CTRL, "PortXmitConCtrl", XMIT_CON_CTRL),
	RANGE("vlxmittimecc", 0, PORT_VL_XMIT_TIME_CONG, "PortVLXmitTimeCong", VL_XMIT_TIME_CONG),
	{ "smplctl", 'c', IB_GSI_PORT_SAMPLES_CONTROL, "PortSamplesControl", FS_PMA_SAMPLES },
	{ "extended", 'x', FS_PMA_PORT_COUNTERS_EXTENDED, "PortCountersExtended", FS_PMA_EXTENDED },
	{ NULL, 0, FS_PMA_PORT_COUNTERS, "PortCounters", FS_PMA_PLAIN },
};

struct fields {
	enum MAD_FIELDS list[FS_PMA_MAX_FIELDS];
	size_t count;
};

static void append(struct fields *fields, int first, int end)
{
	for (; first < end && fields->count < FS_PMA_MAX_FIELDS; first++)
		fields->list[fields->count++] = first;
}

static bool has_wide_errors(const struct fs_pma_agent *agent)
{
	return agent->capabilities2 & FS_PMA_CAP2_WIDE_ERRORS;
}

static struct fields fields_of(struct fs_pma_view view, const struct fs_pma_block *block)
{
	struct fields fields = { .count = 0 };

	switch (view.attribute->style) {
	case FS_PMA_PLAIN:
		append(&fields, IB_PC_FIRST_F, IB_PC_VL15_DROPPED_F);
		append(&fields, IB_PC_QP1_DROP_F, IB_PC_QP1_DROP_F + 1);
		append(&fields, IB_PC_VL15_DROPPED_F, IB_PC_LAST_F);
		break;
	case FS_PMA_EXTENDED:
		append(&fields, IB_PC_EXT_FIRST_F,
		       view.agent->capabilities & FS_PMA_CAP_EXTENDED ? IB_PC_EXT_LAST_F
								      : IB_PC_EXT_XMT_UPKTS_F);
		if (has_wide_errors(view.agent))
			append(&fields, IB_PC_EXT_COUNTER_SELECT2_F, IB_PC_EXT_ERR_LAST_F);
		break;
	case FS_PMA_DETAIL:
		append(&fields, IB_PC_EXT_FIRST_F, IB_PC_EXT_XMT_BYTES_F);
		append(&fields, view.attribute->first, view.attribute->end);
		break;
	case FS_PMA_SPEEDS:
		if (block->rs_fec)
			append(&fields, IB_PESC_RSFEC_FIRST_F, IB_PESC_RSFEC_LAST_F);
		else
			append(&fields, IB_PESC_PORT_SELECT_F, IB_PESC_LAST_F);
		break;
	case FS_PMA_SAMPLES:
		append(&fields, IB_PSC_OPCODE_F, IB_PSC_LAST_F);
		break;
	}
	return fields;
}

static bool is_counter(struct fs_pma_view view, enum MAD_FIELDS field)
{
	return view.attribute->style != FS_PMA_SAMPLES && !strstr(mad_field_name(field), "Select");
}

/* libibmad stores a field of up to 32 bits as 32 bits, and a wider one as 64. */
union value {
	uint32_t narrow;
	uint64_t wide;
};

static uint64_t field_max(enum MAD_FIELDS field)
{
	uint8_t ones[FS_PMA_DATA_SIZE];
	union value value = { .wide = 0 };

	memset(ones, UINT8_MAX, sizeof(ones));
	mad_decode_field(ones, field, &value);
	return value.wide == UINT64_MAX ? value.wide : value.narrow;
}

/* libibmad gives QP1Dropped the bits of VL15Dropped, so that field comes from our own table. */
static uint64_t get(struct fs_pma_block *block, enum MAD_FIELDS field)
{
	if (field == IB_PC_QP1_DROP_F)
		return FS_IB_GET(block->data, PortCounters, QP1Dropped);
	return field_max(field) == UINT64_MAX ? mad_get_field64(block->data, 0, field)
					      : mad_get_field(block->data, 0, field);
}

static void put(struct fs_pma_block *block, enum MAD_FIELDS field, uint64_t value)
{
	if (field == IB_PC_QP1_DROP_F)
		FS_IB_PUT(block->data, PortCounters, QP1Dropped, value);
	else if (field_max(field) == UINT64_MAX)
		mad_set_field64(block->data, 0, field, value);
	else
		mad_set_field(block->data, 0, field, value);
}

static bool is_offered(const struct fs_pma_agent *agent, enum MAD_FIELDS field)
{
	if (field == IB_PC_XMT_WAIT_F)
		return agent->capabilities & FS_PMA_CAP_XMIT_WAIT;
	return field != IB_PC_QP1_DROP_F || agent->capabilities & FS_PMA_CAP_QP1_DROPPED;
}

void fs_pma_zero_reserved(struct fs_pma_view view, struct fs_pma_block *block)
{
	struct fields fields = fields_of(view, block);

	for (size_t i = 0; i < fields.count; i++)
		if (!is_offered(view.agent, fields.list[i]))
			put(block, fields.list[i], 0);
}

void fs_pma_add(struct fs_pma_view view, struct fs_pma_block *sum, struct fs_pma_block *block)
{
	struct fields fields = fields_of(view, sum);

	for (size_t i = 0; i < fields.count; i++) {
		enum MAD_FIELDS field = fields.list[i];
		uint64_t max = field_max(field), so_far = get(sum, field);
		uint64_t total = so_far + FS_MIN(get(block, field), max - so_far);

		if (is_counter(view, field))
			put(sum, field, total);
		else if (strstr(mad_field_name(field), "CounterSelect")) /* as in perfquery */
			put(sum, field, get(block, field));
	}
}

size_t fs_pma_saturated(struct fs_pma_view view, struct fs_pma_block *block,
			const char *names[FS_PMA_MAX_FIELDS])
{
	struct fields fields = fields_of(view, block);
	size_t count = 0;

	for (size_t i = 0; i < fields.count; i++)
		if (is_counter(view, fields.list[i]) &&
		    get(block, fields.list[i]) == field_max(fields.list[i]))
			names[count++] = mad_field_name(fields.list[i]);
	return count;
}

static void print_heading(struct fs_out *out, struct fs_pma_view view,
			  const struct fs_pma_block *block)
{
	const struct fs_pma_agent *agent = view.agent;

	switch (view.attribute->style) {
	case FS_PMA_PLAIN:
		fs_out_printf(out, "# Port counters: Lid %u port %u (CapMask: 0x%02X)\n",
			      agent->lid, block->port, agent->capabilities);
		break;
	case FS_PMA_EXTENDED:
		fs_out_printf(out,
			      "# Port extended counters: Lid %u port %u (CapMask: 0x%02X CapMask2: "
			      "0x%07X)\n",
			      agent->lid, block->port, agent->capabilities, agent->capabilities2);
		break;
	default:
		fs_out_printf(out, "# %s%s%s: Lid %u port %u\n", view.attribute->name,
			      block->rs_fec ? " with RS-FEC Active" : "",
			      view.attribute->style == FS_PMA_SAMPLES ? "" : " counters",
			      agent->lid, block->port);
	}
}

void fs_pma_print(struct fs_out *out, struct fs_pma_view view, struct fs_pma_block *block)
{
	struct fields fields = fields_of(view, block);

	print_heading(out, view, block);
	for (size_t i = 0; i < fields.count; i++) {
		union value value = { .wide = 0 };
		char line[128];

		if (field_max(fields.list[i]) == UINT64_MAX)
			value.wide = get(block, fields.list[i]);
		else
			value.narrow = get(block, fields.list[i]);
		fs_out_printf(out, "%s\n",
			      mad_dump_field(fields.list[i], line, sizeof(line), &value));
	}
}

void fs_pma_json(struct fs_json *json, struct fs_pma_view view, struct fs_pma_block *block)
{
	struct fields fields = fields_of(view, block);
	const char *saturated[FS_PMA_MAX_FIELDS];
	size_t count = fs_pma_saturated(view, block, saturated);

	fs_json_uint(json, "port", block->port);
	fs_json_object(json, "counters");
	for (size_t i = 0; i < fields.count; i++) {
		enum MAD_FIELDS field = fields.list[i];

		if (!is_offered(view.agent, field))
			fs_json_null(json, mad_field_name(field));
		else if (is_counter(view, field) || view.attribute->style == FS_PMA_SAMPLES)
			fs_json_uint(json, mad_field_name(field), get(block, field));
	}
	fs_json_end(json);
	fs_json_array(json, "saturated");
	for (size_t i = 0; i < count; i++)
		fs_json_string(json, NULL, saturated[i]);
	fs_json_end(json);
}

/* Bits 16 and up of a mask go into CounterSelect2. */
uint64_t fs_pma_whole_mask(struct fs_pma_view view)
{
	unsigned capabilities = view.agent->capabilities;

	switch (view.attribute->style) {
	case FS_PMA_PLAIN:
		return 0xffff | (capabilities & FS_PMA_CAP_XMIT_WAIT ? FS_BIT(16) : 0) |
		       (capabilities & FS_PMA_CAP_QP1_DROPPED ? FS_BIT(17) : 0);
	case FS_PMA_EXTENDED:
		if (!has_wide_errors(view.agent))
			return 0xffff;
		return 0xfffffff | (capabilities & FS_PMA_CAP_XMIT_WAIT ? FS_BIT(28) : 0) |
		       (capabilities & FS_PMA_CAP_QP1_DROPPED ? FS_BIT(29) : 0);
	default:
		return view.attribute->style == FS_PMA_SPEEDS ? UINT64_MAX : 0xffff;
	}
}
