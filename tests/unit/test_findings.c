#include "finding/output.h"
#include "unit.h"

static void what_was_not_checked_is_named_once(FS_UNUSED void **state)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_findings list = { 0 };

	fs_findings_not_checked(&list, FS_TOPIC_CABLES, "one reason");
	fs_findings_not_checked(&list, FS_TOPIC_ROUTES, "another");
	fs_findings_not_checked(&list, FS_TOPIC_CABLES, "a third");
	fs_findings_text(&out, &list, (struct fs_findings_style){ 0 });
	assert_string_equal(fs_out_string(&out), "\nNot checked: cables, routes (-v says why)\n");
	fs_findings_free(&list);
	fs_out_close(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(what_was_not_checked_is_named_once) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
