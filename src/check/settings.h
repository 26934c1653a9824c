/* The limits that `check` judges by, and the findings to silence: see fabscope-check(1). */
#pragma once

#include "finding/findings.h"
#include "model/fabric.h"
#include "util/input.h"

struct fs_silence {
	const char *kind;   /* a shell pattern */
	const char *node;   /* a pattern for a name or a host name, or a GUID; NULL for any */
	int port;	    /* -1 for any */
	const char *origin; /* its file, line and text, for messages */
};

struct fs_settings {
	/* InfiniBand's, then Omni-Path's. A counter is at fault above its limit; -1 is off. */
	double counter_limits[2][FS_COUNTER_COUNT];
	double link_quality;	  /* at fault below this */
	double bit_error_rate;	  /* after correction */
	double cable_temperature; /* degrees Celsius; a module's own alarm counts too */
	double chip_temperature;
	double rx_power_low;	 /* milliwatts, where the module states no limit */
	double uplink_imbalance; /* the busiest uplink's paths over the mean */
	double congestion;	 /* percent of the time that a port waits to send */
	struct fs_silence *silences;
	uint32_t silence_count;
	struct fs_arena arena;
};

void fs_settings_init(struct fs_settings *settings);
/* These change only what the file names. A load that fails changes nothing. */
int fs_settings_load(struct fs_settings *settings, const char *path, struct fs_error *err);
int fs_settings_read(struct fs_settings *settings, struct fs_input *in, struct fs_error *err);
void fs_settings_free(struct fs_settings *settings);

/* Marks the findings that the settings silence. */
void fs_settings_silence(const struct fs_settings *settings, struct fs_findings *findings);
/*
 * Adds a finding for the silences that have matched none so far. Call it once, when all findings
 * have been through fs_settings_silence(), and then silence and rank again.
 */
void fs_settings_report_unused(const struct fs_settings *settings, struct fs_findings *findings);
