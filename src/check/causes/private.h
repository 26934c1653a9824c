/* What the steps that fold symptoms share. */
#pragma once

#include "check/causes.h"

/* Whether it is of this subnet, and is neither folded nor the result of folding. */
static inline bool fs_is_symptom(const struct fs_check *c, const struct fs_finding *finding)
{
	return finding->subnet == c->subnet && finding->fault && !finding->withdrawn;
}

/* An empty finding of the symptom's kind, in its place in the list. NULL without memory. */
struct fs_finding *fs_cause_begin(struct fs_check *c, const struct fs_finding *symptom);
/* Gives the cause the symptom's places and hosts, and withdraws the symptom. */
void fs_cause_take(struct fs_finding *cause, struct fs_finding *symptom);
/* The same for a cause that stands by itself, and mentions the symptom. */
void fs_cause_absorb(struct fs_finding *cause, struct fs_finding *symptom);
/* Before a symptom is taken: each place keeps the key that it has alone. */
void fs_cause_keep_keys(struct fs_finding *symptom);

void fs_fold_missing(struct fs_check *c);
void fs_fold_modules(struct fs_check *c);
void fs_explain_dark_ports(struct fs_check *c);
/* A number for the part that keeps the link down, which twin ports share; 0 if that is unknown. */
uint64_t fs_lost_link_cause(struct fs_check *c, const struct fs_lost_link *lost);
void fs_fold_planes(struct fs_check *c);
/* On a host, where a port's counter is the highest of its planes'. */
void fs_name_planes_with_errors(struct fs_check *c);
void fs_fold_shared(struct fs_check *c);
void fs_fold_effects(struct fs_check *c);
/* After the folds by kind: an Ethernet switch whose settings differ is one finding. */
void fs_fold_switch_settings(struct fs_check *c);
/* In the site's last view. It also takes symptoms of the subnets. */
void fs_fold_hosts(struct fs_check *c);

/* Adds the switches and hosts behind the finding's silent ports. */
void fs_causes_add_hidden(struct fs_check *c, struct fs_finding *finding);
/* Measures "hosts", and returns their names as a host list; "" if none has one. */
const char *fs_causes_host_list(struct fs_check *c, struct fs_finding *finding);
/* Notes that only similar hosts tell who suffers from a fault that is itself measured. */
void fs_causes_hosts_are_inferred(struct fs_finding *finding);

/* Whether a port without a neighbour is one where a leaf, and so hosts, may be cabled. */
bool fs_may_lead_to_hosts(const struct fs_check *c, const struct fs_port *port);
