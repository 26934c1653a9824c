#include "model/site.h"

#include <stdlib.h>
#include <time.h>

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

/* One collection takes less than this, and clocks are not further off. */
enum { COLLECTION_SECONDS = 3600 };

/* Of the hosts, or of the switches: each sort may have been collected at its own time. */
struct reading_times {
	int64_t *times;
	uint32_t count;
	int64_t median, newest;
};

/* A clock that is set to the future must not make all other readings old. */
static bool is_credible(int64_t moment, int64_t now)
{
	return moment > 0 && moment <= now + COLLECTION_SECONDS;
}

static int compare_times(const void *a, const void *b)
{
	return FS_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void sum_up(struct reading_times *all)
{
	FS_SORT(all->times, all->count, compare_times);
	all->median = all->count ? all->times[all->count / 2] : 0;
	all->newest = all->count ? all->times[all->count - 1] : 0;
}

static uint32_t stale_by(int64_t moment, int64_t median, int64_t newest)
{
	if (moment <= 0 ||
	    (median - moment <= COLLECTION_SECONDS && newest - moment <= FS_FAR_APART))
		return 0;
	return FS_MIN(newest - moment, UINT32_MAX);
}

void fs_site_find_stale(struct fs_site *site)
{
	if (!site->host_count && !site->switch_count)
		return;
	int64_t *times = calloc((size_t)site->host_count + site->switch_count, sizeof(*times));

	site->arena.failed |= !times;
	if (!times)
		return;
	struct reading_times hosts = { times }, switches = { times + site->host_count };
	int64_t now = time(NULL);

	for (uint32_t i = 0; i < site->host_count; i++)
		if (is_credible(site->hosts[i].time, now))
			hosts.times[hosts.count++] = site->hosts[i].time;
	for (uint32_t i = 0; i < site->switch_count; i++)
		if (is_credible(site->switches[i].time, now))
			switches.times[switches.count++] = site->switches[i].time;
	sum_up(&hosts);
	sum_up(&switches);
	int64_t newest = FS_MAX(hosts.newest, switches.newest);

	for (uint32_t i = 0; i < site->subnet_count; i++)
		if (is_credible(site->subnets[i].time, now))
			newest = FS_MAX(newest, site->subnets[i].time);
	for (uint32_t i = 0; i < site->host_count; i++)
		site->hosts[i].stale_by = stale_by(site->hosts[i].time, hosts.median, newest);
	for (uint32_t i = 0; i < site->switch_count; i++)
		site->switches[i].stale_by =
			stale_by(site->switches[i].time, switches.median, newest);
	free(times);
}
