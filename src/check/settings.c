#include "check/settings.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "util/array.h"
#include "util/config.h"
#include "util/scan.h"

static const struct limit {
	const char *key;
	size_t offset;
	double standard;
} limits[] = {
#define LIMIT(name, standard)                                       \
	{                                                           \
#name, offsetof(struct fs_settings, name), standard \
	}
	LIMIT(bit_error_rate, 1e-12), LIMIT(cable_temperature, 70), LIMIT(chip_temperature, 100),
	LIMIT(rx_power_low, 0.1),     LIMIT(uplink_imbalance, 2),   LIMIT(congestion, 20),
};

static double *limit_in(struct fs_settings *settings, const struct limit *limit)
{
	return (double *)((char *)settings + limit->offset);
}

void fs_settings_init(struct fs_settings *settings)
{
	*settings = (struct fs_settings){ 0 };
	for (unsigned technology = 0; technology < FS_TECHNOLOGY_END; technology++)
		for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
			settings->counter_limits[technology][id] =
				fs_counter_default_limit(id, technology);
	for (size_t i = 0; i < FS_COUNT(limits); i++)
		*limit_in(settings, &limits[i]) = limits[i].standard;
}

void fs_settings_free(struct fs_settings *settings)
{
	free(settings->silences);
	fs_arena_free(&settings->arena);
	fs_settings_init(settings);
}

static int read_silence(struct fs_settings *settings, struct fs_config_line *line,
			struct fs_error *err)
{
	const char *origin = fs_arena_printf(&settings->arena, "%s:%lu: silence %s", line->in->name,
					     line->in->line, line->rest);
	const char *kind = fs_config_word(line), *node = fs_config_word(line),
		   *port = fs_config_word(line);
	uint64_t number = 0;

	if (port && !strcasecmp(port, "port"))
		port = fs_config_word(line) ?: "";
	if (!kind || (port && !fs_parse_number(port, FS_MAX_PORTS, &number)) ||
	    fs_config_word(line))
		return fs_fail(err, -EINVAL,
			       "write: silence KIND [NODE [PORT]], with quotes around a name "
			       "that has blanks or colons");
	if (fs_silence_misspelt(kind))
		return fs_fail_unknown(err, "kind of finding", kind, fs_silence_misspelt(kind));
	struct fs_silence silence = { fs_arena_strdup(&settings->arena, kind),
				      node ? fs_arena_strdup(&settings->arena, node) : NULL,
				      port ? (int)number : -1, origin };

	if (settings->arena.failed || !FS_APPEND(settings->silences, settings->silence_count))
		return fs_fail_memory(err);
	settings->silences[settings->silence_count - 1] = silence;
	return 0;
}

static int unknown_key(const char *key, struct fs_error *err)
{
	const char *keys[FS_COUNT(limits) + FS_COUNTER_COUNT + 1] = { "silence" };

	for (size_t i = 0; i < FS_COUNT(limits); i++)
		keys[1 + i] = limits[i].key;
	for (size_t i = 0; i < FS_COUNTER_COUNT; i++)
		keys[1 + FS_COUNT(limits) + i] = fs_counter_info[i].key;
	return fs_fail_unknown(err, "setting", key,
			       fs_nearest_word(key, keys, FS_COUNT(keys), sizeof(*keys)));
}

/* The key of a vector names all its elements. */
static struct fs_counter_set counters_named(const char *key)
{
	enum fs_counter named = fs_counter_find(key, strlen(key));
	struct fs_counter_set set = { 0 };

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		const char *vector = fs_counter_info[id].vector;

		fs_counter_set_put(&set, id, id == named || (vector && !strcasecmp(key, vector)));
	}
	return set;
}

static int read_limit(struct fs_settings *settings, struct fs_config_line *line,
		      struct fs_error *err)
{
	const char *text = fs_config_word(line) ?: "";
	double *target = NULL, value = -1;
	char *key = line->key, *end = NULL;

	for (char *dash = key; (dash = strchr(dash, '-'));)
		*dash = '_';
	struct fs_counter_set counters = counters_named(key);

	for (size_t i = 0; i < FS_COUNT(limits); i++)
		if (!strcasecmp(key, limits[i].key))
			target = limit_in(settings, &limits[i]);
	if (!target && fs_counter_set_is_empty(&counters))
		return unknown_key(key, err);
	if (target || strcasecmp(text, "off") != 0)
		value = strtod(text, &end);
	if ((end && (end == text || *end || !isfinite(value) || value < 0)) || fs_config_word(line))
		return fs_fail(err, -EINVAL,
			       "%s takes one number, 0 or more, with a point for decimals and "
			       "no thousands marks%s",
			       key, target ? "" : "; or 'off'");
	if (target)
		*target = value;
	fs_for_each_counter(id, &counters)
		for (unsigned technology = 0; technology < FS_TECHNOLOGY_END; technology++)
			settings->counter_limits[technology][id] = value;
	return 0;
}

static int read_line(void *settings, struct fs_config_line *line, struct fs_error *err)
{
	if (!strcasecmp(line->key, "silence"))
		return read_silence(settings, line, err);
	return read_limit(settings, line, err);
}

int fs_settings_read(struct fs_settings *settings, struct fs_input *in, struct fs_error *err)
{
	return fs_config_read(in, read_line, settings, err);
}

int fs_settings_load(struct fs_settings *settings, const char *path, struct fs_error *err)
{
	struct fs_settings before = *settings;
	struct fs_input in;
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	status = fs_settings_read(settings, &in, err);
	fs_input_close(&in);
	if (status) {
		before.silences = settings->silences;
		before.arena = settings->arena;
		*settings = before;
	}
	return status;
}
