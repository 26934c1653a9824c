#include <stdlib.h>

#include "source/log/private.h"
#include "util/array.h"

/* No one meaning may fill the log, and least of all those that come in floods. */
enum { MAX_FAILURES_OF_A_KIND = 40000, MAX_ECHOES_OF_A_KIND = 10000 };

/* A later line is an event of its own: a kernel's or a manager's log covers many incidents. */
enum { REPEAT_MS = 60000, STATE_REPEAT_MS = 1000 };

void fs_log_start_entry(struct fs_log_entry *entry, const struct fs_log_line *line,
			const char *program, enum fs_log_meaning meaning)
{
	static const struct fs_log_entry empty = { .status = -1, .peer.rank = -1 };
	const struct fs_log_file *file = &line->reader->file;

	*entry = empty;
	entry->meaning = meaning;
	entry->program = program;
	entry->file = file->name;
	entry->file_index = file->index;
	entry->line = file->line;
	entry->text = line->text;
	entry->time_ms = line->time.ms;
	entry->has_zone = line->time.has_zone;
	entry->self.host = line->host;
	entry->self.rank = line->rank;
	entry->task = line->task;
	entry->writer = line->writer;
}

static bool is_state(enum fs_log_meaning meaning)
{
	return meaning == FS_LOG_PORT_DOWN || meaning == FS_LOG_PORT_UP;
}

static uint64_t hash_end(const struct fs_log_end *end)
{
	const uint64_t parts[] = {
		(uintptr_t)end->host,
		(uintptr_t)end->device,
		(uintptr_t)end->address,
		end->port_guid,
		(uint64_t)end->lid << 32 | end->port,
		end->rank,
	};

	return fs_hash(parts, sizeof(parts));
}

/* Down and up have one hash, so that down, up, down is not taken for a repeat. */
static uint64_t hash_entry(const struct fs_log_entry *entry)
{
	const uint64_t parts[] = {
		is_state(entry->meaning) ? FS_LOG_PORT_DOWN : entry->meaning,
		(uint64_t)entry->status << 32 | entry->trap << 8 | entry->ending,
		(uint64_t)entry->file_index << 32 | entry->writer,
		(uintptr_t)entry->program,
		entry->task,
		hash_end(&entry->self),
		hash_end(&entry->peer),
	};

	return fs_hash(parts, sizeof(parts));
}

static bool repeats(const struct fs_log_entry *entry, const struct fs_log_entry *earlier)
{
	int64_t apart_ms =
		entry->time_ms && earlier->time_ms ? entry->time_ms - earlier->time_ms : 0;

	return entry->meaning == earlier->meaning &&
	       llabs(apart_ms) < (is_state(entry->meaning) ? STATE_REPEAT_MS : REPEAT_MS);
}

static bool has_room(const struct fs_log_reader *reader, enum fs_log_meaning meaning)
{
	bool echo =
		meaning == FS_LOG_FLUSH || meaning == FS_LOG_PEER_CLOSED || meaning == FS_LOG_NOTE;

	return reader->log->count < FS_LOG_MAX_ENTRIES &&
	       reader->kept[meaning] < (echo ? MAX_ECHOES_OF_A_KIND : MAX_FAILURES_OF_A_KIND);
}

/* Not in the middle of a UTF-8 character, nor with blanks at the end. */
static size_t text_length(const char *text)
{
	size_t length = strnlen(text, FS_LOG_MAX_TEXT);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	while (length && fs_is_blank(text[length - 1]))
		length--;
	return length;
}

void fs_log_add(struct fs_log_reader *reader, struct fs_log_entry *entry)
{
	struct fs_log *log = reader->log;

	if (entry->ending >= FS_LOG_STOPPED && reader->file.launcher_kills)
		entry->meaning = FS_LOG_NOTE;
	uint64_t hash = hash_entry(entry);
	fs_id id = fs_map_get(&reader->entry_by_hash, hash);

	if (!reader->name_lost && id != FS_NONE && repeats(entry, &log->entries[id])) {
		log->entries[id].repeats++;
		return;
	}
	if (reader->name_lost || !has_room(reader, entry->meaning)) {
		log->dropped_entries++;
		return;
	}
	const char *text = fs_arena_strndup(&log->arena, entry->text, text_length(entry->text));
	struct fs_log_entry *kept = text ? FS_APPEND(log->entries, log->count) : NULL;

	if (!kept || fs_map_put(&reader->entry_by_hash, hash, log->count - 1)) {
		reader->out_of_memory = true;
		return;
	}
	*kept = *entry;
	kept->text = text;
	reader->kept[entry->meaning]++;
}

void fs_log_discard(struct fs_log_reader *reader, struct fs_log_entry *held)
{
	struct fs_log_held *slot = (struct fs_log_held *)held;

	reader->file.held_count--;
	if (slot != &reader->held[reader->file.held_count])
		*slot = reader->held[reader->file.held_count];
}

void fs_log_release(struct fs_log_reader *reader, struct fs_log_entry *held)
{
	held->text = ((struct fs_log_held *)held)->text;
	fs_log_add(reader, held);
	fs_log_discard(reader, held);
}

void fs_log_release_all(struct fs_log_reader *reader)
{
	while (reader->file.held_count)
		fs_log_release(reader, &reader->held[0].entry);
}

struct fs_log_entry *fs_log_held(struct fs_log_reader *reader, const char *program, uint64_t key)
{
	for (unsigned i = 0; i < reader->file.held_count; i++) {
		struct fs_log_entry *held = &reader->held[i].entry;

		if (reader->held[i].key != key || strcmp(held->program, program) != 0)
			continue;
		if (reader->file.line - held->line <= FS_LOG_FOLLOWED_LINES)
			return held;
		fs_log_release(reader, held);
		break;
	}
	return NULL;
}

static struct fs_log_entry *oldest_held(struct fs_log_reader *reader)
{
	struct fs_log_entry *oldest = &reader->held[0].entry;

	for (unsigned i = 1; i < reader->file.held_count; i++)
		if (reader->held[i].entry.line < oldest->line)
			oldest = &reader->held[i].entry;
	return oldest;
}

void fs_log_hold(struct fs_log_reader *reader, const struct fs_log_entry *entry, uint64_t key)
{
	struct fs_log_entry *earlier = fs_log_held(reader, entry->program, key);

	if (earlier || reader->file.held_count == FS_LOG_MAX_HELD)
		fs_log_release(reader, earlier ?: oldest_held(reader));
	struct fs_log_held *slot = &reader->held[reader->file.held_count];
	size_t length = text_length(entry->text);

	reader->file.held_count++;
	slot->entry = *entry;
	slot->key = key;
	memcpy(slot->text, entry->text, length);
	slot->text[length] = '\0';
}
