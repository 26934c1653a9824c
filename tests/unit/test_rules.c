/* Rules of `check` and limits of the route engine that no small dump can reach. */
#include <sched.h>

#include "check/judge.h"
#include "snapshot/snapshot.h"
#include "source/load.h"
#include "unit.h"

enum { HOSTS_PER_LEAF = 253, UPLINK = 254, FIRST_HOST_LID = 512 };

static fs_id join(struct fs_fabric *f, fs_id a, unsigned a_port, fs_id b, unsigned b_port)
{
	fs_id from = fs_port_id(f, fs_fabric_add_port(f, a, a_port));

	assert_true(fs_fabric_connect(f, from, fs_port_id(f, fs_fabric_add_port(f, b, b_port))));
	return from;
}

/* Two switches in a row above full leaves. GUIDs rise as nodes are added, so ids last. */
static void build(struct fs_fabric *f, unsigned technology, uint32_t hosts)
{
	enum { LEAVES_PER_TOP = 200 };
	uint32_t leaves = (hosts - 1) / HOSTS_PER_LEAF + 1;
	struct fs_error err;

	*f = (struct fs_fabric){ .technology = technology, .content = FS_HAS_TOPOLOGY };
	for (fs_id id = 0; id < 2 + leaves; id++) {
		fs_fabric_add_node(f, 1 + id, FS_SWITCH, FS_MAX_MAD_PORTS);
		fs_fabric_add_port(f, id, 0);
		fs_node_switch(f, &f->nodes[id])->lft =
			fs_table_new(f, FIRST_HOST_LID + hosts, UPLINK);
		if (id == 1)
			join(f, 0, UPLINK, 1, UPLINK);
		else if (id)
			join(f, id, UPLINK, (id - 2) / LEAVES_PER_TOP,
			     (id - 2) % LEAVES_PER_TOP + 1);
	}
	for (uint32_t i = 0; i < hosts; i++) {
		uint32_t leaf = i / HOSTS_PER_LEAF, port = i % HOSTS_PER_LEAF + 1,
			 lid = FIRST_HOST_LID + i;
		fs_id host = fs_fabric_add_node(f, 1000 + i, FS_ADAPTER, 1);
		fs_id own = join(f, host, 1, 2 + leaf, port);

		f->ports[own].lid = lid;
		f->nodes[2 + leaf].sw->lft->data[lid] = port;
		f->nodes[leaf / LEAVES_PER_TOP].sw->lft->data[lid] = leaf % LEAVES_PER_TOP + 1;
	}
	assert_int_equal(fs_fabric_finish(f, &err), 0);
}

static struct fs_port *first_host(struct fs_fabric *f)
{
	return &f->ports[fs_fabric_port_by_lid(f, FIRST_HOST_LID)];
}

/* Whether a finding, or a reason for not checking, has these words. */
static bool check_says(const struct fs_fabric *f, const char *words)
{
	struct fs_settings settings;
	struct fs_verdict verdict = { 0 };
	struct fs_error err;
	bool said = false;

	fs_settings_init(&settings);
	assert_int_equal(
		fs_judge_subnet(&verdict, f, &(struct fs_question){ .settings = &settings }, &err),
		0);
	for (uint32_t i = 0; i < verdict.findings.count; i++) {
		const struct fs_finding *finding = verdict.findings.items[i];

		said |= strstr(finding->summary, words) != NULL;
		for (uint32_t line = 0; line < finding->evidence_count; line++)
			said |= strstr(finding->evidence[line], words) != NULL;
	}
	for (uint32_t i = 0; i < verdict.findings.not_checked_count; i++)
		said |= strstr(verdict.findings.not_checked[i].reason, words) != NULL;
	fs_verdict_free(&verdict);
	return said;
}

static void a_host_discards_the_sl_of_one_of_its_paths(void **state FS_UNUSED)
{
	struct fs_fabric f;

	build(&f, FS_INFINIBAND, 3);
	f.content |= FS_HAS_QOS | FS_HAS_PATH_SLS;
	struct fs_table *map = fs_table_new(&f, FS_LANES, 0),
			*sls = fs_table_new(&f, FIRST_HOST_LID + 3, 0);

	first_host(&f)->tables[FS_LANE_MAP] = map;
	first_host(&f)->tables[FS_PATH_SLS] = sls;
	map->data[5] = FS_LANE_DROP;
	assert_false(check_says(&f, "discards"));
	sls->data[FIRST_HOST_LID + 1] = 5;
	assert_true(check_says(&f, "discards all that it sends on SL 5"));
	fs_fabric_free(&f);
}

static void congestion_is_unknown_without_its_counter(void **state FS_UNUSED)
{
	struct fs_fabric f;

	build(&f, FS_INFINIBAND, 2);
	f.growth_ms = 1000;
	first_host(&f)->width_active = FS_4X;
	first_host(&f)->speed_active = FS_HDR;
	fs_counters_set(&f.arena, fs_port_growth(&f, first_host(&f)), FS_SYMBOL_ERRORS, 0, 16);
	assert_true(check_says(&f, "no link's PortXmitWait"));
	fs_counters_set(&f.arena, first_host(&f)->growth, FS_XMIT_WAIT, 0, 32);
	assert_false(check_says(&f, "no link's PortXmitWait"));
	assert_true(check_says(&f, "PortXmitWait or the link's rate is unknown on 7 ports"));
	fs_fabric_free(&f);
}

static void a_lane_is_too_bright_one_way_and_too_dim_the_other(void **state FS_UNUSED)
{
	struct fs_fabric f;

	build(&f, FS_INFINIBAND, 2);
	*fs_port_cable(&f, first_host(&f)) =
		(struct fs_cable){ .known = FS_CABLE_RX_LIMITS | FS_CABLE_TX_LIMITS,
				   .rx_known = 1,
				   .tx_known = 1,
				   .rx_high = 2,
				   .tx_low = 1,
				   .tx_high = 2,
				   .rx_power = { 3 } };
	assert_true(check_says(&f, "receives 3.000 mW on lane 1, which is too much"));
	fs_fabric_free(&f);
}

static void old_errors_need_a_second_reading(void **state FS_UNUSED)
{
	struct fs_fabric f;

	build(&f, FS_INFINIBAND, 2);
	f.growth_ms = 1000;
	fs_counters_set(&f.arena, fs_port_counters(&f, first_host(&f)), FS_SYMBOL_ERRORS, 500, 16);
	assert_true(check_says(&f, "the second reading of"));
	assert_false(check_says(&f, "has old errors"));
	fs_counters_set(&f.arena, fs_port_growth(&f, first_host(&f)), FS_XMIT_DATA, 7, 64);
	assert_true(check_says(&f, "the second reading of"));
	fs_counters_set(&f.arena, first_host(&f)->growth, FS_SYMBOL_ERRORS, 0, 16);
	assert_false(check_says(&f, "the second reading of"));
	assert_true(check_says(&f, "has old errors"));
	fs_fabric_free(&f);
}

static void link_down_reasons_are_those_of_linux(void **state FS_UNUSED)
{
	/* OPA_LINKDOWN_REASON_* in opa_port_info.h. */
	static const struct {
		uint8_t reason;
		const char *words;
	} cases[] = {
		{ 31, "errors on the link" },
		{ 32, "excessive buffer overrun" },
		{ 33, "unknown cause" },
		{ 34, "another cause" },
		{ 35, "reboot" },
		{ 39, "restart by the fabric manager" },
		{ 49, "pulled cable" },
		{ 56, "power outside" },
		{ 57, "speed outside" },
		{ 58, "width outside" },
		{ 63, "transient" },
	};
	struct fs_fabric f;

	build(&f, FS_OMNI_PATH, 2);
	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		fs_port_detail(&f, first_host(&f))->link_down_reason = cases[i].reason;
		if (!check_says(&f, cases[i].words))
			fail_msg("reason %u", cases[i].reason);
	}
	fs_fabric_free(&f);
}

static void a_multicast_tree_leads_beyond_a_cut(void **state FS_UNUSED)
{
	struct fs_fabric f;

	build(&f, FS_INFINIBAND, 2);
	f.content |= FS_HAS_MULTICAST_TABLES;
	for (fs_id id = 0; id < 3; id++)
		f.nodes[id].sw->lft = NULL;
	f.nodes[2].sw->flags |= FS_SWITCH_HAS_MFT;
	fs_switch_mft_row(&f, f.nodes[2].sw, 0)->ports[0] = FS_BIT(1) | FS_BIT(9);
	assert_true(check_says(&f, "is in the tree, but has no working link"));
	fs_fabric_gap(&f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0, "cut short");
	assert_false(check_says(&f, "is in the tree"));
	fs_fabric_free(&f);
}

static void each_subnet_of_a_site_is_judged_by_its_own_limits(void **state FS_UNUSED)
{
	struct fs_fabric subnets[2];
	const struct fs_site site = { .subnets = subnets, .subnet_count = 2 };
	struct fs_verdict verdict = { 0 };
	struct fs_settings settings;
	struct fs_error err;
	unsigned found[2] = { 0 };

	build(&subnets[0], FS_INFINIBAND, 2);
	build(&subnets[1], FS_OMNI_PATH, 2);
	/* This is within InfiniBand's limit, and above Omni-Path's. */
	for (struct fs_fabric *f = subnets; f < subnets + 2; f++)
		fs_counters_set(&f->arena, fs_port_counters(f, first_host(f)), FS_RCV_ERRORS, 5,
				16);
	fs_settings_init(&settings);
	assert_int_equal(
		fs_judge(&verdict, &site, &(struct fs_question){ .settings = &settings }, &err), 0);
	for (uint32_t i = 0; i < verdict.findings.count; i++)
		if (verdict.findings.items[i]->kind == FS_KIND_LINK_ERRORS)
			found[verdict.findings.items[i]->subnet]++;
	assert_int_equal(found[0], 0);
	assert_int_equal(found[1], 1);
	fs_verdict_free(&verdict);
	fs_fabric_free(&subnets[0]);
	fs_fabric_free(&subnets[1]);
}

static void ethernet_has_named_ports_and_keyed_nodes(void **state FS_UNUSED)
{
	struct fs_fabric f = { .technology = FS_ETHERNET, .content = FS_HAS_TOPOLOGY }, again;
	struct fs_out file = fs_out_open(FS_OUT_MEMORY);
	struct fs_error err;
	fs_id leaf = fs_fabric_add_keyed_node(&f, "1c:34:da:00:00:01", FS_SWITCH, 512);
	fs_id host = fs_fabric_add_keyed_node(&f, "gpu1/eth2", FS_ADAPTER, 1);
	struct fs_port *port = &f.ports[join(&f, leaf, 300, host, 1)];

	assert_int_equal(fs_fabric_add_keyed_node(&f, "gpu1/eth2", FS_ADAPTER, 1), host);
	port->label = "Ethernet299";
	fs_counters_set(&f.arena, fs_port_counters(&f, port), FS_RCV_ERRORS, 500, 64);
	assert_int_equal(fs_fabric_finish(&f, &err), 0);
	assert_int_equal(fs_snapshot_encode(&f, &file, &err), 0);
	assert_int_equal(fs_load_memory(&again, "saved", file.data, file.used, &err), 0);
	assert_int_equal(again.ports[again.links[0]].num, 300);
	assert_true(check_says(&again, "gpu1/eth2 to 1c:34:da:00:00:01 Ethernet299 has errors"));
	assert_false(check_says(&again, "LID"));
	assert_false(check_says(&again, "subnet manager"));
	fs_out_close(&file);
	fs_fabric_free(&again);
	fs_fabric_free(&f);
}

/* It stands in for libc's: the machine has as many cores as a test says. */
static unsigned cores = 1;

int sched_getaffinity(pid_t pid FS_UNUSED, size_t size, cpu_set_t *set)
{
	CPU_ZERO_S(size, set);
	for (unsigned core = 0; core < cores; core++)
		CPU_SET_S(core, size, set);
	return 0;
}

/* The block pass counts hosts in 16 bits, so one host more is left to the trees. */
static void the_most_hosts_and_threads(void **state FS_UNUSED)
{
	static const struct {
		uint32_t hosts;
		unsigned cores;
	} cases[] = { { UINT16_MAX, 16 }, { UINT16_MAX, 17 }, { UINT16_MAX + 1, 200 } };

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		uint64_t hosts = cases[i].hosts;
		struct fs_route_graph graph;
		struct fs_routes routes;
		struct fs_fabric f;

		build(&f, FS_OMNI_PATH, hosts);
		f.nodes[2].sw->lft->data[FIRST_HOST_LID + hosts - 1] = FS_NO_PORT;
		cores = cases[i].cores;
		assert_int_equal(fs_route_graph_init(&graph, &f), 0);
		assert_int_equal(fs_routes_analyse(&routes, &graph, FS_ROUTES_TUNED), 0);
		assert_int_equal(routes.broken, HOSTS_PER_LEAF);
		assert_int_equal(routes.routed, hosts * (hosts - 1) - HOSTS_PER_LEAF);
		assert_int_equal(routes.paths[first_host(&f)->peer], hosts - 1);
		fs_routes_free(&routes);
		fs_route_graph_free(&graph);
		fs_fabric_free(&f);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_host_discards_the_sl_of_one_of_its_paths),
		cmocka_unit_test(congestion_is_unknown_without_its_counter),
		cmocka_unit_test(a_lane_is_too_bright_one_way_and_too_dim_the_other),
		cmocka_unit_test(a_multicast_tree_leads_beyond_a_cut),
		cmocka_unit_test(old_errors_need_a_second_reading),
		cmocka_unit_test(link_down_reasons_are_those_of_linux),
		cmocka_unit_test(each_subnet_of_a_site_is_judged_by_its_own_limits),
		cmocka_unit_test(ethernet_has_named_ports_and_keyed_nodes),
		cmocka_unit_test(the_most_hosts_and_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
