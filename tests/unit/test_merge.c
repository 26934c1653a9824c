/* Merging of what only snapshots hold. */
#include "model/merge.h"
#include "unit.h"
#include "util/array.h"

/* One switch, which has quarantined what lies behind two of its ports. */
static struct fs_part part_of(const char *source, const char *firmware, unsigned first_port,
			      uint64_t mgid)
{
	struct fs_part part = { .fabric = { .technology = FS_OMNI_PATH,
					    .content = FS_HAS_TOPOLOGY },
				.source = strdup(source) };
	struct fs_fabric *f = &part.fabric;
	struct fs_error err;
	fs_id node = fs_fabric_add_node(f, 1, FS_SWITCH, 8);

	f->nodes[node].firmware = firmware;
	for (unsigned port = first_port; port < first_port + 2; port++) {
		struct fs_quarantined *record = FS_APPEND(f->quarantined, f->quarantined_count);

		*record = (struct fs_quarantined){ .trusted_guid = 1, .trusted_port = port };
	}
	struct fs_multicast_group *group = FS_APPEND(f->multicast_groups, f->multicast_group_count);

	group->mgid_low = mgid;
	assert_int_equal(fs_fabric_finish(f, &err), 0);
	return part;
}

static void quarantined_nodes_add_up_and_groups_must_agree(void **state FS_UNUSED)
{
	struct fs_part parts[] = { part_of("a", NULL, 1, 1), part_of("b", NULL, 2, 2) };
	struct fs_fabric f;
	struct fs_error err;

	assert_int_equal(fs_fabric_merge(&f, parts, FS_COUNT(parts), &err), 0);
	assert_int_equal(f.quarantined_count, 3);
	assert_int_equal(f.gap_count, 1);
	assert_string_equal(f.gaps[0].subject, "multicast groups");
	fs_fabric_free(&f);
}

static void two_spellings_of_a_firmware_version_agree(void **state FS_UNUSED)
{
	struct fs_part parts[] = { part_of("a", "31.2012.232", 1, 1),
				   part_of("b", "31.2012.0232", 1, 1) };
	struct fs_fabric f;
	struct fs_error err;

	assert_int_equal(fs_fabric_merge(&f, parts, FS_COUNT(parts), &err), 0);
	assert_int_equal(f.gap_count, 0);
	assert_string_equal(f.nodes[0].firmware, "31.2012.0232");
	fs_fabric_free(&f);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quarantined_nodes_add_up_and_groups_must_agree),
		cmocka_unit_test(two_spellings_of_a_firmware_version_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
