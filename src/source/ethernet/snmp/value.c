#include "source/ethernet/snmp/value.h"

#include <ctype.h>

#include "util/scan.h"

static bool is_digit(char c)
{
	return (unsigned)(c - '0') < 10;
}

bool fs_snmp_is_object(const char *line)
{
	const char *end = line + strcspn(line, " \t"), *at = line + (*line == '.');

	if (*fs_skip_blanks(end) != '=')
		return false;
	if (fs_starts_with(at, "iso."))
		return true;
	if (fs_starts_with(at, "1."))
		return end - line > 10 && at + strspn(at, "0123456789.") == end;
	const char *colons = memchr(line, ':', end - line);

	return isupper((uint8_t)*line) && colons && colons[1] == ':' &&
	       (memmem(line, colons - line, "MIB", 3) || memmem(line, colons - line, "-SMI", 4));
}

static void append(struct fs_snmp_value *value, uint8_t byte)
{
	if (value->size < FS_SNMP_MAX_STRING)
		value->bytes[value->size++] = byte;
	value->bytes[value->size] = '\0';
}

static int hex_digit(char c)
{
	if (is_digit(c))
		return c - '0';
	return (unsigned)((c | ' ') - 'a') < 6 ? (c | ' ') - 'a' + 10 : -1;
}

static bool is_hex_byte(const char *at)
{
	return hex_digit(at[0]) >= 0 && hex_digit(at[1]) >= 0 && (!at[2] || fs_is_blank(at[2]));
}

/* Returns what follows the bytes. */
static const char *read_hex(struct fs_snmp_value *value, const char *at)
{
	for (at = fs_skip_blanks(at); is_hex_byte(at); at = fs_skip_blanks(at + 2))
		append(value, hex_digit(at[0]) << 4 | hex_digit(at[1]));
	return at;
}

/* Bytes that all happen to be printable come as a string, even those of an address. */
static enum fs_snmp_rest read_quoted(struct fs_snmp_value *value, const char *at)
{
	for (; *at && *at != '"'; at++) {
		at += *at == '\\' && (at[1] == '"' || at[1] == '\\');
		append(value, *at);
	}
	return *at ? FS_SNMP_WHOLE : FS_SNMP_MORE_QUOTED;
}

static enum fs_snmp_rest read_string(struct fs_snmp_value *value, const char *at)
{
	if (*at == '"')
		return read_quoted(value, at + 1);
	for (; *at; at++)
		append(value, *at);
	return FS_SNMP_MORE_TEXT;
}

static enum fs_snmp_rest read_ipv4(struct fs_snmp_value *value, const char *at)
{
	uint64_t part;

	value->number = 0;
	for (unsigned i = 0; i < 4; i++) {
		if ((i && *at++ != '.') || !fs_scan_decimal(&at, &part))
			return FS_SNMP_UNREADABLE;
		value->number = value->number << 8 | (uint8_t)part;
	}
	return FS_SNMP_WHOLE;
}

/* "9216", "-3", "up(1)", "(123) 0:00:01.23" or "1500 octets". */
static enum fs_snmp_rest read_number(struct fs_snmp_value *value, const char *at)
{
	if (!is_digit(*at) && *at != '-') {
		at = strchr(at, '(');
		if (!at++)
			return FS_SNMP_UNREADABLE;
	}
	value->is_negative = *at == '-';
	at += value->is_negative;
	if (!fs_scan_decimal(&at, &value->number))
		return FS_SNMP_UNREADABLE;
	return !*at || *at == ')' || (fs_is_blank(*at) && !is_digit(*fs_skip_blanks(at)))
		       ? FS_SNMP_WHOLE
		       : FS_SNMP_UNREADABLE;
}

static enum fs_snmp_rest read_typed(struct fs_snmp_value *value, const char *type)
{
	const char *colon = type;

	while (*colon > ' ' && *colon != ':' && *colon != '"')
		colon++;
	bool has_type = *colon == ':' && !is_digit(*type);
	const char *at = has_type ? fs_skip_blanks(colon + 1) : type;

	value->size = 0;
	value->bytes[0] = '\0';
	value->is_negative = false;
	value->is_string = has_type ? *type == 'S' || *type == 'H' || *type == 'B' : *type == '"';
	if (!has_type && (fs_starts_with(type, "No ") || !strcmp(type, "NULL")))
		return FS_SNMP_ABSENT;
	if (!value->is_string)
		return fs_starts_with(type, "IpAddress") ? read_ipv4(value, at)
							 : read_number(value, at);
	if (*type == 'S' || *type == '"')
		return read_string(value, at);
	/* The names of the bits may follow their bytes. */
	return *read_hex(value, at) && *type == 'H' ? FS_SNMP_UNREADABLE : FS_SNMP_MORE_HEX;
}

enum fs_snmp_rest fs_snmp_read_value(struct fs_snmp_value *value, const char *at)
{
	for (value->index_count = 0; is_digit(*at); at += *at == '.') {
		uint64_t number = 0;

		for (; is_digit(*at) && number <= UINT32_MAX; at++)
			number = number * 10 + (*at - '0');
		if (number > UINT32_MAX || value->index_count == FS_SNMP_MAX_INDEX)
			return FS_SNMP_UNREADABLE;
		value->index[value->index_count++] = (uint32_t)number;
	}
	at = fs_skip_blanks(at);
	if (*at != '=')
		return FS_SNMP_UNREADABLE;
	at = fs_skip_blanks(at + 1);
	if (*at == 'W' && fs_starts_with(at, "Wrong Type") && strstr(at, "): "))
		at = strstr(at, "): ") + strlen("): ");
	return read_typed(value, at);
}

enum fs_snmp_rest fs_snmp_continue(struct fs_snmp_value *value, enum fs_snmp_rest rest,
				   const char *line)
{
	if (rest == FS_SNMP_MORE_QUOTED) {
		append(value, '\n');
		return read_quoted(value, line);
	}
	if (rest != FS_SNMP_MORE_HEX || !is_hex_byte(fs_skip_blanks(line)))
		return FS_SNMP_UNREADABLE;
	return *read_hex(value, line) ? FS_SNMP_UNREADABLE : rest;
}
