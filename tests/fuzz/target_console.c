/* What the daemon and its clients read. The collector has a view of the example, and no thread. */
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "fuzz.h"
#include "perfmgr/collector_private.h"
#include "perfmgr/console.h"
#include "perfmgr/daemon/daemon.h"
#include "util/cursor.h"

static struct fs_collector collector = { .lock = PTHREAD_MUTEX_INITIALIZER,
					 .wake = PTHREAD_COND_INITIALIZER };

static void watch_example(struct fs_collector *c)
{
	struct fs_counter_buffer buffer;
	struct fs_counters *reading = fs_counter_buffer_start(&buffer);
	struct fs_fabric f;
	struct fs_error err;

	fuzz_example(&f);
	if (fs_watched_new(&c->watched, &f, (struct fs_shard){ 0, 1 }, &c->port_list, &c->totals,
			   &err))
		abort();
	fs_counters_set(NULL, reading, FS_XMIT_DATA, 123456789, 64);
	fs_counters_set(NULL, reading, FS_SYMBOL_ERRORS, UINT16_MAX, 16);
	for (fs_id slot = 0; slot < c->port_list.count; slot += 16)
		fs_totals_update(&c->totals, slot, reading, 1);
	if (fs_collector_publish(c))
		abort();
}

static void run_console(const struct fs_sweep_view *view, char *line)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);

	fs_console_run(&(struct fs_console){ &collector, view, &out }, line);
	fs_out_close(&out);
}

static void read_options(const uint8_t *data, size_t size)
{
	struct fs_perfmgr_options options;
	struct fs_error err;
	struct fs_input in;

	fs_perfmgr_options_init(&options);
	if (!fs_input_open_memory(&in, "input", data, size, &err)) {
		fs_perfmgr_options_read(&options, &in, &err);
		fs_input_close(&in);
	}
}

/* A begin, and after a bar an end. */
static void parse_period(char *text)
{
	const char *begin = strsep(&text, "|");
	struct fs_period period;
	struct fs_error err;

	fs_period_parse(&period, *begin ? begin : NULL, text, 1800000000000, &err);
}

static void show_totals(const struct fs_totals *totals)
{
	struct fs_sweep_view *view =
		fs_sweep_view_new(collector.watched, totals, &collector.alarms);
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_fabric f;
	struct fs_error err;

	if (!view)
		abort();
	fs_metrics_write(&out, view, collector.pace, &(struct fs_hook_stats){ 0 });
	run_console(view, (char[]){ "dump_counters" });
	run_console(view, (char[]){ "print_errors" });
	if (!fs_port_list_fabric(&collector.port_list, totals, &f, &err))
		fs_fabric_free(&f);
	fs_out_close(&out);
	fs_sweep_view_release(view);
}

static void check_round_trip(struct fs_codec *codec, const struct fs_totals *totals)
{
	struct fs_totals again = { 0 };
	const void *frame;
	size_t size;

	if (fs_frame_encode(codec, totals, NULL, 0, &frame, &size) ||
	    (size && fs_frame_apply(codec, &again, 0, frame, size)))
		abort();
	for (unsigned column = 0; column < FS_COLUMN_COUNT; column++)
		for (fs_id slot = 0; totals->column[column] && slot < FS_BLOCK_SLOTS; slot++)
			if (fs_totals_get(&again, column, slot) != totals->column[column][slot])
				abort();
	fs_totals_free(&again);
}

/*
 * Slots to skip at each end, a count of columns, their codes, and the bits. This adds the zstd
 * frame and the checksum, which no mutation would get past.
 */
static void apply_frame(const uint8_t *data, size_t size)
{
	static struct fs_column_map columns;
	static struct fs_codec codec = { &columns };
	struct fs_cursor c = { data, size };
	struct fs_totals totals = { 0 };

	if (!columns.end && (fs_column_map_format_1(&columns) || fs_column_map_complete(&columns)))
		abort();
	codec.skip_first = fs_take_le(&c, 1);
	codec.skip_last = fs_take_le(&c, 1);
	struct fs_cursor codes = fs_take_cursor(&c, fs_take_le(&c, 1) * (4 + FS_BLOCK_SLOTS));
	size_t room = ZSTD_compressBound(codes.left);
	uint8_t *frame = c.overrun ? NULL : malloc(8 + room + c.left);

	if (!frame)
		return;
	size_t packed = ZSTD_compress(frame + 8, room, codes.at, codes.left, 1);

	memcpy(frame + 8 + packed, c.at, c.left);
	fs_put_le(frame + 4, packed, 4);
	fs_put_le(frame, crc32_z(0, frame + 4, 4 + packed + c.left), 4);
	if (!fs_frame_apply(&codec, &totals, 0, frame, 8 + packed + c.left)) {
		codec.skip_first = codec.skip_last = 0;
		show_totals(&totals);
		check_round_trip(&codec, &totals);
	}
	fs_frame_apply(&codec, &totals, 0, data, size);
	fs_totals_free(&totals);
	free(frame);
}

static void note_port(void *address, const char *text)
{
	((struct sockaddr_in *)address)->sin_port =
		htons(strtoul(strrchr(text, ':') + 1, NULL, 10));
}

/* Sends the bytes to a server of our own, and reads until it hangs up. */
static void ask_http(const uint8_t *data, size_t size)
{
	static struct sockaddr_in address = { AF_INET };
	static struct fs_daemon d = { .owner = { .log = note_port, .context = &address },
				      .options = { .state_dir = "/dev/null",
						   .listen = "127.0.0.1:0" },
				      .collector = &collector };
	static char reply[1 << 16];
	struct fs_error err;
	ssize_t got;

	signal(SIGPIPE, SIG_IGN);
	if (!d.base && (!(d.base = event_base_new()) || fs_http_open(&d, &err)))
		abort();
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		abort();
	send(fd, data, size, MSG_DONTWAIT);
	event_base_loop(d.base, EVLOOP_NONBLOCK);
	shutdown(fd, SHUT_WR);
	do {
		event_base_loop(d.base, EVLOOP_NONBLOCK);
		got = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);
	} while (got > 0 || (got < 0 && errno == EAGAIN));
	close(fd);
}

/* The first byte chooses: a console's line, a configuration, times, a frame or HTTP requests. */
void fuzz_console(const uint8_t *data, size_t size)
{
	char *text = size ? strndup((const char *)data + 1, size - 1) : NULL;

	if (!text)
		return;
	if (!collector.view)
		watch_example(&collector);
	if (data[0] == 'c')
		run_console(collector.view, text);
	else if (data[0] == 'o')
		read_options(data + 1, size - 1);
	else if (data[0] == 'w')
		parse_period(text);
	else if (data[0] == 'f')
		apply_frame(data + 1, size - 1);
	else if (data[0] == 'h')
		ask_http(data + 1, size - 1);
	free(text);
}
