/* The small files of /sys, /proc and /etc, as the readers of a host's facts take them. */
#pragma once

#include <sys/types.h>

#include "mad/engine.h"
#include "source/host/watchdog.h"

/* One reading of this machine. Folders are descriptors, and -1 stands for one that is not there. */
struct fs_host_reading {
	struct fs_site *site; /* its arena notes a lack of memory */
	struct fs_site_host *host;
	struct fs_watchdog *watchdog;
	const struct fs_mad_options *wanted;
	int sys;
	int root;     /* holds proc, dev and etc; -1 beside a saved /sys */
	bool is_live; /* neither was moved */
};

/* In all of these, `folder` may be -1, and then nothing is found. */
int fs_folder_open(int folder, const char *path);
void fs_folder_close(int folder);
bool fs_folder_has(int folder, const char *path);

/* The names in a folder, without the hidden ones, with numbers in their natural order. */
struct fs_listing {
	const char **names; /* in the site's arena */
	uint32_t count;
	int error; /* an errno, if the folder could not be read */
};
struct fs_listing fs_folder_list(struct fs_host_reading *r, int folder, const char *path);

/* Fills `data` with a string of less than `size` bytes. Returns its length, or -errno. */
ssize_t fs_file_read(struct fs_host_reading *r, int folder, const char *path, char *data,
		     size_t size);

struct fs_file_value {
	char text[128];
};

/* The first line, without the blanks at its end; "" if the file cannot be read. */
struct fs_file_value fs_file_value(struct fs_host_reading *r, int folder, const char *path);
/* The same in the site's arena; NULL if it is empty. */
const char *fs_file_text(struct fs_host_reading *r, int folder, const char *path);
/* The number that it starts with, as in "4: ACTIVE" or "0x1b"; or 0. */
uint64_t fs_file_number(struct fs_host_reading *r, int folder, const char *path);
/* "0002:c903:0000:0001"; or 0. */
uint64_t fs_file_guid(struct fs_host_reading *r, int folder, const char *path);
/* The last part of a link's target, in the site's arena; NULL if it is no link. */
const char *fs_file_link(struct fs_host_reading *r, int folder, const char *path);

struct fs_file_path {
	char text[320];
};
FS_PRINTF(1, 2) struct fs_file_path fs_file_path(const char *format, ...);

/* Appends a zeroed item to one of the host's lists, or notes the lack of memory and gives NULL. */
#define FS_HOST_APPEND(r, items, count)                  \
	((__typeof__((r)->host->items))fs_host_appended( \
		r, FS_APPEND((r)->host->items, (r)->host->count)))

static inline void *fs_host_appended(struct fs_host_reading *r, void *item)
{
	r->site->arena.failed |= !item;
	return item;
}
