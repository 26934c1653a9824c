#include "decode/capture.h"

#include <pcap/pcap.h>
#include <stdio_ext.h>
#include <string.h>

#include "decode/packet.h"

static ssize_t read_input(void *cookie, char *data, size_t size)
{
	struct fs_capture *capture = cookie;
	ssize_t got;

	if (capture->before_read && capture->in->start == capture->in->end)
		capture->before_read(capture->context);
	got = fs_input_read(capture->in, data, size, &capture->input_error);
	if (got >= 0)
		return got;
	capture->input_status = got;
	return -1;
}

static int fail_input(const struct fs_capture *capture, struct fs_error *err)
{
	*err = capture->input_error;
	return capture->input_status;
}

int fs_capture_open(struct fs_capture *capture, struct fs_error *err)
{
	FILE *stream = fopencookie(capture, "r", (cookie_io_functions_t){ .read = read_input });
	char cause[PCAP_ERRBUF_SIZE];

	if (!stream)
		return fs_fail_memory(err);
	setvbuf(stream, capture->buffer, _IOFBF, sizeof(capture->buffer));
	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	errno = 0; /* libpcap tells a failed allocation from a bad file only there */
	capture->pcap =
		pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, cause);
	if (!capture->pcap) {
		bool out_of_memory = errno == ENOMEM;

		fclose(stream);
		if (capture->input_status)
			return fail_input(capture, err);
		if (out_of_memory)
			return fs_fail_memory(err);
		if (!capture->in->unpacked)
			return fs_fail_at(err, capture->in, -EINVAL, "is empty");
		return fs_fail_at(err, capture->in, -EINVAL, "not a pcap or pcapng capture (%s)",
				  cause);
	}
	capture->link_type = pcap_datalink(capture->pcap);
	if (fs_packet_reads_link(capture->link_type))
		return 0;
	fs_capture_close(capture);
	return fs_fail_at(err, capture->in, -ENOTSUP,
			  "holds %s frames; decode reads Ethernet, Linux cooked, raw IP, ERF and "
			  "InfiniBand",
			  pcap_datalink_val_to_description_or_dlt(capture->link_type));
}

int fs_capture_next(struct fs_capture *capture, struct fs_frame *frame, struct fs_error *err)
{
	struct pcap_pkthdr *header;
	int status;

	errno = 0;
	status = pcap_next_ex(capture->pcap, &header, &frame->data);
	if (status == 1) {
		frame->captured = header->caplen;
		frame->length = FS_MAX(header->len, header->caplen);
		frame->link_type = capture->link_type;
		/* 32 bits of each, as in pcap, so that no difference of times overflows. */
		frame->timestamp = (uint32_t)header->ts.tv_sec * INT64_C(1000000000) +
				   (uint32_t)header->ts.tv_usec;
		return 1;
	}
	if (capture->input_status)
		return fail_input(capture, err);
	if (status == PCAP_ERROR && errno == ENOMEM)
		return fs_fail_memory(err);
	if (status == PCAP_ERROR_BREAK && !capture->in->cut_short)
		return 0;
	if (feof(pcap_file(capture->pcap)))
		return fs_fail_at(err, capture->in, -ENODATA, "the file is cut short");
	return fs_fail_at(err, capture->in, -EILSEQ, "%s", pcap_geterr(capture->pcap));
}

void fs_capture_close(struct fs_capture *capture)
{
	if (capture->pcap)
		pcap_close(capture->pcap);
	capture->pcap = NULL;
}
