#include "cli/options.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"

enum {
	FIRST_ROW = 0x1000, /* the code of row 0; a command's own codes keep clear of these */
	MOST_OPTIONS = 96,
	HELP_INDENT = 6,
	HELP_COLUMN = 28,
	HELP_WIDTH = 80,
};

static bool takes(const struct fs_cli_syntax *syntax, const struct fs_option *row)
{
	for (const struct option *own = syntax->own; own->name; own++)
		if (!strcmp(own->name, row->name))
			return false;
	return row->group & syntax->groups;
}

static struct option for_getopt(const struct fs_option *row, int code)
{
	int argument = row->value ? required_argument : no_argument;

	return (struct option){ row->name, row->negatable ? optional_argument : argument, NULL,
				code };
}

int fs_cli_next(int argc, char **argv, const struct fs_cli_syntax *syntax, int *index)
{
	const struct fs_option_table *table = syntax->table;
	struct option options[MOST_OPTIONS] = { { 0 } };
	char letters[2 * MOST_OPTIONS], *end = stpcpy(letters, syntax->letters);
	size_t count = 0;

	for (; syntax->own[count].name; count++)
		options[count] = syntax->own[count];
	assert(count + table->count < MOST_OPTIONS);
	for (size_t i = 0; i < table->count; i++) {
		const struct fs_option *row = &table->rows[i];

		if (!takes(syntax, row))
			continue;
		options[count++] = for_getopt(row, FIRST_ROW + i);
		if (row->letter)
			end += sprintf(end, "%c%s", row->letter, row->value ? ":" : "");
	}
	int option = fs_cli_option(argc, argv, letters, options, index);

	for (size_t i = 0; i < table->count; i++)
		if (option == table->rows[i].letter && takes(syntax, &table->rows[i]))
			return FIRST_ROW + i;
	return option;
}

const struct fs_option *fs_cli_row(const struct fs_option_table *table, int option)
{
	size_t index = option - FIRST_ROW;

	return index < table->count ? &table->rows[index] : NULL;
}

/* Other users can read a program's arguments. */
void fs_cli_wipe(char *secret)
{
	memset(secret, 'x', strlen(secret));
}

bool fs_cli_set(const struct fs_option *row, void *container, char *text)
{
	struct fs_error err;
	int status = fs_option_set(row, container, text ?: "yes", &err);

	if (row->secret && text)
		fs_cli_wipe(text);
	if (status)
		fs_cli_error("--%s", err.text);
	return !status;
}

/* "--port N" */
struct usage {
	char text[HELP_WIDTH];
};

static struct usage usage_of(const struct fs_option *row, const char *after)
{
	struct usage usage;

	snprintf(usage.text, sizeof(usage.text), "--%s%s%s%s", row->name, row->value ? " " : "",
		 row->value ?: "", after);
	return usage;
}

static void put_help(struct fs_out *out, const struct fs_option *row)
{
	if (row->letter)
		fs_out_printf(out, "  -%c, ", row->letter);
	else
		fs_out_repeat(out, ' ', HELP_INDENT);
	fs_out_printf(out, "%-*s%s\n", HELP_COLUMN - HELP_INDENT, usage_of(row, "").text,
		      row->help);
}

/* Adds words to a paragraph that has reached `*column`, which is 0 at first. */
static void put_wrapped(struct fs_out *out, size_t *column, const char *words)
{
	if (*column + 1 + strlen(words) > HELP_WIDTH) {
		fs_out_char(out, '\n');
		*column = 0;
	}
	size_t blanks = *column ? 1 : HELP_INDENT;

	fs_out_repeat(out, ' ', blanks);
	fs_out_str(out, words);
	*column += blanks + strlen(words);
}

int fs_cli_help_rows(const char *head, const struct fs_cli_syntax *syntax, const char *manual)
{
	const struct fs_option *rows = syntax->table->rows, *end = rows + syntax->table->count;
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	const struct fs_option *last_named = NULL;
	size_t column = 0;

	fs_out_str(&out, head);
	for (const struct fs_option *row = rows; row < end; row++) {
		if (row->help && takes(syntax, row))
			put_help(&out, row);
		else if (takes(syntax, row))
			last_named = row;
	}
	for (const struct fs_option *row = rows; row < end; row++)
		if (!row->help && takes(syntax, row))
			put_wrapped(&out, &column,
				    usage_of(row, row == last_named ? ":" : ",").text);
	put_wrapped(&out, &column, "see");
	put_wrapped(&out, &column, manual);
	fs_out_char(&out, '\n');
	return fs_cli_finish(&out, 0);
}

static bool set_own(struct fs_option row, const char *text, uint64_t *value)
{
	struct fs_error err;

	row.size = sizeof(*value);
	if (!fs_option_set(&row, value, text, &err))
		return true;
	fs_cli_fail(&err);
	return false;
}

bool fs_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value)
{
	struct fs_option row = { option, .type = fs_option_number, .min = min, .max = max };

	return set_own(row, text, value);
}

bool fs_cli_duration(const char *option, const char *text, uint64_t bare_ns, uint64_t min_ns,
		     uint64_t *ms)
{
	struct fs_option row = { option, .type = fs_option_milliseconds, .bare_ns = bare_ns,
				 .min = min_ns, .max = 100 * FS_YEAR };

	return set_own(row, text, ms);
}
