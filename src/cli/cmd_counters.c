/* `fabscope counters`, which is perfquery when started under that name: its command line. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "config.h"
#include "counters/counters.h"
#include "counters/defaults.h"
#include "util/scan.h"

enum { OPTION_JSON = 0x2000, OPTION_ATTRIBUTE, PERFQUERY_USAGE = 2, PERFQUERY_FAILED = 255 };

static const char help[] =
	"Usage: fabscope counters [OPTION...] [LID|GUID|NAME [PORTS [RESET-MASK]]]\n"
	"Reads, sums and resets port counters, as perfquery does. With no node, it\n"
	"reads this host's port. PORTS is 3, 1,4,8 or 1-10; NAME:PORT works too.\n\n"
	"  -x  64-bit counters    -D, -E  discard and receive error details\n"
	"  -T  FEC counters       -X, -S  data sent and received by SL\n"
	"  -c  sample control     --oprcvcounters --flowctlcounters --vloppackets\n"
	"  --vlopdata --vlxmitflowctlerrors --vlxmitcounters --swportvlcong --rcvcc\n"
	"  --slrcvfecn --slrcvbecn --xmitcc --vlxmittimecc\n\n"
	"  -a, --all_ports           add up all ports, or those listed\n"
	"  -l, --loop_ports          with -a, print each port instead\n"
	"  -r, --reset_after_read    read, then RESET the counters\n"
	"  -R, --Reset_only          RESET them without reading\n"
	"      --json                print JSON\n"
	"  -G, --Guid; -L, --Lid     the node is given by a port GUID, or by a LID\n"
	"  -C, --Ca NAME; -P, --Port N   the local adapter and port\n"
	"  -t, --timeout MS; -y, --m_key KEY; -s, --sm_port LID; -z, --config FILE\n"
	"      --node-name-map FILE  take node names from FILE\n";

static const struct option fixed_options[] = {
	{ "all_ports", no_argument, NULL, 'a' },
	{ "loop_ports", no_argument, NULL, 'l' },
	{ "reset_after_read", no_argument, NULL, 'r' },
	{ "Reset_only", no_argument, NULL, 'R' },
	{ "config", required_argument, NULL, 'z' },
	{ "Ca", required_argument, NULL, 'C' },
	{ "Port", required_argument, NULL, 'P' },
	{ "Lid", no_argument, NULL, 'L' },
	{ "Guid", no_argument, NULL, 'G' },
	{ "sm_port", required_argument, NULL, 's' },
	{ "m_key", required_argument, NULL, 'y' },
	{ "m-key", required_argument, NULL, 'y' },
	{ "errors", no_argument, NULL, 'e' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "debug", no_argument, NULL, 'd' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ "json", no_argument, NULL, OPTION_JSON },
};

struct command_line {
	struct fs_counters_job job;
	struct fs_counters_defaults defaults;
};

static bool take_attribute(struct fs_counters_job *job, int option)
{
	for (int i = 0; i < FS_PMA_ATTRIBUTE_COUNT; i++)
		if (option == OPTION_ATTRIBUTE + i || option == fs_pma_attributes[i].letter) {
			job->attribute = FS_MIN(job->attribute, &fs_pma_attributes[i]);
			return true;
		}
	return false;
}

static bool take_option(struct command_line *line, int option, char **argv)
{
	struct fs_counters_job *job = &line->job;
	uint64_t number = 0;
	bool good;

	switch (option) {
	case 'a':
		return job->sum = true;
	case 'l':
		return job->each = true;
	case 'R':
		job->read = false;
		return job->reset = true;
	case 'r':
		return job->reset = true;
	case 'G':
	case 'L':
		job->by_guid = option == 'G';
		job->by_lid = option == 'L';
		return true;
	case OPTION_JSON:
		return job->json = true;
	case 'z':
		return (line->defaults.path = optarg);
	case 'e':
	case 'v':
	case 'd':
		return job->source.mad_stats = true;
	case 's':
		good = fs_cli_number("-s", optarg, 1, FS_MAX_UNICAST_LID, &number);
		job->sm_lid = number;
		return good;
	case 'P':
		good = fs_cli_number("-P", optarg, 0, FS_MAX_MAD_PORTS, &number);
		job->source.live.mad.port = number;
		return good;
	case 'C':
		return fs_source_letter(&job->source, "ca");
	case 't':
		return fs_source_letter(&job->source, "timeout");
	case 'y':
		line->defaults.key_was_given = true;
		if (!strcmp(optarg, "-") && !(optarg = getpass("M_Key: ")))
			return fs_cli_refuse("cannot read the M_Key from the terminal");
		return fs_source_letter(&job->source, "m-key");
	default:
		return take_attribute(job, option) || fs_source_option(&job->source, option, argv);
	}
}

/* As in perfquery, a leading 0 means octal. */
static bool scan_number(const char **at, uint64_t *number)
{
	const char *start = fs_skip_blanks(*at);
	char *end;

	errno = 0;
	*number = strtoull(start, &end, 0);
	*at = end;
	return isdigit((unsigned char)*start) && !errno;
}

static bool take_mask(struct fs_counters_job *job, const char *text, uint64_t most)
{
	const char *at = text;

	if (scan_number(&at, &job->mask) && !*at && job->mask <= most)
		return true;
	return fs_cli_refuse("the reset mask is a number up to %#" PRIx64 ", not '%s'", most, text);
}

static bool take_ports(struct fs_counters_job *job, const char *text)
{
	bool seen[FS_ALL_PORTS + 1] = { false }, good = true;
	const char *at = text;

	job->is_list = strpbrk(text, ",-");
	do {
		uint64_t first = 0, last;

		good = scan_number(&at, &first);
		last = first;
		if (good && fs_scan_words(&at, "-"))
			good = scan_number(&at, &last);
		good = good && first <= last &&
		       last <= (job->is_list ? FS_MAX_MAD_PORTS : FS_ALL_PORTS);
		for (; good && first <= last; seen[first++] = true)
			if (!seen[first])
				job->ports[job->port_count++] = first;
	} while (good && fs_scan_words(&at, ","));
	if (good && !*fs_skip_blanks(at))
		return true;
	return fs_cli_refuse(
		"ports are numbers up to 254, as in 3, 1,4,8 or 1-10, or 255 for all; "
		"not '%s'. counters reads no file, and is for InfiniBand and Omni-Path",
		text);
}

static bool take_arguments(struct fs_counters_job *job, int count, char **words)
{
	enum fs_pma_style style = job->attribute->style;
	uint64_t most = style == FS_PMA_SPEEDS ? UINT64_MAX : UINT32_MAX;

	if (count > 3)
		return fs_cli_refuse(
			"'%s' is one argument too many; put a name with blanks in quotes",
			words[3]);
	if (style == FS_PMA_SAMPLES && (job->reset || (job->sum && !job->each)))
		return fs_cli_refuse("the sample control holds no counters to add up or reset");
	job->destination = count ? words[0] : NULL;
	job->has_mask = count > 2;
	return (count < 2 || take_ports(job, words[1])) &&
	       (count < 3 || take_mask(job, words[2], most));
}

static int run(int argc, char **argv)
{
	struct option options[FS_COUNT(fixed_options) + FS_PMA_ATTRIBUTE_COUNT] = { { 0 } };
	struct command_line line = {
		.job = { .attribute = &fs_pma_attributes[FS_PMA_ATTRIBUTE_COUNT - 1],
			 .read = true,
			 .source = FS_CLI_SOURCE }
	};
	const struct fs_cli_syntax syntax = { ":xXSDETcalrRz:C:P:LGt:s:y:evdhV", options,
					      &fs_source_options,
					      FS_OPTIONS_NAMES | FS_OPTIONS_CONNECTION };
	bool is_perfquery = strcmp(argv[0], "counters") != 0;
	int bad_usage = is_perfquery ? PERFQUERY_USAGE : FS_EXIT_UNKNOWN;
	int failed = is_perfquery ? PERFQUERY_FAILED : FS_EXIT_UNKNOWN;
	static char own_name[] = "counters";
	struct fs_error err;

	argv[0] = own_name;
	memcpy(options, fixed_options, sizeof(fixed_options));
	for (int i = 0; fs_pma_attributes[i].option; i++)
		options[FS_COUNT(fixed_options) + i] =
			(struct option){ fs_pma_attributes[i].option, no_argument, NULL,
					 OPTION_ATTRIBUTE + i };
	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == 'V')
			return fs_cli_help("fabscope " FS_VERSION "\n");
		if (!take_option(&line, option, argv))
			return bad_usage;
	}
	if (!take_arguments(&line.job, argc - optind, argv + optind))
		return failed;
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	int status = fs_counters_take_defaults(&line.defaults, &line.job.source.live, &err)
			     ?: fs_counters_run(&line.job, &out, &err);
	bool written = !fs_cli_finish(&out, 0);

	if (status)
		fs_cli_fail(&err);
	return status || !written ? failed : 0;
}

const struct fs_command fs_command_counters = { "counters", "perfquery",
						"Read, sum and reset port counters", 40, run };
