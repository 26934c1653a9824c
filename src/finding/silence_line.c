/* Reads one silence: KIND [NODE [PORT]] [until DATE] [because REASON]. */
#include <ctype.h>
#include <strings.h>

#include "finding/silence.h"
#include "model/name_index.h"
#include "util/array.h"
#include "util/config.h"
#include "util/deadline.h"
#include "util/hostlist.h"
#include "util/scan.h"

enum { MAX_PATTERNS = 256 }; /* in one host list; each is tried on every finding */
enum { MAX_DATE_LENGTH = 64 };

#define AFTER_KEYWORD " \t=:"

/* The parts of the line. All but the first may be NULL. */
struct clauses {
	char *what, *until, *because, *comment;
};

/* What follows the keyword, if `at` begins with that; else NULL. */
static char *after_keyword(char *at, const char *keyword)
{
	size_t length = strlen(keyword);

	if (strncasecmp(at, keyword, length) != 0 || !strchr(AFTER_KEYWORD, at[length]))
		return NULL;
	return at + length + strspn(at + length, AFTER_KEYWORD);
}

static char *after_word(char *at)
{
	char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;

	return closing ? closing + 1 : at + 1 + strcspn(at + 1, " \t#");
}

/* A reason takes the rest of the line, "ticket #12" included, unless it stands in quotes. */
static struct clauses split(char *at)
{
	struct clauses c = { .what = at };

	for (char *rest; *(at += strspn(at, " \t")) && !c.comment; at = rest) {
		if (*at == '#') {
			rest = c.comment = at + 1;
		} else if (!c.until && (rest = after_keyword(at, "until"))) {
			c.until = rest;
		} else if (!c.because &&
			   (rest = after_keyword(at, "because") ?: after_keyword(at, "reason"))) {
			c.because = rest;
			if (*rest != '"' && *rest != '\'')
				rest = strchr(rest, '\0');
		} else {
			rest = after_word(at);
			continue;
		}
		*at = '\0';
	}
	return c;
}

/* "because it is dirty until 2027-01-15" has an end. "because we wait until it comes" has none. */
static void find_end_in_reason(struct clauses *c)
{
	char *last = NULL;

	for (char *at = c->because; (at = strcasestr(at, " until ")); at++)
		last = at;
	if (!last)
		return;
	char *date = last + strlen(" until ");
	struct fs_error ignored;
	int64_t ms;

	/* What looks like a date is one, so that a mistyped end is refused and not ignored. */
	if (isdigit((uint8_t)*fs_skip_blanks(date)) || !fs_deadline_parse(date, &ms, &ignored)) {
		*last = '\0';
		c->until = date;
	}
}

static char *unquoted(char *text)
{
	size_t length = strlen(text = fs_trim(text));

	while (length && strchr(",;", text[length - 1]))
		text[--length] = '\0';
	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/*
 * Brackets are a shell pattern's too. "[12]" and "[1-3]" stay one; a comma, or a range of longer
 * numbers, makes a host list.
 */
static bool is_host_list(const char *node, size_t length)
{
	const char *comma = memchr(node, ',', length);

	if (comma && (comma + 1 < node + length || !node[length]))
		return true;
	for (const char *at = node; (at = memchr(at, '[', node + length - at)); at++) {
		size_t low = strspn(at + 1, "0123456789");
		size_t high = at[1 + low] == '-' ? strspn(at + 2 + low, "0123456789") : 0;

		if (low && high && low + high > 2 && at[2 + low + high] == ']')
			return true;
	}
	return false;
}

static int keep_hosts(struct fs_silenced_hosts *hosts, const struct fs_hostlist *list,
		      struct fs_arena *arena, struct fs_error *err)
{
	hosts->keys = FS_NEW(arena, uint64_t, list->count + 1);
	hosts->patterns = FS_NEW(arena, const char *, FS_MIN(list->count, MAX_PATTERNS) + 1);
	for (uint32_t i = 0; i < list->count && !arena->failed; i++) {
		const char *name = list->names[i];

		if (!strpbrk(name, "*?"))
			hosts->keys[hosts->key_count++] = fs_name_key(name, strlen(name));
		else if (hosts->pattern_count < MAX_PATTERNS)
			hosts->patterns[hosts->pattern_count++] = fs_arena_strdup(arena, name);
		else
			return fs_fail(err, -E2BIG, "a host list may have %d names with * or ?",
				       MAX_PATTERNS);
	}
	FS_SORT(hosts->keys, hosts->key_count, fs_silence_compare_keys);
	return 0;
}

/* As a pattern, "node[005-" would stand for itself, and silence nothing. */
static bool is_list_unclosed(const char *node, size_t length)
{
	const char *bracket = memrchr(node, '[', length);

	return bracket && (bracket == node || bracket[-1] != '\\') &&
	       isdigit((uint8_t)bracket[1]) &&
	       bracket + 1 + strspn(bracket + 1, "0123456789,-") == node + length &&
	       !strchr(bracket, ']');
}

static int read_hosts(struct fs_silence *silence, char *node, struct fs_arena *arena,
		      struct fs_error *err)
{
	size_t length = strcspn(node, " \t");

	if (is_list_unclosed(node, length))
		return fs_fail(err, -EINVAL, "the host list '%s' lacks its ']'", node);
	if (!is_host_list(node, length))
		return 0;
	struct fs_silenced_hosts *hosts = FS_NEW(arena, struct fs_silenced_hosts, 1);
	struct fs_hostlist list = { 0 };

	if (!hosts)
		return fs_fail_memory(err);
	if (*fs_skip_blanks(node + length))
		hosts->device = fs_arena_strdup(arena, fs_trim(node + length));
	node[length] = '\0';
	silence->hosts = hosts;
	int status = fs_hostlist_expand(&list, node, err) ?: keep_hosts(hosts, &list, arena, err);

	fs_hostlist_free(&list);
	return status;
}

/* People type "gpu1, gpu2" as well as "gpu1,gpu2". Quotes keep their text as it is. */
static void close_up_lists(char *text)
{
	char *to = text, quote = '\0';
	unsigned words = 0;

	for (const char *at = text; *at; at++) {
		const char *next = fs_skip_blanks(at);
		bool is_port =
			!next[strspn(next, "0123456789 \t")] || after_keyword((char *)next, "port");

		if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		if (!quote && next > at && words && to[-1] == ',' && !is_port)
			continue;
		words += fs_is_blank(*at) && to > text && !fs_is_blank(to[-1]);
		*to++ = *at;
	}
	*to = '\0';
}

/* Words after a good date are most likely a reason without its keyword. */
static int read_end(char *text, int64_t *ms, struct fs_error *err)
{
	int status = fs_deadline_parse(text, ms, err);
	struct fs_error ignored;

	for (size_t i = FS_MIN(strlen(text), MAX_DATE_LENGTH); status && i--;) {
		if (!fs_is_blank(text[i]) || !text[i + 1] || fs_is_blank(text[i + 1]))
			continue;
		text[i] = '\0';
		if (!isdigit((uint8_t)text[i + 1]) && !fs_deadline_parse(text, ms, &ignored))
			return fs_fail(
				err, status,
				"'%s %s' is no date: for a reason, write: until %s because %s",
				text, text + i + 1, text, text + i + 1);
		text[i] = ' ';
	}
	return status;
}

/* A comment sets no end, so one that speaks of an end must not be shown as if it did. */
static const char *reason_in_comment(const struct clauses *c, struct fs_arena *arena)
{
	static const char *const ends[] = { "until", "till ", "expir" };
	const char *comment = c->comment ? fs_trim(c->comment) : "";

	for (size_t i = 0; i < FS_COUNT(ends); i++)
		if (strcasestr(comment, ends[i]))
			return fs_arena_printf(arena, "%sonly a comment says \"%s\"",
					       c->until ? "" : "with no end; ", comment)
				       ?: "";
	return comment;
}

bool fs_is_port_label(const char *word)
{
	const char *letters = word + strspn(word, "0123456789");

	return isalpha((uint8_t)letters[0]) && isalpha((uint8_t)letters[1]) &&
	       strpbrk(letters, "0123456789");
}

int fs_silence_parse(struct fs_silence *silence, char *text, struct fs_arena *arena,
		     struct fs_error *err)
{
	struct clauses c = split(text);

	close_up_lists(c.what);
	struct fs_config_line line = { .rest = c.what };
	char *kind = fs_config_word(&line), *node = fs_config_word(&line);
	const char *port = fs_config_word(&line);
	uint64_t number = 0;

	/* A colon divides words, so "gpu12:mlx5_3" comes as two. */
	if (port && fs_is_device_name(port, strlen(port))) {
		if (!(node = fs_arena_printf(arena, "%s %s", node, port)))
			return fs_fail_memory(err);
		port = fs_config_word(&line);
	}
	if (port && !strcasecmp(port, "port"))
		port = fs_config_word(&line) ?: "";
	const char *label = port && fs_is_port_label(port) ? port : NULL;

	port = label ? NULL : port;
	if (!kind || (port && !fs_parse_number(port, FS_MAX_PORTS, &number)) ||
	    fs_config_word(&line))
		return fs_fail(
			err, -EINVAL,
			"write: silence KIND [NODE [PORT]] [until DATE] [because REASON], with "
			"quotes around a name that has blanks or colons");
	if (fs_silence_misspelt(kind))
		return fs_fail_unknown(err, "kind of finding", kind, fs_silence_misspelt(kind));
	if (c.because && !c.until && *c.because != '"' && *c.because != '\'')
		find_end_in_reason(&c);
	const char *reason = c.because ? unquoted(c.because) : reason_in_comment(&c, arena);

	*silence = (struct fs_silence){ .kind = fs_arena_strdup(arena, kind),
					.node = node ? fs_arena_strdup(arena, node) : NULL,
					.label = label ? fs_arena_strdup(arena, label) : NULL,
					.port = port ? (int)number : -1,
					.reason = *reason ? fs_arena_strdup(arena, reason) : NULL };
	int status = c.until ? read_end(unquoted(c.until), &silence->end_ms, err) : 0;

	return status || !node ? status : read_hosts(silence, node, arena, err);
}
