/* What the links of some nodes did during a period, from a state directory. */
#pragma once

#include "emit/json.h"
#include "model/fabric.h"
#include "util/hostlist.h"
#include "util/when.h"

enum fs_history_query_format { FS_QUERY_TABLE, FS_QUERY_CSV, FS_QUERY_JSON };

#define FS_QUERY_WHOLE_PERIOD (UINT64_C(1) << 50)

struct fs_history_query {
	const char *directory;
	char *const *nodes; /* "NODE[:PORT]" or Slurm host lists; none for the whole fabric */
	size_t node_count;
	struct fs_period period;
	uint64_t step_ms; /* as in struct fs_series, or FS_QUERY_WHOLE_PERIOD */
	bool only_errors;
	bool of_phy;  /* the physical layer, in place of the counters */
	bool between; /* also the links of all shortest paths between the chosen hosts */
	enum fs_history_query_format format;
};

int fs_history_query_run(const struct fs_history_query *query, struct fs_out *out,
			 struct fs_error *err);

/* Appends both ends of each link that `between` adds to the query's nodes, as "GUID:PORT". */
int fs_history_links_between(const struct fs_history_query *query, struct fs_hostlist *ends,
			     struct fs_error *err);

/* For the rows: a port and its peer, as cells that each follow a comma, or as members. */
void fs_history_csv_ends(struct fs_out *out, const struct fs_fabric *f, const struct fs_port *port);
void fs_history_json_ends(struct fs_json *json, const struct fs_fabric *f,
			  const struct fs_port *port);
