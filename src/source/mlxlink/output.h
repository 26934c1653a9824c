/* One run of mlxlink. Its text and its JSON have the same sections, names and values. */
#pragma once

#include "source/reader.h"

enum fs_mlxlink_section {
	FS_MLXLINK_OTHER,
	FS_MLXLINK_OPERATION,
	FS_MLXLINK_SUPPORTED,
	FS_MLXLINK_STATUS,
	FS_MLXLINK_COUNTS,
	FS_MLXLINK_MODULE,
	FS_MLXLINK_HISTOGRAM,
	FS_MLXLINK_LINK_DOWN,
};

/* A reading with a value for each lane, or one for the module, and its limits. */
struct fs_mlxlink_levels {
	double values[FS_CABLE_LANES], low, high;
	unsigned count;
};

/* The values are gathered until the output ends. Start from zeros. */
struct fs_mlxlink_output {
	struct fs_loose_port loose;
	unsigned sections; /* a bit for each that it has had */
	struct fs_mlxlink_levels temperature, voltage, bias, rx_power, tx_power;
	uint32_t bins_given;		    /* a bit for each */
	uint16_t port_speeds, cable_speeds; /* masks; 0 if unknown */
	bool is_disabled, is_active_cable, has_copper, has_laser;
};

enum fs_mlxlink_section fs_mlxlink_section(const char *title);

/*
 * Takes a value; one that is not understood is recorded as a gap. Returns whether we keep values of
 * this name. `value` is NULL if it is lost, as in a line that was cut short.
 */
bool fs_mlxlink_add(struct fs_parse *p, struct fs_mlxlink_output *output,
		    enum fs_mlxlink_section section, const char *name, const char *value);

/* Adds the port to the loose ones if anything is known of it, and empties `output`. */
int fs_mlxlink_end(struct fs_parse *p, struct fs_mlxlink_output *output);

/* Takes the values of one JSON document, which began at line `output->loose.line`. */
int fs_mlxlink_read_json(struct fs_parse *p, struct fs_mlxlink_output *output, const char *text,
			 size_t size);
