/*
 * What the logs of a job, a kernel or a subnet manager say about failures. docs/logs.md lists the
 * formats. Logs are streamed, so their size does not matter; what is kept has the limits below.
 */
#pragma once

#include "util/arena.h"
#include "util/input.h"

enum {
	FS_LOG_MAX_ENTRIES = 100000, /* further ones count as `dropped_entries` */
	FS_LOG_MAX_TEXT = 240,	     /* bytes of an entry's text */
	FS_LOG_MAX_LINE = 4096,	     /* the rest of a longer line is not looked at */
};

#define FS_LOG_GUID_LOCAL_BIT FS_BIT(57) /* set if a GUID is not from a vendor's range */

enum fs_log_meaning {
	/* Completion errors. */
	FS_LOG_RETRY_EXCEEDED, /* the peer did not answer: status 12, or UCX's endpoint timeout */
	FS_LOG_RECEIVER_NOT_READY,
	FS_LOG_REMOTE_ERROR,
	FS_LOG_LOCAL_ERROR,

	/* These only follow a failure. */
	FS_LOG_FLUSH,	    /* status 5 */
	FS_LOG_TIMEOUT,	    /* a watchdog */
	FS_LOG_PEER_CLOSED, /* a socket */

	/* A connection could not be made. */
	FS_LOG_BAD_GID,
	FS_LOG_BAD_P_KEY,
	FS_LOG_SETUP_FAILED,

	/* The rest is about `self`. */
	FS_LOG_PORT_DOWN, /* with trap 128: some link of the switch went down, or came up */
	FS_LOG_PORT_UP,
	FS_LOG_LINK_ERRORS,   /* traps 129 to 131 */
	FS_LOG_CABLE_FAULT,   /* a module's error */
	FS_LOG_ADAPTER_FAULT, /* firmware, health, PCIe */
	FS_LOG_OUT_OF_MEMORY,
	FS_LOG_CRASH,	    /* never one that a network error or the launcher's kill caused */
	FS_LOG_NODE_FAILED, /* the launcher has lost the host */
	FS_LOG_CANCELLED,   /* by a person, a time limit or preemption */
	FS_LOG_NOTE,	    /* known, and harmless */
	FS_LOG_MEANING_COUNT
};

/* What is not known is NULL, 0, or -1 for the rank. */
struct fs_log_end {
	const char *host;    /* without its domain */
	const char *device;  /* "mlx5_3"; in the kernel's lines often a PCI address */
	const char *address; /* numeric, without its port */
	uint64_t port_guid;
	uint32_t lid;
	int rank;
	unsigned port;

	/*
	 * The address and the GUID are a socket's. They tell the host, but the adapter that failed
	 * is often another. An IPv6 address does not keep FS_LOG_GUID_LOCAL_BIT of a GUID: try
	 * both.
	 */
	bool by_socket;
	const char *socket_address; /* also if `address` is the adapter's own */
};

struct fs_log_entry {
	enum fs_log_meaning meaning;
	const char
		*program; /* "nccl", "ucx", "open-mpi", "trace", "kernel", "opensm", "slurm", ... */
	const char *file;
	const char *text; /* the line without colour codes and labels, cut short; foreign bytes */
	uint64_t line;
	int64_t time_ms;	      /* 0 if it has no time */
	bool has_zone;		      /* if not, the time was taken as local */
	int status;		      /* of the completion; else -1 */
	struct fs_log_end self, peer; /* fs_log_finish() completes them from all other lines */
	bool is_bare;	  /* a crash of which only an exit code, an abort or a kill is known */
	unsigned trap;	  /* its number, in a subnet manager's log */
	uint64_t repeats; /* lines that soon say the same of these ends, and are not kept */

	/* The rest belongs to source/log. */
	fs_id writer, file_index;
	int task;
	uint8_t ending;
};

/* A zeroed struct is empty. */
struct fs_log {
	struct fs_log_entry *entries; /* in the order of files and lines */
	uint32_t count;
	const char **hosts; /* that ran ranks, in the order of their ranks */
	uint32_t host_count;
	uint64_t lines, known_lines; /* known lines include those that only describe the job */
	uint64_t dropped_entries;
	uint32_t unresolved;	   /* addresses that `resolve` found no name for in time */
	int64_t first_ms, last_ms; /* of lines with a time; 0 if none has */
	struct fs_arena arena;
	struct fs_log_reader *reader;
};

/* Adds a file, or each one in a folder or archive. They may be compressed; "-" is stdin. */
int fs_log_read(struct fs_log *log, const char *path, struct fs_error *err);
int fs_log_read_input(struct fs_log *log, struct fs_input *in, struct fs_error *err);
/* Call once, after the last file. With `resolve` it looks addresses up, under a deadline. */
int fs_log_finish(struct fs_log *log, bool resolve, struct fs_error *err);
const char *fs_log_meaning_name(enum fs_log_meaning meaning); /* such as "retry-exceeded" */
void fs_log_free(struct fs_log *log);
