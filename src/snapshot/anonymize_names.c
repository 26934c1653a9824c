/* Substitutes for the names of hosts, switches, ports and settings. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "emit/out.h"
#include "model/adapters.h"
#include "model/host_name.h"
#include "snapshot/anonymizer.h"
#include "util/array.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"

enum { MAX_PLAIN_DIGITS = 5, MAX_NUMBER_DIGITS = 12 };

/* What drivers and switches name devices and ports with, and the words of NCCL's settings. */
static bool is_common_word(const char *word, size_t length)
{
	static const char words[] =
		" mlx hca hfi qib mthca ib ibp ibs ibo ibd opa smi roce rocep roces roceo rocen "
		"rxe "
		"siw bnxt re irdma iwp ionic rdma rail efa eth en eno ens enp np bond team br vlan "
		"lo net nic docker veth virbr swp ethernet et etp ge xe ae po port portchannel "
		"channel mgmt management gi te hu fo gigabitethernet tengige hundredgige "
		"fourhundredgige all default af inet socket loc nvl pix pxb phb sys ring tree nvls "
		"simple ll version warn info trace none true false ";

	for (const char *at = words; at[1]; at = strchr(at + 1, ' '))
		if (!strncasecmp(at + 1, word, length) && at[length + 1] == ' ')
			return true;
	return false;
}

/* Such as "ens1f0np0", "Ethernet1/22" or "17": common words, single letters and short numbers. */
static bool is_plain(const char *text)
{
	unsigned words = 0, letters = 0, dots = 0;

	for (size_t length; *text; text += length) {
		if ((length = strspn(text, LETTERS))) {
			if (length > 1 && !is_common_word(text, length))
				return false;
			words += length > 1;
			letters += length == 1;
		} else if ((length = strspn(text, DIGITS))) {
			if (length > MAX_PLAIN_DIGITS)
				return false;
		} else {
			length = 1;
			dots += *text == '.' || *text == ':';
			if (!strchr("_-/.:", *text))
				return false;
		}
	}
	return (words || !letters) && letters <= 4 && dots <= 1;
}

/* A neighbour or a plan may spell a name in other letters, and with its domain. */
static uint64_t name_key(struct fs_span name)
{
	uint64_t key = 0;

	for (int i = 0, length = fs_host_short_length(name); i < length; i++)
		key = fs_mix(key + tolower((uint8_t)name.text[i]));
	return key;
}

static const char *known_name(const struct fs_anonymizer *a, struct fs_span name)
{
	fs_id rank = fs_map_get(&a->name_rank, name_key(name));

	return rank == FS_NONE ? NULL : a->other_names[rank];
}

static const char *remember(struct fs_anonymizer *a, struct fs_span name, const char *substitute)
{
	if (substitute && !known_name(a, name)) {
		if (FS_APPEND(a->other_names, a->name_count) &&
		    !fs_map_put(&a->name_rank, name_key(name), a->name_count - 1))
			a->other_names[a->name_count - 1] = substitute;
		else
			a->failed = true;
	}
	return substitute ?: "";
}

const char *fs_anon_name(struct fs_anonymizer *a, const char *text)
{
	const char *other = fs_anon_spelt_address(a, text);

	if (other || a->is_collecting)
		return other ?: text;
	other = known_name(a, (struct fs_span){ text, strlen(text) });
	if (other || is_plain(text))
		return other ?: text;
	return fs_arena_printf(a->arena, "anon%u", fs_anon_text_number(a, text)) ?: "";
}

/* "MCS8500/L16/U2": a model, and a place in the chassis. */
static bool is_model(const char *text)
{
	size_t length = strspn(text, CAPITALS);

	if (length < 2 || length > 4 || !strchr("MSQC", *text) || !isdigit((uint8_t)text[length]))
		return false;
	text += length + strspn(text + length, DIGITS);
	return *text == '/' && !text[strspn(text, "/LSU0123456789")];
}

/* The " L101A" that ends the name of a chip in an Omni-Path director, or "". */
static const char *director_chip(const char *name)
{
	const char *last = strrchr(name, ' ');

	return last && strlen(last) == 6 && strchr("LS", last[1]) &&
			       strspn(last + 2, DIGITS) == 3 && strchr("AB", last[5])
		       ? last
		       : "";
}

/* More than a switch has ports, so that no rule takes it for a row of absent devices. */
enum { LONG_STEP = 100 };

static int count_digits(struct fs_span name, int at)
{
	int end = at;

	while (end < name.length && isdigit((uint8_t)name.text[end]))
		end++;
	return end - at;
}

/* By how much a name's one number exceeds that of the name before it, if nothing else differs. */
static unsigned step_between(struct fs_span before, struct fs_span name)
{
	int at = 0;

	while (at < FS_MIN(before.length, name.length) && before.text[at] == name.text[at])
		at++;
	while (at && isdigit((uint8_t)name.text[at - 1]))
		at--;
	int old = count_digits(before, at), new = count_digits(name, at);
	int rest = name.length - at - new;

	if (!old || !new || FS_MAX(old, new) > MAX_NUMBER_DIGITS ||
	    before.length - at - old != rest ||
	    memcmp(before.text + at + old, name.text + at + new, rest) != 0)
		return LONG_STEP;
	long long step = strtoll(name.text + at, NULL, 10) - strtoll(before.text + at, NULL, 10);

	return step > 0 && step < LONG_STEP ? step : LONG_STEP;
}

/*
 * A short gap in the numbers tells of absent devices, so it stays. Where the numbers begin, and
 * how long the other gaps are, does not.
 */
static unsigned number_in(struct fs_anonymizer *a, struct fs_anon_series *series,
			  struct fs_map *numbers, struct fs_span name, uint64_t key)
{
	fs_id known = fs_map_get(numbers, key);

	if (known != FS_NONE)
		return known;
	series->number += series->number ? step_between(series->name, name) : LONG_STEP + 1;
	series->name = name;
	a->failed |= fs_map_put(numbers, key, series->number) != 0;
	return series->number;
}

static const char *other_switch(struct fs_anonymizer *a, struct fs_span name)
{
	unsigned number = number_in(a, &a->switch_series, &a->switches, name,
				    fs_hash(name.text, name.length));

	return remember(a, name, fs_arena_printf(a->arena, "anons%04u", number));
}

static const char *switch_name(struct fs_anonymizer *a, const char *name, struct fs_span host)
{
	const char *rest = host.text + host.length, *chip = director_chip(name);

	if (!fs_starts_with(fs_skip_blanks(name), "MF0;")) {
		struct fs_span chassis = { name, strlen(name) - strlen(chip) };

		return fs_arena_printf(a->arena, "%s%s", other_switch(a, chassis), chip);
	}
	if (*rest && is_model(rest + 1))
		return fs_arena_printf(a->arena, "MF0;%s%s", other_switch(a, host), rest);
	return fs_arena_printf(a->arena, "MF0;%s:anon%u", other_switch(a, host),
			       fs_anon_text_number(a, rest));
}

/* Rules compare hosts whose names differ only in their numbers, so each kind gets letters. */
static const char *other_host(struct fs_anonymizer *a, struct fs_span host)
{
	host.length = fs_host_short_length(host);
	unsigned index = fs_anon_number(a, &a->families, fs_name_family(host)) - 1;
	char family[8] = "";

	if (index >= a->series_count &&
	    !FS_EXTEND(a->host_series, a->series_count, index + 1 - a->series_count)) {
		a->failed = true;
		return "";
	}
	unsigned number = number_in(a, &a->host_series[index], &a->hosts, host, name_key(host));

	for (unsigned rest = index, i = 0; rest; rest /= 26)
		family[i++] = (char)('a' + rest % 26);
	return remember(a, host,
			fs_arena_printf(a->arena, "anonh%s%05u", family, a->salt + number));
}

const char *fs_anon_node_name(struct fs_anonymizer *a, const char *name, unsigned type)
{
	struct fs_node node = { .name = name, .type = type };

	if (!name || !*name || a->is_collecting)
		return name;
	struct fs_span host = fs_node_host(&node), device = fs_node_device(&node);

	/* These stay recognisable as names that the factory gave. */
	if (strcasestr(name, "Aggregation Node"))
		return fs_arena_printf(a->arena, "anon%u Aggregation Node",
				       fs_anon_text_number(a, name));
	if (!host.length)
		return fs_arena_printf(a->arena, "(none) anon%u", fs_anon_text_number(a, name));
	if (type == FS_SWITCH)
		return switch_name(a, name, host);
	if (!device.length || fs_is_device_name(device.text, device.length) ||
	    is_plain(device.text))
		return fs_arena_printf(a->arena, "%s%s", other_host(a, host),
				       host.text + host.length);
	return fs_arena_printf(a->arena, "%s anon%u", other_host(a, host),
			       fs_anon_text_number(a, device.text));
}

/* A guess has had its chance to be corrected, which the substitutes must not repeat. */
static void hide_host(struct fs_anonymizer *a, struct fs_site_host *host)
{
	struct fs_span name = { host->name, strlen(host->name) };

	host->is_name_guessed = fs_host_is_nameless(host);
	if (host->is_name_guessed)
		host->name = fs_arena_printf(a->arena, FS_TASK_NAME "%u",
					     fs_anon_number(a, &a->tasks, name_key(name)))
				     ?: "";
	else
		host->name = other_host(a, name);
}

/* One of `node` and `host` is set. */
struct device {
	const char *name;
	struct fs_node *node;
	struct fs_site_host *host;
};

static int compare_devices(const void *a, const void *b)
{
	return strverscmp(((const struct device *)a)->name, ((const struct device *)b)->name);
}

/* In the order of the old names, so that neighbours stay neighbours in a host list. */
void fs_anon_hide_devices(struct fs_anonymizer *a)
{
	const struct fs_site *site = a->site;
	size_t count = site->host_count;

	for (uint32_t i = 0; i < site->subnet_count; i++)
		count += site->subnets[i].node_count;
	struct device *devices = calloc(count + 1, sizeof(*devices)), *next = devices;

	a->failed |= !devices;
	if (!devices)
		return;
	for (uint32_t i = 0; i < site->host_count; i++)
		*next++ = (struct device){ site->hosts[i].name, .host = &site->hosts[i] };
	for (struct fs_fabric *f = site->subnets; f < site->subnets + site->subnet_count; f++)
		for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
			*next++ = (struct device){ node->name, .node = node };
	FS_SORT(devices, count, compare_devices);
	for (next = devices; next < devices + count; next++) {
		if (next->node)
			next->node->name = fs_anon_node_name(a, next->name, next->node->type) ?: "";
		else if (next->host)
			hide_host(a, next->host);
	}
	/* These are in no order, and would break the rows of numbers. */
	for (next = devices; next < devices + count; next++)
		if (next->node)
			next->node->description =
				fs_anon_node_name(a, next->node->description, next->node->type);
	free(devices);
}

/* Replaces each name of a list such as "^=mlx5_0:1,acme0", and keeps what stands between them. */
static const char *other_list(struct fs_anonymizer *a, const char *list, const char *separators)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	for (size_t length; *list; list += length) {
		length = strspn(list, separators);
		fs_out_bytes(&out, list, length);
		list += length;
		length = strcspn(list, separators);
		const char *item = fs_arena_strndup(a->arena, list, length) ?: "";
		const char *port = strchr(item, ':');

		if (port && port[1 + strspn(port + 1, DIGITS)])
			port = NULL;
		if (port)
			item = fs_arena_strndup(a->arena, item, port - item) ?: "";
		bool is_number = length <= MAX_NUMBER_DIGITS && !item[strspn(item, DIGITS)];

		fs_out_printf(&out, "%s%s", is_number ? item : fs_anon_name(a, item), port ?: "");
	}
	list = fs_arena_strdup(a->arena, fs_out_string(&out)) ?: "";
	a->failed |= fs_out_close(&out) != 0;
	return list;
}

/* "net.ipv4.conf.eth0.arp_ignore" names an interface. */
static const char *other_sysctl(struct fs_anonymizer *a, const char *name)
{
	const char *conf = strstr(name, ".conf."), *end = strrchr(name, '.');
	const char *start = conf ? conf + strlen(".conf.") : NULL;

	if (!start || end < start)
		return name;
	const char *netdev = fs_arena_strndup(a->arena, start, end - start) ?: "";

	return fs_arena_printf(a->arena, "%.*s%s%s", (int)(start - name), name,
			       fs_anon_name(a, netdev), end)
		       ?: "";
}

void fs_anon_setting(struct fs_anonymizer *a, struct fs_host_setting *setting)
{
	const char *name = setting->name;
	bool is_nccls = fs_starts_with(name, "NCCL_") && !name[strspn(name, CAPITALS DIGITS "_")];

	/* Only the modules that RDMA needs are listed, with their versions. */
	if (setting->origin == FS_FROM_MODULES)
		return;
	if (setting->origin == FS_FROM_SYSCTL)
		setting->name = other_sysctl(a, name);
	else if (!is_nccls)
		setting->name = fs_anon_name(a, name);
	if (setting->value)
		setting->value = other_list(a, setting->value, "^=,\"' \t");
}
