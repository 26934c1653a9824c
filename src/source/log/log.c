#include "source/log/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/input.h"

const char *fs_log_meaning_name(enum fs_log_meaning meaning)
{
	static const char *const names[FS_LOG_MEANING_COUNT] = {
		[FS_LOG_RETRY_EXCEEDED] = "retry-exceeded",
		[FS_LOG_RECEIVER_NOT_READY] = "receiver-not-ready",
		[FS_LOG_REMOTE_ERROR] = "remote-error",
		[FS_LOG_LOCAL_ERROR] = "local-error",
		[FS_LOG_FLUSH] = "flush",
		[FS_LOG_TIMEOUT] = "timeout",
		[FS_LOG_PEER_CLOSED] = "peer-closed",
		[FS_LOG_BAD_GID] = "bad-gid",
		[FS_LOG_BAD_P_KEY] = "bad-p-key",
		[FS_LOG_SETUP_FAILED] = "setup-failed",
		[FS_LOG_PORT_DOWN] = "port-down",
		[FS_LOG_PORT_UP] = "port-up",
		[FS_LOG_LINK_ERRORS] = "link-errors",
		[FS_LOG_CABLE_FAULT] = "cable-fault",
		[FS_LOG_ADAPTER_FAULT] = "adapter-fault",
		[FS_LOG_OUT_OF_MEMORY] = "out-of-memory",
		[FS_LOG_CRASH] = "crash",
		[FS_LOG_NODE_FAILED] = "node-failed",
		[FS_LOG_CANCELLED] = "cancelled",
		[FS_LOG_NOTE] = "note",
	};

	return names[meaning];
}

static int read_completion(struct fs_log *log, const struct fs_input *in, const char *line,
			   struct fs_error *err)
{
	const char *at = strstr(line, "Got completion from peer "), *hca = strstr(line, " hca ");
	char host[64], peer[64], number[8], device[64];

	if (!at || sscanf(line, "%63[^:]", host) != 1 ||
	    sscanf(at, "Got completion from peer %63[^<]<%*[0-9]> with %*[^0-9]%7[0-9]", peer,
		   number) != 2)
		return 0;
	struct fs_log_entry *entry = FS_APPEND(log->entries, log->count);
	int status = (int)strtol(number, NULL, 10);
	bool numeric = strchr(peer, ':') || !peer[strspn(peer, "0123456789.")];

	if (!entry)
		return fs_fail_memory(err);
	*entry = (struct fs_log_entry){
		.meaning = status == 12	 ? FS_LOG_RETRY_EXCEEDED
			   : status == 5 ? FS_LOG_FLUSH
					 : FS_LOG_LOCAL_ERROR,
		.program = "nccl",
		.file = fs_arena_strdup(&log->arena, in->name),
		.text = fs_arena_strndup(&log->arena, line, strnlen(line, FS_LOG_MAX_TEXT)),
		.line = in->line,
		.status = status,
		.self = { .host = fs_arena_strdup(&log->arena, host), .rank = -1 },
		.peer.rank = -1,
	};
	*(numeric ? &entry->peer.address : &entry->peer.host) = fs_arena_strdup(&log->arena, peer);
	if (hca && sscanf(hca, " hca %63s", device) == 1)
		entry->self.device = fs_arena_strdup(&log->arena, device);
	log->known_lines++;
	return log->arena.failed ? fs_fail_memory(err) : 0;
}

int fs_log_read(struct fs_log *log, const char *path, struct fs_error *err)
{
	struct fs_input in;
	char *line;
	int status = fs_input_open(&in, path, err);

	while (!status && (status = fs_input_line(&in, &line, err)) > 0) {
		log->lines++;
		status = read_completion(log, &in, line, err);
	}
	fs_input_close(&in);
	return status;
}

int fs_log_finish(struct fs_log *log, bool resolve FS_UNUSED, struct fs_error *err)
{
	return log->arena.failed ? fs_fail_memory(err) : 0;
}

void fs_log_free(struct fs_log *log)
{
	free(log->entries);
	fs_arena_free(&log->arena);
	*log = (struct fs_log){ 0 };
}
