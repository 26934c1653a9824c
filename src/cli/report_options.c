#include "cli/report_options.h"

static bool take_time(struct fs_report_live *live, const char **text)
{
	struct fs_error err;

	*text = optarg;
	int status = fs_period_parse(&live->period, live->begin, live->end, fs_wall_ms(), &err);

	return fs_cli_passed(status, &err);
}

/* The reports tell the interval in whole seconds, so it is rounded up. */
static bool take_interval(struct fs_report_live *live)
{
	uint64_t ms;

	if (!fs_cli_duration("-i", optarg, FS_SECOND, 0, &ms))
		return false;
	live->interval = (ms + 999) / 1000;
	return true;
}

bool fs_report_live_option(struct fs_report_live *live, int option, char **argv)
{
	switch (option) {
	case 'h':
		live->port_chosen = true;
		return fs_cli_number("-h", optarg, 0, UINT8_MAX, &live->hfi);
	case 'p':
		live->port_chosen = true;
		return fs_cli_number("-p", optarg, 0, UINT8_MAX, &live->port);
	case FS_OPTION_REPORT_TIMEOUT:
		return fs_cli_duration("--timeout", optarg, FS_MILLISECOND, 0, &live->timeout_ms);
	case 'i':
		return take_interval(live);
	case 'b':
		return take_time(live, &live->begin);
	case 'e':
		return take_time(live, &live->end);
	case 's':
		return live->stats = true;
	case 'r':
		return live->routes = true;
	case 'V':
		return live->vl_tables = true;
	case 'C':
		return live->clear = true;
	case 'a':
		return live->clear_all = true;
	case 'm':
		return live->sma_direct = true;
	case 'M':
		return live->pma_direct = true;
	case 'A':
		return live->all_ports = true;
	default:
		return fs_source_option(&live->source, option, argv);
	}
}

void fs_report_live_ignore(const struct fs_report_live *live)
{
	const struct {
		bool given;
		const char *options;
	} rows[] = {
		{ live->stats, "-s" },
		{ live->routes, "-r" },
		{ live->vl_tables, "-V" },
		{ live->interval || live->clear || live->clear_all || live->begin || live->end,
		  "-i, -C, -a, -b, and -e" },
		{ live->port_chosen, "-p and -h" },
		{ live->sma_direct, "-m" },
		{ live->pma_direct, "-M" },
		{ live->all_ports, "-A" },
	};

	for (size_t i = 0; i < FS_COUNT(rows); i++)
		if (rows[i].given)
			fs_cli_error("%s ignored for -X", rows[i].options);
}
