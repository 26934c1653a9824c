/*
 * The sends that the kernel still waits for. It keeps each until its reply or its timeout, even if
 * we have repeated the request and got our answer. Newer kernels limit them for each agent, and
 * hold back the rest (get_sol_fc_max_outstanding() in Linux's drivers/infiniband/core/mad.c). We
 * would take a send that is held back for a lost one, so we stay below those limits.
 */
#pragma once

#include "util/base.h"

enum { FS_KERNEL_SMP_LIMIT = 128, FS_KERNEL_SA_LIMIT = 16 };

struct fs_unanswered {
	unsigned count, limit; /* with a limit of 0, nothing is counted */
	struct fs_unanswered_send {
		uint32_t tid;
		uint64_t expires_ns; /* in case the kernel never tells of its end */
	} sends[FS_KERNEL_SMP_LIMIT];
};

static inline void fs_unanswered_add(struct fs_unanswered *u, uint32_t tid, uint64_t expires_ns)
{
	if (u->count < u->limit)
		u->sends[u->count++] = (struct fs_unanswered_send){ tid, expires_ns };
}

static inline void fs_unanswered_remove(struct fs_unanswered *u, uint32_t tid)
{
	for (unsigned i = 0; i < u->count; i++)
		if (u->sends[i].tid == tid) {
			u->sends[i] = u->sends[--u->count];
			return;
		}
}

static inline void fs_unanswered_expire(struct fs_unanswered *u, uint64_t now_ns)
{
	for (unsigned i = u->count; i--;)
		if (u->sends[i].expires_ns <= now_ns)
			u->sends[i] = u->sends[--u->count];
}

static inline bool fs_unanswered_has_room(const struct fs_unanswered *u)
{
	return !u->limit || u->count + 1 < u->limit;
}

static inline bool fs_unanswered_half_full(const struct fs_unanswered *u)
{
	return u->limit && u->count >= u->limit / 2;
}
