#include "source/overwrite.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emit/save.h"
#include "live/ib/keys.h"
#include "snapshot/snapshot.h"
#include "source/load.h"
#include "util/program.h"
#include "util/scan.h"

static bool find_old_file(const char *path, struct stat *old)
{
	return strcmp(path, "-") != 0 && !stat(path, old) && S_ISREG(old->st_mode) && old->st_size;
}

bool fs_output_replaces(const char *path)
{
	struct stat old;

	return find_old_file(path, &old);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Returns 1 if the old file is an earlier output of the same kind, 0 if not, or -errno. */
static int is_earlier_output(const struct fs_output_file *output, struct fs_error *err)
{
	struct fs_input in;
	const char *head;

	if (!output->opening)
		return 0;
	int status = fs_input_open(&in, output->path, err);

	if (status)
		return status;
	ssize_t size = fs_input_peek(&in, &head, err), length = strlen(output->opening);

	status = size < 0 ? size : size >= length && !memcmp(head, output->opening, length);
	fs_input_close(&in);
	return status;
}

/* Returns 1 or 0, or -errno. A folder that cannot be read is left to the loader to report. */
static int folder_holds(const char *folder, unsigned depth, const struct stat *file,
			struct fs_error *err)
{
	DIR *entries = opendir(folder);
	int status = 0;

	if (!entries)
		return errno == ENOMEM ? fs_fail_memory(err) : 0;
	for (const struct dirent *entry; !status && (entry = readdir(entries));) {
		struct stat about;
		char *inner;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		    fstatat(dirfd(entries), entry->d_name, &about, 0))
			continue;
		if (!S_ISDIR(about.st_mode) || depth == FS_INPUT_FOLDER_DEPTH) {
			status = is_same_file(&about, file);
		} else if (asprintf(&inner, "%s/%s", folder, entry->d_name) < 0) {
			status = fs_fail_memory(err);
		} else {
			status = folder_holds(inner, depth + 1, file, err);
			free(inner);
		}
	}
	closedir(entries);
	return status;
}

int fs_output_spare_input(const struct fs_output_file *output, const char *input,
			  struct fs_error *err)
{
	struct stat old, about;

	if (!input || !find_old_file(output->path, &old))
		return 0;
	bool is_stdin = !strcmp(input, "-");

	if (is_stdin ? fstat(STDIN_FILENO, &about) : stat(input, &about))
		return 0;
	if (is_same_file(&old, &about))
		return fs_fail(err, -EEXIST,
			       "will not replace %s: it is an input (%s); write to another file",
			       output->path, is_stdin ? "standard input" : input);
	int held = S_ISDIR(about.st_mode) ? folder_holds(input, 1, &old, err) : 0;

	if (held <= 0)
		return held;
	int earlier = is_earlier_output(output, err);

	if (earlier)
		return FS_MIN(earlier, 0);
	return fs_fail(err, -EEXIST,
		       "will not replace %s: it is in the input folder %s; write to another file",
		       output->path, input);
}

static int refuse_dump(const struct fs_reader *reader, struct fs_error *err)
{
	return fs_fail(err, -EEXIST, "it holds a fabric dump%s%s%s; write to another file",
		       reader ? " (" : "", reader ? reader->name : "", reader ? ")" : "");
}

/* A file of text may be several dumps joined, of which only the first is of our kind. */
static int refuse_joined_dump(struct fs_input *in, const struct fs_reader *own,
			      struct fs_error *err)
{
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		const struct fs_reader *reader = fs_reader_claiming(fs_reader_plain_line(line));

		if (reader && reader != own)
			return refuse_dump(reader, err);
	}
	return status;
}

static int refuse_if_dump(struct fs_input *in, void *context, struct fs_error *err)
{
	const struct fs_reader *own = ((const struct fs_output_file *)context)->reader;
	struct fs_fabric fabric;
	const char *head;
	ssize_t size = fs_input_peek(in, &head, err);

	/* The file has bytes, so it is compressed and cut short, or the first read failed. */
	if (!size && !in->member)
		return fs_fail(err, -EIO, "what it holds could not be read");
	if (size <= 0)
		return size;
	const struct fs_reader *reader =
		fs_head_reader(&(struct fs_head){ head, size }, FS_RANK_NAMES);

	if (reader && reader == own && !in->member)
		return own->line ? refuse_joined_dump(in, own, err) : 0;
	if (reader && reader->line && reader->rank != FS_RANK_NAMES)
		return refuse_dump(reader, err);
	/* The loader knows best what a dump is, and the top of the file is enough for it. */
	int status = fs_load_memory(&fabric, in->name, head, size, err);

	if (!status)
		fs_fabric_free(&fabric);
	if (status == -ENOMEM)
		return status;
	if (status == -ENOMSG || (status == -ENODATA && !reader))
		return 0;
	/* Any line that begins with a GUID looks like a name map's, so it must read as one. */
	if (status && reader && reader->rank == FS_RANK_NAMES)
		return 0;
	return refuse_dump(reader, err);
}

int fs_output_spare_dump(const struct fs_output_file *output, struct fs_error *err)
{
	if (!fs_output_replaces(output->path))
		return 0;
	struct fs_input_visitor visitor = { .visit = refuse_if_dump, .context = (void *)output };
	int status = is_earlier_output(output, err) ?: fs_input_each(output->path, &visitor, err);

	if (status >= 0 || status == -ENOMEM)
		return FS_MIN(status, 0);
	return fs_fail_context(err, status, "will not replace %s", output->path);
}

int fs_output_spare_source(const struct fs_output_file *output, const struct fs_source *source,
			   char *const *files, size_t count, struct fs_error *err)
{
	const char *const options[] = { source->name_map, source->state_dir,
					source->live.m_key_file };
	char keys[PATH_MAX];
	int status = 0;

	for (size_t i = 0; i < count && !status; i++)
		status = fs_output_spare_input(output, files[i], err);
	for (size_t i = 0; i < FS_COUNT(options) && !status; i++)
		status = fs_output_spare_input(output, options[i], err);
	for (size_t i = 1; i < source->store_count && !status; i++)
		status = fs_output_spare_input(output, source->stores[i].directory, err);
	for (size_t i = 0; i < FS_CLASS_KEYS && source->live.m_key_file && !status; i++)
		if (fs_ib_key_file_beside(keys, source->live.m_key_file, fs_class_key_files[i]))
			status = fs_output_spare_input(output, keys, err);
	return status ?: fs_output_spare_dump(output, err);
}

/* A folder is left out: the log may well be kept where the program works. */
static int spare_file(const struct fs_output_file *log, const char *word, struct fs_error *err)
{
	struct stat about;

	if (!word || stat(word, &about) || S_ISDIR(about.st_mode))
		return 0;
	return fs_output_spare_input(log, word, err);
}

int fs_output_spare_command(const char *path, char *const *command, struct fs_error *err)
{
	struct fs_output_file log = { path };
	char program[PATH_MAX];
	int rc = spare_file(&log, fs_program_find(command[0], program), err);

	for (char *const *word = command + 1; *word && !rc; word++) {
		const char *value = strchr(*word, '='); /* as in --input=FILE */

		rc = spare_file(&log, *word, err)
			     ?: spare_file(&log, value ? value + 1 : NULL, err);
	}
	return rc ?: fs_output_spare_input(&log, "-", err) ?: fs_output_spare_dump(&log, err);
}

static int write_bytes(struct fs_out *out, void *context, struct fs_error *err FS_UNUSED)
{
	const struct fs_out *bytes = context;

	fs_out_bytes(out, bytes->data, bytes->used);
	return 0;
}

int fs_snapshot_save_site(const struct fs_site *site, const char *path, struct fs_error *err)
{
	struct fs_out file = fs_out_open(FS_OUT_MEMORY);
	int status =
		fs_output_spare_dump(&(struct fs_output_file){ path, &fs_reader_snapshot }, err);

	if (!status)
		status = fs_snapshot_encode_site(site, &file, err)
				 ?: fs_out_save(path, write_bytes, &file, err);
	fs_out_close(&file);
	return status;
}

int fs_snapshot_save(const struct fs_fabric *f, const char *path, struct fs_error *err)
{
	struct fs_site site = fs_site_of(f);

	return fs_snapshot_save_site(&site, path, err);
}
