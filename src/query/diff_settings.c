#include "query/diff_settings.h"

#include "query/host_facts.h"

/* One record in each fabric, and the ports that stand for it. Either record may be NULL. */
struct records {
	const void *was, *is;
	fs_id before, after;
};

static enum fs_change_kind kind_of_change(const struct fs_field *field)
{
	switch (field->meaning) {
	case FS_MEANS_FIRMWARE:
		return FS_FIRMWARE_CHANGED;
	case FS_MEANS_MTU:
		return FS_MTU_CHANGED;
	case FS_MEANS_SETTING:
		return FS_SETTING_CHANGED;
	default:
		return FS_CHANGE_KINDS;
	}
}

/*
 * Fills `change` for the field's first element that differs. Zero is also what a source leaves if
 * it does not give a field, so a change from or to zero cannot be told.
 */
static bool find_change(const struct fs_field *field, const struct records *r,
			struct fs_change *change)
{
	if (!r->was || !r->is || fs_field_equal(field, r->was, r->is))
		return false;
	for (unsigned i = 0; i < fs_field_length(field); i++) {
		struct fs_field element = fs_field_element(field, i);

		if (!fs_field_is_set(&element, r->was) || !fs_field_is_set(&element, r->is) ||
		    fs_field_equal(&element, r->was, r->is))
			continue;
		*change = (struct fs_change){ .kind = kind_of_change(field),
					      .before = r->before,
					      .after = r->after,
					      .field = field,
					      .element = i,
					      .was = r->was,
					      .is = r->is };
		return true;
	}
	return false;
}

static bool is_alike(const struct fs_change *a, const struct fs_change *b)
{
	struct fs_field element = fs_field_element(a->field, a->element);

	return a->element == b->element && fs_field_equal(&element, a->was, b->was) &&
	       fs_field_equal(&element, a->is, b->is);
}

/* `ends` are those of a link; for anything else, the second is empty. Returns if an MTU changed. */
static bool compare_records(struct fs_diff *diff, const struct fs_schema *schema,
			    const struct records ends[2], bool with_mtu)
{
	bool mtu_changed = false;

	fs_for_each_field(field, schema) {
		enum fs_change_kind kind = kind_of_change(field);
		struct fs_change near, far;

		if (kind == FS_CHANGE_KINDS || (kind == FS_MTU_CHANGED && !with_mtu))
			continue;
		bool at_near = find_change(field, &ends[0], &near);
		bool at_far = find_change(field, &ends[1], &far);
		bool alike = at_near && at_far && is_alike(&near, &far);

		near.at_both_ends = alike;
		if (at_near)
			fs_diff_note(diff, near);
		if (at_far && !alike)
			fs_diff_note(diff, far);
		mtu_changed |= kind == FS_MTU_CHANGED && (at_near || at_far);
	}
	return mtu_changed;
}

/* The second end may be NULL in both. */
static void compare_ports(struct fs_diff *diff, const struct fs_port *const old[2],
			  const struct fs_port *const new[2])
{
	struct records ports[2] = { 0 }, details[2] = { 0 };

	for (unsigned end = 0; end < 2 && old[end]; end++) {
		ports[end] = (struct records){ .was = old[end],
					       .is = new[end],
					       .before = fs_port_id(diff->before, old[end]),
					       .after = fs_port_id(diff->after, new[end]) };
		if (old[end]->mtu_active && new[end]->mtu_active)
			diff->limits &= ~FS_DIFF_NO_SETTINGS;
		const struct fs_port_detail *was = old[end]->detail, *is = new[end]->detail;

		/* Nearly all are the same, and comparing them whole is much quicker. */
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding only costs time */
		if (!was || !is || !memcmp(was, is, sizeof(*was)))
			continue;
		details[end] = ports[end];
		details[end].was = was;
		details[end].is = is;
	}
	/* The port's MTU is that of its first VL, so the VLs' MTUs would repeat its change. */
	bool mtu_changed = compare_records(diff, &fs_port_schema, ports, true);

	if (details[0].was || details[1].was)
		compare_records(diff, &fs_detail_schema, details, !mtu_changed);
}

void fs_diff_link_settings(struct fs_diff *diff, const struct fs_port *old,
			   const struct fs_port *new)
{
	const struct fs_port *old_ends[] = { old, fs_port_peer(diff->before, old) };
	const struct fs_port *new_ends[] = { new, fs_port_peer(diff->after, new) };

	compare_ports(diff, old_ends, new_ends);
}

void fs_diff_node_settings(struct fs_diff *diff, const struct fs_node *old,
			   const struct fs_node *new)
{
	struct records records[2] = {
		{ .was = old, .is = new, .before = old->first_port, .after = new->first_port }
	};
	const struct fs_port *old_ends[2] = { &diff->before->ports[old->first_port] };
	const struct fs_port *new_ends[2] = { &diff->after->ports[new->first_port] };

	compare_records(diff, &fs_node_schema, records, true);
	if (old->type != FS_SWITCH)
		return;
	records[0].was = old->sw;
	records[0].is = new->sw;
	compare_records(diff, &fs_switch_schema, records, true);
	compare_ports(diff, old_ends, new_ends);
}

static void compare_fec(struct fs_diff *diff, fs_id before, fs_id after)
{
	const struct fs_port *was = &diff->before->ports[before], *is = &diff->after->ports[after];

	if (!fs_ethernet_fec(was) || !fs_ethernet_fec(is) ||
	    !strcmp(fs_ethernet_fec(was), fs_ethernet_fec(is)))
		return;
	fs_for_each_field(field, &fs_phy_schema)
		if (field->offset == offsetof(struct fs_phy, fec_mode))
			fs_diff_note(diff, (struct fs_change){ .kind = FS_SETTING_CHANGED,
							       .of_fec = true,
							       .before = before,
							       .after = after,
							       .field = field,
							       .was = was,
							       .is = is });
}

/* Here zero is a setting too, since `known` tells what was read. */
void fs_diff_ethernet_settings(struct fs_diff *diff, fs_id before, fs_id after)
{
	const struct fs_ethernet *was = diff->before->ports[before].ethernet;
	const struct fs_ethernet *is = diff->after->ports[after].ethernet;

	if (!was || !is)
		return;
	compare_fec(diff, before, after);
	fs_for_each_field(field, &fs_ethernet_schema) {
		if (field->meaning != FS_MEANS_SETTING || fs_field_equal(field, was, is) ||
		    !*fs_ethernet_setting(field, was).text || !*fs_ethernet_setting(field, is).text)
			continue;
		fs_diff_note(diff, (struct fs_change){ .kind = FS_SETTING_CHANGED,
						       .of_ethernet = true,
						       .before = before,
						       .after = after,
						       .field = field,
						       .was = was,
						       .is = is });
	}
}

/* Either may be NULL. */
static void compare_manager(struct fs_diff *diff, const struct fs_manager *was,
			    const struct fs_manager *is)
{
	uint64_t guid = was ? was->port_guid : is->port_guid;

	if (was && is && was->state == is->state && was->priority == is->priority)
		return;
	fs_diff_note(diff, (struct fs_change){ .kind = FS_MANAGER_CHANGED,
					       .before = fs_fabric_port_by_guid(diff->before, guid),
					       .after = fs_fabric_port_by_guid(diff->after, guid),
					       .was = was,
					       .is = is });
}

static void index_managers(struct fs_diff *diff, const struct fs_fabric *f, struct fs_map *by_guid)
{
	for (uint32_t i = 0; i < f->manager_count; i++)
		diff->failed |= fs_map_put(by_guid, f->managers[i].port_guid, i) != 0;
}

void fs_diff_managers(struct fs_diff *diff)
{
	const struct fs_fabric *old = diff->before, *new = diff->after;
	struct fs_map in_old = { 0 }, in_new = { 0 };

	if (!(old->content & new->content &FS_HAS_MANAGERS))
		return;
	diff->limits &= ~FS_DIFF_NO_MANAGERS;
	index_managers(diff, old, &in_old);
	index_managers(diff, new, &in_new);
	for (uint32_t i = 0; i < old->manager_count; i++) {
		fs_id now = fs_map_get(&in_new, old->managers[i].port_guid);

		compare_manager(diff, &old->managers[i],
				now == FS_NONE ? NULL : &new->managers[now]);
	}
	for (uint32_t i = 0; i < new->manager_count; i++)
		if (fs_map_get(&in_old, new->managers[i].port_guid) == FS_NONE)
			compare_manager(diff, NULL, &new->managers[i]);
	fs_map_free(&in_old);
	fs_map_free(&in_new);
}
