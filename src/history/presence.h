/* The signs in a state directory that its daemon is running and sweeping. */
#pragma once

#include "util/error.h"

/*
 * The address of a state directory's socket, which is valid while the returned descriptor is open.
 * So the directory's path may be longer than an address can be. Returns -errno on failure.
 */
struct sockaddr_un;
int fs_console_address(struct sockaddr_un *address, const char *directory, struct fs_error *err);

/*
 * Only the daemon knows its pace. So with each sweep that it saves, it tells by when the next will
 * have been saved, as the modification time of its lock file, which every reader can see.
 */
void fs_presence_promise(const char *directory, int64_t until_ms);
/* 0 if it has promised nothing. */
int64_t fs_presence_promised_ms(const char *directory);

/* Only the daemon's own user can tell. To others a killed one shows by its broken promise. */
bool fs_presence_is_known_dead(const char *directory);
