/* NVIDIA's registers into the model. `data` is a register's first block. */
#pragma once

#include "model/fabric.h"

/* Which lanes of its module a port uses. */
struct fs_lane_map {
	uint8_t width; /* 0 if they are unknown */
	uint8_t rx[FS_CABLE_LANES], tx[FS_CABLE_LANES];
};

/* These return false if the register holds nothing of use. */
bool fs_register_take_rates(struct fs_fabric *f, struct fs_port *port, const uint8_t *data);
/* Without `lanes` it leaves out the light; with unknown ones it takes that of the whole module. */
bool fs_register_take_module(struct fs_fabric *f, struct fs_port *port,
			     const struct fs_lane_map *lanes, const uint8_t *data);

void fs_register_take_fec_mode(struct fs_phy *phy, const uint8_t *data);
void fs_register_take_status(struct fs_fabric *f, struct fs_phy *phy, const uint8_t *data);
void fs_register_take_link_down(struct fs_phy *phy, const uint8_t *data);
void fs_register_take_link_counts(struct fs_phy *phy, const uint8_t *data);
/* The ranges come first. A link without a histogram has no bins. */
void fs_register_take_bin_ranges(struct fs_phy *phy, const uint8_t *data);
void fs_register_take_histogram(struct fs_phy *phy, const uint8_t *data);
void fs_register_take_retransmissions(struct fs_phy *phy, const uint8_t *data);
struct fs_lane_map fs_register_take_lanes(struct fs_phy *phy, const uint8_t *data);

void fs_register_take_temperature(struct fs_node *node, const uint8_t *data);
void fs_register_take_fan_alarms(struct fs_node *node, const uint8_t *data);
/* Drops the alarms of fans that are not there. */
void fs_register_take_fans_present(struct fs_node *node, const uint8_t *data);
