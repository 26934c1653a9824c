/* ibv_post_send(), ibv_post_recv(), ibv_post_srq_recv() and ibv_poll_cq(). */
#include "data_path.h"

#include "completion.h"
#include "dump_verbs.h"
#include "request.h"

typedef int post_send_fn(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
typedef int post_recv_fn(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **);
typedef int post_srq_fn(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
typedef uint64_t word_pair __attribute__((vector_size(16)));

/* A queue without a record was made past a limit, or by a vendor's own call. */
FS_INLINE struct fs_queue *queue_of(const void *object, struct ibv_context *context)
{
	struct fs_queue *queue = fs_object_get(object);

	return queue ? queue : ((struct fs_device *)fs_object_get(context))->catch_all;
}

/* How many SGEs can be read. A provider may refuse a count before it reads any. */
static int readable_sges(const struct ibv_sge *list, int count, uint32_t most)
{
	return list && (unsigned)count <= most ? count : 0;
}

static int send_sges(const struct fs_queue *queue, const struct ibv_send_wr *wr)
{
	if (wr->opcode == IBV_WR_LOCAL_INV || wr->opcode == IBV_WR_BIND_MW)
		return 0;
	return readable_sges(wr->sg_list, wr->num_sge,
			     wr->send_flags & IBV_SEND_INLINE ? FS_MAX_SGES
							      : queue->detail->cap.max_send_sge);
}

static int receive_sges(const struct fs_queue *queue, const struct ibv_recv_wr *wr)
{
	return readable_sges(wr->sg_list, wr->num_sge, queue->detail->cap.max_recv_sge);
}

FS_INLINE void remember_send(struct fs_request *request, const struct ibv_send_wr *wr)
{
	uint64_t count_and_opcode;

	memcpy(&count_and_opcode, &wr->num_sge, sizeof(count_and_opcode));
	memcpy(request, &(word_pair){ wr->wr_id, count_and_opcode }, sizeof(word_pair));
	memcpy(&request->remote, &wr->wr, sizeof(request->remote));
}

/* Returns the request's length. */
FS_INLINE uint64_t describe_send(struct fs_request *request, const struct fs_queue *queue,
				 const struct ibv_send_wr *wr)
{
	remember_send(request, wr);
	if (FS_LIKELY(wr->num_sge == 1 && wr->sg_list)) {
		request->first = wr->sg_list[0];
		return wr->sg_list[0].length;
	}
	return fs_request_set_sges(request, wr->sg_list, send_sges(queue, wr));
}

FS_INLINE void describe_receive(struct fs_request *request, const struct fs_queue *queue,
				const struct ibv_recv_wr *wr)
{
	request->wr_id = wr->wr_id;
	fs_request_set_sges(request, wr->sg_list, receive_sges(queue, wr));
}

/* Takes back what was counted from `refused` on, which the provider did not post. */
FS_RARE void refuse_sends(struct fs_queue *queue, const struct ibv_send_wr *first,
			  const struct ibv_send_wr *refused, int error)
{
	struct fs_batch batch = { 0 };
	struct fs_request request, other;
	const struct ibv_send_wr *wr = first;

	while (wr && wr != refused)
		wr = wr->next;
	wr = wr ? wr : first;
	describe_send(&request, queue, wr);
	for (; wr; wr = wr->next, batch.count++)
		batch.bytes += describe_send(&other, queue, wr);
	fs_request_refused(queue, &queue->send, &request, batch, error);
}

FS_RARE void refuse_receives(struct fs_queue *queue, const struct ibv_recv_wr *first,
			     const struct ibv_recv_wr *refused, int error)
{
	struct fs_batch batch = { 0 };
	struct fs_request request = { 0 };
	const struct ibv_recv_wr *wr = first;

	while (wr && wr != refused)
		wr = wr->next;
	wr = wr ? wr : first;
	describe_receive(&request, queue, wr);
	for (; wr; wr = wr->next)
		batch.count++;
	fs_request_refused(queue, &queue->receive, &request, batch, error);
}

/*
 * A request is remembered before it is posted, since another thread may see it fail before the
 * post returns.
 */
static __attribute__((noinline)) int post_any_send(struct ibv_qp *qp, struct ibv_send_wr *first,
						   struct ibv_send_wr **refused)
{
	struct fs_queue *queue = queue_of(qp, qp->context);
	uint64_t bytes = 0;
	int rc;

	for (const struct ibv_send_wr *wr = first; wr; wr = wr->next)
		bytes += describe_send(fs_ring_take(&queue->send), queue, wr);
	FS_ADD(queue->send_bytes, bytes);
	rc = ((post_send_fn *)queue->send.post)(qp, first, refused);
	if (rc && first)
		refuse_sends(queue, first, refused ? *refused : NULL, rc);
	return rc;
}

FS_INLINE void remember_receives(struct fs_queue *queue, const struct ibv_recv_wr *first)
{
	for (const struct ibv_recv_wr *wr = first; wr; wr = wr->next)
		describe_receive(fs_ring_take(&queue->receive), queue, wr);
}

static __attribute__((noinline)) int post_any_recv(struct ibv_qp *qp, struct ibv_recv_wr *first,
						   struct ibv_recv_wr **refused)
{
	struct fs_queue *queue = queue_of(qp, qp->context);
	int rc;

	remember_receives(queue, first);
	rc = ((post_recv_fn *)queue->receive.post)(qp, first, refused);
	if (rc && first)
		refuse_receives(queue, first, refused ? *refused : NULL, rc);
	return rc;
}

static __attribute__((noinline)) int post_any_srq(struct ibv_srq *srq, struct ibv_recv_wr *first,
						  struct ibv_recv_wr **refused)
{
	struct fs_queue *queue = queue_of(srq, srq->context);
	int rc;

	remember_receives(queue, first);
	rc = fs_devices[queue->device]->real.post_srq_recv(srq, first, refused);
	if (rc && first)
		refuse_receives(queue, first, refused ? *refused : NULL, rc);
	return rc;
}

FS_RARE int refuse_one_send(int error, const struct fs_request *request)
{
	struct fs_batch batch = { 1, fs_request_length(request) };

	fs_request_refused(request->owner, &request->owner->send, request, batch, error);
	return error;
}

FS_RARE int refuse_one_receive(int error, const struct fs_request *request)
{
	fs_request_refused(request->owner, &request->owner->receive, request,
			   (struct fs_batch){ 1 }, error);
	return error;
}

/* One request with no SGE or several. */
static __attribute__((noinline)) int post_one_send(struct ibv_qp *qp, struct ibv_send_wr *wr,
						   struct ibv_send_wr **refused,
						   struct fs_queue *queue)
{
	struct fs_request *request = fs_ring_take(&queue->send);
	int rc;

	remember_send(request, wr);
	FS_ADD(queue->send_bytes, fs_request_set_sges(request, wr->sg_list, send_sges(queue, wr)));
	rc = ((post_send_fn *)queue->send.post)(qp, wr, refused);
	return FS_LIKELY(!rc) ? rc : refuse_one_send(rc, request);
}

/*
 * The usual post is one request with one SGE. These are written to keep a single value, the
 * request, alive over the provider's call; bench/bench_trace.py counts their instructions.
 */
#define IS_USUAL(entry, object, wr) \
	FS_LIKELY((entry)->key == (uintptr_t)(object) && !(wr)->next && (wr)->num_sge == 1)

/* Keeps the compiler from spending an instruction on setting a register to what it holds. */
FS_INLINE int as_it_is(int value)
{
	__asm__("" : "+r"(value));
	return value;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
	const struct fs_entry *entry = fs_object_home(qp);
	struct fs_request *request;
	struct fs_queue *queue;
	int rc;

	if (!FS_LIKELY(entry->key == (uintptr_t)qp && !wr->next))
		return post_any_send(qp, wr, refused);
	if (!FS_LIKELY(wr->num_sge == 1))
		return post_one_send(qp, wr, refused, entry->value);
	queue = entry->value;
	request = fs_ring_take(&queue->send);
	remember_send(request, wr);
	request->first = wr->sg_list[0];
	FS_ADD(queue->send_bytes, request->first.length);
	rc = ((post_send_fn *)queue->send.post)(qp, wr, refused);
	return FS_LIKELY(!rc) ? as_it_is(rc) : refuse_one_send(rc, request);
}

FS_INLINE struct fs_request *remember_usual_receive(struct fs_queue *queue,
						    const struct ibv_recv_wr *wr)
{
	struct fs_request *request = fs_ring_take(&queue->receive);

	request->wr_id = wr->wr_id;
	request->num_sge = 1;
	request->first = wr->sg_list[0];
	return request;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
	const struct fs_entry *entry = fs_object_home(qp);
	struct fs_request *request;
	struct fs_queue *queue;
	int rc;

	if (!IS_USUAL(entry, qp, wr))
		return post_any_recv(qp, wr, refused);
	queue = entry->value;
	request = remember_usual_receive(queue, wr);
	rc = ((post_recv_fn *)queue->receive.post)(qp, wr, refused);
	return FS_LIKELY(!rc) ? as_it_is(rc) : refuse_one_receive(rc, request);
}

static int post_srq(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
	const struct fs_entry *entry = fs_object_home(srq);
	struct fs_request *request;
	struct fs_queue *queue;
	int rc;

	if (!IS_USUAL(entry, srq, wr))
		return post_any_srq(srq, wr, refused);
	queue = entry->value;
	request = remember_usual_receive(queue, wr);
	rc = ((post_srq_fn *)queue->receive.post)(srq, wr, refused);
	return FS_LIKELY(!rc) ? as_it_is(rc) : refuse_one_receive(rc, request);
}

static int dump_post_send(struct ibv_qp *qp, struct ibv_send_wr *first,
			  struct ibv_send_wr **refused)
{
	const struct fs_queue *queue = queue_of(qp, qp->context);

	for (const struct ibv_send_wr *wr = first; wr; wr = wr->next)
		fs_request_dump_send(queue, wr, send_sges(queue, wr));
	return post_any_send(qp, first, refused);
}

static void dump_receives(const struct fs_queue *queue, const struct ibv_recv_wr *first)
{
	for (const struct ibv_recv_wr *wr = first; wr; wr = wr->next)
		fs_request_dump_receive(queue, wr, receive_sges(queue, wr));
}

static int dump_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *first,
			  struct ibv_recv_wr **refused)
{
	dump_receives(queue_of(qp, qp->context), first);
	return post_any_recv(qp, first, refused);
}

static int dump_post_srq(struct ibv_srq *srq, struct ibv_recv_wr *first,
			 struct ibv_recv_wr **refused)
{
	dump_receives(queue_of(srq, srq->context), first);
	return post_any_srq(srq, first, refused);
}

FS_INLINE bool count_usual_completion(struct fs_device *device, const struct ibv_wc *wc)
{
	const struct fs_entry *entry = fs_qp_home(device, wc->qp_num);

	/* Success is 0. One branch for both takes an instruction less than two. */
	if (!FS_LIKELY(!(((uint32_t)entry->key ^ wc->qp_num) | wc->status)))
		return false;
	fs_count_success(entry->value, wc->opcode, wc->byte_len);
	return true;
}

static __attribute__((noinline)) int count_completions(struct fs_device *device,
						       const struct ibv_wc *wc, int count)
{
	for (int i = 0; i < count; i++, wc++) {
		if (count_usual_completion(device, wc))
			continue;
		if (wc->status == IBV_WC_SUCCESS)
			fs_count_success(fs_qp_by_number(device, wc->qp_num), wc->opcode,
					 wc->byte_len);
		else
			fs_completion_handle(device, wc);
	}
	return count;
}

static __attribute__((noinline)) int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc,
					     struct fs_device *device)
{
	/* On the stack, where keeping them takes fewer instructions than in saved registers. */
	struct fs_device *volatile kept_device = device;
	const struct ibv_wc *volatile kept_wc = wc;
	int count = device->real.poll_cq(cq, most, wc);

	if (count != 1)
		return count ? count_completions(kept_device, kept_wc, count) : 0;
	device = kept_device;
	if (!count_usual_completion(device, kept_wc))
		return count_completions(device, kept_wc, 1);
	return 1;
}

static int dump_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	struct fs_device *device = fs_object_get(cq->context);
	int count = device->real.poll_cq(cq, most, wc);

	for (int i = 0; i < count; i++)
		fs_completion_handle(device, &wc[i]);
	return count;
}

/* Each device has its own entry to poll_cq(), which saves looking the device up. */
#define FOUR(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define EIGHT(X, n) FOUR(X, n) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_DEVICE(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) /* in octal */
#define DEFINE_POLL(n)                                                         \
	static int poll_cq_##n(struct ibv_cq *cq, int most, struct ibv_wc *wc) \
	{                                                                      \
		return poll_cq(cq, most, wc, fs_devices[n]);                   \
	}
#define NAME_POLL(n) poll_cq_##n,
EACH_DEVICE(DEFINE_POLL)

void fs_data_path_patch_context(struct ibv_context *context, const struct fs_device *device)
{
	static int (*const polls[])(struct ibv_cq *, int,
				    struct ibv_wc *) = { EACH_DEVICE(NAME_POLL) };
	bool dump = fs_trace_mask & FS_DUMPS_POSTS;
	struct ibv_context_ops *ops = &context->ops;

	_Static_assert(FS_COUNT(polls) == FS_MAX_DEVICES, "one entry for each device");
	ops->post_send = dump ? dump_post_send : post_send;
	ops->post_recv = dump ? dump_post_recv : post_recv;
	ops->post_srq_recv = dump || (fs_trace_mask & FABSCOPE_MASK_SRQ) ? dump_post_srq : post_srq;
	ops->poll_cq = fs_trace_mask & FS_DUMPS_COMPLETIONS ? dump_poll_cq : polls[device->id];
}
