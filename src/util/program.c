#include "util/program.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *fs_program_find(const char *program, char path[PATH_MAX])
{
	const char *at = getenv("PATH");

	if (strchr(program, '/'))
		return program;
	while (at && *at) {
		int length = strcspn(at, ":");

		snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? at : ".",
			 program);
		if (!access(path, X_OK))
			return path;
		at += length + (at[length] == ':');
	}
	return NULL;
}

char **fs_program_environment(const char *setting)
{
	size_t count = 0, kept = 0, name_length = strcspn(setting, "=") + 1;

	while (environ[count])
		count++;
	char **copy = (char **)calloc(count + 2, sizeof(*copy));

	if (!copy)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (strncmp(environ[i], setting, name_length) != 0)
			copy[kept++] = environ[i];
	copy[kept] = (char *)setting;
	return copy;
}

static bool is_static(int fd)
{
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phentsize != sizeof(segment))
		return false;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment), file.e_phoff + i * sizeof(segment)) !=
			    sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return false;
	return true;
}

static bool changes_identity(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
				     ((file.st_mode & S_ISGID) && file.st_gid != getgid()));
}

const char *fs_program_ignores_preload(const char *program)
{
	char path[PATH_MAX];
	const char *found = fs_program_find(program, path), *why = NULL;
	int fd = found ? open(found, O_RDONLY | O_NONBLOCK) : -1;

	if (fd < 0)
		return NULL;
	if (is_static(fd))
		why = "it is linked statically";
	else if (changes_identity(fd))
		why = "it is set-user-ID or set-group-ID";
	close(fd);
	return why;
}
