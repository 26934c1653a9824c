#include "query/host_facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "emit/out.h"
#include "util/array.h"

FS_PRINTF(2, 3) static void append(struct fs_field_text *to, const char *format, ...)
{
	size_t used = strlen(to->text);
	va_list args;

	va_start(args, format);
	vsnprintf(to->text + used, sizeof(to->text) - used, format, args);
	va_end(args);
}

static struct fs_field_text priorities_text(unsigned mask)
{
	struct fs_field_text words = { "" };

	for (unsigned priority = 0; priority < FS_PRIORITIES; priority++)
		if (mask & FS_BIT(priority))
			append(&words, *words.text ? ",%u" : "priority %u", priority);
	return mask ? words : (struct fs_field_text){ "off" };
}

/* Only what differs from the usual map, in which eight DSCPs in turn share a priority. */
static struct fs_field_text dscp_map_text(const uint8_t *priorities)
{
	enum { ROOM_FOR_HASH = 24 };
	struct fs_field_text words = { "" };
	unsigned zeros = 0, usual = 0;

	for (unsigned dscp = 0; dscp < FS_DSCPS; dscp++) {
		zeros += !priorities[dscp];
		usual += priorities[dscp] == dscp / 8;
	}
	for (unsigned dscp = 0; dscp < FS_DSCPS; dscp++) {
		if (priorities[dscp] == (zeros > usual ? 0 : dscp / 8))
			continue;
		/* Two long maps that differ must not read alike. */
		if (strlen(words.text) > sizeof(words.text) - ROOM_FOR_HASH) {
			append(&words, "... (%08x)", (unsigned)fs_hash(priorities, FS_DSCPS));
			return words;
		}
		append(&words, priorities[dscp] < FS_PRIORITIES ? "%u:%u " : "%u:none ", dscp,
		       priorities[dscp]);
	}
	append(&words, "%s%s", *words.text ? "else " : "", zeros > usual ? "0" : "DSCP/8");
	return words;
}

struct fs_field_text fs_ethernet_setting(const struct fs_field *field, const struct fs_ethernet *e)
{
	static const struct fs_field_text pauses[] = {
		{ "off" }, { "obeyed" }, { "sent" }, { "sent and obeyed" }
	};
	static const struct fs_field_text trusts[] = { { "" }, { "PCP" }, { "DSCP" }, { "" } };
	struct fs_field_text unread = { "" };

	switch (field->offset) {
	case offsetof(struct fs_ethernet, pfc):
		return e->known & FS_KNOWS_PFC ? priorities_text(e->pfc) : unread;
	case offsetof(struct fs_ethernet, ecn):
		return e->known & FS_KNOWS_ECN ? priorities_text(e->ecn) : unread;
	case offsetof(struct fs_ethernet, watchdog):
		return e->known & FS_KNOWS_WATCHDOG ? priorities_text(e->watchdog) : unread;
	case offsetof(struct fs_ethernet, pause):
		return e->known & FS_KNOWS_PAUSE ? pauses[e->pause & 3] : unread;
	case offsetof(struct fs_ethernet, trust):
		return trusts[e->trust & 3];
	case offsetof(struct fs_ethernet, dscp_priority):
		return e->known & FS_KNOWS_DSCP_MAP ? dscp_map_text(e->dscp_priority) : unread;
	default:
		return field->meaning == FS_MEANS_SETTING && fs_field_is_set(field, e)
			       ? fs_field_text(field, e, FS_ETHERNET)
			       : unread;
	}
}

const char *fs_ethernet_fec(const struct fs_port *port)
{
	if (port->ethernet && port->ethernet->is_fec_off)
		return fs_fec_mode_name(FS_FEC_NONE);
	/* Drivers say that a port without a link has none. */
	if (port->state == FS_DOWN || !port->phy || !(port->phy->known & FS_PHY_FEC_MODE))
		return NULL;
	return fs_fec_mode_name(port->phy->fec_mode);
}

/* The part whose facts are being listed. */
struct lister {
	struct fs_fact_list *list;
	const char *part;
	bool is_in_subnet;
};

/* Nothing is added for a value of NULL or "". Returns the fact, or NULL. */
static struct fs_fact *add(struct lister *l, enum fs_fact_class class, const char *key,
			   const char *value)
{
	struct fs_fact *fact = value && *value ? FS_APPEND(l->list->items, l->list->count) : NULL;

	l->list->arena.failed |= value && *value && !fact;
	if (fact)
		*fact = (struct fs_fact){ l->part ?: "", key, value, class, l->is_in_subnet };
	return fact;
}

static void add_listed(struct lister *l, enum fs_fact_class class, const char *key,
		       const char *value, enum fs_host_fact list)
{
	struct fs_fact *fact = add(l, class, key, value);

	if (fact)
		fact->list = list;
}

#define TEXT(l, ...) fs_arena_printf(&(l)->list->arena, __VA_ARGS__)

static void add_number(struct lister *l, enum fs_fact_class class, const char *key, unsigned value)
{
	if (value)
		add(l, class, key, TEXT(l, "%u", value));
}

static void add_ethernet(struct lister *l, const struct fs_port *port)
{
	add_number(l, FS_FACT_MTU, "mtu", port->mtu_active);
	if (!port->ethernet)
		return;
	add(l, FS_FACT_SETTING, "fec_mode", fs_ethernet_fec(port));
	add(l, FS_FACT_SETTING, "lag", port->ethernet->lag);
	fs_for_each_field(field, &fs_ethernet_schema) {
		struct fs_field_text value = fs_ethernet_setting(field, port->ethernet);

		if (*value.text)
			add(l, FS_FACT_SETTING, field->name,
			    fs_arena_strdup(&l->list->arena, value.text));
	}
}

void fs_list_ethernet_facts(struct fs_fact_list *list, const char *part, const struct fs_port *port)
{
	add_ethernet(&(struct lister){ list, part }, port);
}

static void add_function(struct lister *l, const struct fs_pci_function *function)
{
	static const char *const acs[] = { NULL, "off", "redirects" };

	add(l, FS_FACT_SHOWN, "pci_address", function->address);
	if (function->link.width)
		add(l, FS_FACT_PCIE, "pcie",
		    TEXT(l, "x%u at %g GT/s", function->link.width, function->link.speed));
	if (function->flags & FS_FUNCTION_HAS_NUMA_NODE)
		add(l, FS_FACT_SETTING, "numa_node", TEXT(l, "%u", function->numa_node));
	add(l, FS_FACT_SHOWN, "nearest_gpu", function->gpu);
	add(l, FS_FACT_SETTING, "acs", function->acs < FS_COUNT(acs) ? acs[function->acs] : NULL);
}

/* Of the first GID that RoCE version 2 can route: the one that jobs are told to use. */
static const char *gid_index(struct lister *l, const struct fs_site_host *host, fs_id port)
{
	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count; gid++)
		if (gid->port == port && gid->roce_version == 2 && gid->gid[0] != 0xfe)
			return TEXT(l, "%u", gid->index);
	return "none";
}

static void add_port(struct lister *l, const struct fs_site_host *host,
		     const struct fs_host_port *local)
{
	static const char *const modes[] = { NULL, "datagram", "connected" };
	bool is_roce = local->technology == FS_ETHERNET;

	if (local->own.state)
		add(l, FS_FACT_STATE, "state", fs_port_state_name(local->own.state));
	/* Not the kernel's words, which only some tools give. */
	if (local->own.state > FS_DOWN && local->gbps > 0)
		add(l, FS_FACT_RATE, "rate", TEXT(l, "%g Gb/s", local->gbps));
	l->is_in_subnet = false;
	add_number(l, FS_FACT_SHOWN, "lid", local->own.lid);
	add_number(l, FS_FACT_MTU, "rdma_mtu", local->own.mtu_active);
	add(l, FS_FACT_SETTING, "interface", local->netdev);
	add_number(l, is_roce && host->interface_count ? FS_FACT_SHOWN : FS_FACT_MTU,
		   "interface_mtu", local->netdev_mtu);
	add(l, FS_FACT_SETTING, "ipoib_mode",
	    local->ipoib_mode < FS_COUNT(modes) ? modes[local->ipoib_mode] : NULL);
	if (local->has_forced_tos)
		add_listed(l, FS_FACT_SETTING, "forced_tos", TEXT(l, "%u", local->forced_tos),
			   FS_HOST_KNOWS_FUNCTIONS);
	if (is_roce && host->known & FS_HOST_KNOWS_GIDS)
		add(l, FS_FACT_SETTING, "gid_index", gid_index(l, host, local - host->ports));
}

const char *fs_host_port_part(struct fs_arena *arena, const struct fs_site_host *host,
			      const struct fs_host_port *local)
{
	const char *adapter = fs_host_port_adapter(host, local)->name;

	return local->own.num == 1 ? adapter
				   : fs_arena_printf(arena, "%s port %u", adapter, local->own.num)
					     ?: "";
}

/* The adapter as a subnet has it, or NULL. */
static const struct fs_node *node_in_subnet(const struct fs_site *site,
					    const struct fs_host_port *local)
{
	if (local->subnet >= fs_site_real_subnets(site))
		return NULL;
	const struct fs_fabric *f = &site->subnets[local->subnet];

	return fs_port_node(f, &f->ports[local->port]);
}

static void add_adapter(struct lister *l, const struct fs_site *site,
			const struct fs_site_host *host, fs_id index)
{
	const struct fs_host_adapter *adapter = &host->adapters[index];
	const struct fs_pci_function *function = fs_host_function(host, adapter->function);
	const struct fs_host_port *end = host->ports + host->port_count;
	const struct fs_node *node = NULL;

	for (const struct fs_host_port *local = host->ports; local < end && !node; local++)
		node = local->adapter == index ? node_in_subnet(site, local) : NULL;
	*l = (struct lister){ l->list, adapter->name };
	add_listed(l, FS_FACT_ADAPTER, "adapter", "present", FS_HOST_KNOWS_ADAPTERS);
	add(l, FS_FACT_SHOWN, "model", adapter->model);
	add(l, FS_FACT_SHOWN, "psid", adapter->psid);
	l->is_in_subnet = node;
	if (adapter->guid)
		add(l, FS_FACT_GUID, "guid", TEXT(l, "0x%016" PRIx64, adapter->guid));
	l->is_in_subnet = node && node->firmware;
	add(l, FS_FACT_FIRMWARE, "firmware", adapter->firmware);
	l->is_in_subnet = false;
	add(l, FS_FACT_DRIVER, "driver", adapter->driver);
	add(l, FS_FACT_DRIVER, "driver_version", adapter->driver_version);
	if (function)
		add_function(l, function);
	for (const struct fs_host_port *local = host->ports; local < end; local++) {
		if (local->adapter != index)
			continue;
		l->part = fs_host_port_part(&l->list->arena, host, local);
		l->is_in_subnet = node_in_subnet(site, local);
		add_port(l, host, local);
	}
}

static void add_interface(struct lister *l, const struct fs_site *site,
			  const struct fs_site_host *host, const struct fs_port *interface)
{
	const struct fs_ethernet *e = interface->ethernet;

	*l = (struct lister){ l->list, interface->label };
	for (uint32_t i = 0; i < host->port_count; i++)
		l->is_in_subnet |= fs_host_port_uses(&host->ports[i], interface) &&
				   node_in_subnet(site, &host->ports[i]);
	add_ethernet(l, interface);
	if (e->peer_name || e->peer_chassis)
		add(l, FS_FACT_SHOWN, "neighbour",
		    TEXT(l, "%s %s", e->peer_name ?: e->peer_chassis, e->peer_port ?: ""));
}

static void add_settings(struct lister *l, const struct fs_site_host *host)
{
	static const struct {
		const char *part, *empty;
		uint32_t list;
	} origins[] = {
		[FS_FROM_NCCL_CONF] = { "nccl.conf", "empty", FS_HOST_KNOWS_NCCL_CONF },
		[FS_FROM_SYSCTL] = { "sysctl", "empty" },
		[FS_FROM_MODULES] = { "modules", "loaded", FS_HOST_KNOWS_MODULES },
	};

	for (unsigned origin = 1; origin < FS_COUNT(origins); origin++) {
		*l = (struct lister){ l->list, origins[origin].part };
		for (uint32_t i = 0; i < host->setting_count; i++) {
			const struct fs_host_setting *s = &host->settings[i];

			if (s->origin == origin)
				add_listed(l,
					   origin == FS_FROM_MODULES ? FS_FACT_DRIVER
								     : FS_FACT_SETTING,
					   s->name,
					   s->value && *s->value ? s->value : origins[origin].empty,
					   origins[origin].list);
		}
	}
}

void fs_list_host_facts(struct fs_fact_list *list, const struct fs_site *site,
			const struct fs_site_host *host)
{
	struct lister l = { list };

	add(&l, FS_FACT_SHOWN, "model", host->model);
	add(&l, FS_FACT_KERNEL, "kernel", host->kernel);
	if (host->known & FS_HOST_KNOWS_MEMLOCK)
		add(&l, FS_FACT_SETTING, "memlock",
		    host->memlock == UINT64_MAX
			    ? "unlimited"
			    : TEXT(&l, "%s KiB", fs_grouped(host->memlock / 1024).text));
	for (fs_id i = 0; i < host->adapter_count; i++)
		add_adapter(&l, site, host, i);
	for (uint32_t i = 0; i < host->interface_count; i++)
		add_interface(&l, site, host, &host->interfaces[i]);
	add_settings(&l, host);
}

void fs_fact_list_free(struct fs_fact_list *list)
{
	free(list->items);
	fs_arena_free(&list->arena);
	*list = (struct fs_fact_list){ 0 };
}
