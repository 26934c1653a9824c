/*
 * Gives a program the adapters that ADAPTERS lists, as NAME=SOCKET with blanks between: see
 * relay.h. NAME=SOCKET,down has no link, and NAME=SOCKET,denied cannot be opened. The file
 * ADAPTERS_LOG gets a line for each request: the adapter's name, the class and the attribute.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "relay.h"

#define EXPORT __attribute__((visibility("default")))

enum { MOST_ADAPTERS = 16 };

static struct adapter {
	struct umad_device_node node;
	const char *path, *state;
	int socket;
} adapters[MOST_ADAPTERS];
static int adapter_count, log_file = -1;

__attribute__((constructor)) static void read_settings(void)
{
	static char list[4096];
	char *rest = list;

	snprintf(list, sizeof(list), "%s", getenv("ADAPTERS") ?: "");
	for (char *item; adapter_count < MOST_ADAPTERS && (item = strsep(&rest, " "));) {
		struct adapter *a = &adapters[adapter_count++];

		a->node.ca_name = strsep(&item, "=");
		a->path = strsep(&item, ",");
		a->state = item ?: "";
		if (a > adapters)
			a[-1].node.next = &a->node;
	}
	if (getenv("ADAPTERS_LOG"))
		log_file =
			open(getenv("ADAPTERS_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
}

static struct adapter *find(const char *name)
{
	for (struct adapter *a = adapters; a < adapters + adapter_count; a++)
		if (!strcmp(a->node.ca_name, name))
			return a;
	return NULL;
}

EXPORT struct umad_device_node *umad_get_ca_device_list(void)
{
	return &adapters->node;
}

EXPORT void umad_free_ca_device_list(struct umad_device_node *head)
{
	(void)head;
}

EXPORT int umad_get_port(const char *name, int num, umad_port_t *port)
{
	static uint16_t default_p_key = 0xffff;
	const struct adapter *a = find(name);
	char path[256];

	if (!a || num > 1)
		return -ENODEV;
	snprintf(path, sizeof(path), "%s" RELAY_PORT_FILE, a->path);
	FILE *file = fopen(path, "r");

	if (!file)
		return -ENODEV;
	size_t count = fread(port, sizeof(*port), 1, file);

	fclose(file);
	port->pkeys = &default_p_key;
	port->pkeys_size = 1;
	if (!strcmp(a->state, "down"))
		port->state = 1;
	if (*a->state)
		port->port_guid += a - adapters; /* so that no sweep meets it */
	return count ? 0 : -EIO;
}

EXPORT int umad_release_port(umad_port_t *port)
{
	(void)port;
	return 0;
}

EXPORT int umad_get_ca(const char *name, umad_ca_t *ca)
{
	*ca = (umad_ca_t){ .node_type = 1, .numports = 1, .ports[1] = malloc(sizeof(umad_port_t)) };
	snprintf(ca->ca_name, sizeof(ca->ca_name), "%s", name);
	int status = ca->ports[1] ? umad_get_port(name, 1, ca->ports[1]) : -ENOMEM;

	if (status)
		free(ca->ports[1]);
	return status;
}

EXPORT int umad_release_ca(umad_ca_t *ca)
{
	free(ca->ports[1]);
	return 0;
}

EXPORT int umad_open_port(const char *name, int num)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct adapter *a = find(name);

	if (!a || num > 1 || !strcmp(a->state, "denied")) {
		errno = EACCES;
		return -EIO;
	}
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", a->path);
	a->socket = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	return connect(a->socket, (struct sockaddr *)&address, sizeof(address))
		       ? -EIO
		       : (int)(a - adapters);
}

EXPORT int umad_close_port(int id)
{
	return close(adapters[id].socket);
}

static int call(int id, struct relay_message *m)
{
	if (send(adapters[id].socket, m, sizeof(*m), MSG_NOSIGNAL) < 0 ||
	    recv(adapters[id].socket, m, sizeof(*m), 0) != sizeof(*m))
		return -EIO;
	errno = m->error;
	return m->result;
}

EXPORT int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	struct relay_message m = { RELAY_REGISTER, .attr = *attr };
	int status = call(port_fd, &m);

	*agent_id = m.agent;
	return status;
}

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	struct relay_message m = { RELAY_SEND, .agent = agentid,
				   .size = length > 256 ? 256 : length, .timeout_ms = timeout_ms,
				   .retries = retries };
	const uint8_t *mad = umad_get_mad(umad);

	memcpy(m.header, umad, RELAY_SHORT_HEADER);
	memcpy(m.mad, mad, m.size);
	if (log_file >= 0)
		dprintf(log_file, "%s %u %u\n", adapters[portid].node.ca_name, mad[1],
			mad[16] << 8 | mad[17]);
	return call(portid, &m);
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct relay_message m = { RELAY_RECEIVE, .timeout_ms = timeout_ms };
	int status = call(portid, &m);

	if (status >= 0) {
		memcpy(umad, m.header, RELAY_SHORT_HEADER);
		memcpy(umad_get_mad(umad), m.mad, sizeof(m.mad));
		*length = m.size;
	}
	return status;
}
