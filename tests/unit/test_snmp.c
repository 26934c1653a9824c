/* Each table of a walk lands in the right member of the right port. */
#include <stdio.h>
#include <stdlib.h>

#include "model/ports.h"
#include "source/load.h"
#include "unit.h"

#define MIB2 ".1.3.6.1.2.1."
#define LLDP ".1.0.8802.1.1.2.1."
#define VENDOR ".1.3.6.1.4.1."

/* clang-format off */
static const char head[] = "# walk started 2026-03-01T10:00:00Z\n"
		MIB2 "1.1.0 = STRING: \"Arista Networks EOS version 4.30.1F running on an Arista Networks DCS-7060\n\"\n"
		MIB2 "1.5.0 = STRING: leaf1\n"
		MIB2 "2.2.1.2.7 = STRING: \"Ethernet7/1\"\n"
		MIB2 "2.2.1.2.8 = STRING: \"Ethernet7/2\"\n"
		MIB2 "2.2.1.2.90 = STRING: \"Port-Channel1\"\n"
		MIB2 "2.2.1.2.99 = STRING: \"Management1\"\n"
		MIB2 "2.2.1.3.7 = INTEGER: ethernetCsmacd(6)\n"
		MIB2 "2.2.1.3.8 = INTEGER: 6\n"
		MIB2 "2.2.1.3.90 = INTEGER: 161\n"
		MIB2 "2.2.1.3.99 = INTEGER: 6\n"
		MIB2 "2.2.1.8.7 = INTEGER: up(1)\n"
		MIB2 "2.2.1.8.8 = INTEGER: notPresent(6)\n";
/* clang-format on */

static struct fs_fabric fabric;

/* Gives the switch's only port. */
static const struct fs_port *load(const char *lines)
{
	struct fs_error err;
	char *text;

	fs_fabric_free(&fabric);
	assert_true(asprintf(&text, "%s%s\n# walk ended\n", head, lines) > 0);
	int status = fs_load_memory(&fabric, "walk", text, strlen(text), &err);

	free(text);
	if (status)
		fail_msg("%s", err.text);
	for (const struct fs_node *node = fabric.nodes; node < fabric.nodes + fabric.node_count;
	     node++) {
		if (strcmp(node->name, "leaf1") != 0)
			continue;
		assert_int_equal(node->num_ports, 7);
		assert_string_equal(node->firmware, "4.30.1F");
		assert_int_equal(fabric.time, 1772359200);
		return &fabric.ports[node->first_port + 7];
	}
	fail();
	return NULL;
}

static void counters_come_from_each_vendor(void **state FS_UNUSED)
{
	static const struct {
		const char *oid;
		enum fs_counter id;
		uint64_t value; /* for 1,000 in the walk */
	} cases[] = {
		{ MIB2 "2.2.1.14.7", FS_RCV_ERRORS, 1000 },
		{ MIB2 "31.1.1.1.6.7", FS_RCV_DATA, 250 },
		{ "iso.3.6.1.2.1.10.7.11.1.2.7", FS_CRC_ERRORS, 1000 },
		{ "1.3.6.1.2.1.10.7.10.1.4.7", FS_XMIT_PAUSES, 1000 },
		{ "IF-MIB::ifOutDiscards.7", FS_XMIT_DISCARDS, 1000 },
		{ "SNMPv2-SMI::transmission.7.2.1.18.7", FS_SYMBOL_ERRORS, 1000 },
		{ ".1.3.111.2.802.1.1.21.1.1.1.3.7", FS_RCV_PFC_PAUSES, 1000 },
		{ "SNMPv2-SMI::enterprises.9.9.813.1.2.1.2.7.3", FS_XMIT_PFC_3, 1000 },
		{ VENDOR "9.9.813.1.2.1.3.7.4", FS_RCV_PFC_4, 1000 },
		{ VENDOR "9.9.813.1.3.1.3.7.4", FS_WATCHDOG_FIRED_3, 1000 },
		{ VENDOR "9.9.813.1.4.1.2.7.3", FS_RCV_PFC_US_3, 1000 },
		{ VENDOR "9.9.580.1.5.5.1.4.7.2.4.5", FS_XMIT_DROPS_3, 1000 },
		{ VENDOR "30065.3.11.1.1.1.3.7.3", FS_XMIT_PFC_3, 1000 },
		{ VENDOR "30065.3.11.1.2.1.4.7.0.3", FS_WATCHDOG_FIRED_3, 1000 },
		{ VENDOR "30065.3.6.1.2.1.6.7.3.0", FS_XMIT_DROPS_3, 1000 },
		{ VENDOR "40310.2.2.3.1.10.7", FS_RCV_PFC_3, 1000 },
		{ VENDOR "40310.2.2.3.1.11.7", FS_XMIT_PFC_3, 1000 },
		{ VENDOR "40310.2.2.4.1.12.7", FS_XMIT_DROPS_3, 1000 },
		{ VENDOR "33049.15.1.2.1.5.7.3", FS_XMIT_PFC_3, 1000 },
		{ VENDOR "33049.15.1.2.1.4.7.3", FS_RCV_PFC_US_3, 1000000 },
		{ VENDOR "33049.15.1.4.1.8.7.3", FS_XMIT_DROPS_3, 1000 },
	};
	char line[128];

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		snprintf(line, sizeof(line), "%s = Counter64: 1000", cases[i].oid);
		const struct fs_counters *counters = load(line)->counters;

		if (fs_counter_raw(counters, cases[i].id) != cases[i].value || counters->count != 1)
			fail_msg("%s", cases[i].oid);
	}
}

/* clang-format off */
static void frames_above_the_mtu_are_no_link_errors(void **state FS_UNUSED)
{
	const struct fs_port *port = load(MIB2 "2.2.1.14.7 = Counter32: 900\n"
		MIB2 "10.7.2.1.3.7 = Counter32: 0\n"
					  MIB2 "10.7.2.1.13.7 = Counter32: 900");

	assert_int_equal(fs_counter_raw(port->counters, FS_RCV_ERRORS), 0);
	assert_int_equal(fs_counter_raw(port->counters, FS_RCV_TOO_LONG), 900);
}

static void bytes_are_read_however_they_are_printed(void **state FS_UNUSED)
{
	const struct fs_ethernet *heard = load(
		LLDP "3.7.1.2.1 = INTEGER: 5\n"
		LLDP "3.7.1.3.1 = STRING: \"Et7/1\"\n"
		LLDP "4.1.1.4.0.1.1 = INTEGER: macAddress(4)\n"
		LLDP "4.1.1.5.0.1.1 = STRING: \"8\\\"\n \\\\A\"\n"
		LLDP "4.1.1.6.0.1.1 = Wrong Type (should be INTEGER): Gauge32: 5\n"
		LLDP "4.1.1.7.0.1.1 = Hex-STRING: 48 75 6E 64 72 65 64 47 69 67 45 31 2F 30 2F 31 \n32 00 \n"
		LLDP "4.1.1.9.0.1.1 = STRING: spine1\n"
		LLDP "4.1.1.10.0.1.1 = STRING: first line\nsecond line\n"
		LLDP "4.1.1.12.0.1.1 = STRING: \"(\"\n"
		LLDP "4.4.1.4.0.1.1.0.128.194.11.1 = STRING: \"( \"")->ethernet;

	assert_string_equal(heard->peer_chassis, "38:22:0a:20:5c:41");
	assert_string_equal(heard->peer_port, "HundredGigE1/0/12");
	assert_string_equal(heard->peer_model, "first line");
	assert_int_equal(heard->peer_capabilities, FS_LLDP_BRIDGE | FS_LLDP_ROUTER);
	assert_int_equal(heard->peer_pfc, 0x20);
	assert_int_equal(fabric.link_count, 1);
	assert_false(fs_fabric_has_gap(&fabric, FS_GAP_UNREAD, FS_TOPIC_INPUT));
}

static void settings_and_sessions_reach_a_member_of_a_lag(void **state FS_UNUSED)
{
	const struct fs_ethernet *ethernet = load(
		".1.2.840.10006.300.43.1.2.1.1.13.7 = INTEGER: 90\n"
		MIB2 "4.20.1.2.10.0.0.1 = INTEGER: 90\n"
		MIB2 "4.20.1.3.10.0.0.1 = IpAddress: 255.255.255.252\n"
		MIB2 "10.7.10.1.2.7 = INTEGER: enabledRcv(3)\n"
		".1.3.111.2.802.1.1.13.1.5.32962.5.1.2.3.2.1.2.7.3 = INTEGER: 1\n"
		".1.3.111.2.802.1.1.13.1.5.32962.5.1.2.3.2.1.2.7.7 = INTEGER: 2\n"
		VENDOR "9.9.813.1.3.1.2.7.4 = INTEGER: 2\n"
		VENDOR "30065.4.1.1.2.1.13.1.1.4.10.0.0.2 = INTEGER: 3")->ethernet;

	assert_string_equal(ethernet->lag, "Port-Channel1");
	assert_int_equal(ethernet->bgp, FS_BGP_DOWN);
	assert_int_equal(ethernet->pause, FS_PAUSE_OBEYED);
	assert_int_equal(ethernet->known, FS_KNOWS_PFC | FS_KNOWS_PAUSE | FS_KNOWS_WATCHDOG);
	assert_int_equal(ethernet->pfc, 8);
	assert_int_equal(ethernet->stormed, 8);
}

static void light_comes_in_watts_or_dbm(void **state FS_UNUSED)
{
	const struct fs_cable *cable = load(
		MIB2 "47.1.1.1.1.2.1 = STRING: \"Ethernet7/1 Lane 1 Transceiver Receive Power Sensor\"\n"
		MIB2 "47.1.1.1.1.2.2 = STRING: \"DOM RX Power Sensor for Ethernet7/2\"\n"
		MIB2 "99.1.1.1.1.2 = INTEGER: watts(6)\n"
		MIB2 "99.1.1.1.2.2 = INTEGER: milli(8)\n"
		MIB2 "99.1.1.1.3.2 = INTEGER: 4\n"
		MIB2 "99.1.1.1.4.2 = INTEGER: 5917\n"
		MIB2 "99.1.1.1.5.2 = INTEGER: 1\n"
		VENDOR "9.9.91.1.1.1.1.1.1 = INTEGER: 14\n"
		VENDOR "9.9.91.1.1.1.1.2.1 = INTEGER: 8\n"
		VENDOR "9.9.91.1.1.1.1.4.1 = INTEGER: -10000\n"
		VENDOR "9.9.91.1.1.1.1.5.1 = INTEGER: 1\n"
		VENDOR "9.9.91.1.2.1.1.4.1.1 = INTEGER: 0\n"
		VENDOR "9.9.91.1.2.1.1.4.1.3 = INTEGER: -20000")->cable;

	assert_int_equal(cable->rx_known, 3);
	assert_float_equal(cable->rx_power[0], 0.1, 1e-6);
	assert_float_equal(cable->rx_power[1], 0.5917, 1e-6);
	assert_float_equal(cable->rx_low, 0.01, 1e-6);
	assert_float_equal(cable->rx_high, 1, 1e-6);
}

/* clang-format on */

static int release(void **state FS_UNUSED)
{
	fs_fabric_free(&fabric);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_come_from_each_vendor),
		cmocka_unit_test(frames_above_the_mtu_are_no_link_errors),
		cmocka_unit_test(bytes_are_read_however_they_are_printed),
		cmocka_unit_test(settings_and_sessions_reach_a_member_of_a_lag),
		cmocka_unit_test(light_comes_in_watts_or_dbm),
	};

	return cmocka_run_group_tests(tests, NULL, release);
}
