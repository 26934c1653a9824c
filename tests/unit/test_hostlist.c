#include <stdio.h>
#include <string.h>

#include "unit.h"
#include "util/hostlist.h"

static void lists_expand_and_compress(FS_UNUSED void **state)
{
	static const struct {
		const char *text;
		uint32_t count;
		const char *last, *compressed;
	} cases[] = {
		{ "gpu[001-064]", 64, "gpu064", "gpu[001-064]" },
		{ "n[8-11],n3 login", 6, "login", "login,n[3,8-11]" },
		{ "n[098-101]", 4, "n101", "n[098-101]" },
		{ "r[1-2]n[01-02]", 4, "r2n02", "r1n[01-02],r2n[01-02]" },
		{ "n[1-2]-ib", 2, "n2-ib", "n1-ib,n2-ib" },
		{ "n9,n010,n9,n", 4, "n", "n,n[9,010]" },
		{ "n[1, 3]", 2, "n3", "n[1,3]" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_hostlist list = { 0 };
		struct fs_error err;

		assert_int_equal(fs_hostlist_expand(&list, cases[i].text, &err), 0);
		assert_int_equal(list.count, cases[i].count);
		assert_string_equal(list.names[list.count - 1], cases[i].last);
		assert_string_equal(fs_hostlist_compress(&list.arena, list.names, list.count),
				    cases[i].compressed);
		fs_hostlist_free(&list);
	}
}

static void bad_lists_are_refused(FS_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "n[1-", "has no ']'" },	 { "n1]", "has no '['" },
		{ "n[]", "numbers and ranges" }, { "n[a-c]", "numbers and ranges" },
		{ "n[3-1]", "backwards" },	 { "n[1-999999999999]", "more than" },
		{ "n[[1]]", "numbers and" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_hostlist list = { 0 };
		struct fs_error err;

		assert_int_equal(fs_hostlist_expand(&list, cases[i][0], &err), -EINVAL);
		assert_non_null(strstr(err.text, cases[i][1]));
		fs_hostlist_free(&list);
	}
}

static bool holds_all(const char *const *set, size_t size, const char *const *names, size_t count)
{
	for (size_t i = 0, at; i < count; i++) {
		for (at = 0; at < size && strcmp(set[at], names[i]) != 0;)
			at++;
		if (at == size)
			return false;
	}
	return true;
}

static void compressing_keeps_the_set(FS_UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		struct fs_hostlist list = { 0 };
		struct fs_error err;
		const char *names[60];

		for (size_t i = 0; i < FS_COUNT(names); i++) {
			uint64_t r = test_random(&seed);

			names[i] = fs_arena_printf(&list.arena, "%c%0*u", r & 1 ? 'a' : 'b',
						   (int)(r >> 8 & 3), (unsigned)(r >> 16) % 14);
		}
		const char *text = fs_hostlist_compress(&list.arena, names, FS_COUNT(names));

		assert_int_equal(fs_hostlist_expand(&list, text, &err), 0);
		assert_true(holds_all(list.names, list.count, names, FS_COUNT(names)));
		assert_true(holds_all(names, FS_COUNT(names), list.names, list.count));
		fs_hostlist_free(&list);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_expand_and_compress),
		cmocka_unit_test(bad_lists_are_refused),
		cmocka_unit_test(compressing_keeps_the_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
