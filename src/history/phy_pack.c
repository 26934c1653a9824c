/* A block's records, by named columns, so that a later release can add to them. */
#include <zstd.h>
#include <zstd_errors.h>

#include "history/phy_log.h"
#include "model/fields.h"
#include "util/cursor.h"

enum { ZSTD_LEVEL = 1, MAX_UNPACKED = 16 << 20, SIZE_BYTES = 2 };

/* clang-format off */
#define COLUMN(member) { .name = #member, .offset = offsetof(RECORD, member), \
			 .size = sizeof(((RECORD *)0)->member), .type = FS_FIELD_BYTES }
#define SCHEMA(name) static const struct fs_schema name##_schema = \
	{ #name, sizeof(RECORD), name##_columns, FS_COUNT(name##_columns) }
/* clang-format on */

#define RECORD struct fs_phy_record
static const struct fs_field record_columns[] = {
	COLUMN(flags),
	COLUMN(held),
	COLUMN(missed),
	COLUMN(lost),
	COLUMN(rates_ms),
	COLUMN(rates_before_ms),
	COLUMN(suspect_until_ms),
	COLUMN(link_downs),
	COLUMN(temperature),
	COLUMN(slow_fans),
	COLUMN(fast_fans),
};
SCHEMA(record);
#undef RECORD

#define RECORD struct fs_phy_half
static const struct fs_field half_columns[] = {
	COLUMN(counts.ms),     COLUMN(counts.bits),  COLUMN(counts.raw), COLUMN(counts.effective),
	COLUMN(counts.symbol), COLUMN(counts.lanes), COLUMN(bins),	 COLUMN(sent),
	COLUMN(resent),
};
SCHEMA(half);
#undef RECORD

#define RECORD struct fs_phy_memory
static const struct fs_field memory_columns[] = {
	COLUMN(link),	     COLUMN(serial),	 COLUMN(half_began_ms), COLUMN(errors),
	COLUMN(bits),	     COLUMN(seconds),	 COLUMN(sums),		COLUMN(weights),
	COLUMN(trend.hours), COLUMN(trend.days), COLUMN(trend.floors),
};
SCHEMA(memory);
#undef RECORD

#define PART(member, schema) #member, &(schema), offsetof(struct fs_phy_record, member)
static const struct part {
	const char *name;
	const struct fs_schema *schema;
	size_t offset; /* of its pointer; 0 for the record itself */
	bool is_memory;
} parts[] = {
	{ "record", &record_schema },		{ PART(errors, fs_bit_errors_schema) },
	{ PART(counts, fs_bit_counts_schema) }, { PART(growth, fs_bit_counts_schema) },
	{ PART(phy, fs_phy_schema) },		{ PART(cable, fs_cable_schema) },
	{ PART(trend, fs_phy_trend_schema) },	{ PART(half, half_schema), true },
	{ PART(totals, fs_phy_schema), true },	{ PART(memory, memory_schema), true },
};

static void **pointer_to(const struct fs_phy_record *r, const struct part *part)
{
	return (void **)((char *)r + part->offset);
}

static void put_name(struct fs_out *out, const char *name)
{
	fs_out_bytes(out, name, strlen(name) + 1);
}

/* The first bytes of all values come first, then the second: like bytes compress better. */
static void put_column(struct fs_out *out, const struct fs_field *field,
		       const uint8_t *const *items, unsigned count)
{
	bool is_text = field->type == FS_FIELD_STRING;
	uint8_t size[SIZE_BYTES];

	put_name(out, field->name);
	fs_put_le(size, is_text ? 0 : field->size, sizeof(size));
	fs_out_bytes(out, size, sizeof(size));
	for (unsigned i = 0; is_text && i < count; i++)
		put_name(out, fs_field_pointer(field, items[i]) ?: "");
	if (is_text || !fs_out_make_room(out, (size_t)field->size * count))
		return;
	char *to = out->data + out->used;

	for (size_t byte = field->offset; byte < (size_t)field->offset + field->size; byte++)
		for (unsigned i = 0; i < count; i++)
			*to++ = (char)items[i][byte];
	out->used = to - out->data;
}

static void put_part(struct fs_out *out, const struct fs_phy_block *block, const struct part *part)
{
	const uint8_t *items[FS_BLOCK_SLOTS];
	uint8_t has[FS_BLOCK_SLOTS];
	unsigned count = 0;

	for (unsigned place = 0; place < FS_BLOCK_SLOTS; place++) {
		const struct fs_phy_record *r = &block->records[place];

		items[count] = part->offset ? *pointer_to(r, part) : (const void *)r;
		has[place] = items[count] != NULL;
		count += has[place];
	}
	if (!count)
		return;
	put_name(out, part->name);
	fs_out_bytes(out, has, sizeof(has));
	fs_for_each_field(field, part->schema)
		put_column(out, field, items, count);
	put_name(out, "");
}

int fs_phy_block_pack(const struct fs_phy_block *block, struct fs_out *packed)
{
	struct fs_out plain = fs_out_open(FS_OUT_MEMORY);
	int status = -ENOMEM;

	for (const struct part *part = parts; part < parts + FS_COUNT(parts); part++)
		put_part(&plain, block, part);
	size_t most = ZSTD_compressBound(plain.used);

	packed->used = 0;
	if (!plain.error && fs_out_make_room(packed, most)) {
		size_t size = ZSTD_compress(packed->data, most, plain.data, plain.used, ZSTD_LEVEL);

		status = ZSTD_isError(size) ? -ENOMEM : 0;
		packed->used = status ? 0 : size;
	}
	fs_out_close(&plain);
	return status;
}

/* "" after an overrun. */
static const char *take_name(struct fs_cursor *c)
{
	size_t length = c->overrun ? 0 : strnlen((const char *)c->at, c->left);

	return (const char *)fs_take(c, length + 1) ?: "";
}

static const struct fs_field *find_column(const struct part *part, const char *name, size_t size)
{
	if (!part)
		return NULL;
	fs_for_each_field(field, part->schema)
		if (!strcmp(field->name, name) && (field->type == FS_FIELD_STRING) == !size)
			return field;
	return NULL;
}

/* `part` is NULL if it is to be passed over. */
static void take_columns(struct fs_phy_log *log, struct fs_cursor *c, const struct part *part,
			 uint8_t *const *items, unsigned count)
{
	for (const char *name; *(name = take_name(c));) {
		size_t size = fs_take_le(c, SIZE_BYTES);
		const struct fs_field *field = find_column(part, name, size);
		const uint8_t *from = fs_take(c, size * count);

		for (unsigned i = 0; !size && i < count; i++) {
			const char *text = take_name(c);

			if (field && *text)
				fs_field_set_pointer(field, items[i], fs_phy_log_text(log, text));
		}
		for (size_t byte = 0; field && from && byte < FS_MIN(size, field->size); byte++)
			for (unsigned i = 0; i < count; i++)
				items[i][field->offset + byte] = *from++;
	}
}

static void take_part(struct fs_phy_log *log, struct fs_phy_block *block, struct fs_cursor *c,
		      bool with_memory)
{
	const char *name = take_name(c);
	const uint8_t *has = fs_take(c, FS_BLOCK_SLOTS);
	const struct part *part = NULL;
	uint8_t *items[FS_BLOCK_SLOTS];
	unsigned count = 0;

	for (size_t i = 0; i < FS_COUNT(parts); i++)
		if (!strcmp(parts[i].name, name) && (with_memory || !parts[i].is_memory))
			part = &parts[i];
	for (unsigned place = 0; has && place < FS_BLOCK_SLOTS; place++) {
		void *item = &block->records[place];

		if (!has[place])
			continue;
		if (part && part->offset) {
			void **pointer = pointer_to(item, part);

			item = *pointer = fs_arena_alloc(&log->arena, part->schema->size);
		}
		if (!item)
			return;
		items[count++] = item;
	}
	take_columns(log, c, part, items, count);
}

int fs_phy_block_unpack(struct fs_phy_log *log, struct fs_phy_block *block, const void *packed,
			size_t size, bool with_memory)
{
	unsigned long long expected = ZSTD_getFrameContentSize(packed, size);
	struct fs_out plain = fs_out_open(FS_OUT_MEMORY);

	if (!expected || expected > MAX_UNPACKED)
		return -EBADMSG;
	if (!fs_out_make_room(&plain, expected))
		return fs_out_close(&plain);
	size_t got = ZSTD_decompress(plain.data, expected, packed, size);
	struct fs_cursor c = { (const uint8_t *)plain.data, expected, got != expected };

	while (c.left && !c.overrun && !log->arena.failed)
		take_part(log, block, &c, with_memory);
	fs_out_close(&plain);
	if (log->arena.failed || ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
		return -ENOMEM;
	return c.overrun ? -EBADMSG : 0;
}
