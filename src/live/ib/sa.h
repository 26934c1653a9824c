/* Path record queries to the subnet administrator (SA). */
#pragma once

#include "mad/engine.h"

/* What a path is asked by. Give a LID or a GUID for each end; with no destination, it is all. */
struct fs_ib_path_query {
	uint32_t source_lid, destination_lid;
	uint64_t source_guid, destination_guid;
	uint32_t sm_lid; /* 0 for the one that our port knows */
};

/* `request` needs only its callbacks and, if it is not the default, its patience. */
void fs_ib_ask_path(struct fs_mad *mad, struct fs_ib_path_query query,
		    struct fs_mad_request request);
