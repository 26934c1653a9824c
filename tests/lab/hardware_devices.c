/* The hardware model's devices: what they offer that the simulator's do not, and the reverse. */
#include <stdio.h>
#include <string.h>

#include "hardware.h"

#define OR(data, layout, name, bits) \
	FS_IB_PUT(data, layout, name, FS_IB_GET(data, layout, name) | (bits))

/* tests/cmd/test_lab_encodings.py has other people's programs read what is encoded here. */
enum { UNSUPPORTED_ATTRIBUTE = 0x0c, CAP2_NDR = 1 << 10, CAP2_XDR = 1 << 12 };
enum { SPEED_NDR = 8, SPEED2_XDR = 1, DEVICE_CONNECTX6 = 0x101b };

static bool simulator_has(unsigned pma_attribute)
{
	return pma_attribute == FS_ATTR_CLASS_PORT_INFO || pma_attribute == FS_PMA_PORT_COUNTERS ||
	       (pma_attribute >= FS_PMA_RCV_ERROR_DETAILS &&
		pma_attribute <= FS_PMA_PORT_COUNTERS_EXTENDED);
}

static void read_module(uint8_t *data, unsigned port)
{
	char memory[512] = { [0] = 0x11, [22] = 41, [128] = 0x11 }; /* a QSFP28 at 41 degrees */

	snprintf(memory + 148, 64, "%-20s%-16s%s", "Model Cables", "MC-100", "A1");
	snprintf(memory + 196, 17, "SERIAL%-10u", port);
	memcpy(FS_IB_AT(data, MlnxCableInfo, Data),
	       memory + FS_IB_GET(data, MlnxCableInfo, Address) % 256,
	       FS_MIN(FS_IB_GET(data, MlnxCableInfo, Size), 48));
}

bool device_answers(const struct model *m, uint8_t *mad, unsigned lid)
{
	uint8_t *data = mad + fs_ib_data_offset(FS_IB_GET(mad, Header, MgmtClass));
	unsigned attribute = FS_IB_GET(mad, Header, AttributeID);

	if ((m->refused && attribute == m->refused) ||
	    (m->no_extended && mad_is(mad, FS_CLASS_PMA, FS_PMA_PORT_COUNTERS_EXTENDED))) {
		FS_IB_PUT(mad, Header, Status, UNSUPPORTED_ATTRIBUTE);
	} else if (m->fec && mad_is(mad, FS_CLASS_SMP, FS_SMP_PORT_INFO_EXTENDED)) {
		FS_IB_PUT(data, PortInfoExtended, CapabilityMask, 1);
		FS_IB_PUT(data, PortInfoExtended, FECModeActive, m->fec);
	} else if (m->cables && mad_is(mad, FS_CLASS_SMP, FS_SMP_MLNX_CABLE_INFO)) {
		read_module(data, FS_IB_GET(mad, Header, AttributeModifier));
	} else if (m->firmware && mad_is(mad, FS_CLASS_MELLANOX, FS_MLNX_GENERAL_INFO)) {
		FS_IB_PUT(data, MlnxGeneralInfo, DeviceID, DEVICE_CONNECTX6);
		FS_IB_PUT(data, MlnxGeneralInfo, UpTime, 86400);
		FS_IB_PUT(data, MlnxGeneralInfo, ExtendedMajor, 28);
		FS_IB_PUT(data, MlnxGeneralInfo, ExtendedMinor, 39);
		FS_IB_PUT(data, MlnxGeneralInfo, ExtendedSubMinor, 1002);
		snprintf((char *)FS_IB_AT(data, MlnxGeneralInfo, PSID), 16, "MT_0000000838");
	} else if (m->firmware && mad_is(mad, FS_CLASS_MELLANOX, FS_ATTR_CLASS_PORT_INFO)) {
		FS_IB_PUT(data, ClassPortInfo, BaseVersion, 1);
		FS_IB_PUT(data, ClassPortInfo, ClassVersion, 1);
	} else if (m->all_attributes && mad_is(mad, FS_CLASS_PMA, attribute) &&
		   !simulator_has(attribute)) {
		for (unsigned i = 7; i < FS_MAD_SIZE - FS_PMA_DATA; i += 4)
			data[i] = fs_mix(lid << 16 | data[1] << 8 | i) % 64;
	} else if (!(m->fec && mad_is(mad, FS_CLASS_PMA, FS_PMA_EXTENDED_SPEEDS))) {
		return false;
	}
	return true;
}

static void amend_port_info(const struct model *m, uint8_t *data)
{
	bool is_end = FS_IB_GET(data, PortInfo, CapabilityMask);

	FS_IB_PUT(data, PortInfo, M_Key, m->m_key | m->open_m_key);
	FS_IB_PUT(data, PortInfo, M_KeyProtectBits, m->m_key ? 2 : 0);
	if (is_end)
		OR(data, PortInfo, CapabilityMask2,
		   (m->fec ? FS_PORT_CAP2_INFO_EXTENDED : 0) | (m->ndr || m->xdr ? CAP2_NDR : 0) |
			   (m->xdr ? FS_PORT_CAP2_EXTENDED_SPEEDS2 | CAP2_XDR : 0));
	if (!(m->ndr || m->xdr) || !FS_IB_GET(data, PortInfo, LinkSpeedExtActive))
		return;
	FS_IB_PUT(data, PortInfo, LinkSpeedExtActive, SPEED_NDR);
	OR(data, PortInfo, LinkSpeedExtSupported, SPEED_NDR);
	OR(data, PortInfo, LinkSpeedExtEnabled, SPEED_NDR);
	if (!m->xdr)
		return;
	FS_IB_PUT(data, PortInfo, LinkSpeedExtActive2, SPEED2_XDR);
	FS_IB_PUT(data, PortInfo, LinkSpeedExtSupported2, SPEED2_XDR);
	FS_IB_PUT(data, PortInfo, LinkSpeedExtEnabled2, SPEED2_XDR);
}

static void amend_capabilities(const struct model *m, uint8_t *data)
{
	unsigned mask = FS_IB_GET(data, ClassPortInfo, CapabilityMask);

	mask &= m->no_all_ports ? ~FS_PMA_CAP_ALL_PORTS : ~0;
	mask &= m->no_extended ? ~FS_PMA_CAP_EXTENDED : ~0;
	FS_IB_PUT(data, ClassPortInfo, CapabilityMask, mask | (m->fec > 1 ? FS_PMA_CAP_RS_FEC : 0));
	OR(data, ClassPortInfo, CapabilityMask2, m->wide_errors ? FS_PMA_CAP2_WIDE_ERRORS : 0);
}

/* Each port keeps values of its own, the same in both attributes. */
static void freeze(uint8_t *data, unsigned lid, unsigned first_bit, unsigned width)
{
	for (unsigned i = 0; i < 4; i++)
		fs_bits_put(data, (struct fs_bits){ first_bit + i * width, width },
			    1000 * lid + 10 * FS_IB_GET(data, PortCounters, PortSelect) + i);
}

static void apply_patches(struct model *m, uint8_t *mad, uint8_t *data, unsigned lid)
{
	for (struct patch *patch = m->patches; patch < m->patches + m->patch_count; patch++) {
		long index = (long)(patch->mgmt_class == FS_CLASS_PMA
					    ? FS_IB_GET(data, PortCounters, PortSelect)
					    : FS_IB_GET(mad, Header, AttributeModifier));

		if (!mad_is(mad, patch->mgmt_class, patch->attribute) || !patch->times ||
		    (patch->lid != ANY && patch->lid != lid) ||
		    (patch->index != ANY && patch->index != index))
			continue;
		fs_bits_put(data, patch->field, patch->value);
		patch->times -= patch->times > 0;
	}
}

void device_amends(struct model *m, uint8_t *mad, unsigned lid)
{
	uint8_t *data = mad + fs_ib_data_offset(FS_IB_GET(mad, Header, MgmtClass));

	if (mad_is(mad, FS_CLASS_SMP, FS_SMP_PORT_INFO)) {
		amend_port_info(m, data);
	} else if (mad_is(mad, FS_CLASS_SMP, FS_SMP_NODE_INFO) && m->registers) {
		registers_amend_node_info(data);
	} else if (mad_is(mad, FS_CLASS_PMA, FS_ATTR_CLASS_PORT_INFO)) {
		amend_capabilities(m, data);
	} else if (mad_is(mad, FS_CLASS_PMA, FS_PMA_PORT_COUNTERS) && m->freeze) {
		freeze(data, lid, fs_ib_bits(FS_IB_PortCounters_PortXmitData).offset, 32);
	} else if (mad_is(mad, FS_CLASS_PMA, FS_PMA_PORT_COUNTERS_EXTENDED)) {
		uint8_t *errors = FS_IB_AT(data, PortCountersExtended, SymbolErrorCounter);

		memset(errors, 0, mad + FS_MAD_SIZE - errors); /* the simulator leaves junk there */
		if (m->freeze)
			freeze(data, lid,
			       fs_ib_bits(FS_IB_PortCountersExtended_PortXmitData).offset, 64);
	}
	apply_patches(m, mad, data, lid);
}

void manager_lists_paths(const struct model *m, uint8_t *mad)
{
	unsigned source = FS_IB_GET(mad + FS_SA_DATA, PathRecord, SLID);
	uint8_t *record = mad + FS_SA_DATA;

	FS_IB_PUT(mad, Header, Method, FS_GET_TABLE | FS_RESPONSE);
	FS_IB_PUT(mad, Sa, AttributeOffset, PATH_RECORD_SIZE / 8);
	for (unsigned lid = 1; lid <= m->path_table; lid++, record += PATH_RECORD_SIZE) {
		memset(record, 0, PATH_RECORD_SIZE);
		FS_IB_PUT(record, PathRecord, SLID, source);
		FS_IB_PUT(record, PathRecord, DLID, lid);
		FS_IB_PUT(record, PathRecord, SL, (source + lid) % 8);
	}
}
