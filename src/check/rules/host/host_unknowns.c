/* What the input does not tell of hosts, for "Not checked". Hosts are named together. */
#include "check/host_findings.h"

#define LACKS(name, test)                                                                     \
	static bool name(FS_UNUSED const struct fs_check *c, const struct fs_site_host *host) \
	{                                                                                     \
		return test;                                                                  \
	}
#define DOES_NOT_KNOW(fact) !(host->known & FS_HOST_KNOWS_##fact)

LACKS(lacks_functions, DOES_NOT_KNOW(FUNCTIONS))
LACKS(lacks_adapter_list, DOES_NOT_KNOW(ADAPTERS) || host->ports_chosen)
LACKS(lacks_adapters, !DOES_NOT_KNOW(ADAPTERS) && !host->adapter_count &&
			      !fs_similar_host(c->facts->similar, host)->loss_count)
LACKS(lacks_memlock, DOES_NOT_KNOW(MEMLOCK))
LACKS(lacks_nccl_conf, DOES_NOT_KNOW(NCCL_CONF))
LACKS(lacks_software, DOES_NOT_KNOW(MODULES) || !host->kernel)
LACKS(lacks_nodes, host->adapter_count && (!host->cm_node || !host->adapters->verbs_node))
LACKS(is_built_small, fs_class_of(c->facts->similar, host)->is_built_small &&
			      !fs_planned_host(c->facts->similar, host))
LACKS(is_alone,
      fs_class_of(c->facts->similar, host)->count == 1 && !fs_planned_host(c->facts->similar, host))
LACKS(is_unplanned, c->facts->similar->plan && !fs_planned_host(c->facts->similar, host))

static bool has_unused_function(const struct fs_check *c, const struct fs_site_host *host)
{
	const struct fs_similar_host *entry = fs_similar_host(c->facts->similar, host);
	uint32_t count = 0;

	for (uint32_t i = 0; i < host->function_count; i++)
		count += fs_function_lacks_device(host, &host->functions[i]);
	for (uint32_t i = 0; i < entry->loss_count; i++)
		count -= entry->losses[i].kind == FS_LOSS_NO_DEVICE;
	return count && !fs_planned_host(c->facts->similar, host);
}

static const struct {
	enum fs_topic topic;
	bool (*lacks)(const struct fs_check *c, const struct fs_site_host *host);
	const char *reason;
} of_hosts[] = {
	{ FS_TOPIC_PCIE, lacks_functions,
	  "the PCI bus was not read, so an adapter without a driver cannot be seen" },
	{ FS_TOPIC_HOSTS, lacks_adapter_list, "only some adapters were read" },
	{ FS_TOPIC_HOSTS, lacks_adapters, "no RDMA device" },
	{ FS_TOPIC_HOSTS, has_unused_function,
	  "an adapter that can do RDMA has no RDMA device, seemingly by design" },
	{ FS_TOPIC_HOST_SETTINGS, lacks_memlock, "the locked-memory limit was not read" },
	{ FS_TOPIC_HOST_SETTINGS, lacks_nccl_conf, "nccl.conf was not read" },
	{ FS_TOPIC_HOST_SETTINGS, lacks_software, "the kernel and its modules were not read" },
	{ FS_TOPIC_HOST_SETTINGS, lacks_nodes, "the device nodes were not read" },
	{ FS_TOPIC_SIMILAR_HOSTS, is_built_small,
	  "fewer adapters than others of that model and name, seemingly by design; --plan would "
	  "tell" },
	{ FS_TOPIC_SIMILAR_HOSTS, is_alone,
	  "no similar host to compare with; --plan takes a good host's snapshot" },
	{ FS_TOPIC_SIMILAR_HOSTS, is_unplanned, "the plan has no such host" },
};

static bool lacks_rate(FS_UNUSED const struct fs_check *c,
		       FS_UNUSED const struct fs_site_host *host, const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN && !local->gbps;
}

static bool lacks_pcie_link(FS_UNUSED const struct fs_check *c, const struct fs_site_host *host,
			    const struct fs_host_port *local)
{
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	if (local->own.state <= FS_DOWN ||
	    (function && function->link.speed * function->link.width > 0))
		return false;
	return !function || !function->physical || !fs_host_function(host, function->physical);
}

static bool lacks_firmware(FS_UNUSED const struct fs_check *c, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	return !fs_host_port_adapter(host, local)->firmware;
}

static bool lacks_p_keys(FS_UNUSED const struct fs_check *c,
			 FS_UNUSED const struct fs_site_host *host,
			 const struct fs_host_port *local)
{
	return local->own.state == FS_ACTIVE && fs_technology(local->technology)->has_manager &&
	       !local->own.tables[FS_P_KEYS];
}

static bool lacks_ipoib_state(FS_UNUSED const struct fs_check *c,
			      FS_UNUSED const struct fs_site_host *host,
			      const struct fs_host_port *local)
{
	return local->own.state == FS_ACTIVE && local->ipoib_mode && !local->ipoib_state;
}

/* A subnet has its own line for the ports that it lacks counters of. */
static bool lacks_errors(const struct fs_check *c, FS_UNUSED const struct fs_site_host *host,
			 const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN && fs_technology(local->technology)->has_manager &&
	       local->subnet >= fs_site_real_subnets(c->facts->site) &&
	       !fs_counters_have_kind(local->own.counters, local->technology, FS_LINK_FAULT_KINDS);
}

static bool lacks_retries(FS_UNUSED const struct fs_check *c,
			  FS_UNUSED const struct fs_site_host *host,
			  const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN &&
	       !fs_counters_have_kind(local->own.counters, local->technology, FS_TRANSPORT_KINDS);
}

static bool lacks_roce_counters(const struct fs_check *c, const struct fs_site_host *host,
				const struct fs_host_port *local)
{
	return local->technology == FS_ETHERNET && lacks_retries(c, host, local);
}

static bool lacks_other_retries(const struct fs_check *c, const struct fs_site_host *host,
				const struct fs_host_port *local)
{
	return local->technology != FS_ETHERNET && lacks_retries(c, host, local);
}

static bool is_left_spare(const struct fs_check *c, const struct fs_site_host *host,
			  const struct fs_host_port *local)
{
	return fs_port_is_usually_spare(c->facts->similar, host, local) &&
	       !fs_planned_host(c->facts->similar, host);
}

static const struct {
	enum fs_topic topic;
	bool (*lacks)(const struct fs_check *c, const struct fs_site_host *host,
		      const struct fs_host_port *local);
	const char *reason;
} of_ports[] = {
	{ FS_TOPIC_HOST_RATE, lacks_rate, "the rate is not given" },
	{ FS_TOPIC_PCIE, lacks_pcie_link, "the PCIe link is not given" },
	{ FS_TOPIC_FIRMWARE, lacks_firmware, "the firmware is not given" },
	{ FS_TOPIC_HOST_SETTINGS, lacks_p_keys, "the P_Keys are not given" },
	{ FS_TOPIC_HOST_SETTINGS, lacks_ipoib_state, "the state of IPoIB is not given" },
	{ FS_TOPIC_COUNTERS, lacks_errors, "no error counters" },
	{ FS_TOPIC_COUNTERS, lacks_other_retries, "no counters of retries that we know" },
	{ FS_TOPIC_ROCE, lacks_roce_counters, "no RoCE counters that we know" },
	{ FS_TOPIC_MISSING_LINKS, is_left_spare,
	  "no link, as on similar hosts, so seemingly spare; --plan would tell" },
};

/* A prolog with the wrong file must not pass. */
static void report_unused_plan(struct fs_check *c)
{
	static const struct fs_fault unused = {
		.kind = FS_KIND_INCOMPLETE_INPUT,
		.aspect = "host-plan",
		.severity = FS_WARNING,
		.badness = 5,
		.action = "Give the snapshot of a good host of each model, with a --plan for each.",
	};
	const struct fs_similar_hosts *similar = c->facts->similar;

	for (uint32_t i = 0; i < similar->class_count; i++)
		if (similar->classes[i].is_planned)
			return;
	struct fs_finding *finding = fs_check_find(c, &unused);
	const struct fs_site_host *const sides[] = { similar->plan->hosts, c->facts->site->hosts };

	fs_finding_summary(finding, "the plan was not used: it has no host like %s",
			   c->facts->site->is_this_host ? "this one" : "those that were read");
	for (size_t i = 0; i < FS_COUNT(sides); i++)
		fs_finding_evidence(finding, "%s%s has the model %s", i ? "" : "the plan's ",
				    sides[i]->name, sides[i]->model ?: "unknown");
}

static void run(struct fs_check *c)
{
	if (!c->facts->site->host_count)
		return;
	if (c->facts->similar->plan)
		report_unused_plan(c);
	for (size_t i = 0; i < FS_COUNT(of_hosts); i++)
		fs_check_hosts_lack(c, of_hosts[i].topic, of_hosts[i].reason, of_hosts[i].lacks);
	for (size_t i = 0; i < FS_COUNT(of_ports); i++)
		fs_check_host_ports_lack(c, of_ports[i].topic, of_ports[i].reason,
					 of_ports[i].lacks);
}

const struct fs_rule fs_rule_host_unknowns = { .run = run, .scopes = FS_SCOPE_SITE };
