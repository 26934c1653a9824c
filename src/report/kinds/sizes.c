/* The sizes of the model's structures, from which a fabric's memory can be worked out. */
#include "report/records.h"

#define ROW(type, count)                          \
	{                                         \
#type, count, sizeof(struct type) \
	}

static int run(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	static const struct {
		const char *name, *count;
		size_t bytes;
	} rows[] = {
		ROW(fs_fabric, "1"),
		ROW(fs_node, "1 per node"),
		ROW(fs_switch, "1 per switch"),
		ROW(fs_port, "1 per port"),
		ROW(fs_port_detail, "up to 1 per port"),
		ROW(fs_counters, "up to 2 per port, plus 8 bytes per counter"),
		ROW(fs_cable, "up to 1 per port"),
		ROW(fs_mft_row, "1 per multicast entry in use"),
		ROW(fs_manager, "1 per subnet manager"),
	};

	fs_emit_group(r->e, "Sizes", NULL);
	for (size_t i = 0; i < FS_COUNT(rows); i++)
		FS_ITEM(r->e, "Structure[]", "sizeof({Name})={Bytes} ({Count})\n",
			FS_STRING("Name", rows[i].name), FS_UINT("Bytes", rows[i].bytes),
			FS_STRING("Count", rows[i].count));
	fs_emit_close(r->e);
	return 0;
}

const struct fs_report_kind fs_reports_sizes[] = { { "sizes", run }, { 0 } };
