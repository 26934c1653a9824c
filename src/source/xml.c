#include "source/xml.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>
#include <stdlib.h>
#include <string.h>

#include "util/libxml.h"

enum { LONGEST_PROMPT = 256 }; /* what a pasted document may have after its root */

unsigned long fs_xml_line(const struct fs_xml *xml)
{
	return xml->first_line + (unsigned)xmlSAX2GetLineNumber(xml->parser);
}

int fs_xml_fail(struct fs_xml *xml, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fs_vfail(xml->err, -EINVAL, format, args);
	va_end(args);
	return fs_fail_context(xml->err, -EINVAL, "%s:%lu", xml->in->name, fs_xml_line(xml));
}

const char *fs_xml_attribute(struct fs_xml *xml, const char *name)
{
	/* Five pointers each: name, prefix, namespace, the value and its end. */
	for (int i = 0; i < xml->attribute_count; i++) {
		const xmlChar **attribute = &xml->attributes[5 * i];
		size_t length = attribute[4] - attribute[3];

		if (strcmp((const char *)attribute[0], name) != 0)
			continue;
		memcpy(xml->text, attribute[3], length);
		xml->text[length] = '\0';
		return xml->text;
	}
	return NULL;
}

/* With no '>' left to read, a fault is the cut itself. */
static bool is_at_cut(struct fs_xml *xml)
{
	const xmlParserInput *input = xml->parser->input;

	if (xml->input_ended && xml->depth && input && input->cur &&
	    !memchr(input->cur, '>', input->end - input->cur)) {
		xml->cut_short = true;
		xml->in->line = fs_xml_line(xml);
	}
	return xml->cut_short;
}

static void stop_on(struct fs_xml *xml, int status)
{
	if (!status)
		return;
	xml->status = xml->status ?: status;
	xmlStopParser(xml->parser);
}

static int refuse_text(struct fs_xml *xml)
{
	return fs_xml_fail(xml, "an element holds more than %d bytes of text", FS_XML_MAX_TEXT - 1);
}

static bool attributes_fit(const struct fs_xml *xml)
{
	for (int i = 0; i < xml->attribute_count; i++)
		if (xml->attributes[5 * i + 4] - xml->attributes[5 * i + 3] >= FS_XML_MAX_TEXT)
			return false;
	return true;
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix FS_UNUSED,
		     const xmlChar *uri FS_UNUSED, int namespace_count FS_UNUSED,
		     const xmlChar **namespaces FS_UNUSED, int attribute_count,
		     int defaulted_count FS_UNUSED, const xmlChar **attributes)
{
	struct fs_xml *xml = context;

	if (is_at_cut(xml))
		return;
	xml->text_length = 0;
	xml->attributes = attributes;
	xml->attribute_count = attribute_count;
	if (++xml->depth > FS_XML_MAX_DEPTH)
		stop_on(xml, fs_xml_fail(xml, "elements nest more than %d deep", FS_XML_MAX_DEPTH));
	else if (!attributes_fit(xml))
		stop_on(xml, refuse_text(xml));
	else
		stop_on(xml, xml->start(xml, (const char *)name));
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix FS_UNUSED,
		   const xmlChar *uri FS_UNUSED)
{
	struct fs_xml *xml = context;

	if (xml->cut_short)
		return;
	xml->text[xml->text_length] = '\0';
	stop_on(xml, xml->end(xml, (const char *)name, xml->text));
	xml->text_length = 0;
	xml->root_ended = !--xml->depth;
}

static void on_text(void *context, const xmlChar *text, int length)
{
	struct fs_xml *xml = context;

	if (xml->text_length + length >= FS_XML_MAX_TEXT) {
		stop_on(xml, refuse_text(xml));
		return;
	}
	memcpy(xml->text + xml->text_length, text, length);
	xml->text_length += length;
}

static void on_doctype(void *context, const xmlChar *name FS_UNUSED,
		       const xmlChar *external FS_UNUSED, const xmlChar *system FS_UNUSED)
{
	stop_on(context,
		fs_xml_fail(context, "a DOCTYPE is refused, since it can define entities"));
}

/* libxml2 2.12 made the second argument const. */
static void on_error(void *context, const xmlError *error)
{
	struct fs_xml *xml = context;

	/* libxml2 reports some failed allocations as faults of the document, but errno tells. */
	if (!xml->status && (error->code == XML_ERR_NO_MEMORY || errno == ENOMEM))
		xml->status = fs_fail_memory(xml->err);
	if (xml->status == -ENOMEM)
		return;
	if (error->level == XML_ERR_FATAL && xml->root_ended) {
		const xmlParserInput *rest = xml->parser->input;
		size_t size = rest->end - rest->cur;

		xml->more_follows |= !xml->input_ended || size > LONGEST_PROMPT ||
				     memmem(rest->cur, size, "</", 2);
		xml->in->line = fs_xml_line(xml);
		xmlStopParser(xml->parser);
	}
	if (error->level != XML_ERR_FATAL || xml->status || xml->root_ended || is_at_cut(xml))
		return;

	const char *message = error->message ?: "";

	xml->status = fs_xml_fail(xml, "corrupt XML: %.*s", (int)strcspn(message, "\n"), message);
}

static int on_read(void *context, char *buffer, int size)
{
	struct fs_xml *xml = context;
	int filled = 0;

	/* The parser takes a short read for the end in places. */
	while (filled < size && !xml->status && !xml->input_ended) {
		ssize_t got = fs_input_read(xml->in, buffer + filled, size - filled, xml->err);

		xml->status = FS_MIN(got, 0);
		xml->input_ended = !got;
		filled += FS_MAX(got, 0);
	}
	return filled;
}

int fs_xml_parse(struct fs_xml *xml)
{
	xmlSAXHandler handler = {
		.initialized = XML_SAX2_MAGIC,
		.startElementNs = on_start,
		.endElementNs = on_end,
		.characters = on_text,
		.ignorableWhitespace = on_text,
		.cdataBlock = on_text,
		.internalSubset = on_doctype,
		.serror = (xmlStructuredErrorFunc)on_error,
	};
	/* With no DOCTYPE, NOENT only turns &amp; in attributes into '&'. */
	int options = XML_PARSE_NONET | XML_PARSE_NOENT;
	struct fs_libxml_printer printer = fs_libxml_mute();

	if (xml->in->recoded)
		options |= XML_PARSE_IGNORE_ENC;
	xml->first_line = xml->in->line;
	errno = 0;
	xml->text = malloc(FS_XML_MAX_TEXT);
	xml->parser =
		xmlCreateIOParserCtxt(&handler, xml, on_read, NULL, xml, XML_CHAR_ENCODING_NONE);
	if (xml->text && xml->parser) {
		xmlCtxtUseOptions(xml->parser, options);
		xmlParseDocument(xml->parser);
		if (!xml->status && !xml->root_ended && !xml->cut_short)
			xml->status = errno == ENOMEM ? fs_fail_memory(xml->err)
						      : fs_xml_fail(xml, "corrupt XML");
	} else {
		xml->status = fs_fail_memory(xml->err);
	}
	xmlFreeParserCtxt(xml->parser);
	fs_libxml_unmute(printer);
	free(xml->text);
	return xml->status;
}
