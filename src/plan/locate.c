#include "plan/locate.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "model/find_port.h"
#include "util/port_names.h"
#include "util/scan.h"

enum { MAX_NUMBERS = 4 };

/* A port as a plan spells it. */
struct label {
	char device[FS_MAX_JOINED_NAME]; /* an adapter's name, if it holds one */
	unsigned blade, chip;		 /* 0 if not given */
	char blade_kind;		 /* L or S */
	unsigned numbers[MAX_NUMBERS], count;
	bool odd; /* it holds something else too */
};

static bool is_word(const char *text, size_t length, const char *words)
{
	for (size_t size; (size = strcspn(words, " ")); words = fs_skip_blanks(words + size))
		if (size == length && !strncasecmp(text, words, size))
			return true;
	return false;
}

/* Reads a word, if there is one, and the number after it. */
static const char *read_number(struct label *label, const char *at)
{
	const char *word = at;
	uint64_t number;

	while (isalpha((uint8_t)*at))
		at++;
	size_t length = at - word;

	at += strspn(at, " #:.");
	if (!fs_scan_decimal(&at, &number) || number > 9999) {
		label->odd = true;
		return word + FS_MAX(length, 1);
	}
	if (is_word(word, length, "blade leaf l slot spine s") && !label->count) {
		label->blade = number;
		label->blade_kind = is_word(word, length, "spine s") ? 'S' : 'L';
	} else if (is_word(word, length, "u")) {
		label->chip = number;
	} else if (label->count < MAX_NUMBERS &&
		   (!length || is_word(word, length, "port p sw ib"))) {
		label->numbers[label->count++] = number;
	} else {
		label->odd = true;
	}
	return at + (at[0] == '.' && at[1] == '0' ? 2 : 0); /* a spreadsheet's "21.0" */
}

static void read_label(struct label *label, const struct fs_plan_end *end)
{
	const char *at = end->port;
	label->device[0] = '\0';
	label->blade = label->chip = label->count = 0;
	label->odd = false;
	if (fs_plan_port_is_description(end)) {
		snprintf(label->device, sizeof(label->device), "%s", at + strlen(end->name) + 1);
		return;
	}
	while (*(at += strspn(at, " \t_/:-"))) {
		size_t length = strcspn(at, " \t/:");
		bool switch_style = !strncasecmp(at, "ib1/", 4);

		if (!switch_style && fs_is_device_name(at, length)) {
			snprintf(label->device, sizeof(label->device), "%.*s", (int)length, at);
			at += length;
		} else {
			at = read_number(label, at);
		}
	}
	if (label->odd) /* the 1 of "OSFP2-1" is no port number */
		label->blade = label->count = 0;
	if (label->blade && !label->chip && label->count > 1) { /* "Blade 16_Port 2/20" */
		label->chip = label->numbers[0];
		memmove(label->numbers, label->numbers + 1, --label->count * sizeof(unsigned));
	}
}

/*
 * The port number behind a front-panel label, or 0. Quantum's are PORT[/SPLIT]; Quantum-2's are
 * [CHIP/]CAGE/PORT[/SPLIT], with two ports to a cage. A splittable switch shows twice the ports.
 */
static unsigned switch_port(const struct fs_fabric *f, const struct fs_node *node,
			    const struct label *label)
{
	const unsigned *n = label->numbers;
	unsigned count = label->count;
	char text[64];

	if (count <= 1)
		return count ? n[0] : 0;
	for (unsigned i = 0, used = 0; i < count; i++)
		used += snprintf(text + used, sizeof(text) - used, "%s%u", i ? "/" : "", n[i]);
	fs_for_each_port(port, f, node)
		if (port->label && !strcmp(port->label, text))
			return port->num;
	if (count == 2 && n[0] == 1 && (n[1] > 2 || node->num_ports < 64))
		return n[1];
	if (count > 2 && n[0] == 1 && (count == 4 || n[1] > 2 || node->num_ports < 128)) {
		n++;
		count--;
	}
	if (count == 4 || !n[0] || n[1] < 1 || n[1] > 2 || node->num_ports < 64)
		return 0;
	unsigned number = (n[0] - 1) * 2 + n[1], split = count == 3 ? n[2] : 1;

	if (node->num_ports != 128 && node->num_ports != 129)
		return count == 2 ? number : 0;
	return split == 1 || split == 2 ? (number - 1) * 2 + split : 0;
}

FS_PRINTF(2, 3)
static const struct fs_name_entry *find(const struct fs_plan_locator *l, const char *format, ...)
{
	char text[FS_MAX_JOINED_NAME];
	va_list args;

	va_start(args, format);
	int length = vsnprintf(text, sizeof(text), format, args);

	va_end(args);
	return length < FS_MAX_JOINED_NAME ? fs_name_index_find(&l->names, text) : NULL;
}

static const struct fs_name_entry *find_adapter(const struct fs_plan_locator *l, const char *host,
						const char *device)
{
	const struct fs_name_entry *entry = find(l, "%s %s", host, device);

	if (entry)
		return entry;
	/* The only adapter of a host may go by another name than the plan knows. */
	entry = fs_name_index_find(&l->names, host);
	if (!entry || entry->count > 1 || l->f->nodes[entry->node].type == FS_SWITCH)
		return NULL;
	struct fs_span own = fs_node_device(&l->f->nodes[entry->node]);

	return !own.length || strncasecmp(own.text, device, 2) != 0 ? entry : NULL;
}

static const struct fs_name_entry *find_numbered_adapter(const struct fs_plan_locator *l,
							 const char *host, unsigned number)
{
	const struct fs_name_entry *entry = NULL;

	if (l->model && number <= l->model->adapter_count) {
		struct fs_span device =
			fs_node_device(&l->f->nodes[l->model->adapters[number - 1]]);

		entry = find(l, "%s %.*s", host, device.length, device.text);
	} else {
		entry = find(l, "%s mlx5_%u", host, number - 1);
	}
	return entry ?: find(l, "%s HCA-%u", host, number);
}

/* May rewrite the label, so that its numbers are those of the node's port. */
static const struct fs_name_entry *find_named(const struct fs_plan_locator *l,
					      const struct fs_plan_end *end, struct label *label)
{
	const char *name = end->name;
	const struct fs_name_entry *entry = fs_name_index_find(&l->names, name);

	/* A host has slots too, but the fabric does not tell which adapter is in which. */
	if (label->blade && entry && l->f->nodes[entry->node].type != FS_SWITCH) {
		label->odd = true;
		label->blade = label->count = 0;
	}
	if (label->blade)
		return find(l, "%s/%c%02u/U%u", name, label->blade_kind, label->blade,
			    label->chip ?: 1);
	if (*end->part && !isdigit((uint8_t)*end->part))
		return find_adapter(l, name, end->part);
	if (entry && l->f->nodes[entry->node].type == FS_SWITCH) {
		if (label->chip && entry->count > 1)
			return find(l, "%s/U%u", name, label->chip);
		return entry;
	}
	if (*label->device)
		return strchr(name, ' ') && entry ? entry : find_adapter(l, name, label->device);
	if (!entry || strchr(name, ' '))
		return entry;
	if (end->port_numbers_adapters && label->count && label->numbers[0]) {
		unsigned number = label->numbers[0];

		label->numbers[0] = label->count > 1 ? label->numbers[1] : 1;
		label->count = 1;
		return find_numbered_adapter(l, name, number)
			       ?: number == 1 && entry->count == 1 && !l->model ? entry
										: NULL;
	}
	return entry;
}

static bool is_same_scheme(const char *one, const char *other)
{
	struct fs_port_name a = fs_port_name_parse(one ?: ""), b = fs_port_name_parse(other);

	return a.count && a.count == b.count &&
	       !strncasecmp(a.stem, b.stem, FS_MIN(a.stem_length, b.stem_length));
}

/*
 * A switch that gave no file has only the names that its neighbours heard. These may follow another
 * scheme than the plan's, as SONiC's "etp1" for "Ethernet0", and then prove nothing.
 */
static void settle_stub_port(const struct fs_fabric *f, const struct fs_plan_end *end,
			     const struct fs_node *node, struct fs_plan_location *at)
{
	fs_for_each_port(port, f, node) {
		const struct fs_port *far = fs_port_peer(f, port);
		const char *description =
			far && far->ethernet ? far->ethernet->peer_port_description : NULL;

		if (description && fs_port_names_agree(description, end->port))
			at->end.number = port->num;
		at->is_unseen |= is_same_scheme(port->label, end->port) ||
				 is_same_scheme(description, end->port);
	}
	at->is_unseen &= !at->end.number;
	at->in_doubt = !at->is_unseen && !at->end.number;
	at->unread = at->in_doubt ? end->port : NULL;
}

static int settle_named_port(const struct fs_fabric *f, const struct fs_plan_end *end,
			     const struct fs_node *node, struct fs_plan_location *at,
			     struct fs_error *err)
{
	fs_id port = fs_port_by_label(f, node - f->nodes, end->port);

	if (port != FS_NONE)
		at->end.number = f->ports[port].num;
	else if (node->flags & FS_NODE_STUB)
		settle_stub_port(f, end, node, at);
	else
		return fs_fail(err, -EINVAL, "'%s' names no one port of the switch %s", end->port,
			       node->name);
	return 0;
}

/* Which files there are decides whether an adapter is "gpu12 mlx5_3" or "gpu12 eth3". */
static const struct fs_name_entry *find_adapters(const struct fs_plan_locator *l, const char *name)
{
	const struct fs_name_entry *entry = fs_name_index_find(&l->names, name);
	size_t length = strcspn(name, " ");
	char host[256];

	if (entry || !name[length] || length >= sizeof(host))
		return entry;
	memcpy(host, name, length);
	host[length] = '\0';
	return fs_name_index_find(&l->names, host);
}

/* A cell such as "ens1np0" tells both the adapter and its port. */
static bool locate_interface(const struct fs_plan_locator *l, const struct fs_plan_end *end,
			     struct fs_planned_end *at)
{
	const char *name = *end->port ? end->port : end->part;

	for (const struct fs_name_entry *e = find_adapters(l, end->name); e && *name;
	     e = fs_name_index_next(&l->names, e))
		fs_for_each_port(port, l->f, &l->f->nodes[e->node])
			if (!fs_port_on_switch(l->f, port) && port->label &&
			    !strcasecmp(port->label, name)) {
				*at = (struct fs_planned_end){ e->node, fs_port_id(l->f, port),
							       port->num };
				return true;
			}
	return false;
}

static int settle_switch_port(const struct fs_plan_locator *l, const struct fs_plan_end *end,
			      const struct fs_node *node, const struct label *label,
			      struct fs_plan_location *at, struct fs_error *err)
{
	if (fs_technology(l->f->technology)->names_ports && *end->port)
		return settle_named_port(l->f, end, node, at, err);
	unsigned number = label->odd || *label->device ? 0 : switch_port(l->f, node, label);

	if (!number && *end->port)
		return fs_fail(err, -EINVAL, "'%s' is no port of the switch %s", end->port,
			       node->name);
	if (number > FS_MAX_PORTS ||
	    (number > node->num_ports && !(node->flags & (FS_NODE_PORTS_GUESSED | FS_NODE_STUB))))
		return fs_fail(err, -EINVAL, "%s has no port %u (it has %u)", node->name, number,
			       node->num_ports);
	at->end.number = number;
	return 0;
}

static void locate_by_guid(const struct fs_fabric *f, uint64_t guid, const struct label *label,
			   struct fs_planned_end *end)
{
	fs_id port = fs_fabric_port_by_guid(f, guid);

	end->node = fs_fabric_node(f, guid);
	if (port == FS_NONE || (end->node != FS_NONE && label->count))
		return;
	end->node = f->ports[port].node;
	end->number = f->ports[port].num;
}

/* Whether a cell names another adapter than the one that the rest of its end settled on. */
static bool names_other_adapter(const struct fs_node *node, const char *device)
{
	struct fs_span own = fs_node_device(node);

	/* "mlx5_0" says nothing against "HCA-1", which is another scheme of names. */
	return *device && own.length > 1 && !strncasecmp(own.text, device, 2) &&
	       fs_name_key(own.text, own.length) != fs_name_key(device, strlen(device));
}

/* Any of a host's ports fits an end that names only the host, so no cell may be passed over. */
static void note_unread(const struct fs_plan_end *end, const struct fs_node *node,
			const struct label *label, struct fs_plan_location *at)
{
	/* Where each port is an adapter of its own, "2" may count those from 0, from 1 or by slot.
	 */
	bool counts_adapters = at->candidates && node->num_ports == 1 && at->end.number > 1;

	at->in_doubt = at->candidates || (node->num_ports > 1 && !at->end.number);
	if (label->odd || label->blade || label->count > 1 || counts_adapters ||
	    (label->count && !at->end.number)) {
		at->unread = end->port;
	} else if (at->candidates && isdigit((uint8_t)*end->part)) {
		at->unread = end->part;
	} else if (!at->candidates && !end->guid && names_other_adapter(node, label->device)) {
		at->unread = end->port;
		at->in_doubt = true;
	}
}

static uint64_t text_key(const char *text)
{
	return fs_name_key(text, strlen(text));
}

int fs_plan_locate(const struct fs_plan_locator *l, const struct fs_plan_end *end,
		   struct fs_plan_location *at, struct fs_error *err)
{
	const struct fs_fabric *f = l->f;
	uint64_t guid = end->guid;
	struct label label;

	read_label(&label, end);
	*at = (struct fs_plan_location){ { FS_NONE, FS_NONE }, .any = !*end->name && !guid };
	if (fs_technology(f->technology)->names_ports && locate_interface(l, end, &at->end))
		return 0;
	if (!guid && !strncasecmp(end->name, "0x", 2))
		fs_parse_number(end->name, UINT64_MAX, &guid);
	if (guid)
		locate_by_guid(f, guid, &label, &at->end);
	/* Many devices share a factory name, so it does not stand in for a GUID. */
	if (at->end.node == FS_NONE && *end->name && !(guid && fs_name_is_factory(end->name))) {
		const struct fs_name_entry *entry = find_named(l, end, &label);

		if (entry && entry->count == 1)
			at->end.node = entry->node;
		else
			at->candidates = entry;
	}
	fs_id like = at->candidates ? at->candidates->node : at->end.node;

	at->end.absent = like == FS_NONE && !at->any;
	if (like != FS_NONE && f->nodes[like].type == FS_SWITCH) {
		int status = settle_switch_port(l, end, &f->nodes[like], &label, at, err);

		if (status)
			return status;
	} else if (!at->end.number && label.count == 1 && label.numbers[0] <= FS_MAX_PORTS) {
		at->end.number = label.numbers[0];
	}
	if (like != FS_NONE && f->nodes[like].type != FS_SWITCH)
		note_unread(end, &f->nodes[like], &label, at);
	if (at->end.node != FS_NONE && !at->is_unseen &&
	    !(at->in_doubt && f->nodes[at->end.node].type == FS_SWITCH)) {
		const struct fs_node *node = &f->nodes[at->end.node];
		unsigned number = at->end.number ?: node->num_ports == 1;

		if (number && number <= node->num_ports) {
			at->end.port = node->first_port + number;
			at->end.number = number;
			return 0;
		}
	}
	at->device = fs_mix(guid ?: text_key(end->name)) + fs_mix(text_key(end->part) + 2);
	at->key = at->device =
		fs_mix(at->device + text_key(label.device) + label.blade * 256 + label.chip);
	for (unsigned i = 0; i < label.count; i++)
		at->key = fs_mix(at->key + label.numbers[i]);
	if (label.odd)
		at->key = fs_mix(at->key + text_key(end->port));
	at->one_plug = at->end.absent && !label.odd && (label.count > 1 || at->end.number > 2);
	return 0;
}

bool fs_plan_location_fits(const struct fs_plan_locator *l, const struct fs_plan_location *at,
			   const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(l->f, port);
	/* On a host whose ports are adapters of their own, a number says too little. */
	bool number_binds = at->end.number && (!at->candidates || node->num_ports > 1);

	if (at->any)
		return true;
	if (at->is_unseen || (number_binds && at->end.number != port->num))
		return false;
	for (const struct fs_name_entry *e = at->candidates; e;
	     e = fs_name_index_next(&l->names, e))
		if (e->node == port->node)
			return true;
	return at->end.node == port->node;
}

/*
 * NVIDIA's "HCA/Port" 1 is mlx5_0, 2 is mlx5_1 and so on. Where a host has just as many adapters
 * as the plan counts, but under other names, its names serve for all hosts.
 */
static const struct fs_host *find_model(const struct fs_hosts *hosts, const struct fs_plan *plan)
{
	uint64_t highest = 0, number;

	for (uint32_t i = 0; i < plan->row_count * 2; i++) {
		const struct fs_plan_end *end = &plan->rows[i / 2].ends[i % 2];

		if (end->port_numbers_adapters && fs_parse_number(end->port, 16, &number))
			highest = FS_MAX(highest, number);
	}
	for (uint32_t i = 0; highest > 1 && i < hosts->count; i++)
		if (hosts->items[i].adapter_count == highest)
			return &hosts->items[i];
	return NULL;
}

int fs_plan_locator_init(struct fs_plan_locator *l, const struct fs_fabric *f,
			 const struct fs_plan *plan)
{
	bool numbered = false;

	*l = (struct fs_plan_locator){ f };
	for (uint32_t i = 0; i < plan->row_count * 2; i++)
		numbered |= plan->rows[i / 2].ends[i % 2].port_numbers_adapters;
	if (fs_name_index_build(&l->names, f) || (numbered && fs_hosts_build(&l->hosts, f)))
		return -ENOMEM;
	l->model = find_model(&l->hosts, plan);
	return 0;
}

void fs_plan_locator_free(struct fs_plan_locator *l)
{
	fs_name_index_free(&l->names);
	fs_hosts_free(&l->hosts);
}
