/* Excel workbooks (ECMA-376): a zip of XML files. Each visible sheet that has headings is read. */
#include <archive_entry.h>
#include <stdlib.h>

#include "plan/reader.h"
#include "source/xml.h"
#include "util/archive_reader.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_SHEETS = 256, MAX_MEMBERS = 10000 };

struct workbook {
	struct fs_plan_reader *reader;
	const char *data, *file;
	size_t size, budget; /* of bytes still to unpack */
	struct fs_arena arena;
	struct {
		const char *name, *id, *path;
	} sheets[MAX_SHEETS];
	const char **strings;
	uint32_t sheet_count, string_count;

	struct fs_sheet sheet;
	struct fs_sheet_row row;
	const char *text; /* of the string or cell being read, which may come in runs */
	unsigned column;
	bool shared, phonetic;
};

/* Only errno tells whether libarchive ran out of memory, so clear it before the call. */
static int bad_zip(struct workbook *w, struct archive *zip)
{
	if (errno == ENOMEM)
		return fs_fail_memory(w->reader->err);
	const char *why = archive_error_string(zip);

	return fs_fail(w->reader->err, -EINVAL, "%s: damaged workbook: %s", w->file,
		       why ? why : "it ends early");
}

static int lacks(struct workbook *w, const char *what)
{
	return fs_fail(w->reader->err, -ENOENT, "%s: damaged workbook: it lacks %s", w->file, what);
}

/* Unpacks one member into memory that the caller frees. -ENOENT if there is none. */
static int unpack(struct workbook *w, const char *path, char **bytes, uint32_t *size)
{
	struct archive *zip = fs_archive_reader_new();
	struct archive_entry *entry;
	int status = -ENOENT, next = ARCHIVE_FATAL;

	if (!zip)
		return fs_fail_memory(w->reader->err);
	errno = 0;
	if (archive_read_support_format_zip_seekable(zip) == ARCHIVE_OK &&
	    archive_read_open_memory(zip, w->data, w->size) == ARCHIVE_OK)
		next = ARCHIVE_OK;
	for (int i = 0; status && next == ARCHIVE_OK && i < MAX_MEMBERS; i++) {
		next = archive_read_next_header(zip, &entry);
		/* A warning is about a name that the locale cannot spell, and ours are ASCII. */
		next = next == ARCHIVE_WARN ? ARCHIVE_OK : next;
		const char *name = next == ARCHIVE_OK ? archive_entry_pathname(entry) : NULL;

		if (name && !strcmp(name, path))
			status = 0;
	}
	if (next < ARCHIVE_WARN || errno == ENOMEM)
		status = bad_zip(w, zip);
	else if (status)
		status = lacks(w, path);
	while (!status) {
		enum { STEP = 1 << 16 };
		char *to = FS_EXTEND(*bytes, *size, STEP);
		la_ssize_t got = to ? archive_read_data(zip, to, STEP) : 0;

		if (!to)
			status = fs_fail_memory(w->reader->err);
		else if (got < 0)
			status = bad_zip(w, zip);
		else if ((size_t)got > w->budget)
			status = fs_fail(w->reader->err, -EFBIG,
					 "%s: the workbook unpacks to more than 256 MiB", w->file);
		if (status)
			break;
		w->budget -= got;
		*size -= STEP - got;
		if (!got)
			break;
	}
	archive_read_free(zip);
	return status;
}

static int parse_member(struct workbook *w, const char *path,
			int (*start)(struct fs_xml *, const char *),
			int (*end)(struct fs_xml *, const char *, char *))
{
	struct fs_input in;
	struct fs_xml xml = { start, end, w, &in, w->reader->err };
	char *bytes = NULL;
	uint32_t size = 0;
	int status = unpack(w, path, &bytes, &size);

	if (!status &&
	    !(status = fs_input_open_memory(&in, w->reader->name, bytes, size, xml.err))) {
		status = fs_xml_parse(&xml);
		if (!status && xml.cut_short)
			status = fs_fail(xml.err, -EINVAL, "%s: %s ends early", w->file, path);
		fs_input_close(&in);
	}
	free(bytes);
	return w->arena.failed ? fs_fail_memory(xml.err) : status;
}

static const char *attribute(struct fs_xml *xml, const char *name)
{
	const char *value = fs_xml_attribute(xml, name);

	return value ? value : "";
}

static int ignore_end(FS_UNUSED struct fs_xml *xml, FS_UNUSED const char *name,
		      FS_UNUSED char *text)
{
	return 0;
}

static int list_sheet(struct fs_xml *xml, const char *name)
{
	struct workbook *w = xml->context;

	if (strcmp(name, "sheet") != 0 || strcasestr(attribute(xml, "state"), "hidden"))
		return 0;
	if (w->sheet_count == MAX_SHEETS)
		return fs_xml_fail(xml, "more than %d sheets", MAX_SHEETS);
	w->sheets[w->sheet_count].name = fs_arena_strdup(&w->arena, attribute(xml, "name"));
	w->sheets[w->sheet_count++].id = fs_arena_strdup(&w->arena, attribute(xml, "id"));
	return 0;
}

static int locate_sheet(struct fs_xml *xml, FS_UNUSED const char *name)
{
	struct workbook *w = xml->context;

	for (uint32_t i = 0; i < w->sheet_count; i++) {
		if (w->sheets[i].path || strcmp(w->sheets[i].id, attribute(xml, "Id")) != 0)
			continue;
		const char *target = attribute(xml, "Target");

		w->sheets[i].path = *target == '/' ? fs_arena_strdup(&w->arena, target + 1)
						   : fs_arena_printf(&w->arena, "xl/%s", target);
	}
	return 0;
}

static int start_element(struct fs_xml *xml, const char *name)
{
	struct workbook *w = xml->context;
	uint64_t number;

	if (!strcmp(name, "c")) {
		unsigned column = 0;

		for (const char *at = attribute(xml, "r"); *at >= 'A' && *at <= 'Z'; at++)
			column = FS_MIN(column * 26 + *at - 'A' + 1, FS_SHEET_COLUMNS + 1U);
		w->column = column ? column : w->column + 1;
		w->shared = !strcmp(attribute(xml, "t"), "s");
		w->text = "";
	} else if (!strcmp(name, "si")) {
		w->text = "";
	} else if (!strcmp(name, "row")) {
		bool numbered = fs_parse_number(attribute(xml, "r"), UINT32_MAX, &number);

		w->row.line = numbered ? number : w->row.line + 1;
		w->row.count = w->column = 0;
	} else if (!strcmp(name, "rPh")) {
		w->phonetic = true;
	}
	return 0;
}

static int end_cell(struct fs_xml *xml, struct workbook *w)
{
	uint64_t index;

	if (!*w->text || !w->column || w->column > FS_SHEET_COLUMNS)
		return 0;
	if (w->shared &&
	    (!fs_parse_number(w->text, UINT32_MAX, &index) || index >= w->string_count))
		return fs_xml_fail(xml, "row %u refers to a string that is not there", w->row.line);
	while (w->row.count < w->column)
		w->row.cells[w->row.count++] = "";
	w->row.cells[w->column - 1] =
		w->shared ? w->strings[index] : fs_sheet_trim((char *)w->text);
	return 0;
}

static int end_element(struct fs_xml *xml, const char *name, char *text)
{
	struct workbook *w = xml->context;

	if (!strcmp(name, "v") || (!strcmp(name, "t") && !w->phonetic)) {
		/* No name is this long; the rest of a remark would only cost time. */
		if (*text && strlen(w->text) < 256)
			w->text = fs_arena_printf(&w->arena, "%s%s", w->text, text);
		return w->text ? 0 : fs_fail_memory(xml->err);
	}
	if (!strcmp(name, "c"))
		return end_cell(xml, w);
	if (!strcmp(name, "row"))
		return w->sheet.reader ? fs_sheet_add(&w->sheet, &w->row) : 0;
	if (!strcmp(name, "rPh"))
		w->phonetic = false;
	if (!strcmp(name, "si")) {
		if (!FS_APPEND(w->strings, w->string_count))
			return fs_fail_memory(xml->err);
		w->strings[w->string_count - 1] = *w->text ? fs_sheet_trim((char *)w->text) : "";
	}
	return 0;
}

static int read_sheets(struct workbook *w)
{
	struct fs_plan_reader *r = w->reader;
	int status = parse_member(w, "xl/sharedStrings.xml", start_element, end_element);
	bool headed = false;

	if (status == -ENOENT) /* then the cells hold their own text */
		status = 0;
	for (uint32_t i = 0; i < w->sheet_count && (!status || status == -ENOMSG); i++) {
		if (!w->sheets[i].path)
			return lacks(w, w->sheets[i].name);
		r->name = fs_arena_printf(&r->plan->arena, "%s[%s]", w->file, w->sheets[i].name);
		if (!r->name)
			return fs_fail_memory(r->err);
		w->sheet = (struct fs_sheet){ .reader = r };
		w->row.line = 0;
		status = parse_member(w, w->sheets[i].path, start_element, end_element);
		headed |= w->sheet.headed;
	}
	if (status && status != -ENOMSG)
		return status;
	return headed ? 0 : -ENOMSG;
}

int fs_plan_read_xlsx(struct fs_plan_reader *r, const char *data, size_t size)
{
	struct workbook w = { r, data, r->name, size, FS_PLAN_MAX_BYTES, .text = "" };

	if (!fs_is_zip(data, size))
		return -ENOMSG;
	int status = parse_member(&w, "xl/workbook.xml", list_sheet, ignore_end);

	if (status == -ENOENT)
		status = fs_fail(r->err, -EINVAL, "%s: this zip file is no xlsx workbook", w.file);
	if (!status)
		status = parse_member(&w, "xl/_rels/workbook.xml.rels", locate_sheet, ignore_end);
	if (!status)
		status = read_sheets(&w);
	r->name = w.file;
	free(w.strings);
	fs_arena_free(&w.arena);
	return status;
}
