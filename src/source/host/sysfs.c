#include "source/host/sysfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "config.h"
#include "model/adapters.h"
#include "source/ethernet/host/collect.h"
#include "source/host/facts.h"
#include "source/host_merge.h"
#include "util/array.h"
#include "util/clock.h"

static int open_roots(struct fs_host_reading *r, struct fs_error *err)
{
	const char *root = getenv("FABSCOPE_ROOT"), *sys = getenv("FABSCOPE_SYSFS");

	r->is_live = !root && !sys;
	r->root = root || !sys ? fs_folder_open(AT_FDCWD, root ?: "/") : -1;
	if (root && r->root < 0)
		return fs_fail_errno(err, "FABSCOPE_ROOT: %s", root);
	r->sys = sys ? fs_folder_open(AT_FDCWD, sys) : fs_folder_open(r->root, "sys");
	if (sys && r->sys < 0)
		return fs_fail_errno(err, "FABSCOPE_SYSFS: %s", sys);
	if (!sys && !fs_folder_has(r->sys, "class"))
		return fs_fail(err, -ENOENT, "sysfs is not mounted at %s/sys", root ?: "");
	return 0;
}

static const char *short_name(struct fs_arena *arena, const char *name)
{
	return fs_arena_strndup(arena, name,
				fs_host_short_length((struct fs_span){ name, strlen(name) }));
}

/* A saved /sys does not tell whose it is. A host that is called localhost may have Slurm's name. */
static int read_name(struct fs_host_reading *r, struct fs_error *err)
{
	const char *saved = fs_file_text(r, r->root, "proc/sys/kernel/hostname");
	const char *of_slurm = getenv("SLURMD_NODENAME");
	struct utsname machine;

	if (uname(&machine))
		return fs_fail_errno(err, "cannot tell this host's name");
	r->host->name = short_name(&r->site->arena, saved
							    ?: *machine.nodename ? machine.nodename
										 : "localhost");
	if (!fs_is_host_name(r->host->name) && fs_is_host_name(of_slurm))
		r->host->name = short_name(&r->site->arena, of_slurm);
	return r->host->name ? 0 : fs_fail_memory(err);
}

static int read_facts(struct fs_host_reading *r, struct fs_error *err)
{
	struct fs_pci_bus bus = { 0 };

	r->host->ports_chosen = r->wanted->ca || r->wanted->port;
	fs_host_read_system(r);
	fs_host_read_pci(r, &bus);
	int status = fs_host_read_adapters(r, &bus, err);

	fs_host_finish_pci(r, &bus);
	r->host->time = time(NULL);
	return status;
}

static bool has_hung_adapter(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (host->adapters[i].is_hung)
			return true;
	return false;
}

static int fill(struct fs_site *site, struct fs_watchdog *watchdog, const void *wanted,
		struct fs_error *err)
{
	struct fs_host_reading r = { .site = site,
				     .host = FS_APPEND(site->hosts, site->host_count),
				     .watchdog = watchdog,
				     .wanted = wanted,
				     .sys = -1 };

	if (!r.host)
		return fs_fail_memory(err);
	int status = open_roots(&r, err) ?: read_name(&r, err) ?: read_facts(&r, err);

	fs_folder_close(r.sys);
	fs_folder_close(r.root);
	if (site->arena.failed)
		return fs_fail_memory(err);
	if (!status && r.host->ports_chosen && r.host->known & FS_HOST_KNOWS_ADAPTERS &&
	    !r.host->port_count && !has_hung_adapter(r.host))
		return fs_fail(err, -ENODEV,
			       "this host has no such adapter or port; `fabscope check --host` "
			       "lists them");
	return status;
}

#if FS_WITH_ROCE
static int read_ethernet(struct fs_site *site, const struct fs_source *source,
			 bool is_first_reading, struct fs_error *err)
{
	struct fs_file_path below_root = fs_file_path("%s/sys", getenv("FABSCOPE_ROOT") ?: "");
	struct fs_ethernet_request request = { .sysfs = getenv("FABSCOPE_SYSFS") ?: below_root.text,
					       .all_modules = source->cables,
					       .is_first_reading = is_first_reading };

	return fs_ethernet_collect(site, site->hosts, &request, err);
}
#else
static int read_ethernet(struct fs_site *site, const struct fs_source *source FS_UNUSED,
			 bool is_first_reading FS_UNUSED, struct fs_error *err)
{
	bool has_roce = false;

	for (uint32_t i = 0; i < site->hosts->port_count; i++)
		has_roce |= site->hosts->ports[i].technology == FS_ETHERNET;
	if (has_roce)
		fs_site_host_gap(site, site->hosts, FS_GAP_NOT_OFFERED, FS_TOPIC_ROCE,
				 "the fabscope that read the host was built without the roce part, "
				 "so it did not read addresses, PFC, ECN, FEC, modules, the "
				 "Ethernet counters or the neighbours");
	return site->arena.failed ? fs_fail_memory(err) : 0;
}
#endif

int fs_sysfs_read(struct fs_site *site, const struct fs_source *source, struct fs_error *err)
{
	const struct fs_mad_options *wanted = &source->live.mad;
	uint64_t ns = (uint64_t)(source->interval * 1e9);
	struct fs_watchdog watchdog = { 0 };
	struct fs_site before = { 0 };

	if (!ns)
		return fs_watchdog_read(&watchdog, site, fill, wanted, err)
			       ?: read_ethernet(site, source, false, err);
	int status = fs_watchdog_read(&watchdog, &before, fill, wanted, err)
			     ?: read_ethernet(&before, source, true, err);
	uint64_t start = fs_clock_ns();

	if (!status) {
		nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
		status = fs_watchdog_read(&watchdog, site, fill, wanted, err)
				 ?: read_ethernet(site, source, false, err);
	}
	if (!status)
		fs_host_find_growth(&site->arena, site->hosts, before.hosts,
				    FS_MAX((fs_clock_ns() - start) / 1000000, 1));
	fs_site_free(&before);
	return status ?: site->arena.failed ? fs_fail_memory(err) : 0;
}

int fs_host_needs_adapter(const struct fs_site_host *host, struct fs_error *err)
{
	bool may_have_one = host->adapter_count || !(host->known & FS_HOST_KNOWS_ADAPTERS);

	for (uint32_t i = 0; i < host->function_count; i++)
		may_have_one |= host->functions[i].flags & FS_FUNCTION_HAS_RDMA;
	if (may_have_one)
		return 0;
	return fs_fail(err, -ENODEV,
		       "this host has no RDMA adapter; if one is fitted, see that lspci lists it "
		       "and that its driver is loaded");
}
