#include "tui/prompt.h"

#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <strings.h>

#include "perfmgr/console.h"
#include "util/scan.h"

enum { HISTORY_LINES = 1000, MAX_LISTED = 60 };

static char *prompt_text(FS_UNUSED EditLine *editor)
{
	return "fabscope> ";
}

static char *command_names(void)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	for (size_t i = 0; fs_console_command_name(i); i++)
		fs_out_printf(&out, "%s\n", fs_console_command_name(i));
	char *names = strdup(fs_out_string(&out));

	fs_out_close(&out);
	return names;
}

static bool skip_word(const char **at, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(*at, word, length) != 0 || !fs_is_blank((*at)[length]))
		return false;
	*at = fs_skip_blanks(*at + length);
	return true;
}

/* Extends `typed` as far as the names that begin with it agree; if it cannot, lists them. */
static unsigned char extend(EditLine *editor, const char *typed, char *names, const char *suffix)
{
	size_t length = strlen(typed), common = 0, count = 0;
	char *listed[MAX_LISTED], *rest = names;

	for (char *name; (name = strsep(&rest, "\n"));) {
		if (!*name || strncmp(name, typed, length) != 0)
			continue;
		size_t same = 0;

		while (count && same < common && name[same] == listed[0][same])
			same++;
		common = count ? same : strlen(name);
		if (count++ < MAX_LISTED)
			listed[count - 1] = name;
	}
	if (!count)
		return CC_ERROR;
	if (common > length || count == 1) {
		listed[0][common] = '\0';
		el_insertstr(editor, listed[0] + length);
		el_insertstr(editor, count == 1 ? suffix : "");
		return CC_REFRESH;
	}
	for (size_t i = 0; i < FS_MIN(count, MAX_LISTED); i++)
		printf("\n%s", listed[i]);
	if (count > MAX_LISTED)
		printf("\nand %zu more", count - MAX_LISTED);
	printf("\n");
	return CC_REDISPLAY;
}

/* A name is all that follows the command, blanks included. */
static unsigned char complete(EditLine *editor, FS_UNUSED wint_t key)
{
	const LineInfo *info = el_line(editor);
	char *line = strndup(info->buffer, info->cursor - info->buffer);
	const struct fs_prompt *prompt;

	if (!line)
		return CC_ERROR;
	el_get(editor, EL_CLIENTDATA, &prompt);
	const char *at = fs_skip_blanks(line);

	if (!skip_word(&at, "perfmgr"))
		skip_word(&at, "pm");
	bool wants_node = skip_word(&at, "print_counters") || skip_word(&at, "pc") ||
			  skip_word(&at, "print_errors") || skip_word(&at, "pe");
	char *names = wants_node ? prompt->names(prompt->context) : command_names();
	unsigned char result = extend(editor, at, names, wants_node ? "" : " ");

	free(names);
	free(line);
	return result;
}

void fs_prompt_loop(const struct fs_prompt *prompt)
{
	setlocale(LC_CTYPE, "");
	EditLine *editor = el_init("fabscope", stdin, stdout, stderr);
	History *past = history_init();
	HistEvent event;
	bool more = editor && past;

	if (more) {
		history(past, &event, H_SETSIZE, HISTORY_LINES);
		history(past, &event, H_SETUNIQUE, 1);
		if (prompt->history_path)
			history(past, &event, H_LOAD, prompt->history_path);
		el_set(editor, EL_CLIENTDATA, prompt);
		el_set(editor, EL_EDITOR, "emacs");
		el_set(editor, EL_SIGNAL, 1);
		el_set(editor, EL_PROMPT, prompt_text);
		el_set(editor, EL_HIST, history, past);
		/* The narrow call leaks its copies of the two strings. */
		el_wset(editor, EL_ADDFN, L"complete", L"Complete a command or a name", complete);
		el_set(editor, EL_BIND, "^I", "complete", NULL);
		el_source(editor, NULL);
	}
	while (more) {
		int length;
		const char *typed = el_gets(editor, &length);
		char *line = typed ? strdup(typed) : NULL;

		if (line && *fs_skip_blanks(line)) {
			history(past, &event, H_ENTER, line);
			if (prompt->history_path)
				history(past, &event, H_SAVE, prompt->history_path);
		}
		more = line && prompt->run(prompt->context, line);
		free(line);
	}
	if (editor)
		el_end(editor);
	if (past)
		history_end(past);
}
