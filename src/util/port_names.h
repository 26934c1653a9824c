/* What the name of an Ethernet port tells, in the spellings of all vendors. */
#pragma once

#include "util/base.h"

enum { FS_PORT_NAME_NUMBERS = 4 };

/* "Ethernet1/7/2" has the stem "Ethernet" and 1, 7 and 2. "etp3b" has "etp", 3 and 2. */
struct fs_port_name {
	const char *stem;
	unsigned stem_length;
	unsigned count; /* 0 if the name is not of this form */
	uint32_t numbers[FS_PORT_NAME_NUMBERS];
};

struct fs_port_name fs_port_name_parse(const char *text);

/* Equal for the short and the long spelling of a name, and for few other names. Never 0. */
uint64_t fs_port_name_key(const struct fs_port_name *name);

/* Whether they are one name, of which either may be shortened: "Eth1/1" and "Ethernet1/1". */
bool fs_port_names_agree(const char *one, const char *other);

/* A key for a text in any letter case. */
uint64_t fs_caseless_key(const char *text, size_t length);

/* Whether switches give this name to a port for management only. "eth0" does not tell. */
bool fs_port_name_is_management(const char *text);
/* Whether it is a name that a host gives an interface; or one that only switches give. */
bool fs_port_name_is_of_host(const char *text);
bool fs_port_name_is_of_switch(const char *text);
