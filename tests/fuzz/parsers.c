/* The targets that take a file or a typed line. */
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "analysis/plan.h"
#include "conns/kernel.h"
#include "decode/decode.h"
#include "fuzz.h"
#include "history/when.h"
#include "perfmgr/console.h"
#include "report/report.h"
#include "source/load.h"
#include "source/snapshot.h"
#include "source/topology_xml.h"
#include "util/hostlist.h"

void fuzz_files(const uint8_t *data, size_t size)
{
	struct fs_fabric f;
	struct fs_error err;

	if (!fs_load_memory(&f, "input", data, size, &err))
		fuzz_use_fabric(&f);
	fs_fabric_free(&f);
}

/* The input is the pool's size in two bytes and a payload; the checksum would stop all else. */
void fuzz_snapshots(const uint8_t *data, size_t size)
{
	uint8_t *file =
		size > 2 ? malloc(FS_SNAPSHOT_HEADER_SIZE + ZSTD_compressBound(size)) : NULL;

	if (!file)
		return;
	size_t length = FS_SNAPSHOT_HEADER_SIZE + ZSTD_compress(file + FS_SNAPSHOT_HEADER_SIZE,
								ZSTD_compressBound(size), data + 2,
								size - 2, -5);

	memcpy(file, (uint8_t[]){ FS_SNAPSHOT_MAGIC }, FS_SNAPSHOT_MAGIC_SIZE);
	fs_put_le(file + 12, FS_SNAPSHOT_VERSION, 4);
	fs_put_le(file + 20, length, 8);
	fs_put_le(file + 28, size - 2, 8);
	fs_put_le(file + 36, data[0] | data[1] << 8, 8);
	fs_put_le(file + 16, crc32_z(0, file + 20, length - 20), 4);
	fuzz_files(file, length);
	free(file);
}

void fuzz_plans(const uint8_t *data, size_t size)
{
	struct fs_plan_result result = { 0 };
	struct fs_plan plan = { 0 };
	struct fs_settings settings;
	struct fs_fabric f = { 0 };
	struct fs_check check = { &f, &settings };
	struct fs_error err;

	fs_settings_init(&settings);
	if (!fs_plan_load_memory(&plan, "plan", (const char *)data, size, NULL, &err)) {
		fuzz_example(&f);
		if (!fs_plan_compare(&result, &plan, &f, &err) && !fs_check_run(&check, &err))
			fs_plan_findings(&result, &check);
	}
	fs_check_free(&check);
	fs_plan_result_free(&result);
	fs_plan_free(&plan);
	fs_fabric_free(&f);
}

FS_PRINTF(1, 2) static int ignore_warning(const char *format FS_UNUSED, ...)
{
	return 0;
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

/* The first byte chooses: a point, host list, time, check's settings, thresholds or a topology. */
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

/* The first byte chooses the view, or else pasted hex or the kernel's list of connections. */
void fuzz_packets(const uint8_t *data, size_t size)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_decode_result result;
	struct fs_conns conns = { 0 };
	struct fs_error err;
	struct fs_input in;

	if (!size || fs_input_open_memory(&in, "input", data + 1, size - 1, &err))
		return;
	struct fs_decode_options options = { data[0] % 4 % 3, .verbose = data[0] & 4,
					     .json = data[0] & 8, .check_icrc = data[0] & 16,
					     .page_bytes = 256 };
	void *aligned = data[0] == 0xff ? malloc(size) : NULL;

	if (aligned)
		fs_kernel_conns_parse(&conns, memcpy(aligned, data + 1, size - 1), size - 1);
	else
		(data[0] % 4 == 3 ? fs_decode_hex : fs_decode_capture)(&in, &options, &out, &result,
								       &err);
	free(aligned);
	free(conns.rows);
	fs_input_close(&in);
	fs_out_close(&out);
}

/* Each input is a console's line, and a daemon's configuration. */
void fuzz_console(const uint8_t *data, size_t size)
{
	static struct fs_roster roster;
	static struct fs_totals totals;
	static struct fs_watched *watched;
	static struct fs_view *view;
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	char *line = strndup((const char *)data, FS_MIN(size, FS_CONSOLE_MAX_LINE));
	struct fs_perfmgr_options options;
	struct fs_fabric f;
	struct fs_error err;
	struct fs_input in;

	if (!view) {
		fuzz_example(&f);
		if (fs_watched_new(&watched, &f, (struct fs_shard){ 0, 1 }, &roster, &totals, &err))
			abort();
		view = fs_view_new(watched, &totals, &(struct fs_alarms){ 0 });
	}
	if (line)
		fs_console_run(&(struct fs_console){ .view = view, .out = &out }, line);
	fs_perfmgr_options_init(&options);
	if (!fs_input_open_memory(&in, "input", data, size, &err)) {
		fs_perfmgr_options_read(&options, &in, &err);
		fs_input_close(&in);
	}
	fs_out_close(&out);
	free(line);
}
