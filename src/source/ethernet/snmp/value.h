/* The text that net-snmp prints for an object: ".1.3.6.1.2.1.2.2.1.4.7 = INTEGER: 9216". */
#pragma once

#include "source/ethernet/snmp/walk.h"

/* What the lines after it may be. */
enum fs_snmp_rest {
	FS_SNMP_WHOLE,
	FS_SNMP_MORE_HEX,
	FS_SNMP_MORE_QUOTED,
	FS_SNMP_MORE_TEXT, /* of a string without quotes; only its first line is kept */
	FS_SNMP_ABSENT,	   /* the agent has no such object */
	FS_SNMP_UNREADABLE,
};

/* Whether the line is an object, with its OID in any of net-snmp's spellings. */
bool fs_snmp_is_object(const char *line);

/* Reads the numbers of the index, which starts at `at`, and the value after them. */
enum fs_snmp_rest fs_snmp_read_value(struct fs_snmp_value *value, const char *at);

/* Adds a line to a value. FS_SNMP_UNREADABLE if it is no part of it. */
enum fs_snmp_rest fs_snmp_continue(struct fs_snmp_value *value, enum fs_snmp_rest rest,
				   const char *line);
