/* Who may use the HTTP server. */
#pragma once

#include <sys/socket.h>

#include "util/base.h"

bool fs_address_is_loopback(const struct sockaddr *address);

/*
 * Whether a Host header, with or without a port, names this machine: as localhost, by a loopback
 * address, by its host name, or as `configured`.
 */
bool fs_host_is_own(const char *header, const char *configured);

/*
 * Whether the client of a TCP connection may see what the store in `state_dir` holds. A process of
 * this machine may if it is root's, the daemon's user's, or of a user in the store's group. A
 * client on another machine may, since only an address that the site chose lets it in.
 */
bool fs_client_may_read_store(int connection, const char *state_dir);

/* Whether a process of the daemon's own user listens at this address. */
bool fs_address_is_held_by_us(const struct sockaddr *address);
