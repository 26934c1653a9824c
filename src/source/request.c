#include "source/request.h"

#include "source/load.h"

int fs_source_name_nodes(const struct fs_source *source, int status, struct fs_fabric *f,
			 struct fs_error *err)
{
	if (!status && source->name_map)
		status = fs_load_names(f, source->name_map, err);
	if (status)
		fs_fabric_free(f);
	return status;
}

int fs_source_sweep(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		    struct fs_error *err)
{
	uint32_t costly = FS_HAS_QOS | FS_HAS_BUFFER_CONTROL | FS_HAS_PATH_SLS;
	struct fs_live_sweep what = { ~(source->skip | costly),
				      (FS_LIVE_P_KEYS | FS_LIVE_FIRMWARE) & ~source->skip_extras };

	bool cheap = fs_technology(live->ops->technology)->manager_keeps_inventory && !source->skip;
	/* With `--skip all` or `--skip phy`, `--cables` still reads the modules' own memory. */
	bool skips_modules =
		source->live.skip_phy & FS_PHY_MODULE && source->live.skip_phy != FS_PHY_ALL;

	what.content |= source->sl_maps || cheap ? costly : 0;
	what.extras |= (source->cables || cheap) && !skips_modules ? FS_LIVE_CABLES : 0;
	what.extras |= fs_source_reads_phy(source) ? FS_LIVE_PHY : 0;
	return fs_source_name_nodes(source, fs_live_sweep(live, &what, f, err), f, err);
}

int fs_source_add_store(struct fs_source *source, struct fs_named_store store, struct fs_error *err)
{
	for (uint32_t i = 0; i < source->store_count; i++)
		if (!strcmp(source->stores[i].directory, store.directory))
			return 0;
	if (source->store_count == FS_MAX_STORES)
		return fs_fail(err, -E2BIG, "state-dir and --instance take at most %d histories",
			       FS_MAX_STORES);
	source->stores[source->store_count++] = store;
	source->state_dir = source->stores[0].directory;
	return 0;
}

int fs_source_check_one_port(const struct fs_source *source, struct fs_error *err)
{
	if (!fs_source_is_all_ports(source) && !source->subnet.name)
		return 0;
	return fs_fail(err, -EINVAL,
		       "this works through one local port, so it cannot take %s; choose the live "
		       "subnet with --ca NAME and --port N",
		       source->subnet.name ? "--subnet" : "--ca all");
}

static int narrow(const struct fs_source *source, struct fs_site *site, fs_id *kept,
		  struct fs_error *err)
{
	int status = fs_site_choose_subnet(site, source->subnet, kept, err);

	if (!status && site->subnet_count > 1 && source->before_narrowing)
		status = source->before_narrowing(site, *kept, source->narrowing_context, err);
	return status ?: fs_site_narrow(site, *kept, err);
}

int fs_source_finish_site(const struct fs_source *source, struct fs_site *site, fs_id *kept,
			  struct fs_error *err)
{
	int status = fs_site_assemble(site, err);
	bool shows_names = site->subnet_count > 1 || source->subnet.name ||
			   (site->subnet_count && site->host_count && !source->one_subnet);

	*kept = FS_NONE;
	if (!status && shows_names && source->name_subnets)
		status = source->name_subnets(site, source->settings, err);
	fs_id last;
	/* The hosts' own view of their ports may still tell of that technology. */
	bool lacks_subnet = source->subnet.technology &&
			    !fs_site_count_technology(site, source->subnet.technology, &last);

	if (!status && ((source->one_subnet && !lacks_subnet) || source->subnet.name))
		status = narrow(source, site, kept, err);
	return status || source->leaves_hosts_apart ? status : fs_site_settle(site, err);
}
