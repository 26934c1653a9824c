#include "mad/adapter.h"

#include <infiniband/umad.h>
#include <stdio.h>

#include "model/fabric.h"
#include "util/array.h"
#include "util/scan.h"
#include "wire/ib_mad.h"

/* The kernel gives Omni-Path's link layer as InfiniBand; udev renames hfi1_0 to opap2s0. */
bool fs_adapter_is_omni_path(const char *ca)
{
	return fs_starts_with(ca, "hfi") || fs_starts_with(ca, "opa");
}

static void describe(struct fs_local_port *port, const char *ca, const umad_port_t *from)
{
	snprintf(port->ca, sizeof(port->ca), "%s", ca);
	port->num = from->portnum;
	port->state = from->state;
	port->phys_state = from->phys_state;
	port->lid = from->base_lid;
	port->sm_lid = from->sm_lid;
	port->sm_sl = from->sm_sl;
	port->capability_mask = be32toh(from->capmask);
	port->guid = be64toh(from->port_guid);
	port->subnet_prefix = be64toh(from->gid_prefix);
	port->omni_path = fs_adapter_is_omni_path(ca);
	port->ethernet = !strcmp(from->link_layer, "Ethernet");
	for (unsigned i = 0; i < from->pkeys_size && i < FS_ADAPTER_P_KEYS; i++)
		port->p_keys[i] = from->pkeys[i];
}

static int compare_ports(const void *left, const void *right)
{
	const struct fs_local_port *a = left, *b = right;
	int order = strverscmp(a->ca, b->ca);

	return order ? order : a->num - b->num;
}

int fs_local_ports(struct fs_local_port **ports, uint32_t *count, struct fs_error *err)
{
	bool full = false;

	*ports = NULL;
	*count = 0;
	umad_init();
	struct umad_device_node *devices = umad_get_ca_device_list();

	for (struct umad_device_node *device = devices; device; device = device->next) {
		umad_ca_t ca;

		if (umad_get_ca(device->ca_name, &ca) < 0)
			continue;
		for (int num = 0; num <= ca.numports && num < UMAD_CA_MAX_PORTS; num++) {
			struct fs_local_port *port =
				ca.ports[num] ? FS_APPEND(*ports, *count) : NULL;

			if (port)
				describe(port, ca.ca_name, ca.ports[num]);
			full |= ca.ports[num] && !port;
		}
		umad_release_ca(&ca);
	}
	umad_free_ca_device_list(devices);
	FS_SORT(*ports, *count, compare_ports);
	if (!full)
		return 0;
	free(*ports);
	*ports = NULL;
	*count = 0;
	return fs_fail_memory(err);
}

/* A virtual function, or the second half of a split adapter, has no QP0. */
static bool lacks_smi(const struct fs_local_port *port)
{
	return port->capability_mask & FS_PORT_CAP_SM_DISABLED;
}

static int usability(const struct fs_local_port *port)
{
	if (port->ethernet)
		return 0;
	return port->state <= FS_DOWN ? 1 : 2 + (port->state == FS_ACTIVE);
}

/*
 * The halves of a split adapter share a port GUID. The one for SMPs has a port for each plane; as
 * in libibumad, the first that is Active is used. Returns `port` if it has no other half.
 */
static const struct fs_local_port *other_half(const struct fs_local_port *ports, uint32_t count,
					      const struct fs_local_port *port)
{
	const struct fs_local_port *half = NULL;

	for (const struct fs_local_port *at = ports; at < ports + count; at++)
		if (at->guid && at->guid == port->guid && lacks_smi(at) != lacks_smi(port) &&
		    usability(at) > (half ? usability(half) : 0))
			half = at;
	return half ?: port;
}

struct pair {
	const struct fs_local_port *smi, *gsi;
};

static struct pair pair_of(const struct fs_local_port *ports, uint32_t count,
			   const struct fs_local_port *port)
{
	const struct fs_local_port *half = other_half(ports, count, port);

	return lacks_smi(port) ? (struct pair){ half, port } : (struct pair){ port, half };
}

/* A port that has lost a plane may be down as a whole, and still see the fabric through the rest.
 */
static int fitness(struct pair pair)
{
	return 2 * (usability(pair.smi) + usability(pair.gsi)) + !lacks_smi(pair.smi);
}

static int explain_no_match(const struct fs_local_port *ports, uint32_t count, const char *ca,
			    unsigned num, struct fs_error *err)
{
	char list[400] = "", wanted[32] = "";
	size_t used = 0;

	if (!count)
		return fs_fail(err, -ENODEV,
			       "this host has no InfiniBand or Omni-Path adapter; run on one that "
			       "has (with its driver loaded), or name a saved fabric");
	for (uint32_t i = 0; i < count && used < sizeof(list); i++)
		used += snprintf(list + used, sizeof(list) - used, "%s%s port %u", i ? ", " : "",
				 ports[i].ca, ports[i].num);
	if (num)
		snprintf(wanted, sizeof(wanted), "%sport %u", ca ? " " : "", num);
	return fs_fail(err, -ENODEV, "this host has no %s%s; choose from %s", ca ? ca : "", wanted,
		       list);
}

static int check_usable(const struct fs_local_port *port, struct fs_error *err)
{
	if (port->ethernet)
		return fs_fail(err, -EPROTONOSUPPORT,
			       "%s port %u is in Ethernet mode; this command is for InfiniBand and "
			       "Omni-Path. For RoCE, run "
			       "`fabscope check --host`, or check the files of `snapshot --host`",
			       port->ca, port->num);
	if (port->state > FS_DOWN)
		return 0;
	return fs_fail(err, -ENETDOWN, "%s port %u is down; %s, or choose another port", port->ca,
		       port->num,
		       port->phys_state == FS_PHYS_DISABLED
			       ? "enable it"
			       : "check its cable and the switch's port");
}

int fs_local_port_choose(const char *ca, unsigned num, struct fs_local_port *smi,
			 struct fs_local_port *gsi, struct fs_error *err)
{
	struct fs_local_port *ports;
	struct pair best = { 0 };
	uint32_t count;
	int status = fs_local_ports(&ports, &count, err);

	if (status)
		return status;
	for (uint32_t i = 0; i < count; i++) {
		struct pair pair = pair_of(ports, count, &ports[i]);

		if ((!ca || !strcmp(ca, ports[i].ca)) && (!num || num == ports[i].num) &&
		    (!best.smi || fitness(pair) > fitness(best)))
			best = pair;
	}
	status = best.smi ? check_usable(best.smi, err)
			  : explain_no_match(ports, count, ca, num, err);
	if (best.smi && !status) {
		*smi = *best.smi;
		*gsi = *best.gsi;
	}
	free(ports);
	return status;
}

int fs_local_p_key_index(const struct fs_local_port *port, uint16_t p_key)
{
	int limited = -1;

	for (int i = 0; i < FS_ADAPTER_P_KEYS; i++) {
		if (port->p_keys[i] == (p_key | 0x8000))
			return i;
		if (limited < 0 && port->p_keys[i] == (p_key & 0x7fff))
			limited = i;
	}
	return limited;
}
