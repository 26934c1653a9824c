/* The limits that `check` judges by, and the findings to silence: see fabscope-check(1). */
#pragma once

#include "finding/silence.h"
#include "model/site.h"
#include "plan/aliases.h"
#include "util/input.h"

struct fs_named_plan {
	const char *path;
	const char *origin; /* the file and line that name it, for messages */
};

/* The subnet that has `member` is called `name`. */
struct fs_subnet_label {
	const char *name, *member;
};

struct fs_settings {
	/* A counter is at fault above its limit, and some gauges below it. -1 is off. */
	double counter_limits[FS_TECHNOLOGY_END][FS_COUNTER_COUNT];
	double bit_error_rate;			   /* after correction */
	double raw_ber, effective_ber, symbol_ber; /* 0 for the vendor's limit of each link */
	double cable_temperature; /* degrees Celsius; a module's own alarm counts too */
	double chip_temperature;
	double rx_power_low;	 /* milliwatts, where the module states no limit */
	double uplink_imbalance; /* the busiest uplink's paths over the mean */
	double congestion;	 /* percent of the time that a port waits to send */
	struct fs_silence *silences;
	uint32_t silence_count;
	struct fs_named_plan *plans;
	uint32_t plan_count;
	struct fs_subnet_label *subnets;
	uint32_t subnet_count;
	struct fs_aliases aliases;
	const char *plan_columns, *memory; /* NULL if not given */
	const char *site_file;		   /* the site's check.conf, if that was read unasked */
	struct fs_arena arena;
};

static inline double fs_settings_limit(const struct fs_settings *settings, unsigned technology,
				       enum fs_counter id)
{
	return settings->counter_limits[technology < FS_TECHNOLOGY_END ? technology : 0][id];
}

/* The directory of check.conf and perfmgr.conf. */
const char *fs_config_dir(void);

void fs_settings_init(struct fs_settings *settings);
/* These change only what the file names. A load that fails changes nothing. */
int fs_settings_load(struct fs_settings *settings, const char *path, struct fs_error *err);
int fs_settings_read(struct fs_settings *settings, struct fs_input *in, struct fs_error *err);
/* Loads `path`. If that is NULL, it loads the site's check.conf, if there is one. */
int fs_settings_load_site(struct fs_settings *settings, const char *path, struct fs_error *err);
void fs_settings_free(struct fs_settings *settings);

/*
 * Gives the subnets of a site that is not joined yet the names that the settings have for them.
 * With NULL it reads the site's check.conf.
 */
int fs_settings_name_subnets(struct fs_site *site, const struct fs_settings *settings,
			     struct fs_error *err);
