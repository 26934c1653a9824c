/*
 * The channel dependency graph of the routes between adapters: a vertex for each link, direction
 * and lane that a route uses, and an arc where one follows another. A cycle can deadlock.
 */
#pragma once

#include "report/walk/survey.h"
#include "route/lanes.h"

/* A connected part of the graph, after removing each vertex with no arc in or no arc out. */
struct fs_channel_component {
	uint32_t vertices, arcs;
	struct fs_channel *cycle;
	uint32_t *numbers; /* of the cycle's vertices, within the component */
	uint32_t length;
};

struct fs_channels {
	/* What the complete routes use. A decision is a node's way to one LID. */
	uint32_t adapters, switches, links;
	uint64_t decisions;
	uint64_t by_hops[FS_SURVEY_MAX_HOPS + 1]; /* routes on each SL, by the switches crossed */
	uint32_t service_levels, lanes;		  /* masks */

	uint64_t vertices, arcs;
	struct fs_channel_component *components;
	uint32_t component_count;
	struct fs_arena arena;
};

/*
 * Initialises and runs `survey`, in which only `progress` may be set. With `by_lane`, a lane is an
 * SC on Omni-Path and a VL on InfiniBand; otherwise all are one. Returns 0 or -ENOMEM.
 */
int fs_channels_find(struct fs_channels *c, struct fs_survey *survey, const struct fs_fabric *f,
		     bool by_lane);
void fs_channels_free(struct fs_channels *c);

/* An arc, each vertex being port * FS_LANES + lane. */
struct fs_channel_arc {
	uint32_t from, to;
};

/* Fills `components` from arcs that are all different. */
int fs_channels_find_cycles(struct fs_channels *c, const struct fs_channel_arc *arcs,
			    uint32_t count, uint32_t port_count);
