/* What launchers, loggers and libraries put before a message, to say who wrote it and when. */
#include "source/log/private.h"

enum { MAX_LABELS = 8 };

static const char *skip_digits(const char *at)
{
	while (fs_is_digit(*at))
		at++;
	return at;
}

/* The outermost stamp counts, unless only an inner one has a zone. */
static const char *stamp(struct fs_log_line *line, const char *at)
{
	struct fs_log_time time;
	bool bracket = *at == '[';
	const char *end = fs_log_scan_stamp(&line->reader->file.calendar, at + bracket, &time);

	if (!end)
		return NULL;
	if (time.ms && (!line->time.ms || (time.has_zone && !line->time.has_zone)))
		line->time = time;
	if (bracket) /* such as "[E704 12:40:00.1 ProcessGroupNCCL.cpp:616]" */
		end = fs_log_after(end, "]") ?: end;
	return end + (*end == ':');
}

/* srun -l writes "3: ", and MPICH's launcher "[3] ". */
static const char *task(struct fs_log_line *line, const char *at)
{
	bool bracket = *at == '[';
	const char *end = skip_digits(at + bracket);

	if (line->task >= 0 || end == at + bracket || *end != (bracket ? ']' : ':') ||
	    (end[1] && end[1] != ' '))
		return NULL;
	line->task = fs_log_number(at + bracket);
	return end + 1;
}

/* mpirun --tag-output writes "[1,3]<stderr>:", and since version 5 "[name@1,3]<stderr>: ". */
static const char *tag(struct fs_log_line *line, const char *at)
{
	const char *close = *at == '[' ? at + strcspn(at, ",] ") : NULL;

	if (!close || *close != ',' || *skip_digits(close + 1) != ']')
		return NULL;
	const char *end = skip_digits(close + 1) + 1;

	if (*end == '[') { /* the detailed form adds "[host:pid]" */
		line->host = fs_log_host(line->reader, end + 1);
		end = fs_log_after(end, "]") ?: end;
	}
	if (!fs_starts_with(end, "<std") || !(end = fs_log_after(end, ">")))
		return NULL;
	line->task = fs_log_number(close + 1);
	return end + (*end == ':');
}

/* PyTorch's "[rank3]:", and torchrun's "[default3]:", whose number counts within a host. */
static const char *rank(struct fs_log_line *line, const char *at)
{
	bool global = fs_starts_with(at, "[rank");

	if (!global && !fs_starts_with(at, "[default"))
		return NULL;
	const char *number = fs_skip_blanks(at + strlen(global ? "[rank" : "[default"));
	const char *end = skip_digits(number);

	if (end == number || *end != ']')
		return NULL;
	if (global)
		line->rank = fs_log_number(number);
	return end + 1 + (end[1] == ':');
}

/* pdsh's and clush's "gpu12: ". Only the digit tells a host from a program or a level. */
static const char *host(struct fs_log_line *line, const char *at)
{
	size_t length = fs_log_name_length(at);

	if (at[length] != ':' || at[length + 1] != ' ' || line->host ||
	    skip_digits(at) == at + length || strcspn(at, "0123456789:") >= length ||
	    memchr(at, '_', length) || fs_starts_with(at, "python") ||
	    fs_starts_with(at, "slurmstepd"))
		return NULL;
	line->host = fs_log_host(line->reader, at);
	return at + length + 1;
}

/* Syslog's "gpu12 kernel: " or "gpu12 program[123]: ", after its stamp. */
static const char *syslog_source(struct fs_log_line *line, const char *at)
{
	size_t length = fs_log_name_length(at);

	if (!line->time.ms || !length || at[length] != ' ')
		return NULL;
	const char *program = at + length + 1, *end = program + fs_log_name_length(program);

	if (*end == '[' && fs_starts_with(skip_digits(end + 1), "]:"))
		end = skip_digits(end + 1) + 1;
	else if (!fs_starts_with(program, "kernel:"))
		return NULL;
	line->host = fs_log_host(line->reader, at);
	return end + 1;
}

/* dmesg's "kern  :warn  : ", "<4>" and "[  21.960879]". */
static const char *kernel_level(struct fs_log_line *line FS_UNUSED, const char *at)
{
	if (fs_starts_with(at, "kern  :"))
		return fs_log_after(at + strlen("kern  :"), ":");
	if (at[0] == '<' && fs_is_digit(at[1]) && at[2] == '>')
		return at + 3;
	if (*at != '[')
		return NULL;
	at = skip_digits(fs_skip_blanks(at + 1));
	return *at == '.' && *skip_digits(at + 1) == ']' ? skip_digits(at + 1) + 1 : NULL;
}

static const char *label(struct fs_log_line *line, const char *at)
{
	if (*at == '[')
		return stamp(line, at) ?: rank(line, at) ?: task(line, at) ?: tag(line, at) ?: kernel_level(line, at);
	return task(line, at) ?: stamp(line, at) ?: host(line, at) ?: syslog_source(line, at) ?: kernel_level(line, at);
}

void fs_log_take_labels(struct fs_log_line *line, const char *text)
{
	const char *next = text;

	line->rank = line->task = -1;
	line->writer = FS_NONE;
	line->reader->name_lost = false;
	for (int i = 0; next && i < MAX_LABELS; i++) {
		line->text = fs_skip_blanks(next);
		next = label(line, line->text);
	}
}

static void set_writer(struct fs_log_line *line, const char *name, int pid, int gpu)
{
	struct fs_log_reader *reader = line->reader;

	line->host = fs_log_host(reader, name);
	line->writer = fs_log_writer(reader, line->host, pid, gpu);
	if (line->writer != FS_NONE && line->task >= 0)
		reader->writers[line->writer].task = line->task;
}

/* NCCL's "host:pid:tid [gpu] ", given its bracket. */
static bool nccl_writer(struct fs_log_line *line, const char *bracket)
{
	const char *at = bracket - 1, *pid = NULL;

	if (bracket <= line->text || *at != ' ' || *skip_digits(bracket + 1) != ']')
		return false;
	for (int numbers = 0; numbers < 2; numbers++) {
		const char *end = at;

		while (at > line->text && fs_is_digit(at[-1]))
			at--;
		if (at == end || at == line->text || at[-1] != ':')
			return false;
		pid = at--;
	}
	while (at > line->text && fs_log_is_name_char(at[-1]))
		at--;
	set_writer(line, at, fs_log_number(pid), fs_log_number(bracket + 1));
	return true;
}

/* UCX's "[host:pid:0:tid]", Open MPI's "[host:pid]" and our own "fabscope[host:pid:tid]". */
static bool bracketed_writer(struct fs_log_line *line, const char *bracket)
{
	const char *name = bracket + 1, *colon = name + fs_log_name_length(name);

	if (colon == name || *colon != ':' || !fs_is_digit(colon[1]))
		return false;
	const char *end = fs_skip_blanks(skip_digits(colon + 1));

	/* Loggers write "[train.py:123]" and "[component.c:123:function]" in the same way. */
	const char *dot = memrchr(name, '.', colon - name);

	if (dot && (fs_starts_with(dot, ".py:") || fs_starts_with(dot, ".c:") ||
		    fs_starts_with(dot, ".cc:") || fs_starts_with(dot, ".cpp:")))
		return false;
	if ((*end != ':' && *end != ']') || skip_digits(name) == colon)
		return false;
	set_writer(line, name, fs_log_number(colon + 1), -1);
	return true;
}

static void find_inner_stamp(struct fs_log_line *line)
{
	for (const char *at = line->text; !line->time.ms; at++) {
		at = memchr(at, ' ', FS_MAX(line->phrase - at, 0));
		if (!at)
			break;
		const char *start = at + 1 + (at[1] == '[');

		if (fs_is_digit(start[0]) && fs_is_digit(start[1]))
			fs_log_scan_stamp(&line->reader->file.calendar, start, &line->time);
	}
}

/* After output that lacks its newline, mpirun goes on with another rank's stamp and tag. */
static void take_later_tag(struct fs_log_line *line, const char *at)
{
	const ptrdiff_t stamp_length = strlen("Sat Jul  4 12:40:00 2026");
	const char *end = tag(line, at);

	if (!end || end > line->phrase)
		return;
	if (at - line->text >= stamp_length)
		fs_log_scan_stamp(&line->reader->file.calendar, at - stamp_length, &line->time);
	line->rank = -1;
	line->text = end;
}

void fs_log_find_writer(struct fs_log_line *line)
{
	if (line->writer_sought)
		return;
	line->writer_sought = true;
	for (const char *at = line->text; (at = strchr(at, '[')) && at < line->phrase; at++) {
		if (nccl_writer(line, at) || bracketed_writer(line, at))
			break;
		take_later_tag(line, at);
		if (line->rank < 0)
			rank(line, at);
	}
	find_inner_stamp(line);
	fs_log_tie_number(line->reader, FS_LOG_TIE_TASK, line->task, line->host);
	fs_log_tie_number(line->reader, FS_LOG_TIE_RANK, line->rank, line->host);
}
