#include "source/host/save.h"

#include <sys/random.h>
#include <sys/stat.h>

#include "emit/save.h"
#include "model/adapters.h"
#include "snapshot/anonymize.h"
#include "snapshot/host_lines.h"
#include "source/host/sysfs.h"
#include "source/host_names.h"
#include "source/overwrite.h"

#define FILE_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static int write_host(struct fs_out *out, void *host, struct fs_error *err FS_UNUSED)
{
	fs_host_lines_write(out, host);
	return 0;
}

/* Other hosts may do the same, and their files must not seem to be of one host. */
static int anonymize_host(struct fs_site *site, struct fs_error *err)
{
	uint32_t salt;

	if (getrandom(&salt, sizeof(salt), 0) < 0)
		return fs_fail_errno(err, "cannot choose this host's substitutes");
	return fs_site_anonymize(site, salt >> 8, err);
}

/* Hosts that are all called localhost must not replace each other's files. */
static const char *file_name(struct fs_arena *arena, const struct fs_site_host *host)
{
	const char *name = host->name;

	if (fs_is_host_name(name) && *name != '.' && !name[strspn(name, FILE_NAME_LETTERS)])
		return name;
	return host->adapter_count && host->adapters->guid ? fs_host_name_by_guid(arena, host, 0)
							   : "unnamed";
}

static int choose_file(struct fs_site *site, const char **path, struct fs_error *err)
{
	bool has_slash = **path && (*path)[strlen(*path) - 1] == '/';
	struct stat about;

	if (has_slash && mkdir(*path, 0777) && errno != EEXIST)
		return fs_fail_errno(err, "cannot make the folder %s", *path);
	if (!has_slash && (!strcmp(*path, "-") || stat(*path, &about) || !S_ISDIR(about.st_mode)))
		return 0;
	*path = fs_arena_printf(&site->arena, "%s%s%s.txt", *path, has_slash ? "" : "/",
				file_name(&site->arena, site->hosts) ?: "");
	return site->arena.failed ? fs_fail_memory(err) : 0;
}

int fs_host_save(const struct fs_source *source, const char *path, bool anonymize,
		 struct fs_error *err)
{
	struct fs_output_file file = { path, &fs_reader_host_lines };
	struct fs_site site = { 0 };
	int status = fs_output_spare_dump(&file, err) ?: fs_sysfs_read(&site, source, err)
			?: (anonymize ? anonymize_host(&site, err) : 0) ?: choose_file(&site, &file.path, err);

	if (!status && file.path != path)
		status = fs_output_spare_dump(&file, err);
	status = status ?: fs_out_save(file.path, write_host, site.hosts, err);
	fs_site_free(&site);
	return status;
}
