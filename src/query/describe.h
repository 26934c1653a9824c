/* How the commands speak of nodes, ports and hosts, and of what a verdict covers. */
#pragma once

#include "emit/json.h"
#include "model/ports.h"
#include "model/site.h"

/* Objects with the members of a finding's places: "node", "guid" and, for a port, "port". */
void fs_json_node(struct fs_json *json, const char *key, const struct fs_fabric *f, fs_id node);
void fs_json_port(struct fs_json *json, const char *key, const struct fs_fabric *f, fs_id port);

/* A host list for a terminal; unless `whole`, cut to about one line. */
void fs_out_hostlist(struct fs_out *out, const char *list, bool whole);

/* Whether any switch routes adaptively, none does, or the input does not say. */
enum fs_adaptive { FS_ADAPTIVE_OFF, FS_ADAPTIVE_UNKNOWN, FS_ADAPTIVE_ON };
enum fs_adaptive fs_fabric_adaptive(const struct fs_fabric *f);
const char *fs_adaptive_name(enum fs_adaptive adaptive); /* "off", "unknown" or "on" */

/* Whether all that its source set out to read was read. */
bool fs_fabric_is_whole(const struct fs_fabric *f);
bool fs_host_is_whole(const struct fs_site_host *host);
bool fs_site_is_whole(const struct fs_site *site);

/* Where each device is read by itself: the switches that only their neighbours tell of. */
uint32_t fs_count_unread_switches(const struct fs_fabric *f);
