/* The structures of the verbs API, as values of a note. Unknown codes come out as numbers. */
#pragma once

#include <infiniband/verbs.h>

#include "conns/state.h"
#include "note.h"

enum { FS_MAX_SGES = 256 }; /* more than any device takes */

/* Of a failed completion, only the fields that are valid. */
void fs_dump_wc(struct fs_note *note, const struct ibv_wc *wc);
void fs_dump_sge_list(struct fs_note *note, const struct ibv_sge *list, int count);

/* The opcode and what goes with it, without flags, immediate data, atomic operands and SGEs. */
void fs_dump_send_target(struct fs_note *note, const struct ibv_send_wr *wr, uint32_t qp_type);
/* Those flags, data and operands. */
void fs_dump_send_options(struct fs_note *note, const struct ibv_send_wr *wr);

void fs_dump_qp_init_attr(struct fs_note *note, const struct ibv_qp_init_attr *attr);
void fs_dump_qp_attr(struct fs_note *note, const struct ibv_qp_attr *attr, int mask);
void fs_dump_access(struct fs_note *note, const char *key, unsigned access);
void fs_dump_local_gid(struct fs_note *note, const union ibv_gid *gid, unsigned index);
void fs_dump_errno(struct fs_note *note, int error);

struct fs_flag_text fs_qp_mask_text(int mask);
const char *fs_async_event_name(enum ibv_event_type type); /* NULL if unknown */

/* "LID 5", "GID fe80::1", both, or an IPv4 address. */
void fs_path_text(char text[FS_ADDRESS_SIZE], const struct ibv_ah_attr *path);
