#include "source/loose_locate.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "model/find_port.h"
#include "util/scan.h"

enum {
	MOST_PLAIN_PORTS = 41, /* a switch with more has split ports or twin-port cages */
	MOST_OF_ONE_CABLE = 8, /* a serial number that more ports have is a placeholder */
};

static const char *serial_at(const struct fs_port *port)
{
	return port->cable ? port->cable->serial : NULL;
}

int fs_locator_build(struct fs_locator *locator, const struct fs_fabric *f)
{
	*locator = (struct fs_locator){ f, .next_with_serial =
						   calloc(f->port_count + 1, sizeof(fs_id)) };
	int status = locator->next_with_serial ? fs_name_index_build(&locator->names, f) : -ENOMEM;

	for (fs_id id = 0; id < f->port_count && !status; id++) {
		if (!serial_at(&f->ports[id]))
			continue;
		uint64_t key = fs_hash_string(serial_at(&f->ports[id]));

		locator->next_with_serial[id] = fs_map_get(&locator->by_serial, key);
		status = fs_map_put(&locator->by_serial, key, id);
	}
	return status;
}

void fs_locator_free(struct fs_locator *locator)
{
	fs_name_index_free(&locator->names);
	fs_map_free(&locator->by_serial);
	free(locator->next_with_serial);
}

/* mlxlink's -p is the number on the front panel: "14", or "14/1" for a cage's first port. */
static fs_id switch_port(const struct fs_fabric *f, fs_id id, const char *label)
{
	const struct fs_node *node = &f->nodes[id];
	fs_id port = fs_port_by_label(f, id, label);
	uint64_t number;

	if (port != FS_NONE || node->flags & FS_NODE_PORTS_GUESSED ||
	    node->num_ports > MOST_PLAIN_PORTS || !fs_parse_number(label, node->num_ports, &number))
		return port;
	return number ? node->first_port + number : FS_NONE;
}

static fs_id by_lid(const struct fs_fabric *f, uint32_t lid, const char *label)
{
	fs_id end = fs_fabric_port_by_lid(f, lid);

	if (end == FS_NONE)
		return FS_NONE;
	if (fs_port_on_switch(f, &f->ports[end]))
		return switch_port(f, f->ports[end].node, label ?: "1");
	return !label || !strcmp(label, "1") ? end : FS_NONE;
}

static fs_id by_host_and_device(const struct fs_locator *l, const char *host, const char *device,
				const char *label)
{
	char name[FS_MAX_JOINED_NAME];

	if (!*host || !*device || (label && strcmp(label, "1") != 0) ||
	    snprintf(name, sizeof(name), "%s %s", host, device) >= (int)sizeof(name))
		return FS_NONE;
	const struct fs_name_entry *entry = fs_name_index_find(&l->names, name);

	if (!entry || entry->count > 1 || l->f->nodes[entry->node].type != FS_ADAPTER ||
	    l->f->nodes[entry->node].num_ports != 1)
		return FS_NONE;
	return fs_fabric_port(l->f, entry->node, 1);
}

static bool is_adapter_device(const char *device)
{
	return fs_is_device_name(device, strlen(device));
}

static bool same_span(struct fs_span a, struct fs_span b)
{
	return a.length == b.length && !strncasecmp(a.text, b.text, a.length);
}

static struct fs_span without_domain(struct fs_span host)
{
	return (struct fs_span){ host.text, fs_host_short_length(host) };
}

/* Whether nothing that is known of the command rules this port out. */
static bool may_be(const struct fs_fabric *f, const struct fs_loose_port *loose, const char *device,
		   fs_id id)
{
	const struct fs_node *node = fs_port_node(f, &f->ports[id]);
	struct fs_span host = fs_node_host(node), own = fs_node_device(node);
	/* Through these the tool reaches another node over the fabric. */
	bool is_in_band = strstr(device, "lid-") || strstr(device, "ibdr-");

	if (loose->host && *device && !is_in_band && host.length &&
	    !same_span(without_domain(host),
		       without_domain((struct fs_span){ loose->host, strlen(loose->host) })))
		return false;
	if (node->type == FS_SWITCH) {
		fs_id labelled =
			loose->label ? switch_port(f, f->ports[id].node, loose->label) : id;

		return (labelled == id || labelled == FS_NONE) && !is_adapter_device(device) &&
		       !strstr(device, "/mt4");
	}
	return !strstr(device, "SW_") &&
	       !(fs_starts_with(device, "mlx5_") && fs_starts_with(own.text, "mlx5_") &&
		 !same_span(own, (struct fs_span){ device, strlen(device) }));
}

/* Whether the port's module may serve a second port, of which the fabric has no serial number. */
static bool may_have_twin(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_on_switch(f, port) && fs_port_node(f, port)->num_ports > MOST_PLAIN_PORTS;
}

/* Both plugs of a cable have one serial number, and the fabric may know it at one end only. */
static fs_id by_serial(const struct fs_locator *l, const struct fs_loose_port *loose,
		       const char *device)
{
	const struct fs_fabric *f = l->f;
	const char *serial = serial_at(&loose->port);
	fs_id found = FS_NONE;
	unsigned count = 0;

	for (fs_id id = serial ? fs_map_get(&l->by_serial, fs_hash_string(serial)) : FS_NONE;
	     id != FS_NONE; id = l->next_with_serial[id]) {
		fs_id ends[] = { id, f->ports[id].peer };

		if (++count > MOST_OF_ONE_CABLE)
			return FS_NONE;
		if (loose->port.cable->medium == FS_TRANSCEIVER)
			ends[1] = id;
		else if (ends[1] == FS_NONE)
			return FS_NONE;
		for (size_t i = 0; i < FS_COUNT(ends); i++) {
			const struct fs_port *end = &f->ports[ends[i]];

			if (ends[i] == found || !may_be(f, loose, device, ends[i]))
				continue;
			bool is_labelled =
				loose->label && switch_port(f, end->node, loose->label) == ends[i];

			if (found != FS_NONE || (may_have_twin(f, end) && !is_labelled))
				return FS_NONE;
			found = ends[i];
		}
	}
	return found;
}

/* The command line knows better than the file's name. */
static fs_id by_name(const struct fs_locator *l, const struct fs_loose_port *loose,
		     const struct fs_name_clues *clues)
{
	const char *device = loose->device ?: clues->device;
	struct fs_error unused;

	if (fs_lid_of_device(device))
		return by_lid(l->f, fs_lid_of_device(device), loose->label);
	fs_id port = by_host_and_device(l, loose->host ?: clues->host, device, loose->label);

	if (port != FS_NONE || !*clues->port)
		return port;
	if (fs_name_index_find_port(&l->names, l->f, clues->port, &port, &unused) ||
	    !may_be(l->f, loose, device, port))
		return FS_NONE;
	return port;
}

int fs_locate(const struct fs_locator *l, const struct fs_loose_port *loose, fs_id *port,
	      struct fs_error *err)
{
	struct fs_name_clues clues = fs_loose_clues(loose);

	if (loose->is_ethernet)
		return fs_fail(err, -ENOENT, "it is of an Ethernet port");
	*port = by_name(l, loose, &clues);
	if (*port == FS_NONE)
		*port = by_serial(l, loose, loose->device ?: clues.device);
	if (*port == FS_NONE)
		return fs_fail(err, -ENOENT,
			       "nothing tells which port of the fabric it is of; name the file "
			       "NODE:PORT.txt");
	const struct fs_port *found = &l->f->ports[*port];
	const char *given = serial_at(&loose->port), *known = serial_at(found);

	if (given && known && strcmp(given, known) != 0)
		return fs_fail(err, -ENOENT, "it is of cable %s, but %s port %u has cable %s",
			       given, fs_port_node(l->f, found)->name, found->num, known);
	return 0;
}
