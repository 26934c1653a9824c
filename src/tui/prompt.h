/* Reads console commands from a terminal, with editing, history and completion. */
#pragma once

#include "util/base.h"

struct fs_prompt {
	const char *history_path; /* may be NULL */
	/* All node names, each ending in a newline, for free(); or NULL. */
	char *(*names)(void *context);
	bool (*run)(void *context, char *line); /* false ends the session */
	void *context;
};

void fs_prompt_loop(const struct fs_prompt *prompt);
