#include "check/host_plan.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "snapshot/host_lines.h"
#include "source/load.h"
#include "util/input.h"

/* A folder of dumps is a cabling plan, even with the hosts' files in it. */
static bool holds_only_hosts(const char *folder)
{
	struct fs_error ignored;
	struct fs_site site;
	bool has_dumps = !fs_load_unfinished(&site, &folder, 1, &ignored) &&
			 (site.subnet_count || site.switch_count);

	fs_site_free(&site);
	return !has_dumps;
}

/* Returns 1, 0 or -errno. A pipe can be read only once, so it is left to the cabling plans. */
static int tells_of_hosts(const char *path, struct fs_error *err)
{
	struct fs_input in;
	struct stat file;
	const char *head;

	if (stat(path, &file) || !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
		return 0;
	if (S_ISDIR(file.st_mode))
		return holds_only_hosts(path);
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	ssize_t size = fs_input_peek(&in, &head, err);

	status = size <= 0
			 ? (int)size
			 : memmem(head, size, FS_HOST_LINE_MARK, strlen(FS_HOST_LINE_MARK)) != NULL;
	fs_input_close(&in);
	return status;
}

/* A model that is partly lost would pass hosts that it should not. */
static int check_whole(const struct fs_site *plan, const char *path, struct fs_error *err)
{
	for (const struct fs_fabric *f = plan->subnets; f < plan->subnets + plan->subnet_count; f++)
		for (const struct fs_gap *gap = f->gaps; gap < f->gaps + f->gap_count; gap++)
			if (gap->topic == FS_TOPIC_HOSTS && gap->kind != FS_GAP_NOT_OFFERED)
				return fs_fail(err, -EINVAL, "%s", gap->text);
	if (!plan->host_count)
		return fs_fail(err, -ENODATA, "%s: it tells of no host", path);
	return 0;
}

int fs_host_plan_take(struct fs_site *plan, const char **paths, uint32_t *count, bool has_no_fabric,
		      struct fs_error *err)
{
	const char **taken = calloc(*count + 1, sizeof(*taken));
	uint32_t taken_count = 0, left = 0;
	int status = 0;

	if (!taken)
		return fs_fail_memory(err);
	for (uint32_t i = 0; i < *count; i++) {
		int is_of_hosts = has_no_fabric ? 1 : tells_of_hosts(paths[i], err);

		/* The reader of cabling plans meets any other error again, and reports it. */
		if (is_of_hosts == -ENOMEM)
			status = is_of_hosts;
		if (is_of_hosts > 0)
			taken[taken_count++] = paths[i];
		else
			paths[left++] = paths[i];
	}
	*count = left;
	if (taken_count && !status)
		status = fs_load_site(plan, taken, taken_count, err)
				 ?: check_whole(plan, *taken, err);
	free(taken);
	if (!status || status == -ENOMEM)
		return status ? fs_fail_memory(err) : 0;
	return fs_fail_context(err, status, "--plan needs what `snapshot --host` writes");
}
