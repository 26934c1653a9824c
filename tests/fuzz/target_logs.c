#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "source/log/log.h"

/* Reads the bytes as two files, so that each can complete the other. Nothing is looked up. */
void fuzz_logs(const uint8_t *data, size_t size)
{
	struct fs_log log = { 0 };
	struct fs_error err;
	struct fs_input in;

	for (size_t skipped = 0, files = 0; files < 2; files++, skipped = size / 2) {
		if (fs_input_open_memory(&in, "input", data + skipped, size - skipped, &err))
			continue;
		fs_log_read_input(&log, &in, &err);
		fs_input_close(&in);
	}
	fs_log_finish(&log, false, &err);
	for (uint32_t i = 0; i < log.count; i++) {
		const struct fs_log_entry *entry = &log.entries[i];

		if (strlen(entry->text) > FS_LOG_MAX_TEXT || !fs_log_meaning_name(entry->meaning) ||
		    entry->line > log.lines || entry->time_ms < 0)
			abort();
	}
	fs_log_free(&log);
}
