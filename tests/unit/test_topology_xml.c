#include <stdio.h>
#include <string.h>

#include "model/fabric.h"
#include "source/opaxml/topology_xml.h"
#include "unit.h"

static int read_text(struct fs_topology *topology, const char *text, struct fs_error *err)
{
	struct fs_input in;

	assert_int_equal(fs_input_open_memory(&in, "plan.xml", text, strlen(text), err), 0);
	int status = fs_topology_read(topology, &in, err);

	fs_input_close(&in);
	return status;
}

static void every_field_is_read(void **state FS_UNUSED)
{
	static const char text[] =
		"<Report><Nodes><Switches><Node><NodeGUID>0x20</NodeGUID><NodeDesc> leaf "
		"</NodeDesc>"
		"<NodeDetails>rack "
		"1</NodeDetails><Port><PortNum>3</PortNum></Port></Node></Switches>\n"
		"<SMs><SM><PortGUID>17</PortGUID><SMDetails>primary</SMDetails></SM></SMs></"
		"Nodes>\n"
		"<ExternalLinkSummary><Link><Rate>37.5G</Rate><MTU>8192</MTU><Internal>1</Internal>"
		"<Cable><CableLabel>A&amp;B</CableLabel><CableLength>0123456789ab</CableLength></"
		"Cable>"
		"<Port><PortNum>0</PortNum><NodeType>sw</NodeType></Port>"
		"<Port><PortDetails/><NodeType_Int>1</NodeType_Int></Port>"
		"</Link></ExternalLinkSummary></Report>";
	struct fs_topology t;
	struct fs_error err;

	assert_int_equal(read_text(&t, text, &err), 0);
	assert_int_equal(t.sections, FS_TOPOLOGY_NODES | FS_TOPOLOGY_EXTERNAL_LINKS);
	assert_true(t.node_count == 1 && t.manager_count == 1 && t.link_count == 1);
	assert_true(t.nodes->node_guid == 0x20 && t.nodes->type == FS_SWITCH && !t.nodes->has_port);
	assert_string_equal(t.nodes->name, "leaf");
	assert_string_equal(t.nodes->details, "rack 1");
	assert_true(t.managers->port_guid == 17 && t.managers->line == 2 && !t.managers->name);
	assert_true(t.links->rate_mbps == 37500 && t.links->mtu == 8192 && t.links->internal);
	assert_string_equal(t.links->cable_label, "A&B");
	assert_true(t.links->ends[0].has_port && t.links->ends[0].type == FS_SWITCH);
	assert_true(!t.links->ends[1].has_port && t.links->ends[1].type == FS_ADAPTER);
	assert_string_equal(t.links->ends[1].details, "");
	assert_int_equal(fs_topology_truncate(&t), 1);
	assert_string_equal(t.links->cable_length, "0123456789");
	fs_topology_free(&t);
}

static void a_bad_entry_is_named(void **state FS_UNUSED)
{
	static const struct {
		const char *link, *message;
	} cases[] = {
		{ "<Rate>1OOg</Rate>", "Rate '1OOg' is no rate; did you mean 100g?" },
		{ "<Rate>100</Rate>", "did you mean 100g?" },
		{ "<Rate>nan</Rate>", "Rate 'nan' is no rate" },
		{ "<Rate_Int>3</Rate_Int>", "Rate_Int 3 is none of" },
		{ "<MTU>4000</MTU>", "MTU 4000 is no valid size; did you mean 4096?" },
		{ "<Port><NodeType>Switch</NodeType></Port>", "did you mean SW?" },
		{ "<Port><NodeType>HFI</NodeType></Port>", "did you mean FI?" },
		{ "<Port><NodeType/></Port>", "NodeType '' is neither" },
		{ "<Port><PortNum>300</PortNum></Port>",
		  "PortNum '300' is no number from 0 to 254" },
		{ "<Port><NodeGUID>0x12g</NodeGUID></Port>", "NodeGUID '0x12g' is not" },
		{ "<Port/><Port/><Port/>", "a third Port" },
		{ "", "a Link has no Port" },
		{ "<Port/></Link></LinkSummary><ExternalLinkSummary>", "not both" },
		{ "<Port>", "corrupt XML" },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_topology t;
		struct fs_error err = { "" };
		char text[256];

		snprintf(text, sizeof(text),
			 "<Topology><LinkSummary>\n<Link>%s</Link></LinkSummary></Topology>",
			 cases[i].link);
		if (read_text(&t, text, &err) != -EINVAL || t.link_count ||
		    !strstr(err.text, "plan.xml:2: ") || !strstr(err.text, cases[i].message))
			fail_msg("%s gave: %s", cases[i].link, err.text);
	}
}

static void other_and_partial_files_are_refused(void **state FS_UNUSED)
{
	struct fs_topology t;
	struct fs_error err;

	assert_int_equal(read_text(&t, "<Snapshot/>", &err), -ENOMSG);
	assert_int_equal(read_text(&t, "<Topology><Nodes><FIs><Node/><No", &err), -EINVAL);
	assert_non_null(strstr(err.text, "cut short"));
}

static void a_second_topology_is_refused_but_a_pasted_prompt_is_not(void **state FS_UNUSED)
{
	struct fs_topology t;
	struct fs_error err;

	assert_int_equal(read_text(&t, "<Topology/>\n<Topology></Topology>", &err), -EINVAL);
	assert_non_null(strstr(err.text, "plan.xml:2: more follows"));
	assert_int_equal(read_text(&t, "<Topology/>\n[root@head ~]# ", &err), 0);
	fs_topology_free(&t);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_is_read),
		cmocka_unit_test(a_bad_entry_is_named),
		cmocka_unit_test(other_and_partial_files_are_refused),
		cmocka_unit_test(a_second_topology_is_refused_but_a_pasted_prompt_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
