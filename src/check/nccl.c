#include "check/nccl.h"

#include <stdlib.h>

struct fs_nccl_list fs_nccl_list_of(const char *value)
{
	bool excludes = *value == '^', is_exact = value[excludes] == '=';

	return (struct fs_nccl_list){ .excludes = excludes,
				      .is_exact = is_exact,
				      .rest = value + excludes + is_exact };
}

bool fs_nccl_next_entry(struct fs_nccl_list *list)
{
	while (*list->rest) {
		const char *at = list->rest;

		list->name = (struct fs_span){ at, strcspn(at, ",:") };
		at += list->name.length;
		list->port = *at == ':' ? strtoul(at + 1, NULL, 10) : 0;
		at += strcspn(at, ",");
		list->rest = at + (*at == ',');
		if (list->name.length)
			return true;
	}
	return false;
}

bool fs_nccl_entry_names(const struct fs_nccl_list *list, const char *adapter)
{
	return !strncmp(adapter, list->name.text, list->name.length) &&
	       !(list->is_exact && adapter[list->name.length]);
}

bool fs_nccl_entry_matches(const struct fs_nccl_list *list, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	return fs_nccl_entry_names(list, fs_host_port_adapter(host, local)->name) &&
	       (!list->port || list->port == local->own.num);
}

bool fs_nccl_may_use(const struct fs_site_host *host, const struct fs_host_port *local)
{
	struct fs_nccl_list list =
		fs_nccl_list_of(fs_host_setting(host, FS_FROM_NCCL_CONF, "NCCL_IB_HCA") ?: "");
	bool is_empty = true;

	while (fs_nccl_next_entry(&list)) {
		if (fs_nccl_entry_matches(&list, host, local))
			return !list.excludes;
		is_empty = false;
	}
	return list.excludes || is_empty;
}

int fs_nccl_number(const struct fs_site_host *host, const char *name)
{
	const char *text = fs_host_setting(host, FS_FROM_NCCL_CONF, name);
	char *end;
	long number = text ? strtol(text, &end, 0) : -1;

	return number >= 0 && number <= UINT16_MAX && end != text ? (int)number : -1;
}

bool fs_nccl_gid_index_fits(const struct fs_site_host *host)
{
	int index = fs_nccl_number(host, "NCCL_IB_GID_INDEX");

	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count; gid++)
		if (gid->index == index && fs_gid_is_routable(gid) &&
		    fs_nccl_may_use(host, &host->ports[gid->port]))
			return true;
	return false;
}
