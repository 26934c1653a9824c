#include <fcntl.h>
#include <libxml/parser.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "report/expected.h"
#include "util/cursor.h"
#include "util/scan.h"

/* Past this the output fails, as on a full disk. */
enum { MOST_OUTPUT = 1 << 20 };

struct memory_file {
	int fd;
	char path[32];
};

static struct memory_file memory_file(const char *text, off_t size)
{
	struct memory_file file = { memfd_create("fuzz", MFD_ALLOW_SEALING) };

	if (ftruncate(file.fd, size) || pwrite(file.fd, text, strlen(text), 0) < 0 ||
	    fcntl(file.fd, F_ADD_SEALS, F_SEAL_GROW))
		abort();
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

FS_PRINTF(1, 2) static int ignore_warning(const char *format FS_UNUSED, ...)
{
	return 0;
}

static void ignore_progress(const char *text FS_UNUSED)
{
}

static const char *take_string(struct fs_cursor *c)
{
	return (const char *)fs_take(c, strnlen((const char *)c->at, c->left) + 1);
}

/* Where a point would name a file, the rest of the text is that file's content. */
static int parse_focus(struct fs_report *r, const char *text)
{
	const char *name = strstr(text, "file:");
	char point[64];

	if (!name)
		return fs_point_parse(r, text, &r->focus);
	name += strlen("file:");
	struct memory_file file = memory_file(name, (off_t)strlen(name));

	snprintf(point, sizeof(point), "%s:%s",
		 fs_starts_with(text, "nodepair") ? "nodepairpatfile" : "nodepatfile", file.path);
	int status = fs_point_parse(r, point, &r->focus);

	close(file.fd);
	return status;
}

static int load_topology(struct fs_report *r, const char *text)
{
	struct memory_file file = memory_file(text, (off_t)strlen(text));
	int status = fs_expectations_load(r, file.path);

	close(file.fd);
	return status;
}

/* No format may hold a control character, and XML must be well-formed. */
static void verify_output(int fd, enum fs_format format)
{
	static char text[MOST_OUTPUT];
	ssize_t size = pread(fd, text, lseek(fd, 0, SEEK_CUR), 0);

	for (ssize_t i = 0; i < size; i++)
		if ((uint8_t)text[i] < ' ' && text[i] != '\n' && text[i] != '\t')
			abort();
	if (format != FS_XML)
		return;
	xmlDoc *document = xmlReadMemory(text, (int)size, NULL, NULL, XML_PARSE_NONET);

	if (!document)
		abort();
	xmlFreeDoc(document);
}

static void write_report(struct fs_report *r)
{
	struct memory_file file = memory_file("", MOST_OUTPUT);
	struct fs_out out = fs_out_open(file.fd);

	r->e->out = &out;
	int status = fs_report_run(r);

	if (!fs_out_close(&out) && !status)
		verify_output(file.fd, r->e->format);
	close(file.fd);
}

/*
 * A byte each for the report, the format and what it hides, the detail, and -v, -L and -Q. Then
 * the point and the topology, each ending in a NUL and perhaps empty, and a snapshot's payload.
 */
void fuzz_reports(const uint8_t *data, size_t size)
{
	struct fs_cursor c = { data, size };
	const uint8_t *options = fs_take(&c, 4);
	const char *point = options ? take_string(&c) : NULL;
	const char *topology = point ? take_string(&c) : NULL;
	const struct fs_report_kind *kind = topology ? fs_report_kind(options[0]) : NULL;
	struct fs_fabric f;
	struct fs_error err;

	if (!kind || fuzz_load_payload(&f, c.at, c.left))
		return;
	struct fs_emit e = { .format = 1 << options[1] % 4, .hidden = options[1] / 4 % 8 };
	struct fs_report r = {
		.f = &f,
		.e = &e,
		.err = &err,
		.detail = options[2] % 11,
		.verbose = options[3] & 1,
		.limit = options[3] & 2,
		.quiet_focus = options[3] & 4,
		.flags = kind->flags,
		.chosen = FS_BIT(options[0]),
		.options = "",
		.source_text = *point && !strstr(point, "file:") ? point : "nodetype:FI",
		.destination_text = "nodepat:*",
		.progress = ignore_progress,
		.warn = ignore_warning,
	};

	if (e.format == FS_XML && kind->flags & FS_REPORT_NO_XML)
		e.format = FS_TEXT;
	fs_thresholds_default(&r.thresholds, f.technology);
	r.thresholds.limit[FS_XMIT_DATA] = r.thresholds.limit[FS_LANES_DOWN] = 1;
	if (!(*topology && load_topology(&r, topology)) &&
	    !(*point && !(kind->flags & FS_REPORT_NO_FOCUS) && parse_focus(&r, point)))
		write_report(&r);
	fs_point_free(&r.focus);
	fs_expectations_free(r.topology);
	fs_fabric_free(&f);
}
