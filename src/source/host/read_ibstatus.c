/* The output of ibstatus: "Infiniband device 'mlx5_0' port 1 status:", and values from sysfs. */
#include "source/host/listing.h"
#include "util/scan.h"

#define TITLE "Infiniband device '"

static const struct fs_listing_key keys[] = {
	{ "default gid:", FS_LISTED_FIRST_GID }, { "base lid:", FS_LISTED_LID },
	{ "sm lid:", FS_LISTED_SM_LID },	 { "state:", FS_LISTED_STATE },
	{ "phys state:", FS_LISTED_PHYS_STATE }, { "rate:", FS_LISTED_RATE },
	{ "link_layer:", FS_LISTED_LINK_LAYER }, { 0 },
};

/* The port's number, or 0 if the line is no title. */
static unsigned port_in(const char *line)
{
	const char *at = fs_starts_with(line, TITLE) ? strchr(line + strlen(TITLE), '\'') : NULL;
	uint64_t num;

	return at && at > line + strlen(TITLE) && fs_scan_words(&at, "' port") &&
			       fs_scan_decimal(&at, &num) && fs_scan_words(&at, "status:") &&
			       num <= FS_MAX_MAD_PORTS
		       ? num
		       : 0;
}

static bool denies_adapters(const char *line)
{
	if (*line != 'F' || !fs_scan_words(&line, "Fatal error:"))
		return false;
	line = fs_skip_blanks(line);
	return !strcmp(line, "No devices") ||
	       fs_starts_with(line, "device '*': sys files not found");
}

static bool claims(const char *line)
{
	return port_in(line) || denies_adapters(line);
}

static int read_line(struct fs_parse *p, char *line)
{
	unsigned port = port_in(line);

	if (denies_adapters(line))
		return fs_listing_none(p, "ibstatus");
	if (!port)
		return fs_listing_line(p, keys, line);
	line += strlen(TITLE);
	return fs_listing_adapter(p, "ibstatus", line, strcspn(line, "'"), port);
}

static int end(struct fs_parse *p)
{
	return fs_listing_end(p, FS_LISTED_RATE);
}

const struct fs_reader fs_reader_ibstatus = {
	.name = "ibstatus",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.state_size = sizeof(struct fs_listing),
	.line = read_line,
	.end = end,
	.is_of_one_host = true,
};
