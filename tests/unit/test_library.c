/* The public interface, through the shared library alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <fabscope/fabscope.h>

#include "unit.h"

static const char *const example = "examples/faulty-fabric";
static const uint64_t spine002 = 0x02005a0000000060, leaf003 = 0x02005a0000000030;

static struct fabscope_fabric *load(struct fabscope *context, const char *path)
{
	struct fabscope_fabric *fabric;

	if (fabscope_load(context, &path, 1, &fabric))
		fail_msg("%s", fabscope_error(context));
	return fabric;
}

static void write_scratch(char *path, const char *text)
{
	int fd = mkstemp(path);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static void walks_nodes_ports_and_counters(void **state)
{
	struct fabscope_fabric *fabric = load(*state, example);
	const struct fabscope_node *spine = fabscope_fabric_find(fabric, spine002);
	const struct fabscope_port *port = fabscope_node_port(fabric, spine, 6);
	const struct fabscope_port *peer = fabscope_port_peer(fabric, port);
	uint64_t value;

	assert_string_equal(fabscope_fabric_technology(fabric), "infiniband");
	assert_non_null(fabscope_fabric_node(fabric, 21));
	assert_null(fabscope_fabric_node(fabric, 22));
	assert_null(fabscope_fabric_find(fabric, 1));
	assert_string_equal(fabscope_node_name(spine), "spine002");
	assert_int_equal(fabscope_node_type(spine), FABSCOPE_SWITCH);
	assert_null(fabscope_node_port(fabric, spine, fabscope_node_port_count(spine) + 1));
	assert_int_equal(fabscope_node_guid(fabscope_port_node(fabric, peer)), leaf003);
	assert_int_equal(fabscope_port_number(peer), 8);
	assert_int_equal(fabscope_port_lid(fabric, port), 12);
	assert_int_equal((int)fabscope_port_gbps(fabric, port), 200);
	assert_string_equal(fabscope_port_state(port), "unknown");
	assert_int_equal(fabscope_port_counter(port, "symbol_errors", &value), FABSCOPE_EXACT);
	assert_int_equal(value, 7074);
	assert_int_equal(fabscope_port_counter(peer, "symbol_errors", &value), FABSCOPE_UNKNOWN);
	assert_int_equal(fabscope_port_counter(port, "no such", &value), FABSCOPE_UNKNOWN);
	fabscope_fabric_free(fabric);
}

static void findings_outlive_the_fabric_and_can_be_silenced(void **state)
{
	char config[] = "/tmp/fabscope-XXXXXX";
	struct fabscope_fabric *fabric = load(*state, example);
	struct fabscope_check *check;
	const struct fabscope_finding *finding;
	const char *reason;
	uint64_t guid;
	unsigned port;

	write_scratch(config, "silence route-broken\n");
	assert_int_equal(fabscope_set(*state, "config", config), 0);
	unlink(config);
	assert_int_equal(fabscope_check_run(*state, fabric, &check), 0);
	fabscope_fabric_free(fabric);

	assert_int_equal(fabscope_check_status(check), FABSCOPE_CRITICAL);
	finding = fabscope_check_finding(check, 0);
	assert_string_equal(fabscope_finding_kind(finding), "link-errors");
	assert_int_equal(fabscope_finding_severity(finding), FABSCOPE_CRITICAL);
	assert_non_null(strstr(fabscope_finding_summary(finding), "spine002 port 6"));
	assert_non_null(strstr(fabscope_finding_action(finding), "cable"));
	assert_non_null(strstr(fabscope_finding_evidence(finding, 1), "7,074"));
	assert_null(fabscope_finding_evidence(finding, 99));
	assert_string_equal(fabscope_finding_place(finding, 1, &guid, &port), "spine002");
	assert_int_equal(guid, spine002);
	assert_int_equal(port, 6);
	assert_null(fabscope_finding_place(finding, 2, &guid, &port));
	for (size_t i = 0; (finding = fabscope_check_finding(check, i)); i++)
		assert_string_not_equal(fabscope_finding_kind(finding), "route-broken");
	assert_non_null(fabscope_check_not_checked(check, 0, &reason));
	assert_null(fabscope_check_not_checked(check, 999, &reason));
	fabscope_check_free(check);
}

static void saves_with_the_names_of_a_map(void **state)
{
	char path[] = "/tmp/fabscope-XXXXXX";
	struct fabscope *plain = fabscope_new();
	struct fabscope_fabric *fabric;

	write_scratch(path, "0x02005a0000000060 \"core-b\"\n");
	assert_int_equal(fabscope_set(*state, "node-name-map", path), 0);
	fabric = load(*state, example);
	assert_int_equal(fabscope_save(*state, fabric, path), 0);
	fabscope_fabric_free(fabric);
	fabric = load(plain, path);
	assert_string_equal(fabscope_node_name(fabscope_fabric_find(fabric, spine002)), "core-b");
	unlink(path);
	fabscope_fabric_free(fabric);
	fabscope_free(plain);
}

static void one_of_several_subnets_is_chosen(void **state)
{
	char path[] = "/tmp/fabscope-test-XXXXXX";
	const char *paths[] = { example, path };
	struct fabscope_fabric *fabric;

	write_scratch(path, "switchguid=0x1\nSwitch 8 \"S-0000000000000001\" # \"edge\" base port "
			    "0 lid 1 lmc 0\n");
	assert_int_equal(fabscope_load(*state, paths, 2, &fabric), -ENOTUNIQ);
	assert_non_null(strstr(fabscope_error(*state), "faulty"));
	assert_int_equal(fabscope_set(*state, "subnet", "faulty"), 0);
	assert_int_equal(fabscope_load(*state, paths, 2, &fabric), 0);
	assert_non_null(fabscope_fabric_find(fabric, spine002));
	assert_null(fabscope_fabric_find(fabric, 1));
	unlink(path);
	fabscope_fabric_free(fabric);
}

static void failures_say_why(void **state)
{
	const char *missing = "no-such-file";
	struct fabscope_fabric *fabric;

	assert_int_equal(fabscope_load(*state, &missing, 1, &fabric), -ENOENT);
	assert_null(fabric);
	assert_non_null(strstr(fabscope_error(*state), missing));
	assert_int_equal(fabscope_load(*state, NULL, 0, &fabric), -EINVAL);
	assert_int_equal(fabscope_set(*state, "window", "0"), -EINVAL);
	assert_int_equal(fabscope_set(*state, "colour", "red"), -EINVAL);
	assert_non_null(strstr(fabscope_error(*state), "colour"));
	assert_int_equal(fabscope_set(*state, "interval", "0.5"), 0);
}

static void a_refused_option_changes_nothing(void **state)
{
	char config[] = "/tmp/fabscope-XXXXXX";
	struct fabscope_fabric *fabric = load(*state, example);
	struct fabscope_check *check;

	write_scratch(config, "silence *\nsymbol_errors off\nno-such-setting 1\n");
	assert_int_equal(fabscope_set(*state, "config", config), -EINVAL);
	unlink(config);
	assert_int_equal(fabscope_set(*state, "node-name-map", NULL), -EINVAL);
	assert_int_equal(fabscope_check_run(*state, fabric, &check), 0);
	assert_int_equal(fabscope_check_status(check), FABSCOPE_CRITICAL);
	assert_string_equal(fabscope_finding_kind(fabscope_check_finding(check, 1)), "link-errors");
	fabscope_check_free(check);
	fabscope_fabric_free(fabric);
}

static int open_context(void **state)
{
	return !(*state = fabscope_new());
}

static int close_context(void **state)
{
	fabscope_free(*state);
	return 0;
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)
	const struct CMUnitTest tests[] = {
		TEST(walks_nodes_ports_and_counters),
		TEST(findings_outlive_the_fabric_and_can_be_silenced),
		TEST(saves_with_the_names_of_a_map),
		TEST(one_of_several_subnets_is_chosen),
		TEST(failures_say_why),
		TEST(a_refused_option_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
