#include "perfmgr/alarms/alarms.h"
#include "perfmgr/watched.h"
#include "unit.h"

enum { SWITCHES = 100, QUIET_MS = 10, HOST = 1000 };

struct rig {
	struct fs_fabric f;
	struct fs_alarms alarms;
	struct fs_findings findings;
	enum fs_evidence evidence;
	bool blind;
	char events[64]; /* their first letters: r, c for changed, e for ended, x for cleared */
};

static void announce(void *context, FS_UNUSED const struct fs_alarm *alarm, const char *event)
{
	char *events = ((struct rig *)context)->events;

	events[strlen(events)] = strcmp(event, "cleared") ? *event : 'x';
}

static enum fs_evidence weigh(void *context, FS_UNUSED const struct fs_finding *finding)
{
	return ((struct rig *)context)->evidence;
}

static bool is_blind(void *context, FS_UNUSED const struct fs_alarm *alarm)
{
	return ((struct rig *)context)->blind;
}

static int set_up(void **state)
{
	struct rig *r = *state = test_calloc(1, sizeof(*r));

	for (uint64_t guid = 1; guid <= SWITCHES; guid++) {
		fs_id id = fs_fabric_add_node(&r->f, guid, FS_SWITCH, 40);

		r->f.nodes[id].name = guid == 1 ? "b" : "a";
	}
	r->alarms = (struct fs_alarms){ .announce = announce, .context = r };
	r->evidence = FS_EVIDENCE_NEW;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *r = *state;

	fs_fabric_free(&r->f);
	fs_alarms_free(&r->alarms);
	test_free(r);
	return 0;
}

static struct fs_finding *bad_link(struct rig *r, uint64_t a, unsigned a_port, uint64_t b,
				   unsigned b_port)
{
	static const struct fs_fault errors = { .kind = FS_KIND_LINK_ERRORS,
						.severity = FS_WARNING };
	struct fs_finding *finding = fs_finding_add(&r->findings, &errors);

	fs_finding_summary(finding, "bad");
	fs_finding_place(finding, &(struct fs_place){ "a", a, a_port });
	fs_finding_place(finding, &(struct fs_place){ "b", b, b_port });
	return finding;
}

static const char *sweep(struct rig *r, int64_t ms)
{
	struct fs_alarm_update update = { &r->findings, &r->f,	  { 0, ms, ms }, QUIET_MS,
					  weigh,	is_blind, .context = r };

	memset(r->events, 0, sizeof(r->events));
	assert_int_equal(fs_findings_rank(&r->findings), 0);
	assert_int_equal(fs_alarms_update(&r->alarms, &update), 0);
	fs_findings_free(&r->findings);
	r->findings = (struct fs_findings){ 0 };
	return r->events;
}

static void an_alarm_has_a_life(void **state)
{
	struct rig *r = *state;

	bad_link(r, 1, 1, 2, 1)->silenced = true;
	assert_string_equal(sweep(r, 1), "");
	bad_link(r, 1, 1, 2, 1);
	assert_string_equal(sweep(r, 2), "r");
	bad_link(r, 2, 1, 1, 1);
	assert_string_equal(sweep(r, 3), "");
	r->evidence = FS_EVIDENCE_STATE;
	bad_link(r, 1, 1, 2, 1)->severity = FS_CRITICAL;
	assert_string_equal(sweep(r, 4), "c");
	r->evidence = FS_EVIDENCE_OLD;
	bad_link(r, 1, 1, 2, 1);
	assert_string_equal(sweep(r, 13), "");
	assert_int_equal(r->alarms.items[0].first_ms, 2);
	assert_int_equal(r->alarms.items[0].last_ms, 4);
	assert_int_equal(r->alarms.items[0].count, 2);
	r->blind = true;
	assert_string_equal(sweep(r, 50), "");
	r->blind = false;
	assert_string_equal(sweep(r, 59), "e");
	assert_int_equal(r->alarms.items[0].ended_ms, 4);
	bad_link(r, 1, 1, 2, 1);
	assert_string_equal(sweep(r, 60), "x");
	assert_int_equal(r->alarms.count, 0);
}

static void mass_events_are_one_alarm(void **state)
{
	struct rig *r = *state;

	for (unsigned leaf = 2; leaf < 12; leaf++)
		bad_link(r, leaf, 30, 1, leaf);
	bad_link(r, HOST, 1, 50, 1);
	assert_string_equal(sweep(r, 1), "rr");
	assert_int_equal(r->alarms.items[0].port_count, 20);
	assert_string_equal(r->alarms.items[0].summary,
			    "bad; and 9 similar faults at the same time, all on b");
	bad_link(r, 5, 30, 1, 5);
	assert_string_equal(sweep(r, 2), "e");
	assert_string_equal(r->alarms.items[0].summary,
			    "bad; and 9 similar faults at the same time, all on b");
	assert_string_equal(sweep(r, 20), "exx");
	r->blind = true;

	for (unsigned i = 1; i < FS_MASS_ANYWHERE; i++)
		bad_link(r, HOST + i, 1, i, 1);
	assert_int_equal(strlen(sweep(r, 21)), FS_MASS_ANYWHERE - 1);
	for (unsigned i = 1; i <= FS_MASS_ANYWHERE; i++)
		bad_link(r, HOST + i, 2, i, 2);
	assert_string_equal(sweep(r, 22), "r");
	for (unsigned i = 0; i < 100; i++)
		bad_link(r, 2 * HOST + i, 1, 60 + i / 10, 1 + i % 10);
	assert_string_equal(sweep(r, 23), "r");
}

static void past_the_limit_a_finding_joins_an_alarm_of_its_kind(void **state)
{
	struct rig *r = *state;

	r->blind = true;
	for (unsigned i = 0; i < FS_MAX_ALARMS; i += 8) {
		for (unsigned port = 1; port <= 8; port++)
			bad_link(r, HOST + i, port, HOST + i + 1, port);
		assert_string_equal(sweep(r, 1 + i), "rrrrrrrr");
	}
	bad_link(r, 1, 1, 2, 1);
	assert_string_equal(sweep(r, 5000), "c");
	assert_int_equal(r->alarms.count, 4096);
	assert_int_equal(r->alarms.items[4095].port_count, 4);
}

static void shards_split_evenly_and_stably(FS_UNUSED void **state)
{
	enum { GUIDS = 8000 };

	for (unsigned count = 1; count < 8; count++) {
		unsigned held[8] = { 0 };

		for (uint64_t guid = 0x2005a0000000010; guid < 0x2005a0000000010 + 16 * GUIDS;
		     guid += 16) {
			unsigned holders = 0;

			for (unsigned i = 0; i < count; i++) {
				if (!fs_shard_holds((struct fs_shard){ i, count }, guid))
					continue;
				holders++;
				held[i]++;
				assert_true(
					fs_shard_holds((struct fs_shard){ i, count + 1 }, guid) ||
					fs_shard_holds((struct fs_shard){ count, count + 1 },
						       guid));
			}
			assert_int_equal(holders, 1);
		}
		for (unsigned i = 0; i < count; i++)
			assert_in_range(held[i], GUIDS / count * 9 / 10, GUIDS / count * 11 / 10);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(an_alarm_has_a_life, set_up, tear_down),
		cmocka_unit_test_setup_teardown(mass_events_are_one_alarm, set_up, tear_down),
		cmocka_unit_test_setup_teardown(past_the_limit_a_finding_joins_an_alarm_of_its_kind,
						set_up, tear_down),
		cmocka_unit_test(shards_split_evenly_and_stably),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
