#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

#include "export/work_order.h"
#include "fuzz.h"

/* A zip file's checksums would stop all else, so it is made here, of parts that NULs divide. */
static int load_workbook(struct fs_plan *plan, const char *at, const char *end,
			 struct fs_error *err)
{
	static const char *const names[] = { "xl/workbook.xml", "xl/_rels/workbook.xml.rels",
					     "xl/sharedStrings.xml", "xl/sheet" };
	struct archive_entry *entry = archive_entry_new();
	struct archive *zip = archive_write_new();
	size_t room = end - at + (1 << 15), used = 0;
	char *file = malloc(room);

	archive_write_set_format_zip(zip);
	archive_write_zip_set_compression_store(zip);
	archive_write_set_bytes_per_block(zip, 0);
	if (!file || archive_write_open_memory(zip, file, room, &used))
		abort();
	archive_entry_set_filetype(entry, AE_IFREG);
	for (size_t i = 0; i < FS_COUNT(names) && at < end; i++) {
		size_t size = strnlen(at, end - at);

		archive_entry_set_pathname(entry, names[i]);
		archive_entry_set_size(entry, size);
		archive_write_header(zip, entry);
		archive_write_data(zip, at, size);
		at += size + (at + size < end);
	}
	archive_write_free(zip);
	archive_entry_free(entry);
	int status = fs_plan_load_memory(plan, "plan", file, used, NULL, err);

	free(file);
	return status;
}

/* After a NUL come the parts of a workbook; after '=', --plan-columns, a NUL and a plan. */
static int load(struct fs_plan *plan, const char *data, size_t size, struct fs_error *err)
{
	const char *nul = size ? memchr(data, 0, size) : NULL;

	if (nul && nul == data)
		return load_workbook(plan, data + 1, data + size, err);
	if (nul && *data == '=')
		return fs_plan_load_memory(plan, "plan", nul + 1, data + size - nul - 1, data + 1,
					   err);
	return fs_plan_load_memory(plan, "plan", data, size, NULL, err);
}

void fuzz_plans(const uint8_t *data, size_t size)
{
	struct fs_verdict verdict = { 0 };
	struct fs_work_order order = { 0 };
	struct fs_plan plan = { 0 };
	struct fs_settings settings;
	struct fs_fabric f = { 0 };
	const struct fs_question question = { .settings = &settings, .plan = &plan };
	struct fs_error err;

	fs_settings_init(&settings);
	if (!load(&plan, (const char *)data, size, &err)) {
		fuzz_example(&f);
		if (!fs_judge_subnet(&verdict, &f, &question, &err))
			fs_work_order_make(&order, &verdict);
	}
	fs_work_order_free(&order);
	fs_verdict_free(&verdict);
	fs_plan_free(&plan);
	fs_fabric_free(&f);
}
