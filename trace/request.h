/* Work requests: how they are remembered, dumped and refused. */
#pragma once

#include "objects.h"

/* Returns the request's length. */
static inline uint64_t fs_request_set_sges(struct fs_request *request, const struct ibv_sge *list,
					   int count)
{
	uint64_t length = 0;

	request->num_sge = count;
	if (count)
		request->first = list[0];
	if (count == 1)
		return list[0].length;
	for (int i = 0; i < count; i++)
		length += list[i].length;
	return request->length = length;
}

/* Fills in what fs_dump_send_target() shows. */
void fs_request_to_wr(const struct fs_request *request, struct ibv_send_wr *wr);

/* Writes the group "request". */
void fs_request_note(struct fs_note *note, const struct fs_queue *queue,
		     const struct fs_request *request, bool is_send);

void fs_request_take_back(struct fs_queue *queue, struct fs_ring *ring, struct fs_batch batch);

/* Takes back the batch, and explains it unless the queue's last refusal was the same. */
void fs_request_refused(struct fs_queue *queue, struct fs_ring *ring,
			const struct fs_request *request, struct fs_batch batch, int error);

/* `sges` is how many of the request's SGEs can be read. */
void fs_request_dump_send(const struct fs_queue *queue, const struct ibv_send_wr *wr, int sges);
void fs_request_dump_receive(const struct fs_queue *queue, const struct ibv_recv_wr *wr, int sges);

/* Under the lock: adds what the mask asks for of the first `length` bytes in the SGEs. */
void fs_request_note_data(struct fs_note *note, const struct ibv_sge *list, int count,
			  uint64_t length);
