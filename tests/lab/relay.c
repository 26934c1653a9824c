/* Usage: lab exec --host NODE relay SOCKET. See relay.h. It ends when its standard input does. */
#include "relay.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void answer(int port, struct relay_message *m)
{
	static uint32_t agents[256]; /* by class, plus 1: they outlast a connection */
	uint32_t *agent = &agents[m->attr.mgmt_class], id;
	_Alignas(8) char umad[sizeof(m->header) + sizeof(m->mad)] = { 0 };

	memcpy(umad, m->header, RELAY_SHORT_HEADER);
	memcpy(umad_get_mad(umad), m->mad, sizeof(m->mad));
	errno = 0;
	if (m->call == RELAY_SEND) {
		m->result = umad_send(port, m->agent, umad, m->size, m->timeout_ms, m->retries);
	} else if (m->call == RELAY_RECEIVE) {
		m->size = 256;
		m->result = umad_recv(port, umad, &m->size, m->timeout_ms);
	} else {
		if (!*agent && !(m->result = umad_register2(port, &m->attr, &id)))
			*agent = id + 1;
		m->agent = (int)*agent - 1;
	}
	m->error = errno;
	memcpy(m->header, umad, RELAY_SHORT_HEADER);
	memcpy(m->mad, umad_get_mad(umad), sizeof(m->mad));
}

static void describe_port(const char *socket_path)
{
	char path[256];
	umad_port_t port;

	snprintf(path, sizeof(path), "%s" RELAY_PORT_FILE, socket_path);
	FILE *file = fopen(path, "w");

	if (!file || umad_get_port(NULL, 0, &port) < 0 ||
	    fwrite(&port, sizeof(port), 1, file) != 1 || fclose(file))
		err(1, "cannot write %s", path);
	umad_release_port(&port);
}

static void *stop_with_input(void *listener)
{
	while (getchar() != EOF)
		;
	shutdown(*(int *)listener, SHUT_RDWR);
	return NULL;
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0), port = umad_open_port(NULL, 0);
	struct relay_message m;
	pthread_t watcher;

	if (argc != 2 || port < 0)
		errx(1, "usage: lab exec --host NODE relay SOCKET");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	describe_port(argv[1]);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1) ||
	    pthread_create(&watcher, NULL, stop_with_input, &listener))
		err(1, "cannot listen at %s", argv[1]);
	puts("ready");
	fflush(stdout);
	for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
		while (recv(client, &m, sizeof(m), 0) == sizeof(m)) {
			answer(port, &m);
			send(client, &m, sizeof(m), MSG_NOSIGNAL);
		}
	}
	pthread_join(watcher, NULL);
	return umad_close_port(port);
}
