/* Our own snapshots. The checksum catches accidents; every index is checked all the same. */
#include "snapshot/decode.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "model/fields.h"
#include "snapshot/snapshot.h"
#include "util/array.h"
#include "util/cursor.h"
#include "util/parallel.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "tables are used where they lie in the pool");

/* A row can cost one byte, and a column for all rows a few, so the payload's size bounds little. */
enum { MAX_ROWS = 1 << 24, MAX_LIST_BYTES = 256 << 20, MAX_COUNTS = 1 << 28 };
enum { MAX_SITE_PORT_SLOTS = 4 * FS_MAX_PORT_SLOTS };
enum { MAX_FIELDS = 256 + FS_COUNTER_COUNT };

/* A column that was found in the file. */
struct column {
	struct fs_cursor runs;
	uint32_t size; /* of a value */
	bool found;
};

struct reader {
	struct fs_snapshot *snapshot;
	bool is_of_site;
	struct fs_fabric *f;	 /* the subnet whose sections these are; or `before` */
	struct fs_fabric before; /* takes any that stand before the first subnet */
	size_t port_slots;	 /* of the subnets before `f` */
	uint8_t *pool;
	size_t pool_size;
	struct fs_cursor in; /* anything wrong sets `overrun` */
	uint32_t *owners;
	void **rows;
	uint32_t row_count;
	struct fs_map sections; /* the hashes of the names of those read */
	size_t list_bytes;
	size_t counts; /* the values of all ports' counters */
	bool too_many_rows, is_too_large;
};

static bool is_named(struct fs_cursor name, const char *text)
{
	return name.left == strlen(text) && !memcmp(name.at, text, name.left);
}

static struct fs_cursor take_sized(struct fs_cursor *c)
{
	return fs_take_cursor(c, fs_take_varint(c));
}

static const void *in_pool(struct reader *r, const struct fs_field *field, uint64_t reference)
{
	uint64_t offset = reference - 1;

	if (!reference)
		return NULL;
	if (offset < r->pool_size && field->type == FS_FIELD_STRING)
		return r->pool + offset;
	if (offset < r->pool_size && !(offset & 3) && r->pool_size - offset >= 4) {
		const struct fs_table *table = (const void *)(r->pool + offset);

		if (table->size <= r->pool_size - offset - 4)
			return table;
	}
	r->in.overrun = true;
	return NULL;
}

/* Where a counter lies at ports that have these. Most ports have the same as the one before. */
struct place {
	struct fs_counter_set known;
	uint32_t place;
};

static void store_counts(void **rows, uint64_t count, enum fs_counter id, uint64_t value,
			 struct place *last)
{
	for (uint64_t i = 0; i < count; i++) {
		struct fs_counters *counters = rows[i];

		if (!fs_counter_is_known(counters, id))
			continue;
		if (memcmp(&counters->known, &last->known, sizeof(last->known)) != 0)
			*last = (struct place){ counters->known, fs_counters_place(counters, id) };
		counters->values[last->place] = value;
	}
}

/* Most of a load's time is spent here, so the common sizes have loops of their own. */
static void store_numbers(void **rows, uint64_t count, const struct fs_field *field, uint64_t value)
{
	if (field->size == 1)
		for (uint64_t i = 0; i < count; i++)
			*(uint8_t *)fs_field_at(field, rows[i]) = value;
	else if (field->size == 2)
		for (uint64_t i = 0; i < count; i++)
			*(uint16_t *)fs_field_at(field, rows[i]) = value;
	else
		for (uint64_t i = 0; i < count; i++)
			fs_field_set(field, rows[i], value);
}

/* An array may be longer or shorter in another release. */
static void store_arrays(void **rows, uint64_t count, const struct fs_field *field,
			 const uint8_t *bytes, size_t size)
{
	size = FS_MIN(size, field->size);
	while (size && !bytes[size - 1])
		size--;
	for (uint64_t i = 0; size && i < count; i++)
		memcpy(fs_field_at(field, rows[i]), bytes, size);
}

/* Rows start as zeros, so a run of zeros costs nothing. */
static void read_column(struct reader *r, struct fs_field wanted, struct column column)
{
	const struct fs_field *field = &wanted; /* a copy, which no store to a row can alias */
	struct fs_cursor runs = column.runs;
	struct place place = { 0 };

	for (void **row = r->rows, **last = row + r->row_count; row < last && !r->in.overrun;) {
		uint64_t count = fs_take_varint(&runs);
		const void *bytes =
			field->type == FS_FIELD_BYTES ? fs_take(&runs, column.size) : NULL;
		uint64_t value = field->type == FS_FIELD_BYTES ? 0 : fs_take_varint(&runs);

		if (runs.overrun || !count || count > (size_t)(last - row)) {
			r->in.overrun = true;
			return;
		}
		if (field->type > FS_FIELD_BYTES) {
			const void *pointer = in_pool(r, field, value);

			for (uint64_t i = 0; pointer && i < count; i++)
				fs_field_set_pointer(field, row[i], pointer);
		} else if (bytes) {
			store_arrays(row, count, field, bytes, column.size);
		} else if (value && field->flags & FS_FIELD_COUNTER) {
			store_counts(row, count, field->offset, value, &place);
		} else if (value) {
			store_numbers(row, count, field, value);
		}
		row += count;
	}
}

/* Fills `columns`, by field. Without a schema, the section is one that a later release added. */
static void find_columns(struct reader *r, const struct fs_schema *schema, struct column *columns)
{
	size_t next = 0; /* columns mostly come in the order of the fields */

	for (uint64_t left = fs_take_varint(&r->in); left && !r->in.overrun; left--) {
		struct fs_cursor name = take_sized(&r->in);
		uint64_t type = fs_take_varint(&r->in), size = fs_take_varint(&r->in);
		struct fs_cursor runs = take_sized(&r->in);

		for (size_t tried = 0; schema && tried < schema->count && !r->in.overrun; tried++) {
			size_t i = (next + tried) % schema->count;

			if (!is_named(name, schema->fields[i].name))
				continue;
			r->in.overrun |= columns[i].found || type != schema->fields[i].type ||
					 (type == FS_FIELD_BYTES && (!size || size > runs.left));
			columns[i] = (struct column){ .runs = runs, .size = size, .found = true };
			next = i + 1;
			break;
		}
	}
}

/* Once the masks say which counters each row has, it gets room for just those. */
static bool shape_counters(struct reader *r)
{
	for (uint32_t i = 0; i < r->row_count && !r->in.overrun; i++) {
		struct fs_counters *counters = r->rows[i];

		fs_counter_set_trim(&counters->known);
		if (!fs_counters_shape(&r->f->arena, counters, &counters->known))
			return false;
		r->counts += counters->count;
		r->in.overrun |= r->counts > MAX_COUNTS;
	}
	return !r->in.overrun;
}

static void read_columns(struct reader *r, const struct fs_schema *schema)
{
	struct column columns[MAX_FIELDS] = { 0 };

	find_columns(r, schema, columns);
	for (size_t i = 0; schema && i < schema->count; i++)
		if (columns[i].found && !(schema->fields[i].flags & FS_FIELD_COUNTER))
			read_column(r, schema->fields[i], columns[i]);
	if (schema != &fs_counters_schema || !shape_counters(r))
		return;
	for (size_t i = 0; i < schema->count; i++)
		if (columns[i].found && schema->fields[i].flags & FS_FIELD_COUNTER)
			read_column(r, schema->fields[i], columns[i]);
}

static bool owners_below(struct reader *r, uint32_t limit)
{
	r->in.overrun |= r->owners[r->row_count - 1] >= limit;
	return !r->in.overrun;
}

/* For sections in which an owner has at most one row. */
static bool owners_differ(struct reader *r, uint32_t limit)
{
	for (uint32_t i = 1; i < r->row_count; i++)
		r->in.overrun |= r->owners[i] == r->owners[i - 1];
	return owners_below(r, limit);
}

/* Points the rows at new, zeroed records. */
static bool new_records(struct reader *r, struct fs_arena *arena, const struct fs_schema *schema)
{
	char *records = fs_arena_array(arena, r->row_count, schema->size);

	for (uint32_t i = 0; records && i < r->row_count; i++)
		r->rows[i] = records + i * schema->size;
	r->f->arena.failed |= !records;
	return records;
}

static void read_nodes(struct reader *r)
{
	struct fs_arena scratch = { 0 };
	struct fs_fabric *f = r->f;

	r->in.overrun |= f->node_count || r->row_count > FS_MAX_NODES;
	if (r->in.overrun || !new_records(r, &scratch, &fs_node_schema))
		return;
	read_columns(r, &fs_node_schema);
	for (uint32_t i = 0; i < r->row_count && !r->in.overrun; i++) {
		struct fs_node *node = r->rows[i];

		r->in.overrun = node->type < FS_ADAPTER || node->type > FS_ROUTER || !node->name ||
				node->num_ports > FS_MAX_PORTS ||
				fs_fabric_add_node(f, node->guid, node->type, node->num_ports) != i;
		if (!r->in.overrun) {
			node->first_port = f->nodes[i].first_port;
			f->nodes[i] = *node;
		}
	}
	fs_arena_free(&scratch);
}

static void read_switches(struct reader *r)
{
	if (!owners_differ(r, r->f->node_count) || !new_records(r, &r->f->arena, &fs_switch_schema))
		return;
	read_columns(r, &fs_switch_schema);
	for (uint32_t i = 0; i < r->row_count; i++) {
		struct fs_switch *sw = r->rows[i];

		r->f->nodes[r->owners[i]].sw = sw;
		r->in.overrun |= r->f->nodes[r->owners[i]].type != FS_SWITCH ||
				 (sw->lft && sw->lft->size > FS_MAX_TABLE_LID + 1) ||
				 sw->mft_size > 1 << 15;
	}
}

static void read_mft(struct reader *r)
{
	struct fs_arena scratch = { 0 };

	if (!owners_below(r, r->f->node_count) || !new_records(r, &scratch, &fs_mft_schema))
		return;
	read_columns(r, &fs_mft_schema);
	for (uint32_t i = 0; i < r->row_count && !r->in.overrun; i++) {
		const struct fs_mft_row *saved = r->rows[i];
		struct fs_switch *sw = r->f->nodes[r->owners[i]].sw;
		bool in_order = sw && saved->index < sw->mft_size &&
				(!sw->mft_count || sw->mft[sw->mft_count - 1].index < saved->index);
		struct fs_mft_row *row =
			in_order ? fs_switch_mft_row(r->f, sw, saved->index) : NULL;

		if (row)
			*row = *saved;
		r->in.overrun = !row;
	}
	fs_arena_free(&scratch);
}

static void read_ports(struct reader *r)
{
	if (!owners_differ(r, r->f->port_count))
		return;
	for (uint32_t i = 0; i < r->row_count; i++) {
		r->rows[i] = &r->f->ports[r->owners[i]];
		r->f->ports[r->owners[i]].peer = 0;
	}
	read_columns(r, &fs_port_schema);
}

static void read_port_part(struct reader *r, const struct fs_port_part *part)
{
	if (!owners_differ(r, r->f->port_count) || !new_records(r, &r->f->arena, part->schema))
		return;
	for (uint32_t i = 0; i < r->row_count; i++)
		*fs_port_part(&r->f->ports[r->owners[i]], part) = r->rows[i];
	read_columns(r, part->schema);
}

static void read_list(struct reader *r, const struct fs_list *list)
{
	r->list_bytes += r->row_count * list->schema->size;
	r->in.overrun |= r->list_bytes > MAX_LIST_BYTES;
	if (r->in.overrun)
		return;
	char *items = fs_array_extend(fs_list_items(r->f, list), fs_list_length(r->f, list),
				      list->schema->size, r->row_count);

	r->f->arena.failed |= !items;
	for (uint32_t i = 0; items && i < r->row_count; i++)
		r->rows[i] = items + i * list->schema->size;
	if (items)
		read_columns(r, list->schema);
}

static void read_site_gaps(struct reader *r)
{
	struct fs_site *site = &r->snapshot->site;
	struct fs_list gaps = { &fs_gap_schema, offsetof(struct fs_fabric, gaps),
				offsetof(struct fs_fabric, gap_count) };

	read_list(r, &gaps);
	site->gaps = r->before.gaps;
	site->gap_count = r->before.gap_count;
	r->before.gaps = NULL;
	r->before.gap_count = 0;
}

static void read_host_files(struct reader *r)
{
	r->list_bytes += r->row_count * fs_host_file_schema.size;
	r->in.overrun |= r->list_bytes > MAX_LIST_BYTES;
	if (r->in.overrun || !new_records(r, &r->snapshot->site.arena, &fs_host_file_schema))
		return;
	r->snapshot->origins = r->rows[0];
	r->snapshot->origin_count = r->row_count;
	read_columns(r, &fs_host_file_schema);
}

static void read_site_rows(struct reader *r, struct fs_cursor name)
{
	if (is_named(name, FS_SITE_GAP_SECTION))
		return read_site_gaps(r);
	if (is_named(name, fs_host_file_schema.name))
		return read_host_files(r);
	r->rows[0] = &r->snapshot->hosts;
	read_columns(r, is_named(name, fs_hosts_schema.name) && r->row_count == 1 ? &fs_hosts_schema
										  : NULL);
}

static void read_rows(struct reader *r, struct fs_cursor name)
{
	if (r->f == &r->before)
		return read_site_rows(r, name);
	for (size_t i = 0; i < fs_port_part_count; i++)
		if (is_named(name, fs_port_parts[i].name))
			return read_port_part(r, &fs_port_parts[i]);
	for (size_t i = 0; i < fs_list_count; i++)
		if (is_named(name, fs_lists[i].schema->name))
			return read_list(r, &fs_lists[i]);
	if (is_named(name, "node")) {
		read_nodes(r);
	} else if (is_named(name, "switch")) {
		read_switches(r);
	} else if (is_named(name, "mft")) {
		read_mft(r);
	} else if (is_named(name, "port")) {
		read_ports(r);
	} else {
		r->rows[0] = r->f;
		read_columns(r, is_named(name, "fabric") && r->row_count == 1 ? &fs_fabric_schema
									      : NULL);
	}
}

static void begin_subnet(struct reader *r)
{
	struct fs_site *site = &r->snapshot->site;

	r->port_slots += r->f->port_count;
	r->is_too_large =
		site->subnet_count > FS_MAX_SUBNETS || r->port_slots > MAX_SITE_PORT_SLOTS;
	r->in.overrun |= r->is_too_large;
	if (r->in.overrun)
		return;
	struct fs_fabric *f = FS_APPEND(site->subnets, site->subnet_count);

	if (!f) {
		r->f->arena.failed = true;
		return;
	}
	f->technology = FS_INFINIBAND;
	r->f = f;
	fs_map_free(&r->sections);
}

static void read_section(struct reader *r)
{
	struct fs_cursor name = take_sized(&r->in);

	if (r->is_of_site && is_named(name, "fabric"))
		begin_subnet(r);
	uint64_t count = fs_take_varint(&r->in), owner = 0;
	uint64_t hash = fs_hash(name.at, name.left);

	r->too_many_rows = count > MAX_ROWS && count <= r->in.left;
	r->in.overrun |= !count || r->too_many_rows || count > r->in.left ||
			 fs_map_get(&r->sections, hash) != FS_NONE;
	if (r->in.overrun)
		return;
	r->row_count = count;
	r->owners = malloc(count * sizeof(*r->owners));
	r->rows = malloc(count * sizeof(*r->rows));
	r->f->arena.failed |= !r->owners || !r->rows || fs_map_put(&r->sections, hash, 0);
	for (uint32_t i = 0; i < count && !r->f->arena.failed; i++) {
		uint64_t step = fs_take_varint(&r->in);

		owner += FS_MIN(step, UINT32_MAX);
		r->owners[i] = FS_MIN(owner, UINT32_MAX);
	}
	if (!r->f->arena.failed && !r->in.overrun)
		read_rows(r, name);
	free(r->owners);
	free(r->rows);
}

static bool has_tables(const struct fs_switch *sw)
{
	return sw && (sw->lft || sw->mft_size || sw->pgft);
}

static bool settle_gaps(struct fs_gap *gaps, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (!gaps[i].subject || !gaps[i].text)
			return false;
		gaps[i].topic = fs_topic_find(gaps[i].subject);
	}
	return true;
}

static bool is_consistent(struct fs_fabric *f)
{
	const struct fs_technology_info *technology = fs_technology(f->technology);

	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		f->next_sequence = FS_MAX(f->next_sequence, port->sequence + 1);
		if (port->lmc > 7)
			return false;
		if (port->peer != FS_NONE &&
		    (port->peer >= f->port_count || f->ports[port->peer].peer != id || !port->num ||
		     !(port->flags & FS_PORT_PRESENT) ||
		     !((port->flags ^ f->ports[port->peer].flags) & FS_PORT_FROM)))
			return false;
	}
	for (uint32_t i = 0; i < f->multicast_member_count; i++)
		if (f->multicast_members[i].group >= f->multicast_group_count)
			return false;
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->num_ports > technology->max_ports ||
		    (!technology->max_unicast_lid && has_tables(node->sw)))
			return false;
	return technology->max_ports && settle_gaps(f->gaps, f->gap_count);
}

struct frames {
	struct fs_cursor each[FS_SNAPSHOT_MAX_PAYLOAD / FS_SNAPSHOT_FRAME + 1];
	uint8_t *payload;
	size_t payload_size;
	atomic_bool no_memory;
};

static void expand_frame(void *context, size_t item, unsigned thread FS_UNUSED)
{
	struct frames *frames = context;
	struct fs_cursor *frame = &frames->each[item];
	size_t start = item * FS_SNAPSHOT_FRAME;
	size_t size = FS_MIN(frames->payload_size - start, FS_SNAPSHOT_FRAME);
	size_t got = ZSTD_decompress(frames->payload + start, size, frame->at, frame->left);

	frame->overrun |= got != size;
	if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
		frames->no_memory = true;
}

static int expand(struct fs_cursor body, uint8_t *payload, size_t size)
{
	struct frames frames = { .payload = payload, .payload_size = size };
	size_t count = (size + FS_SNAPSHOT_FRAME - 1) / FS_SNAPSHOT_FRAME;

	for (size_t i = 0; i < count; i++)
		frames.each[i] =
			fs_take_cursor(&body, ZSTD_findFrameCompressedSize(body.at, body.left));
	if (!body.overrun)
		fs_parallel_for(count, fs_thread_count(), expand_frame, &frames);
	for (size_t i = 0; i < count; i++)
		body.overrun |= frames.each[i].overrun;
	if (frames.no_memory)
		return -ENOMEM;
	return body.overrun ? -EILSEQ : 0;
}

struct header {
	size_t payload_size, pool_size;
	struct fs_cursor body;
	unsigned version;
};

static int read_header(struct header *header, const uint8_t *file, size_t file_size,
		       struct fs_error *err)
{
	struct fs_cursor c = { file, file_size };
	const uint8_t *magic = fs_take(&c, FS_SNAPSHOT_MAGIC_SIZE);
	uint64_t version = fs_take_le(&c, 4), checksum = fs_take_le(&c, 4),
		 size = fs_take_le(&c, 8);
	uint64_t payload_size = fs_take_le(&c, 8), pool_size = fs_take_le(&c, 8);

	if (magic && memcmp(magic, FS_SNAPSHOT_MAGIC, FS_SNAPSHOT_MAGIC_SIZE) != 0)
		return fs_fail(err, -EINVAL, "the snapshot is corrupt; was it copied as text?");
	if (version > FS_SNAPSHOT_VERSION)
		return fs_fail(err, -EINVAL,
			       "the snapshot has format version %" PRIu64
			       ", and this fabscope reads up to %d; use a newer one",
			       version, FS_SNAPSHOT_VERSION);
	if (c.overrun || file_size < size)
		return fs_fail(err, -EINVAL, "the snapshot is cut short after %zu bytes",
			       file_size);
	if (!version || checksum != crc32_z(0, file + FS_SNAPSHOT_CHECKED_FROM,
					    file_size - FS_SNAPSHOT_CHECKED_FROM))
		return fs_fail(err, -EINVAL, "the snapshot is corrupt: its checksum is wrong");
	if (payload_size > FS_MIN(FS_SNAPSHOT_FREE_BYTES + file_size * FS_SNAPSHOT_MAX_RATIO,
				  FS_SNAPSHOT_MAX_PAYLOAD))
		return fs_fail(err, -EINVAL,
			       "the snapshot expands more than any that fabscope writes");
	*header = (struct header){ payload_size, pool_size, c, version };
	return 0;
}

/* `payload` is NULL if there was no memory for it. */
static int read_payload(const struct header *h, uint8_t *payload, struct fs_error *err)
{
	int status = payload ? expand(h->body, payload, h->payload_size) : -ENOMEM;

	if (status == -ENOMEM)
		return fs_fail_memory(err);
	if (status || !h->pool_size || h->pool_size > h->payload_size || payload[h->pool_size - 1])
		return fs_fail(err, -EINVAL, "the snapshot is corrupt: it does not decompress");
	return 0;
}

int fs_snapshot_unpack(struct fs_out *payload, size_t *pool_size, const void *file,
		       size_t file_size, struct fs_error *err)
{
	struct header h = { 0 };
	int status = read_header(&h, file, file_size, err);

	if (status)
		return status;
	if (!fs_out_make_room(payload, h.payload_size))
		return fs_fail_memory(err);
	payload->used = h.payload_size;
	*pool_size = h.pool_size;
	return read_payload(&h, (uint8_t *)payload->data, err);
}

static int judge(struct reader *r, struct fs_error *err)
{
	struct fs_site *site = &r->snapshot->site;

	if (r->too_many_rows || r->list_bytes > MAX_LIST_BYTES || r->counts > MAX_COUNTS)
		return fs_fail(err, -EINVAL,
			       "the snapshot is beyond the limit of %d rows in a section, "
			       "of %d MiB of lists, or of %d counter readings",
			       MAX_ROWS, MAX_LIST_BYTES >> 20, MAX_COUNTS);
	if (r->is_too_large)
		return fs_fail(err, -EINVAL,
			       "the snapshot is beyond the limit of %d subnets, or of %d ports",
			       FS_MAX_SUBNETS, MAX_SITE_PORT_SLOTS);
	/* A subnet that cannot grow says why. */
	if (r->f->arena.failed)
		return fs_fabric_finish(r->f, err) ?: -ENOMEM;
	bool is_sound = !r->in.overrun && settle_gaps(site->gaps, site->gap_count);

	for (uint32_t i = 0; i < site->subnet_count && is_sound; i++)
		is_sound = is_consistent(&site->subnets[i]);
	return is_sound ? 0
			: fs_fail(err, -EINVAL,
				  "the snapshot is corrupt: its records contradict each other");
}

int fs_snapshot_decode(struct fs_snapshot *snapshot, const uint8_t *file, size_t file_size,
		       struct fs_error *err)
{
	struct header h = { 0 };
	int status = read_header(&h, file, file_size, err);

	*snapshot = (struct fs_snapshot){ 0 };
	if (status)
		return status;
	struct reader r = { .snapshot = snapshot,
			    .is_of_site = h.version > FS_SNAPSHOT_OF_SUBNET,
			    .pool = fs_arena_alloc(&snapshot->site.arena, h.payload_size),
			    .pool_size = h.pool_size };

	if ((status = read_payload(&h, r.pool, err)))
		return status;
	r.in = (struct fs_cursor){ r.pool + h.pool_size, h.payload_size - h.pool_size };
	r.f = &r.before;
	if (!r.is_of_site)
		begin_subnet(&r);
	while (r.in.left && !r.in.overrun && !r.f->arena.failed)
		read_section(&r);
	fs_map_free(&r.sections);
	status = judge(&r, err);
	fs_fabric_free(&r.before);
	return status;
}
