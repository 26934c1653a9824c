/* What the reader of SONiC's dumps makes of each key and unit. */
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/load.h"
#include "unit.h"

/* clang-format off */
#define NAME "'DEVICE_METADATA|localhost': {'hostname': 'leaf1', 'mac': '02:00:00:00:00:0A'},"
#define PORT(n, fields) "'PORT|Ethernet" #n "': {'admin_status': 'up'" fields "},"
#define FOUR_LANES(mbps) ", 'lanes': '1,2,3,4', 'speed': '" #mbps "'"
#define COUNTS(fields)                                    \
	"'COUNTERS_PORT_NAME_MAP': {'Ethernet0': 'oid:1'}," \
	"'COUNTERS:oid:1': {" fields "},"
#define AT(time, fields) "{'type': 'hash', 'ttl': -0.001, 'expireat': " #time ", 'value': {" fields "}}"

static struct fs_site site;

/* Loads dumps that are written with single quotes. Gives the ports of the latest reading. */
static const struct fs_port *load(const char *text)
{
	int fd = memfd_create("dump", 0);
	struct fs_error err;
	char path[32];

	for (; *text; text++)
		assert_int_equal(write(fd, *text == '\'' ? "\"" : text, 1), 1);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fs_site_free(&site);
	if (fs_load_unfinished(&site, (const char *[]){ path }, 1, &err))
		fail_msg("%s", err.text);
	close(fd);
	for (uint32_t i = 0; i < site.gap_count; i++)
		if (site.gaps[i].kind != FS_GAP_NOT_OFFERED)
			fail_msg("%s", site.gaps[i].text);
	return site.switches[site.switch_count - 1].ports;
}

static int release(void **state FS_UNUSED)
{
	fs_site_free(&site);
	return 0;
}

static void ports_have_their_state_rate_and_neighbour(void **state FS_UNUSED)
{
	const struct fs_port *ports = load(
		"{" NAME PORT(12, FOUR_LANES(400000) ", 'autoneg': 'on'")
		PORT(4, FOUR_LANES(100000) ", 'mtu': 9100, 'alias': 'etp2'")
		"'PORT|Ethernet100': {'speed': '10000'}, 'PORT|Ethernet-BP0': {},"
		"'PORTCHANNEL_MEMBER|PortChannel1|Ethernet4': {},"
		"'DEVICE_NEIGHBOR|Ethernet4': {'name': 'spine1', 'port': 'Ethernet8'}}"
		"{'PORT_TABLE|Ethernet12': {'speed': '200000'}}"
		"{'LLDP_ENTRY_TABLE:Ethernet4': {'lldp_rem_sys_name': 'gpu1',"
		" 'lldp_rem_port_id_subtype': '3', 'lldp_rem_port_id': '0C:42:A1:00:00:01',"
		" 'lldp_rem_sys_cap_enabled': '28 00'}}");

	assert_string_equal(site.switches->chassis, "02:00:00:00:00:0a");
	assert_int_equal(site.switches->port_count, 3);
	assert_string_equal(ports[0].label, "Ethernet4");
	assert_int_equal(ports[0].state, 0);
	assert_int_equal(ports[0].mtu_active, 9100);
	assert_string_equal(ports[0].ethernet->alias, "etp2");
	assert_string_equal(ports[0].ethernet->lag, "PortChannel1");
	assert_string_equal(ports[0].ethernet->planned_name, "spine1");
	assert_string_equal(ports[0].ethernet->planned_port, "Ethernet8");
	assert_string_equal(ports[0].ethernet->peer_port, "0c:42:a1:00:00:01");
	assert_int_equal(ports[0].ethernet->peer_capabilities, FS_LLDP_BRIDGE | FS_LLDP_ROUTER);
	assert_int_equal(ports[1].speed_active, fs_speed_of_mbps(FS_ETHERNET, 200000));
	assert_true(ports[1].ethernet->known & FS_KNOWS_NEIGHBOURS);
	assert_int_equal(ports[2].phys_state, FS_PHYS_DISABLED);
}

static void flaps_count_both_directions(void **state FS_UNUSED)
{
	const struct fs_port *ports =
		load("{'PORT_TABLE:Ethernet0': {'oper_status': 'up', 'flap_count': '1'},"
		     " 'PORT_TABLE:Ethernet1': {'oper_status': 'down', 'flap_count': '6'},"
		     " 'PORT_TABLE:Ethernet2': {'oper_status': 'up'}, 'PORT_TABLE:PortInitDone': {}}");

	assert_int_equal(site.switches->port_count, 3);
	assert_true(fs_counter_is_known(ports[0].counters, FS_LINK_DOWNED));
	assert_int_equal(fs_counter_value(ports[0].counters, FS_LINK_DOWNED), 0);
	assert_int_equal(fs_counter_value(ports[1].counters, FS_LINK_DOWNED), 3);
	assert_int_equal(ports[1].phys_state, FS_PHYS_POLLING);
	assert_null(ports[2].counters);
}

static void a_dscp_is_lossless_only_in_a_lossless_group_and_queue(void **state FS_UNUSED)
{
	static const struct {
		const char *why, *qos;
		unsigned priority;
	} cases[] = {
		{ "the class itself", "'dscp_to_tc_map': 'D'", 3 },
		{ "an old reference", "'dscp_to_tc_map': '[DSCP_TO_TC_MAP|D]'", 3 },
		{ "the global map", "'tc_to_pg_map': ''", 5 },
		{ "a lossy group", "'dscp_to_tc_map': 'D', 'tc_to_pg_map': 'TO0'", 0 },
		{ "a lossy queue", "'dscp_to_tc_map': 'D', 'tc_to_queue_map': 'TO4'", 4 },
		{ "a queue that obeys priority 3",
		  "'dscp_to_tc_map': 'D', 'tc_to_queue_map': 'TO4', 'pfc_to_queue_map': 'TO4'", 3 },
	};
	char text[1024];

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		snprintf(text, sizeof(text),
			 "{" PORT(0, "") "'DSCP_TO_TC_MAP': {'D': {'26': '3'}, 'G': {'26': 5}},"
			 "'TC_TO_PRIORITY_GROUP_MAP|TO0': {'3': '0'},"
			 "'TC_TO_QUEUE_MAP|TO4': {'3': '4'},"
			 "'MAP_PFC_PRIORITY_TO_QUEUE|TO4': {'3': '4'},"
			 "'PORT_QOS_MAP|global': {'dscp_to_tc_map': 'G'},"
			 "'PORT_QOS_MAP|Ethernet4,Ethernet0': {'pfc_enable': '3', %s}}",
			 cases[i].qos);
		const struct fs_ethernet *port = load(text)->ethernet;

		if (!(port->known & FS_KNOWS_DSCP_MAP) || port->trust != FS_TRUST_DSCP ||
		    port->dscp_priority[26] != cases[i].priority || port->dscp_priority[27])
			fail_msg("%s: %u", cases[i].why, port->dscp_priority[26]);
	}
}

static void queues_count_for_their_priorities(void **state FS_UNUSED)
{
	const struct fs_port *port = load(
		"{" PORT(0, "") "'MAP_PFC_PRIORITY_TO_QUEUE|M': {'3': '4', '4': '3'},"
		"'PORT_QOS_MAP|Ethernet0': {'pfc_enable': '3,5', 'pfcwd_sw_enable': '3',"
		" 'pfc_to_queue_map': 'M', 'dot1p_to_tc_map': 'P'}, 'PFC_WD|Ethernet0': {},"
		"'QUEUE|Ethernet0|4-5': {'wred_profile': 'W'}, 'WRED_PROFILE|W': {'ecn': 'ecn_all'},"
		"'QUEUE|Ethernet0|0': {'wred_profile': 'N'}, 'WRED_PROFILE|N': {'ecn': 'ecn_none'}}"
		"{" COUNTS("'SAI_PORT_STAT_PFC_3_TX_PKTS': '18446744073709551000',"
			   "'SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US': '7',"
			   "'SAI_PORT_STAT_PFC_5_RX_PAUSE_DURATION': '9',"
			   "'SAI_PORT_STAT_ETHER_RX_OVERSIZE_PKTS': '500',"
			   "'SAI_PORT_STAT_IF_IN_ERRORS': '2'")
		"'COUNTERS_QUEUE_NAME_MAP': {'Ethernet0:4': 'oid:4', 'Ethernet0:5': 'oid:5',"
		" 'Ethernet0:12': 'oid:5'},"
		"'COUNTERS_QUEUE_TYPE_MAP': {'oid:5': 'SAI_QUEUE_TYPE_MULTICAST'},"
		"'COUNTERS_PG_NAME_MAP': {'Ethernet0:3': 'oid:6'},"
		"'COUNTERS:oid:4': {'SAI_QUEUE_STAT_DROPPED_PACKETS': '11', 'PFC_WD_STATUS': 'stormed',"
		" 'PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED': '2'},"
		"'COUNTERS:oid:5': {'SAI_QUEUE_STAT_DROPPED_PACKETS': '99'},"
		"'COUNTERS:oid:6': {'SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS': '13'}}");
	const struct fs_counters *counters = port->counters;

	assert_int_equal(port->ethernet->pfc, 1 << 3 | 1 << 5);
	assert_int_equal(port->ethernet->ecn, 1 << 3 | 1 << 5);
	assert_int_equal(port->ethernet->watchdog, 1 << 3);
	assert_int_equal(port->ethernet->stormed, 1 << 3);
	assert_int_equal(port->ethernet->trust, FS_TRUST_PCP);
	assert_true(fs_counter_raw(counters, FS_XMIT_PFC_3) == UINT64_C(18446744073709551000));
	assert_int_equal(fs_counter_value(counters, FS_RCV_PFC_US_3), 7);
	assert_int_equal(fs_counter_value(counters, FS_XMIT_DROPS_3), 11);
	assert_int_equal(fs_counter_value(counters, FS_RCV_DROPS_3), 13);
	assert_int_equal(fs_counter_value(counters, FS_WATCHDOG_FIRED_3), 2);
	assert_false(fs_counter_is_known(counters, FS_RCV_PFC_US_5));
	assert_false(fs_counter_is_known(counters, FS_XMIT_DROPS_5));
	assert_false(fs_counter_is_known(counters, FS_RCV_TOO_LONG));
}

static void the_code_follows_from_the_lanes(void **state FS_UNUSED)
{
	const struct fs_port *ports =
		load("{" PORT(0, FOUR_LANES(100000) ", 'fec': 'rs'")
		     PORT(4, FOUR_LANES(400000) ", 'fec': 'rs'")
		     PORT(8, FOUR_LANES(100000) ", 'fec': 'none'")
		     PORT(12, FOUR_LANES(100000) ", 'fec': 'auto'") "}"
		     "{" COUNTS("'SAI_PORT_STAT_IF_IN_FEC_CODEWORD_ERRORS_S0': '900',"
				"'SAI_PORT_STAT_IF_IN_FEC_CODEWORD_ERRORS_S1': '40'")
		     "'RATES:oid:1': {'FEC_PRE_BER': '2.5e-07', 'FEC_POST_BER': '1e-19'}}");

	assert_int_equal(ports[0].phy->fec_mode, FS_FEC_RS_528);
	assert_int_equal(ports[0].phy->correctable, 7);
	assert_int_equal(fs_phy_highest_bin(ports[0].phy, false), 1);
	assert_true(ports[0].bit_errors->raw == 2.5e-7 && ports[0].bit_errors->effective < 0);
	assert_int_equal(ports[1].phy->fec_mode, FS_FEC_RS_544);
	assert_true(ports[2].phy->known & FS_PHY_FEC_MODE && ports[2].phy->fec_mode == FS_FEC_NONE);
	assert_false(ports[3].phy->known & FS_PHY_FEC_MODE);
}

#define CORRECTED(time, bits)                                                  \
	"{'COUNTERS_PORT_NAME_MAP': " AT(time, "'Ethernet0': 'oid:1'") ","     \
	"'COUNTERS:oid:1': " AT(time, "'SAI_PORT_STAT_IF_IN_FEC_CORRECTED_BITS': '" #bits "'") "}"

static void two_readings_go_by_their_time_and_give_a_rate(void **state FS_UNUSED)
{
	const struct fs_port *port = load(
		CORRECTED(1700000100.2, 42500100) CORRECTED(1700000000.2, 100)
		CORRECTED(1700000050.2, 200) "{" NAME PORT(0, FOUR_LANES(400000)) "}"
		"{'PORT_TABLE:Ethernet0': {'oper_status': 'up', 'flap_count': '9'}}");

	assert_int_equal(site.switch_count, 2);
	assert_int_equal(site.switches[1].time - site.switches[0].time, 100);
	/* 400G runs at 425 Gb/s on the wire. */
	assert_true(fabs(port->bit_errors->raw / 1e-6 - 1) < 1e-6);
	/* The flaps were read once, so nothing may say that they have stopped. */
	assert_false(fs_counter_is_known(site.switches[0].ports->counters, FS_LINK_DOWNED));
}

static void each_port_of_a_module_gets_its_own_lanes(void **state FS_UNUSED)
{
	/* Two ports of four electrical lanes each, on four lasers. */
	const struct fs_port *ports = load(
		"{" PORT(0, FOUR_LANES(200000) ", 'index': '1'")
		PORT(4, FOUR_LANES(200000) ", 'index': '1'") PORT(8, ", 'index': '2'")
		PORT(12, ", 'index': '3'") "}"
		"{'TRANSCEIVER_INFO|Ethernet0': {'connector': 'MPO 1x12', 'serial': 'S1  '},"
		"'TRANSCEIVER_DOM_SENSOR|Ethernet0': {'rx1power': '0', 'rx2power': '0',"
		" 'rx3power': '0', 'rx4power': '-10.0', 'rx5power': '-inf', 'tx1power': 'N/A',"
		" 'temperature': '41.5'},"
		"'TRANSCEIVER_DOM_THRESHOLD|Ethernet0': {'rxpowerlowalarm': '-20',"
		" 'rxpowerhighalarm': '3', 'temphighalarm': '0.0', 'templowalarm': '0.0'},"
		"'TRANSCEIVER_DOM_SENSOR|Ethernet8': {'rx1power': '-inf', 'tx1bias': '0.0000',"
		" 'temperature': '0.0000', 'voltage': '0.0000'},"
		"'TRANSCEIVER_STATUS|Ethernet12': {'status': '0'}}");
	const struct fs_cable *second = ports[1].cable;

	assert_int_equal(ports[0].cable->rx_known, 3);
	assert_true(ports[0].cable->rx_power[1] == 1);
	assert_int_equal(second->rx_known, 3);
	assert_int_equal(second->tx_known, 0);
	assert_true(fabs(second->rx_power[1] - 0.1) < 1e-9 && fabs(second->rx_low - 0.01) < 1e-9);
	assert_int_equal(second->known, FS_CABLE_TEMPERATURE | FS_CABLE_RX_LIMITS);
	assert_int_equal(second->medium, FS_TRANSCEIVER);
	assert_string_equal(second->serial, "S1");
	assert_false(ports[2].cable->known || ports[2].cable->rx_known);
	assert_true(ports[3].phy->is_cage_empty && !ports[3].cable);
}

static void sessions_find_their_ports(void **state FS_UNUSED)
{
	static const uint8_t wanted[] = { FS_BGP_ESTABLISHED, FS_BGP_DOWN, FS_BGP_DOWN,
					  FS_BGP_DOWN,	      0,	   FS_BGP_ESTABLISHED };
	const struct fs_port *ports = load(
		"{" NAME PORT(0, "") PORT(1, "") PORT(2, "") PORT(3, "") PORT(4, "") PORT(5, "")
		"'INTERFACE': {'Ethernet0|10.0.0.0/31': {}, 'Ethernet0|FC00::1/126': {},"
		" 'Ethernet4|10.0.0.4/31': {}},"
		"'VLAN_SUB_INTERFACE|Ethernet5.10|10.0.0.9/30': {},"
		"'PORTCHANNEL_MEMBER': {'PortChannel1|Ethernet1': {}, 'PortChannel1|Ethernet2': {}},"
		"'PORTCHANNEL_INTERFACE|PortChannel1|10.0.0.2/31': {}}"
		"{'NEIGH_STATE_TABLE': {'10.0.0.1': {'state': 'Established'},"
		" 'fc00::2': {'state': 'Active'}, '10.0.0.3': {'state': 'Connect'},"
		" '10.0.0.5': {'state': 'Idle (Admin)'}, '10.9.9.9': {'state': 'Active'}}}"
		"{'default': {'ipv4Unicast': {'routerId': '1.1.1.1', 'peers': {"
		" 'Ethernet3': {'state': 'Idle'}, '10.0.0.10': {'state': 'Established'}}}}}");

	for (size_t i = 0; i < FS_COUNT(wanted); i++)
		if (ports[i].ethernet->bgp != wanted[i])
			fail_msg("%s: %u", ports[i].label, ports[i].ethernet->bgp);
	assert_non_null(strstr(site.gaps->text, "10.9.9.9"));
}

/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ports_have_their_state_rate_and_neighbour),
		cmocka_unit_test(flaps_count_both_directions),
		cmocka_unit_test(a_dscp_is_lossless_only_in_a_lossless_group_and_queue),
		cmocka_unit_test(queues_count_for_their_priorities),
		cmocka_unit_test(the_code_follows_from_the_lanes),
		cmocka_unit_test(two_readings_go_by_their_time_and_give_a_rate),
		cmocka_unit_test(each_port_of_a_module_gets_its_own_lanes),
		cmocka_unit_test(sessions_find_their_ports),
	};

	return cmocka_run_group_tests(tests, NULL, release);
}
