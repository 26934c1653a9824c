/* UCX, and Open MPI. */
#include "source/log/private.h"

/* The completion statuses that mlx5 adapters report as these syndromes. */
static int status_of_syndrome(uint64_t syndrome)
{
	static const uint8_t statuses[] = {
		[0x01] = 1,  [0x02] = 2,  [0x04] = 4,  [0x05] = 5,  [0x06] = 6,
		[0x10] = 7,  [0x11] = 8,  [0x12] = 9,  [0x13] = 10, [0x14] = 11,
		[0x15] = 12, [0x16] = 13, [0x22] = 16,
	};

	return syndrome < FS_COUNT(statuses) && statuses[syndrome] ? statuses[syndrome] : -1;
}

/* The words are ibv_wc_status_str()'s. */
static int status_of_words(const char *at)
{
	static const char *const words[] = {
		[1] = "local length error",
		[2] = "local QP operation error",
		[4] = "local protection error",
		[5] = "Work Request Flushed Error",
		[6] = "memory management operation error",
		[7] = "bad response error",
		[8] = "local access error",
		[9] = "remote invalid request error",
		[10] = "remote access error",
		[11] = "remote operation error",
		[12] = "transport retry counter exceeded",
		[13] = "RNR retry counter exceeded",
		[16] = "aborted error",
		[19] = "fatal error",
		[20] = "response timeout error",
		[21] = "general error",
	};

	for (size_t i = 0; i < FS_COUNT(words); i++)
		if (words[i] && fs_starts_with(at, words[i]))
			return i;
	return -1;
}

static bool take_peer(const struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *lid = fs_log_after(line->text, " rlid ") ?: fs_log_after(line->text, "dlid=");
	const char *gid = fs_log_after(line->text, " dgid");
	int port = fs_log_number(fs_log_after(lid, " port="));

	entry->peer.lid = fs_log_lid(lid);
	if (gid && *gid)
		fs_log_take_gid(line->reader, &entry->peer, gid + 1);
	if (port > 0)
		entry->self.port = port;
	return lid || gid;
}

/* The peer comes on the process's next line, and other processes may write in between. */
static enum fs_log_result await_peer(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (take_peer(line, entry))
		return FS_LOG_ENTRY;
	fs_log_hold(line->reader, entry, line->writer);
	line->reader->file.lines_to_follow = FS_LOG_FOLLOWED_LINES;
	return FS_LOG_KNOWN;
}

enum fs_log_result fs_log_ucx_follow(struct fs_log_line *line)
{
	struct fs_log_entry *held = fs_log_held(line->reader, "ucx", line->writer);

	if (!held || (!take_peer(line, held) && !strstr(line->text, " wqe[")))
		return FS_LOG_UNKNOWN;
	fs_log_release(line->reader, held);
	return FS_LOG_KNOWN;
}

/* "Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)". */
static enum fs_log_result mlx5_completion(struct fs_log_line *line, struct fs_log_entry *entry)
{
	fs_log_take_status(entry, status_of_syndrome(fs_log_hex(line->rest - strlen("0x"))));
	fs_log_take_device(line->reader, &entry->self, fs_log_after(line->text, " on "));
	return await_peer(line, entry);
}

/* "send completion with error: transport retry counter exceeded [qpn 0x16 ...". */
static enum fs_log_result verbs_completion(struct fs_log_line *line, struct fs_log_entry *entry)
{
	int status = status_of_words(line->rest);

	if (status < 0 && line->writer == FS_NONE)
		return FS_LOG_UNKNOWN;
	fs_log_take_status(entry, status);
	return await_peer(line, entry);
}

/* "IB Async event on mlx5_0: port error on port 1". */
static enum fs_log_result event(struct fs_log_line *line, struct fs_log_entry *entry)
{
	int port = fs_log_number(fs_log_after(line->rest, " on port "));

	entry->meaning = fs_log_event_meaning(line->rest);
	fs_log_take_device(line->reader, &entry->self, line->rest);
	entry->self.port = FS_MAX(port, 0);
	return FS_LOG_ENTRY;
}

static enum fs_log_result on_device(struct fs_log_line *line, struct fs_log_entry *entry)
{
	fs_log_take_device(line->reader, &entry->self, fs_log_after(line->rest, " on "));
	return FS_LOG_ENTRY;
}

/* "ibv_create_ah(dlid=49152 sl=0 port=1 ... dgid=::ffff:192.0.2.7 ...) on mlx5_0 failed: ...". */
static enum fs_log_result no_address_handle(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (!strstr(line->rest, " failed") || !take_peer(line, entry))
		return FS_LOG_UNKNOWN;
	if (entry->peer.address &&
	    (strstr(line->rest, "Invalid argument") || strstr(line->rest, "No such device")))
		entry->meaning = FS_LOG_BAD_GID;
	return on_device(line, entry);
}

static enum fs_log_result caught_signal(struct fs_log_line *line, struct fs_log_entry *entry)
{
	fs_log_take_signal(entry, fs_log_number(line->rest));
	return FS_LOG_ENTRY;
}

const struct fs_log_phrase fs_log_ucx[] = {
	{ " (synd 0x", .read = mlx5_completion },
	{ "completion with error: ", .read = verbs_completion },
	{ "unhandled timeout error", FS_LOG_RETRY_EXCEEDED },
	{ "Endpoint timeout", FS_LOG_RETRY_EXCEEDED },
	{ "reset by remote peer", FS_LOG_PEER_CLOSED },
	{ "Destination is unreachable", FS_LOG_SETUP_FAILED },
	{ "IB Async event on ", .read = event },
	{ "ibv_modify_qp(", FS_LOG_SETUP_FAILED },
	{ "ibv_create_ah(", FS_LOG_SETUP_FAILED, no_address_handle },
	{ "invalid gid[", FS_LOG_BAD_GID, on_device },
	{ "unable to find specified pkey", FS_LOG_BAD_P_KEY, on_device },
	{ "there is no valid pkey", FS_LOG_BAD_P_KEY, on_device },
	{ "Caught signal ", .read = caught_signal },
	{ NULL },
};

/*
 * The openib transport, up to version 4: "[[5,1],3][file.c:1:handle_wc] from n1 to: n2 error
 * polling LP CQ with status RETRY EXCEEDED ERROR status number 12". The peer is a host or a rank.
 */
static enum fs_log_result openib_completion(struct fs_log_line *line, struct fs_log_entry *entry)
{
	int status = fs_log_number(fs_log_after(line->rest, "status number "));
	const char *peer = fs_log_after(line->text, " to: ");

	if (status < 0)
		return FS_LOG_UNKNOWN;
	fs_log_take_status(entry, status);
	entry->task = fs_log_number(fs_log_after(fs_log_after(line->text, "[["), "],"));
	entry->self.host =
		fs_log_host(line->reader, fs_log_after(line->text, "] from ")) ?: line->host;
	fs_log_tie_number(line->reader, FS_LOG_TIE_TASK, entry->task, entry->self.host);
	if (peer && peer[strspn(peer, "0123456789")] == ' ')
		entry->peer.rank = fs_log_number(peer);
	else if (peer && !fs_starts_with(peer, "unknown "))
		fs_log_take_socket(line->reader, &entry->peer, peer);
	return FS_LOG_ENTRY;
}

/* "[host:pid] Signal: Segmentation fault (11)". */
static enum fs_log_result own_signal(struct fs_log_line *line, struct fs_log_entry *entry)
{
	if (line->writer == FS_NONE)
		return FS_LOG_UNKNOWN;
	fs_log_take_signal(entry, fs_log_number(fs_log_after(line->rest, "(")));
	return FS_LOG_ENTRY;
}

/* "mpirun noticed that process rank 3 with PID 7 on node n1 exited on signal 9 (Killed)." */
static enum fs_log_result noticed(struct fs_log_line *line, struct fs_log_entry *entry)
{
	entry->task = fs_log_number(line->rest);
	entry->self.host = fs_log_host(line->reader, fs_log_after(line->rest, " on node "));
	fs_log_tie_number(line->reader, FS_LOG_TIE_TASK, entry->task, entry->self.host);
	fs_log_take_signal(entry, fs_log_number(fs_log_after(line->rest, " signal ")));
	return FS_LOG_ENTRY;
}

static enum fs_log_result aborted(struct fs_log_line *line, struct fs_log_entry *entry)
{
	entry->task = fs_log_number(line->rest);
	return FS_LOG_ENTRY;
}

static enum fs_log_result lost_daemon(struct fs_log_line *line, struct fs_log_entry *entry)
{
	entry->self.host = fs_log_host(line->reader, fs_log_after(line->rest, " on node "));
	return entry->self.host ? FS_LOG_ENTRY : FS_LOG_UNKNOWN;
}

const struct fs_log_phrase fs_log_open_mpi[] = {
	{ " CQ with status ", .read = openib_completion },
	{ "] Signal: ", .read = own_signal },
	{ "noticed that process rank ", .read = noticed },
	{ "MPI_ABORT was invoked on rank ", FS_LOG_CRASH, aborted, FS_LOG_EXITED },
	{ "Remote daemon: ", FS_LOG_NODE_FAILED, lost_daemon },
	{ NULL },
};
