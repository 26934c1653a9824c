#include "source/ibdump/dump.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "emit/out.h"
#include "model/planes.h"
#include "util/array.h"

static uint64_t end_key(uint64_t guid, unsigned port)
{
	return fs_mix(guid) + port;
}

bool fs_dump_is_new(struct fs_parse *p, uint64_t key)
{
	if (fs_map_get(&p->seen, key) != FS_NONE)
		return false;
	p->f->arena.failed |= fs_map_put(&p->seen, key, 0) != 0;
	return true;
}

/* A node's peers repeat its LID. */
static void compare_lids(struct fs_parse *p, const struct fs_dump_end *end,
			 const struct fs_port *address)
{
	char before[24] = "no valid number", now[24] = "no valid number";

	if (!(address->flags & FS_PORT_HAS_LID) || address->lid == end->lid ||
	    !fs_dump_is_new(p, end_key(end->guid, address->num)))
		return;
	if (!(address->flags & FS_PORT_LID_GARBLED))
		snprintf(before, sizeof(before), "%u", address->lid);
	if (!end->lid_garbled)
		snprintf(now, sizeof(now), "%u", end->lid);
	fs_fabric_conflict(p->f, "lid", end->guid, address->num,
			   "%s on an earlier line, but %s at %s:%lu", before, now, p->in->name,
			   p->in->line);
}

int fs_dump_node(struct fs_parse *p, const struct fs_dump_end *end, fs_id *id)
{
	bool is_new = fs_fabric_node(p->f, end->guid) == FS_NONE,
	     is_stub = end->node_flags & FS_NODE_STUB;

	if (!end->guid)
		return fs_parse_fail(p, "a GUID is 0");
	*id = fs_fabric_add_node(p->f, end->guid, end->type ?: FS_ADAPTER, 0);
	if (*id == FS_NONE || p->f->arena.failed)
		return fs_parse_out_of_room(p);
	struct fs_node *node = &p->f->nodes[*id];
	bool replaces = is_new || (node->flags & FS_NODE_STUB && !is_stub);

	if (replaces) {
		node->flags = end->node_flags | FS_NODE_PORTS_GUESSED;
		node->type = end->type ?: node->type;
	} else if (end->type && end->type != node->type && !is_stub) {
		return fs_parse_fail(p, "0x%016" PRIx64 " is both a switch and an adapter",
				     end->guid);
	}
	if (end->name && (replaces || !*node->name) && strcmp(node->name, end->name) != 0)
		node->name = fs_arena_strdup(&p->f->arena, end->name) ?: "";
	return 0;
}

int fs_dump_port(struct fs_parse *p, const struct fs_dump_end *end, struct fs_port **result)
{
	bool own_line = !(end->node_flags & FS_NODE_STUB);
	fs_id id;

	if (end->port > FS_MAX_MAD_PORTS)
		return fs_parse_fail(p, "there is no port %" PRIu64 "; they go up to %d", end->port,
				     FS_MAX_MAD_PORTS);
	int status = fs_dump_node(p, end, &id);

	if (status)
		return status;
	const struct fs_node *node = &p->f->nodes[id];

	if (end->port > node->num_ports && !(node->flags & FS_NODE_PORTS_GUESSED))
		return fs_parse_fail(p, "%s has no port %" PRIu64 " (it has %u)", node->name,
				     end->port, node->num_ports);
	struct fs_port *port = *result = fs_fabric_add_port(p->f, id, end->port);
	struct fs_port *address =
		port && node->type == FS_SWITCH ? fs_fabric_add_port(p->f, id, 0) : port;

	if (!port)
		return fs_parse_out_of_room(p);
	if (end->has_lid)
		compare_lids(p, end, address);
	if (end->has_lid && (own_line || !(address->flags & FS_PORT_HAS_LID))) {
		address->lid = end->lid;
		address->lmc = end->lmc;
		address->flags &= ~FS_PORT_LID_GARBLED;
		address->flags |= FS_PORT_HAS_LID | (end->lid_garbled ? FS_PORT_LID_GARBLED : 0);
	}
	address->guid = end->port_guid ?: address->guid;
	if (!end->port)
		return 0;
	if (own_line || !port->width_active) {
		port->width_active = end->width ?: port->width_active;
		port->speed_active = end->speed ?: port->speed_active;
	}
	if (own_line) {
		port->state = end->state;
		port->phys_state = end->phys_state;
	}
	return 0;
}

int fs_dump_link(struct fs_parse *p, const struct fs_dump_end *near, const struct fs_dump_end *far)
{
	struct fs_fabric *f = p->f;
	struct fs_port *port;
	int status = fs_dump_port(p, near, &port) ?: fs_dump_port(p, far, &port);

	if (status)
		return status;
	fs_id from = fs_fabric_port(f, fs_fabric_node(f, near->guid), near->port),
	      to = fs_port_id(f, port);

	if (!near->port || !far->port || from == to)
		return fs_parse_fail(p, from == to ? "a port is cabled to itself"
						   : "port 0 takes no cable");
	f->content |= FS_HAS_TOPOLOGY;
	if (fs_fabric_connect(f, from, to) ||
	    !fs_dump_is_new(p, fs_mix(end_key(near->guid, near->port)) +
				       fs_mix(end_key(far->guid, far->port))))
		return 0;
	f->disputed_links++;
	const struct fs_port *taken = &f->ports[f->ports[from].peer != FS_NONE ? from : to];
	const struct fs_port *first = fs_port_peer(f, taken),
			     *second = &f->ports[taken == port ? from : to];

	fs_fabric_conflict(f, "cabling", fs_port_node(f, taken)->guid, taken->num,
			   "to %s port %u, but to %s port %u at %s:%lu",
			   fs_port_node(f, first)->name, first->num, fs_port_node(f, second)->name,
			   second->num, p->in->name, p->in->line);
	return 0;
}

int fs_dump_tally(struct fs_parse *p, struct fs_dump_tally *tally, const struct fs_dump_end *end)
{
	return fs_map_put(&tally->ends, end_key(end->guid, end->port), 0) ? fs_fail_memory(p->err)
									  : 0;
}

bool fs_dump_tallied(const struct fs_dump_tally *tally, const struct fs_dump_end *end)
{
	return fs_map_get(&tally->ends, end_key(end->guid, end->port)) != FS_NONE;
}

void fs_dump_tally_end(struct fs_parse *p, struct fs_dump_tally *tally, const char *hint)
{
	const struct fs_fabric *f = p->f;
	unsigned lacking = 0;

	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		lacking += port->flags & FS_PORT_PRESENT && port->peer != FS_NONE &&
			   fs_map_get(&tally->ends,
				      end_key(fs_port_node(f, port)->guid, port->num)) == FS_NONE;
	}
	/* Skipped records explain it, and are named already. */
	if (lacking && !p->skipped.count)
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0,
			      "%s is cut short or trimmed: it lists %u link%s from one end only%s",
			      p->in->name, lacking, fs_plural(lacking), hint);
	fs_map_free(&tally->ends);
}

int fs_dump_postpone(struct fs_parse *p, struct fs_dump_pending *pending,
		     const struct fs_dump_end *near, const struct fs_dump_end *far)
{
	if (!FS_APPEND(pending->links, pending->count))
		return fs_fail_memory(p->err);
	pending->links[pending->count - 1] =
		(struct fs_dump_pending_link){ .near = *near, .far = *far, .line = p->in->line };
	return 0;
}

int fs_dump_link_at(struct fs_parse *p, unsigned long line, const struct fs_dump_end *near,
		    const struct fs_dump_end *far)
{
	unsigned long current = p->in->line;

	p->in->line = line;
	int status = fs_parse_skip(p, fs_dump_link(p, near, far));

	p->in->line = current;
	return status;
}

const char *fs_dump_after_diff_mark(const char *line)
{
	return (*line == '<' || *line == '>') && line[1] == ' ' ? fs_skip_blanks(line + 1) : NULL;
}

int fs_dump_refuse_diff(struct fs_parse *p, const char *tool)
{
	return fs_fail_at(p->err, p->in, -ENOMSG,
			  "the output of `%s --diff` describes no whole fabric, and cannot be used",
			  tool);
}

bool fs_dump_scan_width(const char **at, uint16_t *width)
{
	const char *end = *at;
	uint64_t lanes = 0;

	if (!fs_scan_decimal(&end, &lanes) || tolower((unsigned char)*end) != 'x')
		return false;
	*width = fs_width_of_lanes(FS_MIN(lanes, 99));
	*at = end + 1;
	return true;
}

bool fs_dump_scan_speed(const char **at, uint16_t *speed)
{
	const char *start = fs_skip_blanks(*at);
	size_t length = 0;

	while (isalnum((unsigned char)start[length]) || start[length] == '.' ||
	       start[length] == '?')
		length++;
	*speed = fs_speed_of_name(start, length);
	*at = start + length;
	if (!isdigit((unsigned char)*start))
		return length;
	double rate = strtod(start, NULL);

	/* Tools print the signalling rate or round it; only FDR10 is named, never numbered. */
	for (unsigned candidate = FS_SDR; candidate <= FS_XDR && !*speed; candidate <<= 1)
		if (fabs(rate / fs_lane_signal_gbps(FS_INFINIBAND, candidate) - 1) < 0.07)
			*speed = candidate;
	return true;
}

void fs_dump_scan_lid(const char **at, struct fs_dump_end *end)
{
	bool negative = fs_scan_words(at, "-");
	uint64_t lid = 0;

	end->has_lid = true;
	end->lid_garbled = !fs_scan_number(at, &lid) || negative || lid > UINT32_MAX;
	end->lid = end->lid_garbled ? 0 : lid;
}

static unsigned by_prefix(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (fs_scan_words(&text, prefixes[i]))
			return i;
	return 0;
}

unsigned fs_dump_state(const char *text)
{
	static const char *const names[] = { NULL, "do", "ini", "arm", "act" };

	return fs_scan_words(&text, "dwn") ? FS_DOWN : by_prefix(text, names, FS_COUNT(names));
}

unsigned fs_dump_phys_state(const char *text)
{
	static const char *const names[] = { NULL,	 "sleep",   "poll",    "dis",
					     "portconf", "link up", "linkerr", "phy" };

	return by_prefix(text, names, FS_COUNT(names));
}

enum { MAX_STEM = 64 };

/* Spellings differ among the tools in case, underscores, brackets, "Counter" and a final "s". */
static void counter_stem(const char *name, size_t length, char *stem, size_t size)
{
	static const char *const endings[] = { "extended", "ext", "counter", "ctr", "s" };
	size_t used = 0;

	for (size_t i = 0; i < length && used + 1 < size; i++)
		if (name[i] != '_' && name[i] != '[' && name[i] != ']')
			stem[used++] = tolower((unsigned char)name[i]);
	for (size_t i = 0; i < FS_COUNT(endings); i++)
		if (used > strlen(endings[i]) &&
		    !memcmp(stem + used - strlen(endings[i]), endings[i], strlen(endings[i])))
			used -= strlen(endings[i]);
	stem[used] = '\0';
}

static bool has_stem(enum fs_counter id, const char *spelling, const char *stem)
{
	struct fs_counter_text spelt;
	char known[MAX_STEM];

	if (!spelling || tolower((unsigned char)*spelling) != *stem)
		return false;
	if (fs_counter_info[id].vector) {
		spelt = fs_counter_spell(id, spelling);
		spelling = spelt.text;
	}
	counter_stem(spelling, strlen(spelling), known, sizeof(known));
	return !strcmp(stem, known);
}

static enum fs_counter counter_of_stem(const char *stem)
{
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
		const struct fs_counter_info *info = &fs_counter_info[id];

		if (has_stem(id, info->ib.name, stem))
			return id;
		for (unsigned i = 0; i < FS_COUNTER_SPELLINGS && info->dumps[i]; i++)
			if (has_stem(id, info->dumps[i], stem))
				return id;
	}
	return FS_NO_COUNTER;
}

struct fs_dump_counter_name fs_dump_counter_name(const char *name, size_t length)
{
	char stem[MAX_STEM];

	counter_stem(name, length, stem, sizeof(stem));
	struct fs_dump_counter_name found = { .id = counter_of_stem(stem) };

	found.wide = (length > 3 && !strncasecmp(name + length - 3, "ext", 3)) ||
		     (length > 8 && !strncasecmp(name + length - 8, "extended", 8));
	return found;
}

void fs_dump_unknown_counter(struct fs_parse *p, enum fs_gap_kind kind, const char *name,
			     size_t length)
{
	if (fs_dump_is_new(p, fs_hash(name, length)))
		fs_fabric_gap(p->f, kind, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the counter %.*s is not zero, and no check knows it",
			      p->in->name, p->in->line, (int)FS_MIN(length, (size_t)80), name);
}

/* A device that counts for each lane gives no total, and the limits apply to that. */
static void add_up_vector(struct fs_fabric *f, struct fs_counters *counters,
			  enum fs_counter element)
{
	enum fs_counter whole = fs_counter_whole(element);
	uint64_t sum = 0;
	bool saturated = false;

	fs_for_each_count(count, counters) {
		if (count.id - fs_counter_info[count.id].index !=
		    element - fs_counter_info[element].index)
			continue;
		saturated |= count.saturated;
		if (__builtin_add_overflow(sum, count.value, &sum))
			sum = UINT64_MAX;
	}
	if (sum >= fs_counter_raw(counters, whole))
		fs_counters_put(&f->arena, counters, whole, sum, saturated);
}

void fs_dump_counter(struct fs_fabric *f, struct fs_counters *counters,
		     struct fs_dump_counter_name name, uint64_t value)
{
	if (!counters || name.id == FS_NO_COUNTER)
		return;
	unsigned bits = fs_counter_bits(name.id, FS_INFINIBAND);

	fs_counters_improve(&f->arena, counters, name.id, value,
			    name.wide || value > UINT64_MAX >> (64 - bits) ? 64 : bits);
	if (fs_counter_info[name.id].vector && fs_counter_info[name.id].part_of)
		add_up_vector(f, counters, name.id);
}

unsigned fs_dump_split(char *line, char separator, char **cells)
{
	unsigned count = 0;

	for (char *next = line; next && count < FS_DUMP_MAX_CELLS;) {
		char *cell = next + strspn(next, " "), *quote = *cell == '"' ? cell : NULL;

		while (quote && (quote = strchr(quote + 1, '"'))) {
			char after = quote[1 + strspn(quote + 1, " ")];

			if (!after || after == separator)
				break;
		}
		next = strchr(quote ?: cell, separator);
		if (next)
			*next++ = '\0';
		if (quote)
			*quote = '\0';
		cells[count++] = quote ? cell + 1 : fs_trim(cell);
	}
	return count;
}

unsigned fs_dump_column(char *const *cells, unsigned count, const char *heading)
{
	for (unsigned i = 0; i < count; i++)
		if (!strcasecmp(cells[i], heading))
			return i;
	return FS_DUMP_MAX_CELLS;
}

bool fs_dump_scan_entry(const char *line, struct fs_dump_end *end)
{
	uint64_t lid;

	/* The LID is left out: these files are often older than the topology beside them. */
	*end = (struct fs_dump_end){ .node_flags = FS_NODE_BY_PORT_GUID | FS_NODE_STUB };
	if (!fs_starts_with(line, "Port=") || !strstr(line, "GUID=") ||
	    !fs_scan_words(&line, "Port=") || !fs_scan_decimal(&line, &end->port) ||
	    !fs_scan_words(&line, "Lid=") || !fs_scan_hex(&line, &lid) ||
	    !fs_scan_words(&line, "GUID=") || !fs_scan_hex(&line, &end->guid))
		return false;
	end->name = strstr(line, "Name=") ? strstr(line, "Name=") + 5 : NULL;
	return end->name;
}

/* The planes of an adapter's port share a GUID too. Old tools show XDR as another speed. */
static bool may_be_planes(const struct fs_fabric *f, const struct fs_node *node)
{
	bool has_xdr = false, has_width = false;

	fs_for_each_port(port, f, node) {
		if (port->width_active >= FS_4X)
			return false;
		has_xdr |= port->speed_active == FS_XDR;
		has_width |= port->width_active != 0;
	}
	return node->num_ports <= FS_MAX_PLANES &&
	       (has_xdr || (has_width && !(node->flags & FS_NODE_STUB)));
}

static uint64_t adapter_key(uint64_t guid)
{
	return end_key(guid, FS_MAX_MAD_PORTS + 1);
}

void fs_dump_note_adapter(struct fs_parse *p, uint64_t guid)
{
	fs_dump_is_new(p, adapter_key(guid));
}

void fs_dump_guess_switches(struct fs_parse *p)
{
	struct fs_fabric *f = p->f;

	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		unsigned count = 0;

		fs_for_each_port(port, f, node)
			count += port->num ? 1 : 2;
		if (node->type == FS_SWITCH || (count < 2 && node->num_ports <= 4) ||
		    may_be_planes(f, node) ||
		    fs_map_get(&p->seen, adapter_key(node->guid)) != FS_NONE)
			continue;
		/* A switch's address is its port 0's. */
		struct fs_port *address = fs_fabric_add_port(f, node - f->nodes, 0);

		node->type = FS_SWITCH;
		fs_for_each_port(port, f, node) {
			address->lid = port->lid ?: address->lid;
			address->guid = port->guid ?: address->guid;
			address->flags |= port->flags & FS_PORT_HAS_LID;
			if (port->num) {
				port->lid = port->guid = 0;
				port->flags &= ~FS_PORT_HAS_LID;
			}
		}
	}
}
