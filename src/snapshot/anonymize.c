/* Goes by the meaning in each field's row, so that a field added to the model is hidden too. */
#include "snapshot/anonymize.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/host_fields.h"
#include "snapshot/anonymizer.h"

static const char *serial_number(struct fs_anonymizer *a, const char *serial, size_t length)
{
	while (length && (serial[length - 1] == ' ' || !serial[length - 1]))
		length--;
	if (!length)
		return "";
	return fs_arena_printf(a->arena, "ANON%08u",
			       fs_anon_number(a, &a->serials, fs_hash(serial, length)));
}

/* A module's own page holds its serial number, and whatever its vendor keeps at the end. */
static const struct fs_table *other_module_page(struct fs_anonymizer *a,
						const struct fs_table *table)
{
	enum { PAGE = FS_CABLE_PAGE, SERIAL_LENGTH = FS_CABLE_TEXT_SIZE };
	uint8_t page[PAGE] = { 0 };
	char padded[SERIAL_LENGTH + 1];
	size_t size = FS_MIN(table->size, PAGE);

	memcpy(page, table->data, size);
	/* A module newer than any that we know is most likely to follow CMIS. */
	const struct fs_cable_layout *layout = page[0] > FS_CABLE_ID_QSFP_DD
						       ? &fs_cable_layouts[FS_CMIS]
						       : fs_cable_layout_of(page[0]);
	uint8_t *serial = page + (layout->serial - PAGE), sum = 0;
	const char *substitute = serial_number(a, (char *)serial, SERIAL_LENGTH);
	unsigned checksum = layout->checksum - PAGE;

	if (substitute && *substitute) {
		snprintf(padded, sizeof(padded), "%-16s", substitute);
		memcpy(serial, padded, SERIAL_LENGTH);
	}
	for (unsigned i = layout->checked_from - PAGE; i < checksum; i++)
		sum += page[i];
	page[checksum] = sum;
	memset(page + checksum + 1, 0, PAGE - checksum - 1);
	struct fs_table *other = fs_arena_alloc(a->arena, sizeof(*other) + size);

	if (other) {
		other->size = size;
		memcpy(other->data, page, size);
	}
	return other;
}

/* IPv6's solicited-node groups end in 01ff and the last three bytes of a port's GUID. */
static uint64_t other_group(struct fs_anonymizer *a, uint64_t value)
{
	if ((value >> 24 & 0xffff) != 0x01ff)
		return value;
	return UINT64_C(0x1ff000000) | (fs_anon_number(a, &a->groups, value) & 0xffffff);
}

static const char *other_message(struct fs_anonymizer *a, const char *text)
{
	return fs_arena_printf(a->arena, "withheld text %u", fs_anon_text_number(a, text));
}

static const char *other_description(struct fs_anonymizer *a, const char *text)
{
	return fs_anon_node_name(a, text, FS_ADAPTER);
}

static const char *other_serial(struct fs_anonymizer *a, const char *text)
{
	return serial_number(a, text, strlen(text));
}

/* What stands in for a value of each type. A field of a type that has nothing here is erased. */
struct substitute {
	bool keeps;
	uint64_t (*number)(struct fs_anonymizer *a, uint64_t value);
	const char *(*string)(struct fs_anonymizer *a, const char *text);
	const struct fs_table *(*table)(struct fs_anonymizer *a, const struct fs_table *table);
};

/* It has no default, so the compiler asks for a decision on each new meaning. */
static struct substitute substitute_for(enum fs_meaning meaning)
{
	switch (meaning) {
	case FS_MEANS_IDENTITY:
		return (struct substitute){ .number = fs_anon_guid };
	case FS_MEANS_NODE_NAME:
		return (struct substitute){ .string = other_description };
	case FS_MEANS_NAME:
		return (struct substitute){ .string = fs_anon_name };
	case FS_MEANS_MESSAGE:
		return (struct substitute){ .string = other_message };
	case FS_MEANS_SERIAL:
		return (struct substitute){ .string = other_serial };
	case FS_MEANS_MODULE_PAGE:
		return (struct substitute){ .table = other_module_page };
	case FS_MEANS_PREFIX:
		return (struct substitute){ .number = fs_anon_prefix };
	case FS_MEANS_GROUP:
		return (struct substitute){ .number = other_group };
	case FS_MEANS_ADDRESS:
	case FS_MEANS_SECRET:
		break;
	case FS_MEANS_FIRMWARE:
	case FS_MEANS_MTU:
	case FS_MEANS_SETTING:
	case FS_MEANS_MODEL:
	case FS_MEANS_ROUTING:
	case FS_MEANS_STATE:
	case FS_MEANS_READING:
	case FS_MEANS_STRUCTURE:
		return (struct substitute){ .keeps = true };
	}
	return (struct substitute){ 0 };
}

/* Where in the site a record is. */
struct walk {
	struct fs_anonymizer *a;
	const struct fs_site_host *host; /* NULL in a subnet */
	bool shares_parts;		 /* a port of a subnet may have the parts of a host's */
	struct fs_map visited;
};

/* What differs from the rule for the field's meaning. */
static struct substitute substitute_in(const struct fs_schema *schema, const struct fs_field *field)
{
	/* fs_anon_hide_devices() replaces these, since it knows the node's type. */
	if (schema == &fs_node_schema && field->meaning == FS_MEANS_NODE_NAME)
		return (struct substitute){ .keeps = true };
	if (schema == &fs_ethernet_schema && field->meaning == FS_MEANS_ADDRESS)
		return (struct substitute){ .number = fs_anon_mac };
	return substitute_for(field->meaning);
}

static bool is_infiniband_gid(const struct fs_site_host *host, const void *record)
{
	uintptr_t offset = (uintptr_t)record - (uintptr_t)host->gids;

	return offset < host->gid_count * sizeof(*host->gids) &&
	       host->ports[((const struct fs_host_gid *)record)->port].technology != FS_ETHERNET;
}

static void hide_value(struct walk *w, const struct fs_field *field, struct substitute by,
		       const void *record, void *at)
{
	struct fs_anonymizer *a = w->a;

	if (by.number && field->type == FS_FIELD_NUMBER && field->size == sizeof(uint64_t)) {
		*(uint64_t *)at = by.number(a, fs_field_get(field, record));
	} else if (by.string && field->type == FS_FIELD_STRING) {
		*(const char **)at = by.string(a, fs_field_pointer(field, record)) ?: "";
	} else if (by.table && field->type == FS_FIELD_TABLE) {
		*(const struct fs_table **)at = by.table(a, fs_field_pointer(field, record));
	} else if (w->host && field->meaning == FS_MEANS_ADDRESS && field->size == 16) {
		memcpy(at, fs_field_at(field, record), 16);
		fs_anon_address(a, at, is_infiniband_gid(w->host, record));
	} else if (!a->is_collecting) {
		memset(at, 0, field->size);
	}
}

static void hide_fields(struct walk *w, const struct fs_schema *schema, void *record)
{
	uint64_t unused[2];

	fs_for_each_field(field, schema) {
		struct substitute by = substitute_in(schema, field);

		if (!by.keeps && fs_field_is_set(field, record))
			hide_value(w, field, by, record,
				   w->a->is_collecting ? unused : fs_field_at(field, record));
	}
}

static void hide_name(struct walk *w, const char **name)
{
	const char *other = *name ? fs_anon_name(w->a, *name) : NULL;

	if (!w->a->is_collecting)
		*name = other;
}

static bool is_first_visit(struct walk *w, const void *record)
{
	if (!w->shares_parts || w->a->is_collecting)
		return true;
	if (fs_map_get(&w->visited, (uintptr_t)record) != FS_NONE)
		return false;
	w->a->failed |= fs_map_put(&w->visited, (uintptr_t)record, 0) != 0;
	return !w->a->failed;
}

static void hide_parts(struct walk *w, const struct fs_port *port)
{
	for (size_t i = 0; i < fs_port_part_count; i++) {
		void *part = *fs_port_part(port, &fs_port_parts[i]);

		if (part && fs_port_parts[i].schema != &fs_counters_schema &&
		    is_first_visit(w, part))
			hide_fields(w, fs_port_parts[i].schema, part);
	}
}

static void hide_subnet(struct walk *w, struct fs_fabric *f)
{
	hide_fields(w, &fs_fabric_schema, f);
	for (struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		hide_fields(w, &fs_node_schema, node);
		if (node->sw)
			hide_fields(w, &fs_switch_schema, node->sw);
		fs_for_each_port(port, f, node) {
			hide_fields(w, &fs_port_schema, port);
			hide_parts(w, port);
			/* There it is not printed on the device, and may be a MAC address. */
			if (f->technology == FS_ETHERNET)
				hide_name(w, &port->label);
		}
	}
	for (const struct fs_list *list = fs_lists; list < fs_lists + fs_list_count; list++)
		for (uint32_t i = 0; i < *fs_list_length(f, list); i++)
			hide_fields(w, list->schema,
				    *fs_list_items(f, list) + i * list->schema->size);
}

static void hide_host(struct walk *w, struct fs_site_host *host)
{
	struct fs_anonymizer *a = w->a;

	w->host = host;
	hide_fields(w, &fs_host_schema, host);
	for (size_t n = 0; n < fs_host_list_count; n++) {
		const struct fs_list *list = &fs_host_lists[n];

		if (list->items == offsetof(struct fs_site_host, settings))
			continue;
		for (uint32_t i = 0; i < *fs_host_list_length(host, list); i++) {
			void *item = *fs_host_list_items(host, list) + i * list->schema->size;

			hide_fields(w, list->schema, item);
			if (fs_host_item_port(list->schema, item))
				hide_parts(w, fs_host_item_port(list->schema, item));
		}
	}
	for (uint32_t i = 0; i < host->setting_count; i++) {
		struct fs_host_setting unused = host->settings[i];

		fs_anon_setting(a, a->is_collecting ? &unused : &host->settings[i]);
	}
	if (host->file && !a->is_collecting)
		host->file =
			fs_arena_printf(a->arena, "file%u", fs_anon_text_number(a, host->file));
	w->host = NULL;
}

static void hide_all(struct walk *w)
{
	struct fs_site *site = w->a->site;

	for (uint32_t i = 0; i < site->subnet_count; i++)
		hide_subnet(w, &site->subnets[i]);
	for (uint32_t i = 0; i < site->host_count; i++)
		hide_host(w, &site->hosts[i]);
	for (uint32_t i = 0; i < site->gap_count; i++)
		hide_fields(w, &fs_gap_schema, &site->gaps[i]);
}

static int finish_subnet(struct fs_anonymizer *a, fs_id subnet, struct fs_error *err)
{
	struct fs_fabric *f = &a->site->subnets[subnet];

	/* Subnets are listed in the order of their names. */
	if (f->name)
		f->name = fs_arena_printf(a->arena, "subnet%u", subnet + 1);
	fs_map_free(&f->node_by_guid);
	for (fs_id id = 0; id < f->node_count; id++)
		a->failed |= fs_map_put(&f->node_by_guid, f->nodes[id].guid, id) != 0;
	return a->failed || a->arena->failed ? fs_fail_memory(err) : fs_fabric_finish(f, err);
}

int fs_site_anonymize(struct fs_site *site, uint32_t salt, struct fs_error *err)
{
	struct fs_arena scratch = { 0 };
	struct fs_anonymizer a = {
		.site = site, .arena = &scratch, .salt = salt, .is_collecting = true
	};
	struct walk w = { &a };
	struct fs_map *maps[] = { &a.guid_rank, &a.name_rank, &a.hosts, &a.tasks,
				  &a.families,	&a.switches,  &a.texts, &a.serials,
				  &a.prefixes,	&a.groups,    &a.macs,	&w.visited };
	int status = 0;

	for (uint32_t i = 0; i < site->subnet_count; i++)
		w.shares_parts |= site->subnets[i].technology == FS_ETHERNET;
	hide_all(&w);
	a.failed |= scratch.failed;
	fs_arena_free(&scratch);
	a.arena = &site->arena;
	a.is_collecting = false;
	fs_anon_choose_addresses(&a);
	if (!a.failed)
		fs_anon_hide_devices(&a);
	if (!a.failed)
		hide_all(&w);
	for (fs_id subnet = 0; subnet < site->subnet_count && !status; subnet++)
		status = finish_subnet(&a, subnet, err);
	for (size_t i = 0; i < FS_COUNT(maps); i++)
		fs_map_free(maps[i]);
	free(a.guids);
	free(a.other_guids);
	free(a.addresses);
	free(a.other_addresses);
	free(a.other_names);
	free(a.host_series);
	return a.failed || site->arena.failed ? fs_fail_memory(err) : status;
}

int fs_fabric_anonymize(struct fs_fabric *f, struct fs_error *err)
{
	struct fs_site site = fs_site_of(f);
	int status = fs_site_anonymize(&site, 0, err);

	fs_arena_adopt(&f->arena, &site.arena);
	return status;
}
