/*
 * What decode, conns and the tracer read. A first byte of 0xfd or more chooses one of the small
 * parsers; any other holds the options for a capture or for pasted hex.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "conns/kernel.h"
#include "conns/process.h"
#include "conns/settings.h"
#include "conns/tally.h"
#include "decode/decode.h"
#include "fuzz.h"

enum { SETTINGS = 0xfd, STATE_FILE, NETLINK };
enum { VIEW = 3, HEX = 3, VERBOSE = 4, JSON = 8, ICRC = 16, BYTES = 32, FILTERED = 64 };

/* Each filter is a digit for its key, its text and a NUL. */
static void take_filters(struct fs_filter *filter, const uint8_t **data, size_t *size)
{
	struct fs_error err;

	for (const uint8_t *end; *size && **data >= '0' && **data <= '0' + FS_FILTER_TO &&
				 (end = memchr(*data, 0, *size));) {
		fs_filter_add(filter, **data - '0', (const char *)*data + 1, &err);
		*size -= end + 1 - *data;
		*data = end + 1;
	}
}

static void decode(struct fs_out *out, unsigned bits, const uint8_t *data, size_t size)
{
	/* Of a capture, the bytes would be up to 64 MiB of hex for each message. */
	struct fs_decode_options options = { (bits & VIEW) % HEX,
					     .verbose = bits & VERBOSE,
					     .json = bits & JSON,
					     .check_icrc = bits & ICRC,
					     .show_bytes = bits & BYTES && (bits & VIEW) == HEX,
					     .page_bytes = 256 };
	struct fs_decode_result result;
	struct fs_error err;
	struct fs_input in;

	if (bits & FILTERED)
		take_filters(&options.filter, &data, &size);
	if (fs_input_open_memory(&in, "input", data, size, &err))
		return;
	((bits & VIEW) == HEX ? fs_decode_hex : fs_decode_capture)(&in, &options, out, &result,
								   &err);
	fs_input_close(&in);
}

static void print_conn(struct fs_out *out, const struct fs_conn *conn)
{
	fs_conn_print(out, 0, conn, UINT32_MAX);
	fs_conn_json(&(struct fs_json){ out }, conn, UINT32_MAX);
}

static void read_netlink(struct fs_out *out, const uint8_t *data, size_t size)
{
	void *aligned = malloc(size + !size);
	struct fs_kernel_devices devices = { 0 };
	struct fs_conns conns = { 0 };

	if (!aligned)
		return;
	memcpy(aligned, data, size);
	fs_kernel_devices_parse(&devices, aligned, size);
	free(devices.indexes);
	fs_kernel_conns_parse(&conns, aligned, size);
	fs_kernel_conns_join(&conns);
	for (uint32_t i = 0; i < conns.count; i++)
		print_conn(out, &conns.rows[i]);
	free(conns.rows);
	free(aligned);
}

/* The thirds of the input are the file's head, its first queues and its first CM identifiers. */
static void read_state_file(struct fs_out *out, const uint8_t *data, size_t size)
{
	static const size_t places[] = { 0, offsetof(struct fs_state, queues),
					 offsetof(struct fs_state, cms) };
	int fd = memfd_create(FS_STATE_FILE, MFD_ALLOW_SEALING);
	struct fs_state *state;
	struct fs_error err;
	struct fs_conn conn;

	for (size_t i = 0; i < FS_COUNT(places); i++)
		if (pwrite(fd, data + i * (size / 3), size / 3, places[i]) < 0)
			abort();
	if (ftruncate(fd, sizeof(*state)) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		abort();
	if (!fs_process_attach(getpid(), true, &state, &err)) {
		struct fs_json json = { out };

		for (uint32_t position = 0; fs_conn_next(state, &position, &conn);)
			print_conn(out, &conn);
		fs_json_object(&json, NULL);
		fs_tally_print(out, &json, state, FS_TALLY_DETAIL);
		fs_json_end(&json);
		fs_tally_print(out, NULL, state, FS_TALLY_DETAIL | FS_TALLY_RESET);
		fs_process_detach(state);
	}
	close(fd);
}

static void read_settings(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), path[64];
	uint32_t mask;

	if (text) {
		fs_mask_parse(text, &mask);
		fs_output_path(path, sizeof(path), text);
	}
	free(text);
}

void fuzz_packets(const uint8_t *data, size_t size)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	if (!size)
		return;
	if (data[0] == NETLINK)
		read_netlink(&out, data + 1, size - 1);
	else if (data[0] == STATE_FILE)
		read_state_file(&out, data + 1, size - 1);
	else if (data[0] == SETTINGS)
		read_settings(data + 1, size - 1);
	else
		decode(&out, data[0], data + 1, size - 1);
	fs_out_close(&out);
}
