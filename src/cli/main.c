/* Finds the command, by the first argument or by the name that the program was started under. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/json_memory.h"
#include "config.h"
#include "util/array.h"
#include "util/scan.h"

static const struct fs_command *commands[] = {
#define FS_ROW(name) &fs_command_##name,
#include "commands.inc"
#undef FS_ROW
};

static int compare_order(const void *a, const void *b)
{
	return (*(struct fs_command *const *)a)->order - (*(struct fs_command *const *)b)->order;
}

static int print_help(int fd, int status)
{
	struct fs_out out = fs_out_open(fd);

	FS_SORT(commands, FS_COUNT(commands), compare_order);
	fs_out_str(&out, "Usage: fabscope COMMAND [OPTION...] [FILE...]\n"
			 "Finds what is wrong with an InfiniBand or Omni-Path fabric.\n\n");
	for (size_t i = 0; i < FS_COUNT(commands); i++)
		fs_out_printf(&out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fs_out_str(&out,
		   "\nWith no FILE a command reads the live fabric. `fabscope COMMAND --help` "
		   "says\nmore; `fabscope --version` lists the optional parts built in.\n");
	return fs_cli_finish(&out, status);
}

static int run(const struct fs_command *command, int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[1], "--list-words") != 0)
		return command->run(argc, argv);
	struct fs_out out = fs_out_open(STDOUT_FILENO);

	for (size_t i = 0; command->word && command->word(i); i++)
		fs_out_printf(&out, "%s\n", command->word(i));
	return fs_cli_finish(&out, 0);
}

static int dispatch(int argc, char **argv)
{
	const char *names[FS_COUNT(commands)];

	for (size_t i = 0; argc > 0 && i < FS_COUNT(commands); i++)
		if (commands[i]->alias && !strcmp(basename(argv[0]), commands[i]->alias))
			return commands[i]->run(argc, argv);
	if (argc < 2)
		return print_help(STDERR_FILENO, FS_EXIT_UNKNOWN);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return print_help(STDOUT_FILENO, 0);
	if (!strcmp(argv[1], "--version"))
		return fs_cli_help("fabscope " FS_VERSION "\nOptional parts:" FS_PARTS "\n");
	for (size_t i = 0; i < FS_COUNT(commands); i++) {
		if (!strcmp(argv[1], commands[i]->name))
			return run(commands[i], argc - 1, argv + 1);
		names[i] = commands[i]->name;
	}
	return fs_cli_error("there is no command '%s'; the nearest is '%s'", argv[1],
			    fs_nearest_word(argv[1], names, FS_COUNT(names), sizeof(*names)));
}

static bool command_returned;

/* Out of memory, libarchive may call exit(1), which would pass for the verdict "warning". */
static void correct_early_exit(void)
{
	if (!command_returned && errno == ENOMEM)
		_exit(fs_cli_error("out of memory"));
}

/*
 * A file or device would take the number of a closed standard stream, and with it our output. So
 * /dev/null holds the number, opened in the wrong direction so that using the stream still fails.
 * It closes on exec: the program that `trace` runs gets the streams as we got them.
 */
static bool hold_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) < 0)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	fs_cli_set_json_memory();
	if (!hold_closed_streams())
		return fs_cli_error("cannot open /dev/null: %s", strerror(errno));
	atexit(correct_early_exit);
	int status = dispatch(argc, argv);

	command_returned = true;
	return status;
}
