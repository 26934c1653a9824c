/* Where an adapter sits in its host: its NUMA node, and the way to its GPU. */
#include "check/host_traits.h"

static const struct fs_fault redirected = {
	.kind = FS_KIND_GPUDIRECT,
	.aspect = "acs",
	.severity = FS_WARNING,
	.badness = 6,
	.action =
		"Turn ACS off in the BIOS, or with setpci. A host of virtual machines needs it on, "
		"and ATS in the adapter.",
	.many = "hosts have ACS on, which sends GPUDirect traffic through the CPU",
	.folds_from = 2,
};

static bool is_redirected(const struct fs_check *c, const struct fs_host_part *part)
{
	if (!part->function || part->function->acs != FS_ACS_REDIRECTS ||
	    part->function->gpu_path > FS_GPU_SWITCHES || part->local->own.state <= FS_DOWN)
		return false;
	const struct fs_slot *slot = fs_slot_of(c->facts->similar, part->host, part->local);

	return !(slot && fs_planned_host(c->facts->similar, part->host) && slot->pattern.function &&
		 slot->pattern.function->acs == FS_ACS_REDIRECTS);
}

static void judge_acs(struct fs_check *c, const struct fs_site_host *host)
{
	struct fs_finding *finding = NULL;
	uint32_t count = 0;

	fs_for_each_host_port(local, host) {
		struct fs_host_part part = fs_part_of_port(host, local);

		if (!is_redirected(c, &part))
			continue;
		if (count++)
			fs_check_at_part(c, finding, &part);
		else
			finding = fs_check_find_at_part(c, &redirected, &part);
		FS_MEASURE(finding, "acs_bridge", part.function->acs_bridge ?: "unknown");
		if (count <= FS_MANY)
			fs_finding_evidence(finding, "%s to GPU %s: at the bridge {acs_bridge}",
					    part.adapter->name, part.function->gpu ?: "unknown");
	}
	if (!count)
		return;
	fs_finding_measure_at(finding, FS_NONE);
	FS_MEASURE(finding, "ports", count);
	fs_finding_summary(finding,
			   "%s has ACS on, which sends the GPUDirect traffic of {ports} port{s} "
			   "through the CPU",
			   fs_name_host(c, host));
}

static bool read_numa_node(const struct fs_host_part *part, struct fs_trait_value *value)
{
	if (!part->function || !(part->function->flags & FS_FUNCTION_HAS_NUMA_NODE))
		return false;
	value->number = part->function->numa_node;
	return true;
}

/* In the words of `nvidia-smi topo`. */
static bool read_gpu_path(const struct fs_host_part *part, struct fs_trait_value *value)
{
	static const char *const paths[] = {
		[FS_GPU_SWITCH] = "PIX (one PCIe switch)",
		[FS_GPU_SWITCHES] = "PXB (PCIe switches)",
		[FS_GPU_ROOT] = "PHB (a host bridge)",
		[FS_GPU_NODE] = "NODE (two host bridges)",
		[FS_GPU_SYSTEM] = "SYS (two NUMA nodes)",
	};
	unsigned path = part->function ? part->function->gpu_path : 0;

	if (!path || path >= FS_COUNT(paths))
		return false;
	value->number = -(double)path;
	value->text = paths[path];
	return true;
}

static const struct fs_trait numa_node = {
	.fault = { .kind = FS_KIND_PCIE,
		   .aspect = "numa",
		   .severity = FS_WARNING,
		   .badness = 3,
		   .action = "Compare the BIOS's NUMA settings, and the adapter's slot, with those "
			     "of "
			     "the other hosts." },
	.key = "numa_node",
	.name = "NUMA node",
	.form = FS_TRAIT_NUMBER,
	.of_ports = true,
	.read = read_numa_node,
};
static const struct fs_trait gpu_path = {
	.fault = { .kind = FS_KIND_GPUDIRECT,
		   .aspect = "distance",
		   .severity = FS_WARNING,
		   .badness = 5,
		   .action = "Check that the host has all its GPUs, and that the adapter is in the "
			     "right slot." },
	.key = "gpu_path",
	.name = "GPU distance",
	.form = FS_TRAIT_AMOUNT,
	.of_ports = true,
	.read = read_gpu_path,
};

static void run(struct fs_check *c)
{
	fs_for_each_host(host, c)
		if (fs_host_has_gpu(host))
			judge_acs(c, host);
	fs_check_compare_hosts(c, &numa_node);
	fs_check_compare_hosts(c, &gpu_path);
}

const struct fs_rule fs_rule_gpu_paths = { .run = run, .scopes = FS_SCOPE_SITE };
