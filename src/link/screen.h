/* What the parts of `link`'s screen share. */
#pragma once

#include "link/link.h"
#include "link/sheet.h"

struct fs_link_screen {
	struct fs_sheet sheet;
	const struct fs_link_view *view;
	const struct fs_fabric *f;
	bool all; /* else it is shortened to fit a screen */
};

#define FS_CELL(screen, ...) fs_sheet_text(&(screen)->sheet, __VA_ARGS__)

/* One end's cell; NULL if that is unknown. `which` is the row's own: a lane, a counter, a rate. */
typedef const char *fs_link_cell(struct fs_link_screen *s, const struct fs_port *port,
				 unsigned which);

/* Writes a row, unless it is unknown at both ends. Returns whether it did. */
bool fs_link_row(struct fs_link_screen *s, const char *label, fs_link_cell *cell, unsigned which);

/* A rate or a great count in two digits: "2.5e-7", "4e13", "0". */
const char *fs_link_short_number(struct fs_link_screen *s, double value);

fs_link_cell fs_link_counter_cell;

/* text_ethernet.c */
void fs_link_show_ethernet(struct fs_link_screen *s);
void fs_link_show_priorities(struct fs_link_screen *s);
bool fs_link_counts_by_priority(enum fs_counter id); /* so that the former shows it */

/* text_signal.c */
void fs_link_show_bit_errors(struct fs_link_screen *s);
void fs_link_show_histogram(struct fs_link_screen *s);
void fs_link_show_light(struct fs_link_screen *s);
void fs_link_show_trend(struct fs_link_screen *s);
