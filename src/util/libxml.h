/* libxml2 prints some faults through a handler of the thread, and our library must never print. */
#pragma once

#include <libxml/parser.h>

#include "util/base.h"

struct fs_libxml_printer {
	xmlGenericErrorFunc print;
	void *context;
};

static inline void fs_libxml_print_nothing(void *context FS_UNUSED, const char *format FS_UNUSED,
					   ...)
{
}

/* Returns the handler that was set, which may belong to a program that uses libfabscope. */
static inline struct fs_libxml_printer fs_libxml_mute(void)
{
	struct fs_libxml_printer before = { xmlGenericError, xmlGenericErrorContext };

	xmlSetGenericErrorFunc(NULL, fs_libxml_print_nothing);
	return before;
}

static inline void fs_libxml_unmute(struct fs_libxml_printer before)
{
	xmlSetGenericErrorFunc(before.context, before.print);
}
