/* Makes a finding's sentences from its measurements. fs_finding_text() gives the syntax. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "finding/findings.h"
#include "util/array.h"

/* A format with its braces filled in. It is still printf's, for the names. */
struct filled {
	char text[1024];
	size_t used;
	bool singular; /* the latest number is 1 */
};

static void put(struct filled *out, const char *text, size_t length)
{
	length = FS_MIN(length, sizeof(out->text) - 1 - out->used);
	memcpy(out->text + out->used, text, length);
	out->used += length;
	out->text[out->used] = '\0';
}

/* Words may come from a device, so printf must not read them as a format. */
static void put_words(struct filled *out, const char *words)
{
	enum { LONGEST = 128 }; /* so that a whole sentence always fits */

	for (size_t i = 0; words[i] && i < LONGEST; i++)
		put(out, words[i] == '%' ? "%%" : &words[i], words[i] == '%' ? 2 : 1);
}

/* `style` is what follows the colon, or "". */
static void put_amount(struct filled *out, struct fs_amount amount, const char *style)
{
	char format[16], number[64];

	if (amount.type == FS_WORDS)
		return put_words(out, amount.words ?: "");
	if (amount.type == FS_REAL) {
		snprintf(format, sizeof(format), "%%%s", *style ? style : "g");
		snprintf(number, sizeof(number), format, amount.real);
	} else if (*style) {
		snprintf(number, sizeof(number), *style == 'x' ? "0x%" PRIx64 : "%" PRIu64,
			 amount.whole);
	} else {
		snprintf(number, sizeof(number), "%s", fs_grouped(amount.whole).text);
	}
	out->singular = !strcmp(number, "1");
	put(out, number, strlen(number));
}

/* `name` is such as "uplinks" or "uplinks.expected". */
static struct fs_amount look_up(const struct fs_finding *finding, const char *name)
{
	size_t length = strcspn(name, ".");
	const struct fs_measurement *found = NULL;

	if (length == strlen("this") && !strncmp(name, "this", length))
		found = finding->latest;
	else if (finding->measuring != FS_NONE)
		found = fs_measurement_find(finding->places[finding->measuring].measurements, name,
					    length);
	found = found ?: fs_measurement_find(finding->measurements, name, length);
	if (!found)
		return (struct fs_amount){ 0 };
	if (!strcmp(name + length, ".growth"))
		return found->growth;
	if (!strcmp(name + length, ".limit"))
		return found->limit;
	return name[length] ? found->expected : found->value;
}

static void put_reference(struct filled *out, const struct fs_finding *finding, char *reference)
{
	char *plural = strchr(reference, '|');

	if (!strcmp(reference, "s"))
		return put(out, "s", !out->singular);
	if (plural && out->singular)
		return put(out, reference, plural - reference);
	if (plural)
		return put(out, plural + 1, strlen(plural + 1));
	char *style = reference;
	const char *name = strsep(&style, ":");
	struct fs_amount amount = look_up(finding, name);

	assert(amount.type != FS_ABSENT || finding->list->arena.failed);
	put_amount(out, amount, style ?: "");
}

FS_PRINTF(2, 0)
static const char *make_text(struct fs_finding *finding, const char *format, va_list args)
{
	struct filled out;

	if (!finding)
		return "";
	out.used = 0;
	out.singular = false;
	for (const char *open; (open = strchr(format, '{')); format = strchr(open, '}') + 1) {
		char reference[64];

		put(&out, format, open - format);
		snprintf(reference, sizeof(reference), "%.*s", (int)strcspn(open + 1, "}"),
			 open + 1);
		put_reference(&out, finding, reference);
	}
	put(&out, format, strlen(format));
	return fs_arena_vprintf(&finding->list->arena, out.text, args) ?: "";
}

const char *fs_finding_text(struct fs_finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = make_text(finding, format, args);

	va_end(args);
	return text;
}

void fs_finding_summary(struct fs_finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (finding)
		finding->summary = make_text(finding, format, args);
	va_end(args);
}

void fs_finding_action(struct fs_finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (finding)
		finding->action = make_text(finding, format, args);
	va_end(args);
}

void fs_finding_evidence(struct fs_finding *finding, const char *format, ...)
{
	va_list args;

	if (!finding)
		return;
	const char **line = FS_APPEND(finding->evidence, finding->evidence_count);

	finding->list->arena.failed |= !line;
	va_start(args, format);
	if (line)
		*line = make_text(finding, format, args);
	va_end(args);
}
