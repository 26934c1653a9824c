/* Finds out which port mlxlink was asked about, from a command line or from a file's name. */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "model/find.h"
#include "source/loose.h"
#include "util/scan.h"

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define SEPARATORS "-_.: "

enum { TOOL_LENGTH = sizeof("mlxlink") - 1 };

static bool is_tool(const char *text)
{
	return fs_starts_with(text, "mlxlink") || fs_starts_with(text, "mstlink");
}

/* The first place where the tool's name stands as a command with options, or NULL. */
static const char *find_tool(const char *line)
{
	for (const char *at = line; (at = strchr(at, 'm')); at++)
		if (is_tool(at) && (at == line || strchr(" \t/'\"#$;", at[-1])) &&
		    fs_is_blank(at[TOOL_LENGTH]) && *fs_skip_blanks(at + TOOL_LENGTH) == '-')
			return at;
	return NULL;
}

static struct fs_span next_word(const char **at)
{
	const char *word = *at + strspn(*at, " \t'\"");
	struct fs_span span = { word, strcspn(word, " \t'\"") };

	*at = word + span.length;
	return span;
}

static bool is_word(struct fs_span word, const char *text)
{
	return strlen(text) == (size_t)word.length && fs_starts_with(word.text, text);
}

/* Leaves `to` empty if the text does not fit. */
static void copy(char *to, size_t size, struct fs_span text)
{
	snprintf(to, size, "%.*s", (size_t)text.length < size ? text.length : 0, text.text);
}

/* The host in "[root@gpu12 ~]#" or "ann@gpu12:~$". Moves `at` past any prompt. */
static struct fs_span scan_prompt(const char **at, const char *tool)
{
	const char *end = *at + strcspn(*at, "$#>%");
	const char *sign = memchr(*at, '@', end - *at);

	if (end >= tool)
		return (struct fs_span){ "", 0 };
	*at = end + 1;
	if (!sign)
		return (struct fs_span){ "", 0 };
	return (struct fs_span){ sign + 1, strspn(sign + 1, HOST_LETTERS) };
}

/* Any other word before the tool, such as srun or pdsh, may take it to another host. */
static struct fs_span host_that_runs(const char *line, const char *tool)
{
	const char *at = line;
	struct fs_span host = scan_prompt(&at, tool);

	for (struct fs_span word; word = next_word(&at), at <= tool;) {
		if (is_word(word, "sudo") || is_word(word, "time"))
			continue;
		if (!is_word(word, "ssh"))
			return (struct fs_span){ "", 0 };
		host = next_word(&at);
		const char *sign = memchr(host.text, '@', host.length);

		if (sign)
			host = (struct fs_span){ sign + 1, at - sign - 1 };
		if (at > tool || *host.text == '-' ||
		    strspn(host.text, HOST_LETTERS) != (size_t)host.length)
			return (struct fs_span){ "", 0 };
	}
	return host;
}

/* The value of "-d X", "--device X" or "--device=X", if `word` is that option. */
static void take_option(struct fs_span word, const char **at, const char *letter, const char *name,
			char *value, size_t size)
{
	int length = strlen(name);

	if (is_word(word, letter) || is_word(word, name))
		copy(value, size, next_word(at));
	else if (fs_starts_with(word.text, name) && word.text[length] == '=')
		copy(value, size,
		     (struct fs_span){ word.text + length + 1, word.length - length - 1 });
}

bool fs_link_command_parse(struct fs_link_command *command, const char *line)
{
	const char *tool = find_tool(line);
	char options[1024];

	if (!tool)
		return false;
	*command = (struct fs_link_command){ 0 };
	copy(command->host, sizeof(command->host), host_that_runs(line, tool));
	/* Another command on the line may have printed the output, and a loop has several. */
	if (strchr(tool, ';') || strstr(tool, "&&") || strstr(tool, "||")) {
		*command = (struct fs_link_command){ .is_unclear = true };
		return true;
	}
	copy(options, sizeof(options), (struct fs_span){ tool, strcspn(tool, "|&><") });
	for (const char *at = options; *at;) {
		struct fs_span word = next_word(&at);

		take_option(word, &at, "-d", "--device", command->device, sizeof(command->device));
		take_option(word, &at, "-p", "--port", command->port, sizeof(command->port));
	}
	/* The shell gave these another value. */
	command->is_unclear = strpbrk(options, "$`*?{");
	if (command->is_unclear)
		*command->device = *command->port = '\0';
	return true;
}

uint32_t fs_lid_of_device(const char *device)
{
	const char *at = strstr(device, "lid-");
	uint64_t lid;

	if (!at || (at != device && !strchr("_/", at[-1])))
		return 0;
	at += strlen("lid-");
	if (!fs_scan_number(&at, &lid) || (*at && *at != ',') || lid > FS_MAX_UNICAST_LID)
		return 0;
	return lid;
}

static bool is_separator(char c)
{
	return c && strchr(SEPARATORS, c);
}

static bool cut_ending(struct fs_span *name, const char *ending)
{
	int length = strlen(ending);

	if (name->length < length ||
	    strncasecmp(name->text + name->length - length, ending, length) != 0)
		return false;
	name->length -= length;
	return true;
}

/* Without the tool's name, extensions, and the separators around them. */
static struct fs_span bare(struct fs_span name)
{
	static const char *const endings[] = { ".gz",  ".xz",  ".bz2", ".zst",	  ".json",
					       ".txt", ".out", ".log", "mlxlink", "mstlink" };

	if (name.length >= TOOL_LENGTH && is_tool(name.text))
		name = (struct fs_span){ name.text + TOOL_LENGTH, name.length - TOOL_LENGTH };
	while (name.length && is_separator(*name.text))
		name = (struct fs_span){ name.text + 1, name.length - 1 };
	for (size_t i = 0; i < FS_COUNT(endings); i++) {
		cut_ending(&name, endings[i]);
		while (name.length && is_separator(name.text[name.length - 1]))
			name.length--;
	}
	return name;
}

/* "mlx5_0-7" and "mlx5_0_mlx5_1" are not the name of one device. */
static bool ends_device(const char *rest)
{
	return !strstr(rest, "mlx5") &&
	       (!*rest || (is_separator(*rest) && !isdigit((unsigned char)rest[1])));
}

struct fs_name_clues fs_clues_of_file_name(const char *path)
{
	const char *base = basename(path), *device = strstr(base, "mlx5_");
	struct fs_span stem = bare((struct fs_span){ base, strlen(base) });
	struct fs_name_clues clues = { 0 };

	if (!device) {
		if (memchr(stem.text, ':', stem.length))
			copy(clues.port, sizeof(clues.port), stem);
		else
			copy(clues.host, sizeof(clues.host), stem);
		return clues;
	}
	int stem_length = strlen("mlx5_"), digits = strspn(device + stem_length, "0123456789");
	struct fs_span host = bare((struct fs_span){ base, device - base });

	if (!digits || !ends_device(device + stem_length + digits))
		return clues;
	if (!host.length && base > path) {
		const char *slash = memrchr(path, '/', base - 1 - path);

		host.text = slash ? slash + 1 : path;
		host.length = base - 1 - host.text;
	}
	copy(clues.device, sizeof(clues.device), (struct fs_span){ device, stem_length + digits });
	copy(clues.host, sizeof(clues.host), host);
	return clues;
}
