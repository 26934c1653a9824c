/* The frames of a pcap or pcapng stream, through libpcap. */
#pragma once

#include "util/input.h"

struct fs_frame {
	const uint8_t *data;
	uint32_t captured, length; /* length is that on the wire, and at least `captured` */
	int link_type;		   /* a DLT_ value */
	int64_t timestamp;	   /* nanoseconds since 1970 */
};

struct fs_capture {
	struct fs_input *in;
	/* If set, called before each read that may wait for a pipe. */
	void (*before_read)(void *context);
	void *context;

	struct pcap *pcap;
	int link_type;
	int input_status;
	struct fs_error input_error;
	char buffer[1 << 14];
};

/* The caller sets the first three members and zeroes the rest. The struct must not move. */
int fs_capture_open(struct fs_capture *capture, struct fs_error *err);

/* Returns 1 and a frame that lasts until the next call, 0 at the end, or -errno. */
int fs_capture_next(struct fs_capture *capture, struct fs_frame *frame, struct fs_error *err);
void fs_capture_close(struct fs_capture *capture);
