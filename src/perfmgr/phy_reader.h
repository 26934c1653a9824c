/*
 * Reads the physical layer on a thread and a connection of its own, so that no sweep waits for a
 * slow register. The sweeping thread hands it jobs, and collects them when they are done.
 */
#pragma once

#include "live/live.h"
#include "perfmgr/watched.h"

struct fs_phy_item {
	fs_id port;	     /* of the job's topology */
	uint8_t wanted;	     /* enum fs_phy_reading */
	bool is_sent;	     /* else it is known not to answer, and the rest stays empty */
	uint8_t asked;	     /* those of `wanted` that count as failed unless they came */
	struct fs_port read; /* only its readings are of use */
	struct fs_node node; /* only its sensors are */
};

struct fs_phy_job {
	struct fs_phy_job *next;
	struct fs_watched *watched; /* held */
	uint64_t start_ns;	    /* of fs_clock_ns(); 0 if it is urgent */
	uint64_t turn;		    /* these three are the caller's */
	fs_id block;
	int64_t round_ms;

	const char *note;      /* why a rate could not be read, or NULL */
	struct fs_arena arena; /* holds what was read */
	struct fs_phy_item *items;
	uint32_t count;
};

/* Releases it, and those after it. */
void fs_phy_jobs_free(struct fs_phy_job *job);

struct fs_phy_reader;

/* It connects as `model` did, and asks `teacher` for the SLs. */
int fs_phy_reader_open(struct fs_phy_reader **reader, const struct fs_live_options *model,
		       const struct fs_live *teacher, struct fs_error *err);
/* Set the connection's `cancel` first. Once it has stopped, `teacher` may go. NULL is fine. */
void fs_phy_reader_stop(struct fs_phy_reader *reader);
void fs_phy_reader_close(struct fs_phy_reader *reader);

/* Takes the job over. Give them in the order of their starts. */
void fs_phy_reader_give(struct fs_phy_reader *reader, struct fs_phy_job *job);
/* The jobs that are done, oldest first. `queries` gets how many it has sent so far. */
struct fs_phy_job *fs_phy_reader_collect(struct fs_phy_reader *reader, uint64_t *queries);
