#include "cli/cli.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "emit/escape.h"
#include "util/scan.h"

int fs_cli_fail(const struct fs_error *err)
{
	char line[8 * sizeof(err->text)]; /* not allocated: the error may be that memory ran out */
	struct fs_out out = { line, .capacity = sizeof(line), .fd = STDERR_FILENO };

	fs_cli_progress(NULL);
	fs_out_str(&out, "fabscope: ");
	fs_out_text(&out, err->text);
	fs_out_char(&out, '\n');
	fs_out_flush(&out);
	return FS_EXIT_UNKNOWN;
}

int fs_cli_error(const char *format, ...)
{
	struct fs_error err;
	va_list args;

	va_start(args, format);
	fs_vfail(&err, 0, format, args);
	va_end(args);
	return fs_cli_fail(&err);
}

bool fs_cli_refuse(const char *format, ...)
{
	struct fs_error err;
	va_list args;

	va_start(args, format);
	int status = fs_vfail(&err, -EINVAL, format, args);

	va_end(args);
	return fs_cli_passed(status, &err);
}

bool fs_cli_passed(int status, const struct fs_error *err)
{
	if (status)
		fs_cli_fail(err);
	return !status;
}

int fs_cli_option(int argc, char **argv, const char *letters, const struct option *options,
		  int *index)
{
	if (argc != 2 || strcmp(argv[1], "--list-options") != 0)
		return getopt_long(argc, argv, letters, options, index);
	struct fs_out out = fs_out_open(STDOUT_FILENO);

	for (; *letters; letters++)
		if (*letters != ':' && *letters != '+')
			fs_out_printf(&out, "-%c%s\n", *letters, letters[1] == ':' ? " VALUE" : "");
	for (; options->name; options++)
		fs_out_printf(&out, "--%s%s\n", options->name, options->has_arg ? " VALUE" : "");
	exit(fs_cli_finish(&out, 0));
}

/* In the middle of "-zv", getopt_long() has not yet moved on from the word before. */
static bool stopped_inside(const char *next)
{
	const char *letter = next && next[0] == '-' && next[1] != '-' ? strchr(next, optopt) : NULL;

	return letter && letter[1];
}

int fs_cli_bad_option(int option, char **argv)
{
	char letter[] = { '-', (char)optopt, '\0' };
	const char *word = argv[optind - 1];
	bool is_alias = argv[0] == program_invocation_name;

	if (optopt > 0 && optopt < 128 &&
	    (!fs_starts_with(word, "--") || stopped_inside(argv[optind])))
		word = letter;
	if (option == ':')
		return fs_cli_error("%s needs a value", word);
	return fs_cli_error("%s has no option %s; see `%s%s --help`", basename(argv[0]), word,
			    is_alias ? "" : "fabscope ", basename(argv[0]));
}

int fs_cli_finish(struct fs_out *out, int status)
{
	int rc = fs_out_close(out);

	if (rc == -ENOMEM)
		return fs_cli_error("out of memory");
	return rc ? fs_cli_error("cannot write the output: %s", strerror(-rc)) : status;
}

int fs_cli_help(const char *text)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);

	fs_out_str(&out, text);
	return fs_cli_finish(&out, 0);
}

static bool is_capable_terminal(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && term && strcmp(term, "dumb") != 0;
}

bool fs_cli_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");

	return !(no_colour && *no_colour) && is_capable_terminal(STDOUT_FILENO);
}

unsigned fs_cli_columns(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

void fs_cli_progress(const char *text)
{
	static bool showing;
	struct fs_out out = fs_out_open(STDERR_FILENO);

	if (!(text || showing) || !is_capable_terminal(STDERR_FILENO))
		return;
	showing = text;
	fs_out_str(&out, "\r\033[K");
	fs_out_textf(&out, "%.78s", text ? text : "");
	fs_out_close(&out);
}
