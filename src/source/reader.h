/* One file format. src/source/read_NAME.c defines fs_reader_NAME; the build lists them. */
#pragma once

#include "model/site.h"
#include "source/loose.h"
#include "util/input.h"

/* Where files disagree, the format that keeps most exactly what the devices said wins. */
enum fs_reader_rank {
	FS_RANK_SNAPSHOT,
	FS_RANK_DATABASE,
	FS_RANK_TOPOLOGY,
	FS_RANK_LINK_LIST, /* has node GUIDs, but may alter names */
	FS_RANK_PORT_LIST, /* lacks some node GUIDs */
	FS_RANK_TABLES,
	FS_RANK_BY_LID,
	FS_RANK_LOOSE, /* names no node: see source/loose.h */
	FS_RANK_NAMES,
	FS_RANK_SITE, /* adds hosts or Ethernet switches to the site, and only gaps to `f` */
};

/* The records of a dump that could not be read. */
struct fs_skipped {
	unsigned long count, lines[8]; /* the lines of the first few */
	struct fs_error first;
};

struct fs_parse {
	struct fs_fabric *f; /* empty at first, with `technology` set to InfiniBand */
	struct fs_site *site;
	struct fs_input *in;
	struct fs_error *err;
	void *state;	      /* `state_size` bytes, zeroed at first */
	struct fs_map seen;   /* for fs_dump_is_new() */
	uint64_t table_bytes; /* of the forwarding tables of all dumps in this file */
	struct fs_skipped skipped;

	/* For fs_parse_next_part(). */
	struct fs_loader *loader;
	const struct fs_reader *reader;

	/* For a text format that names no node. */
	struct fs_loose_ports *loose;
	const char *host;		       /* as pdsh puts it before each line; or NULL */
	const struct fs_link_command *command; /* the latest one above the line */
	struct fs_origins *origins;	       /* see source/origins.h */
};

/* FS_LINE_NEXT_DUMP: the line opens another dump of this format, which is to be merged. */
enum { FS_LINE_FOREIGN, FS_LINE_TAKEN, FS_LINE_NEXT_DUMP };

struct fs_reader {
	const char *name;
	enum fs_reader_rank rank;
	/* Whether only this format could open with this line, which has no leading blanks. */
	bool (*claims)(const char *line);
	/* In place of that, for a format such as JSON: whether a file with this start is its own.
	 */
	bool (*claims_head)(const char *data, size_t size);

	/*
	 * A text format gets each line from the claimed one on, trimmed; it may change the line
	 * only if it takes it. Returns FS_LINE_* or -errno. `end` is optional, and is always
	 * called.
	 */
	size_t state_size;
	int (*line)(struct fs_parse *r, char *line);
	int (*end)(struct fs_parse *r);

	/* Any other format reads the stream itself. -ENOMSG: it is another's after all. */
	int (*read)(struct fs_parse *r);
	/*
	 * Optional, where several files make one device. They then share one `state`, and this is
	 * called after the last. It adds to the site, which is NULL if the load has failed, and
	 * releases what `state` holds.
	 */
	void (*conclude)(void *state, struct fs_site *site);

	/*
	 * Whether a line that fails with -EINVAL is named and skipped. `line` must then see to it
	 * that the lines below a damaged title are not credited to the title before.
	 */
	bool skips_records;
	/* Whether its output does not name its host, so that a prompt or a heading ends it. */
	bool is_of_one_host;
};

#define FS_ROW(name) extern const struct fs_reader fs_reader_##name;
#include "readers.inc"
#undef FS_ROW

/* The reader that claims a line, or NULL. */
const struct fs_reader *fs_reader_claiming(const char *line);

/* The reader that claims a file by its first bytes, or NULL. */
const struct fs_reader *fs_reader_claiming_head(const char *data, size_t size);

/* Undoes, in place, what a terminal's log or a web page adds to a line, and trims it. */
char *fs_reader_plain_line(char *line);

/* The lines at the top of a file, one by one. Fill in the first two members. */
struct fs_head {
	const char *data;
	size_t size;
	size_t offset, next;  /* where the text of `line` begins, and where the next line does */
	unsigned long number; /* of `line`, from 1 */
	char line[512];
};

/* The start of the next line, made plain; NULL after the last. */
const char *fs_head_line(struct fs_head *head);

/* The reader, of rank `worst` or better, that claims the first of the lines that remain; or NULL.
 */
const struct fs_reader *fs_head_reader(struct fs_head *head, enum fs_reader_rank worst);

/* Fails at the current line. If that is the cut end of the file, the loader forgives it. */
#define fs_parse_fail(r, ...) fs_fail_at((r)->err, (r)->in, -EINVAL, __VA_ARGS__)

/* Notes the failure of fs_parse_fail() as a skipped record, and gives 0. Others are returned. */
int fs_parse_skip(struct fs_parse *p, int status);

/*
 * For a `read` whose file holds several subnets: finishes `f`, and points it at a new, empty one.
 * A subnet keeps the `name` that it is given. One that stays empty beside hosts is dropped.
 */
int fs_parse_next_part(struct fs_parse *p);

/* Says why the fabric could not grow: memory ran out, or it is at its limit. */
int fs_parse_out_of_room(struct fs_parse *p);
