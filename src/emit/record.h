/*
 * One walk, four formats. A report emits groups of typed values and never asks which format is
 * active: XML, JSON and CSV come from the values, in their order, and text from a template.
 *
 *	FS_ITEM(e, "Port[]", "{NodeGUID} {PortNum:3} {NodeDesc}\n{[    Rack: {Rack}\n]}",
 *		FS_GUID("NodeGUID", node->guid), FS_UINT("PortNum", port->num),
 *		FS_NAME("NodeDesc", node->name), FS_STRING("Rack", rack));
 *
 * Groups, templates and the names of values are compiled once and found again by address, so
 * they must be string constants. A value's name is its XML element, and in snake_case its key.
 *
 * Groups:	"Cable"		one of its kind in its parent: a JSON object
 *		"Link[]"	one of a run: a member of the JSON array "links", and a CSV row
 *		"Value[lids]"	the same, naming the array. Emit a run without interruption.
 *		"Port[2]"	a link's end: in JSON as "Port[]"; in CSV port1 and port2 of one row
 *		"Cable=wire"	names the key; "Systems=" is XML's alone, "=wire" and "[hops]" not
 *
 * Templates:	{Name}		the value as XML has it; an enum's word
 *		{Name:-08.3x}	as in printf: alignment, zeros, width, a string's precision,
 *				and d, x or X for a number (an enum's too) without "0x"
 *		{Name:6|xxxx}	what stands for a hidden value; ten x's unless given
 *		{[ ... ]}	left out if a value directly in it is absent, or hidden with no "|"
 *		{Name:0.0}	prints nothing, and so only decides about a section
 *		{^}		no indentation on this line
 * An absent value outside a section prints as blanks. Lines that are not empty start with
 * `indent` blanks.
 */
#pragma once

#include "emit/json.h"
#include "util/arena.h"
#include "util/map.h"

enum fs_format { FS_TEXT = 1, FS_XML = 2, FS_JSON = 4, FS_CSV = 8 };
enum {
	FS_DATA = FS_JSON | FS_CSV,
	FS_MARKUP = FS_XML | FS_DATA,
};

/* Text masks a hidden value; the other formats leave it out. */
enum fs_class {
	FS_NAMED = 1,	   /* hidden by -N */
	FS_TRANSIENT = 2,  /* by -P and -H */
	FS_CONFIGURED = 4, /* by -H */
};

enum fs_value_type {
	FS_VALUE_UINT,
	FS_VALUE_HEX,
	FS_VALUE_GUID,
	FS_VALUE_BOOL,
	FS_VALUE_REAL,
	FS_VALUE_STRING,
	FS_VALUE_ENUM,
	FS_VALUE_PORT_ID,
	FS_VALUE_COMMENT,
};

enum fs_xml_place {
	FS_ELEMENT,
	FS_ATTRIBUTE, /* of the group that is opened with it */
	FS_CONTENT,   /* of an FS_ITEM(): <SC SL="0">2</SC>. In CSV, a run of these is one cell. */
};

struct fs_value {
	const char *name;
	const char *s;
	union {
		uint64_t u;
		double real;
	};
	const char *key;     /* for JSON and CSV, where the name would make a poor one */
	const char *comment; /* follows the XML element */
	uint8_t type, digits;
	uint8_t class; /* enum fs_class */
	uint8_t omit;  /* enum fs_format: where it does not appear, text aside */
	uint8_t place; /* enum fs_xml_place */
	uint8_t port;
	bool absent;
};

/* Each takes more members at its end: FS_UINT("LMC", lmc, .class = FS_CONFIGURED). */
#define FS_VALUE(n, t, ...) ((struct fs_value){ .name = (n), .type = FS_VALUE_##t, __VA_ARGS__ })
#define FS_UINT(n, ...) FS_VALUE(n, UINT, .u = __VA_ARGS__)
/* "0x" and at least `d` digits; a number in JSON. */
#define FS_HEX(n, d, ...) FS_VALUE(n, HEX, .digits = (d), .u = __VA_ARGS__)
/* "0x" and 16 digits; a string in JSON. */
#define FS_GUID(n, ...) FS_VALUE(n, GUID, .digits = 16, .u = __VA_ARGS__)
/* 0 or 1; false or true in JSON. */
#define FS_BOOL(n, v, ...) FS_VALUE(n, BOOL, .u = !!(v), __VA_ARGS__)
#define FS_REAL(n, decimals, ...) FS_VALUE(n, REAL, .digits = (decimals), .real = __VA_ARGS__)
/* Escaped for each format. NULL is absent. */
#define FS_STRING(n, ...) FS_VALUE(n, STRING, .s = __VA_ARGS__)
#define FS_NAME(n, ...) FS_VALUE(n, STRING, .class = FS_NAMED, .s = __VA_ARGS__)
/* A word and its number: <Name> and <Name_Int>, the latter in hexadecimal if it has `.digits`. */
#define FS_ENUM(n, word, ...) FS_VALUE(n, ENUM, .s = (word), .u = __VA_ARGS__)
/* Words that only the template uses. */
#define FS_LAYOUT(n, ...) FS_VALUE(n, STRING, .omit = FS_MARKUP, .s = __VA_ARGS__)
/* XML's id="0x..." and id="0x...:port". */
#define FS_ID(...) FS_VALUE("id", GUID, .digits = 16, FS_XML_ID, .u = __VA_ARGS__)
#define FS_PORT_ID(guid, num) FS_VALUE("id", PORT_ID, FS_XML_ID, .u = (guid), .port = (num))
#define FS_XML_ID .place = FS_ATTRIBUTE, .omit = FS_DATA
/* An XML comment, our own words only: on a line of its own, or as FS_ATTRIBUTE after the tag. */
#define FS_COMMENT(...) FS_VALUE("Comment", COMMENT, .omit = FS_DATA, .s = __VA_ARGS__)

enum { FS_EMIT_MAX_DEPTH = 16 };

struct fs_emit_frame {
	const struct fs_group *group;
	const struct fs_group *run; /* the group whose JSON array or CSV numbering is open */
	unsigned run_length;
	int indent, xml_indent;
	bool merged; /* JSON and CSV put its values into its parent */
};

/* Set `out`, `format` and `hidden`, and zero the rest. A failure is sticky in out->error. */
struct fs_emit {
	struct fs_out *out;
	enum fs_format format;
	unsigned hidden; /* enum fs_class */
	/* In blanks. Change them freely: closing a group restores those it was opened with. */
	int indent, xml_indent;

	bool temporary_failed; /* out->error is that of the file in which CSV's rows wait */
	bool in_line, root_opened;
	unsigned depth;
	struct fs_emit_frame frames[FS_EMIT_MAX_DEPTH];
	struct fs_json json;
	struct fs_csv *csv;
	struct fs_arena arena;
	struct fs_map by_address;
	const void **compiled;
	uint32_t compiled_count;
};

/* The values go into JSON's outermost object. XML's root is the caller's to write. */
void fs_emit_start(struct fs_emit *e, const struct fs_value *values, size_t count);
/*
 * Writes out all that is complete, and returns 0 or -errno. That includes CSV's heading, so no more
 * may follow than the values named in `later`, in the group that is open.
 */
int fs_emit_flush(struct fs_emit *e, const struct fs_value *later, size_t count);
/* Ends the output and releases `e`. */
void fs_emit_finish(struct fs_emit *e);

/* Around each report. In JSON and CSV, its first group is merged into the report's own. */
void fs_emit_report(struct fs_emit *e, const char *name);
void fs_emit_report_end(struct fs_emit *e);

/* `spec` is a group as above. `text` may be NULL in all of these. */
void fs_emit_open(struct fs_emit *e, const char *spec, const char *text,
		  const struct fs_value *values, size_t count);
/* Adds to the group that is open. */
void fs_emit_values(struct fs_emit *e, const char *text, const struct fs_value *values,
		    size_t count);
void fs_emit_close(struct fs_emit *e);
/* Opens and closes. */
void fs_emit_item(struct fs_emit *e, const char *spec, const char *text,
		  const struct fs_value *values, size_t count);

static inline void fs_emit_text(struct fs_emit *e, const char *text)
{
	fs_emit_values(e, text, NULL, 0);
}

static inline void fs_emit_group(struct fs_emit *e, const char *group, const char *text)
{
	fs_emit_open(e, group, text, NULL, 0);
}

/* For the few places where opareport's text and XML give the same values in different orders. */
static inline bool fs_emit_in(const struct fs_emit *e, unsigned formats)
{
	return e->format & formats;
}

static inline bool fs_emit_hides(const struct fs_emit *e, unsigned class)
{
	return e->hidden & class;
}

#define FS_VALUES(...)                            \
	(const struct fs_value[]){ __VA_ARGS__ }, \
		sizeof((const struct fs_value[]){ __VA_ARGS__ }) / sizeof(struct fs_value)
#define FS_OPEN(e, group, text, ...) fs_emit_open(e, group, text, FS_VALUES(__VA_ARGS__))
#define FS_EMIT(e, text, ...) fs_emit_values(e, text, FS_VALUES(__VA_ARGS__))
#define FS_ITEM(e, group, text, ...) fs_emit_item(e, group, text, FS_VALUES(__VA_ARGS__))
