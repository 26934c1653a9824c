#include "model/firmware.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPELLING "%" PRIu64 ".%" PRIu64 ".%04" PRIu64

const char *fs_firmware_text(struct fs_arena *arena, uint64_t major, uint64_t minor,
			     uint64_t sub_minor)
{
	return fs_arena_printf(arena, SPELLING, major, minor, sub_minor);
}

/* Reads decimal digits and the character that must follow them. */
static bool scan_part(const char **at, char follower, uint64_t *part)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return false;
	*part = strtoull(*at, &end, 10);
	*at = end + 1;
	return *end == follower && *part <= UINT32_MAX;
}

const char *fs_firmware_respell(struct fs_arena *arena, const char *text)
{
	const char *at = text;
	uint64_t major, minor, sub_minor;
	char spelled[64];

	if (!text || !scan_part(&at, '.', &major) || !scan_part(&at, '.', &minor) ||
	    !scan_part(&at, '\0', &sub_minor))
		return text;
	snprintf(spelled, sizeof(spelled), SPELLING, major, minor, sub_minor);
	return strcmp(text, spelled) != 0 ? fs_arena_strdup(arena, spelled) : text;
}
