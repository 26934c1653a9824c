/* The nodes that Omni-Path's fabric manager keeps out of the fabric. */
#include <inttypes.h>

#include "check/check.h"
#include "wire/opa_mad.h"

#define AGAINST_PLAN \
	"Move the cable, or correct the fabric manager's topology file; then bounce the port."
#define AGAINST_SETTINGS \
	"Update the node's firmware or settings to match opafm.xml; then bounce the port."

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
	{ FS_QUARANTINE_SMALL_MTU, "its MTU is below the fabric's least", AGAINST_SETTINGS },
	{ FS_QUARANTINE_PACKET_FORMATS, "it lacks a packet format that the fabric uses",
	  AGAINST_SETTINGS },
	{ FS_QUARANTINE_MAX_LID, "it cannot address the fabric's highest LID", AGAINST_SETTINGS },
};

static void add_evidence(struct fs_findings *list, struct fs_finding *finding,
			 const struct fs_quarantined *node)
{
	const char *action = NULL;

	for (const struct reason *reason = reasons; reason < reasons + FS_COUNT(reasons); reason++)
		if (node->reasons & reason->bit) {
			fs_finding_evidence(list, finding, "%s", reason->words);
			action = action ? action : reason->action;
		}
	if (!action)
		fs_finding_evidence(list, finding, "the fabric manager gives the reason 0x%x",
				    node->reasons);
	if (node->reasons & FS_QUARANTINE_SPOOFING)
		fs_finding_evidence(list, finding,
				    "it claims 0x%016" PRIx64 "; the switch sees 0x%016" PRIx64,
				    node->guid, node->trusted_neighbor_guid);
	if (node->reasons & FS_QUARANTINE_NODE_GUID)
		fs_finding_evidence(list, finding,
				    "planned node GUID 0x%016" PRIx64 ", found 0x%016" PRIx64,
				    node->expected_guid, node->guid);
	if (node->reasons & FS_QUARANTINE_PORT_GUID)
		fs_finding_evidence(list, finding,
				    "planned port GUID 0x%016" PRIx64 ", found 0x%016" PRIx64,
				    node->expected_port_guid, node->port_guid);
	if (node->reasons & FS_QUARANTINE_NODE_DESC)
		fs_finding_evidence(list, finding, "planned name: %s", node->expected_name ?: "");
	fs_finding_action(list, finding, "%s",
			  action ? action : "Look the node up in the fabric manager's log.");
}

static void judge(struct fs_check *c, const struct fs_quarantined *node)
{
	const struct fs_fabric *f = c->f;
	fs_id id = fs_fabric_node(f, node->trusted_guid);
	const struct fs_port *port = id == FS_NONE ? NULL : fs_node_port(f, id, node->trusted_port);
	bool grave = node->reasons & FS_QUARANTINE_SPOOFING || node->type == FS_SWITCH;
	const char *place = port ? fs_check_port_name(c, port)
				 : fs_check_text(c, "0x%016" PRIx64 " port %u", node->trusted_guid,
						 node->trusted_port);
	struct fs_finding *finding =
		fs_finding_add(&c->findings, "quarantined", grave ? FS_CRITICAL : FS_WARNING,
			       "The fabric manager has quarantined %s, at %s",
			       node->name && *node->name ? node->name : "a node", place);

	add_evidence(&c->findings, finding, node);
	if (port)
		fs_check_at_port(c, finding, port);
	fs_finding_set_harm(finding, fs_check_harm(c, grave ? 9 : 6, port));
}

static void run(struct fs_check *c)
{
	if (c->f->technology == FS_OMNI_PATH && !(c->f->content & FS_HAS_QUARANTINE))
		fs_findings_not_checked(
			&c->findings, FS_TOPIC_QUARANTINE,
			"the fabric manager's list of quarantined nodes was not read");
	for (uint32_t i = 0; i < c->f->quarantined_count; i++)
		judge(c, &c->f->quarantined[i]);
}

const struct fs_check_rule fs_check_quarantine = { run };
