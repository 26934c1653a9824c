/* The kernel's own list of QPs and CM identifiers, over RDMA netlink. */
#pragma once

#include "conns/conn.h"
#include "util/error.h"

/* Zeroed at first; release `rows` with free(). */
struct fs_conns {
	struct fs_conn *rows;
	uint32_t count;
};

/* Appends every device's connections. A CM identifier and its QP make one row. */
int fs_kernel_conns(struct fs_conns *conns, struct fs_error *err);

/*
 * Appends a row for each QP or CM identifier in one datagram.
 * Returns 1 if more are to come, 0 at the end, or -errno.
 */
int fs_kernel_conns_parse(struct fs_conns *conns, const void *data, size_t size);

/* The same for a datagram of the list of devices. Release `indexes` with free(). */
struct fs_kernel_devices {
	uint32_t *indexes, count;
};
int fs_kernel_devices_parse(struct fs_kernel_devices *devices, const void *data, size_t size);

/* Joins each CM identifier to its QP, and names the threads' processes. */
int fs_kernel_conns_join(struct fs_conns *conns);

/* Identifies a row's QP: equal for equal device names and QP numbers. */
uint64_t fs_conn_qp_key(const struct fs_conn *conn);
