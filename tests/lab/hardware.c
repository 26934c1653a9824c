/*
 * Makes the simulator behave more like hardware. Preload it over libibumad, under any program:
 *
 *   LAB_PRELOAD=build/libhardware.so HARDWARE='latency=100 loss=1' tests/lab/lab exec ibnetdiscover
 *
 * With no setting, a lost MAD takes its real timeout. docs/live-infiniband.md lists the settings.
 */
#include "hardware.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define SECOND_ADAPTER "mlx5_1"
#define MS UINT64_C(1000000)

enum { REDIRECT_QP = 7, REDIRECT_Q_KEY = 0x1234, REDIRECT_FOR_EVER = 2, DEVICES = 1 << 16 };

/* The unanswered sends that Linux allows an agent: get_sol_fc_max_outstanding() in its mad.c. */
enum { KERNEL_SMP_LIMIT = 512 / 4, KERNEL_SA_LIMIT = 512 / 32 };

/* A request whose reply the simulator owes, or a reply that is not due yet. */
struct packet {
	struct packet *next;
	int fd, agent, size;
	unsigned lid;
	uint64_t due_ns, timeout_ns;
	/* Of the send. The kernel keeps it until `due_ns`, unless this is a stray copy. */
	int length, timeout_ms, retries;
	unsigned mgmt_class;
	uint32_t tid;
	bool stray;
	/* The simulator is first asked for the NodeInfo at its address. */
	bool identifying;
	bool reads_register;
	unsigned outstanding; /* as in struct device_request */
	_Alignas(8) uint8_t umad[sizeof(ib_user_mad_t) + FS_MAD_SIZE];
};

static struct model m = { .service_us = 200 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct packet *awaited, *held, *backlog;
static uint64_t manager_ms;
static uint64_t busy_until_ns[DEVICES];
static char faults_path[PATH_MAX]; /* it exists once `lab` has planted something */
static int log_fd = -1, record_fd = -1;
static __typeof__(umad_send) *real_send;
static __typeof__(umad_recv) *real_recv;

static bool parse_patch(char *text)
{
	uint64_t v[8] = { [7] = (uint64_t)ANY };
	unsigned count = 0;

	for (char *word; count < FS_COUNT(v) && (word = strsep(&text, ":"));)
		v[count++] = *word == '*' ? (uint64_t)ANY : strtoull(word, NULL, 0);
	if (count < 7 || m.patch_count == MAX_PATCHES)
		return false;
	m.patches[m.patch_count++] =
		(struct patch){ (long)v[0], (long)v[1],	    (long)v[2], (long)v[3],
				(long)v[7], { v[4], v[5] }, v[6] };
	return true;
}

static bool parse_setting(const char *name, char *value)
{
	static const struct {
		const char *name;
		uint64_t *number;
		double *percent;
		const char **path;
	} rows[] = {
		{ "latency", &m.latency_us },
		{ "manager", &manager_ms },
		{ "service", &m.service_us },
		{ "vl15", &m.vl15 },
		{ "instant", &m.instant },
		{ "seed", &m.seed },
		{ "m-key", &m.m_key },
		{ "open-m-key", &m.open_m_key },
		{ "redirect", &m.redirect },
		{ "p-key-index", &m.p_key_index },
		{ "freeze", &m.freeze },
		{ "ndr", &m.ndr },
		{ "xdr", &m.xdr },
		{ "wide-errors", &m.wide_errors },
		{ "no-all-ports", &m.no_all_ports },
		{ "no-extended", &m.no_extended },
		{ "fec", &m.fec },
		{ "firmware", &m.firmware },
		{ "cables", &m.cables },
		{ "all-attributes", &m.all_attributes },
		{ "path-table", &m.path_table },
		{ "ignore", &m.ignored },
		{ "refuse", &m.refused },
		{ "registers", &m.registers },
		{ "register-latency", &m.register_us },
		{ "second-adapter", &m.second_adapter },
		{ "no-adapter", &m.no_adapter },
		{ "denied", &m.denied },
		{ "down", &m.down },
		{ "ethernet", &m.ethernet },
		{ "loss", .percent = &m.loss },
		{ "late", .percent = &m.late },
		{ "duplicate", .percent = &m.duplicate },
		{ "garble", .percent = &m.garble },
		{ "busy", .percent = &m.busy },
		{ "log", .path = &m.log },
		{ "record", .path = &m.record },
		{ "register-log", .path = &m.register_log },
	};

	for (size_t i = 0; i < FS_COUNT(rows); i++) {
		if (strcmp(name, rows[i].name) != 0)
			continue;
		if (rows[i].number)
			*rows[i].number = value ? strtoull(value, NULL, 0) : 1;
		else if (rows[i].percent && value)
			*rows[i].percent = strtod(value, NULL);
		else if (rows[i].path)
			*rows[i].path = value;
		return value || rows[i].number;
	}
	return !strcmp(name, "patch") && value && parse_patch(value);
}

static int open_log(const char *path)
{
	return path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
}

static void start(void)
{
	static char text[8192];
	const char *settings = getenv("HARDWARE");
	char *rest = text, *word;

	snprintf(text, sizeof(text), "%s", settings ? settings : "");
	while ((word = strsep(&rest, " "))) {
		char *name = strsep(&word, "=");

		if (*name && !parse_setting(name, word)) {
			fprintf(stderr, "hardware model: bad setting '%s'\n", name);
			_exit(125);
		}
	}
	snprintf(faults_path, sizeof(faults_path), "%s/faults", getenv("LAB") ?: "/nonexistent");
	log_fd = open_log(m.log);
	record_fd = open_log(m.record);
	if (m.registers)
		registers_start(&m, open_log(m.register_log));
	real_send = REAL(umad_send);
	real_recv = REAL(umad_recv);
}

static void start_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start);
}

static uint64_t next_random(void)
{
	m.seed += 0x9e3779b97f4a7c15;
	return fs_mix(m.seed);
}

static bool chance(double percent)
{
	return percent > 0 && (double)(next_random() % 1000000) < percent * 10000;
}

static struct packet *copy_of(const struct packet *packet)
{
	struct packet *copy = malloc(sizeof(*copy));

	if (!copy)
		abort();
	*copy = *packet;
	return copy;
}

static void hold(const struct packet *packet, uint64_t due_ns)
{
	struct packet *copy = copy_of(packet), **at = &held;

	while (*at && (*at)->due_ns <= due_ns)
		at = &(*at)->next;
	copy->due_ns = due_ns;
	copy->next = *at;
	*at = copy;
}

/* The kernel hands the request back with a status. */
static void time_out(struct packet *request)
{
	uint8_t *mad = umad_get_mad(request->umad);

	FS_IB_PUT(mad, Header, Method, FS_IB_GET(mad, Header, Method) & ~FS_RESPONSE);
	if (FS_IB_GET(mad, Header, Status) == ANSWERED_BY_MODEL)
		FS_IB_PUT(mad, Header, Status, 0);
	((ib_user_mad_t *)request->umad)->status = ETIMEDOUT;
	hold(request, m.instant ? 0 : request->timeout_ns);
}

static void garble(struct packet *reply)
{
	uint8_t *mad = umad_get_mad(reply->umad);

	switch (next_random() % 5) {
	case 0:
		reply->size = (int)(next_random() % FS_MAD_SIZE);
		break;
	case 1:
		FS_IB_PUT(mad, Header, AttributeID, FS_IB_GET(mad, Header, AttributeID) ^ 0x40);
		break;
	case 2:
		FS_IB_PUT(mad, Header, AttributeModifier, next_random() | 0x100000);
		break;
	case 3:
		FS_IB_PUT(mad, Header, TransactionID, next_random());
		break;
	default:
		FS_IB_PUT(mad, Header, Method, FS_GET);
	}
}

static void deliver(struct packet *reply)
{
	uint8_t *mad = umad_get_mad(reply->umad);
	bool is_sa = reply->mgmt_class == FS_CLASS_SA;
	uint64_t due_ns = reply->due_ns + (chance(m.late) ? 300 * MS : 0);

	if (is_sa || (fs_class_is_smp(reply->mgmt_class) &&
		      FS_IB_GET(mad, Header, AttributeID) == FS_SMP_SM_INFO))
		due_ns += manager_ms * MS;
	/* The kernel drops a reply to a send that it has given up on. */
	if (due_ns > reply->timeout_ns) {
		time_out(reply);
		return;
	}
	if (!(FS_IB_GET(mad, Header, Status) & 0x7fff))
		device_amends(&m, mad, reply->lid);
	struct packet whole = *reply;

	if (chance(m.duplicate)) {
		reply->stray = true;
		hold(reply, due_ns + next_random() % (5 * MS));
	}
	if (!is_sa && chance(m.garble))
		garble(reply);
	reply->stray = (uint32_t)FS_IB_GET(mad, Header, TransactionID) != reply->tid;
	if (reply->stray)
		time_out(&whole);
	hold(reply, due_ns);
}

static void answer(struct packet *packet, unsigned status)
{
	uint8_t *mad = umad_get_mad(packet->umad);
	bool directed = FS_IB_GET(mad, Header, MgmtClass) == FS_CLASS_DIRECTED_SMP;

	FS_IB_PUT(mad, Header, Method, FS_GET | FS_RESPONSE);
	FS_IB_PUT(mad, Header, Status, status | (directed ? 0x8000 : 0));
	deliver(packet);
}

static void redirect(struct packet *packet)
{
	uint8_t *data = (uint8_t *)umad_get_mad(packet->umad) + FS_PMA_DATA;

	memset(data, 0, FS_MAD_SIZE - FS_PMA_DATA);
	FS_IB_PUT(data, ClassPortInfo, RedirectLID, packet->lid);
	FS_IB_PUT(data, ClassPortInfo, RedirectQP, REDIRECT_QP);
	FS_IB_PUT(data, ClassPortInfo, RedirectQ_Key, REDIRECT_Q_KEY);
	FS_IB_PUT(data, ClassPortInfo, RedirectP_Key, 0xffff);
	answer(packet, FS_STATUS_REDIRECT);
}

/* An agent serves one SMP at a time, and discards what its VL15 buffer cannot hold. */
static bool floods(struct packet *packet, const uint8_t *mad, uint64_t now)
{
	const uint8_t *path = FS_IB_AT(mad, DirectedSmp, InitialPath);
	uint64_t device = packet->lid, service_ns = m.service_us * 1000;

	for (unsigned hop = FS_IB_GET(mad, DirectedSmp, HopCount) % 64; hop; hop--)
		device = fs_mix(device + path[hop]);
	uint64_t *until = &busy_until_ns[device % DEVICES];

	if (*until > now + (m.vl15 - 1) * service_ns)
		return true;
	*until = FS_MAX(*until, now) + service_ns;
	packet->due_ns += *until - now;
	return false;
}

/* The model answers what the simulator cannot. */
static const char *serve(struct packet *packet)
{
	uint8_t *mad = umad_get_mad(packet->umad);

	if (!device_answers(&m, mad, packet->lid))
		return "sent";
	if (!FS_IB_GET(mad, Header, Status) && !access(faults_path, F_OK)) {
		FS_IB_PUT(mad, Header, Status, ANSWERED_BY_MODEL);
		return "sent";
	}
	answer(packet, FS_IB_GET(mad, Header, Status));
	return "answered";
}

/* What becomes of a request; only one that is "sent" reaches the simulator. */
static const char *fate(struct packet *packet)
{
	uint8_t *mad = umad_get_mad(packet->umad);
	ib_mad_addr_t *address = umad_get_mad_addr(packet->umad);
	unsigned mgmt_class = FS_IB_GET(mad, Header, MgmtClass);
	bool smp = fs_class_is_smp(mgmt_class), pma = mgmt_class == FS_CLASS_PMA;
	bool moved =
		be32toh(address->qpn) == REDIRECT_QP && be32toh(address->qkey) == REDIRECT_Q_KEY;
	uint64_t now = fs_clock_ns();
	const char *dropped = NULL;

	packet->due_ns = now + m.latency_us * 1000;
	packet->timeout_ns = now + MS * packet->timeout_ms * (packet->retries + 1);
	for (; packet->retries >= 0 && chance(m.loss); packet->retries--)
		packet->due_ns += m.instant ? 0 : MS * packet->timeout_ms;
	if (packet->retries < 0)
		dropped = "lost";
	else if (smp && (m.m_key || (m.open_m_key && FS_IB_GET(mad, Header, Method) == FS_SET)) &&
		 FS_IB_GET(mad, Smp, M_Key) != (m.m_key | m.open_m_key))
		dropped = "bad-m-key";
	else if (!smp && m.p_key_index && address->pkey_index != m.p_key_index)
		dropped = "bad-p-key";
	else if (!smp && !moved &&
		 (be32toh(address->qpn) != 1 || be32toh(address->qkey) != 0x80010000))
		dropped = "bad-qp";
	else if (m.ignored && FS_IB_GET(mad, Header, AttributeID) == m.ignored)
		dropped = "ignored";
	else if (smp && m.vl15 && floods(packet, mad, now))
		dropped = "flooded";
	if (dropped) {
		time_out(packet);
		return dropped;
	}
	if (chance(m.busy)) {
		answer(packet, FS_STATUS_BUSY);
		return "busy";
	}
	if (pma && m.redirect && (!moved || m.redirect == REDIRECT_FOR_EVER)) {
		redirect(packet);
		return "redirected";
	}
	if (m.path_table && mgmt_class == FS_CLASS_SA &&
	    FS_IB_GET(mad, Header, Method) == FS_GET_TABLE) {
		packet->size = FS_MAX((int)(FS_SA_DATA + m.path_table * PATH_RECORD_SIZE),
				      FS_MAD_SIZE + 1);
		hold(packet, packet->due_ns);
		return "answered";
	}
	packet->identifying = m.registers && registers_need_device(mad) &&
			      FS_IB_GET(mad, Header, AttributeID) != m.refused;
	return packet->identifying ? "sent" : serve(packet);
}

static struct device_request device_request_of(struct packet *packet)
{
	return (struct device_request){ .mad = umad_get_mad(packet->umad),
					.lid = packet->lid,
					.outstanding = packet->outstanding,
					.due_ns = packet->due_ns };
}

static void note_lost_register(struct packet *packet)
{
	struct device_request request = device_request_of(packet);

	if (packet->reads_register)
		registers_note_lost(&request);
}

static void note(const char *outcome, struct packet *request)
{
	const uint8_t *mad = umad_get_mad(request->umad);

	if (log_fd >= 0)
		dprintf(log_fd, "%s %u %u %u %u %u %u %u\n", outcome, mad[1], mad[3],
			(unsigned)FS_IB_GET(mad, Header, AttributeID),
			(unsigned)FS_IB_GET(mad, Header, AttributeModifier), request->lid,
			umad_get_mad_addr(request->umad)->sl,
			(unsigned)fs_bits_get(mad + FS_PMA_DATA, (struct fs_bits){ 0, 32 }));
}

/* Passes a request to the simulator. It lets go of the lock meanwhile, since that may block. */
static int forward(struct packet packet)
{
	packet.next = awaited;
	awaited = copy_of(&packet);
	if (packet.identifying)
		FS_IB_PUT((uint8_t *)umad_get_mad(packet.umad), Header, Status, WHO_IS_THERE);
	if (!fs_class_is_smp(packet.mgmt_class))
		umad_set_addr(packet.umad, (int)packet.lid, 1, umad_get_mad_addr(packet.umad)->sl,
			      (int)0x80010000);
	pthread_mutex_unlock(&lock);
	int status = real_send(packet.fd, packet.agent, packet.umad, packet.length,
			       packet.timeout_ms, packet.retries);

	pthread_mutex_lock(&lock);
	return status;
}

static int transmit(struct packet *request)
{
	struct packet packet = *request;
	const char *outcome = fate(&packet);

	note(outcome, request);
	if (!strcmp(outcome, "sent"))
		return forward(packet);
	note_lost_register(request);
	return 0;
}

static void serve_identified(struct packet *packet, const uint8_t *node_info)
{
	struct device_request request = device_request_of(packet);
	enum device_verdict verdict = registers_serve(&m, &request, node_info);

	packet->identifying = false;
	packet->due_ns = request.due_ns;
	if (verdict == DEVICE_SILENT)
		time_out(packet);
	else if (verdict == DEVICE_ANSWERED)
		answer(packet, FS_IB_GET(request.mad, Header, Status));
	else if (!strcmp(serve(packet), "sent"))
		forward(*packet);
}

static bool same_agent(const struct packet *a, const struct packet *b)
{
	return a->fd == b->fd && a->agent == b->agent;
}

static bool same_transaction(const struct packet *a, const struct packet *b)
{
	return a->fd == b->fd && a->mgmt_class == b->mgmt_class && a->tid == b->tid;
}

static bool reads_same_device(const struct packet *a, const struct packet *b)
{
	return a->reads_register && a->lid == b->lid;
}

typedef bool likeness(const struct packet *a, const struct packet *b);

/* The sends like this one that have left, and have had neither a reply nor their timeout. */
static unsigned count_unanswered(const struct packet *like, likeness *alike)
{
	uint64_t now = fs_clock_ns();
	unsigned count = 0;

	for (const struct packet *packet = awaited; packet; packet = packet->next)
		count += packet->timeout_ns > now && alike(packet, like);
	for (const struct packet *packet = held; packet; packet = packet->next)
		count += packet->due_ns > now && !packet->stray && alike(packet, like);
	return count;
}

static bool in_backlog(const struct packet *like, likeness *alike)
{
	const struct packet *packet = backlog;

	while (packet && !alike(packet, like))
		packet = packet->next;
	return packet;
}

static bool agent_is_full(const struct packet *packet)
{
	if (fs_class_is_smp(packet->mgmt_class))
		return count_unanswered(packet, same_agent) >= KERNEL_SMP_LIMIT;
	return packet->mgmt_class == FS_CLASS_SA &&
	       count_unanswered(packet, same_agent) >= KERNEL_SA_LIMIT;
}

static void hold_back(struct packet *packet)
{
	struct packet **end = &backlog;

	while (*end)
		end = &(*end)->next;
	*end = copy_of(packet);
	note("held-back", packet);
}

/* A send's timeout starts only when it leaves the backlog. */
static void send_backlog(void)
{
	for (struct packet **at = &backlog, *packet; (packet = *at);) {
		if (agent_is_full(packet)) {
			at = &packet->next;
			continue;
		}
		*at = packet->next;
		transmit(packet);
		free(packet);
		at = &backlog;
	}
}

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const uint8_t *mad = umad_get_mad(umad);
	int status = 0;

	start_once();
	if (FS_IB_GET(mad, Header, Method) & FS_RESPONSE || !timeout_ms || length > FS_MAD_SIZE)
		return real_send(portid, agentid, umad, length, timeout_ms, retries);
	struct packet packet = { .fd = portid,
				 .agent = agentid,
				 .size = FS_MAD_SIZE,
				 .lid = be16toh(umad_get_mad_addr(umad)->lid),
				 .length = length,
				 .timeout_ms = timeout_ms,
				 .retries = retries,
				 .mgmt_class = FS_IB_GET(mad, Header, MgmtClass),
				 .tid = FS_IB_GET(mad, Header, TransactionID) };

	memcpy(packet.umad, umad, umad_size() + length);
	pthread_mutex_lock(&lock);
	if (record_fd >= 0 && write(record_fd, packet.umad, sizeof(packet.umad)) < 0)
		abort();
	packet.reads_register = m.registers && is_register_access(mad);
	if (packet.reads_register)
		packet.outstanding = count_unanswered(&packet, reads_same_device);
	/* As is_duplicate() in Linux's user_mad.c. */
	bool duplicate = count_unanswered(&packet, same_transaction) ||
			 in_backlog(&packet, same_transaction);

	if (duplicate)
		note("duplicate-id", &packet);
	else if (in_backlog(&packet, same_agent) || agent_is_full(&packet))
		hold_back(&packet);
	else
		status = transmit(&packet);
	pthread_mutex_unlock(&lock);
	if (duplicate)
		errno = EINVAL;
	return duplicate ? -EIO : status;
}

/* Holds back a reply from the simulator. False if it is none to a request of ours. */
static bool intercept(int fd, void *umad, int size)
{
	const uint8_t *mad = umad_get_mad(umad);
	uint32_t tid = FS_IB_GET(mad, Header, TransactionID);
	struct packet **at = &awaited;

	if (!umad_status(umad) && !(FS_IB_GET(mad, Header, Method) & FS_RESPONSE))
		return false;
	while (*at && ((*at)->fd != fd || (*at)->tid != tid))
		at = &(*at)->next;
	struct packet *packet = *at;

	if (!packet)
		return false;
	*at = packet->next;
	if (umad_status(umad) && packet->retries-- > 0) {
		packet->due_ns += m.instant ? 0 : MS * packet->timeout_ms;
		forward(*packet);
	} else if (umad_status(umad)) {
		note_lost_register(packet);
		time_out(packet);
	} else if (packet->identifying) {
		serve_identified(packet, mad + FS_SMP_DATA);
	} else {
		packet->size = FS_MIN(size, FS_MAD_SIZE);
		memcpy(packet->umad, umad, umad_size() + packet->size);
		deliver(packet);
	}
	free(packet);
	return true;
}

/* Returns the agent of a reply that is due; or -1, having lowered `wake_ns` to the next one's. */
static int release(int fd, void *umad, int *size, uint64_t *wake_ns)
{
	struct packet **at = &held;

	while (*at && (*at)->fd != fd)
		at = &(*at)->next;
	struct packet *packet = *at;

	if (!packet || packet->due_ns > fs_clock_ns()) {
		*wake_ns = packet ? FS_MIN(*wake_ns, packet->due_ns) : *wake_ns;
		return -1;
	}
	int agent = packet->agent;
	bool fits = packet->size <= *size;

	*size = packet->size;
	if (!fits)
		return -ENOSPC;
	*at = packet->next;
	memcpy(umad, packet->umad, umad_size() + FS_MIN(*size, FS_MAD_SIZE));
	if (*size > FS_MAD_SIZE)
		manager_lists_paths(&m, umad_get_mad(umad));
	((ib_user_mad_t *)umad)->agent_id = agent;
	free(packet);
	return agent;
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	uint64_t end_ns = timeout_ms < 0 ? UINT64_MAX : fs_clock_ns() + MS * timeout_ms;

	start_once();
	do {
		/* Another thread may hold a reply meanwhile, so never sleep for long. */
		uint64_t now = fs_clock_ns(), wake_ns = FS_MIN(end_ns, now + 10 * MS);
		int got = *length;

		pthread_mutex_lock(&lock);
		send_backlog();
		int agent = release(portid, umad, length, &wake_ns);

		pthread_mutex_unlock(&lock);
		if (agent != -1)
			return agent;
		if (umad_poll(portid, wake_ns > now ? (int)((wake_ns - now) / MS) : 0) < 0) {
			if (wake_ns < now + MS)
				usleep(20);
			continue;
		}
		if ((agent = real_recv(portid, umad, &got, 1)) < 0)
			return agent;
		pthread_mutex_lock(&lock);
		bool taken = intercept(portid, umad, got);

		pthread_mutex_unlock(&lock);
		if (!taken) {
			*length = got;
			return agent;
		}
	} while (fs_clock_ns() < end_ns);
	errno = ETIMEDOUT;
	return -ETIMEDOUT;
}

/* Our own adapter. */

EXPORT struct umad_device_node *umad_get_ca_device_list(void)
{
	start_once();
	struct umad_device_node *list = m.no_adapter ? NULL : REAL(umad_get_ca_device_list)();

	if (list && m.second_adapter && (list->next = calloc(1, sizeof(*list))))
		list->next->ca_name = SECOND_ADAPTER;
	return list;
}

EXPORT int umad_open_port(const char *ca, int port)
{
	start_once();
	if (!m.denied)
		return REAL(umad_open_port)(ca, port);
	errno = EACCES;
	return -EIO;
}

EXPORT int umad_get_ca(const char *name, umad_ca_t *ca)
{
	start_once();
	bool second = name && !strcmp(name, SECOND_ADAPTER);
	int status = REAL(umad_get_ca)(second ? "ibsim0" : name, ca);

	if (second && !status) {
		snprintf(ca->ca_name, sizeof(ca->ca_name), SECOND_ADAPTER);
		ca->ports[1]->port_guid = ~ca->ports[1]->port_guid;
	}
	for (int num = 0; !status && num <= ca->numports; num++) {
		umad_port_t *port = ca->ports[num];

		if (port && m.down) {
			port->state = 1;
			port->phys_state = 2;
		}
		if (port && m.ethernet)
			snprintf(port->link_layer, sizeof(port->link_layer), "Ethernet");
		if (port && m.p_key_index) {
			free(port->pkeys);
			port->pkeys_size = m.p_key_index + 1;
			if (!(port->pkeys = calloc(port->pkeys_size, sizeof(*port->pkeys))))
				abort();
			port->pkeys[0] = 0x8001;
			port->pkeys[m.p_key_index] = 0xffff;
		}
	}
	return status;
}
