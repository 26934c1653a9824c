/* PyTorch's watchdog and errors, torchrun's summary, and Python's exceptions. */
#include <signal.h>

#include "source/log/private.h"

static enum fs_log_result watchdog(struct fs_log_line *line, struct fs_log_entry *entry)
{
	/* This one counts within a process group, so a label is better. */
	if (entry->self.rank < 0)
		entry->self.rank = fs_log_number(fs_log_after(line->text, "[Rank "));
	return FS_LOG_ENTRY;
}

/* Gloo's "Connection closed by peer [192.0.2.7]:4711". */
static enum fs_log_result closed(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (fs_starts_with(line->rest, " ["))
		fs_log_take_socket(line->reader, &entry->peer, line->rest + 1);
	return FS_LOG_ENTRY;
}

static enum fs_log_result gpu_error(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (strstr(line->rest, "out of memory"))
		entry->meaning = FS_LOG_OUT_OF_MEMORY;
	return FS_LOG_ENTRY;
}

/*
 * torchrun ends with a block of "time", "host", "rank" and "exitcode" lines for each process that
 * failed. It has killed all but the "Root Cause" itself. The blocks of two tasks may be mixed.
 */
static struct fs_log_entry *block_of(const struct fs_log_line *line)
{
	return fs_log_held(line->reader, "pytorch", line->task);
}

static enum fs_log_result block_start(struct fs_log_line *line, struct fs_log_entry *entry)
{
	fs_log_hold(line->reader, entry, line->task);
	return FS_LOG_KNOWN;
}

static enum fs_log_result block_time(struct fs_log_line *line, struct fs_log_entry *entry)
{
	struct fs_log_time time;

	if (!fs_log_scan_stamp(&line->reader->file.calendar, line->rest, &time))
		return FS_LOG_UNKNOWN;
	if (!block_of(line))
		fs_log_hold(line->reader, entry, line->task);
	struct fs_log_entry *block = block_of(line);

	block->time_ms = time.ms;
	block->has_zone = time.has_zone;
	return FS_LOG_KNOWN;
}

static enum fs_log_result block_host(struct fs_log_line *line, struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_entry *block = block_of(line);

	if (block && !fs_starts_with(line->rest, "localhost"))
		block->self.host = fs_log_host(line->reader, line->rest);
	return block ? FS_LOG_KNOWN : FS_LOG_UNKNOWN;
}

static enum fs_log_result block_rank(struct fs_log_line *line, struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_entry *block = block_of(line);

	if (!block)
		return FS_LOG_UNKNOWN;
	block->self.rank = fs_log_number(line->rest);
	fs_log_tie_number(line->reader, FS_LOG_TIE_RANK, block->self.rank, block->self.host);
	fs_log_tie_number(line->reader, FS_LOG_TIE_TASK, line->task, block->self.host);
	return FS_LOG_KNOWN;
}

/* A negative code is a signal. */
static enum fs_log_result block_exit(struct fs_log_line *line, struct fs_log_entry *entry)
{
	struct fs_log_entry *block = block_of(line);

	if (!block)
		return FS_LOG_UNKNOWN;
	if (block->meaning == FS_LOG_CRASH && *line->rest == '-')
		fs_log_take_signal(block, fs_log_number(line->rest + 1));
	*entry = *block;
	entry->text = line->text;
	entry->line = line->reader->file.line;
	fs_log_discard(line->reader, block);
	return FS_LOG_ENTRY;
}

const struct fs_log_phrase fs_log_pytorch[] = {
	{ "Watchdog caught collective operation timeout", FS_LOG_TIMEOUT, watchdog },
	{ "watchdog got stuck", FS_LOG_TIMEOUT, watchdog },
	{ "Heartbeat monitor timed out", FS_LOG_TIMEOUT, watchdog },
	{ "Socket Timeout", FS_LOG_TIMEOUT },
	{ "Timed out waiting ", FS_LOG_TIMEOUT },
	{ "remote process exited or there was a network error", FS_LOG_PEER_CLOSED },
	{ "ncclRemoteError", FS_LOG_PEER_CLOSED },
	{ "closed by peer", FS_LOG_PEER_CLOSED, closed },
	{ "reset by peer", FS_LOG_PEER_CLOSED, closed },
	{ "CUDA out of memory", FS_LOG_OUT_OF_MEMORY, .ending = FS_LOG_EXCEPTION },
	{ "HIP out of memory", FS_LOG_OUT_OF_MEMORY, .ending = FS_LOG_EXCEPTION },
	{ "CUDA error: ", FS_LOG_CRASH, gpu_error, FS_LOG_EXCEPTION },
	{ "HIP error: ", FS_LOG_CRASH, gpu_error, FS_LOG_EXCEPTION },
	{ "Root Cause (first observed failure)", FS_LOG_CRASH, block_start, FS_LOG_EXITED },
	{ "failed (exitcode: ", FS_LOG_CRASH, .ending = FS_LOG_EXITED },
	{ "time      : ", FS_LOG_NOTE, block_time },
	{ "host      : ", .read = block_host },
	{ "rank      : ", .read = block_rank },
	{ "exitcode  : ", .read = block_exit },
	{ NULL },
};

static enum fs_log_result traceback(struct fs_log_line *line, struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_file *file = &line->reader->file;

	file->open_tracebacks = file->lines_to_follow ? file->open_tracebacks + 1 : 1;
	file->lines_to_follow = FS_LOG_FOLLOWED_LINES;
	return FS_LOG_KNOWN;
}

/* An excerpt may lack the traceback. A later phrase in the line may say more, and goes first. */
static enum fs_log_result bare_exception(struct fs_log_line *line,
					 struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_file *file = &line->reader->file;

	file->open_tracebacks = FS_MAX(file->open_tracebacks, 1);
	file->lines_to_follow = FS_MAX(file->lines_to_follow, 1);
	return FS_LOG_UNKNOWN;
}

static enum fs_log_result fatal_error(struct fs_log_line *line, struct fs_log_entry *entry)
{
	fs_log_take_signal(entry, fs_log_signal_named(line->rest) ?: SIGABRT);
	return FS_LOG_ENTRY;
}

const struct fs_log_phrase fs_log_python[] = {
	{ "Traceback (most recent call last)", .read = traceback },
	{ "RuntimeError: ", .read = bare_exception },
	{ "AssertionError", .read = bare_exception },
	{ "ValueError: ", .read = bare_exception },
	{ "Fatal Python error: ", .read = fatal_error },
	{ NULL },
};

static bool ends_with(const char *text, size_t length, const char *suffix)
{
	return length >= strlen(suffix) && fs_starts_with(text + length - strlen(suffix), suffix);
}

/* Only an exception that has nothing to do with other processes counts as a crash. */
static enum fs_log_meaning exception_meaning(const char *text)
{
	static const struct {
		const char *words;
		enum fs_log_meaning meaning;
	} kinds[] = {
		{ "ChildFailedError", FS_LOG_NOTE },  { "SignalException", FS_LOG_NOTE },
		{ "KeyboardInterrupt", FS_LOG_NOTE }, { "MemoryError", FS_LOG_OUT_OF_MEMORY },
		{ "imeout", FS_LOG_TIMEOUT },	      { "timed out", FS_LOG_TIMEOUT },
		{ "NCCL", FS_LOG_PEER_CLOSED },	      { "torch.distributed", FS_LOG_PEER_CLOSED },
		{ "Connection", FS_LOG_PEER_CLOSED }, { "Broken pipe", FS_LOG_PEER_CLOSED },
		{ "Rendezvous", FS_LOG_PEER_CLOSED },
	};

	for (size_t i = 0; i < FS_COUNT(kinds); i++)
		if (strstr(text, kinds[i].words))
			return kinds[i].meaning;
	return FS_LOG_CRASH;
}

/* A traceback's last line is "module.SomeError: words". */
enum fs_log_result fs_log_python_follow(struct fs_log_line *line)
{
	const char *text = line->text;
	size_t length = fs_log_name_length(text);
	struct fs_log_entry entry;

	if (!line->reader->file.open_tracebacks || (text[length] && text[length] != ':'))
		return FS_LOG_UNKNOWN;
	if (!ends_with(text, length, "Error") && !ends_with(text, length, "Exception") &&
	    !ends_with(text, length, "Interrupt"))
		return FS_LOG_UNKNOWN;
	line->reader->file.open_tracebacks--;
	fs_log_start_entry(&entry, line, "python", exception_meaning(text));
	entry.ending = FS_LOG_EXCEPTION;
	fs_log_add(line->reader, &entry);
	return FS_LOG_KNOWN;
}
