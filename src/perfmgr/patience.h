/*
 * A fabric passes through states that look like faults: a host's rails go one after the other, a
 * new link waits for the subnet manager, routes lag behind links. So a new finding may have to
 * last for some sweeps before it is an alarm. fabscope-perfmgr(1) lists the waits.
 */
#pragma once

#include "finding/findings.h"
#include "perfmgr/outages.h"

struct fs_sighting {
	uint64_t key;
	struct fs_beat first;
	uint32_t place_count;
	uint8_t wait; /* in sweeps or seconds; 0 once it has passed */
	enum fs_severity severity;
	bool is_of_tables;
};

/* The findings of one judgement. A zeroed struct is empty. */
struct fs_patience {
	struct fs_sighting *sightings;
	uint32_t count;
	struct fs_map by_key, by_place;
};

struct fs_patience_sweep {
	const struct fs_findings *findings;
	const struct fs_fabric *f;
	const struct fs_port_list *port_list;
	const struct fs_outages *outages;
	struct fs_beat now;
};

/* Returns 0 or -ENOMEM. */
int fs_patience_update(struct fs_patience *patience, const struct fs_patience_sweep *sweep);
/* For one of the findings of the latest update. */
bool fs_patience_holds_back(const struct fs_patience *patience, const struct fs_finding *finding);
void fs_patience_free(struct fs_patience *patience);
