/* One block of slots, coded as its difference from an earlier moment: see docs/history-format.md.
 */
#pragma once

#include "emit/out.h"
#include "history/column_map.h"

/* Buffers and zstd contexts that are kept between frames. Set `columns`, and zero the rest. */
struct fs_codec {
	const struct fs_column_map *columns;
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *decompressor;
	struct fs_codec_space *space;
	/* For speed, so many slots at each end of a block may be decoded wrongly. */
	unsigned skip_first, skip_last;
	bool only_peers; /* likewise: no column but FS_COLUMN_PEER is decoded */
};

/*
 * Points `frame` at bytes that last until the next call. `size` is 0 if nothing differs. `before`
 * is NULL for a key frame. Returns 0 or -ENOMEM.
 */
int fs_frame_encode(struct fs_codec *codec, const struct fs_totals *now,
		    const struct fs_totals *before, uint32_t block, const void **frame,
		    size_t *size);

/* Adds the frame's differences to `totals`. Returns 0, -ENOMEM, or -EBADMSG if it is damaged. */
int fs_frame_apply(struct fs_codec *codec, struct fs_totals *totals, uint32_t block,
		   const void *frame, size_t size);

void fs_codec_free(struct fs_codec *codec);
