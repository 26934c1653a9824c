/*
 * The latest readings of each port's physical layer, and what is remembered of earlier ones. The
 * daemon keeps it up to date and saves it; `check --state-dir` and `top` load it. Slots are read
 * and saved in blocks of FS_BLOCK_SLOTS. Running out of memory is sticky: see `arena.failed`.
 */
#pragma once

#include "history/phy_trend.h"
#include "history/store.h"

/* The judge sees what was counted in the last half to whole of a window. This is its newer half. */
struct fs_phy_half {
	struct fs_bit_counts counts;
	uint64_t bins[FS_PHY_BINS], sent, resent;
};

/* What only the daemon needs. */
struct fs_phy_memory {
	uint64_t link, serial; /* hashes of its peer and rate, and of its module's serial number */
	uint64_t half_began_ms;
	struct fs_bit_errors lifetime; /* as the device gave it */
	/* Counted since the last point that had this rate. */
	float errors[3], bits[3], seconds[3];
	/* Of the hour that runs. */
	float sums[FS_PHY_FIGURES], weights[FS_PHY_FIGURES];
	struct fs_trend_memory trend;
};

enum fs_phy_flag {
	/* The link went down since the counts were read, and its last moments are no evidence. */
	FS_PHY_INTERRUPTED = 1,
	/* The device's own rates hold such moments, or the errors of another cable. */
	FS_PHY_LIFETIME_MISLEADS = 2,
	FS_PHY_CHANGED_IN_HOUR = 4,
	FS_PHY_CHANGED_SINCE_POINT = 8,
	FS_PHY_HAS_TEMPERATURE = 16,
	FS_PHY_HAS_FANS = 32,
};

/* Each reading goes to one series, and the mean of each hour to a second, which lasts longer. */
enum fs_phy_tier { FS_PHY_EACH, FS_PHY_HOURLY, FS_PHY_TIERS };

/* Times are those of fs_sweep.clock_ms. */
struct fs_phy_record {
	uint8_t flags;	/* enum fs_phy_flag */
	uint8_t held;	/* enum fs_phy_reading: it has been read */
	uint8_t missed; /* the last try failed */
	uint8_t lost;	/* it had been read, but two tries in a row have failed */
	uint64_t rates_ms,
		rates_before_ms;   /* of the last reading, and the start of the last period */
	uint64_t rates_earlier_ms; /* the start of the period before that; not saved */
	uint64_t suspect_until_ms;
	uint64_t link_downs; /* the port's total, plus 1, when it was last looked at */
	int16_t temperature; /* of its node, as are the fans */
	uint16_t slow_fans, fast_fans;

	/* In the log's arena, or NULL. */
	struct fs_bit_errors *errors;
	struct fs_bit_counts *counts, *growth;
	struct fs_phy *phy;
	struct fs_cable *cable;
	struct fs_phy_trend *trend;
	struct fs_phy_half *half;
	struct fs_phy *totals; /* of codewords, as the device gave them */
	struct fs_phy_memory *memory;
	/* What a port with high rates has counted since its errors seem to have stopped. Not saved.
	 */
	struct fs_bit_counts *lull;
};

/* The points of a block at one time. */
struct fs_phy_row {
	int64_t time_ms, clock_ms;
	bool is_after_change[FS_BLOCK_SLOTS];
	fs_phy_code codes[FS_PHY_FIGURES][FS_BLOCK_SLOTS];
};

struct fs_phy_block {
	struct fs_phy_record records[FS_BLOCK_SLOTS];
	int64_t round_ms;	   /* when all its ports were last asked; 0 for never */
	int64_t time_ms, clock_ms; /* of its last reading */
	const char *note;	   /* why ports could not be read in that round, or NULL */

	bool unsaved;
	struct fs_phy_row *unsaved_rows[FS_PHY_TIERS]; /* or NULL */
	/* The ids of its newest rows: in the store, and once the open transaction commits. */
	int64_t heads[FS_PHY_TIERS], next_heads[FS_PHY_TIERS];
};

/* A zeroed struct is empty. What it points to stays where it is until it is freed. */
struct fs_phy_log {
	struct fs_phy_block **blocks;
	uint32_t block_count;
	struct fs_arena arena;
	const char **texts;
	uint32_t text_count;
	struct fs_map text_by_hash;
};

/* NULL if its block does not exist. */
static inline struct fs_phy_record *fs_phy_log_find(const struct fs_phy_log *log, fs_id slot)
{
	return slot / FS_BLOCK_SLOTS < log->block_count
		       ? &log->blocks[slot / FS_BLOCK_SLOTS]->records[slot % FS_BLOCK_SLOTS]
		       : NULL;
}

/* Adds blocks up to this one. NULL without memory. */
struct fs_phy_block *fs_phy_log_block(struct fs_phy_log *log, uint32_t block);
/* A copy that lasts as long as the log; equal texts share one. NULL gives NULL. */
const char *fs_phy_log_text(struct fs_phy_log *log, const char *text);
/* Forgets these readings (enum fs_phy_reading) of a port. */
void fs_phy_log_drop(struct fs_phy_log *log, fs_id slot, unsigned readings);
void fs_phy_log_free(struct fs_phy_log *log);

/*
 * Points the ports of `f` to their records' readings. `slots` is by port. A port that was never
 * read keeps what it has, and one without a module's reading keeps its cable.
 */
void fs_phy_log_put(const struct fs_phy_log *log, struct fs_fabric *f, const fs_id *slots);
/* The same for the nodes' temperatures and fans. */
void fs_phy_log_put_sensors(const struct fs_phy_log *log, struct fs_fabric *f, const fs_id *slots);
/* Lists the linked ports whose rates could not be read as a gap. */
void fs_phy_log_note_gaps(const struct fs_phy_log *log, struct fs_fabric *f, const fs_id *slots);

/* Adding to it: phy_take.c. */

/* One port, just read into a fabric that is thrown away afterwards. */
struct fs_phy_news {
	fs_id slot;
	struct fs_fabric *f;
	struct fs_port *port;
	const struct fs_node *node; /* has the sensors */
	unsigned asked;		    /* enum fs_phy_reading */
	/* May be NULL. It is read by other means, and stands in for the module in the series. */
	struct fs_cable *surveyed_cable;
	int64_t time_ms, clock_ms;
	uint64_t window_ms;
};
/* What a reading shows that bears on the link's other end too. */
enum fs_phy_change { FS_PHY_SAME_LINK, FS_PHY_RECOVERED, FS_PHY_NEW_LINK };

enum fs_phy_change fs_phy_log_take(struct fs_phy_log *log, const struct fs_phy_news *news);
/* The other end has recovered, so what this one had to send again is in the past. */
void fs_phy_log_forget_resent(struct fs_phy_log *log, fs_id slot);
/* The port's link has gone down, or has come back. */
void fs_phy_log_interrupt(struct fs_phy_log *log, fs_id slot);
/* It is another link now, so its light starts anew too. A reading notices that of its own end.
 */
void fs_phy_log_start_anew(struct fs_phy_log *log, fs_id slot);

/* A block's records as bytes: phy_pack.c. Both give 0, -ENOMEM or -EBADMSG. */

int fs_phy_block_pack(const struct fs_phy_block *block, struct fs_out *packed);
int fs_phy_block_unpack(struct fs_phy_log *log, struct fs_phy_block *block, const void *packed,
			size_t size, bool with_memory);

/* In the store: store_phy.c. */

/* Into an empty log. A writer starts a damaged block anew. A reader gets no `half`, `totals` or
 * `memory`. */
int fs_store_load_phy(struct fs_store *store, struct fs_phy_log *log, struct fs_error *err);
/* Puts what has changed into the open transaction. Once that commits, call fs_phy_log_saved(). */
void fs_store_put_phy(struct fs_store *store, struct fs_phy_log *log);
void fs_phy_log_saved(struct fs_phy_log *log);
