/*
 * How a log is read. log.c searches the stream for the phrases of all formats at once. A line that
 * has one loses its labels (labels.c) and goes to that phrase's function, which fills an entry.
 * Lines also tie addresses, ranks and hosts together; finish.c completes the entries from that.
 */
#pragma once

#include "source/log/log.h"
#include "source/log/phrases.h"
#include "source/log/stamp.h"
#include "util/map.h"
#include "util/scan.h"

enum {
	FS_LOG_MAX_NAME = 64,	     /* bytes of a host's or device's name, or of an address */
	FS_LOG_MAX_HELD = 64,	     /* entries that wait for a later line */
	FS_LOG_FOLLOWED_LINES = 200, /* in which that line must come */
};

/* How surely a process's end was its own doing. finish.c makes notes of those that were not. */
enum fs_log_ending {
	FS_LOG_CERTAIN,	  /* the kernel or the launcher names the cause */
	FS_LOG_EXCEPTION, /* the program may have caught it */
	FS_LOG_FAULT,	  /* a signal such as SIGSEGV */
	FS_LOG_STOPPED,	  /* SIGABRT or SIGKILL, which also follow network errors */
	FS_LOG_EXITED,	  /* only an exit code is known */
};

/* A process that names itself in its lines. For NCCL, one of the GPUs of a process. */
struct fs_log_writer {
	const char *host;
	uint32_t pid;
	int gpu, task, rank;
	uint32_t rank_count;	 /* of the largest communicator, which `rank` is from */
	const char *devices;	 /* NCCL's list, such as "[0]mlx5_0:1/IB [1]mlx5_1:1/IB" */
	uint64_t devices_in_use; /* a bit for each of these */
};

enum fs_log_tie_kind { FS_LOG_TIE_RANK, FS_LOG_TIE_TASK, FS_LOG_TIE_ADDRESS, FS_LOG_TIE_KINDS };

/* What a rank, a task or an address belongs to. */
struct fs_log_tie {
	const char *host, *device;
	enum fs_log_tie_kind kind;
	int number;	/* of a rank or task */
	bool ambiguous; /* two hosts claim it */
};

struct fs_log_held {
	struct fs_log_entry entry;
	uint64_t key;
	char text[FS_LOG_MAX_TEXT + 1];
};

/* An adapter whose driver has started, and has yet to report the first states. */
struct fs_log_start {
	const char *host, *device;
	bool module_told, link_told;
};

struct fs_log_file {
	const char *name;
	fs_id index;
	uint64_t line;
	struct fs_log_calendar calendar;
	unsigned lines_to_follow, open_tracebacks, held_count, start_count, listed_hosts;
	bool launcher_kills; /* it has begun to end the job */
	bool step_failed;    /* it does so because a task failed */
};

struct fs_log_reader {
	struct fs_log *log;
	struct fs_log_file file;
	struct fs_log_phrase_index phrases;
	const char **names;
	struct fs_log_writer *writers;
	struct fs_log_tie *ties;
	uint32_t name_count, writer_count, tie_count, kept[FS_LOG_MEANING_COUNT];
	size_t name_bytes;
	struct fs_map name_by_hash, writer_by_hash, tie_by_key, entry_by_hash;
	struct fs_log_held held[FS_LOG_MAX_HELD];
	struct fs_log_start starts[64]; /* the latest ones */
	bool out_of_memory;
	bool name_lost; /* the limit on names has cost the present entry one */
	char text[FS_LOG_MAX_LINE];
	char buffer[];
};

struct fs_log_line {
	struct fs_log_reader *reader;
	const char *text;	   /* after the labels */
	const char *phrase, *rest; /* where the phrase starts and ends */
	struct fs_log_time time;
	const char *host;
	int rank; /* PyTorch's */
	int task; /* the launcher's: one task may start several ranks */
	fs_id writer;
	bool writer_sought;
};

extern const struct fs_log_phrase fs_log_nccl[], fs_log_pytorch[], fs_log_python[], fs_log_ucx[],
	fs_log_open_mpi[], fs_log_slurm[], fs_log_shell[], fs_log_trace[], fs_log_kernel[],
	fs_log_opensm[];

/* These see the lines without a phrase, while `lines_to_follow` lasts. */
enum fs_log_result fs_log_ucx_follow(struct fs_log_line *line);
enum fs_log_result fs_log_python_follow(struct fs_log_line *line);

/* labels.c */
void fs_log_take_labels(struct fs_log_line *line, const char *text);
/* Reads "host:pid" and the like before the phrase, and a stamp that other words precede. */
void fs_log_find_writer(struct fs_log_line *line);

/* tables.c. Equal names are one pointer. Past a limit or without memory, nothing is kept. */
const char *fs_log_name(struct fs_log_reader *reader, const char *text, size_t length);
fs_id fs_log_writer(struct fs_log_reader *reader, const char *host, uint32_t pid, int gpu);
fs_id fs_log_writer_get(const struct fs_log_reader *reader, const char *host, uint32_t pid,
			int gpu);
void fs_log_tie_number(struct fs_log_reader *reader, enum fs_log_tie_kind kind, int number,
		       const char *host);
void fs_log_tie_address(struct fs_log_reader *reader, const char *address, const char *host,
			const char *device);
/* `key` is the number, or the address's pointer. NULL if unknown or ambiguous. */
const struct fs_log_tie *fs_log_tied(const struct fs_log_reader *reader, enum fs_log_tie_kind kind,
				     uintptr_t key);

/* entries.c */
void fs_log_start_entry(struct fs_log_entry *entry, const struct fs_log_line *line,
			const char *program, enum fs_log_meaning meaning);
void fs_log_add(struct fs_log_reader *reader, struct fs_log_entry *entry);
/* Keeps an entry back for a later line to complete. It is added even if that never comes. */
void fs_log_hold(struct fs_log_reader *reader, const struct fs_log_entry *entry, uint64_t key);
struct fs_log_entry *fs_log_held(struct fs_log_reader *reader, const char *program, uint64_t key);
void fs_log_release(struct fs_log_reader *reader, struct fs_log_entry *held);
void fs_log_discard(struct fs_log_reader *reader, struct fs_log_entry *held);
void fs_log_release_all(struct fs_log_reader *reader);

/* words.c. Those that take `at` accept NULL, so that they can take what fs_log_after() returns. */
static inline const char *fs_log_after(const char *at, const char *words)
{
	at = at ? strstr(at, words) : NULL;
	return at ? at + strlen(words) : NULL;
}

static inline bool fs_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool fs_is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool fs_log_is_name_char(char c)
{
	return fs_is_letter(c) || fs_is_digit(c) || c == '-' || c == '.' || c == '_';
}

size_t fs_log_name_length(const char *at);
int fs_log_number(const char *at); /* -1 if there is none */
uint32_t fs_log_lid(const char *at);
uint64_t fs_log_hex(const char *at);
const char *fs_log_host(struct fs_log_reader *reader, const char *at);
void fs_log_take_device(struct fs_log_reader *reader, struct fs_log_end *end, const char *at);
/* An address or a host name, with or without an interface and a port. */
void fs_log_take_socket(struct fs_log_reader *reader, struct fs_log_end *end, const char *at);
/* Set the LID first: with one, the GID is InfiniBand's. */
void fs_log_take_gid(struct fs_log_reader *reader, struct fs_log_end *end, const char *at);
void fs_log_take_status(struct fs_log_entry *entry, int status);
void fs_log_take_signal(struct fs_log_entry *entry, int number);
int fs_log_signal_named(const char *at); /* by strsignal()'s words; 0 if unknown */
enum fs_log_meaning fs_log_event_meaning(const char *words);

/* resolve.c */
enum { FS_LOG_RESOLVE_MS = 3000, FS_LOG_MAX_RESOLVED = 8192, FS_LOG_HOST_SIZE = 256 };
/* Runs on threads of its own, which may outlast the deadline. */
typedef bool fs_log_resolver(const char *address, char name[FS_LOG_HOST_SIZE]);
fs_log_resolver fs_log_system_resolver;
/* Ties the peers' addresses that no line explains to the hosts that `resolver` names in time. */
void fs_log_resolve(struct fs_log_reader *reader, fs_log_resolver *resolver, unsigned deadline_ms);
