#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "util/input.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* Joins the lines with '|'. Returns the last result of fs_input_line(). */
static int read_lines(const char *data, size_t size, char *joined, struct fs_error *err)
{
	struct fs_input in;
	char *line;
	int status;

	assert_int_equal(fs_input_open_memory(&in, "f", data, size, err), 0);
	*joined = '\0';
	while ((status = fs_input_line(&in, &line, err)) > 0)
		joined = stpcpy(stpcpy(joined, line), "|");
	fs_input_close(&in);
	return status;
}

static void text_arrives_as_utf8(void **state FS_UNUSED)
{
	static const struct {
		const char *why, *data;
		size_t size;
		const char *lines, *failure;
	} cases[] = {
		{ "plain", BYTES("x\ny"), "x|y|" },
		{ "a mark and CRLF", BYTES("\xef\xbb\xbfx\r\ny\r\n"), "x|y|" },
		{ "only a mark", BYTES("\xff\xfe"), "" },
		{ "other bytes pass", BYTES("\xe9\xa0\n"), "\xe9\xa0|" },
		{ "little-endian", BYTES("\xff\xfe\xe9\0\r\0\n\0y\0"), "\u00e9|y|" },
		{ "big-endian", BYTES("\xfe\xff\0\xe9\0\n\0y"), "\u00e9|y|" },
		{ "surrogates", BYTES("\xff\xfe\x3d\xd8\x0c\xdd"), "\U0001F50C|" },
		{ "a NUL", BYTES("x\ny\0z\n"), "x|", "f:2: this is not UTF-8 text" },
		{ "no mark", BYTES("x\0\n\0"), "", "f:1: this is not UTF-8 text" },
		{ "a lone surrogate", BYTES("\xff\xfex\0\n\0\x3d\xd8y\0\n\0"), "x|",
		  "f:2: this is not UTF-8 text" },
		{ "half a unit", BYTES("\xff\xfex\0\n\0y"), "x|", "f:1: the file is cut short" },
		{ "half a pair", BYTES("\xfe\xff\0x\0\n\xd8\x3d"), "x|",
		  "f:1: the file is cut short" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_error err = { "" };
		char lines[64];
		int status = read_lines(cases[i].data, cases[i].size, lines, &err);

		if (strcmp(lines, cases[i].lines) != 0 || !status != !cases[i].failure ||
		    (status && !strstr(err.text, cases[i].failure)))
			fail_msg("%s: '%s', %s", cases[i].why, lines, err.text);
	}
}

/* Lines of an odd number of units put a pair of surrogates across every edge of a block. */
static void a_character_may_span_two_blocks(void **state FS_UNUSED)
{
	enum { LINES = 100000 };
	static const struct {
		const char *mark, *line;
	} orders[] = { { "\xff\xfe", "\x3d\xd8\x0c\xdd\n\0" },
		       { "\xfe\xff", "\xd8\x3d\xdd\x0c\0\n" } };
	static const char decoded[] = "\U0001F50C|";
	static char data[2 + 6 * LINES], joined[sizeof(decoded) * LINES];

	for (size_t order = 0; order < FS_COUNT(orders); order++) {
		struct fs_error err;
		char *to = mempcpy(data, orders[order].mark, 2);

		for (size_t i = 0; i < LINES; i++)
			to = mempcpy(to, orders[order].line, 6);
		assert_int_equal(read_lines(data, sizeof(data), joined, &err), 0);
		assert_int_equal(strlen(joined), strlen(decoded) * LINES);
		for (size_t i = 0; i < LINES; i++)
			assert_memory_equal(joined + i * strlen(decoded), decoded, strlen(decoded));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_arrives_as_utf8),
		cmocka_unit_test(a_character_may_span_two_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
