/* Finds the adapters that a host should have for its jobs, and has not. */
#include "check/similar_hosts.h"

/* A function's class and subclass, from the PCI Code and ID Assignment Specification. */
enum { CLASS_INFINIBAND = 0x0207, CLASS_FABRIC = 0x0208, CLASS_INFINIBAND_BUS = 0x0c06 };

bool fs_function_is_only_for_rdma(const struct fs_pci_function *function)
{
	unsigned class = function->class_code >> 8;

	return class == CLASS_INFINIBAND || class == CLASS_FABRIC || class == CLASS_INFINIBAND_BUS;
}

bool fs_functions_share_card(const char *one, const char *other)
{
	const char *dot = one && other ? strrchr(one, '.') : NULL;

	return dot && !strncmp(one, other, dot + 1 - one);
}

bool fs_port_is_idle_virtual(const struct fs_site_host *host, const struct fs_host_port *local)
{
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	if (local->own.state == FS_ACTIVE || host->ports_chosen || !function || !function->physical)
		return false;
	const struct fs_pci_function *physical = fs_host_function(host, function->physical);

	/* A container may have been given nothing else. */
	return (physical && physical->found_adapter) || fs_host_has_active_port(host);
}

const char *fs_host_physical_name(const struct fs_site_host *host,
				  const struct fs_pci_function *function)
{
	const struct fs_pci_function *physical = fs_host_function(host, function->physical);
	const struct fs_host_adapter *adapter = physical ? physical->found_adapter : NULL;
	uint32_t count = 0;

	if (adapter || host->known & FS_HOST_KNOWS_FUNCTIONS)
		return adapter ? adapter->name : function->physical;
	/* A copy of /sys/class/infiniband has no addresses, but may have only one that it can be.
	 */
	for (uint32_t i = 0; i < host->adapter_count; i++) {
		const struct fs_pci_function *own = host->adapters[i].found_function;

		if (own && !own->physical && !count++)
			adapter = &host->adapters[i];
	}
	return count == 1 ? adapter->name : function->physical;
}

/* With RoCE over a bond, one device serves both functions of a card. */
static bool is_bonded(const struct fs_site_host *host, const struct fs_pci_function *function)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (strstr(host->adapters[i].name, "bond") &&
		    fs_functions_share_card(host->adapters[i].function, function->address))
			return true;
	return function->flags & FS_FUNCTION_IS_BONDED;
}

bool fs_function_lacks_device(const struct fs_site_host *host,
			      const struct fs_pci_function *function)
{
	return function->flags & FS_FUNCTION_HAS_RDMA && !function->physical &&
	       host->known & FS_HOST_KNOWS_ADAPTERS && !host->ports_chosen &&
	       !function->found_adapter && !is_bonded(host, function);
}

/* These drivers hand the function to a virtual machine, or to one program. */
static bool is_given_away(const struct fs_pci_function *function)
{
	static const char *const marks[] = { "vfio", "pci-stub", "pciback", "uio" };

	for (size_t i = 0; function->driver && i < FS_COUNT(marks); i++)
		if (strstr(function->driver, marks[i]))
			return true;
	return false;
}

static bool has_working_twin(const struct fs_site_host *host,
			     const struct fs_pci_function *function)
{
	for (const struct fs_pci_function *other = host->functions;
	     other < host->functions + host->function_count; other++)
		if (other->vendor_id == function->vendor_id &&
		    other->device_id == function->device_id && other->found_adapter)
			return true;
	return false;
}

struct search {
	struct fs_similar_hosts *similar;
	const struct fs_site_host *host;
	struct fs_similar_host *entry;
	const struct fs_host_class *class;
	uint32_t
		unplaced; /* ports and losses that are in no slot, and may stand for an empty one */
};

static void add_loss(struct search *s, struct fs_adapter_loss loss)
{
	struct fs_similar_host *entry = s->entry;

	entry->losses = entry->losses
				?: FS_NEW(&s->similar->arena, struct fs_adapter_loss,
					  s->host->function_count + s->host->adapter_count +
						  s->class->slot_count);
	if (entry->losses)
		entry->losses[entry->loss_count++] = loss;
	s->unplaced += !loss.slot;
}

static const struct fs_slot *empty_slot(const struct search *s, const char *address,
					const char *name)
{
	for (const struct fs_slot *slot = s->class->slots;
	     slot < s->class->slots + s->class->slot_count; slot++) {
		const struct fs_host_adapter *usual = slot->pattern.adapter;

		if (slot->is_fitted && !slot->ports[s->entry->member].local &&
		    (address && usual->function ? !strcmp(usual->function, address)
						: name && !strcmp(usual->name, name)))
			return slot;
	}
	return NULL;
}

/* Most Ethernet adapters can do RDMA and are never asked to, so one needs a sign that it should. */
static bool is_meant_for_rdma(const struct search *s, const struct fs_pci_function *function)
{
	const struct fs_site_host *pattern = s->class->pattern;
	const struct fs_pci_function *usual = fs_host_function(pattern, function->address);
	bool is_usually_so = usual && fs_function_lacks_device(pattern, usual);

	if (is_given_away(function) || (s->class->is_planned && is_usually_so))
		return false;
	if (fs_function_is_only_for_rdma(function))
		return true;
	if (!s->host->adapter_count)
		return s->similar->site->host_count == 1 || fs_host_has_gpu(s->host);
	return (s->class->count == 1 || !is_usually_so) && has_working_twin(s->host, function);
}

static void find_idle_functions(struct search *s)
{
	const struct fs_site_host *host = s->host;

	for (const struct fs_pci_function *function = host->functions;
	     function < host->functions + host->function_count; function++) {
		if (!fs_function_lacks_device(host, function))
			continue;
		const struct fs_slot *slot = empty_slot(s, function->address, NULL);

		if (slot || is_meant_for_rdma(s, function))
			add_loss(s, (struct fs_adapter_loss){
					    FS_LOSS_NO_DEVICE, { host, function }, slot });
	}
}

static void find_hung_adapters(struct search *s)
{
	const struct fs_site_host *host = s->host;

	for (const struct fs_host_adapter *adapter = host->adapters;
	     adapter < host->adapters + host->adapter_count; adapter++)
		if (adapter->is_hung)
			add_loss(s, (struct fs_adapter_loss){
					    FS_LOSS_HUNG,
					    { .host = host, .adapter = adapter },
					    empty_slot(s, adapter->function, adapter->name) });
}

static bool is_explained(const struct search *s, const struct fs_slot *slot)
{
	const struct fs_host_adapter *usual = slot->pattern.adapter;
	const struct fs_pci_function *function = fs_host_function(s->host, usual->function);

	for (uint32_t i = 0; i < s->entry->loss_count; i++)
		if (s->entry->losses[i].kind != FS_LOSS_ABSENT && s->entry->losses[i].slot &&
		    s->entry->losses[i].slot->pattern.adapter == usual)
			return true;
	return function && !function->found_adapter && is_bonded(s->host, function);
}

static void find_empty_slots(struct search *s)
{
	const struct fs_site_host *host = s->host;

	for (const struct fs_slot *slot = s->class->slots;
	     slot < s->class->slots + s->class->slot_count; slot++) {
		const struct fs_host_part *part = &slot->ports[s->entry->member];

		if (part->local && slot->technology && slot->state == FS_ACTIVE &&
		    (slot->technology == FS_ETHERNET) != (part->local->technology == FS_ETHERNET))
			add_loss(s, (struct fs_adapter_loss){ FS_LOSS_LINK_LAYER, *part, slot });
		if (part->local || !slot->is_fitted || host->ports_chosen ||
		    !(host->known & FS_HOST_KNOWS_ADAPTERS) || is_explained(s, slot))
			continue;
		if (s->unplaced)
			s->unplaced--;
		else
			add_loss(s, (struct fs_adapter_loss){ FS_LOSS_ABSENT, { host }, slot });
	}
}

void fs_host_find_losses(struct fs_similar_hosts *similar, const struct fs_site_host *host)
{
	struct fs_similar_host *entry = &similar->hosts[host - similar->site->hosts];
	struct search s = { similar, host, entry, entry->class };

	for (uint32_t i = 0; i < host->port_count; i++) {
		if (entry->slots[i])
			continue;
		struct fs_host_part part = fs_part_of_port(host, &host->ports[i]);

		s.unplaced += !fs_part_is_virtual(&part) &&
			      !(part.function &&
				fs_host_function(entry->class->pattern, part.function->address));
	}
	find_idle_functions(&s);
	find_hung_adapters(&s);
	find_empty_slots(&s);
}
