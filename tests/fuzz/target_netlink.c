/* What the kernel, a module or a neighbour gives a host. The first byte chooses the reader. */
#include <stdlib.h>

#include "fuzz.h"

#if FS_WITH_ROCE
#include "source/ethernet/host/netdevs.h"
#include "source/ethernet/host/netlink.h"
#include "source/ethernet/lldp.h"
#include "util/cursor.h"

static int read_module(void *bytes, struct fs_module_range range, uint8_t *to)
{
	const uint8_t *from = fs_take(bytes, range.size);

	if (from)
		memcpy(to, from, range.size);
	return from ? 0 : -EIO;
}

static void take_netdevs(const void *datagram, size_t size)
{
	struct fs_netdevs all = { 0 };

	fs_netlink_take(&(struct fs_netlink_reply){ fs_netdevs_take, &all }, datagram, size);
	for (uint32_t i = 0; i < FS_MIN(all.netdev_count, 16); i++)
		if (!fs_netdev_lowest(&all, &all.netdevs[i], "/nonexistent"))
			abort();
	for (uint32_t i = 0; i < all.rule_count; i++)
		if (all.rules[i].prefix_length > 128)
			abort();
	fs_netdevs_free(&all);
}

void fuzz_netlink(const uint8_t *data, size_t size)
{
	static fs_netlink_reader *const readers[] = { fs_nic_take_dcb, fs_nic_take_speed,
						      fs_nic_take_pause, fs_nic_take_fec };
	enum { NETDEVS = FS_COUNT(readers), MODULE, LLDP };
	struct fs_nic nic = { .state = FS_ACTIVE, .mbps = 100000, .driver = "ice" };
	struct fs_arena arena = { 0 };
	struct fs_port port = { 0 };
	/* A copy is aligned, as the kernel's datagrams are. */
	uint8_t *rest = size > 1 ? malloc(--size) : NULL;

	if (!rest)
		return;
	memcpy(rest, data + 1, size);
	if (*data < NETDEVS) {
		fs_netlink_take(&(struct fs_netlink_reply){ readers[*data], &nic }, rest, size);
	} else if (*data == NETDEVS) {
		take_netdevs(rest, size);
	} else if (*data == MODULE) {
		if (!fs_module_read(&nic.module, read_module, &(struct fs_cursor){ rest, size }))
			fs_module_decode(&nic.module, &arena, &port);
	} else {
		fs_lldp_take_tlv(&nic.ethernet, FS_OUI_IEEE_802_1, *rest, rest + 1, size - 1);
		fs_lldp_take_tlv(&nic.ethernet, FS_OUI_CEE, *rest, rest + 1, size - 1);
		fs_lldp_port_id(&arena, *rest, rest + 1, size - 1);
	}
	fs_driver_counts_give(&nic.counts, &arena, &port);
	fs_arena_free(&arena);
	free(rest);
}
#else
void fuzz_netlink(const uint8_t *data FS_UNUSED, size_t size FS_UNUSED)
{
}
#endif
