/* The part of a diff that goes by the meanings in the fields' rows, and by the list of managers. */
#pragma once

#include "query/diff.h"

/* Without memory, it sets `diff->failed`. */
void fs_diff_note(struct fs_diff *diff, struct fs_change change);

/* One node in each fabric: its firmware, and what is set on a switch as a whole. */
void fs_diff_node_settings(struct fs_diff *diff, const struct fs_node *old,
			   const struct fs_node *new);

/* One end of a link that works in both fabrics. What changed alike at both ends is one change. */
void fs_diff_link_settings(struct fs_diff *diff, const struct fs_port *old,
			   const struct fs_port *new);

/* One Ethernet port, whether or not it has a link. */
void fs_diff_ethernet_settings(struct fs_diff *diff, fs_id before, fs_id after);

void fs_diff_managers(struct fs_diff *diff);
