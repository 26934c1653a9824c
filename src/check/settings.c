#include "check/settings.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "config.h"
#include "model/subnets.h"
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
	LIMIT(bit_error_rate, 1e-12),
	LIMIT(cable_temperature, 70),
	LIMIT(chip_temperature, 100),
	LIMIT(rx_power_low, 0.1),
	LIMIT(uplink_imbalance, 2),
	LIMIT(congestion, 20),
	LIMIT(raw_ber, 0),
	LIMIT(effective_ber, 0),
	LIMIT(symbol_ber, 0),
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
	free(settings->plans);
	free(settings->subnets);
	free(settings->aliases.items);
	fs_arena_free(&settings->arena);
	fs_settings_init(settings);
}

static int read_silence(struct fs_settings *settings, struct fs_config_line *line,
			struct fs_error *err)
{
	const char *origin = fs_arena_printf(&settings->arena, "%s:%lu: silence %s", line->in->name,
					     line->in->line, line->rest);
	struct fs_silence silence;
	int status = fs_silence_parse(&silence, line->rest, &settings->arena, err);

	if (status)
		return status;
	silence.origin = origin;
	if (settings->arena.failed || !FS_APPEND(settings->silences, settings->silence_count))
		return fs_fail_memory(err);
	settings->silences[settings->silence_count - 1] = silence;
	return 0;
}

/* A file that the settings name is looked for beside them. NULL without memory. */
static const char *path_from(struct fs_settings *settings, const struct fs_config_line *line,
			     const char *path)
{
	const char *file = line->in->name, *slash = strrchr(file, '/');

	if (*path == '/' || !slash)
		return fs_arena_strdup(&settings->arena, path);
	return fs_arena_printf(&settings->arena, "%.*s/%s", (int)(slash - file), file, path);
}

static int read_plan(struct fs_settings *settings, struct fs_config_line *line,
		     struct fs_error *err)
{
	const char *path = fs_config_value(line);

	if (!*path)
		return fs_fail(err, -EINVAL, "write: plan FILE");
	struct fs_named_plan plan = {
		.path = path_from(settings, line, path),
		.origin =
			fs_arena_printf(&settings->arena, "%s:%lu", line->in->name, line->in->line),
	};

	if (settings->arena.failed || !FS_APPEND(settings->plans, settings->plan_count))
		return fs_fail_memory(err);
	settings->plans[settings->plan_count - 1] = plan;
	return 0;
}

static int read_plan_columns(struct fs_settings *settings, struct fs_config_line *line,
			     struct fs_error *err)
{
	const char *columns = fs_config_value(line);

	if (!*columns)
		return fs_fail(err, -EINVAL, "write: plan-columns NAME,PORT,NAME,PORT");
	settings->plan_columns = fs_arena_strdup(&settings->arena, columns);
	return settings->plan_columns ? 0 : fs_fail_memory(err);
}

static int read_alias(struct fs_settings *settings, struct fs_config_line *line,
		      struct fs_error *err)
{
	struct fs_alias alias = { .planned = fs_config_word(line) };

	alias.actual = fs_config_word(line);
	if (!alias.actual || !*fs_skip_blanks(alias.planned) || !*fs_skip_blanks(alias.actual) ||
	    fs_config_word(line))
		return fs_fail(err, -EINVAL,
			       "write: alias NAME-IN-PLAN NAME-IN-FABRIC, with quotes around a "
			       "name that has blanks or colons");
	alias.origin = fs_arena_printf(&settings->arena, "%s:%lu", line->in->name, line->in->line);
	return fs_aliases_add(&settings->aliases, alias, &settings->arena, err);
}

static int read_memory(struct fs_settings *settings, struct fs_config_line *line,
		       struct fs_error *err)
{
	const char *path = fs_config_value(line);

	if (!*path)
		return fs_fail(err, -EINVAL, "write: memory DIR, memory FILE or memory off");
	settings->memory = strcasecmp(path, "off") != 0 ? path_from(settings, line, path) : "off";
	return settings->memory ? 0 : fs_fail_memory(err);
}

static int read_subnet(struct fs_settings *settings, struct fs_config_line *line,
		       struct fs_error *err)
{
	const char *name = fs_config_word(line), *member = fs_config_word(line);

	if (!member || !*member || fs_config_word(line))
		return fs_fail(err, -EINVAL,
			       "write: subnet NAME MEMBER, where MEMBER is one of its switches, a "
			       "GUID, its prefix or a local adapter, with quotes if it has blanks");
	if (!fs_is_subnet_name(name))
		return fs_fail(err, -EINVAL,
			       "a subnet's name has at most %d letters, digits and signs of _-./",
			       FS_MAX_SUBNET_NAME);
	if (settings->subnet_count == FS_MAX_SUBNETS)
		return fs_fail(err, -E2BIG, "at most %d lines can name subnets", FS_MAX_SUBNETS);
	struct fs_subnet_label label = { fs_arena_strdup(&settings->arena, name),
					 fs_arena_strdup(&settings->arena, member) };

	if (settings->arena.failed || !FS_APPEND(settings->subnets, settings->subnet_count))
		return fs_fail_memory(err);
	settings->subnets[settings->subnet_count - 1] = label;
	return 0;
}

/* The lines that set no limit. */
static const struct {
	const char *key;
	int (*read)(struct fs_settings *settings, struct fs_config_line *line,
		    struct fs_error *err);
} statements[] = {
	{ "silence", read_silence },
	{ "plan", read_plan },
	{ "plan_columns", read_plan_columns },
	{ "alias", read_alias },
	{ "memory", read_memory },
	{ "subnet", read_subnet },
};

static int unknown_key(const char *key, struct fs_error *err)
{
	const char *keys[FS_COUNT(statements) + FS_COUNT(limits) + FS_COUNTER_COUNT];
	const char **next = keys;

	for (size_t i = 0; i < FS_COUNT(statements); i++)
		*next++ = statements[i].key;
	for (size_t i = 0; i < FS_COUNT(limits); i++)
		*next++ = limits[i].key;
	for (size_t i = 0; i < FS_COUNTER_COUNT; i++)
		*next++ = fs_counter_info[i].key;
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
	for (char *dash = line->key; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t i = 0; i < FS_COUNT(statements); i++)
		if (!strcasecmp(line->key, statements[i].key))
			return statements[i].read(settings, line, err);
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
		before.plans = settings->plans;
		before.subnets = settings->subnets;
		before.aliases.items = settings->aliases.items;
		before.arena = settings->arena;
		*settings = before;
	}
	return status;
}

const char *fs_config_dir(void)
{
	return getenv("FABSCOPE_CONFIG_DIR") ?: FS_CONFIG_DIR;
}

int fs_settings_load_site(struct fs_settings *settings, const char *path, struct fs_error *err)
{
	struct stat about;

	if (path)
		return fs_settings_load(settings, path, err);
	path = fs_arena_printf(&settings->arena, "%s/check.conf", fs_config_dir());
	if (!path)
		return fs_fail_memory(err);
	if (lstat(path, &about))
		return 0;
	settings->site_file = path;
	return fs_settings_load(settings, path, err);
}
