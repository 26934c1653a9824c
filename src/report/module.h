/* A cable's or transceiver's upper page 0 (SFF-8636, or CMIS), in opareport's words. */
#pragma once

#include "model/fabric.h"

enum fs_module_kind {
	FS_MODULE_UNKNOWN,
	FS_MODULE_OPTICAL,
	FS_MODULE_PASSIVE_COPPER,
	FS_MODULE_ACTIVE_COPPER,
	FS_MODULE_RESERVED, /* a technology from after the specification that we follow */
};

/* The strings are foreign bytes, and may point into the struct itself. */
struct fs_module {
	enum fs_module_kind kind;
	bool has_page; /* otherwise only the length, vendor, part, revision and serial are known */
	bool is_cmis;
	uint8_t identifier;
	uint32_t oui;
	const char *connector, *vendor, *part, *revision, *serial;
	char type[24], technology[48], power[32], length[16], date[16];
	struct {
		char vendor[FS_CABLE_TEXT_SIZE + 1], part[FS_CABLE_TEXT_SIZE + 1];
		char revision[FS_CABLE_REVISION_SIZE + 1], serial[FS_CABLE_TEXT_SIZE + 1];
	} copies;
};

/* False if nothing is known of the port's cable. */
bool fs_module_describe(const struct fs_fabric *f, const struct fs_port *port,
			struct fs_module *module);

/* Whether the port is of the type that takes a module. */
bool fs_port_has_module(const struct fs_fabric *f, const struct fs_port *port);
