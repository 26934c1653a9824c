/* What a host knows apart from its adapters. */
#include <stdio.h>
#include <stdlib.h>

#include "source/host/facts.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_NCCL_CONF = 1 << 16 };

/* Those that RDMA jobs depend on. */
static const char *const modules[] = {
	"amdgpu",    "bnxt_en",	       "bnxt_re",    "efa",	    "gdrdrv",
	"hfi1",	     "ib_core",	       "ib_ipoib",   "ib_umad",	    "ib_uverbs",
	"ice",	     "ionic",	       "ionic_rdma", "irdma",	    "mlx4_core",
	"mlx4_ib",   "mlx5_core",      "mlx5_ib",    "nv_peer_mem", "nvidia",
	"nvidia_fs", "nvidia_peermem", "rdma_cm",    "rdma_rxe",    "rdma_ucm",
	"siw",
};

static void add_setting(struct fs_host_reading *r, enum fs_setting_origin origin, const char *name,
			const char *value)
{
	struct fs_host_setting *setting = name ? FS_HOST_APPEND(r, settings, setting_count) : NULL;

	if (setting)
		*setting = (struct fs_host_setting){ origin, name, value };
}

static void read_modules(struct fs_host_reading *r)
{
	int all = fs_folder_open(r->sys, "module");

	for (size_t i = 0; i < FS_COUNT(modules); i++) {
		int module = fs_folder_open(all, modules[i]);

		if (module >= 0)
			add_setting(r, FS_FROM_MODULES, modules[i],
				    fs_file_text(r, module, "version"));
		fs_folder_close(module);
	}
	if (all >= 0)
		r->host->known |= FS_HOST_KNOWS_MODULES;
	fs_folder_close(all);
}

/* RDMA can use DMA-BUF from Linux 5.12 on. Of NVIDIA's drivers only the open one offers it. */
static bool has_dma_buf(struct fs_host_reading *r)
{
	const char *at = r->host->kernel ?: "";
	uint64_t major, minor;

	if (!fs_scan_decimal(&at, &major) || !fs_scan_words(&at, ".") ||
	    !fs_scan_decimal(&at, &minor) || major < 5 || (major == 5 && minor < 12))
		return false;
	return fs_host_setting(r->host, FS_FROM_MODULES, "amdgpu") ||
	       strstr(fs_file_value(r, r->root, "proc/driver/nvidia/version").text,
		      "Open Kernel Module");
}

/* The soft limit, which is the one that applies. */
static void read_memlock(struct fs_host_reading *r)
{
	static const char title[] = "Max locked memory";
	char limits[4096];

	fs_file_read(r, r->root, "proc/self/limits", limits, sizeof(limits));
	const char *at = strstr(limits, title);

	if (!at)
		return;
	at += strlen(title);
	if (fs_scan_words(&at, "unlimited"))
		r->host->memlock = UINT64_MAX;
	else if (!fs_scan_decimal(&at, &r->host->memlock))
		return;
	r->host->known |= FS_HOST_KNOWS_MEMLOCK;
}

/* Its lines go into the environment of a job unless the name is set there, so the first wins. */
static void take_nccl_line(struct fs_host_reading *r, char *value)
{
	struct fs_arena *arena = &r->site->arena;
	const char *name = strsep(&value, "=");

	if (value && (fs_starts_with(name, "NCCL_") || fs_starts_with(name, "RCCL_")) &&
	    !fs_host_setting(r->host, FS_FROM_NCCL_CONF, name))
		add_setting(r, FS_FROM_NCCL_CONF, fs_arena_strdup(arena, name),
			    fs_arena_strdup(arena, fs_trim(value)));
}

static void read_nccl_conf(struct fs_host_reading *r)
{
	char text[MAX_NCCL_CONF + 2];
	ssize_t size = fs_file_read(r, r->root, "etc/nccl.conf", text, sizeof(text));

	if (size == -ENOENT && !fs_folder_has(r->root, "etc"))
		return;
	if (size > MAX_NCCL_CONF)
		size = -EFBIG;
	if (size < 0 && size != -ENOENT)
		return fs_site_host_gap(r->site, r->host, FS_GAP_NOT_OFFERED, FS_TOPIC_HOSTS,
					"/etc/nccl.conf could not be read: %s", strerror(-size));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		take_nccl_line(r, line);
	r->host->known |= FS_HOST_KNOWS_NCCL_CONF;
}

void fs_host_read_system(struct fs_host_reading *r)
{
	struct fs_site_host *host = r->host;

	if (fs_watchdog_step(r->watchdog, "the kernel", FS_STEP_SECONDS)) {
		host->model = fs_file_text(r, r->sys, "class/dmi/id/product_name")
				      ?: fs_file_text(r, r->sys, "firmware/devicetree/base/model");
		host->kernel = fs_file_text(r, r->root, "proc/sys/kernel/osrelease");
		read_memlock(r);
		read_modules(r);
	}
	if (fs_watchdog_step(r->watchdog, "the GPUs' driver", FS_STEP_SECONDS))
		host->has_dma_buf = has_dma_buf(r);
	if (fs_watchdog_step(r->watchdog, "/etc", FS_STEP_SECONDS))
		read_nccl_conf(r);
}
