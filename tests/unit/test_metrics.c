/* /metrics, for the kinds of counter that no simulated device gives. */
#include "perfmgr/metrics.h"
#include "unit.h"

static unsigned occurrences(const char *text, const char *part)
{
	unsigned count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void a_vector_is_one_family_with_a_label(FS_UNUSED void **state)
{
	struct fs_fabric f = { .technology = FS_INFINIBAND };
	fs_id node = fs_fabric_add_node(&f, 0xab, FS_SWITCH, 1);
	struct fs_counter_buffer buffer;
	struct fs_counters *reading = fs_counter_buffer_start(&buffer);
	struct fs_sweep_view view = { .shard.count = 1 };
	struct fs_port_list port_list = { 0 };
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_error err;

	fs_fabric_add_port(&f, node, 1);
	assert_int_equal(fs_fabric_finish(&f, &err), 0);
	assert_int_equal(
		fs_watched_new(&view.watched, &f, view.shard, &port_list, &view.totals, &err), 0);
	fs_counters_set(NULL, reading, FS_LANE_FEC_CORRECTED_BLOCKS_1, 11, 32);
	fs_counters_set(NULL, reading, FS_LANE_FEC_CORRECTED_BLOCKS_3, 33, 32);
	fs_counters_set(NULL, reading, FS_LANE_FEC_UNCORRECTABLE_BLOCKS_0, 5, 32);
	fs_totals_update(&view.totals, fs_port_list_find(&port_list, 0xab, 1), reading, 1);
	fs_metrics_write(&out, &view, (struct fs_collector_pace){ 0 },
			 &(struct fs_hook_stats){ 0 });
	const char *text = fs_out_string(&out);

#define FAMILY(name) "infiniband_switch_port_lane_fec_" name "_blocks_total"
#define PORT "{guid=\"0x00000000000000ab\",port=\"1\""
	assert_int_equal(occurrences(text, "# TYPE " FAMILY("corrected") " counter\n"), 1);
	assert_int_equal(occurrences(text, FAMILY("corrected") "{"), 2);
	assert_non_null(strstr(text, FAMILY("corrected") PORT ",lane=\"1\"} 11\n"));
	assert_non_null(strstr(text, FAMILY("corrected") PORT ",lane=\"3\"} 33\n"));
	assert_non_null(strstr(text, FAMILY("uncorrectable") PORT ",lane=\"0\"} 5\n"));
	fs_out_close(&out);
	fs_watched_release(view.watched);
	fs_totals_free(&view.totals);
	fs_port_list_free(&port_list);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_vector_is_one_family_with_a_label) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
