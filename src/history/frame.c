/*
 * The low bits of a busy counter are noise, which zstd cannot shrink and which spoils its tables.
 * So each number is split: its length in bits goes through zstd, and the rest is packed as it is.
 */
#include "history/frame.h"

#include <endian.h>
#include <limits.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "model/tables.h"
#include "util/cursor.h"

_Static_assert((int)FS_COLUMN_COUNT < FS_NO_COLUMN, "a column map has two bytes for a column");

enum { SLOTS = FS_BLOCK_SLOTS, COLUMN_HEAD = 4, FRAME_HEAD = 8, ZSTD_LEVEL = 1 };
enum {
	MAX_LENGTHS = FS_MAX_STORED_COLUMNS * (COLUMN_HEAD + SLOTS),
	MAX_BITS = FS_MAX_STORED_COLUMNS * SLOTS * 8
};

/* What is taken from each difference before it is coded. The format holds these numbers. */
enum predictor { UNSIGNED, SIGNED, PREVIOUS_SLOT, RELATED, PREDICTOR_COUNT };

struct fs_codec_space {
	/* By the columns of the totals. */
	uint64_t difference[FS_COLUMN_COUNT][SLOTS];
	bool present[FS_COLUMN_COUNT];
	uint8_t lengths[MAX_LENGTHS];
	uint8_t bits[MAX_BITS + 16]; /* read and written a word at a time */
	uint8_t frame[FRAME_HEAD + ZSTD_COMPRESSBOUND(MAX_LENGTHS) + MAX_BITS];
};

static const uint64_t zeros[SLOTS];

static const uint64_t *difference_of(const struct fs_codec_space *s, unsigned column)
{
	return column != FS_NO_COLUMN && s->present[column] ? s->difference[column] : zeros;
}

/*
 * The format's RELATED guesses for traffic. Each is made from columns that come earlier in the
 * frame; any other counts as zero. The two ends of a link tend to be neighbours.
 */
static const struct relation {
	enum fs_counter id, plus, minus;
	bool at_other_end;
} relations[] = {
	{ FS_RCV_DATA, FS_XMIT_DATA, FS_NO_COUNTER, .at_other_end = true },
	{ FS_RCV_PKTS, FS_XMIT_PKTS, FS_NO_COUNTER, .at_other_end = true },
	{ FS_UNICAST_XMIT_PKTS, FS_XMIT_PKTS, FS_NO_COUNTER },
	{ FS_UNICAST_RCV_PKTS, FS_RCV_PKTS, FS_NO_COUNTER },
	{ FS_MULTICAST_XMIT_PKTS, FS_XMIT_PKTS, FS_UNICAST_XMIT_PKTS },
	{ FS_MULTICAST_RCV_PKTS, FS_RCV_PKTS, FS_UNICAST_RCV_PKTS },
};

static const uint64_t *counted(const struct fs_codec_space *s, enum fs_counter id)
{
	return id == FS_NO_COUNTER ? zeros : difference_of(s, fs_column_of(FS_COLUMN_COUNTED, id));
}

/* Fills `guess`. False if the column has no RELATED guess. */
static bool relate(const struct fs_codec_space *s, const struct fs_stored_column *column,
		   uint64_t *restrict guess)
{
	const uint64_t *plus = NULL, *minus = zeros;
	unsigned other_end = 0;

	if (column->offset != FS_NO_COLUMN)
		plus = difference_of(s, column->offset);
	for (const struct relation *r = relations; r < relations + FS_COUNT(relations); r++) {
		if (column->own != fs_column_of(FS_COLUMN_COUNTED, r->id))
			continue;
		plus = counted(s, r->plus);
		minus = counted(s, r->minus);
		other_end = r->at_other_end;
	}
	if (!plus)
		return false;
	for (unsigned i = 0; i < SLOTS; i += 2) {
		guess[i] = plus[i + other_end] - minus[i];
		guess[i + 1] = plus[i + !other_end] - minus[i + 1];
	}
	return true;
}

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

/* Fills `coded`, and returns its bits; UINT_MAX if the predictor does not apply. */
static unsigned predict(const struct fs_codec_space *s, const struct fs_stored_column *column,
			enum predictor predictor, uint64_t coded[SLOTS])
{
	const uint64_t *difference = s->difference[column->own];
	uint64_t guess[SLOTS] = { 0 };
	unsigned bits = 0;

	if (predictor == RELATED && !relate(s, column, guess))
		return UINT_MAX;
	if (predictor == PREVIOUS_SLOT)
		memcpy(guess + 1, difference, sizeof(guess) - sizeof(*guess));
	for (unsigned i = 0; i < SLOTS; i++) {
		uint64_t rest = difference[i] - guess[i];

		coded[i] = predictor == UNSIGNED ? rest : rest << 1 ^ -(rest >> 63);
		bits += bit_length(coded[i]);
	}
	return bits;
}

static uint64_t load_word(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

/* `count` is at most 32, and `value` has no other bits. */
static void put_bits(uint8_t *bytes, size_t *position, uint64_t value, unsigned count)
{
	uint8_t *at = bytes + *position / 8;
	unsigned used = *position % 8;
	uint64_t word = htole64((*at & (FS_BIT(used) - 1)) | value << used);

	memcpy(at, &word, sizeof(word));
	*position += count;
}

/* The number whose top bit is bit `count`, and whose lower ones lie at `position`. */
static uint64_t take_number(const uint8_t *bytes, size_t position, unsigned count)
{
	const uint8_t *at = bytes + position / 8;
	uint64_t value = load_word(at) >> position % 8;

	if (count > 56)
		value |= (uint64_t)at[8] << 1 << (63 - position % 8);
	return FS_BIT(count) | (value & (FS_BIT(count) - 1));
}

static void put_column(struct fs_codec_space *s, const struct fs_stored_column *column,
		       uint8_t *lengths, size_t *position)
{
	uint64_t candidates[PREDICTOR_COUNT][SLOTS], all = 0;
	unsigned fewest = UINT_MAX, best = UNSIGNED;

	for (unsigned predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
		unsigned bits = predict(s, column, predictor, candidates[predictor]);

		if (bits < fewest) {
			fewest = bits;
			best = predictor;
		}
	}
	for (unsigned i = 0; i < SLOTS; i++)
		all |= candidates[best][i];
	lengths[2] = best;
	lengths[3] = bit_length(all);
	for (unsigned i = 0; i < SLOTS; i++) {
		uint64_t value = candidates[best][i];
		unsigned length = bit_length(value);

		/* Counted down from the longest, so that all columns use the same few bytes. */
		lengths[COLUMN_HEAD + i] = length ? lengths[3] + 1 - length : 0;
		if (!length--)
			continue;
		value -= FS_BIT(length);
		put_bits(s->bits, position, (uint32_t)value, FS_MIN(length, 32));
		if (length > 32)
			put_bits(s->bits, position, value >> 32, length - 32);
	}
}

static const uint64_t *block_of(const struct fs_totals *t, unsigned column, uint32_t block)
{
	bool held = t && t->column[column] && block < t->size / SLOTS;

	return held ? t->column[column] + (size_t)block * SLOTS : zeros;
}

static bool differ(const uint64_t *a, const uint64_t *b)
{
	return a != b && memcmp(a, b, sizeof(zeros)) != 0;
}

/* A block as the store has it. A mask is put together in `room`. */
static const uint64_t *stored_block(const struct fs_totals *t,
				    const struct fs_stored_column *column, uint32_t block,
				    uint64_t room[SLOTS])
{
	if (!t || !column->mask)
		return block_of(t, column->own, block);
	fs_mask_gather(column, t, block, room);
	return room;
}

/* Quicker than putting both together. */
static bool is_same_mask(const struct fs_totals *now, const struct fs_totals *before,
			 const struct fs_stored_column *column, uint32_t block)
{
	for (unsigned own = column->mask->role; own < FS_COLUMN_SPARE; own += FS_GROUP_COLUMNS)
		if (differ(block_of(now, own, block), block_of(before, own, block)))
			return false;
	return !differ(block_of(now, column->own, block), block_of(before, column->own, block));
}

static struct fs_codec_space *space_of(struct fs_codec *codec)
{
	if (!codec->space)
		codec->space = calloc(1, sizeof(*codec->space));
	return codec->space;
}

static bool is_held(const struct fs_stored_column *column)
{
	return column->name && column->own != FS_NO_COLUMN;
}

int fs_frame_encode(struct fs_codec *codec, const struct fs_totals *now,
		    const struct fs_totals *before, uint32_t block, const void **frame,
		    size_t *size)
{
	struct fs_codec_space *s = space_of(codec);
	size_t lengths = 0, position = 0;

	if (!codec->compressor)
		codec->compressor = ZSTD_createCCtx();
	if (!s || !codec->compressor)
		return -ENOMEM;
	memset(s->present, 0, sizeof(s->present));
	for (unsigned number = 0; number < codec->columns->end; number++) {
		const struct fs_stored_column *column = &codec->columns->columns[number];
		uint64_t room[2][SLOTS];

		if (!is_held(column) || (column->mask && is_same_mask(now, before, column, block)))
			continue;
		const uint64_t *later = stored_block(now, column, block, room[0]);
		const uint64_t *earlier = stored_block(before, column, block, room[1]);

		if (!differ(later, earlier))
			continue;
		for (unsigned i = 0; i < SLOTS; i++)
			s->difference[column->own][i] = later[i] - earlier[i];
		fs_put_le(s->lengths + lengths, number, 2);
		put_column(s, column, s->lengths + lengths, &position);
		s->present[column->own] = true;
		lengths += COLUMN_HEAD + SLOTS;
	}
	*frame = s->frame;
	*size = 0;
	if (!lengths)
		return 0;
	size_t packed =
		ZSTD_compressCCtx(codec->compressor, s->frame + FRAME_HEAD,
				  ZSTD_COMPRESSBOUND(MAX_LENGTHS), s->lengths, lengths, ZSTD_LEVEL);

	if (ZSTD_isError(packed))
		return -ENOMEM;
	memcpy(s->frame + FRAME_HEAD + packed, s->bits, (position + 7) / 8);
	*size = FRAME_HEAD + packed + (position + 7) / 8;
	fs_put_le(s->frame + 4, packed, 4);
	fs_put_le(s->frame, crc32_z(0, s->frame + 4, *size - 4), 4);
	return 0;
}

static void add_block(uint64_t *restrict to, const uint64_t *restrict more)
{
	for (unsigned i = 0; i < SLOTS; i++)
		to[i] += more[i];
}

/* The bits of the slots below `end`. The loop has a fixed length so that it is vectorised. */
static unsigned bits_below(const uint8_t *codes, uint16_t end, uint8_t longest)
{
	uint16_t bits = 0;

	for (uint16_t i = 0; i < (uint16_t)SLOTS; i++)
		bits += (uint8_t)(longest - codes[i]) * ((codes[i] != 0) & (i < end));
	return bits;
}

/* A column holds fewer than SLOTS * 64 bits, so `position` stays within s->bits. */
static bool take_column(const struct fs_codec *codec, const struct fs_stored_column *column,
			const uint8_t *lengths, size_t *position)
{
	struct fs_codec_space *s = codec->space;
	unsigned predictor = lengths[2], longest = lengths[3];
	uint64_t *difference = s->difference[column->own], guess[SLOTS];
	size_t at = *position;

	if (predictor >= PREDICTOR_COUNT || longest > 64 ||
	    (predictor == RELATED && !relate(s, column, guess)))
		return false;
	/* A guess may need the other slot of a pair, or all the slots before. */
	unsigned first = predictor == PREVIOUS_SLOT ? 0 : codec->skip_first & ~1U;
	unsigned end = SLOTS - (codec->skip_last & ~1U);
	const uint8_t *codes = lengths + COLUMN_HEAD;
	uint8_t highest = 0;

	for (unsigned i = 0; i < SLOTS; i++)
		highest = FS_MAX(highest, codes[i]);
	if (highest > longest)
		return false;
	at += bits_below(codes, first, longest);
	for (unsigned i = first; i < end; i++) {
		difference[i] = codes[i] ? take_number(s->bits, at, longest - codes[i]) : 0;
		at += codes[i] ? longest - codes[i] : 0;
	}
	*position += bits_below(codes, SLOTS, longest);
	if (predictor != UNSIGNED)
		for (unsigned i = 0; i < SLOTS; i++)
			difference[i] = difference[i] >> 1 ^ -(difference[i] & 1);
	if (predictor == PREVIOUS_SLOT)
		for (unsigned i = 1; i < SLOTS; i++)
			difference[i] += difference[i - 1];
	if (predictor == RELATED)
		add_block(difference, guess);
	s->present[column->own] = true;
	return true;
}

int fs_frame_apply(struct fs_codec *codec, struct fs_totals *totals, uint32_t block,
		   const void *frame, size_t size)
{
	struct fs_codec_space *s = space_of(codec);
	struct fs_cursor c = { frame, size };
	uint32_t checksum = fs_take_le(&c, 4);
	size_t packed_size = fs_take_le(&c, 4), position = 0;
	const uint8_t *packed = fs_take(&c, packed_size);

	if (!codec->decompressor)
		codec->decompressor = ZSTD_createDCtx();
	if (!s || !codec->decompressor || fs_totals_reserve(totals, (block + 1) * SLOTS))
		return -ENOMEM;
	if (c.overrun || c.left > MAX_BITS ||
	    checksum != crc32_z(0, (const uint8_t *)frame + 4, size - 4))
		return -EBADMSG;
	size_t lengths = ZSTD_decompressDCtx(codec->decompressor, s->lengths, MAX_LENGTHS, packed,
					     packed_size);

	if (ZSTD_isError(lengths) || lengths % (COLUMN_HEAD + SLOTS))
		return -EBADMSG;
	memcpy(s->bits, c.at, c.left);
	memset(s->present, 0, sizeof(s->present));
	for (const uint8_t *at = s->lengths; at < s->lengths + lengths; at += COLUMN_HEAD + SLOTS) {
		unsigned number = at[0] | at[1] << 8;

		if (number >= FS_MAX_STORED_COLUMNS)
			return -EBADMSG;
		const struct fs_stored_column *column = &codec->columns->columns[number];

		/* A later release may have named a column since this reader learnt the names. */
		if (!is_held(column) || (codec->only_peers && column->own != FS_COLUMN_PEER)) {
			position += bits_below(at + COLUMN_HEAD, SLOTS, at[3]);
			if (position > c.left * 8)
				return -EBADMSG;
			continue;
		}
		if (!take_column(codec, column, at, &position) || position > c.left * 8)
			return -EBADMSG;
		uint64_t *values = fs_totals_column(totals, column->own);

		if (!values)
			return -ENOMEM;
		add_block(values + (size_t)block * SLOTS, s->difference[column->own]);
		if (column->mask)
			fs_mask_scatter(column, totals, block);
	}
	return totals->failed ? -ENOMEM : 0;
}

void fs_codec_free(struct fs_codec *codec)
{
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	free(codec->space);
	*codec = (struct fs_codec){ codec->columns };
}
