/*
 * One entry of the trace, described once and written as text or as JSON. In text a value is
 * key=value on the current line, so a group's values must come before its subgroups and sentences.
 */
#pragma once

#include "emit/json.h"

struct fs_note {
	struct fs_out *out;
	struct fs_json *json; /* NULL for text */
	int depth;	      /* of groups, in text */
	bool line_ended;
};

/* names[value], or NULL if there is none. */
#define FS_NAME_OF(names, value) ((size_t)(value) < FS_COUNT(names) ? (names)[value] : NULL)

void fs_note_text(struct fs_note *note, const char *key, const char *text); /* skips "" */
void fs_note_number(struct fs_note *note, const char *key, int64_t value);
void fs_note_hex(struct fs_note *note, const char *key, uint64_t value);

/* The name, or the number if `name` is NULL. */
void fs_note_code(struct fs_note *note, const char *key, const char *name, int64_t value);

struct fs_flag_text {
	char text[400];
};
/* names[i] is the name of bit i. Bits without one are written as a number. */
struct fs_flag_text fs_flag_text(uint64_t bits, const char *const *names, size_t count);
#define FS_NOTE_FLAGS(note, key, bits, names) \
	fs_note_text(note, key, fs_flag_text(bits, names, FS_COUNT(names)).text)

/* A list holds groups or sentences, whose keys then show only in text. */
void fs_note_list(struct fs_note *note, const char *key);
void fs_note_end_list(struct fs_note *note);
void fs_note_group(struct fs_note *note, const char *key);
void fs_note_end_group(struct fs_note *note);
FS_PRINTF(3, 4)
void fs_note_sentence(struct fs_note *note, const char *key, const char *format, ...);

/* Ends the current line of text, so that whole lines can be written to note->out. */
void fs_note_end_line(struct fs_note *note);
