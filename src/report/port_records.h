/* What the two files that write a port's PortInfo share. */
#pragma once

#include "report/parts.h"

#define TRANSIENT .class = FS_TRANSIENT
#define CONFIGURED .class = FS_CONFIGURED

static inline const char *fs_on_off(unsigned on)
{
	return on ? "On" : "Off";
}

void fs_report_port_addresses(struct fs_report *r, const struct fs_port *port,
			      const struct fs_port_detail *d);
void fs_report_port_violations(struct fs_report *r, const struct fs_port_detail *d);
void fs_report_port_enforcement(struct fs_report *r, const struct fs_port_detail *d);

void fs_report_opa_port_info(struct fs_report *r, const struct fs_port *port);
