#include "source/ethernet/sonic/tables.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/scan.h"

enum { LONGEST_PORT_NAME = 63 };

static bool is_unset(json_t *value)
{
	const char *text = json_string_value(value);

	if (!text)
		return !value || json_is_null(value);
	return !*fs_skip_blanks(text) || !strcmp(text, "N/A") || !strcmp(text, "None");
}

const char *fs_sonic_text(json_t *row, const char *field)
{
	json_t *value = json_object_get(row, field);

	return is_unset(value) ? NULL : json_string_value(value);
}

const char *fs_sonic_kept_text(struct fs_sonic_tables *t, json_t *row, const char *field)
{
	const char *text = fs_sonic_text(row, field);
	char *copy = text ? fs_arena_strdup(t->strings, text) : NULL;

	return copy ? fs_trim(copy) : NULL;
}

void fs_sonic_note_odd(struct fs_sonic_tables *t, const char *field)
{
	if (!t->odd_count++)
		snprintf(t->first_odd, sizeof(t->first_odd), "%s", field);
}

/* Redis holds only strings, but files that people or programs wrote have numbers too. */
bool fs_sonic_number(struct fs_sonic_tables *t, json_t *row, const char *field, uint64_t most,
		     uint64_t *value)
{
	json_t *given = json_object_get(row, field);
	uint64_t number = json_integer_value(given);

	if (is_unset(given))
		return false;
	if (json_is_string(given) ? fs_parse_number(json_string_value(given), most, &number)
				  : json_is_integer(given) && number <= FS_MIN(most, INT64_MAX)) {
		*value = number;
		return true;
	}
	fs_sonic_note_odd(t, field);
	return false;
}

double fs_sonic_real(struct fs_sonic_tables *t, json_t *row, const char *field)
{
	json_t *given = json_object_get(row, field);
	const char *text = json_string_value(given);
	char *end = NULL;

	if (is_unset(given) || (text && !strcmp(text, "Unknown")))
		return NAN;
	if (json_is_number(given))
		return json_number_value(given);
	double value = text ? strtod(text, &end) : NAN;

	/* Some platforms put the unit after the number. */
	if (text && end != text && !end[strspn(end, " dBmACVolts")])
		return value;
	fs_sonic_note_odd(t, field);
	return NAN;
}

const struct fs_sonic_port *fs_sonic_port(const struct fs_sonic_dump *dump, const char *name)
{
	static const struct fs_sonic_port none;
	fs_id id = dump ? fs_map_get(&dump->port_by_name, fs_hash(name, strlen(name))) : FS_NONE;

	return id == FS_NONE ? &none : &dump->ports[id];
}

struct fs_sonic_port *fs_sonic_add_port(struct fs_sonic_tables *t, const char *name, size_t length)
{
	struct fs_sonic_dump *dump = t->dump;

	/* "Ethernet-BP0", "Ethernet-IB0" and "Ethernet-Rec0" lie inside the switch. */
	if (!fs_starts_with(name, "Eth") || length > LONGEST_PORT_NAME || memchr(name, '-', length))
		return NULL;
	fs_id id = fs_map_get(&dump->port_by_name, fs_hash(name, length));

	if (id != FS_NONE)
		return &dump->ports[id];
	if (dump->port_count == FS_MAX_PORTS) {
		t->excess = "2,048 ports";
		return NULL;
	}
	const char *copy = fs_arena_strndup(t->strings, name, length);
	struct fs_sonic_port *port = copy ? FS_APPEND(dump->ports, dump->port_count) : NULL;

	if (port)
		port->name = copy;
	if (port && !fs_map_put(&dump->port_by_name, fs_hash(name, length), dump->port_count - 1))
		return port;
	t->arena->failed = true;
	return NULL;
}
