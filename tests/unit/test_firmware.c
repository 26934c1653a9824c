/* The one spelling of a firmware version. */
#include "model/firmware.h"
#include "unit.h"

static void three_numbers_get_one_spelling_and_other_text_stays(FS_UNUSED void **state)
{
	static const struct {
		const char *text, *want;
	} cases[] = {
		{ "31.2012.232", "31.2012.0232" },
		{ "31.2012.0232", "31.2012.0232" },
		{ "028.0039.01002", "28.39.1002" },
		{ "2.9.0", "2.9.0000" },
		{ "", "" },
		{ "1.27", "1.27" },
		{ "1.2.", "1.2." },
		{ "10.8.4.0.5", "10.8.4.0.5" },
		{ "1.2.3-rc1", "1.2.3-rc1" },
		{ "1.-2.3", "1.-2.3" },
		{ "1.2.99999999999999999999999", "1.2.99999999999999999999999" },
	};
	struct fs_arena arena = { 0 };

	for (size_t i = 0; i < FS_COUNT(cases); i++)
		assert_string_equal(fs_firmware_respell(&arena, cases[i].text), cases[i].want);
	assert_null(fs_firmware_respell(&arena, NULL));
	fs_arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(three_numbers_get_one_spelling_and_other_text_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
