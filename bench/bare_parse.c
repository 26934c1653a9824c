/*
 * The least that a program must do to read a RoCE site's files, for bench_roce.py. It reads each
 * file of a folder whole, on one thread, and keeps nothing.
 *
 * - JSON becomes a tree in Jansson, which is freed.
 * - A line of a walk gives the numbers of its OID, and its value as a number if it is one.
 * - A line of a host's snapshot is cut into words, and each value that is a number is converted.
 */
#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t sum; /* printed, so that the compiler keeps the work */

static void parse_number(const char *text)
{
	if (*text >= '0' && *text <= '9')
		sum += strtoull(text, NULL, 0);
}

static void parse_walk_line(char *line)
{
	while (*line == '.')
		sum += strtoul(line + 1, &line, 10);
	const char *colon = strchr(line, ':');

	if (colon && colon[1])
		parse_number(colon + 2);
}

static void parse_host_line(char *line)
{
	for (char *word; (word = strsep(&line, " "));) {
		const char *equals = strchr(word, '=');

		if (equals)
			parse_number(equals + 1);
	}
}

static int parse(char *text, size_t size)
{
	if (*text == '{') {
		json_t *tree = json_loadb(text, size, 0, NULL);

		sum += json_object_size(tree);
		json_decref(tree);
		return !tree;
	}
	void (*parse_line)(char *) = *text == '.' ? parse_walk_line : parse_host_line;

	for (char *line; (line = strsep(&text, "\n"));)
		parse_line(line);
	return 0;
}

static int read_file(const char *path, const struct stat *file, int type)
{
	if (type != FTW_F)
		return type != FTW_D;
	char *text = malloc(file->st_size + 1);
	int fd = open(path, O_RDONLY), status = 1;

	if (text && fd >= 0 && read(fd, text, file->st_size) == file->st_size) {
		text[file->st_size] = '\0';
		status = parse(text, file->st_size);
	}
	if (status)
		fprintf(stderr, "cannot parse %s\n", path);
	if (fd >= 0)
		close(fd);
	free(text);
	return status;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (ftw(argv[i], read_file, 8))
			return 1;
	printf("%llu\n", (unsigned long long)sum);
	return 0;
}
