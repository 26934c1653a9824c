/* A job's paths as text and as JSON. */
#pragma once

#include "query/paths_past.h"

struct fs_paths_view {
	const struct fs_job *job;
	const struct fs_paths *paths;
	const struct fs_ring_order *order;
	const struct fs_past_paths *past; /* only fs_paths_text() and fs_paths_json() need it */
	struct fs_naming *names;
	bool all; /* every shared link, and every rail */
};

/* The routes are told hop by hop for a job of two hosts. */
void fs_paths_text(struct fs_out *out, const struct fs_paths_view *view);
/* The members of an object that the caller opens and ends. */
void fs_paths_json(struct fs_json *json, const struct fs_paths_view *view);

/* Only their part on the ring and all-to-all: collisions, bandwidth, bottleneck and order. */
void fs_paths_traffic_text(struct fs_out *out, const struct fs_paths_view *view);
void fs_paths_traffic_json(struct fs_json *json, const struct fs_paths_view *view);

/* For the end of a verdict: ", but a ring gets at most 50% (see above)"; or nothing. */
void fs_paths_slowness_text(struct fs_out *out, const struct fs_paths_view *view);
