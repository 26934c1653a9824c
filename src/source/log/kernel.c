/* The kernel's messages: the mlx5 and hfi1 drivers, the RDMA core, the OOM killer and GPUs. */
#include "source/log/private.h"

struct message {
	const char *words;
	enum fs_log_meaning meaning;
};

static enum fs_log_meaning meaning_in(const char *text, const struct message *messages)
{
	while (messages->words && !strstr(text, messages->words))
		messages++;
	return messages->meaning;
}

/* Takes "0000:1a:00.0" as the device, and returns whether it is there. */
static bool take_pci_address(struct fs_log_reader *reader, struct fs_log_end *end, const char *at)
{
	size_t length = strspn(at, "0123456789abcdef:.");

	if (length && at[length - 1] == ':')
		length--;
	if (length < strlen("0000:00:00.0") || length > FS_LOG_MAX_NAME || at[length - 2] != '.')
		return false;
	end->device = fs_log_name(reader, at, length);
	return true;
}

static struct fs_log_start *start_of(struct fs_log_reader *reader, const struct fs_log_end *adapter)
{
	for (unsigned i = 0; i < FS_MIN(reader->file.start_count, FS_COUNT(reader->starts)); i++)
		if (reader->starts[i].host == adapter->host &&
		    reader->starts[i].device == adapter->device)
			return &reader->starts[i];
	return NULL;
}

static void note_start(struct fs_log_reader *reader, const struct fs_log_end *adapter)
{
	struct fs_log_start *start = start_of(reader, adapter);

	if (!start) {
		start = &reader->starts[reader->file.start_count % FS_COUNT(reader->starts)];
		reader->file.start_count++;
	}
	*start = (struct fs_log_start){ .host = adapter->host, .device = adapter->device };
}

/* A driver that starts reports each empty cage and unused port. That is a state, not a change. */
static void excuse_first_state(struct fs_log_line *line, struct fs_log_entry *entry)
{
	struct fs_log_start *start = start_of(line->reader, &entry->self);
	bool is_module = strstr(line->rest, "Port module event:");

	if (!start || (!is_module && !strstr(line->rest, ": Link ")))
		return;
	bool *told = is_module ? &start->module_told : &start->link_told;

	if (!*told)
		entry->meaning = FS_LOG_NOTE;
	*told = true;
}

/* The RDMA core's "mlx5_0: Port: 1 Link DOWN", since Linux 6.14. */
static enum fs_log_result port_state(struct fs_log_line *line, struct fs_log_entry *entry)
{
	const char *port = strstr(line->text, ": Port: "), *name = port;
	const char *state = fs_log_after(port, " Link ");

	if (!state)
		return FS_LOG_UNKNOWN;
	while (name > line->text && fs_log_is_name_char(name[-1]))
		name--;
	fs_log_take_device(line->reader, &entry->self, name);
	entry->self.port = FS_MAX(fs_log_number(port + strlen(": Port: ")), 0);
	entry->meaning = fs_starts_with(state, "DOWN")	   ? FS_LOG_PORT_DOWN
			 : fs_starts_with(state, "ACTIVE") ? FS_LOG_PORT_UP
							   : FS_LOG_NOTE;
	return FS_LOG_ENTRY;
}

static enum fs_log_result mlx5(struct fs_log_line *line, struct fs_log_entry *entry)
{
	static const struct message messages[] = {
		{ "Port module event[error]", FS_LOG_CABLE_FAULT },
		{ "Cable unplugged", FS_LOG_PORT_DOWN },
		{ ": Link down", FS_LOG_PORT_DOWN },
		{ ": Link up", FS_LOG_PORT_UP },
		{ "health compromised", FS_LOG_ADAPTER_FAULT },
		{ "Health issue observed", FS_LOG_ADAPTER_FAULT },
		{ "Fatal error ", FS_LOG_ADAPTER_FAULT },
		{ "firmware internal error", FS_LOG_ADAPTER_FAULT },
		{ "leak of a command resource", FS_LOG_ADAPTER_FAULT },
		{ "High temperature on sensors", FS_LOG_ADAPTER_FAULT },
		{ "PCI slot is unavailable", FS_LOG_ADAPTER_FAULT },
		{ "mlx5_pci_err_detected", FS_LOG_ADAPTER_FAULT },
		{ "severity=Uncorrect", FS_LOG_ADAPTER_FAULT },
		{ NULL, FS_LOG_NOTE },
	};

	if (!take_pci_address(line->reader, &entry->self, line->rest))
		return FS_LOG_UNKNOWN;
	if (strstr(line->rest, ": Port: "))
		return port_state(line, entry);
	if (strstr(line->rest, ": firmware version: "))
		note_start(line->reader, &entry->self);
	entry->meaning = meaning_in(line->rest, messages);
	excuse_first_state(line, entry);
	return entry->meaning == FS_LOG_NOTE ? FS_LOG_KNOWN : FS_LOG_ENTRY;
}

/* "hfi1 0000:05:00.0: hfi1_0: logical state changed to PORT_DOWN (0x1)". */
static enum fs_log_result hfi1(struct fs_log_line *line, struct fs_log_entry *entry)
{
	static const struct message messages[] = {
		{ "changed to PORT_DOWN", FS_LOG_PORT_DOWN },
		{ "changed to PORT_ACTIVE", FS_LOG_PORT_UP },
		{ "Link down", FS_LOG_PORT_DOWN },
		{ " too high",
		  FS_LOG_CABLE_FAULT }, /* a module's temperature, voltage, light or bias */
		{ " too low", FS_LOG_CABLE_FAULT },
		{ "Unable to freeze", FS_LOG_ADAPTER_FAULT },
		{ "Unable to unfreeze", FS_LOG_ADAPTER_FAULT },
		{ "CCE Error", FS_LOG_ADAPTER_FAULT },
		{ "PCI Frozen", FS_LOG_ADAPTER_FAULT },
		{ "PCI Permanent Failure", FS_LOG_ADAPTER_FAULT },
		{ NULL, FS_LOG_NOTE },
	};
	const char *name = strstr(line->rest, ": hfi1_");

	if (!take_pci_address(line->reader, &entry->self, line->phrase + strlen("hfi1 ")))
		return FS_LOG_UNKNOWN;
	if (name)
		fs_log_take_device(line->reader, &entry->self, name + strlen(": "));
	entry->meaning = meaning_in(line->rest, messages);
	return entry->meaning == FS_LOG_NOTE ? FS_LOG_KNOWN : FS_LOG_ENTRY;
}

/* "NVRM: Xid (PCI:0000:1b:00): 79, ...". The other numbers follow errors in programs, or kills. */
static enum fs_log_result gpu_error(struct fs_log_line *line, struct fs_log_entry *entry)
{
	static const uint8_t fatal[] = {
		48, 94,	 95,  140, /* uncorrectable memory errors */
		74,		   /* NVLink */
		79,		   /* fallen off the bus */
		62, 119, 120,	   /* the GPU's controllers */
	};
	int number = fs_log_number(fs_log_after(line->rest, "): "));

	for (size_t i = 0; i < FS_COUNT(fatal); i++)
		if (number == fatal[i])
			entry->meaning = FS_LOG_CRASH;
	return FS_LOG_ENTRY;
}

const struct fs_log_phrase fs_log_kernel[] = {
	{ "mlx5_core ", .read = mlx5 },
	{ "hfi1 0000", .read = hfi1 },
	{ " Link DOWN", .read = port_state },
	{ " Link ACTIVE", .read = port_state },
	{ "ut of memory: Kill", FS_LOG_OUT_OF_MEMORY },
	{ "NVRM: Xid (", FS_LOG_NOTE, gpu_error },
	{ NULL },
};
