#include "model/site.h"

#include <stdlib.h>

void fs_site_free(struct fs_site *site)
{
	for (uint32_t i = 0; i < site->subnet_count; i++)
		fs_fabric_free(&site->subnets[i]);
	for (uint32_t i = 0; i < site->host_count; i++)
		free(site->hosts[i].ports);
	free(site->subnets);
	free(site->hosts);
	fs_arena_free(&site->arena);
	*site = (struct fs_site){ 0 };
}
