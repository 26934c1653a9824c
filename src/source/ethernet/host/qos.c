/* A port's classes of traffic: PFC and the DSCP map from the kernel's DCB, and ECN. */
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "source/ethernet/host/netlink.h"
#include "source/ethernet/host/nic.h"
#include "source/ethernet/lldp.h"
#include "util/scan.h"

/*
 * A driver that keeps no such counts leaves them at 0. While PFC is off, mlx5 gives the pauses of
 * the whole link as those of priority 0.
 */
static void take_pfc_counts(struct fs_nic *nic, const struct ieee_pfc *pfc)
{
	uint64_t any = 0;

	for (unsigned p = 0; p < FS_PRIORITIES; p++)
		any |= pfc->requests[p] | pfc->indications[p];
	for (unsigned p = 0; any && p < FS_PRIORITIES; p++) {
		if (!(pfc->pfc_en >> p & 1))
			continue;
		fs_driver_counts_put(&nic->counts, FS_XMIT_PFC_0 + p, pfc->requests[p]);
		fs_driver_counts_put(&nic->counts, FS_RCV_PFC_0 + p, pfc->indications[p]);
	}
}

/* If a DSCP has several rows, the highest priority stands. */
static void take_own_row(struct fs_ethernet *port, const struct dcb_app *row)
{
	if (row->selector != FS_DCBX_DSCP || row->protocol >= FS_DSCPS ||
	    row->priority >= FS_PRIORITIES)
		return;
	if (!(port->known & FS_KNOWS_DSCP_MAP))
		memset(port->dscp_priority, FS_NO_PRIORITY, FS_DSCPS);
	uint8_t *priority = &port->dscp_priority[row->protocol];

	if (*priority == FS_NO_PRIORITY || *priority < row->priority)
		*priority = row->priority;
	port->known |= FS_KNOWS_DSCP_MAP;
}

static void take_table(struct fs_ethernet *port, const struct nlattr *table, bool is_peers)
{
	const struct nlattr *attribute;
	struct dcb_app row;

	if (!table)
		return;
	mnl_attr_for_each_nested(attribute, table)
	{
		if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE_APP ||
		    !fs_attribute_copy(attribute, &row, sizeof(row)))
			continue;
		if (is_peers)
			fs_lldp_take_application(port, row.selector, row.protocol, row.priority);
		else
			take_own_row(port, &row);
	}
}

/*
 * These two drivers trust DSCP exactly while the table has a DSCP in it. With the others, RoCE
 * can have a map of its own that the kernel does not see.
 */
static unsigned trust_by_table(const struct fs_nic *nic)
{
	if (nic->ethernet.known & FS_KNOWS_DSCP_MAP)
		return FS_TRUST_DSCP;
	return fs_starts_with(nic->driver, "mlx5") || !strcmp(nic->driver, "ice") ? FS_TRUST_PCP
										  : 0;
}

int fs_nic_take_dcb(const struct nlmsghdr *message, void *context)
{
	struct fs_nic *nic = context;
	struct fs_ethernet *port = &nic->ethernet;
	struct fs_attributes top = fs_attributes_of(message, sizeof(struct dcbmsg));
	struct fs_attributes ieee = fs_attributes_in(top.of[DCB_ATTR_IEEE]);
	struct ieee_pfc pfc;

	if (fs_attribute_copy(ieee.of[DCB_ATTR_IEEE_PFC], &pfc, sizeof(pfc))) {
		port->pfc = pfc.pfc_en;
		port->known |= FS_KNOWS_PFC;
		take_pfc_counts(nic, &pfc);
	}
	/* A driver that has heard no peer gives zeros. */
	if (fs_attribute_copy(ieee.of[DCB_ATTR_IEEE_PEER_PFC], &pfc, sizeof(pfc)) &&
	    (pfc.pfc_cap || pfc.pfc_en)) {
		port->peer_pfc = pfc.pfc_en;
		port->known |= FS_KNOWS_PEER_PFC;
	}
	take_table(port, ieee.of[DCB_ATTR_IEEE_APP_TABLE], false);
	take_table(port, ieee.of[DCB_ATTR_IEEE_PEER_APP], true);
	if (port->known & (FS_KNOWS_PFC | FS_KNOWS_DSCP_MAP))
		port->trust = trust_by_table(nic);
	return 0;
}

int fs_nic_ask_pfc(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	struct nlmsghdr *request = fs_netlink_request(channels->route, RTM_GETDCB, 0);
	struct dcbmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	header->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(request, DCB_ATTR_IFNAME, nic->name);
	int status = fs_netlink_ask(channels->route, fs_nic_take_dcb, nic);
	/* NVIDIA's own build of mlx5 tells it outright. */
	struct fs_short_file trust =
		fs_short_file("%s/class/net/%s/qos/trust", channels->sysfs, nic->name);

	if (!strcmp(trust.line, "dscp"))
		nic->ethernet.trust = FS_TRUST_DSCP;
	else if (!strcmp(trust.line, "pcp"))
		nic->ethernet.trust = FS_TRUST_PCP;
	return status ?: nic->ethernet.known & FS_KNOWS_PFC ? 0 : -EOPNOTSUPP;
}

/*
 * Only that build shows it. ECN is on if the port both reports marked packets (as a notification
 * point) and slows down when it is told of them (as a reaction point).
 */
int fs_nic_ask_ecn(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	static const char *const roles[] = { "roce_np", "roce_rp" };
	unsigned priorities = UINT8_MAX;

	for (size_t role = 0; role < FS_COUNT(roles); role++) {
		for (unsigned p = 0; p < FS_PRIORITIES; p++) {
			struct fs_short_file file =
				fs_short_file("%s/class/net/%s/ecn/%s/enable/%u", channels->sysfs,
					      nic->name, roles[role], p);
			uint64_t is_on;

			if (!fs_parse_number(file.line, 1, &is_on))
				return -EOPNOTSUPP;
			if (!is_on)
				priorities &= ~(1U << p);
		}
	}
	nic->ethernet.ecn = priorities;
	nic->ethernet.known |= FS_KNOWS_ECN;
	return 0;
}
