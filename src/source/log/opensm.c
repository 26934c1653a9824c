/* OpenSM's log. `self` is the port that a line is about, never the manager's own host. */
#include "source/log/private.h"

/* The traps of the InfiniBand specification, volume 1, section 14.2.5.1, in OpenSM's words. */
static const struct trap {
	unsigned number;
	const char *words;
	enum fs_log_meaning meaning;
} traps[] = {
	{ 128, "\"Link state change\"", FS_LOG_PORT_DOWN },
	{ 129, "\"Local Link integrity", FS_LOG_LINK_ERRORS },
	{ 130, "\"Excessive Buffer Overrun", FS_LOG_LINK_ERRORS },
	{ 131, "\"Flow Control Update", FS_LOG_LINK_ERRORS },
	{ 257, "\"Bad P_Key\"", FS_LOG_BAD_P_KEY },
	{ 259, "\"Bad P_Key (switch", FS_LOG_BAD_P_KEY },
};

static void start_port(struct fs_log_entry *entry, uint32_t lid, uint64_t guid, int port)
{
	entry->self = (struct fs_log_end){
		.lid = lid, .port_guid = guid, .port = FS_MAX(port, 0), .rank = -1
	};
}

/* "Received Generic Notice type:1 num:129 (...) Producer:2 (Switch) from LID:4 Port 7 TID:0x1". */
static enum fs_log_result received(struct fs_log_line *line, struct fs_log_entry *entry)
{
	int number = fs_log_number(fs_log_after(line->rest, " num:"));
	const char *lid = fs_log_after(line->rest, "from LID:");

	start_port(entry, fs_log_lid(lid), 0, fs_log_number(fs_log_after(lid, " Port ")));
	for (size_t i = 0; i < FS_COUNT(traps); i++) {
		if (number == (int)traps[i].number) {
			entry->trap = number;
			entry->meaning = traps[i].meaning;
			fs_log_hold(line->reader, entry, entry->self.lid);
		}
	}
	return FS_LOG_KNOWN;
}

/* The same trap again, with a GUID: 'Reporting Urgent Notice "..." from LID 4, GUID 0x2, port 7'.
 */
static enum fs_log_result reported(struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *lid = fs_log_after(line->rest, " LID "), *guid = fs_log_after(lid, "GUID ");
	const struct trap *trap = traps;

	while (!fs_starts_with(line->rest, trap->words))
		if (++trap == traps + FS_COUNT(traps))
			return FS_LOG_KNOWN;
	struct fs_log_entry *held = fs_log_held(line->reader, entry->program, fs_log_lid(lid));
	struct fs_log_entry *first = held && held->trap == trap->number ? held : entry;

	first->trap = trap->number;
	first->meaning = trap->meaning;
	start_port(first, fs_log_lid(lid), fs_log_hex(guid),
		   fs_log_number(fs_log_after(guid, " port ")));
	first->peer.lid = fs_log_lid(fs_log_after(guid, "LID1 ")); /* the packet's sender */
	if (first == entry)
		return FS_LOG_ENTRY;
	fs_log_release(line->reader, held);
	return FS_LOG_KNOWN;
}

/* "Removed port with GUID:0x51 LID range [20, 20] of node:gpu12 mlx5_0". */
static enum fs_log_result port(struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *node = fs_log_after(line->rest, " of node:");

	start_port(entry, fs_log_lid(fs_log_after(line->rest, "range [")), fs_log_hex(line->rest),
		   0);
	if (!node)
		return FS_LOG_ENTRY;
	node = fs_skip_blanks(node);
	const char *device = node + fs_log_name_length(node);

	/* Hosts describe their adapters as "host device", or once as "host HCA-1". */
	if (*device != ' ')
		return FS_LOG_ENTRY;
	device++;
	bool is_device =
		memchr(device, '_', fs_log_name_length(device)) || fs_starts_with(device, "ibp");

	if (is_device || fs_starts_with(device, "HCA-"))
		entry->self.host = fs_log_host(line->reader, node);
	if (is_device)
		fs_log_take_device(line->reader, &entry->self, device);
	return FS_LOG_ENTRY;
}

/* NVIDIA's builds: "Switch 0x10 leaf01 port 3 changed state from ACTIVE to DOWN". */
static enum fs_log_result switch_port(struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *guid = fs_log_after(line->text, ": Switch "), *number = NULL;

	for (const char *at = guid; (at = fs_log_after(at, " port "));)
		number = at; /* the last, since the switch's name is free text */
	if (!number)
		return FS_LOG_UNKNOWN;
	start_port(entry, 0, fs_log_hex(guid), fs_log_number(number));
	if (fs_starts_with(line->rest, "ACTIVE to "))
		return FS_LOG_ENTRY;
	entry->meaning = FS_LOG_PORT_UP;
	return fs_starts_with(line->rest, "DOWN to ") ? FS_LOG_ENTRY : FS_LOG_KNOWN;
}

static enum fs_log_result known(struct fs_log_line *line FS_UNUSED,
				struct fs_log_entry *entry FS_UNUSED)
{
	return FS_LOG_KNOWN;
}

const struct fs_log_phrase fs_log_opensm[] = {
	{ "Received Generic Notice type:", .read = received },
	{ "Urgent Notice ", .read = reported },
	{ "Security Notice ", .read = reported },
	{ "Removed port with GUID:", FS_LOG_PORT_DOWN, port },
	{ "Discovered new port with GUID:", FS_LOG_PORT_UP, port },
	{ "changed state from ", FS_LOG_PORT_DOWN, switch_port },
	{ "SUBNET UP", .read = known },
	{ NULL },
};
