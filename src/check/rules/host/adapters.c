/* Adapters that jobs cannot use, from the PCI function to the device nodes, or that are gone. */
#include "check/host_traits.h"

#define NO_DEVICE                                                                                  \
	.kind = FS_KIND_ADAPTER_UNUSABLE, .aspect = "device", .badness = 8, .folds_from = 2,       \
	.many = "adapters are fitted, but have no RDMA device",                                    \
	.action = "Read the kernel's log for why the driver gave up, and load it. If that fails, " \
		  "power-cycle the host."
#define ABSENT                                                                                   \
	.kind = FS_KIND_ADAPTER_MISSING, .badness = 8, .folds_from = 2,                          \
	.action = "See whether lspci lists the adapter. If not, power-cycle the host, and then " \
		  "reseat the adapter."
#define LINK_LAYER                                                                               \
	.kind = FS_KIND_ADAPTER_UNUSABLE, .aspect = "link-layer", .badness = 8, .folds_from = 2, \
	.many = "ports are set to the wrong link layer",                                         \
	.action = "Set the port's link type in the adapter's firmware, and restart the host."
#define SURE .severity = FS_CRITICAL
#define LIKELY .severity = FS_WARNING, .basis = FS_INFERRED, .group = "inferred"

/* By whether the fault is sure. */
static const struct fs_fault no_device[] = { { NO_DEVICE, LIKELY }, { NO_DEVICE, SURE } };
static const struct fs_fault link_layer[] = { { LINK_LAYER, LIKELY }, { LINK_LAYER, SURE } };
static const struct fs_fault absent[] = {
	{ ABSENT, LIKELY, .many = "hosts have fewer adapters than similar hosts" },
	{ ABSENT, SURE, .many = "hosts have fewer adapters than the plan" },
};
static const struct fs_fault no_adapter = { ABSENT, .severity = FS_WARNING, .group = "none",
					    .many = "hosts have no RDMA adapter" };

#define NODE_FAULT(name, level, what, words, advice)                                            \
	{                                                                                       \
		.kind = FS_KIND_ADAPTER_UNUSABLE, .aspect = (name), .severity = (level),        \
		.badness = 7, .group = (what), .many = "hosts have " words, .action = (advice), \
		.folds_from = 2                                                                 \
	}
#define NOT_IN_DEV "Have udev make the nodes; in a container, pass /dev/infiniband into it."
#define FORBIDDEN "Let jobs read and write it. The udev rules of rdma-core give it mode 0666."

/* By enum fs_device_node. A summary has the words of `many`. */
static const struct fs_fault verbs_faults[] = {
	[FS_DEVICE_UNREGISTERED] = NODE_FAULT("verbs", FS_CRITICAL, "module", "no verbs device",
					      "Load the module ib_uverbs."),
	[FS_DEVICE_ABSENT] = NODE_FAULT("verbs", FS_CRITICAL, "node",
					"no verbs node in /dev/infiniband", NOT_IN_DEV),
	[FS_DEVICE_FORBIDDEN] = NODE_FAULT("verbs", FS_CRITICAL, "mode",
					   "a verbs node that users cannot open", FORBIDDEN),
};
/* Storage clients and some MPIs connect through it, but NCCL does not. */
static const struct fs_fault cm_faults[] = {
	[FS_DEVICE_UNREGISTERED] = NODE_FAULT("rdma-cm", FS_WARNING, "module", "no rdma_cm device",
					      "Load the module rdma_ucm."),
	[FS_DEVICE_ABSENT] = NODE_FAULT("rdma-cm", FS_WARNING, "node",
					"no rdma_cm node in /dev/infiniband", NOT_IN_DEV),
	[FS_DEVICE_FORBIDDEN] = NODE_FAULT("rdma-cm", FS_WARNING, "mode",
					   "an rdma_cm node that users cannot open", FORBIDDEN),
};

static const struct fs_fault *node_fault(const struct fs_fault *faults, unsigned state)
{
	return state > FS_DEVICE_USABLE && state <= FS_DEVICE_FORBIDDEN ? &faults[state] : NULL;
}

static const char *node_words(const struct fs_fault *fault)
{
	return fault->many + strlen("hosts have ");
}

static void report_no_device(struct fs_check *c, const struct fs_adapter_loss *loss,
			     bool is_planned)
{
	const struct fs_pci_function *function = loss->part.function;
	bool is_sure = (is_planned && loss->slot) || fs_function_is_only_for_rdma(function);
	struct fs_finding *finding = fs_check_find_at_part(c, &no_device[is_sure], &loss->part);

	FS_MEASURE(finding, "pci_address", function->address);
	FS_MEASURE(finding, "driver", function->driver ?: "none");
	fs_finding_summary(finding,
			   function->driver
				   ? "the adapter at %s has the driver {driver}, but no RDMA device"
				   : "the adapter at %s has no driver, and so no RDMA device",
			   fs_name_part(c, &loss->part));
	if (loss->slot)
		fs_finding_evidence(finding, "%s %s there", fs_norm_holders(is_planned),
				    loss->slot->pattern.adapter->name);
	if (function->device_id)
		fs_finding_evidence(finding, "its PCI ID is %04x:%04x", function->vendor_id,
				    function->device_id);
}

static void report_link_layer(struct fs_check *c, const struct fs_adapter_loss *loss,
			      bool is_planned)
{
	struct fs_finding *finding = fs_check_find_at_part(c, &link_layer[is_planned], &loss->part);

	FS_MEASURE_EXPECTED(finding, "link_layer",
			    fs_technology(loss->part.local->technology)->name,
			    fs_technology(loss->slot->technology)->name);
	fs_finding_summary(finding, "%s is set to {this}, where %s {this.expected}",
			   fs_name_part(c, &loss->part), fs_norm_holders(is_planned));
}

static void report_absent(struct fs_check *c, const struct fs_site_host *host)
{
	const struct fs_similar_host *entry = fs_similar_host(c->facts->similar, host);
	const struct fs_host_class *class = entry->class;
	struct fs_finding *finding = NULL;
	const char *names = "";
	uint32_t count = 0;

	for (const struct fs_adapter_loss *loss = entry->losses;
	     loss < entry->losses + entry->loss_count; loss++) {
		if (loss->kind != FS_LOSS_ABSENT)
			continue;
		const struct fs_host_adapter *usual = loss->slot->pattern.adapter;

		if (!count++)
			finding = fs_check_find_at_host(c, &absent[class->is_planned], host);
		names = fs_finding_join(
			finding, names,
			usual->function && strcmp(usual->function, usual->name) != 0
				? fs_finding_text(finding, "%s at %s", usual->name, usual->function)
				: usual->name);
	}
	if (!count)
		return;
	FS_MEASURE_EXPECTED(finding, "adapters", class->slot_count - count, class->slot_count);
	fs_finding_summary(finding,
			   "%s has {this} RDMA port{s}, where %s {this.expected}: it lacks %s",
			   fs_name_host(c, host), fs_norm_holders(class->is_planned), names);
	fs_finding_evidence(finding,
			    "the names are those on %s; a lost adapter renames those after it",
			    class->pattern->name);
}

static void judge_losses(struct fs_check *c, const struct fs_site_host *host)
{
	const struct fs_similar_host *entry = fs_similar_host(c->facts->similar, host);

	for (uint32_t i = 0; i < entry->loss_count; i++) {
		const struct fs_adapter_loss *loss = &entry->losses[i];

		if (loss->kind == FS_LOSS_NO_DEVICE)
			report_no_device(c, loss, entry->class->is_planned);
		else if (loss->kind == FS_LOSS_LINK_LAYER)
			report_link_layer(c, loss, entry->class->is_planned);
	}
	if (entry->loss_count)
		report_absent(c, host);
	/* Among others, such as in pdsh's output, it is a host that needs none. */
	else if (!host->adapter_count && host->known & FS_HOST_KNOWS_ADAPTERS &&
		 c->facts->site->host_count == 1)
		fs_finding_summary(fs_check_find_at_host(c, &no_adapter, host),
				   "%s has no RDMA adapter", fs_name_host(c, host));
}

/* Sites close the nodes of adapters that jobs should not use, such as those for storage. */
static bool is_closed_by_design(const struct fs_check *c, const struct fs_site_host *host,
				const struct fs_host_port *local)
{
	const struct fs_slot *slot = fs_slot_of(c->facts->similar, host, local);
	unsigned state = fs_host_port_adapter(host, local)->verbs_node;

	return fs_port_is_idle_virtual(host, local) ||
	       (slot && fs_planned_host(c->facts->similar, host) &&
		slot->pattern.adapter->verbs_node == state);
}

static void judge_verbs_nodes(struct fs_check *c, const struct fs_site_host *host, unsigned state)
{
	const struct fs_fault *fault = node_fault(verbs_faults, state);
	const struct fs_host_adapter *latest = NULL;
	struct fs_finding *finding = NULL;
	const char *names = "";

	fs_for_each_host_port(local, host) {
		const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);

		if (adapter->verbs_node != state || adapter == latest ||
		    is_closed_by_design(c, host, local))
			continue;
		struct fs_host_part part = fs_part_of_port(host, local);

		if (latest)
			fs_check_at_part(c, finding, &part);
		else
			finding = fs_check_find_at_part(c, fault, &part);
		if (finding && finding->place_count <= 2 * FS_MANY)
			names = fs_finding_join(finding, names, adapter->name);
		latest = adapter;
	}
	if (latest)
		fs_finding_summary(finding, "%s has %s, for %s", fs_name_host(c, host),
				   node_words(fault), names);
}

static void judge_cm_node(struct fs_check *c, const struct fs_site_host *host)
{
	const struct fs_site_host *planned = fs_planned_host(c->facts->similar, host);
	const struct fs_fault *fault = node_fault(cm_faults, host->cm_node);

	if (!fault || !host->port_count || (planned && planned->cm_node == host->cm_node))
		return;
	struct fs_finding *finding = fs_check_find_at_host(c, fault, host);

	fs_finding_summary(finding, "%s has %s", fs_name_host(c, host), node_words(fault));
	fs_finding_evidence(finding, "programs that connect with librdmacm fail without it");
}

static bool read_name(const struct fs_host_part *part, struct fs_trait_value *value)
{
	value->text = part->adapter->name;
	return true;
}

static void explain_name(FS_UNUSED struct fs_check *c, struct fs_finding *finding,
			 const struct fs_host_part *part, const struct fs_norm *norm)
{
	fs_finding_evidence(finding, "the adapter%s%s is %s, where %s %s",
			    part->function ? " at " : "",
			    part->function ? part->function->address : "", part->adapter->name,
			    fs_norm_holders(norm->is_planned), norm->value.text);
}

static const struct fs_trait order = {
	.fault = { .kind = FS_KIND_ADAPTER_ORDER,
		   .severity = FS_WARNING,
		   .badness = 5,
		   .action = "Jobs choose adapters by name, and get the wrong rails. Restart the "
			     "host, or have udev name its adapters as on the others." },
	.key = "adapter",
	.name = "the name",
	.other = "its adapters in another order",
	.form = FS_TRAIT_TEXT,
	.of_ports = true,
	.read = read_name,
	.explain = explain_name,
};

static void run(struct fs_check *c)
{
	fs_for_each_host(host, c) {
		judge_losses(c, host);
		for (unsigned state = FS_DEVICE_UNREGISTERED; state <= FS_DEVICE_FORBIDDEN; state++)
			judge_verbs_nodes(c, host, state);
		judge_cm_node(c, host);
	}
	fs_check_compare_hosts(c, &order);
}

const struct fs_rule fs_rule_adapters = { .run = run, .scopes = FS_SCOPE_SITE };
