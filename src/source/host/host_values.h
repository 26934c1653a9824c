/* The words "key=value" of a host's snapshot: see snapshot/host_lines.h. */
#pragma once

#include "model/host_fields.h"

/*
 * Fills a record from the words of one line, which it changes. A key of a later release is passed
 * over. Returns NULL, or the word that cannot be read. The arena notes a lack of memory.
 */
const char *fs_host_read_values(struct fs_arena *arena, const struct fs_schema *schema,
				void *record, char *words);

/* Undoes, in place, the escapes such as "%20". */
char *fs_host_unescape(char *word);

/* NULL if the rules can rely on what model/host.h promises; or else the record that is wrong. */
const char *fs_host_find_fault(const struct fs_site_host *host);
