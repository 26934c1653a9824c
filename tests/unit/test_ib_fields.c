/* Our field tables against libibmad's, and the readers of OpenSM's key files. */
#include <infiniband/mad.h>
#include <string.h>

#include "live/ib/keys.h"
#include "unit.h"
#include "wire/ib_mad.h"

/* Where libibmad reads a field: the bits that change its value. */
static struct fs_bits position_in_libibmad(enum MAD_FIELDS field)
{
	struct fs_bits bits = { 0 };

	for (unsigned bit = 0; bit < 8 * FS_MAD_SIZE; bit++) {
		static const uint8_t zeros[FS_MAD_SIZE];
		_Alignas(8) uint8_t data[FS_MAD_SIZE] = { 0 }, value[FS_MAD_SIZE] = { 0 };

		data[bit / 8] = 0x80 >> bit % 8;
		mad_decode_field(data, field, value);
		if (memcmp(value, zeros, sizeof(zeros)) != 0 && !bits.width++)
			bits.offset = bit;
	}
	return bits;
}

static void every_field_lies_where_libibmad_has_one(FS_UNUSED void **state)
{
	static const struct {
		const struct fs_ib_layout *layout;
		int ranges[2][2];
		const char *lacking; /* names that Debian 12's libibmad lacks or misplaces */
	} cases[] = {
		{ &fs_ib_NodeInfo, { { IB_NODE_FIRST_F, IB_NODE_LAST_F } }, "" },
		{ &fs_ib_SwitchInfo, { { IB_SW_FIRST_F, IB_SW_LAST_F } }, "" },
		{ &fs_ib_PortInfo,
		  { { IB_PORT_FIRST_F, IB_PORT_LAST_F },
		    { IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_LAST_F } },
		  "LinkSpeedExtActive2, LinkSpeedExtSupported2, LinkSpeedExtEnabled2," },
		{ &fs_ib_PortInfoExtended, { { IB_PORT_EXT_FIRST_F, IB_PORT_EXT_LAST_F } }, "" },
		{ &fs_ib_SMInfo, { { IB_SMINFO_GUID_F, IB_SMINFO_STATE_F + 1 } }, "" },
		{ &fs_ib_MlnxExtPortInfo,
		  { { IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, IB_MLNX_EXT_PORT_LAST_F } },
		  "" },
		{ &fs_ib_ClassPortInfo, { { IB_CPI_BASEVER_F, IB_CPI_TRAP_QKEY_F } }, "" },
		{ &fs_ib_NodeRecord, { { IB_SA_NR_FIRST_F, IB_SA_NR_LAST_F } }, "" },
		{ &fs_ib_PortCounters, { { IB_PC_FIRST_F, IB_PC_LAST_F } }, "QP1Dropped," },
		{ &fs_ib_PortCountersExtended,
		  { { IB_PC_EXT_FIRST_F, IB_PC_EXT_LAST_F },
		    { IB_PC_EXT_COUNTER_SELECT2_F, IB_PC_EXT_ERR_LAST_F } },
		  "" },
		{ &fs_ib_PortExtendedSpeedsCounters,
		  { { IB_PESC_RSFEC_FIRST_F, IB_PESC_RSFEC_LAST_F } },
		  "ErrorDetectionCounters, FECCorrectableCounters, FECUncorrectableCounters," },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		uint16_t widths[8 * FS_MAD_SIZE] = { 0 };

		for (size_t r = 0; r < 2; r++)
			for (int f = cases[i].ranges[r][0]; f < cases[i].ranges[r][1]; f++) {
				struct fs_bits bits = position_in_libibmad(f);

				widths[bits.offset] = bits.width;
			}
		for (size_t f = 0; f < cases[i].layout->count; f++) {
			const struct fs_ib_field *field = &cases[i].layout->fields[f];
			const char *excuse = strstr(cases[i].lacking, field->name);

			if (widths[field->bits.offset] != field->bits.width &&
			    !(excuse && excuse[strlen(field->name)] == ','))
				fail_msg("%s in case %zu", field->name, i);
		}
	}
}

static void fields_are_in_order_and_do_not_overlap(FS_UNUSED void **state)
{
#define ADDRESS(layout) &fs_ib_##layout,
	static const struct fs_ib_layout *const layouts[] = { FS_IB_LAYOUTS(ADDRESS) };

	for (size_t i = 0; i < FS_COUNT(layouts); i++) {
		unsigned end = 0;

		for (size_t f = 0; f < layouts[i]->count; f++) {
			const struct fs_ib_field *field = &layouts[i]->fields[f];

			if (field->bits.offset < end ||
			    (field->bits.width > 64 && field->format < FS_IB_GID))
				fail_msg("%s in layout %zu", field->name, i);
			end = field->bits.offset + field->bits.width;
		}
		assert_true(end <= 8 * FS_MAD_SIZE);
	}
}

static int parse(struct fs_ib_keys *keys, const char *text, bool neighbours, struct fs_error *err)
{
	struct fs_input in;

	assert_int_equal(fs_input_open_memory(&in, "keys", text, strlen(text), err), 0);
	int status = (neighbours ? fs_ib_neighbours_read : fs_ib_keys_read)(keys, &in, err);

	fs_input_close(&in);
	return status;
}

static void each_port_gets_its_own_key(FS_UNUSED void **state)
{
	struct fs_ib_keys keys = { 0 };
	struct fs_error err;

	assert_int_equal(parse(&keys, "0x0a 0x111\n\n0X0B\t0x222\r\n", false, &err), 0);
	assert_int_equal(parse(&keys, "0x000000000000000a:12 0x000000000000000b:1\n\n", true, &err),
			 0);
	assert_int_equal(fs_ib_key(&keys, 0xa), 0x111);
	assert_int_equal(fs_ib_key(&keys, 0xc), 0);
	assert_int_equal(fs_ib_key_behind(&keys, 0xa, 12), 0x222);
	assert_int_equal(fs_ib_key_behind(&keys, 0xa, 13), 0x111);
	assert_int_equal(parse(&keys, "0x0a 0x111\n0x0b 0x5ec7e7 x\n", false, &err), -EINVAL);
	assert_non_null(strstr(err.text, "keys:2"));
	assert_null(strstr(err.text, "5ec7e7"));
	fs_ib_keys_free(&keys);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_lies_where_libibmad_has_one),
		cmocka_unit_test(fields_are_in_order_and_do_not_overlap),
		cmocka_unit_test(each_port_gets_its_own_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
