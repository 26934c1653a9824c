#include "check/overview.h"

#include "util/when.h"

static void add_technology(struct fs_overview *o, unsigned technology)
{
	const char *key = fs_technology(technology)->key;

	o->technology = !o->technology || o->technology == key ? key : "mixed";
}

static void add_subnet(struct fs_overview *o, const struct fs_fabric *f)
{
	struct fs_fabric_counts counts = fs_fabric_counts(f);

	o->subnet_count++;
	o->counts.switches += counts.switches;
	o->counts.adapters += counts.adapters;
	o->counts.routers += counts.routers;
	o->counts.links += counts.links;
	o->has_topology |= f->content & FS_HAS_TOPOLOGY;
	add_technology(o, f->technology);
}

static void add_host(struct fs_overview *o, const struct fs_site_host *host)
{
	o->host_count++;
	o->port_count += host->port_count ?: host->interface_count;
	for (uint32_t i = 0; i < host->port_count; i++) {
		o->ports_outside += host->ports[i].subnet >= o->subnet_count;
		if (!o->subnet_count)
			add_technology(o, host->ports[i].technology);
	}
	o->undated_hosts += !host->time;
	o->newest = FS_MAX(o->newest, host->time);
	if (host->time && (!o->oldest || host->time < o->oldest))
		o->oldest = host->time;
}

struct fs_overview fs_verdict_overview(const struct fs_verdict *verdict)
{
	const struct fs_site *site = verdict->subnets->facts.site;
	struct fs_overview o = { .this_host = site && site->is_this_host ? site->hosts : NULL };

	for (uint32_t i = 0; i < (site ? fs_site_real_subnets(site) : verdict->subnet_count); i++)
		add_subnet(&o, verdict->subnets[i].facts.f);
	for (uint32_t i = 0; site && i < site->host_count; i++)
		add_host(&o, &site->hosts[i]);
	o.technology = o.technology ?: fs_technology(0)->key;
	return o;
}

uint64_t fs_age_of(int64_t time)
{
	return FS_MAX(fs_wall_ms() / 1000 - time, 0);
}
