/* What the steps that fold lost cables share. Each step takes its cables out of the list. */
#pragma once

#include "check/causes/private.h"

/* From so many switches or hosts on, they are one finding with a table. */
enum { FS_MIN_TABLE = 3 };

/* A lost cable, and its symptom. */
struct fs_loss {
	struct fs_finding *finding;
	const struct fs_lost_link *link;
	uint64_t key; /* equal for those that one step puts together */
	uint32_t order;
};

struct fs_losses {
	struct fs_check *c;
	const struct fs_expected *e;
	struct fs_loss *all; /* those that no step has taken yet */
	uint32_t count;
	uint32_t *tally; /* by node */
	fs_id *root; /* by absent device: a switch that stands for it, or that its first link had */
};

/* Symptoms with one key. */
struct fs_loss_run {
	const struct fs_loss *at;
	uint32_t count;
};

typedef uint64_t fs_loss_key_fn(const struct fs_losses *d, const struct fs_lost_link *link);
#define FS_NO_KEY UINT64_MAX

/* Takes out the symptoms that have a key, in its order. */
struct fs_loss_run fs_losses_take(struct fs_losses *d, fs_loss_key_fn *key_of);
struct fs_loss_run fs_loss_next_run(struct fs_loss_run all, struct fs_loss_run last);
uint32_t fs_loss_count_runs(struct fs_loss_run all);
/* One finding for the run; with `listed`, each symptom is a line of its evidence. */
struct fs_finding *fs_losses_fold(struct fs_losses *d, struct fs_loss_run run, bool listed,
				  double badness);
/* Such as "ports 33, 34 and 39 of leaf07". The run's links have that switch at `side`. */
const char *fs_losses_ports_words(struct fs_losses *d, struct fs_loss_run run, int side);
/* For a guess: adds the line that silences the run's ports, which are of one switch or several. */
void fs_loss_offer_silence(struct fs_losses *d, struct fs_finding *finding, struct fs_loss_run run);

#define fs_for_each_run(one, all)                                                       \
	for (struct fs_loss_run one = fs_loss_next_run(all, (struct fs_loss_run){ 0 }); \
	     (one).count; (one) = fs_loss_next_run(all, one))

static inline const struct fs_absent *fs_loss_absent(const struct fs_losses *d,
						     const struct fs_lost_link *link, int side)
{
	return link->ends[side].absent == FS_NONE ? NULL : &d->e->absent[link->ends[side].absent];
}

/* The steps, in their order. */
void fs_fold_absent_switches(struct fs_losses *d);
void fs_fold_lost_hosts(struct fs_losses *d);
void fs_fold_lost_trunks(struct fs_losses *d);
