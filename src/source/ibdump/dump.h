/* What the readers of InfiniBand's text dumps share. They return 0, or -errno having said why. */
#pragma once

#include "source/reader.h"
#include "util/scan.h"

/* A port as one line of a dump describes it. Zero is "not given" throughout. */
struct fs_dump_end {
	uint64_t guid; /* of the node; with a provisional flag, see enum fs_node_flag */
	uint64_t port_guid, port;
	uint8_t type, node_flags;
	const char *name;
	bool has_lid, lid_garbled;
	uint32_t lid;
	uint8_t lmc, state, phys_state;
	uint16_t width, speed;
};

/*
 * Adds the node, or fills in what it lacked. A node stays a stub until a line describes it without
 * FS_NODE_STUB. What it says of itself replaces what its peers said.
 */
int fs_dump_node(struct fs_parse *p, const struct fs_dump_end *end, fs_id *id);
/* The same, and the port. The pointer lasts until the next node or port is added. */
int fs_dump_port(struct fs_parse *p, const struct fs_dump_end *end, struct fs_port **result);
/* Both ends and their cable. A port that is given two peers becomes a conflict, not a failure. */
int fs_dump_link(struct fs_parse *p, const struct fs_dump_end *near, const struct fs_dump_end *far);

/* Whether this dump meets the key, which should be well mixed, for the first time. */
bool fs_dump_is_new(struct fs_parse *p, uint64_t key);

/* Counts the link ends that have a line of their own, in formats that list a link from both. */
struct fs_dump_tally {
	struct fs_map ends;
};
int fs_dump_tally(struct fs_parse *p, struct fs_dump_tally *tally, const struct fs_dump_end *end);
bool fs_dump_tallied(const struct fs_dump_tally *tally, const struct fs_dump_end *end);
/*
 * Records the topology as cut short if ends lack their line, and releases the tally. `hint` ends
 * the message.
 */
void fs_dump_tally_end(struct fs_parse *p, struct fs_dump_tally *tally, const char *hint);

/* Links that wait for the end of a dump, when more is known of their far ends. Free `links`. */
struct fs_dump_pending {
	struct fs_dump_pending_link {
		struct fs_dump_end near, far;
		unsigned long line;
	} * links;
	uint32_t count;
};
int fs_dump_postpone(struct fs_parse *p, struct fs_dump_pending *pending,
		     const struct fs_dump_end *near, const struct fs_dump_end *far);
/* As fs_dump_link(), but a link that cannot be is skipped under its own line's number. */
int fs_dump_link_at(struct fs_parse *p, unsigned long line, const struct fs_dump_end *near,
		    const struct fs_dump_end *far);

/*
 * Reads "LID PORT[ ] ==( STATUS )==> ...", as iblinkinfo and `ibqueryerrors -r` print it.
 * `far->port` stays 0 if the line names no neighbour.
 */
int fs_dump_link_info(struct fs_parse *p, const char *at, struct fs_dump_end *near,
		      struct fs_dump_end *far);

/* If the line starts with a mark of `--diff`, what follows the mark; else NULL. */
const char *fs_dump_after_diff_mark(const char *line);
/* Refuses the whole file, with -ENOMSG. */
int fs_dump_refuse_diff(struct fs_parse *p, const char *tool);

/* "4x", "4X"; a speed's name, or its rate for one lane in Gb/s. A value unknown to us gives 0. */
bool fs_dump_scan_width(const char **at, uint16_t *width);
bool fs_dump_scan_speed(const char **at, uint16_t *speed);
/* A decimal LID, which may be absent or negative in a file that was edited. */
void fs_dump_scan_lid(const char **at, struct fs_dump_end *end);
/* "ACT", "Active", "INI", "DWN" and so on; "LinkUp", "POLL" and so on. 0 if unknown. */
unsigned fs_dump_state(const char *text);
unsigned fs_dump_phys_state(const char *text);

/*
 * A counter by its row's InfiniBand name or its `dumps`, under any tool's spelling. `id` is
 * FS_NO_COUNTER for one that we do not keep.
 */
struct fs_dump_counter_name {
	enum fs_counter id;
	bool wide;
};
struct fs_dump_counter_name fs_dump_counter_name(const char *name, size_t length);
/* Names a counter that has counted and that we do not know, once for each dump. */
void fs_dump_unknown_counter(struct fs_parse *p, enum fs_gap_kind kind, const char *name,
			     size_t length);
/* Stores a reading. Unless it is known to be wide, one at the narrow maximum is saturated. */
void fs_dump_counter(struct fs_fabric *f, struct fs_counters *counters,
		     struct fs_dump_counter_name name, uint64_t value);

enum { FS_DUMP_MAX_CELLS = 256 };

/*
 * Cuts a line, in place, into trimmed cells without their quotes, and returns their count. The
 * tools escape nothing, so a quoted cell ends only at a quote that ends the cell.
 */
unsigned fs_dump_split(char *line, char separator, char **cells);
/* The index of a heading, in any letter case, or FS_DUMP_MAX_CELLS. */
unsigned fs_dump_column(char *const *cells, unsigned count, const char *heading);

/* Reads "Port=1 Lid=0x9 GUID=0x...", which opens an entry in several of ibdiagnet's files. */
bool fs_dump_scan_entry(const char *line, struct fs_dump_end *end);
/* Marks as switches the provisional nodes that have several ports under one GUID. */
void fs_dump_guess_switches(struct fs_parse *p);
/* The dump says that this is no switch, so it is never guessed to be one. */
void fs_dump_note_adapter(struct fs_parse *p, uint64_t guid);
