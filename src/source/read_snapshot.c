/* Our own snapshots, as one of the formats that the loader knows. */
#include <stdlib.h>

#include "snapshot/decode.h"
#include "snapshot/snapshot.h"
#include "source/reader.h"
#include "util/scan.h"

static int decode(struct fs_parse *p, const uint8_t *file, size_t size)
{
	struct fs_error why;
	int status = fs_snapshot_decode(p->f, file, size, &why);

	p->in->line = 0; /* it has none to name */
	if (status == -ENOMEM)
		return fs_fail_memory(p->err);
	return status ? fs_parse_fail(p, "%s", why.text) : 0;
}

static int read_snapshot(struct fs_parse *p)
{
	char *file;
	ssize_t size = fs_input_read_all(p->in, FS_SNAPSHOT_MAX_PAYLOAD, &file, p->err);
	int status = size < 0 ? size : decode(p, (const uint8_t *)file, size);

	free(file);
	return status;
}

static bool claims(const char *line)
{
	return fs_starts_with(line, "\211FABSCOPE");
}

const struct fs_reader fs_reader_snapshot = {
	.name = "snapshot", .rank = FS_RANK_SNAPSHOT, .claims = claims, .read = read_snapshot
};
