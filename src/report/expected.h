/* A topology file (-T), matched to the fabric by opareport's rules. */
#pragma once

#include "report/records.h"
#include "source/opaxml/topology_xml.h"

struct fs_expected_ports {
	fs_id ports[2]; /* what the ends resolved to, or FS_NONE */
	unsigned exactness;
};

/* Entries are also numbered through: first the nodes, then the managers, then the links. */
struct fs_expectations {
	struct fs_topology file;
	/* By entry: what it resolved to, or FS_NONE. A manager's is its port. */
	fs_id *nodes, *managers;
	struct fs_expected_ports *links;
	/* By node or port: the entry that claims it, or FS_NONE. */
	fs_id *node_claims, *manager_claims, *link_claims;
	struct fs_map node_by_name;
};

/* Sets r->topology and the labels. */
int fs_expectations_load(struct fs_report *r, const char *path);
void fs_expectations_free(struct fs_expectations *x);

static inline fs_id fs_manager_entry(const struct fs_expectations *x, fs_id manager)
{
	return x->file.node_count + manager;
}

static inline fs_id fs_link_entry(const struct fs_expectations *x, fs_id link)
{
	return x->file.node_count + x->file.manager_count + link;
}

/* Each opens `group` with what the entry says. */
void fs_report_open_expected_node(struct fs_report *r, const char *group, fs_id entry);
void fs_report_open_expected_manager(struct fs_report *r, const char *group, fs_id entry);
/* The ends' lines are indented by `hang` more. `hook`, if any, adds to each from detail 2 on. */
void fs_report_open_expected_link(struct fs_report *r, const char *group, fs_id entry, int detail,
				  int hang,
				  void (*hook)(struct fs_report *r, fs_id entry, unsigned end));
