/* NCCL, RCCL and their network plugins, which all write "host:pid:tid [gpu] file:line NCCL WARN".
 */
#include "source/log/private.h"

enum { MAX_DEVICE_LIST = 1024 };

static struct fs_log_writer *writer_of(const struct fs_log_line *line)
{
	return line->writer == FS_NONE ? NULL : &line->reader->writers[line->writer];
}

/* "error 12", "status=12" or "status=IBV_WC_RETRY_EXC_ERR(12)". */
static int completion_status(const char *at)
{
	at = fs_log_after(at, "with ");
	if (at && fs_starts_with(at, "error "))
		return fs_log_number(at + strlen("error "));
	if (!at || !fs_starts_with(at, "status="))
		return -1;
	at += strlen("status=");
	return fs_log_number(fs_is_digit(*at) ? at : fs_log_after(at, "("));
}

static enum fs_log_result completion(struct fs_log_line *line, struct fs_log_entry *entry)
{
	struct fs_log_reader *reader = line->reader;
	int status = completion_status(line->rest);

	if (status < 0)
		return FS_LOG_UNKNOWN;
	fs_log_take_status(entry, status);
	if (fs_starts_with(line->rest, "from peer ") &&
	    !fs_starts_with(line->rest, "from peer with "))
		fs_log_take_socket(reader, &entry->peer, line->rest + strlen("from peer "));
	fs_log_take_device(reader, &entry->self, fs_log_after(line->rest, " hca "));

	const char *local = fs_log_after(line->rest, "localGid ");
	const char *remote = fs_log_after(local, "remoteGid");

	fs_log_take_gid(reader, &entry->self, local);
	if (remote) /* later versions write "remoteGids" with no blank after it */
		fs_log_take_gid(reader, &entry->peer, remote + (*remote == 's'));
	return FS_LOG_ENTRY;
}

/* Later versions name the port: "NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)". */
static enum fs_log_result event(struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *plugin = strstr(line->text, "NET/");

	if (!plugin || plugin > line->phrase)
		return FS_LOG_UNKNOWN;
	const char *device = fs_skip_blanks(fs_log_after(plugin, ":") ?: plugin);

	if (device < line->phrase)
		fs_log_take_device(line->reader, &entry->self, device);
	entry->meaning = fs_log_event_meaning(line->rest);
	return FS_LOG_ENTRY;
}

/*
 * The step to INIT sets the P_Key's index, and the step to RTR the GID's. Older versions give only
 * the errno. A timeout means that the peer's address found no answer, for which any cause will do.
 */
static enum fs_log_meaning refused_transition(const char *at)
{
	if (strstr(at, "next state INIT"))
		return strstr(at, "Invalid argument") ? FS_LOG_BAD_P_KEY : FS_LOG_SETUP_FAILED;
	if (strstr(at, "next state RTS"))
		return FS_LOG_SETUP_FAILED;
	if (strstr(at, "Invalid argument") || strstr(at, "No data available") ||
	    strstr(at, "No such device") || strstr(at, "Network is unreachable"))
		return FS_LOG_BAD_GID;
	return FS_LOG_SETUP_FAILED;
}

static enum fs_log_result failed_call(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (!strstr(line->rest, " failed"))
		return FS_LOG_UNKNOWN;
	if (fs_starts_with(line->rest, "modify_qp"))
		entry->meaning = refused_transition(line->rest);
	if (strstr(line->text, "NCCL INFO")) /* it tries again, or does without */
		entry->meaning = FS_LOG_NOTE;
	fs_log_take_device(line->reader, &entry->self, fs_log_after(line->rest, " dev "));
	fs_log_take_gid(line->reader, &entry->self,
			fs_log_after(fs_log_after(line->rest, "local GID index "), "local GID "));
	fs_log_take_gid(line->reader, &entry->peer, fs_log_after(line->rest, "remote GID "));
	return FS_LOG_ENTRY;
}

static enum fs_log_result closed(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (*line->rest == ' ')
		fs_log_take_socket(line->reader, &entry->peer, line->rest + 1);
	return FS_LOG_ENTRY;
}

/* "socketStartConnect: Connect to 192.0.2.7<4711> failed : Connection refused". */
static enum fs_log_result not_connected(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (!strstr(line->text, "NCCL WARN") && !strstr(line->text, "Connect: "))
		return FS_LOG_UNKNOWN;
	if (strstr(line->text, "NCCL INFO"))
		entry->meaning = FS_LOG_NOTE;
	else if (strstr(line->rest, "refused") || strstr(line->rest, "connection abort"))
		entry->meaning = FS_LOG_PEER_CLOSED;
	fs_log_take_socket(line->reader, &entry->peer, line->rest);
	return FS_LOG_ENTRY;
}

static enum fs_log_result gpu_failure(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (strstr(line->text, "NCCL INFO"))
		entry->meaning = FS_LOG_NOTE;
	else if (strstr(line->rest, "out of memory"))
		entry->meaning = FS_LOG_OUT_OF_MEMORY;
	return FS_LOG_ENTRY;
}

/* Each word such as "ib0:192.0.2.7<0>" or "[0]ib0:fe80::2%ib0<0>" is an address of this host. */
static void tie_addresses(const struct fs_log_line *line)
{
	for (const char *port = line->rest; (port = strchr(port, '<')); port++) {
		const char *word = port;
		struct fs_log_end own = { 0 };

		while (word > line->rest && word[-1] != ' ' && word[-1] != '<')
			word--;
		const char *colon = memchr(word, ':', port - word);

		if (colon)
			fs_log_take_socket(line->reader, &own, colon + 1);
		fs_log_tie_address(line->reader, own.address, line->host, NULL);
	}
}

/* "Bootstrap : Using ib0:192.0.2.7<0>", "NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB ib0:192.0.2.7<0>"
 */
static enum fs_log_result interfaces(struct fs_log_line *line, struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_reader *reader = line->reader;
	const struct fs_log_writer *writer = writer_of(line);

	if (!writer || writer->gpu < 0)
		return FS_LOG_UNKNOWN;
	tie_addresses(line);
	const char *list = strstr(line->phrase, "[0]"), *end = list ? strchr(list, ';') : NULL;

	if (end && end - list <= MAX_DEVICE_LIST) {
		/* One thread prints the list for all GPUs of its process. */
		fs_id process = fs_log_writer(reader, writer->host, writer->pid, -1);

		if (process != FS_NONE)
			reader->writers[process].devices = fs_log_name(reader, list, end - list);
	}
	return FS_LOG_KNOWN;
}

/* "comm 0x1 rank 3 nranks 16 cudaDev 3 ... - Init COMPLETE". Smaller groups count ranks anew. */
static enum fs_log_result communicator(struct fs_log_line *line,
				       struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_writer *writer = writer_of(line);
	int rank = fs_log_number(fs_log_after(line->text, " rank "));
	int count = fs_log_number(fs_log_after(line->text, " nranks "));

	if (!writer || rank < 0 || rank >= count)
		return FS_LOG_UNKNOWN;
	if ((uint32_t)count > writer->rank_count) {
		writer->rank = rank;
		writer->rank_count = count;
	}
	/* A new step has begun. */
	line->reader->file.launcher_kills = line->reader->file.step_failed = false;
	return FS_LOG_KNOWN;
}

/* "Channel 00/0 : 1[1] -> 9[1] [send] via NET/IB/2/GDRDMA". With "2(5)" rank 5 sends for it. */
static enum fs_log_result channel(struct fs_log_line *line, struct fs_log_entry *entry FS_UNUSED)
{
	struct fs_log_writer *writer = writer_of(line);
	const char *number = line->rest + fs_log_name_length(line->rest);
	int device = *number == '/' ? fs_log_number(number + 1) : -1;

	if (!writer || device < 0)
		return FS_LOG_UNKNOWN;
	if (number[1 + fs_log_name_length(number + 1)] != '(')
		writer->devices_in_use |= device < 64 ? FS_BIT(device) : UINT64_MAX;
	return FS_LOG_KNOWN;
}

const struct fs_log_phrase fs_log_nccl[] = {
	{ "Got completion ", .read = completion },
	{ "Got async ", .read = event },
	{ "Got non-fatal async", .read = event },
	{ "async fatal event", .read = event },
	{ "Call to ibv_", FS_LOG_SETUP_FAILED, failed_call },
	{ "closed by remote peer", FS_LOG_PEER_CLOSED, closed },
	{ "onnect to ", FS_LOG_SETUP_FAILED, not_connected },
	{ "Cuda failure", FS_LOG_CRASH, gpu_failure, FS_LOG_EXCEPTION },
	{ "HIP failure", FS_LOG_CRASH, gpu_failure, FS_LOG_EXCEPTION },
	{ "NET/IB : No device found", FS_LOG_NOTE },
	{ ": Using [0]", .read = interfaces },
	{ "Bootstrap : Using ", .read = interfaces },
	{ "Bootstrap: Using ", .read = interfaces },
	{ ": Using interface ", .read = interfaces },
	{ " cudaDev ", .read = communicator },
	{ "] via NET/", .read = channel },
	{ NULL },
};
