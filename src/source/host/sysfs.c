/* Reads adapters and ports from sysfs (the kernel's sysfs-class-infiniband and sysfs-bus-pci). */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check/host.h"
#include "mad/adapter.h"
#include "util/array.h"
#include "util/scan.h"

const struct fs_transport_counter fs_transport_counters[FS_HOST_TRANSPORT_COUNTERS] = {
	{ "rx_icrc_encapsulated", "RoCE packets with a bad checksum", true },
	{ "req_transport_retries_exceeded", "sends that ran out of retries" },
	{ "req_rnr_retries_exceeded", "sends that never found a receive buffer" },
	{ "local_ack_timeout_err", "acknowledgement timeouts" },
	{ "packet_seq_err", "sequence errors reported by peers" },
	{ "out_of_sequence", "packets out of sequence" },
	{ "implied_nak_seq_err", "read responses out of sequence" },
	{ "duplicate_request", "duplicate requests" },
	{ "out_of_buffer", "packets dropped for want of a receive buffer" },
	{ "rnr_nak_retry_err", "receiver-not-ready replies" },
	{ "roce_adp_retrans", "adaptive retransmissions" },
	{ "np_ecn_marked_roce_packets", "packets that arrived marked as congested" },
	{ "rp_cnp_handled", "congestion notifications obeyed" },
	{ "rp_cnp_ignored", "congestion notifications ignored" },
	/* Soft-RoCE's. */
	{ "retry_exceeded_err", "sends that ran out of retries" },
	{ "out_of_seq_request", "packets out of sequence" },
};

static const struct {
	const char *file;
	enum fs_counter id;
} port_counters[] = {
	{ "symbol_error", FS_SYMBOL_ERRORS },
	{ "link_error_recovery", FS_LINK_ERROR_RECOVERY },
	{ "link_downed", FS_LINK_DOWNED },
	{ "port_rcv_errors", FS_RCV_ERRORS },
	{ "port_rcv_remote_physical_errors", FS_RCV_REMOTE_PHYSICAL_ERRORS },
	{ "port_xmit_discards", FS_XMIT_DISCARDS },
	{ "port_xmit_constraint_errors", FS_XMIT_CONSTRAINT_ERRORS },
	{ "port_rcv_constraint_errors", FS_RCV_CONSTRAINT_ERRORS },
	{ "local_link_integrity_errors", FS_LOCAL_LINK_INTEGRITY_ERRORS },
	{ "excessive_buffer_overrun_errors", FS_EXCESSIVE_BUFFER_OVERRUNS },
};

struct value {
	char text[96];
};

/* "" if the file cannot be read. */
static struct value read_value(int folder, const char *prefix, const char *name)
{
	struct value value = { "" };
	char path[128];

	snprintf(path, sizeof(path), "%s%s", prefix, name);
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && read(fd, value.text, sizeof(value.text) - 1) > 0)
		value.text[strcspn(value.text, "\n")] = '\0';
	if (fd >= 0)
		close(fd);
	return value;
}

/* The number that the value starts with, as in "4: ACTIVE"; or 0. */
static unsigned read_leading(int folder, const char *name)
{
	return strtoul(read_value(folder, "", name).text, NULL, 10);
}

static const char *read_text(struct fs_host *host, int folder, const char *name)
{
	return fs_arena_strdup(&host->arena, read_value(folder, "", name).text) ?: "";
}

static uint64_t read_guid(int folder, const char *name)
{
	struct value value = read_value(folder, "", name);
	uint64_t guid = 0;

	for (char *rest = value.text, *group; (group = strsep(&rest, ":"));)
		guid = guid << 16 | (strtoul(group, NULL, 16) & UINT16_MAX);
	return guid;
}

static struct fs_pcie_link read_pcie(int device, const char *prefix)
{
	return (struct fs_pcie_link){ strtod(read_value(device, prefix, "speed").text, NULL),
				      strtoul(read_value(device, prefix, "width").text, NULL, 10) };
}

static void read_port(struct fs_host *host, struct fs_host_port *port, int folder)
{
	uint64_t value;

	port->state = read_leading(folder, "state");
	port->state = FS_MIN(port->state, FS_ACTIVE); /* 5 is ActiveDefer */
	port->phys_state = read_leading(folder, "phys_state");
	port->ethernet = !strcmp(read_value(folder, "", "link_layer").text, "Ethernet");
	port->rate = read_text(host, folder, "rate");
	port->gbps = strtod(port->rate, NULL);
	if (strchr(port->rate, '('))
		port->lanes = strtoul(strchr(port->rate, '(') + 1, NULL, 10);
	for (size_t i = 0; i < FS_COUNT(port_counters); i++) {
		enum fs_counter id = port_counters[i].id;

		if (fs_parse_number(read_value(folder, "counters/", port_counters[i].file).text,
				    UINT64_MAX, &value))
			fs_counters_set(&port->counters, id, value, fs_counter_info[id].ib_bits);
	}
	for (unsigned i = 0; i < FS_HOST_TRANSPORT_COUNTERS; i++)
		if (fs_parse_number(
			    read_value(folder, "hw_counters/", fs_transport_counters[i].file).text,
			    UINT64_MAX, &port->transport[i]))
			port->transport_known |= 1U << i;
}

static void read_adapter(struct fs_host *host, int device, const char *name, unsigned only)
{
	struct fs_host_port common = {
		.ca = fs_arena_strdup(&host->arena, name) ?: "",
		.board = read_text(host, device, "board_id"),
		.firmware = read_text(host, device, "fw_ver"),
		.guid = read_guid(device, "node_guid"),
		.system_guid = read_guid(device, "sys_image_guid"),
		.omni_path = fs_adapter_is_omni_path(name),
		.pcie = read_pcie(device, "device/current_link_"),
		.pcie_max = read_pcie(device, "device/max_link_"),
	};

	for (common.num = only ?: 1; common.num <= (only ?: FS_MAX_PORTS); common.num++) {
		char path[32];

		snprintf(path, sizeof(path), "ports/%u", common.num);
		int folder = openat(device, path, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (folder < 0)
			break;
		struct fs_host_port *port = FS_APPEND(host->ports, host->count);

		host->arena.failed |= !port;
		if (port) {
			*port = common;
			read_port(host, port, folder);
		}
		close(folder);
	}
}

int fs_host_read(struct fs_host *host, const char *root, const char *ca, unsigned num,
		 struct fs_error *err)
{
	char path[PATH_MAX];
	struct dirent **entries = NULL;

	*host = (struct fs_host){ .chosen = ca || num };
	snprintf(path, sizeof(path), "%s/class/infiniband", root);
	int count = scandir(path, &entries, NULL, versionsort);

	if (count < 0 && errno != ENOENT)
		return fs_fail_errno(err, "cannot read %s", path);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		snprintf(path, sizeof(path), "%s/class/infiniband/%s", root, name);
		int device = *name == '.' || (ca && strcmp(ca, name) != 0)
				     ? -1
				     : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (device >= 0) {
			read_adapter(host, device, name, num);
			close(device);
		}
		free(entries[i]);
	}
	free(entries);
	if (host->arena.failed)
		return fs_fail_memory(err);
	if (host->count)
		return 0;
	if (host->chosen)
		return fs_fail(err, -ENODEV,
			       "this host has no such adapter or port; `fabscope check --host` "
			       "lists them");
	return fs_fail(
		err, -ENODEV,
		"this host has no RDMA adapter; if one is fitted, see that lspci lists it and "
		"that its driver is loaded");
}

void fs_host_free(struct fs_host *host)
{
	free(host->ports);
	fs_arena_free(&host->arena);
	*host = (struct fs_host){ 0 };
}
