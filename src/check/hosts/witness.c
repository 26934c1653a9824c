#include "check/host_witness.h"

#include <stdlib.h>

#include "model/adapters.h"
#include "util/when.h"

const char *fs_check_reading_times(struct fs_finding *finding, const struct fs_site_host *host,
				   const struct fs_fabric *f)
{
	enum { MS = 1000 };
	int64_t of_host = FS_MIN(FS_MAX(host->time, 0), INT64_MAX / MS);

	if (of_host)
		FS_MEASURE(finding, "host_time", of_host);
	if (f->time)
		FS_MEASURE(finding, "fabric_time", f->time);
	if (!of_host && !f->time)
		return "neither reading tells its time";
	if (!of_host || !f->time)
		return fs_finding_text(finding, "the %s was read at %s, the %s at an unknown time",
				       of_host ? "host" : "fabric",
				       fs_time_local((of_host ?: f->time) * MS).text,
				       of_host ? "fabric" : "host");
	if (of_host == f->time)
		return fs_finding_text(finding, "both were read at %s",
				       fs_time_local(of_host * MS).text);
	return fs_finding_text(finding, "the host was read at %s, %s %s the fabric",
			       fs_time_local(of_host * MS).text,
			       fs_rough_duration(llabs(of_host - f->time)).text,
			       of_host < f->time ? "before" : "after");
}

struct hearing {
	struct fs_facts *facts;
	fs_id subnet;
	struct fs_map host_by_guid; /* of the adapters that have a port without a link here */
};

static bool has_link_in_fabric(const struct fs_site *site, const struct fs_host_port *local)
{
	return site->subnets[local->subnet].ports[local->port].peer != FS_NONE;
}

static const struct fs_site_host *host_of(const struct hearing *h, const struct fs_lost_link *link)
{
	const struct fs_facts *facts = h->facts;
	fs_id id = fs_map_get(&h->host_by_guid, link->ends[1].guid);
	fs_id node =
		link->adapter == FS_NONE
			? FS_NONE
			: fs_fabric_node(facts->f, facts->expected.f->nodes[link->adapter].guid);

	if (id != FS_NONE)
		return &facts->site->hosts[id];
	if (fs_facts_host_of_node(facts, node))
		return fs_facts_host_of_node(facts, node);
	return link->host ? fs_similar_host_named(facts->similar, link->host, strlen(link->host))
			  : NULL;
}

/* From the surest on. A lost adapter renames those after it, so it comes before their names. */
enum sign { SAME_GUID, LOSS_OF_RAIL, SAME_NAME, ANY_LOSS, USUAL_SUBNET, ANY_PORT, SIGN_COUNT };

static bool port_fits(const struct hearing *h, const struct fs_lost_link *link,
		      const struct fs_host_port *local, enum sign sign)
{
	const struct fs_site_host *host = link->teller;
	const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);
	const struct fs_slot *slot = fs_slot_of(h->facts->similar, host, local);
	bool is_its_port = !link->ends[1].number || h->facts->f->planes ||
			   link->ends[1].number == local->own.num;

	switch (sign) {
	case SAME_GUID:
		return link->ends[1].guid && link->ends[1].guid == adapter->guid && is_its_port;
	case SAME_NAME:
		return link->rail && !strcmp(link->rail, adapter->name) && is_its_port;
	case USUAL_SUBNET:
		return slot && slot->subnet == h->subnet;
	default:
		/* Nothing tells where the port belongs, but it is down and no spare. */
		return local->own.state == FS_DOWN && !fs_port_seems_spare(host, local) &&
		       fs_class_of(h->facts->similar, host)->count < 3 &&
		       !(link->rail && fs_host_has_adapter(host, link->rail));
	}
}

static void find_port(const struct hearing *h, struct fs_lost_link *link, enum sign sign)
{
	const struct fs_site_host *host = link->teller;
	bool *is_told = fs_similar_host(h->facts->similar, host)->is_told;

	for (uint32_t i = 0; i < host->port_count && !link->told; i++) {
		const struct fs_host_port *local = &host->ports[i];

		if (is_told[i] || !local->own.state || has_link_in_fabric(h->facts->site, local) ||
		    (local->technology == FS_ETHERNET) !=
			    (h->facts->f->technology == FS_ETHERNET) ||
		    !port_fits(h, link, local, sign) || fs_port_is_idle_virtual(host, local))
			continue;
		is_told[i] = true;
		link->told = local;
	}
}

static void find_loss(const struct hearing *h, struct fs_lost_link *link, enum sign sign)
{
	const struct fs_similar_host *entry = fs_similar_host(h->facts->similar, link->teller);

	/* A switch that is gone is a fault whatever its hosts have. */
	if (link->ends[0].absent != FS_NONE)
		return;
	for (uint32_t i = 0; i < entry->loss_count && !link->is_hosts_fault; i++) {
		struct fs_adapter_loss *loss = &entry->losses[i];
		const struct fs_slot *slot = loss->slot;

		if (loss->is_told || (slot && slot->subnet != FS_NONE && slot->subnet != h->subnet))
			continue;
		if (sign == LOSS_OF_RAIL
			    ? slot && link->rail && !strcmp(link->rail, slot->pattern.adapter->name)
			    : !slot || slot->subnet == h->subnet || entry->class->count < 3)
			loss->is_told = link->is_hosts_fault = true;
	}
}

static void index_adapters(struct hearing *h)
{
	const struct fs_site *site = h->facts->site;

	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++)
		for (uint32_t i = 0; i < host->port_count; i++) {
			uint64_t guid = fs_host_port_adapter(host, &host->ports[i])->guid;

			if (guid && !has_link_in_fabric(site, &host->ports[i]))
				h->facts->arena.failed |=
					fs_map_put(&h->host_by_guid, guid, host - site->hosts) != 0;
		}
}

/* Whichever reading is the later, a host that has sent its file does not seem to be off. */
static bool is_disputed(const struct fs_facts *facts, const struct fs_lost_link *link)
{
	int64_t of_host = link->teller->time, of_fabric = facts->f->time;

	if (!link->told || link->told->own.state <= FS_DOWN ||
	    facts->technology->is_read_by_device || (of_host && of_host < of_fabric))
		return false;
	return (of_fabric && of_host > of_fabric) ||
	       (link->witness == FS_BY_SIMILAR && !link->has && link->adapter == FS_NONE);
}

void fs_hear_hosts(struct fs_facts *facts)
{
	struct fs_expected *e = &facts->expected;
	struct hearing h = { facts, facts->f - facts->site->subnets };

	if (!e->lost_count || !facts->site->host_count || !(facts->f->content & FS_HAS_TOPOLOGY) ||
	    (facts->shape.cables && facts->shape.cables->cabling.left_out))
		return;
	index_adapters(&h);
	for (struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
		const struct fs_site_host *host =
			link->to_host && !link->is_hidden ? host_of(&h, link) : NULL;

		link->teller = host && !host->stale_by ? host : NULL;
	}
	for (enum sign sign = 0; sign < SIGN_COUNT; sign++)
		for (struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
			if (!link->teller || link->told || link->is_hosts_fault)
				continue;
			(sign == LOSS_OF_RAIL || sign == ANY_LOSS ? find_loss : find_port)(&h, link,
											   sign);
			if (link->told || link->is_hosts_fault)
				link->host = link->host ?: link->teller->name;
			link->is_disputed = is_disputed(facts, link);
		}
	fs_map_free(&h.host_by_guid);
}

static bool is_called(const struct fs_site_host *host, const struct fs_host_port *local,
		      const char *name)
{
	for (uint32_t i = 0; i < host->interface_count; i++)
		if (!strcmp(host->interfaces[i].label, name) &&
		    fs_host_port_uses(local, &host->interfaces[i]))
			return true;
	return !strcmp(fs_host_port_adapter(host, local)->name, name) ||
	       (local->netdev && !strcmp(local->netdev, name));
}

bool fs_host_says_down(const void *context, const char *name, const char *port, uint64_t guid)
{
	const struct fs_facts *facts = context;
	struct fs_span owner = { name, strcspn(name, " ") };
	const char *device = name + owner.length + (name[owner.length] == ' ');
	const struct fs_site_host *host =
		fs_similar_host_named(facts->similar, name, fs_host_short_length(owner));
	bool is_down = false;

	for (uint32_t i = 0; host && i < host->port_count; i++) {
		const struct fs_host_port *local = &host->ports[i];

		if (local->technology != FS_ETHERNET ||
		    !((guid && guid == fs_host_port_adapter(host, local)->guid) ||
		      is_called(host, local, device) || is_called(host, local, port)))
			continue;
		if (local->own.state != FS_DOWN || has_link_in_fabric(facts->site, local))
			return false;
		is_down = true;
	}
	return is_down;
}

void fs_hear_hosts_on_plan(struct fs_facts *facts)
{
	struct fs_plan_result *result = &facts->compared;

	for (uint32_t row = 0; row < result->plan->row_count; row++) {
		struct fs_planned_link *link = &result->links[row];

		for (int side = 0; side < 2 && link->state == FS_PLAN_UNKNOWN; side++) {
			const struct fs_plan_end *end = &result->plan->rows[row].ends[side];

			if (!fs_host_says_down(facts, fs_plan_end_name(end, &facts->arena),
					       end->port, end->guid))
				continue;
			link->state = FS_PLAN_MISSING;
			link->is_down_at_host = true;
			result->counts[FS_PLAN_UNKNOWN]--;
			result->counts[FS_PLAN_MISSING]++;
		}
	}
}

bool fs_host_explains_absence(const struct fs_similar_hosts *similar, const char *name,
			      fs_id subnet)
{
	const struct fs_site_host *host = fs_similar_host_named(similar, name, strlen(name));
	const struct fs_similar_host *entry =
		host && !host->stale_by ? fs_similar_host(similar, host) : NULL;

	for (uint32_t i = 0; entry && i < entry->loss_count; i++)
		if (entry->losses[i].slot && entry->losses[i].slot->subnet == subnet)
			return true;
	for (uint32_t i = 0; entry && i < host->port_count; i++)
		if (host->ports[i].own.state == FS_DOWN && entry->slots[i] &&
		    entry->slots[i]->subnet == subnet && entry->slots[i]->state == FS_ACTIVE)
			return true;
	return false;
}
