/* SONiC's dumps as the files of one archive, since their names say which belong together. */
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

#include "emit/out.h"
#include "fuzz.h"
#include "source/load.h"

enum { LONGEST_NAME = 99, MOST_FILES = 32 };

static la_ssize_t append(struct archive *archive FS_UNUSED, void *out, const void *data,
			 size_t size)
{
	fs_out_bytes(out, data, size);
	return size;
}

/* Its first line is its name. */
static void add_file(struct archive *archive, const char *text, const char *end)
{
	const char *content = memchr(text, '\n', end - text) ?: end;
	char *name = strndup(text, FS_MIN(content - text, LONGEST_NAME));
	struct archive_entry *entry = archive_entry_new();

	if (!name || !entry)
		abort();
	archive_entry_set_pathname(entry, name);
	archive_entry_set_filetype(entry, AE_IFREG);
	archive_entry_set_size(entry, end - content);
	if (archive_write_header(archive, entry) >= ARCHIVE_WARN)
		archive_write_data(archive, content, end - content);
	archive_entry_free(entry);
	free(name);
}

/* A form feed stands before each file. */
void fuzz_sonic(const uint8_t *data, size_t size)
{
	const char *at = (const char *)data, *end = at + size;
	struct fs_out tar = fs_out_open(FS_OUT_MEMORY);
	struct archive *archive = archive_write_new();
	struct fs_fabric f;
	struct fs_error err;

	if (!archive || archive_write_set_format_ustar(archive) ||
	    archive_write_open(archive, &tar, NULL, append, NULL))
		abort();
	for (unsigned count = 0; at < end && count < MOST_FILES; count++) {
		const char *next = memchr(at + 1, '\f', end - at - 1) ?: end;

		add_file(archive, at + 1, next);
		at = next;
	}
	archive_write_free(archive);
	if (!fs_load_memory(&f, "input", tar.data, tar.used, &err))
		fuzz_use_fabric(&f);
	fs_fabric_free(&f);
	fs_out_close(&tar);
}
