/* Tells from a sheet's headings which columns hold the two ends of each cable. */
#include <ctype.h>
#include <strings.h>

#include "plan/reader.h"
#include "util/scan.h"

enum word {
	FIRST = 1 << 0, /* which end */
	SECOND = 1 << 1,
	HOST = 1 << 2, /* what kind of device, which also tells the ends apart */
	SWITCH = 1 << 3,
	LEAF = 1 << 4,
	SPINE = 1 << 5,
	NAME = 1 << 6,
	PORT = 1 << 7,
	ADAPTER = 1 << 8,
	GUID = 1 << 9,
	FILLER = 1 << 10,
	SIDES = FIRST | SECOND,
	KINDS = HOST | SWITCH | LEAF | SPINE,
};

static const struct {
	enum word meaning;
	const char *spellings;
} vocabulary[] = {
	{ FIRST, "start source src from local near left first a 1" },
	{ SECOND, "destination dest dst end to remote peer neighbour neighbor far right second "
		  "target b z 2" },
	{ HOST, "host server compute" },
	{ SWITCH, "switch sw" },
	{ LEAF, "leaf edge" },
	{ SPINE, "spine core" },
	{ NAME, "device dev node name description desc system equipment" },
	{ PORT, "port interface" },
	{ ADAPTER, "hca hfi adapter nic" },
	{ GUID, "guid" },
	{ FILLER, "number num no side fields ib" },
};

static const struct {
	enum fs_column_role role;
	const char *spellings;
} cable_headings[] = {
	{ FS_COLUMN_LABEL, "label cablelabel cableid" },
	{ FS_COLUMN_WIDTH, "width linkwidth lanes" },
	{ FS_COLUMN_SPEED, "speed linkspeed cablespeed portspeed rate linkrate datarate speedgbs "
			   "speedgbps speedmbs speedmbps rategbs rategbps" },
	{ FS_COLUMN_PROTOCOL, "protocol" },
};

struct heading {
	char text[32]; /* lower-case letters and digits only */
	unsigned words;
	enum fs_column_role role; /* FS_COLUMN_ROLES if it has none */
};

/* The words that `text` is made of, or 0 if any is unknown. Case and blanks cannot be relied on. */
static unsigned split_words(const char *text)
{
	size_t length = strlen(text);
	unsigned upto[sizeof(((struct heading *)0)->text)] = { FILLER };

	for (size_t at = 0; at < length; at++)
		for (size_t i = 0; upto[at] && i < FS_COUNT(vocabulary); i++)
			for (const char *word = vocabulary[i].spellings; *word;) {
				size_t size = strcspn(word, " ");

				if (!strncmp(text + at, word, size) && !upto[at + size])
					upto[at + size] = upto[at] | vocabulary[i].meaning;
				word = fs_skip_blanks(word + size);
			}
	return length ? upto[length] : 0;
}

static enum fs_column_role role_of(const struct heading *h)
{
	for (size_t i = 0; i < FS_COUNT(cable_headings); i++)
		for (const char *word = cable_headings[i].spellings; *word;) {
			size_t size = strcspn(word, " ");

			if (!strncmp(h->text, word, size) && !h->text[size])
				return cable_headings[i].role;
			word = fs_skip_blanks(word + size);
		}
	if (h->words & GUID)
		return FS_COLUMN_GUID;
	if (h->words & PORT)
		return FS_COLUMN_PORT;
	if (h->words & ADAPTER)
		return FS_COLUMN_PART;
	/* "Source" alone is a name; "A" alone is more likely a spreadsheet's own heading. */
	if (h->words & (NAME | KINDS) || (h->words & SIDES && strlen(h->text) > 1))
		return FS_COLUMN_NAME;
	return FS_COLUMN_ROLES;
}

static struct heading read_heading(const char *cell, unsigned side_above)
{
	struct heading h = { .role = FS_COLUMN_ROLES };
	size_t length = 0;

	for (; *cell; cell++) {
		if (length == sizeof(h.text) - 1)
			return (struct heading){ .role = FS_COLUMN_ROLES };
		if (isalnum((uint8_t)*cell))
			h.text[length++] = tolower((uint8_t)*cell);
	}
	h.words = split_words(h.text);
	if ((h.words & SIDES) == SIDES) /* "End A", "B end" */
		h.words &= ~SECOND;
	if (strstr(h.text, "endb") || strstr(h.text, "bend") || strstr(h.text, "endz"))
		h.words &= ~FIRST;
	h.role = role_of(&h);
	if (side_above && !strcmp(h.text, "name2")) { /* Omni-Path's */
		h.role = FS_COLUMN_PART;
		h.words = 0;
	}
	if (!(h.words & SIDES))
		h.words |= side_above;
	return h;
}

int fs_sheet_end_named(const struct fs_sheet *sheet, const char *words)
{
	unsigned meaning = read_heading(words, 0).words;
	bool fits[2];

	if (*words && (!meaning || meaning & (PORT | ADAPTER | GUID)))
		return FS_END_NOT_UNDERSTOOD;
	if (meaning & SIDES)
		return !!(meaning & SECOND);
	for (int end = 0; end < 2; end++) {
		unsigned column = sheet->layout.column[end][FS_COLUMN_NAME];
		const char *heading = column ? sheet->headings[column - 1] : NULL;

		fits[end] = heading && read_heading(heading, 0).words & meaning & KINDS;
	}
	return fits[0] != fits[1] ? fits[1] : FS_END_NOT_NAMED;
}

struct headings {
	struct fs_plan_reader *reader;
	const struct fs_sheet_row *row;
	struct heading at[FS_SHEET_COLUMNS + 1]; /* from 1 */
	unsigned counts[FS_COLUMN_ROLES + 1];
	struct fs_sheet_layout layout;
};

static int ambiguous(const struct headings *h, unsigned column, const char *why)
{
	return fs_fail(h->reader->err, -EINVAL,
		       "%s:%u: column %u ('%s') %s; name the columns with "
		       "--plan-columns NAME,PORT,NAME,PORT (headings or numbers)",
		       h->reader->name, h->row->line, column, h->row->cells[column - 1], why);
}

/* Picks the column of `role` that names each end. */
static int find_anchors(struct headings *h, enum fs_column_role role, unsigned anchors[2])
{
	unsigned all[FS_SHEET_COLUMNS], count = 0, sides = 0, kept = 0;

	for (unsigned c = 1; c <= h->row->count; c++)
		if (h->at[c].role == role) {
			all[count++] = c;
			sides |= h->at[c].words & SIDES;
		}
	for (unsigned i = 0; count > 2 && i < count; i++) {
		unsigned c = all[i];
		bool before_port = c < h->row->count && h->at[c + 1].role == FS_COLUMN_PORT;

		if (sides == SIDES ? h->at[c].words & SIDES : before_port)
			anchors[kept++ % 2] = c;
	}
	if (count > 2 && kept != 2)
		return ambiguous(h, all[2], "is one of more than two that may name a device");
	if (count == 2) {
		anchors[0] = all[0];
		anchors[1] = all[1];
	}
	unsigned first = h->at[anchors[0]].words, second = h->at[anchors[1]].words;

	if (first & second & SIDES)
		return ambiguous(h, anchors[1], "names the same end as an earlier one");
	if (first & SECOND || second & FIRST) {
		unsigned swapped = anchors[0];

		anchors[0] = anchors[1];
		anchors[1] = swapped;
	}
	return 0;
}

/* The end that a column belongs to, or -1. */
static int end_of(const struct headings *h, unsigned column, const unsigned anchors[2])
{
	unsigned words = h->at[column].words, kinds = words & KINDS;

	if (words & SIDES)
		return !!(words & SECOND);
	if (words & ADAPTER)
		kinds |= HOST;
	bool fits[2] = { h->at[anchors[0]].words & kinds, h->at[anchors[1]].words & kinds };

	if (fits[0] != fits[1])
		return fits[1];
	int right = anchors[1] > anchors[0];

	return column > anchors[right] ? right : column > anchors[!right] ? !right : -1;
}

static int assign_columns(struct headings *h, enum fs_column_role anchor_role)
{
	unsigned anchors[2] = { 0 };
	int status = find_anchors(h, anchor_role, anchors);

	h->layout.column[0][anchor_role] = anchors[0];
	h->layout.column[1][anchor_role] = anchors[1];
	for (unsigned c = 1; !status && c <= h->row->count; c++) {
		enum fs_column_role role = h->at[c].role;

		if (role == FS_COLUMN_ROLES || role == anchor_role || role == FS_COLUMN_NAME)
			continue;
		int end = role < FS_COLUMN_END_ROLES ? end_of(h, c, anchors) : 0;

		if (end < 0 || h->layout.column[end][role]) {
			if (role == FS_COLUMN_PORT)
				status = ambiguous(h, c, "could be the port of either end");
			continue;
		}
		h->layout.column[end][role] = c;
		if (role == FS_COLUMN_PORT && !strcmp(h->at[c].text, "hcaport"))
			h->layout.port_numbers_adapters[end] = true;
		h->layout.omni_path |= role == FS_COLUMN_PART && !strcmp(h->at[c].text, "name2");
	}
	for (int end = 0; end < 2; end++)
		if (h->layout.column[end][FS_COLUMN_PART])
			h->layout.port_numbers_adapters[end] = false;
	return status;
}

void fs_sheet_cable_columns(const struct fs_sheet_row *row, struct fs_sheet_layout *layout)
{
	for (unsigned c = 1; c <= row->count; c++) {
		enum fs_column_role role = read_heading(row->cells[c - 1], 0).role;

		if (role >= FS_COLUMN_END_ROLES && role < FS_COLUMN_ROLES &&
		    !layout->column[0][role])
			layout->column[0][role] = c;
	}
}

/* The first column after those in `taken` that has this heading or number, or 0. */
static unsigned named_column(const struct fs_sheet_row *row, const char *item, size_t length,
			     const unsigned taken[4])
{
	for (unsigned c = 1; c <= row->count; c++)
		if (!strncasecmp(row->cells[c - 1], item, length) && !row->cells[c - 1][length] &&
		    c != taken[0] && c != taken[1] && c != taken[2])
			return c;
	return 0;
}

static int given_columns(struct fs_plan_reader *r, const struct fs_sheet_row *row,
			 struct fs_sheet_layout *layout)
{
	unsigned columns[4] = { 0 };
	bool all_numbers = true, found = true, has_digit = false;
	const char *at = r->columns;

	for (int i = 0; i < 4; i++) {
		const char *item = fs_skip_blanks(at), *end = item;
		size_t length = strcspn(item, ",");
		uint64_t number;

		at = item + length;
		if ((*at == ',') != (i < 3) || (!length && i % 2 == 0))
			return fs_fail(r->err, -EINVAL,
				       "--plan-columns takes NAME,PORT,NAME,PORT, not '%s'",
				       r->columns);
		if (length && fs_scan_decimal(&end, &number) && fs_skip_blanks(end) == at) {
			columns[i] = number <= row->count ? number : 0;
		} else if (length) {
			columns[i] = named_column(row, item, length, columns);
			all_numbers = false;
		}
		found &= columns[i] || !length;
		/* A heading may hold a digit too ("Port 2"), so ask for one in each port. */
		if (i % 2 && columns[i])
			has_digit |= strpbrk(row->cells[columns[i] - 1], "0123456789") &&
				     (!columns[i - 1] ||
				      read_heading(row->cells[columns[i - 1] - 1], 0).role !=
					      FS_COLUMN_NAME ||
				      isdigit((uint8_t)*row->cells[columns[i] - 1]));
		at += i < 3;
	}
	if (!found || (all_numbers && !has_digit))
		return FS_NO_HEADING;
	if (!all_numbers) {
		*layout = (struct fs_sheet_layout){ 0 };
		fs_sheet_cable_columns(row, layout);
	}
	for (int i = 0; i < 4; i++)
		layout->column[i / 2][i % 2 ? FS_COLUMN_PORT : FS_COLUMN_NAME] = columns[i];
	return all_numbers ? FS_HEADING_IMPLIED : FS_HEADING;
}

static bool is_node_type(const char *cell)
{
	return !strcasecmp(cell, "SW") || !strcasecmp(cell, "FI");
}

/* Omni-Path's link lists have no heading: rate, MTU, four more, then port, type, name twice. */
static bool is_link_summary(const struct fs_sheet_row *row, struct fs_sheet_layout *layout)
{
	if (row->count < 12 || !is_node_type(row->cells[7]) || !is_node_type(row->cells[10]))
		return false;
	*layout = (struct fs_sheet_layout){ { { 9, 7, [FS_COLUMN_SPEED] = 1 }, { 12, 10 } } };
	return true;
}

/* Notes the spans of a row that says only "Source" and "Destination" of the ends. */
static void note_sides(const struct headings *h, uint8_t *sides)
{
	unsigned side = 0, seen = 0;

	for (unsigned c = 1; c <= FS_SHEET_COLUMNS; c++) {
		if (c <= h->row->count && *h->row->cells[c - 1]) {
			side = split_words(h->at[c].text) & ~FILLER;
			side = side == SIDES ? FIRST : side & ~SIDES ? 0 : side;
		}
		sides[c - 1] = side;
		seen |= side;
	}
	if (seen != SIDES)
		memset(sides, 0, FS_SHEET_COLUMNS);
}

int fs_sheet_heading(struct fs_plan_reader *r, const struct fs_sheet_row *row,
		     uint8_t sides[FS_SHEET_COLUMNS], struct fs_sheet_layout *layout)
{
	if (r->columns)
		return given_columns(r, row, layout);
	if (is_link_summary(row, layout))
		return FS_HEADING_IMPLIED;
	struct headings h = { r, row };

	for (unsigned c = 1; c <= row->count; c++) {
		h.at[c] = read_heading(row->cells[c - 1], sides[c - 1]);
		h.counts[h.at[c].role]++;
	}
	note_sides(&h, sides);
	enum fs_column_role anchor = h.counts[FS_COLUMN_NAME] > 1 ? FS_COLUMN_NAME : FS_COLUMN_GUID;

	if (h.counts[anchor] < 2 || !h.counts[FS_COLUMN_PORT])
		return FS_NO_HEADING;
	int status = assign_columns(&h, anchor);

	*layout = h.layout;
	return status ? status : FS_HEADING;
}
