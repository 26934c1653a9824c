/*
 * The console's commands. Over the socket a client sends one line, and gets a digit, the exit
 * status, then the text, then a NUL.
 */
#pragma once

#include "history/presence.h"
#include "perfmgr/collector.h"

enum { FS_CONSOLE_MAX_LINE = 4096, FS_CONSOLE_FAILED = 3 };

/* What the commands work on. Without a collector, those that need one are refused. */
struct fs_console {
	struct fs_collector *collector;
	const struct fs_sweep_view *view;
	struct fs_out *out;
	uint64_t ticket; /* if a command sets it, hold the reply until a view has this ticket */
};

/* Runs one line, which it may change. Returns the exit status. */
int fs_console_run(struct fs_console *console, char *line);

/* The commands, for completion; NULL past the last. */
const char *fs_console_command_name(size_t index);

/* The counters in OpenSM's layouts. `node` is "NAME|GUID[:PORT]", or NULL for all. */
enum fs_counter_layout { FS_LAYOUT_FULL, FS_LAYOUT_ERRORS, FS_LAYOUT_TABS };
int fs_console_counters(struct fs_console *console, char *node, enum fs_counter_layout layout);
