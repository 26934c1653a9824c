#include "cli/report_live.h"

#include "cli/cli.h"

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
		return fs_cli_number("--timeout", optarg, 0, INT32_MAX, &live->timeout_ms);
	case 'i':
		return fs_cli_number("-i", optarg, 0, UINT32_MAX, &live->interval);
	case 'b':
		return (live->begin = optarg);
	case 'e':
		return (live->end = optarg);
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

int fs_report_live_load(struct fs_report_live *live, struct fs_report *r, FS_UNUSED uint32_t needs,
			struct fs_fabric *f)
{
	return fs_source_load(&live->source, NULL, 0, f, r->err);
}

int fs_report_live_before(FS_UNUSED struct fs_report_live *live, FS_UNUSED struct fs_report *r,
			  FS_UNUSED struct fs_fabric *f)
{
	return 0;
}

int fs_report_live_after(FS_UNUSED struct fs_report_live *live, FS_UNUSED struct fs_report *r,
			 FS_UNUSED struct fs_fabric *f)
{
	return 0;
}

void fs_report_live_close(FS_UNUSED struct fs_report_live *live)
{
}
