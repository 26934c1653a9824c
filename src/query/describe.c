#include "query/describe.h"

#include "emit/escape.h"

static void node_members(struct fs_json *json, const struct fs_node *node)
{
	fs_json_string(json, "node", node->name);
	fs_json_guid(json, "guid", node->guid);
}

void fs_json_node(struct fs_json *json, const char *key, const struct fs_fabric *f, fs_id node)
{
	fs_json_object(json, key);
	node_members(json, &f->nodes[node]);
	fs_json_end(json);
}

void fs_json_port(struct fs_json *json, const char *key, const struct fs_fabric *f, fs_id port)
{
	fs_json_object(json, key);
	node_members(json, &f->nodes[f->ports[port].node]);
	fs_json_uint(json, "port", f->ports[port].num);
	if (f->ports[port].label)
		fs_json_string(json, "label", f->ports[port].label);
	fs_json_end(json);
}

void fs_out_hostlist(struct fs_out *out, const char *list, bool whole)
{
	enum { LINE = 70 };

	if (whole || strlen(list) <= LINE)
		fs_out_text(out, list);
	else
		fs_out_textf(out, "%.*s... (-v shows all)", LINE, list);
}

enum fs_adaptive fs_fabric_adaptive(const struct fs_fabric *f)
{
	enum fs_adaptive adaptive = FS_ADAPTIVE_OFF;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		if (node->type != FS_SWITCH)
			continue;
		if (node->sw->flags & FS_SWITCH_ADAPTIVE)
			return FS_ADAPTIVE_ON;
		if (!(node->sw->flags & FS_SWITCH_ADAPTIVE_KNOWN))
			adaptive = FS_ADAPTIVE_UNKNOWN;
	}
	return adaptive;
}

const char *fs_adaptive_name(enum fs_adaptive adaptive)
{
	return adaptive == FS_ADAPTIVE_ON ? "on" : adaptive == FS_ADAPTIVE_OFF ? "off" : "unknown";
}

static bool are_harmless(const struct fs_gap *gaps, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (gaps[i].kind != FS_GAP_NOT_OFFERED && gaps[i].kind != FS_GAP_OTHER_SUBNET)
			return false;
	return true;
}

uint32_t fs_count_unread_switches(const struct fs_fabric *f)
{
	uint32_t count = 0;

	for (fs_id id = 0; fs_technology(f->technology)->is_read_by_device && id < f->node_count;
	     id++)
		count += f->nodes[id].type == FS_SWITCH && f->nodes[id].flags & FS_NODE_STUB;
	return count;
}

bool fs_fabric_is_whole(const struct fs_fabric *f)
{
	return are_harmless(f->gaps, f->gap_count);
}

bool fs_host_is_whole(const struct fs_site_host *host)
{
	return !host->stale_by && are_harmless(host->gaps, host->gap_count);
}

bool fs_site_is_whole(const struct fs_site *site)
{
	bool is_whole = are_harmless(site->gaps, site->gap_count);

	for (uint32_t i = 0; i < site->subnet_count; i++)
		is_whole &= fs_fabric_is_whole(&site->subnets[i]);
	for (uint32_t i = 0; i < site->host_count; i++)
		is_whole &= fs_host_is_whole(&site->hosts[i]);
	return is_whole;
}
