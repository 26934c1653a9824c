/* Completes the entries from what all other lines said, and tells crashes from their look-alikes.
 */
#include <stdio.h>
#include <stdlib.h>

#include "source/log/private.h"
#include "util/array.h"

static void put(struct fs_log_reader *reader, struct fs_map *map, uint64_t key, fs_id value)
{
	if (fs_map_put(map, key, value))
		reader->out_of_memory = true;
}

/* Only the largest communicator numbers the whole job. */
static void tie_ranks(struct fs_log_reader *reader)
{
	uint32_t most = 0;

	for (uint32_t i = 0; i < reader->writer_count; i++)
		most = FS_MAX(most, reader->writers[i].rank_count);
	for (uint32_t i = 0; i < reader->writer_count; i++) {
		struct fs_log_writer *writer = &reader->writers[i];

		if (writer->rank_count < most)
			writer->rank = -1;
		fs_log_tie_number(reader, FS_LOG_TIE_RANK, writer->rank, writer->host);
	}
}

static const char *host_of(const struct fs_log_reader *reader, enum fs_log_tie_kind kind,
			   int number)
{
	const struct fs_log_tie *tie = number < 0 ? NULL : fs_log_tied(reader, kind, number);

	return tie ? tie->host : NULL;
}

/* Older versions of NCCL do not name the device that failed. It is known if they use only one. */
static void take_only_device(struct fs_log_reader *reader, const struct fs_log_writer *writer,
			     struct fs_log_end *self)
{
	fs_id process = fs_log_writer_get(reader, writer->host, writer->pid, -1);
	const char *devices = process == FS_NONE ? NULL : reader->writers[process].devices;
	char index[8];

	/* "[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB}" and "mlx5_0+mlx5_1" are two ports used as one.
	 */
	if (!devices || strpbrk(devices, "{+"))
		return;
	uint64_t in_use = strstr(devices, "[1]") ? writer->devices_in_use : FS_BIT(0);

	if (__builtin_popcountll(in_use) != 1)
		return;
	snprintf(index, sizeof(index), "[%d]", __builtin_ctzll(in_use));
	fs_log_take_device(reader, self, fs_log_after(devices, index));
}

static bool is_completion(const struct fs_log_entry *entry)
{
	return entry->meaning <= FS_LOG_FLUSH;
}

static void complete_self(struct fs_log_reader *reader, struct fs_log_entry *entry)
{
	struct fs_log_end *self = &entry->self;

	if (entry->writer != FS_NONE) {
		const struct fs_log_writer *writer = &reader->writers[entry->writer];

		if (self->rank < 0 && host_of(reader, FS_LOG_TIE_RANK, writer->rank))
			self->rank = writer->rank;
		if (entry->task < 0)
			entry->task = writer->task;
		if (!self->device && is_completion(entry))
			take_only_device(reader, writer, self);
	}
	if (!self->host)
		self->host = host_of(reader, FS_LOG_TIE_TASK, entry->task)
				     ?: host_of(reader, FS_LOG_TIE_RANK, self->rank);
	fs_log_tie_address(reader, self->address, self->host, self->device);
}

static void complete_peer(const struct fs_log_reader *reader, struct fs_log_end *peer)
{
	const struct fs_log_tie *own =
		fs_log_tied(reader, FS_LOG_TIE_ADDRESS, (uintptr_t)peer->address);
	const struct fs_log_tie *tie =
		own ?: fs_log_tied(reader, FS_LOG_TIE_ADDRESS, (uintptr_t)peer->socket_address);

	if (!peer->host)
		peer->host = tie ? tie->host : host_of(reader, FS_LOG_TIE_TASK, peer->rank);
	if (own && !peer->by_socket)
		peer->device = own->device;
}

static int by_number(const void *a, const void *b)
{
	const struct fs_log_tie *x = a, *y = b;

	return FS_COMPARE(x->kind, y->kind) ?: FS_COMPARE(x->number, y->number);
}

static void list_host(struct fs_log_reader *reader, struct fs_map *listed, const char *host)
{
	struct fs_log *log = reader->log;

	if (reader->out_of_memory || fs_map_get(listed, (uintptr_t)host) != FS_NONE)
		return;
	put(reader, listed, (uintptr_t)host, log->host_count);
	log->hosts[log->host_count] = host;
	log->host_count++;
}

/* Sorts the ties, so that they cannot be looked up afterwards. */
static void list_hosts(struct fs_log_reader *reader)
{
	struct fs_log *log = reader->log;
	struct fs_map listed = { 0 };
	uint32_t ranks = 0, tasks = 0;

	log->hosts = FS_NEW(&log->arena, const char *, reader->name_count + 1);
	reader->out_of_memory |= !log->hosts;
	FS_SORT(reader->ties, reader->tie_count, by_number);
	for (uint32_t i = 0; i < reader->tie_count; i++) {
		ranks += reader->ties[i].kind == FS_LOG_TIE_RANK;
		tasks += reader->ties[i].kind == FS_LOG_TIE_TASK;
	}
	/* The ranks come first in the array. The numbering that is known better gives the order. */
	for (uint32_t i = 0; i < ranks + tasks; i++)
		list_host(reader, &listed,
			  reader->ties[(i + (tasks > ranks ? ranks : 0)) % (ranks + tasks)].host);
	for (uint32_t i = 0; i < reader->writer_count; i++)
		list_host(reader, &listed, reader->writers[i].host);
	fs_map_free(&listed);
}

/* Whose failures count against a crash. */
enum circle { PROCESS, RANK, HOST, ANYONE, NAMELESS, CIRCLES };
/* Completion errors; all that is about other processes; that and the ends of processes. */
enum scope { COMPLETIONS, NETWORK, FAILURES, SCOPES };

/* 0 if the entry does not say. A process of several GPUs is one for each. */
static uint64_t key_of(const struct fs_log_entry *entry, enum circle circle, enum scope scope)
{
	const uint64_t members[CIRCLES] = {
		[PROCESS] = (fs_id)(entry->writer + 1), [RANK] = entry->self.rank + 1,
		[HOST] = (uintptr_t)entry->self.host,	[ANYONE] = 1,
		[NAMELESS] = !entry->self.host,
	};

	return members[circle] ? (members[circle] * CIRCLES + circle) * SCOPES + scope : 0;
}

static enum scope scope_of(const struct fs_log_entry *entry)
{
	if (is_completion(entry))
		return COMPLETIONS;
	if (entry->meaning <= FS_LOG_SETUP_FAILED)
		return NETWORK;
	return entry->meaning >= FS_LOG_OUT_OF_MEMORY && entry->meaning < FS_LOG_NOTE ? FAILURES
										      : SCOPES;
}

static bool is_in_doubt(const struct fs_log_entry *entry)
{
	return (entry->meaning == FS_LOG_CRASH || entry->meaning == FS_LOG_OUT_OF_MEMORY) &&
	       entry->ending != FS_LOG_CERTAIN;
}

/* Finds the first failure of each scope, in those circles that a crash will ask about. */
static void index_failures(struct fs_log_reader *reader, struct fs_map *first)
{
	const struct fs_log *log = reader->log;
	struct fs_map asked = { 0 };

	for (uint32_t i = 0; i < log->count; i++)
		for (enum circle circle = 0; circle < ANYONE && is_in_doubt(&log->entries[i]);
		     circle++)
			put(reader, &asked, key_of(&log->entries[i], circle, COMPLETIONS), 0);
	for (uint32_t i = 0; i < log->count; i++) {
		const struct fs_log_entry *entry = &log->entries[i];

		for (enum circle circle = 0; circle < CIRCLES && !entry->trap; circle++) {
			uint64_t member = key_of(entry, circle, COMPLETIONS);

			if (!member || (circle < ANYONE && fs_map_get(&asked, member) == FS_NONE))
				continue;
			for (enum scope scope = scope_of(entry); scope < SCOPES; scope++)
				if (fs_map_get(first, key_of(entry, circle, scope)) == FS_NONE)
					put(reader, first, key_of(entry, circle, scope), i);
		}
	}
	fs_map_free(&asked);
}

struct question {
	const struct fs_log *log;
	const struct fs_map *first;
	const struct fs_log_entry *crash;
};

static const struct fs_log_entry *first_failure(const struct question *q,
						const struct fs_log_entry *of, enum circle circle,
						enum scope scope)
{
	fs_id id = fs_map_get(q->first, key_of(of, circle, scope));

	return id == FS_NONE ? NULL : &q->log->entries[id];
}

/* Between two files only times tell the order. Without them the failure may have come first. */
static bool precedes(const struct fs_log_entry *failure, const struct fs_log_entry *crash)
{
	if (!failure)
		return false;
	if (failure->file_index == crash->file_index)
		return failure < crash;
	return !failure->time_ms || !crash->time_ms || failure->time_ms <= crash->time_ms;
}

static bool follows(const struct question *q, enum circle circle, enum scope scope)
{
	return precedes(first_failure(q, q->crash, circle, scope), q->crash);
}

static bool is_consequence(const struct question *q)
{
	static const struct fs_log_entry nameless = { 0 };
	const struct fs_log_entry *crash = q->crash;
	bool names_process = crash->writer != FS_NONE || crash->self.rank >= 0;
	bool own_failure = follows(q, PROCESS, NETWORK) || follows(q, RANK, NETWORK);

	if (!names_process && !crash->self.host)
		own_failure = follows(q, ANYONE, NETWORK);
	switch ((enum fs_log_ending)crash->ending) {
	case FS_LOG_CERTAIN:
		return false;
	case FS_LOG_EXCEPTION: /* a process that has a completion error later has survived it */
		return own_failure || first_failure(q, crash, PROCESS, COMPLETIONS) ||
		       first_failure(q, crash, RANK, COMPLETIONS);
	case FS_LOG_FAULT:
		return own_failure || (!names_process && follows(q, HOST, COMPLETIONS));
	case FS_LOG_STOPPED: /* a host that wrote nothing before may be the peer that others lost */
		return own_failure || follows(q, crash->self.host ? HOST : ANYONE, FAILURES) ||
		       precedes(first_failure(q, &nameless, NAMELESS, NETWORK), crash);
	case FS_LOG_EXITED:
		return follows(q, ANYONE, FAILURES);
	}
	return false;
}

static void excuse_consequences(struct fs_log_reader *reader)
{
	struct fs_log *log = reader->log;
	struct fs_map first = { 0 };

	index_failures(reader, &first);
	for (uint32_t i = 0; i < log->count; i++) {
		struct fs_log_entry *entry = &log->entries[i];
		const struct question question = { .log = log, .first = &first, .crash = entry };

		if (is_in_doubt(entry) && is_consequence(&question))
			entry->meaning = FS_LOG_NOTE;
		entry->is_bare = entry->meaning == FS_LOG_CRASH && entry->ending >= FS_LOG_STOPPED;
	}
	fs_map_free(&first);
}

static int by_place(const void *a, const void *b)
{
	const struct fs_log_entry *x = a, *y = b;

	return FS_COMPARE(x->file_index, y->file_index) ?: FS_COMPARE(x->line, y->line);
}

int fs_log_finish(struct fs_log *log, bool resolve, struct fs_error *err)
{
	struct fs_log_reader *reader = log->reader;

	if (!reader)
		return 0;
	fs_map_free(&reader->entry_by_hash);
	FS_SORT(log->entries, log->count, by_place); /* held entries were added late */
	tie_ranks(reader);
	for (uint32_t i = 0; i < log->count; i++)
		complete_self(reader, &log->entries[i]);
	if (resolve)
		fs_log_resolve(reader, fs_log_system_resolver, FS_LOG_RESOLVE_MS);
	for (uint32_t i = 0; i < log->count; i++)
		complete_peer(reader, &log->entries[i].peer);
	excuse_consequences(reader);
	/* Where the program gives no rank, the launcher's number is the best name for a process. */
	for (uint32_t i = 0; i < log->count; i++)
		if (log->entries[i].self.rank < 0)
			log->entries[i].self.rank = log->entries[i].task;
	list_hosts(reader);
	return reader->out_of_memory ? fs_fail_memory(err) : 0;
}
