#include "cli/cli.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "emit/escape.h"
#include "util/scan.h"

int fs_cli_fail(const struct fs_error *err)
{
	struct fs_out out = fs_out_open(STDERR_FILENO);

	fs_cli_progress(NULL);
	fs_out_str(&out, "fabscope: ");
	fs_out_text(&out, err->text);
	fs_out_char(&out, '\n');
	fs_out_close(&out);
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

int fs_cli_bad_option(int option, char **argv)
{
	char letter[] = { '-', (char)optopt, '\0' };
	const char *word = argv[optind - 1];

	if (optopt > 0 && optopt < 128 && !fs_starts_with(word, "--"))
		word = letter;
	if (option == ':')
		return fs_cli_error("%s needs a value", word);
	return fs_cli_error("%s has no option %s; see `fabscope %s --help`", argv[0], word,
			    argv[0]);
}

bool fs_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value)
{
	if (fs_parse_number(text, max, value) && *value >= min)
		return true;
	fs_cli_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, min,
		     max, text);
	return false;
}

bool fs_cli_seconds(const char *option, const char *text, double *seconds)
{
	if (fs_parse_seconds(text, seconds))
		return true;
	fs_cli_error("%s takes a positive number of seconds, not '%s'", option, text);
	return false;
}

int fs_cli_finish(struct fs_out *out, int status)
{
	int rc = fs_out_close(out);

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
