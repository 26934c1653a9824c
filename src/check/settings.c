#include "check/settings.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "util/array.h"
#include "util/scan.h"

/* InfiniBand's are those that infiniband-diags suggests, Omni-Path's those of its opamon.conf. */
static const struct {
	enum fs_counter id;
	double ib, opa;
} default_limits[] = {
	{ FS_SYMBOL_ERRORS, 10, -1 },
	{ FS_LINK_ERROR_RECOVERY, 10, -1 },
	{ FS_LINK_DOWNED, 10, 3 },
	{ FS_RCV_ERRORS, 10, 1 },
	{ FS_LOCAL_LINK_INTEGRITY_ERRORS, 10, -1 },
	{ FS_EXCESSIVE_BUFFER_OVERRUNS, 10, 1 },
	{ FS_FEC_UNCORRECTABLE_BLOCKS, 10, -1 },
	{ FS_UNCORRECTABLE_ERRORS, -1, 1 },
	{ FS_FM_CONFIG_ERRORS, -1, 1 },
	{ FS_XMIT_CONSTRAINT_ERRORS, 100, 10 },
	{ FS_RCV_CONSTRAINT_ERRORS, 100, 10 },
	{ FS_RCV_REMOTE_PHYSICAL_ERRORS, 100, -1 },
	{ FS_RCV_SWITCH_RELAY_ERRORS, 100, -1 },
	{ FS_XMIT_DISCARDS, 100, -1 },
	{ FS_VL15_DROPPED, 100, -1 },
};

static const struct limit {
	const char *key;
	size_t offset;
	double standard;
} limits[] = {
#define LIMIT(name, standard)                                       \
	{                                                           \
#name, offsetof(struct fs_settings, name), standard \
	}
	LIMIT(link_quality, 4),	      LIMIT(bit_error_rate, 1e-12), LIMIT(cable_temperature, 70),
	LIMIT(chip_temperature, 100), LIMIT(rx_power_low, 0.1),	    LIMIT(uplink_imbalance, 2),
	LIMIT(congestion, 20),
};

static double *limit_in(struct fs_settings *settings, const struct limit *limit)
{
	return (double *)((char *)settings + limit->offset);
}

void fs_settings_init(struct fs_settings *settings)
{
	*settings = (struct fs_settings){ 0 };
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		settings->counter_limits[0][id] = settings->counter_limits[1][id] = -1;
	for (size_t i = 0; i < FS_COUNT(default_limits); i++) {
		settings->counter_limits[0][default_limits[i].id] = default_limits[i].ib;
		settings->counter_limits[1][default_limits[i].id] = default_limits[i].opa;
	}
	for (size_t i = 0; i < FS_COUNT(limits); i++)
		*limit_in(settings, &limits[i]) = limits[i].standard;
}

void fs_settings_free(struct fs_settings *settings)
{
	free(settings->silences);
	fs_arena_free(&settings->arena);
	fs_settings_init(settings);
}

/* Cuts the next word, which may stand in quotes, from the line. NULL at its end or a comment. */
static char *take_word(char **at)
{
	static const char separators[] = " \t=:,;";
	char *word = *at + strspn(*at, separators);
	bool quoted = *word == '"';
	char *end = quoted ? strchrnul(++word, '"') : word + strcspn(word, " \t=:;#");

	if (!quoted && end == word)
		return NULL;
	*at = end + (*end && *end != '#');
	*end = '\0';
	return word;
}

static bool kind_matches(const char *pattern, const char *kind)
{
	return !fnmatch(pattern, kind, FNM_CASEFOLD);
}

static bool is_known_kind(const char *pattern)
{
	for (size_t i = 0; i < fs_finding_kind_count; i++)
		if (kind_matches(pattern, fs_finding_kinds[i]))
			return true;
	return false;
}

static int read_silence(struct fs_settings *settings, char *at, struct fs_input *in,
			struct fs_error *err)
{
	const char *origin = fs_arena_printf(&settings->arena, "%s:%lu: silence %s", in->name,
					     in->line, fs_trim(at));
	const char *kind = take_word(&at), *node = take_word(&at), *port = take_word(&at);
	uint64_t number = 0;

	if (port && !strcasecmp(port, "port"))
		port = take_word(&at) ?: "";
	if (!kind || (port && !fs_parse_number(port, FS_MAX_PORTS, &number)) || take_word(&at))
		return fs_fail_at(err, in, -EINVAL,
				  "write: silence KIND [NODE [PORT]], with quotes around a name "
				  "that has blanks or colons");
	if (!is_known_kind(kind))
		return fs_fail_at(err, in, -EINVAL,
				  "there is no kind of finding '%.60s'; the nearest is '%s'", kind,
				  fs_nearest_word(kind, fs_finding_kinds, fs_finding_kind_count,
						  sizeof(*fs_finding_kinds)));
	struct fs_silence silence = { fs_arena_strdup(&settings->arena, kind),
				      node ? fs_arena_strdup(&settings->arena, node) : NULL,
				      port ? (int)number : -1, origin };

	if (settings->arena.failed || !FS_APPEND(settings->silences, settings->silence_count))
		return fs_fail_memory(err);
	settings->silences[settings->silence_count - 1] = silence;
	return 0;
}

static int unknown_key(const char *key, struct fs_input *in, struct fs_error *err)
{
	const char *keys[FS_COUNT(limits) + FS_COUNTER_COUNT + 1] = { "silence" };

	for (size_t i = 0; i < FS_COUNT(limits); i++)
		keys[1 + i] = limits[i].key;
	for (size_t i = 0; i < FS_COUNTER_COUNT; i++)
		keys[1 + FS_COUNT(limits) + i] = fs_counter_info[i].key;
	return fs_fail_at(err, in, -EINVAL, "there is no setting '%.60s'; the nearest is '%s'", key,
			  fs_nearest_word(key, keys, FS_COUNT(keys), sizeof(*keys)));
}

static int read_limit(struct fs_settings *settings, char *key, char *at, struct fs_input *in,
		      struct fs_error *err)
{
	const char *text = take_word(&at) ?: "";
	double *targets[2] = { 0 }, value = -1;
	char *end = NULL;

	for (char *dash = key; (dash = strchr(dash, '-'));)
		*dash = '_';
	enum fs_counter id = fs_counter_find(key, strlen(key));

	if (id < FS_COUNTER_COUNT) {
		targets[0] = id == FS_LINK_QUALITY ? &settings->link_quality
						   : &settings->counter_limits[0][id];
		targets[1] = id == FS_LINK_QUALITY ? NULL : &settings->counter_limits[1][id];
	}
	for (size_t i = 0; i < FS_COUNT(limits); i++)
		if (!strcasecmp(key, limits[i].key))
			targets[0] = limit_in(settings, &limits[i]);
	if (!targets[0])
		return unknown_key(key, in, err);
	if (!targets[1] || strcasecmp(text, "off") != 0)
		value = strtod(text, &end);
	if ((end && (end == text || *end || !isfinite(value) || value < 0)) || take_word(&at))
		return fs_fail_at(err, in, -EINVAL,
				  "%s takes one number, 0 or more, with a point for decimals and "
				  "no thousands marks%s",
				  key, targets[1] ? "; or 'off'" : "");
	for (unsigned i = 0; i < 2 && targets[i]; i++)
		*targets[i] = value;
	return 0;
}

int fs_settings_read(struct fs_settings *settings, struct fs_input *in, struct fs_error *err)
{
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		if (in->has_nul)
			return fs_fail_at(err, in, -EILSEQ, "this is not UTF-8 text");
		fs_plain_spaces(line);
		char *key = take_word(&line);

		if (!key)
			continue;
		status = strcasecmp(key, "silence") ? read_limit(settings, key, line, in, err)
						    : read_silence(settings, line, in, err);
		if (status)
			break;
	}
	return status;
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

static bool names_place(const struct fs_silence *silence, const struct fs_place *place,
			bool *no_memory)
{
	struct fs_node node = { .name = place->node ?: "", .type = FS_ADAPTER };
	struct fs_span pattern = { silence->node, strlen(silence->node) };
	uint64_t guid;

	if (silence->port >= 0 && (unsigned)silence->port != place->port)
		return false;
	if (fs_parse_number(silence->node, UINT64_MAX, &guid) && guid == place->guid)
		return true;
	return fs_span_matches((struct fs_span){ node.name, strlen(node.name) }, pattern,
			       no_memory) ||
	       fs_span_matches(fs_node_host(&node), pattern, no_memory);
}

/* Marks as used each silence that names the place. */
static bool place_is_silenced(const struct fs_settings *settings, const struct fs_finding *finding,
			      const struct fs_place *place, struct fs_findings *list)
{
	bool silenced = false, *used = list->silences_used;

	for (uint32_t i = 0; i < settings->silence_count; i++) {
		const struct fs_silence *silence = &settings->silences[i];

		if (!(silenced && used[i]) && kind_matches(silence->kind, finding->kind) &&
		    (!silence->node || (place && names_place(silence, place, &list->arena.failed))))
			silenced = used[i] = true;
	}
	return silenced;
}

/* Naming one link of many must not hide the rest: every link needs one of its two ends named. */
static bool is_silenced(const struct fs_settings *settings, const struct fs_finding *finding,
			struct fs_findings *list)
{
	bool all_named = finding->place_count || place_is_silenced(settings, finding, NULL, list);

	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place = &finding->places[i];
		bool named = place_is_silenced(settings, finding, place, list);

		if (i + 1 < finding->place_count && place[1].far_end)
			named |= place_is_silenced(settings, finding, &finding->places[++i], list);
		all_named &= named;
	}
	return all_named;
}

void fs_settings_silence(const struct fs_settings *settings, struct fs_findings *findings)
{
	if (settings->silence_count && !findings->silences_used)
		findings->silences_used = FS_NEW(&findings->arena, bool, settings->silence_count);
	for (uint32_t i = 0; findings->silences_used && i < findings->count; i++)
		findings->items[i]->silenced = is_silenced(settings, findings->items[i], findings);
}

void fs_settings_report_unused(const struct fs_settings *settings, struct fs_findings *findings)
{
	const bool *used = findings->silences_used;
	uint32_t count = 0, first = 0;

	for (uint32_t i = 0; used && i < settings->silence_count; i++) {
		first = count ? first : i;
		count += !used[i];
	}
	if (!count)
		return;
	struct fs_finding *finding =
		fs_finding_add(findings, "silence-unused", FS_INFO, "%u silence%s no finding: %s%s",
			       count, count == 1 ? " matches" : "s match",
			       settings->silences[first].origin, count == 1 ? "" : ", and more");

	for (uint32_t i = 0; i < settings->silence_count; i++)
		if (!used[i])
			fs_finding_evidence(findings, finding, "%s", settings->silences[i].origin);
	fs_finding_action(findings, finding,
			  "correct the node and port; if the fault is gone, remove the line, or it "
			  "will hide the next one");
}
