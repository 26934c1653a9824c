/*
 * Turns what each port hears in LLDP into links. First each neighbour is looked up among the
 * devices that have a record. Ends that hear each other are then linked, next those that only one
 * end hears, and the neighbours that remain become stubs.
 */
#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "source/ethernet/assembly.h"
#include "source/ethernet/lldp.h"
#include "util/port_names.h"
#include "util/scan.h"

enum {
	MOST_NAMESAKES_TRIED = 64,
	CUT_ID_LENGTH = 16,    /* an old Nexus keeps no more of a neighbour's port ID */
	MAC_BLOCK_SIZE = 1024, /* the addresses of one switch lie closer together than this */
};

/* What a port can be looked up by. */
enum spelling { BY_LABEL, BY_ALIAS, BY_NUMBERS, BY_MAC, BY_NEIGHBOUR };

struct search {
	struct fs_assembly *a;
	struct fs_map by_address, by_name; /* devices that have a record */
	struct fs_map stub_by_address, stub_by_name;
	struct fs_map ends;	     /* see end_key() */
	struct fs_map heard_chassis; /* a set */
};

static uint64_t text_key(const char *text)
{
	return fs_caseless_key(text, strlen(text));
}

/* 0 if it is none. */
static uint64_t mac_of(const char *id)
{
	uint64_t mac;

	return id && fs_mac_parse(id, &mac) ? mac : 0;
}

static uint64_t address_key(const char *id)
{
	return mac_of(id) ?: text_key(id);
}

static uint64_t end_key(fs_id device, enum spelling spelling, uint64_t key)
{
	return fs_mix(key) + ((uint64_t)device << 3 | spelling);
}

static void put_once(struct search *s, struct fs_map *map, uint64_t key, fs_id id)
{
	fs_id held = fs_map_get(map, key);

	if (held != id)
		fs_assembly_put(s->a, map, key, held == FS_NONE ? id : FS_SEVERAL);
}

static fs_id get_only(const struct fs_map *map, uint64_t key)
{
	fs_id id = fs_map_get(map, key);

	return id == FS_SEVERAL ? FS_NONE : id;
}

static bool is_a_name(const char *name)
{
	return name && *name &&
	       !fs_host_name_fault((struct fs_span){ name, fs_device_name_length(name) });
}

static void index_name(struct search *s, struct fs_map *map, fs_id id)
{
	struct fs_device *device = &s->a->devices[id];

	if (!is_a_name(device->name))
		return;
	uint64_t key = fs_device_name_key(device->name);

	device->namesake = fs_map_get(map, key);
	fs_assembly_put(s->a, map, key, id);
}

static void index_end(struct search *s, fs_id id)
{
	const struct fs_end *end = &s->a->ends[id];
	const struct fs_ethernet *ethernet = end->port->ethernet;
	struct fs_port_name name = fs_port_name_parse(end->label);

	put_once(s, &s->ends, end_key(end->device, BY_LABEL, text_key(end->label)), id);
	if (ethernet->alias)
		put_once(s, &s->ends, end_key(end->device, BY_ALIAS, text_key(ethernet->alias)),
			 id);
	if (name.count && fs_end_device(s->a, end)->is_switch && !end->is_left_out)
		put_once(s, &s->ends, end_key(end->device, BY_NUMBERS, fs_port_name_key(&name)),
			 id);
	if (ethernet->mac) {
		put_once(s, &s->ends, end_key(end->device, BY_MAC, ethernet->mac), id);
		put_once(s, &s->by_address, ethernet->mac, end->device);
	}
	if (ethernet->peer_chassis)
		fs_assembly_put(s->a, &s->heard_chassis, address_key(ethernet->peer_chassis), 0);
}

/* NULL if it hears none. A port that is down may still list its last neighbour for two minutes. */
static const struct fs_ethernet *neighbour_of(const struct fs_end *end)
{
	const struct fs_ethernet *heard = end->port ? end->port->ethernet : NULL;

	if (!heard || end->is_left_out || end->port->state == FS_DOWN)
		return NULL;
	return heard->peer_chassis || heard->peer_name || heard->peer_port ? heard : NULL;
}

static uint64_t port_mac(const struct fs_ethernet *heard)
{
	bool may_be_mac = heard->peer_port_type == FS_LLDP_MAC ||
			  (heard->peer_port && strlen(heard->peer_port) == 17);

	return may_be_mac ? mac_of(heard->peer_port) : 0;
}

/* EOS puts quotes around an ID. */
static const char *unquoted(struct search *s, const char *text)
{
	size_t length = text ? strlen(text) : 0;

	if (length < 3 || text[0] != '"' || text[length - 1] != '"')
		return text;
	return fs_arena_strndup(&s->a->site->arena, text + 1, length - 2);
}

/* The port's name, where its description is only that, or a sentence that devices make of it. */
static const char *name_in_description(struct search *s, const char *description)
{
	const char *text = unquoted(s, description);

	if (!text || !strchr(text, ' '))
		return text;
	const char *last = strrchr(text, ' ') + 1;

	if (fs_starts_with(text, "Interface ") && strstr(text, " as "))
		return last; /* lldpad's */
	if (!strcmp(last, "Interface"))
		return fs_arena_strndup(&s->a->site->arena, text, strcspn(text, " ")); /* H3C's */
	return NULL;
}

/* What the neighbour calls its port; NULL if it gives only an address. */
static const char *port_name(struct search *s, const struct fs_ethernet *heard)
{
	const char *id = unquoted(s, heard->peer_port);
	bool is_address = !id || port_mac(heard) || heard->peer_port_type == FS_LLDP_ADDRESS;
	bool is_number = !is_address && !id[strspn(id, "0123456789")];

	if (!is_address && !is_number && strlen(id) != CUT_ID_LENGTH)
		return id;
	const char *described = name_in_description(s, heard->peer_port_description);

	if (is_address)
		return described;
	if (is_number)
		return described && fs_port_name_is_of_switch(described) ? described : id;
	return described && fs_starts_with(described, id) ? described : id;
}

static fs_id find_end_by_name(const struct search *s, fs_id device, const char *text,
			      bool alias_first)
{
	uint64_t key = text_key(text);
	fs_id id = get_only(&s->ends, end_key(device, alias_first ? BY_ALIAS : BY_LABEL, key));

	if (id == FS_NONE)
		id = get_only(&s->ends, end_key(device, alias_first ? BY_LABEL : BY_ALIAS, key));
	if (id != FS_NONE)
		return id;
	struct fs_port_name name = fs_port_name_parse(text);

	id = name.count ? get_only(&s->ends, end_key(device, BY_NUMBERS, fs_port_name_key(&name)))
			: FS_NONE;
	return id != FS_NONE && fs_port_names_agree(text, s->a->ends[id].label) ? id : FS_NONE;
}

static fs_id find_end(struct search *s, fs_id device, const struct fs_ethernet *heard)
{
	uint64_t mac = port_mac(heard);
	fs_id id = mac ? get_only(&s->ends, end_key(device, BY_MAC, mac)) : FS_NONE;
	const char *name = port_name(s, heard);
	/* SONiC sends the alias, which may be the label of another port. */
	bool alias_first = heard->peer_port_type != FS_LLDP_NAME && name == heard->peer_port;
	fs_id named = name ? find_end_by_name(s, device, name, alias_first) : FS_NONE;

	/* A bond lends the address of one member to all. */
	if (id != FS_NONE && (named == FS_NONE || !s->a->ends[id].port->ethernet->lag))
		return id;
	if (named != FS_NONE || !heard->peer_port || name == heard->peer_port)
		return named;
	return find_end_by_name(s, device, heard->peer_port, true);
}

static bool are_near(const char *chassis, const char *other)
{
	uint64_t a = mac_of(chassis), b = mac_of(other);

	return a && b && FS_MAX(a, b) - FS_MIN(a, b) < MAC_BLOCK_SIZE;
}

/* A record may not give the chassis ID that is sent, and NX-OS sends another on each port. */
static bool may_be(const struct search *s, const struct fs_device *device,
		   const struct fs_ethernet *heard)
{
	if (!fs_device_names_agree(device->name, heard->peer_name) && device->is_switch)
		return false;
	return !device->chassis || !heard->peer_chassis ||
	       fs_map_get(&s->heard_chassis, address_key(device->chassis)) == FS_NONE;
}

/* Whether the far end has a neighbour that can only be this device. */
static bool hears(const struct search *s, fs_id far, const struct fs_end *near)
{
	const struct fs_ethernet *back = far == FS_NONE ? NULL : neighbour_of(&s->a->ends[far]);
	const struct fs_device *device = fs_end_device(s->a, near);

	if (!back)
		return false;
	if (port_mac(back) && port_mac(back) == near->port->ethernet->mac)
		return true;
	if (back->peer_chassis && device->chassis &&
	    !strcasecmp(back->peer_chassis, device->chassis))
		return true;
	return back->peer_name && device->name && device->namesake == FS_NONE &&
	       fs_device_names_agree(back->peer_name, device->name);
}

static fs_id find_device_by_name(struct search *s, const struct fs_end *near,
				 const struct fs_ethernet *heard)
{
	fs_id id = fs_map_get(&s->by_name, fs_device_name_key(heard->peer_name)), found = FS_NONE;
	unsigned matches = 0;

	for (unsigned tried = 0; id != FS_NONE && tried < MOST_NAMESAKES_TRIED; tried++) {
		const struct fs_device *device = &s->a->devices[id];
		bool is_alone = !tried && device->namesake == FS_NONE;
		bool is_possible = may_be(s, device, heard);

		if (!(is_alone && is_possible) && hears(s, find_end(s, id, heard), near))
			return id;
		matches += is_possible;
		found = is_possible ? id : found;
		id = device->namesake;
	}
	return matches == 1 ? found : FS_NONE;
}

/* An address that a switch of another name holds is a clone's, if a switch has the name too. */
static bool is_belied(const struct search *s, fs_id id, const struct fs_ethernet *heard)
{
	const struct fs_device *device = &s->a->devices[id];

	return device->name && is_a_name(heard->peer_name) &&
	       !fs_device_names_agree(device->name, heard->peer_name) &&
	       fs_map_get(&s->by_name, fs_device_name_key(heard->peer_name)) != FS_NONE;
}

static fs_id find_device(struct search *s, const struct fs_end *near,
			 const struct fs_ethernet *heard)
{
	/* An adapter's firmware has a chassis ID of its own, so the port's address goes first. */
	fs_id id = port_mac(heard) ? get_only(&s->by_address, port_mac(heard)) : FS_NONE;

	if (id == FS_NONE && heard->peer_chassis)
		id = get_only(&s->by_address, address_key(heard->peer_chassis));
	if (id != FS_NONE && !is_belied(s, id, heard))
		return id;
	return is_a_name(heard->peer_name) ? find_device_by_name(s, near, heard) : FS_NONE;
}

static bool is_network_system(const char *model)
{
	return model && (strstr(model, "Cumulus") || strstr(model, "SONiC"));
}

static bool leads_to_management(struct search *s, const struct fs_end *end,
				const struct fs_ethernet *heard)
{
	if (end->heard != FS_NONE) {
		const struct fs_end *far = &s->a->ends[end->heard];

		return fs_end_device(s->a, far)->is_switch && far->port->ethernet->is_management;
	}
	const char *name = port_name(s, heard);
	bool is_on_switch = end->heard_device == FS_NONE
				    ? is_network_system(heard->peer_model)
				    : s->a->devices[end->heard_device].is_switch;

	return name && (!strcmp(name, "eth0") ? is_on_switch : fs_port_name_is_management(name));
}

/* Whether a host heard a switch's port that a far later reading shows as down. */
static bool is_outdated(const struct fs_assembly *a, const struct fs_end *end)
{
	enum { LLDP_MEMORY_SECONDS = 300 }; /* usually 120 */
	const struct fs_end *far = fs_end_at(a, end->heard);
	const struct fs_site_host *host = fs_end_device(a, end)->host;
	const struct fs_ethernet_switch *sw = far ? fs_end_device(a, far)->sw : NULL;

	return host && host->time && sw && far->port && far->port->state == FS_DOWN &&
	       sw->time > host->time &&
	       (uint64_t)sw->time - (uint64_t)host->time > LLDP_MEMORY_SECONDS;
}

static void look_up(struct search *s, fs_id id)
{
	struct fs_end *end = &s->a->ends[id];
	const struct fs_ethernet *heard = neighbour_of(end);

	if (!heard)
		return;
	end->heard_device = find_device(s, end, heard);
	if (end->heard_device != FS_NONE) {
		end->heard = find_end(s, end->heard_device, heard);
		put_once(s, &s->ends, end_key(end->device, BY_NEIGHBOUR, end->heard_device), id);
	}
	if (leads_to_management(s, end, heard) || is_outdated(s->a, end)) {
		end->is_left_out = true;
		end->heard = end->heard_device = FS_NONE;
	}
}

static void connect(struct fs_assembly *a, fs_id one, fs_id other)
{
	a->ends[one].peer = other;
	a->ends[other].peer = one;
}

static bool is_free(const struct fs_assembly *a, fs_id id)
{
	return id != FS_NONE && a->ends[id].peer == FS_NONE && !a->ends[id].is_left_out;
}

static void link_mutual(struct search *s, fs_id id)
{
	fs_id far = s->a->ends[id].heard;

	if (far != id && is_free(s->a, far) && s->a->ends[far].heard == id)
		connect(s->a, id, far);
}

/* Whether the far end's neighbour, which no record was found for, can be the near end after all. */
static bool may_mean(struct search *s, const struct fs_ethernet *back, const struct fs_end *near)
{
	const char *name = port_name(s, back);

	if (!is_a_name(back->peer_name))
		return true;
	return name ? fs_port_names_agree(name, near->label)
		    : !fs_end_device(s->a, near)->is_switch && !near->port->ethernet->mac;
}

static bool is_cut(struct search *s, const struct fs_ethernet *heard)
{
	return strlen(port_name(s, heard) ?: "") == CUT_ID_LENGTH;
}

/* The end names a port, which hears nothing, or something too vague to contradict it. */
static void link_one_sided(struct search *s, fs_id id)
{
	struct fs_assembly *a = s->a;
	const struct fs_end *near = &a->ends[id], *far = fs_end_at(a, near->heard);

	if (!far || far == near || !is_free(a, near->heard) ||
	    (near->carries_no_rdma && !fs_end_device(a, far)->is_switch))
		return;
	const struct fs_ethernet *back = neighbour_of(far);
	bool is_vague = back && (far->heard_device == FS_NONE
					 ? may_mean(s, back, near)
					 : far->heard_device == near->device &&
						   (far->heard == FS_NONE || is_cut(s, back)));

	/* A cut ID can name the wrong port, so it is believed last. */
	if (is_vague || (!back && !is_cut(s, neighbour_of(near))))
		connect(a, id, near->heard);
}

/* Neither end names a port that is known, but each is the only one that hears the other device. */
static void link_only_cable(struct search *s, fs_id id)
{
	const struct fs_end *near = &s->a->ends[id];

	if (near->heard_device == FS_NONE || near->heard_device == near->device ||
	    near->heard != FS_NONE)
		return;
	fs_id far = get_only(&s->ends, end_key(near->heard_device, BY_NEIGHBOUR, near->device));

	if (is_free(s->a, far) && s->a->ends[far].heard == FS_NONE &&
	    get_only(&s->ends, end_key(near->device, BY_NEIGHBOUR, near->heard_device)) == id)
		connect(s->a, id, far);
}

/* Hosts that forward packets, or run containers, announce themselves as routers or bridges too. */
static bool seems_switch(const struct fs_ethernet *heard, const char *port, bool is_heard_by_host)
{
	if (is_network_system(heard->peer_model) || (port && fs_port_name_is_of_switch(port)))
		return true;
	if (heard->peer_capabilities & (FS_LLDP_BRIDGE | FS_LLDP_ROUTER) && is_heard_by_host)
		return true;
	if ((port && fs_port_name_is_of_host(port)) ||
	    (port_mac(heard) && heard->peer_model && strstr(heard->peer_model, "Linux")))
		return false;
	if (heard->peer_capabilities)
		return heard->peer_capabilities & (FS_LLDP_BRIDGE | FS_LLDP_ROUTER);
	return is_heard_by_host;
}

static fs_id stub_end(const struct search *s, fs_id device, const char *label)
{
	return label ? get_only(&s->ends, end_key(device, BY_LABEL, text_key(label))) : FS_NONE;
}

/* Switches that share a name have other chassis IDs; but so have the ports of one Nexus. */
static bool is_same_stub(const struct search *s, fs_id id, const struct fs_ethernet *heard,
			 const char *label)
{
	const struct fs_device *stub = &s->a->devices[id];

	if (!fs_device_names_agree(stub->name, heard->peer_name))
		return false;
	if (!stub->chassis || !heard->peer_chassis)
		return true;
	if (stub_end(s, id, label) != FS_NONE)
		return false;
	return !stub->is_switch ||
	       (!stub->has_one_chassis && are_near(stub->chassis, heard->peer_chassis) &&
		(!heard->peer_model || strstr(heard->peer_model, "NX-OS")));
}

static fs_id find_stub(struct search *s, const struct fs_ethernet *heard, const char *label)
{
	const char *address = heard->peer_chassis ?: heard->peer_name ? NULL : heard->peer_port;
	fs_id id = address ? fs_map_get(&s->stub_by_address, address_key(address)) : FS_NONE;
	bool is_named = is_a_name(heard->peer_name);

	if (id != FS_NONE && (!is_named || !s->a->devices[id].name ||
			      fs_device_names_agree(s->a->devices[id].name, heard->peer_name))) {
		s->a->devices[id].has_one_chassis = true;
		return id;
	}
	id = is_named ? fs_map_get(&s->stub_by_name, fs_device_name_key(heard->peer_name))
		      : FS_NONE;
	for (unsigned tried = 0; id != FS_NONE && tried < MOST_NAMESAKES_TRIED; tried++) {
		if (is_same_stub(s, id, heard, label))
			return id;
		id = s->a->devices[id].namesake;
	}
	return FS_NONE;
}

static fs_id add_stub(struct search *s, const struct fs_end *near, const struct fs_ethernet *heard,
		      const char *label)
{
	struct fs_assembly *a = s->a;
	fs_id id = find_stub(s, heard, label);

	if (id != FS_NONE) {
		struct fs_device *stub = &a->devices[id];

		/* Its key must not depend on which port was heard first. */
		if (stub->chassis && heard->peer_chassis &&
		    strcmp(heard->peer_chassis, stub->chassis) < 0)
			stub->chassis = heard->peer_chassis;
		return id;
	}
	id = fs_assembly_add_device(
		a,
		(struct fs_device){ .name = is_a_name(heard->peer_name) ? heard->peer_name : NULL,
				    .chassis = heard->peer_chassis
						       ?: heard->peer_name ? NULL
									   : heard->peer_port,
				    .model = heard->peer_model,
				    .is_switch = seems_switch(
					    heard, label, !fs_end_device(a, near)->is_switch) });
	if (id == FS_NONE)
		return id;
	index_name(s, &s->stub_by_name, id);
	if (a->devices[id].chassis)
		fs_assembly_put(a, &s->stub_by_address, address_key(a->devices[id].chassis), id);
	return id;
}

static void link_to_stub(struct search *s, fs_id id)
{
	struct fs_assembly *a = s->a;
	const struct fs_end *near = &a->ends[id];
	const struct fs_ethernet *heard = neighbour_of(near);

	if (!heard || near->carries_no_rdma)
		return;
	if (near->heard != FS_NONE) {
		if (near->heard != id && is_free(a, near->heard) &&
		    !neighbour_of(&a->ends[near->heard]))
			connect(a, id, near->heard);
		else
			a->ends[id].rival = near->heard;
		return;
	}
	const char *label = port_name(s, heard) ?: heard->peer_port;
	fs_id device = near->heard_device != FS_NONE ? near->heard_device
						     : add_stub(s, near, heard, label);
	fs_id taken = device == FS_NONE ? FS_NONE : stub_end(s, device, label);

	/* Ports share a cut ID, and may share the description that stands in for an address. */
	if (taken != FS_NONE && !is_cut(s, heard) && heard->peer_port_type == FS_LLDP_NAME) {
		a->ends[id].rival = taken;
		return;
	}
	if (taken != FS_NONE && port_mac(heard))
		label = heard->peer_port;
	fs_id far = fs_assembly_add_end(a, device, NULL, label);

	if (far == FS_NONE)
		return;
	if (label)
		fs_assembly_put(a, &s->ends, end_key(device, BY_LABEL, text_key(label)), far);
	connect(a, id, far);
}

static void mark_shared_names(struct search *s)
{
	struct fs_assembly *a = s->a;

	for (struct fs_device *device = a->devices; device < a->devices + a->device_count;
	     device++) {
		fs_id other = device->namesake;

		if (other == FS_NONE && fs_device_is_stub(device) && device->name)
			other = fs_map_get(&s->by_name, fs_device_name_key(device->name));
		if (other != FS_NONE)
			device->shares_name = a->devices[other].shares_name = true;
	}
}

void fs_assembly_link(struct fs_assembly *a)
{
	static void (*const rounds[])(struct search *, fs_id) = { index_end,	   look_up,
								  link_mutual,	   link_one_sided,
								  link_only_cable, link_to_stub };
	struct search s = { .a = a };
	uint32_t described = a->end_count;

	for (fs_id id = 0; id < a->device_count; id++) {
		index_name(&s, &s.by_name, id);
		if (a->devices[id].chassis)
			put_once(&s, &s.by_address, address_key(a->devices[id].chassis), id);
	}
	/* Backwards, so that the hosts go first: what they hear is a switch, even if it is terse.
	 */
	for (size_t round = 0; round < FS_COUNT(rounds); round++)
		for (fs_id id = described; id-- && !a->arena.failed;)
			if (a->ends[id].peer == FS_NONE)
				rounds[round](&s, id);
	mark_shared_names(&s);
	fs_map_free(&s.by_address);
	fs_map_free(&s.by_name);
	fs_map_free(&s.stub_by_address);
	fs_map_free(&s.stub_by_name);
	fs_map_free(&s.ends);
	fs_map_free(&s.heard_chassis);
}
