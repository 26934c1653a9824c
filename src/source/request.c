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
