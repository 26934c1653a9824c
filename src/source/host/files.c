#include "source/host/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/scan.h"

int fs_folder_open(int folder, const char *path)
{
	return folder == -1 ? -1 : openat(folder, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void fs_folder_close(int folder)
{
	if (folder >= 0)
		close(folder);
}

bool fs_folder_has(int folder, const char *path)
{
	return folder != -1 && !faccessat(folder, path, F_OK, 0);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct fs_listing fs_folder_list(struct fs_host_reading *r, int folder, const char *path)
{
	struct fs_arena *arena = &r->site->arena;
	struct dirent **entries = NULL;

	if (folder == -1)
		return (struct fs_listing){ .error = ENOENT };
	fs_watchdog_note(r->watchdog, path);
	int count = scandirat(folder, path, &entries, is_visible, versionsort);

	if (count < 0) {
		arena->failed |= errno == ENOMEM;
		return (struct fs_listing){ .error = errno };
	}
	struct fs_listing listing = { FS_NEW(arena, const char *, count + 1) };

	for (int i = 0; i < count; i++) {
		const char *name = fs_arena_strdup(arena, entries[i]->d_name);

		if (name && listing.names)
			listing.names[listing.count++] = name;
		free(entries[i]);
	}
	free(entries);
	return listing;
}

/* A file of sysfs gives all that it has in one read. */
ssize_t fs_file_read(struct fs_host_reading *r, int folder, const char *path, char *data,
		     size_t size)
{
	*data = '\0';
	if (folder == -1)
		return -ENOENT;
	fs_watchdog_note(r->watchdog, path);
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return -errno;
	ssize_t length = read(fd, data, size - 1);

	if (length < 0)
		length = -errno;
	else
		data[length] = '\0';
	close(fd);
	return length;
}

struct fs_file_value fs_file_value(struct fs_host_reading *r, int folder, const char *path)
{
	struct fs_file_value value;

	fs_file_read(r, folder, path, value.text, sizeof(value.text));
	size_t length = strcspn(value.text, "\n");

	while (length && fs_is_blank(value.text[length - 1]))
		length--;
	value.text[length] = '\0';
	return value;
}

const char *fs_file_text(struct fs_host_reading *r, int folder, const char *path)
{
	struct fs_file_value value = fs_file_value(r, folder, path);

	return *value.text ? fs_arena_strdup(&r->site->arena, value.text) : NULL;
}

uint64_t fs_file_number(struct fs_host_reading *r, int folder, const char *path)
{
	struct fs_file_value value = fs_file_value(r, folder, path);
	const char *at = value.text;
	uint64_t number;

	return fs_scan_number(&at, &number) ? number : 0;
}

uint64_t fs_file_guid(struct fs_host_reading *r, int folder, const char *path)
{
	struct fs_file_value value = fs_file_value(r, folder, path);
	uint64_t guid = 0;

	for (char *rest = value.text, *group; (group = strsep(&rest, ":"));)
		guid = guid << 16 | (strtoul(group, NULL, 16) & UINT16_MAX);
	return guid;
}

const char *fs_file_link(struct fs_host_reading *r, int folder, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = folder == -1 ? -1 : readlinkat(folder, path, target, sizeof(target) - 1);

	if (length <= 0)
		return NULL;
	target[length] = '\0';
	return fs_arena_strdup(&r->site->arena, basename(target));
}

struct fs_file_path fs_file_path(const char *format, ...)
{
	struct fs_file_path path;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text, sizeof(path.text), format, args);
	va_end(args);
	return path;
}
