#include "check/daemons.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "check/settings.h"
#include "history/store.h"
#include "source/state_dir.h"
#include "util/config.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define CONFIG_START "perfmgr-"
#define CONFIG_END ".conf"

static bool is_name(const char *text, size_t length)
{
	return length && length <= FS_DAEMON_NAME_MAX && strspn(text, LETTERS_AND_DIGITS) &&
	       strspn(text, LETTERS_AND_DIGITS "._-") >= length;
}

int fs_daemon_name_check(const char *option, const char *name, struct fs_error *err)
{
	if (is_name(name, strlen(name)))
		return 0;
	return fs_fail(
		err, -EINVAL,
		"%s takes up to %d of A-Z, a-z, 0-9, '.', '_' and '-', with a letter or digit "
		"first, not '%s'",
		option, FS_DAEMON_NAME_MAX, name);
}

static bool may_exist(const char *path)
{
	struct stat about;

	return !lstat(path, &about) || (errno != ENOENT && errno != ENOTDIR);
}

bool fs_may_hold_store(const char *directory)
{
	char path[PATH_MAX + sizeof("/" FS_STORE_FILE)];

	snprintf(path, sizeof(path), "%s/" FS_STORE_FILE, directory);
	return may_exist(path);
}

int fs_daemon_default_files(struct fs_daemon_files *files, const char *instance,
			    struct fs_error *err)
{
	const char *usual = getenv("FABSCOPE_MEMORY_DIR") ?: FS_DEFAULT_STATE_DIR;
	const char *dash = instance ? "-" : "", *name = instance ?: "";
	int status = instance ? fs_daemon_name_check("--instance", instance, err) : 0;

	if (status)
		return status;
	if (snprintf(files->config, PATH_MAX, "%s/perfmgr%s%s" CONFIG_END, fs_config_dir(), dash,
		     name) >= PATH_MAX ||
	    snprintf(files->state_dir, PATH_MAX, "%s%s%s", usual, dash, name) >= PATH_MAX)
		return fs_fail(err, -ENAMETOOLONG, "the path of perfmgr's files is too long");
	return 0;
}

static int note_state_dir(void *context, struct fs_config_line *line, struct fs_error *err)
{
	struct fs_daemon_files *files = context;

	if (strcasecmp(line->key, "state-dir") != 0 && strcasecmp(line->key, "state_dir") != 0)
		return 0;
	if (snprintf(files->state_dir, PATH_MAX, "%s", fs_config_value(line)) >= PATH_MAX)
		return fs_fail(err, -ENAMETOOLONG, "state-dir is too long");
	return *files->state_dir ? 0 : fs_fail(err, -EINVAL, "state-dir names no directory");
}

int fs_daemon_find_files(struct fs_daemon_files *files, const char *instance, struct fs_error *err)
{
	struct fs_input in;
	int status = fs_daemon_default_files(files, instance, err);

	if (status || (!instance && !may_exist(files->config)))
		return status;
	status = fs_input_open(&in, files->config, err);
	if (status)
		return status;
	status = fs_config_read(&in, note_state_dir, files, err);
	fs_input_close(&in);
	return status;
}

/* The length of NAME in "perfmgr-NAME.conf"; 0 for any other file. */
static int instance_length(const struct dirent *entry)
{
	const char *file = entry->d_name;
	int length = (int)strlen(file) - (int)strlen(CONFIG_START CONFIG_END);

	if (length <= 0 || strncmp(file, CONFIG_START, strlen(CONFIG_START)) != 0)
		return 0;
	const char *name = file + strlen(CONFIG_START);

	return !strcmp(name + length, CONFIG_END) && is_name(name, length) ? length : 0;
}

int fs_instances_list(struct fs_instances *instances, struct fs_error *err)
{
	struct dirent **entries;
	int count = scandir(fs_config_dir(), &entries, instance_length, alphasort);

	instances->count = 0;
	if (count < 0 && errno == ENOMEM)
		return fs_fail_memory(err);
	if (count < 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (count < 0)
		return fs_fail_errno(err, "cannot list %s", fs_config_dir());
	for (int i = 0; i < count; i++) {
		if (i < FS_MOST_INSTANCES)
			snprintf(instances->names[instances->count++], sizeof(*instances->names),
				 "%.*s", instance_length(entries[i]),
				 entries[i]->d_name + strlen(CONFIG_START));
		free(entries[i]);
	}
	free(entries);
	if (count > FS_MOST_INSTANCES)
		return fs_fail(err, -E2BIG,
			       "%s configures %d instances of perfmgr; the limit is %d",
			       fs_config_dir(), count, FS_MOST_INSTANCES);
	return 0;
}

int fs_daemon_choose(struct fs_daemon_files *files, struct fs_error *err)
{
	struct fs_instances instances;
	struct fs_daemon_files other;
	const char *chosen = NULL;
	int status = fs_daemon_default_files(files, NULL, err);

	if (status || fs_may_hold_store(files->state_dir))
		return status;
	status = fs_daemon_find_files(files, NULL, err);
	if (status || fs_may_hold_store(files->state_dir))
		return status;
	status = fs_instances_list(&instances, err);
	for (unsigned i = 0; !status && i < instances.count; i++) {
		status = fs_daemon_find_files(&other, instances.names[i], err);
		if (status || !fs_may_hold_store(other.state_dir))
			continue;
		if (chosen)
			return fs_fail(err, -EINVAL,
				       "several daemons have a history here; choose one, as with "
				       "--instance %s or --instance %s",
				       chosen, instances.names[i]);
		chosen = instances.names[i];
		*files = other;
	}
	return status;
}
