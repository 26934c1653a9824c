/* Two subnets of a site that are the halves of one, with no link left between them. */
#include <inttypes.h>

#include "check/rule.h"

#define DEFAULT_PREFIX UINT64_C(0xfe80000000000000)

/*
 * Two managers give out the same LIDs, from 1 upwards. Where so many would be shared by chance and
 * none is, one manager gave them all: the odds against it are about e to that power.
 */
enum { MIN_SHARED_BY_CHANCE = 6 };
/* A site that keeps its subnets' LIDs apart on purpose leaves more room than this between them. */
enum { MOST_LIDS_BETWEEN = 16 };

static const struct fs_fault halves = {
	.kind = FS_KIND_FABRIC_SPLIT,
	.aspect = "subnets",
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 10,
	.action = "If they are one fabric, restore the links between them. If they are meant to be "
		  "apart, silence this finding.",
	.many = "subnets seem to be cut off from another",
	.folds_from = 3,
};

struct lid_range {
	uint32_t low, high, count;
	uint8_t lmc; /* a manager gives all adapters the same */
};

static struct lid_range range_of(const struct fs_fabric *f)
{
	struct lid_range range = { .low = UINT32_MAX };

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!fs_port_is_addressed(f, port))
			continue;
		range.low = FS_MIN(range.low, port->lid);
		range.high = FS_MAX(range.high, port->lid);
		range.lmc = FS_MAX(range.lmc, port->lmc & 7);
		range.count++;
	}
	return range;
}

static bool share_a_lid(const struct fs_fabric *f, const struct fs_fabric *other)
{
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_port_is_addressed(f, port) &&
		    fs_fabric_port_by_lid(other, port->lid) != FS_NONE)
			return true;
	return false;
}

static bool are_numbered_as_one(struct lid_range a, struct lid_range b)
{
	if (!a.count || !b.count || a.lmc != b.lmc ||
	    FS_MAX(a.low, b.low) > FS_MIN(a.high, b.high) + MOST_LIDS_BETWEEN)
		return false;
	double span = FS_MAX(a.high, b.high) - FS_MIN(a.low, b.low) + 1;

	return (double)a.count * b.count * (1U << a.lmc) / span >= MIN_SHARED_BY_CHANCE;
}

static fs_id first_switch(const struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].type == FS_SWITCH)
			return id;
	return FS_NONE;
}

static bool has_own_prefix_of(const struct fs_fabric *f, const struct fs_fabric *other)
{
	return f->subnet_prefix && f->subnet_prefix != DEFAULT_PREFIX &&
	       f->subnet_prefix == other->subnet_prefix;
}

/* What shows that `other` is of the same fabric; NULL if nothing does. */
static const char *find_sign(struct fs_check *c, struct lid_range own,
			     const struct fs_fabric *other)
{
	const struct fs_fabric *f = c->f, *remembered = c->facts->remembered;

	if (remembered && fs_is_same_subnet(other, remembered))
		return "they were one subnet when it was last seen";
	/* A manager that is set up for one subnet gives its own prefix. */
	if (f->subnet_prefix && other->subnet_prefix && f->subnet_prefix != other->subnet_prefix)
		return NULL;
	if (!own.count || share_a_lid(f, other))
		return NULL;
	if (has_own_prefix_of(f, other))
		return fs_naming_text(
			c->names, "both have the prefix 0x%016" PRIx64 ", and no LID is in both",
			f->subnet_prefix);
	if (are_numbered_as_one(own, range_of(other)))
		return "their LIDs fit together, as if one subnet manager had given them out";
	return NULL;
}

/* The smaller half reports it. */
static void run(struct fs_check *c)
{
	const struct fs_site *site = c->facts->site;
	const struct fs_fabric *f = c->f, *rest = NULL;
	const char *sign = NULL;

	if (fs_site_real_subnets(site) < 2 || first_switch(f) == FS_NONE)
		return;
	struct lid_range own = range_of(f);

	for (const struct fs_fabric *other = site->subnets;
	     other < site->subnets + fs_site_real_subnets(site); other++) {
		const struct fs_fabric *largest = rest ?: f;

		if (other->technology != f->technology || !(other->content & FS_HAS_TOPOLOGY) ||
		    (FS_COMPARE(other->node_count, largest->node_count)
			     ?: FS_COMPARE(largest, other)) <= 0)
			continue;
		const char *found = find_sign(c, own, other);

		rest = found ? other : rest;
		sign = found ?: sign;
	}
	if (!rest)
		return;
	struct fs_finding *finding = fs_check_find(c, &halves);
	bool is_remembered = c->facts->remembered && fs_is_same_subnet(rest, c->facts->remembered);

	fs_finding_set_basis(finding, is_remembered ? FS_MEASURED : FS_INFERRED);
	fs_finding_summary(finding, "%s and %s %s parts of one fabric, with no link between them",
			   f->name, rest->name, is_remembered ? "are" : "seem to be");
	fs_finding_evidence(finding, "%s", sign);
	fs_check_at_node(c, finding, first_switch(f));
}

const struct fs_rule fs_rule_split_subnets = { .run = run, .needs = FS_NEEDS_TOPOLOGY };
