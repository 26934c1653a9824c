#include "perfmgr/owners.h"

#include <stdlib.h>

#include "model/ports.h"
#include "model/technology.h"
#include "util/array.h"
#include "util/clock.h"

/* In units of the data counters. Management packets alone make a link's ends differ by less. */
enum { LEAST_DISAGREEMENT = 1 << 16 };

struct fs_disagreement {
	uint64_t data;
	fs_id port;
};

static void keep_answers(struct fs_lid_owners *fresh, const struct fs_lid_owners *old,
			 const struct fs_fabric *f)
{
	for (const struct fs_lid_owner *owner = old->by_end; owner < old->by_end + old->port_count;
	     owner++) {
		fs_id id = owner->guid ? fs_fabric_port_by_guid(f, owner->guid) : FS_NONE;

		if (id == FS_NONE)
			continue;
		fs_for_each_plane(
			plane, f,
			&f->ports[id]) if (fs_lid_owner_of(fresh, f, fs_port_id(f, plane))->lid ==
					   owner->lid) *
			fs_lid_owner_of(fresh, f, fs_port_id(f, plane)) = *owner;
	}
}

/* A topology may show a LID at its new port before it shows that the old one has lost it. */
static bool doubt_shared_lids(struct fs_lid_owners *owners, const struct fs_fabric *f)
{
	struct fs_map first_by_lid = { 0 };
	bool has_memory = true;

	for (fs_id id = 0; has_memory && id < owners->port_count; id++) {
		struct fs_lid_owner *owner = &owners->by_end[id];

		if (!owner->lid)
			continue;
		fs_id first = fs_map_get(&first_by_lid, owner->lid);

		if (first == FS_NONE) {
			has_memory = !fs_map_put(&first_by_lid, owner->lid, id);
			continue;
		}
		if (fs_is_one_port(f, &f->ports[first], &f->ports[id]))
			continue;
		owner->answer = owners->by_end[first].answer = FS_IDENTITY_UNKNOWN;
		owner->confirmed_ns = owners->by_end[first].confirmed_ns = 0;
	}
	fs_map_free(&first_by_lid);
	return has_memory;
}

int fs_lid_owners_adopt(struct fs_lid_owners *owners, const struct fs_fabric *f)
{
	struct fs_lid_owners fresh = {
		.by_end = calloc(f->port_count + 1, sizeof(*fresh.by_end)),
		.steps = calloc(f->port_count + 1, sizeof(*fresh.steps)),
		.questions = calloc(f->port_count + 1, sizeof(*fresh.questions)),
		.disagreements = calloc(f->port_count + 1, sizeof(*fresh.disagreements)),
		.port_count = f->port_count,
		.next_in_turn = owners->next_in_turn,
		.surprises = owners->surprises,
	};
	bool has_memory = fresh.by_end && fresh.steps && fresh.questions && fresh.disagreements;

	for (fs_id id = 0; has_memory && id < f->port_count; id++)
		if (fs_port_is_end(f, &f->ports[id]))
			fresh.by_end[id] = (struct fs_lid_owner){ .guid = f->ports[id].guid,
								  .lid = f->ports[id].lid };
	if (has_memory)
		keep_answers(&fresh, owners, f);
	if (!has_memory || !doubt_shared_lids(&fresh, f)) {
		fs_lid_owners_free(&fresh);
		return -ENOMEM;
	}
	fs_lid_owners_free(owners);
	*owners = fresh;
	return 0;
}

struct fs_step fs_step_of(const struct fs_fabric *f, const struct fs_live_port *reading,
			  const struct fs_totals *totals, fs_id slot, double seconds)
{
	const struct fs_port *port = &f->ports[reading->port];
	/* A packet is longer than a unit of data, so this bounds packets too. 0 if unknown. */
	double most = (port->peer == FS_NONE ? 0 : fs_link_gbps(f, port)) * 1e9 / 8 * seconds /
		      fs_technology(f->technology)->data_unit_bytes;
	struct fs_step step = { FS_STEP_CONTINUES };

	fs_for_each_count(now, &reading->counters) {
		uint64_t last = fs_last_reading(totals, slot, now.id), growth = now.value - last;
		enum fs_step_kind kind = FS_STEP_CONTINUES;

		/* The totals do not take these. */
		if (!fs_count_is_plausible(now.id, now.value) ||
		    (now.value < last && now.saturated))
			continue;
		if (now.value < last && !fs_counter_is_gauge(now.id))
			kind = FS_STEP_FALLS;
		else if (!fs_totals_has(totals, slot, now.id) ||
			 (growth && !fs_counter_flows(now.id)) ||
			 (most > 0 && fs_counter_info[now.id].kind == FS_TRAFFIC &&
			  (double)growth > most))
			kind = FS_STEP_CHANGES;
		step.kind = FS_MAX(step.kind, kind);
		step.went_down |= now.id == FS_LINK_DOWNED && growth;
		step.sent = now.id == FS_XMIT_DATA ? growth : step.sent;
		step.received = now.id == FS_RCV_DATA ? growth : step.received;
	}
	return step;
}

void fs_lid_owners_queue(struct fs_lid_owners *owners, const struct fs_fabric *f, fs_id port)
{
	struct fs_lid_owner *owner = fs_lid_owner_of(owners, f, port);

	if (owner->queued)
		return;
	owner->queued = true;
	owners->questions[owners->question_count++] =
		(struct fs_live_question){ .end = fs_port_end(f, &f->ports[port]) };
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static int greatest_first(const void *left, const void *right)
{
	const struct fs_disagreement *a = left, *b = right;

	return (a->data < b->data) - (a->data > b->data);
}

/* The ends of a link are read at different moments, so on a busy one they always differ a little.
 */
static uint32_t rank_disagreements(struct fs_lid_owners *owners, const struct fs_fabric *f)
{
	uint32_t count = 0;

	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (fs_port_on_switch(f, port) || port->peer == FS_NONE)
			continue;
		const struct fs_step *own = &owners->steps[id], *far = &owners->steps[port->peer];
		uint64_t data = FS_MAX(distance(own->sent, far->received),
				       distance(own->received, far->sent));

		if (own->kind == FS_STEP_CONTINUES && far->kind == FS_STEP_CONTINUES &&
		    data >= LEAST_DISAGREEMENT)
			owners->disagreements[count++] = (struct fs_disagreement){ data, id };
	}
	FS_SORT(owners->disagreements, count, greatest_first);
	return count;
}

void fs_lid_owners_queue_samples(struct fs_lid_owners *owners, const struct fs_fabric *f,
				 uint32_t count)
{
	uint32_t goal = owners->question_count + count, ranked = rank_disagreements(owners, f);

	/* A third is kept for the turns. */
	for (uint32_t i = 0; i < ranked && owners->question_count < goal - count / 3; i++) {
		fs_id adapter = owners->disagreements[i].port;

		fs_lid_owners_queue(owners, f, adapter);
		if (owners->question_count < goal)
			fs_lid_owners_queue(owners, f, f->ports[adapter].peer);
	}
	for (uint32_t seen = 0; seen < f->port_count && owners->question_count < goal; seen++) {
		fs_id id = owners->next_in_turn % f->port_count;
		const struct fs_port *port = &f->ports[id];

		owners->next_in_turn = id + 1;
		/* Port 1 stands for a switch, whose port 0 may have no counters. */
		if (owners->steps[id].kind == FS_STEP_CONTINUES &&
		    (port->num == 1 || !fs_port_on_switch(f, port)))
			fs_lid_owners_queue(owners, f, id);
	}
}

int fs_lid_owners_ask(struct fs_lid_owners *owners, struct fs_live *live, const struct fs_fabric *f,
		      struct fs_error *err)
{
	uint64_t now = fs_clock_ns();
	int status = fs_live_identify(live, f, owners->questions, owners->question_count, err);

	for (uint32_t i = 0; i < owners->question_count; i++) {
		const struct fs_live_question *question = &owners->questions[i];
		struct fs_lid_owner *owner = &owners->by_end[fs_port_id(f, question->end)];
		bool confirmed = question->answer == FS_IDENTITY_SAME;

		owners->surprises += question->answer == FS_IDENTITY_OTHER && !owner->is_displaced;
		if (question->answer != FS_IDENTITY_UNKNOWN)
			owner->is_displaced = !confirmed;
		owner->answer = question->answer;
		owner->confirmed_ns = confirmed ? now : 0;
		owner->queued = false;
		if (!confirmed)
			fs_live_forget_agent(live, question->end);
	}
	owners->question_count = 0;
	return status;
}

void fs_lid_owners_free(struct fs_lid_owners *owners)
{
	free(owners->by_end);
	free(owners->steps);
	free(owners->questions);
	free(owners->disagreements);
}
