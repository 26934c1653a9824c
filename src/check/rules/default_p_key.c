/*
 * The P_Key at index 0 of each host's table, which NCCL and most MPIs use unless told otherwise.
 * Two ports can talk if they use one partition, and at least one of them is a full member.
 * Tenants that each have their own partition at index 0 are no fault.
 */
#include "check/rule.h"
#include "model/adapters.h"

enum { FULL_MEMBER = 0x8000, PARTITION_BITS = 0x7fff, KEY_COUNT = 1 << 16, KEY_BYTES = 2 };

#define PUT_FIRST \
	"put the jobs' partition at index 0, with full membership (OpenSM: the flag indx0)."

static const struct fs_fault other_index = {
	.kind = FS_KIND_P_KEY_INDEX,
	.aspect = "other-index",
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Tell jobs which P_Key to use (NCCL_IB_PKEY, UCX_IB_PKEY), or " PUT_FIRST,
	.many = "host ports cannot talk to each other by the P_Key at index 0, which jobs use by "
		"default",
	.folds_from = 2,
};
static const struct fs_fault isolated = {
	.kind = FS_KIND_P_KEY_INDEX,
	.aspect = "isolated",
	.severity = FS_WARNING,
	.badness = 7,
	.action = "In the subnet manager's partitions, " PUT_FIRST,
	.many = "host ports cannot talk to each other: they are full members of no partition",
	.folds_from = 2,
};
static const struct fs_fault limited = {
	.kind = FS_KIND_P_KEY_INDEX,
	.aspect = "limited",
	.severity = FS_INFO,
	.badness = 1,
	.action = "If these hosts are spare, or only clients of servers, no action is needed.",
	.many = "host ports can talk only to full members by the P_Key at index 0",
	.folds_from = 2,
};
static const struct fs_fault differs = {
	.kind = FS_KIND_DEFAULT_P_KEY,
	.aspect = "differs",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 5,
	.action = "Jobs that include such a port fail. In the subnet manager's partitions, give it "
		  "the same membership as the other hosts.",
	.many = "host ports have another P_Key at index 0 than most",
	.folds_from = 2,
};

/* The ports that have one value at index 0. */
struct holders {
	uint32_t ports;
	fs_id host; /* of the first */
	bool several_hosts;
	bool any_without_manager;
};

struct keys {
	struct fs_check *c;
	struct fs_hosts hosts;
	struct holders *holders; /* by P_Key */
	uint32_t ports;
	uint16_t usual; /* what more than half of the ports have, if `has_usual` */
	bool has_usual;
};

static bool is_host_port(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->peer != FS_NONE && fs_node_is_host(fs_port_node(f, port)) &&
	       fs_port_usable(port);
}

static bool is_judged(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->tables[FS_P_KEYS] && is_host_port(f, port);
}

static uint16_t key_at(const struct fs_port *port, uint32_t index)
{
	return fs_table_get(port->tables[FS_P_KEYS], (size_t)index * KEY_BYTES, KEY_BYTES);
}

static bool is_full(uint16_t key)
{
	return key & FULL_MEMBER && key & PARTITION_BITS;
}

static bool runs_manager(const struct fs_port *port)
{
	return port->detail && port->detail->capability_mask & FS_CAPABILITY_IS_SM;
}

/* The first later index at which the port is a full member of a partition for jobs; else 0. */
static uint32_t usable_index(const struct keys *k, const struct fs_port *port)
{
	for (uint32_t index = 1; index < port->tables[FS_P_KEYS]->size / KEY_BYTES; index++) {
		uint16_t key = key_at(port, index);

		if (is_full(key) &&
		    (key & PARTITION_BITS) != k->c->facts->technology->management_p_key)
			return index;
	}
	return 0;
}

static void count_holders(struct keys *k)
{
	const struct fs_fabric *f = k->c->f;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!is_judged(f, port))
			continue;
		uint16_t key = key_at(port, 0);
		struct holders *holders = &k->holders[key];

		if (!holders->ports++)
			holders->host = k->hosts.of_node[port->node];
		holders->several_hosts |= holders->host != k->hosts.of_node[port->node];
		holders->any_without_manager |= !runs_manager(port);
		if (holders->ports > k->holders[k->usual].ports)
			k->usual = key;
		k->ports++;
	}
	k->has_usual =
		k->holders[k->usual].several_hosts && k->holders[k->usual].ports * 2 > k->ports;
}

/* For a port that is no full member by index 0. */
static const struct fs_fault *fault_of_limited(const struct keys *k, const struct fs_port *port)
{
	uint16_t key = key_at(port, 0);
	const struct holders *same = &k->holders[key], *full = &k->holders[key | FULL_MEMBER];
	bool has_servers = key & PARTITION_BITS && full->any_without_manager;

	/* The only limited member of a partition reaches all the others. */
	if (has_servers && !same->several_hosts)
		return &limited;
	if (k->has_usual && is_full(k->usual))
		return &differs;
	if (usable_index(k, port))
		return &other_index;
	return k->has_usual && key == k->usual && !has_servers ? &isolated : &limited;
}

static const struct fs_fault *fault_of(const struct keys *k, const struct fs_port *port)
{
	uint16_t key = key_at(port, 0);

	if (!is_full(key))
		return fault_of_limited(k, port);
	bool alone = !k->holders[key].several_hosts && !k->holders[key & PARTITION_BITS].ports;

	/* A manager's host is often in no partition but the default one. */
	return alone && k->has_usual && !runs_manager(port) ? &differs : NULL;
}

static void report(const struct keys *k, const struct fs_fault *fault, const struct fs_port *port)
{
	struct fs_finding *finding = fs_check_find_at_port(k->c, fault, port);
	const char *name = fs_name_port(k->c->names, port);
	uint16_t key = key_at(port, 0);

	if (fault == &differs) {
		FS_MEASURE_EXPECTED(finding, "p_key", fs_finding_text(finding, "0x%04x", key),
				    fs_finding_text(finding, "0x%04x", k->usual));
		fs_finding_summary(
			finding,
			"%s has the P_Key {this} at index 0; most hosts have {this.expected}",
			name);
		return;
	}
	FS_MEASURE(finding, "p_key", fs_finding_text(finding, "0x%04x", key));
	const char *first = fs_finding_text(finding, "%s has %s at index 0 ({p_key})", name,
					    key & PARTITION_BITS ? "a limited P_Key" : "no P_Key");

	if (fault != &other_index)
		return fs_finding_summary(finding, "%s", first);
	uint32_t index = usable_index(k, port);

	FS_MEASURE(finding, "usable_p_key",
		   fs_finding_text(finding, "0x%04x", key_at(port, index)));
	FS_MEASURE(finding, "usable_index", index);
	fs_finding_summary(finding, "%s, and can talk by {usable_p_key} at index {usable_index}",
			   first);
}

static void judge_keys(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct keys k = { .c = c, .holders = FS_NEW(c->arena, struct holders, KEY_COUNT) };

	c->arena->failed |= fs_hosts_build(&k.hosts, f) != 0;
	if (!c->arena->failed) {
		count_holders(&k);
		for (const struct fs_port *port = f->ports; port < f->ports + f->port_count;
		     port++) {
			const struct fs_fault *fault =
				is_judged(f, port) ? fault_of(&k, port) : NULL;

			if (fault)
				report(&k, fault, port);
		}
	}
	fs_hosts_free(&k.hosts);
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	uint32_t read = 0, unread = 0;
	uint16_t first = 0;
	bool all_alike = true;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!is_judged(f, port)) {
			unread += is_host_port(f, port);
			continue;
		}
		if (!read++)
			first = key_at(port, 0);
		all_alike &= key_at(port, 0) == first;
	}
	if (read && !(all_alike && is_full(first)))
		judge_keys(c);
	/* A source that failed to read a table, or was told not to, says so itself. */
	if (!unread || fs_fabric_has_gap(f, FS_GAP_UNREAD, FS_TOPIC_PARTITIONS) ||
	    fs_fabric_has_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_PARTITIONS))
		return;
	if (read)
		fs_findings_not_checked(c->findings, FS_TOPIC_PARTITIONS,
					"the input has no P_Keys for %u host port%s", unread,
					fs_plural(unread));
	else
		fs_findings_not_checked(c->findings, FS_TOPIC_PARTITIONS,
					"the input has no P_Keys");
}

const struct fs_rule fs_rule_default_p_key = {
	.run = run, .needs = FS_NEEDS_MANAGER | FS_NEEDS_TOPOLOGY | FS_NEEDS_ACTIVE_LINKS
};
