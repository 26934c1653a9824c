/*
 * Debug dumps for RDMA code; see fabscope-debug(3).
 *
 * Build with -DFABSCOPE_DEBUG and link with -lfabscope-trace, and each macro prints when its bit is
 * set in FABSCOPE_TRACE_MASK. Without the flag they compile to nothing and need no library.
 * Arguments are evaluated only when the macro prints.
 */
#ifndef FABSCOPE_DEBUG_H
#define FABSCOPE_DEBUG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Up to 0x80000 these are the bits of DAPL_DBG_TYPE. */
enum fabscope_mask {
	FABSCOPE_MASK_ERRORS = 0x1,
	FABSCOPE_MASK_WARNINGS = 0x2,
	FABSCOPE_MASK_COMPLETIONS = 0x4,
	FABSCOPE_MASK_CM = 0x8,
	FABSCOPE_MASK_QP = 0x10,
	FABSCOPE_MASK_MEMORY = 0x20,
	FABSCOPE_MASK_ASYNC = 0x40,
	FABSCOPE_MASK_COMPLETION_ERRORS = 0x80,
	FABSCOPE_MASK_REQUESTS = 0x100,
	FABSCOPE_MASK_SRQ = 0x800,
	FABSCOPE_MASK_COUNTERS = 0x1000,
	FABSCOPE_MASK_CONNS = 0x2000,
	FABSCOPE_MASK_ESTABLISHED = 0x8000,
	FABSCOPE_MASK_CM_ERRORS = 0x80000,
	FABSCOPE_MASK_SUMMARY = 0x10000000,
	FABSCOPE_MASK_PAYLOAD = 0x20000000,
	FABSCOPE_MASK_RPCRDMA = 0x40000000
};

enum fabscope_byte_order { FABSCOPE_NETWORK_ORDER, FABSCOPE_HOST_ORDER };

struct fabscope_xdr_part {
	const void *base;
	size_t length;
};

/* A message in three parts: the head, a run of bytes in pages, and the tail. */
struct fabscope_xdr_buf {
	size_t length;	 /* of the message */
	size_t capacity; /* 0 if unknown */
	struct fabscope_xdr_part head;
	const void *const *pages; /* each of page_size bytes */
	size_t page_size;	  /* 0 for the system's */
	size_t page_offset;	  /* of the first byte, from the start of pages[0] */
	size_t page_length;
	struct fabscope_xdr_part tail;
};

struct ibv_qp_attr;
struct ibv_qp_init_attr;
struct ibv_sge;
struct ibv_wc;

/* These print whatever the mask is. All are thread-safe and keep errno. */
uint32_t fabscope_mask(void);
void fabscope_dump_rpcrdma(const char *label, const void *header, size_t size,
			   enum fabscope_byte_order order);
void fabscope_dump_wc(const char *label, const struct ibv_wc *wc);
void fabscope_dump_qp_attr(const char *label, const struct ibv_qp_attr *attr, int attr_mask);
void fabscope_dump_qp_init_attr(const char *label, const struct ibv_qp_init_attr *attr);
void fabscope_dump_sge_list(const char *label, const struct ibv_sge *list, int count);
void fabscope_dump_xdr(const char *label, const struct fabscope_xdr_buf *xdr);
void fabscope_dump_xdr_bytes(const char *label, const struct fabscope_xdr_buf *xdr);
void fabscope_dump_conns(const char *label);
void fabscope_dump_counters(const char *label, int reset);

#ifdef __cplusplus
}
#endif

#ifdef FABSCOPE_DEBUG
#define FABSCOPE_WHEN(bit, call) ((fabscope_mask() & FABSCOPE_MASK_##bit) ? (call) : (void)0)
#else
/* The arguments are still type-checked, and count as used. */
#define FABSCOPE_WHEN(bit, call) ((void)sizeof((call), 0))
#endif

#define FABSCOPE_DUMP_RPCRDMA_NET(label, header, size) \
	FABSCOPE_WHEN(RPCRDMA, fabscope_dump_rpcrdma(label, header, size, FABSCOPE_NETWORK_ORDER))
#define FABSCOPE_DUMP_RPCRDMA_HOST(label, header, size) \
	FABSCOPE_WHEN(RPCRDMA, fabscope_dump_rpcrdma(label, header, size, FABSCOPE_HOST_ORDER))
#define FABSCOPE_DUMP_WC(label, wc) FABSCOPE_WHEN(COMPLETIONS, fabscope_dump_wc(label, wc))
#define FABSCOPE_DUMP_QP_ATTR(label, attr, attr_mask) \
	FABSCOPE_WHEN(QP, fabscope_dump_qp_attr(label, attr, attr_mask))
#define FABSCOPE_DUMP_QP_INIT_ATTR(label, attr) \
	FABSCOPE_WHEN(QP, fabscope_dump_qp_init_attr(label, attr))
#define FABSCOPE_DUMP_SGE_LIST(label, list, count) \
	FABSCOPE_WHEN(REQUESTS, fabscope_dump_sge_list(label, list, count))
#define FABSCOPE_DUMP_XDR(label, xdr) FABSCOPE_WHEN(RPCRDMA, fabscope_dump_xdr(label, xdr))
#define FABSCOPE_DUMP_XDR_BYTES(label, xdr) \
	FABSCOPE_WHEN(PAYLOAD, fabscope_dump_xdr_bytes(label, xdr))
#define FABSCOPE_DUMP_CONNS(label) FABSCOPE_WHEN(CONNS, fabscope_dump_conns(label))
#define FABSCOPE_DUMP_COUNTERS(label, reset) \
	FABSCOPE_WHEN(COUNTERS, fabscope_dump_counters(label, reset))

#endif
