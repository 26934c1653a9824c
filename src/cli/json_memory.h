#pragma once

/* Sets how Jansson gets its memory, for the whole process. Call it before any JSON is read. */
void fs_cli_set_json_memory(void);
