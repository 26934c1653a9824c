/* One line of the connection list. The tracer links this too: it needs only libc and src/emit. */
#pragma once

#include <sys/socket.h>

#include "conns/state.h"
#include "emit/json.h"

struct fs_conn {
	bool traced; /* else it is the kernel's view */
	bool has_cm, has_qp;
	uint32_t pid; /* 0 for a kernel user */
	uint32_t state, type, qp_state;
	uint32_t qp, peer_qp; /* the peer's is 0 if unknown */
	uint64_t cm_id;	      /* an address if traced, else the kernel's number */
	uint64_t since_ns;    /* when `state` was entered; 0 if unknown */
	char owner[FS_NAME_SIZE], device[FS_NAME_SIZE];
	char local[FS_ADDRESS_SIZE], peer[FS_ADDRESS_SIZE]; /* "" if unknown */
};

/* NULL for an unknown value. */
const char *fs_qp_type_name(uint32_t type);
const char *fs_qp_state_name(uint32_t state);
const char *fs_conn_state_name(uint32_t state);

/* The state of a connection that consists of a QP alone. */
enum fs_conn_state fs_conn_state_of_qp(uint32_t type, uint32_t qp_state);

/* "192.0.2.1:7174" or "[2001:db8::1]:7174"; "" for an unset address. */
void fs_socket_address_text(char text[FS_ADDRESS_SIZE], const struct sockaddr_storage *address);

/* Walks a process's connections, from a `*position` of 0. Leaves `pid` and `owner` empty. */
bool fs_conn_next(const struct fs_state *state, uint32_t *position, struct fs_conn *conn);

void fs_conn_print(struct fs_out *out, uint32_t index, const struct fs_conn *conn, uint64_t now_ns);
void fs_conn_json(struct fs_json *json, const struct fs_conn *conn, uint64_t now_ns);
