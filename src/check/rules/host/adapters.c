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
/* That such a host cannot reach the fabric is no guess. */
static const struct fs_fault all_absent = {
	ABSENT, SURE, .group = "all", .many = "hosts lack all the adapters that similar hosts have"
};
static const struct fs_fault fallen = { ABSENT, SURE, .aspect = "fallen",
					.many = "adapters have fallen off the PCI bus" };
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
static const struct fs_fault unseen_by_verbs =
	NODE_FAULT("verbs", FS_CRITICAL, "unseen", "adapters, but ibv_devinfo finds none",
		   "Load the module ib_uverbs, and see that /dev/infiniband and the adapters' "
		   "provider of libibverbs are there.");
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

/* Whether the host has no port left of the sort that it has lost. */
static bool leaves_none(const struct fs_adapter_loss *loss)
{
	if (!loss->slot)
		return false;
	unsigned technology = loss->slot->technology ?: loss->slot->pattern.local->technology;

	fs_for_each_host_port(local, loss->part.host)
		if (local->technology == technology)
			return false;
	/* An onboard Ethernet chip is no loss beside a port that works. */
	return technology != FS_ETHERNET || !fs_host_has_active_port(loss->part.host);
}

static void report_no_device(struct fs_check *c, const struct fs_adapter_loss *loss,
			     bool is_planned)
{
	const struct fs_pci_function *function = loss->part.function;
	bool is_sure = (is_planned && loss->slot) || fs_function_is_only_for_rdma(function) ||
		       leaves_none(loss);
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
	struct fs_finding *finding =
		fs_check_find_at_part(c, &link_layer[is_planned || leaves_none(loss)], &loss->part);

	FS_MEASURE_EXPECTED(finding, "link_layer",
			    fs_technology(loss->part.local->technology)->name,
			    fs_technology(loss->slot->technology)->name);
	fs_finding_summary(finding, "%s is set to {this}, where %s {this.expected}",
			   fs_name_part(c, &loss->part), fs_norm_holders(is_planned));
}

static const struct fs_fault *fault_of_absent(const struct fs_similar_host *entry)
{
	for (uint32_t i = 0; i < entry->loss_count && !entry->class->is_planned; i++)
		if (entry->losses[i].kind == FS_LOSS_ABSENT && leaves_none(&entry->losses[i]))
			return &all_absent;
	return &absent[entry->class->is_planned];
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
			finding = fs_check_find_at_host(c, fault_of_absent(entry), host);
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
	if (host->adapter_count)
		fs_finding_evidence(
			finding, "the names are those on %s; a lost adapter renames those after it",
			class->pattern->name);
	if (!(host->known & FS_HOST_KNOWS_FUNCTIONS))
		fs_finding_evidence(finding,
				    "the PCI bus was not read, so only a driver may be missing");
}

/* One that has lost its RDMA device too is a loss already. */
static void judge_fallen(struct fs_check *c, const struct fs_site_host *host)
{
	for (const struct fs_host_adapter *adapter = host->adapters;
	     adapter < host->adapters + host->adapter_count; adapter++) {
		struct fs_host_part part = { host, adapter->found_function, adapter };

		if (part.function && part.function->flags & FS_FUNCTION_IS_OFF_BUS &&
		    !part.function->physical && !adapter->is_hung)
			fs_finding_summary(fs_check_find_at_part(c, &fallen, &part),
					   "%s has fallen off the PCI bus: %s is still listed, but "
					   "does not answer",
					   fs_name_part(c, &part), part.function->address);
	}
}

/* A host without adapters may be a login host, if others have ports. Those would add a view. */
static bool may_need_none(const struct fs_site *site)
{
	return site->host_count > 1 && site->subnet_count > 1;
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
	else if (!host->adapter_count && host->known & FS_HOST_KNOWS_ADAPTERS &&
		 !may_need_none(c->facts->site))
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

static bool has_verbs_device(const struct fs_site_host *host)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (host->adapters[i].is_in_verbs)
			return true;
	return false;
}

/* A snapshot's device nodes tell the cause, if they are at fault. */
static void judge_verbs_list(struct fs_check *c, const struct fs_site_host *host)
{
	if (!(host->known & FS_HOST_KNOWS_VERBS_DEVICES) || !host->adapter_count ||
	    has_verbs_device(host) || node_fault(verbs_faults, host->adapters->verbs_node))
		return;
	struct fs_finding *finding = fs_check_find_at_host(c, &unseen_by_verbs, host);

	FS_MEASURE_EXPECTED(finding, "adapters", 0, host->adapter_count);
	fs_finding_summary(finding, "%s has %u adapter%s, but ibv_devinfo finds none",
			   fs_name_host(c, host), host->adapter_count,
			   host->adapter_count == 1 ? "" : "s");
}

/* ibv_devinfo may have been asked for one adapter, so only similar hosts tell that it lacks any. */
static bool read_verbs_device(const struct fs_host_part *part, struct fs_trait_value *value)
{
	if (!(part->host->known & FS_HOST_KNOWS_VERBS_DEVICES) || part->adapter->verbs_node)
		return false;
	value->number = part->adapter->is_in_verbs != 0;
	value->text = value->number ? "one" : "";
	return has_verbs_device(part->host);
}

static const struct fs_trait verbs_device = {
	.fault = { .kind = FS_KIND_ADAPTER_UNUSABLE,
		   .aspect = "verbs-device",
		   .severity = FS_WARNING,
		   .badness = 7,
		   .action = "ibv_devinfo does not list the adapter. See that its node is in "
			     "/dev/infiniband, and that libibverbs has its provider." },
	.key = "verbs_device",
	.name = "verbs device",
	.form = FS_TRAIT_AMOUNT,
	.of_ports = true,
	.read = read_verbs_device,
};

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
	bool knows_verbs = false;

	fs_for_each_host(host, c) {
		judge_losses(c, host);
		judge_fallen(c, host);
		for (unsigned state = FS_DEVICE_UNREGISTERED; state <= FS_DEVICE_FORBIDDEN; state++)
			judge_verbs_nodes(c, host, state);
		judge_verbs_list(c, host);
		judge_cm_node(c, host);
		knows_verbs |= host->known & FS_HOST_KNOWS_VERBS_DEVICES;
	}
	if (knows_verbs)
		fs_check_compare_hosts(c, &verbs_device);
	fs_check_compare_hosts(c, &order);
}

const struct fs_rule fs_rule_adapters = { .run = run, .scopes = FS_SCOPE_SITE };
