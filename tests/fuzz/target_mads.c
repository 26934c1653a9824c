/*
 * A live sweep of a fabric that answers from the input, in place of libibumad's device calls.
 * After a byte that chooses the technology come records: the attribute's low byte, an offset past
 * the common header, a length in two bytes, and the bytes to lay over the request there.
 */
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "live/opa/opa.h"
#include "util/cursor.h"

enum { MAX_RECORDS = 256, MAX_ANSWERS = 300, QUEUE = 1024, HEADER = 24, UNSUPPORTED = 0x0c };

static struct fabric {
	bool omni_path;
	struct record {
		uint8_t attribute, offset;
		bool used;
		struct fs_cursor bytes;
	} records[MAX_RECORDS];
	unsigned record_count, head, tail;
} fabric;

static struct request {
	uint8_t mad[2048];
	int size;
} queue[QUEUE];

int umad_init(void)
{
	return 0;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	static struct umad_device_node node;

	node.ca_name = fabric.omni_path ? "hfi1_0" : "mlx5_0";
	return &node;
}

void umad_free_ca_device_list(FS_UNUSED struct umad_device_node *head)
{
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	static uint16_t p_keys[] = { 0xffff, 0x7fff };
	static umad_port_t port;

	port = (umad_port_t){ .portnum = 1,
			      .state = FS_ACTIVE,
			      .phys_state = FS_PHYS_LINK_UP,
			      .base_lid = 1,
			      .sm_lid = 1,
			      .port_guid = htobe64(2),
			      .pkeys = p_keys,
			      .pkeys_size = FS_COUNT(p_keys) };
	*ca = (umad_ca_t){ .numports = 1, .ports[1] = &port };
	snprintf(ca->ca_name, sizeof(ca->ca_name), "%s", ca_name);
	return 0;
}

int umad_release_ca(FS_UNUSED umad_ca_t *ca)
{
	return 0;
}

int umad_open_port(FS_UNUSED const char *ca_name, FS_UNUSED int portnum)
{
	return 0;
}

int umad_close_port(FS_UNUSED int portid)
{
	return 0;
}

int umad_register2(FS_UNUSED int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	*agent_id = attr->mgmt_class;
	return 0;
}

int umad_send(FS_UNUSED int portid, FS_UNUSED int agentid, void *umad, int length,
	      FS_UNUSED int timeout_ms, FS_UNUSED int retries)
{
	struct request *request = &queue[fabric.tail++ % QUEUE];

	request->size = FS_MIN(length, (int)sizeof(request->mad));
	memcpy(request->mad, umad_get_mad(umad), request->size);
	return 0;
}

/* The next record for the attribute; once all are used, the last again. */
static struct record *answer_for(uint8_t attribute)
{
	struct record *found = NULL;

	for (unsigned i = 0;
	     i < fabric.record_count && fabric.head < MAX_ANSWERS && (!found || found->used); i++)
		found = fabric.records[i].attribute == attribute ? &fabric.records[i] : found;
	return found;
}

int umad_recv(FS_UNUSED int portid, void *umad, int *length, FS_UNUSED int timeout_ms)
{
	if (fabric.head == fabric.tail)
		return -ETIMEDOUT;
	const struct request *request = &queue[fabric.head % QUEUE];
	struct record *record = answer_for(request->mad[17]);
	uint8_t *mad = umad_get_mad(umad);
	int room = *length;

	*length = FS_MAX(request->size,
			 record ? (int)(HEADER + record->offset + record->bytes.left) : 0);
	if (*length > room)
		return -ENOSPC;
	memset(umad, 0, umad_size() + *length);
	memcpy(mad, request->mad, request->size);
	mad[3] = FS_RESPONSE | (mad[3] == FS_SET ? FS_GET : mad[3]);
	mad[4] = mad[1] == 0x81 ? 0x80 : 0;
	mad[5] = record ? 0 : UNSUPPORTED;
	if (record) {
		memcpy(mad + HEADER + record->offset, record->bytes.at, record->bytes.left);
		record->used = true;
	}
	fabric.head++;
	return 0;
}

/* What report asks of Omni-Path after a sweep: paths, and counters at the devices or the PA. */
static void ask_omni_path(struct fs_live *live, struct fs_fabric *f, bool of_images)
{
	struct fs_opa_path paths[FS_OPA_MAX_PATHS];
	struct fs_live_batch batch = { 0 };
	struct fs_error err;

	fs_opa_paths(live, 1, 2, paths, &err);
	if (!live->options.direct_counters && !fs_opa_use_pa(live, of_images, of_images, &err))
		fs_live_fill_counters(live, f, &err);
	if (!fs_live_batch_linked(f, &batch, &err))
		fs_live_clear_counters(live, f, &batch, &err);
	fs_live_batch_free(&batch);
}

void fuzz_mads(const uint8_t *data, size_t size)
{
	struct fs_cursor input = { data, size };
	unsigned mode = fs_take_be(&input, 1);
	struct fs_live_options options = { .mad.timeout_ms = 1,
					   .direct_smps = mode & 2,
					   .direct_counters = mode & 4 };
	struct fs_live live = { 0 };
	struct fs_fabric f = { 0 };
	struct fs_error err;

	fabric = (struct fabric){ .omni_path = mode & 1 };
	while (fabric.record_count < MAX_RECORDS) {
		struct record *record = &fabric.records[fabric.record_count];

		record->attribute = fs_take_be(&input, 1);
		record->offset = fs_take_be(&input, 1);
		record->bytes = fs_take_cursor(&input, fs_take_be(&input, 2));
		if (input.overrun)
			break;
		fabric.record_count++;
	}
	if (!fs_live_open(&live, &options, &err) &&
	    !fs_live_sweep(&live, &(struct fs_live_sweep){ UINT32_MAX, UINT32_MAX }, &f, &err)) {
		if (fabric.omni_path)
			ask_omni_path(&live, &f, mode & 8);
		fuzz_use_fabric(&f);
	}
	fs_fabric_free(&f);
	fs_live_close(&live);
}
