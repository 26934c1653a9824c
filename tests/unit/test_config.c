#include <stdio.h>
#include <string.h>

#include "unit.h"
#include "util/config.h"

enum { SEEN_SIZE = 128 };

static void note(char *seen, const char *text, const char *after)
{
	snprintf(strchr(seen, '\0'), SEEN_SIZE - strlen(seen), "%s%s", text, after);
}

/* The key "words" takes words, "bad" fails, and any other takes a value. */
static int visit(void *seen, struct fs_config_line *line, struct fs_error *err)
{
	if (!strcmp(line->key, "bad"))
		return fs_fail(err, -EINVAL, "why");
	note(seen, line->key, "|");
	if (strcmp(line->key, "words") != 0)
		note(seen, fs_config_value(line), "|");
	for (const char *word; (word = fs_config_word(line));)
		note(seen, word, "|");
	return 0;
}

static int read_text(const char *text, char *seen, struct fs_error *err)
{
	struct fs_input in;

	assert_int_equal(fs_input_open_memory(&in, "conf", text, strlen(text), err), 0);
	int status = fs_config_read(&in, visit, seen, err);

	fs_input_close(&in);
	return status;
}

static void lines_are_split_as_documented(void **state FS_UNUSED)
{
	static const char *const cases[][2] = {
		{ "\n  # a = 1\n\t\n", "" },
		{ "a = 1\nb=2\nc: 3\nd 4\n--e 5", "a|1|b|2|c|3|d|4|e|5|" },
		{ "a = 2 hours  # slow", "a|2 hours|" },
		{ "a = \" x # y\" # z\nb = 'x'", "a| x # y|b|x|" },
		{ "a = /x#y", "a|/x#y|" },
		{ "a = # none\nb\nc#", "a||b||c||" },
		{ "a = :9315\nb=::1", "a|:9315|b|::1|" },
		{ "a\u00a0=\u202f1\u00a0", "a|1|" },
		{ "# x\ra = 1\rb = 2\r\n", "a|1|b|2|" },
		{ "words x \"y #z\" 'u v':1#w", "words|x|y #z|u v|1|" },
		{ "words = 1,000; \"\"", "words|1,000||" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		char seen[SEEN_SIZE] = "";
		struct fs_error err;

		assert_int_equal(read_text(cases[i][0], seen, &err), 0);
		assert_string_equal(seen, cases[i][1]);
	}
}

static void a_failure_names_its_line_and_ends_the_reading(void **state FS_UNUSED)
{
	char seen[SEEN_SIZE] = "";
	struct fs_error err;

	assert_int_equal(read_text("a 1\n\nbad\nb 2\n", seen, &err), -EINVAL);
	assert_string_equal(err.text, "conf:3: why");
	assert_string_equal(seen, "a|1|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_split_as_documented),
		cmocka_unit_test(a_failure_names_its_line_and_ends_the_reading),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
