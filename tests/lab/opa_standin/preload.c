/*
 * Stands in for the kernel below libibumad: one adapter, whose MADs go to the socket of opa-run.
 * Each message on the socket is a struct ib_user_mad, whose `length` counts the bytes after it.
 */
#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define ADAPTER "hfi1_0"

/* In the `status` of a message to the server. */
enum { SEND, REGISTER };

static unsigned long long setting(const char *name)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : 0;
}

static int is_ours(const char *name)
{
	return !name || !strcmp(name, ADAPTER);
}

int umad_init(void)
{
	return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
	if (max < 1)
		return 0;
	snprintf(cas[0], UMAD_CA_NAME_LEN, ADAPTER);
	return 1;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	struct umad_device_node *node = calloc(1, sizeof(*node));

	if (node)
		node->ca_name = ADAPTER;
	return node;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
	free(head);
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
	if (!is_ours(ca_name) || portnum > 1)
		return -ENODEV;
	*port = (umad_port_t){
		.ca_name = ADAPTER,
		.portnum = 1,
		.base_lid = setting("OPA_RUN_LID"),
		.sm_lid = setting("OPA_RUN_SM_LID"),
		.sm_sl = setting("OPA_RUN_SM_SL"),
		.state = setting("OPA_RUN_STATE"),
		.phys_state = 5,
		.rate = 100,
		.gid_prefix = htobe64(setting("OPA_RUN_PREFIX")),
		.port_guid = htobe64(setting("OPA_RUN_GUID")),
		.pkeys_size = 16,
		.pkeys = calloc(16, sizeof(uint16_t)),
		.link_layer = "InfiniBand", /* as hfi1 has it */
	};
	if (!port->pkeys)
		return -ENOMEM;
	port->pkeys[0] = 0x8001;
	port->pkeys[1] = 0x7fff;
	port->pkeys[2] = setting("OPA_RUN_LIMITED") ? 0 : 0xffff;
	return 0;
}

int umad_release_port(umad_port_t *port)
{
	free(port->pkeys);
	port->pkeys = NULL;
	return 0;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	if (!is_ours(ca_name))
		return -ENODEV;
	*ca = (umad_ca_t){ .ca_name = ADAPTER, .node_type = 1, .numports = 1 };
	ca->node_guid = ca->system_guid = htobe64(setting("OPA_RUN_GUID"));
	ca->ports[1] = malloc(sizeof(umad_port_t));
	return ca->ports[1] ? umad_get_port(ca_name, 1, ca->ports[1]) : -ENOMEM;
}

int umad_release_ca(umad_ca_t *ca)
{
	if (ca->ports[1])
		umad_release_port(ca->ports[1]);
	free(ca->ports[1]);
	ca->ports[1] = NULL;
	return 0;
}

int umad_open_port(const char *ca_name, int portnum)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!is_ours(ca_name) || portnum > 1 || !getenv("OPA_RUN_SOCKET"))
		return -ENODEV;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("OPA_RUN_SOCKET"));
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	if (fd >= 0)
		close(fd);
	return -EIO;
}

/* The sends whose reply or timeout has not been read. */
static struct send {
	int fd;
	uint8_t mgmt_class;
	uint32_t tid; /* the lower half: the kernel owns the other */
} sends[4096];
static size_t send_count;
static pthread_mutex_t sends_lock = PTHREAD_MUTEX_INITIALIZER;

static struct send send_of(int fd, const uint8_t *mad)
{
	struct send send = { fd, mad[1] };

	memcpy(&send.tid, mad + 12, sizeof(send.tid));
	return send;
}

static size_t find_send(struct send send)
{
	size_t i = 0;

	while (i < send_count && (sends[i].fd != send.fd || sends[i].tid != send.tid ||
				  sends[i].mgmt_class != send.mgmt_class))
		i++;
	return i;
}

/* Returns 0 for an ID that is in use, which is_duplicate() in Linux's user_mad.c refuses. */
static int begin_send(struct send send)
{
	pthread_mutex_lock(&sends_lock);
	int is_new = find_send(send) == send_count;

	if (is_new && send_count < sizeof(sends) / sizeof(*sends))
		sends[send_count++] = send;
	pthread_mutex_unlock(&sends_lock);
	return is_new;
}

static void end_send(struct send send)
{
	pthread_mutex_lock(&sends_lock);
	size_t i = find_send(send);

	if (i < send_count)
		sends[i] = sends[--send_count];
	pthread_mutex_unlock(&sends_lock);
}

int umad_close_port(int portid)
{
	pthread_mutex_lock(&sends_lock);
	for (size_t i = send_count; i--;)
		if (sends[i].fd == portid)
			sends[i] = sends[--send_count];
	pthread_mutex_unlock(&sends_lock);
	return close(portid);
}

static int transmit(int fd, struct ib_user_mad header, const void *data)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)data, header.length } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };

	return sendmsg(fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	static uint32_t agents;
	char text[160];
	struct ib_user_mad header = { .status = REGISTER };

	header.agent_id = *agent_id = __atomic_fetch_add(&agents, 1, __ATOMIC_RELAXED);
	header.length = snprintf(text, sizeof(text), "%u %u %u %u %u %llu %llu", attr->mgmt_class,
				 attr->mgmt_class_version, attr->rmpp_version, attr->oui,
				 attr->flags, (unsigned long long)attr->method_mask[0],
				 (unsigned long long)attr->method_mask[1]);
	return -transmit(port_fd, header, text);
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	struct umad_reg_attr attr = { mgmt_class, mgmt_version, .rmpp_version = rmpp_version };
	uint32_t agent;

	if (method_mask)
		memcpy(attr.method_mask, method_mask, sizeof(attr.method_mask));
	return umad_register2(portid, &attr, &agent) ? -EPERM : (int)agent;
}

int umad_unregister(int portid, int agentid)
{
	(void)portid, (void)agentid;
	return 0;
}

/* The real library learns only from an open device that the header has a P_Key index. */
size_t umad_size(void)
{
	return sizeof(struct ib_user_mad);
}

void *umad_get_mad(void *umad)
{
	return ((struct ib_user_mad *)umad)->data;
}

int umad_set_pkey(void *umad, int pkey_index)
{
	((struct ib_user_mad *)umad)->addr.pkey_index = pkey_index;
	return 0;
}

int umad_get_pkey(void *umad)
{
	return ((struct ib_user_mad *)umad)->addr.pkey_index;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	struct ib_user_mad header = { agentid, SEND, timeout_ms, retries, length };

	if (timeout_ms && !begin_send(send_of(portid, umad_get_mad(umad)))) {
		errno = EINVAL;
		return -EIO;
	}
	header.addr = ((struct ib_user_mad *)umad)->addr;
	return transmit(portid, header, umad_get_mad(umad));
}

int umad_poll(int portid, int timeout_ms)
{
	int ready = poll(&(struct pollfd){ portid, POLLIN }, 1, timeout_ms);

	return ready > 0 ? 0 : ready ? -EIO : -ETIMEDOUT;
}

static int fail(int code)
{
	errno = code;
	return -code;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct ib_user_mad *header = umad;
	int status = umad_poll(portid, timeout_ms);

	if (status)
		return fail(timeout_ms ? -status : EWOULDBLOCK);
	if (recv(portid, header, sizeof(*header), MSG_PEEK | MSG_WAITALL) != sizeof(*header))
		return fail(EIO);
	int room = *length;

	*length = (int)header->length;
	if (*length > room)
		return fail(ENOSPC); /* and the message stays queued */
	for (size_t got = 0, size = sizeof(*header) + *length; got < size;) {
		ssize_t more = recv(portid, (char *)umad + got, size - got, MSG_WAITALL);

		if (!more || (more < 0 && errno != EINTR))
			return fail(EIO);
		got += more > 0 ? more : 0;
	}
	end_send(send_of(portid, header->data));
	header->length += sizeof(*header);
	return (int)header->agent_id;
}

/* The vendor's library opens the verbs device too, only to wait for its events. */
struct ibv_device **(ibv_get_device_list)(int *num_devices)
{
	static struct ibv_device device = { .name = ADAPTER };
	static struct ibv_device *devices[] = { &device, NULL };

	if (num_devices)
		*num_devices = 1;
	return devices;
}

void ibv_free_device_list(struct ibv_device **list)
{
	(void)list;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context = calloc(1, sizeof(*context));
	int silent[2];

	if (!context || pipe(silent)) {
		free(context);
		return NULL;
	}
	context->device = device;
	context->async_fd = silent[0];
	context->cmd_fd = silent[1];
	return context;
}

int ibv_close_device(struct ibv_context *context)
{
	close(context->async_fd);
	close(context->cmd_fd);
	free(context);
	return 0;
}
