#include <stdlib.h>
#include <string.h>

#include "check/settings.h"
#include "fuzz.h"
#include "history/repairs.h"
#include "query/paths.h"
#include "query/whatif.h"
#include "report/report.h"
#include "source/opaxml/topology_xml.h"
#include "util/hostlist.h"
#include "util/when.h"

FS_PRINTF(1, 2) static int ignore_warning(const char *format FS_UNUSED, ...)
{
	return 0;
}

static void name_parts(unsigned which, struct fs_fabric *f, const char *text)
{
	struct fs_job job = { 0 };
	struct fs_whatif whatif;
	struct fs_error err;

	if (which == 'j') {
		fs_job_init(&job, f, text, NULL, &err);
		fs_job_free(&job);
	} else if (which == 'c') {
		if (!fs_whatif_init(&whatif, f, &err)) {
			fs_whatif_remove_cable(&whatif, text, &err);
			fs_whatif_remove_switch(&whatif, text, &err);
		}
		fs_whatif_free(&whatif);
	}
}

static void parse_event(const char *text)
{
	struct fs_event_place ends[] = { { 1, 1, text, NULL, text }, { 2, 1, text, text } };
	struct fs_repairs repairs = { 0 };
	uint64_t kinds = 0;

	fs_repairs_take(&repairs, &(struct fs_event){ .kind = "repair-verified",
						      .summary = text,
						      .key = text,
						      .details = text,
						      .places = ends,
						      .place_count = 2 });
	fs_repairs_free(&repairs);
	fs_event_kinds_parse(&kinds, text, &(struct fs_error){ "" });
	fs_event_count(fs_event_detail(text, "earlier_errors"), "symbol_errors");
}

static void parse_line(unsigned which, const char *text)
{
	static struct fs_fabric f;
	struct fs_hostlist hosts = { 0 };
	struct fs_point point = { 0 };
	struct fs_period period;
	struct fs_error err;
	struct fs_report report = { .f = &f, .err = &err, .warn = ignore_warning };

	if (!f.node_count)
		fuzz_example(&f);
	/* Some points name a file to read. */
	if (which == 'p' && !strcasestr(text, "file"))
		fs_point_parse(&report, text, &point);
	else if (which == 'h')
		fs_hostlist_expand(&hosts, text, &err);
	else if (which == 'w')
		fs_period_parse(&period, text, text, 1800000000000, &err);
	else if (which == 'e')
		parse_event(text);
	name_parts(which, &f, text);
	fs_point_free(&point);
	fs_hostlist_free(&hosts);
}

static void parse_settings(unsigned which, struct fs_input *in)
{
	struct fs_thresholds thresholds = { 0 };
	struct fs_topology topology = { 0 };
	struct fs_settings settings;
	struct fs_error err;

	fs_settings_init(&settings);
	if (which == 's')
		fs_settings_read(&settings, in, &err);
	else if (which == 't')
		fs_thresholds_read(&thresholds, in, ignore_warning, &err);
	else if (which == 'x')
		fs_topology_read(&topology, in, &err);
	fs_topology_free(&topology);
	fs_settings_free(&settings);
}

/*
 * The first byte chooses: a point, host list, time, kinds or details of events, job, cable or
 * switch to take out, check's settings, thresholds or a topology.
 */
void fuzz_typed(const uint8_t *data, size_t size)
{
	char *text = size ? strndup((const char *)data + 1, size - 1) : NULL;
	struct fs_error err;
	struct fs_input in;

	if (!text)
		return;
	parse_line(data[0], text);
	if (!fs_input_open_memory(&in, "input", data + 1, size - 1, &err)) {
		parse_settings(data[0], &in);
		fs_input_close(&in);
	}
	free(text);
}
