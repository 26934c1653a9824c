/* Nodes, ports and subnet managers, for the reports that list a fabric's parts. */
#pragma once

#include "report/records.h"

/* In these, `detail` counts as the -d of `-o nodes`, and is at least 1. */

/* Everything about a node, with its ports in focus and its I/O unit. */
void fs_report_node(struct fs_report *r, fs_id id, int detail);
void fs_report_port_info(struct fs_report *r, const struct fs_port *port, int detail);
/* The port's link-down log, QoS tables and P_Keys. */
void fs_report_port_tables(struct fs_report *r, const struct fs_port *port);

/* Start with a zeroed one. */
struct fs_lane_map_walk {
	char exits[4 * (FS_MAX_PORTS + 1)]; /* such as "1-4,7" */
	bool done[FS_MAX_PORTS + 1];
	bool second; /* set it to walk FS_LANE_MAP_2 */
};
/* The next row of the port's FS_LANE_MAP, with the exits that share it; NULL after the last. */
const uint8_t *fs_lane_map_next(const struct fs_port *port, struct fs_lane_map_walk *walk);

/* A line for a node and, from detail 2 on, one for each of its ports in focus. */
void fs_report_brief_node(struct fs_report *r, fs_id id, int detail);

/* The whole section; these take detail 0 too. */
void fs_report_managers(struct fs_report *r, int detail, bool brief);

/* `-o brnodes` and `-o links` without their rules. Ports come at `port_detail`. */
void fs_report_brief_nodes(struct fs_report *r, int port_detail);
void fs_report_links(struct fs_report *r, unsigned classes);

/* Whether the port schedules its VLs by arbitration tables: Omni-Path's may do otherwise. */
static inline bool fs_port_arbitrates(const struct fs_port *port)
{
	return !(fs_detail_or_zeros(port)->capability_mask3 & 0x300);
}

/* The key of a node's system, and whether the node has an I/O unit. */
static inline uint64_t fs_system_key(const struct fs_node *node)
{
	return node->system_guid ? node->system_guid : node->guid;
}

const struct fs_io_unit *fs_node_io_unit(const struct fs_fabric *f, const struct fs_node *node);
