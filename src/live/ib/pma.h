/* Queries to a node's performance management agent (PMA), for sweeps and for `counters` alike. */
#pragma once

#include "mad/engine.h"

/* A performance agent: where it is asked, and what its ClassPortInfo says that it can do. */
struct fs_pma_agent {
	uint32_t lid;
	uint8_t sl;
	uint16_t capabilities;
	uint32_t capabilities2;
	/* No capability tells of PortXmitDiscardDetails, so the first query about them does. */
	enum { FS_DETAILS_UNTRIED, FS_DETAILS_TRIED, FS_DETAILS_OFFERED } discard_details;
};

/* `data` is the ClassPortInfo. */
void fs_pma_take_capabilities(struct fs_pma_agent *agent, const uint8_t *data);

/*
 * Queues a query about one port. `request` needs its attribute, LID, SL and callback. `key` is the
 * PM key, or 0. With a
 * `reset` that is not 0 it is a Set, which clears the counters that these bits select: the low 16
 * are CounterSelect, and the rest CounterSelect2 where the attribute has one.
 */
void fs_pma_submit(struct fs_mad *mad, struct fs_mad_request request, uint64_t key, unsigned port,
		   uint64_t reset);
