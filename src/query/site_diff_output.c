/* The diff of two sites, for people and for programs. */
#include <math.h>

#include "emit/escape.h"
#include "query/diff_output.h"
#include "query/site_diff.h"
#include "util/hostlist.h"

/* Unless `whole`, a long list of hosts is given by its count. NULL without memory. */
static const char *sentence(struct fs_arena *arena, const struct fs_host_change *change, bool whole)
{
	enum { LONGEST_LIST = 60 };
	const char *hosts = fs_hostlist_compress(arena, change->hosts, change->host_count);

	if (hosts && !whole && strlen(hosts) > LONGEST_LIST && change->host_count > 1)
		hosts = fs_arena_printf(arena, "%s and %s more", change->hosts[0],
					fs_grouped(change->host_count - 1).text);
	const char *place = hosts ? fs_arena_printf(arena, "%s%s%s", hosts,
						    *change->part ? " " : "", change->part)
				  : NULL;

	if (!place || !strcmp(change->key, "adapter"))
		return place;
	return fs_arena_printf(arena, "%s: %s from %s to %s", place, change->key,
			       change->was ?: "absent", change->is ?: "absent");
}

static void count_changes(const struct fs_site_diff *diff, uint32_t *of_hardware, uint32_t *all)
{
	*of_hardware = 0;
	*all = diff->change_count;
	for (uint32_t i = 0; i < diff->change_count; i++)
		*of_hardware += diff->changes[i].of_hardware;
}

static int hosts_text(struct fs_out *out, const struct fs_site_diff *diff, bool all)
{
	enum { MOST_OF_A_KIND = 6 };
	struct fs_arena arena = { 0 };
	uint32_t of_hardware, count;

	count_changes(diff, &of_hardware, &count);
	fs_out_printf(out, "\n%s host%s: ", fs_grouped(diff->host_count).text,
		      fs_plural(diff->host_count));
	fs_diff_verdict(out, of_hardware, count, 0);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		const struct fs_host_change *changes = &diff->changes[first];

		while (end < count && !strcmp(diff->changes[end].kind, changes->kind))
			end++;
		uint32_t shown =
			all || end - first <= MOST_OF_A_KIND + 1 ? end - first : MOST_OF_A_KIND;

		for (uint32_t i = 0; i < shown; i++) {
			fs_out_textf(out, "  %-17s %s", changes->kind,
				     sentence(&arena, &changes[i], all) ?: "");
			fs_out_char(out, '\n');
		}
		if (shown < end - first)
			fs_out_printf(out, "  %-17s ... and %s more (-v shows all)\n", "",
				      fs_grouped(end - first - shown).text);
	}
	bool failed = arena.failed;

	fs_arena_free(&arena);
	return failed ? -ENOMEM : 0;
}

static void left_out_text(struct fs_out *out, const struct fs_site_diff *diff)
{
	for (uint32_t i = 0; i < diff->left_out_count; i++) {
		fs_out_textf(out, "Not compared: %s: %s", diff->left_out[i].check,
			     diff->left_out[i].reason);
		fs_out_char(out, '\n');
	}
}

int fs_site_diff_text(struct fs_out *out, const struct fs_site_diff *diff, bool all)
{
	uint32_t of_hardware, count;
	int status = 0;

	if (diff->is_one_subnet) {
		status = fs_diff_text(out, diff->subnets, all);
		left_out_text(out, diff);
		return status;
	}
	count_changes(diff, &of_hardware, &count);
	for (uint32_t i = 0; i < diff->subnet_count; i++) {
		of_hardware += fs_diff_cabling_count(&diff->subnets[i]);
		count += diff->subnets[i].count;
	}
	fs_diff_verdict(out, of_hardware, count, 0);
	for (uint32_t i = 0; i < diff->subnet_count && !status; i++) {
		const struct fs_diff *own = &diff->subnets[i];

		fs_out_char(out, '\n');
		fs_out_textf(out, "%s: ", own->after->name ?: own->before->name ?: "Subnet");
		status = fs_diff_text(out, own, all);
	}
	if (!status && diff->host_count)
		status = hosts_text(out, diff, all);
	fs_out_str(out, diff->left_out_count ? "\n" : "");
	left_out_text(out, diff);
	return status;
}

static void side_json(struct fs_json *json, const char *key, const char *value)
{
	if (!value)
		return fs_json_null(json, key);
	fs_json_object(json, key);
	fs_json_array(json, "ports");
	fs_json_end(json);
	fs_json_string(json, "value", value);
	fs_json_end(json);
}

static int host_changes_json(struct fs_json *json, const struct fs_site_diff *diff, uint32_t count)
{
	struct fs_arena arena = { 0 };

	for (const struct fs_host_change *c = diff->changes; c < diff->changes + count; c++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "kind", c->kind);
		fs_json_bool(json, "cabling", c->of_hardware);
		fs_json_string(json, "summary", sentence(&arena, c, true));
		side_json(json, "before", c->was);
		side_json(json, "after", c->is);
		fs_json_string(json, "setting", c->key);
		if (*c->part)
			fs_json_string(json, "device", c->part);
		fs_json_array(json, "hosts");
		for (uint32_t i = 0; i < c->host_count; i++)
			fs_json_string(json, NULL, c->hosts[i]);
		fs_json_end(json);
		fs_json_end(json);
	}
	bool failed = arena.failed;

	fs_arena_free(&arena);
	return failed ? -ENOMEM : 0;
}

#define for_each_shown(own, diff, only)                               \
	for (const struct fs_diff *(own) = (diff)->subnets;           \
	     (own) < (diff)->subnets + (diff)->subnet_count; (own)++) \
		if (!(only) || (own)->after == (only))

int fs_site_diff_json(struct fs_json *json, const struct fs_site_diff *diff,
		      const struct fs_fabric *only, uint32_t most)
{
	int64_t seconds = diff->subnet_count ? diff->subnets->seconds : 0;
	uint32_t total = diff->change_count, stuck = 0;
	int status = 0;

	fs_json_bool(json, "cabling_changed", diff->cabling_changed);
	fs_json_double(json, "seconds", seconds ? (double)seconds : NAN);
	fs_json_array(json, "changes");
	for_each_shown(own, diff, only)
	{
		status = status ?: fs_diff_changes_json(json, own, FS_MIN(own->count, most));
		total += own->count;
		stuck += own->stuck;
	}
	status = status ?: host_changes_json(json, diff, FS_MIN(diff->change_count, most));
	fs_json_end(json);
	if (only)
		fs_json_uint(json, "total", total);
	fs_json_uint(json, "saturated_counters", stuck);
	fs_json_array(json, "not_checked");
	for_each_shown(own, diff, only) fs_diff_limits_json(json, own);
	for (uint32_t i = 0; i < diff->left_out_count; i++) {
		fs_json_object(json, NULL);
		fs_json_string(json, "check", diff->left_out[i].check);
		fs_json_string(json, "reason", diff->left_out[i].reason);
		fs_json_end(json);
	}
	fs_json_end(json);
	return status;
}
