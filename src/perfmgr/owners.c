#include "perfmgr/owners.h"

#include <stdlib.h>

#include "util/clock.h"

int fs_lid_owners_reset(struct fs_lid_owners *owners, const struct fs_fabric *f)
{
	/* It never shrinks, so it still serves the old topology if the new one is not adopted. */
	struct fs_lid_owners fresh = { .capacity = FS_MAX(owners->capacity, f->port_count + 1) };

	fresh.by_end = calloc(fresh.capacity, sizeof(*fresh.by_end));
	fresh.questions = calloc(fresh.capacity, sizeof(*fresh.questions));
	if (!fresh.by_end || !fresh.questions) {
		fs_lid_owners_free(&fresh);
		return -ENOMEM;
	}
	fs_lid_owners_free(owners);
	*owners = fresh;
	return 0;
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

int fs_lid_owners_ask(struct fs_lid_owners *owners, struct fs_live *live, const struct fs_fabric *f,
		      struct fs_error *err)
{
	uint64_t now = fs_clock_ns();
	int status = fs_live_identify(live, owners->questions, owners->question_count, err);

	for (uint32_t i = 0; i < owners->question_count; i++) {
		const struct fs_live_question *question = &owners->questions[i];
		bool confirmed = question->answer == FS_IDENTITY_SAME;

		owners->by_end[fs_port_id(f, question->end)] =
			(struct fs_lid_owner){ .confirmed_ns = confirmed ? now : 0,
					       .answer = question->answer };
		if (!confirmed)
			fs_live_forget_agent(live, question->end);
	}
	owners->question_count = 0;
	return status;
}

void fs_lid_owners_free(struct fs_lid_owners *owners)
{
	free(owners->by_end);
	free(owners->questions);
}
