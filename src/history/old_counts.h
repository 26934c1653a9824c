/*
 * What a port had counted when its link passed a verification. Nothing is cleared on the device, so
 * these counts are taken off later readings instead.
 */
#pragma once

#include "emit/json.h"
#include "model/fabric.h"

struct fs_old_counts {
	struct fs_counters counters; /* as the device gave them */
	const struct fs_bit_counts *bits;
	const struct fs_phy *phy; /* only what it counts */
};

/* Whether a pass takes this counter off. */
static inline bool fs_counter_can_be_old(enum fs_counter id, unsigned technology)
{
	return fs_counter_kind(id, technology) & FS_ERROR_KINDS && !fs_counter_is_gauge(id);
}

/* What is new in a reading. A counter that is lower now has been reset, so all of it is. */
static inline uint64_t fs_count_since(uint64_t now, uint64_t old)
{
	return now < old ? now : now - old;
}

/* It borrows from the port. */
struct fs_old_counts fs_old_counts_of(const struct fs_port *port);

/* One member of a record's details, for the first end or the second. */
void fs_old_counts_json(struct fs_json *json, int side, const struct fs_old_counts *old,
			unsigned technology);
/* What the details lack stays unknown. Running out of memory is left in the arena. */
void fs_old_counts_parse(struct fs_old_counts *old, const char *details, int side,
			 struct fs_arena *arena);

/* These point the port to copies in `arena` that hold only what is new. */
void fs_discount_counters(const struct fs_fabric *f, struct fs_port *port,
			  const struct fs_old_counts *old, struct fs_arena *arena);
void fs_discount_phy(const struct fs_fabric *f, struct fs_port *port,
		     const struct fs_old_counts *old, struct fs_arena *arena);
