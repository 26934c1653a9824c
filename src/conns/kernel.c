#include "conns/kernel.h"

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <sys/time.h>

#include "conns/process.h"
#include "util/array.h"
#include "util/map.h"

enum { TIMEOUT_SECONDS = 5, DATAGRAM_SIZE = 32768, QP_TYPE_GSI = 1 };

struct attributes {
	const struct nlattr *of[RDMA_NLDEV_ATTR_MAX];
};

static int keep_attribute(const struct nlattr *attribute, void *attributes)
{
	if (mnl_attr_get_type(attribute) < RDMA_NLDEV_ATTR_MAX)
		((struct attributes *)attributes)->of[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

/* Copies as much as there is into a zeroed `value`. */
static void copy(const struct attributes *a, int type, void *value, size_t size)
{
	if (a->of[type])
		memcpy(value, mnl_attr_get_payload(a->of[type]),
		       FS_MIN(size, mnl_attr_get_payload_len(a->of[type])));
}

static uint32_t number(const struct attributes *a, int type)
{
	uint32_t word = 0;

	if (a->of[type] && mnl_attr_get_payload_len(a->of[type]) == 1)
		return mnl_attr_get_u8(a->of[type]);
	copy(a, type, &word, sizeof(word));
	return word;
}

static void address(const struct attributes *a, int type, char text[FS_ADDRESS_SIZE])
{
	struct sockaddr_storage storage = { 0 };

	copy(a, type, &storage, sizeof(storage));
	fs_socket_address_text(text, &storage);
}

/* From the kernel's enum rdma_cm_state, whose CONNECT covers both pending and established. */
static enum fs_conn_state cm_state(uint32_t state)
{
	static const enum fs_conn_state states[] = {
		FS_CONN_IDLE,
		FS_CONN_RESOLVING_ADDRESS,
		FS_CONN_ADDRESS_RESOLVED,
		FS_CONN_RESOLVING_ROUTE,
		FS_CONN_ROUTE_RESOLVED,
		FS_CONN_UNPAIRED,
		FS_CONN_DISCONNECTED,
		FS_CONN_IDLE,
		FS_CONN_LISTENING,
		FS_CONN_FAILED,
		FS_CONN_DISCONNECTED,
	};

	return state < FS_COUNT(states) ? states[state] : FS_CONN_UNKNOWN;
}

static void read_entry(struct fs_conn *conn, const struct attributes *a, bool is_cm)
{
	uint32_t state = number(a, RDMA_NLDEV_ATTR_RES_STATE);

	conn->pid = number(a, RDMA_NLDEV_ATTR_RES_PID);
	copy(a, RDMA_NLDEV_ATTR_RES_KERN_NAME, conn->owner, sizeof(conn->owner) - 1);
	conn->type = number(a, RDMA_NLDEV_ATTR_RES_TYPE);
	conn->qp = number(a, RDMA_NLDEV_ATTR_RES_LQPN);
	if (is_cm) {
		enum { PORT_SPACE_TCP = 0x106, PORT_SPACE_IB = 0x13f };
		uint32_t space = number(a, RDMA_NLDEV_ATTR_RES_PS);

		conn->has_cm = true;
		conn->cm_id = number(a, RDMA_NLDEV_ATTR_RES_CM_IDN);
		conn->state = cm_state(state);
		if (!conn->type)
			conn->type = space == PORT_SPACE_TCP || space == PORT_SPACE_IB ? FS_QP_RC
										       : FS_QP_UD;
		address(a, RDMA_NLDEV_ATTR_RES_SRC_ADDR, conn->local);
		address(a, RDMA_NLDEV_ATTR_RES_DST_ADDR, conn->peer);
	} else {
		conn->has_qp = true;
		conn->qp_state = state;
		conn->peer_qp = number(a, RDMA_NLDEV_ATTR_RES_RQPN);
		conn->state = fs_conn_state_of_qp(conn->type, state);
	}
}

static int read_resources(const struct nlmsghdr *message, void *data)
{
	struct attributes top = { 0 };
	struct fs_conns *conns = data;
	const struct nlattr *table, *entry;
	bool is_cm;

	mnl_attr_parse(message, 0, keep_attribute, &top);
	is_cm = top.of[RDMA_NLDEV_ATTR_RES_CM_ID];
	table = top.of[is_cm ? RDMA_NLDEV_ATTR_RES_CM_ID : RDMA_NLDEV_ATTR_RES_QP];
	if (!table)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(entry, table)
	{
		struct attributes a = { 0 };
		struct fs_conn *conn;

		mnl_attr_parse_nested(entry, keep_attribute, &a);
		/* Every port has the two management QPs, which are no connections. */
		if (!is_cm && number(&a, RDMA_NLDEV_ATTR_RES_TYPE) <= QP_TYPE_GSI)
			continue;
		conn = FS_APPEND(conns->rows, conns->count);
		if (!conn)
			return MNL_CB_ERROR;
		copy(&top, RDMA_NLDEV_ATTR_DEV_NAME, conn->device, sizeof(conn->device) - 1);
		read_entry(conn, &a, is_cm);
	}
	return MNL_CB_OK;
}

static int parse(const void *data, size_t size, mnl_cb_t read, void *result)
{
	int failure = 0, rc;

	for (size_t at = 0; at + NLMSG_HDRLEN <= size;) {
		const struct nlmsghdr *message = (const void *)((const char *)data + at);

		/* libmnl takes a length of 2 GiB or more for a negative one, which passes its
		 * check. */
		if (message->nlmsg_len < NLMSG_HDRLEN || message->nlmsg_len > size - at)
			return -EBADMSG;
		/* A dump that fails says so in its last message, which libmnl does not read. */
		if (message->nlmsg_type == NLMSG_DONE &&
		    message->nlmsg_len >= NLMSG_LENGTH(sizeof(int)))
			failure = *(const int *)mnl_nlmsg_get_payload(message);
		at += NLMSG_ALIGN(message->nlmsg_len);
	}
	rc = mnl_cb_run(data, size, 0, 0, read, result);
	if (rc < 0)
		return -errno;
	return failure < 0 ? failure : rc;
}

static int read_device(const struct nlmsghdr *message, void *data)
{
	struct fs_kernel_devices *devices = data;
	uint32_t *index = FS_APPEND(devices->indexes, devices->count);
	struct attributes a = { 0 };

	if (!index)
		return MNL_CB_ERROR;
	mnl_attr_parse(message, 0, keep_attribute, &a);
	*index = number(&a, RDMA_NLDEV_ATTR_DEV_INDEX);
	return MNL_CB_OK;
}

int fs_kernel_devices_parse(struct fs_kernel_devices *devices, const void *data, size_t size)
{
	return parse(data, size, read_device, devices);
}

int fs_kernel_conns_parse(struct fs_conns *conns, const void *data, size_t size)
{
	return parse(data, size, read_resources, conns);
}

uint64_t fs_conn_qp_key(const struct fs_conn *conn)
{
	return fs_hash_string(conn->device) + conn->qp;
}

static void join(struct fs_conn *cm, const struct fs_conn *qp)
{
	cm->has_qp = true;
	cm->qp_state = qp->qp_state;
	cm->peer_qp = qp->peer_qp;
	if (cm->state == FS_CONN_UNPAIRED)
		cm->state = qp->state;
}

int fs_kernel_conns_join(struct fs_conns *conns)
{
	struct fs_map qps = { 0 };
	uint32_t kept = 0;
	int rc = 0;

	for (uint32_t i = 0; i < conns->count && !rc; i++)
		if (!conns->rows[i].has_cm)
			rc = fs_map_put(&qps, fs_conn_qp_key(&conns->rows[i]), i);
	for (uint32_t i = 0; i < conns->count; i++) {
		struct fs_conn *cm = &conns->rows[i];
		fs_id qp = cm->has_cm && cm->qp ? fs_map_get(&qps, fs_conn_qp_key(cm)) : FS_NONE;

		if (qp != FS_NONE) {
			join(cm, &conns->rows[qp]);
			conns->rows[qp].has_qp = false;
		} else if (cm->has_cm && cm->state == FS_CONN_UNPAIRED && cm->qp) {
			cm->state = FS_CONN_DISCONNECTED; /* its QP is gone */
		}
	}
	fs_map_free(&qps);
	for (uint32_t i = 0; i < conns->count; i++) {
		struct fs_conn *conn = &conns->rows[i];

		if (conn->pid && !rc)
			rc = fs_process_of_thread(&conn->pid, conn->owner);
		if (conn->has_cm || conn->has_qp)
			conns->rows[kept++] = *conn;
	}
	conns->count = kept;
	return rc;
}

static int dump(struct mnl_socket *socket, int command, const uint32_t *device, mnl_cb_t read,
		void *result)
{
	_Alignas(struct nlmsghdr) char buffer[DATAGRAM_SIZE];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int rc;

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (device)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *device);
	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		return -errno;
	do {
		ssize_t size = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		if (size < 0)
			return errno == EAGAIN ? -ETIMEDOUT : -errno;
		rc = parse(buffer, size, read, result);
	} while (rc > 0);
	return rc;
}

int fs_kernel_conns(struct fs_conns *conns, struct fs_error *err)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	struct timeval timeout = { TIMEOUT_SECONDS };
	struct fs_kernel_devices devices = { 0 };
	int rc;

	if (!socket && errno == EPROTONOSUPPORT)
		return fs_fail(err, -EPROTONOSUPPORT,
			       "the kernel has no RDMA connection list: ib_core is not loaded");
	if (!socket)
		return fs_fail_errno(err, "opening RDMA netlink");
	if (setsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, SO_RCVTIMEO, &timeout,
		       sizeof(timeout)) ||
	    mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		rc = -errno;
	else
		rc = dump(socket, RDMA_NLDEV_CMD_GET, NULL, read_device, &devices);
	for (uint32_t i = 0; i < devices.count && !rc; i++) {
		rc = dump(socket, RDMA_NLDEV_CMD_RES_CM_ID_GET, &devices.indexes[i], read_resources,
			  conns);
		if (!rc)
			rc = dump(socket, RDMA_NLDEV_CMD_RES_QP_GET, &devices.indexes[i],
				  read_resources, conns);
	}
	mnl_socket_close(socket);
	free(devices.indexes);
	if (fs_kernel_conns_join(conns) || rc == -ENOMEM)
		return fs_fail_memory(err);
	return rc ? fs_fail(err, rc, "reading the kernel's connection list: %s", strerror(-rc)) : 0;
}
