#include "note.h"

#include <inttypes.h>
#include <stdio.h>

#include "emit/escape.h"

static const char *json_key(const struct fs_note *note, const char *key)
{
	return note->json->is_array & 1 ? NULL : key;
}

void fs_note_text(struct fs_note *note, const char *key, const char *text)
{
	const char *quote = strchr(text, ' ') ? "\"" : "";

	if (!text[0])
		return;
	if (note->json) {
		fs_json_string(note->json, key, text);
		return;
	}
	fs_out_printf(note->out, " %s=%s", key, quote);
	fs_out_text(note->out, text);
	fs_out_str(note->out, quote);
}

void fs_note_number(struct fs_note *note, const char *key, int64_t value)
{
	if (note->json)
		fs_json_int(note->json, key, value);
	else
		fs_out_printf(note->out, " %s=%" PRId64, key, value);
}

void fs_note_hex(struct fs_note *note, const char *key, uint64_t value)
{
	char text[20];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	fs_note_text(note, key, text);
}

void fs_note_code(struct fs_note *note, const char *key, const char *name, int64_t value)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRId64, value);
	fs_note_text(note, key, name ? name : number);
}

struct fs_flag_text fs_flag_text(uint64_t bits, const char *const *names, size_t count)
{
	struct fs_flag_text flags = { "0" };
	size_t used = 0;

	for (size_t i = 0; i < count && used < sizeof(flags.text); i++) {
		if (names[i] && (bits & FS_BIT(i))) {
			used += snprintf(flags.text + used, sizeof(flags.text) - used, "%s%s",
					 used ? "|" : "", names[i]);
			bits &= ~FS_BIT(i);
		}
	}
	if (bits && used < sizeof(flags.text))
		snprintf(flags.text + used, sizeof(flags.text) - used, "%s0x%" PRIx64,
			 used ? "|" : "", bits);
	return flags;
}

void fs_note_end_line(struct fs_note *note)
{
	if (!note->json && !note->line_ended)
		fs_out_char(note->out, '\n');
	note->line_ended = true;
}

static void start_line(struct fs_note *note, const char *key)
{
	fs_note_end_line(note);
	fs_out_printf(note->out, "%*s%s:", 2 * note->depth + 2, "", key);
	note->line_ended = false;
}

void fs_note_list(struct fs_note *note, const char *key)
{
	if (note->json)
		fs_json_array(note->json, key);
}

void fs_note_end_list(struct fs_note *note)
{
	if (note->json)
		fs_json_end(note->json);
}

void fs_note_group(struct fs_note *note, const char *key)
{
	if (note->json)
		fs_json_object(note->json, json_key(note, key));
	else
		start_line(note, key);
	note->depth++;
}

void fs_note_end_group(struct fs_note *note)
{
	fs_note_end_list(note);
	note->depth--;
}

void fs_note_sentence(struct fs_note *note, const char *key, const char *format, ...)
{
	char text[640];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (note->json) {
		fs_json_string(note->json, json_key(note, key), text);
		return;
	}
	start_line(note, key);
	fs_out_char(note->out, ' ');
	fs_out_text(note->out, text);
}
