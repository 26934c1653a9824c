/* Finds and asks the InfiniBand performance agent that `counters` is about. */
#pragma once

#include "counters/counters.h"

/* An answer that cannot join a sum, since the port's FEC mode gives it other fields. */
enum { FS_PMA_OTHER_FEC = -EMEDIUMTYPE };

struct fs_pma_answer {
	int error; /* -ECANCELED until the request is answered or given up */
	uint16_t status;
	uint32_t lid; /* to ask at; 0 for the agent's */
	struct fs_pma_block block;
};

struct fs_pma_client {
	const struct fs_counters_job *job;
	struct fs_live *live;
	struct fs_error *err;
	struct fs_pma_agent agent;
	uint64_t port_guid;	/* 0 if it is not known */
	unsigned own_port;	/* the port that is meant if none is given */
	char name[128];		/* if it was found by name */
	struct fs_fabric swept; /* for directed routes, once an SMP by LID got no answer */
};

/* Finds the job's node, and reads what its agent can do. */
int fs_pma_connect(struct fs_pma_client *c);

/* Queues a Get for the answer's port, or with a mask a Set that resets; fs_pma_run() sends it. */
void fs_pma_ask(struct fs_pma_client *c, uint16_t attribute, uint64_t mask,
		struct fs_pma_answer *answer);
int fs_pma_run(struct fs_pma_client *c);

/* Reads an attribute from the node's subnet management agent. */
int fs_pma_ask_node(struct fs_pma_client *c, uint16_t attribute, unsigned modifier,
		    struct fs_pma_answer *answer);

/* Why it failed, in a few words. */
const char *fs_pma_explain(const struct fs_pma_answer *answer);
