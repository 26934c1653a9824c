/* Firmware versions. Each has one spelling, so that they can be compared as text. */
#pragma once

#include "util/arena.h"

/* "31.2012.0232", as Linux's mlx5 driver writes it. NULL if the arena is out of memory. */
const char *fs_firmware_text(struct fs_arena *arena, uint64_t major, uint64_t minor,
			     uint64_t sub_minor);

/* Gives text of three numbers that spelling. Any other text, or NULL, is returned as it is. */
const char *fs_firmware_respell(struct fs_arena *arena, const char *text);
