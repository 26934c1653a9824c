/* What a mail or a terminal's log puts before each line: marks of quotation, and the time. */
#pragma once

#include "source/reader.h"

/* The length of the margin, with the blanks after it; 0 if the line has none. */
size_t fs_margin_length(const char *line);

/*
 * The reader of a dump that opens behind the line's margin, or NULL. Only such a line shows that
 * the margin is one: ">" is also a prompt, and a mark of --diff.
 */
const struct fs_reader *fs_reader_behind_margin(const char *line);
