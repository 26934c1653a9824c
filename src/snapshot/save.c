#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "emit/out.h"
#include "model/fields.h"
#include "snapshot/host_lines.h"
#include "snapshot/site_rows.h"
#include "snapshot/snapshot.h"
#include "util/array.h"
#include "util/parallel.h"

struct row {
	uint32_t owner;
	const void *record;
};

struct writer {
	struct fs_out pool, sections, column;
	struct fs_map pooled; /* a table's address, or a string's hash, to its place in the pool */
	struct row *rows;
	uint32_t row_count;
	bool failed;
};

static void put_varint(struct fs_out *out, uint64_t value)
{
	uint8_t bytes[10], *at = bytes;

	for (; value > 0x7f; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	fs_out_bytes(out, bytes, at - bytes);
}

static void put_le(struct fs_out *out, uint64_t value, size_t size)
{
	uint8_t bytes[8];

	fs_put_le(bytes, value, size);
	fs_out_bytes(out, bytes, size);
}

static void put_name(struct fs_out *out, const char *name)
{
	put_varint(out, strlen(name));
	fs_out_str(out, name);
}

/* One more than its offset in the pool, or 0 for NULL. */
static uint64_t pool_reference(struct writer *w, const struct fs_field *field, const void *pointer)
{
	if (!pointer || w->pool.error)
		return 0;
	bool is_string = field->type == FS_FIELD_STRING;
	uint64_t key = is_string ? fs_hash_string(pointer) | 1 : (uintptr_t)pointer;
	fs_id offset = fs_map_get(&w->pooled, key);

	if (offset != FS_NONE && (!is_string || !strcmp(w->pool.data + offset, pointer)))
		return offset + 1;
	if (!is_string)
		fs_out_repeat(&w->pool, 0, -w->pool.used & 3);
	offset = w->pool.used;
	w->failed |= w->pool.used >= FS_SNAPSHOT_MAX_PAYLOAD || fs_map_put(&w->pooled, key, offset);
	if (is_string) {
		fs_out_bytes(&w->pool, pointer, strlen(pointer) + 1);
	} else {
		const struct fs_table *table = pointer;

		put_le(&w->pool, table->size, 4);
		fs_out_bytes(&w->pool, table->data, table->size);
	}
	return offset + 1;
}

static void put_column(struct writer *w, const struct fs_field *field)
{
	w->column.used = 0;
	for (uint32_t first = 0, end = 1; first < w->row_count; first = end++) {
		const void *record = w->rows[first].record;

		while (end < w->row_count && fs_field_equal(field, record, w->rows[end].record) &&
		       (field->type != FS_FIELD_STRING ||
			!fs_field_pointer(field, record) ==
				!fs_field_pointer(field, w->rows[end].record)))
			end++;
		put_varint(&w->column, end - first);
		if (field->type == FS_FIELD_NUMBER)
			put_varint(&w->column, fs_field_get(field, record));
		else if (field->type == FS_FIELD_BYTES)
			fs_out_bytes(&w->column, fs_field_at(field, record), field->size);
		else
			put_varint(&w->column,
				   pool_reference(w, field, fs_field_pointer(field, record)));
	}
	put_name(&w->sections, field->name);
	put_varint(&w->sections, field->type);
	put_varint(&w->sections, field->size);
	put_varint(&w->sections, w->column.used);
	fs_out_bytes(&w->sections, w->column.data, w->column.used);
}

static void add_row(struct writer *w, uint32_t owner, const void *record)
{
	struct row *row = record ? FS_APPEND(w->rows, w->row_count) : NULL;

	if (row)
		*row = (struct row){ owner, record };
	w->failed |= record && !row;
}

/* A counter that no row has needs no column. */
static bool is_saved(const struct fs_field *field, const struct fs_counter_set *counters)
{
	if (field->flags & FS_FIELD_COUNTER)
		return fs_counter_set_has(counters, field->offset);
	return !(field->flags & FS_FIELD_SECRET);
}

/* Writes the rows that were added, and forgets them. */
static void put_section(struct writer *w, const char *name, const struct fs_schema *schema)
{
	struct fs_counter_set counters = { 0 };
	size_t columns = 0;

	if (!w->row_count)
		return;
	put_name(&w->sections, name);
	put_varint(&w->sections, w->row_count);
	for (uint32_t i = 0; i < w->row_count; i++)
		put_varint(&w->sections, w->rows[i].owner - (i ? w->rows[i - 1].owner : 0));
	for (uint32_t i = 0; schema == &fs_counters_schema && i < w->row_count; i++)
		fs_counter_set_unite(&counters,
				     &((const struct fs_counters *)w->rows[i].record)->known);
	for (size_t i = 0; i < schema->count; i++)
		columns += is_saved(&schema->fields[i], &counters);
	put_varint(&w->sections, columns);
	for (size_t i = 0; i < schema->count; i++)
		if (is_saved(&schema->fields[i], &counters))
			put_column(w, &schema->fields[i]);
	w->row_count = 0;
}

static void put_fabric(struct writer *w, const struct fs_fabric *f)
{
	add_row(w, 0, f);
	put_section(w, "fabric", &fs_fabric_schema);
	for (fs_id id = 0; id < f->node_count; id++)
		add_row(w, id, &f->nodes[id]);
	put_section(w, "node", &fs_node_schema);
	for (fs_id id = 0; id < f->node_count; id++)
		add_row(w, id, f->nodes[id].sw);
	put_section(w, "switch", &fs_switch_schema);
	for (fs_id id = 0; id < f->node_count; id++)
		for (uint32_t i = 0; f->nodes[id].sw && i < f->nodes[id].sw->mft_count; i++)
			add_row(w, id, &f->nodes[id].sw->mft[i]);
	put_section(w, "mft", &fs_mft_schema);
	for (fs_id id = 0; id < f->port_count; id++)
		if (f->ports[id].flags & FS_PORT_PRESENT)
			add_row(w, id, &f->ports[id]);
	put_section(w, "port", &fs_port_schema);
	for (size_t i = 0; i < fs_port_part_count; i++) {
		for (fs_id id = 0; id < f->port_count; id++)
			if (f->ports[id].flags & FS_PORT_PRESENT)
				add_row(w, id, *fs_port_part(&f->ports[id], &fs_port_parts[i]));
		put_section(w, fs_port_parts[i].name, fs_port_parts[i].schema);
	}
	for (const struct fs_list *list = fs_lists; list < fs_lists + fs_list_count; list++) {
		for (uint32_t i = 0; i < *fs_list_length(f, list); i++)
			add_row(w, i, *fs_list_items(f, list) + i * list->schema->size);
		put_section(w, list->schema->name, list->schema);
	}
}

static void put_hosts(struct writer *w, const struct fs_site *site)
{
	struct fs_saved_origin *origins = calloc(site->host_count, sizeof(*origins));
	struct fs_out lines = fs_out_open(FS_OUT_MEMORY);

	for (uint32_t i = 0; i < site->host_count; i++)
		fs_host_lines_write(&lines, &site->hosts[i]);
	struct fs_saved_hosts hosts = { fs_out_string(&lines) };

	add_row(w, 0, &hosts);
	put_section(w, fs_hosts_schema.name, &fs_hosts_schema);
	for (uint32_t i = 0; origins && i < site->host_count; i++) {
		origins[i].file = site->hosts[i].file;
		add_row(w, i, &origins[i]);
	}
	put_section(w, fs_host_file_schema.name, &fs_host_file_schema);
	w->failed |= fs_out_close(&lines) || !origins;
	free(origins);
}

static void put_site(struct writer *w, const struct fs_site *site)
{
	if (site->host_count)
		put_hosts(w, site);
	for (uint32_t i = 0; i < site->gap_count; i++)
		add_row(w, i, &site->gaps[i]);
	put_section(w, FS_SITE_GAP_SECTION, &fs_gap_schema);
	for (uint32_t i = 0; i < site->subnet_count; i++)
		put_fabric(w, &site->subnets[i]);
}

/* A release that knows only the first version would miss hosts, and the subnets after the first. */
static unsigned version_for(const struct fs_site *site)
{
	bool is_one_subnet = site->subnet_count == 1 && !site->host_count && !site->gap_count;

	return is_one_subnet && site->subnets->technology <= FS_OMNI_PATH ? FS_SNAPSHOT_OF_SUBNET
									  : FS_SNAPSHOT_VERSION;
}

struct frames {
	const struct fs_out *payload;
	int level;
	struct frame {
		void *data;
		size_t size;
	} * each;
};

static void compress_frame(void *context, size_t item, unsigned thread FS_UNUSED)
{
	struct frames *frames = context;
	struct frame *frame = &frames->each[item];
	size_t start = item * FS_SNAPSHOT_FRAME;
	size_t size = FS_MIN(frames->payload->used - start, FS_SNAPSHOT_FRAME);

	frame->data = malloc(ZSTD_compressBound(size));
	if (frame->data)
		frame->size = ZSTD_compress(frame->data, ZSTD_compressBound(size),
					    frames->payload->data + start, size, frames->level);
}

static bool pack(struct fs_out *file, const struct fs_out *payload, size_t pool_size, int level,
		 unsigned version)
{
	size_t count = (payload->used + FS_SNAPSHOT_FRAME - 1) / FS_SNAPSHOT_FRAME;
	struct frames frames = { payload, level, calloc(count, sizeof(*frames.each)) };
	bool good = true;

	if (!frames.each)
		return false;
	fs_parallel_for(count, fs_thread_count(), compress_frame, &frames);
	fs_out_bytes(file, FS_SNAPSHOT_MAGIC, FS_SNAPSHOT_MAGIC_SIZE);
	put_le(file, version, 4);
	fs_out_repeat(file, 0, 4 + 8); /* the checksum and the size, set below */
	put_le(file, payload->used, 8);
	put_le(file, pool_size, 8);
	for (size_t i = 0; i < count; i++) {
		good &= frames.each[i].data && !ZSTD_isError(frames.each[i].size);
		if (good)
			fs_out_bytes(file, frames.each[i].data, frames.each[i].size);
		free(frames.each[i].data);
	}
	free(frames.each);
	/* Padding keeps a very regular fabric within the ratio that readers accept. */
	if (payload->used > FS_SNAPSHOT_FREE_BYTES)
		fs_out_repeat(
			file, 0,
			(long)((payload->used - FS_SNAPSHOT_FREE_BYTES) / FS_SNAPSHOT_MAX_RATIO +
			       1) -
				(long)file->used);
	if (!good || file->error)
		return false;
	uint8_t *checked = (uint8_t *)file->data + FS_SNAPSHOT_CHECKED_FROM;

	fs_put_le(checked, file->used, 8);
	fs_put_le(checked - 4, crc32_z(0, checked, file->used - FS_SNAPSHOT_CHECKED_FROM), 4);
	return true;
}

bool fs_snapshot_pack(struct fs_out *file, const struct fs_out *payload, size_t pool_size,
		      int level)
{
	return pack(file, payload, pool_size, level, FS_SNAPSHOT_OF_SUBNET);
}

int fs_snapshot_encode_site(const struct fs_site *site, struct fs_out *file, struct fs_error *err)
{
	struct fs_out memory = fs_out_open(FS_OUT_MEMORY);
	struct writer w = { memory, memory, memory };
	int status = 0;

	put_site(&w, site);
	fs_out_char(&w.pool, 0); /* so that any string in the pool ends */
	size_t pool_size = w.pool.used;

	fs_out_bytes(&w.pool, w.sections.data, w.sections.used);
	if (w.pool.used > FS_SNAPSHOT_MAX_PAYLOAD)
		status = fs_fail(err, -EFBIG, "the fabric is beyond a snapshot's 4 GiB");
	else if (w.failed || w.pool.error || w.sections.error || w.column.error ||
		 !pack(file, &w.pool, pool_size, ZSTD_CLEVEL_DEFAULT, version_for(site)))
		status = fs_fail_memory(err);

	fs_out_close(&w.pool);
	fs_out_close(&w.sections);
	fs_out_close(&w.column);
	fs_map_free(&w.pooled);
	free(w.rows);
	return status;
}

int fs_snapshot_encode(const struct fs_fabric *f, struct fs_out *file, struct fs_error *err)
{
	struct fs_site site = fs_site_of(f);

	return fs_snapshot_encode_site(&site, file, err);
}
