/* Text from templates: see emit/record.h for their syntax. */
#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "emit/escape.h"
#include "emit/record_formats.h"

enum step_kind { LITERAL, NEW_LINE, VALUE, SECTION, SECTION_END, NO_INDENT, END };

struct step {
	uint8_t kind;
	char conversion;
	bool zeros;
	int width, precision; /* negative for left alignment; negative for none */
	unsigned length;      /* of a literal; the steps up to the end of a section */
	const char *text;     /* the literal, or the value's name */
	const char *mask;
	/* Where the value was found last time. */
	unsigned index;
	const char *name_address;
};

static const char *compile_value(struct fs_arena *arena, struct step *step, const char *at)
{
	size_t length = strcspn(at, ":|}");
	char *end;

	*step = (struct step){ .kind = VALUE, .precision = -1 };
	step->text = fs_arena_strndup(arena, at, length);
	at += length;
	if (*at == ':') {
		step->zeros = at[1] == '0';
		step->width = (int)strtol(at + 1, &end, 10);
		if (*end == '.')
			step->precision = (int)strtol(end + 1, &end, 10);
		at = end;
		if (isalpha((unsigned char)*at))
			step->conversion = *at++;
	}
	if (*at == '|') {
		length = strcspn(++at, "}");
		step->mask = fs_arena_strndup(arena, at, length);
		at += length;
	}
	assert(*at == '}');
	return at + 1;
}

static bool starts_step(const char *at)
{
	return !*at || *at == '\n' || *at == '{' || (at[0] == ']' && at[1] == '}');
}

static struct step *compile(struct fs_arena *arena, const char *at)
{
	size_t most = 2;

	for (const char *c = at; *c; c++)
		most += 2 * (size_t)starts_step(c);
	struct step *steps = FS_NEW(arena, struct step, most), *step = steps;

	for (; steps && *at; step++) {
		if (*at == '\n') {
			step->kind = NEW_LINE;
			at++;
		} else if (!strncmp(at, "{[", 2)) {
			step->kind = SECTION;
			at += 2;
		} else if (!strncmp(at, "]}", 2)) {
			struct step *start = step - 1;

			while (start->kind != SECTION || start->length)
				start--;
			start->length = step - start;
			step->kind = SECTION_END;
			at += 2;
		} else if (!strncmp(at, "{^}", 3)) {
			step->kind = NO_INDENT;
			at += 3;
		} else if (*at == '{') {
			at = compile_value(arena, step, at + 1);
		} else {
			for (step->text = at; !starts_step(at); at++)
				step->length++;
		}
	}
	if (steps)
		step->kind = END;
	return steps;
}

static const struct fs_value *find_value(struct step *step, const struct fs_value *values,
					 size_t count)
{
	static const struct fs_value none = { .absent = true };

	if (step->index < count && values[step->index].name == step->name_address)
		return &values[step->index];
	for (unsigned i = 0; i < count; i++) {
		if (!strcmp(values[i].name, step->text)) {
			step->index = i;
			step->name_address = values[i].name;
			return &values[i];
		}
	}
	return &none;
}

static bool section_shown(const struct fs_emit *e, struct step *section,
			  const struct fs_value *values, size_t count)
{
	for (struct step *step = section + 1; step < section + section->length; step++) {
		if (step->kind == SECTION) {
			step += step->length;
		} else if (step->kind == VALUE) {
			const struct fs_value *value = find_value(step, values, count);

			if (fs_value_absent(value) || (value->class & e->hidden && !step->mask))
				return false;
		}
	}
	return true;
}

static void write_string(struct fs_out *out, const struct step *step, const char *text)
{
	char cut[256];

	if (step->precision >= 0 && strlen(text) > (size_t)step->precision) {
		size_t length = FS_MIN((size_t)step->precision, sizeof(cut) - 1);

		memcpy(cut, text, length);
		cut[length] = 0;
		text = cut;
	}
	long length = step->width ? (long)strlen(text) : 0;

	fs_out_repeat(out, ' ', step->width - length);
	fs_out_text(out, text);
	fs_out_repeat(out, ' ', -step->width - length);
}

static void write_number(struct fs_out *out, const struct step *step, const struct fs_value *value)
{
	char buffer[64], *end = buffer + sizeof(buffer), *at = end;
	bool prefixed = !step->conversion && value->digits;
	uint64_t number = value->u;

	if (prefixed || step->conversion == 'x' || step->conversion == 'X') {
		const char *digits =
			step->conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
		do
			*--at = digits[number & 15];
		while (number >>= 4);
	} else {
		do
			*--at = (char)('0' + number % 10);
		while (number /= 10);
	}
	if (prefixed) {
		while (end - at < FS_MIN(value->digits, 32))
			*--at = '0';
		*--at = 'x';
		*--at = '0';
	}
	if (step->width > end - at)
		fs_out_repeat(out, step->zeros ? '0' : ' ', step->width - (end - at));
	fs_out_bytes(out, at, end - at);
	if (step->width < 0)
		fs_out_repeat(out, ' ', -step->width - (end - at));
}

static void write_value(struct fs_emit *e, const struct step *step, const struct fs_value *value)
{
	if (fs_value_absent(value) || !step->precision)
		write_string(e->out, step, "");
	else if (value->class & e->hidden)
		write_string(e->out, step, step->mask ? step->mask : "xxxxxxxxxx");
	else if (value->s && !step->conversion)
		write_string(e->out, step, value->s);
	else if (value->type == FS_VALUE_REAL)
		fs_out_printf(e->out, "%*.*f", step->width, value->digits, value->real);
	else
		write_number(e->out, step, value);
}

void fs_emit_template(struct fs_emit *e, const char *text, const struct fs_value *values,
		      size_t count)
{
	struct step *step = (struct step *)fs_emit_recall(e, text, FS_COMPILED_TEMPLATE);

	if (!step)
		step = (struct step *)fs_emit_remember(e, text, FS_COMPILED_TEMPLATE,
						       compile(&e->arena, text));
	for (; step && step->kind != END; step++) {
		if (!e->in_line &&
		    (step->kind == LITERAL || (step->kind == VALUE && step->precision))) {
			fs_out_repeat(e->out, ' ', e->indent);
			e->in_line = true;
		}
		switch (step->kind) {
		case LITERAL:
			fs_out_bytes(e->out, step->text, step->length);
			break;
		case NEW_LINE:
			fs_out_char(e->out, '\n');
			e->in_line = false;
			break;
		case VALUE:
			write_value(e, step, find_value(step, values, count));
			break;
		case SECTION:
			if (!section_shown(e, step, values, count))
				step += step->length;
			break;
		case NO_INDENT:
			e->in_line = true;
			break;
		default:
			break;
		}
	}
}
