/*
 * Load or sweep an InfiniBand or Omni-Path fabric, walk it and check it: see libfabscope(3).
 *
 * Functions that can fail return 0 or a negative errno, and fabscope_error() then says why.
 * Strings, nodes, ports and findings last as long as the fabric or check that they came from.
 * Names and messages hold bytes that devices chose: escape them before you show them.
 */
#ifndef FABSCOPE_FABSCOPE_H
#define FABSCOPE_FABSCOPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct fabscope; /* options and the latest error; one thread uses it at a time */
struct fabscope_fabric;
struct fabscope_node;
struct fabscope_port;
struct fabscope_check;
struct fabscope_finding;

/* Of the library that is running, such as "1.0.0". */
const char *fabscope_version(void);

/* NULL if memory runs out. Each function that frees takes NULL too. */
struct fabscope *fabscope_new(void);
void fabscope_free(struct fabscope *context);
const char *fabscope_error(const struct fabscope *context);

/*
 * Sets an option of fabscope-check(1) by its long name: "config", "node-name-map", "ca", "port",
 * "window", "max-rate", "timeout", "m-key", "m-key-file", "interval" or "subnet". The value is
 * copied. A call that fails changes nothing.
 */
int fabscope_set(struct fabscope *context, const char *name, const char *value);

/* Fabrics. These two store NULL on failure. */

/* Merges files, folders and archives, in any format that the program reads. */
int fabscope_load(struct fabscope *context, const char *const *paths, size_t count,
		  struct fabscope_fabric **fabric);
/* Reads the live fabric, and changes nothing on it. A silent node is a finding, not a failure. */
int fabscope_sweep(struct fabscope *context, struct fabscope_fabric **fabric);
/* Writes a snapshot, which appears whole or not at all. */
int fabscope_save(struct fabscope *context, const struct fabscope_fabric *fabric, const char *path);
void fabscope_fabric_free(struct fabscope_fabric *fabric);

/* "infiniband", "omni-path" or "unknown". */
const char *fabscope_fabric_technology(const struct fabscope_fabric *fabric);
/* In order of GUID; NULL past the last. */
const struct fabscope_node *fabscope_fabric_node(const struct fabscope_fabric *fabric,
						 size_t index);
/* NULL if no node has this node GUID. */
const struct fabscope_node *fabscope_fabric_find(const struct fabscope_fabric *fabric,
						 uint64_t guid);

/* Nodes and ports. */

enum fabscope_node_type { FABSCOPE_NO_TYPE, FABSCOPE_ADAPTER, FABSCOPE_SWITCH, FABSCOPE_ROUTER };

const char *fabscope_node_name(const struct fabscope_node *node);
uint64_t fabscope_node_guid(const struct fabscope_node *node);
enum fabscope_node_type fabscope_node_type(const struct fabscope_node *node);
/* The highest port number. Only a switch has a port 0. */
unsigned fabscope_node_port_count(const struct fabscope_node *node);
/* NULL if the source said nothing of that port. */
const struct fabscope_port *fabscope_node_port(const struct fabscope_fabric *fabric,
					       const struct fabscope_node *node, unsigned number);

const struct fabscope_node *fabscope_port_node(const struct fabscope_fabric *fabric,
					       const struct fabscope_port *port);
/* The other end of its link, or NULL. */
const struct fabscope_port *fabscope_port_peer(const struct fabscope_fabric *fabric,
					       const struct fabscope_port *port);
unsigned fabscope_port_number(const struct fabscope_port *port);
/* "Down", "Init", "Armed", "Active" or "unknown". */
const char *fabscope_port_state(const struct fabscope_port *port);
/* The base LID, which on a switch is the switch's; 0 if unknown. */
uint32_t fabscope_port_lid(const struct fabscope_fabric *fabric, const struct fabscope_port *port);
/* The active data rate of all lanes together, in Gb/s; 0 if unknown. */
double fabscope_port_gbps(const struct fabscope_fabric *fabric, const struct fabscope_port *port);

enum fabscope_reading {
	FABSCOPE_UNKNOWN, /* not read, or no counter has that name */
	FABSCOPE_EXACT,
	FABSCOPE_AT_LEAST, /* stuck at its maximum */
	FABSCOPE_IMPLAUSIBLE,
};

/*
 * By a name such as "symbol_errors". Stores 0 unless it is exact or "at least". "xmit_data" and
 * "rcv_data" count in units of 4 bytes on InfiniBand, and of 8 on Omni-Path.
 */
enum fabscope_reading fabscope_port_counter(const struct fabscope_port *port, const char *name,
					    uint64_t *value);

/* Checks and findings. */

/* The values are the exit statuses of fabscope-check(1). */
enum fabscope_severity { FABSCOPE_INFO, FABSCOPE_WARNING, FABSCOPE_CRITICAL };

/* Stores NULL on failure. The result does not refer to the fabric, which may be freed first. */
int fabscope_check_run(struct fabscope *context, const struct fabscope_fabric *fabric,
		       struct fabscope_check **check);
void fabscope_check_free(struct fabscope_check *check);

enum fabscope_severity fabscope_check_status(const struct fabscope_check *check);
/* Worst first, without those that "config" silences; NULL past the last. */
const struct fabscope_finding *fabscope_check_finding(const struct fabscope_check *check,
						      size_t index);
/* The name of a check that the input did not allow, and why; NULL past the last. */
const char *fabscope_check_not_checked(const struct fabscope_check *check, size_t index,
				       const char **reason);

/* Such as "link-errors". Later releases add kinds. */
const char *fabscope_finding_kind(const struct fabscope_finding *finding);
enum fabscope_severity fabscope_finding_severity(const struct fabscope_finding *finding);
const char *fabscope_finding_summary(const struct fabscope_finding *finding);
const char *fabscope_finding_action(const struct fabscope_finding *finding);
/* NULL past the last line. */
const char *fabscope_finding_evidence(const struct fabscope_finding *finding, size_t index);
/* A place's node name, node GUID and port (0: the whole switch); NULL past the last. */
const char *fabscope_finding_place(const struct fabscope_finding *finding, size_t index,
				   uint64_t *guid, unsigned *port);

#ifdef __cplusplus
}
#endif

#endif
