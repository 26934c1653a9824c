/* mlxlink --json: {"result": {"output": {SECTION: {NAME: VALUE}}}, "status": {"code": 0}}. */
#include <jansson.h>

#include "emit/out.h"
#include "source/mlxlink/output.h"
#include "util/scan.h"

static void write_scalar(struct fs_out *text, json_t *value)
{
	if (json_is_string(value))
		fs_out_str(text, json_string_value(value));
	else if (json_is_integer(value))
		fs_out_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_real(value))
		fs_out_printf(text, "%.15g", json_real_value(value));
	else if (!json_is_null(value))
		fs_out_str(text, "not a text or a number");
}

/* A list, such as {"values": ["1", "2"]}, becomes "1,2", as the text form has it. */
static int add_value(struct fs_parse *p, struct fs_mlxlink_output *output,
		     enum fs_mlxlink_section section, const char *name, json_t *value)
{
	json_t *list = json_object_get(value, "values") ?: value;
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);

	for (size_t i = 0; i < json_array_size(list); i++) {
		fs_out_str(&text, i ? "," : "");
		write_scalar(&text, json_array_get(list, i));
	}
	if (!json_is_array(list))
		write_scalar(&text, list);
	fs_out_char(&text, '\0');
	if (!text.error)
		fs_mlxlink_add(p, output, section, name, fs_reader_plain_line(text.data));
	return fs_out_close(&text) ? fs_fail_memory(p->err) : 0;
}

static int add_sections(struct fs_parse *p, struct fs_mlxlink_output *output, json_t *sections)
{
	const char *title, *name;
	json_t *members, *value;

	json_object_foreach(sections, title, members)
	{
		enum fs_mlxlink_section section = fs_mlxlink_section(title);

		output->sections |= 1U << section;
		json_object_foreach(members, name, value)
		{
			int status = add_value(p, output, section, name, value);

			if (status)
				return status;
		}
	}
	return 0;
}

int fs_mlxlink_read_json(struct fs_parse *p, struct fs_mlxlink_output *output, const char *text,
			 size_t size)
{
	json_error_t error;

	errno = 0;
	json_t *root = json_loadb(text, size, JSON_DISABLE_EOF_CHECK, &error);

	/* Jansson reports some failed allocations as bad syntax, and others not at all. */
	if (errno == ENOMEM) {
		json_decref(root);
		return fs_fail_memory(p->err);
	}
	if (!root) {
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: this JSON was not used: %s", p->in->name,
			      output->loose.line + FS_MAX(error.line, 1) - 1, error.text);
		return 0;
	}
	json_t *verdict = json_object_get(root, "status");
	int status =
		add_sections(p, output, json_object_get(json_object_get(root, "result"), "output"));

	if (json_integer_value(json_object_get(verdict, "code")))
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_QUERIES, 0, 0,
			      "%s:%lu: mlxlink failed: %.200s", p->in->name, output->loose.line,
			      json_string_value(json_object_get(verdict, "message")) ?: "");
	json_decref(root);
	return status;
}
