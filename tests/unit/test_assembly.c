/* Records of switches and hosts become the right nodes, links, numbers, growth and subnets. */
#include <stdio.h>
#include <stdlib.h>

#include "model/ports.h"
#include "source/load.h"
#include "unit.h"
#include "util/array.h"

static struct fs_site site;
static struct fs_port **ports; /* of the newest device */
static uint32_t *port_count;

#define TEXT(...) fs_arena_printf(&site.arena, __VA_ARGS__)

static struct fs_ethernet_switch *add_switch(const char *name, const char *chassis)
{
	struct fs_ethernet_switch *sw = FS_APPEND(site.switches, site.switch_count);

	*sw = (struct fs_ethernet_switch){ .name = name, .chassis = chassis, .file = name };
	ports = &sw->ports;
	port_count = &sw->port_count;
	return sw;
}

static struct fs_site_host *add_host(const char *name)
{
	struct fs_site_host *host = FS_APPEND(site.hosts, site.host_count);

	host->name = name;
	ports = &host->interfaces;
	port_count = &host->interface_count;
	return host;
}

static void add_adapter(const char *name, uint64_t guid, const char *netdev)
{
	struct fs_site_host *host = &site.hosts[site.host_count - 1];

	*FS_APPEND(host->ports, host->port_count) =
		(struct fs_host_port){ .adapter = host->adapter_count,
				       .technology = FS_ETHERNET,
				       .own = { .num = 1, .state = FS_ACTIVE },
				       .netdev = netdev };
	*FS_APPEND(host->adapters, host->adapter_count) =
		(struct fs_host_adapter){ .name = name, .guid = guid };
}

static struct fs_port *add_port(const char *label, struct fs_ethernet ethernet)
{
	struct fs_port *port = FS_APPEND(*ports, *port_count);

	ethernet.known |= FS_KNOWS_NEIGHBOURS;
	*port = (struct fs_port){ .label = label,
				  .state = FS_ACTIVE,
				  .ethernet =
					  fs_arena_copy(&site.arena, &ethernet, sizeof(ethernet)) };
	return port;
}

#define PORT(label, ...) add_port(label, (struct fs_ethernet){ __VA_ARGS__ })
#define HEARS(name, port) .peer_name = (name), .peer_port = (port), .peer_port_type = FS_LLDP_NAME
#define HEARS_ID(name, id, type) .peer_name = (name), .peer_port = (id), .peer_port_type = (type)

static const struct fs_fabric *finish(void)
{
	struct fs_error err;

	if (fs_site_finish(&site, &err))
		fail_msg("%s", err.text);
	return site.subnets;
}

static int release(void **state FS_UNUSED)
{
	fs_site_free(&site);
	return 0;
}

static const char *end_text(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);

	return TEXT("%s%s%s/%s", node->flags & FS_NODE_STUB ? "?" : "",
		    node->type == FS_SWITCH ? "" : "@", node->name, port->label);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A stub has a "?" before its name, and an adapter a "@". */
static const char *links(const struct fs_fabric *f)
{
	const char **texts = FS_NEW(&site.arena, const char *, f->link_count + 1), *all = "";

	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		const char *a = end_text(f, port), *b = end_text(f, fs_port_peer(f, port));

		texts[i] = strcmp(a, b) < 0 ? TEXT("%s = %s", a, b) : TEXT("%s = %s", b, a);
	}
	FS_SORT(texts, f->link_count, compare_texts);
	for (uint32_t i = 0; i < f->link_count; i++)
		all = TEXT("%s%s%s", all, i ? "; " : "", texts[i]);
	return all;
}

static const struct fs_port *port_of(const char *name, const char *label)
{
	const struct fs_fabric *f = site.subnets;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->label && !strcmp(port->label, label) &&
		    !strcmp(fs_port_node(f, port)->name, name))
			return port;
	fail_msg("%s has no %s", name, label);
	return NULL;
}

static void a_port_is_found_by_each_spelling(void **state)
{
	static const struct {
		const char *label, *alias;
		struct fs_ethernet heard;
	} cases[] = {
		{ "Ethernet1/7", NULL, { HEARS("leaf1", "Eth1/7") } },
		{ "Et7/1", NULL, { HEARS("LEAF1.example.org", "Ethernet7/1") } },
		{ "Ethernet7", NULL, { HEARS("leaf1(FOC123)", "\"Ethernet7\"") } },
		{ "HundredGigE1/0/7", NULL, { HEARS("leaf1", "HGE1/0/7") } },
		{ "Ethernet48", "etp7", { HEARS_ID("leaf1", "etp7", FS_LLDP_LOCAL) } },
		{ "Ethernet48", "Ethernet4", { HEARS_ID("leaf1", "Ethernet4", FS_LLDP_LOCAL) } },
		{ "et-0/0/7",
		  "526",
		  { HEARS_ID("leaf1", "526", FS_LLDP_LOCAL),
		    .peer_port_description = "to spine" } },
		{ "et-0/0/7:1",
		  NULL,
		  { HEARS_ID("leaf1", "526", FS_LLDP_LOCAL),
		    .peer_port_description = "et-0/0/7:1.0" } },
		{ "Ten-GigabitEthernet1/0/49",
		  NULL,
		  { HEARS("leaf1", "Ten-GigabitEther"),
		    .peer_port_description = "Ten-GigabitEthernet1/0/49 Interface" } },
		{ "swp7", NULL, { HEARS_ID(NULL, "02:00:00:00:01:07", FS_LLDP_MAC) } },
		{ "swp7",
		  NULL,
		  { HEARS("another-name", "swp7"), .peer_chassis = "02:00:00:00:01:00" } },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		add_switch("leaf1", "02:00:00:00:01:00");
		PORT("Ethernet4", .mac = 0x020000000104);
		PORT(cases[i].label, .alias = cases[i].alias, .mac = 0x020000000107);
		add_switch("spine1", NULL);
		add_port("swp1", cases[i].heard);
		assert_string_equal(links(finish()),
				    TEXT("leaf1/%s = spine1/swp1", cases[i].label));
		release(state);
	}
}

static void a_cut_id_yields_to_the_other_end(void **state FS_UNUSED)
{
	add_switch("leaf1", NULL);
	PORT("HundredGigE1/0/1", 0);
	PORT("HundredGigE1/0/12", HEARS("spine1", "Eth1/1"));
	add_switch("spine1", NULL);
	PORT("Ethernet1/1", HEARS("leaf1", "HundredGigE1/0/1"));
	assert_string_equal(links(finish()), "leaf1/HundredGigE1/0/12 = spine1/Ethernet1/1");
}

static void switches_that_share_a_name_stay_apart(void **state FS_UNUSED)
{
	for (unsigned i = 1; i <= 2; i++) {
		add_switch("sonic", TEXT("02:00:00:00:0%u:00", i));
		PORT("Ethernet0", HEARS("H3C", "GE1/0/1"),
		     .peer_chassis = TEXT("02:00:00:00:09:0%u", i));
		PORT("Ethernet8", HEARS("nexus", TEXT("Eth1/%u", i)), .peer_model = "Cisco NX-OS",
		     .peer_chassis = TEXT("02:00:00:00:20:0%u", i));
	}
	struct fs_fabric_counts counts = fs_fabric_counts(finish());

	assert_int_equal(counts.switches, 5);
	assert_int_equal(counts.links, 4);
}

static void hosts_are_joined_or_drawn(void **state FS_UNUSED)
{
	add_switch("leaf1", NULL);
	PORT("swp1", HEARS_ID(NULL, "02:00:00:00:00:01", FS_LLDP_MAC),
	     .peer_chassis = "02:00:00:00:00:09");
	PORT("swp2", HEARS_ID("gpu2.example.org", "02:00:00:00:00:02", FS_LLDP_MAC),
	     .peer_port_description = "ens1f0np0",
	     .peer_capabilities = FS_LLDP_BRIDGE | FS_LLDP_ROUTER);
	PORT("swp3", HEARS_ID(NULL, "02:00:00:00:00:03", FS_LLDP_MAC));
	PORT("swp4", HEARS_ID("localhost", "02:00:00:00:00:04", FS_LLDP_MAC));
	PORT("swp5", HEARS("leaf2", "mgmt0"));
	PORT("eth0", HEARS("oob1", "swp1"), .is_management = true);
	add_host("gpu1");
	PORT("ens1f0np0", .mac = 0x020000000001);
	PORT("eno1", HEARS("oob1", "swp2"));
	add_adapter("mlx5_3", 0x100, "ens1f0np0");
	assert_string_equal(
		links(finish()),
		"?@/02:00:00:00:00:03 = leaf1/swp3; ?@/02:00:00:00:00:04 = leaf1/swp4; "
		"?@gpu2 mlx5_3/ens1f0np0 = leaf1/swp2; @gpu1 mlx5_3/ens1f0np0 = leaf1/swp1");
	/* Only the switch hears it, and that shows. */
	assert_null(port_of("gpu1 mlx5_3", "ens1f0np0")->ethernet->peer_port);
	assert_false(fs_topology_is_partial(site.subnets));
}

static void bonds_clones_and_bare_interfaces_have_their_nodes(void **state FS_UNUSED)
{
	for (unsigned i = 1; i <= 3; i++) {
		add_host(TEXT("gpu%u", i));
		PORT("eth0", HEARS("leaf1", TEXT("swp%u", i)), .lag = "bond0");
		PORT("eth1", HEARS("leaf2", TEXT("swp%u", i)), .lag = "bond0");
		add_adapter("mlx5_bond_0", i == 3 ? 0 : 0x100, "bond0");
	}
	add_host("gpu4");
	PORT("eth5", HEARS("leaf1", "swp9"));
	const struct fs_fabric *f = finish();

	assert_int_equal(fs_site_real_subnets(&site), 1);
	assert_int_equal(fs_fabric_counts(f).adapters, 4);
	assert_int_equal(f->link_count, 7);
	assert_int_equal(port_of("leaf1", "swp9")->num, 9);
	assert_true(fs_topology_is_partial(f));
	for (unsigned i = 0; i < 3; i++) {
		assert_int_equal(site.hosts[i].ports->subnet, 0);
		assert_ptr_equal(&f->ports[site.hosts[i].ports->port],
				 port_of(TEXT("%s mlx5_bond_0", site.hosts[i].name), "eth0"));
	}
}

static void ends_that_disagree_are_a_gap(void **state FS_UNUSED)
{
	add_switch("spine1", NULL);
	PORT("swp1", HEARS("leaf1", "swp9"));
	add_switch("leaf1", NULL);
	PORT("swp9", HEARS("spine1", "swp1"));
	PORT("swp10", HEARS("spine1", "swp7"))->state = FS_DOWN;
	add_switch("leaf2", NULL);
	PORT("swp9", HEARS("spine1", "swp1"));
	assert_string_equal(links(finish()), "leaf1/swp9 = spine1/swp1");
	assert_int_equal(site.subnets->gap_count, 1);
	assert_string_equal(site.subnets->gaps->text,
			    "leaf2 swp9 hears spine1 swp1 in LLDP, but that "
			    "port is cabled to leaf1 swp9");
}

static void numbers_follow_the_names(void **state)
{
	static const struct {
		const char *labels[5];
		unsigned numbers[5];
	} cases[] = {
		{ { "swp10", "swp2", "swp1" }, { 10, 2, 1 } },
		{ { "Ethernet0", "Ethernet16", "Ethernet8" }, { 1, 3, 2 } },
		{ { "Ethernet0", "Ethernet2", "Ethernet4", "Ethernet8" }, { 1, 2, 3, 4 } },
		{ { "xe-0/0/0", "et-0/0/48" }, { 1, 49 } },
		{ { "swp1s0", "swp1s1", "swp2", "swp3s0" }, { 1, 2, 3, 4 } },
		{ { "Ethernet1/1", "Ethernet3/1", "Ethernet2/1" }, { 1, 3, 2 } },
		{ { "25GE1/0/1", "25GE1/0/2", "100GE1/0/1" }, { 1, 2, 3 } },
		{ { "etp1b", "etp1a", "uplink", "etp2" }, { 2, 1, 4, 3 } },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		add_switch("leaf1", NULL);
		for (const char *const *label = cases[i].labels; *label; label++)
			PORT(*label, 0);
		finish();
		for (unsigned k = 0; cases[i].labels[k]; k++)
			assert_int_equal(port_of("leaf1", cases[i].labels[k])->num,
					 cases[i].numbers[k]);
		release(state);
	}
}

static void similar_switches_and_stubs_share_their_numbers(void **state FS_UNUSED)
{
	for (unsigned leaf = 1; leaf <= 4; leaf++) {
		add_switch(TEXT("leaf%u", leaf), NULL);
		for (unsigned cage = 1; cage <= 8; cage++) {
			unsigned parts = cage > 4 || (leaf == 4 && cage == 2) ? 0 : 2;

			parts = leaf == 3 && cage == 5 ? 4 : parts;
			if (!parts)
				PORT(TEXT("swp%u", cage), 0);
			for (unsigned part = 0; part < parts; part++)
				PORT(TEXT("swp%us%u", cage, part), 0);
		}
	}
	add_host("gpu1");
	PORT("eth0", HEARS("leaf5", "swp4s1"));
	const struct fs_fabric *f = finish();

	for (unsigned leaf = 1; leaf <= 4; leaf++) {
		const struct fs_port *port = port_of(TEXT("leaf%u", leaf), "swp8");

		assert_int_equal(port->num, 12);
		assert_int_equal(fs_port_node(f, port)->num_ports, 15);
	}
	assert_int_equal(port_of("leaf3", "swp5s0")->num, 9);
	assert_int_equal(port_of("leaf3", "swp5s1")->num, 13);
	assert_int_equal(port_of("leaf4", "swp2")->num, 3);
	assert_int_equal(port_of("leaf5", "swp4s1")->num, 8);
}

struct reading {
	int64_t time;
	uint32_t uptime, counter_break;
	uint64_t data, errors;
};

static void add_reading(const struct reading *reading)
{
	struct fs_ethernet_switch *sw = add_switch("leaf1", NULL);
	struct fs_port *port = PORT("swp1", 0);

	sw->time = reading->time;
	sw->uptime = reading->uptime;
	sw->counter_breaks = &reading->counter_break;
	port->counters = FS_NEW(&site.arena, struct fs_counters, 1);
	fs_counters_put(&site.arena, port->counters, FS_RCV_DATA, reading->data, false);
	fs_counters_put(&site.arena, port->counters, FS_RCV_ERRORS, reading->errors, false);
}

static void two_readings_give_growth_in_either_order(void **state)
{
	static const struct {
		const char *why;
		struct reading before, now;
		uint64_t growth, seconds;
	} cases[] = {
		{ "by time", { 1000, 0, 0, 5, 10 }, { 1060, 0, 0, 9, 17 }, 7, 60 },
		{ "by uptime", { 0, 9000, 0, 5, 10 }, { 0, 9030, 0, 9, 17 }, 7, 30 },
		{ "a wrap", { 0, 9000, 0, 5, UINT32_MAX - 2 }, { 0, 9030, 0, 9, 4 }, 7, 30 },
		{ "cleared when high",
		  { 0, 9000, 0, 50, UINT32_MAX - 2 },
		  { 0, 9030, 0, 9, 4 },
		  4,
		  30 },
		{ "cleared when low", { 0, 9000, 0, 5, 100 }, { 0, 9030, 0, 9, 4 }, 4, 30 },
		{ "a break", { 0, 9000, 0, 5, 10 }, { 0, 9030, 901000, 9, 17 }, 17, 30 },
		{ "a reboot", { 1000, 9000, 0, 50, 10 }, { 1600, 200, 0, 9, 17 }, 17, 200 },
		{ "the agent restarts", { 1000, 9000, 0, 5, 10 }, { 1600, 200, 0, 9, 17 }, 7, 600 },
	};

	for (size_t i = 0; i < 2 * FS_COUNT(cases); i++) {
		const struct reading *before = &cases[i / 2].before, *now = &cases[i / 2].now;

		add_reading(i % 2 ? now : before);
		add_reading(i % 2 ? before : now);
		const struct fs_fabric *f = finish();
		const struct fs_port *port = port_of("leaf1", "swp1");

		if (f->node_count != 1 || f->growth_ms != 1000 * cases[i / 2].seconds ||
		    f->time != now->time ||
		    fs_counter_raw(port->counters, FS_RCV_ERRORS) != now->errors ||
		    fs_counter_raw(port->growth, FS_RCV_ERRORS) != cases[i / 2].growth)
			fail_msg("%s", cases[i / 2].why);
		release(state);
	}
}

static void uptimes_that_may_span_a_reboot_give_no_growth(void **state FS_UNUSED)
{
	static const struct reading readings[] = { { 0, 900000, 0, 50, 10 }, { 0, 200, 0, 9, 3 } };

	add_reading(&readings[0]);
	add_reading(&readings[1]);
	assert_int_equal(finish()->growth_ms, 0);
	assert_int_equal(fs_counter_raw(port_of("leaf1", "swp1")->counters, FS_RCV_ERRORS), 3);
}

static void a_walk_and_a_dump_make_one_switch(void **state FS_UNUSED)
{
	add_switch("leaf1.example.org", "02:00:00:00:01:99")->uptime = 5;
	PORT("etp1", .mac = 0x020000000100, .known = FS_KNOWS_PAUSE);
	add_switch("leaf1", "02:00:00:00:01:00");
	PORT("Ethernet0", .alias = "etp1", .mac = 0x020000000100, .known = FS_KNOWS_PFC, .pfc = 8);
	assert_int_equal(finish()->port_count, 2);
	const struct fs_ethernet *merged = port_of("leaf1.example.org", "Ethernet0")->ethernet;

	assert_int_equal(merged->known, FS_KNOWS_PAUSE | FS_KNOWS_PFC | FS_KNOWS_NEIGHBOURS);
	assert_int_equal(merged->pfc, 8);
}

static void add_piece(const char *prefix, const char *hosts, unsigned host_count,
		      const char *netdev)
{
	add_switch(TEXT("%sspine", prefix), NULL);
	PORT("swp1", HEARS(TEXT("%sleaf", prefix), "swp9"));
	add_switch(TEXT("%sleaf", prefix), NULL);
	PORT("swp9", HEARS(TEXT("%sspine", prefix), "swp1"));
	for (unsigned i = 1; i <= host_count; i++)
		PORT(TEXT("swp%u", i), HEARS(TEXT("%s%u", hosts, i), netdev));
}

static void only_plainly_separate_fabrics_are_subnets(void **state)
{
	static const struct {
		const char *why, *prefix, *hosts;
		unsigned host_count, subnets;
	} cases[] = {
		{ "other names and hosts", "store-", "oss", 4, 2 },
		{ "other names, and unlike", "store-", "gpu", 2, 2 },
		{ "a rail", "b-", "gpu", 4, 1 },
		{ "a pod that is cut off", "a2-", "node", 2, 1 },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		add_piece("a1-", "gpu", 4, "eth0");
		add_piece(cases[i].prefix, cases[i].hosts, cases[i].host_count, "eth1");
		finish();
		if (fs_site_real_subnets(&site) != cases[i].subnets)
			fail_msg("%s", cases[i].why);
		release(state);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, release)
	const struct CMUnitTest tests[] = {
		TEST(a_port_is_found_by_each_spelling),
		TEST(a_cut_id_yields_to_the_other_end),
		TEST(switches_that_share_a_name_stay_apart),
		TEST(hosts_are_joined_or_drawn),
		TEST(bonds_clones_and_bare_interfaces_have_their_nodes),
		TEST(ends_that_disagree_are_a_gap),
		TEST(numbers_follow_the_names),
		TEST(similar_switches_and_stubs_share_their_numbers),
		TEST(two_readings_give_growth_in_either_order),
		TEST(uptimes_that_may_span_a_reboot_give_no_growth),
		TEST(a_walk_and_a_dump_make_one_switch),
		TEST(only_plainly_separate_fabrics_are_subnets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
