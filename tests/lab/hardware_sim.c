/*
 * The part of the hardware model that `lab` preloads into the simulator itself, so that every
 * program sees the same devices. It has two jobs:
 *
 * - It overwrites fields of replies, as $LAB/faults lists them. `devices` writes that file.
 * - It tells `devices`, through $LAB/requests, of Sets that ibsim does not act on: those that
 *   disable or enable a port. It also tells of resets of LinkDownedCounter, which `devices` counts.
 *
 * A reply does not name its device. So a request that matters is first turned into a NodeInfo query
 * to the same address, whose reply no client sees.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hardware.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

enum { NODE_SWITCH = 2, PHYSICAL_POLLING = 2, PHYSICAL_DISABLED = 3, SELECT_LINK_DOWNED = 1 << 2 };
enum { MAX_FAULTS = 4096, MODULE_PIECE = 48 };

/* What ibsim and its clients exchange. The numbers are big-endian. */
struct datagram {
	uint32_t dlid, slid, dqp, sqp, status;
	uint64_t length;
	uint8_t mad[FS_MAD_SIZE];
};

static struct fault {
	uint64_t guid, value;
	unsigned mgmt_class, attribute;
	long index; /* see index_of(); or ANY */
	struct fs_bits field;
} faults[MAX_FAULTS];
static unsigned fault_count;

/* ibsim serves one request at a time, but other clients may come between our query and theirs. */
static struct exchange {
	enum { IDLE, IDENTIFYING, IDENTIFIED, SERVING } step;
	struct datagram request;
	uint64_t guid;
	bool is_switch;
	unsigned entry_port, new_physical_state;
} by_fd[FD_SETSIZE], *now = by_fd;

static __typeof__(read) *real_read;
static __typeof__(write) *real_write;
static __typeof__(select) *real_select;

__attribute__((constructor)) static void start(void)
{
	real_read = REAL(read);
	real_write = REAL(write);
	real_select = REAL(select);
}

/* The simulator runs in $LAB. */
static void load_faults(void)
{
	FILE *file = fopen("faults", "re");
	char *line = NULL;
	size_t size = 0;

	for (fault_count = 0; file && getline(&line, &size, file) > 0; fault_count++) {
		uint64_t v[7];
		char *rest = line;

		if (fault_count == MAX_FAULTS)
			abort();
		for (size_t i = 0; i < FS_COUNT(v); i++)
			v[i] = strtoull(rest, &rest, 0);
		faults[fault_count] = (struct fault){ .guid = v[0],
						      .mgmt_class = v[1],
						      .attribute = v[2],
						      .index = (long)v[3],
						      .field = { v[4], v[5] },
						      .value = v[6] };
	}
	free(line);
	if (file)
		fclose(file);
}

static uint8_t *data_of(uint8_t *mad)
{
	return mad + fs_ib_data_offset(FS_IB_GET(mad, Header, MgmtClass));
}

/* A performance attribute's or a PortInfo's port; else the modifier. */
static long index_of(uint8_t *mad)
{
	long modifier = (long)FS_IB_GET(mad, Header, AttributeModifier);

	if (FS_IB_GET(mad, Header, MgmtClass) == FS_CLASS_PMA)
		return (long)FS_IB_GET(data_of(mad), PortCounters, PortSelect);
	if (mad_is(mad, FS_CLASS_SMP, FS_SMP_PORT_INFO))
		return now->is_switch || modifier & 0xff ? modifier & 0xff : now->entry_port;
	/* Only on a switch does the upper half of the modifier name a port. */
	if (mad_is(mad, FS_CLASS_SMP, FS_SMP_P_KEY_TABLE) && !now->is_switch)
		return (long)now->entry_port << 16 | (modifier & 0xffff);
	return modifier;
}

static bool is_set(const uint8_t *mad, unsigned mgmt_class, unsigned attribute)
{
	return FS_IB_GET(mad, Header, Method) == FS_SET && mad_is(mad, mgmt_class, attribute);
}

/* 0 unless the request disables or enables a port. */
static unsigned physical_state_set_by(uint8_t *mad)
{
	unsigned state = is_set(mad, FS_CLASS_SMP, FS_SMP_PORT_INFO)
				 ? FS_IB_GET(data_of(mad), PortInfo, PortPhysicalState)
				 : 0;

	return state == PHYSICAL_POLLING || state == PHYSICAL_DISABLED ? state : 0;
}

static bool resets_link_downs(uint8_t *mad)
{
	return is_set(mad, FS_CLASS_PMA, FS_PMA_PORT_COUNTERS) &&
	       FS_IB_GET(data_of(mad), PortCounters, CounterSelect) & SELECT_LINK_DOWNED;
}

static bool is_answered(const uint8_t *mad)
{
	return FS_IB_GET(mad, Header, Status) == ANSWERED_BY_MODEL;
}

static bool asks_who_is_there(const uint8_t *mad)
{
	return FS_IB_GET(mad, Header, Status) == WHO_IS_THERE;
}

static bool matters(uint8_t *mad)
{
	if (FS_IB_GET(mad, Header, Method) & FS_RESPONSE)
		return false;
	for (const struct fault *fault = faults; fault < faults + fault_count; fault++)
		if (mad_is(mad, fault->mgmt_class, fault->attribute))
			return true;
	return is_answered(mad) || asks_who_is_there(mad) || physical_state_set_by(mad) ||
	       resets_link_downs(mad);
}

static void turn_into_node_info(struct datagram *datagram)
{
	uint8_t *mad = datagram->mad;

	if (FS_IB_GET(mad, Header, MgmtClass) != FS_CLASS_DIRECTED_SMP)
		FS_IB_PUT(mad, Header, MgmtClass, FS_CLASS_SMP);
	FS_IB_PUT(mad, Header, Method, FS_GET);
	FS_IB_PUT(mad, Header, Status, 0);
	FS_IB_PUT(mad, Header, AttributeID, FS_SMP_NODE_INFO);
	FS_IB_PUT(mad, Header, AttributeModifier, 0);
}

static void tell_devices(const char *what, long port)
{
	int fd = open("requests", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || dprintf(fd, "%s %" PRIu64 " %ld\n", what, now->guid, port) < 0)
		abort();
	close(fd);
}

/* It needs our console, so it cannot be waited for. A real port too answers first. */
static void run_devices(void)
{
	char *words[] = { getenv("LAB_SCRIPT"), "follow", NULL };
	pid_t pid;

	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	if (!words[0] || posix_spawn(&pid, words[0], NULL, NULL, words, environ))
		abort();
}

EXPORT int select(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds,
		  struct timeval *timeout)
{
	for (int fd = 0; fd < nfds; fd++) {
		if (by_fd[fd].step != IDENTIFIED)
			continue;
		if (FD_ISSET(fd, readfds)) {
			FD_ZERO(readfds);
			FD_SET(fd, readfds);
			return 1;
		}
		by_fd[fd].step = IDLE; /* the client has left */
	}
	return real_select(nfds, readfds, writefds, exceptfds, timeout);
}

EXPORT ssize_t read(int fd, void *buf, size_t nbytes)
{
	struct datagram *datagram = buf;

	now = &by_fd[fd];
	if (now->step == IDENTIFIED) {
		*datagram = now->request;
		now->new_physical_state = physical_state_set_by(datagram->mad);
		if (now->new_physical_state)
			FS_IB_PUT(data_of(datagram->mad), PortInfo, PortPhysicalState, 0);
		now->step = SERVING;
		return sizeof(*datagram);
	}
	ssize_t got = real_read(fd, buf, nbytes);

	now->step = IDLE;
	/* A console command follows each change of the file, so both take effect together. */
	if (fd == STDIN_FILENO && got > 0 && memchr(buf, '\n', got))
		load_faults();
	if (fd != STDIN_FILENO && got == sizeof(*datagram) && matters(datagram->mad)) {
		now->step = IDENTIFYING;
		now->request = *datagram;
		turn_into_node_info(datagram);
	}
	return got;
}

static void apply(const struct fault *fault, uint8_t *mad)
{
	uint8_t *data = data_of(mad);

	if (!mad_is(mad, FS_CLASS_SMP, FS_SMP_MLNX_CABLE_INFO)) {
		fs_bits_put(data, fault->field, fault->value);
		return;
	}
	/* The field is a byte of the module's memory, of which a reply holds a piece. */
	unsigned byte = fault->field.offset / 8 - FS_IB_GET(data, MlnxCableInfo, Address);

	if (byte < FS_MIN(FS_IB_GET(data, MlnxCableInfo, Size), MODULE_PIECE))
		FS_IB_AT(data, MlnxCableInfo, Data)[byte] = fault->value;
}

static void amend(uint8_t *mad)
{
	long index = index_of(now->request.mad);

	for (const struct fault *fault = faults; fault < faults + fault_count; fault++)
		if (fault->guid == now->guid && mad_is(mad, fault->mgmt_class, fault->attribute) &&
		    (fault->index == ANY || fault->index == index))
			apply(fault, mad);
}

static void act_on_set(uint8_t *reply)
{
	if (resets_link_downs(now->request.mad))
		tell_devices("reset", index_of(now->request.mad));
	if (!now->new_physical_state)
		return;
	FS_IB_PUT(data_of(reply), PortInfo, PortPhysicalState, now->new_physical_state);
	tell_devices(now->new_physical_state == PHYSICAL_DISABLED ? "disable" : "poll",
		     index_of(now->request.mad));
	run_devices();
}

/* Takes the reply to our NodeInfo query. True if it has become the client's own reply. */
static bool identify(struct datagram *reply)
{
	const uint8_t *info = reply->mad + FS_SMP_DATA;

	now->guid = reply->status ? 0 : FS_IB_GET(info, NodeInfo, NodeGUID);
	now->is_switch = FS_IB_GET(info, NodeInfo, NodeType) == NODE_SWITCH;
	now->entry_port = FS_IB_GET(info, NodeInfo, LocalPortNum);
	if (asks_who_is_there(now->request.mad)) {
		memcpy(reply->mad, now->request.mad, FS_MAD_HEADER);
		FS_IB_PUT(reply->mad, Header, Method, FS_GET | FS_RESPONSE);
		return true;
	}
	if (!is_answered(now->request.mad))
		return false;
	bool directed = FS_IB_GET(reply->mad, Header, MgmtClass) == FS_CLASS_DIRECTED_SMP;

	memcpy(reply->mad, now->request.mad, FS_MAD_SIZE);
	FS_IB_PUT(reply->mad, Header, Method, FS_GET | FS_RESPONSE);
	FS_IB_PUT(reply->mad, Header, Status, directed ? 0x8000 : 0);
	amend(reply->mad);
	return true;
}

EXPORT ssize_t write(int fd, const void *buf, size_t n)
{
	if (now->step == IDLE || now->step == IDENTIFIED || n != sizeof(struct datagram))
		return real_write(fd, buf, n);
	struct datagram reply = *(const struct datagram *)buf;

	/* A trap, or a request that is passed on to a manager. */
	if (!reply.status && !(FS_IB_GET(reply.mad, Header, Method) & FS_RESPONSE))
		return real_write(fd, buf, n);
	if (now->step == IDENTIFYING && !identify(&reply)) {
		now->step = IDENTIFIED;
		return (ssize_t)n;
	}
	if (now->step == SERVING && !reply.status &&
	    !(FS_IB_GET(reply.mad, Header, Status) & 0x7fff)) {
		amend(reply.mad);
		act_on_set(reply.mad);
	}
	ssize_t sent;

	now->step = IDLE;
	/* The socket does not block, and ibsim would try again with the reply as it was. */
	while ((sent = real_write(fd, &reply, n)) < 0 && errno == EAGAIN)
		;
	return sent;
}
