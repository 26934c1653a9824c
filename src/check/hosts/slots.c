/* Finds which ports of similar hosts correspond, and what is usual for each. */
#include "check/similar_hosts.h"

struct ports {
	struct fs_host_part at[FS_MAX_SLOTS];
	uint32_t count;
};

/* Virtual functions come and go with their users, so they count only on a host that has no more. */
static void list_ports(struct ports *ports, const struct fs_site_host *host)
{
	ports->count = 0;
	for (int with_virtual = 0; with_virtual < 2 && !ports->count; with_virtual++)
		for (uint32_t i = 0; i < host->port_count && ports->count < FS_MAX_SLOTS; i++) {
			struct fs_host_part part = fs_part_of_port(host, &host->ports[i]);

			if (with_virtual || !fs_part_is_virtual(&part))
				ports->at[ports->count++] = part;
		}
}

enum sign { BY_ADDRESS, BY_NAME, BY_TURN, SIGN_COUNT };

static bool correspond(const struct fs_host_part *a, const struct fs_host_part *b, enum sign sign)
{
	if (a->local->own.num != b->local->own.num)
		return false;
	if (sign == BY_ADDRESS)
		return a->adapter->function && b->adapter->function &&
		       !strcmp(a->adapter->function, b->adapter->function);
	if (sign == BY_NAME)
		return !strcmp(a->adapter->name, b->adapter->name);
	return a->local->technology == b->local->technology;
}

/* Another BIOS may number the buses differently, so the rest is matched by weaker signs. */
static void match_ports(struct fs_similar_hosts *similar, struct fs_host_class *class,
			uint32_t member)
{
	const struct fs_site_host *host = class->members[member];
	const struct fs_slot **slots = similar->hosts[host - similar->site->hosts].slots;
	struct ports ports;

	list_ports(&ports, host);
	for (enum sign sign = 0; sign < SIGN_COUNT; sign++) {
		for (uint32_t i = 0; i < ports.count; i++) {
			const struct fs_slot **found = &slots[ports.at[i].local - host->ports];

			/* On most hosts it is the first one tried. */
			for (uint32_t n = 0; !*found && n < class->slot_count; n++) {
				struct fs_slot *slot = &class->slots[(i + n) % class->slot_count];

				if (slot->ports[member].local ||
				    !correspond(&slot->pattern, &ports.at[i], sign))
					continue;
				slot->ports[member] = ports.at[i];
				*found = slot;
			}
		}
	}
}

/* These give 0 for a port that does not tell. */
static double technology_of(const struct fs_host_port *local)
{
	return local->technology;
}

static double state_of(const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN ? FS_ACTIVE : local->own.state;
}

static double gbps_of(const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN ? local->gbps : 0;
}

static double subnet_after(const struct fs_host_port *local)
{
	return local->own.state > FS_DOWN ? local->subnet + 1 : 0;
}

/* By Boyer and Moore's vote. 0 if nothing is usual. */
static double usual_value(const struct fs_slot *slot, uint32_t count,
			  double (*value_of)(const struct fs_host_port *local))
{
	uint32_t lead = 0, agreeing = 0, all = 0;
	double leader = 0;

	for (uint32_t i = 0; i < count; i++) {
		double value = slot->ports[i].local ? value_of(slot->ports[i].local) : 0;

		if (!value)
			continue;
		all++;
		if (!lead)
			leader = value;
		if (value == leader)
			lead++;
		else
			lead--;
	}
	if (lead == all)
		return fs_is_usual(all, all) ? leader : 0;
	for (uint32_t i = 0; i < count; i++)
		agreeing += slot->ports[i].local && value_of(slot->ports[i].local) == leader;
	return fs_is_usual(agreeing, all) ? leader : 0;
}

/* A dead leaf takes a port down on many hosts. But a few hosts may have one more than the rest. */
static bool is_in_use(const struct fs_slot *slot, uint32_t count)
{
	enum { ONE_UP_IN = 4 };
	uint32_t up = 0;

	for (uint32_t i = 0; i < count; i++)
		up += slot->ports[i].local && slot->ports[i].local->own.state > FS_DOWN;
	return slot->state == FS_DOWN ? up > 1 && ONE_UP_IN * up >= count : up > 0;
}

static void find_usual(const struct fs_site *site, const struct fs_host_class *class,
		       struct fs_slot *slot)
{
	fs_id after = usual_value(slot, class->count, subnet_after);
	uint32_t fitted = 0;

	slot->subnet = after && after <= fs_site_real_subnets(site) ? after - 1 : FS_NONE;
	if (class->is_planned) {
		slot->is_fitted = true;
		slot->technology = slot->pattern.local->technology;
		slot->state = state_of(slot->pattern.local);
		slot->gbps = gbps_of(slot->pattern.local);
		return;
	}
	for (uint32_t i = 0; i < class->count; i++)
		fitted += slot->ports[i].local != NULL;
	slot->is_fitted = fs_is_usual(fitted, class->count);
	slot->technology = usual_value(slot, class->count, technology_of);
	slot->state = usual_value(slot, class->count, state_of);
	slot->is_in_use = is_in_use(slot, class->count);
	slot->gbps = usual_value(slot, class->count, gbps_of);
}

void fs_class_find_slots(struct fs_similar_hosts *similar, struct fs_host_class *class)
{
	struct ports ports;

	list_ports(&ports, class->pattern);
	class->slots = FS_NEW(&similar->arena, struct fs_slot, ports.count + 1);
	for (uint32_t i = 0; class->slots && i < ports.count; i++) {
		class->slots[i].pattern = ports.at[i];
		class->slots[i].ports = FS_NEW(&similar->arena, struct fs_host_part, class->count);
	}
	if (similar->arena.failed)
		return;
	class->slot_count = ports.count;
	for (uint32_t member = 0; member < class->count; member++)
		match_ports(similar, class, member);
	for (uint32_t i = 0; i < class->slot_count; i++)
		find_usual(similar->site, class, &class->slots[i]);
}

bool fs_host_has_renamed(const struct fs_similar_hosts *similar, const struct fs_site_host *host,
			 uint64_t guid)
{
	for (uint32_t i = 0; i < host->port_count; i++) {
		const struct fs_host_adapter *adapter = fs_host_port_adapter(host, &host->ports[i]);
		const struct fs_slot *slot = fs_slot_of(similar, host, &host->ports[i]);

		if (adapter->guid == guid && slot)
			return strcmp(adapter->name, slot->pattern.adapter->name) != 0;
	}
	return false;
}

static bool share_card(const struct fs_host_adapter *one, const struct fs_host_adapter *other)
{
	return one == other || (one->system_guid && one->system_guid == other->system_guid) ||
	       fs_functions_share_card(one->function, other->function);
}

static bool is_card_in_use(const struct fs_site_host *host, const struct fs_host_port *local)
{
	const struct fs_host_adapter *own = fs_host_port_adapter(host, local);

	for (uint32_t i = 0; i < host->port_count; i++)
		if (host->ports[i].own.state == FS_ACTIVE &&
		    share_card(own, fs_host_port_adapter(host, &host->ports[i])))
			return true;
	return false;
}

/* The card's other port may be at fault on this host, and that makes no spare port needed. */
static bool is_card_usually_in_use(const struct fs_host_class *class, const struct fs_slot *own)
{
	for (const struct fs_slot *slot = class->slots; slot < class->slots + class->slot_count;
	     slot++)
		if (slot->state == FS_ACTIVE &&
		    share_card(own->pattern.adapter, slot->pattern.adapter))
			return true;
	return false;
}

bool fs_port_shows_use(const struct fs_site_host *host, const struct fs_host_port *local)
{
	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count; gid++)
		if (&host->ports[gid->port] == local && fs_gid_is_routable(gid))
			return true;
	for (uint32_t i = 0; local->netdev && i < host->address_count; i++)
		if (!strcmp(host->addresses[i].netdev ?: "", local->netdev) &&
		    !fs_address_is_link_local(host->addresses[i].address))
			return true;
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (fs_host_port_uses(local, &host->interfaces[i]) &&
		    fs_counter_value(host->interfaces[i].counters, FS_RCV_DATA))
			return true;
	return fs_counter_value(local->own.counters, FS_LINK_DOWNED);
}

/* A card's second port is often spare, and so is an onboard Ethernet chip with RDMA. */
bool fs_port_seems_spare(const struct fs_site_host *host, const struct fs_host_port *local)
{
	return local->own.state == FS_DOWN && !fs_port_shows_use(host, local) &&
	       (local->own.phys_state == FS_PHYS_DISABLED ||
		!fs_technology(local->technology)->has_manager || is_card_in_use(host, local));
}

bool fs_port_is_usually_spare(const struct fs_similar_hosts *similar,
			      const struct fs_site_host *host, const struct fs_host_port *local)
{
	const struct fs_slot *slot = fs_slot_of(similar, host, local);

	return local->own.state == FS_DOWN && slot && slot->state == FS_DOWN && !slot->is_in_use &&
	       !host->ports_chosen && fs_host_has_active_port(host) &&
	       (fs_planned_host(similar, host) || fs_port_seems_spare(host, local) ||
		(!fs_port_shows_use(host, local) &&
		 is_card_usually_in_use(fs_class_of(similar, host), slot)));
}
