fabscope-debug(3)

# NAME

fabscope-debug - debug dumps for RDMA code

# SYNOPSIS

```
#include <fabscope/debug.h>

FABSCOPE_DUMP_RPCRDMA_NET(label, const void *header, size_t size);
FABSCOPE_DUMP_RPCRDMA_HOST(label, const void *header, size_t size);
FABSCOPE_DUMP_WC(label, const struct ibv_wc *wc);
FABSCOPE_DUMP_QP_ATTR(label, const struct ibv_qp_attr *attr, int attr_mask);
FABSCOPE_DUMP_QP_INIT_ATTR(label, const struct ibv_qp_init_attr *attr);
FABSCOPE_DUMP_SGE_LIST(label, const struct ibv_sge *list, int count);
FABSCOPE_DUMP_XDR(label, const struct fabscope_xdr_buf *xdr);
FABSCOPE_DUMP_XDR_BYTES(label, const struct fabscope_xdr_buf *xdr);
FABSCOPE_DUMP_CONNS(label);
FABSCOPE_DUMP_COUNTERS(label, int reset);
```

Compile with *-DFABSCOPE_DEBUG*. Link with *-lfabscope-trace*, before *-libverbs* and *-lrdmacm*.

# DESCRIPTION

Each macro writes a note headed by the string _label_, in the layout and to the destination of
*fabscope-trace*(1). Linking the library traces the program, so that page's environment applies.

A macro prints, and evaluates its arguments, only if its bit is set in *FABSCOPE_TRACE_MASK*.
Without *FABSCOPE_DEBUG* it compiles to nothing and the library is not needed.

[[ *FABSCOPE_DUMP\_*
:[ *Mask*
:< *Shows*
|  RPCRDMA_NET
:  rpcrdma
:  an RPC-over-RDMA header as on the wire, with its chunk lists
|  RPCRDMA_HOST
:  rpcrdma
:  the same with each word, and each 64-bit offset, in host order
|  WC
:  completions
:  a work completion; of a failed one, the valid fields
|  QP_ATTR
:  qp
:  the mask, and the attributes that it selects
|  QP_INIT_ATTR
:  qp
:  creation attributes
|  SGE_LIST
:  requests
:  address, length and lkey of up to 256 SGEs
|  XDR
:  rpcrdma
:  the lengths of an XDR buffer and its parts
|  XDR_BYTES
:  payload
:  those, with the head, the first 4096 bytes in the pages, and the tail
|  CONNS
:  conns
:  the connection list of *fabscope-conns*(1)
|  COUNTERS
:  counters
:  the counters, and the list if *conns* is set; _reset_ starts them from zero

Behind each macro is a function, such as *fabscope_dump_wc*(), which prints whatever the mask is.
*fabscope_mask*() returns the mask. All are thread-safe and keep errno. A label is cut at 255
bytes.

# XDR BUFFERS

```
struct fabscope_xdr_part { const void *base; size_t length; };

struct fabscope_xdr_buf {
	size_t length;             /* of the message */
	size_t capacity;           /* 0 if unknown */
	struct fabscope_xdr_part head;
	const void *const *pages;  /* each of page_size bytes */
	size_t page_size;          /* 0 for the system's */
	size_t page_offset;        /* of the first byte, from the start of pages[0] */
	size_t page_length;
	struct fabscope_xdr_part tail;
};
```

# EXAMPLE

```
if (ibv_poll_cq(cq, 1, &wc) == 1) {
	FABSCOPE_DUMP_WC("reply", &wc);
	FABSCOPE_DUMP_RPCRDMA_NET("reply", buffer, wc.byte_len);
}

$ cc -DFABSCOPE_DEBUG client.c -lfabscope-trace -libverbs
$ FABSCOPE_TRACE_MASK=rpcrdma ./a.out
```

# SEE ALSO

*fabscope-trace*(1), *fabscope-conns*(1)
