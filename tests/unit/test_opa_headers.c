/* Checks our attribute IDs, sizes, status codes and masks against the vendor's headers. */
#include <iba/stl_pa_types.h>
#include <iba/stl_sa_types.h>
#include <iba/stl_sm_types.h>

#include "unit.h"
#include "wire/opa_mad.h"

static void sizes_are_the_vendors(FS_UNUSED void **state)
{
#define X(name, id, size, type) assert_int_equal(FS_OPA_##name##_SIZE, sizeof(type));
	FS_OPA_ATTRIBUTES(X)
#undef X
	assert_int_equal(FS_OPA_SMP_MOST, STL_MAX_PAYLOAD_SMP_LR);
	assert_int_equal(FS_OPA_SMP_DATA, offsetof(STL_SMP, SmpExt));
}

#define SA(ours, theirs)                                               \
	{                                                              \
#ours, FS_OPA_SA_##ours, STL_SA_ATTR_##theirs##_RECORD \
	}
#define SMP(ours, theirs)                                               \
	{                                                               \
#ours, FS_OPA_SMP_##ours, STL_MCLASS_ATTRIB_ID_##theirs \
	}
#define SAME(ours, theirs)          \
	{                           \
#ours, ours, theirs \
	}
#define REASON(ours, theirs)                                                \
	{                                                                   \
#ours, FS_QUARANTINE_##ours, STL_QUARANTINE_REASON_##theirs \
	}

static void numbers_are_the_vendors(FS_UNUSED void **state)
{
	static const struct {
		const char *name;
		uint64_t ours, theirs;
	} cases[] = {
		SA(NODE, NODE),
		SA(PORT_INFO, PORTINFO),
		SA(SC_TO_SC, SC_MAPTBL),
		SA(SWITCH_INFO, SWITCHINFO),
		SA(LFT, LINEAR_FWDTBL),
		SA(MFT, MCAST_FWDTBL),
		SA(SM_INFO, SMINFO),
		SA(LINK, LINK),
		SA(SERVICE, SERVICE),
		SA(P_KEYS, P_KEY_TABLE),
		SA(PATH, PATH),
		SA(VL_ARBITRATION, VLARBTABLE),
		SA(MEMBER, MCMEMBER),
		SA(SL_TO_SC, SL2SC_MAPTBL),
		SA(SC_TO_SL, SC2SL_MAPTBL),
		SA(SC_TO_VLNT, SC2VL_NT_MAPTBL),
		SA(SC_TO_VLT, SC2VL_T_MAPTBL),
		SA(SC_TO_VLR, SC2VL_R_MAPTBL),
		SA(PGFT, PGROUP_FWDTBL),
		SA(CABLE, CABLE_INFO),
		SA(VIRTUAL_FABRIC, VF_INFO),
		SA(PORT_GROUPS, PORTGROUP_TABLE),
		SA(BUFFER_CONTROL, BUFF_CTRL_TAB),
		SA(QUARANTINED, QUARANTINED_NODE),
		SA(CONGESTION, CONGESTION_INFO),
		SA(GROUP_MEMBER, DG_MEMBER),
		SMP(SWITCH_INFO, SWITCH_INFO),
		SMP(PORT_INFO, PORT_INFO),
		SMP(P_KEYS, PART_TABLE),
		SMP(SL_TO_SC, SL_SC_MAPPING_TABLE),
		SMP(VL_ARBITRATION, VL_ARBITRATION),
		SMP(LFT, LINEAR_FWD_TABLE),
		SMP(MFT, MCAST_FWD_TABLE),
		SMP(CABLE, CABLE_INFO),
		SMP(SC_TO_SC, SC_SC_MAPPING_TABLE),
		SMP(SC_TO_SL, SC_SL_MAPPING_TABLE),
		SMP(SC_TO_VLR, SC_VLR_MAPPING_TABLE),
		SMP(SC_TO_VLT, SC_VLT_MAPPING_TABLE),
		SMP(SC_TO_VLNT, SC_VLNT_MAPPING_TABLE),
		SMP(PGFT, PORT_GROUP_FWD_TABLE),
		SMP(PORT_GROUPS, PORT_GROUP_TABLE),
		SMP(BUFFER_CONTROL, BUFFER_CONTROL_TABLE),
		SMP(CONGESTION, CONGESTION_INFO),
		SAME(FS_OPA_PA_COUNTERS, STL_PA_ATTRID_GET_PORT_CTRS),
		SAME(FS_OPA_PA_CLEAR, STL_PA_ATTRID_CLR_PORT_CTRS),
		SAME(FS_OPA_PA_IMAGE_INFO, STL_PA_ATTRID_GET_IMAGE_INFO),
		SAME(FS_OPA_VERSION, STL_BASE_VERSION),
		SAME(FS_OPA_CLASS_PA, MCLASS_VFI_PM),
		SAME(FS_OPA_CLASS_DEVICE, MCLASS_DEV_MGT),
		SAME(FS_OPA_PA_SERVICE_ID, STL_PM_SERVICE_ID),
		SAME(FS_OPA_MANAGEMENT_P_KEY, STL_DEFAULT_FM_PKEY),
		SAME(FS_STATUS_BUSY, MAD_STATUS_BUSY),
		SAME(FS_OPA_SA_NO_RESOURCES, MAD_STATUS_SA_NO_RESOURCES),
		SAME(FS_SA_NO_RECORDS, MAD_STATUS_SA_NO_RECORDS),
		SAME(FS_OPA_PA_NO_IMAGE, STL_MAD_STATUS_STL_PA_NO_IMAGE),
		SAME(FS_OPA_SA_CAP2_DEVICE_GROUPS, STL_SA_CAPABILITY2_DGDTRECORD_SUPPORT),
		SAME(FS_OPA_PA_CAP_TIME_QUERIES, STL_PA_CPI_CAPMASK_ABSTIMEQUERY),
		SAME(FS_OPA_PA_USER_COUNTERS, STL_PA_PC_FLAG_USER_COUNTERS),
		SAME(FS_OPA_PORT_TYPE_STANDARD, STL_PORT_TYPE_STANDARD),
		REASON(SPOOFING, SPOOF_GENERIC),
		REASON(NODE_GUID, TOPO_NODE_GUID),
		REASON(NODE_DESC, TOPO_NODE_DESC),
		REASON(PORT_GUID, TOPO_PORT_GUID),
		REASON(UNDEFINED_LINK, TOPO_UNDEFINED_LINK),
		REASON(VL_COUNT, VL_COUNT),
		REASON(SMALL_MTU, SMALL_MTU_SIZE),
		REASON(PACKET_FORMATS, BAD_PACKET_FORMATS),
		REASON(MAX_LID, MAXLID),
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++)
		if (cases[i].ours != cases[i].theirs)
			fail_msg("%s", cases[i].name);
}

static void capability_bits_are_the_vendors(FS_UNUSED void **state)
{
	assert_true((STL_CAPABILITY_MASK){ FS_OPA_PORT_CAP_DEVICE_MANAGEMENT }
			    .s.IsDeviceManagementSupported);
	assert_true((STL_CAPABILITY_MASK3){ FS_OPA_PORT_CAP3_VLR }.s.IsVLrSupported);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_are_the_vendors),
		cmocka_unit_test(numbers_are_the_vendors),
		cmocka_unit_test(capability_bits_are_the_vendors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
