#include "util/config.h"

#include "util/scan.h"

#define DIVIDERS " \t=:;"

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static bool is_sign(char c)
{
	return c == '=' || c == ':';
}

/* `after` gets the character that ended the word. */
static char *take_word(char **at, char *after)
{
	/* A comma ends no word, so that "1,000" is refused as a number and not read as 1. */
	char *word = *at + strspn(*at, DIVIDERS ","), *end;

	if (is_quote(*word)) {
		end = strchrnul(word + 1, *word);
		word++;
	} else {
		end = word + strcspn(word, DIVIDERS "#");
		if (end == word)
			return NULL;
	}
	*after = *end;
	*at = *end && *end != '#' ? end + 1 : end;
	*end = '\0';
	return word;
}

char *fs_config_word(struct fs_config_line *line)
{
	char after;

	return take_word(&line->rest, &after);
}

static bool is_end_or_comment(const char *at)
{
	at = fs_skip_blanks(at);
	return !*at || *at == '#';
}

char *fs_config_value(struct fs_config_line *line)
{
	char *value = fs_trim(line->rest);
	char *closing = is_quote(*value) ? strchr(value + 1, *value) : NULL;

	line->rest = strchr(value, '\0');
	if (closing && is_end_or_comment(closing + 1)) {
		*closing = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++) {
		if (*at == '#' && (at == value || fs_is_blank(at[-1]))) {
			*at = '\0';
			break;
		}
	}
	return fs_trim(value);
}

/* Returns false for a line without a key. */
static bool split(struct fs_config_line *line, char *text)
{
	char after;

	line->key = take_word(&text, &after);
	if (!line->key)
		return false;
	line->key += strspn(line->key, "-");
	text = fs_trim(text);
	/* One sign only: a second one belongs to the value, as in "listen = :9315". */
	line->rest = !is_sign(after) && is_sign(*text) ? fs_trim(text + 1) : text;
	return true;
}

int fs_config_read(struct fs_input *in, fs_config_visit *visit, void *context, struct fs_error *err)
{
	struct fs_config_line line = { in };
	char *text;
	int status;

	while ((status = fs_input_line(in, &text, err)) > 0) {
		fs_plain_spaces(text);
		/* An editor shows a lone CR as a line end, so a comment must not reach past one. */
		while (text) {
			status = split(&line, strsep(&text, "\r")) ? visit(context, &line, err) : 0;
			if (status)
				return fs_fail_context(err, status, "%s:%lu", in->name, in->line);
		}
	}
	return status;
}
