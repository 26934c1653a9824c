/* The ends of planned cables, as the plan spells them. */
#include <inttypes.h>
#include <strings.h>

#include "model/adapters.h"
#include "plan/compare.h"

bool fs_plan_port_is_description(const struct fs_plan_end *end)
{
	size_t length = strlen(end->name);

	return length && !strncasecmp(end->port, end->name, length) && end->port[length] == ' ';
}

const char *fs_plan_end_name(const struct fs_plan_end *end, struct fs_arena *arena)
{
	const char *part = end->part;

	if (fs_plan_port_is_description(end))
		return end->port;
	if (!*end->name)
		return end->guid ? fs_arena_printf(arena, "0x%016" PRIx64, end->guid) ?: ""
				 : "anything";
	if (fs_is_device_name(end->port, strlen(end->port)))
		part = end->port;
	return *part ? fs_arena_printf(arena, "%s %s", end->name, part) ?: "" : end->name;
}

const char *fs_plan_end_words(const struct fs_plan_end *end, struct fs_arena *arena)
{
	const char *name = fs_plan_end_name(end, arena);

	if (!*end->port || fs_plan_port_is_description(end) ||
	    fs_is_device_name(end->port, strlen(end->port)))
		return name;
	return fs_arena_printf(arena, "%s %s%s", name,
			       strchr("0123456789", *end->port) ? "port " : "", end->port)
		       ?: "";
}

size_t fs_plan_owner_length(const char *name)
{
	const char *last = strrchr(name, ' ');

	return last && fs_is_device_name(last + 1, strlen(last + 1)) ? (size_t)(last - name)
								     : strlen(name);
}

const char *fs_plan_row_origin(const struct fs_plan *plan, uint32_t row, struct fs_arena *arena)
{
	const struct fs_plan_row *at = &plan->rows[row];
	const char *file = strrchr(at->file, '/') ? strrchr(at->file, '/') + 1 : at->file;
	const char *place = at->line ? fs_arena_printf(arena, "%s:%u", file, at->line) ?: "" : file;

	return *at->label ? fs_arena_printf(arena, "%s, label %s", place, at->label) ?: "" : place;
}
