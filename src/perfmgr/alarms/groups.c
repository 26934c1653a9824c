/* Many links that go bad in one sweep have one cause, and must not page anyone many times. */
#include "perfmgr/alarms/private.h"

static bool is_switch(const struct fs_fabric *f, uint64_t guid)
{
	fs_id node = fs_fabric_node(f, guid);

	return node != FS_NONE && f->nodes[node].type == FS_SWITCH;
}

static uint32_t tally(const struct fs_map *counts, uint64_t key)
{
	fs_id count = fs_map_get(counts, key);

	return count == FS_NONE ? 0 : count;
}

static void count_in(struct fs_alarms *alarms, struct fs_map *counts, uint64_t key)
{
	alarms->failed |= fs_map_put(counts, key, tally(counts, key) + 1) != 0;
}

static uint64_t group_key(const struct fs_finding *finding, uint64_t guid)
{
	return fs_mix(guid) + finding->kind;
}

/* The judge folds all other kinds itself. */
static bool may_join(const struct fs_finding *finding)
{
	return fs_kinds[finding->kind].source == FS_FROM_COUNTERS;
}

void fs_newcomers_group(struct fs_alarms *alarms, struct fs_newcomer *all, uint32_t count,
			const struct fs_fabric *f)
{
	struct fs_map at_switch = { 0 }, elsewhere = { 0 };

	for (struct fs_newcomer *n = all; n < all + count; n++)
		for (uint32_t p = 0; p < n->finding->place_count; p++)
			if (is_switch(f, n->finding->places[p].guid) && may_join(n->finding))
				count_in(alarms, &at_switch,
					 group_key(n->finding, n->finding->places[p].guid));
	for (struct fs_newcomer *n = all; n < all + count; n++) {
		uint32_t most = FS_MASS_AT_SWITCH - 1;

		n->group = group_key(n->finding, 0);
		for (uint32_t p = 0; p < n->finding->place_count; p++) {
			uint64_t key = group_key(n->finding, n->finding->places[p].guid);

			if (tally(&at_switch, key) > most) {
				most = tally(&at_switch, key);
				n->hub = &n->finding->places[p];
				n->group = key;
			}
		}
		count_in(alarms, &elsewhere, n->group);
	}
	/* A spine's fault shows on many leaves, a power cut's on many spines too. */
	uint32_t hubs = 0;

	for (struct fs_newcomer *n = all; n < all + count; n++) {
		if (n->hub && tally(&at_switch, n->group)) {
			fs_map_remove(&at_switch, n->group);
			hubs++;
		}
	}
	for (struct fs_newcomer *n = all; n < all + count; n++) {
		if (n->hub && hubs >= FS_MASS_AT_SWITCH)
			*n = (struct fs_newcomer){ n->finding, NULL, group_key(n->finding, 0) };
		else if (!n->hub &&
			 (!may_join(n->finding) || tally(&elsewhere, n->group) < FS_MASS_ANYWHERE))
			n->group = fs_mix(n - all);
	}
	fs_map_free(&at_switch);
	fs_map_free(&elsewhere);
}
