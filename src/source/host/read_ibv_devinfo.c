/* The output of ibv_devinfo. With -v it has the rate, the GIDs, and many limits that we pass by. */
#include "source/host/listing.h"
#include "source/loader.h"
#include "util/scan.h"

#define TITLE "hca_id:"

static const struct fs_listing_key keys[] = {
	{ "fw_ver:", FS_LISTED_FIRMWARE },
	{ "node_guid:", FS_LISTED_NODE_GUID },
	{ "sys_image_guid:", FS_LISTED_SYSTEM_GUID },
	{ "vendor_id:", FS_LISTED_VENDOR },
	{ "vendor_part_id:", FS_LISTED_PART },
	{ "board_id:", FS_LISTED_PSID },
	{ "phys_port_cnt:", FS_LISTED_PORT_COUNT },
	{ "transport:", FS_LISTED_UNUSED },
	{ "state:", FS_LISTED_STATE },
	{ "active_mtu:", FS_LISTED_MTU },
	{ "sm_lid:", FS_LISTED_SM_LID },
	{ "port_lid:", FS_LISTED_LID },
	{ "port_lmc:", FS_LISTED_LMC },
	{ "link_layer:", FS_LISTED_LINK_LAYER },
	{ "gid_tbl_len:", FS_LISTED_GID_TABLE },
	{ "active_width:", FS_LISTED_WIDTH },
	{ "active_speed:", FS_LISTED_SPEED },
	{ "phys_state:", FS_LISTED_PHYS_STATE },
	{ 0 },
};

static const char *adapter_in(const char *line)
{
	const char *name = fs_starts_with(line, TITLE) ? fs_skip_blanks(line + strlen(TITLE)) : "";

	return *name && !strpbrk(name, " \t") ? name : NULL;
}

static bool claims(const char *line)
{
	return adapter_in(line) || fs_listing_denies_verbs(line);
}

/* Each release adds lines. Above the ports they have any form; below, they are "some_key: value".
 */
static bool is_further_detail(const struct fs_listing *listing, const char *line)
{
	size_t length = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");

	if (!listing->adapter_count)
		return false;
	if (line[length] == ':' && line[length + 1] && memchr(line, '_', length))
		return !fs_text_is_failure(line);
	return !listing->is_port_open && *line && *line != '-' && !fs_text_is_typed(line) &&
	       !fs_text_is_failure(line) && !fs_reader_claiming(line);
}

static int read_line(struct fs_parse *p, char *line)
{
	const char *name = adapter_in(line), *at = line;
	struct fs_listing *listing = p->state;
	uint64_t number;

	listing->is_of_verbs = true;
	if (fs_listing_denies_verbs(line))
		return fs_listing_none(p, "ibv_devinfo");
	if (name)
		return fs_listing_adapter(p, "ibv_devinfo", name, strlen(name), 0);
	if (fs_scan_words(&at, "port:") && fs_scan_decimal(&at, &number))
		return fs_listing_port(p, number);
	at = line;
	if (fs_scan_words(&at, "GID[") && fs_scan_decimal(&at, &number) && fs_scan_words(&at, "]:"))
		return fs_listing_gid(p, number, fs_skip_blanks(at));
	int status = fs_listing_line(p, keys, line);

	return status == FS_LINE_FOREIGN && is_further_detail(listing, line) ? FS_LINE_TAKEN
									     : status;
}

static int end(struct fs_parse *p)
{
	return fs_listing_end(p, FS_LISTED_LMC);
}

const struct fs_reader fs_reader_ibv_devinfo = {
	.name = "ibv_devinfo",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.state_size = sizeof(struct fs_listing),
	.line = read_line,
	.end = end,
	.is_of_one_host = true,
};
