#include "cli/source.h"

#include <assert.h>

static bool take(struct fs_source *source, const struct fs_option *row)
{
	source->live_options |= row->group & FS_OPTIONS_LIVE;
	return fs_cli_set(row, source, optarg);
}

bool fs_source_option(struct fs_source *source, int option, char **argv)
{
	const struct fs_option *row = fs_cli_row(&fs_source_options, option);

	if (row)
		return take(source, row);
	fs_cli_bad_option(option, argv);
	return false;
}

bool fs_source_letter(struct fs_source *source, const char *name)
{
	struct fs_error err;
	const struct fs_option *row = fs_option_find(&fs_source_options, ~0U, name, &err);

	assert(row);
	return take(source, row);
}

const char *fs_cli_state_dir(struct fs_daemon_files *files, const char *state_dir,
			     const char *instance)
{
	struct fs_error err;

	if (state_dir && instance) {
		fs_cli_error("--state-dir and --instance each choose a daemon; give only one");
		return NULL;
	}
	if (state_dir)
		return state_dir;
	int status = instance ? fs_daemon_find_files(files, instance, &err)
			      : fs_daemon_choose(files, &err);

	return fs_cli_passed(status, &err) ? files->state_dir : NULL;
}

bool fs_source_instance(struct fs_source *source, const char *instance)
{
	/* The source borrows the paths until the program ends. */
	static struct fs_daemon_files files[FS_MAX_STORES + 1];
	struct fs_daemon_files *own = &files[source->store_count];
	struct fs_error err;
	int status = fs_daemon_find_files(own, instance, &err)
			     ?: fs_source_add_store(
					source, (struct fs_named_store){ own->state_dir, instance },
					&err);

	return fs_cli_passed(status, &err);
}

int fs_source_help(const char *head, const struct fs_cli_syntax *syntax)
{
	return fs_cli_help_rows(head, syntax, "fabscope-live(7)");
}
