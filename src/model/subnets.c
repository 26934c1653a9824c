#include "model/subnets.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "model/find_port.h"
#include "util/hostlist.h"
#include "util/scan.h"

bool fs_is_same_subnet(const struct fs_fabric *f, const struct fs_fabric *other)
{
	uint32_t fewer = FS_MIN(fs_fabric_counts(f).switches, fs_fabric_counts(other).switches);
	uint32_t shared = 0;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		shared += node->type == FS_SWITCH && fs_fabric_node(other, node->guid) != FS_NONE;
	return f->technology == other->technology && shared > fewer / 2;
}

static bool is_name_character(char c)
{
	return c > ' ' && c < 0x7f && (isalnum((uint8_t)c) || strchr("_-./", c));
}

bool fs_is_subnet_name(const char *name)
{
	size_t length = 0;

	while (is_name_character(name[length]))
		length++;
	return length && !name[length] && length <= FS_MAX_SUBNET_NAME && *name != '-';
}

/* NULL without memory. */
static const char *valid_name(struct fs_fabric *f)
{
	enum { ROOM_FOR_NUMBER = 8 };

	if (f->name && fs_is_subnet_name(f->name))
		return f->name;
	char name[FS_MAX_SUBNET_NAME + 1 - ROOM_FOR_NUMBER];
	size_t length = 0;

	for (const char *at = f->name ?: ""; *at && length + 1 < sizeof(name); at++) {
		if (is_name_character(*at) && (length || *at != '-'))
			name[length++] = *at;
		else if (length && name[length - 1] != '-')
			name[length++] = '-';
	}
	while (length && name[length - 1] == '-')
		length--;
	return length ? fs_arena_strndup(&f->arena, name, length)
		      : fs_technology(f->technology)->key;
}

/* The first from `start` on that has the name, in any letter case; or FS_NONE. */
static fs_id find_name(const struct fs_site *site, const char *name, fs_id start)
{
	for (fs_id id = start; id < fs_site_real_subnets(site); id++)
		if (site->subnets[id].name && !strcasecmp(site->subnets[id].name, name))
			return id;
	return FS_NONE;
}

static int number_namesakes(struct fs_site *site, fs_id first)
{
	const char *shared = site->subnets[first].name;
	char name[FS_MAX_SUBNET_NAME + 1];
	unsigned number = 0;

	for (fs_id id = first; id != FS_NONE; id = find_name(site, shared, id + 1)) {
		struct fs_fabric *f = &site->subnets[id];

		do
			snprintf(name, sizeof(name), "%.50s-%u", shared, ++number);
		while (find_name(site, name, 0) != FS_NONE);
		if (!(f->name = fs_arena_strdup(&f->arena, name)))
			return -ENOMEM;
	}
	return 0;
}

int fs_site_name_subnets(struct fs_site *site)
{
	uint32_t count = fs_site_real_subnets(site);

	for (fs_id id = 0; id < count; id++)
		if (!(site->subnets[id].name = valid_name(&site->subnets[id])))
			return -ENOMEM;
	for (fs_id id = 0; id < count; id++)
		if (find_name(site, site->subnets[id].name, id + 1) != FS_NONE &&
		    number_namesakes(site, id))
			return -ENOMEM;
	return 0;
}

/* One subnet while it is asked for the names of a subject. */
struct search {
	const struct fs_fabric *f;
	const char *devices;
	struct fs_name_index names;
	bool no_memory;
};

static bool has_node(struct search *s, const char *text)
{
	uint64_t guid;

	if (!strncasecmp(text, "0x", 2) && fs_parse_number(text, UINT64_MAX, &guid))
		return fs_fabric_node(s->f, guid) != FS_NONE ||
		       fs_fabric_port_by_guid(s->f, guid) != FS_NONE || guid == s->f->subnet_prefix;
	for (const struct fs_name_entry *entry = fs_name_index_find(&s->names, text); entry;
	     entry = fs_name_index_next(&s->names, entry))
		if (!s->devices ||
		    fs_device_chosen(s->f, &s->f->nodes[entry->node], s->devices, &s->no_memory))
			return true;
	return false;
}

static bool has_item(struct search *s, const char *text)
{
	struct fs_error unused;
	fs_id port;

	if (has_node(s, text))
		return true;
	if (!strchr(text, ':'))
		return false;
	int status = fs_name_index_find_port(&s->names, s->f, text, &port, &unused);

	s->no_memory |= status == -ENOMEM;
	return !status;
}

static bool has_cable(const struct fs_fabric *f, const char *serial)
{
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->cable && port->cable->serial && !strcasecmp(port->cable->serial, serial))
			return true;
	return false;
}

/* A name may hold blanks and commas itself, so it is a list only if nothing is called that. */
static uint32_t count_known(struct search *s, const char *subject, const struct fs_hostlist *items)
{
	uint32_t known = 0;

	if (has_item(s, subject) || has_cable(s->f, subject))
		return items->count + 1;
	for (uint32_t i = 0; i < items->count; i++)
		known += has_item(s, items->names[i]);
	return known;
}

int fs_site_find_subject(const struct fs_site *site, struct fs_subnet_clues clues, fs_id *subnet)
{
	struct fs_hostlist items = { 0 };
	struct fs_error unused;
	bool no_memory = fs_hostlist_expand(&items, clues.subject, &unused) == -ENOMEM;
	uint32_t most = 0;

	*subnet = FS_NONE;
	for (fs_id id = 0; id < fs_site_real_subnets(site) && !no_memory; id++) {
		struct search s = { &site->subnets[id], clues.devices };

		s.no_memory = fs_name_index_build(&s.names, s.f) != 0;
		uint32_t known = s.no_memory ? 0 : count_known(&s, clues.subject, &items);

		if (known >= most)
			*subnet = known > most ? id : FS_NONE;
		most = FS_MAX(most, known);
		no_memory = s.no_memory;
		fs_name_index_free(&s.names);
	}
	fs_hostlist_free(&items);
	return no_memory ? -ENOMEM : 0;
}

struct name_list {
	char text[600];
};

static struct name_list list_names(const struct fs_site *site)
{
	enum { ROOM_FOR_ONE = FS_MAX_SUBNET_NAME + 32 };
	uint32_t count = fs_site_real_subnets(site), listed = 0;
	struct name_list list = { "" };
	size_t used = 0;

	for (; listed < count && used + ROOM_FOR_ONE < sizeof(list.text); listed++)
		used += snprintf(list.text + used, sizeof(list.text) - used, "%s%s",
				 listed ? ", " : "", site->subnets[listed].name);
	if (listed < count)
		snprintf(list.text + used, sizeof(list.text) - used, " and %u more",
			 count - listed);
	return list;
}

uint32_t fs_site_count_technology(const struct fs_site *site, unsigned technology, fs_id *last)
{
	uint32_t count = 0;

	for (fs_id id = 0; id < fs_site_real_subnets(site); id++)
		if (site->subnets[id].technology == technology) {
			*last = id;
			count++;
		}
	return count;
}

int fs_site_choose_subnet(const struct fs_site *site, struct fs_subnet_clues clues, fs_id *subnet,
			  struct fs_error *err)
{
	uint32_t count = fs_site_real_subnets(site);

	if (!count)
		return fs_fail(err, -ENODATA,
			       "the input tells of hosts, but of no fabric; add a topology");
	*subnet = clues.name ? find_name(site, clues.name, 0) : count == 1 ? 0 : FS_NONE;
	if (*subnet != FS_NONE)
		return 0;
	if (clues.name)
		return fs_fail(err, -ENOENT, "no subnet is called '%s'; the input has %s",
			       clues.name, list_names(site).text);
	if (fs_site_count_technology(site, clues.technology, subnet) == 1)
		return 0;
	*subnet = FS_NONE;
	if (clues.subject && fs_site_find_subject(site, clues, subnet))
		return fs_fail_memory(err);
	if (*subnet != FS_NONE)
		return 0;
	if (clues.subject)
		return fs_fail(err, -ENOTUNIQ,
			       "the input has %u subnets, and '%.100s' does not tell which is "
			       "meant; give --subnet with one of %s",
			       count, clues.subject, list_names(site).text);
	return fs_fail(err, -ENOTUNIQ, "the input has %u subnets; give --subnet with one of %s",
		       count, list_names(site).text);
}

void fs_site_keep_subnet(struct fs_site *site, fs_id subnet)
{
	for (fs_id id = 0; id < site->subnet_count; id++)
		if (id != subnet)
			fs_fabric_free(&site->subnets[id]);
	site->subnets[0] = site->subnets[subnet];
	site->subnet_count = 1;
}
