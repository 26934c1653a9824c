/* Names subnets as the settings' `subnet` lines say. */
#include <strings.h>

#include "check/settings.h"
#include "model/adapters.h"
#include "model/subnets.h"

/* A subnet that was read live is still called after its local port. A dump knows that port too. */
static bool was_read_through(const struct fs_fabric *f, const char *adapter)
{
	fs_id origin = fs_fabric_port_by_guid(f, f->origin_guid);
	struct fs_span device = origin == FS_NONE
					? (struct fs_span){ "", 0 }
					: fs_node_device(fs_port_node(f, &f->ports[origin]));

	return !strcmp(f->name, adapter) || (strlen(adapter) == (size_t)device.length &&
					     !strncasecmp(device.text, adapter, device.length));
}

static int find_member(const struct fs_site *site, const char *member, fs_id *subnet)
{
	int status =
		fs_site_find_subject(site, (struct fs_subnet_clues){ .subject = member }, subnet);
	uint32_t count = 0;

	if (status || *subnet != FS_NONE)
		return status;
	for (fs_id id = 0; id < site->subnet_count; id++)
		if (was_read_through(&site->subnets[id], member))
			*subnet = count++ ? FS_NONE : id;
	return 0;
}

static int apply_labels(struct fs_site *site, const struct fs_settings *settings)
{
	const char *names[FS_MAX_SUBNETS] = { 0 };

	for (const struct fs_subnet_label *label = settings->subnets;
	     label < settings->subnets + settings->subnet_count; label++) {
		fs_id subnet;

		if (find_member(site, label->member, &subnet))
			return -ENOMEM;
		if (subnet != FS_NONE && !names[subnet])
			names[subnet] = label->name;
	}
	for (fs_id id = 0; id < site->subnet_count; id++) {
		struct fs_fabric *f = &site->subnets[id];

		if (names[id] && !(f->name = fs_arena_strdup(&f->arena, names[id])))
			return -ENOMEM;
	}
	return fs_site_name_subnets(site);
}

int fs_settings_name_subnets(struct fs_site *site, const struct fs_settings *settings,
			     struct fs_error *err)
{
	struct fs_settings own;

	fs_settings_init(&own);
	int status = settings ? 0 : fs_settings_load_site(&own, NULL, err);

	if (!status && apply_labels(site, settings ?: &own))
		status = fs_fail_memory(err);
	fs_settings_free(&own);
	return status;
}
