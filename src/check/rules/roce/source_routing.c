/*
 * Linux answers ARP for any of its addresses on any interface, and sends by the first route that
 * fits. With several adapters in one IP subnet, traffic then arrives at the wrong one.
 */
#include <stdio.h>
#include <stdlib.h>

#include "check/host_findings.h"

static const struct fs_fault shared_subnet = {
	.kind = FS_KIND_SOURCE_ROUTING,
	.severity = FS_WARNING,
	.badness = 6,
	.action =
		"Set net.ipv4.conf.all.arp_ignore to 1, and give each address a routing table and "
		"a rule that chooses it.",
	.many = "hosts have adapters in one IP subnet, and do not keep them apart",
	.folds_from = 2,
};

/* Comparing a host's addresses takes the square of their count. */
enum { MOST_ADDRESSES = 256 };
enum { LOCAL_TABLE = 255, ADDRESS_BITS = 128 };

struct address {
	const struct fs_host_address *is;
	const struct fs_host_port *local;
};

static bool is_ipv4(const struct fs_host_address *address)
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	return !memcmp(address->address, prefix, sizeof(prefix));
}

static bool is_link_local(const struct fs_host_address *address)
{
	return address->address[0] == 0xfe && (address->address[1] & 0xc0) == 0x80;
}

static bool share_prefix(const uint8_t *one, const uint8_t *other, unsigned bits)
{
	bits = FS_MIN(bits, ADDRESS_BITS);
	return !memcmp(one, other, bits / 8) &&
	       !(bits % 8 && (one[bits / 8] ^ other[bits / 8]) >> (8 - bits % 8));
}

static bool is_judged(const struct fs_host_port *local)
{
	return local->technology == FS_ETHERNET && local->own.state > FS_DOWN;
}

/* A VLAN's GIDs are in the table of the port under it. */
static const struct fs_host_port *port_of(const struct fs_site_host *host, const char *netdev)
{
	fs_for_each_host_port(local, host)
		if (local->netdev && !strcmp(local->netdev, netdev))
			return local;
	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count; gid++)
		if (gid->netdev && !strcmp(gid->netdev, netdev))
			return &host->ports[gid->port];
	return NULL;
}

static uint32_t list_addresses(const struct fs_site_host *host, struct address *list)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < host->address_count && count < MOST_ADDRESSES; i++) {
		const struct fs_host_address *address = &host->addresses[i];
		const struct fs_host_port *local =
			address->netdev ? port_of(host, address->netdev) : NULL;

		if (local && is_judged(local) && !is_link_local(address))
			list[count++] = (struct address){ address, local };
	}
	return count;
}

static const struct address *sharer(const struct address *list, uint32_t count,
				    const struct address *own)
{
	for (const struct address *other = list; other < list + count; other++)
		if (other->local != own->local && is_ipv4(other->is) == is_ipv4(own->is) &&
		    share_prefix(own->is->address, other->is->address,
				 FS_MIN(own->is->prefix_length, other->is->prefix_length)))
			return other;
	return NULL;
}

/* -1 if it was not read. */
static long sysctl(const struct fs_site_host *host, const char *netdev, const char *name)
{
	char key[96];
	size_t start = strlen("net.ipv4.conf.");

	snprintf(key, sizeof(key), "net.ipv4.conf.%.32s.%s", netdev, name);
	/* sysctl writes a dot in an interface's name as a slash. */
	for (size_t i = start; i < start + strnlen(netdev, 32); i++)
		key[i] = key[i] == '.' ? '/' : key[i];
	const char *value = fs_host_setting(host, FS_FROM_SYSCTL, key);

	return value ? strtol(value, NULL, 10) : -1;
}

/* The kernel takes the greater of the interface's setting and that of "all". */
static bool answers_for_others(const struct fs_site_host *host, const char *netdev)
{
	long all = sysctl(host, "all", "arp_ignore"), own = sysctl(host, netdev, "arp_ignore");

	return FS_MAX(all, own) == 0 && sysctl(host, "all", "arp_filter") <= 0 &&
	       sysctl(host, netdev, "arp_filter") <= 0;
}

static bool has_rule(const struct fs_site_host *host, const struct fs_host_address *address,
		     const struct fs_host_address *other)
{
	for (uint32_t i = 0; i < host->routing_rule_count; i++) {
		const struct fs_host_routing_rule *rule = &host->routing_rules[i];
		bool by_source =
			share_prefix(rule->source, address->address, rule->prefix_length) &&
			!share_prefix(rule->source, other->address, rule->prefix_length);

		if (rule->table != LOCAL_TABLE &&
		    (by_source || (rule->netdev && !strcmp(rule->netdev, address->netdev))))
			return true;
	}
	return false;
}

/* Names of interfaces. */
struct culprits {
	const char *names;
	const struct address *first;
	uint32_t count;
};

static void add_culprit(struct fs_check *c, struct culprits *list, const struct address *address)
{
	if (!list->count++)
		*list = (struct culprits){ address->is->netdev, address, 1 };
	else if (list->count <= FS_MANY)
		list->names = fs_naming_text(c->names, "%s, %s", list->names, address->is->netdev);
}

static void report(struct fs_check *c, const struct fs_site_host *host, struct culprits arp,
		   struct culprits rules)
{
	struct fs_host_part part = fs_part_of_port(host, (rules.first ?: arp.first)->local);
	struct fs_finding *finding = fs_check_find_at_part(c, &shared_subnet, &part);

	FS_MEASURE(finding, "without_arp_ignore", arp.count);
	FS_MEASURE(finding, "without_source_rule", rules.count);
	fs_finding_summary(finding, "%s has adapters in one IP subnet, without %s",
			   fs_name_host(c, host),
			   !rules.count ? "ARP settings that keep them apart"
			   : !arp.count ? "a source rule for each"
					: "ARP settings and source rules that keep them apart");
	if (arp.count)
		fs_finding_evidence(finding, "arp_ignore and arp_filter are 0 for %s", arp.names);
	if (rules.count)
		fs_finding_evidence(finding,
				    "no routing rule chooses a table for the address of %s",
				    rules.names);
	if (!rules.count)
		fs_finding_action(finding, "Set net.ipv4.conf.all.arp_ignore to 1 on %s.",
				  fs_name_host(c, host));
	else if (!arp.count)
		fs_finding_action(
			finding,
			"Give %s a routing table of its own, and choose it with `ip rule add "
			"from ADDRESS table N`.",
			rules.count == 1 ? rules.names : "each of these");
}

static void judge(struct fs_check *c, const struct fs_site_host *host)
{
	struct address list[MOST_ADDRESSES];
	uint32_t count = list_addresses(host, list);
	struct culprits arp = { 0 }, rules = { 0 };

	for (const struct address *own = list; own < list + count; own++) {
		const struct address *other = sharer(list, count, own);

		if (other && is_ipv4(own->is) && answers_for_others(host, own->is->netdev))
			add_culprit(c, &arp, own);
		if (other && host->known & FS_HOST_KNOWS_ROUTING_RULES &&
		    !has_rule(host, own->is, other->is))
			add_culprit(c, &rules, own);
	}
	if (arp.count || rules.count)
		report(c, host, arp, rules);
}

static bool lacks_facts(FS_UNUSED const struct fs_check *c, const struct fs_site_host *host)
{
	unsigned needed = FS_HOST_KNOWS_ADDRESSES | FS_HOST_KNOWS_ROUTING_RULES, ports = 0;

	fs_for_each_host_port(local, host)
		ports += is_judged(local);
	return ports > 1 &&
	       ((host->known & needed) != needed || sysctl(host, "all", "arp_ignore") < 0 ||
		host->address_count > MOST_ADDRESSES);
}

static void run(struct fs_check *c)
{
	fs_for_each_host(host, c)
		judge(c, host);
	fs_check_hosts_lack(c, FS_TOPIC_SOURCE_ROUTING,
			    "not all addresses, routing rules and ARP settings were read",
			    lacks_facts);
}

const struct fs_rule fs_rule_source_routing = { .run = run, .scopes = FS_SCOPE_SITE };
