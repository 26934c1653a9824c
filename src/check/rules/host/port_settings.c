/* A host's port that is slower than the same port of similar hosts, or is set up differently. */
#include "check/host_traits.h"

#define SETTING(what, advice)                                                           \
	{                                                                               \
		.kind = FS_KIND_HOST_SETTING, .aspect = (what), .severity = FS_WARNING, \
		.badness = 3, .action = (advice)                                        \
	}

enum { P_KEY_BITS = 0x7fff, MOST_KEYS_SHOWN = 16 }; /* the top bit is the membership */

static bool read_rate(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->number = part->local->gbps;
	value->text = part->local->rate;
	return part->local->own.state > FS_DOWN && value->number > 0;
}

static void explain_rate(FS_UNUSED struct fs_check *c, struct fs_finding *finding,
			 const struct fs_host_part *part, const struct fs_norm *norm)
{
	FS_MEASURE_EXPECTED(finding, "gbps", part->local->gbps, norm->value.number);
	fs_finding_evidence(finding, "%s runs at {gbps} Gb/s, not {gbps.expected}",
			    part->adapter->name);
}

/* The rules on RoCE have an Ethernet port's settings. */
static bool is_managed(const struct fs_host_part *part)
{
	return part->local->own.state == FS_ACTIVE &&
	       fs_technology(part->local->technology)->has_manager;
}

/* A host that has not loaded IPoIB's module is told that. A copy of sysfs may lack interfaces. */
static bool read_ipoib_state(const struct fs_host_part *part, struct fs_trait_value *value)
{
	static const char *const states[] = {
		"absent", [FS_IPOIB_DOWN] = "down", [FS_IPOIB_NO_CARRIER] = "no-carrier",
		[FS_IPOIB_UP] = "up"
	};
	const struct fs_host_port *local = part->local;

	value->number = local->ipoib_state;
	value->text = states[local->ipoib_state];
	return is_managed(part) &&
	       (local->ipoib_state ||
		(!local->netdev && part->host->known & FS_HOST_KNOWS_FUNCTIONS &&
		 fs_host_setting(part->host, FS_FROM_MODULES, "ib_ipoib")));
}

static void explain_ipoib_state(FS_UNUSED struct fs_check *c, struct fs_finding *finding,
				const struct fs_host_part *part,
				FS_UNUSED const struct fs_norm *norm)
{
	static const char *const states[] = { [FS_IPOIB_DOWN] = "is administratively down",
					      [FS_IPOIB_NO_CARRIER] =
						      "is set up, but has no carrier",
					      [FS_IPOIB_UP] = "is up" };

	if (part->local->ipoib_state)
		fs_finding_evidence(finding, "%s, on %s, %s",
				    part->local->netdev ?: "the interface", part->adapter->name,
				    states[part->local->ipoib_state]);
	else
		fs_finding_evidence(finding, "%s has no IPoIB interface", part->adapter->name);
}

static bool read_ipoib_mode(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->text = part->local->ipoib_mode == FS_IPOIB_CONNECTED ? "connected" : "datagram";
	return is_managed(part) && part->local->ipoib_mode;
}

static bool read_ipoib_mtu(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->number = part->local->netdev_mtu;
	return is_managed(part) && value->number;
}

static bool read_mtu(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->number = part->local->own.mtu_active;
	return is_managed(part) && value->number;
}

/* Jobs use the first key unless they are told otherwise. The order of the rest is the manager's. */
static bool read_p_keys(const struct fs_host_part *part, struct fs_trait_value *value)
{
	const struct fs_table *keys = part->local->own.tables[FS_P_KEYS];

	for (size_t at = 0; keys && at + 2 <= keys->size; at += 2) {
		uint64_t key = fs_table_get(keys, at, 2);

		if (key & P_KEY_BITS)
			value->digest += fs_mix(2 * key + !at);
	}
	return is_managed(part) && keys;
}

static const char *p_key_words(struct fs_finding *finding, const struct fs_host_port *local)
{
	const struct fs_table *keys = local->own.tables[FS_P_KEYS];
	const char *list = "";
	unsigned shown = 0;

	for (size_t at = 0; at + 2 <= keys->size && shown <= MOST_KEYS_SHOWN; at += 2) {
		unsigned key = fs_table_get(keys, at, 2);

		if (key & P_KEY_BITS || !at)
			list = fs_finding_join(finding, list,
					       shown++ < MOST_KEYS_SHOWN
						       ? fs_finding_text(finding, "0x%04x", key)
						       : "...");
	}
	return *list ? list : "none";
}

static void explain_p_keys(FS_UNUSED struct fs_check *c, struct fs_finding *finding,
			   const struct fs_host_part *part, const struct fs_norm *norm)
{
	FS_MEASURE_EXPECTED(finding, "p_keys", p_key_words(finding, part->local),
			    p_key_words(finding, norm->example.local));
	fs_finding_evidence(finding, "%s has {this}, where %s {this.expected}", part->adapter->name,
			    fs_norm_holders(norm->is_planned));
}

static const struct fs_trait traits[] = {
	{ { .kind = FS_KIND_LINK_SLOW,
	    .aspect = "host",
	    .severity = FS_WARNING,
	    .badness = 6,
	    .action =
		    "Reseat or replace the cable. If several ports are slow, check the rates that "
		    "the adapters and the switches allow." },
	  .key = "rate",
	  .name = "rate",
	  .other = "a lower rate",
	  .form = FS_TRAIT_AMOUNT,
	  .of_ports = true,
	  .read = read_rate,
	  .explain = explain_rate },
	{ { .kind = FS_KIND_HOST_SETTING,
	    .aspect = "ipoib-state",
	    .severity = FS_WARNING,
	    .badness = 6,
	    .action = "Mounts and other IP traffic over it fail. Bring the interface up. If it has "
		      "no "
		      "carrier, look in the kernel's log for a failed multicast join." },
	  .key = "ipoib_state",
	  .name = "IPoIB state",
	  .form = FS_TRAIT_AMOUNT,
	  .of_ports = true,
	  .read = read_ipoib_state,
	  .explain = explain_ipoib_state },
	{ SETTING("ipoib-mode", "Set the same mode in the interface's settings."),
	  .key = "ipoib_mode", .name = "IPoIB mode", .form = FS_TRAIT_TEXT, .of_ports = true,
	  .read = read_ipoib_mode },
	{ SETTING("ipoib-mtu", "Large packets between the hosts may be lost. Set the same MTU."),
	  .key = "ipoib_mtu", .name = "IPoIB MTU", .form = FS_TRAIT_NUMBER, .of_ports = true,
	  .read = read_ipoib_mtu },
	{ SETTING("mtu", "Check the MTU that the adapter and the switch's port allow."),
	  .key = "mtu", .name = "MTU", .form = FS_TRAIT_NUMBER, .of_ports = true,
	  .read = read_mtu },
	{ SETTING("p-keys", "Check the port's GUID in the subnet manager's partitions."),
	  .key = "p_keys", .name = "P_Keys", .other = "other P_Keys", .form = FS_TRAIT_DIGEST,
	  .of_ports = true, .read = read_p_keys, .explain = explain_p_keys },
};

static void run(struct fs_check *c)
{
	for (size_t i = 0; i < FS_COUNT(traits); i++)
		fs_check_compare_hosts(c, &traits[i]);
}

const struct fs_rule fs_rule_port_settings = { .run = run, .scopes = FS_SCOPE_SITE };
