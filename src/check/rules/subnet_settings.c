/*
 * Settings that a subnet manager gives to all similar ports alike. A port that differs was missed
 * by the manager, or was changed afterwards.
 *
 * The manager's SL and the subnet timeout are left out. Some routing engines give each port an SL
 * of its own, and the timeout only paces management traffic.
 */
#include <inttypes.h>

#include "check/rule.h"

enum {
	MIN_SIMILAR = 3,	/* of two ports, neither is the usual one */
	USUAL_PERCENT = 66,	/* a value is usual if so many of the similar ports have it */
	LONGEST_LIFETIME = 19,	/* lifetimes are 4.096 us times 2^code; higher codes never end */
	MUCH_SHORTER_CODES = 3, /* managers scale lifetimes by a switch's place, but not 8 times */
};
#define LIFETIME_UNIT_MS 0.004096

#define SWEEP "Have the subnet manager do a full sweep. If the difference stays, "
#define DIFFERS(name, level, words, advice)                                                      \
	{                                                                                        \
		.kind = FS_KIND_SUBNET_SETTING, .aspect = (name), .severity = (level),           \
		.basis = FS_INFERRED, .badness = (level) == FS_INFO ? 1 : 3, .action = (advice), \
		.many = (words), .folds_from = 2                                                 \
	}

static const struct fs_fault other_prefix = {
	.kind = FS_KIND_SUBNET_SETTING,
	.aspect = "prefix",
	.severity = FS_WARNING,
	.badness = 6,
	.action = "MPI takes such a port for one of another subnet, and path queries for it fail. "
		  "Give all subnet managers the same prefix, then have the master do a full sweep.",
	.many = "ports have another subnet prefix than the rest",
	.folds_from = 2,
};

/* Ports are compared only with those of the same role. */
enum role { ROLE_NONE, ROLE_HOST, ROLE_SWITCH, ROLE_TO_END_NODE, ROLE_TO_SWITCH, ROLE_COUNT };

struct setting {
	struct fs_fault fault;
	unsigned roles; /* a bit for each */
	/* False if the port's value was not read, or if it has none. */
	bool (*read)(const struct fs_fabric *f, const struct fs_port *port, uint64_t *value);
	/* Whether the difference does harm. NULL if any does. */
	bool (*harms)(const struct fs_fabric *f, const struct fs_port *port, uint64_t value,
		      uint64_t usual);
	void (*describe)(struct fs_finding *finding, const char *name, uint64_t value,
			 uint64_t usual);
};

/* A manager has not finished with a port that is not Active. */
static enum role role_of(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(f, port);
	const struct fs_port *far = fs_port_peer(f, port);

	if (!(port->flags & FS_PORT_PRESENT) || node->flags & FS_NODE_STUB ||
	    (port->state && port->state != FS_ACTIVE))
		return ROLE_NONE;
	if (node->type != FS_SWITCH)
		return far && fs_node_is_host(node) ? ROLE_HOST : ROLE_NONE;
	if (!port->num)
		return ROLE_SWITCH;
	if (!far || fs_port_node(f, far)->flags & FS_NODE_AGGREGATION)
		return ROLE_NONE;
	return fs_port_on_switch(f, far) ? ROLE_TO_SWITCH : ROLE_TO_END_NODE;
}

static bool has_port_info(const struct fs_port *port)
{
	return port->detail && port->vls_supported;
}

static bool read_prefix(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port,
			uint64_t *value)
{
	*value = port->detail ? port->detail->subnet_prefix : 0;
	return *value;
}

static bool read_lmc(const struct fs_fabric *f, const struct fs_port *port, uint64_t *value)
{
	*value = port->lmc;
	return port->flags & FS_PORT_HAS_LID && fs_port_lid_valid(f, port);
}

static void describe_lmc(struct fs_finding *finding, const char *name, uint64_t value,
			 uint64_t usual)
{
	FS_MEASURE_EXPECTED(finding, "lmc", value, usual);
	fs_finding_summary(finding, "%s has an LMC of {this}; most hosts have {this.expected}",
			   name);
}

/* A link counts once. One whose ends differ is reported by the rule on ports. */
static bool stands_for_link(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->flags & FS_PORT_FROM || !fs_port_on_switch(f, fs_port_peer(f, port));
}

static bool read_mtu(const struct fs_fabric *f, const struct fs_port *port, uint64_t *value)
{
	*value = port->mtu_active;
	return *value && stands_for_link(f, port) && *value == fs_port_peer(f, port)->mtu_active;
}

static bool mtu_is_held_down(const struct fs_fabric *f, const struct fs_port *port, uint64_t value,
			     uint64_t usual)
{
	return value < usual &&
	       FS_MIN(port->mtu_supported, fs_port_peer(f, port)->mtu_supported) >= usual;
}

static void describe_mtu(struct fs_finding *finding, const char *name, uint64_t value,
			 uint64_t usual)
{
	FS_MEASURE_EXPECTED(finding, "mtu", value, usual);
	fs_finding_summary(finding,
			   "%s is set to an MTU of {this:d}; similar links have {this.expected:d}",
			   name);
}

static bool read_vls(const struct fs_fabric *f, const struct fs_port *port, uint64_t *value)
{
	*value = port->vls_active;
	return *value && stands_for_link(f, port) && *value == fs_port_peer(f, port)->vls_active;
}

static bool vls_are_held_down(const struct fs_fabric *f, const struct fs_port *port, uint64_t value,
			      uint64_t usual)
{
	return value < usual &&
	       FS_MIN(port->vls_supported, fs_port_peer(f, port)->vls_supported) >= usual;
}

static void describe_vls(struct fs_finding *finding, const char *name, uint64_t value,
			 uint64_t usual)
{
	FS_MEASURE_EXPECTED(finding, "vls", value, usual);
	fs_finding_summary(finding, "%s is set to {this} VL{s}; similar links have {this.expected}",
			   name);
}

static bool read_hoq_life(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port,
			  uint64_t *value)
{
	if (!has_port_info(port))
		return false;
	*value = FS_MIN(port->detail->hoq_life[0], LONGEST_LIFETIME + 1);
	return true;
}

static bool read_switch_life(const struct fs_fabric *f, const struct fs_port *port, uint64_t *value)
{
	const struct fs_switch *sw = fs_port_node(f, port)->sw;

	*value = FS_MIN(sw->life_time, LONGEST_LIFETIME + 1);
	return sw->flags & FS_SWITCH_HAS_INFO;
}

/* A short lifetime drops packets under load. With an endless one, a stuck port blocks others. */
static bool lifetime_harms(FS_UNUSED const struct fs_fabric *f,
			   FS_UNUSED const struct fs_port *port, uint64_t value, uint64_t usual)
{
	return value > LONGEST_LIFETIME || value + MUCH_SHORTER_CODES <= usual;
}

static const char *lifetime_text(struct fs_finding *finding, uint64_t code)
{
	if (code > LONGEST_LIFETIME)
		return "unlimited";
	return fs_finding_text(finding, "%.4g ms", LIFETIME_UNIT_MS * (double)FS_BIT(code));
}

static void describe_hoq_life(struct fs_finding *finding, const char *name, uint64_t value,
			      uint64_t usual)
{
	FS_MEASURE_EXPECTED(finding, "hoq_life", lifetime_text(finding, value),
			    lifetime_text(finding, usual));
	fs_finding_summary(finding,
			   "the head-of-queue lifetime of %s is {this}; that of similar ports is "
			   "{this.expected}",
			   name);
}

static void describe_switch_life(struct fs_finding *finding, const char *name, uint64_t value,
				 uint64_t usual)
{
	FS_MEASURE_EXPECTED(finding, "switch_life", lifetime_text(finding, value),
			    lifetime_text(finding, usual));
	fs_finding_summary(
		finding,
		"the packet lifetime of %s is {this}; that of most switches is {this.expected}",
		name);
}

static bool read_enforcement(const struct fs_fabric *f, const struct fs_port *port, uint64_t *value)
{
	if (!has_port_info(port) || !fs_port_node(f, port)->sw->partition_enforcement_cap)
		return false;
	*value = port->detail->enforce_inbound || port->detail->enforce_outbound;
	return true;
}

static bool is_off(FS_UNUSED const struct fs_fabric *f, FS_UNUSED const struct fs_port *port,
		   uint64_t value, FS_UNUSED uint64_t usual)
{
	return !value;
}

static void describe_enforcement(struct fs_finding *finding, const char *name,
				 FS_UNUSED uint64_t value, FS_UNUSED uint64_t usual)
{
	FS_MEASURE_EXPECTED(finding, "partition_enforcement", "off", "on");
	fs_finding_summary(finding, "%s does not enforce partitions; similar ports do", name);
}

#define LINK_ROLES (1 << ROLE_TO_END_NODE | 1 << ROLE_TO_SWITCH)
#define LIFETIME_ADVICE                                                                        \
	"A short lifetime drops packets under load; an unlimited one lets a stuck port block " \
	"others. " SWEEP "check the switch's own configuration."

static const struct setting settings[] = {
	{ .fault = DIFFERS("lmc", FS_WARNING, "ports have another LMC than most hosts",
			   "Jobs that use several paths send to LIDs that are not answered. " SWEEP
			   "reset the port."),
	  .roles = 1 << ROLE_HOST,
	  .read = read_lmc,
	  .describe = describe_lmc },
	{ .fault = DIFFERS("mtu", FS_WARNING, "links are set to a smaller MTU than they support",
			   "Packets of the usual size are dropped there. " SWEEP "reset the port."),
	  .roles = LINK_ROLES,
	  .read = read_mtu,
	  .harms = mtu_is_held_down,
	  .describe = describe_mtu },
	{ .fault = DIFFERS("vls", FS_INFO, "links are set to fewer VLs than they support",
			   "Service levels share VLs there. " SWEEP "reset the port."),
	  .roles = LINK_ROLES,
	  .read = read_vls,
	  .harms = vls_are_held_down,
	  .describe = describe_vls },
	{ .fault = DIFFERS("hoq-life", FS_WARNING, "ports have an unusual head-of-queue lifetime",
			   LIFETIME_ADVICE),
	  .roles = LINK_ROLES,
	  .read = read_hoq_life,
	  .harms = lifetime_harms,
	  .describe = describe_hoq_life },
	{ .fault = DIFFERS("switch-life", FS_WARNING, "switches have an unusual packet lifetime",
			   LIFETIME_ADVICE),
	  .roles = 1 << ROLE_SWITCH,
	  .read = read_switch_life,
	  .harms = lifetime_harms,
	  .describe = describe_switch_life },
	{ .fault = DIFFERS("enforcement", FS_INFO, "ports do not enforce partitions",
			   "The switch lets any P_Key through there. " SWEEP
			   "check the manager's settings."),
	  .roles = 1 << ROLE_TO_END_NODE,
	  .read = read_enforcement,
	  .harms = is_off,
	  .describe = describe_enforcement },
};

/* Boyer and Moore's vote: if more than half of the values are equal, `leader` ends as that one. */
struct vote {
	uint64_t leader;
	uint32_t lead, voters, agreeing;
};

static void cast_vote(struct vote *vote, uint64_t value)
{
	if (!vote->lead)
		vote->leader = value;
	if (value == vote->leader)
		vote->lead++;
	else
		vote->lead--;
	vote->voters++;
}

static bool has_usual_value(const struct vote *vote)
{
	return vote->voters >= MIN_SIMILAR &&
	       (uint64_t)vote->agreeing * 100 >= (uint64_t)vote->voters * USUAL_PERCENT;
}

/* `roles` is by port. */
static void judge_setting(struct fs_check *c, const struct setting *setting, const uint8_t *roles)
{
	const struct fs_fabric *f = c->f;
	struct vote votes[ROLE_COUNT] = { 0 };
	uint64_t value;
	bool differs = false;

#define for_each_value(id)                               \
	for (fs_id id = 0; (id) < f->port_count; (id)++) \
		if (setting->roles >> roles[id] & 1 && setting->read(f, &f->ports[id], &value))

	for_each_value(id)
	{
		cast_vote(&votes[roles[id]], value);
		differs |= votes[roles[id]].lead != votes[roles[id]].voters;
	}
	if (!differs)
		return;
	for_each_value(id)
	{
		votes[roles[id]].agreeing += value == votes[roles[id]].leader;
	}
	for_each_value(id)
	{
		const struct fs_port *port = &f->ports[id];
		uint64_t usual = votes[roles[id]].leader;

		if (value == usual || !has_usual_value(&votes[roles[id]]) ||
		    (setting->harms && !setting->harms(f, port, value, usual)))
			continue;
		setting->describe(fs_check_find_at_port(c, &setting->fault, port),
				  fs_name_port(c->names, port), value, usual);
	}
#undef for_each_value
}

static bool has_prefix(const struct fs_fabric *f, fs_id id, const uint8_t *roles, uint64_t *prefix)
{
	return (roles[id] == ROLE_HOST || roles[id] == ROLE_SWITCH) &&
	       read_prefix(f, &f->ports[id], prefix);
}

/* A subnet has one prefix, so any second one is a fault. Returns whether any was read. */
static bool judge_prefixes(struct fs_check *c, const uint8_t *roles)
{
	const struct fs_fabric *f = c->f;
	const struct fs_port *master = fs_master_port(f);
	struct vote vote = { 0 };
	uint64_t prefix, right;

	for (fs_id id = 0; id < f->port_count; id++)
		if (has_prefix(f, id, roles, &prefix))
			cast_vote(&vote, prefix);
	bool by_master = master && read_prefix(f, master, &right);

	if (!by_master)
		right = vote.leader;
	for (fs_id id = 0; id < f->port_count; id++) {
		if (!has_prefix(f, id, roles, &prefix) || prefix == right)
			continue;
		struct fs_finding *finding = fs_check_find_at_port(c, &other_prefix, &f->ports[id]);

		FS_MEASURE_EXPECTED(finding, "subnet_prefix",
				    fs_finding_text(finding, "0x%016" PRIx64, prefix),
				    fs_finding_text(finding, "0x%016" PRIx64, right));
		fs_finding_summary(finding, "%s has the subnet prefix {this}; %s {this.expected}",
				   fs_name_port(c->names, &f->ports[id]),
				   by_master ? "the master subnet manager has"
					     : "other ports have");
	}
	return vote.voters;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	uint8_t *roles = FS_NEW(c->arena, uint8_t, f->port_count + 1);

	if (!roles)
		return;
	for (fs_id id = 0; id < f->port_count; id++)
		roles[id] = role_of(f, &f->ports[id]);
	if (!judge_prefixes(c, roles))
		fs_findings_not_checked(c->findings, FS_TOPIC_SUBNET_SETTINGS,
					"the input gives no prefixes or lifetimes");
	for (size_t i = 0; i < FS_COUNT(settings); i++)
		judge_setting(c, &settings[i], roles);
}

const struct fs_rule fs_rule_subnet_settings = {
	.run = run, .needs = FS_NEEDS_MANAGER | FS_NEEDS_TOPOLOGY | FS_NEEDS_ACTIVE_LINKS
};
