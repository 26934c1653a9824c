/* The functions behind <fabscope/debug.h>. */
#include <unistd.h>

#include "decode/dump.h"
#include "dump_verbs.h"
#include "log.h"
#include "report.h"

enum { XDR_PAGE_BYTES_SHOWN = 4096 };

FS_EXPORT uint32_t fabscope_mask(void)
{
	static bool ready;

	if (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)) {
		FS_LOCKED;
		__atomic_store_n(&ready, true, __ATOMIC_RELEASE);
	}
	return fs_trace_mask;
}

static void end_note(struct fs_note *const *note)
{
	fs_log_end(*note);
}

/* Holds the lock and a note to the end of the function. */
#define BEGIN_NOTE(event, label)                                        \
	FS_LOCKED;                                                      \
	struct fs_note *const note __attribute__((cleanup(end_note))) = \
		fs_log_begin_labelled(event, label)

static bool is_null(struct fs_note *note, const void *pointer)
{
	if (!pointer)
		fs_note_text(note, "problem", "NULL");
	return !pointer;
}

FS_EXPORT void fabscope_dump_rpcrdma(const char *label, const void *header, size_t size,
				     enum fabscope_byte_order order)
{
	static struct fs_rpcrdma_header decoded;
	BEGIN_NOTE("debug-rpcrdma", label);

	if (is_null(note, header))
		return;
	fs_rpcrdma_decode(&decoded, header, size,
			  order == FABSCOPE_HOST_ORDER ? FS_HOST_ORDER : FS_NETWORK_ORDER);
	fs_note_end_line(note);
	if (note->json)
		fs_dump_rpcrdma_json(note->json, "rpcrdma", &decoded);
	else
		fs_dump_rpcrdma(note->out, 2, NULL, &decoded);
}

FS_EXPORT void fabscope_dump_wc(const char *label, const struct ibv_wc *wc)
{
	BEGIN_NOTE("debug-wc", label);

	if (!is_null(note, wc))
		fs_dump_wc(note, wc);
}

FS_EXPORT void fabscope_dump_qp_attr(const char *label, const struct ibv_qp_attr *attr,
				     int attr_mask)
{
	BEGIN_NOTE("debug-qp-attr", label);

	if (!is_null(note, attr))
		fs_dump_qp_attr(note, attr, attr_mask);
}

FS_EXPORT void fabscope_dump_qp_init_attr(const char *label, const struct ibv_qp_init_attr *attr)
{
	BEGIN_NOTE("debug-qp-init-attr", label);

	if (!is_null(note, attr))
		fs_dump_qp_init_attr(note, attr);
}

FS_EXPORT void fabscope_dump_sge_list(const char *label, const struct ibv_sge *list, int count)
{
	BEGIN_NOTE("debug-sge-list", label);

	fs_note_number(note, "num_sge", count);
	fs_dump_sge_list(note, list, count);
}

/* Copies the first bytes out of the pages. Returns how many it could. */
static size_t copy_pages(uint8_t *data, size_t room, const struct fabscope_xdr_buf *xdr)
{
	size_t page_size = xdr->page_size ? xdr->page_size : (size_t)sysconf(_SC_PAGESIZE);
	size_t wanted = xdr->pages ? FS_MIN(room, xdr->page_length) : 0, used = 0;

	while (used < wanted) {
		size_t at = xdr->page_offset + used;
		size_t size = FS_MIN(wanted - used, page_size - at % page_size);
		const uint8_t *page = xdr->pages[at / page_size];

		if (!page)
			break;
		memcpy(data + used, page + at % page_size, size);
		used += size;
	}
	return used;
}

static void dump_xdr(const char *label, const struct fabscope_xdr_buf *xdr, bool hex)
{
	static uint8_t data[XDR_PAGE_BYTES_SHOWN];
	struct fs_dump_style style = { 2, hex };
	struct fs_xdr_view view;
	BEGIN_NOTE("debug-xdr", label);

	if (is_null(note, xdr))
		return;
	style.page_bytes = hex ? copy_pages(data, sizeof(data), xdr) : 0;
	view = (struct fs_xdr_view){
		.length = xdr->length,
		.capacity = xdr->capacity,
		.head = { xdr->head.base, xdr->head.length },
		.pages = { style.page_bytes ? data : NULL, xdr->page_length },
		.tail = { xdr->tail.base, xdr->tail.length },
		.page_offset = xdr->page_offset,
	};
	fs_note_end_line(note);
	if (note->json)
		fs_dump_xdr_json(note->json, "xdr", &view, style);
	else
		fs_dump_xdr(note->out, NULL, &view, style);
}

FS_EXPORT void fabscope_dump_xdr(const char *label, const struct fabscope_xdr_buf *xdr)
{
	dump_xdr(label, xdr, false);
}

FS_EXPORT void fabscope_dump_xdr_bytes(const char *label, const struct fabscope_xdr_buf *xdr)
{
	dump_xdr(label, xdr, true);
}

FS_EXPORT void fabscope_dump_conns(const char *label)
{
	BEGIN_NOTE("connections", label);

	fs_report_conns(note);
}

FS_EXPORT void fabscope_dump_counters(const char *label, int reset)
{
	BEGIN_NOTE("counters", label);

	fs_report_counters(note, reset);
	if (fs_trace_mask & FABSCOPE_MASK_CONNS)
		fs_report_conns(note);
}
