#include "util/port_names.h"

#include <ctype.h>
#include <strings.h>

#include "util/scan.h"

enum { MAX_DIGITS = 6 };

static bool is_digit(char c)
{
	return (unsigned)(c - '0') < 10;
}

static bool is_letter(char c)
{
	return (unsigned)((c | ' ') - 'a') < 26;
}

/* Some stems start with a speed, as in "25GE1/0/39". */
static const char *end_of_stem(const char *at)
{
	while (is_digit(*at))
		at++;
	if (!is_letter(*at))
		return NULL;
	while (is_letter(*at) || *at == '-' || *at == '_' || *at == ' ')
		at++;
	return at;
}

struct fs_port_name fs_port_name_parse(const char *text)
{
	const char *at = end_of_stem(text) ?: text;
	struct fs_port_name name = { .stem = text, .stem_length = at - text }, none = name;

	while (is_digit(*at) && name.count < FS_PORT_NAME_NUMBERS) {
		const char *first = at;
		uint32_t number = 0;

		for (; is_digit(*at); at++)
			number = number * 10 + (*at - '0');
		if (at - first > MAX_DIGITS)
			return none;
		name.numbers[name.count++] = number;
		/* Junos may add the port's logical unit. */
		if (!*at || !strcmp(at, ".0"))
			return name;
		if (is_letter(*at) && !at[1] && name.count < FS_PORT_NAME_NUMBERS) {
			name.numbers[name.count++] = (*at | ' ') - 'a' + 1;
			return name;
		}
		if (!strchr("/:s-_", *at++))
			break;
	}
	return none;
}

uint64_t fs_port_name_key(const struct fs_port_name *name)
{
	uint64_t key = name->stem_length ? (uint8_t)(*name->stem | ' ') : 0;

	for (unsigned i = 0; i < name->count; i++)
		key = fs_mix(key + 1) + name->numbers[i];
	return key ?: 1;
}

/* "Eth", "Et" and "HGE" are made of letters of "Ethernet" and "HundredGigE", in their order. */
static bool is_shortened(const struct fs_port_name *brief, const struct fs_port_name *full)
{
	unsigned found = 0, length = brief->stem_length;

	while (length && !isalnum((uint8_t)brief->stem[length - 1]))
		length--;
	for (unsigned i = 0; i < full->stem_length && found < length; i++)
		found += (full->stem[i] | ' ') == (brief->stem[found] | ' ');
	return found == length;
}

bool fs_port_names_agree(const char *one, const char *other)
{
	if (!strcasecmp(one, other))
		return true;
	struct fs_port_name a = fs_port_name_parse(one), b = fs_port_name_parse(other);

	/* On SONiC, eth0 is for management, and Ethernet0 is not. */
	if (!strcmp(one, "eth0") || !strcmp(other, "eth0"))
		return false;
	return a.count && fs_port_name_key(&a) == fs_port_name_key(&b) &&
	       (is_shortened(&a, &b) || is_shortened(&b, &a));
}

uint64_t fs_caseless_key(const char *text, size_t length)
{
	uint64_t key = length;

	for (size_t i = 0; i < length; i++)
		key = (key ^ (uint8_t)(is_letter(text[i]) ? text[i] | ' ' : text[i])) *
		      0x9e3779b97f4a7c15;
	return fs_mix(key);
}

static bool has_stem(const char *text, const char *const *stems, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = (*text | ' ') == *stems[i] ? strlen(stems[i]) : 0;

		if (length && !strncasecmp(text, stems[i], length) && !is_letter(text[length]))
			return true;
	}
	return false;
}

bool fs_port_name_is_management(const char *text)
{
	static const char *const stems[] = { "mgmt",	 "management", "ma",  "mgmteth",
					     "meth",	 "mge",	       "oob", "oobm",
					     "fxp",	 "vme",	       "me",  "m-gigabitethernet",
					     "re0:mgmt", "re1:mgmt" };

	return has_stem(text, stems, FS_COUNT(stems));
}

bool fs_port_name_is_of_host(const char *text)
{
	static const char *const stems[] = { "eth", "ens",  "enp",  "eno",  "end",  "em",
					     "p",   "bond", "rdma", "roce", "vmnic" };

	return islower((uint8_t)*text) && !strchr(text, '/') &&
	       (has_stem(text, stems, FS_COUNT(stems)) || fs_starts_with(text, "enx"));
}

bool fs_port_name_is_of_switch(const char *text)
{
	static const char *const stems[] = { "swp", "ethernet", "etp" };

	return fs_port_name_parse(text).count &&
	       (strchr(text, '/') || has_stem(text, stems, FS_COUNT(stems)));
}
