/* Asked for all multicast records, the SA gives one for each group; its members come by MGID. */
#include "live/opa/fields.h"
#include "live/opa/sweep.h"

/* MCMemberRecord, in InfiniBand's layout. */
#define RECORD struct fs_multicast_group
static const struct fs_opa_field group_fields[] = {
	FS_OPA_WHOLE(mgid_high, 0),	 FS_OPA_WHOLE(mgid_low, 8),
	FS_OPA_WHOLE(q_key, 32),	 FS_OPA_BITS(mlid, 36, 2, 14),
	FS_OPA_WHOLE(traffic_class, 39), FS_OPA_WHOLE(p_key, 40),
	FS_OPA_BITS(rate, 42, 2, 6),	 FS_OPA_BITS(packet_life, 43, 2, 6),
	FS_OPA_BITS(sl, 44, 0, 4),	 FS_OPA_BITS(flow_label, 44, 4, 20),
	FS_OPA_WHOLE(hop_limit, 47),
};
#undef RECORD

static void store_multicast_group(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	struct fs_multicast_group *group =
		FS_OPA_APPEND(s, multicast_groups, multicast_group_count);

	if (!group)
		return;
	FS_OPA_DECODE(group_fields, group, piece->data);
	group->mlid += FS_MLID_OPA;
	group->mtu = fs_mtu_bytes(piece->data[38] & 63);
}

const struct fs_opa_table fs_opa_multicast_groups = {
	"multicast groups", FS_TOPIC_MULTICAST,	   FS_OPA_FABRIC,
	FS_OPA_SA_MEMBER,   FS_OPA_SA_MEMBER_SIZE, .store = store_multicast_group,
};

struct rank {
	uint64_t key;
	uint32_t leader, place, index;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return FS_COMPARE(a->leader, b->leader) ?: FS_COMPARE(a->place, b->place);
}

/*
 * Sites compare reports with stored ones, so groups and members come in opareport's order: each
 * goes right after the first that has a lower key, or else to the end. Only one that went to the
 * end, a leader, can be that first; and the leaders' keys fall.
 */
static void order_ranks(struct rank *ranks, uint64_t *leaders, uint32_t count)
{
	uint32_t leader_count = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t low = 0, high = leader_count;

		while (low < high) {
			uint32_t middle = low + (high - low) / 2;

			if (leaders[middle] < ranks[i].key)
				high = middle;
			else
				low = middle + 1;
		}
		ranks[i] =
			(struct rank){ ranks[i].key, low, low < leader_count ? count - i : 0, i };
		if (low == leader_count)
			leaders[leader_count++] = ranks[i].key;
	}
	FS_SORT(ranks, count, compare_ranks);
}

static void order(struct fs_opa_sweep *s, void *items, uint32_t count, size_t size,
		  struct fs_field key)
{
	struct rank *ranks = FS_NEW(&s->drafts, struct rank, count);
	uint64_t *leaders = FS_NEW(&s->drafts, uint64_t, count);
	const char *before = fs_arena_copy(&s->drafts, items, count * size);

	if (!ranks || !leaders || !before)
		return;
	for (uint32_t i = 0; i < count; i++)
		ranks[i].key = fs_field_get(&key, before + i * size);
	order_ranks(ranks, leaders, count);
	for (uint32_t i = 0; i < count; i++)
		memcpy((char *)items + i * size, before + ranks[i].index * size, size);
}

#define ORDER(s, items, count, key)                                             \
	order(s, items, count, sizeof(*(items)),                                \
	      (struct fs_field){ .offset = offsetof(__typeof__(*(items)), key), \
				 .size = sizeof((items)->key) })

static void on_members(void *context, const struct fs_mad_reply *reply)
{
	struct fs_opa_sweep *s = context;
	struct fs_fabric *f = s->f;
	struct fs_opa_records records;
	int error = fs_opa_records(reply, FS_OPA_SA_MEMBER_SIZE, &records);

	if (error) {
		f->content &= ~FS_HAS_MULTICAST_GROUPS;
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_MULTICAST, 0, 0,
			      "the members of multicast groups could not be read: %s",
			      fs_opa_reason(error, reply->status).text);
	}
	if (!records.count)
		return;
	struct fs_multicast_member *members = fs_opa_kept(
		s, FS_EXTEND(f->multicast_members, f->multicast_member_count, records.count));

	if (!members)
		return;
	for (size_t i = 0; i < records.count; i++) {
		const uint8_t *record = records.first + i * records.stride;

		members[i] = (struct fs_multicast_member){ reply->tag, record[48] & 15,
							   fs_opa_get(record, 16, 8),
							   fs_opa_get(record, 24, 8) };
	}
	ORDER(s, members, records.count, port_guid);
}

static void drop_repeated_groups(struct fs_opa_sweep *s)
{
	struct fs_multicast_group *groups = s->f->multicast_groups;
	struct fs_map seen = { 0 };
	uint32_t count = 0;

	for (uint32_t i = 0; i < s->f->multicast_group_count; i++) {
		uint64_t key = fs_mix(groups[i].mgid_high) ^ groups[i].mgid_low;

		if (fs_map_get(&seen, key) == FS_NONE) {
			s->failed |= fs_map_put(&seen, key, count) != 0;
			groups[count++] = groups[i];
		}
	}
	s->f->multicast_group_count = count;
	fs_map_free(&seen);
}

int fs_opa_read_multicast_members(struct fs_opa_sweep *s, struct fs_error *err)
{
	struct fs_fabric *f = s->f;
	uint8_t record[FS_OPA_SA_MEMBER_SIZE] = { 0 };
	struct fs_opa_sa_query query = { FS_OPA_SA_MEMBER, sizeof(record), 1, record };
	int status = 0;

	if (!f->multicast_group_count)
		return 0;
	drop_repeated_groups(s);
	ORDER(s, f->multicast_groups, f->multicast_group_count, mlid);
	for (uint32_t i = 0;
	     !status && i < f->multicast_group_count && f->content & FS_HAS_MULTICAST_GROUPS; i++) {
		fs_opa_put(record, 0, 8, f->multicast_groups[i].mgid_high);
		fs_opa_put(record, 8, 8, f->multicast_groups[i].mgid_low);
		fs_opa_ask_sa(s->live, &query, (struct fs_opa_callback){ on_members, s, i });
		status = fs_mad_run(s->live->mad, 0, err);
	}
	return status;
}
