/* The columns of a sheet that tell where a cable lies and what it is. No comparison needs them. */
#include <ctype.h>

#include "plan/reader.h"
#include "util/scan.h"

enum { MAX_HEADING = 32 };

/* A role may have several rows. An earlier one fits it better. */
static const struct {
	enum fs_site_role role;
	const char *spellings;
} vocabulary[] = {
	{ FS_SITE_HEIGHT, "uheight height rackunit racku rackposition uposition elevation ru u" },
	{ FS_SITE_RACK, "rackname rackid rack cabinet" },
	{ FS_SITE_RACK, "location" },
	{ FS_SITE_LABEL, "cablelabel label" },
	{ FS_SITE_LENGTH, "cablelength length cablelengthm lengthm cablelengthft lengthft" },
	{ FS_SITE_TYPE, "cabletype media mediatype cablemedia" },
	{ FS_SITE_TYPE, "cablepn cablepartnumber partnumber partno pn cablemodel" },
	{ FS_SITE_TYPE, "type" },
};

/* Lower-case letters and digits only; empty if the heading is too long to be one of ours. */
static void squeeze(char text[MAX_HEADING], const char *heading)
{
	size_t length = 0;

	for (; *heading && length < MAX_HEADING; heading++)
		if (isalnum((uint8_t)*heading))
			text[length++] = tolower((uint8_t)*heading);
	text[length < MAX_HEADING ? length : 0] = '\0';
}

/* The end that a heading with one of the spellings is of: see fs_sheet_end_named(). */
static int end_named(const struct fs_sheet *sheet, unsigned column, const char *spellings)
{
	char text[MAX_HEADING], rest[MAX_HEADING];

	squeeze(text, sheet->headings[column - 1] ?: "");
	for (size_t size; (size = strcspn(spellings, " "));
	     spellings = fs_skip_blanks(spellings + size)) {
		for (const char *at = text; (at = memmem(at, strlen(at), spellings, size)); at++) {
			memcpy(rest, text, at - text);
			memcpy(rest + (at - text), at + size, strlen(at + size) + 1);
			int end = fs_sheet_end_named(sheet, rest);

			if (end != FS_END_NOT_UNDERSTOOD)
				return end;
		}
	}
	return FS_END_NOT_UNDERSTOOD;
}

static unsigned anchor(const struct fs_sheet *sheet, int end)
{
	const uint16_t *columns = sheet->layout.column[end];

	return columns[FS_COLUMN_NAME] ?: columns[FS_COLUMN_GUID];
}

static void take(struct fs_sheet *sheet, int end, enum fs_site_role role, unsigned column)
{
	if (!sheet->site[end][role])
		sheet->site[end][role] = column;
}

/* Columns that name no end: two are the left and the right end's, and one is the nearest name's. */
static void take_unsided(struct fs_sheet *sheet, enum fs_site_role role, const unsigned *columns,
			 unsigned count)
{
	int right = anchor(sheet, 1) > anchor(sheet, 0);

	if (role >= FS_SITE_END_ROLES) {
		if (count == 1) /* two columns "Type" are those of the devices */
			take(sheet, 0, role, columns[0]);
	} else if (count == 2) {
		take(sheet, !right, role, columns[0]);
		take(sheet, right, role, columns[1]);
	} else if (count == 1 && columns[0] < anchor(sheet, right)) {
		/* Just before the second name, or after both ends, it could be of either. */
		if (columns[0] + 1 < anchor(sheet, right) || columns[0] < anchor(sheet, !right))
			take(sheet, !right, role, columns[0]);
	}
}

void fs_sheet_find_site_columns(struct fs_sheet *sheet)
{
	unsigned lone_rack = 0, cable_label = sheet->layout.column[0][FS_COLUMN_LABEL];

	memset(sheet->site, 0, sizeof(sheet->site));
	for (size_t i = 0; i < FS_COUNT(vocabulary); i++) {
		enum fs_site_role role = vocabulary[i].role;
		unsigned unsided[FS_SHEET_COLUMNS], count = 0;

		for (unsigned c = 1; c <= FS_SHEET_COLUMNS; c++) {
			/* The first of two columns "Label" was taken for the whole cable's. */
			bool is_free = !fs_sheet_role_at(sheet, c) || c == cable_label;
			int end = sheet->headings[c - 1] && is_free
					  ? end_named(sheet, c, vocabulary[i].spellings)
					  : FS_END_NOT_UNDERSTOOD;

			if (end == FS_END_NOT_NAMED)
				unsided[count++] = c;
			else if (end >= 0 && role < FS_SITE_END_ROLES)
				take(sheet, end, role, c);
		}
		/* A lone "Rack" yields to "Source Location" and "Target Location". */
		if (count == 1 && role == FS_SITE_RACK)
			lone_rack = lone_rack ?: unsided[0];
		else if (count != 1 || unsided[0] != cable_label)
			take_unsided(sheet, role, unsided, count);
	}
	if (lone_rack)
		take_unsided(sheet, FS_SITE_RACK, &lone_rack, 1);
}
