/*
 * The simulator's client attaches a process to one node of one fabric. So that a program can have
 * several adapters, a `relay` stands at each of their nodes, and libadapters.so passes it the
 * program's calls of libibumad, one at a time.
 */
#pragma once

#include <infiniband/umad.h>

enum relay_call { RELAY_REGISTER, RELAY_SEND, RELAY_RECEIVE };

/* A call, and then its answer. */
struct relay_message {
	int call, result, error;
	int agent, size, timeout_ms, retries;
	struct umad_reg_attr attr;
	/* They go apart, since the header is longer in a process that has opened a port. */
	_Alignas(8) char header[sizeof(ib_user_mad_t)];
	uint8_t mad[256];
};

enum { RELAY_SHORT_HEADER = 56 };

/* The relay writes its umad_port_t to a file that is named as its socket, with this ending. */
#define RELAY_PORT_FILE ".port"
