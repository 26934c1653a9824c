#include "model/site.h"

#include <stdlib.h>

#include "util/array.h"

static void fill_gap(struct fs_site *site, struct fs_gap *gap, enum fs_gap_kind kind,
		     enum fs_topic topic, const char *text)
{
	site->arena.failed |= !gap;
	if (gap)
		*gap = (struct fs_gap){ .kind = kind,
					.topic = topic,
					.subject = fs_topic_name(topic),
					.text = text ?: "" };
}

void fs_site_gap(struct fs_site *site, enum fs_gap_kind kind, enum fs_topic topic,
		 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill_gap(site, FS_APPEND(site->gaps, site->gap_count), kind, topic,
		 fs_arena_vprintf(&site->arena, format, args));
	va_end(args);
}

void fs_site_host_gap(struct fs_site *site, struct fs_site_host *host, enum fs_gap_kind kind,
		      enum fs_topic topic, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill_gap(site, FS_APPEND(host->gaps, host->gap_count), kind, topic,
		 fs_arena_vprintf(&site->arena, format, args));
	va_end(args);
}

const struct fs_pci_function *fs_host_function(const struct fs_site_host *host, const char *address)
{
	for (uint32_t i = 0; address && i < host->function_count; i++)
		if (!strcmp(host->functions[i].address, address))
			return &host->functions[i];
	return NULL;
}

const char *fs_host_setting(const struct fs_site_host *host, enum fs_setting_origin origin,
			    const char *name)
{
	for (uint32_t i = 0; i < host->setting_count; i++)
		if (host->settings[i].origin == origin && !strcmp(host->settings[i].name, name))
			return host->settings[i].value ?: "";
	return NULL;
}

bool fs_host_port_uses(const struct fs_host_port *local, const struct fs_port *interface)
{
	const char *bond = interface->ethernet->lag;
	const char *netdev = local->lower_netdev ?: local->netdev;

	return netdev && (!strcmp(netdev, interface->label) || (bond && !strcmp(netdev, bond)));
}

void fs_site_host_free(struct fs_site_host *host)
{
	free(host->functions);
	free(host->adapters);
	free(host->ports);
	free(host->gids);
	free(host->interfaces);
	free(host->addresses);
	free(host->routing_rules);
	free(host->settings);
	free(host->gaps);
}

void fs_site_free(struct fs_site *site)
{
	for (uint32_t i = 0; i < site->subnet_count; i++)
		fs_fabric_free(&site->subnets[i]);
	for (uint32_t i = 0; i < site->host_count; i++)
		fs_site_host_free(&site->hosts[i]);
	for (uint32_t i = 0; i < site->switch_count; i++)
		free(site->switches[i].ports);
	free(site->subnets);
	free(site->hosts);
	free(site->switches);
	free(site->gaps);
	fs_arena_free(&site->arena);
	*site = (struct fs_site){ 0 };
}
