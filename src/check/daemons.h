/*
 * Where this machine's daemons keep their files. Besides the plain perfmgr there may be instances,
 * one for each subnet: see "SEVERAL SUBNETS" in fabscope-perfmgr(1).
 */
#pragma once

#include <limits.h>

#include "util/error.h"

enum { FS_DAEMON_NAME_MAX = 63, FS_MOST_INSTANCES = 32 };

/* A name goes unescaped into paths, unit names and labels. `option` is for the message. */
int fs_daemon_name_check(const char *option, const char *name, struct fs_error *err);

struct fs_daemon_files {
	char config[PATH_MAX], state_dir[PATH_MAX];
};

/* The files of an instance, or with NULL of the plain daemon, if its configuration moves none. */
int fs_daemon_default_files(struct fs_daemon_files *files, const char *instance,
			    struct fs_error *err);
/* The same as its configuration has them. Only the plain daemon may be without one. */
int fs_daemon_find_files(struct fs_daemon_files *files, const char *instance, struct fs_error *err);

/* The instances that have a configuration, in order of name. */
struct fs_instances {
	char names[FS_MOST_INSTANCES][FS_DAEMON_NAME_MAX + 1];
	unsigned count;
};
/* Past the limit it fails, and keeps the first ones. */
int fs_instances_list(struct fs_instances *instances, struct fs_error *err);

/* Whether the directory holds a history, or may hold one but is closed to this user. */
bool fs_may_hold_store(const char *directory);

/*
 * For a command that was not told which daemon to use: the plain one, unless only an instance has a
 * history. Fails if that leaves several.
 */
int fs_daemon_choose(struct fs_daemon_files *files, struct fs_error *err);
