/*
 * The hardware model's NVIDIA devices: their general information, keys and registers.
 *
 * `lab phy` keeps a file for each in $LAB/phy, which is read anew after each change:
 *
 *   device id=0xd2f2 firmware=31.2012.1068 block-access=1 since=1798700000.5 ...
 *   reply REGISTER PAGE INDEX HEX
 *   REGISTER PAGE INDEX PATH NAME=VALUE...
 *
 * PAGE is the number of a page or counter group, or 0. INDEX is an InfiniBand port, a module, a
 * sensor or a fan; for PLIB, a local port. hardware_layout.h has the forms of a value.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "hardware.h"
#include "hardware_layout.h"

/* Block access, as mstflint's mtcr_ib_ofed.c sends it. These count from the start of the MAD. */
enum { KEY_AT = 24, BLOCK_NUMBER_AT = 32, BLOCK_AT = 36, BLOCK_SIZE = 220, CAPABILITIES_AT = 160 };
enum { CAN_ACCESS_BLOCKS = 1 << 20, LOGGED_BYTES = 44 };
enum { BAD_ATTRIBUTE = 12, BAD_METHOD = 12, BAD_REGISTER = 20, BAD_PARAMETER = 28 };
enum { NODE_SWITCH = 2, LOCAL_NUMBER = 0, IB_NUMBER = 1, MAX_MODELS = 64, LIDS = 1 << 16 };

static const struct register_kind {
	const char *name;
	const char *page, *index; /* the fields that choose them */
	const char *clears;	  /* the field that makes even a read change something */
	bool by_port;
} kinds[] = {
	{ "PPCNT", "grp", "local_port", "clr", true },
	{ "PDDR", "page_select", "local_port", "", true },
	{ "PPHCR", "", "local_port", "", true },
	{ "PMLP", "", "local_port", "", true },
	{ "PLIB", "", "local_port", "", false },
	{ "PMAOS", "", "module", "rst", false },
	{ "MTMP", "", "sensor_index", "mtr", false },
	{ "MFCR", "", "", "", false },
	{ "MFSM", "", "tacho", "", false },
	{ "MFSL", "", "tacho", "", false },
	{ "FORE", "", "", "", false },
}, unknown_kind = { "unknown", "", "", "", false };

struct device {
	uint64_t guid;
	bool is_switch;
	char *text; /* its file, mapped */
	size_t size;
	off_t changes; /* how many there had been when it was mapped */
	char options[512];
};

struct query {
	const struct register_kind *kind;
	struct register_data data;
	unsigned page, index, block;
};

static char folder[PATH_MAX - 32];
static int lock_fd = -1, log_fd = -1;
static uint64_t busy_until_ns[LIDS];

static const char *path_of(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

void registers_start(struct model *m, int register_log_fd)
{
	snprintf(folder, sizeof(folder), "%s/phy", getenv("LAB") ?: "/nonexistent");
	layout_load(path_of("layout"));
	lock_fd = open(path_of("lock"), O_RDONLY | O_CLOEXEC);
	log_fd = register_log_fd;
	m->ndr |= !access(path_of("ndr"), F_OK);
	m->firmware = true;
}

bool registers_need_device(const uint8_t *mad)
{
	if (FS_IB_GET(mad, Header, MgmtClass) == FS_CLASS_PMA)
		return !access(path_of("pm-keys"), F_OK);
	return is_register_access(mad) || mad_is(mad, FS_CLASS_MELLANOX, FS_MLNX_GENERAL_INFO);
}

static void map_file(struct device *d)
{
	char name[17];

	if (d->text)
		munmap(d->text, d->size);
	snprintf(name, sizeof(name), "%016" PRIx64, d->guid);
	int fd = open(path_of(name), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		model_fails("a device lacks its file", path_of(name));
	d->size = lseek(fd, 0, SEEK_END);
	d->text = mmap(NULL, d->size, PROT_READ, MAP_PRIVATE, fd, 0);
	memset(d->options, 0, sizeof(d->options));
	if (d->text == MAP_FAILED || pread(fd, d->options, sizeof(d->options) - 1, 0) < 0)
		model_fails("cannot read", path_of(name));
	*strchrnul(d->options, '\n') = 0;
	close(fd);
}

/* Its file stays as it is until release_files(). `lab phy` adds a byte to the lock at each change.
 */
static const struct device *hold_device(const uint8_t *node_info)
{
	static struct device *devices[LIDS];
	uint64_t guid = FS_IB_GET(node_info, NodeInfo, NodeGUID);
	size_t slot = fs_mix(guid) % LIDS;

	while (devices[slot] && devices[slot]->guid != guid)
		slot = (slot + 1) % LIDS;
	if (!devices[slot] && !(devices[slot] = calloc(1, sizeof(struct device))))
		abort();
	struct device *d = devices[slot];

	d->guid = guid;
	d->is_switch = FS_IB_GET(node_info, NodeInfo, NodeType) == NODE_SWITCH;
	while (flock(lock_fd, LOCK_SH) && errno == EINTR)
		;
	off_t changes = lseek(lock_fd, 0, SEEK_END);

	if (d->changes != changes)
		map_file(d);
	d->changes = changes;
	return d;
}

static void release_files(void)
{
	flock(lock_fd, LOCK_UN);
}

/* The text from its value on, or "". */
static const char *option(const struct device *d, const char *name)
{
	char word[32] = " ";
	ptrdiff_t length = stpcpy(stpcpy(word + 1, name), "=") - word;
	const char *at = strstr(d->options, word);

	return at ? at + length : "";
}

static uint64_t number(const struct device *d, const char *name)
{
	return strtoull(option(d, name), NULL, 0);
}

static double seconds_passed(const struct device *d)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9 - strtod(option(d, "since"), NULL);
}

/* A copy of the rest of the line, or NULL. */
static char *find_line(const struct device *d, const char *lead, const char *name, unsigned page,
		       unsigned index)
{
	char start[64];
	int length = snprintf(start, sizeof(start), "\n%s%s %u %u ", lead, name, page, index);
	/* A switch's ports are mostly asked for in the order of its file. */
	static size_t last_found[LIDS];
	size_t *last = &last_found[fs_mix(d->guid) % LIDS], from = FS_MIN(*last, d->size);
	const char *at = memmem(d->text + from, d->size - from, start, length)
				 ?: memmem(d->text, d->size, start, length);

	if (!at)
		return NULL;
	*last = at - d->text;
	at += length;
	return strndup(at, (const char *)memchr(at, '\n', d->text + d->size - at) - at);
}

void registers_amend_node_info(uint8_t *node_info)
{
	FS_IB_PUT(node_info, NodeInfo, DeviceID, number(hold_device(node_info), "id"));
	release_files();
}

static void describe(const struct device *d, uint8_t *mad)
{
	uint8_t *data = mad + FS_MAD_HEADER;
	char *rest;

	FS_IB_PUT(data, MlnxGeneralInfo, DeviceID, number(d, "id"));
	FS_IB_PUT(data, MlnxGeneralInfo, UpTime,
		  number(d, "uptime") + (uint64_t)FS_MAX(seconds_passed(d), 0));
	FS_IB_PUT(data, MlnxGeneralInfo, ExtendedMajor, strtoul(option(d, "firmware"), &rest, 10));
	FS_IB_PUT(data, MlnxGeneralInfo, ExtendedMinor, strtoul(rest + 1, &rest, 10));
	FS_IB_PUT(data, MlnxGeneralInfo, ExtendedSubMinor, strtoul(rest + 1, &rest, 10));
	snprintf((char *)FS_IB_AT(data, MlnxGeneralInfo, PSID), 16, "MT_%010u",
		 (uint16_t)number(d, "id"));
	fs_bits_put(mad, (struct fs_bits){ 8 * CAPABILITIES_AT, 32 },
		    number(d, "block-access") ? CAN_ACCESS_BLOCKS : 0);
}

static void parse(struct query *q, const uint8_t *mad, bool is_switch)
{
	*q = (struct query){ .kind = &unknown_kind,
			     .data.kind = is_switch ? "switch" : "hca",
			     .block = fs_bits_get(mad,
						  (struct fs_bits){ 8 * BLOCK_NUMBER_AT, 16 }) };
	memcpy(q->data.bytes, mad + BLOCK_AT, BLOCK_SIZE);
	for (size_t i = 0; i < FS_COUNT(kinds) && q->kind == &unknown_kind; i++) {
		q->data.path = kinds[i].name;
		unsigned id = layout_constant(&q->data, "id");

		if (id && id == FS_IB_GET(mad, Header, AttributeModifier))
			q->kind = &kinds[i];
	}
	q->data.path = q->kind->name;
	q->page = layout_get(&q->data, q->kind->page);
	q->index = layout_get(&q->data, "lp_msb") << 8 | layout_get(&q->data, q->kind->index);
}

/* 0 if the query names no port. */
static unsigned ib_port(const struct device *d, const struct query *q)
{
	unsigned numbering = layout_get(&q->data, "pnat");

	if (numbering != LOCAL_NUMBER || !d->is_switch)
		return numbering <= IB_NUMBER ? q->index : 0;
	char *line = find_line(d, "", "PLIB", 0, q->index);
	const char *value = line ? strrchr(line, '=') : NULL;
	unsigned port = value ? strtoul(value + 1, NULL, 0) : 0;

	free(line);
	return port;
}

/* `refuse` lists registers, or single pages: PPHCR,PPCNT:35. */
static bool refuses(const struct device *d, const struct query *q)
{
	char list[sizeof(d->options) + 2], whole[32], page[32];
	const char *given = option(d, "refuse");

	snprintf(list, sizeof(list), ",%.*s,", (int)strcspn(given, " \n"), given);
	snprintf(whole, sizeof(whole), ",%s,", q->kind->name);
	snprintf(page, sizeof(page), ",%s:%u,", q->kind->name, q->page);
	return strstr(list, whole) || strstr(list, page) || strstr(list, ",all,");
}

/* Returns the MAD's status. */
static unsigned read_register(const struct device *d, const struct query *q, uint8_t *mad)
{
	const char *name = q->kind->name;
	bool is_fan = !strncmp(name, "MF", 2) || !strcmp(name, "FORE");
	struct register_data reply = { .kind = q->data.kind };

	if (!number(d, "block-access"))
		return BAD_ATTRIBUTE;
	if (FS_IB_GET(mad, Header, Method) != FS_GET)
		return BAD_METHOD;
	if (q->kind == &unknown_kind || refuses(d, q) || (is_fan && !d->is_switch))
		return BAD_REGISTER;
	unsigned start = q->block * BLOCK_SIZE;

	if (start >= layout_constant(&q->data, "bytes"))
		return BAD_PARAMETER;
	char *recorded =
		number(d, "replays") ? find_line(d, "reply ", name, q->page, q->index) : NULL;
	char *line = recorded ? recorded : find_line(d, "", name, q->page, q->index), *words = line;

	if (!line)
		return BAD_PARAMETER;
	if (recorded) {
		bytes_from_hex(reply.bytes, sizeof(reply.bytes), recorded);
	} else {
		reply.path = strsep(&words, " ");
		layout_fill(&reply, words, seconds_passed(d),
			    layout_get(&q->data, "module_info_ext") && !number(d, "whole-dbm"));
	}
	free(line);
	const char *echoed[] = { q->kind->page, q->kind->index, "lp_msb", "pnat",
				 "module_info_ext" };

	for (size_t i = 0; i < FS_COUNT(echoed); i++)
		layout_copy(&reply, &q->data, echoed[i]);
	memset(mad + BLOCK_AT, 0, BLOCK_SIZE);
	memcpy(mad + BLOCK_AT, reply.bytes + start, FS_MIN(REGISTER_SIZE - start, BLOCK_SIZE));
	return 0;
}

/* The devices of one model and firmware that have `silent-after` share its count. */
static bool has_fallen_silent(const struct device *d)
{
	static struct {
		char name[64];
		uint64_t queries;
	} models[MAX_MODELS];
	const char *limit = option(d, "silent-after"), *firmware = option(d, "firmware");
	char name[sizeof(models->name)];
	size_t i = 0;

	if (*limit < '0' || *limit > '9')
		return false;
	snprintf(name, sizeof(name), "%" PRIu64 " %.*s", number(d, "id"),
		 (int)strcspn(firmware, " \n"), firmware);
	while (i < MAX_MODELS - 1 && models[i].queries && strcmp(models[i].name, name) != 0)
		i++;
	memcpy(models[i].name, name, sizeof(name));
	return ++models[i].queries > number(d, "silent-after");
}

static void note(const char *outcome, const struct device *d, const struct query *q,
		 const struct device_request *request, const uint8_t *mad)
{
	uint8_t shown[LOGGED_BYTES];
	char hex[2 * LOGGED_BYTES + 1];

	if (log_fd < 0)
		return;
	memcpy(shown, mad, sizeof(shown));
	FS_IB_PUT(shown, Header, TransactionID, 0);
	for (size_t i = 0; i < sizeof(shown); i++)
		snprintf(hex + 2 * i, 3, "%02x", shown[i]);
	dprintf(log_fd, "%s 0x%016" PRIx64 " %s %s %u %u %u %u %u %u %u %u\n", outcome, d->guid,
		q->kind->name, hex, request->lid, (unsigned)FS_IB_GET(mad, Header, Method), q->page,
		q->index, q->block, layout_get(&q->data, q->kind->clears), request->outstanding,
		(unsigned)FS_IB_GET(request->mad, Header, Status));
}

void registers_note_lost(const struct device_request *request)
{
	struct query q;

	parse(&q, request->mad, true);
	note("lost", &(struct device){ 0 }, &q, request, request->mad);
}

static bool has_key(const struct device *d, const uint8_t *mad, const char *name)
{
	uint64_t key = number(d, name);

	return !key || key == fs_bits_get(mad, (struct fs_bits){ 8 * KEY_AT, 64 });
}

/* A device reads one register at a time. */
static enum device_verdict access_register(const struct model *m, const struct device *d,
					   struct device_request *request)
{
	uint8_t asked[FS_MAD_SIZE];
	struct query q;

	memcpy(asked, request->mad, sizeof(asked));
	parse(&q, asked, d->is_switch);
	if (q.kind->by_port)
		q.index = ib_port(d, &q);
	bool admitted = has_key(d, asked, "vs-key");

	if (!admitted || has_fallen_silent(d)) {
		note(admitted ? "silent" : "bad-key", d, &q, request, asked);
		return DEVICE_SILENT;
	}
	unsigned status = read_register(d, &q, request->mad);
	uint64_t latency_us = *option(d, "latency") ? number(d, "latency") : m->register_us;
	uint64_t *until = &busy_until_ns[request->lid % LIDS];

	FS_IB_PUT(request->mad, Header, Status, status);
	*until = FS_MAX(*until, request->due_ns) + 1000 * latency_us;
	request->due_ns = *until;
	note(status ? "refused" : "answered", d, &q, request, asked);
	return DEVICE_ANSWERED;
}

enum device_verdict registers_serve(const struct model *m, struct device_request *request,
				    const uint8_t *node_info)
{
	enum device_verdict verdict = DEVICE_ANSWERED;
	uint8_t *mad = request->mad;
	const struct device *d = hold_device(node_info);

	if (FS_IB_GET(mad, Header, MgmtClass) == FS_CLASS_PMA)
		verdict = has_key(d, mad, "pm-key") ? DEVICE_ADMITS : DEVICE_SILENT;
	else if (is_register_access(mad))
		verdict = access_register(m, d, request);
	else if (has_key(d, mad, "vs-key"))
		describe(d, mad);
	else
		verdict = DEVICE_SILENT;
	release_files();
	return verdict;
}
