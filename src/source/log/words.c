/* The parts that many formats share: names, addresses, and the words of verbs and of signals. */
#include <arpa/inet.h>
#include <endian.h>
#include <signal.h>

#include "source/log/private.h"

enum {
	FIRST_MULTICAST_LID = 0xc000, /* on RoCE, the field holds a UDP port from here up */
	MAX_PORT = 254,
	MAX_DIGITS = 9
};

size_t fs_log_name_length(const char *at)
{
	size_t length = 0;

	while (fs_log_is_name_char(at[length]))
		length++;
	return length;
}

int fs_log_number(const char *at)
{
	int number = 0, count = 0;

	if (!at)
		return -1;
	for (at = fs_skip_blanks(at); fs_is_digit(at[count]); count++) {
		if (count == MAX_DIGITS)
			return -1;
		number = number * 10 + at[count] - '0';
	}
	return count ? number : -1;
}

uint32_t fs_log_lid(const char *at)
{
	int lid = fs_log_number(at);

	return lid > 0 && lid < FIRST_MULTICAST_LID ? lid : 0;
}

uint64_t fs_log_hex(const char *at)
{
	uint64_t value;

	return at && fs_scan_hex(&at, &value) ? value : 0;
}

static bool is_dotted_number(const char *at, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!fs_is_digit(at[i]) && at[i] != '.')
			return false;
	return memchr(at, '.', length);
}

const char *fs_log_host(struct fs_log_reader *reader, const char *at)
{
	if (!at)
		return NULL;
	at = fs_skip_blanks(at);
	size_t length = fs_log_name_length(at);
	const char *dot = memchr(at, '.', length);

	if (dot && !is_dotted_number(at, length))
		length = dot - at;
	return length && length <= FS_LOG_MAX_NAME ? fs_log_name(reader, at, length) : NULL;
}

/* "mlx5_3" or "mlx5_3:1". */
void fs_log_take_device(struct fs_log_reader *reader, struct fs_log_end *end, const char *at)
{
	size_t length = at ? fs_log_name_length(at) : 0;

	if (!length || length > FS_LOG_MAX_NAME)
		return;
	int port = at[length] == ':' && fs_is_digit(at[length + 1]) ? fs_log_number(at + length + 1)
								    : 0;

	end->device = fs_log_name(reader, at, length);
	if (port > 0 && port <= MAX_PORT)
		end->port = port;
}

struct address {
	const char *text; /* IPv4 inside IPv6 becomes plain IPv4 */
	const char *end;
	uint64_t prefix, interface_id; /* the halves of an IPv6 address */
};

static bool is_address_char(char c)
{
	return fs_is_digit(c) || c == '.' || c == ':' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static bool scan_address(struct fs_log_reader *reader, const char *at, struct address *address)
{
	char text[INET6_ADDRSTRLEN];
	uint64_t halves[2] = { 0 };
	size_t length = 0;

	if (fs_starts_with(at, "::ffff:") && is_dotted_number(at + 7, fs_log_name_length(at + 7)))
		at += 7;
	bool is_ipv4 = is_dotted_number(at, fs_log_name_length(at));

	for (; is_address_char(at[length]) && !(is_ipv4 && at[length] == ':'); length++) {
		if (length == sizeof(text) - 1)
			return false;
		text[length] = at[length] | 0x20; /* which changes only capital letters */
	}
	text[length] = '\0';
	if (inet_pton(is_ipv4 ? AF_INET : AF_INET6, text, halves) != 1 || !(halves[0] | halves[1]))
		return false;
	*address = (struct address){
		.text = fs_log_name(reader, text, length),
		.end = at + length,
		.prefix = is_ipv4 ? 0 : be64toh(halves[0]),
		.interface_id = be64toh(halves[1]),
	};
	return true;
}

static bool is_link_local(const struct address *address)
{
	return address->prefix == UINT64_C(0xfe80) << 48;
}

/* An interface identifier that was made from a MAC address has ff:fe in its middle (RFC 4291). */
static bool is_from_mac(const struct address *address)
{
	return (address->interface_id >> 24 & 0xffff) == 0xfffe;
}

/* On IPoIB it is the port's GUID, with one bit changed (RFC 4391, section 8). */
static uint64_t ipoib_guid(const struct address *address)
{
	bool named_ipoib = fs_starts_with(address->end, "%ib");
	bool named_ethernet = fs_starts_with(address->end, "%e");

	if (!is_link_local(address) || named_ethernet || (is_from_mac(address) && !named_ipoib))
		return 0;
	return address->interface_id ^ FS_LOG_GUID_LOCAL_BIT;
}

void fs_log_take_socket(struct fs_log_reader *reader, struct fs_log_end *end, const char *at)
{
	struct address address;

	if (!at)
		return;
	at += *at == '[';
	if (scan_address(reader, at, &address)) {
		end->address = end->socket_address = address.text;
		end->port_guid = ipoib_guid(&address);
		end->by_socket = true;
	} else if (!is_dotted_number(at, fs_log_name_length(at))) {
		end->host = fs_log_host(reader, at);
	}
}

void fs_log_take_gid(struct fs_log_reader *reader, struct fs_log_end *end, const char *at)
{
	struct address address;

	if (!at || !scan_address(reader, fs_skip_blanks(at), &address))
		return;
	bool has_guid =
		end->lid ? address.prefix : is_link_local(&address) && !is_from_mac(&address);

	end->address = address.text;
	end->port_guid = has_guid ? address.interface_id : 0;
	end->by_socket = false;
}

/* The numbers are those of enum ibv_wc_status. */
void fs_log_take_status(struct fs_log_entry *entry, int status)
{
	entry->status = status;
	switch (status) {
	case 0:
		entry->meaning = FS_LOG_NOTE;
		break;
	case 5:
		entry->meaning = FS_LOG_FLUSH;
		break;
	case 12:
		entry->meaning = FS_LOG_RETRY_EXCEEDED;
		break;
	case 13:
		entry->meaning = FS_LOG_RECEIVER_NOT_READY;
		break;
	case 7:	 /* bad response */
	case 9:	 /* invalid request */
	case 10: /* access */
	case 11: /* operation */
	case 15: /* invalid RD request */
	case 16: /* aborted */
		entry->meaning = FS_LOG_REMOTE_ERROR;
		break;
	default:
		entry->meaning = FS_LOG_LOCAL_ERROR;
	}
}

void fs_log_take_signal(struct fs_log_entry *entry, int number)
{
	bool fault = number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;

	/* Other signals are requests to stop. */
	entry->meaning =
		fault || number == SIGABRT || number == SIGKILL ? FS_LOG_CRASH : FS_LOG_NOTE;
	entry->ending = fault ? FS_LOG_FAULT : FS_LOG_STOPPED;
}

int fs_log_signal_named(const char *at)
{
	static const struct {
		const char *words;
		int number;
	} signals[] = {
		{ "Segmentation fault", SIGSEGV },
		{ "Bus error", SIGBUS },
		{ "Floating point exception", SIGFPE },
		{ "Floating-point exception", SIGFPE },
		{ "Illegal instruction", SIGILL },
		{ "Aborted", SIGABRT },
		{ "Killed", SIGKILL },
		{ "Terminated", SIGTERM },
		{ "Interrupt", SIGINT },
	};

	for (size_t i = 0; i < FS_COUNT(signals); i++)
		if (fs_starts_with(at, signals[i].words))
			return signals[i].number;
	return 0;
}

/* An asynchronous event, in the words of ibv_event_type_str() or by the name of its constant. */
enum fs_log_meaning fs_log_event_meaning(const char *words)
{
	static const struct {
		const char *words, *constant;
		enum fs_log_meaning meaning;
	} events[] = {
		{ "port error", "PORT_ERR", FS_LOG_PORT_DOWN },
		{ "port active", "PORT_ACTIVE", FS_LOG_PORT_UP },
		{ "local catastrophic error", "DEVICE_FATAL", FS_LOG_ADAPTER_FAULT },
		{ "CQ error", "CQ_ERR", FS_LOG_LOCAL_ERROR },
		{ "SRQ catastrophic error", "SRQ_ERR", FS_LOG_LOCAL_ERROR },
		{ "local work queue catastrophic error", "QP_FATAL", FS_LOG_LOCAL_ERROR },
		{ "invalid request local work queue error", "QP_REQ_ERR", FS_LOG_LOCAL_ERROR },
		{ "local access violation work queue error", "QP_ACCESS_ERR", FS_LOG_LOCAL_ERROR },
	};

	for (size_t i = 0; i < FS_COUNT(events); i++)
		if (strstr(words, events[i].words) || strstr(words, events[i].constant))
			return events[i].meaning;
	return FS_LOG_NOTE;
}
