/* The output of ibstat: "CA 'mlx5_0'", its values, and "Port 1:" with its own. */
#include "source/host/listing.h"
#include "util/scan.h"

static const struct fs_listing_key keys[] = {
	{ "CA type:", FS_LISTED_MODEL },
	{ "iWARP RNIC type:", FS_LISTED_MODEL },
	{ "Number of ports:", FS_LISTED_PORT_COUNT },
	{ "Firmware version:", FS_LISTED_FIRMWARE },
	{ "Hardware version:", FS_LISTED_UNUSED },
	{ "Node GUID:", FS_LISTED_NODE_GUID },
	{ "System image GUID:", FS_LISTED_SYSTEM_GUID },
	{ "State:", FS_LISTED_STATE },
	{ "Physical state:", FS_LISTED_PHYS_STATE },
	{ "Rate:", FS_LISTED_RATE },
	{ "Base lid:", FS_LISTED_LID },
	{ "LMC:", FS_LISTED_LMC },
	{ "SM lid:", FS_LISTED_SM_LID },
	{ "Capability mask:", FS_LISTED_UNUSED },
	{ "Port GUID:", FS_LISTED_PORT_GUID },
	{ "Link layer:", FS_LISTED_LINK_LAYER },
	{ 0 },
};

/* The name in a title, with its closing quote; or NULL. Asked for one port, it adds a colon. */
static const char *adapter_in(const char *line)
{
	if ((*line != 'C' && *line != 'i') ||
	    (!fs_scan_words(&line, "CA") && !fs_scan_words(&line, "iWARP RNIC")))
		return NULL;
	line += *line == ':';
	if (!fs_scan_words(&line, "'"))
		return NULL;
	size_t length = strcspn(line, "' \t");

	return length && !strcmp(line + length, "'") ? line : NULL;
}

static bool claims(const char *line)
{
	return adapter_in(line);
}

static int read_line(struct fs_parse *p, char *line)
{
	struct fs_listing *listing = p->state;
	const char *name = adapter_in(line), *at = line;
	uint64_t num;

	if (name) {
		int status = fs_listing_adapter(p, "ibstat", name, strlen(name) - 1, 0);

		listing->is_partial |= fs_starts_with(line, "CA:");
		return status;
	}
	if (fs_scan_words(&at, "Port") && fs_scan_decimal(&at, &num) && !strcmp(at, ":"))
		return fs_listing_port(p, num);
	return fs_listing_line(p, keys, line);
}

static int end(struct fs_parse *p)
{
	return fs_listing_end(p, FS_LISTED_PORT_GUID);
}

const struct fs_reader fs_reader_ibstat = {
	.name = "ibstat",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.state_size = sizeof(struct fs_listing),
	.line = read_line,
	.end = end,
	.is_of_one_host = true,
};
