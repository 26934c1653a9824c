/* What a rule works with. Each NAME.c in src/check/rules defines fs_rule_NAME, and the build lists
 * it. */
#pragma once

#include "check/needs.h"
#include "check/repairs.h"
#include "check/settings.h"
#include "shape/naming.h"

/* What the rules conclude about a subnet's routes, beside their findings. */
struct fs_route_verdict {
	bool credit_loop;
	bool needs_lanes; /* SL maps or path SLs, which are lacking, might clear a cycle */
};

/* One subnet while it is judged. */
struct fs_check {
	const struct fs_fabric *f;
	const struct fs_facts *facts;
	const struct fs_settings *settings;
	struct fs_naming *names;
	struct fs_findings *findings;
	const struct fs_findings_aside *earlier_findings; /* of the subnets before it */
	struct fs_route_verdict *routing;
	struct fs_arena *arena; /* working memory; running out of it fails the run */
	fs_id subnet;
	/* With planes, a second check sees each cable as one link. These point at each other. */
	struct fs_check *of_cables, *of_planes;
	struct fs_roce *roce; /* see check/roce_ends.h */
	bool is_long_watch;   /* errors that did not grow in the period are over */
};

enum { FS_LONG_WATCH_MS = 30 * 60 * 1000 };

struct fs_rule {
	void (*run)(struct fs_check *c);
	/* In place of `run`: it is called for each port of the subnet that its host tells of. */
	void (*run_at_host_port)(struct fs_check *c, const struct fs_site_host *host,
				 const struct fs_host_port *local);
	unsigned scopes; /* enum fs_scope; 0 is FS_SCOPE_SUBNET alone */
	unsigned needs;	 /* enum fs_need */
	/* What "Not checked" calls it, if a need is not met. Without one, it is passed over. */
	enum fs_topic topic;
	bool sees_cables;   /* with planes, it is given the view of model/cabling.h */
	bool reads_traffic; /* those counters cost MADs, so a sweep reads them only for a rule */
};

#define FS_ROW(name) extern const struct fs_rule fs_rule_##name;
#include "rules.inc"
#undef FS_ROW

/* Of a missing link that is a member of a host's bond. */
#define FS_ASPECT_MEMBER "member"

/* So many faults of one sort are one finding, and a finding gives so many examples. */
enum { FS_MANY = 8 };

/* A finding with no place yet. Its harm is that of a fault of the whole fabric. */
struct fs_finding *fs_check_find(struct fs_check *c, const struct fs_fault *fault);
/*
 * A finding at a port, with the other end too if it is cabled. Use the first if the fault is the
 * port's own, and the second if it is the link's. Measurements then go to the first place.
 */
struct fs_finding *fs_check_find_at_port(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_port *port);
struct fs_finding *fs_check_find_at_link(struct fs_check *c, const struct fs_fault *fault,
					 const struct fs_port *port);

/* A copy that a rule may change, and that lasts as long as the findings; NULL without memory. */
struct fs_fault *fs_check_own_fault(struct fs_check *c, const struct fs_fault *fault);

/* These add places to a finding. The port need not be present. */
void fs_check_at_port(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port);
void fs_check_at_link(struct fs_check *c, struct fs_finding *finding, const struct fs_port *port);
void fs_check_at_node(struct fs_check *c, struct fs_finding *finding, fs_id id);
/* A port of another reading of the subnet. */
void fs_check_at_earlier_port(struct fs_check *c, struct fs_finding *finding,
			      const struct fs_fabric *earlier, const struct fs_port *port);
/* Marks the latest place as the far end of the one before it, which takes measurements again. */
void fs_check_join_ends(struct fs_finding *finding);

/* Lists an adapter's host as one whose jobs suffer. The places then add no hosts of their own. */
void fs_check_host_suffers(struct fs_check *c, struct fs_finding *finding, fs_id adapter);

/* The same for the host of a lost link, if it has one. */
void fs_check_host_of_link_suffers(struct fs_check *c, struct fs_finding *finding,
				   const struct fs_lost_link *link);

/* Measures "rate" in words, and "gbps" if the speeds are known. */
void fs_check_measure_rate(const struct fs_check *c, struct fs_finding *finding,
			   struct fs_link_rate rate, struct fs_link_rate expected);

/* "a, b", where `list` may be "". */
static inline const char *fs_finding_join(struct fs_finding *finding, const char *list,
					  const char *item)
{
	return *list ? fs_finding_text(finding, "%s, %s", list, item) : item;
}

/* Ends the evidence by saying how many places it leaves out, if `count` is more than `shown`. */
void fs_check_and_more(struct fs_finding *finding, uint32_t count, uint32_t shown);

/*
 * A finding's harm: `badness`, from 0 to 10, weighed by how many pairs of hosts cross the port's
 * link (estimated where there are no tables). `port` is NULL for what concerns the whole fabric.
 */
double fs_check_harm(const struct fs_check *c, double badness, const struct fs_port *port);
