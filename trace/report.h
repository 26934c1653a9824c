/* What the process says of itself: at its end, or when its code asks. All under the lock. */
#pragma once

#include "note.h"

void fs_report_counters(struct fs_note *note, bool reset);
void fs_report_conns(struct fs_note *note);

/* The summary, counters and connections that the mask asks for. */
void fs_report_closing(void);
