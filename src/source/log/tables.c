/* The names, the processes and the ties between them, each kept once and up to a limit. */
#include "source/log/private.h"
#include "util/array.h"

/* Enough for 8,000 hosts with eight ranks each. */
enum { MAX_NAMES = 1 << 17, MAX_NAME_BYTES = 8 << 20, MAX_WRITERS = 1 << 17, MAX_TIES = 1 << 18 };

/* Two names with one hash are all but impossible, and the second then counts as lost. */
const char *fs_log_name(struct fs_log_reader *reader, const char *text, size_t length)
{
	uint64_t hash = fs_hash(text, length);
	fs_id id = fs_map_get(&reader->name_by_hash, hash);

	if (id != FS_NONE && !strncmp(reader->names[id], text, length) &&
	    !reader->names[id][length])
		return reader->names[id];
	if (id != FS_NONE || reader->name_count == MAX_NAMES ||
	    reader->name_bytes > MAX_NAME_BYTES) {
		reader->name_lost = true;
		return NULL;
	}
	const char *name = fs_arena_strndup(&reader->log->arena, text, length);
	const char **slot = name ? FS_APPEND(reader->names, reader->name_count) : NULL;

	if (!slot || fs_map_put(&reader->name_by_hash, hash, reader->name_count - 1)) {
		reader->out_of_memory = true;
		return NULL;
	}
	reader->name_bytes += length;
	*slot = name;
	return name;
}

static uint64_t writer_hash(const char *host, uint32_t pid, int gpu)
{
	return fs_mix((uintptr_t)host) ^ ((uint64_t)pid << 32 | (uint32_t)gpu);
}

fs_id fs_log_writer_get(const struct fs_log_reader *reader, const char *host, uint32_t pid, int gpu)
{
	return fs_map_get(&reader->writer_by_hash, writer_hash(host, pid, gpu));
}

fs_id fs_log_writer(struct fs_log_reader *reader, const char *host, uint32_t pid, int gpu)
{
	fs_id id = fs_log_writer_get(reader, host, pid, gpu);

	if (id != FS_NONE || !host || reader->writer_count == MAX_WRITERS)
		return id;
	id = reader->writer_count;
	struct fs_log_writer *writer = FS_APPEND(reader->writers, reader->writer_count);

	if (!writer || fs_map_put(&reader->writer_by_hash, writer_hash(host, pid, gpu), id)) {
		reader->out_of_memory = true;
		return FS_NONE;
	}
	*writer = (struct fs_log_writer){
		.host = host, .pid = pid, .gpu = gpu, .task = -1, .rank = -1
	};
	return id;
}

static uint64_t tie_key(enum fs_log_tie_kind kind, uintptr_t key)
{
	return (uint64_t)key * FS_LOG_TIE_KINDS + kind;
}

static void tie(struct fs_log_reader *reader, uintptr_t key, const struct fs_log_tie *claim)
{
	fs_id id = fs_map_get(&reader->tie_by_key, tie_key(claim->kind, key));

	if (id != FS_NONE) {
		reader->ties[id].ambiguous |= reader->ties[id].host != claim->host;
		reader->ties[id].device = reader->ties[id].device ?: claim->device;
		return;
	}
	if (reader->tie_count == MAX_TIES)
		return;
	id = reader->tie_count;
	if (!FS_APPEND(reader->ties, reader->tie_count) ||
	    fs_map_put(&reader->tie_by_key, tie_key(claim->kind, key), id))
		reader->out_of_memory = true;
	else
		reader->ties[id] = *claim;
}

void fs_log_tie_number(struct fs_log_reader *reader, enum fs_log_tie_kind kind, int number,
		       const char *host)
{
	if (number >= 0 && host)
		tie(reader, number,
		    &(struct fs_log_tie){ .host = host, .kind = kind, .number = number });
}

void fs_log_tie_address(struct fs_log_reader *reader, const char *address, const char *host,
			const char *device)
{
	if (address && host)
		tie(reader, (uintptr_t)address,
		    &(struct fs_log_tie){
			    .host = host, .device = device, .kind = FS_LOG_TIE_ADDRESS });
}

const struct fs_log_tie *fs_log_tied(const struct fs_log_reader *reader, enum fs_log_tie_kind kind,
				     uintptr_t key)
{
	fs_id id = fs_map_get(&reader->tie_by_key, tie_key(kind, key));

	return id == FS_NONE || reader->ties[id].ambiguous ? NULL : &reader->ties[id];
}
