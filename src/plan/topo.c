/*
 * The .topo files of ibdm and ibdiagnet: a line "TYPE NAME" for each system, then a line
 * "PORT -4x-25G-> TYPE NAME PORT" for each of its cables.
 */
#include "plan/reader.h"
#include "util/input.h"
#include "util/scan.h"

enum { MAX_WORDS = 5 };

static unsigned split(char *line, char *words[MAX_WORDS])
{
	unsigned count = 0;
	char *rest;

	for (char *word = strtok_r(line, " \t\r", &rest); word && *word != '#' && count < MAX_WORDS;
	     word = strtok_r(NULL, " \t\r", &rest))
		words[count++] = word;
	return count;
}

/* Between the dashes are a width and the speed of one lane. Returns what is wrong, or NULL. */
static const char *read_arrow(struct fs_plan_row *row, char *arrow)
{
	const char *fault = NULL;

	for (char *at = arrow; !fault && *(at += strspn(at, "->"));) {
		char *end = at + strcspn(at, "->"), dash = *end;

		*end = '\0';
		fault = fs_plan_rate(row, at, false);
		*end = dash;
		at = end;
	}
	row->lane_gbps = FS_MAX(row->lane_gbps, row->gbps);
	row->gbps = 0;
	return fault;
}

static bool is_cable(char *const *words, unsigned count)
{
	return count > 1 && words[1][0] == '-' && words[1][strlen(words[1]) - 1] == '>';
}

static int read_lines(struct fs_plan_reader *r, struct fs_input *in)
{
	const char *system = NULL;
	char *line, *words[MAX_WORDS];
	unsigned cables = 0, others = 0;
	int status;

	while ((status = fs_input_line(in, &line, r->err)) > 0) {
		unsigned count = split(fs_plain_spaces(line), words);

		if (!count)
			continue;
		if (!is_cable(words, count)) {
			if (!cables && ++others > FS_SHEET_TITLE_ROWS)
				return -ENOMSG;
			if (cables && (count < 2 || (count > 2 && !strchr(words[2], ':'))))
				return fs_fail_at(
					r->err, in, -EINVAL,
					"expected 'TYPE NAME' or 'PORT -> TYPE NAME PORT'");
			system = count > 1 ? fs_arena_strdup(&r->plan->arena, words[1]) : NULL;
			if (r->plan->arena.failed)
				return fs_fail_memory(r->err);
			continue;
		}
		if (!cables && (count < 5 || strpbrk(words[4], ",;")))
			return -ENOMSG;
		if (count < 5 || !system)
			return fs_fail_at(r->err, in, -EINVAL,
					  "expected 'PORT -> TYPE NAME PORT' below 'TYPE NAME'");
		struct fs_plan_row row = { { { system, .port = words[0] },
					     { words[3], .port = words[4] } },
					   .line = in->line };
		const char *fault = read_arrow(&row, words[1]);

		if (fault)
			return fs_fail_at(r->err, in, -EINVAL,
					  "the rate in '%.60s' %s; write it as -4x-25G->", words[1],
					  fault);
		cables++;
		if ((status = fs_plan_add(r, &row)))
			return status;
	}
	return cables ? status : -ENOMSG;
}

int fs_plan_read_topo(struct fs_plan_reader *r, const char *data, size_t size)
{
	struct fs_input in;

	if (!memmem(data, FS_MIN(size, FS_INPUT_PEEK), "->", 2))
		return -ENOMSG;
	int status = fs_input_open_memory(&in, r->name, data, size, r->err);

	if (!status) {
		status = read_lines(r, &in);
		fs_input_close(&in);
	}
	return status;
}
