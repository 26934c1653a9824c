#include "cli/source.h"

#include "cli/cli.h"
#include "source/load.h"

bool fs_source_option(struct fs_source *source, int option, char **argv)
{
	if (option != FS_OPTION_NODE_NAME_MAP)
		return !fs_cli_bad_option(option, argv);
	source->name_map = optarg;
	return true;
}

int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err)
{
	int status = fs_load_files(f, (const char *const *)files, count, err);

	if (!status && source->name_map)
		status = fs_load_names(f, source->name_map, err);
	if (status)
		fs_fabric_free(f);
	return status;
}
