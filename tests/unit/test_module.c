#include <string.h>

#include "report/module.h"
#include "unit.h"

static void cmis_modules_are_read_by_their_own_layout(FS_UNUSED void **state)
{
	static const struct {
		uint8_t technology, identifier;
		const char *type, *serial;
	} cases[] = {
		{ FS_INFINIBAND, 0x19, "OSFP Xcvr", "cmis" },
		{ FS_INFINIBAND, 0x1e, "QSFP Xcvr", "cmis" },
		{ FS_INFINIBAND, 0x11, "QSFP Xcvr", "sff" },
		{ FS_OMNI_PATH, 0x18, "QSFP-DD Xcvr", "cmis" },
		{ FS_OMNI_PATH, 0x19, "Unknown Xcvr", "sff" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_fabric f = { cases[i].technology };
		uint8_t page[FS_CABLE_PAGE] = { cases[i].identifier };
		struct fs_port port = { 0 };
		struct fs_module module;

		memcpy(page + 166 - FS_CABLE_PAGE, "cmis", 5);
		memcpy(page + 196 - FS_CABLE_PAGE, "sff", 4);
		port.tables[FS_CABLE_UPPER] = fs_table_share(&f, page, sizeof(page));
		assert_true(fs_module_describe(&f, &port, &module));
		assert_string_equal(module.type, cases[i].type);
		assert_string_equal(module.serial, cases[i].serial);
		fs_fabric_free(&f);
	}
}

static void strings_from_a_dump_are_kept_whole(FS_UNUSED void **state)
{
	struct fs_cable cable = { .serial =
					  "a serial number that is longer than any module holds" };
	struct fs_module module;

	assert_true(fs_module_describe(&(struct fs_fabric){ FS_INFINIBAND },
				       &(struct fs_port){ .cable = &cable }, &module));
	assert_string_equal(module.serial, cable.serial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cmis_modules_are_read_by_their_own_layout),
		cmocka_unit_test(strings_from_a_dump_are_kept_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
