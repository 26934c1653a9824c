#include "source/host/host_values.h"

#include <math.h>
#include <stdlib.h>

enum { SHORT_VALUE_BYTES = 128, MAX_VALUE_BYTES = 1 << 17 }; /* of a string or table */

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= ' ';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool read_bytes(uint8_t *to, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		int high = hex_digit(text[2 * i]), low = high < 0 ? -1 : hex_digit(text[2 * i + 1]);

		if (low < 0)
			return false;
		to[i] = high << 4 | low;
	}
	return true;
}

char *fs_host_unescape(char *word)
{
	char *to = strchr(word, '%');

	if (!to)
		return word;
	for (const char *from = to; *from; to++) {
		if (*from == '%' && read_bytes((uint8_t *)to, from + 1, 1))
			from += 3;
		else
			*to = *from++;
	}
	*to = '\0';
	return word;
}

static bool ends_word(char c)
{
	return c == ' ' || !c;
}

/* These return the end of what they read, or NULL. A site has millions of numbers. */
static char *read_integer(char *at, uint64_t *result)
{
	uint64_t value = 0;
	bool is_hex = at[0] == '0' && at[1] == 'x';
	const char *first = is_hex ? at += 2 : at;

	for (int digit; is_hex && (digit = hex_digit(*at)) >= 0; at++) {
		if (value >> 60)
			return NULL;
		value = value << 4 | digit;
	}
	for (; !is_hex && *at >= '0' && *at <= '9'; at++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *at - '0', &value))
			return NULL;
	*result = value;
	return at == first ? NULL : at;
}

/* The program and the library both read under the locale "C". */
static char *read_real(char *at, double *result)
{
	uint64_t whole;
	char *end = read_integer(at, &whole);

	if (end && ends_word(*end)) {
		*result = (double)whole;
		return end;
	}
	*result = strtod(at, &end);
	return end != at && isfinite(*result) ? end : NULL;
}

static char *read_number(const struct fs_field *field, void *record, char *at)
{
	uint64_t value;

	if (field->number_type == FS_DOUBLE)
		return read_real(at, fs_field_at(field, record));
	at = read_integer(at, &value);
	if (!at || value > fs_field_max(field))
		return NULL;
	fs_field_set(field, record, value);
	return at;
}

static char *read_count(struct fs_counters *counters, enum fs_counter id, char *at)
{
	uint64_t value;

	if (!(at = read_integer(at, &value)))
		return NULL;
	fs_counters_put(NULL, counters, id, value, *at == '+');
	return at + (*at == '+');
}

/* A long value gets room to grow, so that many small pieces do not copy it over and over. */
static size_t room_for(size_t size)
{
	return size < SHORT_VALUE_BYTES ? size : 2 * (size_t)fs_top_bit(size - 1);
}

/* Gives the field's value room for `size` bytes. Its first `kept` stay. NULL without memory. */
static void *grow_value(struct fs_arena *arena, const struct fs_field *field, void *record,
			size_t kept, size_t size)
{
	void *earlier = (void *)fs_field_pointer(field, record);

	if (kept && size <= room_for(kept))
		return earlier;
	void *value = fs_arena_alloc(arena, room_for(size));

	if (value && kept)
		memcpy(value, earlier, kept);
	fs_field_set_pointer(field, record, value);
	return value;
}

/* `earlier` is what the value goes on from, or NULL. An empty text is as good as none. */
static bool read_string(struct fs_arena *arena, const struct fs_field *field, void *record,
			const char *text, size_t length, const char *earlier)
{
	size_t kept = earlier ? strlen(earlier) : 0;

	if (kept + length > MAX_VALUE_BYTES)
		return false;
	char *string = grow_value(arena, field, record, kept ? kept + 1 : 0, kept + length + 1);

	if (!string)
		return true;
	*(char *)mempcpy(string + kept, text, length) = '\0';
	fs_host_unescape(string + kept);
	if (!*string)
		fs_field_set_pointer(field, record, NULL);
	return true;
}

static bool read_table(struct fs_arena *arena, const struct fs_field *field, void *record,
		       const char *text, size_t size, const struct fs_table *earlier)
{
	size_t kept = earlier ? earlier->size : 0;

	if (kept + size > MAX_VALUE_BYTES)
		return false;
	struct fs_table *table = grow_value(arena, field, record, kept ? sizeof(*table) + kept : 0,
					    sizeof(*table) + kept + size);

	if (!table)
		return true;
	table->size = kept + size;
	return read_bytes(table->data + kept, text, size);
}

static char *read_value(struct fs_arena *arena, const struct fs_field *field, void *record,
			char *at, bool goes_on)
{
	if (field->flags & FS_FIELD_COUNTER)
		return goes_on ? NULL : read_count(record, field->offset, at);
	if (field->type == FS_FIELD_NUMBER)
		return goes_on ? NULL : read_number(field, record, at);
	char *end = strchrnul(at, ' ');
	size_t length = end - at;
	bool is_read;

	if (field->type == FS_FIELD_BYTES)
		is_read =
			!goes_on && length % 2 == 0 &&
			read_bytes(fs_field_at(field, record), at, FS_MIN(length / 2, field->size));
	else if (field->type == FS_FIELD_STRING)
		is_read = read_string(arena, field, record, at, length,
				      goes_on ? fs_field_pointer(field, record) : NULL);
	else
		is_read = length % 2 == 0 &&
			  read_table(arena, field, record, at, length / 2,
				     goes_on ? fs_field_pointer(field, record) : NULL);
	return is_read ? end : NULL;
}

/* Keys come in the order of the rows, so the search starts after the latest. NULL if none fits. */
static const struct fs_field *find_field(const struct fs_schema *schema, size_t *next,
					 const char *key, size_t length)
{
	for (size_t tried = 0, i = *next; tried < schema->count; tried++, i++) {
		if (i == schema->count)
			i = 0;
		const char *name = schema->fields[i].name;

		if (*name == *key && !strncmp(name, key, length) && !name[length]) {
			*next = i + 1;
			return &schema->fields[i];
		}
	}
	return NULL;
}

static const char *read_words(struct fs_arena *arena, const struct fs_schema *schema, void *record,
			      char *at)
{
	for (size_t next = 0;;) {
		while (*at == ' ')
			at++;
		if (!*at)
			return NULL;
		char *word = at, *sign = strchrnul(at, '=');
		bool goes_on = sign > word && sign[-1] == '+';
		const struct fs_field *field =
			find_field(schema, &next, word, sign - word - goes_on);

		if (!*sign || (!field && memchr(word, ' ', sign - word)))
			return word;
		if (!field || (schema == &fs_counters_schema && !(field->flags & FS_FIELD_COUNTER)))
			at = strchrnul(sign, ' ');
		else
			at = read_value(arena, field, record, sign + 1, goes_on);
		if (!at || !ends_word(*at))
			return word;
	}
}

const char *fs_host_read_values(struct fs_arena *arena, const struct fs_schema *schema,
				void *record, char *words)
{
	struct fs_counter_buffer buffer;

	if (schema != &fs_counters_schema)
		return read_words(arena, schema, record, words);
	/* Gathered apart, the counts take no more of the arena than they need. */
	struct fs_counters *counters = fs_counter_buffer_start(&buffer);

	fs_counters_copy(NULL, counters, record);
	const char *wrong = read_words(arena, schema, counters, words);

	fs_counters_copy(arena, record, counters);
	return wrong;
}

/* Far above anything real, and low enough that no sum or product of them overflows. */
#define MOST_REAL 1e6
#define MOST_TIME (INT64_C(1) << 37)
enum { MOST_PHYS_STATE = 15, MOST_LMC = 7, ADDRESS_BITS = 128 };

static bool is_amount(double value)
{
	return value >= 0 && value <= MOST_REAL;
}

static bool are_within(const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!(fabs(values[i]) <= MOST_REAL))
			return false;
	return true;
}

static bool is_link_sound(struct fs_pcie_link link)
{
	return is_amount(link.speed) && is_amount(link.width);
}

static bool is_function_sound(const struct fs_pci_function *function)
{
	return function->address && is_link_sound(function->link) &&
	       is_link_sound(function->best_link) && is_link_sound(function->bridge_link) &&
	       is_link_sound(function->bridge_best_link) && function->gpu_path <= FS_GPU_SYSTEM &&
	       function->acs <= FS_ACS_REDIRECTS;
}

static bool are_priorities(const uint8_t *priorities, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (priorities[i] >= FS_PRIORITIES && priorities[i] != FS_NO_PRIORITY)
			return false;
	return true;
}

static bool is_ethernet_sound(const struct fs_ethernet *ethernet)
{
	return are_priorities(ethernet->dscp_priority, FS_DSCPS) &&
	       are_priorities(ethernet->peer_dscp_priority, FS_DSCPS) &&
	       are_priorities(&ethernet->peer_roce_priority, 1) &&
	       ethernet->trust <= FS_TRUST_DSCP && ethernet->bgp <= FS_BGP_ESTABLISHED &&
	       ethernet->pause <= (FS_PAUSE_OBEYED | FS_PAUSE_SENT);
}

static bool is_cable_sound(const struct fs_cable *cable)
{
	return cable->medium <= FS_TRANSCEIVER && are_within(cable->rx_power, FS_CABLE_LANES) &&
	       are_within(cable->tx_power, FS_CABLE_LANES) &&
	       are_within(cable->bias, FS_CABLE_LANES);
}

static bool is_port_sound(const struct fs_port *port)
{
	const struct fs_phy *phy = port->phy;
	const struct fs_phy_trend *trend = port->phy_trend;

	return port->state <= FS_ACTIVE && port->phys_state <= MOST_PHYS_STATE &&
	       port->lmc <= MOST_LMC && (!port->ethernet || is_ethernet_sound(port->ethernet)) &&
	       (!port->cable || is_cable_sound(port->cable)) &&
	       (!phy || (phy->bin_count <= FS_PHY_BINS && phy->dropper <= FS_DROPPED_THERE)) &&
	       (!port->bit_counts || port->bit_counts->bins_in_use <= FS_PHY_BINS) &&
	       (!port->bit_growth || port->bit_growth->bins_in_use <= FS_PHY_BINS) &&
	       (!trend ||
		(are_within(trend->from, FS_PHY_FIGURES) && are_within(trend->to, FS_PHY_FIGURES)));
}

static bool is_host_port_sound(const struct fs_site_host *host, const struct fs_host_port *local)
{
	for (unsigned i = 0; i < local->plane_count; i++) {
		const struct fs_host_plane *plane = &local->planes[i];

		if (plane->state > FS_ACTIVE || !is_amount(plane->gbps) ||
		    (plane->gbps && !plane->rate))
			return false;
	}
	return local->adapter < host->adapter_count && local->own.num &&
	       local->own.num <= fs_technology(local->technology)->max_ports &&
	       is_amount(local->gbps) && local->ipoib_mode <= FS_IPOIB_CONNECTED &&
	       local->ipoib_state <= FS_IPOIB_UP && is_port_sound(&local->own);
}

const char *fs_host_find_fault(const struct fs_site_host *host)
{
	if (!*host->name || host->time < 0 || host->time > MOST_TIME ||
	    host->growth_ms > MOST_TIME || host->cm_node > FS_DEVICE_FORBIDDEN)
		return "host";
	for (uint32_t i = 0; i < host->function_count; i++)
		if (!is_function_sound(&host->functions[i]))
			return "function";
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (!host->adapters[i].name || host->adapters[i].verbs_node > FS_DEVICE_FORBIDDEN)
			return "adapter";
	for (uint32_t i = 0; i < host->port_count; i++)
		if (!is_host_port_sound(host, &host->ports[i]))
			return "port";
	for (uint32_t i = 0; i < host->gid_count; i++)
		if (host->gids[i].port >= host->port_count || host->gids[i].roce_version > 2)
			return "gid";
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (!host->interfaces[i].label || !host->interfaces[i].ethernet ||
		    !is_port_sound(&host->interfaces[i]))
			return "interface";
	for (uint32_t i = 0; i < host->address_count; i++)
		if (!host->addresses[i].netdev || host->addresses[i].prefix_length > ADDRESS_BITS)
			return "address";
	for (uint32_t i = 0; i < host->routing_rule_count; i++)
		if (host->routing_rules[i].prefix_length > ADDRESS_BITS)
			return "routing_rule";
	for (uint32_t i = 0; i < host->setting_count; i++)
		if (!host->settings[i].name)
			return "setting";
	for (uint32_t i = 0; i < host->gap_count; i++)
		if (!host->gaps[i].subject || !host->gaps[i].text)
			return "gap";
	return NULL;
}
