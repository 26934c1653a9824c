/* Foreign strings, such as node descriptions, made safe for each kind of output. */
#pragma once

#include "emit/out.h"

/* For a terminal: control characters and bytes that are not UTF-8 become \xNN. */
void fs_out_text(struct fs_out *out, const char *text);

/* printf, with the whole result treated as by fs_out_text(): write line ends separately. */
FS_PRINTF(2, 3) void fs_out_textf(struct fs_out *out, const char *format, ...);

/* For XML or HTML content and attributes. What XML cannot hold becomes \xNN. */
void fs_out_xml(struct fs_out *out, const char *text);

/* A JSON string with its quotes; safe inside a <script> too. Bytes not UTF-8 become U+FFFD. */
void fs_out_json_string(struct fs_out *out, const char *text);

/* One CSV cell, quoted if need be. A leading ' keeps a spreadsheet from running it. */
void fs_out_csv_cell(struct fs_out *out, const char *text);

/*
 * The length of the UTF-8 character at `text` if it is valid and prints, else 0. Controls and the
 * marks that reorder text do not print.
 */
size_t fs_printable_length(const char *text);
