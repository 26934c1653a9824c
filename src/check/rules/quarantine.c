/* The nodes that Omni-Path's fabric manager keeps out of the fabric. */
#include <inttypes.h>

#include "check/rule.h"
#include "wire/opa_mad.h"

#define AGAINST_PLAN \
	"Move the cable, or correct the fabric manager's topology file; then bounce the port."
#define AGAINST_SETTINGS \
	"Update the node's firmware or settings to match opafm.xml; then bounce the port."

static const struct fs_fault quarantined = {
	.kind = FS_KIND_QUARANTINED,
	.severity = FS_WARNING,
	.badness = 6,
	.action = "Look the node up in the fabric manager's log.",
};
/* A switch takes its hosts with it, and a false identity may be an attack. */
static const struct fs_fault grave = {
	.kind = FS_KIND_QUARANTINED,
	.severity = FS_CRITICAL,
	.badness = 9,
	.action = "Look the node up in the fabric manager's log.",
};

/* The first that applies gives the action. */
static const struct reason {
	uint32_t bit;
	const char *words, *action;
} reasons[] = {
	{ FS_QUARANTINE_SPOOFING, "it gives another GUID or type than its link's hardware does",
	  "Find out what is plugged into that port; disable the port until you know." },
	{ FS_QUARANTINE_NODE_GUID, "its node GUID is not the planned one", AGAINST_PLAN },
	{ FS_QUARANTINE_NODE_DESC, "its name is not the planned one", AGAINST_PLAN },
	{ FS_QUARANTINE_PORT_GUID, "its port GUID is not the planned one", AGAINST_PLAN },
	{ FS_QUARANTINE_UNDEFINED_LINK, "its link is not in the plan", AGAINST_PLAN },
	{ FS_QUARANTINE_VL_COUNT, "it has fewer virtual lanes than the fabric needs",
	  AGAINST_SETTINGS },
	{ FS_QUARANTINE_SMALL_MTU, "its MTU is below the fabric's minimum", AGAINST_SETTINGS },
	{ FS_QUARANTINE_PACKET_FORMATS, "it lacks a packet format that the fabric uses",
	  AGAINST_SETTINGS },
	{ FS_QUARANTINE_MAX_LID, "it cannot address the fabric's highest LID", AGAINST_SETTINGS },
};

static void add_evidence(struct fs_finding *finding, const struct fs_quarantined *node)
{
	const char *action = NULL;

	for (const struct reason *reason = reasons; reason < reasons + FS_COUNT(reasons); reason++)
		if (node->reasons & reason->bit) {
			fs_finding_evidence(finding, "%s", reason->words);
			action = action ? action : reason->action;
		}
	FS_MEASURE(finding, "reasons", node->reasons);
	if (action)
		fs_finding_action(finding, "%s", action);
	else
		fs_finding_evidence(finding, "the fabric manager gives the reason {reasons:x}");
	if (node->reasons & FS_QUARANTINE_SPOOFING)
		fs_finding_evidence(finding,
				    "it claims 0x%016" PRIx64 "; the switch sees 0x%016" PRIx64,
				    node->guid, node->trusted_neighbor_guid);
	if (node->reasons & FS_QUARANTINE_NODE_GUID)
		fs_finding_evidence(finding,
				    "planned node GUID 0x%016" PRIx64 ", found 0x%016" PRIx64,
				    node->expected_guid, node->guid);
	if (node->reasons & FS_QUARANTINE_PORT_GUID)
		fs_finding_evidence(finding,
				    "planned port GUID 0x%016" PRIx64 ", found 0x%016" PRIx64,
				    node->expected_port_guid, node->port_guid);
	if (node->reasons & FS_QUARANTINE_NODE_DESC)
		fs_finding_evidence(finding, "planned name: %s", node->expected_name ?: "");
}

static void judge(struct fs_check *c, const struct fs_quarantined *node)
{
	const struct fs_fabric *f = c->f;
	fs_id id = fs_fabric_node(f, node->trusted_guid);
	const struct fs_port *port = id == FS_NONE ? NULL : fs_node_port(f, id, node->trusted_port);
	const struct fs_fault *fault =
		node->reasons & FS_QUARANTINE_SPOOFING || node->type == FS_SWITCH ? &grave
										  : &quarantined;
	const char *place = port ? fs_name_port(c->names, port)
				 : fs_naming_text(c->names, "0x%016" PRIx64 " port %u",
						  node->trusted_guid, node->trusted_port);
	struct fs_finding *finding = fs_check_find(c, fault);

	fs_finding_summary(finding, "the fabric manager has quarantined %s, at %s",
			   node->name && *node->name ? node->name : "a node", place);
	add_evidence(finding, node);
	if (port)
		fs_check_at_port(c, finding, port);
	else
		fs_finding_set_subject(finding, "0x%016" PRIx64 "/%u", node->trusted_guid,
				       node->trusted_port);
	fs_finding_set_harm(finding, fs_check_harm(c, fault->badness, port));
}

static void run(struct fs_check *c)
{
	for (uint32_t i = 0; i < c->f->quarantined_count; i++)
		judge(c, &c->f->quarantined[i]);
}

const struct fs_rule fs_rule_quarantine = { .run = run,
					    .needs = FS_NEEDS_QUARANTINE_LIST,
					    .topic = FS_TOPIC_QUARANTINE };
