/* Streams an XML document. A DOCTYPE is refused, so no entity is ever expanded or fetched. */
#pragma once

#include "util/input.h"

enum { FS_XML_MAX_DEPTH = 32, FS_XML_MAX_TEXT = 1 << 16 };

struct fs_xml {
	/*
	 * Both return 0, or -errno to stop. Equal names have equal addresses throughout a document.
	 * `text` is what the element holds after its last child; it may be changed.
	 */
	int (*start)(struct fs_xml *xml, const char *name);
	int (*end)(struct fs_xml *xml, const char *name, char *text);
	void *context;
	struct fs_input *in;
	struct fs_error *err;

	unsigned depth;	   /* 1 in both calls for the root */
	bool cut_short;	   /* the input ended inside the root; fs_xml_parse() returns 0 then */
	bool more_follows; /* after the root, and unread */

	struct _xmlParserCtxt *parser;
	const unsigned char **attributes;
	int attribute_count, status;
	unsigned long first_line;
	bool input_ended, root_ended;
	char *text; /* during `start`, it holds an attribute's value instead */
	size_t text_length;
};

/* A row of a reader's table: what an element is, by its name and its parent's kind. */
struct fs_xml_rule {
	unsigned parent;
	const char *name;
	unsigned kind, argument;
};

/* Parses up to the end of the root element. */
int fs_xml_parse(struct fs_xml *xml);

/* During `start`: the attribute's value, which lasts until the next call, or NULL. */
const char *fs_xml_attribute(struct fs_xml *xml, const char *name);

unsigned long fs_xml_line(const struct fs_xml *xml);

/* Fails with "<file>:<line>: <cause>", and returns -EINVAL. */
FS_PRINTF(2, 3) int fs_xml_fail(struct fs_xml *xml, const char *format, ...);
