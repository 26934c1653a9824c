/* NODE:PORT, the form in which every command takes a port. */
#include "model/find_port.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "model/planes.h"
#include "util/port_names.h"
#include "util/scan.h"

enum { TWIN_CAGES = 32 }; /* of an NDR switch */

/* ibdiagnet puts the chip's number in front of the cage's. */
static bool has_label(const struct fs_port *port, const char *label)
{
	return port->label &&
	       (!strcasecmp(port->label, label) ||
		(fs_starts_with(port->label, "1/") && !strcmp(port->label + 2, label)));
}

/* Whether a number alone can mean the port of this name: 5 for "swp5" and for "Ethernet1/5". */
static bool has_number(const char *text, uint64_t number)
{
	struct fs_port_name name = fs_port_name_parse(text ?: "");

	for (unsigned i = 0; i + 1 < name.count; i++)
		if (name.numbers[i] > 1)
			return false;
	return name.count && name.numbers[name.count - 1] == number;
}

static bool answers_to(const struct fs_port *port, const char *text)
{
	const char *alias = port->ethernet ? port->ethernet->alias : NULL;
	uint64_t number;

	if (fs_parse_number(text, UINT32_MAX, &number))
		return has_number(port->label, number) || has_number(alias, number);
	return (port->label && fs_port_names_agree(port->label, text)) ||
	       (alias && fs_port_names_agree(alias, text));
}

/* FS_NONE also if several ports answer to it. */
static fs_id port_by_name(const struct fs_fabric *f, const struct fs_node *node, const char *text)
{
	fs_id found = FS_NONE;

	fs_for_each_port(port, f, node) {
		if (!answers_to(port, text))
			continue;
		if (found != FS_NONE)
			return FS_NONE;
		found = fs_port_id(f, port);
	}
	return found;
}

fs_id fs_port_by_label(const struct fs_fabric *f, fs_id id, const char *label)
{
	const struct fs_node *node = &f->nodes[id];
	uint64_t numbers[3];
	unsigned count = 0;

	fs_for_each_port(port, f, node)
		if (has_label(port, label))
			return fs_port_id(f, port);
	if (fs_technology(f->technology)->names_ports)
		return port_by_name(f, node, label);
	if (f->technology != FS_INFINIBAND || node->type != FS_SWITCH ||
	    node->flags & FS_NODE_PORTS_GUESSED || node->num_ports / 2 != TWIN_CAGES)
		return FS_NONE;
	/* A live sweep has no labels, but such a switch numbers its ports cage by cage. */
	do {
		if (count == FS_COUNT(numbers) || !fs_scan_decimal(&label, &numbers[count++]))
			return FS_NONE;
	} while (fs_scan_words(&label, "/"));
	if (*label || count < 2 || (count == 3 && numbers[0] != 1))
		return FS_NONE;
	uint64_t cage = numbers[count - 2], twin = numbers[count - 1];

	if (!cage || cage > TWIN_CAGES || !twin || twin > 2)
		return FS_NONE;
	fs_id found = node->first_port + 2 * (cage - 1) + twin;

	return f->ports[found].label ? FS_NONE : found;
}

struct search {
	const struct fs_name_index *index;
	const struct fs_fabric *f;
	struct fs_error *err;
	fs_id node;
	fs_id end; /* if a port GUID or a LID named it; else FS_NONE */
};

static int by_address(struct search *s, const char *text)
{
	const char *rest = text;
	uint64_t number;
	bool is_bare_guid = strlen(text) == 16 && fs_scan_hex(&rest, &number) && !*rest;

	if (!is_bare_guid && !fs_parse_number(text, UINT64_MAX, &number))
		return -ENOENT;
	s->node = fs_fabric_node(s->f, number);
	s->end = fs_fabric_port_by_guid(s->f, number);
	if (s->node == FS_NONE && s->end == FS_NONE && number <= UINT32_MAX)
		s->end = fs_fabric_port_by_lid(s->f, number);
	if (s->node != FS_NONE && s->end != FS_NONE && s->f->ports[s->end].node != s->node)
		s->end = FS_NONE;
	if (s->end != FS_NONE)
		s->node = s->f->ports[s->end].node;
	/* Without a topology, perfquery's ports are known by LID alone. */
	if (s->node == FS_NONE && number <= UINT32_MAX)
		s->node = fs_fabric_node(s->f, FS_LID_GUID(number));
	return s->node == FS_NONE ? -ENOENT : 0;
}

/* What tells a node from the others in the list: its whole name, or if that is shared, a neighbour.
 */
static void describe(char *text, size_t size, const struct search *s, const struct fs_name_entry *e,
		     const struct fs_node *node)
{
	const struct fs_fabric *f = s->f;
	unsigned namesakes = 0;

	for (; e; e = fs_name_index_next(s->index, e))
		namesakes += !strcmp(f->nodes[e->node].name, node->name);
	snprintf(text, size, " ('%.64s')", node->name);
	if (namesakes == 1)
		return;
	*text = '\0';
	fs_for_each_port(port, f, node) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (!far)
			continue;
		snprintf(text, size, " (port %u leads to %.64s port %u)", port->num,
			 fs_port_node(f, far)->name, far->num);
		return;
	}
}

static int fail_ambiguous(const struct search *s, const struct fs_name_entry *first,
			  const char *name)
{
	enum { MOST_NAMED = 4, DETAIL_SIZE = 112, GUID_ROOM = 24 };
	char list[MOST_NAMED * (DETAIL_SIZE + GUID_ROOM)] = "", detail[DETAIL_SIZE];
	const struct fs_name_entry *e = first;
	bool names_differ = false;

	for (size_t i = 0, used = 0; e && i < MOST_NAMED;
	     i++, e = fs_name_index_next(s->index, e)) {
		const struct fs_node *node = &s->f->nodes[e->node];

		names_differ |= strcmp(node->name, s->f->nodes[first->node].name) != 0;
		describe(detail, sizeof(detail), s, first, node);
		used += snprintf(list + used, sizeof(list) - used, "%s0x%016" PRIx64 "%s",
				 i ? ", " : "", node->guid, detail);
	}
	return fs_fail(s->err, -EINVAL, "%u nodes answer to '%s'; give %sa GUID: %s%s",
		       first->count, name, names_differ ? "a whole name or " : "", list,
		       e ? ", and more" : "");
}

/* -ENOENT leaves `err` untouched. */
static int find_node(struct search *s, const char *name)
{
	const struct fs_name_entry *first = fs_name_index_find(s->index, name);
	uint32_t exact = 0;

	if (!first)
		return by_address(s, name);
	s->node = first->node;
	/* The index does not tell "Leaf7" from "leaf7". */
	for (const struct fs_name_entry *e = first; e; e = fs_name_index_next(s->index, e))
		if (!strcmp(s->f->nodes[e->node].name, name) && !exact++)
			s->node = e->node;
	if (first->count == 1 || exact == 1)
		return 0;
	/* A switch with planes goes by its first chip. */
	fs_id chip = fs_first_chip(s->f, first->node);

	for (const struct fs_name_entry *e = first; e; e = fs_name_index_next(s->index, e))
		chip = fs_first_chip(s->f, e->node) == chip ? chip : FS_NONE;
	if (chip != FS_NONE) {
		s->node = chip;
		return 0;
	}
	return fail_ambiguous(s, first, name);
}

static int only_port(const struct search *s, const char *name, fs_id *found)
{
	const struct fs_node *node = &s->f->nodes[s->node];
	unsigned count = 0;

	fs_for_each_port(port, s->f, node) {
		*found = fs_port_id(s->f, port);
		count++;
	}
	/* An adapter's first port often has the GUID of the node. */
	if (s->end != FS_NONE &&
	    (count == 1 || s->f->ports[s->end].guid != node->guid || !fs_starts_with(name, "0x"))) {
		*found = s->end;
		count = 1;
	}
	if (count == 1 && node->type != FS_SWITCH)
		return 0;
	return fs_fail(s->err, -EINVAL, "%s has several ports: write %s:PORT",
		       *node->name ? node->name : name, name);
}

static int find_by_name(const struct search *s, const char *which, fs_id *found)
{
	const struct fs_node *node = &s->f->nodes[s->node];
	const char *example = NULL;

	*found = fs_port_by_label(s->f, s->node, fs_skip_blanks(which));
	if (*found != FS_NONE)
		return 0;
	fs_for_each_port(port, s->f, node)
		example = port->label ?: example;
	return fs_fail(s->err, -EINVAL, "'%s' names no one port of %s; give a name such as %s",
		       which, node->name, example ?: "Ethernet1");
}

/* A host's interface, as in "gpu12:ens1np0", belongs to one of its adapters. */
static bool find_interface(const struct search *s, const char *host, const char *which,
			   fs_id *found)
{
	for (const struct fs_name_entry *e = fs_name_index_find(s->index, host); e;
	     e = fs_name_index_next(s->index, e))
		fs_for_each_port(port, s->f, &s->f->nodes[e->node])
			if (!fs_port_on_switch(s->f, port) && has_label(port, which)) {
				*found = fs_port_id(s->f, port);
				return true;
			}
	return false;
}

/* `which` is NULL for the only port of an adapter. */
static int find_in_node(struct search *s, const char *name, const char *which, fs_id *port)
{
	bool names_ports = fs_technology(s->f->technology)->names_ports;

	if (names_ports && which && find_interface(s, name, which, port))
		return 0;
	int status = find_node(s, name);
	uint64_t number;

	if (status || !which)
		return status ?: only_port(s, name, port);
	const struct fs_node *node = &s->f->nodes[s->node];

	if (names_ports && node->type == FS_SWITCH)
		return find_by_name(s, which, port);
	if (!fs_parse_number(which, UINT32_MAX, &number))
		*port = fs_port_by_label(s->f, s->node, fs_skip_blanks(which));
	else
		*port = number && number <= node->num_ports ? node->first_port + number : FS_NONE;
	if (*port != FS_NONE)
		return 0;
	return fs_fail(s->err, -EINVAL, "%s has no port %s (it has %u)",
		       *node->name ? node->name : name, which, node->num_ports);
}

/* Turns "gpu12:mlx5_3" into "gpu12 mlx5_3", if a node is called so. */
static bool join_device(const struct fs_name_index *index, char *name)
{
	char *colon = strrchr(name, ':');
	uint64_t number;

	if (!colon || strchr(name, ':') != colon || fs_starts_with(name, "MF0;") ||
	    !*fs_skip_blanks(colon + 1) || fs_parse_number(colon + 1, UINT64_MAX, &number))
		return false;
	*colon = ' ';
	if (fs_name_index_find(index, name))
		return true;
	*colon = ':';
	return false;
}

int fs_name_index_find_port(const struct fs_name_index *index, const struct fs_fabric *f,
			    const char *text, fs_id *port, struct fs_error *err)
{
	struct search s = { index, f, err, FS_NONE, FS_NONE };
	char name[sizeof(err->text)];
	const char *which = NULL;
	int status = -ENOENT;

	if (snprintf(name, sizeof(name), "%s", text) >= (int)sizeof(name))
		return fs_fail(err, status, "no node is called '%.80s...'", text);
	char *colon = strrchr(name, ':');

	/* Junos has a colon in the name of a split port: "leaf1:et-0/0/0:1". */
	if (colon && memchr(strchr(name, ':'), '/', colon - strchr(name, ':')) &&
	    fs_technology(f->technology)->names_ports)
		colon = strchr(name, ':');
	/* A name may hold colons itself, so it is tried whole first. */
	if (colon && !fs_name_index_has(index, name) && !join_device(index, name)) {
		*colon = '\0';
		which = colon + 1;
	}
	if (!strchr(name, ':') || fs_starts_with(name, "MF0;") || fs_name_index_has(index, name) ||
	    join_device(index, name))
		status = find_in_node(&s, name, which, port);
	if (which && (status == -ENOENT || status == -EINVAL) &&
	    fs_is_device_name(which, strlen(which)))
		return fs_fail(err, -ENOENT, "no node is called '%s %s'", name, which);
	return status == -ENOENT ? fs_fail(err, status, "no node is called '%s'", name) : status;
}

int fs_port_finder_find(struct fs_port_finder *finder, const struct fs_fabric *f, const char *text,
			fs_id *port, struct fs_error *err)
{
	if (!finder->is_built && fs_name_index_build(&finder->index, f)) {
		fs_port_finder_free(finder);
		return fs_fail_memory(err);
	}
	finder->is_built = true;
	return fs_name_index_find_port(&finder->index, f, text, port, err);
}

void fs_port_finder_free(struct fs_port_finder *finder)
{
	fs_name_index_free(&finder->index);
	*finder = (struct fs_port_finder){ 0 };
}

int fs_fabric_find_port(const struct fs_fabric *f, const char *text, fs_id *port,
			struct fs_error *err)
{
	struct fs_port_finder finder = { 0 };
	int status = fs_port_finder_find(&finder, f, text, port, err);

	fs_port_finder_free(&finder);
	return status;
}
