#include "request.h"

#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "conns/conn.h"
#include "data_path.h"
#include "decode/dump.h"
#include "dump_verbs.h"

enum { PAYLOAD_SHOWN = 256, PAYLOAD_READ = 8192 };

void fs_request_to_wr(const struct fs_request *request, struct ibv_send_wr *wr)
{
	bool is_atomic = request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
			 request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	wr->wr_id = request->wr_id;
	wr->opcode = request->opcode;
	memcpy(&wr->wr, &request->remote, is_atomic ? sizeof(uint64_t) : sizeof(request->remote));
}

void fs_request_note(struct fs_note *note, const struct fs_queue *queue,
		     const struct fs_request *request, bool is_send)
{
	struct ibv_send_wr wr = { 0 };

	fs_note_group(note, "request");
	if (is_send) {
		fs_request_to_wr(request, &wr);
		fs_dump_send_target(note, &wr, queue->type);
	} else {
		fs_note_hex(note, "wr_id", request->wr_id);
		fs_note_text(note, "opcode", "RECV");
	}
	fs_note_number(note, "length", fs_request_length(request));
	fs_note_number(note, "num_sge", request->num_sge);
	fs_dump_sge_list(note, &request->first, FS_MIN(request->num_sge, 1));
	fs_note_end_group(note);
}

static void note_owner(struct fs_note *note, const struct fs_queue *queue)
{
	if (queue->use != FS_QUEUE_CATCH_ALL)
		fs_note_number(note, queue->type == FS_QP_SRQ ? "srq" : "qp", queue->number);
	fs_note_queue(note, queue);
}

void fs_request_take_back(struct fs_queue *queue, struct fs_ring *ring, struct fs_batch batch)
{
	FS_ADD(ring->cursor, -batch.count * FS_REQUEST_SIZE);
	FS_ADD(queue->send_bytes, -batch.bytes);
}

static void explain_refusal(struct fs_note *note, const struct fs_queue *queue, bool is_send,
			    int error)
{
	const struct ibv_qp_cap *cap = &queue->detail->cap;
	const char *state = fs_qp_state_name(queue->state);

	if (queue->type != FS_QP_SRQ && state && queue->state < (is_send ? FS_QP_RTS : FS_QP_INIT))
		fs_note_sentence(note, "cause", "the QP is in %s, and this post needs %s", state,
				 is_send ? "RTS" : "INIT or later");
	else if (!is_send && queue->detail->srq)
		fs_note_sentence(note, "cause", "the QP uses an SRQ, so receives must go there");
	else if (error == ENOMEM)
		fs_note_sentence(note, "cause", "the queue of %u requests is full%s",
				 is_send ? cap->max_send_wr : cap->max_recv_wr,
				 is_send ? "; slots are freed only when a signalled send is polled"
					 : "");
	else if (!is_send)
		fs_note_sentence(note, "cause",
				 "perhaps more than the %u SGEs that the queue takes",
				 cap->max_recv_sge);
	else
		fs_note_sentence(
			note, "cause",
			"perhaps more than the %u SGEs or %u inline bytes that the QP takes, "
			"or an opcode or flag that its type does not support",
			cap->max_send_sge, cap->max_inline_data);
}

void fs_request_refused(struct fs_queue *queue, struct fs_ring *ring,
			const struct fs_request *request, struct fs_batch batch, int error)
{
	struct fs_request copy = *request; /* its slot is about to be given up */
	bool is_send = ring == &queue->send;
	struct fs_note *note;

	fs_request_take_back(queue, ring, batch);
	FS_ADD(queue->refused, 1);
	/* Some programs post until the queue is full as a matter of course. */
	if (__atomic_exchange_n(&queue->detail->last_refusal, error, __ATOMIC_RELAXED) == error)
		return;

	FS_LOCKED;
	note = fs_log_begin(FABSCOPE_MASK_ERRORS | FABSCOPE_MASK_REQUESTS, "post-refused");
	if (!note)
		return;
	note_owner(note, queue);
	/* Some providers return -1 and set errno. */
	error = error == -1 ? lock.saved_errno : abs(error);
	fs_dump_errno(note, error);
	fs_request_note(note, queue, &copy, is_send);
	fs_note_list(note, "causes");
	if (queue->use != FS_QUEUE_CATCH_ALL)
		explain_refusal(note, queue, is_send, error);
	fs_note_end_list(note);
	fs_log_end(note);
}

/* Through the kernel, since an SGE may hold a bad address, an IOVA or a GPU's memory. */
static size_t gather(uint8_t *data, size_t room, const struct ibv_sge *list, int count)
{
	size_t used = 0;

	for (int i = 0; i < count && used < room; i++) {
		size_t size = FS_MIN(list[i].length, room - used);
		struct iovec to = { data + used, size };
		struct iovec from = { (void *)(uintptr_t)list[i].addr, size };

		if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)size)
			break;
		used += size;
	}
	return used;
}

void fs_request_note_data(struct fs_note *note, const struct ibv_sge *list, int count,
			  uint64_t length)
{
	static struct fs_rpcrdma_header header;
	static uint8_t data[PAYLOAD_READ];
	struct fs_bytes bytes = { data };

	if (!(fs_trace_mask & FS_DUMPS_DATA) || !length || !count)
		return;
	bytes.length = gather(data, FS_MIN(length, sizeof(data)), list, count);
	if (!bytes.length) {
		fs_note_sentence(note, "unreadable", "the data is not in this process's memory");
		return;
	}
	fs_note_end_line(note);
	if ((fs_trace_mask & FABSCOPE_MASK_RPCRDMA) && fs_rpcrdma_recognise(data, bytes.length)) {
		fs_rpcrdma_decode(&header, data, bytes.length, FS_NETWORK_ORDER);
		if (note->json)
			fs_dump_rpcrdma_json(note->json, "rpcrdma", &header);
		else
			fs_dump_rpcrdma(note->out, 2, NULL, &header);
	}
	if (!(fs_trace_mask & FABSCOPE_MASK_PAYLOAD))
		return;
	bytes.length = FS_MIN(bytes.length, (size_t)PAYLOAD_SHOWN);
	if (note->json)
		fs_dump_hex_json(note->json, "payload", bytes, PAYLOAD_SHOWN);
	else
		fs_dump_hex(note->out, 2, bytes, PAYLOAD_SHOWN);
}

void fs_request_dump_send(const struct fs_queue *queue, const struct ibv_send_wr *wr, int sges)
{
	FS_LOCKED;
	struct fs_note *note = fs_log_begin(FS_DUMPS_POSTS, "post-send");
	bool sends_data = wr->opcode <= IBV_WR_SEND_WITH_IMM || wr->opcode == IBV_WR_SEND_WITH_INV;

	if (!note)
		return;
	note_owner(note, queue);
	fs_dump_send_target(note, wr, queue->type);
	fs_dump_send_options(note, wr);
	fs_note_number(note, "num_sge", wr->num_sge);
	fs_dump_sge_list(note, wr->sg_list, sges);
	if (sends_data)
		fs_request_note_data(note, wr->sg_list, sges, UINT64_MAX);
	fs_log_end(note);
}

void fs_request_dump_receive(const struct fs_queue *queue, const struct ibv_recv_wr *wr, int sges)
{
	FS_LOCKED;
	struct fs_note *note = fs_log_begin(
		FABSCOPE_MASK_REQUESTS | (queue->type == FS_QP_SRQ ? FABSCOPE_MASK_SRQ : 0),
		"post-recv");

	if (!note)
		return;
	note_owner(note, queue);
	fs_note_hex(note, "wr_id", wr->wr_id);
	fs_note_number(note, "num_sge", wr->num_sge);
	fs_dump_sge_list(note, wr->sg_list, sges);
	fs_log_end(note);
}
