/* Gathers the titles and values of a listing. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "source/host/listing_private.h"
#include "source/origins.h"
#include "util/array.h"
#include "util/cursor.h"
#include "util/scan.h"

/* Each virtual function is an adapter. The kernel's names have at most 63 bytes. */
enum { MAX_ADAPTERS = 4096, MAX_ITEMS = 1 << 16, MAX_NAME = 63, MAX_GBPS = 100000 };

void fs_listing_trouble(struct fs_parse *p, const char *format, ...)
{
	struct fs_listing *l = p->state;
	va_list args;

	va_start(args, format);
	l->trouble = l->trouble ?: fs_arena_vprintf(&p->site->arena, format, args);
	va_end(args);
}

static int go_astray(struct fs_parse *p)
{
	struct fs_listing *l = p->state;

	fs_listing_trouble(p, "a title is missing above line %lu", p->in->line);
	l->is_astray = true;
	return FS_LINE_TAKEN;
}

static int fail_too_long(struct fs_parse *p)
{
	return fs_fail_at(p->err, p->in, -EFBIG,
			  "a host has over %d adapters, or over %d ports or GIDs", MAX_ADAPTERS,
			  MAX_ITEMS);
}

static int add_port(struct fs_parse *p, unsigned num, bool has_title)
{
	struct fs_listing *l = p->state;

	if (l->port_count == MAX_ITEMS)
		return fail_too_long(p);
	struct fs_listed_port *listed = FS_APPEND(l->ports, l->port_count);

	if (!listed)
		return fs_fail_memory(p->err);
	listed->port.own.num = num;
	listed->has_title = has_title;
	listed->first_gid = l->gid_count;
	l->adapters[l->adapter_count - 1].port_count++;
	l->is_port_open = true;
	return FS_LINE_TAKEN;
}

static unsigned last_port_number(const struct fs_listing *l)
{
	return l->is_port_open ? l->ports[l->port_count - 1].port.own.num : 0;
}

int fs_listing_port(struct fs_parse *p, uint64_t num)
{
	struct fs_listing *l = p->state;

	if (l->is_astray || !l->adapter_count || num <= last_port_number(l) ||
	    num > FS_MAX_MAD_PORTS)
		return go_astray(p);
	return add_port(p, num, true);
}

static void begin(struct fs_parse *p, const char *tool)
{
	struct fs_listing *l = p->state;
	struct fs_whose origin = fs_origins_find(p->origins, p->host);

	*l = (struct fs_listing){ .tool = tool,
				  .hosts = origin.hosts,
				  .is_guess = origin.is_guess,
				  .is_partial = p->origins->is_filtered,
				  .line = p->in->line };
}

bool fs_listing_denies_verbs(const char *line)
{
	if (*line != 'F' || !fs_scan_words(&line, "Failed to get IB devices list: "))
		return !strcmp(line, "No IB devices found");
	/* Old releases give ENOSYS the wrong sign. */
	line = fs_skip_blanks(line);
	return !strcmp(line, "Function not implemented") || !strcmp(line, "Unknown error -38");
}

/* Below adapters the line is that of another host, which nothing names. */
int fs_listing_none(struct fs_parse *p, const char *tool)
{
	struct fs_listing *l = p->state;

	if (l->adapter_count)
		return FS_LINE_FOREIGN;
	if (!l->tool)
		begin(p, tool);
	l->is_empty = l->is_astray = true;
	fs_origins_expect_failure(p->origins, p->host);
	return FS_LINE_TAKEN;
}

int fs_listing_adapter(struct fs_parse *p, const char *tool, const char *name, size_t length,
		       unsigned port)
{
	struct fs_listing *l = p->state;

	if (!l->tool)
		begin(p, tool);
	if (l->is_empty)
		fs_listing_trouble(p, "line %lu says that there is no adapter", l->line);
	length = FS_MIN(length, MAX_NAME);
	for (uint32_t i = 0; i < l->adapter_count; i++) {
		const char *known = l->adapters[i].adapter.name;

		if (strncmp(known, name, length) != 0 || known[length])
			continue;
		/* No host lists a port twice, so this is another host's list, or a later one. */
		if (i + 1 < l->adapter_count || port <= last_port_number(l))
			return FS_LINE_NEXT_DUMP;
		l->is_astray = false;
		return fs_listing_port(p, port);
	}
	if (l->adapter_count == MAX_ADAPTERS)
		return fail_too_long(p);
	const char *copy = fs_arena_strndup(&p->site->arena, name, length);
	struct fs_listed_adapter *listed = copy ? FS_APPEND(l->adapters, l->adapter_count) : NULL;

	if (!listed)
		return fs_fail_memory(p->err);
	listed->adapter.name = copy;
	listed->first_port = l->port_count;
	l->is_port_open = l->is_astray = false;
	return port ? fs_listing_port(p, port) : FS_LINE_TAKEN;
}

/* "0x0002c90300032de0" or "0002:c903:0003:2de0". Like the others, it changes nothing if it fails.
 */
static bool read_guid(const char *text, uint64_t *guid)
{
	unsigned digits = 0;
	uint64_t value = 0;

	text += fs_starts_with(text, "0x") ? 2 : 0;
	for (; isxdigit((uint8_t)*text) || *text == ':'; text++) {
		if (*text == ':')
			continue;
		value = value << 4 | (*text <= '9' ? *text - '0' : (*text | ' ') - 'a' + 10);
		digits++;
	}
	if (digits != 16 || *text)
		return false;
	*guid = value;
	return true;
}

static bool read_gid(const char *text, uint8_t gid[16])
{
	char plain[INET6_ADDRSTRLEN];
	size_t length = strcspn(text, ", \t");

	if (length >= sizeof(plain))
		return false;
	*(char *)mempcpy(plain, text, length) = '\0';
	return inet_pton(AF_INET6, plain, gid) == 1;
}

/* The number in "4: ACTIVE" or in "PORT_ACTIVE (4)". */
static bool read_code(const char *text, uint64_t *code)
{
	const char *at = strrchr(text, '(');
	char after = at ? ')' : ':';

	at = at ? at + 1 : text;
	return fs_scan_decimal(&at, code) && *at == after && *code <= UINT16_MAX;
}

/* A state by its number, or by its word in `names`, which start at 1. One unknown is 0. */
static uint8_t read_state(const char *text, const char *const *names, size_t count)
{
	uint64_t code;

	if (read_code(text, &code))
		return code <= UINT8_MAX ? code : 0;
	for (size_t i = 0; i < count; i++)
		if (names[i] && !strcasecmp(text, names[i]))
			return i + 1;
	return 0;
}

/* ibstatus gives the kernel's "400 Gb/sec (4X NDR)", and ibstat only "400" or "40 (FDR10)". */
static bool read_rate(struct fs_arena *arena, struct fs_host_port *port, const char *text)
{
	const char *at = text;
	uint64_t whole, lanes;

	if (!fs_scan_decimal(&at, &whole) || whole > MAX_GBPS)
		return fs_starts_with(text, "unknown");
	bool has_half = fs_scan_words(&at, ".5");
	int length = at - text;
	bool is_kernels = fs_scan_words(&at, "Gb/sec (");

	if (is_kernels ? !strchr(at, ')') : *at && !fs_starts_with(at, " ("))
		return false;
	port->gbps = (double)whole + (has_half ? 0.5 : 0);
	port->rate = is_kernels ? fs_arena_strdup(arena, text)
				: fs_arena_printf(arena, "%.*s Gb/sec%s", length, text, at);
	if (is_kernels && fs_scan_decimal(&at, &lanes) && fs_width_of_lanes(lanes))
		port->lanes = lanes;
	return true;
}

static bool read_number(const char *text, uint64_t max, uint32_t *to)
{
	uint64_t value;

	if (!fs_parse_number(text, max, &value))
		return false;
	*to = value;
	return true;
}

static bool read_coded_value(struct fs_listed_port *listed, enum fs_listed what, const char *text)
{
	uint64_t code;

	if (!read_code(text, &code))
		return false;
	if (what == FS_LISTED_MTU)
		listed->port.own.mtu_active = fs_mtu_bytes(code);
	else if (what == FS_LISTED_WIDTH)
		listed->port.lanes = fs_width_lanes(fs_width_from_ib(code));
	else
		listed->speed = code;
	return true;
}

static bool read_port_value(struct fs_arena *arena, struct fs_listed_port *listed,
			    enum fs_listed what, const char *text)
{
	static const char *const states[] = { "Down", "Initializing", "Armed", "Active",
					      "ActiveDefer" };
	static const char *const phys_states[] = { "Sleep",    "Polling",
						   "Disabled", "PortConfigurationTraining",
						   "LinkUp",   "LinkErrorRecovery",
						   "PhyTest",  NULL,
						   "Offline" };
	struct fs_port *own = &listed->port.own;
	uint32_t number = 0;
	uint8_t gid[16];

	switch (what) {
	case FS_LISTED_STATE:
		number = read_state(text, states, FS_COUNT(states));
		own->state = number <= FS_COUNT(states) ? FS_MIN(number, FS_ACTIVE) : 0;
		return true;
	case FS_LISTED_PHYS_STATE:
		own->phys_state = read_state(text, phys_states, FS_COUNT(phys_states));
		return true;
	case FS_LISTED_RATE:
		return read_rate(arena, &listed->port, text);
	case FS_LISTED_LID:
		return read_number(text, UINT32_MAX, &own->lid);
	case FS_LISTED_SM_LID:
		return read_number(text, UINT32_MAX, &listed->port.sm_lid);
	case FS_LISTED_LMC:
		if (!read_number(text, 7, &number))
			return false;
		own->lmc = number;
		return true;
	case FS_LISTED_PORT_GUID:
		return read_guid(text, &own->guid);
	case FS_LISTED_FIRST_GID:
		if (!read_gid(text, gid))
			return fs_starts_with(text, "unknown");
		own->guid = fs_take_be(&(struct fs_cursor){ gid + 8, 8 }, 8);
		return true;
	case FS_LISTED_LINK_LAYER:
		listed->is_ethernet = !strcasecmp(text, "Ethernet");
		return listed->is_ethernet || !strcasecmp(text, "InfiniBand") ||
		       !strcasecmp(text, "IB") || !strcasecmp(text, "Unknown");
	case FS_LISTED_GID_TABLE:
		return true;
	default:
		return read_coded_value(listed, what, text);
	}
}

static bool read_adapter_value(struct fs_arena *arena, struct fs_listed_adapter *listed,
			       enum fs_listed what, const char *text)
{
	struct fs_host_adapter *adapter = &listed->adapter;

	switch (what) {
	case FS_LISTED_PORT_COUNT:
		return read_number(text, FS_MAX_MAD_PORTS, &listed->told_port_count);
	case FS_LISTED_NODE_GUID:
		return read_guid(text, &adapter->guid);
	case FS_LISTED_SYSTEM_GUID:
		return read_guid(text, &adapter->system_guid);
	case FS_LISTED_VENDOR:
		return read_number(text, UINT32_MAX, &listed->vendor);
	case FS_LISTED_PART:
		return read_number(text, UINT32_MAX, &listed->part);
	default:
		*(what == FS_LISTED_MODEL  ? &adapter->model
		  : what == FS_LISTED_PSID ? &adapter->psid
					   : &adapter->firmware) =
			*text ? fs_arena_strdup(arena, text) : NULL;
		return true;
	}
}

/* After `grep`, ports have no titles. Then a value that comes again is the next port's. */
static int open_port_for(struct fs_parse *p, enum fs_listed what)
{
	struct fs_listing *l = p->state;
	const struct fs_listed_port *last = l->is_port_open ? &l->ports[l->port_count - 1] : NULL;

	if (last && !fs_is_listed(last->given, what))
		return FS_LINE_TAKEN;
	if ((last && last->has_title) || last_port_number(l) == FS_MAX_MAD_PORTS)
		return go_astray(p);
	return add_port(p, last_port_number(l) + 1, false);
}

static int take_value(struct fs_parse *p, const struct fs_listing_key *key, const char *text)
{
	struct fs_listing *l = p->state;
	struct fs_arena *arena = &p->site->arena;

	if (l->is_astray || key->what == FS_LISTED_UNUSED)
		return FS_LINE_TAKEN;
	struct fs_listed_adapter *adapter = &l->adapters[l->adapter_count - 1];

	if (key->what < FS_LISTED_STATE) {
		if (l->is_port_open || fs_is_listed(adapter->given, key->what))
			return go_astray(p);
		if (read_adapter_value(arena, adapter, key->what, text)) {
			adapter->given |= FS_BIT(key->what);
			return FS_LINE_TAKEN;
		}
	} else {
		int status = open_port_for(p, key->what);

		if (status < 0 || l->is_astray)
			return status;
		struct fs_listed_port *port = &l->ports[l->port_count - 1];

		if (read_port_value(arena, port, key->what, text)) {
			port->given |= FS_BIT(key->what);
			return FS_LINE_TAKEN;
		}
	}
	fs_listing_trouble(p, "\"%s %.60s\" in line %lu cannot be read", key->words, text,
			   p->in->line);
	return FS_LINE_TAKEN;
}

int fs_listing_line(struct fs_parse *p, const struct fs_listing_key *keys, const char *line)
{
	static const char *const complaints[] = { "ibpanic: ", "Failed to ", "Fatal error: " };
	struct fs_listing *l = p->state;

	if (fs_listing_denies_verbs(line)) {
		l->verbs_have_none = true;
		fs_origins_expect_failure(p->origins, p->host);
		return FS_LINE_TAKEN;
	}
	for (const struct fs_listing_key *key = keys; key->words; key++) {
		const char *at = line;

		if (*line == *key->words && fs_scan_words(&at, key->words))
			return take_value(p, key, fs_skip_blanks(at));
	}
	for (size_t i = 0; i < FS_COUNT(complaints); i++)
		if (fs_starts_with(line, complaints[i])) {
			fs_listing_trouble(p, "%.200s", line);
			return FS_LINE_TAKEN;
		}
	return FS_LINE_FOREIGN;
}

int fs_listing_gid(struct fs_parse *p, uint64_t index, const char *text)
{
	struct fs_listing *l = p->state;
	struct fs_host_gid entry = { .index = index };
	const char *type = strchr(text, ',');

	if (l->is_astray)
		return FS_LINE_TAKEN;
	int status = l->is_port_open ? FS_LINE_TAKEN : add_port(p, 1, false);

	if (status < 0)
		return status;
	struct fs_listed_port *listed = &l->ports[l->port_count - 1];

	if (type && fs_scan_words(&type, ", RoCE v") && (*type == '1' || *type == '2'))
		entry.roce_version = *type - '0';
	if (index > UINT16_MAX || !read_gid(text, entry.gid)) {
		fs_listing_trouble(p, "the GID in line %lu cannot be read", p->in->line);
		return FS_LINE_TAKEN;
	}
	if (listed->gid_count && index <= l->gids[l->gid_count - 1].index)
		return go_astray(p);
	if (l->gid_count == MAX_ITEMS)
		return fail_too_long(p);
	if (!FS_APPEND(l->gids, l->gid_count))
		return fs_fail_memory(p->err);
	l->gids[l->gid_count - 1] = entry;
	listed->gid_count++;
	listed->given |= FS_BIT(FS_LISTED_GID_TABLE);
	if (!index)
		listed->port.own.guid = fs_take_be(&(struct fs_cursor){ entry.gid + 8, 8 }, 8);
	return FS_LINE_TAKEN;
}
