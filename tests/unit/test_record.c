#include "emit/record.h"
#include "unit.h"

static void emit_sample(struct fs_emit *e)
{
	fs_emit_start(e, FS_VALUES(FS_UINT("Schema", 1)));
	fs_emit_report(e, "demo");
	FS_OPEN(e, "Demo", "{LIDCount} LIDs\n", FS_UINT("LIDCount", 2),
		FS_COMMENT("title", .place = FS_ATTRIBUTE));
	e->indent += 2;
	for (unsigned i = 0; i < 2; i++) {
		FS_OPEN(e, "Switch[switches]", "{NodeDesc:-4} {LID|xx}{[ ({Rack})]}\n", FS_ID(i),
			FS_NAME("NodeDesc", i ? "=a<" : "b"),
			FS_HEX("LID", 4, 10 + i, .class = FS_TRANSIENT),
			FS_STRING("Rack", i ? "r" : NULL));
		for (unsigned sl = 0; sl < 2 * i; sl++)
			FS_ITEM(e, "SC[map]", NULL, FS_UINT("SL", sl, .place = FS_ATTRIBUTE),
				FS_UINT("SC", 7, .place = FS_CONTENT));
		fs_emit_close(e);
	}
	FS_EMIT(e, "{^}{State} {State:02d}\n", FS_ENUM("State", "Up", 4));
	fs_emit_close(e);
	fs_emit_report_end(e);
	fs_emit_finish(e);
}

static void every_format_comes_from_one_walk(FS_UNUSED void **state)
{
	static const struct {
		enum fs_format format;
		unsigned hidden;
		const char *want;
	} cases[] = {
		{ FS_TEXT, 0, "2 LIDs\n  b    0x000a\n  =a<  0x000b (r)\nUp 04\n" },
		{ FS_TEXT, FS_NAMED | FS_TRANSIENT,
		  "2 LIDs\n  xxxxxxxxxx xx\n  xxxxxxxxxx xx (r)\nUp 04\n" },
		{ FS_XML, FS_TRANSIENT,
		  "<Demo> <!-- title -->\n"
		  "    <LIDCount>2</LIDCount>\n"
		  "    <Switch id=\"0x0000000000000000\">\n"
		  "        <NodeDesc>b</NodeDesc>\n"
		  "    </Switch>\n"
		  "    <Switch id=\"0x0000000000000001\">\n"
		  "        <NodeDesc>=a&lt;</NodeDesc>\n"
		  "        <Rack>r</Rack>\n"
		  "        <SC SL=\"0\">7</SC>\n"
		  "        <SC SL=\"1\">7</SC>\n"
		  "    </Switch>\n"
		  "    <State>Up</State>\n"
		  "    <State_Int>4</State_Int>\n"
		  "</Demo>\n" },
		{ FS_JSON, FS_NAMED,
		  "{\n \"schema\": 1,\n \"reports\": {\n  \"demo\": {\n   \"lid_count\": 2,\n"
		  "   \"switches\": [\n    {\"lid\": 10},\n    {\"lid\": 11,\"rack\": \"r\","
		  "\"map\": [{\"sl\": 0,\"sc\": 7},{\"sl\": 1,\"sc\": 7}]}\n   ],\n"
		  "   \"state\": \"Up\"\n  }\n }\n}\n" },
		{ FS_CSV, 0,
		  "report,record,lid_count,switch.node_desc,switch.lid,switch.rack,switch.map,"
		  "state\n"
		  "demo,switch,,b,0x000a,,,\n"
		  "demo,switch,,'=a<,0x000b,r,0:7 1:7,\n"
		  "demo,summary,2,,,,,Up\n" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_out out = fs_out_open(FS_OUT_MEMORY);
		struct fs_emit e = { &out, cases[i].format, cases[i].hidden };

		emit_sample(&e);
		assert_string_equal(fs_out_string(&out), cases[i].want);
		assert_int_equal(fs_out_close(&out), 0);
	}
}

static void templates_lay_values_out(FS_UNUSED void **state)
{
	static const struct {
		const char *text, *want;
	} cases[] = {
		{ "{N:5}|{N:-5}|{N:05}", "  171|171  |00171" },
		{ "{N:x} {N:04X} {H} {H:8} {H:d}", "ab 00AB 0x00ab   0x00ab 171" },
		{ "{S:.2}|{S:-4.3}|", "ab|abc |" },
		{ "{Gone:3}|{Missing}|", "   ||" },
		{ "{[a{Gone}]}{[b{[c{Gone}]}{N}]}", "b171" },
		{ "{[a{Secret}]}{[b{Secret:3|x}]}", "b  x" },
		{ "{[{N:0.0}shown]}{[{Gone:0.0}not]}", "shown" },
		{ "{R:6} {Bell}", "  1.50 \\x07" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_out out = fs_out_open(FS_OUT_MEMORY);
		struct fs_emit e = { &out, FS_TEXT, FS_NAMED };

		FS_EMIT(&e, cases[i].text, FS_UINT("N", 171), FS_HEX("H", 4, 171),
			FS_STRING("S", "abcdef"), FS_UINT("Gone", 1, .absent = true),
			FS_NAME("Secret", "name"), FS_REAL("R", 2, 1.5), FS_STRING("Bell", "\a"));
		fs_emit_finish(&e);
		assert_string_equal(fs_out_string(&out), cases[i].want);
		fs_out_close(&out);
	}
}

static void one_template_serves_values_in_any_order(FS_UNUSED void **state)
{
	static const char text[] = "{A}{B} ";
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_emit e = { &out, FS_TEXT };

	FS_EMIT(&e, text, FS_UINT("A", 1), FS_UINT("B", 2));
	FS_EMIT(&e, text, FS_UINT("B", 4), FS_UINT("A", 3));
	FS_EMIT(&e, text, FS_UINT("A", 5));
	fs_emit_finish(&e);
	assert_string_equal(fs_out_string(&out), "12 34 5 ");
	fs_out_close(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_comes_from_one_walk),
		cmocka_unit_test(templates_lay_values_out),
		cmocka_unit_test(one_template_serves_values_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
