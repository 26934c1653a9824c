/* Firmware, drivers and kernels that are older than those of similar hosts. */
#include "check/host_traits.h"

#define OLDER(of, what, advice)                                                       \
	{                                                                             \
		.kind = (of), .aspect = (what), .severity = FS_WARNING, .badness = 2, \
		.action = (advice)                                                    \
	}

static bool read_firmware(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->text = part->adapter->firmware;
	value->group = fs_hash_string(part->adapter->psid ?: part->adapter->model ?: "");
	return value->text;
}

/* A vendor's driver is often lost at an update of the kernel, whose own has no version. */
static bool read_driver(const struct fs_host_part *part, struct fs_trait_value *value)
{
	const struct fs_host_adapter *adapter = part->adapter;

	if (!adapter->driver ||
	    !(adapter->driver_version || part->host->known & FS_HOST_KNOWS_MODULES))
		return false;
	bool is_kernels = !adapter->driver_version ||
			  !strcmp(adapter->driver_version, part->host->kernel ?: "");

	value->text = is_kernels ? "(the kernel's own)" : adapter->driver_version;
	value->group = fs_hash_string(adapter->driver);
	return true;
}

static bool read_kernel(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->text = part->host->kernel;
	return value->text;
}

static bool read_gpu_driver(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->text = fs_host_setting(part->host, FS_FROM_MODULES, "nvidia")
			      ?: fs_host_setting(part->host, FS_FROM_MODULES, "amdgpu");
	return value->text && *value->text;
}

static const struct fs_trait versions[] = {
	{ OLDER(FS_KIND_FIRMWARE, "host", "Update the firmware, and restart the host."),
	  .key = "firmware", .name = "firmware", .other = "other firmware",
	  .form = FS_TRAIT_VERSION, .of_ports = true, .read = read_firmware },
	{ OLDER(FS_KIND_HOST_SOFTWARE, "driver", "Install the same driver, and restart the host."),
	  .key = "driver_version", .name = "driver", .form = FS_TRAIT_VERSION, .of_ports = true,
	  .read = read_driver },
	{ OLDER(FS_KIND_HOST_SOFTWARE, "kernel", "Restart the host with the same kernel."),
	  .key = "kernel", .name = "kernel", .form = FS_TRAIT_VERSION, .read = read_kernel },
	{ OLDER(FS_KIND_HOST_SOFTWARE, "gpu-driver", "Install the same driver for the GPUs."),
	  .key = "gpu_driver_version", .name = "GPU driver", .form = FS_TRAIT_VERSION,
	  .read = read_gpu_driver },
};

static void run(struct fs_check *c)
{
	for (size_t i = 0; i < FS_COUNT(versions); i++)
		fs_check_compare_hosts(c, &versions[i]);
}

const struct fs_rule fs_rule_host_versions = { .run = run, .scopes = FS_SCOPE_SITE };
