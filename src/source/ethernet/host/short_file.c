#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "source/ethernet/host/nic.h"

struct fs_short_file fs_short_file(const char *path_format, ...)
{
	struct fs_short_file file = { "" };
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return file;
	if (read(fd, file.line, sizeof(file.line) - 1) > 0)
		file.line[strcspn(file.line, "\n")] = '\0';
	close(fd);
	return file;
}
