/* The tables of one dump, while it is read, and the values in their rows. */
#pragma once

#include <jansson.h>

#include "source/ethernet/sonic/dump.h"

/* No other table is decoded. Of these, only the fields that the readers name are ever looked at. */
#define FS_SONIC_TABLES(TABLE)                    \
	TABLE(COUNTERS)                           \
	TABLE(RATES)                              \
	TABLE(COUNTERS_PORT_NAME_MAP)             \
	TABLE(COUNTERS_QUEUE_NAME_MAP)            \
	TABLE(COUNTERS_QUEUE_TYPE_MAP)            \
	TABLE(COUNTERS_PG_NAME_MAP)               \
	TABLE(DEVICE_METADATA)                    \
	TABLE(PORT)                               \
	TABLE(DEVICE_NEIGHBOR)                    \
	TABLE(PORTCHANNEL_MEMBER)                 \
	TABLE(PORT_QOS_MAP)                       \
	TABLE(DSCP_TO_TC_MAP)                     \
	TABLE(TC_TO_QUEUE_MAP)                    \
	TABLE(TC_TO_PRIORITY_GROUP_MAP)           \
	TABLE(MAP_PFC_PRIORITY_TO_QUEUE)          \
	TABLE(PFC_PRIORITY_TO_PRIORITY_GROUP_MAP) \
	TABLE(QUEUE)                              \
	TABLE(WRED_PROFILE)                       \
	TABLE(PFC_WD)                             \
	TABLE(INTERFACE)                          \
	TABLE(PORTCHANNEL_INTERFACE)              \
	TABLE(VLAN_SUB_INTERFACE)                 \
	TABLE(PORT_TABLE)                         \
	TABLE(LLDP_ENTRY_TABLE)                   \
	TABLE(LLDP_LOC_CHASSIS)                   \
	TABLE(TRANSCEIVER_INFO)                   \
	TABLE(TRANSCEIVER_DOM_SENSOR)             \
	TABLE(TRANSCEIVER_DOM_THRESHOLD)          \
	TABLE(TRANSCEIVER_STATUS)                 \
	TABLE(TRANSCEIVER_STATUS_SW)              \
	TABLE(NEIGH_STATE_TABLE)

enum fs_sonic_table {
#define FS_TABLE(name) FS_SONIC_##name##_ROWS,
	FS_SONIC_TABLES(FS_TABLE)
#undef FS_TABLE
		FS_SONIC_STATE_PORT_TABLE_ROWS, /* STATE_DB's, which has the name of APPL_DB's */
	FS_SONIC_FRR_ROWS,
	FS_SONIC_TABLE_COUNT,
};

struct fs_sonic_tables {
	json_t *tables[FS_SONIC_TABLE_COUNT]; /* rows by their key, whatever shape the file has */
	bool is_whole;			      /* so what a table lacks is not set */
	struct fs_sonic_dump *dump;
	struct fs_arena *arena;	  /* the dumps'; it notes any failed allocation */
	struct fs_arena *strings; /* the site's */
	const char *excess;	  /* what there is more of than a limit allows, or NULL */

	/* The values that were not understood. Only their fields' names may be shown. */
	unsigned long odd_count;
	char first_odd[64];
};

#define FS_ROWS(t, name) ((t)->tables[FS_SONIC_##name##_ROWS])

/* These take NULL for a row. An empty value or "N/A" is as good as none. */
const char *fs_sonic_text(json_t *row, const char *field);
const char *fs_sonic_kept_text(struct fs_sonic_tables *t, json_t *row, const char *field);
bool fs_sonic_number(struct fs_sonic_tables *t, json_t *row, const char *field, uint64_t most,
		     uint64_t *value);
/* NAN if there is none. It may be infinite. */
double fs_sonic_real(struct fs_sonic_tables *t, json_t *row, const char *field);
void fs_sonic_note_odd(struct fs_sonic_tables *t, const char *field);

/*
 * The dump's port of this name, added if new. NULL if that is no port on the front panel. The
 * pointer lasts until the next call.
 */
struct fs_sonic_port *fs_sonic_add_port(struct fs_sonic_tables *t, const char *name, size_t length);

/* Each takes its tables into the dump. */
void fs_sonic_read_links(struct fs_sonic_tables *t);
void fs_sonic_read_settings(struct fs_sonic_tables *t);
void fs_sonic_read_modules(struct fs_sonic_tables *t);
void fs_sonic_read_sessions(struct fs_sonic_tables *t);
void fs_sonic_read_counts(struct fs_sonic_tables *t);
