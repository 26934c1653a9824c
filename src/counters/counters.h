/* What the parts of the `counters` command share. */
#pragma once

#include "emit/json.h"
#include "live/ib/pma.h"
#include "source/request.h"

enum { FS_PMA_DATA_SIZE = FS_MAD_SIZE - FS_PMA_DATA, FS_PMA_MAX_FIELDS = 64 };

/* Attributes: layout.c. */

enum fs_pma_style { FS_PMA_PLAIN, FS_PMA_EXTENDED, FS_PMA_DETAIL, FS_PMA_SPEEDS, FS_PMA_SAMPLES };

struct fs_pma_attribute {
	const char *option; /* the long one that selects it */
	char letter;
	uint16_t id;
	const char *name;
	enum fs_pma_style style;
	int first, end; /* of a detail attribute: its counters among libibmad's fields */
};
/* Where several are asked for, the first in this list wins. The last is the default. */
extern const struct fs_pma_attribute fs_pma_attributes[];
enum { FS_PMA_ATTRIBUTE_COUNT = 20 };

/* One port's attribute, or a sum. */
struct fs_pma_block {
	unsigned port;
	bool rs_fec;
	uint8_t data[FS_PMA_DATA_SIZE];
};

struct fs_pma_view {
	const struct fs_pma_attribute *attribute;
	const struct fs_pma_agent *agent;
};

/* Where the agent does not offer a counter, its bits are reserved and may hold anything. */
void fs_pma_zero_reserved(struct fs_pma_view view, struct fs_pma_block *block);
/* Adds each counter, up to the most that its own width holds. */
void fs_pma_add(struct fs_pma_view view, struct fs_pma_block *sum, struct fs_pma_block *block);
/* The names of the counters that are at their maximum. Returns their count. */
size_t fs_pma_saturated(struct fs_pma_view view, struct fs_pma_block *block,
			const char *names[FS_PMA_MAX_FIELDS]);
void fs_pma_print(struct fs_out *out, struct fs_pma_view view, struct fs_pma_block *block);
/* The members "port", "counters" and "saturated". */
void fs_pma_json(struct fs_json *json, struct fs_pma_view view, struct fs_pma_block *block);

/* The mask that resets all that the agent has. */
uint64_t fs_pma_whole_mask(struct fs_pma_view view);

/* The work: counters.c. */

struct fs_counters_job {
	struct fs_source source; /* its `warn` and `live.progress` must be set */
	const struct fs_pma_attribute *attribute;
	const char *destination; /* NULL for our own port */
	bool by_guid, by_lid;
	uint32_t sm_lid;
	uint8_t ports[FS_ALL_PORTS + 1]; /* as given, each once */
	unsigned port_count;
	bool is_list;
	bool sum, each, read, reset, json;
	bool has_mask;
	uint64_t mask;
};

/* Prints what it can, even if it then fails because some of the ports did. */
int fs_counters_run(const struct fs_counters_job *job, struct fs_out *out, struct fs_error *err);
/* The same once `live` is open: ib.c and opa.c. */
int fs_counters_run_infiniband(const struct fs_counters_job *job, struct fs_live *live,
			       struct fs_out *out, struct fs_error *err);
int fs_counters_run_omni_path(const struct fs_counters_job *job, struct fs_live *live,
			      struct fs_out *out, struct fs_error *err);

/* Reads nodes and links only. */
int fs_counters_sweep(const struct fs_counters_job *job, struct fs_live *live, struct fs_fabric *f,
		      struct fs_error *err);
/* The end port that the job's destination names, or any port for NODE:PORT; NULL on failure. */
int fs_counters_find_end(const struct fs_counters_job *job, const struct fs_fabric *f,
			 const struct fs_port **end, struct fs_error *err);
/* Opens the JSON object, with the members that both technologies have. */
void fs_counters_json_begin(struct fs_json *json, uint32_t lid, const char *node,
			    const char *attribute);

/* Fails unless all that was printed is safely written. Nothing may be reset before this. */
int fs_counters_secure_output(struct fs_out *out, struct fs_error *err);

/* The ports whose counters were reset. */
struct fs_counters_reset {
	uint8_t ports[FS_ALL_PORTS + 1];
	unsigned count;
};
/* Tells of a reset on stderr and in the JSON object, and closes that object. */
void fs_counters_conclude(const struct fs_counters_job *job, struct fs_json *json, uint32_t lid,
			  const char *attribute, const struct fs_counters_reset *reset);
