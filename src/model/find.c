#include "model/find.h"

#include <stdlib.h>
#include <strings.h>

#include "util/array.h"
#include "util/scan.h"

/* Whether `mark` begins at most `room` bytes into the name, in any letter case. */
static bool holds(const char *name, size_t room, const char *mark, size_t length)
{
	enum { CASE_BIT = 'a' - 'A' };

	for (const char *at = name; at <= name + room; at++)
		if ((*at | CASE_BIT) == (*mark | CASE_BIT) && !strncasecmp(at, mark, length))
			return true;
	return false;
}

bool fs_name_is_factory(const char *name)
{
#define MARK(text)                     \
	{                              \
		text, sizeof(text) - 1 \
	}
	static const struct {
		const char *text;
		size_t length;
	} marks[] = {
		MARK("Mellanox Technologies"), MARK("Infiniscale"),	 MARK("QLogic Infiniband"),
		MARK("Voltaire HCA"),	       MARK("Channel Adapter"),	 MARK("QDR ports switch"),
		MARK("hfi1_driver"),	       MARK("Aggregation Node"),
	};
#undef MARK

	name = fs_skip_blanks(name);
	size_t length = strlen(name);

	/* This is asked of every node many times, and strcasestr() is slow to start. */
	for (size_t i = 0; i < FS_COUNT(marks); i++)
		if (length >= marks[i].length &&
		    holds(name, length - marks[i].length, marks[i].text, marks[i].length))
			return true;
	return !*name || fs_starts_with(name, "localhost") || fs_starts_with(name, "(none)");
}

struct fs_span fs_node_host(const struct fs_node *node)
{
	const char *name = fs_skip_blanks(node->name);

	if (fs_name_is_factory(name))
		return (struct fs_span){ name, 0 };
	if (fs_starts_with(name, "MF0;"))
		return (struct fs_span){ name + 4, strcspn(name + 4, ":") };
	size_t length = node->type == FS_SWITCH ? strlen(name) : strcspn(name, " \t");

	while (length && fs_is_blank(name[length - 1]))
		length--;
	return (struct fs_span){ name, length };
}

struct fs_printed_name fs_printed_name(const char *description)
{
	const char *text = fs_skip_blanks(description);
	int length = strlen(text);

	while (length && fs_is_blank(text[length - 1]))
		length--;
	struct fs_printed_name printed = { .name = { text, length }, .chip = { "", 0 } };
	const char *model = fs_starts_with(text, "MF0;") ? strchr(text, ':') : NULL;

	if (!model || model == text + strlen("MF0;"))
		return printed;
	const char *chip = strchr(model, '/') ?: text + length;

	printed.name = (struct fs_span){ text + strlen("MF0;"), model - text - strlen("MF0;") };
	printed.chip = (struct fs_span){ chip, text + length - chip };
	if (printed.chip.length == strlen("/U1") && fs_starts_with(chip, "/U1"))
		printed.chip.length = 0;
	return printed;
}

const char *fs_printed_text(struct fs_arena *arena, const char *description)
{
	struct fs_printed_name printed = fs_printed_name(description);

	return fs_arena_printf(arena, "%.*s%.*s", printed.name.length, printed.name.text,
			       printed.chip.length, printed.chip.text);
}

enum rule { EXACT, ANY_CASE, HOST, RULE_COUNT };

static bool same_words(const char *name, const char *text)
{
	size_t length = strlen(text);

	name = fs_skip_blanks(name);
	return !strncasecmp(name, text, length) && !*fs_skip_blanks(name + length);
}

static bool node_matches(const struct fs_node *node, const char *text, enum rule rule)
{
	if (rule == EXACT)
		return !strcmp(node->name, text);
	if (rule == ANY_CASE)
		return same_words(node->name, text) ||
		       (node->description && same_words(node->description, text));
	struct fs_span host = fs_node_host(node);
	size_t length = strlen(text), common = FS_MIN(length, (size_t)host.length);

	if (!common || strncasecmp(host.text, text, common) != 0)
		return false;
	/* One chip, as findings print it: "leaf7/U2". */
	if (text[common] == '/' && node->type == FS_SWITCH)
		return same_words(strchr(host.text + common, '/') ?: "", text + common);
	if (length > common)
		return text[common] == '.' && !strchr(text + common, ':');
	return length == (size_t)host.length || host.text[common] == '.';
}

static int add_match(struct fs_matches *matches, fs_id node)
{
	if (!FS_APPEND(matches->nodes, matches->count))
		return -ENOMEM;
	matches->nodes[matches->count - 1] = node;
	return 0;
}

int fs_fabric_find(const struct fs_fabric *f, const char *text, struct fs_matches *matches)
{
	const char *end = text;
	uint64_t number;

	*matches = (struct fs_matches){ .port = FS_NONE };
	for (enum rule rule = EXACT; *text && rule < RULE_COUNT && !matches->count; rule++)
		for (fs_id id = 0; id < f->node_count; id++)
			if (node_matches(&f->nodes[id], text, rule) && add_match(matches, id))
				return -ENOMEM;
	bool bare_guid = strlen(text) == 16 && fs_scan_hex(&end, &number) && !*end;

	if (matches->count || !(bare_guid || fs_parse_number(text, UINT64_MAX, &number)))
		return 0;
	if (fs_fabric_node(f, number) != FS_NONE)
		return add_match(matches, fs_fabric_node(f, number));
	matches->port = fs_fabric_port_by_guid(f, number);
	if (matches->port == FS_NONE && number <= UINT32_MAX)
		matches->port = fs_fabric_port_by_lid(f, number);
	return matches->port == FS_NONE ? 0 : add_match(matches, f->ports[matches->port].node);
}
