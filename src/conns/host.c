#include "conns/host.h"

#include <dirent.h>
#include <stdlib.h>

#include "conns/process.h"
#include "util/array.h"
#include "util/map.h"

static int attach(struct fs_host_conns *host, uint32_t pid, bool writable, struct fs_error *err)
{
	struct fs_state *state;
	struct fs_traced *traced;
	int rc = fs_process_attach(pid, writable, &state, err);

	if (rc)
		return rc;
	traced = FS_APPEND(host->traced, host->traced_count);
	if (!traced) {
		fs_process_detach(state);
		return fs_fail_memory(err);
	}
	traced->pid = pid;
	traced->state = state;
	return fs_process_of_thread(&traced->pid, traced->name) ? fs_fail_memory(err) : 0;
}

static int attach_all(struct fs_host_conns *host, struct fs_error *err)
{
	DIR *proc = opendir("/proc");
	int rc = 0;

	if (!proc)
		return fs_fail_errno(err, "/proc");
	for (struct dirent *entry; rc != -ENOMEM && (entry = readdir(proc));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		rc = pid ? attach(host, pid, false, err) : 0;
		/* In these cases the kernel's list speaks for the process. */
		if (rc && rc != -ENOENT && rc != -ESRCH && rc != -EACCES)
			host->unread = *err;
	}
	closedir(proc);
	return rc == -ENOMEM ? rc : 0;
}

static int add_traced(struct fs_conns *conns, const struct fs_traced *traced)
{
	struct fs_conn conn;

	for (uint32_t position = 0; fs_conn_next(traced->state, &position, &conn);) {
		struct fs_conn *row = FS_APPEND(conns->rows, conns->count);

		if (!row)
			return -ENOMEM;
		*row = conn;
		row->pid = traced->pid;
		memcpy(row->owner, traced->name, sizeof(row->owner));
	}
	return 0;
}

static bool is_traced(const struct fs_host_conns *host, uint32_t pid)
{
	for (uint32_t i = 0; i < host->traced_count; i++)
		if (host->traced[i].pid == pid)
			return true;
	return false;
}

/* A hung process has not polled, so it does not know that its QP has failed. The kernel does. */
static void correct(struct fs_conn *traced, const struct fs_conn *kernel)
{
	traced->qp_state = kernel->qp_state;
	if (kernel->qp_state == FS_QP_ERR &&
	    (traced->state == FS_CONN_ESTABLISHED || traced->state == FS_CONN_READY)) {
		traced->state = kernel->state;
		traced->since_ns = 0;
	}
}

static int add_kernel(struct fs_host_conns *host, uint32_t pid)
{
	struct fs_conns kernel = { 0 }, *conns = &host->conns;
	struct fs_map qps = { 0 };
	/* Any other failure leaves a list that is incomplete, and says so. */
	int rc = fs_kernel_conns(&kernel, &host->unread) == -ENOMEM ? -ENOMEM : 0;

	for (uint32_t i = 0; i < conns->count && !rc; i++)
		if (conns->rows[i].has_qp)
			rc = fs_map_put(&qps, fs_conn_qp_key(&conns->rows[i]), i);
	for (uint32_t i = 0; i < kernel.count && !rc; i++) {
		const struct fs_conn *conn = &kernel.rows[i];
		fs_id same = conn->has_qp ? fs_map_get(&qps, fs_conn_qp_key(conn)) : FS_NONE;
		struct fs_conn *row;

		if (same != FS_NONE) {
			correct(&conns->rows[same], conn);
			continue;
		}
		if ((pid && conn->pid != pid) || (!conn->has_qp && is_traced(host, conn->pid)))
			continue;
		row = FS_APPEND(conns->rows, conns->count);
		if (row)
			*row = *conn;
		else
			rc = -ENOMEM;
	}
	fs_map_free(&qps);
	free(kernel.rows);
	return rc;
}

int fs_host_conns_read(struct fs_host_conns *host, uint32_t pid, enum fs_state_need need,
		       struct fs_error *err)
{
	int rc = pid ? attach(host, pid, need == FS_STATE_WRITE, err) : attach_all(host, err);
	char name[FS_NAME_SIZE];

	if (rc == -ENOMEM)
		return fs_fail_memory(err);
	if (rc && (!pid || need != FS_STATE_IF_ANY || (rc != -ENOENT && rc != -EACCES)))
		return rc;
	for (uint32_t i = 0; i < host->traced_count; i++)
		if (add_traced(&host->conns, &host->traced[i]))
			return fs_fail_memory(err);
	if ((pid && fs_process_of_thread(&pid, name)) || add_kernel(host, pid))
		return fs_fail_memory(err);
	return 0;
}

void fs_host_conns_free(struct fs_host_conns *host)
{
	for (uint32_t i = 0; i < host->traced_count; i++)
		fs_process_detach(host->traced[i].state);
	free(host->traced);
	free(host->conns.rows);
}
