/* The ibv_wr_*() calls and ibv_start_poll(), whose function pointers are in each QP and CQ. */
#include <stdlib.h>

#include "completion.h"
#include "data_path.h"
#include "dump_verbs.h"
#include "request.h"

/* Only objects that have a record are patched, so this always finds one. */
FS_INLINE void *record_of(const void *object)
{
	const struct fs_entry *entry = fs_object_home(object);

	while (!FS_LIKELY(entry->key == (uintptr_t)object))
		entry++;
	return entry->value;
}

FS_INLINE bool dumping(void)
{
	return __builtin_expect(fs_trace_mask & FS_DUMPS_POSTS, 0);
}

FS_INLINE struct fs_queue_detail *begin(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode,
					uint32_t rkey, uint64_t remote_address)
{
	struct fs_queue *queue = record_of(qp);
	struct fs_request *request = fs_ring_take(&queue->send);
	struct fs_queue_detail *detail = queue->detail;

	request->wr_id = qp->wr_id;
	request->num_sge = 0;
	request->opcode = opcode;
	request->remote.address = remote_address;
	request->remote.key = rkey;
	request->length = 0;
	detail->building = request;
	detail->batch.count++;
	return detail;
}

/* A request is dumped when its data is set, or at once if it has none. */
FS_RARE void dump(struct ibv_qp_ex *qp, const struct ibv_sge *list, int count, unsigned flags)
{
	const struct fs_queue *queue = record_of(qp);
	struct ibv_send_wr wr = queue->detail->options;

	fs_request_to_wr(queue->detail->building, &wr);
	wr.send_flags = qp->wr_flags | flags;
	wr.sg_list = (struct ibv_sge *)list;
	wr.num_sge = count;
	fs_request_dump_send(queue, &wr, count);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin(qp, IBV_WR_SEND, 0, 0)->real.wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 data)
{
	struct fs_queue_detail *detail = begin(qp, IBV_WR_SEND_WITH_IMM, 0, 0);

	detail->options.imm_data = data;
	detail->real.wr_send_imm(qp, data);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct fs_queue_detail *detail = begin(qp, IBV_WR_SEND_WITH_INV, 0, 0);

	detail->options.invalidate_rkey = rkey;
	detail->real.wr_send_inv(qp, rkey);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss)
{
	begin(qp, IBV_WR_TSO, 0, 0)->real.wr_send_tso(qp, header, size, mss);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin(qp, IBV_WR_RDMA_READ, rkey, address)->real.wr_rdma_read(qp, rkey, address);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin(qp, IBV_WR_RDMA_WRITE, rkey, address)->real.wr_rdma_write(qp, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 data)
{
	struct fs_queue_detail *detail = begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address);

	detail->options.imm_data = data;
	detail->real.wr_rdma_write_imm(qp, rkey, address, data);
}

static struct fs_queue_detail *begin_atomic(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode,
					    uint32_t rkey, uint64_t address, uint64_t operand)
{
	struct fs_queue_detail *detail = begin(qp, opcode, rkey, address);

	detail->options.wr.atomic.rkey = rkey;
	detail->options.wr.atomic.compare_add = operand;
	return detail;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	struct fs_queue_detail *detail =
		begin_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, compare);

	detail->options.wr.atomic.swap = swap;
	detail->real.wr_atomic_cmp_swp(qp, rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	begin_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, add)
		->real.wr_atomic_fetch_add(qp, rkey, address, add);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct fs_queue_detail *detail = begin(qp, IBV_WR_LOCAL_INV, 0, 0);

	detail->options.invalidate_rkey = rkey;
	if (dumping())
		dump(qp, NULL, 0, 0);
	detail->real.wr_local_inv(qp, rkey);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *window, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct fs_queue_detail *detail = begin(qp, IBV_WR_BIND_MW, 0, 0);

	if (dumping())
		dump(qp, NULL, 0, 0);
	detail->real.wr_bind_mw(qp, window, rkey, info);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t number, uint32_t qkey)
{
	struct fs_queue_detail *detail = ((struct fs_queue *)record_of(qp))->detail;

	detail->building->remote.address = (uintptr_t)ah;
	detail->building->remote.key = number;
	detail->building->remote.rest = qkey;
	detail->real.wr_set_ud_addr(qp, ah, number, qkey);
}

FS_INLINE struct fs_queue_detail *set_data(struct ibv_qp_ex *qp, const struct ibv_sge *list,
					   int count)
{
	struct fs_queue *queue = record_of(qp);
	struct fs_queue_detail *detail = queue->detail;
	uint64_t length = fs_request_set_sges(detail->building, list, count);

	detail->batch.bytes += length;
	FS_ADD(queue->send_bytes, length);
	return detail;
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	set_data(qp, &(struct ibv_sge){ address, length, lkey }, 1)
		->real.wr_set_sge(qp, lkey, address, length);
}

static void dump_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	dump(qp, &(struct ibv_sge){ address, length, lkey }, 1, 0);
	wr_set_sge(qp, lkey, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	int readable = count <= FS_MAX_SGES ? count : 0;

	if (dumping())
		dump(qp, list, readable, 0);
	set_data(qp, list, readable)->real.wr_set_sge_list(qp, count, list);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
	set_data(qp, &(struct ibv_sge){ (uintptr_t)data, length }, 1)
		->real.wr_set_inline_data(qp, data, length);
}

static void dump_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
	dump(qp, &(struct ibv_sge){ (uintptr_t)data, length }, 1, IBV_SEND_INLINE);
	wr_set_inline_data(qp, data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *buffers)
{
	struct ibv_sge list[FS_MAX_SGES];
	int readable = count <= FS_MAX_SGES ? count : 0;

	for (int i = 0; i < readable; i++)
		list[i] = (struct ibv_sge){ (uintptr_t)buffers[i].addr, buffers[i].length };
	if (dumping())
		dump(qp, readable ? list : NULL, readable, IBV_SEND_INLINE);
	set_data(qp, list, readable)->real.wr_set_inline_data_list(qp, count, buffers);
}

FS_RARE int refuse(int error, struct fs_queue *queue, struct fs_batch batch)
{
	fs_request_refused(queue, &queue->send, queue->detail->building, batch, error);
	return error;
}

/* The batch is taken first: once the provider returns, another thread may start one. */
static int wr_complete(struct ibv_qp_ex *qp)
{
	struct fs_queue *queue = record_of(qp);
	struct fs_queue_detail *detail = queue->detail;
	struct fs_queue *volatile kept_queue = queue;
	volatile struct fs_batch batch = detail->batch;
	int rc;

	detail->batch = (struct fs_batch){ 0 };
	rc = detail->real.wr_complete(qp);
	return FS_LIKELY(!rc) ? rc : refuse(rc, kept_queue, batch);
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	struct fs_queue *queue = record_of(qp);

	fs_request_take_back(queue, &queue->send, queue->detail->batch);
	queue->detail->batch = (struct fs_batch){ 0 };
	queue->detail->real.wr_abort(qp);
}

void fs_data_path_patch_qp(struct ibv_qp_ex *qp, struct fs_queue *queue)
{
	struct ibv_qp_ex *real = &queue->detail->real;

#define PATCH_WITH(name, ours)                \
	if (qp->name && qp->name != (ours)) { \
		real->name = qp->name;        \
		qp->name = ours;              \
	}
#define PATCH(name) PATCH_WITH(name, name)
	PATCH(wr_send);
	PATCH(wr_send_imm);
	PATCH(wr_send_inv);
	PATCH(wr_send_tso);
	PATCH(wr_rdma_read);
	PATCH(wr_rdma_write);
	PATCH(wr_rdma_write_imm);
	PATCH(wr_atomic_cmp_swp);
	PATCH(wr_atomic_fetch_add);
	PATCH(wr_local_inv);
	PATCH(wr_bind_mw);
	PATCH(wr_set_ud_addr);
	PATCH_WITH(wr_set_sge, dumping() ? dump_set_sge : wr_set_sge);
	PATCH(wr_set_sge_list);
	PATCH_WITH(wr_set_inline_data, dumping() ? dump_set_inline_data : wr_set_inline_data);
	PATCH(wr_set_inline_data_list);
	PATCH(wr_complete);
	PATCH(wr_abort);
}

struct cq_record {
	int (*start_poll)(struct ibv_cq_ex *, struct ibv_poll_cq_attr *);
	int (*next_poll)(struct ibv_cq_ex *);
	struct fs_device *device;
	uint64_t wc_flags; /* which fields may be read */
	bool usual;	   /* it has the fields that are counted, and nothing is dumped */
};

static void read_optional_fields(struct ibv_cq_ex *cq, uint64_t has, struct ibv_wc *wc)
{
	wc->wc_flags = ibv_wc_read_wc_flags(cq);
	if (!(has & IBV_WC_EX_WITH_IMM))
		wc->wc_flags &= ~(IBV_WC_WITH_IMM | IBV_WC_WITH_INV);
	else if (wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV))
		wc->imm_data = ibv_wc_read_imm_data(cq);
	wc->byte_len = has & IBV_WC_EX_WITH_BYTE_LEN ? ibv_wc_read_byte_len(cq) : 0;
	wc->src_qp = has & IBV_WC_EX_WITH_SRC_QP ? ibv_wc_read_src_qp(cq) : 0;
	wc->slid = has & IBV_WC_EX_WITH_SLID ? ibv_wc_read_slid(cq) : 0;
	wc->sl = has & IBV_WC_EX_WITH_SL ? ibv_wc_read_sl(cq) : 0;
	wc->dlid_path_bits =
		has & IBV_WC_EX_WITH_DLID_PATH_BITS ? ibv_wc_read_dlid_path_bits(cq) : 0;
}

static __attribute__((noinline)) int count_any(struct ibv_cq_ex *cq, const struct cq_record *record)
{
	struct ibv_wc wc = { .wr_id = cq->wr_id, .status = cq->status };

	if (record->wc_flags & IBV_WC_EX_WITH_QP_NUM)
		wc.qp_num = ibv_wc_read_qp_num(cq);
	if (wc.status != IBV_WC_SUCCESS) {
		wc.vendor_err = ibv_wc_read_vendor_err(cq);
	} else {
		wc.opcode = ibv_wc_read_opcode(cq);
		read_optional_fields(cq, record->wc_flags, &wc);
	}
	if (wc.status != IBV_WC_SUCCESS || (fs_trace_mask & FS_DUMPS_COMPLETIONS))
		fs_completion_handle(record->device, &wc);
	else
		fs_count_success(fs_qp_by_number(record->device, wc.qp_num), wc.opcode,
				 wc.byte_len);
	return 0;
}

FS_INLINE int count_current(struct ibv_cq_ex *cq, const struct cq_record *record)
{
	const struct fs_entry *entry;
	uint32_t number, opcode;

	if (!FS_LIKELY(cq->status == IBV_WC_SUCCESS && record->usual))
		return count_any(cq, record);
	number = ibv_wc_read_qp_num(cq);
	entry = fs_qp_home(record->device, number);
	if (!FS_LIKELY(entry->key == number))
		return count_any(cq, record);
	opcode = ibv_wc_read_opcode(cq);
	fs_count_success(entry->value, opcode, opcode & IBV_WC_RECV ? ibv_wc_read_byte_len(cq) : 0);
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	const struct cq_record *record = record_of(cq);
	int rc = record->start_poll(cq, attr);

	return rc ? rc : count_current(cq, record);
}

static int next_poll(struct ibv_cq_ex *cq)
{
	const struct cq_record *record = record_of(cq);
	int rc = record->next_poll(cq);

	return rc ? rc : count_current(cq, record);
}

void fs_data_path_patch_cq(struct ibv_cq_ex *cq, struct fs_device *device, uint64_t wc_flags)
{
	struct cq_record *record = malloc(sizeof(*record));

	if (!record || !fs_object_put(cq, record)) {
		free(record);
		fs_count(device, FS_UNTRACKED);
		return;
	}
	*record = (struct cq_record){ cq->start_poll, cq->next_poll, device, wc_flags,
				      (wc_flags & FS_COUNTED_WC_FIELDS) == FS_COUNTED_WC_FIELDS &&
					      !(fs_trace_mask & FS_DUMPS_COMPLETIONS) };
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
}
