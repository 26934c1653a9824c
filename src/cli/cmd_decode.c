#include <unistd.h>

#include "cli/cli.h"
#include "decode/decode.h"
#include "decode/dump.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope decode [OPTION...] FILE\n"
	"       fabscope decode --hex [--order network|host] [FILE | BYTES...]\n"
	"Shows the RDMA and NFS/RDMA in a capture, a line per packet. FILE is pcap or\n"
	"pcapng, may be compressed, and is - for stdin.\n\n"
	"  -r, --rpc            a line per RPC, with its status and latency\n"
	"  -s, --summary        connections, operations, and what went wrong\n"
	"  -v, --verbose        every field; chunks, XDR buffers and payload hashes\n"
	"  -x, --bytes          -v, with the bytes in hex\n"
	"      --page-bytes N   -x, with N bytes of the pages and not 256; N may be all\n"
	"      --json           JSON Lines\n"
	"      --icrc           check each packet's ICRC\n"
	"      --host ADDRESS   only this IP address, GID or LID; twice for a pair\n"
	"      --qp N           only this QP's connections (iWARP: this TCP port's)\n"
	"      --xid HEX        only this RPC and its chunks\n"
	"      --from TIME      seconds into the capture, or 'YYYY-MM-DD HH:MM:SS'\n"
	"      --to TIME\n"
	"      --hex            decode an RPC-over-RDMA header pasted as a hex dump\n";

enum { PAGE_BYTES = 256, JSON, ICRC, HEX, ORDER, FILTER /* plus an enum fs_filter_key */ };

static bool refuse(const char *option, const char *wanted)
{
	fs_cli_error("%s takes %s, not '%s'", option, wanted, optarg);
	return false;
}

static bool take_filter(struct fs_filter *filter, enum fs_filter_key key)
{
	struct fs_error err;

	if (!fs_filter_add(filter, key, optarg, &err))
		return true;
	fs_cli_fail(&err);
	return false;
}

static bool take_option(struct fs_decode_options *o, int option, char **argv)
{
	uint64_t number = SIZE_MAX;

	switch (option) {
	case 'r':
		o->view = FS_MAX(o->view, FS_VIEW_RPCS);
		return true;
	case 's':
		o->view = FS_VIEW_SUMMARY;
		return true;
	case PAGE_BYTES:
		if (strcmp(optarg, "all") != 0 && !fs_parse_number(optarg, SIZE_MAX, &number))
			return refuse("--page-bytes", "a number or 'all'");
		o->page_bytes = number;
		/* fall through */
	case 'x':
		o->show_bytes = true;
		/* fall through */
	case 'v':
		o->verbose = true;
		return true;
	case JSON:
		o->json = true;
		return true;
	case ICRC:
		o->check_icrc = true;
		return true;
	case ORDER:
		o->order = strcmp(optarg, "host") ? FS_HEX_NETWORK : FS_HEX_HOST;
		return o->order == FS_HEX_HOST || !strcmp(optarg, "network") ||
		       refuse("--order", "network or host");
	case '?':
	case ':':
		fs_cli_bad_option(option, argv);
		return false;
	default:
		return take_filter(&o->filter, option - FILTER);
	}
}

/* With --hex, words that name no file are the dump itself. */
static int open_input(struct fs_input *in, struct fs_out *words, bool hex, char **operands,
		      struct fs_error *err)
{
	const char *path = *operands ? *operands : "-";
	const char *text;

	if (!hex || (!(*operands && operands[1]) && (!strcmp(path, "-") || !access(path, F_OK) ||
						     strchr(path, '/') || strlen(path) < 16)))
		return fs_input_open(in, path, err);
	for (; *operands; operands++)
		fs_out_printf(words, "%s ", *operands);
	text = fs_out_string(words);
	if (words->error)
		return fs_fail_memory(err);
	return fs_input_open_memory(in, "the command line", text, strlen(text), err);
}

static int decode(const struct fs_decode_options *options, bool hex, char **operands)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO), words = fs_out_open(FS_OUT_MEMORY);
	struct fs_decode_result result = { 0 };
	struct fs_input in = { 0 };
	struct fs_error err;
	int rc = open_input(&in, &words, hex, operands, &err), status;

	if (!rc)
		rc = (hex ? fs_decode_hex : fs_decode_capture)(&in, options, &out, &result, &err);
	fs_input_close(&in);
	fs_out_close(&words);
	status =
		fs_cli_finish(&out, FS_MAX(result.worst, result.incomplete ? FS_WARNING : FS_INFO));
	if (!rc && result.incomplete)
		fs_cli_fail(&result.why);
	return rc ? fs_cli_fail(&err) : status;
}

static int run(int argc, char **argv)
{
	static const struct option table[] = {
		{ "rpc", no_argument, NULL, 'r' },
		{ "summary", no_argument, NULL, 's' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "bytes", no_argument, NULL, 'x' },
		{ "page-bytes", required_argument, NULL, PAGE_BYTES },
		{ "json", no_argument, NULL, JSON },
		{ "icrc", no_argument, NULL, ICRC },
		{ "host", required_argument, NULL, FILTER + FS_FILTER_HOST },
		{ "qp", required_argument, NULL, FILTER + FS_FILTER_QP },
		{ "xid", required_argument, NULL, FILTER + FS_FILTER_XID },
		{ "from", required_argument, NULL, FILTER + FS_FILTER_FROM },
		{ "to", required_argument, NULL, FILTER + FS_FILTER_TO },
		{ "hex", no_argument, NULL, HEX },
		{ "order", required_argument, NULL, ORDER },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct fs_decode_options options = { .page_bytes = FS_DUMP_PAGE_BYTES,
					     .colour = fs_cli_colour() };
	bool hex = false;

	for (int option; (option = fs_cli_option(argc, argv, ":rsvxh", table, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == HEX)
			hex = true;
		else if (!take_option(&options, option, argv))
			return FS_EXIT_UNKNOWN;
	}
	if (hex && options.view != FS_VIEW_PACKETS)
		return fs_cli_error("--hex decodes one header; --rpc and --summary need a capture");
	if (!hex && options.order)
		return fs_cli_error("--order goes with --hex");
	if (!hex && argc - optind != 1)
		return fs_cli_error("decode takes one capture file, or - for stdin");
	return decode(&options, hex, argv + optind);
}

const struct fs_command fs_command_decode = { "decode", NULL,
					      "Show the RDMA and NFS/RDMA in a packet capture", 80,
					      run };
