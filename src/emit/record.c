/* Groups and keys, and the two formats that need no more than those: XML and JSON. */
#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

#include "emit/escape.h"
#include "emit/record_formats.h"
#include "util/array.h"

enum { XML_STEP = 4 };

static const struct fs_group nameless = { "", "", "" };

static uint64_t address_key(const char *address, unsigned kind)
{
	return (uint64_t)(uintptr_t)address << 2 | kind;
}

const void *fs_emit_recall(const struct fs_emit *e, const char *address, unsigned kind)
{
	fs_id index = fs_map_get(&e->by_address, address_key(address, kind));

	return index == FS_NONE ? NULL : e->compiled[index];
}

const void *fs_emit_remember(struct fs_emit *e, const char *address, unsigned kind,
			     const void *compiled)
{
	const void **slot = e->arena.failed ? NULL : FS_APPEND(e->compiled, e->compiled_count);

	if (!slot || fs_map_put(&e->by_address, address_key(address, kind), slot - e->compiled)) {
		e->out->error = -ENOMEM;
		return NULL;
	}
	return *slot = compiled;
}

/* "NodeGUID" is node_guid, "LIDCount" lid_count, "ConnectedFIs" connected_fis. */
static const char *snake_case(struct fs_arena *arena, const char *name, const char *suffix)
{
	char *key = fs_arena_alloc(arena, 2 * strlen(name) + strlen(suffix) + 1), *to = key;

	if (!key)
		return "";
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		bool starts_word =
			isupper(at[0]) && islower(at[1]) && !(at[1] == 's' && !islower(at[2]));

		if (to > key && isupper(*at) && at[-1] != '_' && (!isupper(at[-1]) || starts_word))
			*to++ = '_';
		*to++ = (char)tolower(*at);
	}
	memcpy(to, suffix, strlen(suffix) + 1);
	return key;
}

const char *fs_emit_key(struct fs_emit *e, const struct fs_value *value)
{
	const char *key = value->key ? value->key : fs_emit_recall(e, value->name, FS_COMPILED_KEY);

	if (!key)
		key = fs_emit_remember(e, value->name, FS_COMPILED_KEY,
				       snake_case(&e->arena, value->name, ""));
	return key ? key : "";
}

static const struct fs_group *compile_group(struct fs_arena *arena, const char *spec)
{
	struct fs_group *group = FS_NEW(arena, struct fs_group, 1);
	size_t length = strcspn(spec, "[=");
	const char *element = fs_arena_strndup(arena, spec, length), *rest = spec + length;

	if (!group || !element)
		return NULL;
	group->element = element;
	group->repeated = *rest == '[';
	group->numbered = group->repeated && rest[1] == '2';
	if (*rest == '=')
		group->key = rest + 1;
	else if (group->repeated && !group->numbered && rest[1] != ']')
		group->key = fs_arena_strndup(arena, rest + 1, strlen(rest) - 2);
	else
		group->key = snake_case(arena, element, group->repeated ? "s" : "");
	group->singular = group->key;
	if (group->key && group->repeated) {
		length = strlen(group->key);
		if (length > 3 && !strcmp(group->key + length - 3, "ies"))
			group->singular =
				fs_arena_printf(arena, "%.*sy", (int)length - 3, group->key);
		else if (length > 4 && !strcmp(group->key + length - 4, "ches"))
			group->singular = fs_arena_strndup(arena, group->key, length - 2);
		else if (length && group->key[length - 1] == 's')
			group->singular = fs_arena_strndup(arena, group->key, length - 1);
	}
	return group;
}

static const struct fs_group *find_group(struct fs_emit *e, const char *spec)
{
	const struct fs_group *group = fs_emit_recall(e, spec, FS_COMPILED_GROUP);

	if (!group)
		group = fs_emit_remember(e, spec, FS_COMPILED_GROUP,
					 compile_group(&e->arena, spec));
	return group ? group : &nameless;
}

void fs_value_write_number(struct fs_out *out, const struct fs_value *value)
{
	if (value->type == FS_VALUE_REAL) {
		fs_out_printf(out, "%.*f", value->digits, value->real);
	} else if (value->type == FS_VALUE_PORT_ID) {
		fs_out_guid(out, value->u);
		fs_out_char(out, ':');
		fs_out_decimal(out, value->port, 0);
	} else if (value->digits) {
		fs_out_bytes(out, "0x", 2);
		fs_out_hex(out, value->u, value->digits);
	} else {
		fs_out_decimal(out, value->u, 0);
	}
}

static void xml_content(struct fs_out *out, const struct fs_value *value)
{
	if (value->type == FS_VALUE_STRING || value->type == FS_VALUE_ENUM)
		fs_out_xml(out, value->s);
	else
		fs_value_write_number(out, value);
}

static void xml_comment(struct fs_out *out, const char *text)
{
	fs_out_str(out, "<!-- ");
	fs_out_str(out, text);
	fs_out_str(out, " -->");
}

static void xml_element(struct fs_emit *e, const struct fs_value *value)
{
	struct fs_out *out = e->out;
	size_t length = strlen(value->name);

	fs_out_repeat(out, ' ', e->xml_indent);
	if (value->type == FS_VALUE_COMMENT) {
		xml_comment(out, value->s);
		fs_out_char(out, '\n');
		return;
	}
	fs_out_char(out, '<');
	fs_out_bytes(out, value->name, length);
	fs_out_char(out, '>');
	xml_content(out, value);
	fs_out_bytes(out, "</", 2);
	fs_out_bytes(out, value->name, length);
	fs_out_char(out, '>');
	if (value->comment) {
		fs_out_char(out, ' ');
		xml_comment(out, value->comment);
	}
	fs_out_char(out, '\n');
	if (value->type != FS_VALUE_ENUM)
		return;
	fs_out_repeat(out, ' ', e->xml_indent);
	fs_out_char(out, '<');
	fs_out_bytes(out, value->name, length);
	fs_out_str(out, "_Int>");
	fs_value_write_number(out, value);
	fs_out_bytes(out, "</", 2);
	fs_out_bytes(out, value->name, length);
	fs_out_str(out, "_Int>\n");
}

static void xml_start_tag(struct fs_emit *e, const char *element, const struct fs_value *values,
			  size_t count)
{
	const char *comment = NULL;

	fs_out_repeat(e->out, ' ', e->xml_indent);
	fs_out_char(e->out, '<');
	fs_out_str(e->out, element);
	for (const struct fs_value *value = values; count--; value++) {
		if (value->place != FS_ATTRIBUTE || !fs_value_shown(e, value))
			continue;
		if (value->type == FS_VALUE_COMMENT) {
			comment = value->s;
			continue;
		}
		fs_out_char(e->out, ' ');
		fs_out_str(e->out, value->name);
		fs_out_bytes(e->out, "=\"", 2);
		xml_content(e->out, value);
		fs_out_char(e->out, '"');
	}
	fs_out_char(e->out, '>');
	if (comment) {
		fs_out_char(e->out, ' ');
		xml_comment(e->out, comment);
	}
}

static void xml_end_tag(struct fs_out *out, const char *element)
{
	fs_out_bytes(out, "</", 2);
	fs_out_str(out, element);
	fs_out_bytes(out, ">\n", 2);
}

/* The innermost frame that JSON and CSV see. */
static struct fs_emit_frame *data_frame(struct fs_emit *e)
{
	struct fs_emit_frame *frame = &e->frames[e->depth - 1];

	while (frame->merged)
		frame--;
	return frame;
}

static void end_run(struct fs_emit *e, struct fs_emit_frame *frame)
{
	if (frame->run && e->format == FS_JSON)
		fs_json_end(&e->json);
	frame->run = NULL;
	frame->run_length = 0;
}

static void json_value(struct fs_emit *e, const struct fs_value *value)
{
	const char *key = fs_emit_key(e, value);

	switch (value->type) {
	case FS_VALUE_STRING:
	case FS_VALUE_ENUM:
		fs_json_string(&e->json, key, value->s);
		break;
	case FS_VALUE_GUID:
		fs_json_guid(&e->json, key, value->u);
		break;
	case FS_VALUE_BOOL:
		fs_json_bool(&e->json, key, value->u);
		break;
	case FS_VALUE_REAL:
		fs_json_double(&e->json, key, value->real);
		break;
	default:
		fs_json_uint(&e->json, key, value->u);
	}
}

void fs_emit_values(struct fs_emit *e, const char *text, const struct fs_value *values,
		    size_t count)
{
	switch (e->format) {
	case FS_TEXT:
		if (text)
			fs_emit_template(e, text, values, count);
		break;
	case FS_XML:
		for (size_t i = 0; i < count; i++)
			if (values[i].place == FS_ELEMENT && fs_value_shown(e, &values[i]))
				xml_element(e, &values[i]);
		break;
	case FS_JSON:
		for (size_t i = 0; i < count; i++) {
			if (!fs_value_shown(e, &values[i]))
				continue;
			end_run(e, data_frame(e));
			json_value(e, &values[i]);
		}
		break;
	case FS_CSV:
		fs_csv_values(e, values, count);
	}
}

static void push(struct fs_emit *e, const struct fs_group *group, bool merged)
{
	assert(e->depth < FS_EMIT_MAX_DEPTH);
	e->frames[e->depth++] = (struct fs_emit_frame){
		.group = group, .indent = e->indent, .xml_indent = e->xml_indent, .merged = merged
	};
}

static void open_data(struct fs_emit *e, const struct fs_group *group)
{
	struct fs_emit_frame *parent = data_frame(e);
	bool merged = !*group->key || (!e->root_opened && !group->repeated);

	e->root_opened = true;
	push(e, group, merged);
	if (merged)
		return;
	if (parent->run && (!group->repeated || strcmp(parent->run->key, group->key) != 0))
		end_run(e, parent);
	if (group->repeated) {
		if (!parent->run && e->format == FS_JSON)
			fs_json_array(&e->json, group->key);
		parent->run = group;
		parent->run_length++;
	}
	if (e->format == FS_JSON)
		fs_json_object(&e->json, group->repeated ? NULL : group->key);
	else
		fs_csv_open(e, NULL);
}

void fs_emit_open(struct fs_emit *e, const char *spec, const char *text,
		  const struct fs_value *values, size_t count)
{
	const struct fs_group *group = e->format == FS_TEXT ? &nameless : find_group(e, spec);

	if (e->format & FS_DATA)
		open_data(e, group);
	else
		push(e, group, false);
	if (e->format == FS_XML && *group->element) {
		xml_start_tag(e, group->element, values, count);
		fs_out_char(e->out, '\n');
		e->xml_indent += XML_STEP;
	}
	fs_emit_values(e, text, values, count);
}

void fs_emit_close(struct fs_emit *e)
{
	assert(e->depth);
	struct fs_emit_frame *frame = &e->frames[e->depth - 1];

	e->indent = frame->indent;
	e->xml_indent = frame->xml_indent;
	if (e->format == FS_XML && *frame->group->element) {
		fs_out_repeat(e->out, ' ', e->xml_indent);
		xml_end_tag(e->out, frame->group->element);
	} else if (e->format == FS_JSON && !frame->merged) {
		end_run(e, frame);
		fs_json_end(&e->json);
	} else if (e->format == FS_CSV && !frame->merged) {
		fs_csv_close(e);
	}
	e->depth--;
}

void fs_emit_item(struct fs_emit *e, const char *spec, const char *text,
		  const struct fs_value *values, size_t count)
{
	const struct fs_value *content = NULL;

	if (e->format == FS_TEXT) {
		fs_emit_values(e, text, values, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (values[i].place == FS_CONTENT)
			content = &values[i];
	if (!content || e->format == FS_JSON) {
		fs_emit_open(e, spec, text, values, count);
		fs_emit_close(e);
		return;
	}
	const struct fs_group *group = find_group(e, spec);

	if (e->format == FS_CSV) {
		fs_csv_list(e, group, values, count);
	} else if (*group->element && fs_value_shown(e, content)) {
		xml_start_tag(e, group->element, values, count);
		xml_content(e->out, content);
		xml_end_tag(e->out, group->element);
	}
}

void fs_emit_start(struct fs_emit *e, const struct fs_value *values, size_t count)
{
	push(e, &nameless, false);
	if (e->format != FS_JSON)
		return;
	e->json = (struct fs_json){ .out = e->out, .indented_depth = 4 };
	fs_json_object(&e->json, NULL);
	fs_emit_values(e, NULL, values, count);
	fs_json_object(&e->json, "reports");
}

void fs_emit_report(struct fs_emit *e, const char *name)
{
	push(e, &nameless, false);
	e->root_opened = false;
	if (e->format == FS_JSON)
		fs_json_object(&e->json, name);
	else if (e->format == FS_CSV)
		fs_csv_open(e, name);
}

void fs_emit_report_end(struct fs_emit *e)
{
	/* A report that failed may have left groups open. */
	while (e->depth > 1)
		fs_emit_close(e);
}

int fs_emit_flush(struct fs_emit *e, const struct fs_value *later, size_t count)
{
	fs_csv_flush(e, later, count);
	return fs_out_flush(e->out);
}

void fs_emit_finish(struct fs_emit *e)
{
	if (e->format == FS_JSON) {
		fs_json_end(&e->json);
		fs_json_end(&e->json);
	}
	fs_csv_finish(e);
	free(e->compiled);
	fs_map_free(&e->by_address);
	fs_arena_free(&e->arena);
}
