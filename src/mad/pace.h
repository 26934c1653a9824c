/* How hard the engine presses: windows that halve on loss, and how often a request is tried. */
#pragma once

#include "util/base.h"

struct fs_window {
	uint16_t used, size, least, most;
	uint16_t streak; /* replies since the size last changed */
};

static inline struct fs_window fs_window(unsigned most, unsigned least)
{
	return (struct fs_window){ .size = most, .least = FS_MIN(least, most), .most = most };
}

static inline bool fs_window_has_room(const struct fs_window *window)
{
	return window->used < window->size;
}

static inline void fs_window_cut(struct fs_window *window)
{
	window->size = FS_MAX(window->size / 2, window->least);
	window->streak = 0;
}

/* It grows by one for each windowful of replies. */
static inline void fs_window_reward(struct fs_window *window)
{
	if (window->size < window->most && ++window->streak >= FS_MAX(window->size, 4)) {
		window->size++;
		window->streak = 0;
	}
}

/* Only losses that a retry overcame count: a dead node says nothing about the others. */
struct fs_loss {
	uint32_t answered, overcome;
};

static inline void fs_loss_note(struct fs_loss *loss, unsigned overcome)
{
	loss->overcome += overcome;
	if (++loss->answered == 4096) {
		loss->answered /= 2;
		loss->overcome /= 2;
	}
}

/* Enough that, at the rate seen lately, one request in ten million fails. */
static inline unsigned fs_loss_attempts(const struct fs_loss *loss)
{
	double rate = loss->overcome / (loss->answered + loss->overcome + 4.0), failing = rate;
	unsigned attempts = 1;

	for (; failing > 1e-7 && attempts < UINT8_MAX; attempts++)
		failing *= rate;
	return attempts;
}
